//! The `--json` answer, which docs/schema.json describes.

use super::story::{Step, Story};
use super::{Run, VERSION};
use crate::driver::outcome::{Counterexample, Lead, Mutant, Standing, Verdict};
use crate::source::Span;
use serde_json::{Value, json};

const FORMAT: u32 = 1;

pub fn document(runs: &[Run]) -> String {
    let answer = match runs {
        [run] => answer(run),
        _ => {
            let verdict = runs.iter().map(|run| run.outcome.verdict()).reduce(Verdict::worst).unwrap_or(Verdict::Error);
            let mut all = json!({ "format": FORMAT, "version": VERSION, "verdict": verdict.name() });
            let mut worst = runs.iter().filter(|run| run.outcome.verdict() == verdict);
            if let Some((run, reason)) = worst.find_map(|run| Some((run, run.outcome.answer.reason()?))) {
                let prefix = if reason.span.is_some() { String::new() } else { run.path() + ": " };
                all["reason"] = (prefix + &reason.located(&run.source)).into();
            }
            all["models"] = runs.iter().map(answer).collect();
            all
        }
    };
    format!("{answer}\n")
}

/// The answer when a command fails before it has a model.
pub fn refusal(reason: &str) -> String {
    let answer =
        json!({ "format": FORMAT, "version": VERSION, "verdict": "error", "properties": [], "reason": reason });
    format!("{answer}\n")
}

fn lead(Lead { name, standing, .. }: &Lead, run: &Run) -> Value {
    let (status, more) = match standing {
        Standing::Proved => ("proved", json!({})),
        Standing::False(violation) => ("false", story(&Story::of_violation(violation, &run.source), run)),
        Standing::Open(None) => ("open", json!({})),
        Standing::Open(Some(Counterexample { before, rule, arguments, after })) => {
            let arguments: Value = arguments.iter().cloned().collect();
            ("open", json!({ "before": before, "rule": rule, "args": arguments, "after": after }))
        }
    };
    fields(json!({ "name": name, "status": status })).chain(fields(more)).collect()
}

fn answer(run: &Run) -> Value {
    let outcome = &run.outcome;
    let properties = outcome
        .properties
        .iter()
        .map(|finding| json!({ "name": finding.name, "verdict": finding.answer.verdict().name() }));
    let mut answer = json!({
        "format": FORMAT,
        "version": VERSION,
        "command": run.command,
        "path": run.path(),
        "verdict": outcome.verdict().name(),
        "properties": properties.collect::<Value>(),
    });
    let (witnesses, violations): (Vec<_>, Vec<_>) = run.stories().iter().partition(|told| told.witnessed.is_some());
    let mut violations = violations.into_iter().map(|told| story(told, run));
    let first = violations.next().unwrap_or_default();
    let location = outcome.answer.reason().and_then(|reason| reason.span).map(|span| {
        let file = run.source.file(span);
        let (line, column) = file.position(span.start);
        json!({ "file": file.path.to_string_lossy(), "line": line, "column": column })
    });
    let rounds = outcome.rounds.iter().map(|round| json!({ "size": round.size, "work": round.work }));
    let obstacle =
        outcome.obstacle.as_ref().map(|step| json!({ "rule": step.rule, "from": step.from, "breaks": step.breaks }));
    let witnesses = witnesses.into_iter().map(|told| story(told, run));
    let leads =
        |of_hints| Value::from_iter(outcome.leads.iter().filter(|it| it.is_hint == of_hints).map(|it| lead(it, run)));
    let origin = run.origin();
    let optional = json!({
        "reason": run.reason(),
        "location": location,
        "other_violations": violations.collect::<Value>(),
        "witnesses": witnesses.collect::<Value>(),
        "lemmas": outcome.answer.proof().map(|proof| proof.proved.lemmas().len()),
        "states": outcome.states.map(|states| u64::try_from(states).map_or(json!(states as f64), Value::from)),
        "states_exact": outcome.states.filter(|&states| states > 1 << 53).map(|states| states.to_string()),
        "scope": outcome.scope,
        "vacuity": outcome.vacuity,
        "obstacle": obstacle,
        "open": leads(false),
        "hints": leads(true),
        "searched": outcome.searched,
        "advice": outcome.advice,
        "notes": outcome.notes,
        "warnings": outcome.warnings.iter().map(|warning| warning.located(&run.source)).collect::<Value>(),
        "statistics": outcome.statistics.iter().cloned().collect::<Value>(),
        "rounds": rounds.collect::<Value>(),
        "peaks": outcome.peaks.iter().cloned().collect::<Value>(),
        "depths": outcome.depths,
        "coverage": outcome.coverage.iter().cloned().collect::<Value>(),
        "unreached": outcome.unreached.iter().map(|&span| placed(span, run)).collect::<Value>(),
        "sha256": origin.as_ref().map(|origin| &origin.model_sha256),
        "sources": Vec::from_iter(run.source.files.iter().map(|file| file.path.to_string_lossy()).filter(|_| run.source.files.len() > 1)),
        "constants": origin.as_ref().map(|origin| &origin.constants),
        "files": run.files.iter().map(|(kind, path)| (*kind, path.to_string_lossy())).collect::<Value>(),
    });
    let filled = fields(optional).filter(|(_, value)| !value.is_null() && *value != json!([]) && *value != json!({}));
    fields(first).chain(filled).for_each(|(name, value)| answer[name] = value);
    if let Some(extent) = &outcome.extent {
        let more = json!({
            "process": Some(&extent.process_type).filter(|name| !name.is_empty()),
            "every_n": extent.every_n && outcome.verdict() == Verdict::Proved,
            "min_n": extent.min_n,
            "fixed": extent.fixed_sizes.keys().collect::<Vec<_>>(),
            "assumes": extent.assumes,
            "unbounded": extent.unbounded,
        });
        fields(more).for_each(|(name, value)| answer[name] = value);
    }
    if outcome.verdict() == Verdict::Unknown && !outcome.obstacles.is_empty() {
        let obstacles = outcome.obstacles.iter().filter_map(|obstacle| {
            let span = obstacle.cause.span?;
            let (line, column) = run.source.file(span).position(span.start);
            Some(json!({ "line": line, "column": column, "reason": obstacle.cause.message, "remedy": obstacle.remedy }))
        });
        answer["obstacles"] = obstacles.collect();
    }
    if outcome.verdict() == Verdict::Bounded || !outcome.bounds.is_empty() {
        answer["bounds"] = outcome.bounds.iter().cloned().collect();
    }
    if let Some(mutants) = &outcome.mutants {
        let mutant = |mutant: &Mutant| {
            let own = json!({ "change": mutant.change, "verdict": mutant.verdict.name(), "property": mutant.property });
            fields(placed(mutant.span, run)).chain(fields(own)).filter(|(_, value)| !value.is_null()).collect::<Value>()
        };
        answer["mutants"] = mutants.iter().map(mutant).collect();
    }
    answer
}

