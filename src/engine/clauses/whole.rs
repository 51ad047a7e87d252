//! Whole states, for the counterexamples whose own literals give no lemma.

use super::Search;
use super::cells::{ATOMS, Cell, CellId, Cube, DROPPED, MAX_SLOTS, OTHER, Renaming, SLOTS, YES, slot_bit};
use super::prover::Counterexample;
use super::state::{Datum, MEMBER, State};
use crate::system::Step;

/// Members from here on are outside every state, and differ unless the solver says otherwise.
const FRESH: Datum = MEMBER + MAX_SLOTS as Datum;

impl<'s> Search<'s, '_> {
    /// The state of the counterexample that the solver gave last, with the step's free choices, and the
    /// process in each slot. What no lemma has spoken of is as in the first sample.
    pub(super) fn modelled(&mut self, step: &'s Step, counter: &Counterexample) -> (State, Renaming) {
        let (slots, machine, prover) = (counter.cube.slots, &mut self.samples.machine, &mut self.prover);
        let mut processes = [DROPPED; MAX_SLOTS as usize];
        for slot in 0..slots {
            let earlier = (0..slots).filter(|&other| other != slot).filter(|&other| {
                let (cell, mask) = prover.ground.cells.before(other, slot, true);
                prover.model_value(slots, cell).unwrap_or(YES) == mask
            });
            processes[usize::from(slot)] = earlier.count() as u8;
        }
        let (mut state, inputs) = (machine.blank(slots), machine.inputs(step).to_vec());
        machine.choose(&inputs, &mut state);
        let mut places = self.places(slots);
        let (machine, cells, model) = (&self.samples.machine, self.prover.cells(), self.prover.model(slots));
        let tested = counter.cube.tests.iter().flat_map(|&(cell, _)| match cells[cell] {
            Cell::Place(..) => [Some(cell), None],
            Cell::Same(a, b) => [Some(a), Some(b)],
            Cell::Before(..) => [None, None],
        });
        places.extend(tested.flatten().filter(|&place| cells.is_input(place)));
        let address = |place: CellId| {
            let (variable, indices) = cells.parts(place);
            machine.address(slots, variable, indices.iter().map(|&slot| processes[usize::from(slot)]))
        };
        let usual = |place: CellId| {
            let (first, (variable, indices)) = (self.samples.states.first()?, cells.parts(place));
            let at = machine.address(first.processes, variable, indices.iter().map(|_| 0));
            first
                .cells
                .get(at)
                .copied()
                .filter(|&value| value < MEMBER && first.processes > 0 && !cells.is_input(place))
        };
        let equal = Vec::from_iter(model.iter().flat_map(|model| model.equal_places()));
        for &place in &places {
            let atoms = &cells.domain(place).atoms;
            state.cells[address(place)] = match model.and_then(|model| model.value(place)) {
                Some(bit) if bit & ATOMS != 0 => atoms[bit.trailing_zeros() as usize].0,
                Some(bit) if bit & SLOTS != 0 => {
                    MEMBER + Datum::from(processes[(bit / slot_bit(0)).trailing_zeros() as usize])
                }
                None if let Some(atom) = usual(place).or(atoms.first().map(|atom| atom.0)) => atom,
                _ => FRESH + place.0,
            };
        }
        for (_, a, b) in equal {
            let (kept, replaced) = (state.cells[address(a)], state.cells[address(b)]);
            if kept >= FRESH && replaced >= FRESH {
                state.cells.iter_mut().filter(|value| **value == replaced).for_each(|value| *value = kept);
            }
        }
        (state, processes)
    }

    fn places(&mut self, slots: u8) -> Vec<CellId> {
        let (machine, cells, mut places) = (&self.samples.machine, &mut self.prover.ground.cells, Vec::new());
        for variable in machine.system.state_variables() {
            places.extend(machine.indices(slots, variable).map(|indices| cells.place(variable, &indices)));
        }
        places
    }

    /// Every test that holds of a state. Two pointers may be equal though they lead outside a lemma's
    /// processes: to say so saves it one.
    pub(super) fn described(&mut self, state: &State, processes: &Renaming) -> Cube {
        let (slots, mut all) = (state.processes, self.places(state.processes));
        let (machine, cells) = (&self.samples.machine, &mut self.prover.ground.cells);
        let is_member = |&place: &CellId| machine.seen(state, cells, place, processes) & ATOMS == 0;
        let members: Vec<_> = all.iter().copied().filter(|_| self.oracle.is_none()).filter(is_member).collect();
        for (at, &a) in members.iter().enumerate() {
            for &b in &members[..at] {
                if cells.domain(a).sort == cells.domain(b).sort {
                    let same = cells.same(a, b);
                    let is_data = !machine.system.points(cells.domain(a));
                    all.extend((is_data || machine.seen(state, cells, same, processes) == YES).then_some(same));
                }
            }
        }
        if machine.system[machine.system.process_sort].ordered {
            all.extend((0..slots).flat_map(|b| (0..b).map(move |a| (a, b))).map(|(a, b)| cells.before(a, b, true).0));
        }
        let test = |cell: CellId| match machine.seen(state, cells, cell, processes) {
            OTHER => (cell, (0..slots).fold(cells.full[cell.index()] & !ATOMS, |mask, slot| mask & !slot_bit(slot))),
            value => (cell, value),
        };
        Cube::new(slots, all.into_iter().map(test).filter(|&test| !cells.is_idle(test)))
    }
}
