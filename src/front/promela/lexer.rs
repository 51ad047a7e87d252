//! Promela's tokens, which are also the preprocessor's.

use crate::source::{Diagnostic, Span};
use logos::{FilterResult, Lexer, Logos};
use std::rc::Rc;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\f\v]+|\\\r\n|\\\r|\\\n")]
pub enum Class {
    #[regex("[a-zA-Z_][a-zA-Z0-9_]*")]
    Word,
    #[regex(r"[0-9]+|'([^'\\\n]|\\.)'")]
    Number,
    #[regex(r#""([^"\\\n]|\\.|\\\r?\n)*""#)]
    String,
    #[regex(r"[-+*/%&|^~!?<>=.,;:@#(){}\[\]]|##|->|::|\.\.|\+\+|--|&&|\|\||[=!<>]=|<<|>>|!!|\?\?|<>|<->|/\\|\\/")]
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
    pub starts_line: bool,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }
}

fn block_comment(lexer: &mut Lexer<Class>) -> FilterResult<(), ()> {
    let Some(end) = lexer.remainder().find("*/") else { return FilterResult::Error(()) };
    lexer.bump(end + 2);
    FilterResult::Skip
}

fn line_comment(lexer: &mut Lexer<Class>) -> logos::Skip {
    let rest: &str = lexer.remainder();
    // As in C, a backslash continues the comment on the next line.
    let is_continued = |at: usize| rest[..at].ends_with('\\') || rest[..=at].ends_with("\\\r\n");
    let end = rest.match_indices(['\n', '\r']).map(|(at, _)| at).find(|&at| !is_continued(at)).unwrap_or(rest.len());
    lexer.bump(end);
    logos::Skip
}

pub fn tokens(text: &str, file: u32) -> Result<Vec<Token>, Diagnostic> {
    let (mut tokens, mut starts_line) = (Vec::new(), true);
    for (class, at) in Class::lexer(text).spanned() {
        let (found, span) = (text.get(at.clone()).unwrap_or_default(), Span { file, ..Span::new(at.start, at.end) });
        match class {
            Ok(Class::Newline) => starts_line = true,
            Err(()) if found.starts_with("/*") => return Err(Diagnostic::error(span, "this comment is never closed")),
            _ => {
                let starts_line = std::mem::take(&mut starts_line);
                tokens.push(Token { class: class.unwrap_or(Class::Stray), text: found.into(), span, starts_line });
            }
        }
    }
    Ok(tokens)
}
