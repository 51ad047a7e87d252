//! The lemma file: lemmas in the model's own names, so that they outlive an edit of the model.

use super::layout::Layout;
use super::names::{Names, Test, Variables};
use super::ranking::{self, Ranking};
use super::record::{Origin, parsed, written};
use super::show::{member_names, show};
use super::{Body, Branch, Extent, Lemma, Literal, Place, Widening};
use crate::model::Model;
use crate::source::{Diagnostic, File, Source};
use crate::system::System;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// Format 1 spelled a place as the model's language does; format 2 spells its path, and may have a layout.
const FORMAT: u32 = 2;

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
    pub scope: Extent,
    /// How the networks and counters that the lemmas speak of are encoded.
    #[serde(default)]
    pub layout: Option<Layout>,
    /// How the addresses and further process types that they speak of are.
    #[serde(default)]
    pub widening: Option<Widening>,
    lemmas: Vec<Entry>,
    #[serde(default)]
    rankings: Vec<ranking::Stored>,
    /// Each lemma as an implication; a comment in the file.
    #[serde(skip)]
    readings: Vec<String>,
}

/// A lemma starts with its distinct members: `"p"` is a process, and `"v: Value"` is of another sort.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Entry {
    Never(Vec<String>, Vec<Test>),
    /// Tests, branches and the root. A branch is a position among the tests, and two targets.
    Views(Vec<String>, Vec<Test>, Vec<(u32, u32, u32)>, u32),
    /// The premise, the witnesses, the cases, and the variables that call for the lemma.
    Exists(Vec<String>, Vec<Test>, Vec<String>, Vec<Vec<Test>>, Vec<String>),
    /// The premise, a name for any process, and the cases: at least how many of those pass which tests.
    Counts(Vec<String>, Vec<Test>, String, Vec<(u8, Vec<Test>)>),
}

impl LemmaFile {
    pub fn new(model: &Model, source: &Source, system: &System, lemmas: &[Lemma]) -> Self {
        let process_type = system[system.process_sort].name.clone();
        let sorts = system.sorts.iter().map(|sort| sort.name.clone());
        let most = lemmas.iter().map(|lemma| lemma.sorts(system).len() as u8).max().unwrap_or(0);
        let names = member_names(model, system, most + 1);
        let variables = Variables::stored(system);
        LemmaFile {
            format: FORMAT,
            origin: Origin::new(model, source),
            proves: system.properties.iter().map(|&property| model[property].name.clone()).collect(),
            scope: Extent {
                any_size: sorts.filter(|name| *name != process_type).collect(),
                process_type,
                ..Extent::default()
            },
            layout: None,
            widening: None,
            lemmas: lemmas.iter().map(|lemma| Entry::new(&variables, &names, lemma)).collect(),
            rankings: Vec::new(),
            readings: lemmas.iter().map(|lemma| show(model, system, lemma)).collect(),
        }
    }

    pub fn add_rankings(&mut self, model: &Model, system: &System, rankings: &[Ranking]) {
        let variables = Variables::stored(system);
        self.rankings.extend(rankings.iter().map(|ranking| ranking::Stored::new(model, &variables, ranking)));
    }

    /// Those for the system's liveness properties.
    pub fn rankings(&self, model: &Model, system: &System) -> Vec<Ranking> {
        let variables = Variables::stored(system);
        self.rankings.iter().filter_map(|ranking| ranking.resolve(model, &variables)).collect()
    }

    pub fn parse(file: &File) -> Result<Self, Diagnostic> {
        parsed(file, "lemma file", FORMAT, |file: &Self| file.format)
    }

    pub fn to_ron(&self) -> String {
        let mut text = format!(
            "(\n    format: {},\n    origin: {},\n    proves: {},\n    scope: {},\n",
            self.format,
            written(&self.origin, 1).replace('\n', "\n    "),
            written(&self.proves, 0),
            written(&self.scope, 0),
        );
        if self.widening.is_some() {
            text += &format!("    widening: {},\n", written(&self.widening, 0));
        }
        if self.layout.is_some() {
            text += &format!("    layout: {},\n", written(&self.layout, 4).replace('\n', "\n    "));
        }
        text += "    lemmas: [\n";
        for (position, entry) in self.lemmas.iter().enumerate() {
            let reading = self.readings.get(position).map_or("", String::as_str).replace(char::is_control, " ");
            text += &format!("        // {}: {reading}\n        {},\n", position + 1, written(entry, 0));
        }
        text += "    ],\n";
        if !self.rankings.is_empty() {
            text += &format!("    rankings: {},\n", written(&self.rankings, 3).replace('\n', "\n    "));
        }
        text + ")\n"
    }

