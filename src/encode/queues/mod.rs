//! Finds the queues that a model writes as an array, a count and a shifting loop.
//!
//! The array becomes a queue of the elements before the count. What lies past the count is
//! forgotten, so reading there becomes a range error, which a proof then has to exclude. An array
//! that is used in any other way is left as it is.

mod shift;

use super::Condition;
use super::pass::{Node, Pass};
use super::place::{Leaf, indices, indices_mut, without_fields};
use super::syntax::{are_same, assign, for_each, is_defined, length, literal, undefined, wipe, with};
use super::work::Work;
use crate::analysis::sizes::Line;
use crate::model::{Binary, Block, Bound, Domain, Expr, ExprKind, Rule, Stmt, StmtKind, TypeId, TypeKind};
use crate::source::Span;

/// Gives the places in the text of the statements that store a new element.
pub fn convert(work: &mut Work) -> Vec<Span> {
    let (mut pairs, mut pushes) = (Vec::new(), Vec::new());
    work.visit_model(&mut |node| {
        if let Node::Stmt(Stmt { kind: StmtKind::Assign(place, _), .. }) = node
            && let ExprKind::Index(array, position) = &without_fields(place).0.kind
            && let Some(pair) = Leaf::of(array).zip(Leaf::of(position.unconverted()))
            && !pairs.contains(&pair)
        {
            pairs.push(pair);
        }
    });
    for (array, count) in pairs {
        let Some(queue) = Queue::new(work, array, count) else { continue };
        let mut trial = work.clone();
        let ty = trial.add_type(
            TypeKind::Queue { capacity: queue.capacity.clone(), element: queue.element },
            queue.capacity.expr.span,
        );
        let zero = trial.range(0, 0, queue.capacity.expr.span);
        let mut pass = Convert {
            work: &mut trial,
            queue: &queue,
            ty,
            zero,
            is_start: false,
            fits: true,
            pushes: Vec::new(),
            pops: 0,
        };
        pass.run();
        if pass.fits && pass.pops > 0 {
            pushes.append(&mut pass.pushes);
            trial.retype_leaf(&queue.array, ty);
            trial.retype_leaf(&queue.count, zero);
            *work = trial;
        }
    }
    pushes
}

struct Queue {
    array: Leaf,
    count: Leaf,
    element: TypeId,
    capacity: Bound,
}

impl Queue {
    fn new(work: &Work, array: Leaf, count: Leaf) -> Option<Queue> {
        let model = &work.model;
        let ((_, outer, ty), (_, own, counter)) = (array.describe(model), count.describe(model));
        let (&TypeKind::Array { index, element }, TypeKind::Range { high, .. }) =
            (&model[ty].kind, &model[counter].kind)
        else {
            return None;
        };
        let TypeKind::Range { high: last, .. } = &model[index].kind else { return None };
        let ((first, _), (least, most), zero) =
            (work.limits(index)?, work.limits(counter)?, Line { slope: 0, offset: 0 });
        let depth = with(last.expr.clone(), Binary::Add, 1);
        let capacity =
            if work.line(&depth) == Some(most) { high.clone() } else { Bound { expr: depth, value: last.value + 1 } };
        let are_globals = array.is_global() && count.is_global() && !array.contains(&count);
        let fits = first == zero && zero.covers(least) && most.covers(work.line(&capacity.expr)?);
        (are_globals && fits && outer == own && !work.is_process(index)).then_some(Queue {
            array,
            count,
            element,
            capacity,
        })
    }
}

struct Convert<'a> {
    work: &'a mut Work,
    queue: &'a Queue,
    ty: TypeId,
    /// The new type of the count, which only says whether it has been set.
    zero: TypeId,
    is_start: bool,
    /// Every use so far is one of a queue.
    fits: bool,
    pushes: Vec<Span>,
    pops: usize,
}