fn placed(span: Span, run: &Run) -> Value {
    let (line, column) = run.source.file(span).position(span.start);
    in_file(json!({ "line": line, "column": column }), span, run)
}

fn fields(object: Value) -> impl Iterator<Item = (String, Value)> {
    if let Value::Object(fields) = object { fields } else { Default::default() }.into_iter()
}

/// Names the file of an object's `line`, unless that is the model's own.
fn in_file(mut object: Value, span: Span, run: &Run) -> Value {
    if span.file != 0 {
        object["file"] = run.source.file(span).path.to_string_lossy().into();
    }
    object
}

fn story(story: &Story, run: &Run) -> Value {
    let failure = story.failure.as_ref();
    let waits = failure.filter(|failure| !failure.waits.is_empty());
    let story = json!({
        "property": failure.map(|failure| &failure.property).or(story.witnessed.as_ref()),
        "cause": failure.map(|failure| failure.cause.located(&run.source)),
        "n": story.n,
        "sizes": (!story.sizes.is_empty()).then(|| story.sizes.iter().cloned().collect::<Value>()),
        "start": changes(story, &story.start),
        "trace": story.steps.iter().map(|told| step(story, told, run)).collect::<Value>(),
        "loop": story.cycle,
        "end": story.places.iter().zip(&story.end).map(|(place, value)| (&*place.name, &**value)).collect::<Value>(),
        "values": failure.map(|failure| failure.values.iter().cloned().collect::<Value>()),
        "waits": waits.map(|failure| failure.waits.iter().cloned().collect::<Value>()),
    });
    fields(story).filter(|(_, value)| !value.is_null()).collect()
}

fn changes(story: &Story, step: &Step) -> Value {
    step.changes.iter().map(|change| (&*story.places[change.place].name, &*change.after)).collect()
}

fn step(story: &Story, step: &Step, run: &Run) -> Value {
    let messages = |positions: &[usize]| {
        let messages = positions.iter().map(|&at| &story.messages[at]).map(|message| {
            let [from, to] =
                [message.from, message.to].map(|party| party.map_or(&message.channel, |party| &story.parties[party]));
            json!({ "channel": message.channel, "from": from, "to": to, "message": message.text })
        });
        (!positions.is_empty()).then(|| messages.collect::<Value>())
    };
    let told = json!({
        "rule": step.rule,
        "args": step.arguments.iter().cloned().collect::<Value>(),
        "changes": changes(story, step),
        "line": run.source.line(step.span),
        "actor": story.parties[step.actor],
        "branch": step.branch.as_ref().map(|(cases, _)| cases),
        "received": messages(&step.received),
        "sent": messages(&step.sent),
        "needed": story.failure.as_ref().map(|_| step.is_needed),
    });
    in_file(fields(told).filter(|(_, value)| !value.is_null()).collect(), step.span, run)
}
