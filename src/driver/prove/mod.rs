//! `prove`: a proof for every N, or the smallest bug, or why there is neither.
//!
//! The [`stages`] run in lanes that share the cores, and write what they find in a [`ledger`]. A
//! proof and a bug exclude each other, and an error is looked for before either, so the verdict does
//! not depend on which lane is faster. The deadline can only leave it `unknown`.

mod attempt;
mod audit;
mod by_clauses;
mod by_views;
mod by_witnesses;
mod easy;
mod encoding;
mod guided;
mod larger;
mod ledger;
mod refute;
mod saved;
mod sequel;
mod stages;
mod stock;
mod subject;
mod twin;
mod verdict;
mod wider;

use super::outcome::{Outcome, Proof};
use super::question::{Question, Terms};
use super::schedule::{DEFAULT_TIME, Scheduler};
use crate::budget::Budget;
use crate::evidence::LemmaFile;
use crate::model::{Model, PropertyId};
use crate::source::{Diagnostic, Source};
use ledger::Case;
use stages::Lane;
use std::sync::Arc;
use std::time::Duration;
use verdict::Ending;

/// How long the branches get after a proof, with an eighth of its time. This decides no verdict.
const BRANCH_TIME: Duration = Duration::from_secs(2);
/// How long before the deadline the search for a proof ends at most, to take stock.
const STOCK_TIME: Duration = Duration::from_secs(3);
/// The memory at which the search for bugs gives up when the user sets no limit.
const DEFAULT_SEARCH_MEMORY: usize = 4 << 30;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    #[default]
    Auto,
    Views,
    Clauses,
}

#[derive(Clone, Default)]
pub struct Options {
    /// With none, all that `prove` can decide.
    pub properties: Vec<PropertyId>,
    pub terms: Terms,
    /// The names of rules to try first as those that lead to the goal of a liveness property.
    pub helpful: Vec<String>,
    pub engine: Engine,
    pub m: Option<u8>,
    pub strict: bool,
    pub saved: Option<LemmaFile>,
    /// What a run without a proof has left: more guesses, if the saved lemmas fail.
    pub begun: Option<LemmaFile>,
    /// Give the strongest set of views in place of readable lemmas.
    pub keep_views: bool,
    pub strengthen_variables: Vec<String>,
    pub strengthen_rules: Vec<String>,
    /// The names of stages to leave out, so that a test or a benchmark can reach a later one.
    pub skip: Vec<&'static str>,
    /// Look only for a proof, with no stage that takes more work than this, and no audit.
    pub most_work: Option<u64>,
}

impl Options {
    /// The options for a brief proof of a model much like one that has this proof.
    pub fn after(&self, Proof { proved, model, layout, widening }: &Proof, source: &Source, most_work: u64) -> Self {
        let mut file = LemmaFile::new(model, source, proved.system(), proved.lemmas());
        file.layout.clone_from(layout);
        file.widening.clone_from(widening);
        let (saved, begun) = (Some(file), None);
        let (engine, m, strict, keep_views, strengthen_variables, strengthen_rules) = Default::default();
        let most_work = Some(most_work);
        Options {
            saved,
            begun,
            most_work,
            engine,
            m,
            strict,
            keep_views,
            strengthen_variables,
            strengthen_rules,
            ..self.clone()
        }
    }

    /// The engine, where an option that only the view engine has picks that one.
    fn engine(&self) -> Engine {
        let asks_for_views =
            self.keep_views || !self.strengthen_variables.is_empty() || !self.strengthen_rules.is_empty();
        if self.engine == Engine::Auto && asks_for_views { Engine::Views } else { self.engine }
    }
}

pub fn prove(model: &Arc<Model>, options: &Options, budget: &Budget) -> Outcome {
    let began = budget.now();
    let mut outcome = judge(model, options, budget);
    sequel::add(model, options, budget, &mut outcome);
    if let Some(proof) = outcome.answer.proof().filter(|_| options.most_work.is_none()) {
        let spent = budget.now().saturating_duration_since(began);
        let left = budget.time_left().unwrap_or(DEFAULT_TIME.saturating_sub(spent));
        let own = budget.child(Some(if options.strict { left } else { left.min(BRANCH_TIME + spent / 8) }));
        super::unreached::add_for_every_n(model, &proof.clone(), options, &own, &mut outcome);
    }
    outcome
}

fn judge(model: &Arc<Model>, options: &Options, budget: &Budget) -> Outcome {
    match Question::new(model, options.terms) {
        Ok(question) => run(question, options, budget).unwrap_or_else(Outcome::from),
        Err(obstacles) => obstacles.into(),
    }
}

fn run(question: Question, options: &Options, limits: &Budget) -> Result<Outcome, Diagnostic> {
    let model = question.model.clone();
    let asked = options.terms.asked(&model, &options.properties)?;
    if let Some(name) = options.helpful.iter().find(|name| model.rules.iter().all(|rule| rule.name != **name)) {
        return Err(Diagnostic::general(format!("the model has no rule `{name}`")));
    }
    // The search for bugs gives up first, and leaves the proof room to go on.
    let memory = limits.memory().map_or(DEFAULT_SEARCH_MEMORY, |limit| limit / 4 * 3);
    Scheduler::run(limits, Lane::Proof.share(), |scheduler, budget| {
        let case = Arc::new(Case::new(question, asked, options.clone(), scheduler.clone(), budget.clone()));
        let status = |is_of_proof| {
            let case = Arc::downgrade(&case);
            move |message: &str| case.upgrade()?.status(is_of_proof, message)
        };
        stages::run(Lane::Opening, &case, budget)?;
        for lane in [Lane::Sizes, Lane::Walks].into_iter().filter(|_| options.most_work.is_none()) {
            let (case, status) = (case.clone(), status(false));
            scheduler
                .add(lane.share(), memory, move |budget| _ = stages::run(lane, &case, &budget.rewording(None, status)));
        }
        let time = limits.time_left().unwrap_or(DEFAULT_TIME);
        let timely =
            &budget.rewording(options.most_work.is_none().then(|| time - STOCK_TIME.min(time / 16)), status(true));
        if wider::is_required(&case) {
            wider::lane(&case, timely);
        } else {
            stages::run(Lane::Proof, &case, timely)?;
        }
        let proof = timely.stopped();
        case.enter("", timely);
        if options.most_work.is_none() {
            larger::search(&case, budget);
        }
        let ending = Ending { proof, search: scheduler.wait().err(), is_default: limits.time_left().is_none() };
        Ok(verdict::outcome(&case, &ending))
    })?
}
