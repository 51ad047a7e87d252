//! `simulate`: one run of the reference interpreter, whose steps are drawn at random or picked.

use super::outcome::{Answer, Outcome, Violation};
use crate::budget::{Budget, Stop};
use crate::check::{self, Rejection};
use crate::evidence::{Ending, Trace};
use crate::model::{Cell, Fault, Firing, Interpreter, Model, PropertyId, PropertyKind, Successor, TypeId, Value};
use crate::source::Diagnostic;
use std::sync::Arc;

pub const MAX_STEPS: u32 = 10_000;
const START_TRIES: u32 = 1_000;

/// A run that breaks no property.
#[derive(Clone, Debug)]
pub struct Walk {
    pub model: Arc<Model>,
    pub start: Firing,
    pub steps: Vec<Firing>,
    /// The initial state, then one for each step.
    pub states: Vec<Vec<Cell>>,
}

pub enum Choice {
    /// A position among the firings on offer.
    Take(usize),
    Random,
    Undo,
    Stop,
}

pub struct Options {
    pub seed: u64,
    pub deadlock: bool,
    /// The start state, if the seed is not to draw one.
    pub start: Option<Firing>,
}

/// Runs until `choose` stops, nothing can fire, or a property breaks. `choose` sees the run so far
/// and the firings that can follow it.
pub fn simulate(
    model: &Arc<Model>,
    options: &Options,
    choose: impl FnMut(&Walk, &[&Firing]) -> Choice,
    budget: &Budget,
) -> Outcome {
    let (mut outcome, mut walk) = (
        Outcome::undecided(),
        Walk { model: model.clone(), start: Firing::default(), steps: Vec::new(), states: Vec::new() },
    );
    let is_checked = |&id: &PropertyId| model[id].is_safety() || (id == PropertyId::DEADLOCK && options.deadlock);
    match run(&mut walk, options, choose, budget, &mut outcome.notes) {
        Ok(()) => {
            let walk = Arc::new(walk);
            model
                .property_ids()
                .filter(is_checked)
                .for_each(|id| outcome.add(&model[id].name, Answer::Simulated(walk.clone())));
        }
        Err(End::Broken(property, ending)) => match confirm(&walk, property, ending, budget) {
            Ok(violation) => outcome.add(&model[property].name, Answer::Violated(violation)),
            Err(rejection) => return Diagnostic::from(Stop::Limit(rejection.to_string())).into(),
        },
        Err(End::Undecided(reason)) => return reason.into(),
    }
    outcome.scope.push("This one run only.".into());
    let checked: Vec<_> = model.property_ids().filter(is_checked).collect();
    outcome.scope.extend(super::scope::unchecked(model, &checked));
    outcome
}

enum End {
    Broken(PropertyId, Ending),
    Undecided(Diagnostic),
}

impl End {
    fn of(fault: Fault, ending: Ending) -> Self {
        match fault {
            Fault::Broken { property, .. } => End::Broken(property, ending),
            Fault::Limit { span, cause } => End::Undecided(Diagnostic::unsupported(span, cause)),
            Fault::Discarded => unreachable!("what is discarded is neither a successor nor a result"),
        }
    }
}

fn run(
    walk: &mut Walk,
    options: &Options,
    mut choose: impl FnMut(&Walk, &[&Firing]) -> Choice,
    budget: &Budget,
    notes: &mut Vec<String>,
) -> Result<(), End> {
    let model = walk.model.clone();
    let (mut interpreter, mut random) = (Interpreter::new(&model), fastrand::Rng::with_seed(options.seed));
    let start = match &options.start {
        Some(start) => Some((start.clone(), interpreter.fire(&model.starts[start.rule], start, &interpreter.blank()))),
        None => draw_start(&model, &mut interpreter, &mut random),
    };
    let (start, state) = start
        .filter(|(_, state)| *state != Err(Fault::Discarded))
        .ok_or_else(|| End::Undecided(super::start::lacking(&model)))?;
    walk.start = start;
    walk.states.push(state.map_err(|fault| End::of(fault, Ending::Fault))?);
    loop {
        budget.check().map_err(|stop| End::Undecided(stop.into()))?;
        let state = &walk.states[walk.steps.len()];
        check_invariants(&model, &mut interpreter, state)?;
        let mut successors = interpreter.successors(state);
        if options.deadlock && is_deadlocked(&model, &mut interpreter, state, &successors) {
            return Err(End::Broken(PropertyId::DEADLOCK, Ending::State));
        } else if successors.is_empty() {
            notes.push("The run ends because no rule fires.".into());
            return Ok(());
        }
        let at = match choose(walk, &Vec::from_iter(successors.iter().map(|(firing, _)| firing))) {
            Choice::Take(at) => at,
            Choice::Random => random.u32(..successors.len() as u32) as usize,
            Choice::Undo => {
                walk.steps.pop();
                walk.states.truncate(walk.steps.len() + 1);
                continue;
            }
            Choice::Stop => return Ok(()),
        };
        let (firing, next) = successors.swap_remove(at);
        walk.steps.push(firing);
        walk.states.push(next.map_err(|fault| End::of(fault, Ending::Fault))?);
    }
}

/// There may be too many initial states to list, so free choices are first tried at random.
fn draw_start(model: &Model, interpreter: &mut Interpreter, random: &mut fastrand::Rng) -> Option<Successor> {
    let (blank, mut firings) = (interpreter.blank(), Vec::new());
    for (rule, start) in model.starts.iter().enumerate() {
        let instances = interpreter.instances(&start.prefix, &blank).into_iter();
        firings.extend(instances.map(|arguments| Firing { rule, arguments, choices: Vec::new() }));
    }
    for tried in 0..START_TRIES {
        let mut firing = random.choice(&firings)?.clone();
        let start = &model.starts[firing.rule];
        let _ = interpreter.fire(start, &firing, &blank);
        // Later tries leave more choices at their first value, which most assumptions allow.
        let draw = |(first, ty): (Value, TypeId)| match ty == TypeId::INTEGER || random.u32(..START_TRIES) < tried {
            true => first,
            false => random.i128(model[ty].values()),
        };
        firing.choices = interpreter.choices().map(draw).collect();
        let state = interpreter.fire(start, &firing, &blank);
        if state != Err(Fault::Discarded) {
            firing.choices = interpreter.choices().map(|(value, _)| value).collect();
            return Some((firing, state));
        }
    }
    random.choice(interpreter.initial_states())
}

fn check_invariants(model: &Model, interpreter: &mut Interpreter, state: &[Cell]) -> Result<(), End> {
    for id in model.property_ids() {
        if let PropertyKind::Invariant(predicate) = &model[id].kind
            && !interpreter.holds(predicate, state).map_err(|fault| End::of(fault, Ending::State))?
        {
            return Err(End::Broken(id, Ending::State));
        }
    }
    Ok(())
}

fn is_deadlocked(model: &Model, interpreter: &mut Interpreter, state: &[Cell], successors: &[Successor]) -> bool {
    match &model.valid_end {
        None => successors.iter().all(|(_, next)| next.as_deref() == Ok(state)),
        Some(end) => successors.is_empty() && interpreter.test(&[], &[], Some(end), state) != Ok(true),
    }
}

fn confirm(walk: &Walk, property: PropertyId, ending: Ending, budget: &Budget) -> Result<Violation, Rejection> {
    let trace = Trace { property, start: walk.start.clone(), steps: walk.steps.clone(), ending };
    Ok(Violation::new(None, check::trace(&walk.model, &trace, budget)?))
}
