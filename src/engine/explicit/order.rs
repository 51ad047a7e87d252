//! Which states a search expands next. States wait as records of `size` words each.

/// The most words in one batch, and the most states.
const BATCH_WORDS: usize = 1 << 17;
const BATCH_STATES: usize = 1 << 14;

pub trait Order {
    fn put(&mut self, records: &[u64]);

    /// Some records of one depth; none when the search is over.
    fn take(&mut self, size: usize) -> &[u64];
}

#[derive(Default)]
pub struct BreadthFirst {
    level: Vec<u64>,
    taken: usize,
    next: Vec<u64>,
}

impl Order for BreadthFirst {
    fn put(&mut self, records: &[u64]) {
        self.next.extend_from_slice(records);
    }

    fn take(&mut self, size: usize) -> &[u64] {
        if self.taken == self.level.len() {
            (self.level, self.taken) = (std::mem::take(&mut self.next), 0);
        }
        let start = self.taken;
        self.taken = self.level.len().min(start + (BATCH_WORDS / size).clamp(1, BATCH_STATES) * size);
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
