//! How many messages a proved layout allows in one multiset or queue, at every N.
//!
//! A class has so many slots for each value of its keys, and the side conditions say that no message
//! is without a slot. Not all the slots need ever be full at once, so the bound may not be tight.

use super::{Container, Prepared};
use crate::evidence::layout::{Class, Column, Layout};
use crate::model::TypeKind;

pub struct Depth {
    /// With a value or a type for each index, as in `net[Dir]` or `net[Cache]`.
    pub place: String,
    /// The coefficient of each power of the number of processes, from the constant up.
    pub bound: Vec<u64>,
}

impl Prepared {
    pub fn depths(&self, layout: &Layout) -> Vec<Depth> {
        let mut depths = Vec::<Depth>::new();
        for container in self.containers() {
            let networks = layout.networks.iter().filter(|network| network.place == container.name);
            let classes: Vec<_> = networks.flat_map(|network| &network.classes).collect();
            for class in &classes {
                let mut bound = Vec::new();
                for other in classes.iter().filter(|other| self.may_meet(&container, class, other)) {
                    let (power, slots) = self.slots(&container, other);
                    bound.resize(bound.len().max(power + 1), 0_u64);
                    bound[power] = bound[power].saturating_add(slots);
                }
                let place = self.place(&container, class);
                if depths.iter().all(|depth| depth.place != place) {
                    depths.push(Depth { place, bound });
                }
            }
        }
        depths
    }

    fn place(&self, container: &Container, class: &Class) -> String {
        container.columns[..container.indices].iter().fold(container.name.clone(), |place, index| {
            let word = match class.column(&index.name) {
                Column::Is(value) => value,
                _ if self.work.has_processes(index.ty) => self.model().type_name(self.work.process),
                _ => self.model().type_name(index.ty),
            };
            place.replacen("[]", &format!("[{word}]"), 1)
        })
    }

    /// Whether messages of two classes may lie in one place. A key of a union is a process.
    fn may_meet(&self, container: &Container, a: &Class, b: &Class) -> bool {
        let model = self.model();
        container.columns[..container.indices].iter().all(|index| {
            match (a.column(&index.name), b.column(&index.name)) {
                (Column::Is(a), Column::Is(b)) => a == b,
                (Column::Is(_), _) | (_, Column::Is(_)) => {
                    !(self.work.has_processes(index.ty) && matches!(model[index.ty].kind, TypeKind::Union(_)))
                }
                _ => true,
            }
        })
    }

    /// A class's slots in one place, as a power of the number of processes and a factor.
    fn slots(&self, container: &Container, class: &Class) -> (usize, u64) {
        let (indices, fields) = container.columns.split_at(container.indices);
        let is_indexed = |key: &str| indices.iter().any(|index| class.column(&index.name) == Column::Same(key.into()));
        let keys = fields.iter().filter(|field| class.column(&field.name) == Column::Key && !is_indexed(&field.name));
        keys.fold((0, class.copies.into()), |(power, slots): (usize, u64), key| match self.work.has_processes(key.ty) {
            true => (power + 1, slots),
            false => (power, slots.saturating_mul(self.model()[key.ty].count)),
        })
    }
}
