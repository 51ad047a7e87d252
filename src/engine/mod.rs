//! Engines search, and propose lemmas or traces. None uses another's internals or a reader.

pub mod oracle;
