//! States that every invariant must admit, found by random runs and by refuted guesses.

use super::cells::{Cells, Cube, Renaming};
use super::novelty::Novelty;
use super::state::{Datum, Machine, State};
use super::table::{Source, Table};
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
        if cut.before == Origin::Unknown {
            return Origin::Unknown;
        }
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

    /// The table with so many slots.
    pub fn table<'a>(&'a mut self, slots: u8, cells: &'a Cells<'s>) -> (&'a mut Table, Source<'a, 's>) {
        self.tables.resize_with(self.tables.len().max(usize::from(slots) + 1), Table::default);
        let table = &mut self.tables[usize::from(slots)];
        table.catch_up(slots, &self.states);
        (table, Source { machine: &self.machine, states: &self.states, cells })
    }

    /// The first state in a cube, and the process in each slot.
    pub fn witness(&mut self, cube: &Cube, cells: &Cells<'s>) -> Option<(usize, Renaming)> {
        let (table, source) = self.table(cube.slots, cells);
        table.find(&cube.tests, 0, source)
    }

    /// Whether one of the states from `first` on is in a cube that holds no earlier one.
    pub fn meets_since(&mut self, first: usize, cube: &Cube, cells: &Cells<'s>) -> bool {
        let (table, source) = self.table(cube.slots, cells);
        let from = table.rows.partition_point(|row| (row.0 as usize) < first);
        table.find(&cube.tests, from, source).is_some()
    }

    /// Forgets the states that only lemmas of a smaller shape had to admit.
    pub fn forget_assumed(&mut self) {
        let kept = std::mem::take(&mut self.states).into_iter().zip(std::mem::take(&mut self.origins));
        (self.states, self.origins) = kept.filter(|(_, origin)| *origin != Origin::Unknown).unzip();
        self.known = self.states.iter().cloned().collect();
        (self.frontier, self.tables) = Default::default();
    }
}
