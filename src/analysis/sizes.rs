//! How a model's constants and types depend on its size.

use crate::model::{Binary, ConstantId, Expr, ExprKind, Model, TypeId, TypeKind, Unary, Value};
use crate::source::Diagnostic;
use std::collections::BTreeSet;

/// `slope * N + offset`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    pub slope: Value,
    pub offset: Value,
}

impl Line {
    /// Whether this is at least the other at every N from 1 on.
    pub fn covers(self, other: Line) -> bool {
        let at_one = |line: Line| line.slope.checked_add(line.offset);
        self.slope >= other.slope && at_one(self).zip(at_one(other)).is_some_and(|(own, other)| own >= other)
    }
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

/// The constant with which a type grows. One that is derived from a constant which the model also
/// uses elsewhere cannot change alone, so that one is varied in its place.
pub fn size_constant(model: &Model, ty: TypeId) -> Option<ConstantId> {
    let grows = |id: &ConstantId| Dependence::new(model, Some(*id)).count(ty).is_some_and(|line| line.slope > 0);
    let mut size = constants_of(model, ty).into_iter().find(grows)?;
    loop {
        let sources = mentioned(&model[size].definition);
        let shared: Vec<_> = sources.into_iter().filter(|&source| is_shared(model, source, size)).collect();
        if shared.is_empty() {
            return Some(size);
        }
        size = shared.into_iter().find(grows)?;
    }
}

fn mentioned(expr: &Expr) -> Vec<ConstantId> {
    let mut constants = Vec::new();
    expr.walk(&mut |inner| constants.extend(if let ExprKind::Constant(id) = inner.kind { Some(id) } else { None }));
    constants
}

/// The constants that one is derived from, itself included.
fn origins(model: &Model, constants: Vec<ConstantId>) -> BTreeSet<ConstantId> {
    let (mut open, mut found) = (constants, BTreeSet::new());
    while let Some(id) = open.pop() {
        if found.insert(id) {
            open.extend(mentioned(&model[id].definition));
        }
    }
    found
}

/// Whether anything depends on a constant, or on one of its origins, other than through `derived`.
fn is_shared(model: &Model, source: ConstantId, derived: ConstantId) -> bool {
    let mut follows = vec![false; model.constants.len()];
    origins(model, vec![source]).into_iter().for_each(|id| follows[id.index()] = true);
    for at in (0..follows.len()).filter(|&at| at != derived.index()) {
        follows[at] |= mentioned(&model.constants[at].definition).iter().any(|id| follows[id.index()]);
    }
    let types = (0..model.types.len()).flat_map(|ty| bounds(model, TypeId::new(ty)));
    model.code().into_iter().chain(types).flat_map(mentioned).any(|id| follows[id.index()])
}

/// The types whose size cannot change without a change in some value that the code reads.
pub fn read_sizes(model: &Model) -> Vec<TypeId> {
    let read = origins(model, model.code().into_iter().flat_map(mentioned).collect());
    let is_read = |ty: &TypeId| !origins(model, constants_of(model, *ty)).is_disjoint(&read);
    (0..model.types.len()).map(TypeId::new).filter(is_read).collect()
}

/// Makes some constants equal to the one that sizes the process type, at every size.
pub fn tie(model: &mut Model, size: ConstantId, others: &[ConstantId]) -> Result<(), Diagnostic> {
    let (value, first) = (model[size].value, others.iter().copied().fold(size, ConstantId::min));
    for &id in others.iter().chain([&size]).filter(|&&id| id != first) {
        model.constants[id.index()].definition.kind = ExprKind::Constant(first);
    }
    model.tied_sizes = others.iter().map(|&id| model[id].name.clone()).collect();
    *model = model.resized(first, value)?;
    Ok(())
}
