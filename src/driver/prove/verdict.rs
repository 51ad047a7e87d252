//! Reads the outcome of a run from its ledger.

use super::Case;
use super::attempt::Failure;
use super::ledger::{Ledger, Rank, Record};
use crate::budget::Stop;
use crate::driver::outcome::{Answer, Begun, Lead, Outcome, Proof, Verdict};
use crate::driver::schedule::DEFAULT_TIME;
use crate::driver::scope;
use crate::lower::Obstacle;
use crate::model::Language;
use crate::source::Diagnostic;

/// What cut a run short.
pub struct Ending {
    pub proof: Option<Stop>,
    pub search: Option<Stop>,
    /// The user set no time limit.
    pub is_default: bool,
}

pub fn outcome(case: &Case, ending: &Ending) -> Outcome {
    let (ledger, model) = (case.ledger(), &case.question.model);
    let mut outcome = Outcome::undecided();
    for id in &case.asked {
        let answer = match (ledger.bugs.get(id), &ledger.record) {
            (Some((violation, _)), _) => super::twin::doubt(&case.question.instances, violation)
                .map_or_else(|| Answer::Violated(violation.clone()), Answer::Unknown),
            (_, Some(record)) if record.properties.contains(id) => Answer::Proved(record.proof.clone()),
            _ => Answer::Unknown(reason(&ledger, ending)),
        };
        outcome.add(&model[*id].name, answer);
    }
    outcome.notes.clone_from(&ledger.on_saved);
    let extent = scope::extent(&case.question, ledger.record.as_ref().map(|record| &record.proof));
    if let Some(record) = &ledger.record {
        outcome.scope = scope::of_proof(&case.question, &record.proof, &extent);
        describe_proof(record, &mut outcome);
    }
    outcome.warnings.extend_from_slice(&ledger.warnings);
    match outcome.verdict() {
        Verdict::Violated => describe_bugs(case, &ledger, &mut outcome),
        // With a bug in doubt, the larger sizes were not searched for its property.
        Verdict::Unknown if ledger.bugs.is_empty() => describe_failure(case, &ledger, ending, &mut outcome),
        _ => {}
    }
    outcome
        .scope
        .extend(scope::premises(&case.question, &extent).into_iter().chain(scope::unchecked(model, &case.asked)));
    outcome.extent = Some(extent);
    crate::driver::peaks::proved(&case.question, &mut outcome);
    outcome.vacuity.extend(scope::lack_of_properties(model));
    if let (true, Verdict::Proved, Some(record)) = (case.options.strict, outcome.verdict(), &ledger.record) {
        judge_strictly(record, ending, &mut outcome);
    }
    outcome
}

/// Why a property has neither a proof nor a bug.
fn reason(ledger: &Ledger, ending: &Ending) -> Diagnostic {
    match (&ledger.failure, &ending.proof) {
        _ if ending.search == Some(Stop::Interrupted) => Stop::Interrupted.into(),
        (Some(Failure::Refused(obstacles)), _) => obstacles.clone().first(),
        (Some(Failure::Error(cause)), _) => cause.clone(),
        (Some(Failure::Blocked(blocked)), _) => blocked.reason.clone(),
        (_, Some(stop)) | (Some(Failure::Stopped(stop)), _) => stop.clone().into(),
        (Some(Failure::OutOfWork) | None, None) => {
            Stop::Limit("no lemmas were found within the work allowed".into()).into()
        }
    }
}

fn describe_proof(record: &Record, outcome: &mut Outcome) {
    outcome.notes.extend_from_slice(&record.notes);
    outcome.statistics.clone_from(&record.figures.statistics);
    outcome.rounds.clone_from(&record.figures.rounds);
    match &record.audit {
        Some(audit) => {
            outcome.scope.extend(audit.unsettled.clone());
            outcome.vacuity.clone_from(&audit.vacuity);
            outcome.warnings.clone_from(&audit.warnings);
            outcome.coverage.clone_from(&audit.coverage);
        }
        None if outcome.verdict() == Verdict::Proved => {
            outcome.scope.push("Whether each rule can fire, and each premise hold, was not settled.".into())
        }
        None => {}
    }
}

/// Under `--strict`, a proof stands only with an audit that has run to its end and found nothing.
fn judge_strictly(record: &Record, ending: &Ending, outcome: &mut Outcome) {
    if !outcome.vacuity.is_empty() {
        outcome.answer = Answer::Vacuous(Diagnostic::general(outcome.vacuity.join(" ")));
    } else if record.audit.as_ref().is_none_or(|audit| audit.ran_out) {
        let cause = ending.proof.as_ref().map_or("it is too much work".into(), Stop::to_string);
        let reason = format!("the properties are proved, but the audit of --strict did not finish: {cause}");
        outcome.answer = Answer::Unknown(Stop::Limit(reason).into());
    }
}

