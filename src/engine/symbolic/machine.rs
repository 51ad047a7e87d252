//! The reference interpreter's memory and statements, run on all states at once.
//!
//! A value is a list of cases, each with its condition on the present state. Control never forks:
//! both branches of a test run in turn, and each store takes effect only where its branch is `live`.

use super::cells::{Cells, Contents, MAX_VALUES};
use crate::budget::Stop;
use crate::engine::bdd::{self, Bdd, BooleanFunction, Choices, Gather};
use crate::model::{
    Binder, Cell, Expr, Fault, Firing, FunctionId, LocalId, MAX_CALL_DEPTH, Model, PropertyId, Stmt, StmtKind, TypeId,
    TypeKind, Value,
};
use crate::source::Span;
use std::collections::BTreeSet;

/// The most rounds of a loop: each is unrolled.
pub const MAX_ROUNDS: usize = 10_000;

/// The values that something may have, in order. The conditions mean nothing outside `live`.
pub type Cases<T> = Vec<(T, Bdd)>;

#[derive(Clone, PartialEq)]
pub enum Slot {
    /// What this cell of the present state holds. Copying it does not count as reading it.
    Present(usize),
    Fixed(Cell),
    Varying(Contents),
}

/// A call, or a rule's body, in progress.
struct Frame {
    result: Option<(TypeId, usize)>,
    returned: Bdd,
}

/// Where a run ends in a fault. On a machine that starts from one state, also how to get there.
pub struct Failure {
    pub fault: Fault,
    pub condition: Bdd,
    pub firing: Option<Firing>,
}

/// A `Choose` statement: where it runs, and the condition for each value.
struct Chosen {
    live: Bdd,
    values: Cases<Value>,
}

pub struct Machine<'a> {
    pub model: &'a Model,
    pub cells: &'a Cells,
    /// The state, then a stack of locals and temporaries.
    pub memory: Vec<Slot>,
    /// The stores into the state, each with what it replaced.
    pub overwritten: Vec<(usize, Slot)>,
    pub addresses: Vec<Cases<usize>>,
    hidden: Vec<(usize, Cases<usize>)>,
    frames: Vec<Frame>,
    /// Where control is at this point, and where it is anywhere at all.
    pub live: Bdd,
    alive: Bdd,
    pub choices: Choices,
    chosen: Vec<Chosen>,
    pub arguments: Vec<Value>,
    is_concrete: bool,
    pub failures: Vec<Failure>,
    /// Where a `cover` statement marks its property.
    pub marks: Vec<(PropertyId, Bdd)>,
    /// The cells of the state whose lists of values the results depend on.
    pub touched: BTreeSet<usize>,
}

impl<'a> Machine<'a> {
    /// A machine on one state, or else on the present state, whatever it is.
    pub fn new(model: &'a Model, cells: &'a Cells, state: Option<&[Cell]>) -> Self {
        Machine {
            model,
            cells,
            memory: (0..model.state_cells())
                .map(|cell| state.map_or(Slot::Present(cell), |state| Slot::Fixed(state[cell])))
                .collect(),
            overwritten: Vec::new(),
            addresses: vec![Vec::new(); model.locals.len()],
            hidden: Vec::new(),
            frames: Vec::new(),
            live: cells.diagrams.constant(true),
            alive: cells.diagrams.constant(true),
            choices: Choices::new(cells.first_choice),
            chosen: Vec::new(),
            arguments: Vec::new(),
            is_concrete: state.is_some(),
            failures: Vec::new(),
            marks: Vec::new(),
            touched: BTreeSet::new(),
        }
    }

    pub fn only<T>(&self, value: T) -> Cases<T> {
        vec![(value, self.cells.diagrams.constant(true))]
    }

    /// Ends the run with a fault where the condition holds.
    pub fn fail(&mut self, condition: &Bdd, fault: Fault) -> Result<(), Stop> {
        let failing = self.live.and(condition)?;
        if failing.satisfiable() {
            (self.live, self.alive) = (failing.imp_strict(&self.live)?, failing.imp_strict(&self.alive)?);
            if fault != Fault::Discarded {
                let firing = if self.is_concrete { self.firing(&failing)? } else { None };
                self.failures.push(Failure { fault, condition: failing, firing });
            }
        }
        Ok(())
    }

