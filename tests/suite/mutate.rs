//! `mutate`, and the branches that never run.

use crate::common::{Scratch, repository, text};
use serde_json::{Value, json};

const CACHE: &str = "const N = 2; process P[N]; data Value[2];
enum Mode { Idle, Owner }
var mode: [P] Mode = Idle; var copy: [P] Value; var memory, latest: Value; var busy: bool = false;
init(v: Value) { memory = v; latest = v; }
fn is_idle(p: P): bool { return mode[p] == Idle; }
fn write_back(p: P) { memory = copy[p]; }
rule take(p: P) when !busy {
    mode[p] = Owner; busy = true;
    copy[p] = memory;
}
rule store(p: P, v: Value) when mode[p] == Owner {
    copy[p] = v;
    latest = v;
}
rule leave(p: P) when copy[p] != null && mode[p] == Owner {
    write_back(p);
    mode[p] = Idle; busy = false;
}
invariant alone: forall p, q: P | p != q -> is_idle(p) || is_idle(q);
";
const FRESH: &str = "invariant fresh: forall p: P | mode[p] == Owner -> copy[p] == latest;";

fn run(model: &str, command: &str) -> Value {
    let (folder, words) = (Scratch::new(), Vec::from_iter(command.split(' ')));
    folder.write(words[1], model);
    folder.json(&words)
}

fn mutants(answer: &Value) -> &[Value] {
    answer["mutants"].as_array().unwrap_or_else(|| panic!("{answer}"))
}

/// The model's text with a change made as its name says.
fn edited(model: &str, mutant: &Value) -> String {
    let (change, position) = (mutant["change"].as_str().unwrap(), |name: &str| mutant[name].as_u64().unwrap() as usize);
    let quoted = Vec::from_iter(change.split('`').skip(1).step_by(2));
    let start =
        model.split_inclusive('\n').take(position("line") - 1).map(str::len).sum::<usize>() + position("column");
    let (before, after) = model.split_at(start - 1);
    let after = after.strip_prefix(quoted[0]).unwrap_or_else(|| panic!("{mutant} is not at its place"));
    let new = match change.split(' ').next().unwrap() {
        "delete" => "assume true",
        "drop" => "true",
        _ => quoted[1],
    };
    [before, new, after].concat()
}

#[test]
fn each_verdict_is_that_of_the_edited_text() {
    let msi = std::fs::read_to_string(repository("tests/models/signoff/msi.proto")).unwrap();
    for (model, count) in [(format!("{CACHE}{FRESH}"), 17), (msi, 55)] {
        let answer = run(&model, "mutate m.proto");
        assert_eq!((&answer["verdict"], mutants(&answer).len()), (&json!("proved"), count));
        assert_eq!(run(&model, "mutate m.proto --threads 1")["mutants"], answer["mutants"]);
        for mutant in mutants(&answer) {
            let again = run(&edited(&model, mutant), "explore m.proto -n 3 --deadlock off");
            let expected = if again["verdict"] == "holds" { json!("proved") } else { again["verdict"].clone() };
            assert_eq!(mutant["verdict"], expected, "{mutant}");
        }
    }
}

#[test]
fn data_that_no_property_constrains_is_named() {
    let folder = Scratch::new();
    folder.write("cache.proto", CACHE);
    folder.write("fresh.proto", FRESH);
    let weak = text(&folder.run(&["mutate", "cache.proto"]).stdout);
    assert!(weak.contains("survives: line 12: delete `copy[p] = v`"), "{weak}");
    assert!(weak.contains("written to `copy`, `latest`, `memory`."), "{weak}");
    let strong = folder.json(&["mutate", "cache.proto", "--with", "fresh.proto"]);
    let lost = mutants(&strong).iter().find(|mutant| mutant["line"] == 12).unwrap();
    assert_eq!((&lost["verdict"], &lost["property"]), (&json!("violated"), &json!("fresh")));
    assert!(strong["notes"].is_null() && !folder.path("lemmas").exists(), "{strong}");
}

