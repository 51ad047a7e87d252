//! From text to syntax: a whole model, or a part that an extension or `-D` supplies.

use super::ast::{Block, Expr, Item, Origin, Type};
use super::token::Token;
use super::{Result, grammar};
use crate::front::syntax::{diagnose, tokens};
use crate::source::Diagnostic;
use lalrpop_util::ParseError;

/// What the parser returns. Its first token, which no text can contain, says which is wanted.
pub enum Phrase {
    Items(Vec<Item>),
    Type(Type),
    Statements(Block),
    Expr(Expr),
}

pub fn items(text: &str, origin: Origin) -> Result<Vec<Item>> {
    let Phrase::Items(items) = phrase("@items", text, origin)? else { unreachable!() };
    Ok(items)
}

pub fn ty(text: &str, origin: Origin) -> Result<Type> {
    let Phrase::Type(ty) = phrase("@type", text, origin)? else { unreachable!() };
    Ok(ty)
}

pub fn statements(text: &str, origin: Origin) -> Result<Block> {
    let Phrase::Statements(block) = phrase("@statements", text, origin)? else { unreachable!() };
    Ok(block)
}

pub fn expr(text: &str, origin: Origin) -> Result<Expr> {
    let Phrase::Expr(expr) = phrase("@expr", text, origin)? else { unreachable!() };
    Ok(expr)
}

fn phrase(goal: &'static str, text: &str, origin: Origin) -> Result<Phrase> {
    let tokens = std::iter::once(Ok((0, Token::Symbol(goal), 0))).chain(tokens(text));
    grammar::PhraseParser::new().parse(origin, tokens).map_err(|error| syntax_error(error, text))
}

fn syntax_error(mut error: ParseError<usize, Token, Diagnostic>, text: &str) -> Diagnostic {
    if let ParseError::UnrecognizedToken { expected, .. } | ParseError::UnrecognizedEof { expected, .. } = &mut error {
        let has = |terminal: &str| expected.iter().any(|other| other.trim_matches('"') == terminal);
        // Where a whole class of things may start, its name says more than its first tokens.
        let summary: &[&str] = match () {
            () if has("fn") => &["a declaration"],
            () if has("while") => &["a statement", "}"],
            () if has("union") => &["a type"],
            () if has("number") => &["an expression"],
            () if has("name") => &["name"],
            () if has("*") && has(";") => &[";", "an operator"],
            () => &[],
        };
        if !summary.is_empty() {
            *expected = summary.iter().map(|terminal| terminal.to_string()).collect();
        }
    }
    diagnose(error, text)
}
