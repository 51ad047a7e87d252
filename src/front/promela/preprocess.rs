//! The part of the C preprocessor that models use: macros, conditionals and included files.

use super::expand::{Expander, Macro, parameters};
use super::lexer::{self, Class, Token};
use super::{INSTANCE_LIMIT, Result, known, parse};
use crate::front::Defines;
use crate::front::syntax::check_defines;
use crate::source::{Diagnostic, File, Source, Span};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use std::rc::Rc;

const MAX_INCLUDE_DEPTH: usize = 32;
const MAX_INCLUDES: usize = 1_000;

struct Preprocessor<'a> {
    source: &'a mut Source,
    expander: Expander,
    /// Names given with `-D`, which the model's own `#define` does not change.
    overridden: FxHashSet<Rc<str>>,
    words: FxHashSet<Rc<str>>,
    includes: usize,
    output: Vec<Token>,
}

/// An `#if` whose `#endif` is still to come.
struct Conditional {
    keeping: bool,
    /// Whether no later branch may be kept.
    decided: bool,
    span: Span,
}

pub fn preprocess(source: &mut Source, defines: &Defines) -> Result<Vec<Token>> {
    let mut this = Preprocessor {
        source,
        expander: Expander::default(),
        overridden: FxHashSet::default(),
        words: [INSTANCE_LIMIT.into()].into_iter().collect(),
        includes: 0,
        output: Vec::new(),
    };
    for (name, value) in defines {
        let mut body =
            lexer::tokens(value, 0).map_err(|error| Diagnostic::general(format!("-D {name}: {}", error.message)))?;
        body.iter_mut().for_each(|token| token.starts_line = false);
        this.expander.macros.insert(name.as_str().into(), Rc::new(Macro { parameters: None, body }));
        this.overridden.insert(name.as_str().into());
    }
    this.file(0, 0)?;
    check_defines(defines, this.words.iter().map(|word| &**word).collect::<BTreeSet<_>>())?;
    Ok(this.output)
}

impl Preprocessor<'_> {
    fn file(&mut self, file: usize, depth: usize) -> Result<()> {
        let tokens = lexer::tokens(&self.source.files[file].text, file as u32)?;
        if let Some(last) = tokens.last().filter(|_| depth > 0) {
            self.expander.spend(tokens.len(), last)?;
        }
        self.words.extend(tokens.iter().filter(|token| token.class == Class::Word).map(|token| token.text.clone()));
        let (mut rest, mut open) = (&tokens[..], Vec::<Conditional>::new());
        while let Some(first) = rest.first() {
            let directive = first.is("#");
            let length = rest[1..].iter().position(|token| token.starts_line && (directive || token.is("#")));
            let (part, after) = rest.split_at(length.map_or(rest.len(), |length| length + 1));
            rest = after;
            match part {
                [_, name, operands @ ..] if directive => self.directive(name, operands, &mut open, depth)?,
                _ if directive || open.last().is_some_and(|last| !last.keeping) => {}
                _ => self.expander.expand(part, &mut self.output, 0)?,
            }
        }
        open.last().map_or(Ok(()), |last| Err(Diagnostic::error(last.span, "this conditional has no `#endif`")))
    }

    fn directive(&mut self, name: &Token, operands: &[Token], open: &mut Vec<Conditional>, depth: usize) -> Result<()> {
        let (span, keeping) = (name.span, open.last().is_none_or(|last| last.keeping));
        let refuse = |cause: &str| Diagnostic::error(span, format!("`#{}` {cause}", name.text));
        let subject =
            || operands.first().filter(|token| token.class == Class::Word).ok_or_else(|| refuse("needs a name"));
        match &*name.text {
            "if" | "ifdef" | "ifndef" => {
                let holds = match keeping {
                    true if name.is("if") => self.condition(operands, span)?,
                    true => self.expander.macros.contains_key(&subject()?.text) == name.is("ifdef"),
                    false => false,
                };
                open.push(Conditional { keeping: holds, decided: holds || !keeping, span });
            }
            "elif" | "else" => {
                let last = open.last_mut().ok_or_else(|| refuse("has no `#if`"))?;
                last.keeping = !last.decided && (name.is("else") || self.condition(operands, span)?);
                last.decided |= last.keeping;
            }
            "endif" => open.pop().map(|_| ()).ok_or_else(|| refuse("has no `#if`"))?,
            _ if !keeping => {}
            "define" | "undef" if self.overridden.contains(&subject()?.text) => {}
            "define" => {
                let (defined, mut body) = (subject()?, &operands[1..]);
                let mut names = None;
                if body.first().is_some_and(|next| next.is("(") && next.span.start == defined.span.end) {
                    let (found, length) = parameters(body)?;
                    (names, body) = (Some(found), &body[length..]);
                }
                self.expander
                    .macros
                    .insert(defined.text.clone(), Rc::new(Macro { parameters: names, body: body.to_vec() }));
            }
            "undef" => drop(self.expander.macros.remove(&subject()?.text)),
            "include" => match operands {
                [path, ..] if path.class == Class::String => self.include(path, depth)?,
                _ => return Err(refuse("needs a file name in double quotes")),
            },
            "error" => return Err(refuse(&operands.iter().map(|token| &*token.text).collect::<Vec<_>>().join(" "))),
            "pragma" | "line" | "warning" => {}
            _ => return Err(refuse("is not a directive that paramcheck reads")),
        }
        Ok(())
    }

    fn include(&mut self, name: &Token, depth: usize) -> Result<()> {
        self.includes += 1;
        if depth >= MAX_INCLUDE_DEPTH || self.includes > MAX_INCLUDES {
            let cause = format!("`#include` is over the limit of {MAX_INCLUDE_DEPTH} levels or {MAX_INCLUDES} uses");
            return Err(Diagnostic::error(name.span, cause));
        }
        let path = self.source.file(name.span).path.with_file_name(name.text.trim_matches('"'));
        let known = self.source.files.iter().position(|file| file.path == path);
        if known.is_none() {
            self.source.files.push(File::read(&path).map_err(|error| Diagnostic::error(name.span, error.message))?);
        }
        self.file(known.unwrap_or(self.source.files.len() - 1), depth + 1)
    }

    fn condition(&mut self, mut operands: &[Token], span: Span) -> Result<bool> {
        let number = |at: &Token, one: bool| Token {
            class: Class::Number,
            text: if one { "1" } else { "0" }.into(),
            ..at.clone()
        };
        let (mut plain, mut expanded) = (Vec::new(), Vec::new());
        while let [first, rest @ ..] = operands {
            let (token, after) = match rest {
                [open, name, close, after @ ..] if first.is("defined") && open.is("(") && close.is(")") => {
                    (number(first, self.expander.macros.contains_key(&name.text)), after)
                }
                [name, after @ ..] if first.is("defined") => {
                    (number(first, self.expander.macros.contains_key(&name.text)), after)
                }
                _ => (first.clone(), rest),
            };
            plain.push(token);
            operands = after;
        }
        self.expander.expand(&plain, &mut expanded, 0)?;
        // Unlike Promela, the preprocessor reads a leading zero as octal.
        for token in expanded.iter_mut().filter(|token| token.class == Class::Number && token.text.starts_with('0')) {
            let value = u64::from_str_radix(&token.text, 8)
                .map_err(|_| Diagnostic::error(token.span, "this is not an octal number"))?;
            token.text = value.to_string().into();
        }
        expanded.iter_mut().filter(|token| token.class == Class::Word).for_each(|word| *word = number(word, false));
        Ok(known::constant_of_width(&parse::expression(&expanded, span)?, i64::BITS)? != 0)
    }
}
