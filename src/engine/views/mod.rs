//! Non-interference lemmas as sets of views, on BDDs (Bingham, FMCAD 2008).
//!
//! A view keeps the globals and m processes, and a set of views is the lemma "every m processes
//! look like one of these". [`search`] finds a set that is inductive for every number of processes.
//! The system's data must have a fixed size, so that the processes are its only sort.

mod encode;
mod fixpoint;
mod layout;
mod liveness;
mod refine;
mod set;
mod transition;

use crate::budget::{Budget, Stop};
use crate::engine::oracle::{Oracle, View};
use crate::evidence::{Lemma, Literal};
use crate::system::{System, VariableId};
use fixpoint::{Halt, Mode, Search};
use layout::Layout;
use refine::Link;
use set::ViewSet;

pub use refine::Shortcut;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The processes in a view.
    pub m: u8,
    /// The best abstract post, with no value forgotten.
    pub best: bool,
    /// The lemma constrains only these variables where it strengthens a rule.
    pub strengthen_variables: Option<Vec<VariableId>>,
    /// Only the rules with these origins are strengthened.
    pub strengthen_rules: Option<Vec<usize>>,
    /// Views leave every other variable unconstrained.
    pub keep: Option<Vec<VariableId>>,
    /// Stop after making about this many BDD nodes.
    pub work: Option<u64>,
    pub shortcut: Option<Shortcut>,
}

/// One round of the outer loop. A round that meets a goal is cut short, and counts no views.
#[derive(Clone, Debug)]
pub struct Round {
    pub views: f64,
    pub nodes: usize,
    /// Passes over the rules.
    pub iterations: u64,
}

#[derive(Clone, Debug)]
pub struct Statistics {
    pub m: u8,
    /// L: the most processes that one rule names.
    pub named: usize,
    /// The state variables that the views constrain.
    pub variables: usize,
    pub rounds: Vec<Round>,
    /// The BDD nodes that were made.
    pub work: u64,
}

impl Statistics {
    /// The figures by name, as an outcome reports them.
    pub fn figures(&self) -> Vec<(&'static str, serde_json::Value)> {
        let last = self.rounds.iter().rfind(|round| round.nodes > 0);
        vec![
            ("m", self.m.into()),
            ("L", self.named.into()),
            ("cutoff", (usize::from(self.m) + self.named + 1).into()),
            ("outer_iterations", self.rounds.len().into()),
            ("reach_iterations", self.rounds.iter().map(|round| round.iterations).sum::<u64>().into()),
            ("views", last.map_or(0.0, |round| round.views).into()),
            ("bdd_nodes", last.map_or(0, |round| round.nodes).into()),
            ("view_variables", self.variables.into()),
        ]
    }
}

pub struct Found {
    /// The position in the system's goals of the first that the views meet. With `None` they are
    /// inductive and exclude every goal; otherwise the search ended there, and has no views.
    pub hit: Option<usize>,
    pub statistics: Statistics,
    /// The views keep only some chosen variables, which is a strong hint for a search for lemmas.
    pub is_narrow: bool,
    /// By size, from 0 to m.
    sets: Vec<ViewSet>,
}

impl Found {
    /// The invariant, as one lemma for each size of view.
    pub fn lemmas(&self) -> Vec<Lemma> {
        self.sets.iter().map(ViewSet::lemma).collect()
    }
}

impl Oracle for Found {
    fn processes(&self) -> u8 {
        self.statistics.m
    }

    fn witness(&mut self, processes: u8, literals: &[Literal]) -> Result<Option<View>, Stop> {
        let set = self.sets.get(usize::from(processes));
        Ok(set.ok_or_else(|| Stop::Limit(format!("there are no views of {processes} processes")))?.witness(literals))
    }
}

/// The least inductive set of views under the options, unless it meets a goal.
pub fn search(system: &System, options: &Options, budget: &Budget) -> Result<Found, Stop> {
    Ok(run(system, options, Mode::Plain, budget)?.0)
}

/// The position of a goal that, for certain, no inductive set of views of m processes excludes.
///
/// The best post lets the processes outside an instance do anything, which is an approximation.
/// This search has no such process, so each view that it finds is in every inductive lemma.
pub fn hopeless_goal(system: &System, m: u8, work: Option<u64>, budget: &Budget) -> Result<Option<usize>, Stop> {
    let options = Options { m, best: true, work, ..Options::default() };
    Ok(if system.approximations.is_empty() { run(system, &options, Mode::Closed, budget)?.0.hit } else { None })
}

fn run(system: &System, options: &Options, mode: Mode, budget: &Budget) -> Result<(Found, Vec<Link>), Stop> {
    let closed = mode == Mode::Closed;
    let layout = lay_out(system, options, closed, budget)?;
    let mut search = Search::new(&layout, options, mode, budget)?;
    let (hit, sets) = match search.run() {
        Ok(_) if closed => (None, Vec::new()),
        Ok(sets) => (None, (0..).zip(&sets).map(|(size, views)| ViewSet::new(&layout, views, size)).collect()),
        Err(Halt::Hit(goal)) => (Some(goal), Vec::new()),
        Err(Halt::Overtaken(found)) => return Ok((*found, Vec::new())),
        Err(Halt::Stopped(stop)) => return Err(stop),
    };
    let statistics = Statistics {
        m: options.m,
        named: system.rules.iter().map(encode::processes_named).max().unwrap_or(0),
        variables: system.state_variables().filter(|&variable| layout.keeps(variable)).count(),
        rounds: search.rounds,
        work: layout.diagrams.work(),
    };
    Ok((Found { hit, statistics, is_narrow: options.keep.is_some(), sets }, search.path))
}

fn lay_out<'a>(system: &'a System, options: &Options, closed: bool, budget: &Budget) -> Result<Layout<'a>, Stop> {
    let read = liveness::ever_read(system);
    let mut kept = vec![false; system.variables.len()];
    for variable in system.state_variables() {
        let wanted = options.keep.as_ref().is_none_or(|keep| keep.contains(&variable));
        kept[variable.index()] = wanted && (options.best || read.contains(&variable));
    }
    let steps = system.starts.iter().chain(&system.rules).chain(system.goals.iter().map(|goal| &goal.step));
    let extras = steps.map(encode::processes_named).max().unwrap_or(0) + usize::from(closed);
    Layout::new(system, kept, options.m, extras, budget)
}
