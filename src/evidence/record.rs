//! What the files of evidence share: where they came from, and how they are read and written.

use crate::model::{Model, TypeId};
use crate::source::{Diagnostic, File, Source, Span};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;

/// The model that evidence was made for. Checking trusts none of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Origin {
    pub paramcheck: String,
    pub model_sha256: String,
    pub constants: BTreeMap<String, String>,
}

impl Origin {
    pub fn new(model: &Model, source: &Source) -> Self {
        let hash = source.files.iter().map(|file| &file.text).fold(Sha256::new(), Sha256::chain_update).finalize();
        let constants = model.constants.iter().map(|constant| {
            let ty = constant.definition.ty;
            let ty = if model[ty].values().contains(&constant.value) { ty } else { TypeId::INTEGER };
            (constant.name.clone(), model.value_name(ty, Some(constant.value)))
        });
        Origin {
            paramcheck: env!("CARGO_PKG_VERSION").into(),
            model_sha256: hash.iter().map(|byte| format!("{byte:02x}")).collect(),
            constants: constants.collect(),
        }
    }
}

/// RON with what is nested deeper than `depth` on one line.
pub fn written(value: &impl Serialize, depth: usize) -> String {
    let style = ron::ser::PrettyConfig::new().depth_limit(depth).new_line("\n");
    ron::ser::to_string_pretty(value, style).expect("evidence has only strings, numbers and lists")
}

/// Reads a `kind` of file whose version, given by `format`, is from 1 to `newest`.
pub fn parsed<T: DeserializeOwned>(
    file: &File,
    kind: &str,
    newest: u32,
    format: fn(&T) -> u32,
) -> Result<T, Diagnostic> {
    let value: T = ron::from_str(&file.text).map_err(|error| {
        let ron::error::Position { line, col } = error.span.start;
        let start: usize = file.text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        let at = start + file.text[start..].chars().take(col.saturating_sub(1)).map(char::len_utf8).sum::<usize>();
        Diagnostic::error(Span::new(at, at), format!("this is not a {kind}: {}", error.code))
    })?;
    match format(&value) {
        known if (1..=newest).contains(&known) => Ok(value),
        other => Err(Diagnostic::error(
            Span::default(),
            format!("this {kind} has format {other}, and this version of paramcheck reads formats up to {newest}"),
        )),
    }
}
