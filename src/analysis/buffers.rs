//! The multisets and queues of the state, grouped by the variable or field that declares them.

use crate::model::{Model, TypeKind};

/// One multiset or queue.
#[derive(Clone, Copy)]
pub struct Gauge {
    /// A position in [`Buffers::names`].
    pub buffer: usize,
    pub capacity: u64,
    start: usize,
    /// The cells of one slot of a multiset.
    stride: Option<usize>,
}

#[derive(Default)]
pub struct Buffers {
    /// Without indices, as in `node.inbox`.
    pub names: Vec<String>,
    pub gauges: Vec<Gauge>,
}

impl Gauge {
    /// A cell, and its least content, by which a state has more than `level` messages here.
    /// The occupied slots of a multiset come first.
    pub fn above(&self, level: u64) -> Option<(usize, u64)> {
        (level < self.capacity)
            .then(|| self.stride.map_or((self.start, level + 1), |stride| (self.start + level as usize * stride, 1)))
    }
}

impl Buffers {
    pub fn new(model: &Model) -> Self {
        let mut buffers = Buffers::default();
        if !model.types.iter().any(|ty| matches!(ty.kind, TypeKind::Multiset { .. } | TypeKind::Queue { .. })) {
            return buffers;
        }
        for (place, ty, start) in model.places() {
            let (capacity, stride) = match &model[ty].kind {
                TypeKind::Multiset { capacity, element } => (capacity.value, Some(model[*element].cells + 1)),
                TypeKind::Queue { capacity, .. } => (capacity.value, None),
                _ => continue,
            };
            let name: String = place.split(['[', ']']).step_by(2).collect();
            let buffer = buffers.names.iter().position(|known| *known == name).unwrap_or(buffers.names.len());
            buffers.names.extend((buffer == buffers.names.len()).then_some(name));
            buffers.gauges.push(Gauge { buffer, capacity: capacity as u64, start, stride });
        }
        buffers
    }

    /// The greatest capacity of each.
    pub fn capacities(&self) -> Vec<u64> {
        let mut capacities = vec![0; self.names.len()];
        self.gauges.iter().for_each(|gauge| capacities[gauge.buffer] = gauge.capacity.max(capacities[gauge.buffer]));
        capacities
    }
}
