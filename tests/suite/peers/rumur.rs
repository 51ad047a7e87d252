//! Counts of states and of orbits on generated models, beside Rumur's.

use crate::common::{Scratch, text};
use crate::random_murphi::{self, Dialect};
use rayon::prelude::*;
use std::process::Command;

fn run(scratch: &Scratch, program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> String {
    let output =
        Command::new(program).args(arguments.split_whitespace()).current_dir(scratch.path("")).output().unwrap();
    assert!(output.status.success(), "{}{}{}", scratch.read("model.m"), text(&output.stdout), text(&output.stderr));
    text(&output.stdout)
}

#[test]
#[ignore = "needs rumur"]
fn rumur_counts_the_same_states() {
    (0..12).into_par_iter().for_each(|seed| {
        let (scratch, model) = (Scratch::new(), random_murphi::model(seed, Dialect::Portable));
        let (ours, theirs) = if seed % 2 == 0 { ("off", "off") } else { ("on", "exhaustive") };
        scratch.write("model.m", &model);
        let flags = format!("--threads 1 --deadlock-detection off --symmetry-reduction {theirs}");
        run(&scratch, "rumur", &format!("{flags} --output verifier.c model.m"));
        run(&scratch, "cc", "-std=c11 -march=native -o verifier verifier.c -lpthread");
        let printed = run(&scratch, scratch.path("verifier"), "");
        let states = printed.rsplit_once(" states,").and_then(|(before, _)| before.split_whitespace().last());
        let answer = scratch.json(&["explore", "model.m", "--deadlock", "off", "--symmetry", ours]);
        assert_eq!(answer["verdict"], "holds", "seed {seed}:{model}");
        assert_eq!(Some(&*answer["states"].to_string()), states, "seed {seed}:{model}");
    });
}
