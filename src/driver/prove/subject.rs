//! What a pass of the proof is about.

use super::attempt::Failure;
use crate::budget::{Budget, Stop};
use crate::driver::question::{self, Question};
use crate::encode::{Condition, Encoded};
use crate::engine::layout::Planner;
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

    fn position(self) -> usize {
        2 * usize::from(self.data == Data::Fixed) + usize::from(self.is_whole)
    }

    pub fn whole(self) -> Form {
        Form { is_whole: true, ..self }
    }
}

pub struct Encoding {
    /// It holds the layout.
    pub planner: Planner,
    pub encoded: Encoded,
}

/// A model and what to prove of it. The model is the user's own, or one that has the same property
/// ids and matches every run of it while the side conditions hold. No bug is ever drawn from it.
pub struct Subject {
    pub model: Arc<Model>,
    /// Some of those that the user asked for.
    pub properties: Vec<PropertyId>,
    /// Every proof must include its side conditions.
    pub encoding: Option<Arc<Encoding>>,
    /// The model assumes as many processes as the smallest instance in question has.
    pub has_enough: bool,
    /// The model has the declared capacities and the question has not, so no proof of it would do.
    is_cramped: bool,
    systems: [OnceCell<Result<Arc<System>, Failure>>; 4],
}

impl Subject {
    pub fn new(question: &Question, properties: Vec<PropertyId>) -> Self {
        let (model, is_cramped) = (question.model.clone(), !question.lifted.is_empty());
        Subject { model, properties, encoding: None, has_enough: false, is_cramped, systems: Default::default() }
    }

    /// The same subject with fewer of the user's properties.
    pub fn only(&self, keeps: impl Fn(PropertyId) -> bool) -> Self {
        let properties = self.properties.iter().copied().filter(|&id| keeps(id)).collect();
        Subject {
            model: self.model.clone(),
            properties,
            encoding: self.encoding.clone(),
            systems: Default::default(),
            ..*self
        }
    }

    /// The encoding must have been made for these properties.
    pub fn encoded(&self, question: &Question, encoding: Encoding) -> Self {
        let model = encoding.encoded.model.clone();
        let subject = Subject { model, encoding: Some(Arc::new(encoding)), is_cramped: false, ..self.only(|_| true) };
        if self.has_enough { subject.with_enough(question) } else { subject }
    }

    pub fn with_enough(&self, question: &Question) -> Self {
        Subject {
            model: Arc::new(question.with_enough_processes(&self.model)),
            has_enough: true,
            ..self.only(|_| true)
        }
    }

    /// The properties and the side conditions.
    pub fn claims(&self) -> Vec<PropertyId> {
        question::claims(&self.properties, self.encoding.as_ref().map(|encoding| &encoding.encoded))
    }

    pub fn condition(&self, id: PropertyId) -> Option<&Condition> {
        self.encoding.as_ref()?.encoded.condition(id)
    }

    /// The position of the user's rule that one of the model's comes from.
    pub fn origin(&self, rule: usize) -> usize {
        self.encoding.as_ref().map_or(rule, |encoding| encoding.encoded.origins[rule])
    }

    /// Each form is lowered once, when it is first needed.
    pub fn system(&self, form: Form, budget: &Budget) -> Result<&Arc<System>, Failure> {
        if self.is_cramped {
            return Err(Stop::Limit("the networks could not be encoded".into()).into());
        }
        let lowered = || {
            let lower = if form.is_whole { lower_whole } else { lower };
            let system = lower(&self.model, &self.claims(), form.data, budget);
            system.map(Arc::new).map_err(|cause| budget.stopped().map_or(Failure::Refused(cause), Failure::Stopped))
        };
        self.systems[form.position()].get_or_init(lowered).as_ref().map_err(Failure::clone)
    }

    pub fn is_lowered(&self, form: Form) -> bool {
        self.systems[form.position()].get().is_some_and(Result::is_ok)
    }

    /// The whole system, if it has variables that this form leaves out. A lemma may need one.
    pub fn wider(&self, form: Form, budget: &Budget) -> Option<&Arc<System>> {
        let (part, whole) = (self.system(form, budget).ok()?, self.system(form.whole(), budget).ok()?);
        (whole.state_variables().count() > part.state_variables().count()).then_some(whole)
    }
}
