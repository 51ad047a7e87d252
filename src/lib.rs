//! Proves symmetric protocols safe for every number of processes, or finds the shortest bug.

mod analysis;
mod api;
mod budget;
mod check;
#[doc(hidden)]
pub mod cli;
mod convert;
mod driver;
mod encode;
mod engine;
mod evidence;
#[cfg(test)]
mod fixture;
mod front;
mod lower;
mod lsp;
mod model;
mod report;
mod source;
mod system;

/// Internals that the tests and benchmarks need. They may change in any release.
#[doc(hidden)]
pub mod testing {
    pub use crate::budget::{Budget, Clock, STACK_BYTES};
    pub use crate::convert::{to_murphi, to_proto};
    pub use crate::driver::prove;
    pub use crate::evidence::{Body, Fact, Lemma, Literal, Place, show};
    pub use crate::evidence::{LemmaFile, TraceFile};
    pub use crate::front::{read, read_family};
    pub use crate::lower::{Data, lower, lower_whole};
    pub use crate::model::{Cell, Fault, Firing, Interpreter, Language, Model, PropertyId, PropertyKind};
    pub use crate::model::{TypeId, TypeKind};
    pub use crate::source::Source;
    pub use crate::system::System;

    pub mod system {
        pub use crate::system::{
            AtomId, BoundId, Claim, Domain, Segment, Selector, SortId, Step, Term, TermId, VariableId,
        };
    }

    pub mod encode {
        pub use crate::encode::{Capacity, Encoded, Prepared, prepare};
        pub use crate::engine::layout::Planner;
        pub use crate::evidence::layout::{Column, Inbox, Layout, Order};
    }

    pub mod check {
        pub use crate::check::{lemmas, surviving};
    }

    pub mod views {
        pub use crate::driver::views::{Options, prove};
        pub use crate::engine::views::{Options as SearchOptions, Shortcut, search};
    }
}

pub use api::Protocol;
pub use engine::explicit::{SearchOrder, StateStore, Waiting};
pub use front::proto::Extension;
