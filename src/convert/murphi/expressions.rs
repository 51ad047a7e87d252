//! Expressions in Murphi. One that it has no form for becomes a call of a new function.

use super::{Printer, Result, cannot, infix};
use crate::convert::page::{Code, Level, Page, check_size};
use crate::model::{
    Binary, Binder, Domain, Expr, ExprKind, FunctionId, Language, Quantifier, TypeId, TypeKind, Unary, Value,
};

fn not(operand: Code) -> Code {
    Code::new(Level::Not, format!("!{}", operand.at(Level::Atom)))
}

impl Printer<'_> {
    pub fn expr(&mut self, expr: &Expr) -> Result<Code> {
        let model = self.model;
        let code = match &expr.kind {
            ExprKind::Literal(value) => self.literal(expr.ty, *value),
            // Rumur has no room for a function's record or array within a property.
            ExprKind::Binary(..) | ExprKind::Call(..)
                if !self.frame.open
                    && model.language != Language::Murphi
                    && expr.operands().iter().any(|operand| !model[operand.ty].is_scalar() && !operand.is_place()) =>
            {
                self.outlined("evaluate", expr, expr.ty, |this| {
                    let value = this.expr(expr)?.text;
                    this.page.line(format!("return {value};"));
                    Ok(())
                })?
            }
            // A variable that nothing assigns.
            ExprKind::Undefined if self.frame.open => Code::atom(self.variable("unset", expr.ty)?),
            ExprKind::Undefined | ExprKind::Compose(_) => self.computed(expr)?,
            ExprKind::Conditional(..) if !model[expr.ty].is_scalar() => self.computed(expr)?,
            ExprKind::Constant(id) => Code::atom(&self.words.constants[id.index()]),
            ExprKind::Global(id) => Code::atom(&self.words.globals[id.index()]),
            ExprKind::Local(id) => Code::atom(self.words.local(*id)),
            ExprKind::Field(..) | ExprKind::Index(..) => self.selection(expr)?,
            ExprKind::Unary(Unary::Not, negated) => match &negated.kind {
                ExprKind::Binary(Binary::Equal, a, b) => self.equality(Binary::NotEqual, a, b)?,
                _ => not(self.expr(negated)?),
            },
            ExprKind::Unary(Unary::Negate, a) => {
                Code::new(Level::Prefix, format!("-{}", self.expr(a)?.at(Level::Atom)))
            }
            // Rumur's `~` depends on the width that it picks for integers.
            ExprKind::Unary(Unary::BitNot, a) => infix(Binary::Subtract, Code::number(-1), self.expr(a)?),
            ExprKind::Unary(Unary::Wrap, a) => self.wrapped(a, expr.ty)?,
            ExprKind::Binary(op @ (Binary::Equal | Binary::NotEqual), a, b) => self.equality(*op, a, b)?,
            ExprKind::Binary(op, a, b) => infix(*op, self.expr(a)?, self.expr(b)?),
            ExprKind::Conditional(condition, a, b) => {
                Code::conditional(self.expr(condition)?, self.exactly(a, expr.ty)?, self.exactly(b, expr.ty)?)
            }
            ExprKind::Quantified(quantifier, binder, body) => {
                let mark = self.words.enter();
                let code = self.quantified(expr, *quantifier, binder, body)?;
                self.words.leave(mark);
                code
            }
            ExprKind::Call(function, arguments) => self.call(*function, arguments)?,
            ExprKind::Convert(a) => self.exactly(a, expr.ty)?,
            ExprKind::IsUndefined(a) => self.is_undefined(a)?,
            ExprKind::IsMember(a, member) => match self.shapes.actual(a.ty) {
                ty if ty == *member => not(self.is_undefined(a)?),
                ty if !matches!(model[ty].kind, TypeKind::Union(_)) => Code::atom("false"),
                _ => Code::atom(format!("ismember({}, {})", self.expr(a)?.text, self.ty(*member)?)),
            },
            ExprKind::Length(collection) if self.is_multiset(collection) => {
                Code::atom(format!("multisetcount(i: {}, true)", self.expr(collection)?.text))
            }
            ExprKind::Length(queue) => {
                let text = self.expr(queue)?.text;
                self.length(&text, queue.ty)?
            }
        };
        check_size(code.text.len() + self.routines.bytes, expr.span)?;
        Ok(code)
    }

    pub fn literal(&self, ty: TypeId, value: Value) -> Code {
        let (ty, value) = self.model.member_of(ty, value);
        match self.model[ty].kind {
            TypeKind::Bool => Code::atom((value != 0).to_string()),
            TypeKind::Enum(_) => Code::atom(self.words.member(ty, value)),
            TypeKind::Scalarset { .. } => Code::number(value + 1),
            _ => Code::number(value),
        }
    }

    /// A call of a new function that returns a copy of the value.
    pub fn computed(&mut self, expr: &Expr) -> Result<Code> {
        self.outlined("compute", expr, expr.ty, |this| {
            let variable = this.variable("value", expr.ty)?;
            this.store(&variable, expr.ty, expr)?;
            this.page.line(format!("return {variable};"));
            Ok(())
        })
    }

    /// Murphi selects only from variables.
    fn selection(&mut self, expr: &Expr) -> Result<Code> {
        let mut base = expr;
        while let ExprKind::Field(inner, _) | ExprKind::Index(inner, _) = &base.kind {
            base = inner;
        }
        if base.is_place() {
            let variable = self.expr(base)?.text;
            return Ok(Code::atom(self.select(expr, variable)?));
        }
        self.outlined("select", expr, expr.ty, |this| {
            let variable = this.variable("value", base.ty)?;
            this.store(&variable, base.ty, base)?;
            let part = this.select(expr, variable)?;
            this.page.line(format!("return {part};"));
            Ok(())
        })
    }

    fn select(&mut self, expr: &Expr, variable: String) -> Result<String> {
        Ok(match &expr.kind {
            ExprKind::Field(record, field) => {
                let text = self.select(record, variable)?;
                format!("{text}.{}", self.words.parts[record.ty.index()][*field])
            }
            ExprKind::Index(base, index) => {
                let text = self.select(base, variable)?;
                match self.model[base.ty].kind {
                    TypeKind::Array { index: ty, .. } => format!("{text}[{}]", self.value(index, ty)?.text),
                    TypeKind::Multiset { .. } => format!("{text}[{}]", self.slot(index)?),
                    _ if self.usage.has_effects(expr) => return cannot(expr.span, "a channel's position with effects"),
                    _ => {
                        let at = self.expr(index)?;
                        self.item(&text, base.ty, at)?
                    }
                }
            }
            _ => variable,
        })
    }

    /// An index into a multiset, without the check that reading Murphi puts around it.
    pub fn slot(&mut self, index: &Expr) -> Result<String> {
        match &index.kind {
            ExprKind::Conditional(_, slot, _) if self.model.language == Language::Murphi => self.slot(slot),
            _ => Ok(self.expr(index)?.text),
        }
    }

    /// An expression in a position that converts it to `ty`.
    pub fn value(&mut self, expr: &Expr, ty: TypeId) -> Result<Code> {
        match &expr.kind {
            ExprKind::Convert(a) if expr.ty == ty => self.value(a, ty),
            ExprKind::Undefined if self.nulls.is_none() => Ok(Code::atom("undefined")),
            _ => self.expr(expr),
        }
    }

    /// An expression that is checked to be a value of `ty`.
    pub fn exactly(&mut self, expr: &Expr, ty: TypeId) -> Result<Code> {
        let model = self.model;
        let (from, to) = (self.shapes.actual(expr.ty), self.shapes.actual(ty));
        let fixed = |ty: TypeId| match &model[ty].kind {
            TypeKind::Range { low, high } => {
                matches!((&low.expr.kind, &high.expr.kind), (ExprKind::Literal(_), ExprKind::Literal(_)))
            }
            _ => false,
        };
        let fits = match (&expr.kind, &model[to].kind) {
            _ if from == to || to == TypeId::INTEGER || !model[to].is_scalar() => true,
            (_, TypeKind::Union(members)) => members.contains(&from),
            (ExprKind::Literal(value), _) => fixed(to) && model[to].values().contains(value),
            _ => {
                fixed(from)
                    && fixed(to)
                    && model[from].first >= model[to].first
                    && model[from].values().end <= model[to].values().end
            }
        };
        let code = self.expr(expr)?;
        if fits {
            return Ok(code);
        }
        let (name, mut body) = (self.ty(ty)?, Page::default());
        body.open("begin");
        body.line("return value;");
        body.close("end;");
        let check = self.helper(&format!("as_{name}"), &format!("value: {name}"), Some(ty), body)?;
        Ok(Code::atom(format!("{check}({})", code.text)))
    }

    fn wrapped(&mut self, operand: &Expr, ty: TypeId) -> Result<Code> {
        use Binary::{Add, Remainder, Subtract};
        let TypeKind::Range { low, high } = &self.model[ty].kind else { return self.expr(operand) };
        let (first, value) = (self.expr(&low.expr)?, self.expr(operand)?);
        let count = match (&low.expr.kind, &high.expr.kind) {
            (ExprKind::Literal(_), ExprKind::Literal(_)) => Code::number(self.model[ty].count.into()),
            _ => infix(Add, infix(Subtract, self.expr(&high.expr)?, first.clone()), Code::number(1)),
        };
        let reduce =
            |value| infix(Remainder, infix(Add, infix(Remainder, value, count.clone()), count.clone()), count.clone());
        Ok(match low.expr.kind {
            ExprKind::Literal(0) => reduce(value),
            _ => infix(Add, reduce(infix(Subtract, value, first.clone())), first),
        })
    }

    /// Whether Rumur needs an `isundefined` test before this value is copied or compared.
    pub fn needs_test(&self, expr: &Expr) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.may_be_undefined(expr))
            && !self.usage.is_bound(expr)
            && !self.usage.has_effects(expr)
    }

    fn equality(&mut self, op: Binary, a: &Expr, b: &Expr) -> Result<Code> {
        let model = self.model;
        let nullable = model[a.ty].is_nullable() || model[b.ty].is_nullable();
        for (null, other) in [(a, b), (b, a)] {
            if nullable && matches!(null.kind, ExprKind::Undefined) {
                let test = self.is_undefined(other)?;
                return Ok(if op == Binary::Equal { test } else { not(test) });
            }
        }
        // A range is not comparable while undefined, so there the estimate is not enough.
        let strict = self.shapes.is_numbered(a.ty) && model.language != Language::Cubicle;
        let mut tests = Vec::new();
        for side in [a, b].into_iter().filter(|_| nullable) {
            let defined = matches!(side.kind, ExprKind::Literal(_)) || self.usage.is_bound(side);
            if strict && self.usage.has_effects(side) {
                return cannot(side.span, "a comparison of ordered values that has effects");
            } else if (strict && !defined) || self.needs_test(side) {
                tests.push(self.is_undefined(side)?);
            }
        }
        let plain = infix(op, self.expr(a)?, self.expr(b)?);
        let unless = |test: Code, rest| match op {
            Binary::Equal => infix(Binary::And, not(test), rest),
            _ => infix(Binary::Or, test, rest),
        };
        Ok(match (tests.pop(), tests.pop()) {
            (Some(b), Some(a)) => {
                Code::conditional(a, if op == Binary::Equal { b.clone() } else { not(b.clone()) }, unless(b, plain))
            }
            (Some(test), None) => unless(test, plain),
            _ => plain,
        })
    }

    pub fn is_undefined(&mut self, expr: &Expr) -> Result<Code> {
        Ok(match &expr.kind {
            ExprKind::Undefined => Code::atom("true"),
            ExprKind::Literal(_) | ExprKind::Constant(_) => Code::atom("false"),
            _ if self.usage.is_bound(expr) => Code::atom("false"),
            _ if expr.is_place() => Code::atom(format!("isundefined({})", self.expr(expr)?.text)),
            ExprKind::Convert(a) if self.model.members(expr.ty).iter().any(|member| member.0 == a.ty) => {
                self.is_undefined(a)?
            }
            ExprKind::Conditional(condition, a, b) => {
                Code::conditional(self.expr(condition)?, self.is_undefined(a)?, self.is_undefined(b)?)
            }
            _ => self.outlined("is_unset", expr, TypeId::BOOL, |this| {
                let (variable, value) = (this.variable("value", expr.ty)?, this.expr(expr)?.text);
                this.page.line(format!("{variable} := {value};"));
                this.page.line(format!("return isundefined({variable});"));
                Ok(())
            })?,
        })
    }

    /// A binder, and the condition that it has values: Rumur refuses to step through none.
    pub fn binder(&mut self, binder: &Binder) -> Result<(String, Option<Code>)> {
        let model = self.model;
        let (domain, inhabited) = match &binder.domain {
            Domain::Type => (format!(": {}", self.ty(model[binder.local].ty)?), None),
            Domain::Slots(multiset) if self.is_multiset(multiset) => (format!(": {}", self.expr(multiset)?.text), None),
            Domain::Slots(queue) => {
                let text = self.expr(queue)?.text;
                let length = self.length(&text, queue.ty)?;
                (format!(" := 0 to {} - 1", length.text), Some(infix(Binary::Greater, length, Code::number(0))))
            }
            Domain::Steps { from, to, by } => {
                let (first, last) = (self.expr(from)?, self.expr(to)?);
                let mut domain = format!(" := {} to {}", first.text, last.text);
                if !matches!(by.kind, ExprKind::Literal(1)) {
                    domain += &format!(" by {}", self.expr(by)?.text);
                }
                let inhabited = match [from, to, by].map(|bound| model.constant_value(bound)) {
                    [Ok(from), Ok(to), Ok(by)] if from == to || (from < to) == (by > 0) => None,
                    [.., Ok(by)] if by != 0 && !self.usage.has_effects(from) && !self.usage.has_effects(to) => {
                        Some(infix(if by > 0 { Binary::LessEqual } else { Binary::GreaterEqual }, first, last))
                    }
                    _ => None,
                };
                (domain, inhabited)
            }
        };
        Ok((self.words.bind(model, binder.local) + &domain, inhabited))
    }

    fn quantified(&mut self, whole: &Expr, quantifier: Quantifier, binder: &Binder, body: &Expr) -> Result<Code> {
        let over_multiset = matches!(&binder.domain, Domain::Slots(slots) if self.is_multiset(slots));
        if quantifier == Quantifier::Count && !over_multiset {
            return self.outlined("count", whole, TypeId::INTEGER, |this| {
                let total = this.variable("total", TypeId::INTEGER)?;
                this.page.line(format!("{total} := 0;"));
                this.repeat(binder, |this| {
                    let condition = this.expr(body)?.text;
                    this.page.line(format!("if {condition} then {total} := {total} + 1; end;"));
                    Ok(())
                })?;
                this.page.line(format!("return {total};"));
                Ok(())
            });
        }
        let ((header, inhabited), body) = (self.binder(binder)?, self.expr(body)?);
        let count = |body: Code| Code::atom(format!("multisetcount({header}, {})", body.text));
        let (word, connective) = match quantifier {
            Quantifier::Count => return Ok(count(body)),
            Quantifier::Exists if over_multiset => return Ok(infix(Binary::Greater, count(body), Code::number(0))),
            Quantifier::Forall if over_multiset => return Ok(infix(Binary::Equal, count(not(body)), Code::number(0))),
            Quantifier::Exists => ("exists", Binary::And),
            Quantifier::Forall => ("forall", Binary::Implies),
        };
        let code = Code::atom(format!("{word} {header} do {} end", body.text));
        Ok(inhabited.into_iter().fold(code, |code, test| infix(connective, test, code)))
    }

    pub fn call(&mut self, function: FunctionId, arguments: &[Expr]) -> Result<Code> {
        let (model, mut list) = (self.model, Vec::new());
        for (&local, argument) in model[function].parameters.iter().zip(arguments) {
            let (ty, passing) = (model[local].ty, self.usage.passing(local));
            // Murphi would pass the place itself, and the callee makes no copy of its own.
            let needs_copy = matches!(&argument.kind, ExprKind::Convert(place)
                if place.is_place() && (self.shapes.actual(place.ty) == self.shapes.actual(ty) || !model[ty].is_scalar()))
                && self.usage.is_impure(function)
                && (passing.reference || (!passing.copy && self.shapes.actual(ty) != ty));
            list.push(if needs_copy { self.computed(argument)? } else { self.value(argument, ty)? }.text);
        }
        Ok(Code::atom(format!("{}({})", self.words.functions[function.index()], list.join(", "))))
    }
}
