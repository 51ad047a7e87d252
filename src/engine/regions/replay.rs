//! Replays a counterexample of an abstraction on the full model, to find what refutes it.

use super::translate::conjuncts;
use super::{Abstraction, Origin, Parts};
use crate::budget::{Budget, Stop};
use crate::check::Violated;
use crate::evidence::Trace;
use crate::model::{Cell, Firing, Interpreter, Model, Rule};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most runs of the full model that are followed side by side.
const WIDTH: usize = 256;
/// The most combinations of free choices that are tried for one firing.
const CHOICES: usize = 20_000;

pub struct Replay {
    /// Runs of the full model that take the same steps. The checker says whether one is a bug.
    pub candidates: Vec<Trace>,
    /// Dropped parts that may refute the counterexample, and the rule that reads them.
    pub suspects: Option<(Parts, String)>,
}

/// `model` is the full model at the size of the counterexample.
pub fn replay(model: &Model, abstraction: &Abstraction, found: &Violated, budget: &Budget) -> Result<Replay, Stop> {
    let (small, trace, mut interpreter) = (found.model(), found.trace(), Interpreter::new(model));
    let offsets: FxHashMap<_, _> = model.places().into_iter().map(|(name, _, offset)| (name, offset)).collect();
    let kept: Vec<_> = (small.places().into_iter())
        .filter_map(|(name, ty, offset)| Some((*offsets.get(&name)?, offset, small[ty].cells)))
        .collect();
    let mut runs = vec![(Vec::new(), interpreter.blank())];
    let mut suspects = None;
    for (position, firing) in std::iter::once(&trace.start).chain(&trace.steps).enumerate() {
        let (origin, rule, abstracted) = if position == 0 {
            let origin = &abstraction.starts[firing.rule];
            (origin, &model.starts[origin.rule], &small.starts[firing.rule])
        } else {
            let origin = &abstraction.rules[firing.rule];
            (origin, &model.rules[origin.rule], &small.rules[firing.rule])
        };
        let given: FxHashMap<_, _> =
            abstracted.parameters().map(|binder| binder.local).zip(&firing.arguments).collect();
        let agrees = |state: &[Cell], target: &Vec<Cell>| {
            kept.iter().all(|&(full, own, cells)| state[full..][..cells] == target[own..][..cells])
        };
        let (mut next, mut seen, mut blocking, mut fired) = (Vec::new(), FxHashSet::default(), None, false);
        for (firings, state) in &runs {
            budget.check()?;
            for arguments in interpreter.instances(&rule.prefix, state) {
                let mut pairs = rule.parameters().zip(&arguments);
                if pairs.any(|(binder, value)| given.get(&binder.local).is_some_and(|given| *given != value)) {
                    continue;
                }
                let firing = Firing { rule: origin.rule, arguments, choices: Vec::new() };
                blocking = blocking.or_else(|| false_conjunct(&mut interpreter, rule, origin, &firing, state));
                for (firing, result) in interpreter.outcomes(rule, firing, state, CHOICES) {
                    fired = true;
                    let state = match (result, found.states().get(position)) {
                        (Ok(state), Some(target)) if agrees(&state, target) => state,
                        (Err(_), None) => Vec::new(),
                        _ => continue,
                    };
                    if next.len() < WIDTH && seen.insert(state.clone()) {
                        next.push(([&firings[..], &[firing]].concat(), state));
                    }
                }
            }
        }
        let blamed = blocking.filter(|_| next.is_empty() && !fired).unwrap_or(&origin.body);
        if !blamed.is_empty() {
            suspects = Some((blamed.clone(), rule.name.clone()));
        }
        runs = next;
        if runs.is_empty() {
            break;
        }
    }
    let candidates = runs.into_iter().map(|(mut steps, _)| Trace { start: steps.remove(0), steps, ..trace.clone() });
    Ok(Replay { candidates: candidates.collect(), suspects })
}

/// What the abstraction lacks to see that a guard is false.
fn false_conjunct<'o>(
    interpreter: &mut Interpreter,
    rule: &Rule,
    origin: &'o Origin,
    firing: &Firing,
    state: &[Cell],
) -> Option<&'o Parts> {
    let mut tests = rule.guard.iter().flat_map(conjuncts).zip(&origin.guard).filter(|(_, parts)| !parts.is_empty());
    let failed =
        tests.find(|(test, _)| interpreter.test(&rule.prefix, &firing.arguments, Some(test), state) != Ok(true));
    failed.map(|(_, parts)| parts)
}
