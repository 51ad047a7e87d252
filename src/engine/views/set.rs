//! A finished set of views, as a decision diagram with one decision per place.
//!
//! It outlives the BDDs that it came from. A query visits each node at most once and builds nothing.

use super::layout::{self, Layout};
use crate::engine::bdd::{self, Bdd, BooleanFunction};
use crate::engine::oracle::{Seen, View};
use crate::evidence::{Body, Branch, Fact, Lemma, Literal, Place};
use crate::system::{SortId, Sorts};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// Targets are numbered as in [`Branch`]: 0 and 1 are false and true, `2 + i` is node `i`.
type Target = u32;

/// A subset of the values of a place, by position.
type Mask = u128;

struct Node {
    place: u32,
    /// The distinct targets other than false, each with the values that lead to it.
    arms: Box<[(Mask, Target)]>,
}

pub struct ViewSet {
    sort: SortId,
    processes: u8,
    ordered: bool,
    /// Each place with its values, in the order of the decisions.
    places: Vec<(Place, Vec<Seen>)>,
    positions: FxHashMap<Place, usize>,
    nodes: Vec<Node>,
    root: Target,
}

fn mask(values: &[Seen], chosen: impl Fn(Seen) -> bool) -> Mask {
    values.iter().enumerate().filter(|(_, value)| chosen(**value)).map(|(at, _)| 1 << at).sum()
}

/// Turns a BDD into nodes, place by place.
struct Reader<'a> {
    layout: &'a Layout<'a>,
    /// For each place, the literals that spell each value.
    spellings: Vec<Vec<Vec<(bdd::Bit, bool)>>>,
    targets: FxHashMap<Bdd, Target>,
    nodes: Vec<Node>,
}

impl Reader<'_> {
    fn target(&mut self, diagram: &Bdd) -> Target {
        let Some(bit) = bdd::top(diagram) else { return diagram.valid().into() };
        if let Some(&known) = self.targets.get(diagram) {
            return known;
        }
        // The places of a view come first in the layout, so their numbers agree.
        let place = self.layout.field_at(bit).index();
        let values = self.spellings[place].len();
        let mut arms = Vec::<(Mask, Target)>::new();
        for value in 0..values {
            let rest = bdd::follow(diagram, &self.spellings[place][value]);
            match (self.target(&rest), &mut arms) {
                (0, _) => {}
                (target, arms) => match arms.iter_mut().find(|arm| arm.1 == target) {
                    Some(arm) => arm.0 |= 1 << value,
                    None => arms.push((1 << value, target)),
                },
            }
        }
        let target = match arms[..] {
            [] => 0,
            [(all, target)] if all.count_ones() as usize == values => target,
            _ => {
                self.nodes.push(Node { place: place as u32, arms: arms.into() });
                self.nodes.len() as Target + 1
            }
        };
        self.targets.insert(diagram.clone(), target);
        target
    }
}

impl ViewSet {
    pub fn new(layout: &Layout, views: &Bdd, processes: u8) -> Self {
        let (mut places, mut spellings) = (Vec::new(), Vec::new());
        for field in layout.all_fields(processes).map(|id| &layout[id]) {
            let values = layout::values(&field.domain, processes);
            spellings.push(values.iter().filter_map(|&value| field.spelling(value, processes)).collect());
            places.push((field.place.clone(), values));
        }
        let mut reader = Reader { layout, spellings, targets: FxHashMap::default(), nodes: Vec::new() };
        let root = reader.target(views);
        let positions = places.iter().enumerate().map(|(at, (place, _))| (place.clone(), at)).collect();
        let sort = layout.system.process_sort;
        ViewSet { sort, processes, ordered: layout.is_ordered(), places, positions, nodes: reader.nodes, root }
    }

