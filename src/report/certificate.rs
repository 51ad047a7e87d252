//! A proof as an SMT-LIB 2 script, for a solver that knows nothing of paramcheck.
//!
//! Atoms, processes and data are elements of one uninterpreted sort, so nothing bounds their
//! number, and there may be no process at all. The script has no quantifiers: it assumes only
//! instances of the lemmas, at the Skolem constants of the negated lemmas and at the parameters.

use crate::check::Proved;
use crate::evidence::{Body, Fact, Lemma, Place, member_names, show};
use crate::model::Model;
use crate::system::{AtomId, BoundId, Claim, Domain, SortId, Step, System, Term, TermId, VariableId};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

const HEADER: &str = "\
; A proof by induction. It holds when every check-sat answers unsat.
; Check it with `z3 FILE` or `cvc5 --incremental FILE`.
(set-info :smt-lib-version 2.6)
(set-logic QF_UF)
(declare-sort Value 0)
(declare-sort Kind 0)
(declare-fun kind (Value) Kind)
(declare-const atom Kind)
";

const COUNTS: &str = "\
; The variables `one of kind` and `two of kind` are lower bounds on how many processes pass the tests
; that a lemma's comment has under `exists`. The steps keep them so; no query checks that.
";

const ORDER: &str = "\
; Instances of the axioms of a strict total order.
(declare-fun before (Value Value) Bool)
(define-fun total ((x Value) (y Value)) Bool (ite (= x y) (not (before x y)) (xor (before x y) (before y x))))
(define-fun transitive ((x Value) (y Value) (z Value)) Bool (=> (and (before x y) (before y z)) (before x z)))
";

/// The script: one `check-sat` for each start state, rule and goal. It opens with the `scope`.
pub fn certificate(model: &Model, proof: &Proved, scope: &[String]) -> String {
    let (system, lemmas) = (proof.extended(), proof.extended_lemmas());
    let scope = scope.iter().map(|sentence| format!("; {}\n", super::terminal::plain(sentence)));
    let skolems = lemmas.iter().map(|lemma| lemma.bound.len()).max().unwrap_or(0);
    let widest = system.variables.iter().map(|variable| variable.indices.len()).max().unwrap_or(0);
    let mut script = Script {
        system,
        lemmas,
        text: scope.chain([HEADER.into()]).collect(),
        skolems: (1..=skolems.max(widest)).map(|number| format!("p.{number}")).collect(),
        constants: Vec::new(),
        has_assumed: false,
        parameters: Vec::new(),
        terms: FxHashMap::default(),
    };
    script.declare_state();
    if lemmas != proof.lemmas() {
        script.text += COUNTS;
    }
    script.define_lemmas(model, proof);
    script.skolems.clone().into_iter().for_each(|skolem| script.declare_constant(skolem));
    // In order of their parameters, steps share the instances that were asserted for earlier ones.
    let mut starts: Vec<_> = system.starts.iter().collect();
    starts.sort_by_key(|step| step.parameters.len());
    script.line("(push 1)");
    starts.into_iter().for_each(|step| script.query(Query::Start, step));
    script.line("(pop 1)");
    script.constants.truncate(script.skolems.len());
    script.has_assumed = false;
    let goals = system.goals.iter().map(|goal| (Query::Goal(&goal.claim), &goal.step));
    let mut steps: Vec<_> = system.rules.iter().map(|step| (Query::Rule, step)).chain(goals).collect();
    steps.sort_by_key(|(_, step)| step.parameters.len());
    steps.into_iter().for_each(|(query, step)| script.query(query, step));
    script.text
}

#[derive(Clone, Copy, PartialEq)]
enum Query<'a> {
    Start,
    Rule,
    Goal(&'a Claim),
}

struct Script<'a> {
    system: &'a System,
    lemmas: &'a [Lemma],
    text: String,
    skolems: Vec<String>,
    /// The Skolem constants, then one constant for each parameter.
    constants: Vec<String>,
    /// Whether what may be assumed is asserted of the constants.
    has_assumed: bool,
    /// The parameters and the translated terms of the current step.
    parameters: Vec<BoundId>,
    terms: FxHashMap<TermId, String>,
}

