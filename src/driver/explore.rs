//! `explore`: checks one instance of a model.

use super::outcome::{Answer, Outcome};
use super::workers::Workers;
use super::{start, unreached};
use crate::budget::Budget;
use crate::check::{self, Violated};
use crate::engine::explicit::{self, Machine, Plan, Plugins, Reduction, Report, Settings, Strategy};
use crate::model::{Fairness, Language, Model, PropertyId, PropertyKind, Rule, TypeId};
use crate::source::{Diagnostic, Severity, Span};
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// How many more states are visited after the first violation, to decide the other properties.
const PERSISTENCE: u64 = 100_000;
/// The length of a random walk, unless `--depth` gives one.
const WALK_DEPTH: u32 = 1_000;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Switch {
    #[default]
    On,
    Off,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Engine {
    #[default]
    Explicit,
    Symbolic,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum SearchOrder {
    /// Breadth first, in parallel; traces are shortest
    #[default]
    Bfs,
    /// Depth first
    Dfs,
    /// Random walks, which can only find bugs
    Random,
}

#[derive(Clone, Default)]
pub struct Options {
    /// Empty for all.
    pub properties: Vec<PropertyId>,
    pub engine: Engine,
    pub symmetry: Switch,
    pub por: Switch,
    pub deadlock: Switch,
    pub fairness: Fairness,
    pub search: SearchOrder,
    /// The most steps in a run.
    pub depth: Option<u32>,
    /// How many random walks to take, and their seed.
    pub walks: u64,
    pub seed: u64,
    pub hash_compaction: bool,
    pub workers: Workers,
    pub plugins: Option<Plugins>,
}

pub fn explore(model: &Arc<Model>, options: &Options, budget: &Budget) -> Outcome {
    judge(model, options, budget).unwrap_or_else(Outcome::from)
}

fn judge(model: &Arc<Model>, options: &Options, budget: &Budget) -> Result<Outcome, Diagnostic> {
    let is_default = |id: &PropertyId| match model[*id].kind {
        _ if model.on_request.contains(id) => false,
        PropertyKind::Deadlock => options.deadlock == Switch::On,
        _ => true,
    };
    let is_wanted =
        |id: &PropertyId| if options.properties.is_empty() { is_default(id) } else { options.properties.contains(id) };
    let properties: Vec<_> = model.property_ids().filter(is_wanted).collect();
    let (temporal, others): (Vec<_>, Vec<_>) = properties.iter().partition(|&&id| model[id].is_temporal());
    let mut outcome = match options.engine {
        _ if others.is_empty() => Outcome::undecided(),
        Engine::Explicit => explore_explicitly(model, &others, options, budget)?,
        Engine::Symbolic if others.iter().any(|&id| explicit::liveness_of_each(model, id).is_some()) => {
            return Err(Diagnostic::general("a liveness property with parameters needs --engine explicit"));
        }
        Engine::Symbolic => super::symbolic::explore(model, &others, options, budget)?,
    };
    // The process that started a helper decides these alone.
    if !temporal.is_empty() && !options.workers.is_helper() {
        super::temporal::decide(model, &temporal, options, budget, &mut outcome)?;
    }
    let skipped = model.property_ids().filter(|id| !properties.contains(id));
    let skipped: Vec<_> = skipped.map(|id| format!("`{}`", model[id].name)).collect();
    if !skipped.is_empty() {
        outcome.scope.push(format!("Not checked: {}.", skipped.join(", ")));
    }
    Ok(outcome)
}

/// A search whose traces have been through the checker.
pub(super) struct Explored {
    pub report: Report,
    pub violations: Vec<Violated>,
    /// Why a property with no violation may not hold.
    pub doubt: Option<Diagnostic>,
    pub symmetric: Vec<TypeId>,
    pub is_reduced: bool,
    pub warnings: Vec<Diagnostic>,
}

pub(super) fn explicit_search(model: &Arc<Model>, settings: Settings, plan: &Plan, budget: &Budget) -> Explored {
    let mut machine = Machine::audited(model, settings);
    let search = |machine: &mut Machine| {
        let observed: Vec<_> = model.property_ids().filter(|&id| machine.property(id).is_some()).collect();
        machine.reduction = plan.reduce.then(|| Reduction::new(machine, &observed)).flatten();
        explicit::search(machine, plan, budget)
    };
    let mut report = search(&mut machine);
    if report.ordered.is_some() {
        machine = Machine::new(model, settings);
        report = search(&mut machine);
    }
    let (mut violations, mut refusal) = (Vec::new(), None);
    for (&property, trace) in &report.broken {
        // Replaying a finite trace is quick, and a bug found just before a limit still counts.
        let is_finite = !matches!(model[property].kind, PropertyKind::Liveness(_));
        let budget = if is_finite { &Budget::unlimited() } else { budget };
        match trace.as_ref().map(|trace| check::trace(model, trace, budget)) {
            Some(Ok(replayed)) => violations.push(replayed),
            Some(Err(rejection)) => refusal = Some(format!("a trace was not confirmed: {rejection}")),
            None => refusal = Some("a trace could not be rebuilt".to_string()),
        }
    }
    let symmetric = machine.symmetric_types().to_vec();
    // Which of several faults comes first, and whether any does, may differ within an orbit.
    let is_fault = |id: &PropertyId| *id != PropertyId::DEADLOCK && machine.property(*id).is_none();
    let is_open = !settings.lazy && report.gap.is_none() && violations.len() < plan.properties.len();
    let hidden_fault = report.ignored.iter().any(is_fault) || is_open && report.broken.keys().any(is_fault);
    if !symmetric.is_empty() && report.stopped.is_none() && (refusal.is_some() || hidden_fault) {
        let mut explored = explicit_search(model, Settings { symmetry: false, ..settings }, plan, budget);
        let message = "symmetry is off: a run-time error may depend on the order of a loop or quantifier";
        explored.warnings.push(Diagnostic { severity: Severity::Warning, ..Diagnostic::general(message) });
        return explored;
    }
    let stopped = report.stopped.as_ref().map(|stop| match report.depth {
        Some(depth) if plan.strategy == Strategy::BreadthFirst && report.gap.is_none() => {
            format!("{stop} after {} states; depth {depth} was fully searched", report.states)
        }
        _ => format!("{stop} after {} states", report.states),
    });
    let doubt = stopped.or(refusal).map(Diagnostic::general).or_else(|| report.gap.clone());
    let doubt = doubt.map(|doubt| Diagnostic { severity: Severity::Unsupported, ..doubt });
    Explored {
        report,
        violations,
        doubt,
        symmetric,
        is_reduced: machine.reduction.is_some(),
        warnings: machine.warnings,
    }
}

fn explore_explicitly(
    model: &Arc<Model>,
    properties: &[PropertyId],
    options: &Options,
    budget: &Budget,
) -> Result<Outcome, Diagnostic> {
    let (strategy, depth) = match options.search {
        SearchOrder::Bfs => (Strategy::BreadthFirst, options.depth),
        SearchOrder::Dfs => (Strategy::DepthFirst, options.depth),
        SearchOrder::Random => {
            (Strategy::Simulation { walks: options.walks, seed: options.seed }, options.depth.or(Some(WALK_DEPTH)))
        }
    };
    let job = || format!("{model:?} {properties:?} {:?}", [options.symmetry, options.por].map(|it| it == Switch::On));
    let plan = Plan {
        cluster: options.workers.connect(job)?.map(Arc::new),
        plugins: options.plugins.clone(),
        properties: properties.to_vec(),
        strategy,
        depth,
        spell: None,
        hash_compaction: options.hash_compaction,
        persistence: if options.search == SearchOrder::Random { 0 } else { PERSISTENCE },
        parallel: true,
        reduce: options.por == Switch::On
            && depth.is_none()
            && !properties.iter().any(|&id| matches!(model[id].kind, PropertyKind::Liveness(_))),
        most_states: None,
    };
    let settings =
        Settings { symmetry: options.symmetry == Switch::On && options.search != SearchOrder::Random, lazy: false };
    let marked = unreached::marked(model);
    let mut explored = explicit_search(&marked, settings, &plan, budget);
    let long_traces = super::reduction::shorten(model, settings, &plan, budget, &mut explored);
    let report = &explored.report;
    if report.states == 0 && report.broken.is_empty() && explored.doubt.is_none() {
        return Err(start::lacking(model));
    }
    let mut outcome = Outcome::undecided();
    for &id in properties {
        let replayed = explored.violations.iter().find(|replayed| replayed.trace().property == id);
        let answer = match Answer::of_search(replayed.cloned(), doubt(model, id, &explored)) {
            Answer::Holds if matches!(model[id].kind, PropertyKind::Cover(_)) && !report.covered.contains(&id) => {
                Answer::uncovered(&model[id])
            }
            answer => answer,
        };
        outcome.add(&model[id].name, answer);
    }
    // A firing that ends in an error marks nothing.
    let is_fault = |&id: &PropertyId| model[id].is_safety() && !matches!(model[id].kind, PropertyKind::Invariant(_));
    if explored.doubt.is_none() && !report.broken.keys().chain(&report.ignored).any(is_fault) {
        let unseen = unreached::marks(&marked).filter(|id| !report.covered.contains(id));
        outcome.unreached = unseen.map(|id| marked[id].span).collect();
    }
    describe(model, &plan, &explored, &mut outcome);
    super::peaks::measure(model, settings, &plan, &explored, budget, &mut outcome);
    outcome.notes.extend(long_traces);
    Ok(outcome)
}

/// Why a property that has no violation cannot be said to hold.
fn doubt(model: &Model, id: PropertyId, explored: &Explored) -> Option<Diagnostic> {
    let (property, report) = (&model[id], &explored.report);
    let cause = match property.kind {
        PropertyKind::Cover(_) if report.covered.contains(&id) => return None,
        _ if explored.doubt.is_some() => return explored.doubt.clone(),
        _ if report.undecided.contains(&id) => "cannot be evaluated in some reachable state",
        _ => return None,
    };
    Some(Diagnostic::unsupported(property.span, format!("`{}` {cause}", property.name)))
}

/// Adds the figures, and the sentences that say what the verdict covers.
fn describe(model: &Model, plan: &Plan, explored: &Explored, outcome: &mut Outcome) {
    let report = &explored.report;
    outcome.warnings.clone_from(&explored.warnings);
    outcome.coverage = model.rules.iter().map(|rule| rule.name.clone()).zip(report.fired.iter().copied()).collect();
    outcome.statistics.push(("rules_fired", report.fired.iter().sum::<u64>().into()));
    outcome.statistics.push(("depth", report.depth.unwrap_or(0).into()));
    let is_simulation = matches!(plan.strategy, Strategy::Simulation { .. });
    outcome.states = (!is_simulation).then_some(report.states.into());
    outcome.scope.push(instance(model));
    if !explored.symmetric.is_empty() {
        let types: Vec<_> = explored.symmetric.iter().map(|&ty| format!("`{}`", model.type_name(ty))).collect();
        outcome.notes.push(format!("States are counted up to symmetry over {}.", types.join(", ")));
    }
    if explored.is_reduced {
        outcome.notes.push("States are counted after partial-order reduction; --por off counts all.".into());
    }
    if plan.hash_compaction && !is_simulation {
        let risk = ((report.states as f64).powi(2) / 2f64.powi(65)).min(1.0);
        outcome.statistics.push(("omission_probability", risk.into()));
        outcome.scope.push(format!("Hash compaction omits some state with a probability of about {risk:.1e}."));
    }
    if plan.plugins.is_some() {
        outcome.scope.push("The caller's own search order and state store were used.".into());
    } else if plan.strategy != Strategy::BreadthFirst && !explored.violations.is_empty() {
        outcome.notes.push("The trace may not be shortest; --search bfs gives one that is.".into());
    }
    for &id in &report.ignored {
        outcome.notes.push(format!("`{}`, which was not asked for, fails in this instance.", model[id].name));
    }
    if explored.doubt.is_none() {
        outcome.vacuity = idle_rules(model, &report.fired);
    } else if report.stopped == Some(crate::budget::Stop::Memory) {
        outcome.advice.push("Raise --memory, or try --hash-compaction or a smaller instance.".into());
    }
}

/// A sentence for each rule that never fires. In Promela a statement has many rules, for its
/// processes, its partners and `timeout`, and gets a sentence only if none of them fires.
fn idle_rules(model: &Model, fired: &[u64]) -> Vec<String> {
    let mut rules: Vec<(&Rule, u64)> = model.rules.iter().zip(fired.iter().copied()).collect();
    if model.language != Language::Promela {
        rules.retain(|(_, count)| *count == 0);
        return rules.iter().map(|(rule, _)| format!("The rule `{}` never fires.", rule.name)).collect();
    }
    let mut steps = model.processes.steps.iter();
    rules.retain(|_| steps.next().is_none_or(|step| !step.is_implicit));
    let mut settled: FxHashSet<Span> =
        rules.iter().filter(|(_, count)| *count > 0).map(|(rule, _)| rule.span).collect();
    rules.retain(|(rule, _)| settled.insert(rule.span));
    rules.iter().map(|(rule, _)| format!("No step begins at `{}`.", rule.name)).collect()
}

/// The sentence that says which instance a verdict covers.
pub(super) fn instance(model: &Model) -> String {
    let types = (0..model.types.len()).map(TypeId::new).filter(|ty| !model.heaps.contains(ty));
    let sizes = types.map(|ty| &model[ty]).filter(|ty| matches!(ty.kind, crate::model::TypeKind::Scalarset { .. }));
    let sizes: Vec<_> = sizes.filter_map(|ty| Some(format!("`{}` has size {}", ty.name.as_ref()?, ty.count))).collect();
    let separator = if sizes.is_empty() { "" } else { ": " };
    format!("This one instance only{separator}{}.", sizes.join(", "))
}
