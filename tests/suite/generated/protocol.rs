//! Small random Murphi protocols. Every decision is read off a tape, so a shorter or smaller tape
//! gives a simpler protocol, and proptest can shrink a failure.

const STATES: [&str; 5] = ["A", "B", "C", "D", "E"];

pub struct Protocol {
    /// Declarations, start state and rules. `N` is the number of processes.
    pub text: String,
    /// Conditions that may or may not be invariants.
    pub candidates: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Feature {
    Flags,
    Pointer,
    SecondPointer,
    PointerArray,
    Matrix,
    Home,
    /// A pointer that is a union of the processes and an enum.
    Owner,
    Sharers,
    Data,
    Counter,
    Order,
    Literals,
}

use Feature::*;

struct Generator<'t> {
    tape: std::slice::Iter<'t, u8>,
    features: Vec<Feature>,
    /// The process type is a range, whose values may not be compared while undefined.
    is_range: bool,
    /// Pointers start undefined.
    has_null: bool,
    states: usize,
    /// In most loops each iteration keeps to its own process, as a broadcast does.
    is_own_only: bool,
    /// The process variables in scope.
    scope: Vec<String>,
}

pub fn generate(tape: &[u8]) -> Protocol {
    let mut this = Generator {
        tape: tape.iter(),
        features: Vec::new(),
        is_range: false,
        has_null: false,
        states: 0,
        is_own_only: false,
        scope: Vec::new(),
    };
    let all = [
        Flags,
        Pointer,
        Pointer,
        SecondPointer,
        PointerArray,
        Matrix,
        Home,
        Owner,
        Sharers,
        Data,
        Counter,
        Order,
        Literals,
    ];
    for _ in 0..=this.below(3) {
        let feature = this.pick(&all);
        this.features.extend([feature].into_iter().chain((feature == SecondPointer).then_some(Pointer)));
    }
    this.is_range = this.has(Order) || this.has(Literals) || this.one_in(6);
    this.has_null = this.one_in(if this.is_range { 6 } else { 2 });
    if this.is_range {
        this.features.retain(|&feature| feature != Owner);
    }
    let is_ladder = this.one_in(3);
    this.states = if is_ladder { 4 } else { 2 } + this.below(2);
    let mut text = this.declarations();
    for level in 0..this.states - 1 {
        text += &this.rule(level, Some(level), is_ladder);
    }
    for extra in 0..=this.below(3) {
        text += &this.rule(this.states + extra, None, false);
    }
    Protocol { text, candidates: (0..10).map(|_| this.candidate()).collect() }
}

