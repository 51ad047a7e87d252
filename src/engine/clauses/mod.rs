//! The clause engine: a small set of lemmas "for all distinct p, q: never these facts together".
//!
//! It works backwards from the goals. Where the lemmas allow a state that breaks a goal or a
//! lemma, it guesses the smallest cube around that state which no known reachable state is in,
//! and forbids it. A wrong guess is found out when its own pre-image holds a known state: the
//! successor becomes known too, and the guess is retracted. The idea of guessing from samples is
//! that of Conchon, Goel, Krstić, Mebsout and Zaïdi's BRAB. Every choice is seeded, so the result
//! is the same on every run.

mod cells;
mod ground;
mod guess;
mod learn;
mod minimise;
mod prover;
mod samples;
mod sat;
mod state;
mod tableau;
mod theory;

use crate::budget::{Budget, Stop};
use crate::engine::oracle::Oracle;
use crate::evidence::Lemma;
use crate::symmetric::{Goal, System};
use cells::Cube;
use prover::{Obligation, Prover, Question};
use rustc_hash::FxHashSet;
use samples::Samples;
use state::Machine;
use theory::{LemmaId, Support};

/// The most processes in a lemma, unless a goal names more.
const MOST_PROCESSES: u8 = 4;

pub fn knob(name: &str, default: usize) -> usize { std::env::var(name).ok().and_then(|v| v.parse().ok()).unwrap_or(default) }

/// A rule that leads from states which every invariant must admit to states it should exclude.
#[derive(Clone, Debug)]
pub struct Defeat {
    pub rule: String,
    /// Both are written as the lemma that would forbid those states.
    pub from: Lemma,
    pub into: Lemma,
}

pub enum Answer {
    /// These lemmas are inductive and exclude the goals.
    Excluded(Vec<Lemma>),
    /// A state of the goal at this position could not be excluded. With no defeat on the way, a
    /// random run reached it.
    Reached(usize, Option<Box<Defeat>>),
    /// The allowed work is used up.
    Open,
}

#[derive(Clone, Copy)]
enum Owner {
    Goal(usize),
    Lemma(LemmaId),
}

/// One search. What it learns from some goals serves the next.
pub struct Search<'s, 'o> {
    prover: Prover<'s>,
    samples: Samples<'s>,
    oracle: Option<&'o mut dyn Oracle>,
    goals: Vec<Vec<Obligation<'s>>>,
    lemmas: Vec<Vec<Obligation<'s>>>,
    /// Guesses that failed although no sample shows it.
    taboo: FxHashSet<Cube>,
    /// The first sample that each refuted guess led to, and how.
    defeats: Vec<(usize, Defeat)>,
    most: u8,
    /// The most processes that random runs have had.
    sampled: u8,
    /// After each pass over the needed lemmas: how many there were, and the work so far.
    pub rounds: Vec<(usize, u64)>,
}

impl<'s, 'o> Search<'s, 'o> {
    /// With an oracle, every lemma follows from its views, so no guess is wrong.
    pub fn new(system: &'s System, most: Option<u8>, oracle: Option<&'o mut dyn Oracle>, budget: &'s Budget) -> Self {
        let named = system.goals.iter().map(|goal| goal.step.parameters.len() as u8).max().unwrap_or(0);
        let most = oracle.as_ref().map(|oracle| oracle.processes()).or(most).unwrap_or(named.max(MOST_PROCESSES)).min(cells::MAX_SLOTS / 2);
        let (prover, samples) = (Prover::new(system, budget), Samples::new(Machine::new(system)));
        let (goals, lemmas, taboo, defeats, rounds) = Default::default();
        let mut search = Search { prover, samples, oracle, goals, lemmas, taboo, defeats, most, sampled: named.clamp(3, MOST_PROCESSES).max(knob("SN", 0) as u8), rounds };
        search.samples.explore(search.sampled, search.steps());
        search
    }

