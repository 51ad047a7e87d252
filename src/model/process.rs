//! How a model's rules divide among sequential processes, where its language has them.
//!
//! This only describes the rules: their guards and bodies alone say what the model means.

use super::{GlobalId, Value};
use crate::source::Diagnostic;

/// One instance of a Promela `proctype`.
#[derive(Clone, Debug)]
pub struct Process {
    pub name: String,
    /// Its program counter, an enum. For a process that `run` starts, 0 means not started.
    pub location: GlobalId,
    /// Its parameters and local variables, without channels. Others may still read them.
    pub variables: Vec<GlobalId>,
    /// The channels that it is known in advance to claim with `xr`.
    pub receives_alone: Vec<GlobalId>,
}

/// One process's part in a rule. The rule's guard begins with `location == from`.
#[derive(Clone, Debug)]
pub struct Move {
    /// A position in [`Processes::all`].
    pub process: usize,
    pub from: Value,
    /// Every value that the body may leave in the program counter.
    pub to: Vec<Value>,
}

/// What one rule does to the processes.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// One move; for a rendezvous, the sender's and then the receiver's.
    pub moves: Vec<Move>,
    /// The processes that it may start. It writes their variables only while they are not started.
    pub starts: Vec<usize>,
    /// The name of the channel, for a rendezvous.
    pub rendezvous: Option<String>,
    /// It runs no statement: a process blocks in an atomic sequence, or is removed.
    pub is_implicit: bool,
}

/// Empty for a language without processes. A rule has priority 1 inside an atomic sequence (where
/// some rule of that process is always enabled), -1 when it needs `timeout`, and otherwise 0.
#[derive(Clone, Debug, Default)]
pub struct Processes {
    pub all: Vec<Process>,
    /// One for each of the model's rules, in their order.
    pub steps: Vec<Step>,
    /// The places where a `run` or a `new` may find nothing left, and what to say if a search stops there.
    pub limits: Vec<Diagnostic>,
}

impl Processes {
    /// Rewords a limit that was reached at one of those places.
    pub fn explain(&self, reason: &mut Diagnostic) {
        if let Some(limit) = self.limits.iter().find(|limit| limit.span == reason.span) {
            reason.message.clone_from(&limit.message);
        }
    }
}

/// Which runs count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fairness {
    #[default]
    None,
    /// An actor that stays enabled must move.
    Weak,
    /// So must one that is enabled again and again.
    Strong,
}

/// What fairness is owed to: a process, or in a model without any, a rule and its arguments. For an
/// argument that is a slot, the cells of the message there stand in, since a message changes slots.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Actor {
    Process(usize),
    Instance(usize, Vec<Value>),
}
