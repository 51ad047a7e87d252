//! The ways in which a step can fire in a sample, or in a part of one.

use crate::budget::{Budget, Stop};
use crate::engine::clauses::samples::Cut;
use crate::engine::clauses::state::{Datum, MEMBER, Machine, State};
use crate::system::{Step, Term, TermId, VariableId};
use smallvec::SmallVec;
use std::rc::Rc;

/// How often the free choices of a step are drawn.
const DRAWS: usize = 3;
/// About how many samples are cut to find the kin of a cut.
const KIN_SAMPLES: usize = 500;

type Arguments = SmallVec<[Datum; 4]>;

pub struct Firings<'s> {
    step: &'s Step,
    inputs: Vec<VariableId>,
    /// For each number of arguments, the conjuncts of the guard that so many decide, and no fewer.
    tiers: Vec<Vec<TermId>>,
}

impl<'s> Firings<'s> {
    pub fn new(machine: &mut Machine<'s>, step: &'s Step) -> Self {
        let (system, mut tiers) = (machine.system, vec![Vec::new(); step.parameters.len() + 1]);
        let is_input = |term: &Term| matches!(term, Term::Read(variable, _) if system[*variable].is_input);
        let parts = if let Term::And(parts) = &system[step.guard] { parts.to_vec() } else { vec![step.guard] };
        for part in parts.into_iter().filter(|&part| !system.terms.contains(part, is_input)) {
            let free = system.terms.free(part);
            let last = step.parameters.iter().rposition(|parameter| free.contains(&parameter.bound));
            tiers[last.map_or(0, |last| last + 1)].push(part);
        }
        Firings { step, inputs: machine.inputs(step).to_vec(), tiers }
    }

    /// Each list of arguments with which the step is enabled, and the state after it.
    pub fn of(&self, machine: &mut Machine<'s>, state: &State) -> Vec<(Arguments, State)> {
        let (mut open, mut found) = (vec![Arguments::new()], Vec::new());
        while let Some(arguments) = open.pop() {
            if !machine.all_hold(&self.tiers[arguments.len()], self.step, &arguments, state) {
                continue;
            } else if let Some(next) = self.step.parameters.get(arguments.len()) {
                let values = Machine::values(machine.system, &next.domain, state.processes);
                open.extend(values.map(|value| arguments.iter().copied().chain([value]).collect()));
                continue;
            }
            let mut state = state.clone();
            for _ in 0..if self.inputs.is_empty() { 1 } else { DRAWS } {
                machine.choose(&self.inputs, &mut state);
                if machine.is_enabled(self.step, &arguments, &state) {
                    found.push((arguments.clone(), machine.fire(self.step, &state)));
                }
            }
        }
        found
    }

    /// Gives a cut the parts of other samples in which its step is enabled only for what is left out.
    pub fn add_kin(
        &self,
        machine: &mut Machine<'s>,
        cut: &mut Cut,
        samples: &[Rc<State>],
        budget: &Budget,
    ) -> Result<(), Stop> {
        for whole in samples.iter().step_by(samples.len() / KIN_SAMPLES + 1) {
            budget.check()?;
            let possible: Vec<_> =
                self.of(machine, whole).into_iter().map(|(arguments, _)| arguments.first().copied()).collect();
            for subset in u32::from(machine.system.has_member())..(1u32 << whole.processes) - 1 {
                let kept: Vec<_> = (0..whole.processes).filter(|process| subset >> process & 1 == 1).collect();
                let part = machine.project(whole, &kept);
                let original = |&value: &Datum| {
                    value.checked_sub(MEMBER).map_or(value, |at| MEMBER + Datum::from(kept[at as usize]))
                };
                let mut firings = self.of(machine, &part).into_iter().map(|(arguments, _)| arguments);
                if let Some(arguments) = firings.find(|arguments| !possible.contains(&arguments.first().map(original)))
                {
                    let focus =
                        arguments.first().and_then(|first| first.checked_sub(MEMBER)).map(|process| process as u8);
                    cut.kin.push((part, focus.into_iter().collect()));
                }
            }
        }
        Ok(())
    }
}
