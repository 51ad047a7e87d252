//! Loops. One over processes becomes a parallel update, if no iteration reads what another writes.
//!
//! The body runs once, for one process, with a placeholder for each scalar that it changes. A
//! scalar that only its own process's iteration changes is *owned*, and that iteration may read
//! it. Any other is *shared*: nothing may read it, and it ends with the value from any one of the
//! iterations that write it, which covers every order. A Boolean that iterations only raise, or
//! only lower, may read itself.

use super::Executor;
use super::quantify::Range;
use super::value::Sym;
use crate::lower::obstacle::{Lowered, Remedy, outside};
use crate::model::{Binder, Stmt, TypeId, TypeKind};
use crate::source::{Diagnostic, Span};
use crate::system::{AtomId, BoundId, Domain, Term, TermId, Variable, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::rc::Rc;

/// A variable of the store, and the part taken at each level below it.
type Position = Vec<usize>;

/// When a scalar is written, and with what; `None` if it never is.
type Write = Option<(TermId, TermId)>;

/// A scalar that the loop changes.
struct Changed {
    indices: Vec<BoundId>,
    domain: Domain,
    old: TermId,
    variable: VariableId,
    placeholder: TermId,
    /// Its value after one iteration.
    new: TermId,
    /// Which index is the process whose iteration alone changes it.
    owner: Option<usize>,
}

impl Executor<'_> {
    pub fn for_each(&mut self, binder: &Binder, body: &[Stmt], span: Span) -> Lowered<()> {
        let top = self.memory.store.len();
        let iteration = |this: &mut Self, value: Sym, taken: TermId| {
            let top = this.memory.store.len();
            this.bind(binder.local, value);
            this.when(taken, |this| this.block(body))?;
            this.memory.store.truncate(top);
            Ok(())
        };
        match self.range(binder)? {
            Range::Listed(values) => {
                for (value, taken) in values {
                    self.unless_returned(|this| iteration(this, value, taken))?;
                }
            }
            Range::Processes(bound, value, taken) => {
                self.in_parallel(bound, span, &|this| iteration(this, value.clone(), taken))?;
            }
        }
        self.memory.store.truncate(top);
        Ok(())
    }

    fn in_parallel(
        &mut self,
        process: BoundId,
        span: Span,
        iteration: &dyn Fn(&mut Self) -> Lowered<()>,
    ) -> Lowered<()> {
        let (before, hazards, assumed) = (self.memory.store.clone(), self.flow.hazards.len(), self.flow.assumed.len());
        let frame = *self.memory.frames.last().expect("every body has a frame");
        let mut changed = BTreeMap::<Position, Changed>::new();
        // With placeholders more branches may run and more scalars change, so repeat until none does.
        let returns = loop {
            self.memory.store.clone_from(&before);
            self.flow.hazards.truncate(hazards);
            self.flow.assumed.truncate(assumed);
            changed.iter().for_each(|(position, scalar)| self.put(position, scalar.placeholder));
            let start = self.memory.store.clone();
            self.flow.open.push(process);
            iteration(self)?;
            self.flow.open.pop();
            changed.values_mut().for_each(|scalar| scalar.new = scalar.placeholder);
            let mut differences = Vec::new();
            for (at, ((old, ty), (new, _))) in
                start.iter().zip(self.memory.store.clone()).enumerate().filter(|(at, _)| *at != frame.returned)
            {
                self.differences(old, &new, Some(*ty), (&mut vec![at], &mut Vec::new()), span, &mut differences)?;
            }
            let mut settled = true;
            for (position, mut scalar) in differences {
                let undefined = [scalar.old, scalar.new]
                    .iter()
                    .any(|&term| self.build.values(term).atoms.contains(&AtomId::UNDEFINED));
                match changed.get_mut(&position) {
                    Some(known) if !undefined || known.domain.atoms.contains(&AtomId::UNDEFINED) => {
                        known.new = scalar.new
                    }
                    known => {
                        scalar.old = known.map_or(scalar.old, |known| known.old);
                        scalar.domain.atoms.extend(undefined.then_some(AtomId::UNDEFINED));
                        changed.insert(position, self.with_placeholder(scalar));
                        settled = false;
                    }
                }
            }
            if settled {
                break self.returned();
            }
        };
        let only_result = changed.keys().all(|position| Some(position[0]) == frame.result.map(|(at, _)| at));
        if returns != TermId::FALSE && (!only_result || self.flow.assumed.len() != assumed) {
            return outside(span, "a loop over processes that changes variables and may return", Remedy::Independent);
        }
        changed.values_mut().for_each(|scalar| self.find_owner(scalar, process));
        self.memory.store = before;
        let mut picks = FxHashMap::default();
        for (position, scalar) in &changed {
            let value = self.final_value(scalar, &changed, process, &mut picks, span)?;
            self.put(position, value);
        }
        let returns = self.with_old_values(returns, &changed, process, span)?;
        self.memory.store[frame.returned].0 = Sym::Scalar(self.build.exists(process, returns));
        self.rebind(hazards, assumed, &changed, process, span)
    }

    /// Puts old values for the placeholders in what the loop risks and assumes.
    fn rebind(
        &mut self,
        hazards: usize,
        assumed: usize,
        changed: &BTreeMap<Position, Changed>,
        process: BoundId,
        span: Span,
    ) -> Lowered<()> {
        for at in hazards..self.flow.hazards.len() {
            let condition = self.with_old_values(self.flow.hazards[at].condition, changed, process, span)?;
            self.flow.hazards[at].condition = self.build.exists(process, condition);
        }
        for at in assumed..self.flow.assumed.len() {
            let assumption = self.with_old_values(self.flow.assumed[at], changed, process, span)?;
            self.flow.assumed[at] = self.build.forall(process, assumption);
        }
        Ok(())
    }

    fn with_placeholder(&mut self, scalar: Changed) -> Changed {
        let variable = self.build.new_variable(Variable::input(Default::default(), scalar.domain.clone()));
        let indices: Vec<_> = scalar.indices.iter().map(|&index| self.build.bound(index)).collect();
        Changed { variable, placeholder: self.build.read(variable, &indices), ..scalar }
    }

    /// Lists the scalars that differ. `ty` is `None` for the length of a queue.
    fn differences(
        &mut self,
        old: &Sym,
        new: &Sym,
        ty: Option<TypeId>,
        (position, indices): (&mut Position, &mut Vec<BoundId>),
        span: Span,
        found: &mut Vec<(Position, Changed)>,
    ) -> Lowered<()> {
        let kind = ty.map(|ty| &self.model[ty].kind);
        match (old, new) {
            _ if old == new => {}
            (Sym::Opaque, _) | (_, Sym::Opaque) => {}
            (&Sym::Scalar(old), &Sym::Scalar(new)) => {
                let domain = match ty {
                    Some(ty) => (*self.universe.domain(ty, span)?).clone(),
                    None => Domain { atoms: self.queue_lengths(crate::system::MAX_ATOMS as i128), sort: None },
                };
                let scalar = Changed {
                    indices: indices.clone(),
                    domain,
                    old,
                    variable: VariableId(0),
                    placeholder: old,
                    new,
                    owner: None,
                };
                found.push((position.clone(), scalar));
            }
            (Sym::Parts(old), Sym::Parts(new)) => {
                for (at, (old, new)) in old.iter().zip(new.iter()).enumerate() {
                    let ty = match kind {
                        Some(TypeKind::Record(fields)) => Some(fields[at].ty),
                        Some(TypeKind::Array { element, .. }) => Some(*element),
                        Some(TypeKind::Queue { element, .. }) if at > 0 => Some(*element),
                        _ => None,
                    };
                    position.push(at);
                    self.differences(old, new, ty, (position, indices), span, found)?;
                    position.pop();
                }
            }
            (Sym::Each(bound, old), _) => {
                let ty = if let Some(TypeKind::Array { element, .. }) = kind { *element } else { TypeId::BOOL };
                let new = self.build.each_as(new, *bound);
                indices.push(*bound);
                self.differences(old, &new, Some(ty), (position, indices), span, found)?;
                indices.pop();
            }
            _ => unreachable!("values of one type have one shape"),
        }
        Ok(())
    }

    fn put(&mut self, position: &[usize], term: TermId) {
        fn put(value: &mut Sym, position: &[usize], term: TermId) {
            match value {
                Sym::Parts(parts) => put(&mut Rc::make_mut(parts)[position[0]], &position[1..], term),
                Sym::Each(_, each) => put(Rc::make_mut(each), position, term),
                _ => *value = Sym::Scalar(term),
            }
        }
        put(&mut self.memory.store[position[0]].0, &position[1..], term);
    }

    fn replaced(&mut self, term: TermId, part: TermId, by: TermId) -> TermId {
        self.build.rewrite(term, &mut FxHashMap::default(), &mut |_, inner| (inner == part).then_some(by))
    }

    fn find_owner(&mut self, scalar: &mut Changed, process: BoundId) {
        let process = self.build.bound(process);
        scalar.owner = scalar.indices.iter().position(|&index| {
            let index = self.build.bound(index);
            let is_own = self.build.equal(index, process);
            matches!(self.build.terms[is_own], Term::Equal(..))
                && self.replaced(scalar.new, is_own, TermId::FALSE) == scalar.placeholder
        });
    }

    /// Replaces placeholders by the values before the loop, which is right only for what `process` owns.
    fn with_old_values(
        &mut self,
        term: TermId,
        changed: &BTreeMap<Position, Changed>,
        process: BoundId,
        span: Span,
    ) -> Lowered<TermId> {
        let mut reads = Vec::new();
        self.build.terms.walk(term, &mut FxHashSet::default(), &mut |inner| {
            if let Term::Read(variable, indices) = inner
                && let Some(scalar) = changed.values().find(|scalar| scalar.variable == *variable)
            {
                reads.push((scalar, indices.clone()));
            }
        });
        let Some((scalar, indices)) = reads.pop() else { return Ok(term) };
        if scalar.owner.is_none_or(|owner| indices[owner] != self.build.bound(process)) {
            return outside(
                span,
                "a loop over processes in which one iteration may read what another wrote",
                Remedy::Independent,
            );
        }
        // Substituting through fresh variables keeps two indices from capturing each other.
        let mut old = scalar.old;
        let fresh: Vec<_> =
            scalar.indices.iter().map(|index| self.build.new_bound(self.build.bounds[index.index()].clone())).collect();
        for (&index, &fresh) in scalar.indices.iter().zip(&fresh) {
            let fresh = self.build.bound(fresh);
            old = self.build.substitute(old, index, fresh);
        }
        for (&fresh, &index) in fresh.iter().zip(&indices) {
            old = self.build.substitute(old, fresh, index);
        }
        let read = self.build.read(scalar.variable, &indices);
        let term = self.replaced(term, read, old);
        self.with_old_values(term, changed, process, span)
    }

    /// Splits a shared scalar's new value into when it is written, and with what.
    fn written(&mut self, term: TermId, kept: TermId, done: &mut FxHashMap<TermId, Write>) -> Write {
        if let Some(&known) = done.get(&term) {
            return known;
        }
        let write = match self.build.terms[term] {
            _ if term == kept => None,
            Term::If(condition, a, b) => {
                let (a, b) = (self.written(a, kept, done), self.written(b, kept, done));
                let [when_a, when_b] = [a, b].map(|part| part.map_or(TermId::FALSE, |(when, _)| when));
                let values = a.or(b).zip(b.or(a));
                values.map(|(a, b)| (self.build.ite(condition, when_a, when_b), self.build.ite(condition, a.1, b.1)))
            }
            _ => Some((TermId::TRUE, term)),
        };
        done.insert(term, write);
        write
    }

    fn final_value(
        &mut self,
        scalar: &Changed,
        changed: &BTreeMap<Position, Changed>,
        process: BoundId,
        picks: &mut FxHashMap<TermId, TermId>,
        span: Span,
    ) -> Lowered<TermId> {
        let (own, domain) = (self.build.bound(process), self.build.bounds[process.index()].clone());
        if let Some(owner) = scalar.owner {
            let index = self.build.bound(scalar.indices[owner]);
            let new = self.build.substitute(scalar.new, scalar.indices[owner], own);
            let new = self.with_old_values(new, changed, process, span)?;
            let (new, visited) = (self.build.substitute(new, process, index), self.build.within(index, &domain));
            return Ok(self.build.ite(visited, new, scalar.old));
        }
        if scalar.domain.atoms == [AtomId::FALSE, AtomId::TRUE] {
            for (sticky, other) in [(TermId::TRUE, TermId::FALSE), (TermId::FALSE, TermId::TRUE)] {
                if self.replaced(scalar.new, scalar.placeholder, sticky) == sticky {
                    let new = self.replaced(scalar.new, scalar.placeholder, other);
                    let new = self.with_old_values(new, changed, process, span)?;
                    let sets = self.build.equal(new, sticky);
                    let some_sets = self.build.exists(process, sets);
                    return Ok(self.build.ite(some_sets, sticky, scalar.old));
                }
            }
        }
        let Some((when, value)) = self.written(scalar.new, scalar.placeholder, &mut FxHashMap::default()) else {
            return Ok(scalar.old);
        };
        let when = self.with_old_values(when, changed, process, span)?;
        let value = self.with_old_values(value, changed, process, span)?;
        if !self.build.mentions(value, process) {
            let some_writes = self.build.exists(process, when);
            return Ok(self.build.ite(some_writes, value, scalar.old));
        } else if !self.flow.open.is_empty() || scalar.indices.iter().any(|&index| self.build.mentions(when, index)) {
            if !scalar.indices.is_empty() {
                return outside(
                    span,
                    "a loop over processes whose effect on an array depends on their order",
                    Remedy::Independent,
                );
            }
            self.slack
                .approximations
                .push(Diagnostic::unsupported(span, "a nested loop whose result depends on the order of processes"));
            return self.input(&scalar.domain, span);
        }
        let pick = *picks.entry(when).or_insert_with(|| self.pick(process, when, span));
        let (value, none) = (self.build.substitute(value, process, pick), self.build.equal(pick, TermId::UNDEFINED));
        Ok(self.build.ite(none, scalar.old, value))
    }

    /// Any process of which `when` holds; undefined if there is none.
    fn pick(&mut self, process: BoundId, when: TermId, span: Span) -> TermId {
        let mut domain = self.build.bounds[process.index()].clone();
        domain.atoms.push(AtomId::UNDEFINED);
        let bound = self.build.new_bound(domain);
        let pick = self.build.bound(bound);
        let (none, some) = (self.build.equal(pick, TermId::UNDEFINED), self.build.exists(process, when));
        let (nobody, holds) = (self.build.not(some), self.build.substitute(when, process, pick));
        let known = self.build.ite(none, nobody, holds);
        self.slack.picks.insert(bound, (known, span));
        pick
    }
}
