//! Which index types a proof covers at every size, and by which encoding.
//!
//! Like a layout it is a guess, in the model's own names: a wrong one can lose a proof, and cannot make one.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Widening {
    /// The types of which one arbitrary value keeps its state, and stands for each in turn.
    pub projected: Vec<String>,
    /// What is copied out of the state of the other values may be undefined.
    pub copies_undefined: bool,
    /// The types that become kinds of one process type: none, or the model's own and some more.
    pub merged: Vec<String>,
    /// Every step may name a process of each kind.
    pub inhabited: bool,
}

impl Widening {
    pub fn covers(&self, name: &str) -> bool {
        self.projected.iter().chain(&self.merged).any(|own| own == name)
    }
}
