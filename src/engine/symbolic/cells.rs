//! How the cells of a state lie in bits.
//!
//! A cell stores a position in its own list of values. A cell with many possible values starts with
//! none listed, and the list grows as the search meets them. So a byte or an `int` that takes five
//! values costs three bits, and arithmetic on it five cases.

use crate::budget::{Budget, Stop};
use crate::engine::bdd::{self, Bdd, Bit, BooleanFunction, Diagrams, Renaming};
use crate::model::{Cell, Model, TypeId, TypeKind, Value};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

/// The most bits of one cell.
const MAX_WIDTH: u32 = 12;
pub const MAX_VALUES: usize = 1 << MAX_WIDTH;
/// The most bits of a state: operations on BDDs recurse once for each.
const MAX_BITS: u32 = 100_000;
/// A number or an enum with at most this many values has them all listed from the start.
const FEW_NUMBERS: u64 = 4;
const FEW_NAMES: u64 = 256;
/// From this many values on, a cell that counts upwards has its next values listed in advance.
const COUNTER_VALUES: u64 = 16;

/// The values that a cell may hold, in order, each with the condition under which it does.
pub type Contents = Rc<[(Cell, Bdd)]>;

#[derive(Default)]
struct Column {
    /// The bits from here on are reserved for it, least significant first.
    first: Bit,
    reserved: u32,
    extent: Extent,
    values: Vec<Cell>,
    codes: FxHashMap<Cell, u64>,
    contents: Contents,
    /// The epoch in which its list last grew.
    grown: u64,
}

pub struct Cells {
    pub diagrams: Diagrams,
    columns: Vec<Column>,
    /// The bits in use, in the order in which they came into use.
    active: Vec<Bit>,
    /// Counts the calls of [`Cells::learn`].
    pub epoch: u64,
    pub first_choice: Bit,
    pub advancing: Renaming,
}

/// What a cell's type says about it.
#[derive(Clone, Copy, Default)]
struct Extent {
    /// How many contents it can have.
    size: u64,
    /// The value that is stored as 1.
    first: Value,
    is_listed_at_once: bool,
}

/// Adds the extent of each cell of a value.
fn measure(model: &Model, ty: TypeId, extents: &mut Vec<Extent>) {
    match &model[ty].kind {
        TypeKind::Record(fields) => fields.iter().for_each(|field| measure(model, field.ty, extents)),
        TypeKind::Array { .. } if model[ty].cells == 0 => {}
        TypeKind::Array { index, element } => (0..model[*index].count).for_each(|_| measure(model, *element, extents)),
        TypeKind::Multiset { capacity, element } => (0..capacity.value).for_each(|_| {
            extents.push(Extent { size: 2, first: 1, is_listed_at_once: false });
            measure(model, *element, extents);
        }),
        TypeKind::Queue { capacity, element } => {
            let start = extents.len();
            extents.push(Extent { size: capacity.value as u64 + 1, first: 1, is_listed_at_once: false });
            (0..capacity.value).take(model[ty].cells).for_each(|_| measure(model, *element, extents));
            extents[start..].iter_mut().for_each(|extent| extent.is_listed_at_once = false);
        }
        _ => {
            let few = if model[ty].is_numeric() { FEW_NUMBERS } else { FEW_NAMES };
            let (count, first) = (model[ty].count, model[ty].first);
            extents.push(Extent { size: count.saturating_add(1), first, is_listed_at_once: count <= few });
        }
    }
}

impl Cells {
    /// `order` lists the cells from the top of the diagrams down.
    pub fn new(model: &Model, order: &[usize], budget: &Budget) -> Result<Self, Stop> {
        let mut extents = Vec::new();
        model.globals.iter().for_each(|global| measure(model, global.ty, &mut extents));
        let (mut columns, mut first) = (Vec::from_iter(extents.iter().map(|_| Column::default())), 0);
        for &cell in order {
            let reserved = bdd::width(extents[cell].size).min(MAX_WIDTH);
            columns[cell] = Column { first, reserved, extent: extents[cell], ..Column::default() };
            first += 2 * reserved;
        }
        if first > 2 * MAX_BITS {
            return Err(Stop::Limit(format!(
                "a state takes more than {MAX_BITS} bits, the limit of the symbolic engine"
            )));
        }
        let diagrams = Diagrams::new(first, first as usize / 2, budget)?;
        let advancing = diagrams.renaming((0..first).step_by(2).map(|bit| (bit + 1, bit)))?;
        let mut cells = Cells { diagrams, columns, active: Vec::new(), epoch: 0, first_choice: first, advancing };
        let listed = extents.iter().enumerate().filter(|(_, extent)| extent.is_listed_at_once);
        cells.learn(listed.flat_map(|(cell, extent)| (0..extent.size).map(move |value| (cell, value))))?;
        Ok(cells)
    }

