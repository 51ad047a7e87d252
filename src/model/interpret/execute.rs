//! Statements and calls, for the reference interpreter.

use super::evaluate::out_of_range;
use super::{Event, Fault, Interpreter};
use crate::model::{
    Binder, Cell, Expr, FunctionId, LocalId, MAX_CALL_DEPTH, MAX_LOOP_ROUNDS, Model, Stmt, StmtKind, TypeId, TypeKind,
    Value,
};
use crate::source::Span;

#[derive(PartialEq)]
pub(super) enum Flow {
    Next,
    Return,
}

impl Interpreter<'_> {
    /// Runs `inner`, then drops the locals and temporaries that it made.
    pub(super) fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, Fault> {
        let (top, hidden) = (self.memory.len(), self.hidden.len());
        let result = inner(self)?;
        self.memory.truncate(top);
        for (local, address) in self.hidden.drain(hidden..).rev() {
            self.addresses[local] = address;
        }
        Ok(result)
    }

    fn bind(&mut self, local: LocalId, address: usize) {
        self.hidden.push((local.index(), std::mem::replace(&mut self.addresses[local.index()], address)));
    }

    pub(super) fn bind_value(&mut self, binder: &Binder, value: Value) -> Result<(), Fault> {
        let local = &self.model[binder.local];
        let address = self.allocate(local.ty);
        self.memory[address] = self.model[local.ty].encode(value).ok_or(Fault::overflow(local.span))?;
        self.bind(binder.local, address);
        Ok(())
    }

    fn referent(&mut self, local: LocalId, expr: &Expr) -> Result<usize, Fault> {
        let ty = self.model[local].ty;
        if self.model.shares_cells(ty, expr) { self.locate(expr) } else { self.copy(expr, ty) }
    }

    pub(super) fn alias(&mut self, local: LocalId, expr: &Expr) -> Result<(), Fault> {
        let address = self.referent(local, expr)?;
        self.bind(local, address);
        Ok(())
    }

    /// Returns the address of the result, which is undefined if the function returns none.
    pub(super) fn call(&mut self, id: FunctionId, arguments: &[Expr], span: Span) -> Result<usize, Fault> {
        let function = &self.model[id];
        if self.calls.len() >= MAX_CALL_DEPTH {
            return Err(Fault::limit(span, format!("calls nest deeper than the limit of {MAX_CALL_DEPTH}")));
        }
        let result = function.result.map(|ty| (ty, self.allocate(ty)));
        self.scoped(|this| {
            let pairs = function.parameters.iter().zip(arguments);
            let addresses: Vec<_> =
                pairs.map(|(&local, argument)| this.referent(local, argument)).collect::<Result<_, _>>()?;
            function.parameters.iter().zip(addresses).for_each(|(&local, address)| this.bind(local, address));
            this.calls.push(result);
            this.block(&function.body)?;
            this.calls.pop();
            Ok(result.map_or(0, |(_, address)| address))
        })
    }

    pub(super) fn block(&mut self, block: &[Stmt]) -> Result<Flow, Fault> {
        self.scoped(|this| {
            for statement in block {
                if this.statement(statement)? == Flow::Return {
                    return Ok(Flow::Return);
                }
            }
            Ok(Flow::Next)
        })
    }

    fn statement(&mut self, statement: &Stmt) -> Result<Flow, Fault> {
        let (model, span) = (self.model, statement.span);
        self.note(|_| Event::Statement(span));
        match &statement.kind {
            StmtKind::Let(local, value) => {
                let address = self.copy(value, model[*local].ty)?;
                self.bind(*local, address);
            }
            StmtKind::Alias(local, expr) => self.alias(*local, expr)?,
            StmtKind::Assign(place, value) => {
                let (from, to) = (self.copy(value, place.ty)?, self.locate(place)?);
                self.memory.copy_within(from..from + model[place.ty].cells, to);
                self.note_write(to, place.ty);
            }
            StmtKind::Clear(place) => {
                let address = self.locate(place)?;
                let cleared = model.cleared(place.ty);
                self.memory[address..][..cleared.len()].copy_from_slice(&cleared);
                self.note_write(address, place.ty);
            }
            StmtKind::Choose(place) => {
                let address = self.locate(place)?;
                if self.choices.len() == self.chosen.len() {
                    self.choices.push(if place.ty == TypeId::INTEGER { 0 } else { model[place.ty].first });
                }
                self.memory[address] =
                    model[place.ty].encode(self.choices[self.chosen.len()]).ok_or(Fault::Discarded)?;
                self.chosen.push((place.ty, span));
                self.note_write(address, place.ty);
            }
            StmtKind::If(branches, otherwise) => {
                let (conditions, since) = (branches.len(), self.mark());
                for (condition, block) in branches {
                    if self.truth(condition)? {
                        self.note(|_| Event::Branch { conditions, taken: Some(condition.span), since });
                        return self.block(block);
                    }
                }
                self.note(|_| Event::Branch { conditions, taken: None, since });
                return self.block(otherwise);
            }
            StmtKind::For(binder, body) => {
                for value in self.domain(binder)? {
                    if self.scoped(|this| this.bind_value(binder, value).and_then(|()| this.block(body)))?
                        == Flow::Return
                    {
                        return Ok(Flow::Return);
                    }
                }
            }
            StmtKind::While(condition, body) => {
                for _ in 0..=MAX_LOOP_ROUNDS {
                    if !self.truth(condition)? {
                        return Ok(Flow::Next);
                    } else if self.block(body)? == Flow::Return {
                        return Ok(Flow::Return);
                    }
                }
                return Err(Fault::limit(span, format!("this loop runs past the limit of {MAX_LOOP_ROUNDS} rounds")));
            }
            StmtKind::Block(block) => return self.block(block),
            StmtKind::Call(function, arguments) => drop(self.call(*function, arguments, span)?),
            StmtKind::Return(value) => {
                if let (Some(value), Some(&Some((ty, to)))) = (value, self.calls.last()) {
                    let from = self.copy(value, ty)?;
                    self.memory.copy_within(from..from + model[ty].cells, to);
                }
                return Ok(Flow::Return);
            }
            StmtKind::Assert(condition, property) if !self.truth(condition)? => {
                return Err(Fault::broken(*property, span, "the assertion fails"));
            }
            StmtKind::Assume(condition) if !self.truth(condition)? => return Err(Fault::Discarded),
            StmtKind::Cover(condition, property) if self.truth(condition)? => self.covered.push(*property),
            StmtKind::Assert(..) | StmtKind::Assume(_) | StmtKind::Cover(..) => {}
            StmtKind::Insert(collection, value) => self.insert(collection, value, span)?,
            StmtKind::Remove(collection, index) => self.remove(collection, index)?,
        }
        Ok(Flow::Next)
    }

    fn insert(&mut self, collection: &Expr, value: &Expr, span: Span) -> Result<(), Fault> {
        let kind = &self.model[collection.ty].kind;
        let (TypeKind::Multiset { capacity, element } | TypeKind::Queue { capacity, element }) = kind else {
            unreachable!("only multisets and queues take insertions")
        };
        let (from, address) = (self.copy(value, *element)?, self.locate(collection)?);
        self.note_read(address, collection);
        let (capacity, size) = (capacity.value as usize, self.model[*element].cells);
        let (counter, to) = if let TypeKind::Queue { .. } = kind {
            let length = self.memory[address] as usize;
            (length < capacity)
                .then_some((address, address + 1 + length * size))
                .ok_or_else(|| out_of_range(span, "the channel is full"))?
        } else {
            let free = (0..capacity).map(|slot| address + slot * (size + 1)).find(|&slot| self.memory[slot] == 0);
            free.map(|slot| (slot, slot + 1)).ok_or_else(|| out_of_range(span, "the multiset is full"))?
        };
        self.memory[counter] += 1;
        self.memory.copy_within(from..from + size, to);
        self.note(|this| Event::Insert { collection: address, element: this.memory[to..to + size].to_vec() });
        Ok(())
    }

    fn remove(&mut self, collection: &Expr, index: &Expr) -> Result<(), Fault> {
        let address = self.locate(collection)?;
        let at = self.element(address, collection.ty, index)?;
        self.note_removal(address, collection.ty, at);
        match &self.model[collection.ty].kind {
            TypeKind::Multiset { element, .. } => self.memory[at - 1..at + self.model[*element].cells].fill(0),
            TypeKind::Queue { element, .. } => {
                let (size, end) = (self.model[*element].cells, address + self.model[collection.ty].cells);
                self.memory.copy_within(at + size..end, at);
                self.memory[end - size..end].fill(0);
                self.memory[address] -= 1;
            }
            _ => unreachable!("only multisets and queues take removals"),
        }
        Ok(())
    }
}

impl Model {
    /// The cells that [`StmtKind::Clear`] gives a value.
    pub fn cleared(&self, ty: TypeId) -> Vec<Cell> {
        match &self[ty].kind {
            TypeKind::Record(fields) => fields.iter().flat_map(|field| self.cleared(field.ty)).collect(),
            TypeKind::Array { index, element } => self.cleared(*element).repeat(self[*index].count as usize),
            TypeKind::Multiset { .. } | TypeKind::Queue { .. } => vec![0; self[ty].cells],
            TypeKind::Integer => self[ty].encode(0).into_iter().collect(),
            _ => vec![1],
        }
    }
}
