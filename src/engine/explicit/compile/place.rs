//! Places: finding, reading, writing and copying cells.

use super::loops::Use;
use super::{Binding, Compiler, Scalar};
use crate::engine::explicit::code::{Address, Op, Register, Target, UNDEFINED, ZERO};
use crate::model::{Cell, Expr, ExprKind, LocalId, PropertyId, TypeId, TypeKind, Value};

#[derive(Clone, Copy)]
pub struct Place {
    pub address: Address,
    pub cells: u32,
    /// The cells within which it lies, wherever it turns out to be.
    pub extent: (u32, u32),
}

impl Place {
    fn fixed(cell: u32, cells: usize) -> Self {
        Place { address: Address { cell, offset: ZERO }, cells: cells as u32, extent: (cell, cell + cells as u32) }
    }

    pub fn is_fixed(self) -> bool {
        self.address.offset == ZERO
    }

    pub fn part(self, offset: usize, cells: usize) -> Self {
        let address = self.address.plus(offset);
        if self.is_fixed() { Place::fixed(address.cell, cells) } else { Place { address, cells: cells as u32, ..self } }
    }
}

impl Compiler<'_> {
    /// Cells that are free until the end of the scope, and hold anything.
    pub(super) fn temporary(&mut self, ty: TypeId) -> Place {
        let spare = self.spare_temporaries.get_mut(&ty).and_then(Vec::pop);
        let start = spare.unwrap_or_else(|| {
            self.spent += self.model[ty].cells;
            self.program.layout.add_temporary(self.model, ty)
        });
        self.temporaries.push((ty, start));
        Place::fixed(start, self.model[ty].cells)
    }

    /// As [`Compiler::locate`], for a place that is about to change.
    pub(super) fn target(&mut self, expr: &Expr) -> Place {
        if let ExprKind::Local(local) = expr.kind {
            self.failed |= matches!(self.bindings[local.index()], Some(Binding::Value(_)));
        }
        self.locate(expr)
    }

    /// The cells of a place, or of a temporary that holds any other value.
    pub(super) fn locate(&mut self, expr: &Expr) -> Place {
        let (model, cells) = (self.model, self.model[expr.ty].cells);
        match &expr.kind {
            ExprKind::Global(id) => Place::fixed(model[*id].offset as u32, cells),
            ExprKind::Local(id) => match self.bindings[id.index()] {
                Some(Binding::Place(place)) => place,
                Some(Binding::Value(_)) => self.copy(expr, expr.ty),
                None => {
                    self.failed |= !self.unreachable;
                    self.temporary(expr.ty)
                }
            },
            ExprKind::Field(record, field) => self.locate(record).part(model.field_offset(record.ty, *field), cells),
            ExprKind::Index(base, index) => {
                let place = self.locate(base);
                self.element(place, base.ty, index)
            }
            ExprKind::Call(function, arguments) => {
                let result = self.temporary(expr.ty);
                self.call(*function, arguments, Some((result, expr.ty)));
                result
            }
            _ if model[expr.ty].is_scalar() => self.copy(expr, expr.ty),
            ExprKind::Convert(a) => self.copy(a, expr.ty),
            ExprKind::Conditional(..) => {
                let result = self.temporary(expr.ty);
                self.assign(expr, expr.ty, false, &|_| result);
                result
            }
            ExprKind::Compose(parts) => self.compose(expr.ty, parts),
            _ => {
                let result = self.temporary(expr.ty);
                self.fill(result, 0);
                result
            }
        }
    }

    fn compose(&mut self, ty: TypeId, parts: &[Expr]) -> Place {
        let (model, result) = (self.model, self.temporary(ty));
        let mut next = 0;
        self.fill(result, 0);
        if let TypeKind::Queue { .. } = model[ty].kind {
            self.fill(result.part(0, 1), parts.len() as Cell);
            next = 1;
        }
        for (at, part) in parts.iter().enumerate() {
            let part_type = match &model[ty].kind {
                TypeKind::Record(fields) => fields[at].ty,
                TypeKind::Array { element, .. } | TypeKind::Queue { element, .. } => *element,
                _ => unreachable!("only records, arrays and queues are composed"),
            };
            let cells = model[part_type].cells;
            if next + cells > model[ty].cells {
                self.failed = true;
                break;
            }
            self.assign(part, part_type, false, &|_| result.part(next, cells));
            next += cells;
        }
        result
    }

    /// One element of the array, multiset or queue at `place`.
    pub(super) fn element(&mut self, place: Place, container: TypeId, index: &Expr) -> Place {
        let model = self.model;
        let mut at = self.defined(index);
        let (element, first, count, skip, gap) = match &model[container].kind {
            TypeKind::Array { index: ty, element } => {
                if !model[*ty].is_numeric() {
                    at = self.convert(at, index.ty, *ty);
                }
                (*element, model[*ty].first, Value::from(model[*ty].count), 0, 0)
            }
            TypeKind::Multiset { capacity, element } => (*element, 0, capacity.value, 1, 1),
            TypeKind::Queue { capacity, element } => (*element, 0, capacity.value, 1, 0),
            _ => unreachable!("only arrays, multisets and queues are indexed"),
        };
        let (cells, stride) = (model[element].cells, model[element].cells + gap);
        let length = matches!(model[container].kind, TypeKind::Queue { .. }).then(|| self.peek(place.part(0, 1)));
        let known = if let Scalar::Known(value) = at { value } else { None };
        if count == 0 || known.is_some_and(|value| !(first..first + count).contains(&value)) {
            self.emit(Op::Break(PropertyId::RANGE));
            return self.temporary(element);
        }
        let mut offset = place.address.offset;
        if known.is_none() || length.is_some() {
            let (outer, index, first) = (offset, self.load(at), self.constant(first));
            let count = length.unwrap_or_else(|| self.constant(count));
            offset = self.compute(|to| Op::Index { to, outer, index, first, count, stride: stride as u32 });
        }
        match known {
            Some(value) => place.part(skip + (value - first) as usize * stride, cells),
            None => Place { address: Address { offset, ..place.address.plus(skip) }, cells: cells as u32, ..place },
        }
    }

    /// What a local names when it is an alias of, or a parameter given, this expression.
    pub(super) fn referent(&mut self, local: LocalId, expr: &Expr) -> Binding {
        let ty = self.model[local].ty;
        let is_value =
            matches!(expr.kind, ExprKind::Local(id) if matches!(self.bindings[id.index()], Some(Binding::Value(_))));
        if !is_value && self.model.shares_cells(ty, expr) {
            Binding::Place(self.locate(expr))
        } else if self.model[ty].is_scalar() {
            let value = self.storable(expr, ty);
            Binding::Value(self.settle(value))
        } else {
            Binding::Place(self.copy(expr, ty))
        }
    }

    /// A new temporary of type `ty` that holds the value.
    pub(super) fn copy(&mut self, expr: &Expr, ty: TypeId) -> Place {
        let result = self.temporary(ty);
        self.assign(expr, ty, false, &|_| result);
        result
    }

    /// Evaluates a value, then finds a place of type `ty`, and stores the one in the other.
    /// `disturbs` says that finding the place might change the value's cells.
    pub(super) fn assign(&mut self, value: &Expr, ty: TypeId, disturbs: bool, find: &dyn Fn(&mut Self) -> Place) {
        let (model, alike) = (self.model, self.model.same_layout(value.ty, ty));
        if !self.spend() {
            return;
        }
        match &value.kind {
            ExprKind::Conditional(condition, a, b) if alike && !disturbs && ty != TypeId::INTEGER => {
                let (otherwise, end) = (self.label(), self.label());
                self.branch(condition, false, otherwise);
                self.assign(a, value.ty, false, find);
                if self.is_used(otherwise) && !self.unreachable {
                    self.emit(Op::Jump(end));
                }
                if self.is_used(otherwise) {
                    self.place_label(otherwise);
                    self.assign(b, value.ty, false, find);
                }
                self.place_label(end);
            }
            _ if model[ty].is_scalar() => {
                let value = self.storable(value, ty);
                let value = if disturbs { self.settle(value) } else { value };
                let place = find(self);
                self.store(place, ty, value);
            }
            _ if !alike => self.failed = true,
            ExprKind::Undefined => {
                let place = find(self);
                self.fill(place, 0);
            }
            ExprKind::Convert(inner) => self.assign(inner, ty, disturbs, find),
            _ => {
                let from = if disturbs { self.copy(value, ty) } else { self.locate(value) };
                let to = find(self);
                self.transfer(from, to);
            }
        }
    }

    pub(super) fn store(&mut self, place: Place, ty: TypeId, value: Scalar) {
        match value {
            Scalar::Known(value) => self.fill(place, value.and_then(|value| self.model[ty].encode(value)).unwrap_or(0)),
            Scalar::Stored(from, source) if self.model[source].values() == self.model[ty].values() => {
                self.transfer(from, place)
            }
            _ => {
                let (from, first) = (self.load(value), self.constant(self.model[ty].first));
                self.record(place, Use::Write);
                self.emit(Op::Store { at: place.address, from, first });
            }
        }
    }

    /// Gives every cell of a place the same code.
    pub(super) fn fill(&mut self, place: Place, code: Cell) {
        self.record(place, Use::Fill(code));
        if !place.is_fixed() {
            return self.emit(Op::Fill { at: place.address, cells: place.cells, code });
        }
        for cell in place.extent.0..place.extent.1 {
            let bits = self.program.layout.bits[cell as usize];
            self.emit(Op::Set { word: bits.word, mask: bits.mask << bits.shift, bits: code << bits.shift });
        }
    }

    /// Copies between two places with the same layout.
    pub(super) fn transfer(&mut self, from: Place, to: Place) {
        if from.address == to.address {
            return;
        }
        self.read(from);
        self.record(to, Use::Write);
        if !from.is_fixed() || !to.is_fixed() {
            return self.emit(Op::Copy { from: from.address, to: to.address, cells: to.cells });
        }
        let bits = |place: Place| &self.program.layout.bits[place.extent.0 as usize..place.extent.1 as usize];
        let mut moves: Vec<((u32, u32, u32), u64)> = Vec::new();
        for (a, b) in bits(from).iter().zip(bits(to)) {
            let route = (a.word, b.word, b.shift.wrapping_sub(a.shift) % 64);
            match moves.last_mut() {
                Some((last, mask)) if *last == route => *mask |= b.mask << b.shift,
                _ => moves.push((route, b.mask << b.shift)),
            }
        }
        moves.into_iter().for_each(|((from, to, rotate), mask)| self.emit(Op::Move { from, to, rotate, mask }));
    }

    pub(super) fn is_lazy(&self, place: Place) -> bool {
        self.lazy.get(place.extent.0 as usize) == Some(&true)
    }

    /// Comes before every instruction that reads a place.
    pub(super) fn read(&mut self, place: Place) {
        self.record(place, Use::Read);
        if self.is_lazy(place) {
            (0..place.cells as usize).for_each(|at| self.emit(Op::Force(place.address.plus(at))));
        }
    }

    pub(super) fn peek(&mut self, place: Place) -> Register {
        self.read(place);
        self.compute(|to| Op::Peek { to, at: place.address })
    }

    pub(super) fn load(&mut self, value: Scalar) -> Register {
        match value {
            Scalar::Known(value) => self.constant(value.unwrap_or(UNDEFINED)),
            Scalar::Computed { register, .. } => register,
            Scalar::Stored(place, ty) => {
                self.read(place);
                let first = self.constant(self.model[ty].first);
                self.compute(|to| Op::Load { to, at: place.address, first })
            }
        }
    }

    /// The same scalar, safe from later writes.
    pub(super) fn settle(&mut self, value: Scalar) -> Scalar {
        match value {
            Scalar::Stored(..) => Scalar::Computed { register: self.load(value), defined: false },
            _ => value,
        }
    }

    /// Jumps if whether a cell holds `code` is `when`. If `strict`, the cell must be defined.
    pub(super) fn test(&mut self, place: Place, code: Cell, strict: bool, when: bool, to: Target) {
        if place.is_fixed() {
            self.read(place);
            let at = self.program.layout.bits[place.address.cell as usize];
            self.emit(Op::Test { word: at.word, mask: at.mask << at.shift, bits: code << at.shift, strict, when, to });
        } else {
            let (a, b) = (self.peek(place), self.constant(code.into()));
            self.emit(Op::Compare { op: crate::model::Binary::Equal, a, b, when, to });
        }
    }
}
