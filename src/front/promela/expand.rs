//! Token substitution, for `#define` and for `inline`.

use super::Result;
use super::lexer::{Class, Token};
use crate::front::syntax::deeper;
use crate::source::Diagnostic;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The most tokens that expansion may handle in one model.
const MAX_TOKENS: usize = 1 << 22;

pub struct Macro {
    pub parameters: Option<Vec<Rc<str>>>,
    pub body: Vec<Token>,
}

#[derive(Default)]
pub struct Expander {
    pub macros: FxHashMap<Rc<str>, Rc<Macro>>,
    /// An `inline` keeps the lines of its definition; a `#define` takes the place of its use.
    pub inlines: bool,
    /// The macros being expanded, which do not expand again.
    active: Vec<Rc<str>>,
    spent: usize,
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

/// As [`parenthesised`], where each item is one name.
pub fn parameters(tokens: &[Token]) -> Result<(Vec<Rc<str>>, usize)> {
    let (items, length) = parenthesised(tokens)?;
    let names = items.into_iter().map(|item| match item {
        [name] if name.class == Class::Word => Ok(name.text.clone()),
        _ => Err(Diagnostic::error(item.first().unwrap_or(&tokens[0]).span, "expected the name of a parameter")),
    });
    Ok((names.collect::<Result<_>>()?, length))
}

impl Expander {
    pub fn spend(&mut self, tokens: usize, at: &Token) -> Result<()> {
        self.spent += tokens;
        if self.spent > MAX_TOKENS {
            return Err(Diagnostic::error(at.span, format!("the model expands past the limit of {MAX_TOKENS} tokens")));
        }
        Ok(())
    }

    pub fn expand(&mut self, mut input: &[Token], output: &mut Vec<Token>, depth: usize) -> Result<()> {
        let mut starts_line = false;
        while let [token, rest @ ..] = input {
            input = rest;
            let first = output.len();
            starts_line |= token.starts_line;
            let called = rest.first().is_some_and(|next| next.is("("));
            match self.macros.get(&token.text).filter(|found| called || found.parameters.is_none()).cloned() {
                Some(_) if self.inlines && self.active.contains(&token.text) => {
                    return Err(Diagnostic::error(token.span, format!("the inline `{}` uses itself", token.text)));
                }
                Some(found) if !self.active.contains(&token.text) => {
                    let depth = deeper(depth, token.span)?;
                    let (arguments, length) =
                        if found.parameters.is_some() { parenthesised(rest)? } else { (Vec::new(), 0) };
                    input = &rest[length..];
                    self.spend(length + 1, token)?;
                    let body = self.substitute(token, &found, arguments, depth)?;
                    self.active.push(token.text.clone());
                    self.expand(&body, output, depth)?;
                    self.active.pop();
                }
                _ => output.push(token.clone()),
            }
            if let Some(first) = output.get_mut(first) {
                first.starts_line = std::mem::take(&mut starts_line);
            }
        }
        Ok(())
    }

    fn substitute(
        &mut self,
        name: &Token,
        found: &Macro,
        mut arguments: Vec<&[Token]>,
        depth: usize,
    ) -> Result<Vec<Token>> {
        let parameters = found.parameters.as_deref().unwrap_or_default();
        arguments.extend((parameters.len() == 1 && arguments.is_empty() && !self.inlines).then_some(&[][..]));
        if arguments.len() != parameters.len() {
            return Err(Diagnostic::error(
                name.span,
                format!("`{}` takes {} argument(s)", name.text, parameters.len()),
            ));
        }
        let pastes = |at: usize| found.body.get(at).is_some_and(|token| token.is("##"));
        let mut body: Vec<Token> = Vec::new();
        for (at, token) in found.body.iter().enumerate().filter(|(at, _)| !pastes(*at)) {
            let (first, pasted) = (body.len(), pastes(at.wrapping_sub(1)));
            match parameters.iter().position(|parameter| *parameter == token.text) {
                Some(position) if pasted || pastes(at + 1) => body.extend_from_slice(arguments[position]),
                Some(position) => self.expand(arguments[position], &mut body, depth)?,
                None if token.is("#") => {
                    return Err(Diagnostic::error(token.span, "paramcheck does not read `#` in a macro's body"));
                }
                None => body.push(token.clone()),
            }
            self.spend(body.len() - first + parameters.len(), name)?;
            for (offset, new) in body[first..].iter_mut().enumerate() {
                new.span = if self.inlines { token.span } else { name.span };
                new.starts_line = offset == 0 && token.starts_line;
            }
            if pasted && (1..body.len()).contains(&first) {
                let right = body.remove(first);
                self.spend(body[first - 1].text.len() + right.text.len(), name)?;
                body[first - 1].text = format!("{}{}", body[first - 1].text, right.text).into();
            }
        }
        Ok(body)
    }
}
