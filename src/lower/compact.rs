//! Keeps only the terms and variables that some steps use, with the state before the free choices.

use super::builder::Builder;
use crate::system::{AtomId, Step, Term, TermId, Terms, Variable, VariableId};
use rustc_hash::FxHashMap;

/// Renumbers the steps, and gives their tables. The `kept` state variables stay in their order.
pub(super) fn compact<'a>(
    build: &Builder,
    kept: &[bool],
    steps: impl Iterator<Item = &'a mut Step>,
) -> (Terms, Vec<Variable>) {
    let mut copy = Copy::new(build, kept);
    for step in steps {
        step.guard = copy.term(step.guard);
        for update in &mut step.updates {
            (update.variable, update.value) = (copy.variable(update.variable), copy.term(update.value));
        }
    }
    (copy.terms, copy.variables)
}

/// Copies terms and variables into fresh tables.
struct Copy<'a> {
    from: &'a Builder,
    terms: Terms,
    variables: Vec<Variable>,
    new_terms: FxHashMap<TermId, TermId>,
    new_variables: FxHashMap<VariableId, VariableId>,
}

impl<'a> Copy<'a> {
    fn new(from: &'a Builder, kept: &[bool]) -> Self {
        let (terms, variables, new_terms, new_variables) = Default::default();
        let mut copy = Copy { from, terms, variables, new_terms, new_variables };
        for atom in [AtomId::FALSE, AtomId::TRUE, AtomId::UNDEFINED] {
            copy.terms.intern(Term::Atom(atom));
        }
        for at in (0..kept.len()).filter(|&at| kept[at] && !from.variables[at].is_input) {
            copy.variable(VariableId::new(at));
        }
        copy
    }

    fn variable(&mut self, variable: VariableId) -> VariableId {
        *self.new_variables.entry(variable).or_insert_with(|| {
            self.variables.push(self.from.variables[variable.index()].clone());
            VariableId::new(self.variables.len() - 1)
        })
    }

    fn term(&mut self, term: TermId) -> TermId {
        if let Some(&known) = self.new_terms.get(&term) {
            return known;
        }
        let node = match &self.from.terms[term] {
            leaf @ (Term::Atom(_) | Term::Bound(_)) => leaf.clone(),
            // The value at an index that is no member does not matter, so any will do.
            Term::Read(variable, indices) if indices.iter().any(|&index| self.from.values(index).sort.is_none()) => {
                Term::Atom(
                    self.from.variables[variable.index()].domain.atoms.first().copied().unwrap_or(AtomId::UNDEFINED),
                )
            }
            Term::Read(variable, indices) => {
                Term::Read(self.variable(*variable), indices.iter().map(|&index| self.term(index)).collect())
            }
            Term::If(a, b, c) => Term::If(self.term(*a), self.term(*b), self.term(*c)),
            Term::Equal(a, b) => {
                let (a, b) = (self.term(*a), self.term(*b));
                match (&self.terms[a], &self.terms[b]) {
                    (Term::Atom(x), Term::Atom(y)) => Term::Atom(if x == y { AtomId::TRUE } else { AtomId::FALSE }),
                    (Term::Atom(_), _) => Term::Equal(b, a),
                    _ => Term::Equal(a, b),
                }
            }
            Term::Before(a, b) => Term::Before(self.term(*a), self.term(*b)),
            Term::Not(a) => Term::Not(self.term(*a)),
            Term::And(parts) => Term::And(parts.iter().map(|&part| self.term(part)).collect()),
            Term::Or(parts) => Term::Or(parts.iter().map(|&part| self.term(part)).collect()),
            Term::Forall(bound, body) => Term::Forall(*bound, self.term(*body)),
        };
        let id = self.terms.intern(node);
        self.new_terms.insert(term, id);
        id
    }
}
