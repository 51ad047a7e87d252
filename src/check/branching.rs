//! Confirms that an initial state breaks a formula of CTL, by fixed points on the interpreter's states.
//!
//! The states of the trace are tried first. They can show that a run exists, but not that none does,
//! which takes every reachable state.

use super::Rejection;
use super::replay::undecided;
use crate::budget::Budget;
use crate::model::{Actor, Cell, Fairness, Interpreter, Ltl, Model, Prefix, Value};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// For each state, whether it is a member.
type States = Vec<bool>;

struct Graph<'a> {
    interpreter: Interpreter<'a>,
    prefix: &'a [Prefix],
    fairness: Fairness,
    budget: &'a Budget,
    /// Whether it has every successor of its states.
    is_whole: bool,
    states: Vec<Vec<Cell>>,
    /// For each state, those that lead to it.
    sources: Vec<Vec<usize>>,
    /// Under fairness, each actor's steps. The target of one that leaves the graph is `None`.
    steps: BTreeMap<Actor, Vec<(usize, Option<usize>)>>,
}

/// Whether the first of a trace's states breaks the formula.
pub fn refutes(
    model: &Model,
    (prefix, formula): (&[Prefix], &Ltl),
    trace: &[Vec<Cell>],
    fairness: Fairness,
    budget: &Budget,
) -> Result<bool, Rejection> {
    for is_whole in [false, true] {
        let (interpreter, (states, sources, steps)) = (Interpreter::new(model), Default::default());
        let mut graph = Graph { interpreter, prefix, fairness, budget, is_whole, states, sources, steps };
        graph.fill(trace)?;
        for arguments in graph.interpreter.instances(prefix, &trace[0]) {
            if graph.surely(formula, false, &arguments)?[0] {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

impl Graph<'_> {
    fn fill(&mut self, trace: &[Vec<Cell>]) -> Result<(), Rejection> {
        let mut numbers = FxHashMap::default();
        let mut number = |this: &mut Self, state: &Vec<Cell>, may_add: bool| {
            if may_add && !numbers.contains_key(state) {
                numbers.insert(state.clone(), this.states.len());
                this.states.push(state.clone());
                this.sources.push(Vec::new());
            }
            numbers.get(state).copied()
        };
        for state in trace {
            number(self, state, true);
        }
        for source in 0.. {
            let Some(state) = self.states.get(source).cloned() else { break };
            self.budget.check()?;
            let successors = self.interpreter.successors(&state);
            // Where no rule fires, the state repeats.
            self.sources[source].extend(successors.is_empty().then_some(source));
            for (firing, next) in successors {
                let target = number(self, &next.map_err(undecided)?, self.is_whole);
                target.iter().for_each(|&target| self.sources[target].push(source));
                if self.fairness != Fairness::None {
                    for actor in self.interpreter.actors(firing.rule, &firing.arguments, &state) {
                        self.steps.entry(actor).or_default().push((source, target));
                    }
                }
            }
        }
        Ok(())
    }

    /// The states where the formula is sure to have a value.
    fn surely(&mut self, formula: &Ltl, value: bool, arguments: &[Value]) -> Result<States, Rejection> {
        self.budget.check()?;
        Ok(match formula {
            Ltl::Atom(atom) => {
                let test = |state: &Vec<Cell>| self.interpreter.test(self.prefix, arguments, Some(atom), state);
                self.states.iter().map(test).map(|it| Ok(it? == value)).collect::<Result<_, _>>().map_err(undecided)?
            }
            Ltl::Not(a) => self.surely(a, !value, arguments)?,
            Ltl::And(a, b) | Ltl::Or(a, b) => {
                let needs_both = matches!(formula, Ltl::And(..)) == value;
                let pairs = self.surely(a, value, arguments)?.into_iter().zip(self.surely(b, value, arguments)?);
                pairs.map(|(a, b)| if needs_both { a && b } else { a || b }).collect()
            }
            Ltl::Exists(path) if value => self.surely(path, true, arguments)?,
            Ltl::Exists(path) => self.surely(path, true, arguments)?.iter().map(|it| !it && self.is_whole).collect(),
            Ltl::Next(a) => self.surely(a, true, arguments).map(|targets| self.before(&targets))?,
            Ltl::Until(a, b) => {
                let (meanwhile, goals) = (self.surely(a, true, arguments)?, self.surely(b, true, arguments)?);
                self.until(&meanwhile, goals)
            }
            Ltl::Always(a) => {
                let within = self.surely(a, true, arguments)?;
                self.until(&within, self.lasting(within.clone())?)
            }
            Ltl::Eventually(_) | Ltl::Release(..) => unreachable!("the reader writes CTL with EX, EU and EG"),
        })
    }

    fn before(&self, targets: &States) -> States {
        let mut before = vec![false; targets.len()];
        (0..targets.len()).filter(|&at| targets[at]).flat_map(|at| &self.sources[at]).for_each(|&at| before[at] = true);
        before
    }

    fn until(&self, meanwhile: &States, mut goals: States) -> States {
        let mut open = Vec::from_iter((0..goals.len()).filter(|&at| goals[at]));
        while let Some(target) = open.pop() {
            let sources = self.sources[target].iter().filter(|&&source| meanwhile[source]);
            open.extend(sources.filter(|&&source| !std::mem::replace(&mut goals[source], true)));
        }
        goals
    }

    /// Drops the states that no fair cycle within the set passes, as Emerson and Lei do. Each state
    /// that is left leads to such a cycle.
    fn lasting(&self, mut kept: States) -> Result<States, Rejection> {
        loop {
            let earlier = kept.clone();
            kept = self.before(&earlier).iter().zip(&earlier).map(|(a, b)| *a && *b).collect();
            for steps in self.steps.values() {
                let mut paid = if self.fairness == Fairness::Weak { kept.clone() } else { vec![false; kept.len()] };
                steps.iter().for_each(|&(source, _)| paid[source] = false);
                let stays =
                    |&&(source, target): &&(usize, Option<usize>)| target.is_some_and(|at| kept[at]) && kept[source];
                steps.iter().filter(stays).for_each(|&(source, _)| paid[source] = true);
                let can_pay = self.until(&kept, paid);
                steps.iter().for_each(|&(source, _)| kept[source] &= can_pay[source]);
            }
            self.budget.check()?;
            if kept == earlier {
                return Ok(kept);
            }
        }
    }
}
