//! Finds the rule instances worth running in a state, 64 at a time and without branches.
//!
//! Most guards open with a few tests of a cell against a constant. For each such cell a table says
//! which instances each of its codes lets through.

use super::code::{Op, Program, ZERO};
use super::layout::Bits;

/// The mask of the widest cell that gets a table, and the most tests taken from one guard.
const WIDEST: u64 = 0xff;
const MOST_TESTS: usize = 16;

#[derive(Clone, Copy)]
struct Verdicts {
    passes: u64,
    /// The cell is undefined or unchosen, so the tests must really run.
    unsure: u64,
}

/// Up to 64 consecutive instances.
pub struct Sieve {
    all: u64,
    /// Each cell, and where its table starts.
    probes: Vec<(Bits, usize)>,
    tables: Vec<Verdicts>,
    /// Where the code of each instance goes on after the tests that the tables cover.
    pub resume: Vec<u32>,
}

impl Sieve {
    /// `entries` has the start of each instance's code, if it has any.
    pub fn new(program: &Program, entries: impl Iterator<Item = Option<u32>>) -> Self {
        let mut sieve = Sieve { all: 0, probes: Vec::new(), tables: Vec::new(), resume: Vec::new() };
        for (at, entry) in entries.enumerate() {
            sieve.all |= 1 << at;
            let resume = entry.map_or(0, |entry| sieve.absorb(program, entry as usize, 1 << at));
            sieve.resume.push(resume as u32);
        }
        sieve
    }

    fn absorb(&mut self, program: &Program, mut position: usize, instance: u64) -> usize {
        for _ in 0..MOST_TESTS {
            let forced = match program.ops[position] {
                Op::Force(at) if at.offset == ZERO => Some(program.layout.bits[at.cell as usize]),
                _ => None,
            };
            let test = position + usize::from(forced.is_some());
            let Op::Test { word, mask, bits, strict, when, to } = program.ops[test] else { break };
            let shift = mask.trailing_zeros();
            let cell = Bits { word, shift, mask: mask >> shift };
            if cell.mask > WIDEST
                || forced.is_some_and(|forced| forced != cell)
                || !matches!(program.ops[to as usize], Op::Discard)
            {
                break;
            }
            for (verdicts, code) in self.table(cell).iter_mut().zip(0..) {
                if (strict && code == 0) || (forced.is_some() && code == cell.mask) {
                    verdicts.unsure |= instance;
                } else if (code == bits >> shift) == when {
                    verdicts.passes &= !instance;
                }
            }
            position = test + 1;
        }
        position
    }

    fn table(&mut self, cell: Bits) -> &mut [Verdicts] {
        let size = cell.mask as usize + 1;
        let start =
            self.probes.iter().find(|(known, _)| *known == cell).map(|&(_, start)| start).unwrap_or_else(|| {
                let start = self.tables.len();
                self.probes.push((cell, start));
                self.tables.resize(start + size, Verdicts { passes: u64::MAX, unsure: 0 });
                start
            });
        &mut self.tables[start..][..size]
    }

    /// The instances that may fire, and those among them that must run from their start.
    #[inline]
    pub fn sift(&self, state: &[u64]) -> (u64, u64) {
        let (mut passes, mut unsure) = (self.all, 0);
        for &(cell, start) in &self.probes {
            let verdicts = self.tables[start + cell.get(state) as usize];
            (passes, unsure) = (passes & verdicts.passes, unsure | verdicts.unsure);
        }
        (passes | unsure, unsure)
    }
}
