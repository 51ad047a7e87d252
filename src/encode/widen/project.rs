//! Keeps the state of one arbitrary address, and treats what the others do as its environment.
//!
//! An address becomes `this` or `other`, and an array over addresses keeps the element of `this`.
//! A write at `other` is dropped, a read there gives any value, and two `other`s may be equal or not.
//! So whichever address is taken to be `this`, every run is matched. A failure need be matched for one
//! choice only, which allows three things:
//!
//! - Code that touches the state of one address alone, its *focus*, runs only if that is `this`.
//!   Whatever goes wrong in it is blamed on that address. No such code may name a second one.
//! - A read at `other` that must be defined is. If it is not, the address that was read is blamed.
//! - An assertion or invariant is excused if some one expression, its suspect, is `other`.

use super::FAULTS;
use super::types::{Replacement, contains, each_part, unused_name};
use crate::encode::pass::{Node, Pass};
use crate::encode::syntax::{and, assert, choice, equal, is_defined, is_undefined, literal, removal_test};
use crate::encode::syntax::{undefined, when, wipe};
use crate::encode::work::Work;
use crate::encode::{Capacity, Refused};
use crate::model::{Binary, Binder, Block, Bound, Expr, ExprKind, LocalId, Predicate, Prefix};
use crate::model::{PropertyId, Quantifier, Rule, Stmt, StmtKind, TypeId, TypeKind};
use crate::source::Span;

pub fn run(work: &mut Work, address: TypeId, copies_undefined: bool, capacity: Capacity) -> Result<(), Refused> {
    let (name, span) = (work.model.type_name(address), work.model[address].span);
    for ty in work.model.types.clone() {
        let is_table = |ty: TypeId| matches!(work.model[ty].kind, TypeKind::Array { index, .. } if index == address);
        let construct = match ty.kind {
            TypeKind::Union(members) if members.contains(&address) => "a union with",
            TypeKind::Multiset { element, .. } if element == address => "a set of",
            TypeKind::Array { index, element } if index == address && contains(&work.model, element, &is_table) => {
                "an array over pairs of"
            }
            _ => continue,
        };
        work.refuse(ty.span, format!("{construct} `{name}`"), REMEDY);
    }
    work.verdict()?;
    let [this, other] = ["this", "other"].map(|word| unused_name(&work.model, format!("{word}_{name}")));
    let single = work.add_type(TypeKind::Enum(vec![this.clone()]), span);
    let pair = work.add_type(TypeKind::Enum(vec![this, other]), span);
    work.model.types[pair.index()].name = Some(name);
    work.model.projections.push(pair);
    let new = Replacement::new(work, &[(address, pair)], |kind| {
        if let TypeKind::Array { index, .. } = kind
            && *index == pair
        {
            *index = single;
        }
    });
    let (focus, scope, suspects) = Default::default();
    Project { work, address, pair, single, new: &new, copies_undefined, capacity, focus, scope, suspects }.run();
    new.apply(&mut work.model);
    work.verdict()
}

const REMEDY: &str = "name the type with --pid too, so that lemmas can relate its values";

/// What the code around a scalar does if that is undefined.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Usage {
    Faults,
    Tests,
    Copies,
}

struct Project<'w> {
    work: &'w mut Work,
    address: TypeId,
    /// The enums of `this` and `other`, and of `this` alone.
    pair: TypeId,
    single: TypeId,
    new: &'w Replacement,
    copies_undefined: bool,
    capacity: Capacity,
    /// An expression of the old model that is known to be `this`.
    focus: Option<Expr>,
    scope: Vec<LocalId>,
    /// The addresses that the rule has looked at so far.
    suspects: Vec<Expr>,
}

