//! Where the first attempt is too much work, `prove` turns to a simpler model.

use paramcheck::testing::{Budget, Data, Language, Source, check, lower, prove, read, views};
use std::sync::Arc;

/// The notes of a proof that leaves out the stages which come before a guide.
fn notes(text: &str) -> Vec<String> {
    let model = read(&mut Source::new("model.proto", text), Language::Proto, &[], None).unwrap();
    let mut skip = vec!["clauses", "easy properties", "more clauses", "guided clauses", "declared data"];
    skip.extend(["harder properties", "every address", "every address again"]);
    let options = prove::Options { skip, ..Default::default() };
    let outcome = prove::prove(&Arc::new(model), &options, &Budget::unlimited());
    assert_eq!(outcome.verdict().name(), "proved", "{:?}", outcome.answer);
    outcome.notes
}

#[test]
fn an_abstraction_guides_the_proof() {
    let notes = notes(include_str!("../../protocols/szymanski.proto"));
    assert_eq!(notes, ["The first guesses were the lemmas of an abstraction."]);
}

#[test]
fn an_instance_with_one_address_guides_the_proof() {
    let notes = notes(
        "const N = 2; const LINES = 3;
         process Pid[N];
         type Line = 1..LINES;
         var taken: [Line] bool = false;
         var holds: [Pid, Line] bool = false;
         rule take(p: Pid, a: Line) when !taken[a] { taken[a] = true; holds[p, a] = true; }
         rule give(p: Pid, a: Line) when holds[p, a] { taken[a] = false; holds[p, a] = false; }
         invariant alone: forall p, q: Pid, a: Line | p != q && holds[p, a] -> !holds[q, a];",
    );
    assert_eq!(notes, ["The first guesses were the lemmas of an instance with smaller arrays."]);
}

/// The variables kept, the views of each round and whether the shortcut won, where it is tried at once.
fn views_with_shortcut(text: &str, work: Option<u64>) -> (usize, Vec<f64>, bool) {
    let (model, budget) =
        (read(&mut Source::new("model.proto", text), Language::Proto, &[], None).unwrap(), Budget::unlimited());
    let properties: Vec<_> = model.property_ids().filter(|&id| model[id].is_safety()).collect();
    let system = Arc::new(lower(&model, &properties, Data::Fixed, &budget).unwrap());
    let shortcut = work.map(|work| views::Shortcut { nodes: 0, work });
    let found =
        views::search(&system, &views::SearchOptions { m: 2, shortcut, ..Default::default() }, &budget).unwrap();
    assert!(check::lemmas(&system, found.lemmas(), &budget).is_ok());
    (found.statistics.variables, found.statistics.rounds.iter().map(|round| round.views).collect(), found.is_narrow)
}

const LOCK: &str = "const N = 2;
    process Pid[N];
    var busy: bool = false;
    var inside: [Pid] bool = false;
    rule leave(p: Pid) when inside[p] { busy = false; inside[p] = false; }
    invariant alone: forall p, q: Pid | p != q && inside[p] -> !inside[q];";

#[test]
fn views_drop_needless_variables_unless_that_is_too_much_work() {
    let text = format!(
        "{LOCK}
         var tick: bool = false;
         var tock: bool = false;
         rule clock() {{ tock = tick; tick = !tick; }}
         rule enter(p: Pid) when !busy && (tick || !tock) {{ busy = true; inside[p] = true; }}"
    );
    let plain = views_with_shortcut(&text, None);
    assert_eq!((plain.0, views_with_shortcut(&text, Some(1 << 20)).0), (4, 2));
    assert_eq!(views_with_shortcut(&text, Some(0)), plain);
}

#[test]
fn views_go_on_where_every_variable_is_needed() {
    let text = format!("{LOCK} rule enter(p: Pid) when !busy {{ busy = true; inside[p] = true; }}");
    assert_eq!(views_with_shortcut(&text, Some(1 << 20)), views_with_shortcut(&text, None));
}
