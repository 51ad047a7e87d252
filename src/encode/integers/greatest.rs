//! A loop that finds the greatest or the least of some numbers, as a choice of the round that has it.

use super::Integers;
use crate::encode::pass::Node;
use crate::encode::place::Leaf;
use crate::encode::syntax::{all, and, assign, assume, mirrored, quantified, undefined, when};
use crate::model::{Binary, Binder, Block, Domain, Expr, ExprKind, Quantifier, Stmt, StmtKind};

fn conjuncts<'e>(condition: &'e Expr, into: &mut Vec<&'e Expr>) {
    match &condition.kind {
        ExprKind::Binary(Binary::And, a, b) => [a, b].into_iter().for_each(|part| conjuncts(part, into)),
        _ => into.push(condition),
    }
}

/// The place and the value of a block that is just one assignment, under the conditions that it adds.
fn guarded<'b>(block: &'b [Stmt], conditions: &mut Vec<&'b Expr>) -> Option<(&'b Expr, &'b Expr)> {
    match block {
        [Stmt { kind: StmtKind::Assign(place, value), .. }] => Some((place, value)),
        [Stmt { kind: StmtKind::If(branches, otherwise), .. }] if otherwise.is_empty() && branches.len() == 1 => {
            conjuncts(&branches[0].0, conditions);
            guarded(&branches[0].1, conditions)
        }
        _ => None,
    }
}

impl Integers<'_> {
    /// The same effect as `for q { if filter && value > place { place = value; } }`, with no loop.
    pub fn as_choice(&mut self, binder: &Binder, body: &[Stmt]) -> Option<Block> {
        let mut filters = Vec::new();
        let (place, stored) = guarded(body, &mut filters)?;
        let (test, value, leaf) = (filters.pop()?, stored.unconverted(), Leaf::of(place)?);
        let op = match &test.kind {
            ExprKind::Binary(op, a, b) if a.is_same(value) && b.is_same(place) => *op,
            ExprKind::Binary(op, a, b) if b.is_same(value) && a.is_same(place) => mirrored(*op)?,
            _ => return None,
        };
        let is_no_better = match op {
            Binary::Greater | Binary::GreaterEqual => Binary::LessEqual,
            Binary::Less | Binary::LessEqual => Binary::GreaterEqual,
            _ => return None,
        };
        // No round may depend on an earlier one, other than through the test.
        let is_steady = |part: &Expr| {
            let reads_place = |node| matches!(node, Node::Expr(inner) if leaf.is(inner));
            !part.has_call() && !self.work.finds(Node::Expr(part), reads_place)
        };
        let parts = filters.iter().copied().chain([value]).chain(crate::encode::place::indices(place));
        let is_plain = matches!(binder.domain, Domain::Type) && !self.work.mentions(place, binder.local);
        if !is_plain || self.variable(place).is_none() || !parts.into_iter().all(is_steady) {
            return None;
        }

        let (span, ty, mut out) = (place.span, self.work.model[binder.local].ty, Vec::new());
        let best = self.work.bind("best", undefined(ty, span), &mut out);
        let filter = all(filters.into_iter().cloned(), span);
        let [is_taken, greatest, test, stored] =
            [&filter, value, test, stored].map(|part| self.work.substituted(part.clone(), binder.local, best.clone()));
        let is_best = and(is_taken.clone(), Expr::binary(is_no_better, value.clone(), greatest));
        out.extend([
            StmtKind::Choose(best).at(span),
            assume(quantified(Quantifier::Forall, binder.clone(), Expr::binary(Binary::Implies, filter, is_best))),
            when(and(is_taken, test), vec![assign(place.clone(), stored)]),
        ]);
        self.work.is_exact = false;
        Some(out)
    }
}