impl Generator<'_> {
    fn below(&mut self, count: usize) -> usize {
        self.tape.next().map_or(0, |&byte| usize::from(byte) % count)
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    fn declarations(&mut self) -> String {
        let process = if self.is_range { self.pick(&["1..N", "0..N-1"]) } else { "scalarset(N)" };
        let process = if self.has(Literals) { "1..N" } else { process };
        let point = |place: &str| if self.has_null { format!("undefine {place};") } else { format!("{place} := h;") };
        let parts = [
            (Flags, "flag: array [P] of boolean;", "for i: P do flag[i] := false; end;".into()),
            (Pointer, "ptr: P;", point("ptr")),
            (SecondPointer, "last: P;", point("last")),
            (PointerArray, "link: array [P] of P;", format!("for i: P do {} end;", point("link[i]"))),
            (
                Matrix,
                "m: array [P] of array [P] of boolean;",
                "for i: P do for j: P do m[i][j] := false; end; end;".into(),
            ),
            (Home, "Home: P;", "Home := h;".into()),
            (Owner, "owner: Who;", "owner := Nobody;".into()),
            (Sharers, "sharers: multiset [N] of P;", "undefine sharers;".into()),
            (Data, "mem, aux: V; val: array [P] of V;", "mem := v; aux := v; for i: P do val[i] := v; end;".into()),
            (Counter, "c: 0..4;", "c := 0;".to_string()),
        ];
        let used = || parts.iter().filter(|(feature, ..)| self.has(*feature));
        let variables: String = used().map(|(_, declaration, _)| format!("  {declaration}\n")).collect();
        let mut start = format!(
            "startstate \"init\" g := false; for i: P do st[i] := A; end; {} end;",
            used().map(|(.., start)| start.as_str()).collect::<Vec<_>>().join(" ")
        );
        for (name, ty) in [("h", "P"), ("v", "V")] {
            if start.contains(&format!(":= {name};")) {
                start = format!("ruleset {name}: {ty} do {start} end;");
            }
        }
        let who = if self.has(Owner) { " None: enum {Nobody}; Who: union {None, P};" } else { "" };
        let data = if self.has(Data) { " V: scalarset(2);" } else { "" };
        format!(
            "const N: 2;\ntype P: {process}; S: enum {{{}}};{who}{data}\nvar\n  g: boolean;\n  st: array [P] of S;\n{variables}{start}\n",
            STATES[..self.states].join(", ")
        )
    }

    fn state(&mut self) -> &'static str {
        STATES[self.below(self.states)]
    }

    fn relation(&mut self) -> &'static str {
        self.pick(&["=", "=", "!="])
    }

    /// A variable in scope, most often the innermost.
    fn variable(&mut self) -> String {
        let back = if self.one_in(2) && !self.is_own_only { self.below(self.scope.len()) } else { 0 };
        self.scope[self.scope.len() - 1 - back].clone()
    }

    fn pointer(&mut self) -> Option<String> {
        let link = format!("link[{}]", self.variable());
        let pointers = [(Pointer, "ptr"), (SecondPointer, "last"), (PointerArray, &link)];
        let pointers: Vec<_> = pointers.iter().filter(|(feature, _)| self.has(*feature)).collect();
        (!pointers.is_empty()).then(|| self.pick(&pointers).1.to_string())
    }

    /// An expression for a process. Those that may be undefined are added to `reads`.
    fn process(&mut self, reads: &mut Vec<String>) -> String {
        match self.below(8) {
            _ if self.is_own_only => self.variable(),
            5 | 6 if self.has(Home) => "Home".into(),
            5 | 6 if self.has(Literals) => self.pick(&["1", "1", "1", "2"]).into(),
            6 | 7 => self.pointer().inspect(|pointer| reads.push(pointer.clone())).unwrap_or_else(|| self.variable()),
            _ => self.variable(),
        }
    }

    /// The condition that the reads are defined. It is sometimes forgotten.
    fn definedness(&mut self, reads: &[String]) -> Option<String> {
        let tests: Vec<_> = reads.iter().map(|read| format!("!isundefined({read})")).collect();
        (self.has_null && !reads.is_empty() && !self.one_in(12)).then(|| tests.join(" & "))
    }

    fn feature(&mut self) -> Option<Feature> {
        let at = self.below(self.features.len() + 2);
        at.checked_sub(2).map(|at| self.features[at])
    }

    fn test(&mut self) -> String {
        let mut reads = Vec::new();
        let (p, relation, not) = (self.process(&mut reads), self.relation(), self.pick(&["", "!"]));
        let test = match self.feature() {
            None if self.one_in(4) => format!("{not}g"),
            None if self.one_in(6) => format!("st[{p}] {relation} st[{}]", self.process(&mut reads)),
            None => format!("st[{p}] {relation} {}", self.state()),
            Some(Flags) => format!("{not}flag[{p}]"),
            Some(Pointer | SecondPointer | PointerArray) => {
                let pointer = self.pointer().unwrap();
                if self.has_null && self.one_in(4) {
                    format!("{not}isundefined({pointer})")
                } else {
                    reads.extend(self.is_range.then(|| pointer.clone()));
                    format!("{pointer} {relation} {p}")
                }
            }
            Some(Matrix) => format!("{not}m[{p}][{}]", self.process(&mut reads)),
            Some(Home) => format!("Home {relation} {p}"),
            Some(Owner) if self.one_in(4) => format!("{not}ismember(owner, P)"),
            Some(Owner) => format!("owner {relation} {}", self.pick(&[&p, "Nobody"])),
            Some(Sharers) if self.one_in(3) => format!("MultiSetCount(k: sharers, true) {relation} {}", self.below(3)),
            Some(Sharers) => format!("MultiSetCount(k: sharers, sharers[k] = {p}) {relation} 0"),
            Some(Data) => format!("{} {relation} {}", self.datum(&p), self.datum(&p)),
            Some(Counter) => format!("c {} {}", self.pick(&["=", "<", ">"]), self.below(5)),
            Some(Order) => format!("{p} {} {}", self.pick(&["<", ">", "<="]), self.process(&mut reads)),
            Some(Literals) => format!("{p} {relation} {}", self.pick(&["1", "2"])),
        };
        self.definedness(&reads).map_or(format!("({test})"), |defined| format!("({defined} & {test})"))
    }

    fn datum(&mut self, process: &str) -> String {
        let other = self.variable();
        self.pick(&["mem".into(), "aux".into(), format!("val[{process}]"), format!("val[{other}]")])
    }

    /// Runs `body` with one more process variable in scope, and gives its name too.
    fn binding(&mut self, body: impl FnOnce(&mut Self) -> String) -> (String, String) {
        self.scope.push(format!("i{}", self.scope.len()));
        let body = body(self);
        (self.scope.pop().unwrap(), body)
    }

    fn condition(&mut self, depth: usize) -> String {
        match if depth == 0 { 0 } else { self.below(9) } {
            0..4 => self.test(),
            4 => format!("({} {} {})", self.condition(depth - 1), self.pick(&["|", "&", "->"]), self.test()),
            kind => {
                let (outer, others) = (self.variable(), self.one_in(2));
                let (own, body) = self.binding(|this| this.condition(depth - 1));
                let (quantifier, link) = if kind < 7 { ("forall", "->") } else { ("exists", "&") };
                let premise = if others { format!("{own} != {outer} {link} ") } else { String::new() };
                format!("({}{quantifier} {own}: P do {premise}{body} end)", if self.one_in(5) { "!" } else { "" })
            }
        }
    }

    fn assignment(&mut self) -> String {
        let mut reads = Vec::new();
        let p = self.process(&mut reads);
        let truth = if self.one_in(5) { self.condition(1) } else { self.pick(&["true", "true", "false"]).into() };
        let statement = match self.feature() {
            None if self.one_in(2) => format!("g := {truth};"),
            None if self.one_in(6) => format!("st[{p}] := st[{}];", self.process(&mut reads)),
            None | Some(Home | Order | Literals) => format!("st[{p}] := {};", self.pick(&STATES[..2])),
            Some(Flags) => format!("flag[{p}] := {truth};"),
            Some(Pointer | SecondPointer | PointerArray) if self.has_null && self.one_in(4) => {
                format!("undefine {};", self.pointer().unwrap())
            }
            Some(Pointer | SecondPointer | PointerArray) => format!("{} := {p};", self.pointer().unwrap()),
            Some(Matrix) => format!("m[{p}][{}] := {truth};", self.process(&mut reads)),
            Some(Owner) if self.one_in(4) => "if ismember(owner, P) then st[owner] := A; end;".into(),
            Some(Owner) => format!("owner := {};", self.pick(&[&p, &p, "Nobody"])),
            Some(Sharers) => match self.below(8) {
                0..4 => {
                    format!("if MultiSetCount(k: sharers, sharers[k] = {p}) = 0 then MultiSetAdd({p}, sharers); end;")
                }
                4 | 5 => format!("MultiSetRemovePred(k: sharers, sharers[k] {} {p});", self.relation()),
                6 => "undefine sharers;".into(),
                _ => format!("MultiSetAdd({p}, sharers);"),
            },
            Some(Data) if self.one_in(3) => format!("{} := v; aux := v;", self.datum(&p)),
            Some(Data) => format!("{} := {};", self.datum(&p), self.datum(&p)),
            Some(Counter) => self
                .pick(&["if c < 4 then c := c + 1; end;", "c := c + 1;", "if c > 0 then c := c - 1; end;", "c := 0;"])
                .into(),
        };
        self.definedness(&reads).map_or(statement.clone(), |defined| format!("if {defined} then {statement} end;"))
    }

    fn statement(&mut self, depth: usize) -> String {
        match if depth == 0 { 0 } else { self.below(12) } {
            0..6 => self.assignment(),
            6 | 7 => format!("if {} then {} end;", self.condition(1), self.statement(depth - 1)),
            8 => format!("if {} then {} else {} end;", self.condition(1), self.assignment(), self.assignment()),
            9 if self.one_in(3) => format!("assert {};", self.condition(1)),
            _ => {
                let body = |this: &mut Self| format!("if {} then {} end;", this.test(), this.statement(depth - 1));
                self.is_own_only = self.one_in(2);
                let (own, body) = self.binding(body);
                self.is_own_only = false;
                format!("for {own}: P do {body} end;")
            }
        }
    }

    /// A rule that takes a process from `level` to the next, or else any rule. On a ladder that
    /// takes a second process of the same level, so the top is reached only at N = 4 or 5.
    fn rule(&mut self, number: usize, level: Option<usize>, is_ladder: bool) -> String {
        self.scope = if is_ladder || self.one_in(3) { vec!["q".into(), "p".into()] } else { vec!["p".into()] };
        let (from, to) = level.map_or_else(|| (self.state(), "A"), |level| (STATES[level], STATES[level + 1]));
        let mut guard = vec![format!("st[p] = {from}")];
        guard.extend(is_ladder.then(|| format!("p != q & st[q] = {from}")));
        if if is_ladder { self.one_in(4) } else { !self.one_in(3) } {
            guard.push(self.condition(2));
        }
        let mut body = vec![format!("st[p] := {to};")];
        for _ in 0..self.below(3) {
            let at = self.below(body.len() + 1);
            body.insert(at, self.statement(2));
        }
        let (guard, body) = (guard.join(" & "), body.join("\n    "));
        let data = body.contains(":= v;").then_some("v: V".to_string());
        let parameters: Vec<_> = self.scope.iter().map(|name| format!("{name}: P")).chain(data).collect();
        format!(
            "ruleset {} do rule \"r{number}\"\n  {guard}\n==> begin\n    {body}\nend; end;\n",
            parameters.join("; ")
        )
    }

    fn candidate(&mut self) -> String {
        self.scope = vec!["p".into()];
        let premise = format!("st[p] = {}", STATES[self.states - 1 - self.below(2)]);
        match self.below(6) {
            0 => format!("forall p: P do !({premise}) end"),
            1 => format!("forall p: P do {premise} -> {} end", self.condition(2)),
            2 => format!("forall p: P do !({} & {}) end", self.test(), self.test()),
            kind => {
                self.scope.push("q".into());
                let other = if kind == 3 { format!("st[q] = {}", self.state()) } else { self.test() };
                let more = if kind == 5 { format!(" & {}", self.test()) } else { String::new() };
                format!("forall p: P do forall q: P do !(p != q & {premise} & {other}{more}) end end")
            }
        }
    }
}
