//! Removes the code of an abstraction that nothing kept depends on. That can only add runs.

use super::aliases::is_same;
use crate::model::{Block, Expr, ExprKind, GlobalId, LocalId, Model, Prefix, PropertyKind, Rule, Stmt, StmtKind};
use rustc_hash::FxHashSet;

/// The variable that a statement writes.
fn written(statement: &Stmt) -> Option<&ExprKind> {
    statement.target().map(|place| &place.root().kind)
}

fn statements(block: &[Stmt]) -> Vec<&Stmt> {
    let mut all = Vec::new();
    block.iter().for_each(|statement| statement.walk(&mut |inner| all.push(inner)));
    all
}

/// The locals that are variables of their own, and no alias.
fn variables(statements: &[&Stmt]) -> FxHashSet<LocalId> {
    statements
        .iter()
        .filter_map(|own| if let StmtKind::Let(local, _) = own.kind { Some(local) } else { None })
        .collect()
}

/// By function: whether a call may do more than compute a value.
pub fn effects(model: &Model) -> Vec<bool> {
    let mut effects = vec![false; model.functions.len()];
    loop {
        let before = effects.clone();
        for (function, effect) in model.functions.iter().zip(&mut effects) {
            let body = statements(&function.body);
            let own = variables(&body);
            *effect = body.iter().any(|statement| {
                use StmtKind::{Assert, Assume, Call, Choose};
                matches!(statement.kind, Assert(..) | Assume(_) | Choose(_))
                    || matches!(statement.kind, Call(callee, _) if before[callee.index()])
                    || written(statement).is_some_and(|root| !matches!(root, ExprKind::Local(l) if own.contains(l)))
                    || statement.parts().0.into_iter().any(|expr| has_effects(expr, &before))
            });
        }
        if effects == before {
            return effects;
        }
    }
}

pub fn has_effects(expr: &Expr, effects: &[bool]) -> bool {
    let mut found = false;
    expr.walk(&mut |inner| found |= matches!(inner.kind, ExprKind::Call(callee, _) if effects[callee.index()]));
    found
}

/// Calls `visit` on every variable that a block mentions, but for those that it only writes.
fn reads<'a>(
    block: &'a [Stmt],
    is_written_only: impl Fn(&ExprKind) -> bool,
    visit: &mut impl FnMut(&'a Stmt, &'a Expr),
) {
    for statement in statements(block) {
        let skipped = written(statement).filter(|root| is_written_only(root));
        for expr in statement.parts().0 {
            expr.walk(&mut |inner| {
                if !skipped.is_some_and(|root| std::ptr::eq(root, &inner.kind)) {
                    visit(statement, inner);
                }
            });
        }
    }
}

pub fn globals_read(model: &Model) -> FxHashSet<GlobalId> {
    let mut read = FxHashSet::default();
    let mut note = |expr: &Expr| {
        if let ExprKind::Global(id) = expr.kind {
            read.insert(id);
        }
    };
    let rules = || model.starts.iter().chain(&model.rules);
    for body in rules().map(|rule| &rule.body).chain(model.functions.iter().map(|function| &function.body)) {
        reads(body, |_| true, &mut |_, expr| note(expr));
    }
    rules().flat_map(|rule| &rule.guard).for_each(|guard| guard.walk(&mut note));
    for property in &model.properties {
        if let PropertyKind::Invariant(predicate) = &property.kind {
            predicate.condition.walk(&mut note);
        }
    }
    read
}

/// The locals that a block uses. Those from `first_choice` on are choices, which a condition on
/// nothing newer does not keep alive.
fn locals_used(block: &[Stmt], first_choice: usize, effects: &[bool]) -> FxHashSet<LocalId> {
    let all = statements(block);
    let (own, mut used) = (variables(&all), FxHashSet::default());
    let conditions: Vec<_> =
        all.windows(2).filter_map(|pair| choice_condition(pair[0], pair[1], first_choice)).collect();
    reads(block, |root| matches!(root, ExprKind::Local(local) if own.contains(local)), &mut |statement, expr| {
        if let ExprKind::Local(local) = expr.kind
            && !conditions.iter().any(|&(chosen, condition)| chosen == local && std::ptr::eq(condition, statement))
        {
            used.insert(local);
        }
    });
    for statement in all.into_iter().filter(|own| own.parts().0.into_iter().any(|expr| has_effects(expr, effects))) {
        if let Some(ExprKind::Local(local)) = written(statement) {
            used.insert(*local);
        }
    }
    used
}

