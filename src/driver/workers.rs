//! Starts or joins the processes that share one `explore`.

use crate::engine::cluster::{Cluster, Links, read_hosts};
use crate::source::{Diagnostic, File};
use sha2::{Digest, Sha256};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

const MOST_WORKERS: u8 = 128;
const ALONE: [&str; 4] = ["search", "depth", "hash_compaction", "engine"];

#[derive(Clone, Default, clap::Args)]
#[group(skip)]
pub struct Workers {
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

impl Workers {
    pub fn are_several(&self) -> bool {
        self.hosts.is_some() || self.workers > Some(1)
    }

    /// Whether another process started this one, and gives the answer in its place.
    pub fn is_helper(&self) -> bool {
        !self.after.is_empty()
    }

    /// `job` describes all that the workers must agree on.
    pub fn connect(&self, job: impl FnOnce() -> String) -> Result<Option<Cluster>, Diagnostic> {
        if !self.are_several() {
            return Ok(None);
        }
        let hosts = self.hosts.as_deref().map(hosts).transpose()?;
        let workers = hosts.as_ref().map(Vec::len).or(self.workers.map(usize::from)).unwrap_or(1);
        let index = self.worker.map_or(self.after.len(), usize::from);
        if index >= workers || workers > MOST_WORKERS.into() {
            let rule = format!("there may be up to {MOST_WORKERS}, counted from 0");
            return Err(Diagnostic::general(format!("cannot be worker {index} of {workers}: {rule}")));
        }
        let job = Sha256::digest(format!("{} {workers} {}", env!("CARGO_PKG_VERSION"), job())).into();
        let (own, patience) = (hosts.as_ref().map(|hosts| hosts[index]), Duration::from_secs(self.patience.into()));
        let mut links = Links::listen(own, (index, workers), job, patience)?;
        match hosts {
            None if index == 0 => links.spawn(helper)?,
            _ => links.join(hosts.as_ref().unwrap_or(&self.after))?,
        }
        Cluster::new(links).map(Some).map_err(|cause| Diagnostic::general(format!("cannot link the workers: {cause}")))
    }
}

fn hosts(path: &Path) -> Result<Vec<SocketAddr>, Diagnostic> {
    let located = |(line, cause)| Diagnostic::general(format!("{}:{line}: {cause}", path.display()));
    read_hosts(&File::read(path)?.text).map_err(located)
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
