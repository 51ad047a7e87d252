//! Makes a counter of a sum. Any way to divide it keeps its value; a good one keeps the parts small.

use super::Counters;
use super::number::Number;
use super::sum::{Sum, Term};
use crate::encode::Condition;
use crate::encode::fold::{Bound, Known};
use crate::encode::pass::{Node, Pass};
use crate::encode::place::{Leaf, indices};
use crate::encode::syntax::{all, any, assert, assign, cast, choice, for_each, is_defined, literal, undefined, when};
use crate::model::{Binary, Block, Expr, ExprKind, PropertyId, Stmt, StmtKind, TypeId, Value};

impl Counters<'_> {
    /// Evaluates a number that is only copied. Gives whether it is defined, its sum where it is, and
    /// a block to go on with there.
    pub fn if_set(&mut self, value: Expr, out: &mut Block) -> (Expr, Sum, Block) {
        let mut value = self.hoisted(value, out);
        let (span, mut then) = (value.span, Vec::new());
        let is_copy = !matches!(
            value.unconverted().kind,
            ExprKind::Literal(_)
                | ExprKind::Constant(_)
                | ExprKind::Unary(..)
                | ExprKind::Binary(..)
                | ExprKind::Quantified(..)
        );
        if !is_copy {
            let sum = self.sum(value, out);
            return (Expr::boolean(true, span), sum, then);
        } else if self.work.counts(&value) {
            value = self.counter(value);
            self.expr(&mut value);
            let counter = self.work.bind("count", Expr { ty: self.record, ..value }, out);
            return (is_defined(self.base_of(&counter)), self.held(&counter), then);
        }
        let Some((low, high)) = self.bounds(&value) else {
            let sum = self.sum(value, &mut then);
            return (Expr::boolean(true, span), sum, then);
        };
        self.expr(&mut value);
        let number = self.work.bind("number", value, out);
        (is_defined(number.clone()), Sum::plain(Number::variable(&number, low, high)), then)
    }

    /// A number as a value of a counter's type.
    pub fn convert(&mut self, value: Expr, ty: TypeId, out: &mut Block) -> Expr {
        let (mut value, span) = (self.hoisted(value.clone(), out), value.span);
        if matches!(value.kind, ExprKind::Undefined) {
            return undefined(self.record, span);
        } else if self.work.is_counter(value.ty) {
            let limits = self.work.limits(value.ty).zip(self.work.limits(ty));
            let ends = limits.map_or([true; 2], |(own, new)| [!own.0.covers(new.0), !new.1.covers(own.1)]);
            self.expr(&mut value);
            let counter = self.work.bind("count", Expr { ty: self.record, ..value }, out);
            self.check_if_set(&counter, ty, ends, out);
            return counter;
        }
        let counter = self.work.bind("count", undefined(self.record, span), out);
        let (is_set, sum, mut then) = self.if_set(value, out);
        let sum = self.charge(sum, &mut then);
        self.fill(&counter, &sum, &mut then);
        self.check(&sum, ty, [true; 2], &mut then);
        out.push(when(is_set, then));
        counter
    }

    /// Moves the plain part of a sum into the share of a witness, or else into the base.
    fn charge(&mut self, mut sum: Sum, out: &mut Block) -> Sum {
        let span = sum.plain.span;
        let plain = std::mem::replace(&mut sum.plain, Number::constant(0, span));
        // A count that starts at a literal is not due to the process at hand.
        let is_start = !sum.has_shares() && plain.low() == plain.high() && plain.low() > 0;
        let witness = if plain.is_zero() || is_start { None } else { self.witness.take(&self.loops) };
        let Some(witness) = witness else {
            return Sum { base: sum.base.plus(plain), ..sum };
        };
        let witness = self.work.bind("witness", witness, out);
        let mut is_apart = vec![self.work.names_process(witness.clone()).negated()];
        if plain.low() < 0 && sum.base.high() > 0 {
            let share = self.share(&sum, &cast(witness.clone(), self.work.process));
            let tests = [self.work.at_most(&plain, -1), self.work.at_least(&sum.base, 1), self.work.at_most(&share, 0)];
            is_apart.push(all(tests, span));
        }
        let to_base = self.work.bind("unowned", any(is_apart, span), out);
        sum.base = sum.base.plus(plain.clone().only_if(&to_base));
        let nobody = undefined(witness.ty, span);
        let witness = self.work.bind("witness", choice(to_base, nobody, witness), out);
        sum.terms.push((1, Term::At(witness, plain)));
        sum
    }

    /// That a number is within bounds, as side conditions for the ends that it may pass.
    fn require_within(
        &mut self,
        number: &Number,
        (low, high): (i8, i8),
        condition: fn(bool) -> Condition,
        out: &mut Block,
    ) {
        for (holds, is_upper) in
            [(self.work.at_least(number, low.into()), false), (self.work.at_most(number, high.into()), true)]
        {
            if holds.as_literal() != Some(1) {
                out.push(self.work.require(holds, condition(is_upper)));
            }
        }
    }

    fn set_share(&mut self, place: Expr, share: Number, out: &mut Block) {
        let span = place.span;
        self.require_within(&share, self.layout.shares, |is_upper| Condition::Share { is_upper }, out);
        let members = self.shares.iter().zip(0..).map(|(&value, at)| (value, literal(place.ty, at, span)));
        let mut cases: Vec<_> = members.chain([(0, undefined(place.ty, span))]).collect();
        cases.sort_by_key(|(value, _)| *value);
        out.extend(self.work.by_value(&share, cases).map(|member| assign(place, member)));
    }

    /// Stores a sum with no plain part in a counter that is undefined.
    fn fill(&mut self, counter: &Expr, sum: &Sum, out: &mut Block) {
        let span = counter.span;
        self.require_within(&sum.base, self.layout.bases, |is_upper| Condition::Base { is_upper }, out);
        let (base, (low, high)) = (self.base_of(counter), self.layout.bases);
        let cases = (low..=high).map(|value| (value.into(), literal(base.ty, value.into(), span))).collect();
        out.extend(self.work.by_value(&sum.base, cases).map(|value| assign(base, value)));
        if sum.has_shares() {
            let ((binder, process), mut body) = (self.work.binder("each", self.work.process, span), Vec::new());
            let share = self.share(sum, &process);
            self.set_share(self.share_of(counter, &process), share, &mut body);
            out.extend(for_each([binder], body, span));
        }
    }

    /// The literal that an assignment adds to a counter.
    pub fn step_of(&self, place: &Expr, value: &Expr) -> Option<Value> {
        let ExprKind::Convert(value) = &value.kind else { return None };
        let ExprKind::Binary(op, a, b) = &value.kind else { return None };
        // Only a conversion to another counter's type can fail and leave a count.
        let is_own = |operand: &Expr| {
            let own = if self.work.is_counter(operand.ty) { operand } else { operand.unconverted() };
            self.work.counts(operand) && own.is_same(place)
        };
        let step = match op {
            Binary::Add if is_own(b) => a.as_literal(),
            Binary::Add if is_own(a) => b.as_literal(),
            Binary::Subtract if is_own(a) => b.as_literal().and_then(Value::checked_neg),
            _ => None,
        };
        step.filter(|step| {
            self.work.is_counter(place.ty) && !place.has_call() && (1..=i8::MAX.into()).contains(&step.abs())
        })
    }

    /// A counter was within its range before a step, so it can leave it only at one end.
    pub fn step(&mut self, written: Expr, step: Value, out: &mut Block) {
        let (ty, span, ends) = (written.ty, written.span, [step < 0, step > 0]);
        let place = self.pinned(written.clone(), out);
        out.push(assert(is_defined(self.base_of(&place)), PropertyId::UNDEFINED));
        if let Some(process) = self.loops.last().map(|inner| inner.process.clone())
            && self.is_shared(&written)
        {
            let own = self.share_of(&place, &process);
            self.set_share(own.clone(), self.share_value(&own).offset(step), out);
            let stepped = &mut self.loops.last_mut().expect("this is in a loop").stepped;
            if !stepped.iter().any(|(known, _)| known.is_same(&written)) {
                stepped.push((written, step));
            }
            return;
        }
        let old = self.work.bind("count", Expr { ty: self.record, ..place.clone() }, out);
        let sum = self.charge(Sum { plain: Number::constant(step, span), ..self.held(&old) }, out);
        let new = self.work.bind("count", undefined(self.record, span), out);
        self.fill(&new, &sum, out);
        self.check(&sum, ty, ends, out);
        out.push(assign(Expr { ty: self.record, ..place }, new));
    }

    /// Whether a place is the same in every iteration of the loops around it, and after them.
    fn is_shared(&self, place: &Expr) -> bool {
        let bound: &Bound = &self.witness.parameters;
        let is_known = |index| self.work.known(index, bound).is_some_and(|known| known != Known::Undefined);
        let is_own = |inner: &super::Loop| place.root().as_local().is_some_and(|local| inner.declared.contains(&local));
        indices(place).into_iter().all(is_known) && !self.loops.last().is_some_and(is_own)
    }

    /// Whether all that a loop's body writes of a counter is steps in one direction.
    pub fn only_steps(&self, body: &[Stmt], counter: &Expr, direction: Value) -> bool {
        let Some(leaf) = Leaf::of(counter) else { return false };
        let is_other = |node| match node {
            Node::Stmt(Stmt { kind: StmtKind::Assign(place, value), .. }) if place.is_same(counter) => {
                self.step_of(place, value).is_none_or(|step| step.signum() != direction.signum())
            }
            Node::Stmt(statement) => statement.target().is_some_and(|place| leaf.overlaps(place)),
            Node::Expr(_) => false,
        };
        !body.iter().any(|statement| self.work.finds(Node::Stmt(statement), is_other))
    }
}
