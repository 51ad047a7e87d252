//! Statements.

use super::declarations::is_constant;
use super::scope::{Meaning, Owner};
use super::{Reader, Result, ast, refuse};
use crate::model::{Binary, Block, Domain, Expr, ExprKind, LocalId, PropertyKind, StmtKind};
use crate::source::Span;

/// The most nodes in the subject of a `switch` that is repeated in each case, not named once.
const MAX_REPEATED_NODES: usize = 24;

impl Reader<'_> {
    pub fn block(&mut self, statements: &[ast::Stmt]) -> Result<Block> {
        let mut block = Vec::new();
        for statement in statements {
            block.extend(self.statement(statement)?.map(|kind| kind.at(statement.span)));
        }
        Ok(block)
    }

    /// `None` for a statement without effect.
    fn statement(&mut self, statement: &ast::Stmt) -> Result<Option<StmtKind>> {
        let span = statement.span;
        Ok(Some(match &statement.kind {
            ast::StmtKind::Assign(place, value) => {
                let place = self.target(place)?;
                let value = self.value(value, place.ty)?;
                StmtKind::Assign(place, value)
            }
            ast::StmtKind::Call(name, arguments) => {
                let (function, arguments) = self.call(*name, arguments)?;
                StmtKind::Call(function, arguments)
            }
            ast::StmtKind::If(branches, otherwise) => {
                let branches = branches.iter().map(|(test, block)| Ok((self.condition(test)?, self.block(block)?)));
                StmtKind::If(branches.collect::<Result<_>>()?, self.block(otherwise)?)
            }
            ast::StmtKind::Switch(subject, cases, otherwise) => self.switch(subject, cases, otherwise, span)?,
            ast::StmtKind::For(binders, body) => {
                let (binders, body) = self.scoped(|this| Ok((this.binders(binders)?, this.block(body)?)))?;
                let mut loops =
                    binders.into_iter().rfold(body, |body, binder| vec![StmtKind::For(binder, body).at(span)]);
                return Ok(loops.pop().map(|outermost| outermost.kind));
            }
            ast::StmtKind::While(condition, body) => StmtKind::While(self.condition(condition)?, self.block(body)?),
            ast::StmtKind::Alias(aliases, body) => self.scoped(|this| {
                let aliases = this.aliases(aliases)?.into_iter();
                let mut block: Block = aliases.map(|(local, expr)| StmtKind::Alias(local, expr).at(span)).collect();
                block.extend(this.block(body)?);
                Ok(StmtKind::Block(block))
            })?,
            ast::StmtKind::Clear(place) => StmtKind::Clear(self.target(place)?),
            ast::StmtKind::Undefine(place) => {
                let place = self.target(place)?;
                let undefined = Expr::new(ExprKind::Undefined, place.ty, span);
                StmtKind::Assign(place, undefined)
            }
            ast::StmtKind::Error(message) => {
                let name = self.title("error", Some(*message));
                StmtKind::Assert(
                    Expr::boolean(false, span),
                    self.model.add_property(name, PropertyKind::Assertion, span),
                )
            }
            ast::StmtKind::Claim(kind, claim) => self.claim(*kind, claim, span)?,
            ast::StmtKind::Put(value) => {
                let Some(value) = value else { return Ok(None) };
                let value = self.expr(value)?;
                if !has_call(&value) {
                    return Ok(None);
                }
                StmtKind::Let(self.hidden_local("printed", value.ty, Owner::ReadOnly, span), value)
            }
            ast::StmtKind::Return(value) => match (value, self.function.and_then(|id| self.model[id].result)) {
                (Some(value), Some(ty)) => StmtKind::Return(Some(self.value(value, ty)?)),
                (None, None) => StmtKind::Return(None),
                (Some(value), None) => return refuse(value.span, "only a function can return a value"),
                (None, Some(_)) => return refuse(span, "a function must return a value"),
            },
            ast::StmtKind::Add(value, multiset) => {
                let multiset = self.target(multiset)?;
                let value = self.value(value, self.element_type(&multiset)?)?;
                StmtKind::Insert(multiset, value)
            }
            ast::StmtKind::Remove(index, multiset) => {
                let multiset = self.target(multiset)?;
                let index = self.slot(index, multiset.ty)?;
                StmtKind::Remove(multiset, index)
            }
            ast::StmtKind::RemoveAll(slots, condition) => {
                let (binder, condition) = self.scoped(|this| Ok((this.slots(slots)?, this.condition(condition)?)))?;
                let Domain::Slots(multiset) = &binder.domain else { unreachable!("`slots` binds slots") };
                self.require_writable(multiset)?;
                self.note_write(multiset);
                let index = Expr::new(ExprKind::Local(binder.local), self.model[binder.local].ty, slots.name);
                let remove = vec![StmtKind::Remove((**multiset).clone(), index).at(span)];
                StmtKind::For(binder, vec![StmtKind::If(vec![(condition, remove)], Vec::new()).at(span)])
            }
        }))
    }

    fn claim(&mut self, kind: ast::ClaimKind, claim: &ast::Claim, span: Span) -> Result<StmtKind> {
        let condition = self.condition(&claim.condition)?;
        let mut property = |word, kind| {
            let name = self.title(word, claim.name);
            self.model.add_property(name, kind, span)
        };
        Ok(match kind {
            ast::ClaimKind::Assert => StmtKind::Assert(condition, property("assert", PropertyKind::Assertion)),
            ast::ClaimKind::Cover => StmtKind::Cover(condition, property("cover", PropertyKind::Cover(None))),
            ast::ClaimKind::Assume => StmtKind::Assume(condition),
        })
    }

    fn target(&mut self, place: &ast::Expr) -> Result<Expr> {
        let place = self.expr(place)?;
        self.require_writable(&place)?;
        self.note_write(&place);
        Ok(place)
    }

    fn switch(
        &mut self,
        subject: &ast::Expr,
        cases: &[(Vec<ast::Expr>, Vec<ast::Stmt>)],
        otherwise: &[ast::Stmt],
        span: Span,
    ) -> Result<StmtKind> {
        let mut subject = self.scalar(subject)?;
        let mut arms = Vec::new();
        for (labels, block) in cases {
            let labels: Vec<Expr> = labels.iter().map(|label| self.typed(label, subject.ty)).collect::<Result<_>>()?;
            arms.push((labels, self.block(block)?));
        }
        let mut nodes = 0;
        subject.walk(&mut |_| nodes += 1);
        let mut named = None;
        if nodes > MAX_REPEATED_NODES || has_call(&subject) || arms.iter().flat_map(|arm| &arm.0).any(has_call) {
            let local = self.hidden_local("subject", subject.ty, Owner::ReadOnly, subject.span);
            let name = Expr { kind: ExprKind::Local(local), ..subject };
            named = Some(StmtKind::Let(local, std::mem::replace(&mut subject, name)).at(span));
        }
        let branches = arms.into_iter().map(|(labels, block)| {
            let test = |label: Expr| Expr { span: label.span, ..Expr::binary(Binary::Equal, subject.clone(), label) };
            (Expr::join(Binary::Or, labels.into_iter().map(test).collect(), span), block)
        });
        let choice = match (branches.collect::<Vec<_>>(), self.block(otherwise)?) {
            (branches, otherwise) if branches.is_empty() => StmtKind::Block(otherwise),
            (branches, otherwise) => StmtKind::If(branches, otherwise),
        };
        Ok(match named {
            Some(named) => StmtKind::Block(vec![named, choice.at(span)]),
            None => choice,
        })
    }

    /// An alias of a constant is itself a constant, so that a type can use it.
    pub fn aliases(&mut self, aliases: &[(Span, ast::Expr)]) -> Result<Vec<(LocalId, Expr)>> {
        let mut bound = Vec::new();
        for (name, expr) in aliases {
            let expr = self.expr(expr)?;
            if is_constant(&expr) && self.model.constant_value(&expr).is_ok() {
                let constant = self.model.add_constant(self.text(*name).into(), expr, *name)?;
                self.declare(*name, Meaning::Constant(constant))?;
            } else {
                bound.push((self.declare_local(*name, expr.ty, self.owner(&expr))?, expr));
            }
        }
        Ok(bound)
    }
}

fn has_call(expr: &Expr) -> bool {
    let mut found = false;
    expr.walk(&mut |inner| found |= matches!(inner.kind, ExprKind::Call(..)));
    found
}
