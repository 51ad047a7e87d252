//! States that every invariant must admit, found by random runs and by refuted guesses.
//!
//! For each number of slots there is a table with a row for every way to fill them from a state,
//! and a column of bits for every value of a cell. A cube is tested by intersecting columns.

use super::cells::{Cell, CellId, Cells, Cube, Mask, NO, OTHER, Renaming, Test, YES, arrangements, slot_bit};
use super::novelty::Novelty;
use super::state::{Datum, MEMBER, Machine, State};
use crate::budget::Budget;
use crate::system::{Step, System, Term, TermId, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::rc::Rc;

/// A random run ends after this many steps that show nothing new.
pub const PATIENCE: usize = 20;
/// Up to this many, every state is kept.
const FEW_STATES: usize = 200;
/// Primes that are larger than any number of moves.
const STRIDES: [usize; 8] =
    [15_485_863, 32_452_843, 49_979_687, 67_867_967, 86_028_121, 104_395_301, 122_949_823, 141_650_939];

#[derive(Default)]
struct Table {
    /// The state and the process in each slot.
    rows: Vec<(u32, Renaming)>,
    states: usize,
    /// For each cell, how many rows are filled in, and the rows that have each value.
    columns: FxHashMap<CellId, (usize, Vec<Column>)>,
}

/// A value of a cell, and the rows that have it.
type Column = (Mask, Vec<u64>);

/// A rule, and the lists of arguments for it that start with one value.
type Move = (usize, Vec<SmallVec<[Datum; 4]>>);

/// Why every invariant must admit a sample.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// A run reaches it.
    Real,
    /// A run reaches it from the cut at this position.
    Cut(u32),
    Unknown,
}

/// A sample without some of its processes, in which a guard over all processes came to hold.
#[derive(Clone)]
pub struct Cut {
    pub state: State,
    /// The step's first argument, if that is a process.
    pub focus: SmallVec<[u8; 1]>,
    /// The variables that the guard reads of the processes that were cut.
    pub triggers: Vec<VariableId>,
    pub before: Origin,
    /// The step's position among the rules, unless it is a goal's.
    pub rule: Option<usize>,
    /// Other states that the same fact may exclude, each with its focus.
    pub kin: Vec<(State, SmallVec<[u8; 1]>)>,
}

pub struct Samples<'s> {
    pub machine: Machine<'s>,
    /// Once it has ended, no run takes a step.
    budget: &'s Budget,
    pub states: Vec<Rc<State>>,
    /// One for each state.
    pub origins: Vec<Origin>,
    cuts: Vec<Cut>,
    known: FxHashSet<Rc<State>>,
    /// For each rule, the conjuncts of its guard that its first argument decides.
    heads: Vec<Vec<TermId>>,
    novelty: Novelty,
    /// The states that showed something new.
    frontier: Vec<usize>,
    tables: Vec<Table>,
    moves: FxHashMap<u8, Rc<[Move]>>,
    inputs: Vec<Vec<VariableId>>,
    /// How often random runs fired each rule.
    pub fired: Vec<u64>,
}

pub fn argument_lists(system: &System, step: &Step, processes: u8) -> Vec<SmallVec<[Datum; 4]>> {
    step.parameters.iter().fold(vec![SmallVec::new()], |lists, parameter| {
        let values = Machine::values(system, &parameter.domain, processes);
        lists
            .iter()
            .flat_map(|list| values.clone().map(move |value| list.iter().copied().chain([value]).collect()))
            .collect()
    })
}

impl<'s> Samples<'s> {
    pub fn new(mut machine: Machine<'s>, budget: &'s Budget) -> Self {
        let rules = &machine.system.rules;
        let inputs = rules.iter().map(|rule| machine.inputs(rule).to_vec()).collect();
        let system = machine.system;
        let head = |rule: &Step| {
            let mut parts = if let Term::And(parts) = &system[rule.guard] { parts.to_vec() } else { vec![rule.guard] };
            let is_first = |bound| rule.parameters.first().is_some_and(|first| first.bound == bound);
            let is_input = |term: &Term| matches!(term, Term::Read(variable, _) if system[*variable].is_input);
            parts.retain(|&part| {
                system.terms.free(part).iter().copied().all(is_first) && !system.terms.contains(part, is_input)
            });
            if rule.parameters.len() > 1 { parts } else { Vec::new() }
        };
        let (heads, fired) = (rules.iter().map(head).collect(), vec![0; rules.len()]);
        let (states, origins, cuts, known, novelty, frontier, tables, moves) = Default::default();
        Samples {
            machine,
            budget,
            states,
            origins,
            cuts,
            known,
            heads,
            novelty,
            frontier,
            tables,
            moves,
            inputs,
            fired,
        }
    }

