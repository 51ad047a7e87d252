//! Statements in Murphi, where variables are declared before the body and rulesets make the choices.

use super::{Printer, Result, cannot};
use crate::analysis::pieces::Pieces;
use crate::convert::page::{check_size, quoted};
use crate::model::{Binder, Domain, Expr, ExprKind, LocalId, Stmt, StmtKind, TypeId, TypeKind, Value};

impl Printer<'_> {
    /// Declares a variable of the body being printed.
    pub fn variable(&mut self, wanted: &str, ty: TypeId) -> Result<String> {
        let (name, ty) = (self.words.held(wanted), self.ty(ty)?);
        self.frame.variables.line(format!("{name}: {ty};"));
        Ok(name)
    }

    pub fn block(&mut self, block: &[Stmt]) -> Result<()> {
        let (mark, mut aliases) = (self.words.enter(), 0);
        for statement in block {
            match &statement.kind {
                StmtKind::Let(local, value) | StmtKind::Alias(local, value)
                    if self.is_alias(statement, *local, value) =>
                {
                    let value = self.expr(value)?.text;
                    let name = self.words.bind(self.model, *local);
                    self.page.open(format!("alias {name}: {value} do"));
                    aliases += 1;
                }
                _ => self.statement(statement)?,
            }
        }
        (0..aliases).for_each(|_| self.page.close("end;"));
        self.words.leave(mark);
        Ok(())
    }

    /// An integer that never changes is an alias too, which spares it a type.
    fn is_alias(&self, statement: &Stmt, local: LocalId, value: &Expr) -> bool {
        let computed = matches!(value.kind, ExprKind::Binary(..) | ExprKind::Unary(..) | ExprKind::Quantified(..));
        (matches!(statement.kind, StmtKind::Alias(..)) && self.usage.is_reference(local, value))
            || (computed && self.model[local].ty == TypeId::INTEGER && !self.usage.is_written(local))
    }

    pub fn statement(&mut self, statement: &Stmt) -> Result<()> {
        let (model, span) = (self.model, statement.span);
        check_size(self.page.bytes, span)?;
        let line = match &statement.kind {
            StmtKind::Let(local, value) | StmtKind::Alias(local, value) => {
                let name = self.variable(&model[*local].name, model[*local].ty)?;
                if self.frame.loops > 0 || !matches!(value.kind, ExprKind::Undefined) {
                    self.store(&name, model[*local].ty, value)?;
                }
                self.words.rename(*local, &name);
                return Ok(());
            }
            StmtKind::Assign(place, value) if self.overlaps(place, value) => {
                let value = self.saved(value, place.ty)?;
                format!("{} := {value}", self.expr(place)?.text)
            }
            StmtKind::Assign(place, value) => {
                let text = self.expr(place)?.text;
                return self.store(&text, place.ty, value);
            }
            StmtKind::Clear(place) => {
                let text = self.expr(place)?.text;
                return self.clear(&text, place.ty);
            }
            StmtKind::Choose(place) => format!("{} := {}", self.expr(place)?.text, self.choice(place)?),
            StmtKind::If(branches, otherwise) if !branches.is_empty() => return self.branches(branches, otherwise),
            StmtKind::If(_, body) | StmtKind::Block(body) => return self.block(body),
            StmtKind::For(binder @ Binder { domain: Domain::Slots(slots), .. }, body) if self.is_multiset(slots) => {
                self.removal(binder, body, statement)?
            }
            StmtKind::For(binder, body) => return self.repeat(binder, |this| this.block(body)),
            StmtKind::While(condition, body) => {
                let condition = self.expr(condition)?.text;
                return self.looping(format!("while {condition} do"), |this| this.block(body));
            }
            StmtKind::Call(function, arguments) => self.call(*function, arguments)?.text,
            StmtKind::Return(value) => match (value, self.frame.result) {
                (Some(value), Some(ty)) if is_built(value) => format!("return {}", self.saved(value, ty)?),
                (Some(value), Some(ty)) => format!("return {}", self.value(value, ty)?.text),
                _ => "return".into(),
            },
            StmtKind::Assert(Expr { kind: ExprKind::Literal(0), .. }, id) => {
                format!("error {}", quoted(&model[*id].name))
            }
            StmtKind::Assert(condition, id) => {
                format!("assert {} {}", self.expr(condition)?.text, quoted(&model[*id].name))
            }
            StmtKind::Cover(condition, id) => {
                format!("cover {} {}", self.expr(condition)?.text, quoted(&model[*id].name))
            }
            StmtKind::Assume(condition) => format!("assume {}", self.expr(condition)?.text),
            StmtKind::Insert(collection, value) => self.insertion(collection, value)?,
            StmtKind::Remove(collection, index) => {
                let (text, index) = (self.expr(collection)?.text, self.slot(index)?);
                match model[collection.ty].kind {
                    TypeKind::Queue { element, .. } => {
                        format!("{}({text}, {index})", self.remover(collection.ty, element)?)
                    }
                    _ => format!("multisetremove({index}, {text})"),
                }
            }
        };
        self.page.line(line + ";");
        Ok(())
    }

    fn branches(&mut self, branches: &[(Expr, Vec<Stmt>)], otherwise: &[Stmt]) -> Result<()> {
        for (position, (condition, block)) in branches.iter().enumerate() {
            let condition = self.expr(condition)?.text;
            if position == 0 {
                self.page.open(format!("if {condition} then"));
            } else {
                self.page.reopen(format!("elsif {condition} then"));
            }
            self.block(block)?;
        }
        if !otherwise.is_empty() {
            self.page.reopen("else");
            self.block(otherwise)?;
        }
        self.page.close("end;");
        Ok(())
    }

    fn looping(&mut self, header: String, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.page.open(header);
        self.frame.loops += 1;
        body(self)?;
        self.frame.loops -= 1;
        self.page.close("end;");
        Ok(())
    }

    pub fn repeat(&mut self, binder: &Binder, mut body: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let mark = self.words.enter();
        let (header, inhabited) = self.binder(binder)?;
        inhabited.iter().for_each(|test| self.page.open(format!("if {} then", test.text)));
        match &self.model[self.shapes.actual(self.model[binder.local].ty)].kind {
            // Murphi takes the members in the order of their declarations.
            TypeKind::Union(members) if !members.is_sorted() => {
                for &member in members {
                    let member = self.ty(member)?;
                    let test = format!("if ismember({}, {member}) then", self.words.local(binder.local));
                    self.page.open(format!("for {header} do"));
                    self.looping(test, &mut body)?;
                    self.page.close("end;");
                }
            }
            _ => self.looping(format!("for {header} do"), body)?,
        }
        inhabited.iter().for_each(|_| self.page.close("end;"));
        self.words.leave(mark);
        Ok(())
    }

    /// The one loop over a multiset that Murphi has.
    fn removal(&mut self, binder: &Binder, body: &[Stmt], whole: &Stmt) -> Result<String> {
        if let [Stmt { kind: StmtKind::If(branches, otherwise), .. }] = body
            && let ([(condition, then)], []) = (&branches[..], &otherwise[..])
            && let [Stmt { kind: StmtKind::Remove(multiset, index), .. }] = &then[..]
            && matches!(index.kind, ExprKind::Local(local) if local == binder.local)
        {
            let mark = self.words.enter();
            let ((header, _), condition) = (self.binder(binder)?, self.expr(condition)?.text);
            let same = header.ends_with(&format!(": {}", self.expr(multiset)?.text));
            self.words.leave(mark);
            if same {
                return Ok(format!("multisetremovepred({header}, {condition})"));
            }
        }
        cannot(whole.span, "a loop over a multiset that does more than remove elements")
    }

    fn insertion(&mut self, collection: &Expr, value: &Expr) -> Result<String> {
        let text = self.expr(collection)?.text;
        match self.model[collection.ty].kind {
            TypeKind::Multiset { element, .. } if value.is_place() || !is_built(value) => {
                Ok(format!("multisetadd({}, {text})", self.value(value, element)?.text))
            }
            TypeKind::Multiset { element, .. } => Ok(format!("multisetadd({}, {text})", self.saved(value, element)?)),
            TypeKind::Queue { .. } if self.usage.has_effects(collection) || self.usage.has_effects(value) => {
                cannot(value.span, "a send whose operands have effects")
            }
            TypeKind::Queue { element, .. } => {
                let length = self.length(&text, collection.ty)?.text;
                self.store(&format!("{text}.items[{length}]"), element, value)?;
                Ok(format!("{text}.length := {length} + 1"))
            }
            _ => unreachable!("only multisets and queues take insertions"),
        }
    }

    /// A new parameter of the rule.
    fn choice(&mut self, place: &Expr) -> Result<String> {
        if place.ty == TypeId::INTEGER {
            return cannot(place.span, "a free choice of an unbounded integer");
        }
        let (name, ty) = (self.words.held("choice"), self.ty(place.ty)?);
        match &mut self.frame.choices {
            Some(choices) if self.frame.loops == 0 => choices.push(format!("{name}: {ty}")),
            _ => return cannot(place.span, "a free choice inside a loop or a function"),
        }
        Ok(name)
    }

    /// Whether storing a value part by part could change what a later part reads.
    fn overlaps(&self, place: &Expr, value: &Expr) -> bool {
        let (Some(written), true) = (self.usage.root(place), is_built(value)) else { return false };
        let mut read = Pieces::of_expr(value).exprs;
        let mut selected = place;
        while let ExprKind::Field(base, _) | ExprKind::Index(base, _) = &selected.kind {
            read.extend(selected.operands().into_iter().skip(1).flat_map(|index| Pieces::of_expr(index).exprs));
            selected = base;
        }
        let in_routine = self.frame.choices.is_none();
        read.into_iter().any(|expr| match self.usage.root(expr) {
            Some(root) => {
                root == written || (in_routine && self.usage.is_shared(root) && self.usage.is_shared(written))
            }
            None => matches!(expr.kind, ExprKind::Call(..)),
        })
    }

    /// The name of a new variable that holds a value.
    fn saved(&mut self, value: &Expr, ty: TypeId) -> Result<String> {
        let name = self.variable("value", ty)?;
        self.store(&name, ty, value)?;
        Ok(name)
    }

    /// Assigns a value that does not read `place`, or that is stored in one step.
    pub fn store(&mut self, place: &str, ty: TypeId, value: &Expr) -> Result<()> {
        let model = self.model;
        match (&value.kind, &model[ty].kind) {
            (ExprKind::Undefined, _) => self.page.line(format!("undefine {place};")),
            (ExprKind::Convert(a), _) if value.ty == ty || !model[ty].is_scalar() => self.store(place, ty, a)?,
            (ExprKind::Compose(parts), TypeKind::Record(fields)) => {
                for (position, (part, field)) in parts.iter().zip(fields).enumerate() {
                    self.store(&format!("{place}.{}", self.words.parts[ty.index()][position]), field.ty, part)?;
                }
            }
            (ExprKind::Compose(parts), TypeKind::Array { index, element }) => {
                for (at, part) in model[*index].values().zip(parts) {
                    self.store(&format!("{place}[{}]", self.literal(*index, at).text), *element, part)?;
                }
            }
            (ExprKind::Compose(parts), TypeKind::Queue { element, .. }) => {
                self.page.line(format!("undefine {place};"));
                for (at, part) in (0 as Value..).zip(parts) {
                    self.store(&format!("{place}.items[{at}]"), *element, part)?;
                }
                if !parts.is_empty() {
                    self.page.line(format!("{place}.length := {};", parts.len()));
                }
            }
            (ExprKind::Conditional(condition, a, b), _)
                if !model[ty].is_scalar() || (self.needs_test(value) && [ty, TypeId::INTEGER].contains(&value.ty)) =>
            {
                let condition = self.expr(condition)?.text;
                self.page.open(format!("if {condition} then"));
                self.store(place, ty, a)?;
                self.page.reopen("else");
                self.store(place, ty, b)?;
                self.page.close("end;");
            }
            _ => {
                let assignment = format!("{place} := {};", self.value(value, ty)?.text);
                if model[ty].is_scalar() && !matches!(value.kind, ExprKind::Call(..)) && self.needs_test(value) {
                    let test = self.is_undefined(value)?.text;
                    self.page.line(format!("if {test} then undefine {place}; else {assignment} end;"));
                } else {
                    self.page.line(assignment);
                }
            }
        }
        Ok(())
    }

    fn clear(&mut self, place: &str, ty: TypeId) -> Result<()> {
        match &self.model[ty].kind {
            _ if self.shapes.clearable[ty.index()] => self.page.line(format!("clear {place};")),
            TypeKind::Record(fields) => {
                for (position, field) in fields.iter().enumerate() {
                    self.clear(&format!("{place}.{}", self.words.parts[ty.index()][position]), field.ty)?;
                }
            }
            TypeKind::Array { index, element } => {
                let mark = self.words.enter();
                let (name, index) = (self.words.temporary("i"), self.ty(*index)?);
                self.looping(format!("for {name}: {index} do"), |this| {
                    this.clear(&format!("{place}[{name}]"), *element)
                })?;
                self.words.leave(mark);
            }
            TypeKind::Integer => self.page.line(format!("{place} := 0;")),
            TypeKind::Union(members) if self.model[members[0]].is_nullable() => {
                return cannot(self.model[ty].span, "clearing a union whose first member is not declared first");
            }
            TypeKind::Union(_) => self.page.line(format!("{place} := {};", self.literal(ty, 0).text)),
            _ => self.page.line(format!("undefine {place};")),
        }
        Ok(())
    }
}

/// Whether a value is put together from parts.
fn is_built(value: &Expr) -> bool {
    match &value.kind {
        ExprKind::Compose(_) => true,
        ExprKind::Convert(a) => is_built(a),
        ExprKind::Conditional(_, a, b) => is_built(a) || is_built(b),
        _ => false,
    }
}
