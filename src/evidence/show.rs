//! Lemmas as invariants in a model's own syntax.

use super::{Body, Fact, Kind, Lemma, Literal, Place};
use crate::model::{Language, Meaning, Model, TypeKind, Wording};
use crate::system::{AtomId, Segment, Selector, SortId, System, VariableId};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// The lemma as an implication. It can be pasted into the model, unless it speaks of networks or
/// counters that were encoded.
pub fn show(model: &Model, system: &System, lemma: &Lemma) -> String {
    let literals = match &lemma.body {
        Body::Never(literals) | Body::Exists { premise: literals, .. } | Body::Counts { premise: literals, .. } => {
            literals
        }
        Body::Views { branches, .. } => {
            return format!("a set of views of size {}, as {} decisions", lemma.arity(), branches.len());
        }
    };
    let mut sorts = lemma.sorts(system);
    sorts.extend([system.process_sort; 2].into_iter().filter(|_| matches!(lemma.body, Body::Counts { .. })));
    let processes = member_names(model, system, sorts.len() as u8);
    let language = model.language;
    let mut printer = Printer {
        language,
        wordings: &model.wordings,
        system,
        processes: &processes,
        sorts: &sorts,
        defined: Vec::new(),
    };
    if let Body::Exists { premise, cases, .. } = &lemma.body {
        return with_members(model, printer.existence(lemma.bound.len(), premise, cases));
    } else if let Body::Counts { premise, cases } = &lemma.body {
        return with_members(model, printer.counts(lemma.bound.len(), premise, cases));
    } else if language == Language::Cubicle {
        let cube = Formula::join(true, literals.iter().map(|literal| printer.literal(&literal.fact, literal.holds)));
        return format!("invariant ({}) {{ {} }}", processes.join(" "), printer.text(&cube, false));
    }
    let body = printer.implication(literals);
    with_members(model, printer.quantified("forall", 0..processes.len(), body))
}

/// Each literal about the processes with these names.
pub fn show_each(model: &Model, system: &System, processes: &[String], literals: &[Literal]) -> Vec<String> {
    let (language, wordings, sorts) = (model.language, &model.wordings, &vec![system.process_sort; processes.len()]);
    let printer = Printer { language, wordings, system, processes, sorts, defined: Vec::new() };
    literals.iter().map(|literal| printer.text(&printer.literal(&literal.fact, literal.holds), false)).collect()
}

/// The variable that a lemma concludes something about.
pub fn subject(lemma: &Lemma) -> Option<VariableId> {
    let literal = match &lemma.body {
        Body::Never(literals) => &literals[conclusion(literals)?],
        Body::Exists { cases, .. } => cases.first()?.first()?,
        Body::Counts { cases, .. } => cases.first()?.1.first()?,
        Body::Views { .. } => return None,
    };
    literal.fact.places().next().map(|place| place.variable)
}

/// The conclusion reads best as an equation, and otherwise about the last process.
fn conclusion(literals: &[Literal]) -> Option<usize> {
    (0..literals.len()).max_by_key(|&at| {
        let Literal { fact, holds } = &literals[at];
        (!holds && !matches!(fact, Fact::Among(..)), !matches!(fact, Fact::Before(..)), fact.members().max())
    })
}

/// A member of a scalarset of fixed size is shown as `Addr_2`, which no language has. `.proto` has
/// a literal for it. Murphi has none, so there the name is bound to any member, as symmetry allows.
fn with_members(model: &Model, text: String) -> String {
    let mut text = with_projections(model, text);
    for ty in model.types.iter().filter(|ty| matches!(ty.kind, TypeKind::Scalarset { .. })) {
        let Some(name) = &ty.name else { continue };
        let number = |token: &str| token.strip_prefix(name.as_str())?.strip_prefix('_')?.parse::<u64>().ok();
        let is_own = |token: &str| model.globals.iter().any(|global| global.name == token);
        let member = |token: &str| number(token).filter(|at| (1..=ty.count).contains(at) && !is_own(token));
        if model.language != Language::Murphi {
            text =
                tokens(&text).map(|token| member(token).map_or(token.into(), |at| format!("{name}({at})"))).collect();
            continue;
        }
        let members: Vec<_> = tokens(&text).filter_map(member).collect::<BTreeSet<_>>().into_iter().collect();
        for (position, at) in members.iter().enumerate().rev() {
            let apart: Vec<_> =
                members[..position].iter().map(|other| format!("{name}_{other} != {name}_{at}")).collect();
            let body = if apart.is_empty() { text } else { format!("{} -> ({text})", apart.join(" & ")) };
            text = format!("forall {name}_{at} : {name} do {body} end");
        }
    }
    text
}

