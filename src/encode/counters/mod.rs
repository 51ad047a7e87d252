//! A number that grows with N becomes a small base, and a small share for each process.
//!
//! The encoded state stands for the state in which each counter is its base plus all its shares.
//! A counter is undefined when its base is, and an undefined share is zero. [`sum`] reads an
//! expression in that form, [`compare`] tests it, and [`store`] makes a counter of it.

mod compare;
mod majority;
mod number;
mod promote;
mod store;
mod sum;
mod witness;

pub use compare::MAX_EXCESS;
pub use witness::Site;

use super::pass::{Node, Pass};
use super::place::{Leaf, indices_mut};
use super::syntax::{assign, cast, comparison, is_undefined, mirrored};
use super::work::Work;
use crate::evidence::layout;
use crate::model::{Binary, Binder, Block, Domain, Expr, ExprKind, Field, Predicate, Quantifier, Rule, Stmt, StmtKind};
use crate::model::{Meaning, TypeId, TypeKind, Value, Wording};
use crate::source::Span;
use compare::MAX_TOTAL;

/// The greatest size of a base or a share that a layout may allow.
const MAX_PART: i8 = 8;

/// The fields of an encoded counter: its base and its shares.
pub const COUNTER_FIELDS: [&str; 2] = ["rest", "counts"];
const ONLY_SUMS: &str = "only add, subtract, copy and compare counts of processes";

pub fn run(work: &mut Work, layout: &layout::Counters) -> Vec<Site> {
    promote::run(work);
    let span = work.model[work.process].span;
    let shares: Vec<Value> = (layout.shares.0..=layout.shares.1).filter(|&share| share != 0).map(Value::from).collect();
    let is_small = |(low, high): (i8, i8)| -MAX_PART <= low && low <= high && high <= MAX_PART;
    let has_zero = layout.shares.0 <= 0 && 0 <= layout.shares.1;
    if shares.is_empty() || !has_zero || !is_small(layout.bases) || !is_small(layout.shares) {
        work.refuse(span, "a layout of counters that has no room, or too much", "find the lemmas again");
        return Vec::new();
    }
    let share = work.add_type(TypeKind::Enum(shares.iter().map(Value::to_string).collect()), span);
    let base = work.range(layout.bases.0.into(), layout.bases.1.into(), span);
    let each = work.add_type(TypeKind::Array { index: work.process, element: share }, span);
    let fields =
        [(COUNTER_FIELDS[0], base), (COUNTER_FIELDS[1], each)].map(|(name, ty)| Field { name: name.into(), ty });
    let record = work.add_type(TypeKind::Record(fields.into()), span);
    let unbounded = work.twin(TypeId::INTEGER);
    let rewrite = |work: &mut Work, records| {
        let (witness, loops, sites) = Default::default();
        let (shares, majorities) = (shares.clone(), majority::Majorities { records, ..Default::default() });
        let mut pass = Counters { work, layout, record, unbounded, shares, witness, loops, sites, majorities };
        pass.add_wordings();
        pass.run();
        (pass.sites, pass.majorities.tests)
    };
    // Each test for a majority reads the records of all, so they are found first.
    let before = work.clone();
    let (mut sites, tests) = rewrite(work, Vec::new());
    if !tests.is_empty() {
        *work = before;
        let records = majority::declare(work, tests);
        sites = rewrite(work, records).0;
    }
    let counters = (0..work.model.types.len()).map(TypeId::new).filter(|&ty| work.is_counter(ty));
    work.retype(counters.map(|ty| (ty, record)).collect());
    sites
}

pub fn has_counting_loop(work: &Work) -> bool {
    !promote::candidates(work).is_empty()
}

/// A loop over the processes, whose iterations must not read each other's shares.
struct Loop {
    process: Expr,
    /// The locals that its body declares.
    declared: Vec<crate::model::LocalId>,
    /// The counters that it steps, each with its direction. Their ranges are checked after it.
    stepped: Vec<(Expr, Value)>,
}

