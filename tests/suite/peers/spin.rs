//! Compares `explore` with Spin's verifier on every Promela model that has a verdict.

use crate::common::{self, Scratch, text};
use rayon::prelude::*;
use std::process::Command;

fn run(scratch: &Scratch, program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).current_dir(scratch.path("")).output();
    let output = output.unwrap_or_else(|cause| panic!("cannot run {program}: {cause}"));
    text(&output.stdout) + &text(&output.stderr)
}

/// Spin's verdict on safety and end states, or else on one `ltl` block. `options` are `explore`'s.
fn spin_verdict(model: &str, options: &[&str]) -> &'static str {
    let value = |option: &str| options.windows(2).find(|pair| pair[0] == option).map(|pair| pair[1]);
    let scratch = Scratch::new();
    scratch.write("model.pml", model);
    let mut log = run(&scratch, "spin", &["-a", "model.pml"]);
    let (mut compile, mut search) = match value("--property") {
        Some(name) => (vec!["-DNOREDUCE"], vec!["-w16", "-a", "-N", name]),
        None => (vec!["-DSAFETY", "-DNOCLAIM"], vec!["-w16"]),
    };
    compile.extend(["-w", "-o", "pan", "pan.c"]);
    search.extend((value("--fairness") == Some("weak")).then_some("-f"));
    log += &run(&scratch, "cc", &compile);
    assert!(scratch.path("pan").exists(), "{log}\n{model}");
    let log = run(&scratch, &scratch.path("pan").to_string_lossy(), &search);
    assert!(log.contains("errors: ") && !log.contains("too small"), "{log}\n{model}");
    if log.contains("errors: 0") { "holds" } else { "violated" }
}

#[test]
#[ignore = "needs spin"]
fn verdicts_are_spins() {
    let mut cases = Vec::new();
    for entry in std::fs::read_dir(common::repository("tests/models/promela")).unwrap() {
        let path = entry.unwrap().path().to_string_lossy().into_owned();
        let model = std::fs::read_to_string(&path).unwrap();
        let commands = model.lines().filter_map(|line| line.strip_prefix("// expect: explore")?.split_once("=>"));
        for (options, _) in commands.filter(|(options, verdict)| !options.contains("-D") && !verdict.contains("error"))
        {
            cases.push((path.clone(), model.clone(), options.to_owned()));
        }
    }
    assert!(cases.len() > 20);
    assert!(cases.iter().any(|(_, _, options)| options.contains("--fairness weak")));
    let differences = cases.par_iter().filter_map(|(path, model, options)| {
        let options: Vec<&str> = options.split_whitespace().collect();
        let mut arguments = vec!["explore", path.as_str()];
        arguments.extend(&options);
        let (ours, theirs) = (common::json(&arguments), spin_verdict(model, &options));
        (ours["verdict"] != theirs).then(|| format!("{path} {options:?}: Spin says {theirs}, but {ours}"))
    });
    assert_eq!(differences.collect::<Vec<_>>(), Vec::<String>::new());
}
