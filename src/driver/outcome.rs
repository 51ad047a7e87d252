//! What a command found, as the reports need it.

use crate::check::{Proved, Violated};
use crate::source::{Diagnostic, Severity};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Proved,
    Holds,
    Bounded,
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
            Verdict::Violated => "violated",
            Verdict::Rejected => "rejected",
            Verdict::Vacuous => "vacuous",
            Verdict::Error => "error",
            Verdict::Unknown => "unknown",
        }
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Verdict::Proved | Verdict::Holds | Verdict::Bounded => 0,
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

/// The verdict on one property.
#[derive(Clone, Debug)]
pub struct Finding {
    pub name: String,
    pub verdict: Verdict,
    pub violation: Option<Violation>,
}

#[derive(Clone, Debug)]
pub struct Violation {
    /// Under `prove`, the smallest number of processes that fails.
    pub n: Option<u64>,
    pub replayed: Violated,
}

/// A step that leads out of the best lemmas found. It may be unreachable, so it is not a bug.
#[derive(Clone, Debug)]
pub struct Obstacle {
    pub rule: String,
    pub from: Vec<String>,
    pub breaks: String,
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
    pub verdict: Verdict,
    pub properties: Vec<Finding>,
    /// For `unknown`, `error`, `rejected` and `vacuous`.
    pub reason: Option<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// Covers every property whose verdict is `proved`.
    pub proof: Option<Proved>,
    /// For each lemma of the proof, the rules that need it. Filled in only for a report.
    pub needs: Vec<Vec<usize>>,
    /// Sentences: which N, which sizes stayed fixed, and what was not checked.
    pub scope: Vec<String>,
    /// Sentences: rules that never fire, premises that never hold, the lack of any property.
    pub vacuity: Vec<String>,
    /// Sentences: what to try next.
    pub advice: Vec<String>,
    /// Sentences: anything else, such as which saved lemmas fell.
    pub notes: Vec<String>,
    pub obstacle: Option<Obstacle>,
    /// The values of N that were searched in full without a bug.
    pub searched: Vec<u64>,
    /// Named figures, such as `("outer_iterations", 3)`.
    pub statistics: Vec<(&'static str, serde_json::Value)>,
    pub rounds: Vec<Round>,
    /// Each rule, and how often a search fired it.
    pub coverage: Vec<(String, u64)>,
    pub states: Option<u128>,
    pub bounds: Vec<(String, u64)>,
    /// The program behind the bounds in LP format, when it is asked for.
    pub linear_program: Option<String>,
}

impl Outcome {
    pub fn new(verdict: Verdict) -> Self {
        Outcome {
            verdict,
            properties: Vec::new(),
            reason: None,
            warnings: Vec::new(),
            proof: None,
            needs: Vec::new(),
            scope: Vec::new(),
            vacuity: Vec::new(),
            advice: Vec::new(),
            notes: Vec::new(),
            obstacle: None,
            searched: Vec::new(),
            statistics: Vec::new(),
            rounds: Vec::new(),
            coverage: Vec::new(),
            states: None,
            bounds: Vec::new(),
            linear_program: None,
        }
    }

    /// Every violation, the one with the fewest processes and then the fewest steps first.
    pub fn violations(&self) -> Vec<&Violation> {
        let mut violations: Vec<_> = self.properties.iter().filter_map(|finding| finding.violation.as_ref()).collect();
        violations.sort_by_key(|violation| {
            let trace = violation.replayed.trace();
            (violation.n, trace.steps.len(), trace.property.is_built_in())
        });
        violations
    }
}

/// `error` for bad input, and otherwise `unknown`.
impl From<Diagnostic> for Outcome {
    fn from(reason: Diagnostic) -> Self {
        let verdict = if reason.severity == Severity::Error { Verdict::Error } else { Verdict::Unknown };
        Outcome { reason: Some(reason), ..Outcome::new(verdict) }
    }
}
