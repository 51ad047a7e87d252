//! What a verdict says about itself, and what scripts rely on.

use crate::common::{Scratch, given_time, repository, text, verdict_of};
use serde_json::{Value, json};

const LOCK: &str = "
    const N = 2; process P[N];
    enum Phase { Idle, Busy, Lost }
    var phase: [P] Phase = Idle;
    var free_now: bool = true;
    rule take(p: P) when free_now { phase[p] = Busy; free_now = false; }
    rule give(p: P) when phase[p] == Busy { phase[p] = Idle; free_now = true; }
";
const MUTEX: &str = "invariant mutex: forall p, q: P | phase[p] == Busy && phase[q] == Busy -> p == q;";

/// Safe because the two counts agree, which no lemma over a few processes can say.
const COUNTING: &str = "
    const N = 2; process P[N];
    var left, right: [P] bool = false;
    rule pair(p, q: P) when !left[p] && !right[q] { left[p] = true; right[q] = true; }
    rule part(p, q: P) when left[p] && right[q] { left[p] = false; right[q] = false; }
    var lonely: bool = false;
    rule notice(p: P) when left[p] && forall q: P | !right[q] { lonely = true; }
    invariant paired: !lonely;";

fn folder() -> Scratch {
    let folder = Scratch::new();
    std::fs::copy(repository("tests/models/signoff/msi.proto"), folder.path("msi.proto")).unwrap();
    folder.write("hasty.proto", folder.read("msi.proto").replace("HASTY = false", "HASTY = true"));
    folder.write("lock.proto", [LOCK, MUTEX].concat());
    folder.write("counting.proto", COUNTING);
    folder.write("typo.proto", "var x: bool = true;\ninvariant i:\ty;");
    folder
}

fn run(folder: &Scratch, command: &str) -> Value {
    folder.json(&command.split(' ').collect::<Vec<_>>())
}

#[track_caller]
fn assert_mentions(answer: &Value, field: &str, part: &str) {
    assert!(answer[field].to_string().contains(part), "`{field}` lacks `{part}`: {answer}");
}

#[test]
fn an_empty_proof_is_reported_and_fails_under_strict() {
    let folder = folder();
    assert_eq!(run(&folder, "lock.proto --strict")["verdict"], "proved");
    for (addition, named) in [
        (format!("rule revive(p: P) when phase[p] == Lost {{ phase[p] = Idle; }} {MUTEX}"), "revive"),
        ("invariant idle_talk: forall p: P | phase[p] == Lost -> free_now;".into(), "idle_talk"),
        (String::new(), "no invariant"),
    ] {
        folder.write("empty.proto", [LOCK, &addition].concat());
        let answer = run(&folder, "empty.proto --fresh");
        assert_eq!(answer["verdict"], "proved");
        assert_mentions(&answer, "vacuity", named);
        assert_eq!(run(&folder, "empty.proto --strict")["verdict"], "vacuous");
    }
}

#[test]
fn every_verdict_states_its_scope() {
    let folder = folder();
    folder.write(
        "sized.proto",
        [LOCK, MUTEX, "symmetric Bank[2]; var open: [Bank] bool = false; rule flip(b: Bank) { open[b] = !open[b]; }"]
            .concat(),
    );
    let proved = run(&folder, "sized.proto");
    for part in ["every", "Bank", "eadlock"] {
        assert_mentions(&proved, "scope", part);
    }
    assert_mentions(&run(&folder, "check sized.proto lemmas/sized.ron"), "scope", "Bank");
    assert_mentions(&run(&folder, "explore lock.proto -n 3"), "scope", "3");
    assert!(text(&folder.run(&["lock.proto"]).stdout).contains("\nscope: "));
}

#[test]
fn unknown_shows_the_obstacle_the_sizes_searched_and_what_to_try() {
    let answer = given_time(
        |seconds| run(&folder(), &format!("counting.proto --engine clauses --timeout {seconds}")),
        |answer| answer["obstacle"].is_object() && answer["searched"][1].is_number(),
    );
    assert_eq!(answer["verdict"], "unknown");
    assert!(
        ["pair", "part", "notice"].iter().any(|rule| answer["obstacle"]["rule"].to_string().contains(rule)),
        "{answer}"
    );
    assert_eq!(answer["searched"].as_array().unwrap()[..2], [1, 2]);
    assert!(answer["advice"][0].is_string(), "{answer}");
}

#[test]
fn a_users_lemma_is_never_assumed() {
    let folder = folder();
    let hint = "lemma wishful: forall c: Cache | state[c] != M;";
    folder.write("hinted.proto", folder.read("hasty.proto") + hint);
    assert_eq!(run(&folder, "hinted.proto")["verdict"], "violated");
    folder.write("hinted.proto", folder.read("msi.proto") + hint);
    let answer = run(&folder, "hinted.proto");
    assert_eq!(answer["verdict"], "proved");
    assert_mentions(&answer, "warnings", "wishful");
}

