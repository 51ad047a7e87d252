//! Looks for a run that breaks a temporal property: a lasso in the product of the model and the
//! automaton of the property's negation.
//!
//! Couvreur's algorithm (1999) finds strongly connected components on the fly, and stops at the
//! first that holds a counterexample. It runs first on the nodes nearest the start, so that lassos
//! are short.

mod automaton;
mod bits;
mod product;

use super::machine::Machine;
use crate::budget::{Budget, Stop};
use crate::evidence::{Ending, Trace};
use crate::model::{Fault, Firing, Interpreter, PropertyId, PropertyKind, Value};
use bits::BitSet;
use product::{Edge, Product};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, VecDeque};

/// How many nodes, in breadth-first order, each search but the last is confined to.
const HORIZONS: [usize; 4] = [1 << 6, 1 << 9, 1 << 12, 1 << 15];
/// The rank of a node that was not visited yet, and of one whose component is complete.
const UNSEEN: u32 = 0;
const CLOSED: u32 = u32::MAX;

#[derive(Default)]
pub struct Lassos {
    pub found: Option<Trace>,
    /// The first fault that cut a run short.
    pub fault: Option<Fault>,
    pub has_initial_state: bool,
    /// The nodes of the products.
    pub nodes: u64,
}

/// The machine must be neither lazy nor symmetric.
pub fn find_lasso(machine: &Machine, property: PropertyId, fair: bool, budget: &Budget) -> Result<Lassos, Stop> {
    let PropertyKind::Temporal(prefix, formula) = &machine.model[property].kind else {
        unreachable!("only a temporal property has lassos")
    };
    let (mut lassos, mut starts) = (Lassos::default(), Vec::new());
    machine.runner(budget).initial_states(|step| match step.next {
        Ok(state) => starts.push((step.firing(), state.to_vec())),
        Err(fault) => drop(lassos.fault.get_or_insert_with(|| fault.clone())),
    });
    lassos.has_initial_state = !starts.is_empty() || lassos.fault.is_some();
    let (mut interpreter, mut instances) = (Interpreter::new(machine.model), BTreeMap::<Vec<Value>, Vec<_>>::new());
    for start in &starts {
        budget.check()?;
        for arguments in interpreter.instances(prefix, &machine.unpack(&start.1)) {
            instances.entry(arguments).or_default().push(start);
        }
    }
    for (arguments, starts) in &instances {
        let mut product = Product::new(machine, (prefix, formula), arguments, fair, budget);
        let roots = starts.iter().map(|(_, state)| product.start(state)).collect::<Result<Vec<_>, _>>()?;
        let mut search = CycleFinder { product, roots: &roots, ranks: Vec::new(), budget };
        if let Some(component) = search.widening()? {
            let (root, steps, start) = search.lasso(&component)?;
            let first = roots.iter().position(|&it| it == root).expect("a lasso starts at a root");
            let ending = Ending::Loop { start };
            lassos.found = Some(Trace { property, start: starts[first].0.clone(), steps, ending });
        }
        lassos.nodes += search.product.len() as u64;
        lassos.fault = lassos.fault.or(search.product.fault);
        if lassos.found.is_some() {
            break;
        }
    }
    budget.check().map(|()| lassos)
}

/// The nodes on the search's stack from one rank on, which are known to be strongly connected.
struct Component {
    rank: u32,
    /// What the edge that entered it owes, and what all edges within it owe, if it has any.
    entry: BitSet,
    debts: Option<BitSet>,
}

struct CycleFinder<'a> {
    product: Product<'a>,
    roots: &'a [u32],
    /// For each node that is visited and not closed, 1 plus its position among those.
    ranks: Vec<u32>,
    budget: &'a Budget,
}

