//! A search order and a state store from outside the crate.

use super::order::Order;
use super::store::{Exact, Log, Store, hash};
use crate::budget::{Budget, Stop};
use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

/// A state that a search has reached and not yet expanded.
pub struct Waiting(Box<[u64]>);

impl Waiting {
    /// How many steps led to it.
    pub fn depth(&self) -> u32 {
        (self.0[0] >> 32) as u32
    }

    /// The state, packed. The packing may change between releases.
    pub fn bits(&self) -> &[u64] {
        &self.0[1..]
    }
}

/// Decides which state a search expands next. If it never gives some state back, nothing `holds`.
pub trait SearchOrder {
    fn put(&mut self, state: Waiting);

    /// `None` ends the search.
    fn take(&mut self) -> Option<Waiting>;
}

/// Remembers which states a search has seen. A search makes several, and gives each state to one.
pub trait StateStore: Send + Sync {
    /// Adds a packed state, and says whether it is new.
    fn insert(&mut self, state: &[u64]) -> bool;

    /// Whether it never takes a new state for one that it has seen. If it may, nothing `holds`.
    fn is_exact(&self) -> bool;
}

/// Breadth first.
impl SearchOrder for VecDeque<Waiting> {
    fn put(&mut self, state: Waiting) {
        self.push_back(state);
    }

    fn take(&mut self) -> Option<Waiting> {
        self.pop_front()
    }
}

impl StateStore for HashSet<Box<[u64]>> {
    fn insert(&mut self, state: &[u64]) -> bool {
        HashSet::insert(self, state.into())
    }

    fn is_exact(&self) -> bool {
        true
    }
}

/// Makes an empty order and empty stores for each search.
#[derive(Clone)]
pub struct Plugins {
    pub order: Arc<dyn Fn() -> Box<dyn SearchOrder> + Send + Sync>,
    pub store: Arc<dyn Fn() -> Box<dyn StateStore> + Send + Sync>,
}

pub(super) struct PluggedOrder {
    inner: Box<dyn SearchOrder>,
    size: usize,
    taken: Option<Waiting>,
    /// The states that were put in and not taken out.
    pub waiting: i64,
}

impl PluggedOrder {
    pub fn new(inner: Box<dyn SearchOrder>, size: usize) -> Self {
        PluggedOrder { inner, size, taken: None, waiting: 0 }
    }
}

impl Order for PluggedOrder {
    fn put(&mut self, records: &[u64]) {
        for record in records.chunks(self.size) {
            self.inner.put(Waiting(record.into()));
            self.waiting += 1;
        }
    }

    fn take(&mut self, _size: usize) -> &[u64] {
        self.taken = self.inner.take();
        self.waiting -= i64::from(self.taken.is_some());
        self.taken.as_ref().map_or(&[], |taken| &taken.0)
    }
}

/// Beside the store itself, each new state leaves its hash and its parent, to rebuild traces from.
pub(super) struct PluggedStore {
    inner: Box<dyn StateStore>,
    log: Log,
}

impl PluggedStore {
    pub fn new(inner: Box<dyn StateStore>) -> Self {
        PluggedStore { inner, log: Log(Exact::new(1)) }
    }
}

impl Store for PluggedStore {
    fn insert(&mut self, digest: u64, state: &[u64], parent: u32, budget: &Budget) -> Result<(u32, bool), Stop> {
        if self.inner.insert(state) { self.log.insert(digest, &[digest], parent, budget) } else { Ok((0, false)) }
    }

    fn parent(&self, position: u32) -> u32 {
        self.log.parent(position)
    }

    fn matches(&self, position: u32, state: &[u64]) -> bool {
        self.log.matches(position, &[hash(state)])
    }
}
