//! What a command found, as the reports need it.
//!
//! Each [`Answer`] carries its own evidence or reason, so `proved` and `violated` cannot be said
//! without the checker's word. An [`Outcome`] begins as `unknown`.

use super::simulate::Walk;
use crate::budget::Stop;
use crate::check::{Proved, Violated};
use crate::evidence::layout::Layout;
use crate::evidence::{Extent, Lemma, Widening};
use crate::lower::{self, Obstacles};
use crate::model::{ConstantId, Model, Property};
use crate::source::{Diagnostic, Severity, Span};
use crate::system::System;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Proved,
    Holds,
    Bounded,
    Simulated,
    Violated,
    Rejected,
    Vacuous,
    Error,
    Unknown,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Proved => "proved",
            Verdict::Holds => "holds",
            Verdict::Bounded => "bounded",
            Verdict::Simulated => "simulated",
            Verdict::Violated => "violated",
            Verdict::Rejected => "rejected",
            Verdict::Vacuous => "vacuous",
            Verdict::Error => "error",
            Verdict::Unknown => "unknown",
        }
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Verdict::Proved | Verdict::Holds | Verdict::Bounded | Verdict::Simulated => 0,
            Verdict::Violated | Verdict::Rejected | Verdict::Vacuous => 1,
            Verdict::Error => 2,
            Verdict::Unknown => 3,
        }
    }

    /// The verdict that stands for both: exit code 1, then 2, then 3, then 0.
    pub fn worst(self, other: Verdict) -> Verdict {
        let rank = |verdict: Verdict| (verdict.exit_code() == 0, verdict.exit_code(), verdict as u8);
        std::cmp::min_by_key(self, other, |&verdict| rank(verdict))
    }
}

/// A verdict with what it rests on.
#[derive(Clone, Debug)]
pub enum Answer {
    Proved(Proof),
    Holds,
    Bounded,
    Simulated(Arc<Walk>),
    Violated(Violation),
    Rejected(Diagnostic),
    Vacuous(Diagnostic),
    Error(Diagnostic),
    Unknown(Diagnostic),
}

impl Answer {
    pub fn verdict(&self) -> Verdict {
        match self {
            Answer::Proved(_) => Verdict::Proved,
            Answer::Holds => Verdict::Holds,
            Answer::Bounded => Verdict::Bounded,
            Answer::Simulated(_) => Verdict::Simulated,
            Answer::Violated(_) => Verdict::Violated,
            Answer::Rejected(_) => Verdict::Rejected,
            Answer::Vacuous(_) => Verdict::Vacuous,
            Answer::Error(_) => Verdict::Error,
            Answer::Unknown(_) => Verdict::Unknown,
        }
    }

    pub fn reason(&self) -> Option<&Diagnostic> {
        match self {
            Answer::Rejected(reason) | Answer::Vacuous(reason) | Answer::Error(reason) | Answer::Unknown(reason) => {
                Some(reason)
            }
            _ => None,
        }
    }

    pub fn proof(&self) -> Option<&Proof> {
        if let Answer::Proved(proof) = self { Some(proof) } else { None }
    }

    pub fn violation(&self) -> Option<&Violation> {
        if let Answer::Violated(violation) = self { Some(violation) } else { None }
    }

    /// What a search of one instance says of a property: a trace outweighs a doubt.
    pub fn of_search(replayed: Option<Violated>, doubt: Option<Diagnostic>) -> Self {
        match replayed {
            Some(replayed) => Answer::Violated(Violation::new(None, replayed)),
            None => doubt.map_or(Answer::Holds, Answer::Unknown),
        }
    }

    /// The answer for a cover that a whole search has not reached.
    pub fn uncovered(cover: &Property) -> Self {
        Answer::Vacuous(Diagnostic::error(
            cover.span,
            format!("`{}` is not covered by any reachable state", cover.name),
        ))
    }
}