impl Project<'_> {
    fn refuse(&mut self, span: Span, construct: &str) {
        let construct = construct.replace("{}", &format!("`{}`", self.work.model.type_name(self.address)));
        self.work.refuse(span, construct, REMEDY);
    }

    fn focused<T>(&mut self, focus: &Expr, inner: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.focus.replace(focus.clone());
        let result = inner(self);
        self.focus = outer;
        result
    }

    /// The result of a rewriting, unless it refuses something.
    fn attempt<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let known = self.work.refusals.len();
        let result = inner(self);
        self.work.refusals.split_off(known).is_empty().then_some(result)
    }

    /// The address whose state a place is part of.
    fn address_of<'e>(&self, place: &'e Expr) -> Option<&'e Expr> {
        match &place.kind {
            ExprKind::Index(_, index) if index.ty == self.address => Some(index),
            ExprKind::Index(base, _) | ExprKind::Field(base, _) => self.address_of(base),
            _ => None,
        }
    }

    /// Makes a place the same part of the state of `this`.
    fn move_here(&self, place: &mut Expr) {
        match &mut place.kind {
            ExprKind::Index(_, index) if index.ty == self.address => **index = literal(self.single, 0, index.span),
            ExprKind::Index(base, _) | ExprKind::Field(base, _) => self.move_here(base),
            _ => {}
        }
    }

    /// Whether an expression is evaluated the same way anywhere in the scope of its locals.
    fn is_plain(&self, expr: &Expr) -> bool {
        let mut is_plain = true;
        expr.walk(&mut |inner| {
            is_plain &= match inner.kind {
                ExprKind::Call(..) | ExprKind::Quantified(..) => false,
                ExprKind::Literal(_) => inner.ty != self.address,
                _ => self.address_of(inner).is_none(),
            }
        });
        is_plain
    }

    fn is_in_scope(&self, expr: &Expr) -> bool {
        let mut is_known = true;
        expr.walk(&mut |inner| is_known &= inner.as_local().is_none_or(|local| self.scope.contains(&local)));
        is_known
    }

    /// Whether some statements change nothing but the state of one address, and run to their end.
    fn keeps_to(&self, statement: &Stmt, address: &Expr) -> bool {
        let mut returns = false;
        statement.walk(&mut |inner| returns |= matches!(inner.kind, StmtKind::Return(_)));
        let is_own = |place: &&Expr| self.address_of(place).is_some_and(|own| own.is_same(address));
        !returns && self.is_plain(address) && self.work.writes(Node::Stmt(statement)).iter().all(is_own)
    }

    /// Whether evaluating this at another moment can do more than raise one of the side conditions.
    fn has_effects(&self, expr: &Expr) -> bool {
        let may_stop = |node| match node {
            Node::Stmt(Stmt { kind: StmtKind::Assert(_, property), .. }) => !FAULTS.contains(property),
            Node::Stmt(statement) => matches!(statement.kind, StmtKind::Assume(_)),
            Node::Expr(_) => false,
        };
        !self.work.writes(Node::Expr(expr)).is_empty() || self.work.finds(Node::Expr(expr), may_stop)
    }

    /// That an address is `this`. It faults if the address is undefined.
    fn is_this(&mut self, mut address: Expr) -> Expr {
        if self.is_plain(&address) {
            self.suspects.push(address.clone());
        }
        self.value(&mut address, Usage::Faults);
        let this = literal(self.pair, 0, address.span);
        equal(address, this)
    }

    /// Any value of a type.
    fn any(&mut self, ty: TypeId, may_be_undefined: bool, span: Span) -> Expr {
        let (ty, mut out, mut has_collection) = (self.new.of(ty), Vec::new(), false);
        let value = self.work.bind("any", undefined(ty, span), &mut out);
        out.extend(each_part(self.work, value.clone(), &mut |work, part| {
            has_collection |= !work.model[part.ty].is_scalar();
            let mut out = vec![StmtKind::Choose(part.clone()).at(span)];
            if may_be_undefined {
                let is_lost = work.bind("lost", Expr::boolean(false, span), &mut out);
                out.extend([StmtKind::Choose(is_lost.clone()).at(span), when(is_lost, vec![wipe(part)])]);
            }
            out
        }));
        if has_collection {
            self.refuse(span, "a multiset or queue of one {} that code about all of them reads");
        }
        self.work.after(out, value)
    }

    /// Rewrites an expression that depends on the state of one address: a place, or a question about
    /// the multiset or queue there.
    fn read(&mut self, expr: &mut Expr, address: Expr, usage: Usage) {
        let (ty, span, mut here) = (expr.ty, expr.span, expr.clone());
        let place = match &mut here.kind {
            ExprKind::Length(collection) => collection,
            ExprKind::Quantified(_, binder, _) => binder.domain.operands_mut().remove(0),
            _ => &mut here,
        };
        self.move_here(place);
        if let Some(focus) = &self.focus {
            if !focus.is_same(&address) {
                self.refuse(span, "code that relates the states of two values of {}");
            }
            self.value(&mut here, usage);
            return *expr = here;
        } else if self.has_effects(expr) {
            self.refuse(span, "a side effect within a read of the state of one {}");
        }
        self.focused(&address, |this| this.value(&mut here, usage));
        let elsewhere = match expr.collection().map(|collection| self.work.model[collection.ty].kind.clone()) {
            Some(TypeKind::Multiset { capacity, .. } | TypeKind::Queue { capacity, .. }) if ty != TypeId::BOOL => {
                if self.capacity == Capacity::Unbounded || self.work.varies(&capacity.expr) {
                    self.refuse(span, "a multiset or queue of one {} that code about all of them counts");
                }
                let lengths = self.work.add_type(TypeKind::Range { low: Bound::fixed(0, span), high: capacity }, span);
                self.any(lengths, false, span).converted(ty)
            }
            Some(_) => self.any(ty, false, span),
            _ if !self.work.model[ty].is_scalar() => self.any(ty, true, span),
            _ if usage == Usage::Copies && !self.copies_undefined => {
                let mut out = Vec::new();
                let copy = self.work.bind("copy", here, &mut out);
                out.push(assert(is_defined(copy.clone()), PropertyId::UNDEFINED));
                here = self.work.after(out, copy);
                self.any(ty, false, span)
            }
            _ => self.any(ty, usage != Usage::Faults, span),
        };
        *expr = Expr { span, ..choice(self.is_this(address), here, elsewhere) };
    }

    /// Whether two addresses are equal.
    fn same(&mut self, mut a: Expr, mut b: Expr, span: Span) -> Expr {
        let is_nullable = self.work.model[self.address].is_nullable();
        let usage = if is_nullable { Usage::Tests } else { Usage::Faults };
        self.suspects.extend(Vec::from_iter([&a, &b].into_iter().filter(|side| self.is_plain(side)).cloned()));
        self.value(&mut a, usage);
        self.value(&mut b, usage);
        let (is_known, mut out) = (a.as_literal().or(b.as_literal()).is_some(), Vec::new());
        let has_call = a.has_call() || b.has_call();
        let [a, b] = [a, b].map(|side| if has_call { self.work.bind("side", side, &mut out) } else { side });
        let mut holds = equal(a.clone(), b.clone());
        if !is_known {
            let is_this = equal(a.clone(), literal(self.pair, 0, span));
            holds = and(holds, Expr::binary(Binary::Or, is_this, self.any(TypeId::BOOL, false, span)));
        }
        if is_nullable {
            let (a, b) = (is_undefined(a), is_undefined(b));
            holds = choice(Expr::binary(Binary::Or, a.clone(), b.clone()), and(a, b), holds);
        }
        Expr { span, ..self.work.after(out, holds) }
    }

    fn is_over_addresses(&self, binder: &Binder) -> bool {
        self.work.model[binder.local].ty == self.address
    }

    /// The variable of a binder over addresses, as the focus of all that it governs.
    fn only(&mut self, binder: &Binder) -> Expr {
        let span = self.work.model[binder.local].span;
        if self.focus.is_some() {
            self.refuse(span, "code that relates two values of {}");
        }
        self.work.local(binder.local, span)
    }

    fn value(&mut self, expr: &mut Expr, usage: Usage) {
        let (ty, span) = (expr.ty, expr.span);
        if self.focus.as_ref().is_some_and(|focus| focus.is_same(expr)) {
            return *expr = literal(self.pair, 0, span);
        } else if let Some(address) = self.address_of(expr.collection().unwrap_or(expr)).cloned() {
            return self.read(expr, address, usage);
        }
        match &mut expr.kind {
            ExprKind::Literal(_) if ty == self.address => *expr = self.any(ty, false, span),
            ExprKind::Binary(op @ (Binary::Equal | Binary::NotEqual), a, b) if a.ty == self.address => {
                let holds = self.same(a.take(), b.take(), span);
                *expr = if *op == Binary::Equal { holds } else { holds.negated() };
            }
            ExprKind::Binary(Binary::Equal | Binary::NotEqual, a, b) => {
                let is_nullable = self.work.model[a.ty].is_nullable() || self.work.model[b.ty].is_nullable();
                let usage = if is_nullable { Usage::Tests } else { Usage::Faults };
                self.value(a, usage);
                self.value(b, usage);
            }
            ExprKind::IsUndefined(a) | ExprKind::IsMember(a, _) => self.value(a, Usage::Tests),
            ExprKind::Convert(a) => self.value(a, usage),
            ExprKind::Conditional(condition, a, b) => {
                self.expr(condition);
                self.value(a, usage);
                self.value(b, usage);
            }
            ExprKind::Compose(parts) => parts.iter_mut().for_each(|part| self.value(part, Usage::Copies)),
            ExprKind::Quantified(quantifier, binder, body) if self.is_over_addresses(binder) => {
                if *quantifier == Quantifier::Count || self.has_effects(body) {
                    self.refuse(span, "a count of {}, or a quantifier over it with side effects");
                }
                let op = if *quantifier == Quantifier::Forall { Binary::And } else { Binary::Or };
                let address = self.only(binder);
                self.focused(&address, |this| this.expr(body));
                *expr = Expr::binary(op, body.take(), self.any(TypeId::BOOL, false, span));
            }
            ExprKind::Quantified(_, binder, _) => {
                let known = self.scope.len();
                self.scope.push(binder.local);
                self.operands(expr);
                self.scope.truncate(known);
            }
            _ => self.operands(expr),
        }
    }

    /// Rewrites a condition that need be false only for one choice of `this`.
    fn claim(&mut self, expr: &mut Expr) {
        let address = self.address;
        let has_address = |node: Node| matches!(node, Node::Expr(inner) if inner.ty == address);
        match &mut expr.kind {
            ExprKind::Quantified(Quantifier::Forall, binder, body) if self.is_over_addresses(binder) => {
                let address = self.only(binder);
                self.focused(&address, |this| this.expr(body));
                *expr = body.take();
            }
            ExprKind::Quantified(Quantifier::Forall, binder, body)
                if binder.slots().is_none_or(|slots| self.address_of(slots).is_none()) =>
            {
                binder.domain.operands_mut().into_iter().for_each(|operand| self.expr(operand));
                self.scope.push(binder.local);
                self.claim(body);
                self.scope.pop();
            }
            ExprKind::Binary(Binary::And, a, b) => {
                self.claim(a);
                self.claim(b);
            }
            // Only one side of a disjunction may choose the address.
            ExprKind::Binary(Binary::Or | Binary::Implies, a, b) if !self.work.finds(Node::Expr(a), has_address) => {
                self.expr(a);
                self.claim(b);
            }
            _ => {
                let mut suspect = None;
                self.work.visit(Node::Expr(expr), &mut |node| {
                    let found = if let Node::Expr(inner) = node { self.address_of(inner) } else { None };
                    let found = found.filter(|found| self.is_plain(found) && self.is_in_scope(found));
                    suspect = suspect.take().or(found.cloned());
                });
                self.expr(expr);
                if let Some(suspect) = suspect {
                    *expr = Expr::binary(Binary::Or, expr.take(), self.is_other(suspect));
                }
            }
        }
    }

    fn is_other(&mut self, mut suspect: Expr) -> Expr {
        self.value(&mut suspect, Usage::Tests);
        let other = literal(self.pair, 1, suspect.span);
        and(is_defined(suspect.clone()), equal(suspect, other))
    }

    /// Rewrites a statement that changes the state of one address.
    fn write(&mut self, mut statement: Stmt, address: Expr, out: &mut Block) {
        let span = statement.span;
        self.move_here(statement.parts_mut().0.remove(0));
        if let Some(focus) = &self.focus {
            if !focus.is_same(&address) {
                self.refuse(span, "code that relates the states of two values of {}");
            }
            return self.statement(statement, out);
        }
        let here = |this: &mut Self, statement: Stmt| {
            if this.has_effects(&address) || statement.parts().0.into_iter().any(|part| this.has_effects(part)) {
                this.refuse(span, "a side effect within a change to the state of one {}");
            }
            this.focused(&address, |this| this.block(vec![statement]))
        };
        let block = self.attempt(|this| here(this, statement.clone())).unwrap_or_else(|| {
            if let StmtKind::Assign(_, value) | StmtKind::Insert(_, value) = &mut statement.kind {
                let (binder, local) = self.work.binder("value", value.ty, span);
                self.statement(StmtKind::Let(binder.local, std::mem::replace(value, local)).at(span), out);
            }
            here(self, statement)
        });
        out.push(when(self.is_this(address), block));
    }

    /// Rewrites a loop over addresses, or over a multiset or queue.
    fn repeat(&mut self, mut statement: Stmt, out: &mut Block) {
        let span = statement.span;
        let StmtKind::For(binder, body) = &statement.kind else { unreachable!("this is a loop") };
        if self.is_over_addresses(binder) {
            let address = self.only(binder);
            if !self.keeps_to(&statement, &address) {
                self.refuse(span, "a loop over {} that changes what they share");
            }
            let body = self.focused(&address, |this| this.block(body.clone()));
            return out.extend(body);
        }
        self.scope.push(binder.local);
        // The slots of a multiset are sorted by their contents, which the projection changes.
        if let Some(slots) = binder.slots()
            && matches!(self.work.model[slots.ty].kind, TypeKind::Multiset { .. })
            && self.new.of(slots.ty) != slots.ty
            && removal_test(binder, body).is_none()
        {
            self.refuse(span, "a loop over a multiset that holds values of {}");
        }
        let address = binder.slots().and_then(|slots| self.address_of(slots)).cloned();
        match address.filter(|address| self.focus.is_none() && self.keeps_to(&statement, address)) {
            Some(address) => {
                statement = self.focused(&address, |this| this.parts(statement));
                out.push(when(self.is_this(address), vec![statement]));
            }
            None => out.push(self.parts(statement)),
        }
    }

    /// What `clear` leaves in a place that holds addresses: the first address may be either.
    fn cleared(&mut self, ty: TypeId, span: Span) -> Option<Expr> {
        let (pair, mut out) = (self.pair, Vec::new());
        let value = self.work.bind("cleared", undefined(self.new.of(ty), span), &mut out);
        let choices = each_part(self.work, value.clone(), &mut |_, part| {
            Vec::from_iter((part.ty == pair).then(|| StmtKind::Choose(part).at(span)))
        });
        out.push(StmtKind::Clear(value.clone()).at(span));
        (!choices.is_empty()).then(|| self.work.after([out, choices].concat(), value))
    }

    /// The rule for `this` alone, if it touches only the state of the address that is its parameter.
    fn local_rule(&mut self, rule: &Rule) -> Option<Rule> {
        let mut rule = rule.clone();
        let address = self.take_parameter(&mut rule.prefix)?;
        let domains = rule.parameters().flat_map(|binder| binder.domain.operands());
        let is_apart = !domains.chain(&rule.guard).any(|expr| self.has_effects(expr))
            && !rule.parameters().any(|binder| self.is_over_addresses(binder))
            && self.keeps_to(&StmtKind::Block(rule.body.clone()).at(rule.span), &address);
        is_apart.then(|| self.attempt(|this| this.focused(&address, |this| this.rule_parts(&mut rule))))??;
        Some(rule)
    }

    /// Removes the first parameter that is an address.
    fn take_parameter(&mut self, prefix: &mut Vec<Prefix>) -> Option<Expr> {
        let is_it = |entry: &Prefix| matches!(entry, Prefix::Parameter(binder) if self.is_over_addresses(binder));
        let Prefix::Parameter(binder) = prefix.remove(prefix.iter().position(is_it)?) else { return None };
        Some(self.only(&binder))
    }

    fn enter(&mut self, prefix: &[Prefix]) {
        self.scope = crate::model::parameters(prefix).map(|binder| binder.local).collect();
        self.suspects.clear();
    }
}

