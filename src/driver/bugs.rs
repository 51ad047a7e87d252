//! The search for the smallest bug: concrete instances of growing size, each breadth first.

use super::explore::{Explored, explicit_search};
use super::outcome::Violation;
use super::recheck::needs_any_size;
use crate::budget::Budget;
use crate::engine::explicit::{Plan, Settings};
use crate::model::{ConstantId, Model, PropertyId, TypeId};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

/// The states that each size gets at first, where an instance may have infinitely many.
const GLANCE: u64 = 20_000;
/// The states that each size gets next. If no size ends within them, none is taken to end.
const LONG_GLANCE: u64 = 1_000_000;
/// The sizes at which an initial state is looked for, and for how long.
const START_SIZES: RangeInclusive<u64> = 1..=10;
const START_TIME: Duration = Duration::from_secs(2);
/// The sizes at which a rule is watched for firing.
const FIRING_SIZES: RangeInclusive<u64> = 1..=5;

#[derive(Default)]
pub struct Search {
    /// A shortest trace at the smallest size that has one.
    pub violation: Option<Violation>,
    /// The sizes that were searched in full without a bug.
    pub searched: Vec<u64>,
    /// The sizes that have no initial state.
    pub no_initial_state: Vec<u64>,
    /// Why some size was not searched in full.
    pub stopped: Option<String>,
}

/// Looks for a violation of one of `properties` (of any, if it is empty), on the calling thread.
/// With no `size`, it searches the instance that the model declares, and lists that as size 0.
pub fn search(
    model: &Arc<Model>,
    size: Option<ConstantId>,
    properties: &[PropertyId],
    sizes: RangeInclusive<u64>,
    budget: &Budget,
) -> Search {
    let is_wanted = |id: &PropertyId| model[*id].is_safety() && (properties.is_empty() || properties.contains(id));
    let plan = Plan { properties: model.property_ids().filter(is_wanted).collect(), ..Plan::default() };
    // With unbounded integers a small instance may never end, and must not hide a larger one's bug.
    if size.is_some() && model.places().iter().any(|&(_, ty, _)| ty == TypeId::INTEGER) {
        for most in [GLANCE, LONG_GLANCE] {
            let glance =
                search_sizes(model, size, &Plan { most_states: Some(most), ..plan.clone() }, sizes.clone(), budget);
            let is_endless = most == LONG_GLANCE && glance.searched.is_empty();
            if glance.violation.is_some() || glance.stopped.is_none() || is_endless || budget.check().is_err() {
                return glance;
            }
        }
    }
    search_sizes(model, size, &plan, sizes, budget)
}

/// Whether no small instance has an initial state. A proof cannot tell, as its start states
/// ignore the model's assumptions and may be over-approximated.
pub fn lacks_initial_state(model: &Model, size: Option<ConstantId>, budget: &Budget) -> bool {
    // A start state may need more data values than a search has.
    if needs_any_size(model) && model.assumptions.is_empty() {
        return false;
    }
    let (plan, budget) = (Plan { most_states: Some(1), ..Plan::default() }, budget.child(Some(START_TIME)));
    let mut lacks = false;
    for instance in instances(model, size, START_SIZES) {
        let Explored { report, doubt, .. } =
            explicit_search(&instance, Settings { symmetry: false, lazy: true }, &plan, &budget);
        if report.states > 0 || !report.ignored.is_empty() || doubt.is_some() {
            return false;
        }
        lacks = true;
    }
    lacks
}

/// Those of the rules, by position, that a short search of the small instances does not fire.
pub fn unfired(model: &Model, size: Option<ConstantId>, mut rules: Vec<usize>, budget: &Budget) -> Vec<usize> {
    let plan = Plan { most_states: Some(GLANCE), ..Plan::default() };
    let mut instances = instances(model, size, FIRING_SIZES);
    while !rules.is_empty()
        && budget.check().is_ok()
        && let Some(instance) = instances.next()
    {
        let report = explicit_search(&instance, Settings { symmetry: true, lazy: true }, &plan, budget).report;
        rules.retain(|&rule| report.fired[rule] == 0);
    }
    rules
}

/// The model at each of the sizes that it can have; with no `size`, as it is declared.
fn instances(model: &Model, size: Option<ConstantId>, sizes: RangeInclusive<u64>) -> impl Iterator<Item = Arc<Model>> {
    let sizes = if size.is_some() { sizes } else { 0..=0 };
    sizes.filter_map(move |n| match size {
        Some(constant) => model.resized(constant, n.into()).ok().map(Arc::new),
        None => Some(Arc::new(model.clone())),
    })
}

fn search_sizes(
    model: &Arc<Model>,
    size: Option<ConstantId>,
    plan: &Plan,
    sizes: RangeInclusive<u64>,
    budget: &Budget,
) -> Search {
    let mut search = Search::default();
    for n in if size.is_some() { sizes } else { 0..=0 } {
        if let Err(stop) = budget.check() {
            search.stopped = Some(stop.to_string());
            break;
        }
        let instance = match size.map(|constant| model.resized(constant, n.into())) {
            None => model.clone(),
            Some(Ok(resized)) => Arc::new(resized),
            Some(Err(_)) => continue,
        };
        let Explored { report, violations, doubt, .. } =
            explicit_search(&instance, Settings { symmetry: true, lazy: true }, plan, budget);
        if let Some(replayed) = violations.into_iter().min_by_key(|replayed| replayed.trace().steps.len()) {
            search.violation = Some(Violation { n: size.map(|_| n), replayed });
            break;
        }
        if let Some(doubt) = doubt {
            let place = if size.is_some() { format!("at N = {n}, ") } else { String::new() };
            search.stopped = Some(format!("{place}{}", doubt.message));
        } else if report.states == 0 && report.ignored.is_empty() {
            search.no_initial_state.push(n);
        } else if report.undecided.iter().all(|id| !plan.properties.contains(id)) {
            search.searched.push(n);
        }
        if report.stopped.is_some() {
            break;
        }
    }
    search
}
