//! Proves symmetric protocols safe for every number of processes, or finds the shortest bug.

mod budget;
mod check;
mod engine;
mod evidence;
mod front;
mod model;
mod source;
mod symmetric;
