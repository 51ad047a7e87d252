//! The literals of a lemma as the text of a file, and back.

use super::show::tokens;
use super::{Fact, Literal, Place};
use crate::source::nearest;
use crate::system::{AtomId, Pieces, SortId, Sorts, System, VariableId, interleaved};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Test {
    /// A place, and a value or one of the lemma's members.
    Is(String, String),
    IsNot(String, String),
    In(String, Vec<String>),
    NotIn(String, Vec<String>),
    Same(String, String),
    Differ(String, String),
    Before(String, String),
    NotBefore(String, String),
}

/// How a file spells the state variables of a system.
pub struct Variables<'s> {
    pub system: &'s System,
    spellings: Vec<Pieces>,
    ids: FxHashMap<Pieces, VariableId>,
    /// Format 1 quoted no name, and let a member stand anywhere in a place.
    is_written: bool,
}

impl<'s> Variables<'s> {
    pub fn stored(system: &'s System) -> Self {
        Self::new(system, system.variables.iter().map(|variable| variable.path.stored()).collect(), false)
    }

    pub fn written(system: &'s System) -> Self {
        let unquoted = |name: &Pieces| name.iter().map(|piece| plain(piece)).collect();
        Self::new(system, system.variables.iter().map(|variable| unquoted(&variable.name)).collect(), true)
    }

    fn new(system: &'s System, spellings: Vec<Pieces>, is_written: bool) -> Self {
        let ids = system.state_variables().map(|id| (spellings[id.index()].clone(), id)).collect();
        Variables { system, spellings, ids, is_written }
    }
}

/// Text without what format 1 left to chance: quotes, and the spaces that told two sizes apart.
fn plain(text: &str) -> String {
    text.replace(['"', ' '], "")
}

/// What the names in one lemma mean.
pub struct Names<'a> {
    variables: &'a Variables<'a>,
    members: Vec<&'a str>,
    pub sorts: Sorts,
}

impl<'a> Names<'a> {
    /// Members of these sorts, with the first of these names.
    pub fn of(variables: &'a Variables, names: &'a [String], sorts: &[SortId]) -> Self {
        Names { variables, members: names[..sorts.len()].iter().map(String::as_str).collect(), sorts: sorts.into() }
    }

    pub fn parse(variables: &'a Variables, binders: impl IntoIterator<Item = &'a String>) -> Result<Self, String> {
        let (system, mut names) = (variables.system, Names::of(variables, &[], &[]));
        for binder in binders {
            let (member, sort) = match binder.split_once(':') {
                None => (binder.as_str(), system.process_sort),
                Some((member, sort)) => {
                    let position = system.sorts.iter().position(|other| other.name == sort.trim());
                    (member.trim(), SortId::new(position.ok_or(format!("the proof has no sort `{}`", sort.trim()))?))
                }
            };
            names.members.push(member);
            names.sorts.push(sort);
        }
        u8::try_from(names.members.len()).map(|_| names).map_err(|_| "it has too many processes".into())
    }

    pub fn binders(&self) -> Vec<String> {
        let system = self.variables.system;
        let binder = |(member, &sort): (&&str, &SortId)| {
            if sort == system.process_sort { member.to_string() } else { format!("{member}: {}", system[sort].name) }
        };
        self.members.iter().zip(&self.sorts).map(binder).collect()
    }

    pub fn tests(&self, literals: &[Literal]) -> Vec<Test> {
        literals.iter().map(|literal| self.test(&literal.fact, literal.holds)).collect()
    }

    pub fn spelled(&self, place: &Place) -> String {
        let indices: Vec<_> = place.indices.iter().map(|&member| self.members[usize::from(member)]).collect();
        interleaved(&self.variables.spellings[place.variable.index()], &indices)
    }