/// What holds of one arbitrary address holds of each, and any other is one that differs from it.
fn with_projections(model: &Model, mut text: String) -> String {
    let is_murphi = model.language == Language::Murphi;
    let (equal, unequal) = (if is_murphi { " = " } else { " == " }, " != ");
    for &ty in &model.projections {
        let [this, other] = [0, 1].map(|at| model.value_name(ty, Some(at)));
        let mut words: Vec<String> = tokens(&text).map(String::from).collect();
        for at in (1..words.len()).rev() {
            if words[at] == other {
                words[at - 1] = if words[at - 1] == equal { unequal } else { equal }.into();
                words[at].clone_from(&this);
            }
        }
        let (name, body) = (model.type_name(ty), words.concat());
        text = match is_murphi {
            _ if !words.contains(&this) => body,
            true => format!("forall {this} : {name} do {body} end"),
            false => format!("forall {this}: {name} | {body}"),
        };
    }
    text
}

/// The identifiers and numbers in a text, and what lies between them.
pub(super) fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut rest = text;
    std::iter::from_fn(move || {
        let first = is_word(rest.chars().next()?);
        let token;
        (token, rest) = rest.split_at(rest.find(|c| is_word(c) != first).unwrap_or(rest.len()));
        Some(token)
    })
}

/// Names for a lemma's members that hide nothing of the model.
pub fn member_names(model: &Model, system: &System, count: u8) -> Vec<String> {
    let mut taken = FxHashSet::<&str>::default();
    taken.extend(model.constants.iter().map(|constant| &*constant.name));
    taken.extend(model.globals.iter().map(|global| &*global.name));
    taken.extend(model.functions.iter().map(|function| &*function.name));
    for ty in &model.types {
        taken.extend(ty.name.as_deref());
        if let TypeKind::Enum(members) = &ty.kind {
            taken.extend(members.iter().map(String::as_str));
        }
    }
    let pieces = system.variables.iter().flat_map(|variable| &variable.name);
    taken.extend(pieces.chain(&system.atoms).flat_map(|piece| tokens(piece)));
    let candidates = ["p", "q", "r", "s", "t"].map(String::from).into_iter().chain((1..).map(|at| format!("p{at}")));
    candidates.filter(|name| !taken.contains(name.as_str())).take(count.into()).collect()
}

impl Place {
    pub fn name(&self, system: &System, processes: &[String]) -> String {
        let indices: Vec<&str> = self.indices.iter().map(|&process| &*processes[usize::from(process)]).collect();
        system[self.variable].applied(&indices)
    }
}

/// The text of a wording, with its indices.
fn filled(text: &str, indices: &[&str]) -> String {
    indices.iter().enumerate().fold(text.into(), |text, (at, index)| text.replace(&format!("{{{at}}}"), index))
}

/// The parts of `All` and `Any` are evaluated from the left, and only as far as needed.
enum Formula {
    Test(String),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

impl Formula {
    fn constant(holds: bool) -> Formula {
        if holds { Formula::All(Vec::new()) } else { Formula::Any(Vec::new()) }
    }

