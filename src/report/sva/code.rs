//! Expressions as SystemVerilog. Every scalar is an `int`, and each quantifier or call a function.

use super::names::Names;
use super::ports::{Port, Shape};
use crate::model::{
    Binary, Binder, Domain, Expr, ExprKind, FunctionId, LocalId, Model, Predicate, Prefix, Quantifier, Stmt, StmtKind,
    TypeId, TypeKind, Unary, Value,
};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::rc::Rc;

/// The deepest nesting of calls, and the most text that one claim may add.
const MAX_CALLS: usize = 16;
const MAX_BYTES: usize = 1 << 20;

/// The error names what has no form in SystemVerilog.
pub type Written<T> = Result<T, &'static str>;

/// Part of the state, with the indices that lead to it.
#[derive(Clone)]
struct Place(Rc<Shape>, String);

#[derive(Clone)]
enum Meaning {
    Place(Place),
    /// The name of an `int`.
    Variable(String),
}

pub struct Writer<'m> {
    pub(super) model: &'m Model,
    pub names: Names,
    pub(super) parameters: Vec<String>,
    pub(super) constants: Vec<Written<String>>,
    pub(super) enums: BTreeMap<TypeId, Vec<String>>,
    pub(super) ports: Vec<Port>,
    pub(super) globals: Vec<Rc<Shape>>,
    pub(super) functions: String,
    locals: FxHashMap<LocalId, Meaning>,
    /// The variables in scope, which each new function takes as its arguments.
    scope: Vec<String>,
    /// The result type of each call in progress.
    calls: Vec<TypeId>,
    /// The length of `functions` before this claim.
    mark: usize,
}

pub fn literal(value: Value) -> Written<String> {
    let value = i32::try_from(value).map_err(|_| "a number of more than 32 bits")?;
    Ok(if value < 0 { format!("({value})") } else { value.to_string() })
}

impl<'m> Writer<'m> {
    pub fn new(model: &'m Model) -> Self {
        let (names, parameters, constants, enums, ports, globals) = Default::default();
        let (functions, locals, scope, calls) = Default::default();
        let mut this = Writer {
            model,
            names,
            parameters,
            constants,
            enums,
            ports,
            globals,
            functions,
            locals,
            scope,
            calls,
            mark: 0,
        };
        this.declare();
        this
    }

    pub fn predicate(&mut self, predicate: &Predicate) -> Written<String> {
        (self.mark, self.scope, self.calls) = (self.functions.len(), Vec::new(), Vec::new());
        self.under(&predicate.prefix, &predicate.condition).inspect_err(|_| self.functions.truncate(self.mark))
    }

    fn under(&mut self, prefix: &[Prefix], condition: &Expr) -> Written<String> {
        match prefix.split_first() {
            None => self.truth(condition),
            Some((Prefix::Parameter(binder), rest)) => {
                self.quantified(Quantifier::Forall, binder, |this| this.under(rest, condition))
            }
            Some((Prefix::Alias(local, value), rest)) => self.function("bit", "under", |this| {
                Ok(format!("{}return {};", this.alias(*local, value)?, this.under(rest, condition)?))
            }),
        }
    }

    /// Adds a function of the variables in scope, and gives the call.
    fn function(
        &mut self,
        result: &str,
        wish: &str,
        body: impl FnOnce(&mut Self) -> Written<String>,
    ) -> Written<String> {
        let outer = self.scope.len();
        let body = body(self)?;
        let locals: String = self.scope.drain(outer..).map(|name| format!("    int {name};\n")).collect();
        let (name, formals) =
            (self.names.fresh(wish), Vec::from_iter(self.scope.iter().map(|name| format!("int {name}"))));
        self.functions += &format!(
            "\n  function automatic {result} {name}({});\n{locals}    {body}\n  endfunction\n",
            formals.join(", ")
        );
        if self.functions.len() - self.mark > MAX_BYTES {
            return Err("over a mebibyte of code");
        }
        Ok(format!("{name}({})", self.scope.join(", ")))
    }

