//! `abstract`: a smaller model, refined by its counterexamples until it decides the properties.

use super::bugs::{self, Searched};
use super::instances::Instances;
use super::outcome::Verdict;
use super::quick::{self, Unproved};
use super::schedule::DEFAULT_TIME;
use crate::budget::Budget;
use crate::check::{self, Proved, Violated};
use crate::engine::regions::{Abstraction, Abstractor, Part, Relevance, Why, replay};
use crate::model::{Model, PropertyId};
use crate::source::Diagnostic;
use std::sync::Arc;

/// The largest instance of an abstraction that is searched for a counterexample.
const LARGEST: u64 = 6;
/// The states that each of those instances gets.
const STATES: u64 = 200_000;
/// The obligations that the proof of each abstraction gets.
const WORK: u64 = 150_000;

pub struct Abstracted {
    pub model: Arc<Model>,
    /// Each variable or field, and why it is kept if it is.
    pub data: Vec<(String, Option<String>)>,
    /// The variable of each region, and a dropped reference that it stands for.
    pub regions: Vec<(String, String)>,
    /// After refinement: the run-time errors that it met, and the verdict on each property.
    pub verdicts: Vec<(String, Verdict)>,
    /// The limit that ended refinement, if one did.
    pub stopped: Option<String>,
}

/// With names to `keep`, nothing is refined.
pub fn abstracted(
    model: &Model,
    asked: &[PropertyId],
    keep: &[String],
    limits: &Budget,
) -> Result<Abstracted, Diagnostic> {
    model.require_no_heap("an abstraction")?;
    model.require_no_reals("an abstraction")?;
    // A run-time error may lie in code that changes nothing, which an abstraction leaves out.
    if let Some(&other) = asked.iter().find(|&&id| id.is_built_in() || !model[id].is_safety()) {
        let name = &model[other].name;
        return Err(Diagnostic::general(format!("an abstraction preserves invariants and assertions, not `{name}`")));
    }
    let stated: Vec<_> = model.property_ids().filter(|&id| model[id].is_safety() && !id.is_built_in()).collect();
    let properties = if asked.is_empty() { &stated } else { asked };
    let mut model = model.clone();
    super::convert::name_processes(&mut model);
    let budget = limits.child(limits.time_left().is_none().then_some(DEFAULT_TIME));
    let mut refinement = Refinement::new(&model, properties, keep, &budget)?;
    let (mut verdicts, mut stopped) = (Vec::new(), None);
    if keep.is_empty() {
        match refinement.refine(None, &budget) {
            Ok(Some(_)) if refinement.violated.is_empty() => refinement.prune(&budget),
            Ok(_) => {}
            Err(cause) if budget.check().is_err() => stopped = Some(cause.message),
            Err(cause) => return Err(cause),
        }
        let errors = refinement.violated.iter().filter(|id| id.is_built_in());
        verdicts = errors.chain(properties).map(|&id| (model[id].name.clone(), refinement.verdict(id))).collect();
    }
    let Refinement { relevance, abstraction, .. } = refinement;
    let why = |parts: &[Part]| {
        parts.iter().map(|part| relevance.kept.get(part)).collect::<Option<Vec<_>>>()?.into_iter().max()
    };
    let data = relevance.leaves().into_iter().map(|(name, parts)| (name, why(&parts).map(|why| explain(&model, why))));
    Ok(Abstracted { model: abstraction.model, data: data.collect(), regions: abstraction.regions, verdicts, stopped })
}

/// A proof of an abstraction that drops something. Its lemmas are only suggestions for the model.
pub fn prove_abstraction(model: &Model, properties: &[PropertyId], work: u64, budget: &Budget) -> Option<Proved> {
    let stated: Vec<_> = properties.iter().copied().filter(|id| !id.is_built_in()).collect();
    let mut model = model.clone();
    super::convert::name_processes(&mut model);
    let mut refinement = Refinement::new(&model, &stated, &[], budget).ok()?;
    refinement.refine(Some(work), budget).ok().flatten().filter(|_| refinement.violated.is_empty())
}

fn explain(model: &Model, why: &Why) -> String {
    match why {
        Why::Marked => "marked as relevant".into(),
        Why::Property(id) => format!("read by `{}`", model[*id].name),
        Why::Needed => "no choice can stand in for it".into(),
        Why::Refutes(rule) => format!("refutes a false counterexample at `{rule}`"),
        Why::Undecided => "nothing was decided without it".into(),
    }
}

