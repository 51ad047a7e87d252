//! `abstract`: its soundness theorem on generated models, and what a user sees.
//!
//! `ABSTRACTION_CASES` widens the search.

mod pools;

use crate::common::{self, Scratch, repository, text};
use crate::generated::protocol;
use fastrand::Rng;
use paramcheck::testing::{Cell, Fault, Interpreter, Language, Model, PropertyKind, Source, read};
use std::collections::{BTreeSet, HashMap};

/// What `abstract` prints: the model, and what it says of it.
fn abstracted(scratch: &Scratch, arguments: &[&str]) -> (String, String) {
    let output = scratch.run(&[&["abstract"], arguments].concat());
    assert!(output.status.success(), "{arguments:?}: {}\n{}", text(&output.stderr), scratch.read(arguments[0]));
    (text(&output.stdout), text(&output.stderr))
}

fn model(text: &str, language: Language) -> Model {
    let mut source = Source::new("model", text);
    read(&mut source, language, &[], None).unwrap_or_else(|cause| panic!("{}\n{text}", cause.located(&source)))
}

/// The invariants that are false in a state, and the assertions that fail in a step from it.
fn broken(model: &Model, state: &[Cell]) -> BTreeSet<String> {
    let (mut interpreter, mut names) = (Interpreter::new(model), BTreeSet::new());
    for property in &model.properties {
        if let PropertyKind::Invariant(predicate) = &property.kind {
            let mut instances = interpreter.instances(&predicate.prefix, state).into_iter();
            if instances.any(|given| {
                interpreter.test(&predicate.prefix, &given, Some(&predicate.condition), state) == Ok(false)
            }) {
                names.insert(property.name.clone());
            }
        }
    }
    for (_, next) in interpreter.successors(state) {
        match next {
            Err(Fault::Broken { property, .. }) if !property.is_built_in() => {
                names.insert(model[property].name.clone())
            }
            _ => continue,
        };
    }
    names
}

/// Follows a random run of the full model with every abstract run that agrees with it.
fn follow(full: &Model, small: &Model, random: &mut Rng) -> Result<usize, String> {
    let offsets: HashMap<_, _> = full.places().into_iter().map(|(name, _, offset)| (name, offset)).collect();
    let kept: Vec<_> = (small.places().into_iter().filter(|(name, ..)| !name.starts_with("region_")))
        .map(|(name, ty, offset)| (offsets[&name], offset, small[ty].cells))
        .collect();
    let (mut concrete, mut abstracted) = (Interpreter::new(full), Interpreter::new(small));
    let (mut steps, mut trace) = (concrete.initial_states(), Vec::new());
    let mut offered: BTreeSet<_> = abstracted.initial_states().into_iter().filter_map(|(_, next)| next.ok()).collect();
    while trace.len() < 25 {
        let completed: Vec<_> = steps.into_iter().filter_map(|(firing, next)| Some((firing, next.ok()?))).collect();
        let agrees =
            |state: &[Cell], own: &[Cell]| kept.iter().all(|&(a, b, cells)| state[a..][..cells] == own[b..][..cells]);
        if let Some((firing, _)) = completed.iter().find(|(_, state)| !offered.iter().any(|own| agrees(state, own))) {
            return Err(format!("nothing matches {firing:?} after {trace:?}"));
        }
        let Some((firing, state)) = random.choice(completed) else { break };
        trace.push(firing);
        offered.retain(|own| agrees(&state, own));
        let seen: BTreeSet<_> = offered.iter().flat_map(|own| broken(small, own)).collect();
        if let Some(name) = broken(full, &state).difference(&seen).next() {
            return Err(format!("the abstraction misses `{name}` after {trace:?}"));
        }
        let next: Vec<_> = offered.iter().flat_map(|own| abstracted.successors(own)).collect();
        offered.extend(next.into_iter().filter_map(|(_, next)| next.ok()));
        steps = concrete.successors(&state);
    }
    Ok(trace.len())
}

