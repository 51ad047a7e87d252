//! What the readers share: tokens for a parser, the nesting limit, and the wording of errors.

use super::Defines;
use crate::model::MAX_NESTING;
use crate::source::{Diagnostic, Span, nearest};
use lalrpop_util::ParseError;
use logos::Logos;

/// The most alternatives that a syntax error lists.
const MAX_EXPECTED: usize = 8;

/// The tokens of a text, as lalrpop takes them. Refuses stray characters and deep brackets.
pub fn tokens<'s, T>(text: &'s str) -> impl Iterator<Item = Result<(usize, T, usize), Diagnostic>>
where
    T: Logos<'s, Source = str, Extras: Default>,
{
    let mut open = 0;
    T::lexer(text).spanned().map(move |(token, at)| {
        let span = Span::new(at.start, at.end);
        let found = text.get(at.clone()).unwrap_or_default();
        match found {
            "(" | "[" | "{" => open = deeper(open, span)?,
            ")" | "]" | "}" => open = open.saturating_sub(1),
            _ => {}
        }
        let token = token.map_err(|_| match found {
            _ if found.starts_with('"') => Diagnostic::error(span, "this string is never closed"),
            _ if found.starts_with("/*") || found.starts_with("(*") => {
                Diagnostic::error(Span::new(at.start, at.start + 2), "this comment is never closed")
            }
            _ => Diagnostic::error(span, format!("cannot read {}", quoted(found))),
        })?;
        Ok((at.start, token, at.end))
    })
}

/// The depth of a node whose deepest child has depth `inner`. A grammar calls this for each node
/// that it builds, so that no later pass, `Drop` included, can overflow the stack.
pub fn deeper(inner: usize, span: Span) -> Result<usize, Diagnostic> {
    if inner >= MAX_NESTING {
        return Err(Diagnostic::error(span, format!("this nests deeper than the limit of {MAX_NESTING}")));
    }
    Ok(inner + 1)
}

/// Words a parser's error. A terminal named with several words, or `"name"`, `"number"` or
/// `"string"`, is taken for a description; any other is shown as text to type.
pub fn diagnose<T>(error: ParseError<usize, T, Diagnostic>, text: &str) -> Diagnostic {
    let (start, end, expected) = match error {
        ParseError::User { error } => return error,
        ParseError::InvalidToken { location } => (location, location, Vec::new()),
        ParseError::UnrecognizedEof { location, expected } => (location, location, expected),
        ParseError::UnrecognizedToken { token: (start, _, end), expected } => (start, end, expected),
        ParseError::ExtraToken { token: (start, _, end) } => (start, end, Vec::new()),
    };
    let found = text.get(start..end).filter(|found| !found.is_empty()).map_or("end of file".into(), quoted);
    let expected: Vec<String> = expected
        .iter()
        .map(|terminal| match terminal.trim_matches('"') {
            kind @ ("name" | "number" | "string") => format!("a {kind}"),
            description if description.contains(' ') => description.into(),
            literal => format!("`{literal}`"),
        })
        .collect();
    let message = match &expected[..] {
        [only] => format!("expected {only}, found {found}"),
        [most @ .., last] if expected.len() <= MAX_EXPECTED => {
            format!("expected {} or {last}, found {found}", most.join(", "))
        }
        _ => format!("unexpected {found}"),
    };
    Diagnostic::error(Span::new(start, end), message)
}

/// The start of a piece of the user's text, safe to print.
fn quoted(text: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    format!("`{}`", text.chars().take(40).map(shown).collect::<String>())
}

/// Refuses a `-D` whose name is none of the model's constants.
pub fn check_defines<'a>(defines: &Defines, constants: impl IntoIterator<Item = &'a str>) -> Result<(), Diagnostic> {
    let constants: Vec<&str> = constants.into_iter().collect();
    let Some((name, _)) = defines.iter().find(|(name, _)| !constants.contains(&name.as_str())) else { return Ok(()) };
    let hint = nearest(name, constants).map(|near| format!("; the nearest is `{near}`")).unwrap_or_default();
    Err(Diagnostic::general(format!("-D {name}: the model has no such constant{hint}")))
}
