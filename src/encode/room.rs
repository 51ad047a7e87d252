//! What it means to lift the capacities of networks and queues.
//!
//! An insertion always succeeds, and a comparison of a length with its capacity goes as if the
//! capacity were larger than any length.

use super::pass::Pass;
use super::syntax::{assume, length, mirrored, with};
use super::work::Work;
use crate::analysis::sizes::constants_of;
use crate::model::{Binary, Block, Expr, ExprKind, Local, LocalId, Model, Stmt, StmtKind, TypeId, TypeKind};
use crate::source::{Diagnostic, Span};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Capacity {
    #[default]
    Declared,
    Unbounded,
}

impl Capacity {
    /// A multiset of processes that grows with N is a set, whose size is part of the design.
    pub(super) fn lifts(self, work: &Work, ty: TypeId) -> bool {
        self == Capacity::Unbounded
            && match &work.model[ty].kind {
                TypeKind::Multiset { capacity, element } => {
                    !(work.has_processes(*element) && work.varies(&capacity.expr))
                }
                kind => matches!(kind, TypeKind::Queue { .. }),
            }
    }
}

/// Decides each comparison with a capacity, and gives its place in the text and its outcome.
pub fn waive(work: &mut Work) -> Vec<(Span, bool)> {
    let mut pass = Waive { work, is_asserted: false, decided: Vec::new(), kept: FxHashSet::default() };
    pass.run();
    // The search for bugs knows a comparison only by its place in the text.
    for (span, _) in pass.decided.iter().filter(|(span, _)| pass.kept.contains(span)) {
        let construct = "a test of room that serves both a lifted network and something else";
        pass.work.refuse(*span, construct, "give each its own copy of this function");
    }
    pass.decided
}

struct Waive<'w> {
    work: &'w mut Work,
    is_asserted: bool,
    decided: Vec<(Span, bool)>,
    /// Where the other binary operators are.
    kept: FxHashSet<Span>,
}

impl Waive<'_> {
    /// Whether a limit is the capacity of a type, give or take a literal. Outside an assertion it
    /// must be so by name, since a number that happens to be equal may mean something else.
    fn is_capacity(&self, limit: &Expr, ty: TypeId) -> bool {
        let (work, limit) = (&*self.work, limit.unconverted());
        let (TypeKind::Multiset { capacity, .. } | TypeKind::Queue { capacity, .. }) = &work.model[ty].kind else {
            return false;
        };
        if work.line(limit).is_some_and(|line| Some(line) == work.line(&capacity.expr)) {
            let (mut own, mut is_named) = (Vec::new(), limit.span == capacity.expr.span);
            let sizes = [constants_of(&work.model, work.process), vec![work.size]].concat();
            capacity.expr.walk(&mut |inner| own.push(inner));
            limit.walk(&mut |inner| {
                is_named |= matches!(inner.kind, ExprKind::Constant(id) if !sizes.contains(&id))
                    && own.iter().any(|own| own.is_same(inner));
            });
            return self.is_asserted || is_named;
        }
        matches!(&limit.kind, ExprKind::Binary(Binary::Add | Binary::Subtract, named, margin)
            if margin.as_literal().is_some() && named.as_literal().is_none() && self.is_capacity(named, ty))
    }

    /// The length in a comparison with its capacity, and the outcome.
    fn decide(&self, expr: &Expr) -> Option<(Expr, bool)> {
        let ExprKind::Binary(op, a, b) = &expr.kind else { return None };
        let (size, op, limit) = if a.length_of().is_some() { (a, *op, b) } else { (b, mirrored(*op)?, a) };
        let container = size.length_of().filter(|container| Capacity::Unbounded.lifts(self.work, container.ty))?;
        // An assertion that there are many messages is not about room.
        let holds = matches!(op, Binary::Less | Binary::LessEqual | Binary::NotEqual);
        let is_room = mirrored(op).is_some() && (holds || !self.is_asserted) && self.is_capacity(limit, container.ty);
        is_room.then(|| (container.clone(), holds))
    }
}

impl Pass for Waive<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }

    fn expr(&mut self, expr: &mut Expr) {
        let decision = self.decide(expr);
        self.is_asserted = false;
        let Some((container, holds)) = decision else {
            self.kept.extend(matches!(expr.kind, ExprKind::Binary(..)).then_some(expr.span));
            return self.operands(expr);
        };
        self.decided.push((expr.span, holds));
        let mut checks = Vec::new();
        for index in super::place::indices(&container) {
            self.work.pin(index.clone(), &mut checks);
        }
        *expr = self.work.after(checks, Expr::boolean(holds, expr.span));
    }

    fn statement(&mut self, statement: Stmt, out: &mut Block) {
        self.is_asserted = matches!(statement.kind, StmtKind::Assert(..));
        out.push(self.parts(statement));
    }
}

