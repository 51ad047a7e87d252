//! The `--sva` file: a model's invariants as a SystemVerilog checker module, for `bind`.
//!
//! Each claim is computed in `always_comb` and asserted on the clock, so that it sees sampled values.

mod code;
mod names;
mod ports;

use super::terminal::plain;
use super::{Run, VERSION};
use crate::driver::outcome::Verdict;
use crate::model::{Model, PropertyKind};
use code::Writer;

/// The module, and a sentence for each claim that it lacks. `model` is the run's own with the lemmas
/// as further invariants; `lacking` has those that could not be added.
pub fn document(run: &Run, model: &Model, mut lacking: Vec<String>) -> (String, Vec<String>) {
    let mut writer = Writer::new(model);
    let own = run.model.as_ref().map_or(0, |own| own.properties.len());
    let is_proved = |name: &str| {
        run.outcome.properties.iter().any(|found| found.name == name && found.answer.verdict() == Verdict::Proved)
    };
    let mut claims = Vec::new();
    for (at, property) in model.properties.iter().enumerate() {
        match &property.kind {
            _ if at < own && !is_proved(&property.name) => {
                lacking.push(format!("{}: it was not proved", property.name))
            }
            PropertyKind::Invariant(predicate) => claims.push(("assert", property.name.clone(), predicate)),
            _ => lacking.push(format!("{}: it is about steps or runs, and not about one state", property.name)),
        }
    }
    claims.extend(
        model
            .assumptions
            .iter()
            .zip(1..)
            .map(|(predicate, number)| ("assume", format!("assumption_{number}"), predicate)),
    );
    let mut checks = String::new();
    for (verb, name, predicate) in claims {
        match writer.predicate(predicate) {
            Ok(condition) => {
                let label = writer.names.fresh(&name);
                let holds = writer.names.fresh(&format!("{label}_holds"));
                checks += &format!(
                    "\n  logic {holds};\n  always_comb {holds} = {condition};\n  \
                     {label}: {verb} property (@(posedge clk) disable iff (!rst_n) {holds});\n"
                );
            }
            Err(cause) => lacking.push(format!("{name}: it uses {cause}")),
        }
    }
    let stem = run.source.main().path.file_stem().unwrap_or_default().to_string_lossy();
    let module = writer.names.fresh(&format!("{stem}_checker"));
    let mut comments = vec![
        format!("The invariants and lemmas of {}, written by paramcheck {VERSION}.", run.path()),
        "Processes and data count from 0, and null is the number after the last.".into(),
        "Each index of a variable is a packed dimension of its port, the first outermost.".into(),
    ];
    comments.extend(run.origin().map(|origin| format!("SHA-256 of the model: {}", origin.model_sha256)));
    comments.extend(run.outcome.scope.iter().map(|sentence| format!("Scope: {sentence}")));
    comments.extend(lacking.iter().map(|claim| format!("Not expressed: {claim}.")));
    let comments: String = comments.iter().map(|comment| format!("// {}\n", plain(comment))).collect();
    (format!("{comments}module {module} {}{checks}endmodule\n", writer.declarations()), lacking)
}
