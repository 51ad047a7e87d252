//! Terms, shared and simplified as they are built.

use super::{AtomId, BoundId, VariableId};
use crate::index_type;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

index_type!(
    /// A term's operands have smaller ids than the term.
    TermId
);

impl TermId {
    pub const FALSE: TermId = TermId(0);
    pub const TRUE: TermId = TermId(1);
    pub const UNDEFINED: TermId = TermId(2);
}

/// A value or a formula. A formula is a term whose value is always the atom false or true; the
/// operands of `Not`, `And`, `Or` and `Forall`, and the condition of `If`, are formulas. A `Read`
/// is never used as a formula: a Boolean variable is tested with `Equal(read, TRUE)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Atom(AtomId),
    Bound(BoundId),
    /// Each index is a `Bound`, except under a quantifier or in an update of an array, where it
    /// may be any term, such as a pointer. Where an index is no member, the value does not matter.
    Read(VariableId, SmallVec<[TermId; 2]>),
    If(TermId, TermId, TermId),
    /// Each operand is an `Atom`, a `Bound` or a `Read`, and an atom comes second.
    Equal(TermId, TermId),
    /// The order of a sort, with operands as for `Equal`. Where one is no member, the
    /// value does not matter.
    Before(TermId, TermId),
    Not(TermId),
    And(Box<[TermId]>),
    Or(Box<[TermId]>),
    /// Over the members of the sort of its variable; "exists" is written with `Not`. It may occur in
    /// either polarity. An instance of some of the members stays sound by reading it as "true of
    /// those members, and of the rest", with a free Boolean for the rest.
    Forall(BoundId, TermId),
}

impl Term {
    pub fn operands(&self) -> SmallVec<[TermId; 4]> {
        match self {
            Term::Atom(_) | Term::Bound(_) => SmallVec::new(),
            Term::Read(_, indices) => indices[..].into(),
            Term::If(a, b, c) => [*a, *b, *c][..].into(),
            Term::Equal(a, b) | Term::Before(a, b) => [*a, *b][..].into(),
            Term::Not(a) | Term::Forall(_, a) => [*a][..].into(),
            Term::And(parts) | Term::Or(parts) => parts[..].into(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Terms {
    terms: Vec<Term>,
    free: Vec<SmallVec<[BoundId; 4]>>,
    ids: FxHashMap<Term, TermId>,
}

impl std::ops::Index<TermId> for Terms {
    type Output = Term;
    fn index(&self, id: TermId) -> &Term {
        &self.terms[id.index()]
    }
}

impl Terms {
    pub fn count(&self) -> usize {
        self.terms.len()
    }

    /// The logical variables that are free in a term, in order.
    pub fn free(&self, id: TermId) -> &[BoundId] {
        &self.free[id.index()]
    }

    /// Calls `visit` once on each term within `term` that is not yet in `seen`.
    pub fn walk(&self, term: TermId, seen: &mut FxHashSet<TermId>, visit: &mut impl FnMut(&Term)) {
        if seen.insert(term) {
            visit(&self[term]);
            self[term].operands().into_iter().for_each(|operand| self.walk(operand, seen, visit));
        }
    }

    /// Whether some term within `term` passes a test.
    pub fn contains(&self, term: TermId, test: impl Fn(&Term) -> bool) -> bool {
        let mut found = false;
        self.walk(term, &mut FxHashSet::default(), &mut |inner| found |= test(inner));
        found
    }

    pub(crate) fn intern(&mut self, term: Term) -> TermId {
        if let Some(&id) = self.ids.get(&term) {
            return id;
        }
        let mut free: SmallVec<[BoundId; 4]> = term.operands().iter().flat_map(|&id| self.free(id)).copied().collect();
        match term {
            Term::Bound(bound) => free.push(bound),
            Term::Forall(bound, _) => free.retain(|other| *other != bound),
            _ => {}
        }
        free.sort_unstable();
        free.dedup();
        let id = TermId::new(self.terms.len());
        self.terms.push(term.clone());
        self.free.push(free);
        self.ids.insert(term, id);
        id
    }
}
