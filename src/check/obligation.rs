//! Proof obligations, and how they are discharged.
//!
//! A step with L parameters that breaks a lemma over k processes does so among k + L processes, so
//! each obligation is decided on an [`Instance`] with that many slots of each sort, where the lemmas are assumed
//! of every tuple of present slots. Fewer slots assume less, which is sound, and are tried first.

use super::circuit::{Solver, Wire};
use super::instance::Instance;
use super::slots::Counts;
use crate::budget::{Budget, Stop};
use crate::evidence::{Lemma, Place};
use crate::system::{SortId, Sorts, Step, System, VariableId};
use rayon::prelude::*;
use std::collections::BTreeMap;

/// Up to this many slots, a failed attempt with fewer costs more than it can save.
const CHEAP_SLOTS: u8 = 4;
/// The tuples of more slots than this are too many to list.
pub const MAX_SLOTS: u8 = 10;
/// How many targets share a solver. The gates of finished obligations slow the later ones down.
const BATCH_TARGETS: usize = 400;

/// Something that a step must not do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// Break the lemma at this position.
    Lemma(usize),
    /// Store a value outside the place's domain.
    Domain(Place),
    /// Be enabled at all.
    Enabled,
}

/// That a step hits none of the targets, each of which speaks of members of the sorts `bound`.
#[derive(Clone)]
pub struct Obligation<'s> {
    /// The caller's number for the step.
    pub number: usize,
    pub step: &'s Step,
    /// Nothing is assumed of the state before a start state.
    pub is_start: bool,
    pub bound: Sorts,
    pub targets: Vec<Target>,
}

/// Each entry starts with the number of a step. Both lists are sorted.
#[derive(Default)]
pub struct Findings {
    /// The targets that may be hit.
    pub failures: Vec<(usize, Target)>,
    /// The lemmas that the refutations of the others used, if these were tracked.
    pub used: Vec<(usize, usize)>,
}

/// Well-formed lemmas, as the hypothesis of obligations.
pub struct Prover<'s> {
    pub system: &'s System,
    pub lemmas: &'s [Lemma],
    pub tracks_use: bool,
    pub budget: &'s Budget,
}

impl<'s> Prover<'s> {
    /// The globals whose value gets a slot, so that lemmas over data can be assumed of it.
    fn anchors(&self) -> Vec<VariableId> {
        let is_index = |sort| self.system.variables.iter().any(|variable| variable.indices.contains(&sort));
        let mut bound: Vec<SortId> = self.lemmas.iter().flat_map(|lemma| &lemma.bound).copied().collect();
        bound.sort_unstable();
        bound.dedup();
        bound.retain(|&sort| !is_index(sort));
        let is_anchor = |&id: &VariableId| {
            self.system[id].indices.is_empty() && self.system[id].domain.sort.is_some_and(|sort| bound.contains(&sort))
        };
        self.system.state_variables().filter(is_anchor).collect()
    }

    /// The slots of each sort that an obligation can use, up to `most` unless its targets take more.
    fn slots(&self, obligation: &Obligation, anchors: &[VariableId], most: u8) -> Counts {
        let count = |sort: SortId| {
            let bound = obligation.bound.iter().filter(|&&other| other == sort).count();
            let parameters = obligation.step.parameters.iter().map(|parameter| &parameter.domain);
            let named = parameters.chain(anchors.iter().map(|&anchor| &self.system[anchor].domain));
            (bound + named.filter(|domain| domain.sort == Some(sort)).count()).min(most.into()).max(bound) as u8
        };
        (0..self.system.sorts.len()).map(SortId::new).map(count).collect()
    }

