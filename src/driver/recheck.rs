//! `check`: judges saved lemmas against a model, with no search.

use super::instances::Instances;
use super::outcome::{Answer, Outcome, Proof};
use super::scope::{self, lack_of_properties, needs_any_size};
use super::start;
use crate::budget::Budget;
use crate::check::{self, Rejection};
use crate::evidence::{LemmaFile, show};
use crate::lower::{self, Data};
use crate::model::{Model, PropertyId};
use crate::source::{Diagnostic, Span};
use crate::system::Claim;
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

fn judge(model: &Arc<Model>, file: &LemmaFile, asked: &[PropertyId], budget: &Budget) -> Result<Outcome, Diagnostic> {
    if let Some(property) = asked.iter().map(|&id| &model[id]).find(|property| !property.is_safety()) {
        let cause = format!("lemmas cannot prove `{}`; check it with `explore`", property.name);
        return Err(Diagnostic::general(cause));
    }
    let data = if file.any_size_data() || needs_any_size(model) { Data::AnySize } else { Data::Fixed };
    start::require(&Instances::of(model)?, budget)?;
    let (mut proof, mut refusal, mut standing) = (None, None, asked.to_vec());
    // A property that the lemmas do not imply is set aside, so that the others get their verdict.
    while proof.is_none() && !standing.is_empty() {
        let mut system = lower::lower(model, &standing, data, budget).map_err(lower::Obstacles::first)?;
        // After an edit, a lemma may name a variable that nothing depends on any more.
        if file.resolve(&system).iter().any(Result::is_err) {
            system = lower::lower_whole(model, &standing, data, budget).map_err(lower::Obstacles::first)?;
        }
        let system = Arc::new(system);
        if check::is_void(&system, budget)? {
            return Err(start::lacking(model));
        }
        let numbered =
            file.resolve(&system).into_iter().zip(1..).map(|(lemma, number)| {
                lemma.map_err(|cause| format!("lemma {number} does not fit the model: {cause}"))
            });
        let lemmas = match numbered.collect::<Result<Vec<_>, _>>() {
            Ok(lemmas) => lemmas,
            Err(cause) => {
                refusal.get_or_insert(Diagnostic::general(cause));
                break;
            }
        };
        let rejection = match check::lemmas(&system, lemmas.clone(), budget) {
            Ok(proved) => {
                proof = Some(Proof { proved, model: model.clone() });
                continue;
            }
            Err(Rejection::Stopped(stop)) => return Err(stop.into()),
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
        refusal.get_or_insert(reason);
        match rejection {
            Rejection::NotExcluded { claim: Claim::Property(id), .. } => standing.retain(|&other| other != id),
            _ => break,
        }
    }
    let mut outcome = Outcome::undecided();
    for &id in asked {
        let proved = proof.clone().filter(|_| standing.contains(&id)).map(Answer::Proved);
        let answer = proved.or_else(|| refusal.clone().map(Answer::Rejected));
        outcome.add(&model[id].name, answer.expect("a property is set aside only with a reason"));
    }
    outcome.scope.extend(proof.iter().flat_map(scope::of_proof).chain([scope::unchecked(model, asked)]));
    if refusal.is_some() {
        outcome.advice.push("The model may still be safe: `prove` keeps the lemmas that hold and finds more.".into());
    }
    Ok(outcome)
}

/// Where in the model a rejection lies, if that is one place.
fn place(model: &Model, rejection: &Rejection) -> Option<Span> {
    match rejection {
        Rejection::NotExcluded { claim: Claim::Fragment(cause), .. } => cause.span,
        Rejection::NotExcluded { claim: Claim::Property(id), .. } if !id.is_built_in() => Some(model[*id].span),
        _ => None,
    }
}
