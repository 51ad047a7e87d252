//! Pools without a size, whose objects are collected once no variable leads to them.
//!
//! A heap is a pool with room for a limited number of objects, and a `new` that finds none left stops
//! the search. Each rule that can change a reference ends by marking and sweeping. An unused object
//! is then blank and has no references, so it does not matter which one `new` takes, and two heaps
//! that differ only in their objects' names are one orbit of the pool's symmetry.

use super::Result;
use super::ast::{self, Name};
use super::scope::{Access, Reader, fail};
use super::stmt::{LIVE, live, only_if, undefined};
use crate::model::{
    Binary, Binder, Block, Bound, Domain, Expr, ExprKind, Field, Function, FunctionId, GlobalId, Model, Rule, Stmt,
    StmtKind, TypeId, TypeKind, Value,
};
use crate::source::{Diagnostic, Span};

/// The `-D` name for the most objects in each heap.
pub const LIMIT: &str = "HEAP_LIMIT";
const DEFAULT_LIMIT: Value = 8;
/// Symmetry reaches no further.
const HIGHEST_LIMIT: Value = 1 << 10;

/// The locals of the collector.
struct Marks {
    /// For each heap, an array that says which objects have been reached.
    reached: Vec<(TypeId, Expr)>,
    /// Whether the last pass has reached any more.
    grew: Expr,
    /// By type, whether a value can hold a reference.
    refers: Vec<bool>,
}

fn set(flag: &Expr, value: bool) -> Stmt {
    StmtKind::Assign(flag.clone(), Expr::boolean(value, flag.span)).at(flag.span)
}

fn is_null(reference: &Expr) -> Expr {
    Expr::new(ExprKind::IsUndefined(Box::new(reference.clone())), TypeId::BOOL, reference.span)
}

/// By type, whether a value can hold a reference into a heap; perhaps only outside multisets and channels.
fn referring_types(model: &Model, in_collections: bool) -> Vec<bool> {
    let mut refers = Vec::<bool>::new();
    for (at, ty) in model.types.iter().enumerate() {
        refers.push(match &ty.kind {
            TypeKind::Record(fields) => fields.iter().any(|field| refers[field.ty.index()]),
            TypeKind::Array { element, .. } => refers[element.index()],
            TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. } => {
                in_collections && refers[element.index()]
            }
            _ => model.heaps.contains(&TypeId::new(at)),
        });
    }
    refers
}

