//! The finite vocabulary of an instance: cells, sets of their values, and cubes.

use crate::evidence::{Body, Fact, Lemma, Literal, Place};
use crate::index_type;
use crate::system::{AtomId, Domain, MAX_ATOMS, System, VariableId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The most processes in an instance.
pub const MAX_SLOTS: u8 = 12;

/// A set of a cell's values: a bit for each atom of its domain, one for each slot, and one for
/// every other member. A set that has that last bit also has the bits of all absent slots.
pub type Mask = u128;
pub const NO: Mask = 1;
pub const YES: Mask = 2;
pub const OTHER: Mask = 1 << 127;
const FIRST_SLOT: usize = MAX_ATOMS + 2;
pub const ATOMS: Mask = (1 << FIRST_SLOT) - 1;
pub const SLOTS: Mask = ((1 << MAX_SLOTS) - 1) << FIRST_SLOT;

pub fn slot_bit(slot: u8) -> Mask {
    1 << (FIRST_SLOT + usize::from(slot))
}

pub fn bits(mut mask: Mask) -> impl Iterator<Item = Mask> {
    std::iter::from_fn(move || {
        let bit = mask & mask.wrapping_neg();
        mask ^= bit;
        (bit != 0).then_some(bit)
    })
}

/// Whether a conjunction of a lemma's literals can say that a value is in this set.
pub fn is_expressible(mask: Mask) -> bool {
    mask & OTHER != 0 || mask & SLOTS == 0 || mask.is_power_of_two()
}

index_type!(CellId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cell {
    /// Indices that the variable lacks are 0.
    Place(VariableId, [u8; 2]),
    /// Whether two places are equal.
    Same(CellId, CellId),
    /// Whether the first slot, which has the smaller number, comes before the second.
    Before(u8, u8),
}

/// That a cell's value is in a set.
pub type Test = (CellId, Mask);

/// Tests on distinct cells of the first `slots` processes, sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cube {
    pub slots: u8,
    pub tests: SmallVec<[Test; 6]>,
}

impl Cube {
    pub fn new(slots: u8, tests: impl IntoIterator<Item = Test>) -> Self {
        let mut tests: SmallVec<[Test; 6]> = tests.into_iter().collect();
        tests.sort_unstable();
        tests.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            kept.1 &= if same { next.1 } else { Mask::MAX };
            same
        });
        Cube { slots, tests }
    }
}

/// Maps each slot to its new number, or to [`DROPPED`].
pub type Renaming = [u8; MAX_SLOTS as usize];
pub const DROPPED: u8 = u8::MAX;

pub struct Cells<'s> {
    pub system: &'s System,
    cells: Vec<Cell>,
    /// All the values of each cell.
    pub full: Vec<Mask>,
    /// The slots that each cell names, as bits.
    pub support: Vec<u16>,
    places: Vec<Vec<Option<CellId>>>,
    relations: FxHashMap<Cell, CellId>,
}

impl std::ops::Index<CellId> for Cells<'_> {
    type Output = Cell;
    fn index(&self, id: CellId) -> &Cell {
        &self.cells[id.index()]
    }
}

impl<'s> Cells<'s> {
    pub fn new(system: &'s System) -> Self {
        let places = system
            .variables
            .iter()
            .map(|variable| vec![None; usize::from(MAX_SLOTS).pow(variable.indices.len() as u32)]);
        Cells {
            system,
            cells: Vec::new(),
            full: Vec::new(),
            support: Vec::new(),
            places: places.collect(),
            relations: FxHashMap::default(),
        }
    }

    pub fn count(&self) -> usize {
        self.cells.len()
    }

    fn add(&mut self, cell: Cell, full: Mask, support: u16) -> CellId {
        self.cells.push(cell);
        self.full.push(full);
        self.support.push(support);
        CellId::new(self.cells.len() - 1)
    }

