//! Every reader refuses input that is too deep or too large, and names the limit.

use crate::common::Scratch;

const MANY: usize = 1_000_000;

/// A model with `@` where a Boolean expression goes.
const FRAMES: [(&str, &str); 4] = [
    ("m", "var x: 0..1; startstate x := 0; end; invariant @;"),
    ("proto", "var x: 0..1 = 0; invariant: @;"),
    ("cub", "var X : int\ninit () { X = 0 }\nunsafe () { @ }"),
    ("pml", "byte x; active proctype p() { assert(@) }"),
];

fn assert_limit(extension: &str, model: &str) {
    let (scratch, name) = (Scratch::new(), format!("model.{extension}"));
    scratch.write(&name, model);
    let answer = scratch.json(&["explore", &name]);
    let (start, reason) = (model.chars().take(100).collect::<String>(), answer["reason"].as_str().unwrap_or_default());
    assert!(answer["verdict"] == "error" && reason.contains("limit"), "{start}: {}", answer["reason"]);
}

fn nested(open: &str, core: &str, close: &str, depth: usize) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn a_million_parentheses() {
    for (extension, frame) in FRAMES {
        assert_limit(extension, &frame.replace('@', &nested("(", "true", ")", MANY)));
    }
}

#[test]
fn long_chains_of_operators() {
    for (extension, frame) in FRAMES {
        let (not, sum) = if extension == "cub" { ("not ", "X = X") } else { ("! ", "0 < x") };
        assert_limit(extension, &frame.replace('@', &nested(not, "true", "", MANY / 10)));
        if extension != "cub" {
            assert_limit(extension, &frame.replace('@', &nested("", sum, " - x", MANY / 10)));
        }
    }
}

#[test]
fn deep_statements() {
    let depth = MANY / 10;
    assert_limit("m", &format!("startstate {} end", nested("if true then ", "", " end", depth)));
    assert_limit("m", &nested("ruleset i: boolean do ", "startstate end", " end", depth));
    assert_limit("proto", &format!("init {{ {} }}", nested("if true { ", "", " }", depth)));
    assert_limit("pml", &format!("active proctype p() {{ {} }}", nested("if :: ", "skip", " fi", depth)));
}

#[test]
fn deep_types() {
    let depth = MANY / 10;
    assert_limit("m", &format!("var x: {}", nested("array [0..0] of ", "boolean", "", depth)));
    assert_limit("proto", &format!("var x: {};", nested("[0..0] ", "bool", "", depth)));
    let chain = |link: fn(usize, usize) -> String| (1..depth).map(|at| link(at, at - 1)).collect::<String>();
    assert_limit("m", &format!("type T0: boolean; {}", chain(|a, b| format!("T{a}: record f: T{b}; end;"))));
    assert_limit("proto", &format!("type T0 = bool; {}", chain(|a, b| format!("record T{a} {{ f: T{b} }}"))));
    assert_limit("pml", &format!("typedef T0 {{ bit f }} {}", chain(|a, b| format!("typedef T{a} {{ T{b} f }}"))));
}

#[test]
fn an_array_of_a_trillion_cells() {
    assert_limit("m", "var x: array [1..1000000] of array [1..1000000] of boolean; startstate end");
    assert_limit("m", "var x: multiset [1000000000000] of boolean; startstate end");
    assert_limit("proto", "var x: [1..1000000, 1..1000000] bool;");
    assert_limit("pml", "typedef Row { bit f[1000000] } Row x[1000000]; active proctype p() { skip }");
    assert_limit("cub", "number_procs 1000000\narray A[proc, proc] : bool\ninit (p q) { A[p, q] = True }");
}

#[test]
fn a_file_over_the_size_limit() {
    assert_limit("m", &" ".repeat((64 << 20) + 1));
}
