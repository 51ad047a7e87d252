//! The reader for `.proto`, the language of docs/language.md.

mod ast;
mod call;
mod collection;
mod declare;
mod expr;
mod extension;
mod parse;
mod patterns;
mod scope;
mod stmt;
mod temporal;
mod token;
mod types;

lalrpop_util::lalrpop_mod!(grammar, "/front/proto/grammar.rs");

pub use extension::Extension;

use super::syntax::{check_defines, tokens};
use super::{Defines, Reference};
use crate::model::Model;
use crate::source::{Diagnostic, Source, Span};
use ast::Origin;
use token::Token;

type Result<T> = std::result::Result<T, Diagnostic>;

/// Reads a model that may use `extensions` beside the built-in ones.
pub fn read(
    source: &Source,
    defines: &Defines,
    extensions: &[&dyn Extension],
    references: Option<&mut Vec<Reference>>,
) -> Result<Model> {
    let text = &source.main().text;
    let items = parse::items(text, Origin(None)).map_err(|error| {
        if is_protocol_buffers(text) {
            let message = "this is a Protocol Buffers file, not a model: paramcheck's .proto is another language";
            Diagnostic { message: message.into(), ..error }
        } else {
            error
        }
    })?;
    if items.is_empty() {
        return Err(Diagnostic::error(Span::default(), "the model is empty"));
    }
    let mut reader = scope::Reader::new(defines, extensions, references);
    items.iter().try_for_each(|item| reader.item(item))?;
    let model = reader.finish()?;
    check_defines(defines, model.constants.iter().map(|constant| &*constant.name))?;
    Ok(model)
}

fn is_protocol_buffers(text: &str) -> bool {
    let words: Vec<&str> = tokens(text)
        .map_while(|token| token.ok())
        .map(|(start, _, end): (usize, Token, usize)| &text[start..end])
        .take(3)
        .collect();
    matches!(
        words[..],
        ["syntax" | "edition", "=", ..] | ["message" | "service", _, "{"] | ["package" | "option", _, ";" | "." | "="]
    ) || matches!(words[..], ["import", path, ";"] if path.ends_with(".proto\""))
}
