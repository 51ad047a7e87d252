//! Propagates known values through flat code and drops what cannot run. The meaning is unchanged.
//!
//! This is what leaves, of a large receive rule, only the part that handles one kind of message.

use super::fold::{Bound, Known};
use super::pass::{Node, Pass};
use super::place::{Leaf, Root, indices, indices_mut};
use super::syntax::undefined;
use super::work::Work;
use crate::model::{Binary, Block, Domain, Expr, ExprKind, FunctionId, LocalId, Predicate, Rule, Stmt, StmtKind};
use crate::model::{TypeId, TypeKind, Unary, parameters};
use rustc_hash::FxHashMap;

pub fn run(work: &mut Work) {
    Simplify::new(work).run();
    work.split_rules(|_, rule| Vec::from_iter(can_fire(&rule).then_some(rule)));
}

/// The rule in its simplest form; `None` if it can neither fire nor fail.
pub fn rule(work: &mut Work, mut rule: Rule) -> Option<Rule> {
    Simplify::new(work).rule(&mut rule);
    can_fire(&rule).then_some(rule)
}

fn can_fire(rule: &Rule) -> bool {
    let is_total = rule.parameters().all(|binder| matches!(binder.domain, Domain::Type));
    !is_total || rule.guard.as_ref().is_none_or(|guard| guard.as_literal() != Some(0))
}

/// That a scalar place, whose indices are known, holds a known value.
#[derive(Clone, PartialEq)]
struct Fact {
    leaf: Leaf,
    indices: Vec<Known>,
    value: Known,
}

/// `None` at a point that no run reaches.
type Facts = Option<Vec<Fact>>;

fn meet(a: Facts, b: Facts) -> Facts {
    match (a, b) {
        (Some(mut a), Some(b)) => {
            a.retain(|fact| b.contains(fact));
            Some(a)
        }
        (a, b) => a.or(b),
    }
}

struct Simplify<'w> {
    work: &'w mut Work,
    facts: Facts,
    bound: Bound,
    /// The locals that some statement changes.
    assigned: Bound,
    /// The values of the other locals, where they are known. Those locals are dropped.
    values: FxHashMap<LocalId, Known>,
    /// For each call in progress, what is known at all of its returns so far.
    exits: Vec<Facts>,
}

impl<'w> Simplify<'w> {
    fn new(work: &'w mut Work) -> Self {
        let (facts, bound, assigned, values, exits) = Default::default();
        Simplify { work, facts, bound, assigned, values, exits }
    }

    fn begin(&mut self, bound: Bound, nodes: Vec<Node>) {
        let mut assigned = Bound::default();
        for node in nodes {
            self.work.visit(node, &mut |inner| {
                if let Node::Stmt(statement) = inner
                    && let Some(Leaf { root: Root::Local(id), .. }) = statement.target().and_then(Leaf::of)
                {
                    assigned.insert(id);
                }
            });
        }
        (self.facts, self.bound, self.assigned) = (Some(Vec::new()), bound, assigned);
        self.values.clear();
    }

    fn locate(&self, place: &Expr) -> Option<(Leaf, Vec<Known>)> {
        let known = |index| self.work.known(index, &self.bound).filter(|known| *known != Known::Undefined);
        // Taking one element out of a multiset or queue moves the others.
        let mut inner = place;
        while let ExprKind::Field(base, _) | ExprKind::Index(base, _) = &inner.kind {
            inner = base;
            if matches!(self.work.model[base.ty].kind, TypeKind::Multiset { .. } | TypeKind::Queue { .. }) {
                return None;
            }
        }
        Some((Leaf::of(place)?, indices(place).into_iter().map(known).collect::<Option<_>>()?))
    }

    fn recall(&mut self, place: &Expr) -> Option<Expr> {
        let value = match place.as_local().and_then(|id| self.values.get(&id)) {
            Some(value) => *value,
            None => {
                let (leaf, indices) = self.locate(place)?;
                self.facts.iter().flatten().find(|fact| fact.leaf == leaf && fact.indices == indices)?.value
            }
        };
        self.work.express(value, place.ty, place.span)
    }

    fn forget(&mut self, place: &Expr) {
        let written: Vec<_> = indices(place).into_iter().map(|index| self.work.known(index, &self.bound)).collect();
        let are_apart = |(a, b): (&Known, &Option<Known>)| b.and_then(|b| self.work.are_equal(*a, b)) == Some(false);
        if let (Some(facts), Some(leaf)) = (&mut self.facts, Leaf::of(place)) {
            facts.retain(|fact| !leaf.contains(&fact.leaf) || fact.indices.iter().zip(&written).any(are_apart));
        }
    }

    /// Forgets all that some code may change, before it runs any number of times.
    fn forget_writes(&mut self, node: Node) {
        let written: Vec<_> = self.work.writes(node).into_iter().filter_map(Leaf::of).collect();
        self.facts
            .iter_mut()
            .for_each(|facts| facts.retain(|fact| !written.iter().any(|leaf| leaf.contains(&fact.leaf))));
    }

