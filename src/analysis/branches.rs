//! The branches that a model's author wrote, and which code serves only to judge or to fail.
//!
//! A reader gives the statements that it makes up the span of the one that they come from.

use super::pieces::Pieces;
use crate::model::{Block, ExprKind, FunctionId, Language, Model, Rule, Stmt, StmtKind};
use crate::source::Span;
use std::collections::BTreeSet;

/// Some functions, and all that they call.
pub fn with_callees(model: &Model, first: impl IntoIterator<Item = FunctionId>) -> BTreeSet<FunctionId> {
    let (mut open, mut all) = (Vec::from_iter(first), BTreeSet::new());
    while let Some(id) = open.pop() {
        if all.insert(id) {
            open.extend(callees(&Pieces::of_block(&model[id].body)));
        }
    }
    all
}

pub fn callees<'p>(pieces: &'p Pieces) -> impl Iterator<Item = FunctionId> + 'p {
    pieces.calls.iter().map(|&(id, _)| id)
}

/// The functions that the code left in a model can call, once all but some of it is taken out.
pub fn called_by(model: &Model, strip: impl FnOnce(&mut Model)) -> BTreeSet<FunctionId> {
    let mut part = Model { functions: Vec::new(), ..model.clone() };
    strip(&mut part);
    with_callees(model, callees(&Pieces::of_model(&part)))
}

/// Knows the blocks that only report an error.
pub struct Errors {
    /// By function.
    fails: Vec<bool>,
}

impl Errors {
    pub fn new(model: &Model) -> Self {
        let mut errors = Errors { fails: Vec::new() };
        for function in &model.functions {
            errors.fails.push(errors.end(&function.body));
        }
        errors
    }

    /// Whether every run of a block ends in an assertion of `false`.
    pub fn end(&self, block: &[Stmt]) -> bool {
        let returns = |statement: &Stmt| {
            let mut found = false;
            statement.walk(&mut |inner| found |= matches!(inner.kind, StmtKind::Return(_)));
            found
        };
        let fails = |statement: &Stmt| match &statement.kind {
            StmtKind::Assert(condition, _) => matches!(condition.kind, ExprKind::Literal(0)),
            StmtKind::Call(function, _) => self.fails.get(function.index()) == Some(&true),
            StmtKind::If(..) | StmtKind::Block(_) => statement.parts().1.into_iter().all(|block| self.end(block)),
            _ => false,
        };
        block.iter().find(|statement| fails(statement) || returns(statement)).is_some_and(fails)
    }
}

/// The first statement that the author wrote in an arm of the `If` at `span`.
pub fn place_of(arm: &Block, span: Span) -> Option<Span> {
    arm.iter().map(|statement| statement.span).find(|&first| first != span)
}

/// The place of each branch that runs only as part of a rule's body, and does more than report an
/// error. Promela has none, since its options are rules.
pub fn branches(model: &Model) -> Vec<Span> {
    fn gather(block: &Block, errors: &Errors, found: &mut Vec<Span>) {
        for statement in block {
            for inner in statement.parts().1.into_iter().filter(|inner| !errors.end(inner)) {
                found.extend(place_of(inner, statement.span).filter(|_| matches!(statement.kind, StmtKind::If(..))));
                gather(inner, errors, found);
            }
        }
    }
    let (all, errors, mut found) = (Pieces::of_model(model), Errors::new(model), Vec::new());
    if model.language == Language::Promela || !all.statements.iter().any(|it| matches!(it.kind, StmtKind::If(..))) {
        return found;
    }
    // A search evaluates a condition, or a quantifier, only as far as it must.
    let mut tests = called_by(model, |part| {
        part.starts.iter_mut().chain(&mut part.rules).for_each(|rule: &mut Rule| rule.body.clear())
    });
    for quantified in all.exprs.iter().filter(|expr| matches!(expr.kind, ExprKind::Quantified(..)) && expr.has_call()) {
        tests.extend(with_callees(model, callees(&Pieces::of_expr(quantified))));
    }
    let bodies = Vec::from_iter(model.rules.iter().map(|rule| Pieces::of_block(&rule.body)));
    let functions = &with_callees(model, bodies.iter().flat_map(callees)) - &tests;
    let blocks = model.rules.iter().map(|rule| &rule.body).chain(functions.iter().map(|&id| &model[id].body));
    blocks.filter(|block| !errors.end(block)).for_each(|block| gather(block, &errors, &mut found));
    found.sort_by_key(|span| (span.file, span.start, span.end));
    found.dedup();
    found
}
