//! Decides temporal properties. A run that breaks a formula of LTL is a lasso in the product of the
//! model and the automaton of the formula's negation; `branching` has CTL.

mod automaton;
mod bits;
mod branching;
mod cycles;
mod product;

use super::machine::Machine;
use crate::budget::{Budget, Stop};
use crate::evidence::{Ending, Trace};
use crate::model::{Fairness, Fault, Firing, Interpreter, PropertyId, PropertyKind, Value};
use cycles::CycleFinder;
use product::{Edge, Product};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Runs {
    pub counterexample: Option<Trace>,
    /// A run that shows why a formula of CTL holds.
    pub witness: Option<Trace>,
    /// The first fault that cut a run short.
    pub fault: Option<Fault>,
    pub has_initial_state: bool,
    /// The nodes of the products.
    pub nodes: u64,
}

/// A path in a product, and the cycle that follows it, if any.
struct Path {
    root: u32,
    stem: Vec<Edge>,
    cycle: Option<Vec<Edge>>,
}

impl Path {
    fn end(&self) -> u32 {
        self.stem.last().map_or(self.root, |edge| edge.target)
    }

    fn trace(self, property: PropertyId, start: Firing) -> Trace {
        let mut steps = Vec::from_iter(self.stem.into_iter().flat_map(|edge| edge.firings));
        let ending = if self.cycle.is_some() { Ending::Loop { start: steps.len() } } else { Ending::State };
        steps.extend(self.cycle.into_iter().flatten().flat_map(|edge| edge.firings));
        Trace { property, start, steps, ending }
    }
}

/// The machine must be neither lazy nor symmetric.
pub fn find_runs(machine: &Machine, property: PropertyId, fairness: Fairness, budget: &Budget) -> Result<Runs, Stop> {
    let PropertyKind::Temporal(prefix, formula) = &machine.model[property].kind else {
        unreachable!("only a temporal property has a formula")
    };
    let (mut runs, mut starts) = (Runs::default(), Vec::new());
    machine.runner(budget).initial_states(|step| match step.next {
        Ok(state) => starts.push((step.firing(), state.to_vec())),
        Err(fault) => drop(runs.fault.get_or_insert_with(|| fault.clone())),
    });
    runs.has_initial_state = !starts.is_empty() || runs.fault.is_some();
    let (mut interpreter, mut instances) = (Interpreter::new(machine.model), BTreeMap::<Vec<Value>, Vec<_>>::new());
    for start in &starts {
        budget.check()?;
        for arguments in interpreter.instances(prefix, &machine.unpack(&start.1)) {
            instances.entry(arguments).or_default().push(start);
        }
    }
    for (arguments, starts) in &instances {
        let mut product = Product::new(machine, (prefix, formula), arguments, fairness, budget);
        let roots = starts.iter().map(|(_, state)| product.start(state)).collect::<Result<Vec<_>, _>>()?;
        let mut finder = CycleFinder::new(product, budget);
        let found = match formula.is_branching() {
            true => branching::decide(&mut finder, formula, &roots)?,
            false => finder.lasso(&roots)?.map(|lasso| (false, lasso)),
        };
        if let Some((holds, path)) = found {
            let first = roots.iter().position(|&root| root == path.root).expect("a path starts at a root");
            let trace = path.trace(property, starts[first].0.clone());
            if holds { &mut runs.witness } else { &mut runs.counterexample }.get_or_insert(trace);
        }
        runs.nodes += finder.product.len() as u64;
        runs.fault = runs.fault.or(finder.product.fault);
        if runs.counterexample.is_some() {
            break;
        }
    }
    budget.check().map(|()| runs)
}
