//! `replay`: runs a saved trace on a model, which may have been edited since.

use super::outcome::{Answer, Outcome, Violation};
use super::question::{Question, Terms};
use super::simulate::{self, Choice, Walk, simulate};
use crate::analysis::roles::infer_size;
use crate::budget::Budget;
use crate::check::{self, Rejection};
use crate::encode::Capacity;
use crate::evidence::TraceFile;
use crate::model::{ConstantId, Firing, Model};
use crate::source::Diagnostic;
use std::sync::Arc;

/// The model takes the trace's number of processes and the sizes that its search chose, and keeps its other constants.
pub fn replay(model: &Arc<Model>, file: &TraceFile, capacity: Capacity, budget: &Budget) -> Outcome {
    let model = model.property_named(&file.breaks).map_or(model, |id| model.subject_of(id).0);
    if capacity == Capacity::Unbounded && model.property_named(&file.breaks).is_ok_and(|id| !model[id].is_safety()) {
        return Diagnostic::general("with --capacity unbounded, only a trace that breaks safety can be replayed")
            .into();
    }
    let roomy = (capacity == Capacity::Unbounded).then(|| Question::new(model, Terms { capacity, ..Terms::default() }));
    let model = &match roomy.transpose() {
        Ok(roomy) => roomy.map_or_else(|| model.clone(), |question| question.instances.model),
        Err(obstacles) => return obstacles.into(),
    };
    let size = infer_size(model).ok().flatten();
    let size = size.and_then(|(_, constant)| Some((constant, file.constant(&model[constant].name)?)));
    let model = match size.map(|(constant, n)| model.resized(constant, n)) {
        None => model.clone(),
        Some(Ok(resized)) => Arc::new(resized),
        Some(Err(cause)) => return cause.into(),
    };
    // The search may have changed a size that is written as a plain number.
    let named = (!file.sizes.is_empty()).then(|| model.with_named_sizes().ok()).flatten();
    let model = named.map_or(model, Arc::new);
    let is_chosen = |id: &ConstantId| file.sizes.contains(&model[*id].name);
    let others = Vec::from_iter((0..model.constants.len()).map(ConstantId::new).filter(is_chosen));
    let resize = |model: Arc<Model>, &id: &ConstantId| match file.constant(&model[id].name) {
        Some(value) => model.resized(id, value).map(Arc::new),
        None => Ok(model),
    };
    let model = match others.iter().try_fold(model, resize) {
        Ok(model) => model,
        Err(cause) => return cause.into(),
    };
    if file.breaks.is_empty() {
        return follow(&model, file, budget);
    }
    let replayed =
        file.resolve(&model).map_err(Rejection::Ending).and_then(|trace| check::trace(&model, &trace, budget));
    let mut outcome = Outcome::undecided();
    let answer = match replayed {
        Ok(replayed) => {
            Answer::Violated(Violation::new(size.and_then(|(_, n)| n.try_into().ok()), replayed).sized(others))
        }
        Err(Rejection::Stopped(stop)) => return Diagnostic::from(stop).into(),
        Err(rejection) => {
            outcome.advice.push("This trace no longer breaks the model, but another may: run `prove`.".into());
            Answer::Rejected(Diagnostic::general(rejection.to_string()))
        }
    };
    outcome.add(&file.breaks, answer);
    outcome
}

/// Takes the steps of a simulated run again, for as long as they fire and break nothing.
fn follow(model: &Arc<Model>, file: &TraceFile, budget: &Budget) -> Outcome {
    let refuse = |cause| Outcome::new(Answer::Rejected(Diagnostic::general(cause)));
    let trace = match file.resolve(model) {
        Ok(trace) => trace,
        Err(cause) => return refuse(cause),
    };
    let choose = |walk: &Walk, offered: &[&Firing]| {
        let next = trace.steps.get(walk.steps.len());
        offered.iter().position(|&firing| Some(firing) == next).map_or(Choice::Stop, Choice::Take)
    };
    let outcome = simulate(
        model,
        &simulate::Options { seed: 0, deadlock: false, start: Some(trace.start.clone()) },
        choose,
        budget,
    );
    match &outcome.answer {
        Answer::Simulated(walk) if walk.steps.len() < trace.steps.len() => {
            let at = walk.steps.len();
            refuse(format!("step {} (`{}`) is not enabled", at + 1, model.rules[trace.steps[at].rule].name))
        }
        _ => outcome,
    }
}
