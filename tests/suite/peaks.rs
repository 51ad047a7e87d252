//! The peaks that `explore` reports, against counts that the models force.

use crate::common::Scratch;
use serde_json::json;

const MODEL: &str = "const N = 3; process P[N];
    record Node { inbox: channel[4] of bool, phase: 0..3 }
    var node: [P] Node = {phase: 0}; var net: multiset[5] of P; var unused: channel[2] of bool;
    rule ask(p: P) when node[p].phase == 0 { net.add(p); node[p].phase = 1; }
    rule answer(i in slots(net)) { node[net[i]].inbox.push(true); node[net[i]].inbox.push(false); net.remove_at(i); }
    rule hear(p: P) when !node[p].inbox.is_empty() { node[p].inbox.pop(); }";

#[test]
fn every_engine_finds_the_same_peaks() {
    let folder = Scratch::new();
    folder.write("model.proto", MODEL);
    for options in
        ["--por on", "--por off --symmetry off", "--search dfs", "--engine symbolic --por off", "--workers 2 --por off"]
    {
        let command = format!("explore model.proto --deadlock off {options}");
        let answer = folder.json(&Vec::from_iter(command.split(' ')));
        assert_eq!(answer["peaks"], json!({"node.inbox": 2, "net": 3, "unused": 0}), "{options}: {answer}");
    }
    assert_eq!(folder.json(&["explore", "model.proto", "--deadlock", "off", "--depth", "2"]).get("peaks"), None);
}

#[test]
fn a_reduction_does_not_hide_a_peak() {
    let folder = Scratch::new();
    folder.write(
        "pipe.pml",
        "chan q = [5] of {bit}; active proctype a() { q!1; q!1; q!1 } active proctype b() { q?_; q?_; q?_ }",
    );
    let answer = folder.json(&["explore", "pipe.pml"]);
    assert!(answer["notes"].to_string().contains("partial-order"), "{answer}");
    assert_eq!(answer["peaks"], json!({"q": 3}));
    let symbolic = folder.json(&["explore", "pipe.pml", "--engine", "symbolic"]);
    assert!(symbolic.get("peaks").is_none() && symbolic["depths"].to_string().contains("or more"), "{symbolic}");
}

#[test]
fn a_proof_bounds_each_network_at_every_n() {
    let folder = Scratch::new();
    folder.write(
        "lock.proto",
        "const N = 2; process Client[N]; enum Home { Server } type Node = union { Home, Client };
         enum Phase { Idle, Waiting, Using } enum Kind { Ask, Grant, Done } record Message { kind: Kind, from: Node }
         var phase: [Client] Phase = Idle; var busy: bool = false; var net: [Node] multiset[2 * N] of Message;
         rule ask(c: Client) when phase[c] == Idle { phase[c] = Waiting; net[Server].add({kind: Ask, from: c}); }
         rule leave(c: Client) when phase[c] == Using { phase[c] = Idle; net[Server].add({kind: Done, from: c}); }
         rule enter(c: Client, m in slots(net[c])) { net[c].remove_at(m); phase[c] = Using; }
         rule serve(m in slots(net[Server])) when !busy || net[Server][m].kind == Done {
             let message = net[Server][m];
             net[Server].remove_at(m);
             busy = message.kind == Ask;
             if busy { net[message.from].add({kind: Grant, from: Server}); }
         }
         invariant alone: forall c, d: Client | phase[c] == Using && phase[d] == Using -> c == d;",
    );
    for command in [&["prove", "lock.proto"][..], &["check", "lock.proto", "lemmas/lock.ron"]] {
        let answer = folder.json(command);
        let mut depths: Vec<_> =
            answer["depths"].as_array().unwrap().iter().map(|depth| depth.as_str().unwrap()).collect();
        depths.sort_unstable();
        assert_eq!(
            depths,
            [
                "`net[Client]` holds at most 1, at every N.",
                "`net[Server]` holds at most 2 for each Client, at every N."
            ],
            "{answer}"
        );
    }
    assert_eq!(folder.json(&["explore", "lock.proto", "-n", "3"])["peaks"], json!({"net": 4}));
}
