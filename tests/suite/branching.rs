//! CTL and fairness on generated graphs, against an evaluation that tries every set of steps as a cycle.

use crate::common::{Scratch, verdict_of};
use fastrand::Rng;

const STATES: usize = 5;
const ALL: States = (1 << STATES) - 1;

/// One bit for each state.
type States = u8;

#[derive(Clone, Copy)]
struct Step {
    from: usize,
    to: usize,
    rule: usize,
}

struct Graph {
    steps: Vec<Step>,
    /// The sets of states that a fair run can pass, each of them for ever.
    cycles: Vec<States>,
}

fn before(steps: &[Step], targets: States) -> States {
    steps.iter().filter(|step| targets >> step.to & 1 == 1).fold(0, |all, step| all | 1 << step.from)
}

fn until(steps: &[Step], meanwhile: States, goals: States) -> States {
    (0..STATES).fold(goals, |found, _| found | meanwhile & before(steps, found))
}

impl Graph {
    fn new(mut steps: Vec<Step>, fairness: &str) -> Self {
        let stuck = ALL & !before(&steps, ALL);
        steps.extend((0..STATES).filter(|at| stuck >> at & 1 == 1).map(|at| Step { from: at, to: at, rule: 3 + at }));
        let cycles = (1..1u32 << steps.len()).filter_map(|picked| {
            let taken = Vec::from_iter((0..steps.len()).filter(|at| picked >> at & 1 == 1).map(|at| steps[at]));
            let states = taken.iter().fold(0, |all, step| all | 1 << step.from | 1 << step.to);
            let is_cycle = taken.iter().all(|step| before(&taken, until(&taken, ALL, 1 << step.from)) == states);
            let is_fair = (0..3).all(|rule| {
                let own = Vec::from_iter(steps.iter().copied().filter(|step| step.rule == rule));
                let enabled = before(&own, ALL) & states;
                let is_owed = fairness == "weak" && enabled == states || fairness == "strong" && enabled != 0;
                !is_owed || taken.iter().any(|step| step.rule == rule)
            });
            (is_cycle && is_fair).then_some(states)
        });
        Graph { cycles: cycles.collect(), steps }
    }

    fn always(&self, within: States) -> States {
        until(&self.steps, within, self.cycles.iter().filter(|&&it| it & !within == 0).fold(0, |all, it| all | it))
    }

    /// A formula of CTL, and where it holds.
    fn formula(&self, depth: u32, random: &mut Rng) -> (String, States) {
        if depth == 0 {
            let states = random.u8(1..ALL);
            let tests = (0..STATES).filter(|at| states >> at & 1 == 1).map(|at| format!("at == {at}"));
            return (format!("({})", Vec::from_iter(tests).join(" || ")), states);
        }
        let ((f, x), (g, y)) = (self.formula(depth - 1, random), self.formula(random.u32(..depth), random));
        let (steps, not) = (&self.steps[..], |states: States| ALL & !states);
        match random.u8(..11) {
            0 => (format!("!{f}"), not(x)),
            1 => (format!("({f} && {g})"), x & y),
            2 => (format!("({f} -> {g})"), not(x) | y),
            3 => (format!("EX({f})"), before(steps, x)),
            4 => (format!("AX({f})"), not(before(steps, not(x)))),
            5 => (format!("EF({f})"), until(steps, ALL, x)),
            6 => (format!("AG({f})"), not(until(steps, ALL, not(x)))),
            7 => (format!("EG({f})"), self.always(x)),
            8 => (format!("AF({f})"), not(self.always(not(x)))),
            9 => (format!("EU({f}, {g})"), until(steps, x, y)),
            _ => (format!("AU({f}, {g})"), not(until(steps, not(y), not(x | y)) | self.always(not(y)))),
        }
    }

    /// That a condition holds again and again, in LTL, and from where every fair run satisfies that.
    fn recurrence(&self, random: &mut Rng) -> (String, States) {
        let (f, x) = self.formula(0, random);
        (format!("always(eventually{f})"), ALL & !until(&self.steps, ALL, self.always(ALL & !x)))
    }
}

/// The graph as a model that starts in states 0 and 1.
fn model(steps: &[Step]) -> String {
    let rule = |rule: usize| {
        let cases = steps.iter().filter(|step| step.rule == rule);
        let cases: String = cases.map(|step| format!(" || at == {} && to == {}", step.from, step.to)).collect();
        format!("rule r{rule} {{ choose to: 0..4 | false{cases}; at = to; }}\n")
    };
    format!("var at: 0..4;\ninit(first: 0..1) {{ at = first; }}\n{}", (0..3).map(rule).collect::<String>())
}

#[test]
fn formulas_hold_just_where_direct_evaluation_says() {
    let (mut violated, mut witnesses) = (0, 0);
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let step = |_| Step { from: random.usize(..STATES), to: random.usize(..STATES), rule: random.usize(..3) };
        let steps = Vec::from_iter((0..6 + seed % 5).map(step));
        for fairness in ["none", "weak", "strong"] {
            let (graph, mut text, scratch) = (Graph::new(steps.clone(), fairness), model(&steps), Scratch::new());
            let formula =
                |at: u32| if at < 8 { graph.recurrence(&mut random) } else { graph.formula(1 + at % 3, &mut random) };
            let formulas = Vec::from_iter((0..48).map(formula));
            text.extend(formulas.iter().enumerate().map(|(at, (formula, _))| format!("temporal f{at}: {formula};\n")));
            scratch.write("graph.proto", &text);
            let answer = scratch.json(&["explore", "graph.proto", "--deadlock", "off", "--fairness", fairness]);
            for (at, (formula, states)) in formulas.iter().enumerate() {
                let (name, expected) = (format!("f{at}"), if states & 3 == 3 { "holds" } else { "violated" });
                assert_eq!(verdict_of(&answer, &name), expected, "{formula} under {fairness} in\n{text}");
                let is_shown = answer["witnesses"].as_array().into_iter().flatten().any(|it| it["property"] == name);
                assert!(is_shown || expected == "violated" || !formula.starts_with('E'), "no witness of {formula}");
                violated += usize::from(expected == "violated");
                witnesses += usize::from(is_shown);
            }
        }
    }
    assert!(violated > 1_000 && witnesses > 500, "{violated} violated, {witnesses} witnesses");
}
