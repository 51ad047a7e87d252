//! The contents of `--junit` and `--report` files.

use crate::common::{Scratch, repository, text};

const MARKUP: &str = "<b>&\u{1b}[31m</style></script>";

fn page(arguments: &[&str]) -> String {
    let folder = Scratch::new();
    folder.json(&[arguments, &["--report", "page.html"]].concat());
    folder.read("page.html")
}

fn lanes(page: &str) -> Vec<&str> {
    page.split("<b title=\"").skip(1).filter_map(|lane| Some(lane.split_once('"')?.0)).collect()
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
    let order = [
        "<h3>Proved",
        "<h3>Assumed",
        "<h3>Not checked",
        "<th>scope</th>",
        "<h2>Lemmas",
        "<h2>Rules",
        "<h2>Convergence",
        "Source</h2>",
    ];
    assert!(order.map(|part| page.find(part).unwrap_or_else(|| panic!("the page lacks {part}"))).is_sorted());
    for target in page.split("href=\"#").skip(1).map(|link| link.split_once('"').unwrap().0) {
        assert!(page.contains(&format!("id=\"{target}\"")), "nothing has the id {target}");
    }
    let lemmas = page.split_once("class=\"lemmas\"").unwrap().1.split_once("</table>").unwrap().0;
    assert!(lemmas.contains("listed[") && lemmas.contains("receive"), "{lemmas}");
    assert!(!["http:", "https:", "src=", "@import"].iter().any(|outside| page.contains(outside)));
}

#[test]
fn a_chart_has_a_lane_for_each_party_and_an_arrow_for_each_message() {
    let page = page(&["explore", &repository("tests/models/signoff/mailbox.proto"), "--deadlock", "off"]);
    assert_eq!(lanes(&page), ["Client_1", "home", "Client_2"]);
    assert_eq!(page.matches("type=\"radio\"").count(), 7);
    assert_eq!(page.matches("<line class=\"head\"").count(), 4);
    assert!(!page.contains('`'));
}

#[test]
fn a_lasso_that_just_stops_is_marked() {
    let folder = Scratch::new();
    folder.write("stops.pml", "bool done; active proctype p() { skip } ltl ends { <> done }");
    let page =
        page(&["explore", folder.path("stops.pml").to_str().unwrap(), "--property", "ends", "--property", "deadlock"]);
    assert!(page.contains("no rule fires, so this state repeats for ever") && page.contains("<th>no deadlock</th>"));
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
    assert_eq!(["</style>", "</script>"].map(|end| folder.read("page.html").matches(end).count()), [1, 1]);
    assert!(!folder.read("junit.xml").contains("<b>") && !folder.read("junit.xml").contains('\u{1b}'));
}
