//! The walk over a model that unifies the classes of the places that it copies between.

use super::{Aliases, Class, Context, Edge, Node, allocation};
use crate::engine::regions::defined::surely_defined;
use crate::model::{
    Binder, Expr, ExprKind, FunctionId, GlobalId, LocalId, Model, Prefix, PropertyKind, Rule, Stmt, StmtKind, TypeId,
    TypeKind,
};
use crate::source::{Diagnostic, Span};
use rustc_hash::FxHashSet;

/// The most calls, counted once for each way to reach them.
const MAX_CALLS: usize = 100_000;

impl Aliases {
    pub fn new(model: &Model) -> Result<Self, Diagnostic> {
        let mut first = Analysis::run(model, FxHashSet::default())?;
        let wild = first.accesses.iter().filter(|&&(_, class)| first.aliases.node(class).is_wild);
        first.shared.extend(wild.map(|(pool, _)| pool));
        let separate: FxHashSet<_> = first.pools.difference(&first.shared).copied().collect();
        Ok(if separate.is_empty() { first } else { Analysis::run(model, separate)? }.aliases)
    }
}

struct Analysis<'m> {
    model: &'m Model,
    aliases: Aliases,
    /// The pools whose objects are told apart by the classes of their references.
    separate: FxHashSet<GlobalId>,
    /// The arrays that objects are taken from, and those that may be given back or reached otherwise.
    pools: FxHashSet<GlobalId>,
    shared: FxHashSet<GlobalId>,
    accesses: Vec<(GlobalId, Class)>,
    /// In a start state: the pools that it has taken objects from.
    start: Option<FxHashSet<GlobalId>>,
    /// Whether the statement at hand takes an object, or empties a pool before any is taken.
    is_exempt: bool,
    bound: FxHashSet<LocalId>,
    context: Context,
    stack: Vec<(FunctionId, Class)>,
}

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

impl<'m> Analysis<'m> {
    fn run(model: &'m Model, separate: FxHashSet<GlobalId>) -> Result<Self> {
        let (aliases, pools, shared, accesses, bound, context, stack) = Default::default();
        let mut this = Analysis {
            model,
            aliases,
            separate,
            pools,
            shared,
            accesses,
            start: None,
            is_exempt: false,
            bound,
            context,
            stack,
        };
        this.aliases.nodes.resize_with(model.globals.len(), Node::default);
        for start in &model.starts {
            this.start = Some(FxHashSet::default());
            this.rule(start)?;
            let mut defined = FxHashSet::default();
            surely_defined(model, &start.body, &mut Vec::new(), &mut defined);
            for (at, global) in model.globals.iter().enumerate() {
                this.mark_undefined(Class::new(at), global.ty, &mut vec![at], &defined);
            }
        }
        this.start = None;
        model.rules.iter().try_for_each(|rule| this.rule(rule))?;
        let invariants = model.properties.iter().filter_map(|property| match &property.kind {
            PropertyKind::Invariant(predicate) => Some(predicate),
            _ => None,
        });
        for predicate in invariants.chain(&model.assumptions) {
            this.prefix(&predicate.prefix)?;
            this.expr(&predicate.condition)?;
        }
        Ok(this)
    }

    fn rule(&mut self, rule: &Rule) -> Result<()> {
        self.prefix(&rule.prefix)?;
        rule.guard.iter().try_for_each(|guard| self.expr(guard).map(drop))?;
        self.block(&rule.body)
    }

    fn prefix(&mut self, prefix: &[Prefix]) -> Result<()> {
        prefix.iter().try_for_each(|entry| match entry {
            Prefix::Parameter(binder) => self.binder(binder),
            Prefix::Alias(local, expr) => self.alias(self.context, *local, expr),
        })
    }

    fn local(&mut self, context: Context, local: LocalId) -> Class {
        let fresh = self.aliases.fresh();
        *self.aliases.locals.entry((context, local)).or_insert(fresh)
    }

    fn binder(&mut self, binder: &Binder) -> Result<()> {
        self.bound.insert(binder.local);
        let class = self.local(self.context, binder.local);
        self.mark(class, self.model[binder.local].ty, |node| node.is_wild = true);
        binder.domain.operands().into_iter().try_for_each(|operand| self.expr(operand).map(drop))
    }

    fn alias(&mut self, context: Context, local: LocalId, expr: &Expr) -> Result<()> {
        self.may_free(expr);
        let (class, model, mut place) = (self.local(context, local), self.model, expr);
        while let ExprKind::Field(base, _) | ExprKind::Index(base, _) = &place.kind {
            // The position may be emptied while it has this name.
            if let TypeKind::Queue { .. } = model[base.ty].kind {
                self.mark(class, expr.ty, |node| node.may_be_null = true);
            }
            place = base;
        }
        self.copy(class, expr)
    }

