//! An outcome as text, for people and for other programs. Nothing here does input or output.

pub mod abstraction;
mod certificate;
pub mod html;
pub mod json;
pub mod junit;
mod story;
pub mod sva;
pub mod terminal;
pub mod trace;
pub mod vcd;

pub use certificate::certificate;

use crate::driver::outcome::{Answer, Outcome, Proof};
use crate::evidence::Origin;
use crate::model::Model;
use crate::source::{Diagnostic, Severity, Source};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use story::Story;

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
    stories: OnceLock<Vec<Story>>,
}

impl Run {
    pub fn new(command: &'static str, source: Source, model: Option<Arc<Model>>, outcome: Outcome) -> Self {
        Run { command, source, model, outcome, files: Vec::new(), stories: OnceLock::new() }
    }

    /// The story of each violation in their order, or of the simulated run, then of each witness. The first call runs the interpreter.
    fn stories(&self) -> &[Story] {
        self.stories.get_or_init(|| {
            let violations =
                self.outcome.violations().into_iter().map(|found| Story::of_violation(found, &self.source));
            let walk = if let Answer::Simulated(walk) = &self.outcome.answer { Some(walk) } else { None };
            violations
                .chain(walk.map(|walk| Story::of_walk(walk, &self.source)))
                .chain(self.outcome.witnesses.iter().map(|found| Story::of_witness(found, &self.source)))
                .collect()
        })
    }

    /// The verdict `unknown`, for a job that handed in nothing.
    pub fn unanswered(command: &'static str, path: &Path, cause: String) -> Self {
        let reason = Diagnostic { severity: Severity::Unsupported, ..Diagnostic::general(cause) };
        Run::new(command, Source::new(path, ""), None, reason.into())
    }

    fn path(&self) -> String {
        self.source.main().path.display().to_string()
    }

    fn reason(&self) -> Option<String> {
        self.outcome.answer.reason().map(|reason| reason.located(&self.source))
    }

    fn origin(&self) -> Option<Origin> {
        self.model.as_ref().map(|model| Origin::new(model, &self.source))
    }

    /// Each lemma of the proof in the model's own syntax.
    fn lemmas(&self) -> Vec<String> {
        let Some(Proof { proved, model, .. }) = self.outcome.proof() else { return Vec::new() };
        proved.lemmas().iter().map(|lemma| crate::evidence::show(model, proved.system(), lemma)).collect()
    }

    /// The same, by the variable that each concludes something about.
    fn grouped_lemmas(&self) -> BTreeMap<String, Vec<String>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        let Some(Proof { proved, model, .. }) = self.outcome.proof() else { return groups };
        // The variables that an encoding has made go by the user's own, whose name theirs begin with.
        let name = |path: &crate::system::Path| match (path.fields(), path.wording(&model.wordings)) {
            (fields, Some(_)) => fields.split('.').next().unwrap_or_default().into(),
            (fields, None) => fields,
        };
        for (lemma, text) in proved.lemmas().iter().zip(self.lemmas()) {
            let subject = crate::evidence::subject(lemma).map(|variable| name(&proved.system()[variable].path));
            groups.entry(subject.unwrap_or_default()).or_default().push(text);
        }
        groups
    }
}

/// `1 step`, `2 steps`.
fn counted(count: impl ToString, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
