//! The linear program: how often each edge is taken, subject to no counter going below zero.
//!
//! There is a counter for each node of each graph, which makes the edge counts a flow, and one for
//! each kind of message in each channel. A bound is a solution of the dual: weights for the counters
//! whose sum no edge increases. The solver only proposes these; [`Program::confirm`] decides.

use super::System;
use super::graph::{Graph, ROOT};
use super::paths::Event;
use crate::budget::{Budget, Stop};
use crate::model::Value;
use microlp::{ComparisonOp, OptimizationDirection, Problem, Variable};
use num_rational::BigRational;
use num_traits::{ToPrimitive, Zero};
use std::collections::{BTreeMap, BTreeSet};

/// What the solver's floating-point answers may be off by.
const TOLERANCE: f64 = 1e-6;
const MAX_DENOMINATOR: i64 = 100_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Counter {
    Node {
        part: usize,
        node: usize,
    },
    Messages {
        channel: usize,
        kind: Kind,
    },
    /// How much more often one part has taken a rule than another; two of these make it equally often.
    Lead {
        rule: usize,
        follower: usize,
        of_owner: bool,
    },
}

/// A message of unknown kind is sent as `Sent`, may turn into any kind, and is received as `Taken`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Sent,
    Known(Value),
    Taken,
}

struct Column {
    /// The part and the position of its edge; `None` where a message only changes its kind.
    edge: Option<(usize, usize)>,
    effect: BTreeMap<Counter, i64>,
}

pub struct Program {
    columns: Vec<Column>,
    /// For each channel, how far it may rise within one step above where the step leaves it.
    overshoot: BTreeMap<usize, u64>,
}

/// The objective and the values of some variables; `None` if the solver finds no optimum.
fn optimum(
    mut problem: Problem,
    variables: impl IntoIterator<Item = Variable>,
    budget: &Budget,
) -> Result<Option<(f64, Vec<f64>)>, Stop> {
    budget.check()?;
    if let Some(left) = budget.time_left() {
        problem.set_time_limit(left);
    }
    let Ok(outcome) = problem.solve() else { return Ok(None) };
    let Some(solution) = outcome.solution().filter(|_| outcome.is_optimal()) else { return Err(Stop::Timeout) };
    Ok(Some((solution.objective(), variables.into_iter().map(|variable| solution.var_value(variable)).collect())))
}

/// The simplest fraction near a number.
fn fraction(value: f64) -> Option<BigRational> {
    let near =
        |denominator: &i64| (value * *denominator as f64 - (value * *denominator as f64).round()).abs() < TOLERANCE;
    let denominator = (1..=MAX_DENOMINATOR).find(near)?;
    Some(BigRational::new(((value * denominator as f64).round() as i64).into(), denominator.into()))
}

impl Program {
    /// Parts without a graph are left out, and the channels that they send to never run dry.
    pub fn new(system: &System, graphs: &[Option<Graph>]) -> Self {
        let mut followers = BTreeMap::<usize, Vec<usize>>::new();
        let parts = || graphs.iter().enumerate().filter_map(|(part, graph)| Some((part, graph.as_ref()?)));
        for (part, graph) in parts() {
            graph.follows.iter().for_each(|&rule| followers.entry(rule).or_default().push(part));
        }
        let mut program = Program { columns: Vec::new(), overshoot: BTreeMap::new() };
        for (part, graph) in parts() {
            for (at, edge) in graph.edges.iter().enumerate() {
                let (rule, owner, mut effect) = (edge.rule, system.rules[edge.rule].part, BTreeMap::new());
                let mut add = |counter, amount: i64| *effect.entry(counter).or_default() += amount;
                add(Counter::Node { part, node: edge.from }, -1);
                add(Counter::Node { part, node: edge.to }, 1);
                for &Event { channel, kind, sent } in
                    edge.events.iter().filter(|event| system.is_checked(event.channel))
                {
                    let kind = kind
                        .filter(|_| !system.edited.contains(&channel))
                        .map_or(if sent { Kind::Sent } else { Kind::Taken }, Kind::Known);
                    add(Counter::Messages { channel, kind }, if sent { 1 } else { -1 });
                }
                let others = followers.get(&rule).into_iter().flatten().filter(|_| graphs[owner].is_some());
                for &follower in others.filter(|&&follower| part == owner || part == follower) {
                    for of_owner in [false, true] {
                        add(
                            Counter::Lead { rule, follower, of_owner },
                            if of_owner == (part == owner) { 1 } else { -1 },
                        );
                    }
                }
                effect.retain(|_, amount| *amount != 0);
                program.columns.extend((!effect.is_empty()).then_some(Column { edge: Some((part, at)), effect }));
                program.note_overshoot(&edge.events);
            }
        }
        for counter in program.counters() {
            let Counter::Messages { channel, kind } = counter else { continue };
            let changes = if let Kind::Known(_) = kind {
                [(Kind::Sent, kind), (kind, Kind::Taken)]
            } else {
                [(Kind::Sent, Kind::Taken); 2]
            };
            program.columns.extend(BTreeSet::from(changes).into_iter().map(|(from, to)| Column {
                edge: None,
                effect:
                    [(from, -1), (to, 1)].map(|(kind, amount)| (Counter::Messages { channel, kind }, amount)).into(),
            }));
        }
        program
    }

