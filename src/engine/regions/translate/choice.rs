//! The choices that stand in for dropped data, and the regions that references are chosen from.
//!
//! A region's set holds every reference that is stored in a variable, field or element of its
//! class. A copy within the class keeps that true, so only values from outside are added.

use super::expr::{connect, not, truth};
use super::{Known, Translator};
use crate::engine::regions::aliases::{Class, is_same};
use crate::model::{
    Binary, Binder, Block, Domain, Expr, ExprKind, Local, LocalId, Quantifier, Stmt, StmtKind, TypeId, TypeKind,
};
use crate::source::Span;

/// A choice that the code being translated needs before it.
pub struct Choice {
    pub local: LocalId,
    pub condition: Option<Expr>,
}

/// The choice for a dropped reference, which later accesses through it share.
#[derive(Clone)]
pub struct Shared<'a> {
    reference: &'a Expr,
    choice: Expr,
    /// The full model has used the reference as an index, so it is not null.
    is_sure: bool,
}

fn element(array: Expr, index: Expr) -> Expr {
    let span = index.span;
    Expr::new(ExprKind::Index(Box::new(array), Box::new(index)), TypeId::BOOL, span)
}

impl<'a> Translator<'a> {
    fn local(&mut self, name: &str, ty: TypeId, span: Span) -> (LocalId, Expr) {
        let local = self.out.add_local(Local { name: name.into(), ty, span });
        (local, Expr::new(ExprKind::Local(local), ty, span))
    }

    pub(super) fn flip(&mut self, span: Span) -> Expr {
        let (local, flip) = self.local("maybe", TypeId::BOOL, span);
        self.pending.push(Choice { local, condition: None });
        flip
    }

    pub(super) fn is_reference(&self, ty: TypeId) -> bool {
        let indexes = |kind: &TypeKind| matches!(kind, TypeKind::Array { index, .. } if *index == ty);
        self.model.process_type == Some(ty)
            || (self.model[ty].is_nullable() && self.model.types.iter().any(|other| indexes(&other.kind)))
    }

    /// One choice can stand for a value that is the same throughout the enclosing quantifiers.
    fn can_choose_for(&self, expr: &Expr) -> bool {
        let mut varies = false;
        expr.walk(&mut |inner| varies |= matches!(inner.kind, ExprKind::Local(l) if self.quantified.contains(&l)));
        self.can_choose && !varies && self.model[expr.ty].is_scalar() && expr.ty != TypeId::INTEGER
    }

    /// As in `x.state` for an object's field, and `link` for an array's element.
    fn spelling(&self, place: &Expr) -> String {
        match &place.kind {
            ExprKind::Global(id) => self.model[*id].name.clone(),
            ExprKind::Local(id) => self.model[*id].name.clone(),
            ExprKind::Field(base, at) if let TypeKind::Record(fields) = &self.model[base.ty].kind => {
                format!("{}.{}", self.spelling(base), fields[*at].name)
            }
            ExprKind::Index(base, index) => {
                let is_object = self.spelling(base).ends_with("_pool") && index.is_place();
                self.spelling(if is_object { index } else { base })
            }
            _ => "value".into(),
        }
    }

    /// The set that a dropped reference is in. The first pass that asks for it only notes that.
    fn region(&mut self, reference: &Expr) -> Option<Expr> {
        let class = self.aliases.of(self.context, reference);
        let is_stored = reference.is_place() && self.absence(reference).is_some();
        if !is_stored || !self.is_reference(reference.ty) || self.regions.open.contains(&class) {
            return None;
        }
        let spelling = self.spelling(reference);
        let (ty, _) = self.regions.sets.entry(class).or_insert((reference.ty, spelling));
        (*ty == reference.ty).then(|| self.set(class, reference.span)).flatten()
    }

    fn set(&self, class: Class, span: Span) -> Option<Expr> {
        self.sets.get(&class).map(|&id| Expr::new(ExprKind::Global(id), self.out[id].ty, span))
    }

