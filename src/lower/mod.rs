//! Lowers a model to a [`System`], or lists every construct that lies outside the provable fragment.
//!
//! | Step | From | To |
//! |---|---|---|
//! | [`classify`] | The model's types | A `Universe` of atoms and sorts |
//! | [`execute`] | Its rules and properties | A `Draft`: steps over terms |
//! | [`narrow`] | A `Draft` | One whose variables have few values each |
//! | [`slice`] | A `Draft` | A `Slice`: what the goals depend on |
//! | [`skolemize`] | A `Slice` | The `System`, whose steps name every process that they need |
//!
//! Every run of the model, at every N, is matched by a run of the system. [`extend()`] adds the goals
//! of existential lemmas and of progress to a finished one.

mod builder;
mod classify;
mod compact;
mod execute;
mod extend;
mod narrow;
mod obstacle;
mod skolemize;
mod slice;
mod witness;

pub use extend::{count, extend, is_kind, over_counts, with_counts, with_owner};
pub use obstacle::{Obstacle, Obstacles};

use crate::analysis::roles::infer_size;
use crate::budget::Budget;
use crate::model::{Language, Model, PropertyId, TypeKind};
use crate::source::Diagnostic;
use crate::system::System;
use classify::Plan;
use obstacle::Failure;
use slice::Keep;

/// What becomes of a type whose values are only copied and compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Data {
    /// A sort of its own, so that a proof covers every size.
    AnySize,
    Fixed,
}

/// The system of a model, with a goal for each way to break one of `properties`. A firing that
/// breaks another property has no successor.
pub fn lower(model: &Model, properties: &[PropertyId], data: Data, budget: &Budget) -> Result<System, Obstacles> {
    lower_keeping(Keep::Relevant, model, properties, data, budget)
}

/// As [`lower`], with the variables that nothing depends on as well.
pub fn lower_whole(model: &Model, properties: &[PropertyId], data: Data, budget: &Budget) -> Result<System, Obstacles> {
    lower_keeping(Keep::All, model, properties, data, budget)
}

/// An ordered data type keeps its size in a proof, and Cubicle's abstract types declare none.
fn refuse_abstract_order(model: &Model) -> Result<(), Diagnostic> {
    let mut types = model.types.iter().filter(|_| model.language == Language::Cubicle);
    let ordered = types.find(|ty| matches!(ty.kind, TypeKind::Scalarset { ordered: true, any_size: true, .. }));
    let cause = "no proof covers every size of an abstract type that is compared with `<`";
    ordered.map_or(Ok(()), |ty| Err(Diagnostic::unsupported(ty.span, cause)))
}

/// Lowering is optimistic: where the model refutes its plan, it starts again with one that assumes less.
fn lower_keeping(
    keep: Keep,
    model: &Model,
    properties: &[PropertyId],
    data: Data,
    budget: &Budget,
) -> Result<System, Obstacles> {
    let size = infer_size(model)?;
    refuse_abstract_order(model)?;
    model.require_no_heap("a proof")?;
    let mut plan = Plan::boldest(model, size);
    loop {
        let universe = classify::classify(model, size, data, plan);
        match execute::execute(universe, properties, budget).and_then(narrow::narrow) {
            Ok(draft) => return Ok(skolemize::skolemize(slice::slice(draft, properties, keep))),
            Err(Failure::Again(next)) => plan = *next,
            Err(Failure::Outside(obstacles) | Failure::Halt(obstacles)) => return Err(Obstacles::new(obstacles)),
        }
    }
}