    fn variable(&mut self, local: LocalId) -> String {
        let name = self.names.fresh(&self.model[local].name);
        self.scope.push(name.clone());
        self.locals.insert(local, Meaning::Variable(name.clone()));
        name
    }

    /// Names a place, or gives the statement that copies a scalar.
    fn alias(&mut self, local: LocalId, value: &Expr) -> Written<String> {
        let ty = self.model[local].ty;
        let is_variable = matches!(value.kind, ExprKind::Local(other) if matches!(self.locals.get(&other), Some(Meaning::Variable(_))));
        if self.model.shares_cells(ty, value) && !is_variable {
            let place = self.place(value)?;
            self.locals.insert(local, Meaning::Place(place));
            return Ok(String::new());
        }
        self.copy(local, value)
    }

    fn copy(&mut self, local: LocalId, value: &Expr) -> Written<String> {
        let value = self.value(value, self.model[local].ty)?;
        Ok(format!("{} = {value};\n    ", self.variable(local)))
    }

    /// The head of a loop, to be followed by one statement.
    fn head(&mut self, binder: &Binder) -> Written<String> {
        let ty = self.model[binder.local].ty;
        let (from, end, valid) = match &binder.domain {
            Domain::Type => {
                let first = self.first(ty)?;
                let count = self.count(ty)?;
                (first.clone(), if first == "0" { count } else { format!("{first} + {count}") }, None)
            }
            Domain::Steps { from, to, by } if matches!(by.kind, ExprKind::Literal(1)) => {
                (self.number(from)?, self.number(to)? + " + 1", None)
            }
            Domain::Steps { .. } => return Err("a loop whose step is not 1"),
            Domain::Slots(collection) => match &self.model[collection.ty].kind {
                TypeKind::Multiset { capacity, .. } => {
                    ("0".into(), self.number(&capacity.expr)?, Some(self.occupancy(collection)?))
                }
                _ => ("0".into(), format!("int'({})", self.occupancy(collection)?), None),
            },
        };
        let name = self.variable(binder.local);
        let test = valid.map(|valid| format!(" if ({valid}[{name}])")).unwrap_or_default();
        Ok(format!("for ({name} = {from}; {name} < {end}; {name}++){test}"))
    }

    fn first(&mut self, ty: TypeId) -> Written<String> {
        if let TypeKind::Range { low, .. } = &self.model[ty].kind { self.number(&low.expr) } else { Ok("0".into()) }
    }

    fn quantified(
        &mut self,
        quantifier: Quantifier,
        binder: &Binder,
        body: impl FnOnce(&mut Self) -> Written<String>,
    ) -> Written<String> {
        let (result, wish) = match quantifier {
            Quantifier::Forall => ("bit", "for_all"),
            Quantifier::Exists => ("bit", "for_some"),
            Quantifier::Count => ("int", "how_many"),
        };
        self.function(result, wish, |this| {
            let (head, body) = (this.head(binder)?, body(this)?);
            Ok(match quantifier {
                Quantifier::Forall => format!("{head} if (!{body}) return 1'b0;\n    return 1'b1;"),
                Quantifier::Exists => format!("{head} if ({body}) return 1'b1;\n    return 1'b0;"),
                Quantifier::Count => {
                    let total = this.names.fresh("total");
                    this.scope.push(total.clone());
                    format!("{total} = 0;\n    {head} if ({body}) {total}++;\n    return {total};")
                }
            })
        })
    }

