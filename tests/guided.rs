//! Where the first attempt runs out of work, `prove` starts again from the lemmas of a simpler model.

use paramcheck::testing::{Budget, Language, Source, prove, read};
use std::sync::Arc;

/// The notes of a proof whose first attempt may take one obligation.
fn notes(text: &str) -> Vec<String> {
    let model = read(&mut Source::new("model.proto", text), Language::Proto, &[], None).unwrap();
    let options = prove::Options { first_work: Some(1), ..Default::default() };
    let outcome = prove::prove(&Arc::new(model), &options, &Budget::unlimited());
    assert_eq!(outcome.verdict.name(), "proved", "{:?}", outcome.reason);
    outcome.notes
}

#[test]
fn an_abstraction_guides_the_proof() {
    let notes = notes(include_str!("../protocols/szymanski.proto"));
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
