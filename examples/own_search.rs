//! Searches a model deepest state first, with Holzmann's bit-state hashing as the store.
//!
//! Run it with `cargo run --release --example own_search`.

use paramcheck::{Protocol, SearchOrder, StateStore, Waiting};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

#[derive(Default)]
struct DeepestFirst(Vec<Waiting>);

impl SearchOrder for DeepestFirst {
    fn put(&mut self, state: Waiting) {
        self.0.insert(self.0.partition_point(|other| other.depth() <= state.depth()), state);
    }

    fn take(&mut self) -> Option<Waiting> {
        self.0.pop()
    }
}

/// One flag for each hash value, so two states may be taken for one.
struct BitState(Vec<bool>);

impl StateStore for BitState {
    fn insert(&mut self, state: &[u64]) -> bool {
        let at = BuildHasherDefault::<DefaultHasher>::default().hash_one(state) as usize % self.0.len();
        !std::mem::replace(&mut self.0[at], true)
    }

    fn is_exact(&self) -> bool {
        false
    }
}

fn counters(limit: &str) -> Protocol {
    let text = "
        const LIMIT;
        var a, b: 0..9 = 0;
        rule left { a = (a + 1) % 10; }
        rule right { b = (b + 1) % 10; }
        invariant small: a + b < LIMIT;";
    Protocol::read("counters.proto", text, &[("LIMIT", limit)], &[]).expect("the model is valid")
}

fn bit_state() -> BitState {
    BitState(vec![false; 1 << 16])
}

fn main() {
    for limit in ["15", "19"] {
        let answer = counters(limit).explore_with(DeepestFirst::default, bit_state);
        println!("with a limit of {limit}, the verdict is {}", answer["verdict"]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::{HashSet, VecDeque};

    #[test]
    fn a_lossy_store_finds_bugs_but_shows_nothing() {
        assert_eq!(counters("15").explore_with(DeepestFirst::default, bit_state)["verdict"], "violated");
        assert_eq!(counters("19").explore_with(DeepestFirst::default, bit_state)["verdict"], "unknown");
    }

    #[test]
    fn an_exact_store_visits_every_state() {
        let answer = counters("19").explore_with(DeepestFirst::default, HashSet::new);
        assert_eq!((&answer["verdict"], &answer["states"]), (&"holds".into(), &100.into()));
        let answer = counters("15").explore_with(VecDeque::new, HashSet::new);
        assert_eq!(answer["trace"].as_array().unwrap().len(), 15);
    }

    #[test]
    fn an_order_that_loses_states_shows_nothing() {
        struct Latest(Option<Waiting>);
        impl SearchOrder for Latest {
            fn put(&mut self, state: Waiting) {
                self.0 = Some(state);
            }
            fn take(&mut self) -> Option<Waiting> {
                self.0.take()
            }
        }
        assert_eq!(counters("19").explore_with(|| Latest(None), HashSet::new)["verdict"], "unknown");
    }
}
