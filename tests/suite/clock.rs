//! The clock may turn a verdict into `unknown`, and do nothing else.

use paramcheck::testing::{Budget, Clock, Language, Source, prove, read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

const LIMIT: Duration = Duration::from_secs(1_000_000);

const LOCK: &str = "const N = 2; process P[N];
    var inside: [P] bool = false; var busy: bool = false;
    rule enter(p: P) when !busy { busy = true; inside[p] = true; }
    rule leave(p: P) when inside[p] { busy = false; inside[p] = false; }
    invariant alone: forall p, q: P | inside[p] && inside[q] -> p == q;";

/// What is added to the lock, whether the run is strict, and its verdict.
const CASES: [(&str, bool, &str); 6] = [
    ("", true, "proved"),
    ("rule dead(p: P) when inside[p] && !busy { busy = true; }", true, "vacuous"),
    ("rule leak { busy = false; } invariant fine: busy || !busy;", false, "violated"),
    (
        "var up: [P] bool = false; rule raise(p: P) { up[p] = true; } invariant few: (count p: P | up[p]) < 7;",
        false,
        "violated",
    ),
    ("assume never: busy;", false, "error"),
    ("var v: [P] 0..9; init { for p: P { v[p] = any; } } assume never: forall p: P | inside[p];", false, "error"),
];

/// A clock that moves by fits and starts, and passes the limit at reading number `last`.
fn jumping(last: u64) -> Clock {
    let (began, readings) = (Instant::now(), AtomicU64::new(0));
    Arc::new(move || match readings.fetch_add(1, Relaxed) {
        reading if reading < last => began + Duration::from_millis(reading / 50 * 1_500),
        _ => began + 2 * LIMIT,
    })
}

/// The verdict, and then that of each property.
fn verdicts(addition: &str, strict: bool, last: u64) -> Vec<&'static str> {
    let model = read(&mut Source::new("lock.proto", [LOCK, addition].concat()), Language::Proto, &[], None).unwrap();
    let options = prove::Options { strict, ..Default::default() };
    let outcome = prove::prove(&Arc::new(model), &options, &Budget::with_clock(LIMIT, jumping(last)));
    let answers = [&outcome.answer].into_iter().chain(outcome.properties.iter().map(|finding| &finding.answer));
    answers.map(|answer| answer.verdict().name()).collect()
}

#[test]
fn a_jump_of_the_clock_gives_the_same_verdict_or_unknown() {
    for (addition, strict, expected) in CASES {
        let (mut cut_short, mut last) = (Vec::new(), 1);
        // The jump comes later and later, until the run no longer sees it.
        let whole = loop {
            let found = verdicts(addition, strict, last);
            if !found.contains(&"unknown") || found[0] == "violated" && last > 100_000 {
                break found;
            }
            cut_short.push(found);
            last += 1 + last / 8;
        };
        assert_eq!(whole[0], expected, "{addition}, with a jump at reading {last}");
        assert!(!cut_short.is_empty());
        for found in cut_short {
            let agree = found.iter().zip(&whole).all(|(cut, whole)| cut == whole || *cut == "unknown");
            assert!(agree, "{addition}: {found:?}, not {whole:?}");
        }
    }
}

#[test]
fn random_runs_find_a_bug_behind_sizes_that_cannot_be_searched() {
    let text = "const N = 2; process Pid[N];
        var noise: 0..1000000000000 = 0; var seated: [Pid] bool = false;
        rule stir(bit: 0..1) { noise = (2 * noise + bit) % 1000000000000; }
        rule sit(p: Pid) when !seated[p] { seated[p] = true; }
        invariant room: (count p: Pid | seated[p]) < 6;";
    let model = read(&mut Source::new("seats.proto", text), Language::Proto, &[], None).unwrap();
    let properties = vec![model.property_named("room").unwrap()];
    let options = prove::Options { properties, skip: vec!["every size"], ..Default::default() };
    let outcome = prove::prove(&Arc::new(model), &options, &Budget::new(Some(LIMIT), None, None));
    assert_eq!(outcome.violations()[0].n, Some(6));
    assert!(outcome.notes[0].contains("fails in a random run"), "{:?}", outcome.notes);
}
