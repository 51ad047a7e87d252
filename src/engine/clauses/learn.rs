//! Turns a counterexample into a new lemma, or into a sample that refutes an old one.

use super::Search;
use super::cells::{Cell, CellId, Cube, DROPPED, MAX_SLOTS, Renaming, Test, YES};
use super::ground::Value;
use super::guess::{Shape, shrink, widen};
use super::prover::{Counterexample, Question};
use super::samples::{Cut, Origin, PATIENCE};
use super::state::{Datum, MEMBER, Machine, State};
use crate::budget::Stop;
use crate::engine::oracle::{Seen, View};
use crate::system::{Step, Term, TermId, VariableId};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// How often free choices are drawn to follow a counterexample from a sample.
const TRIES: usize = 40;

impl<'s> Search<'s, '_> {
    /// What a counterexample says about the state alone. A free choice that equals a place is
    /// replaced by that place.
    pub(super) fn state_part(&mut self, cube: &Cube) -> Cube {
        let cells = &mut self.prover.ground.cells;
        let mut tests: Vec<Test> = cube.tests.to_vec();
        while let Some((choice, place)) = tests.iter().find_map(|&(cell, mask)| match cells[cell] {
            Cell::Same(a, b) if mask == YES && cells.is_input(cell) => {
                Some(if cells.is_input(a) { (a, b) } else { (b, a) })
            }
            _ => None,
        }) {
            let renamed = |cell: CellId| if cell == choice { place } else { cell };
            tests = tests
                .into_iter()
                .filter_map(|(cell, mask)| match cells[cell] {
                    Cell::Same(a, b) => (renamed(a) != renamed(b)).then(|| (cells.same(renamed(a), renamed(b)), mask)),
                    _ => Some((cell, mask)),
                })
                .collect();
        }
        let compares_pointers = |cell| matches!(cells[cell], Cell::Same(a, _) if cells.domain(a).sort.is_some());
        tests.retain(|&(cell, mask)| {
            !(cells.is_input(cell) || cells.is_idle((cell, mask)) || self.oracle.is_some() && compares_pointers(cell))
        });
        Cube::new(cube.slots, tests)
    }

    /// A small cube that contains `cube`, and that holds no sample and no initial state.
    pub(super) fn guess(&mut self, cube: &Cube, own: &Cube, shape: Shape) -> Result<Option<Cube>, Stop> {
        loop {
            let Some(mut guess) = shrink(cube, own, shape, &mut self.samples, &mut self.prover.ground.cells) else {
                return Ok(None);
            };
            let known = self.samples.states.len();
            if guess.slots > self.sampled && self.oracle.is_none() {
                self.sampled = guess.slots;
                self.samples.explore(guess.slots, self.steps() / 2);
                self.retract_since(known);
                continue;
            }
            widen(&mut guess, self.caution, &mut self.samples, self.prover.cells());
            if self.taboo.contains(&guess) {
                guess = cube.clone();
                if self.taboo.contains(&guess) || guess.slots > shape.processes || cube != own {
                    return Ok(None);
                }
            }
            let literals = self.prover.cells().literals(&guess);
            let counter = match &mut self.oracle {
                Some(oracle) => oracle.witness(guess.slots, &literals)?.map(|view| self.state_of_view(&view)),
                None => self.initial_in(&guess)?,
            };
            let Some(state) = counter else { return Ok(Some(guess)) };
            let is_whole = self.oracle.is_none() && self.samples.machine.has_every_target(&state);
            let origin = if is_whole { Origin::Real } else { Origin::Unknown };
            self.samples.walk(state, origin, if self.oracle.is_some() { 0 } else { PATIENCE });
            if !self.samples.meets_since(known, &guess, self.prover.cells()) {
                self.taboo.insert(guess);
            }
            self.retract_since(known);
        }
    }

    fn state_of_view(&self, view: &View) -> State {
        let machine = &self.samples.machine;
        let mut state = machine.blank(view.processes);
        for (place, seen) in &view.values {
            state.cells[machine.address(view.processes, place.variable, place.indices.iter().copied())] = match *seen {
                Seen::Atom(atom) => atom.0,
                Seen::Process(process) => MEMBER + Datum::from(process),
                Seen::Other => MEMBER + Datum::from(MAX_SLOTS),
            };
        }
        state
    }

    pub(super) fn arguments(counter: &Counterexample, processes: &Renaming) -> Vec<Datum> {
        let datum = |value: &Value| match *value {
            Value::Atom(atom) => atom.0,
            Value::Slot(slot) => MEMBER + Datum::from(processes[usize::from(slot)]),
            _ => unreachable!("an argument is an atom or a slot"),
        };
        counter.instance.arguments.iter().map(datum).collect()
    }

    /// An initial state in a cube, if there may be one.
    pub(super) fn initial_in(&mut self, cube: &Cube) -> Result<Option<State>, Stop> {
        for start in &self.prover.system.starts {
            if let Some(counter) =
                self.prover.refute(start, cube, Question::Initial, (0, true), &mut Default::default())?
            {
                let (blank, processes) = self.modelled(start, &counter);
                self.samples.machine.is_enabled(start, &Self::arguments(&counter, &processes), &blank);
                return Ok(Some(self.samples.machine.fire(start, &blank)));
            }
        }
        Ok(None)
    }

    /// Fires a counterexample's step from a sample, into the cube that it breaks. A guard over all
    /// processes may hold only once the others are left out; no universal lemma can tell.
    pub(super) fn follow(
        &mut self,
        step: &'s Step,
        counter: &Counterexample,
        (sample, processes): (usize, Renaming),
        into: &Cube,
    ) -> Option<(State, Origin)> {
        let (machine, cells, origin) = (&mut self.samples.machine, self.prover.cells(), self.samples.origins[sample]);
        let (whole, inputs) = ((*self.samples.states[sample]).clone(), machine.inputs(step).to_vec());
        let mut kept = processes[..usize::from(counter.cube.slots)].to_vec();
        kept.sort_unstable();
        let renumbered = processes.map(|process| kept.binary_search(&process).map_or(DROPPED, |at| at as u8));
        let own = Self::arguments(counter, &processes);
        for (mut state, processes) in [(whole.clone(), processes), (machine.project(&whole, &kept), renumbered)] {
            let (mut viewed, arguments) = (processes, Self::arguments(counter, &processes));
            viewed[usize::from(into.slots)..].fill(DROPPED);
            for _ in 0..if inputs.is_empty() { 1 } else { TRIES } {
                machine.choose(&inputs, &mut state);
                if !machine.is_enabled(step, &arguments, &state) {
                    continue;
                }
                let next = machine.fire(step, &state);
                if !into.tests.iter().all(|&(cell, mask)| machine.seen(&next, cells, cell, &viewed) & mask != 0) {
                    continue;
                } else if state.processes == whole.processes {
                    return Some((next, origin));
                }
                // The fewer processes are cut, the fewer facts are lost by chance.
                let (mut state, mut arguments) = (state, arguments);
                for process in (0..whole.processes).filter(|process| !kept.contains(process)).collect::<Vec<_>>() {
                    let mut more = [&kept[..], &[process]].concat();
                    more.sort_unstable();
                    let renumbered = own.iter().map(|&value| {
                        more.iter()
                            .position(|&at| value == MEMBER + Datum::from(at))
                            .map_or(value, |at| MEMBER + at as Datum)
                    });
                    let (larger, renumbered) = (machine.project(&whole, &more), renumbered.collect::<Vec<_>>());
                    if more.len() < whole.processes.into()
                        && inputs.is_empty()
                        && machine.is_enabled(step, &renumbered, &larger)
                    {
                        (state, arguments, kept) = (larger, renumbered, more);
                    }
                }
                let triggers = triggers(machine, step, [(&own, &whole), (&arguments, &state)]);
                let focus = arguments.first().and_then(|first| first.checked_sub(MEMBER)).map(|process| process as u8);
                let rule = machine.system.rules.iter().position(|rule| std::ptr::eq(rule, step));
                let cut =
                    Cut { state, focus: focus.into_iter().collect(), triggers, before: origin, rule, kin: Vec::new() };
                return Some((next, self.samples.add_cut(cut)));
            }
        }
        None
    }
}

