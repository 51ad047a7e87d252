//! The directory protocol and its lemma file, each with a part taken out or changed.

use crate::common::{Scratch, repository};

fn files() -> [String; 2] {
    ["protocols/directory.proto", "lemmas/directory.ron"].map(|path| std::fs::read_to_string(repository(path)).unwrap())
}

#[test]
fn each_deletion_that_makes_a_bug_is_refuted_and_breaks_the_lemmas() {
    let ([model, lemmas], folder, mut bugs) = (files(), Scratch::new(), 0);
    folder.write("right.ron", lemmas);
    // What is left must not fail for want of progress before it fails in earnest.
    let lines: Vec<_> = model.lines().filter(|line| !line.starts_with("liveness")).collect();
    let is_statement = |line: &str| line.starts_with(' ') && line.ends_with(';') && !line.trim().starts_with("let ");
    for at in (0..lines.len()).filter(|&at| is_statement(lines[at])) {
        folder.write("mutant.proto", [&lines[..at], &lines[at + 1..]].concat().join("\n"));
        let found = folder.json(&["explore", "mutant.proto", "-n", "3", "--deadlock", "off"]);
        if found["verdict"] == "holds" {
            continue;
        }
        bugs += 1;
        let (context, property) = (format!("without `{}`", lines[at].trim()), found["property"].as_str().unwrap());
        let answer = folder.json(&["prove", "mutant.proto", "--property", property]);
        assert!(answer["verdict"] == "violated" && answer["n"].as_u64() <= Some(3), "{context}: {answer}");
        let answer = folder.json(&["check", "mutant.proto", "right.ron", "--property", property]);
        assert_eq!(answer["verdict"], "rejected", "{context}: {answer}");
    }
    assert!(bugs >= 20, "only {bugs} deletions make a bug");
}

#[test]
fn a_layout_that_was_edited_is_not_trusted() {
    let ([model, lemmas], folder) = (files(), Scratch::new());
    folder.write("directory.proto", model);
    for (from, to) in [
        ("\"kind\": Is(\"InvAck\")", "\"kind\": Is(\"Recall\")"),
        ("\"kind\": Is(\"InvAck\")", "\"kind\": Is(\"Nothing\")"),
        ("\"kind\": Is(\"Writeback\")", "\"kind\": Is(\"Writeback\"), \"data\": Undefined"),
        ("\"src\": Key", "\"src\": Same(\"src\")"),
        ("\"#1\": Key", "\"#1\": Any"),
        ("copies: 1", "copies: 0"),
        ("copies: 1", "copies: 255"),
        ("waits: false", "waits: true"),
        ("place: \"net[]\"", "place: \"owner\""),
        ("inbox: None", "inbox: Some((place: \"cache[]\", indices: [\"#1\"]))"),
        ("order: []", "order: [(first: \"Inv\", second: \"Recall\", always: true)]"),
        ("bases: (0, 0)", "bases: (1, 1)"),
        ("bases: (0, 0)", "bases: (-128, 127)"),
        ("shares: (0, 1)", "shares: (-1, 0)"),
        ("shares: (0, 1)", "shares: (-128, 127)"),
        ("witnesses: {}", "witnesses: {\"reply\": \"client\"}"),
    ] {
        assert!(lemmas.contains(from), "{from}");
        folder.write("edited.ron", lemmas.replacen(from, to, 1));
        let answer = folder.json(&["check", "directory.proto", "edited.ron"]);
        assert!(answer["verdict"] == "rejected" || answer["verdict"] == "unknown", "{to}: {answer}");
    }
}
