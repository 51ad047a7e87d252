//! What a system means, written apart from the engines: a state of a model as a state of its
//! system, and the steps that are enabled there.

use paramcheck::testing::system::{AtomId, BoundId, Domain, Segment, Selector, SortId, Step, Term, TermId, VariableId};
use paramcheck::testing::{Cell, Model, System, TypeId, TypeKind};
use std::collections::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Atom(AtomId),
    /// A value of the sort's type in the model.
    Member(SortId, i128),
}

type Place = (VariableId, Vec<Value>);

/// A state of the system. It lacks the places of a named process that the instance lacks.
pub struct State<'s> {
    system: &'s System,
    members: Vec<Vec<Value>>,
    pub places: HashMap<Place, Value>,
}

/// Reads the cells of a state.
struct Reader<'a> {
    model: &'a Model,
    system: &'a System,
    cells: &'a [Cell],
}

impl Reader<'_> {
    fn value(&self, ty: TypeId, value: Option<i128>) -> Option<Value> {
        let (model, system) = (self.model, self.system);
        let Some((ty, value)) = value.map(|value| model.member_of(ty, value)) else {
            return Some(Value::Atom(AtomId::UNDEFINED));
        };
        let name = model.value_name(ty, Some(value));
        let is_called = |atom: &AtomId| system.atoms[atom.index()] == name;
        let Some(sort) = system.sorts.iter().position(|sort| sort.ty == ty && ty != TypeId::BOOL).map(SortId::new)
        else {
            return (0..system.atoms.len()).map(AtomId::new).find(is_called).map(Value::Atom);
        };
        // A process is named by a literal, or by a variable that never changes.
        let is_held = |atom: &AtomId| {
            let holder = model.globals.iter().find(|global| global.name == system.atoms[atom.index()]);
            holder.is_some_and(|global| model[ty].decode(self.cells[global.offset]) == Some(value))
        };
        let named = system[sort].named.iter().find(|atom| is_called(atom) || is_held(atom));
        Some(named.map_or(Value::Member(sort, value), |&atom| Value::Atom(atom)))
    }

    /// The value of `ty` that a selector stands for.
    fn select(&self, ty: TypeId, selector: &Selector, indices: &mut std::slice::Iter<Value>) -> Option<i128> {
        let member = matches!(selector, Selector::Member).then(|| *indices.next().unwrap());
        self.model[ty].values().find(|&value| match (selector, self.value(ty, Some(value))) {
            (Selector::Named(name), Some(Value::Atom(atom))) => self.system.atoms[atom.index()] == *name,
            (_, value) => value.is_some() && value == member,
        })
    }

    fn place(&self, (variable, indices): &Place) -> Option<Value> {
        let (model, variable, mut indices) = (self.model, &self.system[*variable], indices.iter());
        let (mut ty, mut at) = (TypeId::BOOL, 0);
        let truth = |holds: bool| self.value(TypeId::BOOL, Some(holds.into()));
        for segment in &variable.path.0 {
            match (segment, &model[ty].kind) {
                (Segment::Global(name), _) => {
                    let global = model.globals.iter().find(|global| global.name == *name).unwrap();
                    (ty, at) = (global.ty, global.offset);
                }
                (Segment::Field(name), TypeKind::Record(fields)) => {
                    let field = fields.iter().position(|field| field.name == *name).unwrap();
                    (ty, at) = (fields[field].ty, at + model.field_offset(ty, field));
                }
                (Segment::Element(selector), &TypeKind::Array { index, element }) => {
                    let position = self.select(index, selector, &mut indices)? - model[index].first;
                    (ty, at) = (element, at + position as usize * model[element].cells);
                }
                (Segment::Element(Selector::Named(position)), &TypeKind::Queue { element, .. }) => {
                    (ty, at) = (element, at + 1 + position.parse::<usize>().unwrap() * model[element].cells);
                }
                (Segment::Contains(selector), &TypeKind::Multiset { element, .. }) => {
                    let cell = model[element].encode(self.select(element, selector, &mut indices)?)?;
                    return truth(self.cells[at..][..model[ty].cells].chunks(2).any(|slot| slot == [1, cell]));
                }
                (Segment::Length, _) => return self.value(TypeId::INTEGER, Some(self.cells[at].into())),
                (Segment::Has { position, .. }, _) => {
                    return truth(model[self.system[self.system.process_sort].ty].count >= *position as u64);
                }
                (Segment::Band(_), _) => {
                    let is_own = |value: &Value| variable.domain.atoms.iter().any(|&atom| *value == Value::Atom(atom));
                    let own = self.value(ty, model[ty].decode(self.cells[at])).filter(is_own);
                    return own.or(variable.domain.atoms.last().copied().map(Value::Atom));
                }
                _ => panic!("{:?} does not follow its type", variable.path),
            }
        }
        Some(self.value(ty, model[ty].decode(self.cells[at])).expect("each value of a variable has an atom"))
    }
}

impl<'s> State<'s> {
    pub fn new(model: &Model, system: &'s System, cells: &[Cell]) -> Self {
        let reader = Reader { model, system, cells };
        let members = system.sorts.iter().map(|sort| {
            let values = model[sort.ty].values().filter_map(|value| reader.value(sort.ty, Some(value)));
            values.filter(|value| matches!(value, Value::Member(..))).collect()
        });
        let mut state = State { system, members: members.collect(), places: HashMap::new() };
        for variable in system.state_variables() {
            for indices in state.tuples(variable) {
                let place = (variable, indices);
                state.places.extend(reader.place(&place).map(|value| (place, value)));
            }
        }
        state
    }

