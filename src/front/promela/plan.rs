//! Decides which processes and channels can ever exist, so that the state has a fixed shape.
//!
//! Each process that uses `run` is executed on the values that are known in advance. Its k-th `run`
//! of a proctype is one instance, whose arguments are constants where every path agrees on them.
//! That is what gives each process of a ring its own two channels.

use super::Result;
use super::known::{Known, Scope};
use super::program::{Initial, MAX_OBJECTS, Program};
use super::syntax::{Path, Simple};
use crate::model::{TypeId, TypeKind, Value};
use crate::source::{Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};

/// How many numbers the execution of one process may store before it gives up tracking values.
const MAX_TRACKED: usize = 1 << 18;

pub struct Channel {
    pub name: String,
    pub capacity: Value,
    pub fields: Vec<TypeId>,
    pub owner: Option<usize>,
    pub span: Span,
}

pub struct Instance {
    pub proctype: usize,
    pub name: String,
    /// The pid of a process that exists from the start.
    pub pid: Option<Value>,
    /// One of a pool that any number of `run`s draw on, to which it returns when it is removed.
    pub pooled: bool,
    parent: Option<usize>,
    /// What its variables start as.
    values: FxHashMap<usize, Known>,
    /// For each edge that is a `run`, the instances it may start: it takes the first not started.
    pub starts: BTreeMap<usize, Starts>,
}

#[derive(Default)]
pub struct Starts {
    pub instances: Vec<usize>,
    /// Whether the `run` may find them all taken.
    pub may_run_out: bool,
}

#[derive(Default)]
pub struct Plan {
    pub instances: Vec<Instance>,
    pub channels: Vec<Channel>,
    /// The instance that is a `never` claim. It comes after the active processes, and has no pid of its own.
    pub claim: Option<usize>,
    globals: FxHashMap<usize, Known>,
}

/// The `run`s of one proctype by one process.
#[derive(Default)]
struct Runs {
    /// For the k-th: the edges that it may be, and its arguments.
    counted: Vec<(BTreeSet<usize>, Vec<Known>)>,
    unbounded: bool,
}

/// A point in the execution of one process.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Point {
    location: usize,
    /// The tracked variables whose values are known.
    values: BTreeMap<usize, Value>,
    /// How many of each proctype it has started.
    counts: BTreeMap<usize, usize>,
}

impl Plan {
    /// `limit` caps the instances of a proctype whose number is not bounded in advance.
    pub fn new(program: &Program, limit: usize, claim: Option<usize>) -> Result<Plan> {
        let mut plan = Plan::default();
        for (id, variable) in program.variables.iter().enumerate().filter(|(_, variable)| variable.owner.is_none()) {
            let value = plan.initial(
                program,
                None,
                variable.name.text.into(),
                variable.ty,
                &variable.initial,
                variable.name.span,
            )?;
            plan.globals.insert(id, value);
        }
        for (proctype, declared) in program.proctypes.iter().enumerate() {
            for _ in 0..declared.active {
                if plan.instances.len() == MAX_OBJECTS {
                    return Err(Diagnostic::error(
                        declared.name.span,
                        format!("there are more than {MAX_OBJECTS} processes"),
                    ));
                }
                plan.add(program, proctype, None, false, Vec::new())?;
            }
        }
        plan.claim = claim.map(|claim| plan.add(program, claim, None, false, Vec::new())).transpose()?;
        let mut next = 0;
        while next < plan.instances.len() {
            plan.add_children(program, next, limit)?;
            next += 1;
        }
        Ok(plan)
    }

    /// What a variable starts as.
    pub fn start_value(&self, instance: Option<usize>, variable: usize) -> Known {
        let local = instance.and_then(|instance| self.instances[instance].values.get(&variable));
        local.or(self.globals.get(&variable)).cloned().unwrap_or_default()
    }

    /// What is known of a variable at all times.
    pub fn constant(&self, program: &Program, instance: Option<usize>, variable: usize) -> Known {
        match (self.start_value(instance, variable), &program.variables[variable]) {
            (known @ Known::Parts(_), declared) if !declared.rebound => known,
            (known, declared) if declared.writers.is_empty() => known,
            _ => Known::Nothing,
        }
    }

    /// `value` evaluated on what is known at all times.
    pub fn with_scope<T>(&self, program: &Program, instance: Option<usize>, value: impl FnOnce(&Scope) -> T) -> T {
        let fixed = instance.filter(|&instance| self.has_fixed_pid(program, instance));
        let pid = fixed.and_then(|instance| self.instances[instance].pid);
        value(&Scope { variable: &|variable| self.constant(program, instance, variable), pid })
    }

    /// Whether a process that has got hold of another's channel may run after that one is removed.
    /// A process is removed only once it has terminated, and after all younger ones.
    pub fn may_outlive(&self, program: &Program, user: usize, owner: usize) -> bool {
        let graph = &program.proctypes[self.instances[owner].proctype].graph;
        let is_younger = |at: usize| {
            at == owner || self.instances[at].pid.zip(self.instances[owner].pid).is_some_and(|(a, b)| b < a)
        };
        !std::iter::successors(Some(user), |&at| self.instances[at].parent).any(is_younger) && graph.terminates
    }

