//! How full the channels and multisets get: in one instance, or by a proof at every N.

use super::explore::{Explored, explicit_search};
use super::outcome::Outcome;
use super::question::Question;
use crate::analysis::buffers::Buffers;
use crate::budget::Budget;
use crate::engine::explicit::{Plan, Settings};
use crate::model::Model;
use std::sync::Arc;

/// The most states that are visited just to measure the peaks.
const MOST_STATES: u64 = 100_000;

/// A reduction empties a queue early, and so hides its peak. A small model is searched again without.
pub fn measure(
    model: &Arc<Model>,
    settings: Settings,
    plan: &Plan,
    explored: &Explored,
    budget: &Budget,
    outcome: &mut Outcome,
) {
    let (mut seen, mut is_whole) = (explored.report.peaks.clone(), !explored.is_reduced);
    if explored.doubt.is_some() {
        return;
    } else if !is_whole
        && seen != Buffers::new(model).capacities()
        && explored.report.states < MOST_STATES
        && plan.cluster.is_none()
    {
        let plan = Plan { reduce: false, most_states: Some(MOST_STATES), plugins: None, ..plan.clone() };
        let whole = explicit_search(model, settings, &plan, &budget.child(budget.time_left().map(|left| left / 2)));
        seen.iter_mut().zip(whole.report.peaks).for_each(|(peak, other)| *peak = other.max(*peak));
        is_whole = whole.doubt.is_none();
    }
    record(model, &seen, is_whole, outcome);
}

/// `seen` is the most that each buffer held in the states visited. That is its peak if those were
/// all, or if it is full.
pub fn record(model: &Model, seen: &[u64], is_whole: bool, outcome: &mut Outcome) {
    let buffers = Buffers::new(model);
    for ((name, &peak), capacity) in buffers.names.iter().zip(seen).zip(buffers.capacities()) {
        if is_whole || peak == capacity {
            outcome.peaks.push((name.clone(), peak));
            outcome.depths.push(format!("`{name}` holds at most {peak}, with room for {capacity}."));
        } else {
            outcome.depths.push(format!("`{name}` reaches {peak} or more; --por off finds its peak."));
        }
    }
}

/// Adds the bounds that the layout of a proof gives.
pub fn proved(question: &Question, outcome: &mut Outcome) {
    let Some((proof, extent)) = outcome.proof().zip(outcome.extent.as_ref()) else { return };
    // The layout of merged types counts the processes of all of them.
    let is_merged = proof.widening.as_ref().is_some_and(|widening| !widening.merged.is_empty());
    let Some(layout) = proof.layout.as_ref().filter(|_| !is_merged) else { return };
    let prepared = match &proof.widening {
        Some(widening) => question.widened(widening).and_then(|wide| wide.prepared()),
        None => question.prepared(),
    };
    let Ok(prepared) = prepared else { return };
    let term = |(power, count): (usize, &u64)| match power {
        0 => count.to_string(),
        1 => format!("{count} for each {}", extent.process_type),
        2 => format!("{count} for each ordered pair of {}", extent.process_type),
        _ => format!("{count} for each {power}-tuple of {}", extent.process_type),
    };
    let sentences = prepared.depths(layout).into_iter().map(|depth| {
        let terms: Vec<_> = depth.bound.iter().enumerate().rev().filter(|(_, count)| **count > 0).map(term).collect();
        format!("`{}` holds at most {}, at every N.", depth.place, terms.join(", plus "))
    });
    outcome.depths = sentences.collect();
}
