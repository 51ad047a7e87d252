//! A run of one instance of a model.

use crate::model::{Firing, PropertyId};

/// How a trace breaks its property.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The last state breaks an invariant, faults while one is evaluated, or is deadlocked.
    State,
    /// The last firing (the start state, if there are no steps) faults, and leads to no state.
    Fault,
    /// The last state equals the one before step `start`, so those steps repeat for ever. With
    /// `start` past the last step, no rule fires in the last state, which repeats.
    Loop { start: usize },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace {
    pub property: PropertyId,
    pub start: Firing,
    pub steps: Vec<Firing>,
    pub ending: Ending,
}