/// After this pass, an expression of a counter's type gives a value of the type `record`.
struct Counters<'a> {
    work: &'a mut Work,
    layout: &'a layout::Counters,
    record: TypeId,
    /// The counter that has no range.
    unbounded: TypeId,
    /// The value of each member of the shares' type.
    shares: Vec<Value>,
    witness: witness::Witness,
    loops: Vec<Loop>,
    sites: Vec<Site>,
    majorities: majority::Majorities,
}

impl Work {
    pub fn is_counter(&self, ty: TypeId) -> bool {
        self.grows(ty) || self.twins.contains_key(&ty)
    }

    pub fn is_over_processes(&self, binder: &Binder) -> bool {
        matches!(binder.domain, Domain::Type) && self.is_process(self.model[binder.local].ty)
    }

    /// Whether an expression is a number that may grow with N.
    pub fn counts(&self, expr: &Expr) -> bool {
        let is_open = expr.ty == TypeId::INTEGER;
        let returns_count = |body: &Block| {
            let mut found = false;
            for statement in body {
                statement.walk(&mut |inner| {
                    found |= matches!(&inner.kind, StmtKind::Return(Some(value)) if self.counts(value))
                });
            }
            found
        };
        self.is_counter(expr.ty)
            || match &expr.kind {
                ExprKind::Convert(inner) => {
                    self.twins.get(&inner.ty) == Some(&expr.ty) || is_open && self.counts(inner)
                }
                _ if !is_open => false,
                ExprKind::Constant(_) => self.varies(expr),
                ExprKind::Quantified(Quantifier::Count, binder, _) => self.is_over_processes(binder),
                ExprKind::Call(id, _) => returns_count(&self.model[*id].body),
                ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Conditional(..) => {
                    expr.operands().into_iter().any(|operand| self.counts(operand))
                }
                _ => false,
            }
    }
}

impl Counters<'_> {
    fn base_of(&self, counter: &Expr) -> Expr {
        self.work.field(Expr { ty: self.record, ..counter.clone() }, 0)
    }

    fn share_of(&self, counter: &Expr, process: &Expr) -> Expr {
        self.work.element(self.work.field(Expr { ty: self.record, ..counter.clone() }, 1), process.clone())
    }

    fn holds_counter(&self, ty: TypeId) -> bool {
        self.work.has_part(ty, &|part| self.work.is_counter(part))
    }

    fn refuse(&mut self, span: Span, construct: &str) {
        self.work.refuse(span, construct, ONLY_SUMS);
    }

    /// Refuses a loop, a quantifier or a parameter that runs over counts.
    fn require_fixed(&mut self, binder: &Binder, what: &str) {
        let local = &self.work.model[binder.local];
        if binder.domain.operands().iter().any(|bound| self.work.is_counter(bound.ty)) {
            self.refuse(local.span, &format!("{what} up to a count that grows with N"));
        } else if self.work.is_counter(local.ty) {
            self.work.refuse(
                local.span,
                "a variable over all the values of a count",
                "range over the processes instead",
            );
        }
    }

    /// The two sides of a comparison that this pass has to rewrite.
    fn sides<'e>(&self, expr: &'e Expr) -> Option<(Binary, &'e Expr, &'e Expr)> {
        let ExprKind::Binary(op, a, b) = &expr.kind else { return None };
        let is_direct = |side: &Expr| matches!(side.kind, ExprKind::Quantified(..) | ExprKind::Literal(0..MAX_TOTAL));
        let is_lowered = comparison(expr).is_some() && is_direct(a) && is_direct(b);
        let has_process = self.work.is_process(a.ty) || self.work.is_process(b.ty);
        let counts = self.work.counts(a) || self.work.counts(b);
        (mirrored(*op).is_some() && counts && !is_lowered && !has_process).then_some((*op, a, b))
    }

    fn add_wordings(&mut self) {
        for leaf in Leaf::all(&self.work.model, &|ty| self.work.is_counter(ty)) {
            let (place, indices, _) = leaf.describe(&self.work.model);
            let known = self.work.model.wordings.iter().find(|wording| wording.place == place);
            let (name, process) =
                (known.map_or_else(|| Wording::template(&place), |known| known.name.clone()), indices.len());
            let meaning =
                |value: Value, object: &str| Meaning::new(value, [&name, object], " counts ", " does not count ");
            let base = |base: i8| {
                meaning(
                    base.into(),
                    &if base == 0 { "only processes".into() } else { format!("{base} besides processes") },
                )
            };
            let share = |&share: &Value| {
                meaning(share, &if share == 1 { format!("{{{process}}}") } else { format!("{{{process}}} as {share}") })
            };
            let bases = (self.layout.bases.0..=self.layout.bases.1).map(base).collect();
            let parts = [
                (format!("{place}.rest"), bases),
                (format!("{place}.counts[]"), self.shares.iter().map(share).collect()),
            ];
            self.work.model.wordings.extend(parts.map(|(place, facts)| Wording {
                place,
                name: name.clone(),
                facts,
                is_auxiliary: true,
            }));
        }
    }

    /// The statement that a loop's body is followed by, for each counter that it steps.
    fn after_loop(&mut self, body: &[Stmt], stepped: Vec<(Expr, Value)>, out: &mut Block) {
        let (mut may_leave, mut assertions) = (false, Vec::new());
        for statement in body.iter().filter(|_| !stepped.is_empty()) {
            statement.walk(&mut |inner| may_leave |= matches!(inner.kind, StmtKind::Return(_)));
            self.work.visit(Node::Stmt(statement), &mut |node| match node {
                Node::Stmt(Stmt { kind: StmtKind::Assume(_), .. }) => may_leave = true,
                Node::Stmt(Stmt { kind: StmtKind::Assert(_, property), .. }) => assertions.push(*property),
                _ => {}
            });
        }
        // A count that leaves its range in the loop is still outside at its end, if that is reached.
        self.work.relied_on.extend(assertions);
        for (counter, direction) in stepped {
            if may_leave {
                self.work.refuse(
                    counter.span,
                    "a loop that counts processes and may stop early",
                    "count in a loop of its own",
                );
            }
            self.check_if_set(&counter, counter.ty, [direction < 0, direction > 0], out);
        }
    }
}

