//! What a search remembers about the states that it has seen.

use crate::budget::{Budget, Stop};

/// The bits of a state's position within one store. The rest of a `u32` numbers the stores.
pub const POSITION_BITS: u32 = 26;
pub const POSITION_MASK: u32 = (1 << POSITION_BITS) - 1;
/// The parent of an initial state.
pub const NO_STATE: u32 = u32::MAX;

/// At this many slots a store reserves `MAPPED` entries in each table. The allocator maps a table so
/// large by itself, and then grows it in place instead of leaving holes in the heap.
const LARGE: usize = 1 << 10;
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
    /// The state's position, and whether it is new.
    fn insert(&mut self, hash: u64, state: &[u64], parent: u32, budget: &Budget) -> Result<(u32, bool), Stop>;

    /// Starts to fetch what inserting a state will read: its slot, or if `deep` what that leads to.
    fn touch(&self, _hash: u64, _deep: bool) {}

    fn parent(&self, position: u32) -> u32;

    /// Whether this is the state at a position.
    fn matches(&self, position: u32, state: &[u64]) -> bool;
}

/// Keeps every state whole: its words, 4 bytes for its parent, and 5 to 11 in the index.
pub struct Exact {
    words: usize,
    states: Vec<u64>,
    parents: Vec<u32>,
    /// Open addressing. A slot is 0, or a position plus 1 under a few bits of the hash.
    slots: Vec<u32>,
}

impl Exact {
    pub fn new(words: usize) -> Self {
        Exact { words, states: Vec::new(), parents: Vec::new(), slots: Vec::new() }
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

    fn home(&self, hash: u64) -> usize {
        (hash >> 32) as usize & self.slots.len().wrapping_sub(1)
    }

    #[cold]
    fn grow(&mut self, budget: &Budget) -> Result<(), Stop> {
        let size = (self.slots.len() * 2).max(16);
        if size >= 1 << 18 {
            budget.reserve(size * size_of::<u32>())?;
        }
        if size == LARGE {
            self.states.try_reserve(MAPPED).and(self.parents.try_reserve(MAPPED)).map_err(|_| Stop::Memory)?;
            self.slots.try_reserve(MAPPED).map_err(|_| Stop::Memory)?;
        }
        self.slots.try_reserve_exact(size - self.slots.len()).map_err(|_| Stop::Memory)?;
        self.slots.clear();
        self.slots.resize(size, 0);
        for position in 0..self.len() as u32 {
            let hash = hash(self.state(position));
            let mut at = self.home(hash);
            while self.slots[at] != 0 {
                at = (at + 1) & (size - 1);
            }
            self.slots[at] = hash as u32 & !POSITION_MASK | (position + 1);
        }
        Ok(())
    }
}

impl Store for Exact {
    #[inline]
    fn insert(&mut self, hash: u64, state: &[u64], parent: u32, budget: &Budget) -> Result<(u32, bool), Stop> {
        if self.len() * 4 >= self.slots.len() * 3 {
            self.grow(budget)?;
        }
        let (tag, mut at) = (hash as u32 & !POSITION_MASK, self.home(hash));
        while let slot @ 1.. = self.slots[at] {
            let position = (slot & POSITION_MASK) - 1;
            if slot & !POSITION_MASK == tag && self.matches(position, state) {
                return Ok((position, false));
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
        let position = self.append(state, parent)?;
        self.slots[at] = tag | (position + 1);
        Ok((position, true))
    }

    #[inline]
    fn touch(&self, hash: u64, deep: bool) {
        let slot = std::hint::black_box(self.slots.get(self.home(hash)).copied().unwrap_or(0));
        if deep {
            let position =
                std::hint::select_unpredictable((slot ^ hash as u32) <= POSITION_MASK, slot & POSITION_MASK, 0);
            std::hint::black_box(self.states.get(position.saturating_sub(1) as usize * self.words).copied());
        }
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
