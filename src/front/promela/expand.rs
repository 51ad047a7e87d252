//! Macro expansion, by the rules of C99 and the extensions of GCC, which Spin runs.
//!
//! The tokens of an expansion take the place of the macro's name, and are read again together
//! with what follows, so that one macro may name another whose arguments come later.

use super::Result;
use super::lexer::{self, Class, Token};
use crate::front::syntax::deeper;
use crate::source::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// The most tokens that the macros of one model, or its inlines, may produce.
const MAX_TOKENS: usize = 1 << 22;
const PREDEFINED: [&str; 4] = ["__COUNTER__", "__FILE__", "__LINE__", "__STDC__"];

#[derive(Default)]
pub struct Macro {
    pub parameters: Option<Vec<Rc<str>>>,
    /// Its last parameter takes all the remaining arguments.
    pub is_variadic: bool,
    pub body: Vec<Token>,
}

/// Counts tokens against the limit.
#[derive(Default)]
pub struct Allowance(usize);

#[derive(Default)]
pub struct Expander {
    pub macros: FxHashMap<Rc<str>, Rc<Macro>>,
    pub allowance: Allowance,
    /// Whether `defined` is an operator, as it is in `#if`.
    pub in_condition: bool,
    /// The macros being expanded, which do not expand again.
    active: FxHashSet<Rc<str>>,
    counter: u32,
}

/// What is still to be read, last first.
enum Pending {
    Token(Token),
    EndOf(Rc<str>),
}

/// One use of a macro.
struct Call<'c> {
    name: &'c Token,
    definition: &'c Macro,
    arguments: Vec<&'c [Token]>,
    /// The arguments that have been expanded so far. None is expanded twice.
    expanded: FxHashMap<usize, Vec<Token>>,
    depth: usize,
}

impl Allowance {
    pub fn spend(&mut self, tokens: usize, at: &Token) -> Result<()> {
        self.0 += tokens;
        if self.0 > MAX_TOKENS {
            return Err(Diagnostic::error(at.span, format!("the model expands past the limit of {MAX_TOKENS} tokens")));
        }
        Ok(())
    }
}

/// The comma-separated items after an opening parenthesis, and how many tokens they took with it.
pub fn parenthesised(tokens: &[Token]) -> Result<(Vec<&[Token]>, usize)> {
    let (mut items, mut start, mut depth) = (Vec::new(), 1, 0);
    for (at, token) in tokens.iter().enumerate() {
        match &*token.text {
            "(" => depth = deeper(depth, token.span)?,
            ")" if depth > 1 => depth -= 1,
            "," if depth == 1 => items.push(&tokens[std::mem::replace(&mut start, at + 1)..at]),
            ")" => {
                items.extend((at > 1).then(|| &tokens[start..at]));
                return Ok((items, at + 1));
            }
            _ => {}
        }
    }
    Err(Diagnostic::error(tokens[0].span, "this parenthesis is never closed"))
}

/// A macro with the parameters after an opening parenthesis and no body, and how many tokens they took.
pub fn header(tokens: &[Token]) -> Result<(Macro, usize)> {
    let (items, length) = parenthesised(tokens)?;
    let (mut names, mut is_variadic) = (Vec::new(), false);
    for item in items {
        names.push(match item {
            [dots] if dots.is("...") && !is_variadic => "__VA_ARGS__".into(),
            [name] if name.class == Class::Word && !is_variadic => name.text.clone(),
            [name, dots] if name.class == Class::Word && dots.is("...") && !is_variadic => name.text.clone(),
            _ => {
                let span = item.first().unwrap_or(&tokens[0]).span;
                return Err(Diagnostic::error(span, "expected the name of a parameter"));
            }
        });
        is_variadic = item.last().is_some_and(|last| last.is("..."));
    }
    Ok((Macro { parameters: Some(names), is_variadic, body: Vec::new() }, length))
}

pub fn wrong_count(name: &Token, parameters: usize) -> Diagnostic {
    Diagnostic::error(name.span, format!("`{}` takes {parameters} argument(s)", name.text))
}

