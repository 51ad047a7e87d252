//! Types: reading them, and when a value of one may stand for another.

use super::Result;
use super::ast::{self, Name};
use super::scope::{Context, Meaning, Reader, fail, unknown};
use crate::front::syntax::deeper;
use crate::model::{Bound, Expr, ExprKind, Field, TypeId, TypeKind, Value};
use crate::source::Span;
use rustc_hash::FxHashSet;

const MAX_EMPTY_DEPTH: usize = 3;

impl Reader<'_> {
    pub fn add_type(&mut self, kind: TypeKind, span: Span) -> Result<TypeId> {
        if let TypeKind::Array { index, .. } = kind {
            self.refuse_heap(index, span, "it can index no array and fill no set; give its objects a field")?;
        }
        let parts = match &kind {
            TypeKind::Record(fields) => fields.iter().map(|field| field.ty).collect(),
            TypeKind::Array { element, .. } | TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. } => {
                vec![*element]
            }
            _ => Vec::new(),
        };
        let depth =
            deeper(parts.iter().filter_map(|part| self.type_depths.get(part)).copied().max().unwrap_or(0), span)?;
        let cleared = matches!(kind, TypeKind::Record(_) | TypeKind::Array { .. })
            && parts.iter().any(|part| self.starts_cleared.contains(part));
        let ty = self.model.add_type(None, kind, span)?;
        // Types without cells could double at each level and never meet the limit on cells.
        if self.model[ty].cells == 0 && depth > MAX_EMPTY_DEPTH {
            return fail(span, "this type holds nothing");
        }
        self.type_depths.insert(ty, depth);
        if cleared {
            self.starts_cleared.insert(ty);
        }
        Ok(ty)
    }

    /// Declares a name for a type. The name that a type is first given is the one it is shown by.
    pub fn name_type(&mut self, name: &Name, ty: TypeId) -> Result<()> {
        if self.names.types.insert(name.text.clone(), (ty, name.span)).is_some() {
            return fail(name.span, format!("the type `{}` is already declared", name.text));
        }
        self.refer(name.span, name.span, |_| format!("type {}", name.text));
        if ty > TypeId::INTEGER {
            self.model.types[ty.index()].name.get_or_insert_with(|| name.text.clone());
        }
        Ok(())
    }

    pub fn named_type(&mut self, name: &Name) -> Result<TypeId> {
        let Some(&(ty, declared)) = self.names.types.get(&name.text) else {
            return unknown("type", name, self.names.types.keys().map(String::as_str));
        };
        if declared != Span::default() {
            self.refer(name.span, declared, |_| format!("type {}", name.text));
        }
        Ok(ty)
    }

    /// A type whose name stands where an expression could.
    pub fn type_of_name(&mut self, expr: &ast::Expr) -> Result<TypeId> {
        match &*expr.kind {
            ast::ExprKind::Name(name) => self.named_type(name),
            _ => fail(expr.span, "expected a type"),
        }
    }

    pub fn bound(&mut self, expr: &ast::Expr) -> Result<Bound> {
        let value = self.within(Context::Condition, |this| this.number(expr))?;
        self.model.bound(value)
    }

    pub fn ty(&mut self, ty: &ast::Type) -> Result<TypeId> {
        let span = ty.span;
        match &*ty.kind {
            ast::TypeKind::Named(name) => self.type_of_name(name),
            ast::TypeKind::Range(low, high) => {
                let kind = TypeKind::Range { low: self.bound(low)?, high: self.bound(high)? };
                self.add_type(kind, span)
            }
            ast::TypeKind::Enum(names) => {
                let id = self.add_type(TypeKind::Enum(names.iter().map(|name| name.text.clone()).collect()), span)?;
                for (position, name) in names.iter().enumerate() {
                    self.declare(name, Meaning::Members(vec![(id, position as Value, name.span)]))?;
                }
                Ok(id)
            }
            ast::TypeKind::Union(written) => {
                let (mut members, mut seen) = (Vec::new(), FxHashSet::default());
                for member in written {
                    let id = self.ty(member)?;
                    self.refuse_heap(id, member.span, "it cannot be a member of a union")?;
                    if !matches!(self.model[id].kind, TypeKind::Enum(_) | TypeKind::Scalarset { .. }) {
                        return fail(member.span, "a member of a union is an enum or a type of interchangeable values");
                    } else if !seen.insert(id) {
                        return fail(member.span, "this type is already a member of the union");
                    }
                    members.push(id);
                }
                self.add_type(TypeKind::Union(members), span)
            }
            ast::TypeKind::Record(groups) => self.record(Vec::new(), groups, span),
            ast::TypeKind::Array(indices, element) => {
                let indices = indices.iter().map(|index| self.ty(index)).collect::<Result<Vec<_>>>()?;
                let element = self.ty(element)?;
                indices
                    .into_iter()
                    .rev()
                    .try_fold(element, |element, index| self.add_type(TypeKind::Array { index, element }, span))
            }
            ast::TypeKind::Collection(head, element) => self.collection_type(head, element, span),
        }
    }

    /// A record with `fields` and then those of `groups`.
    pub fn record(&mut self, mut fields: Vec<Field>, groups: &[ast::Group], span: Span) -> Result<TypeId> {
        let mut seen: FxHashSet<String> = fields.iter().map(|field| field.name.clone()).collect();
        let mut places = vec![span; fields.len()];
        for (names, ty) in groups {
            let ty = self.ty(ty)?;
            for name in names {
                if !seen.insert(name.text.clone()) {
                    return fail(name.span, format!("the field `{}` is already declared", name.text));
                }
                self.refer(name.span, name.span, |model| format!("field {}: {}", name.text, model.type_name(ty)));
                fields.push(Field { name: name.text.clone(), ty });
                places.push(name.span);
            }
        }
        let positions =
            fields.iter().zip(places).enumerate().map(|(at, (field, span))| (field.name.clone(), (at, span)));
        let positions = positions.collect();
        let record = self.add_type(TypeKind::Record(fields), span)?;
        self.fields.insert(record, positions);
        Ok(record)
    }

    /// The position and type of a record's field.
    pub fn field(&mut self, record: TypeId, name: &Name) -> Result<(usize, TypeId)> {
        let TypeKind::Record(fields) = &self.model[record].kind else {
            return fail(name.span, format!("`{}` has no fields", self.model.type_name(record)));
        };
        let Some(&(position, declared)) = self.fields[&record].get(&name.text) else {
            return unknown("field", name, self.fields[&record].keys().map(String::as_str));
        };
        let ty = fields[position].ty;
        self.refer(name.span, declared, |model| format!("field {}: {}", name.text, model.type_name(ty)));
        Ok((position, ty))
    }

    /// Whether a value of one type may be stored in, or compared with, one of the other.
    pub fn compatible(&self, a: TypeId, b: TypeId) -> bool {
        let model = &self.model;
        let kind = |ty| self.collections.get(&ty).filter(|it| it.is_opaque()).map(|it| it.extension.name());
        if a == b || (model[a].is_numeric() && model[b].is_numeric()) {
            true
        } else if model[a].is_scalar() {
            let members = model.members(b);
            model.members(a).iter().any(|(member, _)| members.iter().any(|(other, _)| member == other))
        } else {
            model.same_layout(a, b) && kind(a) == kind(b)
        }
    }

    pub fn mismatch<T>(&self, found: &Expr, expected: TypeId) -> Result<T> {
        let [expected, name] = [expected, found.ty].map(|ty| self.model.type_name(ty));
        fail(found.span, format!("expected a value of type `{expected}`, found one of type `{name}`"))
    }

    /// Whether a scalar type has the same values whatever the constants are.
    pub fn is_fixed(&self, ty: TypeId) -> bool {
        match &self.model[ty].kind {
            TypeKind::Range { low, high } => is_fixed(low) && is_fixed(high),
            TypeKind::Scalarset { size, any_size, .. } => is_fixed(size) && !any_size,
            TypeKind::Union(members) => members.iter().all(|&member| self.is_fixed(member)),
            _ => true,
        }
    }
}

/// Whether a bound reads no constant.
pub fn is_fixed(bound: &Bound) -> bool {
    !contains(&bound.expr, |kind| matches!(kind, ExprKind::Constant(_)))
}

pub fn contains(expr: &Expr, wanted: impl Fn(&ExprKind) -> bool) -> bool {
    let mut found = false;
    expr.walk(&mut |part| found |= wanted(&part.kind));
    found
}
