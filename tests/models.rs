//! Runs every model under tests/models against the answers in its opening comment lines.
//!
//! ```text
//! -- expect: prove --engine views => violated n=2 steps=3
//! -- expect: explore -n 2 => error reason~has no initial state
//! ```
//!
//! After the verdict (or several, joined by `|`), `field=value` compares a field of the JSON
//! answer. `steps` is the length of the trace, `bounds.c` reaches into an object, and
//! `properties.NAME` is that property's verdict. `field~text` comes last, and looks for the rest
//! of the line in the field.
//!
//! Each file is a test, named by its path: `cargo test --release --test models promela/` runs a folder.

pub mod common;

use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const EXTENSIONS: [&str; 8] = ["proto", "m", "mur", "murphi", "cub", "pml", "promela", "spin"];

fn models_under(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let is_model =
        |path: &PathBuf| path.extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found == *known));
    paths.flat_map(|path| if path.is_dir() { models_under(&path) } else { vec![path] }).filter(is_model).collect()
}

fn field(answer: &Value, name: &str) -> String {
    let value = match name.split_once('.') {
        None if name == "steps" => answer["trace"].as_array().map(Vec::len).into(),
        None => answer[name].clone(),
        Some(("properties", property)) => common::verdict_of(answer, property).into(),
        Some((object, key)) => answer[object][key].clone(),
    };
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// What is wrong with the answer to one `expect:` line.
fn mismatch(model: &str, expectation: &str) -> Option<String> {
    let Some((command, expected)) = expectation.split_once("=>") else { return Some("the line has no `=>`".into()) };
    let mut arguments: Vec<_> = command.split_whitespace().collect();
    arguments.insert(1, model);
    let answer = common::json(&arguments);
    let (exact, part) = expected.split_once('~').map_or((expected, None), |(exact, part)| (exact, Some(part.trim())));
    let mut words: Vec<_> = exact.split_whitespace().collect();
    let contained = part.is_none_or(|part| field(&answer, words.pop().unwrap()).contains(part));
    let verdict = words[0].split('|').any(|verdict| answer["verdict"] == verdict);
    let figures =
        words[1..].iter().all(|word| word.split_once('=').is_some_and(|(name, value)| field(&answer, name) == value));
    (!(contained && verdict && figures)).then(|| format!("got {answer}"))
}

fn meets_expectations(path: &Path) -> Result<(), Failed> {
    let (model, text) = (path.to_string_lossy(), common::text(&std::fs::read(path)?));
    let lines: Vec<_> = text.lines().filter_map(|line| line.split_once("expect:")).map(|(_, rest)| rest).collect();
    if lines.is_empty() {
        return Err("the model has no `expect:` line".into());
    }
    let lines = lines.into_iter().map(|line| line.trim().trim_end_matches("*)").trim_end_matches("*/"));
    let failures: Vec<_> =
        lines.filter_map(|line| mismatch(&model, line).map(|wrong| format!("{line}\n    {wrong}"))).collect();
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}

fn main() -> ExitCode {
    let folder = PathBuf::from(common::repository("tests/models"));
    let mut models = models_under(&folder);
    models.sort();
    assert!(!models.is_empty(), "no models were found");
    let trials = models.into_iter().map(|path| {
        let name = path.strip_prefix(&folder).unwrap().display().to_string();
        Trial::test(name, move || meets_expectations(&path))
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
