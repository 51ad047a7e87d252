//! The question that `prove` and `check` answer: which model, from which N on, and with how much room.

use super::instances::Instances;
use crate::encode::{self, Capacity, Encoded, Prepared, Refusal, Refused};
use crate::lower::{Obstacle, Obstacles};
use crate::model::{
    Binary, Binder, Domain, Expr, ExprKind, Language, Local, Model, Predicate, PropertyId, Quantifier, TypeId,
};
use crate::source::Diagnostic;
use std::sync::{Arc, OnceLock};

/// The most processes that a proof may take for granted.
const MOST_GRANTED: u64 = 4;

/// How the user narrows or widens the question.
#[derive(Clone, Copy, Default)]
pub struct Terms {
    pub capacity: Capacity,
    /// Nothing is claimed of a smaller N.
    pub min_n: u64,
}

pub struct Question {
    /// As the user wrote it.
    pub model: Arc<Model>,
    /// What a search for bugs runs: the user's model, with more room where its capacity is lifted.
    pub instances: Instances,
    /// The names of the networks and queues whose capacity is lifted. With any, only a proof of
    /// an encoding answers the question.
    pub lifted: Vec<String>,
    capacity: Capacity,
    prepared: OnceLock<Result<Arc<Prepared>, Refused>>,
}

impl Question {
    pub fn new(model: &Arc<Model>, Terms { capacity, min_n }: Terms) -> Result<Self, Obstacles> {
        let instances = Instances { least: min_n.max(1), ..Instances::of(model)? };
        if min_n > 1 && instances.parameter.is_none() {
            return Err(Diagnostic::general("--min-n needs a process type whose size is a constant").into());
        }
        let mut question =
            Question { model: model.clone(), instances, lifted: Vec::new(), capacity, prepared: OnceLock::new() };
        if capacity == Capacity::Unbounded {
            if !question.has_encodings() {
                return Err(Diagnostic::general("--capacity unbounded is for Murphi and .proto models").into());
            }
            let prepared = question.prepared()?;
            question.lifted = prepared.lifted();
            question.instances.model = Arc::new(prepared.for_search(model)?);
        }
        Ok(question)
    }

    pub fn has_encodings(&self) -> bool {
        matches!(self.model.language, Language::Proto | Language::Murphi)
    }

    pub fn prepared(&self) -> Result<Arc<Prepared>, Obstacles> {
        self.prepared
            .get_or_init(|| encode::prepare(&self.model, self.capacity).map(Arc::new))
            .clone()
            .map_err(obstacles)
    }

    /// A model that assumes as many processes as the smallest instance in question has.
    pub fn with_enough_processes(&self, model: &Model) -> Model {
        let mut model = model.clone();
        if let Some(((ty, _), Ok(smallest))) =
            self.instances.parameter.map(|it| (it, self.instances.at(Some(self.instances.least))))
        {
            let span = model[ty].span;
            let binder = Binder { local: model.add_local(Local { name: "p".into(), ty, span }), domain: Domain::Type };
            let count = ExprKind::Quantified(Quantifier::Count, Box::new(binder), Box::new(Expr::boolean(true, span)));
            let fewer = Expr::integer((smallest[ty].count.min(MOST_GRANTED) - 1).into(), span);
            let condition = Expr::binary(Binary::Greater, Expr::new(count, TypeId::INTEGER, span), fewer);
            model.assumptions.push(Predicate { prefix: Vec::new(), condition });
        }
        model
    }
}

pub fn obstacles(refused: Refused) -> Obstacles {
    let obstacle = |Refusal { mut cause, remedy }| {
        if cause.severity != crate::source::Severity::Error {
            cause.message.insert_str(0, "outside the provable fragment: ");
        }
        let (first, rest) = remedy.split_at(1);
        Obstacle { cause, remedy: Some(format!("{}{rest}.", first.to_uppercase())), is_encodable: false }
    };
    Obstacles::new(refused.into_iter().map(obstacle).collect())
}

/// The properties and the side conditions of an encoding, if there is one.
pub fn claims(properties: &[PropertyId], encoded: Option<&Encoded>) -> Vec<PropertyId> {
    let conditions = encoded.iter().flat_map(|encoded| &encoded.side_conditions).filter(|id| !properties.contains(id));
    properties.iter().chain(conditions).copied().collect()
}
