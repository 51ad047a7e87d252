//! A glance at instances with more data values or addresses than the model declares.
//!
//! A type of `data` stands for every size, so a bug there is a violation. Any other type has the size
//! that the user gave it, and a bug at another is only a warning.

use super::ledger::{Case, Rank};
use crate::analysis::sizes::size_constant;
use crate::budget::Budget;
use crate::check::Violated;
use crate::driver::bugs::{self, Searched};
use crate::driver::outcome::Violation;
use crate::driver::scope;
use crate::encode::widen::has_own_size;
use crate::model::{ConstantId, Model, PropertyId, TypeId, TypeKind, Value};
use crate::source::{Diagnostic, Severity};
use std::sync::Arc;

/// How many numbers of processes are tried, and by how much the other types grow.
const SIZES: u64 = 3;
const GROWTH: Value = 2;
/// The states that are visited in each instance; then the length of random runs, and their firings.
const STATES: u64 = 2_000;
const WALKS: (u32, u64) = (200, 200_000);

pub fn search(case: &Case, budget: &Budget) {
    let question = &case.question;
    let Ok(model) = &question.model.with_named_sizes() else { return };
    let is_open = |id: &PropertyId| model[*id].is_safety() && !case.ledger().bugs.contains_key(id);
    let standing = Vec::from_iter(case.asked.iter().copied().filter(is_open));
    let proof = case.ledger().record.as_ref().map(|record| record.proof.clone());
    let is_proved = case.ledger().proves(&standing);
    let fixed = scope::extent(question, proof.as_ref().filter(|_| is_proved)).fixed_sizes;
    let growing = |wanted: bool| {
        let is_it = |&ty: &TypeId| {
            matches!(model[ty].kind, TypeKind::Scalarset { any_size, .. } if any_size == wanted)
                && Some(ty) != model.process_type
                && fixed.contains_key(&model.type_name(ty))
                && has_own_size(model, ty)
        };
        Vec::from_iter((0..model.types.len()).map(TypeId::new).filter(is_it).filter_map(|ty| size_constant(model, ty)))
    };
    let mut open = standing;
    // With no proof, a bug at the declared size comes first.
    while let Some((violation, rank)) = glance(case, &growing(true), &open, !is_proved, budget) {
        open.retain(|&id| id != violation.replayed.trace().property);
        case.record_bug(violation, rank);
    }
    if let Some((violation, _)) = is_proved.then(|| glance(case, &growing(false), &open, false, budget)).flatten() {
        let sizes: Vec<_> = violation.sizes.iter().map(|(name, size)| format!("{name} = {size}")).collect();
        let name = &model[violation.replayed.trace().property].name;
        let message = format!("`{name}` fails with {}, which the model does not declare", sizes.join(" and "));
        case.ledger().warnings.push(Diagnostic { severity: Severity::Warning, ..Diagnostic::general(message) });
    }
}

/// The first bug with some of these constants raised: the fewer processes, and then the less growth, the sooner.
fn glance(
    case: &Case,
    constants: &[ConstantId],
    properties: &[PropertyId],
    from_declared: bool,
    budget: &Budget,
) -> Option<(Violation, Rank)> {
    if constants.is_empty() || properties.is_empty() {
        return None;
    }
    let mut sets: Vec<&[ConstantId]> = constants.chunks(1).collect();
    sets.extend((constants.len() > 1).then_some(constants));
    let growths = (1..=GROWTH).flat_map(|by| sets.iter().map(move |&set| (set, by)));
    let mut gap = None;
    for growths in [Vec::from_iter(from_declared.then_some((&[][..], 0))), growths.collect()] {
        let instances = case.question.instances.up_to(SIZES);
        for ((n, declared), &(set, by)) in instances.flat_map(|instance| std::iter::repeat(instance).zip(&growths)) {
            budget.check().ok()?;
            let declared = declared.with_named_sizes().ok()?;
            let raise = |model: Model, &id: &ConstantId| model.resized(id, declared[id].value + by).ok();
            let Some(instance) = set.iter().try_fold(declared.clone(), raise).map(Arc::new) else { continue };
            let first = |traces: Vec<Violated>| {
                traces.into_iter().next().map(|replayed| Violation::new(n, replayed).sized(set.to_vec()))
            };
            match bugs::breadth_first(&instance, properties, STATES, budget) {
                Searched::Broken(traces) => return first(traces).zip(Some(gap.map_or(Rank::Smallest, Rank::AfterGap))),
                Searched::Clean | Searched::Moot => continue,
                _ => gap = Some("the smaller instances got only a glance".to_string()),
            }
            let walked = (by > 0).then(|| bugs::walk(&instance, properties, (WALKS.0, None), WALKS.1, budget));
            if let Some(found) = walked.and_then(first) {
                let shortest = match bugs::breadth_first(&instance, properties, 100 * STATES, budget) {
                    Searched::Broken(traces) => first(traces).zip(gap.map(Rank::AfterGap)),
                    _ => None,
                };
                return shortest.or(Some((found, Rank::Provisional)));
            }
        }
    }
    None
}
