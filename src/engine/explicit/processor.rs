//! Runs compiled routines. A routine that makes choices is run again for each way to make them.

use super::code::{Address, Op, Program, UNDEFINED};
use crate::budget::Budget;
use crate::model::{Binary, Fault, LocalId, MAX_CELLS, MAX_LOOP_ROUNDS, Model, PropertyId, TypeId, Value};
use crate::model::{apply_binary, apply_unary};

/// What a search for bugs tries for a free choice of an unbounded integer.
const SMALL_INTEGERS: [Value; 4] = [0, 1, 2, -1];

/// What a run did about a free choice.
#[derive(Clone, Copy, Debug)]
pub enum Choice {
    Made(Value),
    /// This cell of the state was left unchosen.
    Deferred(usize),
    /// An unchosen cell was read, and took this value.
    Forced(usize, Value),
}

pub struct Processor<'m> {
    model: &'m Model,
    program: &'m Program,
    budget: &'m Budget,
    /// The state, then the temporaries.
    pub memory: Vec<u64>,
    registers: Vec<Value>,
    /// An odometer over the choices of this run: the position and the number of values of each.
    wheels: Vec<(u64, u64)>,
    turned: usize,
    sample_integers: bool,
    /// Whether a choice of an unbounded integer was ever cut down to a few values.
    pub sampled: bool,
    pub choices: Vec<Choice>,
    pub covered: Vec<PropertyId>,
    /// Whether the last run got past its guard.
    pub enabled: bool,
    /// Whether memory may differ from the state that was loaded.
    pub dirty: bool,
    /// The variable of the last loop entered whose order may matter.
    pub suspect: Option<LocalId>,
}

impl<'m> Processor<'m> {
    pub fn new(model: &'m Model, program: &'m Program, sample_integers: bool, budget: &'m Budget) -> Self {
        Processor {
            model,
            program,
            budget,
            memory: vec![0; program.layout.words()],
            registers: program.registers.clone(),
            wheels: Vec::new(),
            turned: 0,
            sample_integers,
            sampled: false,
            choices: Vec::new(),
            covered: Vec::new(),
            enabled: false,
            dirty: true,
            suspect: None,
        }
    }

    /// Steps to the next way to make the last run's choices; false after the last.
    #[inline]
    pub fn advance(&mut self) -> bool {
        while self.wheels.pop_if(|(at, count)| *at + 1 >= *count).is_some() {}
        if !self.wheels.is_empty() && self.budget.check().is_err() {
            self.wheels.clear();
        }
        self.wheels.last_mut().map(|(at, _)| *at += 1).is_some()
    }

    /// Forgets the choices that have not been tried.
    pub fn abandon(&mut self) {
        self.wheels.clear();
    }

    fn choose(&mut self, cell: usize, position: usize) -> Result<Value, Fault> {
        let id = self.program.layout.types[cell];
        let (ty, unbounded) = (&self.model[id], id == TypeId::INTEGER);
        if unbounded && !self.sample_integers {
            let cause = "a free choice of an unbounded integer cannot be enumerated";
            return Err(Fault::limit(self.program.spans[position], cause));
        }
        self.sampled |= unbounded;
        if self.turned == self.wheels.len() {
            self.wheels.push((0, if unbounded { SMALL_INTEGERS.len() as u64 } else { ty.count }));
        }
        let at = self.wheels[self.turned].0;
        self.turned += 1;
        let value = if unbounded { SMALL_INTEGERS[at as usize] } else { ty.first + Value::from(at) };
        self.program.layout.bits[cell].set(&mut self.memory, (value - ty.first) as u64 + 1);
        self.dirty = true;
        Ok(value)
    }

