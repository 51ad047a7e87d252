//! `simulate`: seeded runs, picked runs, and their saved traces.

use crate::common::{Scratch, repository};
use serde_json::{Value, json};

fn rules(answer: &Value) -> Vec<&str> {
    answer["trace"].as_array().unwrap().iter().map(|step| step["rule"].as_str().unwrap()).collect()
}

#[test]
fn a_seed_gives_one_run_which_replays() {
    let (folder, model) = (Scratch::new(), repository("protocols/german.proto"));
    let run =
        |seed| folder.json(&["simulate", &model, "-n", "3", "--steps", "40", "--seed", seed, "--trace", "run.ron"]);
    let (other, first, again) = (run("2"), run("1"), run("1"));
    assert_eq!((&first["verdict"], rules(&first).len()), (&json!("simulated"), 40));
    assert!(first == again && first["trace"] != other["trace"]);
    let replayed = folder.json(&["replay", &model, "run.ron"]);
    assert_eq!((&replayed["verdict"], &replayed["trace"]), (&first["verdict"], &first["trace"]));

    let text = std::fs::read_to_string(&model).unwrap();
    folder.write("stuck.proto", text.replace("when serving == None &&", "when false &&"));
    let refused = folder.json(&["replay", "stuck.proto", "run.ron"]);
    assert!(refused["verdict"] == "rejected" && refused["reason"].as_str().unwrap().contains("`accept`"), "{refused}");
}

#[test]
fn a_run_stops_at_what_it_breaks() {
    let folder = Scratch::new();
    for (rest, deadlock, verdict, property, steps) in [
        ("when x < 3 { x = x + 1; } invariant low: x < 2;", "on", "violated", json!("low"), 2),
        ("{ x = x + 1; }", "on", "violated", json!("range"), 4),
        ("when x < 3 { x = x + 1; }", "on", "violated", json!("deadlock"), 3),
        ("when x < 3 { x = x + 1; }", "off", "simulated", Value::Null, 3),
        ("when x < 3 { x = x + 1; } terminal x == 3;", "on", "simulated", Value::Null, 3),
    ] {
        folder.write("up.proto", format!("var x: 0..3 = 0; rule up {rest}"));
        let answer = folder.json(&["simulate", "up.proto", "--deadlock", deadlock]);
        assert_eq!(
            (&answer["verdict"], &answer["property"], rules(&answer).len()),
            (&json!(verdict), &property, steps),
            "{rest}"
        );
    }
}

#[test]
fn steps_can_be_picked_and_undone() {
    let folder = Scratch::new();
    folder.write("two.proto", "var x: 0..9 = 0; rule one { x = x + 1; } rule two { x = x + 2; }");
    folder.write("keys", "u\n1\n3\nwhat\n1\nu\n2\r\nq\n1\n");
    let keys = std::fs::File::open(folder.path("keys")).unwrap();
    let output = folder.command(&["simulate", "two.proto", "--pick", "--json"]).stdin(keys).output().unwrap();
    assert_eq!(rules(&serde_json::from_slice(&output.stdout).unwrap()), ["one", "two"]);
    let said = crate::common::text(&output.stderr);
    assert!(
        said.contains("[2] two") && said.contains("x: 1 -> 2") && said.matches("from 1 to 2").count() == 2,
        "{said}"
    );
}

#[test]
fn a_start_is_drawn_from_too_many_to_list() {
    let folder = Scratch::new();
    folder.write(
        "free.cub",
        "array A[proc] : bool\nvar X : bool\ninit { X = False }\ntransition go (i) { A[i] := True }",
    );
    let start =
        |seed| folder.json(&["simulate", "free.cub", "-n", "50", "--steps", "0", "--seed", seed])["start"].take();
    let (first, second) = (start("1"), start("2"));
    assert!(first != second && first["X"] == "False" && second["X"] == "False", "{first} {second}");
}
