//! Makes a model flat, so that each use of a variable names it. The meaning is unchanged.

use super::pass::Pass;
use super::syntax::{assume, cast, length, quantified};
use super::work::Work;
use crate::model::{Binder, Block, Bound, Domain, Expr, ExprKind, FunctionId, LocalId, Predicate, Prefix};
use crate::model::{PropertyKind, Quantifier, Rule, Stmt, StmtKind, TypeId, TypeKind};
use crate::source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

/// The most statements and expressions in a flat model.
const MAX_NODES: usize = 4_000_000;

pub fn run(work: &mut Work) {
    for property in &mut work.model.properties {
        if matches!(property.kind, PropertyKind::Cover(Some(_)) | PropertyKind::Temporal(..)) {
            property.kind = PropertyKind::Cover(None);
        }
    }
    let meanings = vec![None; work.model.locals.len()];
    let (bound, slots, calls) = Default::default();
    Inline { work, meanings, bound, slots, is_in_prefix: false, calls, nodes: 0 }.run();
}

struct Inline<'w> {
    work: &'w mut Work,
    /// What each of the user's locals stands for here.
    meanings: Vec<Option<Expr>>,
    /// The new parameters and loop variables, which are always defined and never change.
    bound: FxHashSet<LocalId>,
    /// Those of them that run over a multiset or queue, each with that.
    slots: FxHashMap<LocalId, Expr>,
    /// Nothing has run that could have made a queue shorter.
    is_in_prefix: bool,
    calls: Vec<FunctionId>,
    nodes: usize,
}

