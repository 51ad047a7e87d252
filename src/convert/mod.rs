//! Prints any model as `.proto` or as Murphi, with the same verdicts, or says what stands in the way.
//!
//! Constants stay symbolic, so the printed model stands for every size too. No text is returned
//! unless the reader of its language accepts it.

mod murphi;
mod names;
mod page;
mod proto;
mod usage;

pub use murphi::to_murphi;
pub use proto::to_proto;
pub use usage::without_unused_types;

use crate::model::{Language, Model};
use crate::source::{Diagnostic, Source};

type Result<T> = std::result::Result<T, Diagnostic>;

/// Reads printed text, which fails where the model needs more than its new language has.
fn read_back(text: &str, language: Language) -> Result<Model> {
    let mut source = Source::new("", text);
    crate::front::read(&mut source, language, &[], None).map_err(|cause| {
        let line = cause.span.and_then(|span| text.lines().nth(source.line(span) - 1)).unwrap_or_default();
        let line: String = line.trim().chars().take(page::WIDTH).collect();
        Diagnostic::general(format!("this model cannot be converted: in `{line}`, {}", cause.message))
    })
}
