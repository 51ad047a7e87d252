//! The shipped protocols are the ones they claim to be, and have the verdicts they claim.

use crate::common::{self, repository, verdict_of};
use paramcheck::testing::{self, Interpreter, Language, Source};
use serde_json::Value;
use std::collections::HashSet;

fn path(name: &str) -> String {
    repository(&format!("protocols/{name}.proto"))
}

fn run(command: &str, name: &str, options: &[&str]) -> Value {
    common::json(&[&[command, &path(name)], options].concat())
}

/// How many states the reference interpreter reaches with `n` processes.
fn states(name: &str, n: u32) -> usize {
    let mut source = Source::read(path(name).as_ref()).unwrap();
    let model = testing::read(&mut source, Language::Proto, &[("N".into(), n.to_string())], None).unwrap();
    let mut interpreter = Interpreter::new(&model);
    let (mut seen, mut open) = (HashSet::new(), interpreter.initial_states());
    while let Some((_, state)) = open.pop() {
        let state = state.unwrap();
        if !seen.contains(&state) {
            open.extend(interpreter.successors(&state));
            seen.insert(state);
        }
    }
    seen.len()
}

// The counts are Rumur's, for the Murphi models of Chou, Mannava and Park.

#[test]
fn german_has_the_states_of_the_published_model() {
    assert_eq!(states("german", 2), 3390);
    let larger = run("explore", "german", &["-n", "3", "--symmetry", "off", "--por", "off", "--deadlock", "off"]);
    assert_eq!(larger["states"], 58104);
}

#[test]
fn flash_has_the_states_of_the_published_model() {
    assert_eq!(states("flash", 2), 31904);
}

#[test]
fn philosophers_deadlock_unless_one_is_left_handed() {
    let answer = run("explore", "philosophers", &[]);
    assert_eq!(verdict_of(&answer, "deadlock"), "violated");
    assert_eq!(answer["trace"].as_array().unwrap().len(), 3);
    assert_eq!(run("explore", "philosophers", &["-D", "LEFT_HANDED=true"])["verdict"], "holds");
}

#[test]
fn a_process_starves_unless_the_lock_has_a_queue() {
    let answer = run("explore", "starvation", &["--fairness", "weak"]);
    assert_eq!([verdict_of(&answer, "no_starvation"), verdict_of(&answer, "progress")], ["violated", "holds"]);
    assert_eq!(run("explore", "starvation", &["--fairness", "weak", "-D", "QUEUED=true"])["verdict"], "holds");
}

const CORRECT: [&str; 12] = [
    "directory",
    "forwarding",
    "german",
    "german2004",
    "flash",
    "mesi",
    "moesi",
    "lock",
    "szymanski",
    "token",
    "hierarchical",
    "transactions",
];

#[test]
fn each_correct_protocol_is_proved_with_no_tuning() {
    for name in CORRECT {
        // The default time limit would make this a test of the machine's load.
        let answer = run("prove", name, &["--timeout", "900"]);
        assert_eq!(answer["verdict"], "proved", "{answer}");
    }
}

#[test]
fn the_shipped_lemmas_prove_their_protocols() {
    for name in CORRECT {
        let answer = run("check", name, &[&repository(&format!("lemmas/{name}.ron"))]);
        assert_eq!(answer["verdict"], "proved", "{answer}");
    }
}

#[test]
fn each_bug_is_found() {
    for (name, property) in [("german_buggy", "coherence"), ("flash_buggy", "sharer_data")] {
        assert_eq!(verdict_of(&run("prove", name, &[]), property), "violated", "{name}");
    }
}

#[test]
fn the_library_proves_what_the_command_does() {
    let text = std::fs::read_to_string(path("lock")).unwrap();
    assert_eq!(paramcheck::Protocol::read("lock", &text, &[], &[]).unwrap().prove()["verdict"], "proved");
}
