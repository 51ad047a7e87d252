//! Expressions and binders. A type flows inwards as a hint, which gives `null`, `{...}` and a
//! member of several enums their types.

use super::Result;
use super::ast::{self, ExprKind as A, Name};
use super::scope::{Access, Meaning, Reader, fail, unknown};
use super::types::{contains, is_fixed};
use crate::model::{Binary, Binder, Domain, Expr, ExprKind, Prefix, Quantifier, TypeId, TypeKind, Unary};
use crate::source::Span;

/// One name of a list of binders, with the condition that its values must meet.
pub type Bound = (Prefix, Option<Expr>);

pub fn and(first: Option<Expr>, second: Expr) -> Expr {
    match first {
        Some(first) => Expr::binary(Binary::And, first, second),
        None => second,
    }
}

pub fn implies(premise: Option<Expr>, conclusion: Expr) -> Expr {
    match premise {
        Some(premise) => Expr::binary(Binary::Implies, premise, conclusion),
        None => conclusion,
    }
}

/// Whether an expression is cheap and safe to evaluate several times in place of once.
pub fn is_repeatable(expr: &Expr) -> bool {
    const MAX_NODES: usize = 24;
    let mut nodes = 0;
    expr.walk(&mut |_| nodes += 1);
    nodes <= MAX_NODES && !contains(expr, |kind| matches!(kind, ExprKind::Call(..) | ExprKind::Quantified(..)))
}

