//! The operators of expressions and formulas, and how tightly each binds.

use super::Result;
use super::syntax::{Expr, Infix, Kind, Prefix, Prefixed, Temporal};
use crate::model::{Binary, Unary};
use crate::source::Span;

/// An operator whose last operand is still being read.
enum Pending<'t> {
    Prefix(Prefix, Span),
    Infix(Infix, Expr<'t>),
}

impl Prefix {
    pub const MINUS: Prefix = Prefix::Unary(Unary::Negate);

    pub fn named(text: &str) -> Option<Self> {
        Some(match text {
            "!" => Prefix::Unary(Unary::Not),
            "!!" => Prefix::NotNot,
            "-" => Prefix::MINUS,
            "~" => Prefix::Unary(Unary::BitNot),
            "[]" => Prefix::Temporal(Temporal::Always),
            "<>" => Prefix::Temporal(Temporal::Eventually),
            "X" => Prefix::Temporal(Temporal::Next),
            _ => return None,
        })
    }
}

impl Infix {
    pub fn named(text: &str) -> Option<Self> {
        Some(Infix::Binary(match text {
            "<->" => return Some(Infix::Temporal(Temporal::Equivalent)),
            "U" => return Some(Infix::Temporal(Temporal::Until)),
            "W" => return Some(Infix::Temporal(Temporal::WeakUntil)),
            "V" => return Some(Infix::Temporal(Temporal::Release)),
            "implies" => Binary::Implies,
            "||" => Binary::Or,
            "&&" => Binary::And,
            "|" => Binary::BitOr,
            "^" => Binary::BitXor,
            "&" => Binary::BitAnd,
            "==" => Binary::Equal,
            "!=" => Binary::NotEqual,
            "<" => Binary::Less,
            "<=" => Binary::LessEqual,
            ">" => Binary::Greater,
            ">=" => Binary::GreaterEqual,
            "<<" => Binary::ShiftLeft,
            ">>" => Binary::ShiftRight,
            "+" => Binary::Add,
            "-" => Binary::Subtract,
            "*" => Binary::Multiply,
            "/" => Binary::Divide,
            "%" => Binary::Remainder,
            _ => return None,
        }))
    }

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
            // So `<> p U q` is `(<> p) U q`, and `<> x == 1` is `<> (x == 1)`.
            Pending::Prefix(Prefix::Temporal(_), _) => 5,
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
