//! Runs the models of one call in parallel, and holds them to the limits.
//!
//! Jobs run on threads of their own and write nothing. The calling thread writes their files, and
//! answers `unknown` for a job that does not stop when told to, so no engine can outstay a limit.

use super::arguments::{Limits, Task};
use super::{files, job};
use crate::budget::{Budget, Progress, STACK_BYTES, Stop};
use crate::driver::outcome::Verdict;
use crate::report::Run;
use crate::source::Diagnostic;
use indicatif::{ProgressBar, ProgressStyle};
use std::io::IsTerminal;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

/// How long a stopped job has to hand in the verdicts so far.
const GRACE: Duration = Duration::from_millis(600);
const INTERNAL_ERROR: &str = "paramcheck failed with an internal error";
const POLL: Duration = Duration::from_millis(5);

/// Runs a command on a thread with room to walk a model.
pub fn with_stack(command: impl FnOnce() -> Option<Verdict> + Send + 'static) -> Option<Verdict> {
    match std::thread::Builder::new().stack_size(STACK_BYTES).spawn(command) {
        Ok(thread) => thread.join().unwrap_or(Some(Verdict::Unknown)),
        Err(cause) => super::refuse(cannot_start(cause), None, false),
    }
}

fn pool(threads: usize) -> rayon::ThreadPoolBuilder {
    rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES)
}

/// Runs one job that has no verdict. It is an error if the job does not stop when told to.
pub fn run_one<T: Send + 'static>(
    limits: &Limits,
    job: impl FnOnce(&Budget) -> T + Send + 'static,
) -> Result<T, Diagnostic> {
    let (budget, spinner) = begin(limits, false)?;
    let ((sender, finished), own) = (mpsc::channel(), budget.child(None));
    rayon::spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(|| job(&own))).ok())));
    let mut result = None;
    receive(&finished, 1, &budget, spinner, |done| result = done);
    let cause = budget.check().map_or_else(|stop| stop.to_string(), |()| INTERNAL_ERROR.into());
    result.ok_or_else(|| Diagnostic::general(cause))
}

/// Takes the results of `open` jobs as they come, for as long as the limits allow.
fn receive<T>(
    finished: &mpsc::Receiver<T>,
    mut open: usize,
    budget: &Budget,
    spinner: Option<ProgressBar>,
    mut take: impl FnMut(T),
) {
    let mut stopped: Option<Instant> = None;
    while open > 0 {
        if let Ok(result) = finished.recv_timeout(POLL) {
            take(result);
            open -= 1;
        }
        match budget.check() {
            Ok(()) => spinner.iter().for_each(ProgressBar::tick),
            Err(Stop::Memory) => break,
            Err(_) if stopped.get_or_insert_with(Instant::now).elapsed() > GRACE => break,
            Err(_) => {}
        }
    }
    spinner.iter().for_each(ProgressBar::finish_and_clear);
}

/// Starts the threads, and gives the budget of the call with its progress bar. Ctrl-C stops it.
/// A command that `asks` questions has no progress bar.
fn begin(limits: &Limits, asks: bool) -> Result<(Budget, Option<ProgressBar>), Diagnostic> {
    let spinner = (!asks && std::io::stderr().is_terminal()).then(spinner);
    let progress = spinner.clone().map(|spinner| -> Progress {
        Arc::new(move |status: &str| spinner.set_message(crate::report::terminal::plain(status)))
    });
    // Each job stops at the limit itself. The call ends when one runs a tenth past it.
    let memory = limits.memory.map(|mebibytes| ((mebibytes as usize) << 20) / 10 * 11);
    let budget = Budget::new(limits.timeout, memory, progress);
    let interrupted = budget.clone();
    keeping_ignored_signals(|| ctrlc::set_handler(move || interrupted.stop(Stop::Interrupted)))
        .map_err(cannot_start)?;
    pool(limits.threads.map_or(0, |threads| threads.get().into())).build_global().map_err(cannot_start)?;
    Ok((budget, spinner))
}

/// A signal that the caller has set to be ignored, as `nohup` does, is still ignored after `install`.
#[cfg(unix)]
fn keeping_ignored_signals<T>(install: impl FnOnce() -> T) -> T {
    // SAFETY: all zeros is a valid `sigaction`, and without a new action the call only fills it in.
    let is_ignored = |&signal: &libc::c_int| unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    };
    let ignored: Vec<_> = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM].into_iter().filter(is_ignored).collect();
    let installed = install();
    for signal in ignored {
        // SAFETY: `SIG_IGN` runs no code.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
    installed
}

#[cfg(not(unix))]
fn keeping_ignored_signals<T>(install: impl FnOnce() -> T) -> T {
    install()
}

/// One run for each model, in the order given.
pub fn run_all(task: &Arc<Task>) -> Result<Vec<Run>, Diagnostic> {
    let (limits, models) = (&task.common().limits, task.models());
    let memory = limits.memory.map(|mebibytes| (mebibytes as usize) << 20);
    let (budget, spinner) = begin(limits, matches!(&**task, Task::Simulate(task) if task.pick))?;
    let finished = start_workers(task, &budget, memory)?;
    let mut runs: Vec<Option<Run>> = models.iter().map(|_| None).collect();
    receive(&finished, models.len(), &budget, spinner, |(index, mut run, outputs)| {
        files::write_outputs(outputs, &mut run);
        runs[index] = Some(run);
    });
    let abandoned =
        |path| Run::unanswered(task.name(), path, budget.check().err().unwrap_or(Stop::Cancelled).to_string());
    Ok(runs.into_iter().zip(models).map(|(run, path)| run.unwrap_or_else(|| abandoned(path))).collect())
}

type Finished = (usize, Run, Vec<files::Output>);

fn start_workers(
    task: &Arc<Task>,
    budget: &Budget,
    memory: Option<usize>,
) -> Result<mpsc::Receiver<Finished>, Diagnostic> {
    let threads = rayon::current_num_threads();
    let workers = threads.min(task.models().len());
    let (sender, finished) = mpsc::channel();
    let next = Arc::new(AtomicUsize::new(0));
    for _ in 0..workers {
        let (task, budget, sender, next) = (task.clone(), budget.clone(), sender.clone(), next.clone());
        let work = move || {
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(path) = task.models().get(index) else { return };
                let unanswered = |cause: String| (Run::unanswered(task.name(), path, cause), Vec::new());
                let (run, outputs) = match budget.check() {
                    Err(stop) => unanswered(stop.to_string()),
                    Ok(()) => catch_unwind(AssertUnwindSafe(|| job::run(&task, path, &budget.narrowed(None, memory))))
                        .unwrap_or_else(|_| unanswered(INTERNAL_ERROR.into())),
                };
                let _ = sender.send((index, run, outputs));
            }
        };
        if workers == 1 {
            rayon::spawn(work);
        } else {
            // In a shared pool, a quick model would wait behind the tasks of a slow one.
            pool(threads.div_ceil(workers)).build().map_err(cannot_start)?.spawn(work);
        }
    }
    Ok(finished)
}

fn cannot_start(cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::general(format!("cannot start a thread: {cause}"))
}

fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}").expect("the template is valid");
    ProgressBar::new_spinner().with_style(style)
}
