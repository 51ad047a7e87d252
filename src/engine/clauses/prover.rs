//! The lemmas guessed so far, and which obligations they discharge.

use super::cells::{ATOMS, Cell, CellId, Cells, Cube, Mask, Test};
use super::ground::{Formula, Ground, Instance, instances};
use super::sat::Sat;
use super::tableau::Tableau;
use super::theory::{LemmaId, Support, Theory};
use crate::budget::{Budget, Stop};
use crate::system::{Step, System, Term, TermId, VariableId};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

/// With more instances of a step than this, it pays to try their first arguments alone.
const MANY_INSTANCES: usize = 15;

/// That no instance of a step enters a cube from a state that the lemmas allow.
pub struct Obligation<'s> {
    pub step: &'s Step,
    /// The lemmas that discharge it, once some do.
    pub support: Option<Support>,
}

/// An instance of a step, and states from which it breaks an obligation.
pub struct Counterexample {
    pub instance: Instance,
    /// Where in the step's instances to go on, once the cube is excluded.
    pub position: usize,
    pub cube: Cube,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    /// Whether a start state can be in the cube; no lemma is assumed.
    Initial,
    /// Whether a rule can enter the cube.
    Enters,
    /// Whether a goal's step is enabled.
    Enabled,
}

pub struct Prover<'s> {
    pub system: &'s System,
    pub budget: &'s Budget,
    pub ground: Ground<'s>,
    pub cubes: Vec<Cube>,
    pub active: Vec<bool>,
    /// The lemmas that were inactive at the last compaction, and so are in no theory.
    retired: Vec<bool>,
    theories: Vec<Option<(Theory, Option<Sat>)>>,
    instances: FxHashMap<(*const Step, u8), Rc<[Instance]>>,
    /// For each variable, the rules that change it and the atoms that each may store there.
    writers: Vec<Vec<(usize, Mask)>>,
    /// How many pre-images were decided: the measure of effort, the same on every machine.
    pub work: u64,
}

/// The values that an update may store, apart from the one that is there.
fn stored(system: &System, variable: VariableId, own: &[crate::system::BoundId], value: TermId, depth: u32) -> Mask {
    match &system[value] {
        Term::Atom(atom) => {
            system[variable].domain.atoms.iter().position(|other| other == atom).map_or(0, |at| 1 << at)
        }
        Term::Read(read, indices)
            if *read == variable && indices.iter().zip(own).all(|(&index, &own)| system[index] == Term::Bound(own)) =>
        {
            0
        }
        Term::If(_, a, b) if depth > 0 => {
            stored(system, variable, own, *a, depth - 1) | stored(system, variable, own, *b, depth - 1)
        }
        _ => Mask::MAX,
    }
}

impl<'s> Prover<'s> {
    pub fn new(system: &'s System, budget: &'s Budget) -> Self {
        let mut writers = vec![Vec::new(); system.variables.len()];
        for (at, rule) in system.rules.iter().enumerate() {
            for update in &rule.updates {
                writers[update.variable.index()]
                    .push((at, stored(system, update.variable, &update.indices, update.value, 8)));
            }
        }
        let (cubes, active, retired, theories, instances) = Default::default();
        Prover {
            system,
            budget,
            ground: Ground::new(Cells::new(system)),
            cubes,
            active,
            retired,
            theories,
            instances,
            writers,
            work: 0,
        }
    }

