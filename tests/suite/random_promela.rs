//! Seeded random Promela programs, which are small but crowded with the language's corners.

use fastrand::Rng;

/// What is asked of a program.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Question {
    /// Assertions and end states. Only these programs have assertions, or can misuse a channel.
    Safety,
    Formula,
    Never,
    Acceptance,
    Progress,
}

pub struct Program {
    pub text: String,
    pub question: Question,
}

const DECLARATIONS: &str = "
#define NEXT(v, ...) v = (v + __VA_ARGS__) % 3
#define STEP NEXT
#if defined(STEP) && (1 ? 0x2 : 0) == 2
mtype = { ping, pong };
#endif
typedef Pair { bit low = 1; unsigned high : 2 };
byte x, y = 1; bit flag; mtype kind = ping; Pair pair; byte row[2] = { 1, 0 };
chan queue = [2] of { byte }; chan post = [1] of { mtype, bit };
inline pick(v) { select(v : 0 .. 2) }
inline drain(v) { skip; again: if :: v > 0 -> v--; goto again :: else fi }
inline least(a, b) { return (a < b -> a : b) }
";

/// Each `$x` stands for a random phrase; see [`Writer::phrase`].
const VARIABLES: &[&str] = &["x", "x", "y", "own", "own", "row[flag]", "row[1]"];
const GLOBAL_NUMBERS: &[&str] = &["0", "1", "2", "x", "y", "flag", "row[0]", "pair.high % 3", "len(queue)"];
const NUMBERS: &[&str] = &["$g", "$g", "own", "_pid % 3", "($n + $n) % 3", "($a -> $n : $n)", "($n ^ $n) & 1"];
const TESTS: &[&str] = &[
    "$g == $g",
    "x != $k",
    "y < $k",
    "x == $k",
    "flag",
    "kind == pong",
    "_nr_pr > $k",
    "_nr_pr == 3",
    "P[0]@here",
    "P[0]:own == $k",
];
const CONDITIONS: &[&str] =
    &["$a", "$a", "$n != $n", "own < 2", "!($c)", "($c && $c)", "($c || $c)", "queue?[$k]", "post??[pong, _]"];
/// Statements that never block.
const EFFECTS: &[&str] = &[
    "$v = $n",
    "$v = $n",
    "own = $n",
    "STEP($v, 1)",
    "flag = $n",
    "flag++",
    "pair.high = pair.high - $n",
    "kind = (flag -> ping : pong)",
    "skip",
    "printf(\"%d\", $n)",
];
const GUARDS: &[&str] = &[
    "($c)",
    "($c)",
    "queue!$n",
    "queue!$n",
    "queue!!$n + 256 * flag",
    "queue?$v",
    "queue?$v",
    "queue?$k",
    "queue??eval($u)",
    "queue?<$v>",
    "post!kind($n)",
    "post?kind, flag",
    "post?ping(_)",
    "nempty(queue)",
    "nfull(post)",
];
const RENDEZVOUS: &[&str] = &["meet!$n", "meet!$n", "meet?$v", "meet?$v", "meet?$k"];
/// What a `d_step` may hold.
const DETERMINISTIC: &[&str] = &[
    "$e",
    "$e",
    "$e; $d",
    "if :: ($c) -> $e :: else -> $d fi",
    "if :: ($c) -> $e :: $e fi",
    "for (own : 0 .. 1) { $r }",
];
const COMPOUNDS: &[&str] = &[
    "if :: $o :: $o fi",
    "if :: $o :: $o :: $o fi",
    "if :: ($c) -> $q :: else -> $q fi",
    "if :: $o :: timeout -> $q fi",
    "do :: $o :: break od; $e",
    "do :: $o :: $w -> break od; $e",
    "do :: ($c) -> $q :: else -> break od",
    "atomic { $q }",
    "atomic { $w -> $e; $e }",
    "atomic { $o; $s }",
    "d_step { $d }",
    "d_step { ($c) -> $d }",
    "{ $q }",
    "{ $q } unless { ($c) -> $e }",
    "select(own : 0 .. 2)",
    "select($u : 1 .. y)",
    "pick($u)",
    "{ drain($v) }",
    "x = least(y, own)",
    "for (own : 1 .. 2) { $r }",
    "for (own in row) { row[own] = $g }",
    "if :: ($c) -> goto here :: $e fi",
    "{ byte late = $n; $v = late }",
    "$e; $l: $s",
];
const FAULTS: &[&str] = &["assert($c || $c || $c)", "assert(x + y < 4)", "assert(row[x] < 3)", "d_step { $e; ($c) }"];
const BODIES: &[&str] = &[
    "$q; here: $e; $q",
    "here: $e; $q; $q",
    "$s; here: $e; $l: do :: $o :: $o od",
    "$l: do :: $o :: $w; here: $e :: $w -> break od; $s",
    "here: $e; $l: $s; $q; goto here",
];
/// The processes beside `P`.
const OTHERS: &[&str] = &[
    "active proctype Q() { byte own; $b }",
    "active proctype Q() { byte own = 1; $b }",
    "active [2] proctype Q() { byte own; here: $e; $q }",
    "active proctype Q() provided (x != 2) { byte own; $b }",
    "proctype Q(byte own) { $b }\ninit { byte own; $e; run Q($g); here: $e; $s }",
    "proctype Q(byte own) { here: $e; $s }\ninit { byte own; atomic { run Q(1); own = (run Q(2)) }; here: x = own % 3 }",
];
const FORMULAS: &[&str] = &[
    "[] ($p)",
    "<> ($p)",
    "[] <> ($p)",
    "<> [] ($p)",
    "[] (($p) -> <> ($p))",
    "($p) U ($p)",
    "($p) W ($p)",
    "($p) V ($p)",
    "always (($p) implies (($p) until ($p)))",
    "(<> ($p)) <-> (<> ($p))",
];
const CLAIMS: &[&str] = &[
    "do :: ($p) && ($p) -> break :: else od",
    "do :: true :: ($p) -> break od; accept: do :: ($p) od",
    "start: do :: ($p) -> goto accept :: true od; accept: ($p); goto start",
    "($p); ($p); ($p); ($p)",
    "true; true; true; do :: assert($p) od",
    "do :: atomic { ($p) -> assert($p) } :: ($p) od",
    "do :: ($p) od",
];

