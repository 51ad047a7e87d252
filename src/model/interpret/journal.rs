//! A record of what the interpreter does, for explaining a run. It has no effect on any result.

use super::{Fault, Firing, Interpreter};
use crate::model::{Cell, Domain, Expr, LocalId, Prefix, Rule, TypeId, TypeKind, Value, parameters};
use crate::source::Span;
use std::ops::Range;

/// A journal stops at this length.
pub const MAX_EVENTS: usize = 1 << 18;

/// Addresses past the state are those of locals. Each `since` is a position in the journal.
#[derive(Clone, Debug)]
pub enum Event {
    Statement(Span),
    /// With the first of the cells, which is all of a scalar.
    Read {
        cells: Range<usize>,
        first: Cell,
        ty: TypeId,
        span: Span,
    },
    Write(Range<usize>),
    Insert {
        collection: usize,
        element: Vec<Cell>,
    },
    /// The position counts only in a queue.
    Remove {
        collection: usize,
        position: usize,
        element: Vec<Cell>,
    },
    /// An index into this array has been evaluated.
    Indexed {
        array: Range<usize>,
        since: usize,
    },
    /// An `if` with so many conditions has tested them, and takes the branch of one, or else the last.
    Branch {
        conditions: usize,
        taken: Option<Span>,
        since: usize,
    },
    /// An operand, or one value of a quantifier, has decided a result whatever these events found.
    Decided {
        moot: Range<usize>,
        witness: Option<(LocalId, Value)>,
    },
}

/// One firing, as far as it got.
pub struct Observed {
    pub guard: Vec<Event>,
    pub body: Vec<Event>,
    pub after: Vec<Cell>,
}

impl Interpreter<'_> {
    pub(super) fn note(&mut self, event: impl FnOnce(&Self) -> Event) {
        if self.journal.as_ref().is_some_and(|journal| journal.len() < MAX_EVENTS) {
            let event = event(self);
            self.journal.get_or_insert_default().push(event);
        }
    }

    pub(super) fn note_read(&mut self, address: usize, Expr { ty, span, .. }: &Expr) {
        self.note(|this| {
            let cells = address..address + this.model[*ty].cells;
            let first = this.memory[cells.clone()].first().copied().unwrap_or(0);
            Event::Read { cells, first, ty: *ty, span: *span }
        });
    }

    pub(super) fn note_write(&mut self, address: usize, ty: TypeId) {
        self.note(|this| Event::Write(address..address + this.model[ty].cells));
    }

    /// For the element at address `at` of a multiset or queue.
    pub(super) fn note_removal(&mut self, collection: usize, ty: TypeId, at: usize) {
        if let TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. } = self.model[ty].kind {
            let size = self.model[element].cells;
            let position = (at - collection - 1) / size.max(1);
            self.note(|this| Event::Remove { collection, position, element: this.memory[at..at + size].to_vec() });
        }
    }

    /// The position of the next event.
    pub(super) fn mark(&self) -> usize {
        self.journal.as_ref().map_or(0, Vec::len)
    }

    /// What `run` gives, and what the interpreter did meanwhile.
    pub fn recording<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> (T, Vec<Event>) {
        self.journal = Some(Vec::new());
        (run(self), self.journal.take().unwrap_or_default())
    }

    /// Runs a firing that is known to complete or to fault.
    pub fn observe(&mut self, rule: &Rule, firing: &Firing, state: &[Cell]) -> Observed {
        self.choices.clone_from(&firing.choices);
        self.chosen.clear();
        let (enabled, guard) =
            self.recording(|this| this.test(&rule.prefix, &firing.arguments, rule.guard.as_ref(), state));
        let (_, body) = self.recording(|this| enabled.and_then(|_| this.block(&rule.body)));
        Observed { guard, body, after: self.sorted_state() }
    }

    /// The address and type of the multiset or queue that the parameter after `arguments` picks from.
    pub fn next_collection(
        &mut self,
        prefix: &[Prefix],
        arguments: &[Value],
        state: &[Cell],
    ) -> Option<(usize, TypeId)> {
        let Domain::Slots(collection) = &parameters(prefix).nth(arguments.len())?.domain else { return None };
        self.load(state);
        let address: Result<_, Fault> = self.enter(prefix, arguments).and_then(|_| self.locate(collection));
        Some((address.ok()?, collection.ty))
    }
}
