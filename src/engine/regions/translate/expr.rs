//! Expressions: their exact value where the kept data decides it, and else bounds on conditions.

use super::{Known, Translator};
use crate::engine::regions::{Part, Parts};
use crate::model::{Binary, Binder, Domain, Expr, ExprKind, Quantifier, TypeId, TypeKind, Unary};

/// A condition that has a wanted value, and does not fault, whenever the full model's has it.
pub struct Bound {
    pub expr: Expr,
    is_exact: bool,
    may_fault: bool,
}

pub fn truth(expr: &Expr) -> Option<bool> {
    if let ExprKind::Literal(value) = expr.kind { Some(value != 0) } else { None }
}

pub fn not(expr: Expr) -> Expr {
    truth(&expr).map_or_else(|| expr.clone().negated(), |value| Expr::boolean(!value, expr.span))
}

/// `And`, `Or` or `Implies`, without an operand that is a literal.
pub fn connect(op: Binary, a: Expr, b: Expr) -> Expr {
    let (decided, decisive) = (op != Binary::And, op == Binary::Or);
    match (truth(&a), truth(&b)) {
        (Some(value), _) if value != decisive => b,
        (Some(_), _) => Expr::boolean(decided, a.span),
        (_, Some(value)) if value == decided => b,
        (_, Some(_)) if op == Binary::Implies => not(a),
        (_, Some(_)) => a,
        _ => Expr::binary(op, a, b),
    }
}

/// Both values, or all that is missing for either.
fn both<A, B>(a: Result<A, Parts>, b: Result<B, Parts>) -> Result<(Box<A>, Box<B>), Parts> {
    match (a, b) {
        (Ok(a), Ok(b)) => Ok((Box::new(a), Box::new(b))),
        (a, b) => Err(a.err().into_iter().chain(b.err()).flatten().collect()),
    }
}

impl<'a> Translator<'a> {
    pub(super) fn has_effects(&self, expr: &Expr) -> bool {
        crate::engine::regions::tidy::has_effects(expr, &self.has_effects)
    }

