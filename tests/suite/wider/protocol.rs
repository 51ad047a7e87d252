//! Seeded protocols over two index types, in which the values of the second meet in every way.

use fastrand::Rng;

const DECLARATIONS: &str = "
enum E { E0, E1, E2 }
record Line { on: bool, at: A }
var x: [P, A] E;
var y: [A] bool;
var owner: [A] P;
var next: [A] A;
var line: [P] Line;
var last: A;
var queue: channel[1] of A;
var posts: [A] channel[1] of bool;
var level: 0..3;
var flag: bool;
";

/// `$` is an address, `@` a process, and `#` a value of the enum.
const CONDITIONS: &[&str] = &[
    "x[@, $] == #",
    "x[@, $] != #",
    "x[@, $] == E0",
    "y[$]",
    "!y[$]",
    "!y[$]",
    "flag",
    "!flag",
    "owner[$] == null",
    "owner[$] == @",
    "line[@].on",
    "!line[@].on",
    "$ == $",
    "$ != $",
    "posts[$].is_empty()",
    "(forall c: A | !y[c])",
    "(forall c: A | x[@, c] != #)",
    "(exists c: A | y[c] && c != $)",
    "(exists c: A | c != $)",
    "(forall r: P | x[r, $] == E0)",
    "(exists i in slots(queue) | queue[i] == $)",
];

const STATEMENTS: &[&str] = &[
    "x[@, $] = #;",
    "x[@, $] = #;",
    "x[@, $] = x[@, $];",
    "y[$] = true;",
    "y[$] = false;",
    "y[$] = flag;",
    "flag = y[$];",
    "flag = !flag;",
    "owner[$] = @;",
    "owner[$] = null;",
    "next[$] = $;",
    "last = $;",
    "last = any;",
    "line[@] = {on: true, at: $};",
    "clear(line[@]);",
    "if !y[$] && level < 3 { level = level + 1; }",
    "if !y[a] && level < 3 { y[a] = true; level = level + 1; }",
    "if !queue.is_full() { queue.push($); }",
    "if !queue.is_empty() { let m = queue.first(); queue.pop(); x[@, m] = #; }",
    "if posts[a].is_empty() { posts[a].push(flag); } else { y[a] = posts[a].first(); posts[a].pop(); }",
    "for c: A { x[@, c] = E0; }",
    "for c: A { if y[c] { x[@, c] = #; } }",
    "for r: P { x[r, $] = E0; }",
    "if ? { assert checked: ?; }",
];

/// What may fault, or cannot be projected.
const HAZARDS: &[&str] = &[
    "if ? { queue.push($); }",
    "if a != last { y[a] = null; }",
    "if a != last { x[owner[a], last] = #; }",
    "if a != last { x[p, a] = x[owner[last], last]; }",
    "if !y[a] { y[a] = true; level = level + 2; }",
    "for c: A { if y[c] { flag = !flag; } }",
    "for c: A { if c != a { y[c] = y[a]; } }",
];

const CLAIMS: &[&str] = &[
    "forall p: P, a: A | ? -> ?",
    "forall p: P, a: A | ? && ? -> ?",
    "forall p, q: P, a: A | p != q && x[p, a] == # -> x[q, a] == #",
    "forall p: P, a, b: A | x[p, a] == # -> x[p, b] == x[p, a]",
    "forall a, b: A | y[a] && y[b] -> a == b",
    "(forall a: A | y[a]) || (forall a: A | !y[a])",
    "(forall a: A | !y[a]) || y[last]",
    "flag -> forall a: A | y[a]",
    "flag -> exists a: A | y[a]",
    "(exists a: A | y[a]) -> forall a: A | y[a]",
    "forall p: P | line[p].on -> x[p, line[p].at] == #",
    "forall p: P | line[p].on -> line[p].at == last",
    "forall p: P | y[line[p].at] == y[last]",
    "forall a: A | next[a] == a || next[a] == last",
    "level < 2",
    "level < 3",
];

fn fill(random: &mut Rng, template: &str, addresses: &[&str]) -> String {
    let part = |c: char| match c {
        '$' => random.choice(addresses).unwrap().to_string(),
        '@' => "p".into(),
        '#' => format!("E{}", random.u8(..3)),
        '?' => {
            let condition = random.choice(CONDITIONS).unwrap();
            fill(random, condition, addresses)
        }
        c => c.into(),
    };
    template.chars().map(part).collect()
}

/// A model with the constants `N` and `K`, and invariants of which most are false.
pub fn generate(seed: u64) -> String {
    let random = &mut Rng::with_seed(seed);
    let second = if seed.is_multiple_of(3) { "process A = 1..K;" } else { "process A[K];" };
    let mut text = format!("const N = 2;\nconst K = 2;\nprocess P[N];\n{second}{DECLARATIONS}");
    text +=
        "init { x = E0; y = false; for c: A { next[c] = c; } clear(line); clear(last); level = 0; flag = false; }\n";
    for at in 0..random.usize(2..5) {
        let (more, addresses) = match random.u8(..5) {
            0 => (", b: A", &["a", "b"][..]),
            1 | 2 => ("", &["a", "a", "a", "last", "line[p].at", "next[a]"][..]),
            _ => ("", &["a"][..]),
        };
        let guard = if random.bool() { "?" } else { "? && ?" };
        let mut body = String::new();
        for _ in 0..random.usize(1..4) {
            let statements = if random.u8(..25) == 0 { HAZARDS } else { STATEMENTS };
            body = format!("{body}    {}\n", random.choice(statements).unwrap());
        }
        text += &fill(random, &format!("rule r{at}(p: P, a: A{more}) when {guard} {{\n{body}}}\n"), addresses);
    }
    for at in 0..8 {
        let claim = random.choice(CLAIMS).unwrap();
        text += &fill(random, &format!("invariant i{at}: {claim};\n"), &["a"]);
    }
    text
}
