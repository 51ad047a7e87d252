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
    #[regex(r#"["“]([^"”\\]|\\(.|\n))*["”]"#)]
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

/// The tokens of a model, without the semicolons that separate nothing.
pub fn tokens(text: &str) -> impl Iterator<Item = Result<(usize, Token, usize), Diagnostic>> {
    use Token::*;
    let names = declared_extensions(text);
    let mut last = Semicolon;
    syntax::tokens(text).filter_map(move |next| match next {
        Ok((_, Semicolon, _)) if matches!(last, Semicolon | Begin | Then | Else | Do | Arrow | Colon) => None,
        Ok((start, Real, end)) => Some(Err(Diagnostic::error(Span::new(start, end), super::NO_REALS))),
        Ok((start, token, end)) => {
            last = if names.contains(&&text[start..end]) { Name } else { token };
            Some(Ok((start, last, end)))
        }
        error => Some(error),
    })
}

/// CMurphi does not reserve Rumur's keywords, so they are names in a model that declares them.
fn declared_extensions(text: &str) -> Vec<&str> {
    use Token::*;
    let (mut names, mut before, mut candidate) = (Vec::new(), Semicolon, None);
    for (start, token, end) in syntax::tokens(text).map_while(Result::ok) {
        if let Some(name) = candidate.take()
            && matches!(token, Colon | Comma | CloseBrace | Assign)
            && !names.contains(&name)
        {
            names.push(name);
        }
        if matches!(token, Assume | Cover | Liveness) {
            let name = &text[start..end];
            candidate = Some(name);
            if matches!(before, Function | Procedure) && !names.contains(&name) {
                names.push(name);
            }
        }
        before = token;
    }
    names
}
