//! What a loop, a quantifier or a parameter ranges over, and quantifiers and counts.

use super::Executor;
use super::value::Sym;
use crate::analysis::sizes::Line;
use crate::lower::classify::PROCESSES;
use crate::lower::obstacle::{Lowered, Remedy, outside};
use crate::model::{self, Binary, Binder, Expr, ExprKind, Quantifier, TypeKind, Value, apply_binary};
use crate::source::Span;
use crate::system::{BoundId, Domain, TermId};
use std::rc::Rc;

/// The most values of a loop that is unrolled.
const MAX_UNROLLED: usize = 1024;
/// The largest constant that a count of processes is compared with.
const MAX_COUNT: Value = 3;

pub(super) enum Range {
    /// Each value, with the condition under which it is taken.
    Listed(Vec<(Sym, TermId)>),
    /// The value at a logical variable, which is taken where the condition holds.
    Processes(BoundId, Sym, TermId),
}

impl Executor<'_> {
    pub fn range(&mut self, binder: &Binder) -> Lowered<Range> {
        let range = self.tolerating(|this| this.values_of(binder))?;
        Ok(range.unwrap_or_else(|| Range::Listed(vec![(Sym::Opaque, TermId::TRUE)])))
    }

    fn values_of(&mut self, binder: &Binder) -> Lowered<Range> {
        let (model, local) = (self.model, &self.model[binder.local]);
        let span = local.span;
        let ty = match &binder.domain {
            model::Domain::Type => local.ty,
            model::Domain::Steps { from, to, by } if self.counts_processes(from, to, by) => self.universe.sorts[0].ty,
            model::Domain::Steps { from, to, by } => return self.steps(from, to, by, span),
            model::Domain::Slots(collection) => return self.slots(collection),
        };
        let domain = self.universe.domain(ty, span)?;
        match domain.sort {
            None => Ok(Range::Listed(
                domain.atoms.iter().map(|&atom| (Sym::Scalar(self.build.atom(atom)), TermId::TRUE)).collect(),
            )),
            Some(PROCESSES) => {
                let (bound, value, exists) = self.any_process((*domain).clone());
                Ok(Range::Processes(bound, Sym::Scalar(value), exists))
            }
            Some(data) => {
                self.universe.give_up(data, span, &format!("a loop over `{}`", model.type_name(ty)), Remedy::Symmetric)
            }
        }
    }

    fn any_process(&mut self, domain: Domain) -> (BoundId, TermId, TermId) {
        let bound = self.build.new_bound(domain);
        let value = self.build.bound(bound);
        (bound, value, self.exists_here(value))
    }

    /// Whether these steps go through the process type, as in `for i := 1 to N`.
    fn counts_processes(&self, from: &Expr, to: &Expr, by: &Expr) -> bool {
        let (dependence, process) = (&self.universe.dependence, &self.model[self.universe.sorts[0].ty]);
        let TypeKind::Range { low, high } = &process.kind else { return false };
        let fixed = |offset| Some(Line { slope: 0, offset });
        dependence.line(from) == fixed(low.value)
            && dependence.line(to) == dependence.line(&high.expr)
            && dependence.line(by) == fixed(1)
    }

    fn steps(&mut self, from: &Expr, to: &Expr, by: &Expr, span: Span) -> Lowered<Range> {
        let (from, to, by) = (self.defined(from)?, self.defined(to)?, self.defined(by)?);
        if let Some(sort) = [from, to, by].into_iter().find_map(|term| self.build.values(term).sort) {
            return self.universe.give_up(sort, span, "a loop whose bounds are processes", Remedy::Steps);
        }
        let (starts, ends) = (self.cases(from), self.cases(to));
        let step = match self.cases(by)[..] {
            [(step, _)] if step != 0 && (starts.len() == 1 || step.abs() == 1) => step,
            _ => return outside(span, "a loop whose step depends on the state", Remedy::Steps),
        };
        let forward =
            |cases: &[(Value, TermId)]| cases.iter().map(|(value, _)| value * step.signum()).collect::<Vec<_>>();
        let (first, last) =
            (forward(&starts).into_iter().min().unwrap_or(0), forward(&ends).into_iter().max().unwrap_or(-1));
        let mut values = Vec::new();
        for at in (first..=last).step_by(step.unsigned_abs().min(1 << 60) as usize) {
            if values.len() == MAX_UNROLLED {
                return outside(span, format!("a loop of more than {MAX_UNROLLED} rounds"), Remedy::Shrink);
            }
            let started =
                self.build.or(starts.iter().filter(|(value, _)| value * step.signum() > at).map(|(_, when)| *when));
            let ended =
                self.build.or(ends.iter().filter(|(value, _)| value * step.signum() < at).map(|(_, when)| *when));
            let skipped = self.build.or([started, ended]);
            values.push((Sym::Scalar(self.number(at * step.signum())), self.build.not(skipped)));
        }
        Ok(Range::Listed(values))
    }

    fn slots(&mut self, collection: &Expr) -> Lowered<Range> {
        let (location, span) = (self.locate(collection)?, collection.span);
        if let Some(domain) = self.process_index(collection.ty, span)? {
            let (bound, element, exists) = self.any_process(domain);
            let held = self.contains(&location, element, span)?;
            return Ok(Range::Processes(bound, Sym::Slot(element, Rc::new(location)), self.build.and([exists, held])));
        }
        let length = self.queue_length(&location, span)?;
        let mut positions = Vec::new();
        for position in 0..self.cases(length).into_iter().map(|(length, _)| length).max().unwrap_or(0) {
            let position = self.number(position);
            positions.push((Sym::Scalar(position), self.less(position, length, span)?));
        }
        Ok(Range::Listed(positions))
    }

    /// That a process is taken and the body has the given truth value of it. What goes wrong in
    /// the body goes wrong for some process.
    fn test_any(
        &mut self,
        binder: &Binder,
        (bound, value, taken): (BoundId, Sym, TermId),
        body: &Expr,
        wanted: bool,
    ) -> Lowered<TermId> {
        let (before, hazards, assumed) = (self.memory.store.clone(), self.flow.hazards.len(), self.flow.assumed.len());
        self.flow.open.push(bound);
        self.bind(binder.local, value);
        let holds = self.under(taken, |this| this.formula(body))?;
        self.flow.open.pop();
        self.memory.store.truncate(before.len());
        if self.memory.store != before || self.flow.assumed.len() != assumed {
            return outside(body.span, "a quantifier over processes whose body has side effects", Remedy::Pure);
        }
        for at in hazards..self.flow.hazards.len() {
            self.flow.hazards[at].condition = self.build.exists(bound, self.flow.hazards[at].condition);
        }
        let as_wanted = if wanted { holds } else { self.build.not(holds) };
        Ok(self.build.and([taken, as_wanted]))
    }

    fn test_one(&mut self, binder: &Binder, value: Sym, when: TermId, body: &Expr) -> Lowered<Option<TermId>> {
        self.check_size(body.span)?;
        let top = self.memory.store.len();
        self.bind(binder.local, value);
        let holds = self.when(when, |this| this.formula(body))?;
        self.memory.store.truncate(top);
        Ok(holds)
    }

    pub fn quantified(&mut self, quantifier: Quantifier, binder: &Binder, body: &Expr) -> Lowered<TermId> {
        let wanted = quantifier == Quantifier::Exists;
        let found = match self.range(binder)? {
            Range::Processes(bound, value, taken) => {
                let decides = self.test_any(binder, (bound, value, taken), body, wanted)?;
                self.build.exists(bound, decides)
            }
            Range::Listed(values) => {
                let mut found = TermId::FALSE;
                for (value, taken) in values {
                    let undecided = self.build.not(found);
                    let reached = self.build.and([undecided, taken]);
                    if let Some(holds) = self.test_one(binder, value, reached, body)? {
                        let as_wanted = if wanted { holds } else { self.build.not(holds) };
                        let decides = self.build.and([taken, as_wanted]);
                        found = self.build.or([found, decides]);
                    }
                }
                found
            }
        };
        Ok(if wanted { found } else { self.build.not(found) })
    }

    pub fn count(&mut self, binder: &Binder, body: &Expr, span: Span) -> Lowered<TermId> {
        let Range::Listed(values) = self.range(binder)? else {
            return outside(
                span,
                "a count of processes that is not just compared with a small constant",
                Remedy::Count,
            );
        };
        let (mut count, one) = (self.number(0), self.number(1));
        for (value, taken) in values {
            let holds = self.test_one(binder, value, taken, body)?.unwrap_or(TermId::FALSE);
            let (counted, more) = (self.build.and([taken, holds]), self.arithmetic(Binary::Add, count, one, span)?);
            count = self.build.ite(counted, more, count);
        }
        Ok(count)
    }

    /// Compares a count of processes with a constant, if that is what the operands are.
    pub fn compare_count(&mut self, op: Binary, a: &Expr, b: &Expr, span: Span) -> Lowered<Option<TermId>> {
        let is_count =
            |expr: &Expr| matches!(expr.kind, ExprKind::Quantified(Quantifier::Count, ..) | ExprKind::Length(_));
        let (count, other) = if is_count(a) { (a, b) } else { (b, a) };
        if !is_count(count) || op.is_arithmetic() {
            return Ok(None);
        }
        let Some(Line { slope: 0, offset: limit @ 0..=MAX_COUNT }) = self.universe.dependence.line(other) else {
            return Ok(None);
        };
        let is_set = |expr: &Expr| matches!(self.model[expr.ty].kind, TypeKind::Multiset { .. });
        let over_processes = match &count.kind {
            ExprKind::Quantified(_, binder, _) => match &binder.domain {
                model::Domain::Slots(collection) => is_set(collection),
                model::Domain::Type => self.universe.sort_of(self.model[binder.local].ty) == Some(PROCESSES),
                model::Domain::Steps { from, to, by } => self.counts_processes(from, to, by),
            },
            ExprKind::Length(collection) => is_set(collection),
            _ => false,
        };
        let range = match &count.kind {
            ExprKind::Quantified(_, binder, _) if over_processes => self.values_of(binder)?,
            ExprKind::Length(collection) if over_processes => self.slots(collection)?,
            _ => return Ok(None),
        };
        let Range::Processes(bound, value, mut counted) = range else { unreachable!("this range is over processes") };
        if let ExprKind::Quantified(_, binder, body) = &count.kind {
            counted = self.test_any(binder, (bound, value, counted), body, true)?;
        }
        let outcome = |n: Value| {
            let (x, y) = if is_count(a) { (n, limit) } else { (limit, n) };
            TermId(u32::from(apply_binary(op, x, y, span) == Ok(1)))
        };
        let mut result = outcome(0);
        for n in (1..=limit + 1).filter(|&n| outcome(n) != outcome(n - 1)) {
            let at_least = self.at_least(n, bound, counted, &[]);
            result = self.build.ite(at_least, outcome(n), result);
        }
        Ok(Some(result))
    }

    /// That `counted` holds of `n` distinct values of `bound`, none of them among `taken`.
    fn at_least(&mut self, n: Value, bound: BoundId, counted: TermId, taken: &[TermId]) -> TermId {
        if n == 0 {
            return TermId::TRUE;
        }
        let next = self.build.new_bound(self.build.bounds[bound.index()].clone());
        let value = self.build.bound(next);
        let mut parts = vec![
            self.build.substitute(counted, bound, value),
            self.at_least(n - 1, bound, counted, &[taken, &[value]].concat()),
        ];
        for &other in taken {
            let same = self.build.equal(value, other);
            parts.push(self.build.not(same));
        }
        let body = self.build.and(parts);
        self.build.exists(next, body)
    }
}
