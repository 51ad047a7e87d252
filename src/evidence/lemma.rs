//! Lemmas over the variables of a [`System`](crate::system::System).

use crate::system::{AtomId, Sorts, System, VariableId};
use smallvec::SmallVec;

/// A state variable, indexed by the members that the lemma binds, which are numbered from 0.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub variable: VariableId,
    pub indices: SmallVec<[u8; 2]>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fact {
    /// The place holds one of these atoms.
    Among(Place, Vec<AtomId>),
    /// The place holds this member of the lemma.
    PointsTo(Place, u8),
    /// Both places hold the same atom or member.
    Same(Place, Place),
    /// The first member comes before the second.
    Before(u8, u8),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Literal {
    pub fact: Fact,
    pub holds: bool,
}

/// Tests of one process, numbered 0, each of which is whether a variable has one of some atoms. A variable may also be
/// indexed by the kind's *owner*: one of its lemma's members, which are here numbered from 1.
pub type Kind = Vec<Literal>;

/// A decision in a diagram. Targets 0 and 1 are false and true; `2 + i` is the earlier branch `i`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Branch {
    pub fact: Fact,
    pub then: u32,
    pub otherwise: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Body {
    /// These literals never hold together.
    Never(Vec<Literal>),
    /// The decision diagram that starts at the target `root` leads to true: a set of views.
    Views { branches: Vec<Branch>, root: u32 },
    /// If the premise holds, some case holds of some further processes, which are numbered after the
    /// lemma's own and are all distinct. A step assumes this if it reads one of the `triggers` under a quantifier.
    Exists { premise: Vec<Literal>, witnesses: u8, cases: Vec<Vec<Literal>>, triggers: Vec<VariableId> },
    /// If the premise holds, then in some case at least so many processes, 1 or 2, are of the kind. They may be
    /// among the lemma's own.
    Counts { premise: Vec<Literal>, cases: Vec<(u8, Kind)> },
}

/// For all distinct members of these sorts, the body holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lemma {
    pub bound: Sorts,
    pub body: Body,
}

impl Fact {
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        let places = match self {
            Fact::Among(place, _) | Fact::PointsTo(place, _) => [Some(place), None],
            Fact::Same(a, b) => [Some(a), Some(b)],
            Fact::Before(..) => [None, None],
        };
        places.into_iter().flatten()
    }

    /// Each mention of one of the lemma's members.
    pub fn members(&self) -> impl Iterator<Item = u8> {
        let values = match *self {
            Fact::PointsTo(_, process) => [Some(process), None],
            Fact::Before(a, b) => [Some(a), Some(b)],
            _ => [None, None],
        };
        self.places().flat_map(|place| place.indices.iter().copied()).chain(values.into_iter().flatten())
    }
}

impl Lemma {
    /// A lemma about so many processes.
    pub fn over(system: &System, processes: u8, body: Body) -> Self {
        Lemma { bound: Sorts::from_elem(system.process_sort, processes.into()), body }
    }

    /// How many members it binds for all.
    pub fn arity(&self) -> u8 {
        self.bound.len().min(u8::MAX.into()) as u8
    }

    pub fn is_existential(&self) -> bool {
        matches!(self.body, Body::Exists { .. } | Body::Counts { .. })
    }

    /// The facts about its members and witnesses. A kind has a process of its own.
    pub fn facts(&self) -> impl Iterator<Item = &Fact> {
        let (literals, cases, branches): (&[Literal], &[Vec<Literal>], &[Branch]) = match &self.body {
            Body::Never(literals) | Body::Counts { premise: literals, .. } => (literals, &[], &[]),
            Body::Views { branches, .. } => (&[], &[], branches),
            Body::Exists { premise, cases, .. } => (premise, cases, &[]),
        };
        let literals = literals.iter().chain(cases.iter().flatten());
        literals.map(|literal| &literal.fact).chain(branches.iter().map(|branch| &branch.fact))
    }

    /// The sorts of its members, and then of its witnesses.
    pub fn sorts(&self, system: &System) -> Sorts {
        let witnesses = if let Body::Exists { witnesses, .. } = self.body { witnesses } else { 0 };
        self.bound.iter().copied().chain((0..witnesses).map(|_| system.process_sort)).collect()
    }
}
