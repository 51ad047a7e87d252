//! Shrinks a cube that must be excluded to a small one that no sample is in.

use super::cells::{ATOMS, Cells, Cube, DROPPED, MAX_SLOTS, OTHER, SLOTS, bits, is_expressible, slot_bit};
use super::cover::Cover;
use super::samples::Samples;

/// What a test or a process adds to the cost of a guess.
const COST: u32 = 32;

/// Which lemmas may be guessed.
#[derive(Clone, Copy)]
pub struct Shape {
    pub processes: u8,
    /// The most tests in a guess from a whole state. With none, whole states are not looked at.
    pub tests: usize,
}

impl Shape {
    pub fn least(most: u8) -> Self {
        Shape { processes: most.min(2), tests: 3 }
    }

    /// One more process, or else longer lemmas.
    pub fn next(self, most: u8) -> Option<Self> {
        match self {
            Shape { tests: 0, .. } => Some(Shape::least(most)),
            Shape { processes, tests } if processes < most => {
                Some(Shape { processes: processes + 1, tests: tests.max(usize::from(processes) + 1) })
            }
            Shape { tests, .. } => (tests < 5).then_some(Shape { tests: tests + 2, ..self }),
        }
    }
}

/// The cheapest cube of a shape that contains `cube` and no sample. A test that few samples pass costs
/// more, as chance alone may keep them out, and so does one that is not in `own`.
pub fn shrink<'s>(
    cube: &Cube,
    own: &Cube,
    shape: Shape,
    samples: &mut Samples<'s>,
    cells: &mut Cells<'s>,
) -> Option<Cube> {
    let mut subsets: Vec<u16> =
        (0..1 << cube.slots).filter(|subset: &u16| subset.count_ones() <= shape.processes.into()).collect();
    subsets.sort_by_key(|subset| subset.count_ones());
    let (mut best, mut limit, longest) = (None, u32::MAX, if cube == own { usize::MAX } else { shape.tests });
    for subset in subsets {
        let slots = subset.count_ones() as u8;
        let base = COST * u32::from(slots);
        // A cube over more processes than this is worth its cost only when there is no other.
        if limit <= base + COST * u32::from(slots) || (slots > 2 && best.is_some()) {
            break;
        }
        let mut renaming = [DROPPED; MAX_SLOTS as usize];
        (0..cube.slots)
            .filter(|slot| subset >> slot & 1 == 1)
            .zip(0..)
            .for_each(|(old, new)| renaming[usize::from(old)] = new);
        let (part, own) = (cells.rename_cube(cube, slots, &renaming), cells.rename_cube(own, slots, &renaming));
        let (table, source) = samples.table(slots, cells);
        let rows = table.rows.len();
        let columns = table.columns(&part.tests, source);
        let mut tests: Vec<_> = columns
            .iter()
            .zip(part.tests.iter().copied())
            .filter(|(column, _)| column.count < rows)
            .map(|(column, test)| {
                let rarity = ((rows + 1) * (rows + 1) / ((column.count + 1) * (column.count + 1))).ilog2();
                let is_foreign = own.tests.iter().all(|other| other.0 != test.0);
                let cost = COST + rarity * u32::from(shape.tests > 0) + u32::from(is_foreign) * COST / 4;
                ((&column.words[..], cost), test)
            })
            .collect();
        tests.sort_by_key(|test| test.0.1);
        let (columns, tests): (Vec<_>, Vec<_>) = tests.into_iter().unzip();
        if let Some((chosen, cost)) = Cover::cheapest(rows, &columns, longest, limit - base) {
            (best, limit) = (Some(Cube::new(slots, chosen.into_iter().map(|test| tests[test]))), base + cost);
        }
    }
    best
}

/// Lets each test allow every further value that keeps the samples out. With caution, a value so
/// rare that chance alone would keep it out is left alone, as it makes for wrong guesses.
pub fn widen<'s>(cube: &mut Cube, caution: u64, samples: &mut Samples<'s>, cells: &Cells<'s>) {
    let (table, source) = samples.table(cube.slots, cells);
    for at in 0..cube.tests.len() {
        let (cell, mask) = cube.tests[at];
        let full = cells.full[cell.index()];
        if (full & !mask).count_ones() < 2 {
            continue;
        }
        let mut rows: Vec<_> = (0..table.words()).map(|word| table.all(word)).collect();
        for (_, column) in table.columns(&cube.tests, source).iter().enumerate().filter(|(other, _)| *other != at) {
            rows.iter_mut().zip(&column.words).for_each(|(word, passing)| *word &= passing);
        }
        let count = |rows: &[u64]| rows.iter().map(|word| u64::from(word.count_ones())).sum::<u64>();
        let (all, others) = (table.rows.len() as u64, if caution > 0 { count(&rows) } else { 0 });
        let is_apart = |column: &[u64]| {
            column.iter().zip(&rows).all(|(a, b)| a & b == 0)
                && (caution == 0 || count(column) * others >= caution * all)
        };
        let columns = table.values(cell, source).iter();
        let seen = if caution == 0 {
            columns.filter(|(_, column)| !is_apart(column)).fold(0, |seen, column| seen | column.0)
        } else {
            full & !columns.filter(|(_, column)| is_apart(column)).fold(mask, |apart, column| apart | column.0)
        };
        let absent = (0..cube.slots).fold(full & SLOTS, |absent, slot| absent & !slot_bit(slot));
        let widest = if seen & OTHER == 0 { full & !seen | absent } else { full & !seen & !(SLOTS & !mask) };
        let atoms_only = bits(widest & ATOMS).fold(mask, |mask, bit| mask | bit);
        cube.tests[at].1 =
            [widest, atoms_only].into_iter().find(|&wider| is_expressible(wider) && wider != full).unwrap_or(mask);
    }
}
