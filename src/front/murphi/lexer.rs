//! Murphi's tokens. Keywords ignore case; names do not.

use crate::front::syntax;
use crate::source::{Diagnostic, Span};
use logos::{FilterResult, Lexer, Logos};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\f\x0b\x1a\u{a0}\u{feff}]+")]
#[logos(skip(r"--[^\r\n]*", allow_greedy = true))]
pub enum Token {
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Name,
    #[regex("[0-9]+|0[xX][0-9a-fA-F]+")]
    Number,
    #[regex(r"[0-9]+\.[0-9]+")]
    Real,
    /// The number after `rule`, unless an operator follows it.
    Priority,
    #[token("\"", string)]
    #[token("“", string)]
    Text,
    #[token("/*", skip_comment)]
    Comment,
    #[token("alias", ignore(case))]
    Alias,
    #[token("array", ignore(case))]
    Array,
    #[token("assert", ignore(case))]
    Assert,
    #[token("assume", ignore(case))]
    Assume,
    #[token("begin", ignore(case))]
    Begin,
    #[token("boolean", ignore(case))]
    Boolean,
    #[token("by", ignore(case))]
    By,
    #[token("case", ignore(case))]
    Case,
    #[token("choose", ignore(case))]
    Choose,
    #[token("clear", ignore(case))]
    Clear,
    #[token("const", ignore(case))]
    Const,
    #[token("cover", ignore(case))]
    Cover,
    #[token("do", ignore(case))]
    Do,
    #[token("else", ignore(case))]
    Else,
    #[token("elsif", ignore(case))]
    Elsif,
    #[token("end", ignore(case))]
    End,
    #[token("endalias", ignore(case))]
    EndAlias,
    #[token("endchoose", ignore(case))]
    EndChoose,
    #[token("endexists", ignore(case))]
    EndExists,
    #[token("endfor", ignore(case))]
    EndFor,
    #[token("endforall", ignore(case))]
    EndForall,
    #[token("endfunction", ignore(case))]
    EndFunction,
    #[token("endif", ignore(case))]
    EndIf,
    #[token("endprocedure", ignore(case))]
    EndProcedure,
    #[token("endrecord", ignore(case))]
    EndRecord,
    #[token("endrule", ignore(case))]
    EndRule,
    #[token("endruleset", ignore(case))]
    EndRuleset,
    #[token("endstartstate", ignore(case))]
    EndStartstate,
    #[token("endswitch", ignore(case))]
    EndSwitch,
    #[token("endwhile", ignore(case))]
    EndWhile,
    #[token("enum", ignore(case))]
    Enum,
    #[token("error", ignore(case))]
    Fail,
    #[token("exists", ignore(case))]
    #[token("∃")]
    Exists,
    #[token("false", ignore(case))]
    False,
    #[token("for", ignore(case))]
    For,
    #[token("forall", ignore(case))]
    #[token("∀")]
    Forall,
    #[token("function", ignore(case))]
    Function,
    #[token("if", ignore(case))]
    If,
    #[token("invariant", ignore(case))]
    Invariant,
    #[token("ismember", ignore(case))]
    IsMember,
    #[token("isundefined", ignore(case))]
    IsUndefined,
    #[token("liveness", ignore(case))]
    Liveness,
    #[token("multiset", ignore(case))]
    Multiset,
    #[token("multisetadd", ignore(case))]
    MultisetAdd,
    #[token("multisetcount", ignore(case))]
    MultisetCount,
    #[token("multisetremove", ignore(case))]
    MultisetRemove,
    #[token("multisetremovepred", ignore(case))]
    MultisetRemovePred,
    #[token("of", ignore(case))]
    Of,
    #[token("procedure", ignore(case))]
    Procedure,
    #[token("put", ignore(case))]
    Put,
    #[token("record", ignore(case))]
    Record,
    #[token("return", ignore(case))]
    Return,
    #[token("rule", ignore(case))]
    Rule,
    #[token("ruleset", ignore(case))]
    Ruleset,
    #[token("scalarset", ignore(case))]
    Scalarset,
    #[token("startstate", ignore(case))]
    Startstate,
    #[token("switch", ignore(case))]
    Switch,
    #[token("then", ignore(case))]
    Then,
    #[token("to", ignore(case))]
    To,
    #[token("true", ignore(case))]
    True,
    #[token("type", ignore(case))]
    Type,
    #[token("undefine", ignore(case))]
    Undefine,
    #[token("undefined", ignore(case))]
    Undefined,
    #[token("union", ignore(case))]
    Union,
    #[token("var", ignore(case))]
    Var,
    #[token("while", ignore(case))]
    While,
    #[token(":=")]
    #[token("≔")]
    Assign,
    #[token("==>")]
    #[token("⇒")]
    Arrow,
    #[token("->")]
    #[token("→")]
    Implies,
    #[token("..")]
    Dots,
    #[token(".")]
    Dot,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token(";")]
    Semicolon,
    #[token("?")]
    Question,
    #[token("(")]
    Open,
    #[token(")")]
    Close,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token("||")]
    #[token("∨")]
    Or,
    #[token("&&")]
    #[token("∧")]
    And,
    #[token("|")]
    Bar,
    #[token("^")]
    Caret,
    #[token("&")]
    Ampersand,
    #[token("!")]
    #[token("¬")]
    Not,
    #[token("~")]
    Tilde,
    #[token("=")]
    #[token("==")]
    Equal,
    #[token("!=")]
    #[token("≠")]
    NotEqual,
    #[token("<")]
    Less,
    #[token("<=")]
    #[token("≤")]
    LessEqual,
    #[token(">")]
    Greater,
    #[token(">=")]
    #[token("≥")]
    GreaterEqual,
    #[token("<<")]
    ShiftLeft,
    #[token(">>")]
    ShiftRight,
    #[token("+")]
    Plus,
    #[token("-")]
    #[token("−")]
    Minus,
    #[token("*")]
    #[token("×")]
    Star,
    #[token("/")]
    #[token("÷")]
    #[token("∕")]
    Slash,
    #[token("%")]
    Percent,
}

