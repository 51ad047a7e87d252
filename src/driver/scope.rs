//! What a verdict of `prove` or `check` covers, and what it does not.

use super::outcome::Proof;
use super::question::Question;
use crate::analysis::roles::process_type;
use crate::analysis::sizes::{Dependence, constants_of};
use crate::evidence::Extent;
use crate::model::{Model, PropertyId, PropertyKind, TypeId, TypeKind};

/// Whether the model itself stands for every size of some data type.
pub fn needs_any_size(model: &Model) -> bool {
    let is_process = |at: usize| model.process_type.is_some_and(|ty| ty.index() == at);
    let mut types = model.types.iter().enumerate();
    types.any(|(at, ty)| matches!(ty.kind, TypeKind::Scalarset { any_size: true, .. }) && !is_process(at))
}

/// Without a proof, every type but that of the processes was searched at its declared size.
pub fn extent(question: &Question, proof: Option<&Proof>) -> Extent {
    let (model, parameter) = (&question.model, question.instances.parameter);
    let system = proof.map(|proof| proof.proved.system());
    let mut any_size: Vec<_> =
        system.iter().flat_map(|system| &system.sorts[1..]).map(|sort| sort.name.clone()).collect();
    let (process, dependence) =
        (process_type(model).ok().flatten(), Dependence::new(model, parameter.map(|(_, size)| size)));
    let widening = proof.and_then(|proof| proof.widening.as_ref());
    let widened = widening.into_iter().flat_map(|widening| widening.merged.iter().chain(&widening.projected));
    any_size.extend(widened.filter(|&name| process.is_none_or(|ty| model.type_name(ty) != *name)).cloned());
    let is_sized = |ty: &TypeId| match model[*ty].kind {
        TypeKind::Scalarset { .. } => true,
        TypeKind::Range { .. } => {
            model[*ty].name.is_some() && (Some(*ty) == process || !constants_of(model, *ty).is_empty())
        }
        _ => false,
    };
    let fixed = (0..model.types.len())
        .map(TypeId::new)
        .filter(is_sized)
        .filter(|&ty| !dependence.type_varies(ty) && !model.other_processes.contains(&ty));
    Extent {
        process_type: process.map(|ty| model.type_name(ty)).unwrap_or_default(),
        every_n: system.is_some_and(|system| system.size_constant.is_some()),
        min_n: question.instances.least,
        sizes: model.tied_sizes.clone(),
        fixed_sizes: fixed
            .map(|ty| (model.type_name(ty), model[ty].count))
            .filter(|(name, _)| !any_size.contains(name))
            .collect(),
        any_size,
        assumes: model.assumed.clone(),
        unbounded: question.lifted.clone(),
    }
}

/// The sentences on the sizes that a proof covers.
pub fn of_proof(question: &Question, proof: &Proof, extent: &Extent) -> Vec<String> {
    let mut scope = vec![match question.instances.parameter {
        Some((_, size)) if let Some(most) = question.model.greatest_size => format!(
            "The proof covers every {} from {} to {most}, the most that the language allows.",
            question.model[size].name, extent.min_n
        ),
        Some((_, size)) => format!("The proof covers every {} from {} on.", question.model[size].name, extent.min_n),
        None => "The proof covers only the one instance that the model declares, not every number of processes.".into(),
    }];
    scope.extend(extent.any_size.iter().map(|name| format!("It covers every size of {name}.")));
    scope.extend(extent.fixed_sizes.iter().map(|(name, size)| format!("{name} keeps its size of {size}.")));
    let system = proof.proved.system();
    let plural = system.aims.iter().flat_map(|aim| &aim.plural);
    scope.extend(
        plural.map(|&sort| format!("Freedom from deadlock takes {} to have two values or more.", system[sort].name)),
    );
    if system.aims.iter().any(|aim| aim.property != PropertyId::DEADLOCK) {
        scope.push(
            "Liveness says that the goal can always be reached. It does not exclude that one request starves.".into(),
        );
    }
    scope
}

/// The sentences on what any verdict rests on.
pub fn premises(question: &Question, extent: &Extent) -> Vec<String> {
    let listed =
        |opening: &str, names: &[String]| (!names.is_empty()).then(|| format!("{opening}: {}.", names.join(", ")));
    let choice = match question.model.process_type {
        _ if extent.process_type.is_empty() => None,
        Some(_) => {
            let others =
                question.model.other_processes.iter().map(|&ty| format!(" and {}", question.model.type_name(ty)));
            Some(format!("The processes are {}{}.", extent.process_type, others.collect::<String>()))
        }
        None => Some(format!("The processes were taken to be {}; --pid names another type.", extent.process_type)),
    };
    let others = [
        listed("Also the number of processes", &extent.sizes),
        listed("Assumed and not proved", &extent.assumes),
        listed("Taken to have room for any number of messages", &extent.unbounded),
    ];
    choice.into_iter().chain(others.into_iter().flatten()).collect()
}

/// The sentence that names the properties which were not asked for.
pub fn unchecked(model: &Model, asked: &[PropertyId]) -> Option<String> {
    let unchecked: Vec<_> = model.property_ids().filter(|id| !asked.contains(id)).map(|id| &*model[id].name).collect();
    (!unchecked.is_empty()).then(|| format!("Not checked: {}.", unchecked.join(", ")))
}

/// The warning for a model that claims nothing.
pub fn lack_of_properties(model: &Model) -> Option<String> {
    let is_claim = |kind: &PropertyKind| matches!(kind, PropertyKind::Invariant(_) | PropertyKind::Assertion);
    (!model.properties.iter().any(|property| is_claim(&property.kind)))
        .then(|| "The model has no invariant or assertion, so only run-time errors were checked.".into())
}