#[test]
fn proving_again_says_which_saved_lemmas_fell() {
    let folder = folder();
    assert_eq!(run(&folder, "lock.proto")["verdict"], "proved");
    let saved = folder.read("lemmas/lock.ron");
    folder.write("lock.proto", [LOCK, "rule leak { free_now = true; }", MUTEX].concat());
    let answer = run(&folder, "lock.proto");
    assert_eq!(answer["verdict"], "violated");
    assert_mentions(&answer, "notes", "leak");
    assert!(!run(&folder, "lock.proto --fresh")["notes"].to_string().contains("leak"));
    assert_eq!(folder.read("lemmas/lock.ron"), saved);
}

#[test]
fn an_unreadable_lemma_file_warns_prove_and_stops_check() {
    let folder = folder();
    folder.write("lemmas/lock.ron", "(format: ");
    let checked = run(&folder, "check lock.proto lemmas/lock.ron");
    assert_eq!(checked["verdict"], "error");
    assert_mentions(&checked, "reason", "lemmas/lock.ron:1:");
    assert_mentions(&run(&folder, "lock.proto"), "warnings", "lemmas/lock.ron");
    assert_eq!(run(&folder, "check lock.proto lemmas/lock.ron")["verdict"], "proved");
}

#[test]
fn the_worst_verdict_of_several_models_stands() {
    let folder = folder();
    folder.write("outside.proto", "var x: int = 0; rule r { x = any; } invariant i: x != 7 || x == 7;");
    for (models, verdict) in [
        ("lock.proto msi.proto", "proved"),
        ("lock.proto outside.proto", "unknown"),
        ("outside.proto typo.proto lock.proto", "error"),
        ("typo.proto hasty.proto outside.proto", "violated"),
    ] {
        let answer = run(&folder, models);
        assert_eq!(answer["verdict"], verdict, "{answer}");
        let paths: Vec<_> =
            answer["models"].as_array().unwrap().iter().map(|model| model["path"].as_str().unwrap()).collect();
        assert_eq!(paths.join(" "), models);
    }
    let printed = text(&folder.run(&["lock.proto", "hasty.proto", "typo.proto"]).stdout);
    let rows: Vec<Vec<_>> = printed
        .split_once("Summary\n")
        .unwrap()
        .1
        .lines()
        .map(|row| row.split_whitespace().take(2).collect())
        .collect();
    assert_eq!(rows, [["proved", "lock.proto"], ["violated", "hasty.proto"], ["error", "typo.proto"]]);
}

#[test]
fn models_with_one_stem_get_a_lemma_file_each() {
    let folder = folder();
    folder.write("other/lock.proto", folder.read("msi.proto"));
    for model in run(&folder, "lock.proto other/lock.proto")["models"].as_array().unwrap() {
        assert_mentions(model, "warnings", "same stem");
        let (path, lemmas) = (model["path"].as_str().unwrap(), model["files"]["lemmas"].as_str().unwrap());
        assert_eq!(folder.json(&["check", path, lemmas])["verdict"], "proved");
    }
    assert_mentions(&run(&folder, "lock.proto msi.proto --lemmas one.ron"), "reason", "one model");
}

#[test]
fn each_property_gets_its_own_verdict() {
    let folder = folder();
    let answer = run(&folder, "hasty.proto");
    assert_eq!([verdict_of(&answer, "coherent"), verdict_of(&answer, "requests_only")], ["violated", "proved"]);
    assert!(!folder.path("lemmas/hasty.ron").exists());
    assert_eq!(run(&folder, "hasty.proto --property requests_only")["verdict"], "proved");
    assert_mentions(&run(&folder, "hasty.proto --property coherant"), "reason", "`coherent`");
}

#[test]
fn a_trace_shows_what_each_step_changed() {
    let folder = folder();
    folder.write(
        "steps.proto",
        "var x: 0..2 = 0; var y: bool = false;\nrule add(k: 1..1) { x = x + k; }\ninvariant low: x < 2;",
    );
    let answer = run(&folder, "explore steps.proto");
    assert_eq!(answer["start"], json!({ "x": "0", "y": "false" }));
    assert_eq!(
        answer["trace"][1],
        json!({ "rule": "add", "args": { "k": "1" }, "changes": { "x": "2" }, "line": 2, "actor": "the system", "needed": true })
    );
    let printed = text(&folder.run(&["explore", "steps.proto"]).stdout);
    assert!(printed.contains("    2  add(k = 1)  line 2\n         x: 1 -> 2\n"), "{printed}");
}

