//! Statements.

use super::declarations::is_constant;
use super::scope::{Meaning, Owner};
use super::undefined::keeps_type;
use super::{Reader, Result, ast, refuse};
use crate::model::{Binary, Block, Domain, Expr, ExprKind, LocalId, PropertyKind, StmtKind, TypeKind};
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
                let value = if value.is_place() { value } else { self.stored(value, place.ty) };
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
                let mut block = Block::new();
                for (local, expr) in this.aliases(aliases)? {
                    // CMurphi takes the value of what cannot be changed.
                    let is_read = expr.is_place() && this.owner(&expr) == Owner::ReadOnly;
                    let name = Expr { kind: ExprKind::Local(local), ..expr };
                    block.push(StmtKind::Alias(local, expr).at(span));
                    block.extend(this.check_defined(&name).filter(|_| is_read));
                }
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
                return Ok(self.put(value, span));
            }
            ast::StmtKind::Return(value) => match (value, self.function.and_then(|id| self.model[id].result)) {
                (Some(value), Some(ty)) => {
                    let value = self.value(value, ty)?;
                    StmtKind::Return(Some(self.returned(value, ty)))
                }
                (None, None) => StmtKind::Return(None),
                (Some(value), None) => return refuse(value.span, "only a function can return a value"),
                (None, Some(_)) => return refuse(span, "a function must return a value"),
            },
            ast::StmtKind::Add(value, multiset) => {
                let multiset = self.target(multiset)?;
                let element = self.element_type(&multiset)?;
                let value = self.value(value, element)?;
                StmtKind::Insert(multiset, self.stored(value, element))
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

    /// Nothing is printed, but a value is still evaluated if that can fail or have an effect.
    fn put(&mut self, mut value: Expr, span: Span) -> Option<StmtKind> {
        let is_choice = matches!(value.kind, ExprKind::Conditional(..)) && keeps_type(&value, value.ty);
        if self.owner(&value) == Owner::ReadOnly && !is_choice {
            value = self.defined(value);
        }
        (!self.cannot_fail(&value))
            .then(|| StmtKind::Alias(self.hidden_local("printed", value.ty, Owner::ReadOnly, span), value))
    }

    fn cannot_fail(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Field(record, _) => self.cannot_fail(record),
            ExprKind::Index(base, index) => {
                matches!(self.model[base.ty].kind, TypeKind::Array { index: ty, .. } if ty == index.ty)
                    && !self.may_be_undefined(index)
                    && self.cannot_fail(index)
                    && self.cannot_fail(base)
            }
            kind => {
                matches!(kind, ExprKind::Literal(_) | ExprKind::Constant(_) | ExprKind::Global(_) | ExprKind::Local(_))
            }
        }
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
            ast::ClaimKind::Assume => {
                let name = self.title("assume", claim.name);
                self.model.assumed.push(name);
                StmtKind::Assume(condition)
            }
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
        if arms.is_empty() {
            subject = self.defined(subject);
        }
        let mut nodes = 0;
        subject.walk(&mut |_| nodes += 1);
        let mut named = None;
        if nodes > MAX_REPEATED_NODES
            || arms.is_empty()
            || subject.has_call()
            || arms.iter().flat_map(|arm| &arm.0).any(Expr::has_call)
        {
            let local = self.hidden_local("subject", subject.ty, Owner::ReadOnly, subject.span);
            let name = Expr { kind: ExprKind::Local(local), ..subject };
            named = Some(StmtKind::Let(local, std::mem::replace(&mut subject, name)).at(span));
        }
        let branches = arms.into_iter().map(|(labels, block)| {
            let test = |label: Expr| Expr { span: label.span, ..self.equality(Binary::Equal, subject.clone(), label) };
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
                let local = self.declare_local(*name, expr.ty, self.owner(&expr))?;
                let expr = if expr.is_place() { expr } else { self.defined(expr) };
                if !self.may_be_undefined(&expr) {
                    self.bound.insert(local);
                }
                bound.push((local, expr));
            }
        }
        Ok(bound)
    }
}
