//! The expressions of a projected model.

use super::{Project, Usage};
use crate::encode::Capacity;
use crate::encode::pass::{Node, Pass};
use crate::encode::syntax::{and, assert, choice, equal, is_defined, is_undefined, literal, undefined, when, wipe};
use crate::encode::widen::types::each_part;
use crate::model::{Binary, Binder, Bound, Expr, ExprKind, PropertyId, Quantifier, StmtKind, TypeId, TypeKind};
use crate::source::Span;

impl Project<'_> {
    /// That an address is `this`. It faults if the address is undefined.
    pub(super) fn is_this(&mut self, mut address: Expr) -> Expr {
        if self.is_plain(&address) {
            self.suspects.push(address.clone());
        }
        self.value(&mut address, Usage::Faults);
        let this = literal(self.pair, 0, address.span);
        equal(address, this)
    }

    /// Any value of a type.
    fn any(&mut self, ty: TypeId, may_be_undefined: bool, span: Span) -> Expr {
        let (ty, mut out, mut has_collection) = (self.new.of(ty), Vec::new(), false);
        let value = self.work.bind("any", undefined(ty, span), &mut out);
        out.extend(each_part(self.work, value.clone(), &mut |work, part| {
            has_collection |= !work.model[part.ty].is_scalar();
            let mut out = vec![StmtKind::Choose(part.clone()).at(span)];
            if may_be_undefined {
                let is_lost = work.bind("lost", Expr::boolean(false, span), &mut out);
                out.extend([StmtKind::Choose(is_lost.clone()).at(span), when(is_lost, vec![wipe(part)])]);
            }
            out
        }));
        if has_collection {
            self.refuse(span, "a multiset or queue of one {} that code about all of them reads");
        }
        self.work.after(out, value)
    }

    /// Rewrites an expression that depends on the state of one address: a place, or a question about
    /// the multiset or queue there.
    fn read(&mut self, expr: &mut Expr, address: Expr, usage: Usage) {
        let (ty, span, mut here) = (expr.ty, expr.span, expr.clone());
        let place = match &mut here.kind {
            ExprKind::Length(collection) => collection,
            ExprKind::Quantified(_, binder, _) => binder.domain.operands_mut().remove(0),
            _ => &mut here,
        };
        self.move_here(place);
        if let Some(focus) = &self.focus {
            if !focus.is_same(&address) {
                self.refuse(span, "code that relates the states of two values of {}");
            }
            self.value(&mut here, usage);
            return *expr = here;
        } else if self.has_effects(expr) {
            self.refuse(span, "a side effect within a read of the state of one {}");
        }
        self.focused(&address, |this| this.value(&mut here, usage));
        let elsewhere = match expr.collection().map(|collection| self.work.model[collection.ty].kind.clone()) {
            Some(TypeKind::Multiset { capacity, .. } | TypeKind::Queue { capacity, .. }) if ty != TypeId::BOOL => {
                if self.capacity == Capacity::Unbounded || self.work.varies(&capacity.expr) {
                    self.refuse(span, "a multiset or queue of one {} that code about all of them counts");
                }
                let lengths = self.work.add_type(TypeKind::Range { low: Bound::fixed(0, span), high: capacity }, span);
                self.any(lengths, false, span).converted(ty)
            }
            Some(_) => self.any(ty, false, span),
            _ if !self.work.model[ty].is_scalar() => self.any(ty, true, span),
            _ if usage == Usage::Copies && !self.copies_undefined => {
                let mut out = Vec::new();
                let copy = self.work.bind("copy", here, &mut out);
                out.push(assert(is_defined(copy.clone()), PropertyId::UNDEFINED));
                here = self.work.after(out, copy);
                self.any(ty, false, span)
            }
            _ => self.any(ty, usage != Usage::Faults, span),
        };
        *expr = Expr { span, ..choice(self.is_this(address), here, elsewhere) };
    }

    /// Whether two addresses are equal.
    fn same(&mut self, mut a: Expr, mut b: Expr, span: Span) -> Expr {
        let is_nullable = self.work.model[self.address].is_nullable();
        let usage = if is_nullable { Usage::Tests } else { Usage::Faults };
        self.suspects.extend(Vec::from_iter([&a, &b].into_iter().filter(|side| self.is_plain(side)).cloned()));
        self.value(&mut a, usage);
        self.value(&mut b, usage);
        let (is_known, mut out) = (a.as_literal().or(b.as_literal()).is_some(), Vec::new());
        let has_call = a.has_call() || b.has_call();
        let [a, b] = [a, b].map(|side| if has_call { self.work.bind("side", side, &mut out) } else { side });
        let mut holds = equal(a.clone(), b.clone());
        if !is_known {
            let is_this = equal(a.clone(), literal(self.pair, 0, span));
            holds = and(holds, Expr::binary(Binary::Or, is_this, self.any(TypeId::BOOL, false, span)));
        }
        if is_nullable {
            let (a, b) = (is_undefined(a), is_undefined(b));
            holds = choice(Expr::binary(Binary::Or, a.clone(), b.clone()), and(a, b), holds);
        }
        Expr { span, ..self.work.after(out, holds) }
    }

    pub(super) fn is_over_addresses(&self, binder: &Binder) -> bool {
        self.work.model[binder.local].ty == self.address
    }

    /// The variable of a binder over addresses, as the focus of all that it governs.
    pub(super) fn only(&mut self, binder: &Binder) -> Expr {
        let span = self.work.model[binder.local].span;
        if self.focus.is_some() {
            self.refuse(span, "code that relates two values of {}");
        }
        self.work.local(binder.local, span)
    }

    pub(super) fn value(&mut self, expr: &mut Expr, usage: Usage) {
        let (ty, span) = (expr.ty, expr.span);
        if self.focus.as_ref().is_some_and(|focus| focus.is_same(expr)) {
            return *expr = literal(self.pair, 0, span);
        } else if let Some(address) = self.address_of(expr.collection().unwrap_or(expr)).cloned() {
            return self.read(expr, address, usage);
        }
        match &mut expr.kind {
            ExprKind::Literal(_) if ty == self.address => *expr = self.any(ty, false, span),
            ExprKind::Binary(op @ (Binary::Equal | Binary::NotEqual), a, b) if a.ty == self.address => {
                let holds = self.same(a.take(), b.take(), span);
                *expr = if *op == Binary::Equal { holds } else { holds.negated() };
            }
            ExprKind::Binary(Binary::Equal | Binary::NotEqual, a, b) => {
                let is_nullable = self.work.model[a.ty].is_nullable() || self.work.model[b.ty].is_nullable();
                let usage = if is_nullable { Usage::Tests } else { Usage::Faults };
                self.value(a, usage);
                self.value(b, usage);
            }
            ExprKind::IsUndefined(a) | ExprKind::IsMember(a, _) => self.value(a, Usage::Tests),
            ExprKind::Convert(a) => self.value(a, usage),
            ExprKind::Conditional(condition, a, b) => {
                self.expr(condition);
                self.value(a, usage);
                self.value(b, usage);
            }
            ExprKind::Compose(parts) => parts.iter_mut().for_each(|part| self.value(part, Usage::Copies)),
            ExprKind::Quantified(quantifier, binder, body) if self.is_over_addresses(binder) => {
                if *quantifier == Quantifier::Count || self.has_effects(body) {
                    self.refuse(span, "a count of {}, or a quantifier over it with side effects");
                }
                let op = if *quantifier == Quantifier::Forall { Binary::And } else { Binary::Or };
                let address = self.only(binder);
                self.focused(&address, |this| this.expr(body));
                *expr = Expr::binary(op, body.take(), self.any(TypeId::BOOL, false, span));
            }
            ExprKind::Quantified(_, binder, _) => {
                let known = self.scope.len();
                self.scope.push(binder.local);
                self.operands(expr);
                self.scope.truncate(known);
            }
            _ => self.operands(expr),
        }
    }

    /// Rewrites a condition that need be false only for one choice of `this`.
    pub(super) fn claim(&mut self, expr: &mut Expr) {
        let address = self.address;
        let has_address = |node: Node| matches!(node, Node::Expr(inner) if inner.ty == address);
        match &mut expr.kind {
            ExprKind::Quantified(Quantifier::Forall, binder, body) if self.is_over_addresses(binder) => {
                let address = self.only(binder);
                self.focused(&address, |this| this.expr(body));
                *expr = body.take();
            }
            ExprKind::Quantified(Quantifier::Forall, binder, body)
                if binder.slots().is_none_or(|slots| self.address_of(slots).is_none()) =>
            {
                binder.domain.operands_mut().into_iter().for_each(|operand| self.expr(operand));
                self.scope.push(binder.local);
                self.claim(body);
                self.scope.pop();
            }
            ExprKind::Binary(Binary::And, a, b) => {
                self.claim(a);
                self.claim(b);
            }
            // Only one side of a disjunction may choose the address.
            ExprKind::Binary(Binary::Or | Binary::Implies, a, b) if !self.work.finds(Node::Expr(a), has_address) => {
                self.expr(a);
                self.claim(b);
            }
            _ => {
                let mut suspect = None;
                self.work.visit(Node::Expr(expr), &mut |node| {
                    let found = if let Node::Expr(inner) = node { self.address_of(inner) } else { None };
                    let found = found.filter(|found| self.is_plain(found) && self.is_in_scope(found));
                    suspect = suspect.take().or(found.cloned());
                });
                self.expr(expr);
                if let Some(suspect) = suspect {
                    *expr = Expr::binary(Binary::Or, expr.take(), self.is_other(suspect));
                }
            }
        }
    }

    pub(super) fn is_other(&mut self, mut suspect: Expr) -> Expr {
        self.value(&mut suspect, Usage::Tests);
        let other = literal(self.pair, 1, suspect.span);
        and(is_defined(suspect.clone()), equal(suspect, other))
    }
}
