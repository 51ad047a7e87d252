//! The lemma file: lemmas in the model's own names, so that they outlive an edit of the model.

use super::record::{FORMAT, Origin, parsed, written};
use super::show::{process_names, show, tokens};
use super::{Body, Branch, Fact, Lemma, Literal, Place};
use crate::model::Model;
use crate::source::{Diagnostic, File, Source, nearest};
use crate::system::{AtomId, System, VariableId};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LemmaFile {
    format: u32,
    #[serde(default)]
    origin: Origin,
    /// The names of the properties that the lemmas proved.
    #[serde(default)]
    pub proves: Vec<String>,
    #[serde(default)]
    scope: Scope,
    lemmas: Vec<Entry>,
    /// Each lemma as an implication; a comment in the file.
    #[serde(skip)]
    readings: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Scope {
    process_type: String,
    /// The data types of which the proof covers every size.
    any_size: Vec<String>,
    /// The types that keep their size, which is an assumption of the proof.
    fixed_sizes: BTreeMap<String, u64>,
}

/// A lemma starts with the names of its distinct processes.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Entry {
    Never(Vec<String>, Vec<Test>),
    /// Tests, branches and the root. A branch is a position among the tests, and two targets.
    Views(Vec<String>, Vec<Test>, Vec<(u32, u32, u32)>, u32),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Test {
    /// A place, and a value or one of the lemma's processes.
    Is(String, String),
    IsNot(String, String),
    In(String, Vec<String>),
    NotIn(String, Vec<String>),
    Same(String, String),
    Differ(String, String),
    Before(String, String),
    NotBefore(String, String),
}

impl LemmaFile {
    pub fn new(model: &Model, source: &Source, system: &System, lemmas: &[Lemma]) -> Self {
        let mut sorts = system.sorts.iter().map(|sort| sort.name.clone());
        let names = process_names(model, system, lemmas.iter().map(|lemma| lemma.processes).max().unwrap_or(0));
        LemmaFile {
            format: FORMAT,
            origin: Origin::new(model, source),
            proves: system.properties.iter().map(|&property| model[property].name.clone()).collect(),
            scope: Scope {
                process_type: sorts.next().unwrap_or_default(),
                any_size: sorts.collect(),
                fixed_sizes: system.fixed_sizes.iter().cloned().collect(),
            },
            lemmas: lemmas.iter().map(|lemma| entry(system, &names[..lemma.processes.into()], &lemma.body)).collect(),
            readings: lemmas.iter().map(|lemma| show(model, system, lemma)).collect(),
        }
    }

    pub fn parse(file: &File) -> Result<Self, Diagnostic> {
        parsed(file, "lemma file", |file: &Self| file.format)
    }

    pub fn to_ron(&self) -> String {
        let mut text = format!(
            "(\n    format: {},\n    origin: {},\n    proves: {},\n    scope: {},\n    lemmas: [\n",
            self.format,
            written(&self.origin, 1).replace('\n', "\n    "),
            written(&self.proves, 0),
            written(&self.scope, 0),
        );
        for (position, entry) in self.lemmas.iter().enumerate() {
            let reading = self.readings.get(position).map_or("", String::as_str).replace(char::is_control, " ");
            text += &format!("        // {}: {reading}\n        {},\n", position + 1, written(entry, 0));
        }
        text + "    ],\n)\n"
    }

    /// Whether the lemmas speak of data of any size, and not of single data values.
    pub fn any_size_data(&self) -> bool {
        !self.scope.any_size.is_empty()
    }

    /// Each lemma over the system's variables, or why its names do not fit.
    pub fn resolve(&self, system: &System) -> Vec<Result<Lemma, String>> {
        let variables = system.state_variables().map(|variable| (&system[variable].name[..], variable)).collect();
        let lemma = |entry: &Entry| {
            let (Entry::Never(processes, tests) | Entry::Views(processes, tests, ..)) = entry;
            let count = u8::try_from(processes.len()).map_err(|_| "it has too many processes")?;
            let names = Names { system, variables: &variables, processes };
            let literals = tests.iter().map(|test| names.literal(test)).collect::<Result<Vec<_>, _>>()?;
            let Entry::Views(_, _, branches, root) = entry else {
                return Ok(Lemma { processes: count, body: Body::Never(literals) });
            };
            let branch = |&(test, yes, no): &(u32, u32, u32)| {
                let Literal { fact, holds } = literals.get(test as usize).ok_or("a branch names no test")?.clone();
                Ok(Branch { fact, then: if holds { yes } else { no }, otherwise: if holds { no } else { yes } })
            };
            let branches = branches.iter().map(branch).collect::<Result<_, String>>()?;
            Ok(Lemma { processes: count, body: Body::Views { branches, root: *root } })
        };
        self.lemmas.iter().map(lemma).collect()
    }
}

fn entry(system: &System, processes: &[String], body: &Body) -> Entry {
    let test = |fact: &Fact, holds: bool| {
        let name = |place: &Place| place.name(system, processes);
        let process = |process: &u8| processes[usize::from(*process)].clone();
        let is = if holds { Test::Is } else { Test::IsNot };
        match fact {
            Fact::Among(place, atoms) => {
                match &atoms.iter().map(|atom| system.atoms[atom.index()].clone()).collect::<Vec<_>>()[..] {
                    [value] => is(name(place), value.clone()),
                    values => (if holds { Test::In } else { Test::NotIn })(name(place), values.to_vec()),
                }
            }
            Fact::PointsTo(place, target) => is(name(place), process(target)),
            Fact::Same(a, b) => (if holds { Test::Same } else { Test::Differ })(name(a), name(b)),
            Fact::Before(a, b) => (if holds { Test::Before } else { Test::NotBefore })(process(a), process(b)),
        }
    };
    match body {
        Body::Never(literals) => Entry::Never(
            processes.to_vec(),
            literals.iter().map(|literal| test(&literal.fact, literal.holds)).collect(),
        ),
        Body::Views { branches, root } => {
            let (mut tests, mut positions) = (Vec::new(), FxHashMap::default());
            let branches = branches.iter().map(|branch| {
                let position = *positions.entry(&branch.fact).or_insert_with(|| {
                    tests.push(test(&branch.fact, true));
                    tests.len() as u32 - 1
                });
                (position, branch.then, branch.otherwise)
            });
            let branches = branches.collect();
            Entry::Views(processes.to_vec(), tests, branches, *root)
        }
    }
}

/// What the names in one lemma mean.
struct Names<'a> {
    system: &'a System,
    variables: &'a FxHashMap<&'a [String], VariableId>,
    processes: &'a [String],
}

