//! A seeded mutation fuzzer for each reader. No input may cause a panic, a stack overflow or a hang.
//!
//! By default each target tries a few thousand inputs. `FUZZ_SECONDS=600` runs each for that long,
//! `FUZZ_SEED` picks other mutations, and `FUZZ_INPUTS` names one more folder to start from.
//! The input that was last tried stays in `target/tmp/fuzz.<extension>`.

mod mutate;

use paramcheck::testing::{Budget, Data, Language, LemmaFile, Model, STACK_BYTES, Source, TraceFile};
use paramcheck::testing::{check, lower, read, to_murphi, to_proto};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

const QUICK_INPUTS: usize = 2_000;
/// Longer files slow the search and add no construct.
const MAX_INPUT_BYTES: usize = 12_000;
const MAX_POOL: usize = 2_000;
/// One input that takes this long is a hang.
const PATIENCE: Duration = Duration::from_secs(120);

#[test]
fn proto() {
    fuzz("proto", |text| model(Language::Proto, text));
}

#[test]
fn murphi() {
    fuzz("m", |text| model(Language::Murphi, text));
}

#[test]
fn cubicle() {
    fuzz("cub", |text| model(Language::Cubicle, text));
}

#[test]
fn promela() {
    fuzz("pml", |text| model(Language::Promela, text));
}

/// Lemma and trace files, each of which is then fitted to the model that the seeds are for.
#[test]
fn evidence() {
    static MODEL: LazyLock<Model> = LazyLock::new(|| {
        read(&mut Source::new("lock.m", include_str!("seeds/lock.m")), Language::Murphi, &[], None).unwrap()
    });
    fuzz("ron", |text| {
        let (source, budget) = (Source::new("input", text), Budget::unlimited());
        if let Ok(trace) = TraceFile::parse(source.main()) {
            return trace.resolve(&MODEL).is_ok();
        }
        let Ok(file) = LemmaFile::parse(source.main()).map_err(|cause| cause.located(&source)) else { return false };
        let properties: Vec<_> = MODEL.property_ids().filter(|&id| MODEL[id].is_safety()).collect();
        let system = Arc::new(lower(&MODEL, &properties, Data::Fixed, &budget).unwrap());
        let Ok(lemmas) = file.resolve(&system).into_iter().collect::<Result<Vec<_>, _>>() else { return false };
        let _ = check::lemmas(&system, lemmas, &budget.child(Some(Duration::from_secs(1))));
        true
    });
}

/// Reads a model as the language server does, and prints it. Returns whether it was read.
fn model(language: Language, text: &str) -> bool {
    let mut source = Source::new("input", text);
    match read(&mut source, language, &[], Some(&mut Vec::new())) {
        Ok(model) => {
            let _ = (to_proto(&model), to_murphi(&model));
            true
        }
        Err(cause) => {
            assert!(!cause.located(&source).is_empty());
            false
        }
    }
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

fn collect(folder: &Path, extension: &str, inputs: &mut Vec<String>) {
    let mut paths: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    for path in paths {
        if path.is_dir() {
            collect(&path, extension, inputs);
        } else if path.extension().is_some_and(|found| found == extension) {
            let text = String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
            inputs.extend((text.len() <= MAX_INPUT_BYTES).then_some(text));
        }
    }
}

/// Mutates inputs at random. Those that `target` accepts are mutated further.
fn fuzz(extension: &'static str, target: fn(&str) -> bool) {
    let mut pool = Vec::new();
    let folders = ["tests", "protocols"].map(|folder| Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    for folder in folders.into_iter().chain(std::env::var_os("FUZZ_INPUTS").map(PathBuf::from)) {
        collect(&folder, extension, &mut pool);
    }
    let last = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fuzz.{extension}"));
    let (beat, beats) = channel();
    let mut saved = std::fs::File::create(&last).unwrap();
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let mut random = fastrand::Rng::with_seed(setting("FUZZ_SEED").unwrap_or(1));
        let (start, duration, seeds) = (Instant::now(), setting("FUZZ_SECONDS"), pool.len());
        let (mut tried, mut accepted) = (0, 0);
        while duration.map_or(tried < QUICK_INPUTS, |seconds| start.elapsed().as_secs() < seconds) {
            let [base, donor] = [(); 2].map(|()| random.usize(..pool.len()));
            let input = mutate::mutant(&pool[base], &pool[donor], &mut random);
            if input.len() > 3 * MAX_INPUT_BYTES {
                continue;
            }
            // Emptying the file first would make some file systems flush it each time.
            saved.rewind().and_then(|()| saved.write_all(input.as_bytes())).unwrap();
            saved.set_len(input.len() as u64).unwrap();
            beat.send(()).unwrap();
            tried += 1;
            if target(&input) && input.len() <= MAX_INPUT_BYTES {
                accepted += 1;
                if pool.len() < seeds + MAX_POOL {
                    pool.push(input);
                } else {
                    pool[seeds + random.usize(..MAX_POOL)] = input;
                }
            }
        }
        println!("{extension}: {tried} inputs, {accepted} accepted, {} s", start.elapsed().as_secs());
        assert!(0 < accepted && accepted < tried, "the mutants must reach both outcomes");
    });
    loop {
        match beats.recv_timeout(PATIENCE) {
            Ok(()) => {}
            Err(RecvTimeoutError::Timeout) => panic!("a hang on {}", last.display()),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    assert!(worker.unwrap().join().is_ok(), "a panic on {}", last.display());
}
