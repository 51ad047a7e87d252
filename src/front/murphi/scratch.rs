//! Lets a guard or a property call a function that uses a state variable as scratch space.
//!
//! CMurphi keeps what every guard writes, and Rumur only what the guard of the firing rule writes.
//! They agree when nothing reads such a variable before writing it again. That is checked here, and
//! the call then runs on a private copy, so that no condition in the model changes the state.

use super::code::{Code, code_of};
use super::scope::Signature;
use crate::model::{
    Domain, Expr, ExprKind, Function, FunctionId, GlobalId, Local, LocalId, Model, Prefix, Stmt, StmtKind, Type,
    TypeKind,
};
use crate::source::{Diagnostic, Span};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

pub fn make_conditions_pure(model: &mut Model, signatures: &[Signature]) -> Result<(), Diagnostic> {
    let mut walker = Walker {
        signatures,
        types: model.types.clone(),
        functions: vec![Uses::default(); model.functions.len()],
        aliases: FxHashMap::default(),
        uses: Uses::default(),
        at_returns: None,
    };
    for (at, function) in model.functions.iter().enumerate() {
        walker.block(&function.body);
        walker.leave();
        walker.functions[at] =
            Uses { set: walker.at_returns.take().unwrap_or_default(), ..std::mem::take(&mut walker.uses) };
    }
    let (mut scratch, mut reads) = (BTreeSet::new(), Vec::new());
    for Code { prefix, condition, body } in code_of(model) {
        for entry in prefix {
            match entry {
                Prefix::Parameter(binder) => binder.domain.operands().into_iter().for_each(|bound| walker.read(bound)),
                Prefix::Alias(local, place) => walker.alias(*local, place),
            }
        }
        condition.into_iter().for_each(|condition| walker.read(condition));
        scratch.append(&mut walker.uses.written);
        walker.block(body);
        reads.extend(std::mem::take(&mut walker.uses).read);
    }
    if let Some(((global, _), span)) = reads.iter().find(|(part, _)| scratch.iter().any(|other| overlap(part, other))) {
        let name = &model[*global].name;
        let cause = format!("a guard or a property changes `{name}`, and this may read what it left there");
        return Err(Diagnostic::unsupported(*span, cause));
    }
    let scratch: BTreeSet<GlobalId> = scratch.into_iter().map(|(global, _)| global).collect();
    redirect(model, &Vec::from_iter(scratch), &walker.functions);
    Ok(())
}

/// A state variable and the fields that lead to a part of it, up to the first index.
type Part = (GlobalId, Vec<usize>);

fn within(inner: &Part, outer: &Part) -> bool {
    inner.0 == outer.0 && inner.1.starts_with(&outer.1)
}

fn overlap(a: &Part, b: &Part) -> bool {
    within(a, b) || within(b, a)
}

/// What some code does to the state.
#[derive(Clone, Default)]
struct Uses {
    /// The parts that it may read before it has set them, and where.
    read: BTreeMap<Part, Span>,
    written: BTreeSet<Part>,
    /// The variables that it names at all.
    named: BTreeSet<GlobalId>,
    /// The parts that it is sure to have set, whole.
    set: BTreeSet<Part>,
}

struct Walker<'r> {
    signatures: &'r [Signature],
    types: Vec<Type>,
    functions: Vec<Uses>,
    /// The part that each alias is in, and whether it is all of it.
    aliases: FxHashMap<LocalId, (Part, bool)>,
    uses: Uses,
    /// What is set at every `return` so far.
    at_returns: Option<BTreeSet<Part>>,
}

