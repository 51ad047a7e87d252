//! Temporal properties on generated models that have one run, whose answers are therefore known.

use crate::common;
use fastrand::Rng;

/// A run: the truth of `a` and `b` at each position, and where it goes on after the last.
struct Run {
    letters: Vec<[bool; 2]>,
    back: usize,
}

impl Run {
    fn after(&self, at: usize) -> usize {
        if at + 1 < self.letters.len() { at + 1 } else { self.back }
    }

    /// For each position, whether `meanwhile` holds until `goal` does.
    fn until(&self, meanwhile: &[bool], goal: &[bool]) -> Vec<bool> {
        let from = |start| std::iter::successors(Some(start), |&at| Some(self.after(at))).take(self.letters.len());
        (0..goal.len())
            .map(|start| from(start).find(|&at| goal[at] || !meanwhile[at]).is_some_and(|at| goal[at]))
            .collect()
    }

    /// A formula, and whether it holds from each position.
    fn formula(&self, depth: u32, random: &mut Rng) -> (String, Vec<bool>) {
        if depth == 0 {
            let letter = random.usize(..2);
            return (["a[at]", "b[at]"][letter].into(), self.letters.iter().map(|both| both[letter]).collect());
        }
        let ((f, x), (g, y)) = (self.formula(depth - 1, random), self.formula(random.u32(..depth), random));
        let not = |truths: &[bool]| truths.iter().map(|holds| !holds).collect::<Vec<_>>();
        let (all, each) = (vec![true; x.len()], 0..x.len());
        match random.u8(..8) {
            0 => (format!("!({f})"), not(&x)),
            1 => (format!("({f} && {g})"), each.map(|at| x[at] && y[at]).collect()),
            2 => (format!("({f} || {g})"), each.map(|at| x[at] || y[at]).collect()),
            3 => (format!("next({f})"), each.map(|at| x[self.after(at)]).collect()),
            4 => (format!("eventually({f})"), self.until(&all, &x)),
            5 => (format!("always({f})"), not(&self.until(&all, &not(&x)))),
            6 => (format!("until({f}, {g})"), self.until(&x, &y)),
            _ => (format!("release({f}, {g})"), not(&self.until(&not(&x), &not(&y)))),
        }
    }
}

#[test]
fn a_formula_holds_just_when_the_only_run_satisfies_it() {
    for seed in 0..20 {
        let mut random = Rng::with_seed(seed);
        let last = random.usize(1..7);
        let run =
            Run { letters: (0..=last).map(|_| [random.bool(), random.bool()]).collect(), back: random.usize(..=last) };
        let row =
            |letter: usize| run.letters.iter().map(|both| both[letter].to_string()).collect::<Vec<_>>().join(", ");
        let mut text = format!("var at: 0..{last} = 0;\nrule step when at < {last} {{ at = at + 1; }}\n");
        text += &format!("var a: [0..{last}] bool = {{{}}};\nvar b: [0..{last}] bool = {{{}}};\n", row(0), row(1));
        // Without this rule the run stops, and its last state repeats.
        if run.back < last {
            text += &format!("rule back when at == {last} {{ at = {}; }}\n", run.back);
        }
        let formulas: Vec<_> = (0..40).map(|_| run.formula(4, &mut random)).collect();
        text.extend(formulas.iter().enumerate().map(|(at, (formula, _))| format!("temporal f{at}: {formula};\n")));
        let scratch = common::Scratch::new();
        scratch.write("run.proto", &text);
        for fairness in ["none", "weak"] {
            let answer = scratch.json(&["explore", "run.proto", "--deadlock", "off", "--fairness", fairness]);
            for (at, (formula, truths)) in formulas.iter().enumerate() {
                let expected = if truths[0] { "holds" } else { "violated" };
                assert_eq!(common::verdict_of(&answer, &format!("f{at}")), expected, "{formula} in\n{text}");
            }
        }
    }
}

#[test]
fn a_queue_ends_starvation() {
    let model = common::repository("protocols/starvation.proto");
    let racing = common::json(&["explore", &model, "--fairness", "weak"]);
    assert_eq!(common::verdict_of(&racing, "progress"), "holds");
    assert_eq!(common::verdict_of(&racing, "no_starvation"), "violated");
    assert!(racing["loop"].as_u64().unwrap() < racing["trace"].as_array().unwrap().len() as u64);
    assert_eq!(
        common::json(&["explore", &model, "--fairness", "weak", "-D", "QUEUED=true", "-n", "3"])["verdict"],
        "holds"
    );
}
