//! Binary decision diagrams on oxidd, under a budget: what the view engine and the symbolic
//! explorer share.
//!
//! A bit of state is a pair of adjacent variables, `2i` for now and `2i + 1` for after a step.
//! The order is the order of the numbers. A full node table is a [`Stop`], never a crash.

mod step;

use crate::budget::{Budget, Stop};
use oxidd::bdd::BDDManagerRef;
use oxidd::util::OutOfMemory;
use oxidd::{BooleanOperator, HasLevel, InnerNode, Manager, ManagerRef, Node, Subst};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Borrow;
use std::cell::Cell;

pub use oxidd::bdd::BDDFunction as Bdd;
pub use oxidd::{BooleanFunction, BooleanFunctionQuant, Function, FunctionSubst};
pub use step::{Choices, Gather, Move};

/// A variable of the diagrams, which is also its level.
pub type Bit = u32;

/// oxidd caches a substitution by its identity, so one that is used often is kept.
pub type Renaming = Subst<Bdd>;

/// A node and its share of the unique table, while that table grows.
const NODE_BYTES: usize = 40;
const CACHE_ENTRY_BYTES: usize = 20;
const MEMORY_WITHOUT_LIMIT: usize = 4 << 30;
/// A collection empties the operation cache, so it pays only when there is much to collect.
const FIRST_COLLECTION: usize = 2 << 20;

impl From<OutOfMemory> for Stop {
    fn from(_: OutOfMemory) -> Stop {
        Stop::Limit("the BDDs outgrew the memory limit".into())
    }
}

pub struct Diagrams {
    pub always: Bdd,
    pub never: Bdd,
    manager: BDDManagerRef,
    budget: Budget,
    capacity: usize,
    collect_at: Cell<usize>,
    collected: Cell<u64>,
}

impl Diagrams {
    /// The operation cache is written at start-up, so it is sized by `state_bits`, the width of
    /// the sets to come. The node table is touched only as it fills.
    pub fn new(variables: Bit, state_bits: usize, budget: &Budget) -> Result<Self, Stop> {
        let memory = budget.memory().unwrap_or(MEMORY_WITHOUT_LIMIT).min(4 * MEMORY_WITHOUT_LIMIT);
        let affordable = (memory / 8 / CACHE_ENTRY_BYTES).max(1).ilog2() as usize;
        let cache = 1 << (12 + state_bits / 10).min(20).min(affordable);
        budget.reserve(cache * CACHE_ENTRY_BYTES)?;
        let capacity = memory / 4 * 3 / NODE_BYTES;
        let manager = oxidd::bdd::new_manager(capacity, cache, 1);
        let (always, never) = manager.with_manager_exclusive(|manager| {
            manager.add_vars(variables);
            (Bdd::t(manager), Bdd::f(manager))
        });
        let collect_at = Cell::new(FIRST_COLLECTION.min(capacity / 2));
        Ok(Diagrams { always, never, manager, budget: budget.clone(), capacity, collect_at, collected: Cell::new(0) })
    }

    /// Polls the budget, and collects garbage when there is enough.
    pub fn checkpoint(&self) -> Result<(), Stop> {
        if self.stored() > self.collect_at.get() {
            let freed = self.manager.with_manager_shared(|manager| manager.gc());
            self.collected.set(self.collected.get() + freed as u64);
            let live = self.stored();
            self.collect_at.set((3 * live).max(FIRST_COLLECTION).min(live.midpoint(self.capacity)));
        }
        self.budget.check()
    }

    fn stored(&self) -> usize {
        self.manager.with_manager_shared(|manager| manager.approx_num_inner_nodes())
    }

    /// The nodes made so far: a measure of work that is the same in every run.
    pub fn work(&self) -> u64 {
        self.collected.get() + self.stored() as u64
    }

    /// Makes sure that the variables below `count` exist.
    pub fn extend(&self, count: Bit) {
        self.manager.with_manager_exclusive(|manager| {
            if count > manager.num_vars() {
                manager.add_vars(count - manager.num_vars());
            }
        });
    }

    pub fn constant(&self, value: bool) -> Bdd {
        if value { self.always.clone() } else { self.never.clone() }
    }

    pub fn literal(&self, bit: Bit, value: bool) -> Result<Bdd, Stop> {
        let make = if value { Bdd::var } else { Bdd::not_var };
        Ok(self.manager.with_manager_shared(|manager| make(manager, bit))?)
    }

    /// The conjunction of literals.
    pub fn cube(&self, literals: impl IntoIterator<Item = (Bit, bool)>) -> Result<Bdd, Stop> {
        let mut literals: Vec<_> = literals.into_iter().collect();
        literals.sort_unstable();
        literals
            .iter()
            .rev()
            .try_fold(self.always.clone(), |cube, &(bit, value)| Ok(self.literal(bit, value)?.and(&cube)?))
    }

    /// Variables in the form that quantifiers take.
    pub fn variables(&self, bits: impl IntoIterator<Item = Bit>) -> Result<Bdd, Stop> {
        self.cube(bits.into_iter().map(|bit| (bit, true)))
    }

    /// Each first variable becomes the second.
    pub fn renaming(&self, pairs: impl IntoIterator<Item = (Bit, Bit)>) -> Result<Renaming, Stop> {
        let (from, to): (Vec<_>, Vec<_>) = pairs.into_iter().filter(|(from, to)| from != to).unzip();
        let to = to.into_iter().map(|bit| self.literal(bit, true)).collect::<Result<_, _>>()?;
        Ok(Subst::new(from, to))
    }

