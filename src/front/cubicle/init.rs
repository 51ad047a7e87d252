//! Turns `init`, a formula for all processes, into a start state in solved form: assignments for
//! the conjuncts that define a variable, a free choice for the others, then what is left assumed.

use super::formula::{quantified, split_place};
use super::syntax::{Claim, Declaration};
use super::transition::for_each;
use super::{Reader, Result};
use crate::model::{
    Binary, Binder, Block, Domain, Expr, ExprKind, GlobalId, Local, LocalId, Quantifier, Rule, StmtKind, TypeKind,
    Unary,
};
use crate::source::{Diagnostic, Span};
use std::collections::BTreeSet;

/// Splits a formula at `&&` and `forall`. Every local left free is universally quantified.
fn conjuncts(formula: Expr, into: &mut Vec<Expr>) {
    match formula.kind {
        ExprKind::Binary(Binary::And, a, b) => [a, b].into_iter().for_each(|part| conjuncts(*part, into)),
        ExprKind::Quantified(Quantifier::Forall, _, body) => conjuncts(*body, into),
        _ => into.push(formula),
    }
}

fn free_locals(expr: &Expr) -> BTreeSet<LocalId> {
    let (mut used, mut bound) = (BTreeSet::new(), BTreeSet::new());
    expr.walk(&mut |part| match &part.kind {
        ExprKind::Local(local) => used.extend([*local]),
        ExprKind::Quantified(_, binder, _) => bound.extend([binder.local]),
        _ => {}
    });
    &used - &bound
}

fn variables(expr: &Expr) -> Vec<GlobalId> {
    let mut found = Vec::new();
    expr.walk(&mut |part| found.extend(if let ExprKind::Global(global) = part.kind { Some(global) } else { None }));
    found
}

fn binders(locals: BTreeSet<LocalId>) -> Vec<Binder> {
    locals.into_iter().map(|local| Binder { local, domain: Domain::Type }).collect()
}

/// That one process satisfies the conjuncts which are about all. This follows from them, as there
/// is a process, but a proof tries them only on the processes that something names.
fn for_some_process(conjuncts: &[Expr], span: Span) -> Option<Expr> {
    let about_all: Vec<_> = conjuncts.iter().filter(|conjunct| !free_locals(conjunct).is_empty()).cloned().collect();
    let mut formula = Expr::join(Binary::And, about_all, span);
    let locals = free_locals(&formula);
    let witness = *locals.first()?;
    formula.walk_mut(&mut |part| {
        if matches!(part.kind, ExprKind::Local(local) if locals.contains(&local)) {
            part.kind = ExprKind::Local(witness);
        }
    });
    Some(quantified(Quantifier::Exists, binders([witness].into()), formula, span))
}

/// The place that a comparison which is true (or else false) sets apart from a quantified process.
fn apart(comparison: &Expr, is_true: bool) -> Option<&Expr> {
    use Binary::{Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
    let (a, b) = match (&comparison.kind, is_true) {
        (ExprKind::Unary(Unary::Not, inner), _) => return apart(inner, !is_true),
        (ExprKind::Binary(NotEqual | Less | Greater, a, b), true) => (a, b),
        (ExprKind::Binary(Equal | LessEqual | GreaterEqual, a, b), false) => (a, b),
        _ => return None,
    };
    [(a, b), (b, a)].into_iter().find_map(|(place, other)| match other.kind {
        ExprKind::Local(local) if split_place(place).is_some() && !free_locals(place).contains(&local) => {
            Some(&**place)
        }
        _ => None,
    })
}

/// The places that may have to differ from every process for a formula to be true (or else false).
fn outsiders<'e>(formula: &'e Expr, is_true: bool, into: &mut Vec<&'e Expr>) {
    into.extend(apart(formula, is_true));
    match &formula.kind {
        ExprKind::Unary(Unary::Not, inner) => outsiders(inner, !is_true, into),
        ExprKind::Binary(Binary::Implies, a, b) => {
            outsiders(a, !is_true, into);
            outsiders(b, is_true, into);
        }
        ExprKind::Binary(Binary::And | Binary::Or, ..) | ExprKind::Quantified(..) => {
            formula.operands().into_iter().for_each(|part| outsiders(part, is_true, into));
        }
        // The parts of an equivalence or an `if` may count either way.
        _ => {
            for part in formula.operands() {
                part.walk(&mut |inner| into.extend(apart(inner, true).or(apart(inner, false))));
            }
        }
    }
}

fn all_outsiders(conjuncts: &[Expr]) -> Vec<&Expr> {
    let mut places = Vec::new();
    conjuncts.iter().for_each(|conjunct| outsiders(conjunct, true, &mut places));
    places
}

/// The start state's statements so far, and which variables they give a value.
struct Solution {
    body: Block,
    settled: Vec<bool>,
}

