//! The reference interpreter: plain, slow, and the definition of what a model means.

mod evaluate;
mod execute;
mod journal;

pub use journal::{Event, MAX_EVENTS, Observed};

use super::{Actor, Binder, Cell, Domain, Expr, Model, Predicate, Prefix, PropertyId, Rule, TypeId, TypeKind, Value};
use crate::source::Span;

/// Why running a rule or evaluating a predicate gave no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// An assertion failed, a value left its range, or an undefined value was used.
    Broken { property: PropertyId, span: Span, cause: String },
    /// A limit of paramcheck was reached, which says nothing about the model.
    Limit { span: Span, cause: String },
    /// An `assume` failed, or the given arguments or choices do not fit.
    Discarded,
}

impl Fault {
    pub fn broken(property: PropertyId, span: Span, cause: impl Into<String>) -> Self {
        Fault::Broken { property, span, cause: cause.into() }
    }

    pub fn limit(span: Span, cause: impl Into<String>) -> Self {
        Fault::Limit { span, cause: cause.into() }
    }

    pub fn overflow(span: Span) -> Self {
        Fault::limit(span, "an integer grew past what paramcheck can store")
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Fault::Broken { cause, .. } | Fault::Limit { cause, .. } => f.write_str(cause),
            Fault::Discarded => f.write_str("an assumption does not hold"),
        }
    }
}

/// One way to run a rule or a start state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Firing {
    /// A position in the model's rules, or in its start states.
    pub rule: usize,
    /// A value for each parameter; fewer when the prefix itself faults.
    pub arguments: Vec<Value>,
    /// A value for each `Choose` statement that runs, in order.
    pub choices: Vec<Value>,
}

/// What came of a firing: the next state, or a fault other than [`Fault::Discarded`].
pub type Successor = (Firing, Result<Vec<Cell>, Fault>);

/// Runs a model's rules on states.
pub struct Interpreter<'m> {
    model: &'m Model,
    /// The state, then a stack of locals and temporaries.
    memory: Vec<Cell>,
    /// Where each local is, and the bindings that the current ones hide.
    addresses: Vec<usize>,
    hidden: Vec<(usize, usize)>,
    /// The result type and address of each call in progress.
    calls: Vec<Option<(TypeId, usize)>>,
    choices: Vec<Value>,
    /// The type of each choice made so far in this firing.
    chosen: Vec<(TypeId, Span)>,
    covered: Vec<PropertyId>,
    journal: Option<Vec<Event>>,
}

impl<'m> Interpreter<'m> {
    pub fn new(model: &'m Model) -> Self {
        Interpreter {
            model,
            memory: Vec::new(),
            addresses: vec![0; model.locals.len()],
            hidden: Vec::new(),
            calls: Vec::new(),
            choices: Vec::new(),
            chosen: Vec::new(),
            covered: Vec::new(),
            journal: None,
        }
    }

    /// The state that start states run on.
    pub fn blank(&self) -> Vec<Cell> {
        vec![0; self.model.state_cells()]
    }

    fn load(&mut self, state: &[Cell]) {
        self.memory.clear();
        self.memory.extend_from_slice(state);
        self.hidden.clear();
        self.calls.clear();
    }

    /// Binds a prefix. Where the arguments run out, returns the values of the next parameter.
    fn enter(&mut self, prefix: &[Prefix], arguments: &[Value]) -> Result<Option<Vec<Value>>, Fault> {
        let mut arguments = arguments.iter();
        for entry in prefix {
            match entry {
                Prefix::Alias(local, expr) => self.alias(*local, expr)?,
                Prefix::Parameter(binder) => {
                    let mut values = self.domain(binder)?;
                    match arguments.next() {
                        None => return Ok(Some(values.collect())),
                        Some(&value) if values.any(|allowed| allowed == value) => self.bind_value(binder, value)?,
                        Some(_) => return Err(Fault::Discarded),
                    }
                }
            }
        }
        if arguments.next().is_some() { Err(Fault::Discarded) } else { Ok(None) }
    }

