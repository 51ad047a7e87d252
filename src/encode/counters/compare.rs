//! Compares a sum with zero, through counts of the processes whose shares reach some size.
//!
//! The *total* of one sign is the size of the shares of that sign together. A branch needs the
//! exact outcome, which the totals give while one of them is zero. An assertion needs only a
//! condition that implies it: one total is small, and the other makes up for it.

use super::Counters;
use super::number::Number;
use super::sum::Sum;
use crate::encode::Condition;
use crate::encode::syntax::{
    all, any, assert, assign, cast, choice, is_defined, one_if, quantified, sum, undefined, when, with,
};
use crate::model::{Binary, Block, Expr, PropertyId, Quantifier, TypeId, TypeKind, Value};
use crate::source::Span;

/// The greatest total that is told from those above it.
pub const MAX_TOTAL: Value = 4;
/// The most by which the processes together may exceed their part of a bound.
pub const MAX_EXCESS: u8 = 3;

/// A sum, with its numbers added up and bounds on the share of each process.
pub struct Spread {
    sum: Sum,
    base: Number,
    low: Value,
    high: Value,
    span: Span,
}

/// The ways to write a number as a sum of parts of at most some size, greatest first.
fn partitions(number: Value, most: Value) -> Vec<Vec<Value>> {
    if number == 0 {
        return vec![Vec::new()];
    }
    let with_first =
        |first| partitions(number - first, first).into_iter().map(move |rest| [vec![first], rest].concat());
    (1..=most.min(number)).flat_map(with_first).collect()
}