#[test]
fn every_run_is_matched_by_a_run_of_the_abstraction() {
    let cases = std::env::var("ABSTRACTION_CASES").map_or(150, |cases| cases.parse().unwrap());
    let (scratch, mut steps, mut with_regions) = (Scratch::new(), 0, 0);
    for seed in 0..cases {
        let mut random = Rng::with_seed(seed);
        let (name, language, full, mut names) = if seed % 3 == 0 {
            let tape: Vec<_> = (0..700).map(|_| random.u8(..)).collect();
            let protocol::Protocol { text, candidates } = protocol::generate(&tape);
            let text = format!("{text}invariant \"claim\" {};\n", candidates[0]);
            let names = model(&text, Language::Murphi).globals.into_iter().map(|global| global.name).collect();
            ("model.m", Language::Murphi, text, names)
        } else {
            ("model.proto", Language::Proto, pools::generate(&mut random), pools::VARIABLES.map(String::from).to_vec())
        };
        scratch.write(name, &full);
        random.shuffle(&mut names);
        let keep = names[..random.usize(1..=names.len().div_ceil(2))].iter().flat_map(|name| ["--keep", name]);
        let (small, _) = abstracted(&scratch, &[name].into_iter().chain(keep).collect::<Vec<_>>());
        with_regions += usize::from(small.contains("region_"));
        let models = (model(&full, language), model(&small, Language::Proto));
        for _ in 0..4 {
            steps += follow(&models.0, &models.1, &mut random)
                .unwrap_or_else(|cause| panic!("seed {seed}: {cause}\n{full}\n{small}"));
        }
    }
    assert!(steps > 20 * cases as usize && with_regions > cases as usize / 10, "{steps} steps, {with_regions} regions");
}

fn with_protocol(name: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("model.proto", std::fs::read(repository(&format!("protocols/{name}.proto"))).unwrap());
    scratch
}

fn verdict_on(scratch: &Scratch, small: &str) -> serde_json::Value {
    scratch.write("small.proto", small);
    scratch.json(&["prove", "small.proto", "--fresh"])["verdict"].clone()
}

#[test]
fn regions_prove_the_transactions_without_their_references() {
    let scratch = with_protocol("transactions");
    let (small, summary) = abstracted(&scratch, &["model.proto"]);
    assert!(!small.contains("Transaction") && small.contains("var region_reader_state"), "{small}");
    assert!(summary.contains("marked as relevant") && summary.contains("repeatable: proved"), "{summary}");
    assert_eq!(verdict_on(&scratch, &small), "proved");
}

#[test]
fn refinement_drops_the_data_that_a_control_property_does_not_need() {
    let scratch = with_protocol("german");
    let (small, summary) = abstracted(&scratch, &["model.proto", "--property", "coherence"]);
    assert!(summary.contains("refutes a false counterexample") && summary.contains("coherence: proved"), "{summary}");
    assert!(!small.contains("data"), "{small}");
    assert_eq!(verdict_on(&scratch, &small), "proved");
}

#[test]
fn a_real_bug_ends_refinement_and_stays_in_the_abstraction() {
    let scratch = with_protocol("german_buggy");
    let (small, summary) = abstracted(&scratch, &["model.proto", "--property", "coherence"]);
    assert!(summary.contains("coherence: violated"), "{summary}");
    assert_eq!(verdict_on(&scratch, &small), "violated");
}

#[test]
fn keep_stops_refinement_and_suggests_the_nearest_name() {
    let scratch = with_protocol("transactions");
    let (small, summary) = abstracted(&scratch, &["model.proto", "--keep", "Transaction.state"]);
    assert!(small.contains("Transaction_pool") && !summary.contains("refutes"), "{summary}");
    let output = scratch.run(&["abstract", "model.proto", "--keep", "raeder"]);
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
    assert!(text(&output.stderr).contains("the nearest is `reader`"), "{}", text(&output.stderr));
}

