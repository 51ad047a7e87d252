//! Lowers a transition, whose updates are simultaneous, to a rule, whose statements run in turn.
//!
//! Each variable is written after the updates that read it. Only where that is impossible is an
//! old value saved first: one cell if its indices are known on entry, else the whole array.

use super::formula::split_place;
use super::syntax::{Kind, NewValue, Node, Transition, Update};
use super::{Reader, Result, Symbol};
use crate::model::{Binary, Binder, Block, Expr, ExprKind, GlobalId, Local, LocalId, Rule, Stmt, StmtKind};
use crate::source::{Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// What the update being lowered reads, and what it can no longer read in place.
#[derive(Default)]
pub struct Reads {
    variables: Vec<GlobalId>,
    overwritten: FxHashSet<GlobalId>,
    /// The array that a `case` is writing, and the loop variables that name the current cell.
    sweep: Option<(GlobalId, Vec<LocalId>)>,
    /// Locals before this one have their values on entry to the updates.
    first_inner_local: usize,
    saved: Block,
    saved_arrays: FxHashMap<GlobalId, LocalId>,
}

impl<'s> Reader<'_, 's> {
    pub(super) fn transition(&mut self, transition: &Transition<'s>) -> Result<()> {
        let span = transition.span;
        let (prefix, mut conditions) = self.enter(&transition.parameters)?;
        if let Some(guard) = &transition.guard {
            conditions.push(self.formula(guard, Some(true))?);
        }
        let guard = (!conditions.is_empty()).then(|| Expr::join(Binary::And, conditions, span));
        let mut body = Vec::new();
        for (name, term) in &transition.lets {
            let value = self.term(term)?;
            body.push(StmtKind::Let(self.bind(*name, value.ty), value).at(name.span));
        }
        body.extend(self.updates(&transition.updates)?);
        self.model.rules.push(Rule { name: transition.name.text.into(), prefix, guard, body, priority: 0, span });
        Ok(())
    }

    fn updates(&mut self, updates: &[Update<'s>]) -> Result<Block> {
        self.reads = Reads { first_inner_local: self.model.locals.len(), ..Reads::default() };
        let (mut lowered, mut writers) = (Vec::new(), FxHashMap::default());
        for (at, update) in updates.iter().enumerate() {
            let (global, statement) = self.update(update)?;
            if writers.insert(global, at).is_some() {
                let cause = format!("`{}` is updated twice in one transition", update.variable.text);
                return Err(Diagnostic::error(update.span, cause));
            }
            lowered.push((global, Some(statement), std::mem::take(&mut self.reads.variables)));
        }
        let needs: Vec<Vec<usize>> = (lowered.iter())
            .map(|(own, _, reads)| {
                reads.iter().filter(|&read| read != own).filter_map(|read| writers.get(read)).copied().collect()
            })
            .collect();
        let mut statements = Vec::new();
        for at in readers_first(&needs, |at| !updates[at].indices.is_empty()) {
            let (global, statement, reads) = &mut lowered[at];
            if reads.iter().any(|read| self.reads.overwritten.contains(read)) {
                *statement = Some(self.update(&updates[at])?.1);
            }
            statements.extend(statement.take());
            self.reads.overwritten.insert(*global);
        }
        let mut body = std::mem::take(&mut self.reads).saved;
        body.extend(statements);
        Ok(body)
    }

    fn update(&mut self, update: &Update<'s>) -> Result<(GlobalId, Stmt)> {
        let Update { variable, indices, value, span } = update;
        let global = match self.symbol(*variable)? {
            Symbol::Variable(global) if !self.constants.contains(&global) => global,
            _ => return Err(Diagnostic::error(variable.span, format!("`{}` is a constant", variable.text))),
        };
        let statement = match value {
            NewValue::Any => StmtKind::Choose(self.place(global, *variable, indices)?).at(*span),
            NewValue::Term(term) => {
                let place = self.place(global, *variable, indices)?;
                let value = self.term_of(term, place.ty)?;
                StmtKind::Assign(place, value).at(*span)
            }
            NewValue::Cases(cases, last) => self.cases(global, update, cases, last.as_ref())?,
        };
        Ok((global, statement))
    }

    fn cases(
        &mut self,
        global: GlobalId,
        update: &Update<'s>,
        cases: &[(Node<'s>, Node<'s>)],
        last: Option<&Node<'s>>,
    ) -> Result<Stmt> {
        let Update { variable, indices, span, .. } = update;
        let taken = |text: &str| text.starts_with('#') || self.scope.iter().any(|(bound, _)| bound.text == text);
        if let Some(index) = indices.iter().find(|index| taken(index.text)) {
            let cause = format!("a `case` updates every cell, so its index `{}` must be a new name", index.text);
            return Err(Diagnostic::error(index.span, cause));
        }
        let (cases, last) = match (cases, last) {
            ([cases @ .., (Node { kind: Kind::Truth(true), .. }, last)], None) => (cases, Some(last)),
            other => other,
        };
        let outer = self.scope.len();
        let binders = self.bind_processes(indices)?;
        let place = self.place(global, *variable, indices)?;
        self.reads.sweep = Some((global, binders.iter().map(|binder| binder.local).collect()));
        let assign = |this: &mut Self, term: &Node<'s>| -> Result<_> {
            let value = this.term_of(term, place.ty)?;
            let unchanged = this.is_swept_cell(&value);
            Ok(if unchanged { Vec::new() } else { vec![StmtKind::Assign(place.clone(), value).at(term.span)] })
        };
        let branches = cases.iter().map(|(condition, term)| Ok((self.formula(condition, None)?, assign(self, term)?)));
        let branches: Vec<_> = branches.collect::<Result<_>>()?;
        let otherwise = match last {
            Some(last) => assign(self, last)?,
            None => {
                let warning =
                    Diagnostic::warning(*span, "this `case` has no `_`, so a cell that no case covers takes any value");
                if self.model.warnings.last() != Some(&warning) {
                    self.model.warnings.push(warning);
                }
                vec![StmtKind::Choose(place.clone()).at(*span)]
            }
        };
        self.reads.sweep = None;
        self.scope.truncate(outer);
        let body = if branches.is_empty() { otherwise } else { vec![StmtKind::If(branches, otherwise).at(*span)] };
        Ok(for_each(binders, body, *span))
    }

    fn is_swept_cell(&self, expr: &Expr) -> bool {
        self.reads.sweep.as_ref().zip(split_place(expr)).is_some_and(|((swept, locals), (global, indices))| {
            *swept == global
                && indices
                    .iter()
                    .zip(locals)
                    .all(|(index, local)| matches!(index.kind, ExprKind::Local(id) if id == *local))
        })
    }

    /// The value that a cell of `global` had before the transition.
    pub(super) fn old_value(&mut self, global: GlobalId, mut place: Expr) -> Expr {
        self.reads.variables.push(global);
        let swept = self.reads.sweep.as_ref().is_some_and(|(swept, _)| *swept == global);
        if !self.reads.overwritten.contains(&global) && (!swept || self.is_swept_cell(&place)) {
            return place;
        }
        let mut known = true;
        place.walk(&mut |part| {
            known &= !matches!(part.kind, ExprKind::Local(id) if id.index() >= self.reads.first_inner_local)
        });
        let mut part = &mut place;
        while !known && matches!(part.kind, ExprKind::Index(..)) {
            let ExprKind::Index(base, _) = &mut part.kind else { unreachable!("it was just matched") };
            part = base;
        }
        let local = self.reads.saved_arrays.get(&global).copied().filter(|_| !known).unwrap_or_else(|| {
            let name = format!("old_{}_{}", self.model[global].name, self.reads.saved.len() + 1);
            let local = self.model.add_local(Local { name, ty: part.ty, span: part.span });
            self.reads.saved.push(StmtKind::Let(local, part.clone()).at(part.span));
            self.reads.saved_arrays.extend((!known).then_some((global, local)));
            local
        });
        part.kind = ExprKind::Local(local);
        place
    }
}

