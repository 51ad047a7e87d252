//! Lowers one statement of one process to the ways in which it can run.

use super::INSTANCE_LIMIT;
use super::Result;
use super::events::Reaction;
use super::expression::{all, any, binary, equal, global, literal, not};
use super::graph::Edge;
use super::known::constant;
use super::plan::Starts;
use super::state::{Lowering, Point};
use super::syntax::{Direction, Field, Kind, Mode, Path, Query, Receive, Run, Simple};
use crate::model::{Binary, Block, Domain, Expr, ExprKind, Quantifier, Stmt, StmtKind, TypeId, TypeKind, Value};
use crate::source::{Diagnostic, Span};

pub struct Action {
    pub guard: Expr,
    /// Its guard when nothing else in the model can run, if that differs.
    pub on_timeout: Option<Expr>,
    pub body: Block,
    pub handshake: Option<Handshake>,
    /// The processes that it may start.
    pub starts: Vec<usize>,
}

/// One half of a rendezvous, with its channel.
pub enum Handshake {
    Offer(usize, Vec<Expr>),
    Accept(usize, Vec<Slot>),
}

/// What a receive does with one scalar of a message.
pub enum Slot {
    Ignore,
    Match(Expr),
    Store(Expr),
}

impl Action {
    pub fn new(guard: Expr, body: Block) -> Self {
        Action { guard, on_timeout: None, body, handshake: None, starts: Vec::new() }
    }
}

