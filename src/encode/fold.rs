//! Evaluates one operator whose operands are known. Nothing that could fault is folded away.

use super::syntax::{cast, equal, literal, mirrored, undefined};
use super::work::Work;
use crate::analysis::sizes::constants_of;
use crate::model::{Binary, Domain, Expr, ExprKind, LocalId, Quantifier, TypeId, TypeKind, Unary, Value, apply_binary};
use crate::source::Span;
use rustc_hash::FxHashSet;

/// A scalar that is the same wherever it is evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Known {
    Undefined,
    /// A value of a type that is no union. The type of every number is the integers.
    Value(TypeId, Value),
    /// A parameter or a loop variable, which is defined.
    Bound(LocalId),
}

/// The parameters and loop variables.
pub type Bound = FxHashSet<LocalId>;

impl Work {
    pub fn known(&self, expr: &Expr, bound: &Bound) -> Option<Known> {
        let ty = &self.model[expr.ty];
        let known = match &expr.kind {
            ExprKind::Undefined if ty.is_scalar() => Known::Undefined,
            ExprKind::Literal(value) => Known::Value(if ty.is_numeric() { TypeId::INTEGER } else { expr.ty }, *value),
            ExprKind::Local(id) if bound.contains(id) => Known::Bound(*id),
            ExprKind::Convert(inner) => self.known(inner, bound)?,
            _ => return None,
        };
        self.fits(known, expr.ty).then_some(known)
    }

    /// Whether a type has this scalar at every N.
    fn fits(&self, known: Known, ty: TypeId) -> bool {
        let model = &self.model;
        let has = |member: TypeId| {
            member == ty || matches!(&model[ty].kind, TypeKind::Union(members) if members.contains(&member))
        };
        match known {
            Known::Undefined => true,
            Known::Value(TypeId::INTEGER, value) => {
                model[ty].is_numeric() && self.is_fixed(ty) && model[ty].values().contains(&value)
            }
            Known::Value(member, value) => {
                has(member) && self.is_fixed(member) && model[member].values().contains(&value)
            }
            Known::Bound(id) => {
                model[id].ty == ty || model.members(model[id].ty).into_iter().all(|(member, _)| has(member))
            }
        }
    }

    /// A known scalar as an expression of a type, if the type has it.
    pub fn express(&mut self, known: Known, ty: TypeId, span: Span) -> Option<Expr> {
        self.fits(known, ty).then(|| match known {
            Known::Undefined => undefined(ty, span),
            Known::Value(member, value) => {
                let own = if member == TypeId::INTEGER { ty } else { member };
                self.folded.extend(constants_of(&self.model, own));
                cast(literal(own, value, span), ty)
            }
            Known::Bound(id) => cast(self.local(id, span), ty),
        })
    }

    /// Whether two known scalars are equal, if that is the same wherever they are compared.
    pub fn are_equal(&self, a: Known, b: Known) -> Option<bool> {
        match (a, b) {
            _ if a == b => Some(true),
            (Known::Bound(_), Known::Bound(_)) => None,
            (Known::Bound(id), Known::Value(member, _)) | (Known::Value(member, _), Known::Bound(id)) => {
                let is_apart = member != TypeId::INTEGER
                    && self.model.members(self.model[id].ty).iter().all(|(own, _)| *own != member);
                is_apart.then_some(false)
            }
            _ => Some(false),
        }
    }

    /// A simpler expression with the same meaning, given that the operands are as simple as they get.
    pub fn fold(&mut self, expr: &mut Expr, bound: &Bound) -> Option<Expr> {
        let (ty, span) = (expr.ty, expr.span);
        let truth = |holds: bool| Expr::boolean(holds, span);
        let number = |work: &Work, operand: &Expr| match work.known(operand, bound)? {
            Known::Value(_, value) => Some(value),
            _ => None,
        };
        let is_fixed = matches!(expr.kind, ExprKind::Constant(_)) && !self.varies(expr);
        match &mut expr.kind {
            &mut ExprKind::Constant(id) if is_fixed && !matches!(self.model[ty].kind, TypeKind::Union(_)) => {
                self.folded.insert(id);
                Some(literal(ty, self.model[id].value, span))
            }
            ExprKind::Convert(inner) if inner.ty == ty => Some(inner.take()),
            ExprKind::Convert(inner) => self.express(self.known(inner, bound)?, ty, span),
            ExprKind::IsUndefined(inner) => Some(truth(self.known(inner, bound)? == Known::Undefined)),
            ExprKind::IsMember(inner, member) => match self.known(inner, bound)? {
                Known::Undefined => Some(truth(false)),
                _ if self.model[*member].is_numeric() || matches!(self.model[*member].kind, TypeKind::Union(_)) => None,
                Known::Value(own, _) => Some(truth(own == *member)),
                Known::Bound(id) => (self.model.members(self.model[id].ty).len() == 1)
                    .then(|| truth(self.fits(Known::Bound(id), *member))),
            },
            ExprKind::Quantified(Quantifier::Count, binder, body) if matches!(binder.domain, Domain::Type) => {
                (body.as_literal()? == 0).then(|| Expr::integer(0, span))
            }
            ExprKind::Unary(Unary::Not, inner) => Some(truth(number(self, inner)? == 0)),
            ExprKind::Unary(Unary::Negate, inner) => Some(Expr::integer(number(self, inner)?.checked_neg()?, span)),
            ExprKind::Conditional(condition, a, b) => {
                Some(cast(if number(self, condition)? != 0 { a.take() } else { b.take() }, ty))
            }
            ExprKind::Binary(op @ (Binary::And | Binary::Or | Binary::Implies), a, b) => {
                match (*op, number(self, a), number(self, b)) {
                    (Binary::And, Some(0), _) => Some(truth(false)),
                    (Binary::Or, Some(1), _) | (Binary::Implies, Some(0), _) => Some(truth(true)),
                    (_, Some(_), _) => Some(strictly(b.take())),
                    (Binary::And, _, Some(1)) | (Binary::Or, _, Some(0)) => Some(strictly(a.take())),
                    _ => None,
                }
            }
            ExprKind::Binary(op @ (Binary::Equal | Binary::NotEqual), a, b) => {
                let compared = |operand: &Expr| {
                    self.known(operand, bound)
                        .filter(|known| *known != Known::Undefined || self.model[operand.ty].is_nullable())
                };
                Some(truth(self.are_equal(compared(a)?, compared(b)?)? == (*op == Binary::Equal)))
            }
            ExprKind::Binary(op, a, b) if self.model[a.ty].is_numeric() => {
                let value = apply_binary(*op, number(self, a)?, number(self, b)?, span).ok()?;
                (mirrored(*op).is_some() || ty == TypeId::INTEGER).then(|| literal(ty, value, span))
            }
            _ => None,
        }
    }
}

/// A condition that faults where it is undefined, even if its value is only copied.
fn strictly(condition: Expr) -> Expr {
    use ExprKind as E;
    match condition.kind {
        E::Literal(_) | E::Unary(..) | E::Binary(..) | E::Quantified(..) | E::IsUndefined(_) | E::IsMember(..) => {
            condition
        }
        _ => {
            let span = condition.span;
            equal(condition, Expr::boolean(true, span))
        }
    }
}
