//! Declarations and name resolution: from syntax to a [`Program`] of control-flow graphs.

use super::flow::Graph;
use super::syntax::{
    self, Declaration, Declarator, Direction, Expr, Field, Kind, Name, Path, Receive, Selector, Type, Unit,
};
use super::{Result, known};
use crate::front::Reference;
use crate::front::syntax::deeper;
use crate::model::{self, Bound, Language, Model, TypeId, TypeKind, Value};
use crate::source::{Diagnostic, Span, nearest};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// Spin's limit on processes, on channels and on `mtype` names.
pub const MAX_OBJECTS: usize = 255;

/// What a variable or a field starts as.
pub enum Initial<'t> {
    Zero,
    /// For an array, every element.
    Value(Expr<'t>),
    List(Vec<Expr<'t>>),
    /// A new channel, with its capacity and the scalar fields of its messages.
    Channel(Value, Vec<TypeId>),
}

pub struct Variable<'t> {
    pub name: Name<'t>,
    pub ty: TypeId,
    /// The proctype that it is local to.
    pub owner: Option<usize>,
    pub initial: Initial<'t>,
    /// The proctypes that assign to any part of it.
    pub writers: BTreeSet<usize>,
    /// Whether some `chan` within it is assigned.
    pub rebound: bool,
}

pub struct Proctype<'t> {
    pub name: Name<'t>,
    pub active: usize,
    /// Its parameters come first.
    pub variables: Vec<usize>,
    pub parameters: usize,
    pub provided: Option<Expr<'t>>,
    pub claims: Vec<(Direction, Path<'t>)>,
    pub graph: Graph<'t>,
}

#[derive(Clone, Copy)]
enum Symbol {
    Variable(usize),
    Mtype(Value, Span),
}

pub struct Program<'t> {
    /// Holds the types and the assertions.
    pub model: Model,
    pub variables: Vec<Variable<'t>>,
    pub proctypes: Vec<Proctype<'t>>,
    pub formulas: Vec<(String, Expr<'t>)>,
    /// What the fields of each typedef start as.
    pub defaults: FxHashMap<TypeId, Vec<Initial<'t>>>,
    pub mtype: TypeId,
    pub channel: TypeId,
    /// The types that have a `chan` within them.
    pub with_channels: FxHashSet<TypeId>,
    /// The labels and local variables that remote references name, by proctype.
    pub observed: FxHashSet<(usize, &'t str)>,
    /// The proctypes that use `_pid`, or whose pids a remote reference compares.
    pub numbered: FxHashSet<usize>,
    /// Whether the model uses `_nr_pr` or the value of a `run`.
    pub counts_processes: bool,
    pub uses_timeout: bool,
}

pub struct Resolver<'t> {
    pub program: Program<'t>,
    pub references: Vec<Reference>,
    /// The proctype being read.
    pub owner: Option<usize>,
    /// Innermost last.
    scopes: Vec<FxHashMap<&'t str, Symbol>>,
    typedefs: FxHashMap<&'t str, (TypeId, usize)>,
    proctypes: FxHashMap<&'t str, (usize, Span)>,
    ranges: FxHashMap<(Value, Value), TypeId>,
}

pub fn declared_twice(name: Name) -> Diagnostic {
    Diagnostic::error(name.span, format!("`{}` is already declared", name.text))
}

pub fn unknown<'n>(what: &str, name: Name, known: impl Iterator<Item = &'n str>) -> Diagnostic {
    let advice = nearest(name.text, known).map(|near| format!("; the nearest is `{near}`")).unwrap_or_default();
    Diagnostic::error(name.span, format!("unknown {what} `{}`{advice}", name.text))
}

pub fn range(model: &mut Model, name: Option<&str>, low: Value, high: Value, span: Span) -> Result<TypeId> {
    let kind = TypeKind::Range { low: Bound::fixed(low, span), high: Bound::fixed(high, span) };
    model.add_type(name.map(String::from), kind, span)
}

