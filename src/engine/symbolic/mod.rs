//! Reachability on BDDs, for one instance of a model.
//!
//! The search chains the rules, which needs few rounds and keeps the sets small. If a property
//! breaks, a breadth-first search follows, for a shortest trace.

mod cells;
mod collections;
mod encode;
mod evaluate;
mod improviso;
mod judge;
mod machine;
mod order;
mod relation;

use crate::analysis::buffers::Buffers;
use crate::budget::{Budget, Stop};
use crate::engine::bdd::{Bdd, BooleanFunction, Function};
use crate::engine::independence::{self, Independence};
use crate::evidence::{Ending, Trace};
use crate::model::{Model, PropertyId, PropertyKind};
use crate::source::{Diagnostic, Severity};
use encode::Aim;
use judge::{Breach, Judge};
use num_bigint::BigUint;
use relation::Relation;
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Report {
    /// The states that were visited: with no trace, no doubt and no reduction, all that are reachable.
    pub states: BigUint,
    /// A shortest trace to the first violation, at which the search ends.
    pub trace: Option<Trace>,
    /// Why a property may not hold although there is no trace.
    pub doubt: Option<Diagnostic>,
    pub covered: BTreeSet<PropertyId>,
    /// Passes over the rules.
    pub iterations: u64,
    /// The size of the diagram of the visited states.
    pub nodes: usize,
    pub bits: usize,
    pub is_reduced: bool,
    /// The most that each buffer held; empty if the search was cut short.
    pub peaks: Vec<u64>,
}

/// Why a search ended early.
enum Halt {
    Stopped(Stop),
    Unsupported(Diagnostic),
}

impl<T: Into<Stop>> From<T> for Halt {
    fn from(stop: T) -> Halt {
        Halt::Stopped(stop.into())
    }
}

/// Decides the safety, deadlock, cover and liveness properties among those given. With `reduce`,
/// partial-order reduction applies unless there is a liveness property, which needs every state.
pub fn search(model: &Model, properties: &[PropertyId], reduce: bool, budget: &Budget) -> Report {
    let reduce = reduce && !properties.iter().any(|&id| matches!(model[id].kind, PropertyKind::Liveness(_)));
    let independence = reduce.then(|| independence::analyse(model, properties)).filter(|it| !it.processes.is_empty());
    let mut report = Report { is_reduced: independence.is_some(), ..Report::default() };
    let halt = Relation::new(model, budget).map_err(Halt::from).and_then(|relation| {
        let reached = relation.cells.diagrams.constant(false);
        let mut search =
            Reachability { relation, judge: Judge::new(model, properties), budget, reached, width: 0, iterations: 0 };
        let trace = search.run(independence.as_ref());
        if matches!(trace, Ok(None)) && search.judge.gap.is_none() {
            report.peaks = search.peaks(model).unwrap_or_default();
        }
        let cells = &search.relation.cells;
        report.states = cells.count(&search.reached, search.width);
        (report.nodes, report.bits, report.iterations) = (search.reached.node_count(), search.width, search.iterations);
        (report.covered, report.doubt) = (search.judge.covered, search.judge.gap);
        trace.map(|trace| report.trace = trace)
    });
    match halt {
        Ok(()) => {}
        Err(Halt::Unsupported(doubt)) => report.doubt = Some(doubt),
        Err(Halt::Stopped(stop)) => {
            let message = format!("{stop} after {} states", report.states);
            report.doubt = Some(Diagnostic { severity: Severity::Unsupported, ..Diagnostic::general(message) });
        }
    }
    report
}

/// The fixed point of the reached states, as far as it has got.
struct Reachability<'a> {
    relation: Relation<'a>,
    judge: Judge<'a>,
    budget: &'a Budget,
    reached: Bdd,
    /// The width of the cells at which `reached` was made.
    width: usize,
    iterations: u64,
}

