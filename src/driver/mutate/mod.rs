//! `mutate`: breaks a model in small ways, and finds the changes that no property notices.
//!
//! The mutants go through [`ROUNDS`] of growing cost, a batch at a time. Work limits each round, and
//! a batch learns only from earlier ones, so the answer does not depend on the threads.

mod changes;

use super::bugs::{self, Searched};
use super::outcome::{Mutant, Outcome, Verdict};
use super::prove::{self, Options};
use super::question::{Question, Terms};
use crate::budget::Budget;
use crate::check::{self, Violated};
use crate::evidence::Trace;
use crate::model::{Language, Model, PropertyId};
use crate::source::{Diagnostic, Source};
use changes::Change;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Copy)]
enum Round {
    /// Breadth first at this size, through so many states.
    Search(u64, u64),
    /// Random runs at this size, which try so many rule instances.
    Walk(u64, u64),
    /// A proof from the lemmas of the unchanged model, with so many obligations.
    Prove(u64),
    /// Where the model has no proof: the instance that it declares, up to so many states.
    Exhaust(u64),
}

const ROUNDS: [Round; 11] = [
    Round::Search(2, 3_000),
    Round::Prove(0),
    Round::Search(1, 20_000),
    Round::Walk(2, 300_000),
    Round::Walk(3, 1_000_000),
    Round::Prove(15_000),
    Round::Search(2, 300_000),
    Round::Search(3, 300_000),
    Round::Walk(4, 10_000_000),
    Round::Prove(150_000),
    Round::Exhaust(1_000_000),
];
const BATCH: usize = 32;
/// How many of the latest traces are tried on a mutant before a search.
const TRACES: usize = 16;
const WALK_DEPTH: u32 = 200;

enum Fate {
    Open,
    Survives(Verdict),
    /// With the size of the trace.
    Noticed(u64, Violated),
}

struct Trial<'a> {
    model: &'a Model,
    properties: Vec<PropertyId>,
    terms: Terms,
    /// The options for a proof of a mutant, if the model has one.
    proof: Option<Options>,
    /// The latest traces that broke a mutant, each with its size.
    traces: Vec<(u64, Trace)>,
    budget: &'a Budget,
}

/// The outcome of `prove`, with the fate of each mutant unless the model itself fails.
pub fn mutate(model: &Arc<Model>, source: &Source, options: &Options, budget: &Budget) -> Outcome {
    if model.language == Language::Promela {
        return Diagnostic::general("`mutate` changes rules, and so takes .proto, Murphi and Cubicle models").into();
    }
    let mut outcome = prove::prove(model, options, &budget.child(budget.time_left().map(|left| left / 2)));
    if !matches!(outcome.verdict(), Verdict::Proved | Verdict::Unknown) {
        return outcome;
    }
    let properties = outcome.properties.iter().filter_map(|finding| model.property_named(&finding.name).ok()).collect();
    let proof = outcome.answer.proof().map(|proof| options.after(proof, source, 0));
    let (mut trial, changes) = (
        Trial { model, properties, terms: options.terms, proof, traces: Vec::new(), budget },
        changes::changes(model, source),
    );
    let fates = trial.run(&changes);
    let mutant = |(change, fate): (&Change, &Fate)| {
        let (verdict, property) = match fate {
            Fate::Open => (Verdict::Unknown, None),
            Fate::Survives(verdict) => (*verdict, None),
            Fate::Noticed(_, run) => (Verdict::Violated, Some(model[run.trace().property].name.clone())),
        };
        Mutant { span: change.span, change: change.name.clone(), verdict, property }
    };
    outcome.mutants = Some(changes.iter().zip(&fates).map(mutant).collect());
    outcome.notes.extend(unconstrained(&changes, &fates, changes::judged(model, &trial.properties)));
    outcome.notes.extend(budget.stopped().map(|stop| format!("Some mutants were not judged: {stop}.")));
    outcome
}

