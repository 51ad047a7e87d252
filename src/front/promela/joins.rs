//! Which statements Spin's verifier takes as one step, and so where some labels take effect.
//!
//! Spin joins an assignment, assertion or `printf` to the statement before it if both are within
//! an atomic sequence or use only local variables. A `never` claim and `X` count these steps.

use super::graph::Edge;
use super::program::{Initial, Proctype, Program};
use super::syntax::{Direction, Kind, Mode, Path, Simple};
use rustc_hash::FxHashSet;

impl Program<'_> {
    /// Fills in [`Edge::joined`], then moves each label that begins an option to the end of its step.
    pub fn join_steps(&mut self) {
        let has_rendezvous = self.has_rendezvous();
        for id in 0..self.proctypes.len() {
            let proctype = &self.proctypes[id];
            let joined = proctype.graph.edges.iter().map(|edge| self.joined(proctype, edge, has_rendezvous));
            let (joined, graph) = (joined.collect::<Vec<_>>(), &mut self.proctypes[id].graph);
            graph.edges.iter_mut().zip(joined).for_each(|(edge, joined)| edge.joined = joined);
            for (first, marks) in std::mem::take(&mut graph.passed_on) {
                let (mut open, mut seen) = (vec![first], FxHashSet::default());
                while let Some(edge) = open.pop() {
                    let Edge { target, joined, .. } = graph.edges[edge];
                    let target = &mut graph.locations[target];
                    match joined.filter(|&next| seen.insert(next)) {
                        Some(next) => open.push(next),
                        None if target.mode != Mode::Deterministic => target.marks.add(marks),
                        None => open.extend(target.choices.iter().map(|it| it.edge).filter(|&it| seen.insert(it))),
                    }
                }
            }
        }
    }

    pub fn has_rendezvous(&self) -> bool {
        let initials = self.variables.iter().map(|variable| &variable.initial);
        initials.chain(self.defaults.values().flatten()).any(|initial| matches!(initial, Initial::Channel(0, _)))
    }

    fn joined(&self, proctype: &Proctype, edge: &Edge, has_rendezvous: bool) -> Option<usize> {
        let target = &proctype.graph.locations[edge.target];
        let [choice] = target.choices[..] else { return None };
        let never_blocks =
            |edge: &Edge| matches!(edge.statement, Simple::Assign(..) | Simple::Assert(_) | Simple::Print(_));
        let is_unseen = |edge: &Edge| {
            edge.escape.is_none()
                && (edge.mode == Mode::Atomic || (edge.mode == Mode::Plain && self.is_local(proctype, edge)))
        };
        let leads = match edge.statement {
            Simple::Wait(_) | Simple::Receive(_) => true,
            Simple::Send { .. } => !has_rendezvous,
            _ => never_blocks(edge),
        };
        let next = &proctype.graph.edges[choice.edge];
        let follows = !target.opens && target.labels.is_empty() && never_blocks(next) && is_unseen(next);
        (!self.joins_nothing && leads && edge.may_lead && is_unseen(edge) && follows).then_some(choice.edge)
    }

    fn is_local(&self, proctype: &Proctype, edge: &Edge) -> bool {
        let is_own = |path: &Path| {
            let variable = &self.variables[path.variable];
            variable.owner.is_some() || variable.visibility == "local"
        };
        let is_shared = |kind: &Kind| match kind {
            Kind::Path(path) => !is_own(path),
            Kind::Number(_) | Kind::Mtype(_) | Kind::Pid => false,
            operation => !matches!(operation, Kind::Unary(..) | Kind::Binary(..) | Kind::Conditional(_)),
        };
        let claims = |direction, channel: &Path| {
            proctype.claims.iter().any(|claim| claim.0 == direction && claim.1.variable == channel.variable)
        };
        let is_alone = match &edge.statement {
            Simple::Send { channel, .. } => claims(Direction::Send, channel),
            Simple::Receive(receive) => claims(Direction::Receive, &receive.channel),
            _ => true,
        };
        is_alone
            && proctype.provided.is_none()
            && edge.statement.targets().into_iter().all(is_own)
            && !edge.statement.operands().iter().any(|operand| operand.contains(&is_shared))
    }
}
