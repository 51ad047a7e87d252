//! Rumur checks the Murphi form of our models, with the lemmas that prove them as invariants.

use crate::common::{Scratch, repository, text};
use std::process::{Command, Output};

fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}"));
    assert!(output.status.success(), "{command:?}:\n{}\n{}", text(&output.stdout), text(&output.stderr));
    output
}

/// Converts a model, and expects Rumur to find no error in as many states as `explore` counts.
fn assert_rumur_agrees(scratch: &Scratch, model: &[&str], flags: &[&str]) {
    let murphi = succeed(&mut scratch.command(&[&["convert", "--to", "murphi"], model, flags].concat())).stdout;
    scratch.write("model.m", murphi);
    let run = |program: &str, arguments: &str| {
        succeed(Command::new(program).args(arguments.split_whitespace()).current_dir(scratch.path("")))
    };
    let options = "--deadlock-detection off --symmetry-reduction off --threads 1";
    run("rumur", &format!("{options} --output-format machine-readable --output model.c model.m"));
    let wide_atomics = if cfg!(target_arch = "x86_64") { "-mcx16" } else { "" };
    run("cc", &format!("-std=c11 -O1 {wide_atomics} -o verifier model.c -lpthread"));
    let report = text(&run(scratch.path("verifier").to_str().unwrap(), "").stdout);

    let exact = ["explore", "--symmetry", "off", "--por", "off", "--deadlock", "off", "--property", "range"];
    let states = &scratch.json(&[&exact, model].concat())["states"];
    assert!(report.contains(&format!("<summary states=\"{states}\"")), "{model:?} has {states} states:\n{report}");
}

fn stems(folder: &str, extension: &str) -> Vec<String> {
    let names = std::fs::read_dir(repository(folder)).unwrap().map(|entry| entry.unwrap().file_name());
    let mut stems: Vec<_> = names.filter_map(|name| name.to_str()?.strip_suffix(extension).map(String::from)).collect();
    stems.sort();
    assert!(!stems.is_empty(), "nothing in {folder}");
    stems
}

#[test]
#[ignore = "needs rumur"]
fn shipped_lemmas_hold_in_rumur() {
    for name in stems("lemmas", ".ron") {
        let (model, lemmas) =
            (repository(&format!("protocols/{name}.proto")), repository(&format!("lemmas/{name}.ron")));
        // Lemmas about a layout's slots have no form as invariants.
        if !std::fs::read_to_string(&lemmas).unwrap().contains("layout:") {
            assert_rumur_agrees(&Scratch::new(), &[&model], &["--lemmas", &lemmas, "--no-temporal"]);
        }
    }
}

#[test]
#[ignore = "needs rumur"]
fn rewritten_constructs_mean_the_same_in_rumur() {
    for name in stems("tests/models/convert", ".proto") {
        assert_rumur_agrees(&Scratch::new(), &[&repository(&format!("tests/models/convert/{name}.proto"))], &[]);
    }
    assert_rumur_agrees(&Scratch::new(), &[&repository("tests/models/murphi/undefined_copies.m")], &[]);
}
