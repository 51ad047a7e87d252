//! Joins the actions of processes into rules.
//!
//! A rule is one statement, followed by those that no other process could tell from it: the ones
//! that cannot block and either touch only local variables or continue an atomic sequence. Local
//! variables that will not be read again are then set to zero. Spin does both as well.

use super::Result;
use super::action::{Action, Handshake};
use super::expression::{all, any, binary, equal, global, literal, not};
use super::flow::Graph;
use super::state::{Lowering, Point};
use super::syntax::{Mode, Simple};
use crate::model::{Binary, Block, Expr, ExprKind, GlobalId, Move, Rule, Step, Stmt, StmtKind};
use crate::source::{Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// The most statements that one rule takes in after its first.
const MAX_MERGED: usize = 32;
/// The most rules in a model, or statements in its start state.
const MAX_SIZE: usize = 1 << 17;
const MAX_NAME_CHARACTERS: usize = 60;

/// One process, with its statements lowered.
struct Process<'a, 't> {
    id: usize,
    graph: &'a Graph<'t>,
    provided: Expr,
    /// For each edge.
    actions: Vec<Vec<Action>>,
    touches: Vec<Touches>,
    /// The variables that nothing but its own statements reads.
    private: FxHashSet<GlobalId>,
    /// For each location, the private scalars whose values may still be read.
    live: Vec<BTreeSet<GlobalId>>,
    /// For each location, whether a remote reference names it.
    observed: Vec<bool>,
}

/// The variables that an edge reads, may write, and is sure to overwrite.
#[derive(Default)]
struct Touches {
    reads: BTreeSet<GlobalId>,
    writes: BTreeSet<GlobalId>,
    overwrites: BTreeSet<GlobalId>,
}

/// One action at one point, with all that is merged after it.
struct Start {
    process: usize,
    from: Point,
    location: usize,
    /// Positions in the location's choices, and in that edge's actions.
    choice: usize,
    action: usize,
    rest: Rest,
}

#[derive(Default)]
struct Rest {
    body: Block,
    to: Vec<Point>,
    starts: Vec<usize>,
    merged: usize,
}

impl Touches {
    fn of(actions: &[Action]) -> Self {
        let (mut reads, mut writes) = (BTreeSet::new(), BTreeSet::new());
        let mut read = |expr: &Expr| expr.walk(&mut |part| reads.extend(variable(part)));
        let mut overwritten = Vec::new();
        for action in actions {
            [&action.guard].into_iter().chain(&action.on_timeout).for_each(&mut read);
            let mut targets: Vec<&Expr> = Vec::new();
            match &action.handshake {
                Some(Handshake::Offer(_, values)) => values.iter().for_each(&mut read),
                Some(Handshake::Accept(_, slots)) => slots.iter().for_each(|slot| match slot {
                    super::action::Slot::Ignore => {}
                    super::action::Slot::Match(value) => read(value),
                    super::action::Slot::Store(place) => targets.push(place),
                }),
                None => {}
            }
            let certain = action.body.iter().filter_map(assigned).chain(targets.iter().copied());
            overwritten.push(certain.filter_map(variable).collect::<BTreeSet<_>>());
            action.body.iter().for_each(|statement| {
                statement.walk(&mut |inner| {
                    targets.extend(assigned(inner));
                    inner.parts().0.into_iter().skip(assigned(inner).iter().len()).for_each(&mut read);
                })
            });
            targets
                .into_iter()
                .for_each(|place| if let Some(whole) = variable(place) { writes.extend([whole]) } else { read(place) });
        }
        let overwrites = overwritten.into_iter().reduce(|a, b| &a & &b).unwrap_or_default();
        Touches { reads, writes, overwrites }
    }
}

fn variable(expr: &Expr) -> Option<GlobalId> {
    if let ExprKind::Global(id) = expr.kind { Some(id) } else { None }
}

fn assigned(statement: &Stmt) -> Option<&Expr> {
    if let StmtKind::Assign(place, _) = &statement.kind { Some(place) } else { None }
}

impl Process<'_, '_> {
    /// Whether the process keeps the model to itself after an edge.
    fn holds_after(&self, edge: usize) -> bool {
        let edge = &self.graph.edges[edge];
        edge.mode != Mode::Plain && !edge.leaves && self.graph.locations[edge.target].mode != Mode::Plain
    }

    fn action(&self, start: &Start) -> &Action {
        &self.actions[self.graph.locations[start.location].choices[start.choice].edge][start.action]
    }

    /// `provided` does not interrupt a `d_step`.
    fn permission(&self, point: Point) -> Expr {
        match point {
            Point::Holding(at) if self.graph.locations[at].mode == Mode::Deterministic => {
                Expr::boolean(true, self.provided.span)
            }
            _ => self.provided.clone(),
        }
    }

    /// The edges at a point, if the first of them whose guard holds can be part of the last step.
    fn mergeable(&self, point: Point, at: usize, counter: GlobalId) -> Option<Vec<usize>> {
        if self.observed[at] || literal(&self.permission(point)) != Some(1) {
            return None;
        }
        let mut edges = Vec::new();
        for choice in self.graph.locations[at].choices.iter().filter(|choice| !self.actions[choice.edge].is_empty()) {
            let ([action], touches) = (&self.actions[choice.edge][..], &self.touches[choice.edge]) else { return None };
            let local = || touches.reads.union(&touches.writes).all(|variable| self.private.contains(variable));
            let unseen = matches!(point, Point::Holding(_)) || (local() && !self.holds_after(choice.edge));
            let plain = action.handshake.is_none() && action.on_timeout.is_none() && !touches.reads.contains(&counter);
            let ordered = edges.is_empty() || choice.yields_from == Some(0);
            if !(unseen && plain && ordered)
                || choice.is_too_late
                || self.observed[self.graph.edges[choice.edge].target]
                || edges.len() == MAX_MERGED
            {
                return None;
            }
            edges.push(choice.edge);
        }
        edges.last().is_some_and(|&last| literal(&self.actions[last][0].guard) == Some(1)).then_some(edges)
    }
}

impl<'a, 't> Lowering<'a, 't> {
    pub fn check_size(&self, size: usize, span: Span) -> Result<()> {
        if size > MAX_SIZE {
            Err(Diagnostic::error(span, format!("the model is over the limit of {MAX_SIZE} steps")))
        } else {
            Ok(())
        }
    }

    pub fn rules(&mut self) -> Result<()> {
        let (mut processes, mut starts, mut stops, mut edges) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for (id, instance) in self.plan.instances.iter().enumerate() {
            let proctype = &self.program.proctypes[instance.proctype];
            edges += proctype.graph.edges.len();
            self.check_size(edges, proctype.name.span)?;
            processes.push(self.process(id)?);
            self.visit(&processes[id], &mut starts, &mut stops)?;
        }
        let mut receivers = FxHashMap::<usize, Vec<&Start>>::default();
        for start in starts.iter().filter(|start| matches!(start.from, Point::At(_))) {
            if let Some(Handshake::Accept(channel, _)) = processes[start.process].action(start).handshake {
                receivers.entry(channel).or_default().push(start);
            }
        }
        let all = Processes { each: &processes, receivers };
        starts.iter().try_for_each(|start| self.add_start(&all, start))?;
        stops.into_iter().try_for_each(|(id, at)| self.add_stop(&all, &processes[id], at))?;
        processes.iter().try_for_each(|process| self.add_removal(process))
    }

    fn process(&mut self, id: usize) -> Result<Process<'a, 't>> {
        let (program, kind) = (self.program, self.plan.instances[id].proctype);
        let (proctype, graph) = (&program.proctypes[kind], &program.proctypes[kind].graph);
        self.instance = Some(id);
        let provided = proctype.provided.as_ref().map(|condition| self.condition(condition)).transpose()?;
        proctype.provided.iter().try_for_each(|clause| self.check_provided(clause))?;
        let provided = provided.unwrap_or(Expr::boolean(true, proctype.name.span));
        let actions: Vec<_> =
            graph.edges.iter().enumerate().map(|(at, edge)| self.actions(id, at, edge)).collect::<Result<_>>()?;
        let touches: Vec<_> = actions.iter().map(|actions| Touches::of(actions)).collect();
        let unobserved = proctype
            .variables
            .iter()
            .filter(|&&local| !program.observed.contains(&(kind, program.variables[local].name.text)));
        let mut private: FxHashSet<_> =
            unobserved.filter_map(|&local| self.storage.get(&(Some(id), local)).copied()).collect();
        provided.walk(&mut |part| private.retain(|&kept| variable(part) != Some(kept)));
        let mut readers = FxHashMap::<GlobalId, Vec<usize>>::default();
        for (edge, touches) in touches.iter().enumerate() {
            let scalars = touches
                .reads
                .iter()
                .filter(|&&read| private.contains(&read) && self.model[self.model[read].ty].is_scalar());
            scalars.for_each(|&read| readers.entry(read).or_default().push(edge));
        }
        let (sources, mut live) = (graph.sources(), vec![BTreeSet::new(); graph.locations.len()]);
        for (variable, readers) in readers {
            let reaching = graph.reaching(&sources, readers, |edge| !touches[edge].overwrites.contains(&variable));
            live.iter_mut().zip(reaching).for_each(|(live, reaches)| live.extend(reaches.then_some(variable)));
        }
        let observed = graph
            .locations
            .iter()
            .map(|at| at.labels.iter().any(|label| program.observed.contains(&(kind, label))))
            .collect();
        Ok(Process { id, graph, provided, actions, touches, private, live, observed })
    }

    /// Finds every point where a process can rest. `stops` gets those where an atomic sequence may block.
    fn visit(&mut self, process: &Process, starts: &mut Vec<Start>, stops: &mut Vec<(usize, usize)>) -> Result<()> {
        let mut open = std::collections::VecDeque::from([Point::At(process.graph.entry)]);
        let mut seen = FxHashSet::default();
        while let Some(from) = open.pop_front() {
            let (Point::At(location) | Point::Holding(location)) = from else { continue };
            if !seen.insert(from) {
                continue;
            }
            let mut certain = false;
            for (choice, edge) in process.graph.locations[location].choices.iter().map(|choice| choice.edge).enumerate()
            {
                for (action, does) in process.actions[edge].iter().enumerate() {
                    certain |= does.handshake.is_none() && literal(&does.guard) == Some(1);
                    let mut rest = Rest::default();
                    let holds = process.holds_after(edge) && !matches!(does.handshake, Some(Handshake::Offer(..)));
                    rest.body =
                        self.rest(process, edge, holds, process.live[location].clone(), &mut vec![location], &mut rest);
                    open.extend(&rest.to);
                    starts.push(Start { process: process.id, from, location, choice, action, rest });
                    self.check_size(starts.len(), process.graph.edges[edge].span)?;
                }
            }
            if from == Point::Holding(location) && !(certain && literal(&process.permission(from)) == Some(1)) {
                stops.push((process.id, location));
                open.extend((process.graph.locations[location].mode == Mode::Atomic).then_some(Point::At(location)));
            }
        }
        Ok(())
    }

    /// What follows an edge within one rule. `dirty` has the variables that may not be zero.
    fn rest(
        &mut self,
        process: &Process,
        edge: usize,
        holds: bool,
        mut dirty: BTreeSet<GlobalId>,
        path: &mut Vec<usize>,
        rest: &mut Rest,
    ) -> Block {
        let (at, span) = (process.graph.edges[edge].target, process.graph.edges[edge].span);
        let point = if holds { Point::Holding(at) } else { Point::At(at) };
        dirty.extend(process.touches[edge].writes.iter().filter(|written| process.private.contains(written)));
        let edges = process.mergeable(point, at, self.model.processes.all[process.id].location);
        let Some(edges) = edges.filter(|edges| rest.merged + edges.len() <= MAX_MERGED && !path.contains(&at)) else {
            let dead = dirty
                .difference(&process.live[at])
                .map(|&dead| global(&self.model, dead, span))
                .filter(|dead| self.model[dead.ty].is_scalar());
            let zero = |place: &Expr| Expr::new(ExprKind::Literal(0), place.ty, span);
            let mut body: Block = dead.map(|dead| StmtKind::Assign(dead.clone(), zero(&dead)).at(span)).collect();
            body.push(self.go_to(process.id, point, span));
            rest.to.extend((!rest.to.contains(&point)).then_some(point));
            return body;
        };
        rest.merged += edges.len();
        path.push(at);
        let mut branches = Vec::new();
        for edge in edges {
            let (action, holds) = (&process.actions[edge][0], process.holds_after(edge));
            rest.starts.extend(&action.starts);
            branches.push((
                action.guard.clone(),
                [action.body.clone(), self.rest(process, edge, holds, dirty.clone(), path, rest)].concat(),
            ));
        }
        path.pop();
        let otherwise = branches.pop().map(|(_, body)| body).unwrap_or_default();
        if branches.is_empty() { otherwise } else { vec![StmtKind::If(branches, otherwise).at(span)] }
    }
}

/// Every process, and the starts that wait for a rendezvous on each channel.
struct Processes<'p, 'a, 't> {
    each: &'p [Process<'a, 't>],
    receivers: FxHashMap<usize, Vec<&'p Start>>,
}

