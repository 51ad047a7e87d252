//! Places and values, as far as the known cells decide them.

use super::{Path, Place, Result, Tracer, unsupported};
use crate::analysis::fold::fold;
use crate::model::{Binary, Expr, ExprKind, TypeId, TypeKind, Value};
use std::collections::BTreeSet;

impl Tracer<'_> {
    pub(super) fn place(&mut self, path: &mut Path, expr: &Expr) -> Result<Place> {
        let (model, cells) = (self.model, self.model[expr.ty].cells);
        Ok(match &expr.kind {
            ExprKind::Global(id) => Place { start: model[*id].offset, end: model[*id].offset + cells, exact: true },
            ExprKind::Local(id) => {
                path.bindings.iter().rfind(|(local, _)| local == id).map_or(Place::TEMPORARY, |&(_, place)| place)
            }
            ExprKind::Field(record, at) => self.place(path, record)?.part(model.field_offset(record.ty, *at), cells),
            ExprKind::Index(base, index) => {
                let whole = self.place(path, base)?;
                let ty = if let TypeKind::Array { index, .. } = model[base.ty].kind { Some(index) } else { None };
                match (self.value_as(path, index, ty.unwrap_or(index.ty))?, ty) {
                    (Some(at), Some(ty)) if model[ty].values().contains(&at) => {
                        whole.part((at - model[ty].first) as usize * cells, cells)
                    }
                    _ => Place { exact: false, ..whole },
                }
            }
            _ => self.value(path, expr).map(|_| Place::TEMPORARY)?,
        })
    }

    /// The known scalars of a value of type `ty`, by offset.
    pub(super) fn parts(&mut self, path: &mut Path, expr: &Expr, ty: TypeId) -> Result<Vec<(usize, Value)>> {
        let (model, mut parts) = (self.model, Vec::new());
        match (&expr.kind, &model[ty].kind) {
            _ if model[ty].is_scalar() => parts.extend(self.value_as(path, expr, ty)?.map(|value| (0, value))),
            (ExprKind::Compose(values), TypeKind::Record(fields)) => {
                for (at, (value, field)) in values.iter().zip(fields).enumerate() {
                    let start = model.field_offset(ty, at);
                    parts.extend(
                        self.parts(path, value, field.ty)?.into_iter().map(|(offset, value)| (start + offset, value)),
                    );
                }
            }
            _ => {
                let Place { start, end, exact } = self.place(path, expr)?;
                parts
                    .extend(path.cells.range(start..end).filter(|_| exact).map(|(cell, &value)| (cell - start, value)));
            }
        }
        Ok(parts)
    }

    pub(super) fn value_as(&mut self, path: &mut Path, expr: &Expr, ty: TypeId) -> Result<Option<Value>> {
        let model = self.model;
        Ok(self
            .value(path, expr)?
            .and_then(|value| if model[ty].is_numeric() { Some(value) } else { model.convert(value, expr.ty, ty) }))
    }

    /// Evaluates an expression that a real run may skip.
    fn perhaps(&mut self, path: &mut Path, expr: &Expr) -> Result<Option<Value>> {
        let outer = std::mem::replace(&mut self.optional, true);
        let value = self.value(path, expr);
        self.optional = outer;
        value
    }

    pub(super) fn value(&mut self, path: &mut Path, expr: &Expr) -> Result<Option<Value>> {
        let model = self.model;
        Ok(match &expr.kind {
            ExprKind::Global(_) | ExprKind::Local(_) | ExprKind::Field(..) | ExprKind::Index(..) => {
                let place = self.place(path, expr)?;
                path.cells.get(&place.start).copied().filter(|_| place.exact && model[expr.ty].is_scalar())
            }
            ExprKind::Binary(op @ (Binary::And | Binary::Or | Binary::Implies), a, b) => {
                let (deciding, result) = (Value::from(*op == Binary::Or), Value::from(*op != Binary::And));
                match self.value(path, a)? {
                    Some(left) if left == deciding => Some(result),
                    Some(_) => self.value(path, b)?,
                    None => self.perhaps(path, b)?.filter(|&right| right == result),
                }
            }
            ExprKind::Conditional(condition, a, b) => match self.value(path, condition)? {
                Some(holds) => self.value_as(path, if holds != 0 { a } else { b }, expr.ty)?,
                None => self.perhaps(path, a).and_then(|_| self.perhaps(path, b)).map(|_| None)?,
            },
            ExprKind::Convert(a) => self.value_as(path, a, expr.ty)?,
            ExprKind::Call(function, arguments) => {
                let before = Path { written: BTreeSet::new(), ..path.clone() };
                let mut outcomes = self.call(before, *function, arguments, expr.span)?;
                if outcomes.iter().all(|(after, _)| after.written.is_empty()) {
                    outcomes.into_iter().map(|(_, result)| result).reduce(|a, b| a.filter(|_| a == b)).flatten()
                } else if let Some((mut after, result)) =
                    outcomes.pop().filter(|_| outcomes.is_empty() && !self.optional)
                {
                    after.written.append(&mut path.written);
                    *path = after;
                    result
                } else {
                    return Err(unsupported(expr.span, "this call, which changes the state in more than one way"));
                }
            }
            ExprKind::Quantified(_, binder, _) => {
                let mut inner = self.with_local(path.clone(), binder.local, None);
                expr.operands()
                    .into_iter()
                    .try_for_each(|part| self.perhaps(&mut inner, part).map(drop))
                    .map(|()| None)?
            }
            ExprKind::Length(a) => self.place(path, a).map(|_| None)?,
            _ => {
                let operands = expr.operands().into_iter().map(|operand| self.value(path, operand));
                fold(model, expr, &operands.collect::<Result<Vec<_>>>()?)
            }
        })
    }
}
