//! Makes one process type of several. Each process has a kind, which is chosen at the start.
//!
//! Every parameter, quantifier, loop and choice is limited to the kinds of its old type. An array
//! gets elements for the other kinds too, which nothing reads. So a run at any sizes is a run with
//! as many processes as they have together.

use super::types::{Replacement, each_part, unused_name};
use crate::analysis::sizes::{Dependence, size_constant};
use crate::encode::Refused;
use crate::encode::pass::{Node, Pass};
use crate::encode::syntax::{all, and, any, assert, assign, assume, cast, equal, for_each, is_defined, literal};
use crate::encode::syntax::{quantified, undefined, when, with};
use crate::encode::work::Work;
use crate::model::{Binary, Binder, Block, Bound, Domain, Expr, ExprKind, GlobalId, Predicate, Prefix, PropertyId};
use crate::model::{Quantifier, Rule, Stmt, StmtKind, TypeId, TypeKind, Value, parameters};
use crate::source::Span;

/// With `least`, the model assumes a process of each kind, and so many of its own process type.
pub fn run(work: &mut Work, types: &[TypeId], ordered: bool, least: Option<u64>) -> Result<(), Refused> {
    let (span, names) =
        (work.model[work.process].span, Vec::from_iter(types.iter().map(|&ty| work.model.type_name(ty))));
    let (name, count) = (unused_name(&work.model, names.join("_or_")), Expr::integer(types.len() as Value + 1, span));
    let size = work.model.add_constant(unused_name(&work.model, format!("{name}_size")), count.clone(), span);
    let size = Expr::new(ExprKind::Constant(size.expect("a literal is a constant")), TypeId::INTEGER, span);
    let size = Bound { expr: size, value: types.len() as Value + 1 };
    let node = work.add_type(TypeKind::Scalarset { size: size.clone(), ordered, any_size: false }, span);
    work.model.types[node.index()].name = Some(name);
    let element = work.add_type(TypeKind::Enum(names), span);
    let table = work.add_type(TypeKind::Array { index: node, element }, span);
    let kinds = work.add_global(unused_name(&work.model, "type_of".into()), table, span);
    let is_set =
        |ty: &TypeId| matches!(work.model[*ty].kind, TypeKind::Multiset { element, .. } if types.contains(&element));
    let sets = Vec::from_iter((0..work.model.types.len()).map(TypeId::new).filter(is_set));

    let mut pass =
        Merge { work, types, node, kinds, firsts: vec![None; types.len()], sets: Vec::new(), is_start: false };
    pass.sets = sets.into_iter().filter(|&set| pass.has_room_for_all(set)).collect();
    pass.run();
    pass.begin(span);
    least.into_iter().for_each(|least| pass.inhabit(least, span));
    let sets = pass.sets;

    let new = Replacement::new(work, &Vec::from_iter(types.iter().map(|&ty| (ty, node))), |kind| {
        if let TypeKind::Union(members) = kind {
            let mut nodes = 0;
            members.retain(|&member| member != node || std::mem::replace(&mut nodes, 1) == 0);
        }
    });
    for set in sets {
        if let TypeKind::Multiset { capacity, .. } = &mut work.model.types[new.of(set).index()].kind {
            *capacity = size.clone();
        }
    }
    new.apply(&mut work.model);
    work.model.process_type = Some(node);
    work.verdict()
}

struct Merge<'w> {
    work: &'w mut Work,
    types: &'w [TypeId],
    node: TypeId,
    /// The kind of each process.
    kinds: GlobalId,
    /// For each kind whose first value the code names, the variable that holds it.
    firsts: Vec<Option<GlobalId>>,
    /// The multisets that get room for all processes, where they had room for all of one kind.
    sets: Vec<TypeId>,
    is_start: bool,
}

