//! One instance of a step, as a relation between views.

use super::encode::{Encoder, Shape};
use super::layout::{Cases, FieldId, Layout, Time};
use super::liveness::Dead;
use crate::budget::Stop;
use crate::engine::bdd::{self, Bdd, BooleanFunction, BooleanFunctionQuant, Move};
use crate::engine::oracle::Seen;
use crate::system::Step;
use std::collections::BTreeMap;

#[derive(Clone)]
pub struct Transition {
    /// The position of its step among the system's starts, rules or goals.
    pub step: usize,
    pub arguments: Vec<Seen>,
    pub shape: Shape,
    /// Its relation reads the whole instance until it is strengthened, and changes only the view.
    pub effect: Move,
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
        let effect = Move {
            relation: well_formed(layout, &encoder.shape, encoder.choices.resolve(&layout.diagrams, &conjuncts)?)?,
            changed: layout.bits_of_fields(changed, view)?,
            assigned,
            computes: conjuncts.len() > 1,
        };
        Ok(Transition { step: position, arguments: arguments.to_vec(), shape: encoder.shape.clone(), effect })
    }

    pub fn with_relation(&self, relation: Bdd) -> Self {
        Transition { effect: Move { relation, ..self.effect.clone() }, ..self.clone() }
    }

    /// The same, whatever the given bits are.
    pub fn without(&self, bits: &Bdd) -> Result<Self, Stop> {
        Ok(self.with_relation(self.effect.relation.exists(bits)?))
    }

    /// Whether it names the processes of the view in their order, as one of each orbit does.
    pub fn is_canonical(&self) -> bool {
        let next = |named: u8, argument: &Seen| match *argument {
            Seen::Process(process) if process < self.shape.view => (process <= named).then(|| named.max(process + 1)),
            _ => Some(named),
        };
        self.arguments.iter().try_fold(0, next).is_some()
    }

    pub fn changes_view(&self) -> bool {
        !self.effect.changed.valid()
    }

    pub fn has_extras(&self) -> bool {
        self.shape.size() > self.shape.view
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

/// Adds what the views cannot say: that the bits which a relation reads spell values of the whole
/// instance, so that no pointer has two targets, and that none leaves a closed instance.
fn well_formed(layout: &Layout, shape: &Shape, mut relation: Bdd) -> Result<Bdd, Stop> {
    let size = shape.size();
    // A view of two processes rules out two targets for the other pointers too; one of one cannot.
    let is_whole = shape.closed || (shape.view == 1 && size > 1);
    let fields = if is_whole { layout.kept_fields(size).collect() } else { layout.fields_read(&relation) };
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