impl Reader<'_> {
    pub fn condition(&mut self, expr: &ast::Expr) -> Result<Expr> {
        self.typed(expr, TypeId::BOOL)
    }

    pub fn number(&mut self, expr: &ast::Expr) -> Result<Expr> {
        self.typed(expr, TypeId::INTEGER)
    }

    /// An expression that may be stored in a place of type `ty`.
    pub fn typed(&mut self, expr: &ast::Expr, ty: TypeId) -> Result<Expr> {
        let value = self.expr(expr, Some(ty))?;
        if self.compatible(value.ty, ty) { Ok(value) } else { self.mismatch(&value, ty) }
    }

    pub fn expr(&mut self, expr: &ast::Expr, hint: Option<TypeId>) -> Result<Expr> {
        let span = expr.span;
        let new = |kind, ty| Expr::new(kind, ty, span);
        let value = match &*expr.kind {
            A::Number(value) => Expr::integer(*value, span),
            A::Bool(value) => Expr::boolean(*value, span),
            A::Name(name) => self.name(name, hint)?,
            A::Null | A::List(_) | A::Record(_) => match hint {
                Some(ty) => self.literal(expr, ty)?,
                None => return fail(span, "nothing here tells the type of this value; add `as` and a type"),
            },
            A::Field(base, name) => self.select(base, name)?,
            A::Index(base, indices) => {
                let base = self.expr(base, None)?;
                indices.iter().try_fold(base, |base, index| self.index(base, index))?
            }
            A::Call(name, arguments) => self.call_value(name, arguments, span)?,
            A::Method(base, name, arguments) => {
                let base = self.expr(base, None)?;
                self.query(base, name, arguments, span)?
            }
            A::Unary(Unary::Not, a) => self.condition(a)?.negated(),
            A::Unary(op, a) => match self.number(a)? {
                Expr { kind: ExprKind::Literal(value @ 0..), .. } => Expr::integer(-value, span),
                a => new(ExprKind::Unary(*op, Box::new(a)), TypeId::INTEGER),
            },
            A::Binary(op, a, b) => self.binary(*op, a, b)?,
            A::Chain(op, operands) => {
                Expr::join(*op, operands.iter().map(|operand| self.condition(operand)).collect::<Result<_>>()?, span)
            }
            A::Conditional(condition, a, b) => {
                let condition = self.condition(condition)?;
                let (a, b) = self.pair(a, b, hint)?;
                let ty = self.common_type(&a, &b, hint)?;
                new(ExprKind::Conditional(Box::new(condition), Box::new(a), Box::new(b)), ty)
            }
            A::Quantified(quantifier, binders, body) => {
                self.scoped(|this| this.quantified(*quantifier, binders, body, span))?
            }
            A::In(element, within) => self.membership(element, within, span)?,
            A::Is(a, member) => {
                let (a, ty) = (self.expr(a, None)?, self.named_type(member)?);
                if !self.model.members(a.ty).iter().any(|(member, _)| *member == ty) || !self.model[ty].is_scalar() {
                    return fail(member.span, format!("this is no member of `{}`", self.model.type_name(a.ty)));
                }
                new(ExprKind::IsMember(Box::new(a), ty), TypeId::BOOL)
            }
            A::As(a, ty) => {
                let ty = self.named_type(ty)?;
                let value = self.typed(a, ty)?;
                if value.ty == ty && !value.is_place() { value } else { value.converted(ty) }
            }
        };
        Ok(Expr { span, ..value })
    }

    fn name(&mut self, name: &Name, hint: Option<TypeId>) -> Result<Expr> {
        match self.resolve(name)? {
            Meaning::Value(value) => Ok(value),
            Meaning::Function(_) => fail(name.span, format!("`{}` is a function; call it with `(...)`", name.text)),
            Meaning::Members(mut members) => {
                if let (Some(hint), 2..) = (hint, members.len()) {
                    members.retain(|(ty, ..)| self.compatible(*ty, hint));
                }
                match (&members[..], hint) {
                    (&[(ty, position, declared)], _) => {
                        self.refer_to(name, declared, &Meaning::Members(members));
                        Ok(Expr::new(ExprKind::Literal(position), ty, name.span))
                    }
                    ([], Some(hint)) => {
                        fail(name.span, format!("`{}` is no value of `{}`", name.text, self.model.type_name(hint)))
                    }
                    _ => fail(name.span, format!("several enums have a member `{0}`; write `Type.{0}`", name.text)),
                }
            }
        }
    }

    /// `base.name`: a record's field, an object's field, or an enum's member.
    fn select(&mut self, base: &ast::Expr, name: &Name) -> Result<Expr> {
        if let A::Name(first) = &*base.kind
            && !matches!(self.names.get(&first.text), Some(Meaning::Value(_)))
            && self.names.types.contains_key(&first.text)
        {
            let ty = self.named_type(first)?;
            let members = if let TypeKind::Enum(members) = &self.model[ty].kind { &members[..] } else { &[] };
            return match members.iter().position(|member| *member == name.text) {
                Some(position) => Ok(Expr::new(ExprKind::Literal(position as _), ty, name.span)),
                None => unknown("member", name, members.iter().map(String::as_str)),
            };
        }
        let base = self.expr(base, None)?;
        let record = self.object(&base).unwrap_or(base);
        let (position, ty) = self.field(record.ty, name)?;
        Ok(Expr::new(ExprKind::Field(Box::new(record), position), ty, name.span))
    }

    /// The object that a reference into a pool stands for.
    pub fn object(&self, reference: &Expr) -> Option<Expr> {
        let pool = *self.pools.get(&reference.ty)?;
        Some(self.element(Expr::new(ExprKind::Global(pool), self.model[pool].ty, reference.span), reference.clone()))
    }

    /// `base[index]`, where `base` is known to have elements.
    pub fn element(&self, base: Expr, index: Expr) -> Expr {
        let (TypeKind::Array { element, .. } | TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. }) =
            self.model[base.ty].kind
        else {
            unreachable!("only arrays, multisets and queues have elements")
        };
        let span = base.span.to(index.span);
        Expr::new(ExprKind::Index(Box::new(base), Box::new(index)), element, span)
    }

    fn index(&mut self, base: Expr, index: &ast::Expr) -> Result<Expr> {
        let index = match self.model[base.ty].kind {
            TypeKind::Array { index: ty, .. } => self.typed(index, ty)?,
            TypeKind::Multiset { .. } | TypeKind::Queue { .. } => self.number(index)?,
            _ => {
                return fail(base.span, format!("a value of type `{}` has no elements", self.model.type_name(base.ty)));
            }
        };
        Ok(self.element(base, index))
    }

    /// `null` or `{...}` as a value of `ty`.
    fn literal(&mut self, expr: &ast::Expr, ty: TypeId) -> Result<Expr> {
        let span = expr.span;
        let opaque = self.expansions == 0 && self.collections.get(&ty).is_some_and(|collection| collection.is_opaque());
        let parts = match (&*expr.kind, &self.model[ty].kind) {
            (A::Null, _) => return Ok(Expr::new(ExprKind::Undefined, ty, span)),
            (A::List(parts), _) if parts.is_empty() && !self.model[ty].is_scalar() => return Ok(self.empty(ty, span)),
            (A::Record(given), TypeKind::Record(fields)) if !opaque => {
                let types: Vec<TypeId> = fields.iter().map(|field| field.ty).collect();
                let mut parts = vec![None; types.len()];
                for (name, value) in given {
                    let (position, ty) = self.field(ty, name)?;
                    if parts[position].replace(self.typed(value, ty)?).is_some() {
                        return fail(name.span, format!("the field `{}` is given twice", name.text));
                    }
                }
                parts.into_iter().zip(types).map(|(part, ty)| part.unwrap_or_else(|| self.empty(ty, span))).collect()
            }
            (A::List(parts), &TypeKind::Array { index, element }) if !self.collections.contains_key(&ty) => {
                let count = self.model[index].count;
                if !self.is_fixed(index) {
                    return fail(span, "the size of this array may change, so its elements cannot be listed");
                } else if count != parts.len() as u64 {
                    return fail(span, format!("expected {count} elements, found {}", parts.len()));
                }
                parts.iter().map(|part| self.typed(part, element)).collect::<Result<_>>()?
            }
            (A::List(parts), &TypeKind::Queue { ref capacity, element }) if !opaque => {
                if !is_fixed(capacity) {
                    return fail(span, "the capacity of this channel may change, so its elements cannot be listed");
                } else if capacity.value < parts.len() as _ {
                    return fail(span, format!("this channel holds at most {} elements", capacity.value));
                }
                parts.iter().map(|part| self.typed(part, element)).collect::<Result<_>>()?
            }
            _ => return fail(span, format!("this is no way to write a value of type `{}`", self.model.type_name(ty))),
        };
        Ok(Expr::new(ExprKind::Compose(parts), ty, span))
    }

    /// Whether an expression has no type without a hint.
    fn needs_hint(&self, expr: &ast::Expr) -> bool {
        match &*expr.kind {
            A::Null | A::List(_) | A::Record(_) => true,
            A::Name(name) => matches!(self.names.get(&name.text), Some(Meaning::Members(all)) if all.len() > 1),
            A::Conditional(_, a, b) => self.needs_hint(a) && self.needs_hint(b),
            _ => false,
        }
    }

    /// Two expressions, of which one may take its type from the other.
    fn pair(&mut self, a: &ast::Expr, b: &ast::Expr, hint: Option<TypeId>) -> Result<(Expr, Expr)> {
        if self.needs_hint(a) && !self.needs_hint(b) {
            return self.pair(b, a, hint).map(|(b, a)| (a, b));
        }
        let a = self.expr(a, hint)?;
        let b = self.expr(b, hint.filter(|&hint| self.compatible(a.ty, hint)).or(Some(a.ty)))?;
        Ok((a, b))
    }

    /// A type that has the values of both branches of a conditional.
    fn common_type(&self, a: &Expr, b: &Expr, hint: Option<TypeId>) -> Result<TypeId> {
        let model = &self.model;
        let covers = |whole: TypeId, part: TypeId| match model[whole].is_scalar() {
            true => model.members(part).iter().all(|(part, _)| model.members(whole).iter().any(|(ty, _)| ty == part)),
            false => self.compatible(whole, part),
        };
        match [a.ty, b.ty].into_iter().chain(hint).find(|&ty| covers(ty, a.ty) && covers(ty, b.ty)) {
            Some(ty) => Ok(ty),
            None if model[a.ty].is_numeric() && model[b.ty].is_numeric() => Ok(TypeId::INTEGER),
            None => self.mismatch(b, a.ty),
        }
    }

    fn binary(&mut self, op: Binary, a: &ast::Expr, b: &ast::Expr) -> Result<Expr> {
        if op == Binary::Implies {
            return Ok(Expr::binary(op, self.condition(a)?, self.condition(b)?));
        } else if op.is_arithmetic() {
            return Ok(Expr::binary(op, self.number(a)?, self.number(b)?));
        }
        let (a, b) = self.pair(a, b, None)?;
        if matches!(op, Binary::Equal | Binary::NotEqual) {
            return self.equality(op, a, b);
        }
        match self.model[a.ty].kind {
            _ if self.model[a.ty].is_numeric() && self.model[b.ty].is_numeric() => {}
            TypeKind::Enum(_) | TypeKind::Bool | TypeKind::Scalarset { ordered: true, .. } if a.ty == b.ty => {}
            _ if a.ty != b.ty => return self.mismatch(&b, a.ty),
            TypeKind::Scalarset { .. } => {
                return fail(a.span, format!("`{}` has no order; declare it `ordered`", self.model.type_name(a.ty)));
            }
            _ => return fail(a.span, format!("`{}` has no order", self.model.type_name(a.ty))),
        }
        Ok(Expr::binary(op, a, b))
    }

    fn equality(&self, op: Binary, a: Expr, b: Expr) -> Result<Expr> {
        if !self.compatible(a.ty, b.ty) {
            return self.mismatch(&b, a.ty);
        }
        let span = a.span.to(b.span);
        let tested = match (&a.kind, &b.kind) {
            _ if !self.model[a.ty].is_scalar() => return Ok(Expr::binary(op, a, b)),
            (_, ExprKind::Undefined) => a,
            (ExprKind::Undefined, _) => b,
            _ => return Ok(Expr::binary(op, a, b)),
        };
        let is_null = Expr::new(ExprKind::IsUndefined(Box::new(tested)), TypeId::BOOL, span);
        Ok(if op == Binary::Equal { is_null } else { is_null.negated() })
    }

    fn membership(&mut self, element: &ast::Expr, within: &ast::Expr, span: Span) -> Result<Expr> {
        let A::List(options) = &*within.kind else {
            let within = self.expr(within, None)?;
            let name = Name { text: "contains".into(), span };
            return self.query(within, &name, std::slice::from_ref(element), span);
        };
        let element = self.expr(element, None)?;
        let is_call = |kind: &ExprKind| matches!(kind, ExprKind::Call(id, _) if !self.is_pure(*id));
        if contains(&element, is_call) {
            return fail(element.span, "this would be evaluated for each alternative; name it with `let` first");
        }
        let mut tests = Vec::new();
        for option in options {
            let option = self.expr(option, Some(element.ty))?;
            tests.push(self.equality(Binary::Equal, self.copied(&element)?, option)?);
        }
        // Null is tested first, as comparing it with the other alternatives may be an error.
        tests.sort_by_key(|test| !matches!(test.kind, ExprKind::IsUndefined(_)));
        Ok(Expr::join(Binary::Or, tests, span))
    }

    /// A copy of an expression, refused if copies of copies could grow without bound.
    pub fn copied(&self, expr: &Expr) -> Result<Expr> {
        const MAX_NODES: usize = 1_000;
        let mut nodes = 0;
        expr.walk(&mut |_| nodes += 1);
        if nodes > MAX_NODES {
            return fail(expr.span, "this expression is too large to repeat; put it in a function");
        }
        Ok(expr.clone())
    }

    fn quantified(
        &mut self,
        quantifier: Quantifier,
        binders: &[ast::Binder],
        body: &ast::Expr,
        span: Span,
    ) -> Result<Expr> {
        let binders = self.plain_binders(binders)?;
        if quantifier == Quantifier::Count && binders.len() > 1 {
            return fail(span, "`count` takes one binder");
        }
        let ty = if quantifier == Quantifier::Count { TypeId::INTEGER } else { TypeId::BOOL };
        Ok(binders.into_iter().rev().fold(self.condition(body)?, |body, (binder, filter)| {
            let body = if quantifier == Quantifier::Forall { implies(filter, body) } else { and(filter, body) };
            Expr::new(ExprKind::Quantified(quantifier, Box::new(binder), Box::new(body)), ty, span)
        }))
    }

    /// Declares binders among which there is no alias.
    pub fn plain_binders(&mut self, binders: &[ast::Binder]) -> Result<Vec<(Binder, Option<Expr>)>> {
        let plain = |(entry, filter)| match entry {
            Prefix::Parameter(binder) => Ok((binder, filter)),
            Prefix::Alias(_, place) => {
                fail(place.span, "only a rule, `init` or property has `alias` among its binders")
            }
        };
        self.binders(binders)?.into_iter().map(plain).collect()
    }

    /// Declares binders in the current scope.
    pub fn binders(&mut self, binders: &[ast::Binder]) -> Result<Vec<Bound>> {
        let mut all = Vec::new();
        for ast::Binder { names, domain } in binders {
            let (ty, domain, set) = match domain {
                ast::Domain::Alias(place) => {
                    let (local, place) = self.alias(&names[0], place)?;
                    all.push((Prefix::Alias(local, place), None));
                    continue;
                }
                ast::Domain::Type(written) => match self.ty(written)? {
                    ty if self.model[ty].is_scalar() => (ty, Domain::Type, None),
                    _ => return fail(written.span, "a binder needs a scalar type"),
                },
                ast::Domain::Steps(from, to, by) => {
                    let (from, to) = (Box::new(self.number(from)?), Box::new(self.number(to)?));
                    let by = by.as_ref().map_or(Ok(Expr::integer(1, to.span)), |by| self.number(by))?;
                    (TypeId::INTEGER, Domain::Steps { from, to, by: Box::new(by) }, None)
                }
                ast::Domain::Within(within) => match &*within.kind {
                    A::Call(name, arguments) if name.text == "slots" && self.names.get("slots").is_none() => {
                        let [collection] = self.arity(name, arguments)?;
                        (TypeId::INTEGER, Domain::Slots(Box::new(self.slotted(collection)?.0)), None)
                    }
                    _ => {
                        let set = self.expr(within, None)?;
                        match (self.collections.get(&set.ty), &self.model[set.ty].kind) {
                            (Some(it), TypeKind::Array { .. }) if self.model[it.element].is_scalar() => {
                                (it.element, Domain::Type, Some(set))
                            }
                            _ => return fail(within.span, "expected a set, a range `a..b` or `slots(...)`"),
                        }
                    }
                },
            };
            for name in names {
                self.nest(name.span)?;
                let (local, value) = self.local(name, ty, Access::Fixed)?;
                let exists = self.existence(&value);
                let filter = set.clone().map(|set| self.contains(set, value)).transpose()?.or(exists);
                all.push((Prefix::Parameter(Binder { local, domain: domain.clone() }), filter));
            }
        }
        Ok(all)
    }
}
