//! Shrinks a cube that must be excluded to a small one that no sample is in.

use super::cells::{ATOMS, Cells, Cube, DROPPED, MAX_SLOTS, OTHER, SLOTS, bits, is_expressible};
use super::samples::Samples;

/// The exact search for a smallest cube stops at this many tests; a greedy one goes on from there.
const EXACT_TESTS: usize = 5;
/// The most partial cubes that the exact search looks at.
const EXACT_WORK: usize = 4_000;

/// The rows that pass each test of one cube.
struct Columns {
    rows: Vec<u64>,
    passing: Vec<Vec<u64>>,
    work: usize,
}

impl Columns {
    /// The first row from `word` on that passes all the chosen tests.
    fn survivor(&self, chosen: &[usize], word: usize) -> Option<usize> {
        (word..self.rows.len()).find_map(|word| {
            let passing = chosen.iter().fold(self.rows[word], |rows, &test| rows & self.passing[test][word]);
            (passing != 0).then(|| word * 64 + passing.trailing_zeros() as usize)
        })
    }

    /// Extends `chosen` by up to `more` tests so that no row passes. Some test must fail the
    /// first row that still passes, which leaves few to try.
    fn cover(&mut self, chosen: &mut Vec<usize>, more: usize, word: usize, tried: &mut [bool]) -> bool {
        self.work += 1;
        let Some(row) = self.survivor(chosen, word) else { return true };
        if more == 0 || self.work > EXACT_WORK {
            return false;
        }
        let failing =
            (0..self.passing.len()).filter(|&test| !tried[test] && self.passing[test][row / 64] >> (row % 64) & 1 == 0);
        let failing: smallvec::SmallVec<[usize; 16]> = failing.collect();
        for &test in &failing {
            chosen.push(test);
            if self.cover(chosen, more - 1, row / 64, tried) {
                return true;
            }
            chosen.pop();
            tried[test] = true;
        }
        failing.iter().for_each(|&test| tried[test] = false);
        false
    }

    /// Fewer than `limit` tests that no row passes together.
    fn smallest(&mut self, limit: usize) -> Option<Vec<usize>> {
        let mut all: Vec<_> = (0..self.passing.len()).collect();
        if self.survivor(&all, 0).is_some() {
            return None;
        }
        for size in 0..limit.min(EXACT_TESTS + 1) {
            let mut chosen = Vec::new();
            if self.cover(&mut chosen, size, 0, &mut vec![false; all.len()]) {
                return Some(chosen);
            }
        }
        for at in (0..all.len()).rev() {
            let test = all.remove(at);
            if self.survivor(&all, 0).is_some() {
                all.insert(at, test);
            }
        }
        (all.len() < limit).then_some(all)
    }
}

/// A cube over at most `most` processes that contains `cube` and no sample, with the fewest tests
/// and processes together.
pub fn shrink(cube: &Cube, most: u8, samples: &mut Samples, cells: &mut Cells) -> Option<Cube> {
    let mut subsets: Vec<u16> =
        (0..1 << cube.slots).filter(|subset: &u16| subset.count_ones() <= most.into()).collect();
    subsets.sort_by_key(|subset| subset.count_ones());
    let mut best: Option<Cube> = None;
    for subset in subsets {
        let slots = subset.count_ones() as u8;
        let limit = best
            .as_ref()
            .map_or(usize::MAX, |best| (best.tests.len() + usize::from(best.slots)).saturating_sub(slots.into()));
        // A cube over more processes than this is worth its cost only when there is no other.
        if limit <= usize::from(slots) || (slots > 2 && best.is_some()) {
            break;
        }
        let mut renaming = [DROPPED; MAX_SLOTS as usize];
        (0..cube.slots)
            .filter(|slot| subset >> slot & 1 == 1)
            .zip(0..)
            .for_each(|(old, new)| renaming[usize::from(old)] = new);
        let part = cells.rename_cube(cube, slots, &renaming);
        let passing = part.tests.iter().map(|&test| samples.passing(slots, test, cells)).collect();
        if let Some(chosen) = (Columns { rows: samples.rows(slots), passing, work: 0 }).smallest(limit) {
            best = Some(Cube::new(slots, chosen.into_iter().map(|test| part.tests[test])));
        }
    }
    best
}

fn count(rows: &[u64]) -> u64 {
    rows.iter().map(|word| u64::from(word.count_ones())).sum()
}

/// Lets each test allow every further value that keeps the samples out. A value so rare that
/// chance alone would keep it out is left alone, as it makes for wrong guesses.
pub fn widen(cube: &mut Cube, caution: u64, samples: &mut Samples, cells: &Cells) {
    for at in 0..cube.tests.len() {
        let (cell, mask) = cube.tests[at];
        let full = cells.full[cell.index()];
        if (full & !mask).count_ones() < 2 {
            continue;
        }
        let mut rows = samples.rows(cube.slots);
        for (_, &test) in cube.tests.iter().enumerate().filter(|(other, _)| *other != at) {
            rows.iter_mut().zip(samples.passing(cube.slots, test, cells)).for_each(|(word, passing)| *word &= passing);
        }
        let (all, others) = (count(&samples.rows(cube.slots)), count(&rows));
        let is_apart = |column: &[u64]| {
            column.iter().zip(&rows).all(|(a, b)| a & b == 0) && count(column) * others >= caution * all
        };
        let columns = samples.columns(cube.slots, cell, cells).iter();
        let seen = if caution == 0 {
            columns.filter(|(_, column)| !is_apart(column)).fold(0, |seen, column| seen | column.0)
        } else {
            full & !columns.filter(|(_, column)| is_apart(column)).fold(mask, |apart, column| apart | column.0)
        };
        let absent = (0..cube.slots).fold(full & SLOTS, |absent, slot| absent & !super::cells::slot_bit(slot));
        let widest = if seen & OTHER == 0 { full & !seen | absent } else { full & !seen & !(SLOTS & !mask) };
        let atoms_only = bits(widest & ATOMS).fold(mask, |mask, bit| mask | bit);
        cube.tests[at].1 =
            [widest, atoms_only].into_iter().find(|&wider| is_expressible(wider) && wider != full).unwrap_or(mask);
    }
}
