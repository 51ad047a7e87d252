//! The tokens of `.proto`. The grammar tells keywords from names.

use logos::{FilterResult, Lexer, Logos};

#[derive(Clone, Copy, Debug, Logos)]
#[logos(skip r"[ \t\r\n\x0c]+")]
#[logos(skip(r"//[^\r\n]*", allow_greedy = true))]
pub enum Token<'s> {
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Word(&'s str),
    #[regex(r#""([^"\\]|\\[\s\S])*""#)]
    Quoted(&'s str),
    #[regex("[0-9]+")]
    Number(&'s str),
    #[regex(r"[-+*/%!<>=?:;,.|(){}\[\]]|->|&&|\|\||[=!<>]=|\.\.")]
    #[token("/*", skip_comment)]
    Symbol(&'s str),
}

fn skip_comment<'s>(lexer: &mut Lexer<'s, Token<'s>>) -> FilterResult<&'s str, ()> {
    match lexer.remainder().find("*/") {
        Some(end) => {
            lexer.bump(end + 2);
            FilterResult::Skip
        }
        None => FilterResult::Error(()),
    }
}

/// The name that a quoted token stands for.
pub fn unquote(quoted: &str) -> String {
    let mut characters = quoted[1..quoted.len() - 1].chars();
    std::iter::from_fn(|| characters.next().and_then(|c| if c == '\\' { characters.next() } else { Some(c) })).collect()
}
