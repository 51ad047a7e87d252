//! Breadth-first search by several processes, each of which stores the states that hash to it.
//!
//! All workers run the same loop: expand a batch, send each successor to its owner, store and judge
//! what arrived, and share what was seen. So all end with the same report.

use super::machine::Machine;
use super::search::{Plan, Report};
use super::store::{Exact, NO_STATE, POSITION_BITS, POSITION_MASK, Store, hash};
use super::trace::{Finale, rebuild};
use super::worker::{Chunk, Sighting, Worker};
use crate::budget::{Budget, Stop};
use crate::engine::cluster::Cluster;
use crate::evidence::Trace;
use crate::model::{LocalId, PropertyId};
use crate::source::Diagnostic;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU32;

const SHARDS: usize = 1 << (32 - POSITION_BITS);
/// The most words that a worker expands in one round.
const BATCH_WORDS: usize = 1 << 15;

/// What one worker has seen in one round.
#[derive(Default, Serialize, Deserialize)]
struct News {
    states: u64,
    /// Whether it has states left to expand at this depth, and at the next.
    busy: bool,
    deeper: bool,
    /// For each property, the first state that breaks it and how.
    broken: BTreeMap<u32, (u32, Break)>,
    covered: Vec<u32>,
    undecided: Vec<u32>,
    ordered: Option<u32>,
    gap: Option<String>,
    stop: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Break {
    State,
    Predicate(u32),
    Firing,
}

/// One process's part in the search.
struct Participant<'a> {
    machine: &'a Machine<'a>,
    plan: &'a Plan,
    cluster: &'a Cluster,
    budget: &'a Budget,
    worker: Worker<'a>,
    chunk: Chunk,
    /// The states, and the worker that has each one's parent.
    shards: Vec<(Exact, Vec<u8>)>,
    report: Report,
    quit_at: u64,
}

pub fn search(machine: &Machine, plan: &Plan, predicates: &[PropertyId], cluster: &Cluster, budget: &Budget) -> Report {
    let mut own = Participant {
        machine,
        plan,
        cluster,
        budget,
        worker: Worker::new(machine, predicates, plan.properties.contains(&PropertyId::DEADLOCK), budget),
        chunk: Chunk::default(),
        shards: (0..SHARDS).map(|_| (Exact::new(machine.words()), Vec::new())).collect(),
        report: Report { fired: vec![0; machine.model.rules.len()], ..Report::default() },
        quit_at: plan.most_states.unwrap_or(u64::MAX),
    };
    let result = own.run();
    let shared = cluster.share(&(own.worker.fired.clone(), own.worker.peaks.clone()));
    for (fired, peaks) in shared.iter().flatten() {
        own.report.raise_peaks(peaks);
        own.report.fired.iter_mut().zip(fired).for_each(|(total, part)| *total += part);
    }
    Report { stopped: result.err().or(shared.err()), ..own.report }
}

