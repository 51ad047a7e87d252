//! Declarations, and the Murphi form of the types that it or Rumur lacks.
//!
//! A channel is a record of `length` and `items`. Its length is undefined when it is empty, so that
//! `undefine` empties it and each state of the model stays one state.

use super::{Printer, Result, cannot};
use crate::analysis::pieces::Pieces;
use crate::convert::page::{Code, Level, Page};
use crate::convert::usage::Usage;
use crate::model::{Bound, Expr, ExprKind, Model, TypeId, TypeKind};

/// How each type is printed.
pub struct Shapes {
    printed: Vec<bool>,
    /// The type itself, or the one member of a union that has values.
    actual: Vec<TypeId>,
    /// Scalarsets that are ordered or have literals, and so become ranges from 1.
    numbered: Vec<bool>,
    /// Types that `clear` treats as the model does.
    pub clearable: Vec<bool>,
    pub has_priorities: bool,
    pub top_priority: i8,
}

impl Shapes {
    pub fn new(model: &Model, usage: &Usage) -> Self {
        let inhabited = usage.inhabited_types();
        let (mut printed, mut actual, mut numbered) = (inhabited.clone(), Vec::new(), Vec::new());
        let mut clearable: Vec<bool> = Vec::new();
        for (index, ty) in model.types.iter().enumerate() {
            actual.push(TypeId::new(index));
            numbered.push(matches!(ty.kind, TypeKind::Scalarset { ordered: true, .. }));
            clearable.push(match &ty.kind {
                TypeKind::Integer | TypeKind::Queue { .. } => false,
                TypeKind::Union(members) => members.iter().min() == members.first(),
                TypeKind::Record(fields) => fields.iter().all(|field| clearable[field.ty.index()]),
                TypeKind::Array { element, .. } => clearable[element.index()],
                _ => true,
            });
            if let (TypeKind::Union(members), true) = (&ty.kind, inhabited[index]) {
                match members.iter().filter(|member| inhabited[member.index()]).collect::<Vec<_>>()[..] {
                    [&only] if model[only].is_nullable() => actual[index] = only,
                    _ => members.iter().for_each(|member| printed[member.index()] = true),
                }
            }
        }
        for expr in &usage.pieces.exprs {
            let named = match (&expr.kind, &model[expr.ty].kind) {
                (ExprKind::Literal(_), _) => expr.ty,
                (ExprKind::Compose(_), TypeKind::Array { index, .. }) => *index,
                _ => continue,
            };
            numbered[named.index()] = matches!(model[named].kind, TypeKind::Scalarset { .. });
        }
        let top_priority = model.rules.iter().map(|rule| rule.priority).max().unwrap_or(0);
        let has_priorities = model.rules.iter().any(|rule| rule.priority != top_priority);
        Shapes { printed, actual, numbered, clearable, has_priorities, top_priority }
    }

    pub fn actual(&self, ty: TypeId) -> TypeId {
        self.actual[ty.index()]
    }

    pub fn is_numbered(&self, ty: TypeId) -> bool {
        self.numbered[self.actual(ty).index()]
    }

    /// What the model needs that Rumur does not have.
    pub fn beyond_rumur(&self, model: &Model) -> Vec<&'static str> {
        let has = |test: fn(&TypeKind) -> bool| {
            (0..model.types.len()).any(|at| self.printed[at] && test(&model[self.actual[at]].kind))
        };
        let needs = [
            (has(|kind| matches!(kind, TypeKind::Union(_))), "unions"),
            (has(|kind| matches!(kind, TypeKind::Multiset { .. })), "multisets"),
            (self.has_priorities, "rule priorities"),
        ];
        needs.into_iter().filter(|need| need.0).map(|need| need.1).collect()
    }
}

