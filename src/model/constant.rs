//! Arithmetic, constant expressions, and the same model at another size.

use super::Fault;
use super::{
    Binary, Bound, Constant, ConstantId, Expr, ExprKind, Model, PropertyId, Type, TypeId, TypeKind, Unary, Value,
};
use crate::source::{Diagnostic, Span};

/// `ty` is the type of the result. `None` when that needs more than 127 bits.
pub fn apply_unary(op: Unary, a: Value, ty: &Type) -> Option<Value> {
    match op {
        Unary::Not => Some((a == 0).into()),
        Unary::Negate => a.checked_neg(),
        Unary::BitNot => Some(!a),
        Unary::Wrap => Some(a.checked_sub(ty.first)?.rem_euclid(ty.count.into()) + ty.first),
    }
}

/// Applies an operator to two defined scalars of one type, or to two numbers.
pub fn apply_binary(op: Binary, a: Value, b: Value, span: Span) -> Result<Value, Fault> {
    let shift = |by: Value| match by {
        64.. => Some(0),
        0.. => a.checked_mul(1 << by),
        _ => Some(a >> by.unsigned_abs().min(127)),
    };
    let result = match op {
        Binary::And => Some((a != 0 && b != 0).into()),
        Binary::Or => Some((a != 0 || b != 0).into()),
        Binary::Implies => Some((a == 0 || b != 0).into()),
        Binary::Equal => Some((a == b).into()),
        Binary::NotEqual => Some((a != b).into()),
        Binary::Less => Some((a < b).into()),
        Binary::LessEqual => Some((a <= b).into()),
        Binary::Greater => Some((a > b).into()),
        Binary::GreaterEqual => Some((a >= b).into()),
        Binary::Add => a.checked_add(b),
        Binary::Subtract => a.checked_sub(b),
        Binary::Multiply => a.checked_mul(b),
        Binary::Divide | Binary::Remainder if b == 0 => {
            return Err(Fault::broken(PropertyId::RANGE, span, "division by zero"));
        }
        Binary::Divide => a.checked_div(b),
        Binary::Remainder => a.checked_rem(b),
        Binary::BitAnd => Some(a & b),
        Binary::BitOr => Some(a | b),
        Binary::BitXor => Some(a ^ b),
        Binary::ShiftLeft => shift(b),
        Binary::ShiftRight => shift(b.saturating_neg()),
    };
    result.ok_or_else(|| Fault::overflow(span))
}

impl Model {
    /// The value of an expression over literals and constants.
    pub fn constant_value(&self, expr: &Expr) -> Result<Value, Diagnostic> {
        let refuse = |cause: &str| Diagnostic::error(expr.span, cause);
        match &expr.kind {
            ExprKind::Literal(value) => Ok(*value),
            ExprKind::Constant(id) => Ok(self[*id].value),
            ExprKind::Unary(op, a) => apply_unary(*op, self.constant_value(a)?, &self[expr.ty])
                .ok_or_else(|| refuse("this value is too large")),
            ExprKind::Binary(op, a, b) => {
                apply_binary(*op, self.constant_value(a)?, self.constant_value(b)?, expr.span)
                    .map_err(|fault| refuse(&fault.to_string()))
            }
            ExprKind::Conditional(condition, a, b) => {
                self.constant_value(if self.constant_value(condition)? != 0 { a } else { b })
            }
            ExprKind::Convert(a) => {
                self.convert(self.constant_value(a)?, a.ty, expr.ty).ok_or_else(|| refuse("this value is out of range"))
            }
            _ => Err(refuse("this must be a constant")),
        }
    }

    pub fn bound(&self, expr: Expr) -> Result<Bound, Diagnostic> {
        Ok(Bound { value: self.constant_value(&expr)?, expr })
    }

    pub fn add_constant(&mut self, name: String, definition: Expr, span: Span) -> Result<ConstantId, Diagnostic> {
        let value = self.constant_value(&definition)?;
        self.constants.push(Constant { name, definition, value, span });
        Ok(ConstantId::new(self.constants.len() - 1))
    }

    /// The same model with one constant changed, and all that is derived from it. Ids are kept.
    pub fn resized(&self, constant: ConstantId, value: Value) -> Result<Model, Diagnostic> {
        let mut model = self.clone();
        let definition = &mut model.constants[constant.index()].definition;
        definition.kind = ExprKind::Literal(value);
        for index in constant.index()..model.constants.len() {
            model.constants[index].value = model.constant_value(&model.constants[index].definition)?;
        }
        model.laid_out()
    }

    /// The same model, with every type measured and every variable placed afresh.
    pub fn laid_out(self) -> Result<Model, Diagnostic> {
        let mut model = self;
        for Type { name, mut kind, span, .. } in model.types.split_off(TypeId::INTEGER.index() + 1) {
            let bounds = match &mut kind {
                TypeKind::Range { low, high } => vec![low, high],
                TypeKind::Scalarset { size, .. } => vec![size],
                TypeKind::Multiset { capacity, .. } | TypeKind::Queue { capacity, .. } => vec![capacity],
                _ => Vec::new(),
            };
            for bound in bounds {
                bound.value = model.constant_value(&bound.expr)?;
            }
            model.add_type(name, kind, span)?;
        }
        for global in std::mem::take(&mut model.globals) {
            model.add_global(global.name, global.ty, global.span)?;
        }
        Ok(model)
    }

    /// The same model after [`Model::name_scalarset_sizes`].
    pub fn with_named_sizes(&self) -> Result<Model, Diagnostic> {
        let mut model = self.clone();
        model.name_scalarset_sizes().map(|()| model)
    }

    /// Gives each scalarset whose size is a plain number a constant, such as `Node_size`, so that
    /// the size can be varied.
    pub fn name_scalarset_sizes(&mut self) -> Result<(), Diagnostic> {
        for at in 0..self.types.len() {
            let Type { name: Some(name), kind: TypeKind::Scalarset { size, .. }, .. } = &self.types[at] else {
                continue;
            };
            let mut is_plain = true;
            size.expr.walk(&mut |inner| is_plain &= !matches!(inner.kind, ExprKind::Constant(_)));
            if !is_plain {
                continue;
            }
            let (mut name, definition, span) = (format!("{name}_size"), size.expr.clone(), size.expr.span);
            while self.constants.iter().any(|constant| constant.name == name) {
                name.push('_');
            }
            let id = self.add_constant(name, definition, span)?;
            if let TypeKind::Scalarset { size, .. } = &mut self.types[at].kind {
                size.expr.kind = ExprKind::Constant(id);
            }
        }
        Ok(())
    }
}
