//! Rewrites a model with several index types as one with a single process type, for all their sizes.
//!
//! The guarantee: if a run at any sizes breaks a property, then a run of the widened model, at some
//! N, breaks that property or one of the [`FAULTS`]. Behaviour is added, so nothing follows about
//! progress. Rules and properties keep their positions.

mod merge;
mod opaque;
mod project;
mod types;

use super::pass::Node;
use super::work::Work;
use super::{Capacity, Refusal, Refused, inline};
use crate::evidence::Widening;
use crate::model::{ExprKind, Model, PropertyId, StmtKind, TypeId};
use crate::source::Diagnostic;

/// The side conditions of every widening.
pub const FAULTS: [PropertyId; 2] = [PropertyId::RANGE, PropertyId::UNDEFINED];

/// `least` is the number of processes of the model's own process type that may be taken for granted.
pub fn widen(model: &Model, widening: &Widening, capacity: Capacity, least: u64) -> Result<Model, Refused> {
    let general = |cause| vec![Refusal { cause, remedy: "name other types" }];
    model.require_no_heap("a proof").map_err(general)?;
    Work::new(model)?;
    let model = &model.with_named_sizes().map_err(general)?;
    let mut work = Work::new(model)?;
    let named = |name: &String| {
        let mut found = (0..model.types.len()).map(TypeId::new).filter(|&ty| model[ty].name.as_ref() == Some(name));
        let only = found.next().filter(|_| found.next().is_none());
        only.ok_or_else(|| general(Diagnostic::general(format!("the model has no single type `{name}`"))))
    };
    let projected = widening.projected.iter().map(named).collect::<Result<Vec<_>, _>>()?;
    let merged = widening.merged.iter().map(named).collect::<Result<Vec<_>, _>>()?;
    let all = [&projected[..], &merged].concat();
    let has_twins = all.iter().enumerate().any(|(at, ty)| all[..at].contains(ty));
    if has_twins || projected.contains(&work.process) || !(merged.is_empty() || merged.contains(&work.process)) {
        let cause = format!("these types do not go with the process type `{}`", model.type_name(work.process));
        return Err(general(Diagnostic::general(cause)));
    }
    for &ty in &all {
        types::require_own_size(model, ty, if merged.contains(&ty) { &merged } else { &[] })?;
    }
    for &ty in all.iter().filter(|&&ty| ty != work.process) {
        // Inlining refuses the copies and aliases whose meaning changes with the size that it is given.
        let mut other = Work::new(&Model { process_type: Some(ty), ..model.clone() })?;
        inline::run(&mut other);
        other.verdict()?;
    }
    work.ask(&Vec::from_iter(model.property_ids().filter(|&id| model[id].is_safety())));
    work.model.valid_end = None;
    work.model.other_processes.clear();
    inline::run(&mut work);
    work.verdict()?;
    for ty in projected {
        opaque::run(&mut work, ty, false)?;
        project::run(&mut work, ty, widening.copies_undefined, capacity)?;
    }
    if !merged.is_empty() {
        let mut is_ordered = false;
        for &ty in &merged {
            is_ordered |= opaque::run(&mut work, ty, true)?;
        }
        merge::run(&mut work, &merged, is_ordered, widening.inhabited.then_some(least))?;
    }
    work.finish().map_err(|cause| vec![Refusal { cause, remedy: "make the model smaller" }])
}

/// Whether a constant sizes a type, and nothing else changes with that.
pub fn has_own_size(model: &Model, ty: TypeId) -> bool {
    types::require_own_size(model, ty, &[]).is_ok()
}

/// Whether the rules, with every call expanded, have at most so many statements and expressions.
pub fn is_small(model: &Model, most: usize) -> bool {
    let guards = model.rules.iter().flat_map(|rule| &rule.guard).map(Node::Expr);
    let mut open = Vec::from_iter(guards.chain(model.rules.iter().flat_map(|rule| &rule.body).map(Node::Stmt)));
    for _ in 0..most {
        let (operands, mut blocks, call) = match open.pop() {
            None => return true,
            Some(Node::Expr(expr)) => {
                (expr.operands(), Vec::new(), if let ExprKind::Call(id, _) = expr.kind { Some(id) } else { None })
            }
            Some(Node::Stmt(statement)) => {
                let (operands, blocks) = statement.parts();
                (operands, blocks, if let StmtKind::Call(id, _) = statement.kind { Some(id) } else { None })
            }
        };
        blocks.extend(call.map(|id| &model[id].body));
        open.extend(operands.into_iter().map(Node::Expr).chain(blocks.into_iter().flatten().map(Node::Stmt)));
    }
    false
}
