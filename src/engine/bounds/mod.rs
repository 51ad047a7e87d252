//! Bounds on channels, whatever their declared capacities, after the IBOC method of Leue, Mayr and
//! Wei: no channel floods unless some combination of control-flow cycles sends more than it receives.
//!
//! Flow constraints on edges stand for the cycles, so they are never enumerated for the answer. When
//! some combination seems to flood, the variables that its rules read are added to the graphs.

mod graph;
mod paths;
mod program;

use crate::analysis::footprint::{Surveyor, Variables};
use crate::budget::{Budget, Stop};
use crate::model::{GlobalId, Model, Rule, TypeId, TypeKind};
use crate::source::Diagnostic;
pub use graph::Edge;
use graph::Graph;
use paths::{Cells, Tracer, holds_channel, nests_channel};
use program::Program;
use std::collections::BTreeSet;
use std::ops::Range;

/// The most edges in a process's first graph.
const MAX_EDGES: usize = 1 << 15;
/// The most edges that refinement may add, over all graphs.
const MAX_REFINED_EDGES: usize = 2_500;
const MAX_REFINEMENTS: usize = 64;

pub enum Failure {
    Unsupported(Diagnostic),
    Stopped(Stop),
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        Failure::Stopped(stop)
    }
}

pub struct Channel {
    pub name: String,
    pub capacity: u64,
    ty: TypeId,
    cells: Range<usize>,
}

/// A rule or a start state.
pub struct Action<'m> {
    pub rule: &'m Rule,
    is_start: bool,
    /// The part whose graph accounts for its messages.
    part: usize,
    variables: Variables,
}

/// A model, divided into parts: one for each process, or else a single one.
pub struct System<'m> {
    model: &'m Model,
    /// In the order of their cells.
    pub channels: Vec<Channel>,
    pub rules: Vec<Action<'m>>,
    /// The channels whose messages are changed in place.
    edited: BTreeSet<usize>,
    /// The channels that a process which is left out sends to.
    external: BTreeSet<usize>,
}

pub struct Analysis<'m> {
    pub system: System<'m>,
    /// For each part that is checked.
    graphs: Vec<Option<Graph>>,
    program: Program,
    /// The edges of the last combination of cycles that seemed to flood.
    flood: BTreeSet<(usize, usize)>,
    /// The variables that refinement added, each with its part.
    pub refinements: Vec<(usize, GlobalId)>,
    /// For each channel that is checked, its confirmed bound.
    pub bounds: Vec<(usize, Option<u64>)>,
}

impl<'m> System<'m> {
    fn new(model: &'m Model, is_chosen: impl Fn(usize) -> bool, budget: &Budget) -> Result<Self, Failure> {
        if let Some(global) = model.globals.iter().find(|global| nests_channel(model, global.ty)) {
            let cause = "`bounds` cannot follow a channel within a channel or a multiset";
            return Err(Failure::Unsupported(Diagnostic::unsupported(global.span, cause)));
        }
        let channels = model.places().into_iter().filter_map(|(name, ty, start)| match &model[ty].kind {
            TypeKind::Queue { capacity, .. } => {
                Some(Channel { name, capacity: capacity.value as u64, ty, cells: start..start + model[ty].cells })
            }
            _ => None,
        });
        let channels: Vec<_> = channels.collect();
        let (mut tracer, mut rules, mut external) = (Tracer::new(model, &channels, &[]), Vec::new(), BTreeSet::new());
        let mut surveyor = Surveyor::new(model);
        for (at, rule) in model.rules.iter().chain(&model.starts).enumerate() {
            budget.check()?;
            let part = model.processes.steps.get(at).and_then(|step| step.moves.last()).map_or(0, |last| last.process);
            let paths = tracer.run(rule, &Cells::new())?;
            external.extend(
                paths
                    .iter()
                    .flat_map(|path| &path.events)
                    .filter(|event| event.sent && !is_chosen(part))
                    .map(|event| event.channel),
            );
            rules.push(Action { rule, is_start: at >= model.rules.len(), part, variables: surveyor.variables(rule) });
        }
        let edited = tracer.edited;
        Ok(System { model, channels, rules, edited, external })
    }

    fn is_checked(&self, channel: usize) -> bool {
        !self.external.contains(&channel)
    }
}

