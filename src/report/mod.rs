//! An outcome as text, for people and for other programs. Nothing here does input or output.

mod certificate;
pub mod html;
pub mod json;
pub mod junit;
mod story;
pub mod terminal;

pub use certificate::certificate;

use crate::driver::outcome::Outcome;
use crate::model::{Model, TypeId};
use crate::source::{Diagnostic, Severity, Source};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// One command on one model.
pub struct Run {
    pub command: &'static str,
    pub source: Source,
    /// `None` when the model was not read.
    pub model: Option<Arc<Model>>,
    pub outcome: Outcome,
    /// What was written, such as `lemmas`, and where.
    pub files: Vec<(&'static str, PathBuf)>,
}

impl Run {
    /// The verdict `unknown`, for a job that handed in nothing.
    pub fn unanswered(command: &'static str, path: &Path, cause: String) -> Self {
        let reason = Diagnostic { severity: Severity::Unsupported, ..Diagnostic::general(cause) };
        Run { command, source: Source::new(path, ""), model: None, outcome: reason.into(), files: Vec::new() }
    }

    fn path(&self) -> String {
        self.source.main().path.display().to_string()
    }

    fn reason(&self) -> Option<String> {
        self.outcome.reason.as_ref().map(|reason| reason.located(&self.source))
    }

    /// The hash of the model's text and that of the files it includes.
    fn hash(&self) -> Option<String> {
        self.model.as_ref().map(|_| sha256(self.source.files.iter().map(|file| file.text.as_bytes())))
    }

    fn constants(&self) -> Vec<(String, String)> {
        let Some(model) = &self.model else { return Vec::new() };
        let shown = |constant: &crate::model::Constant| match constant.definition.ty {
            ty if model[ty].values().contains(&constant.value) => model.value_name(ty, Some(constant.value)),
            _ => model.value_name(TypeId::INTEGER, Some(constant.value)),
        };
        model.constants.iter().map(|constant| (constant.name.clone(), shown(constant))).collect()
    }

    /// Each lemma of the proof in the model's own syntax.
    fn lemmas(&self) -> Vec<String> {
        let (Some(model), Some(proof)) = (&self.model, &self.outcome.proof) else { return Vec::new() };
        proof
            .lemmas()
            .iter()
            .map(|lemma| crate::evidence::show(model, proof.system(), lemma))
            .collect()
    }
}

/// The SHA-256 hash of the parts in turn, in hexadecimal.
pub fn sha256<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let hash = parts.into_iter().fold(Sha256::new(), Sha256::chain_update).finalize();
    hash.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// `1 step`, `2 steps`.
fn counted(count: impl ToString, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
