//! Places apart from their indices, and changes to the types of variables.

use super::pass::Pass;
use super::syntax::{assign, for_each, undefined};
use super::work::Work;
use crate::model::{
    Block, Expr, ExprKind, Field, FunctionId, GlobalId, LocalId, Model, Stmt, StmtKind, TypeId, TypeKind,
};
use crate::source::Span;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    Global(GlobalId),
    Local(LocalId),
}

/// A part of a variable, for every value of the indices on the way to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub root: Root,
    /// A field, or `None` for an index.
    pub steps: Vec<Option<usize>>,
}

impl Leaf {
    pub fn of(place: &Expr) -> Option<Leaf> {
        let (base, step) = match &place.kind {
            ExprKind::Global(id) => return Some(Leaf { root: Root::Global(*id), steps: Vec::new() }),
            ExprKind::Local(id) => return Some(Leaf { root: Root::Local(*id), steps: Vec::new() }),
            ExprKind::Field(base, field) => (base, Some(*field)),
            ExprKind::Index(base, _) => (base, None),
            _ => return None,
        };
        Leaf::of(base).map(|leaf| leaf.then(step))
    }

    pub(super) fn then(mut self, step: Option<usize>) -> Leaf {
        self.steps.push(step);
        self
    }

    /// The outermost parts of the state whose types are wanted.
    pub fn all(model: &Model, is_wanted: &dyn Fn(TypeId) -> bool) -> Vec<Leaf> {
        let roots = (0..model.globals.len()).map(GlobalId::new).rev();
        let mut open: Vec<_> =
            roots.map(|id| (Leaf { root: Root::Global(id), steps: Vec::new() }, model[id].ty)).collect();
        let mut found = Vec::new();
        while let Some((leaf, ty)) = open.pop() {
            match &model[ty].kind {
                _ if is_wanted(ty) => found.push(leaf),
                TypeKind::Array { element, .. } => open.push((leaf.then(None), *element)),
                TypeKind::Record(fields) => {
                    open.extend(
                        fields.iter().enumerate().rev().map(|(at, field)| (leaf.clone().then(Some(at)), field.ty)),
                    );
                }
                _ => {}
            }
        }
        found
    }

    pub fn is_global(&self) -> bool {
        matches!(self.root, Root::Global(_))
    }

    /// Whether the way to it passes only records and arrays.
    pub fn is_plain(&self, model: &Model) -> bool {
        self.describe(model).1.len() == self.steps.iter().filter(|step| step.is_none()).count()
    }

    pub fn is(&self, place: &Expr) -> bool {
        Leaf::of(place).as_ref() == Some(self)
    }

    /// Whether the other is this or lies within it.
    pub fn contains(&self, other: &Leaf) -> bool {
        self.root == other.root && other.steps.starts_with(&self.steps)
    }

    pub fn overlaps(&self, place: &Expr) -> bool {
        Leaf::of(place).is_some_and(|other| self.contains(&other) || other.contains(self))
    }

