//! Lemmas that count processes: against `explore`, and with corrupted evidence.

use crate::common::{Scratch, text};

/// Pairs form and part, and a broadcast moves them on. Each guard is an error where the pair is not whole.
pub const PAIRS: &str = "const N = 2; process Pid[N];
var paired: [Pid] bool = false; var called: [Pid] bool = false;
var phase: enum { Open, Formed, Calling } = Open;
rule form(p, q: Pid) when phase == Open && p != q { paired[p] = true; paired[q] = true; phase = Formed; }
rule call when phase == Formed { for p: Pid { called[p] = paired[p]; paired[p] = false; } phase = Calling; }
rule part(p: Pid) when phase == Calling && called[p] {
    assert has_partner: exists q: Pid | q != p && called[q];
    for q: Pid { called[q] = false; }
    phase = Open;
}
";

#[test]
fn two_witnesses_are_found_saved_and_rechecked() {
    let scratch = Scratch::new();
    scratch.write("pairs.proto", PAIRS);
    let output = text(&scratch.run(&["prove", "pairs.proto"]).stdout);
    assert!(output.contains("exists p, q: Pid | p != q && paired[p] && paired[q]"), "{output}");
    assert!(scratch.read("lemmas/pairs.ron").contains("Counts("));
    assert_eq!(scratch.json(&["check", "pairs.proto", "lemmas/pairs.ron"])["verdict"], "proved");
}