    /// `All` or `Any` of the parts, without needless nesting.
    fn join(all: bool, parts: impl IntoIterator<Item = Formula>) -> Formula {
        let mut joined = Vec::new();
        for part in parts {
            match (part, all) {
                (Formula::All(inner), true) | (Formula::Any(inner), false) => joined.extend(inner),
                (Formula::All(inner) | Formula::Any(inner), _) if inner.is_empty() => return Formula::constant(!all),
                (part, _) => joined.push(part),
            }
        }
        match all {
            _ if joined.len() == 1 => joined.remove(0),
            true => Formula::All(joined),
            false => Formula::Any(joined),
        }
    }
}

struct Printer<'a> {
    language: Language,
    wordings: &'a [Wording],
    system: &'a System,
    processes: &'a [String],
    sorts: &'a [SortId],
    /// The places that the premises so far show to be defined.
    defined: Vec<&'a Place>,
}

impl<'a> Printer<'a> {
    fn implication(&mut self, literals: &'a [Literal]) -> String {
        let conclusion = conclusion(literals);
        let mut premises = self.distinctness(0..self.processes.len());
        for (_, literal) in literals.iter().enumerate().filter(|&(at, _)| Some(at) != conclusion) {
            premises.push(self.literal(&literal.fact, literal.holds));
            match &literal.fact {
                Fact::Among(place, atoms) if atoms.contains(&AtomId::UNDEFINED) != literal.holds => {
                    self.defined.push(place)
                }
                Fact::PointsTo(place, _) if literal.holds => self.defined.push(place),
                _ => {}
            }
        }
        let conclusion = conclusion.map(|at| self.literal(&literals[at].fact, !literals[at].holds));
        let conclusion = self.text(&conclusion.unwrap_or(Formula::constant(false)), false);
        match Formula::join(true, premises) {
            Formula::All(parts) if parts.is_empty() => conclusion,
            premise => format!("{} -> {conclusion}", self.text(&premise, matches!(premise, Formula::Any(_)))),
        }
    }

    /// That each of some members differs from the earlier ones, and from those that have names.
    fn distinctness(&self, members: std::ops::Range<usize>) -> Vec<Formula> {
        let mut parts = Vec::new();
        for (at, process) in members.map(|at| (at, &self.processes[at])) {
            let named = self.system[self.sorts[at]].named.iter();
            parts.extend(named.map(|&atom| self.compare(process, self.atom(atom), false)));
            let peers = (0..at).filter(|&earlier| self.sorts[earlier] == self.sorts[at]);
            parts.extend(peers.map(|earlier| self.compare(&self.processes[earlier], process, false)));
        }
        parts
    }

    /// "For all of the first members, the premise implies that some case holds of some others."
    fn existence(&self, own: usize, premise: &[Literal], cases: &[Vec<Literal>]) -> String {
        let all = |literals: &[Literal]| {
            Formula::join(true, literals.iter().map(|literal| self.literal(&literal.fact, literal.holds)))
        };
        let (witnesses, some) = (own..self.processes.len(), Formula::join(false, cases.iter().map(|case| all(case))));
        let found =
            self.text(&Formula::join(true, self.distinctness(witnesses.clone()).into_iter().chain([some])), false);
        self.implied(own, premise, self.quantified("exists", witnesses, found))
    }

    /// As [`Printer::existence`], with two names to spare for the processes that are counted.
    fn counts(&self, own: usize, premise: &[Literal], cases: &[(u8, Kind)]) -> String {
        let spare =
            Printer { processes: &self.processes[own..], sorts: &self.sorts[own..], defined: Vec::new(), ..*self };
        let test = |at: usize, Literal { fact, holds }: &Literal| {
            let processes = &[&spare.processes[at..=at], self.processes].concat();
            Printer { processes, defined: Vec::new(), ..*self }.literal(fact, *holds)
        };
        let case = |(count, kind): &(u8, Kind)| {
            let counted = 0..usize::from(*count).min(2);
            let tests = counted.clone().flat_map(|at| kind.iter().map(move |literal| test(at, literal)));
            let body = Formula::join(true, spare.distinctness(counted.clone()).into_iter().chain(tests));
            let text = spare.quantified("exists", counted, self.text(&body, false));
            Formula::Test(if cases.len() > 1 { format!("({text})") } else { text })
        };
        self.implied(own, premise, self.text(&Formula::join(false, cases.iter().map(case)), false))
    }

