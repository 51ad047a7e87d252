//! Whether a Promela model is worth reading for every N, or is better proved as it is declared.

use super::question::{Question, Terms, claims, obstacles};
use crate::budget::Budget;
use crate::engine::layout::{Planner, Unplanned};
use crate::lower::{Data, Obstacles, lower};
use crate::model::Model;
use crate::source::Diagnostic;
use std::sync::Arc;

/// The first construct that keeps a model outside the provable fragment.
pub fn require_provable(model: &Arc<Model>, budget: &Budget) -> Result<(), Diagnostic> {
    let attempt = || -> Result<(), Obstacles> {
        let asked = Terms::default().asked(model, &[])?;
        let prepared = Question::new(model, Terms::default())?.prepared()?;
        let encoded = match Planner::new(prepared, None, budget).map_err(Diagnostic::from)?.plan(&asked, budget) {
            Ok(encoded) => encoded,
            Err(Unplanned::Refused(refused)) => return Err(obstacles(refused)),
            Err(Unplanned::Stopped(stop)) => return Err(Diagnostic::from(stop).into()),
        };
        lower(&encoded.model, &claims(&asked, Some(&encoded)), Data::AnySize, budget).map(drop)
    };
    attempt().map_err(Obstacles::first)
}
