//! `explore --engine symbolic`: checks one instance of a model on BDDs.

use super::explore::{Options, SearchOrder, Switch};
use super::outcome::{Answer, Outcome};
use crate::budget::Budget;
use crate::check;
use crate::engine::symbolic::{self, Report};
use crate::model::{Model, PropertyId, PropertyKind, TypeKind};
use crate::source::{Diagnostic, Severity};
use std::sync::Arc;

pub(super) fn explore(
    model: &Arc<Model>,
    properties: &[PropertyId],
    options: &Options,
    budget: &Budget,
) -> Result<Outcome, Diagnostic> {
    if options.search != SearchOrder::Bfs
        || options.depth.is_some()
        || options.hash_compaction
        || options.workers.are_several()
    {
        return Err(Diagnostic::general(
            "--search, --depth, --hash-compaction and several workers need --engine explicit",
        ));
    }
    // Evaluating an invariant may break these too, and this engine evaluates only those asked for.
    let is_invariant = |id: PropertyId| matches!(model[id].kind, PropertyKind::Invariant(_));
    if properties.iter().any(|&id| model[id].is_safety() && !is_invariant(id))
        && model.property_ids().any(|id| is_invariant(id) && !properties.contains(&id))
    {
        let cause = "with --engine symbolic, name every invariant beside an assertion, `range` or `undefined`";
        return Err(Diagnostic::general(cause));
    }
    let mut report = symbolic::search(model, properties, options.por == Switch::On, budget);
    if report.states == 0u8.into() && report.trace.is_none() && report.doubt.is_none() {
        return Err(super::start::lacking(model));
    }
    let mut violation = None;
    match report.trace.as_ref().map(|trace| check::trace(model, trace, budget)) {
        Some(Ok(replayed)) => violation = Some(replayed),
        Some(Err(rejection)) => {
            let message = format!("a trace was not confirmed: {rejection}");
            report.doubt = Some(Diagnostic { severity: Severity::Unsupported, ..Diagnostic::general(message) });
        }
        None => {}
    }
    let mut outcome = Outcome::undecided();
    for &id in properties {
        let replayed = violation.take_if(|replayed| replayed.trace().property == id);
        let answer = match Answer::of_search(replayed, doubt(model, id, &report)) {
            Answer::Holds if matches!(model[id].kind, PropertyKind::Cover(_)) && !report.covered.contains(&id) => {
                Answer::uncovered(&model[id])
            }
            answer => answer,
        };
        outcome.add(&model[id].name, answer);
    }
    describe(model, options, &report, &mut outcome);
    Ok(outcome)
}

/// Why a property that has no violation cannot be said to hold.
fn doubt(model: &Model, id: PropertyId, report: &Report) -> Option<Diagnostic> {
    let cause = match model[id].kind {
        PropertyKind::Cover(_) if report.covered.contains(&id) => return None,
        _ if report.doubt.is_some() => return report.doubt.clone(),
        _ if report.trace.is_some() => "was not decided: the search ends at the first violation",
        _ => return None,
    };
    Some(Diagnostic::unsupported(model[id].span, format!("`{}` {cause}", model[id].name)))
}

fn describe(model: &Model, options: &Options, report: &Report, outcome: &mut Outcome) {
    outcome.states = u128::try_from(&report.states).ok();
    if outcome.states.is_none() {
        outcome.notes.push(format!("The search visited {} states.", report.states));
    }
    outcome.statistics.push(("iterations", report.iterations.into()));
    outcome.statistics.push(("state_bits", report.bits.into()));
    outcome.statistics.push(("bdd_nodes", report.nodes.into()));
    outcome.scope.push(super::explore::instance(model));
    super::peaks::record(model, &report.peaks, !report.is_reduced, outcome);
    if report.is_reduced {
        outcome.notes.push("Partial-order reduction is on, so not every reachable state is counted.".into());
    }
    let is_symmetric = model.types.iter().any(|ty| matches!(ty.kind, TypeKind::Scalarset { ordered: false, .. }));
    if options.symmetry == Switch::On && is_symmetric {
        outcome.notes.push("The symbolic engine uses no symmetry, so it counts states, not orbits.".into());
    }
}