impl Script<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text += line.as_ref();
        self.text.push('\n');
    }

    fn comment(&mut self, text: &str) {
        self.line(format!("; {}", text.replace(char::is_control, " ")));
    }

    fn define(&mut self, name: &str, arguments: &[String], sort: &str, body: &str) {
        let arguments: Vec<_> = arguments.iter().map(|argument| format!("({argument} Value)")).collect();
        self.line(format!("(define-fun {name} ({}) {sort} {body})", arguments.join(" ")));
    }

    fn declare_constant(&mut self, name: String) {
        self.line(format!("(declare-const {name} Value)"));
        self.constants.push(name);
    }

    fn atom(&self, atom: AtomId) -> String {
        symbol("a", atom.index(), &self.system.atoms[atom.index()])
    }

    fn sort(&self, sort: SortId) -> String {
        symbol("k", sort.index(), &self.system.sorts[sort.index()].name)
    }

    fn variable(&self, prefix: &str, variable: VariableId) -> String {
        symbol(prefix, variable.index(), &self.system[variable].name.concat())
    }

    fn is_member(&self, value: &str, sort: SortId) -> String {
        format!("(= (kind {value}) {})", self.sort(sort))
    }

    /// That each value is a member of its sort.
    fn are_members(&self, values: &[String], sorts: &[SortId]) -> Vec<String> {
        values.iter().zip(sorts).map(|(value, &sort)| self.is_member(value, sort)).collect()
    }

    fn within(&self, value: &str, domain: &Domain) -> String {
        let atoms = domain.atoms.iter().map(|&atom| format!("(= {value} {})", self.atom(atom)));
        any(atoms.chain(domain.sort.map(|sort| self.is_member(value, sort))))
    }

    fn declare_state(&mut self) {
        let system = self.system;
        let sorts: Vec<_> = (0..system.sorts.len()).map(|sort| self.sort(SortId::new(sort))).collect();
        sorts.iter().for_each(|sort| self.line(format!("(declare-const {sort} Kind)")));
        self.line(format!("(assert (distinct atom {}))", sorts.join(" ")));
        let atoms: Vec<_> = (0..system.atoms.len()).map(|atom| self.atom(AtomId::new(atom))).collect();
        atoms
            .iter()
            .for_each(|atom| self.line(format!("(declare-const {atom} Value) (assert (= (kind {atom}) atom))")));
        self.line(format!("(assert (distinct {}))", atoms.join(" ")));
        if self.is_ordered() {
            self.text += ORDER;
        }
        self.comment("The variables. Each has a value of its domain, which every step is checked to keep.");
        for (variable, id) in system.variables.iter().zip((0..).map(VariableId::new)) {
            let indices = vec!["Value"; variable.indices.len()].join(" ");
            self.line(format!("(declare-fun {} ({indices}) Value)", self.variable("v", id)));
            self.define(&self.variable("in", id), &["x".into()], "Bool", &self.within("x", &variable.domain));
        }
        for width in 0..=2 {
            let indices = &["x".to_string(), "y".to_string()][..width];
            let ids = (0..system.variables.len()).map(VariableId::new).filter(|&id| system[id].indices.len() == width);
            let body = all(ids.map(|id| call(&self.variable("in", id), [call(&self.variable("v", id), indices)])));
            self.define(&format!("domains.{width}"), indices, "Bool", &body);
        }
    }

    fn is_ordered(&self) -> bool {
        self.system.sorts.iter().any(|sort| sort.ordered)
            || self.lemmas.iter().flat_map(Lemma::facts).any(|fact| matches!(fact, Fact::Before(..)))
    }

    /// A lemma is a function of its processes and of the values of its places, so one definition
    /// serves for the states before and after a step.
    fn define_lemmas(&mut self, model: &Model, proof: &Proved) {
        let names = member_names(model, self.system, self.skolems.len() as u8);
        let processes: Vec<_> = names.iter().map(|name| format!("?{name}")).collect();
        for (position, lemma) in self.lemmas.iter().enumerate() {
            let (places, own) = (places(lemma), &processes[..lemma.bound.len()]);
            let value = |place: &Place| {
                symbol("x", places.partition_point(|other| *other < place), &place.name(self.system, &names))
            };
            let process = |process: &u8| &own[usize::from(*process)];
            let fact = |fact: &Fact| match fact {
                Fact::Among(place, atoms) => any(atoms.iter().map(|&atom| call("=", [value(place), self.atom(atom)]))),
                Fact::PointsTo(place, target) => call("=", [&value(place), process(target)]),
                Fact::Same(a, b) => call("=", [value(a), value(b)]),
                Fact::Before(a, b) => call("before", [process(a), process(b)]),
            };
            let distinct = (own.len() > 1).then(|| call("distinct", own));
            let premise = all(self.are_members(own, &lemma.bound).into_iter().chain(distinct));
            let body = call("=>", [premise, formula(&lemma.body, fact)]);
            let arguments: Vec<_> = own.iter().cloned().chain(places.iter().map(|place| value(place))).collect();
            self.comment(&show(model, proof.system(), &proof.lemmas()[position]));
            self.define(&format!("lemma.{}", position + 1), &arguments, "Bool", &body);
        }
        for width in 0..=processes.len() {
            let own = (0..self.lemmas.len()).filter(|&lemma| self.lemmas[lemma].bound.len() == width);
            let body = all(own.map(|lemma| self.instance(lemma, &processes, None)));
            self.define(&format!("lemmas.{width}"), &processes[..width], "Bool", &body);
        }
    }

    /// A lemma of the first of these processes, now or after a step.
    fn instance(&self, position: usize, processes: &[String], after: Option<&Step>) -> String {
        let lemma = &self.lemmas[position];
        let values = places(lemma).into_iter().map(|place| {
            let is_updated = after.is_some_and(|step| step.update(place.variable).is_some());
            let indices = place.indices.iter().map(|&process| &processes[usize::from(process)]);
            call(&self.variable(if is_updated { "next" } else { "v" }, place.variable), indices)
        });
        call(&format!("lemma.{}", position + 1), processes[..lemma.bound.len()].iter().cloned().chain(values))
    }

    /// Asserts a function at each tuple of constants that has one from position `from` on.
    fn instantiate(&mut self, function: &str, width: usize, from: usize, distinct: bool) {
        let mut tuples = vec![Vec::new()];
        for _ in 0..width {
            let longer = |tuple: &Vec<usize>| {
                let next = (0..self.constants.len()).filter(|next| !(distinct && tuple.contains(next)));
                next.map(|next| [&tuple[..], &[next]].concat()).collect::<Vec<_>>()
            };
            tuples = tuples.iter().flat_map(longer).collect();
        }
        tuples.retain(|tuple| from == 0 || tuple.iter().any(|&constant| constant >= from));
        if !tuples.is_empty() {
            let instances = tuples.iter().map(|tuple| call(function, tuple.iter().map(|&at| &self.constants[at])));
            self.line(call("assert", [all(instances)]));
        }
    }

    fn assume(&mut self, query: Query, from: usize) {
        (0..=2).for_each(|width| self.instantiate(&format!("domains.{width}"), width, from, false));
        if self.is_ordered() {
            self.instantiate("total", 2, from, false);
            self.instantiate("transitive", 3, from, true);
        }
        if query != Query::Start {
            (0..=self.skolems.len()).for_each(|width| self.instantiate(&format!("lemmas.{width}"), width, from, true));
        }
    }

    fn query(&mut self, query: Query, step: &Step) {
        let known = self.constants.len();
        for number in known - self.skolems.len()..step.parameters.len() {
            self.declare_constant(format!("parameter.{}", number + 1));
        }
        if !std::mem::replace(&mut self.has_assumed, true) {
            self.assume(query, 0);
        } else if known < self.constants.len() {
            self.assume(query, known);
        }
        self.line("");
        self.comment(&match query {
            Query::Start => format!("The start state {} establishes the lemmas.", step.name),
            Query::Rule => format!("The rule {} preserves the lemmas.", step.name),
            Query::Goal(Claim::Lemma { position, .. }) => {
                format!("Lemma {} has its witnesses after {}.", position + 1, step.name)
            }
            Query::Goal(Claim::Ranking(_)) => format!("The rule {} lowers the ranking.", step.name),
            Query::Goal(_) => format!("The lemmas exclude a way for {} to fail.", step.name),
        });
        self.line("(push 1)");
        self.terms.clear();
        self.parameters = step.parameters.iter().map(|parameter| parameter.bound).collect();
        for parameter in &step.parameters {
            self.line(call("assert", [self.within(&self.bound(parameter.bound), &parameter.domain)]));
        }
        let guard = self.formula(step.guard);
        self.line(call("assert", [guard]));
        if !matches!(query, Query::Goal(_)) {
            self.deny_invariant_after(query, step);
        }
        self.line("(check-sat)\n(pop 1)");
    }

    fn deny_invariant_after(&mut self, query: Query, step: &Step) {
        let mut kept = Vec::new();
        for update in &step.updates {
            let (name, value) = (self.variable("next", update.variable), self.value(update.value));
            let indices: Vec<_> = update.indices.iter().map(|&index| self.bound(index)).collect();
            self.define(&name, &indices, "Value", &value);
            let indices = &self.skolems[..indices.len()];
            let premise = all(self.are_members(indices, &self.system[update.variable].indices));
            kept.push(call("=>", [premise, call(&self.variable("in", update.variable), [call(&name, indices)])]));
        }
        for (position, lemma) in self.lemmas.iter().enumerate() {
            if query == Query::Start || places(lemma).iter().any(|place| step.update(place.variable).is_some()) {
                kept.push(format!("\n  {}", self.instance(position, &self.skolems, Some(step))));
            }
        }
        self.line(format!("(assert (not {}))", all(kept)));
    }

    fn bound(&self, bound: BoundId) -> String {
        match self.parameters.iter().position(|&parameter| parameter == bound) {
            Some(position) => self.constants[self.skolems.len() + position].clone(),
            None => format!("?{}", bound.index()),
        }
    }

    /// The variables that are free in a term and are no parameters.
    fn arguments(&self, term: TermId) -> Vec<String> {
        let free = self.system.terms.free(term).iter().filter(|bound| !self.parameters.contains(bound));
        free.map(|&bound| self.bound(bound)).collect()
    }

    fn is_formula(&self, term: TermId) -> bool {
        !matches!(self.system[term], Term::Atom(_) | Term::Bound(_) | Term::Read(..) | Term::If(..))
    }

    fn formula(&mut self, term: TermId) -> String {
        match term {
            TermId::TRUE | TermId::FALSE => (term == TermId::TRUE).to_string(),
            _ if self.is_formula(term) => self.term(term),
            _ => call("=", [self.term(term), self.atom(AtomId::TRUE)]),
        }
    }

    fn value(&mut self, term: TermId) -> String {
        let text = self.term(term);
        if self.is_formula(term) {
            call("ite", [text, self.atom(AtomId::TRUE), self.atom(AtomId::FALSE)])
        } else {
            text
        }
    }

    /// Asserts an axiom about a term, for all constants in the place of its variables.
    fn axiom(&mut self, term: TermId, body: &str) {
        let (name, arguments) = (format!("axiom.{}", term.index()), self.arguments(term));
        self.define(&name, &arguments, "Bool", body);
        self.instantiate(&name, arguments.len(), 0, false);
    }

    fn term(&mut self, term: TermId) -> String {
        if let Some(text) = self.terms.get(&term) {
            return text.clone();
        }
        let system = self.system;
        let is_bound = |operand: &TermId| matches!(system[*operand], Term::Bound(_));
        let mut text = match system[term] {
            Term::Atom(atom) => self.atom(atom),
            Term::Bound(bound) => self.bound(bound),
            Term::Read(variable, ref indices) => {
                let read = call(&self.variable("v", variable), indices.iter().map(|&index| self.value(index)));
                if !indices.iter().all(is_bound) {
                    self.axiom(term, &call(&self.variable("in", variable), [&read]));
                }
                read
            }
            Term::If(condition, a, b) => call("ite", [self.formula(condition), self.value(a), self.value(b)]),
            Term::Equal(a, b) => call("=", [self.value(a), self.value(b)]),
            Term::Before(a, b) => {
                let operands = [self.value(a), self.value(b)];
                if ![a, b].iter().all(is_bound) {
                    self.axiom(term, &call("total", &operands));
                }
                call("before", operands)
            }
            Term::Not(a) => call("not", [self.formula(a)]),
            Term::And(ref parts) => all(parts.iter().map(|&part| self.formula(part))),
            Term::Or(ref parts) => any(parts.iter().map(|&part| self.formula(part))),
            Term::Forall(bound, body) => self.forall(term, bound, body),
        };
        // A name for each long term keeps the script linear in the size of the shared terms.
        if text.len() > 200 {
            let (name, arguments) = (format!("term.{}", term.index()), self.arguments(term));
            self.define(&name, &arguments, if self.is_formula(term) { "Bool" } else { "Value" }, &text);
            text = call(&name, arguments);
        }
        self.terms.insert(term, text.clone());
        text
    }

    /// True of each constant that is of the sort, and of the rest, about which nothing is known.
    fn forall(&mut self, term: TermId, bound: BoundId, body: TermId) -> String {
        let (each, rest) = (format!("each.{}", term.index()), format!("rest.{}", term.index()));
        let (outer, own) = (self.arguments(term), [self.bound(bound)]);
        let body = call("=>", [self.is_member(&own[0], self.system.sort_of(bound)), self.formula(body)]);
        self.define(&each, &[&outer[..], &own].concat(), "Bool", &body);
        self.line(format!("(declare-fun {rest} ({}) Bool)", vec!["Value"; outer.len()].join(" ")));
        let instances = self.constants.iter().map(|constant| call(&each, outer.iter().chain([constant])));
        all(instances.chain([call(&rest, &outer)]))
    }
}

