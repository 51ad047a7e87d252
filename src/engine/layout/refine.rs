//! The change to a layout that each side condition calls for.

use super::classes::MOST_KEYS;
use super::survey::{Role, Survey};
use crate::encode::{Condition, MAX_COPIES, MAX_EXCESS};
use crate::evidence::layout::{Class, Column, Layout, Network, Order};

/// The greatest size of a base, and of a share.
const MOST_BASE: i8 = 3;
const MOST_SHARE: i8 = 2;

/// Gives whether the layout has changed.
pub fn mend(layout: &mut Layout, condition: &Condition, survey: &Survey) -> bool {
    let before = layout.clone();
    let widen = |bounds: &mut (i8, i8), is_upper: bool, most: i8| match is_upper {
        true => bounds.1 = bounds.1.saturating_add(1).min(most.max(bounds.1)),
        false => bounds.0 = bounds.0.saturating_sub(1).max(bounds.0.min(-most)),
    };
    match condition {
        Condition::Known { network } => named(layout, network).for_each(|network| loosen(network, survey)),
        Condition::Vacant { network, class } => named(layout, network).for_each(|network| make_room(network, class)),
        Condition::Ahead { network, first, second } => {
            named(layout, network).for_each(|network| record_order(network, first, second))
        }
        Condition::Prompt { network, class } => {
            let classes = named(layout, network).flat_map(|network| &mut network.classes);
            classes.filter(|own| own.name == *class).for_each(|class| class.waits = true);
        }
        Condition::Taken { network } => _ = drop_inbox(layout, Some(network)),
        Condition::Base { is_upper } => widen(&mut layout.counters.bases, *is_upper, MOST_BASE),
        Condition::Share { is_upper } => widen(&mut layout.counters.shares, *is_upper, MOST_SHARE),
        Condition::Bound { name, .. } => {
            let excess = layout.counters.excess.entry(name.clone()).or_default();
            *excess = excess.saturating_add(1).min(MAX_EXCESS);
        }
        Condition::Distinct { .. }
        | Condition::Counted { .. }
        | Condition::Comparable
        | Condition::Small { .. }
        | Condition::Position => {}
    }
    *layout != before
}

fn named<'a>(layout: &'a mut Layout, place: &'a str) -> impl Iterator<Item = &'a mut Network> {
    layout.networks.iter_mut().filter(move |network| network.place == place)
}

/// Leaves the inbox of one network, or of any, as an ordinary variable. Gives whether there was one.
pub fn drop_inbox(layout: &mut Layout, place: Option<&str>) -> bool {
    let is_it = |network: &&mut Network| network.inbox.is_some() && place.is_none_or(|place| network.place == place);
    let Some(network) = layout.networks.iter_mut().find(is_it) else { return false };
    network.inbox = None;
    network.classes.iter_mut().for_each(|class| class.waits = false);
    true
}

/// Frees each field that is free in some class, and no longer takes two processes to be the same.
fn loosen(network: &mut Network, survey: &Survey) {
    let Some(watched) = survey.watched.iter().find(|watched| watched.container.name == network.place) else { return };
    for (column, role) in watched.container.columns.iter().zip(&watched.roles).skip(watched.container.indices) {
        let is_free =
            *role != Role::Node && network.classes.iter().any(|class| class.column(&column.name) == Column::Any);
        for class in &mut network.classes {
            match class.columns.get_mut(&column.name) {
                Some(own @ Column::Same(_)) => *own = Column::Process,
                Some(Column::Is(_)) if is_free => drop(class.columns.remove(&column.name)),
                _ => {}
            }
        }
    }
}

/// Another key, or else another copy.
fn make_room(network: &mut Network, name: &str) {
    let Some(class) = network.classes.iter_mut().find(|class| class.name == name) else { return };
    let has_room = class.columns.values().filter(|column| **column == Column::Key).count() < MOST_KEYS;
    match class.columns.values_mut().find(|column| has_room && **column == Column::Process) {
        Some(column) => *column = Column::Key,
        None => class.copies = class.copies.saturating_add(1).min(MAX_COPIES),
    }
    drop_misfits(network);
}

fn record_order(network: &mut Network, first: &str, second: &str) {
    network.order.retain(|order| (&*order.first, &*order.second) != (first, second));
    let pairs = [(first, second), (second, first)];
    network.order.extend(pairs.map(|(first, second)| Order {
        first: first.into(),
        second: second.into(),
        always: false,
    }));
    drop_misfits(network);
}

/// Forgets the orders that the classes can no longer keep.
fn drop_misfits(Network { classes, order, .. }: &mut Network) {
    let class = |name: &String| classes.iter().find(|class| class.name == *name);
    let fits =
        |order: &Order, (a, b): (&Class, &Class)| a.shares_keys(b) && (order.always || a.copies.max(b.copies) == 1);
    order.retain(|order| class(&order.first).zip(class(&order.second)).is_some_and(|pair| fits(order, pair)));
}
