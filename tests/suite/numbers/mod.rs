//! Generated models with integers, majorities and Promela's process numbers: what is proved for
//! every N must hold at each small one. `NUMBER_SEEDS=100..400` widens it.

mod integers;
mod majorities;
mod promela;

use crate::common::{Scratch, repository, text};
use paramcheck::testing::{self, Budget, Fault, Interpreter, Language, Model, PropertyId, PropertyKind, Source, prove};
use std::collections::{BTreeSet, HashSet, VecDeque};
use std::sync::Arc;

fn seeds(usual: u64) -> std::ops::Range<u64> {
    let given = std::env::var("NUMBER_SEEDS").ok();
    let range = given.as_ref().and_then(|range| range.split_once(".."));
    range.map_or(0..usual, |(first, last)| first.parse().unwrap()..last.parse().unwrap())
}

fn read(text: &str, language: Language, n: u32) -> Model {
    let model = testing::read(&mut Source::new("model", text), language, &[("N".into(), n.to_string())], None);
    model.unwrap_or_else(|cause| panic!("{}\n{text}", cause.message))
}

/// The names of the properties that break within the first so many states, and how many there are up to that.
fn search(model: &Model, most: usize) -> (BTreeSet<String>, usize) {
    let (mut interpreter, mut broken, mut seen) = (Interpreter::new(model), BTreeSet::new(), HashSet::new());
    let mut open = VecDeque::from(interpreter.initial_states());
    while let Some((_, next)) = open.pop_front().filter(|_| seen.len() < most) {
        match next {
            Err(Fault::Broken { property, .. }) => drop(broken.insert(model[property].name.clone())),
            Ok(state) if seen.insert(state.clone()) => {
                for property in &model.properties {
                    if matches!(&property.kind, PropertyKind::Invariant(of) if interpreter.holds(of, &state) == Ok(false))
                    {
                        broken.insert(property.name.clone());
                    }
                }
                open.extend(interpreter.successors(&state));
            }
            _ => {}
        }
    }
    (broken, seen.len())
}

/// Whether there is a proof. No search for bugs runs, as that would hide a wrong one.
fn is_proved(model: &Arc<Model>, property: PropertyId) -> bool {
    let options = prove::Options { properties: vec![property], most_work: Some(15_000), ..Default::default() };
    prove::prove(model, &options, &Budget::unlimited()).answer.proof().is_some()
}

/// How many of the model's own properties are proved, broken at N = 1, broken only at a larger N, and neither.
#[derive(Debug, Default)]
struct Tally {
    proved: usize,
    broken: usize,
    broken_later: usize,
    open: usize,
}

impl Tally {
    /// `broken` has the names that break at N = 1, 2 and so on.
    fn add(&mut self, model: Model, broken: &[BTreeSet<String>], text: &str) {
        let model = Arc::new(model);
        for id in model.property_ids().filter(|&id| !id.is_built_in() && model[id].is_safety()) {
            let name = &model[id].name;
            *match (is_proved(&model, id), broken.iter().position(|names| names.contains(name))) {
                (true, Some(at)) => panic!("`{name}` is proved, and breaks at N = {}:\n{text}", at + 1),
                (true, None) => &mut self.proved,
                (false, Some(0)) => &mut self.broken,
                (false, Some(_)) => &mut self.broken_later,
                (false, None) => &mut self.open,
            } += 1;
        }
    }

    fn require_variety(&self) {
        eprintln!("{self:?}");
        assert!(2 * self.proved > self.open && self.broken > 0 && self.broken_later > 0, "{self:?}");
    }
}

fn pick<T: ToString>(random: &mut fastrand::Rng, among: &[T]) -> String {
    among[random.usize(..among.len())].to_string()
}

#[test]
fn saved_lemmas_prove_the_model_and_not_a_broken_one() {
    let models = [
        ("integers/tickets.proto", "STEP=0"),
        ("integers/readers.proto", "SPARE=3"),
        ("majorities/election.m", "MORE=0"),
    ];
    for (name, bug) in models {
        let (folder, model) = (Scratch::new(), repository(&format!("tests/models/{name}")));
        assert_eq!(folder.json(&["prove", &model, "--lemmas", "saved.ron"])["verdict"], "proved", "{name}");
        assert_eq!(folder.json(&["check", &model, "saved.ron"])["verdict"], "proved", "{name}");
        assert_eq!(folder.json(&["check", &model, "saved.ron", "-D", bug])["verdict"], "rejected", "{name}");
    }
}

#[test]
fn reals_are_not_converted_to_integers() {
    let output = Scratch::new().run(&["convert", &repository("tests/models/integers/clock.cub"), "--to", "proto"]);
    assert!(!output.status.success() && text(&output.stderr).contains("has no real numbers"));
}
