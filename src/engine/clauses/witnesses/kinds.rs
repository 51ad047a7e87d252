//! The kinds of process that are worth counting: those that a guard says there are none of, and
//! those that a broadcast turns into them.

use crate::evidence::{Fact, Kind, Literal, Place};
use crate::lower::is_kind;
use crate::system::{AtomId, BoundId, System, Term, TermId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};

const MOST_KINDS: usize = 48;
/// The most conjunctions that a formula is multiplied out to.
const MOST_CASES: usize = 32;

/// The values that are left to some places of one process, which is 0. Any other index is the owner, 1.
type Case = BTreeMap<Place, BTreeSet<AtomId>>;

/// Kinds with an owner cost much more, and are left out unless they are asked for.
pub fn kinds(system: &System, with_owners: bool) -> Vec<Kind> {
    let owners = Vec::from_iter(with_owners.then_some(system.process_sort));
    let (mut cases, mut seen) = (Vec::<Case>::new(), FxHashSet::default());
    let steps = system.goals.iter().map(|goal| &goal.step).chain(&system.rules);
    let mut open: Vec<_> = steps.rev().map(|step| (step.guard, true)).collect();
    let add = |cases: &mut Vec<Case>, more: Vec<Case>| {
        for case in more {
            if !case.is_empty() && !cases.contains(&case) && is_kind(system, &owners, &kind(&case)) {
                cases.push(case);
            }
        }
    };
    while let Some((term, holds)) = open.pop() {
        match &system[term] {
            _ if !seen.insert((term, holds)) => {}
            &Term::Forall(bound, body) if holds => add(&mut cases, Reader::new(system, bound).cases(body, false)),
            &Term::Not(inner) => open.push((inner, !holds)),
            Term::And(parts) | Term::Or(parts) => open.extend(parts.iter().map(|&part| (part, holds))),
            _ => {}
        }
    }
    for at in 0..MOST_KINDS {
        let Some(case) = cases.get(at).cloned() else { break };
        for rule in system.rules.iter().filter(|rule| case.keys().any(|place| rule.update(place.variable).is_some())) {
            let before = |sources: Vec<Case>, (place, values): (&Place, &BTreeSet<AtomId>)| {
                let more = match rule.update(place.variable) {
                    Some(update) => {
                        Reader::new(system, update.indices[usize::from(place.indices[0])]).within(update.value, values)
                    }
                    None => vec![Case::from([(place.clone(), values.clone())])],
                };
                product(&sources, &more)
            };
            add(&mut cases, case.iter().fold(vec![Case::new()], before));
        }
    }
    cases.iter().take(MOST_KINDS).map(kind).collect()
}

fn kind(case: &Case) -> Kind {
    let literal = |(place, values): (&Place, &BTreeSet<AtomId>)| Literal {
        fact: Fact::Among(place.clone(), values.iter().copied().collect()),
        holds: true,
    };
    case.iter().map(literal).collect()
}

/// Reads formulas as cases for one process, which no step names.
struct Reader<'s> {
    system: &'s System,
    bound: BoundId,
    known: FxHashMap<(TermId, bool), Vec<Case>>,
}

impl<'s> Reader<'s> {
    fn new(system: &'s System, bound: BoundId) -> Self {
        Reader { system, bound, known: FxHashMap::default() }
    }

    fn own(&self, read: TermId) -> Option<Place> {
        let Term::Read(variable, indices) = &self.system[read] else { return None };
        let indices = indices.iter().map(|&index| u8::from(self.system[index] != Term::Bound(self.bound))).collect();
        Some(Place { variable: *variable, indices }).filter(|place| place.indices.contains(&0))
    }

    /// The cases in which a value is one of these.
    fn within(&mut self, term: TermId, values: &BTreeSet<AtomId>) -> Vec<Case> {
        match self.system[term] {
            Term::Atom(atom) => Vec::from_iter(values.contains(&atom).then(Case::new)),
            Term::Read(..) | Term::Bound(_) => {
                let test = |place: Place| {
                    let atoms = self.system[place.variable].domain.atoms.iter().copied();
                    (place, atoms.filter(|value| values.contains(value)).collect())
                };
                product(&[self.own(term).map(test).into_iter().collect()], &[Case::new()])
            }
            Term::If(condition, a, b) => {
                let branch = |(holds, value)| product(&self.cases(condition, holds), &self.within(value, values));
                [(true, a), (false, b)].map(branch).concat()
            }
            _ => {
                let truths = [(true, AtomId::TRUE), (false, AtomId::FALSE)].into_iter();
                truths.filter(|truth| values.contains(&truth.1)).flat_map(|truth| self.cases(term, truth.0)).collect()
            }
        }
    }

    /// What a formula's value may need of the process. A case that needs more than a kind can say is left out.
    fn cases(&mut self, term: TermId, holds: bool) -> Vec<Case> {
        let system = self.system;
        if let Some(known) = self.known.get(&(term, holds)) {
            return known.clone();
        }
        let is_itself = |operand: TermId| system[operand] == Term::Bound(self.bound);
        let mut cases = match &system[term] {
            _ if !system.terms.free(term).contains(&self.bound) => vec![Case::new()],
            &Term::Not(inner) => self.cases(inner, !holds),
            Term::And(parts) | Term::Or(parts) if matches!(system[term], Term::And(_)) == holds => {
                parts.iter().fold(vec![Case::new()], |cases, &part| product(&cases, &self.cases(part, holds)))
            }
            Term::And(parts) | Term::Or(parts) => parts.iter().flat_map(|&part| self.cases(part, holds)).collect(),
            &Term::Equal(a, b) if let (Some(place), &Term::Atom(atom)) = (self.own(a), &system[b]) => {
                let atoms = system[place.variable].domain.atoms.iter().filter(|&&other| (other == atom) == holds);
                product(&[Case::from([(place, atoms.copied().collect())])], &[Case::new()])
            }
            &Term::Equal(a, b) if !holds && (is_itself(a) || is_itself(b)) => vec![Case::new()],
            Term::Forall(..) if !holds => vec![Case::new()],
            _ => Vec::new(),
        };
        cases.sort();
        cases.dedup();
        cases.truncate(MOST_CASES);
        self.known.insert((term, holds), cases.clone());
        cases
    }
}

fn product(left: &[Case], right: &[Case]) -> Vec<Case> {
    let both = |(a, b): (&Case, &Case)| {
        let mut both = a.clone();
        for (place, values) in b {
            both.entry(place.clone()).and_modify(|own| *own = &*own & values).or_insert_with(|| values.clone());
        }
        both.values().all(|values| !values.is_empty()).then_some(both)
    };
    left.iter().flat_map(|a| right.iter().map(move |b| (a, b))).filter_map(both).take(MOST_CASES).collect()
}
