//! Why a run fails: the claim, the values that break it, and the steps that those come from.

use super::Scene;
use super::act::read_by;
use crate::driver::outcome::Violation;
use crate::evidence::Ending;
use crate::model::{Cell, Event, Fault, Interpreter, MAX_EVENTS, Predicate, PropertyId, PropertyKind, parameters};
use crate::source::{Diagnostic, Span};
use std::collections::BTreeSet;

/// The most characters of a claim that are quoted.
const MAX_CLAIM: usize = 600;

pub struct Failure {
    pub property: String,
    /// Such as `coherent fails`.
    pub headline: String,
    pub cause: Diagnostic,
    /// The text of the property, or of the statement that faults, and its place.
    pub claim: Option<(String, Span)>,
    /// The bound variables and the places that decide the claim, with their values.
    pub values: Vec<(String, String)>,
    /// Those places, as positions in [`super::Story::places`].
    pub places: BTreeSet<usize>,
    /// Each party that cannot move, or not towards the goal, with a sentence for each thing that it waits for.
    pub waits: Vec<(String, Vec<String>)>,
}

impl Scene<'_> {
    /// The failure, and for each step whether the failure depends on it.
    pub(super) fn failure(&self, violation: &Violation, parties: &[String]) -> (Failure, Vec<bool>) {
        let (model, trace, cause) = (self.parts.model, violation.replayed.trace(), violation.replayed.cause());
        let (property, is_built_in) = (&model[trace.property], trace.property.is_built_in());
        let claim = if is_built_in { cause.span } else { Some(property.span) };
        let mut failure = Failure {
            property: property.name.clone(),
            headline: if trace.property == PropertyId::DEADLOCK {
                "deadlock".into()
            } else {
                format!("{} fails", property.name)
            },
            claim: claim.map(|span| (self.source.quote(span, MAX_CLAIM), span)),
            cause,
            values: Vec::new(),
            places: BTreeSet::new(),
            waits: Vec::new(),
        };
        let everything = vec![true; self.acts.len()];
        let Some(last) = self.states.last() else { return (failure, everything) };
        let read = match (&trace.ending, self.acts.last()) {
            (Ending::Fault, Some(act)) => {
                let events = [&act.seen.guard[..], &act.seen.body].concat();
                self.explain_fault(act, &events, last, &mut failure);
                return (failure, [self.needed(act.read.clone(), self.acts.len() - 1), vec![true]].concat());
            }
            _ if property.is_safety() => self.explain_state(trace.property, last, &mut failure),
            _ => {
                let moving = if let Ending::Loop { start } = trace.ending {
                    &self.acts[start.min(self.acts.len())..]
                } else {
                    &[]
                };
                let moving: BTreeSet<_> = moving.iter().map(|act| self.roles.actor(act)).collect();
                if let PropertyKind::Liveness(predicate) = &property.kind {
                    self.explain_predicate(predicate, |result| *result == Ok(false), last, &mut failure);
                }
                let stuck = self.waits(last, &failure.places).into_iter().filter(|(party, _)| !moving.contains(party));
                failure.waits = stuck.map(|(party, waits)| (parties[party].clone(), waits)).collect();
                None
            }
        };
        (failure, read.map_or(everything, |read| self.needed(read, self.acts.len())))
    }

    /// Which of the first steps leave their mark on the places that are `read` after them.
    fn needed(&self, mut read: BTreeSet<usize>, steps: usize) -> Vec<bool> {
        let mut needed = vec![false; steps];
        for (at, act) in self.acts[..steps].iter().enumerate().rev() {
            if !act.changed.is_disjoint(&read) {
                needed[at] = true;
                read = &(&read - &act.changed) | &act.read;
            }
        }
        needed
    }

    /// Gives all that the claim reads, if that is known.
    fn explain_state(&self, broken: PropertyId, state: &[Cell], failure: &mut Failure) -> Option<BTreeSet<usize>> {
        let model = self.parts.model;
        model.property_ids().find_map(|id| {
            let PropertyKind::Invariant(predicate) = &model[id].kind else { return None };
            let breaks = |result: &Result<bool, Fault>| match result {
                Ok(holds) => !holds && id == broken,
                Err(fault) => matches!(fault, Fault::Broken { property, .. } if *property == broken),
            };
            self.explain_predicate(predicate, breaks, state, failure)
        })
    }

    fn explain_predicate(
        &self,
        Predicate { prefix, condition }: &Predicate,
        breaks: impl Fn(&Result<bool, Fault>) -> bool,
        state: &[Cell],
        failure: &mut Failure,
    ) -> Option<BTreeSet<usize>> {
        let (model, mut interpreter) = (self.parts.model, Interpreter::new(self.parts.model));
        let mut instances = interpreter.instances(prefix, state).into_iter();
        let arguments =
            instances.find(|arguments| breaks(&interpreter.test(prefix, arguments, Some(condition), state)))?;
        let (_, events) = interpreter.recording(|this| this.test(prefix, &arguments, Some(condition), state));
        let deciding = deciding(&events);
        let witnesses = deciding
            .iter()
            .rev()
            .filter_map(|event| if let Event::Decided { witness, .. } = event { *witness } else { None });
        for (local, value) in parameters(prefix).map(|binder| binder.local).zip(arguments).chain(witnesses) {
            let binding = (model[local].name.clone(), model.value_name(model[local].ty, Some(value)));
            if !failure.values.iter().any(|(name, _)| *name == binding.0) {
                failure.values.push(binding);
            }
        }
        self.show(read_by(self.parts, deciding), state, failure);
        (events.len() < MAX_EVENTS).then(|| read_by(self.parts, &events))
    }

    /// Shows what the statement that faults reads. If that is nothing, as in `assert false`, shows
    /// what the step tested on its way there.
    fn explain_fault(&self, act: &super::Act, events: &[Event], before: &[Cell], failure: &mut Failure) {
        let Some(place) = failure.cause.span else { return };
        let holds_it = |span: &Span| span.file == place.file && span.start <= place.start && place.end <= span.end;
        let statement = events.iter().rposition(|event| matches!(event, Event::Statement(span) if holds_it(span)));
        if let Some(Event::Statement(span)) = statement.map(|at| &events[at]) {
            failure.claim = Some((self.source.quote(*span, MAX_CLAIM / 4), *span));
        }
        let own = &events[statement.unwrap_or(0)..];
        for event in own {
            if let Event::Read { cells, first, ty, span } = event
                && cells.start >= before.len()
                && self.parts.model[*ty].is_scalar()
                && holds_within(failure.claim.as_ref().map(|claim| claim.1), *span)
            {
                let local = (self.source.quote(*span, 40), self.parts.model.cells_name(*ty, &[*first]));
                failure.values.extend((!failure.values.contains(&local)).then_some(local));
            }
        }
        self.show(read_by(self.parts, own), &act.seen.after, failure);
        if failure.values.is_empty() {
            self.show(
                act.tested.iter().copied().filter(|&place| !self.roles.is_mail(place)).collect(),
                before,
                failure,
            );
        }
    }

    fn show(&self, places: BTreeSet<usize>, state: &[Cell], failure: &mut Failure) {
        failure
            .values
            .extend(places.iter().map(|&place| (self.parts.place(place).name.clone(), self.parts.value(place, state))));
        failure.places = places;
    }
}

/// Whether a span is a proper part of another.
fn holds_within(outer: Option<Span>, inner: Span) -> bool {
    outer.is_some_and(|outer| {
        outer != inner && outer.file == inner.file && outer.start <= inner.start && inner.end <= outer.end
    })
}

/// The events without those that a later operand, or a later value of a quantifier, made moot.
pub fn deciding(events: &[Event]) -> Vec<&Event> {
    let mut is_moot = vec![false; events.len()];
    for (at, event) in events.iter().enumerate().rev() {
        if let (Event::Decided { moot, .. }, false) = (event, is_moot[at]) {
            is_moot[moot.clone()].fill(true);
        }
    }
    events.iter().zip(is_moot).filter(|(_, is_moot)| !is_moot).map(|(event, _)| event).collect()
}
