//! Drops lemmas, each with all that stop being inductive without it, while the goals stay excluded.

use super::prover::Question;
use super::theory::{LemmaId, Support};
use super::{Owner, Search};
use crate::budget::Stop;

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

    pub(super) fn minimise(&mut self, roots: &[Owner]) -> Result<(), Stop> {
        let mut essential = vec![false; self.prover.cubes.len()];
        loop {
            let mut needed = self.needed(roots);
            self.prover.active.fill(false);
            needed.iter().for_each(|lemma| self.prover.active[lemma.index()] = true);
            self.prover.compact();
            let owners: Vec<_> = roots.iter().copied().chain(needed.iter().map(|&id| Owner::Lemma(id))).collect();
            let mut dropped = false;
            // Long lemmas go first, so that the short ones stay.
            needed.sort_by_key(|lemma| std::cmp::Reverse(self.prover.cubes[lemma.index()].tests.len()));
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
