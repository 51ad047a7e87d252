//! Proofs of deadlock freedom and liveness: against `explore`, and with corrupted evidence.

use crate::common::{self, Scratch, repository, verdict_of};
use serde_json::Value;

/// The shipped protocols whose lemma files prove progress.
pub const LIVE: [&str; 4] = ["directory", "german", "flash", "token"];
const BOTH: [&str; 4] = ["--deadlock", "on", "--liveness", "on"];

const LOCK: &str = "const N = 2; process Pid[N];
var phase: [Pid] enum { Idle, Waiting, Critical } = Idle;
var taken: bool = false;
rule ask(p: Pid) when phase[p] == Idle { phase[p] = Waiting; }
rule enter(p: Pid) when phase[p] == Waiting && !taken { phase[p] = Critical; taken = true; }
rule leave(p: Pid) when phase[p] == Critical { phase[p] = Idle; taken = false; }
liveness rests: forall p: Pid | phase[p] == Idle;
";

fn run(scratch: &Scratch, arguments: &[&str]) -> Value {
    scratch.json(&[arguments, &BOTH].concat())
}

#[test]
fn the_shipped_lemmas_prove_progress() {
    for name in LIVE {
        let (model, lemmas) =
            (repository(&format!("protocols/{name}.proto")), repository(&format!("lemmas/{name}.ron")));
        for command in [&["check", &model, &lemmas][..], &["prove", &model, "--timeout", "900"]] {
            let answer = common::json(&[command, &BOTH].concat());
            assert_eq!([verdict_of(&answer, "deadlock"), verdict_of(&answer, "drains")], ["proved"; 2], "{name}");
        }
    }
}

/// With one node it ends with the line in that node's cache, and so is not free of deadlock.
#[test]
fn german2004_drains_by_lemmas_that_count() {
    let (model, lemmas) = (repository("protocols/german2004.proto"), repository("lemmas/german2004.ron"));
    for command in [&["check", &model, &lemmas][..], &["prove", &model, "--timeout", "900"]] {
        assert_eq!(verdict_of(&common::json(&[command, &["--liveness", "on"]].concat()), "drains"), "proved");
    }
}

#[test]
fn a_hang_shows_why_the_rules_that_might_help_are_disabled() {
    let scratch = Scratch::new();
    let model = LOCK.replace("taken = false; }", "}")
        + "var tick: [Pid] bool = false; rule spin(p: Pid) { tick[p] = !tick[p]; }";
    scratch.write("lock.proto", model);
    let waits = scratch.json(&["prove", "lock.proto", "--liveness", "on"])["waits"].to_string();
    assert!(waits.contains("`!taken`, to fire `enter(p = Pid_1)`") && !waits.contains("spin"), "{waits}");
}

