//! Pre-images of cubes in an instance, as formulas in negation normal form.
//!
//! What depends on a process outside the instance is taken to be true in either polarity, so a
//! formula allows at least the states that it should.

use super::cells::{Cell, CellId, Cells, Cube, MAX_SLOTS, Mask, NO, OTHER, SLOTS, Test, YES, is_expressible, slot_bit};
use crate::index_type;
use crate::system::{AtomId, BoundId, Step, Term, TermId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::rc::Rc;

index_type!(Formula);

impl Formula {
    pub const FALSE: Formula = Formula(0);
    pub const TRUE: Formula = Formula(1);
}

pub enum Node {
    Test(Test),
    All(SmallVec<[Formula; 6]>),
    Any(SmallVec<[Formula; 6]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Atom(AtomId),
    Slot(u8),
    Cell(CellId),
    /// Part of the state of a process outside the instance.
    Unknown,
}

/// Values for a step's parameters, and how many slots they and the cube take.
#[derive(Clone, Debug)]
pub struct Instance {
    pub arguments: SmallVec<[Value; 4]>,
    pub slots: u8,
}

impl Instance {
    /// With only the first arguments known, beside a cube of `slots` processes.
    pub fn beginning(&self, known: usize, slots: u8) -> Instance {
        let mut arguments = self.arguments.clone();
        arguments[known..].fill(Value::Unknown);
        let taken =
            arguments.iter().filter_map(|value| if let Value::Slot(slot) = value { Some(slot + 1) } else { None });
        Instance { slots: taken.fold(slots, u8::max), arguments }
    }
}

/// Every instance of a step beside a cube of `slots` processes. New slots are taken in order.
pub fn instances(step: &Step, slots: u8) -> Vec<Instance> {
    let mut all = vec![Instance { arguments: SmallVec::new(), slots }];
    for parameter in &step.parameters {
        let extend = |so_far: Instance| {
            let members = (0..=so_far.slots.min(MAX_SLOTS - 1)).map(Value::Slot);
            parameter.domain.atoms.iter().map(|&atom| Value::Atom(atom)).chain(members).map(move |value| {
                let mut longer = so_far.clone();
                longer.slots += u8::from(value == Value::Slot(so_far.slots));
                longer.arguments.push(value);
                longer
            })
        };
        all = all.into_iter().flat_map(extend).collect();
    }
    all.sort_by_key(|instance| instance.slots);
    all
}

type Cases = Rc<[(Formula, Value)]>;
/// A term, the number of slots, and the values of its free variables.
type Key = (TermId, u8, SmallVec<[u32; 4]>);

pub struct Ground<'s> {
    pub cells: Cells<'s>,
    nodes: Vec<Node>,
    tests: FxHashMap<Test, Formula>,
    formulas: FxHashMap<(Key, bool), Formula>,
    cases: FxHashMap<Key, Cases>,
    bound: Vec<Value>,
    slots: u8,
}

impl std::ops::Index<Formula> for Ground<'_> {
    type Output = Node;
    fn index(&self, formula: Formula) -> &Node {
        &self.nodes[formula.index()]
    }
}

impl<'s> Ground<'s> {
    pub fn new(cells: Cells<'s>) -> Self {
        let (tests, formulas, cases) = Default::default();
        Ground {
            cells,
            nodes: vec![Node::Any(SmallVec::new()), Node::All(SmallVec::new())],
            tests,
            formulas,
            cases,
            bound: Vec::new(),
            slots: 0,
        }
    }

    fn bind(&mut self, bound: BoundId, value: Value) -> Value {
        if self.bound.len() <= bound.index() {
            self.bound.resize(bound.index() + 1, Value::Unknown);
        }
        std::mem::replace(&mut self.bound[bound.index()], value)
    }

