//! Checks a layout against the model, and declares the variables of its classes.

use super::class::{Class, Key, Network, Order, Slot, Source};
use super::{Container, containers};
use crate::encode::fold::Known;
use crate::encode::place::Leaf;
use crate::encode::syntax::{cast, undefined};
use crate::encode::work::{MAX_LISTED, Work};
use crate::encode::{Refusal, Refused};
use crate::evidence::layout::{self, Column, Layout};
use crate::model::{Expr, GlobalId, Meaning, TypeId, TypeKind, Value, Wording};
use crate::source::Diagnostic;

/// The most slots of a class for one value of its keys.
pub const MAX_COPIES: u8 = 4;

pub fn declare(work: &mut Work, layout: &Layout) -> Result<Vec<Network>, Refused> {
    let mut networks = Vec::<Network>::new();
    for container in containers(work) {
        let Some(planned) = layout.networks.iter().find(|network| network.place == container.name) else { continue };
        let span = work.model[container.ty].span;
        let inbox = |network: &Network| network.inbox.as_ref().map(|(leaf, _)| leaf.clone());
        let is_alone = |new: &Network| inbox(new).is_none() || networks.iter().all(|known| inbox(known) != inbox(new));
        let Some(network) = network(work, container, planned).filter(is_alone) else {
            let cause = Diagnostic::unsupported(span, format!("a layout of `{}` that does not fit it", planned.place));
            return Err(vec![Refusal { cause, remedy: "find the lemmas again" }]);
        };
        networks.push(network);
    }
    // A variable may have been too large.
    work.verdict()?;
    Ok(networks)
}

fn network(work: &mut Work, container: Container, planned: &layout::Network) -> Option<Network> {
    let inbox = match &planned.inbox {
        Some(inbox) => Some(self::inbox(work, &container, inbox)?),
        None => None,
    };
    let class = |class: &layout::Class| Declare::new(work, &container, planned, class)?.class();
    let classes = planned.classes.iter().map(class).collect::<Option<_>>()?;
    let order =
        planned.order.iter().map(|order| self::order(work, &container, planned, order)).collect::<Option<_>>()?;
    Some(Network { container, inbox, classes, order })
}

fn inbox(work: &Work, container: &Container, planned: &layout::Inbox) -> Option<(Leaf, Vec<usize>)> {
    let leaves = Leaf::all(&work.model, &|ty| ty == container.element);
    let leaf = leaves.into_iter().find(|leaf| leaf.name(&work.model) == planned.place && !container.is_queue)?;
    if containers(work).iter().any(|inner| leaf.contains(&inner.leaf)) {
        return None;
    }
    let indices = leaf.describe(&work.model).1;
    let column = |(name, ty): (&String, &TypeId)| {
        container.columns.iter().position(|column| column.name == *name && column.ty == *ty)
    };
    let columns = planned.indices.iter().zip(&indices).map(column).collect::<Option<Vec<_>>>()?;
    (columns.len() == indices.len()).then_some((leaf, columns))
}

fn order(work: &mut Work, container: &Container, network: &layout::Network, planned: &layout::Order) -> Option<Order> {
    let position = |name: &String| network.classes.iter().position(|class| class.name == *name);
    let (first, second) = (position(&planned.first)?, position(&planned.second)?);
    let (a, b) = (&network.classes[first], &network.classes[second]);
    if first == second
        || !container.is_queue
        || !a.shares_keys(b)
        || !(planned.always || (a.copies, b.copies) == (1, 1))
    {
        return None;
    }
    let mut declare = Declare::new(work, container, network, a)?;
    let (place, phrase) = (declare.place(), declare.phrase());
    let fact =
        Meaning::new("ahead", [&phrase, &format!("{} in {place}", b.kind())], " is ahead of ", " is not ahead of ");
    let mark = (!planned.always).then(|| declare.mark(format!("before.{}", b.name), vec![fact]));
    Some(Order { first, second, mark })
}

struct Declare<'a> {
    work: &'a mut Work,
    container: &'a Container,
    network: &'a layout::Network,
    class: &'a layout::Class,
    keys: Vec<Key>,
}