    fn tuples(&self, variable: VariableId) -> Vec<Vec<Value>> {
        self.system[variable].indices.iter().fold(vec![Vec::new()], |shorter, sort| {
            let longer = |tuple: &Vec<Value>| {
                self.members[sort.index()].iter().map(|&last| [&tuple[..], &[last]].concat()).collect::<Vec<_>>()
            };
            shorter.iter().flat_map(longer).collect()
        })
    }

    fn values(&self, domain: &Domain) -> Vec<Value> {
        let members = domain.sort.iter().flat_map(|sort| &self.members[sort.index()]).copied();
        domain.atoms.iter().copied().map(Value::Atom).chain(members).collect()
    }

    /// Whether some values of the parameters and free choices enable the step, and lead to `next`.
    pub fn allows(&self, step: &Step, next: Option<&State>) -> bool {
        let mut open = vec![Run { state: self, step, chosen: Vec::new(), bound: Vec::new(), known: HashMap::new() }];
        while let Some(mut run) = open.pop() {
            match run.matches(next) {
                Ok(true) => return true,
                Ok(false) => {}
                Err((unknown, domain)) => open.extend(self.values(domain).into_iter().map(|value| Run {
                    chosen: [&run.chosen[..], &[(unknown.clone(), value)]].concat(),
                    bound: Vec::new(),
                    known: run.known.clone(),
                    ..run
                })),
            }
        }
        false
    }
}

#[derive(Clone, PartialEq)]
enum Unknown {
    Parameter(BoundId),
    Place(Place),
}

/// A result, or the next thing to choose a value for.
type Partial<'a, T> = Result<T, (Unknown, &'a Domain)>;

struct Run<'a> {
    state: &'a State<'a>,
    step: &'a Step,
    chosen: Vec<(Unknown, Value)>,
    bound: Vec<(BoundId, Value)>,
    known: HashMap<(TermId, Vec<(BoundId, Value)>), Value>,
}

impl<'a> Run<'a> {
    fn matches(&mut self, next: Option<&State>) -> Partial<'a, bool> {
        for parameter in &self.step.parameters {
            if self.state.values(&parameter.domain).is_empty() {
                return Ok(false);
            }
        }
        if !self.holds(self.step.guard)? {
            return Ok(false);
        }
        for (place, &wanted) in next.iter().flat_map(|next| &next.places) {
            let value = match self.step.update(place.0) {
                None => self.state.places[place],
                Some(update) => {
                    self.bound = update.indices.iter().copied().zip(place.1.iter().copied()).collect();
                    self.value(update.value)?
                }
            };
            if value != wanted {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn choice(&self, unknown: Unknown, domain: &'a Domain) -> Partial<'a, Value> {
        self.chosen.iter().find(|(other, _)| *other == unknown).map(|chosen| chosen.1).ok_or((unknown, domain))
    }

    fn holds(&mut self, term: TermId) -> Partial<'a, bool> {
        Ok(self.value(term)? == Value::Atom(AtomId::TRUE))
    }

    fn value(&mut self, term: TermId) -> Partial<'a, Value> {
        let system = self.state.system;
        let key =
            (term, self.bound.iter().copied().filter(|(bound, _)| system.terms.free(term).contains(bound)).collect());
        if let Some(&known) = self.known.get(&key) {
            return Ok(known);
        }
        let truth = |holds| Value::Atom(if holds { AtomId::TRUE } else { AtomId::FALSE });
        let value = match &system[term] {
            Term::Atom(atom) => Value::Atom(*atom),
            Term::Bound(bound) => match self.bound.iter().rfind(|(other, _)| other == bound) {
                Some(&(_, value)) => value,
                None => {
                    let parameter = self.step.parameters.iter().find(|parameter| parameter.bound == *bound);
                    self.choice(Unknown::Parameter(*bound), &parameter.unwrap().domain)?
                }
            },
            Term::Read(variable, indices) => {
                let place = (*variable, indices.iter().map(|&index| self.value(index)).collect::<Partial<_>>()?);
                let domain = &system[*variable].domain;
                match self.state.places.get(&place) {
                    Some(&value) => value,
                    None if system[*variable].is_input => self.choice(Unknown::Place(place), domain)?,
                    // The value of a place that does not exist must not matter.
                    None => self.state.values(domain).pop().unwrap_or(Value::Atom(AtomId::UNDEFINED)),
                }
            }
            Term::If(condition, a, b) => {
                let branch = if self.holds(*condition)? { a } else { b };
                self.value(*branch)?
            }
            Term::Equal(a, b) => truth(self.value(*a)? == self.value(*b)?),
            Term::Before(a, b) => {
                truth(matches!((self.value(*a)?, self.value(*b)?), (Value::Member(_, a), Value::Member(_, b)) if a < b))
            }
            Term::Not(inner) => truth(!self.holds(*inner)?),
            Term::And(parts) | Term::Or(parts) => {
                let (unit, mut decided) = (matches!(system[term], Term::And(_)), false);
                for &part in parts {
                    decided = decided || self.holds(part)? != unit;
                }
                truth(unit != decided)
            }
            Term::Forall(bound, body) => {
                let mut all = true;
                for &member in &self.state.members[system.sort_of(*bound).index()] {
                    self.bound.push((*bound, member));
                    all = all && self.holds(*body)?;
                    self.bound.pop();
                }
                truth(all)
            }
        };
        self.known.insert(key, value);
        Ok(value)
    }
}
