//! The temporal properties of `explore`.

use super::explore::{Fairness, Options, SearchOrder, Switch};
use super::outcome::{Answer, Outcome};
use crate::budget::Budget;
use crate::check::{self, Violated};
use crate::engine::explicit::{self, Machine, Reduction, Settings};
use crate::model::{ExprKind, Fault, Model, Prefix, PropertyId, PropertyKind, parameters};
use crate::source::{Diagnostic, Severity};
use std::sync::Arc;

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
        let answer = match refute(model.subject_of(id), options, budget, &mut nodes) {
            Ok(replayed) => Answer::of_search(replayed, None),
            Err(cause) if cause.severity == Severity::Error => return Err(cause),
            Err(doubt) => Answer::Unknown(doubt),
        };
        outcome.add(&model[id].name, answer);
    }
    outcome.statistics.push(("product_states", nodes.into()));
    outcome.scope.push(match options.fairness {
        Fairness::None => "Temporal properties cover every run, fair or not.".into(),
        Fairness::Weak => "Temporal properties cover the weakly fair runs only.".into(),
    });
    Ok(())
}

fn refute(
    (model, id): (&Arc<Model>, PropertyId),
    options: &Options,
    budget: &Budget,
    nodes: &mut u64,
) -> Result<Option<Violated>, Diagnostic> {
    let (property, fair) = (&model[id], options.fairness == Fairness::Weak);
    let doubt =
        |cause: String| Diagnostic::unsupported(property.span, format!("`{}` is undecided: {cause}", property.name));
    if options.search == SearchOrder::Random || options.depth.is_some() {
        return Err(doubt("a temporal property needs a search without a depth bound".into()));
    }
    if matches!(&property.kind, PropertyKind::Temporal(prefix, _) if ranges_over_state(prefix)) {
        return Err(doubt("the values of its parameters may change along a run".into()));
    }
    let counts_steps = matches!(&property.kind, PropertyKind::Temporal(_, formula) if formula.counts_steps());
    let is_reduced = options.por == Switch::On && !fair && !counts_steps;
    let machine = &mut Machine::new(model, Settings::default());
    machine.reduction = is_reduced.then(|| Reduction::new(machine, &[id])).flatten();
    let lassos = explicit::find_lasso(machine, id, fair, budget).map_err(|stop| doubt(stop.to_string()))?;
    *nodes += lassos.nodes;
    match (&lassos.found, lassos.fault) {
        (Some(trace), _) => {
            let replayed = check::trace(model, trace, budget);
            let replayed = replayed.and_then(|run| if fair { check::fair(&run).map(|()| run) } else { Ok(run) });
            replayed.map(Some).map_err(|rejection| doubt(format!("a trace was not confirmed: {rejection}")))
        }
        (None, Some(Fault::Broken { property, span, .. })) => {
            let doubt = doubt(format!("a run ends where `{}` fails", model[property].name));
            Err(Diagnostic::unsupported(span, doubt.message))
        }
        (None, Some(fault)) => Err(doubt(fault.to_string())),
        (None, None) if !lassos.has_initial_state => Err(super::start::lacking(model)),
        (None, None) => Ok(None),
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