impl<'t> Lowering<'_, 't> {
    /// A statement on a channel that is not known in advance has one action for each channel.
    pub fn actions(&mut self, instance: usize, at: usize, edge: &Edge<'t>) -> Result<Vec<Action>> {
        let span = edge.span;
        // `timeout` is false whenever a statement that never blocks runs, unless an atomic sequence began with it.
        let timeout = (edge.mode == Mode::Plain && !self.is_in_claim()).then_some(false);
        let mut actions = match &edge.statement {
            Simple::Wait(condition) if self.is_in_claim() => vec![Action::new(self.condition(condition)?, Vec::new())],
            Simple::Wait(condition) => {
                self.timeout = Some(true);
                let on_timeout = condition.has_timeout().then(|| self.condition(condition)).transpose()?;
                self.timeout = Some(false);
                let guard = self.condition(condition)?;
                self.timeout = None;
                vec![Action { on_timeout, ..Action::new(guard, Vec::new()) }]
            }
            Simple::Send { channel, values, sorted } => {
                let mut scalars = Vec::new();
                for value in values {
                    self.expr(value).and_then(|value| self.flatten(value, &mut scalars))?;
                }
                self.communicate(edge, channel, Direction::Send, scalars.len(), |this, at| {
                    this.send(at, &scalars, *sorted, span)
                })?
            }
            Simple::Receive(receive) => {
                let fields = self.slots(&receive.fields, true)?.len();
                self.check_receive(receive)?;
                self.communicate(edge, &receive.channel, Direction::Receive, fields, |this, at| {
                    Ok(vec![this.receive(at, receive, span)?])
                })?
            }
            Simple::Run(run, then) => match self.plan.instances[instance].starts.get(&at) {
                Some(starts) => {
                    let mut action = self.run_process(run, starts, span)?;
                    then.iter().try_for_each(|then| self.effect(then, edge).map(|more| action.body.extend(more)))?;
                    vec![action]
                }
                None => Vec::new(),
            },
            other => {
                self.timeout = timeout;
                let body = self.effect(other, edge)?;
                self.timeout = None;
                vec![Action::new(Expr::boolean(true, span), body)]
            }
        };
        if !self.is_in_claim() {
            actions.extend(self.trespasses(&edge.statement, span)?);
        }
        actions.retain(|action| literal(&action.guard) != Some(0) || action.on_timeout.is_some());
        Ok(actions)
    }

    /// What a statement that never blocks does.
    fn effect(&mut self, statement: &Simple<'t>, edge: &Edge) -> Result<Block> {
        let (span, mut body) = (edge.span, Vec::new());
        match statement {
            Simple::Print(values) => {
                for value in values.iter().filter(|value| value.contains(&may_fail)) {
                    let value = self.expr(value)?;
                    let (local, _) = self.local("unused", value.ty, span);
                    body.push(StmtKind::Let(local, value).at(span));
                }
            }
            Simple::Assert(condition) => {
                let condition = self.condition(condition)?;
                body.push(match edge.assertion {
                    Some(property) => StmtKind::Assert(condition, property).at(span),
                    None => self.claim_asserts(condition, span),
                });
            }
            Simple::Assign(target, value) => {
                let (place, value) = (self.place(target)?, self.expr(value)?);
                body.push(self.assign(place, value)?);
            }
            Simple::SetPriority(pid, priority) => body = self.set_priority(pid, priority)?,
            _ => {}
        }
        Ok(body)
    }

    fn communicate(
        &mut self,
        edge: &Edge,
        path: &Path<'t>,
        direction: Direction,
        fields: usize,
        ways: impl Fn(&mut Self, usize) -> Result<Vec<Action>>,
    ) -> Result<Vec<Action>> {
        let (plan, span) = (self.plan, edge.span);
        let (named, channels, mut misused) = self.channels(path)?;
        let names = |channel: usize| equal(named.clone(), Expr::integer(channel as Value + 1, span));
        let (mut actions, mut proper) = (Vec::new(), Vec::new());
        for channel in channels {
            let indivisible = edge.mode == Mode::Deterministic && plan.channels[channel].capacity == 0;
            if indivisible && literal(&named).is_some() {
                return Err(Diagnostic::error(span, "paramcheck does not read a rendezvous within `d_step`"));
            }
            if indivisible || plan.channels[channel].fields.len() != fields {
                // A receive with the wrong number of fields is wrong only once there is a message.
                if direction == Direction::Receive && plan.channels[channel].capacity > 0 {
                    proper.push(all(vec![names(channel), self.query(Query::Empty(true), channel, span)], span));
                }
                misused = true;
                continue;
            }
            let if_named = |action: Action| Action { guard: all(vec![names(channel), action.guard], span), ..action };
            actions.extend(ways(self, channel)?.into_iter().map(if_named));
            proper.push(names(channel));
        }
        if misused {
            let fault = self.require("channel_use", Expr::boolean(false, span), span);
            actions.push(Action::new(not(any(proper, span)), vec![fault]));
        }
        Ok(actions)
    }

    /// Adds the scalars within a value.
    fn flatten(&self, value: Expr, into: &mut Vec<Expr>) -> Result<()> {
        let span = value.span;
        match &self.model[value.ty].kind {
            _ if into.len() > super::MAX_OBJECTS => Err(Diagnostic::error(span, "this message has too many fields")),
            TypeKind::Record(fields) => fields.iter().enumerate().try_for_each(|(at, field)| {
                self.flatten(Expr::new(ExprKind::Field(Box::new(value.clone()), at), field.ty, span), into)
            }),
            TypeKind::Array { index, element } => self.model[*index]
                .values()
                .try_for_each(|at| self.flatten(at_position(&value, Expr::integer(at, span), *element), into)),
            _ => {
                into.push(value);
                Ok(())
            }
        }
    }

    /// A channel's queue and the type of its messages; `None` for a rendezvous channel.
    fn queue(&self, channel: usize, span: Span) -> Option<(Expr, TypeId)> {
        let queue = global(&self.model, self.queues[channel]?, span);
        let TypeKind::Queue { element, .. } = self.model[queue.ty].kind else { return None };
        Some((queue, element))
    }

    fn fields(&self, message: Expr) -> Result<Vec<Expr>> {
        let mut fields = Vec::new();
        self.flatten(message, &mut fields).map(|()| fields)
    }

    fn send(&mut self, channel: usize, sent: &[Expr], sorted: bool, span: Span) -> Result<Vec<Action>> {
        let pairs = sent.iter().zip(&self.plan.channels[channel].fields);
        let mut values: Vec<_> = pairs.map(|(value, &ty)| self.coerce(value.clone(), ty)).collect::<Result<_>>()?;
        let Reaction { fails, mut body } = self.react(Direction::Send, channel, &values, span)?;
        let Some((queue, element)) = self.queue(channel, span) else {
            // A `trace` sees an offer even if nobody takes it.
            let unmatched = Action::new(fails, body.clone());
            body.extend(self.react(Direction::Receive, channel, &values, span)?.body);
            let offer = Action::new(Expr::boolean(true, span), body);
            return Ok(vec![Action { handshake: Some(Handshake::Offer(channel, values)), ..offer }, unmatched]);
        };
        let mut keys = Vec::new();
        for value in sent.iter().filter(|_| sorted) {
            let (value, (local, key)) = (self.as_number(value.clone())?, self.local("key", self.int, span));
            body.push(StmtKind::Let(local, value).at(span));
            keys.push(key);
        }
        let message =
            if values.len() == 1 { values.remove(0) } else { Expr::new(ExprKind::Compose(values), element, span) };
        body.push(StmtKind::Insert(queue.clone(), message).at(span));
        if sorted {
            body.push(self.sort_last(channel, &queue, element, keys)?);
        }
        Ok(vec![Action::new(self.query(Query::Full(false), channel, span), body)])
    }

    /// Moves the newest message to just before the first one that is greater than `keys`: its values
    /// before they were cut to the types of its fields.
    fn sort_last(&mut self, channel: usize, queue: &Expr, element: TypeId, keys: Vec<Expr>) -> Result<Stmt> {
        let span = queue.span;
        let (binder, at) = self.binder(TypeId::INTEGER, Domain::Slots(Box::new(queue.clone())), span);
        let ((moving, is_moving), (spare, spared)) =
            (self.local("moving", TypeId::BOOL, span), self.local("spare", element, span));
        let last = binary(Binary::Subtract, self.query(Query::Length, channel, span), Expr::integer(1, span));
        let (this, last) = (at_position(queue, at, element), at_position(queue, last, element));
        let mut greater = Expr::boolean(false, span);
        for (field, key) in self.fields(this.clone())?.into_iter().zip(keys).rev() {
            let field = self.as_number(field)?;
            let is_above = binary(Binary::Greater, field.clone(), key.clone());
            greater = any(vec![is_above, all(vec![equal(field, key), greater], span)], span);
        }
        let swap = [
            StmtKind::Assign(is_moving.clone(), Expr::boolean(true, span)),
            StmtKind::Let(spare, this.clone()),
            StmtKind::Assign(this, last.clone()),
            StmtKind::Assign(last, spared),
        ];
        let swap = StmtKind::If(
            vec![(any(vec![is_moving, greater], span), swap.map(|kind| kind.at(span)).into())],
            Vec::new(),
        );
        let parts = [StmtKind::Let(moving, Expr::boolean(false, span)), StmtKind::For(binder, vec![swap.at(span)])];
        Ok(StmtKind::Block(parts.map(|kind| kind.at(span)).into()).at(span))
    }

    pub fn slots(&mut self, fields: &[Field<'t>], stores: bool) -> Result<Vec<Slot>> {
        let mut slots = Vec::new();
        for field in fields {
            match field {
                Field::Ignore => slots.push(Slot::Ignore),
                Field::Match(value) => {
                    slots.extend(self.expr(value).and_then(|value| self.fields(value))?.into_iter().map(Slot::Match))
                }
                Field::Store(path) if stores => {
                    slots.extend(self.place(path).and_then(|place| self.fields(place))?.into_iter().map(Slot::Store))
                }
                Field::Store(path) => {
                    slots.extend((0..self.model[path.ty].cells.min(super::MAX_OBJECTS)).map(|_| Slot::Ignore))
                }
            }
        }
        Ok(slots)
    }

    pub fn matches(&mut self, slots: &[Slot], fields: &[Expr], span: Span) -> Result<Expr> {
        let conditions = slots.iter().zip(fields).filter_map(|(slot, field)| match slot {
            Slot::Match(value) => Some(self.compare(Binary::Equal, field.clone(), value.clone())),
            _ => None,
        });
        Ok(all(conditions.collect::<Result<_>>()?, span))
    }

    /// The values may depend on what is stored, so several are all read first.
    pub fn stores(&mut self, slots: &[Slot], fields: &[Expr], from_queue: bool) -> Result<Block> {
        let pairs = slots
            .iter()
            .zip(fields)
            .filter_map(|(slot, field)| if let Slot::Store(place) = slot { Some((place, field)) } else { None });
        let (pairs, mut reads, mut writes) = (pairs.collect::<Vec<_>>(), Vec::new(), Vec::new());
        for &(place, field) in &pairs {
            let mut value = field.clone();
            if !from_queue && pairs.len() > 1 && literal(field).is_none() {
                let (local, saved) =
                    self.local("sent", if field.ty == TypeId::INTEGER { self.int } else { field.ty }, field.span);
                reads.push(StmtKind::Let(local, std::mem::replace(&mut value, saved)).at(field.span));
            }
            writes.push(self.assign(place.clone(), value)?);
        }
        reads.extend(writes);
        Ok(reads)
    }

    /// Whether a receive from a buffered channel could run.
    pub fn poll(&mut self, receive: &Receive<'t>, channel: usize, span: Span) -> Result<Expr> {
        let Some((queue, element)) = self.queue(channel, span) else {
            // Polling a rendezvous channel is an error: this conversion always fails.
            return Ok(equal(Expr::integer(0, span).converted(self.initialised), Expr::integer(1, span)));
        };
        let slots = self.slots(&receive.fields, false)?;
        if !receive.random {
            let first = self.fields(at_position(&queue, Expr::integer(0, span), element))?;
            return Ok(all(
                vec![self.query(Query::Empty(false), channel, span), self.matches(&slots, &first, span)?],
                span,
            ));
        }
        let (binder, at) = self.binder(TypeId::INTEGER, Domain::Slots(Box::new(queue.clone())), span);
        let matches = self.matches(&slots, &self.fields(at_position(&queue, at, element))?, span)?;
        Ok(Expr::new(ExprKind::Quantified(Quantifier::Exists, Box::new(binder), Box::new(matches)), TypeId::BOOL, span))
    }

    fn receive(&mut self, channel: usize, receive: &Receive<'t>, span: Span) -> Result<Action> {
        let slots = self.slots(&receive.fields, true)?;
        let Some((queue, element)) = self.queue(channel, span) else {
            if receive.keeps {
                let fault = self.require("channel_use", Expr::boolean(false, span), span);
                return Ok(Action::new(Expr::boolean(true, span), vec![fault]));
            }
            return Ok(Action {
                handshake: Some(Handshake::Accept(channel, slots)),
                ..Action::new(Expr::boolean(true, span), Vec::new())
            });
        };
        let (mut body, mut position) = (Vec::new(), Expr::integer(0, span));
        if !receive.keeps {
            let first = self.fields(at_position(&queue, position.clone(), element))?;
            body = self.react(Direction::Receive, channel, &first, span)?.body;
        }
        if receive.random {
            // The position of the first match is how many messages come before any match.
            let (binder, at) = self.binder(TypeId::INTEGER, Domain::Slots(Box::new(queue.clone())), span);
            let (local, found) = self.local("found", self.int, span);
            let matches = self.matches(&slots, &self.fields(at_position(&queue, at.clone(), element))?, span)?;
            let passed = all(vec![equal(found.clone(), at), not(matches)], span);
            let advance = StmtKind::Assign(found.clone(), binary(Binary::Add, found.clone(), Expr::integer(1, span)));
            body.push(StmtKind::Let(local, std::mem::replace(&mut position, found)).at(span));
            body.push(
                StmtKind::For(binder, vec![StmtKind::If(vec![(passed, vec![advance.at(span)])], Vec::new()).at(span)])
                    .at(span),
            );
        }
        body.extend(self.stores(&slots, &self.fields(at_position(&queue, position.clone(), element))?, true)?);
        body.extend((!receive.keeps).then(|| StmtKind::Remove(queue, position).at(span)));
        Ok(Action::new(self.poll(receive, channel, span)?, body))
    }

    fn run_process(&mut self, run: &Run<'t>, starts: &Starts, span: Span) -> Result<Action> {
        if let Some((family, _)) = self.family().filter(|(family, _)| starts.instances == [*family]) {
            let (birth, otherwise) = (self.birth(family, run, span)?, self.out_of_instances(run, span));
            return Ok(Action::new(Expr::boolean(true, span), self.start_member(birth, vec![otherwise], span)?));
        }
        let mut branches = Vec::new();
        for &child in &starts.instances {
            branches.push((self.is_at(child, Point::Unstarted, span), self.birth(child, run, span)?));
        }
        let otherwise = match branches.pop_if(|_| !starts.may_run_out) {
            Some((_, last)) => last,
            None => vec![self.out_of_instances(run, span)],
        };
        let body = if branches.is_empty() { otherwise } else { vec![StmtKind::If(branches, otherwise).at(span)] };
        Ok(Action { starts: starts.instances.clone(), ..Action::new(Expr::boolean(true, span), body) })
    }

    fn birth(&mut self, child: usize, run: &Run<'t>, span: Span) -> Result<Block> {
        let (proctype, mut body) = (&self.program.proctypes[self.plan.instances[child].proctype], Vec::new());
        for (&parameter, argument) in proctype.variables.iter().zip(&run.arguments) {
            if let Some(&kept) = self.storage.get(&(Some(child), parameter)) {
                let value = self.expr(argument)?;
                body.push(self.assign(global(&self.model, kept, span), value)?);
            }
        }
        if let Some(running) = self.running.map(|running| global(&self.model, running, span)) {
            body.push(StmtKind::Assign(self.pid(child, span), running.clone()).at(span));
            body.push(StmtKind::Assign(running.clone(), binary(Binary::Add, running, Expr::integer(1, span))).at(span));
        }
        let parent = self.instance.replace(child);
        for &variable in &proctype.variables[proctype.parameters..] {
            if proctype.priority == Some(variable) {
                // As in Spin, the priority of the proctype is only that of its active instances.
                let priority = run.priority.as_ref().map_or(Ok(1), constant)?.max(1);
                body.push(self.assign(self.priority(child, span), Expr::integer(priority, span))?);
            } else {
                self.initialise(variable, &mut body)?;
            }
        }
        self.stake_claims(child, &mut body)?;
        self.check_claims(child, &mut body);
        self.instance = parent;
        if self.plan.instances[child].pooled {
            let own = self.plan.channels.iter().zip(&self.queues).filter(|(channel, _)| channel.owner == Some(child));
            body.extend(
                own.filter_map(|(_, queue)| Some(StmtKind::Clear(global(&self.model, (*queue)?, span)).at(span))),
            );
        }
        body.push(self.go_to(child, Point::At(proctype.graph.entry), span));
        Ok(body)
    }

    /// Stops the search with `unknown`, as storing an integer that is too large does in any engine.
    fn out_of_instances(&mut self, run: &Run, span: Span) -> Stmt {
        let limit = match self.family() {
            Some((_, size)) => self.model[size.constant].name.clone(),
            None => format!("the limit set by -D {INSTANCE_LIMIT}"),
        };
        let cause = format!("this `run` may start more `{}` processes than {limit}", run.name.text);
        self.model.processes.limits.push(Diagnostic::unsupported(span, cause));
        StmtKind::Let(self.local("too_many_processes", TypeId::INTEGER, span).0, Expr::integer(1 << 63, span)).at(span)
    }
}

/// Whether an operation can be a range error, whatever is done with its value.
fn may_fail(kind: &Kind) -> bool {
    match kind {
        Kind::Path(path) => path.indices().next().is_some(),
        Kind::Binary(Binary::Divide | Binary::Remainder, _) | Kind::Query(..) | Kind::Poll(_) => true,
        _ => false,
    }
}

pub fn at_position(collection: &Expr, position: Expr, element: TypeId) -> Expr {
    Expr::new(ExprKind::Index(Box::new(collection.clone()), Box::new(position)), element, collection.span)
}
