//! One step in words.

use super::parts::{Party, element_type, elements};
use super::{Message, Scene, Story, message};
use crate::model::{Cell, Event, Firing, Interpreter, Model, Rule, TypeId, TypeKind};
use crate::source::Span;
use std::collections::BTreeSet;

/// The most branches that are named for one step, and the most characters of each.
const MAX_BRANCHES: usize = 3;
const MAX_CONDITION: usize = 60;

#[derive(Default)]
pub struct Step {
    pub rule: String,
    pub span: Span,
    /// As a trace file has them: a chosen message is the number of its slot.
    pub arguments: Vec<(String, String)>,
    /// Such as `grant(p = Node_1, m = GetM)`.
    pub title: String,
    pub actor: Party,
    /// The cases taken in each `switch` or long `if`, and the place of the innermost.
    pub branch: Option<(String, Span)>,
    /// The statements that ran.
    pub ran: Vec<Span>,
    /// Positions in [`Story::messages`].
    pub received: Vec<usize>,
    pub sent: Vec<usize>,
    /// Such as `Dir receives GetM from Cache_1; sends Inv to Cache_2`.
    pub sentence: Option<String>,
    pub changes: Vec<Change>,
    /// The value of the first enum among the actor's own variables that it changes.
    pub status: Option<String>,
    /// Whether the failure depends on it.
    pub is_needed: bool,
}

pub struct Change {
    /// A position in [`Story::places`].
    pub place: usize,
    /// Empty in the initial state.
    pub before: String,
    pub after: String,
}

/// For each argument that picks an element: the collection's address, and the element with its type.
pub(super) fn chosen(model: &Model, firing: &Firing, state: &[Cell]) -> Vec<Option<(usize, TypeId, Vec<Cell>)>> {
    let (prefix, mut interpreter) = (&model.rules[firing.rule].prefix, Interpreter::new(model));
    let mut pick = |at: usize| {
        let (address, ty) = interpreter.next_collection(prefix, &firing.arguments[..at], state)?;
        let held = elements(model, ty, state.get(address..address + model[ty].cells)?);
        Some((address, element_type(model, ty)?, held.get(usize::try_from(firing.arguments[at]).ok()?)?.to_vec()))
    };
    (0..firing.arguments.len()).map(&mut pick).collect()
}

fn arguments(model: &Model, rule: &Rule, firing: &Firing) -> Vec<(String, String)> {
    let locals = rule.parameters().map(|binder| &model[binder.local]);
    locals
        .zip(&firing.arguments)
        .map(|(local, &value)| (local.name.clone(), model.value_name(local.ty, Some(value))))
        .collect()
}

fn call(rule: &Rule, arguments: &[(String, String)]) -> String {
    let arguments: Vec<_> = arguments.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    if arguments.is_empty() { rule.name.clone() } else { format!("{}({})", rule.name, arguments.join(", ")) }
}

/// A rule with its arguments, each chosen message in place of its slot.
pub fn title(model: &Model, firing: &Firing, state: &[Cell]) -> String {
    let rule = &model.rules[firing.rule];
    let mut arguments = arguments(model, rule, firing);
    for ((_, value), chosen) in arguments.iter_mut().zip(chosen(model, firing, state)) {
        if let Some((_, ty, cells)) = chosen {
            *value = message::words(model, ty, &cells, None).1;
        }
    }
    call(rule, &arguments)
}

