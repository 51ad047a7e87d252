//! The samples as a table: a row for every way to fill some slots from a state, and a column of
//! bits for every test. A cube is tried by intersecting columns.

use super::cells::{Cell, CellId, Cells, Mask, Renaming, Test, arrangements};
use super::state::{Datum, MEMBER, Machine, State};
use crate::system::VariableId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::rc::Rc;

/// The rows that pass a test, among the first `filled`, and how many those are.
#[derive(Default)]
pub struct Column {
    filled: usize,
    pub words: Vec<u64>,
    pub count: usize,
}

/// A value of a cell, and the rows that have it.
type Value = (Mask, Vec<u64>);

#[derive(Default)]
pub struct Table {
    /// The state and the process in each slot.
    pub rows: Vec<(u32, Renaming)>,
    states: usize,
    /// For each cell, how many rows are filled in, and the rows that have each value.
    values: FxHashMap<CellId, (usize, Vec<Value>)>,
    columns: FxHashMap<Test, Column>,
}

/// What a table is made of.
#[derive(Clone, Copy)]
pub struct Source<'a, 's> {
    pub machine: &'a Machine<'s>,
    pub states: &'a [Rc<State>],
    pub cells: &'a Cells<'s>,
}

impl Table {
    pub fn catch_up(&mut self, slots: u8, states: &[Rc<State>]) {
        let mut fillings = (u8::MAX, Vec::new());
        for (at, state) in states.iter().enumerate().skip(self.states) {
            if fillings.0 != state.processes {
                fillings = (state.processes, arrangements(slots, state.processes));
            }
            self.rows.extend(fillings.1.iter().map(|&filling| (at as u32, filling)));
        }
        self.states = states.len();
    }

    /// The rows of one word of a column.
    pub fn all(&self, word: usize) -> u64 {
        u64::MAX >> (64 * (word + 1)).saturating_sub(self.rows.len())
    }

    pub fn words(&self) -> usize {
        self.rows.len().div_ceil(64)
    }

    /// For each value of a cell that some row has, those rows.
    pub fn values(&mut self, cell: CellId, Source { machine, states, cells }: Source) -> &[Value] {
        let (words, rows) = (self.words(), &self.rows);
        let (filled, columns) = self.values.entry(cell).or_default();
        if *filled == rows.len() {
            return columns;
        }
        columns.iter_mut().for_each(|(_, column)| column.resize(words, 0));
        let (first, second) = match cells[cell] {
            Cell::Place(..) => (Some(cells.parts(cell)), None),
            Cell::Same(a, b) => (Some(cells.parts(a)), Some(cells.parts(b))),
            Cell::Before(..) => (None, None),
        };
        // Rows that agree on this key agree on the value, which is slower to work out.
        let mut known = SmallVec::<[(Datum, usize); 8]>::new();
        for (row, (state, filling)) in rows.iter().enumerate().skip(*filled) {
            let state = &*states[*state as usize];
            let read = |(variable, indices): (VariableId, &[u8])| {
                let indices = indices.iter().map(|&slot| filling[usize::from(slot)]);
                state.cells[machine.address(state.processes, variable, indices)]
            };
            let key = match (first.map(read), second.map(read)) {
                (Some(a), Some(b)) => Datum::from(a == b),
                (Some(atom @ ..MEMBER), _) => atom,
                _ => MEMBER + machine.seen(state, cells, cell, filling).trailing_zeros(),
            };
            let at = known.iter().find(|entry| entry.0 == key).map(|entry| entry.1).unwrap_or_else(|| {
                let value = machine.seen(state, cells, cell, filling);
                let at = columns.iter().position(|column| column.0 == value).unwrap_or(columns.len());
                columns.extend((at == columns.len()).then(|| (value, vec![0; words])));
                known.push((key, at));
                at
            });
            columns[at].1[row / 64] |= 1 << (row % 64);
        }
        *filled = rows.len();
        columns
    }

    /// The column of each test.
    pub fn columns(&mut self, tests: &[Test], source: Source) -> SmallVec<[&Column; 8]> {
        let (rows, words) = (self.rows.len(), self.words());
        for &(cell, mask) in tests {
            if self.columns.get(&(cell, mask)).is_some_and(|column| column.filled == rows) {
                continue;
            }
            self.values(cell, source);
            let column = self.columns.entry((cell, mask)).or_default();
            let from = std::mem::replace(&mut column.filled, rows) / 64;
            let count = |words: &[u64]| words.iter().map(|word| word.count_ones() as usize).sum::<usize>();
            column.count -= count(&column.words[from..]);
            column.words.resize(words, 0);
            for (_, more) in self.values[&cell].1.iter().filter(|value| value.0 & mask != 0) {
                column.words[from..].iter_mut().zip(&more[from..]).for_each(|(word, more)| *word |= more);
            }
            column.count += count(&column.words[from..]);
        }
        tests.iter().map(|test| &self.columns[test]).collect()
    }

    /// The first row, from the word of the row `from` on, that passes some tests.
    pub fn find(&mut self, tests: &[Test], from: usize, source: Source) -> Option<(usize, Renaming)> {
        let (rows, words) = (self.rows.len(), self.words());
        let columns = self.columns(tests, source);
        let row = (from / 64..words).find_map(|word| {
            let passing = columns.iter().fold(u64::MAX, |rows, column| rows & column.words[word]);
            (passing != 0).then(|| word * 64 + passing.trailing_zeros() as usize)
        });
        drop(columns);
        row.filter(|&row| row < rows).map(|row| (self.rows[row].0 as usize, self.rows[row].1))
    }
}
