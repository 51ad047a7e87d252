//! Which engine runs when. Each command takes a model and gives an [`Outcome`](outcome::Outcome).
//! None prints, exits or reads a command line.

pub mod abstraction;
pub mod bounds;
mod bugs;
pub mod convert;
pub mod explore;
pub mod family;
mod instances;
pub mod mutate;
pub mod outcome;
mod peaks;
pub mod prove;
pub mod question;
mod quick;
pub mod recheck;
mod reduction;
pub mod replay;
mod schedule;
mod scope;
pub mod simulate;
mod start;
mod symbolic;
mod temporal;
mod unreached;
pub mod views;
pub mod workers;
