//! A trace laid out as a message sequence chart.
//!
//! A step is a box in the lane of the process that takes it. What it changes in another lane is an
//! arrow to that lane, and what it takes from a channel is an arrow from there.

use super::lanes::{Lane, Lanes};
use crate::driver::outcome::Violation;
use crate::model::{Cell, Model, TypeId, TypeKind};
use crate::report::story::{Change, Story};
use crate::source::Source;
use std::collections::{BTreeMap, BTreeSet};

/// Past this many table rows in all, the state after a step shows only what the step changed.
const MAX_STATE_ROWS: usize = 50_000;
/// Past this many processes, only those that take part get a lane.
const MAX_IDLE_LANES: usize = 8;

pub struct Chart {
    /// Starts the id of each of its elements.
    pub id: String,
    pub title: String,
    pub cause: String,
    pub lanes: Vec<String>,
    /// The start state, and then each step.
    pub rows: Vec<Row>,
}

pub struct Row {
    pub title: String,
    /// The title without the argument that the lane already tells.
    pub label: String,
    pub place: String,
    /// `None` for the start state, which spans all lanes.
    pub lane: Option<usize>,
    pub changes: Vec<String>,
    pub arrows: Vec<Arrow>,
    pub starts_cycle: bool,
    pub state: Vec<Change>,
}

pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub changes: Vec<String>,
}

impl Arrow {
    /// The grid lines that it spans; each lane is two columns, and its lifeline runs between them.
    pub fn columns(&self) -> String {
        format!("{} / {}", 2 * self.from.min(self.to) + 2, 2 * self.from.max(self.to) + 2)
    }
}

impl Chart {
    pub fn new(id: String, violation: &Violation, source: &Source) -> Self {
        let (story, replayed) = (Story::new(violation), &violation.replayed);
        let model: &Model = replayed.model();
        let (places, finder) = (model.places(), Lanes::new(model));
        let owner = |change: &Change| finder.owner(&places[change.index]);
        let actors = story.steps.iter().zip(&replayed.trace().steps).map(|(step, firing)| {
            let mut changed = step.changes.iter().map(owner).filter(|lane| matches!(lane, Lane::Process(_)));
            let only_process = changed.next().filter(|first| changed.all(|lane| lane == *first));
            finder.actor(firing).or(only_process).unwrap_or(Lane::Shared)
        });
        let actors: Vec<_> = actors.collect();
        let changed = story.steps.iter().flat_map(|step| &step.changes).map(owner);
        let mut lanes: BTreeSet<_> =
            changed.chain(actors.clone()).chain(finder.processes().take(MAX_IDLE_LANES)).collect();
        if lanes.is_empty() {
            lanes.insert(Lane::Shared);
        }
        let lanes = arranged(lanes);
        let position = |lane: &Lane| lanes.iter().position(|known| known == lane).unwrap_or_default();

        let whole = places.len() * story.steps.len() <= MAX_STATE_ROWS;
        let mut state = story.start.changes.clone();
        let mut rows = vec![Row {
            title: story.start.title(),
            label: story.start.title(),
            place: source.brief_place(story.start.span),
            lane: None,
            changes: Vec::new(),
            arrows: Vec::new(),
            starts_cycle: false,
            state: state.clone(),
        }];
        for (at, (step, actor)) in story.steps.iter().zip(&actors).enumerate() {
            let lane = position(actor);
            let mut routes = BTreeMap::<_, Vec<String>>::new();
            state.iter_mut().for_each(|place| place.before = None);
            for change in &step.changes {
                let (_, ty, offset) = places[change.index];
                let held = |state: usize| messages(model, ty, &replayed.states()[state][offset..]);
                let (other, taken) = (position(&owner(change)), held(at + 1) < held(at));
                let text = if taken {
                    format!("{}: {} → {}", change.place, change.before.as_deref().unwrap_or_default(), change.after)
                } else {
                    format!("{} = {}", change.place, change.after)
                };
                routes.entry(if taken { (other, lane) } else { (lane, other) }).or_default().push(text);
                state[change.index] = change.clone();
            }
            rows.push(Row {
                title: step.title(),
                label: match &step.arguments[..] {
                    [(_, only)] if only == actor.name() => step.rule.clone(),
                    _ => step.title(),
                },
                place: source.brief_place(step.span),
                lane: Some(lane),
                changes: routes.remove(&(lane, lane)).unwrap_or_default(),
                arrows: routes.into_iter().map(|((from, to), changes)| Arrow { from, to, changes }).collect(),
                starts_cycle: story.cycle == Some(at),
                state: if whole { state.clone() } else { step.changes.clone() },
            });
        }
        let title = format!("{} fails {}", story.property, story.size());
        let lanes = lanes.iter().map(|lane| lane.name().to_owned()).collect();
        Chart { id, title, cause: story.cause.located(source), lanes, rows }
    }
}

/// Shared state and channels go amid the processes, which keeps arrows short.
fn arranged(lanes: BTreeSet<Lane>) -> Vec<Lane> {
    let (mut processes, others): (Vec<_>, Vec<_>) =
        lanes.into_iter().partition(|lane| matches!(lane, Lane::Process(_)));
    let middle = processes.len().div_ceil(2);
    processes.splice(middle..middle, others);
    processes
}

/// How many messages a queue or multiset at the start of `cells` holds; 0 for any other type.
fn messages(model: &Model, ty: TypeId, cells: &[Cell]) -> Cell {
    match model[ty].kind {
        TypeKind::Queue { .. } => cells[0],
        TypeKind::Multiset { element, .. } => cells[..model[ty].cells].iter().step_by(model[element].cells + 1).sum(),
        _ => 0,
    }
}
