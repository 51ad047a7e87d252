//! Mutable access to the parts of expressions and statements, for passes that change a model in
//! place. Each method lists what its shared counterpart does, in the same order.

use super::{Block, Domain, Expr, ExprKind, Stmt, StmtKind};

impl Expr {
    pub fn operands_mut(&mut self) -> Vec<&mut Expr> {
        use ExprKind as E;
        match &mut self.kind {
            E::Literal(_) | E::Undefined | E::Constant(_) | E::Global(_) | E::Local(_) => Vec::new(),
            E::Field(a, _) | E::Unary(_, a) | E::Convert(a) | E::IsUndefined(a) | E::IsMember(a, _) | E::Length(a) => {
                vec![a]
            }
            E::Index(a, b) | E::Binary(_, a, b) => vec![a, b],
            E::Conditional(a, b, c) => vec![a, b, c],
            E::Quantified(_, binder, body) => binder.domain.operands_mut().into_iter().chain([&mut **body]).collect(),
            E::Compose(parts) | E::Call(_, parts) => parts.iter_mut().collect(),
        }
    }

    /// Calls `visit` on all inside this expression, and then on the expression itself.
    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Expr)) {
        self.operands_mut().into_iter().for_each(|operand| operand.walk_mut(visit));
        visit(self);
    }
}

impl Domain {
    pub fn operands_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Domain::Type => Vec::new(),
            Domain::Steps { from, to, by } => vec![from, to, by],
            Domain::Slots(collection) => vec![collection],
        }
    }
}

impl Stmt {
    pub fn parts_mut(&mut self) -> (Vec<&mut Expr>, Vec<&mut Block>) {
        use StmtKind as S;
        match &mut self.kind {
            S::Let(_, a)
            | S::Alias(_, a)
            | S::Clear(a)
            | S::Choose(a)
            | S::Assert(a, _)
            | S::Assume(a)
            | S::Cover(a, _) => (vec![a], vec![]),
            S::Assign(a, b) | S::Insert(a, b) | S::Remove(a, b) => (vec![a, b], vec![]),
            S::If(branches, otherwise) => {
                let (conditions, mut blocks): (_, Vec<_>) = branches.iter_mut().map(|(a, block)| (a, block)).unzip();
                blocks.push(otherwise);
                (conditions, blocks)
            }
            S::For(binder, body) => (binder.domain.operands_mut(), vec![body]),
            S::While(condition, body) => (vec![condition], vec![body]),
            S::Block(body) => (vec![], vec![body]),
            S::Call(_, arguments) => (arguments.iter_mut().collect(), vec![]),
            S::Return(value) => (value.iter_mut().collect(), vec![]),
        }
    }

    /// Calls `visit` on all inside this statement, and then on the statement itself.
    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Stmt)) {
        self.parts_mut().1.into_iter().flatten().for_each(|inner| inner.walk_mut(visit));
        visit(self);
    }
}
