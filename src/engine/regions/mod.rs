//! Region-based abstraction, after Condit, Larus, Rajamani and Rehof (2003).
//!
//! An abstraction keeps some variables and fields of a model. A test of dropped data becomes a free
//! choice, and an access through a dropped reference becomes a choice from its region: the set of
//! objects that have flowed into the references that it may alias. Every run of the model is
//! matched by a run of the abstraction that agrees on what is kept, leaving out steps that change
//! none of it.

mod aliases;
mod defined;
mod relevance;
mod replay;
mod tidy;
mod translate;

pub use relevance::{Part, Parts, Relevance, Why};
pub use replay::replay;

use crate::budget::Budget;
use crate::model::{Model, PropertyId};
use crate::source::Diagnostic;
use aliases::Aliases;
use std::sync::Arc;

pub struct Abstraction {
    /// Its constants, types and properties have the ids of the full model.
    pub model: Arc<Model>,
    /// The variable of each region, and a dropped reference that it stands for.
    pub regions: Vec<(String, String)>,
    /// The dropped parts that kept code reads.
    pub doubts: Parts,
    starts: Vec<Origin>,
    rules: Vec<Origin>,
}

/// The rule that an abstract rule comes from, and the dropped parts that it reads.
struct Origin {
    rule: usize,
    /// For each conjunct of the guard.
    guard: Vec<Parts>,
    body: Parts,
}

/// Makes abstractions of one model that preserve some of its invariants and assertions.
pub struct Abstractor<'m> {
    model: &'m Model,
    properties: &'m [PropertyId],
    aliases: Aliases,
    budget: &'m Budget,
}

impl<'m> Abstractor<'m> {
    pub fn new(model: &'m Model, properties: &'m [PropertyId], budget: &'m Budget) -> Result<Self, Diagnostic> {
        Ok(Abstractor { model, properties, aliases: Aliases::new(model)?, budget })
    }

    /// Adds to `relevance` whatever no choice can stand in for, such as the condition of a `while`.
    pub fn keeping(&self, relevance: &mut Relevance) -> Result<Abstraction, Diagnostic> {
        let mut regions = translate::Regions::default();
        loop {
            let pass = translate::translate(self, relevance, &regions)?;
            self.budget.check().map_err(|stop| Diagnostic::general(stop.to_string()))?;
            if let Some(needed) = pass.needed {
                if !relevance.keep(&needed, &Why::Needed) {
                    return Err(Diagnostic::general("the model has code that cannot be abstracted"));
                }
                regions = translate::Regions::default();
            } else if pass.regions == regions {
                return Ok(pass.abstraction);
            } else {
                regions = pass.regions;
            }
        }
    }
}
