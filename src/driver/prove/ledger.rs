//! What the lanes of one run have found so far. The verdict is read from it, whenever the run ends.

use super::Options;
use super::attempt::Failure;
use super::audit::Audit;
use super::subject::Subject;
use super::wider::Tried;
use crate::budget::{Budget, Stop};
use crate::driver::instances::Size;
use crate::driver::outcome::{Begun, Lead, Proof, Round, Violation};
use crate::driver::question::{Question, with_faults};
use crate::driver::schedule::Scheduler;
use crate::evidence::{LemmaFile, Widening};
use crate::model::{Language, PropertyId};
use crate::source::Diagnostic;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// What an engine did.
#[derive(Clone, Default)]
pub struct Figures {
    pub statistics: Vec<(&'static str, serde_json::Value)>,
    pub rounds: Vec<Round>,
}

/// A proof of some of the user's properties.
pub struct Record {
    pub proof: Proof,
    pub properties: Vec<PropertyId>,
    pub notes: Vec<String>,
    pub figures: Figures,
    /// `None` until the audit has run to its end.
    pub audit: Option<Audit>,
}

/// How far a trace is known to be the smallest.
pub enum Rank {
    /// No smaller size fails, and no shorter trace at this size.
    Smallest,
    /// It is shortest at its size, but a smaller size was not searched in full, for this reason.
    AfterGap(String),
    /// It comes from a random run. The search of each size in turn may still replace it.
    Provisional,
}

#[derive(Default)]
pub struct Ledger {
    /// The one that covers the most properties.
    pub record: Option<Record>,
    pub bugs: BTreeMap<PropertyId, (Violation, Rank)>,
    /// Why there is no proof of all the properties, and the figures of the view engine if it ran.
    pub failure: Option<Failure>,
    pub figures: Option<Figures>,
    /// What a user can work from, if there is no proof.
    pub begun: Option<Begun>,
    pub leads: Vec<Lead>,
    /// Sentences: which lemmas cannot give a proof.
    pub limits: Vec<String>,
    /// The name of the proof's present stage.
    stage: &'static str,
    /// Sentences: what became of the saved lemmas.
    pub on_saved: Vec<String>,
    /// The sizes that were searched in full, and in which no open property fails.
    pub searched: BTreeSet<Size>,
    /// The size that is being searched.
    pub searching: Option<Size>,
    /// Why the last pass over the sizes left something out.
    pub gap: Option<String>,
    pub tried: Vec<Tried>,
    pub warnings: Vec<Diagnostic>,
    /// The budget of the current pass of the proof.
    proving: Option<Budget>,
}

impl Ledger {
    pub fn proves(&self, properties: &[PropertyId]) -> bool {
        properties.iter().all(|id| self.record.as_ref().is_some_and(|record| record.properties.contains(id)))
    }

    fn is_settled(&self, id: PropertyId) -> bool {
        self.proves(&[id]) || self.bugs.get(&id).is_some_and(|(_, rank)| !matches!(rank, Rank::Provisional))
    }
}

/// One run of `prove`, as its lanes share it.
pub struct Case {
    pub question: Question,
    pub asked: Vec<PropertyId>,
    pub options: Options,
    pub scheduler: Scheduler,
    /// For a run within another: what made its model, and the most work of a stage that seeks a proof.
    pub widening: Option<(Widening, u64)>,
    /// The budget of the proof's lane, which outlasts that of its stages by the time to take stock.
    pub spare: Budget,
    ledger: Mutex<Ledger>,
}

impl Case {
    pub fn new(
        question: Question,
        asked: Vec<PropertyId>,
        options: Options,
        scheduler: Scheduler,
        spare: Budget,
    ) -> Self {
        Case { question, asked, options, scheduler, spare, widening: None, ledger: Mutex::default() }
    }

    pub fn enter(&self, stage: &'static str, budget: &Budget) {
        self.ledger().stage = stage;
        budget.progress(String::new);
    }

