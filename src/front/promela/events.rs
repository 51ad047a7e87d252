//! `trace` and `notrace`: an automaton that follows the sends and receives on the channels it names.
//!
//! A `trace` must match each of them until it ends. A `notrace` must not reach its end, and gives up at
//! the first that it does not match.

use super::Result;
use super::action::Slot;
use super::expression::{all, any, equal, global, not};
use super::graph::Graph;
use super::program::range;
use super::state::{Lowering, Point, channel_at};
use super::syntax::{Direction, Field, Kind, Role, Simple};
use crate::model::{Block, Expr, Stmt, StmtKind, Value};
use crate::source::{Diagnostic, Span};
use std::rc::Rc;

#[derive(Clone)]
pub struct Monitor<'a, 't> {
    graph: &'a Graph<'t>,
    is_negated: bool,
    /// The variable that holds its location.
    location: Expr,
    /// For each edge, its direction, its channel and what the message must be.
    events: Rc<[(Direction, usize, Vec<Slot>)]>,
}

/// What a send or a receive means to the monitor.
pub struct Reaction {
    /// When it breaks the claim.
    pub fails: Expr,
    /// Checks that it does not, and moves the monitor on.
    pub body: Block,
}

impl Monitor<'_, '_> {
    fn is_at(&self, location: usize) -> Expr {
        equal(self.location.clone(), Expr::integer(location as Value, self.location.span))
    }

    fn go_to(&self, location: usize) -> Stmt {
        let span = self.location.span;
        StmtKind::Assign(self.location.clone(), Expr::integer(location as Value, span)).at(span)
    }
}

impl<'t> Lowering<'_, 't> {
    pub fn lay_out_monitor(&mut self) -> Result<()> {
        let mut claims = self.program.proctypes.iter().filter(|it| matches!(it.role, Role::Trace | Role::NoTrace));
        let Some(claim) = claims.next() else { return Ok(()) };
        if let Some(second) = claims.next() {
            return Err(Diagnostic::error(second.name.span, "a model may have only one `trace` or `notrace`"));
        }
        let (graph, span) = (&claim.graph, claim.name.span);
        let events = graph.edges.iter().map(|edge| self.event(&edge.statement, edge.span)).collect::<Result<_>>()?;
        let ty = range(&mut self.model, None, 0, graph.locations.len() as Value - 1, span)?;
        let location = self.model.add_global(claim.name.text.into(), ty, span)?;
        let location = global(&self.model, location, span);
        self.monitor = Some(Monitor { graph, is_negated: claim.role == Role::NoTrace, location, events });
        Ok(())
    }

    /// Only the constants of a message are matched.
    fn event(&mut self, statement: &Simple<'t>, span: Span) -> Result<(Direction, usize, Vec<Slot>)> {
        let (direction, channel, fields) = match statement {
            Simple::Receive(receive) => (Direction::Receive, &receive.channel, receive.fields.clone()),
            Simple::Send { channel, values, .. } => {
                let fields = values.iter().map(|value| match &value.kind {
                    Kind::Number(_) | Kind::Mtype(_) | Kind::Path(_) => Field::of(value.clone()),
                    _ => Field::Ignore,
                });
                (Direction::Send, channel, fields.collect())
            }
            _ => return Err(Diagnostic::error(span, "a `trace` or `notrace` has only sends and receives")),
        };
        let known = self.known(|scope| scope.path(channel)).scalar().and_then(|value| channel_at(self.plan, value));
        let known = known.ok_or_else(|| Diagnostic::error(span, "this must always name the same global channel"))?;
        Ok((direction, known, self.slots(&fields, false)?))
    }

    pub fn start_monitor(&self) -> Option<Stmt> {
        self.monitor.as_ref().map(|monitor| monitor.go_to(monitor.graph.entry))
    }

    pub fn react(&mut self, direction: Direction, channel: usize, message: &[Expr], span: Span) -> Result<Reaction> {
        let is_it = |event: &(Direction, usize, _)| (event.0, event.1) == (direction, channel);
        let Some(monitor) = self.monitor.clone().filter(|monitor| monitor.events.iter().any(is_it)) else {
            return Ok(Reaction { fails: Expr::boolean(false, span), body: Vec::new() });
        };
        let (graph, mut moves, mut wrong) = (monitor.graph, Vec::<(Expr, Block)>::new(), Vec::new());
        for at in graph.places() {
            let first = moves.len();
            for edge in graph.locations[at].choices.iter().map(|it| it.edge).filter(|&it| is_it(&monitor.events[it])) {
                let takes = all(vec![monitor.is_at(at), self.matches(&monitor.events[edge].2, message, span)?], span);
                // It is also wrong for two of its options to match.
                let mut clashes = Vec::from_iter(moves[first..].iter().map(|(earlier, _)| earlier.clone()));
                clashes.push(Expr::boolean(monitor.is_negated && graph.edges[edge].target == graph.exit, span));
                wrong.push(all(vec![takes.clone(), any(clashes, span)], span));
                moves.push((takes, vec![monitor.go_to(graph.edges[edge].target)]));
            }
        }
        if !monitor.is_negated {
            let cases = moves.iter().map(|(takes, _)| takes.clone()).chain([monitor.is_at(graph.exit)]);
            wrong.push(not(any(cases.collect(), span)));
        }
        let (fails, give_up) = (any(wrong, span), vec![monitor.go_to(graph.exit)]);
        let check = self.require(if monitor.is_negated { "notrace" } else { "trace" }, not(fails.clone()), span);
        Ok(Reaction { fails, body: vec![check, StmtKind::If(moves, give_up).at(span)] })
    }

    /// Where a run stops and some process is left, the monitor too must be at a valid end.
    pub fn monitor_may_end(&mut self) -> Option<Expr> {
        let monitor = self.monitor.clone()?;
        let (graph, span) = (monitor.graph, monitor.location.span);
        let gone = self.processes().map(|id| {
            let exit = self.graph(id).exit;
            self.is_among(id, |point| !matches!(point, Point::At(at) | Point::Holding(at) if at != exit), span)
        });
        let ends = graph.places().into_iter().chain([graph.exit]).filter(|&at| graph.locations[at].marks.end);
        Some(any(ends.map(|at| monitor.is_at(at)).chain([all(gone.collect(), span)]).collect(), span))
    }
}
