//! Small sets of small numbers.

use smallvec::SmallVec;

/// The last word is never zero, so equal sets are equal values.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct BitSet(SmallVec<[u64; 2]>);

impl BitSet {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, member: usize) -> bool {
        self.word(member / 64) >> (member % 64) & 1 == 1
    }

    pub fn insert(&mut self, member: usize) {
        self.0.resize(self.0.len().max(member / 64 + 1), 0);
        self.0[member / 64] |= 1 << (member % 64);
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len() * 64).filter(|&member| self.contains(member))
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.0.iter().enumerate().all(|(at, word)| word & !other.word(at) == 0)
    }

    pub fn union(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a | b)
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a & b)
    }

    pub fn difference(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a & !b)
    }

    fn word(&self, at: usize) -> u64 {
        self.0.get(at).copied().unwrap_or(0)
    }

    fn combine(&self, other: &Self, op: impl Fn(u64, u64) -> u64) -> Self {
        let word = |at: usize| op(self.word(at), other.word(at));
        let length = (0..self.0.len().max(other.0.len())).rposition(|at| word(at) != 0).map_or(0, |last| last + 1);
        BitSet((0..length).map(word).collect())
    }
}

impl FromIterator<usize> for BitSet {
    fn from_iter<I: IntoIterator<Item = usize>>(members: I) -> Self {
        let mut set = BitSet::default();
        members.into_iter().for_each(|member| set.insert(member));
        set
    }
}
