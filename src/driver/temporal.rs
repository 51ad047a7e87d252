//! The temporal properties of `explore`.

use super::explore::{Options, SearchOrder, Switch};
use super::outcome::{Answer, Outcome, Violation};
use crate::budget::Budget;
use crate::check::{self, Violated};
use crate::engine::explicit::{self, Machine, Reduction, Settings};
use crate::model::{ExprKind, Fairness, Fault, Ltl, Model, Prefix, PropertyId, PropertyKind, parameters};
use crate::source::{Diagnostic, Severity};
use std::sync::Arc;

enum Found {
    /// With a witness, where a run can be one.
    Holds(Option<Violated>),
    Fails(Violated),
}

/// Adds the verdicts on some temporal properties to those on the others.
pub fn decide(
    model: &Arc<Model>,
    properties: &[PropertyId],
    options: &Options,
    budget: &Budget,
    outcome: &mut Outcome,
) -> Result<(), Diagnostic> {
    let mut nodes = 0;
    for &id in properties {
        let answer = match search(model.subject_of(id), options, budget, &mut nodes) {
            Ok(Found::Holds(witness)) => {
                outcome.witnesses.extend(witness.map(|replayed| Violation::new(None, replayed)));
                Answer::Holds
            }
            Ok(Found::Fails(replayed)) => {
                if check::rests_on_idling(&replayed, options.fairness) {
                    let cause = "counts a firing that changes nothing as a move, as Spin does and TLA+ does not";
                    outcome.notes.push(format!("The loop that breaks `{}` {cause}.", model[id].name));
                }
                Answer::Violated(Violation::new(None, replayed))
            }
            Err(cause) if cause.severity == Severity::Error => return Err(cause),
            Err(doubt) => Answer::Unknown(doubt),
        };
        outcome.add(&model[id].name, answer);
    }
    let runs = match options.fairness {
        Fairness::None => "every run, fair or not",
        Fairness::Weak => "the weakly fair runs only",
        Fairness::Strong => "the strongly fair runs only",
    };
    outcome.statistics.push(("product_states", nodes.into()));
    outcome.scope.push(format!("Temporal properties cover {runs}."));
    Ok(())
}

fn search(
    (model, id): (&Arc<Model>, PropertyId),
    options: &Options,
    budget: &Budget,
    nodes: &mut u64,
) -> Result<Found, Diagnostic> {
    let (property, fairness) = (&model[id], options.fairness);
    let PropertyKind::Temporal(prefix, formula) = &property.kind else { unreachable!("the property is temporal") };
    let doubt_at =
        |span, cause: &str| Diagnostic::unsupported(span, format!("`{}` is undecided: {cause}", property.name));
    let doubt = |cause: &str| doubt_at(property.span, cause);
    if options.search == SearchOrder::Random || options.depth.is_some() {
        return Err(doubt("a temporal property needs a search without a depth bound"));
    }
    if ranges_over_state(prefix) {
        return Err(doubt("the values of its parameters may change along a run"));
    }
    let sees_order = fairness != Fairness::None || formula.counts_steps() || formula.is_branching();
    let machine = &mut Machine::new(model, Settings::default());
    machine.reduction = (options.por == Switch::On && !sees_order).then(|| Reduction::new(machine, &[id])).flatten();
    let runs = explicit::find_runs(machine, id, fairness, budget).map_err(|stop| doubt(&stop.to_string()))?;
    *nodes += runs.nodes;
    let confirm = |model: &Arc<Model>, trace| {
        let replayed = check::fair_trace(model, trace, fairness, budget);
        replayed.map_err(|rejection| doubt(&format!("a trace was not confirmed: {rejection}")))
    };
    match (&runs.counterexample, runs.fault) {
        (Some(trace), _) => confirm(model, trace).map(Found::Fails),
        (None, Some(Fault::Broken { property, span, .. })) => {
            Err(doubt_at(span, &format!("a run ends where `{}` fails", model[property].name)))
        }
        (None, Some(Fault::Limit { span, cause })) => Err(doubt_at(span, &cause)),
        (None, Some(fault)) => Err(doubt(&fault.to_string())),
        (None, None) if !runs.has_initial_state => Err(super::start::lacking(model)),
        (None, None) => {
            let Some(witness) = &runs.witness else { return Ok(Found::Holds(None)) };
            let mut negated = Model::clone(model);
            negated.properties[id.index()].kind =
                PropertyKind::Temporal(prefix.clone(), Ltl::Not(formula.clone().into()));
            confirm(&Arc::new(negated), witness).map(Some).map(Found::Holds)
        }
    }
}

/// Whether the values that some parameter takes may depend on the state.
fn ranges_over_state(prefix: &[Prefix]) -> bool {
    let mut found = false;
    for bound in parameters(prefix).flat_map(|binder| binder.domain.operands()) {
        bound.walk(&mut |inner| {
            found |= match &inner.kind {
                ExprKind::Global(_) | ExprKind::Call(..) => true,
                ExprKind::Local(local) => parameters(prefix).all(|binder| binder.local != *local),
                _ => false,
            };
        });
    }
    found
}