impl Participant<'_> {
    fn run(&mut self) -> Result<(), Stop> {
        let (machine, size) = (self.machine, self.machine.words() + 1);
        let kind = (machine.symmetric_types().len(), machine.audited.len(), machine.reduction.is_some());
        if self.cluster.share(&kind)?.iter().any(|other| *other != kind) {
            return Err(Stop::Limit("the workers are out of step".into()));
        }
        let (mut level, mut next, mut depth) = (Vec::new(), Vec::new(), 0);
        loop {
            let batch = level.split_off(level.len().saturating_sub(BATCH_WORDS.next_multiple_of(size)));
            let mut mail = vec![Vec::new(); self.cluster.workers()];
            // An empty batch stands for the initial states.
            if !batch.is_empty() || depth == 0 && self.cluster.index() == 0 {
                self.worker.expand(&batch, &mut self.chunk);
                for (record, hash) in self.chunk.successors.chunks_exact(size).zip(&self.chunk.hashes) {
                    // These bits of the hash choose neither a shard nor a bucket.
                    let owner = (*hash as u32 & POSITION_MASK) as usize / SHARDS % mail.len();
                    mail[owner].extend_from_slice(record);
                }
            }
            let mail = self.cluster.round(mail)?;
            let stored = self.store(&mail);
            self.worker.judge(depth, &mut self.chunk, true);
            next.extend_from_slice(&self.chunk.fresh);
            let stop = stored.and(self.budget.check()).err().map(|stop| stop.to_string());
            let news = News { busy: !level.is_empty(), deeper: !next.is_empty(), stop, ..self.news() };
            let all = self.cluster.share(&news)?;
            all.iter().enumerate().try_for_each(|(worker, news)| self.hear(worker, news))?;
            if let Some((worker, stop)) = all.iter().enumerate().find_map(|(at, news)| Some((at, news.stop.as_ref()?)))
            {
                return Err(Stop::Limit(format!("in worker {worker}, {stop}")));
            } else if all.iter().all(|news| !news.busy && !news.deeper) {
                return Ok(());
            } else if self.report.states >= self.quit_at {
                self.report.gap.get_or_insert(Diagnostic::general("the search ended at a violation"));
                return Ok(());
            } else if all.iter().all(|news| !news.busy) {
                self.report.depth = Some(depth);
                (level, depth) = (std::mem::take(&mut next), depth + 1);
            }
            self.budget.progress(|| format!("{} states, depth {depth}", self.report.states));
        }
    }

    /// Leaves the records that were new in the chunk, with their numbers.
    fn store(&mut self, mail: &[Vec<u64>]) -> Result<(), Stop> {
        self.chunk.successors.clear();
        self.chunk.numbers.clear();
        for (sender, records) in mail.iter().enumerate() {
            for record in records.chunks_exact(self.machine.words() + 1) {
                let hash = hash(&record[1..]);
                let (states, homes) = &mut self.shards[hash as usize % SHARDS];
                if let (position, true) = states.insert(hash, &record[1..], record[0] as u32, self.budget)? {
                    homes.push(sender as u8);
                    self.chunk.successors.extend_from_slice(record);
                    self.chunk.numbers.push(AtomicU32::new((hash as u32) << POSITION_BITS | position));
                }
            }
        }
        Ok(())
    }

    fn news(&mut self) -> News {
        let mut news = News { states: self.chunk.numbers.len() as u64, ..News::default() };
        let add = |ids: &mut Vec<u32>, id: PropertyId| ids.extend((!ids.contains(&id.0)).then_some(id.0));
        for sighting in self.chunk.sightings.drain(..) {
            match sighting {
                Sighting::Covered(property) => add(&mut news.covered, property),
                Sighting::Undecided(property) => add(&mut news.undecided, property),
                Sighting::Ordered(variable) => news.ordered = news.ordered.or(Some(variable.0)),
                Sighting::Limit(cause) => news.gap = news.gap.or(Some(cause.message)),
                Sighting::Broken { property, state, finale } => {
                    let how = match finale {
                        Finale::State => Break::State,
                        Finale::Predicate(id) => Break::Predicate(id.0),
                        Finale::Firing => Break::Firing,
                    };
                    news.broken.entry(property.0).or_insert((state, how));
                }
            }
        }
        if self.worker.runner.sampled() {
            news.gap = Some("only a few values were tried for the unbounded integers".into());
        }
        news
    }

    fn hear(&mut self, worker: usize, news: &News) -> Result<(), Stop> {
        let report = &mut self.report;
        report.states += news.states;
        report.covered.extend(news.covered.iter().copied().map(PropertyId));
        report.undecided.extend(news.undecided.iter().copied().map(PropertyId));
        report.gap = report.gap.take().or(news.gap.clone().map(Diagnostic::general));
        if let Some(variable) = news.ordered {
            report.ordered.get_or_insert(LocalId(variable));
            report.gap.get_or_insert(Diagnostic::general("the result of a loop depends on its order"));
            self.quit_at = 0;
        }
        for (&property, &(state, how)) in &news.broken {
            let property = PropertyId(property);
            if !self.plan.properties.contains(&property) {
                self.report.ignored.insert(property);
            } else if !self.report.broken.contains_key(&property) {
                let trace = self.trace(property, worker, state, how)?;
                self.report.broken.insert(property, trace);
                let is_over = self.report.broken.len() == self.plan.properties.len();
                self.quit_at = self.quit_at.min(self.report.states + if is_over { 0 } else { self.plan.persistence });
            }
        }
        Ok(())
    }

    /// Follows the parents from worker to worker, one in each round.
    fn trace(&self, property: PropertyId, mut home: usize, mut state: u32, how: Break) -> Result<Option<Trace>, Stop> {
        let mut path = Vec::new();
        while state != NO_STATE {
            let own = (home == self.cluster.index()).then(|| {
                let ((states, homes), at) = (&self.shards[(state >> POSITION_BITS) as usize], state & POSITION_MASK);
                (usize::from(homes[at as usize]), states.parent(at), states.state(at).to_vec())
            });
            let Some((parents_home, parent, words)) = self.cluster.share(&own)?.swap_remove(home) else {
                return Ok(None);
            };
            (home, state) = (parents_home, parent);
            path.push(words);
        }
        path.reverse();
        let finale = match how {
            Break::State => Finale::State,
            Break::Predicate(id) => Finale::Predicate(PropertyId(id)),
            Break::Firing => Finale::Firing,
        };
        Ok(rebuild(self.machine, property, path.len(), |at, state| path[at] == state, finale))
    }
}
