//! The stages that look for existential lemmas, and for proofs of progress.

use super::attempt::{Attempt, Blocked, Failure, Flow, Step};
use super::by_clauses;
use super::guided::carried_over;
use super::subject::Form;
use crate::budget::Stop;
use crate::check::{self, Proved};
use crate::driver::outcome::Proof;
use crate::driver::question;
use crate::engine::clauses::{Finding, Hunt};
use crate::evidence::{Body, Lemma};
use crate::lower::{Data, lower};
use crate::model::PropertyId;
use crate::system::System;
use Method::{Counts, Mining};
use std::sync::Arc;

/// The two searches for existential lemmas.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Counts,
    Mining,
}

/// For progress, mining is the quicker where it works at once. Each gets one part in so many of the work.
const PROGRESS: [(Method, u64); 4] = [(Mining, 100), (Counts, 10), (Mining, 1), (Counts, 1)];

/// Whether the clause engine met a goal only by cutting processes from a state.
pub fn are_lacking(attempt: &Attempt) -> bool {
    by_clauses::apply(attempt) && attempt.blocked().is_some_and(|blocked| blocked.is_cut)
}

pub fn may_count(attempt: &Attempt) -> bool {
    are_lacking(attempt) && !attempt.given_up.contains(&Counts)
}

pub fn may_mine(attempt: &Attempt) -> bool {
    are_lacking(attempt) && !attempt.given_up.contains(&Mining)
}

pub fn count(attempt: &mut Attempt, work: u64) -> Step {
    search(attempt, Counts, work)
}

pub fn mine(attempt: &mut Attempt, work: u64) -> Step {
    search(attempt, Mining, work)
}

fn search(attempt: &mut Attempt, method: Method, work: u64) -> Step {
    let system = attempt.system()?;
    let guesses = || [&attempt.guesses[..], &attempt.known].concat();
    let mut hunt = attempt.hunt.take().unwrap_or_else(|| Hunt::new(system, guesses()));
    let found = go_on(attempt, system, &mut hunt, method, work);
    let work = attempt.hunt.insert(hunt).work;
    attempt.given_up.extend(Some(method).filter(|_| !matches!(found, Err(Failure::OutOfWork))));
    let proved = found?;
    let mut search = by_clauses::begin(attempt, system, proved.lemmas())?;
    search.add_work(work);
    attempt.conclude(proved, search, "clauses")
}

fn go_on(
    attempt: &Attempt,
    system: &Arc<System>,
    hunt: &mut Hunt,
    method: Method,
    work: u64,
) -> Result<Proved, Failure> {
    let search = if method == Counts { Hunt::by_counts } else { Hunt::by_mining };
    match search(hunt, attempt.case.options.m, work, attempt.budget)? {
        Finding::Proof(mut lemmas, rankings) => {
            let mut proved = check::proof(system, lemmas.clone(), rankings.clone(), attempt.budget)?;
            // A lemma that was mined early may have been made needless by a later one.
            let is_existential = |lemma: &Lemma| matches!(lemma.body, Body::Exists { .. });
            let mined: Vec<_> = lemmas.iter().filter(|lemma| is_existential(lemma)).cloned().collect();
            for lemma in &mined[..mined.len().saturating_sub(1)] {
                let fewer: Vec<_> = lemmas.iter().filter(|other| *other != lemma).cloned().collect();
                if let Ok(shorter) = check::proof(system, fewer.clone(), rankings.clone(), attempt.budget) {
                    (proved, lemmas) = (shorter, fewer);
                }
            }
            attempt.budget.check()?;
            Ok(proved)
        }
        Finding::Open => Err(Failure::OutOfWork),
        Finding::Reached(goal) => {
            let reason = format!("no lemmas were found that prove {}", attempt.name_of(&goal));
            Err(Failure::Blocked(attempt.blame(system, &goal, reason)))
        }
        Finding::Unranked(id) => {
            let name = &attempt.subject.model[id].name;
            Err(blocked(
                attempt,
                id,
                format!("no helpful rules with a ranking were found for `{name}`; --helpful names some"),
            ))
        }
    }
}

fn blocked(attempt: &Attempt, id: PropertyId, reason: String) -> Failure {
    let mut reason = crate::source::Diagnostic::from(Stop::Limit(reason));
    reason.span = (!id.is_built_in()).then(|| attempt.subject.model[id].span);
    Failure::Blocked(Box::new(Blocked {
        reason,
        property: Some(id),
        obstacle: None,
        is_reached: false,
        is_fragment: false,
        is_cut: false,
    }))
}

pub fn progress_is_open(attempt: &Attempt) -> bool {
    attempt.proved.is_some() && !attempt.case.open_progress().is_empty()
}

/// Proves the claims of progress together, or else each that it can, from the proof of safety.
pub fn progress(attempt: &mut Attempt, work: u64) -> Step {
    let Some(safety) = attempt.proved.as_ref().map(|(proof, _)| proof.clone()) else { return Ok(Flow::Next) };
    let (mut claims, mut first) = (attempt.case.open_progress(), None);
    while let Some(&last) = claims.last() {
        match prove_progress(attempt, &safety, &claims, work) {
            Ok(proved) => {
                let properties = [&attempt.subject.properties[..], &claims].concat();
                attempt.case.record_progress(Proof { proved, ..safety }, properties);
                break;
            }
            Err(failure) => {
                attempt.budget.check()?;
                let blamed = if let Failure::Blocked(blocked) = &failure {
                    blocked.property.filter(|id| claims.contains(id))
                } else {
                    None
                };
                claims.retain(|&id| id != blamed.unwrap_or(last));
                first.get_or_insert(failure);
            }
        }
    }
    attempt.failure = None;
    first.map_or(Ok(Flow::Next), Err)
}

fn prove_progress(attempt: &Attempt, safety: &Proof, claims: &[PropertyId], work: u64) -> Result<Proved, Failure> {
    let encoded = attempt.subject.encoding.as_ref().map(|encoding| &encoding.encoded);
    question::require_exact(encoded).map_err(|cause| blocked(attempt, claims[0], cause.into()))?;
    let data = if safety.proved.system().sorts.len() > 1 { Form::GENERAL.data } else { Data::Fixed };
    let (subject, options) = (attempt.subject, &attempt.case.options);
    let system = Arc::new(
        lower(&subject.model, &[&subject.claims()[..], claims].concat(), data, attempt.budget)
            .map_err(Failure::Refused)?,
    );
    if let Some(saved) = &options.saved
        && let Ok(lemmas) = saved.resolve(&system).into_iter().collect()
        && let Ok(proved) = check::proof(&system, lemmas, saved.rankings(&subject.model, &system), attempt.budget)
    {
        return Ok(proved);
    }
    let mut hunt = Hunt::new(&system, carried_over(safety.proved.system(), &system, safety.proved.lemmas()));
    hunt.helpful.clone_from(&options.helpful);
    let (mut failure, mut given_up) = (Failure::OutOfWork, Vec::new());
    for (method, part) in PROGRESS {
        if !given_up.contains(&method) {
            match go_on(attempt, &system, &mut hunt, method, work / part) {
                Err(Failure::OutOfWork) => {}
                Err(blocked @ Failure::Blocked(_)) => (failure = blocked, given_up.push(method)).0,
                ending => return ending,
            }
        }
    }
    Err(failure)
}
