//! Leaves no variable with more than [`MAX_ATOMS`] atoms. The steps keep their meaning.
//!
//! A *wide* state variable first loses the values that no step stores in it. If it is still wide it
//! becomes several *bands*: each holds the value while that is among its own, and otherwise an atom
//! that says so. A wide free choice becomes two, of a band and of a position in it.

use super::builder::Builder;
use super::execute::{Draft, Steps};
use super::obstacle::{Lowered, Remedy, outside};
use crate::model::Language;
use crate::system::{AtomId, Domain, MAX_ATOMS, Segment, Term, TermId, Update, Variable, VariableId};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// How many values a band has of its own.
const BAND: usize = MAX_ATOMS - 1;

pub(super) fn narrow(mut draft: Draft) -> Lowered<Draft> {
    let Draft { universe, build, steps, slack } = &mut draft;
    drop_unstored(build, steps);
    let wide = wide(build);
    if wide.is_empty() {
        return Ok(draft);
    } else if let Some(sort) = wide.iter().find_map(|id| build.variables[id.index()].domain.sort) {
        let construct = format!("a union of this type and more than {MAX_ATOMS} values that are all in use");
        return outside(universe.model[universe.sorts[sort.index()].ty].span, construct, Remedy::OneType);
    }
    let elsewhere = universe.elsewhere();
    let parts = wide.into_iter().map(|id| (id, split(build, id, elsewhere, universe.model.language))).collect();
    let (bands, mut done) = (Bands { parts, elsewhere }, FxHashMap::default());
    slack.picks.values_mut().for_each(|(known, _)| *known = bands.rewrite(build, *known, &mut done));
    for step in steps.all() {
        step.guard = bands.rewrite(build, step.guard, &mut done);
        for update in std::mem::take(&mut step.updates) {
            let value = bands.rewrite(build, update.value, &mut done);
            let Some(parts) = bands.parts.get(&update.variable) else {
                step.updates.push(Update { value, ..update });
                continue;
            };
            step.updates.extend(parts.iter().map(|&variable| {
                let value = bands.project(build, value, variable, &mut FxHashMap::default());
                Update { variable, indices: update.indices.clone(), value }
            }));
        }
        step.updates.sort_by_key(|update| update.variable);
    }
    Ok(draft)
}

fn wide(build: &Builder) -> Vec<VariableId> {
    let is_wide = |id: &VariableId| build.variables[id.index()].domain.atoms.len() > MAX_ATOMS;
    (0..build.variables.len()).map(VariableId::new).filter(is_wide).collect()
}

fn drop_unstored(build: &mut Builder, steps: &mut Steps) {
    let state = wide(build).into_iter().filter(|id| !build.variables[id.index()].is_input);
    let mut stored: BTreeMap<_, _> = state.map(|id| (id, BTreeSet::new())).collect();
    let mut copies = Vec::new();
    for update in steps.all().flat_map(|step| &step.updates) {
        for leaf in stored.contains_key(&update.variable).then(|| build.leaves(update.value)).into_iter().flatten() {
            match build.terms[leaf] {
                Term::Read(source, _) if stored.contains_key(&source) => copies.push((source, update.variable)),
                _ => stored.entry(update.variable).or_default().extend(build.values(leaf).atoms),
            }
        }
    }
    while let Some(&(source, target)) =
        copies.iter().find(|(source, target)| !stored[source].is_subset(&stored[target]))
    {
        let more = stored[&source].clone();
        stored.entry(target).or_default().extend(more);
    }
    for (id, atoms) in stored {
        build.variables[id.index()].domain.atoms.retain(|atom| atoms.contains(atom));
    }
}

