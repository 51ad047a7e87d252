//! Whether a model has an initial state. Without one every property would be proved, and a proof
//! cannot tell: its start states ignore the model's assumptions, and may be over-approximated.

use super::instances::Instances;
use super::quick;
use super::scope::needs_any_size;
use crate::budget::{Budget, Stop};
use crate::engine::explicit::{Machine, Settings};
use crate::model::{Binder, Domain, Expr, Local, Model, Predicate, Prefix, PropertyKind, TypeId};
use crate::source::{Diagnostic, Span};

/// How many of the smallest instances are searched for an initial state.
const SIZES: u64 = 32;
/// The obligations for a proof that there is none.
const WORK: u64 = 15_000;

pub fn lacking(model: &Model) -> Diagnostic {
    let span = model.starts.first().map(|start| start.span);
    Diagnostic { span, ..Diagnostic::general("the model has no initial state") }
}

/// Finds an initial state. A search that is cut short has not found one.
pub fn require(instances: &Instances, budget: &Budget) -> Result<(), Diagnostic> {
    let model = &instances.model;
    // A start state may need more data values than a search has. Here the system is exact.
    let is_exact = model.assumptions.is_empty() && model.places().iter().all(|&(_, ty, _)| ty != TypeId::INTEGER);
    if needs_any_size(model) && is_exact {
        return Ok(());
    }
    // Listing the candidates may take for ever, so a proof comes first once there is cause to doubt.
    let doubted_from = usize::from(model.assumptions.is_empty());
    for (tried, (_, instance)) in instances.up_to(SIZES).enumerate() {
        if tried == doubted_from && is_void(instances, budget) {
            break;
        } else if Machine::new(&instance, Settings { symmetry: false, lazy: true }).can_start(budget)? {
            return Ok(());
        }
    }
    if needs_any_size(model) && model.assumptions.is_empty() {
        return Err(Stop::Limit("no initial state was found among a few values of the abstract types".into()).into());
    }
    Err(lacking(model))
}

/// Whether `false` can be proved of every process in every initial state, with no fault on the way.
fn is_void(instances: &Instances, budget: &Budget) -> bool {
    let (mut model, span) =
        (Model { rules: Vec::new(), hints: Vec::new(), ..(*instances.model).clone() }, Span::default());
    model.process_type = instances.parameter.map(|(process, _)| process).or(model.process_type);
    for property in model.properties.iter_mut().filter(|it| matches!(it.kind, PropertyKind::Invariant(_))) {
        property.kind = PropertyKind::Cover(None);
    }
    let process = instances.parameter.map(|(ty, _)| model.add_local(Local { name: "p".into(), ty, span }));
    let prefix = process.map(|local| Prefix::Parameter(Binder { local, domain: Domain::Type }));
    let never = Predicate { prefix: Vec::from_iter(prefix), condition: Expr::boolean(false, span) };
    model.add_property("no state".into(), PropertyKind::Invariant(never), span);
    let properties: Vec<_> = model.property_ids().filter(|&id| model[id].is_safety()).collect();
    quick::proof(&model, &properties, WORK, budget).is_ok()
}
