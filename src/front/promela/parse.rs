//! From preprocessed tokens to syntax. Promela's grammar depends on context, so this tells the kinds
//! of name apart, and adds the semicolons that line ends imply.
//!
//! Words and marks that stand in the same places are one terminal, which keeps the parser small.

use super::inline::LITERAL_SELECT;
use super::lexer::{Class, Token};
use super::syntax::{Infix, Prefix, Unit};
use super::{Result, grammar};
use crate::front::syntax::{deeper, diagnose};
use crate::source::{Diagnostic, Span};
use lalrpop_util::ParseError;
use rustc_hash::FxHashMap;

/// A kind of terminal, and its text.
pub type Terminal<'t> = (Sort, &'t str);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    Name,
    TypeName,
    ProcessName,
    Number,
    Text,
    Type,
    Visibility,
    Infix,
    Prefix,
    /// A value that the verifier supplies.
    Predefined,
    /// A question about a channel.
    Query,
    /// A question about a process.
    Inquiry,
    Send,
    Receive,
    Increment,
    Exclusive,
    Indivisible,
    Select,
    Proctype,
    Claim,
    /// A keyword or a mark that is a terminal of its own.
    Fixed,
}

/// Pairs of C's tokens that Spin reads as one when nothing comes between them, even if a macro does.
const JOINED: [[&str; 3]; 10] = [
    ["!", "!", "!!"],
    ["?", "?", "??"],
    ["--", ">", "->"],
    ["<", ">", "<>"],
    ["<", "->", "<->"],
    ["/", "\\", "/\\"],
    ["\\", "/", "\\/"],
    ["!", "!=", "!="],
    ["<=", "<", "<<"],
    [">=", ">", ">>"],
];

/// Makes Promela's tokens of the preprocessor's.
pub fn joined(tokens: Vec<Token>) -> Vec<Token> {
    let (mut output, mut rest) = (Vec::<Token>::new(), &tokens[..]);
    while let Some(token) = rest.split_off_first() {
        let is_pair = |last: &Token, pair: &[&str; 3]| !token.is_spaced && last.is(pair[0]) && token.is(pair[1]);
        if let Some(last) = output.last_mut()
            && let Some(pair) = JOINED.iter().find(|pair| is_pair(last, pair))
        {
            *last = Token { span: last.span.to(token.span), ..last.replaced(Class::Mark, pair[2]) };
        } else if token.is("$")
            && let Some(end) = rest.iter().take_while(|next| !next.starts_line).position(|next| next.is("$"))
        {
            // Dollar signs also enclose a string.
            rest = &rest[end + 1..];
            output.push(token.replaced(Class::String, "\"\""));
        } else {
            output.push(token.clone());
        }
    }
    output
}

pub fn units(tokens: &[Token]) -> Result<Vec<Unit<'_>>> {
    let end = tokens.last().map(|last| last.span).unwrap_or_default();
    grammar::FileParser::new().parse(terminals(tokens)?).map_err(|error| syntax_error(error, end))
}

fn syntax_error(error: ParseError<Span, Terminal, Diagnostic>, end: Span) -> Diagnostic {
    let (span, text, expected) = match error {
        ParseError::User { error } => return error,
        ParseError::UnrecognizedToken { token: (span, (_, text), _), expected } => (span, text, expected),
        ParseError::UnrecognizedEof { expected, .. } => (end, "", expected),
        ParseError::InvalidToken { location: span } | ParseError::ExtraToken { token: (span, ..) } => {
            (span, "", Vec::new())
        }
    };
    let text = if text == LITERAL_SELECT { "select" } else { text };
    let error = ParseError::UnrecognizedToken { token: (0, (), text.len()), expected };
    Diagnostic { span: Some(span), ..diagnose(error, text) }
}

