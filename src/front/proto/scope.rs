//! The reader's state: what each name means, and what the code being read may do.

use super::Result;
use super::ast::Name;
use super::collection::Collection;
use super::extension::{BUILT_IN, Extension};
use crate::front::syntax::deeper;
use crate::front::{Defines, Reference};
use crate::model::{
    Block, Expr, ExprKind, FunctionId, GlobalId, Language, Local, LocalId, Model, PropertyId, TypeId, Value,
};
use crate::source::{Diagnostic, Span, nearest};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone)]
pub enum Meaning {
    /// A constant, a variable or a local; within an operation, also an argument.
    Value(Expr),
    /// A member of each of these enums, with where it is declared.
    Members(Vec<(TypeId, Value, Span)>),
    Function(FunctionId),
}

/// The names in force. An extension's text is read with a fresh set, so it sees none of the model's.
pub struct Names {
    /// Each name's meanings, innermost last, with the level and place of their declarations.
    values: FxHashMap<String, Vec<(Meaning, usize, Span)>>,
    declared: Vec<String>,
    level: usize,
    pub types: FxHashMap<String, (TypeId, Span)>,
}

impl Names {
    pub fn new() -> Self {
        let built_in = [("bool", TypeId::BOOL), ("int", TypeId::INTEGER)];
        let types = built_in.into_iter().map(|(name, ty)| (name.into(), (ty, Span::default()))).collect();
        Names { values: FxHashMap::default(), declared: Vec::new(), level: 0, types }
    }

    pub fn get(&self, name: &str) -> Option<&Meaning> {
        self.values.get(name)?.last().map(|(meaning, ..)| meaning)
    }
}

/// What an assignment through a name changes.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Nothing: it is a binder, or no place at all.
    Fixed,
    /// Nothing, but its value may change by another name.
    View,
    Own,
    /// Whatever the caller passed for a `ref` parameter.
    Reference,
    State,
}

/// What a function does beyond its own locals.
#[derive(Clone, Copy, Default)]
pub struct Effects {
    /// It changes the state, or makes a free choice.
    pub state: bool,
    pub references: bool,
    /// It passes state to itself by reference, before it is known whether that changes it.
    pub lends_state: bool,
}

/// What the code being read is part of.
#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    /// A guard, a property or a declaration, which may change nothing.
    Condition,
    Rule,
    Function(FunctionId),
    /// An extension's update, which is expanded in place.
    Update,
}

pub struct Reader<'a> {
    pub model: Model,
    pub defines: &'a Defines,
    pub extensions: Vec<&'a dyn Extension>,
    references: Option<&'a mut Vec<Reference>>,
    pub names: Names,
    pub context: Context,
    pub effects: Effects,
    pub function_effects: Vec<Effects>,
    /// By local.
    accesses: Vec<Access>,
    /// How many binders and blocks are open.
    nesting: usize,
    /// How many expansions of extension text are open.
    pub expansions: usize,
    /// The type whose update is being expanded.
    pub updating: Option<TypeId>,
    pub type_depths: FxHashMap<TypeId, usize>,
    /// For each record, the position and declaration of each field.
    pub fields: FxHashMap<TypeId, FxHashMap<String, (usize, Span)>>,
    pub collections: FxHashMap<TypeId, Collection<'a>>,
    /// Types whose empty value is not null throughout.
    pub starts_cleared: FxHashSet<TypeId>,
    pub empty_functions: FxHashMap<TypeId, FunctionId>,
    /// The variable that holds the objects of each pool.
    pub pools: FxHashMap<TypeId, GlobalId>,
    /// What the declarations of variables do before each `init`.
    pub initial: Block,
    /// How many properties of each kind there are so far.
    pub positions: FxHashMap<&'static str, usize>,
    /// The properties that statements name, by keyword and name.
    pub marks: FxHashMap<(&'static str, String), PropertyId>,
}

pub fn fail<T>(span: Span, message: impl Into<String>) -> Result<T> {
    Err(Diagnostic::error(span, message))
}

/// The error for a name that is none of `known`.
pub fn unknown<'k, T>(what: &str, name: &Name, known: impl IntoIterator<Item = &'k str>) -> Result<T> {
    // Comparing names takes the product of their lengths.
    const LONGEST: usize = 64;
    let mut known: Vec<&str> = known.into_iter().filter(|known| known.len().max(name.text.len()) <= LONGEST).collect();
    known.sort_unstable();
    let hint = nearest(&name.text, known).map(|near| format!("; the nearest is `{near}`")).unwrap_or_default();
    fail(name.span, format!("there is no {what} `{}`{hint}", name.text))
}

impl<'a> Reader<'a> {
    pub fn new(
        defines: &'a Defines,
        extensions: &[&'a dyn Extension],
        references: Option<&'a mut Vec<Reference>>,
    ) -> Self {
        Reader {
            model: Model::new(Language::Proto),
            defines,
            extensions: extensions.iter().copied().chain(BUILT_IN).collect(),
            references,
            names: Names::new(),
            context: Context::Condition,
            effects: Effects::default(),
            function_effects: Vec::new(),
            accesses: Vec::new(),
            nesting: 0,
            expansions: 0,
            updating: None,
            type_depths: FxHashMap::default(),
            fields: FxHashMap::default(),
            collections: FxHashMap::default(),
            starts_cleared: FxHashSet::default(),
            empty_functions: FxHashMap::default(),
            pools: FxHashMap::default(),
            initial: Block::new(),
            positions: FxHashMap::default(),
            marks: FxHashMap::default(),
        }
    }

    /// Runs `inner`, then forgets the names that it declared.
    pub fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (count, nesting) = (self.names.declared.len(), self.nesting);
        self.names.level += 1;
        let result = inner(self)?;
        self.names.level -= 1;
        self.nesting = nesting;
        for name in self.names.declared.drain(count..) {
            self.names.values.get_mut(&name).and_then(Vec::pop);
        }
        Ok(result)
    }