/// `error` for bad input, and otherwise `unknown`.
impl From<Diagnostic> for Answer {
    fn from(reason: Diagnostic) -> Self {
        if reason.severity == Severity::Error { Answer::Error(reason) } else { Answer::Unknown(reason) }
    }
}

/// The answer for one property.
#[derive(Clone, Debug)]
pub struct Finding {
    pub name: String,
    pub answer: Answer,
}

#[derive(Clone, Debug)]
pub struct Proof {
    pub proved: Proved,
    /// The model that the lemmas speak of: the user's own, or one that stands for it.
    pub model: Arc<Model>,
    /// That of the encoding which made the model, if one did.
    pub layout: Option<Layout>,
    /// What was done before that, to cover every size of more types.
    pub widening: Option<Widening>,
}

#[derive(Clone, Debug)]
pub struct Violation {
    /// Under `prove`, the smallest number of processes that fails.
    pub n: Option<u64>,
    /// The other constants that the search chose, with their values.
    pub sizes: Vec<(String, u64)>,
    pub replayed: Violated,
}

impl Violation {
    pub fn new(n: Option<u64>, replayed: Violated) -> Self {
        Violation { n, sizes: Vec::new(), replayed }
    }

    /// The same, with the values that some constants have in its instance.
    pub fn sized(self, constants: impl IntoIterator<Item = ConstantId>) -> Self {
        let model = self.replayed.model();
        let size = |id: ConstantId| Some((model[id].name.clone(), model[id].value.try_into().ok()?));
        Violation { sizes: constants.into_iter().filter_map(size).collect(), ..self }
    }
}

/// A step that leads out of the best lemmas found. It may be unreachable, so it is not a bug.
#[derive(Clone, Debug)]
pub struct Obstacle {
    pub rule: String,
    pub from: Vec<String>,
    pub breaks: String,
}

/// Inductive lemmas that prove too little, for the next run to start from.
#[derive(Clone, Debug)]
pub struct Begun {
    pub model: Arc<Model>,
    pub system: Arc<System>,
    pub layout: Option<Layout>,
    pub lemmas: Vec<Lemma>,
}

/// Where a property without a proof stands, or one of the user's hints.
#[derive(Clone, Debug)]
pub struct Lead {
    pub name: String,
    pub is_hint: bool,
    pub standing: Standing,
}

#[derive(Clone, Debug)]
pub enum Standing {
    Proved,
    False(Violation),
    /// With its smallest counterexample to induction, if there was time to find one.
    Open(Option<Counterexample>),
}

/// A step that breaks a claim, from a state that the claims and the inductive lemmas allow. Each state is the
/// tests that matter.
#[derive(Clone, Debug)]
pub struct Counterexample {
    pub before: Vec<String>,
    pub rule: String,
    pub arguments: Vec<(String, String)>,
    pub after: Vec<String>,
}

/// One small change to a model, and the verdict on the changed model.
#[derive(Clone, Debug)]
pub struct Mutant {
    pub span: Span,
    pub change: String,
    pub verdict: Verdict,
    /// For `violated`, a property that breaks.
    pub property: Option<String>,
}

