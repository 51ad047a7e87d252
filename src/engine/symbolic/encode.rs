//! Rules and predicates as diagrams, over the values that the cells have listed so far.

use super::cells::Cells;
use super::machine::{Machine, Slot};
use crate::budget::Stop;
use crate::engine::bdd::{Bdd, BooleanFunction, Move};
use crate::model::{Cell, Fault, Firing, Model, Predicate, Prefix, PropertyId, Rule, TypeKind, Value};
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// What an encoding found besides its result, and when it goes out of date.
#[derive(Default)]
pub struct Footprint {
    /// `None` until the first encoding.
    epoch: Option<u64>,
    touched: BTreeSet<usize>,
    pub faults: Vec<(Fault, Bdd)>,
}

impl Footprint {
    fn of(machine: Machine) -> Result<Self, Stop> {
        let mut faults = Vec::<(Fault, Bdd)>::new();
        for failure in &machine.failures {
            let states = machine.somehow(&failure.condition)?;
            match faults.iter_mut().find(|(fault, _)| *fault == failure.fault) {
                Some((_, earlier)) => *earlier = earlier.or(&states)?,
                None => faults.push((failure.fault.clone(), states)),
            }
        }
        Ok(Footprint { epoch: Some(machine.cells.epoch), touched: machine.touched, faults })
    }

    pub fn is_stale(&self, cells: &Cells) -> bool {
        self.epoch.is_none_or(|epoch| self.touched.iter().any(|&cell| cells.has_grown_since(cell, epoch)))
    }
}

/// A rule with values for its parameters, where it can fire.
pub struct Instance {
    pub arguments: Vec<Value>,
    /// Its firings that change the state, and all of whose new values are listed.
    pub step: Option<Move>,
    /// Where it fires without a fault, and where that leads to another state.
    pub fires: Bdd,
    pub leaves: Bdd,
}

/// A rule or start state, with all its instances. The lists of sets stand for their unions.
#[derive(Default)]
pub struct EncodedRule {
    pub instances: Vec<Instance>,
    /// Each value that is not listed for its cell, with the states in which a firing stores it.
    pub unlisted: Vec<(usize, Cell, Bdd)>,
    /// Where its guard holds.
    pub guards: Vec<Bdd>,
    pub marks: Vec<(PropertyId, Bdd)>,
    pub footprint: Footprint,
}

impl EncodedRule {
    pub fn new(model: &Model, cells: &Cells, rule: &Rule, is_start: bool) -> Result<Self, Stop> {
        let blank = is_start.then(|| vec![0; model.state_cells()]);
        let (mut machine, mut encoded) = (Machine::new(model, cells, blank.as_deref()), EncodedRule::default());
        machine.firings(rule, &mut |machine, guard| {
            encoded.guards.push(machine.somehow(guard)?);
            for (property, condition) in std::mem::take(&mut machine.marks) {
                encoded.marks.push((property, machine.somehow(&condition.and(&machine.live)?)?));
            }
            if machine.live.satisfiable() { encoded.add_instance(machine, is_start) } else { Ok(()) }
        })?;
        Ok(EncodedRule { footprint: Footprint::of(machine)?, ..encoded })
    }

    pub fn moves(&self) -> impl Iterator<Item = &Move> {
        self.instances.iter().filter_map(|instance| instance.step.as_ref())
    }

    fn add_instance(&mut self, machine: &mut Machine, is_start: bool) -> Result<(), Stop> {
        let (cells, diagrams, live) = (machine.cells, &machine.cells.diagrams, machine.live.clone());
        let mut changed: Vec<_> = if is_start {
            (0..machine.model.state_cells()).collect()
        } else {
            machine.overwritten.iter().map(|store| store.0).collect()
        };
        changed.retain(|&cell| machine.memory[cell] != Slot::Present(cell));
        changed.sort_unstable_by_key(|&cell| Reverse((cells.level(cell), cell)));
        changed.dedup();
        machine.touched.extend(&changed);
        let (mut conjuncts, mut assigned, mut is_listed) = (vec![live.clone()], Vec::new(), true);
        let mut differs = diagrams.constant(is_start);
        for &cell in &changed {
            let slot = machine.memory[cell].clone();
            if live.imp(&differs)? != diagrams.always {
                differs = machine.compare(&Slot::Present(cell), &slot)?.1.imp(&differs)?;
            }
            let (cases, mut next) = (machine.open(&slot)?, diagrams.constant(false));
            for (value, case) in &cases {
                match cells.spelling(cell, *value) {
                    None => {
                        self.unlisted.push((cell, *value, machine.somehow(&case.and(&live)?)?));
                        is_listed &= cases.len() > 1;
                    }
                    Some(literals) if cases.len() == 1 => assigned.extend(literals),
                    Some(literals) => {
                        next = next.or(&diagrams.cube(literals.map(|(bit, set)| (bit + 1, set)))?.and(case)?)?
                    }
                }
            }
            conjuncts.extend((cases.len() != 1).then_some(next));
        }
        let mut step = None;
        if is_listed && (is_start || !changed.is_empty()) {
            step = Some(Move {
                relation: machine.choices.resolve(diagrams, &conjuncts)?,
                changed: diagrams.variables(changed.iter().flat_map(|&cell| cells.bits(cell)))?,
                assigned: diagrams.cube(assigned)?,
                computes: conjuncts.len() > 1,
            });
        }
        let (fires, leaves) = (machine.somehow(&live)?, machine.somehow(&differs.and(&live)?)?);
        self.instances.push(Instance { arguments: machine.arguments.clone(), step, fires, leaves });
        Ok(())
    }
}

