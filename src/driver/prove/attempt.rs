//! One pass over the stages: what each leaves for the next, and the ways in which one can end.

use super::Case;
use super::by_witnesses::Method;
use super::ledger::{Figures, Record};
use super::subject::{Form, Subject};
use crate::budget::{Budget, Stop};
use crate::check::{Proved, Rejection};
use crate::driver::outcome::{Obstacle, Proof, Round};
use crate::engine::clauses::{Hunt, Search};
use crate::evidence::Lemma;
use crate::lower::Obstacles;
use crate::model::PropertyId;
use crate::source::Diagnostic;
use crate::system::{Claim, Goal, System};
use std::sync::Arc;

/// Where a lane goes after a stage.
pub enum Flow {
    Next,
    /// Back to its first stage, with another subject.
    Again(Box<Subject>),
}

pub type Step = Result<Flow, Failure>;

/// Why a stage has no proof. The lane goes on, unless it is an `Error`.
#[derive(Clone)]
pub enum Failure {
    /// The run cannot go on at all.
    Error(Diagnostic),
    /// The budget has ended, or an engine has met a limit of its own.
    Stopped(Stop),
    /// The subject is outside the provable fragment.
    Refused(Obstacles),
    OutOfWork,
    Blocked(Box<Blocked>),
}

/// A goal that an engine could not exclude, however long it went on.
#[derive(Clone)]
pub struct Blocked {
    pub reason: Diagnostic,
    /// The property or side condition that the goal belongs to, if any.
    pub property: Option<PropertyId>,
    pub obstacle: Option<Obstacle>,
    /// A run of the system reaches the goal, so no other stage can do better.
    pub is_reached: bool,
    /// The goal is something that lowering assumes.
    pub is_fragment: bool,
    /// The way to the goal cuts processes from a state, which an existential lemma may forbid.
    pub is_cut: bool,
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        Failure::Stopped(stop)
    }
}

impl From<Rejection> for Failure {
    fn from(rejection: Rejection) -> Self {
        Failure::Stopped(match rejection {
            Rejection::Stopped(stop) => stop,
            rejection => Stop::Limit(format!("the checker did not accept the lemmas that were found: {rejection}")),
        })
    }
}

pub struct Attempt<'a> {
    pub case: &'a Case,
    pub subject: &'a Subject,
    pub budget: &'a Budget,
    /// The form of the main system, which `guesses`, `known` and `paused` speak of.
    pub form: Form,
    /// Lemmas that may be false, for the clause engine to start from.
    pub guesses: Vec<Lemma>,
    /// Inductive lemmas, which prove some of the properties.
    pub known: Vec<Lemma>,
    /// The clause engine, where it ran out of work.
    pub paused: Option<Search<'a, 'static>>,
    /// The lemmas of the clause engine's last search that did not end in a proof.
    pub latest: Vec<Lemma>,
    /// The search for existential lemmas, and the methods that have failed.
    pub hunt: Option<Hunt<'a>>,
    pub given_up: Vec<Method>,
    /// The most telling failure so far.
    pub failure: Option<Failure>,
    /// The proof of the subject, and the search that the audit goes on with.
    pub proved: Option<(Proof, Search<'a, 'static>)>,
    /// Those of the view engine, once it has run.
    pub figures: Option<Figures>,
    /// What to say with a proof.
    pub notes: Vec<String>,
}

impl<'a> Attempt<'a> {
    pub fn new(case: &'a Case, subject: &'a Subject, budget: &'a Budget) -> Self {
        let (guesses, known, paused, failure, proved, figures, notes) = Default::default();
        Attempt {
            case,
            subject,
            budget,
            form: Form::GENERAL,
            guesses,
            known,
            paused,
            latest: Vec::new(),
            hunt: None,
            given_up: Vec::new(),
            failure,
            proved,
            figures,
            notes,
        }
    }

