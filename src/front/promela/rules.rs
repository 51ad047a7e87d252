//! Makes rules of the steps of processes: one for each, or for each pair that can meet in a rendezvous.

use super::Result;
use super::action::{Action, Handshake};
use super::expression::{all, any, binary, global, literal, not};
use super::graph::Choice;
use super::process::{Process, Start};
use super::state::{Lowering, Point};
use super::syntax::{Mode, Simple};
use super::watch::CLAIM_MOVES;
use crate::model::{Binary, Block, Expr, Move, Rule, Step, StmtKind};
use crate::source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

/// The most rules in a model, or statements in its start state.
const MAX_SIZE: usize = 1 << 17;
const MAX_NAME_CHARACTERS: usize = 60;
/// Ends the name of a step that stops short of its twin.
const LINGERS: &str = ", and pauses";

impl Lowering<'_, '_> {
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
        }
        let clauses = Vec::from_iter(processes.iter().map(|process| process.provided.clone()));
        let is_awaited = processes.iter().any(Process::notices_refusals);
        // The claim comes last, since it must know every point within an atomic sequence.
        for id in self.processes().chain(self.plan.claim) {
            let span = clauses[id].span;
            processes[id].provided = match self.plan.claim == Some(id) {
                true => self.is_claims_turn(span),
                false => all(vec![clauses[id].clone(), self.has_right_of_way(id, &clauses, false)?], span),
            };
            processes[id].provided_on_timeout = self.has_right_of_way(id, &clauses, true)?;
            self.visit(&processes[id], is_awaited, &mut starts, &mut stops)?;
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
        self.processes().try_for_each(|id| self.add_removal(&processes[id]))
    }
}

/// Every process, and the starts that wait for a rendezvous on each channel.
struct Processes<'p, 'a, 't> {
    each: &'p [Process<'a, 't>],
    receivers: FxHashMap<usize, Vec<&'p Start>>,
}

/// Whether the `d_step` that a choice begins may start.
fn gate(process: &Process, choice: &Choice, span: Span) -> Expr {
    let Some(gate) = choice.gate else { return Expr::boolean(true, span) };
    let tested = process.graph.gates[gate].iter().flat_map(|&edge| &process.actions[edge]);
    any(tested.map(|action| action.guard.clone()).collect(), span)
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
            let mut parts = vec![self.is_at(start.process, start.from, span), receiver.provided.clone()];
            // Of the receiver's escapes, only those that take this offer come first.
            let escapes = &receiver.graph.locations[start.location].choices[..receiver.choice(start).escapes];
            for escape in escapes.iter().flat_map(|choice| &receiver.actions[choice.edge]) {
                if let Some(Handshake::Accept(other, slots)) = &escape.handshake
                    && other == channel
                {
                    parts.push(not(all(vec![escape.guard.clone(), self.matches(slots, values, span)?], span)));
                }
            }
            parts.extend([guard.clone(), self.matches(slots, values, span)?]);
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
        choices: &[Choice],
        timeout: bool,
        span: Span,
    ) -> Result<Expr> {
        let mut conditions = Vec::new();
        for choice in choices {
            for action in &process.actions[choice.edge] {
                let ready = self.partners(all_of, process.id, action)?.into_iter().map(|(_, ready)| ready).collect();
                let ready = if action.handshake.is_some() { any(ready, span) } else { Expr::boolean(true, span) };
                let guard = action.on_timeout.as_ref().filter(|_| timeout).unwrap_or(&action.guard);
                conditions.push(all(vec![gate(process, choice, span), guard.clone(), ready], span));
            }
        }
        Ok(any(conditions, span))
    }

    fn add_start(&mut self, all_of: &Processes<'_, '_, 't>, start: &Start) -> Result<()> {
        let process = &all_of.each[start.process];
        let (location, action) = (&process.graph.locations[start.location], process.action(start));
        let (choice, preferred) = (process.choice(start), location.preferred(start.choice));
        let (edge, span) = (&process.graph.edges[choice.edge], process.graph.edges[choice.edge].span);
        if action.on_timeout.is_some() && process.graph.locations[start.location].mode == Mode::Deterministic {
            return Err(Diagnostic::error(
                span,
                "paramcheck reads `timeout` in a `d_step` only as its first statement",
            ));
        }
        let here =
            [self.is_at(process.id, start.from, span), process.permission(start.from), gate(process, &choice, span)];
        let guard = |more: &[&Expr]| all(here.iter().chain(more.iter().copied()).cloned().collect(), span);
        let is_first = not(self.any_enabled(all_of, process, &preferred, false, span)?);
        let name = self.describe(process.id, span) + if start.rest.lingers { LINGERS } else { "" };
        let is_claim = self.plan.claim == Some(process.id);
        let priority = if is_claim { CLAIM_MOVES } else { i8::from(matches!(start.from, Point::Holding(_))) };
        let rule =
            |name, guard, body, priority| Rule { name, prefix: Vec::new(), guard: Some(guard), body, priority, span };
        let (own, mut checks) = (self.movement(process.id, start.from, &start.rest.to), Vec::new());
        if self.program.proctypes[self.plan.instances[process.id].proctype].is_deterministic
            && edge.mode != Mode::Deterministic
        {
            let rivals = &location.choices[choice.escapes..start.choice];
            let is_alone = not(self.any_enabled(all_of, process, rivals, false, span)?);
            checks.push(self.require("deterministic", is_alone, span));
        }
        let Some(handshake) = &action.handshake else {
            checks.extend(choice.is_too_late.then(|| self.require("d_step_blocks", Expr::boolean(false, span), span)));
            let body = [&checks[..], &action.body, &start.rest.body].concat();
            let step =
                Step { moves: vec![own], starts: [&action.starts[..], &start.rest.starts].concat(), ..Step::default() };
            if let Some(timed) = action.on_timeout.as_ref().filter(|_| priority == 0) {
                let is_first = not(self.any_enabled(all_of, process, &preferred, true, span)?);
                let guard = guard(&[&process.provided_on_timeout, &is_first, timed]);
                self.add_rule(rule(name.clone(), guard, body.clone(), -1), step.clone())?;
            }
            return self.add_rule(rule(name, guard(&[&is_first, &action.guard]), body, priority), step);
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
                &checks[..],
                &tried,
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
            let received = self.describe(receiver.id, receiver.graph.edges[receiver.choice(partner).edge].span);
            let name = format!("{name} to {received}{}", if partner.rest.lingers { LINGERS } else { "" });
            self.add_rule(rule(name, guard(&[&is_first, &action.guard, &ready]), body, priority), step)?;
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
        let enabled = all(
            vec![process.permission(from), self.any_enabled(all_of, process, &location.choices, false, span)?],
            span,
        );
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
        let guard =
            Some(all(vec![self.is_at(id, from, span), process.provided.clone(), self.is_youngest(id, span)], span));
        let to = if self.plan.instances[id].pooled { Point::Unstarted } else { Point::Removed };
        let mut body = vec![StmtKind::Assign(running, fewer).at(span)];
        body.extend(self.arrive(process, to, span));
        self.forget(self.transient(id), span, &mut body)?;
        if to == Point::Unstarted {
            body.extend(self.disown(id, span));
        }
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

    pub fn add_rule(&mut self, rule: Rule, step: Step) -> Result<()> {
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
