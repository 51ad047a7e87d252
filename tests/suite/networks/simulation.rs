//! Each run of a generated protocol, at N = 1 to 4, is matched by a run of its encoding or breaks a
//! side condition, whatever the layout.
//!
//! `NETWORK_SEEDS=100..400` widens the search.

use super::carrier::Carrier;
use super::{layouts, protocol};
use fastrand::Rng;
use paramcheck::testing::encode::{Capacity, Encoded, Layout, Planner, Prepared, prepare};
use paramcheck::testing::{Budget, Cell, Data, Fault, Firing, Interpreter, Language, Model, PropertyId, PropertyKind};
use paramcheck::testing::{STACK_BYTES, Source, TypeId, TypeKind, lower, read, to_murphi};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

const STEPS: usize = 24;
/// A walk ends when more encoded states than this match it.
const MOST_MATCHES: usize = 6;

type State = Vec<Cell>;
type Tally = BTreeMap<String, usize>;

fn count(tally: &mut Tally, what: impl Into<String>) {
    *tally.entry(what.into()).or_default() += 1;
}

/// A model and its encoding, at one size.
struct Pair<'a> {
    own: Model,
    other: Model,
    encoded: &'a Encoded,
}

/// What the encoding does from some states, in the cases of one rule.
#[derive(Default)]
struct Moves {
    states: BTreeSet<State>,
    broken: BTreeSet<PropertyId>,
}

impl Moves {
    fn add(&mut self, result: Result<State, Fault>) {
        match result {
            Ok(state) => _ = self.states.insert(state),
            Err(Fault::Broken { property, .. }) => _ = self.broken.insert(property),
            Err(fault) => panic!("{fault}"),
        }
    }
}

/// The values of a counter or an array of them. An encoded one is its base plus its shares.
fn numbers(model: &Model, ty: TypeId, cells: &[Cell]) -> Vec<i128> {
    match &model[ty].kind {
        &TypeKind::Array { element, .. } => {
            cells.chunks(model[element].cells).flat_map(|cells| numbers(model, element, cells)).collect()
        }
        TypeKind::Record(parts) => {
            vec![
                numbers(model, parts[0].ty, &cells[..1])[0]
                    + numbers(model, parts[1].ty, &cells[1..]).iter().sum::<i128>(),
            ]
        }
        TypeKind::Enum(names) => vec![model[ty].decode(cells[0]).map_or(0, |at| names[at as usize].parse().unwrap())],
        _ => vec![model[ty].decode(cells[0]).expect("the counters are always set")],
    }
}

/// How many messages lie in some multisets, channels or inboxes.
fn held(model: &Model, ty: TypeId, cells: &[Cell], is_inbox: bool) -> i128 {
    match model[ty].kind {
        TypeKind::Array { element, .. } => {
            cells.chunks(model[element].cells).map(|cells| held(model, element, cells, is_inbox)).sum()
        }
        TypeKind::Multiset { element, .. } => cells.iter().step_by(model[element].cells + 1).sum::<Cell>().into(),
        TypeKind::Queue { .. } => cells[0].into(),
        _ => (is_inbox && cells[0] != 0).into(),
    }
}

