//! A multiset or queue of messages becomes a few variables for each class of message.
//!
//! A class has one *slot*, or a few, for each value of its keys. The encoded state stands for the
//! state in which each network holds the messages of its slots that are marked as sent, and each
//! inbox the one that is marked as held. [`focus`] gives each rule that takes a message a case for
//! each class, and [`store`] rewrites what is left: sending, counting and emptying.

mod class;
mod declare;
mod focus;
mod store;

pub use declare::{MAX_COPIES, declare};
pub use focus::focus;
pub use store::store;

use super::place::Leaf;
use super::work::Work;
use crate::model::{Model, TypeId, TypeKind};

/// An index of a network, or a part of its messages that is no record.
#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub ty: TypeId,
    /// The way to it from the message.
    pub fields: Vec<usize>,
}

/// A multiset or queue in the state, for every value of the indices on the way to it.
#[derive(Clone, Debug)]
pub struct Container {
    pub leaf: Leaf,
    pub name: String,
    pub ty: TypeId,
    pub element: TypeId,
    pub is_queue: bool,
    /// How many of the columns, which come first, are indices.
    pub indices: usize,
    pub columns: Vec<Column>,
}

pub fn containers(work: &Work) -> Vec<Container> {
    let model = &work.model;
    let is_container = |ty: TypeId| matches!(model[ty].kind, TypeKind::Multiset { .. } | TypeKind::Queue { .. });
    let container = |leaf: Leaf| {
        let (name, indices, ty) = leaf.describe(model);
        let (TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. }) = model[ty].kind else {
            unreachable!("only these were asked for")
        };
        let index = |(&ty, at)| Column { name: format!("#{at}"), ty, fields: Vec::new() };
        let mut columns: Vec<_> = indices.iter().zip(1..).map(index).collect();
        add_fields(model, Column { name: String::new(), ty: element, fields: Vec::new() }, &mut columns);
        let is_queue = matches!(model[ty].kind, TypeKind::Queue { .. });
        Container { leaf, name, ty, element, is_queue, indices: indices.len(), columns }
    };
    Leaf::all(model, &is_container).into_iter().map(container).collect()
}

fn add_fields(model: &Model, part: Column, columns: &mut Vec<Column>) {
    let TypeKind::Record(fields) = &model[part.ty].kind else {
        let name = part.name.strip_prefix('.').unwrap_or("value").to_string();
        return columns.push(Column { name, ..part });
    };
    for (at, field) in fields.iter().enumerate() {
        let (name, fields) = (format!("{}.{}", part.name, field.name), [&part.fields[..], &[at]].concat());
        add_fields(model, Column { name, ty: field.ty, fields }, columns);
    }
}
