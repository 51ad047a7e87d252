//! Where outputs go, and writing each whole or not at all.

use super::arguments::{Prove, Task};
use crate::driver::outcome::{Answer, Verdict};
use crate::evidence::LemmaFile;
use crate::report::Run;
use crate::source::{Diagnostic, File, Severity, identity};
use sha2::{Digest, Sha256};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// A file that a job wants written.
pub struct Output {
    /// What it holds, such as `lemmas`.
    pub kind: &'static str,
    pub path: PathBuf,
    pub text: String,
}

/// Refuses, before any search, outputs that would overwrite an input or each other.
pub fn check_destinations(task: &Task) -> Result<(), Diagnostic> {
    let common = task.common();
    let for_one_model = [
        ("--lemmas", task.lemmas()),
        ("--certificate", task.certificate()),
        ("--trace", common.trace.as_ref()),
        ("--sva", task.sva()),
        ("--vcd", common.vcd.as_ref()),
    ];
    if let Some((option, _)) = for_one_model.iter().find(|(_, path)| path.is_some() && task.models().len() > 1) {
        return Err(Diagnostic::general(format!("{option} names one file, so it takes one model")));
    }
    let for_all = [("--junit", common.junit.as_ref()), ("--report", common.report.as_ref())];
    let mut taken: Vec<_> = task.models().iter().chain(&common.reading.with).map(|model| identity(model)).collect();
    match task {
        Task::Replay(task) => taken.push(identity(&task.saved)),
        Task::Prove(Prove { lemmas: None, models, .. }) => {
            let files = models.iter().map(|model| default_lemma_file(model, models).0);
            taken.extend(files.flat_map(|path| [identity(&partial(&path)), identity(&path)]))
        }
        Task::Prove(Prove { lemmas: Some(path), .. }) => taken.push(identity(&partial(path))),
        _ => {}
    }
    for (option, path) in for_one_model.into_iter().chain(for_all) {
        let Some(path) = path.filter(|path| path.is_file() || !path.exists()) else { continue };
        let file = identity(path);
        if taken.contains(&file) {
            let path = path.display();
            return Err(Diagnostic::general(format!(
                "{option} names {path}, which this command uses for something else"
            )));
        }
        taken.push(file);
    }
    Ok(())
}

/// `lemmas/<stem>.ron`. Models of one call that share a stem get a file each, and a warning.
pub fn default_lemma_file(model: &Path, all: &[PathBuf]) -> (PathBuf, Option<Diagnostic>) {
    let mut name = model.file_stem().unwrap_or_default().to_owned();
    let twin = all.iter().find(|other| *other != model && other.file_stem() == model.file_stem());
    if twin.is_some() {
        let hash = Sha256::digest(model.as_os_str().as_encoded_bytes());
        name.push(format!("-{:08x}", u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]])));
    }
    name.push(".ron");
    let path = Path::new("lemmas").join(name);
    let warning = twin.map(|twin| {
        let (model, twin, path) = (model.display(), twin.display(), path.display());
        warning(format!("{model} and {twin} have the same stem, so the lemmas of {model} go to {path}"))
    });
    (path, warning)
}

/// The kind of file that holds the inductive lemmas of a run without a proof.
pub const PARTIAL: &str = "partial lemmas";

/// Where those go: beside the lemma file, which only ever holds a proof.
pub fn partial(lemmas: &Path) -> PathBuf {
    lemmas.with_added_extension("partial")
}

/// Whether a file holds lemmas of this kind. Partial ones prove no property.
fn holds(path: &Path, kind: &str) -> bool {
    let lemmas = path.is_file().then(|| LemmaFile::parse(&File::read(path).ok()?).ok()).flatten();
    lemmas.is_some_and(|lemmas| kind != PARTIAL || lemmas.proves.is_empty())
}

pub fn warning(message: String) -> Diagnostic {
    Diagnostic { severity: Severity::Warning, ..Diagnostic::general(message) }
}

/// Writes a job's files. One that cannot be written makes the run an `error`.
pub fn write_outputs(outputs: Vec<Output>, run: &mut Run) {
    for Output { kind, path, text } in outputs {
        let kept = spare_sources(&path, run)
            .and_then(|()| if kind.ends_with("lemmas") { keep_other_text(&path, kind) } else { Ok(None) });
        match kept.and_then(|kept| write_or_withdraw(&path, text.as_bytes(), kept)) {
            Ok(kept) => {
                run.outcome.warnings.extend(kept.map(|kept| {
                    warning(format!(
                        "{} was not a {} file; its text is now in {}",
                        path.display(),
                        kind.trim_end_matches('s'),
                        kept.display()
                    ))
                }));
                if kind == "lemmas" && holds(&partial(&path), PARTIAL) {
                    // One that stays is only read if the proof fails.
                    let _ = std::fs::remove_file(partial(&path));
                }
                run.files.push((kind, path));
            }
            Err(cause) if kind == PARTIAL => run.outcome.warnings.push(warning(cannot_write(&path, &cause))),
            Err(cause) => fail(run, &path, &cause),
        }
    }
}

