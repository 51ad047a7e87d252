//! The directives of the C preprocessor: definitions, conditionals and included files.
//!
//! A line end may separate Promela's statements, so the tokens start lines where GCC's output does.

use super::expand::{Expander, Macro, header};
use super::lexer::{self, Class, Token};
use super::{Result, SETTINGS, condition};
use crate::front::Defines;
use crate::front::syntax::check_defines;
use crate::model::Value;
use crate::source::{Diagnostic, Source, Span};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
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
    /// The files that say `#pragma once`.
    read_once: FxHashSet<PathBuf>,
    /// Text whose expansion waits until the macros change, so that a conditional may stand among arguments.
    kept: Vec<Token>,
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
    with_numbers(source, defines).map(|(tokens, _)| tokens)
}

/// The tokens, and in order of their names the macros that could be a number of processes, with their values.
pub fn with_numbers(source: &mut Source, defines: &Defines) -> Result<(Vec<Token>, BTreeMap<String, Value>)> {
    let (expander, overridden, includes, read_once, kept, output) = Default::default();
    let words = SETTINGS.into_iter().map(Rc::from).collect();
    let mut this = Preprocessor { source, expander, overridden, words, includes, read_once, kept, output };
    for (name, value) in defines {
        let body =
            lexer::tokens(value, 0).map_err(|error| Diagnostic::general(format!("-D {name}: {}", error.message)))?;
        this.expander.macros.insert(name.as_str().into(), Rc::new(Macro { body, ..Macro::default() }));
        this.overridden.insert(name.as_str().into());
    }
    (0..this.source.parts).try_for_each(|part| this.file(part, 0))?;
    check_defines(defines, this.words.iter().map(|word| &**word).collect::<BTreeSet<_>>())?;
    // After a comment, a backslash or a macro's arguments, a token goes back to its own line.
    let mut line = 0;
    for token in &mut this.output {
        token.starts_line |= token.is_spaced && token.line != line;
        line = if token.starts_line { token.line } else { line };
    }
    let number = |(name, definition): (&Rc<str>, &Rc<Macro>)| {
        let ([only], None) = (&definition.body[..], &definition.parameters) else { return None };
        Some((name.to_string(), only.text.parse::<u8>().ok().filter(|&value| value > 0)?.into()))
    };
    Ok((this.output, this.expander.macros.iter().filter_map(number).collect()))
}

fn refuse(directive: &Token, cause: &str) -> Diagnostic {
    Diagnostic::error(directive.span, format!("`#{}` {cause}", directive.text))
}

/// The name that a directive is about.
fn subject<'t>(directive: &Token, operands: &'t [Token]) -> Result<&'t Token> {
    operands.first().filter(|token| token.class == Class::Word).ok_or_else(|| refuse(directive, "needs a name"))
}