    fn add(
        &mut self,
        program: &Program,
        proctype: usize,
        parent: Option<usize>,
        pooled: bool,
        arguments: Vec<Known>,
    ) -> Result<usize> {
        let (declared, id) = (&program.proctypes[proctype], self.instances.len());
        let name = match parent {
            None if declared.active <= 1 => declared.name.text.into(),
            None => format!("{}[{id}]", declared.name.text),
            Some(_) => format!("{}#{}", declared.name.text, self.count(proctype) + 1),
        };
        let (pid, values, starts) = (parent.is_none().then_some(id as Value), FxHashMap::default(), BTreeMap::new());
        self.instances.push(Instance { proctype, name, pid, pooled, parent, values, starts });
        for (at, &variable) in declared.variables.iter().enumerate() {
            let local = &program.variables[variable];
            let value = if parent.is_some() && at < declared.parameters {
                arguments.get(at).cloned().unwrap_or_default().stored(&program.model[local.ty])
            } else {
                let name = format!("{}:{}", self.instances[id].name, local.name.text);
                self.initial(program, Some(id), name, local.ty, &local.initial, local.name.span)?
            };
            self.instances[id].values.insert(variable, value);
        }
        Ok(id)
    }

    fn count(&self, proctype: usize) -> usize {
        self.instances.iter().filter(|instance| instance.proctype == proctype).count()
    }

    /// What a new variable holds. Makes its channels.
    fn initial(
        &mut self,
        program: &Program,
        owner: Option<usize>,
        name: String,
        ty: TypeId,
        initial: &Initial,
        span: Span,
    ) -> Result<Known> {
        let model = &program.model;
        Ok(match (&model[ty].kind, initial) {
            (_, Initial::List(_)) => Known::Nothing,
            _ if !model[ty].is_scalar() && !program.with_channels.contains(&ty) => Known::Nothing,
            (TypeKind::Array { index, element }, _) => {
                let parts = model[*index]
                    .values()
                    .map(|at| self.initial(program, owner, format!("{name}[{at}]"), *element, initial, span));
                Known::Parts(parts.collect::<Result<_>>()?)
            }
            (TypeKind::Record(fields), _) => {
                let parts = fields.iter().zip(&program.defaults[&ty]).map(|(field, initial)| {
                    if !program.with_channels.contains(&field.ty) {
                        return Ok(Known::Nothing);
                    }
                    self.initial(program, owner, format!("{name}.{}", field.name), field.ty, initial, span)
                });
                Known::Parts(parts.collect::<Result<_>>()?)
            }
            (_, Initial::Zero) => Known::Scalar(0),
            (_, Initial::Value(value)) => {
                self.with_scope(program, owner, |scope| scope.value(value)).stored(&model[ty])
            }
            (_, Initial::Channel(..)) if self.channels.len() == MAX_OBJECTS => {
                return Err(Diagnostic::error(span, format!("there are more than {MAX_OBJECTS} channels")));
            }
            (_, Initial::Channel(capacity, fields)) => {
                self.channels.push(Channel { name, capacity: *capacity, fields: fields.clone(), owner, span });
                Known::Scalar(self.channels.len() as Value)
            }
        })
    }

    fn add_children(&mut self, program: &Program, parent: usize, limit: usize) -> Result<()> {
        let graph = &program.proctypes[self.instances[parent].proctype].graph;
        let mut runs = BTreeMap::<usize, Runs>::new();
        let sites = |proctype: usize| {
            let edges = graph.edges.iter().enumerate();
            edges
                .filter(move |(_, edge)| matches!(&edge.statement, Simple::Run(run, _) if run.proctype == proctype))
                .map(|(at, _)| at)
        };
        for edge in &graph.edges {
            if let Simple::Run(run, _) = &edge.statement {
                let expected = program.proctypes[run.proctype].parameters;
                if run.arguments.len() != expected {
                    return Err(Diagnostic::error(
                        run.name.span,
                        format!("`{}` takes {expected} argument(s)", run.name.text),
                    ));
                }
                runs.entry(run.proctype).or_default();
            }
        }
        if !runs.is_empty()
            && !self.execute(program, parent, true, &mut runs)
            && !self.execute(program, parent, false, &mut runs)
        {
            runs.values_mut().for_each(|runs| runs.unbounded = true);
        }
        for (proctype, Runs { mut counted, unbounded }) in runs {
            if program.family == Some(proctype) {
                let child = self
                    .family(program)
                    .map_or_else(|| self.add(program, proctype, Some(parent), false, Vec::new()), Ok)?;
                let starts = |edge| (edge, Starts { instances: vec![child], may_run_out: false });
                self.instances[parent].starts.extend(sites(proctype).map(starts));
                continue;
            }
            let mut ancestors = std::iter::successors(Some(parent), |&at| self.instances[at].parent);
            let pooled = unbounded || self.instances[parent].pooled;
            let open = unbounded || ancestors.any(|at| self.instances[at].proctype == proctype);
            if unbounded {
                counted = vec![(sites(proctype).collect(), Vec::new()); limit + 1];
            }
            for (edges, arguments) in counted {
                let fits = self.instances.len() < MAX_OBJECTS && !(open && self.count(proctype) >= limit);
                let arguments = if pooled { Vec::new() } else { arguments };
                let child = fits.then(|| self.add(program, proctype, Some(parent), pooled, arguments)).transpose()?;
                for edge in edges {
                    let starts = self.instances[parent].starts.entry(edge).or_default();
                    starts.instances.extend(child);
                    starts.may_run_out |= !fits;
                }
            }
        }
        Ok(())
    }

