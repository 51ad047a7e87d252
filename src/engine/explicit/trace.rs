//! Turns a path of stored states into a run of the model.
//!
//! The path is followed from a start state, through whichever successor has the next canonical
//! form, so processes keep their names. A choice that was put off takes the value that it is later
//! forced to.

use super::machine::{Machine, Step};
use super::processor::Choice;
use super::twophase::Hastener;
use crate::budget::Budget;
use crate::evidence::{Ending, Trace};
use crate::model::{Fault, Firing, PropertyId, TypeId};
use rustc_hash::FxHashMap;

/// What happens at the end of a path.
#[derive(Clone, Copy)]
pub enum Finale {
    /// The last state itself is the violation.
    State,
    /// Evaluating the predicate of this property gives false, or faults.
    Predicate(PropertyId),
    /// One more firing faults.
    Firing,
}

#[derive(Default)]
struct Run {
    firings: Vec<Firing>,
    /// For each unchosen cell, the firing and the choice that it stands for.
    origins: FxHashMap<usize, (usize, usize)>,
}

impl Run {
    fn settle(&mut self, machine: &Machine, choices: &[Choice]) {
        let last = self.firings.len() - 1;
        for &choice in choices {
            match choice {
                Choice::Made(value) => self.firings[last].choices.push(value),
                Choice::Deferred(cell) => {
                    let (ty, made) = (machine.program.layout.types[cell], &mut self.firings[last].choices);
                    self.origins.insert(cell, (last, made.len()));
                    made.push(if ty == TypeId::INTEGER { 0 } else { machine.model[ty].first });
                }
                Choice::Forced(cell, value) => {
                    let (firing, at) = self.origins[&cell];
                    self.firings[firing].choices[at] = value;
                }
            }
        }
    }
}

/// `matches` says whether a canonical state is the one at a position of the path, which has
/// `length` states. `None` when no run follows the path, so symmetry must have been misplaced.
pub fn rebuild(
    machine: &Machine,
    property: PropertyId,
    length: usize,
    matches: impl Fn(usize, &[u64]) -> bool,
    finale: Finale,
) -> Option<Trace> {
    // The search has done all this work once, and a bug found just before a limit still counts.
    let budget = Budget::unlimited();
    let (mut runner, mut judge) = (machine.runner(&budget), machine.runner(&budget));
    let (mut run, mut state) = (Run::default(), Vec::new());
    let mut hastener = Hastener::new(machine, &budget);
    for position in 0..length + usize::from(matches!(finale, Finale::Firing)) {
        let mut found = None;
        let visit = |step: Step| {
            let (mut reached, mut safe_steps) = (step.next.unwrap_or_default().to_vec(), Vec::new());
            let fits = match step.next {
                _ if found.is_some() => false,
                Ok(_) if position < length => {
                    if let Some(hastener) = hastener.as_mut().filter(|_| position > 0) {
                        hastener.hasten(&mut reached, Some(&mut safe_steps));
                    }
                    let mut canonical = reached.clone();
                    judge.canonicalise(&mut canonical);
                    matches(position, &canonical)
                }
                Err(Fault::Broken { property: broken, .. }) => position == length && *broken == property,
                _ => false,
            };
            if fits {
                run.firings.push(Firing { choices: Vec::new(), ..step.firing() });
                run.settle(machine, step.choices);
                run.firings.extend(safe_steps);
                found = Some(reached);
            }
        };
        if position == 0 {
            runner.initial_states(visit)
        } else {
            runner.successors(&state, visit)
        }
        state = found?;
    }
    if let Finale::Predicate(id) = finale
        && runner.holds(machine.property(id)?, &state) != Ok(true)
    {
        run.settle(machine, runner.forced());
    }
    let ending = if matches!(finale, Finale::Firing) { Ending::Fault } else { Ending::State };
    Some(Trace { property, start: run.firings.remove(0), steps: run.firings, ending })
}
