//! Short ways to write expressions and statements. Each takes its span from its operands.

use crate::model::{Binary, Binder, Block, Domain, Expr, ExprKind, LocalId, PropertyId, Quantifier, Stmt, StmtKind};
use crate::model::{TypeId, Value};
use crate::source::Span;
use std::mem::discriminant;

pub fn and(a: Expr, b: Expr) -> Expr {
    Expr::binary(Binary::And, a, b)
}

pub fn all(parts: impl IntoIterator<Item = Expr>, span: Span) -> Expr {
    Expr::join(Binary::And, parts.into_iter().collect(), span)
}

pub fn any(parts: impl IntoIterator<Item = Expr>, span: Span) -> Expr {
    Expr::join(Binary::Or, parts.into_iter().collect(), span)
}

pub fn sum(parts: impl IntoIterator<Item = Expr>, span: Span) -> Expr {
    Expr::join(Binary::Add, parts.into_iter().collect(), span).or_zero()
}

pub fn equal(a: Expr, b: Expr) -> Expr {
    Expr::binary(Binary::Equal, a, b)
}

/// `a op number`
pub fn with(a: Expr, op: Binary, number: Value) -> Expr {
    let span = a.span;
    Expr::binary(op, a, Expr::integer(number, span))
}

pub fn literal(ty: TypeId, value: Value, span: Span) -> Expr {
    Expr::new(ExprKind::Literal(value), ty, span)
}

pub fn undefined(ty: TypeId, span: Span) -> Expr {
    Expr::new(ExprKind::Undefined, ty, span)
}

pub fn is_undefined(a: Expr) -> Expr {
    let span = a.span;
    Expr::new(ExprKind::IsUndefined(Box::new(a)), TypeId::BOOL, span)
}

pub fn is_defined(a: Expr) -> Expr {
    is_undefined(a).negated()
}

pub fn length(collection: Expr) -> Expr {
    let span = collection.span;
    Expr::new(ExprKind::Length(Box::new(collection)), TypeId::INTEGER, span)
}

/// `condition ? a : b`, in the type of `a`.
pub fn choice(condition: Expr, a: Expr, b: Expr) -> Expr {
    let (ty, span) = (a.ty, condition.span);
    Expr::new(ExprKind::Conditional(Box::new(condition), Box::new(a), Box::new(b)), ty, span)
}

pub fn one_if(condition: Expr) -> Expr {
    let span = condition.span;
    choice(condition, Expr::integer(1, span), Expr::integer(0, span))
}

/// The value in the type `ty`, with no conversion where it has that type.
pub fn cast(value: Expr, ty: TypeId) -> Expr {
    if value.ty == ty { value } else { value.converted(ty) }
}

pub fn quantified(quantifier: Quantifier, binder: Binder, body: Expr) -> Expr {
    let (ty, span) = (if quantifier == Quantifier::Count { TypeId::INTEGER } else { TypeId::BOOL }, body.span);
    Expr::new(ExprKind::Quantified(quantifier, Box::new(binder), Box::new(body)), ty, span)
}

pub fn assign(place: Expr, value: Expr) -> Stmt {
    let (span, value) = (place.span, cast(value, place.ty));
    StmtKind::Assign(place, value).at(span)
}

pub fn wipe(place: Expr) -> Stmt {
    let blank = undefined(place.ty, place.span);
    assign(place, blank)
}

pub fn assert(condition: Expr, property: PropertyId) -> Stmt {
    let span = condition.span;
    StmtKind::Assert(condition, property).at(span)
}

pub fn assume(condition: Expr) -> Stmt {
    let span = condition.span;
    StmtKind::Assume(condition).at(span)
}

pub fn when(condition: Expr, block: Block) -> Stmt {
    let span = condition.span;
    StmtKind::If(vec![(condition, block)], Vec::new()).at(span)
}

/// One loop for each binder, the first outermost.
pub fn for_each(
    binders: impl IntoIterator<Item = Binder, IntoIter: DoubleEndedIterator>,
    body: Block,
    span: Span,
) -> Block {
    binders.into_iter().rfold(body, |body, binder| vec![StmtKind::For(binder, body).at(span)])
}

impl Expr {
    /// An empty join is a Boolean, where a sum needs a number.
    fn or_zero(self) -> Expr {
        if self.ty == TypeId::BOOL { Expr::integer(0, self.span) } else { self }
    }

    pub(super) fn as_literal(&self) -> Option<Value> {
        if let ExprKind::Literal(value) = self.kind { Some(value) } else { None }
    }

    pub(super) fn as_local(&self) -> Option<LocalId> {
        if let ExprKind::Local(id) = self.kind { Some(id) } else { None }
    }