impl Pair<'_> {
    /// Whether the counters, the number of messages, and the variables that no pass has changed are equal.
    fn agree(&self, own: &[Cell], other: &[Cell]) -> bool {
        let (model, encoding) = (&self.own, &self.other);
        let mut messages = 0;
        for (a, b) in model.globals.iter().zip(&encoding.globals) {
            let (own, other) = (&own[a.offset..][..model[a.ty].cells], &other[b.offset..][..encoding[b.ty].cells]);
            match &*a.name {
                _ if a.ty == b.ty && own != other => return false,
                "acks" | "owed" if numbers(model, a.ty, own) != numbers(encoding, b.ty, other) => return false,
                "size" if b.ty != a.ty && self.has_slots() => {
                    messages += numbers(model, a.ty, own).iter().sum::<i128>()
                }
                "net" | "inbox" if b.ty != a.ty && self.has_slots() => {
                    messages += held(model, a.ty, own, a.name == "inbox")
                }
                _ => {}
            }
        }
        let marks = self.statuses().flat_map(|cells| &other[cells]);
        messages == marks.filter(|&&cell| cell != 0).count() as i128
    }

    /// The cells of each variable that says whether a slot of `net` is in use.
    fn statuses(&self) -> impl Iterator<Item = Range<usize>> {
        let is_status = |name: &str| {
            name.starts_with("net.") && name.rsplit_once('.').is_some_and(|(_, copy)| copy.parse::<u8>().is_ok())
        };
        let statuses = self.other.globals.iter().filter(move |global| is_status(&global.name));
        statuses.map(|global| global.offset..global.offset + self.other[global.ty].cells)
    }

    fn has_slots(&self) -> bool {
        self.statuses().next().is_some()
    }

    fn is_excused(&self, moves: &Moves) -> bool {
        self.encoded.side_conditions.iter().any(|id| moves.broken.contains(id))
    }

    fn moves(&self, origin: usize, states: &[State]) -> Moves {
        let (mut interpreter, mut moves) = (Interpreter::new(&self.other), Moves::default());
        for (at, rule) in self.other.rules.iter().enumerate().filter(|&(at, _)| self.encoded.origins[at] == origin) {
            for state in states {
                for arguments in interpreter.instances(&rule.prefix, state) {
                    let firing = Firing { rule: at, arguments, choices: Vec::new() };
                    interpreter.outcomes(rule, firing, state, usize::MAX).into_iter().for_each(|it| moves.add(it.1));
                }
            }
        }
        moves
    }

    /// The encoded states that match an outcome of the model. With none, the run has ended.
    fn follow(&self, outcome: &Result<State, Fault>, moves: &Moves, tally: &mut Tally) -> Result<Vec<State>, String> {
        let matches = match outcome {
            Ok(next) => moves.states.iter().filter(|state| self.agree(next, state)).cloned().collect(),
            Err(_) => Vec::new(),
        };
        let what = match outcome {
            Ok(_) if !matches.is_empty() => "steps matched",
            Err(Fault::Broken { property, .. }) if moves.broken.contains(property) => "failures matched",
            _ if self.is_excused(moves) => "side conditions broken",
            _ => return Err(format!("nothing matches {outcome:?}")),
        };
        count(tally, what);
        Ok(matches)
    }

    /// What is false or faults in the model's state is so in the encoding, or a side condition fails.
    fn compare_invariants(&self, state: &[Cell], matches: &[State], tally: &mut Tally) -> Result<(), String> {
        let judge = |model: &Model, id: PropertyId, state: &[Cell]| match &model[id].kind {
            PropertyKind::Invariant(predicate) => match Interpreter::new(model).holds(predicate, state) {
                Ok(holds) => (!holds).then(|| Fault::broken(id, model[id].span, "it is false")),
                Err(fault) => Some(fault),
            },
            _ => None,
        };
        for (id, fault) in self.own.property_ids().filter_map(|id| Some((id, judge(&self.own, id, state)?))) {
            let mut moves = Moves::default();
            matches.iter().filter_map(|state| judge(&self.other, id, state)).for_each(|fault| moves.add(Err(fault)));
            self.follow(&Err(fault), &moves, tally)?;
        }
        Ok(())
    }

    /// Follows a random run. At each step, every firing of one rule must be matched.
    fn walk(&self, random: &mut Rng, tally: &mut Tally) -> Result<(), String> {
        let (mut interpreter, mut moves) = (Interpreter::new(&self.own), Moves::default());
        Interpreter::new(&self.other).initial_states().into_iter().for_each(|(_, result)| moves.add(result));
        let (mut outcomes, mut run) = (interpreter.initial_states(), Vec::new());
        let mut here = None;
        for _ in 0..STEPS {
            let mut ways = Vec::new();
            for (firing, outcome) in outcomes {
                let matches = self
                    .follow(&outcome, &moves, tally)
                    .map_err(|cause| format!("{cause}, by {firing:?} after {run:?}"))?;
                ways.extend(
                    outcome
                        .ok()
                        .filter(|_| (1..=MOST_MATCHES).contains(&matches.len()))
                        .map(|next| (firing, next, matches)),
                );
            }
            if let Some((firing, state, matches)) = random.choice(ways) {
                run.push((firing.rule, firing.arguments));
                self.compare_invariants(&state, &matches, tally).map_err(|cause| format!("{cause}, after {run:?}"))?;
                here = Some((state, matches));
            }
            let Some((state, matches)) = &here else { break };
            outcomes = interpreter.successors(state);
            let Some(rule) = random.choice(&outcomes).map(|(firing, _)| firing.rule) else { break };
            outcomes.retain(|(firing, _)| firing.rule == rule);
            moves = self.moves(rule, matches);
        }
        Ok(())
    }
}

/// One generated protocol.
struct Case {
    text: String,
    /// What a search for bugs runs.
    model: Model,
    prepared: Arc<Prepared>,
}

