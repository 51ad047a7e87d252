//! One thread's part of a search: it expands states, and judges the new ones.

use super::audit::order_dependence;
use super::machine::{Machine, Runner, Step};
use super::order::Lean;
use super::store::{NO_STATE, hash};
use super::trace::Finale;
use super::twophase::Hastener;
use crate::analysis::buffers::{Buffers, Gauge};
use crate::budget::{Budget, Meter};
use crate::model::{Fault, LocalId, PropertyId, PropertyKind};
use crate::source::Diagnostic;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const GROUPS: usize = 8;

/// Something that bears on a verdict.
pub enum Sighting {
    /// `state` is where the path ends; [`NO_STATE`] if a start state faults.
    Broken {
        property: PropertyId,
        state: u32,
        finale: Finale,
    },
    Covered(PropertyId),
    /// This property has no value in some state.
    Undecided(PropertyId),
    Limit(Diagnostic),
    /// The order of the loop over this variable matters, so symmetry was misplaced.
    Ordered(LocalId),
}

impl Sighting {
    fn of(fault: &Fault, state: u32, finale: Finale) -> Self {
        match fault {
            Fault::Broken { property, .. } => Sighting::Broken { property: *property, state, finale },
            Fault::Limit { span, cause } => Sighting::Limit(Diagnostic::unsupported(*span, cause)),
            Fault::Discarded => unreachable!("a runner drops what is discarded"),
        }
    }
}

/// The work on a few consecutive states of a batch.
#[derive(Default)]
pub struct Chunk {
    /// The hash of each successor.
    pub hashes: Vec<u64>,
    /// A record for each successor: a bit for each group of predicates that may have a new answer,
    /// above its parent's number, and then its words.
    pub successors: Vec<u64>,
    /// The number that each successor got in the store; [`NO_STATE`] if it was there before.
    pub numbers: Vec<AtomicU32>,
    /// A record for each new state: its depth above its number, then its words if they were asked for.
    pub fresh: Vec<u64>,
    pub sightings: Vec<Sighting>,
}

pub struct Worker<'a> {
    machine: &'a Machine<'a>,
    budget: &'a Budget,
    meter: Meter,
    pub runner: Runner<'a>,
    hastener: Option<Hastener<'a>>,
    /// The properties whose predicates are evaluated in each state.
    predicates: &'a [PropertyId],
    /// The bits that each group of predicates reads; the groups take the predicates in turn.
    footprints: Vec<Vec<u64>>,
    deadlock: bool,
    pub lean: Option<Lean>,
    /// By property, whether a step has been seen to cover it.
    covered: Vec<bool>,
    /// How often each rule fired.
    pub fired: Vec<u64>,
    gauges: Vec<Gauge>,
    /// The most that each buffer held in a new state.
    pub peaks: Vec<u64>,
}

impl<'a> Worker<'a> {
    pub fn new(machine: &'a Machine<'a>, predicates: &'a [PropertyId], deadlock: bool, budget: &'a Budget) -> Self {
        let (runner, fired) = (machine.runner(budget), vec![0; machine.model.rules.len()]);
        let mut footprints = vec![vec![0; machine.words()]; predicates.len().min(GROUPS)];
        for (at, condition) in predicates.iter().filter_map(|&id| machine.property(id)).enumerate() {
            footprints[at % GROUPS].iter_mut().zip(&condition.footprint).for_each(|(all, own)| *all |= own);
        }
        let Buffers { names, gauges } = Buffers::new(machine.model);
        Worker {
            machine,
            budget,
            meter: Meter::default(),
            runner,
            hastener: Hastener::new(machine, budget),
            predicates,
            footprints,
            deadlock,
            lean: None,
            covered: vec![false; machine.model.properties.len()],
            fired,
            gauges,
            peaks: vec![0; names.len()],
        }
    }

