//! Guesses a layout from random runs of a model, and refines it where a side condition fails.
//!
//! Nothing here is trusted: the encoding makes a side condition of all that a layout assumes.

mod classes;
mod integers;
mod refine;
mod roam;
mod survey;

use crate::budget::{Budget, Stop};
use crate::encode::{Condition, Encoded, Prepared, Refused};
use crate::evidence::layout::{Counters, Layout};
use crate::model::{Language, Model, PropertyId};
use std::sync::Arc;
use survey::Survey;

/// For each survey of the model, the states that are expanded at each size.
const SURVEYS: [&[(i128, usize)]; 2] =
    [&[(2, 1_500), (3, 4_000)], &[(1, 5_000), (2, 30_000), (3, 60_000), (4, 30_000)]];
/// The same for each trial of an encoding.
const TRIAL: [(i128, usize); 1] = [(3, 1_500)];
/// The most changes to a layout.
const MOST_CHANGES: usize = 40;

pub enum Unplanned {
    Refused(Refused),
    Stopped(Stop),
}

#[derive(Clone)]
pub struct Planner {
    prepared: Arc<Prepared>,
    survey: Survey,
    /// How many of the [`SURVEYS`] have run.
    surveys: usize,
    pub layout: Layout,
    /// The names of the witnesses that have been tried.
    witnesses: Vec<String>,
    changes: usize,
    /// How many of the [`integers::ATTEMPTS`] have been made.
    attempts: usize,
}

impl Planner {
    /// Starts from a saved layout, or else from a survey.
    pub fn new(prepared: Arc<Prepared>, saved: Option<&Layout>, budget: &Budget) -> Result<Self, Stop> {
        let layout = saved.cloned().unwrap_or_else(Layout::least);
        let survey = Survey::new(&prepared);
        let mut planner =
            Planner { prepared, survey, surveys: 0, layout, witnesses: Vec::new(), changes: 0, attempts: 0 };
        if saved.is_none() {
            planner.look_further(budget)?;
            planner.refine_integers();
        }
        Ok(planner)
    }

    /// An encoding in which random runs break no side condition that a change of layout may mend.
    pub fn plan(&mut self, asked: &[PropertyId], budget: &Budget) -> Result<Encoded, Unplanned> {
        loop {
            budget.check().map_err(Unplanned::Stopped)?;
            let encoded = match self.prepared.encode(&self.layout, asked) {
                Ok(encoded) => encoded,
                Err(_) if self.surveys == 0 => {
                    *self = Planner::new(self.prepared.clone(), None, budget).map_err(Unplanned::Stopped)?;
                    continue;
                }
                Err(_) if refine::drop_inbox(&mut self.layout, None) => continue,
                Err(_) if !self.layout.integers.counted.is_empty() && self.refine_integers() => continue,
                Err(refused) => return Err(Unplanned::Refused(refused)),
            };
            // A run would list every combination of the free choices for a table of differences.
            let has_differences = self.layout.integers.gauges.iter().any(|gauge| gauge.minus.is_some());
            if has_differences
                || encoded
                    .conditions
                    .iter()
                    .all(|(_, own)| matches!(own, Condition::Small { .. } | Condition::Position))
            {
                return Ok(encoded);
            }
            let mut broken = Vec::new();
            for (model, states) in self.instances(&encoded.model, &TRIAL) {
                broken.extend(roam::roam(&model, states, budget, |_| false).map_err(Unplanned::Stopped)?);
            }
            let conditions =
                encoded.conditions.iter().filter(|(id, _)| broken.contains(id)).map(|(_, condition)| condition);
            if !self.refine(&Vec::from_iter(conditions), &encoded, budget).map_err(Unplanned::Stopped)? {
                return Ok(encoded);
            }
        }
    }

    /// Changes the layout so that some side conditions may hold. Gives whether it found a change.
    pub fn refine(&mut self, conditions: &[&Condition], encoded: &Encoded, budget: &Budget) -> Result<bool, Stop> {
        self.changes += usize::from(!conditions.is_empty());
        if conditions.is_empty() || self.changes > MOST_CHANGES {
            return Ok(false);
        } else if conditions.iter().any(|condition| condition.is_about_messages()) && self.look_further(budget)? {
            return Ok(true);
        }
        let mut is_changed = false;
        for condition in conditions {
            is_changed |= refine::mend(&mut self.layout, condition, &self.survey);
        }
        Ok(is_changed
            || conditions.iter().any(|condition| condition.is_about_witnesses()) && self.change_witnesses(encoded))
    }

    /// Goes on to the next way to treat the wide integers. Gives whether there is one.
    pub fn refine_integers(&mut self) -> bool {
        while let Some(&attempt) = integers::ATTEMPTS.get(self.attempts) {
            self.attempts += 1;
            let planned = integers::plan(&self.prepared, attempt);
            if std::mem::replace(&mut self.layout.integers, planned) != self.layout.integers {
                return true;
            }
        }
        false
    }

    /// Runs the surveys that are left until one changes the networks. Gives whether one did.
    fn look_further(&mut self, budget: &Budget) -> Result<bool, Stop> {
        if self.prepared.containers().is_empty() || self.prepared.model().language == Language::Promela {
            self.surveys = SURVEYS.len();
            return Ok(false);
        }
        let Ok(model) = self.prepared.runnable() else { return Ok(false) };
        while let Some(sizes) = SURVEYS.get(self.surveys) {
            self.surveys += 1;
            for (instance, states) in self.instances(&model, sizes) {
                self.survey.take(&instance, states, budget)?;
            }
            let networks = self.survey.networks(&model);
            let is_changed = std::mem::replace(&mut self.layout.networks, networks) != self.layout.networks;
            if is_changed || self.layout.networks.is_empty() {
                return Ok(is_changed);
            }
        }
        Ok(false)
    }

    /// Gives every rule that can have it the next witness, and starts the counters afresh.
    fn change_witnesses(&mut self, encoded: &Encoded) -> bool {
        let others = encoded.sites.iter().flat_map(|site| site.witnesses.iter().skip(usize::from(site.has_default)));
        let Some(name) = others.into_iter().find(|name| !self.witnesses.contains(name)).cloned() else { return false };
        let sites = encoded.sites.iter().filter(|site| site.witnesses.contains(&name));
        let witnesses = sites.map(|site| (site.rule.clone(), name.clone())).collect();
        self.layout.counters = Counters { witnesses, ..Counters::least() };
        self.witnesses.push(name);
        true
    }

    fn instances(&self, model: &Model, sizes: &[(i128, usize)]) -> Vec<(Model, usize)> {
        let resized = |&(n, states)| Some((self.prepared.with_processes(model, n)?, states));
        sizes.iter().filter_map(resized).collect()
    }
}
