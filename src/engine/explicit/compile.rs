//! Compiles rules and predicates by partial evaluation.
//!
//! Each instance of a rule becomes its own routine, with calls inlined and short loops unrolled,
//! so nearly every place is a known field of a known word. What cannot be compiled (recursion,
//! a parameter whose range depends on the state, too much code) is left to the interpreter.

mod expr;
mod loops;
mod place;
mod stmt;

use super::code::{Op, Program, Register, Target, ZERO};
use super::layout::Layout;
use crate::model::{Binary, Domain, Expr, FunctionId, LocalId, Model, Prefix, Rule, TypeId, TypeKind, Value};
use crate::source::{Diagnostic, Span};
use loops::Access;
use place::Place;
use rustc_hash::FxHashMap;

/// How many expressions and statements may be expanded for one rule, and for a whole model.
const RULE_FUEL: usize = 1 << 21;
const MODEL_FUEL: usize = 1 << 23;

/// The code for one list of arguments.
#[derive(Clone, Debug)]
pub struct Routine {
    pub arguments: Vec<Value>,
    pub entry: u32,
}

/// A scalar, as far as it is known when compiling.
#[derive(Clone, Copy)]
enum Scalar {
    Known(Option<Value>),
    /// Not read yet: it must be loaded before anything can write to it.
    Stored(Place, TypeId),
    Computed {
        register: Register,
        defined: bool,
    },
}

#[derive(Clone, Copy)]
enum Binding {
    Value(Scalar),
    Place(Place),
}

/// A call being inlined, or the rule itself.
struct Frame {
    function: Option<FunctionId>,
    result: Option<(Place, TypeId)>,
    exit: Target,
}

#[derive(Clone, Copy, Default)]
struct Label {
    position: u32,
    used: bool,
}

pub struct Compiler<'m> {
    model: &'m Model,
    pub program: Program,
    /// For each cell of the state, whether it may be left unchosen; empty if none may.
    lazy: Vec<bool>,
    /// The scalarsets whose symmetry the code must respect.
    pub symmetric: Vec<TypeId>,
    /// Those among them that the model does not treat symmetrically, with the reason.
    pub broken: Vec<(TypeId, Diagnostic)>,
    /// The variables of the rules' loops whose order is checked during the search, with the types
    /// that change it; `None` where such a loop must break the symmetry instead.
    pub suspects: Option<Vec<(LocalId, Vec<TypeId>)>>,
    constants: FxHashMap<Value, Register>,
    conversions: FxHashMap<(TypeId, TypeId), u32>,
    scratch: Vec<Register>,
    scratch_used: usize,
    temporaries: Vec<(TypeId, u32)>,
    spare_temporaries: FxHashMap<TypeId, Vec<u32>>,
    bindings: Vec<Option<Binding>>,
    hidden: Vec<(LocalId, Option<Binding>)>,
    frames: Vec<Frame>,
    labels: Vec<Label>,
    /// Something may jump to this position, so the instruction before it is final.
    barrier: usize,
    unreachable: bool,
    /// How many copies the enclosing unrolled loops make of the current statement.
    copies: usize,
    accesses: Vec<Access>,
    /// How many `assume` statements were compiled. Whether one runs may depend on a loop's order.
    assumes: usize,
    /// The cells that conditions use.
    touched: Vec<std::ops::Range<u32>>,
    span: Span,
    spent: usize,
    fuel: usize,
    failed: bool,
}

impl<'m> Compiler<'m> {
    pub fn new(model: &'m Model, lazy: Vec<bool>) -> Self {
        let layout = Layout::new(model, !lazy.is_empty());
        Compiler {
            model,
            program: Program {
                layout,
                ops: Vec::new(),
                spans: Vec::new(),
                registers: vec![0],
                conversions: Vec::new(),
            },
            lazy,
            symmetric: Vec::new(),
            broken: Vec::new(),
            suspects: None,
            constants: [(0, ZERO)].into_iter().collect(),
            conversions: FxHashMap::default(),
            scratch: Vec::new(),
            scratch_used: 0,
            temporaries: Vec::new(),
            spare_temporaries: FxHashMap::default(),
            bindings: vec![None; model.locals.len()],
            hidden: Vec::new(),
            frames: Vec::new(),
            labels: Vec::new(),
            barrier: 0,
            unreachable: false,
            copies: 1,
            accesses: Vec::new(),
            assumes: 0,
            touched: Vec::new(),
            span: Span::default(),
            spent: 0,
            fuel: 0,
            failed: false,
        }
    }

