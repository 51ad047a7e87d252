//! Rewrites sending, counting and emptying, and refuses every other use of a network.

use super::class::{Network, Source, Status, Tally, keyed};
use crate::encode::fold::{Bound, Known};
use crate::encode::pass::{Node, Pass};
use crate::encode::place::{Leaf, indices, without_fields};
use crate::encode::syntax::{
    assert, assign, comparison, for_each, is_defined, is_undefined, length, literal, when, wipe, with,
};
use crate::encode::work::Work;
use crate::encode::{Capacity, Condition};
use crate::model::{Binary, Binder, Block, Expr, ExprKind, PropertyId, Quantifier, Rule, Stmt, StmtKind};
use crate::model::{TypeId, TypeKind};
use crate::source::Span;

pub fn store(work: &mut Work, networks: &[Network], capacity: Capacity) {
    for network in networks {
        Store { work, network, capacity, has_room: None, bound: Bound::default(), filled: Vec::new() }.run();
    }
    // What was refused still uses the old variables.
    if !work.refusals.is_empty() {
        return;
    }
    for network in networks {
        for leaf in [&network.container.leaf].into_iter().chain(network.inbox.iter().map(|(leaf, _)| leaf)) {
            work.retype_leaf(leaf, TypeId::BOOL);
        }
    }
}

struct Store<'a> {
    work: &'a mut Work,
    network: &'a Network,
    capacity: Capacity,
    /// The network whose room the user has just asserted.
    has_room: Option<Expr>,
    /// The parameters of the rule.
    bound: Bound,
    /// The networks whose room is checked after the loop that this is in.
    filled: Vec<Expr>,
}

