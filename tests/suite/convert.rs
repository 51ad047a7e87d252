//! A converted model has the verdict, the states and the shortest trace of the original.

use crate::common::{self, Scratch, repository, text};
use serde_json::{Value, json};
use std::path::PathBuf;

fn files(folder: &str) -> Vec<String> {
    let mut paths: Vec<PathBuf> = std::fs::read_dir(repository(folder)).unwrap().map(|e| e.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension != "ron"));
    paths.sort();
    paths.iter().map(|path| path.to_str().unwrap().to_string()).collect()
}

/// Converts a model to a file in the scratch folder, and returns its name.
fn convert(scratch: &Scratch, model: &str, to: &str) -> String {
    let output = scratch.run(&["convert", model, "--to", to]);
    assert!(output.status.success(), "{model} to {to}: {}", text(&output.stderr));
    let name = format!("converted.{to}");
    scratch.write(&name, output.stdout);
    name
}

fn explored(scratch: &Scratch, model: &str, deadlock: &str) -> Value {
    let answer = scratch.json(&["explore", model, "--symmetry", "off", "--por", "off", "--deadlock", deadlock]);
    match answer["verdict"].as_str() {
        Some("holds") => json!({"states": answer["states"]}),
        Some("violated") => json!({"steps": answer["trace"].as_array().map(Vec::len)}),
        _ => panic!("{model}: {answer}"),
    }
}

/// Takes a model to each language, and from there to the other.
fn assert_round_trips(model: &str) {
    let scratch = Scratch::new();
    let expected = ["on", "off"].map(|deadlock| explored(&scratch, model, deadlock));
    for route in [["proto", "murphi"], ["murphi", "proto"]] {
        let mut current = model.to_string();
        for to in route {
            current = convert(&scratch, &current, to);
            let found = ["on", "off"].map(|deadlock| explored(&scratch, &current, deadlock));
            assert_eq!(found, expected, "{model} by {route:?}:\n{}", scratch.read(&current));
        }
    }
}

#[test]
fn murphi_models() {
    files("tests/models/murphi")
        .iter()
        .filter(|path| !path.ends_with("open_constant.m") && !path.ends_with("scratch_leaks.m"))
        .for_each(|path| assert_round_trips(path));
}

#[test]
fn what_murphi_has_no_word_for() {
    files("tests/models/convert").iter().for_each(|path| assert_round_trips(path));
}

#[test]
fn shipped_protocols() {
    for name in ["german", "mesi", "lock", "szymanski", "token"] {
        assert_round_trips(&repository(&format!("protocols/{name}.proto")));
    }
}

#[test]
fn a_converted_model_is_proved_for_every_size() {
    let scratch = Scratch::new();
    for (model, to) in [("protocols/german.proto", "murphi"), ("tests/fuzz/seeds/lock.m", "proto")] {
        let converted = convert(&scratch, &repository(model), to);
        assert_eq!(scratch.json(&["prove", &converted])["verdict"], "proved", "{model}");
    }
}

#[test]
fn valid_ends_stay_apart_from_deadlocks() {
    let scratch = Scratch::new();
    for (rest, verdict) in
        [("terminal x;", "holds"), ("terminal !x;", "violated"), ("terminal false; rule idle {}", "holds")]
    {
        scratch.write("model.proto", format!("var x: bool = false; rule set when !x {{ x = true; }} {rest}"));
        for model in ["model.proto".into(), convert(&scratch, "model.proto", "murphi")] {
            assert_eq!(scratch.json(&["explore", &model])["verdict"], verdict, "{model}: {rest}");
        }
    }
}

#[test]
fn a_union_with_one_live_member_is_not_printed() {
    let scratch = Scratch::new();
    let model = "type P: scalarset(2); A: union {P, enum {Other}}; var owner: A;
        ruleset p: P do startstate owner := p; end; rule owner != p ==> owner := p; end; end;";
    scratch.write("model.m", model);
    let converted = convert(&scratch, "model.m", "murphi");
    assert!(!scratch.read(&converted).contains("union"));
    assert_eq!(explored(&scratch, &converted, "on"), json!({"states": 2}));
}

#[test]
fn refusals_say_what_and_where() {
    let scratch = Scratch::new();
    for (line, cause) in [
        ("temporal t: always(x[0]);", "a temporal property"),
        ("rule r { for i: 0..1 { x[i] = any; } }", "a free choice inside a loop"),
        ("var n: int = 0; rule r { n = any; }", "an unbounded integer"),
        ("var m: multiset[2] of bool; rule r { for i in slots(m) { x[0] = x[0] || m[i]; } }", "a loop over a multiset"),
    ] {
        scratch.write("model.proto", format!("var x: [0..1] bool = true;\n{line}"));
        let answer = scratch.json(&["convert", "model.proto", "--to", "murphi"]);
        let reason = answer["reason"].as_str().unwrap();
        assert!(reason.starts_with("model.proto:2:") && reason.contains(cause), "{answer}");
    }
}

#[test]
fn lemmas_become_invariants() {
    let (scratch, model) = (Scratch::new(), repository("tests/fuzz/seeds/lock.m"));
    let lemmas = repository("tests/fuzz/seeds/lock.ron");
    for to in ["murphi", "proto"] {
        let name = format!("with_lemmas.{to}");
        scratch.write(&name, scratch.run(&["convert", &model, "--to", to, "--lemmas", &lemmas]).stdout);
        assert_eq!(common::verdict_of(&scratch.json(&["explore", &name]), "lemma_1"), "holds");
    }
    let other = repository("protocols/mesi.proto");
    let answer = scratch.json(&["convert", &other, "--to", "murphi", "--lemmas", &lemmas]);
    assert!(answer["reason"].as_str().unwrap().contains("does not fit the model"), "{answer}");
}

#[test]
fn lemmas_about_two_addresses_can_be_pasted_into_murphi() {
    let scratch = common::Scratch::new();
    scratch.write(
        "model.m",
        "const N: 2; type P: scalarset(N); A: scalarset(2);
         var busy: array [P] of boolean; holds: array [P] of array [A] of boolean;
         startstate for p: P do busy[p] := false; for a: A do holds[p][a] := false; end; end; end;
         ruleset p: P; a: A do
           rule !busy[p] ==> begin busy[p] := true; holds[p][a] := true; end;
           rule holds[p][a] ==> begin busy[p] := false; holds[p][a] := false; end;
         end;
         invariant forall p: P do forall a: A do holds[p][a] -> busy[p] end end;",
    );
    assert_eq!(scratch.json(&["prove", "model.m", "--pid", "P"])["verdict"], "proved");
    let output = scratch.run(&["convert", "model.m", "--pid", "P", "--to", "murphi", "--lemmas", "lemmas/model.ron"]);
    assert!(common::text(&output.stdout).contains("A_2"), "{}", common::text(&output.stderr));
    scratch.write("pasted.m", output.stdout);
    assert_eq!(scratch.json(&["explore", "pasted.m"])["verdict"], "holds");
}
