//! The specification patterns of Dwyer, Avrunin and Corbett (1999), as formulas of LTL.
//!
//! A scope picks stretches of a run, each with its first state and without the state that ends it.
//! A pattern speaks of one stretch.

use super::Result;
use super::ast::{self, ExprKind as A, Name};
use super::scope::{Reader, fail};
use super::temporal::{join, not};
use crate::model::{Binary, Ltl};

pub const PATTERNS: [&str; 5] = ["absence", "existence", "universality", "response", "precedence"];
pub const SCOPES: [&str; 5] = ["globally", "before", "after", "between", "after_until"];

fn implies(premise: Ltl, conclusion: Ltl) -> Ltl {
    join(Binary::Or, vec![not(premise), conclusion])
}

/// `f` holds up to the first state where `end` does, or for ever.
fn throughout(f: Ltl, end: Option<Ltl>) -> Ltl {
    match end {
        Some(end) => Ltl::Release(end.clone().into(), join(Binary::Or, vec![end, f]).into()),
        None => Ltl::Always(f.into()),
    }
}

/// `f` holds in some state before the first where `end` does.
fn sometime(f: Ltl, end: Option<Ltl>) -> Ltl {
    match end.map(not) {
        Some(lasts) => Ltl::Until(lasts.clone().into(), join(Binary::And, vec![lasts, f]).into()),
        None => Ltl::Eventually(f.into()),
    }
}

impl Reader<'_> {
    /// A pattern on the stretch from now until `end`.
    pub fn pattern(&mut self, name: &Name, arguments: &[ast::Expr], end: Option<Ltl>) -> Result<Ltl> {
        if let "response" | "precedence" = &*name.text {
            let [f, g] = self.arity(name, arguments)?;
            if name.text == "response" {
                return Ok(throughout(implies(self.formula(f)?, sometime(self.formula(g)?, end.clone())), end));
            }
            let is_allowed = join(Binary::Or, end.into_iter().chain([self.repeated(f, name)?]).collect());
            return Ok(throughout(not(self.formula(g)?), Some(is_allowed)));
        }
        let [f] = self.arity(name, arguments)?;
        let f = self.formula(f)?;
        Ok(match &*name.text {
            "absence" => throughout(not(f), end),
            "universality" => throughout(f, end),
            _ => sometime(f, end),
        })
    }

    pub fn scope(&mut self, name: &Name, arguments: &[ast::Expr]) -> Result<Ltl> {
        Ok(match &*name.text {
            "globally" => {
                let [pattern] = self.arity(name, arguments)?;
                self.pattern_until(pattern, None)?
            }
            "before" => {
                let [end, pattern] = self.arity(name, arguments)?;
                let end = self.repeated(end, name)?;
                implies(Ltl::Eventually(end.clone().into()), self.pattern_until(pattern, Some(end))?)
            }
            "after" => {
                let [start, pattern] = self.arity(name, arguments)?;
                let start = self.repeated(start, name)?;
                Ltl::Release(start.clone().into(), implies(start, self.pattern_until(pattern, None)?).into())
            }
            _ => {
                let [start, end, pattern] = self.arity(name, arguments)?;
                let (start, end) = (self.formula(start)?, self.repeated(end, name)?);
                let mut opens = vec![start, not(end.clone())];
                opens.extend((name.text == "between").then(|| Ltl::Eventually(end.clone().into())));
                Ltl::Always(implies(join(Binary::And, opens), self.pattern_until(pattern, Some(end))?).into())
            }
        })
    }

    fn pattern_until(&mut self, pattern: &ast::Expr, end: Option<Ltl>) -> Result<Ltl> {
        match &*pattern.kind {
            A::Call(name, arguments) if PATTERNS.contains(&&*name.text) && self.is_operator(name) => {
                self.pattern(name, arguments, end)
            }
            _ => fail(pattern.span, format!("expected a pattern: `{}`", PATTERNS.join("`, `"))),
        }
    }
}
