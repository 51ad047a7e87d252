//! A test such as `2 * votes > N`, of which a proof uses only that any two majorities meet.
//!
//! Its outcome is a free choice. Where that says that a set is a majority, the set must meet each
//! one that is on record, and is put on record itself. A record changes nothing in the model's
//! state, and only ever holds a majority, so the true outcome is always among those allowed.

use super::Counters;
use super::sum::Sum;
use crate::analysis::sizes::Line;
use crate::encode::pass::Node;
use crate::encode::syntax::{
    all, and, any, assign, assume, choice, for_each, is_defined, is_undefined, quantified, undefined, when, with,
};
use crate::encode::work::Work;
use crate::model::{
    Binary, Block, Expr, ExprKind, GlobalId, Meaning, Quantifier, StmtKind, TypeId, TypeKind, Value, Wording,
};
use crate::model::{Binder, Domain, LocalId, Rule};
use crate::source::Span;

/// The most majorities that one test keeps, one for each value of the parameters that it reads.
const MAX_KEPT: u64 = 8;
/// With more in all, a test does not meet the majorities that it kept itself.
const FEW_RECORDS: u64 = 4;
/// The greatest divisor in a threshold.
const MAX_DIVISOR: Value = 16;

/// A test that puts majorities on record: the rule or claim that it is in, and the types that tell them apart.
#[derive(Clone, PartialEq)]
pub struct Test {
    name: String,
    keys: Vec<TypeId>,
    span: Span,
}

/// For each key, whether there is a majority on record, and who is in it.
#[derive(Clone)]
pub struct Record {
    test: Test,
    is_set: GlobalId,
    members: GlobalId,
}

type Parameter = (Expr, Vec<LocalId>);

#[derive(Default)]
pub struct Majorities {
    pub records: Vec<Record>,
    /// Those that have been met so far.
    pub tests: Vec<Test>,
    /// The name of the code that is being rewritten, if it may change a record, and its finite parameters.
    pub context: Option<(String, Vec<Parameter>)>,
}

pub fn declare(work: &mut Work, tests: Vec<Test>) -> Vec<Record> {
    let (process, yes) = (work.process, work.model.value_name(TypeId::BOOL, Some(1)));
    let record = |test: Test| {
        let (span, count) = (test.span, test.keys.len());
        let keys = Some(count)
            .filter(|&count| count > 0)
            .map(|count| Vec::from_iter((0..count).map(|at| format!("{{{at}}}"))));
        let name = format!(
            "the majority of {}{}",
            test.name,
            keys.map(|keys| format!("({})", keys.join(", "))).unwrap_or_default()
        );
        let mut global = |what: &str, indices: &[TypeId], meaning: Meaning| {
            let ty = indices
                .iter()
                .rfold(TypeId::BOOL, |element, &index| work.add_type(TypeKind::Array { index, element }, span));
            let id = work.add_global(format!("{what} of {}", test.name), ty, span);
            let place = work.model[id].name.clone() + &"[]".repeat(indices.len());
            work.model.wordings.push(Wording { place, name: name.clone(), facts: vec![meaning], is_auxiliary: true });
            id
        };
        let is_set = global("majority", &test.keys, Meaning::new(&yes, [&name, "known"], " is ", " is not "));
        let meaning = Meaning::new(&yes, [&format!("{{{count}}}"), &name], " is in ", " is not in ");
        let members = global("members", &[&test.keys[..], &[process]].concat(), meaning);
        Record { test, is_set, members }
    };
    tests.into_iter().map(record).collect()
}

