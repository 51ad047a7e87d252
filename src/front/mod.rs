//! One reader for each language. Each gives a [`Model`], or the first error with its place.

mod murphi;
mod promela;
pub mod proto;
mod syntax;

mod cubicle;

pub use promela::read_family;

use crate::model::{Language, Model};
use crate::source::{Diagnostic, Source, Span};
use std::path::Path;

/// `-D NAME=VALUE`: overrides a constant, or defines one that the model leaves open.
pub type Defines = [(String, String)];

/// What an editor can say about one occurrence of a name.
#[derive(Clone, Debug)]
pub struct Reference {
    pub used: Span,
    pub declared: Span,
    /// Its kind and type, such as `var cache: array [Node] of Line`.
    pub description: String,
}

pub fn language_of(path: &Path) -> Option<Language> {
    match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
        "proto" => Some(Language::Proto),
        "m" | "mur" | "murphi" => Some(Language::Murphi),
        "cub" => Some(Language::Cubicle),
        "pml" | "promela" | "spin" => Some(Language::Promela),
        _ => None,
    }
}

/// Reads a model. Included files are added to `source`. Each name that is declared or resolved
/// is added to `references`, if given, even when an error follows.
pub fn read(
    source: &mut Source,
    language: Language,
    defines: &Defines,
    references: Option<&mut Vec<Reference>>,
) -> Result<Model, Diagnostic> {
    let mut model = match language {
        Language::Proto => proto::read(source, defines, &[], references),
        Language::Murphi => murphi::read(source, defines, references),
        Language::Cubicle => cubicle::read(source, defines, references),
        Language::Promela => promela::read(source, defines, references),
    }?;
    model.number_repeated_names();
    Ok(model)
}
