//! Which states a search expands next. States wait as records of `size` words each: the depth above
//! the number, and then the state itself unless the store can recall it.

/// The words that the successors of a batch may take, if every rule instance fires.
const BATCH_WORDS: usize = 1 << 24;

pub trait Order {
    fn put(&mut self, records: &[u64]);

    /// Some records of one depth; none when the search is over.
    fn take(&mut self, size: usize) -> &[u64];
}

pub struct BreadthFirst {
    /// The most states in a batch.
    batch: usize,
    level: Vec<u64>,
    taken: usize,
    next: Vec<u64>,
}

impl BreadthFirst {
    pub fn new(instances: usize, words: usize) -> Self {
        let batch = (BATCH_WORDS / (words + 1) / instances.max(1)).clamp(16, 1 << 13);
        BreadthFirst { batch, level: Vec::new(), taken: 0, next: Vec::new() }
    }
}

impl Order for BreadthFirst {
    fn put(&mut self, records: &[u64]) {
        self.next.extend_from_slice(records);
    }

    fn take(&mut self, size: usize) -> &[u64] {
        if self.taken == self.level.len() {
            // Freeing a level would make glibc grow the store by copying, at a third more memory.
            std::mem::swap(&mut self.level, &mut self.next);
            self.next.clear();
            self.taken = 0;
        }
        let start = self.taken;
        self.taken = self.level.len().min(start + self.batch * size);
        &self.level[start..self.taken]
    }
}

#[derive(Default)]
pub struct DepthFirst {
    stack: Vec<u64>,
    top: Vec<u64>,
}

impl Order for DepthFirst {
    fn put(&mut self, records: &[u64]) {
        self.stack.extend_from_slice(records);
    }

    fn take(&mut self, size: usize) -> &[u64] {
        self.top.clear();
        self.top.extend(self.stack.drain(self.stack.len().saturating_sub(size)..));
        &self.top
    }
}

/// What makes a random run lopsided: for a spell, half of the rules fire only when no other can. That
/// fills the queues and counts which even chances keep nearly empty.
#[derive(Clone, Copy)]
pub struct Lean {
    pub seed: u64,
    /// The steps in a spell.
    pub spell: u32,
}

impl Lean {
    /// A bit for each rule, modulo 64, that is held back at a depth.
    pub fn held_back(self, depth: u32) -> u64 {
        fastrand::Rng::with_seed(self.seed << 32 | u64::from(depth / self.spell)).u64(..)
    }
}

/// Follows one of the latest states, and drops the others.
pub struct RandomWalk {
    random: fastrand::Rng,
    offered: Vec<u64>,
    taken: Vec<u64>,
}

impl RandomWalk {
    pub fn new(seed: u64) -> Self {
        RandomWalk { random: fastrand::Rng::with_seed(seed), offered: Vec::new(), taken: Vec::new() }
    }
}

impl Order for RandomWalk {
    fn put(&mut self, records: &[u64]) {
        self.offered.extend_from_slice(records);
    }

    fn take(&mut self, size: usize) -> &[u64] {
        std::mem::swap(&mut self.offered, &mut self.taken);
        self.offered.clear();
        let pick = self.random.u64(..(self.taken.len() / size).max(1) as u64);
        self.taken.chunks(size).nth(pick as usize).unwrap_or_default()
    }
}