#[test]
fn a_corrupted_weight_helpful_set_or_witness_is_rejected() {
    let scratch = Scratch::new();
    scratch.write("lock.proto", LOCK);
    let check = |always: &str, weights: [i32; 2], witness: &str| {
        let [waiting, critical] = weights;
        let file = format!(
            r#"(format: 2, lemmas: [Exists([], [Is("taken", "true")], ["p"], [[Is("phase[p]", "{witness}")]], ["phase[p]"])],
            rankings: [(property: "rests", always: [{always}], sometimes: [],
                levels: [[("phase[p]", "Waiting", {waiting}), ("phase[p]", "Critical", {critical})]])])"#
        );
        scratch.write("lock.ron", file);
        run(&scratch, &["check", "lock.proto", "lock.ron"])
    };
    let helpful = r#""enter", "leave""#;
    let intact = check(helpful, [2, 1], "Critical");
    assert_eq!(intact["verdict"], "proved", "{intact}");
    for answer in [
        check(helpful, [1, 1], "Critical"),
        check(helpful, [2, 0], "Critical"),
        check(helpful, [-1, -2], "Critical"),
        check(r#""enter""#, [2, 1], "Critical"),
        check(r#""ask", "enter", "leave""#, [2, 1], "Critical"),
        check(helpful, [2, 1], "Waiting"),
        check(helpful, [2, 1], "Idle"),
    ] {
        assert_eq!(answer["verdict"], "rejected", "{answer}");
    }
}

/// Processes go round four phases. Some steps wait for the others, or for a flag.
fn generated(random: &mut fastrand::Rng) -> String {
    let mut text = "const N = 2; process Pid[N]; enum Phase { A, B, C, D }
        var phase: [Pid] Phase = A; var flag: bool = false;
        liveness rests: forall p: Pid | phase[p] == A;\n"
        .to_string();
    let mut steps = vec![('A', 'B'), ('B', 'C'), ('C', 'D'), ('D', 'A')];
    let phase = |random: &mut fastrand::Rng| random.char('A'..='D');
    steps.extend(random.bool().then(|| (phase(random), phase(random))));
    for (at, (from, to)) in steps.into_iter().enumerate() {
        let other = if random.bool() { from } else { phase(random) };
        let crowd = format!("q != r && q != p && r != p && phase[q] == {other} && phase[r] == {other}");
        let guard = match random.u8(..12) {
            0 => format!("forall q: Pid | q != p -> phase[q] != {other}"),
            1 => format!("!(exists q, r: Pid | {crowd})"),
            2 | 5 => format!("!(exists q, r, s: Pid | {crowd} && s != p && s != q && s != r && phase[s] == {other})"),
            3 => "!flag".into(),
            4 => format!("!flag || exists q: Pid | phase[q] == {other}"),
            _ => "true".into(),
        };
        let effect = ["flag = true;", "flag = false;", "", ""][random.usize(..4)];
        text += &format!("rule r{at}(p: Pid) when phase[p] == {from} && ({guard}) {{ phase[p] = {to}; {effect} }}\n");
    }
    text
}

#[test]
fn generated_protocols_hang_where_explore_says() {
    let (mut random, mut proofs, mut hangs) = (fastrand::Rng::with_seed(13), 0, Vec::new());
    for _ in 0..50 {
        let (scratch, text) = (Scratch::new(), generated(&mut random));
        scratch.write("model.proto", &text);
        for property in ["rests", "deadlock"] {
            let explore =
                |n: u64| scratch.json(&["explore", "model.proto", "--property", property, "-n", &n.to_string()]);
            let prove =
                |limit| run(&scratch, &["prove", "model.proto", "--fresh", "--property", property, "--timeout", limit]);
            if let Some(n) = (1..=5).find(|&n| explore(n)["verdict"] == "violated") {
                let answer = prove("900");
                assert_eq!((&answer["verdict"], &answer["n"]), (&"violated".into(), &n.into()), "{answer}\n{text}");
                hangs.push(n);
            } else {
                let answer = prove("0.5");
                assert!(answer["verdict"] != "error" && answer["n"].as_u64().is_none_or(|n| n > 5), "{answer}\n{text}");
                proofs += usize::from(answer["verdict"] == "proved");
            }
        }
    }
    assert!(proofs >= 10 && hangs.contains(&1) && hangs.iter().any(|&n| n >= 4), "{proofs} {hangs:?}");
}

/// In each of these only the system's state can change, and the model's cannot.
#[test]
fn a_change_that_the_model_cannot_see_is_no_way_out_of_a_deadlock() {
    let lacking = r#"Never([], [Is("never", "true")]), Never([], [Is("a[Pid_2]", "true"), Is("b[Pid_2]", "true")]),
        Never([], [Is("a[Pid_2]", "false"), Is("b[Pid_2]", "false")]), Never([], [Is("a[Pid_2]", "null"), Is("b[Pid_2]", "null")])"#;
    for (text, lemmas) in [
        (
            "var a: [Pid] bool = false; var b: [Pid] bool = true; var never: bool = false;
            init { clear(a); b[Pid(1)] = false; }
            rule swap { let t = a; a = b; b = t; }
            rule dead when never && a[Pid(2)] && b[Pid(2)] { never = false; }",
            Some(lacking),
        ),
        (
            "enum K { A, B } record Msg { v: [K] bool } var net: multiset[4] of Msg;
            fn put(b: bool) { let m: Msg; m.v[A] = b; m.v[B] = false; net.add(m); }
            init { put(true); put(false); }
            rule ab { net = {}; put(true); put(false); }
            rule ba { net = {}; put(false); put(true); }
            invariant some: exists i in slots(net) | net[i].v[A];",
            None,
        ),
        (
            "type Count = 0..N + 1; var c: channel[1] of Count; var first: Pid;
            init { choose p: Pid; first = p; c.push(1); }
            rule mine(p: Pid) { c = {}; c.push(count q: Pid | q == p); }
            rule plain { c = {}; c.push(1); }
            invariant one: c.first() == 1;",
            None,
        ),
    ] {
        let scratch = Scratch::new();
        scratch.write("model.proto", format!("const N = 2; process Pid[N]; var on: [Pid] bool = false;\n{text}"));
        assert_eq!(scratch.json(&["prove", "model.proto"])["verdict"], "proved", "{text}");
        lemmas.inspect(|lemmas| scratch.write("lemmas/model.ron", format!("(format: 2, lemmas: [{lemmas}])")));
        assert_eq!(run(&scratch, &["check", "model.proto", "lemmas/model.ron"])["verdict"], "rejected", "{text}");
    }
}
