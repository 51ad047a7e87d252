//! Seeded random Murphi models, mostly with a few thousand states at most.

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// What Rumur reads as paramcheck does. No loop depends on its order.
    Rumur,
    /// What CMurphi reads as paramcheck does: also unions, multisets and priorities.
    CMurphi,
    /// Both, and what only paramcheck reads.
    Full,
}

/// The peers that read a phrase as paramcheck does.
#[derive(Clone, Copy)]
enum Peers {
    Both,
    Rumur,
    CMurphi,
    Neither,
}

/// Each `?x` stands for a random phrase of kind `x`, and `@` for a question mark.
const MODEL: &[(Peers, &str)] = &[
    (Peers::Both, "type Node: scalarset(3); Colour: enum {Red, Green, Blue}; Small: -1..1; Wide: -2..2; Tally: 0..3;"),
    (Peers::Both, "  Line: record colour: Colour; flag: boolean; end;"),
    (Peers::CMurphi, "  Home: enum {Memory}; Agent: union {Home, Node}; Mark: union {Home, Colour};"),
    (Peers::Both, "var line: array [Node] of Line; owner: Node; count: Small; table: array [0..1] of boolean;"),
    (Peers::Both, "  spare: Small; tint: Colour; bit: boolean; scratch: Tally;"),
    (Peers::CMurphi, "  last: Agent; mark: Mark; net: multiset [2] of Agent; bag: multiset [1] of Small;"),
    (Peers::Both, ROUTINES),
    (Peers::CMurphi, UNION_ROUTINES),
    (Peers::Rumur, "function flip() begin table[0] := !table[0]; endprocedure;"),
    (Peers::Rumur, "procedure opposite(n: Small): Small var t: Small; if true then t := -n; end; return t; end;"),
    (Peers::Both, "ruleset p: Node do startstate begin"),
    (Peers::Both, "for j: Node do clear line[j]; end; owner := p; count := 0; clear table; scratch := 0;"),
    (Peers::Both, "spare := 0; tint := Red; bit := false;"),
    (Peers::CMurphi, "last := Memory; mark := Memory;"),
    (Peers::Both, "?u\nend; end;\nruleset p: Node; q: Node do"),
    (Peers::Both, "rule ?h ?c ==> begin ?s ?s end;\nrule ?h ?c ==> begin ?s ?s end;\nrule ?h ?c ==> begin ?s end;"),
    (Peers::Both, "rule ?h true ==> begin ?w ?s end;"),
    (Peers::Rumur, "rule true ==> begin ?w end;"),
    (Peers::CMurphi, "rule ?b ==> begin send(?n); end;"),
    // CMurphi evaluates a guard that names no slot even when the multiset is empty, so these cannot fault.
    (Peers::CMurphi, "choose a: net do\nrule ?h ?b | net[a] = ?n ==> begin ?m end;\nend;"),
    (Peers::CMurphi, "choose a: net do choose b: net do\nrule ?h ?b ==> begin ?p end;\nend; end;"),
    (Peers::Both, "invariant ?v;\nend;\n"),
];

const ROUTINES: &str = "\
function holders(c: Colour): Tally; var n: Tally;
begin n := 0; for i: Node do if line[i].colour = c then n := n + 1; end; end; return n; end;
function flagged(): boolean; begin for i: Node do if line[i].flag then return true; end; end; return false; end;
function crowded(): boolean; var many: boolean;
begin scratch := holders(Red); many := scratch > 1; scratch := 0; return many; end;
function sum(n: Small): Wide; begin if n <= 0 then return 0; end; return n + sum(n - 1); end;
function get_spare(): Small; begin return spare; end;
function get_tint(): Colour; begin return tint; end;
function get_bit(): boolean; begin return bit; end;
procedure paint(var l: Line; c: Colour); begin if l.colour = c then return; end; l.colour := c; end;
procedure set_small(n: Small); begin if !isundefined(n) then count := n; end; end;
procedure set_wide(n: Wide); begin table[0] := isundefined(n); end;";

const UNION_ROUTINES: &str = "\
function get_last(): Agent; begin return last; end;
procedure set_mark(m: Mark); begin mark := m; end;
procedure send(v: Agent); begin if multisetcount(m: net, true) < 2 then multisetadd(v, net); end; end;
procedure drop(v: Agent); begin multisetremovepred(m: net, net[m] = v); end;
procedure named(n: Small); begin alias k: n do table[1] := true; end; end;";

