//! Drops the goals that were not asked for, and the variables that no guard or goal depends on.

use super::execute::Draft;
use crate::model::PropertyId;
use crate::system::{Claim, Term};
use rustc_hash::FxHashSet;

/// Which state variables stay.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keep {
    Relevant,
    All,
}

/// A draft whose steps read and write only the variables that are kept.
pub(super) struct Slice<'m> {
    pub draft: Draft<'m>,
    pub kept: Vec<bool>,
    pub properties: Vec<PropertyId>,
}

pub(super) fn slice<'m>(mut draft: Draft<'m>, properties: &[PropertyId], keep: Keep) -> Slice<'m> {
    let kept = kept(&mut draft, keep);
    draft.steps.goals.retain(|(goal, _)| !matches!(goal.claim, Claim::Property(id) if !properties.contains(&id)));
    draft.steps.all().for_each(|step| step.updates.retain(|update| kept[update.variable.index()]));
    Slice { draft, kept, properties: properties.to_vec() }
}

/// The variables that a guard or a goal reads, and those that flow into them.
fn kept(Draft { build, steps, slack, .. }: &mut Draft, keep: Keep) -> Vec<bool> {
    let (mut sources, mut open) = (vec![Vec::new(); build.variables.len()], Vec::new());
    for step in steps.all() {
        open.push(step.guard);
        step.updates.iter().for_each(|update| sources[update.variable.index()].push(update.value));
    }
    let (mut kept, mut seen) = (vec![false; sources.len()], FxHashSet::default());
    for (variable, values) in sources.iter_mut().enumerate().filter(|_| keep == Keep::All) {
        kept[variable] = !values.is_empty();
        open.append(values);
    }
    while let Some(term) = open.pop() {
        build.terms.walk(term, &mut seen, &mut |inner| match inner {
            Term::Read(variable, _) => {
                kept[variable.index()] = true;
                open.append(&mut sources[variable.index()]);
            }
            Term::Bound(bound) => open.extend(slack.picks.get(bound).map(|(known, _)| *known)),
            _ => {}
        });
    }
    kept
}
