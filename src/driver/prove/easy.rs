//! The stages that prove some of the properties, so that a hard one does not hold up the others.

use super::attempt::{Attempt, Failure, Flow, Step};
use super::by_clauses;
use super::guided::carried_over;
use super::subject::Form;
use crate::engine::clauses::Answer;
use crate::model::PropertyId;
use crate::system::{Claim, Goal};

pub fn may_exist(attempt: &Attempt) -> bool {
    by_clauses::apply(attempt) && attempt.subject.properties.len() > 1
}

/// The side conditions of an encoding are seldom easier than the properties, and every proof needs them.
pub fn may_be_quick(attempt: &Attempt) -> bool {
    may_exist(attempt) && (attempt.subject.encoding.is_none() || attempt.blocked().is_some())
}

/// Gives each property an equal part of the work, and hands in a proof of those that need no more.
pub fn settle(attempt: &mut Attempt, work: u64) -> Step {
    let (subject, system) = (attempt.subject, attempt.system()?);
    let owner = |goal: &Goal| match goal.claim {
        Claim::Property(id) if subject.properties.contains(&id) => Some(id),
        _ => None,
    };
    let goals_of = |id: Option<PropertyId>| Vec::from_iter(system.goals.iter().filter(|goal| owner(goal) == id));
    let mut search = by_clauses::begin(attempt, system, &[&attempt.known[..], &attempt.guesses].concat())?;
    // No property is proved without the side conditions.
    let Answer::Excluded(mut lemmas) = search.exclude(&goals_of(None), work, false)? else { return Ok(Flow::Next) };
    let blocked = attempt.blocked().and_then(|blocked| blocked.property);
    let mut easy: Vec<_> = subject.properties.iter().copied().filter(|&id| Some(id) != blocked).collect();
    let part = work / easy.len() as u64;
    for id in std::mem::take(&mut easy) {
        if let Answer::Excluded(more) = search.exclude(&goals_of(Some(id)), part, false)? {
            lemmas.extend(more);
            easy.push(id);
        }
    }
    lemmas.sort();
    lemmas.dedup();
    attempt.known.clone_from(&lemmas);
    if easy == subject.properties {
        return by_clauses::prove(attempt, system, &lemmas, work);
    } else if !attempt.case.ledger().proves(&easy) {
        // What is not asked for is lowered in another way, so these get a system of their own.
        let part = subject.only(|id| easy.contains(&id));
        let own = part.system(attempt.form, attempt.budget)?;
        let mut aside = Attempt::new(attempt.case, &part, attempt.budget);
        let _ = by_clauses::prove(&mut aside, own, &carried_over(system, own, &lemmas), work);
    }
    Ok(Flow::Next)
}

/// Starts again without the property that blocks the proof, or those that cannot be lowered.
pub fn set_aside(attempt: &mut Attempt, _: u64) -> Step {
    let subject = attempt.subject;
    let lowers =
        |alone: Option<PropertyId>| subject.only(|id| Some(id) == alone).system(Form::GENERAL, attempt.budget).is_ok();
    let rest = match &attempt.failure {
        Some(Failure::Blocked(blocked)) => {
            let blamed =
                blocked.property.and_then(|id| subject.condition(id).map_or(Some(id), |condition| condition.owner()));
            subject.only(|id| Some(id) != blamed)
        }
        Some(Failure::Refused(_)) if lowers(None) => subject.only(|id| lowers(Some(id))),
        _ => return Ok(Flow::Next),
    };
    Ok(if rest.properties.len() < subject.properties.len() { Flow::Again(Box::new(rest)) } else { Flow::Next })
}
