//! Attempts at a proof: saved lemmas, the clause engine, and the view engine. Each ends at the checker.

use super::vacuity::{self, Audit};
use super::{Engine, Options};
use crate::budget::{Budget, Stop};
use crate::check::{self, Proved, Rejection};
use crate::driver::abstraction::prove_abstraction;
use crate::driver::outcome::{Obstacle, Round};
use crate::driver::recheck::{needs_any_size, unfinished};
use crate::driver::views;
use crate::engine::clauses::{Answer, Search};
use crate::engine::views::Found;
use crate::evidence::{Body, Lemma, show};
use crate::model::{Model, PropertyId};
use crate::source::{Diagnostic, Severity, nearest};
use crate::symmetric::{Claim, Data, Goal, System, lower, lower_whole};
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
            return self.clauses(&system, &[], QUICK_WORK, budget);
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
            attempts.push(Box::new(|| self.clauses(fixed, &[], QUICK_WORK, budget)));
        }
        if let Some(whole) = &whole {
            attempts.push(Box::new(|| self.clauses(whole, &[], QUICK_WORK, budget)));
        }
        if best.out_of_work {
            attempts.push(Box::new(|| self.through_abstraction(&any_size, budget)));
            attempts.push(Box::new(|| self.clauses(&any_size, &[], THOROUGH_WORK, budget)));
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

    /// Where the whole model is too much work, the lemmas of an abstraction may lead the way.
    fn through_abstraction(&self, system: &Arc<System>, budget: &Budget) -> Attempted {
        let share = budget.child(budget.time_left().map(|left| left / 5));
        let Some(small) = prove_abstraction(self.model, self.properties, &share) else {
            return Err(Box::new(Unproved { out_of_work: true, ..*open("no abstraction was proved".into()) }));
        };
        let mut proof =
            self.clauses(system, &carried_over(small.system(), system, small.lemmas()), QUICK_WORK, budget)?;
        proof.notes.push("The lemmas were found on an abstraction, and checked on the whole model.".into());
        Ok(proof)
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

    fn view_options(&self, system: &System) -> Result<views::Options, Diagnostic> {
        let pick = |kind: &str, asked: &[String], names: Vec<(usize, String)>| {
            let mut picked = Vec::new();
            for name in asked {
                let is_part = |full: &str| {
                    full.strip_prefix(name.as_str())
                        .is_some_and(|rest| rest.is_empty() || (kind == "variable" && rest.starts_with('.')))
                };
                let before = picked.len();
                picked.extend(names.iter().filter(|(_, full)| is_part(full)).map(|(at, _)| *at));
                if picked.len() == before {
                    let near = nearest(name, names.iter().map(|(_, name)| &**name)).unwrap_or_default();
                    return Err(Diagnostic::general(format!(
                        "the proof has no {kind} `{name}`; the nearest is `{near}`"
                    )));
                }
            }
            Ok((!asked.is_empty()).then_some(picked))
        };
        let variables = system.state_variables().map(|id| (id.index(), system[id].path())).collect();
        let rules = self.model.rules.iter().map(|rule| rule.name.clone()).enumerate().collect();
        let variables = pick("variable", &self.options.strengthen_variables, variables)?;
        Ok(views::Options {
            m: self.options.m,
            strengthen_variables: variables
                .map(|picked| picked.into_iter().map(crate::symmetric::VariableId::new).collect()),
            strengthen_rules: pick("rule", &self.options.strengthen_rules, rules)?,
        })
    }

    /// Finds the strongest views, then a few lemmas that prove as much.
    fn views(&self, budget: &Budget) -> Attempted {
        let system = self.lower(Data::Fixed, budget)?;
        if system.sorts.len() > 1 {
            return Err(open(format!("views cannot follow `{}`, which grows with N", system.sorts[1].name)));
        }
        let mut found =
            views::prove(&system, &self.view_options(&system)?, budget).map_err(|failure| match &failure.last {
                Some(last) if failure.stop.is_none() => {
                    let goal = &system.goals[last.hit.expect("a search that fails meets a goal")];
                    let mut reason = format!("{}: {}", failure.reason, self.subject(goal));
                    if self.whole(&system, Data::Fixed, budget).is_some() {
                        reason += " (variables that nothing reads were left out)";
                    }
                    let unproved = self.blocked(&system, goal, reason);
                    Box::new(Unproved { statistics: last.statistics.figures(), ..*unproved })
                }
                _ => Stop::Limit(failure.reason).into(),
            })?;
        let figures = found.statistics.figures();
        let rounds = found.statistics.rounds.iter().map(|round| Round { size: round.views, work: round.iterations });
        let rounds = rounds.collect();
        let mut proof = self.readable(&system, &mut found, budget)?;
        proof.statistics = [("engine", "views".into())].into_iter().chain(figures).collect();
        proof.rounds = rounds;
        Ok(proof)
    }

    /// A proof in few lemmas of what some views prove. Guessing from samples is far quicker than
    /// asking the views about each guess, so that comes first, unless it has failed already.
    fn readable(&self, system: &Arc<System>, found: &mut Found, budget: &Budget) -> Attempted {
        let any_size = needs_any_size(self.model).then(|| self.lower(Data::AnySize, budget)).transpose()?;
        let guesses_first = self.options.engine() == Engine::Views && !found.is_narrow;
        if guesses_first && (!self.options.keep_views || any_size.is_some()) {
            match self.clauses(any_size.as_ref().unwrap_or(system), &[], QUICK_WORK, budget) {
                Err(unproved) if unproved.reason.severity != Severity::Error => budget.check()?,
                settled => return settled,
            }
        }
        let mut lemmas = None;
        if !self.options.keep_views {
            let goals: Vec<_> = system.goals.iter().collect();
            if let Answer::Excluded(few) =
                Search::new(system, None, Some(found), budget).exclude(&goals, QUICK_WORK, true)?
            {
                lemmas = Some(few);
            }
        }
        if let Some(any_size) = &any_size {
            return self.clauses(
                any_size,
                &carried_over(system, any_size, &lemmas.unwrap_or_default()),
                THOROUGH_WORK,
                budget,
            );
        }
        let note = "No readable lemmas were found among the consequences of the views, so the file holds the views.";
        let notes = (lemmas.is_none() && !self.options.keep_views).then(|| note.into()).into_iter().collect();
        let mut search = self.search(system, budget)?;
        let proved = check::lemmas(system, lemmas.unwrap_or_else(|| found.lemmas()), budget)?;
        search.suggest(proved.lemmas())?;
        let hints = vacuity::hints(self.model, system, &mut search, HINT_WORK)?;
        Ok(self.conclude(proved, search, hints, notes, "views", budget))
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

/// The lemmas of one system that say nothing of particular data values, in the terms of another.
fn carried_over(from: &System, to: &System, lemmas: &[Lemma]) -> Vec<Lemma> {
    use crate::evidence::{Fact, Literal, Place};
    let place = |place: &Place| {
        let variable = to.state_variables().find(|&id| to[id].name == from[place.variable].name)?;
        Some(Place { variable, indices: place.indices.clone() })
    };
    let literal = |literal: &Literal| {
        let fact = match &literal.fact {
            Fact::Among(at, atoms) => {
                let at = place(at)?;
                let twin = |atom: &crate::symmetric::AtomId| {
                    to[at.variable]
                        .domain
                        .atoms
                        .iter()
                        .copied()
                        .find(|other| to.atoms[other.index()] == from.atoms[atom.index()])
                };
                Fact::Among(at.clone(), atoms.iter().map(twin).collect::<Option<_>>()?)
            }
            Fact::PointsTo(at, process) => Fact::PointsTo(place(at)?, *process),
            Fact::Same(a, b) => Fact::Same(place(a)?, place(b)?),
            order @ Fact::Before(..) => order.clone(),
        };
        Some(Literal { fact, holds: literal.holds })
    };
    let lemma = |lemma: &Lemma| match &lemma.body {
        Body::Never(literals) => Some(Lemma {
            processes: lemma.processes,
            body: Body::Never(literals.iter().map(literal).collect::<Option<_>>()?),
        }),
        Body::Views { .. } => None,
    };
    lemmas.iter().filter_map(lemma).collect()
}
