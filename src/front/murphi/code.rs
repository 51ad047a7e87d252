//! The code outside functions, in one form, for the passes that follow the reading.

use crate::model::{Expr, Model, Predicate, Prefix, PropertyKind, Stmt};

/// A rule, a start state, or without a body a property or an assumption.
pub struct Code<'m> {
    pub prefix: &'m mut [Prefix],
    pub condition: Option<&'m mut Expr>,
    pub body: &'m mut [Stmt],
}

pub fn code_of(model: &mut Model) -> Vec<Code<'_>> {
    let rules = model.starts.iter_mut().chain(&mut model.rules);
    let rules =
        rules.map(|rule| Code { prefix: &mut rule.prefix, condition: rule.guard.as_mut(), body: &mut rule.body });
    let properties = model.properties.iter_mut().filter_map(|property| match &mut property.kind {
        PropertyKind::Invariant(predicate) | PropertyKind::Liveness(predicate) => Some(predicate),
        PropertyKind::Cover(predicate) => predicate.as_mut(),
        _ => None,
    });
    let predicates = properties.chain(&mut model.assumptions);
    let predicates =
        predicates.map(|Predicate { prefix, condition }| Code { prefix, condition: Some(condition), body: &mut [] });
    rules.chain(predicates).collect()
}
