//! Which values no step or goal will read before they are overwritten.
//!
//! Views leave such values unconstrained, which keeps stale message fields from multiplying them.
//! That only adds views, so it is sound whatever this analysis says.

use super::encode::{self, Encoder};
use super::layout::{Cases, FieldId, Layout, Time};
use crate::budget::Stop;
use crate::engine::bdd::{self, Bdd, BooleanFunction, BooleanFunctionQuant};
use crate::engine::oracle::Seen;
use crate::evidence::Place;
use crate::system::{Step, System, Term, TermId, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};

/// The state variables that some terms read, in order.
pub fn variables_read(system: &System, terms: impl IntoIterator<Item = TermId>) -> BTreeSet<VariableId> {
    let (mut open, mut seen, mut read) = (Vec::from_iter(terms), FxHashSet::default(), BTreeSet::new());
    while let Some(term) = open.pop() {
        if seen.insert(term) {
            open.extend(system[term].operands());
            if let Term::Read(variable, _) = system[term] {
                read.extend((!system[variable].is_input).then_some(variable));
            }
        }
    }
    read
}

/// The variables that guards and goals read, and those that flow into them.
pub fn ever_read(system: &System) -> BTreeSet<VariableId> {
    let steps = system.rules.iter().chain(system.goals.iter().map(|goal| &goal.step));
    let mut read = variables_read(system, steps.map(|step| step.guard));
    let mut latest = read.clone();
    while !latest.is_empty() {
        let updates = system.rules.iter().flat_map(|rule| &rule.updates);
        let sources = updates.filter(|update| latest.contains(&update.variable)).map(|update| update.value);
        latest = &variables_read(system, sources) - &read;
        read.extend(&latest);
    }
    read
}

/// For each variable, the conditions of the form "this other variable, global or of the same
/// process, has one of these values" under which it is dead.
#[derive(Default)]
pub struct Dead(FxHashMap<VariableId, Vec<(VariableId, Vec<Seen>)>>);

/// A step changes a control variable between these values, and leaves another variable in use.
type Edges = BTreeSet<(Seen, Seen)>;

/// What the steps do to the globals and to one process.
struct Flows<'a> {
    layout: &'a Layout<'a>,
    /// The places that may be dead, and those that may say when.
    subjects: Vec<FieldId>,
    controls: Vec<FieldId>,
    /// Keyed by subject and control: the values of the control at which the subject is read.
    live: FxHashMap<(FieldId, FieldId), BTreeSet<Seen>>,
    edges: FxHashMap<(FieldId, FieldId), Edges>,
}

impl Dead {
    pub fn find<'a>(layout: &'a Layout<'a>) -> Result<Dead, Stop> {
        let subjects: Vec<_> = layout.kept_fields(1).filter(|&id| layout[id].place.indices.len() < 2).collect();
        let controls = subjects.iter().copied().filter(|&id| !layout[id].is_pointer()).collect();
        let mut flows = Flows { layout, subjects, controls, live: FxHashMap::default(), edges: FxHashMap::default() };
        for step in layout.system.rules.iter().chain(layout.system.goals.iter().map(|goal| &goal.step)) {
            encode::each_instance(layout, step, 1, usize::MAX, &mut |encoder, _, guard| {
                flows.add(encoder, step, &guard)
            })?;
        }
        let mut dead = Dead::default();
        for &subject in &flows.subjects {
            for control in flows.controls_of(subject) {
                let values = flows.dead_values(subject, control);
                if !values.is_empty() {
                    dead.0
                        .entry(layout[subject].place.variable)
                        .or_default()
                        .push((layout[control].place.variable, values));
                }
            }
        }
        Ok(dead)
    }

    /// The places that say when this one is dead, each with the values at which it is.
    pub fn controls<'s>(&'s self, layout: &'s Layout, id: FieldId) -> impl Iterator<Item = (FieldId, &'s [Seen])> {
        let place = &layout[id].place;
        self.0.get(&place.variable).into_iter().flatten().map(move |(variable, values)| {
            let indices = place.indices[..layout.system[*variable].indices.len()].into();
            (layout.field(&Place { variable: *variable, indices }), &values[..])
        })
    }
}

