//! The search: expand a batch of states, store the successors, judge the new ones, and repeat.
//!
//! Each of the three phases runs in parallel with no locks on the store, and all results are
//! merged in the order that one thread would give, so nothing depends on the number of threads.

use super::liveness::{Graph, liveness_of_each};
use super::machine::{Machine, Settings};
use super::order::{BreadthFirst, DepthFirst, Lean, Order, RandomWalk};
use super::plugins::{PluggedOrder, PluggedStore, Plugins};
use super::store::{Compact, Exact, Log, NO_STATE, POSITION_BITS, POSITION_MASK, Store};
use super::trace::{Finale, rebuild};
use super::worker::{Chunk, Sighting, Worker};
use crate::budget::{Budget, Meter, Stop};
use crate::engine::cluster::Cluster;
use crate::evidence::Trace;
use crate::model::{LocalId, PropertyId, PropertyKind};
use crate::source::Diagnostic;
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

const SHARDS: usize = 1 << (32 - POSITION_BITS);
const CHUNK_STATES: usize = 128;
/// How many states pass between two progress reports.
const REPORT_EVERY: u64 = 1 << 16;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Strategy {
    #[default]
    BreadthFirst,
    DepthFirst,
    /// Random walks, which need a bound on the depth.
    Simulation {
        walks: u64,
        seed: u64,
    },
}

#[derive(Clone, Default)]
pub struct Plan {
    /// What to decide; temporal properties are ignored.
    pub properties: Vec<PropertyId>,
    pub strategy: Strategy,
    /// The most steps in a run.
    pub depth: Option<u32>,
    /// The steps in a spell, if the walks are to be [lopsided](Lean).
    pub spell: Option<u32>,
    pub hash_compaction: bool,
    /// How many more states to visit after the first violation, for the other properties' sake.
    pub persistence: u64,
    pub parallel: bool,
    /// Whether to give the machine a partial-order reduction.
    pub reduce: bool,
    /// The number of states at which to give up.
    pub most_states: Option<u64>,
    /// The processes that share the search, which is then exact and breadth first.
    pub cluster: Option<Arc<Cluster>>,
    /// An order and a store that replace those of the strategy.
    pub plugins: Option<Plugins>,
}

#[derive(Default)]
pub struct Report {
    pub states: u64,
    /// The greatest depth of a state that was expanded. Breadth first, no shorter run is left.
    pub depth: Option<u32>,
    /// How often each rule fired.
    pub fired: Vec<u64>,
    /// The most that each [buffer](crate::analysis::buffers) held.
    pub peaks: Vec<u64>,
    /// The first trace found for each broken property; `None` if no run follows its path.
    pub broken: BTreeMap<PropertyId, Option<Trace>>,
    pub covered: BTreeSet<PropertyId>,
    /// Properties whose evaluation faults in some state.
    pub undecided: BTreeSet<PropertyId>,
    /// Properties that broke but were not asked for.
    pub ignored: BTreeSet<PropertyId>,
    /// The variable of a loop whose order was seen to matter; the search is then worth nothing.
    pub ordered: Option<LocalId>,
    /// Why some reachable states may not have been visited.
    pub gap: Option<Diagnostic>,
    /// What ended the search early, if the budget or the store did.
    pub stopped: Option<Stop>,
}

impl Report {
    pub(super) fn raise_peaks(&mut self, peaks: &[u64]) {
        self.peaks.resize(peaks.len(), 0);
        self.peaks.iter_mut().zip(peaks).for_each(|(peak, &other)| *peak = other.max(*peak));
    }
}

pub fn search(machine: &Machine, plan: &Plan, budget: &Budget) -> Report {
    let words = machine.words();
    let mut report = match (&plan.plugins, plan.strategy) {
        (Some(plugins), _) => search_in(&|| PluggedStore::new((plugins.store)()), machine, plan, budget),
        (_, Strategy::Simulation { .. }) => search_in(&|| Log(Exact::new(words)), machine, plan, budget),
        _ if plan.hash_compaction => search_in(&|| Compact(Exact::new(1)), machine, plan, budget),
        _ => search_in(&|| Exact::new(words), machine, plan, budget),
    };
    if report.gap.is_none() && report.stopped.is_none() {
        report.stopped = check_liveness(machine, plan, &mut report, budget).err();
    }
    report
}

