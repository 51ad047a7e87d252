//! Names that are legal and distinct in the printed language, and as close to the model's as that allows.

use crate::model::{LocalId, Model, TypeId, TypeKind, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// One name space, in which nothing is hidden.
pub struct Names {
    is_reserved: fn(&str) -> bool,
    taken: FxHashSet<String>,
    /// The last number put after each stem.
    suffixes: FxHashMap<String, usize>,
}

impl Names {
    pub fn new(is_reserved: fn(&str) -> bool) -> Self {
        Names { is_reserved, taken: FxHashSet::default(), suffixes: FxHashMap::default() }
    }

    pub fn fresh(&mut self, wanted: &str) -> String {
        let mut stem = wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
            stem.insert(0, 'x');
        } else if (self.is_reserved)(&stem) {
            stem.push('_');
        }
        let mut name = stem.clone();
        while !self.taken.insert(name.clone()) {
            let suffix = self.suffixes.entry(stem.clone()).or_insert(1);
            *suffix += 1;
            name = format!("{stem}_{suffix}");
        }
        name
    }

    fn release(&mut self, name: &str) {
        self.taken.remove(name);
        if let Some((stem, number)) = name.rsplit_once('_')
            && let Some(suffix) = self.suffixes.get_mut(stem)
            && suffix.to_string() == number
        {
            *suffix -= 1;
        }
    }
}

/// The printed name of everything in a model.
pub struct Vocabulary {
    pub names: Names,
    pub constants: Vec<String>,
    pub globals: Vec<String>,
    pub functions: Vec<String>,
    /// `None` for a type that is written out where it is used.
    pub types: Vec<Option<String>>,
    /// The members of each enum and the fields of each record.
    pub parts: Vec<Vec<String>>,
    locals: Vec<String>,
    /// The names in use for locals, innermost last.
    bound: Vec<String>,
    /// The names in use for the variables of a whole body.
    held: Vec<String>,
}

impl Vocabulary {
    pub fn new(model: &Model, is_reserved: fn(&str) -> bool, needs_name: impl Fn(TypeId) -> bool) -> Self {
        let mut names = Names::new(is_reserved);
        let constants = model.constants.iter().map(|constant| names.fresh(&constant.name)).collect();
        let globals = model.globals.iter().map(|global| names.fresh(&global.name)).collect();
        let parts = model.types.iter().map(|ty| match &ty.kind {
            TypeKind::Enum(members) => members.iter().map(|member| names.fresh(member)).collect(),
            TypeKind::Record(fields) => {
                let mut own = Names::new(is_reserved);
                fields.iter().map(|field| own.fresh(&field.name)).collect()
            }
            _ => Vec::new(),
        });
        let parts = parts.collect();
        let functions = model.functions.iter().map(|function| names.fresh(&function.name)).collect();
        let users = users(model);
        let types = model.types.iter().enumerate().map(|(index, ty)| match &ty.name {
            _ if matches!(ty.kind, TypeKind::Bool) => None,
            Some(name) => Some(names.fresh(name)),
            None if needs_name(TypeId::new(index)) => {
                Some(names.fresh(&format!("{}_type", users.get(&TypeId::new(index)).unwrap_or(&"value"))))
            }
            None => None,
        });
        let (types, locals) = (types.collect(), vec![String::new(); model.locals.len()]);
        Vocabulary { names, constants, globals, functions, types, parts, locals, bound: Vec::new(), held: Vec::new() }
    }

    /// A name for a local, reserved until [`Vocabulary::leave`].
    pub fn temporary(&mut self, wanted: &str) -> String {
        let name = self.names.fresh(wanted);
        self.bound.push(name.clone());
        name
    }

    /// A name that is reserved until [`Vocabulary::release_held`].
    pub fn held(&mut self, wanted: &str) -> String {
        let name = self.names.fresh(wanted);
        self.held.push(name.clone());
        name
    }

    pub fn release_held(&mut self) {
        self.held.drain(..).rev().for_each(|name| self.names.release(&name));
    }

    pub fn bind(&mut self, model: &Model, local: LocalId) -> String {
        let name = self.temporary(&model[local].name);
        self.rename(local, &name);
        name
    }

    pub fn rename(&mut self, local: LocalId, name: &str) {
        self.locals[local.index()] = name.into();
    }

    pub fn local(&self, local: LocalId) -> &str {
        &self.locals[local.index()]
    }

    /// A mark for [`Vocabulary::leave`].
    pub fn enter(&self) -> usize {
        self.bound.len()
    }

    pub fn leave(&mut self, mark: usize) {
        self.bound.drain(mark..).rev().for_each(|name| self.names.release(&name));
    }

    pub fn member(&self, ty: TypeId, value: Value) -> &str {
        &self.parts[ty.index()][value as usize]
    }
}

/// For each type, the name of a variable or field that has it.
fn users(model: &Model) -> FxHashMap<TypeId, &str> {
    let mut users = FxHashMap::default();
    users.extend(model.locals.iter().rev().map(|local| (local.ty, &*local.name)));
    users.extend(model.globals.iter().rev().map(|global| (global.ty, &*global.name)));
    for (index, ty) in model.types.iter().enumerate().rev() {
        match &ty.kind {
            TypeKind::Record(fields) => users.extend(fields.iter().rev().map(|field| (field.ty, &*field.name))),
            TypeKind::Union(members) => users.extend(members.iter().map(|&member| (member, "member"))),
            TypeKind::Array { element, .. } | TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. } => {
                if let Some(&user) = users.get(&TypeId::new(index)) {
                    users.insert(*element, user);
                }
            }
            _ => {}
        }
    }
    users.insert(TypeId::INTEGER, "integer");
    users
}
