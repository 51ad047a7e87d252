//! Checks, state by state, the loops whose order the compiler could not show to be harmless.
//!
//! When a firing enters such a loop, its rule is fired in every permutation of the state. Symmetry
//! is exact as long as each of them leads to the same orbits.

use super::machine::{Machine, Runner};
use crate::model::{Fault, LocalId, PropertyId, PropertyKind};
use std::collections::BTreeSet;

/// What a firing comes to, as far as a search can tell.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Enabled,
    Next { orbit: Vec<u64>, stays: bool },
    Covers(PropertyId),
    Breaks(PropertyId),
    Limit,
}

/// The variable of a loop whose order matters in the state that `runner` has just expanded.
/// `branches` gets those that run in any order.
pub fn order_dependence(
    machine: &Machine,
    runner: &mut Runner,
    state: &[u64],
    branches: &mut Vec<PropertyId>,
) -> Option<LocalId> {
    let suspects = runner.take_suspects();
    if suspects.is_empty() {
        return None;
    }
    let images = machine.suspect_images(state);
    let found = suspects.into_iter().find(|&(rule, _)| {
        let expected = effects(machine, runner, rule, state, branches);
        images.iter().any(|image| effects(machine, runner, rule, image, branches) != expected)
    });
    runner.take_suspects();
    found.map(|(_, variable)| variable)
}

fn effects(
    machine: &Machine,
    runner: &mut Runner,
    rule: usize,
    state: &[u64],
    branches: &mut Vec<PropertyId>,
) -> BTreeSet<Effect> {
    let (mut effects, mut successors) = (BTreeSet::new(), Vec::new());
    for (instance, _) in machine.instances.iter().enumerate().filter(|(_, instance)| instance.rule == rule) {
        let enabled = runner.fire(instance, state, |step| match step.next {
            Ok(next) => {
                successors.push(next.to_vec());
                for &id in step.covered {
                    match machine.model[id].kind {
                        PropertyKind::Branch => branches.push(id),
                        _ => _ = effects.insert(Effect::Covers(id)),
                    }
                }
            }
            Err(Fault::Broken { property, .. }) => effects.extend([Effect::Breaks(*property)]),
            Err(_) => effects.extend([Effect::Limit]),
        });
        effects.extend(enabled.then_some(Effect::Enabled));
    }
    for mut orbit in successors {
        let stays = orbit == state;
        runner.canonicalise(&mut orbit);
        effects.insert(Effect::Next { orbit, stays });
    }
    effects
}
