//! The parties of a model, and its state as a tree of named parts.

use crate::model::{Cell, Firing, Model, TypeId, TypeKind, Value};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A position in [`Parts::parties`].
pub type Party = usize;
/// Parts that differ only in their indices are of one family.
pub type Family = usize;

#[derive(Clone)]
pub struct Part {
    pub name: String,
    /// The name without its first party, as in `cache[·].state`.
    pub row: String,
    pub ty: TypeId,
    pub cells: Range<usize>,
    pub family: Family,
    /// The parties among its indices, or the sequential process that declares it.
    pub parties: Vec<Party>,
    /// The type and the value of its first index.
    pub object: Option<(TypeId, Value)>,
    pub parent: Option<usize>,
}

pub struct Parts<'m> {
    pub model: &'m Model,
    /// The processes, the other members of unions with them, and one for all the rest.
    pub parties: Vec<String>,
    /// The first party of each type whose values are parties. The process type comes first.
    members: Vec<(TypeId, Party)>,
    /// Each part comes before those inside it.
    pub all: Vec<Part>,
    /// The scalars, multisets and queues, as [`Model::places`] has them.
    pub places: Vec<usize>,
}

impl<'m> Parts<'m> {
    pub fn new(model: &'m Model) -> Self {
        let parties = model.processes.all.iter().map(|process| process.name.clone()).collect();
        let mut this = Parts { model, parties, members: Vec::new(), all: Vec::new(), places: Vec::new() };
        for ty in party_types(model) {
            this.members.push((ty, this.parties.len()));
            let prefix = if model[ty].is_numeric() { model.type_name(ty) + " " } else { String::new() };
            this.parties.extend(model[ty].values().map(|value| prefix.clone() + &model.value_name(ty, Some(value))));
        }
        this.parties.push("home".into());
        let mut owners = vec![None; model.globals.len()];
        for (party, process) in model.processes.all.iter().enumerate() {
            process.variables.iter().chain([&process.location]).for_each(|id| owners[id.index()] = Some(party));
        }
        let mut families = FxHashMap::default();
        for (at, (global, owner)) in model.globals.iter().zip(owners).enumerate() {
            let own = owner.and_then(|party| global.name.strip_prefix(&this.parties[party]));
            let part = Part {
                name: global.name.clone(),
                row: own.map_or(&*global.name, |rest| rest.trim_start_matches(['.', ':'])).into(),
                ty: global.ty,
                cells: global.offset..global.offset + model[global.ty].cells,
                family: at,
                parties: Vec::from_iter(owner),
                object: None,
                parent: None,
            };
            this.add(part, &mut families);
        }
        this
    }

    fn add(&mut self, part: Part, families: &mut FxHashMap<(Family, usize), Family>) {
        let (model, at) = (self.model, self.all.len());
        self.all.push(part.clone());
        let mut start = part.cells.start;
        let mut inner = |position, ty: TypeId, name, row, families: &mut FxHashMap<_, _>| {
            let fresh = model.globals.len() + families.len();
            let family = *families.entry((part.family, position)).or_insert(fresh);
            let cells = start..start + model[ty].cells;
            start = cells.end;
            Part { name, row, ty, cells, family, parties: part.parties.clone(), object: part.object, parent: Some(at) }
        };
        match &model[part.ty].kind {
            TypeKind::Record(fields) => {
                for (position, field) in fields.iter().enumerate() {
                    let [name, row] = [&part.name, &part.row].map(|record| format!("{record}.{}", field.name));
                    self.add(inner(position, field.ty, name, row, families), families);
                }
            }
            &TypeKind::Array { index, element } => {
                for value in model[index].values() {
                    let (party, text) = (self.party(index, value), model.value_name(index, Some(value)));
                    let row =
                        model.indexed(&part.row, if party.is_some() && part.parties.is_empty() { "·" } else { &text });
                    let mut element = inner(0, element, model.indexed(&part.name, &text), row, families);
                    element.parties.extend(party);
                    element.object.get_or_insert((index, value));
                    self.add(element, families);
                }
            }
            _ => self.places.push(at),
        }
    }

    /// The party that a value names.
    pub fn party(&self, ty: TypeId, value: Value) -> Option<Party> {
        let (ty, value) = self.model.member_of(ty, value);
        let (_, first) = self.members.iter().find(|(member, _)| *member == ty)?;
        Some(first + (value - self.model[ty].first) as usize)
    }

