//! Turns each rule, property and hint of a model into steps.

use super::quantify::Range;
use super::value::Sym;
use super::{Draft, Executor, Steps};
use crate::lower::classify::PROCESSES;
use crate::lower::obstacle::{Failure, Lowered, Remedy, outside, too_large};
use crate::model::{
    self, Binary, Expr, ExprKind, GlobalId, Predicate, Prefix, PropertyId, PropertyKind, Quantifier, Rule, TypeId,
};
use crate::source::{Diagnostic, Span};
use crate::system::{AtomId, BoundId, Claim, Domain, Goal, Parameter, Step, Term, TermId, Update, VariableId};

/// The most steps that rules expand to, one for each value of their finite parameters.
const MAX_STEPS: usize = 20_000;

/// Where an invariant's premises hold, if each part of it has one.
fn premise(condition: &Expr) -> Option<Expr> {
    match &condition.kind {
        ExprKind::Quantified(Quantifier::Forall, binder, body) => {
            let kind = ExprKind::Quantified(Quantifier::Exists, binder.clone(), Box::new(premise(body)?));
            Some(Expr::new(kind, TypeId::BOOL, condition.span))
        }
        ExprKind::Binary(Binary::Implies, a, b) => {
            Some(premise(b).into_iter().fold((**a).clone(), |a, b| Expr::binary(Binary::And, a, b)))
        }
        ExprKind::Binary(Binary::And, a, b) => Some(Expr::binary(Binary::Or, premise(a)?, premise(b)?)),
        _ => None,
    }
}

pub(super) fn draft<'m>(run: Executor<'m>, properties: &'m [PropertyId]) -> Lowered<Draft<'m>> {
    let (outside, state, scalars, steps) = Default::default();
    let mut lowering = Lowering { run, properties, outside, state, scalars, assumption: TermId::TRUE, steps };
    let result = lowering.all();
    let Executor { universe, build, slack, mut obstacles, .. } = lowering.run;
    match result {
        Err(again @ Failure::Again(_)) => Err(again),
        Err(Failure::Outside(last) | Failure::Halt(last)) => {
            obstacles.extend(last);
            Err(Failure::Halt(obstacles))
        }
        Ok(()) if obstacles.is_empty() => Ok(Draft { universe, build, steps: lowering.steps, slack }),
        Ok(()) => Err(Failure::Outside(obstacles)),
    }
}

pub(super) struct Lowering<'m> {
    pub run: Executor<'m>,
    pub properties: &'m [PropertyId],
    /// For each global, whether its type is an obstacle.
    pub outside: Vec<bool>,
    /// Each global in terms of state variables.
    pub state: Vec<(Sym, TypeId)>,
    /// For each global, the state variable of each of its scalars.
    pub scalars: Vec<Vec<VariableId>>,
    /// The model's assumptions, which every state that counts satisfies.
    pub assumption: TermId,
    pub steps: Steps,
}

/// A start state so far, and the indices and value of each scalar that it leaves.
pub(super) type Start = (Step, Vec<(Vec<BoundId>, TermId)>, Span);

