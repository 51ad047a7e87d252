//! Builds terms in simplified form, knowing which values each variable can take.

use crate::lower::classify::PROCESSES;
use crate::system::{AtomId, BoundId, Domain, SortId, System, Term, TermId, Terms, Variable, VariableId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) struct Builder {
    pub terms: Terms,
    pub variables: Vec<Variable>,
    pub bounds: Vec<Domain>,
    /// The indices of every update.
    pub members: [BoundId; 2],
    equalities: FxHashMap<(TermId, TermId), TermId>,
    orders: FxHashMap<(TermId, TermId), TermId>,
}

/// Replaces some terms before their operands are looked at.
pub(super) type Replace<'a> = dyn FnMut(&mut Builder, TermId) -> Option<TermId> + 'a;

impl Builder {
    pub fn new() -> Self {
        let mut terms = Terms::default();
        for atom in [AtomId::FALSE, AtomId::TRUE, AtomId::UNDEFINED] {
            terms.intern(Term::Atom(atom));
        }
        let (variables, equalities, orders) = Default::default();
        let bounds = vec![Domain { atoms: Vec::new(), sort: Some(PROCESSES) }; 2];
        Builder { terms, variables, bounds, members: [BoundId(0), BoundId(1)], equalities, orders }
    }

    /// Goes on with the terms of a finished system.
    pub fn resume(system: &System) -> Self {
        Builder {
            terms: system.terms.clone(),
            variables: system.variables.clone(),
            bounds: system.bounds.clone(),
            ..Builder::new()
        }
    }

    pub fn atom(&mut self, atom: AtomId) -> TermId {
        self.terms.intern(Term::Atom(atom))
    }

    pub fn new_bound(&mut self, domain: Domain) -> BoundId {
        self.bounds.push(domain);
        BoundId::new(self.bounds.len() - 1)
    }

    /// A logical variable over the members of a sort alone.
    pub fn new_member(&mut self, sort: SortId) -> BoundId {
        self.new_bound(Domain { atoms: Vec::new(), sort: Some(sort) })
    }

    pub fn bound(&mut self, bound: BoundId) -> TermId {
        self.terms.intern(Term::Bound(bound))
    }

    pub fn new_variable(&mut self, variable: Variable) -> VariableId {
        self.variables.push(variable);
        VariableId::new(self.variables.len() - 1)
    }

    pub fn read(&mut self, variable: VariableId, indices: &[TermId]) -> TermId {
        self.terms.intern(Term::Read(variable, indices.into()))
    }

    /// The domain of a `Bound` or a `Read`.
    pub fn domain(&self, term: TermId) -> Option<&Domain> {
        match &self.terms[term] {
            Term::Bound(bound) => Some(&self.bounds[bound.index()]),
            Term::Read(variable, _) => Some(&self.variables[variable.index()].domain),
            _ => None,
        }
    }

    pub fn is_formula(&self, term: TermId) -> bool {
        term <= TermId::TRUE
            || !matches!(self.terms[term], Term::Atom(_) | Term::Bound(_) | Term::Read(..) | Term::If(..))
    }

    /// The terms that a tree of conditionals picks among.
    pub fn leaves(&self, term: TermId) -> SmallVec<[TermId; 4]> {
        if !matches!(self.terms[term], Term::If(..)) {
            return [term][..].into();
        }
        let (mut leaves, mut open, mut seen) = (SmallVec::new(), vec![term], rustc_hash::FxHashSet::default());
        while let Some(term) = open.pop() {
            match self.terms[term] {
                _ if !seen.insert(term) => {}
                Term::If(_, a, b) => open.extend([b, a]),
                _ => leaves.push(term),
            }
        }
        leaves
    }