/// The sentence on the places where every change to what is written survives, and which neither a
/// property nor a condition that matters reads.
fn unconstrained(changes: &[Change], fates: &[Fate], mut needed: Vec<String>) -> Option<String> {
    let mattering = changes.iter().zip(fates).filter(|(_, fate)| !matches!(fate, Fate::Survives(_)));
    needed.extend(mattering.flat_map(|(change, _)| change.reads.clone()));
    let mut survive = BTreeMap::new();
    for (place, fate) in changes.iter().zip(fates).filter_map(|(change, fate)| Some((change.writes.as_ref()?, fate))) {
        *survive.entry(place).or_insert(!needed.contains(place)) &= matches!(fate, Fate::Survives(_));
    }
    let places = Vec::from_iter(survive.iter().filter(|(_, all)| **all).map(|(place, _)| format!("`{place}`")));
    (!places.is_empty()).then(|| format!("No property constrains what is written to {}.", places.join(", ")))
}

impl Trial<'_> {
    fn run(&mut self, changes: &[Change]) -> Vec<Fate> {
        let mut fates = Vec::from_iter(changes.iter().map(|_| Fate::Open));
        for round in ROUNDS {
            let open = Vec::from_iter((0..fates.len()).filter(|&at| matches!(fates[at], Fate::Open)));
            for batch in open.chunks(BATCH) {
                let left = fates.iter().filter(|fate| matches!(fate, Fate::Open)).count();
                self.budget.progress(|| format!("{left} of {} mutants are open", fates.len()));
                let judge = |&at: &usize| self.judge(&changes[at], round).unwrap_or(Fate::Open);
                let judged: Vec<_> = batch.par_iter().with_max_len(1).map(judge).collect();
                for (&at, fate) in batch.iter().zip(judged) {
                    if let Fate::Noticed(n, run) = &fate
                        && !self.traces.iter().any(|(_, trace)| trace.steps == run.trace().steps)
                    {
                        self.traces.insert(0, (*n, run.trace().clone()));
                        self.traces.truncate(TRACES);
                    }
                    fates[at] = fate;
                }
            }
        }
        fates
    }

    fn judge(&self, change: &Change, round: Round) -> Option<Fate> {
        let (properties, budget) = (&self.properties[..], self.budget);
        budget.check().ok()?;
        let mutant = Arc::new(change.applied_to(self.model));
        let instances = Question::new(&mutant, self.terms).ok()?.instances;
        let noticed = |n, runs: Vec<Violated>| runs.into_iter().next().map(|run| Fate::Noticed(n, run));
        match round {
            Round::Prove(work) => {
                let options = Options { most_work: Some(work), ..self.proof.clone()? };
                (prove::prove(&mutant, &options, budget).verdict() == Verdict::Proved)
                    .then_some(Fate::Survives(Verdict::Proved))
            }
            Round::Exhaust(_) if self.proof.is_some() && instances.parameter.is_some() => None,
            // The declared instance may not be among those in question.
            Round::Exhaust(_) if instances.least > 1 => None,
            Round::Exhaust(states) => match bugs::breadth_first(&instances.model, properties, states, budget) {
                Searched::Broken(runs) => noticed(0, runs),
                Searched::Clean => Some(Fate::Survives(Verdict::Holds)),
                _ => None,
            },
            Round::Search(n, work) | Round::Walk(n, work) => {
                let n = n + instances.least - 1;
                let instance = instances.at(Some(n)).ok()?;
                let mut earlier = self.traces.iter().filter(|(size, _)| *size == n);
                if let Some(run) = earlier.find_map(|(_, trace)| check::trace(&instance, trace, budget).ok()) {
                    return Some(Fate::Noticed(n, run));
                }
                match round {
                    Round::Walk(..) => noticed(n, bugs::walk(&instance, properties, (WALK_DEPTH, None), work, budget)),
                    _ => match bugs::breadth_first(&instance, properties, work, budget) {
                        Searched::Broken(runs) => noticed(n, runs),
                        _ => None,
                    },
                }
            }
        }
    }
}
