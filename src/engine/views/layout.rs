//! Where the places of a few processes lie among the bits of a diagram.
//!
//! Globals come first, then process by process; the processes of the view come before those that
//! only a step names. A place holds the binary code of an atom, or of "a member". A pointer also
//! has one bit per process, all clear for a member outside. So dropping a process is ∃ over its
//! bits, taking a lemma at other processes is a renaming, and the stand-in needs no bits.

use crate::budget::{Budget, Stop};
use crate::engine::bdd::{self, Bdd, Bit, BooleanFunction, Diagrams, Renaming};
use crate::engine::oracle::Seen;
use crate::evidence::Place;
use crate::index_type;
use crate::system::{AtomId, Domain, System, VariableId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::rc::Rc;

index_type!(FieldId);

/// The values that a term may have, in order, each with the condition under which it has it.
pub type Cases = Rc<[(Seen, Bdd)]>;

/// Which copy of a bit is meant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Time {
    Now = 0,
    Next = 1,
}

/// The most processes in an instance: a view and those that a step names.
const MAX_PROCESSES: usize = 16;

/// The bits of one place.
pub struct Field {
    pub place: Place,
    pub domain: Domain,
    first: Bit,
    code_bits: u32,
}

impl Field {
    pub fn is_pointer(&self) -> bool {
        self.domain.sort.is_some()
    }

    pub fn is_within(&self, processes: u8) -> bool {
        self.place.indices.iter().all(|&index| index < processes)
    }

    fn code(&self) -> impl DoubleEndedIterator<Item = Bit> {
        (0..self.code_bits).map(|at| self.first + 2 * at)
    }

    fn points_to(&self, process: u8) -> Bit {
        self.first + 2 * (self.code_bits + u32::from(process))
    }

    /// Its bits in an instance of so many processes.
    pub fn bits(&self, processes: u8) -> impl Iterator<Item = Bit> {
        let targets = if self.is_pointer() { processes } else { 0 };
        self.code().chain((0..targets).map(|process| self.points_to(process)))
    }

    fn code_of(&self, value: Seen) -> Option<u64> {
        let code = match value {
            Seen::Atom(atom) => {
                self.domain.atoms.iter().position(|&other| other == atom)? + usize::from(self.is_pointer())
            }
            _ => self.is_pointer().then_some(0)?,
        };
        Some(code as u64)
    }

    /// The literals, in order, that say that it holds `value`; `None` if it cannot.
    pub fn spelling(&self, value: Seen, processes: u8) -> Option<Vec<(Bit, bool)>> {
        let mut literals: Vec<_> = bdd::spelling(self.code(), self.code_of(value)?).collect();
        literals.reverse();
        if self.is_pointer() {
            literals.extend((0..processes).map(|process| (self.points_to(process), value == Seen::Process(process))));
        }
        Some(literals)
    }
}

/// The values of a domain as an instance of so many processes sees them, in order.
pub fn values(domain: &Domain, processes: u8) -> Vec<Seen> {
    let mut values: Vec<_> = domain.atoms.iter().copied().map(Seen::Atom).collect();
    values.sort_unstable();
    if domain.sort.is_some() {
        values.extend((0..processes).map(Seen::Process).chain([Seen::Other]));
    }
    values
}

/// Every list of `arity` processes.
pub fn tuples(arity: usize, processes: u8) -> Vec<SmallVec<[u8; 2]>> {
    (0..arity).fold(vec![SmallVec::new()], |shorter, _| {
        let longer =
            |tuple: SmallVec<[u8; 2]>| (0..processes).map(move |last| tuple.iter().copied().chain([last]).collect());
        shorter.into_iter().flat_map(longer).collect()
    })
}

/// The arguments of [`Layout::holds`].
type Question = (FieldId, Option<Seen>, u8, Time);

