//! Which transitions are safe: a search may take them first, and put off all the others.
//!
//! Rule instances whose guards begin by testing the same cell make up a [`Process`], and those
//! that ask for the same value of it make up a [`Group`]. A group is safe when no other process
//! uses what it writes or writes what it uses, and when no property can see it. A send and a
//! receive on one queue commute while the queue is neither empty for the one nor full for the
//! other, so a group may be safe only in such states. All this is read from the rules themselves:
//! `xr` and `xs` are not consulted, and a `provided` clause counts like any other guard.
//!
//! Suppose that in some state no process is at an urgent location, a group's location and queue
//! conditions hold, and it has a firing that leads to another state. Then no run can enable,
//! disable or change a firing of the group before it takes one, and taking that one first leads
//! through the same values of the properties, to the same faults and the same deadlocks.

use crate::analysis::footprint::{Access, Footprint, Surveyor};
use crate::model::{Model, PropertyId, Value};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Independence {
    /// Those with a safe group.
    pub processes: Vec<Process>,
    /// Each cell and value where a rule of priority above 0 may be enabled. No safe group leads there.
    pub urgent: Vec<(usize, Value)>,
}

pub struct Process {
    /// The cell that says which group applies. With none, there is one group, which always does.
    pub location: Option<usize>,
    /// Only the safe ones; never empty.
    pub groups: Vec<Group>,
}

#[derive(Default)]
pub struct Group {
    /// The value of the process's location.
    pub at: Option<Value>,
    /// Each is a rule of priority 0, and its arguments.
    pub instances: Vec<(usize, Vec<Value>)>,
    /// The length cell of each queue that it uses, and the length at which it is not safe.
    pub unless: Vec<(usize, u64)>,
}

/// What puts rule instances in one process.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Owner {
    Location(usize),
    /// They have no location, and receive from this queue.
    Inbox(usize),
    Alone(usize),
    /// The properties and assumptions.
    Observer,
}

/// The safe transitions when `properties` are checked; none if the model is too large to survey.
/// A temporal property must be free of `next`, and be checked without fairness.
pub fn analyse(model: &Model, properties: &[PropertyId]) -> Independence {
    let mut surveyor = Surveyor::new(model);
    let (Some(footprints), Some(observed)) = (surveyor.rules(), surveyor.observed(properties)) else {
        return Independence::default();
    };
    let urgent = footprints.iter().filter(|footprint| model.rules[footprint.rule].priority > 0);
    let Some(urgent) = urgent.map(|footprint| footprint.location).collect::<Option<BTreeSet<_>>>() else {
        return Independence::default();
    };
    let mut users = Users::default();
    observed.iter().for_each(|&(cell, access)| users.add(cell, Owner::Observer, access));
    let mut processes = BTreeMap::<Owner, BTreeMap<Option<Value>, Vec<&Footprint>>>::new();
    for (index, footprint) in footprints.iter().enumerate() {
        let inbox = footprint.accesses.iter().find(|(_, access)| *access == Access::Receive);
        let owner = match (footprint.location, inbox) {
            (Some((cell, _)), _) => Owner::Location(cell),
            (None, Some(&(queue, _))) => Owner::Inbox(queue),
            (None, None) => Owner::Alone(index),
        };
        for &(cell, access) in &footprint.accesses {
            let started = matches!(access, Access::Write { .. }).then(|| starter(model, footprint.rule, cell));
            users.add(cell, started.flatten().unwrap_or(owner), access);
        }
        processes.entry(owner).or_default().entry(footprint.location.map(|(_, at)| at)).or_default().push(footprint);
    }
    if processes.len() < 2 {
        // There is no interleaving to spare.
        return Independence::default();
    }
    let safe = processes.iter().map(|(&owner, groups)| {
        let is_safe = |member: &&Footprint| {
            model.rules[member.rule].priority == 0
                && member.arguments.is_some()
                && member
                    .accesses
                    .iter()
                    .all(|&(cell, access)| !users.conflict(cell, owner, access) && !may_enter(cell, access, &urgent))
        };
        let groups = groups.iter().filter(|(_, members)| members.iter().all(is_safe));
        let location = if let Owner::Location(cell) = owner { Some(cell) } else { None };
        Process { location, groups: groups.map(|(&at, members)| group(at, members)).collect() }
    });
    let processes = safe.filter(|process| !process.groups.is_empty()).collect();
    Independence { processes, urgent: urgent.into_iter().collect() }
}