    /// Every list of arguments for a prefix in a state. A list stops short where the prefix faults.
    pub fn instances(&mut self, prefix: &[Prefix], state: &[Cell]) -> Vec<Vec<Value>> {
        let (mut complete, mut open) = (Vec::new(), vec![Vec::new()]);
        while let Some(arguments) = open.pop() {
            self.load(state);
            match self.enter(prefix, &arguments) {
                Ok(Some(values)) => {
                    open.extend(values.into_iter().rev().map(|value| [&arguments[..], &[value]].concat()))
                }
                _ => complete.push(arguments),
            }
        }
        complete
    }

    /// Evaluates a condition under a prefix.
    pub fn test(
        &mut self,
        prefix: &[Prefix],
        arguments: &[Value],
        condition: Option<&Expr>,
        state: &[Cell],
    ) -> Result<bool, Fault> {
        self.load(state);
        if self.enter(prefix, arguments)?.is_some() {
            return Err(Fault::Discarded);
        }
        condition.map_or(Ok(true), |condition| self.truth(condition))
    }

    /// Whether a predicate holds for every value of its parameters.
    pub fn holds(&mut self, predicate: &Predicate, state: &[Cell]) -> Result<bool, Fault> {
        for arguments in self.instances(&predicate.prefix, state) {
            match self.test(&predicate.prefix, &arguments, Some(&predicate.condition), state) {
                Ok(true) | Err(Fault::Discarded) => {}
                other => return other,
            }
        }
        Ok(true)
    }

    /// Runs one rule, whatever its priority. [`Fault::Discarded`] means that it does not fire,
    /// or that the model's assumptions rule out the next state. Choices that are not given take
    /// their type's first value; [`Interpreter::choices`] then has them all.
    pub fn fire(&mut self, rule: &Rule, firing: &Firing, state: &[Cell]) -> Result<Vec<Cell>, Fault> {
        self.choices.clone_from(&firing.choices);
        self.chosen.clear();
        self.covered.clear();
        if !self.test(&rule.prefix, &firing.arguments, rule.guard.as_ref(), state)? {
            return Err(Fault::Discarded);
        }
        self.block(&rule.body)?;
        let (model, next) = (self.model, self.sorted_state());
        for assumption in &model.assumptions {
            if !self.holds(assumption, &next)? {
                return Err(Fault::Discarded);
            }
        }
        Ok(next)
    }

    fn sorted_state(&self) -> Vec<Cell> {
        let model = self.model;
        let mut state = self.memory[..model.state_cells()].to_vec();
        for global in &model.globals {
            model.sort_multisets(global.ty, &mut state[global.offset..][..model[global.ty].cells]);
        }
        state
    }

    /// The choices of the last firing, with their types.
    pub fn choices(&self) -> impl Iterator<Item = (Value, TypeId)> {
        self.choices.iter().zip(&self.chosen).map(|(&value, &(ty, _))| (value, ty))
    }

    /// The cover properties that the last firing marked.
    pub fn covered(&self) -> &[PropertyId] {
        &self.covered
    }

    /// Who moves when a rule fires in a state.
    pub fn actors(&mut self, rule: usize, arguments: &[Value], state: &[Cell]) -> Vec<Actor> {
        if let Some(step) = self.model.processes.steps.get(rule) {
            return step.moves.iter().map(|part| Actor::Process(part.process)).collect();
        }
        let named = self.with_messages(&self.model.rules[rule], arguments, state);
        vec![Actor::Instance(rule, named.unwrap_or_else(|_| arguments.to_vec()))]
    }