impl Pass for Project<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.value(expr, Usage::Faults);
    }

    fn block(&mut self, block: Block) -> Block {
        let (known, mut out) = (self.scope.len(), Vec::new());
        block.into_iter().for_each(|statement| self.statement(statement, &mut out));
        self.scope.truncate(known);
        out
    }

    fn statement(&mut self, mut statement: Stmt, out: &mut Block) {
        let span = statement.span;
        if let Some(address) = statement.target().and_then(|place| self.address_of(place)).cloned() {
            return self.write(statement, address, out);
        }
        match &mut statement.kind {
            StmtKind::Let(local, value) => {
                self.value(value, Usage::Copies);
                self.scope.push(*local);
            }
            StmtKind::Return(Some(value)) => self.value(value, Usage::Copies),
            StmtKind::Assign(place, value) | StmtKind::Insert(place, value) => {
                self.value(value, Usage::Copies);
                self.operands(place);
            }
            StmtKind::Clear(place) | StmtKind::Choose(place) => self.operands(place),
            StmtKind::Assert(condition, _) => {
                self.expr(condition);
                let suspect = self.suspects.iter().rfind(|suspect| self.focus.is_none() && self.is_in_scope(suspect));
                if let Some(suspect) = suspect.cloned() {
                    *condition = Expr::binary(Binary::Or, condition.take(), self.is_other(suspect));
                }
            }
            StmtKind::For(..) => {
                let known = self.scope.len();
                self.repeat(statement, out);
                return self.scope.truncate(known);
            }
            _ => return out.push(self.parts(statement)),
        }
        if let StmtKind::Clear(place) = &statement.kind
            && let Some(value) = self.cleared(place.ty, span)
        {
            statement.kind = StmtKind::Assign(place.clone(), value);
        }
        out.push(statement);
    }

    fn start(&mut self, start: &mut Rule) {
        self.enter(&start.prefix);
        self.rule_parts(start);
    }

    fn rule(&mut self, rule: &mut Rule) {
        self.enter(&rule.prefix);
        match self.local_rule(rule) {
            Some(local) => *rule = local,
            None => self.start(rule),
        }
    }

    fn predicate(&mut self, predicate: &mut Predicate) {
        self.enter(&predicate.prefix);
        if !self.work.writes(Node::Expr(&predicate.condition)).is_empty() {
            self.refuse(predicate.condition.span, "a side effect in a claim about {}");
        }
        match self.take_parameter(&mut predicate.prefix) {
            Some(address) => self.focused(&address, |this| {
                this.take_parameter(&mut predicate.prefix);
                this.expr(&mut predicate.condition);
            }),
            None => self.claim(&mut predicate.condition),
        }
    }
}
