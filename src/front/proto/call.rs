//! Functions: declaring them, calling them, and the built-in ones.

use super::Result;
use super::ast::{self, Name};
use super::scope::{Access, Context, Effects, Meaning, Reader, fail};
use super::temporal::is_operator;
use crate::model::{Binary, Expr, ExprKind, Function, FunctionId, LocalId, StmtKind, TypeId, TypeKind, Unary};
use crate::source::Span;

const BITWISE: [(&str, Binary); 5] = [
    ("bit_and", Binary::BitAnd),
    ("bit_or", Binary::BitOr),
    ("bit_xor", Binary::BitXor),
    ("shift_left", Binary::ShiftLeft),
    ("shift_right", Binary::ShiftRight),
];

pub fn check_arity(name: &Name, expected: usize, found: usize) -> Result<()> {
    if expected != found {
        let plural = if expected == 1 { "" } else { "s" };
        return fail(name.span, format!("`{}` takes {expected} argument{plural}, not {found}", name.text));
    }
    Ok(())
}

impl Reader<'_> {
    pub fn add_function(&mut self, function: Function) -> FunctionId {
        self.function_effects.push(Effects::default());
        self.model.add_function(function)
    }

    pub fn is_pure(&self, id: FunctionId) -> bool {
        let effects = self.function_effects[id.index()];
        !effects.state && !effects.references
    }

    /// Declares a function. An extension's operation has a `receiver`, which it may only read.
    pub fn function(&mut self, function: &ast::Function, receiver: Option<TypeId>) -> Result<FunctionId> {
        let ast::Function { name, parameters: groups, result, body } = function;
        let mut written = Vec::new();
        let this = Name { text: "self".into(), span: name.span };
        written.extend(receiver.map(|ty| (&this, ty, Access::View)));
        for group in groups {
            let (ty, access) = (self.ty(&group.ty)?, if group.by_reference { Access::Reference } else { Access::Own });
            written.extend(group.names.iter().map(|name| (name, ty, access)));
        }
        let result = result.as_ref().map(|ty| self.ty(ty)).transpose()?;
        let locals: Vec<(LocalId, Expr)> =
            written.iter().map(|&(name, ty, access)| self.hidden_local(&name.text, ty, access, name.span)).collect();
        let parameters = locals.iter().map(|(local, _)| *local).collect();
        let id = self.add_function(Function {
            name: name.text.clone(),
            parameters,
            result,
            body: Vec::new(),
            span: name.span,
        });
        if receiver.is_none() {
            self.declare(name, Meaning::Function(id))?;
        }
        let outer = std::mem::take(&mut self.effects);
        self.model.functions[id.index()].body = self.scoped(|this| {
            for ((name, ..), (_, value)) in written.iter().zip(locals) {
                this.declare(name, Meaning::Value(value))?;
            }
            this.within(Context::Function(id), |this| match (body, result) {
                (ast::Body::Block(block), _) => this.block(block),
                (ast::Body::Expr(value), Some(ty)) => {
                    Ok(vec![StmtKind::Return(Some(this.typed(value, ty)?)).at(value.span)])
                }
                (ast::Body::Expr(_), None) => fail(name.span, "a function with `=` needs a result type"),
            })
        })?;
        let mut effects = std::mem::replace(&mut self.effects, outer);
        effects.state |= effects.lends_state && effects.references;
        self.function_effects[id.index()] = effects;
        Ok(id)
    }

    fn arguments(&mut self, id: FunctionId, name: &Name, arguments: &[ast::Expr]) -> Result<Vec<Expr>> {
        let parameters = self.model[id].parameters.clone();
        check_arity(name, parameters.len(), arguments.len())?;
        let effects = self.function_effects[id.index()];
        if effects.state {
            self.change_state(name.span)?;
        }
        let recursive = self.context == Context::Function(id);
        let pass = |(local, argument): (LocalId, &ast::Expr)| {
            let ty = self.model[local].ty;
            let value = self.typed(argument, ty)?;
            let by_reference = self.access(&Expr::new(ExprKind::Local(local), ty, name.span)) == Access::Reference;
            if !value.is_place() {
                return Ok(value);
            } else if !by_reference || matches!(self.access(&value), Access::Fixed | Access::View) {
                return Ok(value.converted(ty));
            } else if effects.references {
                self.write(&value)?;
            }
            self.effects.lends_state |= recursive && self.access(&value) == Access::State;
            Ok(value)
        };
        parameters.into_iter().zip(arguments).map(pass).collect()
    }

    pub fn arity<'e, const N: usize>(&self, name: &Name, arguments: &'e [ast::Expr]) -> Result<&'e [ast::Expr; N]> {
        check_arity(name, N, arguments.len())?;
        Ok(arguments.try_into().expect("the length was just checked"))
    }

    /// A multiset or queue, with the type of its elements.
    pub fn slotted(&mut self, expr: &ast::Expr) -> Result<(Expr, TypeId)> {
        let value = self.expr(expr, None)?;
        match self.model[value.ty].kind {
            TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. } => Ok((value, element)),
            _ => fail(expr.span, "expected a multiset or a channel"),
        }
    }

    fn callee(&mut self, name: &Name) -> Result<FunctionId> {
        match self.resolve(name)? {
            Meaning::Function(id) => Ok(id),
            _ => fail(name.span, format!("`{}` is not a function", name.text)),
        }
    }

    pub fn is_function(&self, name: &Name) -> bool {
        matches!(self.names.get(&name.text), Some(Meaning::Function(_)))
    }

    pub fn call_value(&mut self, name: &Name, arguments: &[ast::Expr], span: Span) -> Result<Expr> {
        if !self.is_function(name)
            && let Some(value) = self.built_in_value(name, arguments, span)?
        {
            return Ok(value);
        }
        let id = self.callee(name)?;
        match self.model[id].result {
            Some(ty) => Ok(Expr::new(ExprKind::Call(id, self.arguments(id, name, arguments)?), ty, span)),
            None => fail(span, format!("`{}` gives no result", name.text)),
        }
    }

    fn built_in_value(&mut self, name: &Name, arguments: &[ast::Expr], span: Span) -> Result<Option<Expr>> {
        let unary = |op, a, ty| Expr::new(ExprKind::Unary(op, Box::new(a)), ty, span);
        if let Some(&(_, op)) = BITWISE.iter().find(|(known, _)| *known == name.text) {
            let [a, b] = self.arity(name, arguments)?;
            return Ok(Some(Expr::binary(op, self.number(a)?, self.number(b)?)));
        }
        Ok(Some(match &*name.text {
            "bit_not" => {
                let [a] = self.arity(name, arguments)?;
                unary(Unary::BitNot, self.number(a)?, TypeId::INTEGER)
            }
            "wrap" => {
                let [a, range] = self.arity(name, arguments)?;
                let ty = self.type_of_name(range)?;
                if !matches!(self.model[ty].kind, TypeKind::Range { .. }) {
                    return fail(range.span, "expected a range type");
                }
                unary(Unary::Wrap, self.number(a)?, ty)
            }
            "len" if self.expansions > 0 => {
                let [collection] = self.arity(name, arguments)?;
                Expr::new(ExprKind::Length(Box::new(self.slotted(collection)?.0)), TypeId::INTEGER, span)
            }
            text if self.names.types.contains_key(text) => {
                let (ty, [position]) = (self.named_type(name)?, self.arity(name, arguments)?);
                self.refuse_heap(ty, span, "its objects have no numbers")?;
                match (&self.model[ty].kind, &*position.kind) {
                    (TypeKind::Scalarset { .. }, ast::ExprKind::Number(position @ 1..)) => {
                        Expr::new(ExprKind::Literal(position - 1), ty, span)
                    }
                    (TypeKind::Scalarset { .. }, _) => return fail(position.span, "expected a number from 1"),
                    _ => return fail(span, format!("`{text}` is a type; to convert a value, write `value as {text}`")),
                }
            }
            text if is_operator(text) => {
                let rule =
                    "may stand only in a `temporal` property, under `!`, `&&`, `||`, `->` or another such operator";
                return fail(name.span, format!("`{text}` {rule}"));
            }
            _ => return Ok(None),
        }))
    }

    pub fn call_statement(&mut self, name: &Name, arguments: &[ast::Expr]) -> Result<StmtKind> {
        match &*name.text {
            _ if self.is_function(name) => {}
            "clear" => {
                let [place] = self.arity(name, arguments)?;
                return Ok(StmtKind::Clear(self.place(place)?));
            }
            text @ ("insert" | "remove") if self.expansions > 0 => {
                let [collection, operand] = self.arity(name, arguments)?;
                let (collection, element) = self.slotted(collection)?;
                self.write(&collection)?;
                return Ok(match text {
                    "insert" => StmtKind::Insert(collection, self.typed(operand, element)?),
                    _ => StmtKind::Remove(collection, self.number(operand)?),
                });
            }
            _ => {}
        }
        let id = self.callee(name)?;
        Ok(StmtKind::Call(id, self.arguments(id, name, arguments)?))
    }
}
