//! A compiled model: packed states, their successors, and conditions on them.
//!
//! A [`Machine`] is shared between threads; each thread works through a [`Runner`] of its own.

use super::code::Program;
use super::compile::{Compiler, Routine};
use super::processor::{Choice, Processor};
use super::sieve::Sieve;
use super::symmetry::{Canonicaliser, Symmetry};
use super::twophase::Reduction;
use crate::budget::{Budget, Stop};
use crate::model::{Cell, ExprKind, Fault, Firing, Interpreter, Model, Predicate, PropertyId, PropertyKind};
use crate::model::{LocalId, Rule, StmtKind, TypeId, TypeKind, Value};
use crate::source::Diagnostic;

/// The most permutations of a state in which the order of a loop is checked.
const MOST_AUDITED: u64 = 720;

#[derive(Clone, Copy, Default)]
pub struct Settings {
    /// Makes [`Runner::canonicalise`] pick one state of each orbit. The code then looks at every
    /// round of a loop over a symmetric type, so it may meet a fault that only another state of
    /// the orbit has.
    pub symmetry: bool,
    /// For finding bugs only: a free choice is put off until its cell is read, so one packed
    /// state stands for many, and an unbounded integer is chosen among a few small values.
    pub lazy: bool,
}

/// A rule or start state with its arguments; with all of them, if it could not be compiled.
pub struct Instance {
    pub rule: usize,
    routine: Option<Routine>,
    priority: i8,
}

impl Instance {
    pub fn arguments(&self) -> Option<&[Value]> {
        self.routine.as_ref().map(|routine| &routine.arguments[..])
    }
}

/// A compiled predicate.
pub struct Condition {
    predicate: Predicate,
    routines: Option<Vec<Routine>>,
    /// For each word of a state, the bits that the answer may depend on.
    pub(super) footprint: Vec<u64>,
}

/// One firing, and the next state or a fault other than [`Fault::Discarded`].
pub struct Step<'a> {
    pub rule: usize,
    pub arguments: &'a [Value],
    pub choices: &'a [Choice],
    pub covered: &'a [PropertyId],
    /// Not yet in canonical form.
    pub next: Result<&'a [u64], &'a Fault>,
}

impl Step<'_> {
    /// The firing as the interpreter takes it, if the machine is not lazy.
    pub fn firing(&self) -> Firing {
        let made =
            self.choices.iter().filter_map(|choice| if let Choice::Made(value) = choice { Some(*value) } else { None });
        Firing { rule: self.rule, arguments: self.arguments.to_vec(), choices: made.collect() }
    }
}

pub struct Machine<'m> {
    pub model: &'m Model,
    pub(super) program: Program,
    starts: Vec<Instance>,
    /// The instances of the rules, greatest priority first.
    pub instances: Vec<Instance>,
    sieves: Vec<Sieve>,
    assumptions: Vec<Condition>,
    /// The predicate of each property that has one.
    properties: Vec<Option<Condition>>,
    valid_end: Option<Condition>,
    symmetry: Option<Symmetry>,
    /// The types that change the order of a loop that the search must check.
    pub(super) audited: Vec<TypeId>,
    /// Why symmetry is off for some types.
    pub warnings: Vec<Diagnostic>,
    /// With one, a search takes each successor through its safe steps before it stores it.
    pub reduction: Option<Reduction>,
    lazy: bool,
}

impl<'m> Machine<'m> {
    pub fn new(model: &'m Model, settings: Settings) -> Self {
        Self::build(model, settings, None)
    }

    /// A machine that keeps a symmetry although the order of a loop may matter. It is only for
    /// [`search`](super::search()), which checks in each state that the order does not.
    pub fn audited(model: &'m Model, settings: Settings) -> Self {
        Self::build(model, settings, Some(Vec::new()))
    }

