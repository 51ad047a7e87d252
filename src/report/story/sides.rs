//! Which variables are the home's, and which are each process's own.
//!
//! The variables outside all processes that steer some rule are the home's. An array over the
//! processes is their own if a step changes it without touching those, and else the home's too.

use super::act::Act;
use super::parts::{Family, Parts, Party};
use crate::model::Cell;
use rustc_hash::FxHashSet;

type Families = FxHashSet<Family>;

pub struct Sides {
    pub home: Party,
    pub home_variable: Option<String>,
    pub central: Families,
    pub private: Families,
    /// The central families that the processes do not test in steps of their own.
    telling: Families,
}

impl Sides {
    /// `mail` marks the places of channels, which belong to no side.
    pub fn new(parts: &Parts, acts: &[&Act], mail: &[bool], start: &[Cell], has_channels: bool) -> Self {
        let state = |places: &mut dyn Iterator<Item = &usize>, is_indexed: bool| -> Families {
            let state = places.filter(|&&place| !mail[place]).map(|&place| parts.place(place));
            state.filter(|part| part.parties.is_empty() != is_indexed).map(|part| part.family).collect()
        };
        let tested = |is_indexed| state(&mut acts.iter().flat_map(|act| &act.tested), is_indexed);
        let changed = |is_indexed| state(&mut acts.iter().flat_map(|act| &act.changed), is_indexed);
        let changed_by = |picks: &dyn Fn(&Act) -> bool| {
            state(&mut acts.iter().filter(|act| picks(act)).flat_map(|act| &act.changed), true)
        };
        let (home, home_variable) = home(parts, acts, &(&tested(false) - &changed(false)), start);

        let shared = &tested(false) & &changed(false);
        let mut private = changed_by(&|act| !has(parts, act.tested.union(&act.written), &shared));
        if private.is_empty() {
            // Every step looks at something shared, such as a flag that stops the world.
            private = &changed(true) - &changed_by(&|act| has(parts, &act.written, &shared));
        }
        // Among parties that talk by messages, only a server reads its records of several clients.
        let records = changed_by(&|act| has_channels && reads_across(parts, act, mail));
        if !private.is_subset(&records) {
            private = &private - &records;
        }
        let central = &shared | &(&(&tested(true) & &changed(true)) - &private);
        let is_own =
            |&place: &usize| private.contains(&parts.place(place).family) && parts.place(place).parties[0] != home;
        let own_steps = acts.iter().filter(|act| act.written.iter().any(is_own));
        let common: Families = own_steps.flat_map(|act| &act.tested).map(|&place| parts.place(place).family).collect();
        Sides { home, home_variable, telling: &central - &common, central, private }
    }

    /// Whether a step is the home's, unless it writes a process's own state.
    pub fn is_central(&self, parts: &Parts, act: &Act) -> bool {
        has(parts, &act.written, &self.central) || has(parts, &act.tested, &self.telling)
    }
}

fn has<'p>(parts: &Parts, places: impl IntoIterator<Item = &'p usize>, families: &Families) -> bool {
    places.into_iter().any(|&place| families.contains(&parts.place(place).family))
}

/// Whether a step tests, for another party, an array that it changes.
fn reads_across(parts: &Parts, act: &Act, mail: &[bool]) -> bool {
    act.changed.iter().filter(|&&place| !mail[place]).map(|&place| parts.place(place)).any(|changed| {
        let mut tested = act.tested.iter().map(|&place| parts.place(place));
        tested.any(|other| other.family == changed.family && other.parties.first() != changed.parties.first())
    })
}

/// The party that a variable names for good, as FLASH's home node; or else the one that the model
/// has beside its processes, if it is ever used.
fn home(parts: &Parts, acts: &[&Act], fixed: &Families, start: &[Cell]) -> (Party, Option<String>) {
    let pointers =
        || parts.places.iter().map(|&part| &parts.all[part]).filter(|part| parts.model[part.ty].is_nullable());
    let named = pointers().filter(|part| fixed.contains(&part.family));
    let named: Vec<_> =
        named.filter_map(|part| Some((parts.party_in(part.ty, start[part.cells.start])?, part))).collect();
    if let [(party, variable)] = named[..] {
        return (party, Some(variable.name.clone()));
    }
    let is_used = |party: &Party| {
        let holds_it =
            |state: &[Cell]| pointers().any(|part| parts.party_in(part.ty, state[part.cells.start]) == Some(*party));
        parts.all.iter().any(|part| part.parties.contains(party)) || acts.iter().any(|act| holds_it(&act.seen.after))
    };
    (parts.lone_outsider().filter(is_used).unwrap_or(parts.rest()), None)
}
