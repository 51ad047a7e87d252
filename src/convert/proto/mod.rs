//! The `.proto` printer. The language has a form for everything in a model, so little is rewritten.

mod expressions;

use super::names::Vocabulary;
use super::page::{Code, Level, Page, check_size, quoted};
use super::usage::Usage;
use super::{Result, read_back};
use crate::analysis::pieces::Pieces;
use crate::model::{
    Binder, Bound, Domain, Expr, ExprKind, FunctionId, Language, Model, Predicate, Prefix, Property, PropertyKind,
    Rule, Stmt, StmtKind, TypeId, TypeKind,
};

const KEYWORDS: &str = "alias any as assert assume by choose else enum exists false fn for forall if in is let new \
    null of record ref return true union when while";

/// Words that mean something in some position, and so are not given to anything of the model's.
const BUILT_IN: &str = "bool int set multiset channel count slots clear cover free wrap bit_and bit_or bit_xor \
    bit_not shift_left shift_right always eventually next until release response absence precedence EX EG EU";

pub fn to_proto(model: &Model) -> Result<String> {
    let usage = Usage::new(model);
    let mut cast = vec![false; model.types.len()];
    for expr in usage.pieces.exprs.iter().filter(|expr| expressions::may_name_type(expr)) {
        cast[expr.ty.index()] = true;
    }
    let needs_name = |ty: TypeId| match model[ty].kind {
        TypeKind::Integer => false,
        TypeKind::Enum(_) | TypeKind::Scalarset { .. } | TypeKind::Record(_) | TypeKind::Union(_) => true,
        _ => cast[ty.index()] || model.process_type == Some(ty) || model.other_processes.contains(&ty),
    };
    let is_reserved = |name: &str| KEYWORDS.split(' ').chain(BUILT_IN.split(' ')).any(|word| word == name);
    let words = Vocabulary::new(model, is_reserved, needs_name);
    let mut printer = Printer { model, usage, words, page: Page::default() };
    printer.model()?;
    let text = printer.page.render("    ");
    read_back(&text, Language::Proto)?;
    Ok(text)
}

struct Printer<'m> {
    model: &'m Model,
    usage: Usage<'m>,
    words: Vocabulary,
    page: Page,
}

/// The name of a rule or property.
fn title(name: &str) -> String {
    let plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !KEYWORDS.split(' ').any(|word| word == name);
    if plain { name.into() } else { quoted(name) }
}