/// `chosen` has the processes to check; with none, all are.
pub fn analyse<'m>(model: &'m Model, chosen: &[usize], budget: &Budget) -> Result<Analysis<'m>, Failure> {
    let is_chosen = |part: usize| chosen.is_empty() || chosen.contains(&part);
    let (system, mut graphs) = (System::new(model, is_chosen, budget)?, Vec::new());
    for part in 0..model.processes.all.len().max(1) {
        let tracked = model.processes.all.get(part).map(|process| process.location).into_iter().collect();
        let too_large = || {
            Diagnostic::unsupported(
                model.starts.first().map(|start| start.span).unwrap_or_default(),
                format!("a control-flow graph is over the limit of {MAX_EDGES} edges"),
            )
        };
        let graph = is_chosen(part).then(|| {
            Graph::new(&system, part, tracked, MAX_EDGES, budget)?.ok_or_else(|| Failure::Unsupported(too_large()))
        });
        graphs.push(graph.transpose()?);
    }
    let program = Program::new(&system, &graphs);
    let mut analysis = Analysis {
        system,
        graphs,
        flood: program.flood(budget)?,
        program,
        refinements: Vec::new(),
        bounds: Vec::new(),
    };
    let (mut tried, mut room) = (BTreeSet::new(), MAX_REFINED_EDGES);
    while analysis.refinements.len() < MAX_REFINEMENTS && analysis.refine(&mut tried, &mut room, budget)? {
        analysis.program = Program::new(&analysis.system, &analysis.graphs);
        analysis.flood = analysis.program.flood(budget)?;
    }
    for channel in (0..analysis.system.channels.len()).filter(|&channel| analysis.system.is_checked(channel)) {
        analysis.bounds.push((channel, analysis.program.bound(channel, budget)?));
    }
    Ok(analysis)
}

impl Analysis<'_> {
    /// Tracks one more variable of the flooding cycles, if one fits in the `room` that is left.
    fn refine(
        &mut self,
        tried: &mut BTreeSet<(usize, GlobalId)>,
        room: &mut usize,
        budget: &Budget,
    ) -> Result<bool, Failure> {
        let (system, processes) = (&self.system, &self.system.model.processes.all);
        let rules =
            self.flood.iter().filter_map(|&(part, edge)| Some((part, self.graphs[part].as_ref()?.edges[edge].rule)));
        for (part, rule) in rules.filter(|&(part, rule)| system.rules[rule].part == part).collect::<BTreeSet<_>>() {
            let read = system.rules[rule].variables.read.iter().copied();
            for variable in read.filter(|&id| !holds_channel(system.model, system.model[id].ty)) {
                let Some(graph) = &self.graphs[part] else { continue };
                if processes.iter().any(|process| process.location == variable) || !tried.insert((part, variable)) {
                    continue;
                }
                let (tracked, limit) = ([&graph.tracked[..], &[variable]].concat(), graph.edges.len() + *room);
                if let Some(finer) = Graph::new(system, part, tracked, limit, budget)? {
                    *room = limit - finer.edges.len();
                    self.graphs[part] = Some(finer);
                    self.refinements.push((part, variable));
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Up to `limit` cycles of each part, of all edges or of the flooding ones, and whether those are all.
    pub fn cycles(&self, flooding: bool, limit: usize) -> (Vec<(usize, Vec<&Edge>)>, bool) {
        let (mut all, mut complete) = (Vec::new(), true);
        for (part, graph) in self.graphs.iter().enumerate().filter_map(|(part, graph)| Some((part, graph.as_ref()?))) {
            let keep = |at: usize| {
                let edge = &graph.edges[at];
                (!flooding || self.flood.contains(&(part, at)))
                    && (edge.from != edge.to || self.system.rules[edge.rule].part == part)
            };
            let (cycles, found_all) = graph.cycles(keep, limit);
            all.extend(cycles.into_iter().map(|cycle| (part, cycle)));
            complete &= found_all;
        }
        (all, complete)
    }

    /// The type of the first scalar of a channel's messages, whose value is a message's kind.
    pub fn kind_type(&self, channel: usize) -> TypeId {
        let (model, mut ty) = (self.system.model, self.system.channels[channel].ty);
        loop {
            ty = match &model[ty].kind {
                TypeKind::Record(fields) if let Some(first) = fields.iter().find(|field| model[field.ty].cells > 0) => {
                    first.ty
                }
                TypeKind::Array { element, .. } | TypeKind::Queue { element, .. } => *element,
                _ => return ty,
            };
        }
    }

    pub fn to_lp(&self) -> String {
        let rule = |part: usize, edge: usize| {
            self.graphs[part].as_ref().map(|graph| self.system.rules[graph.edges[edge].rule].rule)
        };
        self.program.to_lp(|part, edge| rule(part, edge).map(|rule| rule.name.clone()).unwrap_or_default())
    }
}
