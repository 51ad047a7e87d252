//! Statements. A store in a wide variable is only noted, and later reads find it.
//!
//! Reads see the stores that come before them in the text. In a loop that is right only if each
//! round keeps to cells of its own, and so any other loop that stores is refused.

use super::form::{Number, Term, both, same, substitute};
use super::{Integers, Use};
use crate::encode::pass::{Node, Pass};
use crate::encode::place::{Leaf, Root, indices_mut};
use crate::encode::syntax::{assign, cast, for_each, undefined, wipe};
use crate::encode::work::Work;
use crate::model::{Binder, Block, Domain, Expr, ExprKind, Function, FunctionId, LocalId, Predicate, Rule};
use crate::model::{Stmt, StmtKind, TypeId, TypeKind, parameters};
use crate::source::Span;

/// The most cases that a store may have. Past that, nothing is known of its value.
const MAX_CASES: usize = 256;

#[derive(Clone)]
pub struct Store {
    /// The variable of each loop around it, and the position of the index that it is.
    rounds: Vec<(LocalId, usize)>,
    happened: Expr,
    indices: Vec<Expr>,
    value: Number,
    is_chosen: bool,
}

/// A rule's body, or a condition.
pub struct Scope {
    /// The locals that keep values until its end.
    pub declarations: Block,
    pub first_loop: usize,
}

pub struct Loop {
    /// Its variable, if it runs over a whole type.
    local: Option<LocalId>,
    /// For each use of a variable that is declared outside: which indices are the loop's variable, and if it stores.
    accesses: Vec<(usize, Vec<usize>, bool)>,
}

