//! The provable fragment: a model for every N at once, as a first-order transition system.
//!
//! Every scalar is an *atom* (a Boolean, enum or integer value, null, or a process with a name of
//! its own) or an anonymous *member* of a sort. A sort has any number of members, zero
//! included, and a system cannot tell them apart except by order, where the sort has one.
//! Every run of the model, at every N, is matched by a run of its [`System`].

mod path;
mod term;

pub use path::{Path, Pieces, Segment, Selector};
pub use term::{Term, TermId, Terms};

use crate::index_type;
use crate::model::{ConstantId, PropertyId, TypeId};
use crate::source::Diagnostic;
use smallvec::SmallVec;

index_type!(SortId);
index_type!(VariableId);
index_type!(
    /// An index into [`System::atoms`].
    AtomId
);
index_type!(
    /// A logical variable: a parameter, a quantified variable or the index of an update.
    BoundId
);

/// The sort of each of some indices or logical variables.
pub type Sorts = SmallVec<[SortId; 4]>;

impl AtomId {
    pub const FALSE: AtomId = AtomId(0);
    pub const TRUE: AtomId = AtomId(1);
    pub const UNDEFINED: AtomId = AtomId(2);
}

/// The most atoms in the domain of one variable. Lowering splits a variable that needs more.
pub const MAX_ATOMS: usize = 100;

#[derive(Clone, Debug)]
pub struct Sort {
    pub name: String,
    pub ty: TypeId,
    /// [`Term::Before`] is a strict total order on its members.
    pub ordered: bool,
    /// The values of the model's type that are atoms here, and so not members.
    pub named: Vec<AtomId>,
}

/// The values of a variable or parameter: some atoms, and every member of at most one sort.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Domain {
    pub atoms: Vec<AtomId>,
    pub sort: Option<SortId>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// What identifies a state variable, in this system and in any other of the same model.
    pub path: Path,
    /// Its path in the model's language: `["Cache[", "].State"]`. It is only for people to read.
    pub name: Pieces,
    /// At most two.
    pub indices: SmallVec<[SortId; 2]>,
    pub domain: Domain,
    /// A free choice: it takes any value in each step, and is no part of the state.
    pub is_input: bool,
}

impl Variable {
    /// A free choice.
    pub fn input(indices: SmallVec<[SortId; 2]>, domain: Domain) -> Self {
        let mut name = vec![String::new(); indices.len() + 1];
        name[0] = "choice ".into();
        Variable { path: Path::default(), name, indices, domain, is_input: true }
    }

    /// Its name with the given text for each index.
    pub fn applied(&self, indices: &[&str]) -> String {
        interleaved(&self.name, indices)
    }
}

/// The pieces of a name, with the first of these texts between them.
pub fn interleaved(pieces: &[String], indices: &[&str]) -> String {
    let indices = indices.iter().copied().take(pieces.len() - 1).chain([""]);
    pieces.iter().zip(indices).flat_map(|(piece, index)| [piece.as_str(), index]).collect()
}

/// A rule's own parameter, or a process that it names in another way: the target of a pointer
/// that it indexes with, or the witness of a quantifier. Parameters may coincide.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub bound: BoundId,
    pub domain: Domain,
}

/// The next value of `variable[indices]`, for all members at once, in terms of the old state.
#[derive(Clone, Debug)]
pub struct Update {
    pub variable: VariableId,
    pub indices: SmallVec<[BoundId; 2]>,
    pub value: TermId,
}

/// For some values of the parameters and inputs, the guard holds and the updates happen together.
/// L, the number of processes that a step names, is the number of its parameters.
#[derive(Clone, Debug)]
pub struct Step {
    /// The model's name for it, with the value of each parameter that is not a process.
    pub name: String,
    /// Its position among the model's rules, start states, properties or hints.
    pub origin: usize,
    pub parameters: Vec<Parameter>,
    pub guard: TermId,
    /// Sorted by variable. A variable that is not listed keeps its value.
    pub updates: Vec<Update>,
}

/// What it means that a goal's states are unreachable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Claim {
    Property(PropertyId),
    /// The system stands for the model only while this holds; the text says what it is.
    Fragment(Diagnostic),
    /// The helpful rules of this liveness property lower its ranking.
    Ranking(PropertyId),
    /// A start state establishes, or a rule preserves, the existential lemma at this position.
    Lemma {
        position: usize,
        is_start: bool,
    },
    /// The user's lemma at this position in the model's hints.
    Hint(usize),
    /// The model's rule at this position never fires.
    NeverFires(usize),
    /// The premise of this invariant never holds.
    NeverApplies(PropertyId),
}

