//! Follows the manual as a reader would: saves its model, applies its edits and runs its commands.

use crate::common::{Scratch, repository, text};

/// The language and the text of each fenced block.
fn blocks(page: &str) -> Vec<(String, String)> {
    let page = std::fs::read_to_string(repository(page)).unwrap();
    let fenced = page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    fenced.map(|(language, block)| (language.into(), block.into())).collect()
}

/// Whether `output` is `shown`, where `...` stands for any text.
fn fits(output: &str, shown: &str) -> bool {
    let shown = shown.replace("\n...\n", "...").replace("...\n", "...");
    let Some((first, rest)) = shown.split_once("...") else { return output == shown };
    let Some(mut output) = output.strip_prefix(first) else { return false };
    let mut parts: Vec<_> = rest.split("...").collect();
    let last = parts.pop().unwrap();
    parts.iter().all(|part| output.split_once(part).map(|(_, after)| output = after).is_some())
        && output.ends_with(last)
}

/// Gives the exit code of each command.
fn follow(page: &str, folder: &Scratch) -> Vec<i32> {
    let mut codes = Vec::new();
    for (language, block) in blocks(page) {
        match language.as_str() {
            "proto" => folder.write("msi.proto", block),
            named if let Some(name) = named.strip_prefix("proto ") => folder.write(name, block),
            "diff" => {
                let without = |mark| {
                    block
                        .lines()
                        .filter(|line| !line.starts_with(mark))
                        .map(|line| format!("{}\n", &line[1..]))
                        .collect::<String>()
                };
                let model = folder.read("msi.proto");
                assert!(model.contains(&without('+')), "the edit does not apply:\n{block}");
                folder.write("msi.proto", model.replace(&without('+'), &without('-')));
            }
            "console" => {
                for session in block.split("$ paramcheck ").skip(1) {
                    let (command, shown) = session.split_once('\n').unwrap();
                    let output = folder.run(&command.split(' ').collect::<Vec<_>>());
                    let printed = text(&output.stdout);
                    assert!(fits(&printed, shown), "{command} printed:\n{printed}{}", text(&output.stderr));
                    codes.push(output.status.code().unwrap());
                }
            }
            other => panic!("a block of `{other}` is not run"),
        }
    }
    codes
}

#[test]
fn the_sign_off_runs_as_written() {
    let folder = Scratch::new();
    assert_eq!(follow("docs/signoff.md", &folder), [0, 0, 0, 0, 0, 1, 0, 0, 0]);
    assert!(folder.read("checker.sv").contains("fresh"));
    assert!(folder.read("proof.html").contains("line 23: holder = null") && folder.read("proof.xml").contains("fresh"));
}

#[test]
fn the_tutorial_runs_as_written() {
    let folder = Scratch::new();
    assert_eq!(follow("docs/tutorial.md", &folder), [1, 1, 0, 0, 1, 0, 1, 1]);
    assert!(folder.read("msi.smt2").contains("(check-sat)"));
}

#[test]
fn the_makefile_proves_what_changed_and_stops_at_a_bug() {
    let folder = Scratch::new();
    let makefile = blocks("docs/command-line.md").into_iter().find(|(language, _)| language == "make").unwrap().1;
    let model = std::fs::read_to_string(repository("tests/models/signoff/msi.proto")).unwrap();
    folder.write("Makefile", makefile);
    folder.write("protocols/msi.proto", &model);
    let make = |arguments: &[&str]| {
        let mut make = std::process::Command::new("make");
        make.args(arguments).arg(concat!("PARAMCHECK=", env!("CARGO_BIN_EXE_paramcheck"))).current_dir(folder.path(""));
        make.output().unwrap().status.success()
    };
    assert!(make(&[]) && make(&["--question", "lemmas/msi.ron"]));
    assert!(make(&["nightly", "evidence"]));
    assert!(folder.read("out/junit.xml").contains("coherent") && folder.read("out/msi.smt2").contains("(check-sat)"));
    folder.write("protocols/msi.proto", model.replace("HASTY = false", "HASTY = true"));
    assert!(!make(&["nightly"]));
    assert!(folder.read("out/junit.xml").contains("<failure"));
}