    /// Counts one more level until the end of the scope.
    pub fn nest(&mut self, span: Span) -> Result<()> {
        self.nesting = deeper(self.nesting, span)?;
        Ok(())
    }

    pub fn within<T>(&mut self, context: Context, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.context, context);
        let result = inner(self);
        self.context = outer;
        result
    }

    pub fn declare(&mut self, name: &Name, meaning: Meaning) -> Result<()> {
        self.refer_to(name, name.span, &meaning);
        let level = self.names.level;
        let meanings = self.names.values.entry(name.text.clone()).or_default();
        match (meanings.last_mut().filter(|(_, at, _)| *at == level), meaning) {
            (None, meaning) => {
                meanings.push((meaning, level, name.span));
                self.names.declared.push(name.text.clone());
            }
            (Some((Meaning::Members(old), ..)), Meaning::Members(new)) if old[old.len() - 1].0 != new[0].0 => {
                old.extend(new)
            }
            _ => return fail(name.span, format!("`{}` is already declared", name.text)),
        }
        Ok(())
    }

    pub fn resolve(&mut self, name: &Name) -> Result<Meaning> {
        let Some((meaning, _, declared)) = self.names.values.get(&name.text).and_then(|all| all.last()).cloned() else {
            let known = self.names.values.iter().filter(|(_, all)| !all.is_empty()).map(|(name, _)| &**name);
            return unknown("name", name, known);
        };
        if !matches!(meaning, Meaning::Members(_)) {
            self.refer_to(name, declared, &meaning);
        }
        Ok(meaning)
    }

    /// Tells an editor about one occurrence of a name.
    pub fn refer(&mut self, used: Span, declared: Span, describe: impl FnOnce(&Model) -> String) {
        if let (Some(references), 0) = (&mut self.references, self.expansions) {
            references.push(Reference { used, declared, description: describe(&self.model) });
        }
    }

    pub fn refer_to(&mut self, name: &Name, declared: Span, meaning: &Meaning) {
        let text = &name.text;
        self.refer(name.span, declared, |model| match meaning {
            Meaning::Value(value) => match value.kind {
                ExprKind::Constant(id) => {
                    format!("const {text} = {}", model.value_name(value.ty, Some(model[id].value)))
                }
                ExprKind::Global(_) => format!("var {text}: {}", model.type_name(value.ty)),
                _ => format!("{text}: {}", model.type_name(value.ty)),
            },
            Meaning::Members(members) => format!("{text}: {}", model.type_name(members[0].0)),
            Meaning::Function(id) => {
                let parameter =
                    |&local: &LocalId| format!("{}: {}", model[local].name, model.type_name(model[local].ty));
                let parameters: Vec<String> = model[*id].parameters.iter().map(parameter).collect();
                let result = model[*id].result.map(|ty| format!(": {}", model.type_name(ty))).unwrap_or_default();
                format!("fn {text}({}){result}", parameters.join(", "))
            }
        });
    }

    /// A local that the text cannot name, and an expression that reads it.
    pub fn hidden_local(&mut self, name: &str, ty: TypeId, access: Access, span: Span) -> (LocalId, Expr) {
        let local = self.model.add_local(Local { name: name.into(), ty, span });
        self.accesses.push(access);
        (local, Expr::new(ExprKind::Local(local), ty, span))
    }

    pub fn local(&mut self, name: &Name, ty: TypeId, access: Access) -> Result<(LocalId, Expr)> {
        let (local, value) = self.hidden_local(&name.text, ty, access, name.span);
        self.declare(name, Meaning::Value(value.clone()))?;
        Ok((local, value))
    }

    /// Whether a local keeps one value for as long as it lives.
    pub fn is_binder(&self, local: LocalId) -> bool {
        self.accesses[local.index()] == Access::Fixed
    }

    pub fn access(&self, expr: &Expr) -> Access {
        match &expr.kind {
            ExprKind::Global(_) => Access::State,
            ExprKind::Local(local) => self.accesses[local.index()],
            ExprKind::Field(base, _) | ExprKind::Index(base, _) => self.access(base),
            _ => Access::Fixed,
        }
    }

    /// Notes that `place` is changed, or says why it cannot be.
    pub fn write(&mut self, place: &Expr) -> Result<()> {
        self.check_opaque(place)?;
        match self.access(place) {
            Access::Fixed | Access::View => return fail(place.span, "this cannot be changed: it is not a variable"),
            Access::Own => {}
            Access::Reference => self.effects.references = true,
            Access::State => self.change_state(place.span)?,
        }
        Ok(())
    }

    pub fn change_state(&mut self, span: Span) -> Result<()> {
        if self.context == Context::Condition {
            return fail(span, "a guard or property cannot change the state or make a free choice");
        }
        self.effects.state = true;
        Ok(())
    }

    /// The name of a property: its own, or else its kind and position.
    pub fn property_name(&mut self, kind: &'static str, name: Option<&Name>) -> String {
        let position = self.positions.entry(kind).or_default();
        *position += 1;
        name.map_or_else(|| format!("{kind}_{position}"), |name| name.text.clone())
    }
}
