//! Makes counters of the locals that count processes although their type does not grow.
//!
//! Such a local gets a *twin* of its type: one with the same values, which is a counter.

use crate::encode::pass::{Node, Pass};
use crate::encode::syntax::cast;
use crate::encode::work::Work;
use crate::model::{Block, Expr, ExprKind, LocalId, Stmt, StmtKind, TypeId};
use std::collections::BTreeSet;

pub fn run(work: &mut Work) {
    loop {
        let locals = candidates(work);
        if locals.is_empty() {
            return;
        }
        for &local in &locals {
            work.model.locals[local.index()].ty = work.twin(work.model[local].ty);
        }
        Promote { work, locals }.run();
    }
}

impl Work {
    pub fn twin(&mut self, ty: TypeId) -> TypeId {
        let twin = self.add_type(self.model[ty].kind.clone(), self.model[ty].span);
        self.twins.insert(twin, ty);
        twin
    }
}

/// The local that a statement sets, and the value.
fn setting(statement: &Stmt) -> Option<(LocalId, &Expr)> {
    match &statement.kind {
        StmtKind::Let(local, value) => Some((*local, value)),
        StmtKind::Assign(place, value) => Some((place.as_local()?, value)),
        _ => None,
    }
}

pub fn candidates(work: &Work) -> BTreeSet<LocalId> {
    let mut found = BTreeSet::new();
    work.visit_model(&mut |node| match node {
        Node::Stmt(Stmt { kind: StmtKind::For(binder, _), .. }) if work.is_over_processes(binder) => {
            let stepped = work.writes(node).into_iter().filter_map(Expr::as_local);
            let is_stepped = |local: &LocalId| {
                work.finds(node, |inner| {
                    matches!(inner, Node::Stmt(inner) if setting(inner).is_some_and(|(own, value)| own == *local && work.mentions(value, own)))
                })
            };
            found.extend(stepped.filter(is_stepped));
        }
        Node::Stmt(statement) => {
            let counting = setting(statement).filter(|(_, value)| value.ty == TypeId::INTEGER && work.counts(value));
            found.extend(counting.map(|(local, _)| local));
        }
        Node::Expr(_) => {}
    });
    found.retain(|&local| {
        let ty = work.model[local].ty;
        work.model[ty].is_numeric() && !work.is_counter(ty) && !work.is_process(ty)
    });
    found
}

struct Promote<'w> {
    work: &'w mut Work,
    locals: BTreeSet<LocalId>,
}

impl Promote<'_> {
    fn value(&mut self, local: LocalId, value: &mut Expr) {
        self.expr(value);
        let inner = if let ExprKind::Convert(inner) = &mut value.kind { inner.take() } else { value.take() };
        *value = cast(inner, self.work.model[local].ty);
    }
}

impl Pass for Promote<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }

    fn expr(&mut self, expr: &mut Expr) {
        match expr.as_local().filter(|local| self.locals.contains(local)) {
            Some(local) => *expr = self.work.local(local, expr.span).converted(expr.ty),
            None => self.operands(expr),
        }
    }

    fn statement(&mut self, mut statement: Stmt, out: &mut Block) {
        let target = statement.target().and_then(Expr::as_local).filter(|local| self.locals.contains(local));
        match (&mut statement.kind, target) {
            (StmtKind::Let(local, value), _) if self.locals.contains(local) => self.value(*local, value),
            (StmtKind::Assign(place, value), Some(local)) => {
                self.value(local, value);
                place.ty = value.ty;
            }
            (StmtKind::Clear(place) | StmtKind::Choose(place), Some(local)) => place.ty = self.work.model[local].ty,
            _ => statement = self.parts(statement),
        }
        out.push(statement);
    }
}
