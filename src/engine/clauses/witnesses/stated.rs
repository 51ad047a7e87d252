//! The user's own invariants and hints that have the form of an existential lemma.

use crate::evidence::{Body, Fact, Lemma, Literal, Place};
use crate::system::{BoundId, Claim, Goal, System, Term, TermId};

/// The most conjunctions that a formula is multiplied out to.
const MOST_CASES: usize = 16;

pub fn lemmas(system: &System) -> Vec<Lemma> {
    let goals = system
        .goals
        .iter()
        .chain(&system.optional)
        .filter(|goal| matches!(goal.claim, Claim::Property(_) | Claim::Hint(_)));
    goals.filter_map(|goal| of_goal(system, goal)).flatten().collect()
}

/// A goal that is some tests and one "for all" is the negation of a lemma for each case of the tests.
fn of_goal(system: &System, goal: &Goal) -> Option<Vec<Lemma>> {
    let guard = goal.step.guard;
    let conjuncts = if let Term::And(parts) = &system[guard] { parts.to_vec() } else { vec![guard] };
    let (universal, tests): (Vec<_>, Vec<_>) =
        conjuncts.into_iter().partition(|&part| matches!(system[part], Term::Forall(..)));
    let (&[quantified], Term::Forall(witness, body)) = (&universal[..], &system[*universal.first()?]) else {
        return None;
    };
    let mut members = system.terms.free(quantified).to_vec();
    members.extend(
        goal.step
            .parameters
            .iter()
            .map(|parameter| parameter.bound)
            .filter(|bound| !system.terms.free(quantified).contains(bound)),
    );
    let (processes, own) = (u8::try_from(members.len()).ok().filter(|&count| count <= 1)?, members.first().copied());
    let read = |members: Vec<(BoundId, u8)>| Reader { system, members };
    let outer: Vec<_> = own.map(|own| (own, 0)).into_iter().collect();
    let cases = read([&outer[..], &[(*witness, processes)]].concat()).cases(*body, false)?;
    let mut premises = read(outer.clone()).product(tests.iter().map(|&test| (test, true)))?;
    if own.is_some() {
        // A witness is another process, so the lemma is needed only where the process is not its own.
        let reader = read([&outer[..], &[(*witness, 0)]].concat());
        premises = reader.product(tests.iter().chain([body]).map(|&test| (test, true)))?;
    }
    let lemma = |premise| {
        Lemma::over(
            system,
            processes,
            Body::Exists { premise, witnesses: 1, cases: cases.clone(), triggers: Vec::new() },
        )
    };
    Some(premises.into_iter().map(lemma).collect())
}

struct Reader<'s> {
    system: &'s System,
    members: Vec<(BoundId, u8)>,
}

impl Reader<'_> {
    fn member(&self, term: TermId) -> Option<u8> {
        self.members.iter().find(|(bound, _)| self.system[term] == Term::Bound(*bound)).map(|(_, member)| *member)
    }

    fn place(&self, term: TermId) -> Option<Place> {
        let Term::Read(variable, indices) = &self.system[term] else { return None };
        let indices = indices.iter().map(|&index| self.member(index)).collect::<Option<_>>()?;
        (!self.system[*variable].is_input).then_some(Place { variable: *variable, indices })
    }

    fn product(&self, mut parts: impl Iterator<Item = (TermId, bool)>) -> Option<Vec<Vec<Literal>>> {
        parts.try_fold(vec![Vec::new()], |cases: Vec<Vec<Literal>>, (part, truth)| {
            let more = self.cases(part, truth)?;
            let longer = cases.iter().flat_map(|case| more.iter().map(move |more| [&case[..], more].concat()));
            Some(longer.collect::<Vec<_>>()).filter(|cases| cases.len() <= MOST_CASES)
        })
    }

    /// The conjunctions under which a formula has a truth value.
    fn cases(&self, term: TermId, holds: bool) -> Option<Vec<Vec<Literal>>> {
        let constant = |is_true: bool| Some(Vec::from_iter((is_true == holds).then(Vec::new)));
        match &self.system[term] {
            Term::Not(inner) => self.cases(*inner, !holds),
            Term::And(parts) | Term::Or(parts) if matches!(self.system[term], Term::And(_)) == holds => {
                self.product(parts.iter().map(|&part| (part, holds)))
            }
            Term::And(parts) | Term::Or(parts) => {
                let cases = parts.iter().map(|&part| self.cases(part, holds)).collect::<Option<Vec<_>>>()?.concat();
                (cases.len() <= MOST_CASES).then_some(cases)
            }
            &Term::Equal(a, b) => {
                let fact = match (self.member(a), self.member(b), &self.system[b]) {
                    (Some(a), Some(b), _) => return constant(a == b),
                    (Some(_), _, Term::Atom(_)) => return constant(false),
                    (_, _, &Term::Atom(atom)) => Fact::Among(self.place(a)?, vec![atom]),
                    (Some(member), ..) => Fact::PointsTo(self.place(b)?, member),
                    (_, Some(member), _) => Fact::PointsTo(self.place(a)?, member),
                    _ => Fact::Same(self.place(a)?, self.place(b)?),
                };
                Some(vec![vec![Literal { fact, holds }]])
            }
            _ => None,
        }
    }
}