    fn note_overshoot(&mut self, events: &[Event]) {
        let mut levels = BTreeMap::<usize, (i64, i64)>::new();
        for event in events {
            let (level, peak) = levels.entry(event.channel).or_default();
            *level += if event.sent { 1 } else { -1 };
            *peak = (*peak).max(*level);
        }
        for (channel, (level, peak)) in levels {
            let overshoot = self.overshoot.entry(channel).or_default();
            *overshoot = (*overshoot).max(peak.abs_diff(level.max(0)));
        }
    }

    fn counters(&self) -> BTreeSet<Counter> {
        self.columns.iter().flat_map(|column| column.effect.keys().copied()).collect()
    }

    /// For each counter, the columns that change it.
    fn rows(&self) -> BTreeMap<Counter, Vec<(usize, i64)>> {
        let mut rows = BTreeMap::<_, Vec<_>>::new();
        for (at, column) in self.columns.iter().enumerate() {
            column.effect.iter().for_each(|(&counter, &amount)| rows.entry(counter).or_default().push((at, amount)));
        }
        rows
    }

    /// How many messages each column adds in all.
    fn gains(&self) -> impl Iterator<Item = i64> {
        let messages =
            |(counter, amount): (&Counter, &i64)| if matches!(counter, Counter::Messages { .. }) { *amount } else { 0 };
        self.columns.iter().map(move |column| column.effect.iter().map(messages).sum())
    }

    /// The edges of some cycles that together send more than they receive; empty if none is found.
    pub fn flood(&self, budget: &Budget) -> Result<BTreeSet<(usize, usize)>, Stop> {
        let mut problem = Problem::new(OptimizationDirection::Maximize);
        let counts: Vec<_> = self.gains().map(|gain| problem.add_var(gain as f64, (0.0, f64::INFINITY))).collect();
        for row in self.rows().into_values() {
            problem.add_constraint(
                row.into_iter().map(|(at, amount)| (counts[at], amount as f64)),
                ComparisonOp::Ge,
                0.0,
            );
        }
        problem.add_constraint(counts.iter().map(|&count| (count, 1.0)), ComparisonOp::Le, counts.len() as f64);
        let (_, counts) = optimum(problem, counts, budget)?.filter(|(gain, _)| *gain > TOLERANCE).unwrap_or_default();
        let taken = self.columns.iter().zip(counts).filter(|(_, count)| *count > TOLERANCE);
        Ok(taken.filter_map(|(column, _)| column.edge).collect())
    }

    /// The most messages that a channel can hold, if a bound is found and confirmed.
    pub fn bound(&self, channel: usize, budget: &Budget) -> Result<Option<u64>, Stop> {
        let mut problem = Problem::new(OptimizationDirection::Minimize);
        let weight = |counter| {
            (counter, problem.add_var(is_initial(counter).into(), (is_in(counter, channel).into(), f64::INFINITY)))
        };
        let weights: BTreeMap<_, _> = self.counters().into_iter().map(weight).collect();
        for column in &self.columns {
            problem.add_constraint(
                column.effect.iter().map(|(counter, &amount)| (weights[counter], amount as f64)),
                ComparisonOp::Le,
                0.0,
            );
        }
        let Some((_, values)) = optimum(problem, weights.values().copied(), budget)? else { return Ok(None) };
        let exact = weights.into_keys().zip(values).map(|(counter, value)| Some((counter, fraction(value)?)));
        let bound = exact.collect::<Option<BTreeMap<_, _>>>().and_then(|exact| self.confirm(channel, &exact));
        Ok(bound.and_then(|bound| bound.checked_add(self.overshoot.get(&channel).copied().unwrap_or(0))))
    }

