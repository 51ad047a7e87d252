//! A `.cub` file as written.

use crate::front::syntax::deeper;
use crate::model::{Binary, Quantifier, Value};
use crate::source::{Diagnostic, Span};

#[derive(Clone, Copy)]
pub struct Name<'s> {
    pub text: &'s str,
    pub span: Span,
}

pub enum Declaration<'s> {
    NumberProcs(Value, Span),
    /// A type without constructors is abstract.
    Type(Name<'s>, Vec<Name<'s>>),
    Variable {
        name: Name<'s>,
        indices: Vec<Name<'s>>,
        ty: Name<'s>,
        constant: bool,
    },
    Predicate(Name<'s>, Claim<'s>),
    Init(Claim<'s>),
    Unsafe(Claim<'s>),
    Invariant(Claim<'s>),
    Transition(Transition<'s>),
}

/// A formula with parameters.
pub struct Claim<'s> {
    pub parameters: Vec<Name<'s>>,
    pub formula: Node<'s>,
    pub span: Span,
}

pub struct Transition<'s> {
    pub name: Name<'s>,
    pub parameters: Vec<Name<'s>>,
    pub guard: Option<Node<'s>>,
    pub lets: Vec<(Name<'s>, Node<'s>)>,
    pub updates: Vec<Update<'s>>,
    pub span: Span,
}

pub struct Update<'s> {
    pub variable: Name<'s>,
    pub indices: Vec<Name<'s>>,
    pub value: NewValue<'s>,
    pub span: Span,
}

pub enum NewValue<'s> {
    Any,
    Term(Node<'s>),
    /// The guarded cases, then the value after `_`.
    Cases(Vec<(Node<'s>, Node<'s>)>, Option<Node<'s>>),
}

/// A term or a formula; the grammar keeps the two apart.
pub struct Node<'s> {
    pub kind: Kind<'s>,
    pub span: Span,
    height: usize,
}

pub enum Kind<'s> {
    Truth(bool),
    Integer(Value),
    /// Whether it is negative, and its digits.
    Real(bool, &'s str),
    /// A variable, constructor, parameter or numbered process, with any indices.
    Name(Name<'s>, Vec<Name<'s>>),
    Arithmetic(Binary, Box<[Node<'s>; 2]>),
    Compare(Binary, Box<[Node<'s>; 2]>),
    Not(Box<Node<'s>>),
    /// `And` or `Or`.
    Join(Binary, Vec<Node<'s>>),
    Implies(Box<[Node<'s>; 2]>),
    Equivalent(Box<[Node<'s>; 2]>),
    If(Box<[Node<'s>; 3]>),
    Quantified {
        quantifier: Quantifier,
        others: bool,
        names: Vec<Name<'s>>,
        body: Box<Node<'s>>,
    },
    Apply(Name<'s>, Vec<Node<'s>>),
}

impl<'s> Node<'s> {
    pub fn new(start: usize, kind: Kind<'s>, end: usize) -> Result<Self, Diagnostic> {
        let inner: &[Node] = match &kind {
            Kind::Truth(_) | Kind::Integer(_) | Kind::Real(..) | Kind::Name(..) => &[],
            Kind::Arithmetic(_, pair) | Kind::Compare(_, pair) | Kind::Implies(pair) | Kind::Equivalent(pair) => {
                &**pair
            }
            Kind::Not(body) | Kind::Quantified { body, .. } => std::slice::from_ref(body),
            Kind::Join(_, parts) | Kind::Apply(_, parts) => parts,
            Kind::If(parts) => &**parts,
        };
        let (height, span) = (inner.iter().map(|node| node.height).max().unwrap_or(0), Span::new(start, end));
        Ok(Node { kind, span, height: deeper(height, span)? })
    }

    pub fn join(op: Binary, mut parts: Vec<Self>, last: Self) -> Result<Self, Diagnostic> {
        let Some(first) = parts.first() else { return Ok(last) };
        let (start, end) = (first.span.start as usize, last.span.end as usize);
        parts.push(last);
        Node::new(start, Kind::Join(op, parts), end)
    }
}

pub fn integer(digits: &str, span: Span) -> Result<Value, Diagnostic> {
    digits.parse::<i64>().map(Value::from).map_err(|_| Diagnostic::error(span, "this number is too large"))
}
