//! Counts: lower bounds on how many processes are of some kind, kept in variables of their own.
//!
//! Each kind gets two Booleans, "at least one" and "at least two". A step splits the processes into
//! those that it names, whose kind it looks at, and the *rest*. The count less the named ones bounds
//! the rest, and a member of the rest keeps or gets a kind only if that follows from its old kind
//! alone. So by induction a count is never too high. A guard over all processes then holds of the
//! rest too, and to say so in the guard takes no run away. Universal lemmas may test the counts.

use super::Extension;
use crate::evidence::{Body, Fact, Kind, Lemma, Literal, Place};
use crate::lower::builder::Builder;
use crate::lower::classify::PROCESSES;
use crate::system::{AtomId, BoundId, Domain, Path, Step, System, Term, TermId, Update, Variable, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most ways to be of one kind.
const MOST_VALUATIONS: usize = 64;

/// The most parameters that a rule gains. A process that stays unnamed only makes a count lower.
const MOST_TARGETS: usize = 3;
/// The most quantifiers, one within another, that are instantiated. Each multiplies the work.
const MOST_NESTING: u8 = 2;

/// A value for each variable of a kind. `None` is any member of a sort.
type Valuation = Vec<(VariableId, Option<AtomId>)>;

/// Every way to be of a kind, if it is well formed.
pub fn valuations(system: &System, kind: &[Literal]) -> Option<Vec<Valuation>> {
    let mut all = vec![Valuation::new()];
    for (at, Literal { fact, holds }) in kind.iter().enumerate() {
        let Fact::Among(place, atoms) = fact else { return None };
        let variable = system.variables.get(place.variable.index()).filter(|variable| !variable.is_input)?;
        let is_repeated = kind[..at].iter().any(|other| other.fact.places().any(|other| other == place));
        if is_repeated || place.indices[..] != [0] || variable.indices[..] != [PROCESSES] {
            return None;
        }
        let values = variable.domain.atoms.iter().copied().map(Some).chain(variable.domain.sort.map(|_| None));
        let values: Vec<_> = values.filter(|value| value.is_some_and(|atom| atoms.contains(&atom)) == *holds).collect();
        let longer = |known: &Valuation| {
            Vec::from_iter(values.iter().map(|&value| [&known[..], &[(place.variable, value)]].concat()))
        };
        all = Some(all.iter().flat_map(longer).collect::<Vec<_>>()).filter(|all| all.len() <= MOST_VALUATIONS)?;
    }
    Some(all)
}

/// The variable of [`count`] that says that at least so many processes, 1 or 2, are of the kind at a position.
fn at_least(system: &System, position: usize, count: u8) -> VariableId {
    VariableId::new(system.variables.len() + 2 * position + usize::from(count) - 1)
}

/// The system with the counts that some well-formed lemmas speak of, if any do, and the lemmas in its terms.
pub fn with_counts(system: &System, lemmas: &[Lemma]) -> Option<(System, Vec<Lemma>)> {
    let mut kinds = Vec::new();
    let counted: Vec<_> = lemmas.iter().map(|lemma| over_counts(system, lemma, &mut kinds)).collect();
    (counted != lemmas).then(|| (count(system, &kinds), counted))
}

/// A lemma over the variables of [`count`]. Kinds that are new join the list.
pub fn over_counts(system: &System, lemma: &Lemma, kinds: &mut Vec<Kind>) -> Lemma {
    let Body::Counts { premise, cases } = &lemma.body else { return lemma.clone() };
    let lacks = |(count, kind): &(u8, Kind)| {
        let position = kinds.iter().position(|known| known == kind).unwrap_or(kinds.len());
        kinds.extend((position == kinds.len()).then(|| kind.clone()));
        let place = Place { variable: at_least(system, position, *count), indices: Default::default() };
        Literal { fact: Fact::Among(place, vec![AtomId::FALSE]), holds: true }
    };
    Lemma {
        bound: lemma.bound.clone(),
        body: Body::Never(premise.iter().cloned().chain(cases.iter().map(lacks)).collect()),
    }
}

/// The system with counts of some well-formed kinds. It has the same runs, with the counts left out.
pub fn count(system: &System, kinds: &[Kind]) -> System {
    let mut extension = Extension { system, build: Builder::resume(system), goals: Vec::new() };
    for name in (1..=kinds.len()).flat_map(|kind| ["one", "two"].map(|count| format!("{count} of kind {kind}"))) {
        let domain = Domain { atoms: vec![AtomId::FALSE, AtomId::TRUE], sort: None };
        let (path, indices) = (Path::default(), Default::default());
        extension.build.new_variable(Variable { path, name: vec![name], indices, domain, is_input: false });
    }
    let valuations = kinds.iter().map(|kind| valuations(system, kind).expect("a kind is well formed")).collect();
    let (other, mut counted) = (extension.build.new_member(PROCESSES), system.clone());
    let mut counter = Counter { extension, kinds, valuations, other };
    for start in &mut counted.starts {
        let counts = (0..kinds.len()).flat_map(|kind| [1, 2].map(|count| at_least(system, kind, count)));
        start.updates.extend(counts.map(|variable| Update {
            variable,
            indices: Default::default(),
            value: TermId::FALSE,
        }));
    }
    for step in counted.rules.iter_mut().chain(counted.goals.iter_mut().map(|goal| &mut goal.step)) {
        let named = counter.named(step);
        step.guard = counter.strengthened(step.guard, true, &named, &mut FxHashMap::default());
    }
    counted.rules.iter_mut().for_each(|rule| counter.update(rule));
    let build = counter.extension.build;
    (counted.terms, counted.bounds, counted.variables) = (build.terms, build.bounds, build.variables);
    counted
}

struct Counter<'s> {
    extension: Extension<'s>,
    kinds: &'s [Kind],
    valuations: Vec<Vec<Valuation>>,
    /// Stands for a member of the rest.
    other: BoundId,
}