/// Which files a model includes is known only once it is read.
fn spare_sources(path: &Path, run: &Run) -> io::Result<()> {
    let is_source = path.is_file() && run.source.find(path).is_some();
    if is_source { Err(io::Error::other("it is one of the model's files")) } else { Ok(()) }
}

/// Copies a file that holds anything but lemmas of a kind to the first free name of `FILE.bak`, `FILE.bak2`...
fn keep_other_text(path: &Path, kind: &str) -> io::Result<Option<PathBuf>> {
    let has_text = path.metadata().is_ok_and(|earlier| earlier.is_file() && earlier.len() > 0);
    if !has_text || holds(path, kind) {
        return Ok(None);
    }
    let mut copy = temporary(std::path::absolute(path)?.parent().unwrap_or(path))?;
    copy.as_file().set_permissions(path.metadata()?.permissions())?;
    io::copy(&mut std::fs::File::open(path)?, copy.as_file_mut())?;
    copy.as_file().sync_all()?;
    let (mut kept, mut number) = (path.with_added_extension("bak"), 1);
    while let Err(refused) = copy.persist_noclobber(&kept) {
        if refused.error.kind() != io::ErrorKind::AlreadyExists {
            return Err(refused.error);
        }
        number += 1;
        (copy, kept) = (refused.file, path.with_added_extension(format!("bak{number}")));
    }
    Ok(Some(kept))
}

/// If the write fails the earlier file stays, so the copy that was `kept` is not needed.
fn write_or_withdraw(path: &Path, bytes: &[u8], kept: Option<PathBuf>) -> io::Result<Option<PathBuf>> {
    write(path, bytes).inspect_err(|_| drop(kept.as_ref().map(std::fs::remove_file)))?;
    Ok(kept)
}

fn temporary(folder: &Path) -> io::Result<tempfile::NamedTempFile> {
    tempfile::Builder::new().prefix(".paramcheck-").make_in(folder, |path| std::fs::File::create_new(path))
}

/// Writes a file that covers all the runs.
pub fn write_report(path: &Path, text: io::Result<String>, runs: &mut [Run]) {
    let spared = runs.iter().try_for_each(|run| spare_sources(path, run));
    if let Err(cause) = spared.and(text).and_then(|text| write(path, text.as_bytes())) {
        runs.iter_mut().for_each(|run| fail(run, path, &cause));
    }
}

fn cannot_write(path: &Path, cause: &io::Error) -> String {
    format!("cannot write {}: {cause}", path.display())
}

/// A verdict with exit code 1 outranks the failure, which is then a warning.
fn fail(run: &mut Run, path: &Path, cause: &io::Error) {
    let message = cannot_write(path, cause);
    let outcome = &mut run.outcome;
    if outcome.verdict().worst(Verdict::Error) == outcome.verdict() {
        outcome.warnings.push(warning(message));
    } else {
        outcome.warnings.extend(outcome.answer.reason().cloned());
        outcome.answer = Answer::Error(Diagnostic::general(message));
    }
}

/// Fills a temporary file and renames it, so a reader sees the earlier text or the new one.
fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let earlier = path.metadata().ok();
    let path = match &earlier {
        // Renaming would replace a device or a pipe instead of writing to it.
        Some(earlier) if !earlier.is_file() => return std::fs::write(path, bytes),
        Some(earlier) if earlier.len() == bytes.len() as u64 && std::fs::read(path)? == bytes => {
            // Build tools compare times; a file that may not be touched still has the right text.
            let _ = std::fs::File::open(path)?.set_modified(std::time::SystemTime::now());
            return Ok(());
        }
        Some(_) => path.canonicalize()?,
        None => std::path::absolute(path)?,
    };
    let folder = path.parent().unwrap_or(&path);
    std::fs::create_dir_all(folder)?;
    let mut file = temporary(folder)?;
    file.as_file_mut().write_all(bytes)?;
    if let Some(earlier) = earlier {
        file.as_file().set_permissions(earlier.permissions())?;
        // The earlier file must outlive a crash until the new one is on the disk.
        file.as_file().sync_all()?;
    }
    file.persist(&path)?;
    Ok(())
}