impl Macro {
    pub fn position(&self, token: &Token) -> Option<usize> {
        self.parameters.iter().flatten().position(|parameter| *parameter == token.text)
    }

    /// The arguments within a pair of parentheses, one for each parameter.
    fn arguments<'c>(&self, name: &Token, list: &'c [Token]) -> Result<Vec<&'c [Token]>> {
        let Some(count) = self.parameters.as_ref().map(Vec::len) else { return Ok(Vec::new()) };
        let (mut items, _) = parenthesised(list)?;
        items.extend((items.is_empty() && count > 0).then_some(&[][..]));
        if self.is_variadic && items.len() + 1 >= count {
            items.truncate(count - 1);
            let start = 1 + items.iter().map(|item| item.len() + 1).sum::<usize>();
            items.push(list.get(start..list.len() - 1).unwrap_or_default());
        }
        if items.len() == count { Ok(items) } else { Err(wrong_count(name, count)) }
    }
}

fn upcoming(pending: &mut [Pending]) -> Option<&mut Token> {
    pending.iter_mut().rev().find_map(|item| if let Pending::Token(token) = item { Some(token) } else { None })
}

impl Expander {
    pub fn is_defined(&self, name: &Token) -> bool {
        self.macros.contains_key(&name.text) || PREDEFINED.contains(&&*name.text)
    }

    pub fn expand(&mut self, input: &[Token], depth: usize) -> Result<Vec<Token>> {
        let (mut pending, mut output) = (Vec::from_iter(input.iter().rev().cloned().map(Pending::Token)), Vec::new());
        while let Some(name) = self.next(&mut pending) {
            let is_called = upcoming(&mut pending).is_some_and(|next| next.is("("));
            let definition = self.macros.get(&name.text).filter(|found| is_called || found.parameters.is_none());
            let Some(definition) = definition.filter(|_| !name.is_inert).cloned() else {
                output.push(self.plain(name, &mut pending)?);
                continue;
            };
            let list = if definition.parameters.is_some() { self.list(&mut pending) } else { Vec::new() };
            if let Some((last, next)) = list.last().zip(upcoming(&mut pending)) {
                next.is_spaced |= last.line != name.line;
            }
            self.allowance.spend(list.len() + 1, &name)?;
            let (arguments, depth) = (definition.arguments(&name, &list)?, deeper(depth, name.span)?);
            let mut call = Call { name: &name, definition: &definition, arguments, expanded: <_>::default(), depth };
            let mut body = self.substitute(&mut call, &definition.body)?;
            body.iter_mut().take(1).for_each(|first| first.is_spaced = false);
            deeper(self.active.len(), name.span)?;
            self.active.insert(name.text.clone());
            pending.push(Pending::EndOf(name.text.clone()));
            let placed = |token| Token { span: name.span, line: name.line, starts_line: false, ..token };
            pending.extend(body.into_iter().rev().map(placed).map(Pending::Token));
            if let Some(next) = upcoming(&mut pending) {
                next.starts_line |= name.starts_line;
                next.is_spaced |= name.is_spaced;
            }
        }
        Ok(output)
    }

    fn next(&mut self, pending: &mut Vec<Pending>) -> Option<Token> {
        loop {
            match pending.pop()? {
                Pending::EndOf(name) => drop(self.active.remove(&name)),
                Pending::Token(token) => {
                    return Some(Token { is_inert: token.is_inert || self.active.contains(&token.text), ..token });
                }
            }
        }
    }

    /// The tokens from an opening parenthesis to its partner, or to the end.
    fn list(&mut self, pending: &mut Vec<Pending>) -> Vec<Token> {
        let (mut list, mut open) = (Vec::new(), 0);
        while let Some(token) = (list.is_empty() || open > 0).then(|| self.next(pending)).flatten() {
            open += i64::from(token.is("(")) - i64::from(token.is(")"));
            list.push(token);
        }
        list
    }

