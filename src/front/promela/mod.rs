//! Reads Promela, with the meaning that Spin's verifier gives it. `docs/promela.md` has the rules.
//!
//! The passes, in order: `preprocess` and `parse` give syntax; `program` and `flow` resolve names
//! and build control-flow graphs; `plan` fixes the processes and channels; `state` lays them out;
//! `expression`, `action` and `access` lower each statement; `rules` joins statements into rules.

mod access;
mod action;
mod expand;
mod expression;
mod flow;
mod known;
mod lexer;
mod ltl;
mod parse;
mod plan;
mod preprocess;
mod program;
mod rules;
mod state;
mod syntax;

lalrpop_util::lalrpop_mod!(grammar, "/front/promela/grammar.rs");

use super::{Defines, Reference};
use crate::model::Model;
use crate::source::{Diagnostic, Source, Span};
use plan::Plan;
use program::{MAX_OBJECTS, Resolver};
use state::Lowering;

/// The `-D` name that caps the instances of a proctype whose number is not bounded in advance.
const INSTANCE_LIMIT: &str = "MAX_INSTANCES";
const DEFAULT_INSTANCE_LIMIT: usize = 16;

type Result<T> = std::result::Result<T, Diagnostic>;

pub fn read(source: &mut Source, defines: &Defines, references: Option<&mut Vec<Reference>>) -> Result<Model> {
    let tokens = parse::expand_inlines(&preprocess::preprocess(source, defines)?)?;
    let mut resolver = Resolver::new()?;
    let mtypes = resolver.read(parse::units(&tokens)?);
    if let Some(references) = references {
        references.extend(resolver.references.into_iter().filter(|reference| reference.used.file == 0));
    }
    let (mtypes, program) = (mtypes?, resolver.program);
    let plan = Plan::new(&program, instance_limit(defines)?)?;
    if plan.instances.is_empty() {
        let end = source.main().text.len();
        return Err(Diagnostic::error(
            Span::new(end, end),
            "no process runs: the model has no `init` or `active proctype`",
        ));
    }
    // Traces read best with `mtype` as an enum, but a model that computes with it needs numbers.
    let mut lowering = Lowering::run(source, &program, &plan, mtypes.as_deref(), false)?;
    if lowering.needs_numbers || lowering.needs_removal {
        let mtypes = mtypes.as_deref().filter(|_| !lowering.needs_numbers);
        lowering = Lowering::run(source, &program, &plan, mtypes, lowering.needs_removal)?;
    }
    Ok(lowering.model)
}

fn instance_limit(defines: &Defines) -> Result<usize> {
    let Some((_, text)) = defines.iter().rfind(|(name, _)| name == INSTANCE_LIMIT) else {
        return Ok(DEFAULT_INSTANCE_LIMIT);
    };
    let limit = text.parse().ok().filter(|limit| (1..=MAX_OBJECTS).contains(limit));
    limit.ok_or_else(|| {
        Diagnostic::general(format!("-D {INSTANCE_LIMIT}: `{text}` is not a number from 1 to {MAX_OBJECTS}"))
    })
}
