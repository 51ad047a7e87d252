//! Compares `explore` with Spin's verifier, on the Promela models of the tests and on generated ones.
//!
//! `SEEDS=0..2000` picks other generated programs, and `PAN_CC` another C compiler.

use crate::common::{self, Scratch, text};
use crate::random_promela::{Program, Question, program};
use paramcheck::testing::{Interpreter, Language, Source, read};
use rayon::prelude::*;
use std::collections::HashSet;
use std::process::Command;

/// The most states of a generated program that is compared.
const MOST_STATES: u64 = 30_000;

/// A compiled verifier.
struct Pan(Scratch);

struct Search {
    verdict: &'static str,
    states: u64,
}

impl Pan {
    fn run(&self, program: &str, arguments: &[&str]) -> String {
        let output = Command::new(program).args(arguments).current_dir(self.0.path("")).output();
        let output = output.unwrap_or_else(|cause| panic!("cannot run {program}: {cause}"));
        text(&output.stdout) + &text(&output.stderr)
    }

    /// Fails with Spin's words if it refuses the model.
    fn new(model: &str, spin_options: &[&str], defines: &[&str]) -> Result<Pan, String> {
        let (pan, compiler) = (Pan(Scratch::new()), std::env::var("PAN_CC").unwrap_or("cc".into()));
        pan.0.write("model.pml", model);
        let mut log = pan.run("spin", &[spin_options, &["-a", "model.pml"]].concat());
        if pan.0.path("pan.c").exists() && !log.contains("Error") {
            log += &pan.run(&compiler, &[defines, &["-O0", "-w", "-o", "pan", "pan.c"]].concat());
        }
        if pan.0.path("pan").exists() { Ok(pan) } else { Err(log) }
    }

    fn search(&self, options: &[&str]) -> Result<Search, String> {
        // Spin stores no state within an atomic sequence, so a loop there can keep it busy for ever.
        let log = self.run("timeout", &[&["20", "./pan", "-w16", "-m100000", "-n"], options].concat());
        let count =
            log.lines().find(|line| line.contains("states, stored")).and_then(|it| it.split_whitespace().next());
        match count
            .and_then(|count| count.parse().ok())
            .filter(|_| !log.contains("too small") && !log.contains("Interrupted"))
        {
            Some(states) => {
                Ok(Search { verdict: if log.contains("errors: 0") { "holds" } else { "violated" }, states })
            }
            None => Err(log),
        }
    }
}

/// Spin's answer to what `explore` is asked with some options.
fn spin_answer(model: &str, options: &[&str]) -> Result<Search, String> {
    let value = |option: &str| options.windows(2).find(|pair| pair[0] == option).map(|pair| pair[1]);
    let (mut defines, mut search) = match value("--property") {
        Some("non_progress") => (vec!["-DNP"], vec!["-l"]),
        Some("acceptance") => (vec!["-DNOCLAIM"], vec!["-a"]),
        Some(name) => (vec![], vec!["-a", "-N", name]),
        None if model.contains("\nnever") => (vec![], vec!["-a"]),
        None => (vec!["-DSAFETY", "-DNOCLAIM"], vec![]),
    };
    search.extend((value("--fairness") == Some("weak")).then_some("-f"));
    // Spin checks `xr` and `xs` only with its reduction, which is unsound for a claim that counts steps.
    let is_claimed = model.contains("xr ") || model.contains("xs ");
    defines.extend((!is_claimed).then_some("-DNOREDUCE"));
    Pan::new(model, &[], &[&defines[..], &["-DNFAIR=3"]].concat())?.search(&search)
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
    cases.retain(|(_, model, _)| !model.contains("// Not compared with Spin:"));
    assert!(cases.len() > 20);
    assert!(cases.iter().any(|(_, _, options)| options.contains("--fairness weak")));
    let differences = cases.par_iter().filter_map(|(path, model, options)| {
        let options: Vec<&str> = options.split_whitespace().collect();
        let ours = common::json(&[&["explore", path.as_str()], &options[..]].concat());
        let theirs = spin_answer(model, &options).map_or_else(|log| log, |search| search.verdict.into());
        (ours["verdict"] != *theirs).then(|| format!("{path} {options:?}: Spin says {theirs}, but {ours}\n"))
    });
    let differences: String = differences.collect();
    assert!(differences.is_empty(), "{differences}");
}

