//! Who sends what to whom in a trace, and why it fails.

use crate::common::{Scratch, repository, text};
use serde_json::{Value, json};
use std::collections::BTreeSet;

fn explore(model: &str) -> Value {
    Scratch::new().json(&["explore", &repository(&format!("tests/models/story/{model}")), "--deadlock", "off"])
}

fn printed(model: &str, deadlock: &str) -> String {
    text(
        &Scratch::new()
            .run(&["explore", &repository(&format!("tests/models/story/{model}")), "--deadlock", deadlock])
            .stdout,
    )
}

fn messages<'a>(step: &'a Value, field: &str) -> &'a [Value] {
    step[field].as_array().map_or(&[], Vec::as_slice)
}

/// Each channel with its ends, without indices. Also checks that what is received was sent.
fn routes(answer: &Value) -> Vec<String> {
    let (mut under_way, mut routes) = (Vec::new(), BTreeSet::new());
    for step in answer["trace"].as_array().unwrap() {
        under_way.extend(messages(step, "sent"));
        for message in messages(step, "received") {
            under_way.remove(
                under_way.iter().position(|sent| *sent == message).unwrap_or_else(|| panic!("{message} was not sent")),
            );
            let [channel, from, to] = ["channel", "from", "to"].map(|field| message[field].as_str().unwrap());
            let [from, to] = [from, to].map(|party| party.split('_').next().unwrap());
            routes.insert(format!("{}: {from} > {to}", channel.split('[').next().unwrap()));
        }
        assert!(messages(step, "sent").iter().all(|message| message["from"] == step["actor"]), "{step}");
    }
    routes.into_iter().collect()
}

fn simulated(protocol: &str) -> Value {
    Scratch::new().json(&["simulate", &repository(&format!("protocols/{protocol}.proto")), "-n", "3", "--steps", "300"])
}

#[test]
fn a_race_is_told_as_messages_and_ends_with_its_values() {
    let (answer, lines) = (explore("race.proto"), printed("race.proto", "off"));
    assert_eq!(routes(&answer), ["net: Cache > Dir", "net: Dir > Cache"]);
    assert_eq!(answer["values"], json!({"c": "Cache_2", "d": "Cache_1", "state[Cache_1]": "S", "state[Cache_2]": "M"}));
    assert_eq!((&answer["end"]["writer"], &answer["end"]["net[Dir]"]), (&json!("Cache_2"), &json!("{}")));
    let manual = std::fs::read_to_string(repository("docs/traces.md")).unwrap();
    let shown = manual.split("```").nth(1).unwrap().lines().skip(1).filter(|line| !line.starts_with("fails"));
    shown.for_each(|line| assert!(lines.contains(line), "{line} is not in\n{lines}"));
    assert!(lines.contains("Cache_1 receives Inv from Dir, ahead of Data of step"), "{lines}");
}

#[test]
fn mailboxes_are_told_from_state() {
    assert_eq!(routes(&simulated("german")), ["ack: Pid > home", "command: home > Pid", "request: Pid > home"]);
    let flash = routes(&simulated("flash"));
    let channels: BTreeSet<_> = flash.iter().map(|route| route.split(':').next().unwrap()).collect();
    let mailboxes = BTreeSet::from(["invalidation", "message", "notice", "refusal", "replacing", "writeback"]);
    assert!(channels.is_subset(&mailboxes) && channels.len() >= 5, "{channels:?}");
    for shared_memory in ["mesi", "szymanski"] {
        let answer = simulated(shared_memory);
        assert!(answer["trace"].as_array().unwrap().iter().all(|step| step.get("sent").is_none()), "{shared_memory}");
    }
}

#[test]
fn array_queues_shift_or_go_round() {
    let answer = explore("array_queues.m");
    assert_eq!(routes(&answer), ["replies: home > Client", "requests: Client > home"]);
    for step in answer["trace"].as_array().unwrap() {
        let expected =
            [("ask", [0, 1]), ("serve", [1, 1]), ("hear", [1, 0])].into_iter().find(|(rule, _)| step["rule"] == *rule);
        assert_eq!(["received", "sent"].map(|field| messages(step, field).len()), expected.unwrap().1, "{step}");
    }
}

#[test]
fn a_message_that_is_put_aside_is_received_later() {
    let lines = printed("put_aside.m", "off");
    for part in ["Worker_1 puts aside Job from Hub", "Worker_1 receives Job from Hub", "m.kind = Job"] {
        assert!(lines.contains(part), "{part} is not in\n{lines}");
    }
}

#[test]
fn a_deadlock_says_what_each_party_waits_for() {
    let lines = printed("stuck.proto", "on");
    for part in ["waits for `!replies[c].is_empty()`, to fire `finish(", "home waits for `!busy`", "in flight: Ask("] {
        assert!(lines.contains(part), "{part} is not in\n{lines}");
    }
}

#[test]
fn promela_has_queues_handshakes_and_waits() {
    let folder = Scratch::new();
    folder.write(
        "ping.pml",
        "mtype = {ping}; chan wire = [2] of {mtype, byte}; chan hand = [0] of {byte};
         active proctype a() { wire!ping,7; wire!ping,8; hand!5; hand?_ }
         active proctype b() { byte got; wire?ping,got; hand?got; got == 6 }",
    );
    let answer = folder.json(&["explore", "ping.pml"]);
    let all = |field| -> Vec<_> {
        let steps = answer["trace"].as_array().unwrap().iter();
        steps
            .flat_map(|step| messages(step, field))
            .map(|sent| format!("{} {}", &sent["to"].as_str().unwrap()[..1], sent["message"]))
            .collect()
    };
    assert_eq!(all("sent"), ["b \"ping(7)\"", "b \"ping(8)\"", "b \"5\""]);
    assert_eq!(all("received"), ["b \"ping(7)\"", "b \"5\""]);
    assert!(answer["waits"].to_string().contains("`got == 6`, at line 3"), "{answer}");
}

#[test]
fn the_steps_that_a_failure_needs_are_enough_to_replay_it() {
    let (folder, model) = (Scratch::new(), repository("protocols/german_buggy.proto"));
    let mut spared = 0;
    for seed in ["1", "2", "3", "4"] {
        let answer =
            folder.json(&["simulate", &model, "-n", "4", "--steps", "2000", "--seed", seed, "--trace", "all.ron"]);
        let mut needed = answer["trace"].as_array().unwrap().iter().map(|step| step["needed"] == true);
        let saved = folder.read("all.ron");
        let kept: Vec<_> =
            saved.lines().filter(|line| !line.starts_with("        (rule") || needed.next().unwrap()).collect();
        spared += saved.lines().count() - kept.len();
        folder.write("some.ron", kept.join("\n"));
        let again = folder.json(&["replay", &model, "some.ron"]);
        assert_eq!((&again["verdict"], &again["values"]), (&json!("violated"), &answer["values"]), "seed {seed}");
    }
    assert!(spared > 0);
}