impl Store<'_> {
    fn name(&self) -> String {
        self.network.container.name.clone()
    }

    /// Which part of the network a place is, if it is a whole multiset, queue or inbox.
    fn part(&self, place: &Expr) -> Option<Status> {
        let is_inbox = self.network.inbox.as_ref().is_some_and(|(leaf, _)| leaf.is(place));
        is_inbox.then_some(Status::Held).or(self.network.container.leaf.is(place).then_some(Status::Sent))
    }

    fn overlaps(&self, place: &Expr) -> bool {
        self.network.container.leaf.overlaps(place) || self.network.inbox.iter().any(|(leaf, _)| leaf.overlaps(place))
    }

    /// Evaluates the indices of a place.
    fn locate(&mut self, place: &Expr, out: &mut Block) -> Vec<Expr> {
        let pin = |mut index: Expr| {
            self.expr(&mut index);
            self.work.pin(index, out)
        };
        indices(place).into_iter().cloned().map(pin).collect()
    }

    fn tally(&mut self, place: &Expr, is_exact: bool, test: &mut dyn FnMut(&mut Work, Expr) -> Expr) -> Expr {
        let (status, mut out) = (self.part(place).expect("this is the network or its inbox"), Vec::new());
        let indices = self.locate(place, &mut out);
        let mut count =
            self.network.tally(self.work, &Tally { status, indices: &indices, is_exact, span: place.span }, test);
        self.expr(&mut count);
        self.work.after(out, count)
    }

    /// A length, or a quantifier over the messages as a count of those that decide it.
    fn count(&mut self, expr: &Expr, place: &Expr, is_exact: bool) -> Expr {
        let ExprKind::Quantified(quantifier, binder, body) = &expr.kind else {
            return self.tally(place, is_exact, &mut |_, _| Expr::boolean(true, expr.span));
        };
        if !self.work.is_pure(body) || !indices(place).into_iter().all(|index| self.work.is_pure(index)) {
            self.work.refuse(body.span, "a test of messages that has side effects", "move them out of the test");
        }
        let count = self.tally(place, is_exact && *quantifier == Quantifier::Count, &mut |work, message| {
            let mut body = (**body).clone();
            Element { work, binder, message }.expr(&mut body);
            if *quantifier == Quantifier::Forall { body.negated() } else { body }
        });
        match quantifier {
            Quantifier::Count => count,
            Quantifier::Exists => with(count, Binary::Greater, 0),
            Quantifier::Forall => with(count, Binary::Equal, 0),
        }
    }

    /// Puts a message of a class into the first vacant slot.
    fn deliver(&mut self, at: usize, columns: &[Expr], span: Span) -> Block {
        let (network, mut out) = (self.network, Vec::new());
        let class = &network.classes[at];
        let keys: Vec<_> = class.keys.iter().map(|key| columns[key.column].clone()).collect();
        for order in &network.order {
            let there = |work: &Work, class: usize| is_defined(network.classes[class].status(work, 0, &keys, span));
            match order.mark {
                Some(mark) if order.second == at => {
                    let mark = keyed(self.work, mark, &keys, span);
                    out.push(when(
                        there(self.work, order.first),
                        vec![assign(mark.clone(), literal(mark.ty, 0, span))],
                    ));
                }
                None if order.first == at => {
                    let (first, second) = (class.name.clone(), network.classes[order.second].name.clone());
                    let condition = Condition::Ahead { network: self.name(), first, second };
                    out.push(self.work.require(there(self.work, order.second).negated(), condition));
                }
                _ => {}
            }
        }
        let slot = |slot| {
            let mut fill = vec![class.mark(self.work, slot, &keys, Status::Sent, span)];
            for (source, value) in class.sources.iter().zip(columns) {
                if let Source::Payload { at, .. } = source {
                    fill.push(assign(keyed(self.work, class.slots[slot].payloads[*at], &keys, span), value.clone()));
                }
            }
            (is_undefined(class.status(self.work, slot, &keys, span)), fill)
        };
        let slots = (0..class.slots.len()).map(slot).collect();
        self.first_of(slots, Condition::Vacant { network: self.name(), class: class.name.clone() }, span, &mut out);
        out
    }

    /// Runs the first branch whose test holds. That there is one is a side condition.
    fn first_of(&mut self, mut branches: Vec<(Expr, Block)>, condition: Condition, span: Span, out: &mut Block) {
        let (test, mut last) = branches.pop().unwrap_or((Expr::boolean(false, span), Vec::new()));
        last.insert(0, self.work.require(test, condition));
        if branches.is_empty() { out.extend(last) } else { out.push(StmtKind::If(branches, last).at(span)) }
    }

    fn send(&mut self, place: &Expr, mut value: Expr, has_room: bool, out: &mut Block) {
        let (span, container) = (place.span, &self.network.container);
        self.expr(&mut value);
        let message = self.work.bind("message", value.clone(), out);
        let mut columns = self.locate(place, out);
        if !has_room && !self.filled.iter().any(|filled| filled.is_same(place)) {
            self.check_room(self.work.place(&container.leaf, columns.clone(), span), Binary::Less, out);
        }
        let mut written: Vec<_> = indices(place).into_iter().cloned().map(Some).collect();
        for column in &container.columns[container.indices..] {
            columns.push(self.work.project(message.clone(), &column.fields));
            written.push(Some(self.work.project(value.clone(), &column.fields)));
        }
        let classes = self.network.classes.iter().enumerate();
        let tests: Vec<_> =
            classes.filter_map(|(at, class)| Some((at, class.test(self.work, &columns, &written, span)?))).collect();
        let branches = tests.into_iter().map(|(at, test)| (test, self.deliver(at, &columns, span))).collect();
        self.first_of(branches, Condition::Known { network: self.name() }, span, out);
    }

    fn check_room(&mut self, place: Expr, op: Binary, out: &mut Block) {
        if !self.capacity.lifts(self.work, self.network.container.ty) {
            let mut size = length(place);
            self.expr(&mut size);
            out.push(assert(Expr::binary(op, size, self.room()), PropertyId::RANGE));
        }
    }

    /// The networks that every iteration of a loop may send to. If the loop takes nothing out and
    /// runs to its end, one that overflows in it is over its capacity after it.
    fn fills(&mut self, repeated: &Stmt) -> Vec<Expr> {
        let (work, network) = (&*self.work, self.network);
        let (mut places, mut assertions, mut only_sends) = (Vec::<Expr>::new(), Vec::new(), true);
        let is_known = |index| work.known(index, &self.bound).is_some_and(|known| known != Known::Undefined);
        let is_status = |place: &Expr| {
            let mut slots = network.classes.iter().flat_map(|class| &class.slots);
            matches!(place.root().kind, ExprKind::Global(id) if slots.any(|slot| slot.status == id))
        };
        repeated.walk(&mut |inner| only_sends &= !matches!(inner.kind, StmtKind::Return(_)));
        work.visit(Node::Stmt(repeated), &mut |node| {
            let Node::Stmt(inner) = node else { return };
            match &inner.kind {
                StmtKind::Insert(place, _) if network.container.leaf.is(place) => {
                    let mut known = places.iter().chain(&self.filled);
                    if indices(place).into_iter().all(is_known) && !known.any(|known| known.is_same(place)) {
                        places.push(place.clone());
                    }
                }
                StmtKind::Assert(_, property) => assertions.push(*property),
                StmtKind::Assume(_) => only_sends = false,
                _ => only_sends &= !inner.target().is_some_and(|place| self.overlaps(place) || is_status(place)),
            }
        });
        if !only_sends || places.is_empty() || self.capacity.lifts(work, network.container.ty) {
            return Vec::new();
        }
        self.work.relied_on.extend(assertions);
        places
    }

    fn room(&self) -> Expr {
        let (TypeKind::Multiset { capacity, .. } | TypeKind::Queue { capacity, .. }) =
            &self.work.model[self.network.container.ty].kind
        else {
            unreachable!("a network has a capacity")
        };
        capacity.expr.clone()
    }

    /// Where the network is known to have room after a statement, given where it was before.
    fn room_after(&self, statement: &Stmt, before: Option<Expr>) -> Option<Expr> {
        let is_plain = |expr: &Expr| !expr.has_call();
        match &statement.kind {
            StmtKind::Assert(Expr { kind: ExprKind::Binary(Binary::Less, size, limit), .. }, _) => {
                let place =
                    size.length_of().filter(|place| self.part(place) == Some(Status::Sent) && is_plain(place))?;
                self.work.line(&self.room())?.covers(self.work.line(limit)?).then(|| place.clone())
            }
            StmtKind::Let(_, value) => before.filter(|_| is_plain(value)),
            StmtKind::Assign(written, value) => before.filter(|place| {
                let Some(leaf) = Leaf::of(written) else { return false };
                let is_read = |node| matches!(node, Node::Expr(read) if leaf.overlaps(read));
                is_plain(value) && is_plain(written) && !self.work.finds(Node::Expr(place), is_read)
            }),
            _ => None,
        }
    }

    fn empty(&mut self, place: &Expr, status: Status, out: &mut Block) {
        let (span, network) = (place.span, self.network);
        let indices = self.locate(place, out);
        if network.inbox.is_some() {
            let is_empty = network.is_empty(self.work, status, &indices, span);
            return out.push(self.work.require(is_empty, Condition::Taken { network: self.name() }));
        }
        for (at, class) in network.classes.iter().enumerate() {
            let selection = class.select(self.work, &network.address(status, &indices), span);
            let (binders, keys) = class.open(self.work, &network.container, &selection.keys, span);
            let earlier = (0..class.slots.len() - 1).flat_map(|slot| class.variables(self.work, slot, &keys, span));
            let wipes =
                earlier.map(wipe).chain(network.vacate(self.work, at, class.slots.len() - 1, &keys, span)).collect();
            let matches = selection.matches(&class.columns(self.work, &network.container, 0, &keys, span), span);
            out.push(when(selection.possible, for_each(binders, vec![when(matches, wipes)], span)));
        }
    }
}