    fn place(&mut self, expr: &Expr) -> Written<Place> {
        let place = match &expr.kind {
            ExprKind::Global(id) => Place(self.globals[id.index()].clone(), String::new()),
            ExprKind::Local(local) if let Some(Meaning::Place(place)) = self.locals.get(local) => place.clone(),
            ExprKind::Field(record, field) => {
                let Place(shape, indices) = self.place(record)?;
                let Shape::Record(fields) = &*shape else { unreachable!("only a record has fields") };
                Place(fields[*field].clone(), indices)
            }
            ExprKind::Index(base, index) => {
                let Place(shape, indices) = self.place(base)?;
                let (Shape::Array(element) | Shape::Collection(_, element)) = &*shape else {
                    unreachable!("this has no elements")
                };
                let at = match self.model[base.ty].kind {
                    TypeKind::Array { index: ty, .. } => match (self.value(index, ty)?, self.first(ty)?) {
                        (at, first) if first == "0" => at,
                        (at, first) => format!("{at} - {first}"),
                    },
                    _ => self.number(index)?,
                };
                Place(element.clone(), format!("{indices}[{at}]"))
            }
            _ => return Err("a record, array or collection that is no part of the state"),
        };
        if let Shape::Absent(cause) = *place.0 { Err(cause) } else { Ok(place) }
    }

    /// A scalar's port, with its indices.
    fn port_of(&mut self, expr: &Expr) -> Written<(usize, String)> {
        let Place(shape, indices) = self.place(expr)?;
        match *shape {
            Shape::Scalar(port) | Shape::Collection(port, _) => Ok((port, indices)),
            _ => Err("a whole record or array as one value"),
        }
    }

    /// A multiset's valid bits, a queue's length, or a scalar's bits.
    fn occupancy(&mut self, expr: &Expr) -> Written<String> {
        self.port_of(expr).map(|(port, indices)| format!("{}{indices}", self.ports[port].name))
    }

    /// One bit, which needs no parentheses around it.
    fn truth(&mut self, expr: &Expr) -> Written<String> {
        let model = self.model;
        Ok(match &expr.kind {
            ExprKind::Literal(value) => format!("1'b{value}"),
            ExprKind::Unary(Unary::Not, a) => format!("(!{})", self.truth(a)?),
            ExprKind::Binary(Binary::Implies, a, b) => format!("(!{} || {})", self.truth(a)?, self.truth(b)?),
            ExprKind::Binary(op @ (Binary::And | Binary::Or), a, b) => {
                format!("({} {} {})", self.truth(a)?, symbol(*op)?, self.truth(b)?)
            }
            ExprKind::Binary(op, a, b) => {
                let ty = if model.members(a.ty).len() >= model.members(b.ty).len() { a.ty } else { b.ty };
                format!("({} {} {})", self.value(a, ty)?, symbol(*op)?, self.value(b, ty)?)
            }
            ExprKind::Quantified(quantifier, binder, body) => {
                self.quantified(*quantifier, binder, |this| this.truth(body))?
            }
            ExprKind::IsUndefined(a) if model[a.ty].is_nullable() => {
                format!("({} == {})", self.number(a)?, self.count(a.ty)?)
            }
            ExprKind::IsUndefined(a) => {
                let (port, indices) = self.port_of(a).map_err(|_| "the definedness of a computed value")?;
                let Port { name, defined, .. } = &mut self.ports[port];
                format!("(!{}{indices})", defined.get_or_insert_with(|| self.names.fresh(&format!("{name}_defined"))))
            }
            ExprKind::IsMember(a, member) => {
                format!("({0} >= 0 && {0} < {1})", self.value(a, *member)?, self.count(*member)?)
            }
            ExprKind::Global(_) | ExprKind::Field(..) | ExprKind::Index(..) => self.occupancy(expr)?,
            _ => format!("({} != 0)", self.number(expr)?),
        })
    }

