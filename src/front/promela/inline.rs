//! Replaces each use of an `inline` by its body. Unlike a macro's, the body keeps its own lines.

use super::Result;
use super::expand::{Allowance, Macro, header, parenthesised, wrong_count};
use super::lexer::{Class, Token};
use crate::front::syntax::deeper;
use crate::source::Diagnostic;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// What `select` becomes where Spin's lexer rewrites it. No model can spell this word.
pub const LITERAL_SELECT: &str = "select of literals";

#[derive(Default)]
struct Inliner {
    inlines: FxHashMap<Rc<str>, Rc<Macro>>,
    active: Vec<Rc<str>>,
    allowance: Allowance,
    output: Vec<Token>,
}

/// Removes the definitions of inlines, and expands their uses.
pub fn expand(mut tokens: &[Token]) -> Result<Vec<Token>> {
    let (mut inliner, mut outside) = (Inliner::default(), Vec::new());
    while let Some(token) = tokens.split_off_first() {
        if token.is("inline") {
            inliner.define(token, &mut tokens)?;
        } else if token.is("select") && is_over_literals(tokens) {
            outside.push(token.replaced(Class::Word, LITERAL_SELECT));
        } else {
            outside.push(token.clone());
        }
    }
    inliner.expand(&outside)?;
    Ok(inliner.output)
}

/// Spin rewrites a `select` only outside every inline, on one line, between plain numbers, and to a
/// name of letters and digits.
fn is_over_literals(tokens: &[Token]) -> bool {
    let Some(head @ [_, name, _, low, _, high, close]) = tokens.first_chunk() else { return false };
    let is_all = |token: &Token, test: fn(&u8) -> bool| token.text.as_bytes().iter().all(test);
    is_all(name, u8::is_ascii_alphanumeric)
        && [low, high].iter().all(|bound| is_all(bound, u8::is_ascii_digit))
        && close.is(")")
        && !head[1..].iter().any(|token| token.starts_line)
}

impl Inliner {
    fn define(&mut self, keyword: &Token, rest: &mut &[Token]) -> Result<()> {
        let malformed = || Diagnostic::error(keyword.span, "expected `inline name(parameters) { ... }`");
        let (name, after) = rest.split_first().ok_or_else(malformed)?;
        after.first().filter(|open| name.class == Class::Word && open.is("(")).ok_or_else(malformed)?;
        let (head, length) = header(after)?;
        let (after, mut depth) = (&after[length..], 0);
        let end = after.iter().position(|token| {
            depth += i64::from(token.is("{")) - i64::from(token.is("}"));
            depth <= 0
        });
        let (body, after) = after.split_at(1 + end.filter(|&end| end > 0 && !head.is_variadic).ok_or_else(malformed)?);
        *rest = after;
        match self.inlines.insert(name.text.clone(), Rc::new(Macro { body: body.to_vec(), ..head })) {
            Some(_) => Err(Diagnostic::error(name.span, format!("`{}` is already declared", name.text))),
            None => Ok(()),
        }
    }

    fn expand(&mut self, mut rest: &[Token]) -> Result<()> {
        while let Some(name) = rest.split_off_first() {
            let is_called = rest.first().is_some_and(|next| next.is("("));
            let Some(inline) = self.inlines.get(&name.text).filter(|_| is_called).cloned() else {
                self.output.push(name.clone());
                continue;
            };
            if self.active.contains(&name.text) {
                return Err(Diagnostic::error(name.span, format!("the inline `{}` uses itself", name.text)));
            }
            let (arguments, length) = parenthesised(rest)?;
            rest = &rest[length..];
            let body = self.substitute(name, &inline, &arguments)?;
            deeper(self.active.len(), name.span)?;
            self.active.push(name.text.clone());
            self.expand(&body)?;
            self.active.pop();
        }
        Ok(())
    }

    /// In `x = name()`, each `return` stands for `x =`.
    fn substitute(&mut self, name: &Token, inline: &Macro, arguments: &[&[Token]]) -> Result<Vec<Token>> {
        let count = inline.parameters.as_ref().map_or(0, Vec::len);
        if arguments.len() != count {
            return Err(wrong_count(name, count));
        }
        let (result, mut body) = (self.take_assigned(), Vec::new());
        for token in &inline.body {
            let piece = match inline.position(token) {
                Some(at) => arguments[at],
                None if token.is("return") && !result.is_empty() => &result,
                None => std::slice::from_ref(token),
            };
            self.allowance.spend(piece.len() + count, name)?;
            let placed = |(at, new): (usize, &Token)| Token {
                span: token.span,
                starts_line: at == 0 && token.starts_line,
                ..new.clone()
            };
            body.extend(piece.iter().enumerate().map(placed));
        }
        body[0].starts_line = result.first().unwrap_or(name).starts_line;
        Ok(body)
    }

    /// Takes back a variable and `=`, if the output ends in them.
    fn take_assigned(&mut self) -> Vec<Token> {
        let Some((_, before)) = self.output.split_last().filter(|(last, _)| last.is("=")) else { return Vec::new() };
        let mut open = 0;
        let start = (1..before.len()).rev().find(|&at| {
            open += i64::from(before[at].is("]")) - i64::from(before[at].is("["));
            open == 0 && before[at].class == Class::Word && !before[at - 1].is(".")
        });
        self.output.split_off(start.unwrap_or(self.output.len()))
    }
}
