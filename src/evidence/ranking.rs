//! Why the goal of a liveness property can always be reached: while it is false some helpful rule is
//! enabled, and that rule lowers a ranking.

use super::Place;
use super::names::{Names, Variables};
use crate::model::{Model, PropertyId};
use crate::system::{AtomId, System, VariableId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ranking {
    pub property: PropertyId,
    pub helpful: Vec<Helpful>,
    /// Each is a sum over the whole state. They are compared in order.
    pub levels: Vec<Vec<Weight>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Helpful {
    /// A position in the system's moves.
    pub rule: usize,
    /// It lowers the ranking whenever it fires. Otherwise it helps only where it does.
    pub always: bool,
}

/// What each element of a variable adds while it holds an atom. Any other value adds nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Weight {
    pub variable: VariableId,
    pub atom: AtomId,
    pub weight: i16,
}

/// A ranking in a lemma file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stored {
    property: String,
    /// The names of rules. Where a rule has several cases, the later ones end in ` / 2` and so on.
    always: Vec<String>,
    sometimes: Vec<String>,
    /// A place, a value and its weight.
    levels: Vec<Vec<(String, String, i16)>>,
}

const MEMBERS: [&str; 2] = ["p", "q"];

fn rule_names(system: &System) -> Vec<String> {
    let mut seen = rustc_hash::FxHashMap::<&str, usize>::default();
    let named = system.moves.iter().map(|rule| {
        let count = seen.entry(&rule.exact.name).and_modify(|count| *count += 1).or_insert(1);
        if *count == 1 { rule.exact.name.clone() } else { format!("{} / {count}", rule.exact.name) }
    });
    named.collect()
}

impl Stored {
    pub fn new(model: &Model, variables: &Variables, ranking: &Ranking) -> Self {
        let (system, rules) = (variables.system, rule_names(variables.system));
        let listed = |always| {
            ranking.helpful.iter().filter(move |rule| rule.always == always).map(|rule| rules[rule.rule].clone())
        };
        let members = MEMBERS.map(String::from);
        let names = Names::of(variables, &members, &[system.process_sort; 2]);
        let weight = |&Weight { variable, atom, weight }: &Weight| {
            let place = Place { variable, indices: (0..system[variable].indices.len() as u8).collect() };
            (names.spelled(&place), system.atoms[atom.index()].clone(), weight)
        };
        Stored {
            property: model[ranking.property].name.clone(),
            always: listed(true).collect(),
            sometimes: listed(false).collect(),
            levels: ranking.levels.iter().map(|level| level.iter().map(weight).collect()).collect(),
        }
    }

    /// `None` if the system is not about its property. Rules and weights that the model no longer has
    /// are left out, as the checker judges what remains.
    pub fn resolve(&self, model: &Model, variables: &Variables) -> Option<Ranking> {
        let (system, rules) = (variables.system, rule_names(variables.system));
        let property = system.aims.iter().map(|aim| aim.property).find(|&id| model[id].name == self.property)?;
        let listed = self.always.iter().map(|name| (name, true)).chain(self.sometimes.iter().map(|name| (name, false)));
        let helpful = listed
            .filter_map(|(name, always)| Some(Helpful { rule: rules.iter().position(|own| own == name)?, always }));
        let members = MEMBERS.map(String::from);
        let names = Names::of(variables, &members, &[system.process_sort; 2]);
        let weight = |(place, value, weight): &(String, String, i16)| {
            let variable = names.place(place).ok()?.variable;
            let atom = *system[variable].domain.atoms.iter().find(|atom| system.atoms[atom.index()] == *value)?;
            Some(Weight { variable, atom, weight: *weight })
        };
        let levels = self.levels.iter().map(|level| level.iter().filter_map(weight).collect()).collect();
        Some(Ranking { property, helpful: helpful.collect(), levels })
    }
}
