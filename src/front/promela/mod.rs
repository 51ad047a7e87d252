//! Reads Promela, with the meaning that Spin's verifier gives it. `docs/promela.md` has the rules.
//!
//! The passes, in order: `preprocess`, `inline` and `parse` give syntax; `program`, `names` and `flow`
//! resolve names and build control-flow graphs; `plan` fixes the processes and channels; `state` lays
//! them out; `expression`, `action` and `access` lower each statement; `process` and `rules` join
//! statements into rules; `watch` adds the temporal properties; `family` reads a model for every N.

mod access;
mod action;
mod condition;
mod events;
mod expand;
mod expression;
mod family;
mod flow;
mod graph;
mod inline;
mod joins;
mod known;
mod labels;
mod lexer;
mod ltl;
mod names;
mod operators;
mod parse;
mod plan;
mod preprocess;
mod process;
mod program;
mod remote;
mod rules;
mod state;
mod syntax;
mod unfold;
mod watch;

lalrpop_util::lalrpop_mod!(grammar, "/front/promela/grammar.rs");

use super::{Defines, Reference};
use crate::model::{Model, PropertyId, PropertyKind};
use crate::source::{Diagnostic, Source, Span};
use plan::Plan;
use program::{MAX_OBJECTS, Program, Resolver};
use state::{Lowering, Setting, Steps};
use std::sync::Arc;
use watch::Observer;

/// The `-D` name that caps the instances of a proctype whose number is not bounded in advance.
const INSTANCE_LIMIT: &str = "MAX_INSTANCES";
const DEFAULT_INSTANCE_LIMIT: usize = 16;
/// The `-D` name that makes each statement a step, as `spin -o1 -o2 -o3` does.
const EVERY_STEP: &str = "EVERY_STEP";
/// The `-D` names that speak to the reader.
const SETTINGS: [&str; 2] = [INSTANCE_LIMIT, EVERY_STEP];

type Result<T> = std::result::Result<T, Diagnostic>;

pub fn read(source: &mut Source, defines: &Defines, references: Option<&mut Vec<Reference>>) -> Result<Model> {
    let limit = setting(defines, INSTANCE_LIMIT, 1, MAX_OBJECTS)?.unwrap_or(DEFAULT_INSTANCE_LIMIT);
    let every_step = setting(defines, EVERY_STEP, 0, 1)? == Some(1);
    let tokens = inline::expand(&parse::joined(preprocess::preprocess(source, defines)?))?;
    let mut resolver = Resolver::new(&tokens, every_step)?;
    let mtypes = resolver.read(parse::units(&tokens)?);
    if let Some(references) = references {
        references.extend(resolver.references);
    }
    let (mtypes, program) = (mtypes?, resolver.program);
    if program.proctypes.iter().all(|proctype| proctype.active == 0) {
        let end = Span::new(source.main().text.len(), source.main().text.len());
        return Err(Diagnostic::error(end, "no process runs: the model has no `init` or `active proctype`"));
    }
    program.check_nevers()?;
    let lower_for = |observer| {
        let steps = if every_step { Steps::Every } else { steps_for(&program, observer) };
        lower(source, &program, limit, Setting { observer, steps, mtypes: mtypes.as_deref(), removes: false })
    };
    let mut model = lower_for(Observer::Nobody)?;
    model.on_request = temporal(&model).collect();
    // As in Spin, a claim is checked instead of the end states.
    model.on_request.extend(program.nevers().next().map(|_| PropertyId::DEADLOCK));
    for observer in program.observers() {
        let mut watched = lower_for(observer)?;
        watched.number_repeated_names();
        let watched = Arc::new(watched);
        for id in temporal(&watched) {
            let kind = PropertyKind::Apart(watched.clone(), id);
            let own = model.add_property(watched[id].name.clone(), kind, watched[id].span);
            model.on_request.extend(matches!(observer, Observer::Formulas { .. } | Observer::Progress).then_some(own));
        }
    }
    Ok(model)
}

/// The model for every N, if a macro is the number of some proctype's processes, or why there is none.
/// Its temporal properties are those of `declared`.
pub fn read_family(source: &mut Source, defines: &Defines, declared: &Arc<Model>) -> Option<Result<Model>> {
    let is_set = defines.iter().any(|(name, _)| SETTINGS.contains(&name.as_str()));
    Some((!is_set).then(|| family::read(source, defines))??.map(|mut model| {
        for id in declared.property_ids().filter(|&id| declared[id].is_temporal()) {
            let (subject, own) = declared.subject_of(id);
            model.add_property(declared[id].name.clone(), PropertyKind::Apart(subject.clone(), own), declared[id].span);
        }
        model.number_repeated_names();
        model
    }))
}

fn temporal(model: &Model) -> impl Iterator<Item = PropertyId> {
    model.property_ids().filter(|&id| model[id].is_temporal())
}

fn steps_for(program: &Program, observer: Observer) -> Steps {
    let counts_steps = matches!(observer, Observer::Never(_) | Observer::Formulas { count_steps: true });
    let sees_steps = program.uses_priorities || program.asks_if_enabled || program.last.is_some();
    if counts_steps || sees_steps { Steps::Spins } else { Steps::Fewest }
}

fn lower(source: &Source, program: &Program, limit: usize, mut setting: Setting) -> Result<Model> {
    let plan =
        Plan::new(program, limit, if let Observer::Never(claim) = setting.observer { Some(claim) } else { None })?;
    let lowering = Lowering::run(source, program, &plan, setting)?;
    if !lowering.needs_numbers && !lowering.needs_removal {
        return Ok(lowering.model);
    }
    // Traces read best with `mtype` as an enum, but a model that computes with it needs numbers.
    setting.mtypes.take_if(|_| lowering.needs_numbers);
    setting.removes = lowering.needs_removal;
    Ok(Lowering::run(source, program, &plan, setting)?.model)
}

fn setting(defines: &Defines, name: &str, low: usize, high: usize) -> Result<Option<usize>> {
    let Some((_, text)) = defines.iter().rfind(|(given, _)| given == name) else { return Ok(None) };
    let value = text.parse().ok().filter(|value| (low..=high).contains(value));
    value
        .map(Some)
        .ok_or_else(|| Diagnostic::general(format!("-D {name}: `{text}` is not a number from {low} to {high}")))
}
