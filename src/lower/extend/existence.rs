//! Existential lemmas, as assumptions and as goals.

use super::Extension;
use crate::evidence::{Body, Fact, Lemma, Literal, Place};
use crate::lower::classify::PROCESSES;
use crate::system::{Claim, Goal, Step, Term, TermId, VariableId};
use rustc_hash::FxHashSet;

impl Extension<'_> {
    /// The literals about some members, now or after a step.
    pub fn conjunction(&mut self, literals: &[Literal], members: &[TermId], after: Option<&Step>) -> TermId {
        let member = |at: &u8| members[usize::from(*at)];
        let place = |this: &mut Self, place: &Place| {
            let indices: Vec<_> = place.indices.iter().map(member).collect();
            match after.and_then(|step| step.update(place.variable)) {
                Some(update) => this.next(update, &indices),
                None => this.build.read(place.variable, &indices),
            }
        };
        let mut parts = Vec::new();
        for Literal { fact, holds } in literals {
            let fact = match fact {
                Fact::Among(at, atoms) => {
                    let value = place(self, at);
                    let cases: Vec<_> = atoms.iter().map(|&atom| self.build.is(value, atom)).collect();
                    self.build.or(cases)
                }
                Fact::PointsTo(at, target) => {
                    let value = place(self, at);
                    self.build.equal(value, member(target))
                }
                Fact::Same(a, b) => {
                    let (a, b) = (place(self, a), place(self, b));
                    self.build.equal(a, b)
                }
                Fact::Before(a, b) => self.build.before(member(a), member(b)),
            };
            parts.push(if *holds { fact } else { self.build.not(fact) });
        }
        self.build.and(parts)
    }

    /// That the members are distinct, and some case holds of them.
    fn conclusion(&mut self, cases: &[Vec<Literal>], members: &[TermId], after: Option<&Step>) -> TermId {
        let cases: Vec<_> = cases.iter().map(|case| self.conjunction(case, members, after)).collect();
        let (some, distinct) = (self.build.or(cases), self.are_distinct(members));
        self.build.and([some, distinct])
    }

    /// The variables that a guard reads under a quantifier.
    pub fn triggers(&self, guard: TermId) -> FxHashSet<VariableId> {
        let (terms, mut variables, mut seen) = (&self.build.terms, FxHashSet::default(), FxHashSet::default());
        terms.walk(guard, &mut FxHashSet::default(), &mut |outer| {
            if let Term::Forall(_, body) = outer {
                terms.walk(*body, &mut seen, &mut |inner| {
                    variables.extend(if let Term::Read(id, _) = inner { Some(*id) } else { None })
                });
            }
        });
        variables
    }

    /// Assumes a lemma of the first parameters of a step.
    pub fn assume(&mut self, step: &mut Step, lemma: &Lemma) {
        let Body::Exists { premise, witnesses, cases, .. } = &lemma.body else { return };
        let Some(first) = step.parameters.get(..lemma.bound.len()) else { return };
        let mut members: Vec<_> = first.iter().map(|parameter| self.build.bound(parameter.bound)).collect();
        let mut applies: Vec<_> = members.iter().map(|&member| self.build.is_process(member)).collect();
        applies.extend([self.are_distinct(&members), self.conjunction(premise, &members, None)]);
        let applies = self.build.and(applies);
        let applies = self.build.given(step.guard, applies);
        if applies == TermId::FALSE {
            return;
        }
        let own: Vec<_> = (0..*witnesses).map(|_| self.parameter(step, "witness", applies != TermId::TRUE)).collect();
        members.extend(&own);
        let mut found: Vec<_> = own.iter().map(|&witness| self.build.is_process(witness)).collect();
        let none = self.build.or(found.iter().copied());
        found.push(self.conclusion(cases, &members, None));
        let (found, none) = (self.build.and(found), self.build.not(none));
        let assumed = self.build.ite(applies, found, none);
        step.guard = self.build.and([step.guard, assumed]);
    }

    /// Adds the goals in which a step leaves some processes without their witnesses.
    pub fn preservation(&mut self, position: usize, lemma: &Lemma) {
        let Body::Exists { premise, witnesses, cases, .. } = &lemma.body else { return };
        let is_touched =
            |rule: &&Step| lemma.facts().flat_map(Fact::places).any(|place| rule.update(place.variable).is_some());
        let starts = self.system.starts.iter().map(|start| (start, true));
        for (step, is_start) in starts.chain(self.system.rules.iter().filter(is_touched).map(|rule| (rule, false))) {
            // The lemma's own processes come first, so that it is assumed of them.
            let mut goal = Step { parameters: Vec::new(), updates: Vec::new(), ..step.clone() };
            let mut members: Vec<_> = lemma.bound.iter().map(|_| self.parameter(&mut goal, "process", false)).collect();
            goal.parameters.extend_from_slice(&step.parameters);
            if is_start && members.is_empty() && self.system.has_member() {
                self.parameter(&mut goal, "process", false);
            }
            let (distinct, applies) = (self.are_distinct(&members), self.conjunction(premise, &members, Some(step)));
            let own: Vec<_> = (0..*witnesses).map(|_| self.build.new_member(PROCESSES)).collect();
            members.extend(own.iter().map(|&witness| self.build.bound(witness)));
            let found = self.conclusion(cases, &members, Some(step));
            let found = own.into_iter().fold(found, |body, witness| self.build.exists(witness, body));
            let (applies, lacks) = (self.build.given(step.guard, applies), self.build.not(found));
            goal.guard = self.build.and([step.guard, distinct, applies, lacks]);
            // A step that writes an array at a pointer may make its target the witness.
            let read: Vec<_> = cases.iter().flatten().flat_map(|literal| literal.fact.places()).collect();
            let written =
                step.updates.iter().filter(|update| read.iter().any(|place| place.variable == update.variable));
            for pointer in self.system.compared_pointers(written.map(|update| update.value)) {
                self.name_target(&mut goal, pointer);
            }
            if goal.guard != TermId::FALSE {
                self.goals.push(Goal { claim: Claim::Lemma { position, is_start }, step: goal });
            }
        }
    }
}
