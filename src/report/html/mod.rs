//! The `--report` page: one HTML file with no scripts and no links to anything else.
//!
//! A trace's steps are a group of radio buttons, so the arrow keys move through them, and a style
//! rule for each step shows the state after it.

mod chart;
mod lanes;

use super::{Run, VERSION, terminal};
use askama::Template;
use chart::Chart;

#[derive(Template)]
#[template(path = "page.html", config = "src/report/html/askama.toml")]
struct Page<'a> {
    version: &'a str,
    sections: Vec<Section<'a>>,
}

struct Section<'a> {
    run: &'a Run,
    headline: String,
    remarks: Vec<(&'static str, String)>,
    charts: Vec<Chart>,
    /// Each lemma, and the rules whose check uses it.
    lemmas: Vec<(String, Vec<&'a str>)>,
    coverage: Vec<Bar>,
    rounds: Vec<Bar>,
}

/// A row of a bar chart.
struct Bar {
    label: String,
    figure: String,
    percent: f64,
}

pub fn document(runs: &[Run]) -> std::io::Result<String> {
    let sections = runs.iter().enumerate().map(|(number, run)| section(number, run)).collect();
    Page { version: VERSION, sections }.render().map_err(std::io::Error::other)
}

fn section(number: usize, run: &Run) -> Section<'_> {
    let outcome = &run.outcome;
    let violations = outcome.violations().into_iter().enumerate();
    let charts = violations.map(|(at, violation)| Chart::new(format!("m{number}t{at}"), violation, &run.source));
    let rule = |rule: &usize| outcome.proof().map(|proof| &*proof.model.rules[*rule].name);
    let needing = |lemma: usize| outcome.needs.get(lemma).into_iter().flatten().filter_map(rule).collect();
    let mut remarks = terminal::remarks(outcome);
    remarks.extend(outcome.warnings.iter().map(|warning| ("warning", warning.located(&run.source))));
    let rounds = outcome.rounds.iter().enumerate();
    Section {
        run,
        headline: terminal::headline(run),
        remarks,
        charts: charts.collect(),
        lemmas: run.lemmas().into_iter().enumerate().map(|(at, lemma)| (lemma, needing(at))).collect(),
        coverage: bars(outcome.coverage.iter().map(|(rule, count)| (rule.clone(), count.to_string(), *count as f64))),
        rounds: bars(rounds.map(|(at, round)| {
            (format!("Round {}", at + 1), format!("size {}, work {}", round.size, round.work), round.size)
        })),
    }
}

fn bars(rows: impl Iterator<Item = (String, String, f64)> + Clone) -> Vec<Bar> {
    let longest = rows.clone().map(|(.., length)| length).fold(1.0, f64::max);
    rows.map(|(label, figure, length)| Bar { label, figure, percent: (100.0 * length / longest).ceil() }).collect()
}
