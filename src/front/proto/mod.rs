//! The reader for `.proto`, the language of docs/language.md.

mod ast;
mod call;
mod collection;
mod declare;
mod expr;
mod extension;
mod files;
mod heap;
mod parse;
mod patterns;
mod scope;
mod stmt;
mod temporal;
mod token;
mod types;

lalrpop_util::lalrpop_mod!(grammar, "/front/proto/grammar.rs");

pub use extension::Extension;
pub(crate) use stmt::LIVE;

use super::syntax::check_defines;
use super::{Defines, Reference};
use crate::model::Model;
use crate::source::{Diagnostic, Source, Span};

type Result<T> = std::result::Result<T, Diagnostic>;

/// Reads a model that may use `extensions` beside the built-in ones.
pub fn read(
    source: &mut Source,
    defines: &Defines,
    extensions: &[&dyn Extension],
    references: Option<&mut Vec<Reference>>,
) -> Result<Model> {
    let items = files::items(source)?;
    if items.is_empty() {
        return Err(Diagnostic::error(Span::default(), "the model is empty"));
    }
    let mut reader = scope::Reader::new(defines, extensions, references);
    items.iter().try_for_each(|item| reader.item(item))?;
    let model = reader.finish()?;
    let limit = model.heaps.first().map(|_| heap::LIMIT);
    check_defines(defines, model.constants.iter().map(|constant| &*constant.name).chain(limit))?;
    Ok(model)
}
