//! Turns what universal lemmas cannot say into goals that they can exclude.
//!
//! An existential lemma is assumed before a step, with its witnesses as further parameters, and
//! gets a goal for each step that may break it. A claim of progress gets goals for the states in
//! which no rule helps, and for the steps that do not lower its ranking. If no goal of the extended
//! system is reachable, then by induction the lemmas hold in every reachable state of the original,
//! the two have the same runs, and the claims are true.

mod counts;
mod existence;
mod ranking;
mod stuck;

pub use counts::{count, is_kind, over_counts, with_counts, with_owner};

use super::builder::Builder;
use super::classify::PROCESSES;
use super::witness::name_processes;
use crate::evidence::{Body, Lemma, Ranking};
use crate::model::PropertyId;
use crate::system::{AtomId, Claim, Domain, Goal, Parameter, Step, System, TermId, Update};

/// The lemmas are well formed, and the rankings name the system's moves and variables. A liveness
/// property without a ranking has no helpful rule.
pub fn extend(system: &System, lemmas: &[Lemma], rankings: &[Ranking]) -> System {
    let mut extension = Extension { system, build: Builder::resume(system), goals: Vec::new() };
    // Deadlock comes last: the lemmas that liveness needs are stronger, and mostly serve it too.
    for aim in system.aims.iter().rev() {
        if aim.property == PropertyId::DEADLOCK {
            extension.deadlock(aim);
        } else {
            extension.liveness(aim, rankings.iter().find(|ranking| ranking.property == aim.property));
        }
    }
    let existential = || lemmas.iter().enumerate().filter(|(_, lemma)| matches!(lemma.body, Body::Exists { .. }));
    existential().for_each(|(position, lemma)| extension.preservation(position, lemma));
    let mut extended = system.clone();
    extended.goals.splice(..0, std::mem::take(&mut extension.goals));
    let goals = extended.goals.iter_mut().map(|goal| (&mut goal.step, Some(&goal.claim)));
    for (step, claim) in extended.rules.iter_mut().map(|rule| (rule, None)).chain(goals) {
        let triggers = extension.triggers(step.guard);
        for (position, lemma) in existential() {
            match claim {
                Some(Claim::Lemma { is_start: true, .. }) => {}
                Some(&Claim::Lemma { position: own, .. }) if own == position => extension.assume(step, lemma),
                _ if matches!(&lemma.body, Body::Exists { triggers: own, .. } if own.iter().any(|own| triggers.contains(own))) =>
                {
                    extension.assume(step, lemma);
                }
                _ => {}
            }
        }
    }
    (extended.terms, extended.bounds, extended.aims) = (extension.build.terms, extension.build.bounds, Vec::new());
    extended
}

struct Extension<'s> {
    system: &'s System,
    build: Builder,
    goals: Vec<Goal>,
}

impl Extension<'_> {
    /// Gives a step one more process, which may be undefined if it is optional.
    fn parameter(&mut self, step: &mut Step, name: &str, is_optional: bool) -> TermId {
        let domain = Domain { atoms: Vec::from_iter(is_optional.then_some(AtomId::UNDEFINED)), sort: Some(PROCESSES) };
        let bound = self.build.new_bound(domain.clone());
        step.parameters.push(Parameter { name: format!("{name}_{}", step.parameters.len() + 1), bound, domain });
        self.build.bound(bound)
    }

    /// Gives a step a parameter that equals a pointer whenever that is a process.
    fn name_target(&mut self, step: &mut Step, pointer: TermId) -> TermId {
        let target = self.parameter(step, "target", true);
        let (points, same) = (self.build.is_process(pointer), self.build.equal(target, pointer));
        let none = self.build.equal(target, TermId::UNDEFINED);
        let named = self.build.ite(points, same, none);
        step.guard = self.build.and([step.guard, named]);
        target
    }

    fn are_distinct(&mut self, members: &[TermId]) -> TermId {
        let pairs = members.iter().enumerate().flat_map(|(at, &a)| members[..at].iter().map(move |&b| (a, b)));
        let equal: Vec<_> = pairs.map(|(a, b)| self.build.equal(a, b)).collect();
        let some = self.build.or(equal);
        self.build.not(some)
    }

    /// The next value of an element. The indices do not mention those of the update.
    fn next(&mut self, update: &Update, indices: &[TermId]) -> TermId {
        update
            .indices
            .iter()
            .zip(indices)
            .fold(update.value, |value, (&own, &index)| self.build.substitute(value, own, index))
    }

    /// Adds a goal for each case of a step's guard, and names the processes that it needs.
    fn exclude(&mut self, claim: &Claim, step: Step) {
        for guard in self.build.cases(step.guard) {
            let mut step = Step { guard, updates: Vec::new(), ..step.clone() };
            name_processes(&mut self.build, &mut step, &[]);
            if step.parameters.is_empty() && self.system.has_member() {
                self.parameter(&mut step, "process", false);
            }
            self.goals.extend((step.guard != TermId::FALSE).then(|| Goal { claim: claim.clone(), step }));
        }
    }
}
