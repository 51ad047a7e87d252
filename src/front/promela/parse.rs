//! From preprocessed tokens to syntax. Promela's grammar depends on context, so this first expands
//! each `inline`, tells the kinds of name apart, and adds the semicolons that line ends imply.

use super::expand::{Expander, Macro, parameters};
use super::lexer::{Class, Token};
use super::syntax::{Expr, Unit};
use super::{Result, grammar};
use crate::front::syntax::{deeper, diagnose};
use crate::source::{Diagnostic, Span};
use lalrpop_util::ParseError;
use rustc_hash::FxHashSet;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Terminal<'t> {
    Name(&'t str),
    TypeName(&'t str),
    ProcessName(&'t str),
    Number(&'t str),
    String,
    /// A keyword or a punctuation mark.
    Fixed(&'t str),
}

/// What the parser returns. Its first terminal, which no text can contain, says which is wanted.
pub enum Phrase<'t> {
    File(Vec<Unit<'t>>),
    Condition(Expr<'t>),
}

const STATEMENT_KEYWORDS: &str = "assert atomic bit bool break byte chan d_step do else empty false for full goto hidden \
    if int len local mtype nempty nfull pid printf printm run select short show skip timeout true unsigned xr xs _nr_pr _pid";
const OTHER_KEYWORDS: &str = "_ active eval fi init ltl od of proctype provided typedef";
const REFUSED: &str = "c_code c_decl c_expr c_state c_track D_proctype enabled get_priority never notrace np_ pc_value \
    priority return set_priority trace unless STDIN _last _priority";

/// Removes the definitions of inlines, and expands their uses.
pub fn expand_inlines(mut tokens: &[Token]) -> Result<Vec<Token>> {
    let (mut expander, mut rest, mut output) = (Expander::default(), Vec::new(), Vec::new());
    expander.inlines = true;
    while let Some(at) = tokens.iter().position(|token| token.is("inline")) {
        rest.extend_from_slice(&tokens[..at]);
        let malformed = || Diagnostic::error(tokens[at].span, "expected `inline name(parameters) { ... }`");
        let (name, after) = tokens[at + 1..].split_first().ok_or_else(malformed)?;
        after.first().filter(|open| name.class == Class::Word && open.is("(")).ok_or_else(malformed)?;
        let (names, length) = parameters(after)?;
        let (after, mut depth) = (&after[length..], 0);
        let end = after.iter().position(|token| {
            depth += i64::from(token.is("{")) - i64::from(token.is("}"));
            depth <= 0
        });
        let end = end.filter(|&end| end > 0).ok_or_else(malformed)?;
        let body = after[..=end].to_vec();
        if expander.macros.insert(name.text.clone(), Rc::new(Macro { parameters: Some(names), body })).is_some() {
            return Err(Diagnostic::error(name.span, format!("`{}` is already declared", name.text)));
        }
        tokens = &after[end + 1..];
    }
    rest.extend_from_slice(tokens);
    expander.expand(&rest, &mut output, 0)?;
    Ok(output)
}

pub fn units(tokens: &[Token]) -> Result<Vec<Unit<'_>>> {
    let end = tokens.last().map(|last| last.span).unwrap_or_default();
    let Phrase::File(units) = phrase("@file", tokens, end)? else { unreachable!() };
    Ok(units)
}

pub fn expression(tokens: &[Token], span: Span) -> Result<Expr<'_>> {
    let Phrase::Condition(condition) = phrase("@condition", tokens, span)? else { unreachable!() };
    Ok(condition)
}

fn phrase<'t>(goal: &'static str, tokens: &'t [Token], end: Span) -> Result<Phrase<'t>> {
    let terminals = std::iter::once((end, Terminal::Fixed(goal), end)).chain(terminals(tokens)?);
    grammar::PhraseParser::new().parse(terminals).map_err(|error| syntax_error(error, end))
}

fn syntax_error(error: ParseError<Span, Terminal, Diagnostic>, end: Span) -> Diagnostic {
    use Terminal::{Fixed, Name, Number, ProcessName, TypeName};
    let (span, found, expected) = match error {
        ParseError::User { error } => return error,
        ParseError::UnrecognizedToken { token: (span, found, _), expected } => (span, Some(found), expected),
        ParseError::UnrecognizedEof { expected, .. } => (end, None, expected),
        ParseError::InvalidToken { location: span } | ParseError::ExtraToken { token: (span, ..) } => {
            (span, None, Vec::new())
        }
    };
    let text = match found {
        Some(Name(text) | TypeName(text) | ProcessName(text) | Number(text) | Fixed(text)) => text,
        Some(Terminal::String) => "\"",
        None => "",
    };
    let error = ParseError::UnrecognizedToken { token: (0, (), text.len()), expected };
    Diagnostic { span: Some(span), ..diagnose(error, text) }
}

fn temporal_operator(text: &str) -> Option<&'static str> {
    Some(match text {
        "always" => "[]",
        "eventually" => "<>",
        "U" | "until" | "stronguntil" => "U",
        "W" | "weakuntil" => "W",
        "V" | "release" => "V",
        "->" | "implies" => "implies",
        "equivalent" => "<->",
        "/\\" => "&&",
        "\\/" => "||",
        _ => return None,
    })
}

fn terminals(tokens: &[Token]) -> Result<Vec<(Span, Terminal<'_>, Span)>> {
    use Terminal::Fixed;
    let set = |words: &'static str| words.split_whitespace().collect::<FxHashSet<_>>();
    let (starters, others, refused) = (set(STATEMENT_KEYWORDS), set(OTHER_KEYWORDS), set(REFUSED));
    let declared = |keyword: &str| -> FxHashSet<&str> {
        tokens.windows(2).filter(|pair| pair[0].is(keyword)).map(|pair| &*pair[1].text).collect()
    };
    let (types, processes) = (declared("typedef"), declared("proctype"));
    // What opened each bracket that is not closed yet; a line end separates only within a "block".
    let (mut open, mut temporal, mut output) = (Vec::<&str>::new(), false, Vec::<(Span, Terminal, Span)>::new());
    for (at, token) in tokens.iter().enumerate() {
        let (text, span) = (&*token.text, token.span);
        let before = |back: usize| at.checked_sub(back).map_or("", |at| &*tokens[at].text);
        let terminal = match token.class {
            Class::Word if refused.contains(text) || (temporal && matches!(text, "X" | "next")) => {
                let what = if text.starts_with("c_") { "embedded C" } else { "this part of Promela" };
                return Err(Diagnostic::error(span, format!("`{text}`: paramcheck does not read {what}")));
            }
            Class::Stray => {
                return Err(Diagnostic::error(
                    span,
                    format!("cannot read `{}`", text.chars().take(40).collect::<String>().escape_debug()),
                ));
            }
            _ if temporal && let Some(operator) = temporal_operator(text) => Fixed(operator),
            Class::Word if starters.contains(text) || others.contains(text) => Fixed(text),
            Class::Word if text == "in" && open.last() == Some(&"for") && before(1) != "(" => Fixed(text),
            Class::Word if types.contains(text) => Terminal::TypeName(text),
            Class::Word if processes.contains(text) => Terminal::ProcessName(text),
            Class::Word => Terminal::Name(text),
            Class::Number => Terminal::Number(text),
            Class::String => Terminal::String,
            _ => Fixed(text),
        };
        if open.last() == Some(&"block")
            && let Some(&(_, previous, _)) = output.last()
        {
            let ends = match previous {
                Fixed(">") => ends_copying_receive(&output),
                Fixed(text) => matches!(
                    text,
                    ")" | "]"
                        | "}"
                        | "++"
                        | "--"
                        | "_"
                        | "_pid"
                        | "_nr_pr"
                        | "od"
                        | "fi"
                        | "else"
                        | "break"
                        | "skip"
                        | "true"
                        | "false"
                        | "timeout"
                ),
                other => matches!(other, Terminal::Name(_) | Terminal::Number(_)),
            };
            let starts = match terminal {
                Fixed(text) => starters.contains(text) || matches!(text, "{" | "(" | "!" | "!!" | "-" | "~" | "_"),
                other => other != Terminal::String,
            };
            if ends && starts && (token.starts_line || matches!(previous, Fixed("}" | "else"))) {
                output.push((span, Fixed(";"), span));
            }
        }
        match terminal {
            Fixed("ltl") => temporal = true,
            Fixed("(") => open.push(if before(1) == "for" { "for" } else { "list" }),
            Fixed("[") => open.push("list"),
            Fixed("{")
                if temporal
                    || matches!(before(1), "of" | "=" | "mtype")
                    || before(3) == "mtype" && before(2) == ":" =>
            {
                open.push("list")
            }
            Fixed("{" | "if" | "do") => open.push("block"),
            Fixed(")" | "]" | "}" | "fi" | "od") => {
                if open.pop() == Some("for") {
                    output.push((span, Fixed("a closing parenthesis"), span));
                    continue;
                }
                temporal &= !open.is_empty();
            }
            _ => {}
        }
        deeper(open.len(), span)?;
        match (output.last_mut(), terminal) {
            (Some((_, last @ Fixed("["), _)), Fixed("]")) => *last = Fixed("[]"),
            _ => output.push((span, terminal, span)),
        }
    }
    Ok(output)
}

/// Whether the last token, a `>`, closes a receive of the form `channel?<a, b>`.
fn ends_copying_receive(output: &[(Span, Terminal, Span)]) -> bool {
    use Terminal::Fixed;
    let mut earlier = output.iter().rev().skip(1).map(|(_, terminal, _)| terminal);
    earlier.find(|terminal| matches!(terminal, Fixed("<" | ">" | ";"))) == Some(&Fixed("<"))
        && matches!(earlier.next(), Some(Fixed("?" | "??")))
}
