//! The command line, and with it all terminal and file output.

mod arguments;
mod choices;
mod exploration;
mod files;
mod job;
mod manual;
mod pick;
mod supervise;

use crate::budget::Budget;
use crate::driver;
use crate::driver::outcome::Verdict;
use crate::evidence::LemmaFile;
use crate::report::{self, terminal};
use crate::source::{Diagnostic, Source};
use arguments::{Abstract, Arguments, Command, Reading, Target, Task};
use clap::CommandFactory;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

/// Runs the command that the process's arguments give.
pub fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    let json = words.iter().any(|word| word == "--json");
    let verdict = match Arguments::read(words) {
        Ok(arguments) => run(arguments),
        Err(usage) => {
            let _ = usage.print();
            if json && usage.use_stderr() {
                let text = usage.to_string();
                let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
                print(&report::json::refusal(&cause.split_whitespace().collect::<Vec<_>>().join(" ")));
            }
            usage.use_stderr().then_some(Verdict::Error)
        }
    };
    verdict.map_or(ExitCode::SUCCESS, |verdict| verdict.exit_code().into())
}

/// The verdict that decides the exit code; a command that only prints has none when it succeeds.
fn run(Arguments { json, command }: Arguments) -> Option<Verdict> {
    match command {
        Command::Verify(task) => {
            supervise::with_stack(move || verify(task.into(), json).unwrap_or_else(|cause| refuse(cause, None, json)))
        }
        Command::Abstract(task) => supervise::with_stack(move || abstracted(task, json)),
        Command::Convert { model, to, lemmas, no_temporal, reading } => {
            supervise::with_stack(move || convert(&model, to, lemmas.as_deref(), no_temporal, &reading, json))
        }
        Command::Lsp { client, .. } => supervise::with_stack(move || match crate::lsp::serve(client) {
            // The protocol asks for exit code 1 when no shutdown came first.
            Ok(was_shut_down) => (!was_shut_down).then_some(Verdict::Rejected),
            Err(cause) => refuse(Diagnostic::general(cause.to_string()), None, false),
        }),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "paramcheck", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
        Command::Man => print(&manual::page(Arguments::command())),
    }
}

fn verify(task: Arc<Task>, json: bool) -> Result<Option<Verdict>, Diagnostic> {
    files::check_destinations(&task)?;
    let mut runs = supervise::run_all(&task)?;
    if let Some(path) = &task.common().vcd
        && let Some(text) = report::vcd::document(&runs[0])
    {
        files::write_outputs(vec![files::Output { kind: "waveform", path: path.clone(), text }], &mut runs[0]);
    }
    if let Some(path) = &task.common().report {
        files::write_report(path, report::html::document(&runs), &mut runs);
    }
    if let Some(path) = &task.common().junit {
        files::write_report(path, report::junit::document(&runs), &mut runs);
    }
    let show_lemmas = matches!(&*task, Task::Prove(prove) if prove.show_lemmas);
    runs.iter().for_each(|run| complain(&terminal::diagnostics(run)));
    let printed = if json {
        print(&report::json::document(&runs))
    } else {
        delivered(anstream::stdout().lock().write_all(terminal::answers(&runs, show_lemmas).as_bytes()))
    };
    let verdict = runs.iter().map(|run| run.outcome.verdict()).chain(printed).reduce(Verdict::worst);
    // Freeing a large proof takes longer than ending the process.
    std::mem::forget(runs);
    Ok(verdict)
}

fn convert(
    path: &Path,
    to: Target,
    lemmas: Option<&Path>,
    no_temporal: bool,
    reading: &Reading,
    json: bool,
) -> Option<Verdict> {
    let mut source = Source::new(path, "");
    let text = job::read(&mut source, reading).and_then(|mut model| {
        if let Some(path) = lemmas {
            let saved = Source::read(path)?;
            let file = LemmaFile::parse(saved.main()).map_err(|cause| Diagnostic::general(cause.located(&saved)))?;
            model = driver::convert::with_lemmas(&model, &mut source, &reading.defines, &file, &Budget::unlimited())?;
        }
        if no_temporal {
            driver::convert::drop_temporal(&mut model);
        }
        driver::convert::check_portable(&model)?;
        driver::convert::name_processes(&mut model);
        match to {
            Target::Proto => crate::convert::to_proto(&model),
            Target::Murphi => crate::convert::to_murphi(&model),
        }
    });
    match text {
        Ok(text) => print(&text),
        Err(cause) => refuse(cause, Some(source), json),
    }
}

fn abstracted(Abstract { model, keep, selection, reading, limits }: Abstract, json: bool) -> Option<Verdict> {
    let mut source = Source::new(model, "");
    let texts = job::read(&mut source, &reading).and_then(|model| {
        let properties = job::selected(&model, &selection)?;
        supervise::run_one(&limits, move |budget| {
            let abstracted = driver::abstraction::abstracted(&model, &properties, &keep, budget)?;
            let text = crate::convert::to_proto(&crate::convert::without_unused_types(&abstracted.model))?;
            Ok((text, report::abstraction::summary(&abstracted)))
        })?
    });
    match texts {
        Ok((text, summary)) => (complain(&summary), print(&text)).1,
        Err(cause) => refuse(cause, Some(source), json),
    }
}

/// Ends a command that has no answer for any model.
fn refuse(cause: Diagnostic, source: Option<Source>, json: bool) -> Option<Verdict> {
    let source = source.unwrap_or_else(|| Source::new("", ""));
    complain(&terminal::diagnostic(&Diagnostic { severity: crate::source::Severity::Error, ..cause.clone() }, &source));
    if json {
        print(&report::json::refusal(&cause.located(&source)));
    }
    Some(Verdict::Error)
}

/// Writes text to standard output as it is; `error` when that fails.
fn print(text: &str) -> Option<Verdict> {
    delivered(io::stdout().write_all(text.as_bytes()))
}

/// A reader that closes the pipe has all it wants, so that alone leaves the exit code as it is.
fn delivered(written: io::Result<()>) -> Option<Verdict> {
    let cause = written.and_then(|()| io::stdout().flush()).err()?;
    (cause.kind() != io::ErrorKind::BrokenPipe).then(|| {
        complain(&format!("error: cannot write to standard output: {cause}\n"));
        Verdict::Error
    })
}

fn complain(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}