    fn implied(&self, own: usize, premise: &[Literal], found: String) -> String {
        let premise = premise.iter().map(|literal| self.literal(&literal.fact, literal.holds));
        let body = match Formula::join(true, self.distinctness(0..own).into_iter().chain(premise)) {
            Formula::All(parts) if parts.is_empty() => found,
            premise => format!("{} -> {found}", self.text(&premise, matches!(premise, Formula::Any(_)))),
        };
        self.quantified("forall", 0..own, body)
    }

    /// A body under a quantifier over some of the members.
    fn quantified(&self, quantifier: &str, members: std::ops::Range<usize>, body: String) -> String {
        let members: Vec<_> = members.collect();
        let is_murphi = self.language == Language::Murphi;
        members.chunk_by(|&a, &b| !is_murphi && self.sorts[a] == self.sorts[b]).rfold(body, |body, group| {
            let names = group.iter().map(|&at| self.processes[at].as_str()).collect::<Vec<_>>().join(", ");
            let sort = &self.system[self.sorts[group[0]]].name;
            if is_murphi {
                format!("{quantifier} {names} : {sort} do {body} end")
            } else {
                format!("{quantifier} {names}: {sort} | {body}")
            }
        })
    }

    fn literal(&self, fact: &Fact, holds: bool) -> Formula {
        let name = |place: &Place| self.name(place);
        let process = |process: &u8| &self.processes[usize::from(*process)];
        match fact {
            Fact::Among(place, atoms) => self.among(place, atoms, holds),
            Fact::PointsTo(place, target) => {
                self.guarded(place, !holds, self.compare(&name(place), process(target), holds))
            }
            Fact::Same(a, b) => {
                let both_defined = self.guarded(b, !holds, self.compare(&name(a), &name(b), holds));
                if !self.needs_guard(a) {
                    both_defined
                } else if !self.may_be_undefined(b) {
                    self.guarded(a, !holds, both_defined)
                } else {
                    let undefined = Formula::join(true, [self.undefined(a, true), self.undefined(b, holds)]);
                    Formula::join(false, [undefined, self.guarded(a, false, both_defined)])
                }
            }
            Fact::Before(a, b) if a == b => Formula::constant(!holds),
            Fact::Before(a, b) => {
                let (first, second) = if holds { (a, b) } else { (b, a) };
                Formula::Test(format!("{} < {}", process(first), process(second)))
            }
        }
    }

    /// Lists the atoms that the place may hold or those that it may not, whichever is shorter.
    fn among(&self, place: &Place, atoms: &[AtomId], holds: bool) -> Formula {
        let (domain, name) = (&self.system[place.variable].domain, self.name(place));
        if let Some((wording, indices)) = self.wording(place).filter(|(wording, _)| !wording.facts.is_empty()) {
            let if_undefined = atoms.contains(&AtomId::UNDEFINED) == holds;
            let is_allowed = |fact: &Meaning| atoms.iter().any(|&atom| self.atom(atom) == fact.value) == holds;
            let listed = wording.facts.iter().filter(|fact| is_allowed(fact) != if_undefined);
            let sentence = |fact: &Meaning| filled(if if_undefined { &fact.fails } else { &fact.holds }, &indices);
            return Formula::join(if_undefined, listed.map(|fact| Formula::Test(format!("({})", sentence(fact)))));
        }
        // The last atom of a band stands for all the values of the other bands.
        let elsewhere = domain.atoms.last().filter(|_| self.system[place.variable].path.is_band());
        let values = domain.atoms.iter().filter(|&atom| *atom != AtomId::UNDEFINED && Some(atom) != elsewhere);
        let (allowed, barred): (Vec<_>, Vec<_>) = values.partition(|atom| atoms.contains(atom) == holds);
        let equal = match domain.sort {
            _ if let Some(elsewhere) = elsewhere => atoms.contains(elsewhere) != holds,
            Some(_) => holds,
            None if self.language == Language::Cubicle => allowed.len() < 2,
            None => allowed.len() <= barred.len(),
        };
        let test = |atom: AtomId| match atom {
            AtomId::TRUE | AtomId::FALSE if self.language != Language::Cubicle => {
                Formula::Test(format!("{}{name}", if (atom == AtomId::TRUE) == equal { "" } else { "!" }))
            }
            _ => self.compare(&name, self.atom(atom), equal),
        };
        let tests = Formula::join(!equal, if equal { allowed } else { barred }.into_iter().map(test));
        let if_undefined = atoms.contains(&AtomId::UNDEFINED) == holds;
        if self.may_be_undefined(place) && (self.needs_guard(place) || if_undefined == equal) {
            return Formula::join(!if_undefined, [self.undefined(place, if_undefined), tests]);
        }
        tests
    }

