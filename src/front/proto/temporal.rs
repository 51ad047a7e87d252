//! Temporal formulas: the operators of LTL and the named patterns.

use super::Result;
use super::ast::{self, ExprKind as A, Name};
use super::scope::{Reader, fail};
use crate::model::{Binary, Expr, Ltl, Unary};

pub const OPERATORS: [&str; 8] =
    ["always", "eventually", "next", "until", "release", "response", "absence", "precedence"];

/// The largest formula that `precedence` repeats, in operators.
const MAX_REPEATED: usize = 100;

fn not(formula: Ltl) -> Ltl {
    match formula {
        Ltl::Atom(condition) => Ltl::Atom(condition.negated()),
        formula => Ltl::Not(Box::new(formula)),
    }
}

/// Joins by `&&` or `||`. Neighbouring conditions become one atom, so that one still guards the next.
fn join(op: Binary, operands: Vec<Ltl>) -> Ltl {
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
    1 + match formula {
        Ltl::Atom(_) => 0,
        Ltl::Not(a) | Ltl::Next(a) | Ltl::Always(a) | Ltl::Eventually(a) => size(a),
        Ltl::And(a, b) | Ltl::Or(a, b) | Ltl::Until(a, b) | Ltl::Release(a, b) => size(a) + size(b),
    }
}

impl Reader<'_> {
    pub fn formula(&mut self, expr: &ast::Expr) -> Result<Ltl> {
        Ok(match &*expr.kind {
            A::Unary(Unary::Not, a) => not(self.formula(a)?),
            A::Binary(Binary::Implies, a, b) => join(Binary::Or, vec![not(self.formula(a)?), self.formula(b)?]),
            A::Chain(op, operands) => {
                join(*op, operands.iter().map(|operand| self.formula(operand)).collect::<Result<_>>()?)
            }
            A::Call(name, arguments) if OPERATORS.contains(&&*name.text) && !self.is_function(name) => {
                self.operator(name, arguments)?
            }
            _ => Ltl::Atom(self.condition(expr)?),
        })
    }

    fn operator(&mut self, name: &Name, arguments: &[ast::Expr]) -> Result<Ltl> {
        if let "always" | "eventually" | "next" | "absence" = &*name.text {
            let [f] = self.arity(name, arguments)?;
            let f = self.formula(f)?;
            return Ok(match &*name.text {
                "always" => Ltl::Always(Box::new(f)),
                "eventually" => Ltl::Eventually(Box::new(f)),
                "next" => Ltl::Next(Box::new(f)),
                _ => Ltl::Always(Box::new(not(f))),
            });
        }
        let [f, g] = self.arity(name, arguments)?;
        let (f, g) = (self.formula(f)?, self.formula(g)?);
        Ok(match &*name.text {
            "until" => Ltl::Until(Box::new(f), Box::new(g)),
            "release" => Ltl::Release(Box::new(f), Box::new(g)),
            "response" => Ltl::Always(Box::new(join(Binary::Or, vec![not(f), Ltl::Eventually(Box::new(g))]))),
            _ if size(&f) > MAX_REPEATED => return fail(name.span, "this formula is too large for `precedence`"),
            _ => Ltl::Release(Box::new(f.clone()), Box::new(join(Binary::Or, vec![f, not(g)]))),
        })
    }
}
