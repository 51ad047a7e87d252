//! A replayed trace in the model's own names: which rule fired, and what it changed.

use crate::driver::outcome::Violation;
use crate::evidence::Ending;
use crate::model::{Cell, Firing, Model, Rule, TypeId};
use crate::source::{Diagnostic, Span};

pub struct Story {
    pub property: String,
    pub n: Option<u64>,
    pub cause: Diagnostic,
    /// Its changes are the whole initial state, or nothing when the start state itself faults.
    pub start: Step,
    pub steps: Vec<Step>,
    /// For a lasso, the index of the step where the cycle begins.
    pub cycle: Option<usize>,
}

pub struct Step {
    pub rule: String,
    pub span: Span,
    pub arguments: Vec<(String, String)>,
    pub changes: Vec<Change>,
}

#[derive(Clone)]
pub struct Change {
    /// The place's position in [`Model::places`].
    pub index: usize,
    pub place: String,
    /// `None` in the initial state.
    pub before: Option<String>,
    pub after: String,
}

impl Story {
    pub fn new(violation: &Violation) -> Self {
        let replayed = &violation.replayed;
        let (model, trace, states): (&Model, _, _) = (replayed.model(), replayed.trace(), replayed.states());
        let places = model.places();
        let step = |rule: &Rule, firing: &Firing, index: usize| {
            let before = index.checked_sub(1).and_then(|earlier| states.get(earlier));
            let named = rule.parameters().zip(&firing.arguments).map(|(binder, &value)| {
                let local = &model[binder.local];
                (local.name.clone(), model.value_name(local.ty, Some(value)))
            });
            let changes = states.get(index).map(|after| changes(model, &places, before.map(Vec::as_slice), after));
            Step {
                rule: rule.name.clone(),
                span: rule.span,
                arguments: named.collect(),
                changes: changes.unwrap_or_default(),
            }
        };
        let steps = trace.steps.iter().enumerate().map(|(at, firing)| step(&model.rules[firing.rule], firing, at + 1));
        Story {
            property: model[trace.property].name.clone(),
            n: violation.n,
            cause: replayed.cause(),
            start: step(&model.starts[trace.start.rule], &trace.start, 0),
            steps: steps.collect(),
            cycle: if let Ending::Loop { start } = trace.ending { Some(start) } else { None },
        }
    }

    /// Such as `with N = 2, after 4 steps`.
    pub fn size(&self) -> String {
        let length = match self.steps.len() {
            0 => "in an initial state".into(),
            steps => format!("after {}", super::counted(steps, "step")),
        };
        self.n.map(|n| format!("with N = {n}, ")).unwrap_or_default() + &length
    }
}

impl Step {
    /// Such as `grant(i = Node_1)`.
    pub fn title(&self) -> String {
        let arguments: Vec<_> = self.arguments.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        if arguments.is_empty() { self.rule.clone() } else { format!("{}({})", self.rule, arguments.join(", ")) }
    }
}

fn changes(model: &Model, places: &[(String, TypeId, usize)], before: Option<&[Cell]>, after: &[Cell]) -> Vec<Change> {
    let changed = places.iter().enumerate().filter_map(|(index, (name, ty, offset))| {
        let cells = *offset..offset + model[*ty].cells;
        let (before, after) = (before.map(|state| &state[cells.clone()]), &after[cells.clone()]);
        (before != Some(after)).then(|| Change {
            index,
            place: name.clone(),
            before: before.map(|cells| model.cells_name(*ty, cells)),
            after: model.cells_name(*ty, after),
        })
    });
    changed.collect()
}
