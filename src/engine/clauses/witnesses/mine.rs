//! Finds a short existential lemma that a cut state breaks, and that the samples' steps preserve.
//!
//! The lemma is a disjunction: of tests of the globals, which make its premise false, and of cases
//! for a witness. Each is a place where a token may be. A step that starts with a token in one must
//! end with a token in one, among the processes that take part. So the largest such lemma is found
//! by dropping places until none loses a token, and a short one by adding those that are needed.

use super::facts::{holds, tests};
use super::firings::Firings;
use crate::budget::{Budget, Stop};
use crate::engine::clauses::cells::arrangements;
use crate::engine::clauses::samples::Cut;
use crate::engine::clauses::state::{MEMBER, Machine, State};
use crate::evidence::{Body, Fact, Lemma, Literal};
use crate::system::System;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeSet;
use std::rc::Rc;

/// How many of a cut's kin may resist a lemma before the rest are left.
const MOST_KIN: usize = 40;

/// The tests that hold of the globals, or of one process that may be a witness.
type View = (bool, Vec<bool>);
/// Positions among the views: that of the globals, and those of some processes.
type Views = SmallVec<[u32; 4]>;

pub struct Miner<'s> {
    machine: Machine<'s>,
    /// How many processes a lemma speaks of besides its witness. Their tests count as global.
    own: u8,
    /// Otherwise a lemma need only hold in the samples.
    follows_steps: bool,
    global: Vec<Literal>,
    local: Vec<Literal>,
    views: Vec<View>,
    positions: FxHashMap<View, u32>,
    /// What takes part in a step, before and after it. A sample itself has nothing before.
    steps: BTreeSet<(Views, Views)>,
    /// How many samples have been looked at.
    seen: usize,
}

/// A place for a token: one or two tests, and the views that pass them.
struct Place {
    is_local: bool,
    tests: SmallVec<[usize; 2]>,
    views: Vec<bool>,
}

impl Place {
    fn is_in(&self, views: &Views) -> bool {
        views.iter().any(|&view| self.views[view as usize])
    }
}

impl<'s> Miner<'s> {
    pub fn new(system: &'s System, own: u8, follows_steps: bool) -> Self {
        let machine = Machine::new(system);
        let global = [None].into_iter().chain((0..own).map(Some)).flat_map(|last| tests(&machine, last)).collect();
        let (views, positions, steps) = Default::default();
        Miner {
            local: tests(&machine, Some(own)),
            machine,
            own,
            follows_steps,
            global,
            views,
            positions,
            steps,
            seen: 0,
        }
    }

    /// The view of the globals, and then that of each process.
    fn look(&mut self, state: &State, own: &[u8]) -> Views {
        let view = |witness: Option<u8>| {
            let (tests, members) =
                (if witness.is_some() { &self.local } else { &self.global }, [own, witness.as_slice()].concat());
            let is_other = witness.is_none_or(|witness| !own.contains(&witness));
            let view = (
                witness.is_some(),
                tests.iter().map(|test| is_other && holds(&self.machine, state, test, &members)).collect(),
            );
            *self.positions.entry(view).or_insert_with_key(|view| {
                self.views.push(view.clone());
                self.views.len() as u32 - 1
            })
        };
        [None].into_iter().chain((0..state.processes).map(Some)).map(view).collect()
    }

    /// Takes in the samples that are new, and every step from them.
    pub fn observe(&mut self, samples: &[Rc<State>], budget: &Budget) -> Result<(), Stop> {
        let system = self.machine.system;
        let pointers: Vec<_> = system
            .rules
            .iter()
            .map(|rule| system.compared_pointers(rule.updates.iter().map(|update| update.value)))
            .collect();
        let firings: Vec<_> = system.rules.iter().map(|rule| Firings::new(&mut self.machine, rule)).collect();
        for sample in &samples[std::mem::replace(&mut self.seen, samples.len())..] {
            budget.check()?;
            let owners = arrangements(self.own, sample.processes);
            let owners: Vec<_> = owners.iter().map(|own| &own[..self.own.into()]).collect();
            let before: Vec<_> = owners.iter().map(|own| self.look(sample, own)).collect();
            self.steps.extend(before.iter().map(|views| (Views::new(), views.clone())));
            for (firings, pointers) in
                firings.iter().zip(&pointers).take(if self.follows_steps { usize::MAX } else { 0 })
            {
                for (mut named, next) in firings.of(&mut self.machine, sample) {
                    named.extend(pointers.iter().map(|&pointer| self.machine.value(pointer, sample)));
                    for (own, before) in owners.iter().zip(&before) {
                        let after = self.look(&next, own);
                        self.add_step(before, &after, |at| named.contains(&(MEMBER + at as u32 - 1)));
                    }
                }
            }
        }
        Ok(())
    }

    /// A witness that the step does not name takes part too, one at a time.
    fn add_step(&mut self, before: &Views, after: &Views, is_named: impl Fn(usize) -> bool) {
        let others = (1..before.len()).filter(|&at| !is_named(at) && before[at] != after[at]);
        for other in [0].into_iter().chain(others) {
            let part = |views: &Views| {
                (0..views.len()).filter(|&at| at == 0 || at == other || is_named(at)).map(|at| views[at]).collect()
            };
            self.steps.insert((part(before), part(after)));
        }
    }