    pub fn party_in(&self, ty: TypeId, cell: Cell) -> Option<Party> {
        self.party(ty, self.model[ty].decode(cell)?)
    }

    /// The parties among the arguments of a rule.
    pub fn named_by(&self, firing: &Firing) -> Vec<Party> {
        let arguments = self.model.rules[firing.rule].parameters().zip(&firing.arguments);
        arguments.filter_map(|(binder, &value)| self.party(self.model[binder.local].ty, value)).collect()
    }

    /// The party for what belongs to no other.
    pub fn rest(&self) -> Party {
        self.parties.len() - 1
    }

    pub fn has_process_type(&self) -> bool {
        !self.members.is_empty()
    }

    /// The one party that the model names beside its processes.
    pub fn lone_outsider(&self) -> Option<Party> {
        self.members.get(1).map(|&(_, first)| first).filter(|first| first + 1 == self.rest())
    }

    /// The positions in [`Parts::places`] of those that have some of the cells.
    pub fn places_in(&self, cells: &Range<usize>) -> Range<usize> {
        let first = self.places.partition_point(|&part| self.all[part].cells.end <= cells.start);
        first..self.places.partition_point(|&part| self.all[part].cells.start < cells.end).max(first)
    }

    /// Whether some cells span several parties, as in a copy of the whole state.
    pub fn is_bulk(&self, cells: &Range<usize>) -> bool {
        let mut places = self.places_in(cells).map(|place| &self.place(place).parties);
        places.next().is_some_and(|first| places.any(|other| other != first))
    }

    pub fn place(&self, place: usize) -> &Part {
        &self.all[self.places[place]]
    }

    pub fn value(&self, place: usize, state: &[Cell]) -> String {
        let part = self.place(place);
        self.model.cells_name(part.ty, &state[part.cells.clone()])
    }

    /// Whether a part is an array over numbers that are not processes.
    pub fn is_row(&self, part: usize) -> bool {
        matches!(self.model[self.all[part].ty].kind, TypeKind::Array { index, .. }
            if self.model[index].is_numeric() && self.party(index, self.model[index].first).is_none())
    }
}

/// The process type, and then the other members of each union that has it.
fn party_types(model: &Model) -> Vec<TypeId> {
    let scalarset = || model.types.iter().position(|ty| matches!(ty.kind, TypeKind::Scalarset { .. }));
    let inferred = || crate::analysis::roles::infer_size(model).ok().flatten().map(|(ty, _)| ty);
    let process = model.process_type.or_else(inferred).or_else(|| scalarset().map(TypeId::new));
    let parameters = || {
        model.rules.iter().flat_map(|rule| rule.parameters()).flat_map(|binder| model.members(model[binder.local].ty))
    };
    let is_named = |ty: &TypeId| model.process_type == Some(*ty) || parameters().any(|(member, _)| member == *ty);
    let is_small = |ty: &TypeId| model[*ty].is_scalar() && model[*ty].count <= u16::MAX.into();
    let Some(process) = process.filter(|ty| model.processes.all.is_empty() && is_small(ty) && is_named(ty)) else {
        return Vec::new();
    };
    let mut types = vec![process];
    for ty in &model.types {
        if let TypeKind::Union(members) = &ty.kind
            && members.contains(&process)
        {
            types.extend(Vec::from_iter(members.iter().filter(|member| !types.contains(member) && is_small(member))));
        }
    }
    types
}

/// The elements of a multiset or queue.
pub fn elements<'c>(model: &Model, ty: TypeId, cells: &'c [Cell]) -> Vec<&'c [Cell]> {
    match model[ty].kind {
        TypeKind::Queue { element, .. } => {
            let size = model[element].cells;
            (0..cells[0] as usize).map(|at| &cells[1 + at * size..][..size]).collect()
        }
        TypeKind::Multiset { element, .. } => {
            cells.chunks(model[element].cells + 1).filter(|slot| slot[0] != 0).map(|slot| &slot[1..]).collect()
        }
        _ => Vec::new(),
    }
}

pub fn element_type(model: &Model, ty: TypeId) -> Option<TypeId> {
    match model[ty].kind {
        TypeKind::Queue { element, .. } | TypeKind::Multiset { element, .. } => Some(element),
        _ => None,
    }
}