#[test]
fn a_saved_trace_replays_on_an_edited_model() {
    let folder = folder();
    let found = run(&folder, "hasty.proto --trace race.ron");
    folder.write(
        "edited.proto",
        folder.read("hasty.proto").replace("rule ask_shared", "var extra: bool = true; rule rest { } rule ask_shared"),
    );
    let replayed = run(&folder, "replay edited.proto race.ron");
    assert_eq!((&replayed["verdict"], &replayed["trace"]), (&json!("violated"), &found["trace"]));
    folder.write("edited.proto", folder.read("hasty.proto").replace("if HASTY", "if false"));
    let fixed = run(&folder, "replay edited.proto race.ron");
    assert_eq!(fixed["verdict"], "rejected");
    assert!(fixed.to_string().contains("grant_"), "{fixed}");
}

#[test]
fn evidence_records_the_hash_the_constants_and_the_version() {
    let folder = folder();
    let answer = run(&folder, "msi.proto -D N=3 --junit junit.xml --report page.html");
    assert_eq!(answer["constants"], json!({ "N": "3", "HASTY": "false" }));
    assert_eq!(answer["version"], env!("CARGO_PKG_VERSION"));
    let hash = answer["sha256"].as_str().unwrap();
    for file in ["lemmas/msi.ron", "junit.xml", "page.html"] {
        for part in [hash, "HASTY", env!("CARGO_PKG_VERSION")] {
            assert!(folder.read(file).contains(part), "{file} lacks {part}");
        }
    }
    assert_ne!(run(&folder, "hasty.proto")["sha256"], hash);
}

#[test]
fn lemma_files_are_identical_across_runs_and_thread_counts() {
    let folder = folder();
    let files = ["--threads 1", "--threads 1", "--threads 4 --fresh", "--threads 2"].map(|options| {
        assert_eq!(run(&folder, &format!("msi.proto {options}"))["verdict"], "proved");
        folder.read("lemmas/msi.ron")
    });
    assert!(files.iter().all(|file| *file == files[0]), "{files:#?}");
}

#[test]
fn bad_usage_and_bad_input_say_where_and_why() {
    let folder = folder();
    for (command, part) in [
        ("prove", "<MODEL>"),
        ("prov lock.proto", "prov"),
        ("lock.proto --timeout soon", "seconds"),
        ("lock.proto --threads 0", "--threads"),
        ("lock.proto -D N", "NAME=VALUE"),
        ("lock.proto --pid Q", "`P`"),
        ("absent.m", "cannot read absent.m"),
        ("typo.proto", "typo.proto:2:14"),
    ] {
        let answer = run(&folder, command);
        assert_eq!(answer["verdict"], "error");
        assert_mentions(&answer, "reason", part);
    }
    folder.write("lock.txt", folder.read("lock.proto"));
    assert_mentions(&run(&folder, "lock.txt"), "reason", "--language");
    assert_eq!(run(&folder, "--json --language proto lock.txt")["verdict"], "proved");
    let output = folder.run(&["typo.proto"]);
    assert!(
        output.stdout.is_empty() && text(&output.stderr).contains("--> typo.proto:2:14"),
        "{}",
        text(&output.stderr)
    );
}

#[test]
fn a_protocol_buffers_file_is_named_as_such() {
    let folder = folder();
    folder.write("ping.proto", "// A ping.\nsyntax = \"proto3\";\nmessage Ping { int32 id = 1; }\n");
    assert_mentions(&run(&folder, "ping.proto"), "reason", "Protocol Buffers");
}

#[test]
fn colour_and_progress_stay_off_a_pipe() {
    let folder = folder();
    let printed = |variables: &[(&str, &str)]| {
        let output = folder.command(&["hasty.proto", "typo.proto"]).envs(variables.iter().copied()).output().unwrap();
        text(&output.stdout) + &text(&output.stderr)
    };
    assert!(!printed(&[]).contains(['\u{1b}', '\r']));
    assert!(printed(&[("CLICOLOR_FORCE", "1")]).contains('\u{1b}'));
    assert!(!printed(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]).contains('\u{1b}'));
}

#[test]
fn completions_and_the_manual_page_know_the_options() {
    let folder = folder();
    for command in [&["completions", "bash"][..], &["completions", "zsh"], &["completions", "fish"], &["man"]] {
        let output = folder.run(command);
        assert!(output.status.success());
        assert!(["certificate", "junit", "symmetry", "replay"].iter().all(|word| text(&output.stdout).contains(word)));
    }
}

#[test]
fn check_warns_of_a_model_with_no_property() {
    let scratch = Scratch::new();
    scratch.write("model.proto", "process Pid[2]; var on: [Pid] bool = false; rule flip(p: Pid) { on[p] = !on[p]; }");
    assert_eq!(scratch.json(&["prove", "model.proto"])["verdict"], "proved");
    let answer = scratch.json(&["check", "model.proto", "lemmas/model.ron"]);
    assert!(answer.to_string().contains("no invariant or assertion"), "{answer}");
}
