//! Small numbers as weighted sums of conditions.
//!
//! They are compared without arithmetic, by formulas of the form "so many of these hold". Those
//! stay small, and what breaks one is a few conditions, from which the search learns short lemmas.

use crate::encode::syntax::{and, any, choice, with};
use crate::encode::work::Work;
use crate::model::{Binary, Expr, Value};
use crate::source::Span;

/// The conditions have no effects, and keep their values for as long as the number is used.
#[derive(Clone)]
pub struct Number {
    constant: Value,
    flags: Vec<(Value, Expr)>,
    pub span: Span,
}

impl Number {
    pub fn constant(constant: Value, span: Span) -> Number {
        Number { constant, flags: Vec::new(), span }
    }

    /// One where the condition holds, and otherwise zero.
    pub fn flag(condition: Expr) -> Number {
        match condition.as_literal() {
            Some(value) => Number::constant(value, condition.span),
            None => Number { constant: 0, span: condition.span, flags: vec![(1, condition)] },
        }
    }

    /// A variable that is defined, and within these bounds.
    pub fn variable(value: &Expr, low: Value, high: Value) -> Number {
        let flags = (low + 1..=high).map(|least| (1, with(value.clone(), Binary::GreaterEqual, least)));
        Number { constant: low, flags: flags.collect(), span: value.span }
    }

    pub fn low(&self) -> Value {
        self.constant + self.flags.iter().map(|(weight, _)| *weight.min(&0)).sum::<Value>()
    }

    pub fn high(&self) -> Value {
        self.constant + self.flags.iter().map(|(weight, _)| *weight.max(&0)).sum::<Value>()
    }

    pub fn is_zero(&self) -> bool {
        self.constant == 0 && self.flags.is_empty()
    }

    /// Whether it is always its least value or its greatest.
    pub fn is_two_valued(&self) -> bool {
        self.flags.len() == 1
    }

    pub fn plus(mut self, other: Number) -> Number {
        self.constant += other.constant;
        for (weight, flag) in other.flags {
            match self.flags.iter_mut().find(|(_, own)| own.is_same(&flag)) {
                Some((own, _)) => *own += weight,
                None => self.flags.push((weight, flag)),
            }
        }
        self.flags.retain(|(weight, _)| *weight != 0);
        self
    }

    pub fn offset(self, by: Value) -> Number {
        Number { constant: self.constant + by, ..self }
    }

    pub fn times(mut self, factor: Value) -> Number {
        self.flags.retain_mut(|(weight, _)| {
            *weight *= factor;
            factor != 0
        });
        Number { constant: self.constant * factor, ..self }
    }

    /// This where the condition holds, and otherwise zero.
    pub fn only_if(self, condition: &Expr) -> Number {
        let flags =
            self.flags.into_iter().map(|(weight, flag)| Number::flag(and(condition.clone(), flag)).times(weight));
        flags.fold(Number::flag(condition.clone()).times(self.constant), Number::plus)
    }
}

impl Work {
    pub(super) fn at_most(&mut self, number: &Number, most: Value) -> Expr {
        self.at_least(&number.clone().times(-1), -most)
    }

    pub(super) fn at_least(&mut self, number: &Number, least: Value) -> Expr {
        let (need, slack) = (least - number.low(), number.high() - least);
        if need <= 0 || slack < 0 {
            return Expr::boolean(need <= 0, number.span);
        }
        // It counts from the nearer end: what raises the number, or what lowers it.
        let is_upward = need <= slack + 1;
        let oriented = |(weight, flag): &(Value, Expr)| {
            (weight.abs(), if (*weight > 0) == is_upward { flag.clone() } else { flag.clone().negated() })
        };
        let reached = self.weighs(
            number.flags.iter().map(oriented).collect(),
            if is_upward { need } else { slack + 1 },
            number.span,
        );
        if is_upward { reached } else { reached.negated() }
    }

    /// That the weights of the conditions which hold come to `need` or more.
    fn weighs(&mut self, flags: Vec<(Value, Expr)>, need: Value, span: Span) -> Expr {
        if flags.iter().all(|(weight, _)| *weight >= need) {
            return any(flags.into_iter().map(|(_, flag)| flag), span);
        }
        // For each total, cut off at `need`: that some of the conditions so far hold and add up to it.
        let (mut reached, mut out) = (vec![(0, Expr::boolean(true, span))], Vec::new());
        for (weight, flag) in flags {
            let flag = self.bind("flag", flag, &mut out);
            for (total, before) in reached.clone().into_iter().filter(|(total, _)| *total < need) {
                let (total, way) = ((total + weight).min(need), and(flag.clone(), before));
                let known = reached.iter().position(|(own, _)| *own == total).map(|at| reached.swap_remove(at).1);
                let either = self.bind("reached", any(known.into_iter().chain([way]), span), &mut out);
                reached.push((total, either));
            }
        }
        let result = reached.into_iter().find(|(total, _)| *total == need).map(|(_, reached)| reached);
        self.after(out, result.unwrap_or(Expr::boolean(false, span)))
    }

    /// The case whose value a number has, where it has that of one. They are in ascending order.
    pub(super) fn by_value(&mut self, number: &Number, cases: Vec<(Value, Expr)>) -> Option<Expr> {
        let mut cases = cases.into_iter().filter(|(value, _)| (number.low()..=number.high()).contains(value));
        let (_, least) = cases.next()?;
        Some(cases.fold(least, |below, (value, case)| choice(self.at_least(number, value), case, below)))
    }
}