/// Nested loops around a body.
pub fn for_each(binders: Vec<Binder>, body: Block, span: Span) -> Stmt {
    let mut body = binders.into_iter().rfold(body, |body, binder| vec![StmtKind::For(binder, body).at(span)]);
    if body.len() == 1 { body.remove(0) } else { StmtKind::Block(body).at(span) }
}

/// Orders updates so that each comes before those whose old value it `needs`. A cycle is broken at
/// a scalar where there is one, since that is the cheapest to save.
fn readers_first(needs: &[Vec<usize>], is_array: impl Fn(usize) -> bool) -> Vec<usize> {
    let mut readers = vec![0usize; needs.len()];
    needs.iter().flatten().for_each(|&needed| readers[needed] += 1);
    let rank = |at: usize, readers: usize| (readers > 0, readers > 0 && is_array(at), at);
    let mut waiting: BTreeSet<_> = (0..needs.len()).map(|at| rank(at, readers[at])).collect();
    let mut order = Vec::new();
    while let Some((_, _, at)) = waiting.pop_first() {
        order.push(at);
        for &needed in &needs[at] {
            readers[needed] -= 1;
            if readers[needed] == 0 && waiting.remove(&rank(needed, 1)) {
                waiting.insert(rank(needed, 0));
            }
        }
    }
    order
}
