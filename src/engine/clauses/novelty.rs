//! Tells the states that show something new from those that do not, to steer random runs.
//!
//! A state is new if a cell that just changed and some other cell have a pair of values that no
//! earlier state had, up to the names of processes.

use super::state::{Datum, MEMBER, Machine, State};
use std::hash::BuildHasher;

const TABLE_BITS: u32 = 19;
const NOBODY: u8 = u8::MAX;

#[derive(Clone, Copy)]
struct Owned {
    variable: u32,
    /// The first process that indexes the cell.
    owner: u8,
    is_pointer: bool,
}

#[derive(Default)]
pub struct Novelty {
    seen: Vec<u64>,
    /// For each number of processes, the cells of a state.
    layouts: Vec<Vec<Owned>>,
}

impl Novelty {
    pub fn is_new(&mut self, machine: &Machine, before: &State, state: &State) -> bool {
        self.seen.resize(1 << (TABLE_BITS - 6), 0);
        while self.layouts.len() <= usize::from(state.processes) {
            let (system, processes) = (machine.system, self.layouts.len() as u8);
            let cells = (0..system.variables.len()).map(crate::system::VariableId::new).flat_map(|id| {
                let is_pointer = system.points(&system[id].domain);
                machine.indices(processes, id).map(move |at| Owned {
                    variable: id.0,
                    owner: at.first().copied().unwrap_or(NOBODY),
                    is_pointer,
                })
            });
            self.layouts.push(cells.collect());
        }
        let layout = &self.layouts[usize::from(state.processes)];
        // A member is known only by whether it is the process at hand.
        let feature = |cell: Owned, value: Datum, process: u8| {
            let value = if value < MEMBER {
                value + 2
            } else {
                Datum::from(cell.is_pointer && value == MEMBER + Datum::from(process))
            };
            u64::from(cell.variable << 12 ^ value << 1 | Datum::from(cell.owner == process))
        };
        let mut is_new = false;
        for (at, &changed) in layout.iter().enumerate().filter(|(at, _)| before.cells[*at] != state.cells[*at]) {
            for (&other, &value) in layout.iter().zip(&state.cells) {
                let process = if changed.owner == NOBODY { other.owner } else { changed.owner };
                let (a, b) = (feature(changed, state.cells[at], process), feature(other, value, process));
                let bit = rustc_hash::FxBuildHasher.hash_one(a.min(b) << 32 | a.max(b)) as usize % (1 << TABLE_BITS);
                is_new |= self.seen[bit / 64] >> (bit % 64) & 1 == 0;
                self.seen[bit / 64] |= 1 << (bit % 64);
            }
        }
        is_new
    }
}
