//! What random runs have seen in each multiset and queue.

use super::classes;
use super::roam::roam;
use crate::budget::{Budget, Stop};
use crate::encode::{Container, Leaf, Prepared};
use crate::evidence::layout::{Inbox, Network};
use crate::model::{Cell, Model, TypeId, TypeKind, Value};
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;

/// The value of a column, in a form that does not depend on N.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Seen {
    Undefined,
    Process(Value),
    /// Of a type that is no union.
    Value(TypeId, Value),
    Composite,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Message {
    pub columns: Vec<Seen>,
    pub is_held: bool,
}

/// What a column's type allows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Node,
    Counter,
    Other,
}

/// A container, and what it has held.
#[derive(Clone)]
pub struct Watched {
    pub container: Container,
    pub roles: Vec<Role>,
    /// The inbox, and the column that each of its indices should equal.
    pub inbox: Option<(Leaf, Vec<usize>)>,
    /// Its capacity is lifted, or grows with N.
    pub is_open: bool,
    /// The messages that one multiset or queue held at once, with those in its inbox.
    pub contents: Vec<Vec<Message>>,
}

#[derive(Clone)]
pub struct Survey {
    pub watched: Vec<Watched>,
    processes: Vec<TypeId>,
}

/// The cells of one multiset or queue, and of the inboxes that belong to it.
struct Site {
    watched: usize,
    indices: Vec<Seen>,
    cells: std::ops::Range<usize>,
    inboxes: Vec<std::ops::Range<usize>>,
}

impl Survey {
    pub fn new(prepared: &Prepared) -> Self {
        let model = prepared.model();
        let processes: Vec<_> = (0..model.types.len()).map(TypeId::new).filter(|&ty| prepared.is_process(ty)).collect();
        let role = |ty| match () {
            _ if model.members(ty).iter().any(|(member, _)| processes.contains(member)) => Role::Node,
            _ if prepared.is_counter(ty) => Role::Counter,
            _ => Role::Other,
        };
        let mut watched = Vec::<Watched>::new();
        for container in prepared.containers() {
            let is_free =
                |leaf: &Leaf| watched.iter().all(|other| other.inbox.as_ref().is_none_or(|(own, _)| own != leaf));
            let inbox = inboxes(model, &container).find(|(leaf, _)| is_free(leaf));
            let (roles, is_open) =
                (container.columns.iter().map(|column| role(column.ty)).collect(), prepared.is_open(container.ty));
            watched.push(Watched { container, roles, inbox, is_open, contents: Vec::new() });
        }
        Survey { watched, processes }
    }

    pub fn networks(&self, model: &Model) -> Vec<Network> {
        let network = |watched: &Watched| {
            let inbox = watched.inbox.as_ref().map(|(leaf, columns)| Inbox {
                place: leaf.name(model),
                indices: columns.iter().map(|&at| watched.container.columns[at].name.clone()).collect(),
            });
            let (classes, order) = classes::infer(model, watched);
            Network { place: watched.container.name.clone(), inbox, classes, order }
        };
        self.watched.iter().filter(|watched| watched.is_network(model)).map(network).collect()
    }

    /// Watches a search of one instance.
    pub fn take(&mut self, model: &Model, states: usize, budget: &Budget) -> Result<(), Stop> {
        let (sites, mut known, mut shapes) = (self.sites(model), FxHashSet::default(), FxHashSet::default());
        if sites.is_empty() {
            return Ok(());
        }
        let observe = |state: &[Cell]| {
            let mut is_new = false;
            for (at, site) in sites.iter().enumerate() {
                let cells = [&site.cells].into_iter().chain(&site.inboxes).map(|cells| &state[cells.clone()]);
                if known.insert(cells.fold(at as u64, |hash, cells| FxBuildHasher.hash_one((hash, cells)))) {
                    let messages = self.messages(model, site, state);
                    is_new |=
                        shapes.insert((site.watched, classes::shape(model, &self.watched[site.watched], &messages)));
                    self.watched[site.watched].contents.push(messages);
                }
            }
            is_new
        };
        roam(model, states, budget, observe).map(drop)
    }