impl Inline<'_> {
    fn fresh(&mut self, local: LocalId) -> LocalId {
        let fresh = self.work.model.add_local(self.work.model[local].clone());
        self.meanings[local.index()] = Some(self.work.local(fresh, self.work.model[local].span));
        fresh
    }

    fn binder(&mut self, binder: &mut Binder) {
        binder.domain.operands_mut().into_iter().for_each(|operand| self.expr(operand));
        binder.local = self.fresh(binder.local);
        self.bound.insert(binder.local);
        self.slots.extend(binder.slots().map(|collection| (binder.local, collection.clone())));
    }

    /// Whether two types have one layout at every N.
    fn are_alike(&self, a: TypeId, b: TypeId) -> bool {
        use TypeKind::{Array, Multiset, Queue, Range, Record, Union};
        let (work, model) = (&*self.work, &self.work.model);
        let same = |a: &Bound, b: &Bound| work.line(&a.expr).is_some_and(|line| Some(line) == work.line(&b.expr));
        a == b
            || match (&model[a].kind, &model[b].kind) {
                (Range { low: a, high: b }, Range { low: c, high: d }) => same(a, c) && same(b, d),
                (Union(a), Union(b)) => a == b,
                (Record(a), Record(b)) => {
                    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.are_alike(a.ty, b.ty))
                }
                (Array { index: i, element: a }, Array { index: j, element: b }) => {
                    self.are_alike(*i, *j) && self.are_alike(*a, *b)
                }
                (Multiset { capacity: m, element: a }, Multiset { capacity: n, element: b })
                | (Queue { capacity: m, element: a }, Queue { capacity: n, element: b }) => {
                    same(m, n) && self.are_alike(*a, *b)
                }
                _ => false,
            }
    }

    /// Makes explicit the conversion of a flat value to a type.
    fn fit(&mut self, value: &mut Expr, ty: TypeId) {
        if !self.work.model[ty].is_scalar() && !self.are_alike(value.ty, ty) {
            self.work.refuse(
                value.span,
                "a copy between types that agree only at some sizes",
                "give both the same type",
            );
        }
        *value = cast(value.take(), ty);
    }

    fn value(&mut self, value: &mut Expr, ty: TypeId) {
        self.expr(value);
        self.fit(value, ty);
    }

    /// Whether an index always has the same value, and cannot fault.
    fn is_steady(&self, index: &Expr) -> bool {
        let (model, inner) = (&self.work.model, index.unconverted());
        let members = model.members(index.ty);
        let is_total = model.members(inner.ty).iter().all(|(own, _)| members.iter().any(|(member, _)| member == own));
        let is_direct = index.operands().iter().all(|operand| operand.operands().is_empty());
        match inner.kind {
            ExprKind::Local(id) => is_direct && is_total && self.bound.contains(&id),
            ExprKind::Literal(value) if model[index.ty].is_numeric() => {
                // A range that grows has its first value at every N.
                let is_first = self.work.limits(index.ty).is_some_and(|(low, _)| (low.slope, low.offset) == (0, value));
                is_direct && (is_first || self.work.is_fixed(index.ty) && model[index.ty].values().contains(&value))
            }
            ExprKind::Literal(_) => {
                is_direct && is_total && matches!(model[inner.ty].kind, TypeKind::Enum(_) | TypeKind::Bool)
            }
            _ => false,
        }
    }

    /// Evaluates the indices of a place now, so that it goes on naming the same cells.
    fn pin(&mut self, place: &mut Expr, out: &mut Block) {
        match &mut place.kind {
            ExprKind::Field(base, _) => self.pin(base, out),
            ExprKind::Index(base, index) => {
                self.pin(base, out);
                let is_chosen =
                    index.as_local().and_then(|slot| self.slots.get(&slot)).is_some_and(|from| from.is_same(base));
                let is_sure = match self.work.model[base.ty].kind {
                    TypeKind::Array { .. } => true,
                    TypeKind::Queue { .. } => is_chosen && self.is_in_prefix,
                    _ => is_chosen,
                };
                if !self.is_steady(index) {
                    **index = self.work.pin(index.take(), out);
                }
                // Naming a position that is not there is an error, even if nothing reads it later.
                if !is_sure {
                    self.work.bind("element", place.clone(), out);
                }
            }
            _ => {}
        }
    }

    /// What an alias or a parameter stands for.
    fn referent(&mut self, local: LocalId, mut value: Expr, out: &mut Block) -> Expr {
        let (was_place, ty) = (value.is_place(), self.work.model[local].ty);
        self.expr(&mut value);
        if was_place && self.are_alike(value.ty, ty) {
            self.pin(&mut value, out);
            return value;
        } else if was_place && self.work.model[value.ty].is_numeric() && self.work.model[ty].is_numeric() {
            let (from, to) = (self.work.limits(value.ty), self.work.limits(ty));
            if from.zip(to).is_some() && !(self.work.is_fixed(value.ty) && self.work.is_fixed(ty)) {
                self.work.refuse(
                    value.span,
                    "an alias whose range agrees with its variable's only at some sizes",
                    "give both the same type",
                );
            }
        }
        self.fit(&mut value, ty);
        let name = self.work.model[local].name.clone();
        self.work.bind(&name, value, out)
    }

    /// The statements of a call: its arguments, and then its body.
    fn call(&mut self, id: FunctionId, arguments: Vec<Expr>, span: Span) -> Block {
        let (function, mut out) = (self.work.model[id].clone(), Vec::new());
        if self.calls.contains(&id) {
            self.work.refuse(span, "recursion in a model with networks or counters", "write it as a loop");
            return out;
        } else if self.nodes > MAX_NODES {
            self.work.refuse(
                function.span,
                format!("calls that expand past {MAX_NODES} nodes"),
                "make fewer nested calls",
            );
            return out;
        }
        let pairs = function.parameters.iter().zip(arguments);
        let referents: Vec<_> = pairs.map(|(&local, argument)| self.referent(local, argument, &mut out)).collect();
        function
            .parameters
            .iter()
            .zip(referents)
            .for_each(|(local, referent)| self.meanings[local.index()] = Some(referent));
        self.calls.push(id);
        out.extend(self.block(function.body));
        self.calls.pop();
        out
    }

    /// Runs a body that may return as a statement of the code around it.
    fn enclose(&mut self, body: Block, result: Option<TypeId>, span: Span, out: &mut Block) {
        let mut returns = false;
        body.iter()
            .for_each(|statement| statement.walk(&mut |inner| returns |= matches!(inner.kind, StmtKind::Return(_))));
        if returns {
            out.push(StmtKind::Call(self.work.function(Vec::new(), body, result, span), Vec::new()).at(span));
        } else {
            out.extend(body);
        }
    }

    /// Leaves only the parameters in a prefix, and gives the statements that its aliases need.
    fn prefix(&mut self, prefix: &mut Vec<Prefix>) -> Block {
        let mut needs = Vec::new();
        self.is_in_prefix = true;
        for entry in std::mem::take(prefix) {
            match entry {
                Prefix::Alias(local, value) => {
                    self.meanings[local.index()] = Some(self.referent(local, value, &mut needs))
                }
                Prefix::Parameter(mut binder) => {
                    self.binder(&mut binder);
                    if !needs.is_empty() && !matches!(binder.domain, Domain::Type) {
                        let construct = "a choice inside an alias that depends on the state";
                        self.work.refuse(
                            self.work.model[binder.local].span,
                            construct,
                            "put the alias inside the choice",
                        );
                    }
                    prefix.push(Prefix::Parameter(binder));
                }
            }
        }
        self.is_in_prefix = false;
        needs
    }
}

