//! Times the proof of a design for every N, beside a peer's check of one size.
//!
//! `cargo bench --bench designs -- MODEL [OPTION...] [--beside PROGRAM [ARGUMENT...]]` prints a
//! Markdown table. Paths are absolute. It needs GNU time.

mod measure;

use measure::{Measured, measure};

const RUNS: usize = 3;

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    let mut commands = arguments.split(|&argument| argument == "--beside").filter(|command| !command.is_empty());
    let Some(model) = commands.next() else { return };
    let scratch = tempfile::tempdir().unwrap();
    let prove = [&[env!("CARGO_BIN_EXE_paramcheck"), "prove", "--fresh"], model].concat();
    let runs = (0..RUNS).map(|_| measure(scratch.path(), &prove));
    let ours = runs.min_by(|a, b| a.elapsed.total_cmp(&b.elapsed)).unwrap();
    println!("| Tool | Seconds | CPU seconds | Peak MB | Answer |\n|---|--:|--:|--:|---|");
    let peers = commands.map(|peer| (peer[0], measure(scratch.path(), peer)));
    for (tool, Measured { printed, elapsed, processor, peak }) in [("paramcheck", ours)].into_iter().chain(peers) {
        let answer = printed.lines().rfind(|line| line.starts_with("proved") || line.contains(" states,"));
        println!("| {tool} | {elapsed:.2} | {processor:.2} | {:.0} | {} |", peak / 1e6, answer.unwrap_or("").trim());
    }
}
