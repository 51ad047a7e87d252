//! One command on one model: reads the inputs, calls the driver, and prepares the files to write.

use super::arguments::{Explore, Prove, Reading, Selection, Simulate, Task};
use super::files::{self, Output};
use crate::budget::Budget;
use crate::driver::outcome::{Answer, Begun, Outcome, Proof};
use crate::driver::{bounds, explore, prove, simulate};
use crate::evidence::{LemmaFile, TraceFile};
use crate::front;
use crate::model::{ConstantId, Language, Model, PropertyId, TypeId};
use crate::report::Run;
use crate::source::{Diagnostic, File, Severity, Source, nearest};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub fn run(task: &Task, path: &Path, budget: &Budget) -> (Run, Vec<Output>) {
    let mut source = Source::new(path, "");
    let model = read(&mut source, &task.common().reading).and_then(|model| sized(task, model)).map(Arc::new);
    let model = model.map(|model| for_every_n(task, model, &mut source, budget));
    let mut outcome =
        model.clone().and_then(|model| drive(task, &model, &source, budget)).unwrap_or_else(Outcome::from);
    let model = model.ok();
    if let (Some(model), Answer::Unknown(reason)) = (&model, &mut outcome.answer) {
        model.processes.explain(reason);
    }
    let unseen = model.iter().flat_map(|model| &model.warnings).filter(|warning| !outcome.warnings.contains(warning));
    let unseen: Vec<_> = unseen.cloned().collect();
    outcome.warnings.splice(0..0, unseen);
    if let (Some(_), Some(proof)) = (&task.common().report, outcome.proof()) {
        match crate::check::needs(&proof.proved, budget) {
            Ok(needs) => outcome.needs = needs,
            Err(stop) => outcome.notes.push(format!("the report lacks the rules that need each lemma: {stop}")),
        }
    }
    let mut run = Run::new(task.name(), source, model, outcome);
    let mut outputs = outputs(task, &run);
    outputs.extend(checker_module(task, &mut run));
    (run, outputs)
}

/// Reads the file that `source` names into it, and gives the model.
pub fn read(source: &mut Source, reading: &Reading) -> Result<Model, Diagnostic> {
    let path = source.main().path.clone();
    *source = Source::read(&path)?;
    let language = reading.language.map(Into::into).or_else(|| front::language_of(&path)).ok_or_else(|| {
        let known = ".proto, .m, .mur, .murphi, .cub, .pml, .promela or .spin";
        Diagnostic::general(format!("{} does not end in {known}; name its language with --language", path.display()))
    })?;
    for part in &reading.with {
        if front::language_of(part).is_some_and(|own| own != language) && reading.language.is_none() {
            let (part, path) = (part.display(), path.display());
            return Err(Diagnostic::general(format!("--with {part}: this is not in the language of {path}")));
        } else if source.find(part).is_none() {
            source.add_part(File::read(part)?);
        }
    }
    let mut model = front::read(source, language, &reading.defines, None)?;
    let mut processes = Vec::new();
    for name in &reading.pid {
        let found = model.types.iter().position(|ty| ty.name.as_ref() == Some(name)).ok_or_else(|| {
            let near = nearest(name, model.types.iter().filter_map(|ty| ty.name.as_deref()));
            let hint = near.map(|near| format!("; the nearest is `{near}`")).unwrap_or_default();
            Diagnostic::general(format!("the model has no type `{name}`{hint}"))
        })?;
        processes.extend(Some(TypeId::new(found)).filter(|ty| !processes.contains(ty)));
    }
    if let Some((&first, others)) = processes.split_first() {
        (model.process_type, model.other_processes) = (Some(first), others.to_vec());
    }
    if !reading.sizes.is_empty() {
        let names = || model.constants.iter().map(|constant| &*constant.name);
        let named = |name: &String| {
            let found = names().position(|own| own == name).map(ConstantId::new);
            found.filter(|&id| model[model[id].definition.ty].is_numeric()).ok_or_else(|| {
                let hint = nearest(name, names()).map(|near| format!("; the nearest is `{near}`")).unwrap_or_default();
                Diagnostic::general(format!("the model has no number `{name}` among its constants{hint}"))
            })
        };
        let others = reading.sizes.iter().map(named).collect::<Result<Vec<_>, _>>()?;
        let unsized_model = || Diagnostic::general("--size needs a process type whose size is a constant");
        let (ty, size) = crate::analysis::roles::infer_size(&model)?.ok_or_else(unsized_model)?;
        model.process_type = Some(ty);
        crate::analysis::sizes::tie(&mut model, size, &others)?;
    }
    Ok(model)
}

