//! Explicit-state search of one instance of a model.
//!
//! A [`Machine`] is the model compiled to work on bit-packed states, and agrees with the reference
//! interpreter on every firing. [`search`] walks its states, and proposes traces.

mod audit;
mod code;
mod compile;
mod layout;
mod liveness;
mod machine;
mod order;
mod processor;
mod search;
mod sieve;
mod store;
mod symmetry;
mod trace;
mod worker;

pub use machine::{Machine, Settings};
pub use search::{Plan, Report, Strategy, search};
