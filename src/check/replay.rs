//! Replays a trace with the reference interpreter, and confirms that it breaks its property.

use super::fairness::is_fair;
use super::{Rejection, branching, lasso};
use crate::budget::{Budget, Stop};
use crate::evidence::{Ending, Trace};
use crate::model::{Cell, Fairness, Fault, Firing, Interpreter, Language, Model, Predicate, PropertyId, PropertyKind};
use crate::source::Diagnostic;
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// A run of a model that breaks a property.
#[derive(Clone, Debug)]
pub struct Violated {
    model: Arc<Model>,
    trace: Trace,
    states: Arc<[Vec<Cell>]>,
    cause: Diagnostic,
}

impl Violated {
    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// The initial state, then one for each step that completes; none if the start state faults.
    pub fn states(&self) -> &[Vec<Cell>] {
        &self.states
    }

    pub fn cause(&self) -> Diagnostic {
        self.cause.clone()
    }
}

pub fn trace(model: &Arc<Model>, trace: &Trace, budget: &Budget) -> Result<Violated, Rejection> {
    fair_trace(model, trace, Fairness::None, budget)
}

/// As [`trace`], where only some runs count.
pub fn fair_trace(
    model: &Arc<Model>,
    trace: &Trace,
    fairness: Fairness,
    budget: &Budget,
) -> Result<Violated, Rejection> {
    if trace.property.index() >= model.properties.len() {
        return Err(Rejection::Ending("the model does not have the trace's property".into()));
    }
    let mut replay = Replay { model, interpreter: Interpreter::new(model), property: trace.property, budget };
    let mut states: Vec<Vec<Cell>> = Vec::new();
    let mut fault = None;
    for (position, firing) in std::iter::once(&trace.start).chain(&trace.steps).enumerate() {
        budget.check()?;
        let rules = if position == 0 { &model.starts } else { &model.rules };
        let refuse = |cause: String| Rejection::Step {
            step: position.checked_sub(1),
            rule: rules.get(firing.rule).map_or_else(|| firing.rule.to_string(), |rule| rule.name.clone()),
            cause,
        };
        match replay.fire(firing, states.last()).map_err(|cause| refuse(cause.into()))? {
            Ok(next) => states.push(next),
            Err(Fault::Discarded) => return Err(refuse("it is not enabled".into())),
            Err(Fault::Limit { cause, .. }) => return Err(Stop::Limit(cause).into()),
            Err(Fault::Broken { property, span, cause })
                if property == trace.property && trace.ending == Ending::Fault && position == trace.steps.len() =>
            {
                fault = Some(Diagnostic::error(span, cause));
            }
            Err(Fault::Broken { cause, .. }) => return Err(refuse(cause)),
        }
    }
    if let (Ending::Loop { start }, PropertyKind::Temporal(..)) = (&trace.ending, &model[trace.property].kind) {
        lasso::closes(model, &states, *start)?;
    }
    if !is_fair(model, trace, &states, fairness, true) {
        return Err(Rejection::Ending("the loop is not fair".into()));
    }
    let property = &model[trace.property];
    let cause = match (&trace.ending, &property.kind) {
        (Ending::Fault, _) => {
            fault.ok_or_else(|| Rejection::Ending("the last step completes without a fault".into()))?
        }
        (_, PropertyKind::Temporal(prefix, formula)) if formula.is_branching() => {
            if !branching::refutes(model, (prefix, formula), &states, fairness, budget)? {
                return Err(Rejection::Ending(format!("the initial state satisfies `{}`", property.name)));
            }
            Diagnostic::error(property.span, format!("`{}` is false in the first state of this run", property.name))
        }
        (Ending::State, _) => replay.last_state(&states[trace.steps.len()])?,
        (&Ending::Loop { start }, _) => lasso::refutes(model, property, &states, start, budget)?,
    };
    Ok(Violated { model: model.clone(), trace: trace.clone(), states: states.into(), cause })
}

/// What a fault means where a trace needs an answer.
pub(super) fn undecided(fault: Fault) -> Rejection {
    match fault {
        Fault::Limit { cause, .. } => Stop::Limit(cause).into(),
        _ => Rejection::Ending(format!("the property cannot be evaluated: {fault}")),
    }
}

struct Replay<'m> {
    model: &'m Model,
    interpreter: Interpreter<'m>,
    property: PropertyId,
    budget: &'m Budget,
}