impl Counters<'_> {
    /// A constant as `dividend / divisor + more`, where the dividend grows with N and is not negative.
    fn quotient(&self, value: &Expr) -> Option<(Expr, Value, Value)> {
        let fixed = |part: &Expr| self.work.line(part).filter(|line| line.slope == 0).map(|line| line.offset);
        match &value.narrowest().kind {
            ExprKind::Constant(id) if *id != self.work.size => self.quotient(&self.work.model[*id].definition),
            ExprKind::Binary(Binary::Divide, a, b) => {
                self.work.line(a).filter(|line| line.slope > 0 && line.covers(Line { slope: 0, offset: 0 }))?;
                Some(((**a).clone(), b.as_literal().filter(|by| (1..=MAX_DIVISOR).contains(by))?, 0))
            }
            ExprKind::Binary(Binary::Add, a, b) => [(a, b), (b, a)].into_iter().find_map(|(a, b)| {
                let (dividend, divisor, more) = self.quotient(a)?;
                Some((dividend, divisor, more + b.as_literal().and(fixed(b)).filter(|by| by.abs() <= MAX_DIVISOR)?))
            }),
            _ => None,
        }
    }

    /// The same comparison without a division, as `2 * votes > N` is for `votes > N / 2`.
    pub fn undivided(&self, op: Binary, a: Expr, b: Expr) -> (Binary, Expr, Expr) {
        let swapped =
            crate::encode::syntax::mirrored(op).filter(|_| self.quotient(&b).is_none()).map(|op| (op, &b, &a));
        let (own, count, threshold) = swapped.unwrap_or((op, &a, &b));
        let Some((dividend, divisor, more)) = self.quotient(threshold) else { return (op, a, b) };
        // `x > d / k` just when `k * x > d`, and `x >= y` just when `x + 1 > y`.
        let (own, more) = match own {
            Binary::Greater | Binary::LessEqual => (own, more),
            Binary::GreaterEqual => (Binary::Greater, more - 1),
            Binary::Less => (Binary::LessEqual, more - 1),
            _ => return (op, a, b),
        };
        (own, with(with(count.clone(), Binary::Subtract, more), Binary::Multiply, divisor), dividend)
    }

    /// A rule's finite parameters, each with itself and the locals whose values may depend on it.
    pub fn parameters(&self, rule: &Rule) -> Vec<Parameter> {
        let is_finite = |binder: &&Binder| {
            matches!(binder.domain, Domain::Type) && self.work.is_listable(self.work.model[binder.local].ty)
        };
        let with_locals = |binder: &Binder| {
            let mut locals = vec![binder.local];
            self.work.visit_rule(rule, &mut |node| {
                let Node::Stmt(statement) = node else { return };
                let is_read =
                    |inner| matches!(inner, Node::Expr(it) if it.as_local().is_some_and(|it| locals.contains(&it)));
                if self.work.finds(node, is_read) {
                    locals.extend(self.work.writes(node).into_iter().filter_map(Expr::as_local));
                    locals.extend(if let StmtKind::Let(local, _) = statement.kind { Some(local) } else { None });
                }
            });
            (self.work.local(binder.local, rule.span), locals)
        };
        rule.parameters().filter(is_finite).map(with_locals).collect()
    }

    /// The finite parameters that some operands depend on, as long as they have few values together.
    pub fn keys(&self, operands: [&Expr; 2]) -> Vec<Expr> {
        let is_read = |local: &LocalId| operands.iter().any(|operand| self.work.mentions(operand, *local));
        let (parameters, mut count) = (self.majorities.context.iter().flat_map(|(_, parameters)| parameters), 1);
        let fits = |key: &Expr| {
            count *= self.work.model[key.ty].count;
            count <= MAX_KEPT
        };
        let read = parameters.filter(|(_, locals)| locals.iter().any(is_read));
        read.map(|(key, _)| key.clone()).take_while(fits).collect()
    }

    /// Whether a sum reaches `least`, if each process adds one of two numbers with opposite signs.
    pub fn majority(&mut self, sum: &Sum, least: Value, keys: Vec<Expr>, out: &mut Block) -> Option<Expr> {
        let span = sum.plain.span;
        let (_, anyone) = self.work.binder("each", self.work.process, span);
        let (share, need) =
            (self.share(sum, &anyone), sum.base.clone().plus(sum.plain.clone()).times(-1).offset(least));
        let (gain, loss) =
            Some((share.high(), -share.low())).filter(|&(gain, loss)| share.is_two_valued() && gain > 0 && loss > 0)?;
        // With no majority for it, the sum is at most zero, and below if a loss outweighs a gain.
        let needs_majority = gain <= loss && need.low() >= Value::from(gain == loss);
        let denies_majority = loss <= gain && need.high() <= Value::from(gain != loss);
        let sign = [(1, needs_majority), (-1, denies_majority)].into_iter().find(|(_, holds)| *holds)?.0;
        self.work.is_exact = false;
        let member = |this: &mut Self| {
            let (binder, each) = this.work.binder("each", this.work.process, span);
            let share = this.share(sum, &each).times(sign);
            (binder, each, this.work.at_least(&share, 1))
        };

        // Each set that is met names one more process in the step, and so not all may be.
        let own = self.majorities.tests.len();
        let mut records = Vec::from_iter(self.majorities.records.iter().cloned().enumerate());
        let size = |record: &Record| record.test.keys.iter().map(|&ty| self.work.model[ty].count).product::<u64>();
        if records.len() > 1 && records.iter().map(|(_, record)| size(record)).sum::<u64>() > FEW_RECORDS {
            records.retain(|(at, _)| *at != own);
        }
        let mut conditions = Vec::new();
        for (_, Record { test, is_set, members }) in records {
            let (binders, keys): (Vec<_>, Vec<_>) =
                test.keys.iter().map(|&ty| self.work.binder("key", ty, span)).unzip();
            let ((binder, each, is_in), is_set) = (member(self), self.entry(is_set, &keys, span));
            let was_in = any(
                [is_undefined(is_set), is_defined(self.work.element(self.entry(members, &keys, span), each))],
                span,
            );
            let meets = quantified(Quantifier::Exists, binder, and(is_in, was_in));
            conditions
                .push(binders.into_iter().rfold(meets, |body, binder| quantified(Quantifier::Forall, binder, body)));
        }
        if conditions.is_empty() {
            let (binder, _, is_in) = member(self);
            conditions.push(quantified(Quantifier::Exists, binder, is_in));
        }

        let (mut guess, meets) = (self.work.bind("guess", undefined(TypeId::BOOL, span), out), all(conditions, span));
        out.push(StmtKind::Choose(guess.clone()).at(span));
        if let Some((name, _)) = self.majorities.context.as_ref().filter(|_| self.loops.is_empty()) {
            let test = Test { name: name.clone(), keys: keys.iter().map(|key| key.ty).collect(), span };
            let (record, mut block) = (self.majorities.records.get(own).cloned(), vec![assume(meets)]);
            if let Some(Record { is_set, members, .. }) = record.filter(|record| record.test == test) {
                let ((binder, each, is_in), yes) = (member(self), Expr::boolean(true, span));
                let cell = self.work.element(self.entry(members, &keys, span), each);
                block.extend(for_each(
                    [binder],
                    vec![assign(cell, choice(is_in, yes.clone(), undefined(yes.ty, span)))],
                    span,
                ));
                block.push(assign(self.entry(is_set, &keys, span), yes));
            }
            self.majorities.tests.push(test);
            out.push(when(guess.clone(), block));
        } else {
            guess = and(guess, meets);
        }
        Some(if sign == 1 { guess } else { guess.negated() })
    }

    fn entry(&self, table: GlobalId, keys: &[Expr], span: Span) -> Expr {
        keys.iter().fold(self.work.global(table, span), |array, key| self.work.element(array, key.clone()))
    }
}
