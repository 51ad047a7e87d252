//! Lowers a model to a [`System`], or says which construct lies outside the provable fragment.

mod builder;
mod collections;
mod evaluate;
mod finish;
mod loops;
mod operators;
mod quantify;
mod run;
mod starts;
mod universe;
mod value;
mod witness;

use self::builder::Builder;
use self::finish::Draft;
use self::quantify::Range;
use self::run::Run;
use self::universe::{Failure, Lowered, Plan, Universe, outside};
use self::value::Sym;
use crate::analysis::sizes::infer_size;
use crate::budget::Budget;
use crate::model::{
    self, Binary, Expr, ExprKind, GlobalId, Model, Predicate, Prefix, PropertyId, PropertyKind, Quantifier, Rule,
    StmtKind, TypeId, TypeKind,
};
use crate::source::{Diagnostic, Span};
use crate::system::{
    AtomId, BoundId, Claim, Domain, Goal, Parameter, SortId, Step, System, Term, TermId, Update, VariableId,
};

/// The most steps that rules expand to, one for each value of their finite parameters.
const MAX_STEPS: usize = 20_000;

/// What becomes of a type whose values are only copied and compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Data {
    /// A sort of its own, so that a proof covers every size.
    AnySize,
    Fixed,
}

/// The system of a model, with a goal for each way to break one of `properties`. A firing that
/// breaks another property has no successor.
pub fn lower(model: &Model, properties: &[PropertyId], data: Data, budget: &Budget) -> Result<System, Diagnostic> {
    lower_with(model, properties, data, false, budget)
}

/// As [`lower`], with the variables that nothing depends on as well.
pub fn lower_whole(
    model: &Model,
    properties: &[PropertyId],
    data: Data,
    budget: &Budget,
) -> Result<System, Diagnostic> {
    lower_with(model, properties, data, true, budget)
}

fn lower_with(
    model: &Model,
    properties: &[PropertyId],
    data: Data,
    whole: bool,
    budget: &Budget,
) -> Result<System, Diagnostic> {
    let size = infer_size(model)?;
    let ordered = size.is_some_and(|(ty, _)| matches!(model[ty].kind, TypeKind::Scalarset { ordered: true, .. }));
    let mut plan =
        Plan { ordered, whole, home: size.and_then(|(ty, _)| home(model, ty)).filter(|_| !ordered), ..Plan::default() };
    loop {
        let mut build = Builder::new();
        let mut lowering = Lowering {
            run: Run {
                model,
                budget,
                universe: Universe::new(model, size, data, plan),
                members: [build.new_member(), build.new_member()],
                build,
                existence: Vec::new(),
                store: Vec::new(),
                locations: vec![None; model.locals.len()],
                frames: Vec::new(),
                path: Vec::new(),
                open: Vec::new(),
                assumed: Vec::new(),
                hazards: Vec::new(),
                picks: Default::default(),
                approximations: Vec::new(),
            },
            properties,
            state: Vec::new(),
            scalars: Vec::new(),
            assumption: TermId::TRUE,
            draft: Draft::default(),
        };
        match lowering.all() {
            Ok(()) => return Ok(lowering.run.finish(lowering.draft, properties)),
            Err(Failure::Again(next)) => plan = *next,
            Err(Failure::Outside(mut cause)) => {
                cause.message = format!("outside the provable fragment: {}", cause.message);
                return Err(cause);
            }
        }
    }
}

/// The first process variable that rules read, and that no rule or function assigns by name.
fn home(model: &Model, process: TypeId) -> Option<GlobalId> {
    // Its atom has no number, so it would differ from every integer that it met.
    if model[process].is_numeric() {
        return None;
    }
    let mut assigned = vec![false; model.globals.len()];
    let bodies = model.rules.iter().map(|rule| &rule.body).chain(model.functions.iter().map(|function| &function.body));
    for statement in bodies.clone().flatten() {
        statement.walk(&mut |inner| {
            if let StmtKind::Assign(place, _) | StmtKind::Choose(place) | StmtKind::Clear(place) = &inner.kind
                && let ExprKind::Global(id) = place.kind
            {
                assigned[id.index()] = true;
            }
        });
    }
    let mut read = vec![false; model.globals.len()];
    let mut note = |expr: &Expr| {
        expr.walk(&mut |inner| {
            if let ExprKind::Global(id) = inner.kind {
                read[id.index()] = true
            }
        })
    };
    model.rules.iter().flat_map(|rule| &rule.guard).for_each(&mut note);
    bodies.flatten().for_each(|statement| statement.walk(&mut |inner| inner.parts().0.into_iter().for_each(&mut note)));
    (0..read.len()).map(GlobalId::new).find(|&id| model[id].ty == process && read[id.index()] && !assigned[id.index()])
}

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