fn check_liveness(machine: &Machine, plan: &Plan, report: &mut Report, budget: &Budget) -> Result<(), Stop> {
    let is_open = |id: &&PropertyId| {
        matches!(machine.model[**id].kind, PropertyKind::Liveness(_)) && !report.undecided.contains(id)
    };
    let open: Vec<_> = plan.properties.iter().filter(is_open).collect();
    if !open.is_empty() {
        let needs_names = !machine.symmetric_types().is_empty()
            && open.iter().any(|&&id| liveness_of_each(machine.model, id).is_some());
        let plain = needs_names.then(|| Machine::new(machine.model, Settings::default()));
        let machine = plain.as_ref().unwrap_or(machine);
        let graph = Graph::new(machine, budget)?;
        for &property in open {
            if let Some(state) = graph.first_doomed(machine, property, budget)? {
                report.broken.insert(property, graph.trace(machine, property, state));
            }
        }
    }
    Ok(())
}

fn search_in<S: Store>(shard: &(dyn Fn() -> S + Sync), machine: &Machine, plan: &Plan, budget: &Budget) -> Report {
    let model = machine.model;
    // Evaluating any predicate may break a built-in property or an assertion.
    let faults_count = plan
        .properties
        .iter()
        .any(|&id| matches!(model[id].kind, PropertyKind::Range | PropertyKind::Undefined | PropertyKind::Assertion));
    let is_evaluated = |id: &PropertyId| {
        machine.property(*id).is_some() && (plan.properties.contains(id) || faults_count && model[*id].is_safety())
    };
    let predicates: Vec<_> = model.property_ids().filter(is_evaluated).collect();
    if let Some(cluster) = &plan.cluster {
        return super::distributed::search(machine, plan, &predicates, cluster, budget);
    }
    let mut traversal = Traversal {
        shard,
        machine,
        plan,
        budget,
        predicates: &predicates,
        idle: Mutex::default(),
        shards: Vec::new(),
        report: Report::default(),
        quit_at: plan.most_states.unwrap_or(u64::MAX),
        lean: None,
    };
    let result = match plan.strategy {
        _ if let Some(plugins) = &plan.plugins => traversal.run_plugged(plugins),
        Strategy::BreadthFirst => traversal.run(&mut BreadthFirst::new(machine.instances.len(), machine.words())),
        Strategy::DepthFirst => traversal.run(&mut DepthFirst::default()),
        Strategy::Simulation { walks, seed } => traversal.simulate(walks, &mut RandomWalk::new(seed)),
    };
    let mut report = Report { stopped: result.err(), fired: vec![0; model.rules.len()], ..traversal.report };
    for worker in traversal.idle.into_inner().expect("no worker panics") {
        report.fired.iter_mut().zip(&worker.fired).for_each(|(total, part)| *total += part);
        report.raise_peaks(&worker.peaks);
        if worker.runner.sampled() {
            report.gap = Some(Diagnostic::general("only a few values were tried for the unbounded integers"));
        }
    }
    report
}

/// One pass over the reachable states, in this process, with stores of type `S`.
struct Traversal<'a, S> {
    shard: &'a (dyn Fn() -> S + Sync),
    machine: &'a Machine<'a>,
    plan: &'a Plan,
    budget: &'a Budget,
    predicates: &'a [PropertyId],
    idle: Mutex<Vec<Worker<'a>>>,
    /// A state's number is its shard above its position there.
    shards: Vec<S>,
    report: Report,
    /// The number of states at which the search gives up on the properties that are left.
    quit_at: u64,
    lean: Option<Lean>,
}

