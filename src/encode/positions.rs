//! Numbers that name processes, as a Promela variable does that is given `_pid`, or counts up to N.
//!
//! Such a *position* is a process plus an offset of its own, or else one of a few numbers that are
//! no process at any N. It becomes a record that says which. The next process is the least of the
//! greater ones. The meaning is unchanged, as long as each value is one of those.
//!
//! A position that is stepped also marks the processes that it is past, so that a lemma about those
//! need not name its own. Each store sets the marks, and so each read may assume that they are right.

use super::Condition;
use super::pass::{Node, Pass};
use super::place::{Leaf, indices_mut};
use super::syntax::{all, and, any, assert, assign, assume, cast, choice, equal, literal, mirrored, quantified};
use super::syntax::{undefined, wipe};
use super::work::Work;
use crate::analysis::sizes::Line;
use crate::model::{
    Binary, Binder, Block, Expr, ExprKind, Field, PropertyId, Quantifier, Stmt, StmtKind, TypeId, TypeKind,
};
use crate::model::{Unary, Value, apply_binary};
use crate::source::Span;

const REMEDY: &str =
    "only copy and compare the number of a process, step it by one, and index arrays of size N with it";
/// The greatest offset.
const MAX_OFFSET: Value = 1 << 32;

#[derive(Clone)]
struct Position {
    leaf: Leaf,
    /// Its value where it names the first process.
    offset: Value,
    /// Its other values.
    others: Vec<Line>,
    is_stepped: bool,
    ty: TypeId,
}

/// A process plus a number, or a number that depends on N alone.
#[derive(Clone)]
enum Case {
    Process(Expr, Value),
    Line(Line),
}

/// Just one of the conditions holds. They and the processes have no effects.
type Cases = Vec<(Expr, Case)>;

/// Gives whether the model has positions.
pub fn run(work: &mut Work) -> bool {
    let is_numbered = work.limits(work.process) == Some((Line { slope: 0, offset: 0 }, Line { slope: 1, offset: -1 }));
    let Some(most) = work.model.greatest_size.filter(|_| is_numbered).map(Value::from) else { return false };
    let mut pass = Positions { work, most, all: Vec::new(), is_used: false };
    pass.infer();
    pass.run();
    for Position { leaf, ty, .. } in &pass.all {
        pass.work.retype_leaf(leaf, *ty);
    }
    pass.is_used
}

struct Positions<'w> {
    work: &'w mut Work,
    /// The greatest N.
    most: Value,
    all: Vec<Position>,
    is_used: bool,
}

/// A number without its conversions and the literals that are added to it, and the sum of those.
fn core(value: &Expr) -> (&Expr, Value) {
    match &value.kind {
        ExprKind::Convert(inner) | ExprKind::Unary(Unary::Wrap, inner) => core(inner),
        ExprKind::Binary(op, a, b) if let Some(by) = step(*op, b) => (core(a).0, core(a).1 + by),
        _ => (value, 0),
    }
}

fn step(op: Binary, by: &Expr) -> Option<Value> {
    let by = by.as_literal().filter(|by| by.abs() <= MAX_OFFSET)?;
    [(Binary::Add, by), (Binary::Subtract, -by)].into_iter().find(|(own, _)| *own == op).map(|(_, by)| by)
}

fn shifted(line: Line, by: Value) -> Line {
    Line { offset: line.offset + by, ..line }
}

