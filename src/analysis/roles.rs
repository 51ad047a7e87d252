//! Finds the process type of a model that does not name it, by the part that each type plays.

use super::sizes::size_constant;
use crate::model::{Binder, ConstantId, ExprKind, Model, PropertyKind, TypeId, TypeKind, parameters};
use crate::source::Diagnostic;

/// The signs that a type is that of the processes, the most telling first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Signs {
    /// Each value has some state of its own, or is kept in a multiset.
    has_state: bool,
    /// An invariant speaks of two of its values at once, as mutual exclusion does.
    is_paired: bool,
    /// It is one kind of node among others.
    is_in_union: bool,
    has_several: bool,
    is_symmetric: bool,
    /// How many arrays it indexes, and how many rules take it.
    uses: usize,
    count: u64,
}

/// The process type and the constant that sizes it; `None` when no constant does.
pub fn infer_size(model: &Model) -> Result<Option<(TypeId, ConstantId)>, Diagnostic> {
    Ok(process_type(model)?.and_then(|ty| Some((ty, size_constant(model, ty)?))))
}

/// An error where two types are equally likely.
pub fn process_type(model: &Model) -> Result<Option<TypeId>, Diagnostic> {
    if let Some(ty) = model.process_type {
        if !matches!(model[ty].kind, TypeKind::Scalarset { .. } | TypeKind::Range { .. }) {
            let cause = format!("the process type `{}` must be a scalarset or a subrange", model.type_name(ty));
            return Err(Diagnostic::error(model[ty].span, cause));
        }
        return Ok(Some(ty));
    }
    let signs = signs(model);
    let is_candidate = |ty: &TypeId| {
        let Signs { has_state, is_paired, uses, .. } = signs[ty.index()];
        let is_evident = has_state && is_paired && model[*ty].is_numeric() && model[*ty].name.is_some();
        uses > 0 && (is_evident || size_constant(model, *ty).is_some())
    };
    let mut candidates: Vec<_> = (0..model.types.len()).map(TypeId::new).filter(is_candidate).collect();
    candidates.sort_by_key(|&ty| {
        std::cmp::Reverse((signs[ty.index()].role(), size_constant(model, ty).is_some(), signs[ty.index()]))
    });
    match candidates[..] {
        [a, b, ..]
            if signs[a.index()] == signs[b.index()]
                && size_constant(model, a).zip(size_constant(model, b)).is_some_and(|(a, b)| a != b) =>
        {
            let (first, second) = (model.type_name(a), model.type_name(b));
            let cause = format!("`{first}` and `{second}` could each be the process type; name one with --pid");
            Err(Diagnostic::error(model[b].span, cause))
        }
        _ => Ok(candidates.first().copied()),
    }
}

impl Signs {
    fn role(self) -> (bool, bool) {
        (self.has_state, self.is_paired)
    }
}

fn signs(model: &Model) -> Vec<Signs> {
    let own = |ty: &crate::model::Type| Signs {
        has_several: ty.count > 1,
        is_symmetric: ty.is_nullable(),
        count: ty.count,
        ..Signs::default()
    };
    let mut signs: Vec<_> = model.types.iter().map(own).collect();
    let mut note = |ty: TypeId, change: fn(&mut Signs)| {
        model.members(ty).into_iter().for_each(|(member, _)| change(&mut signs[member.index()]))
    };
    for (at, ty) in model.types.iter().enumerate() {
        match ty.kind {
            TypeKind::Array { index: used, .. } | TypeKind::Multiset { element: used, .. } => {
                note(used, |signs| (signs.has_state, signs.uses) = (true, signs.uses + 1));
            }
            TypeKind::Union(_) => note(TypeId::new(at), |signs| signs.is_in_union = true),
            _ => {}
        }
    }
    for binder in model.rules.iter().flat_map(|rule| rule.parameters()) {
        note(model[binder.local].ty, |signs| signs.uses += 1);
    }
    for property in &model.properties {
        let PropertyKind::Invariant(predicate) = &property.kind else { continue };
        let type_of = |binder: &Binder| model[binder.local].ty;
        let mut outer: Vec<_> = parameters(&predicate.prefix).map(type_of).collect();
        let mut paired: Vec<_> =
            outer.iter().enumerate().filter(|(at, ty)| outer[..*at].contains(ty)).map(|(_, ty)| *ty).collect();
        nested(model, &predicate.condition, &mut outer, &mut paired);
        paired.into_iter().for_each(|ty| note(ty, |signs| signs.is_paired = true));
    }
    signs
}

/// Lists the types of the quantifiers that lie within another over the same type.
fn nested(model: &Model, expr: &crate::model::Expr, outer: &mut Vec<TypeId>, paired: &mut Vec<TypeId>) {
    let depth = outer.len();
    if let ExprKind::Quantified(_, binder, _) = &expr.kind {
        let ty = model[binder.local].ty;
        paired.extend(outer.contains(&ty).then_some(ty));
        outer.push(ty);
    }
    expr.operands().into_iter().for_each(|operand| nested(model, operand, outer, paired));
    outer.truncate(depth);
}