    /// Its name as in `Net[]`, the types of its indices, and its own type.
    pub fn describe(&self, model: &Model) -> (String, Vec<TypeId>, TypeId) {
        let (mut name, mut ty) = match self.root {
            Root::Global(id) => (model[id].name.clone(), model[id].ty),
            Root::Local(id) => (model[id].name.clone(), model[id].ty),
        };
        let mut indices = Vec::new();
        for step in &self.steps {
            ty = match (&model[ty].kind, step) {
                (TypeKind::Record(fields), Some(at)) => {
                    name = format!("{name}.{}", fields[*at].name);
                    fields[*at].ty
                }
                (TypeKind::Array { index, element }, _) => {
                    name += "[]";
                    indices.push(*index);
                    *element
                }
                (TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. }, _) => *element,
                _ => unreachable!("a leaf follows its type"),
            };
        }
        (name, indices, ty)
    }

    pub fn name(&self, model: &Model) -> String {
        self.describe(model).0
    }

    /// Each place of a global's leaf in a state: the values of its indices, and its first cell.
    pub fn instances(&self, model: &Model) -> Vec<(Vec<crate::model::Value>, usize)> {
        let Root::Global(id) = self.root else { return Vec::new() };
        let (mut ty, mut places) = (model[id].ty, vec![(Vec::new(), model[id].offset)]);
        for step in &self.steps {
            match (&model[ty].kind, step) {
                (TypeKind::Record(fields), Some(at)) => {
                    places.iter_mut().for_each(|(_, cell)| *cell += model.field_offset(ty, *at));
                    ty = fields[*at].ty;
                }
                (&TypeKind::Array { index, element }, _) => {
                    let elements = |(indices, cell): (Vec<_>, usize)| {
                        let values = model[index].values().enumerate();
                        values.map(move |(at, value)| {
                            ([&indices[..], &[value]].concat(), cell + at * model[element].cells)
                        })
                    };
                    (places, ty) = (places.into_iter().flat_map(elements).collect(), element);
                }
                _ => unreachable!("a leaf of the state passes only records and arrays"),
            }
        }
        places
    }
}

/// The indices of a place, outermost first.
pub fn indices(place: &Expr) -> Vec<&Expr> {
    match &place.kind {
        ExprKind::Field(base, _) => indices(base),
        ExprKind::Index(base, index) => indices(base).into_iter().chain([&**index]).collect(),
        _ => Vec::new(),
    }
}

/// The same, to be changed.
pub fn indices_mut(place: &mut Expr) -> Vec<&mut Expr> {
    match &mut place.kind {
        ExprKind::Field(base, _) => indices_mut(base),
        ExprKind::Index(base, index) => indices_mut(base).into_iter().chain([&mut **index]).collect(),
        _ => Vec::new(),
    }
}

/// What some fields are selected from, and those fields, outermost first.
pub fn without_fields(expr: &Expr) -> (&Expr, Vec<usize>) {
    let ExprKind::Field(base, field) = &expr.kind else { return (expr, Vec::new()) };
    let (whole, mut fields) = without_fields(base);
    fields.push(*field);
    (whole, fields)
}

impl Work {
    pub fn place(&self, leaf: &Leaf, indices: impl IntoIterator<Item = Expr>, span: Span) -> Expr {
        let mut indices = indices.into_iter();
        let root = match leaf.root {
            Root::Global(id) => self.global(id, span),
            Root::Local(id) => self.local(id, span),
        };
        leaf.steps.iter().fold(root, |place, step| match step {
            Some(field) => self.field(place, *field),
            None => self.element(place, indices.next().expect("there is a value for each index")),
        })
    }

    /// Whether a value of this type has a part, or is one, of a wanted type.
    pub fn has_part(&self, ty: TypeId, is_wanted: &dyn Fn(TypeId) -> bool) -> bool {
        is_wanted(ty)
            || match &self.model[ty].kind {
                TypeKind::Record(fields) => fields.iter().any(|field| self.has_part(field.ty, is_wanted)),
                TypeKind::Array { element, .. }
                | TypeKind::Multiset { element, .. }
                | TypeKind::Queue { element, .. } => self.has_part(*element, is_wanted),
                _ => false,
            }
    }

    /// A statement that clears or undefines a record or an array, as one for each of its parts.
    pub fn by_parts(&mut self, statement: &Stmt) -> Option<Block> {
        let (StmtKind::Clear(place) | StmtKind::Assign(place, Expr { kind: ExprKind::Undefined, .. })) =
            &statement.kind
        else {
            return None;
        };
        let (span, mut place, mut out) = (statement.span, place.clone(), Vec::new());
        let reset = |part: Expr| match statement.kind {
            StmtKind::Clear(_) => StmtKind::Clear(part).at(span),
            _ => assign(part.clone(), undefined(part.ty, span)),
        };
        for index in indices_mut(&mut place) {
            *index = self.pin(index.take(), &mut out);
        }
        match self.model[place.ty].kind.clone() {
            TypeKind::Record(fields) => out.extend((0..fields.len()).map(|at| reset(self.field(place.clone(), at)))),
            TypeKind::Array { index, .. } => {
                for (member, _) in self.model.members(index) {
                    let (binder, each) = self.binder("each", member, span);
                    out.extend(for_each([binder], vec![reset(self.element(place.clone(), each))], span));
                }
            }
            _ => return None,
        }
        Some(out)
    }

