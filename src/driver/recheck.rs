//! `check`: judges saved lemmas against a model, with no search.

use super::outcome::{Answer, Outcome, Proof};
use super::question::{self, Question, Terms};
use super::scope::{self, lack_of_properties, needs_any_size};
use super::start;
use crate::budget::Budget;
use crate::check::{self, Rejection};
use crate::encode::Encoded;
use crate::encode::widen::FAULTS;
use crate::evidence::{LemmaFile, show};
use crate::lower::{self, Data, Obstacles};
use crate::model::{Model, PropertyId, PropertyKind};
use crate::source::{Diagnostic, Span};
use crate::system::Claim;
use std::sync::Arc;

/// With no `properties` it checks all that the model has now, whatever the file says it proves.
pub fn recheck(
    model: &Arc<Model>,
    file: &LemmaFile,
    properties: &[PropertyId],
    terms: Terms,
    budget: &Budget,
) -> Outcome {
    let judged = Question::new(model, terms)
        .and_then(|question| judge(&question, file, &terms.asked(model, properties)?, budget));
    judged
        .map_or_else(Outcome::from, |outcome| Outcome { vacuity: Vec::from_iter(lack_of_properties(model)), ..outcome })
}

/// Why the lemmas are no proof, and the property without which they may be one.
type Refusal = (Diagnostic, Option<PropertyId>);

fn judge(question: &Question, file: &LemmaFile, asked: &[PropertyId], budget: &Budget) -> Result<Outcome, Obstacles> {
    let model = &question.model;
    start::require(&question.instances, budget)?;
    let (mut proof, mut refusal, mut standing) = (None, None, asked.to_vec());
    // A property that the lemmas do not imply is set aside, so that the others get their verdict.
    while proof.is_none() && !standing.is_empty() {
        match attempt(question, file, &question::with_faults(model, &standing), budget)? {
            Ok(found) => proof = Some(found),
            Err((reason, blamed)) => {
                refusal.get_or_insert(reason);
                let Some(at) = standing.iter().position(|&id| Some(id) == blamed) else { break };
                standing.remove(at);
            }
        }
    }
    let mut outcome = Outcome::undecided();
    for &id in asked {
        let proved = proof.clone().filter(|_| standing.contains(&id)).map(Answer::Proved);
        let answer = proved.or_else(|| refusal.clone().map(Answer::Rejected));
        outcome.add(&model[id].name, answer.expect("a property is set aside only with a reason"));
    }
    let extent = scope::extent(question, proof.as_ref());
    outcome.scope.extend(proof.iter().flat_map(|proof| scope::of_proof(question, proof, &extent)));
    outcome.scope.extend(scope::premises(question, &extent).into_iter().chain(scope::unchecked(model, asked)));
    if refusal.is_some() {
        let found = &file.scope;
        let mut options = Vec::from_iter((found.min_n > extent.min_n).then(|| format!("--min-n {}", found.min_n)));
        options.extend(
            found.sizes.iter().filter(|size| !extent.sizes.contains(size)).map(|size| format!("--size {size}")),
        );
        options.extend((found.unbounded.len() > extent.unbounded.len()).then(|| "--capacity unbounded".into()));
        outcome
            .advice
            .extend((!options.is_empty()).then(|| format!("The lemmas were found with {}.", options.join(" "))));
        outcome.advice.push("The model may still be safe: `prove` keeps the lemmas that hold and finds more.".into());
    }
    outcome.extent = Some(extent);
    super::peaks::proved(question, &mut outcome);
    Ok(outcome)
}

/// Judges the lemmas as a proof of some properties.
fn attempt(
    question: &Question,
    file: &LemmaFile,
    properties: &[PropertyId],
    budget: &Budget,
) -> Result<Result<Proof, Refusal>, Obstacles> {
    let model = &question.model;
    let refuse = |cause: String, blamed| Ok(Err((Diagnostic::general(cause), blamed)));
    let is_covered = |name: &String| file.widening.as_ref().is_some_and(|widening| widening.covers(name));
    if let Some(name) = model.other_processes.iter().map(|&ty| model.type_name(ty)).find(|name| !is_covered(name)) {
        return refuse(format!("the lemmas are not about every size of `{name}`"), None);
    }
    let Some(widening) = &file.widening else { return encoded(question, file, properties, budget) };
    if let Some(&id) = properties.iter().find(|&&id| !model[id].is_safety()) {
        return refuse(format!("lemmas for every size of several types do not prove `{}`", model[id].name), Some(id));
    }
    let wide = match question.widened(widening) {
        Ok(wide) => wide,
        Err(obstacles) => {
            let cause = obstacles.first();
            let reason = Diagnostic::general(format!("the saved widening does not fit: {}", cause.message));
            return Ok(Err((Diagnostic { span: cause.span, ..reason }, None)));
        }
    };
    let claims = Vec::from_iter(model.property_ids().filter(|id| properties.contains(id) || FAULTS.contains(id)));
    Ok(encoded(&wide, file, &claims, budget)?.map(|proof| Proof { widening: Some(widening.clone()), ..proof }))
}

