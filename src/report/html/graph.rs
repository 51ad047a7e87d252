//! Objects and the pointers between them, where a model has a pool or a linked structure.
//!
//! Variables are in a column on the left and objects in one on the right. Every edge that the trace
//! ever has is drawn, and shows only while its place has its value.

use crate::front::proto::LIVE;
use crate::model::{TypeId, TypeKind};
use crate::report::story::{Place, Story};
use std::collections::BTreeSet;

/// A model with more objects, or more variables that point at them, gets no graph.
const MAX_NODES: usize = 40;
const ROW: usize = 36;
/// The right edge of the variables, and the left and right edges of the objects.
const ROOTS: usize = 130;
const LEFT: usize = 190;
const RIGHT: usize = 290;

pub struct Graph {
    pub height: usize,
    pub roots: Vec<(String, usize)>,
    pub objects: Vec<Object>,
    pub edges: Vec<Edge>,
}

pub struct Object {
    pub name: String,
    pub y: usize,
    /// The place that says whether an object of a pool is allocated, and whether it is at the end.
    pub live: Option<(usize, bool)>,
}

pub struct Edge {
    pub place: usize,
    pub value: String,
    pub is_last: bool,
    pub path: String,
    /// A field's name and position.
    pub label: Option<(String, usize, usize)>,
}

impl Graph {
    pub fn new(story: &Story) -> Option<Self> {
        let model = &story.model;
        let points_at = |place: &Place, ty: TypeId| {
            !place.is_mail && model.members(place.ty).iter().any(|(member, _)| *member == ty)
        };
        let is_live = |place: &Place| {
            place.name.strip_suffix(LIVE).is_some_and(|object| object.ends_with("].")) && place.ty == TypeId::BOOL
        };
        let linked = story
            .places
            .iter()
            .filter_map(|place| place.object.filter(|&(ty, _)| is_live(place) || points_at(place, ty)));
        let types: BTreeSet<_> =
            linked.map(|(ty, _)| ty).filter(|&ty| matches!(model[ty].kind, TypeKind::Scalarset { .. })).collect();
        let mut objects: Vec<_> =
            types.iter().flat_map(|&ty| model[ty].values().map(move |value| (ty, value))).collect();
        // An object of a pool that is never allocated is left out.
        let changes = std::iter::once(&story.start).chain(&story.steps).flat_map(|step| &step.changes);
        let flags = changes.clone().filter(|change| is_live(&story.places[change.place]));
        let [pooled, allocated] = ["false", "true"].map(|value| -> BTreeSet<_> {
            flags
                .clone()
                .filter(|change| change.after == value)
                .filter_map(|change| story.places[change.place].object)
                .collect()
        });
        objects.retain(|object| allocated.contains(object) || !pooled.contains(object));
        let is_drawn =
            |place: &Place| place.object.is_none_or(|object| allocated.contains(&object) || !pooled.contains(&object));
        let pointers = story
            .places
            .iter()
            .enumerate()
            .filter(|(_, place)| is_drawn(place) && types.iter().any(|&ty| points_at(place, ty)));
        let holder = |place: &Place| objects.iter().position(|&object| Some(object) == place.object);
        let roots: Vec<_> = pointers.clone().filter(|(_, place)| holder(place).is_none()).map(|(at, _)| at).collect();
        if objects.is_empty() || objects.len().max(roots.len()) > MAX_NODES || story.end.is_empty() {
            return None;
        }
        let names: Vec<_> = objects.iter().map(|&(ty, value)| model.value_name(ty, Some(value))).collect();
        let y = |row: usize| ROW / 2 + ROW * row;
        let held: BTreeSet<_> = changes
            .filter_map(|change| Some((change.place, names.iter().position(|name| *name == change.after)?)))
            .collect();
        let mut edges = Vec::new();
        for (at, place) in pointers {
            let siblings =
                story.places[..at].iter().filter(|other| other.object == place.object && other.ty == place.ty).count();
            for &(_, target) in held.range((at, 0)..(at + 1, 0)) {
                let (path, label) = match holder(place) {
                    Some(object) => arc(y(object), y(target), siblings, place),
                    None => {
                        (format!("M{ROOTS} {}L{LEFT} {}", y(roots.binary_search(&at).unwrap_or(0)), y(target)), None)
                    }
                };
                edges.push(Edge {
                    place: at,
                    value: names[target].clone(),
                    is_last: story.end[at] == names[target],
                    path,
                    label,
                });
            }
        }
        let object = |(row, name): (usize, String)| {
            let live = story.places.iter().position(|place| holder(place) == Some(row) && is_live(place));
            Object { name, y: y(row), live: live.map(|place| (place, story.end[place] == "true")) }
        };
        Some(Graph {
            height: ROW * objects.len().max(roots.len()),
            roots: roots.iter().enumerate().map(|(row, &at)| (story.places[at].name.clone(), y(row))).collect(),
            objects: names.into_iter().enumerate().map(object).collect(),
            edges,
        })
    }
}

/// From one object to another, bulging to the right: further for a longer way and a later field.
fn arc(from: usize, to: usize, field: usize, place: &Place) -> (String, Option<(String, usize, usize)>) {
    let bulge = (28 + from.abs_diff(to) / 3 + 44 * field).min(130);
    let (from, to) = (from + 6, to - 6);
    let name = place
        .name
        .rsplit_once("].")
        .map_or_else(|| place.name.split('[').next().unwrap_or_default(), |(_, field)| field);
    let path = format!("M{RIGHT} {from}C{0} {from} {0} {to} {RIGHT} {to}", RIGHT + bulge);
    (path, Some((name.into(), RIGHT + bulge * 3 / 4 + 3, (from + to) / 2)))
}
