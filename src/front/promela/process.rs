//! One process with its statements lowered, and the steps that it can take.
//!
//! A step is one statement, followed by those that no other process could tell from it: the ones
//! that cannot block and either touch only local variables or continue an atomic sequence. Local
//! variables that will not be read again are then set to zero. Spin does both as well.

use super::Result;
use super::action::{Action, Handshake, Slot};
use super::expression::{global, literal};
use super::graph::{Choice, Graph};
use super::state::{Lowering, Point, Steps};
use super::syntax::Mode;
use crate::model::{Block, Expr, ExprKind, GlobalId, Stmt, StmtKind};
use crate::source::{Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// The most statements that one step takes in after its first, unless Spin joins them.
const MAX_MERGED: usize = 32;
/// The most that Spin joins.
const MAX_JOINED: usize = 255;

pub struct Process<'a, 't> {
    pub id: usize,
    pub graph: &'a Graph<'t>,
    /// When it may move: its `provided` clause, and what priorities or a claim's turn demand.
    pub provided: Expr,
    /// What priorities demand of it besides, once `timeout` holds.
    pub provided_on_timeout: Expr,
    /// For each edge.
    pub actions: Vec<Vec<Action>>,
    touches: Vec<Touches>,
    /// The variables that nothing but its own statements reads.
    private: FxHashSet<GlobalId>,
    /// For each location, the private scalars whose values may still be read.
    live: Vec<BTreeSet<GlobalId>>,
    /// For each location, whether a remote reference or the observer can tell that the process is there.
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
pub struct Start {
    pub process: usize,
    pub from: Point,
    pub location: usize,
    /// Positions in the location's choices, and in that edge's actions.
    pub choice: usize,
    pub action: usize,
    pub rest: Rest,
}

#[derive(Default)]
pub struct Rest {
    pub body: Block,
    pub to: Vec<Point>,
    pub starts: Vec<usize>,
    /// It stops short of a statement that would make the process ready for a rendezvous.
    pub lingers: bool,
    /// It takes in such a statement.
    hastens: bool,
    /// Some statement of it may have made `provided` false.
    is_upset: bool,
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
                    Slot::Ignore => {}
                    Slot::Match(value) => read(value),
                    Slot::Store(place) => targets.push(place),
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

pub fn variable(expr: &Expr) -> Option<GlobalId> {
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

    pub fn choice(&self, start: &Start) -> Choice {
        self.graph.locations[start.location].choices[start.choice]
    }

    pub fn action(&self, start: &Start) -> &Action {
        &self.actions[self.choice(start).edge][start.action]
    }

    /// `provided` does not interrupt a `d_step`.
    pub fn permission(&self, point: Point) -> Expr {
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
                || choice.gate.is_some()
                || self.observed[self.graph.edges[choice.edge].target]
                || edges.len() == MAX_MERGED
            {
                return None;
            }
            edges.push(choice.edge);
        }
        edges.last().is_some_and(|&last| literal(&self.actions[last][0].guard) == Some(1)).then_some(edges)
    }

    /// Whether an edge may change what `provided` reads.
    fn may_upset(&self, edge: usize, lowering: &Lowering) -> bool {
        let (Touches { reads, writes, .. }, model, mut found) = (&self.touches[edge], &lowering.model, false);
        let may_change =
            |id: GlobalId| writes.contains(&id) || (reads.contains(&id) && !model[model[id].ty].is_scalar());
        self.provided.walk(&mut |part| found |= variable(part).is_some_and(may_change));
        found
    }

    /// Whether an edge leads to a place where the process waits for a rendezvous.
    fn makes_ready(&self, edge: usize) -> bool {
        let choices = &self.graph.locations[self.graph.edges[edge].target].choices;
        let mut actions = choices.iter().flat_map(|choice| &self.actions[choice.edge]);
        actions.any(|action| matches!(action.handshake, Some(Handshake::Accept(..))))
    }

    /// Whether it does something else when an offer of its own finds no partner.
    pub fn notices_refusals(&self) -> bool {
        let offers = |choice: &Choice| {
            self.actions[choice.edge].iter().any(|action| matches!(action.handshake, Some(Handshake::Offer(..))))
        };
        self.graph.places().into_iter().map(|at| &self.graph.locations[at]).any(|location| {
            (location.mode == Mode::Atomic && location.choices.iter().any(offers))
                || (0..location.choices.len()).any(|at| location.preferred(at).iter().any(offers))
        })
    }

    /// For each of some variables that it reads, whether it may do so after each location without setting it first.
    fn liveness(&self, is_wanted: impl Fn(GlobalId) -> bool) -> Vec<(GlobalId, Vec<bool>)> {
        let (sources, mut readers) = (self.graph.sources(), FxHashMap::<GlobalId, Vec<usize>>::default());
        for (edge, touches) in self.touches.iter().enumerate() {
            let wanted = touches.reads.iter().filter(|&&read| is_wanted(read));
            wanted.for_each(|&read| readers.entry(read).or_default().push(edge));
        }
        let keeps = |variable, edge: usize| !self.touches[edge].overwrites.contains(&variable);
        readers.into_iter().map(|(id, edges)| (id, self.graph.reaching(&sources, edges, |at| keeps(id, at)))).collect()
    }
}

impl<'a, 't> Lowering<'a, 't> {
    pub fn process(&mut self, id: usize) -> Result<Process<'a, 't>> {
        let (program, kind) = (self.program, self.plan.instances[id].proctype);
        let (proctype, graph) = (&program.proctypes[kind], &program.proctypes[kind].graph);
        self.instance = Some(id);
        let provided = proctype.provided.as_ref().map(|condition| self.condition(condition)).transpose()?;
        proctype.provided.iter().try_for_each(|clause| self.check_provided(clause))?;
        let provided_on_timeout = Expr::boolean(true, proctype.name.span);
        let provided = provided.unwrap_or(provided_on_timeout.clone());
        let actions: Vec<_> =
            graph.edges.iter().enumerate().map(|(at, edge)| self.actions(id, at, edge)).collect::<Result<_>>()?;
        let touches: Vec<_> = actions.iter().map(|actions| Touches::of(actions)).collect();
        let is_private = |&&local: &&usize| {
            self.setting.steps != Steps::Every
                && !program.observed.contains(&(kind, program.variables[local].name.text))
        };
        let private = proctype.variables.iter().filter(is_private);
        let mut private: FxHashSet<_> = private.filter_map(|&it| self.storage.get(&(Some(id), it)).copied()).collect();
        provided.walk(&mut |part| private.retain(|&kept| variable(part) != Some(kept)));
        let is_named = |label: &&str| program.observed.contains(&(kind, label));
        let observed = graph.locations.iter().map(|at| at.labels.iter().any(is_named) || self.sees(at.marks)).collect();
        let live = vec![BTreeSet::new(); graph.locations.len()];
        let mut process =
            Process { id, graph, provided, provided_on_timeout, actions, touches, private, live, observed };
        let is_scalar = |id: GlobalId| self.model[self.model[id].ty].is_scalar();
        for (variable, reaching) in process.liveness(|id| process.private.contains(&id) && is_scalar(id)) {
            process.live.iter_mut().zip(reaching).for_each(|(live, reaches)| live.extend(reaches.then_some(variable)));
        }
        self.warn_of_hidden(&process);
        Ok(process)
    }

    /// Spin leaves a `hidden` variable out of the state, which is right only for a scratch variable.
    fn warn_of_hidden(&mut self, process: &Process) {
        let variables = self.program.variables.iter().enumerate();
        for (id, declared) in variables.filter(|(_, it)| it.visibility == "hidden" && !it.writers.is_empty()) {
            let kept = self.storage.get(&(None, id)).filter(|_| self.model[declared.ty].is_scalar());
            let is_outside = |at: usize| process.graph.locations[at].mode == Mode::Plain;
            let lasts =
                |(_, live): &(_, Vec<bool>)| process.graph.places().into_iter().any(|at| live[at] && is_outside(at));
            let cause = "this hidden variable carries a value from one step to the next; it is part of the state \
                here, while Spin's answer may depend on its order of search";
            let warning = Diagnostic::warning(declared.name.span, cause);
            if process.liveness(|read| Some(&read) == kept).iter().any(lasts) && !self.model.warnings.contains(&warning)
            {
                self.model.warnings.push(warning);
            }
        }
    }

    /// Finds every point where a process can rest. `stops` gets those where an atomic sequence may block.
    /// `is_awaited` says that some process can tell whether this one is ready for a rendezvous.
    pub fn visit(
        &mut self,
        process: &Process,
        is_awaited: bool,
        starts: &mut Vec<Start>,
        stops: &mut Vec<(usize, usize)>,
    ) -> Result<()> {
        let mut open = std::collections::VecDeque::from([Point::At(process.graph.entry)]);
        let mut seen = FxHashSet::default();
        while let Some(from) = open.pop_front() {
            let (Point::At(location) | Point::Holding(location)) = from else { continue };
            if !seen.insert(from) {
                continue;
            }
            let mut certain = false;
            for (choice, &Choice { edge, gate, .. }) in process.graph.locations[location].choices.iter().enumerate() {
                for (action, does) in process.actions[edge].iter().enumerate() {
                    certain |= does.handshake.is_none() && gate.is_none() && literal(&does.guard) == Some(1);
                    let holds = process.holds_after(edge) && !matches!(does.handshake, Some(Handshake::Offer(..)));
                    for lingers in [false, true] {
                        let (mut rest, dirty) = (Rest { lingers, ..Rest::default() }, process.live[location].clone());
                        rest.body = self.rest(process, edge, holds, dirty, &mut vec![location], &mut rest);
                        open.extend(&rest.to);
                        let may_linger = is_awaited && rest.hastens;
                        starts.push(Start { process: process.id, from, location, choice, action, rest });
                        if !may_linger {
                            break;
                        }
                    }
                    self.check_size(starts.len(), process.graph.edges[edge].span)?;
                }
            }
            let may_block = !(certain && literal(&process.permission(from)) == Some(1));
            if from == Point::Holding(location) && may_block && self.plan.claim != Some(process.id) {
                stops.push((process.id, location));
                open.extend((process.graph.locations[location].mode == Mode::Atomic).then_some(Point::At(location)));
            }
        }
        Ok(())
    }

    /// The edges of which the first that is enabled goes into the same step as `edge`, which leads to `point`.
    fn continuations(&self, process: &Process, edge: usize, point: Point, rest: &mut Rest) -> Option<Vec<usize>> {
        let (at, is_exact) = (process.graph.edges[edge].target, self.setting.steps != Steps::Fewest);
        // Nothing but `_last` can count the steps within an atomic sequence.
        let is_hidden = process.graph.locations[at].mode == Mode::Deterministic
            || (matches!(point, Point::Holding(_)) && self.program.last.is_none());
        rest.is_upset |= process.may_upset(edge, self);
        let joined = process.graph.edges[edge].joined.filter(|&next| process.actions[next].len() == 1);
        if let Some(next) = joined.filter(|_| (is_exact || rest.is_upset) && rest.merged < MAX_JOINED) {
            return Some(vec![next]);
        }
        let edges = process.mergeable(point, at, self.model.processes.all[process.id].location);
        let edges = edges.filter(|edges| (is_hidden || !is_exact) && rest.merged + edges.len() <= MAX_MERGED)?;
        let hastens = matches!(point, Point::At(_)) && edges.iter().any(|&edge| process.makes_ready(edge));
        rest.hastens |= hastens;
        (!(hastens && rest.lingers)).then_some(edges)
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
        let Some(edges) = self.continuations(process, edge, point, rest).filter(|_| !path.contains(&at)) else {
            let dead = dirty
                .difference(&process.live[at])
                .map(|&dead| global(&self.model, dead, span))
                .filter(|dead| self.model[dead.ty].is_scalar());
            let zero = |place: &Expr| Expr::new(ExprKind::Literal(0), place.ty, span);
            let mut body: Block = dead.map(|dead| StmtKind::Assign(dead.clone(), zero(&dead)).at(span)).collect();
            body.extend(self.arrive(process, point, span));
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

    /// Ends a step of a process at a point.
    pub fn arrive(&mut self, process: &Process, point: Point, span: Span) -> Block {
        let mut body = vec![self.go_to(process.id, point, span)];
        if self.plan.claim == Some(process.id) {
            body.extend(self.pass_turn(matches!(point, Point::Holding(_)), span));
            return body;
        }
        body.extend(self.pass_turn(true, span));
        let is_midway = matches!(point, Point::Holding(at) if process.graph.locations[at].mode == Mode::Deterministic);
        if let Some(last) = self.program.last.filter(|_| !is_midway) {
            let last = global(&self.model, self.storage[&(None, last)], span);
            body.push(StmtKind::Assign(last, self.pid(process.id, span)).at(span));
        }
        body
    }
}