impl Pass for Store<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }

    fn expr(&mut self, expr: &mut Expr) {
        let span = expr.span;
        let counted =
            |expr: &Expr| expr.narrowest().collection().filter(|place| self.part(place) == Some(Status::Sent)).cloned();
        let new = if let Some((count, op, number)) = comparison(expr)
            && let (Some(place), true) = (counted(count), matches!(count.ty, TypeId::INTEGER))
        {
            let is_any = number == 0 || number == 1 && matches!(op, Binary::Less | Binary::GreaterEqual);
            with(self.count(count.narrowest(), &place, !is_any), op, number)
        } else if let Some(place) = counted(expr).filter(|_| expr.collection().is_some()) {
            self.count(expr, &place, true)
        } else if let ExprKind::IsUndefined(part) = &expr.kind
            && let (inbox, fields) = without_fields(part)
            && self.part(inbox) == Some(Status::Held)
        {
            with(
                self.tally(inbox, false, &mut |work, message| is_defined(work.project(message, &fields))),
                Binary::Equal,
                0,
            )
        } else if !expr.is_place() {
            return self.operands(expr);
        } else if self.overlaps(expr) {
            let construct =
                format!("a use of `{}` other than to send, to count, or to take one message in a rule", self.name());
            return self.work.refuse(
                span,
                construct,
                "choose one message, or read the head of a queue that the rule's parameters name",
            );
        } else {
            return crate::encode::place::indices_mut(expr).into_iter().for_each(|index| self.expr(index));
        };
        *expr = Expr { span, ..new };
    }

    fn rule(&mut self, rule: &mut Rule) {
        self.bound = rule.parameters().map(|binder| binder.local).collect();
        self.rule_parts(rule);
    }

    fn block(&mut self, block: Block) -> Block {
        let (mut out, mut known) = (Vec::new(), None);
        for statement in block {
            self.has_room = known.clone();
            known = self.room_after(&statement, known);
            self.statement(statement, &mut out);
        }
        out
    }

    fn statement(&mut self, statement: Stmt, out: &mut Block) {
        let part = statement.target().and_then(|place| self.part(place));
        match (&statement.kind, part) {
            (StmtKind::Insert(place, value), Some(Status::Sent)) => {
                let has_room = !value.has_call() && self.has_room.as_ref().is_some_and(|known| known.is_same(place));
                self.send(place, value.clone(), has_room, out);
            }
            (StmtKind::Assign(place, Expr { kind: ExprKind::Undefined, .. }), Some(status)) => {
                self.empty(place, status, out)
            }
            (StmtKind::Clear(place), Some(Status::Sent)) => self.empty(place, Status::Sent, out),
            // The iterations of a loop over the processes must not count each other's messages.
            (StmtKind::For(binder, _), _) if self.work.is_over_processes(binder) => {
                let (outer, own) = (self.filled.len(), self.fills(&statement));
                self.filled.extend(own);
                out.push(self.parts(statement));
                for place in self.filled.split_off(outer) {
                    self.check_room(place, Binary::LessEqual, out);
                }
            }
            _ if part.is_none()
                && statement.target().is_some_and(|place| self.overlaps(place))
                && let Some(parts) = self.work.by_parts(&statement) =>
            {
                out.extend(self.block(parts));
            }
            _ => out.push(self.parts(statement)),
        }
    }
}

/// Puts a message in place of the element that a quantifier runs over.
struct Element<'a> {
    work: &'a mut Work,
    binder: &'a Binder,
    message: Expr,
}

impl Pass for Element<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }

    fn expr(&mut self, expr: &mut Expr) {
        let (whole, fields) = without_fields(expr);
        if let ExprKind::Index(container, slot) = &whole.kind
            && slot.as_slot() == Some(self.binder.local)
            && self.binder.slots().is_some_and(|own| own.is_same(container))
        {
            *expr = Expr { span: expr.span, ..self.work.project(self.message.clone(), &fields) };
        } else if expr.as_local() == Some(self.binder.local) {
            self.work.refuse(
                expr.span,
                "the position of a message used as a number",
                "use it only to read the message",
            );
        } else {
            self.operands(expr);
        }
    }
}
