//! The table of stages, and the loop that runs it.
//!
//! A lane runs its stages in order, each if its condition holds. Work limits a stage, not time, so
//! a lane does the same on every run until the deadline ends it. The `Opening` runs alone; the
//! other lanes then share the cores.

use super::attempt::{Attempt, Failure, Flow, Step};
use super::subject::Subject;
use super::{Case, audit, by_clauses, by_views, by_witnesses, easy, encoding, guided, refute, saved, stock, wider};
use crate::budget::{Budget, Stop};
use crate::driver::schedule::Share;
use crate::driver::start;
use crate::source::Diagnostic;
use Lane::{Opening, Proof, Sizes, Walks};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    /// What can make the verdict `error`.
    Opening,
    /// Work is counted in proof obligations.
    Proof,
    /// Work is counted in states, at each size.
    Sizes,
    /// Work is counted in rule instances tried, at each size.
    Walks,
}

impl Lane {
    pub fn share(self) -> Share {
        match self {
            Opening | Proof => Share { weight: 4, is_parallel: false },
            Sizes => Share { weight: 3, is_parallel: false },
            Walks => Share { weight: 1, is_parallel: false },
        }
    }
}

type Condition = fn(&Attempt) -> bool;
type Action = fn(&mut Attempt, u64) -> Step;

const ALL: u64 = u64::MAX;

#[rustfmt::skip]
const STAGES: &[(Lane, &str, Condition, Action, u64)] = &[
    // lane   name                    when                          what                          work
    (Opening, "options",              by_views::are_restricted,     by_views::check_options,      0),
    (Opening, "initial state",        always,                       initial_state,                0),

    (Proof,   "every address",        wider::may_lead,              wider::search,                15_000),
    (Proof,   "encoding",             encoding::is_needed,          encoding::plan,               0),
    (Proof,   "saved lemmas",         saved::apply,                 saved::recheck,               0),
    (Proof,   "clauses",              by_clauses::are_open,         by_clauses::search,           15_000),
    (Proof,   "every address again",  wider::may_help,              wider::search,                300_000),
    (Proof,   "more clauses",         by_clauses::are_open,         by_clauses::search,           200_000),
    (Proof,   "layout",               encoding::is_blamed,          encoding::refine,             0),
    (Proof,   "easy properties",      easy::may_be_quick,           easy::settle,                 15_000),
    (Proof,   "smaller arrays",       guided::lacks_guesses,        guided::by_smaller_arrays,    150_000),
    (Proof,   "guided clauses",       by_clauses::are_open,         by_clauses::search,           600_000),
    (Proof,   "counts",               by_witnesses::may_count,      by_witnesses::count,          600_000),
    (Proof,   "messages",             encoding::blames_messages,    encoding::refine,             0),
    (Proof,   "existential lemmas",   by_witnesses::may_mine,       by_witnesses::mine,           300_000),
    (Proof,   "declared data",        by_clauses::vary_data,        by_clauses::at_declared_size, 150_000),
    (Proof,   "unread variables",     by_clauses::are_blocked,      by_clauses::with_unread,      150_000),
    (Proof,   "abstraction",          guided::lacks_guesses,        guided::by_abstraction,       150_000),
    (Proof,   "harder properties",    easy::may_exist,              easy::settle,                 150_000),
    (Proof,   "clauses from hints",   by_clauses::are_open,         by_clauses::from_all_known,   3_000_000),
    (Proof,   "more counts",          by_witnesses::may_count,      by_witnesses::count,          3_000_000),
    (Proof,   "more witnesses",       by_witnesses::may_mine,       by_witnesses::mine,           3_000_000),
    (Proof,   "layout again",         encoding::is_blamed,          encoding::refine,             0),
    (Proof,   "views",                by_views::apply,              by_views::search,             150_000),
    (Proof,   "enough processes",     encoding::may_lack_processes, encoding::grant_processes,    0),
    (Proof,   "stock",                stock::is_due,                stock::take,                  0),
    (Proof,   "the other properties", has_failed,                   easy::set_aside,              0),
    (Proof,   "audit",                audit::is_loose,              audit::briefly,               300),
    (Proof,   "strict audit",         audit::is_strict,             audit::strictly,              3_000_000),
    (Proof,   "progress",             by_witnesses::progress_is_open, by_witnesses::progress,     3_000_000),

    (Sizes,   "a glance",             refute::may_be_endless,       refute::small_sizes,          20_000),
    (Sizes,   "a long glance",        refute::may_be_endless,       refute::small_sizes,          1_000_000),
    (Sizes,   "every size",           refute::some_size_ends,       refute::every_size,           ALL),

    (Walks,   "short walks",          always,                       refute::even_walks,           2_000_000),
    (Walks,   "lopsided walks",       always,                       refute::lopsided_walks,       10_000_000),
    (Walks,   "long walks",           always,                       refute::even_walks,           50_000_000),
];

