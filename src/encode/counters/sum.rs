//! Reads a count as a sum of small numbers, some of which there is one of for each process.
//!
//! The operands are evaluated in order. After that a [`Sum`] can be evaluated any number of times,
//! with no effect and no fault, until the state changes.

use super::Counters;
use super::number::Number;
use crate::analysis::sizes::Line;
use crate::encode::pass::{Node, Pass};
use crate::encode::syntax::{all, and, any, assert, cast, choice, equal, is_defined, literal, quantified, with};
use crate::model::{
    Binary, Block, Expr, ExprKind, Function, LocalId, PropertyId, Quantifier, StmtKind, TypeKind, Unary, Value,
};
use crate::source::Span;

/// The greatest coefficient, and the greatest number that is no count.
const MAX_NUMBER: Value = 1 << 32;

/// The most values of a variable that meets a count.
const MAX_WIDTH: Value = 64;

/// A number for each process.
#[derive(Clone)]
pub enum Term {
    /// The shares of a counter.
    Shares(Expr),
    /// One for each value of the local that passes the test.
    Test(LocalId, Expr),
    /// A number for one process.
    At(Expr, Number),
}

#[derive(Clone)]
pub struct Sum {
    /// The numbers that are no counts.
    pub plain: Number,
    /// The bases of the counters.
    pub base: Number,
    /// What every process adds.
    pub each: Value,
    /// With their coefficients.
    pub terms: Vec<(Value, Term)>,
}

impl Sum {
    pub fn plain(plain: Number) -> Sum {
        Sum { base: Number::constant(0, plain.span), plain, each: 0, terms: Vec::new() }
    }

    pub fn plus(mut self, other: Sum) -> Sum {
        self.terms.extend(other.terms);
        Sum {
            plain: self.plain.plus(other.plain),
            base: self.base.plus(other.base),
            each: self.each + other.each,
            terms: self.terms,
        }
    }

    pub fn times(self, factor: Value) -> Sum {
        let terms = self.terms.into_iter().map(|(own, term)| (own * factor, term)).collect();
        Sum { plain: self.plain.times(factor), base: self.base.times(factor), each: self.each * factor, terms }
    }

    pub fn has_shares(&self) -> bool {
        self.each != 0 || !self.terms.is_empty()
    }

    fn is_modest(&self) -> bool {
        let numbers = [self.plain.low(), self.plain.high(), self.base.low(), self.base.high(), self.each];
        numbers.into_iter().chain(self.terms.iter().map(|(factor, _)| *factor)).all(|number| number.abs() <= MAX_NUMBER)
    }
}

