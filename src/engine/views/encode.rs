//! The terms of a step, as diagrams over an instance: a view and the processes that the step names.
//!
//! Whatever depends on a process outside the instance is a free choice: the rest of a `Forall`, a
//! comparison of two pointers that both lead outside, and a read through such a pointer.

use super::layout::{self, Cases, FieldId, Layout};
use crate::budget::Stop;
use crate::engine::bdd::{Bdd, BooleanFunction, Choices, Gather};
use crate::engine::oracle::Seen;
use crate::evidence::Place;
use crate::system::{AtomId, BoundId, Domain, Step, Term, TermId, VariableId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// The processes of an instance. The first `view` are the view, in their order if they have one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub view: u8,
    /// All the processes, first to last.
    pub order: Vec<u8>,
    /// There is no process outside, so the instance is a state of the system.
    pub closed: bool,
}

impl Shape {
    /// Every way to set `extras` processes beside a view.
    pub fn all(view: u8, extras: u8, ordered: bool, closed: bool) -> Vec<Shape> {
        let mut orders = vec![Vec::from_iter(0..view)];
        for extra in view..view + extras {
            let first = if ordered { 0 } else { usize::from(extra) };
            let inserted = |order: &[u8], at| [&order[..at], &[extra], &order[at..]].concat();
            orders = orders.iter().flat_map(|order| (first..=order.len()).map(|at| inserted(order, at))).collect();
        }
        orders.into_iter().map(|order| Shape { view, order, closed }).collect()
    }

    pub fn size(&self) -> u8 {
        self.order.len() as u8
    }

    /// The other views of the instance, each in order.
    pub fn other_views(&self) -> Vec<Vec<u8>> {
        let chosen = |mask: u32| self.order.iter().copied().filter(|process| mask >> process & 1 == 1).collect();
        (1u32 << self.view..1 << self.size())
            .filter(|mask| mask.count_ones() == u32::from(self.view))
            .map(chosen)
            .collect()
    }

    fn rank(&self, process: u8) -> Option<usize> {
        self.order.iter().position(|&other| other == process)
    }
}

type Key = (TermId, SmallVec<[Seen; 4]>);

/// Encodes terms over one shape. Equal terms with equal arguments share their free choices.
pub struct Encoder<'a> {
    pub layout: &'a Layout<'a>,
    pub shape: Shape,
    bound: FxHashMap<BoundId, Seen>,
    formulas: FxHashMap<Key, Bdd>,
    values: FxHashMap<Key, Cases>,
    unconstrained: FxHashMap<Place, Cases>,
    pub choices: Choices,
}

