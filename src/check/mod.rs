//! The trusted part: only this module makes a [`Proved`] or a [`Violated`].
//!
//! It uses no engine. Lemmas are checked by induction with a SAT encoding of its own, and traces
//! are replayed by the reference interpreter.

mod branching;
mod circuit;
mod fairness;
mod induction;
mod instance;
mod lasso;
mod obligation;
mod replay;
mod slots;

pub use fairness::rests_on_idling;
pub use induction::{Proved, excludes, is_void, lemmas, needs, proof, surviving, well_formed};
pub use replay::{Violated, fair_trace, trace};

use crate::budget::Stop;
use crate::system::Claim;
use std::fmt;

/// Why evidence was not accepted. Lemmas and steps count from 0 here, and from 1 in the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// The lemma does not fit the system's variables.
    Malformed { lemma: usize, cause: &'static str },
    /// The lemma does not hold in every initial state.
    NotInitial { lemma: usize, start: String },
    /// From a state where all lemmas hold, the rule may break this one.
    NotPreserved { lemma: usize, rule: String },
    /// From a state where all lemmas hold, the step may store a value that the variable lacks.
    LeavesDomain { variable: String, step: String },
    /// The lemmas allow a state of this goal.
    NotExcluded { claim: Claim, goal: String },
    /// A step of the trace, or with `None` its start state, cannot be taken.
    Step { step: Option<usize>, rule: String, cause: String },
    /// The trace runs, but does not break its property; or the evidence is of another model.
    Ending(String),
    /// The check did not finish, which says nothing about the evidence.
    Stopped(Stop),
}

impl From<Stop> for Rejection {
    fn from(stop: Stop) -> Self {
        Rejection::Stopped(stop)
    }
}

impl Rejection {
    /// The position of the lemma at fault, if one is.
    pub fn lemma(&self) -> Option<usize> {
        match self {
            Self::Malformed { lemma, .. } | Self::NotInitial { lemma, .. } | Self::NotPreserved { lemma, .. } => {
                Some(*lemma)
            }
            _ => None,
        }
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Malformed { lemma, cause } => write!(f, "lemma {} is malformed: {cause}", lemma + 1),
            Self::NotInitial { lemma, start } => {
                write!(f, "lemma {} does not hold in the start state `{start}`", lemma + 1)
            }
            Self::NotPreserved { lemma, rule } => write!(f, "lemma {} is not preserved by rule `{rule}`", lemma + 1),
            Self::LeavesDomain { variable, step } => {
                write!(f, "the lemmas do not keep `{variable}` among its values in `{step}`")
            }
            Self::NotExcluded { claim: Claim::Fragment(place), .. } => {
                write!(f, "the lemmas do not show that the model stays in the provable fragment: {}", place.message)
            }
            Self::NotExcluded { claim: Claim::Ranking(_), goal } => {
                write!(f, "rule `{goal}` may not lower the ranking")
            }
            Self::NotExcluded { goal, .. } => write!(f, "the lemmas do not imply `{goal}`"),
            Self::Step { step: Some(step), rule, cause } => write!(f, "step {} (`{rule}`) fails: {cause}", step + 1),
            Self::Step { step: None, rule, cause } => write!(f, "the start state `{rule}` fails: {cause}"),
            Self::Ending(cause) => f.write_str(cause),
            Self::Stopped(stop) => stop.fmt(f),
        }
    }
}