    /// An `int`, which needs no parentheses around it.
    pub(super) fn number(&mut self, expr: &Expr) -> Written<String> {
        let model = self.model;
        if !model[expr.ty].is_scalar() {
            return Err("a whole record, array or collection as one value");
        }
        Ok(match &expr.kind {
            ExprKind::Literal(value) => match self.enums.get(&expr.ty) {
                Some(values) => values[*value as usize].clone(),
                None => literal(*value)?,
            },
            ExprKind::Undefined => self.value(expr, expr.ty)?,
            ExprKind::Constant(id) => self.constants[id.index()].clone()?,
            ExprKind::Local(local) if let Some(Meaning::Variable(name)) = self.locals.get(local) => name.clone(),
            ExprKind::Global(_) | ExprKind::Local(_) | ExprKind::Field(..) | ExprKind::Index(..) => {
                format!("int'({})", self.occupancy(expr)?)
            }
            ExprKind::Unary(Unary::Negate, a) => format!("(-{})", self.number(a)?),
            ExprKind::Unary(Unary::BitNot, a) => format!("(~{})", self.number(a)?),
            ExprKind::Unary(Unary::Wrap, _) => return Err("arithmetic that wraps"),
            ExprKind::Binary(op, a, b) if op.is_arithmetic() => {
                format!("({} {} {})", self.number(a)?, symbol(*op)?, self.number(b)?)
            }
            ExprKind::Conditional(test, a, b) => {
                format!("({} ? {} : {})", self.truth(test)?, self.value(a, expr.ty)?, self.value(b, expr.ty)?)
            }
            ExprKind::Quantified(Quantifier::Count, binder, body) => {
                self.quantified(Quantifier::Count, binder, |this| this.truth(body))?
            }
            ExprKind::Call(function, arguments) => self.call(*function, arguments)?,
            ExprKind::Convert(a) => self.value(a, expr.ty)?,
            ExprKind::Length(a) if matches!(model[a.ty].kind, TypeKind::Queue { .. }) => {
                format!("int'({})", self.occupancy(a)?)
            }
            ExprKind::Length(a) => format!("$countones({})", self.occupancy(a)?),
            _ => format!("int'({})", self.truth(expr)?),
        })
    }

    /// A scalar as a value of `ty`: -1 where that lacks it.
    fn value(&mut self, expr: &Expr, ty: TypeId) -> Written<String> {
        let model = self.model;
        if let (ExprKind::Undefined, true) = (&expr.kind, model[ty].is_scalar()) {
            return if model[ty].is_nullable() { self.count(ty) } else { Ok("0".into()) };
        }
        let text = self.number(expr)?;
        if model.same_layout(expr.ty, ty) || model[ty].is_numeric() {
            return Ok(text);
        }
        let (from, to) = (self.offsets(expr.ty)?, self.offsets(ty)?);
        let mut cases = String::new();
        for (member, start) in from {
            let Some((_, target)) = to.iter().find(|(other, _)| *other == member) else { continue };
            if !model[expr.ty].is_nullable() {
                return Ok(format!("({text} + {target})"));
            }
            cases += &format!(
                "{text} >= {start} && {text} < {start} + {} ? {text} - {start} + {target} : ",
                self.count(member)?
            );
        }
        if model[expr.ty].is_nullable() && model[ty].is_nullable() {
            cases += &format!("{text} == {} ? {} : ", self.count(expr.ty)?, self.count(ty)?);
        }
        if cases.len() > MAX_BYTES { Err("over a mebibyte of code") } else { Ok(format!("({cases}-1)")) }
    }

    /// Each member of a union with the number of its first value.
    fn offsets(&mut self, ty: TypeId) -> Written<Vec<(TypeId, String)>> {
        let (mut offsets, mut start) = (Vec::new(), "0".to_owned());
        for (member, _) in self.model.members(ty) {
            offsets.push((member, start.clone()));
            start = if start == "0" { self.count(member)? } else { format!("({start} + {})", self.count(member)?) };
        }
        Ok(offsets)
    }

