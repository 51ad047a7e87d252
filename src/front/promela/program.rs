//! Declarations: from syntax to a [`Program`] of control-flow graphs.

use super::graph::Graph;
use super::lexer::Token;
use super::syntax::{self, Declaration, Declarator, Direction, Expr, Kind, Name, Path, Role, Type, Unit};
use super::{Result, known};
use crate::front::Reference;
use crate::front::syntax::deeper;
use crate::model::{self, Bound, Language, Model, TypeId, TypeKind, Value};
use crate::source::{Diagnostic, Span, nearest};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// Spin's limit on processes, on channels and on `mtype` names.
pub const MAX_OBJECTS: usize = 255;
/// The length that Spin gives an array whose bound names a variable that starts as 0.
const FALLBACK_LENGTH: Value = 8;
/// Stands for the scheduler among the writers of a variable.
const SCHEDULER: usize = usize::MAX;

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
    pub visibility: &'t str,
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
    pub role: Role,
    pub active: usize,
    pub is_deterministic: bool,
    /// Its `_priority`, in a model that uses priorities.
    pub priority: Option<usize>,
    /// Its parameters come first.
    pub variables: Vec<usize>,
    pub parameters: usize,
    pub provided: Option<Expr<'t>>,
    pub claims: Vec<(Direction, Path<'t>)>,
    pub graph: Graph<'t>,
}

#[derive(Clone, Copy)]
pub enum Symbol {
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
    pub uses_nr_pr: bool,
    pub uses_timeout: bool,
    pub uses_priorities: bool,
    pub asks_if_enabled: bool,
    /// Whether it uses `np_`.
    pub asks_for_progress: bool,
    pub receives_at_random: bool,
    /// Spin joins no statements in a model that reads another process's variable.
    pub joins_nothing: bool,
    /// `_last`, if the model uses it.
    pub last: Option<usize>,
    /// Whether a process has a remote reference.
    pub refers_to_processes: bool,
    /// In a reading for every N: that number, and the proctype that has so many processes.
    pub size: Option<super::family::Size>,
    pub family: Option<usize>,
}

