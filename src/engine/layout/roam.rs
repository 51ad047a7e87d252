//! A seeded search of part of an instance, which goes deep and returns to what was new.

use crate::budget::{Budget, Stop};
use crate::engine::explicit::{Machine, Settings};
use crate::model::{Cell, Fault, Model, PropertyId};
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::collections::BTreeSet;
use std::hash::BuildHasher;

/// One step in so many leaves the current run.
const JUMP: usize = 12;

/// Expands up to `states` states, and gives the properties that some firing breaks. `observe` sees
/// each state that is reached, and says whether it shows something new.
pub fn roam(
    model: &Model,
    states: usize,
    budget: &Budget,
    mut observe: impl FnMut(&[Cell]) -> bool,
) -> Result<BTreeSet<PropertyId>, Stop> {
    let machine = Machine::new(model, Settings::default());
    let (mut runner, mut random) = (machine.runner(budget), fastrand::Rng::with_seed(states as u64));
    let (mut broken, mut visited, mut fired) = (BTreeSet::new(), FxHashSet::default(), vec![0_u32; model.rules.len()]);
    let (mut novel, mut others, mut current) = (Vec::new(), Vec::new(), None::<Vec<u64>>);
    for _ in 0..states {
        budget.check()?;
        let mut found = Vec::new();
        let mut visit = |rule: Option<usize>, next: Result<&[u64], &Fault>| match next {
            Ok(next) if visited.insert(FxBuildHasher.hash_one(next)) => found.push((rule, next.to_vec())),
            Err(Fault::Broken { property, .. }) => _ = broken.insert(*property),
            _ => {}
        };
        match &current {
            Some(state) => runner.successors(state, |step| visit(Some(step.rule), step.next)),
            None => runner.initial_states(|step| visit(None, step.next)),
        }
        random.shuffle(&mut found);
        // The run goes on by the rule that has been followed least, or by any.
        let rarest = (0..found.len()).min_by_key(|&at| found[at].0.map(|rule| fired[rule]));
        let followed = rarest.map(|at| if random.bool() { at } else { 0 }).filter(|_| random.usize(..JUMP) > 0);
        current = None;
        for (at, (rule, state)) in found.into_iter().enumerate() {
            let is_new = observe(&machine.unpack(&state)) || rule.is_some_and(|rule| fired[rule] < 2);
            if Some(at) == followed {
                rule.into_iter().for_each(|rule| fired[rule] += 1);
                current = Some(state);
            } else {
                if is_new { &mut novel } else { &mut others }.push(state);
            }
        }
        let pool =
            if others.is_empty() || !novel.is_empty() && random.usize(..4) > 0 { &mut novel } else { &mut others };
        if current.is_none() && pool.is_empty() {
            break;
        }
        current =
            current.or_else(|| Some(pool.swap_remove(random.usize(..pool.len()).max(random.usize(..pool.len())))));
    }
    Ok(broken)
}