/// A member of the rest, and what is known of it.
struct Member<'a> {
    bound: BoundId,
    valuation: &'a Valuation,
    named: &'a [TermId],
    nesting: u8,
    estimates: FxHashMap<(TermId, bool), TermId>,
}

impl Counter<'_> {
    /// The parameters that may be processes.
    fn named(&mut self, step: &Step) -> Vec<TermId> {
        let processes = step.parameters.iter().filter(|parameter| parameter.domain.sort == Some(PROCESSES));
        processes.map(|parameter| self.extension.build.bound(parameter.bound)).collect()
    }

    /// That at least one, and at least two, of the named processes are of a kind, now or after a step.
    fn among(&mut self, kind: usize, named: &[TermId], after: Option<&Step>) -> [TermId; 2] {
        let (mut one, mut two) = (Vec::new(), Vec::new());
        for (at, &process) in named.iter().enumerate() {
            let is_of_kind = self.extension.conjunction(&self.kinds[kind], &[process], after);
            let is_process = self.extension.build.is_process(process);
            one.push(self.extension.build.and([is_process, is_of_kind]));
            for (earlier, &other) in named[..at].iter().enumerate() {
                let differ = self.extension.are_distinct(&[other, process]);
                two.push(self.extension.build.and([one[earlier], one[at], differ]));
            }
        }
        [one, two].map(|cases| self.extension.build.or(cases))
    }

    /// Conditions under which at least one, and at least two, of the rest are of a kind.
    fn rest(&mut self, kind: usize, named: &[TermId]) -> [TermId; 2] {
        let (system, taken) = (self.extension.system, self.among(kind, named, None));
        let build = &mut self.extension.build;
        let [one, two] = [1, 2].map(|count| {
            let read = build.read(at_least(system, kind, count), &[]);
            build.is(read, AtomId::TRUE)
        });
        let [none_taken, one_taken] = taken.map(|taken| build.not(taken));
        let some = [build.and([one, none_taken]), build.and([two, one_taken])];
        [build.or(some), build.and([two, none_taken])]
    }

    /// A formula without `bound`, which is a member of the rest and of a kind. It follows from `term` if
    /// it `is_upper`, and else implies it.
    fn estimate(&mut self, term: TermId, bound: BoundId, kind: usize, named: &[TermId], is_upper: bool) -> TermId {
        let build = &mut self.extension.build;
        let estimate = |valuation| {
            Member { bound, valuation, named, nesting: 0, estimates: FxHashMap::default() }
                .estimate(build, term, is_upper)
        };
        let estimates: Vec<_> = self.valuations[kind].iter().map(estimate).collect();
        if is_upper { build.or(estimates) } else { build.and(estimates) }
    }

    /// A formula with the same value, whose outermost quantifiers say what they mean for the counts.
    fn strengthened(
        &mut self,
        term: TermId,
        holds: bool,
        named: &[TermId],
        done: &mut FxHashMap<(TermId, bool), TermId>,
    ) -> TermId {
        if let Some(&known) = done.get(&(term, holds)) {
            return known;
        }
        let result = match self.extension.build.terms[term].clone() {
            Term::Forall(bound, body)
                if holds && self.extension.build.bounds[bound.index()].sort == Some(PROCESSES) =>
            {
                let mut parts = vec![term];
                for kind in 0..self.kinds.len() {
                    let follows = self.estimate(body, bound, kind, named, true);
                    if follows != TermId::TRUE {
                        let [some, _] = self.rest(kind, named);
                        parts.push(self.extension.build.implies(some, follows));
                    }
                }
                self.extension.build.and(parts)
            }
            junction @ (Term::Not(_) | Term::And(_) | Term::Or(_)) => {
                let holds = holds != matches!(junction, Term::Not(_));
                let parts = junction.operands().into_iter().map(|part| self.strengthened(part, holds, named, done));
                let parts: Vec<_> = parts.collect();
                self.extension.build.with_operands(term, &parts)
            }
            _ => term,
        };
        *done.entry((term, holds)).or_insert(result)
    }

    /// Gives a rule the next counts. A count that has fallen short rises again when a rule names one of its kind.
    fn update(&mut self, rule: &mut Step) {
        let (system, own, mut targets) = (self.extension.system, self.named(rule), FxHashMap::default());
        for kind in 0..self.kinds.len() {
            let other = self.extension.build.bound(self.other);
            let after = self.extension.conjunction(&self.kinds[kind], &[other], Some(rule));
            let mut named = own.clone();
            for pointer in self.pointers(after, &own) {
                if targets.len() < MOST_TARGETS || targets.contains_key(&pointer) {
                    named.push(*targets.entry(pointer).or_insert_with(|| self.extension.name_target(rule, pointer)));
                }
            }
            let mut rest = [Vec::new(), Vec::new()];
            for source in [kind].into_iter().chain((0..self.kinds.len()).filter(|&source| source != kind)) {
                let becomes = self.estimate(after, self.other, source, &named, false);
                if becomes != TermId::FALSE {
                    for (cases, count) in rest.iter_mut().zip(self.rest(source, &named)) {
                        cases.push(self.extension.build.and([becomes, count]));
                    }
                }
                if becomes == TermId::TRUE && source == kind {
                    break;
                }
            }
            let [one, two] = self.among(kind, &named, Some(rule));
            let build = &mut self.extension.build;
            let [one_left, two_left] = rest.map(|cases| build.or(cases));
            let both = build.and([one, one_left]);
            for (count, value) in [(1, build.or([one, one_left])), (2, build.or([two, both, two_left]))] {
                rule.updates.push(Update {
                    variable: at_least(system, kind, count),
                    indices: Default::default(),
                    value,
                });
            }
        }
    }

    /// The pointers that a formula compares the member of the rest with, and that have a value in every state.
    fn pointers(&self, formula: TermId, named: &[TermId]) -> Vec<TermId> {
        let (build, mut pointers) = (&self.extension.build, Vec::new());
        let is_member = |index: &TermId| {
            named.contains(index) && build.domain(*index).is_some_and(|domain| domain.atoms.is_empty())
        };
        let is_pointer =
            |term: TermId| matches!(&build.terms[term], Term::Read(_, indices) if indices.iter().all(is_member));
        build.terms.walk(formula, &mut FxHashSet::default(), &mut |term| {
            if let Term::Equal(a, b) = *term {
                let compared = [(a, b), (b, a)]
                    .into_iter()
                    .filter(|&(a, b)| is_pointer(a) && build.terms[b] == Term::Bound(self.other));
                pointers.extend(compared.map(|(pointer, _)| pointer));
            }
        });
        pointers
    }
}