    /// Notes the known parts of a value that a place holds.
    fn learn(&mut self, place: &Expr, value: &Expr) {
        if let (ExprKind::Compose(parts), TypeKind::Record(_)) = (&value.kind, &self.work.model[place.ty].kind) {
            for (at, part) in parts.iter().enumerate() {
                self.learn(&self.work.field(place.clone(), at), part);
            }
        } else if let Some(value) = self.work.known(value, &self.bound)
            && let Some((leaf, indices)) = self.locate(place)
            && let Some(facts) = &mut self.facts
        {
            facts.push(Fact { leaf, indices, value });
        }
    }

    /// Notes what follows from a condition that holds.
    fn suppose(&mut self, condition: &Expr) {
        match &condition.kind {
            ExprKind::Literal(0) => self.facts = None,
            ExprKind::Binary(Binary::And, a, b) if self.work.writes(Node::Expr(b)).is_empty() => {
                self.suppose(a);
                self.suppose(b);
            }
            ExprKind::Binary(Binary::Equal, place, value) if self.work.known(place, &self.bound).is_none() => {
                if matches!(self.work.known(value, &self.bound), Some(Known::Value(..))) {
                    self.learn(place, value);
                }
            }
            ExprKind::Unary(Unary::Not, place) => self.learn(place, &Expr::boolean(false, place.span)),
            _ => self.learn(condition, &Expr::boolean(true, condition.span)),
        }
    }

    /// A record as the list of its fields, so that those which are known show.
    fn spread(&mut self, value: &Expr) -> Expr {
        let TypeKind::Record(fields) = self.work.model[value.ty].kind.clone() else {
            return self.recall(value).unwrap_or_else(|| value.clone());
        };
        let parts = match &value.kind {
            ExprKind::Undefined => fields.iter().map(|field| self.spread(&undefined(field.ty, value.span))).collect(),
            _ if self.locate(value).is_some() => {
                (0..fields.len()).map(|at| self.spread(&self.work.field(value.clone(), at))).collect()
            }
            _ => return value.clone(),
        };
        Expr::new(ExprKind::Compose(parts), value.ty, value.span)
    }

    fn place(&mut self, place: &mut Expr) {
        if place.is_place() {
            indices_mut(place).into_iter().for_each(|index| self.expr(index));
        } else {
            self.expr(place);
        }
    }

    /// Simplifies code that may or may not run.
    fn perhaps(&mut self, expr: &mut Expr) {
        let before = self.facts.clone();
        self.expr(expr);
        self.facts = meet(self.facts.take(), before);
    }

    /// Simplifies what a statement evaluates first. The body of a call that runs straight to its
    /// return goes before the statement.
    fn leading(&mut self, value: &mut Expr, out: &mut Block) {
        self.expr(value);
        while let ExprKind::Call(id, _) = value.kind
            && let Some((statements, Some(result))) = self.work.straight(id)
        {
            out.extend_from_slice(statements);
            *value = result.clone();
        }
    }

    fn store(&mut self, place: &Expr, value: &Expr) {
        let is_settled = indices(place).into_iter().all(|index| self.work.known(index, &self.bound).is_some());
        let parts = is_settled.then(|| self.spread(value));
        self.forget(place);
        parts.into_iter().for_each(|parts| self.learn(place, &parts));
    }

    fn branches(
        &mut self,
        branches: Vec<(Expr, Block)>,
        mut otherwise: Block,
        span: crate::source::Span,
        out: &mut Block,
    ) {
        let (mut kept, mut after) = (Vec::new(), None);
        for (mut condition, block) in branches {
            if kept.is_empty() {
                self.leading(&mut condition, out)
            } else {
                self.expr(&mut condition)
            }
            match condition.as_literal() {
                Some(0) => {}
                Some(_) => {
                    otherwise = block;
                    break;
                }
                None => {
                    let before = self.facts.clone();
                    self.suppose(&condition);
                    kept.push((condition, self.block(block)));
                    after = meet(after, std::mem::replace(&mut self.facts, before));
                }
            }
        }
        let otherwise = self.block(otherwise);
        self.facts = meet(after, self.facts.take());
        if kept.is_empty() { out.extend(otherwise) } else { out.push(StmtKind::If(kept, otherwise).at(span)) }
    }
}