    /// Every value that a term may have.
    pub fn values(&self, term: TermId) -> Domain {
        let mut values = Domain::default();
        for leaf in self.leaves(term) {
            match (&self.terms[leaf], self.domain(leaf)) {
                (Term::Atom(atom), _) => values.atoms.push(*atom),
                (_, Some(domain)) => {
                    values.atoms.extend(&domain.atoms);
                    values.sort = values.sort.or(domain.sort);
                }
                _ => values.atoms.extend([AtomId::FALSE, AtomId::TRUE]),
            }
        }
        values.atoms.sort_unstable();
        values.atoms.dedup();
        values
    }

    pub fn not(&mut self, term: TermId) -> TermId {
        match self.terms[term] {
            _ if term <= TermId::TRUE => TermId(1 - term.0),
            Term::Not(inner) => inner,
            _ => self.terms.intern(Term::Not(term)),
        }
    }

    pub fn and(&mut self, parts: impl IntoIterator<Item = TermId>) -> TermId {
        self.junction(TermId::TRUE, parts)
    }

    pub fn or(&mut self, parts: impl IntoIterator<Item = TermId>) -> TermId {
        self.junction(TermId::FALSE, parts)
    }

    pub fn implies(&mut self, premise: TermId, conclusion: TermId) -> TermId {
        let unless = self.not(premise);
        self.or([unless, conclusion])
    }

    fn junction(&mut self, unit: TermId, parts: impl IntoIterator<Item = TermId>) -> TermId {
        let zero = TermId(1 - unit.0);
        let mut flat = SmallVec::<[TermId; 8]>::new();
        for part in parts {
            match &self.terms[part] {
                _ if part == zero => return zero,
                _ if part == unit => {}
                Term::And(inner) if unit == TermId::TRUE => flat.extend_from_slice(inner),
                Term::Or(inner) if unit == TermId::FALSE => flat.extend_from_slice(inner),
                _ => flat.push(part),
            }
        }
        flat.sort_unstable();
        flat.dedup();
        if flat.iter().any(|&part| matches!(self.terms[part], Term::Not(inner) if flat.binary_search(&inner).is_ok())) {
            return zero;
        }
        match flat[..] {
            [] => unit,
            [only] => only,
            _ if unit == TermId::TRUE => self.terms.intern(Term::And(flat[..].into())),
            _ => self.terms.intern(Term::Or(flat[..].into())),
        }
    }

    /// The formulas that a formula is the conjunction of.
    pub fn conjuncts<'a>(&'a self, formula: &'a TermId) -> &'a [TermId] {
        if let Term::And(parts) = &self.terms[*formula] { parts } else { std::slice::from_ref(formula) }
    }

    /// Whether one formula has all the conjuncts of another.
    pub fn entails(&self, stronger: TermId, weaker: TermId) -> bool {
        self.conjuncts(&weaker).iter().all(|part| self.conjuncts(&stronger).binary_search(part).is_ok())
    }

    /// A term that has the same value wherever `known` holds.
    pub fn given(&mut self, known: TermId, term: TermId) -> TermId {
        let (mut settled, mut values) = (FxHashMap::default(), FxHashMap::default());
        for &part in self.conjuncts(&known) {
            match self.terms[part] {
                Term::Atom(_) => None,
                Term::Not(inner) => settled.insert(inner, TermId::FALSE),
                Term::Equal(place, value) if matches!(self.terms[value], Term::Atom(_)) => values.insert(place, value),
                _ => settled.insert(part, TermId::TRUE),
            };
        }
        self.rewrite(term, &mut settled, &mut |this, term| match this.terms[term] {
            Term::Forall(..) => Some(term),
            _ => values.get(&term).copied(),
        })
    }