    fn build(model: &'m Model, settings: Settings, mut suspects: Option<Vec<(LocalId, Vec<TypeId>)>>) -> Self {
        let is_symmetric = |ty: &TypeId| {
            matches!(model[*ty].kind, TypeKind::Scalarset { ordered: false, .. })
                && (2..=Symmetry::MOST_VALUES).contains(&model[*ty].count)
        };
        let types = (0..model.types.len()).map(TypeId::new);
        let mut symmetric: Vec<_> = types.filter(|ty| settings.symmetry && is_symmetric(ty)).collect();
        let mut lazy = if settings.lazy { lazy_cells(model) } else { Vec::new() };
        let mut warnings = Vec::new();
        loop {
            let mut compiler = Compiler::new(model, lazy.clone());
            // Start states need not be symmetric: the orbits that they reach are the same.
            let starts = instances(&mut compiler, &model.starts);
            compiler.symmetric.clone_from(&symmetric);
            compiler.suspects.clone_from(&suspects);
            let mut instances = instances(&mut compiler, &model.rules);
            let found = compiler.suspects.take();
            let mut audited: Vec<_> = found.iter().flatten().flat_map(|(_, types)| types).copied().collect();
            audited.sort_unstable();
            audited.dedup();
            let permutations = audited.iter().flat_map(|&ty| 1..=model[ty].count).fold(1, u64::saturating_mul);
            instances.sort_by_key(|instance| std::cmp::Reverse(instance.priority));
            let mut interpreted = starts.iter().chain(&instances).any(|instance| instance.routine.is_none());
            let mut compile = |predicate: &Predicate| {
                let routines = compiler.condition(&predicate.prefix, &predicate.condition);
                interpreted |= routines.is_none();
                let mut footprint = compiler.take_footprint();
                if routines.is_none() {
                    footprint.fill(u64::MAX);
                }
                Condition { predicate: predicate.clone(), routines, footprint }
            };
            let assumptions = model.assumptions.iter().map(&mut compile).collect();
            let properties = model.properties.iter().map(|property| match &property.kind {
                PropertyKind::Invariant(of) | PropertyKind::Cover(Some(of)) | PropertyKind::Liveness(of) => {
                    Some(compile(of))
                }
                _ => None,
            });
            let properties = properties.collect();
            let valid_end =
                model.valid_end.clone().map(|condition| compile(&Predicate { prefix: Vec::new(), condition }));
            if interpreted && !lazy.is_empty() {
                lazy.clear();
            } else if compiler.broken.is_empty() && found != suspects {
                suspects = found.filter(|_| permutations <= MOST_AUDITED);
            } else if compiler.broken.is_empty() {
                let (program, lazy) = (compiler.program, settings.lazy);
                let symmetry = Symmetry::new(model, &program.layout, &symmetric);
                let entry = |instance: &Instance| instance.routine.as_ref().map(|routine| routine.entry);
                let sieves = instances.chunks(64).map(|some| Sieve::new(&program, some.iter().map(entry))).collect();
                return Machine {
                    sieves,
                    audited,
                    model,
                    program,
                    starts,
                    instances,
                    assumptions,
                    properties,
                    valid_end,
                    symmetry,
                    warnings,
                    reduction: None,
                    lazy,
                };
            } else {
                suspects.iter_mut().for_each(Vec::clear);
                symmetric.retain(|ty| compiler.broken.iter().all(|(broken, _)| broken != ty));
                warnings.extend(compiler.broken.into_iter().map(|(_, warning)| warning));
            }
        }
    }

    /// The length of a packed state; at least 1.
    pub fn words(&self) -> usize {
        self.program.layout.state_words
    }

    pub fn pack(&self, cells: &[Cell]) -> Vec<u64> {
        self.program.layout.pack(cells)
    }

    pub fn unpack(&self, state: &[u64]) -> Vec<Cell> {
        self.program.layout.unpack(state)
    }

    /// The predicate of an invariant, a cover or a liveness property.
    pub fn property(&self, id: PropertyId) -> Option<&Condition> {
        self.properties[id.index()].as_ref()
    }

    /// The scalarsets that [`Runner::canonicalise`] permutes.
    pub fn symmetric_types(&self) -> &[TypeId] {
        self.symmetry.as_ref().map_or(&[], |symmetry| &symmetry.types)
    }

    /// The other states of an orbit, as far as they change the order of an audited loop.
    pub(super) fn suspect_images(&self, state: &[u64]) -> Vec<Vec<u64>> {
        self.symmetry.iter().flat_map(|symmetry| symmetry.images(&self.program.layout, &self.audited, state)).collect()
    }

    /// Whether some start state leads to a state or to a fault. The first one found ends the search.
    pub fn can_start(&self, budget: &Budget) -> Result<bool, Stop> {
        let (own, mut found) = (budget.child(None), false);
        let mut runner = self.runner(&own);
        runner.initial_states(|_| {
            found = true;
            own.stop(Stop::Cancelled);
        });
        budget.check()?;
        if !found && runner.sampled() {
            return Err(Stop::Limit("no initial state was found among a few values of the unbounded integers".into()));
        }
        Ok(found)
    }

    /// Once the budget ends, the runner's answers may be incomplete: check it before trusting them.
    pub fn runner<'a>(&'a self, budget: &'a Budget) -> Runner<'a> {
        let processor = || Processor::new(self.model, &self.program, self.lazy, budget);
        let judge = Judge { machine: self, processor: processor(), interpreter: Interpreter::new(self.model) };
        let canonicaliser =
            self.symmetry.as_ref().map(|symmetry| Canonicaliser::new(symmetry, &self.program.layout, budget));
        Runner { machine: self, budget, processor: processor(), judge, canonicaliser, suspects: Vec::new() }
    }
}

