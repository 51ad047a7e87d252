//! Checks that the values of a type are only copied, compared, used as indices and quantified over.
//!
//! The first value, which every size has, may be named. Afterwards that is always a literal of the
//! type itself, and the type meets no number.

use super::types::contains;
use crate::encode::Refused;
use crate::encode::pass::Pass;
use crate::encode::syntax::{literal, mirrored, undefined};
use crate::encode::work::Work;
use crate::model::{Binary, Binder, Block, Domain, Expr, ExprKind, Rule, Stmt, StmtKind, TypeId, TypeKind};
use crate::source::Span;

/// Gives whether the code compares the values by order.
pub fn run(work: &mut Work, ty: TypeId, may_order: bool) -> Result<bool, Refused> {
    let mut pass = Opaque { work, ty, may_order, is_ordered: false };
    pass.run();
    pass.work.verdict().map(|()| pass.is_ordered)
}

struct Opaque<'w> {
    work: &'w mut Work,
    ty: TypeId,
    may_order: bool,
    is_ordered: bool,
}

impl Opaque<'_> {
    fn refuse(&mut self, span: Span, construct: &str) {
        let construct = construct.replace("{}", &format!("`{}`", self.work.model.type_name(self.ty)));
        self.work.refuse(span, construct, "only copy and compare its values, and use them as indices");
    }

    /// Makes a number that meets the type one of its values.
    fn adopt(&mut self, number: &mut Expr) {
        let first = self.work.model[self.ty].first;
        match number.kind {
            _ if number.ty == self.ty => {}
            ExprKind::Literal(value) if value == first => *number = literal(self.ty, first, number.span),
            _ => self.refuse(number.span, "a number used as a value of {}"),
        }
    }

    fn forbid(&mut self, operand: &Expr) {
        if operand.ty == self.ty {
            self.refuse(operand.span, "a value of {} used as a number");
        }
    }

    fn binder(&mut self, binder: &Binder) {
        let local = &self.work.model[binder.local];
        if local.ty == self.ty && !matches!(binder.domain, Domain::Type) {
            self.refuse(local.span, "a loop over a part of {}");
        }
        binder.domain.operands().into_iter().for_each(|operand| self.forbid(operand));
    }
}

impl Pass for Opaque<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.operands(expr);
        let (model, ty, own, span) = (&self.work.model, self.ty, expr.ty, expr.span);
        let (is_own, is_numeric) = (own == ty, model[ty].is_numeric());
        let has_it = |other: TypeId| contains(model, other, &|part| part == ty);
        match &mut expr.kind {
            ExprKind::Literal(value) if is_own && *value != model[ty].first => {
                self.refuse(span, "a value of {} other than the first");
            }
            ExprKind::Constant(_) | ExprKind::Unary(..) if is_own => {
                self.refuse(span, "a number used as a value of {}")
            }
            ExprKind::Convert(value) if is_own && matches!(value.kind, ExprKind::Undefined) => {
                *expr = undefined(ty, span);
            }
            ExprKind::Convert(value) if is_own && is_numeric => {
                self.adopt(value);
                *expr = value.take();
            }
            ExprKind::Convert(value) if !model[own].is_scalar() && has_it(own) != has_it(value.ty) => {
                self.refuse(span, "a copy between {} and a type like it");
            }
            ExprKind::Convert(value) | ExprKind::Unary(_, value) if is_numeric => self.forbid(value),
            ExprKind::Binary(_, a, b) if !model[a.ty].is_scalar() && (has_it(a.ty) || has_it(b.ty)) => {
                self.refuse(span, "a comparison of whole records or arrays that involve {}");
            }
            ExprKind::Binary(op, a, b) if a.ty == ty || b.ty == ty => {
                let is_order = !matches!(op, Binary::Equal | Binary::NotEqual);
                self.is_ordered |= is_order;
                if mirrored(*op).is_none() || is_order && !self.may_order {
                    self.refuse(span, "a value of {} used as a number");
                } else if is_numeric {
                    self.adopt(a);
                    self.adopt(b);
                }
            }
            ExprKind::Index(base, index) if !matches!(model[base.ty].kind, TypeKind::Array { .. }) => {
                self.forbid(index)
            }
            ExprKind::Compose(_) if matches!(model[own].kind, TypeKind::Array { index, .. } if has_it(index)) => {
                self.refuse(span, "a list with one element for each {}");
            }
            ExprKind::Quantified(_, binder, _) => self.binder(binder),
            _ => {}
        }
    }

    fn statement(&mut self, statement: Stmt, out: &mut Block) {
        match &statement.kind {
            StmtKind::For(binder, _) => self.binder(binder),
            StmtKind::Remove(_, position) => self.forbid(position),
            _ => {}
        }
        out.push(self.parts(statement));
    }

    fn rule(&mut self, rule: &mut Rule) {
        rule.parameters().for_each(|binder| self.binder(binder));
        self.rule_parts(rule);
    }
}
