//! `check`: judges saved lemmas against a model, with no search.

use super::bugs;
use super::outcome::{Finding, Outcome, Verdict};
use crate::budget::{Budget, Stop};
use crate::check::{self, Rejection};
use crate::evidence::{LemmaFile, show};
use crate::lower::{self, Data};
use crate::model::{Model, PropertyId, PropertyKind, TypeKind};
use crate::source::{Diagnostic, Severity, Span};
use crate::system::{Claim, System};
use std::sync::Arc;

/// With no `properties` it checks all that the model has now, whatever the file says it proves.
pub fn recheck(model: &Arc<Model>, file: &LemmaFile, properties: &[PropertyId], budget: &Budget) -> Outcome {
    let asked = match properties {
        [] => model.property_ids().filter(|&id| model[id].is_safety()).collect(),
        _ => properties.to_vec(),
    };
    let judged = judge(model, file, &asked, budget);
    judged
        .map_or_else(Outcome::from, |outcome| Outcome { vacuity: Vec::from_iter(lack_of_properties(model)), ..outcome })
}

/// The warning for a model that claims nothing.
pub(super) fn lack_of_properties(model: &Model) -> Option<String> {
    let is_claim = |kind: &PropertyKind| matches!(kind, PropertyKind::Invariant(_) | PropertyKind::Assertion);
    (!model.properties.iter().any(|property| is_claim(&property.kind)))
        .then(|| "The model has no invariant or assertion, so only run-time errors were checked.".into())
}

fn judge(model: &Model, file: &LemmaFile, asked: &[PropertyId], budget: &Budget) -> Result<Outcome, Diagnostic> {
    if let Some(property) = asked.iter().map(|&id| &model[id]).find(|property| !property.is_safety()) {
        let cause = format!("lemmas cannot prove `{}`; check it with `explore`", property.name);
        return Err(Diagnostic::general(cause));
    }
    let data = if file.any_size_data() || needs_any_size(model) { Data::AnySize } else { Data::Fixed };
    let (mut outcome, mut standing) = (Outcome::new(Verdict::Proved), asked.to_vec());
    // A property that the lemmas do not imply is set aside, so that the others get their verdict.
    while outcome.proof.is_none() && !standing.is_empty() {
        let mut system = lower::lower(model, &standing, data, budget)?;
        // After an edit, a lemma may name a variable that nothing depends on any more.
        if file.resolve(&system).iter().any(Result::is_err) {
            system = lower::lower_whole(model, &standing, data, budget)?;
        }
        let system = Arc::new(system);
        if check::is_void(&system, budget).map_err(unfinished)?
            || bugs::lacks_initial_state(model, system.size_constant, budget)
        {
            return Err(Diagnostic::general("the model has no initial state"));
        }
        let numbered =
            file.resolve(&system).into_iter().zip(1..).map(|(lemma, number)| {
                lemma.map_err(|cause| format!("lemma {number} does not fit the model: {cause}"))
            });
        let lemmas = match numbered.collect::<Result<Vec<_>, _>>() {
            Ok(lemmas) => lemmas,
            Err(cause) => {
                outcome.reason.get_or_insert(Diagnostic::general(cause));
                break;
            }
        };
        let rejection = match check::lemmas(&system, lemmas.clone(), budget) {
            Ok(proof) => {
                outcome.scope = scope(model, &system);
                outcome.proof = Some(proof);
                continue;
            }
            Err(Rejection::Stopped(stop)) => return Err(unfinished(stop)),
            Err(rejection) => rejection,
        };
        let mut reason = Diagnostic { span: place(model, &rejection), ..Diagnostic::general(rejection.to_string()) };
        if let Rejection::NotInitial { lemma, .. } | Rejection::NotPreserved { lemma, .. } = rejection {
            reason.message += &format!(": {}", show(model, &system, &lemmas[lemma]));
        }
        if let Rejection::NotExcluded { claim: Claim::Property(id), goal } = &rejection
            && *goal != model[*id].name
        {
            reason.message = format!("the lemmas do not imply `{}` in `{goal}`", model[*id].name);
        }
        outcome.reason.get_or_insert(reason);
        match rejection {
            Rejection::NotExcluded { claim: Claim::Property(id), .. } => standing.retain(|&other| other != id),
            _ => break,
        }
    }
    if outcome.reason.is_some() {
        outcome.verdict = Verdict::Rejected;
        outcome.advice.push("The model may still be safe: `prove` keeps the lemmas that hold and finds more.".into());
    }
    let finding = |&id: &PropertyId| {
        let verdict =
            if outcome.proof.is_some() && standing.contains(&id) { Verdict::Proved } else { Verdict::Rejected };
        Finding { name: model[id].name.clone(), verdict, violation: None }
    };
    outcome.properties = asked.iter().map(finding).collect();
    Ok(outcome)
}

/// Whether the model itself stands for every size of some data type.
pub(super) fn needs_any_size(model: &Model) -> bool {
    let is_process = |at: usize| model.process_type.is_some_and(|ty| ty.index() == at);
    let mut types = model.types.iter().enumerate();
    types.any(|(at, ty)| matches!(ty.kind, TypeKind::Scalarset { any_size: true, .. }) && !is_process(at))
}

/// Where in the model a rejection lies, if that is one place.
fn place(model: &Model, rejection: &Rejection) -> Option<Span> {
    match rejection {
        Rejection::NotExcluded { claim: Claim::Fragment(cause), .. } => cause.span,
        Rejection::NotExcluded { claim: Claim::Property(id), .. } if !id.is_built_in() => Some(model[*id].span),
        _ => None,
    }
}

pub(super) fn unfinished(stop: Stop) -> Diagnostic {
    Diagnostic { severity: Severity::Unsupported, ..Diagnostic::general(stop.to_string()) }
}

/// What a proof of the system covers, and what it does not.
pub(super) fn scope(model: &Model, system: &System) -> Vec<String> {
    let mut scope = vec![match system.size_constant {
        Some(size) => format!("The proof covers every {} from 1 on.", model[size].name),
        None => "The proof covers the number of processes that the model fixes.".into(),
    }];
    scope.extend(system.sorts.iter().skip(1).map(|sort| format!("It covers every size of {}.", sort.name)));
    scope.extend(system.fixed_sizes.iter().map(|(name, size)| format!("{name} keeps its size of {size}.")));
    let unchecked = model.property_ids().filter(|id| !system.properties.contains(id));
    let unchecked: Vec<_> = unchecked.map(|id| &*model[id].name).collect();
    scope.push(format!("Not checked: {}.", unchecked.join(", ")));
    scope
}