impl Positions<'_> {
    fn position(&self, place: &Expr) -> Option<usize> {
        Leaf::of(place).and_then(|leaf| self.all.iter().position(|own| own.leaf == leaf))
    }

    /// The value of a number where it names the first process, if it may name one.
    fn offset(&self, value: &Expr) -> Option<Value> {
        let (core, by) = core(value);
        let is_process = core.ty == self.work.process && core.as_literal().is_none();
        self.position(core).map(|at| self.all[at].offset).or(is_process.then_some(0)).map(|offset| offset + by)
    }

    fn is_over_processes(&self, array: &Expr) -> bool {
        matches!(self.work.model[array.ty].kind, TypeKind::Array { index, .. } if index == self.work.process)
    }

    /// Finds the variables that meet processes, and the other values that they may get.
    fn infer(&mut self) {
        let (mut meetings, mut stores) = (Vec::new(), Vec::new());
        self.work.visit_model(&mut |node| match node {
            Node::Stmt(Stmt { kind: StmtKind::Assign(place, value), .. }) => {
                meetings.push((place.clone(), value.clone()));
                stores.push((place.clone(), value.clone()));
            }
            Node::Expr(Expr { kind: ExprKind::Binary(op, a, b), .. }) if mirrored(*op).is_some() => {
                meetings.push(((**a).clone(), (**b).clone()))
            }
            Node::Expr(Expr { kind: ExprKind::Index(array, index), .. }) if self.is_over_processes(array) => {
                meetings.push(((**index).clone(), undefined(self.work.process, index.span)))
            }
            _ => {}
        });
        let found = |this: &Self, a: &Expr, b: &Expr| {
            let (place, by) = core(a);
            let is_new =
                |leaf: &Leaf| leaf.is_global() && leaf.is_plain(&this.work.model) && this.position(place).is_none();
            let leaf = Leaf::of(place).filter(|leaf| this.work.model[place.ty].is_numeric() && is_new(leaf))?;
            Some(Position { leaf, offset: this.offset(b)? - by, others: Vec::new(), is_stepped: false, ty: place.ty })
        };
        while let Some(new) = meetings.iter().find_map(|(a, b)| found(self, a, b).or_else(|| found(self, b, a))) {
            self.all.push(new);
        }
        // A copy may pass on what a later store adds, and no chain of copies is longer than this.
        for (place, value) in std::iter::repeat_n(&stores, self.all.len()).flatten() {
            let (Some(at), (source, by)) = (self.position(place), core(value)) else { continue };
            let offset = self.all[at].offset;
            self.all[at].is_stepped |= by != 0 && self.position(source) == Some(at);
            let lines = match (self.offset(value).map(|own| own - offset), self.position(source)) {
                (Some(1..), _) => vec![Line { slope: 1, offset }],
                (Some(..0), _) => vec![Line { slope: 0, offset: offset - 1 }],
                (Some(0), Some(from)) => self.all[from].others.iter().map(|&line| shifted(line, by)).collect(),
                _ => Vec::from_iter(self.work.line(source).map(|line| shifted(line, by))),
            };
            for line in lines {
                let is_new = self.side(shifted(line, -offset)).is_some() && !self.all[at].others.contains(&line);
                self.all[at].others.extend(is_new.then_some(line));
            }
        }
        for at in 0..self.all.len() {
            let (span, size) = (self.work.model[self.work.process].span, &self.work.model[self.work.size].name);
            let name = |line: &Line| match (line.slope, line.offset) {
                (0, offset) => offset.to_string(),
                (1, 0) => size.clone(),
                (1, offset) => format!("{size}{offset:+}"),
                (slope, offset) => format!("{slope}*{size}{offset:+}"),
            };
            let first = Some(self.all[at].offset).filter(|offset| *offset != 0).map(|offset| format!("{offset:+}"));
            let names = [format!("process{}", first.unwrap_or_default())]
                .into_iter()
                .chain(self.all[at].others.iter().map(name));
            let kind = TypeKind::Enum(names.collect());
            let fields = [("is", self.work.add_type(kind, span)), ("process", self.work.process)];
            let marks = self.work.add_type(TypeKind::Array { index: self.work.process, element: TypeId::BOOL }, span);
            let fields = fields.into_iter().chain(self.all[at].is_stepped.then_some(("past", marks)));
            let fields = fields.map(|(name, ty)| Field { name: name.into(), ty });
            self.all[at].ty = self.work.add_type(TypeKind::Record(fields.collect()), span);
        }
    }

    /// Each N, with the value of a line there.
    fn along(&self, line: Line) -> impl Iterator<Item = (Value, Value)> + use<> {
        (1..=self.most).map(move |n| (n, line.slope.saturating_mul(n).saturating_add(line.offset)))
    }

    /// Whether a number is above all processes, if at every N it is above them all or below them all.
    fn side(&self, line: Line) -> Option<bool> {
        [false, true]
            .into_iter()
            .find(|&above| self.along(line).all(|(n, value)| if above { value >= n } else { value < 0 }))
    }

    /// The side condition that a case does not arise.
    fn exclude(&mut self, when: Expr, out: &mut Block) {
        out.push(self.work.require(when.negated(), Condition::Position));
    }

    /// That no process is above this one, or below it.
    fn is_end(&mut self, process: &Expr, is_upward: bool) -> Expr {
        let (binder, each) = self.work.binder("each", self.work.process, process.span);
        let op = if is_upward { Binary::LessEqual } else { Binary::GreaterEqual };
        quantified(Quantifier::Forall, binder, Expr::binary(op, each, process.clone()))
    }

    /// The process that passes a test, which just one does where `when` holds.
    fn only(&mut self, when: &Expr, out: &mut Block, test: impl FnOnce(&mut Self, &Expr) -> Expr) -> Expr {
        let process = self.work.bind("next", undefined(self.work.process, when.span), out);
        let passes = test(self, &process);
        self.work.is_exact = false;
        out.extend([
            StmtKind::Choose(process.clone()).at(when.span),
            assume(any([when.clone().negated(), passes], when.span)),
        ]);
        process
    }

    /// The same number, with each process at one offset, and each line apart from them.
    fn at_offset(&mut self, cases: Cases, offset: Value, out: &mut Block) -> Cases {
        let mut moved = Vec::new();
        for (when, case) in cases {
            let span = when.span;
            match case {
                Case::Process(_, own) if own == offset => moved.push((when, case)),
                Case::Process(process, own) if (own - offset).abs() == 1 => {
                    let (is_upward, op) = if own > offset { (true, Binary::Less) } else { (false, Binary::Greater) };
                    let next = self.only(&when, out, |this, next| {
                        let (binder, each) = this.work.binder("each", this.work.process, span);
                        let before = |a: &Expr, b: &Expr| Expr::binary(op, a.clone(), b.clone());
                        let none_between = and(before(&process, &each), before(&each, next)).negated();
                        let follows = and(before(&process, next), quantified(Quantifier::Forall, binder, none_between));
                        any(
                            [follows, and(equal(next.clone(), process.clone()), this.is_end(&process, is_upward))],
                            span,
                        )
                    });
                    let (stays, past) = (equal(next.clone(), process), Line { slope: is_upward.into(), offset });
                    moved.push((and(when.clone(), stays.clone().negated()), Case::Process(next, offset)));
                    moved.push((and(when, stays), Case::Line(shifted(past, if is_upward { 0 } else { -1 }))));
                }
                Case::Line(line) => match shifted(line, -offset) {
                    own if self.side(own).is_some() => moved.push((when, case)),
                    Line { slope: 1, offset: -1 } => {
                        let last = self.only(&when, out, |this, last| this.is_end(last, true));
                        moved.push((when, Case::Process(last, offset)));
                    }
                    // An instance that lacks this process breaks `range`.
                    Line { slope: 0, offset: number } => {
                        let process = self.work.bind("named", undefined(self.work.process, span), out);
                        let named = assign(process.clone(), Expr::integer(number, span));
                        out.push(super::syntax::when(when.clone(), vec![named]));
                        moved.push((when, Case::Process(process, offset)));
                    }
                    _ => self.exclude(when, out),
                },
                Case::Process(..) => self.exclude(when, out),
            }
        }
        moved
    }

    fn fields(&mut self, at: usize, mut place: Expr, out: &mut Block) -> ([Expr; 2], Option<Expr>) {
        for index in indices_mut(&mut place) {
            self.expr(index);
            *index = self.work.pin(index.take(), out);
        }
        let field = |field| self.work.field(Expr { ty: self.all[at].ty, ..place.clone() }, field);
        ([0, 1].map(field), self.all[at].is_stepped.then(|| field(2)))
    }

    /// A variable over the processes, its mark, and what that is for a position with these fields.
    fn marks(&mut self, at: usize, [kind, process]: &[Expr; 2], marks: Expr) -> (Binder, Expr, Expr) {
        let ((binder, each), span) = (self.work.binder("each", self.work.process, kind.span), kind.span);
        let (Position { offset, others, .. }, is) =
            (&self.all[at], |at| equal(kind.clone(), literal(kind.ty, at, span)));
        let above = (1..).zip(others).filter(|(_, line)| self.side(shifted(**line, -offset)) == Some(true));
        let is_below = and(is(0), Expr::binary(Binary::Less, each.clone(), process.clone()));
        (binder, self.work.element(marks, each), any(above.map(|(at, _)| is(at)).chain([is_below]), span))
    }

    fn cases(&mut self, mut value: Expr, out: &mut Block) -> Cases {
        let (span, ty) = (value.span, value.ty);
        let always = |case| vec![(Expr::boolean(true, span), case)];
        self.is_used = true;
        if let Some(at) = self.position(&value) {
            let (fields, marks) = self.fields(at, value, out);
            if let Some((binder, mark, is_past)) = marks.map(|marks| self.marks(at, &fields, marks)) {
                self.work.is_exact = false;
                out.push(assume(quantified(Quantifier::Forall, binder, equal(mark, is_past))));
            }
            let [kind, process] = fields.map(|field| self.work.bind("held", field, out));
            let Position { offset, others, .. } = &self.all[at];
            let cases =
                [Case::Process(process, *offset)].into_iter().chain(others.iter().map(|&line| Case::Line(line)));
            return (0..)
                .zip(cases)
                .map(|(at, case)| (equal(kind.clone(), literal(kind.ty, at, span)), case))
                .collect();
        } else if let Some(line) =
            self.work.line(&value).filter(|line| line.slope.abs() + line.offset.abs() <= MAX_OFFSET)
        {
            return always(Case::Line(line));
        }
        match value.kind {
            ExprKind::Binary(op, a, b) if let Some(by) = step(op, &b) => {
                let shift = |(when, case)| match case {
                    Case::Process(process, offset) => (when, Case::Process(process, offset + by)),
                    Case::Line(line) => (when, Case::Line(shifted(line, by))),
                };
                self.cases(*a, out).into_iter().map(shift).collect()
            }
            ExprKind::Convert(inner) | ExprKind::Unary(Unary::Wrap, inner) if self.work.is_fixed(ty) => {
                let (values, mut kept) = (self.work.model[ty].values(), Vec::new());
                for (when, case) in self.cases(*inner, out) {
                    match case {
                        Case::Process(_, first) if !values.contains(&(first + self.most - 1)) => self.work.refuse(
                            span,
                            "the number of a process in a type that is too small for it",
                            "use a wider type",
                        ),
                        // Only the first process may be too low.
                        Case::Process(process, first) if !values.contains(&first) => {
                            let moved = self.at_offset(vec![(when, Case::Process(process, first))], values.start, out);
                            for (when, case) in moved {
                                if let Case::Line(_) = case { self.exclude(when, out) } else { kept.push((when, case)) }
                            }
                        }
                        Case::Line(line) if !self.along(line).all(|(_, value)| values.contains(&value)) => {
                            self.exclude(when, out)
                        }
                        _ => kept.push((when, case)),
                    }
                }
                kept
            }
            _ if ty == self.work.process => {
                self.expr(&mut value);
                always(Case::Process(self.work.pin(value, out), 0))
            }
            _ => {
                self.work.refuse(span, "this number, which meets that of a process", REMEDY);
                always(Case::Line(Line { slope: 0, offset: 0 }))
            }
        }
    }

    /// `None` where the outcome is not the same at every N.
    fn compare_lines(&self, op: Binary, a: Line, b: Line, span: Span) -> Option<Expr> {
        let outcomes =
            || self.along(a).zip(self.along(b)).map(|((_, a), (_, b))| apply_binary(op, a, b, span) == Ok(1));
        [false, true].into_iter().find(|&it| outcomes().all(|own| own == it)).map(|it| Expr::boolean(it, span))
    }

    fn compare_with(&mut self, op: Binary, process: Expr, line: Line) -> Option<Expr> {
        let span = process.span;
        let outcome = |a, b| Expr::boolean(apply_binary(op, a, b, span) == Ok(1), span);
        match (self.side(line), line) {
            (Some(is_above), _) => Some(outcome(0, if is_above { 1 } else { -1 })),
            (_, Line { slope: 0, offset }) => Some(Expr::binary(op, process, Expr::integer(offset, span))),
            (_, Line { slope: 1, offset: -1 }) if outcome(0, 0).is_same(&outcome(0, 1)) => Some(outcome(0, 0)),
            (_, Line { slope: 1, offset: -1 }) => {
                Some(choice(self.is_end(&process, true), outcome(0, 0), outcome(0, 1)))
            }
            _ => None,
        }
    }

    fn compare(&mut self, op: Binary, a: Expr, b: Expr, out: &mut Block) -> Expr {
        let (span, mut ways) = (a.span, Vec::new());
        let (mut left, mut right) = (self.cases(a, out), self.cases(b, out));
        let offset = |cases: &Cases| {
            cases.iter().find_map(|(_, case)| if let Case::Process(_, own) = case { Some(*own) } else { None })
        };
        if let (Some(offset), Some(_)) = (offset(&left), offset(&right)) {
            (left, right) = (self.at_offset(left, offset, out), self.at_offset(right, offset, out));
        }
        for ((first, a), (second, b)) in left.iter().flat_map(|a| right.iter().map(move |b| (a.clone(), b.clone()))) {
            let holds = match (a, b) {
                (Case::Process(a, _), Case::Process(b, _)) => Some(Expr::binary(op, a, b)),
                (Case::Process(a, offset), Case::Line(b)) => self.compare_with(op, a, shifted(b, -offset)),
                (Case::Line(a), Case::Process(b, offset)) => {
                    mirrored(op).and_then(|op| self.compare_with(op, b, shifted(a, -offset)))
                }
                (Case::Line(a), Case::Line(b)) => self.compare_lines(op, a, b, span),
            };
            match holds {
                Some(holds) => ways.push(all([first, second, holds], span)),
                None => self.exclude(and(first, second), out),
            }
        }
        any(ways, span)
    }

    fn index(&mut self, index: Expr, out: &mut Block) -> Expr {
        let (span, mut branches) = (index.span, Vec::new());
        let inner = if let ExprKind::Convert(inner) = index.kind { *inner } else { index };
        let (cases, result) =
            (self.cases(inner, out), self.work.bind("index", undefined(self.work.process, span), out));
        for (when, case) in self.at_offset(cases, 0, out) {
            if let Case::Process(process, _) = case {
                branches.push((when, vec![assign(result.clone(), process)]));
            }
        }
        let outside = vec![assert(Expr::boolean(false, span), PropertyId::RANGE)];
        out.extend(if branches.is_empty() { outside } else { vec![StmtKind::If(branches, outside).at(span)] });
        result
    }

    fn store(&mut self, at: usize, place: Expr, value: Expr, out: &mut Block) {
        let (span, cases) = (place.span, self.cases(cast(value, place.ty), out));
        let (cases, ([kind, held], marks)) =
            (self.at_offset(cases, self.all[at].offset, out), self.fields(at, place, out));
        let (is, mut branches) = (|at: usize| assign(kind.clone(), literal(kind.ty, at as Value, span)), Vec::new());
        for (when, case) in cases {
            match case {
                Case::Process(process, _) => branches.push((when, vec![is(0), assign(held.clone(), process)])),
                Case::Line(line) => match self.all[at].others.iter().position(|other| *other == line) {
                    Some(other) => branches.push((when, vec![is(1 + other), wipe(held.clone())])),
                    None => self.exclude(when, out),
                },
            }
        }
        let last = branches.pop().map(|(_, block)| block).unwrap_or_default();
        out.extend(if branches.is_empty() { last } else { vec![StmtKind::If(branches, last).at(span)] });
        if let Some((binder, mark, is_past)) = marks.map(|marks| self.marks(at, &[kind, held], marks)) {
            out.push(StmtKind::For(binder, vec![assign(mark, is_past)]).at(span));
        }
    }
}

