//! Models of several files: `--with` in each language, and `include`.

use crate::common::{Scratch, text, verdict_of};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const LOCK: &str = "const N = 2; process P[N]; var busy: [P] bool = false;
rule enter(p: P) when forall q: P | !busy[q] { busy[p] = true; }
rule leave(p: P) { busy[p] = false; }";
const ALONE: &str = "invariant alone: forall p, q: P | busy[p] && busy[q] -> p == q;";

fn run(folder: &Scratch, command: &str) -> Value {
    folder.json(&Vec::from_iter(command.split(' ')))
}

#[test]
fn with_adds_properties_in_every_language() {
    for (extension, design, claim, broken) in [
        ("proto", "var x: bool = false; rule set { x = true; }", "invariant off: !x;", "invariant: !y;"),
        (
            "m",
            "var x, cover: boolean; startstate x := false end; rule x := true; cover := true end -- no line end",
            "invariant \"off\" !x | !cover",
            "invariant \"off\" !y",
        ),
        (
            "cub",
            "var X : bool init () { X = False } transition set () { X := True }",
            "unsafe () { X = True }",
            "unsafe () { Y = True }",
        ),
        ("pml", "#define ON 1\nbit x; init { x = 1 }", "never { do :: x == ON -> break :: else od }", "never { y }"),
    ] {
        let (folder, command) = (Scratch::new(), format!("explore design.{extension} --deadlock off"));
        folder.write(&format!("design.{extension}"), design);
        assert_eq!(run(&folder, &command)["verdict"], "holds", "{extension}");
        let (name, command) = (format!("more.{extension}"), format!("{command} --with more.{extension}"));
        folder.write(&name, format!("\u{feff}\r\n\r\n{claim}"));
        let answer = run(&folder, &command);
        assert!(answer["cause"].as_str().is_some_and(|cause| cause.starts_with(&format!("{name}:3:"))), "{answer}");
        for mistake in [broken, "}", "`"] {
            folder.write(&name, format!("\n{mistake}"));
            let place = run(&folder, &command)["location"].take();
            assert_eq!((&place["file"], &place["line"]), (&json!(name), &json!(2)), "{mistake}");
        }
    }
}

#[test]
fn evidence_covers_every_file() {
    let folder = Scratch::new();
    folder.write("design/main.proto", "include \"parts/lock.proto\"; include \"./parts/../parts/lock.proto\";");
    folder.write("design/parts/lock.proto", LOCK);
    folder.write("claims.proto", ALONE);
    let answer = run(&folder, "prove design/main.proto --with claims.proto --with claims.proto --report page.html");
    assert_eq!(verdict_of(&answer, "alone"), "proved");
    assert_eq!(answer["sources"], json!(["design/main.proto", "claims.proto", "design/parts/lock.proto"]));
    let hash = Sha256::digest([&folder.read("design/main.proto"), ALONE, LOCK].concat());
    let hash: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(answer["sha256"], hash);
    assert!(folder.read("lemmas/main.ron").contains(&hash));
    assert!(folder.read("page.html").contains("with design/parts/lock.proto"));
    assert_eq!(run(&folder, "check design/main.proto lemmas/main.ron --with claims.proto")["verdict"], "proved");
    let converted = ["convert", "design/main.proto", "--with", "claims.proto", "--lemmas", "lemmas/main.ron"];
    assert!(text(&folder.run(&[&converted[..], &["--to", "murphi"]].concat()).stdout).contains("\"alone\""));

    folder.write("idle.proto", "invariant idle: forall p: P | !busy[p];");
    let answer = run(&folder, "prove design/main.proto --with idle.proto --report page.html");
    assert_eq!(
        (&answer["trace"][0]["file"], &answer["trace"][0]["line"]),
        (&json!("design/parts/lock.proto"), &json!(2))
    );
    assert!(folder.read("page.html").contains("design/parts/lock.proto:2:1"));
}

#[test]
fn mistakes_are_named_and_no_part_is_overwritten() {
    let folder = Scratch::new();
    folder.write("lock.proto", LOCK);
    folder.write("claims.proto", ALONE);
    folder.write("main.proto", "include \"lock.proto\";");
    folder.write("a.proto", "include \"b.proto\";");
    folder.write("b.proto", "\ninclude \"a.proto\";");
    folder.write("missing.proto", "include \"nowhere.proto\";");
    folder.write("import.proto", "import \"lock.proto\";\nvar x: bool = false;");
    (0..40).for_each(|at| folder.write(&format!("{at}.proto"), format!("include \"{}.proto\";", at + 1)));
    for (command, reason) in [
        ("a.proto", "b.proto:2:9: the files include each other: a.proto -> b.proto -> a.proto"),
        ("missing.proto", "missing.proto:1:9: cannot read nowhere.proto"),
        ("import.proto", "import.proto:1:1: there is no `import`"),
        ("0.proto", "nests deeper than the limit of 32"),
        ("lock.proto --with nowhere.proto", "cannot read nowhere.proto"),
        ("lock.proto --with claims.m", "not in the language of lock.proto"),
        ("lock.proto --with claims.proto --junit claims.proto", "uses for something else"),
        ("main.proto --junit lock.proto", "it is one of the model's files"),
        ("main.proto --lemmas lock.proto", "it is one of the model's files"),
    ] {
        let answer = run(&folder, command);
        assert!(answer["verdict"] == "error" && answer["reason"].as_str().unwrap().contains(reason), "{answer}");
    }
    assert_eq!((folder.read("lock.proto"), folder.read("claims.proto")), (LOCK.into(), ALONE.into()));
}

#[test]
fn include_is_still_a_name() {
    let folder = Scratch::new();
    folder.write("m.proto", "var include: bool = false; rule include { include = !include; }");
    assert_eq!(run(&folder, "explore m.proto")["states"], 2);
}