struct Writer {
    random: Rng,
    question: Question,
    has_rendezvous: bool,
    is_past_p: bool,
    labels: usize,
}

impl Writer {
    fn one_of(&mut self, templates: &[&str], depth: usize) -> String {
        let template = templates[self.random.usize(..templates.len())];
        let mut parts = template.split('$');
        let mut text = parts.next().unwrap().to_owned();
        for part in parts {
            text += &self.phrase(&part[..1], depth + 1);
            text += &part[1..];
        }
        text
    }

    /// Phrases get simpler with depth.
    fn phrase(&mut self, kind: &str, depth: usize) -> String {
        let is_deep = self.random.usize(2..9) < depth;
        let templates = match kind {
            "k" => &["0", "1", "2"],
            "u" => &VARIABLES[..5],
            "v" => VARIABLES,
            "g" => GLOBAL_NUMBERS,
            "n" if is_deep => &NUMBERS[..3],
            "n" => NUMBERS,
            "a" if self.random.u8(..4) > 0 => &TESTS[..6],
            // Spin lets no process refer to its own labels.
            "a" if !self.is_past_p => &TESTS[..8],
            "a" => TESTS,
            "p" => &["$a", "!($a)", "($a) || ($a)", "$t"],
            "t" => TESTS,
            "c" if is_deep => &CONDITIONS[..4],
            "c" => CONDITIONS,
            "e" => EFFECTS,
            // The body of a loop that counts with `own`.
            "r" => &["x = $n", "flag++; y = own"],
            "d" if is_deep => EFFECTS,
            "d" => DETERMINISTIC,
            "w" if self.has_rendezvous && self.random.bool() => RENDEZVOUS,
            "w" => GUARDS,
            "s" if self.question == Question::Safety && self.random.u8(..16) == 0 => FAULTS,
            "s" if is_deep || self.random.u8(..3) == 0 => &["$e", "$e", "$e", "$w"],
            "s" => COMPOUNDS,
            "q" => &["$s", "$s; $s", "$e\n  $e; $s"],
            "o" => &["$w -> $s", "$w; $e", "$e; $s", "$q"],
            "b" => BODIES,
            _ => return self.label(),
        };
        self.one_of(templates, depth)
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        let prefix = match self.question {
            _ if self.random.u8(..4) == 0 => "plain",
            Question::Safety | Question::Formula => "end",
            Question::Never | Question::Acceptance => "accept",
            Question::Progress => "progress",
        };
        format!("{prefix}{}", self.labels)
    }
}

/// A formula or a claim is called `wanted`.
pub fn program(seed: u64) -> Program {
    use Question::{Acceptance, Formula, Never, Progress, Safety};
    let question = [Safety, Formula, Safety, Never, Safety, Acceptance, Safety, Progress][seed as usize % 8];
    let mut random = Rng::with_seed(seed);
    let mut writer = Writer { has_rendezvous: random.u8(..3) == 0, random, question, is_past_p: false, labels: 0 };
    let mut lines = vec![DECLARATIONS.to_owned()];
    lines.extend(writer.has_rendezvous.then(|| "chan meet = [0] of { byte };".into()));
    lines.push(writer.one_of(&["active proctype P() { byte own; $b }"], 0));
    writer.is_past_p = true;
    lines.push(writer.one_of(OTHERS, 0));
    lines.extend(match question {
        Formula => Some(format!("ltl wanted {{ {} }}", writer.one_of(FORMULAS, 0))),
        Never => Some(format!("never wanted {{ {} }}", writer.one_of(CLAIMS, 0))),
        Acceptance => Some(writer.one_of(&["active proctype R() { byte own; do :: $w; accept: $e; $w od }"], 2)),
        Safety | Progress => None,
    });
    Program { text: lines.join("\n") + "\n", question }
}
