//! A story as lines for a terminal. The text has ANSI styles, which the stream may strip.

use super::story::{Change, Failure, Step, Story, title};
use super::terminal::{BOLD, plain, styled};
use crate::driver::simulate::Walk;
use crate::model::Firing;
use crate::source::Source;
use annotate_snippets::renderer::Style;

const WIDTH: usize = 100;
const INDENT: &str = "         ";
const DIM: Style = Style::new().dimmed();
pub(super) const REPEATS: &str = "the steps from here on repeat for ever";
pub(super) const STOPS: &str = "no rule fires, so this state repeats for ever";

pub(super) fn lines(story: &Story, source: &Source) -> Vec<String> {
    let mut lines = vec![styled(BOLD, &story.heading())];
    lines.extend(start(story, source));
    for at in 0..story.steps.len() {
        lines.extend((story.cycle == Some(at)).then(|| format!("       -- {REPEATS} --")));
        lines.extend(step(story, at, source));
    }
    lines.extend((story.cycle >= Some(story.steps.len())).then(|| format!("       -- {STOPS} --")));
    if !story.steps.is_empty() {
        lines.push("  end".into());
        lines.extend(state(story, story.end.iter(), story.steps.len()));
    }
    lines.extend(story.failure.iter().flat_map(|found| failure(found, source)));
    lines
}

/// The last step of a run, or its initial state, and a number for each step that can follow.
pub fn menu(walk: &Walk, offered: &[&Firing], source: &Source) -> String {
    let story = Story::of_walk(walk, source);
    let mut lines =
        walk.steps.len().checked_sub(1).map_or_else(|| start(&story, source), |last| step(&story, last, source));
    lines.extend(in_flight(&story, walk.steps.len()).filter(|_| !walk.steps.is_empty()));
    for (number, firing) in (1..).zip(offered) {
        let choices =
            if firing.choices.is_empty() { String::new() } else { format!(", choosing {:?}", firing.choices) };
        lines.push(format!(
            "  [{number}] {}{choices}",
            plain(&title(&walk.model, firing, &walk.states[walk.steps.len()]))
        ));
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

fn start(story: &Story, source: &Source) -> Vec<String> {
    let values = story.start.changes.iter().map(|change| &change.after);
    [vec![heading("start", &story.start, source)], state(story, values, 0)].concat()
}

/// The values outside the channels after so many steps, and then the messages.
fn state<'s>(story: &'s Story, values: impl Iterator<Item = &'s String>, steps: usize) -> Vec<String> {
    let places = story.places.iter().zip(values).filter(|(place, _)| !place.is_mail);
    wrapped(places.map(|(place, value)| (&place.name, value))).into_iter().chain(in_flight(story, steps)).collect()
}

fn in_flight(story: &Story, steps: usize) -> impl Iterator<Item = String> {
    story.in_flight(steps).into_iter().map(|message| indented(&format!("in flight: {message}")))
}

fn step(story: &Story, at: usize, source: &Source) -> Vec<String> {
    let step = &story.steps[at];
    let mut lines = vec![heading(&(at + 1).to_string(), step, source)];
    lines.extend(step.sentence.iter().map(|sentence| format!("{INDENT}{}", styled(BOLD, sentence))));
    lines.extend(details(story, step).iter().map(|detail| indented(detail)));
    lines
}

/// What the sentence leaves out: the fields of the messages, and the changes outside the channels.
pub(super) fn details(story: &Story, step: &Step) -> Vec<String> {
    let sent = step.sent.iter().map(|&at| &story.messages[at]).filter(|message| message.text != message.label);
    let is_told = |change: &&Change| story.places[change.place].is_mail && step.sentence.is_some();
    let changes = step.changes.iter().filter(|change| !is_told(change));
    let changes =
        changes.map(|Change { place, before, after }| format!("{}: {before} -> {after}", story.places[*place].name));
    sent.map(|message| format!("{} gets {}", message.channel, message.text)).chain(changes).collect()
}

fn heading(label: &str, step: &Step, source: &Source) -> String {
    let mut aside = source.brief_place(step.span);
    aside
        .extend(step.branch.iter().map(|(cases, span)| format!(", branch `{cases}` at {}", source.brief_place(*span))));
    aside.extend((!step.is_needed).then_some(", no part in the failure"));
    let style = if step.sentence.is_some() { Style::new() } else { BOLD };
    format!("{label:>5}  {}  {}", styled(style, &step.title), styled(DIM, &aside))
}

fn failure(failure: &Failure, source: &Source) -> Vec<String> {
    let mut lines = vec![format!("fails  {}", plain(&failure.cause.located(source)))];
    lines.extend(failure.claim.iter().map(|(text, _)| indented(text)));
    if !failure.values.is_empty() {
        let mut values = wrapped(failure.values.iter().map(|(name, value)| (name, value)));
        values[0].replace_range(..5, " with");
        lines.extend(values);
    }
    for (party, reasons) in &failure.waits {
        let lead = |at| if at == 0 { format!("{party} waits for") } else { "  or for".into() };
        lines.extend(reasons.iter().enumerate().map(|(at, reason)| indented(&format!("{} {reason}", lead(at)))));
    }
    lines
}

fn indented(text: &str) -> String {
    format!("{INDENT}{}", plain(text))
}

/// Names with their values after commas, on as few indented lines as they fit.
fn wrapped<'a>(values: impl Iterator<Item = (&'a String, &'a String)>) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for item in values.map(|(name, value)| plain(&format!("{name} = {value}"))) {
        match lines.last_mut() {
            Some(line) if line.len() + item.len() < WIDTH => *line += &format!(", {item}"),
            _ => lines.push(format!("{INDENT}{item}")),
        }
    }
    lines
}
