//! Decides by trial whether some statements drop the head of a queue and do nothing else.
//!
//! They may only copy and undefine elements, set the count, branch, and loop upwards once. Every
//! number in them is the count, the capacity, the loop's variable or zero, give or take
//! [`MARGIN`]. Such code cannot tell apart two positions that are both far from all of these, so
//! what it does at every length of the shallow queues it does at every depth.

use super::Queue;
use crate::analysis::sizes::Line;
use crate::encode::place::indices;
use crate::encode::syntax::{are_same, mirrored};
use crate::encode::work::Work;
use crate::model::{Binary, Domain, Expr, ExprKind, LocalId, Stmt, StmtKind, Value, apply_binary};

const MARGIN: Value = 2;
/// The deepest queue that is tried.
const DEEPEST: Value = 10 * MARGIN + 4;

pub fn drops_head(work: &Work, queue: &Queue, count: &Expr, statements: &[Stmt]) -> bool {
    let Some(capacity) = work.line(&queue.capacity.expr) else { return false };
    let shape = Shape { work, queue, count, capacity };
    let Some(steps) = shape.block(statements, None) else { return false };
    // A fixed depth is tried as it is, since a number may mean the capacity there.
    let depths =
        if capacity.slope == 0 { capacity.offset.min(DEEPEST)..=capacity.offset.min(DEEPEST) } else { 1..=DEEPEST };
    depths.flat_map(|depth| (1..=depth).map(move |length| (depth, length))).all(|(depth, length)| {
        let elements = (0..depth).map(|at| (at < length).then_some(at)).collect();
        let mut trial = Trial { elements, count: length, depth, each: 0 };
        trial.run(&steps).is_some()
            && trial.count == length - 1
            && (1..length).all(|at| trial.elements[at as usize - 1] == Some(at))
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Anchor {
    Zero,
    Count,
    Depth,
    Each,
}

type Number = (Anchor, Value);

enum Step {
    /// To a position, from another or from nowhere.
    Copy(Number, Option<Number>),
    Count(Number),
    If(Vec<((Number, Binary, Number), Vec<Step>)>, Vec<Step>),
    For(Number, Number, Vec<Step>),
}

struct Shape<'a> {
    work: &'a Work,
    queue: &'a Queue,
    count: &'a Expr,
    capacity: Line,
}

impl Shape<'_> {
    fn number(&self, expr: &Expr, each: Option<LocalId>) -> Option<Number> {
        let (anchor, offset) = match (self.work.line(expr), &expr.kind) {
            (Some(Line { slope: 0, offset }), _) if offset.abs() <= MARGIN => (Anchor::Zero, offset),
            (Some(line), _) => (
                Anchor::Depth,
                line.offset.checked_sub(self.capacity.offset).filter(|_| line.slope == self.capacity.slope)?,
            ),
            (_, ExprKind::Binary(op @ (Binary::Add | Binary::Subtract), a, b)) => {
                let ((anchor, offset), step) =
                    (self.number(a, each)?, b.as_literal().filter(|step| step.abs() <= MARGIN)?);
                (anchor, if *op == Binary::Add { offset + step } else { offset - step })
            }
            _ if expr.is_same(self.count) => (Anchor::Count, 0),
            _ => expr.as_local().filter(|local| Some(*local) == each).map(|_| (Anchor::Each, 0))?,
        };
        (offset.abs() <= MARGIN).then_some((anchor, offset))
    }

    /// A value under the one conversion that storing it, or indexing with it, needs.
    fn converted(&self, expr: &Expr, each: Option<LocalId>) -> Option<Number> {
        self.number(if let ExprKind::Convert(inner) = &expr.kind { inner } else { expr }, each)
    }

    fn position(&self, place: &Expr, each: Option<LocalId>) -> Option<Number> {
        let ExprKind::Index(array, position) = &place.kind else { return None };
        self.converted(position, each)
            .filter(|_| self.queue.array.is(array) && are_same(indices(array), indices(self.count)))
    }

    fn block(&self, statements: &[Stmt], each: Option<LocalId>) -> Option<Vec<Step>> {
        statements.iter().map(|statement| self.step(statement, each)).collect()
    }

    fn step(&self, statement: &Stmt, each: Option<LocalId>) -> Option<Step> {
        Some(match &statement.kind {
            StmtKind::Assign(place, value) if place.is_same(self.count) && each.is_none() => {
                Step::Count(self.converted(value, each)?)
            }
            StmtKind::Clear(place) | StmtKind::Assign(place, Expr { kind: ExprKind::Undefined, .. }) => {
                Step::Copy(self.position(place, each)?, None)
            }
            StmtKind::Assign(place, value) => {
                Step::Copy(self.position(place, each)?, Some(self.position(value, each)?))
            }
            StmtKind::If(branches, otherwise) => {
                let branch = |(condition, block): &(Expr, Vec<Stmt>)| {
                    let ExprKind::Binary(op, a, b) = &condition.kind else { return None };
                    Some((
                        (self.number(a, each)?, mirrored(*op).and(Some(*op))?, self.number(b, each)?),
                        self.block(block, each)?,
                    ))
                };
                Step::If(branches.iter().map(branch).collect::<Option<_>>()?, self.block(otherwise, each)?)
            }
            StmtKind::For(binder, body) if each.is_none() => {
                let (from, to) = match (&binder.domain, &self.work.model[self.work.model[binder.local].ty].kind) {
                    (Domain::Steps { from, to, by }, _) if by.as_literal() == Some(1) => (&**from, &**to),
                    (Domain::Type, crate::model::TypeKind::Range { low, high }) => (&low.expr, &high.expr),
                    _ => return None,
                };
                Step::For(self.number(from, None)?, self.number(to, None)?, self.block(body, Some(binder.local))?)
            }
            _ => return None,
        })
    }
}

struct Trial {
    /// Where each element was at first.
    elements: Vec<Option<Value>>,
    count: Value,
    depth: Value,
    each: Value,
}

impl Trial {
    fn value(&self, (anchor, offset): Number) -> Value {
        offset + [0, self.count, self.depth, self.each][anchor as usize]
    }

    fn element(&mut self, position: Number) -> Option<&mut Option<Value>> {
        let position = usize::try_from(self.value(position)).ok()?;
        self.elements.get_mut(position)
    }

    /// `None` where something leaves its range.
    fn run(&mut self, steps: &[Step]) -> Option<()> {
        steps.iter().try_for_each(|step| match step {
            Step::Copy(to, from) => {
                let element = if let Some(from) = from { *self.element(*from)? } else { None };
                self.element(*to).map(|place| *place = element)
            }
            Step::Count(count) => {
                self.count = self.value(*count);
                (0..=self.depth).contains(&self.count).then_some(())
            }
            Step::If(branches, otherwise) => {
                let holds = |&(a, op, b): &(Number, Binary, Number)| {
                    apply_binary(op, self.value(a), self.value(b), Default::default()) == Ok(1)
                };
                self.run(branches.iter().find(|(test, _)| holds(test)).map_or(otherwise, |(_, block)| block))
            }
            Step::For(from, to, body) => (self.value(*from)..=self.value(*to)).try_for_each(|each| {
                self.each = each;
                self.run(body)
            }),
        })
    }
}