impl Replay<'_> {
    /// Runs a rule, or without a state a start state.
    fn fire(&mut self, firing: &Firing, state: Option<&Vec<Cell>>) -> Result<Result<Vec<Cell>, Fault>, &'static str> {
        let rules = if state.is_some() { &self.model.rules } else { &self.model.starts };
        let rule = rules.get(firing.rule).ok_or("the model has no such rule")?;
        let Some(state) = state else { return Ok(self.interpreter.fire(rule, firing, &self.interpreter.blank())) };
        if rules.iter().any(|other| other.priority > rule.priority)
            && self.interpreter.priority(state) > Some(rule.priority)
        {
            return Err("a rule of greater priority is enabled");
        }
        Ok(self.interpreter.fire(rule, firing, state))
    }

    fn last_state(&mut self, state: &[Cell]) -> Result<Diagnostic, Rejection> {
        let property = &self.model[self.property];
        let name = &property.name;
        let (broken, cause) = match &property.kind {
            PropertyKind::Invariant(predicate) => {
                (self.results(predicate, state).contains(&Ok(false)), format!("the invariant `{name}` is false"))
            }
            PropertyKind::Deadlock if self.is_deadlocked(state)? => {
                return Ok(Diagnostic::general(match (self.model.language, &self.model.valid_end) {
                    (Language::Promela, _) => {
                        "invalid end state: nothing can move, and a process is not at a valid end"
                    }
                    (_, Some(_)) => "deadlock: no rule fires, and the state is not terminal",
                    (_, None) => "deadlock: no rule leads to another state",
                }));
            }
            PropertyKind::Liveness(predicate) => {
                (!self.can_reach_each(predicate, state)?, format!("no state that satisfies `{name}` can be reached"))
            }
            _ => (false, String::new()),
        };
        if broken {
            return Ok(Diagnostic::error(property.span, cause));
        }
        for other in &self.model.properties {
            let results = match &other.kind {
                PropertyKind::Invariant(predicate)
                | PropertyKind::Liveness(predicate)
                | PropertyKind::Cover(Some(predicate)) => self.results(predicate, state),
                PropertyKind::Temporal(prefix, formula) => {
                    let atoms = formula.atoms().into_iter();
                    let predicates = atoms.map(|atom| Predicate { prefix: prefix.clone(), condition: atom.clone() });
                    predicates.flat_map(|predicate| self.results(&predicate, state)).collect()
                }
                _ => continue,
            };
            for result in results {
                if let Err(Fault::Broken { property, span, cause }) = result
                    && property == self.property
                {
                    return Ok(Diagnostic::error(span, cause));
                }
            }
        }
        Err(Rejection::Ending(format!("the last state does not break `{name}`")))
    }

    /// The predicate's value for each value of its parameters.
    fn results(&mut self, predicate: &Predicate, state: &[Cell]) -> Vec<Result<bool, Fault>> {
        let Predicate { prefix, condition } = predicate;
        let instances = self.interpreter.instances(prefix, state);
        instances.iter().map(|arguments| self.interpreter.test(prefix, arguments, Some(condition), state)).collect()
    }

    fn is_deadlocked(&mut self, state: &[Cell]) -> Result<bool, Rejection> {
        let successors = self.interpreter.successors(state);
        Ok(match &self.model.valid_end {
            None => successors.iter().all(|(_, next)| next.as_deref() == Ok(state)),
            Some(end) => {
                successors.is_empty() && !self.interpreter.test(&[], &[], Some(end), state).map_err(undecided)?
            }
        })
    }

    /// Whether each instance of the predicate holds in some state that can be reached.
    fn can_reach_each(
        &mut self,
        Predicate { prefix, condition }: &Predicate,
        state: &[Cell],
    ) -> Result<bool, Rejection> {
        let mut wanted = self.interpreter.instances(prefix, state);
        let (mut open, mut seen) = (vec![state.to_vec()], FxHashSet::from_iter([state.to_vec()]));
        while let Some(state) = open.pop() {
            self.budget.check()?;
            for arguments in std::mem::take(&mut wanted) {
                match self.interpreter.test(prefix, &arguments, Some(condition), &state) {
                    Ok(true) | Err(Fault::Discarded) => {}
                    Ok(false) => wanted.push(arguments),
                    Err(fault) => return Err(undecided(fault)),
                }
            }
            if wanted.is_empty() {
                return Ok(true);
            }
            for (_, next) in self.interpreter.successors(&state) {
                match next {
                    Ok(next) if seen.insert(next.clone()) => open.push(next),
                    Err(limit @ Fault::Limit { .. }) => return Err(undecided(limit)),
                    _ => {}
                }
            }
        }
        Ok(false)
    }
}
