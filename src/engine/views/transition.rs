//! One instance of a step, as a relation between views.
//!
//! The relation speaks only of the places that the step changes. A place that gets the same value
//! in every state, or dies, is set after the image and needs no next bits.

use super::encode::{Encoder, Shape};
use super::layout::{Cases, FieldId, Layout, Time};
use super::liveness::Dead;
use crate::budget::Stop;
use crate::engine::bdd::{self, Bdd, BooleanFunction, FunctionSubst, Renaming};
use crate::engine::oracle::Seen;
use crate::symmetric::Step;
use std::collections::BTreeMap;

#[derive(Clone)]
pub struct Transition {
    /// The position of its step among the system's starts, rules or goals.
    pub step: usize,
    pub arguments: Vec<Seen>,
    pub shape: Shape,
    /// Over the present bits of the instance, and the next bits of the places that it computes.
    pub relation: Bdd,
    /// The present bits of the places that it changes.
    pub changed: Bdd,
    /// The new values of the places that it does not compute.
    pub assigned: Bdd,
    pub computes: bool,
}

impl Transition {
    pub fn new(
        encoder: &mut Encoder,
        (position, step): (usize, &Step),
        arguments: &[Seen],
        guard: Bdd,
        dead: &Dead,
    ) -> Result<Self, Stop> {
        let (layout, view) = (encoder.layout, encoder.shape.view);
        let effects = encoder.effects(step, view)?;
        let (mut changed, mut assigned) = (Vec::new(), layout.diagrams.constant(true));
        let mut conjuncts = vec![guard.clone()];
        for id in layout.kept_fields(view).rev() {
            let dies = dies(layout, id, &effects, &guard, dead)?;
            let cases = match effects.get(&id) {
                Some(cases) => cases.clone(),
                None if dies.satisfiable() => layout.read(id, encoder.shape.size())?,
                None => continue,
            };
            changed.push(id);
            let survives = dies.imp_strict(&guard)?;
            let mut possible = Vec::new();
            for case in cases.iter() {
                possible.extend(bdd::meet(&case.1, &survives)?.then_some(case));
            }
            match possible[..] {
                [] => assigned = assigned.and(&layout.holds(id, None, view, Time::Now)?)?,
                [(value, _)] if survives == guard => {
                    assigned = assigned.and(&layout.holds(id, Some(*value), view, Time::Now)?)?
                }
                _ => {
                    let mut next = dies.and(&layout.holds(id, None, view, Time::Next)?)?;
                    for (value, case) in possible {
                        next = next.or(&case.and(&layout.holds(id, Some(*value), view, Time::Next)?)?)?;
                    }
                    conjuncts.push(next);
                }
            }
        }
        Ok(Transition {
            step: position,
            arguments: arguments.to_vec(),
            shape: encoder.shape.clone(),
            relation: well_formed(layout, &encoder.shape, without_choices(encoder, &conjuncts)?)?,
            changed: layout.bits_of_fields(changed, view)?,
            assigned,
            computes: conjuncts.len() > 1,
        })
    }

    pub fn changes_view(&self) -> bool {
        !self.changed.valid()
    }

    pub fn has_extras(&self) -> bool {
        self.shape.size() > self.shape.view
    }

    /// The successors of `views`. The relation must speak of the view alone.
    pub fn image(&self, views: &Bdd, advancing: &Renaming) -> Result<Bdd, Stop> {
        let image = bdd::and_exists(views, &self.relation, &self.changed)?;
        let image = if self.computes && image.satisfiable() { image.substitute(advancing)? } else { image };
        Ok(image.and(&self.assigned)?)
    }
}

/// The states in which a place is dead after the step. It is false where the place was dead
/// already and is not written, since the views then leave it unconstrained as they are.
fn dies(
    layout: &Layout,
    id: FieldId,
    effects: &BTreeMap<FieldId, Cases>,
    guard: &Bdd,
    dead: &Dead,
) -> Result<Bdd, Stop> {
    let (never, is_written) = (layout.diagrams.constant(false), effects.contains_key(&id));
    if !is_written && !dead.controls(layout, id).any(|(control, _)| effects.contains_key(&control)) {
        return Ok(never);
    }
    let (mut before, mut after) = (never.clone(), never.clone());
    for (control, values) in dead.controls(layout, id) {
        let among = |cases: &Cases| {
            layout.diagrams.any(cases.iter().filter(|case| values.contains(&case.0)).map(|case| &case.1))
        };
        let now = layout.read(control, 0)?;
        before = before.or(&among(&now)?)?;
        after = after.or(&among(effects.get(&control).unwrap_or(&now))?)?;
    }
    let news = if is_written { after.clone() } else { before.imp_strict(&after)? };
    Ok(if bdd::meet(&news, guard)? { after } else { never })
}

/// The conjunction, with each free choice quantified as soon as no later conjunct reads it.
fn without_choices(encoder: &Encoder, conjuncts: &[Bdd]) -> Result<Bdd, Stop> {
    let layout = encoder.layout;
    let mut last_use = BTreeMap::new();
    for (at, conjunct) in conjuncts.iter().enumerate().filter(|_| encoder.has_choices()) {
        last_use
            .extend(bdd::support(conjunct).into_iter().filter(|&bit| bit >= layout.first_choice).map(|bit| (bit, at)));
    }
    conjuncts.iter().enumerate().try_fold(layout.diagrams.constant(true), |all, (at, conjunct)| {
        let done = last_use.iter().filter(|&(_, &last)| last == at).map(|(&bit, _)| bit);
        bdd::and_exists(&all, conjunct, &layout.diagrams.variables(done)?)
    })
}

/// Adds what the views cannot say: that the bits which a relation reads spell values of the whole
/// instance, so that no pointer has two targets, and that none leaves a closed instance.
fn well_formed(layout: &Layout, shape: &Shape, mut relation: Bdd) -> Result<Bdd, Stop> {
    let size = shape.size();
    let fields = if shape.closed { layout.kept_fields(size).collect() } else { layout.fields_read(&relation) };
    for id in fields.into_iter().rev() {
        if !layout[id].is_within(shape.view) || (layout[id].is_pointer() && size > shape.view) {
            relation = relation.and(&layout.holds(id, None, size, Time::Now)?)?;
        }
        if shape.closed {
            relation = layout.holds(id, Some(Seen::Other), size, Time::Now)?.imp_strict(&relation)?;
        }
    }
    Ok(relation)
}
