//! Which data an abstraction keeps, and why.

use crate::model::{Expr, ExprKind, GlobalId, Model, PropertyId, PropertyKind, StmtKind, TypeId, TypeKind};
use crate::source::{Diagnostic, nearest};
use std::collections::{BTreeMap, BTreeSet};

/// A place is kept when its variable and every field on the way to it are. A field is kept in all
/// records of one layout or in none, so that whole records can still be copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Variable(GlobalId),
    Field(TypeId, usize),
}

pub type Parts = BTreeSet<Part>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Why {
    Marked,
    Property(PropertyId),
    /// No choice can stand in for it.
    Needed,
    /// Without it, this rule took a step in a false counterexample.
    Refutes(String),
    /// Without it, there was neither a proof nor a counterexample.
    Undecided,
}

#[derive(Clone)]
pub struct Relevance<'m> {
    model: &'m Model,
    /// By type: the first record type of the same layout.
    layouts: Vec<TypeId>,
    pub kept: BTreeMap<Part, Why>,
}

impl<'m> Relevance<'m> {
    /// Keeps what the model and `names` mark, and the values that the properties read.
    pub fn new(model: &'m Model, properties: &[PropertyId], names: &[String]) -> Result<Self, Diagnostic> {
        let types = || (0..model.types.len()).map(TypeId::new);
        let records: Vec<_> = types().filter(|&ty| matches!(model[ty].kind, TypeKind::Record(_))).collect();
        let layouts = types().map(|ty| *records.iter().find(|&&first| model.same_layout(first, ty)).unwrap_or(&ty));
        let mut this = Relevance { model, layouts: layouts.collect(), kept: BTreeMap::new() };
        for name in model.relevant.iter().chain(names) {
            this.keep(&this.named(name)?, &Why::Marked);
        }
        for &id in properties {
            let mut read = Parts::new();
            match &model[id].kind {
                PropertyKind::Invariant(predicate) => this.values_read(&predicate.condition, &mut read),
                PropertyKind::Assertion => {
                    let rules = model.starts.iter().chain(&model.rules).map(|rule| &rule.body);
                    for statement in rules.chain(model.functions.iter().map(|function| &function.body)).flatten() {
                        statement.walk(&mut |inner| match &inner.kind {
                            StmtKind::Assert(condition, of) if *of == id => this.values_read(condition, &mut read),
                            _ => {}
                        });
                    }
                }
                _ => {}
            }
            this.keep(&read, &Why::Property(id));
        }
        Ok(this)
    }

    /// Whether any of these was dropped until now.
    pub fn keep(&mut self, parts: &Parts, why: &Why) -> bool {
        let before = self.kept.len();
        for &part in parts {
            let inner = self.missing_in_collection(self.type_of(part));
            for part in inner.into_iter().chain([part]) {
                self.kept.entry(part).or_insert_with(|| why.clone());
            }
        }
        self.kept.len() > before
    }

    /// The same without one part, unless a kept collection holds it.
    pub fn without(&self, part: Part) -> Self {
        let mut fewer = self.clone();
        fewer.kept.remove(&part);
        fewer.keep(&fewer.kept.keys().copied().collect(), &Why::Needed);
        fewer
    }

    pub fn field(&self, record: TypeId, field: usize) -> Part {
        Part::Field(self.layouts[record.index()], field)
    }

    fn type_of(&self, part: Part) -> TypeId {
        match part {
            Part::Variable(id) => self.model[id].ty,
            Part::Field(record, field) => self.fields(record).nth(field).expect("the record has this field").1,
        }
    }

    fn fields(&self, ty: TypeId) -> impl Iterator<Item = (Part, TypeId)> {
        let fields = if let TypeKind::Record(fields) = &self.model[ty].kind { &fields[..] } else { &[] };
        fields.iter().enumerate().map(move |(at, field)| (self.field(ty, at), field.ty))
    }

    /// Whether the abstraction has this variable or field.
    pub fn has(&self, part: Part) -> bool {
        self.kept.contains_key(&part) && self.has_cells(self.type_of(part))
    }

