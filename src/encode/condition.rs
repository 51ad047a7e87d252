//! Side conditions: what an encoding assumes, and a proof must show.

use crate::model::PropertyId;
use std::fmt;

/// Networks and classes go by their names in the layout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    /// Each message that is sent belongs to a class.
    Known {
        network: String,
    },
    /// No more of a class are there at once than it has copies.
    Vacant {
        network: String,
        class: String,
    },
    /// `first` is never sent behind `second`.
    Ahead {
        network: String,
        first: String,
        second: String,
    },
    /// This class never waits in the inbox.
    Prompt {
        network: String,
        class: String,
    },
    /// A rule uses only the message that it took, and only until it removes it.
    Taken {
        network: String,
    },
    /// A multiset holds each process at most once, and nothing else.
    Distinct {
        place: String,
    },
    /// A queue's count is set before it is used, and its array is wiped only while it is empty.
    Counted {
        place: String,
    },
    /// A counter's base, or each share, stays within the layout's bounds.
    Base {
        is_upper: bool,
    },
    Share {
        is_upper: bool,
    },
    /// Where a count is compared, no two shares have opposite signs, and the base is small.
    Comparable,
    /// A variable that names processes by number holds one, or a value that is known to be none.
    Position,
    /// Where the very value of a wide integer is needed, it is one of those that the layout tells apart.
    Small {
        place: String,
    },
    /// A sufficient condition for one of the user's assertions, or for one end of a range.
    Bound {
        property: PropertyId,
        name: String,
    },
}

impl Condition {
    /// The user's property that this stands in for.
    pub fn owner(&self) -> Option<PropertyId> {
        if let Condition::Bound { property, .. } = self { Some(*property) } else { None }
    }

    pub fn is_about_messages(&self) -> bool {
        use Condition::{Ahead, Distinct, Known, Prompt, Vacant};
        matches!(self, Known { .. } | Vacant { .. } | Ahead { .. } | Prompt { .. } | Distinct { .. })
    }

    pub fn is_about_witnesses(&self) -> bool {
        use Condition::{Base, Bound, Comparable, Share};
        matches!(self, Base { .. } | Share { .. } | Comparable | Bound { property: PropertyId::RANGE, .. })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known { network } => write!(f, "`{network}` gets only the kinds of message that were seen in it"),
            Self::Vacant { network, class } => write!(f, "copies of `{class}` do not pile up in `{network}`"),
            Self::Ahead { network, first, second } => write!(f, "`{first}` is never behind `{second}` in `{network}`"),
            Self::Prompt { network, class } => write!(f, "`{class}` from `{network}` is never put aside"),
            Self::Taken { network } => write!(f, "a rule uses only the message that it takes from `{network}`"),
            Self::Distinct { place } => write!(f, "`{place}` holds no value twice"),
            Self::Counted { place } => write!(f, "the count of `{place}` is its length"),
            Self::Base { is_upper: true } => f.write_str("no counter is far above a count of processes"),
            Self::Base { is_upper: false } => f.write_str("no counter is far below a count of processes"),
            Self::Share { is_upper: true } => f.write_str("no counter is raised too often for one process"),
            Self::Share { is_upper: false } => f.write_str("no counter is lowered too often for one process"),
            Self::Comparable => f.write_str("a counter that is tested counts processes with one sign"),
            Self::Position => f.write_str("the number of a process is not stepped past the ends"),
            Self::Small { place } => write!(f, "`{place}` stays small"),
            Self::Bound { name, .. } => write!(f, "each process keeps to its part of {name}"),
        }
    }
}
