//! Partial-order reduction on a ring leader election, beside Spin, whose compile time is not counted.
//!
//! `cargo bench --bench leader -- [NODES ...]` prints a Markdown table; the default is 3 to 6 nodes.
//! It needs `spin`, a C compiler and GNU time.

mod measure;

use measure::{Measured, measure};
use std::path::Path;

/// The seconds that each search may take.
const LIMIT: u32 = 60;

/// Runs a search that may pass its limit.
fn limited(folder: &Path, command: &str) -> Measured {
    measure(folder, &["sh", "-c", &format!("timeout {LIMIT} {command} || true")])
}

fn ours(folder: &Path, defines: &[String], engine: &str, por: &str) -> (Option<u64>, Measured) {
    let flags = format!("--json --threads 1 --memory 2048 --engine {engine} --por {por} {}", defines.join(" "));
    let run = limited(folder, &format!("./paramcheck explore leader.pml {flags}"));
    let answer: serde_json::Value = serde_json::from_str(&run.printed).unwrap_or_default();
    assert!(answer["verdict"] != "violated" && answer["verdict"] != "error", "{answer}");
    (answer["states"].as_u64().filter(|_| answer["verdict"] == "holds"), run)
}

fn spin(folder: &Path, defines: &[String], por: &str) -> (Option<u64>, Measured) {
    let defines: Vec<_> = defines.iter().map(String::as_str).collect();
    measure(folder, &[&["spin"], &defines[..], &["-a", "leader.pml"]].concat());
    let flags = ["cc", "-O2", "-w", "-DSAFETY", "-DMEMLIM=2048", "-o", "pan", "pan.c", "-DNOREDUCE"];
    measure(folder, &flags[..flags.len() - usize::from(por == "on")]);
    let run = limited(folder, "./pan");
    let is_complete = run.printed.contains("errors: 0") && !run.printed.contains("Search not completed");
    let stored = run.printed.split_once(" states, stored").filter(|_| is_complete);
    (stored.and_then(|(before, _)| before.split_whitespace().last()?.parse().ok()), run)
}

fn main() {
    let given: Vec<u8> = std::env::args().skip(1).filter_map(|argument| argument.parse().ok()).collect();
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    std::fs::write(folder.join("leader.pml"), include_str!("leader.pml")).unwrap();
    std::fs::copy(env!("CARGO_BIN_EXE_paramcheck"), folder.join("paramcheck")).unwrap();
    println!("| Nodes | Ids | Search | Reduction | States | Seconds | CPU seconds | Peak MiB |");
    println!("|--:|---|---|---|--:|--:|--:|--:|");
    for nodes in if given.is_empty() { vec![3, 4, 5, 6] } else { given } {
        let defines = [format!("-DNODES={nodes}"), "-DFREE=1".into()];
        for (ids, defines) in [("fixed", &defines[..1]), ("free", &defines[..])] {
            for (search, por) in ["explicit", "symbolic", "Spin"].into_iter().flat_map(|it| [(it, "off"), (it, "on")]) {
                let (states, run) =
                    if search == "Spin" { spin(folder, defines, por) } else { ours(folder, defines, search, por) };
                let states = states.map_or("over a limit".into(), |states| states.to_string());
                let figures = format!("{:.2} | {:.2} | {:.0}", run.elapsed, run.processor, run.peak / 1024.0 / 1024.0);
                println!("| {nodes} | {ids} | {search} | {por} | {states} | {figures} |");
            }
        }
    }
}