    /// What a token that names none of the model's macros stands for.
    fn plain(&mut self, token: Token, pending: &mut Vec<Pending>) -> Result<Token> {
        let number = match &*token.text {
            "defined" if self.in_condition => match &self.list(pending)[..] {
                [name] | [_, name, _] if name.class == Class::Word => self.is_defined(name).into(),
                _ => return Err(Diagnostic::error(token.span, "`defined` needs a name")),
            },
            // A verifier prints nothing, so the name does not matter.
            "__FILE__" => return Ok(token.replaced(Class::String, "\"\"")),
            "__LINE__" => token.line,
            "__STDC__" => 1,
            "__COUNTER__" => {
                self.counter += 1;
                self.counter - 1
            }
            _ => return Ok(token),
        };
        Ok(token.replaced(Class::Number, number.to_string()))
    }

    fn expanded(&mut self, call: &mut Call, position: usize) -> Result<Vec<Token>> {
        if !call.expanded.contains_key(&position) {
            let tokens = self.expand(call.arguments[position], call.depth)?;
            call.expanded.insert(position, tokens);
        }
        Ok(call.expanded[&position].clone())
    }

    /// Part of a macro's body, with its parameters replaced and `#` and `##` applied.
    fn substitute(&mut self, call: &mut Call, mut rest: &[Token]) -> Result<Vec<Token>> {
        let (definition, mut output) = (call.definition, Vec::<Token>::new());
        let variadic = definition.is_variadic.then(|| call.arguments.len() - 1);
        let (mut pastes, mut left_is_empty) = (false, true);
        while let Some(token) = rest.split_off_first() {
            if token.is("##") {
                pastes = true;
                continue;
            }
            let (position, next) = (definition.position(token), rest.first());
            let next_is = |text| next.is_some_and(|next| next.is(text));
            let mut piece = match (position, next.and_then(|next| definition.position(next)), variadic) {
                (Some(at), ..) if pastes || next_is("##") => call.arguments[at].to_vec(),
                (Some(at), ..) => self.expanded(call, at)?,
                (_, Some(at), _) if token.is("#") => {
                    rest = &rest[1..];
                    let text = format!("{:?}", lexer::spelled(call.arguments[at]));
                    self.allowance.spend(text.len(), call.name)?;
                    vec![token.replaced(Class::String, text)]
                }
                (.., Some(at)) if token.is("__VA_OPT__") && next_is("(") => {
                    let (optional, after) = rest.split_at(parenthesised(rest)?.1);
                    rest = after;
                    let is_wanted = !self.expanded(call, at)?.is_empty();
                    self.substitute(call, if is_wanted { &optional[1..optional.len() - 1] } else { &[] })?
                }
                _ => vec![token.clone()],
            };
            self.allowance.spend(piece.len() + call.arguments.len(), call.name)?;
            piece.iter_mut().take(1).for_each(|first| first.is_spaced = token.is_spaced);
            let (is_empty, is_joined) = (piece.is_empty(), std::mem::take(&mut pastes) && !left_is_empty);
            if is_joined && position.is_some() && position == variadic && output.last().is_some_and(|it| it.is(",")) {
                // GCC drops the comma of `, ## __VA_ARGS__` when no arguments follow.
                output.pop_if(|_| is_empty);
            } else if let Some(left) = output.pop_if(|_| is_joined && !is_empty) {
                output.extend(self.paste(&left, &piece.remove(0), call.name)?);
            }
            left_is_empty = is_empty && !is_joined;
            output.extend(piece);
        }
        Ok(output)
    }

    fn paste(&mut self, left: &Token, right: &Token, name: &Token) -> Result<Vec<Token>> {
        let text = format!("{}{}", left.text, right.text);
        self.allowance.spend(text.len(), name)?;
        let mut tokens = lexer::tokens(&text, 0).map_err(|error| Diagnostic::error(name.span, error.message))?;
        tokens.iter_mut().take(1).for_each(|first| first.is_spaced = left.is_spaced);
        Ok(tokens)
    }
}
