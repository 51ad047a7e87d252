//! The state as a table with a column for each party, and a list of what belongs to none.

use crate::report::story::Story;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

pub struct Table<'s> {
    pub columns: Vec<&'s str>,
    pub rows: Vec<(&'s str, Vec<Option<Entry<'s>>>)>,
    pub shared: Vec<(&'s str, Entry<'s>)>,
}

/// A place, with its value in the last state.
#[derive(Clone)]
pub struct Entry<'s> {
    pub place: usize,
    pub value: &'s str,
    /// Whether it is among the values that break the property.
    pub is_culprit: bool,
}

impl<'s> Table<'s> {
    pub fn new(story: &'s Story) -> Self {
        let parties = Vec::from_iter(story.places.iter().filter_map(|place| place.party).collect::<BTreeSet<_>>());
        let columns = parties.iter().map(|&party| &*story.parties[party]).collect();
        let (mut table, mut positions) =
            (Table { columns, rows: Vec::new(), shared: Vec::new() }, FxHashMap::default());
        for (at, (place, value)) in story.places.iter().zip(&story.end).enumerate() {
            let is_culprit = story.failure.as_ref().is_some_and(|failure| failure.places.contains(&at));
            let entry = Entry { place: at, value, is_culprit };
            match place.party.and_then(|party| parties.binary_search(&party).ok()) {
                None => table.shared.push((&place.name, entry)),
                Some(column) => {
                    let mut row = *positions.entry(&place.row).or_insert(table.rows.len());
                    if table.rows.get(row).is_none_or(|(_, entries)| entries[column].is_some()) {
                        row = table.rows.len();
                        table.rows.push((&place.row, vec![None; parties.len()]));
                    }
                    table.rows[row].1[column] = Some(entry);
                }
            }
        }
        table
    }
}
