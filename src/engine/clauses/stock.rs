//! What a search without a proof has to show: the lemmas that are inductive, and steps that break the rest.

use super::cells::{Cube, MAX_SLOTS};
use super::ground::Value;
use super::prover::Question;
use super::theory::{LemmaId, Support};
use super::{Owner, Search};
use crate::budget::{Budget, Stop};
use crate::evidence::{Lemma, Literal};
use crate::system::{AtomId, Goal, Step, System, Term};
use std::ops::Range;

/// The most cubes that the states of one goal are split into.
const MOST_CUBES: usize = 20;

/// A counterexample to induction. Its processes are numbered from 0.
pub struct Break<'s> {
    pub processes: u8,
    pub before: Vec<Literal>,
    pub rule: &'s Step,
    /// An atom or a process for each parameter.
    pub arguments: Vec<Result<AtomId, u8>>,
    pub after: Vec<Literal>,
}

impl<'s> Search<'s, '_> {
    /// The largest subset of some lemmas that is inductive.
    pub fn inductive(system: &'s System, lemmas: &[Lemma], budget: &'s Budget) -> Result<Vec<Lemma>, Stop> {
        let mut search = Search::unsampled(system, None, None, budget);
        search.suggest(lemmas)?;
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for lemma in (0..search.lemmas.len()).map(LemmaId::new) {
                let (cube, question) = search.target(Owner::Lemma(lemma));
                for at in 0..search.lemmas[lemma.index()].len() {
                    let (obligation, mut support) = (&search.lemmas[lemma.index()][at], Support::new());
                    if !search.prover.active[lemma.index()] || search.is_discharged(obligation) {
                    } else if search.prover.refute(obligation.step, &cube, question, (0, true), &mut support)?.is_some()
                    {
                        (search.prover.active[lemma.index()], has_changed) = (false, true);
                    } else {
                        search.lemmas[lemma.index()][at].support = Some(support);
                    }
                }
            }
        }
        let mut lemmas = search.guesses();
        lemmas.sort();
        lemmas.dedup();
        Ok(lemmas)
    }

    /// For each claim, the smallest step into its goals from a state that the lemmas and all the claims allow.
    pub fn breaks(
        system: &'s System,
        lemmas: &[Lemma],
        claims: &[Vec<&'s Goal>],
        budget: &'s Budget,
    ) -> Result<Vec<Option<Break<'s>>>, Stop> {
        let mut search = Search::unsampled(system, None, None, budget);
        search.suggest(lemmas)?;
        let mut cubes = Vec::new();
        for goals in claims {
            // A state that breaks two claims counts for both.
            let known = search.prover.cubes.len();
            goals.iter().try_for_each(|goal| search.forbid(goal))?;
            search.prover.active[known..].fill(false);
            cubes.push((known..search.prover.cubes.len(), goals.iter().all(|goal| !is_quantified(system, goal))));
        }
        // The cubes of a goal that speaks of all processes have more states than it has, so no other claim assumes them.
        cubes.iter().for_each(|(lemmas, is_exact)| search.prover.active[lemmas.clone()].fill(*is_exact));
        let mut smallest = |(lemmas, is_exact): (Range<usize>, bool)| {
            search.prover.active[lemmas.clone()].fill(true);
            let mut breaks = Vec::new();
            for lemma in lemmas.clone() {
                let cube = search.prover.cubes[lemma].clone();
                for obligation in search.prover.obligations(&cube) {
                    breaks.extend(search.step_into(obligation.step, &cube)?);
                }
            }
            search.prover.active[lemmas].fill(is_exact);
            Ok(breaks.into_iter().min_by_key(|step| (step.processes, step.before.len() + step.after.len())))
        };
        cubes.into_iter().map(&mut smallest).collect()
    }

    /// Assumes that no state is in a goal.
    fn forbid(&mut self, goal: &'s Goal) -> Result<(), Stop> {
        let least = Cube::new(is_quantified(self.prover.system, goal).into(), []);
        for _ in 0..MOST_CUBES {
            let found = self.prover.refute(&goal.step, &least, Question::Enabled, (0, true), &mut Support::new())?;
            let Some(counter) = found.filter(|counter| counter.cube.slots <= MAX_SLOTS / 3) else { break };
            let cube = self.state_part(&counter.cube);
            if self.initial_in(&cube)?.is_some() {
                break;
            }
            self.assume(cube);
        }
        Ok(())
    }

    fn step_into(&mut self, rule: &'s Step, cube: &Cube) -> Result<Option<Break<'s>>, Stop> {
        let found = self.prover.refute(rule, cube, Question::Enters, (0, true), &mut Support::new())?;
        Ok(found.map(|counter| {
            let argument = |value: &Value| match *value {
                Value::Slot(slot) => Err(slot),
                Value::Atom(atom) => Ok(atom),
                _ => unreachable!("an argument is an atom or a slot"),
            };
            let (before, arguments) = (self.state_part(&counter.cube), counter.instance.arguments.iter().map(argument));
            let [before, after] = [&before, cube].map(|cube| self.prover.cells().literals(cube));
            Break { processes: counter.cube.slots, before, rule, arguments: arguments.collect(), after }
        }))
    }
}

fn is_quantified(system: &System, goal: &Goal) -> bool {
    system.terms.contains(goal.step.guard, |term| matches!(term, Term::Forall(..)))
}
