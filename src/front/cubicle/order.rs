//! What `<` means on values that are not integers.
//!
//! Cubicle assumes a total order and nothing about it. Values without names can simply be taken in
//! that order. Those with names (constructors, and `#1` to `#k`) get their ranks from the start
//! state, which chooses among all the permutations.

use super::{MAX_NAMES, Reader, Result};
use crate::model::{Binary, Block, Bound, Expr, ExprKind, GlobalId, Local, Stmt, StmtKind, TypeId, TypeKind, Value};
use crate::source::{Diagnostic, Span};

impl Reader<'_, '_> {
    pub(super) fn ordered(&mut self, op: Binary, a: Expr, b: Expr, span: Span) -> Result<Expr> {
        let ty = a.ty;
        if [a.ty, b.ty].iter().any(|&ty| matches!(self.model[ty].kind, TypeKind::Union(_))) {
            return Err(Diagnostic::unsupported(span, "an identity outside the processes has no place in their order"));
        }
        if let TypeKind::Scalarset { ordered, .. } = &mut self.model.types[ty.index()].kind {
            *ordered = true;
            if ty != self.process || !self.names_processes {
                return Ok(Expr::binary(op, a, b));
            }
        }
        let ranks = self.ranks(ty, span)?;
        Ok(Expr::binary(op, self.rank(ranks, a), self.rank(ranks, b)))
    }

    /// The array that holds the rank of each value of a type.
    fn ranks(&mut self, ty: TypeId, span: Span) -> Result<GlobalId> {
        if let Some(&(_, ranks)) = self.ranks.iter().find(|(ranked, _)| *ranked == ty) {
            return Ok(ranks);
        } else if self.model[ty].count > MAX_NAMES as u64 {
            return Err(Diagnostic::unsupported(span, format!("an order on more than {MAX_NAMES} named values")));
        }
        let element = self.range(self.model[ty].count.into(), span)?;
        let array = self.model.add_type(None, TypeKind::Array { index: ty, element }, span)?;
        let ranks = self.model.add_global(format!("{}_rank", self.model.type_name(ty)), array, span)?;
        self.ranks.push((ty, ranks));
        Ok(ranks)
    }

    fn range(&mut self, count: Value, span: Span) -> Result<TypeId> {
        self.model.add_type(None, TypeKind::Range { low: Bound::fixed(1, span), high: Bound::fixed(count, span) }, span)
    }

    fn rank(&self, ranks: GlobalId, value: Expr) -> Expr {
        let (array, span) = (self.model[ranks].ty, value.span);
        let TypeKind::Array { element, .. } = self.model[array].kind else { unreachable!("ranks are an array") };
        let ranks = Expr::new(ExprKind::Global(ranks), array, span);
        Expr::new(ExprKind::Index(Box::new(ranks), Box::new(value)), element, span)
    }

    /// Lets the start state choose the ranks, after its other choices and before its assumptions.
    pub(super) fn choose_ranks(&mut self) -> Result<()> {
        let mut statements = Block::new();
        for (ty, ranks) in self.ranks.clone() {
            (0..self.model[ty].count.into())
                .try_for_each(|value| self.place_value(ty, ranks, value, &mut statements))?;
        }
        let body = &mut self.model.starts[0].body;
        let at = body.iter().position(|statement| matches!(statement.kind, StmtKind::Assume(_))).unwrap_or(body.len());
        body.splice(at..at, statements);
        Ok(())
    }

    /// Puts one value anywhere among those before it, so each order arises once. The first choice
    /// puts it last: a trace that gives no choices has the values in the order written.
    fn place_value(&mut self, ty: TypeId, ranks: GlobalId, value: Value, into: &mut Block) -> Result<()> {
        let span = self.model[ranks].span;
        let places = self.range(value + 1, span)?;
        let local = self.model.add_local(Local { name: "from_last".into(), ty: places, span });
        let (from_last, number) = (self.local(local), |value| Expr::integer(value, span));
        let rank = |value| self.rank(ranks, Expr::new(ExprKind::Literal(value), ty, span));
        let moves_up = |earlier| -> Stmt {
            let raise = StmtKind::Assign(rank(earlier), Expr::binary(Binary::Add, rank(earlier), number(1)));
            let is_after = Expr::binary(Binary::GreaterEqual, rank(earlier), rank(value));
            StmtKind::If(vec![(is_after, vec![raise.at(span)])], Vec::new()).at(span)
        };
        into.push(StmtKind::Let(local, Expr::new(ExprKind::Undefined, places, span)).at(span));
        into.push(StmtKind::Choose(from_last.clone()).at(span));
        into.push(StmtKind::Assign(rank(value), Expr::binary(Binary::Subtract, number(value + 2), from_last)).at(span));
        into.extend((0..value).map(moves_up));
        Ok(())
    }
}