    /// Routines that end in true with the next state, or are discarded.
    pub fn rule(&mut self, rule: &Rule) -> Option<Vec<Routine>> {
        self.routines(&rule.prefix, rule.span, &|this, discard| {
            if let Some(guard) = &rule.guard {
                this.branch(guard, false, discard);
            }
            this.emit(Op::Enabled);
            let exit = this.label();
            this.frames.push(Frame { function: None, result: None, exit });
            this.block(&rule.body);
            this.frames.pop();
            this.place_label(exit);
            for at in 0..this.program.layout.multisets.len() {
                let multiset = this.program.layout.multisets[at];
                if this.accesses.iter().any(|access| access.changes(multiset.cells())) {
                    this.emit(Op::Sort(multiset));
                }
            }
            this.emit(Op::End(true));
        })
    }

    /// For each word of the state, the bits that are read by what was compiled since the last call.
    pub fn take_footprint(&mut self) -> Vec<u64> {
        let layout = &self.program.layout;
        let mut footprint = vec![0; layout.state_words];
        for cells in self.touched.drain(..).filter(|cells| cells.end as usize <= layout.state_cells) {
            let cells = &layout.bits[cells.start as usize..cells.end as usize];
            Layout::spread(cells).for_each(|(word, mask)| footprint[word] |= mask);
        }
        footprint
    }

    /// Routines that end in the value of the condition, or are discarded.
    pub fn condition(&mut self, prefix: &[Prefix], condition: &Expr) -> Option<Vec<Routine>> {
        self.routines(prefix, condition.span, &|this, _| {
            let fails = this.label();
            this.branch(condition, false, fails);
            this.emit(Op::End(true));
            this.place_label(fails);
            this.emit(Op::End(false));
            this.touched.extend(this.accesses.iter().map(|access| access.cells.clone()));
        })
    }

    fn routines(&mut self, prefix: &[Prefix], span: Span, body: &dyn Fn(&mut Self, Target)) -> Option<Vec<Routine>> {
        let start = self.program.ops.len();
        (self.failed, self.fuel) = (false, MODEL_FUEL.min(self.spent + RULE_FUEL));
        let mut routines = Vec::new();
        // An odometer over the parameters: the position and the number of values of each.
        let mut wheels: Vec<(usize, usize)> = Vec::new();
        while !self.failed {
            let entry = self.program.ops.len();
            (self.barrier, self.unreachable, self.span) = (entry, false, span);
            self.labels.clear();
            self.accesses.clear();
            let discard = self.label();
            let arguments = self.scoped(|this| {
                let arguments = this.prefix(prefix, &mut wheels, discard);
                body(this, discard);
                arguments
            });
            self.place_label(discard);
            self.emit(Op::Discard);
            for target in self.program.ops[entry..].iter_mut().filter_map(Op::target) {
                *target = self.labels[*target as usize].position;
            }
            if !matches!(self.program.ops.get(entry), None | Some(Op::Discard)) {
                routines.push(Routine { arguments, entry: entry as u32 });
            }
            while wheels.pop_if(|(at, count)| *at + 1 >= *count).is_some() {}
            let Some((at, _)) = wheels.last_mut() else { break };
            *at += 1;
            self.spend();
        }
        if !self.failed {
            return Some(routines);
        }
        self.program.ops.truncate(start);
        self.program.spans.truncate(start);
        for ty in self.symmetric.clone() {
            self.break_symmetry(ty, span, "this is too large or too recursive to analyse");
        }
        None
    }

    /// Binds a prefix to the arguments that the odometer shows, adding wheels as needed.
    fn prefix(&mut self, prefix: &[Prefix], wheels: &mut Vec<(usize, usize)>, discard: Target) -> Vec<Value> {
        let mut arguments = Vec::new();
        for entry in prefix {
            let binder = match entry {
                Prefix::Alias(local, expr) => {
                    let binding = self.referent(*local, expr);
                    self.bind(*local, binding);
                    continue;
                }
                Prefix::Parameter(binder) => binder,
            };
            let Some((from, by, count)) = self.known_domain(binder) else {
                self.failed = true;
                break;
            };
            if wheels.len() == arguments.len() {
                wheels.push((0, count));
            }
            let at = wheels[arguments.len()].0;
            if let Domain::Slots(collection) = &binder.domain {
                let place = self.locate(collection);
                if count > 0 {
                    self.skip_unless_occupied(place, collection.ty, at, discard);
                }
            }
            if count == 0 {
                self.emit(Op::Jump(discard));
                break;
            }
            arguments.push(from + at as Value * by);
            self.bind_known(binder.local, from + at as Value * by);
        }
        arguments
    }

