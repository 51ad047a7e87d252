//! Random protocols in which clients ask a home, which answers, broadcasts and counts.
//!
//! Each message that is handled, and each test, leaves its mark in a variable that no pass encodes.

use super::carrier::Carrier;
use fastrand::Rng;

const KINDS: [&str; 5] = ["Ask", "Tell", "Give", "Call", "Ack"];

struct Writer<'r> {
    random: &'r mut Rng,
    carrier: Carrier,
    /// The code may name a message `m`, besides the process `p`.
    has_message: bool,
}

pub fn generate(random: &mut Rng, carrier: Carrier) -> String {
    let mut writer = Writer { random, carrier, has_message: false };
    let room = writer.pick(&["N", "N + 1", "2 * N", "2 * N + 1", "3 * N", "3", "2"]);
    let count = writer.pick(&["0..N", "-N..N", "-N..N", "0..2 * N", "-1..N + 1"]);
    let mut text = format!(
        "const N = 2; const ROOM = {room};
        process P[N]; enum Home {{ Dir }} type Node = union {{ Home, P }};
        enum Kind {{ {} }}
        type Count = {count}; type Few = 0..2;
        record Message {{ kind: Kind, to: Node, from: Node, bit: bool, amount: Count }}
        var mode: [P] Few = 0; var marked: [P] bool = false; var busy, flag: bool = false; var few: Few = 0;
        var last: record {{ kind: Kind, to: Node, from: Node, bit: bool }};
        var acks: Count = 0; var owed: [P] Count = 0;
        var sharers: multiset[N] of P;
        {}
        fn is_like(m: Message, n: Node): bool {{ let same = m.from == n || m.bit; return same; }}
        fn share(p: P) {{ if !(p in sharers) {{ sharers.add(p); }} }}
        fn unshare(p: P) {{ for i in slots(sharers) {{ if sharers[i] == p {{ sharers.remove_at(i); }} }} }}\n",
        KINDS.join(", "),
        carrier.declarations()
    );
    for (name, kind) in [("ask", "Ask"), ("tell", "Tell")] {
        let (send, more) = (writer.send(kind, "Dir", "p"), writer.perhaps(2, Writer::statement));
        text += &format!("rule {name}(p: P) when mode[p] == 0 {{ mode[p] = 1; {send} {more} }}\n");
    }
    text += &format!("rule rest(p: P) when mode[p] == 2 {{ mode[p] = 0; {} }}\n", writer.statement());
    for at in 0..2 {
        text += &format!("rule look{at}(p: P) {{ flag = {}; }}\n", writer.test());
    }
    let call = writer.send("Call", "q", "Dir");
    text += &format!("rule wake when !busy {{ busy = true; for q: P | mode[q] > 0 {{ {call} acks = acks + 1; }} }}\n");
    text += &format!("invariant i(p: P): {} || {};\n", writer.test(), writer.test());
    text += &writer.handler();
    text + carrier.rules()
}