/// One round of a search for lemmas.
#[derive(Clone, Debug)]
pub struct Round {
    /// Views, or candidate lemmas.
    pub size: f64,
    /// Reach iterations, or proof obligations.
    pub work: u64,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub answer: Answer,
    pub properties: Vec<Finding>,
    /// For formulas of CTL that hold: runs that break their negations.
    pub witnesses: Vec<Violation>,
    pub warnings: Vec<Diagnostic>,
    /// For each lemma of the proof, the rules that need it. Filled in only for a report.
    pub needs: Vec<Vec<usize>>,
    /// Sentences: which N, which sizes stayed fixed, and what was not checked.
    pub scope: Vec<String>,
    /// The same as data, under `prove` and `check`.
    pub extent: Option<Extent>,
    /// Every construct that stopped a proof.
    pub obstacles: Vec<lower::Obstacle>,
    /// Sentences: rules that never fire, premises that never hold, the lack of any property.
    pub vacuity: Vec<String>,
    /// Sentences: what to try next.
    pub advice: Vec<String>,
    /// Sentences: anything else, such as which saved lemmas fell.
    pub notes: Vec<String>,
    pub obstacle: Option<Obstacle>,
    pub leads: Vec<Lead>,
    pub begun: Option<Begun>,
    /// The values of N that were searched in full without a bug.
    pub searched: Vec<u64>,
    /// Named figures, such as `("outer_iterations", 3)`.
    pub statistics: Vec<(&'static str, serde_json::Value)>,
    pub rounds: Vec<Round>,
    /// Each rule, and how often a search fired it.
    pub coverage: Vec<(String, u64)>,
    /// The first statement of each branch that never runs.
    pub unreached: Vec<Span>,
    pub mutants: Option<Vec<Mutant>>,
    pub states: Option<u128>,
    /// The most messages that each buffer holds in one place, where the search shows it.
    pub peaks: Vec<(String, u64)>,
    /// Sentences: how deep each buffer must be.
    pub depths: Vec<String>,
    pub bounds: Vec<(String, u64)>,
    /// The program behind the bounds in LP format, when it is asked for.
    pub linear_program: Option<String>,
}

impl Outcome {
    pub fn new(answer: Answer) -> Self {
        Outcome {
            answer,
            properties: Vec::new(),
            witnesses: Vec::new(),
            warnings: Vec::new(),
            needs: Vec::new(),
            scope: Vec::new(),
            extent: None,
            obstacles: Vec::new(),
            vacuity: Vec::new(),
            advice: Vec::new(),
            notes: Vec::new(),
            obstacle: None,
            leads: Vec::new(),
            begun: None,
            searched: Vec::new(),
            statistics: Vec::new(),
            rounds: Vec::new(),
            coverage: Vec::new(),
            unreached: Vec::new(),
            mutants: None,
            states: None,
            peaks: Vec::new(),
            depths: Vec::new(),
            bounds: Vec::new(),
            linear_program: None,
        }
    }

    /// An outcome whose answer will be the worst of those that are [added](Outcome::add).
    pub fn undecided() -> Self {
        Diagnostic::from(Stop::Limit("no property was checked".into())).into()
    }

    /// Records the answer for a property. The worst one so far stands for all.
    pub fn add(&mut self, name: &str, answer: Answer) {
        if self.properties.is_empty() || self.verdict().worst(answer.verdict()) != self.verdict() {
            self.answer = answer.clone();
        }
        self.properties.push(Finding { name: name.into(), answer });
    }

    pub fn verdict(&self) -> Verdict {
        self.answer.verdict()
    }

    /// The proof of every property whose verdict is `proved`, whatever the others' are.
    pub fn proof(&self) -> Option<&Proof> {
        self.properties.iter().find_map(|finding| finding.answer.proof())
    }

    /// Every violation, the one with the fewest processes and then the fewest steps first.
    pub fn violations(&self) -> Vec<&Violation> {
        let mut violations: Vec<_> = self.properties.iter().filter_map(|finding| finding.answer.violation()).collect();
        violations.sort_by_key(|violation| {
            let trace = violation.replayed.trace();
            let others: u64 = violation.sizes.iter().map(|(_, size)| size).sum();
            (violation.n, others, trace.steps.len(), trace.property.is_built_in())
        });
        violations
    }
}

impl From<Diagnostic> for Outcome {
    fn from(reason: Diagnostic) -> Self {
        Outcome::new(reason.into())
    }
}

impl From<Obstacles> for Outcome {
    fn from(obstacles: Obstacles) -> Self {
        let outcome = Outcome::from(obstacles.clone().first());
        Outcome { obstacles: obstacles.0.into_iter().filter(|obstacle| obstacle.remedy.is_some()).collect(), ..outcome }
    }
}
