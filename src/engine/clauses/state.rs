//! States of a system with a few processes, and running its steps on them.

use super::cells::{Cell, CellId, Cells, Mask, NO, OTHER, Renaming, YES, slot_bit};
use crate::system::{AtomId, BoundId, Domain, Step, System, Term, TermId, VariableId};
use smallvec::SmallVec;

/// An atom's id, or [`MEMBER`] plus the number of a member. A process whose number is past the
/// state's processes is outside it.
pub type Datum = u32;
pub const MEMBER: Datum = 1 << 31;
/// How many values of a data sort a free choice picks among.
const DATA_VALUES: u32 = 3;
/// The size as a tree past which the value of a term is remembered.
const COSTLY_SIZE: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    pub processes: u8,
    /// Inputs have cells too, which are zero between steps.
    pub cells: Vec<Datum>,
}

pub struct Machine<'s> {
    pub system: &'s System,
    /// For each number of processes, where each variable starts, and then the total.
    offsets: Vec<Vec<usize>>,
    /// The inputs that each step reads, by the address of the step.
    inputs: rustc_hash::FxHashMap<*const Step, Vec<VariableId>>,
    all_inputs: Vec<VariableId>,
    bound: Vec<Datum>,
    /// Which terms are worth remembering, and their values in this step by their free variables.
    is_costly: Vec<bool>,
    known: rustc_hash::FxHashMap<(TermId, SmallVec<[Datum; 4]>), Datum>,
    pub random: fastrand::Rng,
}

/// Terms share their parts, so one may be exponentially larger as a tree. Remembering these terms
/// bounds the work that is repeated, and leaves the small terms of most models alone.
fn costly(system: &System) -> Vec<bool> {
    let (mut sizes, mut is_costly) = (Vec::<usize>::new(), Vec::new());
    for term in (0..system.terms.count()).map(TermId::new) {
        let size = 1 + system[term].operands().iter().map(|operand| sizes[operand.index()]).sum::<usize>();
        let size = if matches!(system[term], Term::Forall(..)) { 3 * size } else { size };
        is_costly.push(size > COSTLY_SIZE);
        sizes.push(if size > COSTLY_SIZE { COSTLY_SIZE / 2 } else { size });
    }
    is_costly
}

impl<'s> Machine<'s> {
    pub fn new(system: &'s System) -> Self {
        let offsets = (0..=usize::from(super::cells::MAX_SLOTS)).map(|processes| {
            let sizes = system.variables.iter().map(|variable| processes.pow(variable.indices.len() as u32));
            [0].into_iter().chain(sizes).scan(0, |sum, size| Some(*sum + size).inspect(|next| *sum = *next)).collect()
        });
        Machine {
            system,
            offsets: offsets.collect(),
            inputs: Default::default(),
            all_inputs: (0..system.variables.len()).map(VariableId::new).filter(|&id| system[id].is_input).collect(),
            bound: Vec::new(),
            is_costly: costly(system),
            known: Default::default(),
            random: fastrand::Rng::with_seed(1),
        }
    }

    pub fn blank(&self, processes: u8) -> State {
        State { processes, cells: vec![0; self.offsets[usize::from(processes)][self.system.variables.len()]] }
    }

    #[inline]
    pub fn address(&self, processes: u8, variable: VariableId, indices: impl IntoIterator<Item = u8>) -> usize {
        let within = indices.into_iter().fold(0, |at, index| at * usize::from(processes) + usize::from(index));
        self.offsets[usize::from(processes)][variable.index()] + within
    }

    fn addresses(&self, processes: u8, variable: VariableId) -> std::ops::Range<usize> {
        let offsets = &self.offsets[usize::from(processes)];
        offsets[variable.index()]..offsets[variable.index() + 1]
    }

    /// Every list of indices for a variable, in the order of their addresses.
    pub fn indices(&self, processes: u8, variable: VariableId) -> impl Iterator<Item = SmallVec<[u8; 2]>> + use<> {
        let (arity, n) = (self.system[variable].indices.len(), usize::from(processes));
        (0..n.pow(arity as u32)).map(move |at| [(at / n.max(1)) as u8, (at % n.max(1)) as u8][2 - arity..].into())
    }

