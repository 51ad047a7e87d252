//! The variables of the lowered model, and what they start as.

use super::Result;
use super::access::Claim;
use super::events::Monitor;
use super::expression::{all, any, equal, global, literal};
use super::graph::Graph;
use super::known::Known;
use super::plan::Plan;
use super::program::{Initial, Program, range};
use super::syntax::{Direction, Role};
use super::watch::{Observer, Watch};
use crate::model::{
    Binary, Binder, Block, Bound, Domain, Expr, ExprKind, Field, FunctionId, GlobalId, Local, Model, Process,
    PropertyId, PropertyKind, Rule, Stmt, StmtKind, TypeId, TypeKind, Value,
};
use crate::source::{Source, Span};
use rustc_hash::FxHashMap;

/// One value of a program counter.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Point {
    Unstarted,
    At(usize),
    /// Within an atomic sequence, and no other process may move.
    Holding(usize),
    /// Terminated, and its pid is free again.
    Removed,
}

/// Which statements one rule takes in after its first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Steps {
    /// All that no other process could tell apart from it.
    Fewest,
    /// Just those that Spin does, since something counts the steps or watches each of them.
    Spins,
    /// None, and no variable is set to zero for being dead.
    Every,
}

/// What one lowering of a program is for.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub observer: Observer,
    pub steps: Steps,
    /// The names of `mtype`, if it is to be an enum.
    pub mtypes: Option<&'a [&'a str]>,
    /// Whether terminated processes must be removed.
    pub removes: bool,
}

pub struct Lowering<'a, 't> {
    pub source: &'a Source,
    pub program: &'a Program<'t>,
    pub plan: &'a Plan,
    pub setting: Setting<'a>,
    pub model: Model,
    /// The process whose code is being lowered.
    pub instance: Option<usize>,
    /// What `timeout` reads as; `None` where it has no meaning.
    pub timeout: Option<bool>,
    /// Set when `mtype` is an enum, but the model uses it as a number.
    pub needs_numbers: bool,
    /// Set when there is no `running`, but the model can tell that a process is removed.
    pub needs_removal: bool,
    pub claims: Vec<Claim>,
    /// Where each variable of each process is kept. Constants are not.
    pub storage: FxHashMap<(Option<usize>, usize), GlobalId>,
    /// Where each channel is kept. Rendezvous channels are not.
    pub queues: Vec<Option<GlobalId>>,
    /// `_nr_pr`. Only a model that can tell when terminated processes are removed has it.
    pub running: Option<GlobalId>,
    /// With `running`, the pid of each process that `run` starts.
    pub pids: FxHashMap<usize, GlobalId>,
    pub watch: Watch,
    pub monitor: Option<Monitor<'a, 't>>,
    /// For a process and a value of `timeout`, the function that says if it can move. `None` while that is lowered.
    pub enabled: FxHashMap<(usize, bool), Option<FunctionId>>,
    /// For each process, the values of its program counter.
    points: Vec<FxHashMap<Point, Value>>,
    pub int: TypeId,
    /// The values of a `chan` that has been given a channel.
    pub initialised: TypeId,
    faults: FxHashMap<&'static str, PropertyId>,
}

impl<'a, 't> Lowering<'a, 't> {
    pub fn run(source: &'a Source, program: &'a Program<'t>, plan: &'a Plan, setting: Setting<'a>) -> Result<Self> {
        let (mut model, span) = (program.model.clone(), Span::default());
        if let Some(names) = setting.mtypes {
            set_enum(&mut model, program.mtype, ["0"].iter().chain(names).map(|&name| name.into()).collect());
        }
        let int = range(&mut model, Some("int"), i32::MIN.into(), i32::MAX.into(), span)?;
        let initialised = range(&mut model, Some("the initialised channels"), 1, 255, span)?;
        let (storage, pids, faults, watch, enabled) = Default::default();
        let (queues, points) = (vec![None; plan.channels.len()], vec![FxHashMap::default(); plan.instances.len()]);
        let mut this = Lowering {
            source,
            program,
            plan,
            setting,
            watch,
            monitor: None,
            enabled,
            model,
            instance: None,
            timeout: None,
            needs_numbers: false,
            needs_removal: false,
            claims: Vec::new(),
            storage,
            queues,
            running: None,
            pids,
            points,
            int,
            initialised,
            faults,
        };
        this.lay_out()?;
        this.lay_out_watch()?;
        this.lay_out_monitor()?;
        this.start()?;
        this.rules()?;
        if program.size.is_none() {
            this.temporal_properties()?;
        }
        this.name_points();
        this.multiply()?;
        Ok(this)
    }

