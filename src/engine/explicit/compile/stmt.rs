//! Statements, and calls, which are inlined.

use super::loops::Use;
use super::place::Place;
use super::{Binding, Compiler, Frame, Scalar};
use crate::engine::explicit::code::{Address, Op, ZERO};
use crate::model::{Binary, Expr, ExprKind, FunctionId, MAX_CALL_DEPTH, MAX_LOOP_ROUNDS, PropertyId};
use crate::model::{Stmt, StmtKind, TypeId, TypeKind, Value};

impl Compiler<'_> {
    pub(super) fn call(&mut self, id: FunctionId, arguments: &[Expr], result: Option<(Place, TypeId)>) {
        let function = &self.model[id];
        if !self.spend() {
            return;
        }
        if self.frames.len() >= MAX_CALL_DEPTH || self.frames.iter().any(|frame| frame.function == Some(id)) {
            self.failed = true;
            return;
        }
        if let Some((place, _)) = result {
            self.fill(place, 0);
        }
        self.scoped(|this| {
            let pairs = function.parameters.iter().zip(arguments);
            let bindings: Vec<_> = pairs.map(|(&local, argument)| (local, this.referent(local, argument))).collect();
            bindings.into_iter().for_each(|(local, binding)| this.bind(local, binding));
            let exit = this.label();
            this.frames.push(Frame { function: Some(id), result, exit });
            this.block(&function.body);
            this.frames.pop();
            this.place_label(exit);
        });
    }

    pub(super) fn block(&mut self, block: &[Stmt]) {
        let outer = self.span;
        self.scoped(|this| {
            for statement in block {
                if !this.spend() {
                    break;
                }
                this.span = statement.span;
                match &statement.kind {
                    StmtKind::Let(local, value) => {
                        let place = this.copy(value, this.model[*local].ty);
                        this.bind(*local, Binding::Place(place));
                    }
                    StmtKind::Alias(local, expr) => {
                        let binding = this.referent(*local, expr);
                        this.bind(*local, binding);
                    }
                    other => this.scoped(|this| this.statement(other)),
                }
            }
        });
        self.span = outer;
    }

    fn statement(&mut self, statement: &StmtKind) {
        let model = self.model;
        match statement {
            StmtKind::Let(..) | StmtKind::Alias(..) => unreachable!("the block binds these"),
            StmtKind::Assign(place, value) => {
                let start = self.accesses.len();
                self.assign(value, place.ty, place.has_call(), &|this| this.target(place));
                if let ExprKind::Binary(op @ (Binary::Add | Binary::Subtract), counter, step) = &value.kind
                    && counter.is_place()
                    && let Some(step) = self.known(step)
                {
                    self.merge_count(start, (step > 0) == (*op == Binary::Add));
                }
            }
            StmtKind::Clear(expr) => {
                let place = self.target(expr);
                for (at, code) in model.cleared(expr.ty).into_iter().enumerate() {
                    if code != 0 {
                        let ty = self.program.layout.types[place.address.cell as usize + at];
                        self.break_symmetry(model.member_of(ty, 0).0, self.span, "`clear` picks its first value");
                    }
                    self.fill(place.part(at, 1), code);
                }
            }
            StmtKind::Choose(expr) => {
                let place = self.target(expr);
                self.record(place, Use::Write);
                self.emit(if self.is_lazy(place) { Op::Defer(place.address) } else { Op::Choose(place.address) });
            }
            StmtKind::If(branches, otherwise) => {
                let end = self.label();
                for (condition, block) in branches {
                    let next = self.label();
                    self.branch(condition, false, next);
                    self.block(block);
                    self.emit(Op::Jump(end));
                    self.place_label(next);
                }
                self.block(otherwise);
                self.place_label(end);
            }
            StmtKind::For(binder, body) => self.for_loop(binder, body),
            StmtKind::While(condition, body) => {
                let (head, end) = (self.label(), self.label());
                let (one, most) = (self.constant(1), self.constant(MAX_LOOP_ROUNDS as Value));
                let rounds = self.compute(|to| Op::Assign { to, from: ZERO });
                self.anchor(head);
                self.branch(condition, false, end);
                self.block(body);
                self.emit(Op::Binary { op: Binary::Add, to: rounds, a: rounds, b: one });
                let over = self.label();
                self.emit(Op::Compare { op: Binary::Greater, a: rounds, b: most, when: true, to: over });
                self.emit(Op::Repeat(head));
                self.place_label(over);
                self.emit(Op::TooManyRounds);
                self.place_label(end);
            }
            StmtKind::Block(block) => self.block(block),
            StmtKind::Call(function, arguments) => {
                let result = model[*function].result.map(|ty| (self.temporary(ty), ty));
                self.call(*function, arguments, result);
            }
            StmtKind::Return(value) => {
                let &Frame { result, exit, .. } = self.frames.last().expect("statements run in a rule or a call");
                if let (Some(value), Some((place, ty))) = (value, result) {
                    self.assign(value, ty, false, &|_| place);
                }
                self.emit(Op::Jump(exit));
            }
            StmtKind::Assert(condition, property) => self.unless(condition, true, Op::Break(*property)),
            StmtKind::Assume(condition) => {
                self.assumes += 1;
                self.unless(condition, true, Op::Discard)
            }
            StmtKind::Cover(condition, property) => self.unless(condition, false, Op::Cover(*property)),
            StmtKind::Insert(collection, value) => self.insert(collection, value),
            StmtKind::Remove(collection, index) => self.remove(collection, index),
        }
    }

    fn unless(&mut self, condition: &Expr, value: bool, op: Op) {
        let skip = self.label();
        self.branch(condition, value, skip);
        self.emit(op);
        self.place_label(skip);
    }

    fn insert(&mut self, collection: &Expr, value: &Expr) {
        let kind = &self.model[collection.ty].kind;
        let (TypeKind::Multiset { capacity, element } | TypeKind::Queue { capacity, element }) = kind else {
            unreachable!("only multisets and queues take insertions")
        };
        let (from, place) = (self.copy(value, *element), self.target(collection));
        let (at, slots, cells) = (place.address, capacity.value as u32, from.cells);
        if slots == 0 {
            return self.emit(Op::Break(PropertyId::RANGE));
        }
        let offset = if let TypeKind::Queue { .. } = kind {
            let (index, count) = (self.peek(place.part(0, 1)), self.constant(capacity.value));
            let offset =
                self.compute(|to| Op::Index { to, outer: at.offset, index, first: ZERO, count, stride: cells });
            // A length is stored as it is, so storing the old one as a value from 0 adds 1.
            self.emit(Op::Store { at, from: index, first: ZERO });
            self.record(place, Use::Write);
            offset
        } else {
            self.record(place, Use::Insert);
            self.compute(|to| Op::Claim { to, at, slots, stride: cells + 1 })
        };
        self.emit(Op::Copy { from: from.address, to: Address { offset, ..at.plus(1) }, cells });
    }

    fn remove(&mut self, collection: &Expr, index: &Expr) {
        let place = self.target(collection);
        let element = self.element(place, collection.ty, index);
        if !self.spend() {
            return;
        }
        let TypeKind::Queue { capacity, .. } = &self.model[collection.ty].kind else {
            let address = Address { cell: element.address.cell - 1, ..element.address };
            return self.fill(Place { address, ..element }.part(0, element.cells as usize + 1), 0);
        };
        let (size, last) = (element.cells as usize, capacity.value as usize - 1);
        let slot = |at: usize| place.part(1 + at * size, size);
        // The index is evaluated again, which is safe when it calls nothing.
        self.failed |= index.has_call();
        let position = self.defined(index);
        for at in 0..last {
            let skip = self.label();
            if !matches!(position, Scalar::Known(Some(0))) {
                let (a, b) = (self.load(position), self.constant(at as Value));
                self.emit(Op::Compare { op: Binary::Greater, a, b, when: true, to: skip });
            }
            self.transfer(slot(at + 1), slot(at));
            self.place_label(skip);
        }
        self.fill(slot(last), 0);
        let (length, two) = (self.peek(place.part(0, 1)), self.constant(2));
        self.record(place, Use::Write);
        self.emit(Op::Store { at: place.address, from: length, first: two });
    }
}
