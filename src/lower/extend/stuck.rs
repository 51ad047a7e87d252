//! The goals of a claim of progress.
//!
//! "No rule is enabled" is only ever weakened here, so the goals have every stuck state and perhaps
//! more. A rule whose guard follows a pointer, or speaks of all processes, is disabled because of
//! some further process. It gets a case of its own, which names that process, and in the later cases
//! the rest of its guard is false.

use super::Extension;
use crate::evidence::Ranking;
use crate::lower::classify::PROCESSES;
use crate::lower::witness::count_witnesses;
use crate::system::{Aim, BoundId, Claim, Domain, Parameter, SortId, Step, Term, TermId};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most values of a free choice that are tried in turn.
const MAX_CHOICES: usize = 8;

/// That a rule is enabled: for some values of the `outer` variables the `trigger` holds, and for some
/// of the `inner` ones the `rest` does.
struct Enabled {
    outer: Vec<BoundId>,
    trigger: TermId,
    inner: Vec<BoundId>,
    rest: TermId,
    /// The pointers that the `rest` follows.
    pointers: Vec<TermId>,
    has_witness: bool,
}

impl Extension<'_> {
    pub fn deadlock(&mut self, aim: &Aim) {
        let system = self.system;
        let enabled = system.moves.iter().flat_map(|rule| {
            let moves = if aim.needs_change { self.changes_state(&rule.exact, &aim.plural) } else { TermId::TRUE };
            self.ways(&rule.exact, moves)
        });
        let enabled = enabled.collect();
        self.stuck(aim, enabled);
    }

    pub fn liveness(&mut self, aim: &Aim, ranking: Option<&Ranking>) {
        let (mut enabled, claim) = (Vec::new(), Claim::Ranking(aim.property));
        for (helpful, levels) in
            ranking.iter().flat_map(|ranking| ranking.helpful.iter().map(|helpful| (helpful, &ranking.levels)))
        {
            let rule = &self.system.moves[helpful.rule];
            let lowers = if helpful.always {
                let fails = self.fails_to_lower(&rule.named, levels);
                let guard = self.build.and([rule.named.guard, fails]);
                self.exclude(&claim, Step { guard, ..rule.named.clone() });
                TermId::TRUE
            } else {
                let fails = self.fails_to_lower(&rule.exact, levels);
                self.build.not(fails)
            };
            enabled.extend(self.ways(&rule.exact, lowers));
        }
        self.stuck(aim, enabled);
    }

    /// A condition under which a step changes a variable of the model, at its parameters.
    fn changes_state(&mut self, step: &Step, plural: &[SortId]) -> TermId {
        let members: Vec<_> = step.parameters.iter().map(|parameter| self.build.bound(parameter.bound)).collect();
        let mut ways = Vec::new();
        for update in step.updates.iter().filter(|update| !self.system.auxiliary.contains(&update.variable)) {
            let mut elements = vec![Vec::new()];
            for _ in &update.indices {
                elements = elements
                    .iter()
                    .flat_map(|indices| members.iter().map(move |&member| [&indices[..], &[member]].concat()))
                    .collect();
            }
            for indices in elements {
                let (old, new) = (self.build.read(update.variable, &indices), self.next(update, &indices));
                let mut parts: Vec<_> = indices.iter().map(|&index| self.build.is_process(index)).collect();
                let new = self.build.given(step.guard, new);
                // Of two values that the rule is free to store, one is not the old.
                let is_free = self.is_choice(new)
                    && self.build.domain(new).and_then(|domain| domain.sort).is_some_and(|sort| plural.contains(&sort))
                    && !self.reads(step.guard).contains(&new);
                parts.push(if is_free { TermId::TRUE } else { self.are_distinct(&[old, new]) });
                let way = self.build.and(parts);
                let way = self.build.given(step.guard, way);
                let is_plain = !self.build.terms.contains(way, |term| matches!(term, Term::Forall(..)))
                    && self.is_closed(way, step);
                ways.extend(is_plain.then_some(way));
            }
        }
        self.build.or(ways)
    }

    /// Otherwise it depends on a process that a loop picked, which the rule is not free to choose.
    fn is_closed(&self, term: TermId, step: &Step) -> bool {
        self.build
            .terms
            .free(term)
            .iter()
            .all(|bound| step.parameters.iter().any(|parameter| parameter.bound == *bound))
    }

    /// A parameter that may be a named process gives a case for each, whose pointers are its own.
    fn ways(&mut self, step: &Step, condition: TermId) -> Vec<Enabled> {
        let mut cases =
            vec![Step { guard: self.build.and([step.guard, condition]), updates: Vec::new(), ..step.clone() }];
        for (at, own) in step.parameters.iter().enumerate().rev().filter(|(_, own)| !own.domain.atoms.is_empty()) {
            if cases.len() * own.domain.atoms.len() > MAX_CHOICES {
                break;
            }
            let domain = Domain { atoms: Vec::new(), ..own.domain.clone() };
            let member = Parameter { bound: self.build.new_bound(domain.clone()), domain, ..own.clone() };
            let mut values: Vec<_> = own.domain.atoms.iter().map(|&atom| (self.build.atom(atom), None)).collect();
            values.extend(own.domain.sort.map(|_| (self.build.bound(member.bound), Some(member))));
            for case in std::mem::take(&mut cases) {
                for (value, parameter) in &values {
                    let mut case = Step { guard: self.build.substitute(case.guard, own.bound, *value), ..case.clone() };
                    case.parameters.splice(at..=at, parameter.clone());
                    cases.push(case);
                }
            }
        }
        cases.iter().filter_map(|case| self.enabled(case)).collect()
    }

    /// A free choice that is left in the guard may have the worst value, which only weakens the goal.
    fn enabled(&mut self, step: &Step) -> Option<Enabled> {
        let (mut guard, mut inner) = (step.guard, Vec::new());
        if guard == TermId::FALSE || !self.is_closed(guard, step) {
            return None;
        }
        for choice in self.reads(guard).into_iter().filter(|&read| self.is_choice(read)).collect::<Vec<_>>() {
            let domain = self.build.domain(choice)?.clone();
            let with = |this: &mut Self, value| {
                this.build.rewrite(guard, &mut FxHashMap::from_iter([(choice, value)]), &mut |_, _| None)
            };
            if domain.sort == Some(PROCESSES) {
                inner.push(self.build.new_bound(domain));
                let value = self.build.bound(*inner.last()?);
                guard = with(self, value);
            } else if domain.sort.is_none() && domain.atoms.len() <= MAX_CHOICES {
                let values: Vec<_> = domain.atoms.iter().map(|&atom| self.build.atom(atom)).collect();
                let cases: Vec<_> = values.into_iter().map(|value| with(self, value)).collect();
                guard = self.build.or(cases);
            }
        }
        let (terms, conjuncts) = (&self.build.terms, self.build.conjuncts(&guard).to_vec());
        let mut pointers = Vec::new();
        for &conjunct in &conjuncts {
            let Term::Equal(a, b) = terms[conjunct] else { continue };
            for (pointer, target) in [(a, b), (b, a)] {
                if let (Term::Read(..), &Term::Bound(bound)) = (&terms[pointer], &terms[target])
                    && !inner.contains(&bound)
                    && terms.free(pointer).iter().all(|index| *index != bound && !inner.contains(index))
                {
                    inner.push(bound);
                    pointers.push(pointer);
                }
            }
        }
        let outer: Vec<_> =
            step.parameters.iter().map(|parameter| parameter.bound).filter(|bound| !inner.contains(bound)).collect();
        let is_index = |index: &TermId| matches!(terms[*index], Term::Read(..));
        let is_far = |term: &Term| matches!(term, Term::Read(_, indices) if indices.iter().any(is_index));
        pointers.extend(self.reads(guard).into_iter().flat_map(|read| terms[read].operands()).filter(is_index));
        pointers.retain(|&pointer| terms.free(pointer).iter().all(|bound| outer.contains(bound)));
        pointers.sort_unstable();
        pointers.dedup();
        let is_hard = |&conjunct: &TermId| {
            terms.free(conjunct).iter().any(|bound| inner.contains(bound))
                || terms.contains(conjunct, is_far)
                || count_witnesses(terms, conjunct, false) > 0
        };
        let (hard, easy): (Vec<_>, Vec<_>) = conjuncts.into_iter().partition(is_hard);
        let has_witness = count_witnesses(terms, guard, false) > 0;
        Some(Enabled { outer, trigger: self.build.and(easy), inner, rest: self.build.and(hard), pointers, has_witness })
    }

    fn is_choice(&self, read: TermId) -> bool {
        matches!(&self.build.terms[read], Term::Read(variable, indices) if indices.is_empty() && self.system[*variable].is_input)
    }

    fn reads(&self, term: TermId) -> Vec<TermId> {
        let (mut open, mut seen, mut reads) = (vec![term], FxHashSet::default(), Vec::new());
        while let Some(term) = open.pop() {
            if seen.insert(term) {
                reads.extend(matches!(self.build.terms[term], Term::Read(..)).then_some(term));
                open.extend(self.build.terms[term].operands());
            }
        }
        reads
    }

    fn never(&mut self, bounds: &[BoundId], body: TermId) -> TermId {
        let fails = self.build.not(body);
        bounds.iter().fold(fails, |body, &bound| self.build.forall(bound, body))
    }

    fn stuck(&mut self, aim: &Aim, mut rules: Vec<Enabled>) {
        rules.sort_by_key(|rule| !rule.has_witness);
        let mut known = vec![];
        for rule in rules.iter().filter(|rule| !rule.has_witness) {
            let blocked = self.never(&rule.inner, rule.rest);
            let unblocked = self.build.not(blocked);
            let enabled = self.build.and([rule.trigger, unblocked]);
            known.push(self.never(&rule.outer, enabled));
        }
        let blank = Step {
            name: aim.name.clone(),
            origin: 0,
            parameters: Vec::new(),
            guard: TermId::TRUE,
            updates: Vec::new(),
        };
        let mut cases = Vec::new();
        for rule in rules.iter().filter(|rule| rule.has_witness || !rule.pointers.is_empty()) {
            let (mut case, blocked) = (blank.clone(), self.never(&rule.inner, rule.rest));
            case.guard = self.build.and([rule.trigger, blocked]);
            rule.pointers.iter().for_each(|&pointer| _ = self.name_target(&mut case, pointer));
            // The rule's own variables are still quantified in the other conditions.
            for &own in rule.outer.iter().rev() {
                let domain = self.build.bounds[own.index()].clone();
                let bound = self.build.new_bound(domain.clone());
                let value = self.build.bound(bound);
                case.guard = self.build.substitute(case.guard, own, value);
                case.parameters.insert(0, Parameter { name: "process".into(), bound, domain });
            }
            case.guard = self.build.and(known.iter().copied().chain([case.guard]));
            cases.push(case);
            known.push(self.never(&rule.outer, rule.trigger));
        }
        cases.push(Step { guard: self.build.and(known), ..blank });
        for case in cases {
            for away in self.build.disjuncts(aim.away) {
                let away = self.build.given(case.guard, away);
                let guard = self.build.and([case.guard, away]);
                self.exclude(&Claim::Property(aim.property), Step { guard, ..case.clone() });
            }
        }
    }
}
