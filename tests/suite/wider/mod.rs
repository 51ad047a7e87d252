//! Proofs for every number of addresses and of several process types, against brute force.
//!
//! `WIDER_SEEDS=100..2000` widens the search.

mod protocol;

use crate::common::{Scratch, repository, text};
use paramcheck::testing::{Budget, Fault, Interpreter, Language, Model, PropertyId, PropertyKind, Source, prove, read};
use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::Arc;

/// The values of `N` and `K`, in the order in which `prove` searches them.
const SIZES: [(u64, u64); 5] = [(1, 1), (1, 2), (2, 1), (2, 2), (1, 3)];
const MOST_STATES: usize = 150;

fn model(text: &str, (n, k): (u64, u64)) -> Model {
    let (mut source, defines) =
        (Source::new("m.proto", text), [("N".into(), n.to_string()), ("K".into(), k.to_string())]);
    read(&mut source, Language::Proto, &defines, None)
        .unwrap_or_else(|cause| panic!("{}\n{text}", cause.located(&source)))
}

/// The properties that the reference interpreter breaks, and whether it has seen every state.
fn failures(model: &Model) -> (HashSet<PropertyId>, bool) {
    let (mut interpreter, mut seen, mut broken) = (Interpreter::new(model), HashSet::new(), HashSet::new());
    let mut open = VecDeque::from(interpreter.initial_states());
    while let Some((_, next)) = open.pop_front().filter(|_| seen.len() < MOST_STATES) {
        match next {
            Ok(state) if seen.insert(state.clone()) => {
                for id in model.property_ids() {
                    let PropertyKind::Invariant(predicate) = &model[id].kind else { continue };
                    match interpreter.holds(predicate, &state) {
                        Ok(false) => broken.extend([id]),
                        Err(Fault::Broken { property, .. }) => broken.extend([id, property]),
                        _ => {}
                    }
                }
                open.extend(interpreter.successors(&state));
            }
            Err(Fault::Broken { property, .. }) => broken.extend([property]),
            _ => {}
        }
    }
    (broken, seen.len() < MOST_STATES)
}

/// The model with no invariant but the one in question, as any other could keep it from being projected.
fn about(model: &Model, id: PropertyId) -> Arc<Model> {
    let mut model = model.clone();
    for (at, property) in model.properties.iter_mut().enumerate() {
        if at != id.index() && matches!(property.kind, PropertyKind::Invariant(_)) {
            property.kind = PropertyKind::Cover(None);
        }
    }
    Arc::new(model)
}

#[test]
fn generated_protocols_agree_with_brute_force() {
    let seeds = std::env::var("WIDER_SEEDS").unwrap_or("0..16".into());
    let (from, to) = seeds.split_once("..").unwrap();
    let mut tally = BTreeMap::<&str, usize>::new();
    for seed in from.parse().unwrap()..to.parse().unwrap() {
        let text = protocol::generate(seed);
        let (declared, searches) = (model(&text, (2, 2)), SIZES.map(|sizes| failures(&model(&text, sizes))));
        for id in declared.property_ids().filter(|&id| declared[id].is_safety()) {
            let first = searches.iter().position(|(broken, _)| broken.contains(&id));
            if first == Some(0) {
                continue;
            }
            // With a limit on the work there is no search for bugs, which would hide a wrong proof.
            let (model, name) = (about(&declared, id), &declared[id].name);
            let options = prove::Options { properties: vec![id], most_work: Some(15_000), ..Default::default() };
            let outcome = prove::prove(&model, &options, &Budget::unlimited());
            let widening = outcome.answer.proof().and_then(|proof| proof.widening.as_ref());
            // An invariant that cannot be evaluated is not proved, but what is violated is the fault.
            let is_plain = |at: usize| {
                !searches[at].0.iter().any(|id| id.is_built_in())
                    && searches[..at].iter().all(|(_, is_whole)| *is_whole)
            };
            let kind = match (first, widening) {
                (Some(at), Some(_)) => panic!("{seed}: `{name}` fails at {:?}, yet {widening:?}\n{text}", SIZES[at]),
                (None, Some(widening)) if widening.merged.is_empty() => "projected",
                (None, Some(_)) => "merged",
                (None, None) => "open",
                (Some(at), None) if is_plain(at) => {
                    let outcome =
                        prove::prove(&model, &prove::Options { most_work: None, ..options }, &Budget::unlimited());
                    let found = outcome.answer.violation().map(|found| (found.n.unwrap(), found.sizes[0].1));
                    assert_eq!(found, Some(SIZES[at]), "{seed}: `{name}`\n{text}");
                    if SIZES[at].1 > 1 { "fails with several" } else { "fails with one" }
                }
                (Some(_), None) => "false",
            };
            *tally.entry(kind).or_default() += 1;
        }
    }
    println!("{tally:?}");
    assert!(["projected", "merged", "fails with several"].iter().all(|kind| tally.get(kind) > Some(&5)), "{tally:?}");
}

