//! What one firing reads and writes, and a survey of more firings than a trace has.

use super::parts::{Part, Parts, Party};
use crate::model::{Cell, Event, Firing, Interpreter, MAX_EVENTS, Observed, TypeKind};
use std::collections::{BTreeMap, BTreeSet};

/// The survey's walks, and their length.
const WALKS: usize = 8;
const WALK_STEPS: usize = 120;
/// It ends sooner after this much work, counted in rule instances and in events.
const MAX_WORK: usize = 150_000;

/// A step that writes more places than this is taken to sweep the state.
const MAX_WRITES: usize = 256;

/// The sets hold positions in [`Parts::places`].
pub struct Act {
    pub firing: Firing,
    /// The parties among its arguments.
    pub named: Vec<Party>,
    pub seen: Observed,
    pub read: BTreeSet<usize>,
    /// Those whose earlier value a guard or an `if` reads.
    pub tested: BTreeSet<usize>,
    /// Those without whose value the guard would be false, where they are not at rest.
    pub awaited: BTreeSet<usize>,
    /// A sweep over several parties, such as a copy of the whole state, counts only where it changes something.
    pub written: BTreeSet<usize>,
    pub changed: BTreeSet<usize>,
}

/// The state in which nothing is under way: each place has the commonest initial value of its family.
pub fn at_rest(parts: &Parts, start: &[Cell]) -> Vec<Cell> {
    let scalars = || parts.places.iter().map(|&part| &parts.all[part]).filter(|part| parts.model[part.ty].is_scalar());
    let mut counts = BTreeMap::<_, BTreeMap<Cell, usize>>::new();
    scalars().for_each(|part| *counts.entry(part.family).or_default().entry(start[part.cells.start]).or_default() += 1);
    let mut rest = start.to_vec();
    for part in scalars() {
        let commonest = counts[&part.family].iter().rev().max_by_key(|(_, count)| **count);
        rest[part.cells.start] = commonest.map_or(0, |(&cell, _)| cell);
    }
    rest
}

impl Act {
    pub fn new(parts: &Parts, interpreter: &mut Interpreter, firing: &Firing, before: &[Cell], rest: &[Cell]) -> Self {
        let (model, rule) = (parts.model, &parts.model.rules[firing.rule]);
        let seen = interpreter.observe(rule, firing, before);
        let mut tested = read_by(parts, &seen.guard);
        let mut is_awaited = |&place: &usize| {
            let (ty, cell) = (parts.place(place).ty, parts.place(place).cells.start);
            matches!(model[ty].kind, TypeKind::Bool | TypeKind::Enum(_)) && before[cell] != rest[cell] && {
                let mut without = before.to_vec();
                without[cell] = rest[cell];
                interpreter.test(&rule.prefix, &firing.arguments, rule.guard.as_ref(), &without) != Ok(true)
            }
        };
        let awaited = tested.iter().copied().filter(|place| parts.has_process_type() && is_awaited(place)).collect();
        let mut read = &tested | &read_by(parts, &seen.body);
        let mut written = BTreeSet::new();
        for (at, event) in seen.body.iter().enumerate() {
            match event {
                Event::Write(cells) if !parts.is_bulk(cells) => written.extend(parts.places_in(cells)),
                Event::Insert { collection, .. } | Event::Remove { collection, .. } => {
                    written.extend(parts.places_in(&(*collection..collection + 1)));
                }
                Event::Branch { since, .. } => tested.extend(&read_by(parts, &seen.body[*since..at]) - &written),
                _ => {}
            }
        }
        if seen.guard.len().max(seen.body.len()) >= MAX_EVENTS {
            read = (0..parts.places.len()).collect();
        }
        let differs = |place: &usize| {
            let cells = &parts.place(*place).cells;
            before[cells.clone()] != seen.after[cells.clone()]
        };
        let changed: BTreeSet<_> = (0..parts.places.len()).filter(differs).collect();
        // A write to one element of a collection keeps the others.
        read.extend(written.iter().filter(|&&place| !model[parts.place(place).ty].is_scalar()));
        let all = written.clone();
        let is_sweep = |part: &Part| {
            all.iter()
                .map(|&other| parts.place(other))
                .any(|other| other.family == part.family && other.parties != part.parties)
        };
        written.retain(|&place| all.len() < MAX_WRITES && !is_sweep(parts.place(place)));
        written.extend(&changed);
        Act { firing: firing.clone(), named: parts.named_by(firing), seen, read, tested, awaited, written, changed }
    }
}

pub fn read_by<'e>(parts: &Parts, events: impl IntoIterator<Item = &'e Event>) -> BTreeSet<usize> {
    let places = |event: &Event| if let Event::Read { cells, .. } = event { parts.places_in(cells) } else { 0..0 };
    events.into_iter().flat_map(places).collect()
}

/// Seeded walks from `start` that favour the rules which have fired least. A short trace alone does
/// not show what each variable is for.
pub fn survey(parts: &Parts, start: &[Cell], rest: &[Cell]) -> Vec<Vec<Act>> {
    let (model, mut interpreter) = (parts.model, Interpreter::new(parts.model));
    let instances: usize = model.rules.iter().map(|rule| 1 + interpreter.instances(&rule.prefix, start).len()).sum();
    let (mut random, mut fired, mut work) = (fastrand::Rng::with_seed(0), vec![0_u32; model.rules.len()], 0);
    let mut walk = || {
        let (mut acts, mut state) = (Vec::new(), start.to_vec());
        while acts.len() < WALK_STEPS {
            work += instances * (1 + state.len() / 256);
            if work > MAX_WORK {
                break;
            }
            let mut successors = interpreter.successors(&state);
            work += successors.len();
            successors.retain(|(_, next)| next.as_ref().is_ok_and(|next| *next != state));
            let rarest = successors.iter().min_by_key(|(firing, _)| random.u32(..8 * (fired[firing.rule] + 1)));
            let Some((firing, _)) = rarest else { break };
            fired[firing.rule] += 1;
            let act = Act::new(parts, &mut interpreter, firing, &state, rest);
            work += (act.seen.guard.len() + act.seen.body.len()) / 8;
            state.clone_from(&act.seen.after);
            acts.push(act);
        }
        acts
    };
    (0..WALKS).map(|_| walk()).collect()
}
