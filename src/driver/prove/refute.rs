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
/// The steps of a random run, and of a spell in a lopsided one, for each process.
const STEPS: u32 = 100;
const SPELL: u32 = 8;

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
    let instances = &case.question.instances;
    for size in instances.sizes(count).into_iter().filter(|size| !case.ledger().searched.contains(size)) {
        let place = size.map(|n| format!("at N = {n}, ")).unwrap_or_default();
        let mut is_clean = None;
        for (n, instance) in instances.of_size(size) {
            // A bug ends a search, and the other properties get another at the same size.
            let searched = loop {
                let open @ [_, ..] = &case.open()[..] else { break Searched::Moot };
                case.ledger().searching = Some(size);
                let searched = bugs::breadth_first(&instance, open, states, budget);
                case.ledger().searching = None;
                let Searched::Broken(traces) = searched else { break searched };
                for replayed in traces {
                    let violation = Violation::new(n, replayed).sized(instances.others.clone());
                    case.record_bug(violation, gap.clone().map_or(Rank::Smallest, Rank::AfterGap));
                }
            };
            *is_clean.get_or_insert(true) &= matches!(searched, Searched::Clean);
            match searched {
                Searched::Partial(cause) => _ = gap.get_or_insert(format!("{place}{cause}")),
                Searched::Stopped(cause) => {
                    case.ledger().gap = Some(format!("{place}{cause}"));
                    return Ok(Flow::Next);
                }
                _ => {}
            }
        }
        case.ledger().searched.extend((is_clean == Some(true)).then_some(size));
        if case.open().is_empty() || !instances.others.is_empty() && budget.check().is_err() {
            break;
        }
    }
    case.ledger().gap = gap;
    Ok(Flow::Next)
}

pub fn even_walks(attempt: &mut Attempt, firings: u64) -> Step {
    walks(attempt, firings, None)
}

pub fn lopsided_walks(attempt: &mut Attempt, firings: u64) -> Step {
    walks(attempt, firings, Some(SPELL))
}

/// Random runs at sizes that grow by half. After a bug, they go down again for as long as it shows.
fn walks(&mut Attempt { case, budget, .. }: &mut Attempt, firings: u64, spell: Option<u32>) -> Step {
    let instances = &case.question.instances;
    let walk = |n: Size, properties: &[PropertyId]| {
        let is_worth = budget.check().is_ok() && !properties.is_empty() && !case.ledger().searched.contains(&n);
        let instance =
            is_worth.then(|| instances.with_others(n, &vec![n.unwrap_or(1); instances.others.len()]).ok()).flatten();
        let processes = n.unwrap_or(SMALL) as u32;
        let steps = (STEPS.saturating_mul(processes), spell.map(|spell| spell.saturating_mul(processes).max(1)));
        let traces = instance.map(|instance| bugs::walk(&instance, properties, steps, firings, budget));
        let found = traces.into_iter().flatten().map(|replayed| {
            let id = replayed.trace().property;
            case.record_bug(Violation::new(n, replayed).sized(instances.others.clone()), Rank::Provisional);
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
