//! Numbers in terms of the state before a step, and the bounds that they are compared with.

use crate::encode::syntax::{and, are_same};
use crate::evidence::layout;
use crate::model::{Binary, Expr, ExprKind, LocalId, Value};

/// The most variables in a sum, each counted as often as its factor says, and the greatest constant.
const MAX_TERMS: usize = 4;
const MAX_CONSTANT: Value = 1 << 62;

/// A lower bound: `2k` says "at least k", and `2k + 1` says "above k". A greater one says more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cut(Value);

impl Cut {
    pub fn at_least(least: Value) -> Cut {
        Cut(2 * least)
    }

    /// Only among the reals is there room between a number and the next.
    pub fn above(number: Value, is_dense: bool) -> Cut {
        Cut(2 * number + if is_dense { 1 } else { 2 })
    }

    pub fn read(cut: layout::Cut, is_dense: bool) -> Cut {
        match cut {
            layout::Cut::AtLeast(least) => Cut::at_least(least.into()),
            layout::Cut::Above(number) => Cut::above(number.into(), is_dense),
        }
    }

    pub fn written(self) -> Option<layout::Cut> {
        let number = self.number().try_into().ok()?;
        Some(if self.is_strict() { layout::Cut::Above(number) } else { layout::Cut::AtLeast(number) })
    }

    pub fn number(self) -> Value {
        self.0 >> 1
    }

    pub fn is_strict(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn shifted(self, by: Value) -> Cut {
        Cut(self.0 + 2 * by)
    }

    /// What `-x` reaches just when `x` does not reach this.
    pub fn opposite(self, is_dense: bool) -> Cut {
        if self.is_strict() { Cut::at_least(-self.number()) } else { Cut::above(-self.number(), is_dense) }
    }

    /// What the rest of a sum must reach for the whole to reach this, once one part reaches `part`.
    pub fn less(self, part: Cut) -> Cut {
        Cut(2 * (self.number() - part.number()) + Value::from(self.is_strict() && !part.is_strict()))
    }
}

/// One cell of a wide variable, before the step.
#[derive(Clone)]
pub struct Term {
    pub variable: usize,
    pub indices: Vec<Expr>,
}

impl Term {
    pub fn is_same(&self, other: &Term) -> bool {
        self.variable == other.variable && are_same(self.indices.iter().collect(), other.indices.iter().collect())
    }
}

#[derive(Clone, Default)]
pub struct Form {
    pub added: Vec<Term>,
    pub subtracted: Vec<Term>,
    pub constant: Value,
}

impl Form {
    pub fn negated(self) -> Form {
        Form { added: self.subtracted, subtracted: self.added, constant: -self.constant }
    }

    fn plus(mut self, other: Form) -> Number {
        self.constant += other.constant;
        self.subtracted.extend(other.subtracted);
        for term in std::mem::take(&mut self.added).into_iter().chain(other.added) {
            match self.subtracted.iter().position(|other| other.is_same(&term)) {
                Some(at) => drop(self.subtracted.remove(at)),
                None => self.added.push(term),
            }
        }
        let is_modest = self.added.len() + self.subtracted.len() <= MAX_TERMS && self.constant.abs() <= MAX_CONSTANT;
        if is_modest { Number::Form(self) } else { Number::Any }
    }
}

/// Its conditions and indices have no effects, and keep their values until the step ends.
#[derive(Clone)]
pub enum Number {
    Form(Form),
    /// Nothing is known of it.
    Any,
    If(Box<Expr>, Box<Number>, Box<Number>),
}

impl Number {
    pub fn constant(constant: Value) -> Number {
        if constant.unsigned_abs() > MAX_CONSTANT as u128 {
            return Number::Any;
        }
        Number::Form(Form { constant, ..Form::default() })
    }

    pub fn of(term: Term) -> Number {
        Number::Form(Form { added: vec![term], ..Form::default() })
    }

    pub fn choice(condition: Expr, a: Number, b: Number) -> Number {
        match condition.as_literal() {
            Some(0) => b,
            Some(_) => a,
            None => Number::If(Box::new(condition), Box::new(a), Box::new(b)),
        }
    }

    pub fn cases(&self) -> usize {
        if let Number::If(_, a, b) = self { a.cases() + b.cases() } else { 1 }
    }

    pub fn map(self, change: &mut dyn FnMut(Form) -> Number) -> Number {
        match self {
            Number::Form(form) => change(form),
            Number::Any => Number::Any,
            Number::If(condition, a, b) => Number::choice(*condition, a.map(change), b.map(change)),
        }
    }

