//! Whether a Promela model is worth reading for every N, or is better proved as it is declared.

use super::bugs;
use super::question::{Question, Terms, claims, obstacles};
use crate::budget::Budget;
use crate::engine::layout::{Planner, Unplanned};
use crate::lower::{Data, Obstacles, lower};
use crate::model::Model;
use crate::source::Diagnostic;
use std::sync::Arc;

/// How many sizes, and states of each, are searched for a `run` past the N processes.
const GLANCE: (u64, u64) = (3, 5_000);

/// The first construct that keeps a model outside the provable fragment.
pub fn require_provable(model: &Arc<Model>, budget: &Budget) -> Result<(), Diagnostic> {
    let attempt = || -> Result<(), Obstacles> {
        let asked = Terms::default().asked(model, &[])?;
        let question = Question::new(model, Terms::default())?;
        let mut smallest = question.instances.up_to(if model.processes.limits.is_empty() { 0 } else { GLANCE.0 });
        if let Some(limit) = smallest.find_map(|(_, instance)| bugs::limit_reached(&instance, GLANCE.1, budget)) {
            return Err(limit.into());
        }
        let prepared = question.prepared()?;
        let encoded = match Planner::new(prepared, None, budget).map_err(Diagnostic::from)?.plan(&asked, budget) {
            Ok(encoded) => encoded,
            Err(Unplanned::Refused(refused)) => return Err(obstacles(refused)),
            Err(Unplanned::Stopped(stop)) => return Err(Diagnostic::from(stop).into()),
        };
        lower(&encoded.model, &claims(&asked, Some(&encoded)), Data::AnySize, budget).map(drop)
    };
    attempt().map_err(Obstacles::first)
}
