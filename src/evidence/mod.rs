//! What engines propose and the checker judges: lemmas and traces, as plain data.

mod lemma;
mod trace;

pub use lemma::{Body, Branch, Fact, Lemma, Literal, Place};
pub use trace::{Ending, Trace};