/// The kind of some phrases, their peers, and the weight of each. Those that may fault weigh little.
type Phrases = (char, Peers, u32, &'static [&'static str]);

const PHRASES: &[Phrases] = &[
    // Nodes, colours and integers.
    ('n', Peers::Both, 1, &["p", "p", "q", "owner"]),
    ('k', Peers::Both, 1, &["Red", "Green", "Blue", "line[?n].colour"]),
    ('i', Peers::Both, 1, &["0", "1", "count", "(count - 1)", "(count * 3 / 2)", "holders(?k)", "sum(count)"]),
    ('i', Peers::Rumur, 1, &["(?c @ 1 : count)", "opposite(count)"]),
    // Conditions: simple ones, any, and invariants.
    ('b', Peers::Both, 1, &["line[?n].colour = ?k", "line[?n].colour != ?k", "line[?n].flag", "?n != ?n"]),
    ('c', Peers::Both, 24, &["?b"]),
    ('c', Peers::Both, 6, &["?i < ?i", "?i = ?i", "flagged()", "table[count * count]", "!(?c)", "(?c & ?c)"]),
    ('c', Peers::Both, 6, &["(?c | ?c)", "(?c -> ?c)", "forall j: Node do j = ?n | line[j].colour != ?k end"]),
    ('c', Peers::Both, 3, &["exists j: Node do line[j].flag & ?b end", "crowded()", "isundefined(spare)"]),
    ('c', Peers::Both, 1, &["bit = true", "spare < count", "tint = ?k", "(?b & table[count])"]),
    ('c', Peers::Rumur, 6, &["line[?n] = line[?n]", "(?c && ?c)"]),
    ('c', Peers::CMurphi, 4, &["last = ?n", "isundefined(last)", "ismember(last, Node)", "mark = Red"]),
    ('c', Peers::CMurphi, 4, &["multisetcount(m: net, net[m] = ?n) = 0", "exists j: Node : line[j].flag end"]),
    ('c', Peers::CMurphi, 1, &["tint = mark", "ismember(tint, Colour)", "(?b & line[last].flag)"]),
    ('c', Peers::CMurphi, 1, &["exists z: Mark do z = Red | bit end"]),
    ('v', Peers::Both, 1, &["true", "true", "?c | ?c | ?c | ?c"]),
    // What a start state leaves undefined, and the heads of rules.
    ('u', Peers::Both, 1, &["", "undefine spare;", "undefine tint;", "undefine bit;", "?u ?u"]),
    ('u', Peers::CMurphi, 1, &["undefine last; undefine mark;"]),
    ('h', Peers::Both, 12, &["\"a rule\""]),
    // Without a name, CMurphi takes a guard's first number for a priority.
    ('h', Peers::Rumur, 8, &[""]),
    ('h', Peers::Both, 1, &["\"the “other” rule\""]),
    ('h', Peers::CMurphi, 1, &["1 \"late\""]),
    // Statements: those that are sure to reach new states, simple ones, and any.
    ('w', Peers::Both, 1, &["line[p].flag := !line[p].flag;", "line[p].colour := Green; line[q].colour := Blue;"]),
    ('w', Peers::Both, 1, &["count := (count + 2) % 3 - 1;", "owner := q; line[p].colour := Green;"]),
    ('t', Peers::Both, 1, &["line[?n].colour := ?k;", "line[?n].flag := ?c;", "owner := ?n;"]),
    ('t', Peers::Both, 1, &["count := (?i + 9) % 3 - 1;", "paint(line[?n], ?k);", "line[?n] := line[?n];"]),
    ('s', Peers::Both, 24, &["?t"]),
    ('s', Peers::Both, 4, &["table[count * count] := ?c;", "if ?c then ?s else ?s end;", "clear table;"]),
    (
        's',
        Peers::Both,
        4,
        &["alias l: line[?n] do ?t l.flag := !l.flag; end;", "switch ?k case Red: ?s case Blue: ?s end;"],
    ),
    (
        's',
        Peers::Both,
        4,
        &["for j: Node do line[j].flag := j = p; end;", "while count < 1 do count := count + 1; end;"],
    ),
    ('s', Peers::Both, 2, &["for k := 0 to count * count do table[k] := !table[k]; end;", "spare := count;"]),
    ('s', Peers::Both, 2, &["count := ?b @ spare : count;", "table[0] := ?b @ bit : table[1];", "undefine spare;"]),
    ('s', Peers::Both, 2, &["count := get_spare();", "table[1] := get_bit();", "set_small(spare);"]),
    ('s', Peers::Both, 1, &["count := ?i;", "assert ?c | ?c;", "put table[count];", "put spare + 1;", "put spare;"]),
    ('s', Peers::Both, 1, &["put get_tint();", "switch tint end;"]),
    ('s', Peers::Rumur, 2, &["flip();", "paint(line[?n], ?k,);"]),
    ('s', Peers::CMurphi, 3, &["last := ?n;", "last := Memory;", "undefine last;", "send(last);", "drop(?n);"]),
    (
        's',
        Peers::CMurphi,
        2,
        &["for z: Mark do mark := z; end;", "for z: Agent : last := z; end;", "tint := get_tint();"],
    ),
    ('s', Peers::CMurphi, 2, &["mark := tint;", "last := get_last();", "set_small(get_spare());", "set_wide(spare);"]),
    ('s', Peers::CMurphi, 1, &["mark := get_tint();", "mark := ?b @ tint : tint;", "set_mark(tint);", "named(spare);"]),
    ('s', Peers::CMurphi, 1, &["undefine bag; multisetadd(spare, bag);", "multisetadd(last, net);"]),
    ('s', Peers::CMurphi, 2, &["for j: Node do if line[j].flag then owner := j; end; end;"]),
    ('s', Peers::CMurphi, 1, &["for j: Node do if line[j].flag then drop(j); end; end;"]),
    ('s', Peers::Neither, 2, &["if ?c then owner := last; end;", "if ?c then undefine line[?n]; end;", "clear mark;"]),
    // What is done with one chosen element, and with a pair.
    ('m', Peers::CMurphi, 6, &["last := net[a]; multisetremove(a, net);", "?t multisetremove(a, net);"]),
    ('m', Peers::CMurphi, 1, &["multisetremove(a, net); last := net[a];", "drop(?n); multisetremove(a, net);"]),
    ('m', Peers::CMurphi, 1, &["multisetremove(a, net); send(?n); net[a] := last;"]),
    ('m', Peers::CMurphi, 1, &["alias e: net[a] do multisetremove(a, net); last := e; end;"]),
    ('m', Peers::CMurphi, 1, &["for k := 0 to count do multisetremove(a, net); end;"]),
    ('m', Peers::CMurphi, 1, &["if ?b then undefine net; end; if ?b then put net[a]; end;"]),
    ('p', Peers::CMurphi, 4, &["if a != b then multisetremove(a, net); multisetremove(b, net); end;"]),
    ('p', Peers::CMurphi, 4, &["net[a] := net[b];"]),
    ('p', Peers::CMurphi, 1, &["multisetremove(a, net); if ?b then last := net[b]; end;"]),
];

