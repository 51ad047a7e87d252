//! The checker accepts true evidence, and refuses corrupted lemmas, models and traces for the
//! right reason.

use crate::common::{self, Scratch, verdict_of};
use serde_json::Value;

const LOCK: &str = "
const N = 2;
process Pid[N];
enum Phase { Idle, Critical }
var phase: [Pid] Phase = Idle;
var owner: Pid;
rule enter(p: Pid) when owner == null { owner = p; phase[p] = Critical; }
rule leave(p: Pid) when phase[p] == Critical { owner = null; phase[p] = Idle; }
invariant exclusive: forall p, q: Pid | p != q && phase[p] == Critical -> phase[q] == Idle;
";

const OWNS: &str = r#"Never(["p"], [Is("phase[p]", "Critical"), IsNot("owner", "p")])"#;

fn check_file(model: &str, file: &str) -> Value {
    let scratch = Scratch::new();
    scratch.write("model.proto", model);
    scratch.write("lemmas.ron", file);
    scratch.json(&["check", "model.proto", "lemmas.ron"])
}

fn check(model: &str, lemmas: &[&str]) -> Value {
    check_file(model, &format!("(format: 1, lemmas: [{}])", lemmas.join(",\n")))
}

#[track_caller]
fn assert_answer(answer: &Value, verdict: &str, reason: &str) {
    assert_eq!(answer["verdict"], verdict, "{answer}");
    assert!(answer["reason"].as_str().unwrap_or_default().contains(reason), "{answer}");
}

#[test]
fn lemmas_written_by_hand_are_accepted() {
    assert_answer(&check(LOCK, &[OWNS]), "proved", "");
    let views = r#"Views(["p"], [Is("owner", "p"), Is("phase[p]", "Critical")], [(0, 1, 0), (1, 2, 1)], 3)"#;
    assert_answer(&check(LOCK, &[views]), "proved", "");
    assert_answer(&check(LOCK, &[&views.replace("(1, 2, 1)", "(1, 1, 1)")]), "rejected", "do not imply `exclusive`");
}