    pub fn system(&self) -> Result<&'a Arc<System>, Failure> {
        self.subject.system(self.form, self.budget)
    }

    /// Adds to the guesses. The clause engine takes them only at a fresh start.
    pub fn suggest(&mut self, lemmas: Vec<Lemma>) {
        self.paused.take_if(|_| !lemmas.is_empty());
        self.guesses.extend(lemmas);
    }

    pub fn blocked(&self) -> Option<&Blocked> {
        if let Some(Failure::Blocked(blocked)) = &self.failure { Some(blocked) } else { None }
    }

    /// Whether there is no proof yet, and nothing shows that there can be none.
    pub fn has_hope(&self) -> bool {
        let is_refused = matches!(self.failure, Some(Failure::Refused(_)));
        self.proved.is_none() && !is_refused && !self.blocked().is_some_and(|blocked| blocked.is_reached)
    }

    /// Whether the subject has all the properties that the user asked for.
    pub fn is_about_all(&self) -> bool {
        self.subject.properties.len() == self.case.safety().len()
    }

    /// Keeps a failure, unless an earlier one says more. The search for bugs need wait no longer.
    pub fn fail(&mut self, failure: Failure) {
        self.case.scheduler.call_others();
        match (&self.failure, &failure) {
            (None, _)
            | (Some(Failure::OutOfWork), Failure::Stopped(_))
            | (Some(Failure::OutOfWork | Failure::Stopped(_)), Failure::Blocked(_)) => self.failure = Some(failure),
            _ => {}
        }
        if self.is_about_all() {
            let mut ledger = self.case.ledger();
            ledger.failure.clone_from(&self.failure);
            ledger.figures.clone_from(&self.figures);
        }
    }

    /// Starts the pass again with another form of the same question, of which no failure is known.
    pub fn again(&self, subject: Subject) -> Flow {
        if self.is_about_all() {
            self.case.ledger().failure = None;
        }
        Flow::Again(Box::new(subject))
    }

    /// Hands in what the checker has accepted.
    pub fn conclude(&mut self, proved: Proved, search: Search<'a, 'static>, engine: &str) -> Step {
        let figures = self.figures.take().unwrap_or_else(|| {
            let m = proved.lemmas().iter().map(Lemma::arity).max().unwrap_or(0);
            Figures {
                statistics: vec![("engine", engine.into()), ("m", m.into()), ("obligations", search.work().into())],
                rounds: search.rounds.iter().map(|&(lemmas, work)| Round { size: lemmas as f64, work }).collect(),
            }
        });
        let layout = self.subject.encoding.as_ref().map(|encoding| encoding.planner.layout.clone());
        let widening = self.case.widening.as_ref().map(|(widening, _)| widening.clone());
        let proof = Proof { proved, model: self.subject.model.clone(), layout, widening };
        let (properties, notes) = (self.subject.properties.clone(), std::mem::take(&mut self.notes));
        self.case.record_proof(Record { proof: proof.clone(), properties, notes, figures, audit: None });
        self.proved = Some((proof, search));
        Ok(Flow::Next)
    }

    /// What a goal claims, for a sentence.
    pub fn name_of(&self, goal: &Goal) -> String {
        let model = &self.subject.model;
        match goal.claim {
            Claim::Property(id) if let Some(condition) = self.subject.condition(id) => {
                format!("the side condition that {condition}")
            }
            Claim::Property(id) if id.is_built_in() && id != PropertyId::DEADLOCK => {
                format!("`{}` in `{}`", model[id].name, goal.step.name)
            }
            Claim::Property(id) => format!("`{}`", model[id].name),
            Claim::Ranking(id) => format!("that `{}` lowers the ranking for `{}`", goal.step.name, model[id].name),
            _ => format!("`{}`", goal.step.name),
        }
    }

    /// The failure to exclude a goal.
    pub fn blame(&self, system: &System, goal: &Goal, reason: String) -> Box<Blocked> {
        let (mut reason, mut property) = (Diagnostic::from(Stop::Limit(reason)), None);
        match &goal.claim {
            Claim::Fragment(cause) => {
                reason =
                    Diagnostic { message: format!("outside the provable fragment: {}", cause.message), ..cause.clone() }
            }
            &Claim::Property(id) | &Claim::Ranking(id) => {
                (property, reason.span) = (Some(id), (!id.is_built_in()).then(|| self.subject.model[id].span))
            }
            _ => {}
        }
        if let Some(approximation) = system.approximations.first() {
            reason.message += &format!("; the proof over-approximates {}", approximation.message);
            reason.span = approximation.span;
        }
        Box::new(Blocked {
            reason,
            property,
            obstacle: None,
            is_reached: false,
            is_cut: false,
            is_fragment: matches!(goal.claim, Claim::Fragment(_)),
        })
    }
}
