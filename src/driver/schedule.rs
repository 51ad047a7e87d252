//! Shares the cores among lanes of work, under one deadline.
//!
//! Each lane has a thread, and the first lane has the caller's. A lane whose turn is over waits at
//! its next poll of the budget, and later goes on from there. So the clock decides how far each
//! lane gets, and never what it does. Nothing else in `prove` reads the clock.

use crate::budget::{Budget, STACK_BYTES, Stop};
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The deadline when the user sets none.
pub const DEFAULT_TIME: Duration = Duration::from_secs(50);
/// How long the first lane runs alone, unless it calls for the others sooner.
const HEAD_START: Duration = Duration::from_secs(1);
/// How long a run goes on at least once its verdict is known, when the user sets no deadline.
const AFTERMATH: Duration = Duration::from_secs(1);
const TURN: Duration = Duration::from_millis(20);

/// What a lane is owed while others want the cores too.
#[derive(Clone, Copy)]
pub struct Share {
    /// Its part of the time is in proportion to this.
    pub weight: u32,
    /// It has all the cores in its turn, not one.
    pub is_parallel: bool,
}

type Job = Box<dyn FnOnce(&Budget) + Send>;

struct Lane {
    share: Share,
    budget: Budget,
    /// Until its first turn.
    job: Option<Job>,
    used: Duration,
    is_running: bool,
    is_over: bool,
}

struct State {
    lanes: Vec<Lane>,
    /// The default deadline. One that the user sets belongs to the budget.
    deadline: Option<Instant>,
    head_start_ends: Instant,
    panic: Option<Box<dyn Any + Send>>,
}

#[derive(Clone)]
pub struct Scheduler {
    budget: Budget,
    began: Instant,
    shared: Arc<(Mutex<State>, Condvar)>,
}

/// Ends every lane, however the caller's own ends.
struct Closing<'a>(&'a Scheduler);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        self.0.budget.stop(Stop::Cancelled);
        self.0.dismiss();
    }
}

impl Scheduler {
    /// Runs `first` as the first lane, with its budget. Lanes that outlast it stop at their next poll.
    pub fn run<T>(limits: &Budget, share: Share, first: impl FnOnce(&Scheduler, &Budget) -> T) -> Result<T, Stop> {
        let (budget, began, left) = (limits.child(None), limits.now(), limits.time_left());
        let own = budget.child(None);
        let state = State {
            lanes: vec![Lane::new(share, own.clone(), None)],
            deadline: left.is_none().then(|| began + DEFAULT_TIME),
            head_start_ends: began + left.map_or(HEAD_START, |left| HEAD_START.min(left / 4)),
            panic: None,
        };
        let scheduler = Scheduler { budget, began, shared: Arc::new((Mutex::new(state), Condvar::new())) };
        let (_closing, keeper, cores) = (Closing(&scheduler), scheduler.clone(), rayon::current_num_threads());
        std::thread::Builder::new().spawn(move || keeper.keep_turns(cores)).map_err(cannot_start)?;
        let result = first(&scheduler, &own);
        let panic = scheduler.state().panic.take();
        panic.map_or(Ok(result), |panic| resume_unwind(panic))
    }

    /// Adds a lane, which ends alone if the process grows past `memory` bytes.
    pub fn add(&self, share: Share, memory: usize, job: impl FnOnce(&Budget) + Send + 'static) {
        let job = move |budget: &Budget| job(&budget.narrowed(None, Some(memory)));
        self.state().lanes.push(Lane::new(share, self.budget.child(None), Some(Box::new(job))));
    }

    /// Ends the head start of the first lane.
    pub fn call_others(&self) {
        self.change(|state| state.head_start_ends = self.began);
    }

    /// Ends every lane but the first.
    pub fn dismiss(&self) {
        self.change(|state| {
            for lane in &mut state.lanes[1..] {
                lane.budget.stop(Stop::Cancelled);
                (lane.job, lane.is_over) = (None, true);
            }
        });
    }

    /// The verdict is known, so the default deadline comes forward: nobody waits long for the rest.
    pub fn wind_down(&self) {
        let now = self.budget.now();
        let soon = now + AFTERMATH + now.saturating_duration_since(self.began) / 4;
        self.change(|state| state.deadline = state.deadline.map(|deadline| deadline.min(soon)));
    }