    fn skip_unless_occupied(&mut self, place: Place, ty: TypeId, slot: usize, to: Target) {
        if let TypeKind::Multiset { element, .. } = self.model[ty].kind {
            let presence = place.part(slot * (self.model[element].cells + 1), 1);
            self.test(presence, 0, false, true, to);
        } else {
            let (a, b) = (self.constant(slot as Value), self.peek(place.part(0, 1)));
            self.emit(Op::Compare { op: Binary::Less, a, b, when: false, to });
        }
    }

    /// Accounts for one piece of work; false when there is no point in doing it.
    fn spend(&mut self) -> bool {
        self.spent += 1;
        self.failed |= self.spent > self.fuel;
        !self.failed && !self.unreachable
    }

    fn emit(&mut self, mut op: Op) {
        if !self.spend() {
            return;
        }
        if let Some(&mut label) = op.target() {
            self.labels[label as usize].used = true;
        }
        self.unreachable = !op.falls_through();
        match (self.program.ops[self.barrier..].last_mut(), op) {
            (Some(Op::Set { word, mask, bits }), Op::Set { word: next, mask: more, bits: new }) if *word == next => {
                (*mask, *bits) = (*mask | more, *bits & !more | new);
            }
            _ => {
                self.program.ops.push(op);
                self.program.spans.push(self.span);
            }
        }
    }

    fn label(&mut self) -> Target {
        self.labels.push(Label::default());
        self.labels.len() as Target - 1
    }

    fn is_used(&self, label: Target) -> bool {
        self.labels[label as usize].used
    }

    /// Makes the jumps to a label, all of which came before, land here.
    fn place_label(&mut self, label: Target) {
        if self.is_used(label) {
            if matches!(self.program.ops[self.barrier..].last(), Some(&Op::Jump(to)) if to == label) {
                self.program.ops.pop();
                self.program.spans.pop();
            }
            self.unreachable = false;
            self.anchor(label);
        }
    }

    fn anchor(&mut self, label: Target) {
        self.barrier = self.program.ops.len();
        self.labels[label as usize].position = self.barrier as u32;
    }

    fn constant(&mut self, value: Value) -> Register {
        let registers = &mut self.program.registers;
        *self.constants.entry(value).or_insert_with(|| {
            registers.push(value);
            registers.len() as Register - 1
        })
    }

    /// A register that is free until the end of the scope.
    fn register(&mut self) -> Register {
        if self.scratch_used == self.scratch.len() {
            self.scratch.push(self.program.registers.len() as Register);
            self.program.registers.push(0);
        }
        self.scratch_used += 1;
        self.scratch[self.scratch_used - 1]
    }

    /// A new register, which the instruction sets.
    fn compute(&mut self, op: impl FnOnce(Register) -> Op) -> Register {
        let register = self.register();
        self.emit(op(register));
        register
    }

    fn bind(&mut self, local: LocalId, binding: Binding) {
        self.hidden.push((local, self.bindings[local.index()].replace(binding)));
    }

    fn bind_known(&mut self, local: LocalId, value: Value) {
        self.failed |= self.model[self.model[local].ty].encode(value).is_none();
        self.bind(local, Binding::Value(Scalar::Known(Some(value))));
    }

    /// Runs `inner`, then frees the locals, registers and temporaries that it took.
    fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let (hidden, scratch, temporaries) = (self.hidden.len(), self.scratch_used, self.temporaries.len());
        let result = inner(self);
        for (local, binding) in self.hidden.drain(hidden..).rev() {
            self.bindings[local.index()] = binding;
        }
        for (ty, start) in self.temporaries.drain(temporaries..) {
            self.spare_temporaries.entry(ty).or_default().push(start);
        }
        self.scratch_used = scratch;
        result
    }
}