    /// Whether anything is left of a value of this type.
    pub fn has_cells(&self, ty: TypeId) -> bool {
        match self.model[ty].kind {
            TypeKind::Record(_) => self.fields(ty).any(|(part, _)| self.has(part)),
            TypeKind::Array { element, .. } => self.has_cells(element),
            _ => self.missing_in(ty).is_empty(),
        }
    }

    /// The dropped fields anywhere within a type.
    pub fn missing_in(&self, ty: TypeId) -> Parts {
        match self.model[ty].kind {
            TypeKind::Array { element, .. } | TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. } => {
                self.missing_in(element)
            }
            _ => (self.fields(ty))
                .flat_map(|(part, ty)| self.missing_in(ty).into_iter().chain(self.missing(part)))
                .collect(),
        }
    }

    /// The elements of a multiset or channel are kept whole, as their order may depend on any field.
    pub fn missing_in_collection(&self, ty: TypeId) -> Parts {
        match self.model[ty].kind {
            TypeKind::Array { element, .. } => self.missing_in_collection(element),
            TypeKind::Multiset { .. } | TypeKind::Queue { .. } => self.missing_in(ty),
            _ => Parts::new(),
        }
    }

    pub fn missing(&self, part: Part) -> Option<Part> {
        (!self.kept.contains_key(&part)).then_some(part)
    }

    /// The places whose values an expression reads, without the references that lead to them.
    fn values_read(&self, expr: &Expr, read: &mut Parts) {
        if !expr.is_place() {
            return expr.operands().into_iter().for_each(|operand| self.values_read(operand, read));
        }
        read.extend(self.missing_in(expr.ty));
        let mut place = expr;
        while let ExprKind::Field(base, _) | ExprKind::Index(base, _) = &place.kind {
            if let ExprKind::Field(_, field) = place.kind {
                read.insert(self.field(base.ty, field));
            }
            place = base;
        }
        if let ExprKind::Global(id) = place.kind {
            read.insert(Part::Variable(id));
        }
    }

    /// Every scalar or collection of the state, as in `cache.state`, with the parts on the way to it.
    pub fn leaves(&self) -> Vec<(String, Vec<Part>)> {
        let mut leaves = Vec::new();
        for (at, global) in self.model.globals.iter().enumerate() {
            self.add_leaves(global.name.clone(), global.ty, vec![Part::Variable(GlobalId::new(at))], &mut leaves);
        }
        leaves
    }

    fn add_leaves(&self, name: String, ty: TypeId, path: Vec<Part>, leaves: &mut Vec<(String, Vec<Part>)>) {
        match &self.model[ty].kind {
            TypeKind::Array { element, .. } => self.add_leaves(name, *element, path, leaves),
            TypeKind::Record(fields) => {
                for (field, (part, ty)) in fields.iter().zip(self.fields(ty)) {
                    self.add_leaves(format!("{name}.{}", field.name), ty, [&path[..], &[part]].concat(), leaves);
                }
            }
            _ => leaves.push((name, path)),
        }
    }

    /// A variable or field with all that it holds. A pool goes by the name of its type too.
    fn named(&self, name: &str) -> Result<Parts, Diagnostic> {
        let leaves = self.leaves();
        let (first, fields) = name.split_at(name.find('.').unwrap_or(name.len()));
        for spelling in [name.to_string(), format!("{first}_pool{fields}")] {
            let is_within =
                |leaf: &str| leaf.strip_prefix(&spelling).is_some_and(|r| r.is_empty() || r.starts_with('.'));
            let parts: Parts = leaves.iter().filter(|(leaf, _)| is_within(leaf)).flat_map(|l| l.1.clone()).collect();
            if !parts.is_empty() {
                return Ok(parts);
            }
        }
        let prefixes = leaves.iter().flat_map(|(leaf, _)| leaf.match_indices('.').map(|(end, _)| &leaf[..end]));
        let near = nearest(name, prefixes.chain(leaves.iter().map(|(leaf, _)| &**leaf)));
        let hint = near.map(|near| format!("; the nearest is `{near}`")).unwrap_or_default();
        Err(Diagnostic::general(format!("the model has no variable `{name}`{hint}")))
    }
}