    pub fn place(&mut self, variable: VariableId, indices: &[u8]) -> CellId {
        let at = indices.iter().fold(0, |at, &index| at * usize::from(MAX_SLOTS) + usize::from(index));
        if let Some(id) = self.places[variable.index()][at] {
            return id;
        }
        let domain = &self.system[variable].domain;
        let members =
            domain.sort.map_or(0, |sort| if sort == self.system.process_sort { OTHER | SLOTS } else { OTHER });
        let cell = Cell::Place(variable, [0, 1].map(|at| indices.get(at).copied().unwrap_or(0)));
        let id = self.add(
            cell,
            ((1 << domain.atoms.len()) - 1) | members,
            indices.iter().fold(0, |all, index| all | 1 << index),
        );
        self.places[variable.index()][at] = Some(id);
        id
    }

    fn relation(&mut self, cell: Cell, support: u16) -> CellId {
        self.relations.get(&cell).copied().unwrap_or_else(|| {
            let id = self.add(cell, NO | YES, support);
            self.relations.insert(cell, id);
            id
        })
    }

    pub fn same(&mut self, a: CellId, b: CellId) -> CellId {
        self.relation(Cell::Same(a.min(b), a.max(b)), self.support[a.index()] | self.support[b.index()])
    }

    pub fn before(&mut self, a: u8, b: u8, holds: bool) -> Test {
        (self.relation(Cell::Before(a.min(b), a.max(b)), 1 << a | 1 << b), if (a < b) == holds { YES } else { NO })
    }

    /// The variable and indices of a cell that is a place.
    #[inline]
    pub fn parts(&self, id: CellId) -> (VariableId, &[u8]) {
        match &self[id] {
            Cell::Place(variable, indices) => (*variable, &indices[..self.system[*variable].indices.len()]),
            _ => unreachable!("only places have a variable"),
        }
    }

