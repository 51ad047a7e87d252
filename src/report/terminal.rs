//! Answers and diagnostics for a person. The text has ANSI styles, which the stream may strip.

use super::story::Story;
use super::{Run, counted, trace};
use crate::driver::outcome::{Answer, Counterexample, Lead, Standing, Verdict};
use crate::evidence::Body;
use crate::source::{Diagnostic, Severity, Source, Span};
use annotate_snippets::renderer::{AnsiColor, Style};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// Up to this many lemmas are printed unasked.
const FEW_LEMMAS: usize = 8;
pub(super) const BOLD: Style = Style::new().bold();

/// The model's text with its control characters spelled out, so that it cannot drive the terminal.
pub fn plain(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() { shown.extend(character.escape_default()) } else { shown.push(character) }
    }
    shown
}

pub(super) fn styled(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", plain(text))
}

/// A verdict in its colour, padded to `width`.
fn verdict(verdict: Verdict, width: usize) -> String {
    let colour = match verdict.exit_code() {
        0 => AnsiColor::Green,
        3 => AnsiColor::Yellow,
        _ => AnsiColor::Red,
    };
    styled(colour.on_default().bold(), &format!("{:width$}", verdict.name()))
}

/// A cause, under the line that it points at.
pub fn diagnostic(diagnostic: &Diagnostic, source: &Source) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Unsupported => Level::NOTE,
        Severity::Warning => Level::WARNING,
    };
    let mut group = Group::with_title(level.primary_title(plain(&diagnostic.message)));
    if let Some(span) = diagnostic.span {
        let file = source.file(span);
        let start = file.text.floor_char_boundary(span.start as usize);
        let line_start = file.text[..start].rfind('\n').map_or(0, |at| at + 1);
        let line_end = file.text[start..].find(['\r', '\n']).map_or(file.text.len(), |at| start + at);
        let end = file.text.floor_char_boundary(span.end as usize).clamp(start, line_end);
        let snippet = Snippet::source(&file.text[line_start..line_end])
            .line_start(source.line(span))
            .path(plain(&file.path.to_string_lossy()))
            .annotation(AnnotationKind::Primary.span(start - line_start..end - line_start));
        group = group.element(snippet);
    }
    Renderer::styled().render(&[group]) + "\n"
}

/// What goes to standard error: warnings, an error, and the place that a reason points at.
pub fn diagnostics(run: &Run) -> String {
    let outcome = &run.outcome;
    let with = |severity, cause: &Diagnostic| diagnostic(&Diagnostic { severity, ..cause.clone() }, &run.source);
    let reason = outcome.answer.reason().and_then(|reason| match outcome.verdict() {
        Verdict::Error => Some(with(Severity::Error, reason)),
        _ => reason.span.map(|_| with(Severity::Unsupported, reason)),
    });
    let obstacles = outcome.obstacles.iter().map(|obstacle| {
        let remedy = obstacle.remedy.iter().map(|remedy| format!("{}: {}\n", styled(BOLD, "help"), plain(remedy)));
        with(Severity::Unsupported, &obstacle.cause) + &remedy.collect::<String>()
    });
    let reason = reason.filter(|_| outcome.obstacles.is_empty());
    outcome.warnings.iter().map(|warning| with(Severity::Warning, warning)).chain(obstacles).chain(reason).collect()
}