    pub(super) fn chosen(&self, reference: &Expr, needs_sure: bool) -> Option<Expr> {
        let fits = |shared: &&Shared| is_same(shared.reference, reference) && (shared.is_sure || !needs_sure);
        self.shared.iter().rev().find(fits).map(|shared| shared.choice.clone())
    }

    /// An index; for a dropped reference, a choice from its region.
    pub(super) fn index(&mut self, index: &'a Expr) -> Known {
        let parts = match (self.value(index), &index.kind) {
            (Ok(known), _) => return Ok(known),
            (_, ExprKind::Convert(inner)) => return Ok(self.index(inner)?.converted(index.ty)),
            (Err(parts), _) => parts,
        };
        if !self.is_reference(index.ty) || !index.is_place() || !self.can_choose_for(index) {
            return Err(parts);
        }
        self.doubts.extend(parts);
        if let Some(choice) = self.chosen(index, false) {
            return Ok(choice);
        }
        let span = index.span;
        let (local, choice) = self.local(&self.spelling(index).replace('.', "_"), index.ty, span);
        let condition = self.region(index).map(|set| {
            let is_member = element(set.clone(), choice.clone());
            if self.is_sure {
                return is_member;
            }
            // The access may be skipped because the reference is null, and then the set may be empty.
            let (local, any) = self.local("r", index.ty, span);
            let (binder, body) = (Binder { local, domain: Domain::Type }, element(set, any).negated());
            let is_empty = ExprKind::Quantified(Quantifier::Forall, Box::new(binder), Box::new(body));
            Expr::binary(Binary::Or, is_member, Expr::new(is_empty, TypeId::BOOL, span))
        });
        self.pending.push(Choice { local, condition });
        self.shared.push(Shared { reference: index, choice: choice.clone(), is_sure: self.is_sure });
        Ok(choice)
    }

    /// A condition that can take the value that it has in the full model.
    pub(super) fn condition(&mut self, condition: &'a Expr) -> Known {
        match self.value(condition) {
            Err(_) if self.can_choose_for(condition) => {}
            known => return known,
        }
        let (may, must) = (self.bound(condition, true, false).expr, self.bound(condition, false, false).expr);
        let flip = self.flip(condition.span);
        Ok(match (truth(&may), truth(&must)) {
            (_, Some(false)) => connect(Binary::And, flip, may),
            (Some(true), _) => connect(Binary::Or, flip, must),
            _ => Expr::new(ExprKind::Conditional(flip.into(), may.into(), must.into()), TypeId::BOOL, condition.span),
        })
    }

    /// A value that can be the one in the full model.
    pub(super) fn some_value(&mut self, value: &'a Expr) -> Known {
        let (ty, span) = (value.ty, value.span);
        let parts = match (self.value(value), &value.kind) {
            (Ok(known), _) => return Ok(known),
            (_, ExprKind::Convert(inner)) if inner.ty != TypeId::INTEGER => {
                return Ok(self.some_value(inner)?.converted(ty));
            }
            (_, ExprKind::Conditional(condition, a, b)) => {
                let condition = self.condition(condition)?;
                let (a, b) = (self.unsure(|this| this.some_value(a))?, self.unsure(|this| this.some_value(b))?);
                return Ok(Expr::new(ExprKind::Conditional(condition.into(), a.into(), b.into()), ty, span));
            }
            _ if ty == TypeId::BOOL && !self.may_be_null(value) => return self.condition(value),
            (Err(parts), _) if !self.can_choose_for(value) => return Err(parts),
            (Err(parts), _) => parts,
        };
        self.doubts.extend(parts);
        let is_null = if self.may_be_null(value) { self.flip(span) } else { Expr::boolean(false, span) };
        let (local, choice) = self.local(&self.spelling(value).replace('.', "_"), ty, span);
        let set = if self.is_sure || truth(&is_null).is_none() { self.region(value) } else { None };
        let condition = set.map(|set| connect(Binary::Or, is_null.clone(), element(set, choice.clone())));
        self.pending.push(Choice { local, condition });
        if truth(&is_null).is_some() {
            return Ok(choice);
        }
        let null = Expr::new(ExprKind::Undefined, ty, span);
        Ok(Expr::new(ExprKind::Conditional(is_null.into(), null.into(), choice.into()), ty, span))
    }

