//! Cubicle's tokens. Comments nest.

use logos::{FilterResult, Lexer, Logos};

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[ \t\r\n\f]+")]
pub enum Token<'s> {
    #[regex("[a-z][a-zA-Z0-9_]*", |lexer| keyword_or_name(lexer.slice()))]
    Word,
    Lower(&'s str),
    #[regex("[A-Z][a-zA-Z0-9_]*")]
    Upper(&'s str),
    #[regex("#[0-9]+")]
    Process(&'s str),
    #[regex("[0-9]+")]
    Integer(&'s str),
    #[regex(r"[0-9]+\.[0-9]*")]
    Real(&'s str),
    /// A keyword or a punctuation mark.
    #[regex(r"[-+*().?:=<>\[\]{}|,;_]|=>|<=>|:=|<>|<=|>=|\|\||&&")]
    Fixed(&'s str),
    #[token("(*", comment)]
    Comment,
}

fn keyword_or_name(word: &str) -> Token<'_> {
    match word {
        "type" | "init" | "transition" | "invariant" | "requires" | "array" | "var" | "const" | "unsafe" | "case"
        | "forall_other" | "exists_other" | "forall" | "exists" | "predicate" | "if" | "then" | "else" | "not"
        | "true" | "false" | "number_procs" | "let" | "in" => Token::Fixed(word),
        _ => Token::Lower(word),
    }
}

fn comment<'s>(lexer: &mut Lexer<'s, Token<'s>>) -> FilterResult<(), ()> {
    let (rest, mut depth, mut at) = (lexer.remainder().as_bytes(), 1usize, 0);
    while depth > 0 {
        match rest[at..] {
            [b'(', b'*', ..] => (depth, at) = (depth + 1, at + 2),
            [b'*', b')', ..] => (depth, at) = (depth - 1, at + 2),
            [] => return FilterResult::Error(()),
            _ => at += 1,
        }
    }
    lexer.bump(at);
    FilterResult::Skip
}