    /// The states from which an instance of a step leads into a cube. With `entering`, states
    /// that are in the cube already may be left out.
    pub fn preimage(&mut self, step: &Step, instance: &Instance, cube: &Cube, entering: bool) -> Formula {
        self.slots = instance.slots;
        for (parameter, &value) in step.parameters.iter().zip(&instance.arguments) {
            self.bind(parameter.bound, value);
        }
        let (mut parts, mut changes) = (SmallVec::<[Formula; 8]>::new(), !entering);
        for &test in &cube.tests {
            let before = self.test(test);
            let after = self.after(step, test).unwrap_or(before);
            if after == Formula::FALSE {
                return after;
            }
            changes |= after != before;
            parts.push(after);
        }
        if !changes {
            return Formula::FALSE;
        }
        parts.push(self.formula(step.guard, true));
        self.all(parts)
    }

    fn next(&mut self, step: &Step, place: CellId) -> Option<Cases> {
        let (variable, indices) = self.cells.parts(place);
        let update = step.update(variable)?;
        for (&bound, index) in update.indices.iter().zip(SmallVec::<[u8; 2]>::from(indices)) {
            self.bind(bound, Value::Slot(index));
        }
        Some(self.cases(update.value))
    }

    /// That a test holds after the step; `None` if the step leaves its variables alone.
    fn after(&mut self, step: &Step, (id, mask): Test) -> Option<Formula> {
        match self.cells[id] {
            Cell::Before(..) => None,
            Cell::Place(..) => {
                let cases = self.next(step, id)?;
                let parts: SmallVec<[Formula; 4]> = cases
                    .iter()
                    .map(|&(when, value)| {
                        let within = self.within(value, id, mask);
                        self.all([when, within])
                    })
                    .collect();
                Some(self.any(parts))
            }
            Cell::Same(a, b) => match (self.next(step, a), self.next(step, b)) {
                (None, None) => None,
                (x, y) => {
                    let kept = |place| Cases::from([(Formula::TRUE, Value::Cell(place))]);
                    Some(self.relate(
                        &x.unwrap_or_else(|| kept(a)),
                        &y.unwrap_or_else(|| kept(b)),
                        mask == YES,
                        Self::equal,
                    ))
                }
            },
        }
    }

    /// That a value is in a set of the values of `place`.
    fn within(&mut self, value: Value, place: CellId, mask: Mask) -> Formula {
        match value {
            Value::Atom(atom) => Formula(u32::from(mask & self.cells.atom_bit(place, atom) != 0)),
            Value::Slot(slot) => Formula(u32::from(mask & slot_bit(slot) != 0)),
            Value::Unknown => Formula::TRUE,
            Value::Cell(cell) => {
                let atoms = self.cells.domain(cell).atoms.iter().enumerate();
                let allowed = atoms.filter(|(_, atom)| mask & self.cells.atom_bit(place, **atom) != 0);
                self.test((cell, allowed.fold(mask & (OTHER | SLOTS), |mask, (at, _)| mask | 1 << at)))
            }
        }
    }

    fn add(&mut self, node: Node) -> Formula {
        self.nodes.push(node);
        Formula::new(self.nodes.len() - 1)
    }

    fn test(&mut self, (id, mask): Test) -> Formula {
        let full = self.cells.full[id.index()];
        match mask & full {
            0 => Formula::FALSE,
            mask if mask == full => Formula::TRUE,
            mask => self.tests.get(&(id, mask)).copied().unwrap_or_else(|| {
                let formula = self.add(Node::Test((id, mask)));
                self.tests.insert((id, mask), formula);
                formula
            }),
        }
    }

    fn all(&mut self, parts: impl IntoIterator<Item = Formula>) -> Formula {
        self.junction(true, parts)
    }

    fn any(&mut self, parts: impl IntoIterator<Item = Formula>) -> Formula {
        self.junction(false, parts)
    }

    fn junction(&mut self, all: bool, parts: impl IntoIterator<Item = Formula>) -> Formula {
        let (unit, zero) = (Formula(all.into()), Formula((!all).into()));
        let mut kept = SmallVec::<[Formula; 6]>::new();
        for mut part in parts {
            if let (false, &Node::Test((id, mask))) = (all, &self[part]) {
                let joins = |other: &Formula| match self[*other] {
                    Node::Test((cell, values)) if cell == id && is_expressible(values | mask) => Some(values | mask),
                    _ => None,
                };
                if let Some((at, joined)) = kept.iter().enumerate().find_map(|(at, other)| Some((at, joins(other)?))) {
                    kept.remove(at);
                    part = self.test((id, joined));
                }
            }
            match &self[part] {
                _ if part == zero => return zero,
                _ if part == unit || kept.contains(&part) => {}
                Node::Any(inner) if !all && inner.len() < 16 => kept.extend_from_slice(inner),
                _ => kept.push(part),
            }
        }
        match kept[..] {
            [] => unit,
            [only] => only,
            _ => self.add(if all { Node::All(kept) } else { Node::Any(kept) }),
        }
    }