    pub fn ite(&mut self, condition: TermId, mut a: TermId, mut b: TermId) -> TermId {
        match self.terms[condition] {
            _ if condition == TermId::TRUE => return a,
            _ if condition == TermId::FALSE => return b,
            Term::Not(inner) => return self.ite(inner, b, a),
            _ => {}
        }
        if let Term::If(inner, then, _) = self.terms[a]
            && inner == condition
        {
            a = then;
        }
        if let Term::If(inner, _, otherwise) = self.terms[b]
            && inner == condition
        {
            b = otherwise;
        }
        if a == b {
            return a;
        } else if !self.is_formula(a) || !self.is_formula(b) {
            return self.terms.intern(Term::If(condition, a, b));
        }
        let unless = self.not(condition);
        match (a, b) {
            (TermId::TRUE, _) => self.or([condition, b]),
            (_, TermId::TRUE) => self.or([unless, a]),
            _ => {
                let cases = [self.and([condition, a]), self.and([unless, b])];
                self.or(cases)
            }
        }
    }

    pub fn equal(&mut self, a: TermId, b: TermId) -> TermId {
        if a == b {
            return TermId::TRUE;
        }
        let key = (a.min(b), a.max(b));
        if let Some(&known) = self.equalities.get(&key) {
            return known;
        }
        let result = self
            .split_equal(a, b)
            .or_else(|| self.split_equal(b, a))
            .unwrap_or_else(|| self.equal_leaves(key.0, key.1));
        self.equalities.insert(key, result);
        result
    }

    fn split_equal(&mut self, a: TermId, b: TermId) -> Option<TermId> {
        let (condition, then, otherwise) = match self.terms[a] {
            Term::If(condition, then, otherwise) => (condition, then, otherwise),
            _ if a > TermId::TRUE && self.is_formula(a) => (a, TermId::TRUE, TermId::FALSE),
            _ => return None,
        };
        let (then, otherwise) = (self.equal(then, b), self.equal(otherwise, b));
        Some(self.ite(condition, then, otherwise))
    }

    fn equal_leaves(&mut self, a: TermId, b: TermId) -> TermId {
        match (&self.terms[a], self.domain(a), self.domain(b)) {
            (_, None, None) => TermId::FALSE,
            (_, Some(_), None) => self.equal_leaves(b, a),
            (&Term::Atom(atom), _, Some(domain)) => match domain.atoms[..] {
                _ if !domain.atoms.contains(&atom) => TermId::FALSE,
                [_] if domain.sort.is_none() => TermId::TRUE,
                [AtomId::FALSE, AtomId::TRUE] if a == TermId::FALSE => {
                    let holds = self.equal(b, TermId::TRUE);
                    self.not(holds)
                }
                _ => self.terms.intern(Term::Equal(b, a)),
            },
            (_, Some(x), Some(y))
                if (x.sort.is_some() && x.sort == y.sort) || x.atoms.iter().any(|atom| y.atoms.contains(atom)) =>
            {
                self.terms.intern(Term::Equal(a, b))
            }
            _ => TermId::FALSE,
        }
    }

    pub fn is(&mut self, term: TermId, atom: AtomId) -> TermId {
        let atom = self.atom(atom);
        self.equal(term, atom)
    }

    /// That a term's value lies in a domain.
    pub fn within(&mut self, term: TermId, domain: &Domain) -> TermId {
        let values = self.values(term);
        let with_members = values.sort.is_some() && values.sort == domain.sort;
        let (inside, outside): (Vec<_>, Vec<_>) = values.atoms.iter().partition(|atom| domain.atoms.contains(atom));
        if with_members || (values.sort.is_none() && outside.len() < inside.len()) {
            let cases: Vec<_> = outside.into_iter().map(|atom| self.is(term, atom)).collect();
            let outside = self.or(cases);
            self.not(outside)
        } else {
            let cases: Vec<_> = inside.into_iter().map(|atom| self.is(term, atom)).collect();
            self.or(cases)
        }
    }

    pub fn is_process(&mut self, term: TermId) -> TermId {
        self.within(term, &Domain { atoms: Vec::new(), sort: Some(PROCESSES) })
    }