    /// Ends the first lane, and waits for the others. An error says what cut them short.
    pub fn wait(&self) -> Result<(), Stop> {
        self.change(|state| (state.lanes[0].is_over, state.head_start_ends) = (true, self.began));
        let mut state = self.state();
        while self.budget.stopped().is_none() && state.panic.is_none() && !state.lanes.iter().all(|lane| lane.is_over) {
            state = self.rest(state);
        }
        self.budget.stopped().map_or(Ok(()), Err)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state());
        self.shared.1.notify_all();
    }

    /// Waits for a change, or for the end of the turn.
    fn rest<'a>(&self, state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        self.shared.1.wait_timeout(state, TURN).unwrap_or_else(PoisonError::into_inner).0
    }

    fn keep_turns(&self, cores: usize) {
        let (mut state, mut last) = (self.state(), self.began);
        while self.budget.stopped().is_none() {
            let now = self.budget.now();
            if state.deadline.is_some_and(|deadline| now >= deadline) {
                return self.budget.stop(Stop::Timeout);
            } else if now >= state.head_start_ends {
                deal(&mut state.lanes, cores, now.saturating_duration_since(last));
                for (at, lane) in state.lanes.iter_mut().enumerate() {
                    lane.budget.set_paused(!lane.is_running);
                    if let Some(job) = lane.job.take_if(|_| lane.is_running) {
                        self.begin(at, job, lane.budget.clone());
                    }
                }
            }
            (state, last) = (self.rest(state), now);
        }
    }

    fn begin(&self, at: usize, job: Job, budget: Budget) {
        let scheduler = self.clone();
        let lane = move || {
            let panic = catch_unwind(AssertUnwindSafe(|| job(&budget))).err();
            scheduler.change(|state| (state.lanes[at].is_over, state.panic) = (true, state.panic.take().or(panic)));
        };
        if let Err(cause) = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(lane) {
            self.budget.stop(cannot_start(cause));
        }
    }
}

impl Lane {
    fn new(share: Share, budget: Budget, job: Option<Job>) -> Self {
        Lane { share, budget, job, used: Duration::ZERO, is_running: false, is_over: false }
    }
}

/// Charges the lanes for the turn that has passed, and gives the next to those furthest behind.
fn deal(lanes: &mut [Lane], cores: usize, passed: Duration) {
    for lane in lanes.iter_mut() {
        if std::mem::take(&mut lane.is_running) {
            lane.used += passed;
        }
    }
    let mut waiting: Vec<_> = lanes.iter_mut().filter(|lane| !lane.is_over).collect();
    waiting.sort_by_key(|lane| lane.used / lane.share.weight);
    let mut free = cores;
    for lane in waiting {
        if let Some(left) = free.checked_sub(if lane.share.is_parallel { cores } else { 1 }) {
            (lane.is_running, free) = (true, left);
        }
    }
}

fn cannot_start(cause: std::io::Error) -> Stop {
    Stop::Limit(format!("cannot start a thread: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of 700 turns each lane gets, given its weight and whether it is parallel.
    fn turns(shares: [(u32, bool); 3], cores: usize) -> [u32; 3] {
        let mut lanes =
            shares.map(|(weight, is_parallel)| Lane::new(Share { weight, is_parallel }, Budget::unlimited(), None));
        let mut turns = [0; 3];
        for _ in 0..700 {
            deal(&mut lanes, cores, TURN);
            turns.iter_mut().zip(&lanes).for_each(|(turns, lane)| *turns += u32::from(lane.is_running));
        }
        turns
    }

    #[test]
    fn turns_follow_the_weights() {
        let serial = [(4, false), (2, false), (1, false)];
        assert_eq!(turns(serial, 1), [400, 200, 100]);
        assert_eq!(turns(serial, 2), [700, 467, 233]);
        assert_eq!(turns(serial, 3), [700; 3]);
    }

    #[test]
    fn a_parallel_lane_has_its_turns_alone() {
        let [first, second, third] = turns([(4, true), (2, false), (1, false)], 2);
        assert_eq!((first + second, second), (700, third));
        assert!(first > 400, "{first}");
    }

    #[test]
    fn lanes_that_wait_for_each_other_both_end_on_one_core() {
        use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        let (share, count) = (Share { weight: 1, is_parallel: false }, Arc::new(AtomicU32::new(0)));
        let alternate = |parity: u32| {
            let count = count.clone();
            move |budget: &Budget| {
                for expected in [parity, parity + 2] {
                    while budget.check().is_ok()
                        && count.compare_exchange(expected, expected + 1, SeqCst, SeqCst).is_err()
                    {}
                }
            }
        };
        let run = || {
            Scheduler::run(&Budget::unlimited(), share, |scheduler, budget| {
                scheduler.add(share, usize::MAX, alternate(1));
                scheduler.call_others();
                alternate(0)(budget);
                scheduler.wait()
            })
        };
        assert_eq!(rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(run), Ok(Ok(())));
        assert_eq!(count.load(SeqCst), 4);
    }
}