impl Reachability<'_> {
    fn run(&mut self, independence: Option<&Independence>) -> Result<Option<Trace>, Halt> {
        let initial = self.relation.initial()?;
        self.judge.covered.extend(
            self.relation
                .starts
                .iter()
                .flat_map(|start| &start.marks)
                .filter(|mark| mark.1.satisfiable())
                .map(|mark| mark.0),
        );
        let mut faults = self.relation.starts.iter().flat_map(|start| &start.footprint.faults);
        if let Some(property) = faults.find_map(|fault| self.judge.broken_by(&fault.0)) {
            let start = self.relation.start(Aim::Fault(property))?.ok_or_else(lost)?;
            return Ok(Some(Trace { property, start, steps: Vec::new(), ending: Ending::Fault }));
        }
        (self.reached, self.width) = (initial, self.relation.cells.width());
        let is_breached = match independence {
            Some(independence) => self.saturate_reduced(independence)?,
            None => self.saturate()?,
        };
        if is_breached {
            return self.shortest(None).map(Some);
        }
        match self.judge.stranded(&self.relation, &self.reached)?.filter(|_| self.judge.gap.is_none()) {
            Some(breach) => self.shortest(Some(breach)).map(Some),
            None => Ok(None),
        }
    }

    fn peaks(&self, model: &Model) -> Result<Vec<u64>, Stop> {
        let (cells, Buffers { names, gauges }) = (&self.relation.cells, Buffers::new(model));
        let (reached, mut peaks) = (cells.widened(&self.reached, self.width)?, vec![0; names.len()]);
        for gauge in gauges {
            for level in peaks[gauge.buffer]..gauge.capacity {
                let Some((cell, exactly)) = gauge.above(level) else { break };
                if reached.and(&cells.holds(cell, exactly)?)?.satisfiable() {
                    peaks[gauge.buffer] = level + 1;
                }
            }
        }
        Ok(peaks)
    }

    /// Prepares the relation for some reached states, and gives them at the new width.
    fn prepare(&mut self, states: &Bdd) -> Result<Bdd, Halt> {
        self.iterations += 1;
        self.budget.progress(|| format!("iteration {}, {} BDD nodes", self.iterations, self.reached.node_count()));
        self.relation.prepare(states)?;
        let cells = &self.relation.cells;
        let states = cells.widened(states, self.width)?;
        (self.reached, self.width) = (cells.widened(&self.reached, self.width)?, cells.width());
        Ok(states)
    }

    /// Adds successors until there are no more, or until some state breaks a property.
    fn saturate(&mut self) -> Result<bool, Halt> {
        let mut frontier = self.reached.clone();
        while frontier.satisfiable() {
            // The whole set has a smaller diagram than its frontier.
            let from = self.prepare(&self.reached.clone())?;
            if self.judge.inspect(&self.relation, &from)?.is_some() {
                return Ok(true);
            }
            frontier = self.reached.imp_strict(&self.relation.image(&from, true)?)?;
            self.reached = self.reached.or(&frontier)?;
        }
        Ok(false)
    }

    /// A shortest trace to the given breach, or else to any.
    fn shortest(&mut self, known: Option<Breach>) -> Result<Trace, Halt> {
        let (mut layers, mut frontier) = (Vec::new(), self.relation.initial()?);
        (self.reached, self.width) = (frontier.clone(), self.relation.cells.width());
        while frontier.satisfiable() {
            frontier = self.prepare(&frontier)?;
            let breach = match &known {
                Some(breach) => Some(Breach { states: breach.states.and(&frontier)?, ..*breach }),
                None => self.judge.inspect(&self.relation, &frontier)?,
            };
            if let Some(breach) = breach.filter(|breach| breach.states.satisfiable()) {
                return self.trace(&layers, &breach);
            }
            let next = self.reached.imp_strict(&self.relation.image(&frontier, false)?)?;
            self.reached = self.reached.or(&next)?;
            layers.push((std::mem::replace(&mut frontier, next), self.width));
        }
        Err(lost().into())
    }

    /// Walks back from a breach through the earlier layers, each of which comes with its width.
    fn trace(&self, layers: &[(Bdd, usize)], breach: &Breach) -> Result<Trace, Halt> {
        let (relation, cells) = (&self.relation, &self.relation.cells);
        let (mut state, mut steps) = (cells.pick(&breach.states), Vec::new());
        if let Some(rule) = breach.rule {
            steps.push(relation.firing(rule, &state, Aim::Fault(breach.property))?.ok_or_else(lost)?);
        }
        for (layer, width) in layers.iter().rev() {
            let mut found = None;
            relation.predecessors(&cells.only(&state)?, &cells.widened(layer, *width)?, |rule, before| {
                found = Some((rule, cells.pick(&before)));
                Ok(false)
            })?;
            let (rule, before) = found.ok_or_else(lost)?;
            steps.push(relation.firing(rule, &before, Aim::State(&state))?.ok_or_else(lost)?);
            state = before;
        }
        steps.reverse();
        let start = relation.start(Aim::State(&state))?.ok_or_else(lost)?;
        let ending = if breach.rule.is_some() { Ending::Fault } else { Ending::State };
        Ok(Trace { property: breach.property, start, steps, ending })
    }
}

fn lost() -> Stop {
    Stop::Limit("a trace could not be rebuilt".into())
}
