//! Constants, types, variables, functions and procedures.

use super::scope::{Meaning, Owner, Signature, Writes};
use super::{Reader, Result, ast, refuse};
use crate::front::syntax::deeper;
use crate::model::{
    Binary, Block, Bound, Expr, ExprKind, Field, Function, PropertyId, Stmt, StmtKind, TypeId, TypeKind, Value,
};
use crate::source::Span;
use rustc_hash::FxHashSet;

impl Reader<'_> {
    /// Returns the statements that make the local variables.
    pub fn declarations(&mut self, declarations: &[ast::Declaration]) -> Result<Block> {
        let mut locals = Vec::new();
        for declaration in declarations {
            match declaration {
                ast::Declaration::Constants(names, value) => {
                    names.iter().try_for_each(|&name| self.constant(name, value))?;
                }
                ast::Declaration::Types(ast::Typed { names, ty }) => {
                    let ty = self.named_type(ty, Some(self.text(names[0])))?;
                    self.outermost_types.extend(self.scopes.is_outermost().then_some(ty));
                    names.iter().try_for_each(|&name| self.declare(name, Meaning::Type(ty)))?;
                }
                ast::Declaration::Variables(ast::Typed { names, ty }) => {
                    let ty = self.ty(ty)?;
                    for &name in names {
                        if self.scopes.is_outermost() {
                            let global = self.model.add_global(self.text(name).into(), ty, name)?;
                            self.declare(name, Meaning::Global(global))?;
                        } else {
                            let local = self.declare_local(name, ty, Owner::Body)?;
                            locals.push(StmtKind::Let(local, Expr::new(ExprKind::Undefined, ty, name)).at(name));
                        }
                    }
                }
            }
        }
        Ok(locals)
    }

    fn constant(&mut self, name: Span, value: &ast::Expr) -> Result<()> {
        let mut defined = None;
        if self.scopes.is_outermost() {
            self.definable.push(self.text(name));
            defined = self.defined_value(name)?;
        }
        let value = match (defined, self.expr(value)) {
            (Some(defined), Ok(written)) if !self.compatible(defined.ty, written.ty) => {
                let (text, ty) = (self.text(name), self.model.type_name(written.ty));
                return refuse(name, format!("-D {text}: this constant needs a value of type {ty}"));
            }
            (Some(defined), _) => defined,
            (None, written) => self.without_dead_calls(written?),
        };
        let constant = self.model.add_constant(self.text(name).into(), value, name)?;
        self.declare(name, Meaning::Constant(constant))
    }

    /// Rumur takes `0 * f()` and `false ? f() : 1` for constants.
    fn without_dead_calls(&self, expr: Expr) -> Expr {
        use Binary::{BitAnd, Divide, Multiply, Remainder, ShiftLeft, ShiftRight};
        let Expr { kind, ty, span } = expr;
        let kind = match kind {
            ExprKind::Unary(op, a) => ExprKind::Unary(op, Box::new(self.without_dead_calls(*a))),
            ExprKind::Binary(op, a, b) => {
                let (a, b) = (self.without_dead_calls(*a), self.without_dead_calls(*b));
                let absorbs = |zero: &Expr, other| matches!(zero.kind, ExprKind::Literal(0)) && !is_constant(other);
                match op {
                    Multiply | BitAnd if absorbs(&b, &a) => ExprKind::Literal(0),
                    Multiply | BitAnd | Divide | Remainder | ShiftLeft | ShiftRight if absorbs(&a, &b) => a.kind,
                    _ => ExprKind::Binary(op, Box::new(a), Box::new(b)),
                }
            }
            ExprKind::Conditional(condition, a, b) => match condition.kind {
                ExprKind::Literal(truth) => return self.without_dead_calls(if truth != 0 { *a } else { *b }),
                _ => ExprKind::Conditional(condition, a, b),
            },
            kind => kind,
        };
        Expr { kind, ty, span }
    }

    fn bound(&mut self, expr: &ast::Expr) -> Result<Bound> {
        let expr = self.integer(expr)?;
        self.model.bound(self.without_dead_calls(expr))
    }

    pub fn ty(&mut self, ty: &ast::Type) -> Result<TypeId> {
        self.named_type(ty, None)
    }

    fn named_type(&mut self, ty: &ast::Type, name: Option<&str>) -> Result<TypeId> {
        let mut written_order = None;
        let kind = match &ty.kind {
            ast::TypeKind::Named => {
                return match self.resolve(ty.span)? {
                    Meaning::Type(id) => Ok(id),
                    _ => refuse(ty.span, format!("`{}` is not a type", self.text(ty.span))),
                };
            }
            ast::TypeKind::Boolean => return Ok(TypeId::BOOL),
            ast::TypeKind::Range(low, high) => TypeKind::Range { low: self.bound(low)?, high: self.bound(high)? },
            ast::TypeKind::Enum(names) => TypeKind::Enum(names.iter().map(|&name| self.text(name).into()).collect()),
            ast::TypeKind::Scalarset(size) => {
                TypeKind::Scalarset { size: self.bound(size)?, ordered: false, any_size: false }
            }
            ast::TypeKind::Union(members) => {
                let mut members = self.union_members(members)?;
                written_order = (!members.is_sorted()).then(|| members.clone());
                // CMurphi numbers values as their types are declared.
                members.sort_unstable();
                TypeKind::Union(members)
            }
            ast::TypeKind::Record(groups) => {
                let mut fields = Vec::new();
                for group in groups {
                    let ty = self.ty(&group.ty)?;
                    fields.extend(group.names.iter().map(|&name| Field { name: self.text(name).into(), ty }));
                }
                TypeKind::Record(fields)
            }
            ast::TypeKind::Array(index, element) => {
                TypeKind::Array { index: self.ty(index)?, element: self.ty(element)? }
            }
            ast::TypeKind::Multiset(capacity, element) => {
                TypeKind::Multiset { capacity: self.bound(capacity)?, element: self.ty(element)? }
            }
        };
        let depth = |part: &TypeId| self.type_depths.get(part).copied().unwrap_or(0);
        let inner = match &kind {
            TypeKind::Record(fields) => fields.iter().map(|field| depth(&field.ty)).max().unwrap_or(0),
            TypeKind::Array { element, .. } | TypeKind::Multiset { element, .. } => depth(element),
            _ => 0,
        };
        let id = self.model.add_type(name.map(String::from), kind, ty.span)?;
        self.type_depths.insert(id, deeper(inner, ty.span)?);
        self.model.reordered_unions.extend(written_order.map(|members| (id, members)));
        self.declare_parts(ty, id)?;
        Ok(id)
    }

    /// Declares an enum's members or a record's fields.
    fn declare_parts(&mut self, ty: &ast::Type, id: TypeId) -> Result<()> {
        match &ty.kind {
            ast::TypeKind::Enum(names) => {
                for (position, &name) in names.iter().enumerate() {
                    self.declare(name, Meaning::Member(id, position as Value))?;
                }
            }
            ast::TypeKind::Record(groups) => {
                for (position, &name) in groups.iter().flat_map(|group| &group.names).enumerate() {
                    if self.fields.insert((id, self.text(name)), (position, name)).is_some() {
                        return refuse(name, format!("this record already has a field `{}`", self.text(name)));
                    }
                    self.field(id, name)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn union_members(&mut self, written: &[ast::Type]) -> Result<Vec<TypeId>> {
        let (mut members, mut seen) = (Vec::new(), FxHashSet::default());
        for member in written {
            let ty = self.ty(member)?;
            for (ty, _) in self.model.members(ty) {
                if !matches!(self.model[ty].kind, TypeKind::Enum(_) | TypeKind::Scalarset { .. }) {
                    return refuse(member.span, "a union holds only enums and scalarsets");
                } else if !seen.insert(ty) {
                    return refuse(member.span, format!("{} is in this union twice", self.model.type_name(ty)));
                }
                members.push(ty);
            }
        }
        Ok(members)
    }

    pub fn routine(&mut self, routine: &ast::Routine) -> Result<()> {
        let result = routine.result.as_ref().map(|ty| self.ty(ty)).transpose()?;
        let (mut parameters, mut writable) = (Vec::new(), Vec::new());
        for formal in &routine.formals {
            let ty = self.ty(&formal.typed.ty)?;
            let owner = if formal.writable { Owner::Caller } else { Owner::ReadOnly };
            for &name in &formal.typed.names {
                parameters.push(self.hidden_local(self.text(name), ty, owner, name));
                writable.push(formal.writable);
            }
        }
        let (name, span) = (self.text(routine.name).into(), routine.name);
        let id = self.model.add_function(Function { name, parameters: parameters.clone(), result, body: vec![], span });
        self.signatures.push(Signature { writable, writes: Writes::default(), may_return_undefined: true });
        self.declare(span, Meaning::Function(id))?;

        (self.function, self.writes) = (Some(id), Writes::default());
        let mut body = self.scoped(|this| {
            parameters.iter().try_for_each(|&local| this.declare(this.model[local].span, Meaning::Local(local)))?;
            this.body(&routine.body)
        })?;
        if result.is_some() && may_finish(&body) {
            // CMurphi stops when a function ends without a result.
            body.push(StmtKind::Assert(Expr::boolean(false, span), PropertyId::UNDEFINED).at(span));
        }
        let mut may_return_undefined = false;
        for statement in &body {
            statement.walk(&mut |inner| {
                may_return_undefined |=
                    matches!(&inner.kind, StmtKind::Return(Some(value)) if self.may_be_undefined(value));
            });
        }
        self.signatures[id.index()].may_return_undefined = may_return_undefined;
        self.model.functions[id.index()].body = body;
        self.signatures[id.index()].writes = self.writes;
        self.function = None;
        Ok(())
    }

    pub fn body(&mut self, body: &ast::Body) -> Result<Block> {
        self.scoped(|this| {
            let mut block = this.declarations(&body.declarations)?;
            block.extend(this.block(&body.statements)?);
            Ok(block)
        })
    }
}

/// Whether an expression reads only literals and constants.
pub fn is_constant(expr: &Expr) -> bool {
    match expr.kind {
        ExprKind::Literal(_) | ExprKind::Constant(_) => true,
        ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Conditional(..) => {
            expr.operands().into_iter().all(is_constant)
        }
        _ => false,
    }
}

/// Whether control can reach the end of a block.
fn may_finish(block: &[Stmt]) -> bool {
    block.iter().all(|statement| match &statement.kind {
        StmtKind::Return(_) | StmtKind::Assert(Expr { kind: ExprKind::Literal(0), .. }, _) => false,
        StmtKind::If(..) | StmtKind::Block(_) => statement.parts().1.into_iter().any(|block| may_finish(block)),
        _ => true,
    })
}
