//! The stages that look for bugs, always in the user's own model.
//!
//! One lane searches each size in full, smallest first, which gives the smallest bug. As that may
//! never get past a small size, another takes random runs of ever larger instances.

use super::attempt::{Attempt, Flow, Step};
use super::ledger::Rank;
use crate::driver::bugs::{self, Searched};
use crate::driver::instances::Size;
use crate::driver::outcome::Violation;
use crate::model::{PropertyId, TypeId};

/// How many sizes get a glance, and how many are tried at all.
const SMALL: u64 = 6;
const ALL: u64 = 1024;
/// The steps of a random run, for each process.
const STEPS: u64 = 100;

/// With unbounded integers a small instance may never end, and must not hide a larger one's bug.
pub fn may_be_endless(attempt: &Attempt) -> bool {
    let instances = &attempt.case.question.instances;
    instances.parameter.is_some() && instances.model.places().iter().any(|&(_, ty, _)| ty == TypeId::INTEGER)
}

/// If no size ends within a long glance, none is taken to end.
pub fn some_size_ends(attempt: &Attempt) -> bool {
    !may_be_endless(attempt) || !attempt.case.ledger().searched.is_empty()
}

pub fn small_sizes(attempt: &mut Attempt, states: u64) -> Step {
    in_turn(attempt, SMALL, states)
}

pub fn every_size(attempt: &mut Attempt, states: u64) -> Step {
    in_turn(attempt, ALL, states)
}

fn in_turn(&mut Attempt { case, budget, .. }: &mut Attempt, count: u64, states: u64) -> Step {
    let mut gap = None;
    for (n, instance) in case.question.instances.up_to(count).filter(|(n, _)| !case.ledger().searched.contains(n)) {
        let place = n.map(|n| format!("at N = {n}, ")).unwrap_or_default();
        // A bug ends a search, and the other properties get another at the same size.
        while let open @ [_, ..] = &case.open()[..] {
            case.ledger().searching = Some(n);
            let searched = bugs::breadth_first(&instance, open, states, budget);
            case.ledger().searching = None;
            match searched {
                Searched::Broken(traces) => {
                    for replayed in traces {
                        case.record_bug(Violation { n, replayed }, gap.clone().map_or(Rank::Smallest, Rank::AfterGap));
                    }
                    continue;
                }
                Searched::Clean => _ = case.ledger().searched.insert(n),
                Searched::Moot => {}
                Searched::Partial(cause) => _ = gap.get_or_insert(format!("{place}{cause}")),
                Searched::Stopped(cause) => {
                    case.ledger().gap = Some(format!("{place}{cause}"));
                    return Ok(Flow::Next);
                }
            }
            break;
        }
        if case.open().is_empty() {
            break;
        }
    }
    case.ledger().gap = gap;
    Ok(Flow::Next)
}

/// Random runs at sizes that grow by half. After a bug, they go down again for as long as it shows.
pub fn walks(&mut Attempt { case, budget, .. }: &mut Attempt, firings: u64) -> Step {
    let walk = |n: Size, properties: &[PropertyId]| {
        let is_worth = budget.check().is_ok() && !properties.is_empty() && !case.ledger().searched.contains(&n);
        let instance = is_worth.then(|| case.question.instances.at(n).ok()).flatten();
        let depth = (STEPS * n.unwrap_or(SMALL)) as u32;
        let traces = instance.map(|instance| bugs::walk(&instance, properties, depth, firings, budget));
        let found = traces.into_iter().flatten().map(|replayed| {
            let id = replayed.trace().property;
            case.record_bug(Violation { n, replayed }, Rank::Provisional);
            id
        });
        found.collect::<Vec<_>>()
    };
    let (sizes, mut at) = (case.question.instances.sizes(ALL), 0);
    while at < sizes.len() {
        let mut properties = case.open();
        properties.retain(|id| !case.ledger().bugs.contains_key(id) && case.question.model[*id].is_safety());
        for &n in sizes[..=at].iter().rev() {
            properties = walk(n, &properties);
        }
        at += 1 + at / 2;
    }
    Ok(Flow::Next)
}
