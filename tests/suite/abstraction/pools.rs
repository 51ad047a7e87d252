//! Random `.proto` models with pools, records, aliases, channels and calls.

use fastrand::Rng;

pub const VARIABLES: [&str; 15] = [
    "g",
    "st",
    "owner",
    "link",
    "x",
    "y",
    "held",
    "Cell.b",
    "Cell.live",
    "Txn.cell",
    "Txn.who",
    "Txn.live",
    "msg.on",
    "msg.from",
    "queue",
];

const DECLARATIONS: &str = "const N = 2;
process Pid[N];
pool Cell[3] { b: bool }
pool Txn[2] { cell: Cell, who: Pid }
record Msg { on: bool, from: Pid }
var g: bool = false;
var st: [Pid] 0..2 = 0;
var owner: Pid;
var link: [Pid] Pid;
var x, y: Txn;
var held: Cell;
var msg, spare: Msg = {on: false};
var queue: channel[2] of Pid;
fn set(c: Cell, value: bool) { if c != null { c.b = value; } }
fn point(ref to: Pid, from: Pid) { to = from; }
fn busy(q: Pid): bool = q != null && st[q] > 0;
fn either(a: Pid, b: Pid): Pid { if g { return a; } return b; }
fn toggle(): bool { g = !g; return g; }
fn open(ref t: Txn, value: bool) { t = new Txn; t.cell = new Cell {b: value}; }
";

/// `P`, `T` and `C` stand for places of each reference type, `V` for any process and `B` for a test.
const TESTS: [&str; 13] = [
    "g",
    "st[p] == 1",
    "(P != null && st[P] == 0)",
    "(P == null || st[P] != 2)",
    "P == V",
    "busy(V)",
    "(T != null && T.cell != null && T.cell.b)",
    "(held != null && !held.b)",
    "(forall r: Pid | link[r] == null || st[link[r]] < 2)",
    "(exists r: Pid | r != p && st[r] > 0 && B)",
    "msg == spare",
    "!(msg.on || B)",
    "(B -> B)",
];

const STATEMENTS: [&str; 27] = [
    "if P != null { let made: Msg = {on: st[P] == 0, from: g ? P : p}; msg = made; }",
    "g = B;",
    "st[p] = (st[p] + 1) % 3;",
    "if P != null { st[P] = 1; P = V; if P != null { st[P] = 2; } }",
    "st[P] = st[p];",
    "P = V;",
    "P = p;",
    "P = null;",
    "owner = any;",
    "point(P, V);",
    "P = either(V, V);",
    "P = B ? V : p;",
    "open(T, B);",
    "open(T, true);",
    "if T != null { set(T.cell, B); }",
    "if T != null { held = T.cell; T.who = V; }",
    "if T != null && T.who != null { st[T.who] = 2; }",
    "if held != null { held.b = !held.b; }",
    "msg = {on: B, from: V};",
    "{ let old = msg; msg = spare; spare = old; }",
    "{ alias a = P; let before = a; a = p; if before != null { st[before] = 0; } }",
    "for r: Pid | link[r] == V { st[r] = 0; if owner != null { st[owner] = 1; } owner = r; }",
    "if B { S } else if B { S } else { S }",
    "if queue.is_full() { P = queue.first(); queue.pop(); } else { queue.push(V); }",
    "if toggle() { S }",
    "assert B;",
    "assume B;",
];

/// With these, one object can be reached from two regions.
const SHARING: [&str; 3] = ["if T != null { free T; }", "for t: Txn | t.live { t.cell = held; }", "x = y;"];

fn expand(template: &str, random: &mut Rng, depth: usize) -> String {
    let pointer = *random.choice(&["owner", "link[p]", "msg.from"]).unwrap();
    let transaction = *random.choice(&["x", "y"]).unwrap();
    let words = template.split_inclusive(|c: char| !c.is_alphanumeric()).map(|piece| {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
        let replacement = match word {
            "P" => pointer.into(),
            "T" => transaction.into(),
            "V" => random.choice(["p", "p", "owner", "link[p]", "spare.from"]).unwrap().into(),
            "B" if depth > 2 => "g".into(),
            "S" if depth > 1 => "g = true;".into(),
            "B" => expand(random.choice(TESTS).unwrap(), random, depth + 1),
            "S" => expand(random.choice(STATEMENTS).unwrap(), random, depth + 1),
            _ => word.to_string(),
        };
        replacement + &piece[word.len()..]
    });
    words.collect()
}

pub fn generate(random: &mut Rng) -> String {
    let mut text = DECLARATIONS.to_string();
    for number in 0..8 {
        let guard = expand(random.choice(["true", "true", "B", "B && B"]).unwrap(), random, 0);
        let mut body = expand(random.choice(["S", "S S", "S S S"]).unwrap(), random, 0);
        if random.u8(..12) == 0 {
            body += &expand(random.choice(SHARING).unwrap(), random, 0);
        }
        text += &format!("rule r{number}(p: Pid) when {guard} {{ {body} }}\n");
    }
    text + &expand("invariant claim(p: Pid): B || B;\n", random, 0)
}
