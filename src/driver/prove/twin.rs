//! Generated models write their size twice: as a plain number in the process type, and as a
//! constant. A run that fails only because the two have come apart is no bug.

use crate::analysis::sizes::constants_of;
use crate::budget::{Budget, Stop};
use crate::check;
use crate::driver::instances::Instances;
use crate::driver::outcome::Violation;
use crate::model::{ConstantId, ExprKind, TypeId, TypeKind};
use crate::source::Diagnostic;
use std::sync::Arc;
use std::time::Duration;

/// The run's own time may be up. A replay that does not end in this leaves the doubt standing.
const REPLAY_TIME: Duration = Duration::from_secs(5);

/// Why a violation above the declared size may not be the user's, if it may not.
pub fn doubt(instances: &Instances, violation: &Violation) -> Option<Diagnostic> {
    let (model, (ty, size), n) = (&instances.model, instances.parameter?, violation.n?);
    // The constant that stands for a plain number has that number's place.
    if model[size].span != model[size].definition.span || model[size].value >= n.into() {
        return None;
    }
    let scalarsets =
        (0..model.types.len()).map(TypeId::new).filter(|&ty| matches!(model[ty].kind, TypeKind::Scalarset { .. }));
    let taken: Vec<_> = scalarsets.flat_map(|ty| constants_of(model, ty)).collect();
    let is_twin = |&id: &ConstantId| {
        let own = &model[id];
        let is_number = matches!(own.definition.kind, ExprKind::Literal(_)) && model[own.definition.ty].is_numeric();
        is_number && own.value == model[size].value && !taken.contains(&id) && !model.tied_sizes.contains(&own.name)
    };
    let (instance, budget) = (violation.replayed.model(), Budget::new(Some(REPLAY_TIME), None, None));
    let mends = |&id: &ConstantId| {
        let tied = instance.resized(id, n.into()).map(Arc::new);
        tied.is_ok_and(|tied| check::trace(&tied, violation.replayed.trace(), &budget).is_err())
    };
    let twin = &model[(0..model.constants.len()).map(ConstantId::new).filter(is_twin).find(mends)?];
    let (name, process) = (&twin.name, model.type_name(ty));
    let reason = format!(
        "a run fails with N = {n}, but not if `{name}` grows with N; if `{name}` is the size of {process}, pass \
         --size {name}, and otherwise give {process} a constant of its own"
    );
    Some(Diagnostic { span: Some(twin.span), ..Stop::Limit(reason).into() })
}