    pub fn add(&mut self, state: State, origin: Origin) -> bool {
        let state = Rc::new(state);
        let is_new = self.known.insert(state.clone());
        self.states.extend(is_new.then_some(state));
        self.origins.extend(is_new.then_some(origin));
        is_new
    }

    pub fn real(&self) -> Vec<Rc<State>> {
        self.states
            .iter()
            .zip(&self.origins)
            .filter(|(_, origin)| **origin == Origin::Real)
            .map(|(state, _)| state.clone())
            .collect()
    }

    pub fn add_cut(&mut self, cut: Cut) -> Origin {
        self.cuts.push(cut);
        Origin::Cut(self.cuts.len() as u32 - 1)
    }

    /// The cuts on the way to a sample, the latest first.
    pub fn cuts(&self, origin: Origin) -> Vec<Cut> {
        let cut = |origin| if let Origin::Cut(at) = origin { Some(&self.cuts[at as usize]) } else { None };
        std::iter::successors(cut(origin), |later| cut(later.before)).cloned().collect()
    }

    /// Some initial state, if a few random tries find one.
    pub fn initial(&mut self, processes: u8) -> Option<State> {
        let (machine, mut state) = (&mut self.machine, None);
        for _ in 0..20 {
            let start = machine.random.choice(&machine.system.starts)?;
            let (mut blank, inputs) = (machine.blank(processes), machine.inputs(start).to_vec());
            machine.choose(&inputs, &mut blank);
            let mut lists = argument_lists(machine.system, start, processes);
            machine.random.shuffle(&mut lists);
            if lists.iter().any(|arguments| machine.is_enabled(start, arguments, &blank)) {
                state = Some(machine.fire(start, &blank));
                break;
            }
        }
        state
    }

    /// A successor by an enabled rule, with a bias to the rules that fired least.
    fn successor(&mut self, state: &State) -> Option<State> {
        let (system, rules) = (self.machine.system, &self.machine.system.rules);
        let moves = self
            .moves
            .entry(state.processes)
            .or_insert_with(|| {
                let moves = rules.iter().enumerate().flat_map(|(at, rule)| {
                    let lists = argument_lists(system, rule, state.processes);
                    Vec::from_iter(lists.chunk_by(|a, b| a.first() == b.first()).map(|lists| (at, lists.to_vec())))
                });
                let mut moves: Vec<_> = moves.collect();
                self.machine.random.shuffle(&mut moves);
                moves.into()
            })
            .clone();
        let (first, mut state) = (self.machine.random.usize(..moves.len().max(1)), state.clone());
        let (mut best, mut found) = (None::<(u64, usize, State)>, 0);
        // A random stride that is prime to their number visits the moves in an order of its own.
        let stride = STRIDES[self.machine.random.usize(..STRIDES.len())] % moves.len().max(1);
        let order = std::iter::successors(Some(first), |at| {
            Some(at + stride - if at + stride >= moves.len() { moves.len() } else { 0 })
        });
        for (rule, lists) in order.take(moves.len()).map(|at| &moves[at]) {
            if best.as_ref().is_some_and(|best| best.0 <= self.fired[*rule])
                || !self.machine.all_hold(&self.heads[*rule], &rules[*rule], &lists[0], &state)
            {
                continue;
            }
            self.budget.check().ok()?;
            self.machine.choose(&self.inputs[*rule], &mut state);
            let (earlier, later) =
                lists.split_at(if lists.len() > 1 { self.machine.random.usize(..lists.len()) } else { 0 });
            if later.iter().chain(earlier).any(|arguments| self.machine.is_enabled(&rules[*rule], arguments, &state)) {
                best = Some((self.fired[*rule], *rule, self.machine.fire(&rules[*rule], &state)));
                found += 1;
                if found > 1 || self.machine.random.bool() {
                    break;
                }
            }
        }
        let (_, rule, next) = best?;
        self.fired[rule] += 1;
        Some(next)
    }