    /// Finds the `run`s of one process. False if that takes too long.
    fn execute(&self, program: &Program, instance: usize, track: bool, runs: &mut BTreeMap<usize, Runs>) -> bool {
        let Instance { proctype, pid, .. } = self.instances[instance];
        let pid = pid.filter(|_| self.has_fixed_pid(program, instance));
        let graph = &program.proctypes[proctype].graph;
        let alone = pid.is_some() && program.proctypes[proctype].active == 1 && !program.is_run(proctype);
        let tracked = |id: usize| {
            let variable = &program.variables[id];
            let own = variable.owner == Some(proctype) || (variable.owner.is_none() && alone);
            track && own && program.model[variable.ty].is_scalar() && variable.writers.iter().eq([&proctype])
        };
        let values = (0..program.variables.len()).filter(|&id| tracked(id));
        let values = values.filter_map(|id| Some((id, self.start_value(Some(instance), id).scalar()?))).collect();
        *runs = runs.keys().map(|&proctype| (proctype, Runs::default())).collect();
        let before_a_run = before_a_run(program, proctype);
        let (mut open, mut seen, mut stored) =
            (vec![Point { location: graph.entry, values, counts: BTreeMap::new() }], FxHashSet::default(), 0);
        while let Some(point) = open.pop() {
            if !before_a_run[point.location] || !seen.insert(point.clone()) {
                continue;
            }
            let variable = |id| {
                point
                    .values
                    .get(&id)
                    .map_or_else(|| self.constant(program, Some(instance), id), |&value| Known::Scalar(value))
            };
            let (scope, mut last_certain) = (Scope { variable: &variable, pid }, None);
            for (at, choice) in graph.locations[point.location].choices.iter().enumerate() {
                stored += 1 + point.values.len() + point.counts.len();
                if stored > MAX_TRACKED {
                    return false;
                }
                if choice.yields_from.is_some() && choice.yields_from <= last_certain {
                    continue;
                }
                let edge = &graph.edges[choice.edge];
                let mut next = Point { location: edge.target, ..point.clone() };
                let mut assign = |path: &Path, value: Known| match value.stored(&program.model[path.ty]).scalar() {
                    Some(value) if tracked(path.variable) => next.values.extend([(path.variable, value)]),
                    _ => next.values.retain(|&variable, _| variable != path.variable),
                };
                edge.statement.targets().into_iter().for_each(|path| assign(path, Known::Nothing));
                match &edge.statement {
                    Simple::Wait(condition) => match scope.number(condition) {
                        Some(0) => continue,
                        Some(_) if choice.yields_from.is_none() && choice.gate.is_none() => last_certain = Some(at),
                        _ => {}
                    },
                    Simple::Assign(path, value) => assign(path, scope.value(value)),
                    Simple::Run(run, _) if program.family != Some(run.proctype) => {
                        let arguments = run.arguments.iter().map(|argument| scope.value(argument)).collect();
                        runs.entry(run.proctype).or_default().record(
                            next.counts.entry(run.proctype).or_default(),
                            choice.edge,
                            arguments,
                        );
                    }
                    _ => {}
                }
                open.push(next);
            }
        }
        true
    }
}

impl Runs {
    fn record(&mut self, count: &mut usize, edge: usize, arguments: Vec<Known>) {
        self.unbounded |= *count == MAX_OBJECTS;
        if self.unbounded {
            return *count = 0;
        }
        if *count == self.counted.len() {
            self.counted.push((BTreeSet::new(), arguments.clone()));
        }
        let (edges, agreed) = &mut self.counted[*count];
        edges.insert(edge);
        agreed.iter_mut().zip(arguments).filter(|(old, new)| **old != *new).for_each(|(old, _)| *old = Known::Nothing);
        *count += 1;
    }
}

impl Program<'_> {
    /// Whether some `run` names a proctype.
    pub fn is_run(&self, proctype: usize) -> bool {
        let mut edges = self.proctypes.iter().flat_map(|declared| &declared.graph.edges);
        edges.any(|edge| matches!(&edge.statement, Simple::Run(run, _) if run.proctype == proctype))
    }
}

/// For each location, whether a `run` can follow it.
fn before_a_run(program: &Program, proctype: usize) -> Vec<bool> {
    let graph = &program.proctypes[proctype].graph;
    let sources = graph.sources();
    let is_run = |edge: &usize| matches!(graph.edges[*edge].statement, Simple::Run(..));
    graph.reaching(&sources, (0..graph.edges.len()).filter(is_run), |_| true)
}
