//! The stages of the clause engine. Each ends at the checker.

use super::attempt::{Attempt, Failure, Flow, Step};
use super::subject::Form;
use super::{Engine, audit};
use crate::budget::Stop;
use crate::check;
use crate::driver::outcome::Obstacle;
use crate::driver::scope::needs_any_size;
use crate::driver::start;
use crate::engine::clauses::{Answer, Search};
use crate::evidence::{Lemma, show};
use crate::system::System;
use std::sync::Arc;

/// A proof is not put at risk for fewer lemmas when less time than this is left.
const POLISH_TIME: std::time::Duration = std::time::Duration::from_secs(2);

pub fn apply(attempt: &Attempt) -> bool {
    attempt.case.options.engine() != Engine::Views && attempt.has_hope()
}

/// Whether more work may give a proof.
pub fn are_open(attempt: &Attempt) -> bool {
    apply(attempt) && matches!(attempt.failure, None | Some(Failure::OutOfWork))
}

pub fn are_blocked(attempt: &Attempt) -> bool {
    apply(attempt) && attempt.blocked().is_some()
}

/// Whether the main system covers sizes of data that the model does not ask for.
pub fn vary_data(attempt: &Attempt) -> bool {
    let varies = || attempt.form == Form::GENERAL && attempt.system().is_ok_and(|system| system.sorts.len() > 1);
    apply(attempt) && !needs_any_size(&attempt.subject.model) && varies()
}

/// Goes on where the search of the main system stopped, or starts it from the guesses.
pub fn search(attempt: &mut Attempt, work: u64) -> Step {
    let system = attempt.system()?;
    match attempt.paused.take() {
        Some(mut search) => {
            let answer = search.resume(work);
            judge(attempt, system, search, answer)
        }
        None => prove(attempt, system, &attempt.guesses.clone(), work),
    }
}

/// As [`search`], from the user's own lemmas if there are any. They can cost more than the proof, so
/// they lead only now that it needs help.
pub fn from_all_known(attempt: &mut Attempt, work: u64) -> Step {
    if attempt.subject.model.hints.is_empty() {
        return search(attempt, work);
    }
    attempt.suggest(attempt.known.clone());
    let system = attempt.system()?;
    let mut search = begin(attempt, system, &attempt.guesses)?;
    audit::hints(&attempt.subject.model, &mut search, work / 20)?;
    let answer = search.exclude(&Vec::from_iter(&system.goals), work, true);
    judge(attempt, system, search, answer)
}

pub fn at_declared_size(attempt: &mut Attempt, work: u64) -> Step {
    prove(attempt, attempt.subject.system(Form::DECLARED, attempt.budget)?, &[], work)
}

pub fn with_unread(attempt: &mut Attempt, work: u64) -> Step {
    let whole = attempt.subject.wider(attempt.form, attempt.budget);
    whole.map_or(Ok(Flow::Next), |whole| prove(attempt, whole, &[], work))
}

/// A search of any of the subject's systems, from the start.
pub fn prove<'a>(attempt: &mut Attempt<'a>, system: &'a Arc<System>, guesses: &[Lemma], work: u64) -> Step {
    let mut search = begin(attempt, system, guesses)?;
    let answer = search.exclude(&Vec::from_iter(&system.goals), work, true);
    judge(attempt, system, search, answer)
}

pub fn begin<'a>(attempt: &Attempt<'a>, system: &'a System, guesses: &[Lemma]) -> Result<Search<'a, 'static>, Failure> {
    let mut search = Search::new(system, attempt.case.options.m, None, attempt.budget);
    if !search.has_samples() && check::is_void(system, attempt.budget)? {
        return Err(Failure::Error(start::lacking(&attempt.case.question.instances.model)));
    }
    search.suggest(guesses)?;
    Ok(search)
}

fn judge<'a>(
    attempt: &mut Attempt<'a>,
    system: &'a Arc<System>,
    mut search: Search<'a, 'static>,
    answer: Result<Answer, Stop>,
) -> Step {
    let is_main = attempt.system().is_ok_and(|main| Arc::ptr_eq(main, system));
    if is_main && !matches!(answer, Ok(Answer::Excluded(_))) {
        attempt.latest = search.guesses();
    }
    match answer? {
        Answer::Excluded(lemmas) => {
            let is_read = attempt.case.options.most_work.is_none() && attempt.is_about_all();
            let lemmas = if is_read && attempt.budget.time_left().is_none_or(|left| left > POLISH_TIME) {
                search.polish(lemmas)?
            } else {
                lemmas
            };
            attempt.conclude(check::lemmas(system, lemmas, attempt.budget)?, search, "clauses")
        }
        Answer::Open => {
            if is_main {
                attempt.paused = Some(search);
            }
            Err(Failure::OutOfWork)
        }
        Answer::Reached(goal, defeat) => {
            let (model, goal) = (&attempt.subject.model, &system.goals[goal]);
            let reason = format!("no lemmas were found that prove {}", attempt.name_of(goal));
            let mut blocked = attempt.blame(system, goal, reason);
            blocked.is_reached = search.is_real() && system.sorts.len() == 1;
            if search.is_cut() && is_main {
                blocked.is_cut = true;
                attempt.guesses.extend_from_slice(&attempt.latest);
            }
            blocked.obstacle = defeat.map(|defeat| Obstacle {
                rule: defeat.rule,
                from: vec![format!(
                    "a state that no lemma can exclude, against: {}",
                    show(model, system, &defeat.from)
                )],
                breaks: show(model, system, &defeat.into),
            });
            Err(Failure::Blocked(blocked))
        }
    }
}
