//! Worker processes that work in rounds, over timely dataflow.
//!
//! In a round each worker posts a letter to every worker, and gets theirs. A round is one epoch of
//! a dataflow, whose progress tracking says when all letters are in. Timely assumes that no worker
//! fails, so it runs on a thread of its own, and [`Cluster::round`] waits only until a deadline.

mod link;

pub use link::{Links, read_hosts};

use crate::budget::Stop;
use std::cell::RefCell;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::rc::Rc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use timely::communication::allocator::zero_copy::{initialize::initialize_networking_from_sockets, stream::Stream};
use timely::communication::allocator::{Allocator, ProcessBuilder};
use timely::dataflow::operators::{Exchange, Input, Inspect, Probe};
use timely::dataflow::{InputHandle, ProbeHandle};

/// How often the dataflow's thread looks whether a worker was lost.
const POLL: Duration = Duration::from_millis(20);

/// Its round, its receiver, its sender and its words.
type Letter = (u64, usize, usize, Vec<u64>);
/// The words for each worker, or from each.
pub type Mail = Vec<Vec<u64>>;
/// The first thing that went wrong, after which no round ends.
type Failure = Arc<OnceLock<String>>;

pub struct Cluster {
    links: Links,
    outgoing: Sender<Mail>,
    incoming: Mutex<Receiver<Mail>>,
    failure: Failure,
}

impl Cluster {
    pub fn new(links: Links) -> io::Result<Self> {
        let (failure, index) = (Failure::default(), links.index);
        let watch = |(worker, socket): (usize, &Option<TcpStream>)| {
            let watched = |socket| Watched { socket, worker, failure: failure.clone() };
            socket.as_ref().map(|socket| socket.try_clone().map(watched)).transpose()
        };
        let sockets = links.sockets.iter().enumerate().map(watch).collect::<io::Result<_>>()?;
        let ((outgoing, posted), (delivered, incoming), seen) = (channel(), channel(), failure.clone());
        std::thread::Builder::new().spawn(move || {
            if let Err(cause) = run_dataflow(sockets, index, &posted, &delivered, &seen) {
                seen.get_or_init(|| format!("the workers cannot communicate: {cause}"));
            }
        })?;
        Ok(Cluster { links, outgoing, incoming: Mutex::new(incoming), failure })
    }

    pub fn index(&self) -> usize {
        self.links.index
    }

    pub fn workers(&self) -> usize {
        self.links.sockets.len()
    }

    pub fn round(&self, mail: Mail) -> Result<Mail, Stop> {
        let incoming = self.incoming.lock().expect("no round panics");
        let is_posted = self.failure.get().is_none() && self.outgoing.send(mail).is_ok();
        is_posted.then(|| incoming.recv_timeout(self.links.patience).ok()).flatten().ok_or_else(|| {
            let silence = || format!("a worker did not answer within {} s", self.links.patience.as_secs());
            Stop::Limit(self.failure.get_or_init(silence).clone())
        })
    }

    /// Tells every worker the same thing, and gives what each said.
    pub fn share<T: serde::Serialize + serde::de::DeserializeOwned>(&self, own: &T) -> Result<Vec<T>, Stop> {
        let words = serde_json::to_vec(own).expect("it is plain data").into_iter().map(u64::from).collect();
        let read = |words: Vec<u64>| serde_json::from_slice(&words.iter().map(|&it| it as u8).collect::<Vec<_>>());
        let all = self.round(vec![words; self.workers()])?.into_iter().map(read).collect::<Result<_, _>>();
        all.map_err(|_| Stop::Limit(self.failure.get_or_init(|| "the workers are out of step".into()).clone()))
    }
}

impl Drop for Cluster {
    /// Whoever ends one more round knows that all have ended the one before, and so may leave.
    fn drop(&mut self) {
        let _ = self.round(vec![Vec::new(); self.workers()]);
    }
}

fn run_dataflow(
    sockets: Vec<Option<Watched>>,
    index: usize,
    posted: &Receiver<Mail>,
    delivered: &Sender<Mail>,
    failure: &Failure,
) -> io::Result<()> {
    let (hooks, workers) = (timely::communication::Hooks::default(), sockets.len());
    let threads = ProcessBuilder::new_typed_vector(1, hooks.refill.clone(), None);
    let (mut builders, guard) = initialize_networking_from_sockets(threads, sockets, index, 1, hooks)?;
    // Dropping the guard would wait for the threads that serve lost workers.
    std::mem::forget(guard);
    let allocator = Allocator::Tcp(builders.remove(0).build());
    let mut worker = timely::worker::Worker::new(timely::WorkerConfig::default(), allocator, None);
    let (mut input, probe, inbox) =
        (InputHandle::new(), ProbeHandle::new(), Rc::new(RefCell::new(Vec::<Letter>::new())));
    worker.dataflow::<u64, _, _>(|scope| {
        let (letters, inbox) = (scope.input_from(&mut input).container::<Vec<Letter>>(), inbox.clone());
        let routed = letters.exchange(|letter: &Letter| letter.1 as u64);
        routed.inspect(move |letter: &Letter| inbox.borrow_mut().push(letter.clone())).probe_with(&probe);
    });
    for (round, mail) in (0..).zip(posted) {
        mail.into_iter().enumerate().for_each(|(receiver, words)| input.send((round, receiver, index, words)));
        input.advance_to(round + 1);
        while probe.less_than(input.time()) {
            if failure.get().is_some() {
                return Ok(());
            }
            worker.step_or_park(Some(POLL));
        }
        let mut letters: Vec<_> = inbox.borrow_mut().extract_if(.., |letter| letter.0 == round).collect();
        letters.sort_by_key(|letter| letter.2);
        // A worker that has left no longer holds a round back.
        if !letters.iter().map(|letter| letter.2).eq(0..workers) {
            return Err(io::Error::other("a worker has left"));
        }
        let _ = delivered.send(letters.into_iter().map(|letter| letter.3).collect());
    }
    Ok(())
}

/// A socket that records its failure, and then blocks. Timely would panic if it saw the error.
struct Watched {
    socket: TcpStream,
    worker: usize,
    failure: Failure,
}

impl Watched {
    fn unless_lost(&self, count: io::Result<usize>, wanted: usize) -> io::Result<usize> {
        if let Ok(count) = count
            && (count > 0 || wanted == 0)
        {
            return Ok(count);
        }
        self.failure.get_or_init(|| format!("worker {} was lost", self.worker));
        loop {
            std::thread::park();
        }
    }
}

fn uninterrupted(mut transfer: impl FnMut() -> io::Result<usize>) -> io::Result<usize> {
    loop {
        match transfer() {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.unless_lost(uninterrupted(|| (&self.socket).read(buffer)), buffer.len())
    }
}

impl Write for Watched {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unless_lost(uninterrupted(|| (&self.socket).write(bytes)), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.socket.flush()
    }
}

impl Stream for Watched {
    fn try_clone(&self) -> io::Result<Self> {
        Ok(Watched { socket: self.socket.try_clone()?, worker: self.worker, failure: self.failure.clone() })
    }

    fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.socket.set_nonblocking(nonblocking)
    }

    fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.unless_lost(self.socket.shutdown(how).map(|()| 0), 0).map(drop)
    }
}