impl Printer<'_> {
    pub fn declarations(&mut self, page: &mut Page) -> Result<()> {
        let model = self.model;
        let (mut constants, mut variables) = (Page::default(), Page::default());
        let mut needs_enums = false;
        for (index, constant) in model.constants.iter().enumerate() {
            let value = self.expr(&constant.definition)?.text;
            constants.line(format!("{}: {value};", self.words.constants[index]));
            let parts = Pieces::of_expr(&constant.definition).exprs;
            needs_enums |= parts.iter().any(|part| matches!(model[part.ty].kind, TypeKind::Enum(_)));
        }
        for (index, global) in model.globals.iter().enumerate() {
            let ty = self.ty(global.ty)?;
            variables.line(format!("{}: {ty};", self.words.globals[index]));
        }
        self.clock.iter().for_each(|clock| variables.line(format!("{clock}: boolean;")));
        let (mut enums, mut others) = (Page::default(), Page::default());
        for id in (TypeId::INTEGER.index() + 1..model.types.len()).map(TypeId::new) {
            let early = needs_enums && matches!(model[id].kind, TypeKind::Enum(_));
            self.declare_type(if early { &mut enums } else { &mut others }, id)?;
        }
        let mut types = Page::default();
        if self.uses_integers {
            let values = model[TypeId::INTEGER].values();
            types.line(format!("{}: {}..{};", self.ty(TypeId::INTEGER)?, values.start, values.end - 1));
        }
        types.append(others);
        for (heading, entries) in [("type", enums), ("const", constants), ("type", types), ("var", variables)] {
            if entries.bytes > 0 {
                page.gap();
                page.section(heading, entries);
            }
        }
        Ok(())
    }

    fn declare_type(&mut self, page: &mut Page, id: TypeId) -> Result<()> {
        let Some(name) = self.words.types[id.index()].clone().filter(|_| self.shapes.printed[id.index()]) else {
            return Ok(());
        };
        let fields = match &self.model[id].kind {
            TypeKind::Record(fields) => {
                let types = fields.iter().map(|field| self.ty(field.ty)).collect::<Result<Vec<_>>>()?;
                self.words.parts[id.index()].iter().cloned().zip(types).collect()
            }
            TypeKind::Queue { capacity, .. } if capacity.value == 0 => {
                return cannot(self.model[id].span, "a channel without capacity");
            }
            TypeKind::Queue { capacity, element } => vec![
                ("length".to_string(), format!("1..{}", self.bound(capacity)?)),
                ("items".to_string(), format!("array [{}] of {}", self.positions(capacity)?, self.ty(*element)?)),
            ],
            _ => {
                page.line(format!("{name}: {};", self.definition(id)?));
                return Ok(());
            }
        };
        page.open(format!("{name}: record"));
        fields.into_iter().for_each(|(field, ty)| page.line(format!("{field}: {ty};")));
        page.close("end;");
        Ok(())
    }

    pub fn bound(&mut self, bound: &Bound) -> Result<String> {
        Ok(self.expr(&bound.expr)?.at(Level::Sum))
    }

    pub fn positions(&mut self, capacity: &Bound) -> Result<String> {
        Ok(match capacity.expr.kind {
            ExprKind::Literal(count) => format!("0..{}", count - 1),
            _ => format!("0..{} - 1", self.bound(capacity)?),
        })
    }

    pub fn ty(&mut self, id: TypeId) -> Result<String> {
        self.uses_integers |= id == TypeId::INTEGER;
        self.words.types[id.index()].clone().map_or_else(|| self.definition(id), Ok)
    }

    fn definition(&mut self, id: TypeId) -> Result<String> {
        Ok(match &self.model[id].kind {
            _ if self.shapes.actual(id) != id => self.ty(self.shapes.actual(id))?,
            TypeKind::Bool => "boolean".into(),
            TypeKind::Range { low, high } => format!("{}..{}", self.bound(low)?, self.bound(high)?),
            TypeKind::Enum(_) => format!("enum {{{}}}", self.words.parts[id.index()].join(", ")),
            TypeKind::Scalarset { size, .. } if self.shapes.is_numbered(id) => format!("1..{}", self.bound(size)?),
            TypeKind::Scalarset { size, .. } => format!("scalarset({})", self.bound(size)?),
            TypeKind::Union(members) if members.iter().any(|&member| self.shapes.is_numbered(member)) => {
                return cannot(self.model[id].span, "a union with a member that is ordered or has literals");
            }
            TypeKind::Union(members) => {
                format!("union {{{}}}", members.iter().map(|&ty| self.ty(ty)).collect::<Result<Vec<_>>>()?.join(", "))
            }
            TypeKind::Array { index, element } => format!("array [{}] of {}", self.ty(*index)?, self.ty(*element)?),
            TypeKind::Multiset { capacity, element } => {
                format!("multiset [{}] of {}", self.bound(capacity)?, self.ty(*element)?)
            }
            TypeKind::Integer | TypeKind::Record(_) | TypeKind::Queue { .. } => unreachable!("these have names"),
        })
    }

    pub fn is_multiset(&self, collection: &Expr) -> bool {
        matches!(self.model[collection.ty].kind, TypeKind::Multiset { .. })
    }

    fn capacity(&self, queue: TypeId) -> Bound {
        let TypeKind::Queue { capacity, .. } = &self.model[queue].kind else { unreachable!("this is a queue") };
        capacity.clone()
    }

    /// How many elements the channel `queue` holds.
    pub fn length(&mut self, queue: &str, ty: TypeId) -> Result<Code> {
        let result = format!("0..{}", self.bound(&self.capacity(ty))?);
        let (key, formal) = (format!("length of {ty:?}"), self.ty(ty)?);
        if !self.helpers.contains_key(&key) {
            let name = self.words.names.fresh(&format!("length_of_{formal}"));
            self.routines.line("");
            self.routines.line(format!("function {name}(queue: {formal}): {result};"));
            self.routines.open("begin");
            self.routines.line("return isundefined(queue.length) ? 0 : queue.length;");
            self.routines.close("end;");
            self.helpers.insert(key.clone(), name);
        }
        Ok(Code::atom(format!("{}({queue})", self.helpers[&key])))
    }

    /// An element of a channel. A position past the end becomes an index out of range.
    pub fn item(&mut self, queue: &str, ty: TypeId, at: Code) -> Result<String> {
        let (length, at) = (self.length(queue, ty)?.text, at.at(Level::Sum));
        Ok(format!("{queue}.items[{at} < {length} ? {at} : {}]", self.bound(&self.capacity(ty))?))
    }

    /// The procedure that takes one position out of a channel.
    pub fn remover(&mut self, ty: TypeId, element: TypeId) -> Result<String> {
        let key = format!("remove from {ty:?}");
        if let Some(name) = self.helpers.get(&key) {
            return Ok(name.clone());
        }
        let mark = self.words.enter();
        let [queue, at, i] = ["queue", "at", "i"].map(|name| self.words.temporary(name));
        let (positions, length) = (self.positions(&self.capacity(ty))?, self.length(&queue, ty)?.text);
        let (next, mut body) = (format!("{queue}.items[{i} + 1]"), Page::default());
        let defined = if self.model[element].is_scalar() { format!(" & !isundefined({next})") } else { String::new() };
        body.open("begin");
        body.line(format!("undefine {};", self.item(&queue, ty, Code::atom(&at))?));
        body.open(format!("for {i}: {positions} do"));
        body.open(format!("if {i} >= {at} & {i} + 1 < {length}{defined} then"));
        body.line(format!("{queue}.items[{i}] := {next};"));
        body.line(format!("undefine {next};"));
        body.close("end;");
        body.close("end;");
        body.line(format!("if {length} = 1 then undefine {queue}.length; else {queue}.length := {length} - 1; end;"));
        body.close("end;");
        let formal = self.ty(ty)?;
        let name = self.words.names.fresh(&format!("remove_from_{formal}"));
        self.words.leave(mark);
        self.define(&name, &format!("var {queue}: {formal}; {at}: {positions}"), None, body)?;
        self.helpers.insert(key, name.clone());
        Ok(name)
    }
}
