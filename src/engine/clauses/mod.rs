//! The clause engine: a small set of lemmas "for all distinct p, q: never these facts together".
//!
//! It works backwards from the goals. Where the lemmas allow a state that breaks a goal or a
//! lemma, it guesses the smallest cube around that state which no known reachable state is in,
//! and forbids it. A wrong guess is found out when its own pre-image holds a known state: the
//! successor becomes known too, and the guess is retracted. The idea of guessing from samples is
//! that of Conchon, Goel, Krstić, Mebsout and Zaïdi's BRAB. Lemmas start with two processes, and
//! get more only when the samples reach a goal. Every choice is seeded, so the result
//! is the same on every run.

mod cells;
mod cover;
mod discharge;
mod ground;
mod guess;
mod learn;
mod minimise;
mod novelty;
mod prover;
mod samples;
mod sat;
mod state;
mod stock;
mod table;
mod tableau;
mod theory;
mod whole;
mod witnesses;

pub use stock::Break;
pub use witnesses::{Finding, Hunt};

use crate::budget::{Budget, Stop};
use crate::engine::oracle::Oracle;
use crate::evidence::Lemma;
use crate::system::{AtomId, Goal, System};
use cells::Cube;
use guess::Shape;
use prover::{Obligation, Prover, Question};
use rustc_hash::FxHashSet;
use samples::Samples;
use state::Machine;
use std::collections::VecDeque;
use theory::LemmaId;

/// The most processes in a lemma, unless a goal names more.
const MOST_PROCESSES: u8 = 4;
/// A cautious guess takes in a value only if chance would have put this many samples there.
const CAUTIOUS: u64 = 50;

/// A fresh start, which keeps the samples.
struct Phase {
    /// Bold guesses give fewer lemmas, but on some models the wrong ones never end.
    caution: u64,
    /// Whole states are not looked at: they lead an easy proof astray.
    is_eager: bool,
    work: u64,
}

fn phases() -> impl Iterator<Item = Phase> {
    let first = [(0, true, 400), (CAUTIOUS, true, 1_000)];
    let later = (0..20).flat_map(|doubling| [(0, false, 500_000 << doubling), (CAUTIOUS, false, 250_000 << doubling)]);
    first.into_iter().chain(later).map(|(caution, is_eager, work)| Phase { caution, is_eager, work })
}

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

/// Where the search for the latest goals stands.
#[derive(Clone, Copy, Default)]
struct Quest {
    /// The position of the first of those goals.
    first: usize,
    /// How many lemmas there were when it began; a fresh start keeps these.
    given: usize,
    /// How many phases have begun, and the work at which the latest ends.
    phases: usize,
    phase_end: u64,
    minimise: bool,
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
    retractions: usize,
    quest: Quest,
    /// How many samples chance must predict for a value before its absence counts.
    caution: u64,
    /// The most processes in a guess, and the most tests in one that is drawn from a whole state.
    shape: Shape,
    /// Guesses are drawn from the whole state first.
    is_thorough: bool,
    /// How far the shape may grow.
    most: u8,
    /// The most processes that random runs have had.
    sampled: u8,
    /// After each pass over the needed lemmas: how many there were, and the work so far.
    pub rounds: Vec<(usize, u64)>,
    /// The cuts on the way to the goal that was last reached, the latest first.
    cuts: Vec<samples::Cut>,
    /// Whether a sample is in that goal, or would be with some processes cut.
    is_sampled: bool,
}

impl<'s, 'o> Search<'s, 'o> {
    /// With an oracle, every lemma follows from its views, so no guess is wrong.
    pub fn new(system: &'s System, most: Option<u8>, oracle: Option<&'o mut dyn Oracle>, budget: &'s Budget) -> Self {
        let mut search = Self::unsampled(system, most, oracle, budget);
        search.samples.explore(search.sampled - 1, search.steps() / 3);
        search.samples.explore(search.sampled, search.steps());
        search
    }

    fn unsampled(system: &'s System, most: Option<u8>, oracle: Option<&'o mut dyn Oracle>, budget: &'s Budget) -> Self {
        // Witnesses and the targets of pointers seldom end up in a lemma.
        let own = |goal: &Goal| {
            goal.step.parameters.iter().filter(|parameter| !parameter.domain.atoms.contains(&AtomId::UNDEFINED)).count()
                as u8
        };
        let named = system.goals.iter().map(own).max().unwrap_or(0);
        let most = oracle
            .as_ref()
            .map(|oracle| oracle.processes())
            .or(most)
            .unwrap_or(named.max(MOST_PROCESSES))
            .min(cells::MAX_SLOTS / 2);
        let (prover, samples) = (Prover::new(system, budget), Samples::new(Machine::new(system), budget));
        let (goals, lemmas, taboo, defeats, rounds) = Default::default();
        Search {
            cuts: Vec::new(),
            is_sampled: false,
            prover,
            samples,
            goals,
            lemmas,
            taboo,
            defeats,
            retractions: 0,
            quest: Quest::default(),
            caution: 0,
            is_thorough: false,
            shape: if oracle.is_some() { Shape { processes: most, tests: usize::MAX } } else { Shape::least(most) },
            most,
            sampled: named.clamp(3, MOST_PROCESSES),
            rounds,
            oracle,
        }
    }