    /// One expression, from one for each case. `None` is the case of which nothing is known.
    pub fn fold(&self, case: &mut dyn FnMut(Option<&Form>) -> Expr) -> Expr {
        match self {
            Number::Form(form) => case(Some(form)),
            Number::Any => case(None),
            Number::If(condition, a, b) => {
                let (a, b) = (a.fold(case), b.fold(case));
                if a.is_same(&b) { a } else { crate::encode::syntax::choice((**condition).clone(), a, b) }
            }
        }
    }

    pub fn plus(self, other: &Number) -> Number {
        self.map(&mut |own| other.clone().map(&mut |other| own.clone().plus(other)))
    }

    pub fn negated(self) -> Number {
        self.map(&mut |form| Number::Form(form.negated()))
    }

    pub fn times(self, factor: Value) -> Number {
        self.map(&mut |form| match form.constant.checked_mul(factor) {
            Some(product) if form.added.is_empty() && form.subtracted.is_empty() => Number::constant(product),
            _ if factor.unsigned_abs() > MAX_TERMS as u128 => Number::Any,
            _ => {
                let once = Number::Form(if factor < 0 { form.negated() } else { form });
                (0..factor.abs()).fold(Number::constant(0), |sum, _| sum.plus(&once))
            }
        })
    }

    /// Puts values in place of some locals, all at once.
    pub fn substitute(&mut self, values: &[(LocalId, Expr)]) {
        match self {
            Number::Form(form) => {
                let indices = form.added.iter_mut().chain(&mut form.subtracted).flat_map(|term| &mut term.indices);
                indices.for_each(|index| substitute(index, values));
            }
            Number::Any => {}
            Number::If(condition, a, b) => {
                substitute(condition, values);
                a.substitute(values);
                b.substitute(values);
            }
        }
    }
}

/// The expression must have no call.
pub fn substitute(expr: &mut Expr, values: &[(LocalId, Expr)]) {
    match values.iter().find(|(local, _)| expr.as_local() == Some(*local)) {
        Some((_, value)) => *expr = value.clone(),
        None => expr.operands_mut().into_iter().for_each(|operand| substitute(operand, values)),
    }
}

/// The connectives for conditions that have no effects, with known operands folded away.
pub fn both(a: Expr, b: Expr) -> Expr {
    match (a.as_literal(), b.as_literal()) {
        (Some(0), _) | (_, Some(1)) => a,
        (Some(1), _) | (_, Some(0)) => b,
        _ => and(a, b),
    }
}

pub fn either(a: Expr, b: Expr) -> Expr {
    match (a.as_literal(), b.as_literal()) {
        (Some(1), _) | (_, Some(0)) => a,
        (Some(0), _) | (_, Some(1)) => b,
        _ => Expr::binary(Binary::Or, a, b),
    }
}

pub fn not(a: Expr) -> Expr {
    a.as_literal().map(|value| Expr::boolean(value == 0, a.span)).unwrap_or_else(|| a.negated())
}

/// That two indices of one type are equal.
pub fn same(a: &Expr, b: &Expr) -> Expr {
    match (&a.unconverted().kind, &b.unconverted().kind) {
        _ if a.is_same(b) => Expr::boolean(true, a.span),
        (ExprKind::Literal(x), ExprKind::Literal(y)) if a.unconverted().ty == b.unconverted().ty => {
            Expr::boolean(x == y, a.span)
        }
        _ => Expr::binary(Binary::Equal, a.clone(), b.clone()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Numbers are given in quarters, so that some lie between the integers.
    fn reaches(quarters: Value, cut: Cut) -> bool {
        quarters >= 4 * cut.number() + Value::from(cut.is_strict())
    }

    #[test]
    fn cuts_compute_as_the_numbers_do() {
        for (is_dense, step) in [(false, 4), (true, 1)] {
            let cuts: Vec<_> = (-2..=2).flat_map(|k| [Cut::at_least(k), Cut::above(k, is_dense)]).collect();
            let numbers = || (-16..=16).step_by(step);
            for (&cut, x) in cuts.iter().flat_map(|cut| numbers().map(move |x| (cut, x))) {
                assert_ne!(reaches(x, cut), reaches(-x, cut.opposite(is_dense)));
                assert_eq!(reaches(x, cut), reaches(x + 4, cut.shifted(1)));
                for (&part, y) in cuts.iter().flat_map(|part| numbers().map(move |y| (part, y))) {
                    assert!(!reaches(x, part) || !reaches(y, cut.less(part)) || reaches(x + y, cut));
                }
            }
        }
    }
}
