//! How a set of views guides the search for readable lemmas.

use crate::budget::Stop;
use crate::evidence::{Literal, Place};
use crate::system::AtomId;

/// What a place holds in a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Seen {
    Atom(AtomId),
    /// One of the view's processes.
    Process(u8),
    /// A process outside the view.
    Other,
}

/// Some processes of a state, numbered in their order where they have one, with every place.
#[derive(Clone, Debug)]
pub struct View {
    pub processes: u8,
    pub values: Vec<(Place, Seen)>,
}

/// An inductive invariant, as a set of views of each size from 0 to [`Oracle::processes`].
pub trait Oracle {
    fn processes(&self) -> u8;

    /// A view of exactly `processes` processes in which all the literals hold, if there is one.
    /// No literal compares two pointers.
    fn witness(&mut self, processes: u8, literals: &[Literal]) -> Result<Option<View>, Stop>;
}
