//! Symbolic evaluation of expressions and places.

use super::Executor;
use super::value::{Access, Location, Sym};
use crate::lower::classify::PROCESSES;
use crate::lower::obstacle::{Failure, Lowered, Remedy, outside};
use crate::model::{Binary, Expr, ExprKind, PropertyId, Quantifier, TypeId, TypeKind, Unary, Value};
use crate::source::Span;
use crate::system::{AtomId, Claim, Domain, Term, TermId};
use std::rc::Rc;

impl Executor<'_> {
    pub fn number(&mut self, value: Value) -> TermId {
        let atom = self.universe.atom(TypeId::INTEGER, value);
        self.build.atom(atom)
    }

    pub fn literal(&mut self, ty: TypeId, value: Value, span: Span) -> Lowered<TermId> {
        let (member, position) = self.model.member_of(ty, value);
        if let Some(sort) = self.universe.sort_of(member) {
            self.universe.require_named(sort, position, span)?;
        } else if member != TypeId::INTEGER && self.universe.dependence.type_varies(member) {
            self.universe.domain(member, span)?;
        } else if member != TypeId::INTEGER && !self.model[member].values().contains(&position) {
            return outside(span, "a literal outside its type", Remedy::Bound);
        }
        let atom = self.universe.atom(ty, value);
        let term = self.build.atom(atom);
        if self.universe.sort_of(member) == Some(PROCESSES) {
            let exists = self.exists_here(term);
            self.require_in_range(exists);
        }
        Ok(term)
    }

    pub fn require_in_range(&mut self, holds: TermId) {
        let fails = self.build.not(holds);
        self.hazard(Claim::Property(PropertyId::RANGE), fails);
    }

    pub fn scalar(&mut self, expr: &Expr) -> Lowered<TermId> {
        let value = self.value(expr)?;
        self.term_of(&value, expr.span)
    }

    pub fn defined(&mut self, expr: &Expr) -> Lowered<TermId> {
        let value = self.scalar(expr)?;
        let undefined = self.build.equal(value, TermId::UNDEFINED);
        self.hazard(Claim::Property(PropertyId::UNDEFINED), undefined);
        Ok(value)
    }

    pub fn formula(&mut self, expr: &Expr) -> Lowered<TermId> {
        let value = match self.tolerating(|this| this.defined(expr))? {
            Some(value) => value,
            None => self.input_over(&Domain { atoms: vec![AtomId::FALSE, AtomId::TRUE], sort: None }, &[], &[]),
        };
        Ok(self.build.equal(value, TermId::TRUE))
    }

    pub fn value_as(&mut self, expr: &Expr, ty: TypeId) -> Lowered<Sym> {
        match self.value(expr)? {
            Sym::Scalar(term) if expr.ty != ty => self.convert(term, ty, expr.span).map(Sym::Scalar),
            Sym::Slot(..) => outside(expr.span, "a copy of a multiset's slot", Remedy::Slots),
            value => self.require_same_shape(expr.ty, ty, expr.span).map(|()| value),
        }
    }

    pub fn value(&mut self, expr: &Expr) -> Lowered<Sym> {
        let (model, span) = (self.model, expr.span);
        Ok(Sym::Scalar(match &expr.kind {
            ExprKind::Literal(value) => self.literal(expr.ty, *value, span)?,
            ExprKind::Undefined => return self.blank(expr.ty, false, span),
            ExprKind::Constant(id) if self.universe.dependence.varies(expr) => {
                return outside(
                    span,
                    format!("`{}`, which depends on the number of processes, used as a value", model[*id].name),
                    Remedy::Count,
                );
            }
            ExprKind::Constant(id) => self.literal(expr.ty, model[*id].value, span)?,
            ExprKind::Global(_) | ExprKind::Local(_) | ExprKind::Field(..) | ExprKind::Index(..) => {
                let top = self.memory.store.len();
                let location = self.locate(expr)?;
                let value = self.load(&location);
                self.memory.store.truncate(top);
                return Ok(value);
            }
            ExprKind::Compose(parts) => return self.compose(expr.ty, parts, span),
            ExprKind::Unary(Unary::Not, a) => {
                let holds = self.formula(a)?;
                self.build.not(holds)
            }
            ExprKind::Unary(op, a) => self.unary(*op, a, expr.ty)?,
            ExprKind::Binary(op @ (Binary::And | Binary::Or | Binary::Implies), a, b) => self.connective(*op, a, b)?,
            ExprKind::Binary(op, a, b) => self.binary(*op, a, b, span)?,
            ExprKind::Conditional(condition, a, b) => {
                let holds = self.formula(condition)?;
                let unless = self.build.not(holds);
                let a = self.when(holds, |this| this.value_as(a, expr.ty))?;
                return Ok(match (a, self.when(unless, |this| this.value_as(b, expr.ty))?) {
                    (Some(a), Some(b)) => self.build.merge(holds, &a, &b),
                    (a, b) => a.or(b).expect("one branch is possible"),
                });
            }
            ExprKind::Quantified(Quantifier::Count, binder, body) => self.count(binder, body, span)?,
            ExprKind::Quantified(quantifier, binder, body) => self.quantified(*quantifier, binder, body)?,
            ExprKind::Call(function, arguments) => return self.call(*function, arguments, span),
            ExprKind::Convert(a) => return self.value_as(a, expr.ty),
            ExprKind::IsUndefined(a) => {
                let value = self.scalar(a)?;
                self.build.equal(value, TermId::UNDEFINED)
            }
            ExprKind::IsMember(a, member) => {
                let (value, domain) = (self.scalar(a)?, self.universe.domain(*member, span)?);
                self.build.within(value, &domain)
            }
            ExprKind::Length(collection) => match self.value(collection)? {
                Sym::Parts(parts) => return Ok(parts[0].clone()),
                _ => {
                    return outside(
                        span,
                        "a count of processes that is not just compared with a small constant",
                        Remedy::Count,
                    );
                }
            },
        }))
    }

    fn connective(&mut self, op: Binary, a: &Expr, b: &Expr) -> Lowered<TermId> {
        let left = self.formula(a)?;
        let goes_on = if op == Binary::Or { self.build.not(left) } else { left };
        let right = self.when(goes_on, |this| this.formula(b))?.unwrap_or(TermId::FALSE);
        Ok(match op {
            Binary::And => self.build.and([left, right]),
            Binary::Or => self.build.or([left, right]),
            _ => self.build.implies(left, right),
        })
    }

    fn compose(&mut self, ty: TypeId, parts: &[Expr], span: Span) -> Lowered<Sym> {
        let Sym::Parts(blank) = self.blank(ty, false, span)? else {
            return outside(span, "a list with one element for each process", Remedy::Independent);
        };
        let mut values = blank.to_vec();
        for (at, part) in parts.iter().enumerate() {
            match &self.model[ty].kind {
                TypeKind::Record(fields) => values[at] = self.value_as(part, fields[at].ty)?,
                TypeKind::Array { element, .. } => values[at] = self.value_as(part, *element)?,
                TypeKind::Queue { element, .. } => {
                    values[at + 1] = self.value_as(part, *element)?;
                    values[0] = Sym::Scalar(self.number(at as Value + 1));
                }
                _ => unreachable!("only records, arrays and queues are composed"),
            }
        }
        Ok(Self::parts(values))
    }

    /// Where a place is, or a temporary that holds any other value.
    pub fn locate(&mut self, expr: &Expr) -> Lowered<Location> {
        let location = self.follow(expr)?;
        let parts = location.path.iter().try_fold(&self.memory.store[location.variable].0, Sym::shape_of_part);
        if parts == Some(&Sym::Opaque) { Err(Failure::Outside(Vec::new())) } else { Ok(location) }
    }

    fn follow(&mut self, expr: &Expr) -> Lowered<Location> {
        let (base, index) = match &expr.kind {
            ExprKind::Global(id) => return Ok(Location { variable: id.index(), path: Vec::new() }),
            ExprKind::Local(id) => {
                return Ok(self.memory.locations[id.index()].clone().expect("a local is bound before use"));
            }
            ExprKind::Field(record, field) => {
                let mut location = self.locate(record)?;
                location.path.push(Access::Part(*field));
                return Ok(location);
            }
            ExprKind::Index(base, index) => (base, index),
            _ => {
                let value = self.value(expr)?;
                return Ok(self.push(value, expr.ty));
            }
        };
        let mut location = self.locate(base)?;
        let access = match &self.model[base.ty].kind {
            TypeKind::Array { index: ty, .. } => self.array_access(index, *ty)?,
            TypeKind::Queue { capacity, .. } if capacity.value > 0 => {
                let position = self.queue_position(&location, index)?;
                Access::Pick(position, Rc::new(self.queue_lengths(capacity.value - 1)))
            }
            _ => Access::Element(self.slot(&location, index)?),
        };
        location.path.push(access);
        Ok(location)
    }

    fn array_access(&mut self, index: &Expr, ty: TypeId) -> Lowered<Access> {
        let mut value = self.defined(index)?;
        if index.ty != ty {
            value = self.convert(value, ty, index.span)?;
        }
        let domain = self.universe.domain(ty, index.span)?;
        Ok(match self.build.terms[value] {
            _ if domain.sort.is_some() => Access::Process(value),
            Term::Atom(atom) => Access::Part(domain.atoms.iter().position(|&other| other == atom).unwrap_or(0)),
            _ => Access::Pick(value, Rc::new(domain.atoms.clone())),
        })
    }
}