impl<'a> Declare<'a> {
    fn new(
        work: &'a mut Work,
        container: &'a Container,
        network: &'a layout::Network,
        class: &'a layout::Class,
    ) -> Option<Self> {
        let mut keys = Vec::new();
        for (at, column) in container.columns.iter().enumerate() {
            if class.column(&column.name) == Column::Key {
                let is_finite = work.is_listable(column.ty);
                let ty = if work.has_processes(column.ty) { work.process } else { is_finite.then_some(column.ty)? };
                keys.push(Key { column: at, ty });
            }
        }
        let is_unique = network.classes.iter().filter(|other| other.name == class.name).count() == 1;
        let counts = keys.iter().filter(|key| key.ty != work.process).map(|key| work.model[key.ty].count);
        let is_small = counts.fold(1, u64::saturating_mul) <= MAX_LISTED;
        let fits = is_unique
            && is_small
            && (1..=MAX_COPIES).contains(&class.copies)
            && (!class.waits || network.inbox.is_some());
        fits.then_some(Declare { work, container, network, class, keys })
    }

    fn key(&self, name: &str) -> Option<usize> {
        self.keys.iter().position(|key| self.container.columns[key.column].name == name)
    }

    /// A column in a wording, where `{0}` is the first index that is a process.
    fn word(&self, name: &str) -> String {
        match self.class.column(name) {
            Column::Is(value) => value,
            Column::Undefined => self.work.model.value_name(TypeId::BOOL, None),
            Column::Same(key) => self.key(&key).map_or("_".into(), |at| format!("{{{at}}}")),
            _ => self.key(name).map_or("_".into(), |at| format!("{{{at}}}")),
        }
    }

