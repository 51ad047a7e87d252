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
    /// Positions in [`Theory::tests`]. The first two are watched: while neither is true, nothing follows.
    pub tests: SmallVec<[u32; 6]>,
    pub lemma: Option<LemmaId>,
}

struct Narrowing {
    cell: CellId,
    old: Mask,
    reason: Option<u32>,
}

#[derive(Default)]
pub struct Theory {
    pub slots: u8,
    pub nogoods: Vec<Nogood>,
    pub tests: Vec<Test>,
    /// For each cell, the tests on it.
    tests_on: Vec<Vec<(Mask, u32)>>,
    /// For each test, the nogoods that watch it.
    watchers: Vec<Vec<u32>>,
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
        let mut theory = Theory { slots, ..Theory::default() };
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
        self.tests_on.resize_with(cells.count(), Vec::new);
        self.related.resize(cells.count(), false);
    }

    pub fn forbid(&mut self, tests: &[Test], lemma: Option<LemmaId>, cells: &Cells) {
        self.grow(cells);
        let positions: SmallVec<[u32; 6]> = tests.iter().map(|&test| self.position(test)).collect();
        positions.iter().take(2).for_each(|&test| self.watchers[test as usize].push(self.nogoods.len() as u32));
        self.nogoods.push(Nogood { tests: positions, lemma });
        tests.iter().for_each(|test| self.relate(test.0, cells));
    }

    fn position(&mut self, (cell, mask): Test) -> u32 {
        let known = &mut self.tests_on[cell.index()];
        known.iter().find(|test| test.0 == mask).map(|test| test.1).unwrap_or_else(|| {
            known.push((mask, self.tests.len() as u32));
            self.tests.push((cell, mask));
            self.watchers.push(Vec::new());
            self.tests.len() as u32 - 1
        })
    }

    /// Ties an equality to the values of its two places.
    pub fn relate(&mut self, same: CellId, cells: &Cells) {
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
            for at in 0..self.tests_on[cell.index()].len() {
                let (mask, test) = self.tests_on[cell.index()][at];
                if now & !mask == 0
                    && old & !mask != 0
                    && let Some(broken) = self.notify(test, active)
                {
                    let Nogood { tests, lemma } = &self.nogoods[broken as usize];
                    support.extend(*lemma);
                    self.explain(tests.iter().map(|&test| self.tests[test as usize].0), support);
                    return false;
                }
            }
        }
        true
    }

    /// Visits the nogoods that watch a test which has become true, and gives one that is broken.
    fn notify(&mut self, test: u32, active: &[bool]) -> Option<u32> {
        let (mut watchers, mut broken) = (std::mem::take(&mut self.watchers[test as usize]), None);
        watchers.retain(|&id| {
            let Nogood { tests, lemma } = &mut self.nogoods[id as usize];
            if broken.is_some() || lemma.is_some_and(|lemma| active.get(lemma.index()) != Some(&true)) {
                return true;
            }
            let (own, tests) = (usize::from(tests[0] != test), &mut tests[..]);
            let Some(&other) = tests.get(1 - own) else {
                broken = Some(id);
                return true;
            };
            let (cell, mask) = self.tests[other as usize];
            let old = self.allowed[cell.index()];
            let may_fail = |&at: &usize| {
                let (cell, mask) = self.tests[tests[at] as usize];
                self.allowed[cell.index()] & !mask != 0
            };
            if old & mask == 0 {
            } else if let Some(at) = (2..tests.len()).find(may_fail) {
                tests.swap(own, at);
                self.watchers[tests[own] as usize].push(id);
                return false;
            } else if old & !mask == 0 {
                broken = Some(id);
            } else {
                self.trail.push(Narrowing { cell, old, reason: Some(id) });
                self.allowed[cell.index()] &= !mask;
            }
            true
        });
        self.watchers[test as usize] = watchers;
        broken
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
                wanted.extend(nogood.tests.iter().map(|&test| self.tests[test as usize].0));
            }
        }
    }
}