impl Printer<'_> {
    fn model(&mut self) -> Result<()> {
        let model = self.model;
        self.declarations();
        for function in self.usage.callees_first() {
            self.function(function)?;
        }
        model.starts.iter().try_for_each(|start| self.rule("init", start))?;
        model.rules.iter().try_for_each(|rule| self.rule("rule", rule))?;
        self.page.gap();
        for assumption in &model.assumptions {
            self.predicate("assume".into(), assumption);
        }
        model.properties.iter().for_each(|property| self.property("invariant", property));
        model.hints.iter().for_each(|hint| self.property("lemma", hint));
        if let Some(end) = &model.valid_end {
            let end = self.expr(end).text;
            self.page.line(format!("terminal {end};"));
        }
        Ok(())
    }

    fn declarations(&mut self) {
        let model = self.model;
        let is_enum = |ty: TypeId| matches!(model[ty].kind, TypeKind::Enum(_));
        let (mut early, mut late): (Vec<_>, Vec<_>) = (Vec::new(), (0..model.types.len()).map(TypeId::new).collect());
        if model
            .constants
            .iter()
            .any(|constant| Pieces::of_expr(&constant.definition).exprs.iter().any(|expr| is_enum(expr.ty)))
        {
            (early, late) = late.into_iter().partition(|&ty| is_enum(ty));
        }
        early.into_iter().for_each(|ty| self.declare_type(ty));
        for (index, constant) in model.constants.iter().enumerate() {
            let value = self.expr(&constant.definition).text;
            self.page.line(format!("const {} = {value};", self.words.constants[index]));
        }
        self.page.gap();
        late.into_iter().for_each(|ty| self.declare_type(ty));
        self.page.gap();
        for (index, global) in model.globals.iter().enumerate() {
            let ty = self.ty(global.ty);
            self.page.line(format!("var {}: {ty};", self.words.globals[index]));
        }
        let is_path = |path: &&String| path.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '.');
        for path in model.relevant.iter().filter(is_path) {
            self.page.line(format!("relevant {path};"));
        }
    }

    fn declare_type(&mut self, id: TypeId) {
        let Some(name) = self.words.types[id.index()].clone() else { return };
        let (model, is_process) =
            (self.model, self.model.process_type == Some(id) || self.model.other_processes.contains(&id));
        let line = match &model[id].kind {
            TypeKind::Scalarset { size, ordered, any_size } => {
                let kind = match (is_process, any_size) {
                    (true, _) => "process",
                    (false, true) => "data",
                    (false, false) => "symmetric",
                };
                format!("{}{kind} {name}[{}];", if *ordered { "ordered " } else { "" }, self.bound(size))
            }
            TypeKind::Enum(_) => format!("enum {name} {{ {} }}", self.words.parts[id.index()].join(", ")),
            TypeKind::Record(fields) => {
                self.page.open(format!("record {name} {{"));
                for (position, field) in fields.iter().enumerate() {
                    let ty = self.ty(field.ty);
                    self.page.line(format!("{}: {ty},", self.words.parts[id.index()][position]));
                }
                return self.page.close("}");
            }
            _ => format!("{} {name} = {};", if is_process { "process" } else { "type" }, self.definition(id)),
        };
        self.page.line(line);
    }

    fn bound(&mut self, bound: &Bound) -> String {
        self.expr(&bound.expr).at(Level::Sum)
    }

    fn ty(&mut self, id: TypeId) -> String {
        self.words.types[id.index()].clone().unwrap_or_else(|| self.definition(id))
    }

    fn definition(&mut self, id: TypeId) -> String {
        match &self.model[id].kind {
            TypeKind::Bool => "bool".into(),
            TypeKind::Integer => "int".into(),
            TypeKind::Range { low, high } => format!("{}..{}", self.bound(low), self.bound(high)),
            TypeKind::Union(members) => {
                format!("union {{ {} }}", members.iter().map(|&ty| self.ty(ty)).collect::<Vec<_>>().join(", "))
            }
            TypeKind::Array { index, element } => format!("[{}] {}", self.ty(*index), self.ty(*element)),
            TypeKind::Multiset { capacity, element } => {
                format!("multiset[{}] of {}", self.bound(capacity), self.ty(*element))
            }
            TypeKind::Queue { capacity, element } => {
                format!("channel[{}] of {}", self.bound(capacity), self.ty(*element))
            }
            TypeKind::Enum(_) | TypeKind::Scalarset { .. } | TypeKind::Record(_) => unreachable!("these have names"),
        }
    }

    fn function(&mut self, id: FunctionId) -> Result<()> {
        let (function, mark) = (&self.model[id], self.words.enter());
        let formals = function.parameters.iter().map(|&local| {
            let mode = if self.usage.passing(local).reference { "ref " } else { "" };
            format!("{mode}{}: {}", self.words.bind(self.model, local), self.ty(self.model[local].ty))
        });
        let formals = formals.collect::<Vec<_>>().join(", ");
        let result = function.result.map(|ty| format!(": {}", self.ty(ty))).unwrap_or_default();
        let header = format!("fn {}({formals}){result}", self.words.functions[id.index()]);
        self.page.gap();
        match (&function.body[..], function.result) {
            ([Stmt { kind: StmtKind::Return(Some(value)), .. }], Some(ty)) => {
                let value = self.value(value, ty);
                self.page.line(format!("{header} = {value};"));
            }
            _ => self.braced(header, &function.body)?,
        }
        self.words.leave(mark);
        Ok(())
    }

    fn rule(&mut self, keyword: &str, rule: &Rule) -> Result<()> {
        let mark = self.words.enter();
        let mut header = format!("{keyword} {}{}", title(&rule.name), self.prefix(&rule.prefix));
        if rule.priority != 0 {
            header += &format!(" priority {}", rule.priority);
        }
        if let Some(guard) = &rule.guard {
            header += &format!(" when {}", self.expr(guard).text);
        }
        self.page.gap();
        self.braced(header, &rule.body)?;
        self.words.leave(mark);
        Ok(())
    }

    fn prefix(&mut self, prefix: &[Prefix]) -> String {
        let entries = prefix.iter().map(|entry| match entry {
            Prefix::Parameter(binder) => self.binder(binder),
            Prefix::Alias(local, expr) => {
                let value = self.exactly(expr, self.model[*local].ty).text;
                format!("alias {} = {value}", self.words.bind(self.model, *local))
            }
        });
        let entries = entries.collect::<Vec<_>>().join(", ");
        if prefix.is_empty() { entries } else { format!("({entries})") }
    }

    fn binder(&mut self, binder: &Binder) -> String {
        let domain = match &binder.domain {
            Domain::Type => format!(": {}", self.ty(self.model[binder.local].ty)),
            Domain::Slots(collection) => format!(" in slots({})", self.expr(collection).text),
            Domain::Steps { from, to, by } => {
                let step = match by.kind {
                    ExprKind::Literal(1) => String::new(),
                    _ => format!(" by {}", self.expr(by).at(Level::Sum)),
                };
                format!(" in {}..{}{step}", self.expr(from).at(Level::Sum), self.expr(to).at(Level::Sum))
            }
        };
        self.words.bind(self.model, binder.local) + &domain
    }

    fn property(&mut self, invariant: &str, property: &Property) {
        let name = title(&property.name);
        match &property.kind {
            PropertyKind::Invariant(predicate) => self.predicate(format!("{invariant} {name}"), predicate),
            PropertyKind::Cover(Some(predicate)) => self.predicate(format!("cover {name}"), predicate),
            PropertyKind::Liveness(predicate) => self.predicate(format!("liveness {name}"), predicate),
            PropertyKind::Temporal(prefix, formula) => {
                let mark = self.words.enter();
                let line = format!("temporal {name}{}: {};", self.prefix(prefix), self.formula(formula).text);
                self.page.line(line);
                self.words.leave(mark);
            }
            _ => {}
        }
    }

    fn predicate(&mut self, header: String, predicate: &Predicate) {
        let mark = self.words.enter();
        let line = format!("{header}{}: {};", self.prefix(&predicate.prefix), self.expr(&predicate.condition).text);
        self.page.line(line);
        self.words.leave(mark);
    }

    fn braced(&mut self, header: String, block: &[Stmt]) -> Result<()> {
        self.page.open(format!("{header} {{").trim_start());
        self.block(block)?;
        self.page.close("}");
        Ok(())
    }

    fn block(&mut self, block: &[Stmt]) -> Result<()> {
        let mark = self.words.enter();
        let mut rest = block;
        while let Some(statement) = rest.first() {
            let printed = self.choice(rest);
            if printed == 0 {
                self.statement(statement)?;
            }
            rest = &rest[printed.max(1)..];
        }
        self.words.leave(mark);
        Ok(())
    }

    /// Prints the `choose` that a block starts with, if any, and gives how many statements it took.
    fn choice(&mut self, block: &[Stmt]) -> usize {
        let [Stmt { kind: StmtKind::Let(local, value), .. }, Stmt { kind: StmtKind::Choose(place), .. }, rest @ ..] =
            block
        else {
            return 0;
        };
        let is_chosen =
            matches!((&value.kind, &place.kind), (ExprKind::Undefined, ExprKind::Local(own)) if own == local);
        if !is_chosen || self.usage.writes_to(*local, rest) {
            return 0;
        }
        let binder = self.binder(&Binder { local: *local, domain: Domain::Type });
        let condition = match rest.first().map(|next| &next.kind) {
            Some(StmtKind::Assume(condition)) => Some(format!(" | {}", self.expr(condition).text)),
            _ => None,
        };
        self.page.line(format!("choose {binder}{};", condition.as_deref().unwrap_or_default()));
        2 + usize::from(condition.is_some())
    }

    fn statement(&mut self, statement: &Stmt) -> Result<()> {
        let model = self.model;
        check_size(self.page.bytes, statement.span)?;
        let line = match &statement.kind {
            StmtKind::Alias(local, place) if self.usage.is_reference(*local, place) => {
                let place = self.expr(place).text;
                format!("alias {} = {place}", self.words.bind(model, *local))
            }
            StmtKind::Let(local, value) | StmtKind::Alias(local, value) => {
                let ty = model[*local].ty;
                let value = match value.kind {
                    ExprKind::Undefined => String::new(),
                    _ => format!(" = {}", self.value(value, ty)),
                };
                format!("let {}: {}{value}", self.words.bind(model, *local), self.ty(ty))
            }
            StmtKind::Assign(place, value) => format!("{} = {}", self.expr(place).text, self.value(value, place.ty)),
            StmtKind::Clear(place) => format!("clear({})", self.expr(place).text),
            StmtKind::Choose(place) => format!("{} = any", self.expr(place).text),
            StmtKind::If(branches, otherwise) if !branches.is_empty() => return self.branches(branches, otherwise),
            StmtKind::If(_, body) | StmtKind::Block(body) => return self.braced(String::new(), body),
            StmtKind::For(binder, body) => {
                let mark = self.words.enter();
                let header = format!("for {}", self.binder(binder));
                self.braced(header, body)?;
                self.words.leave(mark);
                return Ok(());
            }
            StmtKind::While(condition, body) => {
                let header = format!("while {}", self.expr(condition).text);
                return self.braced(header, body);
            }
            StmtKind::Call(function, arguments) => self.call(*function, arguments).text,
            StmtKind::Return(None) => "return".into(),
            StmtKind::Return(Some(value)) => format!("return {}", self.expr(value).text),
            StmtKind::Assert(condition, id) => {
                format!("assert {}: {}", title(&model[*id].name), self.expr(condition).text)
            }
            StmtKind::Cover(condition, id) => {
                format!("cover {}: {}", title(&model[*id].name), self.expr(condition).text)
            }
            StmtKind::Assume(condition) => format!("assume {}", self.expr(condition).text),
            StmtKind::Insert(collection, value) => match model[collection.ty].kind {
                TypeKind::Queue { element, .. } => self.method(collection, "push", value, element),
                TypeKind::Multiset { element, .. } => self.method(collection, "add", value, element),
                _ => unreachable!("only multisets and queues take insertions"),
            },
            StmtKind::Remove(collection, index) => self.method(collection, "remove_at", index, TypeId::INTEGER),
        };
        self.page.line(line + ";");
        Ok(())
    }

    fn method(&mut self, receiver: &Expr, name: &str, argument: &Expr, ty: TypeId) -> String {
        format!("{}.{name}({})", self.expr(receiver).at(Level::Atom), self.value(argument, ty))
    }

    fn branches(&mut self, branches: &[(Expr, Vec<Stmt>)], otherwise: &[Stmt]) -> Result<()> {
        for (position, (condition, block)) in branches.iter().enumerate() {
            let Code { text, .. } = self.expr(condition);
            if position == 0 {
                self.page.open(format!("if {text} {{"));
            } else {
                self.page.reopen(format!("}} else if {text} {{"));
            }
            self.block(block)?;
        }
        if !otherwise.is_empty() {
            self.page.reopen("} else {");
            self.block(otherwise)?;
        }
        self.page.close("}");
        Ok(())
    }
}
