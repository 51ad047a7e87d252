//! The search for lemmas that count processes. With a variable for each count they are universal.

use super::{Finding, Hunt, kinds};
use crate::budget::{Budget, Stop};
use crate::engine::clauses::state::State;
use crate::engine::clauses::{Answer, Search};
use crate::evidence::{Body, Kind, Lemma, Literal};
use crate::lower::{count, extend, over_counts, with_owner};
use crate::system::{Claim, System};
use std::rc::Rc;

impl Hunt<'_> {
    /// Searches with up to `work` more obligations.
    pub fn by_counts(&mut self, most: Option<u8>, work: u64, budget: &Budget) -> Result<Finding, Stop> {
        let limit = self.work.saturating_add(work);
        loop {
            let rankings = match self.rank(budget)? {
                Ok(rankings) => rankings,
                Err(id) => return Ok(Finding::Unranked(id)),
            };
            let extended = extend(self.system, &[], &rankings);
            let mut kinds = kinds::kinds(&extended, self.with_owners);
            let guesses: Vec<_> =
                self.counted_guesses.iter().map(|lemma| over_counts(&extended, lemma, &mut kinds)).collect();
            let counted = count(&extended, &kinds);
            let mut search = Search::new(&counted, most, None, budget);
            search.suggest(&guesses)?;
            let answer = search.exclude(&Vec::from_iter(&counted.goals), limit.saturating_sub(self.work), true)?;
            self.work += search.work();
            let plain = |lemmas: Vec<Lemma>| {
                Vec::from_iter(lemmas.into_iter().map(|lemma| with_kinds(&extended, &kinds, lemma)))
            };
            self.counted_guesses = plain(search.guesses());
            let goal = match answer {
                Answer::Excluded(lemmas) => return Ok(Finding::Proof(plain(lemmas), rankings)),
                Answer::Open => return Ok(Finding::Open),
                Answer::Reached(goal, _) => &counted.goals[goal],
            };
            if !search.is_real()
                && !std::mem::replace(&mut self.with_owners, true)
                && kinds::kinds(&extended, true) != kinds
            {
                continue;
            } else if !matches!(goal.claim, Claim::Ranking(_)) || !search.is_real() || self.work > limit {
                return Ok(Finding::Reached(Box::new(goal.clone())));
            }
            // The samples now have a step that the ranking does not fit. The counts are their last cells.
            let size = |state: &State| self.machine.blank(state.processes).cells.len();
            let real = search.samples.real().into_iter();
            self.real.extend(real.map(|state| Rc::new(State { cells: state.cells[..size(&state)].into(), ..*state })));
        }
    }
}

/// The inverse of [`over_counts`], for a lemma that tests only whether counts are low.
fn with_kinds(system: &System, kinds: &[Kind], Lemma { bound, body }: Lemma) -> Lemma {
    let Body::Never(mut premise) = body else { return Lemma { bound, body } };
    let case = |literal: &Literal| {
        let place = literal.fact.places().next()?;
        let at = place.variable.index().checked_sub(system.variables.len())?;
        Some((1 + (at % 2) as u8, with_owner(&kinds[at / 2], place.indices.first().copied().unwrap_or(0))))
    };
    let cases: Vec<_> = premise.iter().filter_map(case).collect();
    premise.retain(|literal| case(literal).is_none());
    Lemma { bound, body: if cases.is_empty() { Body::Never(premise) } else { Body::Counts { premise, cases } } }
}
