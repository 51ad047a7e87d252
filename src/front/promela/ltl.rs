//! Lowers `ltl` blocks. As in Spin, a formula does not see the states within an atomic sequence.

use super::Result;
use super::expression::literal;
use super::state::Lowering;
use super::syntax::{self, Kind, Temporal};
use crate::model::{Binary, Expr, Ltl, Unary};
use crate::source::Diagnostic;

/// The most operators in a formula, once `<->` is written out.
const MAX_OPERATORS: usize = 10_000;

/// Lowers one formula.
struct Formula<'l, 'a, 't> {
    lowering: &'l mut Lowering<'a, 't>,
    /// Whether some process is within an atomic sequence, if one ever can be.
    hidden: Option<Expr>,
    operators: usize,
}

impl<'t> Lowering<'_, 't> {
    pub fn formula(&mut self, formula: &syntax::Expr<'t>) -> Result<Ltl> {
        self.instance = None;
        let hidden = Some(self.is_any_holding(formula.span)).filter(|hidden| literal(hidden).is_none());
        Formula { lowering: self, hidden, operators: 0 }.lower(formula)
    }
}

fn not(formula: Box<Ltl>) -> Box<Ltl> {
    Box::new(Ltl::Not(formula))
}

impl<'t> Formula<'_, '_, 't> {
    /// For what must hold throughout: hidden states pass.
    fn unless_hidden(&mut self, expr: &syntax::Expr<'t>) -> Result<Box<Ltl>> {
        Ok(Box::new(match (self.hidden.clone(), self.lower(expr)?) {
            (None, formula) => formula,
            (Some(hidden), Ltl::Atom(atom)) => Ltl::Atom(Expr::binary(Binary::Or, hidden, atom)),
            (Some(hidden), formula) => Ltl::Or(Box::new(Ltl::Atom(hidden)), Box::new(formula)),
        }))
    }

    /// For what must hold at some time: hidden states do not count.
    fn when_seen(&mut self, expr: &syntax::Expr<'t>) -> Result<Box<Ltl>> {
        Ok(Box::new(match (self.hidden.clone(), self.lower(expr)?) {
            (None, formula) => formula,
            (Some(hidden), Ltl::Atom(atom)) => Ltl::Atom(Expr::binary(Binary::And, hidden.negated(), atom)),
            (Some(hidden), formula) => Ltl::And(not(Box::new(Ltl::Atom(hidden))), Box::new(formula)),
        }))
    }

    fn part(&mut self, expr: &syntax::Expr<'t>) -> Result<Box<Ltl>> {
        self.lower(expr).map(Box::new)
    }

    fn lower(&mut self, expr: &syntax::Expr<'t>) -> Result<Ltl> {
        self.operators += 1;
        if self.operators > MAX_OPERATORS {
            return Err(Diagnostic::error(
                expr.span,
                format!("this formula is over the limit of {MAX_OPERATORS} operators"),
            ));
        }
        let temporal = expr.contains(&|kind| matches!(kind, Kind::Temporal(..)));
        Ok(match &expr.kind {
            Kind::Unary(Unary::Not, a) if temporal => Ltl::Not(self.part(a)?),
            Kind::Binary(Binary::And, pair) if temporal => Ltl::And(self.part(&pair[0])?, self.part(&pair[1])?),
            Kind::Binary(Binary::Or, pair) if temporal => Ltl::Or(self.part(&pair[0])?, self.part(&pair[1])?),
            Kind::Binary(Binary::Implies, pair) if temporal => Ltl::Or(not(self.part(&pair[0])?), self.part(&pair[1])?),
            Kind::Temporal(Temporal::Next, parts) => Ltl::Next(match self.hidden.clone() {
                Some(hidden) => Box::new(Ltl::Until(Box::new(Ltl::Atom(hidden)), self.when_seen(&parts[0])?)),
                None => self.part(&parts[0])?,
            }),
            Kind::Temporal(Temporal::Always, parts) => Ltl::Always(self.unless_hidden(&parts[0])?),
            Kind::Temporal(Temporal::Eventually, parts) => Ltl::Eventually(self.when_seen(&parts[0])?),
            Kind::Temporal(Temporal::Until, parts) => {
                Ltl::Until(self.unless_hidden(&parts[0])?, self.when_seen(&parts[1])?)
            }
            Kind::Temporal(Temporal::Release, parts) => {
                Ltl::Release(self.when_seen(&parts[0])?, self.unless_hidden(&parts[1])?)
            }
            Kind::Temporal(Temporal::WeakUntil, parts) => {
                let either = Ltl::Or(self.unless_hidden(&parts[0])?, self.part(&parts[1])?);
                Ltl::Release(self.when_seen(&parts[1])?, Box::new(either))
            }
            Kind::Temporal(Temporal::Equivalent, parts) => {
                let both = Ltl::And(self.part(&parts[0])?, self.part(&parts[1])?);
                let either = Ltl::Or(self.part(&parts[0])?, self.part(&parts[1])?);
                Ltl::Or(Box::new(both), not(Box::new(either)))
            }
            _ => Ltl::Atom(self.lowering.condition(expr)?),
        })
    }
}
