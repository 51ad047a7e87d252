//! What a pass of the proof is about.

use super::attempt::Failure;
use crate::budget::Budget;
use crate::lower::{Data, lower, lower_whole};
use crate::model::{Model, PropertyId};
use crate::system::System;
use std::cell::OnceCell;
use std::sync::Arc;

/// A way to lower a model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Form {
    pub data: Data,
    /// With the variables that nothing reads.
    pub is_whole: bool,
}

impl Form {
    pub const GENERAL: Form = Form { data: Data::AnySize, is_whole: false };
    pub const DECLARED: Form = Form { data: Data::Fixed, is_whole: false };

    pub fn whole(self) -> Form {
        Form { is_whole: true, ..self }
    }
}

/// A model and what to prove of it. The model is the user's own, or one that has the same property
/// ids and matches every run of it while the side conditions hold. No bug is ever drawn from it.
pub struct Subject {
    pub model: Arc<Model>,
    /// Some of those that the user asked for.
    pub properties: Vec<PropertyId>,
    /// Further properties of `model`, which every proof must include.
    pub side_conditions: Vec<PropertyId>,
    systems: [OnceCell<Result<Arc<System>, Failure>>; 4],
}

impl Subject {
    pub fn new(model: Arc<Model>, properties: Vec<PropertyId>) -> Self {
        Subject { model, properties, side_conditions: Vec::new(), systems: Default::default() }
    }

    /// The same subject with fewer of the user's properties.
    pub fn only(&self, keeps: impl Fn(PropertyId) -> bool) -> Self {
        let properties = self.properties.iter().copied().filter(|&id| keeps(id)).collect();
        Subject { side_conditions: self.side_conditions.clone(), ..Subject::new(self.model.clone(), properties) }
    }

    /// The properties and the side conditions.
    pub fn claims(&self) -> Vec<PropertyId> {
        [&self.properties[..], &self.side_conditions].concat()
    }

    /// Each form is lowered once, when it is first needed.
    pub fn system(&self, form: Form, budget: &Budget) -> Result<&Arc<System>, Failure> {
        let lowered = || {
            let lower = if form.is_whole { lower_whole } else { lower };
            let system = lower(&self.model, &self.claims(), form.data, budget);
            system
                .map(Arc::new)
                .map_err(|cause| budget.stopped().map_or(Failure::Refused(cause.first()), Failure::Stopped))
        };
        let cell = &self.systems[2 * usize::from(form.data == Data::Fixed) + usize::from(form.is_whole)];
        cell.get_or_init(lowered).as_ref().map_err(Failure::clone)
    }

    /// The whole system, if it has variables that this form leaves out. A lemma may need one.
    pub fn wider(&self, form: Form, budget: &Budget) -> Option<&Arc<System>> {
        let (part, whole) = (self.system(form, budget).ok()?, self.system(form.whole(), budget).ok()?);
        (whole.state_variables().count() > part.state_variables().count()).then_some(whole)
    }
}
