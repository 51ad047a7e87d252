//! A model at each of its sizes.

use crate::analysis::roles::infer_size;
use crate::analysis::sizes::size_constant;
use crate::model::{ConstantId, Model, TypeId};
use crate::source::Diagnostic;
use std::sync::Arc;

/// The value of N in an instance; `None` in a model that has only the one that it declares.
pub type Size = Option<u64>;

#[derive(Clone)]
pub struct Instances {
    pub model: Arc<Model>,
    /// The process type, and the constant that sizes it.
    pub parameter: Option<(TypeId, ConstantId)>,
    /// The constants that size the further process types.
    pub others: Vec<ConstantId>,
    /// The smallest N.
    pub least: u64,
}

impl Instances {
    pub fn of(model: &Arc<Model>) -> Result<Self, Diagnostic> {
        let (parameter, mut others) = (infer_size(model)?, Vec::new());
        let first = model.process_type.filter(|_| !model.other_processes.is_empty());
        for &ty in first.iter().chain(&model.other_processes) {
            let cause = format!("of several process types, `{}` is not sized by a constant", model.type_name(ty));
            let size = size_constant(model, ty).ok_or_else(|| Diagnostic::error(model[ty].span, cause))?;
            others.extend((parameter.is_some_and(|(_, own)| own != size) && !others.contains(&size)).then_some(size));
        }
        Ok(Instances { model: model.clone(), parameter, others, least: 1 })
    }

    pub fn at(&self, n: Size) -> Result<Arc<Model>, Diagnostic> {
        match self.parameter.zip(n) {
            Some((_, n)) if let Some(most) = self.model.greatest_size.filter(|&most| n > most) => {
                Err(Diagnostic::general(format!("the model has no instance past N = {most}")))
            }
            Some(((_, constant), n)) => self.model.resized(constant, n.into()).map(Arc::new),
            None => Ok(self.model.clone()),
        }
    }

    /// The smallest sizes, so many of them.
    pub fn sizes(&self, count: u64) -> Vec<Size> {
        if self.parameter.is_some() { (self.least..self.least + count).map(Some).collect() } else { vec![None] }
    }

    /// The instances whose largest process type has this size, each with its N: those with the
    /// fewest processes in all come first.
    pub fn of_size(&self, size: Size) -> impl Iterator<Item = (Size, Arc<Model>)> {
        let most = size.unwrap_or(1);
        let mut shapes =
            Vec::from_iter((if self.others.is_empty() { most } else { self.least }..=most).map(|n| vec![n]));
        for _ in &self.others {
            let longer = shapes.iter().flat_map(|shape| (1..=most).map(move |count| [shape, &[count][..]].concat()));
            shapes = longer.collect();
        }
        shapes.retain(|shape| shape.contains(&most) || most == self.least);
        shapes.sort_by_key(|shape| shape.iter().sum::<u64>());
        shapes.into_iter().filter_map(move |shape| {
            let n = size.map(|_| shape[0]);
            Some((n, self.with_others(n, &shape[1..]).ok()?))
        })
    }

    /// The instance with these sizes of the further process types.
    pub fn with_others(&self, n: Size, counts: &[u64]) -> Result<Arc<Model>, Diagnostic> {
        let resize = |model: Arc<Model>, (&id, &count): (_, &u64)| model.resized(id, count.into()).map(Arc::new);
        self.others.iter().zip(counts).try_fold(self.at(n)?, resize)
    }

    /// The instances of the smallest sizes. A size at which some type is empty or too large has none.
    pub fn up_to(&self, count: u64) -> impl Iterator<Item = (Size, Arc<Model>)> {
        self.sizes(count).into_iter().filter_map(|n| Some((n, self.at(n).ok()?)))
    }
}
