//! The stage of the view engine, and the readable lemmas that are drawn from its views.

use super::attempt::{Attempt, Failure, Flow, Step};
use super::guided::carried_over;
use super::ledger::Figures;
use super::subject::Form;
use super::{Engine, by_clauses};
use crate::budget::Stop;
use crate::check;
use crate::driver::outcome::Round;
use crate::driver::scope::needs_any_size;
use crate::driver::views;
use crate::engine::clauses::{Answer, Search};
use crate::engine::views::Found;
use crate::source::{Diagnostic, nearest};
use crate::system::{System, VariableId};
use std::sync::Arc;

pub fn apply(attempt: &Attempt) -> bool {
    attempt.case.options.engine() != Engine::Clauses && attempt.has_hope()
}

pub fn are_restricted(attempt: &Attempt) -> bool {
    let options = &attempt.case.options;
    !options.strengthen_variables.is_empty() || !options.strengthen_rules.is_empty()
}

/// Refuses a variable or a rule to strengthen that the proof does not have.
pub fn check_options(attempt: &mut Attempt, _: u64) -> Step {
    if let Ok(system) = attempt.subject.system(Form::DECLARED, attempt.budget) {
        options(attempt, system).map_err(Failure::Error)?;
    }
    Ok(Flow::Next)
}

fn options(attempt: &Attempt, system: &System) -> Result<views::Options, Diagnostic> {
    let pick = |kind: &str, has_parts: bool, asked: &[String], names: Vec<(usize, String)>| {
        let mut picked = Vec::new();
        for name in asked {
            let is_part = |full: &str| {
                full.strip_prefix(name.as_str())
                    .is_some_and(|rest| rest.is_empty() || (has_parts && rest.starts_with('.')))
            };
            let before = picked.len();
            picked.extend(names.iter().filter(|(_, full)| is_part(full)).map(|(at, _)| *at));
            if picked.len() == before {
                let near = nearest(name, names.iter().map(|(_, name)| &**name)).unwrap_or_default();
                return Err(Diagnostic::general(format!("the proof has no {kind} `{name}`; the nearest is `{near}`")));
            }
        }
        Ok((!asked.is_empty()).then_some(picked))
    };
    let options = &attempt.case.options;
    let variables = system.state_variables().map(|id| (id.index(), system[id].path.fields())).collect();
    let rules = attempt.subject.model.rules.iter().map(|rule| rule.name.clone()).enumerate().collect();
    let variables = pick("variable", true, &options.strengthen_variables, variables)?;
    Ok(views::Options {
        m: options.m,
        strengthen_variables: variables.map(|picked| picked.into_iter().map(VariableId::new).collect()),
        strengthen_rules: pick("rule", false, &options.strengthen_rules, rules)?,
    })
}

/// Finds the strongest views, then with `work` obligations a few lemmas that prove as much.
pub fn search(attempt: &mut Attempt, work: u64) -> Step {
    let system = attempt.subject.system(Form::DECLARED, attempt.budget)?;
    if system.sorts.len() > 1 {
        return Err(Stop::Limit(format!("views cannot follow `{}`, which grows with N", system.sorts[1].name)).into());
    }
    let options = options(attempt, system).map_err(|cause| Stop::Limit(cause.message))?;
    // One operation on large diagrams can take minutes, and cannot be interrupted.
    let shared = system.clone();
    match attempt.budget.detached(move |budget| views::prove(&shared, &options, budget))? {
        Ok(mut found) => {
            attempt.figures = Some(figures(&found));
            readable(attempt, system, &mut found, work)
        }
        Err(failure) => {
            let (Some(last), None) = (&failure.last, &failure.stop) else {
                return Err(Stop::Limit(failure.reason).into());
            };
            let goal = &system.goals[last.hit.expect("a search that fails meets a goal")];
            let mut reason = format!("{}: {}", failure.reason, attempt.name_of(goal));
            if attempt.subject.wider(Form::DECLARED, attempt.budget).is_some() {
                reason += " (variables that nothing reads were left out)";
            }
            attempt.figures = Some(figures(last));
            if attempt.blocked().is_some() && attempt.is_about_all() {
                attempt.case.ledger().limits.push(format!("The views show: {reason}."));
            }
            Err(Failure::Blocked(attempt.blame(system, goal, reason)))
        }
    }
}

fn figures(found: &Found) -> Figures {
    let rounds = found.statistics.rounds.iter().map(|round| Round { size: round.views, work: round.iterations });
    let statistics = [("engine", "views".into())].into_iter().chain(found.statistics.figures()).collect();
    Figures { statistics, rounds: rounds.collect() }
}

/// A proof in few lemmas of what some views prove. Guessing from samples is far quicker than
/// asking the views about each guess, so that comes first, unless it has failed already.
fn readable<'a>(attempt: &mut Attempt<'a>, system: &'a Arc<System>, found: &mut Found, work: u64) -> Step {
    let (subject, options, budget) = (attempt.subject, &attempt.case.options, attempt.budget);
    let any_size = needs_any_size(&subject.model).then(|| subject.system(Form::GENERAL, budget)).transpose()?;
    if options.engine() == Engine::Views && !found.is_narrow && (!options.keep_views || any_size.is_some()) {
        match by_clauses::prove(attempt, any_size.unwrap_or(system), &[], work) {
            settled @ (Ok(_) | Err(Failure::Error(_))) => return settled,
            Err(_) => budget.check()?,
        }
    }
    let mut lemmas = None;
    if !options.keep_views {
        let goals = Vec::from_iter(&system.goals);
        if let Answer::Excluded(few) = Search::new(system, None, Some(found), budget).exclude(&goals, work, true)? {
            lemmas = Some(few);
        }
    }
    if let Some(any_size) = any_size {
        // Nothing else is left to try, so only the deadline limits this.
        return by_clauses::prove(
            attempt,
            any_size,
            &carried_over(system, any_size, &lemmas.unwrap_or_default()),
            u64::MAX,
        );
    } else if lemmas.is_none() && !options.keep_views {
        let note = "No readable lemmas were found among the consequences of the views, so the file holds the views.";
        attempt.notes.push(note.into());
    }
    let proved = check::lemmas(system, lemmas.unwrap_or_else(|| found.lemmas()), budget)?;
    let search = by_clauses::begin(attempt, system, proved.lemmas())?;
    attempt.conclude(proved, search, "views")
}