impl Preprocessor<'_> {
    fn file(&mut self, file: usize, depth: usize) -> Result<()> {
        let tokens = lexer::tokens(&self.source.files[file].text, file as u32)?;
        if let Some(last) = tokens.last().filter(|_| depth > 0) {
            self.expander.allowance.spend(tokens.len(), last)?;
        }
        self.words.extend(tokens.iter().filter(|token| token.class == Class::Word).map(|token| token.text.clone()));
        let mut open = Vec::<Conditional>::new();
        for line in tokens.chunk_by(|_, next| !next.starts_line) {
            match line {
                [hash, name, operands @ ..] if hash.is("#") => self.directive(name, operands, &mut open, depth)?,
                _ if line[0].is("#") || open.last().is_some_and(|last| !last.keeping) => {}
                _ => self.kept.extend_from_slice(line),
            }
        }
        self.flush()?;
        open.last().map_or(Ok(()), |last| Err(Diagnostic::error(last.span, "this conditional has no `#endif`")))
    }

    fn flush(&mut self) -> Result<()> {
        self.output.extend(self.expander.expand(&std::mem::take(&mut self.kept), 0)?);
        Ok(())
    }

    fn directive(&mut self, name: &Token, operands: &[Token], open: &mut Vec<Conditional>, depth: usize) -> Result<()> {
        let keeping = open.last().is_none_or(|last| last.keeping);
        match &*name.text {
            "if" | "ifdef" | "ifndef" => {
                let holds = keeping && self.condition(name, operands)?;
                open.push(Conditional { keeping: holds, decided: holds || !keeping, span: name.span });
            }
            "elif" | "elifdef" | "elifndef" | "else" => {
                let last = open.last_mut().ok_or_else(|| refuse(name, "has no `#if`"))?;
                last.keeping = !last.decided && (name.is("else") || self.condition(name, operands)?);
                last.decided |= last.keeping;
            }
            "endif" => _ = open.pop().ok_or_else(|| refuse(name, "has no `#if`"))?,
            _ if !keeping => {}
            "define" | "undef" if self.overridden.contains(&subject(name, operands)?.text) => {}
            "define" => self.flush().and_then(|()| self.define(subject(name, operands)?, &operands[1..]))?,
            "undef" => {
                self.flush()?;
                self.expander.macros.remove(&subject(name, operands)?.text);
            }
            "include" => self.flush().and_then(|()| self.include(name, operands, depth))?,
            "error" => return Err(refuse(name, &lexer::spelled(operands))),
            "pragma" if operands.first().is_some_and(|first| first.is("once")) => {
                self.read_once.extend(self.source.file(name.span).path.canonicalize());
            }
            "pragma" | "line" | "warning" | "ident" => {}
            // A line marker, as a preprocessor writes them.
            _ if name.class == Class::Number => {}
            _ => return Err(refuse(name, "is not a directive that paramcheck reads")),
        }
        Ok(())
    }

    fn define(&mut self, name: &Token, rest: &[Token]) -> Result<()> {
        let has_parameters = rest.first().is_some_and(|next| next.is("(") && !next.is_spaced);
        let (head, length) = if has_parameters { header(rest)? } else { Default::default() };
        self.expander.macros.insert(name.text.clone(), Rc::new(Macro { body: rest[length..].to_vec(), ..head }));
        Ok(())
    }

    /// The file that `"name"` or `<name>` names, beside the file that says so.
    fn path(&self, operands: &[Token]) -> Option<PathBuf> {
        let name = match operands {
            [quoted, ..] if quoted.class == Class::String => quoted.text.trim_matches('"').into(),
            [open, name @ .., close] if open.is("<") && close.is(">") => lexer::spelled(name),
            _ => return None,
        };
        Some(self.source.file(operands[0].span).path.with_file_name(name))
    }

    fn include(&mut self, directive: &Token, operands: &[Token], depth: usize) -> Result<()> {
        let expanded = self.expander.expand(operands, 0)?;
        let path = self.path(operands).or_else(|| self.path(&expanded));
        let (path, span) = (path.ok_or_else(|| refuse(directive, "needs a file name"))?, operands[0].span);
        if path.canonicalize().is_ok_and(|path| self.read_once.contains(&path)) {
            return Ok(());
        }
        self.includes += 1;
        if depth >= MAX_INCLUDE_DEPTH || self.includes > MAX_INCLUDES {
            let cause = format!("`#include` is over the limit of {MAX_INCLUDE_DEPTH} levels or {MAX_INCLUDES} uses");
            return Err(Diagnostic::error(span, cause));
        }
        let file = self.source.include(&path, span)?;
        self.file(file, depth + 1)
    }

    fn condition(&mut self, directive: &Token, mut operands: &[Token]) -> Result<bool> {
        if directive.text.ends_with("def") {
            return Ok(self.expander.is_defined(subject(directive, operands)?) != directive.text.ends_with("ndef"));
        }
        let mut tokens = Vec::new();
        while let Some(token) = operands.split_off_first() {
            if token.is("__has_include")
                && let Some(end) = operands.iter().position(|close| close.is(")"))
                && let Some(path) = operands.get(1..end).and_then(|name| self.path(name))
            {
                tokens.push(token.replaced(Class::Number, if path.is_file() { "1" } else { "0" }));
                operands = &operands[end + 1..];
            } else {
                tokens.push(token.clone());
            }
        }
        self.expander.in_condition = true;
        let expanded = self.expander.expand(&tokens, 0)?;
        self.expander.in_condition = false;
        condition::holds(&expanded, directive.span)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tokens with blanks between them, and `/` where a line starts.
    fn output(text: &str) -> String {
        let tokens = preprocess(&mut Source::new("model.pml", text), &[]).unwrap();
        let parts = tokens.iter().flat_map(|token| [if token.starts_line { " / " } else { " " }, &token.text]);
        parts.skip(1).collect()
    }

    #[test]
    fn macros_expand_as_in_gcc() {
        for (text, expected) in [
            ("#define f(x) x+1\n#define g f\ng(g(2))", "2 + 1 + 1"),
            ("#define a a b\n#define b a\n#define id(x) x\nid(a)", "a a"),
            ("#define f(x) x*g\n#define g(x) f(x)\nf(2)(9)", "2 * 9 * g"),
            ("#define f(a, ...) [a|__VA_ARGS__]\nf(1) f(1,2,(3,4))", "[ 1 | ] [ 1 | 2 , ( 3 , 4 ) ]"),
            ("#define f(a, more...) g(a, ## more)\nf(1) f(1,2)", "g ( 1 ) g ( 1 , 2 )"),
            ("#define f(...) 0 __VA_OPT__(+ __VA_ARGS__)\nf() f(1)", "0 0 + 1"),
            ("#define j(a,b,c) x a##b##c\n#define v1 7\nj(,,) j(v,,1) j(,-,>)", "x x 7 x ->"),
            ("#define s(x) #x\ns( a  +\"b\")", r#""a +\"b\"""#),
            ("#define f(x) x\nf(1\n#if 1\n2\n#endif\n) __LINE__", "1 2 / 6"),
            ("a /*\n*/ b \\\n c\\\nd", "a / b / cd"),
        ] {
            assert_eq!(output(text), expected, "{text}");
        }
    }

    #[test]
    fn conditions_compute_as_in_c() {
        for condition in [
            "(1 ? 2 : 0 ? 3 : 4) == 2",
            "0x1F + 010 + 0b11 + 1L == 43",
            "-1 > 0u && -1 < 0 && -1 >> 70 == -1",
            "!(0 && 1 / 0) && (1 || 1 % 0)",
            "'\\n' == 10 && '\\x41' == 'A' && '\\0' == 0",
            "!!+2 == 1 && (0, 1) && !unknown && KNOWN",
            "!__has_include(\"absent.h\")",
        ] {
            let text = format!("#define KNOWN defined(KNOWN)\n#if {condition}\nyes\n#else\nno\n#endif");
            assert_eq!(output(&text), "yes", "{condition}");
        }
    }
}
