//! Attempts at a proof: saved lemmas, the clause engine, and the view engine. Each ends at the checker.

mod by_views;
mod guided;

use super::vacuity::{self, Audit};
use super::{Engine, Options};
use crate::budget::{Budget, Stop};
use crate::check::{self, Proved, Rejection};
use crate::driver::outcome::{Obstacle, Round};
use crate::driver::recheck::{needs_any_size, unfinished};
use crate::engine::clauses::{Answer, Search};
use crate::evidence::{Body, Lemma, show};
use crate::lower::{Data, lower, lower_whole};
use crate::model::{Model, PropertyId};
use crate::source::{Diagnostic, Severity};
use crate::system::{Claim, Goal, System};
use std::sync::Arc;

/// The obligations that the clause engine gets in the quick attempt, and in each later one.
const QUICK_WORK: u64 = 150_000;
const THOROUGH_WORK: u64 = 3_000_000;
/// The obligations that each of the user's own lemmas gets once the properties are proved.
const HINT_WORK: u64 = 300;

pub(super) struct Proof {
    pub proved: Proved,
    pub audit: Audit,
    pub notes: Vec<String>,
    pub statistics: Vec<(&'static str, serde_json::Value)>,
    pub rounds: Vec<Round>,
}

pub(super) struct Unproved {
    pub reason: Diagnostic,
    /// The property that stood in the way, if one did.
    pub property: Option<PropertyId>,
    pub obstacle: Option<Obstacle>,
    pub advice: Vec<String>,
    pub notes: Vec<String>,
    pub statistics: Vec<(&'static str, serde_json::Value)>,
    /// Whether an engine has run, and whether it only lacked the work to go on.
    pub ran: bool,
    pub out_of_work: bool,
    /// No other attempt can do better.
    pub is_final: bool,
}

pub(super) type Attempted = Result<Box<Proof>, Box<Unproved>>;

impl From<Diagnostic> for Box<Unproved> {
    fn from(reason: Diagnostic) -> Self {
        let (advice, notes, statistics) = Default::default();
        Box::new(Unproved {
            reason,
            property: None,
            obstacle: None,
            advice,
            notes,
            statistics,
            ran: true,
            out_of_work: false,
            is_final: true,
        })
    }
}

impl From<Stop> for Box<Unproved> {
    fn from(stop: Stop) -> Self {
        unfinished(stop).into()
    }
}

impl From<Rejection> for Box<Unproved> {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Stopped(stop) => stop.into(),
            rejection => open(format!("the checker did not accept the lemmas that were found: {rejection}")),
        }
    }
}

/// A failure that another attempt may get past.
fn open(reason: String) -> Box<Unproved> {
    Box::new(Unproved { is_final: false, ..*Box::from(Stop::Limit(reason)) })
}

pub(super) fn no_initial_state(model: &Model) -> Diagnostic {
    Diagnostic {
        span: model.starts.first().map(|start| start.span),
        ..Diagnostic::general("the model has no initial state")
    }
}

pub(super) struct Attempt<'a> {
    pub model: &'a Model,
    pub properties: &'a [PropertyId],
    pub options: &'a Options,
}