/// The same, of a model with one process type.
fn encoded(
    question: &Question,
    file: &LemmaFile,
    properties: &[PropertyId],
    budget: &Budget,
) -> Result<Result<Proof, Refusal>, Obstacles> {
    let layout =
        file.layout.clone().or_else(|| (!question.lifted.is_empty()).then(crate::evidence::layout::Layout::least));
    let encoded = match &layout {
        None => None,
        Some(layout) => match question.prepared()?.encode(layout, properties) {
            Ok(encoded) => Some(encoded),
            Err(mut refused) => {
                let cause = refused.swap_remove(0).cause;
                let reason = Diagnostic::general(format!("the saved layout does not cover {}", cause.message));
                return Ok(Err((Diagnostic { span: cause.span, ..reason }, None)));
            }
        },
    };
    let model = encoded.as_ref().map_or(&question.model, |encoded| &encoded.model);
    if properties.iter().any(|&id| !question.model[id].is_safety()) {
        question::require_exact(encoded.as_ref())
            .map_err(|cause| Diagnostic::from(crate::budget::Stop::Limit(cause.into())))?;
    }
    let claims = question::claims(properties, encoded.as_ref());
    let mut judged = against(model, file, &claims, encoded.as_ref(), budget)?;
    if judged.is_err() && question.instances.least > 1 {
        judged = against(&Arc::new(question.with_enough_processes(model)), file, &claims, encoded.as_ref(), budget)?;
    }
    Ok(judged.map(|proof| Proof { layout, ..proof }))
}

fn against(
    model: &Arc<Model>,
    file: &LemmaFile,
    claims: &[PropertyId],
    encoded: Option<&Encoded>,
    budget: &Budget,
) -> Result<Result<Proof, Refusal>, Obstacles> {
    let data = if file.any_size_data() || needs_any_size(model) { Data::AnySize } else { Data::Fixed };
    let mut system = lower::lower(model, claims, data, budget)?;
    // After an edit, a lemma may name a variable that nothing depends on any more.
    if file.resolve(&system).iter().any(Result::is_err) {
        system = lower::lower_whole(model, claims, data, budget)?;
    }
    let system = Arc::new(system);
    if check::is_void(&system, budget).map_err(Diagnostic::from)? {
        return Err(start::lacking(model).into());
    }
    let numbered = file.resolve(&system).into_iter().zip(1..);
    let numbered = numbered
        .map(|(lemma, number)| lemma.map_err(|cause| format!("lemma {number} does not fit the model: {cause}")));
    let lemmas = match numbered.collect::<Result<Vec<_>, _>>() {
        Ok(lemmas) => lemmas,
        Err(cause) => return Ok(Err((Diagnostic::general(cause), None))),
    };
    let rejection = match check::proof(&system, lemmas.clone(), file.rankings(model, &system), budget) {
        Ok(proved) => return Ok(Ok(Proof { proved, model: model.clone(), layout: None, widening: None })),
        Err(Rejection::Stopped(stop)) => return Err(Diagnostic::from(stop).into()),
        Err(rejection) => rejection,
    };
    let mut reason = Diagnostic { span: place(model, &rejection), ..Diagnostic::general(rejection.to_string()) };
    if let Rejection::NotInitial { lemma, .. } | Rejection::NotPreserved { lemma, .. } = rejection {
        reason.message += &format!(": {}", show(model, &system, &lemmas[lemma]));
    }
    if let Rejection::NotExcluded { claim: Claim::Ranking(id), .. } = rejection {
        return Ok(Err((reason, Some(id))));
    }
    let Rejection::NotExcluded { claim: Claim::Property(id), goal } = rejection else { return Ok(Err((reason, None))) };
    let condition = encoded.and_then(|encoded| encoded.condition(id));
    if let Some(condition) = condition {
        reason.message = format!("the lemmas do not imply, in `{goal}`, that {condition}");
    } else if matches!(model[id].kind, PropertyKind::Liveness(_)) {
        reason.message = format!("the lemmas do not imply that a helpful rule is enabled while `{goal}` is false");
    } else if id == PropertyId::DEADLOCK {
        reason.message = "the lemmas allow a deadlock".into();
    } else if goal != model[id].name {
        reason.message = format!("the lemmas do not imply `{}` in `{goal}`", model[id].name);
    }
    Ok(Err((reason, condition.map_or(Some(id), |condition| condition.owner()))))
}

/// Where in the model a rejection lies, if that is one place.
fn place(model: &Model, rejection: &Rejection) -> Option<Span> {
    match rejection {
        Rejection::NotExcluded { claim: Claim::Fragment(cause), .. } => cause.span,
        Rejection::NotExcluded { claim: Claim::Property(id), .. } if !id.is_built_in() => Some(model[*id].span),
        _ => None,
    }
}
