//! What a verdict of `prove` or `check` covers, and what it does not.

use super::outcome::Proof;
use crate::model::{Model, PropertyId, PropertyKind, TypeKind};

/// Whether the model itself stands for every size of some data type.
pub fn needs_any_size(model: &Model) -> bool {
    let is_process = |at: usize| model.process_type.is_some_and(|ty| ty.index() == at);
    let mut types = model.types.iter().enumerate();
    types.any(|(at, ty)| matches!(ty.kind, TypeKind::Scalarset { any_size: true, .. }) && !is_process(at))
}

pub fn of_proof(Proof { proved, model }: &Proof) -> Vec<String> {
    let system = proved.system();
    let mut scope = vec![match system.size_constant {
        Some(size) => format!("The proof covers every {} from 1 on.", model[size].name),
        None => "The proof covers the number of processes that the model fixes.".into(),
    }];
    scope.extend(system.sorts.iter().skip(1).map(|sort| format!("It covers every size of {}.", sort.name)));
    scope.extend(system.fixed_sizes.iter().map(|(name, size)| format!("{name} keeps its size of {size}.")));
    scope
}

/// The sentence that names the properties which were not asked for.
pub fn unchecked(model: &Model, asked: &[PropertyId]) -> String {
    let unchecked: Vec<_> = model.property_ids().filter(|id| !asked.contains(id)).map(|id| &*model[id].name).collect();
    format!("Not checked: {}.", unchecked.join(", "))
}

/// The warning for a model that claims nothing.
pub fn lack_of_properties(model: &Model) -> Option<String> {
    let is_claim = |kind: &PropertyKind| matches!(kind, PropertyKind::Invariant(_) | PropertyKind::Assertion);
    (!model.properties.iter().any(|property| is_claim(&property.kind)))
        .then(|| "The model has no invariant or assertion, so only run-time errors were checked.".into())
}
