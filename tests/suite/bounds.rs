//! Channel bounds against the fullest state that explicit search reaches, and the options of `bounds`.

use crate::common::{self, Scratch};
use rayon::prelude::*;
use serde_json::Value;

/// Whether some reachable state has more than `count` messages in a channel.
fn exceeds(model: &str, channel: &str, count: u64) -> bool {
    let scratch = Scratch::new();
    scratch.write("watched.pml", format!("{model}\nactive proctype watch() {{ assert(len({channel}) <= {count}) }}\n"));
    let answer = scratch.json(&["explore", "watched.pml", "--deadlock", "off"]);
    assert!(answer["verdict"] == "holds" || answer["verdict"] == "violated", "{answer}\n{model}");
    answer["verdict"] == "violated"
}

fn bounds(model: &str, options: &[&str]) -> (Scratch, Value) {
    let scratch = Scratch::new();
    scratch.write("model.pml", model);
    let answer = scratch.json(&[&["bounds", "model.pml"], options].concat());
    (scratch, answer)
}

fn example(name: &str) -> String {
    std::fs::read_to_string(common::repository(&format!("tests/models/bounds/{name}.pml"))).unwrap()
}

fn reported(answer: &Value) -> Vec<(&str, u64)> {
    answer["bounds"].as_object().into_iter().flatten().map(|(name, bound)| (&**name, bound.as_u64().unwrap())).collect()
}

#[test]
fn the_bounds_of_the_examples_are_reached_and_never_passed() {
    for model in ["window", "shared_counter", "handshake", "kinds", "ring"].map(example) {
        let (_, answer) = bounds(&model, &[]);
        assert_eq!(answer["verdict"], "bounded", "{model}");
        for (channel, bound) in reported(&answer) {
            assert!(exceeds(&model, channel, bound - 1) && !exceeds(&model, channel, bound), "{channel}\n{model}");
        }
    }
}

const CAPACITY: u64 = 5;

fn generated(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut steps = |choices: &[&str], most: usize| {
        let step = |random: &mut fastrand::Rng| {
            let text = choices[random.usize(..choices.len())].replace('C', &format!("c[{}]", random.u8(..2)));
            text.replace('K', ["a", "b"][random.usize(..2)])
        };
        (0..random.usize(1..=most)).map(|_| step(&mut random)).collect::<Vec<_>>().join("; ")
    };
    let (first, then) =
        (["C?K", "C?m", "n < 2 -> n++", "C??K"], ["C!K", "C!m", "C?K", "C?_", "n = 0", "c[n % 2]!K", "skip"]);
    let mut model = format!("mtype = {{ a, b }}; chan c[2] = [{CAPACITY}] of {{ mtype }};\n");
    for name in ["p", "q"] {
        let options: String = (0..2).map(|_| format!(":: {}; {} ", steps(&first, 1), steps(&then, 2))).collect();
        model += &format!(
            "active proctype {name}() {{ byte n; mtype m = a; {}; do {options}od }}\n",
            steps(&["C!K", "skip"], 2)
        );
    }
    model
}

#[test]
fn no_generated_model_passes_its_bounds() {
    let checked = (0..60).into_par_iter().map(generated).map(|model| {
        let (_, answer) = bounds(&model, &[]);
        let testable: Vec<_> = reported(&answer).into_iter().filter(|&(_, bound)| bound < CAPACITY).collect();
        testable.iter().for_each(|&(channel, bound)| assert!(!exceeds(&model, channel, bound), "{answer}\n{model}"));
        testable.len()
    });
    assert!(checked.sum::<usize>() >= 10);
}

#[test]
fn a_capacity_below_the_bound_is_flagged() {
    let (_, answer) = bounds("chan c = [1] of { bit }; init { c!0; c!0; c!0 }", &[]);
    assert_eq!(reported(&answer), [("c", 3)]);
    assert!(answer["warnings"].to_string().contains("capacity 1, which is below its bound of 3"), "{answer}");
}

#[test]
fn cycles_are_listed_and_the_program_is_saved() {
    let (scratch, answer) = bounds(&example("kinds"), &["--cycles", "--lp", "kinds.lp"]);
    assert!(answer["notes"].to_string().contains("cycle in init at line 4 (bus.fruit +2, bus.seed -1)"), "{answer}");
    let program = scratch.read("kinds.lp");
    assert!(["Maximize", "Subject To", "init line 4: bus?seed"].iter().all(|part| program.contains(part)), "{program}");
    assert!(program.ends_with("<= 1\nEnd\n"));
}