impl Integers<'_> {
    /// What a cell holds at this point of the rule.
    pub fn current(&self, term: &Term) -> Number {
        let wide = &self.wide[term.variable];
        let before = if self.is_blank || !wide.leaf.is_global() { Number::Any } else { Number::of(term.clone()) };
        wide.stores.iter().fold(before, |before, store| {
            let round =
                |&(local, at): &(LocalId, usize)| (local, cast(term.indices[at].clone(), self.work.model[local].ty));
            let values: Vec<_> = store.rounds.iter().map(round).collect();
            let (mut is_it, mut value) = (store.happened.clone(), store.value.clone());
            substitute(&mut is_it, &values);
            value.substitute(&values);
            for (at, (own, asked)) in store.indices.iter().zip(&term.indices).enumerate() {
                if store.rounds.iter().all(|(_, position)| *position != at) {
                    let mut own = own.clone();
                    substitute(&mut own, &values);
                    is_it = both(is_it, same(&own, asked));
                }
            }
            Number::choice(is_it, value, before)
        })
    }

    /// A new local with a cell for each round of the loops in this scope, and that of this round.
    fn cell_for(&mut self, first: Expr) -> Expr {
        let (span, first_loop) = (first.span, self.scopes.last().map_or(0, |scope| scope.first_loop));
        let rounds: Vec<_> = self.loops[first_loop..].iter().filter_map(|around| around.local).collect();
        let types: Vec<_> = rounds.iter().map(|&local| self.work.model[local].ty).collect();
        let ty = types
            .iter()
            .rfold(first.ty, |element, &index| self.work.add_type(TypeKind::Array { index, element }, span));
        let mut declarations = Vec::new();
        let whole = self.work.bind("kept", undefined(ty, span), &mut declarations);
        let (binders, each): (Vec<_>, Vec<_>) = types.iter().map(|&ty| self.work.binder("each", ty, span)).unzip();
        let cell =
            |indices: Vec<Expr>| indices.into_iter().fold(whole.clone(), |array, at| self.work.element(array, at));
        declarations.extend(for_each(binders, vec![assign(cell(each), first)], span));
        let own = cell(rounds.into_iter().map(|local| self.work.local(local, span)).collect());
        self.scopes.last_mut().expect("all code is in a scope").declarations.extend(declarations);
        own
    }

    /// Evaluates a value now, and gives an expression that has it until the scope ends.
    pub fn keep(&mut self, value: Expr, out: &mut Block) -> Expr {
        let inner = value.unconverted();
        if inner.as_literal().is_some() || inner.as_local().is_some_and(|local| self.bound.contains(&local)) {
            return value;
        }
        let (ty, span) = (value.ty, value.span);
        let cell = self.cell_for(if ty == TypeId::BOOL { Expr::boolean(false, span) } else { undefined(ty, span) });
        out.push(assign(cell.clone(), value));
        cell
    }

    /// The positions of the indices that are a loop's variable, and have just its values.
    fn positions(&self, term: &Term, local: Option<LocalId>) -> Vec<usize> {
        let is_it = |index: &Expr| {
            let inner = index.unconverted();
            let are_alike = inner.ty == index.ty || self.work.is_process(inner.ty) && self.work.is_process(index.ty);
            are_alike && local.is_some() && inner.as_local() == local
        };
        (0..term.indices.len()).filter(|&at| is_it(&term.indices[at])).collect()
    }

    pub fn note_access(&mut self, term: &Term, is_write: bool) {
        for at in self.wide[term.variable].depth.1..self.loops.len() {
            let positions = self.positions(term, self.loops[at].local);
            self.loops[at].accesses.push((term.variable, positions, is_write));
        }
    }

    fn in_loop(&mut self, local: Option<LocalId>, span: Span, rewrite: impl FnOnce(&mut Self)) {
        self.loops.push(Loop { local, accesses: Vec::new() });
        if local.is_some() {
            rewrite(self)
        } else {
            self.perhaps(rewrite)
        }
        let accesses = self.loops.pop().map(|own| own.accesses).unwrap_or_default();
        for (variable, positions, _) in accesses.iter().filter(|(.., is_write)| *is_write) {
            let is_own = |at| accesses.iter().all(|(other, positions, _)| other != variable || positions.contains(at));
            if !positions.iter().any(is_own) {
                let construct =
                    format!("a loop whose rounds share a cell of `{}`", self.wide[*variable].name.replace("[]", ""));
                self.work.refuse(span, construct, "make each round a rule");
            }
        }
    }

    /// `None` leaves the cell undefined.
    fn store(&mut self, variable: usize, place: Expr, value: Option<Number>, is_chosen: bool, out: &mut Block) {
        let (span, (scopes, loops)) = (place.span, self.wide[variable].depth);
        if scopes != self.scopes.len() {
            let remedy = "move the assignment before the condition";
            return self.work.refuse(span, "a condition that assigns to a wide integer", remedy);
        }
        let (term, rest) = self.locate(variable, place, true, out);
        out.push(if value.is_some() { assign(rest, Expr::boolean(true, span)) } else { wipe(rest) });
        let value = value.filter(|value| value.cases() <= MAX_CASES).unwrap_or(Number::Any);
        if self.wide[variable].leaf.is_global() {
            let target = variable;
            self.note(&value, |added, subtracted, constant| vec![Use::Store { target, added, subtracted, constant }]);
        }
        // A loop whose variable is no index is refused at its end.
        let round = |around: &Loop| Some((around.local?, *self.positions(&term, around.local).first()?));
        let rounds = self.loops[loops..].iter().filter_map(round).collect();
        let mut happened = Expr::boolean(true, span);
        if self.is_conditional {
            let mark = self.cell_for(Expr::boolean(false, span));
            out.push(assign(mark.clone(), std::mem::replace(&mut happened, mark)));
        }
        self.wide[variable].stores.push(Store { rounds, happened, indices: term.indices, value, is_chosen });
    }

    /// An assignment to a record or an array, as one to each of its parts. `None` clears it.
    fn by_parts(&mut self, place: Expr, value: Option<Expr>, out: &mut Block) {
        let span = place.span;
        match self.work.model[place.ty].kind.clone() {
            TypeKind::Record(fields) => {
                for at in 0..fields.len() {
                    let part = value.clone().map(|value| self.work.project(value, &[at]));
                    self.by_parts(self.work.field(place.clone(), at), part, out);
                }
            }
            TypeKind::Array { index, element } => {
                let (binder, each) = self.work.binder("each", index, span);
                let part = value.map(|value| match value.kind {
                    ExprKind::Undefined => undefined(element, span),
                    _ => self.work.element(value, each.clone()),
                });
                let mut body = Vec::new();
                self.by_parts(self.work.element(place, each), part, &mut body);
                out.extend(for_each([binder], body, span));
            }
            _ => out.push(
                value.map_or_else(|| StmtKind::Clear(place.clone()).at(span), |value| assign(place.clone(), value)),
            ),
        }
    }

    /// Copies a record or an array that holds a wide integer.
    fn copy(&mut self, mut place: Expr, mut value: Option<Expr>, out: &mut Block) {
        let mut parts = Vec::new();
        match &mut value {
            Some(source) if source.is_place() && !self.work.writes(Node::Expr(&place)).is_empty() => {
                let construct = "a copy of wide integers to a place whose index changes the state";
                return self.work.refuse(place.span, construct, "compute the index first");
            }
            Some(source) if source.is_place() => {
                indices_mut(source).into_iter().for_each(|index| *index = self.pinned(index.take(), &mut parts))
            }
            // A scalar is written down first, since another part may overwrite what it reads.
            Some(Expr { kind: ExprKind::Compose(fields), .. })
                if matches!(self.work.model[place.ty].kind, TypeKind::Record(_))
                    && fields.iter().all(|field| self.work.model[field.ty].is_scalar()) =>
            {
                for field in
                    fields.iter_mut().filter(|field| !matches!(field.kind, ExprKind::Literal(_) | ExprKind::Undefined))
                {
                    let is_wide = self.work.is_wide(field.ty);
                    *field = self.work.bind("part", field.take(), &mut parts);
                    self.wide.extend(Leaf::of(field).filter(|_| is_wide).map(|leaf| super::Wide::new(self.work, leaf)));
                }
            }
            None | Some(Expr { kind: ExprKind::Undefined, .. }) => {}
            Some(other) => {
                let construct = "this way to make a record or an array that holds wide integers";
                return self.work.refuse(other.span, construct, "assign its parts one by one");
            }
        }
        indices_mut(&mut place).into_iter().for_each(|index| *index = self.pinned(index.take(), &mut parts));
        self.by_parts(place, value, &mut parts);
        out.extend(self.block(parts));
    }

    fn pinned(&mut self, index: Expr, out: &mut Block) -> Expr {
        let is_bound = index.unconverted().as_local().is_some_and(|local| self.bound.contains(&local));
        if is_bound { index } else { self.work.pin(index, out) }
    }

    fn assignment(&mut self, mut place: Expr, mut value: Expr, out: &mut Block) {
        if let Some(variable) = self.variable(&place) {
            self.uses.extend(self.work.counts(&value).then_some(Use::Count(variable)));
            let number = (!matches!(value.unconverted().kind, ExprKind::Undefined)).then(|| self.number(value, out));
            self.store(variable, place, number, false, out);
        } else if self.holds_wide(&place) || self.holds_wide(&value) {
            self.copy(place, Some(value), out);
        } else {
            self.expr(&mut value);
            self.expr(&mut place);
            out.push(assign(place, value));
        }
    }

    /// Whether a statement reads a free choice, which the gauges must then hold for it to be the same each time.
    fn reads_choice(&self, statement: &Stmt) -> bool {
        let is_chosen = |expr: &Expr| {
            self.variable(expr).is_some_and(|variable| self.wide[variable].stores.iter().any(|store| store.is_chosen))
        };
        // A local's value is in terms of the gauges as they are.
        self.wide.iter().all(|wide| wide.leaf.is_global() || wide.stores.is_empty())
            && self.work.finds(Node::Stmt(statement), |node| matches!(node, Node::Expr(expr) if is_chosen(expr)))
    }

    fn body(&mut self, rule: &mut Rule, is_start: bool) {
        self.bound.extend(parameters(&rule.prefix).map(|binder| binder.local));
        (self.is_blank, self.scopes) = (is_start, vec![Scope { declarations: Vec::new(), first_loop: 0 }]);
        self.wide.iter_mut().for_each(|wide| wide.stores.clear());
        for entry in &mut rule.prefix {
            if let crate::model::Prefix::Parameter(binder) = entry {
                binder.domain.operands_mut().into_iter().for_each(|operand| self.condition(operand));
            }
        }
        rule.guard.iter_mut().for_each(|guard| self.condition(guard));
        let mut out = Vec::new();
        for statement in std::mem::take(&mut rule.body) {
            if self.reads_choice(&statement) {
                self.commit(rule.span, &mut out);
            }
            self.statement(statement, &mut out);
        }
        self.commit(rule.span, &mut out);
        rule.body = self.scopes.drain(..).flat_map(|scope| scope.declarations).chain(out).collect();
    }
}