    /// Finds the successors of some records, or with none the initial states.
    pub fn expand(&mut self, records: &[u64], chunk: &mut Chunk) {
        let size = self.machine.words() + 1;
        let Chunk { hashes, successors, numbers, sightings, .. } = chunk;
        successors.clear();
        let mut note = |step: &Step, parent: u32, state: &[u64], sightings: &mut Vec<Sighting>| match step.next {
            Ok(next) => {
                for &property in step.covered {
                    if !std::mem::replace(&mut self.covered[property.index()], true) {
                        sightings.push(Sighting::Covered(property));
                    }
                }
                if parent != NO_STATE && next.iter().zip(state).all(|(a, b)| a == b) {
                    return;
                }
                let stale = self.footprints.iter().rfold(0, |stale, footprint| {
                    let changed = footprint
                        .iter()
                        .zip(state)
                        .zip(next)
                        .fold(0, |any, ((read, old), new)| any | read & (old ^ new));
                    stale << 1 | u64::from(changed != 0 || parent == NO_STATE)
                });
                successors.push(stale << 32 | u64::from(parent));
                successors.extend(next.iter().copied());
                self.meter.wrote(next, self.budget);
            }
            Err(fault) => sightings.push(Sighting::of(fault, parent, Finale::Firing)),
        };
        if records.is_empty() {
            self.runner.initial_states(|step| note(&step, NO_STATE, &[], sightings));
        }
        for record in records.chunks_exact(size).take_while(|_| self.budget.check().is_ok()) {
            let (number, state) = (record[0] as u32, &record[1..]);
            let (mut fires, mut leaves) = (false, false);
            let (held_back, mut moves) = (self.lean.map_or(0, |lean| lean.held_back((record[0] >> 32) as u32)), false);
            self.runner.successors(state, |step| {
                self.fired[step.rule] += 1;
                let is_move = step.next != Ok(state);
                (fires, leaves) = (true, leaves || is_move);
                if held_back >> (step.rule % 64) & 1 == 0 || step.next.is_err() {
                    moves |= is_move && step.next.is_ok();
                    note(&step, number, state, sightings);
                }
            });
            if held_back != 0 && !moves {
                self.runner.successors(state, |step| note(&step, number, state, sightings));
            }
            let mut branches = Vec::new();
            sightings
                .extend(order_dependence(self.machine, &mut self.runner, state, &mut branches).map(Sighting::Ordered));
            sightings.extend(branches.into_iter().map(Sighting::Covered));
            if self.deadlock && !leaves {
                let (property, finale) = (PropertyId::DEADLOCK, Finale::State);
                match self.runner.is_deadlocked(state, fires, leaves) {
                    Ok(true) => sightings.push(Sighting::Broken { property, state: number, finale }),
                    Ok(false) => {}
                    Err(_) => sightings.push(Sighting::Undecided(property)),
                }
            }
        }
        if let Some(hastener) = self.hastener.as_mut().filter(|_| !records.is_empty()) {
            for record in successors.chunks_exact_mut(size).take_while(|_| self.budget.check().is_ok()) {
                hastener.hasten(&mut record[1..], None);
                hastener.fired.iter().for_each(|&rule| self.fired[rule] += 1);
                sightings.extend(hastener.covered.iter().copied().map(Sighting::Covered));
            }
        }
        hashes.clear();
        for record in successors.chunks_exact_mut(size) {
            self.runner.canonicalise(&mut record[1..]);
            hashes.push(hash(&record[1..]));
        }
        numbers.clear();
        numbers.resize_with(hashes.len(), || AtomicU32::new(NO_STATE));
    }

    /// Gathers the successors that were new, and evaluates the predicates in them.
    pub fn judge(&mut self, depth: u32, chunk: &mut Chunk, with_words: bool) {
        let machine = self.machine;
        chunk.fresh.clear();
        for (record, number) in chunk.successors.chunks_exact(machine.words() + 1).zip(&chunk.numbers) {
            let (state, words) = (number.load(Relaxed), &record[1..]);
            if state == NO_STATE || self.budget.check().is_err() {
                continue;
            }
            chunk.fresh.push(u64::from(depth) << 32 | u64::from(state));
            if with_words {
                chunk.fresh.extend(words.iter().copied());
            }
            for gauge in &self.gauges {
                let (peak, bits) = (&mut self.peaks[gauge.buffer], &machine.program.layout.bits);
                while gauge.above(*peak).is_some_and(|(cell, least)| bits[cell].get(words) >= least) {
                    *peak += 1;
                }
            }
            for (at, &property) in self.predicates.iter().enumerate() {
                let is_stale = record[0] >> (32 + at % GROUPS) & 1 == 1;
                let Some(condition) = machine.property(property).filter(|_| is_stale) else { continue };
                let finale = Finale::Predicate(property);
                match (self.runner.holds(condition, words), &machine.model[property].kind) {
                    (Ok(false), PropertyKind::Invariant(_)) => {
                        chunk.sightings.push(Sighting::Broken { property, state, finale })
                    }
                    (Ok(true), PropertyKind::Cover(_)) => chunk.sightings.push(Sighting::Covered(property)),
                    (Ok(_), _) => {}
                    (Err(fault), _) => {
                        chunk.sightings.extend([Sighting::Undecided(property), Sighting::of(&fault, state, finale)])
                    }
                }
            }
        }
    }
}
