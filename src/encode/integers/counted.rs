//! Makes counters of the wide variables that count processes, for [`crate::encode::counters`] to take apart.

use super::Wide;
use crate::encode::pass::Pass;
use crate::encode::place::{Leaf, indices_mut};
use crate::encode::syntax::{assign, cast, with};
use crate::encode::work::Work;
use crate::model::{Binary, Block, Bound, Expr, ExprKind, PropertyId, Stmt, StmtKind, TypeId, TypeKind, Unary, Value};

/// How far a counter may be past the number of processes, where its own range has room for that.
const MARGIN: Value = 8;

pub fn run(work: &mut Work, counted: Vec<Wide>) {
    for wide in counted {
        // A value that would wrap is out of range instead.
        if wide.bounds.is_some() {
            work.insist_on(PropertyId::RANGE);
        }
        let (old, narrower) = (wide.leaf.describe(&work.model).2, narrower(work, &wide));
        let ty = narrower.map_or_else(|| work.twin(old), |(ty, _)| ty);
        let bounds = narrower.map(|(_, bounds)| bounds).or(wide.bounds);
        Counted { work, leaf: &wide.leaf, ty, bounds }.run();
        work.retype_leaf(&wide.leaf, ty);
    }
}

/// Where the number of processes has a limit: a range that grows with it and stays within the
/// variable's own, and its ends at that limit. That the variable keeps to it is proved as for any range.
fn narrower(work: &mut Work, wide: &Wide) -> Option<(TypeId, (Value, Value))> {
    let ((low, high), most, span) = (wide.bounds?, Value::from(work.model.greatest_size?), wide.span);
    let size = Expr::new(ExprKind::Constant(work.size), TypeId::INTEGER, span);
    let margin = Some(MARGIN.min(high - most)).filter(|margin| *margin >= 0 && low <= 0)?;
    let upper = work.model.bound(with(size.clone(), Binary::Add, margin)).ok()?;
    let (lower, least) = if low <= -most - MARGIN {
        (work.model.bound(Expr::binary(Binary::Subtract, Expr::integer(-MARGIN, span), size)).ok()?, -most - MARGIN)
    } else {
        (Bound::fixed(0, span), 0)
    };
    Some((work.add_type(TypeKind::Range { low: lower, high: upper }, span), (least, most + margin)))
}

struct Counted<'w> {
    work: &'w mut Work,
    leaf: &'w Leaf,
    ty: TypeId,
    bounds: Option<(Value, Value)>,
}

impl Counted<'_> {
    fn place(&mut self, place: &mut Expr) {
        indices_mut(place).into_iter().for_each(|index| self.expr(index));
        place.ty = self.ty;
    }

    /// Whether a number is the variable give or take a literal, and so surely a value of a type.
    fn fits(&self, number: &Expr, ty: TypeId) -> bool {
        let (ExprKind::Binary(Binary::Add | Binary::Subtract, a, b), Some((low, high))) = (&number.kind, self.bounds)
        else {
            return false;
        };
        let (by, values) = (b.as_literal().map(Value::abs), self.work.model[ty].values());
        self.leaf.is(a) && by.is_some_and(|by| values.contains(&(low - by)) && values.contains(&(high + by)))
    }
}

impl Pass for Counted<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }

    fn expr(&mut self, expr: &mut Expr) {
        let ty = expr.ty;
        if self.leaf.is(expr) {
            self.place(expr);
            *expr = expr.take().converted(TypeId::INTEGER);
        } else if expr.is_place() && Leaf::of(expr).is_some_and(|whole| whole.contains(self.leaf)) {
            let construct = "a record or an array that holds a count, used as a whole";
            self.work.refuse(expr.span, construct, "use its parts one by one");
        } else if expr.is_place() {
            indices_mut(expr).into_iter().for_each(|index| self.expr(index));
        } else if let ExprKind::Unary(Unary::Wrap, inner) = &mut expr.kind
            && self.fits(inner, ty)
        {
            *expr = inner.take();
            self.expr(expr);
        } else {
            self.operands(expr);
        }
    }

    fn statement(&mut self, mut statement: Stmt, out: &mut Block) {
        let span = statement.span;
        match &mut statement.kind {
            StmtKind::Assign(place, value) if self.leaf.is(place) => {
                // The counter's range is checked, and within it the variable's own changes nothing.
                while value.ty == place.ty
                    && let ExprKind::Convert(inner) | ExprKind::Unary(Unary::Wrap, inner) = &mut value.kind
                {
                    *value = inner.take();
                }
                self.expr(value);
                self.place(place);
                out.push(assign(place.take(), cast(value.take(), self.ty)));
            }
            StmtKind::Clear(place) if self.leaf.is(place) => {
                let first = if place.ty == TypeId::INTEGER { 0 } else { self.work.model[place.ty].first };
                self.statement(assign(place.take(), Expr::integer(first, span)), out);
            }
            StmtKind::Choose(place) if self.leaf.is(place) => {
                self.work.refuse(span, "a free choice of a count", "give it a value")
            }
            _ => out.push(self.parts(statement)),
        }
    }
}
