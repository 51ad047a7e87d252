//! JUnit XML: a suite for each model and a case for each property.
//!
//! A verdict with exit code 1 is a failure, and `error` and `unknown` are errors, so a build
//! server passes exactly the runs that exit with 0.

use super::story::Story;
use super::{Run, VERSION, terminal, trace};
use crate::driver::outcome::Verdict;
use quick_junit::{NonSuccessKind, Property, Report, TestCase, TestCaseStatus, TestSuite};

pub fn document(runs: &[Run]) -> std::io::Result<String> {
    let mut report = Report::new("paramcheck");
    report.add_test_suites(runs.iter().map(suite));
    report.to_string().map_err(std::io::Error::other)
}

fn suite(run: &Run) -> TestSuite {
    let outcome = &run.outcome;
    let mut suite = TestSuite::new(text(&run.path()));
    suite.add_property(Property::new("version", VERSION));
    if let Some(origin) = run.origin() {
        suite.add_property(Property::new("sha256", origin.model_sha256));
        for (name, value) in origin.constants {
            suite.add_property(Property::new(text(&format!("constant {name}")), text(&value)));
        }
    }
    if let Some(extent) = &outcome.extent {
        suite.add_property(Property::new(
            "every_n",
            (extent.every_n && outcome.verdict() == Verdict::Proved).to_string(),
        ));
        let fixed = extent.fixed_sizes.keys().map(|name| ("fixed", name));
        let named = fixed
            .chain(extent.assumes.iter().map(|name| ("assumes", name)))
            .chain(extent.unbounded.iter().map(|name| ("unbounded", name)));
        suite.add_properties(named.map(|(kind, name)| Property::new(kind, text(name))));
    }
    for finding in &outcome.properties {
        let mut trace = Vec::new();
        let mut message = finding.answer.reason().map(|reason| reason.located(&run.source)).unwrap_or_default();
        let is_its = |story: &&Story| story.failure.as_ref().is_some_and(|failure| failure.property == finding.name);
        if let Some(story) = run.stories().iter().find(is_its) {
            trace = trace::lines(story, &run.source);
            message = story.title();
        }
        suite.add_test_case(case(run, &finding.name, finding.answer.verdict(), &message, &trace));
    }
    // A rejected proof or a syntax error belongs to no one property.
    if !outcome.properties.iter().any(|finding| finding.answer.verdict() == outcome.verdict()) {
        suite.add_test_case(case(run, run.command, outcome.verdict(), &terminal::headline(run), &[]));
    }
    let remarks = terminal::remarks(run).into_iter().map(|(label, sentence)| format!("{label}: {}\n", text(&sentence)));
    suite.set_system_out(remarks.collect::<String>());
    suite
}

fn case(run: &Run, name: &str, verdict: Verdict, message: &str, trace: &[String]) -> TestCase {
    let mut status = match verdict.exit_code() {
        0 => TestCaseStatus::success(),
        1 => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    let trace = trace.iter().map(|line| text(&anstream::adapter::strip_str(line).to_string()) + "\n");
    status.set_type(verdict.name()).set_message(text(message)).set_description(trace.collect::<String>());
    let mut case = TestCase::new(text(name), status);
    case.set_classname(text(&run.path()));
    case
}

/// Text without the characters that XML cannot hold.
fn text(text: &str) -> String {
    terminal::plain(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