impl Pass for Simplify<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }

    fn expr(&mut self, expr: &mut Expr) {
        if expr.is_place() {
            self.place(expr);
            return self.recall(expr).into_iter().for_each(|value| *expr = value);
        } else if let ExprKind::Quantified(..) = expr.kind {
            self.forget_writes(Node::Expr(expr));
        }
        match &mut expr.kind {
            ExprKind::Binary(op @ (Binary::And | Binary::Or | Binary::Implies), a, b) => {
                self.expr(a);
                if a.as_literal() != Some((*op == Binary::Or).into()) {
                    self.perhaps(b);
                }
            }
            ExprKind::Conditional(condition, a, b) => {
                self.expr(condition);
                self.perhaps(a);
                self.perhaps(b);
            }
            ExprKind::Quantified(_, binder, body) => {
                binder.domain.operands_mut().into_iter().for_each(|operand| self.expr(operand));
                self.bound.insert(binder.local);
                self.perhaps(body);
            }
            ExprKind::Call(id, _) => {
                *id = self.function(*id);
                if let Some(([], Some(result))) = self.work.straight(*id) {
                    *expr = result.clone();
                }
                return;
            }
            _ => self.operands(expr),
        }
        if let Some(simpler) = self.work.fold(expr, &self.bound) {
            *expr = simpler;
        }
    }

    fn function(&mut self, id: FunctionId) -> FunctionId {
        let function = self.work.model[id].clone();
        self.exits.push(None);
        let body = self.block(function.body);
        self.facts = meet(self.facts.take(), self.exits.pop().flatten());
        self.work.function(Vec::new(), body, function.result, function.span)
    }

    fn statement(&mut self, mut statement: Stmt, out: &mut Block) {
        let span = statement.span;
        if self.facts.is_none() {
            return;
        } else if let StmtKind::For(..) | StmtKind::While(..) = statement.kind {
            self.forget_writes(Node::Stmt(&statement));
        }
        match &mut statement.kind {
            StmtKind::Let(local, value) => {
                self.leading(value, out);
                // The copies of a loop's body, or of a test, declare the same local.
                self.values.remove(local);
                match self.work.known(value, &self.bound) {
                    Some(known) if !self.assigned.contains(local) => {
                        self.values.insert(*local, known);
                        return;
                    }
                    _ => self.store(&self.work.local(*local, span), value),
                }
            }
            StmtKind::Assign(place, value) => {
                self.leading(value, out);
                self.place(place);
                self.store(place, value);
            }
            StmtKind::Insert(collection, value) => {
                self.leading(value, out);
                *value = self.spread(value);
                self.place(collection);
            }
            StmtKind::Clear(place) | StmtKind::Choose(place) => {
                self.place(place);
                self.forget(place);
            }
            StmtKind::If(branches, otherwise) => {
                return self.branches(std::mem::take(branches), std::mem::take(otherwise), span, out);
            }
            StmtKind::For(binder, body) => {
                binder.domain.operands_mut().into_iter().for_each(|operand| self.expr(operand));
                self.bound.insert(binder.local);
                let before = self.facts.clone();
                *body = self.block(std::mem::take(body));
                // A return from inside the loop must not carry facts about its variable out.
                let mentions = |fact: &Fact| {
                    fact.indices.iter().chain([&fact.value]).any(|known| *known == Known::Bound(binder.local))
                };
                self.exits.iter_mut().flatten().for_each(|facts| facts.retain(|fact| !mentions(fact)));
                self.facts = before;
                if body.is_empty() && matches!(binder.domain, Domain::Type) {
                    return;
                }
            }
            StmtKind::While(condition, body) => {
                let before = self.facts.clone();
                self.expr(condition);
                *body = self.block(std::mem::take(body));
                self.facts = before;
            }
            StmtKind::Call(id, _) => {
                *id = self.function(*id);
                if let Some((statements, result)) = self.work.straight(*id)
                    && result.is_none_or(|result| result.as_literal().is_some() && result.ty == TypeId::BOOL)
                {
                    return out.extend_from_slice(statements);
                }
            }
            StmtKind::Return(value) => {
                value.iter_mut().for_each(|value| self.leading(value, out));
                let facts = self.facts.take();
                self.exits.last_mut().into_iter().for_each(|exit| *exit = meet(exit.take(), facts.clone()));
            }
            StmtKind::Assert(condition, _) | StmtKind::Assume(condition) => {
                self.leading(condition, out);
                if condition.as_literal() == Some(1) {
                    return;
                } else if condition.as_literal() == Some(0) || matches!(statement.kind, StmtKind::Assume(_)) {
                    statement.parts().0.into_iter().for_each(|condition| self.suppose(condition));
                }
            }
            _ => statement = self.parts(statement),
        }
        out.push(statement);
    }

    fn rule(&mut self, rule: &mut Rule) {
        let nodes = rule.guard.iter().map(Node::Expr).chain(rule.body.iter().map(Node::Stmt));
        self.begin(rule.parameters().map(|binder| binder.local).collect(), nodes.collect());
        let body = std::mem::take(&mut rule.body);
        self.rule_parts(rule);
        rule.guard.iter().for_each(|guard| self.suppose(guard));
        rule.body = self.block(body);
    }

    fn predicate(&mut self, predicate: &mut Predicate) {
        self.begin(
            parameters(&predicate.prefix).map(|binder| binder.local).collect(),
            vec![Node::Expr(&predicate.condition)],
        );
        self.expr(&mut predicate.condition);
    }
}
