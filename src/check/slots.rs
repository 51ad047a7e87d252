//! How the slots of an instance are divided among the sorts.

use crate::system::SortId;
use smallvec::SmallVec;
use std::ops::Range;

/// A number for each sort of a system.
pub type Counts = SmallVec<[u8; 4]>;

/// Distinct slots, one for each member that a lemma binds.
pub type Tuple = SmallVec<[u8; 4]>;

/// The slots of a sort are numbered one after another.
#[derive(Clone)]
pub struct Slots {
    sorts: Vec<SortId>,
}

impl Slots {
    pub fn new(counts: &Counts) -> Self {
        let each = counts.iter().enumerate().flat_map(|(sort, &count)| vec![SortId::new(sort); count.into()]);
        Slots { sorts: each.take(u8::MAX.into()).collect() }
    }

    pub fn all(&self) -> Range<u8> {
        0..self.sorts.len() as u8
    }

    pub fn sort(&self, slot: u8) -> SortId {
        self.sorts[usize::from(slot)]
    }

    pub fn of(&self, sort: SortId) -> Range<u8> {
        self.sorts.partition_point(|&other| other < sort) as u8
            ..self.sorts.partition_point(|&other| other <= sort) as u8
    }

    /// The first slots that have these sorts.
    pub fn first(&self, sorts: &[SortId]) -> Tuple {
        let earlier = |at: usize| sorts[..at].iter().filter(|&&other| other == sorts[at]).count() as u8;
        (0..sorts.len()).map(|at| self.of(sorts[at]).start + earlier(at)).collect()
    }

    /// Every tuple of these sorts.
    pub fn tuples(&self, sorts: &[SortId]) -> Box<dyn Iterator<Item = Tuple>> {
        let Some((&last, earlier)) = sorts.split_last() else { return Box::new([Tuple::new()].into_iter()) };
        let slots = self.of(last);
        Box::new(self.tuples(earlier).flat_map(move |shorter| {
            let longer =
                move |slot| (!shorter.contains(&slot)).then(|| shorter.iter().copied().chain([slot]).collect());
            slots.clone().filter_map(longer)
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tuple_has_distinct_slots_of_its_sorts() {
        let (slots, sorts) = (Slots::new(&[2, 0, 1][..].into()), [SortId(0), SortId(2), SortId(0)]);
        assert_eq!(slots.first(&sorts)[..], [0, 2, 1]);
        assert_eq!(slots.tuples(&sorts).map(|tuple| tuple.to_vec()).collect::<Vec<_>>(), [[0, 2, 1], [1, 2, 0]]);
        assert_eq!(slots.tuples(&[SortId(1)]).count(), 0);
    }
}
