//! What engines propose and the checker judges: lemmas and traces, as plain data, text and files.

mod extent;
pub mod layout;
mod lemma;
mod lemma_file;
mod names;
mod ranking;
mod record;
mod show;
mod slot_order;
mod trace;
mod trace_file;
mod widening;

pub use extent::Extent;
pub use lemma::{Body, Branch, Fact, Kind, Lemma, Literal, Place};
pub use lemma_file::LemmaFile;
pub use ranking::{Helpful, Ranking, Weight};
pub use record::Origin;
pub use show::{member_names, show, show_each, subject};
pub use trace::{Ending, Trace};
pub use trace_file::TraceFile;
pub use widening::Widening;
