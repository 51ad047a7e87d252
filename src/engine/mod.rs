//! Engines search, and propose lemmas or traces. None uses another's internals or a reader.

mod bdd;
pub mod bounds;
pub mod clauses;
pub mod cluster;
pub mod explicit;
pub mod independence;
pub mod layout;
pub mod oracle;
pub mod regions;
pub mod symbolic;
pub mod views;
