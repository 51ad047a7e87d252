//! Programs with N processes of one proctype. The reading for every N has the states of the ordinary one.

use super::{Tally, pick, read, search, seeds};
use crate::common::Scratch;
use fastrand::Rng;
use paramcheck::testing::{self, Language, Source};
use std::sync::Arc;

const MOST_STATES: usize = 1_500;

fn test(random: &mut Rng) -> String {
    let tests = [
        "lock",
        "!lock",
        "owner == 0",
        "owner == ME + 1",
        "owner != ME + 1",
        "last == ME",
        "last <= ME",
        "last < N - 1",
        "!flag[ME]",
        "flag[last]",
        "(owner == 0 || flag[owner - 1])",
        "count == 0",
        "count < 3",
        "count > 0",
        "last < 2",
    ];
    pick(random, &tests)
}

fn statement(random: &mut Rng) -> String {
    match random.u8(..12) {
        0..=3 => {
            pick(random, &["flag[ME] = 1", "flag[ME] = 0", "last = ME", "owner = ME + 1", "owner = 0", "lock = 0"])
        }
        4 => format!("atomic {{ !lock -> lock = 1 }}; {}; lock = 0", statement(random)),
        5 => format!("count++; {}; count--", statement(random)),
        6 => format!("atomic {{ {}; {}; {} }}", statement(random), test(random), statement(random)),
        7 => format!("if :: {} -> {} :: else fi", test(random), statement(random)),
        8 => format!(
            "for (i : 0 .. N - 1) {{ {} }}",
            pick(random, &["flag[i] = 0", "(i == ME || !flag[i])", "last = i"])
        ),
        9 => "i = N; do :: i > 0 -> i--; flag[i] = 1 :: else -> break od".into(),
        _ => format!("assert({})", test(random)),
    }
}

fn model(random: &mut Rng) -> String {
    let body = format!("{}; {}; assert({})", statement(random), statement(random), test(random));
    let body = if random.bool() { format!("byte i; do :: {body} od") } else { format!("byte i; {body}") };
    let other = "active proctype other() { atomic { !lock -> lock = 1 }; lock = 0 }";
    let (me, processes) = match random.u8(..4) {
        0 => ("_pid", format!("active [N] proctype user() {{ {body} }}")),
        1 => ("me", format!("active [N] proctype user() {{ byte me = _pid; {body} }}\n{other}")),
        2 => ("(_pid - 1)", format!("{other}\nactive [N] proctype user() {{ {body} }}")),
        _ => (
            "me",
            format!("proctype user(byte me) {{ {body} }}\ninit {{ byte k; for (k : 0 .. N - 1) {{ run user(k) }} }}"),
        ),
    };
    // A variable that nothing assigns is a constant, with which the ordinary reading joins more steps.
    let processes = processes + "\nproctype unused() { lock = 0; owner = 0; last = 0; count = 0 }";
    format!("#define N 2\n#define ME {me}\nbit lock; bool flag[N]; byte owner, last, count;\n{processes}\n")
}

#[test]
fn both_readings_agree_and_what_is_proved_holds() {
    let mut tally = Tally::default();
    for seed in seeds(7) {
        let text = model(&mut Rng::with_seed(seed));
        let family = |n: u32| {
            let (defines, declared) = ([("N".into(), n.to_string())], Arc::new(read(&text, Language::Promela, n)));
            let family = testing::read_family(&mut Source::new("model", &text), &defines, &declared);
            family.unwrap().unwrap_or_else(|cause| panic!("{}\n{text}", cause.message))
        };
        let broken = [1, 2, 3].map(|n| {
            let ordinary = search(&read(&text, Language::Promela, n), MOST_STATES);
            if ordinary.1 < MOST_STATES {
                assert_eq!(search(&family(n), MOST_STATES), ordinary, "N = {n}:\n{text}");
            }
            ordinary.0
        });
        tally.add(family(2), &broken, &text);
    }
    tally.require_variety();
}

#[test]
fn evidence_is_read_with_the_reading_that_it_came_from() {
    let (folder, model) = (Scratch::new(), "lock.pml");
    folder.write(
        model,
        "#define N 2\n#define SLOTS 1\nbyte taken; bit inside;
        active [N] proctype user() { atomic { taken < SLOTS -> taken++ }; assert(!inside); inside = 1; inside = 0; taken-- }",
    );
    assert_eq!(folder.json(&["prove", model, "--lemmas", "all.ron"])["every_n"], true);
    assert_eq!(folder.json(&["prove", model, "--lemmas", "one.ron", "-D", "MAX_INSTANCES=3"])["every_n"], false);
    for (file, every_n) in [("all.ron", true), ("one.ron", false)] {
        let answer = folder.json(&["check", model, file]);
        assert!(answer["verdict"] == "proved" && answer["every_n"] == every_n, "{answer}");
        assert_eq!(folder.json(&["check", model, file, "-D", "SLOTS=2"])["verdict"], "rejected");
    }
    for command in ["prove", "explore"] {
        assert_eq!(folder.json(&[command, model, "-D", "SLOTS=2", "--trace", "bug.ron"])["verdict"], "violated");
        assert_eq!(folder.json(&["replay", model, "bug.ron", "-D", "SLOTS=2"])["verdict"], "violated");
    }
}