impl<'s> Reader<'_, 's> {
    fn init_conjuncts(&mut self, claim: &Claim<'s>) -> Result<Vec<Expr>> {
        self.enter(&claim.parameters)?;
        let mut all = Vec::new();
        conjuncts(self.formula(&claim.formula, Some(true))?, &mut all);
        Ok(all)
    }

    /// How many variables `init` may set apart from every process. Errors wait for the real reading.
    pub(super) fn count_outside(&mut self, file: &[Declaration<'s>]) -> usize {
        let Some(Declaration::Init(claim)) = file.iter().find(|found| matches!(found, Declaration::Init(_))) else {
            return 0;
        };
        let all = self.init_conjuncts(claim).unwrap_or_default();
        all_outsiders(&all).into_iter().flat_map(variables).collect::<BTreeSet<_>>().len()
    }

    pub(super) fn init(&mut self, claim: &Claim<'s>) -> Result<()> {
        let span = claim.span;
        let mut rest = self.init_conjuncts(claim)?;
        if let Some(cell) = all_outsiders(&rest).into_iter().find(|place| !matches!(place.kind, ExprKind::Global(_))) {
            return Err(Diagnostic::unsupported(cell.span, "only a `var` can hold an identity outside all processes"));
        }
        let mut solution = Solution { body: Vec::new(), settled: vec![false; self.model.globals.len()] };
        self.ranks.iter().for_each(|(_, ranks)| solution.settled[ranks.index()] = true);
        // Outside identities are interchangeable, so the first such variable takes the first.
        if let (Some(outside), Some(at)) = (self.outside, rest.iter().position(|found| apart(found, true).is_some())) {
            let conjunct = rest.remove(at);
            let identity = Expr::new(ExprKind::Literal(0), outside, conjunct.span);
            apart(&conjunct, true).map(|place| self.define(place, &identity.converted(place.ty), true, &mut solution));
        }
        for may_choose in [false, true] {
            rest.retain(|conjunct| {
                let ExprKind::Binary(Binary::Equal, a, b) = &conjunct.kind else { return true };
                let mut ways = [(a, b, false), (b, a, false), (a, b, may_choose), (b, a, may_choose)].into_iter();
                !ways.any(|(place, value, may_choose)| self.define(place, value, may_choose, &mut solution))
            });
        }
        (0..self.model.globals.len()).for_each(|global| self.choose(GlobalId::new(global), span, &mut solution));
        let witness = for_some_process(&rest, span);
        solution.body.extend(rest.into_iter().map(|conjunct| {
            let span = conjunct.span;
            StmtKind::Assume(quantified(Quantifier::Forall, binders(free_locals(&conjunct)), conjunct, span)).at(span)
        }));
        solution.body.extend(witness.map(|witness| StmtKind::Assume(witness).at(span)));
        let body = solution.body;
        self.model.starts.push(Rule { name: "init".into(), prefix: Vec::new(), guard: None, body, priority: 0, span });
        Ok(())
    }

    /// Assigns `value` to `place` if that defines a whole variable which has no value yet.
    /// `may_choose` allows the variables in `value` to be chosen freely first.
    fn define(&mut self, place: &Expr, value: &Expr, may_choose: bool, solution: &mut Solution) -> bool {
        let Some((global, indices)) = split_place(place) else { return false };
        let (locals, inputs) = (free_locals(place), variables(value));
        if solution.settled[global.index()]
            || locals.len() != indices.len()
            || !free_locals(value).is_subset(&locals)
            || inputs.iter().any(|&input| input == global || !(may_choose || solution.settled[input.index()]))
        {
            return false;
        }
        inputs.into_iter().for_each(|input| self.choose(input, value.span, solution));
        solution.settled[global.index()] = true;
        let span = place.span.to(value.span);
        solution.body.push(for_each(
            binders(locals),
            vec![StmtKind::Assign(place.clone(), value.clone()).at(span)],
            span,
        ));
        true
    }

    fn choose(&mut self, global: GlobalId, span: Span, solution: &mut Solution) {
        if std::mem::replace(&mut solution.settled[global.index()], true) {
            return;
        }
        let (mut place, mut locals) =
            (Expr::new(ExprKind::Global(global), self.model[global].ty, span), BTreeSet::new());
        while let TypeKind::Array { index, element } = self.model[place.ty].kind {
            let local = self.model.add_local(Local { name: format!("p{}", locals.len() + 1), ty: index, span });
            locals.insert(local);
            place = Expr::new(ExprKind::Index(Box::new(place), Box::new(self.local(local))), element, span);
        }
        solution.body.push(for_each(binders(locals), vec![StmtKind::Choose(place).at(self.model[global].span)], span));
    }
}
