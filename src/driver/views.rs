//! Which searches the view engine tries, cheapest first, when the user has not said.

use crate::budget::{Budget, Stop};
use crate::engine::views::{self, Found};
use crate::system::{System, VariableId};

/// The sizes of view that are tried by default. One process rarely suffices and is never much cheaper.
const SIZES: std::ops::RangeInclusive<u8> = 2..=4;

/// The BDD nodes that the best post may make while a larger view remains to be tried.
const BEST_WORK: u64 = 4_000_000;

const SHORTCUT: views::Shortcut = views::Shortcut { nodes: 20_000, work: 3_000_000 };

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub m: Option<u8>,
    pub strengthen_variables: Option<Vec<VariableId>>,
    /// By origin: positions among the model's rules.
    pub strengthen_rules: Option<Vec<usize>>,
}

/// Why there is no proof.
pub struct Failure {
    pub reason: String,
    /// The last search that ran to its end; its `hit` is the goal that it met.
    pub last: Option<Found>,
    /// What cut the last search short, if anything did.
    pub stop: Option<Stop>,
}

/// Views that exclude every goal of a system whose data has a fixed size.
pub fn prove(system: &System, options: &Options, budget: &Budget) -> Result<Found, Box<Failure>> {
    let mut last = None;
    let (reason, stop) = match climb(system, options, budget, &mut last) {
        Ok(Some(found)) => return Ok(found),
        Ok(None) => (explain(system, last.as_mut(), budget), None),
        Err(stop) => (stop.to_string(), Some(stop)),
    };
    Err(Box::new(Failure { reason, last, stop }))
}

fn climb(system: &System, options: &Options, budget: &Budget, last: &mut Option<Found>) -> Result<Option<Found>, Stop> {
    let sizes = options.m.map_or(SIZES, |m| m..=m);
    for m in sizes.clone() {
        let cheap = views::Options {
            m,
            strengthen_variables: options.strengthen_variables.clone(),
            strengthen_rules: options.strengthen_rules.clone(),
            ..views::Options::default()
        };
        let best = views::Options { best: true, work: (m < *sizes.end()).then_some(BEST_WORK), ..cheap.clone() };
        for rung in [views::Options { shortcut: Some(SHORTCUT), ..cheap }, best] {
            match views::search(system, &rung, budget) {
                Ok(found) if found.hit.is_none() => return Ok(Some(found)),
                Ok(found) => *last = Some(found),
                Err(Stop::Limit(_)) if rung.work.is_some() => {}
                Err(stop) => return Err(stop),
            }
        }
    }
    Ok(None)
}

/// Why the last search failed. Where some goal is hopeless, that becomes the one that it met.
fn explain(system: &System, last: Option<&mut Found>, budget: &Budget) -> String {
    let m = last.as_ref().map_or(0, |found| found.statistics.m);
    let processes = if m == 1 { "1 process".to_string() } else { format!("{m} processes") };
    let (Ok(Some(goal)), Some(last)) = (views::hopeless_goal(system, m, Some(BEST_WORK), budget), last) else {
        return format!("views of {processes} are too coarse to prove this property");
    };
    last.hit = Some(goal);
    // A view does not say whether two pointers that lead out of it are equal, and a lemma can.
    let pointers = system.state_variables().filter(|&id| system.points(&system[id].domain));
    let places: usize = pointers.map(|id| usize::from(m).pow(system[id].indices.len() as u32)).sum();
    let proviso = if places > 1 { ", unless it compares two pointers" } else { "" };
    format!("no universal lemma over {processes} proves this property{proviso}")
}
