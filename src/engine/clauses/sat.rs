//! The incremental SAT solver behind a [`Theory`]. Each lemma has a literal that switches it on,
//! and equality is made transitive only where a model shows the need.

use super::cells::{ATOMS, Cell, CellId, Cells, Mask, NO, OTHER, Test, YES, bits, slot_bit};
use super::ground::{Formula, Ground, Node};
use super::theory::{LemmaId, Support, Theory};
use crate::budget::{Budget, Stop};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Sat {
    solver: cadical::Solver<Budget>,
    variables: i32,
    /// For each cell in use, the literal of each value that has a name in this instance.
    values: FxHashMap<CellId, Vec<(Mask, i32)>>,
    tests: FxHashMap<Test, i32>,
    formulas: FxHashMap<Formula, i32>,
    equalities: Vec<(CellId, CellId, CellId)>,
    switches: Vec<Option<i32>>,
    /// How many of the theory's nogoods are in the solver.
    nogoods: usize,
}

impl Sat {
    pub fn new(budget: &Budget) -> Self {
        let mut solver = cadical::Solver::with_config("plain").unwrap_or_default();
        solver.set_callbacks(Some(budget.clone()));
        let (values, tests, formulas, equalities, switches) = Default::default();
        Sat { solver, variables: 0, values, tests, formulas, equalities, switches, nogoods: 0 }
    }

    fn variable(&mut self) -> i32 {
        self.variables += 1;
        self.variables
    }

    fn declare(&mut self, cell: CellId, slots: u8, cells: &Cells) {
        let full = cells.full[cell.index()];
        let values: Vec<_> = if full == NO | YES {
            let variable = self.variable();
            vec![(NO, -variable), (YES, variable)]
        } else {
            let named = full & (0..slots).fold(ATOMS, |mask, slot| mask | slot_bit(slot));
            let values: Vec<_> = bits(named).map(|bit| (bit, self.variable())).collect();
            for (at, &(_, a)) in values.iter().enumerate() {
                values[..at].iter().for_each(|&(_, b)| self.solver.add_clause([-a, -b]));
            }
            if full & OTHER == 0 {
                self.solver.add_clause(values.iter().map(|value| value.1));
            }
            values
        };
        if let Cell::Same(a, b) = cells[cell] {
            self.equalities.push((cell, a, b));
        }
        self.values.insert(cell, values);
    }

    fn literal(&mut self, (cell, mask): Test, slots: u8, cells: &Cells) -> i32 {
        if let Some(&known) = self.tests.get(&(cell, mask)) {
            return known;
        } else if !self.values.contains_key(&cell) {
            self.declare(cell, slots, cells);
        }
        let full = cells.full[cell.index()];
        let negate = mask & OTHER != 0 || (full & OTHER == 0 && (full & !mask).count_ones() < mask.count_ones());
        let members: Vec<_> =
            self.values[&cell].iter().filter(|(bit, _)| (mask & bit == 0) == negate).map(|value| value.1).collect();
        let any = match members[..] {
            [only] => only,
            _ => {
                let any = self.variable();
                members.iter().for_each(|&member| self.solver.add_clause([-member, any]));
                self.solver.add_clause(members.into_iter().chain([-any]));
                any
            }
        };
        *self.tests.entry((cell, mask)).or_insert(if negate { -any } else { any })
    }

    fn catch_up(&mut self, theory: &Theory, cells: &Cells) {
        for nogood in &theory.nogoods[self.nogoods..] {
            let mut clause: Vec<_> = nogood
                .tests
                .iter()
                .map(|&test| -self.literal(theory.tests[test as usize], theory.slots, cells))
                .collect();
            if let Some(lemma) = nogood.lemma {
                self.switches.resize(self.switches.len().max(lemma.index() + 1), None);
                let switch = self.switches[lemma.index()].unwrap_or_else(|| self.variable());
                self.switches[lemma.index()] = Some(switch);
                clause.push(-switch);
            }
            self.solver.add_clause(clause);
        }
        self.nogoods = theory.nogoods.len();
    }

    /// Whether some state passes the tests under the `active` lemmas. If none does, `support`
    /// gets the lemmas that show it.
    pub fn allows(
        &mut self,
        tests: &[Test],
        theory: &mut Theory,
        cells: &Cells,
        active: &[bool],
        support: &mut Support,
    ) -> Result<bool, Stop> {
        let tests: Vec<_> = tests.iter().map(|&test| self.literal(test, theory.slots, cells)).collect();
        self.solve(&tests, theory, cells, active, support)
    }