#[test]
fn corrupted_lemmas_are_rejected() {
    for (lemma, reason) in [
        (r#"Never(["p"], [Is("phase[p]", "Idle")])"#, "lemma 2 does not hold in the start state"),
        (r#"Never([], [])"#, "lemma 2 does not hold in the start state"),
        (r#"Never(["p"], [Is("phase[p]", "Critical")])"#, "lemma 2 is not preserved by rule `enter`"),
        (r#"Never(["p"], [Is("phaze[p]", "Idle")])"#, "no variable `phaze[p]`; the nearest is `phase[p]`"),
        (r#"Never(["p"], [Is("phase[q]", "Idle")])"#, "no variable `phase[q]`"),
        (r#"Never(["p"], [Is("phase[p]", "Busy")])"#, "has no value `Busy`"),
        (r#"Never(["p"], [Before("p", "q")])"#, "`q` is not one of its processes"),
        (r#"Views(["p"], [Is("owner", "p")], [(0, 2, 1)], 2)"#, "lemma 2 is malformed"),
        (r#"Views(["p"], [Is("owner", "p")], [(0, 0, 1)], 3)"#, "lemma 2 is malformed"),
        (r#"Views(["p"], [], [(0, 0, 1)], 2)"#, "a branch names no test"),
        (r#"Never(["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k"], [])"#, "too many processes"),
    ] {
        assert_answer(&check(LOCK, &[OWNS, lemma]), "rejected", reason);
    }
    assert_answer(&check(LOCK, &[]), "rejected", "do not imply `exclusive`");
}

#[test]
fn corrupted_models_are_rejected() {
    for (old, new, reason) in [
        ("when owner == null", "", "lemma 1 is not preserved by rule `enter`"),
        ("owner = null; phase[p] = Idle;", "owner = null;", "lemma 1 is not preserved by rule `leave`"),
        ("Phase = Idle", "Phase = Critical", "lemma 1 does not hold in the start state"),
        ("owner", "holder", "no variable `owner`"),
    ] {
        assert_answer(&check(&LOCK.replace(old, new), &[OWNS]), "rejected", reason);
    }
}

#[test]
fn a_new_property_is_checked_too() {
    let answer = check(&format!("{LOCK}invariant free: owner == null;"), &[OWNS]);
    assert_answer(&answer, "rejected", "do not imply `free`");
    assert_eq!((verdict_of(&answer, "exclusive"), verdict_of(&answer, "free")), ("proved", "rejected"));
}

#[test]
fn lemmas_over_two_processes_say_nothing_of_one() {
    let model = "const N = 2; process Pid[N]; var bad: bool = false;
        rule alone(p: Pid) when forall q: Pid | q == p { bad = true; }
        invariant good: !bad;";
    assert_answer(&check(model, &[r#"Never(["p", "q"], [Is("bad", "true")])"#]), "rejected", "do not imply `good`");
}

#[test]
fn pointers_outside_a_lemma_may_be_equal_or_not() {
    for relation in ["==", "!="] {
        let model = format!(
            "const N = 2; process Pid[N]; var a, b: Pid; var bad: bool = false;
            init(p, q: Pid) {{ a = p; b = q; }}
            rule compare when a {relation} b {{ bad = true; }}
            invariant good: !bad;"
        );
        assert_answer(&check(&model, &[r#"Never([], [Is("bad", "true")])"#]), "rejected", "by rule `compare`");
    }
}

#[test]
fn equality_of_data_is_transitive() {
    let model = "const N = 2; process Pid[N]; data Value[2]; var a, b, c, d: Value; var seen: [Pid] bool = false;
        init(v: Value) { a = v; b = v; c = v; d = v; }
        rule store(p: Pid, v: Value) { a = v; b = v; c = v; d = v; seen[p] = true; }
        invariant ends: a == d;";
    let file = |lemmas: &str| format!(r#"(format: 1, scope: (any_size: ["Value"]), lemmas: [{lemmas}])"#);
    let [ab, bc, cd] = ["a\", \"b", "b\", \"c", "c\", \"d"].map(|pair| format!("Never([], [Differ(\"{pair}\")]),"));
    let model = format!("{model} invariant middle: b == c;");
    assert_answer(&check_file(&model, &file(&format!("{ab}{bc}{cd}"))), "proved", "");
    assert_answer(&check_file(&model, &file(&format!("{ab}{bc}"))), "rejected", "do not imply `ends`");
}

#[test]
fn a_lemma_file_cannot_fix_the_size_of_data() {
    let model = "
        data Value[2];
        var a, b, c: Value;
        init(v: Value) { a = v; b = v; c = v; }
        rule set_a(v: Value) { a = v; }
        rule set_b(v: Value) { b = v; }
        invariant two_agree: a == b || b == c || a == c;";
    assert_answer(&check(model, &[]), "rejected", "do not imply `two_agree`");
}

#[test]
fn no_initial_state_is_an_error_and_no_proof() {
    let causes = [
        "init(p: Pid) when false {}",
        "init { assume forall p: Pid | phase[p] == Critical; }",
        "data Value[2]; init { assume forall p: Pid | phase[p] == Critical; }",
        "assume owned: owner != null;",
    ];
    for cause in causes {
        assert_answer(&check(&format!("{LOCK}{cause}"), &[OWNS]), "error", "no initial state");
    }
}

#[test]
fn an_unreadable_lemma_file_is_an_error() {
    assert_answer(&check_file(LOCK, ""), "error", "lemmas.ron:1:1");
    assert_answer(&check_file(LOCK, "(format: 1,\n lemmas: [Always()])"), "error", "lemmas.ron:2:");
    assert_answer(&check_file(LOCK, "(format: 3, lemmas: [])"), "error", "has format 3");
    assert_answer(&check_file(LOCK, &"(".repeat(1_000_000)), "error", "not a lemma file");
}

#[test]
fn a_saved_file_is_rechecked_as_people_save_it() {
    let scratch = Scratch::new();
    scratch.write("model.proto", LOCK);
    for options in [&[][..], &["--engine", "views", "--keep-views", "--fresh"]] {
        assert_answer(&scratch.json(&[&["prove", "model.proto"], options].concat()), "proved", "");
        let file = scratch.read("lemmas/model.ron");
        assert!(file.contains("model_sha256") && file.contains("\"exclusive\"") && !file.contains("model.proto"));
        assert_answer(&check_file(LOCK, &format!("\u{feff}{}", file.trim_end().replace('\n', "\r\n"))), "proved", "");
    }
}

#[test]
fn printed_lemmas_can_be_pasted_into_the_model() {
    let (scratch, model) =
        (Scratch::new(), std::fs::read_to_string(common::repository("protocols/german.proto")).unwrap());
    scratch.write("model.proto", &model);
    assert_answer(&scratch.json(&["prove", "model.proto"]), "proved", "");
    let file = scratch.read("lemmas/model.ron");
    let readings = file.lines().filter_map(|line| line.trim().strip_prefix("// ")?.split_once(": "));
    let invariants: Vec<_> = readings.map(|(number, text)| format!("invariant lemma_{number}: {text};\n")).collect();
    assert!(invariants.len() > 5);
    scratch.write("model.proto", model + &invariants.concat());
    assert_answer(&scratch.json(&["explore", "model.proto"]), "holds", "");
}

fn replay(model: &str, breaks: &str, steps: &[(&str, u8)], ending: &str) -> Value {
    let steps: Vec<_> = steps.iter().map(|(rule, p)| format!(r#"(rule: "{rule}", arguments: ["Pid_{p}"])"#)).collect();
    let (scratch, steps) = (Scratch::new(), steps.join(", "));
    scratch.write("model.proto", format!("{model}\ninit begin {{}}"));
    let trace =
        format!(r#"(format: 1, breaks: "{breaks}", start: (rule: "begin"), steps: [{steps}], ending: {ending})"#);
    scratch.write("trace.ron", trace);
    scratch.json(&["replay", "model.proto", "trace.ron"])
}

#[test]
fn corrupted_traces_are_rejected() {
    let (open, both) = (LOCK.replace("when owner == null", ""), [("enter", 1), ("enter", 2)]);
    assert_answer(&replay(&open, "exclusive", &both, "State"), "violated", "");
    for (answer, reason) in [
        (replay(LOCK, "exclusive", &both, "State"), "step 2 (`enter`) fails: it is not enabled"),
        (replay(&open, "exclusive", &both[..1], "State"), "does not break `exclusive`"),
        (replay(&open, "range", &both, "State"), "does not break `range`"),
        (replay(&open, "deadlock", &both, "State"), "does not break `deadlock`"),
        (replay(&open, "exclusive", &both, "Fault"), "completes without a fault"),
        (replay(&open, "exclusive", &both, "Loop(0)"), "only a temporal property"),
        (replay(&open, "exclusive", &[("enter", 3)], "State"), "no value `Pid_3`"),
        (replay(&open, "exclusive", &[("jump", 1)], "State"), "no rule `jump`"),
        (replay(&open.replace("leave(p: Pid)", "leave(p: Pid) priority 1"), "exclusive", &both, "State"), "priority"),
        (replay(&format!("{open}assume first: owner != Pid(2);"), "exclusive", &both, "State"), "step 2"),
    ] {
        assert_answer(&answer, "rejected", reason);
    }
}

#[test]
fn a_fault_must_break_the_named_property_in_the_last_step() {
    let (model, steps) =
        (LOCK.replace("owner = null;", "assert stays: false;"), [("enter", 1), ("leave", 1), ("enter", 1)]);
    assert_answer(&replay(&model, "stays", &steps[..2], "Fault"), "violated", "");
    assert_answer(&replay(&model, "range", &steps[..2], "Fault"), "rejected", "step 2 (`leave`) fails");
    assert_answer(&replay(&model, "stays", &steps, "Fault"), "rejected", "step 2 (`leave`) fails");
}

#[test]
fn a_lasso_must_close_and_refute_its_formula() {
    let model = format!(
        "{LOCK}temporal served(p: Pid): eventually(phase[p] == Critical);
        temporal used: always(eventually(owner != null));"
    );
    let round = [("enter", 1), ("leave", 1)];
    assert_answer(&replay(&model, "served", &round, "Loop(0)"), "violated", "");
    assert_answer(&replay(&model, "used", &round, "Loop(0)"), "rejected", "the run satisfies `used`");
    assert_answer(&replay(&model, "served", &round, "Loop(1)"), "rejected", "does not return");
    assert_answer(&replay(&model, "served", &round, "Loop(2)"), "rejected", "a rule fires there");
}

#[test]
fn a_saved_trace_is_replayed_at_its_own_size() {
    let (scratch, open) = (Scratch::new(), LOCK.replace("when owner == null", "").replace("N = 2", "N = 1"));
    scratch.write("model.proto", open);
    assert_answer(&scratch.json(&["prove", "model.proto", "--trace", "bug.ron"]), "violated", "");
    assert_eq!(scratch.json(&["replay", "model.proto", "bug.ron"])["n"], 2);
    scratch.write("model.proto", LOCK);
    assert_answer(&scratch.json(&["replay", "model.proto", "bug.ron"]), "rejected", "not enabled");
}

#[test]
fn a_trace_of_format_1_names_the_top_level_type_and_not_a_local_one() {
    let [model, file] = ["m", "ron"].map(|end| common::repository(&format!("tests/samples/format_1/local_type.{end}")));
    assert_answer(&common::json(&["replay", &model, &file]), "violated", "");
}

#[test]
fn files_of_format_1_still_prove_their_models() {
    for name in ["german", "lock", "szymanski", "token"] {
        let [model, file] =
            ["proto", "ron"].map(|end| common::repository(&format!("tests/samples/format_1/{name}.{end}")));
        assert_answer(&common::json(&["check", &model, &file]), "proved", "");
    }
}

#[test]
fn files_of_format_2_still_prove_their_models() {
    for (name, liveness) in [("german", "on"), ("token", "on"), ("directory", "off")] {
        let [model, file] =
            ["proto", "ron"].map(|end| common::repository(&format!("tests/samples/format_2/{name}.{end}")));
        assert_answer(&common::json(&["check", &model, &file, "--liveness", liveness]), "proved", "");
    }
}

#[test]
fn variables_that_print_alike_are_told_apart() {
    let scratch = Scratch::new();
    scratch.write(
        "model.proto",
        r#"var x: record { y: bool } = {y: false}; var "x.y": bool = true;
           rule flip { x.y = !x.y; "x.y" = !"x.y"; }
           invariant apart: x.y != "x.y";"#,
    );
    assert_answer(&scratch.json(&["prove", "model.proto"]), "proved", "");
    assert_answer(&scratch.json(&["check", "model.proto", "lemmas/model.ron"]), "proved", "");
}

#[test]
fn a_lemma_may_bind_data() {
    let model = "
        const N = 2; process Pid[N]; data Value[2];
        var copy: [Pid] Value; var memory: Value;
        init(v: Value) { memory = v; copy = v; }
        rule write(v: Value) { memory = v; copy = v; }
        rule fetch(p: Pid) { memory = copy[p]; }
        invariant agree: forall p: Pid | copy[p] == memory;";
    let holds = r#"Never(["p", "v: Value"], [Is("memory", "v"), IsNot("copy[p]", "v")])"#;
    assert_answer(&check(model, &[holds]), "proved", "");
    assert_answer(
        &check(model, &[holds, r#"Never(["v: Value", "w: Value"], [Is("memory", "v")])"#]),
        "rejected",
        "lemma 2",
    );
    assert_answer(&check(model, &[r#"Never(["v: Value"], [Is("copy[v]", "v")])"#]), "rejected", "the wrong sort");
    assert_answer(&check(model, &[r#"Never(["v: Other"], [])"#]), "rejected", "no sort `Other`");
}
