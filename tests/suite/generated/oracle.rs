//! Brute force: breadth-first search by the reference interpreter, at each size from 1 to 5.

use paramcheck::testing::{Cell, Fault, Interpreter, Language, Model, PropertyKind, Source, read};
use std::collections::{BTreeMap, HashSet};

pub fn model(text: &str, n: u64) -> Model {
    let mut source = Source::new("generated.m", text);
    read(&mut source, Language::Murphi, &[("N".into(), n.to_string())], None)
        .unwrap_or_else(|cause| panic!("{}\n{text}", cause.located(&source)))
}

/// The reachable states of one instance.
struct Space {
    n: u64,
    /// The states at each distance from the start, complete as far as they go.
    levels: Vec<Vec<Vec<Cell>>>,
    is_whole: bool,
    /// The fewest steps to a firing that breaks each property.
    faults: BTreeMap<String, usize>,
}

/// The smallest instance that was seen to break a property.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Failure {
    pub n: u64,
    pub steps: usize,
}

pub struct Oracle(Vec<Space>);

impl Oracle {
    /// Each search stops at the first level past `max_states`.
    pub fn new(text: &str, max_states: usize) -> Self {
        Oracle((1..=5).map(|n| search(&model(text, n), n, max_states)).collect())
    }

    /// Whether every instance up to this size was searched in full.
    pub fn is_whole_to(&self, n: u64) -> bool {
        n <= 5 && self.0[..n as usize].iter().all(|space| space.is_whole)
    }

    /// The properties that fail in `text`, which is the searched model with invariants added.
    pub fn failures(&self, text: &str) -> BTreeMap<String, Failure> {
        let mut failures = BTreeMap::<String, Failure>::new();
        for space in &self.0 {
            let model = model(text, space.n);
            let mut interpreter = Interpreter::new(&model);
            let mut note = |name: &str, steps| {
                let failure = failures.entry(name.into()).or_insert(Failure { n: space.n, steps });
                if failure.n == space.n {
                    failure.steps = failure.steps.min(steps);
                }
            };
            space.faults.iter().for_each(|(name, &steps)| note(name, steps));
            for property in &model.properties {
                let PropertyKind::Invariant(predicate) = &property.kind else { continue };
                for (steps, level) in space.levels.iter().enumerate() {
                    for state in level {
                        match interpreter.holds(predicate, state) {
                            Ok(false) => note(&property.name, steps),
                            Err(Fault::Broken { property, .. }) => note(&model[property].name, steps),
                            _ => {}
                        }
                    }
                }
            }
        }
        failures
    }
}

fn search(model: &Model, n: u64, max_states: usize) -> Space {
    let mut space = Space { n, levels: Vec::new(), is_whole: false, faults: BTreeMap::new() };
    let (mut interpreter, mut seen) = (Interpreter::new(model), HashSet::new());
    let mut successors = interpreter.initial_states();
    loop {
        let mut level = Vec::new();
        for (_, next) in successors {
            match next {
                Ok(next) => level.extend(seen.insert(next.clone()).then_some(next)),
                Err(Fault::Broken { property, .. }) => {
                    space.faults.entry(model[property].name.clone()).or_insert(space.levels.len());
                }
                Err(fault) => panic!("{fault}"),
            }
        }
        space.is_whole = level.is_empty();
        let is_last = space.is_whole || seen.len() > max_states;
        successors = level.iter().filter(|_| !is_last).flat_map(|state| interpreter.successors(state)).collect();
        space.levels.push(level);
        if is_last {
            return space;
        }
    }
}
