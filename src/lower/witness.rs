//! Gives a step a parameter for every process that it names without one: the witness of a
//! quantifier, and the target of a pointer that it indexes with or compares in order.
//!
//! The step keeps its meaning. The parameters let an instance of few processes decide it.

use super::builder::Builder;
use super::classify::PROCESSES;
use crate::system::{AtomId, BoundId, Domain, Parameter, Step, Term, TermId, Terms};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// The most parameters that a step gains, however many it has. Each multiplies its instances, so
/// further processes stay unnamed, which is sound but may be too coarse for a proof.
const MAX_ADDED: usize = 6;
const FEW_PARAMETERS: usize = 3;
/// The most cases that a guard is split into.
const MAX_CASES: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Polarity {
    /// The guard holds only if the term does.
    Required,
    /// The guard holds only if the term does not.
    Forbidden,
    Positive,
    Negative,
    Both,
}

impl Polarity {
    fn flipped(self) -> Self {
        match self {
            Polarity::Required => Polarity::Forbidden,
            Polarity::Forbidden => Polarity::Required,
            Polarity::Positive => Polarity::Negative,
            Polarity::Negative => Polarity::Positive,
            Polarity::Both => Polarity::Both,
        }
    }

    fn optional(self) -> Self {
        match self {
            Polarity::Required => Polarity::Positive,
            Polarity::Forbidden => Polarity::Negative,
            other => other,
        }
    }
}

struct Namer<'a> {
    build: &'a mut Builder,
    parameters: &'a mut Vec<Parameter>,
    /// How many parameters the step came with.
    own: usize,
    constraints: Vec<TermId>,
    done: FxHashMap<(TermId, Polarity), TermId>,
    targets: FxHashMap<TermId, TermId>,
    /// Whether some process had to stay unnamed.
    coarse: bool,
}

/// A guard over all processes also speaks of the targets of `pointers`, so those are named too
/// where that keeps the step small. Returns whether some process had to stay unnamed.
pub(super) fn name_processes(build: &mut Builder, step: &mut Step, pointers: &[TermId]) -> bool {
    let (done, targets) = Default::default();
    let mut namer = Namer {
        build,
        own: step.parameters.len(),
        parameters: &mut step.parameters,
        constraints: Vec::new(),
        done,
        targets,
        coarse: false,
    };
    if step.updates.is_empty() && count_witnesses(&namer.build.terms, step.guard, true) > MAX_ADDED {
        // A goal's last conjunct is the failure, which matters more than the way there.
        for conjunct in namer.build.conjuncts(&step.guard).to_vec().into_iter().rev() {
            namer.visit(conjunct, Polarity::Required);
        }
    }
    let guard = namer.visit(step.guard, Polarity::Required);
    for update in &mut step.updates {
        update.value = namer.visit(update.value, Polarity::Both);
    }
    let is_universal = namer.build.terms.contains(guard, |term| matches!(term, Term::Forall(..)));
    if is_universal && namer.parameters.len() + pointers.len() <= FEW_PARAMETERS {
        for &pointer in pointers {
            namer.target(pointer);
        }
    }
    step.guard = namer.build.and(namer.constraints.into_iter().chain([guard]));
    namer.coarse
}

/// How many quantifiers need a witness where a formula has this truth value.
pub(super) fn count_witnesses(terms: &Terms, formula: TermId, truth: bool) -> usize {
    let (mut open, mut seen, mut count) = (vec![(formula, truth)], FxHashSet::default(), 0);
    while let Some((term, truth)) = open.pop() {
        if seen.insert((term, truth)) {
            count += usize::from(matches!(terms[term], Term::Forall(..)) && !truth);
            let truths: &[bool] = match terms[term] {
                Term::Not(_) => &[!truth],
                Term::And(_) | Term::Or(_) | Term::Forall(..) => &[truth],
                _ => &[true, false],
            };
            open.extend(
                terms[term]
                    .operands()
                    .into_iter()
                    .flat_map(|operand| truths.iter().map(move |&truth| (operand, truth))),
            );
        }
    }
    count
}

