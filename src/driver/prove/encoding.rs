//! The stages that change what the lemmas speak of: an encoding, its layout, and enough processes.

use super::attempt::{Attempt, Failure, Flow, Step};
use super::subject::{Encoding, Form};
use crate::driver::question::obstacles;
use crate::encode::Condition;
use crate::engine::layout::{Planner, Unplanned};
use crate::lower::Obstacles;
use crate::model::Language;

/// Whether the subject cannot be lowered as it is, or is encoded for a property that it no longer has.
pub fn is_needed(attempt: &Attempt) -> bool {
    let (subject, question) = (attempt.subject, &attempt.case.question);
    let is_stale =
        |(_, condition): &(_, Condition)| condition.owner().is_some_and(|id| !subject.properties.contains(&id));
    match &subject.encoding {
        Some(encoding) => encoding.encoded.conditions.iter().any(is_stale),
        None if !question.lifted.is_empty() => true,
        // Lowering can take a byte value by value, but that makes for a long proof.
        None if question.model.language == Language::Promela => may_help(attempt),
        None => matches!(subject.system(Form::GENERAL, attempt.budget), Err(Failure::Refused(_))) && may_help(attempt),
    }
}

fn may_help(attempt: &Attempt) -> bool {
    let question = &attempt.case.question;
    question.instances.parameter.is_some() && question.prepared().is_ok_and(|prepared| prepared.is_needed())
}

pub fn plan(attempt: &mut Attempt, _: u64) -> Step {
    let planner = match &attempt.subject.encoding {
        Some(encoding) => encoding.planner.clone(),
        None => {
            let saved = attempt.case.saved().and_then(|saved| saved.layout.as_ref());
            Planner::new(attempt.case.question.prepared().map_err(Failure::Refused)?, saved, attempt.budget)?
        }
    };
    encode(attempt, planner)
}

fn encode(attempt: &mut Attempt, mut planner: Planner) -> Step {
    match planner.plan(&[attempt.subject.properties.clone(), attempt.case.open_progress()].concat(), attempt.budget) {
        Ok(encoded) => {
            Ok(attempt.again(attempt.subject.encoded(&attempt.case.question, Encoding { planner, encoded })))
        }
        Err(Unplanned::Stopped(stop)) => Err(stop.into()),
        Err(Unplanned::Refused(refused)) => {
            let mut all = obstacles(refused).0;
            if let (None, Err(Failure::Refused(others))) = (&attempt.subject.encoding, attempt.system()) {
                all.extend(others.0.into_iter().filter(|obstacle| !obstacle.is_encodable));
            }
            Err(Failure::Refused(Obstacles::new(all)))
        }
    }
}

/// The side condition that blocks the proof.
fn blamed<'a>(attempt: &Attempt<'a>) -> Option<&'a Condition> {
    attempt.subject.condition(attempt.blocked()?.property?)
}

/// Whether what blocks the proof is an assumption of the encoding, or of lowering without one.
pub fn is_blamed(attempt: &Attempt) -> bool {
    let is_fragment =
        attempt.subject.encoding.is_none() && attempt.blocked().is_some_and(|blocked| blocked.is_fragment);
    let awaits_witnesses = super::by_witnesses::are_lacking(attempt) && attempt.hunt.is_none();
    let is_coarse = matches!(attempt.failure, Some(Failure::Blocked(_) | Failure::Refused(_)))
        && attempt.subject.encoding.is_some()
        && attempt.case.question.prepared().is_ok_and(|prepared| !prepared.integers().is_empty());
    attempt.proved.is_none()
        && !awaits_witnesses
        && (blamed(attempt).is_some() || is_coarse || is_fragment && may_help(attempt))
}

/// Runs at larger sizes often mend such a condition, and cost less than mining.
pub fn blames_messages(attempt: &Attempt) -> bool {
    is_blamed(attempt) && blamed(attempt).is_some_and(Condition::is_about_messages)
}

pub fn refine(attempt: &mut Attempt, work: u64) -> Step {
    let Some(encoding) = &attempt.subject.encoding else { return plan(attempt, work) };
    let mut planner = encoding.planner.clone();
    if planner.refine(blamed(attempt).as_slice(), &encoding.encoded, attempt.budget)? || planner.refine_integers() {
        encode(attempt, planner)
    } else {
        Ok(Flow::Next)
    }
}

/// A proof for every N is quicker to find, and so is tried first.
pub fn may_lack_processes(attempt: &Attempt) -> bool {
    attempt.proved.is_none()
        && attempt.case.question.instances.least > 1
        && !attempt.subject.has_enough
        && attempt.blocked().is_some()
}

pub fn grant_processes(attempt: &mut Attempt, _: u64) -> Step {
    Ok(attempt.again(attempt.subject.with_enough(&attempt.case.question)))
}
