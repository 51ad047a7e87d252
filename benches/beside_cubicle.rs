//! Runs paramcheck beside `cubicle`, from the PATH, and prints a Markdown table.
//!
//! `cargo bench --bench beside_cubicle -- MODEL.cub...`. paramcheck gets no options and no saved
//! lemmas. Times are CPU seconds of the whole process, the least of several runs.

use clap::Parser;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use wait4::Wait4;

#[derive(Parser)]
struct Arguments {
    models: Vec<PathBuf>,
    /// Lines of a model's file name, a tab, and Cubicle's options for it
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/cubicle_options.tsv"))]
    options: PathBuf,
    /// The most seconds of one run
    #[arg(long, default_value_t = 300)]
    cap: u64,
    /// Runs of each tool on each model; a run of over two seconds is not repeated
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

struct Measurement {
    /// `None` without a verdict.
    is_safe: Option<bool>,
    seconds: f64,
    megabytes: f64,
}

/// Whether a tool's output says that the model is safe.
type Verdict = fn(&str) -> Option<bool>;

fn our_verdict(output: &str) -> Option<bool> {
    let answer: serde_json::Value = serde_json::from_str(output).ok()?;
    ["violated", "proved"].iter().position(|&verdict| answer["verdict"] == verdict).map(|position| position == 1)
}

fn their_verdict(output: &str) -> Option<bool> {
    ["UNSAFE", "The system is SAFE"].iter().position(|verdict| output.contains(verdict)).map(|position| position == 1)
}

fn run(command: &[&str], model: &Path, verdict: Verdict, cap: Duration) -> Measurement {
    let scratch = tempfile::tempdir().unwrap();
    let (output, started) = (scratch.path().join("output"), Instant::now());
    let mut child = Command::new(command[0])
        .args(&command[1..])
        .arg(model)
        .current_dir(&scratch)
        .stdout(std::fs::File::create(&output).unwrap())
        .stderr(Stdio::null())
        .spawn()
        .unwrap_or_else(|cause| panic!("cannot run {}: {cause}", command[0]));
    let usage = loop {
        if let Some(ended) = child.try_wait4().unwrap() {
            break ended.rusage;
        } else if started.elapsed() > cap {
            child.kill().unwrap();
            break child.wait4().unwrap().rusage;
        }
        std::thread::sleep(Duration::from_millis(10));
    };
    Measurement {
        is_safe: verdict(&std::fs::read_to_string(output).unwrap()),
        seconds: (usage.utime + usage.stime).as_secs_f64(),
        megabytes: usage.maxrss as f64 / 1e6,
    }
}

fn measure(command: &[&str], model: &Path, verdict: Verdict, arguments: &Arguments) -> Measurement {
    let once = || run(command, model, verdict, Duration::from_secs(arguments.cap));
    let first = once();
    let more = if first.seconds > 2.0 { 0 } else { arguments.runs.saturating_sub(1) };
    (0..more).map(|_| once()).fold(first, |best, next| if next.seconds < best.seconds { next } else { best })
}

impl std::fmt::Display for Measurement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let verdict = self.is_safe.map_or("none", |is_safe| if is_safe { "safe" } else { "unsafe" });
        write!(f, "{verdict} | {:.3} | {:.0}", self.seconds, self.megabytes)
    }
}

fn main() {
    let arguments = Arguments::parse();
    let table = std::fs::read_to_string(&arguments.options).unwrap();
    let options: HashMap<_, _> = table.lines().filter_map(|line| line.split_once('\t')).collect();
    println!("| Model | paramcheck | CPU s | MB | Cubicle | CPU s | MB | Cubicle's options | Speed-up |");
    println!("|---|---|--:|--:|---|--:|--:|---|--:|");
    for model in &arguments.models {
        let (name, path) = (model.file_name().unwrap().to_string_lossy(), model.canonicalize().unwrap());
        let options = options.get(&*name).or(options.get("*")).unwrap_or(&"");
        let ours = measure(&[env!("CARGO_BIN_EXE_paramcheck"), "prove", "--json"], &path, our_verdict, &arguments);
        let theirs: Vec<_> = ["cubicle", "-quiet", "-nocolor"].into_iter().chain(options.split_whitespace()).collect();
        let theirs = measure(&theirs, &path, their_verdict, &arguments);
        let ratio = match (ours.is_safe, theirs.is_safe) {
            (Some(a), Some(b)) if a == b => format!("{:.1}×", theirs.seconds / ours.seconds),
            (Some(_), Some(_)) => "verdicts differ".into(),
            _ => String::new(),
        };
        println!("| {name} | {ours} | {theirs} | `{options}` | {ratio} |");
    }
}