impl<'a, S: Store> Traversal<'a, S> {
    fn simulate(&mut self, walks: u64, order: &mut RandomWalk) -> Result<(), Stop> {
        self.report.gap = Some(Diagnostic::general("a simulation can find bugs, but not show that there are none"));
        for seed in 0..walks {
            self.lean = self.plan.spell.map(|spell| Lean { seed, spell });
            self.run(order)?;
            if !self.report.broken.is_empty() || self.report.states == 0 {
                break;
            }
        }
        Ok(())
    }

    fn run_plugged(&mut self, plugins: &Plugins) -> Result<(), Stop> {
        let mut order = PluggedOrder::new((plugins.order)(), self.machine.words() + 1);
        self.run(&mut order)?;
        if order.waiting != 0 {
            self.report.gap.get_or_insert(Diagnostic::general("the search order did not give every state back"));
        } else if !(plugins.store)().is_exact() {
            self.report.gap.get_or_insert(Diagnostic::general("the state store may have taken two states for one"));
        }
        Ok(())
    }

    fn run(&mut self, order: &mut dyn Order) -> Result<(), Stop> {
        let size = if S::RECALLS { 1 } else { self.machine.words() + 1 };
        self.shards = (0..SHARDS).map(|_| (self.shard)()).collect();
        let (mut chunks, mut batch, mut depth) = (Vec::new(), &[][..], 0);
        loop {
            let count = batch.len().div_ceil(CHUNK_STATES * size).max(1);
            chunks.resize_with(count.max(chunks.len()), Chunk::default);
            let (chunks, before) = (&mut chunks[..count], self.report.states);
            let parallel = self.plan.parallel && count >= 4 && rayon::current_num_threads() > 1;
            self.each(chunks, parallel, |worker, at, chunk| {
                self.expand(worker, batch.chunks(CHUNK_STATES * size).nth(at).unwrap_or_default(), chunk)
            });
            self.budget.check()?;
            self.store(chunks, parallel)?;
            self.each(chunks, parallel, |worker, _, chunk| worker.judge(depth, chunk, !S::RECALLS));
            self.budget.check()?;
            for chunk in chunks.iter() {
                self.report.states += (chunk.fresh.len() / size) as u64;
                order.put(&chunk.fresh);
            }
            chunks.iter_mut().flat_map(|chunk| chunk.sightings.drain(..)).for_each(|sighting| self.note(sighting));
            if before / REPORT_EVERY != self.report.states / REPORT_EVERY {
                self.budget.progress(|| format!("{} states, depth {depth}", self.report.states));
            }
            loop {
                batch = order.take(size);
                let Some(first) = batch.first() else { return Ok(()) };
                if self.report.states >= self.quit_at {
                    let end = if self.report.broken.is_empty() { "its limit on states" } else { "a violation" };
                    self.report.gap.get_or_insert(Diagnostic::general(format!("the search ended at {end}")));
                    return Ok(());
                }
                depth = (first >> 32) as u32;
                self.report.depth = self.report.depth.max(Some(depth));
                if self.plan.depth.is_none_or(|most| depth < most) {
                    break;
                }
                self.report
                    .gap
                    .get_or_insert_with(|| Diagnostic::general(format!("the depth bound of {depth} was reached")));
            }
            depth += 1;
        }
    }

    fn expand(&self, worker: &mut Worker, waiting: &[u64], chunk: &mut Chunk) {
        worker.lean = self.lean;
        if !S::RECALLS {
            return worker.expand(waiting, chunk);
        }
        let mut records = Vec::with_capacity(waiting.len() * (self.machine.words() + 1));
        for &header in waiting {
            let (shard, position) = self.locate(header as u32);
            records.push(header);
            records.extend(shard.recall(position).iter().copied());
        }
        worker.expand(&records, chunk);
    }

    fn locate(&self, number: u32) -> (&S, u32) {
        (&self.shards[(number >> POSITION_BITS) as usize], number & POSITION_MASK)
    }