    /// Replaces some types in every variable and expression, and within other types.
    pub fn retype(&mut self, replaced: FxHashMap<TypeId, TypeId>) {
        let mut pass = Retype { work: self, types: replaced };
        for at in 0..pass.work.model.globals.len() {
            pass.work.model.globals[at].ty = pass.ty(pass.work.model.globals[at].ty);
        }
        for at in 0..pass.work.model.locals.len() {
            pass.work.model.locals[at].ty = pass.ty(pass.work.model.locals[at].ty);
        }
        pass.run();
    }
}

impl Work {
    /// Gives one part of a variable another type, and leaves the other uses of its old one alone.
    pub fn retype_leaf(&mut self, leaf: &Leaf, ty: TypeId) {
        match leaf.root {
            Root::Global(id) => self.model.globals[id.index()].ty = self.with_part(self.model[id].ty, &leaf.steps, ty),
            Root::Local(id) => self.model.locals[id.index()].ty = self.with_part(self.model[id].ty, &leaf.steps, ty),
        }
        Refresh { work: self, root: leaf.root }.run();
    }

    fn with_part(&mut self, whole: TypeId, steps: &[Option<usize>], part: TypeId) -> TypeId {
        let [step, rest @ ..] = steps else { return part };
        let mut kind = self.model[whole].kind.clone();
        match (&mut kind, step) {
            (TypeKind::Record(fields), Some(at)) => fields[*at].ty = self.with_part(fields[*at].ty, rest, part),
            (TypeKind::Array { element, .. }, _) => *element = self.with_part(*element, rest, part),
            _ => unreachable!("a leaf of the state passes only records and arrays"),
        }
        self.add_type(kind, self.model[whole].span)
    }
}

/// Gives the places in one variable the types that they now have.
struct Refresh<'w> {
    work: &'w mut Work,
    root: Root,
}

impl Pass for Refresh<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.operands(expr);
        if let Some(leaf) = Leaf::of(expr).filter(|leaf| leaf.root == self.root) {
            expr.ty = leaf.describe(&self.work.model).2;
        }
    }
}

struct Retype<'w> {
    work: &'w mut Work,
    types: FxHashMap<TypeId, TypeId>,
}

impl Retype<'_> {
    fn ty(&mut self, ty: TypeId) -> TypeId {
        if let Some(&known) = self.types.get(&ty) {
            return known;
        }
        let (mut kind, span) = (self.work.model[ty].kind.clone(), self.work.model[ty].span);
        let parts = match &mut kind {
            TypeKind::Record(fields) => fields.iter_mut().map(|Field { ty, .. }| ty).collect(),
            TypeKind::Array { element, .. } | TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. } => {
                vec![element]
            }
            _ => Vec::new(),
        };
        let mut differs = false;
        for part in parts {
            let new = self.ty(*part);
            differs |= std::mem::replace(part, new) != new;
        }
        let new = if differs { self.work.add_type(kind, span) } else { ty };
        self.types.insert(ty, new);
        new
    }
}

impl Pass for Retype<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.operands(expr);
        expr.ty = self.ty(expr.ty);
    }

    fn function(&mut self, id: FunctionId) -> FunctionId {
        let function = self.work.model[id].clone();
        let (body, result) = (self.block(function.body), function.result.map(|ty| self.ty(ty)));
        self.work.function(Vec::new(), body, result, function.span)
    }
}