    /// The arguments so far, with choices that make a condition true, if there are any.
    pub fn firing(&self, condition: &Bdd) -> Result<Option<Firing>, Stop> {
        let (mut condition, mut choices) = (condition.clone(), Vec::new());
        for Chosen { live, values } in &self.chosen {
            if bdd::meet(&condition, live)? {
                condition = condition.and(live)?;
                for (value, case) in values {
                    if bdd::meet(&condition, case)? {
                        condition = condition.and(case)?;
                        choices.push(*value);
                        break;
                    }
                }
            }
        }
        Ok(condition.satisfiable().then(|| Firing { rule: 0, arguments: self.arguments.clone(), choices }))
    }

    /// Runs `inner`, then undoes all that it did but its failures.
    pub fn aside(&mut self, inner: impl FnOnce(&mut Self) -> Result<(), Stop>) -> Result<(), Stop> {
        let (control, stack) =
            ((self.live.clone(), self.alive.clone()), self.memory[self.model.state_cells()..].to_vec());
        let (stores, chosen, arguments) = (self.overwritten.len(), self.chosen.len(), self.arguments.len());
        self.scoped(inner)?;
        (self.live, self.alive) = control;
        self.memory.splice(self.model.state_cells().., stack);
        self.overwritten.drain(stores..).rev().for_each(|(at, old)| self.memory[at] = old);
        self.chosen.truncate(chosen);
        self.arguments.truncate(arguments);
        Ok(())
    }

    /// Ends the run here, at a limit. That matters only if a reachable state gets here.
    pub fn give_up(&mut self, span: Span, cause: String) -> Result<(), Stop> {
        self.fail(&self.live.clone(), Fault::limit(span, cause))
    }

    /// Runs `inner` where the condition holds, if it can.
    pub fn when<T>(
        &mut self,
        condition: &Bdd,
        inner: impl FnOnce(&mut Self) -> Result<T, Stop>,
    ) -> Result<Option<T>, Stop> {
        let inside = self.live.and(condition)?;
        if !inside.satisfiable() {
            return Ok(None);
        }
        let outside = condition.imp_strict(&std::mem::replace(&mut self.live, inside))?;
        let result = inner(self)?;
        self.live = self.live.or(&outside)?;
        Ok(Some(result))
    }

