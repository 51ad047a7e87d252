//! Scalar expressions, as values and as jumps. Faults come in the interpreter's order.

use super::{Binding, Compiler, Scalar};
use crate::engine::explicit::code::{Op, Register, Target, UNDEFINED, ZERO};
use crate::engine::explicit::layout::Multiset;
use crate::model::{Binary, Binder, Expr, ExprKind, PropertyId, Quantifier, TypeId, TypeKind, Unary, Value};
use crate::model::{apply_binary, apply_unary};

fn computed(register: Register) -> Scalar {
    Scalar::Computed { register, defined: true }
}

impl Compiler<'_> {
    /// The value of an expression that needs no code.
    pub(super) fn known(&mut self, expr: &Expr) -> Option<Value> {
        let model = self.model;
        match &expr.kind {
            ExprKind::Literal(value) => {
                self.break_symmetry(expr.ty, expr.span, "this names one of its values");
                (expr.ty == TypeId::INTEGER || model[expr.ty].values().contains(value)).then_some(*value)
            }
            ExprKind::Constant(id) => {
                self.break_symmetry(expr.ty, expr.span, "this names one of its values");
                Some(model[*id].value)
            }
            ExprKind::Local(id) => match self.bindings[id.index()] {
                Some(Binding::Value(Scalar::Known(value))) => value,
                _ => None,
            },
            ExprKind::Convert(a) => model.convert(self.known(a)?, a.ty, expr.ty),
            ExprKind::Unary(op, a) => apply_unary(*op, self.known(a)?, &model[expr.ty]),
            ExprKind::Binary(op, a, b) if op.is_arithmetic() => {
                apply_binary(*op, self.known(a)?, self.known(b)?, expr.span).ok()
            }
            _ => None,
        }
        .filter(|&value| value != UNDEFINED)
    }

    pub(super) fn scalar(&mut self, expr: &Expr) -> Scalar {
        if !self.spend() {
            return Scalar::Known(None);
        }
        if let Some(value) = self.known(expr) {
            return Scalar::Known(Some(value));
        }
        match &expr.kind {
            ExprKind::Literal(_) if expr.ty != TypeId::INTEGER => self.fault(PropertyId::RANGE),
            ExprKind::Literal(_) | ExprKind::Constant(_) | ExprKind::Compose(_) => {
                self.failed = true;
                Scalar::Known(None)
            }
            ExprKind::Undefined => Scalar::Known(None),
            ExprKind::Local(id) if let Some(Binding::Value(value)) = self.bindings[id.index()] => value,
            ExprKind::Global(_)
            | ExprKind::Local(_)
            | ExprKind::Field(..)
            | ExprKind::Index(..)
            | ExprKind::Call(..) => Scalar::Stored(self.locate(expr), expr.ty),
            ExprKind::Unary(op, a) if *op != Unary::Not => {
                let a = self.operand(a);
                computed(self.compute(|to| Op::Unary { op: *op, to, a, ty: expr.ty }))
            }
            ExprKind::Binary(op, a, b) if op.is_arithmetic() => {
                let (a, b) = (self.operand(a), self.operand(b));
                computed(self.compute(|to| Op::Binary { op: *op, to, a, b }))
            }
            ExprKind::Conditional(condition, a, b) => {
                self.select(condition, &|this, holds| this.scalar_as(if holds { a } else { b }, expr.ty))
            }
            ExprKind::Quantified(Quantifier::Count, binder, body) => computed(self.count(binder, body, true)),
            ExprKind::Convert(a) => self.scalar_as(a, expr.ty),
            ExprKind::Length(collection) => computed(self.length(collection)),
            _ => self.select(expr, &|_, holds| Scalar::Known(Some(holds.into()))),
        }
    }

    fn fault(&mut self, property: PropertyId) -> Scalar {
        self.emit(Op::Break(property));
        Scalar::Known(None)
    }

    /// One of two values, by a condition.
    fn select(&mut self, condition: &Expr, value: &dyn Fn(&mut Self, bool) -> Scalar) -> Scalar {
        let (otherwise, end) = (self.label(), self.label());
        self.branch(condition, false, otherwise);
        if self.unreachable || !self.is_used(otherwise) {
            let holds = !self.unreachable;
            self.place_label(otherwise);
            return value(self, holds);
        }
        let to = self.register();
        for holds in [true, false] {
            let result = value(self, holds);
            let from = self.load(result);
            self.emit(Op::Assign { to, from });
            if holds {
                self.emit(Op::Jump(end));
            }
            self.place_label(if holds { otherwise } else { end });
        }
        Scalar::Computed { register: to, defined: false }
    }

    fn length(&mut self, collection: &Expr) -> Register {
        let place = self.locate(collection);
        let TypeKind::Multiset { capacity, element } = &self.model[collection.ty].kind else {
            return self.peek(place.part(0, 1));
        };
        let sum = self.compute(|to| Op::Assign { to, from: ZERO });
        for slot in 0..capacity.value as usize {
            let b = self.peek(place.part(slot * (self.model[*element].cells + 1), 1));
            self.emit(Op::Binary { op: Binary::Add, to: sum, a: sum, b });
        }
        sum
    }

    pub(super) fn defined(&mut self, expr: &Expr) -> Scalar {
        let value = self.scalar(expr);
        self.require(value)
    }

    fn require(&mut self, value: Scalar) -> Scalar {
        match value {
            Scalar::Known(None) => self.fault(PropertyId::UNDEFINED),
            Scalar::Known(_) | Scalar::Computed { defined: true, .. } => value,
            _ => {
                let register = self.load(value);
                self.emit(Op::Defined(register));
                computed(register)
            }
        }
    }

    pub(super) fn operand(&mut self, expr: &Expr) -> Register {
        let value = self.defined(expr);
        self.load(value)
    }

    fn scalar_as(&mut self, expr: &Expr, ty: TypeId) -> Scalar {
        let value = self.scalar(expr);
        self.convert(value, expr.ty, ty)
    }

    /// A scalar that fits in a cell of type `ty`.
    pub(super) fn storable(&mut self, expr: &Expr, ty: TypeId) -> Scalar {
        let value = self.scalar_as(expr, ty);
        let fits = match value {
            Scalar::Known(value) => value.is_none_or(|value| self.model[ty].encode(value).is_some()),
            Scalar::Stored(_, source) => source == ty || ty != TypeId::INTEGER,
            Scalar::Computed { .. } => ty != TypeId::INTEGER,
        };
        if fits { value } else { self.within(value, ty, true) }
    }

    pub(super) fn within(&mut self, value: Scalar, ty: TypeId, limit: bool) -> Scalar {
        let (settled, values) = (self.settle(value), self.model[ty].values());
        let (value, low, high) = (self.load(settled), self.constant(values.start), self.constant(values.end - 1));
        self.emit(Op::Within { value, low, high, limit });
        settled
    }

    pub(super) fn convert(&mut self, value: Scalar, from: TypeId, to: TypeId) -> Scalar {
        let model = self.model;
        if model[to].is_numeric() {
            self.break_symmetry(from, self.span, "this uses one of its values as a number");
        }
        match value {
            Scalar::Known(None) => value,
            Scalar::Known(Some(value)) => match model.convert(value, from, to) {
                None => self.fault(PropertyId::RANGE),
                converted => Scalar::Known(converted),
            },
            _ if to == TypeId::INTEGER || model.same_layout(from, to) => value,
            _ if model[to].is_numeric() => self.within(value, to, false),
            _ => {
                let value = self.recast(value, from, to);
                self.within(value, to, false)
            }
        }
    }

    /// Converts between unions and their members; a value that `to` lacks becomes -1.
    fn recast(&mut self, value: Scalar, from: TypeId, to: TypeId) -> Scalar {
        let (model, tables) = (self.model, &mut self.program.conversions);
        let table = *self.conversions.entry((from, to)).or_insert_with(|| {
            let shared = model.members(from).into_iter().filter_map(|(member, start)| {
                Some((start..start + Value::from(model[member].count), model.convert(start, from, to)? - start))
            });
            tables.push(shared.collect());
            tables.len() as u32 - 1
        });
        let defined = matches!(value, Scalar::Computed { defined: true, .. });
        let from = self.load(value);
        Scalar::Computed { register: self.compute(|to| Op::Recast { to, from, table }), defined }
    }

    /// Jumps to `to` if the value of a condition is `when`.
    pub(super) fn branch(&mut self, expr: &Expr, when: bool, to: Target) {
        if !self.spend() {
            return;
        }
        match &expr.kind {
            ExprKind::Unary(Unary::Not, a) => self.branch(a, !when, to),
            ExprKind::Binary(op @ (Binary::And | Binary::Or | Binary::Implies), a, b) => {
                let (decides, result) = (*op == Binary::Or, *op != Binary::And);
                let skip = self.label();
                self.branch(a, decides, if result == when { to } else { skip });
                self.branch(b, when, to);
                self.place_label(skip);
            }
            ExprKind::Binary(Binary::Equal, a, b) => self.equal(a, b, when, to),
            ExprKind::Binary(Binary::NotEqual, a, b) => self.equal(a, b, !when, to),
            ExprKind::Binary(op, a, b) if !op.is_arithmetic() => {
                self.break_symmetry(a.ty, expr.span, "this compares its values by order");
                let (a, b) = (self.defined(a), self.defined(b));
                self.compare(*op, a, b, when, to);
            }
            ExprKind::Quantified(quantifier @ (Quantifier::Forall | Quantifier::Exists), binder, body) => {
                let decides = *quantifier == Quantifier::Exists;
                if self.is_suspect(binder) || self.permuted(binder).is_empty() {
                    let skip = self.label();
                    self.each(binder, &|this| this.branch(body, decides, if decides == when { to } else { skip }));
                    if decides != when {
                        self.emit(Op::Jump(to));
                    }
                    self.place_label(skip);
                } else {
                    // Stopping early would hide a fault that another state of the orbit meets.
                    let a = self.count(binder, body, decides);
                    self.emit(Op::Compare { op: Binary::NotEqual, a, b: ZERO, when: decides == when, to });
                }
            }
            ExprKind::IsUndefined(a) => {
                let value = self.scalar(a);
                self.equals_known(value, a.ty, None, false, when, to);
            }
            ExprKind::IsMember(a, member) => match self.scalar(a) {
                Scalar::Known(value) => {
                    let is_member = value.and_then(|value| self.model.convert(value, a.ty, *member)).is_some();
                    self.jump_if(is_member == when, to);
                }
                value => {
                    self.failed |= self.model[*member].is_numeric();
                    let value = self.recast(value, a.ty, *member);
                    self.compare(Binary::GreaterEqual, value, Scalar::Known(Some(0)), when, to);
                }
            },
            _ => {
                let value = self.scalar(expr);
                self.equals_known(value, expr.ty, Some(0), true, !when, to);
            }
        }
    }

    /// How many values make the body equal `wanted`.
    fn count(&mut self, binder: &Binder, body: &Expr, wanted: bool) -> Register {
        let (sum, one) = (self.compute(|to| Op::Assign { to, from: ZERO }), self.constant(1));
        self.each(binder, &|this| {
            let next = this.label();
            this.branch(body, !wanted, next);
            this.emit(Op::Binary { op: Binary::Add, to: sum, a: sum, b: one });
            this.place_label(next);
        });
        sum
    }

    fn jump_if(&mut self, condition: bool, to: Target) {
        if condition {
            self.emit(Op::Jump(to));
        }
    }

    fn compare(&mut self, op: Binary, a: Scalar, b: Scalar, when: bool, to: Target) {
        if let (Scalar::Known(a), Scalar::Known(b)) = (a, b) {
            let holds = apply_binary(op, a.unwrap_or(UNDEFINED), b.unwrap_or(UNDEFINED), self.span) == Ok(1);
            return self.jump_if(holds == when, to);
        }
        let (a, b) = (self.load(a), self.load(b));
        self.emit(Op::Compare { op, a, b, when, to });
    }

    fn equals_known(&mut self, value: Scalar, ty: TypeId, known: Option<Value>, strict: bool, when: bool, to: Target) {
        if let Scalar::Stored(place, source) = value
            && place.is_fixed()
            && (source == ty || !self.model[ty].is_nullable())
            && let Some(code) = known.map_or(Some(0), |known| self.model[source].encode(known))
        {
            return self.test(place, code, strict, when, to);
        }
        let value = if strict { self.require(value) } else { value };
        self.compare(Binary::Equal, value, Scalar::Known(known), when, to);
    }

    fn equal(&mut self, a: &Expr, b: &Expr, when: bool, to: Target) {
        let model = self.model;
        if !model[a.ty].is_scalar() {
            let (left, right) = (self.copy(a, a.ty), self.copy(b, a.ty));
            let mut multisets = Vec::new();
            [left, right].iter().for_each(|place| Multiset::find(model, a.ty, place.address.cell, &mut multisets));
            multisets.into_iter().for_each(|multiset| self.emit(Op::Sort(multiset)));
            let a = self.compute(|to| Op::Same { to, a: left.address, b: right.address, cells: left.cells });
            return self.emit(Op::Compare { op: Binary::NotEqual, a, b: ZERO, when, to });
        }
        let strict = !model[a.ty].is_nullable() && !model[b.ty].is_nullable();
        self.failed |= !strict && (model[a.ty].is_numeric() || model[b.ty].is_numeric());
        for (fixed, other) in [(b, a), (a, b)] {
            if let Some(known) = self.known(fixed) {
                let known = if strict { known } else { model.convert(known, fixed.ty, other.ty).unwrap_or(-1) };
                let value = self.scalar(other);
                return self.equals_known(value, other.ty, Some(known), strict, when, to);
            }
        }
        let mut sides = [a, b].map(|side| {
            let value = if strict { self.defined(side) } else { self.scalar(side) };
            self.settle(value)
        });
        if !strict && !model.same_layout(a.ty, b.ty) {
            sides[0] = self.recast(sides[0], a.ty, b.ty);
        }
        self.compare(Binary::Equal, sides[0], sides[1], when, to);
    }
}
