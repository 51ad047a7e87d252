//! The product of a model and an automaton, as a graph whose edges have debts.
//!
//! An edge owes each goal that the automaton puts off, and under fairness each actor that is
//! enabled but does not move. A cycle is accepted, and weakly fair, when nothing is owed by all its edges.

use super::super::machine::{Machine, Runner};
use super::super::store::{Exact, NO_STATE, Store, hash};
use super::super::twophase::Hastener;
use super::automaton::Automaton;
use super::bits::BitSet;
use crate::budget::{Budget, Stop};
use crate::model::{Actor, Cell, Fairness, Fault, Firing, Interpreter, Ltl, Prefix, Value};
use rustc_hash::FxHashMap;

pub struct Edge {
    pub target: u32,
    pub debts: BitSet,
    /// The actors that could move from its source, and those that do.
    pub ready: BitSet,
    pub moving: BitSet,
    /// Only when asked for. None where the model has stopped, and its last state repeats.
    pub firings: Vec<Firing>,
}

pub struct Product<'a> {
    machine: &'a Machine<'a>,
    budget: &'a Budget,
    runner: Runner<'a>,
    hastener: Option<Hastener<'a>>,
    interpreter: Interpreter<'a>,
    automaton: Automaton<'a>,
    prefix: &'a [Prefix],
    arguments: &'a [Value],
    pub fairness: Fairness,
    /// Under fairness, the debt that stands for each actor met so far.
    actors: FxHashMap<Actor, usize>,
    /// A node is the words of a state of the model, then a state of the automaton.
    nodes: Exact,
    /// The first fault that cut a run short.
    pub fault: Option<Fault>,
}

impl<'a> Product<'a> {
    pub fn new(
        machine: &'a Machine<'a>,
        (prefix, formula): (&'a [Prefix], &'a Ltl),
        arguments: &'a [Value],
        fairness: Fairness,
        budget: &'a Budget,
    ) -> Self {
        Product {
            machine,
            budget,
            runner: machine.runner(budget),
            hastener: Hastener::new(machine, budget),
            interpreter: Interpreter::new(machine.model),
            automaton: if formula.is_branching() {
                Automaton::watching(formula.atoms())
            } else {
                Automaton::refuting(formula)
            },
            prefix,
            arguments,
            fairness,
            actors: FxHashMap::default(),
            nodes: Exact::new(machine.words() + 1),
            fault: None,
        }
    }

    /// How many nodes have been met. They are numbered in that order.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn start(&mut self, state: &[u64]) -> Result<u32, Stop> {
        let node = [state, &[0]].concat();
        Ok(self.nodes.insert(hash(&node), &node, NO_STATE, self.budget)?.0)
    }

    pub fn edges(&mut self, source: u32, with_firings: bool) -> Result<Vec<Edge>, Stop> {
        let (model, words) = (self.machine.model, self.machine.words());
        let node = self.nodes.state(source).to_vec();
        let (state, cells) = (&node[..words], self.cells(source));
        let Some(truths) = self.truths(&cells) else { return Ok(Vec::new()) };
        let transitions = self.automaton.transitions(node[words] as u32, truths, self.budget)?;
        if transitions.is_empty() {
            return self.budget.check().map(|()| Vec::new());
        }
        let first_debt = self.automaton.size();
        let mut debts_to = |rule: usize, arguments: &[Value]| -> BitSet {
            if self.fairness == Fairness::None {
                return BitSet::default();
            }
            let debt = |actor| {
                let next = first_debt + self.actors.len();
                *self.actors.entry(actor).or_insert(next)
            };
            self.interpreter.actors(rule, arguments, &cells).into_iter().map(debt).collect()
        };
        let (mut nexts, mut moves, mut enabled, mut priority) = (Vec::new(), Vec::new(), BitSet::default(), None);
        self.runner.successors(state, |step| {
            let moving = debts_to(step.rule, step.arguments);
            (enabled, priority) = (enabled.union(&moving), Some(model.rules[step.rule].priority));
            match step.next {
                Ok(next) => {
                    nexts.extend(next.iter().chain(&[0]));
                    moves.push((moving, Vec::from_iter(with_firings.then(|| step.firing()))));
                }
                Err(fault) => drop(self.fault.get_or_insert_with(|| fault.clone())),
            }
        });
        let ready = enabled.clone();
        if priority.is_none() {
            nexts.clone_from(&node);
            moves.push(Default::default());
        } else if priority > Some(0) && !enabled.is_empty() && !model.processes.all.is_empty() {
            // Another process's atomic sequence does not disable a process.
            for (at, instance) in self.machine.instances.iter().enumerate() {
                if model.rules[instance.rule].priority == 0 && self.runner.fire(at, state, |_| {}) {
                    enabled = enabled.union(&debts_to(instance.rule, &[]));
                }
            }
        }
        let mut edges = Vec::with_capacity(moves.len() * transitions.len());
        for (next, (_, firings)) in nexts.chunks_mut(words + 1).zip(&mut moves) {
            if let Some(hastener) = &mut self.hastener {
                hastener.hasten(&mut next[..words], with_firings.then_some(firings));
            }
        }
        for transition in transitions.iter() {
            for (next, (moving, firings)) in nexts.chunks_mut(words + 1).zip(&moves) {
                next[words] = transition.target.into();
                let (target, _) = self.nodes.insert(hash(next), next, source, self.budget)?;
                let debts = enabled.difference(moving).union(&transition.put_off);
                edges.push(Edge {
                    target,
                    debts,
                    ready: ready.clone(),
                    moving: moving.clone(),
                    firings: firings.clone(),
                });
            }
        }
        self.budget.check().map(|()| edges)
    }

    /// The model's state at a node.
    pub fn cells(&self, node: u32) -> Vec<Cell> {
        self.machine.unpack(&self.nodes.state(node)[..self.machine.words()])
    }

    /// The atoms that hold in a state; `None` if one of them has no value there.
    pub fn truths(&mut self, cells: &[Cell]) -> Option<BitSet> {
        let mut truths = BitSet::default();
        for (at, atom) in self.automaton.atoms.iter().enumerate() {
            match self.interpreter.test(self.prefix, self.arguments, Some(atom), cells) {
                Ok(true) => truths.insert(at),
                Ok(false) => {}
                Err(fault) => {
                    self.fault.get_or_insert(fault);
                    return None;
                }
            }
        }
        Some(truths)
    }
}
