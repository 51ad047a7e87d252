//! Shortest traces after a search with partial-order reduction, whose own take needless steps.

use super::explore::{Explored, explicit_search};
use crate::budget::Budget;
use crate::engine::explicit::{Plan, Settings, Strategy};
use crate::model::Model;
use std::sync::Arc;

/// The most states that are visited just to shorten traces.
const MOST_STATES: u64 = 4_000_000;

/// Looks for the same violations without the reduction. Says so if some trace stays as it was.
pub fn shorten(
    model: &Arc<Model>,
    settings: Settings,
    plan: &Plan,
    budget: &Budget,
    explored: &mut Explored,
) -> Option<String> {
    if !explored.is_reduced || explored.violations.is_empty() || plan.strategy != Strategy::BreadthFirst {
        return None;
    }
    let properties = explored.violations.iter().map(|violation| violation.trace().property).collect();
    let plan =
        Plan { properties, persistence: MOST_STATES, reduce: false, most_states: Some(MOST_STATES), ..plan.clone() };
    // The verdict is known, so this must leave time to report it.
    let shortest = explicit_search(model, settings, &plan, &budget.child(budget.time_left().map(|left| left / 2)));
    let mut note = None;
    for violation in &mut explored.violations {
        match shortest.violations.iter().find(|other| other.trace().property == violation.trace().property) {
            Some(other) => violation.clone_from(other),
            None => note = Some("A trace may not be shortest; --por off gives one that is.".into()),
        }
    }
    note
}
