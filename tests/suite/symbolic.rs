//! The symbolic explorer against the explicit one, and against itself with the reduction on.

use crate::common;
use serde_json::Value;

fn explore(model: &str, options: &[&str]) -> Value {
    common::json(&[&["explore", model, "--symmetry", "off"], options].concat())
}

/// The verdict, and what else must not depend on the engine.
fn summary(answer: &Value) -> (Value, Value) {
    let figure = answer["trace"].as_array().map_or_else(|| answer["states"].clone(), |trace| trace.len().into());
    (answer["verdict"].clone(), figure)
}

#[test]
fn the_engines_agree_on_the_shipped_protocols() {
    for name in ["german", "german_buggy", "mesi", "moesi"] {
        let model = common::repository(&format!("protocols/{name}.proto"));
        let answer = |engine| summary(&explore(&model, &["-n", "2", "--por", "off", "--engine", engine]));
        let explicit = answer("explicit");
        assert!(explicit.1.is_u64(), "{name}: {explicit:?}");
        assert_eq!(answer("symbolic"), explicit, "{name}");
    }
}

/// Three processes with a local each, a shared variable and two channels.
fn generated(random: &mut fastrand::Rng) -> String {
    let mut text = String::from("byte g;\nchan c0 = [2] of { byte };\nchan c1 = [1] of { byte };\n");
    for process in 0..3 {
        let mut statement = || {
            let (value, channel) = (random.u8(0..3), random.u8(0..2));
            match random.u8(0..12) {
                0 | 1 => format!("x = (x + {value}) % 3"),
                2 | 3 => format!("c{}!x", process % 2),
                4 => format!("c{channel}!{value}"),
                5 | 6 => format!("c{}?x", (process + 1) % 2),
                7 => "g = x".into(),
                8 => format!("assert(x + g != {})", value + 2),
                9 => format!("atomic {{ x = g; g = {value} }}"),
                10 => format!("if :: x = {value} :: timeout -> g = 0 :: x == 1 fi"),
                _ => format!("x != {value}"),
            }
        };
        let (first, second) = ([statement(), statement()].join("; "), [statement(), statement()].join("; "));
        text += &format!("active proctype p{process}() {{ byte x; end: do :: {first} :: {second} od }}\n");
    }
    text
}

#[test]
fn generated_models_get_one_answer_with_and_without_the_reduction() {
    let (mut random, scratch) = (fastrand::Rng::with_seed(7), common::Scratch::new());
    let (mut violated, mut reduced) = (0, 0);
    for round in 0..40 {
        let text = generated(&mut random);
        scratch.write("model.pml", &text);
        let (model, deadlock) = (scratch.path("model.pml"), ["on", "off"][round % 2]);
        let answer = |engine, por| {
            summary(&explore(&model.to_string_lossy(), &["--deadlock", deadlock, "--engine", engine, "--por", por]))
        };
        let (explicit, full, partial) =
            (answer("explicit", "off"), answer("symbolic", "off"), answer("symbolic", "on"));
        assert_eq!(full.0, explicit.0, "{text}");
        assert_eq!(partial.0, explicit.0, "{text}");
        if explicit.0 == "holds" {
            assert_eq!(full.1, explicit.1, "{text}");
            reduced += usize::from(partial.1.as_u64() < full.1.as_u64());
        } else {
            assert_eq!(explicit.0, "violated", "{text}");
            assert!(full.1.as_u64() <= explicit.1.as_u64(), "{text}");
            violated += 1;
        }
    }
    assert!(violated >= 5 && reduced >= 3, "{violated} violated, {reduced} reduced");
}
