//! A Murphi model as written. Names, numbers and strings are spans of the text.

use crate::front::syntax::deeper;
use crate::model::{Binary, Quantifier, Unary};
use crate::source::{Diagnostic, Span};

/// A piece of syntax that is known to be within the nesting limit.
pub struct Node<K> {
    pub kind: K,
    pub span: Span,
    depth: usize,
}

pub trait Nested {
    /// The depth of the deepest node inside.
    fn inner(&self) -> usize;
}

impl<K: Nested> Node<K> {
    pub fn new(kind: K, span: Span) -> Result<Self, Diagnostic> {
        Ok(Node { depth: deeper(kind.inner(), span)?, kind, span })
    }
}

pub type Item = Node<ItemKind>;
pub type Type = Node<TypeKind>;
pub type Stmt = Node<StmtKind>;
pub type Expr = Node<ExprKind>;

pub enum ItemKind {
    Declarations(Vec<Declaration>),
    Routine(Box<Routine>),
    Rule { priority: Option<Span>, name: Option<Span>, guard: Option<Expr>, body: Body },
    Start(Option<Span>, Body),
    Claim(ClaimKind, Claim),
    Liveness(Claim),
    Ruleset(Vec<Binder>, Vec<Item>),
    Choose(Box<Slots>, Vec<Item>),
    Alias(Vec<(Span, Expr)>, Vec<Item>),
}

pub enum Declaration {
    Constants(Vec<Span>, Expr),
    Types(Typed),
    Variables(Typed),
}

pub struct Typed {
    pub names: Vec<Span>,
    pub ty: Type,
}

/// A function, or without a result a procedure.
pub struct Routine {
    pub name: Span,
    pub formals: Vec<Formal>,
    pub result: Option<Type>,
    pub body: Body,
}

pub struct Formal {
    pub writable: bool,
    pub typed: Typed,
}

pub struct Body {
    pub declarations: Vec<Declaration>,
    pub statements: Vec<Stmt>,
}

impl Body {
    pub fn new(sections: Vec<Vec<Declaration>>, statements: Vec<Stmt>) -> Self {
        Body { declarations: sections.into_iter().flatten().collect(), statements }
    }
}

#[derive(Clone, Copy)]
pub enum ClaimKind {
    Assert,
    Assume,
    Cover,
}

pub struct Claim {
    pub name: Option<Span>,
    pub condition: Expr,
}

pub enum Binder {
    Type(Span, Box<Type>),
    Steps(Span, Box<Expr>, Box<Expr>, Option<Box<Expr>>),
}

/// A name for each element of a multiset in turn.
pub struct Slots {
    pub name: Span,
    pub multiset: Expr,
}

pub enum TypeKind {
    Named,
    Boolean,
    Range(Box<Expr>, Box<Expr>),
    Enum(Vec<Span>),
    Scalarset(Box<Expr>),
    Union(Vec<Type>),
    Record(Vec<Typed>),
    Array(Box<Type>, Box<Type>),
    Multiset(Box<Expr>, Box<Type>),
}

pub enum StmtKind {
    Assign(Expr, Expr),
    Call(Span, Vec<Expr>),
    If(Vec<(Expr, Vec<Stmt>)>, Vec<Stmt>),
    Switch(Expr, Vec<(Vec<Expr>, Vec<Stmt>)>, Vec<Stmt>),
    For(Vec<Binder>, Vec<Stmt>),
    While(Expr, Vec<Stmt>),
    Alias(Vec<(Span, Expr)>, Vec<Stmt>),
    Clear(Expr),
    Undefine(Expr),
    Error(Span),
    Claim(ClaimKind, Claim),
    Put(Option<Expr>),
    Return(Option<Expr>),
    Add(Expr, Expr),
    Remove(Expr, Expr),
    RemoveAll(Box<Slots>, Expr),
}

pub enum ExprKind {
    Number,
    Boolean(bool),
    Undefined,
    Name,
    Field(Box<Expr>, Span),
    Index(Box<Expr>, Box<Expr>),
    Call(Span, Vec<Expr>),
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<Expr>, Box<Expr>),
    /// Two or more operands of an associative operator. `&` and `|` are read as bitwise.
    Chain(Binary, Vec<Expr>),
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    Quantified(Quantifier, Vec<Binder>, Box<Expr>),
    IsUndefined(Box<Expr>),
    IsMember(Box<Expr>, Box<Type>),
    Count(Box<Slots>, Box<Expr>),
}

fn deepest<'a, K: 'a>(nodes: impl IntoIterator<Item = &'a Node<K>>) -> usize {
    nodes.into_iter().map(|node| node.depth).max().unwrap_or(0)
}

/// Each binder after the first is one more level around the body.
fn under(binders: &[Binder], body: usize) -> usize {
    let domains = binders.iter().map(|binder| match binder {
        Binder::Type(_, ty) => ty.depth,
        Binder::Steps(_, from, to, by) => from.depth.max(to.depth).max(deepest(by.as_deref())),
    });
    domains.fold(body, usize::max) + binders.len() - 1
}

impl Nested for ItemKind {
    fn inner(&self) -> usize {
        match self {
            ItemKind::Ruleset(binders, items) => deepest(items) + binders.len() - 1,
            ItemKind::Alias(aliases, items) => deepest(items) + aliases.len().saturating_sub(1),
            ItemKind::Choose(_, items) => deepest(items),
            _ => 0,
        }
    }
}

impl Nested for TypeKind {
    fn inner(&self) -> usize {
        match self {
            TypeKind::Named | TypeKind::Boolean | TypeKind::Enum(_) => 0,
            TypeKind::Range(low, high) => low.depth.max(high.depth),
            TypeKind::Scalarset(size) => size.depth,
            TypeKind::Union(members) => deepest(members),
            TypeKind::Record(fields) => deepest(fields.iter().map(|field| &field.ty)),
            TypeKind::Array(index, element) => index.depth.max(element.depth),
            TypeKind::Multiset(capacity, element) => capacity.depth.max(element.depth),
        }
    }
}

/// Expressions hold no statements, so theirs is a separate count.
impl Nested for StmtKind {
    fn inner(&self) -> usize {
        match self {
            StmtKind::If(branches, last) => deepest(branches.iter().flat_map(|branch| &branch.1).chain(last)),
            StmtKind::Switch(_, cases, last) => deepest(cases.iter().flat_map(|case| &case.1).chain(last)),
            StmtKind::For(binders, body) => deepest(body) + binders.len() - 1,
            StmtKind::While(_, body) | StmtKind::Alias(_, body) => deepest(body),
            _ => 0,
        }
    }
}

impl Nested for ExprKind {
    fn inner(&self) -> usize {
        match self {
            ExprKind::Number | ExprKind::Boolean(_) | ExprKind::Undefined | ExprKind::Name => 0,
            ExprKind::Field(a, _) | ExprKind::Unary(_, a) | ExprKind::IsUndefined(a) => a.depth,
            ExprKind::Index(a, b) | ExprKind::Binary(_, a, b) => a.depth.max(b.depth),
            ExprKind::Call(_, arguments) => deepest(arguments),
            // A chain becomes a balanced tree.
            ExprKind::Chain(_, operands) => deepest(operands) + (operands.len() - 1).ilog2() as usize,
            ExprKind::Conditional(a, b, c) => a.depth.max(b.depth).max(c.depth),
            ExprKind::Quantified(_, binders, body) => under(binders, body.depth),
            ExprKind::IsMember(a, ty) => a.depth.max(ty.depth),
            ExprKind::Count(slots, body) => slots.multiset.depth.max(body.depth),
        }
    }
}
