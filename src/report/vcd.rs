//! The `--vcd` waveform: one time unit for each step, and a scope for each party.
//!
//! Booleans are wires and numbers are integers. Every other value is text, in the `string` variables
//! that GTKWave and Surfer read, so an enum shows its name.

use super::story::{Place, Story};
use super::{Run, VERSION};
use crate::model::TypeKind;
use std::collections::{BTreeMap, HashSet};
use std::io;
use vcd::{IdCode, SimulationCommand, TimescaleUnit, Value, VarType, Writer};

type Out<'t> = Writer<&'t mut Vec<u8>>;

#[derive(Clone, Copy)]
enum Signal {
    Wire,
    Integer,
    Text,
}

/// The first trace of a run, if it has one.
pub fn document(run: &Run) -> Option<String> {
    let mut text = Vec::new();
    write(run.stories().first()?, &mut Writer::new(&mut text)).expect("memory takes any write");
    Some(String::from_utf8_lossy(&text).into_owned())
}

fn write(story: &Story, out: &mut Out) -> io::Result<()> {
    out.version(&format!("paramcheck {VERSION}"))?;
    out.timescale(1, TimescaleUnit::NS)?;
    let mut scopes = BTreeMap::<_, Vec<usize>>::new();
    story.places.iter().enumerate().for_each(|(at, place)| scopes.entry(place.party).or_default().push(at));
    let mut codes = vec![IdCode::FIRST; story.places.len()];
    let mut scope_names = HashSet::new();
    out.add_module("model")?;
    for (party, places) in scopes {
        party.map(|party| out.add_module(&identifier(&story.parties[party], &mut scope_names))).transpose()?;
        let mut names = HashSet::new();
        for at in places {
            let place = &story.places[at];
            codes[at] = declare(out, signal(story, place), &identifier(&place.row, &mut names))?;
        }
        party.map(|_| out.upscope()).transpose()?;
    }
    out.upscope()?;
    out.add_module("trace")?;
    let [rule, actor] = [declare(out, Signal::Text, "rule")?, declare(out, Signal::Text, "actor")?];
    let [repeats, fails] = [declare(out, Signal::Wire, "repeats")?, declare(out, Signal::Wire, "fails")?];
    out.upscope()?;
    out.enddefinitions()?;

    for (time, step) in std::iter::once(&story.start).chain(&story.steps).enumerate() {
        out.timestamp(time as u64)?;
        (time == 0).then(|| out.begin(SimulationCommand::Dumpvars)).transpose()?;
        out.change_string(rule, &word(&step.title))?;
        out.change_string(actor, &word(if time == 0 { "none" } else { &story.parties[step.actor] }))?;
        out.change_scalar(repeats, story.cycle.is_some_and(|start| time > start || time == story.steps.len()))?;
        out.change_scalar(fails, story.failure.is_some() && time == story.steps.len())?;
        for change in &step.changes {
            set(out, signal(story, &story.places[change.place]), codes[change.place], &change.after)?;
        }
        (time == 0).then(|| out.end()).transpose()?;
    }
    out.timestamp(story.steps.len() as u64 + 1)
}

fn signal(story: &Story, place: &Place) -> Signal {
    let ty = &story.model[place.ty];
    match ty.kind {
        TypeKind::Bool => Signal::Wire,
        TypeKind::Range { .. } if [ty.first, ty.values().end - 1].iter().all(|&end| i32::try_from(end).is_ok()) => {
            Signal::Integer
        }
        _ => Signal::Text,
    }
}

fn declare(out: &mut Out, signal: Signal, name: &str) -> io::Result<IdCode> {
    match signal {
        Signal::Wire => out.add_wire(1, name),
        Signal::Integer => out.add_var(VarType::Integer, 32, name, None),
        Signal::Text => out.add_var(VarType::String, 1, name, None),
    }
}

/// An undefined Boolean or number is `x`.
fn set(out: &mut Out, signal: Signal, code: IdCode, text: &str) -> io::Result<()> {
    match signal {
        Signal::Wire => out.change_scalar(code, text.to_lowercase().parse::<bool>().map_or(Value::X, Value::from)),
        Signal::Integer => match text.parse::<i32>() {
            Ok(number) => out.change_vector(code, (0..32).rev().map(|bit| Value::from(number >> bit & 1 == 1))),
            Err(_) => out.change_vector(code, [Value::X]),
        },
        Signal::Text => out.change_string(code, &word(text)),
    }
}

/// A value ends at white space, and readers take a backslash for an escape.
fn word(text: &str) -> String {
    let tight = text.replace(", ", ",").replace(": ", ":").replace(" = ", "=");
    let word: String =
        tight.chars().map(|c| if c.is_ascii_graphic() && !matches!(c, '\\' | '$') { c } else { '_' }).collect();
    if word.is_empty() { "_".into() } else { word }
}

/// Viewers give dots and brackets a meaning, so a name has letters, digits and `_` only.
fn identifier(name: &str, taken: &mut HashSet<String>) -> String {
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    let mut name = words.join("_");
    if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        name.insert(0, 'p');
    }
    while !taken.insert(name.clone()) {
        name.push('_');
    }
    name
}