fn places(lemma: &Lemma) -> Vec<&Place> {
    let facts = lemma.facts().filter(|_| !matches!(lemma.body, Body::Exists { .. }));
    facts.flat_map(Fact::places).collect::<BTreeSet<_>>().into_iter().collect()
}

fn formula(body: &Body, fact: impl Fn(&Fact) -> String) -> String {
    let (branches, root) = match body {
        Body::Views { branches, root } => (branches, *root),
        // It is in the guards of the steps, and has queries of its own.
        Body::Exists { .. } => return "true".into(),
        Body::Counts { .. } => unreachable!("the extended system has a variable for each count"),
        Body::Never(literals) => {
            let signed = |text, holds| if holds { text } else { call("not", [text]) };
            return call("not", [all(literals.iter().map(|literal| signed(fact(&literal.fact), literal.holds)))]);
        }
    };
    // One `let` for all branches of one height keeps the nesting shallow.
    let target = |target: u32| if target < 2 { (target == 1).to_string() } else { format!("b{target}") };
    let (mut heights, mut levels) = (vec![0, 0], Vec::<String>::new());
    for (branch, own) in branches.iter().zip(2..) {
        let level = heights[branch.then as usize].max(heights[branch.otherwise as usize]);
        heights.push(level + 1);
        levels.resize(levels.len().max(level + 1), String::new());
        let decision = call("ite", [fact(&branch.fact), target(branch.then), target(branch.otherwise)]);
        levels[level] += &format!("({} {decision})", target(own));
    }
    let lets: String = levels.iter().map(|level| format!("\n  (let ({level}) ")).collect();
    format!("{lets}{}{}", target(root), ")".repeat(levels.len()))
}

/// The number makes a symbol unique, and the letters and digits of the name make it readable.
fn symbol(prefix: &str, number: usize, name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    words.fold(format!("{prefix}{number}"), |symbol, word| symbol + "." + word)
}

fn call(function: &str, arguments: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let arguments = arguments.into_iter().fold(String::new(), |text, argument| text + " " + argument.as_ref());
    if arguments.is_empty() { function.into() } else { format!("({function}{arguments})") }
}

fn join(operator: &str, if_empty: &str, parts: impl IntoIterator<Item = String>) -> String {
    let mut parts: Vec<_> = parts.into_iter().collect();
    if parts.len() < 2 { parts.pop().unwrap_or_else(|| if_empty.into()) } else { call(operator, parts) }
}

fn all(parts: impl IntoIterator<Item = String>) -> String {
    join("and", "true", parts)
}

fn any(parts: impl IntoIterator<Item = String>) -> String {
    join("or", "false", parts)
}