/// How many reachable states are within an atomic sequence. Spin does not store those.
fn states_within_atomic(text: &str) -> u64 {
    let defines = [("EVERY_STEP".to_owned(), "1".to_owned())];
    let model = read(&mut Source::new("model.pml", text), Language::Promela, &defines, None).unwrap();
    let (mut interpreter, mut seen, mut count) = (Interpreter::new(&model), HashSet::new(), 0);
    let mut open =
        if model.rules.iter().any(|rule| rule.priority == 1) { interpreter.initial_states() } else { vec![] };
    while let Some((_, next)) = open.pop() {
        if let Some(state) = next.ok().filter(|state| seen.insert(state.clone())) {
            let successors = interpreter.successors(&state);
            count += u64::from(successors.iter().any(|(firing, _)| model.rules[firing.rule].priority == 1));
            open.extend(successors);
        }
    }
    count
}

/// What paramcheck and Spin each say of a program, by subject. Fails if Spin gives no answer, or a large one.
fn answers(seed: u64) -> Result<Vec<(&'static str, String, String)>, String> {
    let (Program { text, question }, scratch) = (program(seed), Scratch::new());
    scratch.write("model.pml", &text);
    let explore = |options: &[&str]| scratch.json(&[&["explore", "model.pml", "--threads", "1"], options].concat());
    let verdict = |answer: serde_json::Value| answer["reason"].as_str().or(answer["verdict"].as_str()).unwrap().into();
    let small = |search: Search| Some(search).filter(|it| it.states <= MOST_STATES).ok_or("too many states".to_owned());
    let property = match question {
        Question::Formula | Question::Never => "wanted",
        Question::Acceptance => "acceptance",
        Question::Progress => "non_progress",
        Question::Safety => {
            let pan = Pan::new(&text, &["-o1", "-o2", "-o3"], &["-DSAFETY", "-DNOREDUCE"])?;
            let (whole, with_ends) = (small(pan.search(&["-E"])?)?, pan.search(&[])?);
            let stepwise = explore(&["-D", "EVERY_STEP=1", "--por", "off", "--deadlock", "off"]);
            let mut answers = vec![
                ("end states", verdict(explore(&[])), with_ends.verdict.into()),
                ("assertions", verdict(explore(&["--deadlock", "off"])), whole.verdict.into()),
                ("every step", verdict(stepwise.clone()), whole.verdict.into()),
            ];
            if let Some(states) = stepwise["states"].as_u64().filter(|_| whole.verdict == "holds") {
                answers.push(("states", (states - states_within_atomic(&text)).to_string(), whole.states.to_string()));
            }
            return Ok(answers);
        }
    };
    let options = ["--property", property];
    let theirs = small(spin_answer(&text, &options)?)?;
    Ok(vec![(property, verdict(explore(&options)), theirs.verdict.into())])
}

#[test]
#[ignore = "needs spin"]
fn generated_programs_get_spins_verdicts_and_state_counts() {
    let seeds = std::env::var("SEEDS").unwrap_or("0..96".into());
    let (first, end) = seeds.split_once("..").expect("SEEDS is a range");
    let seeds: std::ops::Range<u64> = first.parse().unwrap()..end.parse().unwrap();
    let results: Vec<_> = seeds.into_par_iter().map(|seed| (seed, answers(seed))).collect();
    let (mut tally, mut differences) = (std::collections::BTreeMap::<_, usize>::new(), 0);
    for (seed, result) in &results {
        result.iter().flatten().for_each(|(subject, ours, theirs)| {
            *tally.entry((*subject, if *subject == "states" { "" } else { theirs })).or_default() += 1;
            if ours != theirs {
                println!("seed {seed}, {subject}: Spin says {theirs}, but {ours}\n{}", program(*seed).text);
                differences += 1;
            }
        });
        result.as_ref().err().iter().for_each(|log| println!("seed {seed} is left out: {}", log.trim()));
    }
    let compared = results.iter().filter(|(_, result)| result.is_ok()).count();
    println!("{compared} of {} programs were compared: {tally:?}", results.len());
    assert_eq!(differences, 0);
    assert!(compared * 4 >= results.len() * 3 && tally[&("states", "")] * 5 >= results.len());
}