impl Case {
    /// What cannot be written in Murphi stays as it is.
    fn new(random: &mut Rng, carrier: Carrier, mut language: Language) -> Case {
        let model_of = |text: &str, language| {
            let mut source = Source::new("generated", text);
            read(&mut source, language, &[], None).unwrap_or_else(|cause| panic!("{}\n{text}", cause.located(&source)))
        };
        let mut text = protocol::generate(random, carrier);
        match to_murphi(&model_of(&text, Language::Proto)) {
            // A count outgrows the literal range that stands for the integers.
            Ok(murphi) if language == Language::Murphi => {
                text = murphi.replace(&format!("-{0}..{0}", 1_u64 << 62), "-9 * N..9 * N");
            }
            _ => language = Language::Proto,
        }
        let model = model_of(&text, language);
        let capacity = if random.bool() { Capacity::Declared } else { Capacity::Unbounded };
        let prepared = Arc::new(prepare(&model, capacity).unwrap_or_else(|refused| panic!("{refused:?}\n{text}")));
        let model = if capacity == Capacity::Unbounded { prepared.for_search(&model).unwrap() } else { model };
        Case { text: format!("// {capacity:?}\n{text}"), model, prepared }
    }

    /// Gives the encoding if the layout fits, and otherwise why it does not.
    fn simulate(&self, layout: &Layout, random: &mut Rng, tally: &mut Tally) -> Result<Encoded, String> {
        let asked: Vec<_> = self.model.property_ids().filter(|&id| self.model[id].is_safety()).collect();
        let encoded =
            self.prepared.encode(layout, &asked).map_err(|mut refused| refused.swap_remove(0).cause.message)?;
        for n in 1..=4 {
            let [own, other] =
                [&self.model, &encoded.model].map(|model| self.prepared.with_processes(model, n).unwrap());
            if let Err(cause) = (Pair { own, other, encoded: &encoded }).walk(random, tally) {
                panic!("at N = {n}, {cause}\n{layout:?}\n{}", self.text);
            }
        }
        Ok(encoded)
    }
}

fn try_seed(seed: u64, tally: &mut Tally) {
    let (random, budget) = (&mut Rng::with_seed(seed), Budget::unlimited());
    let carrier = Carrier::ALL[seed as usize % Carrier::ALL.len()];
    // Murphi has no channels.
    let is_murphi = seed / 6 % 2 == 1 && !matches!(carrier, Carrier::Channels | Carrier::LooseChannels);
    let case = Case::new(random, carrier, if is_murphi { Language::Murphi } else { Language::Proto });
    let mut layout = Planner::new(case.prepared.clone(), None, &budget).unwrap().layout;
    (layout.counters.bases, layout.counters.shares) = ((random.i8(-1..1), 2), (-1, random.i8(1..3)));
    match case.simulate(&layout, random, tally) {
        Ok(_) => count(tally, "protocols"),
        Err(cause) => return count(tally, format!("refused: {cause} ({carrier:?}, seed {seed})")),
    }
    for round in 0..4 {
        let mut spoilt = layout.clone();
        match round {
            0 => layouts::cramp_counters(&mut spoilt, random),
            1 => layouts::cramp_networks(&mut spoilt, random),
            _ => (1..round).for_each(|_| layouts::spoil(&mut spoilt, random)),
        }
        match case.simulate(&spoilt, random, tally) {
            // Lowering may refuse it, but must not panic.
            Ok(encoded) if round == 3 => match lower(&encoded.model, &encoded.side_conditions, Data::Fixed, &budget) {
                Ok(_) => count(tally, "wrong layouts lowered"),
                Err(cause) => count(tally, format!("not lowered: {}", cause.first().message)),
            },
            Ok(_) => count(tally, "wrong layouts that fit"),
            Err(_) => count(tally, "wrong layouts refused"),
        }
    }
}

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("NETWORK_SEEDS") else { return 0..18 };
    let (from, to) = range.split_once("..").expect("a range, as in 100..400");
    from.parse().unwrap()..to.parse().unwrap()
}

#[test]
fn every_run_is_matched_or_breaks_a_side_condition() {
    let mut tally = Tally::new();
    for seed in seeds() {
        let thread = std::thread::Builder::new().name(format!("seed {seed}")).stack_size(STACK_BYTES);
        std::thread::scope(|scope| thread.spawn_scoped(scope, || try_seed(seed, &mut tally)).unwrap().join().unwrap());
    }
    println!("{tally:#?}");
    let seen = |what: &str| tally.get(what).copied().unwrap_or(0);
    assert_eq!(tally.keys().find(|what| what.starts_with("refused")), None);
    assert!(seen("steps matched") > 4 * seen("side conditions broken") && seen("side conditions broken") > 0);
    assert!(["failures matched", "wrong layouts that fit", "wrong layouts refused"].map(seen).iter().all(|&n| n > 0));
}
