//! Rumur's liveness: from every reachable state, a state that satisfies a predicate is reachable.

use super::machine::{Machine, Step};
use super::store::{Exact, NO_STATE, Store, hash};
use super::trace::{Finale, rebuild};
use crate::budget::{Budget, Stop};
use crate::evidence::Trace;
use crate::model::PropertyId;

/// The reachable states, in breadth-first order, and the steps between them.
pub struct Graph {
    states: Exact,
    /// The target and then the source of each step, sorted.
    edges: Vec<(u32, u32)>,
}

impl Graph {
    pub fn new(machine: &Machine, budget: &Budget) -> Result<Self, Stop> {
        let (mut runner, words) = (machine.runner(budget), machine.words());
        let mut graph = Graph { states: Exact::new(words), edges: Vec::new() };
        let (mut source, mut found) = (NO_STATE, Vec::new());
        while source == NO_STATE || (source as usize) < graph.states.len() {
            found.clear();
            let visit = |step: Step| found.extend_from_slice(step.next.unwrap_or_default());
            if source == NO_STATE {
                runner.initial_states(visit)
            } else {
                runner.successors(graph.states.state(source), visit)
            }
            for next in found.chunks_mut(words) {
                runner.canonicalise(next);
                let (target, _) = graph.states.insert(hash(next), next, source, budget)?;
                graph.edges.extend((source != NO_STATE).then_some((target, source)));
            }
            budget.check()?;
            source = source.wrapping_add(1);
        }
        graph.edges.sort_unstable();
        Ok(graph)
    }

    /// The first state from which the property's predicate cannot be reached.
    pub fn first_doomed(&self, machine: &Machine, property: PropertyId, budget: &Budget) -> Result<Option<u32>, Stop> {
        let mut runner = machine.runner(budget);
        let condition = machine.property(property).expect("a liveness property has a predicate");
        let positions = 0..self.states.len() as u32;
        let mut live: Vec<_> =
            positions.clone().map(|at| runner.holds(condition, self.states.state(at)) == Ok(true)).collect();
        let mut open: Vec<_> = positions.clone().filter(|&at| live[at as usize]).collect();
        while let Some(target) = open.pop() {
            let edges = &self.edges[self.edges.partition_point(|edge| edge.0 < target)..];
            for &(_, source) in edges.iter().take_while(|edge| edge.0 == target) {
                if !std::mem::replace(&mut live[source as usize], true) {
                    open.push(source);
                }
            }
        }
        budget.check()?;
        Ok(positions.into_iter().find(|&at| !live[at as usize]))
    }

    pub fn trace(&self, machine: &Machine, property: PropertyId, last: u32) -> Option<Trace> {
        let parent = |&at: &u32| Some(self.states.parent(at)).filter(|&parent| parent != NO_STATE);
        let mut path: Vec<_> = std::iter::successors(Some(last), parent).collect();
        path.reverse();
        rebuild(machine, property, path.len(), |at, state| self.states.matches(path[at], state), Finale::State)
    }
}
