//! The properties, tested on sets of reachable states.

use super::encode::EncodedPredicate;
use super::relation::Relation;
use crate::budget::Stop;
use crate::engine::bdd::{self, Bdd, BooleanFunction};
use crate::model::{Fault, Model, Predicate, PropertyId, PropertyKind};
use crate::source::Diagnostic;
use std::collections::BTreeSet;

/// Some reachable states that break a property.
pub struct Breach {
    pub property: PropertyId,
    pub states: Bdd,
    /// The rule that faults in them, unless they break it as they are.
    pub rule: Option<usize>,
}

pub struct Judge<'a> {
    properties: &'a [PropertyId],
    /// The predicates of the properties; that of deadlock says where it is right to end.
    predicates: Vec<(PropertyId, Predicate, EncodedPredicate)>,
    pub covered: BTreeSet<PropertyId>,
    /// The first limit that a reachable state ran into, which leaves its successors unknown.
    pub gap: Option<Diagnostic>,
}

impl<'a> Judge<'a> {
    pub fn new(model: &Model, properties: &'a [PropertyId]) -> Self {
        let predicate = |&id: &PropertyId| {
            let predicate = match &model[id].kind {
                PropertyKind::Invariant(it) | PropertyKind::Cover(Some(it)) | PropertyKind::Liveness(it) => it.clone(),
                PropertyKind::Deadlock => Predicate { prefix: Vec::new(), condition: model.valid_end.clone()? },
                _ => return None,
            };
            Some((id, predicate, EncodedPredicate::default()))
        };
        Judge {
            properties,
            predicates: properties.iter().filter_map(predicate).collect(),
            covered: BTreeSet::new(),
            gap: None,
        }
    }

    /// The property that a reachable fault breaks, if that is one of those to check.
    pub fn broken_by(&mut self, fault: &Fault) -> Option<PropertyId> {
        match fault {
            Fault::Broken { property, .. } => return self.properties.contains(property).then_some(*property),
            Fault::Limit { span, cause } => {
                self.gap.get_or_insert_with(|| Diagnostic::unsupported(*span, cause));
            }
            Fault::Discarded => {}
        }
        None
    }

    /// The first breach among some states for which the relation is prepared. One in a state comes
    /// before one in a step, whose trace is longer.
    pub fn inspect(&mut self, relation: &Relation, states: &Bdd) -> Result<Option<Breach>, Stop> {
        let (model, cells) = (relation.model, &relation.cells);
        let (mut faults, sources) = (Vec::new(), relation.sources(states)?);
        for (property, predicate, encoded) in &mut self.predicates {
            if encoded.footprint.is_stale(cells) {
                *encoded = EncodedPredicate::new(model, cells, predicate)?;
            }
            match model[*property].kind {
                PropertyKind::Deadlock => continue,
                PropertyKind::Cover(_) if encoded.satisfying(states)?.satisfiable() => self.covered.extend([*property]),
                PropertyKind::Invariant(_) => {
                    for falsified in &encoded.falsified {
                        if bdd::meet(states, falsified)? {
                            return Ok(Some(Breach {
                                property: *property,
                                states: states.and(falsified)?,
                                rule: None,
                            }));
                        }
                    }
                }
                _ => {}
            }
            faults.extend(encoded.footprint.faults.iter().map(|fault| (fault.clone(), states, None)));
        }
        if self.properties.contains(&PropertyId::DEADLOCK) {
            let states = self.deadlocked(relation, states, &sources)?;
            if states.satisfiable() {
                return Ok(Some(Breach { property: PropertyId::DEADLOCK, states, rule: None }));
            }
        }
        for (at, from) in &sources {
            faults.extend(relation.rules[*at].footprint.faults.iter().map(|fault| (fault.clone(), from, Some(*at))));
            for (property, marking) in &relation.rules[*at].marks {
                self.covered.extend(bdd::meet(from, marking)?.then_some(property));
            }
        }
        for ((fault, faulting), from, rule) in faults {
            cells.diagrams.checkpoint()?;
            let states = from.and(&faulting)?;
            if !states.satisfiable() {
                continue;
            } else if let Some(property) = self.broken_by(&fault) {
                return Ok(Some(Breach { property, states, rule }));
            } else if let (Fault::Broken { span, cause, .. }, None) = (&fault, rule) {
                let cause = format!("a property cannot be evaluated: {cause}");
                self.gap.get_or_insert(Diagnostic::unsupported(*span, cause));
            }
        }
        Ok(None)
    }

    fn deadlocked(&self, relation: &Relation, states: &Bdd, sources: &[(usize, Bdd)]) -> Result<Bdd, Stop> {
        let mut stuck = states.clone();
        for (at, from) in sources {
            let rule = &relation.rules[*at];
            let any_firing_counts = relation.model.valid_end.is_some();
            let progress = rule.instances.iter().map(|it| if any_firing_counts { &it.fires } else { &it.leaves });
            for moving in progress.chain(rule.footprint.faults.iter().map(|fault| &fault.1)) {
                relation.cells.diagrams.checkpoint()?;
                stuck = if from == states {
                    moving.imp_strict(&stuck)?
                } else {
                    stuck.and(moving)?.and(from)?.imp_strict(&stuck)?
                };
            }
        }
        Ok(match self.predicates.iter().find(|predicate| predicate.0 == PropertyId::DEADLOCK) {
            Some((.., valid_end)) => valid_end.satisfying(&stuck)?.imp_strict(&stuck)?,
            None => stuck,
        })
    }

    /// The reachable states from which the predicate of a liveness property can no longer come true.
    pub fn stranded(&self, relation: &Relation, reached: &Bdd) -> Result<Option<Breach>, Stop> {
        for (property, _, encoded) in &self.predicates {
            if let PropertyKind::Liveness(_) = relation.model[*property].kind {
                let mut latest = encoded.satisfying(reached)?;
                let mut states = latest.imp_strict(reached)?;
                while latest.satisfiable() && states.satisfiable() {
                    let mut earlier = relation.cells.diagrams.constant(false);
                    relation.predecessors(&latest, &states, |_, before| {
                        earlier = earlier.or(&before)?;
                        Ok(true)
                    })?;
                    (states, latest) = (earlier.imp_strict(&states)?, earlier);
                }
                if states.satisfiable() {
                    return Ok(Some(Breach { property: *property, states, rule: None }));
                }
            }
        }
        Ok(None)
    }
}
