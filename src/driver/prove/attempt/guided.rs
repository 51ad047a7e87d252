//! Where a model is too much work, the lemmas of a simpler one are the first guesses.

use super::{Attempt, Attempted, QUICK_WORK, THOROUGH_WORK};
use crate::analysis::sizes::infer_size;
use crate::budget::Budget;
use crate::driver::abstraction::prove_abstraction;
use crate::driver::prove::quick_proof;
use crate::evidence::{Body, Fact, Lemma, Literal, Place};
use crate::model::{ConstantId, Model, TypeId, TypeKind, Value};
use crate::system::System;
use std::sync::Arc;

/// The obligations of the first attempt, where a smaller instance is there to fall back on.
const BRIEF_WORK: u64 = 15_000;

impl Attempt<'_> {
    pub(super) fn first_work(&self) -> u64 {
        self.options.first_work.unwrap_or_else(|| if shrunk(self.model).is_some() { BRIEF_WORK } else { QUICK_WORK })
    }

    pub(super) fn guided(&self, system: &Arc<System>, budget: &Budget) -> Attempted {
        let share = budget.child(budget.time_left().map(|left| left / 5));
        let smaller = shrunk(self.model).and_then(|smaller| quick_proof(&smaller, self.properties, &share));
        let guide = (smaller.map(|proof| (proof, "an instance with smaller arrays")))
            .or_else(|| Some((prove_abstraction(self.model, self.properties, &share)?, "an abstraction")));
        let guesses = guide.iter().flat_map(|(proof, _)| carried_over(proof.system(), system, proof.lemmas()));
        let mut proof = self.clauses(system, &guesses.collect::<Vec<_>>(), THOROUGH_WORK, budget)?;
        proof.notes.extend(guide.map(|(_, source)| format!("The first guesses were the lemmas of {source}.")));
        Ok(proof)
    }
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
        let variable = to.state_variables().find(|&id| to[id].name == from[place.variable].name)?;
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
            processes: lemma.processes,
            body: Body::Never(literals.iter().map(literal).collect::<Option<_>>()?),
        }),
        Body::Views { .. } => None,
    };
    lemmas.iter().filter_map(lemma).collect()
}
