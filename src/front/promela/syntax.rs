//! A Promela model as written. Name resolution later fills in the fields that say so.

use super::Result;
use crate::front::syntax::deeper;
use crate::model::{Binary, TypeId, Unary, Value};
use crate::source::{Diagnostic, Span};

/// The number that a macro expands to while it stands for every N. No model can have it.
pub const SIZE: &str = "0N";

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
    pub role: Role,
    pub active: Option<Expr<'t>>,
    pub is_deterministic: bool,
    pub priority: Option<Expr<'t>>,
    pub parameters: Vec<Declaration<'t>>,
    pub provided: Option<Expr<'t>>,
    pub body: Sequence<'t>,
}

/// What a body of statements is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Process,
    Never,
    Trace,
    NoTrace,
}

pub struct Declaration<'t> {
    /// `hidden`, `show`, `local` or nothing.
    pub visibility: &'t str,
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
    /// A loop's body, which has names of its own but is no statement.
    Scope(Sequence<'t>),
    /// The main statement, then its escape.
    Unless(Box<[Statement<'t>; 2]>),
    For(Box<Range<'t>>, Sequence<'t>),
    ForIn(Path<'t>, Path<'t>, Sequence<'t>),
    Select {
        range: Box<Range<'t>>,
        /// Whether it has the form that Spin's lexer rewrites.
        is_literal: bool,
    },
    Break,
    Goto(Name<'t>),
}

pub struct Range<'t> {
    pub variable: Path<'t>,
    pub low: Expr<'t>,
    pub high: Expr<'t>,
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
    Send {
        channel: Path<'t>,
        values: Vec<Expr<'t>>,
        sorted: bool,
    },
    Receive(Receive<'t>),
    /// A pid, and its new priority.
    SetPriority(Expr<'t>, Expr<'t>),
    /// Resolved from an expression, with the statement that uses its value.
    Run(Run<'t>, Option<Box<Simple<'t>>>),
}

#[derive(Clone)]
pub struct Run<'t> {
    pub name: Name<'t>,
    pub arguments: Vec<Expr<'t>>,
    pub priority: Option<Expr<'t>>,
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
    /// See [`SIZE`].
    Size,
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
    /// `np_`
    NoProgress,
    /// `_`, resolved from a path.
    Blank,
    Run(Box<Run<'t>>),
    /// The pid of the process that this statement starts, resolved from a `run`.
    Started,
    /// A question about the process with some pid.
    Inquiry(Inquiry, Box<Expr<'t>>),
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
pub enum Inquiry {
    Enabled,
    Priority,
}

#[derive(Clone, Copy)]
pub enum Temporal {
    Next,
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

impl<'t> Proctype<'t> {
    pub fn new(name: Name<'t>) -> Self {
        let (active, is_deterministic, priority, parameters, provided, body) = Default::default();
        Proctype { name, role: Role::Process, active, is_deterministic, priority, parameters, provided, body }
    }

    /// One without a name is called by its keyword.
    pub fn claim(keyword: Name<'t>, name: Option<Name<'t>>, body: Sequence<'t>) -> Self {
        let role = match keyword.text {
            "never" => Role::Never,
            "trace" => Role::Trace,
            _ => Role::NoTrace,
        };
        Proctype { role, body, ..Proctype::new(name.unwrap_or(keyword)) }
    }
}

impl Type<'_> {
    pub fn named(keyword: &str) -> Self {
        match keyword {
            "bit" | "bool" => Type::Bit,
            "byte" | "pid" => Type::Byte,
            "short" => Type::Short,
            "int" => Type::Int,
            "unsigned" => Type::Unsigned,
            _ => Type::Channel,
        }
    }
}

impl<'t> Declarator<'t> {
    pub fn new(name: Name<'t>) -> Self {
        Declarator { name, length: None, bits: None, initial: None }
    }
}

impl Kind<'_> {
    pub fn predefined(keyword: &str) -> Self {
        match keyword {
            "timeout" => Kind::Timeout,
            "_pid" => Kind::Pid,
            "_nr_pr" => Kind::Running,
            _ => Kind::NoProgress,
        }
    }
}

impl Query {
    pub fn named(keyword: &str) -> Self {
        match keyword {
            "empty" | "nempty" => Query::Empty(keyword == "empty"),
            "full" | "nfull" => Query::Full(keyword == "full"),
            _ => Query::Length,
        }
    }
}

impl<'t> Path<'t> {
    /// Whether it is `_`, which forgets what it is given.
    pub fn is_blank(&self) -> bool {
        self.name.text == "_" && self.selectors.is_empty()
    }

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
    pub fn of(value: Expr<'t>) -> Self {
        if let Kind::Path(path) = value.kind { Field::Store(path) } else { Field::Match(value) }
    }

    pub fn operands(&self) -> Vec<&Expr<'t>> {
        match self {
            Field::Ignore => Vec::new(),
            Field::Match(value) => vec![value],
            Field::Store(path) => path.indices().collect(),
        }
    }
}

impl<'t> Receive<'t> {
    pub fn new(channel: Path<'t>, mark: &str, fields: Vec<Field<'t>>, keeps: bool) -> Self {
        Receive { channel, fields, random: mark == "??", keeps }
    }

    pub fn operands(&self) -> Vec<&Expr<'t>> {
        self.channel.indices().chain(self.fields.iter().flat_map(Field::operands)).collect()
    }
}

impl<'t> Does<'t> {
    pub fn at(self, span: Span) -> Statement<'t> {
        Statement { labels: Vec::new(), kind: self, span }
    }

    pub fn skip(span: Span) -> Self {
        Does::Simple(Simple::Wait(Expr::number(1, span)))
    }
}

impl<'t> Simple<'t> {
    /// `++` or `--`.
    pub fn step(path: Path<'t>, is_up: bool) -> Result<Self> {
        let op = if is_up { Binary::Add } else { Binary::Subtract };
        let value = Expr::binary(op, path.value()?, Expr::number(1, path.name.span))?;
        Ok(Simple::Assign(path, value))
    }

    /// The expressions directly within it.
    pub fn operands(&self) -> Vec<&Expr<'t>> {
        match self {
            Simple::Else => Vec::new(),
            Simple::Wait(value) | Simple::Assert(value) => vec![value],
            Simple::Print(values) => values.iter().collect(),
            Simple::Assign(target, value) => target.indices().chain([value]).collect(),
            Simple::Send { channel, values, .. } => channel.indices().chain(values).collect(),
            Simple::Receive(receive) => receive.operands(),
            Simple::SetPriority(pid, priority) => vec![pid, priority],
            Simple::Run(run, then) => then.iter().flat_map(|then| then.operands()).chain(&run.arguments).collect(),
        }
    }

    /// The variables that it stores into.
    pub fn targets(&self) -> Vec<&Path<'t>> {
        match self {
            Simple::Assign(target, _) => vec![target],
            Simple::Receive(Receive { fields, .. }) => fields
                .iter()
                .filter_map(|field| if let Field::Store(path) = field { Some(path) } else { None })
                .collect(),
            Simple::Run(_, Some(then)) => then.targets(),
            _ => Vec::new(),
        }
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
            Kind::NoProgress | Kind::Blank | Kind::Started | Kind::Size => Vec::new(),
            Kind::Run(run) => run.arguments.iter().collect(),
            Kind::Path(path) | Kind::Query(_, path) => path.indices().collect(),
            Kind::Unary(_, operand) | Kind::Inquiry(_, operand) => vec![operand],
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

    /// Takes out a `run` that is sure to be evaluated, and leaves its value.
    pub fn take_run(&mut self) -> Option<Run<'t>> {
        match &mut self.kind {
            Kind::Run(run) => {
                let run = (**run).clone();
                self.kind = Kind::Started;
                Some(run)
            }
            Kind::Unary(_, operand) => operand.take_run(),
            Kind::Binary(Binary::And | Binary::Or, pair) => pair[0].take_run(),
            Kind::Binary(_, pair) => pair.iter_mut().find_map(Expr::take_run),
            Kind::Conditional(parts) => parts[0].take_run(),
            _ => None,
        }
    }

    pub fn has_timeout(&self) -> bool {
        self.contains(&|kind| matches!(kind, Kind::Timeout))
    }
}

/// A decimal number, which Spin truncates to an `int`; a character in single quotes; or a truth value.
pub fn number(literal: Name) -> Result<Expr> {
    let value = match literal.text.strip_prefix('\'').map(|rest| rest.chars().collect::<Vec<_>>()).as_deref() {
        Some(['\\', 'n', _]) => 10,
        Some(['\\', 'r', _]) => 13,
        Some(['\\', 't', _]) => 9,
        Some(['\\', 'f', _]) => 12,
        Some([character, _] | ['\\', character, _]) => u32::from(*character).into(),
        _ if literal.text == SIZE => return Expr::new(Kind::Size, literal.span),
        _ if matches!(literal.text, "true" | "skip" | "false") => (literal.text != "false").into(),
        _ => {
            let value = literal.text.parse::<i64>();
            value.map_err(|_| Diagnostic::error(literal.span, "this is not a decimal number below 2^63"))? as i32 as i64
        }
    };
    Ok(Expr::number(value.into(), literal.span))
}
