//! Divides the messages that were seen in a network into classes, and finds the keys of each.

use super::survey::{Message, Role, Seen, Watched};
use crate::encode::MAX_COPIES;
use crate::evidence::layout::{Class, Column, Order};
use crate::model::{Model, TypeKind};
use std::collections::{BTreeMap, BTreeSet};

/// The most processes that tell the messages of a class apart.
pub const MOST_KEYS: usize = 2;

/// What all the messages of a class agree on. A process stands for any.
type Signature = Vec<Option<Seen>>;

fn signature(watched: &Watched, tags: &[usize], message: &Message) -> Signature {
    let column = |(at, (&seen, role)): (usize, (&Seen, &Role))| match (seen, role) {
        (Seen::Process(_), _) => Some(Seen::Process(0)),
        (Seen::Undefined, Role::Counter) | (_, Role::Node) => Some(seen),
        _ => (at < watched.container.indices || tags.contains(&at)).then_some(seen),
    };
    message.columns.iter().zip(&watched.roles).enumerate().map(column).collect()
}

/// The fields that may say what kind a message is of.
fn enums(model: &Model, watched: &Watched) -> Vec<usize> {
    let columns = &watched.container.columns;
    (watched.container.indices..columns.len())
        .filter(|&at| matches!(model[columns[at].ty].kind, TypeKind::Enum(_)))
        .collect()
}

/// Some messages, apart from their data and the names of their processes.
pub fn shape(model: &Model, watched: &Watched, messages: &[Message]) -> Vec<(Signature, bool)> {
    let tags = enums(model, watched);
    messages.iter().map(|message| (signature(watched, &tags, message), message.is_held)).collect()
}

/// The messages of one class, grouped as they were seen together.
type Sightings<'w> = Vec<Vec<&'w Message>>;

pub fn infer(model: &Model, watched: &Watched) -> (Vec<Class>, Vec<Order>) {
    let variety = |at: &usize| {
        watched.contents.iter().flatten().map(|message| message.columns[*at]).collect::<BTreeSet<_>>().len()
    };
    let tag = Vec::from_iter(enums(model, watched).into_iter().rev().max_by_key(variety));
    let mut sightings = BTreeMap::<_, Sightings>::new();
    for messages in &watched.contents {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        messages.iter().for_each(|message| groups.entry(signature(watched, &tag, message)).or_default().push(message));
        groups.into_iter().for_each(|(signature, group)| sightings.entry(signature).or_default().push(group));
    }
    let mut classes = Vec::<Class>::new();
    for (signature, sightings) in &sightings {
        let kind = tag.first().and_then(|&at| signature[at]).map_or("message".into(), |seen| name(model, seen));
        let earlier = classes.iter().filter(|class| class.kind() == kind).count();
        let name = if earlier == 0 { kind } else { format!("{kind} #{}", earlier + 1) };
        classes.push(Class { name, ..class(model, watched, signature, sightings) });
    }
    let position = |message: &Message| sightings.keys().position(|own| *own == signature(watched, &tag, message));
    let order = if watched.container.is_queue { order(watched, &classes, position) } else { Vec::new() };
    (classes, order)
}

fn name(model: &Model, seen: Seen) -> String {
    if let Seen::Value(ty, value) = seen { model.value_name(ty, Some(value)) } else { "message".into() }
}

/// The most messages that were there at once with the same values in some columns.
fn multiplicity(sightings: &Sightings, keys: &[usize]) -> usize {
    let agree = |a: &Message, b: &Message| keys.iter().all(|&key| a.columns[key] == b.columns[key]);
    let counts = sightings.iter().flat_map(|group| group.iter().map(|a| group.iter().filter(|b| agree(a, b)).count()));
    counts.max().unwrap_or(1)
}

fn class(model: &Model, watched: &Watched, signature: &Signature, sightings: &Sightings) -> Class {
    let processes: Vec<_> = (0..signature.len()).filter(|&at| signature[at] == Some(Seen::Process(0))).collect();
    let mut keys: Vec<_> = processes.iter().copied().filter(|&at| at < watched.container.indices).collect();
    // A message that names a process is charged to one, even if there is never a second like it.
    while keys.len() < MOST_KEYS
        && let Some((fewer, key)) =
            processes.iter().map(|&key| (multiplicity(sightings, &[&keys[..], &[key]].concat()), key)).min()
        && (keys.is_empty() || fewer < multiplicity(sightings, &keys))
    {
        keys.push(key);
    }
    let (messages, columns) = (|| sightings.iter().flatten(), &watched.container.columns);
    let column = |at: usize| {
        let first = sightings[0][0].columns[at];
        let equals = |key: &&usize| messages().all(|message| message.columns[at] == message.columns[**key]);
        match first {
            _ if keys.contains(&at) => Column::Key,
            Seen::Process(_) if signature[at].is_some() => {
                keys.iter().find(equals).map_or(Column::Process, |&key| Column::Same(columns[key].name.clone()))
            }
            _ if messages().any(|message| message.columns[at] != first) => Column::Any,
            Seen::Undefined => Column::Undefined,
            Seen::Value(_, value) if watched.roles[at] == Role::Counter && value > 0 => Column::Any,
            Seen::Value(ty, _) if signature[at].is_some() || !model[ty].is_nullable() => Column::Is(name(model, first)),
            _ => Column::Any,
        }
    };
    let columns = (0..columns.len())
        .map(|at| (columns[at].name.clone(), column(at)))
        .filter(|(_, column)| *column != Column::Any);
    let copies = multiplicity(sightings, &keys).min(MAX_COPIES.into()) as u8;
    Class { name: String::new(), columns: columns.collect(), copies, waits: messages().any(|message| message.is_held) }
}

/// Keeps the order between every two classes that were seen in one queue with the same keys.
fn order(watched: &Watched, classes: &[Class], class_of: impl Fn(&Message) -> Option<usize>) -> Vec<Order> {
    let (columns, mut pairs) = (&watched.container.columns, BTreeSet::new());
    for messages in &watched.contents {
        let messages: Vec<_> =
            messages.iter().filter_map(|message| Some((class_of(message)?, &message.columns))).collect();
        for (at, (a, first)) in messages.iter().enumerate() {
            let is_key = |at: &usize| classes[*a].column(&columns[*at].name) == Column::Key;
            let behind = messages[at + 1..].iter().filter(|(b, second)| {
                a != b
                    && classes[*a].shares_keys(&classes[*b])
                    && (0..columns.len()).filter(is_key).all(|key| first[key] == second[key])
            });
            pairs.extend(behind.map(|(b, _)| (*a, *b)));
        }
    }
    let order = |&(a, b): &(usize, usize)| {
        let always = !pairs.contains(&(b, a));
        (always || classes[a].copies + classes[b].copies == 2).then(|| Order {
            first: classes[a].name.clone(),
            second: classes[b].name.clone(),
            always,
        })
    };
    pairs.iter().filter_map(order).collect()
}