    fn bind(&mut self, bound: BoundId, value: Datum) -> Datum {
        if self.bound.len() <= bound.index() {
            self.bound.resize(bound.index() + 1, 0);
        }
        std::mem::replace(&mut self.bound[bound.index()], value)
    }

    #[inline]
    fn holds(&mut self, term: TermId, state: &State) -> bool {
        if self.is_costly[term.index()] { self.recall(term, state) == AtomId::TRUE.0 } else { self.decide(term, state) }
    }

    #[inline]
    pub fn value(&mut self, term: TermId, state: &State) -> Datum {
        if self.is_costly[term.index()] { self.recall(term, state) } else { self.compute(term, state) }
    }

    fn recall(&mut self, term: TermId, state: &State) -> Datum {
        let key = (term, self.system.terms.free(term).iter().map(|bound| self.bound[bound.index()]).collect());
        self.known.get(&key).copied().unwrap_or_else(|| {
            let value = self.compute(term, state);
            self.known.insert(key, value);
            value
        })
    }

    fn decide(&mut self, term: TermId, state: &State) -> bool {
        let system = self.system;
        match &system[term] {
            Term::Equal(a, b) => self.value(*a, state) == self.value(*b, state),
            Term::Before(a, b) => self.value(*a, state) < self.value(*b, state),
            Term::Not(inner) => !self.holds(*inner, state),
            Term::And(parts) => parts.iter().all(|&part| self.holds(part, state)),
            Term::Or(parts) => parts.iter().any(|&part| self.holds(part, state)),
            Term::Forall(bound, body) => {
                let outer = self.bind(*bound, 0);
                let all = (0..state.processes).all(|process| {
                    self.bound[bound.index()] = MEMBER + Datum::from(process);
                    self.holds(*body, state)
                });
                self.bound[bound.index()] = outer;
                all
            }
            _ => term == TermId::TRUE,
        }
    }

    fn compute(&mut self, term: TermId, state: &State) -> Datum {
        let system = self.system;
        match &system[term] {
            Term::Atom(atom) => atom.0,
            Term::Bound(bound) => self.bound[bound.index()],
            Term::Read(variable, indices) => {
                let mut at = 0;
                for &index in indices {
                    let process = self.value(index, state).wrapping_sub(MEMBER);
                    if process >= Datum::from(state.processes) {
                        return system[*variable].domain.atoms.first().map_or(MEMBER, |atom| atom.0);
                    }
                    at = at * usize::from(state.processes) + process as usize;
                }
                state.cells[self.offsets[usize::from(state.processes)][variable.index()] + at]
            }
            Term::If(condition, a, b) => {
                let branch = if self.holds(*condition, state) { a } else { b };
                self.value(*branch, state)
            }
            _ => {
                if self.decide(term, state) {
                    AtomId::TRUE.0
                } else {
                    AtomId::FALSE.0
                }
            }
        }
    }