impl<'a> Flows<'a> {
    fn controls_of(&self, subject: FieldId) -> Vec<FieldId> {
        let arity = |id: FieldId| self.layout[id].place.indices.len();
        self.controls
            .iter()
            .copied()
            .filter(|&control| control != subject && arity(control) <= arity(subject))
            .collect()
    }

    fn add(&mut self, encoder: &mut Encoder<'a>, step: &Step, guard: &Bdd) -> Result<(), Stop> {
        let (layout, size) = (self.layout, encoder.shape.size());
        let effects = encoder.effects(step, size)?;
        let (mut used, mut carried) = (BTreeMap::new(), BTreeMap::new());
        let conditions =
            effects.iter().flat_map(|(&target, cases)| cases.iter().map(move |case| (Some(target), &case.1)));
        for (target, condition) in conditions.chain([(None, guard)]) {
            for subject in
                layout.fields_read(condition).into_iter().filter(|id| self.subjects.binary_search(id).is_ok())
            {
                let matters = self.depends(condition, subject, size)?;
                let matters = if target.is_some() { matters.and(guard)? } else { matters };
                let uses = if target == Some(subject) { &mut carried } else { &mut used };
                let earlier = uses.entry(subject).or_insert_with(|| layout.diagrams.constant(false));
                *earlier = matters.or(earlier)?;
            }
        }
        for (subject, condition) in used.into_iter().filter(|(_, condition)| condition.satisfiable()) {
            self.mark_live(subject, &condition)?;
        }
        for (&control, next) in effects.iter().filter(|(id, _)| self.controls.binary_search(id).is_ok()) {
            let untouched = self.changes(control, next, guard)?;
            for &subject in &self.subjects {
                let edges = match carried.get(&subject) {
                    Some(condition) => &self.changes(control, next, condition)?,
                    None if effects.contains_key(&subject) => continue,
                    None => &untouched,
                };
                self.edges.entry((subject, control)).or_default().extend(edges);
            }
        }
        Ok(())
    }

    /// The states in which the value of a place decides a condition.
    fn depends(&self, condition: &Bdd, id: FieldId, size: u8) -> Result<Bdd, Stop> {
        let (bits, valid) = (self.layout.bits_of_fields([id], size)?, self.layout.holds(id, None, size, Time::Now)?);
        let may_fail = condition.imp_strict(&valid)?.exists(&bits)?;
        Ok(bdd::and_exists(condition, &valid, &bits)?.and(&may_fail)?)
    }

    fn mark_live(&mut self, subject: FieldId, condition: &Bdd) -> Result<(), Stop> {
        let read = self.layout.fields_read(condition);
        for control in self.controls_of(subject) {
            let live = self.live.entry((subject, control)).or_default();
            if live.len() < self.layout[control].domain.atoms.len() {
                for (value, case) in self.layout.read(control, 0)?.iter() {
                    if !live.contains(value) && (!read.contains(&control) || bdd::meet(case, condition)?) {
                        live.insert(*value);
                    }
                }
            }
        }
        Ok(())
    }

    fn changes(&self, control: FieldId, next: &Cases, condition: &Bdd) -> Result<Edges, Stop> {
        let (mut edges, now) = (Edges::new(), self.layout.read(control, 0)?);
        for (to, case) in next.iter() {
            let case = case.and(condition)?;
            for (from, before) in now.iter() {
                if from != to && bdd::meet(before, &case)? {
                    edges.insert((*from, *to));
                }
            }
        }
        Ok(edges)
    }

    /// The values of the control from which no path leads to a read of the subject.
    fn dead_values(&self, subject: FieldId, control: FieldId) -> Vec<Seen> {
        let mut live = self.live.get(&(subject, control)).cloned().unwrap_or_default();
        let edges = self.edges.get(&(subject, control));
        while let Some(&(from, _)) =
            edges.into_iter().flatten().find(|(from, to)| live.contains(to) && !live.contains(from))
        {
            live.insert(from);
        }
        self.layout[control]
            .domain
            .atoms
            .iter()
            .map(|&atom| Seen::Atom(atom))
            .filter(|value| !live.contains(value))
            .collect()
    }
}