pub struct Layout<'a> {
    pub system: &'a System,
    pub diagrams: Diagrams,
    /// In the order of their bits.
    fields: Vec<Field>,
    ids: FxHashMap<Place, FieldId>,
    /// The variables that views constrain; any other takes a free value whenever it is read.
    kept: Vec<bool>,
    processes: u8,
    /// The variables from here on are free choices.
    pub first_choice: Bit,
    cases: RefCell<FxHashMap<(FieldId, u8), Cases>>,
    cubes: RefCell<FxHashMap<Question, Bdd>>,
    renamings: RefCell<FxHashMap<Vec<u8>, Rc<Renaming>>>,
}

impl std::ops::Index<FieldId> for Layout<'_> {
    type Output = Field;
    fn index(&self, id: FieldId) -> &Field {
        &self.fields[id.index()]
    }
}

impl<'a> Layout<'a> {
    pub fn new(system: &'a System, kept: Vec<bool>, m: u8, extras: usize, budget: &Budget) -> Result<Self, Stop> {
        if usize::from(m) + extras > MAX_PROCESSES {
            return Err(Stop::Limit(format!("a view and a rule name more than {MAX_PROCESSES} processes together")));
        }
        if system.variables.iter().any(|variable| variable.domain.sort.is_some_and(|sort| sort != system.process_sort))
        {
            return Err(Stop::Limit("views need data of a fixed size".into()));
        }
        let processes = m + extras as u8;
        let places = |variable: VariableId| {
            tuples(system[variable].indices.len(), processes)
                .into_iter()
                .map(move |indices| Place { variable, indices })
        };
        let mut places: Vec<_> = system.state_variables().flat_map(places).collect();
        places.sort_by_key(|place| place.indices.iter().max().copied());
        let (mut fields, mut first) = (Vec::new(), 0);
        for place in places {
            let domain = system[place.variable].domain.clone();
            let code_bits = bdd::width(domain.atoms.len() as u64 + u64::from(domain.sort.is_some()));
            let field = Field { place, domain, first, code_bits };
            first += 2 * field.bits(processes).count() as Bit;
            fields.push(field);
        }
        let in_view = fields.iter().filter(|field| field.is_within(m) && kept[field.place.variable.index()]);
        Ok(Layout {
            system,
            diagrams: Diagrams::new(first, in_view.flat_map(|field| field.bits(m)).count(), budget)?,
            ids: fields.iter().enumerate().map(|(at, field)| (field.place.clone(), FieldId::new(at))).collect(),
            fields,
            kept,
            processes,
            first_choice: first,
            cases: RefCell::default(),
            cubes: RefCell::default(),
            renamings: RefCell::default(),
        })
    }

    pub fn is_ordered(&self) -> bool {
        self.system[self.system.process_sort].ordered
    }

    pub fn keeps(&self, variable: VariableId) -> bool {
        self.kept[variable.index()]
    }

    pub fn field(&self, place: &Place) -> FieldId {
        self.ids[place]
    }

    /// The places of the first processes, whether kept or not.
    pub fn all_fields(&self, processes: u8) -> impl DoubleEndedIterator<Item = FieldId> {
        (0..self.fields.len()).map(FieldId::new).filter(move |&id| self[id].is_within(processes))
    }

    pub fn kept_fields(&self, processes: u8) -> impl DoubleEndedIterator<Item = FieldId> {
        self.all_fields(processes).filter(|&id| self.keeps(self[id].place.variable))
    }

    pub fn field_at(&self, bit: Bit) -> FieldId {
        FieldId::new(self.fields.partition_point(|field| field.first <= bit) - 1)
    }

    /// The places whose present value a diagram depends on, in order.
    pub fn fields_read(&self, diagram: &Bdd) -> Vec<FieldId> {
        let present = bdd::support(diagram).into_iter().filter(|&bit| bit < self.first_choice && bit % 2 == 0);
        let mut fields: Vec<_> = present.map(|bit| self.field_at(bit)).collect();
        fields.dedup();
        fields
    }