    /// A rule's arguments, with the cells of its message in place of each slot.
    fn with_messages(&mut self, rule: &Rule, arguments: &[Value], state: &[Cell]) -> Result<Vec<Value>, Fault> {
        let mut named = Vec::new();
        for (Binder { domain, .. }, &value) in rule.parameters().zip(arguments) {
            if let Domain::Slots(within) = domain
                && let TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. } = self.model[within.ty].kind
            {
                self.test(&rule.prefix, arguments, None, state)?;
                let collection = self.locate(within)?;
                let message = self.element(collection, within.ty, &Expr::integer(value, within.span))?;
                named.extend(self.memory[message..][..self.model[element].cells].iter().map(|&it| Value::from(it)));
            } else {
                named.push(value);
            }
        }
        Ok(named)
    }

    /// The greatest priority among the rules whose guard holds or faults.
    pub fn priority(&mut self, state: &[Cell]) -> Option<i8> {
        let mut greatest = None;
        for rule in &self.model.rules {
            if greatest < Some(rule.priority)
                && self.instances(&rule.prefix, state).iter().any(|arguments| {
                    !matches!(
                        self.test(&rule.prefix, arguments, rule.guard.as_ref(), state),
                        Ok(false) | Err(Fault::Discarded)
                    )
                })
            {
                greatest = Some(rule.priority);
            }
        }
        greatest
    }

    pub fn initial_states(&mut self) -> Vec<Successor> {
        self.expand(&self.model.starts, None, &self.blank())
    }

    pub fn successors(&mut self, state: &[Cell]) -> Vec<Successor> {
        let rules = &self.model.rules;
        let priority = if rules.iter().any(|rule| rule.priority != 0) { self.priority(state) } else { None };
        self.expand(rules, priority, state)
    }

    fn expand(&mut self, rules: &[Rule], priority: Option<i8>, state: &[Cell]) -> Vec<Successor> {
        let mut successors = Vec::new();
        for (index, rule) in rules.iter().enumerate().filter(|(_, rule)| Some(rule.priority) >= priority) {
            for arguments in self.instances(&rule.prefix, state) {
                let firing = Firing { rule: index, arguments, choices: Vec::new() };
                successors.extend(self.outcomes(rule, firing, state, usize::MAX));
            }
        }
        successors
    }

    /// What one instance of a rule leads to, for up to `most` sequences of choices.
    pub fn outcomes(&mut self, rule: &Rule, mut firing: Firing, state: &[Cell], most: usize) -> Vec<Successor> {
        let mut successors = Vec::new();
        for _ in 0..most {
            let mut result = self.fire(rule, &firing, state);
            firing.choices = self.choices().map(|(value, _)| value).collect();
            let unbounded = self.chosen.iter().find(|(ty, _)| *ty == TypeId::INTEGER);
            if let Some(&(_, span)) = unbounded {
                result = Err(Fault::limit(span, "a free choice of an unbounded integer cannot be enumerated"));
            }
            if result != Err(Fault::Discarded) {
                successors.push((firing.clone(), result));
            }
            if unbounded.is_some() || !self.advance(&mut firing.choices) {
                break;
            }
        }
        successors
    }

    /// Steps to the next sequence of choices, like an odometer; false after the last.
    fn advance(&self, choices: &mut Vec<Value>) -> bool {
        while let Some(last) = choices.pop() {
            if self.model[self.chosen[choices.len()].0].values().contains(&(last + 1)) {
                choices.push(last + 1);
                return true;
            }
        }
        false
    }
}

impl Model {
    /// Puts the slots of every multiset within a value in order, innermost first.
    pub fn sort_multisets(&self, ty: TypeId, cells: &mut [Cell]) {
        match &self[ty].kind {
            TypeKind::Record(fields) => {
                let mut offset = 0;
                for field in fields {
                    self.sort_multisets(field.ty, &mut cells[offset..][..self[field.ty].cells]);
                    offset += self[field.ty].cells;
                }
            }
            TypeKind::Array { element, .. } | TypeKind::Queue { element, .. } if !self[*element].is_scalar() => {
                let start = usize::from(matches!(self[ty].kind, TypeKind::Queue { .. }));
                cells[start..]
                    .chunks_mut(self[*element].cells.max(1))
                    .for_each(|cells| self.sort_multisets(*element, cells));
            }
            TypeKind::Multiset { element, .. } => {
                let mut slots: Vec<Vec<Cell>> = cells.chunks(self[*element].cells + 1).map(<[Cell]>::to_vec).collect();
                for slot in &mut slots {
                    if slot[0] == 0 { slot.fill(0) } else { self.sort_multisets(*element, &mut slot[1..]) }
                }
                slots.sort_by(|a, b| b.cmp(a));
                cells.copy_from_slice(&slots.concat());
            }
            _ => {}
        }
    }
}