impl CycleFinder<'_> {
    fn widening(&mut self) -> Result<Option<FxHashSet<u32>>, Stop> {
        let mut expanded = 0;
        for horizon in HORIZONS {
            while expanded < horizon.min(self.product.len()) {
                self.product.edges(expanded as u32, false)?;
                expanded += 1;
            }
            let found = self.component(horizon)?;
            if found.is_some() || self.product.len() <= horizon {
                return Ok(found);
            }
        }
        self.component(usize::MAX)
    }

    /// Strongly connected nodes, all below `horizon`, whose edges have no debt in common.
    fn component(&mut self, horizon: usize) -> Result<Option<FxHashSet<u32>>, Stop> {
        let root = |&target: &u32| (target, BitSet::default());
        let mut pending: Vec<_> = self.roots.iter().rev().map(root).collect();
        // Each node on the path, and where its edges begin in `pending`.
        let (mut path, mut open, mut components) = (Vec::<(u32, usize)>::new(), Vec::new(), Vec::<Component>::new());
        self.ranks.clear();
        loop {
            self.ranks.resize(self.product.len(), UNSEEN);
            while let Some((node, _)) = path.pop_if(|(_, first)| *first == pending.len()) {
                let rank = self.ranks[node as usize];
                if components.pop_if(|component| component.rank == rank).is_some() {
                    open.drain(rank as usize - 1..).for_each(|node: u32| self.ranks[node as usize] = CLOSED);
                }
            }
            let Some((target, mut debts)) = pending.pop() else { return Ok(None) };
            match self.ranks[target as usize] {
                CLOSED => {}
                UNSEEN if target as usize >= horizon => {}
                UNSEEN => {
                    open.push(target);
                    self.ranks[target as usize] = open.len() as u32;
                    components.push(Component { rank: open.len() as u32, entry: debts, debts: None });
                    path.push((target, pending.len()));
                    let edges = self.product.edges(target, false)?;
                    pending.extend(edges.into_iter().rev().map(|edge| (edge.target, edge.debts)));
                    if target.is_multiple_of(1 << 16) {
                        self.budget.progress(|| format!("{} states of the product", self.product.len()));
                    }
                }
                rank => {
                    let also = |debts: BitSet, more: &Option<BitSet>| more.iter().fold(debts, |a, b| a.intersection(b));
                    while let Some(inner) = components.pop_if(|component| component.rank > rank) {
                        debts = also(debts.intersection(&inner.entry), &inner.debts);
                    }
                    let merged = components.last_mut().expect("an open node has a component");
                    if merged.debts.insert(also(debts, &merged.debts)).is_empty() {
                        return Ok(Some(open[merged.rank as usize - 1..].iter().copied().collect()));
                    }
                }
            }
        }
    }

    /// A root, the firings from it into a component and round it, and how many come before the loop.
    fn lasso(&mut self, component: &FxHashSet<u32>) -> Result<(u32, Vec<Firing>, usize), Stop> {
        let (ranks, roots) = (std::mem::take(&mut self.ranks), self.roots);
        let is_seen = |node: u32| ranks.get(node as usize).is_some_and(|&rank| rank != UNSEEN);
        let is_inside = |node: u32| component.contains(&node);
        let (root, stem) = match roots.iter().find(|&&root| is_inside(root)) {
            Some(&root) => (root, Vec::new()),
            None => self.path(roots, &is_seen, &|edge| is_inside(edge.target))?,
        };
        let knot = stem.last().map_or(root, |edge| edge.target);
        let (mut cycle, mut debts) = (Vec::<Edge>::new(), None::<BitSet>);
        loop {
            let at = cycle.last().map_or(knot, |edge| edge.target);
            let (_, leg) = match &debts {
                Some(debts) if debts.is_empty() && at == knot => break,
                Some(debts) if !debts.is_empty() => {
                    self.path(&[at], &is_inside, &|edge| !debts.is_subset(&edge.debts))?
                }
                _ => self.path(&[at], &is_inside, &|edge| edge.target == knot)?,
            };
            debts = leg.iter().map(|edge| edge.debts.clone()).chain(debts).reduce(|a, b| a.intersection(&b));
            cycle.extend(leg);
        }
        let firings = |edges: Vec<Edge>| edges.into_iter().flat_map(|edge| edge.firings).collect::<Vec<_>>();
        let stem = firings(stem);
        Ok((root, [&stem[..], &firings(cycle)].concat(), stem.len()))
    }

    /// A shortest path through allowed nodes that ends with a wanted edge, and where it starts.
    fn path(
        &mut self,
        sources: &[u32],
        is_allowed: &dyn Fn(u32) -> bool,
        is_wanted: &dyn Fn(&Edge) -> bool,
    ) -> Result<(u32, Vec<Edge>), Stop> {
        // The node before each one, and which of its edges leads there.
        let mut parents: FxHashMap<u32, Option<(u32, usize)>> = sources.iter().map(|&node| (node, None)).collect();
        let mut queue = VecDeque::from_iter(sources.iter().copied());
        let mut last = None;
        while last.is_none() {
            let node = queue.pop_front().expect("the component is reachable and strongly connected");
            for (at, edge) in self.product.edges(node, false)?.iter().enumerate().filter(|it| is_allowed(it.1.target)) {
                last = last.or(is_wanted(edge).then_some((node, at)));
                parents.entry(edge.target).or_insert_with(|| {
                    queue.push_back(edge.target);
                    Some((node, at))
                });
            }
        }
        let links: Vec<_> = std::iter::successors(last, |(node, _)| parents[node]).collect();
        let edges = links.iter().rev().map(|&(node, at)| Ok(self.product.edges(node, true)?.swap_remove(at)));
        Ok((links[links.len() - 1].0, edges.collect::<Result<_, Stop>>()?))
    }
}