    /// No edge increases the weighted sum of the counters, none of which is negative, and each of
    /// the channel's messages weighs at least 1. So the channel holds no more than the first sum.
    fn confirm(&self, channel: usize, weights: &BTreeMap<Counter, BigRational>) -> Option<u64> {
        let whole = |value: i64| BigRational::from_integer(value.into());
        let change = |column: &Column| {
            column.effect.iter().map(|(counter, &amount)| &weights[counter] * whole(amount)).sum::<BigRational>()
        };
        let heavy = weights.iter().all(|(&counter, weight)| *weight >= whole(is_in(counter, channel).into()));
        let first: BigRational =
            weights.iter().filter(|(counter, _)| is_initial(**counter)).map(|(_, weight)| weight).sum();
        (heavy && self.columns.iter().all(|column| change(column) <= BigRational::zero()))
            .then(|| first.to_integer().to_u64())?
    }

    /// The search for flooding cycles in LP format. The channels are bounded if its optimum is 0.
    pub fn to_lp(&self, describe: impl Fn(usize, usize) -> String) -> String {
        let sum = |terms: Vec<(usize, i64)>| {
            terms.iter().map(|(at, amount)| format!("\n   {amount:+} x{at}")).collect::<String>()
        };
        let mut text =
            String::from("\\ How often each edge is taken. If the optimum is 0, no cycles flood a channel.\n");
        for (at, column) in self.columns.iter().enumerate() {
            let meaning = column
                .edge
                .map_or("a message's kind is forgotten or guessed".into(), |(part, edge)| describe(part, edge));
            text += &format!("\\ x{at}: {}\n", meaning.escape_debug());
        }
        text += &format!("Maximize\n messages:{}\nSubject To\n", sum(self.gains().enumerate().collect()));
        for (at, (counter, row)) in self.rows().into_iter().enumerate() {
            let name = match counter {
                Counter::Node { .. } => "flow",
                Counter::Messages { .. } => "channel",
                Counter::Lead { .. } => "together",
            };
            text += &format!(" {name}{at}:{} >= 0\n", sum(row));
        }
        text + &format!(" scale:{} <= 1\nEnd\n", sum((0..self.columns.len()).map(|at| (at, 1)).collect()))
    }
}

fn is_initial(counter: Counter) -> bool {
    matches!(counter, Counter::Node { node: ROOT, .. })
}

fn is_in(counter: Counter, channel: usize) -> bool {
    matches!(counter, Counter::Messages { channel: its, .. } if its == channel)
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Counter = Counter::Node { part: 0, node: ROOT };
    const MESSAGES: Counter = Counter::Messages { channel: 0, kind: Kind::Sent };

    fn program(columns: &[&[(Counter, i64)]]) -> Program {
        let column =
            |(at, effect): (usize, &&[_])| Column { edge: Some((0, at)), effect: effect.iter().copied().collect() };
        Program { columns: columns.iter().enumerate().map(column).collect(), overshoot: BTreeMap::new() }
    }

    #[test]
    fn weights_are_confirmed_only_if_they_prove_a_bound() {
        let sends_three = program(&[&[(START, -1), (MESSAGES, 3)]]);
        let confirm = |start, message| {
            let weights = [(START, start), (MESSAGES, message)].map(|(counter, it)| (counter, fraction(it).unwrap()));
            sends_three.confirm(0, &weights.into())
        };
        assert_eq!(confirm(3.5, 1.0), Some(3));
        assert_eq!(confirm(2.9, 1.0), None, "the edge raises the sum");
        assert_eq!(confirm(1.5, 0.5), None, "a message weighs too little");
        assert_eq!(sends_three.bound(0, &Budget::unlimited()), Ok(Some(3)));
    }

    #[test]
    fn a_cycle_that_only_sends_floods() {
        let (looping, budget) = (program(&[&[(START, -1)], &[(MESSAGES, 1)]]), Budget::unlimited());
        assert_eq!(looping.flood(&budget), Ok([(0, 1)].into()));
        assert_eq!(looping.bound(0, &budget), Ok(None));
    }
}
