//! The one typed guarded-command form that every language is lowered to.
//!
//! A [`Model`] keeps its constants symbolic, so [`Model::resized`] gives any instance without
//! reading the text again. A state is a flat slice of [`Cell`]s. [`Interpreter`] defines what a
//! model means; every engine must agree with it.

mod constant;
mod expr;
mod interpret;
mod names;
mod process;
mod property;
mod rewrite;
mod types;

pub use constant::{apply_binary, apply_unary};
pub use expr::{Binary, Binder, Block, Domain, Expr, ExprKind, Quantifier, Stmt, StmtKind, Unary};
pub use interpret::{Event, Fault, Firing, Interpreter, MAX_EVENTS, Observed, Successor};
pub use names::{Meaning, Wording};
pub use process::{Actor, Fairness, Move, Process, Processes, Step};
pub use property::{Ltl, Predicate, Property, PropertyKind};
pub use types::{Bound, Field, Type, TypeId, TypeKind};

use crate::source::{Diagnostic, Span};

/// A scalar as expressions see it: an integer, 0 or 1 for a Boolean, else a position in its type.
pub type Value = i128;

/// A scalar as stored: 0 when undefined, else 1 plus its distance from the type's first value.
pub type Cell = u64;

/// The most cells in a state, or in any one value.
pub const MAX_CELLS: usize = 1 << 22;
/// The deepest nesting of expressions, statements and types that a reader accepts.
pub const MAX_NESTING: usize = 1_000;
/// The deepest nesting of calls.
pub const MAX_CALL_DEPTH: usize = 200;
/// The most rounds of one `while` loop.
pub const MAX_LOOP_ROUNDS: usize = 1_000_000;

/// Declares a newtype for positions in one table.
#[macro_export]
#[doc(hidden)]
macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            pub fn new(index: usize) -> Self {
                $name(index as u32)
            }

            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

macro_rules! table {
    ($id:ident, $field:ident, $item:ty $(, $add:ident)?) => {
        index_type!($id);

        impl std::ops::Index<$id> for Model {
            type Output = $item;
            fn index(&self, id: $id) -> &$item {
                &self.$field[id.index()]
            }
        }

        $(impl Model {
            pub fn $add(&mut self, item: $item) -> $id {
                self.$field.push(item);
                $id::new(self.$field.len() - 1)
            }
        })?
    };
}

table!(ConstantId, constants, Constant);
table!(GlobalId, globals, Global);
table!(LocalId, locals, Local, add_local);
table!(FunctionId, functions, Function, add_function);
table!(PropertyId, properties, Property);

/// The language that a model was written in; it decides how names and lemmas are printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Proto,
    Murphi,
    Cubicle,
    Promela,
}

/// A named constant. `definition` reads only earlier constants.
#[derive(Clone, Debug)]
pub struct Constant {
    pub name: String,
    pub definition: Expr,
    pub value: Value,
    pub span: Span,
}

/// A state variable, which takes the cells from `offset` on.
#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
    pub ty: TypeId,
    pub offset: usize,
    pub span: Span,
}

/// A parameter, loop variable, alias or local variable. One table serves the whole model.
#[derive(Clone, Debug)]
pub struct Local {
    pub name: String,
    pub ty: TypeId,
    pub span: Span,
}

/// A function or procedure. Each parameter is bound as by [`StmtKind::Alias`], so a reader
/// passes a place by value by wrapping it in [`ExprKind::Convert`].
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<LocalId>,
    pub result: Option<TypeId>,
    pub body: Block,
    pub span: Span,
}

/// What stands before a rule's guard, in order: each entry may use the earlier ones.
#[derive(Clone, Debug)]
pub enum Prefix {
    /// One instance for each value.
    Parameter(Binder),
    /// As [`StmtKind::Alias`].
    Alias(LocalId, Expr),
}

/// A guarded command, or a start state: a start state runs on a state of undefined cells.
#[derive(Clone, Debug)]
pub struct Rule {
    pub name: String,
    pub prefix: Vec<Prefix>,
    pub guard: Option<Expr>,
    pub body: Block,
    /// A rule fires only in states where the guard of no rule of greater priority holds.
    pub priority: i8,
    pub span: Span,
}

impl Rule {
    pub fn parameters(&self) -> impl Iterator<Item = &Binder> {
        parameters(&self.prefix)
    }
}

/// The parameters of a prefix, without its aliases.
pub fn parameters(prefix: &[Prefix]) -> impl Iterator<Item = &Binder> {
    prefix.iter().filter_map(|entry| match entry {
        Prefix::Parameter(binder) => Some(binder),
        Prefix::Alias(..) => None,
    })
}