    fn copy(&mut self, to: Class, value: &Expr) -> Result<()> {
        let from = self.expr(value)?;
        // A start state may copy a variable before it gives that a value.
        let mut is_early = false;
        value.walk(&mut |inner| match inner.kind {
            ExprKind::Global(_) => is_early = true,
            ExprKind::Local(local) => is_early |= !self.bound.contains(&local),
            _ => {}
        });
        if is_early && self.start.is_some() {
            self.mark(from, value.ty, |node| node.may_be_null = true);
        }
        self.aliases.unify(to, from);
        Ok(())
    }

    fn mark(&mut self, class: Class, ty: TypeId, mark: fn(&mut Node)) {
        let model = self.model;
        let inner = match &model[ty].kind {
            TypeKind::Record(fields) => fields.iter().enumerate().map(|(at, f)| (Edge::Field(at), f.ty)).collect(),
            TypeKind::Array { element, .. } | TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. } => {
                vec![(Edge::Element, *element)]
            }
            _ => Vec::new(),
        };
        let class = self.aliases.find(class);
        mark(&mut self.aliases.nodes[class.index()]);
        for (edge, ty) in inner {
            let inner = self.aliases.follow(class, edge);
            self.mark(inner, ty, mark);
        }
    }

    fn mark_undefined(&mut self, class: Class, ty: TypeId, path: &mut Vec<usize>, defined: &FxHashSet<Vec<usize>>) {
        let model = self.model;
        match &model[ty].kind {
            _ if defined.contains(path) => {}
            TypeKind::Array { element, .. } => {
                let inner = self.aliases.follow(class, Edge::Element);
                self.mark_undefined(inner, *element, path, defined);
            }
            TypeKind::Record(fields) => {
                for (at, field) in fields.iter().enumerate() {
                    let inner = self.aliases.follow(class, Edge::Field(at));
                    path.push(at);
                    self.mark_undefined(inner, field.ty, path, defined);
                    path.pop();
                }
            }
            _ => self.mark(class, ty, |node| node.may_be_null = true),
        }
    }

    /// Notes a place that is written, or may be: an object of a pool, or its first field, frees it.
    fn may_free(&mut self, place: &Expr) {
        let object = if let ExprKind::Field(object, 0) = &place.kind { object } else { place };
        if let ExprKind::Index(array, _) = &object.kind
            && let ExprKind::Global(pool) = array.kind
            && !self.is_exempt
        {
            self.shared.insert(pool);
        }
    }

    fn block(&mut self, block: &[Stmt]) -> Result<()> {
        for (at, statement) in block.iter().enumerate() {
            match (&statement.kind, block.get(at + 1).map(|next| &next.kind)) {
                (StmtKind::Let(local, value), Some(StmtKind::Choose(Expr { kind: ExprKind::Local(chosen), .. })))
                    if local == chosen =>
                {
                    self.expr(value)?;
                }
                _ => self.statement(statement)?,
            }
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Stmt) -> Result<()> {
        use StmtKind as S;
        match &statement.kind {
            S::Block(block) if let Some((pool, fresh)) = allocation(statement) => {
                self.pools.insert(pool);
                // The object is still free while its fields are computed, so a call may take it too.
                let calls = block[3].parts().0.into_iter().any(Expr::has_call);
                self.shared.extend(calls.then_some(pool));
                self.bound.insert(fresh);
                self.start.iter_mut().for_each(|taken| taken.extend([pool]));
                self.is_exempt = true;
                self.block(&block[..4])?;
                self.is_exempt = false;
                return self.block(&block[4..]);
            }
            S::Let(local, value) => {
                let class = self.local(self.context, *local);
                return self.copy(class, value);
            }
            S::Alias(local, expr) => return self.alias(self.context, *local, expr),
            S::Assign(place, value) => {
                self.may_free(place);
                let class = self.expr(place)?;
                return self.copy(class, value);
            }
            S::Insert(collection, value) => {
                let class = self.expr(collection)?;
                let element = self.aliases.follow(class, Edge::Element);
                return self.copy(element, value);
            }
            S::Choose(place) | S::Clear(place) => {
                self.may_free(place);
                let class = self.expr(place)?;
                if !self.is_exempt {
                    self.mark(class, place.ty, |node| node.is_wild = true);
                }
                return Ok(());
            }
            S::For(binder, body) => {
                self.binder(binder)?;
                let (accesses, is_exempt) = (self.accesses.len(), self.empties_pool(body));
                self.is_exempt = is_exempt;
                self.block(body)?;
                self.is_exempt = false;
                self.accesses.truncate(if is_exempt { accesses } else { usize::MAX });
                return Ok(());
            }
            S::Call(function, arguments) => return self.call(*function, arguments, statement.span).map(drop),
            S::Return(Some(value)) if let Some(&(_, result)) = self.stack.last() => return self.copy(result, value),
            _ => {}
        }
        let (exprs, blocks) = statement.parts();
        exprs.into_iter().try_for_each(|expr| self.expr(expr).map(drop))?;
        blocks.into_iter().try_for_each(|block| self.block(block))
    }

    /// Whether a loop's body only fills a pool that a start state has taken nothing from yet. `new`
    /// overwrites an object, so nothing that is stored there can be read through a reference.
    fn empties_pool(&self, body: &[Stmt]) -> bool {
        let ([Stmt { kind: StmtKind::Assign(object, value), .. }], Some(taken)) = (body, &self.start) else {
            return false;
        };
        let mut is_constant = true;
        value.walk(&mut |inner| is_constant &= !inner.is_place());
        let ExprKind::Index(array, index) = &object.kind else { return false };
        let is_untouched = matches!(array.kind, ExprKind::Global(pool) if !taken.contains(&pool));
        // A statement that runs again could empty the pool after an object was taken.
        let runs_once = |start: &Rule| {
            start.body.iter().any(|top| matches!(&top.kind, StmtKind::For(_, own) if std::ptr::eq(&own[..], body)))
        };
        is_constant
            && is_untouched
            && matches!(index.kind, ExprKind::Local(_))
            && self.model.starts.iter().any(runs_once)
    }

    fn call(&mut self, id: FunctionId, arguments: &Vec<Expr>, span: Span) -> Result<Class> {
        let function = &self.model[id];
        if self.stack.iter().any(|(active, _)| *active == id) {
            return Err(Diagnostic::unsupported(span, format!("`{}` is recursive", function.name)));
        } else if self.aliases.calls.len() == MAX_CALLS {
            return Err(Diagnostic::unsupported(span, format!("the model makes more than {MAX_CALLS} calls")));
        }
        let (result, next) = (self.aliases.fresh(), Context(self.aliases.calls.len() as u32 + 1));
        let callee = *self.aliases.calls.entry((self.context, arguments)).or_insert(next);
        let was_exempt = std::mem::take(&mut self.is_exempt);
        function.parameters.iter().zip(arguments).try_for_each(|(&local, given)| self.alias(callee, local, given))?;
        let caller = std::mem::replace(&mut self.context, callee);
        self.stack.push((id, result));
        self.block(&function.body)?;
        self.stack.pop();
        (self.context, self.is_exempt) = (caller, was_exempt);
        let returns = matches!(function.body.last(), Some(Stmt { kind: StmtKind::Return(Some(_)), .. }));
        let mut leaves_early = false;
        for statement in &function.body {
            statement.walk(&mut |inner| leaves_early |= matches!(inner.kind, StmtKind::Return(None)));
        }
        if let Some(ty) = function.result.filter(|_| !returns || leaves_early) {
            self.mark(result, ty, |node| node.may_be_null = true);
        }
        Ok(result)
    }

    fn expr(&mut self, expr: &Expr) -> Result<Class> {
        use ExprKind as E;
        let class = match &expr.kind {
            E::Global(id) => (self.shared.insert(*id), Class::new(id.index())).1,
            E::Local(id) => self.local(self.context, *id),
            E::Field(record, field) => {
                self.expr(record).map(|class| self.aliases.follow(class, Edge::Field(*field)))?
            }
            E::Index(base, index) => self.element(base, index, expr.ty)?,
            E::Convert(value) => self.expr(value)?,
            E::Call(function, arguments) => self.call(*function, arguments, expr.span)?,
            E::Conditional(condition, a, b) => {
                let (_, a, b) = (self.expr(condition)?, self.expr(a)?, self.expr(b)?);
                self.aliases.unify(a, b);
                a
            }
            E::Compose(parts) => {
                let (class, is_record) =
                    (self.aliases.fresh(), matches!(self.model[expr.ty].kind, TypeKind::Record(_)));
                for (at, part) in parts.iter().enumerate() {
                    let inner = self.aliases.follow(class, if is_record { Edge::Field(at) } else { Edge::Element });
                    self.copy(inner, part)?;
                }
                class
            }
            _ => {
                match &expr.kind {
                    E::Quantified(_, binder, body) => self.binder(binder).and_then(|()| self.expr(body).map(drop))?,
                    _ => expr.operands().into_iter().try_for_each(|operand| self.expr(operand).map(drop))?,
                }
                let class = self.aliases.fresh();
                let is_null = matches!(expr.kind, E::Undefined);
                self.mark(class, expr.ty, if is_null { |n| n.may_be_null = true } else { |n| n.is_wild = true });
                class
            }
        };
        self.aliases.exprs.insert((self.context, expr), class);
        Ok(class)
    }

    fn element(&mut self, base: &Expr, index: &Expr, ty: TypeId) -> Result<Class> {
        let reference = self.expr(index)?;
        let class = if let ExprKind::Global(array) = base.kind {
            self.aliases.exprs.insert((self.context, base), Class::new(array.index()));
            self.accesses.push((array, reference));
            if self.separate.contains(&array) {
                return Ok(self.aliases.follow(reference, Edge::Object(array)));
            }
            Class::new(array.index())
        } else {
            self.expr(base)?
        };
        let element = self.aliases.follow(class, Edge::Element);
        if let TypeKind::Multiset { .. } = self.model[base.ty].kind {
            self.mark(element, ty, |node| node.may_be_null = true);
        }
        Ok(element)
    }
}