struct Refinement<'m> {
    model: &'m Model,
    abstractor: Abstractor<'m>,
    relevance: Relevance<'m>,
    abstraction: Abstraction,
    /// The properties without a counterexample. An abstraction's own run-time errors are among them.
    standing: Vec<PropertyId>,
    violated: Vec<PropertyId>,
    is_proved: bool,
}

impl<'m> Refinement<'m> {
    fn new(
        model: &'m Model,
        properties: &'m [PropertyId],
        keep: &[String],
        budget: &'m Budget,
    ) -> Result<Self, Diagnostic> {
        let (mut relevance, abstractor) =
            (Relevance::new(model, properties, keep)?, Abstractor::new(model, properties, budget)?);
        let abstraction = abstractor.keeping(&mut relevance)?;
        let stated = properties.iter().copied().filter(|id| !id.is_built_in());
        let standing = [PropertyId::RANGE, PropertyId::UNDEFINED].into_iter().chain(stated).collect();
        Ok(Refinement { model, abstractor, relevance, abstraction, standing, violated: Vec::new(), is_proved: false })
    }

    fn verdict(&self, property: PropertyId) -> Verdict {
        match (self.violated.contains(&property), self.is_proved) {
            (true, _) => Verdict::Violated,
            (_, true) => Verdict::Proved,
            _ => Verdict::Unknown,
        }
    }

    /// Keeps more and more, until the standing properties are proved or nothing more can help.
    /// With `most_work`, it also ends at an abstraction whose proof takes more obligations.
    fn refine(&mut self, most_work: Option<u64>, budget: &Budget) -> Result<Option<Proved>, Diagnostic> {
        while !self.standing.is_empty() {
            budget.check()?;
            budget.progress(|| format!("abstraction with {} variables and fields", self.relevance.kept.len()));
            match quick::proof(&self.abstraction.model, &self.standing, most_work.unwrap_or(WORK), budget) {
                Ok(proof) => {
                    self.is_proved = true;
                    return Ok(Some(proof));
                }
                Err(Unproved::OutOfWork) if most_work.is_some() => break,
                Err(_) => {}
            }
            let mut suspects = None;
            if let Some((n, trace)) = self.counterexample(budget)? {
                let full = Instances::of(&Arc::new(self.model.clone()))?.at(n)?;
                let replay = replay(&full, &self.abstraction, &trace, budget)?;
                if let Some(bug) = replay.candidates.iter().find(|trace| check::trace(&full, trace, budget).is_ok()) {
                    self.standing.retain(|&id| id != bug.property);
                    self.violated.push(bug.property);
                    continue;
                }
                suspects = replay.suspects.map(|(parts, rule)| (parts, Why::Refutes(rule)));
            }
            let (parts, why) = suspects.unwrap_or_else(|| (self.abstraction.doubts.clone(), Why::Undecided));
            let mut more = self.relevance.clone();
            if !more.keep(&parts, &why) {
                break;
            }
            self.abstraction = self.abstractor.keeping(&mut more)?;
            self.relevance = more;
        }
        Ok(None)
    }

    /// A trace of the abstraction, and its number of processes.
    fn counterexample(&self, budget: &Budget) -> Result<Option<(Option<u64>, Violated)>, Diagnostic> {
        for (n, instance) in Instances::of(&self.abstraction.model)?.up_to(LARGEST) {
            budget.check()?;
            if let Searched::Broken(traces) = bugs::breadth_first(&instance, &self.standing, STATES, budget) {
                return Ok(traces.into_iter().min_by_key(|it| it.trace().steps.len()).map(|trace| (n, trace)));
            }
        }
        Ok(None)
    }

    /// Drops again what refinement added and the proof does not need: a later addition often
    /// refutes an earlier counterexample too.
    fn prune(&mut self, budget: &Budget) {
        let added = self.relevance.kept.iter().filter(|(_, why)| matches!(why, Why::Refutes(_) | Why::Undecided));
        for part in added.map(|(&part, _)| part).collect::<Vec<_>>() {
            if budget.check().is_err() {
                return;
            }
            let mut fewer = self.relevance.without(part);
            if let Ok(smaller) = self.abstractor.keeping(&mut fewer)
                && fewer.kept.len() < self.relevance.kept.len()
                && quick::proof(&smaller.model, &self.standing, WORK, budget).is_ok()
            {
                (self.relevance, self.abstraction) = (fewer, smaller);
            }
        }
    }
}
