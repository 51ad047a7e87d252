//! The accepted and fair cycles of a product.
//!
//! Couvreur's algorithm (1999) finds strongly connected components on the fly, and can stop at the
//! first whose edges have no debt in common. For strong fairness, a component loses the nodes where
//! an actor is ready that never moves within it, and what is left is searched again.

use super::Path;
use super::bits::BitSet;
use super::product::{Edge, Product};
use crate::budget::{Budget, Stop};
use crate::model::Fairness;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

/// How many nodes, in breadth-first order, each search for a lasso but the last is confined to.
const HORIZONS: [usize; 4] = [1 << 6, 1 << 9, 1 << 12, 1 << 15];
/// The rank of a node that was not visited yet, and of one whose component is complete.
const UNSEEN: u32 = 0;
const CLOSED: u32 = u32::MAX;

/// The nodes on the search's stack from one rank on, which are known to be strongly connected.
struct Component {
    rank: u32,
    /// What the edge that entered it owes, and what all edges within it owe, if it has any.
    entry: BitSet,
    debts: Option<BitSet>,
}

pub struct CycleFinder<'a> {
    pub product: Product<'a>,
    pub budget: &'a Budget,
    /// For each node that is visited and not closed, 1 plus its position among those.
    ranks: Vec<u32>,
}

impl<'a> CycleFinder<'a> {
    pub fn new(product: Product<'a>, budget: &'a Budget) -> Self {
        CycleFinder { product, budget, ranks: Vec::new() }
    }

    /// A path into an accepted and fair cycle. The nodes nearest the roots come first, so it is short.
    pub fn lasso(&mut self, roots: &[u32]) -> Result<Option<Path>, Stop> {
        let mut expanded = 0;
        for horizon in HORIZONS.into_iter().chain([usize::MAX]) {
            while horizon < usize::MAX && expanded < horizon.min(self.product.len()) {
                self.product.edges(expanded as u32, false)?;
                expanded += 1;
            }
            self.ranks.clear();
            let weakly_fair = self.components(roots, horizon, self.product.fairness != Fairness::Strong)?;
            if let Some(component) = self.keep_fair(weakly_fair, horizon)?.iter().min_by_key(|it| it.iter().min()) {
                let (ranks, inside) = (std::mem::take(&mut self.ranks), component.iter().copied().collect());
                let is_seen = |node: u32| ranks.get(node as usize).is_some_and(|&rank| rank != UNSEEN);
                let mut path = self.path_into(roots, &is_seen, &|node| FxHashSet::contains(&inside, &node))?;
                path.cycle = Some(self.cycle(path.end(), &inside)?);
                return Ok(Some(path));
            } else if self.product.len() <= horizon {
                break;
            }
        }
        Ok(None)
    }

    /// The sets of some nodes that a fair cycle can cover. The whole product must have been met.
    pub fn fair_components(&mut self, nodes: &[u32]) -> Result<Vec<Vec<u32>>, Stop> {
        self.ranks = vec![CLOSED; self.product.len()];
        let weakly_fair = self.components_among(nodes, usize::MAX)?;
        self.keep_fair(weakly_fair, usize::MAX)
    }

    /// Every other node below the horizon must be closed.
    fn components_among(&mut self, nodes: &[u32], horizon: usize) -> Result<Vec<Vec<u32>>, Stop> {
        nodes.iter().for_each(|&node| self.ranks[node as usize] = UNSEEN);
        self.components(nodes, horizon, false)
    }

    /// Cuts weakly fair components down to those that are as fair as is asked.
    fn keep_fair(&mut self, mut open: Vec<Vec<u32>>, horizon: usize) -> Result<Vec<Vec<u32>>, Stop> {
        if self.product.fairness != Fairness::Strong {
            return Ok(open);
        }
        let mut fair = Vec::new();
        while let Some(component) = open.pop() {
            let inside = FxHashSet::from_iter(component.iter().copied());
            let (mut moved, mut ready) = (BitSet::default(), Vec::new());
            for &node in &component {
                let mut edges = self.product.edges(node, false)?;
                edges.retain(|edge| inside.contains(&edge.target));
                moved = edges.iter().fold(moved, |moved, edge| moved.union(&edge.moving));
                ready.extend(edges.pop().map(|edge| (node, edge.ready)));
            }
            let served = Vec::from_iter(ready.iter().filter(|(_, ready)| ready.is_subset(&moved)).map(|it| it.0));
            match served.len() == component.len() {
                true => fair.push(component),
                false => open.extend(self.components_among(&served, horizon)?),
            }
        }
        Ok(fair)
    }