    /// Lists new values. Gives the first cell that has no room for one, if there is any.
    pub fn learn(&mut self, values: impl IntoIterator<Item = (usize, Cell)>) -> Result<Option<usize>, Stop> {
        self.epoch += 1;
        for (cell, value) in values {
            let column = &mut self.columns[cell];
            if column.codes.contains_key(&value) {
                continue;
            }
            let (listed, room) = (column.values.len() as u64, 1 << column.reserved);
            if listed == room {
                return Ok(Some(cell));
            }
            let is_counting = listed >= COUNTER_VALUES && column.codes.contains_key(&value.wrapping_sub(1));
            let batch = if is_counting { (listed / 2).min(room - listed) } else { 1 };
            for value in value..=value.saturating_add(batch - 1).min(column.extent.size - 1).max(value) {
                if let Entry::Vacant(code) = column.codes.entry(value) {
                    code.insert(column.values.len() as u64);
                    column.values.push(value);
                }
            }
            let widths = bdd::width(listed)..bdd::width(column.values.len() as u64);
            self.active.extend(widths.map(|at| column.first + 2 * at));
            column.grown = self.epoch;
        }
        for cell in 0..self.columns.len() {
            if self.columns[cell].grown == self.epoch {
                let mut values = self.columns[cell].values.clone();
                values.sort_unstable();
                let case = |value| Ok((value, self.diagrams.cube(self.spelling(cell, value).into_iter().flatten())?));
                self.columns[cell].contents = values.into_iter().map(case).collect::<Result<_, Stop>>()?;
            }
        }
        Ok(None)
    }

    pub fn has_grown_since(&self, cell: usize, epoch: u64) -> bool {
        self.columns[cell].grown > epoch
    }

    pub fn contents(&self, cell: usize) -> Contents {
        self.columns[cell].contents.clone()
    }

    pub fn level(&self, cell: usize) -> Bit {
        self.columns[cell].first
    }

    pub fn bits(&self, cell: usize) -> impl DoubleEndedIterator<Item = Bit> {
        let column = &self.columns[cell];
        (0..bdd::width(column.values.len() as u64)).map(|at| column.first + 2 * at)
    }

    /// The literals that say that a cell holds a value; `None` if the value is not listed.
    pub fn spelling(&self, cell: usize, value: Cell) -> Option<impl Iterator<Item = (Bit, bool)>> {
        Some(bdd::spelling(self.bits(cell).rev(), *self.columns[cell].codes.get(&value)?))
    }

    /// The states in which a cell holds this.
    pub fn holds(&self, cell: usize, value: Cell) -> Result<Bdd, Stop> {
        self.spelling(cell, value).map_or(Ok(self.diagrams.constant(false)), |literals| self.diagrams.cube(literals))
    }

    /// How a cell stores a value of its type; for any other value, contents that it never has.
    pub fn stored(&self, cell: usize, value: Value) -> Cell {
        let distance = Cell::try_from(value.saturating_sub(self.columns[cell].extent.first));
        distance.map_or(Cell::MAX, |distance| distance.saturating_add(1))
    }

    /// How many bits are in use. A set says nothing of the bits that come into use after it is made.
    pub fn width(&self) -> usize {
        self.active.len()
    }

    /// A set that was made at an earlier width, at the present one.
    pub fn widened(&self, set: &Bdd, width: usize) -> Result<Bdd, Stop> {
        Ok(set.and(&self.diagrams.cube(self.active[width..].iter().map(|&bit| (bit, false)))?)?)
    }

    pub fn count(&self, set: &Bdd, width: usize) -> num_bigint::BigUint {
        let mut bits = self.active[..width].to_vec();
        bits.sort_unstable();
        bdd::count(set, &bits)
    }

    /// One state of a set that is not empty.
    pub fn pick(&self, set: &Bdd) -> Vec<Cell> {
        let ones = bdd::least(set);
        let code =
            |cell| self.bits(cell).rev().fold(0, |code, bit| 2 * code + usize::from(ones.binary_search(&bit).is_ok()));
        self.columns.iter().enumerate().map(|(cell, column)| column.values[code(cell)]).collect()
    }

    /// The set of one state, all of whose values are listed.
    pub fn only(&self, state: &[Cell]) -> Result<Bdd, Stop> {
        self.diagrams.cube(state.iter().enumerate().flat_map(|(cell, &value)| self.spelling(cell, value)).flatten())
    }
}
