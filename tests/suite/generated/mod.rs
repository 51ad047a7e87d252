//! Verdicts and lemmas on generated protocols, against brute force at N = 1 to 5.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` widen the search.

mod link;
mod meaning;
mod oracle;
pub mod protocol;
mod structured;

use crate::common::{Scratch, given_time};
use oracle::{Failure, Oracle};
use paramcheck::testing::{Body, Budget, Data, Fact, Lemma, Literal, Place, System, TypeId, check, lower, show, views};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

const ENGINES: [&str; 2] = ["views", "clauses"];

type Tally = BTreeMap<String, usize>;

/// A protocol with the three of its candidate invariants that are hardest to refute.
struct Case {
    rules: String,
    text: String,
    oracle: Oracle,
    failures: BTreeMap<String, Failure>,
    /// The failures without any invariant.
    faults: BTreeMap<String, Failure>,
}

fn with_invariants<'a>(rules: &str, conditions: impl IntoIterator<Item = &'a String>) -> String {
    let invariants = conditions.into_iter().enumerate().map(|(at, text)| format!("invariant \"i{at}\" {text};\n"));
    rules.to_string() + &invariants.collect::<String>()
}

impl Case {
    fn new(tape: &[u8], max_states: usize) -> Self {
        let protocol::Protocol { text: rules, candidates } = protocol::generate(tape);
        let oracle = Oracle::new(&rules, max_states);
        let failures = oracle.failures(&with_invariants(&rules, &candidates));
        let mut order: Vec<usize> = (0..candidates.len()).collect();
        order.sort_by_key(|at| failures.get(&format!("i{at}")).map_or(5, |failure| 12 - 2 * failure.n));
        let text = with_invariants(&rules, order[..3].iter().map(|&at| &candidates[at]));
        Case { failures: oracle.failures(&text), faults: oracle.failures(&rules), rules, text, oracle }
    }

    /// Pastes lemmas into the model, where they must be true and must not read an undefined value.
    fn confirm(&self, lemmas: &[String]) -> TestCaseResult {
        // The second process is out of range at N = 1.
        let guarded = |text: &String| if text.contains("[2]") { format!("N >= 2 -> {text}") } else { text.clone() };
        let failures = |lemmas: &[String]| self.oracle.failures(&with_invariants(&self.rules, lemmas));
        let lemmas: Vec<_> = lemmas.iter().map(guarded).collect();
        if failures(&lemmas) != self.faults {
            for lemma in lemmas.chunks(1) {
                prop_assert_eq!(&failures(lemma), &self.faults, "\n{}", with_invariants(&self.rules, lemma));
            }
        }
        Ok(())
    }
}

