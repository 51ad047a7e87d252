//! Finds the process type, and how a model's constants and types depend on its size.

use crate::model::{Binary, ConstantId, Expr, ExprKind, Model, TypeId, TypeKind, Unary, Value};
use crate::source::Diagnostic;

/// `slope * N + offset`
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Line {
    pub slope: Value,
    pub offset: Value,
}

/// Which of a model's constants follow one of them.
pub struct Dependence<'m> {
    model: &'m Model,
    /// Each constant as a function of N; `None` where that is not linear.
    lines: Vec<Option<Line>>,
}

impl<'m> Dependence<'m> {
    pub fn new(model: &'m Model, size: Option<ConstantId>) -> Self {
        let mut this = Dependence { model, lines: Vec::new() };
        for (at, constant) in model.constants.iter().enumerate() {
            let is_size = size == Some(ConstantId::new(at));
            this.lines.push(if is_size { Some(Line { slope: 1, offset: 0 }) } else { this.line(&constant.definition) });
        }
        this
    }

    pub fn varies(&self, expr: &Expr) -> bool {
        let mut varies = false;
        expr.walk(&mut |inner| {
            varies |= matches!(inner.kind, ExprKind::Constant(id) if self.lines[id.index()].is_none_or(|line| line.slope != 0));
        });
        varies
    }

    pub fn line(&self, expr: &Expr) -> Option<Line> {
        if !self.varies(expr) {
            return self.model.constant_value(expr).ok().map(|offset| Line { slope: 0, offset });
        }
        let scale = |line: Line, by: Value| {
            Some(Line { slope: line.slope.checked_mul(by)?, offset: line.offset.checked_mul(by)? })
        };
        let add = |a: Line, b: Line| {
            Some(Line { slope: a.slope.checked_add(b.slope)?, offset: a.offset.checked_add(b.offset)? })
        };
        match &expr.kind {
            ExprKind::Constant(id) => self.lines[id.index()],
            ExprKind::Unary(Unary::Negate, a) => scale(self.line(a)?, -1),
            ExprKind::Binary(op, a, b) => match (op, self.line(a)?, self.line(b)?) {
                (Binary::Add, a, b) => add(a, b),
                (Binary::Subtract, a, b) => add(a, scale(b, -1)?),
                (Binary::Multiply, Line { slope: 0, offset }, line)
                | (Binary::Multiply, line, Line { slope: 0, offset }) => scale(line, offset),
                _ => None,
            },
            _ => None,
        }
    }

    /// How many values a scalarset has, or a range whose first value is fixed.
    pub fn count(&self, ty: TypeId) -> Option<Line> {
        match &self.model[ty].kind {
            TypeKind::Scalarset { size, .. } => self.line(&size.expr),
            TypeKind::Range { low, high } if !self.varies(&low.expr) => {
                let line = self.line(&high.expr)?;
                Some(Line { offset: line.offset.checked_sub(low.value)?.checked_add(1)?, ..line })
            }
            _ => None,
        }
    }

    /// Whether the bounds of this type itself depend on N.
    pub fn type_varies(&self, ty: TypeId) -> bool {
        bounds(self.model, ty).into_iter().any(|bound| self.varies(bound))
    }
}

fn bounds(model: &Model, ty: TypeId) -> Vec<&Expr> {
    match &model[ty].kind {
        TypeKind::Range { low, high } => vec![&high.expr, &low.expr],
        TypeKind::Scalarset { size, .. } => vec![&size.expr],
        TypeKind::Multiset { capacity, .. } | TypeKind::Queue { capacity, .. } => vec![&capacity.expr],
        _ => Vec::new(),
    }
}

/// The constants in the bounds of a type, each followed back through constants that only rename.
pub fn constants_of(model: &Model, ty: TypeId) -> Vec<ConstantId> {
    let mut constants = Vec::new();
    for bound in bounds(model, ty) {
        bound.walk(&mut |inner| {
            if let ExprKind::Constant(mut id) = inner.kind {
                while let ExprKind::Constant(earlier) = model[id].definition.kind {
                    id = earlier;
                }
                constants.push(id);
            }
        });
    }
    constants
}

/// The constant with which a type grows.
fn size_constant(model: &Model, ty: TypeId) -> Option<ConstantId> {
    constants_of(model, ty)
        .into_iter()
        .find(|&id| Dependence::new(model, Some(id)).count(ty).is_some_and(|line| line.slope > 0))
}

/// The process type and the constant that sizes it; `None` when no constant does. Unless the model
/// names it, it is the type that most rules take as a parameter and most arrays as an index.
pub fn infer_size(model: &Model) -> Result<Option<(TypeId, ConstantId)>, Diagnostic> {
    if let Some(ty) = model.process_type {
        if !matches!(model[ty].kind, TypeKind::Scalarset { .. } | TypeKind::Range { .. }) {
            let name = model.type_name(ty);
            return Err(Diagnostic::error(
                model[ty].span,
                format!("the process type `{name}` must be a scalarset or a subrange"),
            ));
        }
        return Ok(size_constant(model, ty).map(|constant| (ty, constant)));
    }
    let mut uses = vec![(0, 0); model.types.len()];
    for ty in &model.types {
        if let TypeKind::Array { index: used, .. } | TypeKind::Multiset { element: used, .. } = ty.kind {
            model.members(used).into_iter().for_each(|(member, _)| uses[member.index()].0 += 1);
        }
    }
    for binder in model.rules.iter().flat_map(|rule| rule.parameters()) {
        model.members(model[binder.local].ty).into_iter().for_each(|(member, _)| uses[member.index()].1 += 1);
    }
    let candidates = (0..model.types.len()).map(TypeId::new).filter(|ty| uses[ty.index()] != (0, 0));
    let sized = candidates.filter_map(|ty| Some((ty, size_constant(model, ty)?)));
    Ok(sized.min_by_key(|&(ty, _)| {
        let (arrays, rules) = uses[ty.index()];
        std::cmp::Reverse((arrays > 0, arrays + rules, model[ty].is_nullable(), model[ty].count))
    }))
}