impl Scene<'_> {
    pub(super) fn start(&self, firing: &Firing) -> Step {
        let (parts, rule) = (self.parts, &self.parts.model.starts[firing.rule]);
        let values = self.states.first().into_iter().flat_map(|state| {
            (0..parts.places.len()).map(|place| Change {
                place,
                before: String::new(),
                after: parts.value(place, state),
            })
        });
        let arguments = arguments(parts.model, rule, firing);
        let (title, changes) = (call(rule, &arguments), values.collect());
        Step { rule: rule.name.clone(), span: rule.span, arguments, title, changes, is_needed: true, ..Step::default() }
    }

    pub(super) fn step(&self, at: usize) -> Step {
        let (parts, model, act, before) = (self.parts, self.parts.model, &self.acts[at], &self.states[at]);
        let (rule, actor) = (&model.rules[act.firing.rule], self.roles.actor(act));
        let changes = self.states.get(at + 1).into_iter().flat_map(|after| {
            act.changed.iter().map(|&place| Change {
                place,
                before: parts.value(place, before),
                after: parts.value(place, after),
            })
        });
        let changes: Vec<_> = changes.collect();
        let is_status = |change: &&Change| {
            self.roles.owner(change.place) == Some(actor)
                && matches!(model[parts.place(change.place).ty].kind, TypeKind::Enum(_))
        };
        let statements =
            act.seen.body.iter().filter_map(|event| if let Event::Statement(span) = event { Some(span) } else { None });
        let ran: BTreeSet<_> = statements.map(|span| (span.file, span.start, span.end)).collect();
        let has_locations = !model.processes.all.is_empty();
        Step {
            rule: rule.name.clone(),
            span: rule.span,
            arguments: arguments(model, rule, &act.firing),
            title: title(model, &act.firing, before),
            actor,
            branch: self.branch(&act.seen.body).filter(|_| !has_locations),
            ran: ran.into_iter().map(|(file, start, end)| Span { file, start, end }).collect(),
            status: changes.iter().find(is_status).filter(|_| !has_locations).map(|change| change.after.clone()),
            changes,
            is_needed: true,
            ..Step::default()
        }
    }

    fn branch(&self, events: &[Event]) -> Option<(String, Span)> {
        let (mut cases, mut innermost) = (Vec::new(), None);
        for (at, event) in events.iter().enumerate() {
            let Event::Branch { conditions: 2.., taken, .. } = event else { continue };
            let otherwise = || if let Some(Event::Statement(span)) = events.get(at + 1) { Some(*span) } else { None };
            let case = taken.map_or("else".into(), |condition| self.source.quote(condition, MAX_CONDITION));
            if cases.len() < MAX_BRANCHES && !cases.contains(&case) {
                cases.push(case);
                innermost = taken.or_else(otherwise).or(innermost);
            }
        }
        Some((cases.join(" > "), innermost?))
    }
}

impl Story {
    /// Gives each step its messages, and a sentence about them.
    pub(super) fn narrate(&mut self) {
        let mut clauses = vec![Vec::new(); self.steps.len()];
        for (at, message) in self.messages.iter().enumerate() {
            let what = format!("{}{}", message.label, self.end_of(message, message.from, "from", "from"));
            message.shelved.into_iter().for_each(|step| clauses[step].push(format!("puts aside {what}")));
            match message.taken {
                Some(step) if message.is_lost => clauses[step].push(format!("overwrites {what}")),
                Some(step) => {
                    self.steps[step].received.push(at);
                    clauses[step].extend(
                        (message.sent != message.taken).then(|| format!("receives {what}{}", self.overtaken(at))),
                    );
                }
                None => {}
            }
            message.sent.into_iter().for_each(|step| self.steps[step].sent.push(at));
        }
        for (step, mut clauses) in clauses.into_iter().enumerate() {
            let sent = self.steps[step].sent.iter().map(|&at| &self.messages[at]);
            let sent: Vec<_> = sent
                .map(|message| format!("{}{}", message.label, self.end_of(message, message.to, "to", "on")))
                .collect();
            clauses.extend((!sent.is_empty()).then(|| format!("sends {}", sent.join(", "))));
            let actor = self.name(self.steps[step].actor);
            self.steps[step].sentence = (!clauses.is_empty()).then(|| format!("{actor} {}", clauses.join("; ")));
        }
    }

    /// The party at the other end, or the channel if there is no other.
    fn end_of(&self, message: &Message, party: Option<Party>, word: &str, channel_word: &str) -> String {
        match party.filter(|_| message.from != message.to) {
            Some(party) => format!(" {word} {}", self.parties[party]),
            None => format!(" {channel_word} {}", message.channel),
        }
    }

    /// Names the oldest message on the same route that was sent in an earlier step and is still under way.
    fn overtaken(&self, at: usize) -> String {
        let own = &self.messages[at];
        let is_passed = |other: &&Message| {
            (other.from, other.to) == (own.from, own.to)
                && own.from != own.to
                && other.sent < own.sent
                && (other.taken.is_none() || other.taken > own.taken)
        };
        let passed = self.messages[..at].iter().find(is_passed);
        passed
            .and_then(|other| Some(format!(", ahead of {} of step {}", other.label, other.sent? + 1)))
            .unwrap_or_default()
    }
}
