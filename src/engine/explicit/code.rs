//! The instructions that rules are compiled to. They work directly on packed words.

use super::layout::{Layout, Multiset};
use crate::model::{Binary, LocalId, PropertyId, TypeId, Unary, Value};
use crate::source::Span;

/// A position among the registers. A register holds a [`Value`], or [`UNDEFINED`].
pub type Register = u32;
/// A position in the code; while a routine is being compiled, the number of a label.
pub type Target = u32;

/// The register that always holds 0.
pub const ZERO: Register = 0;
pub const UNDEFINED: Value = Value::MIN;

/// The cell at `cell` plus the value of `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub cell: u32,
    pub offset: Register,
}

impl Address {
    pub fn plus(self, cells: usize) -> Self {
        Address { cell: self.cell + cells as u32, ..self }
    }
}

/// A run of values that two types share, and what converting adds to them.
pub type Shared = (std::ops::Range<Value>, Value);

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Jump(Target),
    /// Jumps if whether the masked word equals `bits` is `when`. If `strict`, zero is a fault.
    Test {
        word: u32,
        mask: u64,
        bits: u64,
        strict: bool,
        when: bool,
        to: Target,
    },
    /// Jumps if whether the comparison holds is `when`.
    Compare {
        op: Binary,
        a: Register,
        b: Register,
        when: bool,
        to: Target,
    },
    /// Jumps back to the head of a loop, and polls the budget.
    Repeat(Target),
    Set {
        word: u32,
        mask: u64,
        bits: u64,
    },
    /// Copies the bits under `mask`, which is in the target's position, rotating them left.
    Move {
        from: u32,
        to: u32,
        rotate: u32,
        mask: u64,
    },
    /// Decodes a cell of a type whose first value is in `first`.
    Load {
        to: Register,
        at: Address,
        first: Register,
    },
    Store {
        at: Address,
        from: Register,
        first: Register,
    },
    /// Reads a presence or a length.
    Peek {
        to: Register,
        at: Address,
    },
    Fill {
        at: Address,
        cells: u32,
        code: u64,
    },
    Copy {
        from: Address,
        to: Address,
        cells: u32,
    },
    Same {
        to: Register,
        a: Address,
        b: Address,
        cells: u32,
    },
    Assign {
        to: Register,
        from: Register,
    },
    Defined(Register),
    /// A defined value outside `low..=high` is a range error, or else a limit.
    Within {
        value: Register,
        low: Register,
        high: Register,
        limit: bool,
    },
    /// `to = outer + (index - first) * stride`; the difference must be below `count`.
    Index {
        to: Register,
        outer: Register,
        index: Register,
        first: Register,
        count: Register,
        stride: u32,
    },
    Unary {
        op: Unary,
        to: Register,
        a: Register,
        ty: TypeId,
    },
    Binary {
        op: Binary,
        to: Register,
        a: Register,
        b: Register,
    },
    /// Converts by one of [`Program::conversions`]; a value that is not shared becomes -1.
    Recast {
        to: Register,
        from: Register,
        table: u32,
    },
    /// How many values a loop takes.
    Rounds {
        to: Register,
        from: Register,
        last: Register,
        by: Register,
    },
    /// Marks the first empty slot as taken, and gives its offset.
    Claim {
        to: Register,
        at: Address,
        slots: u32,
        stride: u32,
    },
    Sort(Multiset),
    Choose(Address),
    /// Leaves a cell unchosen.
    Defer(Address),
    /// Chooses a cell if it is unchosen.
    Force(Address),
    /// Enters a loop, named by its variable, whose order may matter.
    Suspect(LocalId),
    Cover(PropertyId),
    Break(PropertyId),
    TooManyRounds,
    Discard,
    /// The guard holds.
    Enabled,
    /// Ends a routine with its answer.
    End(bool),
}

impl Op {
    pub fn target(&mut self) -> Option<&mut Target> {
        match self {
            Op::Jump(to) | Op::Repeat(to) | Op::Test { to, .. } | Op::Compare { to, .. } => Some(to),
            _ => None,
        }
    }

    pub fn falls_through(self) -> bool {
        !matches!(self, Op::Jump(_) | Op::Repeat(_) | Op::Break(_) | Op::TooManyRounds | Op::Discard | Op::End(_))
    }
}

/// The code of a whole model.
pub struct Program {
    pub layout: Layout,
    pub ops: Vec<Op>,
    /// The statement that each instruction came from.
    pub spans: Vec<Span>,
    /// The registers as they start; those that hold constants never change.
    pub registers: Vec<Value>,
    pub conversions: Vec<Vec<Shared>>,
}
