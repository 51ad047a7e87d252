//! The hash index of one store: from a state's hash to the positions where it may be.

use crate::budget::{Budget, Stop};
use prefetch_index::prefetch_index;

/// The slots of a bucket, which are compared at once and share a cache line.
const WIDTH: usize = 8;

/// A slot is 0, or a position under as many bits of the hash as that leaves room for. A
/// bucket fills from the front, and overflows into the next.
#[derive(Default)]
pub struct Index {
    slots: Vec<u32>,
    /// The slots before the first bucket, which align it.
    skipped: usize,
    buckets: usize,
    position_mask: u32,
}

/// A free slot.
pub struct Vacancy(usize);

impl Index {
    /// How many positions it takes before it must grow.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.buckets * (WIDTH - 1)
    }

    pub fn reserve(&mut self, slots: usize) -> Result<(), Stop> {
        self.slots.try_reserve_exact(slots.saturating_sub(self.slots.len())).map_err(|_| Stop::Memory)
    }

    /// Grows by half, and takes in the hashes of all positions again.
    pub fn grow(&mut self, hashes: impl Iterator<Item = u64>, budget: &Budget) -> Result<(), Stop> {
        let buckets = (self.buckets + self.buckets / 2).max(2);
        let slots = (buckets + 1) * WIDTH;
        if slots >= 1 << 18 {
            budget.reserve(slots * size_of::<u32>())?;
        }
        self.reserve(slots)?;
        self.slots.clear();
        self.slots.resize(slots, 0);
        self.skipped = (self.slots.as_ptr().addr() / size_of::<u32>()).wrapping_neg() % WIDTH;
        (self.buckets, self.position_mask) = (buckets, slots.next_power_of_two() as u32 - 1);
        for (hash, position) in hashes.zip(0..) {
            let vacancy = self.find(hash, |_| false).expect_err("nothing matches");
            self.fill(vacancy, hash, position);
        }
        Ok(())
    }

    #[inline]
    fn home(&self, hash: u64) -> usize {
        (((hash >> 32) * self.buckets as u64) >> 32) as usize
    }

    #[inline]
    fn bucket(&self, at: usize) -> &[u32; WIDTH] {
        self.slots.get(self.skipped + at * WIDTH..).and_then(<[u32]>::first_chunk).unwrap_or(&[0; WIDTH])
    }

    /// The top bit is set, so that no free slot matches.
    #[inline]
    fn tag(&self, hash: u64) -> u32 {
        (hash as u32 | 1 << 31) & !self.position_mask
    }

    /// The union of the slots that have this hash's tag: nearly always none or one.
    #[inline]
    fn tagged(&self, bucket: &[u32; WIDTH], hash: u64) -> u32 {
        let tag = self.tag(hash);
        bucket.iter().fold(0, |union, &slot| union | if slot & !self.position_mask == tag { slot } else { 0 })
    }

    /// The position with this hash that `matches` accepts, or where to put one. It needs a free
    /// slot. `matches` may be asked about a position that is not there.
    #[inline]
    pub fn find(&self, hash: u64, matches: impl Fn(u32) -> bool) -> Result<u32, Vacancy> {
        let mut at = self.home(hash);
        loop {
            let bucket = self.bucket(at);
            if let union @ 1.. = self.tagged(bucket, hash) {
                if matches(union & self.position_mask) {
                    return Ok(union & self.position_mask);
                }
                let untagged = bucket.iter().map(|slot| slot ^ self.tag(hash));
                if let Some(position) = untagged.filter(|&rest| rest <= self.position_mask).find(|&at| matches(at)) {
                    return Ok(position);
                }
            }
            if bucket[WIDTH - 1] == 0 {
                let used: u32 = bucket.iter().map(|slot| slot >> 31).sum();
                return Err(Vacancy(self.skipped + at * WIDTH + used as usize));
            }
            at = if at + 1 == self.buckets { 0 } else { at + 1 };
        }
    }

    #[inline]
    pub fn fill(&mut self, Vacancy(at): Vacancy, hash: u64, position: u32) {
        self.slots[at] = self.tag(hash) | position;
    }

    /// Starts to fetch the first two buckets of a search for this hash.
    #[inline]
    pub fn touch(&self, hash: u64) {
        let first = self.skipped + self.home(hash) * WIDTH;
        prefetch_index(&self.slots, first);
        prefetch_index(&self.slots, first + WIDTH);
    }

    /// The first position that a search for this hash will try, or else 0.
    #[inline]
    pub fn guess(&self, hash: u64) -> u32 {
        self.tagged(self.bucket(self.home(hash)), hash) & self.position_mask
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Inserts each hash as a position of its own, and finds them all again.
    fn assert_finds(hashes: &[u64]) {
        let mut index = Index::default();
        for (position, &hash) in hashes.iter().enumerate() {
            if position >= index.capacity() {
                index.grow(hashes[..position].iter().copied(), &Budget::unlimited()).unwrap();
            }
            let vacancy = index.find(hash, |_| false).unwrap_err();
            index.fill(vacancy, hash, position as u32);
        }
        for (position, &hash) in (0..).zip(hashes) {
            assert_eq!(index.find(hash, |found| found == position).ok(), Some(position));
        }
    }

    #[test]
    fn every_position_is_found_after_growth() {
        let mut random = fastrand::Rng::with_seed(1);
        assert_finds(&(0..5_000).map(|_| random.u64(..)).collect::<Vec<_>>());
    }

    #[test]
    fn equal_hashes_overflow_from_the_last_bucket_to_the_first() {
        assert_finds(&[u64::MAX; 100]);
        assert_finds(&[0; 100]);
    }
}