    /// Translates code that the full model may skip.
    pub(super) fn unsure<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let was = std::mem::take(&mut self.is_sure);
        let result = inner(self);
        self.is_sure = was;
        result
    }

    /// The reasons why the abstraction lacks a place, whatever its indices are.
    pub(super) fn absence(&self, place: &Expr) -> Option<Parts> {
        let (mut parts, mut is_absent, mut inner) = (Parts::new(), false, place);
        loop {
            is_absent |= !self.relevance.has_cells(inner.ty);
            parts.extend(self.relevance.missing_in_collection(inner.ty));
            match &inner.kind {
                ExprKind::Field(record, field) => {
                    parts.extend(self.relevance.missing(self.relevance.field(record.ty, *field)));
                    inner = record;
                }
                ExprKind::Index(base, _) => inner = base,
                ExprKind::Global(id) => break parts.extend(self.relevance.missing(Part::Variable(*id))),
                ExprKind::Local(id) if let Some(missing) = self.dropped.get(id) => {
                    is_absent = true;
                    break parts.extend(missing);
                }
                _ => break,
            }
        }
        (is_absent || !parts.is_empty()).then_some(parts)
    }

    /// Takes back the choices and functions that were made for a value that stays unknown.
    pub(super) fn value(&mut self, expr: &'a Expr) -> Known {
        self.budget.check().map_err(|_| Parts::new())?;
        let marks = (self.pending.len(), self.shared.len(), self.out.functions.len());
        let known = self.translated(expr);
        if known.is_err() {
            self.pending.truncate(marks.0);
            self.shared.truncate(marks.1);
            self.out.functions.truncate(marks.2);
        }
        known
    }

    fn translated(&mut self, expr: &'a Expr) -> Known {
        use ExprKind as E;
        if let Some(parts) = self.absence(expr) {
            return self.chosen(expr, true).ok_or(parts);
        }
        let kind = match &expr.kind {
            E::Literal(_) | E::Undefined | E::Constant(_) | E::Local(_) => expr.kind.clone(),
            E::Global(id) => E::Global(self.globals[id.index()].expect("a variable that is not absent is kept")),
            E::Field(record, field) => {
                let before = (0..*field).filter(|&at| self.relevance.has(self.relevance.field(record.ty, at))).count();
                E::Field(Box::new(self.value(record)?), before)
            }
            E::Index(base, index) => both(self.value(base), self.index(index)).map(|(a, b)| E::Index(a, b))?,
            E::Compose(parts) => E::Compose(self.compose(expr.ty, parts)?),
            E::Unary(op, a) => E::Unary(*op, Box::new(self.value(a)?)),
            E::Binary(_, a, _) if !self.relevance.missing_in(a.ty).is_empty() => Err(self.relevance.missing_in(a.ty))?,
            E::Binary(op @ (Binary::And | Binary::Or | Binary::Implies), a, b) => {
                both(self.value(a), self.unsure(|this| this.value(b))).map(|(a, b)| E::Binary(*op, a, b))?
            }
            E::Binary(op, a, b) => both(self.value(a), self.value(b)).map(|(a, b)| E::Binary(*op, a, b))?,
            E::Conditional(condition, a, b) => {
                let (condition, branches) = both(self.value(condition), self.unsure(|t| both(t.value(a), t.value(b))))?;
                E::Conditional(condition, branches.0, branches.1)
            }
            E::Quantified(quantifier, binder, body) => {
                let (binder, body) = both(self.binder(binder), self.under(binder, |this| this.value(body)))?;
                E::Quantified(*quantifier, binder, body)
            }
            E::Call(function, arguments) => self.call_in_expression(*function, arguments)?,
            E::Convert(a) => E::Convert(Box::new(self.value(a)?)),
            E::IsUndefined(a) => E::IsUndefined(Box::new(self.value(a)?)),
            E::IsMember(a, member) => E::IsMember(Box::new(self.value(a)?), *member),
            E::Length(collection) => E::Length(Box::new(self.value(collection)?)),
        };
        Ok(Expr::new(kind, expr.ty, expr.span))
    }

    fn compose(&mut self, ty: TypeId, parts: &'a [Expr]) -> Result<Vec<Expr>, Parts> {
        let (relevance, is_record) = (self.relevance, matches!(self.model[ty].kind, TypeKind::Record(_)));
        // A call with effects has to stay, and with it the field that it fills.
        for (at, part) in parts.iter().enumerate().filter(|(_, part)| is_record && self.has_effects(part)) {
            let field = relevance.field(ty, at);
            if !relevance.has(field) {
                return Err(relevance.missing_in(part.ty).into_iter().chain([field]).collect());
            }
        }
        let kept = parts.iter().enumerate().filter(|(at, _)| !is_record || relevance.has(relevance.field(ty, *at)));
        kept.map(|(_, part)| self.some_value(part)).collect()
    }

    fn under<T>(&mut self, binder: &Binder, inner: impl FnOnce(&mut Self) -> T) -> T {
        self.quantified.push(binder.local);
        let result = self.unsure(inner);
        self.quantified.pop();
        result
    }

    /// A binder whose domain is unknown is dropped.
    pub(super) fn binder(&mut self, binder: &'a Binder) -> Result<Binder, Parts> {
        let domain = match &binder.domain {
            Domain::Type => Ok(Domain::Type),
            Domain::Slots(collection) => self.value(collection).map(|known| Domain::Slots(Box::new(known))),
            Domain::Steps { from, to, by } => both(self.value(from), both(self.value(to), self.value(by)))
                .map(|(from, rest)| Domain::Steps { from, to: rest.0, by: rest.1 }),
        };
        self.dropped.remove(&binder.local);
        if let Err(parts) = &domain {
            self.dropped.insert(binder.local, parts.clone());
            self.regions.open.insert(self.aliases.of_local(self.context, binder.local));
        }
        self.solid.insert(binder.local);
        domain.map(|domain| Binder { local: binder.local, domain })
    }

    /// `holds` says that only runs in which the condition has the wanted value matter.
    pub(super) fn bound(&mut self, condition: &'a Expr, wanted: bool, holds: bool) -> Bound {
        let span = condition.span;
        let anything = || Bound { expr: Expr::boolean(wanted, span), is_exact: false, may_fault: false };
        let (bound, needs_all) = match &condition.kind {
            ExprKind::Unary(Unary::Not, a) => {
                let inner = self.bound(a, !wanted, holds);
                return Bound { expr: not(inner.expr), ..inner };
            }
            ExprKind::Binary(op @ (Binary::And | Binary::Or | Binary::Implies), a, b) => {
                let needs_all = wanted == (*op == Binary::And);
                let holds = holds && needs_all;
                let a = self.bound(a, wanted != (*op == Binary::Implies), holds);
                let b = if holds { self.bound(b, wanted, true) } else { self.unsure(|t| t.bound(b, wanted, false)) };
                let (is_exact, may_fault) = (a.is_exact && b.is_exact, a.may_fault || b.may_fault);
                (Bound { expr: connect(*op, a.expr, b.expr), is_exact, may_fault }, needs_all)
            }
            ExprKind::Quantified(quantifier @ (Quantifier::Forall | Quantifier::Exists), original, body) => {
                let binder = match self.binder(original) {
                    Ok(binder) => Box::new(binder),
                    Err(parts) => return (self.doubts.extend(parts), anything()).1,
                };
                let mut body = self.under(original, |this| this.bound(body, wanted, false));
                let is_over_type = matches!(binder.domain, Domain::Type);
                body.may_fault |= !is_over_type;
                if truth(&body.expr).is_none() || !is_over_type {
                    let kind = ExprKind::Quantified(*quantifier, binder, Box::new(body.expr));
                    body.expr = Expr::new(kind, TypeId::BOOL, span);
                }
                (body, wanted == (*quantifier == Quantifier::Forall))
            }
            _ => {
                return match self.value(condition) {
                    Ok(expr) => {
                        Bound { expr, is_exact: true, may_fault: self.is_start || !self.is_total(condition, true) }
                    }
                    Err(parts) => (self.doubts.extend(parts), anything()).1,
                };
            }
        };
        // A dropped test may be all that keeps the full model from a fault in the next one.
        if !needs_all && !bound.is_exact && bound.may_fault { anything() } else { bound }
    }

    /// Whether an expression cannot fault in any reachable state, and has a value if that is needed.
    fn is_total(&self, expr: &Expr, needs_value: bool) -> bool {
        use ExprKind as E;
        let model = self.model;
        let fits = |from: TypeId, to: TypeId| from == to || model.members(to).iter().any(|(ty, _)| *ty == from);
        let is_sound = match &expr.kind {
            E::Literal(_) => {
                return !model[expr.ty].is_nullable() && !matches!(model[expr.ty].kind, TypeKind::Range { .. });
            }
            E::Constant(_) | E::Global(_) | E::Local(_) | E::Undefined => true,
            E::Field(a, _) | E::IsUndefined(a) | E::IsMember(a, _) | E::Length(a) => self.is_total(a, false),
            E::Index(base, index) => {
                matches!(model[base.ty].kind, TypeKind::Array { index: ty, .. } if fits(index.ty, ty))
                    && self.is_total(base, false)
                    && self.is_total(index, true)
            }
            E::Convert(a) => return fits(a.ty, expr.ty) && self.is_total(a, needs_value),
            E::Unary(Unary::Not, a) => self.is_total(a, true),
            E::Binary(op, a, b) if !op.is_arithmetic() => {
                let takes_null = matches!(op, Binary::Equal | Binary::NotEqual)
                    && (model[a.ty].is_nullable() || model[b.ty].is_nullable());
                self.is_total(a, !takes_null) && self.is_total(b, !takes_null)
            }
            _ => false,
        };
        is_sound && !(needs_value && self.may_be_null(expr))
    }

    pub(super) fn may_be_null(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Local(local) if self.solid.contains(local) => false,
            ExprKind::Convert(inner) => self.may_be_null(inner),
            ExprKind::Conditional(_, a, b) => self.may_be_null(a) || self.may_be_null(b),
            ExprKind::Undefined => true,
            ExprKind::Global(_)
            | ExprKind::Local(_)
            | ExprKind::Field(..)
            | ExprKind::Index(..)
            | ExprKind::Call(..) => self.aliases.may_be_null(self.aliases.of(self.context, expr)),
            _ => false,
        }
    }
}
