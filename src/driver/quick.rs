//! One run of the clause engine, for a question on the side. Work limits it, not time, so it ends
//! the same way on every run unless the budget does.

use crate::budget::Budget;
use crate::check::{self, Proved};
use crate::engine::clauses::{Answer, Search};
use crate::lower::{Data, lower};
use crate::model::{Model, PropertyId};
use std::sync::Arc;

pub enum Unproved {
    OutOfWork,
    Otherwise,
}

/// A proof that takes at most `work` obligations to find.
pub fn proof(model: &Model, properties: &[PropertyId], work: u64, budget: &Budget) -> Result<Proved, Unproved> {
    let system = Arc::new(lower(model, properties, Data::AnySize, budget).map_err(|_| Unproved::Otherwise)?);
    let goals: Vec<_> = system.goals.iter().collect();
    match Search::new(&system, None, None, budget).exclude(&goals, work, true) {
        Ok(Answer::Excluded(lemmas)) => check::lemmas(&system, lemmas, budget).map_err(|_| Unproved::Otherwise),
        Ok(Answer::Open) => Err(Unproved::OutOfWork),
        Ok(Answer::Reached(..)) | Err(_) => Err(Unproved::Otherwise),
    }
}