impl Member<'_> {
    fn estimate(&mut self, build: &mut Builder, term: TermId, is_upper: bool) -> TermId {
        if !build.mentions(term, self.bound) {
            return term;
        } else if let Some(&known) = self.estimates.get(&(term, is_upper)) {
            return known;
        }
        let (truth, itself) = (|holds| if holds { TermId::TRUE } else { TermId::FALSE }, build.bound(self.bound));
        let value = |read: TermId| {
            let is_read = |variable| matches!(&build.terms[read], Term::Read(own, indices) if *own == variable && indices[..] == [itself]);
            self.valuation.iter().find(|known| is_read(known.0)).map(|known| known.1)
        };
        let result = match build.terms[term].clone() {
            Term::Equal(a, b) if let (Some(value), &Term::Atom(atom)) = (value(a), &build.terms[b]) => {
                truth(value == Some(atom))
            }
            Term::Equal(a, b) if is_upper && [a, b].contains(&itself) => {
                let pointer = if a == itself { b } else { a };
                let mut parts = vec![build.is_process(pointer)];
                for &process in self.named {
                    let is_named = build.equal(pointer, process);
                    parts.push(build.not(is_named));
                }
                if build.mentions(pointer, self.bound) { TermId::TRUE } else { build.and(parts) }
            }
            Term::Forall(bound, body)
                if is_upper && self.nesting < MOST_NESTING && build.bounds[bound.index()].sort == Some(PROCESSES) =>
            {
                let named = self.named;
                self.nesting += 1;
                let instance = |&process: &TermId| {
                    let (is_process, instance) = (build.is_process(process), build.substitute(body, bound, process));
                    let instance = self.estimate(build, instance, true);
                    build.implies(is_process, instance)
                };
                let instances: Vec<_> = named.iter().map(instance).collect();
                self.nesting -= 1;
                build.and(instances)
            }
            junction @ (Term::Not(_) | Term::And(_) | Term::Or(_)) => {
                let is_upper = is_upper != matches!(junction, Term::Not(_));
                let parts: Vec<_> =
                    junction.operands().into_iter().map(|part| self.estimate(build, part, is_upper)).collect();
                build.with_operands(term, &parts)
            }
            _ => truth(is_upper),
        };
        *self.estimates.entry((term, is_upper)).or_insert(result)
    }
}
