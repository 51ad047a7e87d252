//! A model's transition relation: its rules, encoded again whenever a cell that they touch lists
//! a new value, and taken in the order of their priorities.

use super::cells::{Cells, MAX_VALUES};
use super::encode::{self, Aim, EncodedRule};
use super::{Halt, order};
use crate::budget::{Budget, Stop};
use crate::engine::bdd::{self, Bdd, BooleanFunction, Union};
use crate::model::{Cell, Firing, Model, Rule, Value};
use crate::source::Diagnostic;
use std::collections::BTreeMap;

/// The rules of one priority.
#[derive(Default)]
struct Rank {
    priority: i8,
    /// One of them was encoded after `enabled` was.
    is_stale: bool,
    rules: Vec<usize>,
    /// Where the guard of one of them holds or faults. It is left empty for the lowest priority.
    enabled: Union,
}

pub struct Relation<'a> {
    pub model: &'a Model,
    pub cells: Cells,
    pub starts: Vec<EncodedRule>,
    pub rules: Vec<EncodedRule>,
    /// Greatest priority first.
    ranks: Vec<Rank>,
}

impl<'a> Relation<'a> {
    pub fn new(model: &'a Model, budget: &Budget) -> Result<Self, Stop> {
        let mut ranks = BTreeMap::<i8, Rank>::new();
        (0..).zip(&model.rules).for_each(|(at, rule)| ranks.entry(rule.priority).or_default().rules.push(at));
        let pending = |rules: &[Rule]| rules.iter().map(|_| EncodedRule::default()).collect();
        Ok(Relation {
            model,
            cells: Cells::new(model, &order::order(model), budget)?,
            starts: pending(&model.starts),
            rules: pending(&model.rules),
            ranks: ranks.into_iter().rev().map(|(priority, rank)| Rank { priority, ..rank }).collect(),
        })
    }

    pub fn initial(&mut self) -> Result<Bdd, Halt> {
        let model = self.model;
        loop {
            let mut unlisted = Vec::new();
            for (encoded, start) in self.starts.iter_mut().zip(&model.starts) {
                *encoded = EncodedRule::new(model, &self.cells, start, true)?;
                unlisted.extend(encoded.unlisted.iter().map(|&(cell, value, _)| (cell, value, start)));
            }
            if unlisted.is_empty() {
                return Ok(self.start_image()?);
            }
            self.list(&unlisted)?;
        }
    }

    fn start_image(&self) -> Result<Bdd, Stop> {
        let diagrams = &self.cells.diagrams;
        let mut moves = self.starts.iter().flat_map(EncodedRule::moves);
        moves.try_fold(diagrams.constant(false), |all, start| {
            Ok(all.or(&start.image(&diagrams.always, &self.cells.advancing)?)?)
        })
    }

    fn list(&mut self, values: &[(usize, Cell, &Rule)]) -> Result<(), Halt> {
        let Some(full) = self.cells.learn(values.iter().map(|&(cell, value, _)| (cell, value)))? else { return Ok(()) };
        let (.., rule) = values.iter().find(|value| value.0 == full).expect("it is one of these cells");
        let message =
            format!("`{}` gives a variable more than {MAX_VALUES} values, the limit of the symbolic engine", rule.name);
        Err(Halt::Unsupported(Diagnostic::unsupported(rule.span, message)))
    }

    /// Lists every value that a step from these states stores, and brings the rules up to date.
    /// Sets that were made before must then be widened.
    pub fn prepare(&mut self, states: &Bdd) -> Result<(), Halt> {
        self.refresh()?;
        self.list_stored(&self.sources(states)?)?;
        Ok(self.refresh()?)
    }

    /// As [`Relation::prepare`], for only these rules, where none of greater priority is enabled.
    pub fn prepare_instances(&mut self, states: &Bdd, instances: &[(usize, Vec<Value>)]) -> Result<(), Halt> {
        let mut sources: Vec<_> = instances.iter().map(|instance| (instance.0, states.clone())).collect();
        sources.dedup();
        sources.iter().try_for_each(|source| self.refresh_rule(source.0))?;
        self.list_stored(&sources)?;
        Ok(sources.iter().try_for_each(|source| self.refresh_rule(source.0))?)
    }