impl Counters<'_> {
    fn spread(&mut self, sum: Sum) -> Spread {
        let span = sum.plain.span;
        let (_, process) = self.work.binder("each", self.work.process, span);
        let share = self.share(&sum, &process);
        Spread { base: sum.base.clone().plus(sum.plain.clone()), sum, low: share.low(), high: share.high(), span }
    }

    /// That the total of one sign is at least `least`, which is from 1 to [`MAX_TOTAL`].
    fn total(&mut self, spread: &Spread, sign: Value, least: Value) -> Expr {
        let (a, b, span) = (spread.low * sign, spread.high * sign, spread.span);
        // There is at least one process.
        if a.min(b) >= least {
            return Expr::boolean(true, span);
        }
        let mut ways = Vec::new();
        for parts in partitions(least, a.max(b)) {
            let mut tests = Vec::new();
            for (at, &part) in parts.iter().enumerate().filter(|&(at, part)| parts.get(at + 1) != Some(part)) {
                let (binder, process) = self.work.binder("each", self.work.process, span);
                let share = self.share(&spread.sum, &process).times(sign);
                let count = quantified(Quantifier::Count, binder, self.work.at_least(&share, part));
                tests.push(with(count, Binary::Greater, at as Value));
            }
            ways.push(all(tests, span));
        }
        any(ways, span)
    }

    /// That the total of one sign is at least `need`. It is false where that is past [`MAX_TOTAL`].
    fn reaches(&mut self, spread: &Spread, sign: Value, need: &Number) -> Expr {
        let mut ways = vec![self.work.at_most(need, 0)];
        for least in need.low().max(1)..=need.high().min(MAX_TOTAL) {
            ways.push(all([self.work.at_most(need, least), self.total(spread, sign, least)], spread.span));
        }
        any(ways, spread.span)
    }

    fn require_not_both(&mut self, a: Expr, b: Expr, out: &mut Block) {
        if a.as_literal() != Some(0) && b.as_literal() != Some(0) {
            let span = a.span;
            out.push(self.work.require(all([a, b], span).negated(), Condition::Comparable));
        }
    }

    /// Must come before [`Counters::at_least`].
    fn require_one_sign(&mut self, spread: &Spread, out: &mut Block) {
        let [positive, negative] = [1, -1].map(|sign| self.total(spread, sign, 1));
        self.require_not_both(positive, negative, out);
    }

    /// Whether `sign` times the sum is at least `least`.
    fn at_least(&mut self, spread: &Spread, sign: Value, least: Value, out: &mut Block) -> Expr {
        let need = spread.base.clone().times(-sign).offset(least);
        let slack = need.clone().times(-1).offset(1);
        for (sign, number) in
            [(sign, &need), (-sign, &slack)].into_iter().filter(|(_, number)| number.high() > MAX_TOTAL)
        {
            let is_large = self.total(spread, sign, MAX_TOTAL);
            let is_far = self.work.at_least(number, MAX_TOTAL + 1);
            self.require_not_both(is_far, is_large, out);
        }
        let is_short = self.work.at_least(&need, 1);
        match is_short.as_literal() {
            Some(0) => self.reaches(spread, -sign, &slack).negated(),
            Some(_) => self.reaches(spread, sign, &need),
            None => choice(is_short, self.reaches(spread, sign, &need), self.reaches(spread, -sign, &slack).negated()),
        }
    }

    /// The side condition that `sign` times the sum is at least `least`, in place of a property.
    fn surely(
        &mut self,
        spread: &Spread,
        (sign, least): (Value, Value),
        (property, name): (PropertyId, String),
        out: &mut Block,
    ) {
        let (need, span) = (spread.base.clone().times(-sign).offset(least), spread.span);
        let has_excess = spread.low * sign < 0 || spread.high * sign < 0;
        if !self.work.is_asked(property) || need.high() <= 0 && !has_excess {
            return;
        }
        let excess = self.layout.excess.get(&name).map_or(0, |&excess| Value::from(excess.min(MAX_EXCESS)));
        let mut parts = vec![self.total(spread, -sign, excess + 1).negated(), self.reaches(spread, sign, &need)];
        for over in (1..=excess).filter(|_| has_excess) {
            let made_up = self.reaches(spread, sign, &need.clone().offset(over));
            parts.push(any([self.total(spread, -sign, over).negated(), made_up], span));
        }
        out.push(self.work.require(all(parts, span), Condition::Bound { property, name }));
    }

    /// `a op b` as conditions of the form "`sign` times `a - b` is at least `least`", or their negation.
    fn difference(&mut self, op: Binary, a: Expr, b: Expr, out: &mut Block) -> (Spread, Vec<(Value, Value)>) {
        // A reader compares a value with itself to check that it is defined.
        let (is_same, left) = (a.is_same(&b), self.sum(a, out));
        let difference =
            if is_same { Sum::plain(Number::constant(0, b.span)) } else { self.combined(left, -1, b, out) };
        let bounds = match op {
            Binary::Less => vec![(-1, 1)],
            Binary::LessEqual => vec![(-1, 0)],
            Binary::Greater => vec![(1, 1)],
            Binary::GreaterEqual => vec![(1, 0)],
            _ => vec![(1, 0), (-1, 0)],
        };
        (self.spread(difference), bounds)
    }

    pub fn compare(&mut self, op: Binary, a: Expr, b: Expr, out: &mut Block) -> Expr {
        let (keys, (op, a, b)) = (self.keys([&a, &b]), self.undivided(op, a, b));
        let (spread, bounds) = self.difference(op, a, b, out);
        if let [(sign, least)] = bounds[..]
            && let Some(holds) = self.majority(&spread.sum.clone().times(sign), least, keys, out)
        {
            return holds;
        }
        self.require_one_sign(&spread, out);
        let tests: Vec<_> = bounds.into_iter().map(|(sign, least)| self.at_least(&spread, sign, least, out)).collect();
        let holds = all(tests, spread.span);
        if op == Binary::NotEqual { holds.negated() } else { holds }
    }

    /// An assertion that was not asked for is left out, which only adds behaviour.
    pub fn assert(&mut self, op: Binary, a: Expr, b: Expr, property: PropertyId, out: &mut Block) {
        let (spread, bounds) = self.difference(op, a, b, out);
        self.work.is_exact &= self.work.is_asked(property);
        for bound in bounds {
            self.surely(&spread, bound, (property, format!("`{}`", self.work.model[property].name)), out);
        }
    }

    /// Checks a sum against the lower and the upper end of a counter's type, or against one of them.
    pub fn check(&mut self, sum: &Sum, ty: TypeId, ends: [bool; 2], out: &mut Block) {
        let (TypeKind::Range { .. }, span) = (&self.work.model[ty].kind, sum.plain.span) else { return };
        let Some((low, high)) = self.work.limits(ty) else {
            return self.refuse(span, "a range whose bounds are not linear in N");
        };
        self.work.is_exact &= self.work.is_asked(PropertyId::RANGE);
        let name = self.work.model[ty].name.as_ref().map_or("a counter's range".into(), |name| format!("`{name}`"));
        for ((line, sign, end), _) in
            [(low, 1, "lower"), (high, -1, "upper")].into_iter().zip(ends).filter(|(_, is_checked)| *is_checked)
        {
            let margin = sum.clone().plus(self.of_line(line, span).times(-1));
            let spread = self.spread(margin);
            self.surely(&spread, (sign, 0), (PropertyId::RANGE, format!("the {end} end of {name}")), out);
        }
    }

    pub fn check_if_set(&mut self, counter: &Expr, ty: TypeId, ends: [bool; 2], out: &mut Block) {
        let mut checks = Vec::new();
        self.check(&self.held(counter), ty, ends, &mut checks);
        if !checks.is_empty() {
            out.push(when(is_defined(self.base_of(counter)), checks));
        }
    }

    /// A count as a value of a range that does not grow.
    pub fn clip(&mut self, value: Expr, ty: TypeId, out: &mut Block) -> Expr {
        let (span, values) = (value.span, self.work.model[ty].values());
        let result = self.work.bind("small", undefined(ty, span), out);
        let (is_set, count, mut then) = self.if_set(value, out);
        let spread = self.spread(count);
        self.require_one_sign(&spread, &mut then);
        // Past these bounds the side conditions fail.
        let low = values.start.max(spread.base.low() - MAX_TOTAL);
        let high = (values.end - 1).min(spread.base.high() + MAX_TOTAL);
        if high - low > 4 * MAX_TOTAL {
            self.refuse(span, "a count copied into a wide range that does not grow with N");
            return result;
        }
        let is_within = [self.at_least(&spread, 1, low, &mut then), self.at_least(&spread, -1, -high, &mut then)];
        then.push(assert(all(is_within, span), PropertyId::RANGE));
        let steps: Vec<_> = (low + 1..=high).map(|least| one_if(self.at_least(&spread, 1, least, &mut then))).collect();
        then.push(assign(result.clone(), cast(with(sum(steps, span), Binary::Add, low), ty)));
        out.push(when(is_set, then));
        result
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn partitions_keep_to_the_largest_part() {
        assert_eq!(super::partitions(4, 2), [vec![1, 1, 1, 1], vec![2, 1, 1], vec![2, 2]]);
        assert!(super::partitions(1, 0).is_empty());
    }
}