fn choice_condition<'a>(choose: &Stmt, assume: &'a Stmt, first_choice: usize) -> Option<(LocalId, &'a Stmt)> {
    let (StmtKind::Choose(Expr { kind: ExprKind::Local(local), .. }), StmtKind::Assume(_)) =
        (&choose.kind, &assume.kind)
    else {
        return None;
    };
    (local.index() >= first_choice && assume.span == choose.span).then_some((*local, assume))
}

pub fn block(block: &mut Block, first_choice: usize, effects: &[bool]) {
    loop {
        let (before, own) = (statements(block).len(), variables(&statements(block)));
        sweep(block, &Sweep { used: locals_used(block, first_choice, effects), own, first_choice, effects });
        if statements(block).len() == before {
            return;
        }
    }
}

struct Sweep<'a> {
    used: FxHashSet<LocalId>,
    own: FxHashSet<LocalId>,
    first_choice: usize,
    effects: &'a [bool],
}

fn sweep(block: &mut Block, facts: &Sweep) {
    let mut statements = std::mem::take(block).into_iter().peekable();
    while let Some(mut statement) = statements.next() {
        let is_pinned = statement.parts().0.into_iter().any(|expr| has_effects(expr, facts.effects));
        let is_unused = |local: &LocalId| !facts.used.contains(local);
        let is_dead = match &mut statement.kind {
            StmtKind::Let(local, _) | StmtKind::Alias(local, _) => is_unused(local),
            StmtKind::If(branches, otherwise) => {
                branches
                    .iter_mut()
                    .map(|(_, inner)| inner)
                    .chain([&mut *otherwise])
                    .for_each(|inner| sweep(inner, facts));
                while !is_pinned && otherwise.is_empty() && branches.pop_if(|(_, inner)| inner.is_empty()).is_some() {}
                branches.is_empty() && otherwise.is_empty()
            }
            StmtKind::For(_, body) | StmtKind::Block(body) => (sweep(body, facts), body.is_empty()).1,
            StmtKind::While(_, body) => (sweep(body, facts), false).1,
            StmtKind::Assign(place, value) if is_same(place, value) => true,
            _ => {
                matches!(written(&statement), Some(ExprKind::Local(l)) if facts.own.contains(l) && is_unused(l))
            }
        };
        if is_pinned || !is_dead {
            block.push(statement);
        } else {
            statements.next_if(|next| choice_condition(&statement, next, facts.first_choice).is_some());
        }
    }
}

/// Also drops the parameters that a rule no longer uses.
pub fn rule(rule: &mut Rule, first_choice: usize, effects: &[bool]) {
    block(&mut rule.body, first_choice, effects);
    let mut used = locals_used(&rule.body, first_choice, effects);
    let note = |expr: &Expr, used: &mut FxHashSet<LocalId>| {
        expr.walk(&mut |inner| used.extend(if let ExprKind::Local(local) = inner.kind { Some(local) } else { None }));
    };
    rule.guard.iter().for_each(|guard| note(guard, &mut used));
    for at in (0..rule.prefix.len()).rev() {
        let (local, operands) = match &rule.prefix[at] {
            Prefix::Parameter(binder) => (binder.local, binder.domain.operands()),
            Prefix::Alias(local, expr) => (*local, vec![expr]),
        };
        // A domain that may be empty is a guard.
        let is_guard = matches!(rule.prefix[at], Prefix::Parameter(_)) && !operands.is_empty();
        if used.contains(&local) || is_guard || operands.iter().any(|operand| has_effects(operand, effects)) {
            operands.into_iter().for_each(|operand| note(operand, &mut used));
        } else {
            rule.prefix.remove(at);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    #[test]
    fn effects_pass_from_callee_to_caller() {
        let model = fixture::proto(
            "var g: bool = false;
             fn pure(): bool { let x = g; x = !x; return x; }
             fn flip(): bool { g = !g; return g; }
             fn indirect(): bool { return flip(); }
             fn checks(): bool { assert g; return pure(); }",
        );
        assert_eq!(effects(&model), [false, true, true, true]);
    }

    #[test]
    fn a_chain_of_unused_locals_goes_and_a_used_one_stays() {
        let model = fixture::proto("var g: bool = false; rule r { let a = g; let b = a; let c = !g; g = c; }");
        let mut body = model.rules[0].body.clone();
        block(&mut body, model.locals.len(), &[]);
        let kept = variables(&statements(&body)).into_iter().map(|local| &*model[local].name);
        assert_eq!(kept.collect::<Vec<_>>(), ["c"]);
    }
}
