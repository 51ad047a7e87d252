//! Expressions, on all states at once, with the reference interpreter's order of evaluation.

use super::collections::out_of_range;
use super::machine::{Cases, MAX_ROUNDS, Machine, Slot};
use crate::budget::Stop;
use crate::engine::bdd::{Bdd, BooleanFunction, Gather};
use crate::model::{
    Binary, Binder, Domain, Expr, ExprKind, Fault, PropertyId, Quantifier, TypeId, TypeKind, Unary, Value,
    apply_binary, apply_unary,
};
use crate::source::Span;

/// The most pairs of values that one operator is applied to.
const MAX_PAIRS: usize = 1 << 20;

type Scalar = Cases<Option<Value>>;

impl Machine<'_> {
    /// Applies a function case by case; where it faults, so does the run.
    fn map<A, B: Ord>(&mut self, cases: Cases<A>, apply: impl Fn(A) -> Result<B, Fault>) -> Result<Cases<B>, Stop> {
        let mut results = Gather::new();
        for (value, case) in cases {
            match apply(value) {
                Ok(result) => results.add(result, case)?,
                Err(fault) => self.fail(&case, fault)?,
            }
        }
        Ok(results.finish())
    }

    fn pairs<A: Copy, B: Copy>(&mut self, a: &[(A, Bdd)], b: &[(B, Bdd)], span: Span) -> Result<Cases<(A, B)>, Stop> {
        let mut pairs = Vec::new();
        if a.len() * b.len() > MAX_PAIRS {
            self.give_up(
                span,
                format!("these operands take more than {MAX_PAIRS} pairs of values, the symbolic engine's limit"),
            )?;
            return Ok(pairs);
        }
        for (left, is_left) in a {
            self.cells.diagrams.checkpoint()?;
            for (right, is_right) in b {
                pairs.extend(Some(((*left, *right), is_left.and(is_right)?)).filter(|pair| pair.1.satisfiable()));
            }
        }
        Ok(pairs)
    }

    fn boolean(holds: Bdd) -> Result<Scalar, Stop> {
        Ok([(Some(0), holds.not()?), (Some(1), holds)].into_iter().filter(|case| case.1.satisfiable()).collect())
    }

    /// Where a condition holds.
    pub fn truth(&mut self, expr: &Expr) -> Result<Bdd, Stop> {
        let diagrams = &self.cells.diagrams;
        let then = |this: &mut Self, first: &Bdd, second: &Expr| {
            Ok::<_, Stop>(this.when(first, |this| this.truth(second))?.unwrap_or_else(|| diagrams.constant(false)))
        };
        Ok(match &expr.kind {
            _ if !self.live.satisfiable() => diagrams.constant(false),
            ExprKind::Unary(Unary::Not, a) => self.truth(a)?.not()?,
            ExprKind::Binary(Binary::And, a, b) => {
                let a = self.truth(a)?;
                a.and(&then(self, &a, b)?)?
            }
            ExprKind::Binary(Binary::Or, a, b) => {
                let a = self.truth(a)?;
                a.or(&then(self, &a.not()?, b)?)?
            }
            ExprKind::Binary(Binary::Implies, a, b) => {
                let a = self.truth(a)?;
                a.imp(&then(self, &a, b)?)?
            }
            ExprKind::Binary(Binary::Equal, a, b) => self.equal(a, b)?,
            ExprKind::Binary(Binary::NotEqual, a, b) => self.equal(a, b)?.not()?,
            ExprKind::Quantified(quantifier @ (Quantifier::Forall | Quantifier::Exists), binder, body) => {
                let (exists, mut decided) = (*quantifier == Quantifier::Exists, diagrams.constant(false));
                for (value, within) in self.domain(binder)? {
                    let open = decided.imp_strict(&within)?;
                    if let Some(holds) = self.when(&open, |this| this.truth_at(binder, value, body))? {
                        decided = decided.or(&if exists { holds.and(&open)? } else { holds.imp_strict(&open)? })?;
                    }
                }
                if exists { decided } else { decided.not()? }
            }
            _ => diagrams.any(self.defined(expr)?.iter().filter(|case| case.0 != 0).map(|case| &case.1))?,
        })
    }

    fn truth_at(&mut self, binder: &Binder, value: Value, body: &Expr) -> Result<Bdd, Stop> {
        self.cells.diagrams.checkpoint()?;
        self.scoped(|this| this.bind_value(binder, value).and_then(|()| this.truth(body)))
    }

    pub fn defined(&mut self, expr: &Expr) -> Result<Cases<Value>, Stop> {
        let cases = self.scalar(expr)?;
        self.map(cases, |value| value.ok_or_else(|| Fault::broken(PropertyId::UNDEFINED, expr.span, "")))
    }

    fn scalar_as(&mut self, expr: &Expr, ty: TypeId) -> Result<Scalar, Stop> {
        let (model, cases) = (self.model, self.scalar(expr)?);
        let convert = |value| model.convert(value, expr.ty, ty).ok_or_else(|| out_of_range(expr.span));
        self.map(cases, |value| value.map(convert).transpose())
    }

    fn scalar(&mut self, expr: &Expr) -> Result<Scalar, Stop> {
        let model = self.model;
        match &expr.kind {
            ExprKind::Literal(value) => {
                let fits = expr.ty == TypeId::INTEGER || model[expr.ty].values().contains(value);
                self.map(self.only(*value), |value| if fits { Ok(Some(value)) } else { Err(out_of_range(expr.span)) })
            }
            ExprKind::Undefined => Ok(self.only(None)),
            ExprKind::Constant(id) => Ok(self.only(Some(model[*id].value))),
            ExprKind::Global(_)
            | ExprKind::Local(_)
            | ExprKind::Field(..)
            | ExprKind::Index(..)
            | ExprKind::Call(..)
            | ExprKind::Compose(_) => {
                let address = self.locate(expr)?;
                let slots = self.load(&address, 1)?;
                Ok(self.open(&slots[0])?.into_iter().map(|(cell, case)| (model[expr.ty].decode(cell), case)).collect())
            }
            ExprKind::Unary(Unary::Not, _)
            | ExprKind::Binary(Binary::And | Binary::Or | Binary::Implies | Binary::Equal | Binary::NotEqual, ..)
            | ExprKind::Quantified(Quantifier::Forall | Quantifier::Exists, ..) => Self::boolean(self.truth(expr)?),
            ExprKind::Unary(op, a) => {
                let a = self.defined(a)?;
                self.map(a, |a| {
                    apply_unary(*op, a, &model[expr.ty]).map(Some).ok_or_else(|| Fault::overflow(expr.span))
                })
            }
            ExprKind::Binary(op, a, b) => {
                let (a, b) = (self.defined(a)?, self.defined(b)?);
                let pairs = self.pairs(&a, &b, expr.span)?;
                self.map(pairs, |(a, b)| apply_binary(*op, a, b, expr.span).map(Some))
            }
            ExprKind::Conditional(condition, a, b) => {
                self.either(condition, [a, b], |this, branch| this.scalar_as(branch, expr.ty))
            }
            ExprKind::Quantified(Quantifier::Count, binder, body) => {
                let mut count = self.only(0);
                for (value, within) in self.domain(binder)? {
                    if let Some(holds) = self.when(&within, |this| this.truth_at(binder, value, body))? {
                        count = Self::counting(&count, &holds.and(&within)?)?;
                    }
                }
                self.map(count, |count| Ok(Some(count)))
            }
            ExprKind::Convert(a) => self.scalar_as(a, expr.ty),
            ExprKind::IsUndefined(a) => {
                let cases = self.scalar(a)?;
                self.map(cases, |value| Ok(Some(value.is_none().into())))
            }
            ExprKind::IsMember(a, member) => {
                let cases = self.scalar(a)?;
                self.map(cases, |value| {
                    Ok(Some(value.and_then(|value| model.convert(value, a.ty, *member)).is_some().into()))
                })
            }
            ExprKind::Length(collection) => {
                let length = self.length(collection)?;
                self.map(length, |length| Ok(Some(length)))
            }
        }
    }

    fn either<T: Ord + Copy>(
        &mut self,
        condition: &Expr,
        branches: [&Expr; 2],
        evaluate: impl Fn(&mut Self, &Expr) -> Result<Cases<T>, Stop>,
    ) -> Result<Cases<T>, Stop> {
        let (holds, mut results) = (self.truth(condition)?, Gather::new());
        for (taken, branch) in [holds.clone(), holds.not()?].iter().zip(branches) {
            results.add_where(taken, &self.when(taken, |this| evaluate(this, branch))?.unwrap_or_default())?;
        }
        Ok(results.finish())
    }

    fn equal(&mut self, a: &Expr, b: &Expr) -> Result<Bdd, Stop> {
        let model = self.model;
        if !model[a.ty].is_scalar() {
            let (mut left, mut right) = (self.copy(a, a.ty)?, self.copy(b, a.ty)?);
            self.sort_multisets(a.ty, &mut left)?;
            self.sort_multisets(a.ty, &mut right)?;
            let always = self.cells.diagrams.constant(true);
            return left.iter().zip(&right).try_fold(always, |all, (a, b)| Ok(all.and(&self.compare(a, b)?.1)?));
        }
        let is_nullable = model[a.ty].is_nullable() || model[b.ty].is_nullable();
        let mut operand = |expr: &Expr| {
            let cases = self.scalar(expr)?;
            self.map(cases, |value| match value {
                _ if is_nullable => Ok(value.map(|value| model.member_of(expr.ty, value))),
                Some(value) => Ok(Some((TypeId::INTEGER, value))),
                None => Err(Fault::broken(PropertyId::UNDEFINED, expr.span, "")),
            })
        };
        let (a, b) = (operand(a)?, operand(b)?);
        b.iter().try_fold(self.cells.diagrams.constant(false), |equal, (value, in_b)| {
            match a.binary_search_by_key(value, |case| case.0) {
                Ok(at) => Ok(equal.or(&a[at].1.and(in_b)?)?),
                Err(_) => Ok(equal),
            }
        })
    }

    /// The values that a binder takes, each with the condition under which it does. Those that
    /// can occur together are in the order of the loop.
    pub fn domain(&mut self, binder: &Binder) -> Result<Cases<Value>, Stop> {
        let local = &self.model[binder.local];
        let ranges = match &binder.domain {
            Domain::Slots(collection) => return self.occupied(collection),
            Domain::Type => self.only(((self.model[local.ty].first, self.model[local.ty].values().end - 1), 1)),
            Domain::Steps { from, to, by } => {
                let (from, to, steps) = (self.defined(from)?, self.defined(to)?, self.defined(by)?);
                let steps = self.map(steps, |step| if step == 0 { Err(out_of_range(by.span)) } else { Ok(step) })?;
                let ends = self.pairs(&from, &to, local.span)?;
                self.pairs(&ends, &steps, local.span)?
            }
        };
        let mut values = Gather::new();
        for (((from, to), by), case) in ranges {
            let last = if (by > 0 && from > to) || (by < 0 && from < to) {
                continue;
            } else {
                to.abs_diff(from) / by.unsigned_abs()
            };
            if last >= MAX_ROUNDS as u128 {
                let cause =
                    format!("`{}` takes more than {MAX_ROUNDS} values, the symbolic engine's limit", local.name);
                self.fail(&case, Fault::limit(local.span, cause))?;
                continue;
            }
            for value in (0..=last as Value).map(|step| from + step * by) {
                values.add((by < 0, if by < 0 { !value } else { value }), case.clone())?;
            }
        }
        let values: Cases<(bool, Value)> = values.finish();
        Ok(values.into_iter().map(|((downward, key), case)| (if downward { !key } else { key }, case)).collect())
    }

    /// The address of a place, or of a temporary that holds any other value.
    pub fn locate(&mut self, expr: &Expr) -> Result<Cases<usize>, Stop> {
        let model = self.model;
        let value = match &expr.kind {
            ExprKind::Global(id) => return Ok(self.only(model[*id].offset)),
            ExprKind::Local(id) => return Ok(self.addresses[id.index()].clone()),
            ExprKind::Field(record, field) => {
                let offset = model.field_offset(record.ty, *field);
                return Ok(self.locate(record)?.into_iter().map(|(at, case)| (at + offset, case)).collect());
            }
            ExprKind::Index(base, index) => {
                let (address, position) = (self.locate(base)?, self.defined(index)?);
                return self.element(&address, base.ty, &position, index);
            }
            ExprKind::Call(function, arguments) => return self.call(*function, arguments, expr.span),
            _ if model[expr.ty].is_scalar() => self.copy(expr, expr.ty)?,
            ExprKind::Conditional(condition, a, b) => return self.either(condition, [a, b], Self::locate),
            ExprKind::Convert(a) => self.copy(a, expr.ty)?,
            ExprKind::Compose(parts) => self.compose(expr.ty, parts)?,
            _ => vec![Slot::Fixed(0); model[expr.ty].cells],
        };
        Ok(self.temporary(value))
    }

    fn compose(&mut self, ty: TypeId, parts: &[Expr]) -> Result<Vec<Slot>, Stop> {
        let kind = &self.model[ty].kind;
        let mut slots =
            Vec::from_iter(matches!(kind, TypeKind::Queue { .. }).then_some(Slot::Fixed(parts.len() as u64)));
        for (at, part) in parts.iter().enumerate() {
            slots.extend(match kind {
                TypeKind::Record(fields) => self.copy(part, fields[at].ty)?,
                TypeKind::Array { element, .. } | TypeKind::Queue { element, .. } => self.copy(part, *element)?,
                _ => unreachable!("only records, arrays and queues are composed"),
            });
        }
        slots.resize(self.model[ty].cells, Slot::Fixed(0));
        Ok(slots)
    }

    /// The cells of a value, as one of type `ty`.
    pub fn copy(&mut self, expr: &Expr, ty: TypeId) -> Result<Vec<Slot>, Stop> {
        let (model, target) = (self.model, &self.model[ty]);
        if model.same_layout(expr.ty, ty) && (expr.is_place() || !target.is_scalar()) {
            let address = self.locate(expr)?;
            self.load(&address, target.cells)
        } else if target.is_scalar() {
            let cases = self.scalar_as(expr, ty)?;
            let encode = |value| target.encode(value).ok_or_else(|| Fault::overflow(expr.span));
            Ok(vec![Self::close(self.map(cases, |value| value.map_or(Ok(0), encode))?)])
        } else {
            self.give_up(expr.span, "this value is copied between types that differ at this size".into())?;
            Ok(vec![Slot::Fixed(0); target.cells])
        }
    }
}