/// Past this depth, conditions and statements are simple.
const MAX_DEPTH: u32 = 2;

impl Dialect {
    fn has(self, peers: Peers) -> bool {
        matches!(
            (self, peers),
            (Dialect::Full, _) | (_, Peers::Both) | (Dialect::Rumur, Peers::Rumur) | (Dialect::CMurphi, Peers::CMurphi)
        )
    }

    fn phrase(self, kind: char, random: &mut Rng) -> &'static str {
        let groups = PHRASES.iter().filter(|&&(own, peers, ..)| own == kind && self.has(peers));
        let tickets: Vec<_> = groups.flat_map(|&(.., weight, phrases)| phrases.repeat(weight as usize)).collect();
        random.choice(tickets).unwrap_or_else(|| panic!("there is no phrase `?{kind}`"))
    }

    fn expand(self, text: &str, depth: u32, random: &mut Rng) -> String {
        let mut parts = text.split('?');
        let mut result = parts.next().unwrap_or_default().to_string();
        for part in parts {
            let kind = match char::from(part.as_bytes()[0]) {
                'c' if depth > MAX_DEPTH => 'b',
                's' if depth >= MAX_DEPTH => 't',
                kind => kind,
            };
            result += &self.expand(self.phrase(kind, random), depth + 1, random);
            result += &part[1..];
        }
        result
    }
}

pub fn model(seed: u64, dialect: Dialect) -> String {
    let lines: Vec<_> = MODEL.iter().filter(|(peers, _)| dialect.has(*peers)).map(|(_, text)| *text).collect();
    dialect.expand(&lines.join("\n"), 0, &mut Rng::with_seed(seed)).replace('@', "?")
}