    /// A value without the one conversion that storing it, or indexing with it, needs. A conversion
    /// within that one is the user's own, and may fail.
    pub(super) fn unconverted(&self) -> &Expr {
        if let ExprKind::Convert(inner) = &self.kind { inner } else { self }
    }

    /// A number without the conversions to the integers around it, which cannot fail.
    pub(super) fn narrowest(&self) -> &Expr {
        match &self.kind {
            ExprKind::Convert(inner) if self.ty == TypeId::INTEGER => inner.narrowest(),
            _ => self,
        }
    }

    /// Moves the expression out, for a pass that puts another in its place.
    pub(super) fn take(&mut self) -> Expr {
        std::mem::replace(self, undefined(self.ty, self.span))
    }

    /// Whether both are written alike. Calls and quantifiers never are.
    pub(super) fn is_same(&self, other: &Expr) -> bool {
        use ExprKind as E;
        let heads = match (&self.kind, &other.kind) {
            (E::Literal(a), E::Literal(b)) => a == b,
            (E::Constant(a), E::Constant(b)) => a == b,
            (E::Global(a), E::Global(b)) => a == b,
            (E::Local(a), E::Local(b)) => a == b,
            (E::Field(_, a), E::Field(_, b)) => a == b,
            (E::Unary(a, _), E::Unary(b, _)) => a == b,
            (E::Binary(a, ..), E::Binary(b, ..)) => a == b,
            (E::IsMember(_, a), E::IsMember(_, b)) => a == b,
            (E::Call(..) | E::Quantified(..), _) => false,
            (a, b) => discriminant(a) == discriminant(b),
        };
        heads && self.ty == other.ty && are_same(self.operands(), other.operands())
    }

    /// The multiset or queue whose length this is.
    pub(super) fn length_of(&self) -> Option<&Expr> {
        match &self.narrowest().kind {
            ExprKind::Length(collection) => Some(collection),
            ExprKind::Quantified(Quantifier::Count, binder, body) if body.as_literal() == Some(1) => binder.slots(),
            _ => None,
        }
    }

    /// The multiset or queue that this is the length of, or a quantifier over.
    pub(super) fn collection(&self) -> Option<&Expr> {
        match &self.kind {
            ExprKind::Length(collection) => Some(collection),
            ExprKind::Quantified(_, binder, _) => binder.slots(),
            _ => None,
        }
    }

    /// The variable that names a slot, where this is an index into a multiset or queue. A reader
    /// may wrap it in a test that the slot is still occupied, which each pass checks in its own way.
    /// Unlike a test that the user wrote, that one has a single place in the text.
    pub(super) fn as_slot(&self) -> Option<LocalId> {
        match &self.narrowest().kind {
            ExprKind::Conditional(_, slot, vacant) if vacant.as_literal() == Some(-1) && vacant.span == slot.span => {
                slot.as_slot()
            }
            _ => self.narrowest().as_local(),
        }
    }
}

pub fn are_same(a: Vec<&Expr>, b: Vec<&Expr>) -> bool {
    a.len() == b.len() && a.into_iter().zip(b).all(|(a, b)| a.is_same(b))
}

impl Binder {
    pub(super) fn slots(&self) -> Option<&Expr> {
        if let Domain::Slots(collection) = &self.domain { Some(collection) } else { None }
    }
}

/// The operator that gives the same result with its operands swapped; `None` if it is no comparison.
pub fn mirrored(op: Binary) -> Option<Binary> {
    Some(match op {
        Binary::Equal | Binary::NotEqual => op,
        Binary::Less => Binary::Greater,
        Binary::LessEqual => Binary::GreaterEqual,
        Binary::Greater => Binary::Less,
        Binary::GreaterEqual => Binary::LessEqual,
        _ => return None,
    })
}

/// A comparison with a literal, as `operand op number`.
pub fn comparison(expr: &Expr) -> Option<(&Expr, Binary, Value)> {
    let ExprKind::Binary(op, a, b) = &expr.kind else { return None };
    let swapped = mirrored(*op)?;
    b.as_literal().map(|number| (&**a, *op, number)).or_else(|| Some((&**b, swapped, a.as_literal()?)))
}

/// The condition of a loop that only removes some elements of the collection that it runs over.
pub fn removal_test(binder: &Binder, body: &[Stmt]) -> Option<Expr> {
    let removes = |block: &[Stmt]| {
        matches!(block, [Stmt { kind: StmtKind::Remove(from, slot), .. }]
            if slot.as_slot() == Some(binder.local) && binder.slots().is_some_and(|own| own.is_same(from)))
    };
    match body {
        [Stmt { kind: StmtKind::If(branches, otherwise), .. }] if otherwise.is_empty() => match &branches[..] {
            [(test, block)] if removes(block) => Some(test.clone()),
            _ => None,
        },
        [only] if removes(body) => Some(Expr::boolean(true, only.span)),
        _ => None,
    }
}
