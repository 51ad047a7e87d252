//! Boolean circuits with shared gates, and their satisfiability.
//!
//! A gate reaches the solver only when a query or an axiom depends on it, and only in the
//! direction that is used (Plaisted and Greenbaum). So in a solution, a wire that was asked for
//! and reads true is true; one that reads false may be either.

use crate::budget::{Budget, Stop};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The output of a gate, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Wire(u32);

pub type Wires = SmallVec<[Wire; 6]>;

impl Wire {
    pub const TRUE: Wire = Wire(0);
    pub const FALSE: Wire = Wire(1);

    /// The wire itself if `holds`, else its negation.
    pub fn is(self, holds: bool) -> Wire {
        if holds { self } else { !self }
    }

    fn gate(self) -> usize {
        self.0 as usize / 2
    }

    fn is_positive(self) -> bool {
        self.0 & 1 == 0
    }
}

impl std::ops::Not for Wire {
    type Output = Wire;
    fn not(self) -> Wire {
        Wire(self.0 ^ 1)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Gate {
    Input,
    And(Wires),
    If(Wire, Wire, Wire),
}

#[derive(Clone)]
pub struct Circuit {
    gates: Vec<Gate>,
    shared: FxHashMap<Gate, Wire>,
    axioms: Vec<Wires>,
}

impl Circuit {
    pub fn new() -> Self {
        Circuit { gates: vec![Gate::And(Wires::new())], shared: FxHashMap::default(), axioms: Vec::new() }
    }

    pub fn input(&mut self) -> Wire {
        self.gates.push(Gate::Input);
        Wire(2 * (self.gates.len() as u32 - 1))
    }

    fn share(&mut self, gate: Gate) -> Wire {
        *self.shared.entry(gate).or_insert_with_key(|gate| {
            self.gates.push(gate.clone());
            Wire(2 * (self.gates.len() as u32 - 1))
        })
    }

    pub fn and(&mut self, parts: impl IntoIterator<Item = Wire>) -> Wire {
        match conjuncts(parts) {
            None => Wire::FALSE,
            Some(parts) if parts.len() < 2 => parts.first().copied().unwrap_or(Wire::TRUE),
            Some(parts) => self.share(Gate::And(parts)),
        }
    }

    pub fn or(&mut self, parts: impl IntoIterator<Item = Wire>) -> Wire {
        !self.and(parts.into_iter().map(|part| !part))
    }

    /// As [`Circuit::or`], but never simplified, so that a solution shows which part is true.
    pub fn some(&mut self, parts: impl IntoIterator<Item = Wire>) -> Wire {
        !self.share(Gate::And(parts.into_iter().map(|part| !part).collect()))
    }

    pub fn choose(&mut self, condition: Wire, then: Wire, otherwise: Wire) -> Wire {
        match (condition, then, otherwise) {
            _ if then == otherwise => then,
            (Wire::TRUE, ..) => then,
            (Wire::FALSE, ..) => otherwise,
            (_, Wire::TRUE, _) => self.or([condition, otherwise]),
            (_, Wire::FALSE, _) => self.and([!condition, otherwise]),
            (_, _, Wire::TRUE) => self.or([!condition, then]),
            (_, _, Wire::FALSE) => self.and([condition, then]),
            _ => self.share(Gate::If(condition, then, otherwise)),
        }
    }

    /// States, for every query, that these wires are never all true.
    pub fn forbid(&mut self, parts: impl IntoIterator<Item = Wire>) {
        self.axioms.extend(conjuncts(parts));
    }

    /// `count` wires, exactly one of which is true.
    pub fn one_of(&mut self, count: usize) -> Vec<Wire> {
        if count == 1 {
            return vec![Wire::TRUE];
        }
        let first = self.input();
        if count == 2 {
            return vec![first, !first];
        }
        let wires: Vec<Wire> = std::iter::once(first).chain((1..count).map(|_| self.input())).collect();
        self.forbid(wires.iter().map(|&wire| !wire));
        let mut earlier = Wires::new();
        for &wire in &wires {
            // One gate stands for a long prefix, which keeps the number of axioms linear.
            if earlier.len() > 7 {
                earlier = [self.or(earlier)][..].into();
            }
            earlier.iter().for_each(|&other| self.forbid([wire, other]));
            earlier.push(wire);
        }
        wires
    }
}

/// The parts in order, without repeats or truths; `None` if they plainly contradict each other.
fn conjuncts(parts: impl IntoIterator<Item = Wire>) -> Option<Wires> {
    let mut parts: Wires = parts.into_iter().filter(|&part| part != Wire::TRUE).collect();
    parts.sort_unstable();
    parts.dedup();
    (parts.first() != Some(&Wire::FALSE) && parts.windows(2).all(|pair| pair[0] != !pair[1])).then_some(parts)
}

/// An incremental solver for one circuit, which may grow between queries.
pub struct Solver {
    sat: cadical::Solver<Budget>,
    budget: Budget,
    /// The solver's variable for each gate, or 0.
    variables: Vec<i32>,
    variable_count: i32,
    /// For each wire, whether the solver knows, or is about to learn, what it implies.
    defined: Vec<bool>,
    undefined: Vec<Wire>,
    axioms_added: usize,
    clause: Vec<i32>,
}

impl Solver {
    pub fn new(budget: &Budget) -> Self {
        let mut sat = cadical::Solver::new();
        sat.set_callbacks(Some(budget.clone()));
        Solver {
            sat,
            budget: budget.clone(),
            variables: Vec::new(),
            variable_count: 0,
            defined: Vec::new(),
            undefined: Vec::new(),
            axioms_added: 0,
            clause: Vec::new(),
        }
    }

    /// Whether the axioms allow all these wires to be true.
    pub fn satisfiable(&mut self, circuit: &Circuit, wires: &[Wire]) -> Result<bool, Stop> {
        self.variables.resize(circuit.gates.len(), 0);
        self.defined.resize(2 * circuit.gates.len(), false);
        for axiom in &circuit.axioms[self.axioms_added..] {
            self.budget.check()?;
            self.add(None, axiom.iter().map(|&part| !part));
        }
        self.axioms_added = circuit.axioms.len();
        let assumptions: Vec<i32> = wires.iter().map(|&wire| self.require(wire)).collect();
        while let Some(wire) = self.undefined.pop() {
            self.budget.check()?;
            match circuit.gates[wire.gate()] {
                Gate::Input => {}
                Gate::And(ref parts) if wire.is_positive() => {
                    parts.iter().for_each(|&part| self.add(Some(wire), [part]))
                }
                Gate::And(ref parts) => self.add(Some(wire), parts.iter().map(|&part| !part)),
                Gate::If(condition, then, otherwise) => {
                    self.add(Some(wire), [!condition, then.is(wire.is_positive())]);
                    self.add(Some(wire), [condition, otherwise.is(wire.is_positive())]);
                    // This follows from the two, and lets a diagram propagate before its tests are decided.
                    self.add(Some(wire), [then, otherwise].map(|branch| branch.is(wire.is_positive())));
                }
            }
        }
        let answer = self.sat.solve_with(assumptions);
        self.budget.check()?;
        answer.ok_or_else(|| Stop::Limit("the SAT solver gave no answer".into()))
    }

    /// After a satisfiable query: whether the solution makes the wire true.
    pub fn is_true(&self, wire: Wire) -> bool {
        self.literal(wire).is_some_and(|literal| self.sat.value(literal.abs()) == Some(literal > 0))
    }

    /// After an unsatisfiable query: whether the refutation used this wire of the query.
    pub fn was_used(&self, wire: Wire) -> bool {
        self.literal(wire).is_some_and(|literal| self.sat.failed(literal))
    }

    fn literal(&self, wire: Wire) -> Option<i32> {
        let variable = *self.variables.get(wire.gate()).filter(|&&variable| variable != 0)?;
        Some(if wire.is_positive() { variable } else { -variable })
    }

    fn require(&mut self, wire: Wire) -> i32 {
        if !std::mem::replace(&mut self.defined[wire.0 as usize], true) {
            self.undefined.push(wire);
        }
        let variable = &mut self.variables[wire.gate()];
        if *variable == 0 {
            self.variable_count += 1;
            *variable = self.variable_count;
        }
        if wire.is_positive() { *variable } else { -*variable }
    }

    /// Adds that the premise, a wire that is already required, implies one of the options.
    fn add(&mut self, premise: Option<Wire>, options: impl IntoIterator<Item = Wire>) {
        if let Some(premise) = premise {
            let literal = self.require(premise);
            self.clause.push(-literal);
        }
        for option in options {
            let literal = self.require(option);
            self.clause.push(literal);
        }
        self.sat.add_clause(self.clause.drain(..));
    }
}