/// What to do with each instance of a prefix, given its step so far.
pub(super) type Instance<'a, 'm> = dyn FnMut(&mut Lowering<'m>, Step) -> Lowered<()> + 'a;

impl<'m> Lowering<'m> {
    fn all(&mut self) -> Lowered<()> {
        let model = self.run.model;
        self.survey()?;
        let flags = self.existence_flags();
        let mut starts = Vec::new();
        for (origin, start) in model.starts.iter().enumerate() {
            self.start(origin, start, &flags, &mut starts)?;
        }
        // Goals are looked for in states, and a start that goes wrong need not lead to one. So it
        // gets a stand-in: the same start, enabled wherever it goes wrong.
        for (goal, span) in &self.steps.goals {
            if let Some((like, scalars, _)) = starts.iter().find(|(start, ..)| start.origin == goal.step.origin)
                && !matches!(goal.claim, Claim::Property(id) if !self.properties.contains(&id))
            {
                let (mut step, scalars) = (like.clone(), scalars.clone());
                step.guard = goal.step.guard;
                let own = goal
                    .step
                    .parameters
                    .iter()
                    .filter(|own| like.parameters.iter().all(|other| other.bound != own.bound));
                step.parameters.extend(own.cloned());
                starts.push((step, scalars, *span));
            }
        }
        self.declare_state(&starts)?;
        for (at, &(_, _, state)) in flags.iter().enumerate() {
            let flag = self.run.build.read(state, &[]);
            self.run.memory.existence[at].1 = self.run.build.equal(flag, TermId::TRUE);
        }
        for (mut step, scalars, span) in starts {
            let variables = self.scalars.iter().flatten();
            step.updates.extend(variables.zip(scalars).map(|(&variable, (indices, value))| Update {
                variable,
                indices: indices.into(),
                value,
            }));
            self.steps.starts.push((step, span));
        }
        self.assumptions()?;
        for (origin, rule) in model.rules.iter().enumerate() {
            self.rule(origin, rule)?;
        }
        if self.run.obstacles.is_empty() {
            self.require_defined()?;
        }
        self.aims()?;
        self.claims()
    }

    /// A goal for the states that each claim of progress is about. A rule is taken to fire where its
    /// guard holds, so nothing may discard or preempt a firing, and every fault must be excluded.
    fn aims(&mut self) -> Lowered<()> {
        let model = self.run.model;
        for &id in self.properties.iter().filter(|&&id| !model[id].is_safety()) {
            let span = if id.is_built_in() {
                model.rules.first().map(|rule| rule.span).unwrap_or_default()
            } else {
                model[id].span
            };
            let end = Predicate {
                prefix: Vec::new(),
                condition: model.valid_end.clone().unwrap_or(Expr::boolean(false, span)),
            };
            let is_fault = |id: &PropertyId| {
                matches!(model[*id].kind, PropertyKind::Range | PropertyKind::Undefined | PropertyKind::Assertion)
            };
            let unasked = model.property_ids().filter(is_fault).find(|id| !self.properties.contains(id));
            let predicate = match &model[id].kind {
                _ if let Some(assumption) = model.assumptions.first() => {
                    return outside(
                        assumption.condition.span,
                        "progress in a model with an assumption",
                        Remedy::Progress,
                    );
                }
                _ if let Some(approximation) = self.run.slack.approximations.first() => {
                    return outside(
                        approximation.span.unwrap_or(span),
                        format!("progress beside {}", approximation.message),
                        Remedy::Progress,
                    );
                }
                _ if let Some(fault) = unasked => {
                    return outside(
                        span,
                        format!("progress without a proof of `{}`", model[fault].name),
                        Remedy::Progress,
                    );
                }
                PropertyKind::Deadlock => &end,
                PropertyKind::Liveness(predicate) if model::parameters(&predicate.prefix).next().is_none() => predicate,
                _ => return outside(span, "a claim of progress for each value of a parameter", Remedy::Progress),
            };
            let known = self.steps.goals.len();
            self.predicate((&model[id].name, id.index()), predicate, Claim::Property(id), false)?;
            let mut own = self.steps.goals[known..].iter().filter(|(goal, _)| goal.claim == Claim::Property(id));
            if own.any(|(goal, _)| !self.run.build.terms.free(goal.step.guard).is_empty()) {
                return outside(span, "a goal that depends on the order of processes", Remedy::Progress);
            }
        }
        Ok(())
    }

    /// Runs `each` on every instance of a prefix. A process becomes a parameter, data an input,
    /// and each value of any other type an instance of its own.
    pub fn instances(
        &mut self,
        prefix: &[Prefix],
        mut step: Step,
        claim: Option<&Claim>,
        span: Span,
        each: &mut Instance<'_, 'm>,
    ) -> Lowered<()> {
        let run = &mut self.run;
        let Some((first, rest)) = prefix.split_first() else { return each(self, step) };
        run.check_size(span)?;
        match first {
            Prefix::Alias(local, expr) => run.alias(*local, expr)?,
            Prefix::Parameter(binder) => {
                let local = &run.model[binder.local];
                if matches!(binder.domain, model::Domain::Type) && run.universe.sort_of(local.ty) > Some(PROCESSES) {
                    let value = run.choose(local.ty, local.span)?;
                    run.bind(binder.local, Sym::Scalar(value));
                    return self.instances(rest, step, claim, span, each);
                }
                match run.range(binder)? {
                    Range::Processes(bound, value, taken) => {
                        // What went wrong before this parameter was bound needs no value for it.
                        self.record_hazards(&step, claim, span);
                        let run = &mut self.run;
                        run.bind(binder.local, value);
                        run.assume(taken);
                        step.parameters.push(Parameter {
                            name: local.name.clone(),
                            bound,
                            domain: run.build.bounds[bound.index()].clone(),
                        });
                    }
                    Range::Listed(values) => {
                        self.record_hazards(&step, claim, span);
                        let (store, assumed) = (self.run.memory.store.clone(), self.run.flow.assumed.clone());
                        for (value, taken) in values {
                            let (run, mut step) = (&mut self.run, step.clone());
                            if self.steps.rules.len() + self.steps.goals.len() > MAX_STEPS {
                                return too_large(
                                    span,
                                    format!("rules that expand to more than {MAX_STEPS} instances"),
                                );
                            } else if let Sym::Scalar(term) = value
                                && let Term::Atom(atom) = run.build.terms[term]
                            {
                                step.name =
                                    format!("{} {}={}", step.name, local.name, run.universe.names[atom.index()]);
                            }
                            (run.memory.store, run.flow.assumed) = (store.clone(), assumed.clone());
                            run.bind(binder.local, value);
                            run.assume(taken);
                            self.instances(rest, step, claim, span, each)?;
                        }
                        return Ok(());
                    }
                }
            }
        }
        self.instances(rest, step, claim, span, each)
    }

    /// Turns what went wrong so far into goals, of `claim` if given. Returns where the run has
    /// stopped for a property that was not asked for.
    pub fn record_hazards(&mut self, step: &Step, claim: Option<&Claim>, span: Span) -> TermId {
        let mut stopped = Vec::new();
        for hazard in std::mem::take(&mut self.run.flow.hazards) {
            if hazard.exact && matches!(hazard.claim, Claim::Property(id) if !self.properties.contains(&id)) {
                stopped.push(hazard.condition);
            }
            let claim = claim.cloned().unwrap_or(hazard.claim);
            self.steps.goals.push((Goal { claim, step: Step { guard: hazard.condition, ..step.clone() } }, span));
        }
        self.run.build.or(stopped)
    }

    fn enter_state(&mut self) {
        self.run.memory.store.clone_from(&self.state);
        self.run.flow.assumed = vec![self.assumption];
    }

    /// Runs a rule's guard and body; gives the condition under which the body starts.
    pub fn fire(&mut self, rule: &Rule) -> Lowered<TermId> {
        let run = &mut self.run;
        let guard = rule.guard.as_ref().map_or(Ok(TermId::TRUE), |guard| run.formula(guard))?;
        run.assume(guard);
        let enabled = run.build.and(run.flow.assumed.iter().copied());
        if enabled != TermId::FALSE {
            run.body(&rule.body, None, rule.span)?;
        }
        Ok(enabled)
    }

    fn rule(&mut self, origin: usize, rule: &Rule) -> Lowered<()> {
        self.enter_state();
        if rule.priority != 0 {
            self.run.slack.approximations.push(Diagnostic::unsupported(rule.span, "a rule with a priority"));
        }
        self.instances(&rule.prefix, step(&rule.name, origin), None, rule.span, &mut |this, mut step| {
            let enabled = this.fire(rule)?;
            let stopped = this.record_hazards(&step, None, rule.span);
            let fires = Step { guard: enabled, ..step.clone() };
            this.steps.goals.push((Goal { claim: Claim::NeverFires(origin), step: fires }, rule.span));
            let run = &mut this.run;
            let goes_on = run.build.not(stopped);
            step.guard = run.build.and(run.flow.assumed.iter().copied().chain([goes_on]));
            for (at, variables) in this.scalars.iter().enumerate() {
                let (value, mut scalars) = (run.memory.store[at].0.clone(), Vec::new());
                if value == this.state[at].0 {
                    continue;
                } else if run.universe.plan.home == Some(GlobalId::new(at)) {
                    return run.universe.again(|plan| plan.home = None);
                }
                run.build.disassemble(&value, &[], &mut scalars);
                for (&variable, (indices, value)) in variables.iter().zip(scalars) {
                    let own: Vec<_> = indices.iter().map(|&index| run.build.bound(index)).collect();
                    if value != run.build.read(variable, &own) {
                        step.updates.push(Update { variable, indices: indices.into(), value });
                    }
                }
            }
            this.steps.rules.push((step, rule.span));
            Ok(())
        })
    }

    /// Variables were taken to stay defined unless they start undefined. Starts again if one may not.
    fn require_defined(&mut self) -> Lowered<()> {
        let build = &self.run.build;
        let may_be_undefined = |domain: &Domain| domain.atoms.contains(&AtomId::UNDEFINED);
        let updates = self.steps.rules.iter().flat_map(|(rule, _)| &rule.updates);
        let (mut open, mut copies) = (Vec::new(), vec![Vec::new(); build.variables.len()]);
        for update in updates.filter(|update| !may_be_undefined(&build.variables[update.variable.index()].domain)) {
            open.extend(may_be_undefined(&build.values(update.value)).then_some(update.variable));
            for leaf in build.leaves(update.value) {
                if let Term::Read(source, _) = build.terms[leaf] {
                    copies[source.index()].push(update.variable);
                }
            }
        }
        if open.is_empty() {
            return Ok(());
        }
        self.run.universe.again(|plan| {
            while let Some(variable) = open.pop() {
                plan.nullable.insert(build.variables[variable.index()].path.clone());
                open.append(&mut copies[variable.index()]);
            }
        })
    }

    fn assumptions(&mut self) -> Lowered<()> {
        for assumption in &self.run.model.assumptions {
            let (span, mut holds) = (assumption.condition.span, vec![self.assumption]);
            self.enter_state();
            self.instances(&assumption.prefix, step("assume", 0), None, span, &mut |this, step| {
                // The parameters are quantified below, so a choice made here is one for each process.
                this.run.flow.open.extend(step.parameters.iter().map(|parameter| parameter.bound));
                let condition = this.run.formula(&assumption.condition)?;
                this.run.flow.open.clear();
                this.record_hazards(&step, None, span);
                let build = &mut this.run.build;
                let taken = build.and(this.run.flow.assumed.iter().copied());
                let body = build.implies(taken, condition);
                holds.push(step.parameters.iter().fold(body, |body, parameter| build.forall(parameter.bound, body)));
                Ok(())
            })?;
            self.assumption = self.run.build.and(holds);
        }
        Ok(())
    }

    /// A goal for each instance of a predicate, where its condition has the given truth value.
    fn predicate(&mut self, name: (&str, usize), predicate: &Predicate, claim: Claim, truth: bool) -> Lowered<()> {
        let (span, goals, known) = (predicate.condition.span, self.steps.goals.len(), self.run.obstacles.len());
        // Every invariant is evaluated in every state, so a fault in one counts even if it was not asked for.
        let blamed = (!matches!(claim, Claim::Property(_))).then_some(&claim);
        let is_fault = |id: &PropertyId| {
            self.run.model[*id].is_safety() && !matches!(self.run.model[*id].kind, PropertyKind::Invariant(_))
        };
        let matters =
            matches!(claim, Claim::Property(id) if self.properties.iter().any(|asked| *asked == id || is_fault(asked)));
        self.enter_state();
        let result = self.instances(&predicate.prefix, step(name.0, name.1), blamed, span, &mut |this, mut step| {
            let holds = this.run.formula(&predicate.condition)?;
            // A condition that cannot be evaluated does not hold, whatever else was asked for.
            for hazard in &mut this.run.flow.hazards {
                if matches!(hazard.claim, Claim::Property(id) if !this.properties.contains(&id)) {
                    hazard.claim = claim.clone();
                }
            }
            this.record_hazards(&step, blamed, span);
            let build = &mut this.run.build;
            let reached = if truth { holds } else { build.not(holds) };
            step.guard = build.and(this.run.flow.assumed.iter().copied().chain([reached]));
            this.steps.goals.push((Goal { claim: claim.clone(), step }, span));
            Ok(())
        });
        // An obstacle in anything else only keeps that from being proved.
        let is_blocked = match &result {
            Ok(()) => self.run.obstacles.len() > known,
            Err(failure) => !matches!(failure, Failure::Again(_)) && self.run.budget.check().is_ok(),
        };
        if !is_blocked || matters {
            return result;
        }
        (self.run.flow, self.run.memory.frames) = Default::default();
        self.run.obstacles.truncate(known);
        self.steps.goals.truncate(goals);
        self.steps.goals.push((Goal { claim, step: step(name.0, name.1) }, span));
        Ok(())
    }

    fn claims(&mut self) -> Lowered<()> {
        let model = self.run.model;
        for id in model.property_ids() {
            let (PropertyKind::Invariant(predicate), name) = (&model[id].kind, (&*model[id].name, id.index())) else {
                continue;
            };
            // Invariants that were not asked for keep their variables, which saved lemmas may name.
            self.predicate(name, predicate, Claim::Property(id), false)?;
            if let Some(condition) = premise(&predicate.condition).filter(|_| self.properties.contains(&id)) {
                self.predicate(
                    name,
                    &Predicate { prefix: predicate.prefix.clone(), condition },
                    Claim::NeverApplies(id),
                    true,
                )?;
            }
        }
        for (origin, hint) in model.hints.iter().enumerate() {
            if let PropertyKind::Invariant(predicate) = &hint.kind {
                self.predicate((&hint.name, origin), predicate, Claim::Hint(origin), false)?;
            }
        }
        Ok(())
    }
}

pub(super) fn step(name: &str, origin: usize) -> Step {
    Step { name: name.into(), origin, parameters: Vec::new(), guard: TermId::TRUE, updates: Vec::new() }
}