    pub fn before(&mut self, a: TermId, b: TermId) -> TermId {
        if let Some(&known) = self.orders.get(&(a, b)) {
            return known;
        }
        let result = match (self.terms[a].clone(), self.terms[b].clone()) {
            _ if a == b => TermId::FALSE,
            (Term::Atom(_), _) | (_, Term::Atom(_)) => TermId::FALSE,
            (Term::If(condition, x, y), _) => {
                let (x, y) = (self.before(x, b), self.before(y, b));
                self.ite(condition, x, y)
            }
            (_, Term::If(condition, x, y)) => {
                let (x, y) = (self.before(a, x), self.before(a, y));
                self.ite(condition, x, y)
            }
            _ => self.terms.intern(Term::Before(a, b)),
        };
        self.orders.insert((a, b), result);
        result
    }

    /// Over the whole domain of `bound`: each of its atoms, and every member.
    pub fn forall(&mut self, bound: BoundId, body: TermId) -> TermId {
        let atoms = self.bounds[bound.index()].atoms.clone();
        if atoms.is_empty() {
            return if body == TermId::TRUE { body } else { self.terms.intern(Term::Forall(bound, body)) };
        }
        let mut parts = Vec::new();
        for atom in atoms {
            let atom = self.atom(atom);
            parts.push(self.substitute(body, bound, atom));
        }
        let member = self.new_bound(Domain { atoms: Vec::new(), sort: self.bounds[bound.index()].sort });
        let value = self.bound(member);
        let body = self.substitute(body, bound, value);
        parts.push(self.forall(member, body));
        self.and(parts)
    }

    pub fn exists(&mut self, bound: BoundId, body: TermId) -> TermId {
        let body = self.not(body);
        let none = self.forall(bound, body);
        self.not(none)
    }

    pub fn mentions(&self, term: TermId, bound: BoundId) -> bool {
        self.terms.free(term).contains(&bound)
    }

    pub fn substitute(&mut self, term: TermId, bound: BoundId, value: TermId) -> TermId {
        if !self.mentions(term, bound) {
            return term;
        }
        self.rewrite(term, &mut FxHashMap::default(), &mut |this, term| match this.terms[term] {
            _ if !this.mentions(term, bound) => Some(term),
            Term::Bound(_) => Some(value),
            // A quantifier must not capture the variables of the value.
            Term::Forall(inner, body) if this.mentions(value, inner) => {
                let fresh = this.new_bound(this.bounds[inner.index()].clone());
                let renamed = this.bound(fresh);
                let body = this.substitute(body, inner, renamed);
                let body = this.substitute(body, bound, value);
                Some(this.forall(fresh, body))
            }
            _ => None,
        })
    }

    /// Builds a term again from the top down, with some of its parts replaced.
    pub fn rewrite(&mut self, term: TermId, done: &mut FxHashMap<TermId, TermId>, replace: &mut Replace) -> TermId {
        if let Some(result) = done.get(&term).copied().or_else(|| replace(self, term)) {
            return result;
        }
        let operands = self.terms[term].operands().into_iter();
        let operands: SmallVec<[TermId; 4]> = operands.map(|operand| self.rewrite(operand, done, replace)).collect();
        let result = self.with_operands(term, &operands);
        done.insert(term, result);
        result
    }

    /// The same operator on other operands.
    pub fn with_operands(&mut self, term: TermId, operands: &[TermId]) -> TermId {
        match self.terms[term] {
            _ if self.terms[term].operands()[..] == *operands => term,
            Term::Atom(_) | Term::Bound(_) => term,
            Term::Read(variable, _) => self.read(variable, operands),
            Term::If(..) => self.ite(operands[0], operands[1], operands[2]),
            Term::Equal(..) => self.equal(operands[0], operands[1]),
            Term::Before(..) => self.before(operands[0], operands[1]),
            Term::Not(_) => self.not(operands[0]),
            Term::And(_) => self.and(operands.iter().copied()),
            Term::Or(_) => self.or(operands.iter().copied()),
            Term::Forall(bound, _) => self.forall(bound, operands[0]),
        }
    }
}
