//! The Büchi automaton of a formula's negation, built as the search needs it.
//!
//! This is Couvreur's tableau (1999). A state is a set of formulas that must hold from now on. A
//! transition may put off the goal of an `until`, and a run is accepted when it puts off none for
//! ever.

use super::bits::BitSet;
use crate::budget::{Budget, Stop};
use crate::model::{Expr, Ltl};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A formula with negations only on atoms. Operands are positions in [`Automaton::nodes`].
#[derive(Clone, Copy)]
enum Node {
    Constant(bool),
    Atom(usize, bool),
    And(usize, usize),
    Or(usize, usize),
    Next(usize),
    Until(usize, usize),
    Release(usize, usize),
}

/// One way to satisfy some formulas now.
#[derive(Clone, Default, PartialEq)]
struct Way {
    next: BitSet,
    put_off: BitSet,
}

pub struct Transition {
    pub target: u32,
    /// The nodes whose goals it puts off.
    pub put_off: BitSet,
}

pub struct Automaton<'m> {
    pub atoms: Vec<&'m Expr>,
    nodes: Vec<Node>,
    /// The first is the initial state.
    states: Vec<BitSet>,
    numbers: FxHashMap<BitSet, u32>,
    known: FxHashMap<(u32, BitSet), Rc<[Transition]>>,
}

impl<'m> Automaton<'m> {
    pub fn refuting(formula: &'m Ltl) -> Self {
        let (atoms, nodes, states, numbers, known) = Default::default();
        let mut automaton = Automaton { atoms, nodes, states, numbers, known };
        let root = automaton.add(formula, false);
        automaton.number(BitSet::from_iter([root]));
        automaton
    }

    /// An automaton of one state that accepts every run, so that a product with it is the model itself.
    pub fn watching(atoms: Vec<&'m Expr>) -> Self {
        let (nodes, states, numbers, known) = Default::default();
        let mut automaton = Automaton { atoms, nodes, states, numbers, known };
        automaton.number(BitSet::default());
        automaton
    }

    /// All that transitions put off is below this.
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    fn add(&mut self, formula: &'m Ltl, positive: bool) -> usize {
        let mut constant = |value| {
            self.nodes.push(Node::Constant(value));
            self.nodes.len() - 1
        };
        let node = match (formula, positive) {
            (Ltl::Not(a), _) => return self.add(a, !positive),
            (Ltl::Eventually(a), true) | (Ltl::Always(a), false) => Node::Until(constant(true), self.add(a, positive)),
            (Ltl::Eventually(a) | Ltl::Always(a), _) => Node::Release(constant(false), self.add(a, positive)),
            (Ltl::Atom(atom), _) => {
                self.atoms.push(atom);
                Node::Atom(self.atoms.len() - 1, positive)
            }
            (Ltl::Exists(_), _) => unreachable!("a formula of CTL has no automaton"),
            (Ltl::Next(a), _) => Node::Next(self.add(a, positive)),
            (Ltl::And(a, b), true) | (Ltl::Or(a, b), false) => Node::And(self.add(a, positive), self.add(b, positive)),
            (Ltl::And(a, b) | Ltl::Or(a, b), _) => Node::Or(self.add(a, positive), self.add(b, positive)),
            (Ltl::Until(a, b), true) | (Ltl::Release(a, b), false) => {
                Node::Until(self.add(a, positive), self.add(b, positive))
            }
            (Ltl::Until(a, b) | Ltl::Release(a, b), _) => Node::Release(self.add(a, positive), self.add(b, positive)),
        };
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn number(&mut self, formulas: BitSet) -> u32 {
        *self.numbers.entry(formulas).or_insert_with_key(|formulas| {
            self.states.push(formulas.clone());
            self.states.len() as u32 - 1
        })
    }

    /// The transitions of a state when just the atoms in `truths` hold, fewest obligations first.
    pub fn transitions(&mut self, state: u32, truths: BitSet, budget: &Budget) -> Result<Rc<[Transition]>, Stop> {
        let key = (state, truths);
        if let Some(known) = self.known.get(&key) {
            return Ok(known.clone());
        }
        // Operands come before the formulas that use them.
        let mut ways: Vec<Vec<Way>> = Vec::new();
        for (at, &node) in self.nodes.iter().enumerate() {
            let only_if = |holds: bool| Vec::from_iter(holds.then(Way::default));
            let later = |node: usize, goal: Option<usize>| {
                [Way { next: BitSet::from_iter([node]), put_off: BitSet::from_iter(goal) }]
            };
            ways.push(match node {
                Node::Constant(holds) => only_if(holds),
                Node::Atom(atom, positive) => only_if(key.1.contains(atom) == positive),
                Node::And(a, b) => both(&ways[a], &ways[b], budget)?,
                Node::Or(a, b) => either(&ways[a], &ways[b]),
                Node::Next(a) => later(a, None).into(),
                Node::Until(a, b) => either(&ways[b], &both(&ways[a], &later(at, Some(at)), budget)?),
                Node::Release(a, b) => both(&ways[b], &either(&ways[a], &later(at, None)), budget)?,
            });
        }
        let mut formulas = self.states[state as usize].iter();
        let mut ways = formulas.try_fold(vec![Way::default()], |all, node| both(&all, &ways[node], budget))?;
        drop(formulas);
        ways.sort_by_key(|way| way.put_off.iter().count());
        let transitions =
            ways.into_iter().map(|way| Transition { target: self.number(way.next), put_off: way.put_off });
        let transitions: Rc<[_]> = transitions.collect();
        self.known.insert(key, transitions.clone());
        Ok(transitions)
    }
}

/// Adds a way unless another asks no more, and drops those that ask more.
fn offer(ways: &mut Vec<Way>, way: Way) {
    let is_easier = |a: &Way, b: &Way| a.next.is_subset(&b.next) && a.put_off.is_subset(&b.put_off);
    if !ways.iter().any(|other| is_easier(other, &way)) {
        ways.retain(|other| !is_easier(&way, other));
        ways.push(way);
    }
}

fn either(a: &[Way], b: &[Way]) -> Vec<Way> {
    let mut ways = a.to_vec();
    b.iter().for_each(|way| offer(&mut ways, way.clone()));
    ways
}

fn both(a: &[Way], b: &[Way], budget: &Budget) -> Result<Vec<Way>, Stop> {
    let mut ways = Vec::new();
    for (a, b) in a.iter().flat_map(|a| b.iter().map(move |b| (a, b))) {
        budget.check()?;
        offer(&mut ways, Way { next: a.next.union(&b.next), put_off: a.put_off.union(&b.put_off) });
    }
    Ok(ways)
}
