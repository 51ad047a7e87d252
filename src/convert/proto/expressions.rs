//! Expressions and temporal formulas in `.proto`.

use super::Printer;
use crate::convert::page::{Code, Level};
use crate::model::{Binary, Expr, ExprKind, FunctionId, Ltl, Quantifier, TypeId, TypeKind, Unary};

/// Whether an expression may be printed with `as` or `wrap`, which take a type's name.
pub fn may_name_type(expr: &Expr) -> bool {
    use ExprKind::{Compose, Conditional, Convert, Undefined};
    matches!(expr.kind, Convert(_) | Conditional(..) | Compose(_) | Undefined | ExprKind::Unary(Unary::Wrap, _))
}

impl Printer<'_> {
    pub fn expr(&mut self, expr: &Expr) -> Code {
        let model = self.model;
        match &expr.kind {
            ExprKind::Literal(value) => match model[expr.ty].kind {
                TypeKind::Bool => Code::atom((*value != 0).to_string()),
                TypeKind::Enum(_) => Code::atom(self.words.member(expr.ty, *value)),
                TypeKind::Scalarset { .. } => Code::atom(format!("{}({})", self.ty(expr.ty), value + 1)),
                _ => Code::number(*value),
            },
            ExprKind::Undefined | ExprKind::Compose(_) => {
                let literal = Code::atom(self.value(expr, expr.ty));
                self.cast(literal, expr.ty)
            }
            ExprKind::Constant(id) => Code::atom(&self.words.constants[id.index()]),
            ExprKind::Global(id) => Code::atom(&self.words.globals[id.index()]),
            ExprKind::Local(id) => Code::atom(self.words.local(*id)),
            ExprKind::Field(record, field) => {
                let text = self.expr(record).at(Level::Atom);
                Code::atom(format!("{text}.{}", self.words.parts[record.ty.index()][*field]))
            }
            ExprKind::Index(base, index) => {
                let ty = if let TypeKind::Array { index, .. } = model[base.ty].kind { index } else { TypeId::INTEGER };
                Code::atom(format!("{}[{}]", self.expr(base).at(Level::Atom), self.value(index, ty)))
            }
            ExprKind::Unary(Unary::Not, a) => match &a.kind {
                ExprKind::IsUndefined(a) => Code::infix(Binary::NotEqual, "!=", self.expr(a), Code::atom("null")),
                ExprKind::Binary(Binary::Equal, a, b) => binary(Binary::NotEqual, self.expr(a), self.expr(b)),
                _ => prefixed("!", self.expr(a)),
            },
            ExprKind::Unary(Unary::Negate, a) => prefixed("-", self.expr(a)),
            ExprKind::Unary(Unary::BitNot, a) => applied("bit_not", [self.expr(a)]),
            ExprKind::Unary(Unary::Wrap, a) => applied("wrap", [self.expr(a), Code::atom(self.ty(expr.ty))]),
            ExprKind::Binary(op, a, b) => {
                let (left, right) = match (op, &b.kind) {
                    (Binary::Equal | Binary::NotEqual, ExprKind::Undefined) => (self.expr(a), Code::atom("null")),
                    _ => (self.expr(a), self.expr(b)),
                };
                binary(*op, left, right)
            }
            ExprKind::Conditional(condition, a, b) => {
                Code::conditional(self.expr(condition), self.branch(a, expr.ty), self.branch(b, expr.ty))
            }
            ExprKind::Quantified(quantifier, binder, body) => {
                let (mark, mut body) = (self.words.enter(), body);
                let mut binders = vec![self.binder(binder)];
                while let ExprKind::Quantified(same, binder, inner) = &body.kind
                    && same == quantifier
                {
                    binders.push(self.binder(binder));
                    body = inner;
                }
                let word = match quantifier {
                    Quantifier::Forall => "forall",
                    Quantifier::Exists => "exists",
                    Quantifier::Count => "count",
                };
                let text = format!("{word} {} | {}", binders.join(", "), self.expr(body).text);
                self.words.leave(mark);
                Code::new(Level::Loosest, text)
            }
            ExprKind::Call(function, arguments) => self.call(*function, arguments),
            ExprKind::Convert(a) => {
                let value = self.expr(a);
                if a.ty == expr.ty { value } else { self.cast(value, expr.ty) }
            }
            ExprKind::IsUndefined(a) => Code::infix(Binary::Equal, "==", self.expr(a), Code::atom("null")),
            ExprKind::IsMember(a, member) => {
                Code::infix(Binary::Equal, "is", self.expr(a), Code::atom(self.ty(*member)))
            }
            ExprKind::Length(collection) => Code::atom(format!("{}.len()", self.expr(collection).at(Level::Atom))),
        }
    }

    fn cast(&mut self, value: Code, ty: TypeId) -> Code {
        Code::new(Level::Cast, format!("{} as {}", value.at(Level::Cast), self.ty(ty)))
    }

    fn branch(&mut self, branch: &Expr, ty: TypeId) -> Code {
        if ty == TypeId::INTEGER { self.expr(branch) } else { self.exactly(branch, ty) }
    }

    /// An expression whose own type is `ty`. A conversion stays, as it makes a copy.
    pub fn exactly(&mut self, expr: &Expr, ty: TypeId) -> Code {
        let value = self.expr(expr);
        let copies = matches!(&expr.kind, ExprKind::Convert(place) if place.ty == ty);
        let can_name = self.words.types[ty.index()].is_some() || matches!(ty, TypeId::BOOL | TypeId::INTEGER);
        if (copies || expr.ty != ty) && can_name { self.cast(value, ty) } else { value }
    }

    /// An expression in a position that converts it to `ty`.
    pub fn value(&mut self, expr: &Expr, ty: TypeId) -> String {
        match (&expr.kind, &self.model[expr.ty].kind) {
            (ExprKind::Undefined, TypeKind::Multiset { .. } | TypeKind::Queue { .. }) => "{}".into(),
            (ExprKind::Undefined, _) => "null".into(),
            (ExprKind::Convert(a), _) if expr.ty == ty => self.value(a, ty),
            (ExprKind::Compose(parts), TypeKind::Record(fields)) => {
                let parts = parts.iter().zip(fields).enumerate().map(|(position, (part, field))| {
                    let value = self.value(part, field.ty);
                    format!("{}: {value}", self.words.parts[expr.ty.index()][position])
                });
                format!("{{{}}}", parts.collect::<Vec<_>>().join(", "))
            }
            (ExprKind::Compose(parts), TypeKind::Array { element, .. } | TypeKind::Queue { element, .. }) => {
                format!("{{{}}}", parts.iter().map(|part| self.value(part, *element)).collect::<Vec<_>>().join(", "))
            }
            _ => self.expr(expr).text,
        }
    }

    pub fn call(&mut self, function: FunctionId, arguments: &[Expr]) -> Code {
        let model = self.model;
        let arguments = model[function].parameters.iter().zip(arguments).map(|(&local, argument)| {
            if self.usage.passing(local).reference && matches!(argument.kind, ExprKind::Convert(_)) {
                self.exactly(argument, model[local].ty)
            } else {
                Code::atom(self.value(argument, model[local].ty))
            }
        });
        let arguments: Vec<Code> = arguments.collect();
        applied(&self.words.functions[function.index()], arguments)
    }

    pub fn formula(&mut self, formula: &Ltl) -> Code {
        match formula {
            Ltl::Atom(atom) => self.expr(atom),
            Ltl::Not(a) => prefixed("!", self.formula(a)),
            Ltl::And(a, b) => binary(Binary::And, self.formula(a), self.formula(b)),
            Ltl::Or(a, b) => binary(Binary::Or, self.formula(a), self.formula(b)),
            Ltl::Next(a) => applied("next", [self.formula(a)]),
            Ltl::Always(a) => applied("always", [self.formula(a)]),
            Ltl::Eventually(a) => applied("eventually", [self.formula(a)]),
            Ltl::Until(a, b) => applied("until", [self.formula(a), self.formula(b)]),
            Ltl::Release(a, b) => applied("release", [self.formula(a), self.formula(b)]),
            Ltl::Exists(path) => match &**path {
                Ltl::Next(a) => applied("EX", [self.formula(a)]),
                Ltl::Always(a) => applied("EG", [self.formula(a)]),
                until => applied("EU", Vec::from_iter(until.operands().into_iter().map(|it| self.formula(it)))),
            },
        }
    }
}

fn prefixed(symbol: &str, operand: Code) -> Code {
    Code::new(Level::Prefix, format!("{symbol}{}", operand.at(Level::Atom)))
}

fn applied(name: &str, arguments: impl IntoIterator<Item = Code>) -> Code {
    Code::atom(format!("{name}({})", arguments.into_iter().map(|code| code.text).collect::<Vec<_>>().join(", ")))
}

fn binary(op: Binary, a: Code, b: Code) -> Code {
    let symbol = match op {
        Binary::And => "&&",
        Binary::Or => "||",
        Binary::Implies => "->",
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
        Binary::BitAnd => return applied("bit_and", [a, b]),
        Binary::BitOr => return applied("bit_or", [a, b]),
        Binary::BitXor => return applied("bit_xor", [a, b]),
        Binary::ShiftLeft => return applied("shift_left", [a, b]),
        Binary::ShiftRight => return applied("shift_right", [a, b]),
    };
    Code::infix(op, symbol, a, b)
}
