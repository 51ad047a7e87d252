//! Counts: lower bounds on how many processes are of some kind, kept in variables of their own.
//!
//! Each kind gets two Booleans, "at least one" and "at least two"; one that relates a process to an
//! *owner* gets them for each owner. A step splits the processes into
//! those that it names, whose kind it looks at, and the *rest*. The count less the named ones bounds
//! the rest, and a member of the rest keeps or gets a kind only if that follows from its old kind
//! alone. So by induction a count is never too high. A guard over all processes then holds of the
//! rest too, and to say so in the guard takes no run away. Universal lemmas may test the counts.

use super::Extension;
use crate::evidence::{Body, Fact, Kind, Lemma, Literal, Place};
use crate::lower::builder::Builder;
use crate::lower::classify::PROCESSES;
use crate::system::{AtomId, BoundId, Domain, Path, SortId, Step, System, Term, TermId, Update, Variable, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// The most ways to be of one kind.
const MOST_VALUATIONS: usize = 64;

/// The most parameters that a rule gains. A process that stays unnamed only makes a count lower.
const MOST_TARGETS: usize = 3;
/// The most quantifiers, one within another, that are instantiated. Each multiplies the work.
const MOST_NESTING: u8 = 2;

/// A value for each place of a kind. `None` is any member of a sort.
type Valuation = Vec<(Place, Option<AtomId>)>;

/// The process of its lemma that a kind relates the counted one to, if any.
fn owner(kind: &[Literal]) -> Option<u8> {
    kind.iter().flat_map(|literal| literal.fact.members()).max()?.checked_sub(1)
}

/// The same kind, of another owner.
pub fn with_owner(kind: &[Literal], owner: u8) -> Kind {
    let mut kind = kind.to_vec();
    for literal in &mut kind {
        if let Fact::Among(place, _) = &mut literal.fact {
            place.indices.iter_mut().filter(|member| **member > 0).for_each(|member| *member = owner + 1);
        }
    }
    kind
}

/// Whether a lemma that binds these sorts may count by a kind.
pub fn is_kind(system: &System, bound: &[SortId], kind: &[Literal]) -> bool {
    let has_one_owner = |at: u8| bound.get(usize::from(at)) == Some(&PROCESSES) && with_owner(kind, at) == kind;
    owner(kind).is_none_or(has_one_owner) && valuations(system, &with_owner(kind, 0)).is_some()
}

/// Every way to be of a kind whose owner is 0, if it is well formed.
fn valuations(system: &System, kind: &[Literal]) -> Option<Vec<Valuation>> {
    let mut all = vec![Valuation::new()];
    for (at, Literal { fact, holds }) in kind.iter().enumerate() {
        let Fact::Among(place, atoms) = fact else { return None };
        let variable = system.variables.get(place.variable.index()).filter(|variable| !variable.is_input)?;
        let is_repeated = kind[..at].iter().any(|other| other.fact.places().any(|other| other == place));
        let fits = variable.indices.iter().eq(place.indices.iter().map(|_| &PROCESSES));
        if is_repeated || !fits || !matches!(place.indices[..], [0] | [0, 1] | [1, 0]) {
            return None;
        }
        let values = variable.domain.atoms.iter().copied().map(Some).chain(variable.domain.sort.map(|_| None));
        let values: Vec<_> = values.filter(|value| value.is_some_and(|atom| atoms.contains(&atom)) == *holds).collect();
        let longer = |known: &Valuation| {
            Vec::from_iter(values.iter().map(|&value| [&known[..], &[(place.clone(), value)]].concat()))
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
        let (indices, kind) = (owner(kind).into_iter().collect(), with_owner(kind, 0));
        let position = kinds.iter().position(|known| *known == kind).unwrap_or(kinds.len());
        kinds.extend((position == kinds.len()).then_some(kind));
        let place = Place { variable: at_least(system, position, *count), indices };
        Literal { fact: Fact::Among(place, vec![AtomId::FALSE]), holds: true }
    };
    Lemma {
        bound: lemma.bound.clone(),
        body: Body::Never(premise.iter().cloned().chain(cases.iter().map(lacks)).collect()),
    }
}

/// The system with counts of some well-formed kinds, whose owner is 0. It has the same runs, with the counts left out.
pub fn count(system: &System, kinds: &[Kind]) -> System {
    let mut extension = Extension { system, build: Builder::resume(system), goals: Vec::new() };
    for (kind, number) in kinds.iter().zip(1..) {
        for count in ["one", "two"] {
            let indices: SmallVec<_> = owner(kind).map(|_| PROCESSES).into_iter().collect();
            let name = [format!("{count} of kind {number} "), String::new()][..=indices.len()].to_vec();
            let domain = Domain { atoms: vec![AtomId::FALSE, AtomId::TRUE], sort: None };
            extension.build.new_variable(Variable { path: Path::default(), name, indices, domain, is_input: false });
        }
    }
    let valuations = kinds.iter().map(|kind| valuations(system, kind).expect("a kind is well formed")).collect();
    let ([other, index], mut counted) = ([(); 2].map(|_| extension.build.new_member(PROCESSES)), system.clone());
    let mut counter = Counter { extension, kinds, valuations, other, index };
    for start in &mut counted.starts {
        let (named, index) = (counter.named(start), counter.extension.build.bound(index));
        for group in counter.groups(&[index]) {
            let values = counter.among(group, &named, Some(start));
            counter.set(start, group.0, values);
        }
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
    /// Stands for each owner in an update.
    index: BoundId,
}

/// The processes of the kind at a position, with this owner if the kind has one.
type Group = (usize, Option<TermId>);

/// A member of the rest, and what is known of it.
struct Member<'a> {
    bound: BoundId,
    owner: Option<TermId>,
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

    /// Each kind, with each of these owners if it has one.
    fn groups(&self, owners: &[TermId]) -> Vec<Group> {
        let groups = |(at, kind): (usize, &Kind)| match owner(kind) {
            Some(_) => owners.iter().map(|&owner| (at, Some(owner))).collect(),
            None => vec![(at, None)],
        };
        self.kinds.iter().enumerate().flat_map(groups).collect()
    }

    fn has(&mut self, (kind, owner): Group, process: TermId, after: Option<&Step>) -> TermId {
        self.extension.conjunction(&self.kinds[kind], &[&[process], owner.as_slice()].concat(), after)
    }

    fn set(&self, step: &mut Step, kind: usize, values: [TermId; 2]) {
        for (count, value) in (1..).zip(values) {
            let indices = owner(&self.kinds[kind]).map(|_| self.index).into_iter().collect();
            step.updates.push(Update { variable: at_least(self.extension.system, kind, count), indices, value });
        }
    }

    /// That at least one, and at least two, of the named processes are of a kind, now or after a step.
    fn among(&mut self, group: Group, named: &[TermId], after: Option<&Step>) -> [TermId; 2] {
        let (mut one, mut two) = (Vec::new(), Vec::new());
        for (at, &process) in named.iter().enumerate() {
            let is_of_kind = self.has(group, process, after);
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
    fn rest(&mut self, group @ (kind, owner): Group, named: &[TermId]) -> [TermId; 2] {
        let (system, taken) = (self.extension.system, self.among(group, named, None));
        let build = &mut self.extension.build;
        let [one, two] = [1, 2].map(|count| {
            let read = build.read(at_least(system, kind, count), owner.as_slice());
            let parts = [build.is(read, AtomId::TRUE), owner.map_or(TermId::TRUE, |owner| build.is_process(owner))];
            build.and(parts)
        });
        let [none_taken, one_taken] = taken.map(|taken| build.not(taken));
        let some = [build.and([one, none_taken]), build.and([two, one_taken])];
        [build.or(some), build.and([two, none_taken])]
    }

    /// A formula without `bound`, which is a member of the rest and of a kind. It follows from `term` if
    /// it `is_upper`, and else implies it.
    fn estimate(
        &mut self,
        term: TermId,
        bound: BoundId,
        (kind, owner): Group,
        named: &[TermId],
        is_upper: bool,
    ) -> TermId {
        let build = &mut self.extension.build;
        let estimate = |valuation| {
            Member { bound, owner, valuation, named, nesting: 0, estimates: FxHashMap::default() }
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
                for group in self.groups(named) {
                    let follows = self.estimate(body, bound, group, named, true);
                    if follows != TermId::TRUE {
                        let [some, _] = self.rest(group, named);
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
        let (own, mut targets) = (self.named(rule), FxHashMap::default());
        let [other, index] = [self.other, self.index].map(|bound| self.extension.build.bound(bound));
        for group in self.groups(&[index]) {
            let after = self.has(group, other, Some(rule));
            let mut named = own.clone();
            for pointer in self.pointers(after, &own) {
                if targets.len() < MOST_TARGETS || targets.contains_key(&pointer) {
                    named.push(*targets.entry(pointer).or_insert_with(|| self.extension.name_target(rule, pointer)));
                }
            }
            let mut rest = [Vec::new(), Vec::new()];
            let sources = self.groups(&[&own[..], group.1.as_slice()].concat());
            for source in [group].into_iter().chain(sources.into_iter().filter(|&source| source != group)) {
                let becomes = self.estimate(after, self.other, source, &named, false);
                if becomes != TermId::FALSE {
                    for (cases, count) in rest.iter_mut().zip(self.rest(source, &named)) {
                        cases.push(self.extension.build.and([becomes, count]));
                    }
                }
                if becomes == TermId::TRUE && source == group {
                    break;
                }
            }
            let [one, two] = self.among(group, &named, Some(rule));
            let build = &mut self.extension.build;
            let [one_left, two_left] = rest.map(|cases| build.or(cases));
            let both = build.and([one, one_left]);
            let values = [build.or([one, one_left]), build.or([two, both, two_left])];
            self.set(rule, group.0, values);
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
            let member = |&member: &u8| if member == 0 { Some(itself) } else { self.owner };
            let is_read = |place: &Place| {
                matches!(&build.terms[read], Term::Read(variable, indices)
                if *variable == place.variable && indices.iter().copied().map(Some).eq(place.indices.iter().map(member)))
            };
            self.valuation.iter().find(|known| is_read(&known.0)).map(|known| known.1)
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