struct Lowering<'m> {
    run: Run<'m>,
    properties: &'m [PropertyId],
    /// Each global in terms of state variables.
    state: Vec<(Sym, TypeId)>,
    /// For each global, the state variable of each of its scalars.
    scalars: Vec<Vec<VariableId>>,
    /// The model's assumptions, which every state that counts satisfies.
    assumption: TermId,
    draft: Draft,
}

/// A start state so far, and the indices and value of each scalar that it leaves.
type Start = (Step, Vec<(Vec<BoundId>, TermId)>, Span);

/// What to do with each instance of a prefix, given its step so far.
type Instance<'a, 'm> = dyn FnMut(&mut Lowering<'m>, Step) -> Lowered<()> + 'a;

impl<'m> Lowering<'m> {
    fn all(&mut self) -> Lowered<()> {
        let model = self.run.model;
        let flags = self.existence_flags();
        let mut starts = Vec::new();
        for (origin, start) in model.starts.iter().enumerate() {
            self.start(origin, start, &flags, &mut starts)?;
        }
        // Goals are looked for in states, and a start that goes wrong need not lead to one. So it
        // gets a stand-in: the same start, enabled wherever it goes wrong.
        for (goal, span) in &self.draft.goals {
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
            self.run.existence[at].1 = self.run.build.equal(flag, TermId::TRUE);
        }
        for (mut step, scalars, span) in starts {
            let variables = self.scalars.iter().flatten();
            step.updates.extend(variables.zip(scalars).map(|(&variable, (indices, value))| Update {
                variable,
                indices: indices.into(),
                value,
            }));
            self.draft.starts.push((step, span));
        }
        self.assumptions()?;
        for (origin, rule) in model.rules.iter().enumerate() {
            self.rule(origin, rule)?;
        }
        self.require_defined()?;
        self.claims()
    }

    /// Runs `each` on every instance of a prefix. A process becomes a parameter, data an input,
    /// and each value of any other type an instance of its own.
    fn instances(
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
                if matches!(binder.domain, model::Domain::Type)
                    && run.universe.sort_of(local.ty) > Some(SortId::PROCESS)
                {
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
                        let (store, assumed) = (self.run.store.clone(), self.run.assumed.clone());
                        for (value, taken) in values {
                            let (run, mut step) = (&mut self.run, step.clone());
                            if self.draft.rules.len() + self.draft.goals.len() > MAX_STEPS {
                                return outside(span, format!("rules that expand to more than {MAX_STEPS} instances"));
                            } else if let Sym::Scalar(term) = value
                                && let Term::Atom(atom) = run.build.terms[term]
                            {
                                step.name =
                                    format!("{} {}={}", step.name, local.name, run.universe.names[atom.index()]);
                            }
                            (run.store, run.assumed) = (store.clone(), assumed.clone());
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
    fn record_hazards(&mut self, step: &Step, claim: Option<&Claim>, span: Span) -> TermId {
        let mut stopped = Vec::new();
        for hazard in std::mem::take(&mut self.run.hazards) {
            if hazard.exact && matches!(hazard.claim, Claim::Property(id) if !self.properties.contains(&id)) {
                stopped.push(hazard.condition);
            }
            let claim = claim.cloned().unwrap_or(hazard.claim);
            self.draft.goals.push((Goal { claim, step: Step { guard: hazard.condition, ..step.clone() } }, span));
        }
        self.run.build.or(stopped)
    }

    fn enter_state(&mut self) {
        self.run.store.clone_from(&self.state);
        self.run.assumed = vec![self.assumption];
    }

    /// Runs a rule's guard and body; gives the condition under which the body starts.
    fn fire(&mut self, rule: &Rule) -> Lowered<TermId> {
        let run = &mut self.run;
        let guard = rule.guard.as_ref().map_or(Ok(TermId::TRUE), |guard| run.formula(guard))?;
        run.assume(guard);
        let enabled = run.build.and(run.assumed.iter().copied());
        if enabled != TermId::FALSE {
            run.body(&rule.body, None, rule.span)?;
        }
        Ok(enabled)
    }

    fn rule(&mut self, origin: usize, rule: &Rule) -> Lowered<()> {
        self.enter_state();
        if rule.priority != 0 {
            self.run.approximations.push(Diagnostic::unsupported(rule.span, "a rule with a priority"));
        }
        self.instances(&rule.prefix, step(&rule.name, origin), None, rule.span, &mut |this, mut step| {
            let enabled = this.fire(rule)?;
            let stopped = this.record_hazards(&step, None, rule.span);
            let fires = Step { guard: enabled, ..step.clone() };
            this.draft.goals.push((Goal { claim: Claim::NeverFires(origin), step: fires }, rule.span));
            let run = &mut this.run;
            let goes_on = run.build.not(stopped);
            step.guard = run.build.and(run.assumed.iter().copied().chain([goes_on]));
            for (at, variables) in this.scalars.iter().enumerate() {
                let (value, mut scalars) = (run.store[at].0.clone(), Vec::new());
                if value == this.state[at].0 {
                    continue;
                } else if run.universe.plan.home == Some(GlobalId::new(at)) {
                    return run.universe.again(|plan| plan.home = None);
                }
                run.disassemble(&value, &[], &mut scalars);
                for (&variable, (indices, value)) in variables.iter().zip(scalars) {
                    let own: Vec<_> = indices.iter().map(|&index| run.build.bound(index)).collect();
                    if value != run.build.read(variable, &own) {
                        step.updates.push(Update { variable, indices: indices.into(), value });
                    }
                }
            }
            this.draft.rules.push((step, rule.span));
            Ok(())
        })
    }

    /// Variables were taken to stay defined unless they start undefined. Starts again if one may not.
    fn require_defined(&mut self) -> Lowered<()> {
        let build = &self.run.build;
        let may_be_undefined = |domain: &Domain| domain.atoms.contains(&AtomId::UNDEFINED);
        let updates = self.draft.rules.iter().flat_map(|(rule, _)| &rule.updates);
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
                plan.nullable.insert(build.variables[variable.index()].name.clone());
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
                this.run.open.extend(step.parameters.iter().map(|parameter| parameter.bound));
                let condition = this.run.formula(&assumption.condition)?;
                this.run.open.clear();
                this.record_hazards(&step, None, span);
                let build = &mut this.run.build;
                let taken = build.and(this.run.assumed.iter().copied());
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
        let (span, goals) = (predicate.condition.span, self.draft.goals.len());
        let blamed = (!matches!(claim, Claim::Property(id) if self.properties.contains(&id))).then_some(&claim);
        self.enter_state();
        let result = self.instances(&predicate.prefix, step(name.0, name.1), blamed, span, &mut |this, mut step| {
            let holds = this.run.formula(&predicate.condition)?;
            // A condition that cannot be evaluated does not hold, whatever else was asked for.
            for hazard in &mut this.run.hazards {
                if matches!(hazard.claim, Claim::Property(id) if !this.properties.contains(&id)) {
                    hazard.claim = claim.clone();
                }
            }
            this.record_hazards(&step, blamed, span);
            let build = &mut this.run.build;
            let reached = if truth { holds } else { build.not(holds) };
            step.guard = build.and(this.run.assumed.iter().copied().chain([reached]));
            this.draft.goals.push((Goal { claim: claim.clone(), step }, span));
            Ok(())
        });
        match result {
            Err(Failure::Outside(_)) if blamed.is_some() => {
                let run = &mut self.run;
                (run.path, run.open, run.frames, run.hazards) = Default::default();
                self.draft.goals.truncate(goals);
                self.draft.goals.push((Goal { claim, step: step(name.0, name.1) }, span));
                Ok(())
            }
            other => other,
        }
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

fn step(name: &str, origin: usize) -> Step {
    Step { name: name.into(), origin, parameters: Vec::new(), guard: TermId::TRUE, updates: Vec::new() }
}
