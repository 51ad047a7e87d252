//! Rumur's liveness: from every reachable state, a state that satisfies a predicate is reachable.

use super::machine::{Machine, Step};
use super::store::{Exact, NO_STATE, Store, hash};
use super::trace::{Finale, rebuild};
use crate::budget::{Budget, Stop};
use crate::evidence::Trace;
use crate::model::{Fault, Interpreter, Model, Predicate, PropertyId, PropertyKind, parameters};
use std::collections::BTreeSet;

/// The predicate of a liveness property that has parameters. It must stay reachable for each list
/// of arguments apart, which a graph of orbits cannot show.
pub fn liveness_of_each(model: &Model, property: PropertyId) -> Option<&Predicate> {
    match &model[property].kind {
        PropertyKind::Liveness(predicate) if parameters(&predicate.prefix).next().is_some() => Some(predicate),
        _ => None,
    }
}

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
        let states = || (0..self.states.len() as u32).map(|at| self.states.state(at));
        let Some(Predicate { prefix, condition }) = liveness_of_each(machine.model, property) else {
            let mut runner = machine.runner(budget);
            let condition = machine.property(property).expect("a liveness property has a predicate");
            let goals: Vec<bool> = states().map(|state| runner.holds(condition, state) == Ok(true)).collect();
            return self.first_cut_off(goals, budget);
        };
        let (mut interpreter, mut instances) = (Interpreter::new(machine.model), BTreeSet::new());
        for state in states() {
            budget.check()?;
            instances.extend(interpreter.instances(prefix, &machine.unpack(state)));
        }
        let mut doomed: Vec<u32> = Vec::new();
        for arguments in &instances {
            let mut goals = Vec::new();
            for state in states() {
                budget.check()?;
                goals.push(match interpreter.test(prefix, arguments, Some(condition), &machine.unpack(state)) {
                    Ok(holds) => holds,
                    Err(Fault::Discarded) => true,
                    Err(fault) => {
                        let name = &machine.model[property].name;
                        return Err(Stop::Limit(format!("`{name}` cannot be evaluated: {fault}")));
                    }
                });
            }
            doomed.extend(self.first_cut_off(goals, budget)?);
        }
        Ok(doomed.into_iter().min())
    }

    /// The first state from which none of those marked `live` can be reached.
    fn first_cut_off(&self, mut live: Vec<bool>, budget: &Budget) -> Result<Option<u32>, Stop> {
        let positions = 0..self.states.len() as u32;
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
