//! Layouts: how a model's networks, counters and integers are taken apart for a proof.
//!
//! A layout is a guess. The encoding turns all that it assumes into side conditions, so a wrong
//! one can lose a proof but cannot make one. It names things as the model does, so that it
//! outlives an edit.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Layout {
    /// A multiset of scalars that is not listed here holds each value at most once.
    pub networks: Vec<Network>,
    pub counters: Counters,
    #[serde(skip_serializing_if = "Integers::is_empty")]
    pub integers: Integers,
}

/// What stands for the integers that have too many values. One that is not named here stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Integers {
    pub gauges: Vec<Gauge>,
    /// Those that count processes.
    pub counted: Vec<String>,
}

/// A variable that says which of some cuts an integer reaches, or the difference of two.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gauge {
    /// As in `Num[]`.
    pub of: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minus: Option<String>,
    /// The positions of an index of the first and of one of the second that are the same.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shared: Vec<(u8, u8)>,
    /// In ascending order.
    pub cuts: Vec<Cut>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cut {
    AtLeast(i64),
    Above(i64),
}

impl Integers {
    pub fn is_empty(&self) -> bool {
        self.gauges.is_empty() && self.counted.is_empty()
    }
}

/// A multiset or queue, or an array of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Network {
    /// As in `Net[]`.
    pub place: String,
    pub inbox: Option<Inbox>,
    pub classes: Vec<Class>,
    /// What is kept of a queue's order. The rest is forgotten, which only adds behaviour.
    pub order: Vec<Order>,
}

/// A variable in which a received message waits until it can be handled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Inbox {
    pub place: String,
    /// The column that each of its indices equals.
    pub indices: Vec<String>,
}

/// Messages of one kind. Their columns are the network's indices (`#1`, `#2`) and their fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Class {
    pub name: String,
    /// A field that is not listed is [`Column::Any`].
    pub columns: BTreeMap<String, Column>,
    /// How many there can be at once for each value of the keys.
    pub copies: u8,
    /// Whether one can wait in the inbox.
    pub waits: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Column {
    /// Always the value of this name.
    Is(String),
    Undefined,
    /// A process or a member of a finite type, which tells the messages of the class apart.
    Key,
    /// Equal to this key.
    Same(String),
    /// Some process.
    Process,
    Any,
}

/// Of two messages with the same keys, `second` is not at the head while `first` is ahead of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Order {
    pub first: String,
    pub second: String,
    /// `first` is ahead whenever both are there, so that no variable needs to record it.
    pub always: bool,
}

/// A counter is a base, plus a share for each process.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Counters {
    /// The least and the greatest base, and share.
    pub bases: (i8, i8),
    pub shares: (i8, i8),
    /// For a rule, the process whose share takes the numbers that it adds to counters. By default
    /// that is the sender of the message that it takes, or else a parameter.
    pub witnesses: BTreeMap<String, String>,
    /// For a bound, by how much the processes together may exceed their part of it.
    pub excess: BTreeMap<String, u8>,
}

impl Class {
    pub fn column(&self, name: &str) -> Column {
        self.columns.get(name).cloned().unwrap_or(Column::Any)
    }

    /// Its name without the number that tells it from others of its kind.
    pub fn kind(&self) -> &str {
        self.name.split_once(" #").map_or(&self.name, |(kind, _)| kind)
    }

    /// Whether messages of the two classes with equal keys lie in the same multiset or queue.
    pub fn shares_keys(&self, other: &Class) -> bool {
        let is_key = |(_, column): &(&String, &Column)| **column == Column::Key;
        self.shares_place(other) && self.columns.iter().filter(is_key).eq(other.columns.iter().filter(is_key))
    }

    /// Whether the two say the same of the network's indices.
    pub fn shares_place(&self, other: &Class) -> bool {
        let is_index = |(name, _): &(&String, &Column)| name.starts_with('#');
        self.columns.iter().filter(is_index).eq(other.columns.iter().filter(is_index))
    }
}

impl Layout {
    /// No networks, and the least counters.
    pub fn least() -> Self {
        Layout { counters: Counters::least(), ..Layout::default() }
    }
}

impl Counters {
    /// Counters that count each process once at most, and nothing else.
    pub fn least() -> Self {
        Counters { bases: (0, 0), shares: (0, 1), ..Counters::default() }
    }
}
