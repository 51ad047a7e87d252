//! Explicit-state search of one instance of a model.
//!
//! A [`Machine`] is the model compiled to work on bit-packed states, and agrees with the reference
//! interpreter on every firing. [`search`] walks its states, and proposes traces.

mod audit;
mod code;
mod compile;
mod distributed;
mod index;
mod layout;
mod liveness;
mod machine;
mod order;
mod plugins;
mod processor;
mod search;
mod sieve;
mod store;
mod symmetry;
mod temporal;
mod trace;
mod twophase;
mod worker;

pub use liveness::liveness_of_each;
pub use machine::{Machine, Settings};
pub use plugins::{Plugins, SearchOrder, StateStore, Waiting};
pub use search::{Plan, Report, Strategy, search};
pub use temporal::find_runs;
pub use twophase::Reduction;