/// Gives the lifted types of a model more room, and cuts off each run that needs more still.
pub fn enlarged(mut model: Model, work: &Work) -> Result<Model, Diagnostic> {
    let types = (0..model.types.len()).map(TypeId::new);
    let lifted: Vec<_> = types.filter(|&ty| Capacity::Unbounded.lifts(work, ty)).collect();
    let mut rooms = Vec::new();
    for ty in lifted {
        let processes = Expr::new(ExprKind::Constant(work.size), TypeId::INTEGER, model[ty].span);
        if let TypeKind::Multiset { capacity, .. } | TypeKind::Queue { capacity, .. } =
            &mut model.types[ty.index()].kind
        {
            capacity.expr = Expr::binary(Binary::Add, capacity.expr.clone(), with(processes, Binary::Add, 2));
            rooms.push((ty, capacity.expr.clone()));
        }
    }
    let (mut locals, types) = (std::mem::take(&mut model.locals), model.types.clone());
    model.put_before(|statement| {
        let StmtKind::Insert(container, value) = &mut statement.kind else { return None };
        let (_, room) = rooms.iter().find(|(ty, _)| *ty == container.ty)?;
        let mut before = Vec::new();
        // A call must run only once, and may itself take up room.
        if let TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. } = types[container.ty.index()].kind
            && (container.has_call() || value.has_call())
        {
            let mut name = |expr: &mut Expr, ty, declare: fn(LocalId, Expr) -> StmtKind| {
                let (local, span) = (LocalId::new(locals.len()), expr.span);
                locals.push(Local { name: "operand".into(), ty, span });
                declare(local, std::mem::replace(expr, Expr::new(ExprKind::Local(local), ty, span))).at(span)
            };
            let ty = container.ty;
            before = vec![name(value, element, StmtKind::Let), name(container, ty, StmtKind::Alias)];
        }
        before.push(assume(Expr::binary(Binary::Less, length(container.clone()), room.clone())));
        Some(before)
    });
    model.locals = locals;
    model.laid_out()
}

/// The user's model with the same comparisons decided. Queues that it writes as arrays keep their
/// depth: `pushes` are the statements that would go past it.
pub fn for_search(model: &Model, work: &Work, decided: &[(Span, bool)], pushes: &[Span]) -> Result<Model, Diagnostic> {
    let mut model = model.clone();
    let decide = &mut |expr: &mut Expr| {
        if let (ExprKind::Binary(..), Some(&(span, holds))) =
            (&expr.kind, decided.iter().find(|(span, _)| *span == expr.span))
        {
            *expr = Expr::boolean(holds, span);
        }
    };
    model.for_each_code(&mut |expressions, blocks| {
        expressions.into_iter().for_each(|expr| expr.walk_mut(decide));
        for statement in blocks.into_iter().flatten() {
            statement.walk_mut(&mut |inner| inner.parts_mut().0.into_iter().for_each(|expr| expr.walk_mut(decide)));
        }
    });
    model.put_before(|statement| {
        let place = statement.target().filter(|_| pushes.contains(&statement.span))?;
        let (position, ty) = match &super::place::without_fields(place).0.kind {
            ExprKind::Index(array, position) => match work.model[array.ty].kind {
                TypeKind::Array { index, .. } => (position.unconverted(), index),
                _ => return None,
            },
            _ => return None,
        };
        let TypeKind::Range { high, .. } = &work.model[ty].kind else { return None };
        Some(vec![assume(Expr::binary(Binary::LessEqual, position.clone(), high.expr.clone()))])
    });
    enlarged(model, work)
}

impl Model {
    fn put_before(&mut self, mut prelude: impl FnMut(&mut Stmt) -> Option<Block>) {
        self.for_each_code(&mut |_, blocks| {
            for statement in blocks.into_iter().flatten() {
                statement.walk_mut(&mut |inner| {
                    if let Some(prelude) = prelude(inner) {
                        inner.kind = StmtKind::Block([prelude, vec![inner.clone()]].concat());
                    }
                });
            }
        });
    }
}
