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

mod values;

use super::FAULTS;
use super::types::{Replacement, contains, each_part, unused_name};
use crate::encode::pass::{Node, Pass};
use crate::encode::syntax::{literal, removal_test, undefined, when};
use crate::encode::work::Work;
use crate::encode::{Capacity, Refused};
use crate::model::{Binary, Block, Expr, ExprKind, LocalId, Predicate, Prefix, Rule, Stmt, StmtKind, TypeId, TypeKind};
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
