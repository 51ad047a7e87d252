//! Expressions and their types.

use super::declarations::is_constant;
use super::scope::{Meaning, Owner};
use super::{Reader, Result, ast, refuse};
use crate::model::{
    Binary, Binder, Bound, Domain, Expr, ExprKind, FunctionId, Quantifier, TypeId, TypeKind, Unary, Value,
};
use crate::source::{Diagnostic, Span, nearest};

/// A decimal or hexadecimal integer. A leading zero does not make it octal, as it does in Rumur.
pub fn number(text: &str) -> Option<Value> {
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => Value::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

impl Reader<'_> {
    pub fn expr(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let span = expr.span;
        let (kind, ty) = match &expr.kind {
            ast::ExprKind::Number => (ExprKind::Literal(self.number(span)?), TypeId::INTEGER),
            ast::ExprKind::Boolean(truth) => (ExprKind::Literal((*truth).into()), TypeId::BOOL),
            ast::ExprKind::Undefined => return refuse(span, "`undefined` can only be assigned, passed or returned"),
            ast::ExprKind::Name => self.name(span)?,
            ast::ExprKind::Field(record, name) => {
                let record = self.expr(record)?;
                let (position, ty) = self.field(record.ty, *name)?;
                (ExprKind::Field(Box::new(record), position), ty)
            }
            ast::ExprKind::Index(base, index) => {
                let base = self.expr(base)?;
                let (index, element) = match self.model[base.ty].kind {
                    TypeKind::Array { index: ty, element } => (self.typed(index, ty)?, element),
                    TypeKind::Multiset { element, .. } => (self.slot(index, base.ty)?, element),
                    _ => return self.mismatch(&base, "an array or a multiset"),
                };
                (ExprKind::Index(Box::new(base), Box::new(index)), element)
            }
            ast::ExprKind::Call(name, arguments) => {
                let (function, arguments) = self.call(*name, arguments)?;
                let Some(ty) = self.model[function].result else {
                    return refuse(span, format!("`{}` is a procedure, so it has no value", self.text(*name)));
                };
                (ExprKind::Call(function, arguments), ty)
            }
            ast::ExprKind::Unary(op, operand) => {
                let ty = if *op == Unary::Not { TypeId::BOOL } else { TypeId::INTEGER };
                (ExprKind::Unary(*op, Box::new(self.typed(operand, ty)?)), ty)
            }
            ast::ExprKind::Binary(op, a, b) => return Ok(Expr { span, ..self.binary(*op, a, b)? }),
            ast::ExprKind::Chain(op, operands) => return Ok(Expr { span, ..self.chain(*op, operands)? }),
            ast::ExprKind::Conditional(condition, a, b) => {
                let condition = self.condition(condition)?;
                let (a, b) = self.pair(a, b)?;
                let ty = self.common_type(&a, &b)?;
                (ExprKind::Conditional(Box::new(condition), Box::new(a), Box::new(b)), ty)
            }
            ast::ExprKind::Quantified(quantifier, binders, body) => {
                let (binders, body) = self.scoped(|this| Ok((this.binders(binders)?, this.condition(body)?)))?;
                return Ok(binders.into_iter().rfold(body, |body, binder| {
                    Expr::new(ExprKind::Quantified(*quantifier, Box::new(binder), Box::new(body)), TypeId::BOOL, span)
                }));
            }
            ast::ExprKind::IsUndefined(place) => {
                let place = self.scalar(place)?;
                if !place.is_place() {
                    return refuse(place.span, "`isundefined` needs a variable or a part of one");
                }
                (ExprKind::IsUndefined(Box::new(place)), TypeId::BOOL)
            }
            ast::ExprKind::IsMember(value, member) => {
                let (value, ty) = (self.scalar(value)?, self.ty(member)?);
                if !matches!(self.model[ty].kind, TypeKind::Enum(_) | TypeKind::Scalarset { .. }) {
                    return refuse(member.span, "`ismember` needs an enum or a scalarset");
                } else if self.model[value.ty].is_numeric() {
                    return self.mismatch(&value, "a union");
                }
                (ExprKind::IsMember(Box::new(self.defined(value)), ty), TypeId::BOOL)
            }
            ast::ExprKind::Count(slots, body) => {
                let (binder, body) = self.scoped(|this| Ok((this.slots(slots)?, this.condition(body)?)))?;
                (ExprKind::Quantified(Quantifier::Count, Box::new(binder), Box::new(body)), TypeId::INTEGER)
            }
        };
        Ok(Expr::new(kind, ty, span))
    }

    pub fn number(&self, span: Span) -> Result<Value> {
        number(self.text(span)).ok_or_else(|| Diagnostic::error(span, "this number is too large"))
    }

    fn name(&mut self, span: Span) -> Result<(ExprKind, TypeId)> {
        let what = match self.resolve(span)? {
            Meaning::Constant(id) => return Ok((ExprKind::Constant(id), self.model[id].definition.ty)),
            Meaning::Member(ty, value) => return Ok((ExprKind::Literal(value), ty)),
            Meaning::Global(id) => return Ok((ExprKind::Global(id), self.model[id].ty)),
            Meaning::Local(id) => return Ok((ExprKind::Local(id), self.model[id].ty)),
            Meaning::Type(_) => "a type",
            Meaning::Slot(..) => "a position in a multiset",
            Meaning::Function(_) => "a function or procedure",
        };
        refuse(span, format!("`{}` is {what}, not a value", self.text(span)))
    }

    /// A field's position and type.
    pub fn field(&mut self, record: TypeId, span: Span) -> Result<(usize, TypeId)> {
        let name = self.text(span);
        let TypeKind::Record(fields) = &self.model[record].kind else {
            return refuse(span, format!("{} is not a record, so it has no `{name}`", self.model.type_name(record)));
        };
        let Some(&(position, declared)) = self.fields.get(&(record, name)) else {
            let near = nearest(name, fields.iter().map(|field| &*field.name));
            let hint = near.map(|near| format!("; the nearest is `{near}`")).unwrap_or_default();
            return refuse(span, format!("{} has no field `{name}`{hint}", self.model.type_name(record)));
        };
        let ty = fields[position].ty;
        self.refer(span, declared, |reader| format!("{name}: {}", reader.model.type_name(ty)));
        Ok((position, ty))
    }

    fn binary(&mut self, op: Binary, a: &ast::Expr, b: &ast::Expr) -> Result<Expr> {
        let (a, b) = match op {
            Binary::Implies => (self.condition(a)?, self.condition(b)?),
            Binary::Equal | Binary::NotEqual => {
                if let Some([a, b]) = self.slot_pair(a, b)? {
                    return Ok(Expr::binary(op, a, b));
                }
                let (a, b) = self.pair(a, b)?;
                if let (ExprKind::Undefined, value) | (_, value @ Expr { kind: ExprKind::Undefined, .. }) =
                    (&a.kind, &b)
                    && self.model[value.ty].is_scalar()
                {
                    let value = if matches!(a.kind, ExprKind::Undefined) { b } else { a };
                    let span = value.span;
                    let test = Expr::new(ExprKind::IsUndefined(Box::new(value)), TypeId::BOOL, span);
                    return Ok(if op == Binary::Equal { test } else { test.negated() });
                }
                return Ok(self.equality(op, a, b));
            }
            _ => (self.integer(a)?, self.integer(b)?),
        };
        Ok(Expr::binary(op, a, b))
    }

    /// Two slots of one multiset, which may be compared for equality.
    fn slot_pair(&mut self, a: &ast::Expr, b: &ast::Expr) -> Result<Option<[Expr; 2]>> {
        let (Some(Meaning::Slot(_, ty, first)), Some(Meaning::Slot(.., second))) =
            (self.meaning(a.span), self.meaning(b.span))
        else {
            return Ok(None);
        };
        if self.words(first) != self.words(second) {
            return refuse(a.span.to(b.span), "these are positions in different multisets");
        }
        Ok(Some([self.slot(a, ty)?, self.slot(b, ty)?]))
    }

    /// A piece of the text without its spaces.
    fn words(&self, span: Span) -> String {
        self.text(span).split_whitespace().collect()
    }

    /// `&`, `|` and `^` are logical on Booleans and bitwise on integers.
    fn chain(&mut self, op: Binary, operands: &[ast::Expr]) -> Result<Expr> {
        let first = if op.is_arithmetic() { self.expr(&operands[0])? } else { self.condition(&operands[0])? };
        let (op, ty) = match op {
            _ if self.model[first.ty].is_numeric() => (op, TypeId::INTEGER),
            _ if first.ty != TypeId::BOOL => return self.mismatch(&first, "a Boolean or an integer"),
            Binary::And | Binary::BitAnd => (Binary::And, TypeId::BOOL),
            Binary::Or | Binary::BitOr => (Binary::Or, TypeId::BOOL),
            _ => (Binary::NotEqual, TypeId::BOOL),
        };
        let (span, mut all) = (first.span, vec![first]);
        for operand in &operands[1..] {
            all.push(self.typed(operand, ty)?);
        }
        Ok(Expr::join(op, all, span))
    }

    /// Two values of compatible types, of which one may be `undefined`.
    fn pair(&mut self, a: &ast::Expr, b: &ast::Expr) -> Result<(Expr, Expr)> {
        if let ast::ExprKind::Undefined = a.kind {
            let b = self.expr(b)?;
            return Ok((self.value(a, b.ty)?, b));
        }
        let a = self.expr(a)?;
        let b = self.value(b, a.ty)?;
        Ok((a, b))
    }

    fn common_type(&self, a: &Expr, b: &Expr) -> Result<TypeId> {
        let model = &self.model;
        let includes = |outer: TypeId, inner: TypeId| {
            let members = model.members(outer);
            model.members(inner).iter().all(|(ty, _)| members.iter().any(|(member, _)| member == ty))
        };
        match () {
            _ if !model[a.ty].is_scalar() || includes(a.ty, b.ty) => Ok(a.ty),
            _ if model[a.ty].is_numeric() => Ok(TypeId::INTEGER),
            _ if includes(b.ty, a.ty) => Ok(b.ty),
            _ => self.mismatch(b, &model.type_name(a.ty)),
        }
    }

    /// Whether values of the two types can be compared, or one stored as the other.
    pub fn compatible(&self, a: TypeId, b: TypeId) -> bool {
        let model = &self.model;
        if a == b || (model[a].is_numeric() && model[b].is_numeric()) {
            return true;
        }
        let members = model.members(b);
        model.members(a).iter().any(|(ty, _)| members.iter().any(|(member, _)| member == ty)) || model.same_layout(a, b)
    }

    pub fn mismatch<T>(&self, found: &Expr, expected: &str) -> Result<T> {
        refuse(found.span, format!("expected {expected}, found {}", self.model.type_name(found.ty)))
    }

    pub fn typed(&mut self, expr: &ast::Expr, ty: TypeId) -> Result<Expr> {
        let expr = self.expr(expr)?;
        if self.compatible(expr.ty, ty) { Ok(expr) } else { self.mismatch(&expr, &self.model.type_name(ty)) }
    }

    /// A value to store as `ty`.
    pub fn value(&mut self, expr: &ast::Expr, ty: TypeId) -> Result<Expr> {
        match expr.kind {
            ast::ExprKind::Undefined => Ok(Expr::new(ExprKind::Undefined, ty, expr.span)),
            _ => self.typed(expr, ty),
        }
    }

    pub fn condition(&mut self, expr: &ast::Expr) -> Result<Expr> {
        self.typed(expr, TypeId::BOOL)
    }

    pub fn integer(&mut self, expr: &ast::Expr) -> Result<Expr> {
        self.typed(expr, TypeId::INTEGER)
    }

    pub fn scalar(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let expr = self.expr(expr)?;
        if self.model[expr.ty].is_scalar() { Ok(expr) } else { self.mismatch(&expr, "a value of a simple type") }
    }

    pub fn binders(&mut self, binders: &[ast::Binder]) -> Result<Vec<Binder>> {
        binders.iter().map(|binder| self.binder(binder)).collect()
    }

    fn binder(&mut self, binder: &ast::Binder) -> Result<Binder> {
        let (name, ty, domain) = match binder {
            ast::Binder::Type(name, written) => {
                let ty = self.ty(written)?;
                if !self.model[ty].is_scalar() {
                    return refuse(written.span, "only a simple type can be ranged over");
                }
                (name, ty, Domain::Type)
            }
            ast::Binder::Steps(name, from, to, by) => {
                let (from, to) = (Box::new(self.integer(from)?), Box::new(self.integer(to)?));
                let by = Box::new(by.as_ref().map_or(Ok(Expr::integer(1, *name)), |by| self.integer(by))?);
                if is_constant(&by) && self.model.constant_value(&by) == Ok(0) {
                    return refuse(by.span, "a loop cannot have a step of zero");
                }
                (name, TypeId::INTEGER, Domain::Steps { from, to, by })
            }
        };
        let local = self.declare_local(*name, ty, Owner::ReadOnly)?;
        self.bound.insert(local);
        Ok(Binder { local, domain })
    }

    pub fn slots(&mut self, slots: &ast::Slots) -> Result<Binder> {
        let multiset = self.expr(&slots.multiset)?;
        self.element_type(&multiset)?;
        let local = self.hidden_local(self.text(slots.name), TypeId::INTEGER, Owner::ReadOnly, slots.name);
        self.declare(slots.name, Meaning::Slot(local, multiset.ty, multiset.span))?;
        Ok(Binder { local, domain: Domain::Slots(Box::new(multiset)) })
    }

    pub fn element_type(&self, multiset: &Expr) -> Result<TypeId> {
        match self.model[multiset.ty].kind {
            TypeKind::Multiset { element, .. } => Ok(element),
            _ => self.mismatch(multiset, "a multiset"),
        }
    }

    /// An index into a multiset of type `multiset`.
    pub fn slot(&mut self, index: &ast::Expr, multiset: TypeId) -> Result<Expr> {
        if let ast::ExprKind::Name = index.kind
            && let Meaning::Slot(local, ty, _) = self.resolve(index.span)?
            && self.model.same_layout(ty, multiset)
        {
            return Ok(Expr::new(ExprKind::Local(local), TypeId::INTEGER, index.span));
        }
        refuse(
            index.span,
            "a multiset's index is the variable of a `choose`, `multisetcount` or `multisetremovepred` over it",
        )
    }

    /// As in CMurphi, a place of the parameter's own type is passed by reference, `var` or not.
    pub fn call(&mut self, name: Span, written: &[ast::Expr]) -> Result<(FunctionId, Vec<Expr>)> {
        let Meaning::Function(id) = self.resolve(name)? else {
            return refuse(name, format!("`{}` is not a function or procedure", self.text(name)));
        };
        let count = self.model[id].parameters.len();
        if written.len() != count {
            let (text, plural) = (self.text(name), if count == 1 { "" } else { "s" });
            return refuse(name, format!("`{text}` takes {count} argument{plural}, not {}", written.len()));
        }
        let writes = self.signatures[id.index()].writes;
        self.writes.state |= writes.state;
        let mut arguments = Vec::new();
        for (position, argument) in written.iter().enumerate() {
            let ty = self.model[self.model[id].parameters[position]].ty;
            let mut argument = self.value(argument, ty)?;
            if self.signatures[id.index()].writable[position] {
                self.require_writable(&argument)?;
                if !self.same_at_every_size(argument.ty, ty) {
                    return self
                        .mismatch(&argument, &format!("exactly {} for a `var` parameter", self.model.type_name(ty)));
                } else if writes.caller || self.function == Some(id) {
                    self.note_write(&argument);
                }
            } else {
                argument = self.passed(argument, ty);
                if argument.is_place() && argument.ty != ty && self.model[ty].is_scalar() {
                    argument = argument.converted(ty);
                }
            }
            arguments.push(argument);
        }
        Ok((id, arguments))
    }

    /// Whether two types have one layout whatever the constants are.
    fn same_at_every_size(&self, a: TypeId, b: TypeId) -> bool {
        let same = |a: &Bound, b: &Bound| self.words(a.expr.span) == self.words(b.expr.span);
        a == b
            || self.model.same_layout(a, b)
                && match (&self.model[a].kind, &self.model[b].kind) {
                    (TypeKind::Range { low: a, high: b }, TypeKind::Range { low: c, high: d }) => {
                        same(a, c) && same(b, d)
                    }
                    (TypeKind::Record(a), TypeKind::Record(b)) => {
                        a.iter().zip(b).all(|(a, b)| self.same_at_every_size(a.ty, b.ty))
                    }
                    (TypeKind::Array { index: i, element: a }, TypeKind::Array { index: j, element: b }) => {
                        self.same_at_every_size(*i, *j) && self.same_at_every_size(*a, *b)
                    }
                    (
                        TypeKind::Multiset { capacity: m, element: a },
                        TypeKind::Multiset { capacity: n, element: b },
                    ) => same(m, n) && self.same_at_every_size(*a, *b),
                    _ => true,
                }
    }
}