impl Convert<'_> {
    fn touches(&self, place: &Expr) -> bool {
        self.queue.array.overlaps(place) || self.queue.count.overlaps(place)
    }

    /// The queue with the indices of an array or a count.
    fn queue_at(&mut self, place: &Expr) -> Expr {
        let mut at: Vec<_> = indices(place).into_iter().cloned().collect();
        at.iter_mut().for_each(|index| self.expr(index));
        Expr { ty: self.ty, ..self.work.place(&self.queue.array, at, place.span) }
    }

    fn require(&mut self, holds: Expr) -> Stmt {
        let place = self.queue.array.name(&self.work.model);
        self.work.require(holds, Condition::Counted { place })
    }

    /// Rules never undefine a count, so it can be undefined only while a start state runs.
    fn require_set(&mut self, count: &Expr) -> Block {
        self.fits &= !(self.is_start && count.has_call());
        if self.is_start { vec![self.require(is_defined(count.clone()))] } else { Vec::new() }
    }

    /// A count as the length of its queue.
    fn size(&mut self, count: &Expr) -> Expr {
        let (checks, size) = (self.require_set(count), length(self.queue_at(count)));
        self.work.after(checks, size)
    }

    /// Whether the indices of a count stay the same while its queue changes.
    fn is_steady(&self, count: &Expr) -> bool {
        let is_touched = |node| matches!(node, Node::Expr(read) if self.touches(read) && read.operands().is_empty());
        indices(count).into_iter().all(|index| !index.has_call() && !self.work.finds(Node::Expr(index), is_touched))
    }

    /// The count in `array[count].fields := value`, the fields and the value.
    fn store<'s>(&self, statement: &'s Stmt) -> Option<(&'s Expr, Vec<usize>, &'s Expr)> {
        let StmtKind::Assign(place, value) = &statement.kind else { return None };
        let (whole, fields) = without_fields(place);
        let ExprKind::Index(array, position) = &whole.kind else { return None };
        let count = position.unconverted();
        let is_own =
            self.queue.array.is(array) && self.queue.count.is(count) && are_same(indices(array), indices(count));
        (is_own && self.is_steady(count) && self.work.writes(Node::Expr(value)).is_empty())
            .then_some((count, fields, value))
    }

    /// Rewrites the stores of a whole element and the step of the count. Gives how many statements that is.
    fn push(&mut self, statements: &[Stmt], out: &mut Block) -> Option<usize> {
        let stores: Vec<_> = statements.iter().map_while(|statement| self.store(statement)).collect();
        let (count, span) = (stores.first()?.0, statements[0].span);
        let StmtKind::Assign(stepped, value) = &statements.get(stores.len())?.kind else { return None };
        let is_step = stepped.is_same(count) && value.unconverted().is_same(&with(count.clone(), Binary::Add, 1));
        let is_stored = |path: &[usize]| stores.iter().any(|(_, fields, _)| fields == path);
        let is_whole = is_stored(&[])
            || matches!(&self.work.model[self.queue.element].kind, TypeKind::Record(fields) if (0..fields.len()).all(|at| is_stored(&[at])));
        if !is_step || !is_whole || !stores.iter().all(|(own, ..)| own.is_same(count)) {
            return None;
        }
        out.extend(self.require_set(count));
        let element = self.work.bind("element", undefined(self.queue.element, span), out);
        for (_, fields, value) in &stores {
            let store = StmtKind::Assign(self.work.project(element.clone(), fields), (*value).clone()).at(span);
            out.push(self.parts(store));
        }
        out.push(StmtKind::Insert(self.queue_at(count), element).at(span));
        self.pushes.push(span);
        Some(stores.len() + 1)
    }

    /// A loop that resets each element of an array, as a reset of the array.
    fn whole_reset(&self, statement: &Stmt) -> Option<Stmt> {
        let StmtKind::For(binder, body) = &statement.kind else { return None };
        let [
            Stmt {
                kind: StmtKind::Clear(place) | StmtKind::Assign(place, Expr { kind: ExprKind::Undefined, .. }), ..
            },
        ] = &body[..]
        else {
            return None;
        };
        let ExprKind::Index(array, position) = &without_fields(place).0.kind else { return None };
        let last = self.work.line(&with(self.queue.capacity.expr.clone(), Binary::Subtract, 1))?;
        let (from, to) = match &binder.domain {
            Domain::Steps { from, to, by } if by.as_literal() == Some(1) => {
                self.work.line(from).zip(self.work.line(to))?
            }
            Domain::Type => self.work.limits(self.work.model[binder.local].ty)?,
            _ => return None,
        };
        let is_each =
            position.unconverted().as_local() == Some(binder.local) && (from.slope, from.offset, to) == (0, 0, last);
        (is_each && self.queue.array.is(array) && !array.has_call() && !self.work.mentions(array, binder.local))
            .then(|| wipe((**array).clone()))
    }

    /// Rewrites the longest run of statements that drops the head. Gives how many they are.
    fn pop(&mut self, statements: &[Stmt], out: &mut Block) -> Option<usize> {
        let changes_only_queue = |statement: &&Stmt| {
            let writes = self.work.writes(Node::Stmt(statement));
            !writes.is_empty() && writes.into_iter().all(|place| self.touches(place))
        };
        let run = statements.iter().take_while(changes_only_queue).count();
        let mut targets = statements[..run].iter().filter_map(Stmt::target);
        let count = targets.find(|place| self.queue.count.is(place) && self.is_steady(place))?;
        let taken =
            (1..=run).rev().find(|&taken| shift::drops_head(self.work, self.queue, count, &statements[..taken]))?;
        out.extend(self.require_set(count));
        out.push(StmtKind::Remove(self.queue_at(count), Expr::integer(0, count.span)).at(statements[0].span));
        self.pops += 1;
        Some(taken)
    }
}

