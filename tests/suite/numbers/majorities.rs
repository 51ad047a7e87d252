//! Two proposals, which pass at thresholds near a half.

use super::{Tally, pick, read, search, seeds};
use fastrand::Rng;
use paramcheck::testing::Language;

fn threshold(random: &mut Rng) -> String {
    let (ayes, noes) = (pick(random, &["(count p: P | vote[p] == x)", "tally[x]"]), "(count p: P | vote[p] != x)");
    let forms = [
        "2 * Y > N",
        "2 * Y >= N",
        "Y > N / 2",
        "Y >= N / 2",
        "Y >= N / 2 + 1",
        "N / 2 < Y",
        "!(Y <= N / 2)",
        "Y >= (N + 1) / 2",
        "3 * Y > 2 * N",
        "3 * Y >= 2 * N",
        "3 * Y > N",
        "5 * Y > 2 * N",
        "2 * Z < N",
        "2 * Z <= N",
        "Y > N - Y",
        "2 * Y > N + 1",
        "2 * Y + 1 > N",
        "3 * Z < N",
        "3 * Z <= N",
        "3 * Z < 2 * N",
    ];
    pick(random, &forms).replace('Y', &ayes).replace('Z', noes)
}

fn model(random: &mut Rng) -> String {
    format!(
        "const N = 2; process P[N]; enum X {{ Nothing, A, B }}
        var vote: [P] X = Nothing; var tally: [X] 0..N = 0; var passed: [X] bool = false;
        rule cast(p: P, x: X) when x != Nothing && vote[p] == Nothing {{ vote[p] = x; tally[x] = tally[x] + 1; }}
        rule withdraw(p: P, x: X) when x != Nothing && vote[p] == x && {} {{ vote[p] = Nothing; tally[x] = tally[x] - 1; }}
        rule first(x: X) when x == A && {} {{ passed[x] = true; }}
        rule second(x: X) when x == B {{ if {} {{ passed[x] = true; }} }}
        invariant one: !(passed[A] && passed[B]);",
        pick(random, &["false", "false", "!passed[x]", "!passed[x]", "true"]),
        threshold(random),
        threshold(random),
    )
}

#[test]
fn what_is_proved_of_thresholds_holds() {
    let mut tally = Tally::default();
    for seed in seeds(24) {
        let text = model(&mut Rng::with_seed(seed));
        let broken = [1, 2, 3, 4, 5].map(|n| search(&read(&text, Language::Proto, n), 1_000).0);
        tally.add(read(&text, Language::Proto, 2), &broken, &text);
    }
    tally.require_variety();
}
