//! Some members of a state of any size, as a circuit.
//!
//! An instance has a few *slots* of each sort. The first slots of a sort are *present* and hold
//! distinct members; there may be any number of members besides, and with no slot present there may
//! be none at all. Whatever concerns those others is a free input. So every state of every size, with
//! any choice of members for the slots, satisfies the axioms, and what is unsatisfiable never happens.

use super::circuit::{Circuit, Solver, Wire, Wires};
use super::slots::{Counts, Slots};
use crate::budget::Stop;
use crate::evidence::{Body, Fact, Place};
use crate::system::{AtomId, BoundId, Domain, SortId, Step, System, Term, TermId, VariableId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::{BTreeMap, VecDeque};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Case {
    Atom(AtomId),
    Slot(u8),
    /// A member that is in no slot. Two with different numbers may still be equal.
    Other(SortId, u32),
}

/// A position in the table of values. A value is a list of cases, exactly one of whose wires is
/// true. The first values are the slots themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(usize);

type Cases = SmallVec<[(Case, Wire); 6]>;
type Key = (TermId, SmallVec<[Value; 4]>);

#[derive(Clone)]
pub struct Instance<'s> {
    system: &'s System,
    pub circuit: Circuit,
    pub slots: Slots,
    present: Vec<Wire>,
    values: Vec<Cases>,
    cells: FxHashMap<(VariableId, SmallVec<[Case; 2]>), Value>,
    order: FxHashMap<(Case, Case), Wire>,
    others: u32,
    same: BTreeMap<(u32, u32), Wire>,
    parameters: FxHashMap<(usize, usize, &'s Domain), Value>,
    bindings: Vec<(BoundId, Value)>,
    formulas: FxHashMap<Key, Wire>,
    terms: FxHashMap<Key, Value>,
}

impl<'s> Instance<'s> {
    pub fn new(system: &'s System, counts: &Counts) -> Self {
        let mut circuit = Circuit::new();
        let slots = Slots::new(counts);
        let present: Vec<Wire> = slots.all().map(|_| circuit.input()).collect();
        for later in slots.all().skip(1).filter(|&slot| slots.sort(slot) == slots.sort(slot - 1)).map(usize::from) {
            circuit.forbid([!present[later - 1], present[later]]);
        }
        Instance {
            system,
            circuit,
            present,
            values: slots.all().map(|slot| [(Case::Slot(slot), Wire::TRUE)][..].into()).collect(),
            slots,
            cells: FxHashMap::default(),
            order: FxHashMap::default(),
            others: 0,
            same: BTreeMap::new(),
            parameters: FxHashMap::default(),
            bindings: Vec::new(),
            formulas: FxHashMap::default(),
            terms: FxHashMap::default(),
        }
    }

    /// Wires that are all true exactly when these slots are present.
    pub fn presence(&self, tuple: &[u8]) -> Wires {
        let is_last =
            |slot: u8| !tuple.iter().any(|&other| other > slot && self.slots.sort(other) == self.slots.sort(slot));
        tuple.iter().filter(|&&slot| is_last(slot)).map(|&slot| self.present[usize::from(slot)]).collect()
    }

    /// Binds the step's parameters, and gives the conditions for it to fire while the first slots,
    /// those of `taken`, are present. Each parameter that is a new member takes the next slot of its
    /// sort, while they last, and then so does the value of each of the `anchors`.
    pub fn enter(&mut self, step: &'s Step, taken: &[u8], anchors: &[VariableId]) -> Vec<Wire> {
        self.bindings.clear();
        let (mut conditions, mut reached) = (self.presence(taken).to_vec(), vec![0; self.system.sorts.len()]);
        taken.iter().for_each(|&slot| reached[self.slots.sort(slot).index()] += 1);
        let mut next = |domain: &Domain| {
            domain.sort.map_or(0, |sort| {
                reached[sort.index()] += 1;
                reached[sort.index()]
            })
        };
        for (position, parameter) in step.parameters.iter().enumerate() {
            let reach = next(&parameter.domain);
            let key = (position, reach, &parameter.domain);
            let value = self.parameters.get(&key).copied().unwrap_or_else(|| self.fresh(&parameter.domain, reach));
            self.parameters.insert(key, value);
            self.bindings.push((parameter.bound, value));
            for absent in self.absences(value) {
                conditions.push(!self.circuit.and(absent));
            }
        }
        for &anchor in anchors {
            let domain = &self.system[anchor].domain;
            if domain.sort.is_some_and(|sort| next(domain) <= self.slots.of(sort).len()) {
                let value = self.cell(anchor, SmallVec::new());
                conditions.push(self.among(value, |case| !matches!(case, Case::Other(..))));
            }
        }
        conditions.push(self.formula(step.guard));
        conditions
    }

    /// Any value of the domain; a member is one of the first `reach` of its sort, counting slots first.
    fn fresh(&mut self, domain: &Domain, reach: usize) -> Value {
        let mut cases: Vec<Case> = domain.atoms.iter().map(|&atom| Case::Atom(atom)).collect();
        if let Some(sort) = domain.sort {
            cases.extend(self.slots.of(sort).take(reach).map(Case::Slot));
            if reach > self.slots.of(sort).len() {
                self.others += 1;
                cases.push(Case::Other(sort, self.others));
            }
        }
        // An empty domain gets a value too: a contradiction among the axioms would prove anything.
        if cases.is_empty() {
            cases.push(Case::Atom(AtomId::UNDEFINED));
        }
        cases.sort_unstable();
        cases.dedup();
        let wires = self.circuit.one_of(cases.len());
        self.add(cases.into_iter().zip(wires).collect())
    }

    /// The ways in which a value could be a slot that is not present.
    fn absences(&self, value: Value) -> Vec<[Wire; 2]> {
        let absence = |&(case, wire): &(Case, Wire)| match case {
            Case::Slot(slot) => Some([wire, !self.present[usize::from(slot)]]),
            _ => None,
        };
        self.values[value.0].iter().filter_map(absence).collect()
    }

    fn add(&mut self, cases: Cases) -> Value {
        self.values.push(cases);
        Value(self.values.len() - 1)
    }

    fn cell(&mut self, variable: VariableId, indices: SmallVec<[Case; 2]>) -> Value {
        let key = (variable, indices);
        if let Some(&value) = self.cells.get(&key) {
            return value;
        }
        let value = self.fresh(&self.system[variable].domain, usize::MAX);
        self.absences(value).into_iter().for_each(|absent| self.circuit.forbid(absent));
        self.cells.insert(key, value);
        value
    }

    fn read(&mut self, variable: VariableId, known: SmallVec<[Case; 2]>, rest: &[Value]) -> Value {
        let Some((index, rest)) = rest.split_first() else { return self.cell(variable, known) };
        let mut result = None;
        for (case, wire) in self.values[index.0].clone() {
            let element = self.read(variable, known.iter().copied().chain([case]).collect(), rest);
            result = Some(result.map_or(element, |otherwise| self.choose(wire, element, otherwise)));
        }
        result.expect("a value has a case")
    }

    fn wire(&self, value: Value, case: Case) -> Wire {
        self.values[value.0].iter().find(|(other, _)| *other == case).map_or(Wire::FALSE, |&(_, wire)| wire)
    }

    fn choose(&mut self, condition: Wire, then: Value, otherwise: Value) -> Value {
        if condition == Wire::TRUE || then == otherwise {
            return then;
        }
        let mut cases: Cases = self.values[then.0].iter().chain(&self.values[otherwise.0]).copied().collect();
        cases.sort_unstable();
        cases.dedup_by_key(|(case, _)| *case);
        for (case, wire) in &mut cases {
            *wire = self.circuit.choose(condition, self.wire(then, *case), self.wire(otherwise, *case));
        }
        self.add(cases)
    }

    /// That the value is one of the chosen cases, as the shorter of two equivalent formulas.
    fn among(&mut self, value: Value, chosen: impl Fn(Case) -> bool) -> Wire {
        let cases = &self.values[value.0];
        let side = 2 * cases.iter().filter(|(case, _)| chosen(*case)).count() <= cases.len();
        self.circuit.or(cases.iter().filter(|(case, _)| chosen(*case) == side).map(|&(_, wire)| wire)).is(side)
    }

    fn relate(&mut self, a: Value, b: Value, relation: fn(&mut Self, Case, Case) -> Wire) -> Wire {
        let mut ways = Wires::new();
        for left in 0..self.values[a.0].len() {
            for right in 0..self.values[b.0].len() {
                let ((x, is_x), (y, is_y)) = (self.values[a.0][left], self.values[b.0][right]);
                let related = relation(self, x, y);
                if related != Wire::FALSE {
                    ways.push(self.circuit.and([is_x, is_y, related]));
                }
            }
        }
        self.circuit.or(ways)
    }

    fn equal(&mut self, a: Value, b: Value) -> Wire {
        if a == b { Wire::TRUE } else { self.relate(a, b, Self::same) }
    }

    fn same(&mut self, a: Case, b: Case) -> Wire {
        match (a, b) {
            (Case::Other(s, x), Case::Other(t, y)) if s == t && x != y => {
                *self.same.entry((x.min(y), x.max(y))).or_insert_with(|| self.circuit.input())
            }
            _ => Wire::TRUE.is(a == b),
        }
    }

    fn before(&mut self, a: Case, b: Case) -> Wire {
        if self.order.is_empty() {
            self.order_slots();
        }
        match (a, b) {
            (Case::Atom(_), _) | (_, Case::Atom(_)) => {
                *self.order.entry((a, b)).or_insert_with(|| self.circuit.input())
            }
            _ if a == b => Wire::FALSE,
            (Case::Other(..), Case::Slot(_)) => !self.before(b, a),
            _ => *self.order.entry((a, b)).or_insert_with(|| self.circuit.input()),
        }
    }

    /// A tournament with no cycle of three is a strict total order.
    fn order_slots(&mut self) {
        for last in self.slots.all() {
            let (c, first) = (Case::Slot(last), self.slots.of(self.slots.sort(last)).start);
            let earlier = || (first..last).map(Case::Slot);
            for b in earlier() {
                let wire = self.circuit.input();
                self.order.extend([((b, c), wire), ((c, b), !wire)]);
                for a in earlier().take_while(|&a| a < b) {
                    let cycle = [self.order[&(a, b)], wire, self.order[&(c, a)]];
                    self.circuit.forbid(cycle);
                    self.circuit.forbid(cycle.map(|wire| !wire));
                }
            }
        }
    }

    fn bound(&self, bound: BoundId) -> Value {
        self.bindings.iter().rfind(|(other, _)| *other == bound).expect("a step binds all its variables").1
    }

    fn key(&self, term: TermId) -> Key {
        (term, self.system.terms.free(term).iter().map(|&bound| self.bound(bound)).collect())
    }

    fn formula(&mut self, term: TermId) -> Wire {
        let key = self.key(term);
        if let Some(&wire) = self.formulas.get(&key) {
            return wire;
        }
        let wire = match self.system[term] {
            Term::Atom(_) | Term::Bound(_) | Term::Read(..) | Term::If(..) => {
                let value = self.value(term);
                self.wire(value, Case::Atom(AtomId::TRUE))
            }
            Term::Equal(a, b) => {
                let (a, b) = (self.value(a), self.value(b));
                self.equal(a, b)
            }
            Term::Before(a, b) => {
                let (a, b) = (self.value(a), self.value(b));
                self.relate(a, b, Self::before)
            }
            Term::Not(a) => !self.formula(a),
            Term::And(ref parts) => {
                let parts: Wires = parts.iter().map(|&part| self.formula(part)).collect();
                self.circuit.and(parts)
            }
            Term::Or(ref parts) => {
                let parts: Wires = parts.iter().map(|&part| self.formula(part)).collect();
                self.circuit.or(parts)
            }
            Term::Forall(bound, body) => {
                let mut parts = vec![self.circuit.input()];
                for slot in self.slots.of(self.system.sort_of(bound)).map(usize::from) {
                    self.bindings.push((bound, Value(slot)));
                    let holds = self.formula(body);
                    self.bindings.pop();
                    parts.push(self.circuit.or([!self.present[slot], holds]));
                }
                self.circuit.and(parts)
            }
        };
        self.formulas.insert(key, wire);
        wire
    }

    fn value(&mut self, term: TermId) -> Value {
        let key = self.key(term);
        if let Some(&value) = self.terms.get(&key) {
            return value;
        }
        let value = match self.system[term] {
            Term::Atom(atom) => self.add([(Case::Atom(atom), Wire::TRUE)][..].into()),
            Term::Bound(bound) => self.bound(bound),
            Term::Read(variable, ref indices) => {
                let indices: SmallVec<[Value; 2]> = indices.iter().map(|&index| self.value(index)).collect();
                self.read(variable, SmallVec::new(), &indices)
            }
            Term::If(condition, then, otherwise) => match self.formula(condition) {
                Wire::TRUE => self.value(then),
                Wire::FALSE => self.value(otherwise),
                condition => {
                    let (then, otherwise) = (self.value(then), self.value(otherwise));
                    self.choose(condition, then, otherwise)
                }
            },
            _ => {
                let holds = self.formula(term);
                self.add([(Case::Atom(AtomId::FALSE), !holds), (Case::Atom(AtomId::TRUE), holds)][..].into())
            }
        };
        self.terms.insert(key, value);
        value
    }

    /// A place of the members in `slots`, now or after the step that was last entered.
    fn place(&mut self, place: &Place, slots: &[u8], after: Option<&Step>) -> Value {
        let indices = place.indices.iter().map(|&process| slots[usize::from(process)]);
        let Some(update) = after.and_then(|step| step.update(place.variable)) else {
            return self.cell(place.variable, indices.map(Case::Slot).collect());
        };
        let outer = self.bindings.len();
        self.bindings.extend(update.indices.iter().copied().zip(indices.map(|slot| Value(slot.into()))));
        let value = self.value(update.value);
        self.bindings.truncate(outer);
        value
    }

    fn fact(&mut self, fact: &Fact, slots: &[u8], after: Option<&Step>) -> Wire {
        let slot = |process: &u8| Case::Slot(slots[usize::from(*process)]);
        match fact {
            Fact::Among(place, atoms) => {
                let value = self.place(place, slots, after);
                self.among(value, |case| matches!(case, Case::Atom(atom) if atoms.contains(&atom)))
            }
            Fact::PointsTo(place, process) => {
                let value = self.place(place, slots, after);
                self.wire(value, slot(process))
            }
            Fact::Same(a, b) => {
                let (a, b) = (self.place(a, slots, after), self.place(b, slots, after));
                self.equal(a, b)
            }
            Fact::Before(a, b) => self.before(slot(a), slot(b)),
        }
    }

    /// Wires that are all true exactly when a lemma's body fails for the members in `slots`.
    pub fn failure(&mut self, body: &Body, slots: &[u8], after: Option<&Step>) -> Wires {
        match body {
            Body::Never(literals) => {
                literals.iter().map(|literal| self.fact(&literal.fact, slots, after).is(literal.holds)).collect()
            }
            // The extended system assumes the one and has goals for it, and turns the other into a universal lemma.
            Body::Exists { .. } | Body::Counts { .. } => [Wire::FALSE][..].into(),
            Body::Views { branches, root } => {
                let (mut targets, mut facts) = (vec![Wire::FALSE, Wire::TRUE], FxHashMap::default());
                for branch in branches {
                    let fact = *facts.entry(&branch.fact).or_insert_with(|| self.fact(&branch.fact, slots, after));
                    let (then, otherwise) = (targets[branch.then as usize], targets[branch.otherwise as usize]);
                    targets.push(self.circuit.choose(fact, then, otherwise));
                }
                [!targets[*root as usize]][..].into()
            }
        }
    }

    /// That the step gives the place of the members in `slots` a value outside its domain.
    pub fn escape(&mut self, place: &Place, slots: &[u8], step: &Step) -> Wire {
        let (value, domain) = (self.place(place, slots, Some(step)), &self.system[place.variable].domain);
        let own = domain.sort.map_or(0..0, |sort| self.slots.of(sort));
        self.among(value, |case| match case {
            Case::Atom(atom) => !domain.atoms.contains(&atom),
            Case::Slot(slot) => !own.contains(&slot),
            Case::Other(sort, _) => domain.sort != Some(sort),
        })
    }

    /// Whether all the wires can be true. Transitivity of equality is rarely needed, so its
    /// axioms are added only as solutions break them.
    pub fn satisfiable(&mut self, solver: &mut Solver, wires: &[Wire]) -> Result<bool, Stop> {
        while solver.satisfiable(&self.circuit, wires)? {
            let cycles = self.intransitive_cycles(solver);
            if cycles.is_empty() {
                return Ok(true);
            }
            cycles.into_iter().for_each(|cycle| self.circuit.forbid(cycle));
        }
        Ok(false)
    }

    /// Each inequality of the solution whose ends a path of equalities joins, with that path.
    fn intransitive_cycles(&self, solver: &Solver) -> Vec<Vec<Wire>> {
        let mut neighbours = FxHashMap::<u32, Vec<(u32, Wire)>>::default();
        for (&(a, b), &wire) in self.same.iter().filter(|(_, wire)| solver.is_true(**wire)) {
            neighbours.entry(a).or_default().push((b, wire));
            neighbours.entry(b).or_default().push((a, wire));
        }
        let cycle = |(&(from, to), &wire): (&(u32, u32), &Wire)| {
            let (mut open, mut seen) = (VecDeque::from([(from, vec![!wire])]), vec![from]);
            while let Some((at, path)) = open.pop_front() {
                if at == to {
                    return Some(path);
                }
                for &(next, edge) in neighbours.get(&at)? {
                    if !seen.contains(&next) {
                        seen.push(next);
                        open.push_back((next, [&path[..], &[edge]].concat()));
                    }
                }
            }
            None
        };
        self.same.iter().filter(|(_, wire)| solver.is_true(!**wire)).filter_map(cycle).collect()
    }
}