impl Pass for Convert<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }

    fn expr(&mut self, expr: &mut Expr) {
        if let ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Convert(_) | ExprKind::IsUndefined(_) = expr.kind
        {
            for operand in expr.operands_mut() {
                if self.queue.count.is(operand) { *operand = self.size(operand) } else { self.expr(operand) }
            }
            return;
        } else if !expr.is_place() {
            return self.operands(expr);
        } else if self.queue.count.is(expr) {
            // A value that is only copied must keep its type.
            return *expr = self.size(expr).converted(expr.ty);
        }
        indices_mut(expr).into_iter().for_each(|index| self.expr(index));
        let is_touched = self.touches(expr);
        let mut part = expr;
        while let ExprKind::Field(..) | ExprKind::Index(..) = part.kind {
            if let ExprKind::Index(array, position) = &mut part.kind
                && self.queue.array.is(array)
            {
                array.ty = self.ty;
                self.fits &= position.unconverted().as_literal() == Some(0);
                return **position = Expr::integer(0, position.span);
            }
            part = part.operands_mut().swap_remove(0);
        }
        self.fits &= !is_touched;
    }

    fn block(&mut self, block: Block) -> Block {
        let (mut rest, mut out) = (&block[..], Vec::new());
        while let Some(first) = rest.first() {
            let taken = self.push(rest, &mut out).or_else(|| self.pop(rest, &mut out));
            rest = &rest[taken.unwrap_or(1)..];
            if taken.is_none() {
                self.statement(first.clone(), &mut out);
            }
        }
        out
    }

    fn statement(&mut self, statement: Stmt, out: &mut Block) {
        let statement = self.whole_reset(&statement).unwrap_or(statement);
        let Some(place) = statement.target().filter(|place| self.touches(place)) else {
            return out.push(self.parts(statement));
        };
        let (is_zero, is_reset) = match &statement.kind {
            StmtKind::Assign(_, value) => {
                (value.unconverted().as_literal() == Some(0), matches!(value.kind, ExprKind::Undefined))
            }
            StmtKind::Clear(_) => (self.work.model[place.ty].first == 0, true),
            _ => (false, false),
        };
        let is_element = |leaf: Leaf| self.queue.array.contains(&leaf);
        if self.queue.count.is(place) && (is_zero || is_reset && self.is_start) && self.is_steady(place) {
            self.fits &= is_zero || matches!(statement.kind, StmtKind::Assign(..));
            let (mut count, span) = (Expr { ty: self.zero, ..place.clone() }, statement.span);
            indices_mut(&mut count).into_iter().for_each(|index| self.expr(index));
            let value = if is_zero { literal(self.zero, 0, span) } else { undefined(self.zero, span) };
            out.extend([wipe(self.queue_at(place)), assign(count, value)]);
        } else if self.queue.array.is(place) && is_reset {
            // Whatever is written into the array of an empty queue lies past its end.
            let is_empty = with(length(self.queue_at(place)), Binary::Equal, 0);
            out.push(self.require(is_empty));
        } else if Leaf::of(place).is_some_and(is_element) {
            self.fits = false;
        } else if let Some(parts) = self.work.by_parts(&statement) {
            out.extend(self.block(parts));
        } else {
            self.fits = false;
        }
    }

    fn start(&mut self, start: &mut Rule) {
        self.is_start = true;
        self.rule_parts(start);
        let (span, indices) = (start.span, self.queue.count.describe(&self.work.model).1);
        let (binders, at): (Vec<_>, Vec<_>) = indices.into_iter().map(|ty| self.work.binder("each", ty, span)).unzip();
        let check = self.require_set(&self.work.place(&self.queue.count, at, span));
        start.body.extend(for_each(binders, check, span));
        self.is_start = false;
    }
}