/// Receives each instance of a step whose guard can hold, with its arguments and its guard.
pub type Visitor<'v, 'a> = dyn FnMut(&mut Encoder<'a>, &[Seen], Bdd) -> Result<(), Stop> + 'v;

impl<'a> Encoder<'a> {
    pub fn new(layout: &'a Layout<'a>, shape: Shape) -> Self {
        let (bound, formulas, values, unconstrained) = Default::default();
        Encoder { layout, shape, bound, formulas, values, unconstrained, choices: Choices::new(layout.first_choice) }
    }

    /// Visits the instances of a step. The processes from `interchangeable` on are named in order
    /// of first use, and those below `required` must all be named.
    pub fn instances(
        &mut self,
        step: &Step,
        interchangeable: u8,
        required: u8,
        visit: &mut Visitor<'_, 'a>,
    ) -> Result<(), Stop> {
        self.bound.clear();
        self.extend(step, &mut Vec::new(), interchangeable, required, visit)
    }

    fn extend(
        &mut self,
        step: &Step,
        arguments: &mut Vec<Seen>,
        unnamed: u8,
        required: u8,
        visit: &mut Visitor<'_, 'a>,
    ) -> Result<(), Stop> {
        if usize::from(required.saturating_sub(unnamed)) > step.parameters.len() - arguments.len() {
            return Ok(());
        }
        let Some(parameter) = step.parameters.get(arguments.len()) else {
            self.layout.diagrams.checkpoint()?;
            let guard = self.formula(step.guard)?;
            return if guard.satisfiable() { visit(self, arguments, guard) } else { Ok(()) };
        };
        for value in layout::values(&parameter.domain, self.shape.size().min(unnamed + 1)) {
            self.bound.insert(parameter.bound, value);
            if value != Seen::Other && !self.refuted(step.guard, parameter.bound)? {
                arguments.push(value);
                self.extend(step, arguments, unnamed + u8::from(value == Seen::Process(unnamed)), required, visit)?;
                arguments.pop();
            }
        }
        self.bound.remove(&parameter.bound);
        Ok(())
    }

    /// Whether the arguments so far, the `latest` among them, make a conjunct of the guard false.
    fn refuted(&mut self, guard: TermId, latest: BoundId) -> Result<bool, Stop> {
        let terms = &self.layout.system.terms;
        let conjuncts = if let Term::And(parts) = &terms[guard] { parts } else { std::slice::from_ref(&guard) };
        for &part in conjuncts {
            let free = terms.free(part);
            if free.contains(&latest)
                && free.iter().all(|bound| self.bound.contains_key(bound))
                && !self.formula(part)?.satisfiable()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The new value of each kept place of the first `processes` that the step may change.
    pub fn effects(&mut self, step: &Step, processes: u8) -> Result<BTreeMap<FieldId, Cases>, Stop> {
        let layout = self.layout;
        let mut effects = BTreeMap::new();
        for update in step.updates.iter().filter(|update| layout.keeps(update.variable)) {
            for indices in layout::tuples(update.indices.len(), processes) {
                let value = self.with(&update.indices, &indices, |this| this.value(update.value))?;
                let field = layout.field(&Place { variable: update.variable, indices });
                if value.len() == 1 || value != layout.read(field, self.shape.size())? {
                    effects.insert(field, value);
                }
            }
        }
        Ok(effects)
    }

    fn with<T>(&mut self, bounds: &[BoundId], processes: &[u8], body: impl FnOnce(&mut Self) -> T) -> T {
        let bind = |(&bound, &process)| (bound, self.bound.insert(bound, Seen::Process(process)));
        let shadowed: SmallVec<[_; 2]> = bounds.iter().zip(processes).map(bind).collect();
        let result = body(self);
        for (bound, outer) in shadowed.into_iter().rev() {
            match outer {
                Some(value) => self.bound.insert(bound, value),
                None => self.bound.remove(&bound),
            };
        }
        result
    }

    fn key(&self, term: TermId) -> Key {
        (term, self.layout.system.terms.free(term).iter().map(|bound| self.bound[bound]).collect())
    }

    fn formula(&mut self, term: TermId) -> Result<Bdd, Stop> {
        let key = self.key(term);
        if let Some(known) = self.formulas.get(&key) {
            return Ok(known.clone());
        }
        let diagrams = &self.layout.diagrams;
        let formula = match &self.layout.system[term] {
            Term::Not(inner) => self.formula(*inner)?.not()?,
            Term::And(parts) => self.junction(parts, true)?,
            Term::Or(parts) => self.junction(parts, false)?,
            Term::Equal(a, b) => self.equal(*a, *b)?,
            Term::Before(a, b) => self.before(*a, *b)?,
            Term::Forall(bound, body) => {
                let mut all = if self.shape.closed { diagrams.constant(true) } else { self.choice()? };
                for process in (0..self.shape.size()).rev() {
                    all = all.and(&self.with(&[*bound], &[process], |this| this.formula(*body))?)?;
                }
                all
            }
            Term::Atom(_) | Term::Bound(_) | Term::Read(..) | Term::If(..) => {
                layout::case_of(&self.value(term)?, AtomId::TRUE).unwrap_or(&diagrams.never).clone()
            }
        };
        self.formulas.insert(key, formula.clone());
        Ok(formula)
    }

    fn junction(&mut self, parts: &[TermId], all: bool) -> Result<Bdd, Stop> {
        let diagrams = &self.layout.diagrams;
        let (mut result, decided) = (diagrams.constant(all), diagrams.constant(!all));
        for &part in parts {
            let part = self.formula(part)?;
            result = if all { result.and(&part)? } else { result.or(&part)? };
            if result == decided {
                break;
            }
        }
        Ok(result)
    }

    fn equal(&mut self, a: TermId, b: TermId) -> Result<Bdd, Stop> {
        let (a, b) = (self.value(a)?, self.value(b)?);
        let mut equal = self.layout.diagrams.constant(false);
        for (value, in_b) in b.iter() {
            if let Ok(at) = a.binary_search_by_key(value, |case| case.0) {
                let both = a[at].1.and(in_b)?;
                equal = equal.or(&if *value == Seen::Other { both.and(&self.choice()?)? } else { both })?;
            }
        }
        Ok(equal)
    }

    fn before(&mut self, a: TermId, b: TermId) -> Result<Bdd, Stop> {
        let (a, b, unknown) = (self.value(a)?, self.value(b)?, self.choice()?);
        let mut before = self.layout.diagrams.constant(false);
        for ((first, in_a), (second, in_b)) in a.iter().flat_map(|first| b.iter().map(move |second| (first, second))) {
            let comes_first = match (first, second) {
                (&Seen::Process(p), &Seen::Process(q)) => {
                    self.layout.diagrams.constant(self.shape.rank(p) < self.shape.rank(q))
                }
                _ => unknown.clone(),
            };
            before = before.or(&comes_first.and(in_a)?.and(in_b)?)?;
        }
        Ok(before)
    }

    fn value(&mut self, term: TermId) -> Result<Cases, Stop> {
        let key = self.key(term);
        if let Some(known) = self.values.get(&key) {
            return Ok(known.clone());
        }
        let diagrams = &self.layout.diagrams;
        let only = |value| Cases::from([(value, diagrams.constant(true))]);
        let value = match &self.layout.system[term] {
            Term::Atom(atom) => only(Seen::Atom(*atom)),
            Term::Bound(bound) => only(self.bound[bound]),
            Term::Read(variable, indices) => self.read(*variable, indices)?,
            Term::If(condition, then, otherwise) => match self.formula(*condition)? {
                condition if condition.valid() => self.value(*then)?,
                condition if !condition.satisfiable() => self.value(*otherwise)?,
                condition => merge([(condition.not()?, self.value(*otherwise)?), (condition, self.value(*then)?)])?,
            },
            _ => {
                let holds = self.formula(term)?;
                merge([(holds.not()?, only(Seen::Atom(AtomId::FALSE))), (holds, only(Seen::Atom(AtomId::TRUE)))])?
            }
        };
        self.values.insert(key, value.clone());
        Ok(value)
    }

    fn read(&mut self, variable: VariableId, indices: &[TermId]) -> Result<Cases, Stop> {
        let diagrams = &self.layout.diagrams;
        let mut inside = vec![(diagrams.constant(true), SmallVec::new())];
        for &index in indices {
            let (index, shorter) = (self.value(index)?, std::mem::take(&mut inside));
            for (condition, processes) in shorter {
                for (value, case) in index.iter() {
                    if let Seen::Process(process) = *value {
                        inside.push((condition.and(case)?, processes.iter().copied().chain([process]).collect()));
                    }
                }
            }
        }
        let outside = diagrams.any(inside.iter().map(|(condition, _)| condition))?.not()?;
        let mut parts = Vec::new();
        for (condition, indices) in inside {
            // Where bits spell two targets at once, the parts overlap; no view has such bits.
            parts.push((condition, self.place(Place { variable, indices })?));
        }
        if outside.satisfiable() {
            parts.push((outside, self.any_of(&self.layout.system[variable].domain)?));
        }
        if let [(_, only)] = &parts[..] { Ok(only.clone()) } else { merge(parts) }
    }

    fn place(&mut self, place: Place) -> Result<Cases, Stop> {
        if self.layout.keeps(place.variable) {
            return self.layout.read(self.layout.field(&place), self.shape.size());
        }
        if let Some(known) = self.unconstrained.get(&place) {
            return Ok(known.clone());
        }
        let value = self.any_of(&self.layout.system[place.variable].domain)?;
        self.unconstrained.insert(place, value.clone());
        Ok(value)
    }

    /// A free choice among the values of a domain.
    fn any_of(&mut self, domain: &Domain) -> Result<Cases, Stop> {
        let mut values = layout::values(domain, self.shape.size());
        values.retain(|&value| !(self.shape.closed && value == Seen::Other));
        let conditions = self.choices.one_of(&self.layout.diagrams, values.len())?;
        Ok(values.into_iter().zip(conditions).collect())
    }

    fn choice(&mut self) -> Result<Bdd, Stop> {
        Ok(self.choices.one_of(&self.layout.diagrams, 2)?.swap_remove(0))
    }
}

/// The value that is each part's under that part's condition.
fn merge(parts: impl IntoIterator<Item = (Bdd, Cases)>) -> Result<Cases, Stop> {
    let mut merged = Gather::new();
    parts.into_iter().try_for_each(|(condition, cases)| merged.add_where(&condition, &cases))?;
    Ok(merged.finish())
}

/// The most processes that a step names.
pub fn processes_named(step: &Step) -> usize {
    step.parameters.iter().filter(|parameter| parameter.domain.sort.is_some()).count()
}

/// Visits every instance of a step on a view, with at most `extras` further processes that it names.
pub fn each_instance<'a>(
    layout: &'a Layout<'a>,
    step: &Step,
    view: u8,
    extras: usize,
    visit: &mut Visitor<'_, 'a>,
) -> Result<(), Stop> {
    for extras in 0..=extras.min(processes_named(step)) as u8 {
        for shape in Shape::all(view, extras, layout.is_ordered(), false) {
            Encoder::new(layout, shape).instances(step, view, view + extras, visit)?;
        }
    }
    Ok(())
}

/// Visits every instance of a step in states of the system that have a view, the processes that
/// the step names, and at most one more.
pub fn each_closed_instance<'a>(
    layout: &'a Layout<'a>,
    step: &Step,
    view: u8,
    visit: &mut Visitor<'_, 'a>,
) -> Result<(), Stop> {
    for extras in 0..=processes_named(step) as u8 + 1 {
        for shape in Shape::all(view, extras, layout.is_ordered(), true) {
            Encoder::new(layout, shape).instances(step, view, (view + extras).saturating_sub(1), visit)?;
        }
    }
    Ok(())
}
