//! Expressions and statements. Readers check types; nothing here is checked again.
//!
//! An undefined scalar may be copied (assigned, passed, returned, converted, picked by a
//! conditional) and, if its type is a scalarset or union, compared for equality. Any other use
//! breaks the built-in property `undefined`. Wherever a scalar is stored, passed, returned or used
//! as an index, it is converted as by [`ExprKind::Convert`].

use super::{ConstantId, FunctionId, GlobalId, LocalId, PropertyId, TypeId, Value};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: TypeId,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// A Boolean, an integer, or a position in an enum or scalarset. Never of a union type,
    /// whose positions depend on the size: a reader converts a member's literal instead.
    Literal(Value),
    /// Undefined in every cell, for any type: null, or an empty multiset or queue.
    Undefined,
    Constant(ConstantId),
    Global(GlobalId),
    Local(LocalId),
    Field(Box<Expr>, usize),
    /// An array's element, a multiset's slot or a queue's position; the last two count from 0.
    /// An empty multiset slot reads as undefined; a position past a queue's end is a range error.
    Index(Box<Expr>, Box<Expr>),
    /// A record, array or queue from its fields or elements, in order.
    Compose(Vec<Expr>),
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<Expr>, Box<Expr>),
    /// Both branches are converted to this expression's type.
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    /// `Forall` and `Exists` stop at the first value that decides them.
    Quantified(Quantifier, Box<Binder>, Box<Expr>),
    Call(FunctionId, Vec<Expr>),
    /// A copy in this expression's type: between ranges, or between unions and their members.
    /// A value that the type does not have breaks the built-in property `range`.
    Convert(Box<Expr>),
    IsUndefined(Box<Expr>),
    /// Whether a union's value belongs to one member type; false when it is undefined.
    IsMember(Box<Expr>, TypeId),
    /// How many elements a multiset or queue holds.
    Length(Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Not,
    Negate,
    BitNot,
    /// Reduces an integer modulo the size of the expression's range type, into that range.
    Wrap,
}

/// `And`, `Or` and `Implies` skip the right operand when the left decides. `Equal` and `NotEqual`
/// also take a union and a member, or two composite values, which are compared cell by cell.
/// Division truncates, and by zero it is a range error. A negative shift goes the other way, and
/// a shift by 64 or more gives 0, or -1 for a negative value shifted right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    And,
    Or,
    Implies,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    Forall,
    Exists,
    /// How many values satisfy the body.
    Count,
}

/// A local that takes each value of a domain in turn. The domain is evaluated once, on entry.
#[derive(Clone, Debug)]
pub struct Binder {
    pub local: LocalId,
    pub domain: Domain,
}

#[derive(Clone, Debug)]
pub enum Domain {
    /// Every value of the local's type, in order.
    Type,
    /// Integers, `to` included. A step of zero is a range error.
    Steps { from: Box<Expr>, to: Box<Expr>, by: Box<Expr> },
    /// The occupied slots of a multiset, or the positions of a queue.
    Slots(Box<Expr>),
}

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    /// A new variable, until the end of the block, that starts as a copy of the value.
    Let(LocalId, Expr),
    /// Until the end of the block, the local names the cells that the expression names now, if
    /// that is a place with the local's layout. Otherwise as `Let`.
    Alias(LocalId, Expr),
    /// The value is evaluated before the place.
    Assign(Expr, Expr),
    /// Gives every scalar its type's first value, and empties multisets and queues.
    Clear(Expr),
    /// Gives a scalar place any defined value of its type.
    Choose(Expr),
    /// Runs the first branch whose condition holds, or else the last block.
    If(Vec<(Expr, Block)>, Block),
    For(Binder, Block),
    While(Expr, Block),
    Block(Block),
    /// Calls a procedure, or a function whose result is dropped.
    Call(FunctionId, Vec<Expr>),
    /// Leaves the function, or the rule.
    Return(Option<Expr>),
    Assert(Expr, PropertyId),
    /// Discards this firing unless the condition holds.
    Assume(Expr),
    /// Marks a cover property as reached when the condition holds.
    Cover(Expr, PropertyId),
    /// Puts a value (second) in the first empty slot of a multiset, or at the end of a queue
    /// (first). The value is evaluated before the place. A full one is a range error.
    Insert(Expr, Expr),
    /// Empties a multiset's slot, or takes one position out of a queue.
    Remove(Expr, Expr),
}

impl StmtKind {
    pub fn at(self, span: Span) -> Stmt {
        Stmt { kind: self, span }
    }
}

impl Expr {
    pub fn new(kind: ExprKind, ty: TypeId, span: Span) -> Self {
        Expr { kind, ty, span }
    }

    pub fn integer(value: Value, span: Span) -> Self {
        Expr::new(ExprKind::Literal(value), TypeId::INTEGER, span)
    }