    pub fn any(&self, parts: impl IntoIterator<Item = impl Borrow<Bdd>>) -> Result<Bdd, Stop> {
        parts.into_iter().try_fold(self.never.clone(), |any, part| Ok(any.or(part.borrow())?))
    }
}

/// The literals that spell `value` in `bits`, most significant first.
pub fn spelling(bits: impl DoubleEndedIterator<Item = Bit>, value: u64) -> impl Iterator<Item = (Bit, bool)> {
    bits.rev().enumerate().map(move |(position, bit)| (bit, value >> position & 1 == 1))
}

/// How many bits tell `values` values apart.
pub fn width(values: u64) -> u32 {
    u64::BITS - values.saturating_sub(1).leading_zeros()
}

/// ∃`variables`. `a` ∧ `b`, in one pass.
pub fn and_exists(a: &Bdd, b: &Bdd, variables: &Bdd) -> Result<Bdd, Stop> {
    Ok(a.apply_exists(BooleanOperator::And, b, variables)?)
}

pub fn meet(a: &Bdd, b: &Bdd) -> Result<bool, Stop> {
    Ok(a.and(b)?.satisfiable())
}

/// The first variable that a diagram tests; `None` for a constant.
pub fn top(diagram: &Bdd) -> Option<Bit> {
    diagram.with_manager_shared(|manager, edge| match manager.get_node(edge) {
        Node::Inner(node) => Some(node.level()),
        Node::Terminal(_) => None,
    })
}

/// The variables that a diagram tests, in order.
pub fn support(diagram: &Bdd) -> Vec<Bit> {
    let mut bits = Vec::new();
    diagram.with_manager_shared(|manager, root| {
        let (mut seen, mut open) = (FxHashSet::default(), vec![root]);
        while let Some(edge) = open.pop() {
            if let Node::Inner(node) = manager.get_node(edge)
                && seen.insert(edge.node_id())
            {
                bits.push(node.level());
                open.extend(node.children());
            }
        }
    });
    bits.sort_unstable();
    bits.dedup();
    bits
}

/// What is left of a diagram after these literals, which are in order and start at its top or above.
pub fn follow(diagram: &Bdd, literals: &[(Bit, bool)]) -> Bdd {
    diagram.with_manager_shared(|manager, root| {
        let mut edge = root;
        for &(bit, value) in literals {
            if let Node::Inner(node) = manager.get_node(edge)
                && node.level() == bit
            {
                edge = node.child(usize::from(!value));
            }
        }
        Bdd::from_edge(manager, manager.clone_edge(edge))
    })
}

/// How many assignments to `bits`, which are in order and hold its support, satisfy a diagram.
pub fn count<N: num_traits::Num + Clone>(diagram: &Bdd, bits: &[Bit]) -> N {
    let doubled = |power: &N| Some(power.clone() + power.clone());
    let powers: Vec<N> = std::iter::successors(Some(N::one()), doubled).take(bits.len() + 1).collect();
    diagram.with_manager_shared(|manager, root| {
        let position = |edge| match manager.get_node(edge) {
            Node::Inner(node) => bits.partition_point(|&bit| bit < node.level()),
            Node::Terminal(_) => bits.len(),
        };
        let truth = Bdd::t(manager);
        let mut counts = FxHashMap::from_iter([(truth.as_edge(manager).node_id(), N::one())]);
        let mut open = vec![root];
        while let Some(&edge) = open.last() {
            let mut total = N::zero();
            let waiting = open.len();
            if let Node::Inner(node) = manager.get_node(edge) {
                for child in node.children() {
                    match counts.get(&child.node_id()) {
                        Some(count) => {
                            total = total + count.clone() * powers[position(child) - position(edge) - 1].clone()
                        }
                        None => open.push(child),
                    }
                }
            }
            if open.len() == waiting {
                counts.entry(edge.node_id()).or_insert(total);
                open.pop();
            }
        }
        counts[&root.node_id()].clone() * powers[position(root)].clone()
    })
}

/// A union kept in parts of modest size, since one diagram for unrelated conditions can be huge.
#[derive(Default)]
pub struct Union(Vec<Bdd>);

impl Union {
    const PART_NODES: usize = 500;

    pub fn add(&mut self, set: &Bdd) -> Result<(), Stop> {
        match self.0.last_mut() {
            _ if !set.satisfiable() => {}
            Some(last) if last.node_count() < Self::PART_NODES => *last = last.or(set)?,
            _ => self.0.push(set.clone()),
        }
        Ok(())
    }

    /// What is in `set` and not in the union.
    pub fn taken_from(&self, set: &Bdd) -> Result<Bdd, Stop> {
        self.0.iter().try_fold(set.clone(), |rest, part| Ok(part.imp_strict(&rest)?))
    }

    pub fn meets(&self, set: &Bdd) -> Result<bool, Stop> {
        self.0.iter().try_fold(false, |met, part| Ok(met || meet(set, part)?))
    }
}

/// The variables that are true, in order, in the least assignment that satisfies a diagram.
pub fn least(diagram: &Bdd) -> Vec<Bit> {
    let (mut ones, mut rest) = (Vec::new(), diagram.clone());
    while let Some((bit, (then, otherwise))) = top(&rest).zip(rest.cofactors()) {
        ones.extend((!otherwise.satisfiable()).then_some(bit));
        rest = if otherwise.satisfiable() { otherwise } else { then };
    }
    ones
}