    #[inline]
    pub fn domain(&self, place: CellId) -> &'s Domain {
        &self.system[self.parts(place).0].domain
    }

    pub fn atom_bit(&self, place: CellId, atom: AtomId) -> Mask {
        self.domain(place).atoms.iter().position(|&other| other == atom).map_or(0, |at| 1 << at)
    }

    pub fn is_input(&self, id: CellId) -> bool {
        match self[id] {
            Cell::Place(variable, _) => self.system[variable].is_input,
            Cell::Same(a, b) => self.is_input(a) || self.is_input(b),
            Cell::Before(..) => false,
        }
    }

    /// Whether a test says that a count is high. A lower count allows no fewer steps, so no cube needs that.
    pub fn is_idle(&self, (id, mask): Test) -> bool {
        let is_count =
            |variable: VariableId| !self.system[variable].is_input && self.system[variable].path.0.is_empty();
        mask != NO && matches!(self[id], Cell::Place(variable, _) if is_count(variable))
    }

    fn rename_place(&mut self, place: CellId, renaming: &Renaming) -> Option<CellId> {
        let (variable, indices) = self.parts(place);
        let indices: SmallVec<[u8; 2]> = indices.iter().map(|&index| renaming[usize::from(index)]).collect();
        (!indices.contains(&DROPPED)).then(|| self.place(variable, &indices))
    }

    /// What a test on `slots` slots implies about those that are kept, if anything.
    pub fn rename(&mut self, (id, mask): Test, slots: u8, renaming: &Renaming) -> Option<Test> {
        match self[id] {
            Cell::Place(..) => {
                let (place, mut renamed) = (self.rename_place(id, renaming)?, mask);
                if mask & SLOTS != 0 {
                    let moves = (0..slots).map(|old| (mask & slot_bit(old) != 0, renaming[usize::from(old)]));
                    let outside = mask & OTHER != 0 || moves.clone().any(|(had, new)| had && new == DROPPED);
                    renamed = mask & ATOMS | if outside { OTHER | SLOTS } else { 0 };
                    for (had, new) in moves.filter(|(_, new)| *new != DROPPED) {
                        renamed = if had { renamed | slot_bit(new) } else { renamed & !slot_bit(new) };
                    }
                }
                (renamed != self.full[place.index()]).then_some((place, renamed))
            }
            Cell::Same(a, b) => {
                let (a, b) = (self.rename_place(a, renaming)?, self.rename_place(b, renaming)?);
                Some((self.same(a, b), mask))
            }
            Cell::Before(a, b) => {
                let (a, b) = (renaming[usize::from(a)], renaming[usize::from(b)]);
                (a != DROPPED && b != DROPPED).then(|| self.before(a, b, mask == YES))
            }
        }
    }

    pub fn rename_cube(&mut self, cube: &Cube, slots: u8, renaming: &Renaming) -> Cube {
        Cube::new(slots, cube.tests.iter().filter_map(|&test| self.rename(test, cube.slots, renaming)))
    }

    fn as_place(&self, id: CellId) -> Place {
        let (variable, indices) = self.parts(id);
        Place { variable, indices: indices.into() }
    }

    pub fn literals(&self, cube: &Cube) -> Vec<Literal> {
        let mut literals = Vec::new();
        for &(id, mask) in &cube.tests {
            let mut say = |fact, holds| literals.push(Literal { fact, holds });
            match self[id] {
                Cell::Same(a, b) => {
                    let (a, b) = (self.as_place(a), self.as_place(b));
                    say(Fact::Same(a.clone().min(b.clone()), a.max(b)), mask == YES);
                }
                Cell::Before(a, b) => say(if mask == YES { Fact::Before(a, b) } else { Fact::Before(b, a) }, true),
                Cell::Place(..) => {
                    let (domain, full) = (self.domain(id), self.full[id.index()]);
                    let holds = mask & OTHER == 0
                        && (domain.sort.is_some() || mask.count_ones() <= (full & !mask).count_ones());
                    let listed = if holds { mask } else { full & !mask };
                    let atoms: Vec<_> =
                        bits(listed & ATOMS).map(|bit| domain.atoms[bit.trailing_zeros() as usize]).collect();
                    if !atoms.is_empty() {
                        say(Fact::Among(self.as_place(id), atoms), holds);
                    }
                    for slot in (0..cube.slots).filter(|&slot| listed & slot_bit(slot) != 0) {
                        say(Fact::PointsTo(self.as_place(id), slot), holds);
                    }
                }
            }
        }
        literals.sort();
        literals
    }

    /// The lemma that forbids a cube, with its processes in the order that sorts first.
    pub fn lemma(&mut self, cube: &Cube) -> Lemma {
        let orders = arrangements(cube.slots, cube.slots).into_iter();
        let literals = orders.map(|order| {
            let renamed = self.rename_cube(cube, cube.slots, &order);
            self.literals(&renamed)
        });
        let literals = literals.min().unwrap_or_default();
        Lemma::over(self.system, cube.slots, Body::Never(literals))
    }

    /// The cube that a lemma forbids, if it is one that some state could be in.
    pub fn cube(&mut self, lemma: &Lemma) -> Option<Cube> {
        let Body::Never(literals) = &lemma.body else { return None };
        if lemma.bound.iter().any(|&sort| sort != self.system.process_sort) {
            return None;
        }
        let mut tests = Vec::new();
        for Literal { fact, holds } in literals {
            let mut place = |place: &Place| self.place(place.variable, &place.indices);
            let (id, mask) = match fact {
                Fact::Among(at, atoms) => {
                    let id = place(at);
                    (id, atoms.iter().fold(0, |mask, &atom| mask | self.atom_bit(id, atom)))
                }
                Fact::PointsTo(at, slot) => (place(at), slot_bit(*slot)),
                Fact::Same(a, b) if a != b => {
                    let (a, b) = (place(a), place(b));
                    (self.same(a, b), YES)
                }
                Fact::Before(a, b) if a != b => self.before(*a, *b, true),
                _ => return None,
            };
            tests.push((id, self.full[id.index()] & if *holds { mask } else { !mask }));
        }
        Some(Cube::new(lemma.arity(), tests)).filter(|cube| cube.tests.iter().all(|test| test.1 != 0))
    }
}

/// Every way to give `count` slots distinct numbers below `among`, in lexical order.
pub fn arrangements(count: u8, among: u8) -> Vec<Renaming> {
    let mut all = vec![[DROPPED; MAX_SLOTS as usize]];
    for slot in 0..usize::from(count) {
        let extend = |so_far: Renaming| {
            (0..among).filter(move |next| !so_far.contains(next)).map(move |next| {
                let mut longer = so_far;
                longer[slot] = next;
                longer
            })
        };
        all = all.into_iter().flat_map(extend).collect();
    }
    all
}