#[derive(Default)]
pub struct EncodedPredicate {
    /// For each instance, the states in which it is false.
    pub falsified: Vec<Bdd>,
    pub footprint: Footprint,
}

impl EncodedPredicate {
    pub fn new(model: &Model, cells: &Cells, predicate: &Predicate) -> Result<Self, Stop> {
        let (mut machine, mut falsified) = (Machine::new(model, cells, None), Vec::new());
        machine.instances(&predicate.prefix, &mut |machine| {
            let fails = machine.truth(&predicate.condition)?.imp_strict(&machine.live)?;
            falsified.push(machine.somehow(&fails)?);
            Ok(())
        })?;
        Ok(EncodedPredicate { falsified, footprint: Footprint::of(machine)? })
    }

    /// The states of a set in which every instance is true.
    pub fn satisfying(&self, set: &Bdd) -> Result<Bdd, Stop> {
        let faulting = self.footprint.faults.iter().map(|fault| &fault.1);
        self.falsified.iter().chain(faulting).try_fold(set.clone(), |rest, out| Ok(out.imp_strict(&rest)?))
    }
}

/// What a firing must lead to.
#[derive(Clone, Copy)]
pub enum Aim<'a> {
    State(&'a [Cell]),
    Fault(PropertyId),
}

/// Arguments and choices with which a rule leads from one state to its aim. They are solved for,
/// since a start state may make more choices than could be tried.
pub fn firing(model: &Model, cells: &Cells, rule: &Rule, from: &[Cell], aim: Aim) -> Result<Option<Firing>, Stop> {
    let (mut machine, mut found) = (Machine::new(model, cells, Some(from)), None);
    machine.firings(rule, &mut |machine, _| {
        if let (Aim::State(next), None) = (aim, &found) {
            let mut arrives = machine.live.clone();
            for (cell, &value) in next.iter().enumerate() {
                arrives = arrives.and(&machine.compare(&machine.memory[cell].clone(), &Slot::Fixed(value))?.1)?;
            }
            found = machine.firing(&arrives)?;
        }
        Ok(())
    })?;
    let is_aim = |fault: &Fault| matches!((fault, aim), (Fault::Broken { property, .. }, Aim::Fault(wanted)) if *property == wanted);
    Ok(found.or_else(|| machine.failures.into_iter().find(|failure| is_aim(&failure.fault))?.firing))
}

type Visitor<'v, 'a> = dyn FnMut(&mut Machine<'a>) -> Result<(), Stop> + 'v;

impl<'a> Machine<'a> {
    /// The states in which some choices make a condition true.
    fn somehow(&self, condition: &Bdd) -> Result<Bdd, Stop> {
        self.choices.resolve(&self.cells.diagrams, std::slice::from_ref(condition))
    }

    /// Visits each instance of a prefix; none sees what another did.
    fn instances(&mut self, prefix: &[Prefix], visit: &mut Visitor<'_, 'a>) -> Result<(), Stop> {
        self.cells.diagrams.checkpoint()?;
        self.aside(|this| match prefix.split_first() {
            _ if !this.live.satisfiable() => Ok(()),
            None => visit(this),
            Some((Prefix::Alias(local, expr), rest)) => {
                this.alias(*local, expr).and_then(|()| this.instances(rest, visit))
            }
            Some((Prefix::Parameter(binder), rest)) => {
                this.domain(binder)?.into_iter().try_for_each(|(value, within)| {
                    this.aside(|this| {
                        this.fail(&within.not()?, Fault::Discarded)?;
                        this.arguments.push(value);
                        this.bind_value(binder, value)?;
                        this.instances(rest, visit)
                    })
                })
            }
        })
    }

    /// Runs each instance of a rule whose guard can hold, and visits its end with that guard.
    fn firings(&mut self, rule: &Rule, visit: &mut dyn FnMut(&mut Self, &Bdd) -> Result<(), Stop>) -> Result<(), Stop> {
        self.instances(&rule.prefix, &mut |this| {
            if let Some(guard) = &rule.guard {
                let fails = this.truth(guard)?.not()?;
                this.fail(&fails, Fault::Discarded)?;
            }
            let guard = this.live.clone();
            if !guard.satisfiable() {
                return Ok(());
            }
            this.body(&rule.body, None)?;
            this.sort_state()?;
            this.model.assumptions.iter().try_for_each(|assumption| this.assume(assumption))?;
            visit(this, &guard)
        })
    }

    fn sort_state(&mut self) -> Result<(), Stop> {
        let model = self.model;
        if model.types.iter().any(|ty| matches!(ty.kind, TypeKind::Multiset { .. })) {
            for global in &model.globals {
                let mut slots = self.memory[global.offset..][..model[global.ty].cells].to_vec();
                self.sort_multisets(global.ty, &mut slots)?;
                self.store(&self.only(global.offset), &slots)?;
            }
        }
        Ok(())
    }

    /// Discards the firing where the new state breaks an assumption.
    fn assume(&mut self, assumption: &Predicate) -> Result<(), Stop> {
        let (earlier, arguments) = (self.failures.len(), self.arguments.len());
        let mut broken = self.cells.diagrams.constant(false);
        self.instances(&assumption.prefix, &mut |this| {
            this.fail(&broken, Fault::Discarded)?;
            broken = broken.or(&this.truth(&assumption.condition)?.imp_strict(&this.live)?)?;
            Ok(())
        })?;
        for failure in &mut self.failures[earlier..] {
            broken = broken.or(&failure.condition)?;
            failure.firing.iter_mut().for_each(|firing| firing.arguments.truncate(arguments));
        }
        self.fail(&broken, Fault::Discarded)
    }
}
