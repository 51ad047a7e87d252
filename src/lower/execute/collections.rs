//! Channels of fixed capacity, and multisets that are sets of processes.

use super::Executor;
use super::value::{Access, Location, Sym};
use crate::lower::obstacle::{Lowered, Remedy, outside};
use crate::model::{Binary, Expr, TypeKind};
use crate::source::{Diagnostic, Span};
use crate::system::{Claim, Domain, TermId};
use std::rc::Rc;

impl Location {
    pub fn then(&self, access: Access) -> Location {
        Location { variable: self.variable, path: [&self.path[..], &[access]].concat() }
    }
}

impl Executor<'_> {
    pub fn queue_length(&mut self, queue: &Location, span: Span) -> Lowered<TermId> {
        let length = self.load(&queue.then(Access::Part(0)));
        self.term_of(&length, span)
    }

    pub fn queue_position(&mut self, queue: &Location, index: &Expr) -> Lowered<TermId> {
        let span = index.span;
        let (position, length, below) = (self.defined(index)?, self.queue_length(queue, span)?, self.number(-1));
        let bounds = [self.less(below, position, span)?, self.less(position, length, span)?];
        let in_range = self.build.and(bounds);
        self.require_in_range(in_range);
        Ok(position)
    }

    /// The process in the slot that `index` names.
    pub fn slot(&mut self, set: &Location, index: &Expr) -> Lowered<TermId> {
        match self.value(index)? {
            Sym::Slot(element, from) if *from == *set => Ok(element),
            _ => outside(index.span, "a position that was not chosen from this multiset", Remedy::Slots),
        }
    }

    pub fn contains(&mut self, set: &Location, element: TermId, span: Span) -> Lowered<TermId> {
        let held = self.load(&set.then(Access::Process(element)));
        let held = self.term_of(&held, span)?;
        Ok(self.build.equal(held, TermId::TRUE))
    }

    fn resize_queue(&mut self, queue: &Location, op: Binary, capacity: i128, span: Span) -> Lowered<()> {
        let (length, one) = (self.queue_length(queue, span)?, self.number(1));
        let (length, atoms) = (self.arithmetic(op, length, one, span)?, self.queue_lengths(capacity));
        let length = self.restrict(length, &Domain { atoms, sort: None });
        self.save(&queue.then(Access::Part(0)), &Sym::Scalar(length), span)
    }

    pub fn insert(&mut self, collection: &Expr, value: &Expr, span: Span) -> Lowered<()> {
        let model = self.model;
        let (TypeKind::Multiset { capacity, element } | TypeKind::Queue { capacity, element }) =
            &model[collection.ty].kind
        else {
            unreachable!("only multisets and queues take insertions")
        };
        let (value, location) = (self.value_as(value, *element)?, self.locate(collection)?);
        if let TypeKind::Queue { .. } = model[collection.ty].kind {
            let (length, full) = (self.queue_length(&location, span)?, self.number(capacity.value));
            let has_room = self.less(length, full, span)?;
            self.require_in_range(has_room);
            let positions = Rc::new(self.queue_lengths(capacity.value - 1));
            self.save(&location.then(Access::Pick(length, positions)), &value, span)?;
            return self.resize_queue(&location, Binary::Add, capacity.value, span);
        }
        if self.memory.store.iter().any(|(value, _)| matches!(value, Sym::Slot(..))) {
            return outside(span, "an insertion into a multiset while one of its slots is chosen", Remedy::Slots);
        }
        let processes = self.universe.domain(self.universe.sorts[0].ty, span)?;
        let value = self.term_of(&value, span)?;
        let (is_process, held) = (self.build.within(value, &processes), self.contains(&location, value, span)?);
        let misfit = self.build.implies(is_process, held);
        let cause = "a multiset that may get a process twice, or a value that is no process";
        self.hazard(Claim::Fragment(Diagnostic::unsupported(span, cause)), misfit);
        self.save(&location.then(Access::Process(value)), &Sym::Scalar(TermId::TRUE), span)
    }

    pub fn remove(&mut self, collection: &Expr, index: &Expr, span: Span) -> Lowered<()> {
        let location = self.locate(collection)?;
        let TypeKind::Queue { capacity, .. } = &self.model[collection.ty].kind else {
            let element = self.slot(&location, index)?;
            return self.save(&location.then(Access::Process(element)), &Sym::Scalar(TermId::FALSE), span);
        };
        let position = self.queue_position(&location, index)?;
        let (Sym::Parts(old), Sym::Parts(blank)) = (self.load(&location), self.blank(collection.ty, false, span)?)
        else {
            unreachable!("a queue has parts")
        };
        let mut parts = old.to_vec();
        for at in 1..parts.len() {
            let own = self.number(at as i128 - 1);
            let stays = self.less(own, position, span)?;
            parts[at] = self.build.merge(stays, &old[at], old.get(at + 1).unwrap_or(&blank[at]));
        }
        self.save(&location, &Self::parts(parts), span)?;
        self.resize_queue(&location, Binary::Subtract, capacity.value, span)
    }
}
