//! Gives a rule that takes a message from a network a case for each slot that may hold it.
//!
//! The message is the one that the rule chooses, the head of a queue, or the one in an inbox.
//! Within a case its constant fields are literals and its keys are parameters.

use super::class::{Network, Status, agree};
use crate::encode::Condition;
use crate::encode::fold::{Bound, Known};
use crate::encode::pass::{Node, Pass};
use crate::encode::place::{Leaf, indices, without_fields};
use crate::encode::simplify;
use crate::encode::syntax::{all, and, assign, comparison, undefined, when};
use crate::encode::work::Work;
use crate::model::{Binary, Block, Domain, Expr, ExprKind, LocalId, Prefix, Rule, Stmt, StmtKind, apply_binary};
use crate::source::Span;

pub fn focus(work: &mut Work, networks: &[Network]) {
    for network in networks {
        work.split_rules(|work, mut rule| match target(work, network, &mut rule) {
            Some(target) => cases(work, network, &target, &rule),
            None => vec![rule],
        });
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Chosen(LocalId),
    Head,
    Inbox,
}

struct Target {
    /// The multiset, queue or inbox. Its indices are literals and parameters.
    place: Expr,
    way: Way,
}

/// Finds the message that a rule takes, and drops the parameter that chooses it.
fn target(work: &Work, network: &Network, rule: &mut Rule) -> Option<Target> {
    let bound: Bound = rule.parameters().filter(|binder| binder.slots().is_none()).map(|binder| binder.local).collect();
    let is_steady = |leaf: &Leaf, place: &Expr| {
        let is_known = |index| work.known(index, &bound).is_some_and(|known| known != Known::Undefined);
        leaf.is(place) && indices(place).into_iter().all(is_known)
    };
    let leaf = &network.container.leaf;
    let choice = rule.parameters().enumerate().find_map(|(at, binder)| {
        let place = binder.slots().filter(|place| is_steady(leaf, place))?;
        Some((at, Target { place: place.clone(), way: Way::Chosen(binder.local) }))
    });
    if let Some((at, target)) = choice {
        rule.prefix.remove(at);
        return Some(target);
    }
    let mut found = None;
    work.visit_rule(rule, &mut |node| {
        let (place, way) = match node {
            Node::Expr(Expr { kind: ExprKind::Index(queue, at), .. }) if is_first(at) => (&**queue, Way::Head),
            Node::Stmt(Stmt { kind: StmtKind::Remove(queue, at), .. }) if is_first(at) => (queue, Way::Head),
            Node::Expr(place) => (place, Way::Inbox),
            Node::Stmt(_) => return,
        };
        let is_head = way == Way::Head && network.container.is_queue && is_steady(leaf, place);
        let is_inbox = way == Way::Inbox && network.inbox.as_ref().is_some_and(|(inbox, _)| is_steady(inbox, place));
        if found.is_none() && (is_head || is_inbox) {
            found = Some(Target { place: place.clone(), way });
        }
    });
    found
}

fn is_first(position: &Expr) -> bool {
    position.narrowest().as_literal() == Some(0)
}

fn cases(work: &mut Work, network: &Network, target: &Target, rule: &Rule) -> Vec<Rule> {
    let (span, mut cases) = (target.place.span, Vec::new());
    let status = if target.way == Way::Inbox { Status::Held } else { Status::Sent };
    let indices: Vec<_> = indices(&target.place).into_iter().cloned().collect();
    let heads: &[bool] = match target.way {
        Way::Chosen(_) if network.container.is_queue => &[true, false],
        way => &[way == Way::Head],
    };
    work.is_exact &= !network.container.is_queue;
    let mut add = |work: &mut Work, mut rule: Rule, is_there: Expr, taken: Option<Taken>, is_head| {
        Focus { work, network, target, taken, is_head, ghosts: None }.rule(&mut rule);
        rule.guard = [is_there].into_iter().chain(rule.guard.take()).reduce(and);
        cases.extend(simplify::rule(work, rule));
    };
    for (at, class) in network.classes.iter().enumerate().filter(|(_, class)| class.waits || status == Status::Sent) {
        let selection = class.select(work, &network.address(status, &indices), span);
        for (slot, &is_head) in (0..class.slots.len()).flat_map(|slot| heads.iter().map(move |head| (slot, head))) {
            if is_head && slot > 0 {
                continue;
            }
            let (binders, keys) = class.open(work, &network.container, &selection.keys, span);
            let (columns, mut rule) = (class.columns(work, &network.container, slot, &keys, span), rule.clone());
            work.senders.extend(binders.iter().map(|binder| binder.local));
            // The range of a parameter may read the message.
            let plain = rule.parameters().take_while(|binder| matches!(binder.domain, Domain::Type)).count();
            rule.prefix.splice(plain..plain, binders.into_iter().map(Prefix::Parameter));
            let has = class.has(work, slot, &keys, status, span);
            let leads = is_head.then(|| network.may_lead(work, at, &keys, span));
            let is_there = all(
                [selection.possible.clone(), has, selection.matches(&columns, span)].into_iter().chain(leads),
                span,
            );
            add(work, rule, is_there, Some(Taken { class: at, slot, keys, columns }), is_head);
        }
    }
    if !matches!(target.way, Way::Chosen(_)) {
        let is_empty = network.is_empty(work, status, &indices, span);
        add(work, rule.clone(), is_empty, None, false);
    }
    cases
}

struct Taken {
    class: usize,
    slot: usize,
    keys: Vec<Expr>,
    columns: Vec<Expr>,
}

/// Boolean locals of a rule's body.
#[derive(Clone)]
struct Ghosts {
    /// The message has been removed.
    gone: Expr,
    /// It has been copied into the inbox, and is about to be removed. Its slot already says so.
    moving: Expr,
}

struct Focus<'a> {
    work: &'a mut Work,
    network: &'a Network,
    target: &'a Target,
    /// `None` where the queue or the inbox is empty.
    taken: Option<Taken>,
    is_head: bool,
    /// `None` in the guard.
    ghosts: Option<Ghosts>,
}

