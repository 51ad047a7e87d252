//! Whether the cycle of a lasso is fair.

use super::replay::Violated;
use crate::evidence::{Ending, Trace};
use crate::model::{Actor, Cell, Fairness, Fault, Interpreter, Model};
use std::collections::BTreeSet;

/// Whether no actor is owed a move by the cycle. A firing that changes nothing is a move if `idle_moves`.
pub fn is_fair(model: &Model, trace: &Trace, states: &[Vec<Cell>], fairness: Fairness, idle_moves: bool) -> bool {
    let (Ending::Loop { start }, Fairness::Weak | Fairness::Strong) = (&trace.ending, fairness) else { return true };
    let (mut interpreter, mut moved) = (Interpreter::new(model), BTreeSet::new());
    let (mut ever_ready, mut always_ready) = (BTreeSet::new(), None::<BTreeSet<Actor>>);
    for (pair, firing) in states.windows(2).zip(&trace.steps).skip(*start) {
        let (state, mut ready) = (&pair[0], BTreeSet::new());
        let is_move = |next: Option<&Vec<Cell>>| idle_moves || next != Some(state);
        for (other, next) in interpreter.successors(state) {
            if is_move(next.as_ref().ok()) {
                ready.extend(interpreter.actors(other.rule, &other.arguments, state));
            }
        }
        ever_ready.extend(ready.iter().filter(|_| fairness == Fairness::Strong).cloned());
        if !model.processes.all.is_empty() && model.rules[firing.rule].priority > 0 {
            // Another process's atomic sequence does not disable a process.
            for (index, rule) in model.rules.iter().enumerate().filter(|(_, rule)| rule.priority == 0) {
                let guard = interpreter.test(&rule.prefix, &[], rule.guard.as_ref(), state);
                if !matches!(guard, Ok(false) | Err(Fault::Discarded)) {
                    ready.extend(interpreter.actors(index, &[], state));
                }
            }
        }
        if is_move(Some(&pair[1])) {
            moved.extend(interpreter.actors(firing.rule, &firing.arguments, state));
        }
        always_ready = Some(always_ready.map_or(ready.clone(), |earlier| &earlier & &ready));
    }
    ever_ready.iter().chain(always_ready.iter().flatten()).all(|actor| moved.contains(actor))
}

/// Whether a lasso would be unfair, or would stand still, if a firing that changes nothing were no move.
pub fn rests_on_idling(run: &Violated, fairness: Fairness) -> bool {
    let (trace, states) = (run.trace(), run.states());
    let Ending::Loop { start } = trace.ending else { return false };
    let stands_still = start < trace.steps.len() && states[start..].iter().all(|state| *state == states[start]);
    stands_still || !is_fair(run.model(), trace, states, fairness, false)
}