#[test]
fn a_corrupted_count_is_rejected() {
    let check = |model: &str, formed: &str, calling: &str| {
        let scratch = Scratch::new();
        scratch.write("pairs.proto", model);
        let lemma = |phase: &str, case: &str| format!(r#"Counts([], [Is("phase", "{phase}")], "p", [{case}])"#);
        scratch.write(
            "pairs.ron",
            format!("(format: 2, lemmas: [{}, {}])", lemma("Formed", formed), lemma("Calling", calling)),
        );
        scratch.json(&["check", "pairs.proto", "pairs.ron"])
    };
    let case = |count: u8, variable: &str| format!(r#"({count}, [Is("{variable}[p]", "true")])"#);
    let (paired, called) = (case(2, "paired"), case(2, "called"));
    assert_eq!(check(PAIRS, &paired, &called)["verdict"], "proved");
    let leaves = format!("{PAIRS}rule leave(p: Pid) {{ paired[p] = false; }}");
    let is_pointed_at = format!(
        "{PAIRS}var last: Pid; rule pick(p: Pid) {{ last = p; }} rule expel when last != null {{ called[last] = false; }}"
    );
    for answer in [
        check(PAIRS, &case(1, "paired"), &called),
        check(PAIRS, &paired, &case(1, "called")),
        check(PAIRS, &called, &called),
        check(PAIRS, &case(3, "paired"), &called),
        check(PAIRS, &case(0, "paired"), &called),
        check(PAIRS, r#"(2, [Is("phase", "Formed")])"#, &called),
        check(PAIRS, "", &called),
        check(&PAIRS.replace(" && p != q {", " {"), &paired, &called),
        check(&PAIRS.replace("called[p] = paired[p]", "called[p] = !paired[p]"), &paired, &called),
        check(&leaves, &paired, &called),
        check(&is_pointed_at, &paired, &called),
    ] {
        assert_eq!(answer["verdict"], "rejected", "{answer}");
    }
}

/// Processes change colour alone, in pairs, through a pointer or all at once, and a claim says that some have one.
fn generated(random: &mut fastrand::Rng) -> String {
    let mut text = "const N = 2; process Pid[N]; enum Colour { A, B, C }
        var colour: [Pid] Colour = A; var last: Pid; var phase: 0..2 = 0;\n"
        .to_string();
    let mut given = 'A';
    for at in 0..4 {
        let [from, to] = [if random.u8(..3) > 0 { given } else { random.char('A'..='C') }, random.char('B'..='C')];
        let (guard, effect) = match random.u8(..if at == 0 { 2 } else { 6 }) {
            0 => (format!("colour[p] == {from}"), format!("colour[p] = {to}; last = p;")),
            1 => (format!("p != q && colour[p] == {from}"), format!("colour[p] = {to}; colour[q] = {to};")),
            2 => ("last != null".into(), format!("colour[last] = {to};")),
            3 => ("true".into(), format!("for r: Pid {{ if colour[r] == {from} {{ colour[r] = {to}; }} }}")),
            4 => (format!("(exists r: Pid | r != p && colour[r] == {from})"), "colour[p] = A;".into()),
            _ => (format!("(forall r: Pid | r == p || colour[r] != {from})"), format!("colour[p] = {to};")),
        };
        let (before, after) = if at < 2 { (at, at + 1) } else { (random.u8(1..=2), random.u8(..=2)) };
        text += &format!("rule r{at}(p, q: Pid) when phase == {before} && {guard} {{ {effect} phase = {after}; }}\n");
        given = if at < 2 { to } else { given };
    }
    let some = if random.u8(..3) > 0 { "p: Pid |" } else { "p, q: Pid | p != q && colour[q] != A &&" };
    let colour = if random.bool() { format!("== {given}") } else { "!= A".into() };
    text + &format!("invariant some: phase == 2 -> exists {some} colour[p] {colour};\n")
}

#[test]
fn generated_claims_and_their_lemmas_hold_where_they_are_proved() {
    let (mut random, mut counted, mut broken) = (fastrand::Rng::with_seed(14), 0, 0);
    for _ in 0..80 {
        let (scratch, model) = (Scratch::new(), generated(&mut random));
        scratch.write("model.proto", &model);
        let holds = |n: u8| {
            scratch.json(&["explore", "model.proto", "--deadlock", "off", "-n", &n.to_string()])["verdict"] == "holds"
        };
        let output = text(&scratch.run(&["prove", "model.proto", "--show-lemmas", "--timeout", "0.5"]).stdout);
        broken += usize::from(output.contains("\nviolated: "));
        if output.lines().any(|line| line.starts_with("proved: ")) {
            let lemmas = output
                .lines()
                .take_while(|line| !line.starts_with("proved: "))
                .filter_map(|line| line.strip_prefix("  "));
            let claims = lemmas.enumerate().map(|(at, lemma)| format!("invariant lemma_{at}: {lemma};\n"));
            scratch.write("model.proto", model.clone() + &claims.collect::<String>());
            assert!((1..=4).all(holds), "{output}\n{model}");
            counted += usize::from(scratch.read("lemmas/model.ron").contains("Counts("));
        }
    }
    assert!(counted >= 10 && broken >= 10, "{counted} {broken}");
}

#[test]
fn a_malformed_saved_count_is_no_guess() {
    for case in [r#"(2, [Is("phase", "Formed")])"#, r#"(200, [Is("paired[p]", "true")])"#] {
        let scratch = Scratch::new();
        scratch.write("pairs.proto", PAIRS);
        scratch.write("pairs.ron", format!(r#"(format: 2, lemmas: [Counts([], [], "p", [{case}])])"#));
        let answer = scratch.json(&["prove", "pairs.proto", "--lemmas", "pairs.ron"]);
        assert!(answer["verdict"] == "proved" && answer["notes"].to_string().contains("0 of the 0"), "{answer}");
    }
}

#[test]
fn a_count_for_each_owner_is_of_that_owner_alone() {
    let model = "const N = 2; process Pid[N]; var busy: [Pid] bool = false; var awaits: [Pid, Pid] bool = false;
        rule ask(p, q: Pid) when !busy[p] && p != q { busy[p] = true; awaits[p, q] = true; }
        rule hear(p, q: Pid) when awaits[p, q] { awaits[p, q] = false; busy[p] = exists r: Pid | awaits[p, r]; }
        invariant waits: forall p: Pid | busy[p] -> exists q: Pid | awaits[p, q];";
    let scratch = Scratch::new();
    scratch.write("model.proto", model);
    assert_eq!(scratch.json(&["prove", "model.proto"])["verdict"], "proved");
    let found = scratch.read("lemmas/model.ron");
    assert!(found.contains("busy[p] -> exists q: Pid | awaits[p][q]") && found.contains("Counts("), "{found}");
    let check = |model: &str, lemmas: &str| {
        scratch.write("model.proto", model);
        scratch.write("model.ron", lemmas);
        scratch.json(&["check", "model.proto", "model.ron"])["verdict"].clone()
    };
    assert_eq!(check(model, &found), "proved");
    assert_eq!(check(model, &found.replace("awaits[p][q]", "awaits[q][p]")), "rejected");
    assert_eq!(check(&model.replace("awaits[p, q] = true", "awaits[q, p] = true"), &found), "rejected");
    assert_eq!(
        check(&model.replace("awaits[p, q] = false", "awaits[p, q] = false; awaits[q, p] = false"), &found),
        "rejected"
    );
}
