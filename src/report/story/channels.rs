//! The parts of the state that may carry messages, told by how the rules use them and not by name.

use super::act::{Act, read_by};
use super::parts::{Family, Parts, element_type};
use crate::model::{Cell, Event, TypeId, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// A queue or a multiset.
    Collection,
    /// Holds one message, unless the place `tag` is at rest.
    Mailbox { tag: usize },
    /// One element of an array that is used as a queue, with these places as its head or length.
    Slot { cursors: BTreeSet<usize> },
    /// Where a party puts aside a message that it cannot handle yet.
    Shelf,
}

#[derive(Clone)]
pub struct Channel {
    /// A position in [`Parts::all`].
    pub part: usize,
    pub kind: Kind,
    pub message: TypeId,
}

impl Channel {
    /// Whether its type alone says that it is a channel. A multiset of scalars may be a set of sharers.
    pub fn is_declared(&self, parts: &Parts) -> bool {
        let kind = |ty: TypeId| &parts.model[ty].kind;
        self.kind == Kind::Collection
            && (matches!(kind(parts.all[self.part].ty), TypeKind::Queue { .. })
                || !parts.model[self.message].is_scalar())
    }
}

/// Every part that is filled and emptied as a channel is. They do not overlap.
pub fn candidates(parts: &Parts, acts: &[&Act], rest: &[Cell]) -> Vec<Channel> {
    let (cursors, tags) = (cursors(parts, acts), tags(parts, acts, rest));
    let rows: FxHashSet<Family> = cursors.keys().map(|&row| parts.all[row].family).collect();
    outermost(parts, |at| {
        let part = &parts.all[at];
        if let Some(element) = element_type(parts.model, part.ty) {
            return Some(Channel { part: at, kind: Kind::Collection, message: element });
        }
        let places = parts.places_in(&part.cells);
        let kind = match part.parent.filter(|&row| rows.contains(&parts.all[row].family)) {
            Some(_) if places.clone().any(|place| !parts.model[parts.place(place).ty].is_scalar()) => return None,
            Some(row) => Kind::Slot { cursors: cursors.get(&row).cloned().unwrap_or_default() },
            None => Kind::Mailbox { tag: places.start + tags.get(&part.family)? },
        };
        Some(Channel { part: at, kind, message: part.ty })
    })
}

/// Adds the other parts that have the type of some channel's records, and that rules test.
pub fn with_shelves(parts: &Parts, channels: &[Channel], acts: &[&Act]) -> Vec<Channel> {
    let tested: FxHashSet<Family> =
        acts.iter().flat_map(|act| &act.tested).map(|&place| parts.place(place).family).collect();
    let records: FxHashSet<_> =
        channels.iter().map(|channel| channel.message).filter(|&ty| !parts.model[ty].is_scalar()).collect();
    let known: FxHashMap<_, _> = channels.iter().map(|channel| (channel.part, channel)).collect();
    outermost(parts, |at| {
        let part = &parts.all[at];
        let is_tested = || parts.places_in(&part.cells).any(|place| tested.contains(&parts.place(place).family));
        let shelf = || {
            (records.contains(&part.ty) && is_tested()).then_some(Channel {
                part: at,
                kind: Kind::Shelf,
                message: part.ty,
            })
        };
        known.get(&at).map(|&channel| channel.clone()).or_else(shelf)
    })
}

fn outermost(parts: &Parts, channel: impl Fn(usize) -> Option<Channel>) -> Vec<Channel> {
    let (mut channels, mut end) = (Vec::new(), 0);
    for (at, part) in parts.all.iter().enumerate() {
        if part.cells.start >= end
            && !part.cells.is_empty()
            && let Some(found) = channel(at)
        {
            channels.push(found);
            end = part.cells.end;
        }
    }
    channels
}

/// For each array, the counters that a step both indexes it with and changes.
fn cursors(parts: &Parts, acts: &[&Act]) -> FxHashMap<usize, BTreeSet<usize>> {
    let rows: FxHashMap<_, _> =
        (0..parts.all.len()).filter(|&at| parts.is_row(at)).map(|at| (&parts.all[at].cells, at)).collect();
    let mut cursors = FxHashMap::<usize, BTreeSet<usize>>::default();
    for act in acts {
        for (at, event) in act.seen.body.iter().enumerate() {
            if let Event::Indexed { array, since } = event
                && let Some(&row) = rows.get(array)
            {
                let is_counter = |place: &usize| parts.model[parts.place(*place).ty].is_numeric();
                for place in (&read_by(parts, &act.seen.body[*since..at]) & &act.changed).into_iter().filter(is_counter)
                {
                    cursors.entry(row).or_default().insert(place);
                }
            }
        }
    }
    cursors
}

/// The families of mailboxes, each with the position of its tag among its places.
///
/// A tag is a Boolean or enum that some rule waits for, and every such rule writes the mailbox. The
/// mailbox is the record around the tag, if the rest of that is left alone while the tag is at rest.
fn tags(parts: &Parts, acts: &[&Act], rest: &[Cell]) -> FxHashMap<Family, usize> {
    let record = |place: usize| {
        parts
            .place(place)
            .parent
            .filter(|&parent| matches!(parts.model[parts.all[parent].ty].kind, TypeKind::Record(_)))
    };
    let awaited: FxHashSet<Family> =
        acts.iter().flat_map(|act| &act.awaited).map(|&place| parts.place(place).family).collect();
    let tags: Vec<_> = (0..parts.places.len()).filter(|&place| awaited.contains(&parts.place(place).family)).collect();
    let mut lone = FxHashSet::default();
    for &tag in &tags {
        let (cell, family) = (parts.place(tag).cells.start, parts.place(tag).family);
        let Some(around) = record(tag).filter(|_| !lone.contains(&family)) else { continue };
        let places = parts.places_in(&parts.all[around].cells);
        let is_used_apart = |act: &&Act| {
            act.seen.after[cell] == rest[cell]
                && !act.changed.contains(&tag)
                && act.changed.range(places.clone()).next().is_some()
        };
        if places.clone().any(|place| !parts.model[parts.place(place).ty].is_scalar()) || acts.iter().any(is_used_apart)
        {
            lone.insert(family);
        }
    }
    let mailbox = |tag: usize| {
        &parts.all[record(tag).filter(|_| !lone.contains(&parts.place(tag).family)).unwrap_or(parts.places[tag])]
    };
    let mut lasting = FxHashSet::default();
    for act in acts {
        let is_left = |tag: &&usize| act.written.range(parts.places_in(&mailbox(**tag).cells)).next().is_none();
        lasting.extend(act.awaited.iter().filter(is_left).map(|&tag| parts.place(tag).family));
    }
    let consumed = tags.into_iter().rev().filter(|&tag| !lasting.contains(&parts.place(tag).family));
    consumed.map(|tag| (mailbox(tag).family, tag - parts.places_in(&mailbox(tag).cells).start)).collect()
}
