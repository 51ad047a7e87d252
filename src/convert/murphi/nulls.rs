//! Which values may be undefined.
//!
//! Rumur stops when an undefined scalar is copied or compared, so such a use is printed behind an
//! `isundefined` test. The test changes nothing in CMurphi's meaning, which is ours: this estimate
//! only keeps the tests few.

use crate::analysis::pieces::Pieces;
use crate::convert::usage::Usage;
use crate::model::{Expr, ExprKind, FunctionId, GlobalId, Language, LocalId, Model, Stmt, StmtKind, TypeId, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};

/// Cells that are not told apart: the elements of an array, and the fields of one name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder<'m> {
    /// The undefined value itself.
    Literal,
    Global(GlobalId),
    Local(LocalId),
    Field(&'m str),
    Result(FunctionId),
}

/// A state variable and the fields that lead to a part of it, for every index on the way.
type Path = (GlobalId, Vec<usize>);

pub struct Nulls<'m> {
    model: &'m Model,
    /// Where the values of each holder are copied to.
    flows: FxHashMap<Holder<'m>, Vec<Holder<'m>>>,
    emptied: FxHashSet<TypeId>,
    undefined: FxHashSet<Holder<'m>>,
}

impl<'m> Nulls<'m> {
    pub fn new(model: &'m Model, usage: &Usage<'m>) -> Self {
        let mut nulls =
            Nulls { model, flows: Default::default(), emptied: Default::default(), undefined: Default::default() };
        for (index, function) in model.functions.iter().enumerate() {
            nulls.block(&function.body, Some(FunctionId::new(index)));
        }
        model.rules.iter().for_each(|rule| nulls.block(&rule.body, None));
        for start in &model.starts {
            let mut set = FxHashSet::default();
            nulls.start(&start.body, usage, &mut set);
            if matches!(model.language, Language::Murphi | Language::Proto) {
                for (id, global) in (0..).map(GlobalId).zip(&model.globals) {
                    nulls.unset(&mut (id, Vec::new()), Holder::Global(id), global.ty, &set);
                }
            }
        }
        let calls = usage.pieces.calls.iter();
        let arguments = calls.flat_map(|&(callee, given)| model[callee].parameters.iter().copied().zip(given));
        for (local, expr) in arguments.chain(usage.pieces.aliases.iter().copied()) {
            nulls.copy(expr, Holder::Local(local));
            if let Some(place) = nulls.holder(expr).filter(|_| expr.is_place() && !usage.is_bound(expr)) {
                nulls.flow(Holder::Local(local), place);
            }
        }
        let mut pending = vec![Holder::Literal];
        while let Some(holder) = pending.pop() {
            if nulls.undefined.insert(holder) {
                pending.extend(nulls.flows.remove(&holder).unwrap_or_default());
            }
        }
        nulls
    }