impl Pass for Integers<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.plain(expr);
    }

    fn function(&mut self, id: FunctionId) -> FunctionId {
        let function = self.work.model[id].clone();
        let body = self.perhaps(|this| this.block(function.body));
        self.work.model.add_function(Function { body, ..function })
    }

    fn statement(&mut self, mut statement: Stmt, out: &mut Block) {
        let span = statement.span;
        match &mut statement.kind {
            StmtKind::Let(local, value)
                if self.holds_wide(value) || self.wide.iter().any(|wide| wide.leaf.root == Root::Local(*local)) =>
            {
                let (place, depth) = (self.work.local(*local, span), (self.scopes.len(), self.loops.len()));
                for wide in self.wide.iter_mut().filter(|wide| wide.leaf.root == Root::Local(*local)) {
                    (wide.depth, wide.stores) = (depth, Vec::new());
                }
                let ty = if self.variable(&place).is_some() { TypeId::BOOL } else { place.ty };
                out.push(StmtKind::Let(*local, undefined(ty, span)).at(span));
                if self.loops.iter().any(|around| around.local.is_none()) {
                    let construct = "a wide integer that is declared in a loop with bounds or a condition";
                    self.work.refuse(span, construct, "loop over a whole type");
                }
                self.assignment(place, value.take(), out);
            }
            StmtKind::Assign(place, value) => self.assignment(place.take(), value.take(), out),
            StmtKind::Clear(place) if let Some(variable) = self.variable(place) => {
                let first = self.wide[variable].bounds.map_or(0, |(low, _)| low);
                self.store(variable, place.take(), Some(Number::constant(first)), false, out);
            }
            StmtKind::Clear(place) if self.holds_wide(place) => self.copy(place.take(), None, out),
            StmtKind::Choose(place) if let Some(variable) = self.variable(place) => {
                self.store(variable, place.take(), Some(Number::Any), true, out);
            }
            StmtKind::Insert(collection, value) => {
                self.expr(value);
                self.expr(collection);
                out.push(statement);
            }
            StmtKind::If(branches, otherwise) => {
                self.perhaps(|this| {
                    for (condition, block) in branches {
                        this.expr(condition);
                        *block = this.block(std::mem::take(block));
                    }
                    *otherwise = this.block(std::mem::take(otherwise));
                });
                out.push(statement);
            }
            StmtKind::For(binder, body) if let Some(choice) = self.as_choice(binder, body) => {
                out.extend(self.block(choice))
            }
            StmtKind::For(Binder { local, domain }, body) => {
                domain.operands_mut().into_iter().for_each(|operand| self.expr(operand));
                self.bound.insert(*local);
                let local = Some(*local).filter(|_| matches!(domain, Domain::Type));
                self.in_loop(local, span, |this| *body = this.block(std::mem::take(body)));
                out.push(statement);
            }
            StmtKind::While(condition, body) => {
                self.in_loop(None, span, |this| {
                    this.expr(condition);
                    *body = this.block(std::mem::take(body));
                });
                out.push(statement);
            }
            _ => out.push(self.parts(statement)),
        }
    }

    fn start(&mut self, start: &mut Rule) {
        self.body(start, true);
    }

    fn rule(&mut self, rule: &mut Rule) {
        self.body(rule, false);
    }

    fn predicate(&mut self, predicate: &mut Predicate) {
        self.bound.extend(parameters(&predicate.prefix).map(|binder| binder.local));
        self.scopes = vec![Scope { declarations: Vec::new(), first_loop: 0 }];
        self.condition(&mut predicate.condition);
    }
}
