//! Loops and quantifiers, and whether their order breaks a symmetry.
//!
//! A loop whose order a permutation changes is always unrolled, so the cells that each round
//! touches are known. The order is harmless when any two rounds use each cell in ways that commute.

use super::place::Place;
use super::{Binding, Compiler, Scalar};
use crate::engine::explicit::code::{Op, Register, ZERO};
use crate::model::{Binary, Binder, Cell, Domain, MAX_CELLS, Stmt, TypeId, TypeKind, Value};
use crate::source::{Diagnostic, Span};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The most copies that unrolling makes of a statement, unless symmetry needs more.
const MOST_COPIES: usize = 256;

/// Two uses commute when they are equal, unless they are plain writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    Fill(Cell),
    Insert,
    Count { up: bool },
}

pub struct Access {
    pub cells: Range<u32>,
    exact: bool,
    how: Use,
}

impl Access {
    pub fn changes(&self, cells: Range<u32>) -> bool {
        self.how != Use::Read && self.cells.start < cells.end && cells.start < self.cells.end
    }
}

impl Compiler<'_> {
    pub(super) fn record(&mut self, place: Place, how: Use) {
        if !self.unreachable {
            self.accesses.push(Access { cells: place.extent.0..place.extent.1, exact: place.is_fixed(), how });
        }
    }

    /// Turns the accesses from `start` on into one, if they add a constant to a cell.
    pub(super) fn merge_count(&mut self, start: usize, up: bool) {
        if let [read, write] = &mut self.accesses[start..]
            && read.exact
            && write.exact
            && read.cells == write.cells
        {
            read.how = Use::Count { up };
            self.accesses.pop();
        }
    }

    pub(super) fn break_symmetry(&mut self, ty: TypeId, span: Span, cause: &str) {
        if self.symmetric.is_empty() {
            return;
        }
        for (ty, _) in self.model.members(ty) {
            if self.symmetric.contains(&ty) && self.broken.iter().all(|(known, _)| *known != ty) {
                let message = format!("symmetry over `{}` is off: {cause}", self.model.type_name(ty));
                self.broken.push((ty, Diagnostic::warning(span, message)));
            }
        }
    }

    /// The symmetric types whose permutations change the order of a domain.
    pub(super) fn permuted(&self, binder: &Binder) -> Vec<TypeId> {
        let mut open = match &binder.domain {
            _ if self.symmetric.is_empty() || self.model.unordered_loops.contains(&binder.local) => Vec::new(),
            Domain::Slots(of) if matches!(self.model[of.ty].kind, TypeKind::Multiset { .. }) => vec![of.ty],
            _ => vec![self.model[binder.local].ty],
        };
        let mut seen = Vec::new();
        while let Some(ty) = open.pop() {
            if !seen.contains(&ty) {
                seen.push(ty);
                match &self.model[ty].kind {
                    TypeKind::Union(members) => open.extend(members),
                    TypeKind::Record(fields) => open.extend(fields.iter().map(|field| field.ty)),
                    TypeKind::Array { index, element } => open.extend([index, element]),
                    TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. } => open.push(*element),
                    _ => {}
                }
            }
        }
        seen.retain(|ty| self.symmetric.contains(ty));
        seen
    }

    /// The first value, the step and the number of values; for slots, all that may be occupied.
    pub(super) fn known_domain(&mut self, binder: &Binder) -> Option<(Value, Value, usize)> {
        let ty = &self.model[self.model[binder.local].ty];
        let (from, by, count) = match &binder.domain {
            Domain::Type => (ty.first, 1, ty.count.into()),
            Domain::Slots(collection) => match &self.model[collection.ty].kind {
                TypeKind::Multiset { capacity, .. } | TypeKind::Queue { capacity, .. } => (0, 1, capacity.value),
                _ => return None,
            },
            Domain::Steps { from, to, by } => {
                let (from, to, by) = (self.known(from)?, self.known(to)?, self.known(by)?);
                let rounds = to.checked_sub(from)?.checked_div(by)?.saturating_add(1);
                (from, by, if from != to && (from < to) != (by > 0) { 0 } else { rounds })
            }
        };
        (count <= MAX_CELLS as Value).then_some((from, by, count as usize))
    }

    pub(super) fn for_loop(&mut self, binder: &Binder, body: &[Stmt]) {
        if self.is_suspect(binder) || self.permuted(binder).is_empty() {
            return self.each(binder, &|this| this.block(body));
        }

        // A `return` waits for the other rounds, which may hold a fault that another order meets.
        let (frame, start) = (self.frames.len() - 1, self.accesses.len());
        let (exit, one) = (self.frames[frame].exit, self.constant(1));
        let (returned, returns) = (self.register(), std::cell::Cell::new(false));
        let live = self.temporaries.len();
        self.emit(Op::Assign { to: returned, from: ZERO });
        self.each(binder, &|this| {
            let (leave, next) = (this.label(), this.label());
            this.frames[frame].exit = leave;
            this.block(body);
            if this.is_used(leave) {
                returns.set(true);
                this.emit(Op::Jump(next));
                this.place_label(leave);
                this.emit(Op::Assign { to: returned, from: one });
                this.place_label(next);
            }
        });
        self.frames[frame].exit = exit;
        if returns.get() {
            self.emit(Op::Compare { op: Binary::Equal, a: returned, b: one, when: true, to: exit });
            let result = self.frames[frame].result.map(|(place, _)| place.extent.0..place.extent.1);
            let harmless = |access: &Access| access.how == Use::Read || Some(&access.cells) == result.as_ref();
            if self.accesses[start..].iter().any(|access| !harmless(access) && self.outlives(access, live)) {
                self.order_matters(binder);
            }
        }
    }

    /// Whether an access is to the state or to one of the first `live` temporaries.
    fn outlives(&self, access: &Access, live: usize) -> bool {
        let cell = access.cells.start;
        let holds = |&(ty, start): &(TypeId, u32)| (start..start + self.model[ty].cells as u32).contains(&cell);
        (cell as usize) < self.program.layout.state_cells || self.temporaries[..live].iter().any(holds)
    }

    pub(super) fn is_suspect(&self, binder: &Binder) -> bool {
        self.suspects.iter().flatten().any(|(variable, _)| *variable == binder.local)
    }

    /// A new suspect means that all must be compiled again.
    fn order_matters(&mut self, binder: &Binder) {
        let (types, is_known) = (self.permuted(binder), self.is_suspect(binder));
        if let Some(suspects) = &mut self.suspects {
            return suspects.extend((!is_known).then_some((binder.local, types)));
        }
        for ty in types {
            self.break_symmetry(ty, self.model[binder.local].span, "the result of this loop may depend on its order");
        }
    }

    /// Compiles `body` for each value of a domain.
    pub(super) fn each(&mut self, binder: &Binder, body: &dyn Fn(&mut Self)) {
        let model = self.model;
        let permuted = !self.permuted(binder).is_empty();
        if self.is_suspect(binder) {
            self.emit(Op::Suspect(binder.local));
        }
        let mut presence = Vec::new();
        if let Domain::Slots(collection) = &binder.domain {
            let place = self.locate(collection);
            let TypeKind::Multiset { capacity, element } = &model[collection.ty].kind else {
                let (length, one) = (self.peek(place.part(0, 1)), self.constant(1));
                return self.repeat(binder, ZERO, one, length, body);
            };
            let stride = model[*element].cells + 1;
            presence.extend((0..capacity.value as usize).map(|slot| self.peek(place.part(slot * stride, 1))));
        }
        let needed = permuted || matches!(binder.domain, Domain::Slots(_));
        let Some((from, by, count)) =
            self.known_domain(binder).filter(|&(_, _, count)| needed || count * self.copies <= MOST_COPIES)
        else {
            self.failed |= needed;
            let values = model[model[binder.local].ty].values();
            let [from, last, by] = match &binder.domain {
                Domain::Steps { from, to, by } => [from, to, by].map(|bound| self.operand(bound)),
                _ => [values.start, values.end - 1, 1].map(|bound| self.constant(bound)),
            };
            let rounds = self.compute(|to| Op::Rounds { to, from, last, by });
            return self.repeat(binder, from, by, rounds, body);
        };
        let (copies, assumes, mut starts) = (self.copies, self.assumes, Vec::new());
        self.copies = (copies * count).min(MOST_COPIES + 1);
        for round in 0..count {
            if !self.spend() {
                break;
            }
            starts.push(self.accesses.len());
            let next = self.label();
            if let Some(&a) = presence.get(round) {
                self.emit(Op::Compare { op: Binary::Equal, a, b: ZERO, when: true, to: next });
            }
            self.scoped(|this| {
                this.bind_known(binder.local, from + round as Value * by);
                body(this);
            });
            self.place_label(next);
        }
        self.copies = copies;
        starts.push(self.accesses.len());
        if permuted && (self.assumes != assumes || !self.commute(&starts)) {
            self.order_matters(binder);
        }
    }

    /// Whether the rounds, whose accesses begin at `starts`, may run in any order.
    fn commute(&self, starts: &[usize]) -> bool {
        if self.accesses[starts[0]..].iter().all(|access| access.how == Use::Read) {
            return true;
        }
        let mut earlier: FxHashMap<u32, Use> = FxHashMap::default();
        for round in starts.windows(2) {
            let accesses = self.accesses[round[0]..round[1]].iter();
            let uses = accesses
                .filter(|access| self.outlives(access, self.temporaries.len()))
                .flat_map(|access| access.cells.clone().map(|cell| (cell, access.how)));
            if uses.clone().any(|(cell, how)| earlier.get(&cell).is_some_and(|&old| old != how || how == Use::Write)) {
                return false;
            }
            for (cell, how) in uses {
                let known = earlier.entry(cell).or_insert(how);
                if *known != how {
                    *known = Use::Write;
                }
            }
        }
        true
    }

    /// A loop that is not unrolled.
    fn repeat(&mut self, binder: &Binder, from: Register, by: Register, rounds: Register, body: &dyn Fn(&mut Self)) {
        let (head, end, one) = (self.label(), self.label(), self.constant(1));
        let register = self.compute(|to| Op::Assign { to, from });
        self.emit(Op::Compare { op: Binary::Equal, a: rounds, b: ZERO, when: true, to: end });
        self.anchor(head);
        self.scoped(|this| {
            let value = this.within(Scalar::Computed { register, defined: true }, this.model[binder.local].ty, true);
            this.bind(binder.local, Binding::Value(value));
            body(this);
        });
        self.emit(Op::Binary { op: Binary::Subtract, to: rounds, a: rounds, b: one });
        self.emit(Op::Compare { op: Binary::Equal, a: rounds, b: ZERO, when: true, to: end });
        self.emit(Op::Binary { op: Binary::Add, to: register, a: register, b: by });
        self.emit(Op::Repeat(head));
        self.place_label(end);
    }
}