    fn lay_out(&mut self) -> Result<()> {
        let (program, plan, span) = (self.program, self.plan, Span::default());
        let count = range(&mut self.model, None, 0, plan.instances.len() as Value, span)?;
        let mut started_later = plan.instances.iter().filter(|instance| instance.pid.is_none());
        if self.setting.removes
            || self.setting.steps != Steps::Fewest
            || program.counts_processes
            || started_later.any(|instance| instance.pooled || program.numbered.contains(&instance.proctype))
        {
            self.running = Some(self.model.add_global("_nr_pr".into(), count, span)?);
        }
        self.store(None, (0..program.variables.len()).filter(|&id| program.variables[id].owner.is_none()))?;
        for (id, instance) in plan.instances.iter().enumerate() {
            let (proctype, name) = (&program.proctypes[instance.proctype], instance.name.clone());
            let span = proctype.name.span;
            let ty =
                self.model.add_type(Some(format!("{name} location")), TypeKind::Enum(vec![String::new()]), span)?;
            let location = self.model.add_global(name.clone(), ty, span)?;
            let mut variables = self.store(Some(id), proctype.variables.iter().copied())?;
            if instance.pid.is_none() && self.running.is_some() {
                self.pids.insert(id, self.model.add_global(format!("{name}:_pid"), count, span)?);
                variables.push(self.pids[&id]);
            }
            variables.extend(self.lay_out_claims(id)?);
            self.model.processes.all.push(Process { name, location, variables, receives_alone: Vec::new() });
            self.point(id, if instance.pid.is_some() { Point::At(proctype.graph.entry) } else { Point::Unstarted });
        }
        for id in 0..plan.instances.len() {
            let claims = self.claims_of(id).filter(|claim| claim.direction == Direction::Receive);
            let queues = claims.filter_map(|claim| self.queues[channel_at(plan, literal(&claim.channel)?)?]);
            self.model.processes.all[id].receives_alone = queues.collect();
        }
        Ok(())
    }

    /// Adds the channels and variables of one process, or the global ones. Returns the variables.
    fn store(&mut self, owner: Option<usize>, variables: impl Iterator<Item = usize>) -> Result<Vec<GlobalId>> {
        let (program, plan, mut stored) = (self.program, self.plan, Vec::new());
        let mut uses = FxHashMap::<&str, usize>::default();
        for id in variables {
            let variable = &program.variables[id];
            let constant = plan.constant(program, owner, id);
            if constant.scalar().is_some()
                || (constant != Known::Nothing && matches!(variable.initial, Initial::Channel(..)))
            {
                continue;
            }
            let prefix = owner.map(|owner| format!("{}:", plan.instances[owner].name)).unwrap_or_default();
            let count = uses.entry(variable.name.text).and_modify(|count| *count += 1).or_insert(1);
            let suffix = if *count > 1 { format!("#{count}") } else { String::new() };
            let kept = self.model.add_global(
                format!("{prefix}{}{suffix}", variable.name.text),
                variable.ty,
                variable.name.span,
            )?;
            self.storage.insert((owner, id), kept);
            stored.push(kept);
        }
        for (id, channel) in
            plan.channels.iter().enumerate().filter(|(_, channel)| channel.owner == owner && channel.capacity > 0)
        {
            let fields = (1..).zip(&channel.fields).map(|(at, &ty)| Field { name: format!("f{at}"), ty });
            let element = match channel.fields[..] {
                [only] => only,
                _ => self.model.add_type(None, TypeKind::Record(fields.collect()), channel.span)?,
            };
            let kind = TypeKind::Queue { capacity: Bound::fixed(channel.capacity, channel.span), element };
            let ty = self.model.add_type(None, kind, channel.span)?;
            let twins = plan.channels[..id].iter().filter(|earlier| earlier.name == channel.name).count();
            let name = if twins > 0 { format!("{}#{}", channel.name, twins + 1) } else { channel.name.clone() };
            self.queues[id] = Some(self.model.add_global(name, ty, channel.span)?);
        }
        Ok(stored)
    }

