//! A model at each of its sizes.

use crate::analysis::roles::infer_size;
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
    /// The smallest N.
    pub least: u64,
}

impl Instances {
    pub fn of(model: &Arc<Model>) -> Result<Self, Diagnostic> {
        Ok(Instances { model: model.clone(), parameter: infer_size(model)?, least: 1 })
    }

    pub fn at(&self, n: Size) -> Result<Arc<Model>, Diagnostic> {
        match self.parameter.zip(n) {
            Some(((_, constant), n)) => self.model.resized(constant, n.into()).map(Arc::new),
            None => Ok(self.model.clone()),
        }
    }

    /// The smallest sizes, so many of them.
    pub fn sizes(&self, count: u64) -> Vec<Size> {
        if self.parameter.is_some() { (self.least..self.least + count).map(Some).collect() } else { vec![None] }
    }

    /// The instances of the smallest sizes. A size at which some type is empty or too large has none.
    pub fn up_to(&self, count: u64) -> impl Iterator<Item = (Size, Arc<Model>)> {
        self.sizes(count).into_iter().filter_map(|n| Some((n, self.at(n).ok()?)))
    }
}
