//! Symbolic execution: one pass over a rule gives its effect at every N.
//!
//! Execution goes on past an obstacle, with an unknown in its place, so that one pass finds them
//! all. It gives a [`Draft`] only if there is none.

mod collections;
mod evaluate;
mod loops;
mod operators;
mod parts;
mod quantify;
mod starts;
mod statements;
mod steps;
mod value;

use super::builder::Builder;
use super::classify::Universe;
use super::obstacle::{Failure, Lowered, Obstacle};
use crate::budget::Budget;
use crate::model::{Model, PropertyId, TypeId};
use crate::source::{Diagnostic, Span};
use crate::system::{AtomId, BoundId, Claim, Goal, Step, TermId};
use rustc_hash::FxHashMap;
use value::{Location, Sym};

/// Steps, each with its place in the model.
#[derive(Default)]
pub(super) struct Steps {
    pub starts: Vec<(Step, Span)>,
    pub rules: Vec<(Step, Span)>,
    pub goals: Vec<(Goal, Span)>,
}

impl Steps {
    pub fn all(&mut self) -> impl Iterator<Item = &mut Step> {
        let moves = self.starts.iter_mut().chain(&mut self.rules).map(|(step, _)| step);
        moves.chain(self.goals.iter_mut().map(|(goal, _)| &mut goal.step))
    }
}

/// Where the steps allow more than the model does.
#[derive(Default)]
pub(super) struct Slack {
    /// What is known of each process that a loop picked, and where the loop is.
    pub picks: FxHashMap<BoundId, (TermId, Span)>,
    pub approximations: Vec<Diagnostic>,
}

/// A system as execution leaves it: with every variable, and with quantifiers and pointers anywhere.
pub(super) struct Draft<'m> {
    pub universe: Universe<'m>,
    pub build: Builder,
    pub steps: Steps,
    pub slack: Slack,
}

pub(super) fn execute<'m>(
    universe: Universe<'m>,
    properties: &'m [PropertyId],
    budget: &'m Budget,
) -> Lowered<Draft<'m>> {
    let model = universe.model;
    let memory = Memory { locations: vec![None; model.locals.len()], ..Memory::default() };
    let (flow, slack, obstacles) = Default::default();
    steps::draft(
        Executor { model, budget, universe, build: Builder::new(), memory, flow, slack, obstacles },
        properties,
    )
}

/// What the variables of the model hold at this point of a run.
#[derive(Default)]
struct Memory {
    /// The globals, then a stack of locals.
    store: Vec<(Sym, TypeId)>,
    locations: Vec<Option<Location>>,
    frames: Vec<Frame>,
    /// For each named process that small instances lack, whether this instance has it.
    existence: Vec<(AtomId, TermId)>,
}

/// The variables in the store that hold whether a call has returned, and its result.
#[derive(Clone, Copy)]
struct Frame {
    returned: usize,
    result: Option<(usize, TypeId)>,
}

/// When a run gets to this point, and when it has gone wrong before.
#[derive(Default)]
struct Flow {
    /// The conditions of the enclosing branches.
    path: Vec<TermId>,
    /// The variables of the enclosing loops and quantifiers over processes.
    open: Vec<BoundId>,
    assumed: Vec<TermId>,
    hazards: Vec<Hazard>,
}

/// States in which running a rule goes wrong.
struct Hazard {
    claim: Claim,
    condition: TermId,
    /// The condition holds only where the run really goes wrong.
    exact: bool,
}

/// Runs statements and evaluates expressions.
struct Executor<'m> {
    model: &'m Model,
    budget: &'m Budget,
    universe: Universe<'m>,
    build: Builder,
    memory: Memory,
    flow: Flow,
    slack: Slack,
    obstacles: Vec<Obstacle>,
}

impl Executor<'_> {
    /// Runs `inner`. If it meets obstacles, notes them and leaves its calls, loops and branches.
    fn tolerating<T>(&mut self, inner: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<Option<T>> {
        let (Memory { store, frames, .. }, Flow { path, open, .. }) = (&self.memory, &self.flow);
        let depths = [store.len(), frames.len(), path.len(), open.len()];
        match inner(self) {
            Err(Failure::Outside(obstacles)) => {
                self.obstacles.extend(obstacles);
                self.memory.store.truncate(depths[0]);
                self.memory.frames.truncate(depths[1]);
                self.flow.path.truncate(depths[2]);
                self.flow.open.truncate(depths[3]);
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}
