//! The options of `explore` that say how to search.

use crate::driver::explore::{Engine, Options, SearchOrder, Switch};
use crate::driver::workers::{MOST_WORKERS, Starter, Workers};
use crate::model::Fairness;
use crate::model::PropertyId;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

/// The options that several workers cannot have.
const ALONE: [&str; 4] = ["search", "depth", "hash_compaction", "engine"];

#[derive(clap::Args)]
pub struct Exploration {
    /// How states are represented
    #[arg(long, value_enum, default_value_t)]
    engine: Engine,
    /// Visit one state of each orbit under the permutations of the scalarsets
    #[arg(long, value_enum, default_value_t)]
    symmetry: Switch,
    /// Partial-order reduction
    #[arg(long, value_enum, default_value_t)]
    por: Switch,
    /// Report deadlocks
    #[arg(long, value_enum, default_value_t)]
    deadlock: Switch,
    /// Which runs a temporal property speaks of
    #[arg(long, value_enum, default_value_t)]
    fairness: Fairness,
    /// The order in which states are visited
    #[arg(long, value_enum, default_value_t)]
    search: SearchOrder,
    /// Follow no run for more than this many steps [default: no bound; 1000 for random walks]
    #[arg(long, value_name = "STEPS")]
    depth: Option<u32>,
    /// How many random walks to take
    #[arg(long, default_value_t = 1_000, value_parser = clap::value_parser!(u64).range(1..))]
    walks: u64,
    /// The seed of the random walks
    #[arg(long, default_value_t)]
    seed: u64,
    /// Store 64 bits of each state, at a stated risk of missing some
    #[arg(long)]
    hash_compaction: bool,
    /// Share the states among this many processes on this machine
    #[arg(long, value_name = "N", conflicts_with_all = ALONE, conflicts_with = "hosts")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=i64::from(MOST_WORKERS)))]
    workers: Option<u8>,
    /// Share them among the processes at these addresses, one a line. The link is not authenticated
    #[arg(long, value_name = "FILE", requires = "worker", conflicts_with_all = ALONE)]
    hosts: Option<PathBuf>,
    /// Which line of the hosts file this process is, from 0
    #[arg(long, value_name = "INDEX", requires = "hosts")]
    worker: Option<u8>,
    /// Answer `unknown` when a worker takes this long to start or to answer
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    patience: u32,
    /// For a process that --workers starts: the address of each one before it
    #[arg(long, hide = true, requires = "workers")]
    after: Vec<SocketAddr>,
}

impl Exploration {
    /// The driver's options for these properties.
    pub fn with(&self, properties: Vec<PropertyId>) -> Options {
        let &Exploration { engine, symmetry, por, deadlock, fairness, search, depth, walks, seed, .. } = self;
        let workers = Workers {
            local: self.workers.map(|count| (count, helper as Starter)),
            hosts: self.hosts.clone().zip(self.worker),
            patience: Duration::from_secs(self.patience.into()),
            after: self.after.clone(),
        };
        Options {
            properties,
            engine,
            symmetry,
            por,
            deadlock,
            fairness,
            search,
            depth,
            walks,
            seed,
            hash_compaction: self.hash_compaction,
            workers,
            plugins: None,
        }
    }
}

/// The command that started this process, for one more worker.
fn helper(earlier: &[SocketAddr]) -> std::io::Result<Command> {
    let mut words: Vec<_> = std::env::args_os().skip(1).collect();
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(end..end, earlier.iter().map(|address| format!("--after={address}").into()));
    let mut command = Command::new(std::env::current_exe()?);
    command.args(words);
    Ok(command)
}