    /// The components below `horizon` whose edges have no debt in common. A hasty search gives only
    /// a part of the first.
    fn components(&mut self, roots: &[u32], horizon: usize, is_hasty: bool) -> Result<Vec<Vec<u32>>, Stop> {
        let root = |&target: &u32| (target, BitSet::default());
        let (mut pending, mut found) = (Vec::from_iter(roots.iter().rev().map(root)), Vec::new());
        // Each node on the path, and where its edges begin in `pending`.
        let (mut path, mut open, mut components) = (Vec::<(u32, usize)>::new(), Vec::new(), Vec::<Component>::new());
        loop {
            self.ranks.resize(self.product.len(), UNSEEN);
            while let Some((node, _)) = path.pop_if(|(_, first)| *first == pending.len()) {
                let rank = self.ranks[node as usize];
                if let Some(complete) = components.pop_if(|component| component.rank == rank) {
                    let members = open.drain(rank as usize - 1..);
                    members.as_slice().iter().for_each(|&node: &u32| self.ranks[node as usize] = CLOSED);
                    found.extend(complete.debts.filter(BitSet::is_empty).map(|_| members.collect()));
                }
            }
            let Some((target, mut debts)) = pending.pop() else { return Ok(found) };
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
                    if merged.debts.insert(also(debts, &merged.debts)).is_empty() && is_hasty {
                        return Ok(vec![open[merged.rank as usize - 1..].to_vec()]);
                    }
                }
            }
        }
    }

    /// An accepted and fair cycle through one node of a component.
    pub fn cycle(&mut self, knot: u32, component: &FxHashSet<u32>) -> Result<Vec<Edge>, Stop> {
        let (is_inside, mut cycle) = (|node: u32| component.contains(&node), Vec::<Edge>::new());
        loop {
            let at = cycle.last().map_or(knot, |edge| edge.target);
            let all = |part: fn(&Edge) -> &BitSet| cycle.iter().fold(BitSet::default(), |all, it| all.union(part(it)));
            let starved = all(|edge| &edge.ready).difference(&all(|edge| &edge.moving));
            let (_, leg) = match cycle.iter().map(|edge| edge.debts.clone()).reduce(|a, b| a.intersection(&b)) {
                Some(debts) if !debts.is_empty() => self.path(&[at], &is_inside, &|it| !debts.is_subset(&it.debts))?,
                Some(_) if self.product.fairness == Fairness::Strong && !starved.is_empty() => {
                    self.path(&[at], &is_inside, &|edge| !starved.intersection(&edge.moving).is_empty())?
                }
                Some(_) if at == knot => return Ok(cycle),
                _ => self.path(&[at], &is_inside, &|edge| edge.target == knot)?,
            };
            cycle.extend(leg);
        }
    }

    /// A shortest path through allowed nodes to a goal. It may have no edges.
    pub fn path_into(
        &mut self,
        sources: &[u32],
        is_allowed: &dyn Fn(u32) -> bool,
        is_goal: &dyn Fn(u32) -> bool,
    ) -> Result<Path, Stop> {
        let (root, stem) = match sources.iter().find(|&&source| is_goal(source)) {
            Some(&root) => (root, Vec::new()),
            None => self.path(sources, is_allowed, &|edge| is_goal(edge.target))?,
        };
        Ok(Path { root, stem, cycle: None })
    }

    /// A shortest path through allowed nodes that ends with a wanted edge, and where it starts.
    pub fn path(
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
            let node = queue.pop_front().expect("a wanted edge can be reached");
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