#[test]
fn other_languages_and_other_verdicts() {
    let murphi = "type K: enum {a, b}; var k: K; x: boolean; startstate k := a; x := false end;
        rule switch k case a: k := b; x := true; case b: k := a; x := false; else error \"no\" end end;
        invariant x = (k = b)";
    let answer = run(murphi, "mutate m.m");
    assert!(mutants(&answer).len() == 8 && mutants(&answer).iter().all(|it| it["verdict"] == "violated"), "{answer}");
    let cubicle =
        "array Busy[proc] : bool init (p) { Busy[p] = False } unsafe (p q) { Busy[p] = True && Busy[q] = True }
        transition enter (p r) requires { Busy[r] = False && forall_other q. Busy[q] = False } { Busy[p] := True }";
    let verdicts = Vec::from_iter(mutants(&run(cubicle, "mutate m.cub")).iter().map(|it| it["verdict"].clone()));
    assert_eq!(verdicts, ["violated", "violated", "proved", "proved"]);

    let broken = run(&CACHE.replace("!busy", "true"), "mutate m.proto");
    assert!(broken["verdict"] == "violated" && broken["mutants"].is_null(), "{broken}");
    let heap = "pool Node { on: bool } var x: Node; rule r { x = new Node {on: true}; } invariant: x == null || x.on;";
    let unproved = run(heap, "mutate m.proto");
    let verdicts = Vec::from_iter(mutants(&unproved).iter().map(|it| it["verdict"].clone()));
    assert!(unproved["verdict"] == "unknown" && verdicts == ["holds", "violated"], "{unproved}");
    assert_eq!(run("init { skip }", "mutate m.pml")["verdict"], "error");
}

fn unreached(model: &str, command: &str) -> Vec<u64> {
    let answer = run(model, command);
    answer["unreached"].as_array().into_iter().flatten().map(|place| place["line"].as_u64().unwrap()).collect()
}

#[test]
fn branches_that_never_run_are_listed() {
    let table = "const N: 2; type P: scalarset(N); S: enum {I, W, C, Dead}; var s: array [P] of S; crowd: boolean;
        procedure Unhandled(); begin if crowd then error \"crowd\" else error \"alone\" end end;
        function Free(p: P): boolean; begin if s[p] = Dead then return false end; return s[p] != C end;
        startstate for p: P do s[p] := I end; crowd := false end;
        ruleset p: P do rule Free(p) | true ==> switch s[p]
          case I: s[p] := W;
          case W: if forall q: P do Free(q) end then s[p] := C end;
          case C: s[p] := I;
            if exists q: P do s[q] = C end then
              crowd := false
            elsif exists q: P do exists r: P do q != r & s[q] = W & s[r] = W end end then
              crowd := true
            end;
          case Dead:
            s[p] := I;
          else Unhandled();
        end end end;";
    for options in ["", " --symmetry off --por off", " --search dfs", " --workers 2"] {
        assert_eq!(unreached(table, &format!("explore m.m{options}")), [10, 12, 15], "{options}");
    }
    assert_eq!(unreached(table, "explore m.m -n 3"), [10, 15]);
    assert_eq!(unreached(table, "prove m.m"), [10, 15]);
    assert_eq!(unreached(table, "explore m.m --depth 1"), [0; 0]);
}

#[test]
fn random_runs_take_rules_over_slots() {
    let model =
        "const N = 2; process P[N]; var sent: [P] bool = false; var net: multiset[N] of record { from: P, on: bool };
        rule send(p: P, on: bool) when !sent[p] { sent[p] = true; net.add({from: p, on: on}); }
        rule take(i in slots(net)) { if net[i].on { sent[net[i].from] = false; } net.remove_at(i); }";
    let answer = run(model, "prove m.proto");
    assert!(answer["verdict"] == "proved" && !answer["scope"].to_string().contains("branches"), "{answer}");
}

#[test]
fn a_branch_is_not_called_dead_for_a_poor_reason() {
    // Random runs do not get this far, and a proof that assumed the outer branch away would miss the inner.
    let deep = "var n: 0..90 = 0; var on: bool = false;
        rule up when n < 90 { n = n + 1; } rule a { n = 0; } rule b { n = 0; }
        rule r { if n == 90 { on = true; if on { n = 0; } } }";
    assert_eq!(unreached(deep, "prove m.proto"), [0; 0]);
    let faulty = "var n: 0..1 = 1; rule r { if n == 1 { n = n + 1; } }";
    assert_eq!(unreached(faulty, "explore m.proto"), [0; 0]);
    // In one order of the loop or another, each arm runs.
    let largest = "process P[2]; var x: [P] 0..1 = 0; var most: 0..1 = 0;
        init(p: P) { x[p] = 1; }
        rule r { most = 0; for p: P { if x[p] > most { most = x[p]; } else if most == 1 { most = 1; } else { most = 0; } } }";
    let answer = run(largest, "explore m.proto --deadlock off");
    assert!(answer["states"] == 2 && answer["unreached"].is_null(), "{answer}");
}
