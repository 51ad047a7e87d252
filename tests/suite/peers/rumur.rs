//! Verdicts, and counts of states and of orbits, on generated models, beside Rumur's.

use crate::common::{Scratch, text};
use crate::random_murphi::{self, Dialect};
use rayon::prelude::*;
use std::process::{Command, Output};

fn run(scratch: &Scratch, program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Output {
    Command::new(program).args(arguments.split_whitespace()).current_dir(scratch.path("")).output().unwrap()
}

/// Returns whether the model holds.
fn compare(seed: u64) -> bool {
    let (scratch, model) = (Scratch::new(), random_murphi::model(seed, Dialect::Rumur));
    // paramcheck uses no symmetry in a model whose rules call a recursive function.
    let recurses = model.contains("sum(count)");
    let (ours, theirs) = if seed.is_multiple_of(2) || recurses { ("off", "off") } else { ("on", "exhaustive") };
    scratch.write("model.m", &model);
    let flags =
        format!("--threads 1 --deadlock-detection off --symmetry-reduction {theirs} --output verifier.c model.m");
    for (program, arguments) in [("rumur", &*flags), ("cc", "-std=c11 -march=native -o verifier verifier.c -lpthread")]
    {
        let built = run(&scratch, program, arguments);
        assert!(built.status.success(), "seed {seed}:\n{model}{}", text(&built.stderr));
    }
    let printed = text(&run(&scratch, scratch.path("verifier"), "").stdout);
    let (report, _) = printed.rsplit_once(" states,").unwrap_or_else(|| panic!("seed {seed}:\n{model}{printed}"));
    let holds = report.contains("No error found");
    let answer = scratch.json(&["explore", "model.m", "--deadlock", "off", "--symmetry", ours]);
    assert_eq!(answer["verdict"], if holds { "holds" } else { "violated" }, "seed {seed}:\n{model}{printed}");
    if holds {
        assert_eq!(Some(&*answer["states"].to_string()), report.split_whitespace().last(), "seed {seed}:\n{model}");
    }
    holds
}

#[test]
#[ignore = "needs rumur"]
fn rumur_gives_the_same_verdicts_and_counts() {
    let seeds = std::env::var("SEEDS").map_or(36, |seeds| seeds.parse().unwrap());
    let holding = (0..seeds).into_par_iter().filter(|&seed| compare(seed)).count() as u64;
    assert!(
        (seeds / 5..seeds * 4 / 5).contains(&holding),
        "{holding} of {seeds} hold, so one verdict is hardly tested"
    );
}
