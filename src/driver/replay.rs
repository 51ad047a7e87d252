//! `replay`: runs a saved trace on a model, which may have been edited since.

use super::outcome::{Finding, Outcome, Verdict, Violation};
use super::recheck::unfinished;
use crate::analysis::sizes::infer_size;
use crate::budget::Budget;
use crate::check::{self, Rejection};
use crate::evidence::TraceFile;
use crate::model::Model;
use crate::source::Diagnostic;
use std::sync::Arc;

/// The model takes the trace's number of processes, and keeps its other constants.
pub fn replay(model: &Arc<Model>, file: &TraceFile, budget: &Budget) -> Outcome {
    let size = infer_size(model).ok().flatten();
    let size = size.and_then(|(_, constant)| Some((constant, file.constant(&model[constant].name)?)));
    let model = match size.map(|(constant, n)| model.resized(constant, n)) {
        None => model.clone(),
        Some(Ok(resized)) => Arc::new(resized),
        Some(Err(cause)) => return cause.into(),
    };
    let replayed =
        file.resolve(&model).map_err(Rejection::Ending).and_then(|trace| check::trace(&model, &trace, budget));
    let mut outcome = Outcome::new(if replayed.is_ok() { Verdict::Violated } else { Verdict::Rejected });
    let violation = match replayed {
        Ok(replayed) => Some(Violation { n: size.and_then(|(_, n)| n.try_into().ok()), replayed }),
        Err(Rejection::Stopped(stop)) => return unfinished(stop).into(),
        Err(rejection) => {
            outcome.reason = Some(Diagnostic::general(rejection.to_string()));
            outcome.advice.push("This trace no longer breaks the model, but another may: run `prove`.".into());
            None
        }
    };
    outcome.properties.push(Finding { name: file.breaks.clone(), verdict: outcome.verdict, violation });
    outcome
}
