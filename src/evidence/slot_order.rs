//! Renumbers the multiset slots in a trace that was saved with unions in their written order.
//!
//! A trace names a chosen element by its position in the sorted multiset. That position depends on
//! the order of a union's members, which in Murphi is the order of their declarations. A trace file
//! that does not say so counts in the written order, and is translated here.

use super::Trace;
use crate::model::{Cell, Interpreter, Model, TypeId, TypeKind, Value};
use std::cmp::Reverse;

/// Stops at the first step that does not run; the checker then says why.
pub fn renumber(model: &Model, trace: &mut Trace) {
    let mut written = model.clone();
    for (union, members) in &model.reordered_unions {
        written.types[union.index()].kind = TypeKind::Union(members.clone());
    }
    let (orders, mut interpreter) = (Orders { declared: model, written }, Interpreter::new(model));
    let mut next = interpreter.fire(&model.starts[trace.start.rule], &trace.start, &interpreter.blank());
    for firing in &mut trace.steps {
        let (Ok(state), rule) = (next, &model.rules[firing.rule]) else { return };
        for at in 0..firing.arguments.len() {
            let Some((address, ty)) = interpreter.next_collection(&rule.prefix, &firing.arguments[..at], &state) else {
                continue;
            };
            let (&TypeKind::Multiset { element, .. }, Some(cells)) =
                (&model[ty].kind, state.get(address..address + model[ty].cells))
            else {
                continue;
            };
            let mut slots: Vec<(Value, &[Cell])> = (0..).zip(cells.chunks(model[element].cells + 1)).collect();
            slots.sort_by_cached_key(|(_, slot)| Reverse(orders.slot(element, slot)));
            if let Some((slot, _)) = usize::try_from(firing.arguments[at]).ok().and_then(|saved| slots.get(saved)) {
                firing.arguments[at] = *slot;
            }
        }
        next = interpreter.fire(rule, firing, &state);
    }
}

/// One model with its unions in each order.
struct Orders<'m> {
    declared: &'m Model,
    written: Model,
}

impl Orders<'_> {
    /// The cells that a value has in the written order.
    fn value(&self, ty: TypeId, cells: &[Cell]) -> Vec<Cell> {
        let Orders { declared, written } = self;
        let part = |ty: TypeId, start: usize| self.value(ty, &cells[start..][..declared[ty].cells]);
        match &declared[ty].kind {
            TypeKind::Union(_) => {
                let value = declared[ty].decode(cells[0]).map(|value| moved(value, ty, declared, written));
                vec![value.and_then(|value| written[ty].encode(value)).unwrap_or(0)]
            }
            TypeKind::Record(fields) => fields
                .iter()
                .enumerate()
                .flat_map(|(at, field)| part(field.ty, declared.field_offset(ty, at)))
                .collect(),
            TypeKind::Array { index, element } => {
                let position = |value| (moved(value, *index, written, declared) - declared[*index].first) as usize;
                let indices = declared[*index].values();
                indices.flat_map(|value| part(*element, position(value) * declared[*element].cells)).collect()
            }
            TypeKind::Multiset { element, .. } => {
                let slots = cells.chunks(declared[*element].cells + 1);
                let mut cells: Vec<Cell> = slots.flat_map(|slot| self.slot(*element, slot)).collect();
                written.sort_multisets(ty, &mut cells);
                cells
            }
            _ => cells.to_vec(),
        }
    }

    fn slot(&self, element: TypeId, cells: &[Cell]) -> Vec<Cell> {
        [&cells[..1], &self.value(element, &cells[1..])].concat()
    }
}

/// A scalar of one model as a scalar of the other.
fn moved(value: Value, ty: TypeId, from: &Model, to: &Model) -> Value {
    let (member, value) = from.member_of(ty, value);
    to.convert(value, member, ty).expect("both orders have the same members")
}
