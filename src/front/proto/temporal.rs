//! Temporal formulas: the operators of LTL and of CTL. `patterns` has the named patterns.

use super::ast::{self, ExprKind as A, Name};
use super::scope::{Reader, fail};
use super::{Result, patterns};
use crate::model::{Binary, Expr, Ltl, Unary};

const LINEAR: [&str; 5] = ["always", "eventually", "next", "until", "release"];
const BRANCHING: [&str; 8] = ["AX", "EX", "AF", "EF", "AG", "EG", "AU", "EU"];

/// The largest formula that an operator repeats, in operators.
const MAX_REPEATED: usize = 100;

pub fn is_operator(name: &str) -> bool {
    [&LINEAR[..], &BRANCHING, &patterns::PATTERNS, &patterns::SCOPES].iter().any(|names| names.contains(&name))
}

pub fn not(formula: Ltl) -> Ltl {
    match formula {
        Ltl::Atom(condition) => Ltl::Atom(condition.negated()),
        formula => Ltl::Not(Box::new(formula)),
    }
}

/// Joins by `&&` or `||`. Neighbouring conditions become one atom, so that one still guards the next.
pub fn join(op: Binary, operands: Vec<Ltl>) -> Ltl {
    fn balanced(op: Binary, mut parts: Vec<Ltl>) -> Ltl {
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let right = Box::new(balanced(op, parts.split_off(parts.len() / 2)));
        let left = Box::new(balanced(op, parts));
        if op == Binary::And { Ltl::And(left, right) } else { Ltl::Or(left, right) }
    }
    let (mut parts, mut atoms) = (Vec::new(), Vec::<Expr>::new());
    for operand in operands.into_iter().map(Some).chain([None]) {
        if let Some(Ltl::Atom(atom)) = operand {
            atoms.push(atom);
            continue;
        }
        if let Some(span) = atoms.first().map(|atom| atom.span) {
            parts.push(Ltl::Atom(Expr::join(op, std::mem::take(&mut atoms), span)));
        }
        parts.extend(operand);
    }
    balanced(op, parts)
}

fn size(formula: &Ltl) -> usize {
    1 + formula.operands().into_iter().map(size).sum::<usize>()
}

/// Whether it has a temporal operator that is not directly under `Exists`.
fn is_linear(formula: &Ltl) -> bool {
    match formula {
        Ltl::Exists(path) => path.operands().into_iter().any(is_linear),
        Ltl::Atom(_) | Ltl::Not(_) | Ltl::And(..) | Ltl::Or(..) => formula.operands().into_iter().any(is_linear),
        _ => true,
    }
}

impl Reader<'_> {
    /// The whole formula of a property.
    pub fn temporal(&mut self, expr: &ast::Expr) -> Result<Ltl> {
        let formula = self.formula(expr)?;
        if formula.is_branching() && is_linear(&formula) {
            return fail(expr.span, "a formula cannot mix the operators of CTL with those of LTL, or with patterns");
        }
        Ok(formula)
    }

    pub fn formula(&mut self, expr: &ast::Expr) -> Result<Ltl> {
        Ok(match &*expr.kind {
            A::Unary(Unary::Not, a) => not(self.formula(a)?),
            A::Binary(Binary::Implies, a, b) => join(Binary::Or, vec![not(self.formula(a)?), self.formula(b)?]),
            A::Chain(op, operands) => {
                join(*op, operands.iter().map(|operand| self.formula(operand)).collect::<Result<_>>()?)
            }
            A::Call(name, arguments) if self.is_operator(name) => match &*name.text {
                text if LINEAR.contains(&text) => self.linear(name, arguments)?,
                text if BRANCHING.contains(&text) => self.branching(name, arguments)?,
                text if patterns::SCOPES.contains(&text) => self.scope(name, arguments)?,
                _ => self.pattern(name, arguments, None)?,
            },
            _ => Ltl::Atom(self.condition(expr)?),
        })
    }

    /// The model's own functions and types hide the operators.
    pub fn is_operator(&self, name: &Name) -> bool {
        is_operator(&name.text) && !self.is_function(name) && !self.names.types.contains_key(&name.text)
    }

    /// An operand that its operator writes out several times.
    pub fn repeated(&mut self, operand: &ast::Expr, operator: &Name) -> Result<Ltl> {
        match self.formula(operand)? {
            formula if size(&formula) <= MAX_REPEATED => Ok(formula),
            _ => fail(operator.span, format!("this formula is too large for `{}`", operator.text)),
        }
    }

    fn linear(&mut self, name: &Name, arguments: &[ast::Expr]) -> Result<Ltl> {
        if let "until" | "release" = &*name.text {
            let [f, g] = self.arity(name, arguments)?;
            let (f, g) = (Box::new(self.formula(f)?), Box::new(self.formula(g)?));
            return Ok(if name.text == "until" { Ltl::Until(f, g) } else { Ltl::Release(f, g) });
        }
        let [f] = self.arity(name, arguments)?;
        let f = Box::new(self.formula(f)?);
        Ok(match &*name.text {
            "always" => Ltl::Always(f),
            "eventually" => Ltl::Eventually(f),
            _ => Ltl::Next(f),
        })
    }

    /// Writes each operator of CTL with `EX`, `EU` and `EG`.
    fn branching(&mut self, name: &Name, arguments: &[ast::Expr]) -> Result<Ltl> {
        let ex = |f: Ltl| Ltl::Exists(Ltl::Next(f.into()).into());
        let eg = |f: Ltl| Ltl::Exists(Ltl::Always(f.into()).into());
        let eu = |f: Ltl, g: Ltl| Ltl::Exists(Ltl::Until(f.into(), g.into()).into());
        if let "EU" | "AU" = &*name.text {
            let [f, g] = self.arity(name, arguments)?;
            let f = self.formula(f)?;
            if name.text == "EU" {
                return Ok(eu(f, self.formula(g)?));
            }
            let waits = not(self.repeated(g, name)?);
            let gives_up = eu(waits.clone(), join(Binary::And, vec![waits.clone(), not(f)]));
            return Ok(not(join(Binary::Or, vec![gives_up, eg(waits)])));
        }
        let [f] = self.arity(name, arguments)?;
        let (f, anything) = (self.formula(f)?, Ltl::Atom(Expr::boolean(true, name.span)));
        Ok(match &*name.text {
            "EX" => ex(f),
            "EF" => eu(anything, f),
            "EG" => eg(f),
            "AX" => not(ex(not(f))),
            "AF" => not(eg(not(f))),
            _ => not(eu(anything, not(f))),
        })
    }
}
