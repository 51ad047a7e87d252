//! Rewrites a model with networks, counters and wide integers as one that `lower` accepts, one pass for each construct.
//!
//! The guarantee, at every N: each step of the model is a step of the encoded model, and each
//! failure of a property that was asked for is a failure there, unless the encoded step first
//! breaks one of the [`Encoded::side_conditions`]. So a proof that covers those is a proof of the
//! model. The converse is not promised: a failure of the encoded model is never a bug.

mod condition;
mod counters;
mod depth;
mod fold;
mod inline;
mod integers;
mod networks;
mod pass;
mod place;
mod positions;
mod queues;
mod room;
mod sets;
mod simplify;
mod split;
mod syntax;
pub mod widen;
mod work;

pub use condition::Condition;
pub use counters::COUNTER_FIELDS;
pub use counters::{MAX_EXCESS, Site};
pub use integers::{Cut, MAX_CUTS, Use, Wide};
pub use networks::{Container, MAX_COPIES};
pub use place::Leaf;
pub use room::Capacity;

use crate::evidence::layout::Layout;
use crate::model::{Language, Model, PropertyId, TypeId, TypeKind, Value};
use crate::source::{Diagnostic, Span};
use pass::Node;
use std::sync::Arc;
use work::Work;

/// A construct that no pass can rewrite, and a way to write it that works.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub cause: Diagnostic,
    pub remedy: &'static str,
}

pub type Refused = Vec<Refusal>;

/// A model after the passes that need no layout.
pub struct Prepared {
    work: Work,
    capacity: Capacity,
    /// The places in the text where a queue that is written as an array gets an element.
    pushes: Vec<Span>,
    /// The comparisons with a capacity that has been lifted, and their outcomes.
    decided: Vec<(Span, bool)>,
    has_positions: bool,
}

pub struct Encoded {
    pub model: Arc<Model>,
    /// What every proof must cover besides the properties: the run-time errors and the `conditions`.
    pub side_conditions: Vec<PropertyId>,
    pub conditions: Vec<(PropertyId, Condition)>,
    /// For each rule, the position of the user's rule that it is a case of.
    pub origins: Vec<usize>,
    /// The rules in which numbers enter counters.
    pub sites: Vec<Site>,
    /// No behaviour was added, so that what can happen here can happen in the model.
    pub is_exact: bool,
}

/// Inlines calls, finds the queues that are written as arrays, and lifts capacities.
pub fn prepare(model: &Model, capacity: Capacity) -> Result<Prepared, Refused> {
    let mut work = Work::new(model)?;
    inline::run(&mut work);
    work.verdict()?;
    let has_positions = positions::run(&mut work);
    let has_arrays_as_queues = matches!(model.language, Language::Murphi | Language::Proto);
    let pushes = if has_arrays_as_queues { queues::convert(&mut work) } else { Vec::new() };
    let decided = if capacity == Capacity::Unbounded { room::waive(&mut work) } else { Vec::new() };
    work.verdict()?;
    Ok(Prepared { work, capacity, pushes, decided, has_positions })
}

impl Encoded {
    pub fn condition(&self, id: PropertyId) -> Option<&Condition> {
        self.conditions.iter().find(|(own, _)| *own == id).map(|(_, condition)| condition)
    }
}

impl Prepared {
    /// The flat model, whose types and variables lie as in [`Prepared::runnable`].
    pub fn model(&self) -> &Model {
        &self.work.model
    }

    /// The multisets and queues that a layout may describe.
    pub fn containers(&self) -> Vec<Container> {
        networks::containers(&self.work)
    }

    /// The names of those whose capacity has been lifted.
    pub fn lifted(&self) -> Vec<String> {
        let lifted = self.containers().into_iter().filter(|container| self.capacity.lifts(&self.work, container.ty));
        lifted.map(|container| container.name.replace("[]", "")).collect()
    }

    /// Whether the same networks, insertions and comparisons have had their capacity lifted.
    pub fn lifts_as(&self, other: &Prepared) -> bool {
        let changes = |it: &Prepared| {
            let pushes = it.pushes.iter().map(|span| (span, None));
            let changes = pushes.chain(it.decided.iter().map(|(span, holds)| (span, Some(*holds))));
            let mut changes = Vec::from_iter(changes.map(|(span, holds)| (span.file, span.start, span.end, holds)));
            changes.sort_unstable();
            (it.lifted(), changes)
        };
        changes(self) == changes(other)
    }