    /// How long random runs are. Longer ones cost more than the wrong guesses that they save.
    fn steps(&self) -> usize {
        (knob("STEPS", 30) * self.prover.system.rules.len()).min(4000)
    }

    /// How often random runs fired each of the system's rules.
    pub fn fired(&self) -> &[u64] {
        &self.samples.fired
    }

    pub fn has_samples(&self) -> bool {
        !self.samples.states.is_empty()
    }

    pub fn system(&self) -> &'s System {
        self.prover.system
    }

    pub fn work(&self) -> u64 {
        self.prover.work
    }

    /// Starts from some lemmas. One is used only once it is shown to be inductive.
    pub fn suggest(&mut self, lemmas: &[Lemma]) -> Result<(), Stop> {
        for lemma in lemmas.iter().filter(|lemma| lemma.processes <= cells::MAX_SLOTS / 2) {
            if let Some(cube) = self.prover.ground.cells.cube(lemma)
                && self.samples.witness(&cube, self.prover.cells()).is_none()
                && self.initial_in(&cube)?.is_none()
            {
                self.assume(cube);
            }
        }
        Ok(())
    }

    /// Looks for lemmas that exclude the goals, with up to `work` more obligations.
    pub fn exclude(&mut self, goals: &[&'s Goal], work: u64, minimise: bool) -> Result<Answer, Stop> {
        let (first, limit) = (self.goals.len(), self.prover.work.saturating_add(work));
        self.goals.extend(goals.iter().map(|goal| vec![Obligation { step: &goal.step, support: None }]));
        let roots: Vec<_> = (first..self.goals.len()).map(Owner::Goal).collect();
        loop {
            let (mut queue, mut queued, mut at, before) = (roots.clone(), FxHashSet::default(), 0, self.prover.work);
            let mut settled = true;
            while let Some(&owner) = queue.get(at) {
                for position in 0..self.obligations_of(owner).len() {
                    if self.is_active(owner) && !self.is_discharged(&self.obligations_of(owner)[position]) {
                        settled = false;
                        if let (Some(defeat), Owner::Goal(goal)) = (self.discharge(owner, position)?, owner) {
                            return Ok(Answer::Reached(goal - first, defeat.map(Box::new)));
                        }
                    }
                }
                let support = self.obligations_of(owner).iter().flat_map(|obligation| obligation.support.iter().flatten());
                queue.extend(support.filter(|&&lemma| self.is_active(owner) && queued.insert(lemma)).map(|&lemma| Owner::Lemma(lemma)));
                at += 1;
                self.prover.compact();
                if self.prover.work > limit {
                    return Ok(Answer::Open);
                }
            }
            if settled {
                break;
            } else if self.prover.work > before {
                self.rounds.push((queued.len(), self.prover.work));
                self.prover.budget.progress(|| format!("clauses: {} lemmas, {} obligations", queued.len(), self.prover.work));
            }
        }
        if knob("DEBUG", 0) == 1 { eprintln!("needed {} of {} work {} samples {} defeats {} taboo {}", self.needed(&roots).len(), self.prover.cubes.len(), self.prover.work, self.samples.states.len(), self.defeats.len(), self.taboo.len()); }
        if minimise {
            self.minimise(&roots)?;
        }
        let needed = self.needed(&roots).into_iter();
        let mut lemmas: Vec<_> = needed.map(|lemma| self.prover.ground.cells.lemma(&self.prover.cubes[lemma.index()])).collect();
        lemmas.sort();
        Ok(Answer::Excluded(lemmas))
    }

    /// Adds lemmas until an obligation is discharged. If none can, its owner is refuted: a lemma
    /// is retracted, and for a goal the result says what led there.
    fn discharge(&mut self, owner: Owner, position: usize) -> Result<Option<Option<Defeat>>, Stop> {
        let (step, (target, question)) = (self.obligations_of(owner)[position].step, self.target(owner));
        let (mut support, mut from) = (Support::new(), 0);
        while let Some(counter) = self.prover.refute(step, &target, question, (from, true), &mut support)? {
            from = counter.position;
            let cube = self.state_part(&counter.cube);
            let whole = (self.oracle.is_some() || knob("WHOLE", 0) > 0).then(|| self.whole_state(&cube));
            let guess = match (self.guess(&cube)?, whole) {
                (None, Some(whole)) if self.oracle.is_some() => self.guess(&whole)?,
                (Some(guess), Some(whole)) if knob("WHOLE", 0) > 0 && guess.tests.len() > 2 => {
                    let size = |c: &Cube| c.tests.len() + usize::from(c.slots);
                    let other = self.guess(&whole)?;
                    if self.samples.witness(&guess, self.prover.cells()).is_some() && self.is_active(owner) { continue; }
                    Some(other.filter(|other| size(other) + knob("WHOLE", 0) <= size(&guess) + 1).unwrap_or(guess))
                }
                (guess, _) => guess,
            };
            if !self.is_active(owner) {
                return Ok(None);
            } else if let Some(guess) = guess {
                self.assume(guess);
                continue;
            }
            let witness = self.samples.witness(&cube, self.prover.cells());
            let Owner::Lemma(lemma) = owner else {
                let earlier = self.defeats.iter().rev().find(|(first, _)| witness.is_none_or(|(sample, _)| *first <= sample));
                return Ok(Some(earlier.map(|(_, defeat)| defeat.clone())));
            };
            let (known, cells) = (self.samples.states.len(), &mut self.prover.ground.cells);
            self.defeats.push((known, Defeat { rule: step.name.clone(), from: cells.lemma(&cube), into: cells.lemma(&target) }));
            if let Some(next) = witness.filter(|_| self.oracle.is_none()).and_then(|witness| self.follow(step, &counter, witness, &target)) {
                self.samples.walk(next, knob("WALK", 20));
                self.retract_since(known);
            }
            if std::mem::replace(&mut self.prover.active[lemma.index()], false) {
                self.taboo.insert(target);
            }
            return Ok(None);
        }
        self.obligations_mut(owner)[position].support = Some(support);
        Ok(None)
    }

    fn assume(&mut self, cube: Cube) {
        self.lemmas.push(self.prover.obligations(&cube));
        self.prover.assume(cube);
    }

    /// Retracts the lemmas that the samples from `first` on refute.
    fn retract_since(&mut self, first: usize) {
        let Prover { cubes, active, ground, .. } = &mut self.prover;
        for (cube, active) in cubes.iter().zip(active).filter(|_| self.oracle.is_none()) {
            *active = *active && !self.samples.meets_since(first, cube, &ground.cells);
        }
    }

    fn is_active(&self, owner: Owner) -> bool {
        !matches!(owner, Owner::Lemma(lemma) if !self.prover.active[lemma.index()])
    }

    fn is_discharged(&self, obligation: &Obligation) -> bool {
        obligation.support.as_ref().is_some_and(|support| support.iter().all(|lemma| self.prover.active[lemma.index()]))
    }

    fn target(&self, owner: Owner) -> (Cube, Question) {
        match owner {
            Owner::Goal(_) => (Cube::default(), Question::Enabled),
            Owner::Lemma(lemma) => (self.prover.cubes[lemma.index()].clone(), Question::Enters),
        }
    }

    fn obligations_of(&self, owner: Owner) -> &[Obligation<'s>] {
        match owner {
            Owner::Goal(goal) => &self.goals[goal],
            Owner::Lemma(lemma) => &self.lemmas[lemma.index()],
        }
    }

    fn obligations_mut(&mut self, owner: Owner) -> &mut [Obligation<'s>] {
        match owner {
            Owner::Goal(goal) => &mut self.goals[goal],
            Owner::Lemma(lemma) => &mut self.lemmas[lemma.index()],
        }
    }
}
