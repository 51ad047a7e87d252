//! Lists the code of a block, an expression or a whole model, for questions that its order and
//! nesting do not affect. Calls are listed, not followed.

use crate::model::{Binder, Expr, ExprKind, FunctionId, LocalId, Model, Prefix, PropertyKind, Stmt, StmtKind};

/// Every piece of some code, inner ones included.
#[derive(Default)]
pub struct Pieces<'m> {
    pub statements: Vec<&'m Stmt>,
    pub exprs: Vec<&'m Expr>,
    pub binders: Vec<&'m Binder>,
    pub aliases: Vec<(LocalId, &'m Expr)>,
    pub calls: Vec<(FunctionId, &'m [Expr])>,
}

impl<'m> Pieces<'m> {
    pub fn of_block(block: &'m [Stmt]) -> Self {
        let mut pieces = Pieces::default();
        pieces.block(block);
        pieces
    }

    pub fn of_expr(expr: &'m Expr) -> Self {
        let mut pieces = Pieces::default();
        pieces.expr(expr);
        pieces
    }

    pub fn of_model(model: &'m Model) -> Self {
        let mut pieces = Pieces::default();
        model.constants.iter().for_each(|constant| pieces.expr(&constant.definition));
        model.functions.iter().for_each(|function| pieces.block(&function.body));
        for rule in model.starts.iter().chain(&model.rules) {
            pieces.prefix(&rule.prefix);
            rule.guard.iter().for_each(|guard| pieces.expr(guard));
            pieces.block(&rule.body);
        }
        let mut predicates: Vec<_> = model.assumptions.iter().collect();
        for property in model.properties.iter().chain(&model.hints) {
            match &property.kind {
                PropertyKind::Invariant(predicate)
                | PropertyKind::Cover(Some(predicate))
                | PropertyKind::Liveness(predicate) => predicates.push(predicate),
                PropertyKind::Temporal(prefix, formula) => {
                    pieces.prefix(prefix);
                    formula.atoms().into_iter().for_each(|atom| pieces.expr(atom));
                }
                _ => {}
            }
        }
        for predicate in predicates {
            pieces.prefix(&predicate.prefix);
            pieces.expr(&predicate.condition);
        }
        model.valid_end.iter().for_each(|end| pieces.expr(end));
        pieces
    }

    fn prefix(&mut self, prefix: &'m [Prefix]) {
        for entry in prefix {
            match entry {
                Prefix::Parameter(binder) => {
                    self.binders.push(binder);
                    binder.domain.operands().into_iter().for_each(|operand| self.expr(operand));
                }
                Prefix::Alias(local, expr) => {
                    self.aliases.push((*local, expr));
                    self.expr(expr);
                }
            }
        }
    }

    fn block(&mut self, block: &'m [Stmt]) {
        for statement in block {
            statement.walk(&mut |statement| {
                self.statements.push(statement);
                match &statement.kind {
                    StmtKind::For(binder, _) => self.binders.push(binder),
                    StmtKind::Alias(local, expr) => self.aliases.push((*local, expr)),
                    StmtKind::Call(function, arguments) => self.calls.push((*function, arguments)),
                    _ => {}
                }
                statement.parts().0.into_iter().for_each(|expr| self.expr(expr));
            });
        }
    }

    fn expr(&mut self, expr: &'m Expr) {
        expr.walk(&mut |expr| {
            self.exprs.push(expr);
            match &expr.kind {
                ExprKind::Quantified(_, binder, _) => self.binders.push(binder),
                ExprKind::Call(function, arguments) => self.calls.push((*function, arguments)),
                _ => {}
            }
        });
    }
}
