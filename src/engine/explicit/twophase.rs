//! Partial-order reduction by Twophase (Nalumasu and Gopalakrishnan, 1997).
//!
//! Phase 1 runs every process for as long as it has exactly one step and that step is safe. Only
//! the state where this ends is stored, and phase 2, the search itself, expands it fully. So no
//! step is put off for ever, and the reduction needs no proviso and no particular search order.

use super::layout::Bits;
use super::machine::{Machine, Runner};
use crate::budget::Budget;
use crate::engine::independence;
use crate::model::{Cell, Firing, PropertyId};
use rustc_hash::FxHashMap;

/// Phase 1 may end anywhere; this ends it for a process that counts on and on.
const MOST_ROUNDS: u32 = 1 << 10;

/// The safe transitions of a machine.
pub struct Reduction {
    processes: Vec<Process>,
    urgent: Vec<(Bits, Cell)>,
}

struct Process {
    location: Option<Bits>,
    groups: FxHashMap<Cell, Group>,
}

struct Group {
    /// Positions in [`Machine::instances`].
    instances: Vec<usize>,
    unless: Vec<(Bits, Cell)>,
}

impl Reduction {
    /// `None` when no transition is safe, or when the search must see every state for its audit.
    pub fn new(machine: &Machine, properties: &[PropertyId]) -> Option<Self> {
        if !machine.audited.is_empty() {
            return None;
        }
        let (model, layout) = (machine.model, &machine.program.layout);
        let found = independence::analyse(model, properties);
        // The machine leaves out the instances that can never fire.
        let compiled = machine.instances.iter().enumerate();
        let compiled: FxHashMap<_, _> =
            compiled.map(|(at, instance)| ((instance.rule, instance.arguments()), at)).collect();
        let encode = |cell: usize, value| model[layout.types[cell]].encode(value);
        let process = |process: &independence::Process| {
            let is_compiled = |group: &&independence::Group| {
                group.instances.iter().all(|&(rule, _)| !compiled.contains_key(&(rule, None)))
            };
            let groups = process.groups.iter().filter(is_compiled).filter_map(|group| {
                let at = process.location.zip(group.at).map_or(Some(0), |(cell, value)| encode(cell, value))?;
                let instances =
                    group.instances.iter().filter_map(|(rule, list)| compiled.get(&(*rule, Some(&list[..]))));
                let unless = group.unless.iter().map(|&(cell, length)| (layout.bits[cell], length)).collect();
                Some((at, Group { instances: instances.copied().collect(), unless }))
            });
            let groups = groups.filter(|(_, group)| !group.instances.is_empty()).collect();
            Process { location: process.location.map(|cell| layout.bits[cell]), groups }
        };
        let processes: Vec<_> = found.processes.iter().map(process).filter(|it| !it.groups.is_empty()).collect();
        let urgent = found.urgent.iter().filter_map(|&(cell, value)| Some((layout.bits[cell], encode(cell, value)?)));
        (!processes.is_empty()).then(|| Reduction { processes, urgent: urgent.collect() })
    }
}

/// One thread's phase 1.
pub struct Hastener<'a> {
    reduction: &'a Reduction,
    runner: Runner<'a>,
    next: Vec<u64>,
    landmark: Vec<u64>,
    /// The rule of each step that the last phase took, and the covers that they marked.
    pub fired: Vec<usize>,
    pub covered: Vec<PropertyId>,
}

impl<'a> Hastener<'a> {
    /// `None` for a machine without a reduction.
    pub fn new(machine: &'a Machine<'a>, budget: &'a Budget) -> Option<Self> {
        let (reduction, (next, landmark, fired, covered)) = (machine.reduction.as_ref()?, Default::default());
        Some(Hastener { reduction, runner: machine.runner(budget), next, landmark, fired, covered })
    }

    /// Takes a state to the end of phase 1, which depends on nothing but that state.
    pub fn hasten(&mut self, state: &mut [u64], mut firings: Option<&mut Vec<Firing>>) {
        self.fired.clear();
        self.covered.clear();
        if holds_any(&self.reduction.urgent, state) {
            return;
        }
        for round in 1..=MOST_ROUNDS {
            // Brent's method finds a cycle with one saved state.
            if round.is_power_of_two() {
                self.landmark.clear();
                self.landmark.extend_from_slice(state);
            }
            let before = self.fired.len();
            for process in &self.reduction.processes {
                self.step(process, state, firings.as_deref_mut());
            }
            if self.fired.len() == before || self.landmark == state {
                return;
            }
        }
    }

    fn step(&mut self, process: &Process, state: &mut [u64], firings: Option<&mut Vec<Firing>>) {
        let group = process.groups.get(&process.location.map_or(0, |location| location.get(state)));
        let Some(group) = group.filter(|group| !holds_any(&group.unless, state)) else { return };
        let (mut count, mut rule, mut firing, marked) = (0, None, None, self.covered.len());
        for &instance in &group.instances {
            self.runner.fire(instance, state, |step| {
                count += 1;
                if let (1, Ok(next)) = (count, step.next) {
                    self.next.clear();
                    self.next.extend_from_slice(next);
                    self.covered.extend(step.covered);
                    (rule, firing) = (Some(step.rule), firings.is_some().then(|| step.firing()));
                }
            });
        }
        // A fault is left for phase 2 to find.
        let Some(rule) = rule.filter(|_| count == 1 && self.next != state) else {
            return self.covered.truncate(marked);
        };
        state.copy_from_slice(&self.next);
        self.fired.push(rule);
        firings.into_iter().zip(firing).for_each(|(firings, firing)| firings.push(firing));
    }
}

fn holds_any(conditions: &[(Bits, Cell)], state: &[u64]) -> bool {
    conditions.iter().any(|(bits, cell)| bits.get(state) == *cell)
}