    /// With `pairs`, a case may have two tests. With `targets`, it may say that a global points to the witness.
    /// Gives also how many of the cut's kin the lemma leaves.
    pub fn mine(&mut self, cut: &Cut, pairs: bool, targets: bool) -> Option<(Lemma, usize)> {
        let lost = self.look(&cut.state, cut.focus.get(..self.own.into())?);
        let kin: BTreeSet<_> =
            cut.kin.iter().filter_map(|(state, focus)| Some(self.look(state, focus.get(..self.own.into())?))).collect();
        let is_target = |at: &usize| matches!(&self.local[*at].fact, Fact::PointsTo(place, _) if !place.indices.contains(&self.own));
        let local: Vec<_> = (0..self.local.len()).filter(|at| targets || !is_target(at)).collect();
        let singles = (0..self.global.len())
            .map(|at| (false, [at][..].into()))
            .chain(local.iter().map(|&at| (true, [at][..].into())));
        let doubles = local
            .iter()
            .filter(|_| pairs)
            .flat_map(|&a| local.iter().take_while(move |&&b| b < a).map(move |&b| (true, [b, a][..].into())));
        let place = |(is_local, tests): (bool, SmallVec<[usize; 2]>)| {
            let views =
                self.views.iter().map(|(own, passed)| *own == is_local && tests.iter().all(|&at| passed[at])).collect();
            Place { is_local, tests, views }
        };
        let mut distinct = BTreeSet::new();
        let places =
            singles.chain(doubles).map(place).filter(|place| !place.is_in(&lost) && place.views.contains(&true));
        let all: Vec<_> = places.filter(|place| distinct.insert(place.views.clone())).collect();
        let places = self.widened(self.closed(all.iter().collect())?, &lost, kin.iter().collect());
        let left = kin.iter().filter(|views| places.iter().any(|place| place.is_in(views))).count();
        let (mut premise, mut cases) = (Vec::new(), Vec::new());
        for Place { is_local, tests, .. } in self.needed(&places) {
            match is_local {
                true => cases.push(tests.iter().map(|&at| self.local[at].clone()).collect()),
                false => premise.push(Literal { holds: !self.global[tests[0]].holds, ..self.global[tests[0]].clone() }),
            }
        }
        premise.sort();
        cases.sort();
        premise.dedup_by(|next, kept| match (&mut kept.fact, &next.fact) {
            (Fact::Among(place, atoms), Fact::Among(other, more)) if place == other && !kept.holds && !next.holds => {
                (atoms.extend(more), true).1
            }
            _ => false,
        });
        let is_existential = !cases.is_empty();
        let body = Body::Exists { premise, witnesses: 1, cases, triggers: cut.triggers.clone() };
        is_existential.then(|| (Lemma::over(self.machine.system, self.own, body), left))
    }

    /// Fewer places, so that the lemma excludes as many of the kin as it can, the most alike first.
    fn widened<'p>(&self, mut places: Vec<&'p Place>, lost: &Views, mut kin: Vec<&Views>) -> Vec<&'p Place> {
        let globals = |views: &Views| &self.views[views[0] as usize].1;
        kin.sort_by_cached_key(|views| globals(views).iter().zip(globals(lost)).filter(|(a, b)| a != b).count());
        let mut failures = 0;
        for views in &kin {
            if failures < MOST_KIN && places.iter().any(|place| place.is_in(views)) {
                match self.closed(places.iter().copied().filter(|place| !place.is_in(views)).collect()) {
                    Some(fewer) => places = fewer,
                    None => failures += 1,
                }
            }
        }
        places
    }

    /// The steps that end with no token in these places, but begin with one or are samples.
    fn losses<'p>(&self, places: impl Iterator<Item = &'p Place>) -> Vec<&(Views, Views)> {
        let mut marked = vec![false; self.views.len()];
        places.for_each(|place| marked.iter_mut().zip(&place.views).for_each(|(mark, has)| *mark |= has));
        let has_token = |views: &Views| views.iter().any(|&view| marked[view as usize]);
        self.steps
            .iter()
            .filter(|(before, after)| !has_token(after) && (before.is_empty() || has_token(before)))
            .collect()
    }

    /// The most of these places that lose no token, if every sample has one there.
    fn closed<'p>(&self, mut places: Vec<&'p Place>) -> Option<Vec<&'p Place>> {
        loop {
            let losses = self.losses(places.iter().copied());
            if losses.iter().any(|(before, _)| before.is_empty()) {
                return None;
            } else if losses.is_empty() {
                return Some(places);
            }
            let leaky =
                Views::from_iter(losses.iter().flat_map(|(before, _)| before).copied().collect::<BTreeSet<_>>());
            places.retain(|place| !place.is_in(&leaky));
        }
    }

    /// A few of them that lose none.
    fn needed<'p>(&self, places: &[&'p Place]) -> Vec<&'p Place> {
        let mut chosen = Vec::<&Place>::new();
        loop {
            let losses = self.losses(chosen.iter().copied());
            let stride = losses.len() / 200 + 1;
            let gain = |place: &&Place| {
                losses.iter().step_by(stride).filter(|(_, after)| place.is_in(after)).count() * (4 - place.tests.len())
            };
            let Some(best) = places.iter().copied().rev().max_by_key(gain).filter(|_| !losses.is_empty()) else {
                break;
            };
            chosen.push(best);
        }
        for at in (0..chosen.len()).rev() {
            if self.losses(chosen[..at].iter().chain(&chosen[at + 1..]).copied()).is_empty() {
                chosen.remove(at);
            }
        }
        chosen
    }
}
