//! Statements and calls. Each call gets a copy of its function, made for its own arguments.

use super::Translator;
use super::expr::truth;
use crate::engine::regions::aliases::allocation;
use crate::engine::regions::{Parts, tidy};
use crate::model::{Block, Expr, ExprKind, Function, FunctionId, LocalId, Stmt, StmtKind, TypeId};

impl<'a> Translator<'a> {
    pub(super) fn block(&mut self, block: &'a [Stmt]) -> Block {
        let (mut out, outer, pending) = (Vec::new(), self.shared.clone(), std::mem::take(&mut self.pending));
        let was_sure = std::mem::replace(&mut self.is_sure, true);
        for statement in block {
            if self.budget.check().is_err() {
                break;
            }
            if let StmtKind::For(..) | StmtKind::While(..) = statement.kind {
                self.forget(statement);
            }
            // A call with effects has to stay, and with it all that it is part of.
            let is_pinned = statement.parts().0.into_iter().any(|expr| self.has_effects(expr));
            let could_choose = self.can_choose;
            if is_pinned {
                self.shared.clear();
                statement.parts().0.into_iter().for_each(|expr| drop(self.exactly(expr)));
                self.can_choose = false;
            }
            let kind = self.statement(statement, &mut out);
            self.can_choose = could_choose;
            self.choose_by_statements(&mut out);
            out.extend(kind.map(|kind| kind.at(statement.span)));
            self.forget(statement);
        }
        (self.shared, self.pending, self.is_sure) = (outer, pending, was_sure);
        out
    }

    /// The statement that is left, if any. Updates of regions go to `out`, and so come before it.
    fn statement(&mut self, statement: &'a Stmt, out: &mut Block) -> Option<StmtKind> {
        use StmtKind as S;
        Some(match &statement.kind {
            S::Let(local, value) => {
                let known = self.value(value);
                if known.is_err() || !self.model[value.ty].is_scalar() {
                    self.flow(value, Some(out));
                }
                self.plain.insert(*local);
                S::Let(*local, self.declare_local(*local, known)?)
            }
            S::Alias(local, place) => S::Alias(*local, self.bind(*local, place, Some(out))?),
            S::Assign(place, value) => return self.assign(place, value, out),
            S::Clear(place) | S::Choose(place) => {
                if !self.is_plain(place) {
                    self.open(place);
                }
                let place = self.target(place)?;
                if let S::Clear(_) = statement.kind { S::Clear(place) } else { S::Choose(place) }
            }
            S::Insert(collection, value) => {
                self.flow(value, Some(out));
                let (collection, known) = (self.target(collection)?, self.some_value(value));
                S::Insert(collection, self.needing(known, value))
            }
            S::Remove(collection, index) => {
                let (collection, known) = (self.target(collection)?, self.value(index));
                S::Remove(collection, self.needing(known, index))
            }
            S::If(branches, otherwise) => return self.branches(branches, otherwise),
            S::For(binder, body) => {
                let (binder, body) = (self.binder(binder), self.block(body));
                match binder {
                    Ok(binder) => S::For(binder, body),
                    Err(_) if body.is_empty() => return None,
                    Err(parts) => return (self.need(parts), None).1,
                }
            }
            S::While(condition, body) => {
                let body = self.block(body);
                if body.is_empty() && !self.has_effects(condition) {
                    return None;
                }
                S::While(self.exactly(condition), body)
            }
            S::Block(block) => {
                self.solid.extend(allocation(statement).map(|(_, fresh)| fresh));
                S::Block(self.block(block))
            }
            S::Call(function, arguments) => {
                let (function, arguments) = self.specialise(*function, arguments, Some(out));
                let has_effects =
                    arguments.iter().any(|argument| tidy::has_effects(argument, &tidy::effects(&self.out)));
                (has_effects || !function.body.is_empty()).then(|| S::Call(self.add_function(function), arguments))?
            }
            S::Return(None) => S::Return(None),
            S::Return(Some(value)) => {
                let known = self.some_value(value);
                S::Return(Some(self.needing(known, value)))
            }
            S::Assert(condition, id) if self.properties.contains(id) => {
                let known = self.condition(condition);
                S::Assert(self.needing(known, condition), *id)
            }
            S::Assume(condition) | S::Assert(condition, _) if self.has_effects(condition) => {
                S::Assume(self.exactly(condition))
            }
            S::Assume(condition) | S::Assert(condition, _) => {
                S::Assume(Some(self.bound(condition, true, true).expr).filter(|weaker| truth(weaker) != Some(true))?)
            }
            S::Cover(condition, _) if self.has_effects(condition) => {
                S::If(vec![(self.exactly(condition), Vec::new())], Vec::new())
            }
            S::Cover(..) => return None,
        })
    }

    /// Whether a place is a kept scalar local of its own, which is in no region.
    fn is_plain(&self, place: &Expr) -> bool {
        matches!(place.kind, ExprKind::Local(local) if self.plain.contains(&local) && !self.dropped.contains_key(&local))
            && self.model[place.ty].is_scalar()
    }

    /// A place to write, unless it is dropped.
    fn target(&mut self, place: &'a Expr) -> Option<Expr> {
        self.absence(place).is_none().then(|| {
            let known = self.value(place);
            self.needing(known, place)
        })
    }