/// The bands of a state variable, or the two parts of a free choice, whose values only count positions.
fn split(build: &mut Builder, id: VariableId, elsewhere: AtomId, language: Language) -> Vec<VariableId> {
    let whole = build.variables[id.index()].clone();
    let (atoms, domain) = (&whole.domain.atoms, |atoms: Vec<AtomId>| Domain { atoms, sort: None });
    if whole.is_input {
        let choice = |count: usize| Variable::input(whole.indices.clone(), domain(atoms[..count].to_vec()));
        return [atoms.len().div_ceil(BAND), BAND].map(|count| build.new_variable(choice(count))).into();
    }
    let band = |(number, own): (usize, &[AtomId])| {
        let path = whole.path.then(Segment::Band(number));
        let (name, domain) = (path.written(language), domain([own, &[elsewhere]].concat()));
        build.new_variable(Variable { path, name, domain, ..whole.clone() })
    };
    atoms.chunks(BAND).enumerate().map(band).collect()
}

struct Bands {
    parts: FxHashMap<VariableId, Vec<VariableId>>,
    elsewhere: AtomId,
}

impl Bands {
    fn is_wide(&self, build: &Builder, term: TermId) -> bool {
        matches!(build.terms[term], Term::Read(variable, _) if self.parts.contains_key(&variable))
    }

    /// That a term, whose operands are rewritten already, has this atom as its value.
    fn is(&self, build: &mut Builder, term: TermId, atom: AtomId) -> TermId {
        let (Term::Read(variable, indices), true) = (build.terms[term].clone(), self.is_wide(build, term)) else {
            return build.is(term, atom);
        };
        let (Variable { domain, is_input, .. }, parts) =
            (build.variables[variable.index()].clone(), &self.parts[&variable]);
        let Some(position) = domain.atoms.iter().position(|&other| other == atom) else { return TermId::FALSE };
        let mut part_is = |part: usize, atom: AtomId| {
            let read = build.read(parts[part], &indices);
            build.is(read, atom)
        };
        if !is_input {
            return part_is(position / BAND, atom);
        }
        // The positions past the end of the last band all stand for the last value.
        let last = if position + 1 == domain.atoms.len() { BAND - 1 } else { position % BAND };
        let positions: Vec<_> = (position % BAND..=last).map(|at| part_is(1, domain.atoms[at])).collect();
        let parts = [part_is(0, domain.atoms[position / BAND]), build.or(positions)];
        build.and(parts)
    }

    /// Replaces each comparison of a wide variable by its cases.
    fn rewrite(&self, build: &mut Builder, term: TermId, done: &mut FxHashMap<TermId, TermId>) -> TermId {
        build.rewrite(term, done, &mut |build, inner| match build.terms[inner] {
            Term::Equal(a, b) if self.is_wide(build, a) || self.is_wide(build, b) => {
                let [a, b] = [a, b].map(|operand| self.rewrite(build, operand, &mut FxHashMap::default()));
                let both = |build: &mut Builder, atom| {
                    let parts = [self.is(build, a, atom), self.is(build, b, atom)];
                    build.and(parts)
                };
                let cases: Vec<_> = build.values(b).atoms.into_iter().map(|atom| both(build, atom)).collect();
                Some(build.or(cases))
            }
            _ => None,
        })
    }

    /// What a band holds when its variable holds a value.
    fn project(
        &self,
        build: &mut Builder,
        value: TermId,
        band: VariableId,
        done: &mut FxHashMap<TermId, TermId>,
    ) -> TermId {
        if let Some(&known) = done.get(&value) {
            return known;
        }
        let own = &build.variables[band.index()].domain;
        let twin = |source| self.parts.get(source)?.iter().find(|part| build.variables[part.index()].domain == *own);
        let result = match &build.terms[value] {
            &Term::If(condition, a, b) => {
                let (a, b) = (self.project(build, a, band, done), self.project(build, b, band, done));
                build.ite(condition, a, b)
            }
            Term::Read(source, indices) if let Some(&twin) = twin(source) => build.read(twin, &indices.clone()),
            _ => {
                let (atoms, otherwise) = (own.atoms.clone(), build.atom(self.elsewhere));
                atoms.into_iter().fold(otherwise, |otherwise, atom| {
                    let (is_it, atom) = (self.is(build, value, atom), build.atom(atom));
                    build.ite(is_it, atom, otherwise)
                })
            }
        };
        done.insert(value, result);
        result
    }
}