    /// Runs at random until `patience` steps in a row show nothing new, and gives how many it
    /// took. Keeps the first state, every state that shows something new, and a few others.
    pub fn walk(&mut self, mut state: State, origin: Origin, patience: usize) -> usize {
        let (mut steps, mut stale) = (1, 0);
        self.add(state.clone(), origin);
        while stale < patience
            && let Some(next) = self.successor(&state)
        {
            (steps, stale) = (steps + 1, stale + 1);
            let is_new = self.novelty.is_new(&self.machine, &state, &next);
            let is_kept =
                (is_new || self.states.len() < FEW_STATES || steps % 4 == 0) && self.add(next.clone(), origin);
            if is_kept && is_new {
                self.frontier.push(self.states.len() - 1);
                stale = 0;
            }
            state = next;
        }
        steps
    }

    /// Runs for about `steps` steps, from initial states and from the latest new ones, or until
    /// little that is new turns up.
    pub fn explore(&mut self, processes: u8, steps: usize) {
        let (first, mut taken, mut fruitful) = (self.frontier.len(), 0, 0);
        while taken < steps && taken < 100 + 2 * fruitful && self.budget.check().is_ok() {
            let (known, random) = (self.frontier.len(), &mut self.machine.random);
            let latest = (known > first && random.usize(..8) > 0)
                .then(|| random.usize(first..known).max(random.usize(first..known)));
            let Some(from) =
                latest.map(|at| (*self.states[self.frontier[at]]).clone()).or_else(|| self.initial(processes))
            else {
                return;
            };
            taken += self.walk(from, Origin::Real, PATIENCE);
            fruitful = if self.frontier.len() > known { taken } else { fruitful };
        }
    }

    fn datum(machine: &Machine, state: &State, cells: &Cells, place: CellId, slots: &Renaming) -> Datum {
        let (variable, indices) = cells.parts(place);
        state.cells[machine.address(state.processes, variable, indices.iter().map(|&slot| slots[usize::from(slot)]))]
    }

    /// A cell's value where each slot holds the given process of a state.
    pub fn value(machine: &Machine, state: &State, cells: &Cells, cell: CellId, slots: &Renaming) -> Mask {
        let truth = |holds| if holds { YES } else { NO };
        match cells[cell] {
            Cell::Before(a, b) => truth(slots[usize::from(a)] < slots[usize::from(b)]),
            Cell::Same(a, b) => {
                truth(Self::datum(machine, state, cells, a, slots) == Self::datum(machine, state, cells, b, slots))
            }
            Cell::Place(..) => match (Self::datum(machine, state, cells, cell, slots), cells.domain(cell)) {
                (atom @ ..MEMBER, domain) => 1 << domain.atoms.iter().position(|other| other.0 == atom).unwrap_or(0),
                (member, domain) if machine.system.points(domain) && member - MEMBER < state.processes.into() => slots
                    .iter()
                    .position(|&process| Datum::from(process) == member - MEMBER)
                    .map_or(OTHER, |slot| slot_bit(slot as u8)),
                _ => OTHER,
            },
        }
    }

    fn table(&mut self, slots: u8) -> &mut Table {
        self.tables.resize_with(self.tables.len().max(usize::from(slots) + 1), Table::default);
        let table = &mut self.tables[usize::from(slots)];
        let mut fillings = (u8::MAX, Vec::new());
        for (at, state) in self.states.iter().enumerate().skip(table.states) {
            if fillings.0 != state.processes {
                fillings = (state.processes, arrangements(slots, state.processes));
            }
            table.rows.extend(fillings.1.iter().map(|&filling| (at as u32, filling)));
        }
        table.states = self.states.len();
        table
    }

    /// Every row of a table.
    pub fn rows(&mut self, slots: u8) -> Vec<u64> {
        self.rows_from(slots, 0)
    }

