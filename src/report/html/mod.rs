//! The `--report` page: one HTML file that uses no network, and reads without its script.
//!
//! The modules here turn stories and proofs into rows and coordinates; the templates only lay those out.

mod arrows;
mod chart;
mod graph;
mod proof;
mod table;

use super::{Run, VERSION, terminal};
use crate::driver::outcome::{Finding, Verdict};
use crate::source::{Source, Span};
use askama::Template;
use chart::Chart;
use proof::{Claims, Lemmas, RuleRow};

/// The most lines of one file that the page lists.
const MAX_LINES: usize = 20_000;

#[derive(Template)]
#[template(path = "page.html", config = "src/report/html/askama.toml")]
struct Page<'a> {
    version: &'a str,
    sections: Vec<Section<'a>>,
}

struct Section<'a> {
    /// Starts the id of each of its elements.
    id: String,
    run: &'a Run,
    headline: Prose,
    properties: Vec<PropertyRow<'a>>,
    claims: Option<Claims>,
    remarks: Vec<(&'static str, Prose)>,
    charts: Vec<Chart<'a>>,
    lemmas: Lemmas,
    rules: Vec<RuleRow>,
    /// The size after each round of the outer loop, as the points of a line.
    rounds: String,
    listings: Vec<Listing<'a>>,
}

struct PropertyRow<'a> {
    name: &'a str,
    verdict: Verdict,
    /// Its text, or what a built-in property says.
    text: Prose,
    link: Option<Link>,
}

struct Listing<'a> {
    path: String,
    lines: Vec<&'a str>,
    omitted: usize,
}

/// A sentence in pieces, each with whether it is code.
struct Prose(Vec<(bool, String)>);

/// A line of the model's source on the page.
struct Link {
    id: String,
    text: String,
}

/// The source of one section.
#[derive(Clone, Copy)]
struct Lines<'a> {
    section: &'a str,
    source: &'a Source,
}

impl Prose {
    /// Code is between backticks.
    fn new(text: &str) -> Self {
        Prose(text.split('`').enumerate().map(|(at, piece)| (at % 2 == 1, piece.into())).collect())
    }
}

impl Lines<'_> {
    fn id(&self, file: u32, line: usize) -> String {
        format!("{}f{file}l{line}", self.section)
    }

    fn link(&self, span: Span) -> Link {
        Link { id: self.id(span.file, self.source.line(span)), text: self.source.brief_place(span) }
    }
}

pub fn document(runs: &[Run]) -> std::io::Result<String> {
    let sections = runs.iter().enumerate().map(|(number, run)| section(format!("m{number}"), run)).collect();
    Page { version: VERSION, sections }.render().map_err(std::io::Error::other)
}

fn section(id: String, run: &Run) -> Section<'_> {
    let (outcome, lines) = (&run.outcome, Lines { section: &id, source: &run.source });
    let mut remarks = terminal::remarks(run);
    remarks.extend(outcome.warnings.iter().map(|warning| ("warning", warning.located(&run.source))));
    let (lemmas, rules) = proof::lemmas_and_rules(run, lines);
    let largest = outcome.rounds.iter().map(|round| round.size).fold(1.0, f64::max);
    let rounds = outcome.rounds.iter().enumerate().map(|(at, round)| {
        format!(
            "{:.1},{:.1} ",
            400.0 * at as f64 / (outcome.rounds.len().max(2) - 1) as f64,
            60.0 - 60.0 * round.size / largest
        )
    });
    let listings = run.source.files.iter().map(|file| {
        let mut lines: Vec<_> = file.lines().collect();
        let omitted = lines.drain(MAX_LINES.min(lines.len())..).count();
        Listing { path: file.path.display().to_string(), lines, omitted }
    });
    Section {
        run,
        headline: Prose::new(&terminal::headline(run)),
        properties: outcome.properties.iter().map(|finding| property(finding, run, lines)).collect(),
        claims: Claims::new(run),
        remarks: remarks.into_iter().map(|(label, sentence)| (label, Prose::new(&sentence))).collect(),
        charts: run
            .stories()
            .iter()
            .enumerate()
            .map(|(at, story)| Chart::new(format!("{id}t{at}"), story, lines))
            .collect(),
        lemmas,
        rules,
        rounds: rounds.collect(),
        listings: listings.collect(),
        id,
    }
}

fn property<'a>(finding: &'a Finding, run: &Run, lines: Lines) -> PropertyRow<'a> {
    use crate::model::PropertyKind::{Deadlock, Range, Undefined};
    let declared = run.model.iter().flat_map(|model| &model.properties).find(|property| property.name == finding.name);
    let (name, text, span) = match declared.map(|property| (&property.kind, property.span)) {
        Some((Range, _)) => {
            ("range", Prose::new("No value or index leaves its range, and no channel overflows."), None)
        }
        Some((Undefined, _)) => ("undefined", Prose::new("No undefined value is used."), None),
        Some((Deadlock, _)) => ("no deadlock", Prose::new("No state is stuck."), None),
        Some((_, span)) => (&*finding.name, Prose(vec![(true, run.source.quote(span, 400))]), Some(span)),
        None => (&*finding.name, Prose::new(""), None),
    };
    PropertyRow { name, verdict: finding.answer.verdict(), text, link: span.map(|span| lines.link(span)) }
}