    /// The integers that a layout may describe. Beside a network, a large range is taken to be its data.
    pub fn integers(&self) -> Vec<Wide> {
        let (mut wide, has_networks) = (integers::candidates(&self.work), self.has_networks());
        wide.retain(|own| own.bounds.is_none() || !has_networks);
        wide
    }

    /// What the code does with some of them.
    pub fn uses(&self, wide: &[Wide]) -> Vec<Use> {
        integers::survey(&self.work, wide.to_vec())
    }

    /// Whether the model has anything that a pass rewrites.
    pub fn is_needed(&self) -> bool {
        self.has_positions || self.has_networks() || counts(&self.work) || !self.integers().is_empty()
    }

    fn has_networks(&self) -> bool {
        self.containers().iter().any(|container| !container.is_queue || self.is_open(container.ty))
    }

    pub fn has_processes(&self, ty: TypeId) -> bool {
        self.work.has_processes(ty)
    }

    pub fn is_process(&self, ty: TypeId) -> bool {
        self.work.is_process(ty)
    }

    pub fn is_counter(&self, ty: TypeId) -> bool {
        self.work.is_counter(ty)
    }

    /// Whether a queue's depth is lifted, or grows with N.
    pub fn is_open(&self, ty: TypeId) -> bool {
        let grows =
            matches!(&self.work.model[ty].kind, TypeKind::Queue { capacity, .. } if self.work.varies(&capacity.expr));
        grows || self.capacity.lifts(&self.work, ty)
    }

    /// The model to take samples from.
    pub fn runnable(&self) -> Result<Model, Diagnostic> {
        let model = self.work.clone().finish()?;
        if self.capacity == Capacity::Unbounded { room::enlarged(model, &self.work) } else { Ok(model) }
    }

    /// The instance of a model made from this one that has about so many processes.
    pub fn with_processes(&self, model: &Model, count: Value) -> Option<Model> {
        let line = self.work.dependence().count(self.work.process)?;
        model.resized(self.work.size, (count.checked_sub(line.offset)?.checked_div(line.slope)?).max(1)).ok()
    }

    /// The model that a search for bugs runs in place of the user's. Each of its runs is a run with
    /// room for any number of messages, and a run that needs more room than it has is cut off.
    pub fn for_search(&self, model: &Model) -> Result<Model, Diagnostic> {
        room::for_search(model, &self.work, &self.decided, &self.pushes)
    }

    pub fn encode(&self, layout: &Layout, asked: &[PropertyId]) -> Result<Encoded, Refused> {
        let mut work = self.work.clone();
        work.ask(asked);
        integers::run(&mut work, &layout.integers);
        work.verdict()?;
        let is_done = layout.networks.is_empty() && !self.has_networks() && !counts(&work);
        let sites = if is_done && (self.has_positions || !layout.integers.is_empty()) {
            Vec::new()
        } else {
            self.take_apart(&mut work, layout)?
        };

        let (conditions, origins, is_exact) = (work.conditions.clone(), work.origins.clone(), work.is_exact);
        let mut side_conditions = work.relied_on.clone();
        side_conditions.extend(conditions.iter().map(|(id, _)| id));
        let model = work.finish().map_err(|cause| vec![Refusal { cause, remedy: "make the model smaller" }])?;
        Ok(Encoded {
            model: Arc::new(model),
            side_conditions: Vec::from_iter(side_conditions),
            conditions,
            origins,
            sites,
            is_exact,
        })
    }

    /// The passes for networks and counters.
    fn take_apart(&self, work: &mut Work, layout: &Layout) -> Result<Vec<Site>, Refused> {
        split::unions(work);
        simplify::run(work);
        sets::run(work, layout, self.capacity);
        let networks = networks::declare(work, layout)?;
        networks::focus(work, &networks);
        split::branches(work);
        networks::store(work, &networks, self.capacity);
        work.verdict()?;
        simplify::run(work);
        let sites = counters::run(work, &layout.counters);
        work.verdict().map(|()| sites)
    }
}

/// Whether some number grows with N.
fn counts(work: &Work) -> bool {
    let mut counts = false;
    work.visit_model(&mut |node| counts |= matches!(node, Node::Expr(expr) if work.counts(expr)));
    counts || counters::has_counting_loop(work)
}