    /// Writes the pending choices as statements.
    pub(super) fn choose_by_statements(&mut self, out: &mut Block) {
        for Choice { local, condition } in std::mem::take(&mut self.pending) {
            let Local { ty, span, .. } = self.out[local];
            out.push(StmtKind::Let(local, Expr::new(ExprKind::Undefined, ty, span)).at(span));
            out.push(StmtKind::Choose(Expr::new(ExprKind::Local(local), ty, span)).at(span));
            out.extend(condition.map(|condition| StmtKind::Assume(condition).at(span)));
        }
    }

    /// Ends the sharing of choices for the references that a statement may change.
    pub(super) fn forget(&mut self, statement: &Stmt) {
        let (aliases, context, mut written, mut calls) = (self.aliases, self.context, Vec::new(), false);
        statement.walk(&mut |inner| {
            calls |= matches!(inner.kind, StmtKind::Call(..))
                || inner.parts().0.into_iter().any(|expr| self.has_effects(expr));
            if let Some(place) = inner.target() {
                written.extend(aliases.within(aliases.of(context, place)));
            }
        });
        self.shared.retain(|shared| {
            let mut is_stale = calls;
            shared.reference.walk(&mut |inner| {
                let is_bound = matches!(inner.kind, ExprKind::Local(local) if self.solid.contains(&local));
                is_stale |= !is_bound && written.contains(&aliases.of(context, inner));
            });
            !is_stale
        });
    }

    /// Stops following the regions within a value.
    pub(super) fn open(&mut self, value: &Expr) {
        let within = self.aliases.within(self.aliases.of(self.context, value));
        self.regions.open.extend(within.into_iter().filter(|class| self.sets.contains_key(class)));
    }

    /// Adds the references that a stored value brings into their regions.
    pub(super) fn flow(&mut self, value: &'a Expr, out: Option<&mut Block>) {
        let (is_scalar, class) = (self.model[value.ty].is_scalar(), self.aliases.of(self.context, value));
        match (&value.kind, out) {
            (ExprKind::Undefined, _) => {}
            (ExprKind::Convert(inner), out) => self.flow(inner, out),
            (ExprKind::Compose(parts), mut out) => parts.iter().for_each(|part| self.flow(part, out.as_deref_mut())),
            (ExprKind::Local(local), _) if !is_scalar || self.dropped.contains_key(local) => {}
            (ExprKind::Global(_) | ExprKind::Field(..) | ExprKind::Index(..), _) if value.is_place() => {}
            (_, Some(out)) if is_scalar && self.can_choose && self.sets.contains_key(&class) => {
                let (index, _) = self.regions.sets[&class];
                let fits = self.model.members(index).iter().any(|(ty, _)| *ty == value.ty) || index == value.ty;
                match self.without_choices(|this| this.value(value)) {
                    Ok(known) if fits => {
                        // The value may share a choice that the statement has made.
                        self.choose_by_statements(out);
                        out.push(self.add(class, known, self.may_be_null(value)));
                    }
                    _ => self.open(value),
                }
            }
            _ => self.open(value),
        }
    }

    fn add(&self, class: Class, reference: Expr, may_be_null: bool) -> Stmt {
        let span = reference.span;
        let member = element(self.set(class, span).expect("the region has a set"), reference.clone());
        let add = StmtKind::Assign(member, Expr::boolean(true, span)).at(span);
        let is_null = Expr::new(ExprKind::IsUndefined(Box::new(reference)), TypeId::BOOL, span);
        if may_be_null { StmtKind::If(vec![(not(is_null), vec![add])], Vec::new()).at(span) } else { add }
    }

    pub(super) fn empty_regions(&self, span: Span) -> Block {
        self.sets.keys().filter_map(|&class| self.set(class, span)).map(|set| StmtKind::Clear(set).at(span)).collect()
    }
}