impl Walker<'_> {
    fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Stmt) {
        match &statement.kind {
            StmtKind::Alias(local, place) => self.alias(*local, place),
            StmtKind::Assign(place, value) => {
                self.read(value);
                self.set(place);
            }
            StmtKind::Clear(place) => self.set(place),
            StmtKind::Call(function, arguments) => {
                self.call(*function, arguments);
                self.uses.set.extend(self.functions[function.index()].set.iter().cloned());
            }
            StmtKind::Block(block) => self.block(block),
            _ => self.branching(statement),
        }
    }

    fn branching(&mut self, statement: &Stmt) {
        let (operands, blocks) = statement.parts();
        operands.into_iter().for_each(|operand| self.read(operand));
        let ends: Vec<_> = blocks.into_iter().map(|block| self.set_after(block)).collect();
        match &statement.kind {
            StmtKind::If(..) => self.uses.set = ends.into_iter().reduce(|a, b| &a & &b).unwrap_or_default(),
            StmtKind::For(binder, body) if matches!(binder.domain, Domain::Type) => {
                let filled: Vec<_> = body.iter().filter_map(|inner| self.filled(inner, binder.local)).collect();
                self.uses.set.extend(ends.into_iter().flatten().chain(filled));
            }
            StmtKind::Insert(multiset, _) | StmtKind::Remove(multiset, _) => self.write(multiset),
            StmtKind::Return(_) => self.leave(),
            _ => {}
        }
    }

    fn set_after(&mut self, block: &[Stmt]) -> BTreeSet<Part> {
        let before = self.uses.set.clone();
        self.block(block);
        std::mem::replace(&mut self.uses.set, before)
    }

    /// The array that a statement sets, whole, when it runs for each value of `variable`.
    fn filled(&self, statement: &Stmt, variable: LocalId) -> Option<Part> {
        let (StmtKind::Assign(cell, _) | StmtKind::Clear(cell)) = &statement.kind else { return None };
        let ExprKind::Index(array, index) = &cell.kind else { return None };
        let (part, is_whole) = self.part(array)?;
        let is_each = matches!(index.kind, ExprKind::Local(local) if local == variable)
            && matches!(self.types[array.ty.index()].kind, TypeKind::Array { index: ty, .. } if ty == index.ty);
        (is_whole && is_each).then_some(part)
    }

    fn leave(&mut self) {
        let set = &self.uses.set;
        self.at_returns = Some(self.at_returns.as_ref().map_or_else(|| set.clone(), |earlier| earlier & set));
    }

    fn alias(&mut self, local: LocalId, place: &Expr) {
        self.locate(place);
        self.aliases.extend(self.part(place).map(|part| (local, part)));
    }

    fn set(&mut self, place: &Expr) {
        self.locate(place);
        self.write(place);
        self.uses.set.extend(self.part(place).and_then(|(part, is_whole)| is_whole.then_some(part)));
    }

    fn write(&mut self, place: &Expr) {
        self.uses.written.extend(self.part(place).map(|(part, _)| part));
    }

    /// Reads the indices of a place, or all of any other expression.
    fn locate(&mut self, place: &Expr) {
        match &place.kind {
            ExprKind::Global(global) => self.uses.named.extend([global]),
            ExprKind::Field(base, _) => self.locate(base),
            ExprKind::Index(base, index) => {
                self.locate(base);
                self.read(index);
            }
            ExprKind::Call(function, arguments) => self.call(*function, arguments),
            _ => place.operands().into_iter().for_each(|operand| self.read(operand)),
        }
    }

    fn read(&mut self, expr: &Expr) {
        self.locate(expr);
        if let Some((part, _)) = self.part(expr) {
            self.read_part(part, expr.span);
        }
    }

    fn read_part(&mut self, part: Part, span: Span) {
        if !self.uses.set.iter().any(|set| within(&part, set)) {
            self.uses.read.entry(part).or_insert(span);
        }
    }

    fn call(&mut self, function: FunctionId, arguments: &[Expr]) {
        let signature = &self.signatures[function.index()];
        for (argument, &writable) in arguments.iter().zip(&signature.writable) {
            self.read(argument);
            if writable && signature.writes.caller {
                self.write(argument);
            }
        }
        let Uses { read, mut written, mut named, .. } = self.functions[function.index()].clone();
        read.into_iter().for_each(|(part, span)| self.read_part(part, span));
        self.uses.written.append(&mut written);
        self.uses.named.append(&mut named);
    }

    /// The part of the state that a place is in, and whether it is all of that part.
    fn part(&self, place: &Expr) -> Option<(Part, bool)> {
        match &place.kind {
            ExprKind::Global(global) => Some(((*global, Vec::new()), true)),
            ExprKind::Local(local) => self.aliases.get(local).cloned(),
            ExprKind::Field(record, field) => self.part(record).map(|(mut part, is_whole)| {
                part.1.extend(is_whole.then_some(*field));
                (part, is_whole)
            }),
            ExprKind::Index(array, _) => self.part(array).map(|(part, _)| (part, false)),
            _ => None,
        }
    }
}