/// A Promela model has a second reading, in which a macro is N. A proof takes that one if it can,
/// and saved evidence takes the one that it came from.
fn for_every_n(task: &Task, declared: Arc<Model>, source: &mut Source, budget: &Budget) -> Arc<Model> {
    let is_wanted = declared.language == Language::Promela
        && match task {
            Task::Prove(task) => {
                let terms = crate::driver::question::Terms::from(&task.terms);
                !terms.deadlock && !terms.liveness
            }
            Task::Check(task) => parse(&task.lemmas, LemmaFile::parse).is_ok_and(|file| file.scope.every_n),
            Task::Replay(task) => parse(&task.saved, TraceFile::parse).is_ok_and(|file| file.has_constants()),
            _ => false,
        };
    let family = is_wanted.then(|| front::read_family(source, &task.common().reading.defines, &declared)).flatten();
    let is_usable = |family: Arc<Model>| match task {
        Task::Prove(_) => crate::driver::family::require_provable(&family, budget).map(|()| family),
        _ => Ok(family),
    };
    match family.map(|family| family.map(Arc::new).and_then(is_usable)) {
        None => declared,
        Some(Ok(family)) => family,
        Some(Err(cause)) => {
            let (mut declared, message) = ((*declared).clone(), cause.message);
            let message = format!("only the declared number of processes is checked: {message}");
            declared.warnings.push(Diagnostic { message, severity: Severity::Warning, ..cause });
            Arc::new(declared)
        }
    }
}

/// Applies `-n`.
fn sized(task: &Task, model: Model) -> Result<Model, Diagnostic> {
    let (Task::Explore(Explore { n: Some(n), .. }) | Task::Simulate(Simulate { n: Some(n), .. })) = task else {
        return Ok(model);
    };
    let unsized_model = "-n needs a process type whose size is a constant; set a constant with -D instead";
    let (_, size) = crate::analysis::roles::infer_size(&model)?.ok_or_else(|| Diagnostic::general(unsized_model))?;
    model.resized(size, (*n).into())
}

fn drive(task: &Task, model: &Arc<Model>, source: &Source, budget: &Budget) -> Result<Outcome, Diagnostic> {
    match task {
        Task::Prove(task) => prove(task, model, source, budget),

        Task::Check(task) => {
            let lemmas = parse(&task.lemmas, LemmaFile::parse)?;
            Ok(crate::driver::recheck::recheck(
                model,
                &lemmas,
                &selected(model, &task.selection)?,
                (&task.terms).into(),
                budget,
            ))
        }

        Task::Simulate(task) => Ok(simulate(task, model, source, budget)),

        Task::Replay(task) => {
            Ok(crate::driver::replay::replay(model, &parse(&task.saved, TraceFile::parse)?, task.capacity, budget))
        }

        Task::Explore(task) => {
            let options = task.options.with(selected(model, &task.selection)?);
            if task.models.len() > 1 && options.workers.are_several() {
                return Err(Diagnostic::general("worker processes take one model at a time"));
            }
            let outcome = explore::explore(model, &options, budget);
            if options.workers.is_helper() {
                // The process that started this one answers, and writes the reports.
                std::process::exit(0);
            }
            Ok(outcome)
        }

        Task::Mutate(task) => {
            let default = files::default_lemma_file(&task.model, &[]).0;
            let (saved, unreadable) = saved_lemmas(task.lemmas.as_ref().unwrap_or(&default));
            let (properties, terms) = (selected(model, &task.selection)?, (&task.terms).into());
            let options = prove::Options { properties, terms, saved, ..Default::default() };
            let mut outcome = crate::driver::mutate::mutate(model, source, &options, budget);
            outcome.warnings.extend(unreadable);
            Ok(outcome)
        }

        Task::Bounds(task) => {
            let options = bounds::Options {
                processes: task.processes.clone(),
                cycles: task.cycles,
                linear_program: task.lp.is_some(),
            };
            Ok(bounds::bounds(model, source, &options, budget))
        }
    }
}

fn prove(task: &Prove, model: &Arc<Model>, source: &Source, budget: &Budget) -> Result<Outcome, Diagnostic> {
    let (path, shared_stem) = lemma_file(task, source);
    let (saved, unreadable) = if task.fresh { (None, None) } else { saved_lemmas(&path) };
    let begun = if task.fresh { None } else { saved_lemmas(&files::partial(&path)).0 };
    let (saved, begun) = if saved.is_some() { (saved, begun) } else { (begun, None) };
    let properties = selected(model, &task.selection)?;
    let options = prove::Options {
        properties,
        begun,
        terms: (&task.terms).into(),
        helpful: task.helpful.clone(),
        engine: task.engine,
        m: task.m,
        strict: task.strict,
        saved,
        keep_views: task.keep_views,
        strengthen_variables: task.strengthen_variable.clone(),
        strengthen_rules: task.strengthen_rule.clone(),
        ..prove::Options::default()
    };
    let mut outcome = prove::prove(model, &options, budget);
    outcome.warnings.extend(shared_stem.into_iter().chain(unreadable));
    Ok(outcome)
}

fn simulate(task: &Simulate, model: &Arc<Model>, source: &Source, budget: &Budget) -> Outcome {
    let steps = task.steps.unwrap_or(if task.pick { simulate::MAX_STEPS } else { 30 });
    let options = simulate::Options { seed: task.seed, deadlock: task.deadlock == explore::Switch::On, start: None };
    let choose = |walk: &simulate::Walk, offered: &[&_]| match task.pick {
        _ if walk.steps.len() >= steps as usize => simulate::Choice::Stop,
        true => super::pick::ask(walk, offered, source),
        false => simulate::Choice::Random,
    };
    simulate::simulate(model, &options, choose, budget)
}