    pub fn discharge(&self, mut open: Vec<Obligation<'s>>) -> Result<Findings, Stop> {
        let (mut findings, mut most_slots) = (Findings::default(), CHEAP_SLOTS);
        let anchors = &self.anchors();
        while !open.is_empty() {
            let mut groups = BTreeMap::<(Counts, bool), Vec<Obligation>>::new();
            for obligation in open.drain(..) {
                let slots = self.slots(&obligation, anchors, most_slots);
                groups.entry((slots, obligation.is_start)).or_default().push(obligation);
            }
            let mut batches = Vec::new();
            for ((slots, is_start), group) in &groups {
                let mut size = 0;
                for obligation in group {
                    if size == 0 {
                        batches.push((slots, *is_start, Vec::new()));
                    }
                    batches.last_mut().expect("a batch was opened").2.push(obligation);
                    size = Some(size + obligation.targets.len()).filter(|&size| size < BATCH_TARGETS).unwrap_or(0);
                }
            }
            // Waking other threads takes longer than a small model's whole check.
            let targets: usize = groups.values().flatten().map(|obligation| obligation.targets.len()).sum();
            let run = |(slots, is_start, batch): &(&Counts, bool, Vec<_>)| self.batch(slots, *is_start, anchors, batch);
            let results: Result<Vec<_>, Stop> =
                if targets < 100 { batches.iter().map(run).collect() } else { batches.par_iter().map(run).collect() };
            for ((slots, _, batch), results) in batches.iter().zip(results?) {
                for (&obligation, (targets, used)) in batch.iter().zip(results) {
                    findings.used.extend(used.into_iter().map(|lemma| (obligation.number, lemma)));
                    if **slots == self.slots(obligation, anchors, MAX_SLOTS) {
                        findings.failures.extend(targets.into_iter().map(|target| (obligation.number, target)));
                    } else if !targets.is_empty() {
                        open.push(Obligation { targets, bound: obligation.bound.clone(), ..*obligation });
                    }
                }
            }
            most_slots += 1;
        }
        findings.failures.sort_unstable();
        findings.used.sort_unstable();
        Ok(findings)
    }

    fn batch(
        &self,
        slots: &Counts,
        is_start: bool,
        anchors: &[VariableId],
        batch: &[&Obligation<'s>],
    ) -> Result<Vec<Attempt>, Stop> {
        let mut instance = Instance::new(self.system, slots);
        let switches = if is_start { Vec::new() } else { self.assume(&mut instance)? };
        let mut solver = None;
        batch
            .iter()
            .map(|obligation| self.attempt(&mut instance, &mut solver, &switches, anchors, obligation))
            .collect()
    }

    /// Assumes each lemma of every tuple of present slots. Where use is tracked, a lemma is
    /// assumed only while its switch, which is returned, is on.
    fn assume(&self, instance: &mut Instance) -> Result<Vec<Wire>, Stop> {
        let mut switches = Vec::new();
        for lemma in self.lemmas {
            let switch = if self.tracks_use { instance.circuit.input() } else { Wire::TRUE };
            switches.extend(self.tracks_use.then_some(switch));
            for tuple in instance.slots.tuples(&lemma.bound) {
                self.budget.check()?;
                let (failure, present) = (instance.failure(&lemma.body, &tuple, None), instance.presence(&tuple));
                instance.circuit.forbid(failure.into_iter().chain(present).chain([switch]));
            }
        }
        Ok(switches)
    }

    fn attempt(
        &self,
        instance: &mut Instance<'s>,
        solver: &mut Option<Solver>,
        switches: &[Wire],
        anchors: &[VariableId],
        obligation: &Obligation<'s>,
    ) -> Result<Attempt, Stop> {
        let (step, tuple) = (obligation.step, instance.slots.first(&obligation.bound));
        let conditions = instance.enter(step, &tuple, anchors);
        let mut open = Vec::new();
        for target in &obligation.targets {
            self.budget.check()?;
            let hit = match target {
                Target::Enabled => Wire::TRUE,
                Target::Domain(place) => instance.escape(place, &tuple, step),
                Target::Lemma(lemma) => {
                    let failure = instance.failure(&self.lemmas[*lemma].body, &tuple, Some(step));
                    instance.circuit.and(failure)
                }
            };
            open.push((target, hit));
        }
        let mut failed = Vec::new();
        loop {
            open.retain(|&(_, hit)| hit != Wire::FALSE);
            if open.is_empty() {
                return Ok((failed, Vec::new()));
            }
            let solver = solver.get_or_insert_with(|| Solver::new(self.budget));
            let any = instance.circuit.some(open.iter().map(|&(_, hit)| hit));
            if !instance.satisfiable(solver, &[&conditions, switches, &[any]].concat())? {
                return Ok((failed, (0..switches.len()).filter(|&lemma| solver.was_used(switches[lemma])).collect()));
            }
            let count = failed.len();
            failed.extend(open.extract_if(.., |&mut (_, hit)| solver.is_true(hit)).map(|(target, _)| target.clone()));
            assert!(failed.len() > count, "a solution hits some target");
        }
    }
}

/// The targets that may be hit, and the lemmas that rule out the others.
type Attempt = (Vec<Target>, Vec<usize>);