    /// As [`Sat::allows`], for a formula. Gives tests that imply it.
    pub fn allows_formula(
        &mut self,
        formula: Formula,
        ground: &Ground,
        theory: &mut Theory,
        active: &[bool],
        support: &mut Support,
    ) -> Result<Option<Vec<Test>>, Stop> {
        let root = self.implying(formula, ground, theory);
        if !self.solve(&[root], theory, &ground.cells, active, support)? {
            return Ok(None);
        }
        let (mut open, mut seen, mut tests) = (vec![formula], FxHashSet::default(), Vec::new());
        while let Some(formula) = open.pop() {
            match &ground[formula] {
                _ if !seen.insert(formula) => {}
                Node::Test(test) => tests.push(*test),
                Node::All(parts) => open.extend(parts),
                Node::Any(parts) => {
                    let holding = parts.iter().filter(|part| self.holds(self.formulas[part]));
                    open.extend(holding.min_by_key(|part| !seen.contains(part)));
                }
            }
        }
        Ok(Some(tests))
    }

    /// A literal that implies a formula.
    fn implying(&mut self, formula: Formula, ground: &Ground, theory: &mut Theory) -> i32 {
        if let Some(&known) = self.formulas.get(&formula) {
            return known;
        }
        let literal = match &ground[formula] {
            Node::Test(test) => {
                theory.relate(test.0, &ground.cells);
                self.literal(*test, theory.slots, &ground.cells)
            }
            Node::All(parts) | Node::Any(parts) => {
                let parts: Vec<_> = parts.iter().map(|&part| self.implying(part, ground, theory)).collect();
                let whole = self.variable();
                match ground[formula] {
                    Node::All(_) => parts.into_iter().for_each(|part| self.solver.add_clause([-whole, part])),
                    _ => self.solver.add_clause(parts.into_iter().chain([-whole])),
                }
                whole
            }
        };
        *self.formulas.entry(formula).or_insert(literal)
    }

    fn holds(&self, literal: i32) -> bool {
        self.solver.value(literal.abs()).unwrap_or(false) == (literal > 0)
    }

    fn solve(
        &mut self,
        assumed: &[i32],
        theory: &mut Theory,
        cells: &Cells,
        active: &[bool],
        support: &mut Support,
    ) -> Result<bool, Stop> {
        loop {
            self.catch_up(theory, cells);
            let switches = self.switches.iter().zip(active).enumerate();
            let switches: Vec<_> =
                switches.filter_map(|(id, (switch, &on))| Some((LemmaId::new(id), switch.filter(|_| on)?))).collect();
            match self.solver.solve_with(switches.iter().map(|switch| switch.1).chain(assumed.iter().copied())) {
                None => {
                    return Err(self
                        .solver
                        .get_callbacks()
                        .and_then(|budget| budget.check().err())
                        .unwrap_or(Stop::Cancelled));
                }
                Some(false) => {
                    support
                        .extend(switches.iter().filter(|switch| self.solver.failed(switch.1)).map(|switch| switch.0));
                    return Ok(false);
                }
                Some(true) => {
                    let cycles = self.broken_cycles();
                    if cycles.is_empty() {
                        return Ok(true);
                    }
                    cycles.iter().for_each(|cycle| theory.forbid(cycle, None, cells));
                }
            }
        }
    }

    /// A cell's value in the last model, if the solver knows the cell.
    pub fn value(&self, cell: CellId) -> Option<Mask> {
        Some(self.values.get(&cell)?.iter().find(|value| self.holds(value.1)).map_or(OTHER, |value| value.0))
    }

    /// The pairs of places that are equal in the last model.
    pub fn equal_places(&self) -> impl Iterator<Item = (CellId, CellId, CellId)> {
        self.equalities.iter().copied().filter(|&(same, ..)| self.value(same) == Some(YES))
    }

    /// The chains of equalities in the last model whose ends are said to differ.
    fn broken_cycles(&self) -> Vec<Vec<Test>> {
        let equal: Vec<_> = self.equal_places().collect();
        let mut neighbours = FxHashMap::<CellId, Vec<(CellId, CellId)>>::default();
        for &(same, a, b) in &equal {
            neighbours.entry(a).or_default().push((same, b));
            neighbours.entry(b).or_default().push((same, a));
        }
        let unequal = self.equalities.iter().filter(|(same, a, b)| {
            neighbours.contains_key(a) && neighbours.contains_key(b) && self.value(*same) == Some(NO)
        });
        let chain = |&(same, from, to): &(CellId, CellId, CellId)| {
            // Each place reached, the equality that reached it, and the entry it came from.
            let mut reached = vec![(from, same, 0)];
            let mut at = 0;
            while reached.get(at)?.0 != to {
                for &(by, next) in &neighbours[&reached[at].0] {
                    if reached.iter().all(|entry| entry.0 != next) {
                        reached.push((next, by, at));
                    }
                }
                at += 1;
            }
            let steps = std::iter::successors(Some(at), |&at| Some(reached[at].2).filter(|&from| from != 0));
            Some(steps.map(|at| (reached[at].1, YES)).chain([(same, NO)]).collect())
        };
        unequal.filter_map(chain).collect()
    }
}