    /// One line for both lanes, from an engine's own. While the proof goes on, only its engines are heard.
    pub fn status(&self, is_of_proof: bool, message: &str) -> Option<String> {
        let ledger = self.ledger();
        let searched = ledger.searched.last().copied().flatten().map(|n| format!("no bug up to N = {n}"));
        let parts = [ledger.stage, message].into_iter().chain(searched.as_deref()).filter(|part| !part.is_empty());
        (is_of_proof || ledger.stage.is_empty()).then(|| parts.collect::<Vec<_>>().join("; "))
    }

    /// The saved lemmas, if they speak of this run's model.
    pub fn saved(&self) -> Option<&LemmaFile> {
        self.options
            .saved
            .as_ref()
            .filter(|saved| saved.widening.as_ref() == self.widening.as_ref().map(|(own, _)| own))
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The subject without the properties that have a bug, unless nothing in it is left to prove.
    /// The next bug stops `budget`.
    pub fn begin_proof(&self, subject: &Subject, budget: &Budget) -> Option<Subject> {
        let (has_progress, mut ledger) = (!self.open_progress().is_empty(), self.ledger());
        ledger.proving = Some(budget.clone());
        Some(subject.only(|id| !ledger.bugs.contains_key(&id)))
            .filter(|rest| has_progress || !ledger.proves(&rest.properties))
    }

    /// The properties that a search for bugs can still settle.
    pub fn open(&self) -> Vec<PropertyId> {
        let ledger = self.ledger();
        // This language has no run-time errors to search for.
        let is_idle = |id: PropertyId| {
            self.question.model.language == Language::Cubicle && id.is_built_in() && id != PropertyId::DEADLOCK
        };
        // With unbounded capacity the search cuts runs off, which would look like a hang.
        let can_show = |id: PropertyId| self.question.lifted.is_empty() || self.question.model[id].is_safety();
        let open: Vec<_> = self.asked.iter().copied().filter(|&id| can_show(id) && !ledger.is_settled(id)).collect();
        if open.iter().all(|&id| is_idle(id)) { Vec::new() } else { open }
    }

    /// The safety properties that a proof starts with.
    pub fn safety(&self) -> Vec<PropertyId> {
        let model = &self.question.model;
        with_faults(model, &self.asked).into_iter().filter(|&id| model[id].is_safety()).collect()
    }

    /// The claims of progress that have neither a proof nor a bug.
    pub fn open_progress(&self) -> Vec<PropertyId> {
        let ledger = self.ledger();
        let is_open = |id: &PropertyId| !ledger.bugs.contains_key(id) && !ledger.proves(&[*id]);
        self.asked.iter().copied().filter(|&id| !self.question.model[id].is_safety()).filter(is_open).collect()
    }

    /// Puts a proof that covers progress too in the place of that of safety.
    pub fn record_progress(&self, proof: Proof, properties: Vec<PropertyId>) {
        let mut ledger = self.ledger();
        ledger
            .record
            .iter_mut()
            .for_each(|record| (record.proof, record.properties) = (proof.clone(), properties.clone()));
        self.end_search_if_settled(&ledger);
    }

    pub fn record_proof(&self, record: Record) {
        let mut ledger = self.ledger();
        if ledger.record.as_ref().is_none_or(|earlier| earlier.properties.len() <= record.properties.len()) {
            ledger.record = Some(record);
        }
        self.end_search_if_settled(&ledger);
    }

    pub fn record_bug(&self, violation: Violation, rank: Rank) {
        let (mut ledger, id) = (self.ledger(), violation.replayed.trace().property);
        if !matches!(rank, Rank::Provisional) {
            self.scheduler.wind_down();
        } else if ledger.bugs.contains_key(&id) && ledger.is_settled(id) {
            return;
        }
        if ledger.bugs.insert(id, (violation, rank)).is_none() {
            ledger.proving.iter().for_each(|budget| budget.stop(Stop::Cancelled));
        }
        self.end_search_if_settled(&ledger);
    }

    fn end_search_if_settled(&self, ledger: &Ledger) {
        if self.widening.is_none() && self.asked.iter().all(|&id| ledger.is_settled(id)) {
            self.scheduler.dismiss();
        }
    }
}
