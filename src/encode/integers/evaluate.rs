//! Reads expressions as numbers over the state before the step, and decides comparisons of them.

use super::form::{Cut, Form, Number, Term, both, not};
use super::{Integers, Use, reads_any};
use crate::encode::pass::Pass;
use crate::encode::place::{indices, indices_mut};
use crate::encode::syntax::{assert, equal, is_defined, mirrored};
use crate::model::{
    Binary, Block, Expr, ExprKind, PropertyId, StmtKind, TypeId, Unary, Value, apply_binary, apply_unary,
};
use std::collections::BTreeSet;

/// The most cases of a number. Past that, nothing is known of it.
const MAX_CASES: usize = 256;

fn variables(terms: &[Term]) -> Vec<usize> {
    terms.iter().map(|term| term.variable).collect()
}

impl Integers<'_> {
    pub fn sum(&self, a: Number, b: &Number) -> Number {
        if a.cases() * b.cases() > MAX_CASES { Number::Any } else { a.plus(b) }
    }

    pub fn note(&mut self, number: &Number, usage: impl Fn(Vec<usize>, Vec<usize>, Value) -> Vec<Use>) {
        number.clone().map(&mut |form: Form| {
            self.uses.extend(usage(variables(&form.added), variables(&form.subtracted), form.constant));
            Number::Any
        });
    }

    /// Evaluates the indices of a wide variable's cell. Gives the cell, and what is left of it.
    pub fn locate(&mut self, variable: usize, mut place: Expr, is_write: bool, out: &mut Block) -> (Term, Expr) {
        for index in indices_mut(&mut place) {
            self.expr(index);
            *index = self.keep(index.take(), out);
        }
        let term = Term { variable, indices: indices(&place).into_iter().cloned().collect() };
        self.note_access(&term, is_write);
        (term, Expr { ty: TypeId::BOOL, ..place })
    }

    /// Evaluates a number that must be defined.
    pub fn number(&mut self, value: Expr, out: &mut Block) -> Number {
        let (ty, span) = (value.ty, value.span);
        if let Some(variable) = self.variable(&value) {
            let (term, rest) = self.locate(variable, value, false, out);
            out.push(assert(is_defined(rest), PropertyId::UNDEFINED));
            return self.current(&term);
        } else if let Some(known) = value.as_literal().filter(|_| self.work.is_fixed(ty)) {
            return Number::constant(known);
        }
        let bounds = (self.work.model[ty].first, self.work.model[ty].values().end - 1);
        if self.work.is_fixed(ty) {
            self.work.fold_bounds(ty);
        }
        match value.kind {
            _ if !self.work.is_fixed(ty) => self.by_cases(value, out),
            ExprKind::Convert(inner) if self.work.model[inner.ty].is_numeric() => {
                let number = self.number(*inner, out);
                if ty != TypeId::INTEGER {
                    let no = Expr::boolean(false, span);
                    let fits = number.fold(&mut |form| form.map_or(no.clone(), |it| self.is_within(it, bounds, span)));
                    out.push(assert(fits, PropertyId::RANGE));
                }
                number
            }
            ExprKind::Unary(Unary::Wrap, inner) => self.number(*inner, out).map(&mut |form| {
                // A survey has no gauges to ask.
                let fits = if self.gauges.is_empty() {
                    Expr::boolean(true, span)
                } else {
                    self.is_within(&form, bounds, span)
                };
                Number::choice(fits, Number::Form(form), Number::Any)
            }),
            ExprKind::Unary(Unary::Negate, inner) => self.number(*inner, out).negated(),
            ExprKind::Binary(op @ (Binary::Add | Binary::Subtract), a, b) => {
                let (a, b) = (self.number(*a, out), self.number(*b, out));
                self.sum(a, &if op == Binary::Add { b } else { b.negated() })
            }
            ExprKind::Binary(Binary::Multiply, a, b) if let Some(factor) = a.as_literal().or(b.as_literal()) => {
                self.number(if a.as_literal().is_some() { *b } else { *a }, out).times(factor)
            }
            ExprKind::Conditional(mut condition, a, b) => {
                self.expr(&mut condition);
                let (condition, mut then, mut otherwise) = (self.keep(*condition, out), Vec::new(), Vec::new());
                let (a, b) = self.perhaps(|this| (this.number(*a, &mut then), this.number(*b, &mut otherwise)));
                out.push(StmtKind::If(vec![(condition.clone(), then)], otherwise).at(span));
                Number::choice(condition, a, b)
            }
            ExprKind::Call(id, _) if let Some((statements, Some(result))) = self.work.straight(id) => {
                let (statements, result) = (statements.to_vec(), result.clone());
                out.extend(self.block(statements));
                self.number(result, out)
            }
            _ => self.by_cases(value, out),
        }
    }

    /// A number that is computed as it is written, with one case for each value that it may have.
    fn by_cases(&mut self, mut value: Expr, out: &mut Block) -> Number {
        self.expr(&mut value);
        let (span, values) = (value.span, self.values(&value));
        let value = self.work.pin(value, out);
        let mut values = values.into_iter().flatten();
        let first = values.next().map_or(Number::Any, Number::constant);
        values.fold(first, |otherwise, own| {
            let is_it = self.keep(equal(value.clone(), Expr::integer(own, span)), out);
            Number::choice(is_it, Number::constant(own), otherwise)
        })
    }

    /// All the values that a number may have, if they are few.
    fn values(&mut self, value: &Expr) -> Option<BTreeSet<Value>> {
        let (ty, span) = (self.work.model[value.ty].clone(), value.span);
        let values: BTreeSet<_> = match &value.kind {
            _ if !self.work.is_fixed(value.ty) => return None,
            ExprKind::Literal(value) => [*value].into(),
            ExprKind::Constant(id) if !self.work.varies(value) => {
                self.work.folded.insert(*id);
                [self.work.model[*id].value].into()
            }
            ExprKind::Convert(inner) => self.values(inner)?,
            ExprKind::Unary(op, a) => {
                self.values(a)?.into_iter().map(|a| apply_unary(*op, a, &ty)).collect::<Option<_>>()?
            }
            ExprKind::Binary(op, a, b) => {
                let (a, b) = (self.values(a)?, self.values(b)?);
                a.iter().flat_map(|&a| b.iter().filter_map(move |&b| apply_binary(*op, a, b, span).ok())).collect()
            }
            ExprKind::Conditional(_, a, b) => &self.values(a)? | &self.values(b)?,
            ExprKind::Call(id, _) if let Some((_, Some(result))) = self.work.straight(*id) => {
                self.values(&result.clone())?
            }
            ExprKind::Length(of)
                if let crate::model::TypeKind::Queue { capacity, .. } = &self.work.model[of.ty].kind =>
            {
                let is_short = !self.work.varies(&capacity.expr) && capacity.value < MAX_CASES as Value;
                // Its capacity may have been lifted.
                (is_short && self.work.model.language == crate::model::Language::Promela)
                    .then(|| (0..=capacity.value).collect())?
            }
            _ if ty.count <= MAX_CASES as u64 => {
                self.work.fold_bounds(value.ty);
                ty.values().collect()
            }
            _ => return None,
        };
        (values.len() <= MAX_CASES).then_some(values)
    }

    /// Notes the wide variables in a number that meets one which grows with N.
    pub fn note_counts(&mut self, number: &Number, operands: &[&Expr]) {
        if operands.iter().any(|operand| self.work.counts(operand)) {
            self.note(number, |added, subtracted, _| added.into_iter().chain(subtracted).map(Use::Count).collect());
        }
    }

    fn compare(&mut self, op: Binary, a: Expr, b: Expr, out: &mut Block) -> Expr {
        let (span, left, right) = (a.span, self.number(a.clone(), out), self.number(b.clone(), out));
        self.note_counts(&left, &[&b]);
        self.note_counts(&right, &[&a]);
        let difference = self.sum(left, &right.negated());
        let (is_zero, is_above) = (Cut::at_least(0), Cut::above(0, self.is_dense));
        let mut reaches = |cut: Cut| {
            self.note(&difference, |added, subtracted, by| {
                vec![Use::Test { added, subtracted, cut: cut.shifted(-by) }]
            });
            self.guessing(TypeId::BOOL, span, out, |this, guess| {
                difference.fold(&mut |form| this.reaches(form, cut, &[], guess.clone()))
            })
        };
        match op {
            Binary::GreaterEqual => reaches(is_zero),
            Binary::Less => not(reaches(is_zero)),
            Binary::Greater => reaches(is_above),
            Binary::LessEqual => not(reaches(is_above)),
            Binary::Equal => both(reaches(is_zero), not(reaches(is_above))),
            _ => not(both(reaches(is_zero), not(reaches(is_above)))),
        }
    }

    /// Rewrites an expression whose value is used as it is.
    pub fn plain(&mut self, expr: &mut Expr) {
        let span = expr.span;
        let is_wide =
            |this: &Self, side: &Expr| this.work.model[side.ty].is_numeric() && reads_any(this.work, &this.wide, side);
        if let Some(variable) = self.variable(expr) {
            *expr = self.apart(|this, out| {
                let number = this.number(expr.take(), out);
                this.note(&number, |added, subtracted, _| {
                    added.into_iter().chain(subtracted).map(Use::Exact).collect()
                });
                this.exactly(&number, &this.wide[variable].name.replace("[]", ""), span, out)
            });
            return;
        } else if expr.is_place() && self.holds_wide(expr) {
            let remedy = "copy it to a variable, or use its parts one by one";
            return self.work.refuse(span, "this use of a record or an array that holds wide integers", remedy);
        } else if expr.is_place() {
            return indices_mut(expr).into_iter().for_each(|index| self.expr(index));
        }
        match &mut expr.kind {
            ExprKind::Binary(op, a, b) if mirrored(*op).is_some() && (is_wide(self, a) || is_wide(self, b)) => {
                *expr = Expr { span, ..self.apart(|this, out| this.compare(*op, a.take(), b.take(), out)) };
            }
            ExprKind::IsUndefined(place) if let Some(variable) = self.variable(place) => {
                **place = self.apart(|this, out| this.locate(variable, place.take(), false, out).1);
            }
            ExprKind::Quantified(_, binder, body) => {
                binder.domain.operands_mut().into_iter().for_each(|operand| self.expr(operand));
                self.bound.insert(binder.local);
                self.condition(body);
            }
            _ => self.operands(expr),
        }
    }

    /// Rewrites a guard, a claim or the body of a quantifier.
    pub fn condition(&mut self, condition: &mut Expr) {
        *condition = self.apart(|this, _| {
            this.expr(condition);
            condition.take()
        });
    }
}
