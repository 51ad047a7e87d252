//! `convert`: prepares a model for printing in another language.

use super::outcome::Proof;
use crate::budget::Budget;
use crate::encode::{Capacity, Refused, widen::widen};
use crate::evidence::{Body, Lemma, LemmaFile, Widening, show};
use crate::front::{self, Defines};
use crate::lower::{self, Data};
use crate::model::{Language, Model, Property, PropertyKind};
use crate::source::{Diagnostic, File, Source};
use crate::system::System;

/// The model with saved lemmas as further invariants, so that another tool can test them.
///
/// The lemmas are added to `source` in its own syntax and read with it, so that a printer
/// treats their names as it does the model's.
pub fn with_lemmas(
    model: &Model,
    source: &mut Source,
    defines: &Defines,
    file: &LemmaFile,
    budget: &Budget,
) -> Result<Model, Diagnostic> {
    if file.layout.is_some() {
        return Err(Diagnostic::general("lemmas about encoded networks and counters have no form as invariants"));
    }
    let (own, wide) = (model, file.widening.as_ref().map(|widening| projected(model, widening)).transpose()?);
    let model = wide.as_ref().unwrap_or(model);
    let properties: Vec<_> = model.property_ids().filter(|&id| model[id].is_safety()).collect();
    let data = if file.any_size_data() { Data::AnySize } else { Data::Fixed };
    let mut system = lower::lower(model, &properties, data, budget).map_err(lower::Obstacles::first)?;
    if file.resolve(&system).iter().any(Result::is_err) {
        system = lower::lower_whole(model, &properties, data, budget).map_err(lower::Obstacles::first)?;
    }
    let mut texts = Vec::new();
    for (lemma, number) in file.resolve(&system).into_iter().zip(1..) {
        let refuse = |cause: &str| Diagnostic::general(format!("lemma {number} {cause}"));
        let lemma = lemma.map_err(|cause| refuse(&format!("does not fit the model: {cause}")))?;
        texts.push((number, declaration(model, &system, &lemma, number).map_err(refuse)?));
    }
    extended(own, source, defines, &texts)
}

fn projected(model: &Model, widening: &Widening) -> Result<Model, Diagnostic> {
    if !widening.merged.is_empty() {
        return Err(Diagnostic::general("lemmas about several process types have no form as invariants"));
    }
    let cause = |mut refused: Refused| refused.swap_remove(0).cause;
    widen(model, widening, Capacity::Declared, 1).map_err(cause)
}

/// The model with the lemmas of a proof as further invariants, and a sentence for each that its
/// language cannot state.
pub fn with_proof(model: &Model, source: &Source, defines: &Defines, proof: &Proof) -> (Model, Vec<String>) {
    let (mut texts, mut lacking) = (Vec::new(), Vec::new());
    for (lemma, number) in proof.proved.lemmas().iter().zip(1..) {
        match declaration(&proof.model, proof.proved.system(), lemma, number) {
            Ok(text) => texts.push((number, text)),
            Err(cause) => lacking.push(format!("lemma_{number}: it {cause}")),
        }
    }
    let read = |texts: &[(usize, String)]| extended(model, &mut source.clone(), defines, texts);
    let model = read(&texts)
        .or_else(|_| {
            let unread = texts.extract_if(.., |text| read(std::slice::from_ref(text)).is_err());
            lacking.extend(
                unread.map(|(number, _)| format!("lemma_{number}: it speaks of variables that only the proof has")),
            );
            read(&texts)
        })
        .unwrap_or_else(|cause| {
            lacking.push(format!("the lemmas: {}", cause.message));
            model.clone()
        });
    (model, lacking)
}

fn declaration(model: &Model, system: &System, lemma: &Lemma, number: usize) -> Result<String, &'static str> {
    let shown = show(model, system, lemma);
    match (model.language, &lemma.body) {
        (_, Body::Views { .. }) => Err("is a set of views, which has no form as an invariant"),
        (Language::Cubicle, Body::Exists { .. } | Body::Counts { .. }) => Err("has no form in Cubicle"),
        (Language::Promela, _) => Err("has no form in Promela"),
        (Language::Proto, _) => Ok(format!("\ninvariant {}: {shown};\n", name(model, number))),
        (Language::Murphi, _) => Ok(format!("\ninvariant \"{}\" {shown};\n", name(model, number))),
        (Language::Cubicle, _) => Ok(format!("\n{shown}\n")),
    }
}

/// `lemma_7`, unless a property of the model has that name.
fn name(model: &Model, number: usize) -> String {
    let mut name = format!("lemma_{number}");
    while model.properties.iter().any(|property| property.name == name) {
        name.push('_');
    }
    name
}

/// Reads the model again with the declarations of some lemmas, each with its number.
fn extended(
    model: &Model,
    source: &mut Source,
    defines: &Defines,
    texts: &[(usize, String)],
) -> Result<Model, Diagnostic> {
    source.add_part(File::new("the lemmas", texts.iter().map(|(_, text)| &**text).collect()));
    let mut extended = front::read(source, model.language, defines, None)?;
    // Cubicle's `invariant` is a hint.
    let hints = extended.hints.split_off(model.hints.len()).into_iter().zip(texts);
    extended.properties.extend(hints.map(|(hint, (number, _))| Property { name: name(model, *number), ..hint }));
    (extended.process_type, extended.other_processes) = (model.process_type, model.other_processes.clone());
    Ok(extended)
}

/// Each becomes an assertion that no statement makes, so that the other properties keep their ids.
pub fn drop_temporal(model: &mut Model) {
    for property in model.properties.iter_mut().filter(|property| property.is_temporal()) {
        property.kind = PropertyKind::Assertion;
    }
}

/// Refuses what no printer can say: a heap, or a property that is checked on a model of its own.
pub fn check_portable(model: &Model) -> Result<(), Diagnostic> {
    model.require_no_heap("a conversion")?;
    model.require_no_reals("a conversion")?;
    let is_apart = |it: &&Property| matches!(it.kind, PropertyKind::Apart(..)) && it.name != Property::NON_PROGRESS;
    let Some(property) = model.properties.iter().find(is_apart) else { return Ok(()) };
    let cause = format!("`{}` has no form in another language; --no-temporal omits it", property.name);
    Err(Diagnostic::error(property.span, cause))
}

/// Names the process type where it can be inferred, as `.proto` declares it.
pub fn name_processes(model: &mut Model) {
    if let Ok(Some((ty, _))) = crate::analysis::roles::infer_size(model) {
        model.process_type = Some(ty);
    }
}