impl Pass for Positions<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }

    fn expr(&mut self, expr: &mut Expr) {
        let (span, mut out) = (expr.span, Vec::new());
        let is_plain = |value: &Expr| value.ty == self.work.process && !matches!(value.kind, ExprKind::Convert(_));
        if expr.is_place() && self.all.iter().any(|own| own.leaf.overlaps(expr)) {
            self.work.refuse(span, "this use of the number of a process", REMEDY);
        } else if expr.is_place() {
            indices_mut(expr).into_iter().for_each(|index| self.expr(index));
        } else if expr.ty == self.work.process && !is_plain(expr) && self.offset(expr).is_some() {
            let index = self.index(expr.take(), &mut out);
            *expr = self.work.after(out, index);
        } else if let ExprKind::Binary(op, a, b) = &mut expr.kind
            && mirrored(*op).is_some()
            && self.offset(a).or(self.offset(b)).is_some()
        {
            let holds = self.compare(*op, a.take(), b.take(), &mut out);
            *expr = Expr { span, ..self.work.after(out, holds) };
        } else {
            self.operands(expr);
        }
    }

    fn statement(&mut self, statement: Stmt, out: &mut Block) {
        match statement.kind {
            StmtKind::Assign(place, value) if let Some(at) = self.position(&place) => self.store(at, place, value, out),
            _ => out.push(self.parts(statement)),
        }
    }
}
