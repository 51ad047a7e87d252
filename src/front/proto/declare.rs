//! Declarations, in the order they are written.

use super::ast::{self, Claim, ItemKind, Name, Origin, Sort};
use super::expr::{and, implies};
use super::scope::{Context, Meaning, Reader, fail};
use super::stmt::LIVE;
use super::types::contains;
use super::{Result, parse};
use crate::model::{
    Binary, Domain, Expr, ExprKind, Field, GlobalId, Model, Predicate, Prefix, Property, PropertyKind, Rule, StmtKind,
    TypeId, TypeKind,
};
use crate::source::{Diagnostic, Span};

impl Reader<'_> {
    pub fn item(&mut self, item: &ast::Item) -> Result<()> {
        let span = item.span;
        match &item.kind {
            ItemKind::Include(_) => return fail(span, "only a model's file can include another"),
            ItemKind::Constant(name, value) => self.constant(name, value.as_ref())?,
            ItemKind::Sort { sort, ordered, name, size } => {
                let kind =
                    TypeKind::Scalarset { size: self.bound(size)?, ordered: *ordered, any_size: *sort == Sort::Data };
                let ty = self.add_type(kind, span)?;
                self.name_type(name, ty)?;
                if *sort == Sort::Process {
                    self.add_process_type(ty);
                }
            }
            ItemKind::ProcessRange(name, written) => {
                let ty = self.ty(written)?;
                if !matches!(self.model[ty].kind, TypeKind::Range { .. }) {
                    return fail(written.span, "expected a range, such as `1..N`");
                }
                self.name_type(name, ty)?;
                self.add_process_type(ty);
            }
            ItemKind::Type(name, ty) => self.ty(ty).and_then(|ty| self.name_type(name, ty))?,
            ItemKind::Pool(name, Some(size), fields) => self.pool(name, size, fields, span)?,
            ItemKind::Pool(name, None, fields) => self.heap(name, fields)?,
            ItemKind::Variables((names, ty), source) => {
                let ty = self.ty(ty)?;
                let mut block = Vec::new();
                for name in names {
                    let (_, place) = self.global(name, ty)?;
                    match source {
                        Some(source) => {
                            self.within(Context::Rule, |this| this.assign(place, source, span, &mut block))?
                        }
                        None => self.clear_collections(place, &mut block),
                    }
                }
                self.initial.extend(block);
            }
            ItemKind::Function(function) => drop(self.function(function, None)?),
            ItemKind::Init(rule) => {
                self.scoped(|this| this.rule(rule, span)).map(|rule| self.model.starts.push(rule))?
            }
            ItemKind::Rule(rule) => {
                self.scoped(|this| this.rule(rule, span)).map(|rule| self.model.rules.push(rule))?
            }
            ItemKind::Claim(claim, name, binders, condition) => {
                self.scoped(|this| this.claim(*claim, name.as_ref(), binders, condition, span))?
            }
            ItemKind::Terminal(_) if self.model.valid_end.is_some() => return fail(span, "`terminal` is given twice"),
            ItemKind::Terminal(condition) => self.model.valid_end = Some(self.condition(condition)?),
            ItemKind::Relevant(paths) => paths.iter().try_for_each(|path| self.relevant(path))?,
        }
        Ok(())
    }

    /// Puts what the declarations of variables do before each start state.
    pub fn finish(mut self) -> Result<Model> {
        let Reader { model, initial, .. } = &mut self;
        if model.starts.is_empty() {
            let Some(span) = initial.first().map(|statement| statement.span) else {
                return fail(
                    Span::default(),
                    "the model has no initial state: give its variables values, or add `init`",
                );
            };
            model.starts.push(Rule {
                name: "init".into(),
                prefix: Vec::new(),
                guard: None,
                body: Vec::new(),
                priority: 0,
                span,
            });
        }
        for start in model.starts.iter_mut().filter(|_| !initial.is_empty()) {
            let reads_state =
                |guard: &mut Expr| contains(guard, |kind| matches!(kind, ExprKind::Global(_) | ExprKind::Call(..)));
            let has_alias = start.prefix.iter().any(|entry| matches!(entry, Prefix::Alias(..)));
            let guard = start.guard.take_if(|guard| has_alias || reads_state(guard));
            let check = guard.map(|guard| StmtKind::Assume(guard).at(start.span));
            start.body.splice(..0, initial.iter().cloned().chain(check));
        }
        self.collect_garbage()?;
        Ok(self.model)
    }

    fn add_process_type(&mut self, ty: TypeId) {
        match self.model.process_type {
            Some(first) if first == ty || self.model.other_processes.contains(&ty) => {}
            Some(_) => self.model.other_processes.push(ty),
            None => self.model.process_type = Some(ty),
        }
    }

    fn constant(&mut self, name: &Name, written: Option<&ast::Expr>) -> Result<()> {
        let written = written.map(|value| self.expr(value, None)).transpose()?;
        let value = match (self.defines.iter().rfind(|(defined, _)| *defined == name.text), written) {
            (None, Some(value)) => value,
            (None, None) => {
                return fail(name.span, format!("`{0}` has no value; give it with `-D {0}=VALUE`", name.text));
            }
            (Some((_, text)), written) => parse::expr(text, Origin::At(name.span))
                .and_then(|value| match written {
                    Some(written) => self.typed(&value, written.ty),
                    None => self.expr(&value, None),
                })
                .map_err(|error| Diagnostic::error(name.span, format!("-D {}: {}", name.text, error.message)))?,
        };
        let ty = value.ty;
        let id = self.model.add_constant(name.text.clone(), value, name.span)?;
        self.declare(name, Meaning::Value(Expr::new(ExprKind::Constant(id), ty, name.span)))
    }

    fn global(&mut self, name: &Name, ty: TypeId) -> Result<(GlobalId, Expr)> {
        let id = self.model.add_global(name.text.clone(), ty, name.span)?;
        let place = Expr::new(ExprKind::Global(id), ty, name.span);
        self.declare(name, Meaning::Value(place.clone()))?;
        Ok((id, place))
    }

    fn pool(&mut self, name: &Name, size: &ast::Expr, fields: &[ast::Group], span: Span) -> Result<()> {
        let kind = TypeKind::Scalarset { size: self.bound(size)?, ordered: false, any_size: false };
        let index = self.add_type(kind, span)?;
        self.name_type(name, index)?;
        let element = self.record(vec![Field { name: LIVE.into(), ty: TypeId::BOOL }], fields, span)?;
        let ty = self.add_type(TypeKind::Array { index, element }, span)?;
        let (id, _) = self.global(&Name { text: format!("{}_pool", name.text), span: name.span }, ty)?;
        self.open_pool(index, id, element, span);
        Ok(())
    }

    /// Makes a variable the pool of a type, with every object free at the start.
    pub fn open_pool(&mut self, index: TypeId, id: GlobalId, element: TypeId, span: Span) {
        self.pools.insert(index, id);
        let objects = Expr::new(ExprKind::Global(id), self.model[id].ty, self.model[id].span);
        let (free, mut block) = (self.free_object(element, span), Vec::new());
        self.each_element(objects, &mut block, |_, object, body| body.push(StmtKind::Assign(object, free).at(span)));
        self.initial.extend(block);
    }

    /// The binders of a rule or property, and the condition that those over sets put on them.
    fn prefix(&mut self, binders: &[ast::Binder]) -> Result<(Vec<Prefix>, Option<Expr>)> {
        let (mut prefix, mut filters) = (Vec::new(), Vec::new());
        for (entry, filter) in self.binders(binders)? {
            let (Prefix::Alias(local, _) | Prefix::Parameter(crate::model::Binder { local, .. })) = entry;
            // A prefix is evaluated before the guard, and so also for values outside the set.
            if !filters.is_empty()
                && !matches!(&entry, Prefix::Parameter(binder) if matches!(binder.domain, Domain::Type))
            {
                return fail(
                    self.model[local].span,
                    "this cannot follow a binder over a set or a heap; test the set with `when`",
                );
            }
            prefix.push(entry);
            filters.extend(filter);
        }
        let span = filters.first().map(|filter: &Expr| filter.span);
        Ok((prefix, span.map(|span| Expr::join(Binary::And, filters, span))))
    }

    fn rule(&mut self, rule: &ast::Rule, span: Span) -> Result<Rule> {
        let priority = match &rule.priority {
            Some(written) => i8::try_from(self.bound(written)?.value)
                .or_else(|_| fail(written.span, "a priority is between -128 and 127"))?,
            None => 0,
        };
        let (prefix, filter) = self.prefix(&rule.binders)?;
        let guard = match &rule.guard {
            Some(guard) => Some(and(filter, self.condition(guard)?)),
            None => filter,
        };
        let body = self.within(Context::Rule, |this| this.block(&rule.body))?;
        let name = rule.name.as_ref().map_or("init".into(), |name| name.text.clone());
        Ok(Rule { name, prefix, guard, body, priority, span })
    }

    fn claim(
        &mut self,
        claim: Claim,
        name: Option<&Name>,
        binders: &[ast::Binder],
        condition: &ast::Expr,
        span: Span,
    ) -> Result<()> {
        let (prefix, filter) = self.prefix(binders)?;
        if claim == Claim::Temporal {
            if let Some(filter) = filter {
                return fail(
                    filter.span,
                    "a temporal property cannot range over a set or a heap, which changes along a run",
                );
            }
            let kind = PropertyKind::Temporal(prefix, self.temporal(condition)?);
            let name = self.property_name("temporal", name);
            self.model.add_property(name, kind, span);
            return Ok(());
        }
        let predicate = Predicate { prefix, condition: implies(filter, self.condition(condition)?) };
        let (keyword, kind) = match claim {
            Claim::Assume => {
                self.model.assumptions.push(predicate);
                let name = self.property_name("assume", name);
                self.model.assumed.push(name);
                return Ok(());
            }
            Claim::Lemma => ("lemma", PropertyKind::Invariant(predicate)),
            Claim::Cover => ("cover", PropertyKind::Cover(Some(predicate))),
            Claim::Liveness => ("liveness", PropertyKind::Liveness(predicate)),
            _ => ("invariant", PropertyKind::Invariant(predicate)),
        };
        let property = Property { name: self.property_name(keyword, name), kind, span };
        if claim == Claim::Lemma { &mut self.model.hints } else { &mut self.model.properties }.push(property);
        Ok(())
    }

    /// A variable or pool, then fields; arrays are passed through.
    fn relevant(&mut self, path: &[Name]) -> Result<()> {
        let pool = self.names.types.get(&path[0].text).and_then(|(ty, _)| self.pools.get(ty));
        let global = match pool.copied() {
            Some(pool) => pool,
            None => match self.resolve(&path[0])? {
                Meaning::Value(Expr { kind: ExprKind::Global(id), .. }) => id,
                _ => return fail(path[0].span, format!("`{}` is not a variable", path[0].text)),
            },
        };
        let (mut text, mut ty) = (self.model[global].name.clone(), self.model[global].ty);
        for name in &path[1..] {
            while let TypeKind::Array { element, .. } = self.model[ty].kind {
                ty = element;
            }
            ty = self.field(ty, name)?.1;
            text = format!("{text}.{}", name.text);
        }
        self.model.relevant.push(text);
        Ok(())
    }
}
