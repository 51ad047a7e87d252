//! The control-flow graph of one part of a model: a process, or all of a model without processes.
//!
//! A node is a valuation of the part's tracked variables. At first that is just the program counter.
//! Tracking a variable that guards read as well unrolls the cycles that depend on it.

use super::paths::{Cells, Event, Tracer};
use super::{Failure, System};
use crate::budget::Budget;
use crate::model::GlobalId;
use std::collections::{BTreeMap, BTreeSet};

/// The node before any start state has run.
pub const ROOT: usize = 0;
/// The most paths that the search for cycles tries.
const MAX_CYCLE_WORK: usize = 1 << 20;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// A position in [`System::rules`].
    pub rule: usize,
    /// Empty where the rule is another part's, and this part only follows it.
    pub events: Vec<Event>,
}

pub struct Graph {
    pub tracked: Vec<GlobalId>,
    pub nodes: usize,
    /// In order of their first node.
    pub edges: Vec<Edge>,
    /// The rules of other parts that may write a tracked variable.
    pub follows: Vec<usize>,
}

impl Graph {
    /// `None` if there are more than `limit` edges.
    pub fn new(
        system: &System,
        part: usize,
        tracked: Vec<GlobalId>,
        limit: usize,
        budget: &Budget,
    ) -> Result<Option<Graph>, Failure> {
        let concerns = |rule: &usize| {
            system.rules[*rule].part == part
                || tracked.iter().any(|id| system.rules[*rule].variables.written.contains(id))
        };
        let rules: Vec<_> =
            (0..system.rules.len()).filter(|rule| system.rules[*rule].is_start || concerns(rule)).collect();
        let mut tracer = Tracer::new(system.model, &system.channels, &tracked);
        let (mut nodes, mut numbers, mut edges) = (vec![Cells::new()], BTreeMap::new(), BTreeSet::new());
        let mut from = ROOT;
        while from < nodes.len() {
            budget.check()?;
            for &rule in rules.iter().filter(|&&rule| system.rules[rule].is_start == (from == ROOT)) {
                for path in tracer.run(system.rules[rule].rule, &nodes[from])? {
                    let to = *numbers.entry(path.cells).or_insert_with_key(|cells| {
                        nodes.push(cells.clone());
                        nodes.len() - 1
                    });
                    edges.insert(Edge {
                        from,
                        to,
                        rule,
                        events: if system.rules[rule].part == part { path.events } else { Vec::new() },
                    });
                }
            }
            if edges.len() > limit {
                return Ok(None);
            }
            from += 1;
        }
        let follows = rules.into_iter().filter(|&rule| system.rules[rule].part != part).collect();
        Ok(Some(Graph { tracked, nodes: nodes.len(), edges: edges.into_iter().collect(), follows }))
    }

    /// Up to `limit` simple cycles of the edges that `keep` accepts, and whether those are all.
    pub fn cycles(&self, keep: impl Fn(usize) -> bool, limit: usize) -> (Vec<Vec<&Edge>>, bool) {
        let leaving = |node: usize| {
            self.edges.partition_point(|edge| edge.from < node)..self.edges.partition_point(|edge| edge.from <= node)
        };
        let (mut cycles, mut on_path, mut work) = (Vec::new(), vec![false; self.nodes], 0);
        // Each cycle is found from its least node.
        for least in 0..self.nodes {
            let (mut path, mut open) = (Vec::<&Edge>::new(), vec![leaving(least)]);
            while let Some(choices) = open.last_mut() {
                work += 1;
                if work > MAX_CYCLE_WORK || cycles.len() == limit {
                    return (cycles, false);
                }
                match choices.find(|&at| keep(at)).map(|at| &self.edges[at]) {
                    Some(edge) if edge.to == least => cycles.push([&path[..], &[edge]].concat()),
                    Some(edge) if edge.to > least && !on_path[edge.to] => {
                        on_path[edge.to] = true;
                        path.push(edge);
                        open.push(leaving(edge.to));
                    }
                    Some(_) => {}
                    None => {
                        open.pop();
                        path.pop().into_iter().for_each(|edge| on_path[edge.to] = false);
                    }
                }
            }
        }
        (cycles, true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_simple_cycle_is_listed_once() {
        let pairs = (0..4).flat_map(|from| (0..4).map(move |to| Edge { from, to, rule: 0, events: Vec::new() }));
        let complete = Graph { tracked: Vec::new(), nodes: 4, edges: pairs.collect(), follows: Vec::new() };
        let (cycles, found_all) = complete.cycles(|_| true, 100);
        let of_length = |length| cycles.iter().filter(|cycle| cycle.len() == length).count();
        assert_eq!(([1, 2, 3, 4].map(of_length), found_all), ([4, 6, 8, 6], true));
        let (some, found_all) = complete.cycles(|_| true, 5);
        assert_eq!((some.len(), found_all), (5, false));
    }
}