/// The states in which `step`, which has no updates, is enabled. A claim may have many goals, and
/// is true when none is reachable; a claim with no goals holds by construction.
#[derive(Clone, Debug)]
pub struct Goal {
    pub claim: Claim,
    pub step: Step,
}

/// Deadlock freedom, or a liveness property: wherever `away` holds, some rule gets on.
#[derive(Clone, Debug)]
pub struct Aim {
    pub property: PropertyId,
    pub name: String,
    /// A formula with no free variables.
    pub away: TermId,
    /// A firing that leads back to the same state is no way out of a deadlock.
    pub needs_change: bool,
    /// The sorts of data that are taken to have two values or more, as the model declares.
    pub plural: Vec<SortId>,
}

/// A rule, as a proof of progress needs it.
#[derive(Clone, Debug)]
pub struct Move {
    /// With the model's own parameters. Where the guard holds for some values of those and of the
    /// inputs, and has no other free variable, the model's rule fires or breaks a property.
    pub exact: Step,
    /// With every process that it needs among its parameters.
    pub named: Step,
}

#[derive(Clone, Debug)]
pub struct System {
    pub terms: Terms,
    /// The name of each atom in the model.
    pub atoms: Vec<String>,
    pub sorts: Vec<Sort>,
    /// The sort of the model's process type.
    pub process_sort: SortId,
    /// What each logical variable ranges over.
    pub bounds: Vec<Domain>,
    pub variables: Vec<Variable>,
    /// Each updates every state variable, and reads only inputs.
    pub starts: Vec<Step>,
    pub rules: Vec<Step>,
    /// The properties that were asked for: a proof of every goal and aim proves them all.
    pub properties: Vec<PropertyId>,
    /// What a proof must exclude: claims of the kinds `Property` and `Fragment`.
    pub goals: Vec<Goal>,
    /// The claims of progress among the properties, which have no goals until the system is extended.
    pub aims: Vec<Aim>,
    /// Only with aims: the rules, and the variables that may change while the model's state does not.
    pub moves: Vec<Move>,
    pub auxiliary: Vec<VariableId>,
    /// What a proof may exclude as well: claims of the other kinds.
    pub optional: Vec<Goal>,
    /// The constant that N replaces; `None` when the model fixes its number of processes.
    pub size_constant: Option<ConstantId>,
    /// Places where the system allows more than the model does.
    pub approximations: Vec<Diagnostic>,
}

impl std::ops::Index<VariableId> for System {
    type Output = Variable;
    fn index(&self, id: VariableId) -> &Variable {
        &self.variables[id.index()]
    }
}

impl std::ops::Index<TermId> for System {
    type Output = Term;
    fn index(&self, id: TermId) -> &Term {
        &self.terms[id]
    }
}

impl std::ops::Index<SortId> for System {
    type Output = Sort;
    fn index(&self, id: SortId) -> &Sort {
        &self.sorts[id.index()]
    }
}

impl System {
    /// Whether a value of this domain may be a process.
    pub fn points(&self, domain: &Domain) -> bool {
        domain.sort == Some(self.process_sort)
    }

    /// The sort that a quantified variable, or the index of an update, ranges over.
    pub fn sort_of(&self, bound: BoundId) -> SortId {
        self.bounds[bound.index()].sort.expect("a quantifier ranges over a sort")
    }

    /// A sort may be empty, but an instance has a process. With none named, that is a member.
    pub fn has_member(&self) -> bool {
        self.size_constant.is_some() && self[self.process_sort].named.is_empty()
    }

    /// The global pointers that some values compare with the index of an update.
    pub fn compared_pointers(&self, values: impl Iterator<Item = TermId>) -> Vec<TermId> {
        let (mut pointers, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
        let is_index = |term: TermId| matches!(self[term], Term::Bound(bound) if bound.index() < 2);
        let is_global = |term: TermId| matches!(&self[term], Term::Read(_, indices) if indices.is_empty());
        for value in values {
            self.terms.walk(value, &mut seen, &mut |term| {
                if let Term::Equal(a, b) = *term {
                    pointers.extend(
                        [(a, b), (b, a)]
                            .into_iter()
                            .filter(|&(a, b)| is_global(a) && is_index(b))
                            .map(|(pointer, _)| pointer),
                    );
                }
            });
        }
        pointers.sort_unstable();
        pointers.dedup();
        pointers
    }

    pub fn state_variables(&self) -> impl Iterator<Item = VariableId> {
        (0..self.variables.len()).map(VariableId::new).filter(|&id| !self[id].is_input)
    }
}

impl Step {
    pub fn update(&self, variable: VariableId) -> Option<&Update> {
        self.updates.binary_search_by_key(&variable, |update| update.variable).ok().map(|at| &self.updates[at])
    }
}