pub struct Resolver<'t> {
    pub program: Program<'t>,
    pub references: Vec<Reference>,
    /// The proctype being read.
    pub owner: Option<usize>,
    pub role: Option<Role>,
    /// Whether the graphs must have each of the states that Spin counts.
    pub every_step: bool,
    /// The labels that remote references name, in any proctype.
    pub remote_labels: FxHashSet<&'t str>,
    /// Innermost last.
    pub scopes: Vec<FxHashMap<&'t str, Symbol>>,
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
    pub fn new(tokens: &'t [Token], every_step: bool) -> Result<Self> {
        let find = |words: &[&str]| tokens.iter().find(|token| words.contains(&&*token.text));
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
            uses_nr_pr: false,
            uses_timeout: false,
            uses_priorities: find(&["priority", "_priority", "get_priority", "set_priority"]).is_some(),
            asks_if_enabled: false,
            asks_for_progress: false,
            receives_at_random: false,
            joins_nothing: every_step,
            last: None,
            refers_to_processes: false,
            size: None,
            family: None,
        };
        let (typedefs, proctypes, ranges) = Default::default();
        let mut resolver = Resolver {
            program,
            references: Vec::new(),
            owner: None,
            role: None,
            every_step,
            remote_labels: tokens.windows(2).filter(|pair| pair[0].is("@")).map(|pair| &*pair[1].text).collect(),
            scopes: vec![FxHashMap::default()],
            typedefs,
            proctypes,
            ranges,
        };
        let last = find(&["_last"]).map(|token| Name { text: "_last", span: token.span });
        resolver.program.last = last.map(|name| resolver.predefine(name, None)).transpose()?;
        Ok(resolver)
    }

    /// Declares a byte that the scheduler may change.
    fn predefine(&mut self, name: Name<'t>, value: Option<Expr<'t>>) -> Result<usize> {
        let item = Declarator { initial: value.map(syntax::Initial::Value), ..Declarator::new(name) };
        let id = self.declare("", Type::Byte, item)?;
        self.program.variables[id].writers.insert(SCHEDULER);
        self.program.observed.extend(self.owner.map(|owner| (owner, name.text)));
        Ok(id)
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
                Unit::Variables(Declaration { visibility, ty, items }) => {
                    items.into_iter().try_for_each(|item| self.declare(visibility, ty, item).map(drop))?
                }
                Unit::Proctype(proctype) => {
                    let place = (proctypes.len(), proctype.name.span);
                    if proctype.role == Role::Process && self.proctypes.insert(proctype.name.text, place).is_some() {
                        return Err(declared_twice(proctype.name));
                    }
                    proctypes.push(*proctype);
                }
                Unit::Ltl(name, formula) => formulas.push((name, formula)),
            }
        }
        proctypes.into_iter().try_for_each(|proctype| self.proctype(proctype))?;
        let mut unnamed = 0;
        for (at, (name, mut formula)) in formulas.into_iter().enumerate() {
            self.expr(&mut formula)?;
            let called = name.map_or_else(|| format!("ltl_{}", at + 1), |name| name.text.into());
            if name.is_none() {
                let cause = format!("this formula has no name: it is `{called}` here, but `ltl_{unnamed}` in Spin");
                self.program.model.warnings.push(Diagnostic::warning(formula.span, cause));
                unnamed += 1;
            }
            self.program.formulas.push((called, formula));
        }
        self.program.join_steps();
        Ok((mtypes.len() == 1).then(|| mtypes.into_values().flatten().collect()))
    }

    fn proctype(&mut self, proctype: syntax::Proctype<'t>) -> Result<()> {
        let syntax::Proctype { name, role, active, is_deterministic, priority, parameters, mut provided, body } =
            proctype;
        let active = match active.map(|count| self.size(count, 0)).transpose()? {
            Some(Expr { kind: Kind::Size, .. }) if self.program.family.is_none() => {
                self.program.family = Some(self.program.proctypes.len());
                1
            }
            count => count.map_or(Ok(0), |count| within(&count, 0, MAX_OBJECTS as Value))? as usize,
        };
        self.role = Some(role);
        let first = self.program.variables.len();
        self.owner = Some(self.program.proctypes.len());
        self.scopes.push(FxHashMap::default());
        for Declaration { visibility, ty, items } in parameters {
            for item in items {
                if item.length.is_some() || item.initial.is_some() {
                    return Err(Diagnostic::error(item.name.span, "a parameter is no array and has no initial value"));
                }
                self.declare(visibility, ty, item)?;
            }
        }
        let parameters = self.program.variables.len() - first;
        priority.iter().try_for_each(|priority| within(priority, 1, 255).map(drop))?;
        let (own, value) = (Name { text: "_priority", ..name }, priority.unwrap_or(Expr::number(1, name.span)));
        let priority = self.program.uses_priorities.then(|| self.predefine(own, Some(value))).transpose()?;
        provided.iter_mut().try_for_each(|condition| self.expr(condition))?;
        let (graph, claims) = super::flow::build(self, role, body, name.span)?;
        self.scopes.pop();
        (self.owner, self.role) = (None, None);
        let variables = (first..self.program.variables.len()).collect();
        self.program.proctypes.push(Proctype {
            name,
            role,
            active,
            is_deterministic,
            priority,
            variables,
            parameters,
            provided,
            claims,
            graph,
        });
        Ok(())
    }

    /// Resolves a count. One that is a variable stands for its initial value, or `for_zero`.
    fn size(&mut self, mut count: Expr<'t>, for_zero: Value) -> Result<Expr<'t>> {
        self.expr(&mut count)?;
        let Kind::Path(path) = &count.kind else { return Ok(count) };
        let value = match &self.program.variables[path.variable].initial {
            Initial::Zero => 0,
            Initial::Value(value) => known::constant(value)?,
            _ => return Ok(count),
        };
        Ok(Expr::number(if value == 0 { for_zero } else { value }, count.span))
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

    pub fn symbol(&mut self, name: Name) -> Result<Symbol> {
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
        for Declaration { visibility, ty, items } in declarations {
            if let Type::Named(inner) = ty {
                depth = depth.max(self.typedefs.get(inner.text).map_or(0, |&(_, depth)| depth));
            }
            for item in items {
                if !names.insert(item.name.text) {
                    return Err(declared_twice(item.name));
                }
                // A whole typedef may be a message, which has a fixed number of fields.
                item.length
                    .iter()
                    .filter(|it| matches!(it.kind, Kind::Size))
                    .try_for_each(|it| known::constant(it).map(drop))?;
                let name = item.name.text.into();
                let (ty, initial) = self.declarator(visibility, ty, item)?;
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

    /// Declares a variable of the reader's own, in place of any earlier one of its name.
    pub fn declare_anew(&mut self, ty: Type<'t>, item: Declarator<'t>) -> Result<usize> {
        self.scopes.last_mut().and_then(|scope| scope.remove(item.name.text));
        self.declare("", ty, item)
    }

    pub fn declare(&mut self, visibility: &'t str, ty: Type<'t>, item: Declarator<'t>) -> Result<usize> {
        let name = item.name;
        let (ty, initial) = self.declarator(visibility, ty, item)?;
        let variable =
            Variable { name, ty, visibility, owner: self.owner, initial, writers: BTreeSet::new(), rebound: false };
        self.program.variables.push(variable);
        let id = self.program.variables.len() - 1;
        self.bind(name, Symbol::Variable(id)).map(|()| id)
    }

    fn declarator(
        &mut self,
        visibility: &str,
        declared: Type<'t>,
        item: Declarator<'t>,
    ) -> Result<(TypeId, Initial<'t>)> {
        let span = item.name.span;
        let element = match (declared, &item.bits) {
            // Spin's verifier keeps it in a byte, whatever its width.
            (Type::Unsigned, Some(_)) if visibility == "hidden" => self.scalar(Type::Byte, span)?,
            (Type::Unsigned, Some(bits)) => self.range(None, 0, (1 << within(bits, 1, 31)?) - 1)?,
            (_, Some(bits)) => return Err(Diagnostic::error(bits.span, "only `unsigned` takes a width")),
            // Spin's verifier keeps the elements of such an array in whole bytes.
            (Type::Bit, None) if item.length.is_some() => self.scalar(Type::Byte, span)?,
            _ => self.scalar(declared, span)?,
        };
        let (mut ty, mut length) = (element, 0);
        if let Some(given) = item.length {
            let given = self.size(given, FALLBACK_LENGTH)?;
            let is_plain = !self.program.with_channels.contains(&element);
            let index = match self.program.size.filter(|_| matches!(given.kind, Kind::Size) && is_plain) {
                Some(size) => size.process,
                None => {
                    length = within(&given, 1, model::MAX_CELLS as Value)?;
                    self.range(None, 0, length - 1)?
                }
            };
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
                Initial::Channel(within(&self.size(capacity, 0)?, 0, model::MAX_CELLS as Value)?, fields)
            }
            (Some(syntax::Initial::Channel(..)), _) => {
                return Err(Diagnostic::error(span, "this initial value does not fit the type"));
            }
            (_, Type::Named(_)) => {
                let cause = "as in Spin, the initial value of a whole typedef is ignored";
                self.program.model.warnings.push(Diagnostic::warning(span, cause));
                Initial::Zero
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
