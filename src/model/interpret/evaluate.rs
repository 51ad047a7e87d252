//! Expressions, for the reference interpreter.

use super::{Event, Fault, Interpreter};
use crate::model::{
    Binary, Binder, Domain, Expr, ExprKind, Language, MAX_CELLS, PropertyId, Quantifier, TypeId, TypeKind, Value,
};
use crate::model::{apply_binary, apply_unary};
use crate::source::Span;

pub(super) fn out_of_range(span: Span, cause: impl Into<String>) -> Fault {
    Fault::broken(PropertyId::RANGE, span, cause)
}

impl Interpreter<'_> {
    pub(super) fn truth(&mut self, expr: &Expr) -> Result<bool, Fault> {
        Ok(self.defined(expr)? != 0)
    }

    pub(super) fn defined(&mut self, expr: &Expr) -> Result<Value, Fault> {
        self.scalar(expr)?.ok_or_else(|| Fault::broken(PropertyId::UNDEFINED, expr.span, "an undefined value is used"))
    }

    /// A scalar as a value of `ty`.
    pub(super) fn scalar_as(&mut self, expr: &Expr, ty: TypeId) -> Result<Option<Value>, Fault> {
        self.scalar(expr)?.map(|value| self.convert(value, expr, ty)).transpose()
    }

    fn convert(&self, value: Value, from: &Expr, to: TypeId) -> Result<Value, Fault> {
        let model = self.model;
        model.convert(value, from.ty, to).ok_or_else(|| {
            out_of_range(
                from.span,
                format!("{} is outside {}", model.value_name(from.ty, Some(value)), model.type_name(to)),
            )
        })
    }

    fn scalar(&mut self, expr: &Expr) -> Result<Option<Value>, Fault> {
        let model = self.model;
        Ok(Some(match &expr.kind {
            ExprKind::Literal(value) if expr.ty != TypeId::INTEGER && !model[expr.ty].values().contains(value) => {
                return Err(out_of_range(expr.span, format!("this value is outside {}", model.type_name(expr.ty))));
            }
            ExprKind::Literal(value) => *value,
            ExprKind::Undefined => return Ok(None),
            ExprKind::Constant(id) => model[*id].value,
            ExprKind::Global(_)
            | ExprKind::Local(_)
            | ExprKind::Field(..)
            | ExprKind::Index(..)
            | ExprKind::Call(..)
            | ExprKind::Compose(_) => {
                let top = self.memory.len();
                let address = self.locate(expr)?;
                let cell = self.memory[address];
                self.note_read(address, expr);
                self.memory.truncate(top);
                return Ok(model[expr.ty].decode(cell));
            }
            ExprKind::Unary(op, a) => {
                apply_unary(*op, self.defined(a)?, &model[expr.ty]).ok_or(Fault::overflow(expr.span))?
            }
            ExprKind::Binary(Binary::And, a, b) => self.connective(a, false, b, false)?.into(),
            ExprKind::Binary(Binary::Or, a, b) => self.connective(a, true, b, true)?.into(),
            ExprKind::Binary(Binary::Implies, a, b) => self.connective(a, false, b, true)?.into(),
            ExprKind::Binary(Binary::Equal, a, b) => self.equal(a, b)?.into(),
            ExprKind::Binary(Binary::NotEqual, a, b) => (!self.equal(a, b)?).into(),
            ExprKind::Binary(op, a, b) => apply_binary(*op, self.defined(a)?, self.defined(b)?, expr.span)?,
            ExprKind::Conditional(condition, a, b) => {
                let branch = if self.truth(condition)? { a } else { b };
                return self.scalar_as(branch, expr.ty);
            }
            ExprKind::Quantified(quantifier, binder, body) => self.quantified(*quantifier, binder, body)?,
            ExprKind::Convert(a) => return self.scalar_as(a, expr.ty),
            ExprKind::IsUndefined(a) => self.scalar(a)?.is_none().into(),
            ExprKind::IsMember(a, member) => {
                self.scalar(a)?.and_then(|value| model.convert(value, a.ty, *member)).is_some().into()
            }
            ExprKind::Length(collection) => self.slots(collection)?.len() as Value,
        }))
    }

    /// `result` if `a` is `decisive`, and otherwise `b`.
    fn connective(&mut self, a: &Expr, decisive: bool, b: &Expr, result: bool) -> Result<bool, Fault> {
        let start = self.mark();
        if self.truth(a)? == decisive {
            return Ok(result);
        }
        let moot = start..self.mark();
        let value = self.truth(b)?;
        if value == result {
            self.note(|_| Event::Decided { moot, witness: None });
        }
        Ok(value)
    }

    fn equal(&mut self, a: &Expr, b: &Expr) -> Result<bool, Fault> {
        let model = self.model;
        if !model[a.ty].is_scalar() {
            let (top, size) = (self.memory.len(), model[a.ty].cells);
            let (left, right) = (self.copy(a, a.ty)?, self.copy(b, a.ty)?);
            for address in [left, right] {
                model.sort_multisets(a.ty, &mut self.memory[address..][..size]);
            }
            let equal = self.memory[left..][..size] == self.memory[right..][..size];
            self.memory.truncate(top);
            Ok(equal)
        } else if model[a.ty].is_nullable() || model[b.ty].is_nullable() {
            let mut member = |expr: &Expr| Ok(self.scalar(expr)?.map(|value| model.member_of(expr.ty, value)));
            Ok(member(a)? == member(b)?)
        } else {
            Ok(self.defined(a)? == self.defined(b)?)
        }
    }

    fn quantified(&mut self, quantifier: Quantifier, binder: &Binder, body: &Expr) -> Result<Value, Fault> {
        let (mut count, values) = (0, self.domain(binder)?);
        let start = self.mark();
        for value in values {
            let moot = start..self.mark();
            let holds = self.scoped(|this| {
                this.bind_value(binder, value)?;
                this.truth(body)
            })?;
            match (quantifier, holds) {
                (Quantifier::Forall, false) | (Quantifier::Exists, true) => {
                    self.note(|_| Event::Decided { moot, witness: Some((binder.local, value)) });
                    return Ok(holds.into());
                }
                _ => count += Value::from(holds),
            }
        }
        Ok(if quantifier == Quantifier::Forall { 1 } else { count })
    }

    pub(super) fn domain(&mut self, binder: &Binder) -> Result<std::vec::IntoIter<Value>, Fault> {
        let local = &self.model[binder.local];
        let (from, to, by) = match &binder.domain {
            Domain::Slots(collection) => return Ok(self.slots(collection)?.into_iter()),
            Domain::Type => (self.model[local.ty].first, self.model[local.ty].values().end - 1, 1),
            Domain::Steps { from, to, by } => match (self.defined(from)?, self.defined(to)?, self.defined(by)?) {
                (_, _, 0) => return Err(out_of_range(by.span, "a loop has a step of zero")),
                steps => steps,
            },
        };
        let count = if (by > 0 && from > to) || (by < 0 && from < to) {
            0
        } else {
            (to.abs_diff(from) / by.unsigned_abs()).saturating_add(1)
        };
        if count > MAX_CELLS as u128 {
            return Err(Fault::limit(local.span, format!("`{}` takes more than {MAX_CELLS} values", local.name)));
        }
        Ok((0..count as Value).map(|step| from + step * by).collect::<Vec<_>>().into_iter())
    }

    fn slots(&mut self, collection: &Expr) -> Result<Vec<Value>, Fault> {
        let address = self.locate(collection)?;
        self.note_read(address, collection);
        Ok(match &self.model[collection.ty].kind {
            TypeKind::Multiset { capacity, element } => {
                let stride = self.model[*element].cells + 1;
                (0..capacity.value).filter(|&slot| self.memory[address + slot as usize * stride] != 0).collect()
            }
            _ => (0..Value::from(self.memory[address])).collect(),
        })
    }

    /// The address of a place, or of a temporary that holds any other value.
    pub(super) fn locate(&mut self, expr: &Expr) -> Result<usize, Fault> {
        let model = self.model;
        match &expr.kind {
            ExprKind::Global(id) => Ok(model[*id].offset),
            ExprKind::Local(id) => Ok(self.addresses[id.index()]),
            ExprKind::Field(record, field) => Ok(self.locate(record)? + model.field_offset(record.ty, *field)),
            ExprKind::Index(base, index) => {
                let address = self.locate(base)?;
                self.element(address, base.ty, index)
            }
            ExprKind::Call(function, arguments) => self.call(*function, arguments, expr.span),
            _ if model[expr.ty].is_scalar() => self.copy(expr, expr.ty),
            ExprKind::Conditional(condition, a, b) => {
                let branch = if self.truth(condition)? { a } else { b };
                self.locate(branch)
            }
            ExprKind::Convert(a) => self.copy(a, expr.ty),
            ExprKind::Compose(parts) => self.compose(expr.ty, parts),
            _ => Ok(self.allocate(expr.ty)),
        }
    }

    /// The address of one element of the array, multiset or queue at `address`.
    pub(super) fn element(&mut self, address: usize, container: TypeId, index: &Expr) -> Result<usize, Fault> {
        let (model, since) = (self.model, self.mark());
        let at = self.defined(index)?;
        self.note(|_| Event::Indexed { array: address..address + model[container].cells, since });
        match &model[container].kind {
            TypeKind::Array { index: ty, element } => {
                Ok(address + (self.convert(at, index, *ty)? - model[*ty].first) as usize * model[*element].cells)
            }
            TypeKind::Multiset { capacity, element } if (0..capacity.value).contains(&at) => {
                Ok(address + at as usize * (model[*element].cells + 1) + 1)
            }
            TypeKind::Queue { element, .. } if (0..Value::from(self.memory[address])).contains(&at) => {
                Ok(address + 1 + at as usize * model[*element].cells)
            }
            TypeKind::Multiset { .. } if model.language == Language::Murphi => {
                Err(out_of_range(index.span, "this slot of the multiset is empty"))
            }
            _ => Err(out_of_range(index.span, format!("there is no element at position {at}"))),
        }
    }

    fn compose(&mut self, ty: TypeId, parts: &[Expr]) -> Result<usize, Fault> {
        let (model, address) = (self.model, self.allocate(ty));
        let mut next = address;
        if let TypeKind::Queue { .. } = model[ty].kind {
            self.memory[address] = parts.len() as u64;
            next += 1;
        }
        for (at, part) in parts.iter().enumerate() {
            let part_type = match &model[ty].kind {
                TypeKind::Record(fields) => fields[at].ty,
                TypeKind::Array { element, .. } | TypeKind::Queue { element, .. } => *element,
                _ => unreachable!("only records, arrays and queues are composed"),
            };
            let from = self.copy(part, part_type)?;
            self.memory.copy_within(from..from + model[part_type].cells, next);
            next += model[part_type].cells;
        }
        Ok(address)
    }

    /// The address of a new, undefined temporary.
    pub(super) fn allocate(&mut self, ty: TypeId) -> usize {
        let address = self.memory.len();
        self.memory.resize(address + self.model[ty].cells, 0);
        address
    }

    /// The address of a new temporary of type `ty` that holds the value.
    pub(super) fn copy(&mut self, expr: &Expr, ty: TypeId) -> Result<usize, Fault> {
        let (address, target) = (self.allocate(ty), &self.model[ty]);
        if target.is_scalar() {
            if let Some(value) = self.scalar_as(expr, ty)? {
                self.memory[address] = target.encode(value).ok_or(Fault::overflow(expr.span))?;
            }
        } else if self.model.same_layout(expr.ty, ty) {
            let from = self.locate(expr)?;
            self.note_read(from, expr);
            self.memory.copy_within(from..from + target.cells, address);
        } else {
            return Err(Fault::limit(expr.span, "this value is copied between types that differ at this size"));
        }
        self.memory.truncate(address + target.cells);
        Ok(address)
    }
}