impl Pass for Inline<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.nodes += 1;
        let (ty, span) = (expr.ty, expr.span);
        match &mut expr.kind {
            ExprKind::Local(id) => {
                *expr = Expr { span, ..self.meanings[id.index()].clone().expect("a local is bound before use") };
            }
            ExprKind::Call(id, arguments) => {
                let body = self.call(*id, std::mem::take(arguments), span);
                *id = self.work.function(Vec::new(), body, Some(ty), span);
            }
            ExprKind::Quantified(_, binder, body) => {
                self.binder(binder);
                self.expr(body);
                if let Some(collection) = expr.length_of() {
                    *expr = Expr { span, ..length(collection.clone()) };
                }
            }
            ExprKind::Convert(value) => {
                self.value(value, ty);
                *expr = value.take();
            }
            ExprKind::Conditional(condition, a, b) => {
                self.expr(condition);
                self.value(a, ty);
                self.value(b, ty);
            }
            ExprKind::Compose(parts) => {
                for (at, part) in parts.iter_mut().enumerate() {
                    match &self.work.model[ty].kind {
                        TypeKind::Record(fields) => self.value(part, fields[at].ty),
                        &TypeKind::Array { element, .. } | &TypeKind::Queue { element, .. } => {
                            self.value(part, element)
                        }
                        _ => unreachable!("only records, arrays and queues are composed"),
                    }
                }
            }
            ExprKind::Field(record, field) => {
                self.expr(record);
                *expr = Expr { span, ..self.work.field(record.take(), *field) };
            }
            ExprKind::Index(base, index) => {
                self.expr(base);
                self.expr(index);
                if let TypeKind::Array { .. } = self.work.model[base.ty].kind {
                    *expr = Expr { span, ..self.work.element(base.take(), index.take()) };
                }
            }
            _ => self.operands(expr),
        }
    }

    fn statement(&mut self, statement: Stmt, out: &mut Block) {
        self.nodes += 1;
        let span = statement.span;
        let kind = match statement.kind {
            StmtKind::Let(local, mut value) => {
                self.value(&mut value, self.work.model[local].ty);
                StmtKind::Let(self.fresh(local), value)
            }
            StmtKind::Alias(local, value) => {
                self.meanings[local.index()] = Some(self.referent(local, value, out));
                return;
            }
            StmtKind::Assign(mut place, mut value) => {
                self.expr(&mut place);
                self.value(&mut value, place.ty);
                StmtKind::Assign(place, value)
            }
            StmtKind::Insert(mut collection, mut value) => {
                self.expr(&mut collection);
                if let TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. } =
                    self.work.model[collection.ty].kind
                {
                    self.value(&mut value, element);
                }
                StmtKind::Insert(collection, value)
            }
            StmtKind::For(mut binder, body) => {
                self.binder(&mut binder);
                StmtKind::For(binder, self.block(body))
            }
            StmtKind::Block(block) => return block.into_iter().for_each(|inner| self.statement(inner, out)),
            StmtKind::Call(id, arguments) => {
                let body = self.call(id, arguments, span);
                return self.enclose(body, self.work.model[id].result, span, out);
            }
            StmtKind::Return(value) => {
                let result = self.calls.last().and_then(|&id| self.work.model[id].result);
                StmtKind::Return(value.zip(result).map(|(mut value, ty)| {
                    self.value(&mut value, ty);
                    value
                }))
            }
            kind => self.parts(kind.at(span)).kind,
        };
        out.push(kind.at(span));
    }

    fn rule(&mut self, rule: &mut Rule) {
        let mut out = self.prefix(&mut rule.prefix);
        rule.guard.iter_mut().for_each(|guard| self.expr(guard));
        if !out.is_empty() {
            let guard = rule.guard.take().unwrap_or(Expr::boolean(true, rule.span));
            if self.work.model.processes.steps.is_empty() && rule.priority == 0 {
                out.push(assume(guard));
            } else {
                self.work.refuse(
                    rule.span,
                    "a rule with a priority inside an alias that depends on the state",
                    "move the alias into the rule",
                );
            }
        }
        let body = self.block(std::mem::take(&mut rule.body));
        self.enclose(body, None, rule.span, &mut out);
        rule.body = out;
    }

    fn predicate(&mut self, predicate: &mut Predicate) {
        let needs = self.prefix(&mut predicate.prefix);
        self.expr(&mut predicate.condition);
        let mut condition = self.work.after(needs, predicate.condition.take());
        let is_plain = |entry: &Prefix| matches!(entry, Prefix::Parameter(Binder { domain: Domain::Type, .. }));
        let plain = predicate.prefix.iter().take_while(|entry| is_plain(entry)).count();
        for entry in predicate.prefix.split_off(plain).into_iter().rev() {
            if let Prefix::Parameter(binder) = entry {
                condition = quantified(Quantifier::Forall, binder, condition);
                self.work.is_exact = false;
            }
        }
        predicate.condition = condition;
    }
}