    fn indexed<'n>(&self, place: &str, columns: impl Iterator<Item = &'n String>) -> String {
        columns.fold(place.to_string(), |place, column| place.replacen("[]", &format!("[{}]", self.word(column)), 1))
    }

    fn place(&self) -> String {
        let indices = &self.container.columns[..self.container.indices];
        self.indexed(&self.container.name, indices.iter().map(|column| &column.name))
    }

    /// As in `InvAck(src: {1})`.
    fn phrase(&self) -> String {
        let own = |name: &String| self.class.column(name);
        let kin = || {
            self.network
                .classes
                .iter()
                .filter(|other| other.kind() == self.class.kind() && other.shares_place(self.class))
        };
        let tells = |name: &&String| {
            own(name) == Column::Key || own(name) != Column::Any && kin().any(|other| other.column(name) != own(name))
        };
        let names = self.container.columns[self.container.indices..].iter().map(|column| &column.name).filter(tells);
        let parts: Vec<_> = names.map(|name| format!("{name}: {}", self.word(name))).collect();
        if parts.is_empty() { self.class.kind().into() } else { format!("{}({})", self.class.kind(), parts.join(", ")) }
    }

    fn variable(&mut self, part: String, ty: TypeId, name: String, facts: Vec<Meaning>) -> GlobalId {
        let span = self.work.model[self.container.ty].span;
        let ty = self
            .keys
            .iter()
            .rfold(ty, |element, key| self.work.add_type(TypeKind::Array { index: key.ty, element }, span));
        let id = self.work.add_global(
            format!("{}.{}.{part}", self.container.name.replace("[]", ""), self.class.name),
            ty,
            span,
        );
        let place = format!("{}{}", self.work.model[id].name, "[]".repeat(self.keys.len()));
        self.work.model.wordings.push(Wording { place, name, is_auxiliary: facts.is_empty(), facts });
        id
    }

    /// A variable that says which of some facts holds, if any.
    fn mark(&mut self, part: String, facts: Vec<Meaning>) -> GlobalId {
        let ty = self.enum_of(&facts);
        self.variable(part, ty, String::new(), facts)
    }

    fn enum_of(&mut self, facts: &[Meaning]) -> TypeId {
        let values = facts.iter().map(|fact| fact.value.clone()).collect();
        self.work.add_type(TypeKind::Enum(values), self.work.model[self.container.ty].span)
    }

    /// Copies move from slot to slot, so the slots of a class share the type of their `status`.
    fn slot(&mut self, copy: u8, status: &mut Option<TypeId>, payloads: &[(&String, TypeId)]) -> Slot {
        let (article, ordinal) = [("", ""), ("a ", "second "), ("a ", "third "), ("a ", "fourth ")][usize::from(copy)];
        let (phrase, place) = (format!("{ordinal}{}", self.phrase()), self.place());
        let is_in = |value, place: &str| Meaning::new(value, ["", &format!("{phrase} is in {place}")], article, "no ");
        let mut facts = vec![is_in("sent", &place)];
        if let Some(inbox) = self.network.inbox.as_ref().filter(|_| self.class.waits) {
            facts.push(is_in("held", &self.indexed(&inbox.place, inbox.indices.iter())));
        }
        let ty = *status.get_or_insert_with(|| self.enum_of(&facts));
        let status = self.variable((copy + 1).to_string(), ty, String::new(), facts);
        let payload = |&(name, ty): &(&String, TypeId)| {
            self.variable(format!("{}.{name}", copy + 1), ty, format!("({phrase} for {place}).{name}"), Vec::new())
        };
        Slot { status, payloads: payloads.iter().map(payload).collect() }
    }

    /// The value of a type that has this name at every N.
    fn value(&mut self, ty: TypeId, name: &str) -> Option<Expr> {
        let (model, span) = (&self.work.model, self.work.model[self.container.ty].span);
        if self.work.grows(ty) {
            return Some(cast(Expr::integer(name.parse().ok()?, span), ty));
        }
        let known = |(member, _): (TypeId, _)| match &model[member].kind {
            TypeKind::Bool => Some(Known::Value(member, name.parse::<bool>().ok()?.into())),
            TypeKind::Enum(names) => Some(Known::Value(member, names.iter().position(|own| own == name)? as _)),
            TypeKind::Scalarset { .. } => {
                let position: Value = name.rsplit_once('_')?.1.parse().ok()?;
                Some(Known::Value(member, position.checked_sub(1)?))
                    .filter(|_| name.starts_with(&model.type_name(member)) && self.work.is_fixed(member))
            }
            TypeKind::Range { .. } => Some(Known::Value(TypeId::INTEGER, name.parse().ok()?)),
            _ => None,
        };
        let known = model.members(ty).into_iter().find_map(known)?;
        self.work.express(known, ty, span)
    }

    fn class(mut self) -> Option<Class> {
        let (container, mut sources, mut payloads) = (self.container, Vec::new(), Vec::new());
        for (at, column) in container.columns.iter().enumerate() {
            let is_field = at >= container.indices;
            sources.push(match self.class.column(&column.name) {
                Column::Is(name) => Source::Fixed(self.value(column.ty, &name)?),
                Column::Undefined if is_field && self.work.model[column.ty].is_scalar() => {
                    Source::Fixed(undefined(column.ty, self.work.model[container.ty].span))
                }
                Column::Key => Source::Key(self.key(&column.name)?),
                Column::Same(key) => {
                    let has = |ty| ty == column.ty || ty == self.work.process && self.work.has_processes(column.ty);
                    Source::Key(self.key(&key).filter(|&key| has(self.keys[key].ty))?)
                }
                Column::Process if is_field && self.work.has_processes(column.ty) => {
                    payloads.push((&column.name, self.work.process));
                    Source::Payload { at: payloads.len() - 1, is_process: true }
                }
                Column::Any if is_field => {
                    payloads.push((&column.name, column.ty));
                    Source::Payload { at: payloads.len() - 1, is_process: false }
                }
                _ => return None,
            });
        }
        let mut status = None;
        let slots = (0..self.class.copies).map(|copy| self.slot(copy, &mut status, &payloads)).collect();
        Some(Class { name: self.class.name.clone(), sources, keys: self.keys, slots, waits: self.class.waits })
    }
}
