//! What an `unknown` gives a user to work from.

use crate::common::{Scratch, text, verdict_of};
use serde_json::json;

/// A lock beside a count modulo two, which no lemma can relate to the processes that it counts.
const MODEL: &str = "const N = 2; process Pid[N];
var inside: [Pid] bool = false; var taken: bool = false;
var marked: [Pid] bool = false; var odd: bool = false; var alarm: bool = false;
rule enter(p: Pid) when !taken { inside[p] = true; taken = true; }
rule leave(p: Pid) when inside[p] { inside[p] = false; taken = false; }
rule flip(p: Pid) { marked[p] = !marked[p]; odd = !odd; }
rule audit when odd && (forall p: Pid | !marked[p]) { alarm = true; }
invariant mutex: forall p, q: Pid | p != q -> !(inside[p] && inside[q]);
invariant quiet: !alarm;
";
const HINTS: &str = "lemma held: forall p: Pid | inside[p] -> taken;
lemma single: forall p, q: Pid | p != q -> !(marked[p] && marked[q]);
lemma parity: odd -> exists p: Pid | marked[p];
";
const PROVE: [&str; 6] = ["prove", "model.proto", "--engine", "clauses", "--timeout", "4"];

#[test]
fn it_shows_the_step_that_breaks_induction_and_where_each_hint_stands() {
    let scratch = Scratch::new();
    scratch.write("model.proto", [MODEL, HINTS].concat());
    let answer = scratch.json(&PROVE);
    assert_eq!([verdict_of(&answer, "mutex"), verdict_of(&answer, "quiet")], ["proved", "unknown"], "{answer}");
    let step = json!({ "name": "quiet", "status": "open", "before": ["odd"], "rule": "audit", "args": {}, "after": ["alarm"] });
    assert_eq!(answer["open"], json!([step]), "{answer}");
    let hint = |name: &str| answer["hints"].as_array().unwrap().iter().find(|hint| hint["name"] == name).unwrap();
    assert_eq!(hint("held")["status"], "proved");
    assert_eq!(
        [&hint("single")["status"], &hint("single")["n"], &hint("single")["trace"][1]["rule"]],
        [&json!("false"), &json!(2), &json!("flip")]
    );
    assert_eq!([&hint("parity")["status"], &hint("parity")["rule"]], ["open", "flip"], "{answer}");
    assert!(answer["notes"].to_string().contains("Universal lemmas are not enough"), "{answer}");
    crate::schema::conforms(&answer);
}

#[test]
fn the_next_run_starts_from_the_inductive_lemmas_and_an_earlier_proof_stays() {
    let (scratch, sound) = (Scratch::new(), MODEL.replace("alarm = true", "alarm = false"));
    scratch.write("model.proto", MODEL);
    let output = text(&scratch.run(&PROVE).stdout);
    assert!(output.contains("before odd\nstep   audit\nafter  alarm\n"), "{output}");
    assert!(
        !scratch.path("lemmas/model.ron").exists() && scratch.read("lemmas/model.ron.partial").contains("inside[p]")
    );
    assert_eq!(scratch.json(&["check", "model.proto", "lemmas/model.ron.partial"])["verdict"], "rejected");

    let answer = scratch.json(&["prove", "model.proto", "--property", "mutex"]);
    assert_eq!([&answer["verdict"], &answer["statistics"]["engine"]], ["proved", "saved"], "{answer}");
    assert!(!scratch.path("lemmas/model.ron.partial").exists());

    scratch.write("model.proto", sound);
    assert_eq!(scratch.json(&PROVE)["verdict"], "proved");
    let proof = scratch.read("lemmas/model.ron");
    scratch.write("model.proto", MODEL);
    assert_eq!(scratch.json(&PROVE)["verdict"], "unknown");
    assert_eq!(scratch.read("lemmas/model.ron"), proof);
}

#[test]
fn many_lemmas_are_printed_in_groups() {
    let output = Scratch::new().run(&["prove", &crate::common::repository("protocols/german.proto"), "--show-lemmas"]);
    let output = text(&output.stdout);
    let groups: Vec<_> = output.split("About ").skip(1).map(|group| group.split("\n\n").next().unwrap()).collect();
    assert!(groups.len() > 3, "{output}");
    for group in groups {
        let (subject, lemmas) = group.split_once('\n').unwrap();
        assert!(lemmas.lines().all(|lemma| subject.split('.').all(|name| lemma.contains(name))), "{group}");
    }
}

#[test]
fn hints_of_one_name_are_told_apart() {
    let scratch = Scratch::new();
    scratch.write("model.proto", [MODEL, &HINTS.replace("parity", "held")].concat());
    let answer = scratch.json(&PROVE);
    let statuses = ["held", "held #2"]
        .map(|name| &answer["hints"].as_array().unwrap().iter().find(|hint| hint["name"] == name).unwrap()["status"]);
    assert_eq!(statuses, ["proved", "open"], "{answer}");
}

#[test]
fn a_proof_under_the_name_of_a_partial_file_stays() {
    let scratch = Scratch::new();
    scratch.write("model.proto", MODEL);
    for file in ["model.ron.partial", "model.ron"] {
        assert_eq!(
            scratch.json(&["prove", "model.proto", "--property", "mutex", "--lemmas", file])["verdict"],
            "proved"
        );
    }
    assert!(scratch.path("model.ron.partial").exists());
}