impl Attempt<'_> {
    fn lower(&self, data: Data, budget: &Budget) -> Result<Arc<System>, Box<Unproved>> {
        let system = lower(self.model, self.properties, data, budget).map_err(|cause| {
            let mut unproved: Box<Unproved> = budget.check().map_or_else(Into::into, |()| cause.into());
            if budget.check().is_ok() && unproved.reason.severity != Severity::Error {
                unproved
                    .advice
                    .push("Rewrite that construct; docs/method.md lists what can be proved for every N.".into());
            }
            unproved
        })?;
        Ok(Arc::new(system))
    }

    pub fn quick(&self, budget: &Budget) -> Attempted {
        if self.options.engine() == Engine::Views {
            return Err(Box::new(Unproved { ran: false, ..*open(String::new()) }));
        }
        let system = self.lower(Data::AnySize, budget)?;
        let Some(saved) = self.options.saved.as_ref().filter(|_| self.options.m.is_none()) else {
            return self.clauses(&system, &[], self.first_work(), budget);
        };
        let keeps_size = !saved.any_size_data() && system.sorts.len() > 1 && !needs_any_size(self.model);
        let system = if keeps_size { self.lower(Data::Fixed, budget)? } else { system };
        let misfits = |system: &System| saved.resolve(system).iter().filter(|lemma| lemma.is_err()).count();
        let data = if keeps_size { Data::Fixed } else { Data::AnySize };
        let whole = (misfits(&system) > 0).then(|| self.whole(&system, data, budget)).flatten();
        let system = whole.filter(|whole| misfits(whole) < misfits(&system)).unwrap_or(system);
        let (mut lemmas, mut numbers, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        for (lemma, number) in saved.resolve(&system).into_iter().zip(1..) {
            match lemma {
                Ok(Lemma { body: Body::Views { .. }, .. }) => {}
                Ok(lemma) => (lemmas.push(lemma), numbers.push(number)).0,
                Err(cause) => notes.push(format!("Saved lemma {number} no longer fits the model: {cause}.")),
            }
        }
        if let Ok(proved) = check::lemmas(&system, lemmas.clone(), budget) {
            let mut search = self.search(&system, budget)?;
            search.suggest(&lemmas)?;
            let hints = vacuity::hints(self.model, &system, &mut search, HINT_WORK)?;
            notes.push(format!("The {} saved lemmas still prove the model.", lemmas.len()));
            return Ok(self.conclude(proved, search, hints, notes, "saved", budget));
        }
        let (standing, fallen) = check::surviving(&system, lemmas.clone(), budget)?;
        notes.push(format!("{} of the {} saved lemmas still hold by themselves.", standing.len(), lemmas.len()));
        for rejection in fallen {
            let (at, cause) = match &rejection {
                Rejection::NotPreserved { lemma, rule } => (*lemma, format!("to rule `{rule}`")),
                Rejection::NotInitial { lemma, start } => (*lemma, format!("to start state `{start}`")),
                _ => continue,
            };
            notes.push(format!("Saved lemma {} fell {cause}: {}", numbers[at], show(self.model, &system, &lemmas[at])));
        }
        let mut result = self.clauses(&system, &lemmas, QUICK_WORK, budget);
        match &mut result {
            Ok(proof) => proof.notes = notes,
            Err(unproved) => unproved.notes = notes,
        }
        result
    }

    /// The system with the variables that nothing reads as well, if there are any. A lemma may need one.
    fn whole(&self, part: &System, data: Data, budget: &Budget) -> Option<Arc<System>> {
        let whole = lower_whole(self.model, self.properties, data, budget).ok()?;
        (whole.state_variables().count() > part.state_variables().count()).then(|| Arc::new(whole))
    }

    pub fn thorough(&self, quick: Box<Unproved>, budget: &Budget) -> Attempted {
        if self.options.engine() == Engine::Views {
            return self.views(budget);
        }
        let mut best = quick;
        let any_size = self.lower(Data::AnySize, budget)?;
        let fixed = (any_size.sorts.len() > 1 && !needs_any_size(self.model))
            .then(|| self.lower(Data::Fixed, budget).ok())
            .flatten();
        let whole = (!best.out_of_work).then(|| self.whole(&any_size, Data::AnySize, budget)).flatten();
        // The clause engine finds universal lemmas where there are any, so after a definite
        // failure the view engine has a chance only with data of a fixed size, which comes first.
        let mut attempts: Vec<Box<dyn Fn() -> Attempted>> = Vec::new();
        if let Some(fixed) = &fixed {
            attempts.push(Box::new(|| self.clauses(fixed, &[], self.first_work(), budget)));
        }
        if let Some(whole) = &whole {
            attempts.push(Box::new(|| self.clauses(whole, &[], QUICK_WORK, budget)));
        }
        if best.out_of_work {
            attempts.push(Box::new(|| self.guided(&any_size, budget)));
        }
        if self.options.engine() == Engine::Auto {
            attempts.push(Box::new(|| self.views(budget)));
        }
        for attempt in attempts {
            match attempt() {
                Ok(mut proof) => {
                    proof.notes.append(&mut best.notes);
                    return Ok(proof);
                }
                Err(mut unproved) if best.out_of_work => {
                    unproved.notes.append(&mut best.notes);
                    best = unproved;
                }
                Err(unproved) if !unproved.is_final && !unproved.statistics.is_empty() => {
                    best.notes.push(format!("The view engine failed too: {}.", unproved.reason.message));
                    best.statistics = unproved.statistics;
                }
                Err(_) => {}
            }
        }
        Err(best)
    }

    fn search<'s>(&self, system: &'s System, budget: &'s Budget) -> Result<Search<'s, 'static>, Box<Unproved>> {
        let search = Search::new(system, self.options.m, None, budget);
        if !search.has_samples() && check::is_void(system, budget)? {
            return Err(no_initial_state(self.model).into());
        }
        Ok(search)
    }

    fn clauses(&self, system: &Arc<System>, suggested: &[Lemma], work: u64, budget: &Budget) -> Attempted {
        let mut search = self.search(system, budget)?;
        search.suggest(suggested)?;
        // The user's own lemmas can cost more than the proof, so they lead only once it needs help.
        if work > QUICK_WORK {
            vacuity::hints(self.model, system, &mut search, QUICK_WORK)?;
        }
        let goals: Vec<_> = system.goals.iter().collect();
        match search.exclude(&goals, work, true)? {
            Answer::Excluded(lemmas) => {
                let proved = check::lemmas(system, lemmas, budget)?;
                let hints = vacuity::hints(self.model, system, &mut search, HINT_WORK)?;
                Ok(self.conclude(proved, search, hints, Vec::new(), "clauses", budget))
            }
            Answer::Open => Err(Box::new(Unproved {
                out_of_work: true,
                ..*open(format!("no lemmas were found within {work} proof obligations"))
            })),
            Answer::Reached(goal, defeat) => {
                let reason = match &defeat {
                    Some(_) => format!("no universal lemmas were found that prove {}", self.subject(goals[goal])),
                    None => format!(
                        "a random run may break {}, but the search for bugs gave no trace",
                        self.subject(goals[goal])
                    ),
                };
                let mut unproved = self.blocked(system, goals[goal], reason);
                unproved.is_final = defeat.is_none() && system.sorts.len() == 1;
                unproved.obstacle = defeat.map(|defeat| Obstacle {
                    rule: defeat.rule,
                    from: vec![format!(
                        "a state that no lemma can exclude, against: {}",
                        show(self.model, system, &defeat.from)
                    )],
                    breaks: show(self.model, system, &defeat.into),
                });
                Err(unproved)
            }
        }
    }

    fn subject(&self, goal: &Goal) -> String {
        match goal.claim {
            Claim::Property(id) if id.is_built_in() => format!("`{}` in `{}`", self.model[id].name, goal.step.name),
            Claim::Property(id) => format!("`{}`", self.model[id].name),
            _ => format!("`{}`", goal.step.name),
        }
    }

    /// The failure to exclude a goal.
    fn blocked(&self, system: &System, goal: &Goal, reason: String) -> Box<Unproved> {
        let mut unproved = open(reason);
        match &goal.claim {
            Claim::Fragment(cause) => {
                unproved.reason =
                    Diagnostic { message: format!("outside the provable fragment: {}", cause.message), ..cause.clone() }
            }
            Claim::Property(id) => {
                (unproved.property, unproved.reason.span) =
                    (Some(*id), (!id.is_built_in()).then(|| self.model[*id].span))
            }
            _ => {}
        }
        if let Some(approximation) = system.approximations.first() {
            unproved.reason.message += &format!("; the proof over-approximates {}", approximation.message);
            unproved.reason.span = approximation.span;
        }
        let advice =
            "If safety rests on \"some process has it\", keep that process in a variable, so that a lemma can name it.";
        unproved.advice.push(advice.into());
        unproved
    }

    fn conclude(
        &self,
        proved: Proved,
        mut search: Search<'_, '_>,
        warnings: Vec<Diagnostic>,
        notes: Vec<String>,
        engine: &str,
        budget: &Budget,
    ) -> Box<Proof> {
        let rounds = search.rounds.iter().map(|&(lemmas, work)| Round { size: lemmas as f64, work }).collect();
        let m = proved.lemmas().iter().map(|lemma| lemma.processes).max().unwrap_or(0);
        let statistics = vec![("engine", engine.into()), ("m", m.into()), ("obligations", search.work().into())];
        let audit = Audit { warnings, ..vacuity::audit(self.model, &proved, &mut search, self.options.strict, budget) };
        Box::new(Proof { proved, audit, notes, statistics, rounds })
    }
}
