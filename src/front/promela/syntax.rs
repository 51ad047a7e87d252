//! A Promela model as written. Name resolution later fills in the fields that say so.

use super::Result;
use crate::front::syntax::deeper;
use crate::model::{Binary, TypeId, Unary, Value};
use crate::source::{Diagnostic, Span};

#[derive(Clone, Copy)]
pub struct Name<'t> {
    pub text: &'t str,
    pub span: Span,
}

pub enum Unit<'t> {
    Variables(Declaration<'t>),
    Mtype(Option<Name<'t>>, Vec<Name<'t>>),
    Typedef(Name<'t>, Vec<Declaration<'t>>),
    Proctype(Box<Proctype<'t>>),
    Ltl(Option<Name<'t>>, Expr<'t>),
}

pub struct Proctype<'t> {
    pub name: Name<'t>,
    pub active: Option<Expr<'t>>,
    pub parameters: Vec<Declaration<'t>>,
    pub provided: Option<Expr<'t>>,
    pub body: Sequence<'t>,
}

pub struct Declaration<'t> {
    pub ty: Type<'t>,
    pub items: Vec<Declarator<'t>>,
}

#[derive(Clone, Copy)]
pub enum Type<'t> {
    Bit,
    Byte,
    Short,
    Int,
    Unsigned,
    Mtype,
    Channel,
    Named(Name<'t>),
}

pub struct Declarator<'t> {
    pub name: Name<'t>,
    pub length: Option<Expr<'t>>,
    pub bits: Option<Expr<'t>>,
    pub initial: Option<Initial<'t>>,
}

pub enum Initial<'t> {
    Value(Expr<'t>),
    List(Vec<Expr<'t>>),
    Channel(Expr<'t>, Vec<Type<'t>>),
}

pub type Sequence<'t> = Vec<Statement<'t>>;

pub struct Statement<'t> {
    pub labels: Vec<Name<'t>>,
    pub kind: Does<'t>,
    pub span: Span,
}