fn describe_bugs(case: &Case, ledger: &Ledger, outcome: &mut Outcome) {
    let model = &case.question.instances.model;
    for (&id, (violation, rank)) in &ledger.bugs {
        let name = &model[id].name;
        let smaller = if violation.n.is_some() { "at a smaller N, or " } else { "" };
        outcome.notes.extend(match rank {
            Rank::Smallest => None,
            Rank::AfterGap(gap) => Some(format!("`{name}` may fail at a smaller N too: {gap}.")),
            Rank::Provisional => Some(format!("`{name}` fails in a random run, and may fail {smaller}in fewer steps.")),
        });
    }
    outcome.scope.push(match case.question.instances.parameter {
        Some((_, size)) => {
            let (size, least) = (&model[size].name, case.question.instances.least);
            let is_resized = ledger.bugs.values().any(|(violation, _)| !violation.sizes.is_empty());
            let others = if is_resized {
                "a trace names each other size that was changed"
            } else {
                "other types kept their declared size"
            };
            format!("Sizes were searched from {size} = {least} upwards; {others}.")
        }
        None => ONE_INSTANCE.into(),
    });
}

const ONE_INSTANCE: &str = "Only the instance that the model declares was searched.";

fn describe_failure(case: &Case, ledger: &Ledger, ending: &Ending, outcome: &mut Outcome) {
    let model = &case.question.instances.model;
    match &ledger.failure {
        Some(Failure::Refused(obstacles)) => {
            outcome.obstacles.clone_from(&obstacles.0);
            outcome
                .advice
                .push("Rewrite what is named above; docs/networks.md shows how to write a model for a proof.".into());
        }
        Some(Failure::Blocked(blocked)) if blocked.is_fragment => {
            outcome.obstacles.push(Obstacle { cause: blocked.reason.clone(), remedy: None, is_encodable: false });
        }
        Some(Failure::Blocked(blocked)) => {
            let advice =
                "If you know why it holds, state that as a `lemma` or an invariant; it will be proved and used.";
            outcome.advice.push(advice.into());
            outcome.obstacle.clone_from(&blocked.obstacle);
        }
        _ => {}
    }
    let of_record = |Record { proof: Proof { proved, model, layout, .. }, .. }: &Record| Begun {
        model: model.clone(),
        system: proved.system().clone(),
        layout: layout.clone(),
        lemmas: proved.lemmas().to_vec(),
    };
    outcome.begun = ledger
        .begun
        .clone()
        .or_else(|| ledger.record.as_ref().filter(|record| record.proof.widening.is_none()).map(of_record))
        .filter(|begun| !begun.lemmas.is_empty());
    let is_open = |lead: &&Lead| {
        lead.is_hint || !outcome.properties.iter().any(|it| it.name == lead.name && it.answer.proof().is_some())
    };
    outcome.leads = ledger.leads.iter().filter(is_open).cloned().collect();
    outcome.notes.extend_from_slice(&ledger.limits);
    if let Some(figures) = &ledger.figures {
        outcome.statistics.clone_from(&figures.statistics);
    }
    outcome.searched = ledger.searched.iter().flatten().copied().collect();
    let unfinished = ledger.searching.zip(ending.search.as_ref()).map(|(n, stop)| match n {
        Some(n) => format!("at N = {n}, {stop}"),
        None => stop.to_string(),
    });
    let gap = unfinished.or_else(|| ledger.gap.clone());
    outcome.notes.extend(gap.map(|gap| format!("The search for bugs ended early: {gap}.")));
    if ending.search == Some(Stop::Timeout) {
        let default = format!(", which is {} s by default", DEFAULT_TIME.as_secs());
        outcome.advice.push(format!(
            "Search for longer with a larger --timeout{}.",
            if ending.is_default { &default } else { "" }
        ));
    }
    if model.language != Language::Cubicle {
        outcome.advice.push("Check one size in full with `paramcheck explore -n N`.".into());
    }
    outcome.scope.push(match case.question.instances.parameter {
        Some((_, size)) => format!(
            "What is unknown was checked only at the values of {} searched, with other types at their declared size.",
            model[size].name
        ),
        None => ONE_INSTANCE.into(),
    });
}
