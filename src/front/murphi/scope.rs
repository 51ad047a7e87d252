//! What names mean, and what code may write to.

use super::{Reader, Result, refuse};
use crate::front::Reference;
use crate::model::{ConstantId, Expr, ExprKind, FunctionId, GlobalId, Local, LocalId, TypeId, Value};
use crate::source::{Span, nearest};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub enum Meaning {
    Constant(ConstantId),
    Member(TypeId, Value),
    Type(TypeId),
    Global(GlobalId),
    Local(LocalId),
    /// Picks an element of the multiset of this type that is written here. Slots have no order, so
    /// it is no value.
    Slot(LocalId, TypeId, Span),
    Function(FunctionId),
}

/// Whose cells a place names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    ReadOnly,
    /// A local variable's.
    Body,
    /// Those of a `var` parameter's argument.
    Caller,
    State,
}

/// Whether there is a write of each kind that outlives a body.
#[derive(Clone, Copy, Default)]
pub struct Writes {
    pub caller: bool,
    pub state: bool,
}

#[derive(Default)]
pub struct Signature {
    /// Which parameters are `var`.
    pub writable: Vec<bool>,
    pub writes: Writes,
    pub may_return_undefined: bool,
}

#[derive(Clone, Copy)]
struct Symbol {
    meaning: Meaning,
    declared: Span,
    level: usize,
}

#[derive(Default)]
pub struct Scopes<'s> {
    /// The declarations of each name, innermost last.
    symbols: FxHashMap<&'s str, Vec<Symbol>>,
    /// The names that each open scope declares, the outermost aside.
    open: Vec<Vec<&'s str>>,
    /// By local.
    owners: Vec<Owner>,
}

impl Scopes<'_> {
    pub fn is_outermost(&self) -> bool {
        self.open.is_empty()
    }
}

