//! What a verdict about every N covers, and what it rests on.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Extent {
    pub process_type: String,
    /// There is a proof, and it covers every number of processes from `min_n` on.
    pub every_n: bool,
    pub min_n: u64,
    /// The constants that were made to follow the number of processes.
    pub sizes: Vec<String>,
    /// The data types of which the proof covers every size.
    pub any_size: Vec<String>,
    /// The types that keep their size.
    pub fixed_sizes: BTreeMap<String, u64>,
    /// The model's assumptions.
    pub assumes: Vec<String>,
    /// The networks and queues whose capacity was lifted.
    pub unbounded: Vec<String>,
}
