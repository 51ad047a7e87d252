//! Random `.proto` models with records, unions, nulls, loops, calls, sets and channels.
//!
//! They are no protocols, and they are free to go wrong: they are only meant to be run.

const DECLARATIONS: &str = "
const N = 2;
process Pid[N];
data Value[2];
enum Kind { A, B, C }
enum Home { Directory }
type Node = union { Home, Pid };
record Message { kind: Kind, from: Node, value: Value }
record Line { kind: Kind, flag: bool, next: Pid, last: Message }
var line: [Pid] Line = {kind: A, flag: false};
var box: [Node] Message = {kind: A};
var inbox: [Pid] channel[2] of Message;
var bus: channel[2] of Kind;
var seen: [Pid, Pid] bool = false;
var tally: [Kind] 0..2 = 0;
var sharers: set of Pid;
var owner: Node = Directory;
var head: Pid;
var mode: Kind = A;
var level: 0..3 = 0;
var wide: 0..250 = 0;
var on: bool = false;
var memory: Value;
init(v: Value) { memory = v; }
fn after(k: Kind): Kind { if k == A { return B; } if k == B { return C; } return A; }
fn anyone(k: Kind): bool { for i: Pid { if line[i].kind == k { return true; } } return false; }
fn depth(d: 0..2): 0..3 { if d == 0 { return level; } return depth(d - 1); }
fn stamp(ref m: Message, k: Kind) { if m.kind == k { return; } m.kind = k; m.value = memory; }
";

/// Each symbol with its forms. A `$` is followed by a symbol, and the first two forms need no depth.
const GRAMMAR: [(char, &[&str]); 8] = [
    ('p', &["$i", "$i", "$i", "$i", "$i", "$i", "head", "line[$i].next"]),
    ('n', &["owner", "(Directory as Node)", "($p as Node)", "box[$n].from"]),
    ('k', &["mode", "Kind.B", "Kind.A", "Kind.C", "line[$p].kind", "after($k)", "$m.kind", "($b ? $k : $k)"]),
    ('v', &["memory", "v", "box[$n].value", "line[$p].last.value"]),
    ('m', &["box[owner]", "line[$i].last", "box[$n]"]),
    (
        'b',
        &[
            "on",
            "line[$i].flag",
            "!($b)",
            "$k == $k",
            "$k != $k",
            "$p == $p",
            "$n != $n",
            "$v == $v",
            "$m == $m",
            "head == null",
            "$n is Pid",
            "$p in sharers",
            "seen[$p, $p]",
            "level < tally[$k]",
            "wide > 120",
            "depth(2) == 1",
            "anyone($k)",
            "bus.is_empty()",
            "!inbox[$p].is_full()",
            "(($b) && ($b))",
            "(($b) || ($b))",
            "(forall $I: Pid | $b)$.",
            "(exists $I: Pid | $b)$.",
            "((count $I: Pid | line[$i].flag) > 1)$.",
        ],
    ),
    (
        'o',
        &[
            "line[$i].flag = !line[$i].flag;",
            "line[$i].kind = after(line[$i].kind);",
            "if line[$i].flag { head = $i; }",
            "if line[$i].kind == B { on = true; }",
            "seen[$i, p] = line[$i].flag;",
            "if !inbox[$i].is_full() { inbox[$i].push({kind: C, from: p}); }",
            "sharers.remove($i);",
        ],
    ),
    (
        's',
        &[
            "mode = after(mode);",
            "line[$i].flag = true;",
            "on = $b;",
            "line[$p].kind = $k;",
            "line[$p].next = $p;",
            "line[$i] = line[$p];",
            "head = $i;",
            "head = null;",
            "owner = $n;",
            "memory = $v;",
            "$m = {kind: $k, from: $n, value: $v};",
            "$m = $m;",
            "line[$i].last = null;",
            "stamp($m, $k);",
            "if owner is Pid { line[owner as Pid].flag = false; }",
            "sharers.add($p);",
            "seen[$p, $p] = $b;",
            "tally[$k] = (level + 1) % 3;",
            "level = level + 1;",
            "wide = (wide + 97) % 251;",
            "while level < 2 { level = level + 1; mode = after(mode); }",
            "for k: Kind { if k != mode { tally[k] = 0; } }",
            "mode = any;",
            "{ choose $I: Pid | $b; $s }$.",
            "bus.push($k);",
            "if !bus.is_empty() { mode = bus.first(); bus.pop(); }",
            "if !inbox[p].is_full() { inbox[p].push($m); }",
            "if !inbox[p].is_empty() { line[p].last = inbox[p].first(); inbox[p].pop(); }",
            "{ alias l = line[$p]; $s l.kind = $k; }",
            "{ let old = $m; $s box[$n] = old; }",
            "if $b { $s } else { $s }",
            "if $b { return; }",
            "assume $b;",
            "assert $b;",
            "for $I: Pid { $o }$.",
            "for $I: Pid | $i != p { $o }$.",
        ],
    ),
];

struct Generator {
    random: fastrand::Rng,
    /// The process variables in scope.
    scope: Vec<String>,
}

pub fn generate(seed: u64) -> String {
    let mut this = Generator { random: fastrand::Rng::with_seed(seed), scope: vec!["p".into()] };
    let mut text = DECLARATIONS.to_string();
    for number in 0..5 {
        let guard = if this.random.bool() { "when $b" } else { "" };
        text += &this.expand(&format!("rule r{number}(p: Pid, v: Value) {guard} {{ $s $s }}\n"), 3);
    }
    text + &this.expand("invariant claim(p: Pid, v: Value): $b;\n", 3)
}

impl Generator {
    /// `$I` binds a new process variable until `$.`, and `$i` is the latest.
    fn expand(&mut self, form: &str, depth: usize) -> String {
        let mut pieces = form.split('$');
        let mut text = pieces.next().unwrap().to_string();
        for piece in pieces {
            match piece.chars().next().unwrap() {
                '.' => drop(self.scope.pop()),
                'i' => text += self.scope.last().unwrap(),
                'I' => {
                    self.scope.push(format!("q{}", self.scope.len()));
                    text += self.scope.last().unwrap();
                }
                symbol => {
                    let forms = GRAMMAR.iter().find(|entry| entry.0 == symbol).unwrap().1;
                    let form = forms[self.random.usize(..if depth == 0 { 2 } else { forms.len() })];
                    text += &self.expand(form, depth.saturating_sub(1));
                }
            }
            text += &piece[1..];
        }
        text
    }
}
