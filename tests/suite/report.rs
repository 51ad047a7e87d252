//! The contents of `--junit` and `--report` files.

use crate::common::{Scratch, repository, text};

const MARKUP: &str = "<b>&\u{1b}[31m</style>";

fn page(arguments: &[&str]) -> String {
    let folder = Scratch::new();
    folder.json(&[arguments, &["--report", "page.html"]].concat());
    folder.read("page.html")
}

fn lanes(page: &str) -> Vec<&str> {
    let header = page.split_once("row lanes\">").unwrap().1.split_once("</div>").unwrap().0;
    header.split("<b>").filter_map(|lane| lane.strip_suffix("</b>")).collect()
}

#[test]
fn junit_has_a_case_for_each_property_and_for_each_other_failure() {
    let folder = Scratch::new();
    folder.write("typo.proto", "var x: bool = y;");
    folder.json(&[
        &repository("tests/models/signoff/msi.proto"),
        "typo.proto",
        "-D",
        "HASTY=true",
        "--junit",
        "junit.xml",
    ]);
    let xml = folder.read("junit.xml");
    let case = |name: &str| xml.split("<testcase ").find(|case| case.starts_with(&format!("name=\"{name}\""))).unwrap();
    assert!(case("coherent").contains("<failure") && case("coherent").contains("invalidate(c = "), "{xml}");
    assert!(!case("requests_only").contains("<failure") && !case("requests_only").contains("<error"));
    assert!(case("prove").contains("<error") && case("prove").contains("typo.proto"));
    assert!(xml.contains("failures=\"1\" errors=\"1\""), "{xml}");
}

#[test]
fn a_proof_shows_its_scope_lemmas_coverage_and_convergence() {
    let page = page(&[&repository("tests/models/signoff/msi.proto"), "--engine", "views"]);
    for part in ["<th>scope</th>", "<h2>Rule coverage</h2>", "<h2>Convergence</h2>", "Round 1"] {
        assert!(page.contains(part), "the page lacks {part}");
    }
    let lemmas = page.split_once("class=\"lemmas\"").unwrap().1.split_once("</table>").unwrap().0;
    assert!(lemmas.contains("listed[") && lemmas.contains("receive"), "{lemmas}");
    assert!(!["<script", "http:", "https:", "src=", "url(", "@import"].iter().any(|outside| page.contains(outside)));
}

#[test]
fn a_chart_has_a_lane_for_each_process_and_channel() {
    let page = page(&["explore", &repository("tests/models/signoff/mailbox.proto"), "--deadlock", "off"]);
    assert_eq!(lanes(&page), ["Client_1", "requests", "Client_2"]);
    assert_eq!(page.matches("type=\"radio\"").count(), 7);
    // Each client sends to the channel and is answered from it.
    assert_eq!([page.matches("\"arrow right\"").count(), page.matches("\"arrow left\"").count()], [2, 2]);
}

#[test]
fn promela_processes_and_channels_get_lanes() {
    let folder = Scratch::new();
    folder.write(
        "ping.pml",
        "chan wire = [1] of {byte};
         active proctype sender() { wire!7 }
         active proctype receiver() { byte got; wire?got; got > 0; assert(got == 8) }",
    );
    let page = page(&["explore", folder.path("ping.pml").to_str().unwrap()]);
    let lanes = lanes(&page);
    assert!(lanes.len() == 3 && lanes[1] == "wire", "{lanes:?}");
    assert!(["sender", "receiver"].iter().all(|process| lanes.iter().any(|lane| lane.contains(process))), "{lanes:?}");
    assert_eq!(page.matches("class=\"arrow ").count(), 2);
}

#[test]
fn the_models_text_stays_text() {
    let folder = Scratch::new();
    folder.write(
        "odd.proto",
        format!("var x: bool = false; rule \"{MARKUP}\" {{ x = true; }} invariant \"{MARKUP}\": !x;"),
    );
    let command = ["explore", "odd.proto", "--junit", "junit.xml", "--report", "page.html"];
    assert_eq!(folder.json(&command)["trace"][0]["rule"], MARKUP);
    let printed = text(&folder.command(&command).env("CLICOLOR_FORCE", "1").output().unwrap().stdout);
    assert!(printed.contains("<b>&\\u{1b}[31m</style>") && !printed.contains(MARKUP));
    assert_eq!(folder.read("page.html").matches("</style>").count(), 1);
    assert!(!folder.read("junit.xml").contains("<b>") && !folder.read("junit.xml").contains('\u{1b}'));
}
