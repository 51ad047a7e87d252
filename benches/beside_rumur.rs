//! Times `explore` beside Rumur's compiled verifier, whose compile time is not counted.
//!
//! `cargo bench --bench beside_rumur -- [--threads N] MODEL.m ...` prints a Markdown table.
//! It needs `rumur`, a C compiler and GNU time.

mod measure;

use measure::{Measured, measure};
use std::path::Path;

/// The quickest of five runs; a run of over two seconds is not repeated.
fn quickest(folder: &Path, command: &[&str]) -> Measured {
    let first = measure(folder, command);
    let more = (0..if first.elapsed > 2.0 { 0 } else { 4 }).map(|_| measure(folder, command));
    more.fold(first, |best, next| if next.elapsed < best.elapsed { next } else { best })
}

fn main() {
    let mut arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let flag = arguments.iter().position(|argument| argument == "--threads");
    let threads = flag.and_then(|at| arguments.drain(at..at + 2).next_back()).unwrap_or("1".into());
    println!("| Model | Symmetry | Tool | States | Seconds | CPU seconds | Peak MB | Peak bytes a state |");
    println!("|---|---|---|--:|--:|--:|--:|--:|");
    for model in &arguments {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path();
        std::fs::copy(model, folder.join("model.m")).unwrap_or_else(|cause| panic!("cannot read {model}: {cause}"));
        for (symmetry, reduction) in [("off", "off"), ("on", "heuristic")] {
            let flags = ["--threads", &threads, "--deadlock-detection", "off", "--symmetry-reduction", reduction];
            measure(folder, &[&["rumur", "--output", "verifier.c", "model.m"], &flags[..]].concat());
            measure(folder, &["cc", "-std=c11", "-O3", "-march=native", "-o", "verifier", "verifier.c", "-lpthread"]);
            let theirs = quickest(folder, &["./verifier"]);
            let flags = ["--threads", &threads, "--deadlock", "off", "--por", "off", "--symmetry", symmetry];
            let command = [env!("CARGO_BIN_EXE_paramcheck"), "explore", "model.m", "--json"];
            let ours = quickest(folder, &[&command[..], &flags].concat());
            let (before, _) = theirs.printed.rsplit_once(" states,").unwrap();
            let their_states: f64 = before.split_whitespace().last().unwrap().parse().unwrap();
            let our_states =
                serde_json::from_str::<serde_json::Value>(&ours.printed).unwrap()["states"].as_f64().unwrap();
            let name = Path::new(model).file_name().unwrap().display();
            for (tool, states, run) in [("Rumur", their_states, theirs), ("paramcheck", our_states, ours)] {
                let Measured { elapsed, processor, peak, .. } = run;
                println!(
                    "| {name} | {symmetry} | {tool} | {states} | {elapsed:.2} | {processor:.2} | {:.0} | {:.0} |",
                    peak / 1e6,
                    peak / states
                );
            }
        }
    }
}