impl Focus<'_> {
    fn require(&mut self, holds: Expr) -> Stmt {
        self.work.require(holds, Condition::Taken { network: self.network.container.name.clone() })
    }

    fn require_not(&mut self, ghost: fn(Ghosts) -> Expr) -> Block {
        Vec::from_iter(self.ghosts.clone().map(|ghosts| self.require(ghost(ghosts).negated())))
    }

    fn is_position(&self, container: &Expr, position: &Expr) -> bool {
        container.is_same(&self.target.place)
            && match self.target.way {
                Way::Chosen(local) => position.as_slot() == Some(local),
                way => way == Way::Head && is_first(position),
            }
    }

    fn is_message(&self, expr: &Expr) -> bool {
        match &expr.kind {
            _ if self.target.way == Way::Inbox => expr.is_same(&self.target.place),
            ExprKind::Index(container, position) => self.is_position(container, position),
            _ => false,
        }
    }

    fn read(&mut self, fields: Vec<usize>, read: &Expr) -> Expr {
        let (span, mut checks) = (read.span, self.require_not(|ghosts| ghosts.gone));
        let value = match &self.taken {
            Some(taken) => self.work.project(self.network.message(self.work, &taken.columns, span), &fields),
            None if self.target.way == Way::Inbox => undefined(read.ty, span),
            None => {
                checks.push(self.require(Expr::boolean(false, span)));
                undefined(read.ty, span)
            }
        };
        self.work.after(checks, Expr { span, ..value })
    }

    fn remove(&mut self, span: Span, out: &mut Block) {
        let Some(Ghosts { gone, moving }) = self.ghosts.clone() else {
            return out.push(self.require(Expr::boolean(false, span)));
        };
        let vacate =
            self.taken.as_ref().map(|taken| self.network.vacate(self.work, taken.class, taken.slot, &taken.keys, span));
        let is_allowed = Expr::boolean(vacate.is_some() || self.target.way == Way::Inbox, span);
        out.push(self.require(and(is_allowed, gone.clone().negated())));
        out.push(when(moving.clone().negated(), vacate.unwrap_or_default()));
        out.extend([assign(gone, Expr::boolean(true, span)), assign(moving, Expr::boolean(false, span))]);
    }

    /// Copies the chosen message into the inbox.
    fn put_aside(&mut self, inbox: &Expr, out: &mut Block) {
        let (span, network) = (inbox.span, self.network);
        let mut at = Vec::new();
        for mut index in indices(inbox).into_iter().cloned() {
            self.expr(&mut index);
            at.push(self.work.pin(index, out));
        }
        let (Some(Ghosts { gone, moving }), Some(taken)) = (self.ghosts.clone(), &self.taken) else {
            return out.push(self.require(Expr::boolean(false, span)));
        };
        let class = &network.classes[taken.class];
        if !class.waits {
            let condition = Condition::Prompt { network: network.container.name.clone(), class: class.name.clone() };
            return out.push(self.work.require(Expr::boolean(false, span), condition));
        }
        let address = network.address(Status::Held, &at).into_iter();
        let is_own = all(address.map(|(column, index)| agree(taken.columns[column].clone(), index)), span);
        let hold = class.mark(self.work, taken.slot, &taken.keys, Status::Held, span);
        let is_free = network.is_empty(self.work, Status::Held, &at, span);
        out.push(self.require(all([gone.negated(), moving.clone().negated(), is_own, is_free], span)));
        out.extend([hold, assign(moving, Expr::boolean(true, span))]);
    }

    /// A comparison with a literal that the case decides: of the chosen position, or in the guard of the length.
    fn decide(&self, expr: &Expr) -> Option<bool> {
        let (operand, op, number) = comparison(expr)?;
        let is_zero = match operand.length_of() {
            Some(queue)
                if self.ghosts.is_none() && self.target.way == Way::Head && queue.is_same(&self.target.place) =>
            {
                self.taken.is_none()
            }
            None if self.network.container.is_queue && operand.as_local().map(Way::Chosen) == Some(self.target.way) => {
                self.is_head
            }
            _ => return None,
        };
        let outcome = |value| apply_binary(op, value, number, expr.span) == Ok(1);
        let is_decided = number <= 0 || number == 1 && matches!(op, Binary::Less | Binary::GreaterEqual);
        (is_zero || is_decided).then(|| outcome((!is_zero).into()))
    }
}

