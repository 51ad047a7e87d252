//! z3 and cvc5 confirm the certificates of the shipped protocols, and refute a weakened one.

use crate::common::{Scratch, repository, text};
use std::process::Command;

const SOLVERS: [&[&str]; 2] = [&["z3"], &["cvc5", "--incremental"]];

/// Each solver's answer to each query of the script.
fn answers(script: &str) -> [Vec<String>; 2] {
    let scratch = Scratch::new();
    scratch.write("proof.smt2", script);
    SOLVERS.map(|solver| {
        let output = Command::new(solver[0]).args(&solver[1..]).arg(scratch.path("proof.smt2")).output().unwrap();
        let answers: Vec<_> = text(&output.stdout).lines().map(String::from).collect();
        assert_eq!(answers.len(), script.matches("(check-sat)").count(), "{solver:?}: {answers:?}");
        answers
    })
}

fn certificate(arguments: &[&str]) -> String {
    let scratch = Scratch::new();
    let answer = scratch.json(&[arguments, &["--certificate", "proof.smt2"]].concat());
    assert_eq!(answer["verdict"], "proved", "{arguments:?}: {answer}");
    scratch.read("proof.smt2")
}

fn confirm(arguments: &[&str]) {
    for answers in answers(&certificate(arguments)) {
        assert!(!answers.is_empty() && answers.iter().all(|answer| answer == "unsat"), "{arguments:?}: {answers:?}");
    }
}

#[test]
#[ignore = "needs z3 and cvc5"]
fn every_shipped_proof_is_confirmed() {
    let files: Vec<_> = std::fs::read_dir(repository("lemmas")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(files.len() >= 3);
    for lemmas in files {
        let model = repository(&format!("protocols/{}.proto", lemmas.file_stem().unwrap().display()));
        confirm(&["check", &model, lemmas.to_str().unwrap()]);
    }
}

#[test]
#[ignore = "needs z3 and cvc5"]
fn proofs_of_both_engines_are_confirmed() {
    for name in ["lock", "mesi", "szymanski"] {
        let model = repository(&format!("protocols/{name}.proto"));
        confirm(&["prove", &model, "--engine", "clauses"]);
        confirm(&["prove", &model, "--engine", "views", "--keep-views"]);
    }
}

#[test]
#[ignore = "needs z3 and cvc5"]
fn proofs_of_integers_majorities_and_promela_are_confirmed() {
    for name in ["integers/tickets.proto", "integers/clock.cub", "majorities/election.m", "promela/every_n_owner.pml"] {
        confirm(&["prove", &repository(&format!("tests/models/{name}"))]);
    }
}

#[test]
#[ignore = "needs z3 and cvc5"]
fn without_a_needed_lemma_a_query_is_satisfiable() {
    let script = certificate(&["prove", &repository("protocols/german.proto")]);
    let definition = script.lines().find(|line| line.starts_with("(define-fun lemma.1 ")).unwrap();
    let emptied = format!("{} Bool true)", definition.split_once(" Bool ").unwrap().0);
    for answers in answers(&script.replace(definition, &emptied)) {
        assert!(answers.iter().any(|answer| answer == "sat"), "{answers:?}");
    }
}

#[test]
#[ignore = "needs z3 and cvc5"]
fn proofs_of_progress_are_confirmed() {
    for name in crate::progress::LIVE {
        let (model, lemmas) =
            (repository(&format!("protocols/{name}.proto")), repository(&format!("lemmas/{name}.ron")));
        confirm(&["check", &model, &lemmas, "--liveness", "on", "--deadlock", "on"]);
    }
}

#[test]
#[ignore = "needs z3 and cvc5"]
fn proofs_for_every_size_of_two_types_are_confirmed() {
    let model = |name| repository(&format!("tests/models/wider/{name}"));
    confirm(&["prove", &model("shared_queue.proto")]);
    confirm(&["prove", &model("readers_and_writers.proto")]);
    confirm(&["prove", &model("every_server.m"), "--pid", "Client", "--pid", "Server"]);
}

#[test]
#[ignore = "needs z3 and cvc5"]
fn a_proof_with_counts_is_confirmed() {
    let scratch = Scratch::new();
    scratch.write("pairs.proto", crate::counts::PAIRS);
    confirm(&["prove", scratch.path("pairs.proto").to_str().unwrap()]);
}