fn for_each_case(cases: u32, test: impl Fn(&Case, &mut Tally) -> TestCaseResult) -> Tally {
    let mut config = Config { failure_persistence: None, max_shrink_time: 4_000, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let tally = RefCell::default();
    let tapes = proptest::collection::vec(any::<u8>(), 700);
    let result = TestRunner::new(config).run(&tapes, |tape| test(&Case::new(&tape, 400), &mut tally.borrow_mut()));
    println!("{:#?}", tally.borrow());
    match result {
        Ok(()) => tally.into_inner(),
        Err(proptest::test_runner::TestError::Fail(cause, _)) => panic!("{cause}"),
        Err(abort) => panic!("{abort}"),
    }
}

fn count(tally: &mut Tally, what: impl Into<String>) {
    *tally.entry(what.into()).or_default() += 1;
}

fn compare(case: &Case, engine: &str, seconds: &str, tally: &mut Tally) -> TestCaseResult {
    let scratch = Scratch::new();
    scratch.write("model.m", &case.text);
    let answer = scratch.json(&["prove", "model.m", "--engine", engine, "--timeout", seconds, "--pid", "P"]);
    let context = format!("{engine}: {answer}\n{:?}\n{}", case.failures, case.text);
    prop_assert!(answer["verdict"] != "error", "{}", context);
    for property in answer["properties"].as_array().unwrap() {
        let (name, verdict) = (property["name"].as_str().unwrap(), property["verdict"].as_str().unwrap());
        let failure = case.failures.get(name);
        prop_assert!(verdict != "proved" || failure.is_none(), "`{}` is false\n{}", name, context);
        count(tally, format!("{engine} {verdict}"));
        if let (Some(failure), "violated") = (failure, verdict) {
            count(tally, format!("violated at {}", failure.n));
        }
    }
    if let Some(n) = answer["n"].as_u64().filter(|&n| case.oracle.is_whole_to(n)) {
        let smallest = case.failures.values().map(|failure| (failure.n, failure.steps)).min();
        prop_assert_eq!(Some((n, answer["trace"].as_array().unwrap().len())), smallest, "{}", context);
    }
    if answer["verdict"] == "proved" {
        let file = scratch.read("lemmas/model.ron");
        let readings = file.lines().filter_map(|line| line.trim().strip_prefix("// ")?.split_once(": "));
        let readable = readings.map(|(_, text)| text.to_string()).filter(|text| !text.starts_with("a set of views"));
        case.confirm(&readable.collect::<Vec<_>>())?;
        let again = scratch.json(&["check", "model.m", "lemmas/model.ron", "--pid", "P"]);
        prop_assert!(again["verdict"] == "proved", "{}\n{}", again, context);
    }
    Ok(())
}

#[test]
fn both_engines_agree_with_brute_force() {
    let missing = |tally: &Tally| {
        ["views proved", "clauses proved", "violated at 2", "violated at 4"]
            .into_iter()
            .find(|&it| !tally.contains_key(it))
    };
    let compare_all = |seconds: &str| {
        for_each_case(40, |case, tally| ENGINES.iter().try_for_each(|engine| compare(case, engine, seconds, tally)))
    };
    assert_eq!(missing(&given_time(compare_all, |tally| missing(tally).is_none())), None);
}

#[test]
fn a_bug_that_needs_five_processes_is_found() {
    let tallest_ladder = [0, 0, 0, 0, 2, 1];
    let case = Case::new(&tallest_ladder, 4_000);
    assert_eq!(case.failures["i0"], Failure { n: 5, steps: 10 });
    let compare_both = |seconds: &str| {
        let mut tally = Tally::new();
        ENGINES.iter().for_each(|engine| compare(&case, engine, seconds, &mut tally).unwrap());
        tally
    };
    let tally = given_time(compare_both, |tally| tally.contains_key("violated at 5"));
    assert!(tally.contains_key("violated at 5"), "{tally:?}");
}

/// Random cubes of up to three literals over up to three processes.
fn guesses(system: &System) -> Vec<Lemma> {
    let (mut random, variables) = (fastrand::Rng::with_seed(1), system.state_variables().collect::<Vec<_>>());
    let mut literal = |processes: u8| {
        let mut place = || {
            let variable = random.choice(variables.iter().copied())?;
            let indices = system[variable].indices.iter().map(|_| random.choice(0..processes));
            Some(Place { variable, indices: indices.collect::<Option<_>>()? })
        };
        let (place, other) = (place()?, place()?);
        let domain = &system[place.variable].domain;
        let fact = match random.u8(..6) {
            0 if system.sorts[0].ordered && processes > 1 => Fact::Before(0, 1),
            0..2 if domain.sort.is_some() && domain.sort == system[other.variable].domain.sort => {
                Fact::Same(place, other)
            }
            0..5 if domain.sort.is_some_and(|sort| sort.index() == 0) => {
                Fact::PointsTo(place, random.choice(0..processes)?)
            }
            _ => Fact::Among(place, vec![*random.choice(&domain.atoms)?]),
        };
        Some(Literal { fact, holds: random.u8(..3) != 0 })
    };
    let mut lemmas: Vec<_> = (0..400u32)
        .filter_map(|at| {
            let processes = [0, 1, 1, 2, 2, 2, 3][at as usize % 7];
            let mut literals = (0..=at % 3).map(|_| literal(processes)).collect::<Option<Vec<_>>>()?;
            literals.sort();
            Some(Lemma::over(system, processes, Body::Never(literals)))
        })
        .collect();
    lemmas.sort();
    lemmas.dedup();
    lemmas.retain(is_plain);
    random.shuffle(&mut lemmas);
    lemmas
}

/// Most guesses that name one place twice are true for no good reason.
fn is_plain(lemma: &Lemma) -> bool {
    let places: Vec<_> = lemma.facts().flat_map(Fact::places).collect();
    (0..places.len()).all(|at| !places[..at].contains(&places[at]))
}

/// No search for bugs runs here, so none can hide a wrong proof by answering first.
#[test]
fn lemmas_that_the_checker_accepts_are_true() {
    let tally = for_each_case(40, |case, tally| {
        let (mut model, budget) = (oracle::model(&case.text, 2), Budget::unlimited());
        model.process_type = model.types.iter().position(|ty| ty.name.as_deref() == Some("P")).map(TypeId::new);
        let system = match lower(&model, &[], Data::AnySize, &budget) {
            Ok(system) => Arc::new(system),
            Err(cause) => {
                count(tally, cause.first().message);
                return Ok(());
            }
        };
        let Ok(proof) =
            check::lemmas(&system, check::surviving(&system, guesses(&system), &budget).unwrap().0, &budget)
        else {
            count(tally, "outside the fragment");
            return Ok(());
        };
        let readable = proof.lemmas().iter().map(|lemma| show(&model, &system, lemma));
        case.confirm(&readable.take(40).collect::<Vec<_>>())?;
        for id in model.property_ids().filter(|&id| model[id].is_safety()) {
            let system = Arc::new(lower(&model, &[id], Data::AnySize, &budget).unwrap());
            let lemmas = check::surviving(&system, proof.lemmas().to_vec(), &budget).unwrap().0;
            let is_proved = check::lemmas(&system, lemmas, &budget).is_ok();
            let failure = case.failures.get(&model[id].name);
            prop_assert!(!is_proved || failure.is_none(), "`{}` fails: {:?}\n{}", model[id].name, failure, case.text);
            count(tally, if is_proved { "proved" } else { "not proved" });
            let system = Arc::new(lower(&model, &[id], Data::Fixed, &budget).unwrap());
            let (options, brief) = (views::Options { m: Some(2), ..Default::default() }, Duration::from_millis(200));
            if let Ok(found) = views::prove(&system, &options, &budget.child(Some(brief))) {
                prop_assert!(failure.is_none(), "views prove `{}`: {:?}\n{}", model[id].name, failure, case.text);
                let verdict = check::lemmas(&system, found.lemmas(), &budget).err();
                prop_assert_eq!(verdict, None, "the views for `{}` are rejected\n{}", model[id].name, case.text);
                count(tally, "proved by views");
            }
        }
        Ok(())
    });
    assert!(tally["proved"] > 20 && tally.contains_key("not proved"));
}