impl Reader<'_> {
    pub fn heap(&mut self, name: &Name, fields: &[ast::Group]) -> Result<()> {
        let (span, given) = (name.span, self.defines.iter().rfind(|(defined, _)| defined == LIMIT));
        let limit = given.map_or(Some(DEFAULT_LIMIT), |(_, text)| text.parse().ok());
        let Some(limit @ 1..=HIGHEST_LIMIT) = limit else {
            return Err(Diagnostic::general(format!("-D {LIMIT}: expected a number from 1 to {HIGHEST_LIMIT}")));
        };
        let kind = TypeKind::Scalarset { size: Bound::fixed(limit, span), ordered: false, any_size: false };
        let index = self.add_type(kind, span)?;
        self.name_type(name, index)?;
        self.model.heaps.push(index);
        let element = self.record(vec![Field { name: LIVE.into(), ty: TypeId::BOOL }], fields, span)?;
        self.fields.entry(element).or_default().remove(LIVE);
        let ty = self.model.add_type(None, TypeKind::Array { index, element }, span)?;
        let objects = self.model.add_global(format!("{}_pool", name.text), ty, span)?;
        self.open_pool(index, objects, element, span);
        Ok(())
    }

    /// Refuses what would depend on the names or the number of the objects in a heap.
    pub fn refuse_heap(&self, ty: TypeId, span: Span, what: &str) -> Result<()> {
        if self.model.heaps.contains(&ty) {
            return fail(span, format!("`{}` is a pool without a size, so {what}", self.model.type_name(ty)));
        }
        Ok(())
    }

    /// For a binder over a heap, the condition that its object exists.
    pub fn existence(&self, reference: &Expr) -> Option<Expr> {
        self.object(reference).filter(|_| self.model.heaps.contains(&reference.ty)).map(|object| live(&object))
    }

    /// A loop whose order changes nothing but the names of objects.
    fn unordered(
        &mut self,
        ty: TypeId,
        domain: Domain,
        span: Span,
        body: impl FnOnce(&mut Self, Expr) -> Block,
    ) -> Stmt {
        let (local, each) = self.hidden_local("each", ty, Access::Fixed, span);
        self.model.unordered_loops.push(local);
        StmtKind::For(Binder { local, domain }, body(self, each)).at(span)
    }

    fn object_of(&self, reference: &Expr) -> Expr {
        self.object(reference).expect("a heap is a pool")
    }

    /// Gives a null reference an unused object.
    pub fn take_unused(&mut self, fresh: &Expr, span: Span) -> Block {
        let search = self.unordered(fresh.ty, Domain::Type, span, |this, each| {
            let is_first = Expr::binary(Binary::And, is_null(fresh), live(&this.object_of(&each)).negated());
            only_if(Some(is_first), vec![StmtKind::Assign(fresh.clone(), each).at(span)], span)
        });
        let (name, limit) = (self.model.type_name(fresh.ty), self.model[fresh.ty].count);
        let cause = format!("the heap of `{name}` grows past the limit of {limit} objects; -D {LIMIT} raises it");
        self.model.processes.limits.push(Diagnostic::unsupported(span, cause));
        // Storing an integer that is too large stops a search with `unknown`, in any engine.
        let (local, _) = self.hidden_local("too_many_objects", TypeId::INTEGER, Access::Own, span);
        let overflow = StmtKind::Let(local, Expr::integer(1 << 63, span)).at(span);
        [vec![search], only_if(Some(is_null(fresh)), vec![overflow], span)].concat()
    }

    /// Makes each start state, and each rule that can change a reference, end with a collection.
    pub fn collect_garbage(&mut self) -> Result<()> {
        let Some(&first) = self.model.heaps.first() else { return Ok(()) };
        self.refuse_clearing()?;
        let refers = referring_types(&self.model, true);
        let collector = self.collector(refers.clone(), self.model[first].span)?;
        for rule in self.model.starts.iter_mut().chain(&mut self.model.rules).filter(|it| may_relink(it, &refers)) {
            let collect = StmtKind::Call(collector, Vec::new());
            for statement in &mut rule.body {
                statement.walk_mut(&mut |inner| {
                    if matches!(inner.kind, StmtKind::Return(_)) {
                        inner.kind = StmtKind::Block(vec![collect.clone().at(rule.span), inner.clone()]);
                    }
                });
            }
            rule.body.push(collect.at(rule.span));
        }
        Ok(())
    }

    /// `clear` would give a reference the first object, whether or not that exists.
    fn refuse_clearing(&self) -> Result<()> {
        let (model, refers, mut found) = (&self.model, referring_types(&self.model, false), None);
        let rules = model.starts.iter().chain(&model.rules).map(|rule| &rule.body);
        for statement in rules.chain(model.functions.iter().map(|function| &function.body)).flatten() {
            statement.walk(&mut |inner| {
                if matches!(&inner.kind, StmtKind::Clear(place) if refers[place.ty.index()]) {
                    found.get_or_insert(inner.span);
                }
            });
        }
        found.map_or(Ok(()), |span| fail(span, "a pool without a size has no first object for `clear` to give"))
    }

    fn collector(&mut self, refers: Vec<bool>, span: Span) -> Result<FunctionId> {
        let (flag, grew) = self.hidden_local("grew", TypeId::BOOL, Access::Own, span);
        let mut body = vec![StmtKind::Let(flag, Expr::boolean(false, span)).at(span)];
        let mut marks = Marks { reached: Vec::new(), grew, refers };
        for index in self.model.heaps.clone() {
            let ty = self.model.add_type(None, TypeKind::Array { index, element: TypeId::BOOL }, span)?;
            let (local, reached) = self.hidden_local("reached", ty, Access::Own, span);
            body.extend(
                [StmtKind::Let(local, undefined(ty, span)), StmtKind::Clear(reached.clone())].map(|it| it.at(span)),
            );
            marks.reached.push((index, reached));
        }
        for id in (0..self.model.globals.len()).map(GlobalId::new) {
            if self.model.heaps.iter().all(|heap| self.pools[heap] != id) {
                body.extend(self.mark_within(Expr::new(ExprKind::Global(id), self.model[id].ty, span), &marks));
            }
        }
        let (mut pass, mut sweep) = (vec![set(&marks.grew, false)], Vec::new());
        for (heap, reached) in &marks.reached {
            pass.push(self.unordered(*heap, Domain::Type, span, |this, each| {
                let fields = this.mark_within(this.object_of(&each), &marks);
                only_if(Some(this.element(reached.clone(), each)), fields, span)
            }));
            sweep.push(self.unordered(*heap, Domain::Type, span, |this, each| {
                let object = this.object_of(&each);
                let is_lost = Expr::binary(Binary::And, live(&object), this.element(reached.clone(), each).negated());
                let blank = this.free_object(object.ty, span);
                only_if(Some(is_lost), vec![StmtKind::Assign(object, blank).at(span)], span)
            }));
        }
        body.push(StmtKind::While(marks.grew, pass).at(span));
        body.extend(sweep);
        Ok(self.add_function(Function { name: "collect".into(), parameters: Vec::new(), result: None, body, span }))
    }

    /// Marks the objects that a value refers to.
    fn mark_within(&mut self, value: Expr, marks: &Marks) -> Block {
        let span = value.span;
        let (ty, domain) = match self.model[value.ty].kind.clone() {
            _ if !marks.refers[value.ty.index()] => return Vec::new(),
            TypeKind::Record(fields) => {
                let part = |(at, ty)| Expr::new(ExprKind::Field(Box::new(value.clone()), at), ty, span);
                let parts = fields.iter().map(|field| field.ty).enumerate().map(part);
                return parts.flat_map(|part| self.mark_within(part, marks)).collect();
            }
            TypeKind::Array { index, .. } => (index, Domain::Type),
            TypeKind::Multiset { .. } | TypeKind::Queue { .. } => {
                (TypeId::INTEGER, Domain::Slots(value.clone().into()))
            }
            _ => {
                let (_, reached) = marks.reached.iter().find(|(heap, _)| *heap == value.ty).expect("it is a reference");
                let mark = self.element(reached.clone(), value.clone());
                let is_new = Expr::binary(Binary::And, is_null(&value).negated(), mark.clone().negated());
                return only_if(Some(is_new), vec![set(&mark, true), set(&marks.grew, true)], span);
            }
        };
        vec![self.unordered(ty, domain, span, |this, each| this.mark_within(this.element(value, each), marks))]
    }
}

fn may_relink(rule: &Rule, refers: &[bool]) -> bool {
    let mut found = false;
    for statement in &rule.body {
        statement.walk(&mut |inner| {
            found |= inner.target().is_some_and(|place| refers[place.ty.index()])
                || matches!(inner.kind, StmtKind::Call(..))
                || inner.parts().0.into_iter().any(Expr::has_call);
        });
    }
    found
}