    fn rows_from(&mut self, slots: u8, word: usize) -> Vec<u64> {
        let count = self.table(slots).rows.len();
        (word..count.div_ceil(64)).map(|word| u64::MAX >> (64 * (word + 1)).saturating_sub(count)).collect()
    }

    /// For each value of a cell that some row has, those rows.
    pub fn columns(&mut self, slots: u8, cell: CellId, cells: &Cells) -> &[Column] {
        self.table(slots);
        let Table { rows, columns, .. } = &mut self.tables[usize::from(slots)];
        let ((filled, columns), words) = (columns.entry(cell).or_default(), rows.len().div_ceil(64));
        columns.iter_mut().for_each(|(_, column)| column.resize(words, 0));
        if *filled == rows.len() {
            return columns;
        }
        let (first, second) = match cells[cell] {
            Cell::Place(..) => (Some(cells.parts(cell)), None),
            Cell::Same(a, b) => (Some(cells.parts(a)), Some(cells.parts(b))),
            Cell::Before(..) => (None, None),
        };
        // Rows that agree on this key agree on the value, which is slower to work out.
        let mut known = SmallVec::<[(Datum, usize); 8]>::new();
        for (row, (state, filling)) in rows.iter().enumerate().skip(*filled) {
            let state = &*self.states[*state as usize];
            let read = |(variable, indices): (VariableId, &[u8])| {
                state.cells[self.machine.address(
                    state.processes,
                    variable,
                    indices.iter().map(|&slot| filling[usize::from(slot)]),
                )]
            };
            let key = match (first.map(read), second.map(read)) {
                (Some(a), Some(b)) => Datum::from(a == b),
                (Some(atom @ ..MEMBER), _) => atom,
                _ => MEMBER + Self::value(&self.machine, state, cells, cell, filling).trailing_zeros(),
            };
            let at = known.iter().find(|entry| entry.0 == key).map(|entry| entry.1).unwrap_or_else(|| {
                let value = Self::value(&self.machine, state, cells, cell, filling);
                let at = columns.iter().position(|column| column.0 == value).unwrap_or(columns.len());
                columns.extend((at == columns.len()).then(|| (value, vec![0; words])));
                known.push((key, at));
                at
            });
            columns[at].1[row / 64] |= 1 << (row % 64);
        }
        *filled = rows.len();
        columns
    }

    /// The rows that pass a test.
    pub fn passing(&mut self, slots: u8, (cell, mask): Test, cells: &Cells) -> Vec<u64> {
        let mut rows = vec![0; self.table(slots).rows.len().div_ceil(64)];
        for (_, column) in self.columns(slots, cell, cells).iter().filter(|column| column.0 & mask != 0) {
            rows.iter_mut().zip(column).for_each(|(word, more)| *word |= more);
        }
        rows
    }

    /// The first state in a cube, and the process in each slot.
    pub fn witness(&mut self, cube: &Cube, cells: &Cells) -> Option<(usize, Renaming)> {
        let mut rows = self.rows(cube.slots);
        for &test in &cube.tests {
            rows.iter_mut().zip(self.passing(cube.slots, test, cells)).for_each(|(word, passing)| *word &= passing);
        }
        let word = rows.iter().position(|&word| word != 0)?;
        let (state, filling) = self.table(cube.slots).rows[word * 64 + rows[word].trailing_zeros() as usize];
        Some((state as usize, filling))
    }

    /// Whether one of the states from `first` on is in a cube.
    pub fn meets_since(&mut self, first: usize, cube: &Cube, cells: &Cells) -> bool {
        let from = self.table(cube.slots).rows.partition_point(|row| (row.0 as usize) < first) / 64;
        let mut rows = self.rows_from(cube.slots, from);
        for &(cell, mask) in &cube.tests {
            let columns = self.columns(cube.slots, cell, cells);
            for (at, word) in rows.iter_mut().enumerate() {
                *word &= columns
                    .iter()
                    .filter(|column| column.0 & mask != 0)
                    .fold(0, |any, column| any | column.1[from + at]);
            }
            if rows.iter().all(|&word| word == 0) {
                return false;
            }
        }
        rows.iter().any(|&word| word != 0)
    }
}