impl Counters<'_> {
    /// The number in a share's variable.
    pub fn share_value(&self, share: &Expr) -> Number {
        let (span, mut number) = (share.span, Number::constant(0, share.span));
        let is = |at: usize| equal(share.clone(), literal(share.ty, at as Value, span));
        // One flag for each step away from zero keeps the bounds of the number tight.
        for &step in &self.shares {
            let beyond = self
                .shares
                .iter()
                .enumerate()
                .filter(|(_, value)| value.signum() == step.signum() && value.abs() >= step.abs());
            let tests: Vec<_> = beyond.map(|(at, _)| is(at)).collect();
            let tests = (tests.len() < self.shares.len()).then(|| any(tests, span));
            number = number.plus(
                Number::flag(all([is_defined(share.clone())].into_iter().chain(tests), span)).times(step.signum()),
            );
        }
        number
    }

    /// What one process adds to a sum.
    pub fn share(&mut self, sum: &Sum, process: &Expr) -> Number {
        let term = |(factor, term): &(Value, Term)| {
            let number = match term {
                Term::Shares(counter) => self.share_value(&self.share_of(counter, process)),
                Term::Test(local, test) => {
                    let process = cast(process.clone(), self.work.model[*local].ty);
                    Number::flag(self.work.substituted(test.clone(), *local, process))
                }
                Term::At(witness, number) => {
                    number.clone().only_if(&and(is_defined(witness.clone()), equal(witness.clone(), process.clone())))
                }
            };
            number.times(*factor)
        };
        sum.terms.iter().map(term).fold(Number::constant(sum.each, process.span), Number::plus)
    }

    /// The sum in a counter that is defined.
    pub fn held(&self, counter: &Expr) -> Sum {
        let (low, high) = self.layout.bases;
        let base = Number::variable(&self.base_of(counter), low.into(), high.into());
        Sum { base, terms: vec![(1, Term::Shares(counter.clone()))], ..Sum::plain(Number::constant(0, counter.span)) }
    }

    /// Evaluates a second number, and adds it with a sign.
    pub fn combined(&mut self, left: Sum, sign: Value, right: Expr, out: &mut Block) -> Sum {
        let reads_state = left.terms.iter().any(|(_, term)| matches!(term, Term::Test(..)));
        if reads_state && !self.work.writes(Node::Expr(&right)).is_empty() {
            return self.refused(right.span, "a call with side effects beside a count");
        }
        left.plus(self.sum(right, out).times(sign))
    }

    /// A constant expression, where N is the number of processes give or take a constant.
    pub fn of_line(&mut self, line: Line, span: Span) -> Sum {
        let processes = self.work.dependence().count(self.work.process).filter(|count| count.slope == 1);
        let is_modest = [line.slope, line.offset, processes.map_or(0, |count| count.offset)]
            .iter()
            .all(|part| part.abs() <= MAX_NUMBER);
        match processes {
            Some(count) if is_modest => {
                Sum { each: line.slope, ..Sum::plain(Number::constant(line.offset - line.slope * count.offset, span)) }
            }
            _ if line.slope == 0 && is_modest => Sum::plain(Number::constant(line.offset, span)),
            _ => self.refused(span, "a constant that is no small multiple of the number of processes"),
        }
    }

    fn refused(&mut self, span: Span, construct: &str) -> Sum {
        self.refuse(span, construct);
        Sum::plain(Number::constant(0, span))
    }

    /// A count that is only copied, and so may be undefined, as a value of a counter's type.
    pub fn counter(&mut self, value: Expr) -> Expr {
        let (ty, span) = (self.unbounded, value.span);
        match value.kind {
            _ if self.work.is_counter(value.ty) => value,
            ExprKind::Convert(inner) => self.counter(*inner),
            ExprKind::Conditional(condition, a, b) => choice(*condition, cast(*a, ty), cast(*b, ty)),
            ExprKind::Call(id, _) => {
                let mut function = Function { result: Some(ty), ..self.work.model[id].clone() };
                for statement in &mut function.body {
                    statement.walk_mut(&mut |inner| {
                        if let StmtKind::Return(Some(value)) = &mut inner.kind {
                            *value = cast(value.take(), ty);
                        }
                    });
                }
                Expr::new(ExprKind::Call(self.work.model.add_function(function), Vec::new()), ty, span)
            }
            _ => cast(value, ty),
        }
    }

    /// Puts the statements of a call that runs straight to its return before its result.
    pub fn hoisted(&mut self, mut value: Expr, out: &mut Block) -> Expr {
        while let ExprKind::Call(id, _) = value.kind
            && let Some((statements, Some(result))) = self.work.straight(id)
        {
            let (statements, result) = (statements.to_vec(), result.clone());
            out.extend(self.block(statements));
            value = result;
        }
        value
    }

    /// Evaluates a number that must be defined.
    pub fn sum(&mut self, value: Expr, out: &mut Block) -> Sum {
        let mut value = self.hoisted(value, out);
        let span = value.span;
        if let Some(line) = self.work.line(&value).filter(|_| !self.work.is_process(value.ty)) {
            return self.of_line(line, span);
        } else if !self.work.counts(&value) {
            let bounds = self.bounds(&value);
            let Some((low, high)) = bounds else {
                return self.refused(span, "a process or a wide range that meets a count");
            };
            self.expr(&mut value);
            return Sum::plain(Number::variable(&self.work.pin(value, out), low, high));
        }
        let sum = match value.kind {
            _ if self.work.is_counter(value.ty) => {
                self.expr(&mut value);
                let counter = self.work.bind("count", Expr { ty: self.record, ..value }, out);
                out.push(assert(is_defined(self.base_of(&counter)), PropertyId::UNDEFINED));
                self.held(&counter)
            }
            ExprKind::Convert(inner) => self.sum(*inner, out),
            ExprKind::Unary(Unary::Negate, inner) => self.sum(*inner, out).times(-1),
            ExprKind::Binary(op @ (Binary::Add | Binary::Subtract), a, b) => {
                let left = self.sum(*a, out);
                self.combined(left, if op == Binary::Add { 1 } else { -1 }, *b, out)
            }
            ExprKind::Binary(Binary::Multiply, a, b) => match (a.as_literal(), b.as_literal()) {
                (Some(factor), _) if factor.abs() <= MAX_NUMBER => self.sum(*b, out).times(factor),
                (_, Some(factor)) if factor.abs() <= MAX_NUMBER => self.sum(*a, out).times(factor),
                _ => self.refused(span, "a product with a count that grows with N"),
            },
            ExprKind::Quantified(Quantifier::Count, binder, mut test) => {
                let context = self.majorities.context.take();
                self.expr(&mut test);
                self.majorities.context = context;
                if !self.work.is_pure(&test) {
                    return self.refused(span, "a count whose test has side effects");
                }
                // Whatever becomes of the sum, the test runs on every process, and may fault.
                let (local, count) = (binder.local, quantified(Quantifier::Count, *binder, (*test).clone()));
                self.work.bind("some", with(count, Binary::Greater, 0), out);
                Sum { terms: vec![(1, Term::Test(local, *test))], ..Sum::plain(Number::constant(0, span)) }
            }
            ExprKind::Conditional(..) | ExprKind::Call(..) => {
                let counter = self.counter(value);
                self.sum(counter, out)
            }
            _ => self.refused(span, "this arithmetic on a count that grows with N"),
        };
        if sum.is_modest() { sum } else { self.refused(span, "arithmetic on counts with numbers this large") }
    }

    /// Bounds on a number that is no count, if they are narrow.
    pub fn bounds(&self, value: &Expr) -> Option<(Value, Value)> {
        self.any_bounds(value)
            .filter(|&(low, high)| -MAX_NUMBER <= low && high <= MAX_NUMBER && high - low <= MAX_WIDTH)
    }

    fn any_bounds(&self, value: &Expr) -> Option<(Value, Value)> {
        let (ty, of) = (&self.work.model[value.ty], |operand| self.bounds(operand));
        let either = |a: (Value, Value), b: (Value, Value)| (a.0.min(b.0), a.1.max(b.1));
        match &value.kind {
            _ if self.work.is_process(value.ty) => None,
            ExprKind::Literal(value) => Some((*value, *value)),
            ExprKind::Undefined => Some((0, 0)),
            _ if matches!(ty.kind, TypeKind::Range { .. }) => {
                self.work.is_fixed(value.ty).then(|| (ty.first, ty.values().end - 1))
            }
            ExprKind::Convert(inner) => of(inner),
            ExprKind::Unary(Unary::Negate, inner) => of(inner).map(|(low, high)| (-high, -low)),
            ExprKind::Binary(Binary::Add, a, b) => of(a).zip(of(b)).map(|(a, b)| (a.0 + b.0, a.1 + b.1)),
            ExprKind::Binary(Binary::Subtract, a, b) => of(a).zip(of(b)).map(|(a, b)| (a.0 - b.1, a.1 - b.0)),
            ExprKind::Conditional(_, a, b) => of(a).zip(of(b)).map(|(a, b)| either(a, b)),
            ExprKind::Call(id, _) => of(self.work.straight(*id)?.1?),
            ExprKind::Quantified(_, binder, _) if matches!(binder.domain, crate::model::Domain::Type) => {
                let ty = self.work.model[binder.local].ty;
                self.work.is_fixed(ty).then(|| (0, self.work.model[ty].count.into()))
            }
            _ => match &self.work.model[value.collection()?.ty].kind {
                TypeKind::Queue { capacity, .. } if !self.work.varies(&capacity.expr) => Some((0, capacity.value)),
                _ => None,
            },
        }
    }
}
