//! A story as the rows of a message sequence chart: the start, each step, and the end.

use super::arrows::{self, Drawing};
use super::graph::Graph;
use super::table::Table;
use super::{Lines, Link, Prose};
use crate::report::story::{Party, Step, Story};
use crate::report::trace;
use serde_json::json;
use std::collections::BTreeSet;

/// Past this many processes, only those that take part get a lane.
const MAX_IDLE_LANES: usize = 8;
/// The most lines of one rule that the panel shows.
const MAX_RULE_LINES: usize = 400;

pub struct Chart<'s> {
    /// Starts the id of each of its elements.
    pub id: String,
    pub story: &'s Story,
    pub lanes: Vec<String>,
    pub rows: Vec<Row<'s>>,
    /// Where the messages that nobody takes end.
    pub last: Drawing<'s>,
    pub cause: Prose,
    pub claim: Option<(&'s str, Link)>,
    pub waits: Vec<(&'s str, Vec<Prose>)>,
    pub table: Table<'s>,
    pub graph: Option<Graph>,
}

pub struct Row<'s> {
    pub step: &'s Step,
    /// The centre of its lane in percent; `None` for the start state, which spans all lanes.
    pub centre: Option<f64>,
    pub link: Link,
    pub branch: Option<(&'s str, Link)>,
    pub details: Vec<String>,
    pub drawing: Drawing<'s>,
    /// For the script, in JSON: the new values, and the lines of source that the step is about.
    pub data: String,
}

impl<'s> Chart<'s> {
    pub fn new(id: String, story: &'s Story, lines: Lines) -> Self {
        let lanes = lanes(story);
        let centre = |party: Party| {
            100.0 * (lanes.iter().position(|&lane| lane == party).unwrap_or(0) as f64 + 0.5) / lanes.len() as f64
        };
        let mut drawings = arrows::draw(story, centre, 100.0 / lanes.len() as f64);
        let last = drawings.pop().unwrap_or_default();
        let rows =
            std::iter::once(&story.start).chain(&story.steps).zip(drawings).enumerate().map(|(at, (step, drawing))| {
                Row {
                    step,
                    centre: (at > 0).then(|| centre(step.actor)),
                    link: lines.link(step.span),
                    branch: step.branch.as_ref().map(|(cases, span)| (&**cases, lines.link(*span))),
                    details: if at > 0 {
                        trace::details(story, step).iter().map(|line| line.replace(" -> ", " → ")).collect()
                    } else {
                        Vec::new()
                    },
                    drawing,
                    data: data(step, lines),
                }
            });
        let failure = story.failure.as_ref();
        let waits = failure.iter().flat_map(|failure| &failure.waits);
        Chart {
            id,
            story,
            lanes: lanes.iter().map(|&party| story.name(party)).collect(),
            rows: rows.collect(),
            last,
            cause: Prose::new(failure.map_or("", |failure| &failure.cause.message)),
            claim: failure.and_then(|failure| failure.claim.as_ref()).map(|(text, span)| (&**text, lines.link(*span))),
            waits: waits
                .map(|(party, reasons)| (&**party, reasons.iter().map(|reason| Prose::new(reason)).collect()))
                .collect(),
            table: Table::new(story),
            graph: Graph::new(story),
        }
    }

    /// What a lasso does from a row on.
    pub fn turn(&self, row: impl std::borrow::Borrow<usize>) -> Option<&'static str> {
        let steps = self.story.steps.len();
        let start = self.story.cycle.filter(|&start| start.min(steps) + 1 == *row.borrow())?;
        Some(if start < steps { trace::REPEATS } else { trace::STOPS })
    }

    /// How many steps the failure does not depend on.
    pub fn needless(&self) -> usize {
        self.story.steps.iter().filter(|step| !step.is_needed).count()
    }
}

/// The home goes amid the others, which keeps arrows short.
fn lanes(story: &Story) -> Vec<Party> {
    let ends = story.messages.iter().flat_map(|message| [message.from, message.to]).flatten();
    let idle = 0..(story.parties.len() - 1).min(MAX_IDLE_LANES);
    let mut lanes: BTreeSet<_> = story.steps.iter().map(|step| step.actor).chain(ends).chain(idle).collect();
    let has_home = lanes.remove(&story.home) || lanes.is_empty();
    let mut lanes = Vec::from_iter(lanes);
    if has_home {
        lanes.insert(lanes.len().div_ceil(2), story.home);
    }
    lanes
}

fn data(step: &Step, lines: Lines) -> String {
    let (first, last) = (lines.source.line(step.span), lines.source.file(step.span).position(step.span.end).0);
    let ran: Vec<_> =
        step.ran.iter().chain(step.branch.iter().map(|(_, span)| span)).map(|&span| lines.link(span).id).collect();
    let changes: Vec<_> = step.changes.iter().map(|change| (change.place, &change.after)).collect();
    json!({ "changes": changes, "lines": (last.saturating_sub(first) + 1).min(MAX_RULE_LINES), "ran": ran }).to_string()
}