/// The lemmas in a file, if there is one, or a warning that it cannot be read.
fn saved_lemmas(path: &Path) -> (Option<LemmaFile>, Option<Diagnostic>) {
    match path.is_file().then(|| parse(path, LemmaFile::parse)).transpose() {
        Ok(saved) => (saved, None),
        Err(cause) => (None, Some(files::warning(format!("ignoring the saved lemmas: {}", cause.message)))),
    }
}

fn lemma_file(task: &Prove, source: &Source) -> (PathBuf, Option<Diagnostic>) {
    match &task.lemmas {
        Some(path) => (path.clone(), None),
        None => files::default_lemma_file(&source.main().path, &task.models),
    }
}

pub fn selected(model: &Model, selection: &Selection) -> Result<Vec<PropertyId>, Diagnostic> {
    let mut properties =
        selection.names.iter().map(|name| model.property_named(name)).collect::<Result<Vec<_>, _>>()?;
    properties.sort();
    properties.dedup();
    Ok(properties)
}

/// Reads a file of evidence. It is no part of the model's source, so an error names its own place.
fn parse<T>(path: &Path, parse: impl FnOnce(&File) -> Result<T, Diagnostic>) -> Result<T, Diagnostic> {
    let source = Source::read(path)?;
    parse(source.main()).map_err(|cause| Diagnostic::general(cause.located(&source)))
}

/// The `--sva` file of a proof. What it lacks becomes a note.
fn checker_module(task: &Task, run: &mut Run) -> Option<Output> {
    let (path, proof, model) = (task.sva()?, run.outcome.answer.proof()?, run.model.as_ref()?);
    let (model, unstated) =
        crate::driver::convert::with_proof(model, &run.source, &task.common().reading.defines, proof);
    let (text, lacking) = crate::report::sva::document(run, &model, unstated);
    let mut names: Vec<_> = lacking.iter().filter_map(|claim| Some(claim.rsplit_once(": ")?.0.to_owned())).collect();
    let lemmas = names.extract_if(.., |name| name.starts_with("lemma_")).count();
    names.extend((lemmas > 0).then(|| format!("{lemmas} of the lemmas")));
    run.outcome.notes.push(format!("The assertions lack {}; the file says why.", names.join(", ")));
    Some(Output { kind: "assertions", path: path.clone(), text })
}

fn outputs(task: &Task, run: &Run) -> Vec<Output> {
    let mut outputs = Vec::new();
    if let Answer::Proved(Proof { proved: proof, model, layout, widening }) = &run.outcome.answer {
        if let Task::Prove(task) = task {
            let mut file = LemmaFile::new(model, &run.source, proof.system(), proof.lemmas());
            file.add_rankings(model, proof.system(), proof.rankings());
            file.proves = run.outcome.properties.iter().map(|finding| finding.name.clone()).collect();
            (file.scope, file.layout) = (run.outcome.extent.clone().unwrap_or(file.scope), layout.clone());
            file.widening.clone_from(widening);
            let text = file.to_ron();
            outputs.push(Output { kind: "lemmas", path: lemma_file(task, &run.source).0, text });
        }
        if let Some(path) = task.certificate() {
            let text = crate::report::certificate(model, proof, &run.outcome.scope);
            outputs.push(Output { kind: "certificate", path: path.clone(), text });
        }
    }
    if let (Task::Prove(task), Some(Begun { model, system, layout, lemmas })) = (task, &run.outcome.begun) {
        let (mut file, path) = (LemmaFile::new(model, &run.source, system, lemmas), lemma_file(task, &run.source).0);
        (file.proves, file.layout) = (Vec::new(), layout.clone());
        if path.is_file() || !path.exists() {
            outputs.push(Output { kind: files::PARTIAL, path: files::partial(&path), text: file.to_ron() });
        }
    }
    if let (Task::Bounds(task), Some(text)) = (task, &run.outcome.linear_program) {
        outputs.extend(task.lp.iter().map(|path| Output { kind: "lp", path: path.clone(), text: text.clone() }));
    }
    if let (Some(path), Some(violation)) = (&task.common().trace, run.outcome.violations().first()) {
        let mut file = TraceFile::new(violation.replayed.model(), violation.replayed.trace(), &run.source);
        file.sizes.extend(violation.sizes.iter().map(|(constant, _)| constant.clone()));
        outputs.push(Output { kind: "trace", path: path.clone(), text: file.to_ron() });
    }
    if let (Some(path), Answer::Simulated(walk)) = (&task.common().trace, &run.outcome.answer) {
        let text = TraceFile::of_run(&walk.model, &walk.start, &walk.steps, &run.source).to_ron();
        outputs.push(Output { kind: "trace", path: path.clone(), text });
    }
    outputs
}
