//! The control-flow graph of a proctype. Each edge is one statement, and no edge is a mere jump.

use super::labels::Marks;
use super::syntax::{Mode, Simple};
use crate::model::PropertyId;
use crate::source::Span;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

pub struct Edge<'t> {
    pub statement: Simple<'t>,
    pub mode: Mode,
    pub target: usize,
    /// Whether it passes a jump outside every atomic sequence on the way to its target.
    pub leaves: bool,
    pub assertion: Option<PropertyId>,
    /// The innermost `unless` that can interrupt it.
    pub escape: Option<usize>,
    /// Whether its labels let Spin join the next statement to it.
    pub may_lead: bool,
    /// The next edge, if Spin takes both in one step.
    pub joined: Option<usize>,
    pub span: Span,
}

/// An edge that can be taken from a location.
#[derive(Clone, Copy, Default)]
pub struct Choice {
    pub edge: usize,
    /// It is enabled only if none is of the location's first so many choices, which are escapes.
    pub escapes: usize,
    /// Nor may any of the earlier choices be enabled, from this position on.
    pub yields_from: Option<usize>,
    /// It begins a `d_step`, which starts only if one of these [`Graph::gates`] is enabled.
    pub gate: Option<usize>,
    /// To take it is an error, since Spin commits to an earlier option of the `d_step`, which blocks.
    pub is_too_late: bool,
}

#[derive(Clone)]
pub struct Location<'t> {
    pub choices: Vec<Choice>,
    /// What is around it; the location before an `atomic` is not within it.
    pub mode: Mode,
    pub labels: Vec<&'t str>,
    pub marks: Marks,
    /// Whether an `if`, a `do` or a block begins here.
    pub opens: bool,
    pub span: Span,
}

/// The right side of an `unless`.
pub struct Escape {
    pub entry: usize,
    /// The `unless` around this one.
    pub outer: Option<usize>,
}

#[derive(Default)]
pub struct Graph<'t> {
    pub locations: Vec<Location<'t>>,
    pub edges: Vec<Edge<'t>>,
    pub labels: FxHashMap<&'t str, usize>,
    /// Lists of edges; see [`Choice::gate`].
    pub gates: Vec<Vec<usize>>,
    /// The edges that begin an option or a block and have marks, which go to where they lead.
    pub passed_on: Vec<(usize, Marks)>,
    pub entry: usize,
    pub exit: usize,
    /// Whether anything leads to `exit`.
    pub terminates: bool,
}

impl Location<'_> {
    /// The choices that keep one from being taken while they are enabled.
    pub fn preferred(&self, at: usize) -> Vec<Choice> {
        let choice = self.choices[at];
        [&self.choices[..choice.escapes], &self.choices[choice.yields_from.unwrap_or(at)..at]].concat()
    }
}

/// A graph, backwards.
pub struct Sources {
    /// For each edge, the locations that offer it.
    pub of_edge: Vec<Vec<usize>>,
    /// For each location, the edges that lead to it.
    of_location: Vec<Vec<usize>>,
}

impl Graph<'_> {
    /// The locations at which a process can be, as opposed to those that only lend their choices.
    pub fn places(&self) -> BTreeSet<usize> {
        self.edges.iter().map(|edge| edge.target).chain([self.entry]).collect()
    }

    /// Puts the escapes of each location before its own choices, outermost first.
    pub fn add_escapes(&mut self, escapes: &[Escape]) {
        let firsts: Vec<_> = escapes.iter().map(|escape| self.locations[escape.entry].choices.clone()).collect();
        for location in self.locations.iter_mut().filter(|location| location.mode != Mode::Deterministic) {
            let innermost = location.choices.iter().map(|choice| self.edges[choice.edge].escape);
            let around = innermost.flat_map(|first| std::iter::successors(first, |&at| escapes[at].outer));
            let (around, mut choices) = (around.collect::<BTreeSet<_>>(), Vec::new());
            let groups = around.into_iter().map(|at| (true, &firsts[at])).chain([(false, &location.choices)]);
            for (is_escape, group) in groups {
                let escapes = choices.len();
                choices.extend(group.iter().map(|&choice| {
                    // Spin tries the options of an escape last first, so an `else` among them always runs.
                    let is_free = is_escape && matches!(self.edges[choice.edge].statement, Simple::Else);
                    let yields_from = choice.yields_from.filter(|_| !is_free).map(|first| first + escapes);
                    Choice { escapes, yields_from, ..choice }
                }));
            }
            location.choices = choices;
        }
    }

    pub fn sources(&self) -> Sources {
        let mut sources = Sources {
            of_edge: vec![Vec::new(); self.edges.len()],
            of_location: vec![Vec::new(); self.locations.len()],
        };
        for (at, location) in self.locations.iter().enumerate() {
            location.choices.iter().for_each(|choice| sources.of_edge[choice.edge].push(at));
        }
        self.edges.iter().enumerate().for_each(|(at, edge)| sources.of_location[edge.target].push(at));
        sources
    }

    /// For each location, whether a path of edges that `pass` leads from it to one of `goals`.
    pub fn reaching(
        &self,
        sources: &Sources,
        goals: impl IntoIterator<Item = usize>,
        pass: impl Fn(usize) -> bool,
    ) -> Vec<bool> {
        let (mut reaches, mut open) = (vec![false; self.locations.len()], Vec::from_iter(goals));
        while let Some(edge) = open.pop() {
            for &location in &sources.of_edge[edge] {
                if !std::mem::replace(&mut reaches[location], true) {
                    open.extend(sources.of_location[location].iter().filter(|&&edge| pass(edge)));
                }
            }
        }
        reaches
    }
}