/// The variables under the quantifiers of a guard that differ in two states, or else under all.
fn triggers(machine: &mut Machine, step: &Step, states: [(&[Datum], &State); 2]) -> Vec<VariableId> {
    let system = machine.system;
    let (mut open, mut seen, mut quantifiers) = (vec![step.guard], FxHashSet::default(), Vec::new());
    while let Some(term) = open.pop() {
        match system[term] {
            _ if !seen.insert(term) => {}
            Term::Forall(..) => quantifiers.push(term),
            _ => open.extend(system[term].operands()),
        }
    }
    let mut differs = |&term: &TermId| {
        states.map(|(arguments, state)| machine.all_hold(&[term], step, arguments, state)) == [false, true]
    };
    let changed: Vec<_> = quantifiers.iter().copied().filter(|term| differs(term)).collect();
    let (mut variables, mut seen) = (BTreeSet::new(), FxHashSet::default());
    for term in if changed.is_empty() { quantifiers } else { changed } {
        system.terms.walk(term, &mut seen, &mut |inner| {
            variables.extend(if let Term::Read(variable, _) = inner { Some(*variable) } else { None })
        });
    }
    let is_telling = |variable: &VariableId| {
        !system[*variable].is_input
            && (!system[*variable].indices.is_empty() || system.points(&system[*variable].domain))
    };
    variables.into_iter().filter(is_telling).collect()
}
