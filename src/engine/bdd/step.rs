//! The parts of a step that do not depend on what a state is: free choices, values by cases, and
//! the image under a relation that speaks only of what it changes.

use super::{Bdd, Bit, BooleanFunction, BooleanFunctionQuant, Diagrams, FunctionSubst, Renaming};
use super::{and_exists, spelling, support, width};
use crate::budget::Stop;
use std::collections::BTreeMap;

/// The variables after those of the state, handed out as a step needs them.
pub struct Choices {
    first: Bit,
    used: Bit,
}

impl Choices {
    pub fn new(first: Bit) -> Self {
        Choices { first, used: 0 }
    }

    /// Conditions of which a new choice makes exactly one true. The last takes the spare codes.
    pub fn one_of(&mut self, diagrams: &Diagrams, count: usize) -> Result<Vec<Bdd>, Stop> {
        let start = self.first + self.used;
        self.used += width(count as u64);
        let bits = start..self.first + self.used;
        diagrams.extend(bits.end);
        let code = |code| diagrams.cube(spelling(bits.clone(), code as u64));
        let mut conditions: Vec<_> = (1..count).map(code).collect::<Result<_, _>>()?;
        conditions.extend((count > 0).then_some(diagrams.any(&conditions)?.not()?));
        Ok(conditions)
    }

    /// Where some choices make all the conjuncts true. Each choice is quantified as soon as no
    /// later conjunct reads it, or independent choices would multiply.
    pub fn resolve(&self, diagrams: &Diagrams, conjuncts: &[Bdd]) -> Result<Bdd, Stop> {
        let mut last_use = BTreeMap::new();
        for (at, conjunct) in conjuncts.iter().enumerate().filter(|_| self.used > 0) {
            last_use.extend(support(conjunct).into_iter().filter(|&bit| bit >= self.first).map(|bit| (bit, at)));
        }
        let mut done = vec![Vec::new(); conjuncts.len()];
        last_use.into_iter().for_each(|(bit, at)| done[at].push(bit));
        conjuncts.iter().zip(done).try_fold(diagrams.constant(true), |all, (conjunct, done)| {
            diagrams.checkpoint()?;
            and_exists(&all, conjunct, &diagrams.variables(done)?)
        })
    }
}

/// Gathers the values that something may have, each with the condition under which it has it.
pub struct Gather<T>(BTreeMap<T, Bdd>);

impl<T: Ord> Gather<T> {
    pub fn new() -> Self {
        Gather(BTreeMap::new())
    }

    pub fn add(&mut self, value: T, condition: Bdd) -> Result<(), Stop> {
        if let Some(earlier) = self.0.get_mut(&value) {
            *earlier = earlier.or(&condition)?;
        } else if condition.satisfiable() {
            self.0.insert(value, condition);
        }
        Ok(())
    }

    /// Adds some cases, as far as `condition` holds.
    pub fn add_where(&mut self, condition: &Bdd, cases: &[(T, Bdd)]) -> Result<(), Stop>
    where
        T: Copy,
    {
        cases.iter().try_for_each(|(value, case)| self.add(*value, case.and(condition)?))
    }

    /// The cases, in the order of their values.
    pub fn finish<C: FromIterator<(T, Bdd)>>(self) -> C {
        self.0.into_iter().collect()
    }
}

/// A step that leaves alone what it does not mention. What gets the same value in every state is
/// set after the image, and needs no next bits.
#[derive(Clone)]
pub struct Move {
    /// Over present bits, and the next bits of what the step computes.
    pub relation: Bdd,
    /// The present bits of all that it changes.
    pub changed: Bdd,
    /// The new values of what it changes and does not compute, in present bits.
    pub assigned: Bdd,
    pub computes: bool,
}

impl Move {
    /// The successors of a set. `advancing` turns next bits into present ones.
    pub fn image(&self, set: &Bdd, advancing: &Renaming) -> Result<Bdd, Stop> {
        let image = and_exists(set, &self.relation, &self.changed)?;
        let image = if self.computes && image.satisfiable() { image.substitute(advancing)? } else { image };
        Ok(image.and(&self.assigned)?)
    }

    /// The predecessors of a set, among all assignments to the bits.
    pub fn preimage(&self, diagrams: &Diagrams, set: &Bdd) -> Result<Bdd, Stop> {
        let set = set.and(&self.assigned)?;
        if !set.satisfiable() {
            return Ok(set);
        }
        let changed = support(&self.changed);
        let next = set.substitute(&diagrams.renaming(changed.iter().map(|&bit| (bit, bit + 1)))?)?;
        Ok(self.relation.and(&next)?.exists(&diagrams.variables(changed.iter().map(|bit| bit + 1))?)?)
    }
}
