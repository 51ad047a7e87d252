//! Decides whether the lemmas allow a state in a pre-image, and finds a cube of such states.

use super::cells::{Cube, Test};
use super::ground::{Formula, Ground, Node};
use super::sat::Sat;
use super::theory::{Support, Theory};
use crate::budget::{Budget, Stop};
use smallvec::SmallVec;

/// The tableau learns nothing from a failure, so past this the solver takes the formula.
const MOST_BRANCHINGS: u32 = 30;

type Formulas = SmallVec<[Formula; 16]>;

pub struct Tableau<'a, 's> {
    pub ground: &'a Ground<'s>,
    pub theory: &'a mut Theory,
    /// The solver, which is made when first needed. With `None`, a cube that propagation does
    /// not refute counts as allowed.
    pub sat: Option<&'a mut Option<Sat>>,
    pub active: &'a [bool],
    pub support: &'a mut Support,
    pub budget: &'a Budget,
    pub chosen: Vec<Test>,
    pub branchings: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    False,
    Open,
    True,
}

impl Tableau<'_, '_> {
    /// A cube that implies the formula and that the lemmas allow. If there is none, `support`
    /// has the lemmas that show it.
    pub fn solve(mut self, formula: Formula) -> Result<Option<Cube>, Stop> {
        let (given, open) = (self.support.len(), self.extend(formula, &[]));
        self.theory.undo(0);
        let mut open = open?;
        if let (true, Some(sat)) = (self.branchings > MOST_BRANCHINGS, &mut self.sat) {
            self.support.truncate(given);
            let sat = sat.get_or_insert_with(|| Sat::new(self.budget));
            let cube = sat.allows_formula(formula, self.ground, self.theory, self.active, self.support)?;
            (open, self.chosen) = (cube.is_some(), cube.unwrap_or_default());
        }
        Ok(open.then(|| Cube::new(self.theory.slots, self.chosen)))
    }

    /// Assumes a formula's tests, and lists its disjunctions.
    fn assume(&mut self, formula: Formula, choices: &mut Formulas, entered: &mut Formulas) -> bool {
        match &self.ground[formula] {
            Node::Test(test) => {
                self.chosen.push(*test);
                self.theory.assume(*test, &self.ground.cells, self.support)
            }
            // Conjunctions share their parts, so each is entered once.
            Node::All(_) if entered.contains(&formula) => true,
            Node::All(parts) => {
                entered.push(formula);
                parts.iter().all(|&part| self.assume(part, choices, entered))
            }
            Node::Any(_) => {
                choices.extend((!choices.contains(&formula)).then_some(formula));
                true
            }
        }
    }

    /// What the tests so far say of a formula, looking `depth` levels down.
    fn status(&self, formula: Formula, depth: u8) -> Status {
        match &self.ground[formula] {
            Node::Test((cell, mask)) => match self.theory.allowed(*cell) {
                allowed if allowed & mask == 0 => Status::False,
                allowed if allowed & !mask == 0 => Status::True,
                _ => Status::Open,
            },
            _ if depth == 0 => Status::Open,
            Node::All(parts) => parts.iter().map(|&part| self.status(part, depth - 1)).min().unwrap_or(Status::True),
            Node::Any(parts) => parts.iter().map(|&part| self.status(part, depth - 1)).max().unwrap_or(Status::False),
        }
    }

    fn extend(&mut self, formula: Formula, choices: &[Formula]) -> Result<bool, Stop> {
        let (ground, mut choices) = (self.ground, SmallVec::from(choices));
        if !self.assume(formula, &mut choices, &mut Formulas::new())
            || !self.theory.propagate(self.active, self.support)
        {
            return Ok(false);
        }
        let branches = |choice: Formula| if let Node::Any(parts) = &ground[choice] { &parts[..] } else { &[] };
        let width = |&at: &usize| {
            let statuses = branches(choices[at]).iter().map(|&branch| self.status(branch, 2));
            statuses
                .map(|status| (status == Status::True, usize::from(status == Status::Open)))
                .fold((false, 0), |a, b| (a.0 || b.0, a.1 + b.1))
        };
        let Some(narrowest) = (0..choices.len()).min_by_key(width) else {
            let Some(sat) = &mut self.sat else { return Ok(true) };
            let sat = sat.get_or_insert_with(|| Sat::new(self.budget));
            return sat.allows(&self.chosen, self.theory, &ground.cells, self.active, self.support);
        };
        self.branchings += 1;
        if self.branchings > MOST_BRANCHINGS {
            return Ok(true);
        }
        let branches = branches(choices.swap_remove(narrowest));
        // A branch that is true already adds nothing, so the others cannot fare better.
        let settled = branches.iter().position(|&branch| self.status(branch, 2) == Status::True);
        for &branch in settled.map_or(branches, |at| &branches[at..=at]) {
            let (mark, chosen) = (self.theory.mark(), self.chosen.len());
            if let Some(at) = settled {
                self.explain(branches[at], 2);
            }
            if self.extend(branch, &choices)? {
                return Ok(true);
            }
            self.theory.undo(mark);
            self.chosen.truncate(chosen);
        }
        Ok(false)
    }

    /// Adds the lemmas that make a formula true.
    fn explain(&mut self, formula: Formula, depth: u8) {
        match &self.ground[formula] {
            Node::Test((cell, _)) => self.theory.explain([*cell], self.support),
            Node::All(parts) | Node::Any(parts) if depth > 0 => {
                parts.iter().for_each(|&part| self.explain(part, depth - 1))
            }
            _ => {}
        }
    }
}