impl<'t> Lowering<'_, 't> {
    /// The receives that could take an offer, each with the condition that it does.
    fn partners<'p>(
        &mut self,
        all_of: &Processes<'p, '_, '_>,
        sender: usize,
        offer: &Action,
    ) -> Result<Vec<(&'p Start, Expr)>> {
        let Some(Handshake::Offer(channel, values)) = &offer.handshake else { return Ok(Vec::new()) };
        let (span, mut partners) = (offer.guard.span, Vec::new());
        for &start in all_of.receivers.get(channel).into_iter().flatten().filter(|start| start.process != sender) {
            let receiver = &all_of.each[start.process];
            let Action { guard, handshake: Some(Handshake::Accept(_, slots)), .. } = receiver.action(start) else {
                continue;
            };
            let parts = vec![
                self.is_at(start.process, start.from, span),
                receiver.provided.clone(),
                guard.clone(),
                self.matches(slots, values, span)?,
            ];
            partners.push((start, all(parts, span)));
        }
        partners.retain(|(_, ready)| literal(ready) != Some(0));
        Ok(partners)
    }

    /// Whether one of some choices could run. A rendezvous receive never can: its sender moves it.
    fn any_enabled(
        &mut self,
        all_of: &Processes,
        process: &Process,
        choices: &[super::flow::Choice],
        span: Span,
    ) -> Result<Expr> {
        let mut conditions = Vec::new();
        for action in choices.iter().flat_map(|choice| &process.actions[choice.edge]) {
            let ready = self.partners(all_of, process.id, action)?.into_iter().map(|(_, ready)| ready).collect();
            let ready = if action.handshake.is_some() { any(ready, span) } else { Expr::boolean(true, span) };
            conditions.push(all(vec![action.guard.clone(), ready], span));
        }
        Ok(any(conditions, span))
    }

    fn add_start(&mut self, all_of: &Processes<'_, '_, 't>, start: &Start) -> Result<()> {
        let process = &all_of.each[start.process];
        let (choices, action) = (&process.graph.locations[start.location].choices, process.action(start));
        let span = process.graph.edges[choices[start.choice].edge].span;
        if action.on_timeout.is_some() && process.graph.locations[start.location].mode == Mode::Deterministic {
            return Err(Diagnostic::error(
                span,
                "paramcheck reads `timeout` in a `d_step` only as its first statement",
            ));
        }
        let preferred = &choices[choices[start.choice].yields_from.unwrap_or(start.choice)..start.choice];
        let here = [
            self.is_at(process.id, start.from, span),
            process.permission(start.from),
            not(self.any_enabled(all_of, process, preferred, span)?),
        ];
        let guard = |more: &[&Expr]| all(here.iter().chain(more.iter().copied()).cloned().collect(), span);
        let (name, priority) = (self.describe(process.id, span), i8::from(matches!(start.from, Point::Holding(_))));
        let rule =
            |name, guard, body, priority| Rule { name, prefix: Vec::new(), guard: Some(guard), body, priority, span };
        let own = self.movement(process.id, start.from, &start.rest.to);
        let Some(handshake) = &action.handshake else {
            let late = choices[start.choice].is_too_late;
            let fault = late.then(|| self.require("d_step_blocks", Expr::boolean(false, span), span));
            let body = [fault.as_slice(), &action.body, &start.rest.body].concat();
            let step =
                Step { moves: vec![own], starts: [&action.starts[..], &start.rest.starts].concat(), ..Step::default() };
            if let Some(timed) = action.on_timeout.as_ref().filter(|_| priority == 0) {
                self.add_rule(rule(name.clone(), guard(&[timed]), body.clone(), -1), step.clone())?;
            }
            return self.add_rule(rule(name, guard(&[&action.guard]), body, priority), step);
        };
        for (partner, ready) in self.partners(all_of, process.id, action)? {
            let receiver = &all_of.each[partner.process];
            let accept = receiver.action(partner);
            let (Handshake::Offer(channel, values), Some(Handshake::Accept(_, slots))) = (handshake, &accept.handshake)
            else {
                continue;
            };
            let tried = if priority > 0 { self.tried_receives(receiver, partner)? } else { Vec::new() };
            let body = [
                &tried[..],
                &action.body,
                &accept.body,
                &self.stores(slots, values, false)?,
                &start.rest.body,
                &partner.rest.body,
            ]
            .concat();
            let moves = vec![own.clone(), self.movement(receiver.id, partner.from, &partner.rest.to)];
            let step = Step {
                is_implicit: false,
                moves,
                starts: partner.rest.starts.clone(),
                rendezvous: Some(self.plan.channels[*channel].name.clone()),
            };
            let received =
                receiver.graph.edges[receiver.graph.locations[partner.location].choices[partner.choice].edge].span;
            let name = format!("{name} to {}", self.describe(receiver.id, received));
            self.add_rule(rule(name, guard(&[&action.guard, &ready]), body, priority), step)?;
        }
        Ok(())
    }

    /// An offer from within an atomic sequence moves its partner on before that can fail by a rule of
    /// its own. So the handshake checks the receives that the partner tries meanwhile.
    fn tried_receives(&mut self, receiver: &Process<'_, 't>, partner: &Start) -> Result<Block> {
        let mut checks = Vec::new();
        for (at, choice) in receiver.graph.locations[partner.location].choices.iter().enumerate() {
            let edge = &receiver.graph.edges[choice.edge];
            if let (Simple::Receive(receive), Mode::Plain | Mode::Atomic) = (&edge.statement, edge.mode) {
                checks.extend(self.check_tried(receiver.id, receive, at == partner.choice, edge.span)?);
            }
        }
        Ok(checks)
    }

    /// A blocked `atomic` lets the other processes move; a blocked `d_step` is an error.
    fn add_stop(&mut self, all_of: &Processes, process: &Process, at: usize) -> Result<()> {
        let (location, from) = (&process.graph.locations[at], Point::Holding(at));
        let span = location.span;
        let enabled =
            all(vec![process.permission(from), self.any_enabled(all_of, process, &location.choices, span)?], span);
        let guard = Some(all(vec![self.is_at(process.id, from, span), not(enabled)], span));
        let (body, to) = match location.mode {
            Mode::Deterministic => (self.require("d_step_blocks", Expr::boolean(false, span), span), Vec::new()),
            _ => (self.go_to(process.id, Point::At(at), span), vec![Point::At(at)]),
        };
        let name = format!("{} blocks", self.describe(process.id, span));
        let step = Step { moves: vec![self.movement(process.id, from, &to)], is_implicit: true, ..Step::default() };
        self.add_rule(Rule { name, prefix: Vec::new(), guard, body: vec![body], priority: 1, span }, step)
    }

    /// A terminated process is removed once all younger ones are.
    fn add_removal(&mut self, process: &Process) -> Result<()> {
        let (id, from, span) =
            (process.id, Point::At(process.graph.exit), process.graph.locations[process.graph.exit].span);
        let Some(running) = self.running.map(|running| global(&self.model, running, span)) else { return Ok(()) };
        let fewer = binary(Binary::Subtract, running.clone(), Expr::integer(1, span));
        let guard = Some(all(
            vec![self.is_at(id, from, span), process.provided.clone(), equal(self.pid(id, span), fewer.clone())],
            span,
        ));
        let to = if self.plan.instances[id].pooled { Point::Unstarted } else { Point::Removed };
        let mut body = vec![StmtKind::Assign(running, fewer).at(span), self.go_to(id, to, span)];
        self.forget(id, span, &mut body)?;
        let step = Step { moves: vec![self.movement(id, from, &[to])], is_implicit: true, ..Step::default() };
        let name = format!("{} is removed", self.plan.instances[id].name);
        self.add_rule(Rule { name, prefix: Vec::new(), guard, body, priority: 0, span }, step)
    }

    fn movement(&mut self, process: usize, from: Point, to: &[Point]) -> Move {
        Move {
            process,
            from: self.point(process, from),
            to: to.iter().map(|&point| self.point(process, point)).collect(),
        }
    }

    fn add_rule(&mut self, rule: Rule, step: Step) -> Result<()> {
        self.check_size(self.model.rules.len(), rule.span)?;
        if rule.guard.as_ref().and_then(literal) != Some(0) {
            self.model.rules.push(rule);
            self.model.processes.steps.push(step);
        }
        Ok(())
    }

    /// The process, the line and the statement's first line of text.
    fn describe(&self, process: usize, span: Span) -> String {
        let text = self.source.text(span).chars().take_while(|&character| character != '\n').take(MAX_NAME_CHARACTERS);
        let text = text.map(|character| if character.is_control() { ' ' } else { character }).collect::<String>();
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let file = self.source.file(span).path.file_name().filter(|_| span.file != 0);
        let file = file.map(|name| format!(" of {}", name.display())).unwrap_or_default();
        format!("{} line {}{file}: {text}", self.plan.instances[process].name, self.source.line(span))
    }
}