/// Runs a lane to its end, or to that of the budget. An error is one in the user's input.
pub fn run(lane: Lane, case: &Case, budget: &Budget) -> Result<(), Diagnostic> {
    let mut subject = Subject::new(&case.question, case.safety());
    while budget.check().is_ok() {
        let own = budget.child(None);
        if lane == Proof {
            // A bug ends the pass, and the next one is about the properties that still stand.
            let Some(standing) = case.begin_proof(&subject, &own) else { break };
            subject = standing;
        }
        match pass(lane, &mut Attempt::new(case, &subject, &own))? {
            Some(next) => subject = next,
            None if own.stopped().is_none() => break,
            None => {}
        }
    }
    Ok(())
}

/// One pass over a lane's stages. A stage may end it early, and name the subject of the next.
fn pass(lane: Lane, attempt: &mut Attempt) -> Result<Option<Subject>, Diagnostic> {
    for &(_, name, when, what, work) in STAGES.iter().filter(|stage| stage.0 == lane) {
        let is_spared = attempt.case.options.most_work.is_some_and(|most| work > most || name == "audit");
        let most = attempt.case.widening.as_ref().filter(|_| attempt.proved.is_none()).map_or(work, |(_, most)| *most);
        if attempt.budget.check().is_err() {
            break;
        } else if is_spared || attempt.case.options.skip.contains(&name) || !when(attempt) {
            continue;
        }
        if lane == Proof {
            attempt.case.enter(name, attempt.budget);
        }
        match what(attempt, work.min(most)) {
            Ok(Flow::Next) => {}
            Ok(Flow::Again(subject)) => return Ok(Some(*subject)),
            Err(Failure::Error(cause)) => return Err(cause),
            Err(_) if attempt.budget.stopped().is_some() => break,
            Err(failure) => attempt.fail(failure),
        }
    }
    if lane == Proof && attempt.budget.stopped() == Some(Stop::Timeout) && stock::is_due(attempt) {
        stock::take(attempt, 0).ok();
    }
    Ok(None)
}

fn always(_: &Attempt) -> bool {
    true
}

fn has_failed(attempt: &Attempt) -> bool {
    attempt.proved.is_none()
}

fn initial_state(attempt: &mut Attempt, _: u64) -> Step {
    start::require(&attempt.case.question.instances, attempt.budget).map_err(Failure::Error)?;
    Ok(Flow::Next)
}

#[cfg(test)]
mod tests {
    use super::STAGES;

    /// A test that read the table when it ran would have every engine compiled a second time.
    const NAMES: [&str; STAGES.len()] = {
        let (mut names, mut at) = ([""; STAGES.len()], 0);
        while at < names.len() {
            names[at] = STAGES[at].1;
            at += 1;
        }
        names
    };

    #[test]
    fn the_manual_lists_every_stage_in_order() {
        let mut manual = include_str!("../../../docs/method.md");
        for name in NAMES {
            manual = manual.split_once(&format!("| {name} |")).unwrap_or_else(|| panic!("no row for `{name}`")).1;
        }
    }
}
