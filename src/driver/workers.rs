//! Starts or joins the processes that share one `explore`.

use crate::engine::cluster::{Cluster, Links, read_hosts};
use crate::source::{Diagnostic, File};
use sha2::{Digest, Sha256};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

pub const MOST_WORKERS: u8 = 128;

/// Makes the command that starts one more worker, given the address of each one before it.
pub type Starter = fn(&[SocketAddr]) -> std::io::Result<Command>;

#[derive(Clone, Default)]
pub struct Workers {
    /// How many processes on this machine share the states, and how one is started.
    pub local: Option<(u8, Starter)>,
    /// Or the file with the address of each, and which line of it this process is.
    pub hosts: Option<(PathBuf, u8)>,
    /// How long a worker may take to start or to answer.
    pub patience: Duration,
    /// For a process that another started: the address of each one before it.
    pub after: Vec<SocketAddr>,
}

impl Workers {
    pub fn are_several(&self) -> bool {
        self.hosts.is_some() || self.local.is_some_and(|(count, _)| count > 1)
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
        let hosts = self.hosts.as_ref().map(|(path, _)| hosts(path)).transpose()?;
        let workers = hosts.as_ref().map(Vec::len).or(self.local.map(|(count, _)| count.into())).unwrap_or(1);
        let index = self.hosts.as_ref().map_or(self.after.len(), |&(_, line)| line.into());
        if index >= workers || workers > MOST_WORKERS.into() {
            let rule = format!("there may be up to {MOST_WORKERS}, counted from 0");
            return Err(Diagnostic::general(format!("cannot be worker {index} of {workers}: {rule}")));
        }
        let job = Sha256::digest(format!("{} {workers} {}", env!("CARGO_PKG_VERSION"), job())).into();
        let own = hosts.as_ref().map(|hosts| hosts[index]);
        let mut links = Links::listen(own, (index, workers), job, self.patience)?;
        match self.local {
            Some((_, starter)) if index == 0 => links.spawn(starter)?,
            _ => links.join(hosts.as_ref().unwrap_or(&self.after))?,
        }
        Cluster::new(links).map(Some).map_err(|cause| Diagnostic::general(format!("cannot link the workers: {cause}")))
    }
}

fn hosts(path: &Path) -> Result<Vec<SocketAddr>, Diagnostic> {
    let located = |(line, cause)| Diagnostic::general(format!("{}:{line}: {cause}", path.display()));
    read_hosts(&File::read(path)?.text).map_err(located)
}
