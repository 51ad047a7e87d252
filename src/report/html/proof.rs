//! What a verdict claims, and the lemmas and rules with the links between them.

use super::{Lines, Link};
use crate::driver::outcome::Verdict;
use crate::report::Run;
use std::collections::BTreeSet;

/// What a reviewer signs.
pub struct Claims {
    pub proved: Vec<String>,
    pub assumed: Vec<String>,
    pub unchecked: Vec<String>,
}

#[derive(Default)]
pub struct Lemmas {
    pub rows: Vec<LemmaRow>,
    /// The variables that some lemma names.
    pub variables: BTreeSet<String>,
}

pub struct LemmaRow {
    pub text: String,
    pub variables: Vec<String>,
    /// The positions among the rule rows of those that need it.
    pub rules: Vec<usize>,
}

pub struct RuleRow {
    pub name: String,
    pub link: Link,
    pub fired: Option<u64>,
    pub percent: f64,
    /// The numbers of the lemmas that it needs.
    pub lemmas: Vec<usize>,
}

impl Claims {
    pub fn new(run: &Run) -> Option<Self> {
        let (outcome, model) = (&run.outcome, run.model.as_ref()?);
        let extent = outcome.proof().and(outcome.extent.as_ref())?;
        let with = |verdict| {
            outcome
                .properties
                .iter()
                .filter(move |found| found.answer.verdict() == verdict)
                .map(|found| found.name.clone())
        };
        let sizes = match (extent.every_n, extent.min_n) {
            (false, _) => "For the one instance that the model declares.".into(),
            (true, 1) => "For every number of processes.".into(),
            (true, least) => format!("For every number of processes from {least} on."),
        };
        let mut proved = vec![with(Verdict::Proved).collect::<Vec<_>>().join(", "), sizes];
        proved.extend(extent.any_size.iter().map(|name| format!("For every size of {name}.")));
        let mut assumed: Vec<_> =
            model.assumptions.iter().map(|assumption| run.source.quote(assumption.condition.span, 200)).collect();
        assumed.extend((!extent.assumes.is_empty()).then(|| format!("The assumptions {}.", extent.assumes.join(", "))));
        assumed.extend(extent.fixed_sizes.iter().map(|(name, size)| format!("{name} has size {size}.")));
        assumed.extend(extent.sizes.iter().map(|name| format!("{name} is the number of processes.")));
        assumed.extend(extent.unbounded.iter().map(|name| format!("{name} always has room.")));
        let is_answered = |name: &String| outcome.properties.iter().any(|found| found.name == *name);
        let mut unchecked: Vec<_> =
            model.properties.iter().map(|property| property.name.clone()).filter(|name| !is_answered(name)).collect();
        unchecked.extend(with(Verdict::Unknown).map(|name| format!("{name}, which is undecided")));
        Some(Claims { proved, assumed, unchecked })
    }
}

/// No rule rows where neither a search nor a proof says anything of them.
pub fn lemmas_and_rules(run: &Run, lines: Lines) -> (Lemmas, Vec<RuleRow>) {
    let outcome = &run.outcome;
    let Some(model) = run.model.as_ref().filter(|_| outcome.proof().is_some() || !outcome.coverage.is_empty()) else {
        return Default::default();
    };
    let most = outcome.coverage.iter().map(|(_, count)| *count).max().unwrap_or(0).max(1);
    let counts: rustc_hash::FxHashMap<_, _> = outcome.coverage.iter().map(|(name, count)| (name, *count)).collect();
    let rules = model.rules.iter().map(|rule| {
        let fired = counts.get(&rule.name).copied();
        let percent = (100.0 * fired.unwrap_or(0) as f64 / most as f64).ceil();
        RuleRow { name: rule.name.clone(), link: lines.link(rule.span), fired, percent, lemmas: Vec::new() }
    });
    let (mut rules, mut lemmas): (Vec<_>, _) = (rules.collect(), Lemmas::default());
    let Some(proof) = outcome.proof() else { return (lemmas, rules) };
    for (at, text) in run.lemmas().into_iter().enumerate() {
        // The cases that an encoding makes of a rule have its name.
        let needing = outcome.needs.get(at).into_iter().flatten().map(|&rule| &proof.model.rules[rule].name);
        let needing: BTreeSet<_> =
            needing.filter_map(|name| rules.iter().position(|rule| rule.name == *name)).collect();
        needing.iter().for_each(|&rule| rules[rule].lemmas.push(at + 1));
        let variables = variables(&text, |name| model.globals.iter().any(|global| global.name == name));
        lemmas.variables.extend(variables.iter().cloned());
        lemmas.rows.push(LemmaRow {
            text,
            variables: variables.into_iter().collect(),
            rules: needing.into_iter().collect(),
        });
    }
    (lemmas, rules)
}

/// The variables in a lemma's text, and their fields, without indices: `cache` and `cache.state`.
fn variables(text: &str, is_global: impl Fn(&str) -> bool) -> BTreeSet<String> {
    let (mut found, mut open) = (BTreeSet::new(), vec![String::new()]);
    let mut close = |path: String| {
        if is_global(path.split('.').next().unwrap_or_default()) {
            found.extend(path.match_indices('.').map(|(end, _)| path[..end].to_owned()).chain([path.clone()]));
        }
    };
    for character in text.chars().chain([' ']) {
        match character {
            '[' => open.push(String::new()),
            ']' if open.len() > 1 => open.pop().into_iter().for_each(&mut close),
            _ if character.is_alphanumeric() || matches!(character, '_' | '.') => {
                open.last_mut().into_iter().for_each(|path| path.push(character))
            }
            _ => open.last_mut().map(std::mem::take).into_iter().for_each(&mut close),
        }
    }
    found
}
