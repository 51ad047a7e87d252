//! Generated models get the same verdicts, and traces as short, with and without the reduction.

use crate::common;
use fastrand::Rng;
use rayon::prelude::*;
use serde_json::Value;

const MODELS: u64 = 60;

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

/// Three processes in a ring. `IN` and `OUT` are a process's channels, and `OWN` its variable.
fn localised(text: &str, process: usize) -> String {
    let text = text.replace("IN", &format!("c{process}")).replace("OUT", &format!("c{}", (process + 1) % 3));
    text.replace("OWN", &format!("x{process}"))
}

fn proto(random: &mut Rng) -> String {
    let common = [
        "true { OWN = (OWN + 1) % 3;",
        "OWN != 1 { OWN = 1;",
        "!OUT.is_full() { OUT.push(OWN);",
        "!OUT.is_full() { OUT.push(2);",
        "!IN.is_empty() { OWN = IN.first(); IN.pop();",
        "!IN.is_empty() && IN.first() != 0 { IN.pop();",
        "true { assert OWN != 2;",
    ];
    let rare = [
        "true { g = OWN;",
        "g != 1 { OWN = g;",
        "true { OWN = any;",
        "true { OUT.push(1);",
        "IN.is_empty() { OWN = 2;",
        "!OUT.is_empty() { OUT.pop();",
        "OUT.len() < 1 { OUT.push(0);",
        "!IN.is_empty() { OWN = IN.len(); IN.pop();",
        "at[0] != 1 { assume OWN < 2;",
        "true { alias y = OWN; let k: 0..2 = 0; k = y; marks[k] = true;",
        "!marks[1] { assert !marks[2];",
    ];
    let mut text =
        String::from("var c0, c2: channel[1] of 0..2;\nvar c1: channel[2] of 0..2;\nvar x0, x1, x2, g: 0..2 = 0;\n");
    text += "var at: [0..2] 0..3 = 0;\nvar marks: [0..2] bool = false;\n";
    for (process, rule) in (0..3).flat_map(|process| (0..5).map(move |rule| (process, rule))) {
        let from = if rule < 4 { rule } else { random.usize(..4) };
        let to = if random.u8(..6) == 0 { random.usize(..4) } else { (from + 1) % 4 };
        let priority = if random.u8(..16) == 0 { pick(random, &["priority 1", "priority -1"]) } else { "" };
        let kinds = if random.u8(..5) == 0 { &rare[..] } else { &common };
        let action = localised(pick(random, kinds), process);
        text += &format!(
            "rule r{process}{rule} {priority} when at[{process}] == {from} && {action} at[{process}] = {to}; }}\n"
        );
    }
    let mut atom = || pick(random, &["g == 0", "x0 != 2", "at[1] != 2", "at[2] != 3", "c1.len() < 2", "x1 <= x2"]);
    text += &format!("invariant: {} || {};\ntemporal: always(eventually({}));\n", atom(), atom(), atom());
    text + &format!("temporal: response(!({}), {});\n", atom(), atom())
}

fn statement(random: &mut Rng, depth: u32) -> String {
    let common = ["OWN = (OWN + 1) % 3", "OUT!OWN", "OUT!1", "IN?OWN", "assert(OWN != 2)", "skip"];
    let rare =
        ["g = OWN", "g != 1", "IN?1", "OUT?_", "IN!2", "empty(IN)", "OWN = len(OUT)", "timeout", "r!OWN", "r?OWN"];
    match random.u8(if depth == 0 { 3..14 } else { 0..14 }) {
        0 => format!("if :: {} :: {} fi", statement(random, depth - 1), statement(random, depth - 1)),
        1 => format!("if :: {} :: else -> {} fi", pick(random, &common), statement(random, depth - 1)),
        2 => format!("atomic {{ {}; {} }}", statement(random, depth - 1), statement(random, depth - 1)),
        3..6 => pick(random, &rare).into(),
        _ => pick(random, &common).into(),
    }
}

fn promela(random: &mut Rng) -> String {
    let mut text = String::from("chan c0 = [2] of { byte }; chan c1 = [2] of { byte }; chan c2 = [1] of { byte };\n");
    text += "chan r = [0] of { byte };\nbyte g;\n";
    for process in 0..3 {
        let body = (0..4).map(|_| statement(random, 2)).collect::<Vec<_>>().join("; ");
        let body = if random.bool() { format!("end: do :: {body} od") } else { body };
        let provided = if random.u8(..10) == 0 { "provided (g != 2)" } else { "" };
        let active = if process < 2 { "active" } else { "" };
        text += &localised(&format!("{active} proctype p{process}() {provided} {{ byte OWN; {body} }}\n"), process);
    }
    text + "init { g = 1; run p2(); g = 0 }\nltl calm { []<> (g == 0) }\n"
}

/// Compares the two searches for each property alone, and says whether the reduction saved states.
fn compare(name: &str, text: &str) -> bool {
    let scratch = common::Scratch::new();
    scratch.write(name, text);
    let both =
        |more: &[&str]| ["on", "off"].map(|por| scratch.json(&[&["explore", name, "--por", por], more].concat()));
    let [reduced, full] = both(&[]);
    assert_eq!(reduced["verdict"], full["verdict"], "{text}");
    let listed = full["properties"].as_array().unwrap_or_else(|| panic!("{full}\n{text}"));
    assert!(!listed.is_empty(), "{full}\n{text}");
    let names = listed.iter().map(|property| property["name"].as_str().unwrap());
    for property in names.chain(text.contains("ltl").then_some("calm")) {
        let [reduced, full] = both(&["--property", property]);
        let length = |answer: &Value| answer["trace"].as_array().filter(|_| answer["loop"].is_null()).map(Vec::len);
        assert_eq!((&reduced["verdict"], length(&reduced)), (&full["verdict"], length(&full)), "{property} in\n{text}");
    }
    reduced["states"].as_u64() < full["states"].as_u64()
}

fn agree(name: &str, generate: fn(&mut Rng) -> String) {
    let saved = (0..MODELS).into_par_iter().filter(|&seed| compare(name, &generate(&mut Rng::with_seed(seed))));
    assert!(saved.count() as u64 > MODELS / 2, "the reduction seldom applies, so this tests little");
}

#[test]
fn rules_over_channels_keep_their_verdicts() {
    agree("model.proto", proto);
}

#[test]
fn promela_processes_keep_their_verdicts() {
    agree("model.pml", promela);
}