    /// Runs one routine on a state. Set [`Processor::dirty`] first if the state is a new one.
    /// A broken property comes with no cause: the replay of its trace gives one.
    #[inline]
    pub fn run(&mut self, entry: u32, state: &[u64]) -> Result<bool, Fault> {
        if std::mem::take(&mut self.dirty) {
            self.memory[..state.len()].copy_from_slice(state);
        }
        self.choices.clear();
        self.covered.clear();
        (self.turned, self.enabled) = (0, false);
        let program = self.program;
        let (ops, bits) = (&program.ops[..], &program.layout.bits[..]);
        let mut next = entry as usize;
        loop {
            let position = next;
            next += 1;
            let (memory, registers) = (&mut self.memory[..], &mut self.registers[..]);
            macro_rules! r {
                ($register:expr) => {
                    registers[$register as usize]
                };
            }
            let cell = |at: Address, registers: &[Value]| at.cell as usize + registers[at.offset as usize] as usize;
            let broken = |property| Err(Fault::broken(property, program.spans[position], String::new()));
            let limit = |cause: String| Err(Fault::limit(program.spans[position], cause));
            let overflow = || Fault::overflow(program.spans[position]);
            match ops[position] {
                Op::Jump(to) => next = to as usize,
                Op::Test { word, mask, bits, strict, when, to } => {
                    let found = memory[word as usize] & mask;
                    if strict & (found == 0) {
                        return broken(PropertyId::UNDEFINED);
                    } else if (found == bits) == when {
                        next = to as usize;
                    }
                }
                Op::Compare { op, a, b, when, to } => {
                    let (a, b) = (r!(a), r!(b));
                    let holds = match op {
                        Binary::Equal => a == b,
                        Binary::NotEqual => a != b,
                        Binary::Less => a < b,
                        Binary::LessEqual => a <= b,
                        Binary::Greater => a > b,
                        _ => a >= b,
                    };
                    if holds == when {
                        next = to as usize;
                    }
                }
                Op::Repeat(to) => match self.budget.check() {
                    Ok(()) => next = to as usize,
                    Err(stop) => return limit(stop.to_string()),
                },
                Op::Set { word, mask, bits } => {
                    memory[word as usize] = memory[word as usize] & !mask | bits;
                    self.dirty = true;
                }
                Op::Move { from, to, rotate, mask } => {
                    memory[to as usize] =
                        memory[to as usize] & !mask | memory[from as usize].rotate_left(rotate) & mask;
                    self.dirty = true;
                }
                Op::Load { to, at, first } => {
                    let code = bits[cell(at, registers)].get(memory);
                    r!(to) = if code == 0 { UNDEFINED } else { r!(first) + Value::from(code - 1) };
                }
                Op::Store { at, from, first } => {
                    let code = if r!(from) == UNDEFINED { 0 } else { (r!(from) - r!(first) + 1) as u64 };
                    bits[cell(at, registers)].set(memory, code);
                    self.dirty = true;
                }
                Op::Peek { to, at } => r!(to) = bits[cell(at, registers)].get(memory).into(),
                Op::Fill { at, cells, code } => {
                    bits[cell(at, registers)..][..cells as usize].iter().for_each(|bits| bits.set(memory, code));
                    self.dirty = true;
                }
                Op::Copy { from, to, cells } => {
                    for (from, to) in
                        bits[cell(from, registers)..][..cells as usize].iter().zip(&bits[cell(to, registers)..])
                    {
                        to.set(memory, from.get(memory));
                    }
                    self.dirty = true;
                }
                Op::Same { to, a, b, cells } => {
                    let mut pairs =
                        bits[cell(a, registers)..][..cells as usize].iter().zip(&bits[cell(b, registers)..]);
                    r!(to) = pairs.all(|(a, b)| a.get(memory) == b.get(memory)).into();
                }
                Op::Assign { to, from } => r!(to) = r!(from),
                Op::Defined(value) if r!(value) == UNDEFINED => return broken(PropertyId::UNDEFINED),
                Op::Defined(_) => {}
                Op::Within { value, low, high, limit } => {
                    if !(r!(low)..=r!(high)).contains(&r!(value)) && r!(value) != UNDEFINED {
                        return if limit { Err(overflow()) } else { broken(PropertyId::RANGE) };
                    }
                }
                Op::Index { to, outer, index, first, count, stride } => {
                    if !(r!(first)..r!(first) + r!(count)).contains(&r!(index)) {
                        return broken(PropertyId::RANGE);
                    }
                    r!(to) = r!(outer) + Value::from((r!(index) - r!(first)) as u64 * u64::from(stride));
                }
                Op::Unary { op, to, a, ty } => {
                    let result = apply_unary(op, r!(a), &self.model[ty]);
                    r!(to) = result.filter(|&value| value != UNDEFINED).ok_or_else(overflow)?;
                }
                Op::Binary { op, to, a, b } => {
                    let result = match op {
                        Binary::Add => r!(a).checked_add(r!(b)),
                        Binary::Subtract => r!(a).checked_sub(r!(b)),
                        _ => Some(apply_binary(op, r!(a), r!(b), program.spans[position])?),
                    };
                    r!(to) = result.filter(|&value| value != UNDEFINED).ok_or_else(overflow)?;
                }
                Op::Recast { to, from, table } => {
                    let value = r!(from);
                    let shared = program.conversions[table as usize].iter().find(|(run, _)| run.contains(&value));
                    r!(to) = if value == UNDEFINED { value } else { shared.map_or(-1, |(_, shift)| value + shift) };
                }
                Op::Rounds { to, from, last, by } => {
                    let (from, last, by) = (r!(from), r!(last), r!(by));
                    if by == 0 {
                        return broken(PropertyId::RANGE);
                    }
                    let empty = from != last && (from < last) != (by > 0);
                    let rounds = if empty { 0 } else { (last.abs_diff(from) / by.unsigned_abs()).saturating_add(1) };
                    if rounds > MAX_CELLS as u128 {
                        return limit(format!("this loop takes more than {MAX_CELLS} values"));
                    }
                    r!(to) = rounds as Value;
                }
                Op::Claim { to, at, slots, stride } => {
                    let start = cell(at, registers);
                    let mut offsets = (0..slots).map(|slot| (slot * stride) as usize);
                    let Some(free) = offsets.find(|offset| bits[start + offset].get(memory) == 0) else {
                        return broken(PropertyId::RANGE);
                    };
                    bits[start + free].set(memory, 1);
                    r!(to) = r!(at.offset) + free as Value;
                    self.dirty = true;
                }
                Op::Sort(multiset) if program.layout.is_untouched(multiset, state, memory) => {}
                Op::Sort(multiset) => program.layout.sort(multiset, memory),
                Op::Choose(at) => {
                    let cell = cell(at, registers);
                    let value = self.choose(cell, position)?;
                    self.choices.push(Choice::Made(value));
                }
                Op::Defer(at) => {
                    let cell = cell(at, registers);
                    bits[cell].set(memory, bits[cell].mask);
                    self.choices.push(Choice::Deferred(cell));
                    self.dirty = true;
                }
                Op::Force(at) => {
                    let cell = cell(at, registers);
                    if bits[cell].get(memory) == bits[cell].mask {
                        let value = self.choose(cell, position)?;
                        self.choices.push(Choice::Forced(cell, value));
                    }
                }
                Op::Suspect(variable) => self.suspect = Some(variable),
                Op::Cover(property) => self.covered.push(property),
                Op::Break(property) => return broken(property),
                Op::TooManyRounds => {
                    return limit(format!("this loop runs past the limit of {MAX_LOOP_ROUNDS} rounds"));
                }
                Op::Discard => return Err(Fault::Discarded),
                Op::Enabled => self.enabled = true,
                Op::End(answer) => return Ok(answer),
            }
        }
    }
}