#[test]
fn accesses_share_a_choice_and_each_call_has_its_own_region() {
    let scratch = Scratch::new();
    scratch.write(
        "model.proto",
        "process Pid[2];
         var a, b: Pid;
         var on, copy: [Pid] bool = false;
         fn light(p: Pid) { on[p] = true; copy[p] = true; }
         init(p, q: Pid) { a = p; b = q; }
         rule first { light(a); }
         rule second { light(b); }
         invariant same: forall p: Pid | on[p] == copy[p];",
    );
    let (small, summary) = abstracted(&scratch, &["model.proto"]);
    assert_eq!(small.matches("var region_").count(), 2, "{small}");
    assert!(summary.contains("Dropped: a, b."), "{summary}");
    assert_eq!(verdict_on(&scratch, &small), "proved");
}

#[test]
fn a_bug_stays_in_the_abstraction() {
    let asserts = "var k: bool = false; fn f(): bool { assert never: !k; return true; } rule s { k = true; }";
    let flips = "var k: bool = false; fn flip(): bool { k = !k; return k; } invariant ok: !k;";
    let cases = [
        (
            "k",
            "record R { a: bool, b: bool } var r: R; var k: bool = false; fn get(): R = r;
             rule copy { k = get().a; } invariant ok: k != null;"
                .to_string(),
        ),
        (
            "k",
            "var c: channel[1] of bool; var k: bool = true; init { clear(c); }
             rule r { c.push(true); alias e = c[0]; c.pop(); k = e; } invariant ok: k != null;"
                .to_string(),
        ),
        (
            "x k",
            "var d, e, x, k, bad: bool;
             init { d = false; e = true; k = true; bad = false; if ((d && x) || k) && e { bad = true; } x = true; }
             invariant ok: !bad;"
                .to_string(),
        ),
        (
            "k",
            "record R { a: bool } var r: R; var k: bool = false; fn get(): R { k = !k; return {a: true}; }
             rule copy { r = get(); } invariant ok: !k;"
                .to_string(),
        ),
        ("k", format!("{asserts} var d: [bool] bool = false; rule r(alias c = d[f()]) {{ c = true; }}")),
        ("r.a", format!("{flips} record R {{ a, b: bool }} var r: R; rule s {{ r = {{a: true, b: flip()}}; }}")),
        (
            "r",
            format!(
                "{flips} var d: [bool] bool = false; var r: bool; fn ignore(ref b: bool): bool = true;
                 rule s {{ r = ignore(d[flip()]); }}"
            ),
        ),
        ("k", format!("{asserts} var d: bool = false; assume a: d || f();")),
    ];
    let scratch = Scratch::new();
    for (kept, full) in cases {
        scratch.write("model.proto", &full);
        let keep = kept.split(' ').flat_map(|name| ["--keep", name]);
        let (small, _) = abstracted(&scratch, &["model.proto"].into_iter().chain(keep).collect::<Vec<_>>());
        scratch.write("small.proto", &small);
        let property = if full.contains("never") { "never" } else { "ok" };
        let answer = scratch.json(&["explore", "small.proto", "--property", property]);
        assert_eq!(common::verdict_of(&answer, property), "violated", "{full}\n{small}");
    }
}

#[test]
fn run_time_errors_are_never_proved_and_those_met_are_reported() {
    let scratch = Scratch::new();
    scratch.write("model.proto", "var k: 0..3 = 0; rule up { k = k + 1; } invariant ok: k <= 3;");
    assert_eq!(scratch.run(&["abstract", "model.proto", "--property", "range"]).status.code(), Some(2));
    let (_, summary) = abstracted(&scratch, &["model.proto"]);
    assert!(summary.contains("range: violated"), "{summary}");
}

/// Expanding every call would take for ever, so to end at all is to pass.
#[test]
fn the_time_limit_ends_a_long_translation() {
    let mut full = "var g, d: bool = false; fn f0(): bool { g = !g; return g; }".to_string();
    for level in 1..40 {
        full += &format!("fn f{level}(): bool {{ d = f{}(); return d; }}", level - 1);
    }
    let scratch = Scratch::new();
    scratch.write("model.proto", full + "rule r { d = f39(); } invariant ok: g || !g;");
    let output = scratch.run(&["abstract", "model.proto", "--timeout", "1"]);
    assert!(matches!(output.status.code(), Some(0 | 2)), "{output:?}");
}