    fn start(&mut self) -> Result<()> {
        let (program, plan, span) = (self.program, self.plan, Span::default());
        // An initial value sees only the processes that have been created so far.
        let running = self.running.map(|running| global(&self.model, running, span));
        let count =
            |count: Value| running.clone().map(|place| StmtKind::Assign(place, Expr::integer(count, span)).at(span));
        let mut body = Vec::from_iter(count(0));
        body.extend(self.start_watch().into_iter().chain(self.start_monitor()));
        for id in (0..program.variables.len()).filter(|&id| program.variables[id].owner.is_none()) {
            self.initialise(id, &mut body)?;
        }
        for (id, instance) in plan.instances.iter().enumerate() {
            let (proctype, first) = (&program.proctypes[instance.proctype], body.len());
            if let Some(pid) = instance.pid {
                self.instance = Some(id);
                body.extend(count(pid + 1).filter(|_| plan.claim != Some(id)));
                body.push(self.go_to(id, Point::At(proctype.graph.entry), span));
                proctype.variables.iter().try_for_each(|&variable| self.initialise(variable, &mut body))?;
                self.stake_claims(id, &mut body)?;
            } else {
                body.push(self.go_to(id, Point::Unstarted, span));
                self.forget(self.model.processes.all[id].variables.clone(), span, &mut body)?;
            }
            let own = body.split_off(first);
            body.extend(self.for_members(id, own, span));
        }
        (0..plan.instances.len())
            .filter(|&id| plan.instances[id].pid.is_some())
            .for_each(|id| self.check_claims(id, &mut body));
        self.model.starts.push(Rule { name: "start".into(), prefix: Vec::new(), guard: None, body, priority: 0, span });
        Ok(())
    }

    /// Gives a variable of the current process, or a global one, its initial value.
    pub fn initialise(&mut self, id: usize, body: &mut Block) -> Result<()> {
        let variable = &self.program.variables[id];
        let Some(&kept) = self.storage.get(&(variable.owner.and(self.instance), id)) else { return Ok(()) };
        let place = global(&self.model, kept, variable.name.span);
        self.fill(place, Some(&variable.initial), &self.plan.start_value(self.instance, id), body)
    }

    /// Sets variables to zero.
    pub fn forget(&mut self, variables: Vec<GlobalId>, span: Span, body: &mut Block) -> Result<()> {
        variables
            .into_iter()
            .try_for_each(|variable| self.fill(global(&self.model, variable, span), None, &Known::Nothing, body))
    }

    /// With no `initial`, even the fields that have defaults are zero.
    fn fill(&mut self, place: Expr, initial: Option<&Initial<'t>>, known: &Known, body: &mut Block) -> Result<()> {
        let (program, span) = (self.program, place.span);
        let at =
            |index: Expr, element| Expr::new(ExprKind::Index(Box::new(place.clone()), Box::new(index)), element, span);
        match (&self.model[place.ty].kind.clone(), initial) {
            (&TypeKind::Array { index, element }, Some(Initial::List(values))) => {
                // Spin repeats the last value of a short list.
                if let Some(last) = values.last() {
                    for value in values {
                        body.extend(self.check_initial(value)?);
                    }
                    let ((binder, position), last) = (self.binder(index, Domain::Type, span), self.expr(last)?);
                    body.push(StmtKind::For(binder, vec![self.assign(at(position, element), last)?]).at(span));
                }
                for (position, value) in (0..).zip(values) {
                    let value = self.expr(value)?;
                    body.push(self.assign(at(Expr::integer(position, span), element), value)?);
                }
            }
            (&TypeKind::Array { index, element }, _) if *known != Known::Nothing => {
                for position in self.model[index].values() {
                    self.fill(at(Expr::integer(position, span), element), initial, &known.part(position), body)?;
                }
            }
            (&TypeKind::Array { index, element }, _) => {
                let ((binder, position), mut each) = (self.binder(index, Domain::Type, span), Vec::new());
                self.fill(at(position, element), initial, known, &mut each)?;
                body.push(StmtKind::For(binder, each).at(span));
            }
            (TypeKind::Record(fields), _) => {
                for (position, field) in fields.iter().enumerate() {
                    let part = Expr::new(ExprKind::Field(Box::new(place.clone()), position), field.ty, span);
                    let initial = initial.map(|_| &program.defaults[&place.ty][position]);
                    self.fill(part, initial, &known.part(position as Value), body)?;
                }
            }
            _ => {
                let value = match initial {
                    Some(Initial::Value(value)) => {
                        body.extend(self.check_initial(value)?);
                        self.expr(value)?
                    }
                    _ => Expr::integer(known.scalar().unwrap_or(0), span),
                };
                body.push(self.assign(place, value)?);
            }
        }
        self.check_size(body.len(), span)
    }

    /// A new local, and an expression that reads it.
    pub fn local(&mut self, name: &str, ty: TypeId, span: Span) -> (crate::model::LocalId, Expr) {
        let local = self.model.add_local(Local { name: name.into(), ty, span });
        (local, Expr::new(ExprKind::Local(local), ty, span))
    }

    pub fn binder(&mut self, ty: TypeId, domain: Domain, span: Span) -> (Binder, Expr) {
        let (local, value) = self.local("at", ty, span);
        (Binder { local, domain }, value)
    }

    /// Fails unless `condition` holds. `name` is a kind of error that Spin's verifier reports.
    pub fn require(&mut self, name: &'static str, condition: Expr, span: Span) -> Stmt {
        let property = self
            .faults
            .entry(name)
            .or_insert_with(|| self.model.add_property(name.into(), PropertyKind::Assertion, span));
        StmtKind::Assert(condition, *property).at(span)
    }

