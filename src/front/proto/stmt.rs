//! Statements, with the empty value of each type and the operations on pools.

use super::Result;
use super::ast::{self, ExprKind as A, Name, Source, StmtKind as S};
use super::expr::is_repeatable;
use super::scope::{Access, Context, Meaning, Reader, fail};
use super::types::contains;
use crate::model::{
    Binder, Block, Domain, Expr, ExprKind, Function, LocalId, PropertyId, PropertyKind, StmtKind, TypeId, TypeKind,
};
use crate::source::Span;

/// The first field of every object in a pool.
pub const LIVE: &str = "live";

pub fn live(object: &Expr) -> Expr {
    Expr::new(ExprKind::Field(Box::new(object.clone()), 0), TypeId::BOOL, object.span)
}

pub fn undefined(ty: TypeId, span: Span) -> Expr {
    Expr::new(ExprKind::Undefined, ty, span)
}

pub fn only_if(condition: Option<Expr>, body: Block, span: Span) -> Block {
    match condition {
        Some(condition) => vec![StmtKind::If(vec![(condition, body)], Vec::new()).at(span)],
        None => body,
    }
}

impl Reader<'_> {
    pub fn block(&mut self, block: &[ast::Stmt]) -> Result<Block> {
        self.scoped(|this| {
            block.first().map_or(Ok(()), |first| this.nest(first.span))?;
            let mut out = Vec::new();
            block.iter().try_for_each(|statement| this.statement(statement, &mut out))?;
            Ok(out)
        })
    }

    pub fn place(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let place = self.expr(expr, None)?;
        self.write(&place)?;
        Ok(place)
    }

    pub fn alias(&mut self, name: &Name, place: &ast::Expr) -> Result<(LocalId, Expr)> {
        let place = self.expr(place, None)?;
        let access = match () {
            () if !place.is_place() => Access::Own,
            () if self.check_opaque(&place).is_err() => Access::View,
            () => self.access(&place),
        };
        Ok((self.local(name, place.ty, access)?.0, place))
    }

    fn statement(&mut self, statement: &ast::Stmt, out: &mut Block) -> Result<()> {
        let span = statement.span;
        let kind = match &statement.kind {
            S::Assign(place, source) => {
                let place = self.place(place)?;
                return self.assign(place, source, span, out);
            }
            S::Let(name, ty, source) => return self.variable(name, ty.as_ref(), source.as_ref(), span, out),
            S::Alias(name, place) => self.alias(name, place).map(|(local, place)| StmtKind::Alias(local, place))?,
            S::Choose(binders, condition) => return self.choose(binders, condition.as_ref(), span, out),
            S::If(branches, otherwise) => {
                let branches = branches.iter().map(|(test, block)| Ok((self.condition(test)?, self.block(block)?)));
                StmtKind::If(branches.collect::<Result<_>>()?, self.block(otherwise)?)
            }
            S::For(binders, condition, body) => {
                return self.scoped(|this| {
                    let binders = this.plain_binders(binders)?;
                    let condition = condition.as_ref().map(|condition| this.condition(condition)).transpose()?;
                    let body = only_if(condition, this.block(body)?, span);
                    out.extend(binders.into_iter().rev().fold(body, |body, (binder, filter)| {
                        vec![StmtKind::For(binder, only_if(filter, body, span)).at(span)]
                    }));
                    Ok(())
                });
            }
            S::While(condition, body) => StmtKind::While(self.condition(condition)?, self.block(body)?),
            S::Block(block) => StmtKind::Block(self.block(block)?),
            S::Call(call) => match &*call.kind {
                A::Call(name, arguments) => self.call_statement(name, arguments)?,
                A::Method(base, name, arguments) => {
                    let base = self.place(base)?;
                    return self.update(base, name, arguments, span, out);
                }
                _ => return fail(call.span, "expected an assignment or a call"),
            },
            S::Return(value) => {
                let result = if let Context::Function(id) = self.context { self.model[id].result } else { None };
                StmtKind::Return(match (value, result) {
                    _ if self.context == Context::Update => return fail(span, "an update cannot `return`"),
                    (Some(value), Some(ty)) => Some(self.typed(value, ty)?),
                    (None, None) => None,
                    (Some(value), None) => return fail(value.span, "only a function with a result returns a value"),
                    (None, Some(_)) => return fail(span, "this function must return a value"),
                })
            }
            S::Assume(condition) => StmtKind::Assume(self.condition(condition)?),
            S::Assert(name, condition) => StmtKind::Assert(
                self.condition(condition)?,
                self.mark("assert", name.as_ref(), PropertyKind::Assertion, span),
            ),
            S::Cover(name, condition) => StmtKind::Cover(
                self.condition(condition)?,
                self.mark("cover", name.as_ref(), PropertyKind::Cover(None), span),
            ),
            S::Free(reference) => {
                let reference = self.expr(reference, None)?;
                let Some(object) = self.object(&reference) else {
                    return fail(reference.span, "only an object of a pool can be freed");
                };
                self.refuse_heap(reference.ty, span, "its objects go when nothing refers to them")?;
                self.write(&object)?;
                StmtKind::Assign(object.clone(), self.free_object(object.ty, span))
            }
        };
        out.push(kind.at(span));
        Ok(())
    }

    /// The property that a statement names; statements of one name share it.
    fn mark(&mut self, keyword: &'static str, name: Option<&Name>, kind: PropertyKind, span: Span) -> PropertyId {
        let name = self.property_name(keyword, name);
        *self.marks.entry((keyword, name.clone())).or_insert_with(|| self.model.add_property(name, kind, span))
    }

    fn variable(
        &mut self,
        name: &Name,
        ty: Option<&ast::Type>,
        source: Option<&Source>,
        span: Span,
        out: &mut Block,
    ) -> Result<()> {
        let (ty, value) = match (ty.map(|ty| self.ty(ty)).transpose()?, source) {
            (Some(ty), Some(Source::Value(value))) if !self.is_plain_array(ty) => (ty, Some(self.typed(value, ty)?)),
            (Some(ty), _) => (ty, None),
            (None, Some(Source::Value(value))) => self.expr(value, None).map(|value| (value.ty, Some(value)))?,
            (None, Some(Source::New(pool, _))) => (self.named_type(pool)?, None),
            (None, _) => return fail(name.span, format!("`{}` needs a type", name.text)),
        };
        let (local, place) = self.hidden_local(&name.text, ty, Access::Own, name.span);
        let complete = value.is_some();
        out.push(StmtKind::Let(local, value.unwrap_or(undefined(ty, span))).at(span));
        match source {
            _ if complete => {}
            Some(source) => self.assign(place.clone(), source, span, out)?,
            None => self.clear_collections(place.clone(), out),
        }
        self.declare(name, Meaning::Value(place))
    }

    fn choose(
        &mut self,
        binders: &[ast::Binder],
        condition: Option<&ast::Expr>,
        span: Span,
        out: &mut Block,
    ) -> Result<()> {
        self.change_state(span)?;
        for (Binder { local, domain }, filter) in self.plain_binders(binders)? {
            let (ty, at) = (self.model[local].ty, self.model[local].span);
            if !matches!(domain, Domain::Type) {
                return fail(at, "`choose` takes a type or a set; make this a parameter of the rule");
            }
            out.push(StmtKind::Let(local, undefined(ty, at)).at(span));
            out.push(StmtKind::Choose(Expr::new(ExprKind::Local(local), ty, at)).at(span));
            out.extend(filter.map(|filter| StmtKind::Assume(filter).at(span)));
        }
        if let Some(condition) = condition {
            out.push(StmtKind::Assume(self.condition(condition)?).at(span));
        }
        Ok(())
    }

    fn is_plain_array(&self, ty: TypeId) -> bool {
        self.plain_array(ty).is_some()
    }

    /// The index and element types of an array that is no extension's encoding.
    fn plain_array(&self, ty: TypeId) -> Option<(TypeId, TypeId)> {
        match self.model[ty].kind {
            TypeKind::Array { index, element } if !self.collections.contains_key(&ty) => Some((index, element)),
            _ => None,
        }
    }

    pub fn assign(&mut self, place: Expr, source: &Source, span: Span, out: &mut Block) -> Result<()> {
        let levels = std::iter::successors(Some(place.ty), |&ty| self.plain_array(ty).map(|(_, element)| element));
        let levels: Vec<TypeId> = levels.collect();
        let innermost = levels[levels.len() - 1];
        let value = match source {
            Source::New(pool, fields) => return self.allocate(place, pool, fields.as_ref(), span, out),
            Source::Any if self.model[innermost].is_scalar() => {
                self.refuse_heap(innermost, span, "`any` cannot pick its objects; use `choose`")?;
                self.change_state(span)?;
                self.spread(place, innermost, span, out, &StmtKind::Choose);
                return Ok(());
            }
            Source::Any => return fail(span, "`any` needs a scalar, or an array of them"),
            Source::Value(value) => match &*value.kind {
                A::List(parts) if parts.is_empty() && self.starts_cleared.contains(&place.ty) => {
                    let (place, mut block) = self.pinned(place);
                    if !self.collections.contains_key(&place.ty) {
                        block.push(StmtKind::Assign(place.clone(), undefined(place.ty, span)).at(span));
                    }
                    self.clear_collections(place, &mut block);
                    out.push(StmtKind::Block(block).at(span));
                    return Ok(());
                }
                A::Null | A::List(_) => self.expr(value, Some(place.ty))?,
                _ => self.expr(value, Some(innermost))?,
            },
        };
        let Some(&level) = levels.iter().find(|&&ty| self.compatible(value.ty, ty)) else {
            return self.mismatch(&value, place.ty);
        };
        let reads = |kind: &ExprKind| matches!(kind, ExprKind::Global(_) | ExprKind::Local(_) | ExprKind::Call(..));
        let mut value = value;
        if level != place.ty && contains(&value, reads) {
            let (local, copy) = self.hidden_local("value", level, Access::Own, span);
            out.push(StmtKind::Let(local, std::mem::replace(&mut value, copy)).at(span));
        }
        self.spread(place, level, span, out, &|place| StmtKind::Assign(place, value.clone()));
        Ok(())
    }

    /// The same place, and what must run first so that no later change moves it.
    pub fn pinned(&mut self, place: Expr) -> (Expr, Block) {
        if self.is_steady_place(&place) {
            return (place, Vec::new());
        }
        let (local, alias) = self.hidden_local("place", place.ty, self.access(&place), place.span);
        (alias, vec![StmtKind::Alias(local, place.clone()).at(place.span)])
    }

    fn is_steady_place(&self, place: &Expr) -> bool {
        match &place.kind {
            ExprKind::Field(base, _) => self.is_steady_place(base),
            ExprKind::Index(base, index) => self.is_steady_place(base) && self.is_steady_value(index),
            _ => true,
        }
    }

    /// Whether no statement can change the value of an expression.
    pub fn is_steady_value(&self, value: &Expr) -> bool {
        is_repeatable(value)
            && !contains(value, |kind| match kind {
                ExprKind::Local(local) => !self.is_binder(*local),
                _ => matches!(kind, ExprKind::Global(_)),
            })
    }

    /// Runs `statement` on each part of type `level` of a nest of arrays.
    fn spread(
        &mut self,
        place: Expr,
        level: TypeId,
        span: Span,
        out: &mut Block,
        statement: &dyn Fn(Expr) -> StmtKind,
    ) {
        if place.ty == level {
            return out.push(statement(place).at(span));
        }
        let (place, first) = self.pinned(place);
        out.extend(first);
        self.each_element(place, out, |this, element, body| this.spread(element, level, span, body, statement));
    }

    pub fn each_element(&mut self, array: Expr, out: &mut Block, inner: impl FnOnce(&mut Self, Expr, &mut Block)) {
        let TypeKind::Array { index, .. } = self.model[array.ty].kind else { unreachable!("callers pass arrays") };
        let span = array.span;
        let (local, position) = self.hidden_local("each", index, Access::Fixed, span);
        let mut body = Vec::new();
        inner(self, self.element(array, position), &mut body);
        out.push(StmtKind::For(Binder { local, domain: Domain::Type }, body).at(span));
    }

    /// Makes a place that is null throughout hold its type's empty value.
    pub fn clear_collections(&mut self, place: Expr, out: &mut Block) {
        let span = place.span;
        match &self.model[place.ty].kind {
            _ if !self.starts_cleared.contains(&place.ty) => {}
            TypeKind::Record(fields) if !self.collections.contains_key(&place.ty) => {
                for (position, ty) in fields.iter().map(|field| field.ty).enumerate().collect::<Vec<_>>() {
                    self.clear_collections(
                        Expr::new(ExprKind::Field(Box::new(place.clone()), position), ty, span),
                        out,
                    );
                }
            }
            _ if self.is_plain_array(place.ty) => self.each_element(place, out, Self::clear_collections),
            _ => out.push(StmtKind::Clear(place).at(span)),
        }
    }

    /// The value that is null or empty throughout.
    pub fn empty(&mut self, ty: TypeId, span: Span) -> Expr {
        if !self.starts_cleared.contains(&ty) {
            return undefined(ty, span);
        }
        if !self.empty_functions.contains_key(&ty) {
            let (local, value) = self.hidden_local("value", ty, Access::Own, span);
            let mut body = vec![StmtKind::Let(local, undefined(ty, span)).at(span)];
            self.clear_collections(value.clone(), &mut body);
            body.push(StmtKind::Return(Some(value)).at(span));
            let id = self.add_function(Function {
                name: "empty".into(),
                parameters: Vec::new(),
                result: Some(ty),
                body,
                span,
            });
            self.empty_functions.insert(ty, id);
        }
        Expr::new(ExprKind::Call(self.empty_functions[&ty], Vec::new()), ty, span)
    }

    /// An object that is not in use.
    pub fn free_object(&mut self, record: TypeId, span: Span) -> Expr {
        let TypeKind::Record(fields) = self.model[record].kind.clone() else { unreachable!("an object is a record") };
        let rest = fields[1..].iter().map(|field| self.empty(field.ty, span));
        Expr::new(ExprKind::Compose([Expr::boolean(false, span)].into_iter().chain(rest).collect()), record, span)
    }

    /// `place = new Pool { fields }`
    fn allocate(
        &mut self,
        place: Expr,
        pool: &Name,
        fields: Option<&ast::Expr>,
        span: Span,
        out: &mut Block,
    ) -> Result<()> {
        let ty = self.named_type(pool)?;
        let (local, reference) = self.hidden_local("fresh", ty, Access::Own, pool.span);
        let Some(object) = self.object(&reference) else {
            return fail(pool.span, format!("`{}` is not a pool", pool.text));
        };
        if !self.compatible(ty, place.ty) {
            return self.mismatch(&reference, place.ty);
        }
        self.change_state(span)?;
        let mut value = match fields.filter(|fields| !matches!(&*fields.kind, A::List(parts) if parts.is_empty())) {
            Some(fields) => self.typed(fields, object.ty)?,
            None => self.free_object(object.ty, span),
        };
        if let ExprKind::Compose(parts) = &mut value.kind {
            parts[0] = Expr::boolean(true, span);
        }
        // A function among the fields may take an object too, so it runs before this one is picked.
        let (mut block, mut has_call) = (Vec::new(), false);
        fields.iter().for_each(|_| value.walk(&mut |inner| has_call |= matches!(inner.kind, ExprKind::Call(..))));
        if has_call {
            let (early, name) = self.hidden_local("fields", object.ty, Access::Own, span);
            block.push(StmtKind::Let(early, std::mem::replace(&mut value, name)));
        }
        block.push(StmtKind::Let(local, undefined(ty, span)));
        if self.model.heaps.contains(&ty) {
            block.extend(self.take_unused(&reference, span).into_iter().map(|statement| statement.kind));
        } else {
            block.extend([StmtKind::Choose(reference.clone()), StmtKind::Assume(live(&object).negated())]);
        }
        block.extend([StmtKind::Assign(object, value), StmtKind::Assign(place, reference)]);
        out.push(StmtKind::Block(block.into_iter().map(|kind| kind.at(span)).collect()).at(span));
        Ok(())
    }
}