    pub fn boolean(value: bool, span: Span) -> Self {
        Expr::new(ExprKind::Literal(value.into()), TypeId::BOOL, span)
    }

    pub fn negated(self) -> Self {
        let span = self.span;
        Expr::new(ExprKind::Unary(Unary::Not, Box::new(self)), TypeId::BOOL, span)
    }

    pub fn binary(op: Binary, left: Expr, right: Expr) -> Self {
        let ty = if op.is_arithmetic() { TypeId::INTEGER } else { TypeId::BOOL };
        let span = left.span.to(right.span);
        Expr::new(ExprKind::Binary(op, Box::new(left), Box::new(right)), ty, span)
    }

    /// `operands` joined by `And` or `Or` as a balanced tree, so that a long list stays shallow.
    pub fn join(op: Binary, mut operands: Vec<Expr>, span: Span) -> Self {
        if operands.len() < 2 {
            return operands.pop().unwrap_or_else(|| Expr::boolean(op == Binary::And, span));
        }
        let right = operands.split_off(operands.len().div_ceil(2));
        Expr::binary(op, Expr::join(op, operands, span), Expr::join(op, right, span))
    }

    pub fn converted(self, ty: TypeId) -> Self {
        let span = self.span;
        Expr::new(ExprKind::Convert(Box::new(self)), ty, span)
    }

    /// Whether this names cells of a variable.
    pub fn is_place(&self) -> bool {
        matches!(self.root().kind, ExprKind::Global(_) | ExprKind::Local(_))
    }

    /// What is left without the fields and indices: for a place, its variable.
    pub fn root(&self) -> &Expr {
        match &self.kind {
            ExprKind::Field(base, _) | ExprKind::Index(base, _) => base.root(),
            _ => self,
        }
    }

    /// Whether it calls a function, without which evaluating it writes nothing.
    pub fn has_call(&self) -> bool {
        matches!(self.kind, ExprKind::Call(..)) || self.operands().into_iter().any(Expr::has_call)
    }

    /// The expressions directly inside this one.
    pub fn operands(&self) -> Vec<&Expr> {
        use ExprKind as E;
        match &self.kind {
            E::Literal(_) | E::Undefined | E::Constant(_) | E::Global(_) | E::Local(_) => Vec::new(),
            E::Field(a, _) | E::Unary(_, a) | E::Convert(a) | E::IsUndefined(a) | E::IsMember(a, _) | E::Length(a) => {
                vec![a]
            }
            E::Index(a, b) | E::Binary(_, a, b) => vec![a, b],
            E::Conditional(a, b, c) => vec![a, b, c],
            E::Quantified(_, binder, body) => binder.domain.operands().into_iter().chain([&**body]).collect(),
            E::Compose(parts) | E::Call(_, parts) => parts.iter().collect(),
        }
    }

    /// Calls `visit` on this expression and all inside it, outermost first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.operands().into_iter().for_each(|operand| operand.walk(visit));
    }
}

impl Binary {
    pub fn is_arithmetic(self) -> bool {
        self as u8 >= Binary::Add as u8
    }
}

impl Domain {
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Domain::Type => Vec::new(),
            Domain::Steps { from, to, by } => vec![from, to, by],
            Domain::Slots(collection) => vec![collection],
        }
    }
}

impl Stmt {
    /// The place that this statement itself writes.
    pub fn target(&self) -> Option<&Expr> {
        use StmtKind::{Assign, Choose, Clear, Insert, Remove};
        match &self.kind {
            Assign(place, _) | Choose(place) | Clear(place) | Insert(place, _) | Remove(place, _) => Some(place),
            _ => None,
        }
    }

    /// The expressions and the blocks directly inside this statement.
    pub fn parts(&self) -> (Vec<&Expr>, Vec<&Block>) {
        use StmtKind as S;
        match &self.kind {
            S::Let(_, a)
            | S::Alias(_, a)
            | S::Clear(a)
            | S::Choose(a)
            | S::Assert(a, _)
            | S::Assume(a)
            | S::Cover(a, _) => (vec![a], vec![]),
            S::Assign(a, b) | S::Insert(a, b) | S::Remove(a, b) => (vec![a, b], vec![]),
            S::If(branches, otherwise) => (
                branches.iter().map(|(condition, _)| condition).collect(),
                branches.iter().map(|(_, block)| block).chain([otherwise]).collect(),
            ),
            S::For(binder, body) => (binder.domain.operands(), vec![body]),
            S::While(condition, body) => (vec![condition], vec![body]),
            S::Block(body) => (vec![], vec![body]),
            S::Call(_, arguments) => (arguments.iter().collect(), vec![]),
            S::Return(value) => (value.iter().collect(), vec![]),
        }
    }

    /// Calls `visit` on this statement and all inside it, outermost first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        visit(self);
        self.parts().1.into_iter().flatten().for_each(|inner| inner.walk(visit));
    }
}