impl Merge<'_> {
    /// Whether a multiset of processes grows with their number, which was checked to leave room for all.
    fn has_room_for_all(&self, set: TypeId) -> bool {
        let model = &self.work.model;
        let TypeKind::Multiset { element, .. } = model[set].kind else { return false };
        Dependence::new(model, size_constant(model, element)).type_varies(set)
    }

    fn kinds_of(&self, ty: TypeId) -> Vec<usize> {
        let members = self.work.model.members(ty);
        (0..self.types.len()).filter(|&kind| members.iter().any(|(member, _)| *member == self.types[kind])).collect()
    }

    fn kind(&self, process: Expr) -> Expr {
        self.work.element(self.work.global(self.kinds, process.span), process)
    }

    /// That a value is no process, or one of these kinds. It is evaluated several times.
    fn is_among(&self, value: &Expr, kinds: &[usize]) -> Expr {
        let (span, is_union) = (value.span, matches!(self.work.model[value.ty].kind, TypeKind::Union(_)));
        let kind = self.kind(if is_union { value.clone() } else { Expr { ty: self.node, ..value.clone() } });
        let among = any(kinds.iter().map(|&at| equal(kind.clone(), literal(kind.ty, at as Value, span))), span);
        let is_process = Expr::new(ExprKind::IsMember(Box::new(value.clone()), self.node), TypeId::BOOL, span);
        if is_union { Expr::binary(Binary::Implies, is_process, among) } else { among }
    }

    /// That a defined value of the new type is one of its old type, unless all are.
    fn fits(&self, value: &Expr) -> Option<Expr> {
        let kinds = self.kinds_of(value.ty);
        (1..self.types.len()).contains(&kinds.len()).then(|| self.is_among(value, &kinds))
    }

    fn limit(&self, binder: &Binder) -> Option<Expr> {
        self.fits(&self.work.local(binder.local, self.work.model[binder.local].span))
    }

    /// Refuses a binder whose values would come in another order.
    fn keep_order(&mut self, binder: &Binder, span: Span) {
        let members = self.work.model.members(self.work.model[binder.local].ty);
        if members.split(|(member, _)| !self.types.contains(member)).filter(|run| !run.is_empty()).count() > 1 {
            let construct = "a loop or quantifier over a union with another member between its process types";
            self.work.refuse(span, construct, "declare and list the process types next to each other");
        }
    }

    fn limits(&self, prefix: &[Prefix], span: Span) -> Option<Expr> {
        let limits: Vec<_> = parameters(prefix).filter_map(|binder| self.limit(binder)).collect();
        (!limits.is_empty()).then(|| all(limits, span))
    }

    /// The first value of a type, if that is a process.
    fn first(&mut self, ty: TypeId, span: Span) -> Option<Expr> {
        let member = self.work.model.members(ty)[0].0;
        let kind = self.types.iter().position(|&own| own == member)?;
        let name = unused_name(&self.work.model, format!("first_{}", self.work.model.type_name(member)));
        let id = *self.firsts[kind].get_or_insert_with(|| self.work.add_global(name, member, span));
        Some(cast(self.work.global(id, span), ty))
    }

    /// Checks a value before it is used.
    fn check(&mut self, value: &mut Expr, holds: impl FnOnce(&Self, &Expr) -> Expr, property: PropertyId) {
        let mut out = Vec::new();
        let copy = self.work.bind("value", value.take(), &mut out);
        out.push(assert(holds(self, &copy), property));
        *value = self.work.after(out, copy);
    }

    /// Whether a loop only assigns to its own elements. For another kind those are never read, and
    /// starting them alike saves the lemmas that would say which elements are defined.
    fn is_harmless(&self, binder: &Binder, statement: &Stmt) -> bool {
        fn is_own(place: &Expr, binder: &Binder, ty: TypeId) -> bool {
            match &place.kind {
                ExprKind::Index(_, index) if index.ty == ty && index.as_local() == Some(binder.local) => true,
                ExprKind::Index(base, _) | ExprKind::Field(base, _) => is_own(base, binder, ty),
                _ => false,
            }
        }
        !self.work.finds(Node::Stmt(statement), |node| match node {
            Node::Stmt(Stmt { kind: StmtKind::Assign(place, _) | StmtKind::Clear(place), .. }) => {
                !is_own(place, binder, self.work.model[binder.local].ty)
            }
            Node::Stmt(inner) => !matches!(inner.kind, StmtKind::For(..) | StmtKind::If(..)),
            Node::Expr(expr) => matches!(expr.kind, ExprKind::Call(..)),
        })
    }

    /// Makes each start state choose the kinds before all else.
    fn begin(&mut self, span: Span) {
        for at in 0..self.work.model.starts.len() {
            let (binder, process) = self.work.binder("p", self.node, span);
            let mut out = for_each([binder], vec![StmtKind::Choose(self.kind(process)).at(span)], span);
            for first in self.firsts.iter().flatten().map(|&id| self.work.global(id, span)) {
                out.push(StmtKind::Choose(first.clone()).at(span));
                out.extend(self.fits(&first).map(assume));
            }
            let start = &mut self.work.model.starts[at];
            out.extend(start.guard.take().map(assume));
            start.body.splice(..0, out);
        }
    }

    fn inhabit(&mut self, least: u64, span: Span) {
        for (kind, &ty) in self.types.iter().enumerate() {
            let (binder, process) = self.work.binder("p", self.node, span);
            let count = quantified(Quantifier::Count, binder, self.is_among(&process, &[kind]));
            let least = if ty == self.work.process { least.max(1) } else { 1 };
            let condition = with(count, Binary::Greater, Value::from(least - 1));
            self.work.model.assumptions.push(Predicate { prefix: Vec::new(), condition });
        }
    }
}