fn instances(compiler: &mut Compiler, rules: &[Rule]) -> Vec<Instance> {
    let mut instances = Vec::new();
    for (index, rule) in rules.iter().enumerate() {
        let routines = compiler.rule(rule).map_or(vec![None], |routines| routines.into_iter().map(Some).collect());
        instances.extend(routines.into_iter().map(|routine| Instance {
            rule: index,
            routine,
            priority: rule.priority,
        }));
    }
    instances
}

/// For each cell, whether a choice of it may be put off; empty if none may.
fn lazy_cells(model: &Model) -> Vec<bool> {
    fn is_plain(model: &Model, ty: TypeId) -> bool {
        match &model[ty].kind {
            TypeKind::Record(fields) => fields.iter().all(|field| is_plain(model, field.ty)),
            TypeKind::Array { element, .. } => is_plain(model, *element),
            _ => (1..u64::MAX).contains(&model[ty].count),
        }
    }
    // Priorities and assumptions speak of whole states, so they need every cell chosen.
    if !model.assumptions.is_empty() || model.rules.iter().any(|rule| rule.priority != 0) {
        return Vec::new();
    }
    let mut chosen = vec![false; model.globals.len()];
    let bodies = model.starts.iter().chain(&model.rules).map(|rule| &rule.body);
    for statement in bodies.chain(model.functions.iter().map(|function| &function.body)).flatten() {
        statement.walk(&mut |inner| {
            let StmtKind::Choose(place) = &inner.kind else { return };
            if let ExprKind::Global(id) = place.root().kind {
                chosen[id.index()] = is_plain(model, model[id].ty);
            }
        });
    }
    let globals = model.globals.iter().zip(&chosen).filter(|_| chosen.contains(&true));
    globals.flat_map(|(global, &lazy)| std::iter::repeat_n(lazy, model[global.ty].cells)).collect()
}

/// Evaluates conditions, apart from the processor that holds the next state.
struct Judge<'a> {
    machine: &'a Machine<'a>,
    processor: Processor<'a>,
    interpreter: Interpreter<'a>,
}

impl Judge<'_> {
    fn holds(&mut self, condition: &Condition, state: &[u64]) -> Result<bool, Fault> {
        let Some(routines) = &condition.routines else {
            return self.interpreter.holds(&condition.predicate, &self.machine.unpack(state));
        };
        self.processor.dirty = true;
        for routine in routines {
            loop {
                let answer = self.processor.run(routine.entry, state);
                if !matches!(answer, Ok(true) | Err(Fault::Discarded)) {
                    self.processor.abandon();
                    return answer;
                } else if !self.processor.advance() {
                    break;
                }
            }
        }
        Ok(true)
    }

    #[inline]
    fn admit(&mut self, state: &[u64]) -> Result<bool, Fault> {
        for assumption in &self.machine.assumptions {
            if !self.holds(assumption, state)? {
                return Err(Fault::Discarded);
            }
        }
        Ok(true)
    }
}

/// One thread's access to a machine.
pub struct Runner<'a> {
    machine: &'a Machine<'a>,
    budget: &'a Budget,
    processor: Processor<'a>,
    judge: Judge<'a>,
    canonicaliser: Option<Canonicaliser<'a>>,
    /// The rules that entered an audited loop, each with that loop's variable.
    suspects: Vec<(usize, LocalId)>,
}

