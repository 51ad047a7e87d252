//! Types, and how their values are laid out in cells.

use super::{Cell, Expr, MAX_CELLS, Model, Value};
use crate::index_type;
use crate::source::{Diagnostic, Span};

index_type!(TypeId);

impl TypeId {
    pub const BOOL: TypeId = TypeId(0);
    pub const INTEGER: TypeId = TypeId(1);
}

/// What a variable of the unbounded integer type can store, in either direction.
const INTEGER_LIMIT: Value = 1 << 62;

/// A constant expression in a type, with its value at this size.
#[derive(Clone, Debug)]
pub struct Bound {
    pub expr: Expr,
    pub value: Value,
}

impl Bound {
    pub fn fixed(value: Value, span: Span) -> Self {
        Bound { expr: Expr::integer(value, span), value }
    }
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub ty: TypeId,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    Bool,
    /// The type of arithmetic. Storing a value past ±2^62 is a limit, not a range error.
    Integer,
    Range {
        low: Bound,
        high: Bound,
    },
    Enum(Vec<String>),
    Scalarset {
        size: Bound,
        /// The model compares these values with `<`, so they are not symmetric.
        ordered: bool,
        /// The model stands for every size of this type; `size` is only what a search uses.
        any_size: bool,
    },
    /// The values of each enum or scalarset in turn.
    Union(Vec<TypeId>),
    Record(Vec<Field>),
    Array {
        index: TypeId,
        element: TypeId,
    },
    /// `capacity` slots, each a presence cell (0 or 1) and then an element. An empty slot is all
    /// zeros. Slots stay put while a rule runs; after it they are sorted, greatest first.
    Multiset {
        capacity: Bound,
        element: TypeId,
    },
    /// A cell that holds the length, then `capacity` elements, oldest first, unused ones zero.
    Queue {
        capacity: Bound,
        element: TypeId,
    },
}

#[derive(Clone, Debug)]
pub struct Type {
    pub name: Option<String>,
    pub kind: TypeKind,
    /// How many cells a value takes.
    pub cells: usize,
    /// A scalar type's first value.
    pub first: Value,
    /// How many values a scalar type has; 0 for the others.
    pub count: u64,
    pub span: Span,
}

impl Type {
    pub(super) fn built_in() -> Vec<Type> {
        let scalar = |kind, first, count| Type { name: None, kind, cells: 1, first, count, span: Span::default() };
        vec![scalar(TypeKind::Bool, 0, 2), scalar(TypeKind::Integer, -INTEGER_LIMIT, 2 * INTEGER_LIMIT as u64 + 1)]
    }

    pub fn is_scalar(&self) -> bool {
        self.count > 0
    }

    pub fn is_numeric(&self) -> bool {
        matches!(self.kind, TypeKind::Integer | TypeKind::Range { .. })
    }

    /// Whether the undefined value may be compared for equality, and so serves as null.
    pub fn is_nullable(&self) -> bool {
        matches!(self.kind, TypeKind::Scalarset { .. } | TypeKind::Union(_))
    }

    pub fn values(&self) -> std::ops::Range<Value> {
        self.first..self.first + Value::from(self.count)
    }

    /// `None` when the value is out of range.
    pub fn encode(&self, value: Value) -> Option<Cell> {
        self.values().contains(&value).then(|| (value - self.first) as Cell + 1)
    }

    /// `None` when the cell is undefined.
    pub fn decode(&self, cell: Cell) -> Option<Value> {
        (cell != 0).then(|| self.first + Value::from(cell - 1))
    }
}

impl std::ops::Index<TypeId> for Model {
    type Output = Type;
    fn index(&self, id: TypeId) -> &Type {
        &self.types[id.index()]
    }
}

impl Model {
    /// Adds a type whose parts are already there. Refuses an empty or oversized one.
    pub fn add_type(&mut self, name: Option<String>, kind: TypeKind, span: Span) -> Result<TypeId, Diagnostic> {
        let (cells, first, count) = self.measure(&kind).map_err(|cause| Diagnostic::error(span, cause))?;
        self.types.push(Type { name, kind, cells, first, count, span });
        Ok(TypeId::new(self.types.len() - 1))
    }

