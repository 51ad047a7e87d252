//! What else a user wants to know: whether a violation is only a matter of size or of room, and
//! whether a model that is proved safe gets stuck.

use super::{Options, judge};
use crate::budget::Budget;
use crate::check;
use crate::driver::bugs::{self, Searched};
use crate::driver::outcome::{Outcome, Verdict};
use crate::driver::question::{Question, Terms};
use crate::encode::Capacity;
use crate::model::{Model, PropertyId};
use crate::source::{Diagnostic, Severity};
use std::sync::Arc;
use std::time::Duration;

/// How long the larger sizes get after a failure at N = 1. It decides a note, and no verdict.
const LARGER_SIZES: Duration = Duration::from_secs(2);

/// How many sizes are searched for a deadlock that was not asked about, and how many states of each.
const GLANCE: (u64, u64) = (2, 500);
/// One state may have more successors than can be listed, so time bounds that search too.
const GLANCE_TIME: Duration = Duration::from_millis(500);

pub fn add(model: &Arc<Model>, options: &Options, budget: &Budget, outcome: &mut Outcome) {
    if outcome.verdict() == Verdict::Violated {
        of_room(model, options.terms, budget, outcome);
        of_one_process(model, options, budget, outcome);
    } else if outcome.verdict() == Verdict::Proved && !options.terms.deadlock {
        outcome.warnings.extend(deadlock(model, options.terms, &budget.child(Some(GLANCE_TIME))));
    }
}

/// A glance at the smallest instances, in the languages whose models are not meant to end.
fn deadlock(model: &Arc<Model>, terms: Terms, budget: &Budget) -> Option<Diagnostic> {
    let question =
        Question::new(model, terms).ok().filter(|question| question.has_networks() && question.lifted.is_empty())?;
    question.instances.up_to(GLANCE.0).find_map(|(n, instance)| {
        let Searched::Broken(traces) = bugs::breadth_first(&instance, &[PropertyId::DEADLOCK], GLANCE.1, budget) else {
            return None;
        };
        let (size, steps) =
            (n.map(|n| format!("with N = {n} ")).unwrap_or_default(), traces.first()?.trace().steps.len());
        let message = format!("{size}the model deadlocks after step {steps}; --deadlock on shows the trace");
        Some(Diagnostic { severity: Severity::Warning, ..Diagnostic::general(message) })
    })
}

/// Says so if a trace that fails in the model does not fail with more room.
fn of_room(model: &Arc<Model>, terms: Terms, budget: &Budget, outcome: &mut Outcome) {
    let lifted = Terms { capacity: Capacity::Unbounded, ..terms };
    let question = (terms.capacity == Capacity::Declared).then(|| Question::new(model, lifted).ok()).flatten();
    let Some(question) = question.filter(|question| !question.lifted.is_empty()) else { return };
    let is_overflow = |violation: &&crate::driver::outcome::Violation| {
        let roomy = question.instances.at(violation.n);
        roomy.is_ok_and(|roomy| check::trace(&roomy, violation.replayed.trace(), budget).is_err())
            && budget.check().is_ok()
    };
    if outcome.violations().iter().filter(|violation| violation.sizes.is_empty()).any(is_overflow) {
        let advice = "A network or queue overflows. To ask about the rest, as if there were always room, pass --capacity unbounded.";
        outcome.advice.push(advice.into());
    }
}

fn of_one_process(model: &Arc<Model>, options: &Options, budget: &Budget, outcome: &mut Outcome) {
    let violations = outcome.violations();
    if violations.iter().any(|violation| violation.n != Some(1)) {
        return;
    }
    let properties = violations.iter().map(|violation| violation.replayed.trace().property).collect();
    let larger = Options { properties, terms: Terms { min_n: 2, ..options.terms }, ..Options::default() };
    let rest = judge(model, &larger, &budget.child(Some(LARGER_SIZES)));
    let is_all_proved = outcome.properties.iter().all(|finding| finding.answer.verdict() != Verdict::Unknown);
    let note = match (rest.verdict(), rest.violations().first().and_then(|violation| violation.n)) {
        (Verdict::Violated, Some(2)) => return,
        (Verdict::Violated, Some(n)) => format!("The next size that was found to fail is N = {n}."),
        (Verdict::Proved, _) if is_all_proved => "Only N = 1 fails: from N = 2 on, every property is proved.".into(),
        (Verdict::Proved, _) => "What fails at N = 1 is proved from N = 2 on.".into(),
        _ => "Whether larger sizes fail too was not settled.".into(),
    };
    outcome.notes.push(note);
    outcome.advice.push("If the model is not meant for one process, pass --min-n 2.".into());
}
