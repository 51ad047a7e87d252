//! Random arithmetic on unbounded integers, alone and in arrays over one and two processes.

use super::{Tally, pick, read, search, seeds};
use fastrand::Rng;
use paramcheck::testing::Language;

fn place(random: &mut Rng) -> String {
    pick(random, &["g", "g", "h", "a[p]", "a[p]", "a[q]", "m[p, q]", "m[q, p]"])
}

fn number(random: &mut Rng) -> String {
    match random.u8(..12) {
        0..=1 => random.i8(-1..3).to_string(),
        2..=5 => place(random),
        6..=8 => format!("{} {}", place(random), pick(random, &["+ 1", "+ 1", "- 1", "+ 2"])),
        9 => format!("{} {} {}", place(random), pick(random, &["+", "-"]), place(random)),
        10 => format!("(up[q] ? {} : {})", place(random), number(random)),
        _ => format!("{} * {}", random.i8(-1..3), place(random)),
    }
}

fn test(random: &mut Rng) -> String {
    format!("{} {} {}", place(random), pick(random, &["<", "<=", "<=", "==", "!=", ">", ">=", ">="]), number(random))
}

fn statement(random: &mut Rng) -> String {
    match random.u8(..9) {
        0..=3 => format!("{} = {};", place(random), number(random)),
        4 => format!("if {} {{ {} }} else {{ up[p] = !up[p]; }}", test(random), statement(random)),
        5 => format!(
            "for r: P | up[r] {{ {} = {}; }}",
            pick(random, &["a[r]", "m[p, r]"]),
            pick(random, &["g", "h + 1", "0"])
        ),
        6 => format!("{{ let old = {}; {} {} = old; }}", number(random), statement(random), place(random)),
        7 => "for r: P { a[r] = a[r] + 1; }".into(),
        8 if random.bool() => {
            format!("for r: P | up[r] {{ if a[r] {} g {{ g = a[r]; }} }}", pick(random, &["<", ">", ">="]))
        }
        _ => "up[p] = true;".into(),
    }
}

fn model(random: &mut Rng) -> String {
    let mut text = format!(
        "const N = 2; process P[N]; var up: [P] bool = false;
        var g: int = {}; var h: int = 1; var a: [P] int = 0; var m: [P, P] int = 0;\n",
        random.u8(..2)
    );
    for rule in 0..random.u8(2..4) {
        let guard = [
            pick(random, &["true", "p != q", "p != q", "!up[p]"]),
            if random.bool() { test(random) } else { "true".into() },
        ];
        let body: String = (0..random.u8(1..3)).map(|_| statement(random)).collect();
        text += &format!("rule r{rule}(p, q: P) when {} {{ {body} }}\n", guard.join(" && "));
    }
    for claim in 0..3 {
        text += &format!(
            "invariant i{claim}: forall p, q: P | {} -> {};\n",
            pick(random, &["up[p]", "up[p]", "p != q"]),
            test(random)
        );
    }
    text
}

#[test]
fn what_is_proved_of_integers_holds() {
    let mut tally = Tally::default();
    for seed in seeds(10) {
        let text = model(&mut Rng::with_seed(seed));
        let broken = [1, 2, 3].map(|n| search(&read(&text, Language::Proto, n), 300).0);
        tally.add(read(&text, Language::Proto, 2), &broken, &text);
    }
    tally.require_variety();
}
