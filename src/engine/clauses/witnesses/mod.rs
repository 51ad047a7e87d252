//! The search for existential lemmas and rankings, around the search for universal ones.
//!
//! Universal lemmas also hold of a state from which some processes are cut. Where such a cut leads
//! to a goal, a fact of the form "some process ..." was lost. One search lets the universal lemmas
//! test counts of processes. The other mines a fact that the real samples have and the cut state
//! lacks, extends the system with it, and goes on.

mod counted;
mod facts;
mod firings;
mod kinds;
mod mine;
mod rank;
mod stated;

use super::samples::{Cut, Origin};
use super::state::{Machine, State};
use super::{Answer, Search};
use crate::budget::{Budget, Stop};
use crate::evidence::{Body, Lemma, Ranking};
use crate::lower::extend;
use crate::model::PropertyId;
use crate::system::{Claim, Goal, System};
use firings::Firings;
use mine::Miner;
use std::rc::Rc;

/// The most existential lemmas at once, and the most changes to them and to the rankings.
const MOST_LEMMAS: usize = 16;
const MOST_ROUNDS: usize = 80;
/// The steps of random runs at each size, from which facts are mined.
const SAMPLING: [(u8, usize); 4] = [(0, 200), (1, 500), (2, 2_000), (3, 3_000)];

pub enum Finding {
    Proof(Vec<Lemma>, Vec<Ranking>),
    /// A goal that no lemma was found to exclude.
    Reached(Box<Goal>),
    /// No rules were found that can be ranked, and one of which is enabled in every sample.
    Unranked(PropertyId),
    Open,
}

/// What one search leaves for the next.
pub struct Hunt<'s> {
    system: &'s System,
    /// The names of rules that the user takes to be helpful.
    pub helpful: Vec<String>,
    /// Universal lemmas that may be false.
    guesses: Vec<Lemma>,
    /// The same for the search with counts, which may test them.
    counted_guesses: Vec<Lemma>,
    /// Kinds without an owner were not enough.
    with_owners: bool,
    /// The existential lemmas that are assumed, each with the cut that it was mined for, if it was.
    lemmas: Vec<Lemma>,
    causes: Vec<Option<Cut>>,
    broken: Vec<Lemma>,
    real: Vec<Rc<State>>,
    /// In the order in which they are asked.
    miners: [Miner<'s>; 3],
    machine: Machine<'s>,
    rounds: usize,
    pub work: u64,
}

impl<'s> Hunt<'s> {
    /// Starts from lemmas of either kind, which may be false.
    pub fn new(system: &'s System, guesses: Vec<Lemma>) -> Self {
        let (lemmas, guesses): (Vec<_>, _) =
            guesses.into_iter().partition(|guess| matches!(guess.body, Body::Exists { .. }));
        let (miners, machine, causes) = (
            [(0, true), (0, false), (1, true)].map(|(own, steps)| Miner::new(system, own, steps)),
            Machine::new(system),
            vec![None; lemmas.len()],
        );
        let (helpful, with_owners, broken, real, rounds, work) = Default::default();
        let counted_guesses = guesses.clone();
        Hunt {
            system,
            helpful,
            guesses,
            counted_guesses,
            with_owners,
            lemmas,
            causes,
            broken,
            real,
            miners,
            machine,
            rounds,
            work,
        }
    }

    fn drop_lemma(&mut self, position: usize) {
        self.causes.remove(position);
        self.broken.push(self.lemmas.remove(position));
    }

    fn sample(&mut self, budget: &Budget) {
        if self.real.is_empty() {
            let mut search = Search::unsampled(self.system, None, None, budget);
            let sizes = SAMPLING.into_iter().skip(self.system.has_member().into());
            sizes.for_each(|(processes, steps)| search.samples.explore(processes, steps));
            self.real = search.samples.real();
        }
    }

    /// A ranking for each liveness property that fits the samples, or else one that has none.
    fn rank(&mut self, budget: &Budget) -> Result<Result<Vec<Ranking>, PropertyId>, Stop> {
        let mut rankings = Vec::new();
        for aim in self.system.aims.iter().filter(|aim| aim.property != PropertyId::DEADLOCK) {
            self.sample(budget);
            let Some(ranking) = rank::infer(self.system, aim, &self.real, &self.helpful, budget)? else {
                return Ok(Err(aim.property));
            };
            rankings.push(ranking);
        }
        Ok(Ok(rankings))
    }