impl Runner<'_> {
    pub fn initial_states(&mut self, mut visit: impl FnMut(Step)) {
        let machine = self.machine;
        let blank = vec![0; machine.words()];
        self.processor.dirty = true;
        for instance in &machine.starts {
            self.run(instance, None, &machine.model.starts, &blank, &mut visit);
        }
    }

    /// Every firing of a state, in the interpreter's order, with priorities respected.
    pub fn successors(&mut self, state: &[u64], mut visit: impl FnMut(Step)) {
        let machine = self.machine;
        let mut least = i8::MIN;
        self.processor.dirty = true;
        for (block, sieve) in machine.sieves.iter().enumerate() {
            let (mut open, unsure) = sieve.sift(state);
            while open != 0 {
                let bit = open.trailing_zeros() as usize;
                open &= open - 1;
                let (at, resume) = (block * 64 + bit, (unsure >> bit & 1 == 0).then(|| sieve.resume[bit]));
                let instance = &machine.instances[at];
                if instance.priority < least {
                    return;
                } else if self.run(instance, resume, &machine.model.rules, state, &mut visit) {
                    least = instance.priority;
                }
            }
        }
    }

    /// The firings of one of [`Machine::instances`], whatever its priority. Returns whether its
    /// guard holds or faults.
    pub fn fire(&mut self, instance: usize, state: &[u64], mut visit: impl FnMut(Step)) -> bool {
        self.processor.dirty = true;
        self.run(&self.machine.instances[instance], None, &self.machine.model.rules, state, &mut visit)
    }

    #[inline]
    fn run(
        &mut self,
        instance: &Instance,
        resume: Option<u32>,
        rules: &[Rule],
        state: &[u64],
        visit: &mut impl FnMut(Step),
    ) -> bool {
        let Some(Routine { arguments, entry }) = &instance.routine else {
            return self.interpret(instance.rule, &rules[instance.rule], state, visit);
        };
        let mut enabled = false;
        loop {
            let result = self.processor.run(resume.unwrap_or(*entry), state);
            if let Some(variable) = self.processor.suspect.take()
                && self.suspects.last().is_none_or(|(rule, _)| *rule != instance.rule)
            {
                self.suspects.push((instance.rule, variable));
            }
            let Processor { memory, choices, covered, .. } = &self.processor;
            let next = &memory[..state.len()];
            let result = result.and_then(|_| self.judge.admit(next));
            enabled |= self.processor.enabled;
            if !matches!(result, Err(Fault::Discarded)) {
                enabled = true;
                visit(Step { rule: instance.rule, arguments, choices, covered, next: result.as_ref().map(|_| next) });
            }
            if !self.processor.advance() {
                return enabled;
            }
        }
    }

    #[cold]
    fn interpret(&mut self, index: usize, rule: &Rule, state: &[u64], visit: &mut dyn FnMut(Step)) -> bool {
        let (machine, interpreter) = (self.machine, &mut self.judge.interpreter);
        let (cells, mut enabled) = (machine.unpack(state), false);
        for arguments in interpreter.instances(&rule.prefix, &cells) {
            let guard = interpreter.test(&rule.prefix, &arguments, rule.guard.as_ref(), &cells);
            if matches!(guard, Ok(false) | Err(Fault::Discarded)) {
                continue;
            }
            enabled = true;
            let mut firing = Firing { rule: index, arguments, choices: Vec::new() };
            while self.budget.check().is_ok() {
                let mut result = interpreter.fire(rule, &firing, &cells).map(|next| machine.pack(&next));
                let mut made: Vec<_> = interpreter.choices().collect();
                if made.iter().any(|(_, ty)| *ty == TypeId::INTEGER) {
                    result = Err(Fault::limit(rule.span, "a free choice of an unbounded integer cannot be enumerated"));
                    made.clear();
                }
                if result != Err(Fault::Discarded) {
                    let choices: Vec<_> = made.iter().map(|&(value, _)| Choice::Made(value)).collect();
                    let (arguments, covered) = (&firing.arguments[..], interpreter.covered());
                    visit(Step { rule: index, arguments, choices: &choices, covered, next: result.as_deref() });
                }
                while made.pop_if(|(value, ty)| *value + 1 == machine.model[*ty].values().end).is_some() {}
                let Some((last, _)) = made.last_mut() else { break };
                *last += 1;
                firing.choices = made.into_iter().map(|(value, _)| value).collect();
            }
        }
        enabled
    }

    /// Whether a condition holds for every value of its parameters.
    pub fn holds(&mut self, condition: &Condition, state: &[u64]) -> Result<bool, Fault> {
        self.judge.holds(condition, state)
    }

    pub(super) fn take_suspects(&mut self) -> Vec<(usize, LocalId)> {
        std::mem::take(&mut self.suspects)
    }

    /// The unchosen cells that were read when a condition last failed.
    pub(super) fn forced(&self) -> &[Choice] {
        &self.judge.processor.choices
    }

    /// Whether a state is deadlocked, given whether any rule `fires` there and whether any firing
    /// `leaves` it, for a different state or for a fault.
    pub fn is_deadlocked(&mut self, state: &[u64], fires: bool, leaves: bool) -> Result<bool, Fault> {
        match &self.machine.valid_end {
            None => Ok(!leaves),
            Some(end) => Ok(!fires && !self.holds(end, state)?),
        }
    }

    /// Replaces a state by the one that stands for its orbit.
    #[inline]
    pub fn canonicalise(&mut self, state: &mut [u64]) {
        if let Some(canonicaliser) = &mut self.canonicaliser {
            canonicaliser.canonicalise(state);
        }
    }

    /// Whether a choice of an unbounded integer was ever cut down to a few values.
    pub(super) fn sampled(&self) -> bool {
        self.processor.sampled || self.judge.processor.sampled
    }
}
