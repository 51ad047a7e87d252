//! Literals and existential lemmas, evaluated in sample states.

use crate::engine::clauses::cells::arrangements;
use crate::engine::clauses::samples::Cut;
use crate::engine::clauses::state::{Datum, MEMBER, Machine, State};
use crate::evidence::{Body, Fact, Lemma, Literal, Place};
use crate::system::AtomId;
use std::rc::Rc;

/// Whether a literal holds where each of its members is the given process.
pub fn holds(machine: &Machine, state: &State, Literal { fact, holds }: &Literal, members: &[u8]) -> bool {
    let member = |at: &u8| members[usize::from(*at)];
    let read =
        |place: &Place| state.cells[machine.address(state.processes, place.variable, place.indices.iter().map(member))];
    *holds
        == match fact {
            Fact::Among(place, atoms) => atoms.contains(&AtomId(read(place))),
            Fact::PointsTo(place, target) => read(place) == MEMBER + Datum::from(member(target)),
            Fact::Same(a, b) => read(a) == read(b),
            Fact::Before(a, b) => member(a) < member(b),
        }
}

/// Whether a lemma fails for these processes of a state.
fn fails(machine: &Machine, lemma: &Lemma, state: &State, own: &[u8]) -> bool {
    let Body::Exists { premise, witnesses, cases, .. } = &lemma.body else { return false };
    let all = |literals: &Vec<Literal>, members: &[u8]| {
        literals.iter().all(|literal| holds(machine, state, literal, members))
    };
    let is_witness = |members: &[u8]| members.starts_with(own) && cases.iter().any(|case| all(case, members));
    all(premise, own)
        && !arrangements(lemma.arity() + witnesses, state.processes).iter().any(|members| is_witness(members))
}

pub fn holds_in_all(machine: &Machine, lemma: &Lemma, samples: &[Rc<State>]) -> bool {
    let holds_in = |state: &State| {
        arrangements(lemma.arity(), state.processes)
            .iter()
            .all(|own| !fails(machine, lemma, state, &own[..lemma.bound.len()]))
    };
    samples.iter().all(|state| holds_in(state))
}

pub fn is_broken_by(machine: &Machine, lemma: &Lemma, cut: &Cut) -> bool {
    cut.focus.get(..lemma.bound.len()).is_some_and(|own| fails(machine, lemma, &cut.state, own))
}

pub fn says_the_same(a: &Lemma, b: &Lemma) -> bool {
    match (&a.body, &b.body) {
        (Body::Exists { premise, cases, .. }, Body::Exists { premise: other, cases: others, .. }) => {
            (premise, cases) == (other, others)
        }
        _ => false,
    }
}

/// Every simple test whose last member is `last`, or that has none.
pub fn tests(machine: &Machine, last: Option<u8>) -> Vec<Literal> {
    let (system, members) = (machine.system, last.map_or(0, |last| last + 1));
    let places = system
        .state_variables()
        .flat_map(|variable| machine.indices(members, variable).map(move |indices| Place { variable, indices }));
    let (places, mut tests) = (Vec::from_iter(places), Vec::new());
    for (at, place) in places.iter().enumerate() {
        let domain = &system[place.variable].domain;
        let mut facts: Vec<_> =
            domain.atoms.iter().map(|&atom| (Fact::Among(place.clone(), vec![atom]), true)).collect();
        if domain.sort.is_some() && !domain.atoms.is_empty() {
            let mut atoms = domain.atoms.clone();
            atoms.sort_unstable();
            facts.push((Fact::Among(place.clone(), atoms), false));
        }
        if system.points(domain) {
            facts.extend((0..members).map(|member| (Fact::PointsTo(place.clone(), member), true)));
        } else if domain.sort.is_some() {
            let others = places[..at].iter().filter(|other| system[other.variable].domain.sort == domain.sort);
            facts.extend(
                others.flat_map(|other| [true, false].map(|holds| (Fact::Same(other.clone(), place.clone()), holds))),
            );
        }
        tests.extend(
            facts
                .into_iter()
                .filter(|(fact, _)| fact.members().max() == last)
                .map(|(fact, holds)| Literal { fact, holds }),
        );
    }
    // Of two tests that agree in the samples the earlier is used, and a comparison of data is the less likely cause.
    tests.sort_by_key(|test| matches!(test.fact, Fact::Same(..)));
    tests
}