    /// Mines lemmas, with up to `work` more obligations.
    pub fn by_mining(&mut self, most: Option<u8>, work: u64, budget: &Budget) -> Result<Finding, Stop> {
        let (system, limit) = (self.system, self.work.saturating_add(work));
        self.sample(budget);
        let mut rankings = Vec::new();
        while self.rounds < MOST_ROUNDS && self.work < limit {
            self.rounds += 1;
            while let Some(at) =
                self.lemmas.iter().position(|lemma| !facts::holds_in_all(&self.machine, lemma, &self.real))
            {
                self.drop_lemma(at);
            }
            if rankings.is_empty() {
                match self.rank(budget)? {
                    Ok(found) => rankings = found,
                    Err(id) => return Ok(Finding::Unranked(id)),
                }
            }
            let extended = extend(system, &self.lemmas, &rankings);
            let mut search = Search::unsampled(&extended, most, None, budget);
            self.real.iter().for_each(|state| _ = search.samples.add((**state).clone(), Origin::Real));
            search.suggest(&self.guesses)?;
            let answer = search.exclude(&Vec::from_iter(&extended.goals), limit - self.work, true)?;
            self.work += search.work();
            let known = std::mem::replace(&mut self.real, search.samples.real()).len();
            self.guesses = search.guesses();
            let goal = match answer {
                Answer::Excluded(lemmas) => {
                    return Ok(Finding::Proof([lemmas, self.lemmas.clone()].concat(), rankings));
                }
                Answer::Open => break,
                Answer::Reached(goal, _) => &extended.goals[goal],
            };
            let machine = &mut search.samples.machine;
            for cut in &mut search.cuts {
                let step = cut.rule.map_or(&goal.step, |rule| &extended.rules[rule]);
                Firings::new(machine, step).add_kin(machine, cut, &self.real, budget)?;
            }
            let is_mended = match goal.claim {
                Claim::Lemma { position, .. } if self.mine_again(position, budget)? => true,
                _ if !search.cuts.is_empty() && self.exclude_cut(&search.cuts, budget)? => true,
                Claim::Lemma { position, .. } => {
                    self.drop_lemma(position);
                    true
                }
                Claim::Ranking(id) | Claim::Property(id) if rankings.iter().any(|ranking| ranking.property == id) => {
                    rankings.clear();
                    self.real.len() > known
                }
                _ => false,
            };
            if !is_mended {
                return Ok(Finding::Reached(Box::new(goal.clone())));
            }
        }
        Ok(Finding::Open)
    }

    /// A new lemma that one of the cuts breaks, and that cut. Of those that exclude most of its kin, it is the simplest.
    fn mine<'c>(&mut self, cuts: &'c [Cut], budget: &Budget) -> Result<Option<(Lemma, &'c Cut)>, Stop> {
        for (miner, cut) in (0..self.miners.len()).flat_map(|miner| cuts.iter().map(move |cut| (miner, cut))) {
            let (miner, mut best) = (&mut self.miners[miner], None::<(Lemma, usize)>);
            miner.observe(&self.real, budget)?;
            for (pairs, targets) in [(false, false), (true, false), (true, true)] {
                budget.check()?;
                if best.as_ref().is_none_or(|(_, least)| *least > 0 && !targets)
                    && let Some((lemma, left)) = miner.mine(cut, pairs, targets)
                    && best.as_ref().is_none_or(|(_, least)| left < *least)
                    && !self.lemmas.iter().chain(&self.broken).any(|known| facts::says_the_same(known, &lemma))
                {
                    best = Some((lemma, left));
                }
            }
            if let Some((lemma, _left)) = best {
                return Ok(Some((lemma, cut)));
            }
        }
        Ok(None)
    }

    /// Replaces a lemma that a step may break, if the samples now suggest another for its cut.
    fn mine_again(&mut self, position: usize, budget: &Budget) -> Result<bool, Stop> {
        let Some(cause) = self.causes[position].clone() else { return Ok(false) };
        let Some((lemma, _)) = self.mine(std::slice::from_ref(&cause), budget)? else { return Ok(false) };
        self.broken.push(std::mem::replace(&mut self.lemmas[position], lemma));
        Ok(true)
    }

    /// Assumes, at the step where a cut was made, a lemma that the cut state breaks. Gives whether there is one.
    fn exclude_cut(&mut self, cuts: &[Cut], budget: &Budget) -> Result<bool, Stop> {
        let stated = stated::lemmas(self.system).into_iter().filter(|lemma| {
            let is_known = self.lemmas.iter().chain(&self.broken).any(|known| facts::says_the_same(known, lemma));
            !is_known
                && cuts.iter().any(|cut| facts::is_broken_by(&self.machine, lemma, cut))
                && facts::holds_in_all(&self.machine, lemma, &self.real)
        });
        let stated = stated.min_by_key(|lemma| lemma.facts().count());
        if self.add_triggers(cuts) {
            return Ok(true);
        } else if self.lemmas.len() == MOST_LEMMAS {
            return Ok(false);
        }
        let mined = self.mine(cuts, budget)?.map(|(lemma, cut)| (lemma, Some(cut.clone())));
        let Some((lemma, cause)) = mined.or(stated.map(|lemma| (lemma, None))) else { return Ok(false) };
        self.lemmas.push(lemma);
        self.causes.push(cause);
        self.add_triggers(cuts);
        Ok(true)
    }

    /// Gives whether some lemma would have excluded a cut, had its step assumed it.
    fn add_triggers(&mut self, cuts: &[Cut]) -> bool {
        for cut in cuts.iter().filter(|cut| !cut.triggers.is_empty()) {
            for lemma in self.lemmas.iter_mut().filter(|lemma| facts::is_broken_by(&self.machine, lemma, cut)) {
                if let Body::Exists { triggers, .. } = &mut lemma.body
                    && !cut.triggers.iter().any(|trigger| triggers.contains(trigger))
                {
                    triggers.extend(&cut.triggers);
                    return true;
                }
            }
        }
        false
    }
}