impl Pass for Merge<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.operands(expr);
        let (ty, span) = (expr.ty, expr.span);
        match &mut expr.kind {
            ExprKind::Literal(_) if let Some(first) = self.first(ty, span) => *expr = first,
            // Unlike a scalarset, a range may not be compared while it is undefined.
            ExprKind::Binary(Binary::Equal | Binary::NotEqual, a, b)
                if self.types.contains(&a.ty) && self.work.model[a.ty].is_numeric() =>
            {
                self.check(a, |_, value| is_defined(value.clone()), PropertyId::UNDEFINED);
                self.check(b, |_, value| is_defined(value.clone()), PropertyId::UNDEFINED);
            }
            ExprKind::Convert(value) => {
                let kinds = self.kinds_of(ty);
                if !kinds.is_empty() && self.kinds_of(value.ty).iter().any(|kind| !kinds.contains(kind)) {
                    let holds = |this: &Self, value: &Expr| {
                        Expr::binary(Binary::Implies, is_defined(value.clone()), this.is_among(value, &kinds))
                    };
                    self.check(value, holds, PropertyId::RANGE);
                }
            }
            ExprKind::IsMember(value, member) => {
                let (kinds, mut out) = (self.kinds_of(*member), Vec::new());
                if !kinds.is_empty() && self.kinds_of(value.ty).iter().any(|kind| !kinds.contains(kind)) {
                    if value.has_call() {
                        **value = self.work.bind("value", value.take(), &mut out);
                    }
                    let among = self.is_among(value, &kinds);
                    *expr = self.work.after(out, and(expr.take(), among));
                }
            }
            ExprKind::Quantified(quantifier, binder, body) if let Some(limit) = self.limit(binder) => {
                let op = if *quantifier == Quantifier::Forall { Binary::Implies } else { Binary::And };
                **body = Expr::binary(op, limit, body.take());
            }
            _ => {}
        }
    }

    fn statement(&mut self, statement: Stmt, out: &mut Block) {
        if let StmtKind::For(binder, _) = &statement.kind {
            self.keep_order(binder, statement.span);
        }
        let is_harmless = matches!(&statement.kind, StmtKind::For(binder, _) if self.is_start && self.is_harmless(binder, &statement));
        let (span, mut statement) = (statement.span, self.parts(statement));
        match &mut statement.kind {
            StmtKind::For(binder, body) if !is_harmless && let Some(limit) = self.limit(binder) => {
                *body = vec![when(limit, std::mem::take(body))];
            }
            StmtKind::Choose(place) if !self.kinds_of(place.ty).is_empty() => {
                let value = self.work.bind("chosen", undefined(place.ty, span), out);
                out.push(StmtKind::Choose(value.clone()).at(span));
                out.extend(self.fits(&value).map(assume));
                statement = assign(place.take(), value);
            }
            StmtKind::Clear(place) => {
                let (mut block, mut types) = (Vec::new(), Vec::new());
                let value = self.work.bind("cleared", undefined(place.ty, span), &mut block);
                each_part(self.work, value.clone(), &mut |_, part| (types.push(part.ty), Vec::new()).1);
                let firsts: Vec<_> = types.into_iter().filter_map(|ty| self.first(ty, span)).collect();
                if !firsts.is_empty() {
                    block.push(StmtKind::Clear(value.clone()).at(span));
                    block.extend(each_part(self.work, value.clone(), &mut |_, part| {
                        let first = firsts.iter().find(|first| first.ty == part.ty);
                        Vec::from_iter(first.map(|first| assign(part, first.clone())))
                    }));
                    out.extend(block);
                    statement = assign(place.take(), value);
                }
            }
            // With more room than before, it must be shown that the old room was enough.
            StmtKind::Insert(set, value) if self.sets.contains(&set.ty) => {
                if set.has_call() {
                    self.work.refuse(span, "a set of processes that a call selects", "give the index a name first");
                }
                *value = self.work.bind("member", value.take(), out);
                let (binder, slot) = self.work.binder("slot", TypeId::INTEGER, span);
                let binder = Binder { domain: Domain::Slots(Box::new(set.clone())), ..binder };
                let held = Expr::new(ExprKind::Index(Box::new(set.clone()), Box::new(slot)), value.ty, span);
                let is_held = quantified(Quantifier::Exists, binder, equal(held, value.clone()));
                out.push(assert(and(is_defined(value.clone()), is_held.negated()), PropertyId::RANGE));
            }
            _ => {}
        }
        out.push(statement);
    }

    fn start(&mut self, start: &mut Rule) {
        self.is_start = true;
        self.rule(start);
        self.is_start = false;
    }

    fn rule(&mut self, rule: &mut Rule) {
        self.rule_parts(rule);
        if let Some(limits) = self.limits(&rule.prefix, rule.span) {
            rule.guard = Some(rule.guard.take().into_iter().fold(limits, and));
        }
    }

    fn predicate(&mut self, predicate: &mut Predicate) {
        self.expr(&mut predicate.condition);
        if let Some(limits) = self.limits(&predicate.prefix, predicate.condition.span) {
            predicate.condition = Expr::binary(Binary::Implies, limits, predicate.condition.take());
        }
    }
}