    pub fn test(&self, fact: &Fact, holds: bool) -> Test {
        let member = |member: &u8| self.members[usize::from(*member)];
        let name = |place: &Place| self.spelled(place);
        let is = if holds { Test::Is } else { Test::IsNot };
        match fact {
            Fact::Among(place, atoms) => {
                let values: Vec<_> =
                    atoms.iter().map(|atom| self.variables.system.atoms[atom.index()].clone()).collect();
                match &values[..] {
                    [value] => is(name(place), value.clone()),
                    _ => (if holds { Test::In } else { Test::NotIn })(name(place), values),
                }
            }
            Fact::PointsTo(place, target) => is(name(place), member(target).into()),
            Fact::Same(a, b) => (if holds { Test::Same } else { Test::Differ })(name(a), name(b)),
            Fact::Before(a, b) => {
                (if holds { Test::Before } else { Test::NotBefore })(member(a).into(), member(b).into())
            }
        }
    }

    pub fn literals(&self, tests: &[Test]) -> Result<Vec<Literal>, String> {
        tests.iter().map(|test| self.literal(test)).collect()
    }

    pub fn literal(&self, test: &Test) -> Result<Literal, String> {
        let fact = match test {
            Test::Is(place, value) | Test::IsNot(place, value) => match self.member(value) {
                Ok(member) => Fact::PointsTo(self.place(place)?, member),
                Err(_) => self.among(place, std::slice::from_ref(value))?,
            },
            Test::In(place, values) | Test::NotIn(place, values) => self.among(place, values)?,
            Test::Same(a, b) | Test::Differ(a, b) => Fact::Same(self.place(a)?, self.place(b)?),
            Test::Before(a, b) | Test::NotBefore(a, b) => Fact::Before(self.member(a)?, self.member(b)?),
        };
        Ok(Literal { fact, holds: matches!(test, Test::Is(..) | Test::In(..) | Test::Same(..) | Test::Before(..)) })
    }

    fn member(&self, name: &str) -> Result<u8, String> {
        let position = self.members.iter().position(|member| *member == name);
        position.map(|position| position as u8).ok_or_else(|| format!("`{name}` is not one of its processes"))
    }

    pub fn place(&self, text: &str) -> Result<Place, String> {
        let Variables { system, spellings, ids, is_written } = self.variables;
        let (mut pieces, mut indices) = (vec![String::new()], Vec::new());
        for token in tokens(text) {
            let piece = &mut pieces[indices.len()];
            match self.member(token) {
                Ok(member) if *is_written || piece.ends_with(['[', '(']) => {
                    indices.push(member);
                    pieces.push(String::new());
                }
                _ if *is_written => *piece += &plain(token),
                _ => *piece += token,
            }
        }
        if let Some(&variable) = ids.get(&pieces) {
            return Ok(Place { variable, indices: indices.into() });
        }
        let first = self.members.first().copied().unwrap_or("_");
        let names: Vec<_> =
            system.state_variables().map(|id| interleaved(&spellings[id.index()], &[first; 2])).collect();
        let near = nearest(&text.chars().take(200).collect::<String>(), names.iter().map(String::as_str));
        let hint = near.map(|near| format!("; the nearest is `{near}`")).unwrap_or_default();
        Err(format!("the model has no variable `{text}`{hint}"))
    }

    /// Several enums may share a name, so the variable's own values come first.
    fn among(&self, text: &str, values: &[String]) -> Result<Fact, String> {
        let (system, place) = (self.variables.system, self.place(text)?);
        let atom = |value: &String| {
            let own = system[place.variable].domain.atoms.iter().copied();
            let mut atoms = own.chain((0..system.atoms.len()).map(AtomId::new));
            atoms.find(|atom| system.atoms[atom.index()] == *value).ok_or(format!("`{text}` has no value `{value}`"))
        };
        let mut atoms = values.iter().map(atom).collect::<Result<Vec<_>, _>>()?;
        atoms.sort_unstable();
        atoms.dedup();
        Ok(Fact::Among(place, atoms))
    }
}
