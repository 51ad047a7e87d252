//! The condition under which a step does not lower a ranking.
//!
//! A step lowers it if, at some level, the elements that its parameters index lose weight together,
//! while at the earlier levels they gain none, and no other element gains any at these levels.

use super::Extension;
use crate::evidence::Weight;
use crate::lower::classify::PROCESSES;
use crate::system::{Step, Term, TermId, Update};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// Each number that something can be, with the condition under which it is. Exactly one holds.
type Cases = BTreeMap<i64, TermId>;

impl Extension<'_> {
    pub fn fails_to_lower(&mut self, step: &Step, levels: &[Vec<Weight>]) -> TermId {
        let parameters = step.parameters.iter().filter(|parameter| parameter.domain.sort == Some(PROCESSES));
        let parameters: Vec<_> = parameters.map(|parameter| self.build.bound(parameter.bound)).collect();
        let mut fails = TermId::TRUE;
        for level in levels.iter().rev() {
            let (mut own, mut ways) = (Vec::new(), Vec::new());
            for update in &step.updates {
                let weights: Vec<_> = level.iter().filter(|weight| weight.variable == update.variable).collect();
                if !weights.is_empty() {
                    own.extend(self.own_changes(step.guard, update, &weights, &parameters));
                    ways.extend(
                        (0..update.indices.len())
                            .map(|at| self.raises_another(step.guard, update, at, &weights, &parameters)),
                    );
                }
            }
            let mut known = FxHashMap::default();
            let keeps = self.sum_reaches(&own, 0, &mut known);
            ways.extend([self.sum_reaches(&own, 1, &mut known), self.build.and([keeps, fails])]);
            fails = self.build.or(ways);
        }
        fails
    }

    /// The change in weight of each element that the parameters index, counted once where they coincide.
    fn own_changes(
        &mut self,
        guard: TermId,
        update: &Update,
        weights: &[&Weight],
        parameters: &[TermId],
    ) -> Vec<Cases> {
        let mut firsts = Vec::new();
        for (at, &parameter) in parameters.iter().enumerate() {
            let mut parts = vec![self.build.is_process(parameter)];
            parts.extend(parameters[..at].iter().map(|&earlier| self.are_distinct(&[earlier, parameter])));
            firsts.push((parameter, self.build.and(parts)));
        }
        let mut elements = vec![(Vec::new(), TermId::TRUE)];
        for _ in &update.indices {
            let pairs = elements.iter().flat_map(|element| firsts.iter().map(move |first| (element, first)));
            elements = pairs
                .map(|((indices, when), &(index, first))| {
                    ([&indices[..], &[index]].concat(), self.build.and([*when, first]))
                })
                .collect();
        }
        let change = |(indices, counts): (Vec<TermId>, TermId)| {
            let (old, new, known) = (
                self.build.read(update.variable, &indices),
                self.next(update, &indices),
                self.build.and([guard, counts]),
            );
            let (change, skipped) = (self.change(known, old, new, weights), self.build.not(counts));
            self.merged([(counts, change), (skipped, Cases::from([(0, TermId::TRUE)]))])
        };
        elements.into_iter().map(change).collect()
    }

    /// That some element gains weight whose index at this position is no parameter.
    fn raises_another(
        &mut self,
        guard: TermId,
        update: &Update,
        at: usize,
        weights: &[&Weight],
        parameters: &[TermId],
    ) -> TermId {
        let bounds: Vec<_> = update.indices.iter().map(|_| self.build.new_member(PROCESSES)).collect();
        let indices: Vec<_> = bounds.iter().map(|&bound| self.build.bound(bound)).collect();
        let apart: Vec<_> = parameters.iter().map(|&parameter| self.are_distinct(&[parameter, indices[at]])).collect();
        let apart = self.build.and(apart);
        let (old, new, known) =
            (self.build.read(update.variable, &indices), self.next(update, &indices), self.build.and([guard, apart]));
        let change = self.change(known, old, new, weights);
        let rises = self.build.or(change.range(1..).map(|(_, when)| *when));
        let rises = self.build.and([apart, rises]);
        bounds.into_iter().fold(rises, |body, bound| self.build.exists(bound, body))
    }

    /// The change in weight from one value to another, wherever `known` holds.
    fn change(&mut self, known: TermId, old: TermId, new: TermId, weights: &[&Weight]) -> Cases {
        let (old, new) = (self.build.given(known, old), self.build.given(known, new));
        let before = self.weight(old, weights);
        self.change_to(new, (old, &before), weights, &mut FxHashMap::default())
    }

    fn change_to(
        &mut self,
        new: TermId,
        old: (TermId, &Cases),
        weights: &[&Weight],
        done: &mut FxHashMap<TermId, Cases>,
    ) -> Cases {
        if let Some(known) = done.get(&new) {
            return known.clone();
        }
        let cases = match self.build.terms[new] {
            _ if new == old.0 => Cases::from([(0, TermId::TRUE)]),
            Term::If(condition, a, b) => {
                let parts = [
                    (condition, self.change_to(a, old, weights, done)),
                    (self.build.not(condition), self.change_to(b, old, weights, done)),
                ];
                self.merged(parts)
            }
            _ => {
                let shifted = |(after, when): (i64, TermId)| {
                    (when, old.1.iter().map(|(before, when)| (after - before, *when)).collect())
                };
                let parts: Vec<_> = self.weight(new, weights).into_iter().map(shifted).collect();
                self.merged(parts)
            }
        };
        done.insert(new, cases.clone());
        cases
    }

    fn weight(&mut self, value: TermId, weights: &[&Weight]) -> Cases {
        let mut totals = BTreeMap::new();
        weights.iter().for_each(|weight| *totals.entry(weight.atom).or_insert(0) += i64::from(weight.weight));
        let mut parts: Vec<_> = totals
            .into_iter()
            .map(|(atom, total)| (self.build.is(value, atom), Cases::from([(total, TermId::TRUE)])))
            .collect();
        let listed = self.build.or(parts.iter().map(|(when, _)| *when));
        parts.push((self.build.not(listed), Cases::from([(0, TermId::TRUE)])));
        self.merged(parts)
    }

    /// The cases of several parts, of whose conditions exactly one holds.
    fn merged(&mut self, parts: impl IntoIterator<Item = (TermId, Cases)>) -> Cases {
        let mut merged = Cases::new();
        for (condition, cases) in parts {
            for (number, when) in cases {
                let (way, either) = (self.build.and([condition, when]), merged.entry(number).or_insert(TermId::FALSE));
                *either = self.build.or([*either, way]);
            }
        }
        merged.retain(|_, when| *when != TermId::FALSE);
        merged
    }

    /// That the numbers add up to `least` or more.
    fn sum_reaches(&mut self, numbers: &[Cases], least: i64, known: &mut FxHashMap<(usize, i64), TermId>) -> TermId {
        let total = |end: fn(&Cases) -> Option<&i64>| numbers.iter().filter_map(end).sum::<i64>();
        let Some((first, rest)) = numbers.split_first().filter(|_| total(|cases| cases.keys().next()) < least) else {
            return if total(|cases| cases.keys().next()) >= least { TermId::TRUE } else { TermId::FALSE };
        };
        if total(|cases| cases.keys().next_back()) < least {
            return TermId::FALSE;
        } else if let Some(&reaches) = known.get(&(numbers.len(), least)) {
            return reaches;
        }
        let mut ways = Vec::new();
        for (at, &number) in first.keys().enumerate() {
            let at_least =
                if at == 0 { TermId::TRUE } else { self.build.or(first.range(number..).map(|(_, when)| *when)) };
            let rest = self.sum_reaches(rest, least - number, known);
            ways.push(self.build.and([at_least, rest]));
        }
        let reaches = self.build.or(ways);
        known.insert((numbers.len(), least), reaches);
        reaches
    }
}
