//! What one process can know of another: remote references, priorities, and whether it can move.

use super::Result;
use super::expression::{all, any, binary, conditional, equal, global, literal, not};
use super::program::{range, unknown};
use super::state::{Lowering, Point};
use super::syntax::{self, Inquiry, Mode, Name, Path, Remote};
use crate::model::{Binary, Block, Expr, ExprKind, Function, FunctionId, StmtKind, TypeId};
use crate::source::{Diagnostic, Span};

fn call(function: FunctionId, span: Span) -> Expr {
    Expr::new(ExprKind::Call(function, Vec::new()), TypeId::BOOL, span)
}

impl<'t> Lowering<'_, 't> {
    /// Whether a process is at a location, holding the model to itself or not.
    fn is_located(&mut self, instance: usize, at: usize, span: Span) -> Expr {
        let count = if self.graph(instance).locations[at].mode == Mode::Plain { 1 } else { 2 };
        let points = [Point::At(at), Point::Holding(at)].into_iter().take(count);
        any(points.map(|point| self.is_at(instance, point, span)).collect(), span)
    }

    pub fn remote_label(&mut self, remote: &Remote<'t>, label: Name, span: Span) -> Result<Expr> {
        let labels = &self.program.proctypes[remote.proctype].graph.labels;
        let &at = labels.get(label.text).ok_or_else(|| unknown("label", label, labels.keys().copied()))?;
        self.remotely(remote, Expr::boolean(false, span), |this, instance| Ok(this.is_located(instance, at, span)))
    }

    /// The variables of a removed process read as zero.
    pub fn remote_variable(&mut self, remote: &Remote<'t>, path: &Path<'t>, span: Span) -> Result<Expr> {
        let (program, mut path) = (self.program, path.clone());
        let (proctype, name) = (&program.proctypes[remote.proctype], |&id: &usize| program.variables[id].name.text);
        let found = proctype.variables.iter().find(|id| name(id) == path.name.text);
        let &found = found.ok_or_else(|| unknown("local variable", path.name, proctype.variables.iter().map(name)))?;
        program.select(found, &mut path)?;
        program.first_element(&mut path);
        self.needs_removal |= self.running.is_none() && proctype.graph.terminates;
        self.remotely(remote, Expr::integer(0, span), |this, instance| this.read(&path, Some(instance)))
    }

    /// A value in the instance with the given pid, or else in the one with the lowest.
    fn remotely(
        &mut self,
        remote: &Remote<'t>,
        absent: Expr,
        value: impl Fn(&mut Self, usize) -> Result<Expr>,
    ) -> Result<Expr> {
        let (plan, span) = (self.plan, absent.span);
        let instances = Vec::from_iter(self.processes().filter(|&at| plan.instances[at].proctype == remote.proctype));
        let started = Vec::from_iter(instances.iter().copied().filter(|&at| plan.instances[at].pid.is_none()));
        let pid = match &remote.pid {
            Some(pid) => Some(self.number(pid)?),
            // Those that exist from the start are in the order of their pids, and outlive the rest.
            None if started.len() < 2 => None,
            None => {
                self.needs_removal |= self.running.is_none();
                Some(self.lowest_pid(&instances, span))
            }
        };
        self.with_pid(&instances, pid, absent, value)
    }

    fn lowest_pid(&mut self, instances: &[usize], span: Span) -> Expr {
        let (local, lowest) = self.local("lowest", self.int, span);
        let mut body = vec![StmtKind::Let(local, Expr::integer(self.plan.instances.len() as _, span)).at(span)];
        for &instance in instances {
            let pid = self.pid(instance, span);
            let is_lower =
                all(vec![self.exists(instance, span), binary(Binary::Less, pid.clone(), lowest.clone())], span);
            let lower = vec![StmtKind::Assign(lowest.clone(), pid).at(span)];
            body.push(StmtKind::If(vec![(is_lower, lower)], Vec::new()).at(span));
        }
        Expr { ty: self.int, ..call(self.function("lowest pid".into(), body, lowest), span) }
    }

    /// A value in the first of some instances that exists and has a pid, if one is given.
    fn with_pid(
        &mut self,
        instances: &[usize],
        pid: Option<Expr>,
        absent: Expr,
        value: impl Fn(&mut Self, usize) -> Result<Expr>,
    ) -> Result<Expr> {
        let (span, mut result) = (absent.span, absent);
        for &instance in instances.iter().rev() {
            let named = self.has_pid(instance, pid.as_ref(), span);
            if literal(&named) != Some(0) {
                let mut found = value(self, instance)?;
                if found.ty != TypeId::BOOL {
                    (found, result) = self.unify(found, result)?;
                }
                result = conditional(named, found, result);
            }
        }
        Ok(result)
    }

    fn has_pid(&mut self, instance: usize, pid: Option<&Expr>, span: Span) -> Expr {
        let named = pid.map(|pid| equal(self.pid(instance, span), pid.clone()));
        all(named.into_iter().chain([self.exists(instance, span)]).collect(), span)
    }

    fn function(&mut self, name: String, mut body: Block, result: Expr) -> FunctionId {
        let (span, ty) = (result.span, result.ty);
        body.push(StmtKind::Return(Some(result)).at(span));
        self.model.add_function(Function { name, parameters: Vec::new(), result: Some(ty), body, span })
    }

    /// `enabled` or `get_priority`.
    pub fn inquire(&mut self, inquiry: Inquiry, pid: &syntax::Expr<'t>) -> Result<Expr> {
        let (span, pid, instances) = (pid.span, Some(self.number(pid)?), Vec::from_iter(self.processes()));
        match inquiry {
            Inquiry::Priority => {
                self.with_pid(&instances, pid, Expr::integer(0, span), |this, at| Ok(this.priority(at, span)))
            }
            Inquiry::Enabled => {
                self.with_pid(&instances, pid, Expr::boolean(false, span), |this, at| this.can_move(at, false, span))
            }
        }
    }

    /// The `_priority` of a process, in a model that uses priorities.
    pub fn priority(&self, instance: usize, span: Span) -> Expr {
        let variable = self.program.proctypes[self.plan.instances[instance].proctype].priority;
        global(&self.model, self.storage[&(Some(instance), variable.expect("each process has a priority"))], span)
    }

    pub fn set_priority(&mut self, pid: &syntax::Expr<'t>, priority: &syntax::Expr<'t>) -> Result<Block> {
        let (span, pid, priority) = (pid.span, self.number(pid)?, self.number(priority)?);
        let valid = range(&mut self.model, Some("the priorities"), 1, 255, span)?;
        let mut branches = Vec::new();
        for instance in self.processes() {
            let set = StmtKind::Assign(self.priority(instance, span), priority.clone().converted(valid));
            branches.push((self.has_pid(instance, Some(&pid), span), vec![set.at(span)]));
        }
        Ok(vec![StmtKind::If(branches, Vec::new()).at(span)])
    }

    /// Whether a process has a statement that could run, whatever its `provided` clause says.
    fn can_move(&mut self, instance: usize, timeout: bool, span: Span) -> Result<Expr> {
        let refuse = |cause: &str| Err(Diagnostic::error(span, cause));
        match self.enabled.get(&(instance, timeout)) {
            Some(&Some(function)) => return Ok(call(function, span)),
            Some(None) => return refuse("`enabled` may be asked here of a process that itself uses `enabled`"),
            None if self.program.has_rendezvous() => {
                return refuse("paramcheck does not read `enabled` or priorities in a model with a rendezvous");
            }
            None => drop(self.enabled.insert((instance, timeout), None)),
        }
        let (graph, outer, mut cases) =
            (self.graph(instance), (self.instance.replace(instance), self.timeout), Vec::new());
        for at in graph.places().into_iter().filter(|&at| graph.locations[at].mode != Mode::Deterministic) {
            let mut guards = Vec::from_iter((at == graph.exit).then(|| self.is_youngest(instance, span)));
            for choice in &graph.locations[at].choices {
                let actions = self.actions(instance, choice.edge, &graph.edges[choice.edge])?.into_iter();
                guards.extend(actions.map(|action| action.on_timeout.filter(|_| timeout).unwrap_or(action.guard)));
            }
            cases.push(all(vec![self.is_located(instance, at, span), any(guards, span)], span));
        }
        (self.instance, self.timeout) = outer;
        let function =
            self.function(format!("{} can move", self.plan.instances[instance].name), Vec::new(), any(cases, span));
        self.enabled.insert((instance, timeout), Some(function));
        Ok(call(function, span))
    }

    /// Whether no process that was started after this one still exists.
    pub fn is_youngest(&self, instance: usize, span: Span) -> Expr {
        let Some(running) = self.running else { return Expr::boolean(false, span) };
        let fewer = binary(Binary::Subtract, global(&self.model, running, span), Expr::integer(1, span));
        equal(self.pid(instance, span), fewer)
    }

    /// Whether no process of a greater priority can move. `provided` has the clause of each.
    pub fn has_right_of_way(&mut self, instance: usize, provided: &[Expr], timeout: bool) -> Result<Expr> {
        let (span, mut rivals) = (provided[instance].span, Vec::new());
        if !self.program.uses_priorities || self.plan.claim == Some(instance) {
            return Ok(Expr::boolean(true, span));
        }
        for other in self.processes().filter(|&other| other != instance) {
            let is_above = binary(Binary::Greater, self.priority(other, span), self.priority(instance, span));
            rivals.push(all(vec![is_above, provided[other].clone(), self.can_move(other, timeout, span)?], span));
        }
        let name = format!("{} has right of way", self.plan.instances[instance].name);
        Ok(call(self.function(name, Vec::new(), not(any(rivals, span))), span))
    }
}