    /// Each call gets a function of its own, in which a parameter that is a place names its ports.
    fn call(&mut self, id: FunctionId, arguments: &[Expr]) -> Written<String> {
        let function = &self.model[id];
        if self.calls.len() >= MAX_CALLS {
            return Err("a recursive function");
        }
        self.calls.push(function.result.ok_or("a procedure")?);
        let outer = self.locals.clone();
        let call = self.function("int", &function.name, |this| {
            let (mut text, mut bound) = (String::new(), Vec::new());
            for (&parameter, argument) in function.parameters.iter().zip(arguments) {
                text += &this.alias(parameter, argument)?;
                // An argument may call the same function, and so bind the same parameters.
                bound.push((parameter, this.locals[&parameter].clone()));
                this.locals.clone_from(&outer);
            }
            this.locals.extend(bound);
            let ends = if matches!(function.body.last(), Some(Stmt { kind: StmtKind::Return(_), .. })) {
                ""
            } else {
                "\n    return 0;"
            };
            Ok(text + &this.block(&function.body, &function.parameters)? + ends)
        });
        self.calls.pop();
        self.locals = outer;
        call
    }

    /// The faults of a function are not looked for: the proof has excluded them.
    fn block(&mut self, block: &[Stmt], parameters: &[LocalId]) -> Written<String> {
        let mut lines = Vec::new();
        for statement in block {
            lines.push(match &statement.kind {
                StmtKind::Let(local, value) if self.model[value.ty].is_scalar() => self.copy(*local, value)?,
                // The state cannot change, so a copy of a record is as good as its name.
                StmtKind::Let(local, value) => self.alias(*local, value)?,
                StmtKind::Alias(local, value) if value.is_place() && self.place(value).is_err() => {
                    self.locals.insert(*local, Meaning::Variable(self.local_name(value)?));
                    continue;
                }
                StmtKind::Alias(local, value) => self.alias(*local, value)?,
                StmtKind::Assign(place, _) if matches!(place.kind, ExprKind::Local(local) if parameters.contains(&local)) => {
                    return Err("a function that changes its argument");
                }
                StmtKind::Assign(place, value) => format!("{} = {};", self.local_name(place)?, self.value(value, place.ty)?),
                StmtKind::If(branches, otherwise) => {
                    let mut text = String::new();
                    for (test, block) in branches {
                        text += &format!("if ({}) begin {} end else ", self.truth(test)?, self.block(block, parameters)?);
                    }
                    format!("{text}begin {} end", self.block(otherwise, parameters)?)
                }
                StmtKind::For(binder, body) => format!("{} begin {} end", self.head(binder)?, self.block(body, parameters)?),
                StmtKind::While(test, body) => format!("while ({}) begin {} end", self.truth(test)?, self.block(body, parameters)?),
                StmtKind::Block(block) => self.block(block, parameters)?,
                StmtKind::Return(Some(value)) => format!("return {};", self.value(value, self.calls[self.calls.len() - 1])?),
                StmtKind::Assert(..) | StmtKind::Cover(..) => continue,
                _ => return Err("a function that calls a procedure or changes a collection"),
            });
        }
        Ok(lines.iter().map(|line| line.trim_end()).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n    "))
    }

    fn local_name(&self, place: &Expr) -> Written<String> {
        match &place.kind {
            ExprKind::Local(local) if let Some(Meaning::Variable(name)) = self.locals.get(local) => Ok(name.clone()),
            _ => Err("a function that changes more than its own scalars"),
        }
    }
}

fn symbol(op: Binary) -> Written<&'static str> {
    Ok(match op {
        Binary::And => "&&",
        Binary::Or => "||",
        Binary::Equal => "==",
        Binary::NotEqual => "!=",
        Binary::Less => "<",
        Binary::LessEqual => "<=",
        Binary::Greater => ">",
        Binary::GreaterEqual => ">=",
        Binary::Add => "+",
        Binary::Subtract => "-",
        Binary::Multiply => "*",
        Binary::Divide => "/",
        Binary::Remainder => "%",
        Binary::BitAnd => "&",
        Binary::BitOr => "|",
        Binary::BitXor => "^",
        Binary::Implies | Binary::ShiftLeft | Binary::ShiftRight => return Err("a shift"),
    })
}
