//! Where an undefined value is an error, although the model form would copy it.
//!
//! CMurphi turns a value into a plain integer whenever it changes type or is computed, and that
//! fails for an undefined Boolean, enum or range. An undefined scalarset or union always passes.
//! A check is added only around a value that can be undefined.

use super::Reader;
use super::scope::{Owner, Signature};
use crate::model::{Binary, Expr, ExprKind, Function, PropertyId, Stmt, StmtKind, TypeId, TypeKind};

impl Reader<'_> {
    pub fn may_be_undefined(&self, value: &Expr) -> bool {
        match &value.kind {
            ExprKind::Local(local) => !self.bound.contains(local),
            ExprKind::Call(function, _) => self.signatures[function.index()].may_return_undefined,
            ExprKind::Conditional(_, a, b) => self.may_be_undefined(a) || self.may_be_undefined(b),
            _ => value.is_place() || matches!(value.kind, ExprKind::Undefined),
        }
    }

    fn needs_check(&self, value: &Expr) -> bool {
        let ty = &self.model[value.ty];
        ty.is_scalar()
            && !ty.is_nullable()
            && !matches!(value.kind, ExprKind::Undefined)
            && self.may_be_undefined(value)
    }

    /// The same value, where it must be defined unless it is a scalarset or a union.
    pub fn defined(&mut self, mut value: Expr) -> Expr {
        let (ty, span) = (value.ty, value.span);
        if let ExprKind::Conditional(condition, a, b) = value.kind {
            value.kind = ExprKind::Conditional(condition, Box::new(self.defined(*a)), Box::new(self.defined(*b)));
            value
        } else if !self.needs_check(&value) {
            value
        } else if ty == TypeId::BOOL {
            Expr::binary(Binary::Equal, value, Expr::boolean(true, span))
        } else if !value.has_call() {
            let test = Box::new(used(&value));
            Expr::new(ExprKind::Conditional(test, Box::new(value.clone()), Box::new(value)), ty, span)
        } else {
            // A call runs once, so its result needs a name.
            let parameter = self.hidden_local("value", ty, Owner::ReadOnly, span);
            let result = Expr::new(ExprKind::Local(parameter), ty, span);
            let body = vec![assertion(&result), StmtKind::Return(Some(result)).at(span)];
            let function =
                Function { name: "defined".into(), parameters: vec![parameter], result: Some(ty), body, span };
            self.signatures.push(Signature { writable: vec![false], ..Signature::default() });
            Expr::new(ExprKind::Call(self.model.add_function(function), vec![value]), ty, span)
        }
    }

    /// A statement that checks a place as [`Reader::defined`] would, if it needs one.
    pub fn check_defined(&self, place: &Expr) -> Option<Stmt> {
        self.needs_check(place).then(|| assertion(place))
    }

    /// An argument, which stays undefined as long as it keeps its type.
    pub fn passed(&mut self, value: Expr, ty: TypeId) -> Expr {
        if keeps_type(&value, ty) { value } else { self.defined(value) }
    }

    /// A result. CMurphi reads a range that does not fit in a byte as it returns it.
    pub fn returned(&mut self, value: Expr, ty: TypeId) -> Expr {
        let values = self.model[ty].values();
        let is_wide = self.model[ty].is_numeric() && (values.start < 0 || values.end > 255);
        if is_wide { self.defined(value) } else { self.passed(value, ty) }
    }

    /// A value that is stored other than by copying a variable. Only an enum stays undefined.
    pub fn stored(&mut self, value: Expr, ty: TypeId) -> Expr {
        if matches!(self.model[ty].kind, TypeKind::Enum(_)) { self.passed(value, ty) } else { self.defined(value) }
    }

    /// `a = b` or `a != b`. Beside a union, the model form would let an enum be undefined.
    pub fn equality(&mut self, op: Binary, mut a: Expr, mut b: Expr) -> Expr {
        if self.model[a.ty].is_nullable() || self.model[b.ty].is_nullable() {
            (a, b) = (self.defined(a), self.defined(b));
        }
        Expr::binary(op, a, b)
    }
}

/// Whether a value is a variable or a result of type `ty`, or a choice among such.
pub fn keeps_type(value: &Expr, ty: TypeId) -> bool {
    match &value.kind {
        ExprKind::Conditional(_, a, b) => keeps_type(a, ty) && keeps_type(b, ty),
        ExprKind::Call(..) | ExprKind::Undefined => value.ty == ty,
        _ => value.is_place() && value.ty == ty,
    }
}

/// True, or else a use of an undefined value.
fn used(value: &Expr) -> Expr {
    Expr::binary(Binary::Equal, value.clone(), value.clone())
}

fn assertion(value: &Expr) -> Stmt {
    StmtKind::Assert(used(value), PropertyId::UNDEFINED).at(value.span)
}