fn skip_comment(lexer: &mut Lexer<Token>) -> FilterResult<(), ()> {
    let Some(length) = lexer.remainder().find("*/") else { return FilterResult::Error(()) };
    lexer.bump(length + 2);
    FilterResult::Skip
}

/// Takes the rest of a string. It ends at a straight quote on its line, as in CMurphi, or else at
/// the first closing quote of either kind, as in Rumur. A backslash escapes the next character.
fn string(lexer: &mut Lexer<Token>) -> bool {
    let (rest, is_straight) = (lexer.remainder(), lexer.slice() == "\"");
    let (mut characters, mut in_first_line) = (rest.char_indices(), true);
    let mut curly = None;
    let length = loop {
        match characters.next() {
            Some((at, '"')) => break at + 1,
            Some((at, '”')) if !(is_straight && in_first_line) => break at + '”'.len_utf8(),
            Some((at, '”')) => curly = curly.or(Some(at + '”'.len_utf8())),
            Some((_, '\\')) => drop(characters.next()),
            Some((_, '\n' | '\r')) | None if in_first_line => match curly {
                Some(end) => break end,
                None => in_first_line = false,
            },
            Some(_) => {}
            None => return false,
        }
    };
    lexer.bump(length);
    true
}

/// The tokens of a model, without the semicolons and commas that separate nothing. The keywords
/// among `names` are names.
pub fn tokens(text: &str, names: &[&str]) -> impl Iterator<Item = Result<(usize, Token, usize), Diagnostic>> {
    use Token::*;
    let (mut tokens, mut last) = (syntax::tokens(text).peekable(), Semicolon);
    std::iter::from_fn(move || {
        loop {
            let (start, token, end) = match tokens.next()? {
                Ok(token) => token,
                error => return Some(error),
            };
            let next = tokens.peek().and_then(|next| next.as_ref().ok()).map_or(Semicolon, |next| next.1);
            last = match token {
                Semicolon if matches!(last, Semicolon | Begin | Then | Else | Do | Arrow | Colon) => continue,
                Comma if matches!(next, Close | CloseBrace | Colon) && !matches!(last, Open | Comma) => continue,
                Real => return Some(Err(Diagnostic::error(Span::new(start, end), super::NO_REALS))),
                Number if last == Rule && !next.continues_expression() => Priority,
                _ if names.contains(&&text[start..end]) => Name,
                _ => token,
            };
            return Some(Ok((start, last, end)));
        }
    })
}

impl Token {
    fn continues_expression(self) -> bool {
        use Token::*;
        matches!(self, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual | Question | Arrow)
            || matches!(self, Plus | Minus | Star | Slash | Percent | ShiftLeft | ShiftRight | Ampersand | Bar | Caret)
    }
}

/// A keyword that only one of CMurphi and Rumur reserves is a name in a model that declares it.
pub fn declared_keywords(text: &str) -> Vec<&str> {
    use Token::*;
    let (mut names, mut before, mut in_braces) = (Vec::new(), Semicolon, false);
    let mut tokens = syntax::tokens(text).map_while(Result::ok).peekable();
    while let Some((start, token, end)) = tokens.next() {
        let next = tokens.peek().map_or(Semicolon, |next| next.1);
        in_braces = token == OpenBrace || (in_braces && token != CloseBrace);
        let is_declared = in_braces || matches!(before, Function | Procedure) || next == Assign;
        let is_name = match token {
            Assume | Cover | Liveness | Choose | EndChoose | Multiset | MultisetAdd | MultisetCount
            | MultisetRemove | MultisetRemovePred => is_declared || matches!(next, Colon | Comma),
            Undefined => is_declared || (next == Colon && before != Question),
            _ => false,
        };
        if is_name && !names.contains(&&text[start..end]) {
            names.push(&text[start..end]);
        }
        before = token;
    }
    names
}
