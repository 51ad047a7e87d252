//! Finds helpful rules and a ranking from the steps that the samples can take.
//!
//! The first candidates are the rules that are never enabled once the goal is reached. Others join
//! them until one is enabled in every sample. Each level is a linear program that lowers as many
//! steps as it can and raises none of those that are left (Alias, Darte, Feautrier and Gonnord,
//! SAS 2010). Where some cannot be ranked, those that no sample depends on are dropped.

use super::firings::Firings;
use crate::budget::{Budget, Stop};
use crate::engine::clauses::state::{Datum, MEMBER, Machine, State};
use crate::evidence::{Helpful, Ranking, Weight};
use crate::system::{Aim, AtomId, Step, System, VariableId};
use microlp::{ComparisonOp, OptimizationDirection, Problem};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// The most that a solution is multiplied by to make it whole.
const MOST_SCALE: u8 = 12;

/// A variable and an atom, or any member.
type Feature = (VariableId, Datum);
type Change = BTreeMap<Feature, i64>;
type Level = BTreeMap<Feature, i64>;

/// What a firing does: to the elements that its parameters index, together, and to each other element.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Effect {
    rule: usize,
    own: Change,
    others: BTreeSet<Change>,
}

fn weight(level: &Level, change: &Change) -> i64 {
    change.iter().map(|(feature, count)| count * level.get(feature).unwrap_or(&0)).sum()
}

impl Effect {
    fn is_raised_by(&self, level: &Level) -> bool {
        [&self.own].into_iter().chain(&self.others).any(|change| weight(level, change) > 0)
    }

    fn lowers(&self, levels: &[Level]) -> bool {
        levels.iter().take_while(|level| !self.is_raised_by(level)).any(|level| weight(level, &self.own) < 0)
    }
}

struct Survey {
    effects: Vec<Effect>,
    /// For the samples that are away from the goal, the effects that are possible.
    options: BTreeSet<BTreeSet<usize>>,
    /// For each rule, how many samples at the goal enable it.
    idling: Vec<usize>,
}

fn survey(system: &System, aim: &Aim, samples: &[Rc<State>], budget: &Budget) -> Result<Survey, Stop> {
    let (mut machine, mut ids, mut options) = (Machine::new(system), BTreeMap::new(), BTreeSet::new());
    let away = Step { name: String::new(), origin: 0, parameters: Vec::new(), guard: aim.away, updates: Vec::new() };
    let mut idling = vec![0; system.moves.len()];
    let firings: Vec<_> = system.moves.iter().map(|rule| Firings::new(&mut machine, &rule.named)).collect();
    for sample in samples {
        budget.check()?;
        let mut possible = BTreeSet::new();
        for (rule, firings) in firings.iter().enumerate() {
            for (arguments, next) in firings.of(&mut machine, sample) {
                let (effect, count) = (effect(&machine, rule, &arguments, [sample, &next]), ids.len());
                possible.insert((*ids.entry(effect).or_insert(count), rule));
            }
        }
        if machine.is_enabled(&away, &[], sample) {
            options.insert(possible.into_iter().map(|(id, _)| id).collect());
        } else {
            possible.into_iter().for_each(|(_, rule)| idling[rule] += 1);
        }
    }
    let effects: BTreeMap<_, _> = ids.into_iter().map(|(effect, id)| (id, effect)).collect();
    Ok(Survey { effects: effects.into_values().collect(), options, idling })
}

fn effect(machine: &Machine, rule: usize, arguments: &[Datum], states: [&State; 2]) -> Effect {
    let (mut effect, processes) = (Effect { rule, own: Change::new(), others: BTreeSet::new() }, states[0].processes);
    for variable in machine.system.moves[rule].named.updates.iter().map(|update| update.variable) {
        for indices in machine.indices(processes, variable) {
            let [old, new] = states.map(|state| {
                (variable, state.cells[machine.address(processes, variable, indices.iter().copied())].min(MEMBER))
            });
            if old != new && indices.iter().all(|&index| arguments.contains(&(MEMBER + Datum::from(index)))) {
                [(old, -1), (new, 1)]
                    .into_iter()
                    .for_each(|(feature, count)| *effect.own.entry(feature).or_default() += count);
            } else if old != new {
                effect.others.insert(Change::from([(old, -1), (new, 1)]));
            }
        }
    }
    effect.own.retain(|_, count| *count != 0);
    effect
}

