//! The arrow of each message, from its send to its receipt, cut into one piece for each row.
//!
//! A row draws its own pieces, so the chart can break across pages and fold its rows. An `x` is in
//! percent of the chart's width. A `y` counts rows, or in a piece, percent of its row.

use crate::report::story::{Message, Party, Story};

/// Where in its row an arrow leaves a step, and arrives at one.
const LEAVES: f64 = 0.7;
const ARRIVES: f64 = 0.3;
/// Past this many pieces in all, an arrow is drawn only within so many rows of its ends.
const MAX_PIECES: usize = 50_000;
const NEAR_END: usize = 3;
/// The room that a label takes: percent of the width for each character, and rows.
const CHARACTER_WIDTH: f64 = 1.9;
const LABEL_HEIGHT: f64 = 0.28;
const STEP_CHARACTERS: usize = 6;
const MAX_LABEL: usize = 18;

type Point = (f64, f64);

#[derive(Default)]
pub struct Drawing<'s> {
    pub pieces: Vec<Piece>,
    pub labels: Vec<Label<'s>>,
}

pub struct Piece {
    /// A position in the story's messages.
    pub message: usize,
    pub from: Point,
    pub to: Point,
    pub class: String,
}

pub struct Label<'s> {
    pub at: Point,
    pub text: String,
    pub message: &'s Message,
}

/// A drawing for the start, for each step, and for the end.
pub fn draw(story: &Story, centre: impl Fn(Party) -> f64, lane_width: f64) -> Vec<Drawing<'_>> {
    let end = story.steps.len() + 1;
    let mut rows: Vec<_> = (0..=end).map(|_| Drawing::default()).collect();
    let paths: Vec<_> =
        story.messages.iter().map(|message| path(message, story.home, &centre, lane_width, end)).collect();
    let is_crowded = paths.iter().map(|path| (path[path.len() - 1].1 - path[0].1) as usize).sum::<usize>() > MAX_PIECES;
    for (at, (message, path)) in story.messages.iter().zip(&paths).enumerate() {
        let (first, last) = (path[0].1 as usize, path[path.len() - 1].1 as usize);
        let is_needless = message.sent.is_some_and(|step| !story.steps[step].is_needed);
        let is_open = message.taken.is_none() || message.is_lost;
        for (leg, &[from, to]) in path.array_windows().enumerate() {
            let is_shown = |row: &usize| !is_crowded || row - first < NEAR_END || last - row < NEAR_END;
            for row in (from.1 as usize..=to.1 as usize).filter(is_shown) {
                let cut = |y: f64| (from.0 + (to.0 - from.0) * (y - from.1) / (to.1 - from.1), y);
                let top = if from.1 < row as f64 { cut(row as f64) } else { from };
                let bottom = if to.1 > row as f64 + 1.0 { cut(row as f64 + 1.0) } else { to };
                let classes =
                    [("open", is_open), ("needless", is_needless), ("head", row == last && leg + 2 == path.len())];
                let class =
                    classes.iter().filter(|(_, applies)| *applies).map(|(name, _)| *name).collect::<Vec<_>>().join(" ");
                rows[row].pieces.push(Piece { message: at, from: within(top, row), to: within(bottom, row), class });
            }
        }
        label(message, path, |row| Some(centre(story.steps.get(row.checked_sub(1)?)?.actor)), &mut rows);
    }
    rows
}

fn within((x, y): Point, row: usize) -> Point {
    ((x * 100.0).round() / 100.0, ((y - row as f64) * 1000.0).round() / 10.0)
}

/// A message that nobody takes stops short of its addressee, in the last row.
fn path(message: &Message, home: Party, centre: impl Fn(Party) -> f64, lane_width: f64, end: usize) -> Vec<Point> {
    let from = centre(message.from.or(message.to).unwrap_or(home));
    let to = message.to.map_or(from, &centre);
    let leaves = message.sent.map_or(0, |step| step + 1) as f64 + LEAVES;
    let arrives = message.taken.map_or(end as f64 + LEAVES, |step| (step + 1) as f64 + ARRIVES);
    let aside = from + lane_width.min(40.0) * 0.3;
    match (message.from == message.to || from == to, message.taken.is_some() && !message.is_lost) {
        (true, _) if arrives < leaves => vec![(from, leaves), (aside, leaves)],
        (true, true) => vec![(from, leaves), (aside, leaves + 0.2), (aside, arrives - 0.2), (from, arrives)],
        (true, false) => vec![(from, leaves), (aside, leaves + 0.2), (aside, arrives)],
        (false, true) => vec![(from, leaves), (to, arrives.max(leaves))],
        (false, false) => vec![(from, leaves), (to - (to - from).signum() * lane_width * 0.12, arrives.max(leaves))],
    }
}

/// Puts the label at the first of some points along the arrow where it covers no other, and no
/// step. `step_at` gives the `x` of a row's step.
fn label<'s>(message: &'s Message, path: &[Point], step_at: impl Fn(usize) -> Option<f64>, rows: &mut [Drawing<'s>]) {
    let mut text: String = message.label.chars().take(MAX_LABEL).collect();
    text.extend((text != message.label).then_some('…'));
    let leg = (path.len() - 1) / 2;
    let (from, to) = (path[leg], path[leg + 1]);
    // On a long arrow the label stays near the send.
    let reach = (4.0 / (to.1 - from.1)).min(1.0);
    let points = [0.3, 0.45, 0.2, 0.6, 0.75, 0.12]
        .map(|part| (from.0 + (to.0 - from.0) * part * reach, from.1 + (to.1 - from.1) * part * reach));
    let is_free = |&(x, y): &Point| {
        let room = CHARACTER_WIDTH * (text.chars().count() + STEP_CHARACTERS) as f64 / 2.0;
        let covers_step =
            (y.fract() - 0.5).abs() < LABEL_HEIGHT && step_at(y as usize).is_some_and(|step| (step - x).abs() < room);
        !covers_step
            && ((y as usize).saturating_sub(1)..rows.len().min(y as usize + 2)).all(|row| {
                rows[row].labels.iter().all(|other| {
                    let room = CHARACTER_WIDTH * (text.chars().count() + other.text.chars().count()) as f64 / 2.0;
                    (other.at.0 - x).abs() > room || (row as f64 + other.at.1 / 100.0 - y).abs() > LABEL_HEIGHT
                })
            })
    };
    let point = points.into_iter().find(is_free).unwrap_or(points[0]);
    rows[point.1 as usize].labels.push(Label { at: within(point, point.1 as usize), text, message });
}