    /// The value of a place, provided that its bits spell one.
    pub fn read(&self, id: FieldId, processes: u8) -> Result<Cases, Stop> {
        if let Some(cases) = self.cases.borrow().get(&(id, processes)) {
            return Ok(cases.clone());
        }
        let field = &self[id];
        let case = |value| {
            let condition = match value {
                Seen::Atom(_) => self.holds(id, Some(value), 0, Time::Now)?,
                Seen::Process(process) => self.diagrams.literal(field.points_to(process), true)?,
                Seen::Other => self.holds(id, Some(value), processes, Time::Now)?,
            };
            Ok((value, condition))
        };
        let cases: Cases = values(&field.domain, processes).into_iter().map(case).collect::<Result<_, Stop>>()?;
        self.cases.borrow_mut().insert((id, processes), cases.clone());
        Ok(cases)
    }

    /// The bits of a place spell `value`, or any value for `None`. A later process counts as `Other`.
    pub fn holds(&self, id: FieldId, value: Option<Seen>, processes: u8, time: Time) -> Result<Bdd, Stop> {
        let key = (id, value, processes, time);
        if let Some(cube) = self.cubes.borrow().get(&key) {
            return Ok(cube.clone());
        }
        let cube = match value.map(|value| self[id].spelling(value, processes)) {
            Some(Some(literals)) => {
                self.diagrams.cube(literals.into_iter().map(|(bit, set)| (bit + time as Bit, set)))?
            }
            Some(None) => self.diagrams.constant(false),
            None => values(&self[id].domain, processes)
                .into_iter()
                .try_fold(self.diagrams.constant(false), |any, value| {
                    Ok::<_, Stop>(any.or(&self.holds(id, Some(value), processes, time)?)?)
                })?,
        };
        self.cubes.borrow_mut().insert(key, cube.clone());
        Ok(cube)
    }

    /// The present bits that speak of a chosen process.
    pub fn bits_of_processes(&self, chosen: impl Fn(u8) -> bool) -> Result<Bdd, Stop> {
        let mut bits = Vec::new();
        for field in &self.fields {
            if field.place.indices.iter().any(|&index| chosen(index)) {
                bits.extend(field.bits(self.processes));
            } else if field.is_pointer() {
                bits.extend(
                    (0..self.processes).filter(|&process| chosen(process)).map(|process| field.points_to(process)),
                );
            }
        }
        self.diagrams.variables(bits)
    }

    pub fn bits_of_fields(&self, fields: impl IntoIterator<Item = FieldId>, processes: u8) -> Result<Bdd, Stop> {
        self.diagrams.variables(fields.into_iter().flat_map(|id| self[id].bits(processes)))
    }

    /// Turns what is said of process `i` into the same of process `targets[i]`.
    pub fn moving(&self, targets: &[u8]) -> Result<Rc<Renaming>, Stop> {
        if let Some(renaming) = self.renamings.borrow().get(targets) {
            return Ok(renaming.clone());
        }
        let mut pairs = Vec::new();
        for from in self.kept_fields(targets.len() as u8).map(|id| &self[id]) {
            let indices = from.place.indices.iter().map(|&index| targets[usize::from(index)]).collect();
            let to = &self[self.field(&Place { variable: from.place.variable, indices })];
            pairs.extend(from.code().zip(to.code()));
            if from.is_pointer() {
                pairs.extend(
                    (0..).zip(targets).map(|(process, &target)| (from.points_to(process), to.points_to(target))),
                );
            }
        }
        let renaming = Rc::new(self.diagrams.renaming(pairs)?);
        self.renamings.borrow_mut().insert(targets.to_vec(), renaming.clone());
        Ok(renaming)
    }

    /// Turns the next bits of a view into its present bits.
    pub fn advancing(&self, processes: u8) -> Result<Renaming, Stop> {
        self.diagrams
            .renaming(self.kept_fields(processes).flat_map(|id| self[id].bits(processes)).map(|bit| (bit + 1, bit)))
    }
}

/// The condition under which a term has this atom as its value.
pub fn case_of(cases: &Cases, atom: AtomId) -> Option<&Bdd> {
    cases.binary_search_by_key(&Seen::Atom(atom), |case| case.0).ok().map(|at| &cases[at].1)
}
