//! Runs the binary as a user would, in a scratch folder.
//!
//! The suite and the model harness each use a part of this, so declare it as `pub mod common;`.

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// A path within the repository, as an argument for the binary.
pub fn repository(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// The answer of `paramcheck ARGUMENTS --json`, run in a folder that is then removed.
pub fn json(arguments: &[&str]) -> Value {
    Scratch::new().json(arguments)
}

/// The verdict on one property of an answer.
pub fn verdict_of<'a>(answer: &'a Value, property: &str) -> &'a str {
    let found = answer["properties"].as_array().into_iter().flatten().find(|found| found["name"] == property);
    found.and_then(|found| found["verdict"].as_str()).unwrap_or_else(|| panic!("no property `{property}` in {answer}"))
}

/// The JSON on standard output, once its verdict is seen to match the exit code.
pub fn answer(output: &Output) -> Value {
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|cause| {
        panic!("no JSON ({cause}), {}:\n{}\n{}", output.status, text(&output.stdout), text(&output.stderr))
    });
    let code = match answer["verdict"].as_str() {
        Some("proved" | "holds" | "bounded" | "simulated") => 0,
        Some("violated" | "rejected" | "vacuous") => 1,
        Some("error") => 2,
        Some("unknown") => 3,
        _ => panic!("no verdict in {answer}"),
    };
    assert_eq!(output.status.code(), Some(code), "{answer}");
    assert!(!text(&output.stderr).contains("panicked at"), "{}", text(&output.stderr));
    answer
}

/// For a run that ends only at its time limit: tries longer and longer limits, in seconds, until the
/// result is `enough`, and gives the last. So a busy machine makes a test slower, and does not fail it.
pub fn given_time<T>(attempt: impl Fn(&str) -> T, enough: impl Fn(&T) -> bool) -> T {
    ["2", "10"].into_iter().map(&attempt).find(enough).unwrap_or_else(|| attempt("60"))
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// A folder that commands run in. It is removed when dropped.
pub struct Scratch(tempfile::TempDir);

impl Default for Scratch {
    fn default() -> Self {
        Self::new()
    }
}

impl Scratch {
    pub fn new() -> Self {
        Scratch(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|cause| panic!("cannot read {name}: {cause}"))
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_paramcheck"));
        command.args(arguments).current_dir(self.0.path()).env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// The answer of `paramcheck ARGUMENTS --json`.
    pub fn json(&self, arguments: &[&str]) -> Value {
        answer(&self.command(arguments).arg("--json").output().unwrap())
    }
}
