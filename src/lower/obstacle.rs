//! Why lowering may fail, and how to write a model so that it does not.

use super::classify::Plan;
use crate::source::{Diagnostic, Span};

/// A construct that stops a proof for every N.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub cause: Diagnostic,
    /// A way to write it that works, as a sentence. A usage error or a limit of the run has none.
    pub remedy: Option<String>,
    /// It is of a kind that an encoding of networks, counters and integers removes.
    pub is_encodable: bool,
}

/// All the obstacles in a model, in the order of its text. There is at least one.
#[derive(Clone, Debug)]
pub struct Obstacles(pub Vec<Obstacle>);

impl Obstacles {
    pub fn new(mut obstacles: Vec<Obstacle>) -> Self {
        obstacles.sort_by_key(|obstacle| obstacle.cause.span.map(|span| (span.file, span.start, span.end)));
        obstacles.dedup_by_key(|obstacle| obstacle.cause.span);
        Obstacles(obstacles)
    }

    pub fn first(mut self) -> Diagnostic {
        self.0.swap_remove(0).cause
    }
}

impl From<Diagnostic> for Obstacles {
    fn from(cause: Diagnostic) -> Self {
        Obstacles(vec![Obstacle { cause, remedy: None, is_encodable: false }])
    }
}

pub(super) enum Failure {
    /// Execution can go on after these, to look for more. With none, the code only touches a
    /// variable whose obstacle is known already.
    Outside(Vec<Obstacle>),
    Halt(Vec<Obstacle>),
    Again(Box<Plan>),
}

pub(super) type Lowered<T> = Result<T, Failure>;

#[derive(Clone, Copy)]
pub(super) enum Remedy {
    Bound,
    Count,
    Flatten,
    Independent,
    Keyed,
    OneType,
    Progress,
    Pure,
    Shrink,
    Slots,
    Steps,
    Symmetric,
    Wide,
}

impl Remedy {
    fn text(self) -> &'static str {
        match self {
            Remedy::Bound | Remedy::Wide => "Give it a range of at most 1,024 values whose bounds do not depend on N.",
            Remedy::Count => {
                "Keep one Boolean for each process in place of the number, and test those with `forall` or `exists`."
            }
            Remedy::Flatten => "Use at most two process indices, and keep a third process as the element's value.",
            Remedy::Independent => {
                "Split the loop in two, so that each iteration writes only its own process's elements and reads \
                 nothing that another iteration writes; find a process with `exists` or a rule's parameter."
            }
            Remedy::Keyed => {
                "Give each process a slot of its own for each kind of message: an array over the processes, of \
                 records or of channels whose capacity is a literal."
            }
            Remedy::OneType => "Declare both sides with one type, and keep values of other types in another variable.",
            Remedy::Progress => {
                "State one goal for the whole system, turn assumptions and priorities into guards, or check one size with `explore`."
            }
            Remedy::Pure => "Move the assignments and assumptions out of the quantifier, into a loop before it.",
            Remedy::Shrink => "Use smaller ranges and fewer rounds, or turn each round into a firing of a rule.",
            Remedy::Slots => {
                "Use a chosen slot only to read or remove its element, and do that before any other change to \
                 the multiset."
            }
            Remedy::Steps => "Loop over the whole type with a constant step, and skip values with an `if`.",
            Remedy::Symmetric => {
                "Only copy processes, compare them and use them as indices; pick one with a rule's parameter."
            }
        }
    }

    pub fn for_construct(self, span: Span, construct: impl Into<String>) -> Obstacle {
        let cause = Diagnostic::unsupported(span, format!("outside the provable fragment: {}", construct.into()));
        let is_encodable =
            matches!(self, Remedy::Count | Remedy::Independent | Remedy::Keyed | Remedy::Slots | Remedy::Wide);
        Obstacle { cause, remedy: Some(self.text().into()), is_encodable }
    }
}

pub(super) fn outside<T>(span: Span, construct: impl Into<String>, remedy: Remedy) -> Lowered<T> {
    Err(Failure::Outside(vec![remedy.for_construct(span, construct)]))
}

/// An obstacle past which a search for more would take too long.
pub(super) fn too_large<T>(span: Span, construct: impl Into<String>) -> Lowered<T> {
    Err(Failure::Halt(vec![Remedy::Shrink.for_construct(span, construct)]))
}