fn temporal_operator(text: &str) -> Option<&'static str> {
    Some(match text {
        "always" => "[]",
        "eventually" => "<>",
        "X" | "next" => "X",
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

fn keyword(word: &str) -> Option<Sort> {
    Some(match word {
        "bit" | "bool" | "byte" | "pid" | "short" | "int" | "unsigned" | "chan" => Sort::Type,
        "hidden" | "show" | "local" => Sort::Visibility,
        "true" | "false" | "skip" => Sort::Number,
        "timeout" | "_pid" | "_nr_pr" | "np_" => Sort::Predefined,
        "len" | "empty" | "nempty" | "full" | "nfull" => Sort::Query,
        "enabled" | "get_priority" => Sort::Inquiry,
        "xr" | "xs" => Sort::Exclusive,
        "atomic" | "d_step" => Sort::Indivisible,
        "select" | LITERAL_SELECT => Sort::Select,
        "proctype" | "D_proctype" => Sort::Proctype,
        "never" | "trace" | "notrace" => Sort::Claim,
        "active" | "assert" | "break" | "do" | "else" | "eval" | "fi" | "for" | "goto" | "if" | "init" | "ltl"
        | "mtype" | "od" | "of" | "printf" | "printm" | "priority" | "provided" | "run" | "set_priority"
        | "typedef" | "unless" => Sort::Fixed,
        _ => return None,
    })
}

fn mark(text: &str) -> Sort {
    match text {
        "-" | "<" | ">" => Sort::Fixed,
        "!" | "!!" => Sort::Send,
        "?" | "??" => Sort::Receive,
        "++" | "--" => Sort::Increment,
        _ if Infix::named(text).is_some() => Sort::Infix,
        _ if Prefix::named(text).is_some() => Sort::Prefix,
        _ => Sort::Fixed,
    }
}

fn refusal(token: &Token) -> Option<String> {
    Some(match &*token.text {
        text @ ("c_code" | "c_decl" | "c_expr" | "c_state" | "c_track") => {
            format!("`{text}`: paramcheck does not read embedded C")
        }
        "pc_value" => "`pc_value`: paramcheck does not number statements as Spin does; use `P@label`".into(),
        "return" => "`return` needs an inline whose value is assigned, as in `x = name()`".into(),
        text if token.class == Class::Stray => {
            format!("cannot read `{}`", text.chars().take(40).collect::<String>().escape_debug())
        }
        _ => return None,
    })
}

/// Whether a statement may begin with a terminal.
fn may_start((sort, text): Terminal) -> bool {
    match sort {
        Sort::Fixed => {
            let starters = "{ ( - assert break do else for goto if mtype printf printm run set_priority";
            starters.split(' ').any(|starter| starter == text)
        }
        Sort::Text | Sort::Infix | Sort::Receive | Sort::Increment | Sort::Proctype | Sort::Claim => false,
        _ => true,
    }
}

/// Whether a statement may end with the last of some terminals.
fn may_end(output: &[(Span, Terminal, Span)]) -> bool {
    let mut earlier = output.iter().rev().map(|(_, terminal, _)| *terminal);
    match earlier.next() {
        // It may close a receive of the form `channel?<a, b>`.
        Some((_, ">")) => {
            earlier.find(|(_, text)| matches!(*text, "<" | ">" | ";")).is_some_and(|(_, text)| text == "<")
                && matches!(earlier.next(), Some((Sort::Receive, _)))
        }
        Some((Sort::Fixed, text)) => matches!(text, ")" | "]" | "}" | "od" | "fi" | "else" | "break"),
        last => matches!(last, Some((Sort::Name | Sort::Number | Sort::Predefined | Sort::Increment, _))),
    }
}

/// Whether the name of a proctype that is declared later begins a remote reference. If not, it is
/// still free for a label or a variable.
fn refers_ahead(tokens: &[Token], at: usize) -> bool {
    let mut open = 0;
    let mut later = tokens[at + 1..].iter().skip_while(|token| {
        open += i64::from(token.is("[")) - i64::from(token.is("]"));
        open > 0 || token.is("]")
    });
    let may_be_label =
        tokens[at].starts_line || tokens[..at].last().is_some_and(|last| matches!(&*last.text, ";" | "{" | "->" | ":"));
    later.next().is_some_and(|next| next.is("@") || (next.is(":") && !(may_be_label && tokens[at + 1].is(":"))))
}

fn terminals(tokens: &[Token]) -> Result<Vec<(Span, Terminal<'_>, Span)>> {
    const SEMICOLON: Terminal = (Sort::Fixed, ";");
    const END_OF_HEAD: Terminal = (Sort::Fixed, "a closing parenthesis");
    let declared = |keywords: &[&str]| -> FxHashMap<&str, usize> {
        let pairs = tokens.windows(2).enumerate().filter(|(_, pair)| keywords.contains(&&*pair[0].text));
        pairs.rev().map(|(at, pair)| (&*pair[1].text, at)).collect()
    };
    let (types, processes) = (declared(&["typedef"]), declared(&["proctype", "D_proctype"]));
    // What opened each bracket that is not closed yet; a line end separates only within a "block".
    let (mut open, mut temporal, mut output) = (Vec::<&str>::new(), false, Vec::<(Span, Terminal, Span)>::new());
    for (at, token) in tokens.iter().enumerate() {
        let (text, span) = (&*token.text, token.span);
        let before = |back: usize| at.checked_sub(back).map_or("", |at| &*tokens[at].text);
        if let Some(cause) = refusal(token) {
            return Err(Diagnostic::error(span, cause));
        }
        let terminal = match token.class {
            _ if temporal && let Some(operator) = temporal_operator(text) => (mark(operator), operator),
            Class::Word if let Some(sort) = keyword(text) => (sort, text),
            Class::Word if text == "in" && open.last() == Some(&"for") && before(1) != "(" => (Sort::Fixed, text),
            Class::Word if matches!(before(1), "." | "@" | "goto") => (Sort::Name, text),
            Class::Word if types.get(text).is_some_and(|&place| place < at) => (Sort::TypeName, text),
            Class::Word if before(1) == "run" => (Sort::ProcessName, text),
            Class::Word if processes.get(text).is_some_and(|&place| place < at || refers_ahead(tokens, at)) => {
                (Sort::ProcessName, text)
            }
            Class::Word => (Sort::Name, text),
            Class::Number => (Sort::Number, text),
            Class::String => (Sort::Text, text),
            _ => (mark(text), text),
        };
        let previous = output.last().map(|&(_, previous, _)| previous);
        let is_apart = token.starts_line || matches!(previous, Some((Sort::Fixed, "}" | "else")));
        if open.last() == Some(&"block") && is_apart && may_start(terminal) && may_end(&output) {
            output.push((span, SEMICOLON, span));
        }
        match terminal.1 {
            "ltl" => temporal = true,
            "(" => open.push(if before(1) == "for" { "for" } else { "list" }),
            "[" => open.push("list"),
            "{" if temporal
                || matches!(before(1), "of" | "=" | "mtype")
                || [before(3), before(2)] == ["mtype", ":"] =>
            {
                open.push("list")
            }
            "{" | "if" | "do" => open.push("block"),
            ")" | "]" | "}" | "fi" | "od" => {
                if open.pop() == Some("for") {
                    output.push((span, END_OF_HEAD, span));
                    continue;
                }
                temporal &= !open.is_empty();
            }
            ";" if previous == Some(END_OF_HEAD) => continue,
            _ => {}
        }
        deeper(open.len(), span)?;
        match (output.last_mut(), text) {
            (Some((_, last @ (Sort::Fixed, "["), _)), "]") => *last = (Sort::Prefix, "[]"),
            _ => output.push((span, terminal, span)),
        }
    }
    Ok(output)
}