    pub fn cells(&self) -> &Cells<'s> {
        &self.ground.cells
    }

    pub fn assume(&mut self, cube: Cube) -> LemmaId {
        self.cubes.push(cube);
        self.active.push(true);
        LemmaId::new(self.cubes.len() - 1)
    }

    /// Forgets the inactive lemmas for good, once they are many enough to slow the theories down.
    pub fn compact(&mut self) {
        let active = self.active.iter().filter(|&&active| active).count();
        if self.active.len() - active - self.retired.iter().filter(|&&retired| retired).count() > 30 + active / 2 {
            self.retired = self.active.iter().map(|active| !active).collect();
            self.theories.clear();
        }
    }

    /// One obligation for each rule that can make a test of the cube true.
    pub fn obligations(&self, cube: &Cube) -> Vec<Obligation<'s>> {
        let cells = self.cells();
        let writers = |(place, mask): Test| {
            let writers = self.writers[cells.parts(place).0.index()].iter();
            writers.filter(move |(_, stored)| stored & mask & ATOMS != 0 || *stored == Mask::MAX).map(|(rule, _)| *rule)
        };
        let mut rules = Vec::new();
        for &(cell, mask) in &cube.tests {
            match cells[cell] {
                Cell::Place(..) => rules.extend(writers((cell, mask))),
                Cell::Same(a, b) => rules.extend([a, b].into_iter().flat_map(|place| writers((place, Mask::MAX)))),
                Cell::Before(..) => {}
            }
        }
        rules.sort_unstable();
        rules.dedup();
        rules.into_iter().map(|rule| Obligation { step: &self.system.rules[rule], support: None }).collect()
    }

    /// Looks for a counterexample among the instances of a step from `position` on. Adds the
    /// lemmas that rule out the instances before it to `support`.
    pub fn refute(
        &mut self,
        step: &'s Step,
        cube: &Cube,
        question: Question,
        (position, complete): (usize, bool),
        support: &mut Support,
    ) -> Result<Option<Counterexample>, Stop> {
        let instances =
            self.instances.entry((step, cube.slots)).or_insert_with(|| instances(step, cube.slots).into()).clone();
        let mut beginnings = FxHashMap::default();
        'instances: for (position, instance) in instances.iter().enumerate().skip(position) {
            // The first few arguments may rule out all that follow.
            for known in (1..instance.arguments.len().saturating_sub(1)).filter(|_| instances.len() > MANY_INSTANCES) {
                let is_refuted = match beginnings.entry(&instance.arguments[..known]) {
                    Entry::Occupied(entry) => *entry.get(),
                    Entry::Vacant(entry) => {
                        let beginning = instance.beginning(known, cube.slots);
                        *entry.insert(self.allowed(step, &beginning, cube, (question, false), support)?.is_none())
                    }
                };
                if is_refuted {
                    continue 'instances;
                }
            }
            if let Some(cube) = self.allowed(step, instance, cube, (question, complete), support)? {
                return Ok(Some(Counterexample { instance: instance.clone(), position, cube }));
            }
        }
        support.sort_unstable();
        support.dedup();
        Ok(None)
    }

    /// States of a pre-image that the lemmas allow, or else the lemmas that allow none.
    fn allowed(
        &mut self,
        step: &Step,
        instance: &Instance,
        cube: &Cube,
        (question, complete): (Question, bool),
        support: &mut Support,
    ) -> Result<Option<Cube>, Stop> {
        let formula = self.ground.preimage(step, instance, cube, question == Question::Enters);
        if formula == Formula::FALSE {
            return Ok(None);
        }
        self.work += 1;
        self.budget.check()?;
        let size = usize::from(instance.slots);
        self.theories.resize_with(self.theories.len().max(size + 1), || None);
        let (theory, sat) =
            self.theories[size].get_or_insert_with(|| (Theory::new(instance.slots, &mut self.ground.cells), None));
        theory.learn(&self.cubes, &self.retired, &mut self.ground.cells);
        let (ground, budget, kept) = (&self.ground, self.budget, support.len());
        let active = if question == Question::Initial { &[] } else { &self.active[..] };
        let sat = complete.then_some(sat);
        let cube = Tableau { ground, theory, sat, active, support, budget, chosen: Vec::new(), branchings: 0 }
            .solve(formula)?;
        Ok(cube.inspect(|_| support.truncate(kept)))
    }

    /// The solver that gave the last complete counterexample of this size.
    pub fn model(&self, slots: u8) -> Option<&Sat> {
        self.theories[usize::from(slots)].as_ref()?.1.as_ref()
    }

    pub fn model_value(&self, slots: u8, cell: CellId) -> Option<Mask> {
        self.model(slots)?.value(cell)
    }
}
