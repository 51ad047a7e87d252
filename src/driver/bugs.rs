//! Searches of one instance for bugs, on the calling thread. Every trace has been replayed.

use super::explore::{Explored, explicit_search};
use crate::budget::Budget;
use crate::check::Violated;
use crate::engine::explicit::{Plan, Settings, Strategy};
use crate::model::{Binder, Domain, Model, PropertyId, Rule, TypeKind};
use crate::source::Diagnostic;
use std::collections::BTreeSet;
use std::sync::Arc;

pub enum Searched {
    /// The first properties to break, each with its trace.
    Broken(Vec<Violated>),
    /// Every state was visited, and every property holds in each.
    Clean,
    /// The instance has no initial state, or some property cannot be evaluated in it.
    Moot,
    /// Why some states were left out.
    Partial(String),
    /// Why the search could not go on. A larger instance will fare no better.
    Stopped(String),
}

/// Visits up to about `most_states` states, nearest first, so a trace is shortest.
pub fn breadth_first(instance: &Arc<Model>, properties: &[PropertyId], most_states: u64, budget: &Budget) -> Searched {
    let plan = Plan { properties: properties.to_vec(), most_states: Some(most_states), ..Plan::default() };
    // Whether a state is stuck depends on the choices that were made in it.
    let lazy = properties.iter().all(|&id| instance[id].is_safety());
    let Explored { report, violations, doubt, .. } =
        explicit_search(instance, Settings { symmetry: true, lazy }, &plan, budget);
    match doubt {
        _ if !violations.is_empty() => Searched::Broken(violations),
        Some(doubt) if report.stopped.is_some() => Searched::Stopped(doubt.message),
        Some(doubt) => Searched::Partial(doubt.message),
        None if report.states == 0 || report.undecided.iter().any(|id| properties.contains(id)) => Searched::Moot,
        None => Searched::Clean,
    }
}

/// Seeded random runs that try about `firings` rule instances in all. An instance with so many
/// rules that not even one run fits gets none.
fn walks(
    instance: &Arc<Model>,
    properties: &[PropertyId],
    (depth, spell): (u32, Option<u32>),
    firings: u64,
    budget: &Budget,
) -> Option<Explored> {
    let count = |binder: &Binder| match &binder.domain {
        Domain::Type => instance[instance[binder.local].ty].count,
        Domain::Slots(of) => match &instance[of.ty].kind {
            TypeKind::Multiset { capacity, .. } | TypeKind::Queue { capacity, .. } => capacity.value as u64,
            _ => 1,
        },
        // A range that depends on the state counts as one value.
        Domain::Steps { from, to, .. } => match (instance.constant_value(from), instance.constant_value(to)) {
            (Ok(from), Ok(to)) => u64::try_from(from.abs_diff(to)).map_or(u64::MAX, |gap| gap.saturating_add(1)),
            _ => 1,
        },
    };
    let values = |rule: &Rule| rule.parameters().map(count).fold(1, u64::saturating_mul);
    let choices = instance.rules.iter().map(values).fold(1, u64::saturating_add);
    let walks = firings / choices / u64::from(depth);
    let strategy = Strategy::Simulation { walks, seed: firings };
    let plan = Plan { properties: properties.to_vec(), strategy, depth: Some(depth), spell, ..Plan::default() };
    (walks > 0).then(|| explicit_search(instance, Settings { symmetry: false, lazy: true }, &plan, budget))
}

/// `steps` are those of a run, and those of a spell if the runs are to be lopsided.
pub fn walk(
    instance: &Arc<Model>,
    properties: &[PropertyId],
    steps: (u32, Option<u32>),
    firings: u64,
    budget: &Budget,
) -> Vec<Violated> {
    walks(instance, properties, steps, firings, budget).map_or(Vec::new(), |explored| explored.violations)
}

/// Which covers and branches such runs reach.
pub fn covered(instance: &Arc<Model>, covers: &[PropertyId], firings: u64, budget: &Budget) -> BTreeSet<PropertyId> {
    walks(instance, covers, (100, None), firings, budget).map_or(BTreeSet::new(), |explored| explored.report.covered)
}

/// How often each rule fires from the first `most_states` states.
pub fn firings(instance: &Arc<Model>, most_states: u64, budget: &Budget) -> Vec<u64> {
    let plan = Plan { most_states: Some(most_states), ..Plan::default() };
    explicit_search(instance, Settings { symmetry: true, lazy: true }, &plan, budget).report.fired
}

/// A limit of the reader's own, such as on the instances of a proctype, that the first `most_states` states reach.
pub fn limit_reached(instance: &Arc<Model>, most_states: u64, budget: &Budget) -> Option<Diagnostic> {
    let plan = Plan { most_states: Some(most_states), ..Plan::default() };
    let doubt = explicit_search(instance, Settings { symmetry: true, lazy: true }, &plan, budget).doubt?;
    instance.processes.limits.iter().find(|limit| limit.span == doubt.span).cloned()
}
