//! Where each cell lives in a bit-packed state. No cell straddles two words.

use crate::model::{Cell, Model, TypeId, TypeKind};

/// The bits of one cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    pub word: u32,
    pub shift: u32,
    /// Ones for the cell's width, not shifted.
    pub mask: u64,
}

impl Bits {
    #[inline]
    pub fn get(self, words: &[u64]) -> Cell {
        words[self.word as usize] >> self.shift & self.mask
    }

    #[inline]
    pub fn set(self, words: &mut [u64], cell: Cell) {
        let word = &mut words[self.word as usize];
        *word = *word & !(self.mask << self.shift) | cell << self.shift;
    }
}

/// The cells of one multiset: `slots` runs of `stride` cells from `start`.
#[derive(Clone, Copy, Debug)]
pub struct Multiset {
    pub start: u32,
    pub slots: u32,
    pub stride: u32,
}

impl Multiset {
    pub fn cells(self) -> std::ops::Range<u32> {
        self.start..self.start + self.slots * self.stride
    }

    /// Adds the multisets within a value, innermost first.
    pub fn find(model: &Model, ty: TypeId, start: u32, found: &mut Vec<Multiset>) {
        let mut repeat = |element: TypeId, first: u32, stride: usize, count: usize| {
            if !model[element].is_scalar() {
                (0..count).for_each(|at| Self::find(model, element, first + (at * stride) as u32, found));
            }
        };
        match &model[ty].kind {
            TypeKind::Record(fields) => {
                let mut next = start;
                for field in fields {
                    Self::find(model, field.ty, next, found);
                    next += model[field.ty].cells as u32;
                }
            }
            TypeKind::Array { index, element } => {
                repeat(*element, start, model[*element].cells, model[*index].count as usize)
            }
            TypeKind::Queue { capacity, element } => {
                repeat(*element, start + 1, model[*element].cells, capacity.value as usize)
            }
            TypeKind::Multiset { capacity, element } => {
                let stride = model[*element].cells + 1;
                repeat(*element, start + 1, stride, capacity.value as usize);
                found.push(Multiset { start, slots: capacity.value as u32, stride: stride as u32 });
            }
            _ => {}
        }
    }
}

/// The cells of the state, followed by those of the compiled code's temporaries.
#[derive(Default)]
pub struct Layout {
    pub bits: Vec<Bits>,
    /// The type of each cell; Boolean for those that hold a presence or a length.
    pub types: Vec<TypeId>,
    pub state_cells: usize,
    pub state_words: usize,
    pub multisets: Vec<Multiset>,
    /// Whether each scalar has room for one more code, all ones, that means "not chosen yet".
    spare_code: bool,
    next_bit: usize,
}

impl Layout {
    pub fn new(model: &Model, spare_code: bool) -> Self {
        let mut layout = Layout { spare_code, state_cells: model.state_cells(), ..Layout::default() };
        for global in &model.globals {
            layout.add(model, global.ty);
            Multiset::find(model, global.ty, global.offset as u32, &mut layout.multisets);
        }
        layout.next_bit = layout.next_bit.max(1);
        layout.state_words = layout.words();
        layout
    }

    /// The words of the state and of all temporaries.
    pub fn words(&self) -> usize {
        self.next_bit.div_ceil(64)
    }

    /// Adds a temporary, aligned like a variable of its type so that copies move whole words.
    pub fn add_temporary(&mut self, model: &Model, ty: TypeId) -> u32 {
        let twin = model.globals.iter().find(|global| global.ty == ty && model[ty].cells > 1);
        self.next_bit = self.words() * 64 + twin.map_or(0, |twin| self.bits[twin.offset].shift as usize);
        let start = self.bits.len() as u32;
        self.add(model, ty);
        start
    }

    fn add(&mut self, model: &Model, ty: TypeId) {
        match &model[ty].kind {
            TypeKind::Record(fields) => fields.iter().for_each(|field| self.add(model, field.ty)),
            TypeKind::Array { index, element } => (0..model[*index].count).for_each(|_| self.add(model, *element)),
            TypeKind::Multiset { capacity, element } => {
                for _ in 0..capacity.value {
                    self.add_cell(1, TypeId::BOOL);
                    self.add(model, *element);
                }
            }
            TypeKind::Queue { capacity, element } => {
                self.add_cell(capacity.value as u64, TypeId::BOOL);
                (0..capacity.value).for_each(|_| self.add(model, *element));
            }
            _ => self.add_cell(model[ty].count.saturating_add(self.spare_code.into()), ty),
        }
    }

    fn add_cell(&mut self, greatest: Cell, ty: TypeId) {
        let width = greatest.max(1).ilog2() as usize + 1;
        if self.next_bit % 64 + width > 64 {
            self.next_bit = self.next_bit.next_multiple_of(64);
        }
        let (word, shift) = ((self.next_bit / 64) as u32, (self.next_bit % 64) as u32);
        self.bits.push(Bits { word, shift, mask: u64::MAX >> (64 - width) });
        self.types.push(ty);
        self.next_bit += width;
    }

    pub fn pack(&self, cells: &[Cell]) -> Vec<u64> {
        let mut words = vec![0; self.state_words];
        self.bits.iter().zip(cells).for_each(|(bits, &cell)| bits.set(&mut words, cell));
        words
    }

    pub fn unpack(&self, words: &[u64]) -> Vec<Cell> {
        self.bits[..self.state_cells].iter().map(|bits| bits.get(words)).collect()
    }

    /// The words that consecutive cells lie in, each with the bits that they take there.
    #[inline]
    pub fn spread(cells: &[Bits]) -> impl Iterator<Item = (usize, u64)> {
        cells.first().zip(cells.last()).into_iter().flat_map(|(first, last)| {
            (first.word..last.word + 1).map(|word| {
                let from = if word == first.word { u64::MAX << first.shift } else { u64::MAX };
                let to =
                    if word == last.word { u64::MAX >> (last.mask << last.shift).leading_zeros() } else { u64::MAX };
                (word as usize, from & to)
            })
        })
    }

    /// Whether a multiset is part of `state`, and the same in `words`.
    pub fn is_untouched(&self, multiset: Multiset, state: &[u64], words: &[u64]) -> bool {
        let cells = &self.bits[multiset.start as usize..multiset.cells().end as usize];
        Self::spread(cells).all(|(word, mask)| state.get(word).is_some_and(|old| (old ^ words[word]) & mask == 0))
    }

    /// Blanks a multiset's empty slots and sorts the others, greatest first.
    pub fn sort(&self, multiset: Multiset, words: &mut [u64]) {
        let stride = multiset.stride as usize;
        let slot = |at: usize| &self.bits[multiset.start as usize + at * stride..][..stride];
        for next in 0..multiset.slots as usize {
            if slot(next)[0].get(words) == 0 {
                let rest = &self.bits[multiset.start as usize + next * stride..multiset.cells().end as usize];
                if Self::spread(rest).all(|(word, mask)| words[word] & mask == 0) {
                    return;
                }
                Self::spread(slot(next)).for_each(|(word, mask)| words[word] &= !mask);
                continue;
            }
            for at in (0..next).rev() {
                let pairs = || slot(at).iter().zip(slot(at + 1));
                if pairs().map(|(a, b)| (a.get(words), b.get(words))).find(|(a, b)| a != b).is_none_or(|(a, b)| a > b) {
                    break;
                }
                for (a, b) in pairs() {
                    let (left, right) = (a.get(words), b.get(words));
                    a.set(words, right);
                    b.set(words, left);
                }
            }
        }
    }
}
