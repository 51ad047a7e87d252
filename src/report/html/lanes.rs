//! Which process takes a step, and which one each part of the state belongs to.

use crate::model::{Firing, Model, TypeId, TypeKind, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    /// Variables that belong to no process.
    Shared,
    /// A queue or multiset that belongs to no process.
    Channel(String),
    Process(String),
}

impl Lane {
    pub fn name(&self) -> &str {
        match self {
            Lane::Shared => "shared state",
            Lane::Channel(name) | Lane::Process(name) => name,
        }
    }
}

pub struct Lanes<'m> {
    model: &'m Model,
    process: Option<TypeId>,
    /// The sequential process that each global belongs to.
    owners: Vec<Option<&'m str>>,
}

impl<'m> Lanes<'m> {
    pub fn new(model: &'m Model) -> Self {
        let scalarset = || model.types.iter().position(|ty| matches!(ty.kind, TypeKind::Scalarset { .. }));
        let inferred = || crate::analysis::sizes::infer_size(model).ok().flatten().map(|(ty, _)| ty);
        let process = model.process_type.or_else(inferred).or_else(|| scalarset().map(TypeId::new));
        let mut owners = vec![None; model.globals.len()];
        for process in &model.processes.all {
            process
                .variables
                .iter()
                .chain([&process.location])
                .for_each(|id| owners[id.index()] = Some(&*process.name));
        }
        Lanes { model, process: process.filter(|_| model.processes.all.is_empty()), owners }
    }

    /// A lane for every process, whether it takes part or not.
    pub fn processes(&self) -> impl Iterator<Item = Lane> {
        self.process.into_iter().flat_map(move |ty| self.model[ty].values().filter_map(move |value| self.of(ty, value)))
    }

    /// The lane of a process, or of another member of a union with the processes, such as a home node.
    fn of(&self, ty: TypeId, value: Value) -> Option<Lane> {
        let is_process = self.model.members(ty).iter().any(|(member, _)| Some(*member) == self.process);
        is_process.then(|| {
            let name = self.model.value_name(ty, Some(value));
            Lane::Process(if self.model[ty].is_numeric() {
                format!("{} {name}", self.model.type_name(ty))
            } else {
                name
            })
        })
    }

    /// The sequential process that moves (in a rendezvous, the sender), or the first process named.
    pub fn actor(&self, firing: &Firing) -> Option<Lane> {
        if let Some(moved) = self.model.processes.steps.get(firing.rule).and_then(|step| step.moves.first()) {
            return Some(Lane::Process(self.model.processes.all[moved.process].name.clone()));
        }
        let mut arguments = self.model.rules[firing.rule].parameters().zip(&firing.arguments);
        arguments.find_map(|(binder, &value)| self.of(self.model[binder.local].ty, value))
    }

    /// The lane of a place: the process that declares it, or the first among its indices.
    pub fn owner(&self, (name, ty, offset): &(String, TypeId, usize)) -> Lane {
        let globals = &self.model.globals;
        let index = globals.partition_point(|global| global.offset <= *offset) - 1;
        if let Some(process) = self.owners[index] {
            return Lane::Process(process.into());
        }
        let global = &globals[index];
        self.owner_within(global.ty, offset - global.offset).unwrap_or_else(|| match self.model[*ty].kind {
            TypeKind::Queue { .. } | TypeKind::Multiset { .. } => Lane::Channel(name.clone()),
            _ => Lane::Shared,
        })
    }

    fn owner_within(&self, ty: TypeId, mut offset: usize) -> Option<Lane> {
        match &self.model[ty].kind {
            TypeKind::Array { index, element } => {
                let size = self.model[*element].cells.max(1);
                let value = self.model[*index].first + (offset / size) as Value;
                self.of(*index, value).or_else(|| self.owner_within(*element, offset % size))
            }
            TypeKind::Record(fields) => {
                for field in fields {
                    match offset.checked_sub(self.model[field.ty].cells) {
                        Some(rest) => offset = rest,
                        None => return self.owner_within(field.ty, offset),
                    }
                }
                None
            }
            _ => None,
        }
    }
}