    /// A view in which all the literals hold.
    pub fn witness(&self, literals: &[Literal]) -> Option<View> {
        let mut allowed: Vec<_> = self.places.iter().map(|(_, values)| mask(values, |_| true)).collect();
        let mut pairs = Vec::new();
        for Literal { fact, holds } in literals {
            let mut restrict = |place, chosen: &dyn Fn(Seen) -> bool| {
                let at = self.positions[place];
                allowed[at] &= mask(&self.places[at].1, |value| chosen(value) == *holds);
            };
            match fact {
                Fact::Among(place, atoms) => {
                    restrict(place, &|value| matches!(value, Seen::Atom(atom) if atoms.contains(&atom)))
                }
                Fact::PointsTo(place, process) => restrict(place, &|value| value == Seen::Process(*process)),
                Fact::Same(a, b) => pairs.push((self.positions[a], self.positions[b], *holds)),
                Fact::Before(first, second) if (first < second) != *holds => return None,
                Fact::Before(..) => {}
            }
        }
        let chosen = self.choose(allowed, &pairs)?;
        let value = |((place, values), mask): (&(Place, Vec<Seen>), Mask)| {
            (place.clone(), values[mask.trailing_zeros() as usize])
        };
        Some(View { processes: self.processes, values: self.places.iter().zip(chosen).map(value).collect() })
    }

    /// Narrows `allowed` until all that it allows are views, splitting on each pair of places that
    /// must be the same, or differ.
    fn choose(&self, mut allowed: Vec<Mask>, pairs: &[(usize, usize, bool)]) -> Option<Vec<Mask>> {
        if allowed.contains(&0) {
            return None;
        }
        let Some((&(a, b, same), pairs)) = pairs.split_first() else {
            return self.descend(self.root, &mut allowed, &mut vec![false; self.nodes.len()]).then_some(allowed);
        };
        self.places[a].1.iter().enumerate().find_map(|(at, &value)| {
            let mut allowed = allowed.clone();
            allowed[a] &= 1 << at;
            allowed[b] &= mask(&self.places[b].1, |other| (other == value) == same);
            self.choose(allowed, pairs)
        })
    }

    fn descend(&self, target: Target, allowed: &mut [Mask], visited: &mut [bool]) -> bool {
        let Some(at) = (target as usize).checked_sub(2) else { return target == 1 };
        if std::mem::replace(&mut visited[at], true) {
            return false;
        }
        let place = self.nodes[at].place as usize;
        for &(values, next) in &self.nodes[at].arms {
            if values & allowed[place] != 0 && self.descend(next, allowed, visited) {
                allowed[place] &= values;
                return true;
            }
        }
        false
    }

    /// "Every view of this size is in the set."
    pub fn lemma(&self) -> Lemma {
        let mut branches = Vec::new();
        let mut branch = |fact, then, otherwise| {
            branches.push(Branch { fact, then, otherwise });
            branches.len() as Target + 1
        };
        let mut renumbered = vec![0, 1];
        for node in &self.nodes {
            let (place, values) = &self.places[node.place as usize];
            let target = |at: usize| {
                node.arms.iter().find(|arm| arm.0 >> at & 1 == 1).map_or(0, |arm| renumbered[arm.1 as usize])
            };
            // The last value needs no test, and `Other`, which has none, comes last.
            let default = target(values.len() - 1);
            let (mut decision, mut atoms) = (default, BTreeMap::<_, Vec<_>>::new());
            for (at, value) in values.iter().enumerate().filter(|&(at, _)| target(at) != default) {
                match *value {
                    Seen::Atom(atom) => atoms.entry(target(at)).or_default().push(atom),
                    Seen::Process(process) => {
                        decision = branch(Fact::PointsTo(place.clone(), process), target(at), decision)
                    }
                    Seen::Other => {}
                }
            }
            for (target, atoms) in atoms {
                decision = branch(Fact::Among(place.clone(), atoms), target, decision);
            }
            renumbered.push(decision);
        }
        let mut root = renumbered[self.root as usize];
        for second in (1..self.processes).filter(|_| self.ordered) {
            root = branch(Fact::Before(second - 1, second), root, 1);
        }
        Lemma { bound: Sorts::from_elem(self.sort, self.processes.into()), body: Body::Views { branches, root } }
    }
}
