//! What a search remembers about the states that it has seen.

use super::index::Index;
use crate::budget::{Budget, Stop};
use prefetch_index::prefetch_index;

/// The bits of a state's position within one store. The rest of a `u32` numbers the stores.
pub const POSITION_BITS: u32 = 26;
pub const POSITION_MASK: u32 = (1 << POSITION_BITS) - 1;
/// The parent of an initial state.
pub const NO_STATE: u32 = u32::MAX;

/// At this many states a store reserves `MAPPED` entries in each table. The allocator maps a table so
/// large by itself, and then grows it in place instead of leaving holes in the heap.
const LARGE: usize = 1 << 8;
const MAPPED: usize = 1 << 16;

#[inline]
pub fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    let folded = (product >> 64) as u64 ^ product as u64 ^ b;
    let product = u128::from(folded) * 0xd6e8_feb8_6659_fd93;
    (product >> 64) as u64 ^ product as u64
}

#[inline]
pub fn hash(state: &[u64]) -> u64 {
    state.iter().fold(0, |hash, &word| mix(hash, word))
}

/// One shard of the set of visited states.
pub trait Store: Send + Sync {
    /// Whether it can give a state back, so that the search need not keep a copy of one that waits.
    const RECALLS: bool = false;

    /// The state's position, and whether it is new.
    fn insert(&mut self, hash: u64, state: &[u64], parent: u32, budget: &Budget) -> Result<(u32, bool), Stop>;

    /// Starts to fetch what inserting a state will read: its slot, or if `deep` what that leads to.
    /// Once a store outgrows the caches, these fetches make each state cost more.
    fn touch(&self, _hash: u64, _deep: bool) {}

    /// The state at a position, if it `RECALLS`.
    fn recall(&self, _position: u32) -> &[u64] {
        &[]
    }

    fn parent(&self, position: u32) -> u32;

    /// Whether this is the state at a position.
    fn matches(&self, position: u32, state: &[u64]) -> bool;
}

/// Keeps every state whole: its words, 4 bytes for its parent, and 5 to 7 in the index.
pub struct Exact {
    words: usize,
    states: Vec<u64>,
    parents: Vec<u32>,
    index: Index,
}

impl Exact {
    pub fn new(words: usize) -> Self {
        Exact { words, states: Vec::new(), parents: Vec::new(), index: Index::default() }
    }

    pub fn len(&self) -> usize {
        self.parents.len()
    }

    pub fn state(&self, position: u32) -> &[u64] {
        &self.states[position as usize * self.words..][..self.words]
    }

    #[inline]
    fn append(&mut self, state: &[u64], parent: u32) -> Result<u32, Stop> {
        if self.len() + 1 >= POSITION_MASK as usize {
            return Err(Stop::Limit("the state store is full".into()));
        }
        self.states.try_reserve(state.len()).and(self.parents.try_reserve(1)).map_err(|_| Stop::Memory)?;
        self.states.extend_from_slice(state);
        self.parents.push(parent);
        Ok(self.len() as u32 - 1)
    }

    #[cold]
    fn grow(&mut self, budget: &Budget) -> Result<(), Stop> {
        if self.len() >= LARGE && self.parents.capacity() < MAPPED {
            self.states.try_reserve(MAPPED).and(self.parents.try_reserve(MAPPED)).map_err(|_| Stop::Memory)?;
            self.index.reserve(MAPPED)?;
        }
        let states = (0..self.len()).map(|position| &self.states[position * self.words..][..self.words]);
        self.index.grow(states.map(hash), budget)
    }
}

impl Store for Exact {
    const RECALLS: bool = true;

    #[inline(always)]
    fn insert(&mut self, hash: u64, state: &[u64], parent: u32, budget: &Budget) -> Result<(u32, bool), Stop> {
        if self.len() >= self.index.capacity() {
            self.grow(budget)?;
        }
        match self.index.find(hash, |position| (position as usize) < self.len() && self.matches(position, state)) {
            Ok(position) => Ok((position, false)),
            Err(vacancy) => {
                let position = self.append(state, parent)?;
                self.index.fill(vacancy, hash, position);
                Ok((position, true))
            }
        }
    }

    #[inline]
    fn touch(&self, hash: u64, deep: bool) {
        if deep {
            prefetch_index(&self.states, self.index.guess(hash) as usize * self.words);
        } else {
            self.index.touch(hash);
        }
    }

    fn recall(&self, position: u32) -> &[u64] {
        self.state(position)
    }

    fn parent(&self, position: u32) -> u32 {
        self.parents[position as usize]
    }

    #[inline]
    fn matches(&self, position: u32, state: &[u64]) -> bool {
        self.state(position).iter().zip(state).all(|(a, b)| a == b)
    }
}

/// Hash compaction: keeps 64 bits of each state, so two states may be taken for one.
pub struct Compact(pub Exact);

impl Store for Compact {
    fn insert(&mut self, digest: u64, _state: &[u64], parent: u32, budget: &Budget) -> Result<(u32, bool), Stop> {
        self.0.insert(hash(&[digest]), &[digest], parent, budget)
    }

    fn touch(&self, digest: u64, deep: bool) {
        self.0.touch(hash(&[digest]), deep);
    }

    fn parent(&self, position: u32) -> u32 {
        self.0.parent(position)
    }

    fn matches(&self, position: u32, state: &[u64]) -> bool {
        self.0.matches(position, &[hash(state)])
    }
}

/// Takes every state for a new one, as a simulation does.
pub struct Log(pub Exact);

impl Store for Log {
    fn insert(&mut self, _hash: u64, state: &[u64], parent: u32, _budget: &Budget) -> Result<(u32, bool), Stop> {
        Ok((self.0.append(state, parent)?, true))
    }

    fn parent(&self, position: u32) -> u32 {
        self.0.parent(position)
    }

    fn matches(&self, position: u32, state: &[u64]) -> bool {
        self.0.matches(position, state)
    }
}
