//! Limits on time and memory, cancellation, pauses, and progress.
//!
//! Engines poll [`Budget::check`], which costs a few atomic loads. A watchdog thread reads the
//! clock and the resident size, so no engine has to. A poll is also where a search waits while it
//! is paused, so any engine can be paused and resumed without knowing of it.

use crate::source::{Diagnostic, Severity};
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// The stack of every thread that walks a model: enough for the nesting limits.
pub const STACK_BYTES: usize = 256 << 20;
const POLL: Duration = Duration::from_millis(5);
/// How long a paused search sleeps before it looks again.
const NAP: Duration = Duration::from_millis(1);

/// Why a search ended before it had an answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Timeout,
    Memory,
    /// A signal arrived.
    Interrupted,
    /// Another search answered first.
    Cancelled,
    /// A limit of the engine itself, in words.
    Limit(String),
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Stop::Timeout => "the time limit was reached",
            Stop::Memory => "the memory limit was reached",
            Stop::Interrupted => "interrupted by a signal",
            Stop::Cancelled => "the search was cancelled",
            Stop::Limit(limit) => limit,
        })
    }
}

/// A search that was stopped gives `unknown`.
impl From<Stop> for Diagnostic {
    fn from(stop: Stop) -> Self {
        Diagnostic { severity: Severity::Unsupported, ..Diagnostic::general(stop.to_string()) }
    }
}

/// Receives one-line status messages.
pub type Progress = Arc<dyn Fn(&str) + Send + Sync>;

/// Tells the time, in place of the system's clock.
pub type Clock = Arc<dyn Fn() -> Instant + Send + Sync>;

#[derive(Default)]
struct Shared {
    stop: OnceLock<Stop>,
    paused: AtomicBool,
    parent: Option<Budget>,
    deadline: Option<Instant>,
    memory: Option<usize>,
    progress: Option<Progress>,
    clock: Option<Clock>,
}

impl Shared {
    fn now(&self) -> Instant {
        self.clock.as_ref().map_or_else(Instant::now, |clock| clock())
    }
}

/// A handle on the limits of one search. Clones share their state.
#[derive(Clone)]
pub struct Budget(Arc<Shared>);

impl Budget {
    pub fn unlimited() -> Self {
        Self::new(None, None, None)
    }

    /// A budget of `time` from now and of `memory` resident bytes for the whole process.
    pub fn new(time: Option<Duration>, memory: Option<usize>, progress: Option<Progress>) -> Self {
        Self::start(Shared { memory, progress, ..Shared::default() }, time)
    }

    /// A budget of `time` by `clock`, which every poll reads: a test can end it at any one of them.
    pub fn with_clock(time: Duration, clock: Clock) -> Self {
        Self::start(Shared { clock: Some(clock), ..Shared::default() }, Some(time))
    }

    /// A budget that ends with this one, after `time`, or when it alone is stopped.
    pub fn child(&self, time: Option<Duration>) -> Self {
        self.narrowed(time, None)
    }

    /// As [`Budget::child`], with a memory limit of its own.
    pub fn narrowed(&self, time: Option<Duration>, memory: Option<usize>) -> Self {
        Self::start(Shared { memory, ..self.heir() }, time)
    }

    /// As [`Budget::child`], whose status lines are reworded, or else dropped.
    pub fn rewording(
        &self,
        time: Option<Duration>,
        reword: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        let reworded =
            |show: Progress| -> Progress { Arc::new(move |status| reword(status).iter().for_each(|line| show(line))) };
        Self::start(Shared { progress: self.0.progress.clone().map(reworded), ..self.heir() }, time)
    }

    fn heir(&self) -> Shared {
        let (progress, clock) = (self.0.progress.clone(), self.0.clock.clone());
        Shared { parent: Some(self.clone()), progress, clock, ..Shared::default() }
    }

    fn start(mut shared: Shared, time: Option<Duration>) -> Self {
        shared.deadline = time.and_then(|time| shared.now().checked_add(time));
        let budget = Budget(Arc::new(shared));
        if budget.0.deadline.is_some() || budget.0.memory.is_some() {
            let watched = Arc::downgrade(&budget.0);
            std::thread::spawn(move || {
                while watched.upgrade().is_some_and(|shared| Budget(shared).watch()) {
                    std::thread::sleep(POLL);
                }
            });
        }
        budget
    }