    /// Whether the lemmas speak of data of any size, and not of single data values.
    pub fn any_size_data(&self) -> bool {
        self.scope.any_size.iter().any(|name| self.widening.as_ref().is_none_or(|widening| !widening.covers(name)))
    }

    /// Each lemma over the system's variables, or why its names do not fit.
    pub fn resolve(&self, system: &System) -> Vec<Result<Lemma, String>> {
        let variables = if self.format == 1 { Variables::written(system) } else { Variables::stored(system) };
        self.lemmas.iter().map(|entry| entry.resolve(&variables)).collect()
    }
}

impl Entry {
    fn new(variables: &Variables, members: &[String], lemma: &Lemma) -> Self {
        let names = Names::of(variables, members, &lemma.sorts(variables.system));
        match &lemma.body {
            Body::Exists { premise, cases, triggers, .. } => {
                let mut binders = names.binders();
                let witnesses = binders.split_off(lemma.bound.len());
                let place = |&variable: &crate::system::VariableId| Place {
                    variable,
                    indices: variables.system[variable].indices.iter().map(|_| 0).collect(),
                };
                let triggers = triggers.iter().map(|variable| names.spelled(&place(variable))).collect();
                Entry::Exists(
                    binders,
                    names.tests(premise),
                    witnesses,
                    cases.iter().map(|case| names.tests(case)).collect(),
                    triggers,
                )
            }
            Body::Counts { premise, cases } => {
                let other = [&members[lemma.bound.len()..][..1], members].concat();
                let own = Names::of(variables, &other, &[&[variables.system.process_sort], &lemma.bound[..]].concat());
                let cases = cases.iter().map(|(count, kind)| (*count, own.tests(kind))).collect();
                Entry::Counts(names.binders(), names.tests(premise), other[0].clone(), cases)
            }
            Body::Never(literals) => Entry::Never(names.binders(), names.tests(literals)),
            Body::Views { branches, root } => {
                let (mut tests, mut positions) = (Vec::new(), FxHashMap::default());
                let branches = branches.iter().map(|branch| {
                    let position = *positions.entry(&branch.fact).or_insert_with(|| {
                        tests.push(names.test(&branch.fact, true));
                        tests.len() as u32 - 1
                    });
                    (position, branch.then, branch.otherwise)
                });
                let branches = branches.collect();
                Entry::Views(names.binders(), tests, branches, *root)
            }
        }
    }

    fn resolve(&self, variables: &Variables) -> Result<Lemma, String> {
        let (Entry::Never(binders, tests)
        | Entry::Views(binders, tests, ..)
        | Entry::Exists(binders, tests, ..)
        | Entry::Counts(binders, tests, ..)) = self;
        let witnesses = if let Entry::Exists(_, _, witnesses, ..) = self { &witnesses[..] } else { &[] };
        let names = Names::parse(variables, binders.iter().chain(witnesses))?;
        let literals = names.literals(tests)?;
        let body = match self {
            Entry::Never(..) => Body::Never(literals),
            Entry::Exists(.., cases, triggers) => Body::Exists {
                premise: literals,
                witnesses: witnesses.len() as u8,
                cases: cases.iter().map(|case| names.literals(case)).collect::<Result<_, _>>()?,
                triggers: triggers.iter().filter_map(|text| Some(names.place(text).ok()?.variable)).collect(),
            },
            Entry::Counts(.., other, cases) => {
                let own = Names::parse(variables, [other].into_iter().chain(binders))?;
                let cases = cases.iter().map(|(count, tests)| Ok((*count, own.literals(tests)?)));
                Body::Counts { premise: literals, cases: cases.collect::<Result<_, String>>()? }
            }
            Entry::Views(_, _, branches, root) => {
                let branch = |&(test, yes, no): &(u32, u32, u32)| {
                    let Literal { fact, holds } = literals.get(test as usize).ok_or("a branch names no test")?.clone();
                    Ok(Branch { fact, then: if holds { yes } else { no }, otherwise: if holds { no } else { yes } })
                };
                Body::Views { branches: branches.iter().map(branch).collect::<Result<_, String>>()?, root: *root }
            }
        };
        Ok(Lemma { bound: names.sorts[..binders.len()].into(), body })
    }
}
