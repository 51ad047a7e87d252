//! Symbolic execution of statements: one pass over a rule gives its effect at every N.

use super::value::{Access, Location, Sym};
use super::{Executor, Frame, Hazard};
use crate::lower::classify::PROCESSES;
use crate::lower::obstacle::{Failure, Lowered, Obstacle, Remedy, outside, too_large};
use crate::model::{Binder, Expr, ExprKind, FunctionId, LocalId, Stmt, StmtKind, TypeId, TypeKind};
use crate::source::{Diagnostic, Span};
use crate::system::{Claim, TermId};
use std::rc::Rc;

const MAX_TERMS: usize = 4_000_000;
/// How many earlier hazards a new one is compared with.
const RECENT_HAZARDS: usize = 64;
const MAX_DEPTH: usize = 64;
/// A `while` loop is unrolled this often; that it has then ended is proved with the properties.
const WHILE_ROUNDS: usize = 32;

impl Executor<'_> {
    pub fn hazard(&mut self, claim: Claim, when: TermId) {
        if when == TermId::FALSE {
            return;
        }
        let here = self.build.and(self.flow.assumed.iter().chain(&self.flow.path).copied());
        let when = self.build.given(here, when);
        let condition = self.build.and([here, when]);
        // Whatever goes wrong only after an earlier failure of the same claim needs no goal.
        let is_covered = |earlier: &Hazard| earlier.claim == claim && self.build.entails(condition, earlier.condition);
        if condition != TermId::FALSE && !self.flow.hazards.iter().rev().take(RECENT_HAZARDS).any(is_covered) {
            self.flow.hazards.push(Hazard { claim, condition, exact: self.flow.open.is_empty() });
        }
    }

    /// Runs `inner` on the understanding that `condition` holds.
    pub fn under<T>(&mut self, condition: TermId, inner: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        self.flow.path.push(condition);
        let result = inner(self);
        self.flow.path.pop();
        result
    }

    /// Runs `inner` only where `condition` holds; gives `None` if that is nowhere.
    pub fn when<T>(&mut self, condition: TermId, inner: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<Option<T>> {
        match condition {
            TermId::FALSE => Ok(None),
            TermId::TRUE => inner(self).map(Some),
            _ => {
                let before = self.memory.store.clone();
                let result = self.under(condition, inner)?;
                self.join(condition, &before);
                Ok(Some(result))
            }
        }
    }

    /// Keeps the store where `condition` holds, and takes `otherwise` elsewhere.
    fn join(&mut self, condition: TermId, otherwise: &[(Sym, TypeId)]) {
        for (at, (other, _)) in otherwise.iter().enumerate() {
            if self.memory.store[at].0 != *other {
                self.memory.store[at].0 = self.build.merge(condition, &self.memory.store[at].0.clone(), other);
            }
        }
    }

    pub fn assume(&mut self, condition: TermId) {
        let here = self.build.and(self.flow.path.iter().copied());
        let assumption = self.build.implies(here, condition);
        self.flow.assumed.push(assumption);
    }

    pub fn push(&mut self, value: Sym, ty: TypeId) -> Location {
        self.memory.store.push((value, ty));
        Location { variable: self.memory.store.len() - 1, path: Vec::new() }
    }

    pub fn bind(&mut self, local: LocalId, value: Sym) {
        self.memory.locations[local.index()] = Some(self.push(value, self.model[local].ty));
    }

    pub fn load(&mut self, location: &Location) -> Sym {
        self.build.select(&self.memory.store[location.variable].0.clone(), &location.path)
    }

    pub fn save(&mut self, location: &Location, value: &Sym, span: Span) -> Lowered<()> {
        let old = self.memory.store[location.variable].0.clone();
        if matches!(old, Sym::Slot(..)) || location.path.iter().any(|access| matches!(access, Access::Element(_))) {
            return outside(span, "an assignment to a multiset's slot", Remedy::Slots);
        }
        let is_apart = |set: &Location| {
            let differ = |pair| matches!(pair, (&Access::Part(a), &Access::Part(b)) if a != b);
            set.variable != location.variable
                || set.path.len() < location.path.len()
                || set.path.iter().zip(&location.path).any(differ)
        };
        if self.memory.store.iter().any(|(value, _)| matches!(value, Sym::Slot(_, set) if !is_apart(set))) {
            return outside(span, "an assignment to a multiset while one of its slots is chosen", Remedy::Slots);
        }
        self.memory.store[location.variable].0 = self.build.replace(&old, &location.path, value);
        Ok(())
    }

    fn referent(&mut self, local: LocalId, expr: &Expr) -> Lowered<Location> {
        let ty = self.model[local].ty;
        if expr.is_place() && self.model.same_layout(expr.ty, ty) {
            self.require_same_shape(expr.ty, ty, expr.span)?;
            return self.locate(expr);
        }
        let value = self.value_as(expr, ty)?;
        Ok(self.push(value, ty))
    }

    fn referent_or_opaque(&mut self, local: LocalId, expr: &Expr) -> Lowered<Location> {
        let referent = self.tolerating(|this| this.referent(local, expr))?;
        Ok(referent.unwrap_or_else(|| self.push(Sym::Opaque, self.model[local].ty)))
    }

    pub fn alias(&mut self, local: LocalId, expr: &Expr) -> Lowered<()> {
        self.memory.locations[local.index()] = Some(self.referent_or_opaque(local, expr)?);
        Ok(())
    }

    /// Runs the body of a rule or function, and gives its result.
    pub fn body(&mut self, body: &[Stmt], result: Option<TypeId>, span: Span) -> Lowered<Sym> {
        let returned = self.push(Sym::Scalar(TermId::FALSE), TypeId::BOOL).variable;
        let value = self.blank(result.unwrap_or(TypeId::BOOL), false, span)?;
        let at = self.push(value, result.unwrap_or(TypeId::BOOL)).variable;
        self.memory.frames.push(Frame { returned, result: result.map(|ty| (at, ty)) });
        self.block(body)?;
        self.memory.frames.pop();
        Ok(self.memory.store.split_off(returned).swap_remove(1).0)
    }

    pub fn call(&mut self, id: FunctionId, arguments: &[Expr], span: Span) -> Lowered<Sym> {
        let (function, top) = (&self.model[id], self.memory.store.len());
        if self.memory.frames.len() > MAX_DEPTH {
            return too_large(span, "recursion whose depth depends on the state");
        }
        let pairs = function.parameters.iter().zip(arguments);
        let referents: Vec<_> =
            pairs.map(|(&local, argument)| self.referent_or_opaque(local, argument)).collect::<Lowered<_>>()?;
        let mut own = function.parameters.clone();
        function.body.iter().for_each(|statement| declared(statement, &mut own));
        let hidden: Vec<_> = own.iter().map(|local| self.memory.locations[local.index()].clone()).collect();
        for (local, referent) in function.parameters.iter().zip(referents) {
            self.memory.locations[local.index()] = Some(referent);
        }
        let result = self.body(&function.body, function.result, span)?;
        own.iter().zip(hidden).for_each(|(local, location)| self.memory.locations[local.index()] = location);
        self.memory.store.truncate(top);
        Ok(result)
    }

    /// Whether the call in progress has returned.
    pub fn returned(&self) -> TermId {
        match self.memory.frames.last().map(|frame| &self.memory.store[frame.returned].0) {
            Some(Sym::Scalar(returned)) => *returned,
            _ => TermId::FALSE,
        }
    }

    /// Runs `next` unless the call in progress has returned.
    pub fn unless_returned(&mut self, next: impl FnOnce(&mut Self) -> Lowered<()>) -> Lowered<()> {
        let running = self.build.not(self.returned());
        self.when(running, |this| {
            if let Some(frame) = this.memory.frames.last() {
                this.memory.store[frame.returned].0 = Sym::Scalar(TermId::FALSE);
            }
            next(this)
        })
        .map(drop)
    }

    pub fn block(&mut self, block: &[Stmt]) -> Lowered<()> {
        let top = self.memory.store.len();
        for (at, statement) in block.iter().enumerate() {
            if self.returned() != TermId::FALSE {
                self.unless_returned(|this| this.block(&block[at..]))?;
                break;
            }
            if self.tolerating(|this| this.statement(statement))?.is_none()
                && let StmtKind::Let(local, _) | StmtKind::Alias(local, _) = statement.kind
            {
                self.bind(local, Sym::Opaque);
            }
        }
        self.memory.store.truncate(top);
        Ok(())
    }

    fn branches(&mut self, branches: &[(Expr, Vec<Stmt>)], otherwise: &[Stmt]) -> Lowered<()> {
        let Some(((condition, then), rest)) = branches.split_first() else { return self.block(otherwise) };
        match self.formula(condition)? {
            TermId::TRUE => self.block(then),
            TermId::FALSE => self.branches(rest, otherwise),
            condition => {
                let (before, unless) = (self.memory.store.clone(), self.build.not(condition));
                self.under(unless, |this| this.branches(rest, otherwise))?;
                let other = std::mem::replace(&mut self.memory.store, before);
                self.under(condition, |this| this.block(then))?;
                self.join(condition, &other[..self.memory.store.len().min(other.len())]);
                Ok(())
            }
        }
    }

    fn repeat(&mut self, condition: &Expr, body: &[Stmt], rounds: usize) -> Lowered<()> {
        let holds = self.formula(condition)?;
        if rounds == 0 || (rounds < WHILE_ROUNDS && !self.obstacles.is_empty()) {
            let cause = format!("a `while` loop that may run more than {WHILE_ROUNDS} rounds");
            self.hazard(Claim::Fragment(Diagnostic::unsupported(condition.span, cause)), holds);
            return Ok(());
        }
        self.when(holds, |this| {
            this.block(body).and_then(|()| this.unless_returned(|this| this.repeat(condition, body, rounds - 1)))
        })
        .map(drop)
    }

    pub fn check_size(&self, span: Span) -> Lowered<()> {
        match self.budget.check() {
            Err(stop) => {
                let cause = Diagnostic::unsupported(span, stop.to_string());
                Err(Failure::Halt(vec![Obstacle { cause, remedy: None, is_encodable: false }]))
            }
            _ if self.build.terms.count() > MAX_TERMS => {
                too_large(span, format!("code that expands past {MAX_TERMS} terms"))
            }
            _ => Ok(()),
        }
    }

    fn statement(&mut self, statement: &Stmt) -> Lowered<()> {
        let (model, span) = (self.model, statement.span);
        self.check_size(span)?;
        match &statement.kind {
            StmtKind::Let(local, value) => {
                // A reader marks a limit of its own so. Past it the model stands for nothing.
                let is_integer = model[*local].ty == TypeId::INTEGER;
                if matches!(value.kind, ExprKind::Literal(number) if is_integer && model[value.ty].encode(number).is_none())
                {
                    let limit = model.processes.limits.iter().find(|limit| limit.span == Some(span)).cloned();
                    let cause = limit.unwrap_or_else(|| Diagnostic::unsupported(span, "an integer this large"));
                    self.hazard(Claim::Fragment(cause), TermId::TRUE);
                }
                let value = self.value_as(value, model[*local].ty)?;
                self.bind(*local, value);
            }
            StmtKind::Alias(local, expr) => self.alias(*local, expr)?,
            StmtKind::Assign(place, value) => {
                let (value, location) = (self.value_as(value, place.ty)?, self.locate(place)?);
                self.term_or_parts(&value, span)?;
                self.save(&location, &value, span)?;
            }
            StmtKind::Clear(place) => {
                let (location, value) = (self.locate(place)?, self.blank(place.ty, true, span)?);
                self.save(&location, &value, span)?;
            }
            StmtKind::Choose(place) => {
                let (location, value) = (self.locate(place)?, self.choose(place.ty, span)?);
                self.save(&location, &Sym::Scalar(value), span)?;
            }
            StmtKind::If(branches, otherwise) => self.branches(branches, otherwise)?,
            StmtKind::For(binder, body) => self.for_each(binder, body, span)?,
            StmtKind::While(condition, body) => self.repeat(condition, body, WHILE_ROUNDS)?,
            StmtKind::Block(block) => self.block(block)?,
            StmtKind::Call(function, arguments) => drop(self.call(*function, arguments, span)?),
            StmtKind::Return(value) => {
                let Some(&Frame { returned, result }) = self.memory.frames.last() else {
                    unreachable!("every body has a frame")
                };
                if let (Some(value), Some((at, ty))) = (value, result) {
                    let value = self.value_as(value, ty)?;
                    self.term_or_parts(&value, span)?;
                    self.memory.store[at].0 = value;
                }
                self.memory.store[returned].0 = Sym::Scalar(TermId::TRUE);
            }
            StmtKind::Assert(condition, property) => {
                let holds = self.formula(condition)?;
                let fails = self.build.not(holds);
                self.hazard(Claim::Property(*property), fails);
            }
            StmtKind::Assume(condition) => {
                let holds = self.formula(condition)?;
                self.assume(holds);
            }
            StmtKind::Cover(condition, _) => drop(self.formula(condition)?),
            StmtKind::Insert(collection, value) => self.insert(collection, value, span)?,
            StmtKind::Remove(collection, index) => self.remove(collection, index, span)?,
        }
        Ok(())
    }

    /// Refuses a multiset's slot, which cannot be stored.
    fn term_or_parts(&self, value: &Sym, span: Span) -> Lowered<()> {
        if matches!(value, Sym::Slot(..)) { self.term_of(value, span).map(drop) } else { Ok(()) }
    }

    /// Any defined value of a scalar type.
    pub fn choose(&mut self, ty: TypeId, span: Span) -> Lowered<TermId> {
        let domain = self.universe.domain(ty, span)?;
        let value = self.input(&domain, span)?;
        if domain.sort == Some(PROCESSES) {
            let exists = self.exists_here(value);
            if exists != TermId::TRUE {
                self.assume(exists);
            }
        }
        Ok(value)
    }

    /// That a value of the process type is not a named process which this instance lacks.
    pub fn exists_here(&mut self, value: TermId) -> TermId {
        let mut parts = Vec::new();
        for (atom, exists) in self.memory.existence.clone() {
            let is_it = self.build.is(value, atom);
            parts.push(self.build.implies(is_it, exists));
        }
        self.build.and(parts)
    }

    /// Types that share a layout at this size must also agree at every other.
    pub fn require_same_shape(&mut self, a: TypeId, b: TypeId, span: Span) -> Lowered<()> {
        let (model, universe) = (self.model, &self.universe);
        match (&model[a].kind, &model[b].kind) {
            _ if a == b => Ok(()),
            (TypeKind::Record(a), TypeKind::Record(b)) => {
                a.iter().zip(b).try_for_each(|(a, b)| self.require_same_shape(a.ty, b.ty, span))
            }
            (TypeKind::Array { index: i, element: a }, TypeKind::Array { index: j, element: b }) => {
                self.require_same_shape(*i, *j, span).and_then(|()| self.require_same_shape(*a, *b, span))
            }
            (TypeKind::Multiset { capacity: m, element: x }, TypeKind::Multiset { capacity: n, element: y })
            | (TypeKind::Queue { capacity: m, element: x }, TypeKind::Queue { capacity: n, element: y })
                if universe
                    .dependence
                    .line(&m.expr)
                    .is_some_and(|line| Some(line) == universe.dependence.line(&n.expr)) =>
            {
                self.require_same_shape(*x, *y, span)
            }
            _ => {
                let construct = "a copy between types that agree only at some sizes";
                match (universe.sort_of(a), universe.sort_of(b)) {
                    (Some(a), Some(b)) if a == b => Ok(()),
                    (None, None) if !universe.dependence.type_varies(a) && !universe.dependence.type_varies(b) => {
                        Ok(())
                    }
                    (a, b) => a.max(b).map_or_else(
                        || outside(span, construct, Remedy::OneType),
                        |sort| universe.give_up(sort, span, construct, Remedy::OneType),
                    ),
                }
            }
        }
    }

    pub fn parts(parts: Vec<Sym>) -> Sym {
        Sym::Parts(Rc::new(parts))
    }
}

/// The locals that a statement binds, quantified ones included.
fn declared(statement: &Stmt, locals: &mut Vec<LocalId>) {
    statement.walk(&mut |inner| {
        if let StmtKind::Let(local, _) | StmtKind::Alias(local, _) | StmtKind::For(Binder { local, .. }, _) = inner.kind
        {
            locals.push(local);
        }
        for expr in inner.parts().0 {
            expr.walk(&mut |expr| {
                if let ExprKind::Quantified(_, binder, _) = &expr.kind {
                    locals.push(binder.local);
                }
            });
        }
    });
}
