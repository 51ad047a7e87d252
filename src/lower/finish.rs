//! Completes a system: drops the variables that nothing depends on, names every process that a
//! step needs, and keeps only the terms that are still used.

use super::run::Run;
use super::witness::name_processes;
use crate::model::PropertyId;
use crate::source::{Diagnostic, Span};
use crate::system::{AtomId, Claim, Goal, Parameter, SortId, Step, System, Term, TermId, Terms, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

/// Steps as symbolic execution leaves them, each with its place in the model.
#[derive(Default)]
pub(super) struct Draft {
    pub starts: Vec<(Step, Span)>,
    pub rules: Vec<(Step, Span)>,
    pub goals: Vec<(Goal, Span)>,
}

impl Run<'_> {
    pub fn finish(mut self, mut draft: Draft, properties: &[PropertyId]) -> System {
        let relevant = self.relevant(&draft);
        draft.goals.retain(|(goal, _)| !matches!(goal.claim, Claim::Property(id) if !properties.contains(&id)));
        let (mut goals, mut seen) = (Vec::new(), FxHashSet::default());
        for (goal, span) in draft.goals {
            let optional = !matches!(goal.claim, Claim::Property(_) | Claim::Fragment(_));
            let cases = match &self.build.terms[goal.step.guard] {
                Term::Not(inner) if let Term::And(parts) = self.build.terms[*inner].clone() => {
                    parts.iter().map(|&part| self.build.not(part)).collect()
                }
                Term::Or(parts) => parts.to_vec(),
                _ => vec![goal.step.guard],
            };
            for guard in cases {
                let property = if let Claim::Property(id) = goal.claim { Some(id) } else { None };
                if optional || (guard != TermId::FALSE && seen.insert((guard, property))) {
                    let step = self.complete((Step { guard, ..goal.step.clone() }, span), &relevant, !optional, true);
                    goals.push(Goal { claim: goal.claim.clone(), step });
                }
            }
        }
        let mut starts: Vec<_> =
            draft.starts.into_iter().map(|start| self.complete(start, &relevant, true, false)).collect();
        let mut rules: Vec<_> =
            draft.rules.into_iter().map(|rule| self.complete(rule, &relevant, true, true)).collect();
        rules.retain(|rule| rule.guard != TermId::FALSE);

        let mut copy = Copy::new(&self, &relevant);
        for step in starts.iter_mut().chain(&mut rules).chain(goals.iter_mut().map(|goal| &mut goal.step)) {
            step.guard = copy.term(step.guard);
            for update in &mut step.updates {
                (update.variable, update.value) = (copy.variable(update.variable), copy.term(update.value));
            }
        }
        let (terms, variables) = (copy.terms, copy.variables);
        let (goals, optional) =
            goals.into_iter().partition(|goal| matches!(goal.claim, Claim::Property(_) | Claim::Fragment(_)));
        self.approximations.dedup();
        System {
            terms,
            variables,
            starts,
            rules,
            goals,
            optional,
            properties: properties.to_vec(),
            size_constant: self.universe.size.map(|(_, constant)| constant),
            fixed_sizes: self.universe.fixed_sizes(),
            atoms: self.universe.names,
            sorts: self.universe.sorts,
            approximations: self.approximations,
        }
    }

    /// The variables that a guard or a goal reads, and those that flow into them.
    fn relevant(&self, draft: &Draft) -> Vec<bool> {
        let steps = draft.starts.iter().chain(&draft.rules).map(|(step, _)| step);
        let mut sources = vec![Vec::new(); self.build.variables.len()];
        steps
            .clone()
            .flat_map(|step| &step.updates)
            .for_each(|update| sources[update.variable.index()].push(update.value));
        let mut open: Vec<_> =
            steps.chain(draft.goals.iter().map(|(goal, _)| &goal.step)).map(|step| step.guard).collect();
        let (mut relevant, mut seen) = (vec![false; sources.len()], FxHashSet::default());
        for (variable, values) in sources.iter_mut().enumerate().filter(|_| self.universe.plan.whole) {
            relevant[variable] = !values.is_empty();
            open.append(values);
        }
        while let Some(term) = open.pop() {
            self.build.walk(term, &mut seen, &mut |inner| match inner {
                Term::Read(variable, _) => {
                    relevant[variable.index()] = true;
                    open.append(&mut sources[variable.index()]);
                }
                Term::Bound(bound) => open.extend(self.picks.get(bound).map(|(known, _)| *known)),
                _ => {}
            });
        }
        relevant
    }

    fn complete(&mut self, (mut step, span): (Step, Span), relevant: &[bool], matters: bool, has_state: bool) -> Step {
        step.updates.retain(|update| relevant[update.variable.index()]);
        let mut open: Vec<_> = step.updates.iter().map(|update| update.value).chain([step.guard]).collect();
        while let Some(term) = open.pop() {
            for bound in self.build.terms.free(term).to_vec() {
                if let Some(&(known, span)) = self.picks.get(&bound)
                    && step.parameters.iter().all(|parameter| parameter.bound != bound)
                {
                    let (name, domain) =
                        (format!("pick_{}", step.parameters.len() + 1), self.build.bounds[bound.index()].clone());
                    step.parameters.push(Parameter { name, bound, domain });
                    step.guard = self.build.and([step.guard, known]);
                    self.approximations
                        .push(Diagnostic::unsupported(span, "a loop whose result depends on the order of processes"));
                    open.push(known);
                }
            }
        }
        let is_pointer = |&at: &usize| {
            let variable = &self.build.variables[at];
            relevant[at]
                && !variable.is_input
                && variable.indices.is_empty()
                && variable.domain.sort == Some(SortId::PROCESS)
        };
        let pointers: Vec<_> = (0..relevant.len()).filter(|_| has_state).filter(is_pointer).collect();
        let pointers: Vec<_> = pointers.into_iter().map(|at| self.build.read(VariableId::new(at), &[])).collect();
        if name_processes(&mut self.build, &mut step, &pointers) && matters {
            let construct =
                format!("a quantifier or pointer in `{}` that names one more process for each process", step.name);
            self.approximations.push(Diagnostic::unsupported(span, construct));
        }
        step
    }
}

/// Copies terms and variables into fresh tables.
struct Copy<'a> {
    from: &'a super::builder::Builder,
    terms: Terms,
    variables: Vec<crate::system::Variable>,
    new_terms: FxHashMap<TermId, TermId>,
    new_variables: FxHashMap<VariableId, VariableId>,
}

impl<'a> Copy<'a> {
    fn new(run: &'a Run, relevant: &[bool]) -> Self {
        let (terms, variables, new_terms, new_variables) = Default::default();
        let mut copy = Copy { from: &run.build, terms, variables, new_terms, new_variables };
        for atom in [AtomId::FALSE, AtomId::TRUE, AtomId::UNDEFINED] {
            copy.terms.intern(Term::Atom(atom));
        }
        for at in (0..relevant.len()).filter(|&at| relevant[at] && !run.build.variables[at].is_input) {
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