    fn list_stored(&mut self, sources: &[(usize, Bdd)]) -> Result<(), Halt> {
        let mut unlisted = Vec::new();
        for (at, from) in sources {
            for (cell, value, storing) in &self.rules[*at].unlisted {
                unlisted.extend(bdd::meet(from, storing)?.then_some((*cell, *value, &self.model.rules[*at])));
            }
            self.cells.diagrams.checkpoint()?;
        }
        if unlisted.is_empty() { Ok(()) } else { self.list(&unlisted) }
    }

    fn refresh_rule(&mut self, at: usize) -> Result<(), Stop> {
        if self.rules[at].footprint.is_stale(&self.cells) {
            let rule = &self.model.rules[at];
            self.rules[at] = EncodedRule::new(self.model, &self.cells, rule, false)?;
            self.ranks.iter_mut().for_each(|rank| rank.is_stale |= rank.priority == rule.priority);
        }
        Ok(())
    }

    fn refresh(&mut self) -> Result<(), Stop> {
        (0..self.rules.len()).try_for_each(|at| self.refresh_rule(at))?;
        for rank in self.ranks.iter_mut().rev().skip(1) {
            if std::mem::take(&mut rank.is_stale) {
                rank.enabled = Union::default();
                for rule in rank.rules.iter().map(|&at| &self.rules[at]) {
                    let faulting = rule.footprint.faults.iter().map(|fault| &fault.1);
                    rule.guards.iter().chain(faulting).try_for_each(|enabled| rank.enabled.add(enabled))?;
                }
            }
        }
        Ok(())
    }

    /// Each rule, with those of the states in which no rule of greater priority is enabled.
    pub fn sources(&self, states: &Bdd) -> Result<Vec<(usize, Bdd)>, Stop> {
        let (mut sources, mut rest) = (Vec::new(), states.clone());
        for rank in &self.ranks {
            sources.extend(rank.rules.iter().filter(|_| rest.satisfiable()).map(|&at| (at, rest.clone())));
            rest = rank.enabled.taken_from(&rest)?;
        }
        Ok(sources)
    }

    /// The successors of some states. When `chained`, each rule also applies
    /// to what the earlier ones have found.
    pub fn image(&self, states: &Bdd, chained: bool) -> Result<Bdd, Stop> {
        let mut found = self.cells.diagrams.constant(false);
        for (position, rank) in self.ranks.iter().enumerate() {
            let eligible = |set: &Bdd| {
                self.ranks[..position].iter().try_fold(set.clone(), |rest, above| above.enabled.taken_from(&rest))
            };
            let mut from = eligible(&if chained { states.or(&found)? } else { states.clone() })?;
            for step in rank.rules.iter().flat_map(|&at| self.rules[at].moves()) {
                self.cells.diagrams.checkpoint()?;
                let image = step.image(&from, &self.cells.advancing)?;
                if chained && image.satisfiable() {
                    from = from.or(&eligible(&image)?)?;
                }
                found = found.or(&image)?;
            }
        }
        Ok(found)
    }

    /// The states of `among` from which one step leads into `set`, rule by rule, until `visit` says to stop.
    pub fn predecessors(
        &self,
        set: &Bdd,
        among: &Bdd,
        mut visit: impl FnMut(usize, Bdd) -> Result<bool, Stop>,
    ) -> Result<(), Stop> {
        for (at, from) in self.sources(among)? {
            for step in self.rules[at].moves() {
                self.cells.diagrams.checkpoint()?;
                let before = step.preimage(&self.cells.diagrams, set)?.and(&from)?;
                if before.satisfiable() && !visit(at, before)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    pub fn firing(&self, rule: usize, from: &[Cell], aim: Aim) -> Result<Option<Firing>, Stop> {
        let firing = encode::firing(self.model, &self.cells, &self.model.rules[rule], from, aim)?;
        Ok(firing.map(|firing| Firing { rule, ..firing }))
    }

    pub fn start(&self, aim: Aim) -> Result<Option<Firing>, Stop> {
        let blank = vec![0; self.model.state_cells()];
        for (rule, start) in self.model.starts.iter().enumerate() {
            if let Some(firing) = encode::firing(self.model, &self.cells, start, &blank, aim)? {
                return Ok(Some(Firing { rule, ..firing }));
            }
        }
        Ok(None)
    }
}
