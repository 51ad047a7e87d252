//! What the lemmas forbid in an instance of one size, and unit propagation over it.
//!
//! Propagation settles nearly every obligation in a few microseconds, and says which lemmas it
//! used. The SAT solver sees only the cubes that survive it.

use super::cells::{ATOMS, Cell, CellId, Cells, Cube, Mask, NO, OTHER, Test, YES, arrangements, bits, slot_bit};
use crate::index_type;
use smallvec::SmallVec;

index_type!(LemmaId);

/// The lemmas that an argument rests on.
pub type Support = SmallVec<[LemmaId; 8]>;

/// Tests that never hold together: by a lemma, or by the meaning of equality and order.
pub struct Nogood {
    pub tests: SmallVec<[Test; 4]>,
    pub lemma: Option<LemmaId>,
}

struct Narrowing {
    cell: CellId,
    old: Mask,
    reason: Option<u32>,
}

pub struct Theory {
    pub slots: u8,
    pub nogoods: Vec<Nogood>,
    /// For each cell, each test on it with the nogoods that have that test.
    watches: Vec<Vec<(Mask, Vec<u32>)>>,
    /// How many of the lemmas are instantiated.
    lemmas: usize,
    /// The relations whose meaning is among the nogoods.
    related: Vec<bool>,
    allowed: Vec<Mask>,
    trail: Vec<Narrowing>,
    propagated: usize,
}

impl Theory {
    pub fn new(slots: u8, cells: &mut Cells) -> Self {
        let (nogoods, watches, related, allowed, trail) = Default::default();
        let mut theory = Theory { slots, nogoods, watches, lemmas: 0, related, allowed, trail, propagated: 0 };
        if cells.system[cells.system.process_sort].ordered {
            for [a, b, c, ..] in arrangements(3, slots).into_iter().filter(|[a, b, c, ..]| a < b && a < c) {
                let cycle = [(a, b), (b, c), (c, a)].map(|(first, second)| cells.before(first, second, true));
                theory.forbid(&cycle, None, cells);
            }
        }
        theory
    }

    /// Instantiates the lemmas that are new since the last call.
    pub fn learn(&mut self, lemmas: &[Cube], retired: &[bool], cells: &mut Cells) {
        for (id, cube) in lemmas.iter().enumerate().skip(self.lemmas).filter(|(id, _)| retired.get(*id) != Some(&true))
        {
            let places = arrangements(cube.slots, self.slots).into_iter();
            let mut orbit: Vec<_> =
                places.map(|renaming| cells.rename_cube(cube, self.slots, &renaming).tests).collect();
            orbit.sort_unstable();
            orbit.dedup();
            orbit.iter().for_each(|tests| self.forbid(tests, Some(LemmaId::new(id)), cells));
        }
        self.lemmas = lemmas.len();
        self.grow(cells);
    }

    fn grow(&mut self, cells: &Cells) {
        self.allowed.extend_from_slice(&cells.full[self.allowed.len()..]);
        self.watches.resize_with(cells.count(), Vec::new);
        self.related.resize(cells.count(), false);
    }

    pub fn forbid(&mut self, tests: &[Test], lemma: Option<LemmaId>, cells: &Cells) {
        self.grow(cells);
        let id = self.nogoods.len() as u32;
        self.nogoods.push(Nogood { tests: tests.into(), lemma });
        for &(cell, mask) in tests {
            let watches = &mut self.watches[cell.index()];
            match watches.iter_mut().find(|watch| watch.0 == mask) {
                Some((_, nogoods)) => nogoods.push(id),
                None => watches.push((mask, vec![id])),
            }
            self.relate(cell, cells);
        }
    }

    /// Ties an equality to the values of its two places.
    fn relate(&mut self, same: CellId, cells: &Cells) {
        let Cell::Same(a, b) = cells[same] else { return };
        if std::mem::replace(&mut self.related[same.index()], true) {
            return;
        }
        let nameable = (0..self.slots).fold(ATOMS, |mask, slot| mask | slot_bit(slot));
        for (first, x, y) in [(true, a, b), (false, b, a)] {
            let (domain, full) = (cells.domain(x), cells.full[y.index()]);
            for bit in bits(cells.full[x.index()] & nameable) {
                let twin = if bit & ATOMS == 0 {
                    bit & full
                } else {
                    cells.atom_bit(y, domain.atoms[bit.trailing_zeros() as usize])
                };
                self.forbid(&[(same, YES), (x, bit), (y, full & !twin)], None, cells);
                if first && twin != 0 {
                    self.forbid(&[(same, NO), (x, bit), (y, twin)], None, cells);
                }
            }
            if domain.sort.is_some() && domain.sort != cells.domain(y).sort {
                self.forbid(&[(same, YES), (x, cells.full[x.index()] & (OTHER | !ATOMS))], None, cells);
            }
        }
    }

    #[inline]
    pub fn allowed(&self, cell: CellId) -> Mask {
        self.allowed[cell.index()]
    }

    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn undo(&mut self, mark: usize) {
        for Narrowing { cell, old, .. } in self.trail.drain(mark..).rev() {
            self.allowed[cell.index()] = old;
        }
        self.propagated = self.propagated.min(mark);
    }

    /// Assumes a test. If it is ruled out already, adds the reason to `support` and gives false.
    pub fn assume(&mut self, (cell, mask): Test, cells: &Cells, support: &mut Support) -> bool {
        self.relate(cell, cells);
        let old = self.allowed[cell.index()];
        if old & mask == 0 {
            self.explain([cell], support);
        } else if old & !mask != 0 {
            self.allowed[cell.index()] &= mask;
            self.trail.push(Narrowing { cell, old, reason: None });
        }
        old & mask != 0
    }

    /// Draws every unit consequence of the `active` lemmas; false, with its reason, on a conflict.
    pub fn propagate(&mut self, active: &[bool], support: &mut Support) -> bool {
        while let Some(&Narrowing { cell, old, .. }) = self.trail.get(self.propagated) {
            self.propagated += 1;
            let now = self.allowed[cell.index()];
            let now_true = self.watches[cell.index()].iter().filter(|(mask, _)| now & !mask == 0 && old & !mask != 0);
            'watch: for &id in now_true.flat_map(|(_, nogoods)| nogoods) {
                let (nogood, mut open) = (&self.nogoods[id as usize], None);
                for &(cell, mask) in &nogood.tests {
                    let allowed = self.allowed[cell.index()];
                    if allowed & !mask != 0 && (allowed & mask == 0 || open.replace((cell, mask)).is_some()) {
                        continue 'watch;
                    }
                }
                if nogood.lemma.is_some_and(|lemma| !active.get(lemma.index()).is_some_and(|&active| active)) {
                    continue;
                }
                let Some((cell, mask)) = open else {
                    support.extend(nogood.lemma);
                    self.explain(nogood.tests.iter().map(|test| test.0), support);
                    return false;
                };
                self.trail.push(Narrowing { cell, old: self.allowed[cell.index()], reason: Some(id) });
                self.allowed[cell.index()] &= !mask;
            }
        }
        true
    }

    /// Adds the lemmas that narrowed these cells.
    pub fn explain(&self, cells: impl IntoIterator<Item = CellId>, support: &mut Support) {
        let mut wanted: SmallVec<[CellId; 24]> = cells.into_iter().collect();
        for narrowing in self.trail.iter().rev() {
            if let Some(reason) = narrowing.reason
                && wanted.contains(&narrowing.cell)
            {
                let nogood = &self.nogoods[reason as usize];
                support.extend(nogood.lemma);
                wanted.extend(nogood.tests.iter().map(|test| test.0));
            }
        }
    }
}