    /// The values of a domain in a state.
    pub fn values<'d>(
        system: &System,
        domain: &'d Domain,
        processes: u8,
    ) -> impl Iterator<Item = Datum> + Clone + use<'d> {
        let members =
            domain.sort.map_or(0, |sort| if sort == system.process_sort { processes.into() } else { DATA_VALUES });
        domain.atoms.iter().map(|atom| atom.0).chain(MEMBER..MEMBER + members)
    }

    pub fn inputs(&mut self, step: &'s Step) -> &[VariableId] {
        let system = self.system;
        self.inputs.entry(step).or_insert_with(|| {
            let mut open: Vec<_> = step.updates.iter().map(|update| update.value).chain([step.guard]).collect();
            let (mut seen, mut inputs) = (rustc_hash::FxHashSet::default(), Vec::new());
            while let Some(term) = open.pop() {
                if seen.insert(term) {
                    inputs.extend(if let Term::Read(variable, _) = system[term] { Some(variable) } else { None });
                    open.extend(system[term].operands());
                }
            }
            inputs.retain(|&variable| system[variable].is_input);
            inputs
        })
    }

    /// Gives the inputs random values.
    pub fn choose(&mut self, inputs: &[VariableId], state: &mut State) {
        for &input in inputs {
            let values = Self::values(self.system, &self.system[input].domain, state.processes);
            for address in self.addresses(state.processes, input) {
                let at = self.random.usize(..values.clone().count().max(1));
                state.cells[address] = values.clone().nth(at).unwrap_or(MEMBER);
            }
        }
    }

    pub fn is_enabled(&mut self, step: &Step, arguments: &[Datum], state: &State) -> bool {
        self.all_hold(&[step.guard], step, arguments, state)
    }

    /// Whether some formulas over a step's parameters hold.
    pub fn all_hold(&mut self, formulas: &[TermId], step: &Step, arguments: &[Datum], state: &State) -> bool {
        if !self.known.is_empty() {
            self.known.clear();
        }
        for (parameter, &value) in step.parameters.iter().zip(arguments) {
            self.bind(parameter.bound, value);
        }
        formulas.iter().all(|&formula| self.holds(formula, state))
    }

    /// The state after the step that [`Machine::is_enabled`] just accepted.
    pub fn fire(&mut self, step: &Step, state: &State) -> State {
        let mut next = state.clone();
        for update in &step.updates {
            for (address, indices) in
                self.addresses(state.processes, update.variable).zip(self.indices(state.processes, update.variable))
            {
                for (&bound, index) in update.indices.iter().zip(indices) {
                    self.bind(bound, MEMBER + Datum::from(index));
                }
                next.cells[address] = self.value(update.value, state);
            }
        }
        self.all_inputs.iter().for_each(|&input| next.cells[self.addresses(state.processes, input)].fill(0));
        next
    }

    /// A cell's value where each slot holds the given process of a state.
    pub fn seen(&self, state: &State, cells: &Cells, cell: CellId, slots: &Renaming) -> Mask {
        let truth = |holds| if holds { YES } else { NO };
        let datum = |place: CellId| {
            let (variable, indices) = cells.parts(place);
            state.cells[self.address(state.processes, variable, indices.iter().map(|&slot| slots[usize::from(slot)]))]
        };
        match cells[cell] {
            Cell::Before(a, b) => truth(slots[usize::from(a)] < slots[usize::from(b)]),
            Cell::Same(a, b) => truth(datum(a) == datum(b)),
            Cell::Place(..) => match (datum(cell), cells.domain(cell)) {
                (atom @ ..MEMBER, domain) => 1 << domain.atoms.iter().position(|other| other.0 == atom).unwrap_or(0),
                (member, domain) if self.system.points(domain) && member - MEMBER < state.processes.into() => slots
                    .iter()
                    .position(|&process| Datum::from(process) == member - MEMBER)
                    .map_or(OTHER, |slot| slot_bit(slot as u8)),
                _ => OTHER,
            },
        }
    }

    /// Whether no pointer leads outside a state, which has a process.
    pub fn has_every_target(&self, state: &State) -> bool {
        let pointers =
            self.system.state_variables().filter(|&variable| self.system.points(&self.system[variable].domain));
        let mut values = pointers.flat_map(|variable| &state.cells[self.addresses(state.processes, variable)]);
        state.processes > 0 && values.all(|&value| value < MEMBER + Datum::from(state.processes))
    }

    /// The part of a state that concerns some of its processes, given in order.
    pub fn project(&self, state: &State, kept: &[u8]) -> State {
        let mut part = self.blank(kept.len() as u8);
        for variable in self.system.state_variables() {
            let is_pointer = self.system.points(&self.system[variable].domain);
            for (address, indices) in
                self.addresses(part.processes, variable).zip(self.indices(part.processes, variable))
            {
                let value = state.cells
                    [self.address(state.processes, variable, indices.iter().map(|&index| kept[usize::from(index)]))];
                part.cells[address] = match kept.iter().position(|&process| value == MEMBER + Datum::from(process)) {
                    _ if !is_pointer || value < MEMBER => value,
                    Some(slot) => MEMBER + slot as Datum,
                    None => value + Datum::from(super::cells::MAX_SLOTS),
                };
            }
        }
        part
    }
}