    fn key(&self, term: TermId) -> Key {
        let code = |bound: &BoundId| match self.bound[bound.index()] {
            Value::Atom(atom) => atom.0 + u32::from(MAX_SLOTS),
            Value::Slot(slot) => slot.into(),
            _ => u32::MAX,
        };
        (term, self.slots, self.cells.system.terms.free(term).iter().map(code).collect())
    }

    /// That a formula of the system has the given truth value.
    fn formula(&mut self, term: TermId, truth: bool) -> Formula {
        let system = self.cells.system;
        match system[term] {
            Term::Atom(atom) => return Formula(u32::from((atom == AtomId::TRUE) == truth)),
            Term::Not(inner) => return self.formula(inner, !truth),
            _ => {}
        }
        let key = (self.key(term), truth);
        if let Some(&known) = self.formulas.get(&key) {
            return known;
        }
        let result = match &system[term] {
            Term::And(parts) | Term::Or(parts) => {
                let parts: SmallVec<[Formula; 8]> = parts.iter().map(|&part| self.formula(part, truth)).collect();
                self.junction(matches!(system[term], Term::And(_)) == truth, parts)
            }
            Term::Forall(bound, body) if truth => {
                let outer = self.bind(*bound, Value::Unknown);
                let parts: SmallVec<[Formula; 8]> = (0..self.slots)
                    .map(|slot| {
                        self.bind(*bound, Value::Slot(slot));
                        self.formula(*body, true)
                    })
                    .collect();
                self.bind(*bound, outer);
                self.all(parts)
            }
            Term::Equal(a, b) | Term::Before(a, b) => {
                let (a, b) = (self.cases(*a), self.cases(*b));
                self.relate(
                    &a,
                    &b,
                    truth,
                    if matches!(system[term], Term::Equal(..)) { Self::equal } else { Self::before },
                )
            }
            _ => Formula::TRUE,
        };
        self.formulas.insert(key, result);
        result
    }

    fn relate(
        &mut self,
        a: &Cases,
        b: &Cases,
        truth: bool,
        relation: fn(&mut Self, Value, Value, bool) -> Formula,
    ) -> Formula {
        let mut parts = SmallVec::<[Formula; 4]>::new();
        for &(when_a, a) in a.iter() {
            for &(when_b, b) in b.iter() {
                let related = relation(self, a, b, truth);
                parts.push(self.all([when_a, when_b, related]));
            }
        }
        self.any(parts)
    }

    fn equal(&mut self, a: Value, b: Value, truth: bool) -> Formula {
        let (cell, mask) = match (a, b) {
            (Value::Unknown, _) | (_, Value::Unknown) => return Formula::TRUE,
            (Value::Cell(a), Value::Cell(b)) if a != b => return self.same(a, b, truth),
            (Value::Cell(cell), Value::Atom(atom)) | (Value::Atom(atom), Value::Cell(cell)) => {
                (cell, self.cells.atom_bit(cell, atom))
            }
            (Value::Cell(cell), Value::Slot(slot)) | (Value::Slot(slot), Value::Cell(cell)) => (cell, slot_bit(slot)),
            _ => return Formula(u32::from((a == b) == truth)),
        };
        self.test((cell, if truth { mask } else { !mask }))
    }

    /// A free choice among atoms is compared by cases, so that a pre-image need not mention it.
    fn same(&mut self, a: CellId, b: CellId, truth: bool) -> Formula {
        let is_finite_choice = |cell| self.cells.is_input(cell) && self.cells.domain(cell).sort.is_none();
        let Some((choice, other)) = [(a, b), (b, a)].into_iter().find(|&(cell, _)| is_finite_choice(cell)) else {
            let cell = self.cells.same(a, b);
            return self.test((cell, if truth { YES } else { NO }));
        };
        let atoms = self.cells.domain(choice).atoms.iter().enumerate();
        let cases = atoms.map(|(at, &atom)| (self.test((choice, 1 << at)), Value::Atom(atom))).collect();
        self.relate(&cases, &[(Formula::TRUE, Value::Cell(other))].into(), truth, Self::equal)
    }

