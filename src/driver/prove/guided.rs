//! Where a model is too much work, the lemmas of a simpler one are the first guesses.

use super::attempt::{Attempt, Flow, Step};
use super::by_clauses;
use crate::analysis::roles::infer_size;
use crate::check::Proved;
use crate::driver::abstraction::prove_abstraction;
use crate::driver::quick;
use crate::evidence::{Body, Fact, Lemma, Literal, Place};
use crate::model::{ConstantId, Model, TypeId, TypeKind, Value};
use crate::system::System;

/// An encoding is as much work with smaller arrays, and has calls that see the locals around them, which an
/// abstraction does not follow.
pub fn lacks_guesses(attempt: &Attempt) -> bool {
    by_clauses::are_open(attempt) && attempt.guesses.is_empty() && attempt.subject.encoding.is_none()
}

pub fn by_smaller_arrays(attempt: &mut Attempt, work: u64) -> Step {
    let prove = |smaller| quick::proof(&smaller, &attempt.subject.claims(), work, attempt.budget).ok();
    let guide = shrunk(&attempt.subject.model).and_then(prove);
    follow(attempt, guide, "an instance with smaller arrays")
}

pub fn by_abstraction(attempt: &mut Attempt, work: u64) -> Step {
    let guide = prove_abstraction(&attempt.subject.model, &attempt.subject.claims(), work, attempt.budget);
    follow(attempt, guide, "an abstraction")
}

fn follow(attempt: &mut Attempt, guide: Option<Proved>, source: &str) -> Step {
    if let Some(guide) = guide {
        attempt.suggest(carried_over(guide.system(), attempt.system()?, guide.lemmas()));
        attempt.notes.push(format!("The first guesses were the lemmas of {source}."));
    }
    Ok(Flow::Next)
}

/// The model with one value in each index type that a constant sizes, such as its addresses, if it
/// has any such type but the processes.
fn shrunk(model: &Model) -> Option<Model> {
    let (process, size) = infer_size(model).ok()??;
    let indices = model.types.iter().filter_map(|ty| match ty.kind {
        TypeKind::Array { index, .. } if index != process => Some(index),
        _ => None,
    });
    let mut indices: Vec<TypeId> = indices.collect();
    indices.sort();
    indices.dedup();
    let mut smaller: Option<Model> = None;
    for index in indices {
        let mut bounds = Vec::new();
        if let TypeKind::Range { high: bound, .. } | TypeKind::Scalarset { size: bound, .. } = &model[index].kind {
            bound.expr.walk(&mut |inner| {
                if let crate::model::ExprKind::Constant(id) = inner.kind {
                    bounds.push(id);
                }
            });
        }
        let current = smaller.as_ref().unwrap_or(model);
        let spare = Value::from(current[index].count) - 1;
        let reduced = |&id: &ConstantId| current.resized(id, current[id].value - spare).ok();
        let fits = |other: &Model| other[index].count == 1 && other[process].count == model[process].count;
        smaller = bounds.iter().filter(|&&id| id != size && spare > 0).filter_map(reduced).find(fits).or(smaller);
    }
    smaller
}

/// The lemmas of one system that say nothing of particular data values, in the terms of another.
pub(super) fn carried_over(from: &System, to: &System, lemmas: &[Lemma]) -> Vec<Lemma> {
    let place = |place: &Place| {
        let variable = to.state_variables().find(|&id| to[id].path == from[place.variable].path)?;
        Some(Place { variable, indices: place.indices.clone() })
    };
    let literal = |literal: &Literal| {
        let fact = match &literal.fact {
            Fact::Among(at, atoms) => {
                let at = place(at)?;
                let twin = |atom: &crate::system::AtomId| {
                    to[at.variable]
                        .domain
                        .atoms
                        .iter()
                        .copied()
                        .find(|other| to.atoms[other.index()] == from.atoms[atom.index()])
                };
                Fact::Among(at.clone(), atoms.iter().map(twin).collect::<Option<_>>()?)
            }
            Fact::PointsTo(at, process) => Fact::PointsTo(place(at)?, *process),
            Fact::Same(a, b) => Fact::Same(place(a)?, place(b)?),
            order @ Fact::Before(..) => order.clone(),
        };
        Some(Literal { fact, holds: literal.holds })
    };
    let lemma = |lemma: &Lemma| match &lemma.body {
        Body::Never(literals) => Some(Lemma {
            bound: lemma.bound.clone(),
            body: Body::Never(literals.iter().map(literal).collect::<Option<_>>()?),
        }),
        Body::Exists { premise, witnesses, cases, triggers } => {
            let all = |literals: &Vec<Literal>| literals.iter().map(literal).collect::<Option<Vec<_>>>();
            let trigger = |&variable| Some(place(&Place { variable, indices: Default::default() })?.variable);
            let (cases, triggers) =
                (cases.iter().map(all).collect::<Option<_>>()?, triggers.iter().filter_map(trigger).collect());
            Some(Lemma {
                bound: lemma.bound.clone(),
                body: Body::Exists { premise: all(premise)?, witnesses: *witnesses, cases, triggers },
            })
        }
        Body::Counts { premise, cases } => {
            let all = |literals: &Vec<Literal>| literals.iter().map(literal).collect::<Option<Vec<_>>>();
            let cases = cases.iter().map(|(count, kind)| Some((*count, all(kind)?))).collect::<Option<_>>()?;
            Some(Lemma { bound: lemma.bound.clone(), body: Body::Counts { premise: all(premise)?, cases } })
        }
        Body::Views { .. } => None,
    };
    lemmas.iter().filter_map(lemma).collect()
}
