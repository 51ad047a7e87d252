//! Which engine runs when. Each command takes a model and gives an [`Outcome`]; none prints.

pub mod abstraction;
pub mod bounds;
pub mod bugs;
pub mod convert;
pub mod explore;
pub mod outcome;
pub mod prove;
pub mod recheck;
mod reduction;
pub mod replay;
mod symbolic;
mod temporal;
pub mod views;
mod workers;