    /// Runs `inner`, then drops the locals and temporaries that it made.
    pub fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T, Stop>) -> Result<T, Stop> {
        let (top, hidden) = (self.memory.len(), self.hidden.len());
        let result = inner(self)?;
        self.memory.truncate(top);
        for (local, address) in self.hidden.drain(hidden..).rev() {
            self.addresses[local] = address;
        }
        Ok(result)
    }

    fn bind(&mut self, local: LocalId, address: Cases<usize>) {
        self.hidden.push((local.index(), std::mem::replace(&mut self.addresses[local.index()], address)));
    }

    pub fn bind_value(&mut self, binder: &Binder, value: Value) -> Result<(), Stop> {
        let local = &self.model[binder.local];
        let cell = self.model[local.ty].encode(value);
        self.fail(&self.cells.diagrams.constant(cell.is_none()), Fault::overflow(local.span))?;
        let address = self.temporary(vec![Slot::Fixed(cell.unwrap_or(0))]);
        self.bind(binder.local, address);
        Ok(())
    }

    pub fn temporary(&mut self, slots: Vec<Slot>) -> Cases<usize> {
        let address = self.only(self.memory.len());
        self.memory.extend(slots);
        address
    }

    fn referent(&mut self, local: LocalId, expr: &Expr) -> Result<Cases<usize>, Stop> {
        let ty = self.model[local].ty;
        if self.model.shares_cells(ty, expr) {
            return self.locate(expr);
        }
        let value = self.copy(expr, ty)?;
        Ok(self.temporary(value))
    }

    pub fn alias(&mut self, local: LocalId, expr: &Expr) -> Result<(), Stop> {
        let address = self.referent(local, expr)?;
        self.bind(local, address);
        Ok(())
    }

    /// The contents that a slot can have where control is.
    pub fn open(&mut self, slot: &Slot) -> Result<Cases<Cell>, Stop> {
        let contents = match slot {
            Slot::Fixed(cell) => return Ok(self.only(*cell)),
            Slot::Varying(contents) => contents.clone(),
            Slot::Present(cell) => {
                self.touched.insert(*cell);
                self.cells.contents(*cell)
            }
        };
        let mut possible = Vec::new();
        for case in contents.iter() {
            possible.extend(bdd::meet(&case.1, &self.live)?.then(|| case.clone()));
        }
        Ok(if let [(cell, _)] = possible[..] { self.only(cell) } else { possible })
    }

    pub fn close(cases: Cases<Cell>) -> Slot {
        if let [(cell, _)] = cases[..] { Slot::Fixed(cell) } else { Slot::Varying(cases.into()) }
    }

    /// The slot that is each part under that part's condition.
    pub fn select(&mut self, parts: &[(Slot, &Bdd)]) -> Result<Slot, Stop> {
        if let Some((first, _)) = parts.first().filter(|(first, _)| parts.iter().all(|(slot, _)| slot == first)) {
            return Ok(first.clone());
        }
        let mut gathered = Gather::new();
        for (slot, condition) in parts {
            match slot {
                Slot::Fixed(cell) => gathered.add(*cell, (*condition).clone())?,
                Slot::Varying(contents) => gathered.add_where(condition, contents)?,
                Slot::Present(cell) => {
                    self.touched.insert(*cell);
                    gathered.add_where(condition, &self.cells.contents(*cell))?;
                }
            }
        }
        Ok(Self::close(gathered.finish()))
    }

    pub fn load(&mut self, address: &[(usize, Bdd)], size: usize) -> Result<Vec<Slot>, Stop> {
        let slot = |offset: usize| {
            let parts: Vec<_> =
                address.iter().map(|(at, condition)| (self.memory[at + offset].clone(), condition)).collect();
            self.select(&parts)
        };
        (0..size).map(slot).collect()
    }

    pub fn store(&mut self, address: &[(usize, Bdd)], slots: &[Slot]) -> Result<(), Stop> {
        for (start, condition) in address {
            let here = self.live.and(condition)?;
            let elsewhere = here.imp_strict(&self.alive)?;
            for (at, slot) in (*start..).zip(slots).filter(|_| here.satisfiable()) {
                let old = self.memory[at].clone();
                let new = if elsewhere.satisfiable() {
                    self.select(&[(slot.clone(), &here), (old.clone(), &elsewhere)])?
                } else {
                    slot.clone()
                };
                if at < self.model.state_cells() && new != old {
                    self.overwritten.push((at, old));
                }
                self.memory[at] = new;
            }
        }
        Ok(())
    }

    /// The address of the result, which is undefined if the function returns none.
    pub fn call(&mut self, id: FunctionId, arguments: &[Expr], span: Span) -> Result<Cases<usize>, Stop> {
        let function = &self.model[id];
        if self.frames.len() >= MAX_CALL_DEPTH {
            self.give_up(span, format!("calls nest deeper than the limit of {MAX_CALL_DEPTH}"))?;
            return Ok(Vec::new());
        }
        let address = self.temporary(vec![Slot::Fixed(0); function.result.map_or(0, |ty| self.model[ty].cells)]);
        self.scoped(|this| {
            let pairs = function.parameters.iter().zip(arguments);
            let addresses: Vec<_> =
                pairs.map(|(&local, argument)| this.referent(local, argument)).collect::<Result<_, _>>()?;
            function.parameters.iter().zip(addresses).for_each(|(&local, address)| this.bind(local, address));
            this.body(&function.body, function.result.map(|ty| (ty, address[0].0)))
        })?;
        Ok(address)
    }

    /// Runs a block that `return` leaves.
    pub fn body(&mut self, block: &[Stmt], result: Option<(TypeId, usize)>) -> Result<(), Stop> {
        self.frames.push(Frame { result, returned: self.cells.diagrams.constant(false) });
        self.block(block)?;
        let frame = self.frames.pop().expect("the frame was pushed");
        self.live = self.live.or(&frame.returned)?;
        Ok(())
    }

    fn block(&mut self, block: &[Stmt]) -> Result<(), Stop> {
        self.cells.diagrams.checkpoint()?;
        self.scoped(|this| {
            block
                .iter()
                .try_for_each(|statement| if this.live.satisfiable() { this.statement(statement) } else { Ok(()) })
        })
    }

    fn statement(&mut self, statement: &Stmt) -> Result<(), Stop> {
        let (model, span) = (self.model, statement.span);
        match &statement.kind {
            StmtKind::Let(local, value) => {
                let value = self.copy(value, model[*local].ty)?;
                let address = self.temporary(value);
                self.bind(*local, address);
            }
            StmtKind::Alias(local, expr) => self.alias(*local, expr)?,
            StmtKind::Assign(place, value) => {
                let (value, address) = (self.copy(value, place.ty)?, self.locate(place)?);
                self.store(&address, &value)?;
            }
            StmtKind::Clear(place) => {
                let address = self.locate(place)?;
                self.store(&address, &Vec::from_iter(model.cleared(place.ty).into_iter().map(Slot::Fixed)))?;
            }
            StmtKind::Choose(place) if model[place.ty].count >= MAX_VALUES as u64 => {
                self.give_up(span, format!("the symbolic engine cannot choose among {MAX_VALUES} values or more"))?;
            }
            StmtKind::Choose(place) => {
                let address = self.locate(place)?;
                let conditions = self.choices.one_of(&self.cells.diagrams, model[place.ty].count as usize)?;
                let values = model[place.ty].values().zip(conditions.clone()).collect();
                self.chosen.push(Chosen { live: self.live.clone(), values });
                self.store(&address, &[Self::close((1..).zip(conditions).collect())])?;
            }
            StmtKind::If(branches, otherwise) => {
                let mut done = self.cells.diagrams.constant(false);
                for (condition, block) in branches {
                    let holds = self.truth(condition)?;
                    let rest = holds.imp_strict(&self.live)?;
                    self.live = self.live.and(&holds)?;
                    self.block(block)?;
                    done = done.or(&std::mem::replace(&mut self.live, rest))?;
                }
                self.block(otherwise)?;
                self.live = self.live.or(&done)?;
            }
            StmtKind::For(binder, body) => {
                for (value, condition) in self.domain(binder)? {
                    self.when(&condition, |this| {
                        this.scoped(|this| this.bind_value(binder, value).and_then(|()| this.block(body)))
                    })?;
                }
            }
            StmtKind::While(condition, body) => self.repeat(condition, body, span)?,
            StmtKind::Block(block) => self.block(block)?,
            StmtKind::Call(function, arguments) => drop(self.call(*function, arguments, span)?),
            StmtKind::Return(value) => {
                if let Some((value, (ty, at))) = value.as_ref().zip(self.frames.last().and_then(|frame| frame.result)) {
                    let value = self.copy(value, ty)?;
                    self.store(&self.only(at), &value)?;
                }
                let leaving = std::mem::replace(&mut self.live, self.cells.diagrams.constant(false));
                let frame = self.frames.last_mut().expect("statements run within a body");
                frame.returned = frame.returned.or(&leaving)?;
            }
            StmtKind::Assert(condition, property) => {
                let fails = self.truth(condition)?.not()?;
                self.fail(&fails, Fault::broken(*property, span, ""))?;
            }
            StmtKind::Assume(condition) => {
                let fails = self.truth(condition)?.not()?;
                self.fail(&fails, Fault::Discarded)?;
            }
            StmtKind::Cover(condition, property) => {
                let holds = self.truth(condition)?;
                self.marks.push((*property, holds.and(&self.live)?));
            }
            StmtKind::Insert(collection, value) => {
                let (TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. }) = model[collection.ty].kind
                else {
                    unreachable!("only multisets and queues take insertions")
                };
                let (value, address) = (self.copy(value, element)?, self.locate(collection)?);
                for (at, condition) in address {
                    self.when(&condition, |this| this.insert(at, collection.ty, &value, span))?;
                }
            }
            StmtKind::Remove(collection, index) => {
                let (address, position) = (self.locate(collection)?, self.defined(index)?);
                for (at, condition) in address {
                    self.when(&condition, |this| this.remove(at, collection.ty, &position, index))?;
                }
            }
        }
        Ok(())
    }

    fn repeat(&mut self, condition: &Expr, body: &[Stmt], span: Span) -> Result<(), Stop> {
        let mut done = self.cells.diagrams.constant(false);
        for _ in 0..MAX_ROUNDS {
            let holds = self.truth(condition)?;
            done = done.or(&holds.imp_strict(&self.live)?)?;
            self.live = self.live.and(&holds)?;
            if !self.live.satisfiable() {
                break;
            }
            self.block(body)?;
        }
        self.give_up(span, format!("this loop runs past the symbolic engine's limit of {MAX_ROUNDS} rounds"))?;
        self.live = done;
        Ok(())
    }
}