fn sample(name: &str) -> String {
    repository(&format!("tests/models/wider/{name}"))
}

#[test]
fn lemma_files_are_checked_and_used_again() {
    let several = ["--pid", "Client", "--pid", "Server"];
    for (name, options) in [("shared_queue.proto", &[][..]), ("every_server.m", &several)] {
        let (folder, model) = (Scratch::new(), sample(name));
        let run = |command: &[&str]| folder.json(&[command, options].concat());
        assert_eq!(run(&["prove", &model, "--lemmas", "l.ron"])["fixed"], serde_json::json!([]));
        let checked = run(&["check", &model, "l.ron"]);
        assert_eq!((&checked["verdict"], &checked["fixed"]), (&"proved".into(), &serde_json::json!([])), "{checked}");
        assert_eq!(run(&["prove", &model, "--lemmas", "l.ron"])["statistics"]["engine"], "saved");
        assert_eq!(run(&["check", &model, "l.ron", "--deadlock", "on"])["verdict"], "rejected");
    }
}

#[test]
fn a_lemma_file_cannot_claim_more_sizes_than_it_proves() {
    let (folder, model) = (Scratch::new(), sample("declared_size_stands.m"));
    assert_eq!(folder.json(&["prove", &model, "--lemmas", "l.ron"])["verdict"], "proved");
    let reason = |options: &[&str]| {
        let answer = folder.json(&[&["check", &model, "l.ron"], options].concat());
        assert_eq!(answer["verdict"], "rejected", "{answer}");
        answer["reason"].to_string()
    };
    assert!(reason(&["--pid", "Core", "--pid", "Addr"]).contains("not about every size of `Addr`"));
    let honest = folder.read("l.ron");
    let start = honest.find("    lemmas: [").unwrap();
    for (widening, cause) in [
        (r#"projected: ["Addr"]"#, "do not imply"),
        (r#"merged: ["Core", "Addr"]"#, "do not imply"),
        (r#"projected: ["Core"]"#, "do not go with the process type"),
        (r#"projected: ["Addr", "Addr"]"#, "do not go with the process type"),
        (r#"projected: ["Line"]"#, "no single type `Line`"),
    ] {
        folder.write("l.ron", format!("{}widening: Some(({widening})), lemmas: [])", &honest[..start]));
        assert!(reason(&[]).contains(cause), "{widening}: {}", reason(&[]));
    }
}

#[test]
fn a_trace_is_replayed_at_its_own_sizes() {
    for (name, options) in [("more_data.proto", &[][..]), ("readers_and_writers.proto", &["-D", "CAREFUL=false"])] {
        let (folder, model) = (Scratch::new(), sample(name));
        let found = folder.json(&[&["prove", &model, "--trace", "t.ron"], options].concat());
        let again = folder.json(&[&["replay", &model, "t.ron"], options].concat());
        assert_eq!(again["verdict"], "violated", "{again}");
        assert!(found["sizes"].is_object());
        assert_eq!((&found["sizes"], &found["trace"]), (&again["sizes"], &again["trace"]));
    }
}

#[test]
fn lemmas_about_one_address_hold_of_each_of_three() {
    let (folder, model) = (Scratch::new(), sample("independent_addresses.proto"));
    assert_eq!(folder.json(&["prove", &model, "--lemmas", "l.ron"])["verdict"], "proved");
    let converted = folder.run(&["convert", &model, "--to", "proto", "--lemmas", "l.ron"]);
    let converted = text(&converted.stdout) + &text(&converted.stderr);
    assert!(converted.contains("forall this_Addr: Addr"), "{converted}");
    folder.write("m.proto", converted.replace("Addr[2]", "Addr[3]"));
    assert_eq!(folder.json(&["explore", "m.proto", "-n", "2"])["verdict"], "holds");
}
