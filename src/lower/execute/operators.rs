//! Comparison, arithmetic and conversion, by cases over the atoms that the operands can be.

use super::Executor;
use super::value::Sym;
use crate::lower::classify::{MAX_VALUES, PROCESSES};
use crate::lower::obstacle::{Lowered, Remedy, outside};
use crate::model::{Binary, Expr, Fault, TypeId, Unary, Value, apply_binary, apply_unary};
use crate::source::Span;
use crate::system::{AtomId, Claim, Domain, SortId, TermId};
use std::collections::BTreeMap;

impl Executor<'_> {
    /// Each number that a term can be, with the condition under which it is.
    pub fn cases(&mut self, term: TermId) -> Vec<(Value, TermId)> {
        let atoms = self.build.values(term).atoms.into_iter();
        atoms.filter_map(|atom| Some((self.universe.number(atom)?, self.build.is(term, atom)))).collect()
    }

    fn numeric_cases(&mut self, term: TermId, span: Span) -> Lowered<Vec<(Value, TermId)>> {
        match self.build.values(term).sort {
            Some(sort) => self.universe.give_up(sort, span, "arithmetic on a process", Remedy::Symmetric),
            None => Ok(self.cases(term)),
        }
    }

    fn by_cases(&mut self, cases: Vec<(Value, TermId)>, span: Span) -> Lowered<TermId> {
        let mut grouped = BTreeMap::<Value, Vec<TermId>>::new();
        cases
            .into_iter()
            .filter(|(_, when)| *when != TermId::FALSE)
            .for_each(|(value, when)| grouped.entry(value).or_default().push(when));
        if grouped.len() > 4 * MAX_VALUES {
            return outside(span, "arithmetic with this many possible results", Remedy::Bound);
        }
        let mut result = self.number(grouped.pop_last().map_or(0, |(value, _)| value));
        for (value, when) in grouped {
            let (when, value) = (self.build.or(when), self.number(value));
            result = self.build.ite(when, value, result);
        }
        Ok(result)
    }

    pub fn unary(&mut self, op: Unary, operand: &Expr, ty: TypeId) -> Lowered<TermId> {
        let (value, span) = (self.defined(operand)?, operand.span);
        if let (Unary::Wrap, Some(sort)) = (op, self.universe.sort_of(ty)) {
            return self.universe.give_up(sort, span, "arithmetic on a process", Remedy::Symmetric);
        }
        let cases = self.numeric_cases(value, span)?.into_iter();
        match cases.map(|(value, when)| Some((apply_unary(op, value, &self.model[ty])?, when))).collect() {
            Some(cases) if !self.universe.dependence.type_varies(ty) => self.by_cases(cases, span),
            _ => outside(span, "an integer this large", Remedy::Bound),
        }
    }

    pub fn arithmetic(&mut self, op: Binary, a: TermId, b: TermId, span: Span) -> Lowered<TermId> {
        let (left, right, mut cases) = (self.numeric_cases(a, span)?, self.numeric_cases(b, span)?, Vec::new());
        for (x, when_x) in left {
            self.check_size(span)?;
            for &(y, when_y) in &right {
                let when = self.build.and([when_x, when_y]);
                match apply_binary(op, x, y, span) {
                    Ok(value) => cases.push((value, when)),
                    Err(Fault::Broken { property, .. }) => self.hazard(Claim::Property(property), when),
                    Err(_) => return outside(span, "an integer this large", Remedy::Bound),
                }
            }
        }
        self.by_cases(cases, span)
    }

    pub fn binary(&mut self, op: Binary, a: &Expr, b: &Expr, span: Span) -> Lowered<TermId> {
        if let Some(result) = self.compare_count(op, a, b, span)? {
            return Ok(result);
        }
        let (left, right) = (&self.model[a.ty], &self.model[b.ty]);
        let holds = if !left.is_scalar() {
            let (x, y) = (self.value(a)?, self.value_as(b, a.ty)?);
            self.same(&x, &y)
        } else if matches!(op, Binary::Equal | Binary::NotEqual) {
            let nullable = left.is_nullable() || right.is_nullable();
            let (x, y) =
                if nullable { (self.scalar(a)?, self.scalar(b)?) } else { (self.defined(a)?, self.defined(b)?) };
            self.require_comparable(x, y, span)?;
            self.build.equal(x, y)
        } else {
            let (x, y) = (self.defined(a)?, self.defined(b)?);
            match op {
                Binary::Less | Binary::GreaterEqual => self.less(x, y, span)?,
                Binary::Greater | Binary::LessEqual => self.less(y, x, span)?,
                _ => return self.arithmetic(op, x, y, span),
            }
        };
        Ok(if matches!(op, Binary::NotEqual | Binary::GreaterEqual | Binary::LessEqual) {
            self.build.not(holds)
        } else {
            holds
        })
    }

    fn same(&mut self, a: &Sym, b: &Sym) -> TermId {
        match (a, b) {
            (Sym::Opaque, _) | (_, Sym::Opaque) => TermId::TRUE,
            (Sym::Scalar(a), Sym::Scalar(b)) => self.build.equal(*a, *b),
            (Sym::Parts(a), Sym::Parts(b)) => {
                let parts: Vec<_> = a.iter().zip(b.iter()).map(|(a, b)| self.same(a, b)).collect();
                self.build.and(parts)
            }
            (Sym::Each(own, _), _) => {
                let bound = self.build.new_bound(self.build.bounds[own.index()].clone());
                let (a, b, index) =
                    (self.build.each_as(a, bound), self.build.each_as(b, bound), self.build.bound(bound));
                let (exists, same) = (self.exists_here(index), self.same(&a, &b));
                let body = self.build.implies(exists, same);
                self.build.forall(bound, body)
            }
            _ => unreachable!("values of one type have one shape"),
        }
    }

    /// An integer that meets a member of a range must be known to differ from it.
    fn require_comparable(&mut self, a: TermId, b: TermId, span: Span) -> Lowered<()> {
        let (a, b) = (self.build.values(a), self.build.values(b));
        self.require_apart(a.sort, &b, span)?;
        self.require_apart(b.sort, &a, span)
    }

    fn require_apart(&self, sort: Option<SortId>, values: &Domain, span: Span) -> Lowered<()> {
        let Some(sort) = sort.filter(|&sort| self.universe.is_numeric(sort)) else { return Ok(()) };
        if let Some(other) = values.sort.filter(|&other| other != sort) {
            return self.universe.give_up(sort.max(other), span, "a process used as data", Remedy::OneType);
        }
        values
            .atoms
            .iter()
            .filter_map(|&atom| self.universe.number(atom))
            .try_for_each(|value| self.universe.require_named(sort, value, span))
    }

    /// Named processes are the first ones, so they come before every member.
    pub fn less(&mut self, a: TermId, b: TermId, span: Span) -> Lowered<TermId> {
        self.require_comparable(a, b, span)?;
        let sorts = [a, b].map(|term| self.build.values(term).sort);
        if let Some(data) = sorts.into_iter().flatten().find(|&sort| sort != PROCESSES) {
            return self.universe.give_up(data, span, "order on data", Remedy::Symmetric);
        }
        let homes = [a, b]
            .iter()
            .flat_map(|&term| self.build.values(term).atoms)
            .any(|atom| self.universe.sorts[0].named.contains(&atom));
        if (homes || sorts != [None; 2]) && self.universe.plan.home.is_some() {
            return self.universe.again(|plan| plan.home = None);
        } else if sorts == [Some(PROCESSES); 2] && !self.universe.plan.ordered {
            return self.universe.again(|plan| plan.ordered = true);
        }
        let (left, right, mut parts) = (self.cases(a), self.cases(b), Vec::new());
        for (x, when_x) in left {
            let greater = self.build.or(right.iter().filter(|(y, _)| x < *y).map(|(_, when)| *when));
            parts.push(self.build.and([when_x, greater]));
        }
        let (a_member, b_member) = (self.build.is_process(a), self.build.is_process(b));
        let before = if a_member == TermId::FALSE || b_member == TermId::FALSE {
            TermId::FALSE
        } else {
            self.build.before(a, b)
        };
        let among_members = self.build.implies(a_member, before);
        parts.push(self.build.and([b_member, among_members]));
        Ok(self.build.or(parts))
    }

    /// A scalar as a value of `ty`. Where it is out of range the result is some value of `ty`.
    pub fn convert(&mut self, term: TermId, ty: TypeId, span: Span) -> Lowered<TermId> {
        let values = self.build.values(term);
        // An integer may hold a process for a while, but not members of two sorts.
        if (ty == TypeId::INTEGER && values.sort <= Some(PROCESSES)) || term == TermId::UNDEFINED {
            return Ok(term);
        }
        let target = self.universe.sort_of(ty);
        if let Some(sort) = values.sort.filter(|&sort| Some(sort) != target && self.universe.is_numeric(sort)) {
            return self.universe.give_up(
                sort.max(target.unwrap_or(sort)),
                span,
                "a process copied into an integer",
                Remedy::OneType,
            );
        }
        self.require_apart(target, &values, span)?;
        let mut domain = (*self.universe.domain(ty, span)?).clone();
        domain.atoms.push(AtomId::UNDEFINED);
        let fits = self.build.within(term, &domain);
        let exists = if target == Some(PROCESSES) { self.exists_here(term) } else { TermId::TRUE };
        let in_range = self.build.and([fits, exists]);
        self.require_in_range(in_range);
        Ok(if fits == TermId::TRUE { term } else { self.restrict(term, &domain) })
    }

    /// Replaces the values of a term that lie outside a domain by the domain's first atom.
    pub fn restrict(&mut self, term: TermId, domain: &Domain) -> TermId {
        let values = self.build.values(term);
        let mut result = self.build.atom(domain.atoms[0]);
        if values.sort.is_some() && values.sort == domain.sort {
            let fits = self.build.within(term, domain);
            return self.build.ite(fits, term, result);
        }
        for atom in values.atoms.into_iter().filter(|atom| domain.atoms[1..].contains(atom)) {
            let (is_it, atom) = (self.build.is(term, atom), self.build.atom(atom));
            result = self.build.ite(is_it, atom, result);
        }
        result
    }
}
