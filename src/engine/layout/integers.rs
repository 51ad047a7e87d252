//! Guesses which facts about the wide integers a proof needs, from what the code does with them.
//!
//! Variables that flow into each other, or are compared, form a group. Each member is measured
//! against every constant that the group meets, and against the others if some two are compared.

use crate::encode::{Cut, MAX_CUTS, Prepared, Use, Wide};
use crate::evidence::layout::{Gauge, Integers};
use crate::model::Value;
use std::collections::BTreeSet;

/// Each attempt: how many values past the constants are told apart, and whether what is only stepped counts processes.
pub const ATTEMPTS: [(Value, bool); 4] = [(0, false), (0, true), (1, false), (4, false)];
/// The most values between two constants that are told apart, and the least past them where a value itself is needed.
const MOST_FILLED: Value = 24;
const EXACT_MARGIN: Value = 2;

#[derive(Clone, Default)]
struct Group {
    members: Vec<usize>,
    values: BTreeSet<Cut>,
    differences: BTreeSet<Cut>,
    is_stepped: bool,
    is_exact: bool,
    meets_count: bool,
}

/// Makes one group of those of some variables.
fn joined(groups: &mut Vec<Group>, variables: impl IntoIterator<Item = usize>) -> &mut Group {
    let mut all = Group::default();
    for variable in variables {
        let Some(at) = groups.iter().position(|group| group.members.contains(&variable)) else { continue };
        let Group { members, values, differences, is_stepped, is_exact, meets_count } = groups.remove(at);
        all.members.extend(members);
        all.values.extend(values);
        all.differences.extend(differences);
        all.is_stepped |= is_stepped;
        all.is_exact |= is_exact;
        all.meets_count |= meets_count;
    }
    all.members.sort_unstable();
    groups.push(all);
    groups.last_mut().expect("it was just pushed")
}

fn groups(count: usize, uses: Vec<Use>, is_dense: bool) -> Vec<Group> {
    let mut groups: Vec<_> = (0..count).map(|at| Group { members: vec![at], ..Group::default() }).collect();
    let just = |value| [Cut::at_least(value), Cut::above(value, is_dense)];
    for usage in uses {
        match usage {
            Use::Test { added, subtracted, cut } => match (&added[..], &subtracted[..]) {
                (&[only], []) => joined(&mut groups, [only]).values.extend([cut]),
                ([], &[only]) => joined(&mut groups, [only]).values.extend([cut.opposite(is_dense)]),
                _ => {
                    let group = joined(&mut groups, added.into_iter().chain(subtracted));
                    group.differences.extend([cut, cut.opposite(is_dense)].into_iter().chain(just(0)));
                    group.values.extend(just(0));
                }
            },
            Use::Store { target, added, subtracted, constant } if added.is_empty() && subtracted.is_empty() => {
                joined(&mut groups, [target]).values.extend(just(constant));
            }
            Use::Store { target, mut added, subtracted, constant } => {
                let at = added.iter().position(|&own| own == target).unwrap_or(0);
                let source = (!added.is_empty()).then(|| added.remove(at));
                let is_stepped = constant != 0 || added.len() + subtracted.len() > 0;
                joined(&mut groups, source.into_iter().chain([target])).is_stepped |= is_stepped;
                added.into_iter().chain(subtracted).for_each(|by| joined(&mut groups, [by]).values.extend(just(0)));
            }
            Use::Exact(variable) => joined(&mut groups, [variable]).is_exact = true,
            Use::Count(variable) => joined(&mut groups, [variable]).meets_count = true,
        }
    }
    groups.retain(|group| !group.members.is_empty());
    groups.sort_by_key(|group| group.members[0]);
    groups
}

/// The cuts, with those that tell apart each value between them and so many beyond.
fn filled(cuts: &BTreeSet<Cut>, margin: Value, is_dense: bool) -> BTreeSet<Cut> {
    let (mut all, list) = (cuts.clone(), Vec::from_iter(cuts.iter().map(|cut| cut.number())));
    let near = list.iter().map(|&number| (number - margin, number + margin));
    let between = list.windows(2).map(|pair| (pair[0], pair[1])).filter(|(low, high)| high - low <= MOST_FILLED);
    for (low, high) in near.chain(between).filter(|(low, high)| low < high) {
        all.extend((low..=high).map(Cut::at_least).chain((low..high).map(|value| Cut::above(value, is_dense))));
    }
    all
}

/// The ways to share indices between two variables that leave two processes at most, and no fewer than can be.
fn sharings(prepared: &Prepared, a: &Wide, b: &Wide) -> Vec<Vec<(u8, u8)>> {
    let processes = |wide: &Wide| {
        let indices = (0..).zip(&wide.indices).filter(|(_, ty)| prepared.has_processes(**ty));
        Vec::from_iter(indices.map(|(at, _)| at))
    };
    let mut ways = match (&processes(a)[..], &processes(b)[..]) {
        (first, second) if first.len() + second.len() <= 2 => vec![Vec::new()],
        (&[p, q], &[r]) => vec![vec![(p, r)], vec![(q, r)]],
        (&[p], &[r, s]) => vec![vec![(p, r)], vec![(p, s)]],
        (&[p, q], &[r, s]) if a.name == b.name => vec![vec![(p, s), (q, r)]],
        (&[p, q], &[r, s]) => vec![vec![(p, r), (q, s)], vec![(p, s), (q, r)]],
        _ => Vec::new(),
    };
    ways.retain(|way| {
        way.iter().all(|&(first, second)| a.indices[usize::from(first)] == b.indices[usize::from(second)])
    });
    ways
}

pub fn plan(prepared: &Prepared, (margin, counts): (Value, bool)) -> Integers {
    let (wide, is_dense, mut layout) = (prepared.integers(), prepared.model().reals.is_some(), Integers::default());
    if wide.is_empty() {
        return layout;
    }
    let written = |cuts: BTreeSet<Cut>| Vec::from_iter(cuts.into_iter().filter_map(Cut::written).take(MAX_CUTS));
    for mut group in groups(wide.len(), prepared.uses(&wide), is_dense) {
        let members = || group.members.iter().map(|&at| &wide[at]);
        if !is_dense
            && (group.meets_count || counts && group.is_stepped && !group.is_exact && group.differences.is_empty())
        {
            layout.counted.extend(members().map(|wide| wide.name.clone()));
            continue;
        } else if group.is_exact {
            group.values.extend([Cut::at_least(0), Cut::above(0, is_dense)]);
            group.values =
                filled(&group.values, if group.is_stepped { EXACT_MARGIN + 2 * margin } else { margin }, is_dense);
        } else if group.is_stepped {
            group.values = filled(&group.values, margin, is_dense);
        }
        for own in members() {
            let matters = |cut: &Cut| own.bounds.is_none_or(|(low, high)| low < cut.number() && cut.number() <= high);
            let cuts = written(group.values.iter().copied().filter(matters).collect());
            layout.gauges.push(Gauge { of: own.name.clone(), cuts, ..Gauge::default() });
        }
        let cuts = written(filled(&group.differences, if group.is_stepped { margin.min(2) } else { 0 }, is_dense));
        for (at, a) in members().enumerate().filter(|_| !cuts.is_empty()) {
            for b in members().skip(at + usize::from(a.indices.is_empty())) {
                let gauge =
                    |shared| Gauge { of: a.name.clone(), minus: Some(b.name.clone()), shared, cuts: cuts.clone() };
                layout.gauges.extend(sharings(prepared, a, b).into_iter().map(gauge));
            }
        }
    }
    layout
}
