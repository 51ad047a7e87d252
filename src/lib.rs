//! Proves symmetric protocols safe for every number of processes, or finds the shortest bug.

mod budget;
#[doc(hidden)]
pub mod cli;
mod check;
mod driver;
mod engine;
mod evidence;
mod front;
mod lsp;
mod model;
mod report;
mod source;
mod symmetric;