impl<'t> Resolver<'t> {
    pub fn new() -> Result<Self> {
        let (mut model, span) = (Model::new(Language::Promela), Span::default());
        let mtype = range(&mut model, Some("mtype"), 0, 255, span)?;
        let channel = range(&mut model, Some("chan"), 0, MAX_OBJECTS as Value, span)?;
        let program = Program {
            model,
            variables: Vec::new(),
            proctypes: Vec::new(),
            formulas: Vec::new(),
            defaults: FxHashMap::default(),
            mtype,
            channel,
            with_channels: [channel].into_iter().collect(),
            observed: FxHashSet::default(),
            numbered: FxHashSet::default(),
            counts_processes: false,
            uses_timeout: false,
        };
        let (typedefs, proctypes, ranges) = Default::default();
        Ok(Resolver {
            program,
            references: Vec::new(),
            owner: None,
            scopes: vec![FxHashMap::default()],
            typedefs,
            proctypes,
            ranges,
        })
    }

    /// Returns the `mtype` names in order of value, unless subtypes give two the same value.
    pub fn read(&mut self, units: Vec<Unit<'t>>) -> Result<Option<Vec<&'t str>>> {
        let (mut mtypes, mut proctypes, mut formulas) = (FxHashMap::<_, Vec<_>>::default(), Vec::new(), Vec::new());
        for unit in units {
            match unit {
                Unit::Mtype(subtype, names) => {
                    let set = mtypes.entry(subtype.map(|name| name.text)).or_default();
                    // Spin numbers each declaration from its last name to its first.
                    for name in names.into_iter().rev() {
                        set.push(name.text);
                        if set.len() > MAX_OBJECTS {
                            return Err(Diagnostic::error(
                                name.span,
                                format!("`mtype` is over the limit of {MAX_OBJECTS} names"),
                            ));
                        }
                        self.bind(name, Symbol::Mtype(set.len() as Value, name.span))?;
                    }
                }
                Unit::Typedef(name, fields) => self.typedef(name, fields)?,
                Unit::Variables(Declaration { ty, items }) => {
                    items.into_iter().try_for_each(|item| self.declare(ty, item).map(drop))?
                }
                Unit::Proctype(proctype) => {
                    if self.proctypes.insert(proctype.name.text, (proctypes.len(), proctype.name.span)).is_some() {
                        return Err(declared_twice(proctype.name));
                    }
                    proctypes.push(*proctype);
                }
                Unit::Ltl(name, formula) => formulas.push((name, formula)),
            }
        }
        proctypes.into_iter().try_for_each(|proctype| self.proctype(proctype))?;
        for (at, (name, mut formula)) in formulas.into_iter().enumerate() {
            self.expr(&mut formula)?;
            self.program
                .formulas
                .push((name.map_or_else(|| format!("ltl_{}", at + 1), |name| name.text.into()), formula));
        }
        Ok((mtypes.len() == 1).then(|| mtypes.into_values().flatten().collect()))
    }

    fn proctype(&mut self, proctype: syntax::Proctype<'t>) -> Result<()> {
        let syntax::Proctype { name, active, parameters, mut provided, body } = proctype;
        let active = active.map_or(Ok(0), |count| within(&count, 0, MAX_OBJECTS as Value))? as usize;
        let first = self.program.variables.len();
        self.owner = Some(self.program.proctypes.len());
        self.scopes.push(FxHashMap::default());
        for Declaration { ty, items } in parameters {
            for item in items {
                if item.length.is_some() || item.initial.is_some() {
                    return Err(Diagnostic::error(item.name.span, "a parameter is no array and has no initial value"));
                }
                self.declare(ty, item)?;
            }
        }
        let parameters = self.program.variables.len() - first;
        provided.iter_mut().try_for_each(|condition| self.expr(condition))?;
        let (graph, claims) = super::flow::build(self, body, name.span)?;
        self.scopes.pop();
        self.owner = None;
        let variables = (first..self.program.variables.len()).collect();
        self.program.proctypes.push(Proctype { name, active, variables, parameters, provided, claims, graph });
        Ok(())
    }

    pub fn open_scope(&mut self) {
        self.scopes.push(FxHashMap::default());
    }

    pub fn close_scope(&mut self) {
        self.scopes.pop();
    }

    fn bind(&mut self, name: Name<'t>, symbol: Symbol) -> Result<()> {
        match self.scopes.last_mut().and_then(|scope| scope.insert(name.text, symbol)) {
            Some(_) => Err(declared_twice(name)),
            None => self.symbol(name).map(drop),
        }
    }

    fn symbol(&mut self, name: Name) -> Result<Symbol> {
        let Some(&symbol) = self.scopes.iter().rev().find_map(|scope| scope.get(name.text)) else {
            return Err(unknown("name", name, self.scopes.iter().flat_map(|scope| scope.keys().copied())));
        };
        let (declared, ty) = match symbol {
            Symbol::Variable(id) => (self.program.variables[id].name.span, self.program.variables[id].ty),
            Symbol::Mtype(_, span) => (span, self.program.mtype),
        };
        let description = format!("{}: {}", name.text, self.program.model.type_name(ty));
        self.references.push(Reference { used: name.span, declared, description });
        Ok(symbol)
    }

    pub fn proctype_named(&mut self, name: Name) -> Result<usize> {
        let found = self.proctypes.get(name.text);
        let &(id, declared) = found.ok_or_else(|| unknown("proctype", name, self.proctypes.keys().copied()))?;
        self.references.push(Reference { used: name.span, declared, description: format!("proctype {}", name.text) });
        Ok(id)
    }

    fn typedef(&mut self, name: Name<'t>, declarations: Vec<Declaration<'t>>) -> Result<()> {
        let (mut fields, mut defaults, mut names, mut depth) = (Vec::new(), Vec::new(), FxHashSet::default(), 0);
        for Declaration { ty, items } in declarations {
            if let Type::Named(inner) = ty {
                depth = depth.max(self.typedefs.get(inner.text).map_or(0, |&(_, depth)| depth));
            }
            for item in items {
                if !names.insert(item.name.text) {
                    return Err(declared_twice(item.name));
                }
                let name = item.name.text.into();
                let (ty, initial) = self.declarator(ty, item)?;
                fields.push(model::Field { name, ty });
                defaults.push(initial);
            }
        }
        let program = &mut self.program;
        let with_channels = fields.iter().any(|field| program.with_channels.contains(&field.ty));
        let ty = program.model.add_type(Some(name.text.into()), TypeKind::Record(fields), name.span)?;
        program.with_channels.extend(with_channels.then_some(ty));
        program.defaults.insert(ty, defaults);
        // Each level is a record, and perhaps an array of them.
        self.typedefs
            .insert(name.text, (ty, deeper(depth + 1, name.span)?))
            .map_or(Ok(()), |_| Err(declared_twice(name)))
    }

    pub fn declare(&mut self, ty: Type<'t>, item: Declarator<'t>) -> Result<usize> {
        let name = item.name;
        let (ty, initial) = self.declarator(ty, item)?;
        let variable = Variable { name, ty, owner: self.owner, initial, writers: BTreeSet::new(), rebound: false };
        self.program.variables.push(variable);
        let id = self.program.variables.len() - 1;
        self.bind(name, Symbol::Variable(id)).map(|()| id)
    }

    fn declarator(&mut self, declared: Type<'t>, item: Declarator<'t>) -> Result<(TypeId, Initial<'t>)> {
        let span = item.name.span;
        let element = match (declared, &item.bits) {
            (Type::Unsigned, Some(bits)) => self.range(None, 0, (1 << within(bits, 1, 31)?) - 1)?,
            (_, Some(bits)) => return Err(Diagnostic::error(bits.span, "only `unsigned` takes a width")),
            // Spin's verifier keeps the elements of such an array in whole bytes.
            (Type::Bit, None) if item.length.is_some() => self.scalar(Type::Byte, span)?,
            _ => self.scalar(declared, span)?,
        };
        let (mut ty, mut length) = (element, 0);
        if let Some(given) = &item.length {
            length = within(given, 1, model::MAX_CELLS as Value)?;
            let index = self.range(None, 0, length - 1)?;
            ty = self.program.model.add_type(None, TypeKind::Array { index, element }, span)?;
            if self.program.with_channels.contains(&element) {
                self.program.with_channels.insert(ty);
            }
        }
        let initial = match (item.initial, declared) {
            (None, _) => Initial::Zero,
            (Some(syntax::Initial::Channel(capacity, types)), Type::Channel) => {
                let mut fields = Vec::new();
                for field in types {
                    let ty = self.scalar(field, span)?;
                    flatten(&self.program.model, ty, &mut fields);
                    if fields.len() > MAX_OBJECTS {
                        return Err(Diagnostic::error(
                            span,
                            format!("a message is over the limit of {MAX_OBJECTS} fields"),
                        ));
                    }
                }
                // Spin's verifier gives a whole byte to a message that is one bit.
                if matches!(fields[..], [only] if self.program.model[only].count == 2) {
                    fields = vec![self.scalar(Type::Byte, span)?];
                }
                Initial::Channel(within(&capacity, 0, model::MAX_CELLS as Value)?, fields)
            }
            (Some(syntax::Initial::Channel(..)), _) | (_, Type::Named(_)) => {
                return Err(Diagnostic::error(span, "this initial value does not fit the type"));
            }
            (Some(syntax::Initial::Value(mut value)), _) => self.expr(&mut value).map(|()| Initial::Value(value))?,
            (Some(syntax::Initial::List(values)), _) if values.len() as Value > length => {
                return Err(Diagnostic::error(span, "there are more initial values than elements"));
            }
            (Some(syntax::Initial::List(mut values)), _) => {
                values.iter_mut().try_for_each(|value| self.expr(value))?;
                Initial::List(values)
            }
        };
        Ok((ty, initial))
    }

    fn scalar(&mut self, ty: Type, span: Span) -> Result<TypeId> {
        match ty {
            Type::Bit => self.range(Some("bit"), 0, 1),
            Type::Byte => self.range(Some("byte"), 0, 255),
            Type::Short => self.range(Some("short"), i16::MIN.into(), i16::MAX.into()),
            Type::Int => self.range(Some("int"), i32::MIN.into(), i32::MAX.into()),
            Type::Unsigned => Err(Diagnostic::error(span, "`unsigned` needs a width, as in `unsigned x : 3`")),
            Type::Mtype => Ok(self.program.mtype),
            Type::Channel => Ok(self.program.channel),
            Type::Named(name) => (self.typedefs.get(name.text).map(|&(ty, _)| ty))
                .ok_or_else(|| Diagnostic::error(name.span, format!("`{}` is used before it is defined", name.text))),
        }
    }

    fn range(&mut self, name: Option<&str>, low: Value, high: Value) -> Result<TypeId> {
        if !self.ranges.contains_key(&(low, high)) {
            self.ranges.insert((low, high), range(&mut self.program.model, name, low, high, Span::default())?);
        }
        Ok(self.ranges[&(low, high)])
    }

    pub fn expr(&mut self, expr: &mut Expr<'t>) -> Result<()> {
        match &mut expr.kind {
            Kind::Number(_) | Kind::Mtype(_) => {}
            Kind::Timeout => self.program.uses_timeout = true,
            Kind::Pid => self.program.numbered.extend(self.owner),
            Kind::Running => self.program.counts_processes = true,
            Kind::Path(path) => match self.mtype_value(path)? {
                Some(value) => expr.kind = Kind::Mtype(value),
                None => self.path(path)?,
            },
            Kind::Unary(_, operand) => self.expr(operand)?,
            Kind::Binary(_, pair) => pair.iter_mut().try_for_each(|operand| self.expr(operand))?,
            Kind::Conditional(parts) => parts.iter_mut().try_for_each(|operand| self.expr(operand))?,
            Kind::Temporal(_, parts) => parts.iter_mut().try_for_each(|operand| self.expr(operand))?,
            Kind::Query(_, channel) => self.channel(channel)?,
            Kind::Poll(receive) => self.receive(receive, false)?,
            Kind::At(remote, member) => self.remote(remote, *member)?,
            Kind::Inside(remote, path) => {
                self.remote(remote, path.name)?;
                for selector in &mut path.selectors {
                    if let Selector::Index(index) = selector {
                        self.expr(index)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// The member is looked up later, since its proctype may not have been read yet.
    fn remote(&mut self, remote: &mut syntax::Remote<'t>, member: Name<'t>) -> Result<()> {
        remote.proctype = self.proctype_named(remote.name)?;
        self.program.observed.insert((remote.proctype, member.text));
        self.program.numbered.extend(remote.pid.is_some().then_some(remote.proctype));
        remote.pid.iter_mut().try_for_each(|pid| self.expr(pid))
    }

    fn mtype_value(&mut self, path: &Path) -> Result<Option<Value>> {
        match self.scopes.iter().rev().find_map(|scope| scope.get(path.name.text)) {
            Some(&Symbol::Mtype(value, _)) if path.selectors.is_empty() => self.symbol(path.name).map(|_| Some(value)),
            _ => Ok(None),
        }
    }

    /// Resolves a path that may name a whole array.
    pub fn whole(&mut self, path: &mut Path<'t>) -> Result<()> {
        let Symbol::Variable(variable) = self.symbol(path.name)? else {
            return Err(Diagnostic::error(path.name.span, format!("`{}` is not a variable", path.name.text)));
        };
        for selector in &mut path.selectors {
            if let Selector::Index(index) = selector {
                self.expr(index)?;
            }
        }
        self.program.select(variable, path)
    }

    pub fn path(&mut self, path: &mut Path<'t>) -> Result<()> {
        self.whole(path)?;
        self.program.first_element(path);
        Ok(())
    }

    /// Resolves a path that is assigned to.
    pub fn target(&mut self, path: &mut Path<'t>) -> Result<()> {
        self.path(path)?;
        let variable = &mut self.program.variables[path.variable];
        variable.writers.extend(self.owner);
        variable.rebound |= self.program.with_channels.contains(&path.ty);
        Ok(())
    }

    pub fn channel(&mut self, path: &mut Path<'t>) -> Result<()> {
        self.path(path)?;
        if path.ty != self.program.channel {
            return Err(Diagnostic::error(path.name.span, format!("`{}` is not a channel", path.name.text)));
        }
        Ok(())
    }

    pub fn receive(&mut self, receive: &mut Receive<'t>, stores: bool) -> Result<()> {
        self.channel(&mut receive.channel)?;
        for field in &mut receive.fields {
            match field {
                Field::Ignore => {}
                Field::Match(value) => self.expr(value)?,
                Field::Store(path) => match self.mtype_value(path)? {
                    Some(value) => *field = Field::Match(Expr::new(Kind::Mtype(value), path.name.span)?),
                    None if stores => self.target(path)?,
                    None => self.path(path)?,
                },
            }
        }
        Ok(())
    }
}

impl<'t> Program<'t> {
    /// Follows a path's selectors from a variable.
    pub fn select(&self, variable: usize, path: &mut Path<'t>) -> Result<()> {
        (path.variable, path.ty) = (variable, self.variables[variable].ty);
        for selector in std::mem::take(&mut path.selectors) {
            if matches!(selector, Selector::Field(..)) {
                self.first_element(path);
            }
            match (selector, &self.model[path.ty].kind) {
                (index @ Selector::Index(_), TypeKind::Array { element, .. }) => {
                    path.selectors.push(index);
                    path.ty = *element;
                }
                (Selector::Field(name, _), TypeKind::Record(fields)) => {
                    let at = fields.iter().position(|field| field.name == name.text);
                    let at = at.ok_or_else(|| unknown("field", name, fields.iter().map(|field| &*field.name)))?;
                    path.selectors.push(Selector::Field(name, at));
                    path.ty = fields[at].ty;
                }
                (Selector::Index(index), _) => {
                    return Err(Diagnostic::error(index.span, "only an array takes an index"));
                }
                (Selector::Field(name, _), _) => return Err(Diagnostic::error(name.span, "only a typedef has fields")),
            }
        }
        Ok(())
    }

    /// An array without an index stands for its first element.
    pub fn first_element(&self, path: &mut Path<'t>) {
        if let TypeKind::Array { element, .. } = self.model[path.ty].kind {
            path.selectors.push(Selector::Index(Expr::number(0, path.name.span)));
            path.ty = element;
        }
    }
}

fn within(expr: &Expr, low: Value, high: Value) -> Result<Value> {
    let value = Some(known::constant(expr)?).filter(|value| (low..=high).contains(value));
    value.ok_or_else(|| Diagnostic::error(expr.span, format!("this must be from {low} to {high}")))
}

/// The types of a value's scalars, in order.
fn flatten(model: &Model, ty: TypeId, into: &mut Vec<TypeId>) {
    match &model[ty].kind {
        _ if into.len() > MAX_OBJECTS => {}
        TypeKind::Record(fields) => fields.iter().for_each(|field| flatten(model, field.ty, into)),
        TypeKind::Array { index, element } => (0..model[*index].count).for_each(|_| flatten(model, *element, into)),
        _ => into.push(ty),
    }
}