pub enum Does<'t> {
    Simple(Simple<'t>),
    Declare(Declaration<'t>),
    Claim(Direction, Vec<Path<'t>>),
    If(Vec<Sequence<'t>>),
    Do(Vec<Sequence<'t>>),
    Block(Mode, Sequence<'t>),
    For(Path<'t>, Expr<'t>, Expr<'t>, Sequence<'t>),
    ForIn(Path<'t>, Path<'t>, Sequence<'t>),
    Select(Path<'t>, Expr<'t>, Expr<'t>),
    Break,
    Goto(Name<'t>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    Send,
    Receive,
}

/// How a statement is scheduled: freely, within `atomic`, or within `d_step`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Plain,
    Atomic,
    Deterministic,
}

/// A statement that is one step.
pub enum Simple<'t> {
    Wait(Expr<'t>),
    Else,
    Assert(Expr<'t>),
    Print(Vec<Expr<'t>>),
    Assign(Path<'t>, Expr<'t>),
    Send { channel: Path<'t>, values: Vec<Expr<'t>>, sorted: bool },
    Receive(Receive<'t>),
    Run(Option<Path<'t>>, Run<'t>),
}

pub struct Run<'t> {
    pub name: Name<'t>,
    pub arguments: Vec<Expr<'t>>,
    /// Resolved.
    pub proctype: usize,
}

#[derive(Clone)]
pub struct Receive<'t> {
    pub channel: Path<'t>,
    pub fields: Vec<Field<'t>>,
    /// `??`: the first message that matches, wherever it is.
    pub random: bool,
    /// The message stays in the channel.
    pub keeps: bool,
}

#[derive(Clone)]
pub enum Field<'t> {
    Ignore,
    Match(Expr<'t>),
    Store(Path<'t>),
}

#[derive(Clone)]
pub struct Path<'t> {
    pub name: Name<'t>,
    pub selectors: Vec<Selector<'t>>,
    /// Resolved.
    pub variable: usize,
    /// Resolved.
    pub ty: TypeId,
}

#[derive(Clone)]
pub enum Selector<'t> {
    Index(Expr<'t>),
    /// With its position, once resolved.
    Field(Name<'t>, usize),
}

#[derive(Clone)]
pub struct Remote<'t> {
    pub name: Name<'t>,
    pub pid: Option<Box<Expr<'t>>>,
    /// Resolved.
    pub proctype: usize,
}

#[derive(Clone)]
pub struct Expr<'t> {
    pub kind: Kind<'t>,
    pub span: Span,
    height: usize,
}

#[derive(Clone)]
pub enum Kind<'t> {
    Number(Value),
    /// Resolved from a path.
    Mtype(Value),
    Path(Path<'t>),
    Unary(Unary, Box<Expr<'t>>),
    Binary(Binary, Box<[Expr<'t>; 2]>),
    Conditional(Box<[Expr<'t>; 3]>),
    Temporal(Temporal, Vec<Expr<'t>>),
    Timeout,
    Pid,
    /// `_nr_pr`
    Running,
    Query(Query, Path<'t>),
    Poll(Receive<'t>),
    At(Remote<'t>, Name<'t>),
    Inside(Remote<'t>, Path<'t>),
}

#[derive(Clone, Copy)]
pub enum Query {
    Length,
    Empty(bool),
    Full(bool),
}

#[derive(Clone, Copy)]
pub enum Temporal {
    Always,
    Eventually,
    Until,
    WeakUntil,
    Release,
    Equivalent,
}

#[derive(Clone, Copy)]
pub enum Prefix {
    Unary(Unary),
    NotNot,
    Temporal(Temporal),
}

#[derive(Clone, Copy)]
pub enum Infix {
    Binary(Binary),
    Temporal(Temporal),
}

pub type Prefixed<'t> = (Vec<(Prefix, Span)>, Expr<'t>);

impl<'t> Path<'t> {
    pub fn new(name: Name<'t>, selectors: Vec<Selector<'t>>) -> Self {
        Path { name, selectors, variable: 0, ty: TypeId::INTEGER }
    }

    pub fn indices(&self) -> impl Iterator<Item = &Expr<'t>> {
        self.selectors
            .iter()
            .filter_map(|selector| if let Selector::Index(index) = selector { Some(index) } else { None })
    }

    pub fn value(&self) -> Result<Expr<'t>> {
        Expr::new(Kind::Path(self.clone()), self.name.span)
    }
}

impl<'t> Field<'t> {
    pub fn operands(&self) -> Vec<&Expr<'t>> {
        match self {
            Field::Ignore => Vec::new(),
            Field::Match(value) => vec![value],
            Field::Store(path) => path.indices().collect(),
        }
    }
}

impl<'t> Receive<'t> {
    pub fn operands(&self) -> Vec<&Expr<'t>> {
        self.channel.indices().chain(self.fields.iter().flat_map(Field::operands)).collect()
    }
}

impl Does<'_> {
    pub fn skip(span: Span) -> Self {
        Does::Simple(Simple::Wait(Expr::number(1, span)))
    }
}

impl<'t> Simple<'t> {
    /// `++` or `--`.
    pub fn step(path: Path<'t>, op: Binary) -> Result<Self> {
        let value = Expr::binary(op, path.value()?, Expr::number(1, path.name.span))?;
        Ok(Simple::Assign(path, value))
    }
}

impl<'t> Expr<'t> {
    pub fn new(kind: Kind<'t>, span: Span) -> Result<Self> {
        let mut expr = Expr { kind, span, height: 0 };
        expr.height = deeper(expr.operands().iter().map(|operand| operand.height).max().unwrap_or(0), span)?;
        Ok(expr)
    }

    pub fn number(value: Value, span: Span) -> Self {
        Expr { kind: Kind::Number(value), span, height: 1 }
    }

    pub fn binary(op: Binary, a: Self, b: Self) -> Result<Self> {
        let span = a.span.to(b.span);
        Expr::new(Kind::Binary(op, Box::new([a, b])), span)
    }

    pub fn spanning(self, span: Span) -> Self {
        Expr { span, ..self }
    }

    pub fn operands(&self) -> Vec<&Self> {
        match &self.kind {
            Kind::Number(_) | Kind::Mtype(_) | Kind::Timeout | Kind::Pid | Kind::Running => Vec::new(),
            Kind::Path(path) | Kind::Query(_, path) => path.indices().collect(),
            Kind::Unary(_, operand) => vec![operand],
            Kind::Binary(_, pair) => pair.iter().collect(),
            Kind::Conditional(parts) => parts.iter().collect(),
            Kind::Temporal(_, parts) => parts.iter().collect(),
            Kind::Poll(receive) => receive.operands(),
            Kind::At(remote, _) => remote.pid.as_deref().into_iter().collect(),
            Kind::Inside(remote, path) => path.indices().chain(remote.pid.as_deref()).collect(),
        }
    }

    pub fn contains(&self, test: &impl Fn(&Kind<'t>) -> bool) -> bool {
        test(&self.kind) || self.operands().into_iter().any(|operand| operand.contains(test))
    }

    pub fn has_timeout(&self) -> bool {
        self.contains(&|kind| matches!(kind, Kind::Timeout))
    }
}

/// A decimal number that fits an `int`, or a character in single quotes.
pub fn number(literal: Name) -> Result<Value> {
    Ok(match literal.text.strip_prefix('\'').map(|rest| rest.chars().collect::<Vec<_>>()).as_deref() {
        Some(['\\', 'n', _]) => 10,
        Some(['\\', 'r', _]) => 13,
        Some(['\\', 't', _]) => 9,
        Some(['\\', 'f', _]) => 12,
        Some([.., character, _]) => u32::from(*character).into(),
        _ => {
            let value = literal.text.parse().ok().filter(|&value: &Value| value <= 1 << 31);
            value.ok_or_else(|| Diagnostic::error(literal.span, "this number does not fit an `int`"))?
        }
    })
}

/// An operator whose last operand is still being read.
enum Pending<'t> {
    Prefix(Prefix, Span),
    Infix(Infix, Expr<'t>),
}

impl Infix {
    fn precedence(self) -> u8 {
        use Binary as B;
        match self {
            Infix::Binary(B::Implies) | Infix::Temporal(Temporal::Equivalent) => 1,
            Infix::Binary(B::Or) => 2,
            Infix::Binary(B::And) => 3,
            Infix::Temporal(_) => 5,
            Infix::Binary(B::BitOr) => 6,
            Infix::Binary(B::BitXor) => 7,
            Infix::Binary(B::BitAnd) => 8,
            Infix::Binary(B::Equal | B::NotEqual) => 9,
            Infix::Binary(B::Less | B::LessEqual | B::Greater | B::GreaterEqual) => 10,
            Infix::Binary(B::ShiftLeft | B::ShiftRight) => 11,
            Infix::Binary(B::Add | B::Subtract) => 12,
            Infix::Binary(B::Multiply | B::Divide | B::Remainder) => 13,
        }
    }
}

impl<'t> Pending<'t> {
    fn precedence(&self) -> u8 {
        match self {
            Pending::Prefix(Prefix::Temporal(_), _) => 4,
            Pending::Prefix(..) => 14,
            Pending::Infix(op, _) => op.precedence(),
        }
    }

    fn apply(self, last: Expr<'t>) -> Result<Expr<'t>> {
        let end = last.span;
        match self {
            Pending::Prefix(Prefix::Unary(op), span) => Expr::new(Kind::Unary(op, Box::new(last)), span.to(end)),
            Pending::Prefix(Prefix::NotNot, span) => {
                let not = || Pending::Prefix(Prefix::Unary(Unary::Not), span);
                not().apply(not().apply(last)?)
            }
            Pending::Prefix(Prefix::Temporal(op), span) => Expr::new(Kind::Temporal(op, vec![last]), span.to(end)),
            Pending::Infix(Infix::Binary(op), first) => Expr::binary(op, first, last),
            Pending::Infix(Infix::Temporal(op), first) => {
                let span = first.span.to(end);
                Expr::new(Kind::Temporal(op, vec![first, last]), span)
            }
        }
    }
}

/// Shapes a flat run of operands and operators by Spin's precedences. All associate to the left.
pub fn by_precedence<'t>((prefixes, mut last): Prefixed<'t>, rest: Vec<(Infix, Prefixed<'t>)>) -> Result<Expr<'t>> {
    let pend = |(prefix, span)| Pending::Prefix(prefix, span);
    let mut pending: Vec<_> = prefixes.into_iter().map(pend).collect();
    for (op, (prefixes, operand)) in rest {
        while let Some(tighter) = pending.pop_if(|top| top.precedence() >= op.precedence()) {
            last = tighter.apply(last)?;
        }
        pending.push(Pending::Infix(op, std::mem::replace(&mut last, operand)));
        pending.extend(prefixes.into_iter().map(pend));
    }
    pending.into_iter().try_rfold(last, |last, operator| operator.apply(last))
}