    fn may_be_undefined(&self, place: &Place) -> bool {
        self.system[place.variable].domain.atoms.contains(&AtomId::UNDEFINED) && !self.defined.contains(&place)
    }

    /// Rumur refuses to compare even an undefined scalarset, so Murphi guards every read of a lemma
    /// that can be pasted.
    fn needs_guard(&self, place: &Place) -> bool {
        let is_nullable = self.language != Language::Murphi && self.system[place.variable].domain.sort.is_some();
        self.may_be_undefined(place) && !is_nullable && self.wordings.is_empty()
    }

    /// `if_undefined` where the place is undefined, and elsewhere the test, which reads it.
    fn guarded(&self, place: &Place, if_undefined: bool, test: Formula) -> Formula {
        let guard = self.needs_guard(place).then(|| self.undefined(place, if_undefined));
        Formula::join(!if_undefined, guard.into_iter().chain([test]))
    }

    fn undefined(&self, place: &Place, holds: bool) -> Formula {
        let name = self.name(place);
        match self.language {
            Language::Murphi => Formula::Test(format!("{}isundefined({name})", if holds { "" } else { "!" })),
            _ => self.compare(&name, "null", holds),
        }
    }

    fn name(&self, place: &Place) -> String {
        let worded = self.wording(place).map(|(wording, indices)| filled(&wording.name, &indices));
        worded.unwrap_or_else(|| place.name(self.system, self.processes))
    }

    /// How the user speaks of a variable that an encoding has made, and its indices.
    fn wording(&self, place: &Place) -> Option<(&'a Wording, Vec<&'a str>)> {
        let (path, mut members) = (&self.system[place.variable].path, place.indices.iter());
        let wording = path.wording(self.wordings)?;
        let index = |segment: &'a Segment| match segment {
            Segment::Element(Selector::Member) => Some(&*self.processes[usize::from(*members.next()?)]),
            Segment::Element(Selector::Named(value)) => Some(&**value),
            _ => None,
        };
        Some((wording, path.0.iter().filter_map(index).collect()))
    }

    fn atom(&self, atom: AtomId) -> &'a str {
        &self.system.atoms[atom.index()]
    }

    fn compare(&self, left: &str, right: &str, equal: bool) -> Formula {
        let operator = match (self.language, equal) {
            (Language::Murphi | Language::Cubicle, true) => "=",
            (Language::Cubicle, false) => "<>",
            (_, true) => "==",
            (_, false) => "!=",
        };
        Formula::Test(format!("{left} {operator} {right}"))
    }

    fn text(&self, formula: &Formula, is_operand: bool) -> String {
        let (parts, operator, if_empty) = match formula {
            Formula::Test(text) => return text.clone(),
            Formula::All(parts) => (parts, "&", "true"),
            Formula::Any(parts) => (parts, "|", "false"),
        };
        let operator = format!(" {} ", operator.repeat(if self.language == Language::Murphi { 1 } else { 2 }));
        let text = parts.iter().map(|part| self.text(part, true)).collect::<Vec<_>>().join(&operator);
        match parts.len() {
            0 => if_empty.into(),
            2.. if is_operand => format!("({text})"),
            _ => text,
        }
    }
}