/// What goes to standard output: each answer, and for several models a summary.
pub fn answers(runs: &[Run], show_lemmas: bool) -> String {
    let mut lines = Vec::new();
    if let [run] = runs {
        if run.outcome.verdict() != Verdict::Error || !run.outcome.properties.is_empty() {
            answer(run, show_lemmas, &mut lines);
        }
    } else {
        for run in runs.iter().filter(|run| run.outcome.verdict() != Verdict::Error) {
            lines.push(styled(BOLD, &format!("== {}", run.path())));
            answer(run, show_lemmas, &mut lines);
            lines.push(String::new());
        }
        summary(runs, &mut lines);
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

fn summary(runs: &[Run], lines: &mut Vec<String>) {
    let width = runs.iter().map(|run| run.path().chars().count()).max().unwrap_or(0);
    lines.push(styled(BOLD, "Summary"));
    for run in runs {
        let row = plain(&format!("{:width$}  {}", run.path(), headline(run)));
        lines.push(format!("  {} {row}", verdict(run.outcome.verdict(), 9)));
    }
}

/// The verdict's main figure, or its reason.
pub(super) fn headline(run: &Run) -> String {
    let outcome = &run.outcome;
    if let Some(story) = run.stories().first().filter(|story| story.witnessed.is_none()) {
        return story.title();
    }
    run.reason().unwrap_or_else(|| match (&outcome.answer, outcome.states) {
        (Answer::Proved(proof), _) => {
            let extent = if proof.proved.system().size_constant.is_some() { "" } else { "one instance only; " };
            format!("{extent}{}, confirmed by the checker", counted(proof.proved.lemmas().len(), "lemma"))
        }
        (Answer::Bounded, _) => counted(outcome.bounds.len(), "channel"),
        (_, Some(states)) => counted(states, "state"),
        _ => run.path(),
    })
}

fn answer(run: &Run, show_lemmas: bool, lines: &mut Vec<String>) {
    let outcome = &run.outcome;
    for story in run.stories() {
        lines.extend(trace::lines(story, &run.source));
        lines.push(String::new());
    }
    let lemmas = outcome.proof().map_or(&[][..], |proof| proof.proved.lemmas());
    let few = lemmas.len() <= FEW_LEMMAS && lemmas.iter().all(|lemma| !matches!(lemma.body, Body::Views { .. }));
    if !lemmas.is_empty() && (show_lemmas || (few && run.command == "prove" && outcome.verdict() == Verdict::Proved)) {
        lines.push(styled(BOLD, "Lemmas"));
        let groups = if few { [(String::new(), run.lemmas())].into() } else { run.grouped_lemmas() };
        for (subject, lemmas) in groups {
            lines.extend((!subject.is_empty()).then(|| styled(BOLD, &format!("About {subject}"))));
            lines.extend(lemmas.iter().flat_map(|lemma| lemma.lines()).map(|line| format!("  {}", plain(line))));
        }
        lines.push(String::new());
    }
    outcome.leads.iter().for_each(|lead| tell(lead, &run.source, lines));
    lines.push(format!("{}: {}", verdict(outcome.verdict(), 0), plain(&headline(run))));
    lines.extend(
        outcome
            .properties
            .iter()
            .map(|found| format!("  {} {}", verdict(found.answer.verdict(), 9), plain(&found.name))),
    );
    lines.extend(
        outcome
            .bounds
            .iter()
            .map(|(channel, bound)| format!("  {}: at most {}", plain(channel), counted(bound, "message"))),
    );
    let files = run.files.iter().map(|(kind, path)| ("wrote", format!("{kind} to {}", path.display())));
    lines.extend(
        remarks(run).into_iter().chain(files).map(|(label, text)| format!("{}: {}", styled(BOLD, label), plain(&text))),
    );
}

fn tell(Lead { name, is_hint, standing }: &Lead, source: &Source, lines: &mut Vec<String>) {
    let heading = |text: &str| styled(BOLD, &format!("{}`{name}` {text}", if *is_hint { "The hint " } else { "" }));
    match standing {
        Standing::Proved => lines.push(heading("is proved")),
        Standing::False(violation) => {
            lines.push(heading("is false"));
            lines.extend(trace::lines(&Story::of_violation(violation, source), source));
        }
        Standing::Open(None) => lines.push(heading("is open")),
        Standing::Open(Some(Counterexample { before, rule, arguments, after })) => {
            lines.push(heading("is open: this step breaks it, from a state that may be unreachable"));
            let arguments: Vec<_> = arguments.iter().map(|(name, value)| format!("{name} = {value}")).collect();
            let step = if arguments.is_empty() { rule.clone() } else { format!("{rule}({})", arguments.join(", ")) };
            for (label, texts) in [("before", &before[..]), ("step", &[step]), ("after", after)] {
                let labels = [label].into_iter().chain(std::iter::repeat(""));
                lines.extend(labels.zip(texts).map(|(label, text)| format!("{label:7}{}", plain(text))));
            }
        }
    }
    lines.push(String::new());
}

/// The sentences that go with a verdict, each with its label.
pub(super) fn remarks(run: &Run) -> Vec<(&'static str, String)> {
    let (outcome, mut remarks) = (&run.outcome, Vec::new());
    let mut add =
        |label, sentences: &[String]| remarks.extend(sentences.iter().map(|sentence| (label, sentence.clone())));
    add("scope", &outcome.scope);
    add("depth", &outcome.depths);
    add("vacuous", &outcome.vacuity);
    let branch = |&span: &Span| {
        format!("{}: {}", run.source.brief_place(span), run.source.text(span).lines().next().unwrap_or_default().trim())
    };
    add("unreached", &Vec::from_iter(outcome.unreached.iter().map(branch)));
    if let Some(mutants) = &outcome.mutants {
        let listed = |verdicts: &[Verdict]| {
            let some = mutants.iter().filter(|mutant| verdicts.contains(&mutant.verdict));
            Vec::from_iter(some.map(|mutant| format!("{}: {}", run.source.brief_place(mutant.span), mutant.change)))
        };
        let (survivors, open) = (listed(&[Verdict::Proved, Verdict::Holds]), listed(&[Verdict::Unknown]));
        add("survives", &survivors);
        add("undecided", &open);
        let (noticed, is_one_size) = (listed(&[Verdict::Violated]).len(), !listed(&[Verdict::Holds]).is_empty());
        let scope = if is_one_size { " at the declared size" } else { "" };
        add(
            "mutants",
            &[format!(
                "{} in all: {noticed} noticed, {} survive{scope}, {} undecided",
                mutants.len(),
                survivors.len(),
                open.len()
            )],
        );
    }
    add("note", &outcome.notes);
    if let Some(step) = &outcome.obstacle {
        let from = if step.from.is_empty() { String::new() } else { format!(", from {}", step.from.join(", ")) };
        add(
            "obstacle",
            &[format!("rule `{}` breaks `{}`{from}; that state may be unreachable", step.rule, step.breaks)],
        );
    }
    if !outcome.searched.is_empty() && outcome.verdict() != Verdict::Proved {
        let runs = outcome.searched.chunk_by(|a, b| a + 1 == *b).flat_map(|run| match run {
            [first, _, _, _, _, _, .., last] => vec![format!("{first} to {last}")],
            _ => run.iter().map(u64::to_string).collect(),
        });
        let sizes: Vec<_> = runs.collect();
        add("searched", &[format!("no bug with N = {}", sizes.join(", "))]);
    }
    add("next", &outcome.advice);
    let figures = outcome.statistics.iter().map(|(name, value)| {
        format!("{} {}", name.replace('_', " "), value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    });
    if !outcome.statistics.is_empty() {
        add("figures", &[figures.collect::<Vec<_>>().join(", ")]);
    }
    remarks
}
