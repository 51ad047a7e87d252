//! Connects each pair of workers, within a deadline, and sees that they have the same job.
//!
//! A worker calls those before it and is called by those after it. Nothing is authenticated.

use crate::source::{Diagnostic, Severity};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// A greeting is this, the digest of the job, the sender's index and its port.
const MAGIC: [u8; 10] = *b"paramcheck";
const GREETING: usize = MAGIC.len() + 32 + 1 + 2;
const RETRY: Duration = Duration::from_millis(10);

pub struct Links {
    pub(super) index: usize,
    /// One for each worker but this one.
    pub(super) sockets: Vec<Option<TcpStream>>,
    pub(super) patience: Duration,
    deadline: Instant,
    listener: TcpListener,
    job: [u8; 32],
    children: Vec<Child>,
}

/// One address for each line that has one: `host:port`, or just a port on loopback.
pub fn read_hosts(text: &str) -> Result<Vec<SocketAddr>, (usize, String)> {
    let lines = (1..).zip(text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()));
    let address = |line: &str| match line.parse::<u16>() {
        Ok(port) => Some((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => line.to_socket_addrs().ok()?.next(),
    };
    let read = |(number, line): (usize, &str)| {
        let found = address(line).filter(|address: &SocketAddr| address.port() != 0);
        found.ok_or_else(|| (number, format!("`{line}` is neither a port nor a known `host:port`")))
    };
    lines.filter(|(_, line)| !line.is_empty()).map(read).collect()
}

fn unknown(cause: String) -> Diagnostic {
    Diagnostic { severity: Severity::Unsupported, ..Diagnostic::general(cause) }
}

impl Links {
    /// Starts to listen, at any port of loopback unless there is an address.
    pub fn listen(
        address: Option<SocketAddr>,
        (index, workers): (usize, usize),
        job: [u8; 32],
        patience: Duration,
    ) -> Result<Self, Diagnostic> {
        let address = address.unwrap_or((Ipv4Addr::LOCALHOST, 0).into());
        let listener = TcpListener::bind(address).and_then(|it| it.set_nonblocking(true).map(|()| it));
        let listener = listener.map_err(|cause| Diagnostic::general(format!("cannot listen on {address}: {cause}")))?;
        let (sockets, deadline) = ((0..workers).map(|_| None).collect(), Instant::now() + patience);
        Ok(Links { index, sockets, patience, deadline, listener, job, children: Vec::new() })
    }

    /// Calls the workers before this one, at their addresses, and waits for the others.
    pub fn join(&mut self, addresses: &[SocketAddr]) -> Result<(), Diagnostic> {
        for (worker, address) in addresses.iter().enumerate().take(self.index) {
            let socket = loop {
                match TcpStream::connect_timeout(address, self.time_left(worker)?) {
                    Ok(socket) => break socket,
                    Err(_) => std::thread::sleep(RETRY),
                }
            };
            if self.greet(socket, worker)?.is_none_or(|(index, _)| index != worker) {
                return Err(unknown(format!("worker {worker} did not answer at {address}")));
            }
        }
        while self.awaited().is_some() {
            self.accept()?;
        }
        Ok(())
    }

    /// As worker 0, starts the others. `command` gets the addresses of those before the new one.
    pub fn spawn(&mut self, command: impl Fn(&[SocketAddr]) -> io::Result<Command>) -> Result<(), Diagnostic> {
        let failed = |cause: io::Error| unknown(format!("cannot start a worker: {cause}"));
        let mut addresses = vec![self.listener.local_addr().map_err(failed)?];
        while self.awaited().is_some() {
            let mut command = command(&addresses).map_err(failed)?;
            self.children.push(
                command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map_err(failed)?,
            );
            addresses.push((Ipv4Addr::LOCALHOST, self.accept()?).into());
        }
        Ok(())
    }

    fn awaited(&self) -> Option<usize> {
        (self.index + 1..self.sockets.len()).find(|&worker| self.sockets[worker].is_none())
    }

    fn time_left(&self, awaited: usize) -> Result<Duration, Diagnostic> {
        let left = self.deadline.checked_duration_since(Instant::now()).filter(|left| !left.is_zero());
        left.ok_or_else(|| unknown(format!("worker {awaited} did not start within {} s", self.patience.as_secs())))
    }

    /// Waits for one more worker, and gives its port.
    fn accept(&mut self) -> Result<u16, Diagnostic> {
        let awaited = self.awaited().unwrap_or_default();
        loop {
            self.time_left(awaited)?;
            if let Ok((socket, _)) = self.listener.accept()
                && let Some((_, port)) = self.greet(socket, awaited)?
            {
                return Ok(port);
            }
            for (worker, child) in (1..).zip(&mut self.children) {
                if let Ok(Some(status)) = child.try_wait() {
                    return Err(unknown(format!("worker {worker} ended before the search ({status})")));
                }
            }
            std::thread::sleep(RETRY);
        }
    }

    /// Keeps the socket if a worker is at its other end, and gives that worker's index and port.
    fn greet(&mut self, mut socket: TcpStream, awaited: usize) -> Result<Option<(usize, u16)>, Diagnostic> {
        let (left, mut heard) = (self.time_left(awaited)?, [0; GREETING]);
        let mut talk = || {
            let port = self.listener.local_addr()?.port().to_le_bytes();
            socket.set_nonblocking(false)?;
            socket.set_nodelay(true)?;
            socket.set_read_timeout(Some(left))?;
            socket.write_all(&[&MAGIC[..], &self.job, &[self.index as u8], &port].concat())?;
            socket.read_exact(&mut heard)?;
            socket.set_read_timeout(None)
        };
        if talk().is_err() || !heard.starts_with(&MAGIC) {
            return Ok(None);
        }
        let [.., index, low, high] = heard;
        if heard[MAGIC.len()..GREETING - 3] != self.job {
            let cause = "has a different model, options, number of workers or version of paramcheck";
            return Err(Diagnostic::general(format!("worker {index} {cause}")));
        }
        match self.sockets.get_mut(usize::from(index)) {
            Some(slot @ None) if usize::from(index) != self.index => *slot = Some(socket),
            _ => return Err(Diagnostic::general(format!("two processes claim to be worker {index}"))),
        }
        Ok(Some((index.into(), u16::from_le_bytes([low, high]))))
    }
}

impl Drop for Links {
    fn drop(&mut self) {
        self.sockets.iter().flatten().for_each(|socket| drop(socket.shutdown(std::net::Shutdown::Both)));
        self.children.iter_mut().for_each(|child| drop(child.kill().and_then(|()| child.wait())));
    }
}