fn group(at: Option<Value>, members: &[&Footprint]) -> Group {
    let mut group = Group { at, ..Group::default() };
    for member in members {
        group.instances.extend(member.arguments.clone().map(|arguments| (member.rule, arguments)));
        group.unless.extend(member.accesses.iter().filter_map(|&(queue, access)| match access {
            Access::Receive => Some((queue, 0)),
            Access::Send { capacity } => Some((queue, capacity)),
            _ => None,
        }));
    }
    group.unless.sort_unstable();
    group.unless.dedup();
    group
}

/// Whether an access may move a process to one of some locations.
fn may_enter(cell: usize, access: Access, locations: &BTreeSet<(usize, Value)>) -> bool {
    let Access::Write { to, .. } = access else { return false };
    locations.range((cell, to.unwrap_or(Value::MIN))..=(cell, to.unwrap_or(Value::MAX))).next().is_some()
}

/// Setting up a process that has not started counts as that process's own first step.
fn starter(model: &Model, rule: usize, cell: usize) -> Option<Owner> {
    let started = model.processes.steps.get(rule)?.starts.iter().map(|&process| &model.processes.all[process]);
    let mut holders = started.filter(|process| {
        let mut globals = process.variables.iter().chain([&process.location]).map(|&id| &model[id]);
        globals.any(|global| (global.offset..global.offset + model[global.ty].cells).contains(&cell))
    });
    holders.next().map(|process| Owner::Location(model[process.location].offset))
}

/// Who uses each cell: one owner, or `None` for several.
#[derive(Default)]
struct Users {
    in_each_way: FxHashMap<usize, FxHashMap<Access, Option<Owner>>>,
    at_all: FxHashMap<usize, Option<Owner>>,
}

impl Users {
    fn add(&mut self, cell: usize, owner: Owner, access: Access) {
        let join = |sole: &mut Option<Owner>| *sole = sole.filter(|&sole| sole == owner);
        join(self.in_each_way.entry(cell).or_default().entry(access).or_insert(Some(owner)));
        join(self.at_all.entry(cell).or_insert(Some(owner)));
    }

    fn conflict(&self, cell: usize, owner: Owner, access: Access) -> bool {
        self.at_all[&cell] != Some(owner)
            && self.in_each_way[&cell].iter().any(|(&other, &sole)| sole != Some(owner) && !commute(access, other))
    }
}

fn commute(a: Access, b: Access) -> bool {
    use Access::{Read, Receive, Send, Test, Write};
    match (a, b) {
        (Read | Test(_), Read | Test(_)) | (Send { .. }, Receive) | (Receive, Send { .. }) => true,
        (Test(value), Write { from: Some(from), to: Some(to) })
        | (Write { from: Some(from), to: Some(to) }, Test(value)) => value != from && value != to,
        // They are never enabled together, and their tests say whether one enables the other.
        (Write { from: Some(a), .. }, Write { from: Some(b), .. }) => a != b,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    /// The rules of the safe groups, when every property is checked.
    fn safe(rules: &str) -> Vec<String> {
        let model = fixture::proto(&format!("var p, q, shared: 0..2 = 0; {rules}"));
        let found = analyse(&model, &model.property_ids().collect::<Vec<_>>());
        let instances = found.processes.iter().flat_map(|process| &process.groups).flat_map(|group| &group.instances);
        instances.map(|&(rule, _)| model.rules[rule].name.clone()).collect()
    }

    #[test]
    fn a_step_is_safe_unless_another_process_uses_what_it_writes() {
        let rules = "rule alone when p == 0 { p = 1; } rule write when p == 1 { shared = 1; }
                     rule read when q == 0 { q = shared; }";
        assert_eq!(safe(rules), ["alone"]);
    }

    #[test]
    fn a_step_that_a_property_can_see_is_not_safe() {
        let rules = "rule first when p == 0 { p = 1; } rule second when p == 1 { p = 2; }
                     rule other when q == 0 { q = 1; } invariant: p != 2 && q != 1;";
        assert_eq!(safe(rules), ["first"]);
    }

    #[test]
    fn a_send_is_safe_until_the_queue_is_full_and_a_receive_until_it_is_empty() {
        let model = fixture::promela(
            "chan c = [2] of { bit }; active proctype s() { do :: c!1 od } active proctype r() { do :: c?_ od }",
        );
        let groups = analyse(&model, &[]).processes.into_iter().flat_map(|process| process.groups);
        let lengths: Vec<_> = groups.flat_map(|group| group.unless).map(|(_, length)| length).collect();
        assert_eq!(lengths, [2, 0]);
    }
}