    /// One round of the watchdog; false once there is nothing left to watch.
    fn watch(&self) -> bool {
        if self.0.deadline.is_some_and(|deadline| self.now() >= deadline) {
            self.stop(Stop::Timeout);
        } else if self.0.memory.is_some_and(|limit| resident_bytes() > limit) {
            self.stop(Stop::Memory);
        }
        self.stopped().is_none()
    }

    pub fn now(&self) -> Instant {
        self.0.now()
    }

    /// Ends every search that uses this budget or a child of it.
    pub fn stop(&self, why: Stop) {
        let _ = self.0.stop.set(why);
    }

    /// Holds every search that uses this budget or a child of it at its next poll, or lets them go on.
    pub fn set_paused(&self, paused: bool) {
        self.0.paused.store(paused, Relaxed);
    }

    /// This budget and those that it is a child of.
    fn lineage(&self) -> impl Iterator<Item = &Budget> {
        std::iter::successors(Some(self), |budget| budget.0.parent.as_ref())
    }

    /// Why the budget has ended, if it has. This never waits.
    pub fn stopped(&self) -> Option<Stop> {
        self.lineage().filter_map(|budget| budget.0.stop.get()).last().cloned()
    }

    /// Whether the search may go on. While the budget is paused, this waits.
    #[inline]
    pub fn check(&self) -> Result<(), Stop> {
        let is_quiet = |Budget(shared): &Budget| shared.stop.get().is_none() && !shared.paused.load(Relaxed);
        if self.0.clock.is_none() && self.lineage().all(is_quiet) { Ok(()) } else { self.attend() }
    }

    #[cold]
    fn attend(&self) -> Result<(), Stop> {
        if self.0.clock.is_some() && self.time_left() == Some(Duration::ZERO) {
            self.lineage().for_each(|budget| _ = budget.watch());
        }
        while self.stopped().is_none() && self.lineage().any(|budget| budget.0.paused.load(Relaxed)) {
            std::thread::sleep(NAP);
        }
        self.stopped().map_or(Ok(()), Err)
    }

    /// Runs a job that may not poll for minutes, on a thread of its own. If the budget ends first,
    /// the job is left behind to stop at its next poll.
    pub fn detached<T: Send + 'static>(&self, job: impl FnOnce(&Budget) -> T + Send + 'static) -> Result<T, Stop> {
        let ((sender, finished), own) = (mpsc::channel(), self.clone());
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || drop(sender.send(job(&own))));
        let thread = thread.map_err(|cause| Stop::Limit(format!("cannot start a thread: {cause}")))?;
        loop {
            match finished.recv_timeout(POLL) {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Timeout) => self.check()?,
                Err(RecvTimeoutError::Disconnected) => {
                    std::panic::resume_unwind(thread.join().expect_err("only a panic leaves no result"))
                }
            }
        }
    }

    pub fn time_left(&self) -> Option<Duration> {
        let own = self.0.deadline.map(|deadline| deadline.saturating_duration_since(self.now()));
        own.into_iter().chain(self.0.parent.as_ref().and_then(Budget::time_left)).min()
    }

    /// The limit on resident bytes, for engines that size their tables up front.
    pub fn memory(&self) -> Option<usize> {
        self.0.memory.into_iter().chain(self.0.parent.as_ref().and_then(Budget::memory)).min()
    }

    /// Refuses an allocation of `bytes` that would pass the memory limit.
    pub fn reserve(&self, bytes: usize) -> Result<(), Stop> {
        match self.memory() {
            Some(limit) if resident_bytes().saturating_add(bytes) > limit => Err(Stop::Memory),
            _ => Ok(()),
        }
    }

    /// Shows a status line; `message` runs only when someone is watching.
    pub fn progress(&self, message: impl FnOnce() -> String) {
        if let Some(progress) = &self.0.progress {
            progress(&message());
        }
    }
}

/// Looks at the memory after each mebibyte written, for a loop that can fill several between two
/// rounds of the watchdog.
#[derive(Default)]
pub struct Meter(usize);

impl Meter {
    #[inline]
    pub fn wrote(&mut self, words: &[u64], budget: &Budget) {
        self.0 += size_of_val(words);
        if self.0 >= 1 << 20 {
            self.0 = 0;
            budget.reserve(0).unwrap_or_else(|why| budget.stop(why));
        }
    }
}

fn resident_bytes() -> usize {
    memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem)
}

impl cadical::Callbacks for Budget {
    fn terminate(&mut self) -> bool {
        self.check().is_err()
    }
}