pub fn infer(
    system: &System,
    aim: &Aim,
    samples: &[Rc<State>],
    stated: &[String],
    budget: &Budget,
) -> Result<Option<Ranking>, Stop> {
    let Survey { effects, options, mut idling } = survey(system, aim, samples, budget)?;
    for (rule, _) in system.moves.iter().enumerate().filter(|(_, rule)| stated.contains(&rule.exact.name)) {
        idling[rule] = 0;
    }
    let is_useful = |&id: &usize| !effects[id].own.is_empty();
    let all = &effects;
    let of_rule = |rule: usize| (0..all.len()).filter(move |&id| all[id].rule == rule).filter(is_useful);
    let covers = |chosen: &BTreeSet<usize>| options.iter().all(|possible| !possible.is_disjoint(chosen));
    let mut chosen: BTreeSet<_> = (0..idling.len()).filter(|&rule| idling[rule] == 0).flat_map(of_rule).collect();
    while !covers(&chosen) {
        let wanted =
            options.iter().filter(|possible| possible.is_disjoint(&chosen)).flatten().copied().filter(is_useful);
        let Some(rule) = wanted.map(|id| effects[id].rule).min_by_key(|&rule| idling[rule]) else { return Ok(None) };
        chosen.extend(of_rule(rule));
    }
    let levels = loop {
        budget.check()?;
        let (levels, mut left) = levels(chosen.iter().map(|&id| (id, &effects[id])).collect());
        if left.is_empty() {
            break levels;
        }
        left.sort_by_key(|&id| std::cmp::Reverse((idling[effects[id].rule], effects[id].rule)));
        let whole = left.iter().map(|&id| of_rule(effects[id].rule).collect::<BTreeSet<_>>());
        let mut fewer = whole.chain(left.iter().map(|&id| BTreeSet::from([id]))).map(|dropped| &chosen - &dropped);
        let Some(fewer) = fewer.find(covers) else { return Ok(None) };
        chosen = fewer;
    };
    let rules: BTreeSet<_> = chosen.iter().map(|&id| effects[id].rule).collect();
    let always = |rule| effects.iter().filter(|effect| effect.rule == rule).all(|effect| effect.lowers(&levels));
    let weights = |level: &Level| {
        let variables: BTreeSet<_> = level.keys().map(|(variable, _)| *variable).collect();
        let atoms = variables
            .into_iter()
            .flat_map(|variable| system[variable].domain.atoms.iter().map(move |&atom| (variable, atom)));
        let of = |variable, datum| level.get(&(variable, datum)).copied().unwrap_or(0);
        let weight = |(variable, atom): (VariableId, AtomId)| Weight {
            variable,
            atom,
            weight: (of(variable, atom.0) - of(variable, MEMBER)) as i16,
        };
        atoms.map(weight).filter(|weight| weight.weight != 0).collect()
    };
    let helpful = rules.into_iter().map(|rule| Helpful { rule, always: always(rule) }).collect();
    Ok(Some(Ranking { property: aim.property, helpful, levels: levels.iter().map(weights).collect() }))
}

/// As many levels as lower some of the effects, and the effects that none lowers.
fn levels(mut left: Vec<(usize, &Effect)>) -> (Vec<Level>, Vec<usize>) {
    let mut levels = Vec::new();
    while let Some(level) = level(&left) {
        left.retain(|(_, effect)| weight(&level, &effect.own) >= 0);
        levels.push(level);
    }
    (levels, left.into_iter().map(|(id, _)| id).collect())
}

/// Small whole weights that lower some of the effects and raise none.
fn level(effects: &[(usize, &Effect)]) -> Option<Level> {
    let own: BTreeSet<_> = effects.iter().map(|(_, effect)| &effect.own).collect();
    let others: BTreeSet<_> = effects.iter().flat_map(|(_, effect)| &effect.others).collect();
    let (mut problem, mut variables) = (Problem::new(OptimizationDirection::Minimize), BTreeMap::new());
    for (change, may_lower) in
        own.iter().map(|change| (change, true)).chain(others.iter().map(|change| (change, false)))
    {
        let mut term = |(&feature, &count)| {
            (*variables.entry(feature).or_insert_with(|| problem.add_var(1.0, (0.0, 1_000.0))), count as f64)
        };
        let mut terms: Vec<_> =
            change.iter().map(|(feature, count): (&Feature, &i64)| term((feature, count))).collect();
        terms.extend(may_lower.then(|| (problem.add_var(-10_000.0, (0.0, 1.0)), 1.0)));
        problem.add_constraint(terms, ComparisonOp::Le, 0.0);
    }
    let outcome = problem.solve().ok()?;
    let solution = outcome.solution()?;
    let scaled = |scale| -> Level {
        let weights = variables
            .iter()
            .map(|(&feature, &variable)| (feature, (solution.var_value(variable) * f64::from(scale)).round() as i64));
        weights.filter(|(_, weight)| *weight != 0).collect()
    };
    let is_exact = |scale: &u8| {
        variables
            .values()
            .map(|&variable| solution.var_value(variable) * f64::from(*scale))
            .all(|x| (x - x.round()).abs() < 1e-4)
    };
    let scales = (1..=MOST_SCALE).filter(is_exact).chain(1..=MOST_SCALE);
    scales.map(scaled).find(|level| {
        !effects.iter().any(|(_, effect)| effect.is_raised_by(level)) && own.iter().any(|own| weight(level, own) < 0)
    })
}
