//! `paramcheck bounds`: runs the channel analysis and words what it finds.

use super::outcome::{Answer, Outcome};
use crate::budget::Budget;
use crate::engine::bounds::{Analysis, Edge, Failure, analyse};
use crate::model::Model;
use crate::source::{Diagnostic, Severity, Source, nearest};
use std::collections::{BTreeMap, BTreeSet};

/// The most cycles of one process that `--cycles` lists, and that a flood is explained with.
const MAX_LISTED: usize = 200;
const MAX_FLOODING: usize = 8;

pub struct Options {
    /// The processes or proctypes to check; empty for all.
    pub processes: Vec<String>,
    /// List the control-flow cycles with their effect vectors.
    pub cycles: bool,
    /// Give the linear program in LP format.
    pub linear_program: bool,
}

pub fn bounds(model: &Model, source: &Source, options: &Options, budget: &Budget) -> Outcome {
    let analysis = chosen(model, &options.processes)
        .map_err(Failure::Unsupported)
        .and_then(|chosen| analyse(model, &chosen, budget));
    let analysis = match analysis {
        Ok(analysis) => analysis,
        Err(Failure::Unsupported(reason)) => return reason.into(),
        Err(Failure::Stopped(stop)) => return Diagnostic::from(stop).into(),
    };
    let channels = &analysis.system.channels;
    if let Some(limit) = model.processes.limits.first().filter(|_| !channels.is_empty()) {
        return limit.clone().into();
    }
    let open: Vec<_> = analysis
        .bounds
        .iter()
        .filter(|(_, bound)| bound.is_none())
        .map(|&(at, _)| format!("`{}`", channels[at].name))
        .collect();
    let mut outcome = Outcome::new(match &open[..] {
        [] => Answer::Bounded,
        _ => Answer::Unknown(flooded(model, source, &analysis, &open.join(", "))),
    });
    for (channel, bound) in analysis.bounds.iter().filter_map(|&(at, bound)| Some((&channels[at], bound?))) {
        outcome.bounds.push((channel.name.clone(), bound));
        if channel.capacity < bound {
            let message = format!(
                "`{}` is declared with capacity {}, which is below its bound of {bound}",
                channel.name, channel.capacity
            );
            outcome.warnings.push(Diagnostic { severity: Severity::Warning, ..Diagnostic::general(message) });
        }
    }
    outcome.scope.push("channels are taken as unbounded, whatever their declared capacity".into());
    outcome.scope.extend(
        model
            .constants
            .iter()
            .map(|constant| format!("{} = {}", constant.name, constant.value))
            .reduce(|a, b| format!("{a}, {b}"))
            .map(|sizes| format!("for {sizes} only")),
    );
    if !options.processes.is_empty() {
        let (names, left_out) = (options.processes.join(", "), channels.len() - analysis.bounds.len());
        outcome
            .scope
            .push(format!("only {names}: the {left_out} channel(s) that other processes send to are not checked"));
    }
    let followed: BTreeSet<_> =
        analysis.refinements.iter().map(|&(_, variable)| format!("`{}`", model[variable].name)).collect();
    if !followed.is_empty() {
        outcome.notes.push(format!("cycles depend on one another through {}", Vec::from_iter(followed).join(", ")));
    }
    if options.cycles {
        let (cycles, complete) = analysis.cycles(false, MAX_LISTED);
        outcome
            .notes
            .extend(described(model, source, &analysis, &cycles).into_iter().map(|cycle| format!("cycle {cycle}")));
        outcome.notes.extend((!complete).then(|| "there are more cycles than are listed".into()));
    }
    outcome.linear_program = options.linear_program.then(|| analysis.to_lp());
    outcome
}

fn unknown(message: String) -> Diagnostic {
    Diagnostic { severity: Severity::Unsupported, ..Diagnostic::general(message) }
}

/// The processes with these names, or of these proctypes.
fn chosen(model: &Model, names: &[String]) -> Result<Vec<usize>, Diagnostic> {
    let (processes, mut chosen) = (&model.processes.all, Vec::new());
    for name in names {
        let is_named =
            |at: &usize| processes[*at].name == *name || processes[*at].name.split(['[', '#']).next() == Some(name);
        let before = chosen.len();
        chosen.extend((0..processes.len()).filter(is_named));
        if chosen.len() == before {
            let near = nearest(name, processes.iter().map(|process| &*process.name));
            let hint = near.map(|near| format!("; the nearest is `{near}`")).unwrap_or_default();
            return Err(Diagnostic::general(format!("the model has no process `{name}`{hint}")));
        }
    }
    Ok(chosen)
}

fn flooded(model: &Model, source: &Source, analysis: &Analysis, channels: &str) -> Diagnostic {
    let (cycles, _) = analysis.cycles(true, MAX_FLOODING);
    let mut edges = cycles.iter().flat_map(|(_, cycle)| cycle);
    let Some(send) = edges.find(|edge| edge.events.iter().any(|event| event.sent)) else {
        return unknown(format!("no bound for {channels} could be confirmed in exact arithmetic"));
    };
    let cycles = Vec::from_iter(described(model, source, analysis, &cycles)).join("; ");
    Diagnostic::unsupported(
        analysis.system.rules[send.rule].rule.span,
        format!("no bound for {channels}: these cycles may flood: {cycles}"),
    )
}

/// Each cycle by its process, its source lines and its effect vector.
fn described(model: &Model, source: &Source, analysis: &Analysis, cycles: &[(usize, Vec<&Edge>)]) -> BTreeSet<String> {
    let describe = |(part, cycle): &(usize, Vec<&Edge>)| {
        let lines: BTreeSet<_> =
            cycle.iter().map(|edge| source.line(analysis.system.rules[edge.rule].rule.span)).collect();
        let mut effect = BTreeMap::<_, i64>::new();
        for event in cycle.iter().flat_map(|edge| &edge.events) {
            *effect.entry((event.channel, event.kind)).or_default() += if event.sent { 1 } else { -1 };
        }
        let terms = effect.into_iter().filter(|&(_, amount)| amount != 0).map(|((channel, kind), amount)| {
            let kind = kind
                .map(|kind| format!(".{}", model.value_name(analysis.kind_type(channel), Some(kind))))
                .unwrap_or_default();
            format!("{}{kind} {amount:+}", analysis.system.channels[channel].name)
        });
        let process = model.processes.all.get(*part).map(|process| format!("in {} ", process.name)).unwrap_or_default();
        let noun = if lines.len() == 1 { "line" } else { "lines" };
        let lines: Vec<_> = lines.iter().map(usize::to_string).collect();
        format!(
            "{process}at {noun} {} ({})",
            lines.join(", "),
            terms.reduce(|a, b| format!("{a}, {b}")).unwrap_or("no effect".into())
        )
    };
    cycles.iter().map(describe).collect()
}