    fn before(&mut self, a: Value, b: Value, truth: bool) -> Formula {
        match (a, b) {
            (Value::Slot(a), Value::Slot(b)) if a == b => Formula(u32::from(!truth)),
            (Value::Slot(a), Value::Slot(b)) => {
                let test = self.cells.before(a, b, truth);
                self.test(test)
            }
            (Value::Cell(_), _) | (_, Value::Cell(_)) => {
                let (a, b) = (self.targets(&[(Formula::TRUE, a)]), self.targets(&[(Formula::TRUE, b)]));
                self.relate(&a, &b, truth, Self::before)
            }
            _ => Formula::TRUE,
        }
    }

    /// Splits the cases that are pointers by the slot that they point to.
    fn targets(&mut self, cases: &[(Formula, Value)]) -> Cases {
        let mut split = Vec::new();
        for &(when, value) in cases {
            let Value::Cell(pointer) = value else {
                split.push((when, value));
                continue;
            };
            let outside = (0..self.slots).fold(Mask::MAX, |mask, slot| mask & !slot_bit(slot));
            for (mask, value) in
                (0..self.slots).map(|slot| (slot_bit(slot), Value::Slot(slot))).chain([(outside, Value::Unknown)])
            {
                let points = self.test((pointer, mask));
                split.push((self.all([when, points]), value));
            }
        }
        split.into()
    }

    /// The values that a term may have, each with its condition.
    fn cases(&mut self, term: TermId) -> Cases {
        let (system, key) = (self.cells.system, self.key(term));
        if let Some(known) = self.cases.get(&key) {
            return known.clone();
        }
        let mut cases = Vec::<(Formula, Value)>::new();
        match &system[term] {
            Term::Atom(atom) => cases.push((Formula::TRUE, Value::Atom(*atom))),
            Term::Bound(bound) => cases.push((Formula::TRUE, self.bound[bound.index()])),
            Term::Read(variable, indices) => {
                let mut places = vec![(Formula::TRUE, Some(SmallVec::<[u8; 2]>::new()))];
                for &index in indices {
                    let index = self.cases(index);
                    let targets = self.targets(&index);
                    let pairs = places.iter().flat_map(|place| targets.iter().map(move |target| (place, target)));
                    places = pairs
                        .map(|((so_far, slots), &(when, target))| {
                            let slot = if let Value::Slot(slot) = target { Some(slot) } else { None };
                            (
                                self.all([*so_far, when]),
                                slots.clone().zip(slot).map(|(slots, slot)| slots.into_iter().chain([slot]).collect()),
                            )
                        })
                        .collect();
                }
                for (when, slots) in places {
                    cases.push((
                        when,
                        slots.map_or(Value::Unknown, |slots| Value::Cell(self.cells.place(*variable, &slots))),
                    ));
                }
            }
            Term::If(condition, a, b) => {
                for (truth, branch) in [(true, a), (false, b)] {
                    let taken = self.formula(*condition, truth);
                    if taken == Formula::FALSE {
                        continue;
                    }
                    for &(when, value) in self.cases(*branch).iter() {
                        let when = self.all([taken, when]);
                        match cases.iter_mut().find(|(_, other)| *other == value) {
                            Some((either, _)) => *either = self.any([*either, when]),
                            None => cases.push((when, value)),
                        }
                    }
                }
            }
            _ => cases.extend(
                [(true, AtomId::TRUE), (false, AtomId::FALSE)]
                    .map(|(truth, atom)| (self.formula(term, truth), Value::Atom(atom))),
            ),
        }
        cases.retain(|(when, _)| *when != Formula::FALSE);
        if let [(when, _)] = &mut cases[..] {
            *when = Formula::TRUE;
        }
        let cases = Cases::from(cases);
        self.cases.insert(key, cases.clone());
        cases
    }
}