impl Writer<'_> {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn perhaps(&mut self, one_in: u8, part: fn(&mut Self) -> String) -> String {
        if self.random.u8(..one_in) == 0 { part(self) } else { String::new() }
    }

    fn handler(&mut self) -> String {
        self.has_message = true;
        let mut text = String::from("fn handle(m: Message): bool {\n");
        // Even a stall shows, or a run could be matched by one in which another message stalls.
        text += "last = {kind: m.kind, to: m.to, from: m.from, bit: m.bit};\n";
        for kind in KINDS {
            let is_for_home = matches!(kind, "Ask" | "Tell" | "Ack");
            let client = if is_for_home { "m.from" } else { "m.to" };
            let stall = self.perhaps(3, |this| format!("if {} {{ return false; }}", this.pick(&["busy", "flag"])));
            let reaction = match kind {
                "Ask" => format!("share(p); {}", self.send("Give", "m.from", "Dir")),
                "Tell" => format!(
                    "if busy {{ return false; }} busy = true;
                    for q: P {{ if q in sharers {{ {} acks = acks + 1; }} }} sharers = {{}}; {}",
                    self.send("Call", "q", "Dir"),
                    self.send("Give", "m.from", "Dir")
                ),
                "Give" => "mode[p] = 2;".into(),
                "Call" => self.send("Ack", "Dir", "m.to"),
                _ => "acks = acks - 1; if acks == 0 { busy = false; }".into(),
            };
            let more = self.perhaps(2, Writer::statement);
            text += &format!("if m.kind == {kind} {{ let p = {client} as P; {stall} {reaction} {more} }}\n");
        }
        text + "return true; }\n"
    }

    fn send(&mut self, kind: &str, to: &str, from: &str) -> String {
        let bit = self.pick(&["true", "false", "flag"]);
        // A loop that steps `acks` may not read it.
        let amount = if to == "q" { "0" } else { self.pick(&["0", "0", "1", "acks", "sharers.len()"]) };
        format!("send({{kind: {kind}, to: {to}, from: {from}, bit: {bit}, amount: {amount}}});")
    }

    fn counter(&mut self) -> String {
        self.pick(&["acks", "owed[p]"]).into()
    }

    fn number(&mut self) -> String {
        match self.random.u8(..9) {
            0 if self.has_message => "m.amount".into(),
            1 => "sharers.len()".into(),
            2 => format!("(count q: P | mode[q] == {})", self.random.u8(..3)),
            3 => self.pick(&["N", "N - 1", "few"]).into(),
            4 => format!("({} - {})", self.counter(), self.pick(&["1", "acks", "few", "sharers.len()"])),
            5 => format!("(flag ? {} : 1)", self.counter()),
            _ => self.counter(),
        }
    }

    fn test(&mut self) -> String {
        let (op, node) = (self.pick(&["==", "!=", "<", "<=", ">", ">="]), self.pick(&["Dir", "p"]));
        let (literal, kind) = (self.random.i8(-1..4), self.pick(&KINDS));
        match (self.random.u8(..9), self.carrier.place(node)) {
            (0, Some(net)) => format!("(exists i in slots({net}) | {net}[i].kind == {kind} && {net}[i].bit)"),
            (1, Some(net)) => format!("(forall i in slots({net}) | is_like({net}[i], p))"),
            (2, Some(net)) => format!("(count i in slots({net}) | {net}[i].kind == {kind}) {op} {}", self.number()),
            (3, _) => format!("{} {op} {literal}", self.carrier.length(node)),
            (4, _) => format!("({} as Few) {op} 1", self.carrier.length(node)),
            (5 | 6, _) => format!("{} {op} {}", self.number(), self.number()),
            _ => format!("{} {op} {literal}", self.number()),
        }
    }

    fn statement(&mut self) -> String {
        let (counter, sign) = (self.counter(), self.pick(&["+", "-"]));
        match self.random.u8(..14) {
            0 => format!("{counter} = {counter} {sign} 1;"),
            1 => format!("{counter} = {};", self.number()),
            2 => format!("{counter} = {counter} {sign} {};", self.number()),
            3 => format!("{counter} = 0;"),
            4 => format!("few = {};", self.number()),
            5 => format!("assert a: {} || flag;", self.test()),
            6 => format!("assert b: {};", self.test()),
            7 => "unshare(p);".into(),
            8 => format!("{{ let n: int = 0; for q: P {{ if marked[q] {{ n = n {sign} 1; }} }} {counter} = n; }}"),
            9 => "for n: Node { let idle = n == Dir || mode[n as P] == 0; if !idle { marked[n as P] = true; } }".into(),
            10 => format!("if {} {{ {} }} else {{ marked[p] = !marked[p]; }}", self.test(), self.statement()),
            11 => format!("{counter} = {};", self.carrier.length("Dir")),
            12 => format!("{counter} = ({counter} as Few) + 1;"),
            _ => format!("flag = {};", self.test()),
        }
    }
}