/// Makes the scratch variables parameters of each function that uses one. A body passes the
/// variables themselves, and a condition passes copies.
fn redirect(model: &mut Model, scratch: &[GlobalId], uses: &[Uses]) {
    let takes: Vec<bool> = uses.iter().map(|uses| scratch.iter().any(|global| uses.named.contains(global))).collect();
    let variables: Vec<Expr> =
        scratch.iter().map(|&id| Expr::new(ExprKind::Global(id), model[id].ty, model[id].span)).collect();
    let mut private = FxHashMap::default();
    for id in (0..uses.len()).filter(|&at| takes[at]).map(FunctionId::new) {
        if model[id].result.is_some() && !uses[id.index()].written.is_empty() {
            private.insert(id, on_copies(model, id, scratch));
        }
        let locals = locals_like(model, scratch);
        let function = &mut model.functions[id.index()];
        function.parameters.extend(&locals);
        pass_variables(&mut function.body, &takes, &variables);
        each_expr(&mut function.body, |expr| {
            if let Some(at) = scratch.iter().position(|&id| matches!(expr.kind, ExprKind::Global(used) if used == id)) {
                expr.kind = ExprKind::Local(locals[at]);
            }
        });
    }
    for Code { prefix, condition, body } in code_of(model) {
        let prefix = prefix.iter_mut().flat_map(|entry| match entry {
            Prefix::Parameter(binder) => binder.domain.operands_mut(),
            Prefix::Alias(_, value) => vec![value],
        });
        for condition in prefix.chain(condition) {
            condition.walk_mut(&mut |expr| match &mut expr.kind {
                ExprKind::Call(id, _) if private.contains_key(id) => *id = private[id],
                ExprKind::Call(id, arguments) if takes[id.index()] => arguments.extend_from_slice(&variables),
                _ => {}
            });
        }
        pass_variables(body, &takes, &variables);
    }
}

/// A new function that calls `id` with copies of the scratch variables.
fn on_copies(model: &mut Model, id: FunctionId, scratch: &[GlobalId]) -> FunctionId {
    let Function { name, parameters, result, span, .. } = model[id].clone();
    let parameters: Vec<_> = parameters.into_iter().map(|local| model.add_local(model[local].clone())).collect();
    let copies = locals_like(model, scratch);
    let arguments = parameters.iter().chain(&copies).map(|&id| Expr::new(ExprKind::Local(id), model[id].ty, span));
    let call = result.map(|ty| Expr::new(ExprKind::Call(id, arguments.collect()), ty, span));
    let copy = |(&local, &id)| StmtKind::Let(local, Expr::new(ExprKind::Global(id), model[id].ty, span));
    let body = copies.iter().zip(scratch).map(copy).chain([StmtKind::Return(call)]).map(|kind| kind.at(span)).collect();
    model.add_function(Function { name: format!("pure_{name}"), parameters, result, body, span })
}

fn locals_like(model: &mut Model, globals: &[GlobalId]) -> Vec<LocalId> {
    let like = |&id: &GlobalId| {
        model.add_local(Local { name: model[id].name.clone(), ty: model[id].ty, span: model[id].span })
    };
    globals.iter().map(like).collect()
}

/// Adds `variables` to the arguments of each call of a function that `takes` them.
fn pass_variables(block: &mut [Stmt], takes: &[bool], variables: &[Expr]) {
    let pass = |id: &FunctionId, arguments: &mut Vec<Expr>| {
        arguments.extend(variables.iter().filter(|_| takes[id.index()]).cloned())
    };
    each_expr(block, |expr| {
        if let ExprKind::Call(id, arguments) = &mut expr.kind {
            pass(id, arguments);
        }
    });
    for statement in block {
        statement.walk_mut(&mut |inner| {
            if let StmtKind::Call(id, arguments) = &mut inner.kind {
                pass(id, arguments);
            }
        });
    }
}

fn each_expr(block: &mut [Stmt], mut visit: impl FnMut(&mut Expr)) {
    for statement in block {
        statement.walk_mut(&mut |inner| inner.parts_mut().0.into_iter().for_each(|expr| expr.walk_mut(&mut visit)));
    }
}