    pub fn may_be_undefined(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Conditional(_, a, b) => self.may_be_undefined(a) || self.may_be_undefined(b),
            ExprKind::Convert(a) => self.may_be_undefined(a),
            _ => self.holder(expr).is_some_and(|holder| self.undefined.contains(&holder)),
        }
    }

    fn holder(&self, expr: &Expr) -> Option<Holder<'m>> {
        match (&expr.kind, self.model) {
            (ExprKind::Undefined, _) => Some(Holder::Literal),
            (ExprKind::Global(id), _) => Some(Holder::Global(*id)),
            (ExprKind::Local(id), _) => Some(Holder::Local(*id)),
            (ExprKind::Call(id, _), _) => Some(Holder::Result(*id)),
            (ExprKind::Index(base, _), _) => self.holder(base),
            (ExprKind::Field(record, field), model) => match &model[record.ty].kind {
                TypeKind::Record(fields) => Some(Holder::Field(&fields[*field].name)),
                _ => None,
            },
            _ => None,
        }
    }

    fn flow(&mut self, from: Holder<'m>, to: Holder<'m>) {
        self.flows.entry(from).or_default().push(to);
    }

    fn copy(&mut self, value: &Expr, to: Holder<'m>) {
        match (&value.kind, &self.model[value.ty].kind) {
            (ExprKind::Compose(parts), TypeKind::Record(fields)) => {
                parts.iter().zip(fields).for_each(|(part, field)| self.copy(part, Holder::Field(&field.name)));
            }
            (ExprKind::Compose(parts), _) => parts.iter().for_each(|part| self.copy(part, to)),
            (ExprKind::Conditional(_, a, b), _) => [a, b].into_iter().for_each(|branch| self.copy(branch, to)),
            (ExprKind::Convert(a), _) => self.copy(a, to),
            (ExprKind::Undefined, _) => self.empty(to, value.ty),
            _ => self.holder(value).into_iter().for_each(|from| self.flow(from, to)),
        }
    }

    fn empty(&mut self, holder: Holder<'m>, ty: TypeId) {
        match &self.model[ty].kind {
            TypeKind::Record(fields) if self.emptied.insert(ty) => {
                fields.iter().for_each(|field| self.empty(Holder::Field(&field.name), field.ty));
            }
            TypeKind::Array { element, .. } => self.empty(holder, *element),
            TypeKind::Record(_) | TypeKind::Multiset { .. } | TypeKind::Queue { .. } => {}
            _ => self.flow(Holder::Literal, holder),
        }
    }

    fn block(&mut self, block: &[Stmt], function: Option<FunctionId>) {
        let statements = Pieces::of_block(block).statements;
        // A variable without a first value is mostly given one, whole, before it is read.
        let assigned = statements.iter().filter_map(|statement| match statement.kind {
            StmtKind::Assign(Expr { kind: ExprKind::Local(local), .. }, _)
            | StmtKind::Choose(Expr { kind: ExprKind::Local(local), .. }) => Some(local),
            _ => None,
        });
        let assigned: FxHashSet<LocalId> = assigned.collect();
        for statement in statements {
            match (&statement.kind, function) {
                (StmtKind::Let(local, Expr { kind: ExprKind::Undefined, ty, .. }), _)
                    if assigned.contains(local) && !self.model[*ty].is_nullable() => {}
                (StmtKind::Let(local, value), _) => self.copy(value, Holder::Local(*local)),
                (StmtKind::Assign(place, value) | StmtKind::Insert(place, value), _) => {
                    self.holder(place).into_iter().for_each(|holder| self.copy(value, holder));
                }
                (StmtKind::Return(Some(value)), Some(function)) => self.copy(value, Holder::Result(function)),
                _ => {}
            }
        }
    }

    /// Collects the parts of the state that a start state is sure to set.
    fn start(&mut self, block: &[Stmt], usage: &Usage, set: &mut FxHashSet<Path>) {
        for statement in block {
            match &statement.kind {
                StmtKind::For(_, body) | StmtKind::Block(body) => {
                    self.start(body, usage, set);
                    continue;
                }
                StmtKind::Assign(_, Expr { kind: ExprKind::Undefined, .. }) if set.is_empty() => continue,
                StmtKind::Assign(place, _) | StmtKind::Clear(place) | StmtKind::Choose(place) => {
                    set.extend(path(place, usage));
                }
                _ => {}
            }
            self.block(std::slice::from_ref(statement), None);
        }
    }

    fn unset(&mut self, path: &mut Path, holder: Holder<'m>, ty: TypeId, set: &FxHashSet<Path>) {
        match &self.model[ty].kind {
            _ if self.model[ty].cells == 0 || set.contains(path) => {}
            TypeKind::Record(fields) => {
                for (position, field) in fields.iter().enumerate() {
                    path.1.push(position);
                    self.unset(path, Holder::Field(&field.name), field.ty, set);
                    path.1.pop();
                }
            }
            TypeKind::Array { element, .. } => self.unset(path, holder, *element, set),
            _ => self.empty(holder, ty),
        }
    }
}

fn path(place: &Expr, usage: &Usage) -> Option<Path> {
    match &place.kind {
        ExprKind::Global(id) => Some((*id, Vec::new())),
        ExprKind::Index(base, index) if usage.is_bound(index) => path(base, usage),
        ExprKind::Field(base, field) => {
            let mut path = path(base, usage)?;
            path.1.push(*field);
            Some(path)
        }
        _ => None,
    }
}