    fn each(&self, chunks: &mut [Chunk], parallel: bool, job: impl Fn(&mut Worker, usize, &mut Chunk) + Sync) {
        let work = |(at, chunk): (usize, &mut Chunk)| {
            let idle = || self.idle.lock().expect("no worker panics");
            let deadlock = || self.plan.properties.contains(&PropertyId::DEADLOCK);
            let worker = idle().pop();
            let mut worker =
                worker.unwrap_or_else(|| Worker::new(self.machine, self.predicates, deadlock(), self.budget));
            job(&mut worker, at, chunk);
            idle().push(worker);
        };
        if parallel {
            chunks.par_iter_mut().enumerate().with_max_len(1).for_each(work);
        } else {
            chunks.iter_mut().enumerate().for_each(work);
        }
    }

    /// Each thread takes some shards, and inserts the successors that belong to them, in order.
    fn store(&mut self, chunks: &[Chunk], parallel: bool) -> Result<(), Stop> {
        /// How many insertions cover the time that a fetch from memory takes.
        const AHEAD: usize = 12;
        let (size, budget) = (self.machine.words() + 1, self.budget);
        let share = if parallel { SHARDS.div_ceil(rayon::current_num_threads()) } else { SHARDS };
        let insert = |(part, shards): (usize, &mut [S])| {
            let shard = |hash: u64| (hash as usize % SHARDS).wrapping_sub(part * share);
            let (mut own, mut meter) = (Vec::new(), Meter::default());
            for chunk in chunks {
                let mut count = 0;
                own.resize(chunk.hashes.len(), (0, 0));
                for (at, &hash) in chunk.hashes.iter().enumerate() {
                    own[count] = (at, hash);
                    count += usize::from(shard(hash) < shards.len());
                }
                let own = &own[..count];
                own.iter().take(2 * AHEAD).for_each(|&(_, hash)| shards[shard(hash)].touch(hash, false));
                for (turn, &(at, hash)) in own.iter().enumerate() {
                    for (ahead, deep) in [(2 * AHEAD, false), (AHEAD, true)] {
                        if let Some(&(_, hash)) = own.get(turn + ahead) {
                            shards[shard(hash)].touch(hash, deep);
                        }
                    }
                    let record = &chunk.successors[at * size..][..size];
                    if let (position, true) =
                        shards[shard(hash)].insert(hash, &record[1..], record[0] as u32, budget)?
                    {
                        chunk.numbers[at].store((hash as u32) << POSITION_BITS | position, Relaxed);
                        meter.wrote(record, budget);
                    }
                    if turn % 64 == 0 {
                        budget.check()?;
                    }
                }
            }
            Ok(())
        };
        if parallel {
            self.shards.par_chunks_mut(share).enumerate().try_for_each(insert)
        } else {
            insert((0, &mut self.shards))
        }
    }

    fn note(&mut self, sighting: Sighting) {
        let report = &mut self.report;
        match sighting {
            Sighting::Covered(property) => drop(report.covered.insert(property)),
            Sighting::Undecided(property) => drop(report.undecided.insert(property)),
            Sighting::Ordered(variable) => {
                report.ordered.get_or_insert(variable);
                report.gap.get_or_insert(Diagnostic::general("the result of a loop depends on its order"));
                self.quit_at = 0;
            }
            Sighting::Limit(cause) => drop(report.gap.get_or_insert(cause)),
            Sighting::Broken { property, .. } if report.broken.contains_key(&property) => {}
            Sighting::Broken { property, .. } if !self.plan.properties.contains(&property) => {
                report.ignored.insert(property);
            }
            Sighting::Broken { property, state, finale } => {
                let trace = self.trace(property, state, finale);
                self.report.broken.insert(property, trace);
                let is_over = self.report.broken.len() == self.plan.properties.len();
                self.quit_at = self.quit_at.min(self.report.states + if is_over { 0 } else { self.plan.persistence });
            }
        }
    }

    fn trace(&self, property: PropertyId, mut state: u32, finale: Finale) -> Option<Trace> {
        let mut path = Vec::new();
        while state != NO_STATE {
            let (shard, position) = self.locate(state);
            path.push((shard, position));
            state = shard.parent(position);
        }
        path.reverse();
        rebuild(self.machine, property, path.len(), |at, state| path[at].0.matches(path[at].1, state), finale)
    }
}