impl<'s> Reader<'s> {
    pub fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.open.push(Vec::new());
        let result = inner(self);
        for name in self.scopes.open.pop().unwrap_or_default() {
            self.scopes.symbols.entry(name).or_default().pop();
        }
        result
    }

    pub fn declare(&mut self, span: Span, meaning: Meaning) -> Result<()> {
        let (name, level) = (self.text(span), self.scopes.open.len());
        let symbols = self.scopes.symbols.entry(name).or_default();
        if let Some(earlier) = symbols.last().filter(|symbol| symbol.level == level) {
            let earlier = earlier.declared;
            let mut line = self.source.line(earlier).to_string();
            if earlier.file != span.file {
                line += &format!(" of {}", self.source.file(earlier).path.display());
            }
            return refuse(span, format!("`{name}` is already declared, on line {line}"));
        }
        symbols.push(Symbol { meaning, declared: span, level });
        if let Some(scope) = self.scopes.open.last_mut() {
            scope.push(name);
        }
        self.refer(span, span, |reader| reader.describe(name, meaning));
        Ok(())
    }

    /// A local that is not in scope.
    pub fn hidden_local(&mut self, name: &str, ty: TypeId, owner: Owner, span: Span) -> LocalId {
        self.scopes.owners.push(owner);
        self.model.add_local(Local { name: name.into(), ty, span })
    }

    pub fn declare_local(&mut self, name: Span, ty: TypeId, owner: Owner) -> Result<LocalId> {
        let local = self.hidden_local(self.text(name), ty, owner, name);
        self.declare(name, Meaning::Local(local))?;
        Ok(local)
    }

    /// What a piece of the text means, if it is a declared name.
    pub fn meaning(&self, span: Span) -> Option<Meaning> {
        Some(self.scopes.symbols.get(self.text(span))?.last()?.meaning)
    }

    pub fn resolve(&mut self, span: Span) -> Result<Meaning> {
        let name = self.text(span);
        if let Some(&Symbol { meaning, declared, .. }) = self.scopes.symbols.get(name).and_then(|found| found.last()) {
            self.refer(span, declared, |reader| reader.describe(name, meaning));
            return Ok(meaning);
        }
        if let Some(value) = self.defined_value(span)? {
            let meaning = Meaning::Constant(self.model.add_constant(name.into(), value, span)?);
            self.scopes.symbols.insert(name, vec![Symbol { meaning, declared: span, level: 0 }]);
            self.definable.push(name);
            return Ok(meaning);
        }
        if name.eq_ignore_ascii_case("real") {
            return refuse(span, super::NO_REALS);
        }
        let visible = self.scopes.symbols.iter().filter(|(_, symbols)| !symbols.is_empty());
        let mut similar: Vec<&str> = visible.map(|(&name, _)| name).filter(|other| resembles(name, other)).collect();
        similar.sort_unstable();
        let hint = match nearest(name, similar) {
            Some(near) => format!("; the nearest name is `{near}`"),
            None if !name.contains(char::is_lowercase) => format!("; a constant can be given as -D {name}=VALUE"),
            None => String::new(),
        };
        refuse(span, format!("`{name}` is not declared{hint}"))
    }

    /// The value that `-D` gives a name: an integer, a Boolean or a member of an enum.
    pub fn defined_value(&self, span: Span) -> Result<Option<Expr>> {
        let name = self.text(span);
        let Some((_, text)) = self.defines.iter().rfind(|(defined, _)| defined == name) else { return Ok(None) };
        let text = text.trim();
        let symbol = self.scopes.symbols.get(text).and_then(|symbols| symbols.last());
        Ok(Some(match (super::expressions::number(text), text.to_lowercase().parse(), symbol) {
            (Some(number), ..) => Expr::integer(number, span),
            (_, Ok(truth), _) => Expr::boolean(truth, span),
            (.., Some(&Symbol { meaning: Meaning::Member(ty, value), .. })) => {
                Expr::new(ExprKind::Literal(value), ty, span)
            }
            _ => return refuse(span, format!("-D {name}: `{text}` is not an integer, a Boolean or an enum's member")),
        }))
    }

    pub fn refer(&mut self, used: Span, declared: Span, describe: impl FnOnce(&Self) -> String) {
        if self.references.is_some() {
            let description = describe(self);
            self.references
                .iter_mut()
                .for_each(|list| list.push(Reference { used, declared, description: description.clone() }));
        }
    }

    fn describe(&self, name: &str, meaning: Meaning) -> String {
        let model = &self.model;
        match meaning {
            Meaning::Constant(id) => {
                format!("const {name}: {}", model.value_name(model[id].definition.ty, Some(model[id].value)))
            }
            Meaning::Member(ty, _) => format!("{name}: {}", model.type_name(ty)),
            Meaning::Type(ty) => {
                format!("type {name}: {}", self.text(model[ty].span))
                    .replace('\r', "")
                    .chars()
                    .take(400)
                    .collect::<String>()
                    + if ty == TypeId::BOOL { "boolean" } else { "" }
            }
            Meaning::Global(id) => format!("var {name}: {}", model.type_name(model[id].ty)),
            Meaning::Local(id) => format!("{name}: {}", model.type_name(model[id].ty)),
            Meaning::Slot(_, ty, _) => format!("{name}: position in a {}", model.type_name(ty)),
            Meaning::Function(id) => {
                let formals = model[id].parameters.iter().zip(&self.signatures[id.index()].writable);
                let formals = formals.map(|(&local, &writable)| {
                    let mode = if writable { "var " } else { "" };
                    format!("{mode}{}: {}", model[local].name, model.type_name(model[local].ty))
                });
                let formals = formals.collect::<Vec<_>>().join("; ");
                match model[id].result {
                    Some(ty) => format!("function {name}({formals}): {}", model.type_name(ty)),
                    None => format!("procedure {name}({formals})"),
                }
            }
        }
    }

    pub fn owner(&self, place: &Expr) -> Owner {
        match &place.kind {
            ExprKind::Global(_) => Owner::State,
            ExprKind::Local(local) => self.scopes.owners[local.index()],
            ExprKind::Field(base, _) | ExprKind::Index(base, _) => self.owner(base),
            _ => Owner::ReadOnly,
        }
    }

    pub fn require_writable(&self, place: &Expr) -> Result<()> {
        if self.owner(place) == Owner::ReadOnly {
            return refuse(place.span, "this cannot be changed: it is neither a variable nor a `var` parameter");
        }
        Ok(())
    }

    pub fn note_write(&mut self, place: &Expr) {
        match self.owner(place) {
            Owner::State => self.writes.state = true,
            Owner::Caller => self.writes.caller = true,
            Owner::ReadOnly | Owner::Body => {}
        }
    }

    /// Reads a guard, a property or a prefix, which must leave the state as it is.
    pub fn pure<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.writes = Writes::default();
        let result = inner(self)?;
        self.has_impure_conditions |= self.writes.state;
        Ok(result)
    }
}

/// Whether one name could be a slip for another.
fn resembles(name: &str, other: &str) -> bool {
    name.len() <= 100
        && name.len().abs_diff(other.len()) <= 2
        && strsim::damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase()) <= (name.len() / 3).min(2)
}