impl Names<'_> {
    fn literal(&self, test: &Test) -> Result<Literal, String> {
        let fact = match test {
            Test::Is(place, value) | Test::IsNot(place, value) => match self.process(value) {
                Ok(process) => Fact::PointsTo(self.place(place)?, process),
                Err(_) => self.among(place, std::slice::from_ref(value))?,
            },
            Test::In(place, values) | Test::NotIn(place, values) => self.among(place, values)?,
            Test::Same(a, b) | Test::Differ(a, b) => Fact::Same(self.place(a)?, self.place(b)?),
            Test::Before(a, b) | Test::NotBefore(a, b) => Fact::Before(self.process(a)?, self.process(b)?),
        };
        Ok(Literal { fact, holds: matches!(test, Test::Is(..) | Test::In(..) | Test::Same(..) | Test::Before(..)) })
    }

    fn process(&self, name: &str) -> Result<u8, String> {
        let position = self.processes.iter().position(|process| process == name);
        position.map(|position| position as u8).ok_or_else(|| format!("`{name}` is not one of its processes"))
    }

    fn place(&self, text: &str) -> Result<Place, String> {
        let (mut pieces, mut indices) = (vec![String::new()], Vec::new());
        for token in tokens(text) {
            if let Ok(process) = self.process(token) {
                indices.push(process);
                pieces.push(String::new());
            } else {
                pieces[indices.len()] += token;
            }
        }
        if let Some(&variable) = self.variables.get(&pieces[..]) {
            return Ok(Place { variable, indices: indices.into() });
        }
        let first = self.processes.first().map_or("_", String::as_str);
        let names: Vec<_> = self.system.state_variables().map(|id| self.system[id].applied(&[first; 2])).collect();
        let near = nearest(&text.chars().take(200).collect::<String>(), names.iter().map(String::as_str));
        let hint = near.map(|near| format!("; the nearest is `{near}`")).unwrap_or_default();
        Err(format!("the model has no variable `{text}`{hint}"))
    }

    /// Several enums may share a name, so the variable's own values come first.
    fn among(&self, text: &str, values: &[String]) -> Result<Fact, String> {
        let place = self.place(text)?;
        let atom = |value: &String| {
            let own = self.system[place.variable].domain.atoms.iter().copied();
            let mut atoms = own.chain((0..self.system.atoms.len()).map(AtomId::new));
            atoms
                .find(|atom| self.system.atoms[atom.index()] == *value)
                .ok_or(format!("`{text}` has no value `{value}`"))
        };
        let mut atoms = values.iter().map(atom).collect::<Result<Vec<_>, _>>()?;
        atoms.sort_unstable();
        atoms.dedup();
        Ok(Fact::Among(place, atoms))
    }
}
