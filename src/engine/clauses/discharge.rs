//! Works on one obligation: each counterexample to it yields a lemma, or else a sample.
//!
//! If no lemma of the present shape can exclude a counterexample's state, every invariant of that
//! shape admits the state after it too. So the samples grow towards the fixpoint of the views, as
//! far as the goals need, and guesses that are true but have no universal proof are refuted.

use super::cells::{Cube, Renaming};
use super::guess::Shape;
use super::prover::Counterexample;
use super::samples::{Origin, PATIENCE};
use super::state::State;
use super::theory::Support;
use super::{Defeat, Owner, Search};
use crate::budget::Stop;
use crate::system::Step;

impl<'s> Search<'s, '_> {
    /// Adds lemmas until an obligation is discharged. If none can, its owner is refuted: a lemma
    /// is retracted, and for a goal the result says what led there.
    pub(super) fn discharge(&mut self, owner: Owner, position: usize) -> Result<Option<Option<Defeat>>, Stop> {
        let (step, (target, question)) = (self.obligations_of(owner)[position].step, self.target(owner));
        let (mut support, mut from) = (Support::new(), 0);
        while let Some(counter) = self.prover.refute(step, &target, question, (from, true), &mut support)? {
            from = counter.position;
            let (cube, modelled) = (self.state_part(&counter.cube), self.modelled(step, &counter));
            let guess = self.guess_against(&cube, &modelled)?;
            if !self.is_active(owner) {
                return Ok(None);
            } else if let Some(guess) = guess {
                self.assume(guess);
                continue;
            }
            let witness = self.samples.witness(&cube, self.prover.cells());
            let followed = witness
                .filter(|_| self.oracle.is_none())
                .and_then(|witness| self.follow(step, &counter, witness, &target));
            let Owner::Lemma(lemma) = owner else {
                self.cuts = followed.as_ref().map(|(_, origin)| self.samples.cuts(*origin)).unwrap_or_default();
                self.is_sampled = followed.is_some_and(|(_, origin)| origin != Origin::Unknown);
                let earlier =
                    self.defeats.iter().rev().find(|(first, _)| witness.is_none_or(|(sample, _)| *first <= sample));
                return Ok(Some(earlier.map(|(_, defeat)| defeat.clone())));
            };
            let (known, cells) = (self.samples.states.len(), &mut self.prover.ground.cells);
            let defeat = Defeat { rule: step.name.clone(), from: cells.lemma(&cube), into: cells.lemma(&target) };
            self.defeats.push((known, defeat));
            let next = match witness {
                Some(_) => followed,
                None => self.successor(step, &counter, &modelled).map(|next| (next, Origin::Unknown)),
            };
            if let Some((next, origin)) = next {
                self.samples.walk(next, origin, PATIENCE);
                self.retract_since(known);
            }
            if std::mem::replace(&mut self.prover.active[lemma.index()], false) {
                self.taboo.insert(target);
                self.retractions += 1;
            }
            return Ok(None);
        }
        self.obligations_mut(owner)[position].support = Some(support);
        Ok(None)
    }

    /// A lemma that excludes a counterexample's state. One over its own literals is quick to find, and
    /// likely to matter, so the rest of the state comes second.
    fn guess_against(&mut self, cube: &Cube, (state, processes): &(State, Renaming)) -> Result<Option<Cube>, Stop> {
        if self.is_thorough && self.samples.witness(cube, self.prover.cells()).is_none() {
            let rest = self
                .described(state, processes)
                .tests
                .into_iter()
                .filter(|test| cube.tests.iter().all(|own| own.0 != test.0));
            let whole = Cube::new(cube.slots, rest.chain(cube.tests.iter().copied()));
            if let Some(guess) = self.guess(&whole, cube, Shape { tests: self.shape.tests + 1, ..self.shape })? {
                return Ok(Some(guess));
            }
        }
        let guess = self.guess(cube, cube, self.shape)?;
        if guess.is_some()
            || self.shape.tests == 0
            || self.oracle.is_none() && self.samples.witness(cube, self.prover.cells()).is_some()
        {
            return Ok(guess);
        }
        let whole = self.described(state, processes);
        self.guess(&whole, cube, self.shape)
    }

    fn successor(
        &mut self,
        step: &Step,
        counter: &Counterexample,
        (state, processes): &(State, Renaming),
    ) -> Option<State> {
        let machine = &mut self.samples.machine;
        let is_enabled = self.oracle.is_none()
            && self.shape.tests > 0
            && machine.is_enabled(step, &Self::arguments(counter, processes), state);
        is_enabled.then(|| machine.fire(step, state))
    }
}
