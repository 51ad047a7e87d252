//! The explicit search against the reference interpreter, and its promises about threads and limits.

use crate::common::{self, Scratch, repository, verdict_of};
use crate::random_murphi::{self, Dialect};
use paramcheck::testing::{Fault, Interpreter, Language, Model, PropertyKind, Source, read};
use rayon::prelude::*;
use std::collections::{BTreeMap, HashSet};

/// The number of states, and the length of a shortest trace for each property that fails;
/// `None` when the model is too large for a quick test.
fn brute_force(model: &Model) -> Option<(usize, BTreeMap<String, usize>)> {
    let mut interpreter = Interpreter::new(model);
    let (mut seen, mut broken) = (HashSet::new(), BTreeMap::new());
    let (mut level, mut depth) = (interpreter.initial_states(), 0);
    while !level.is_empty() {
        let mut note = |name: &str| _ = broken.entry(name.to_string()).or_insert(depth);
        let culprit = |fault| match fault {
            Fault::Broken { property, .. } => &model[property].name,
            other => panic!("unexpected fault: {other}"),
        };
        for (_, result) in std::mem::take(&mut level) {
            let Ok(state) = result.map_err(|fault| note(culprit(fault))) else { continue };
            if !seen.insert(state.clone()) {
                continue;
            } else if seen.len() > 1_500 {
                return None;
            }
            for property in &model.properties {
                let PropertyKind::Invariant(predicate) = &property.kind else { continue };
                match interpreter.holds(predicate, &state) {
                    Ok(true) => {}
                    Ok(false) => note(&property.name),
                    Err(fault) => note(culprit(fault)),
                }
            }
            let successors = interpreter.successors(&state);
            if successors.iter().all(|(_, next)| next.as_ref() == Ok(&state)) {
                note("deadlock");
            }
            level.extend(successors);
        }
        depth += 1;
    }
    Some((seen.len(), broken))
}

fn agrees(seed: u64) -> bool {
    let text = random_murphi::model(seed, if seed.is_multiple_of(2) { Dialect::Full } else { Dialect::CMurphi });
    let model = read(&mut Source::new("model.m", &text), Language::Murphi, &[], None).expect(&text);
    let Some((states, broken)) = brute_force(&model) else { return false };
    let scratch = Scratch::new();
    scratch.write("model.m", &text);
    let plain = scratch.json(&["explore", "model.m", "--symmetry", "off"]);
    if broken.len() < model.properties.len() {
        assert_eq!(plain["states"], states, "seed {seed}:{text}");
        for property in &model.properties {
            let is_violated = verdict_of(&plain, &property.name) == "violated";
            assert_eq!(is_violated, broken.contains_key(&property.name), "seed {seed}, {}:{text}", property.name);
        }
    }
    for answer in [plain, scratch.json(&["explore", "model.m"])] {
        assert_eq!(answer["verdict"], if broken.is_empty() { "holds" } else { "violated" }, "seed {seed}:{text}");
        assert_eq!(answer["trace"].as_array().map(Vec::len), broken.values().min().copied(), "seed {seed}:{text}");
    }
    true
}

#[test]
fn counts_verdicts_and_trace_lengths_are_the_interpreters() {
    let seeds = std::env::var("SEEDS").map_or(60, |seeds| seeds.parse().unwrap());
    let compared = (0..seeds).into_par_iter().filter(|&seed| agrees(seed)).count();
    assert!(compared * 2 > seeds as usize, "only {compared} models were small enough");
}

#[test]
fn the_answer_does_not_depend_on_the_threads() {
    let model = repository("tests/models/explore/wide_levels.m");
    let [one, two, five] = ["1", "2", "5"].map(|threads| common::json(&["explore", &model, "--threads", threads]));
    assert_eq!(one["verdict"], "violated");
    for field in ["states", "start", "trace", "properties"] {
        assert_eq!((&one[field], &one[field]), (&two[field], &five[field]), "{field}");
    }
}

#[test]
fn running_out_of_memory_says_how_deep_the_search_went() {
    let scratch = Scratch::new();
    let rules = "ruleset i: 0..1999 do rule begin bit[i] := !bit[i]; end; end;";
    scratch.write("huge.m", format!("var bit: array [0..1999] of boolean; startstate begin clear bit; end; {rules}"));
    let answer = scratch.json(&["explore", "huge.m", "--memory", "80"]);
    assert_eq!(answer["verdict"], "unknown");
    let reason = answer["reason"].as_str().unwrap();
    assert!(reason.contains("memory limit") && reason.contains("depth 1 was fully searched"), "{reason}");
}
