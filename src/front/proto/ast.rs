//! `.proto` as written: names are not resolved and types are not checked.

use crate::front::syntax::deeper;
use crate::model::{Binary, Quantifier, Unary, Value};
use crate::source::{Diagnostic, Span};

/// Where parsed text belongs: in one of the model's files, or wholly at one place there.
#[derive(Clone, Copy)]
pub enum Origin {
    File(u32),
    At(Span),
}

impl Origin {
    pub fn span(self, start: usize, end: usize) -> Span {
        match self {
            Origin::File(file) => Span { file, ..Span::new(start, end) },
            Origin::At(span) => span,
        }
    }
}

pub struct Name {
    pub text: String,
    pub span: Span,
}

/// A tree whose depth is within the nesting limit.
pub struct Node<K> {
    pub kind: Box<K>,
    pub span: Span,
    depth: usize,
}

pub trait Nested {
    /// The depth of the deepest child.
    fn inner_depth(&self) -> usize;
}

impl<K: Nested> Node<K> {
    pub fn new(kind: K, span: Span) -> Result<Self, Diagnostic> {
        Ok(Node { depth: deeper(kind.inner_depth(), span)?, kind: Box::new(kind), span })
    }
}

fn deepest<'a, K: 'a>(nodes: impl IntoIterator<Item = &'a Node<K>>) -> usize {
    nodes.into_iter().map(|node| node.depth).max().unwrap_or(0)
}

pub type Expr = Node<ExprKind>;
pub type Type = Node<TypeKind>;

pub enum ExprKind {
    Number(Value),
    Bool(bool),
    Null,
    Name(Name),
    Field(Expr, Name),
    Index(Expr, Vec<Expr>),
    Call(Name, Vec<Expr>),
    Method(Expr, Name, Vec<Expr>),
    Unary(Unary, Expr),
    Binary(Binary, Expr, Expr),
    /// Two or more operands of `&&`, or of `||`.
    Chain(Binary, Vec<Expr>),
    Conditional(Expr, Expr, Expr),
    Quantified(Quantifier, Vec<Binder>, Expr),
    In(Expr, Expr),
    Is(Expr, Name),
    As(Expr, Name),
    List(Vec<Expr>),
    Record(Vec<(Name, Expr)>),
}

impl Nested for ExprKind {
    fn inner_depth(&self) -> usize {
        use ExprKind as E;
        match self {
            E::Number(_) | E::Bool(_) | E::Null | E::Name(_) => 0,
            E::Field(a, _) | E::Unary(_, a) | E::Is(a, _) | E::As(a, _) => a.depth,
            E::Index(a, rest) => a.depth.max(deepest(rest)) + rest.len() - 1,
            E::Method(a, _, rest) => a.depth.max(deepest(rest)),
            E::Call(_, parts) | E::Chain(_, parts) | E::List(parts) => deepest(parts),
            E::Binary(_, a, b) | E::In(a, b) => deepest([a, b]),
            E::Conditional(a, b, c) => deepest([a, b, c]),
            E::Quantified(_, binders, body) => binders.iter().map(Binder::depth).fold(body.depth, usize::max),
            E::Record(fields) => deepest(fields.iter().map(|(_, value)| value)),
        }
    }
}

impl Expr {
    /// `operands` joined by `op`; a single one stands alone.
    pub fn chain(op: Binary, mut operands: Vec<Expr>, span: Span) -> Result<Expr, Diagnostic> {
        if operands.len() == 1 { Ok(operands.remove(0)) } else { Node::new(ExprKind::Chain(op, operands), span) }
    }
}

/// Names that share a type: `a, b: T`.
pub type Group = (Vec<Name>, Type);

pub enum TypeKind {
    /// Must be a name.
    Named(Expr),
    Range(Expr, Expr),
    Enum(Vec<Name>),
    Union(Vec<Type>),
    Record(Vec<Group>),
    Array(Vec<Type>, Type),
    /// `set of T` or `channel[4] of T`.
    Collection(Expr, Type),
}

impl Nested for TypeKind {
    fn inner_depth(&self) -> usize {
        match self {
            TypeKind::Named(a) => a.depth,
            TypeKind::Range(a, b) => deepest([a, b]),
            TypeKind::Enum(_) => 0,
            TypeKind::Union(members) => deepest(members),
            TypeKind::Record(groups) => deepest(groups.iter().map(|(_, ty)| ty)),
            TypeKind::Array(indices, element) => deepest(indices).max(element.depth),
            TypeKind::Collection(head, element) => head.depth.max(element.depth),
        }
    }
}

pub struct Binder {
    pub names: Vec<Name>,
    pub domain: Domain,
}

pub enum Domain {
    Type(Type),
    Steps(Expr, Expr, Option<Expr>),
    Within(Expr),
    Alias(Expr),
}

impl Binder {
    fn depth(&self) -> usize {
        match &self.domain {
            Domain::Type(ty) => ty.depth,
            Domain::Steps(from, to, by) => deepest([from, to].into_iter().chain(by)),
            Domain::Within(a) | Domain::Alias(a) => a.depth,
        }
    }
}

/// What may stand to the right of `=`.
pub enum Source {
    Value(Expr),
    Any,
    New(Name, Option<Expr>),
}

pub type Block = Vec<Stmt>;

pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

pub enum StmtKind {
    Assign(Expr, Source),
    Let(Name, Option<Type>, Option<Source>),
    Alias(Name, Expr),
    Choose(Vec<Binder>, Option<Expr>),
    If(Vec<(Expr, Block)>, Block),
    For(Vec<Binder>, Option<Expr>, Block),
    While(Expr, Block),
    Block(Block),
    Call(Expr),
    Return(Option<Expr>),
    Assume(Expr),
    Assert(Option<Name>, Expr),
    Cover(Option<Name>, Expr),
    Free(Expr),
}

pub struct Parameters {
    pub by_reference: bool,
    pub names: Vec<Name>,
    pub ty: Type,
}

pub enum Body {
    Expr(Expr),
    Block(Block),
}

pub struct Function {
    pub name: Name,
    pub parameters: Vec<Parameters>,
    pub result: Option<Type>,
    pub body: Body,
}

pub struct Rule {
    pub name: Option<Name>,
    pub binders: Vec<Binder>,
    pub priority: Option<Expr>,
    pub guard: Option<Expr>,
    pub body: Block,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Process,
    Data,
    Symmetric,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    Invariant,
    Lemma,
    Assume,
    Cover,
    Liveness,
    Temporal,
}

pub struct Item {
    pub kind: ItemKind,
    pub span: Span,
}

pub enum ItemKind {
    Include(Name),
    Constant(Name, Option<Expr>),
    Sort { sort: Sort, ordered: bool, name: Name, size: Expr },
    ProcessRange(Name, Type),
    Type(Name, Type),
    Pool(Name, Option<Expr>, Vec<Group>),
    Variables(Group, Option<Source>),
    Function(Function),
    Init(Rule),
    Rule(Rule),
    Claim(Claim, Option<Name>, Vec<Binder>, Expr),
    Terminal(Expr),
    Relevant(Vec<Vec<Name>>),
}
