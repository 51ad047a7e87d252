//! Drops lemmas, each with all that stop being inductive without it, while the goals stay excluded.

use super::guess::Shape;
use super::prover::Question;
use super::theory::{LemmaId, Support};
use super::{Owner, Search};
use crate::budget::Stop;
use crate::evidence::Lemma;

/// So few are quickly read, and are not polished.
const FEW_LEMMAS: usize = 90;
/// The obligations that each lemma fewer is worth, and the most of a proof, or of its polish, after which a round begins.
const WORK_PER_LEMMA: u64 = 600;
const MOST_POLISH: u64 = 30_000;

impl Search<'_, '_> {
    /// The lemmas that the obligations of some goals rest on, nearest first.
    pub(super) fn needed(&self, roots: &[Owner]) -> Vec<LemmaId> {
        let (mut needed, mut seen) = (Vec::new(), vec![false; self.prover.cubes.len()]);
        let mut at = 0;
        while let Some(owner) =
            roots.get(at).copied().or_else(|| needed.get(at - roots.len()).map(|&id| Owner::Lemma(id)))
        {
            for &lemma in self.obligations_of(owner).iter().flat_map(|obligation| obligation.support.iter().flatten()) {
                if !std::mem::replace(&mut seen[lemma.index()], true) {
                    needed.push(lemma);
                }
            }
            at += 1;
        }
        needed
    }

    pub(super) fn needed_lemmas(&mut self, roots: &[Owner]) -> Vec<Lemma> {
        let needed = self.needed(roots).into_iter();
        let mut lemmas: Vec<_> =
            needed.map(|lemma| self.prover.ground.cells.lemma(&self.prover.cubes[lemma.index()])).collect();
        lemmas.sort();
        lemmas
    }

    /// The lemmas of the proof that was just found, or fewer. Each round sets some aside and finds others in their
    /// place, from whole states and with all the samples that are known by now. Rounds go on while they pay.
    pub fn polish(&mut self, mut best: Vec<Lemma>) -> Result<Vec<Lemma>, Stop> {
        let (roots, began, count, shape) = (self.roots(), self.prover.work, best.len(), self.shape);
        if began > MOST_POLISH || count <= FEW_LEMMAS || self.oracle.is_some() {
            return Ok(best);
        }
        (self.quest.phase_end, self.caution) = (u64::MAX, 0);
        if shape.tests == 0 {
            self.shape = Shape { processes: best.iter().map(Lemma::arity).max().unwrap_or(0), ..Shape::least(0) };
        }
        self.is_thorough = true;
        while best.len() > FEW_LEMMAS
            && self.prover.work - began <= ((count - best.len()) as u64 * WORK_PER_LEMMA).min(MOST_POLISH)
        {
            for lemma in self.needed(&roots) {
                self.prover.active[lemma.index()] = self.samples.machine.random.u8(..10) >= 3;
            }
            let known = self.lemmas.len();
            if self.settle(&roots, began + 2 * MOST_POLISH)?.is_some() {
                // What goes on from this search finds the proof in it.
                self.prover.active.fill(false);
                self.suggest(&best)?;
                break;
            }
            self.minimise(&roots, known)?;
            if self.needed(&roots).len() < best.len() {
                best = self.needed_lemmas(&roots);
            }
        }
        self.is_thorough = false;
        Ok(best)
    }

    /// The lemmas before `known` go first, and of those the least used.
    pub(super) fn minimise(&mut self, roots: &[Owner], known: usize) -> Result<(), Stop> {
        let mut essential = vec![false; self.prover.cubes.len()];
        loop {
            let mut needed = self.needed(roots);
            self.prover.active.fill(false);
            needed.iter().for_each(|lemma| self.prover.active[lemma.index()] = true);
            self.prover.compact();
            let owners: Vec<_> = roots.iter().copied().chain(needed.iter().map(|&id| Owner::Lemma(id))).collect();
            let mut dropped = false;
            let mut uses = vec![0u32; essential.len()];
            owners
                .iter()
                .flat_map(|&owner| self.obligations_of(owner))
                .flat_map(|obligation| obligation.support.iter().flatten())
                .for_each(|lemma| uses[lemma.index()] += 1);
            needed.sort_by_key(|lemma| (lemma.index() >= known, uses[lemma.index()]));
            for &lemma in &needed {
                if !essential[lemma.index()] && self.prover.active[lemma.index()] {
                    essential[lemma.index()] = !self.drop_lemma(lemma, &owners, &essential)?;
                    dropped |= !essential[lemma.index()];
                }
            }
            if !dropped {
                return Ok(());
            }
        }
    }

    /// Whether the goals can do without a lemma. If not, nothing changes.
    fn drop_lemma(&mut self, lemma: LemmaId, owners: &[Owner], essential: &[bool]) -> Result<bool, Stop> {
        let (mut fallen, mut replaced) = (vec![lemma], Vec::new());
        self.prover.active[lemma.index()] = false;
        let mut next = 0;
        while let Some(&gone) = fallen.get(next) {
            next += 1;
            for &owner in owners {
                for at in 0..self.obligations_of(owner).len() {
                    let obligation = &self.obligations_of(owner)[at];
                    if !self.is_active(owner)
                        || !obligation.support.as_ref().is_some_and(|support| support.contains(&gone))
                    {
                        continue;
                    }
                    let (step, (cube, question), mut support) = (obligation.step, self.target(owner), Support::new());
                    let complete = question == Question::Enabled;
                    if self.prover.refute(step, &cube, question, (0, complete), &mut support)?.is_none() {
                        replaced.push((owner, at, self.obligations_mut(owner)[at].support.replace(support)));
                    } else if let Owner::Lemma(broken) = owner
                        && !essential[broken.index()]
                    {
                        self.prover.active[broken.index()] = false;
                        fallen.push(broken);
                    } else {
                        fallen.iter().for_each(|lemma| self.prover.active[lemma.index()] = true);
                        replaced
                            .into_iter()
                            .rev()
                            .for_each(|(owner, at, old)| self.obligations_mut(owner)[at].support = old);
                        return Ok(false);
                    }
                }
            }
        }
        Ok(true)
    }
}
