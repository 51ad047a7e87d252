//! Seeded random Murphi models with a few thousand states at most.

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// What Rumur reads the same way; no rule faults, and no loop depends on its order.
    Portable,
    /// Also unions, multisets, undefined values, run-time errors and order-dependent loops.
    Full,
}

const DECLARATIONS: &str = "
type Node: scalarset(3); Colour: enum {Red, Green, Blue}; Small: -1..1;
  Line: record colour: Colour; flag: boolean; end;
var line: array [Node] of Line; owner: Node; count: Small; table: array [0..1] of boolean;
function holders(c: Colour): 0..3; var n: 0..3;
begin n := 0; for i: Node do if line[i].colour = c then n := n + 1; end; end; return n; end;
function flagged(): boolean; begin for i: Node do if line[i].flag then return true; end; end; return false; end;
procedure paint(var l: Line; c: Colour); begin if l.colour = c then return; end; l.colour := c; end;
";

const FULL_DECLARATIONS: &str = "
type Home: enum {Memory}; Agent: union {Home, Node};
var last: Agent; net: multiset [2] of Agent;
function sum(n: 0..3): 0..6; begin if n = 0 then return 0; end; return n + sum(n - 1); end;
";

/// Each `?x` stands for a random phrase: a condition, statement, node, colour or integer.
const CONDITIONS: &[&str] = &[
    "line[?n].colour = ?k",
    "line[?n].colour != ?k",
    "line[?n].flag",
    "?n != ?n",
    "?i < ?i",
    "?i = ?i",
    "flagged()",
    "table[count * count]",
    "line[?n] = line[?n]",
    "!(?c)",
    "(?c & ?c)",
    "(?c | ?c)",
    "(?c -> ?c)",
    "forall j: Node do j = ?n | line[j].colour != ?k end",
    "exists j: Node do line[j].flag & ?c end",
];
const FULL_CONDITIONS: &[&str] = &[
    "last = ?n",
    "isundefined(last)",
    "ismember(last, Node)",
    "multisetcount(m: net, net[m] = ?n) = 0",
    "multisetcount(m: net, true) < 2",
    "?c & table[count]",
    "?c & line[last].flag",
    "sum(holders(?k)) > 2",
];
const STATEMENTS: &[&str] = &[
    "line[?n].colour := ?k;",
    "line[?n].flag := ?c;",
    "owner := ?n;",
    "count := (?i + 9) % 3 - 1;",
    "paint(line[?n], ?k);",
    "line[?n] := line[?n];",
    "table[count * count] := ?c;",
    "if ?c then ?s else ?s end;",
    "alias l: line[?n] do ?s l.flag := !l.flag; end;",
    "for j: Node do line[j].flag := j = p; end;",
    "while count < 1 do count := count + 1; end;",
    "for k := 0 to count * count do table[k] := !table[k]; end;",
    "switch ?k case Red: ?s case Blue: ?s end;",
    "clear table;",
];
const FULL_STATEMENTS: &[&str] = &[
    "last := ?n;",
    "last := Memory;",
    "undefine last;",
    "if ?c then owner := last; end;",
    "count := ?i;",
    "if multisetcount(m: net, true) < 2 then multisetadd(?n, net); end;",
    "multisetadd(Memory, net);",
    "multisetremovepred(m: net, net[m] = ?n);",
    "assert ?c | ?c;",
    "if ?c then undefine line[?n]; end;",
    "for j: Node do if line[j].flag then owner := j; end; end;",
    "for j: Node do if line[j].flag then multisetremovepred(m: net, net[m] = j); end; end;",
];

fn expand(text: &str, depth: u32, dialect: Dialect, random: &mut Rng) -> String {
    let mut parts = text.split('?');
    let mut result = parts.next().unwrap_or_default().to_string();
    for part in parts {
        let full = dialect == Dialect::Full && random.u8(..4) == 0;
        let phrases: &[&str] = match &part[..1] {
            "c" if depth > 2 => &CONDITIONS[..4],
            "s" if depth > 1 => &STATEMENTS[..6],
            "c" => {
                if full {
                    FULL_CONDITIONS
                } else {
                    CONDITIONS
                }
            }
            "s" => {
                if full {
                    FULL_STATEMENTS
                } else {
                    STATEMENTS
                }
            }
            "n" => &["p", "p", "q", "owner"],
            "k" => &["Red", "Green", "Blue", "line[?n].colour"],
            "i" => &["0", "1", "count", "(count - 1)", "(count * 3 / 2)", "holders(?k)", "(?c @ 1 : count)"],
            other => panic!("there is no phrase `?{other}`"),
        };
        result += &expand(phrases[random.usize(..phrases.len())], depth + 1, dialect, random);
        result += &part[1..];
    }
    result
}

pub fn model(seed: u64, dialect: Dialect) -> String {
    let full = |text: &'static str| if dialect == Dialect::Full { text } else { "" };
    let text = [
        DECLARATIONS,
        full(FULL_DECLARATIONS),
        "ruleset p: Node do startstate begin for j: Node do clear line[j]; end; owner := p; count := 0; clear table;",
        full("last := Memory;"),
        "end; end;\nruleset p: Node; q: Node do\n",
        &"rule ?c ==> begin ?s ?s end;\n".repeat(3),
        "rule begin ?s end;\n",
        full("choose taken: net do rule ?c ==> begin last := net[taken]; multisetremove(taken, net); end; end;\n"),
        full("invariant ?c | ?c | ?c;\n"),
        "end;\n",
    ];
    expand(&text.concat(), 0, dialect, &mut Rng::with_seed(seed)).replace('@', "?")
}