    fn measure(&self, kind: &TypeKind) -> Result<(usize, Value, u64), String> {
        let scalar = |first: Value, count: Value| match u64::try_from(count) {
            _ if count < 1 => Err("this type has no values".to_string()),
            Ok(count) if first.checked_add(count.into()).is_some() => Ok((1, first, count)),
            _ => Err("this type has more than 2^64 - 1 values".to_string()),
        };
        let composite = |cells: Value| match usize::try_from(cells) {
            Ok(cells) if cells <= MAX_CELLS => Ok((cells, 0, 0)),
            _ => Err(format!("a value of this type takes {cells} cells, over the limit of {MAX_CELLS}")),
        };
        let cells = |ty: &TypeId| self[*ty].cells as Value;
        match kind {
            TypeKind::Bool => scalar(0, 2),
            TypeKind::Integer => scalar(-INTEGER_LIMIT, 2 * INTEGER_LIMIT + 1),
            TypeKind::Range { low, high } => scalar(low.value, high.value.saturating_sub(low.value).saturating_add(1)),
            TypeKind::Enum(names) => scalar(0, names.len() as Value),
            TypeKind::Scalarset { size, .. } => scalar(0, size.value),
            TypeKind::Union(members) => scalar(0, members.iter().map(|ty| Value::from(self[*ty].count)).sum()),
            TypeKind::Record(fields) => composite(fields.iter().map(|field| cells(&field.ty)).sum()),
            TypeKind::Array { index, .. } if !self[*index].is_scalar() => {
                Err("an array needs a scalar index type".into())
            }
            TypeKind::Array { index, element } => composite(Value::from(self[*index].count) * cells(element).max(1))
                .map(|_| (self[*index].count as usize * self[*element].cells, 0, 0)),
            TypeKind::Multiset { capacity, .. } | TypeKind::Queue { capacity, .. } if capacity.value < 0 => {
                Err("a capacity cannot be negative".into())
            }
            TypeKind::Multiset { capacity, element } => composite(capacity.value.saturating_mul(cells(element) + 1)),
            TypeKind::Queue { capacity, element } => {
                composite(capacity.value.saturating_mul(cells(element)).saturating_add(1))
            }
        }
    }

    /// Where a record's field starts.
    pub fn field_offset(&self, record: TypeId, field: usize) -> usize {
        match &self[record].kind {
            TypeKind::Record(fields) => fields[..field].iter().map(|field| self[field.ty].cells).sum(),
            _ => unreachable!("a field of something that is no record"),
        }
    }

    /// The members of a union, each with the position of its first value; any other type alone.
    pub fn members(&self, ty: TypeId) -> Vec<(TypeId, Value)> {
        let TypeKind::Union(members) = &self[ty].kind else { return vec![(ty, 0)] };
        let starts = members.iter().scan(0, |next, &member| {
            let start = *next;
            *next += Value::from(self[member].count);
            Some((member, start))
        });
        starts.collect()
    }

    /// The member type that a value belongs to, and the value within it.
    pub fn member_of(&self, ty: TypeId, mut value: Value) -> (TypeId, Value) {
        if let TypeKind::Union(members) = &self[ty].kind {
            for &member in members {
                if value < Value::from(self[member].count) {
                    return (member, value);
                }
                value -= Value::from(self[member].count);
            }
        }
        (ty, value)
    }

    /// The same scalar as a value of `to`, or `None` where `to` does not have it.
    pub fn convert(&self, value: Value, from: TypeId, to: TypeId) -> Option<Value> {
        if self[to].is_numeric() {
            return (to == TypeId::INTEGER || self[to].values().contains(&value)).then_some(value);
        }
        if from == to {
            return Some(value);
        }
        let (member, value) = self.member_of(from, value);
        self.members(to).into_iter().find(|(ty, _)| *ty == member).map(|(_, start)| start + value)
    }

    /// Whether an alias or parameter of type `ty` names the cells of `expr`, rather than a copy.
    pub fn shares_cells(&self, ty: TypeId, expr: &Expr) -> bool {
        expr.is_place() && self.same_layout(expr.ty, ty)
    }

    /// Whether the cells of a value of one type mean the same in the other.
    pub fn same_layout(&self, a: TypeId, b: TypeId) -> bool {
        use TypeKind::{Array, Multiset, Queue, Range, Record, Union};
        a == b
            || match (&self[a].kind, &self[b].kind) {
                (Range { .. }, Range { .. }) => self[a].values() == self[b].values(),
                (Union(a), Union(b)) => a == b,
                (Record(a), Record(b)) => {
                    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.name == b.name && self.same_layout(a.ty, b.ty))
                }
                (Array { index: i, element: a }, Array { index: j, element: b }) => {
                    self.same_layout(*i, *j) && self.same_layout(*a, *b)
                }
                (Multiset { capacity: m, element: a }, Multiset { capacity: n, element: b })
                | (Queue { capacity: m, element: a }, Queue { capacity: n, element: b }) => {
                    m.value == n.value && self.same_layout(*a, *b)
                }
                _ => false,
            }
    }
}