    /// The value that stands for a point in a process's program counter.
    pub fn point(&mut self, instance: usize, point: Point) -> Value {
        let next = self.points[instance].len() as Value;
        *self.points[instance].entry(point).or_insert(next)
    }

    fn counter(&mut self, instance: usize, point: Point, span: Span) -> (Expr, Expr) {
        let counter = global(&self.model, self.model.processes.all[instance].location, span);
        let value = Expr::new(ExprKind::Literal(self.point(instance, point)), counter.ty, span);
        (counter, value)
    }

    pub fn is_at(&mut self, instance: usize, point: Point, span: Span) -> Expr {
        let (counter, value) = self.counter(instance, point, span);
        equal(counter, value)
    }

    pub fn go_to(&mut self, instance: usize, point: Point, span: Span) -> Stmt {
        let (counter, value) = self.counter(instance, point, span);
        StmtKind::Assign(counter, value).at(span)
    }

    /// Whether a process has been started, and not removed.
    pub fn exists(&mut self, instance: usize, span: Span) -> Expr {
        let unstarted = self.plan.instances[instance].pid.is_none().then_some(Point::Unstarted);
        let absent = unstarted.into_iter().chain(self.running.map(|_| Point::Removed));
        let conditions = absent
            .map(|point| self.counter(instance, point, span))
            .map(|(counter, value)| Expr::binary(Binary::NotEqual, counter, value));
        all(conditions.collect(), span)
    }

    fn points_in_order(&self, instance: usize) -> Vec<Point> {
        let mut points: Vec<_> = self.points[instance].keys().copied().collect();
        points.sort_by_key(|point| self.points[instance][point]);
        points
    }

    /// Whether a process is at one of the points that pass a test.
    pub fn is_among(&mut self, instance: usize, test: impl Fn(Point) -> bool, span: Span) -> Expr {
        let points = self.points_in_order(instance).into_iter().filter(|&point| test(point));
        any(points.map(|point| self.is_at(instance, point, span)).collect(), span)
    }

    /// Completes the types of the program counters, and says where processes may end.
    fn name_points(&mut self) {
        let mut ends = Vec::new();
        for (id, instance) in self.plan.instances.iter().enumerate() {
            let proctype = &self.program.proctypes[instance.proctype];
            let (graph, mut uses) = (&proctype.graph, FxHashMap::<String, usize>::default());
            let place = |at: usize| match graph.locations[at].labels.first() {
                _ if at == graph.exit => "terminated".into(),
                Some(label) => format!("line {} ({label})", self.source.line(graph.locations[at].span)),
                None => format!("line {}", self.source.line(graph.locations[at].span)),
            };
            let names = self.points_in_order(id).into_iter().map(|point| {
                let name = match point {
                    Point::Unstarted => "not started".into(),
                    Point::At(at) => place(at),
                    Point::Holding(at) => format!("{}, atomic", place(at)),
                    Point::Removed => "removed".into(),
                };
                let count = *uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
                if count > 1 { format!("{name} #{count}") } else { name }
            });
            let (names, ty) = (names.collect(), self.model[self.model.processes.all[id].location].ty);
            set_enum(&mut self.model, ty, names);
            let is_end = |point| !matches!(point, Point::At(at) | Point::Holding(at) if !graph.locations[at].marks.end);
            let may_end = self.is_among(id, is_end, proctype.name.span);
            ends.push(self.of_members(id, may_end));
        }
        ends.extend(self.monitor_may_end());
        self.model.valid_end = Some(all(ends, Span::default()));
    }

    /// The instances that are processes, and not a claim.
    pub fn processes(&self) -> impl Iterator<Item = usize> + use<'a, 't> {
        let (program, plan) = (self.program, self.plan);
        (0..plan.instances.len()).filter(|&id| program.proctypes[plan.instances[id].proctype].role == Role::Process)
    }

    /// Whether the code being lowered is a `never` claim's.
    pub fn is_in_claim(&self) -> bool {
        self.instance.is_some() && self.instance == self.plan.claim
    }

    /// The graph of a process.
    pub fn graph(&self, instance: usize) -> &'a Graph<'t> {
        &self.program.proctypes[self.plan.instances[instance].proctype].graph
    }
}

/// The position of the channel that a `chan` with this value names.
pub fn channel_at(plan: &Plan, value: Value) -> Option<usize> {
    usize::try_from(value - 1).ok().filter(|&at| at < plan.channels.len())
}

fn set_enum(model: &mut Model, ty: TypeId, names: Vec<String>) {
    let ty = &mut model.types[ty.index()];
    (ty.count, ty.kind) = (names.len() as u64, TypeKind::Enum(names));
}
