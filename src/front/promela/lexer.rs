//! The preprocessor's tokens. They are C's, so `parse` later joins the marks that only Promela has.

use crate::source::{Diagnostic, Span};
use logos::{FilterResult, Lexer, Logos};
use std::rc::Rc;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\f\v]+")]
pub enum Class {
    #[regex("[a-zA-Z_][a-zA-Z0-9_]*")]
    Word,
    #[regex(r"[0-9][a-zA-Z0-9_]*|'([^'\\\n]|\\.|\\[0-7][0-7][0-7]?|\\x[0-9a-fA-F][0-9a-fA-F]?)'")]
    Number,
    #[regex(r#""([^"\\\n]|\\.)*""#)]
    String,
    #[regex(r"[-+*/%&|^~!?<>=.,;:@#(){}\[\]]|##|->|::|\.\.\.?|\+\+|--|&&|\|\||[=!<>]=|<<|>>")]
    Mark,
    #[token("\n")]
    #[token("\r")]
    Newline,
    /// Text that is no token. It is an error only if the preprocessor keeps it.
    #[token("/*", block_comment)]
    #[token("//", line_comment)]
    Stray,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub class: Class,
    pub text: Rc<str>,
    pub span: Span,
    /// Its line in the file, where every line end counts.
    pub line: u32,
    pub starts_line: bool,
    /// Whether blanks or a comment come before it.
    pub is_spaced: bool,
    /// It named a macro within that macro's own expansion, and so never expands.
    pub is_inert: bool,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }

    /// Another token in the place of this one.
    pub fn replaced(&self, class: Class, text: impl Into<Rc<str>>) -> Token {
        Token { class, text: text.into(), is_inert: false, ..self.clone() }
    }
}

fn block_comment(lexer: &mut Lexer<Class>) -> FilterResult<(), ()> {
    let Some(end) = lexer.remainder().find("*/") else { return FilterResult::Error(()) };
    lexer.bump(end + 2);
    FilterResult::Skip
}

fn line_comment(lexer: &mut Lexer<Class>) -> logos::Skip {
    let rest: &str = lexer.remainder();
    lexer.bump(rest.find(['\n', '\r']).unwrap_or(rest.len()));
    logos::Skip
}

/// A text in which each line that ends in a backslash is joined to the next.
struct Spliced {
    text: String,
    /// For each join, where it is in `text`, and how many bytes have been dropped by then.
    joins: Vec<(usize, usize)>,
}

impl Spliced {
    fn new(original: &str) -> Self {
        let (mut text, mut joins, mut copied) = (String::new(), Vec::new(), 0);
        for (at, _) in original.match_indices('\\') {
            let after = original[at + 1..].trim_start_matches([' ', '\t']);
            if let Some(next) = after.strip_prefix("\r\n").or_else(|| after.strip_prefix(['\n', '\r'])) {
                text.push_str(&original[copied..at]);
                copied = original.len() - next.len();
                joins.push((text.len(), copied - text.len()));
            }
        }
        text.push_str(&original[copied..]);
        Spliced { text, joins }
    }

    /// Where a byte was in the original text.
    fn origin(&self, at: usize) -> usize {
        let passed = self.joins.partition_point(|&(join, _)| join <= at);
        at + self.joins[..passed].last().map_or(0, |&(_, dropped)| dropped)
    }
}

/// The texts of some tokens, with one blank wherever they had any.
pub fn spelled(tokens: &[Token]) -> String {
    let parts = tokens.iter().flat_map(|token| [if token.is_spaced { " " } else { "" }, &token.text]);
    parts.skip(1).collect()
}

pub fn tokens(original: &str, file: u32) -> Result<Vec<Token>, Diagnostic> {
    let (spliced, mut tokens) = (Spliced::new(original), Vec::<Token>::new());
    let (mut starts_line, mut line, mut counted, mut last_end) = (true, 1, 0, 0);
    for (class, at) in Class::lexer(&spliced.text).spanned() {
        let found = spliced.text.get(at.clone()).unwrap_or_default();
        let (start, end) = (spliced.origin(at.start), spliced.origin(at.end - 1) + 1);
        let span = Span { file, ..Span::new(start, end) };
        match class {
            Ok(Class::Newline) => starts_line = true,
            Err(()) if found.starts_with("/*") => return Err(Diagnostic::error(span, "this comment is never closed")),
            _ => {
                let bytes = original.as_bytes();
                let ends_line = |&at: &usize| bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes[at + 1] != b'\n');
                line += (std::mem::replace(&mut counted, start)..start).filter(ends_line).count() as u32;
                tokens.push(Token {
                    class: class.unwrap_or(Class::Stray),
                    text: found.into(),
                    span,
                    line,
                    starts_line: std::mem::take(&mut starts_line),
                    is_spaced: std::mem::replace(&mut last_end, at.end) < at.start,
                    is_inert: false,
                });
            }
        }
    }
    Ok(tokens)
}
