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

    /// The positions that the run passes in its first rounds.
    fn positions(&self, rounds: usize) -> Vec<usize> {
        std::iter::successors(Some(0), |&at| Some(self.after(at))).take(rounds * self.letters.len()).collect()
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
        for fairness in ["none", "weak", "strong"] {
            let answer = scratch.json(&["explore", "run.proto", "--deadlock", "off", "--fairness", fairness]);
            for (at, (formula, truths)) in formulas.iter().enumerate() {
                let expected = if truths[0] { "holds" } else { "violated" };
                assert_eq!(common::verdict_of(&answer, &format!("f{at}")), expected, "{formula} in\n{text}");
            }
        }
    }
}

/// Whether a pattern holds in a stretch of `[p, s, q, r]`. Only its first `counted` states ask for a response.
fn pattern_holds(pattern: &str, stretch: &[[bool; 4]], counted: usize) -> bool {
    let mut causes = (0..stretch.len().min(counted)).filter(|&at| stretch[at][0]);
    match pattern {
        "absence(p)" => stretch.iter().all(|state| !state[0]),
        "existence(p)" => stretch.iter().any(|state| state[0]),
        "universality(p)" => stretch.iter().all(|state| state[0]),
        "response(p, s)" => causes.all(|at| stretch[at..].iter().any(|state| state[1])),
        _ => causes.all(|at| stretch[..=at].iter().any(|state| state[1])),
    }
}

/// The stretches that a scope picks from a run which repeats after `period` states at most.
fn stretches<'r>(scope: &str, run: &'r [[bool; 4]], period: usize) -> Vec<&'r [[bool; 4]]> {
    let closed = |start: usize| run[start..].iter().position(|state| state[3]).map(|length| &run[start..][..length]);
    let starts = (0..period).filter(|&at| run[at][2]);
    match scope {
        "globally(" => vec![run],
        "before(r, " => closed(0).into_iter().collect(),
        "after(q, " => starts.take(1).map(|start| &run[start..]).collect(),
        "between(q, r, " => starts.filter(|&at| !run[at][3]).filter_map(closed).collect(),
        _ => starts.filter(|&at| !run[at][3]).map(|start| closed(start).unwrap_or(&run[start..])).collect(),
    }
}

#[test]
fn each_pattern_in_each_scope_means_what_the_manual_says() {
    let patterns = ["absence(p)", "existence(p)", "universality(p)", "response(p, s)", "precedence(s, p)"];
    let scopes = ["globally(", "before(r, ", "after(q, ", "between(q, r, ", "after_until(q, r, "];
    let cases = Vec::from_iter(scopes.iter().flat_map(|scope| patterns.map(|pattern| (*scope, pattern))));
    let mut seen = std::collections::BTreeSet::new();
    for seed in 0..120 {
        let mut random = Rng::with_seed(seed);
        let (last, odds) = (random.usize(..6), [(); 4].map(|()| random.u8(1..5)));
        let states = Vec::from_iter((0..=last).map(|_| odds.map(|odds| random.u8(..5) < odds)));
        let run = Run { letters: vec![[false; 2]; last + 1], back: random.usize(..=last) };
        let mut text = String::from("var at: 0..5; var p, s, q, r: bool;\n");
        for (at, state) in states.iter().enumerate() {
            let values = ["p", "s", "q", "r"].iter().zip(state).map(|(name, value)| format!("{name} = {value}; "));
            text += &format!("fn go{at}() {{ at = {at}; {}}}\n", values.collect::<String>());
        }
        text.extend((0..=last).map(|at| format!("rule r{at} when at == {at} {{ go{}(); }}\n", run.after(at))));
        text += "init { go0(); }\n";
        text.extend(cases.iter().enumerate().map(|(at, (scope, it))| format!("temporal f{at}: {scope}{it});\n")));
        let scratch = common::Scratch::new();
        scratch.write("run.proto", &text);
        let answer = scratch.json(&["explore", "run.proto", "--deadlock", "off"]);
        let unrolled = Vec::from_iter(run.positions(4).into_iter().map(|at| states[at]));
        for (at, (scope, pattern)) in cases.iter().enumerate() {
            let holds = stretches(scope, &unrolled, last + 1).iter().all(|it| pattern_holds(pattern, it, last + 1));
            let expected = if holds { "holds" } else { "violated" };
            assert_eq!(common::verdict_of(&answer, &format!("f{at}")), expected, "f{at} in\n{text}");
            seen.insert((at, holds));
        }
    }
    assert_eq!(seen.len(), 2 * cases.len());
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
