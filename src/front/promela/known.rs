//! Evaluates expressions as far as their values are known while the model is read.

use super::Result;
use super::syntax::{Expr, Kind, Path, Selector};
use crate::model::{Binary, Type, Unary, Value, apply_binary};
use crate::source::Diagnostic;
use std::rc::Rc;

#[derive(Clone, Default, PartialEq)]
pub enum Known {
    #[default]
    Nothing,
    /// A number; for a `chan`, 1 plus the channel's position.
    Scalar(Value),
    /// The elements or fields of a value that has channels within it. Only those are known.
    Parts(Rc<[Known]>),
}

impl Known {
    pub fn scalar(&self) -> Option<Value> {
        if let Known::Scalar(value) = self { Some(*value) } else { None }
    }

    pub fn part(&self, at: Value) -> Known {
        let Known::Parts(parts) = self else { return Known::Nothing };
        usize::try_from(at).ok().and_then(|at| parts.get(at)).cloned().unwrap_or_default()
    }

    /// As stored in a variable of this type.
    pub fn stored(self, ty: &Type) -> Known {
        match self {
            Known::Scalar(value) if ty.is_scalar() => {
                Known::Scalar((value - ty.first).rem_euclid(ty.count.into()) + ty.first)
            }
            Known::Parts(_) if !ty.is_scalar() => self,
            _ => Known::Nothing,
        }
    }
}

/// What is known at one point of one process.
pub struct Scope<'a> {
    pub variable: &'a dyn Fn(usize) -> Known,
    pub pid: Option<Value>,
}

/// C's arithmetic is on 32 bits.
pub fn as_int(value: Value) -> Value {
    (value as i32).into()
}

pub fn constant(expr: &Expr) -> Result<Value> {
    let value = Scope { variable: &|_| Known::Nothing, pid: None }.number(expr);
    let varies = expr.contains(&|kind| matches!(kind, Kind::Size));
    let cause = if varies { "this must be the same for every number of processes" } else { "this must be a constant" };
    value.ok_or_else(|| Diagnostic::error(expr.span, cause))
}

impl Scope<'_> {
    pub fn value(&self, expr: &Expr) -> Known {
        match &expr.kind {
            Kind::Path(path) => self.path(path),
            _ => self.number(expr).map_or(Known::Nothing, Known::Scalar),
        }
    }

    pub fn path(&self, path: &Path) -> Known {
        path.selectors.iter().fold((self.variable)(path.variable), |known, selector| match selector {
            _ if known == Known::Nothing => known,
            Selector::Field(_, at) => known.part(*at as Value),
            Selector::Index(index) => self.number(index).map_or(Known::Nothing, |at| known.part(at)),
        })
    }

    /// Every scalar that a path may name, if all of them are known.
    pub fn candidates(&self, path: &Path) -> Option<Vec<Value>> {
        let mut found = vec![(self.variable)(path.variable)];
        for selector in &path.selectors {
            let at = match selector {
                Selector::Field(_, at) => Some(*at as Value),
                Selector::Index(index) => self.number(index),
            };
            let parts = |known: Known| match (at, known) {
                (None, Known::Parts(parts)) => parts.to_vec(),
                (at, known) => vec![known.part(at.unwrap_or(0))],
            };
            found = found.into_iter().flat_map(parts).collect();
        }
        found.iter().map(Known::scalar).collect()
    }

    pub fn number(&self, expr: &Expr) -> Option<Value> {
        let number = |operand| self.number(operand);
        let value = match &expr.kind {
            Kind::Number(value) | Kind::Mtype(value) => *value,
            Kind::Pid => self.pid?,
            Kind::Path(path) => self.path(path).scalar()?,
            Kind::Unary(Unary::Not, operand) => (number(operand)? == 0).into(),
            Kind::Unary(Unary::BitNot, operand) => !number(operand)?,
            Kind::Unary(_, operand) => -number(operand)?,
            Kind::Binary(op, pair) => match (op, number(&pair[0])?) {
                (Binary::And, 0) => 0,
                (Binary::Or, left) if left != 0 => 1,
                (Binary::ShiftLeft | Binary::ShiftRight, left) => {
                    let count = number(&pair[1]).filter(|count| (0..32).contains(count))?;
                    apply_binary(*op, left, count, expr.span).ok()?
                }
                (_, left) => apply_binary(*op, left, number(&pair[1])?, expr.span).ok()?,
            },
            Kind::Conditional(parts) => number(&parts[if number(&parts[0])? != 0 { 1 } else { 2 }])?,
            _ => return None,
        };
        Some(as_int(value))
    }
}