/// A protocol at one size.
#[derive(Clone, Debug)]
pub struct Model {
    pub language: Language,
    pub constants: Vec<Constant>,
    pub types: Vec<Type>,
    pub globals: Vec<Global>,
    pub locals: Vec<Local>,
    pub functions: Vec<Function>,
    pub starts: Vec<Rule>,
    pub rules: Vec<Rule>,
    pub properties: Vec<Property>,
    /// The properties that `explore` checks only when they are named.
    pub on_request: Vec<PropertyId>,
    /// The user's own lemmas, each an invariant: proved or ignored, never assumed.
    pub hints: Vec<Property>,
    /// States that break one of these are discarded before any property is checked.
    pub assumptions: Vec<Predicate>,
    /// The names of the assumptions that the user wrote, which every verdict rests on.
    pub assumed: Vec<String>,
    /// The names of the constants that were made equal to the number of processes.
    pub tied_sizes: Vec<String>,
    /// `None`: a state is deadlocked when no rule leads to a different state, as in Murphi.
    /// `Some(end)`: when no rule fires at all and `end` is false, as in Spin.
    pub valid_end: Option<Expr>,
    /// The process type, where the language or the user names it.
    pub process_type: Option<TypeId>,
    /// The further process types, each of any size.
    pub other_processes: Vec<TypeId>,
    /// The enums that an encoding has made of index types: one arbitrary value, and then any other.
    pub projections: Vec<TypeId>,
    /// Places that the model marks as relevant to abstraction, as in `cache.state`.
    pub relevant: Vec<String>,
    /// The unions whose members are written in another order than they have, with that order.
    pub reordered_unions: Vec<(TypeId, Vec<TypeId>)>,
    /// The scalarsets that name the objects of pools without a size. Their sizes are limits of a search.
    pub heaps: Vec<TypeId>,
    /// The variables of the reader's own loops whose order changes only the names of such objects.
    pub unordered_loops: Vec<LocalId>,
    /// Where the model first speaks of reals. They have the type of the integers, and a search gives
    /// them whole values only, but a proof must allow for those between.
    pub reals: Option<Span>,
    /// The greatest N for which the language has an instance, if there is one.
    pub greatest_size: Option<u64>,
    pub processes: Processes,
    /// How lemmas speak of the variables that an encoding has made.
    pub wordings: Vec<Wording>,
    pub warnings: Vec<Diagnostic>,
}

impl Model {
    /// A model with only the built-in types and properties.
    pub fn new(language: Language) -> Self {
        Model {
            language,
            constants: Vec::new(),
            types: Type::built_in(),
            globals: Vec::new(),
            locals: Vec::new(),
            functions: Vec::new(),
            starts: Vec::new(),
            rules: Vec::new(),
            properties: Property::built_in(),
            on_request: Vec::new(),
            hints: Vec::new(),
            assumptions: Vec::new(),
            assumed: Vec::new(),
            tied_sizes: Vec::new(),
            valid_end: None,
            process_type: None,
            other_processes: Vec::new(),
            projections: Vec::new(),
            relevant: Vec::new(),
            reordered_unions: Vec::new(),
            heaps: Vec::new(),
            unordered_loops: Vec::new(),
            reals: None,
            greatest_size: None,
            processes: Processes::default(),
            wordings: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn add_global(&mut self, name: String, ty: TypeId, span: Span) -> Result<GlobalId, Diagnostic> {
        let offset = self.state_cells();
        if offset + self[ty].cells > MAX_CELLS {
            return Err(Diagnostic::error(span, format!("the state is over the limit of {MAX_CELLS} cells")));
        }
        self.globals.push(Global { name, ty, offset, span });
        Ok(GlobalId::new(self.globals.len() - 1))
    }

    /// Refuses a job that would take the limit on a heap for its size.
    pub fn require_no_heap(&self, job: &str) -> Result<(), Diagnostic> {
        let Some(&heap) = self.heaps.first() else { return Ok(()) };
        Err(Diagnostic::unsupported(
            self[heap].span,
            format!("{job} needs a size for the pool `{}`", self.type_name(heap)),
        ))
    }

    /// Refuses a job that would take the reals for integers.
    pub fn require_no_reals(&self, job: &str) -> Result<(), Diagnostic> {
        self.reals.map_or(Ok(()), |span| Err(Diagnostic::unsupported(span, format!("{job} has no real numbers"))))
    }

    /// The expressions directly in each statement, rule and claim.
    pub fn code(&self) -> Vec<&Expr> {
        let (mut code, mut prefixes) = (Vec::from_iter(&self.valid_end), Vec::new());
        let mut predicates = Vec::from_iter(&self.assumptions);
        for claim in self.properties.iter().chain(&self.hints) {
            match &claim.kind {
                PropertyKind::Invariant(of) | PropertyKind::Cover(Some(of)) | PropertyKind::Liveness(of) => {
                    predicates.push(of)
                }
                PropertyKind::Temporal(prefix, formula) => (prefixes.push(prefix), code.extend(formula.atoms())).0,
                _ => {}
            }
        }
        let rules = || self.starts.iter().chain(&self.rules);
        code.extend(
            predicates.iter().map(|predicate| &predicate.condition).chain(rules().flat_map(|rule| &rule.guard)),
        );
        prefixes.extend(predicates.iter().map(|predicate| &predicate.prefix).chain(rules().map(|rule| &rule.prefix)));
        code.extend(prefixes.into_iter().flatten().flat_map(|entry| match entry {
            Prefix::Parameter(binder) => binder.domain.operands(),
            Prefix::Alias(_, value) => vec![value],
        }));
        for statement in
            rules().map(|rule| &rule.body).chain(self.functions.iter().map(|function| &function.body)).flatten()
        {
            statement.walk(&mut |inner| code.extend(inner.parts().0));
        }
        code
    }

    /// The length of a state.
    pub fn state_cells(&self) -> usize {
        self.globals.last().map_or(0, |last| last.offset + self[last.ty].cells)
    }
}
