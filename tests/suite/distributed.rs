//! `explore` across worker processes, all on loopback.

use crate::common::{self, Scratch, repository};
use serde_json::Value;
use std::net::TcpListener;
use std::process::{Child, Stdio};

/// More states than any test visits.
const ENDLESS: &str = "var a, b: 0..99999 = 0; rule one { a = (a + 1) % 100000; } rule two { b = (b + 1) % 100000; }";

/// A folder whose file `hosts` lists ports that were just free.
fn with_hosts(workers: usize) -> Scratch {
    let (scratch, free): (_, Vec<_>) =
        (Scratch::new(), (0..workers).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect());
    let lines = free.iter().map(|listener| format!("{} # a worker\r\n\n", listener.local_addr().unwrap().port()));
    scratch.write("hosts", lines.collect::<String>());
    scratch
}

fn start(scratch: &Scratch, worker: usize, arguments: &[&str]) -> Child {
    let mut command = scratch.command(&["explore", "--json", "--hosts", "hosts", "--worker", &worker.to_string()]);
    command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn answer(worker: Child) -> Value {
    common::answer(&worker.wait_with_output().unwrap())
}

fn assert_refused(answer: &Value, verdict: &str, reason: &str) {
    assert!(answer["verdict"] == verdict && answer["reason"].as_str().unwrap().contains(reason), "{answer}");
}

#[test]
fn workers_agree_with_one_process() {
    let cases: [(&str, &[&str]); 7] = [
        ("protocols/german.proto", &["-n", "2", "--symmetry", "off"]),
        ("protocols/german.proto", &["-n", "3"]),
        ("protocols/german_buggy.proto", &["-n", "2"]),
        ("protocols/philosophers.proto", &[]),
        ("protocols/starvation.proto", &[]),
        ("tests/models/reduction/overflow.proto", &[]),
        ("tests/models/reduction/pipeline.proto", &[]),
    ];
    let gist = |answer: Value| {
        // A search that ends early at a violation may stop at any count.
        let is_complete = answer["properties"].as_array().unwrap().iter().all(|found| found["verdict"] != "unknown");
        let states = answer["states"].as_u64().filter(|_| is_complete);
        [answer["properties"].clone(), states.into(), answer["trace"].as_array().map(Vec::len).into()]
    };
    for (model, options) in cases {
        let run = |workers| common::json(&[&["explore", &repository(model), "--workers", workers], options].concat());
        let alone = run("1");
        assert!(alone["states"].as_u64() > Some(1), "{alone}");
        assert_eq!(gist(run("2")), gist(alone.clone()), "{model}");
        assert_eq!(gist(run("3")), gist(alone), "{model}");
    }
}

#[test]
fn every_worker_of_a_hosts_file_gives_the_answer() {
    let (scratch, model) = (with_hosts(3), repository("protocols/german.proto"));
    let alone = common::json(&["explore", &model, "-n", "2"]);
    for answer in [2, 0, 1].map(|worker| start(&scratch, worker, &[&model, "-n", "2"])).map(answer) {
        assert_eq!((&answer["verdict"], &answer["states"]), (&"holds".into(), &alone["states"]));
    }
}

#[test]
fn a_different_model_is_an_error() {
    let (scratch, model) = (with_hosts(2), repository("protocols/german.proto"));
    for answer in [(0, "2"), (1, "3")].map(|(worker, n)| start(&scratch, worker, &[&model, "-n", n])).map(answer) {
        assert_refused(&answer, "error", "different model");
    }
}

#[test]
fn a_worker_that_never_starts_gives_unknown() {
    let scratch = with_hosts(2);
    let lonely = start(&scratch, 0, &[&repository("protocols/lock.proto"), "--patience", "1"]);
    assert_refused(&answer(lonely), "unknown", "worker 1 did not start within 1 s");
}

#[test]
fn a_worker_that_dies_gives_unknown() {
    let scratch = with_hosts(3);
    scratch.write("endless.proto", ENDLESS);
    let [first, second, mut third] =
        [0, 1, 2].map(|worker| start(&scratch, worker, &["endless.proto", "--patience", "5"]));
    // The verdict is the same on a machine so slow that the search has not begun by then.
    std::thread::sleep(std::time::Duration::from_secs(1));
    third.kill().and_then(|()| third.wait()).unwrap();
    [first, second].map(answer).iter().for_each(|answer| assert_refused(answer, "unknown", "worker"));
}

#[test]
fn one_workers_limit_stops_all() {
    let scratch = with_hosts(2);
    scratch.write("endless.proto", ENDLESS);
    let patient = start(&scratch, 0, &["endless.proto", "--patience", "5"]);
    assert_refused(&answer(start(&scratch, 1, &["endless.proto", "--timeout", "1"])), "unknown", "time limit");
    assert_refused(&answer(patient), "unknown", "worker 1");
}

#[test]
fn bad_usage_is_refused() {
    let (scratch, model) = (with_hosts(2), repository("protocols/lock.proto"));
    assert_refused(&answer(start(&scratch, 2, &[&model])), "error", "cannot be worker 2 of 2");
    assert_refused(&scratch.json(&["explore", &model, &model, "--workers", "2"])["models"][0], "error", "one model");
    assert_refused(&scratch.json(&["explore", &model, "--workers", "2", "--search", "dfs"]), "error", "--search");
    scratch.write("hosts", "# ports\n70000\n");
    assert_refused(&answer(start(&scratch, 0, &[&model])), "error", "hosts:2: `70000`");
}