impl Pass for Counters<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }

    fn expr(&mut self, expr: &mut Expr) {
        let (ty, span, mut out) = (expr.ty, expr.span, Vec::new());
        if let Some((op, a, b)) = self.sides(expr) {
            let holds = self.compare(op, a.clone(), b.clone(), &mut out);
            return *expr = Expr { span, ..self.work.after(out, holds) };
        }
        let is_counter = self.work.is_counter(ty);
        let takes_counter = expr.operands().iter().any(|operand| self.work.is_counter(operand.ty));
        let new = match &mut expr.kind {
            ExprKind::Convert(value) if is_counter => self.convert(value.take(), ty, &mut out),
            ExprKind::Literal(_) | ExprKind::Constant(_) if is_counter => {
                self.convert(Expr { ty: TypeId::INTEGER, ..expr.take() }, ty, &mut out)
            }
            ExprKind::Convert(value)
                if ty != TypeId::INTEGER && self.work.counts(value) && !self.work.is_process(ty) =>
            {
                self.clip(value.take(), ty, &mut out)
            }
            ExprKind::IsUndefined(value)
                if [value.ty, value.unconverted().ty].iter().any(|&ty| self.work.is_counter(ty))
                    && self.work.counts(value) =>
            {
                let mut counter = self.counter(value.take());
                self.expr(&mut counter);
                is_undefined(self.base_of(&counter))
            }
            ExprKind::Index(_, index) if self.work.is_counter(index.ty) => {
                return self.work.refuse(
                    span,
                    "an array indexed by a count",
                    "use a multiset or a queue, or index by process",
                );
            }
            ExprKind::Binary(_, a, _) if !self.work.model[a.ty].is_scalar() && self.holds_counter(a.ty) => {
                return self.work.refuse(span, "a comparison of records that hold counts", "compare their fields");
            }
            ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Convert(_) if is_counter || takes_counter => {
                return self.refuse(span, "this use of a count that grows with N");
            }
            _ => {
                if let ExprKind::Quantified(_, binder, _) = &expr.kind {
                    self.require_fixed(binder, "a quantifier");
                    let context = self.majorities.context.take();
                    self.operands(expr);
                    return self.majorities.context = context;
                }
                return self.operands(expr);
            }
        };
        *expr = Expr { span, ..self.work.after(out, new) };
    }

    fn statement(&mut self, mut statement: Stmt, out: &mut Block) {
        let span = statement.span;
        match &mut statement.kind {
            StmtKind::Assign(place, value) if let Some(step) = self.step_of(place, value) => {
                self.step(place.take(), step, out)
            }
            StmtKind::Assert(condition, property)
                if let Some((op, a, b)) = self.sides(condition).filter(|sides| sides.0 != Binary::NotEqual)
                    && !self.work.is_condition(*property) =>
            {
                self.assert(op, a.clone(), b.clone(), *property, out);
            }
            StmtKind::Clear(place) if self.work.is_counter(place.ty) => match &self.work.model[place.ty].kind {
                TypeKind::Range { low, .. } => self.statement(assign(place.take(), low.expr.clone()), out),
                _ => self.refuse(span, "clearing an unbounded integer"),
            },
            StmtKind::Clear(place) if self.holds_counter(place.ty) => match self.work.by_parts(&statement) {
                Some(parts) => out.extend(self.block(parts)),
                None => out.push(self.parts(statement)),
            },
            StmtKind::Choose(place) if self.work.is_counter(place.ty) => self.refuse(span, "a free choice of a count"),
            StmtKind::Remove(_, position) if self.work.is_counter(position.ty) => {
                self.refuse(span, "a count used as a position")
            }
            StmtKind::For(binder, body) if self.work.is_over_processes(binder) => {
                let process = cast(self.work.local(binder.local, span), self.work.process);
                let written = std::mem::take(body);
                let mut declared = Vec::new();
                for inner in &written {
                    self.work.visit(Node::Stmt(inner), &mut |node| {
                        if let Node::Stmt(Stmt { kind: StmtKind::Let(local, _), .. }) = node {
                            declared.push(*local);
                        }
                    });
                }
                self.loops.push(Loop { process, declared, stepped: Vec::new() });
                *body = self.block(written.clone());
                let Loop { stepped, .. } = self.loops.pop().expect("it was pushed above");
                for (counter, direction) in &stepped {
                    if !self.only_steps(&written, counter, *direction) {
                        self.work.refuse(
                            counter.span,
                            "a loop over processes that does more with a count than step it one way",
                            "count in a loop of its own",
                        );
                    }
                }
                let mut checks = Vec::new();
                self.after_loop(body, stepped, &mut checks);
                out.push(statement);
                out.extend(checks);
            }
            StmtKind::For(binder, _) => {
                self.require_fixed(binder, "a loop");
                out.push(self.parts(statement));
            }
            _ => out.push(self.parts(statement)),
        }
    }

    fn rule(&mut self, rule: &mut Rule) {
        rule.parameters().for_each(|binder| self.require_fixed(binder, "a parameter"));
        self.witness = witness::Witness::of(self.work, rule, self.layout);
        let known = self.majorities.tests.len();
        self.majorities.context = Some((rule.name.clone(), self.parameters(rule)));
        rule.prefix.iter_mut().for_each(|entry| {
            if let crate::model::Prefix::Parameter(binder) = entry {
                binder.domain.operands_mut().into_iter().for_each(|operand| self.expr(operand));
            }
        });
        rule.guard.iter_mut().for_each(|guard| self.expr(guard));
        // A guard must not change a record.
        let first = rule.guard.take_if(|_| self.majorities.tests.len() > known).map(super::syntax::assume);
        let body = self.block(std::mem::take(&mut rule.body));
        (rule.body, self.majorities.context) = (first.into_iter().chain(body).collect(), None);
        self.sites.extend(std::mem::take(&mut self.witness).site());
    }

    fn predicate(&mut self, predicate: &mut Predicate) {
        crate::model::parameters(&predicate.prefix).for_each(|binder| self.require_fixed(binder, "a parameter"));
        self.expr(&mut predicate.condition);
    }
}

impl Counters<'_> {
    /// Evaluates the indices of a place now.
    fn pinned(&mut self, mut place: Expr, out: &mut Block) -> Expr {
        for index in indices_mut(&mut place) {
            self.expr(index);
            *index = self.work.pin(index.take(), out);
        }
        place
    }
}