    fn seen(&self, model: &Model, ty: TypeId, value: Option<Value>) -> Seen {
        match value.map(|value| model.member_of(ty, value)) {
            None => Seen::Undefined,
            Some((member, value)) if self.processes.contains(&member) => Seen::Process(value),
            Some((member, value)) => Seen::Value(member, value),
        }
    }

    fn sites(&self, model: &Model) -> Vec<Site> {
        let mut sites = Vec::new();
        for (at, Watched { container, inbox, .. }) in self.watched.iter().enumerate() {
            let boxes = inbox
                .iter()
                .flat_map(|(leaf, columns)| leaf.instances(model).into_iter().map(move |place| (place, columns)));
            let boxes: Vec<_> = boxes.collect();
            for (indices, first) in container.leaf.instances(model) {
                let own = boxes.iter().filter(|((values, _), columns)| {
                    columns
                        .iter()
                        .zip(values)
                        .all(|(&column, value)| indices.get(column).is_none_or(|index| index == value))
                });
                let inboxes = own.map(|&((_, first), _)| first..first + model[container.element].cells).collect();
                let indices = indices
                    .iter()
                    .zip(&container.columns)
                    .map(|(&index, column)| self.seen(model, column.ty, Some(index)));
                sites.push(Site {
                    watched: at,
                    indices: indices.collect(),
                    cells: first..first + model[container.ty].cells,
                    inboxes,
                });
            }
        }
        sites
    }

    fn messages(&self, model: &Model, site: &Site, state: &[Cell]) -> Vec<Message> {
        let container = &self.watched[site.watched].container;
        let (cells, size) = (&state[site.cells.clone()], model[container.element].cells);
        let sent: Vec<_> = match container.is_queue {
            true => (0..cells[0] as usize).map(|at| &cells[1 + at * size..][..size]).collect(),
            false => cells.chunks(size + 1).filter(|slot| slot[0] != 0).map(|slot| &slot[1..]).collect(),
        };
        let held =
            site.inboxes.iter().map(|cells| &state[cells.clone()]).filter(|cells| cells.iter().any(|&cell| cell != 0));
        let message = |cells: &[Cell], is_held| {
            let fields = container.columns[container.indices..].iter().map(|column| {
                let (_, offset) =
                    column.fields.iter().fold((container.element, 0), |(ty, offset), &field| match &model[ty].kind {
                        TypeKind::Record(fields) => (fields[field].ty, offset + model.field_offset(ty, field)),
                        _ => (ty, offset),
                    });
                let ty = &model[column.ty];
                if ty.is_scalar() { self.seen(model, column.ty, ty.decode(cells[offset])) } else { Seen::Composite }
            });
            Message { columns: site.indices.iter().copied().chain(fields).collect(), is_held }
        };
        sent.into_iter().map(|cells| message(cells, false)).chain(held.map(|cells| message(cells, true))).collect()
    }
}

impl Watched {
    /// Otherwise it is a set, or a queue whose fixed depth needs no encoding.
    fn is_network(&self, model: &Model) -> bool {
        let is_set = |messages: &Vec<Message>| {
            let is_member = |value: Option<&Seen>| match self.roles.last() {
                Some(Role::Node) => matches!(value, Some(Seen::Process(_))),
                role => role == Some(&Role::Other) && value != Some(&Seen::Undefined),
            };
            messages
                .iter()
                .enumerate()
                .all(|(at, message)| is_member(message.columns.last()) && !messages[..at].contains(message))
        };
        match self.container.is_queue {
            true => self.is_open,
            false => !model[self.container.element].is_scalar() || !self.contents.iter().all(is_set),
        }
    }
}

/// The variables that could hold a message of a container, with a column for each of their indices.
fn inboxes<'a>(model: &'a Model, container: &'a Container) -> impl Iterator<Item = (Leaf, Vec<usize>)> + 'a {
    let may_have_one = !container.is_queue && !model[container.element].is_scalar();
    Leaf::all(model, &|ty| may_have_one && ty == container.element).into_iter().filter_map(|leaf| {
        let mut columns = Vec::new();
        for ty in leaf.describe(model).1 {
            columns.push(
                (0..container.columns.len()).find(|at| container.columns[*at].ty == ty && !columns.contains(at))?,
            );
        }
        (0..container.indices).all(|at| columns.contains(&at)).then_some((leaf, columns))
    })
}