    /// How long random runs are. Longer ones cost more than the wrong guesses that they save.
    fn steps(&self) -> usize {
        (20 * self.prover.system.rules.len()).min(10_000)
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

    /// Counts the work of an earlier search as this one's.
    pub fn add_work(&mut self, work: u64) {
        self.prover.work += work;
    }

    /// Whether the goal that was last reached was so only with some processes cut from a state.
    pub fn is_cut(&self) -> bool {
        !self.cuts.is_empty()
    }

    /// Whether a run of the system reaches it.
    pub fn is_real(&self) -> bool {
        self.is_sampled && self.cuts.is_empty()
    }

    /// The lemmas that have not been refuted.
    pub fn guesses(&mut self) -> Vec<Lemma> {
        let Prover { cubes, active, ground, .. } = &mut self.prover;
        cubes.iter().zip(active).filter(|(_, active)| **active).map(|(cube, _)| ground.cells.lemma(cube)).collect()
    }

    /// Starts from some lemmas. One is used only once it is shown to be inductive.
    pub fn suggest(&mut self, lemmas: &[Lemma]) -> Result<(), Stop> {
        for lemma in lemmas.iter().filter(|lemma| lemma.arity() <= cells::MAX_SLOTS / 2) {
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
        let (first, given) = (self.goals.len(), self.lemmas.len());
        self.goals.extend(goals.iter().map(|goal| vec![Obligation { step: &goal.step, support: None }]));
        self.quest = Quest { first, given, phases: 0, phase_end: self.prover.work, minimise };
        self.resume(work)
    }

    /// Goes on with the goals that [`Search::exclude`] left open, for up to `work` more obligations.
    pub fn resume(&mut self, work: u64) -> Result<Answer, Stop> {
        let (minimise, roots, limit) = (self.quest.minimise, self.roots(), self.prover.work.saturating_add(work));
        if let Some(answer) = self.settle(&roots, limit)? {
            return Ok(answer);
        }
        if minimise {
            self.minimise(&roots, usize::MAX)?;
        }
        Ok(Answer::Excluded(self.needed_lemmas(&roots)))
    }

    fn roots(&self) -> Vec<Owner> {
        (self.quest.first..self.goals.len()).map(Owner::Goal).collect()
    }

    /// Discharges every obligation that the roots rest on, or else gives the answer.
    fn settle(&mut self, roots: &[Owner], limit: u64) -> Result<Option<Answer>, Stop> {
        let Quest { first, given, minimise, .. } = self.quest;
        // A retraction can make most of the queue needless, so each starts a pass from the goals.
        loop {
            if minimise
                && self.oracle.is_none()
                && self.prover.work >= self.quest.phase_end
                && let Some(Phase { caution, is_eager, work }) = phases().nth(self.quest.phases)
            {
                (self.caution, self.quest.phase_end) = (caution, self.prover.work + work);
                if is_eager {
                    self.shape = Shape { processes: self.most, tests: 0 };
                } else if self.shape.tests == 0 {
                    self.shape = Shape::least(self.most);
                    self.taboo.clear();
                }
                self.quest.phases += 1;
                self.prover.active[given..].fill(false);
            }
            self.prover.compact();
            let mut queue = VecDeque::from(roots.to_vec());
            let (mut queued, retractions, mut count) = (vec![false; self.lemmas.len()], self.retractions, 0);
            while self.retractions == retractions
                && let Some(owner) = queue.pop_front()
            {
                for position in 0..self.obligations_of(owner).len() {
                    if self.is_active(owner)
                        && !self.is_discharged(&self.obligations_of(owner)[position])
                        && let (Some(defeat), Owner::Goal(goal)) = (self.discharge(owner, position)?, owner)
                        && !self.relax()
                    {
                        return Ok(Some(Answer::Reached(goal - first, defeat.map(Box::new))));
                    }
                }
                queued.resize(self.lemmas.len(), false);
                for &lemma in
                    self.obligations_of(owner).iter().flat_map(|obligation| obligation.support.iter().flatten())
                {
                    if self.is_active(owner) && !std::mem::replace(&mut queued[lemma.index()], true) {
                        count += 1;
                        queue.push_back(Owner::Lemma(lemma));
                    }
                }
                if self.prover.work > limit {
                    return Ok(Some(Answer::Open));
                }
            }
            self.rounds.push((count, self.prover.work));
            self.prover.budget.progress(|| {
                let needed = self.needed(roots).into_iter().map(Owner::Lemma).filter(|&owner| self.is_active(owner));
                let owners: Vec<_> = roots.iter().copied().chain(needed).collect();
                let open =
                    owners.iter().flat_map(|&owner| self.obligations_of(owner)).filter(|it| !self.is_discharged(it));
                format!("{} lemmas, {} obligations open", owners.len() - roots.len(), open.count())
            });
            if self.retractions == retractions {
                return Ok(None);
            }
        }
    }

    /// After a goal was reached, allows larger lemmas if those may exclude it. Gives whether it did.
    fn relax(&mut self) -> bool {
        let Some(shape) = self.shape.next(self.most).filter(|_| !self.is_sampled && self.oracle.is_none()) else {
            return false;
        };
        if self.shape.tests == 0 {
            self.quest.phase_end = 0;
        }
        (self.shape, self.retractions) = (shape, self.retractions + 1);
        self.samples.forget_assumed();
        self.taboo.clear();
        self.defeats.clear();
        true
    }

    fn assume(&mut self, cube: Cube) {
        self.lemmas.push(self.prover.obligations(&cube));
        self.prover.assume(cube);
    }

    /// Retracts the lemmas that the samples from `first` on refute.
    fn retract_since(&mut self, first: usize) {
        let Prover { cubes, active, ground, .. } = &mut self.prover;
        for (cube, active) in cubes.iter().zip(active).filter(|_| self.oracle.is_none()) {
            if *active && self.samples.meets_since(first, cube, &ground.cells) {
                (*active, self.retractions) = (false, self.retractions + 1);
            }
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