impl Builder {
    /// Guards whose disjunction is this one, and that need few witnesses each.
    pub(super) fn cases(&mut self, guard: TermId) -> Vec<TermId> {
        let (mut open, mut done) = (vec![guard], Vec::new());
        while let Some(guard) = open.pop() {
            let conjuncts = self.conjuncts(&guard).to_vec();
            let mut split = None;
            for &conjunct in
                conjuncts.iter().filter(|_| count_witnesses(&self.terms, guard, true) > 1).collect::<Vec<_>>()
            {
                let (needy, plain): (Vec<_>, Vec<_>) = self
                    .disjuncts(conjunct)
                    .into_iter()
                    .partition(|&part| count_witnesses(&self.terms, part, true) > 0);
                let count = needy.len() + usize::from(!plain.is_empty());
                if split.is_none() && !needy.is_empty() && count > 1 && open.len() + done.len() + count <= MAX_CASES {
                    split = Some((conjunct, [needy, vec![self.or(plain)]].concat()));
                }
            }
            let Some((conjunct, parts)) = split else {
                done.push(guard);
                continue;
            };
            let rest = self.and(conjuncts.into_iter().filter(|&other| other != conjunct));
            for part in parts.into_iter().rev() {
                let part = self.given(rest, part);
                open.extend(Some(self.and([rest, part])).filter(|&case| case != TermId::FALSE));
            }
        }
        done
    }
}

impl Namer<'_> {
    /// Whether a parameter can stand for something about this term.
    fn can_name(&mut self, term: TermId) -> bool {
        let closed = self
            .build
            .terms
            .free(term)
            .iter()
            .all(|bound| self.parameters.iter().any(|parameter| parameter.bound == *bound));
        let can = closed && self.parameters.len() < self.own + MAX_ADDED;
        self.coarse |= !can;
        can
    }

    fn parameter(&mut self, name: &str, domain: Domain) -> TermId {
        let bound = self.build.new_bound(domain.clone());
        self.parameters.push(Parameter { name: format!("{name}_{}", self.parameters.len() + 1), bound, domain });
        self.build.bound(bound)
    }

    fn visit(&mut self, term: TermId, polarity: Polarity) -> TermId {
        if let Some(&known) = self.done.get(&(term, polarity)) {
            return known;
        }
        let node = self.build.terms[term].clone();
        let result = match node {
            Term::Atom(_) | Term::Bound(_) => return term,
            Term::Forall(bound, body) if polarity.optional() != Polarity::Positive && self.can_name(term) => {
                self.witness(bound, body, polarity)
            }
            _ => {
                let inner = match (&node, polarity) {
                    (Term::Not(_), _) => polarity.flipped(),
                    (Term::And(_), Polarity::Required) | (Term::Or(_), Polarity::Forbidden) => polarity,
                    (Term::And(_) | Term::Or(_) | Term::Forall(..), _) => polarity.optional(),
                    _ => Polarity::Both,
                };
                let mut operands: SmallVec<[TermId; 4]> =
                    node.operands().iter().map(|&operand| self.visit(operand, inner)).collect();
                if matches!(node, Term::Read(..) | Term::Before(..)) {
                    operands.iter_mut().for_each(|operand| *operand = self.target(*operand));
                }
                self.build.with_operands(term, &operands)
            }
        };
        self.done.insert((term, polarity), result);
        result
    }

    /// "For all" is false exactly when some process is a witness against it.
    fn witness(&mut self, bound: BoundId, body: TermId, polarity: Polarity) -> TermId {
        let atoms = if polarity == Polarity::Forbidden { Vec::new() } else { vec![AtomId::UNDEFINED] };
        let witness = self.parameter("witness", Domain { atoms, sort: Some(PROCESSES) });
        let (none, of_witness) =
            (self.build.equal(witness, TermId::UNDEFINED), self.build.substitute(body, bound, witness));
        if polarity != Polarity::Both {
            let of_witness = self.visit(of_witness, polarity);
            return self.build.or([none, of_witness]);
        }
        let (of_witness, of_each) = (self.visit(of_witness, Polarity::Negative), self.visit(body, Polarity::Positive));
        let (of_all, against) = (self.build.forall(bound, of_each), self.build.not(of_witness));
        self.constraints.push(self.build.ite(none, of_all, against));
        none
    }

    /// A parameter that equals `index` whenever that is a process.
    fn target(&mut self, index: TermId) -> TermId {
        let values = self.build.values(index);
        if values.sort.is_none() || matches!(self.build.terms[index], Term::Bound(_)) {
            return index;
        } else if let Some(&known) = self.targets.get(&index) {
            return known;
        } else if !self.can_name(index) {
            return index;
        }
        let atoms = if values.atoms.is_empty() { Vec::new() } else { vec![AtomId::UNDEFINED] };
        let target = self.parameter("target", Domain { atoms, sort: Some(PROCESSES) });
        let (is_process, same) = (self.build.is_process(index), self.build.equal(target, index));
        let none = self.build.equal(target, TermId::UNDEFINED);
        self.constraints.push(self.build.ite(is_process, same, none));
        self.targets.insert(index, target);
        target
    }
}