impl Pass for Focus<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }

    fn expr(&mut self, expr: &mut Expr) {
        let (whole, fields) = without_fields(expr);
        if self.is_message(whole) {
            *expr = self.read(fields, expr);
        } else if let Some(holds) = self.decide(expr) {
            *expr = Expr::boolean(holds, expr.span);
        } else if expr.as_local().map(Way::Chosen) == Some(self.target.way) {
            self.work.refuse(
                expr.span,
                "the position of a chosen message used as a number",
                "use it only to read and remove the message",
            );
        } else {
            let counts = expr.collection().is_some_and(|place| self.network.container.leaf.is(place));
            self.operands(expr);
            if counts && self.network.inbox.is_some() {
                let checks = self.require_not(|ghosts| ghosts.moving);
                *expr = self.work.after(checks, expr.take());
            }
        }
    }

    fn statement(&mut self, statement: Stmt, out: &mut Block) {
        let is_inbox = |place| self.network.inbox.as_ref().is_some_and(|(leaf, _)| leaf.is(place));
        let (leaf, is_from_inbox) = (&self.network.container.leaf, self.target.way == Way::Inbox);
        match &statement.kind {
            StmtKind::Remove(from, at) if self.is_position(from, at) => self.remove(statement.span, out),
            StmtKind::Assign(place, Expr { kind: ExprKind::Undefined, .. })
                if is_from_inbox && self.is_message(place) =>
            {
                self.remove(statement.span, out);
            }
            StmtKind::Assign(place, value)
                if !is_from_inbox && is_inbox(place) && self.is_message(value.unconverted()) =>
            {
                self.put_aside(place, out);
            }
            StmtKind::Insert(place, _) if leaf.is(place) => {
                out.extend(self.require_not(|ghosts| ghosts.moving));
                out.push(self.parts(statement));
            }
            _ if statement.target().is_some_and(|place| {
                leaf.overlaps(place) || self.network.inbox.iter().any(|(leaf, _)| leaf.overlaps(place))
            }) =>
            {
                let construct = "a rule that takes a message, and changes it or its network in place";
                self.work.refuse(statement.span, construct, "remove the message, and send a changed copy");
            }
            _ => out.push(self.parts(statement)),
        }
    }

    fn rule(&mut self, rule: &mut Rule) {
        let (span, body, mut out) = (rule.span, std::mem::take(&mut rule.body), Vec::new());
        self.rule_parts(rule);
        for column in self.taken.iter_mut().flat_map(|taken| &mut taken.columns) {
            *column = self.work.bind("field", column.take(), &mut out);
        }
        let [gone, moving] = ["gone", "moving"].map(|name| self.work.bind(name, Expr::boolean(false, span), &mut out));
        self.ghosts = Some(Ghosts { gone, moving });
        out.extend(self.block(body));
        out.extend(self.require_not(|ghosts| ghosts.moving));
        rule.body = out;
    }
}