    fn assign(&mut self, place: &'a Expr, value: &'a Expr, out: &mut Block) -> Option<StmtKind> {
        if !self.is_plain(place) {
            self.flow(value, Some(out));
        }
        let target = self.target(place)?;
        let is_free = value.is_place() && !self.is_reference(value.ty) && !self.may_be_null(value);
        let can_pick = self.can_choose && self.model[place.ty].is_scalar() && place.ty != TypeId::INTEGER;
        match self.value(value) {
            Ok(known) => Some(StmtKind::Assign(target, known)),
            Err(parts) if can_pick && (is_free || (value.ty == TypeId::INTEGER && !self.may_be_null(value))) => {
                self.doubts.extend(parts);
                Some(StmtKind::Choose(target))
            }
            Err(_) => {
                let known = self.some_value(value);
                Some(StmtKind::Assign(target, self.needing(known, value)))
            }
        }
    }

    fn branches(&mut self, branches: &'a [(Expr, Block)], otherwise: &'a Block) -> Option<StmtKind> {
        let before = (self.pending.len(), self.shared.clone(), self.doubts.clone());
        let mut kept = Vec::new();
        for (at, (condition, _)) in branches.iter().enumerate() {
            kept.push(if at == 0 { self.condition(condition) } else { self.unsure(|this| this.condition(condition)) });
        }
        let blocks: Vec<_> = branches.iter().map(|(_, block)| self.block(block)).collect();
        let otherwise = self.block(otherwise);
        let has_effects = branches.iter().any(|(condition, _)| self.has_effects(condition));
        if otherwise.is_empty() && blocks.iter().all(Vec::is_empty) && !has_effects {
            self.pending.truncate(before.0);
            (self.shared, self.doubts) = (before.1, before.2);
            return None;
        }
        let conditions = kept.into_iter().zip(branches).map(|(known, (condition, _))| self.needing(known, condition));
        Some(StmtKind::If(conditions.zip(blocks).collect(), otherwise))
    }

    fn declare_local(&mut self, local: LocalId, known: Result<Expr, Parts>) -> Option<Expr> {
        self.dropped.remove(&local);
        known.map_err(|parts| self.dropped.insert(local, parts)).ok()
    }

    /// Binds an alias or a parameter, and gives its value unless it is dropped.
    pub(super) fn bind(&mut self, local: LocalId, expr: &'a Expr, out: Option<&mut Block>) -> Option<Expr> {
        let known = self.argument(local, expr, out);
        self.declare_local(local, known)
    }

    fn argument(&mut self, local: LocalId, expr: &'a Expr, out: Option<&mut Block>) -> Result<Expr, Parts> {
        let names_cells = self.model.shares_cells(self.model[local].ty, expr);
        let known = match self.absence(expr) {
            _ if self.has_effects(expr) => Ok(self.exactly(expr)),
            Some(parts) => Err(parts),
            // Writes through it have to reach the place.
            None if names_cells => Ok(self.target(expr).expect("the place is not absent")),
            None => self.value(expr),
        };
        if known.is_err() || !self.model[expr.ty].is_scalar() {
            self.flow(expr, out);
        }
        known
    }

    fn specialise(
        &mut self,
        id: FunctionId,
        arguments: &'a Vec<Expr>,
        mut out: Option<&mut Block>,
    ) -> (Function, Vec<Expr>) {
        let (function, callee) = (&self.model[id], self.aliases.callee(self.context, arguments));
        let pairs = function.parameters.iter().zip(arguments);
        let known: Vec<_> = pairs.map(|(&local, given)| self.argument(local, given, out.as_deref_mut())).collect();
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        for (&local, known) in function.parameters.iter().zip(known) {
            if let Some(argument) = self.declare_local(local, known) {
                parameters.push(local);
                arguments.push(argument);
            }
        }
        let caller = std::mem::replace(&mut self.context, callee);
        let (shared, quantified) = (std::mem::take(&mut self.shared), std::mem::take(&mut self.quantified));
        let mut body = self.block(&function.body);
        (self.context, self.shared, self.quantified) = (caller, shared, quantified);
        tidy::block(&mut body, self.model.locals.len(), &tidy::effects(&self.out));
        (Function { name: function.name.clone(), parameters, body, ..*function }, arguments)
    }

    /// Calls that come out the same share one copy.
    fn add_function(&mut self, function: Function) -> FunctionId {
        let text = format!("{function:?}");
        let twin =
            self.out.functions.iter().position(|other| other.span == function.span && format!("{other:?}") == text);
        twin.map_or_else(|| self.out.add_function(function), FunctionId::new)
    }

    /// A function without effects is unknown where its body would need more data.
    pub(super) fn call_in_expression(&mut self, id: FunctionId, arguments: &'a Vec<Expr>) -> Result<ExprKind, Parts> {
        let needed = self.needed.take();
        let (function, arguments) = self.without_choices(|this| this.specialise(id, arguments, None));
        match std::mem::replace(&mut self.needed, needed) {
            Some(parts) => Err(parts),
            None => Ok(ExprKind::Call(self.add_function(function), arguments)),
        }
    }
}
