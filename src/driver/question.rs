//! The question that `prove` and `check` answer: which model, from which N on, and with how much room.

use super::instances::Instances;
use crate::budget::Stop;
use crate::encode::{self, Capacity, Encoded, Prepared, Refusal, Refused};
use crate::evidence::Widening;
use crate::lower::{Obstacle, Obstacles};
use crate::model::{
    Binary, Binder, Domain, Expr, ExprKind, Language, Local, Model, Predicate, PropertyId, PropertyKind, Quantifier,
    TypeId,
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
    /// Whether deadlock freedom is asked for, and whether the liveness declarations are.
    pub deadlock: bool,
    pub liveness: bool,
}

impl Terms {
    /// The properties in question, where the user has `named` some or none.
    pub fn asked(self, model: &Model, named: &[PropertyId]) -> Result<Vec<PropertyId>, Diagnostic> {
        let option = |id: PropertyId| match model[id].kind {
            PropertyKind::Deadlock => Some((self.deadlock, "--deadlock on")),
            PropertyKind::Liveness(_) => Some((self.liveness, "--liveness on")),
            _ => None,
        };
        let is_decided = |&id: &PropertyId| model[id].is_safety() || option(id).is_some_and(|(is_on, _)| is_on);
        match named.iter().find(|id| !is_decided(id)) {
            None if named.is_empty() => Ok(model.property_ids().filter(is_decided).collect()),
            None => Ok(named.to_vec()),
            Some(&id) => {
                let remedy = option(id).map_or(String::new(), |(_, option)| format!("pass {option}, or "));
                Err(Diagnostic::general(format!(
                    "a proof for every N cannot decide `{}`; {remedy}check it with `explore`",
                    model[id].name
                )))
            }
        }
    }
}

/// The properties, and with any claim of progress the faults too, since a firing that faults goes nowhere.
pub fn with_faults(model: &Model, asked: &[PropertyId]) -> Vec<PropertyId> {
    let has_progress = asked.iter().any(|&id| !model[id].is_safety());
    let is_fault = |id: PropertyId| model[id].is_safety() && !matches!(model[id].kind, PropertyKind::Invariant(_));
    model.property_ids().filter(|&id| asked.contains(&id) || has_progress && is_fault(id)).collect()
}

/// A proof of progress needs an encoding whose steps are all steps of the model.
pub fn require_exact(encoded: Option<&Encoded>) -> Result<(), &'static str> {
    let cause =
        "progress cannot be proved where the encoding forgets a queue's order, a priority, an assertion or a number";
    if encoded.is_none_or(|encoded| encoded.is_exact) { Ok(()) } else { Err(cause) }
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
    pub fn new(model: &Arc<Model>, Terms { capacity, min_n, .. }: Terms) -> Result<Self, Obstacles> {
        let instances = Instances { least: min_n.max(1), ..Instances::of(model)? };
        if min_n > 1 && instances.parameter.is_none() {
            return Err(Diagnostic::general("--min-n needs a process type whose size is a constant").into());
        }
        let mut question =
            Question { model: model.clone(), instances, lifted: Vec::new(), capacity, prepared: OnceLock::new() };
        if capacity == Capacity::Unbounded {
            if !question.has_networks() {
                return Err(Diagnostic::general("--capacity unbounded is for Murphi and .proto models").into());
            }
            let prepared = question.prepared()?;
            question.lifted = prepared.lifted();
            question.instances.model = Arc::new(prepared.for_search(model)?);
        }
        Ok(question)
    }

    /// The same question of a model that stands for more sizes. Its instances are still the user's.
    pub fn widened(&self, widening: &Widening) -> Result<Question, Obstacles> {
        let limit = |cause: &str| Err(Diagnostic::from(Stop::Limit(cause.into())).into());
        if !self.has_networks() {
            return limit("several process types are for Murphi and .proto models");
        }
        let smallest = self.instances.parameter.zip(self.instances.at(Some(self.instances.least)).ok());
        let least = smallest.map_or(1, |((ty, _), smallest)| smallest[ty].count.min(MOST_GRANTED));
        let model = Arc::new(encode::widen::widen(&self.model, widening, self.capacity, least).map_err(obstacles)?);
        // A merged model grants the processes itself.
        let least = if widening.merged.is_empty() { self.instances.least } else { 1 };
        let (instances, lifted) = (Instances { least, ..self.instances.clone() }, self.lifted.clone());
        let wide = Question { model, instances, lifted, capacity: self.capacity, prepared: OnceLock::new() };
        if self.capacity == Capacity::Unbounded && !wide.prepared()?.lifts_as(&*self.prepared()?) {
            return limit("the capacities cannot be lifted for every size of these types");
        }
        Ok(wide)
    }

    /// Whether the language has multisets, and queues whose capacity can be lifted.
    pub fn has_networks(&self) -> bool {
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
