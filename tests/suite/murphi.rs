//! What the Murphi reader refuses, how it names things, and which spellings it takes as the same.

use crate::common::{self, Scratch};
use serde_json::Value;

const START: &str = "var x: 0..3; startstate x := 0; end;\n";

fn explore(model: impl AsRef<[u8]>, flags: &[&str]) -> Value {
    let scratch = Scratch::new();
    scratch.write("model.m", model);
    scratch.json(&[&["explore", "model.m", "--deadlock", "off"], flags].concat())
}

fn assert_refused(answer: &Value, cause: &str) {
    assert_eq!(answer["verdict"], "error", "{answer}");
    assert!(answer["reason"].as_str().unwrap().contains(cause), "expected `{cause}` in {answer}");
}

#[test]
fn errors_give_their_place_and_cause() {
    for (line, cause) in [
        ("rule x := 1 x := 2; end", "2:13: "),
        ("rule if x = 0 then x := 1; endfor; end", "2:28: "),
        ("rule x := true; end", "2:11: expected 0..3, found boolean"),
        ("rule X := 1; end", "2:6: `X` is not declared; the nearest name is `x`"),
        ("var x: boolean;", "2:5: `x` is already declared, on line 1"),
        ("var r: real(4, 99);", "2:"),
        ("const PI: 3.14;", "2:11: real numbers are not supported"),
        ("type T: 3..1;", "2:9: this type has no values"),
        ("type T: 0..x;", "2:12: this must be a constant"),
        ("const K: 1 / 0;", "2:10: division by zero"),
        ("type T: union {boolean};", "2:16: a union holds only enums and scalarsets"),
        ("type P: scalarset(2); invariant forall a: P; b: P do a < b end", "expected int, found P"),
        ("var r: record owner: boolean; end; invariant r.ownr", "has no field `ownr`; the nearest is `owner`"),
        ("procedure p(y: 0..3); begin y := 1; end", "2:29: this cannot be changed"),
        ("procedure p(var y: 0..4); begin end; rule p(x); end", "exactly 0..4 for a `var` parameter"),
        ("const N: 3; procedure p(var y: 0..N); begin end; rule p(x); end", "for a `var` parameter"),
        ("procedure p(); begin end; rule p(x); end", "`p` takes 0 arguments, not 1"),
        ("var m, n: multiset [2] of boolean; choose i: m do choose j: n do rule i = j ==> end end end", "different"),
        ("var m: multiset [2] of boolean; invariant m[0]", "a multiset's index is the variable of"),
        ("var m: multiset [2] of boolean; choose i: m do rule x := i; end end", "a position in a multiset, not a"),
        ("rule for i := 0 to 1 by 0 do end end", "a step of zero"),
        ("/* open", "2:1: this comment is never closed"),
        ("rule \"open end", "2:6: this string is never closed"),
    ] {
        assert_refused(&explore(format!("{START}{line}"), &[]), cause);
    }
    assert_refused(&explore("-- nothing\n", &[]), "the model is empty");
    assert_refused(&explore("var x: boolean; rule x := true; end", &[]), "no start state");
}

/// Runs each list of statements as a rule, and compares the one property that it breaks, if any.
fn assert_faults(declarations: &str, rule: &str, cases: &[(&str, Option<&str>)]) {
    for &(statements, expected) in cases {
        let model = format!("{declarations}\n{}", rule.replace("BODY", statements));
        for engine in ["explicit", "symbolic"] {
            let answer = explore(&model, &["--engine", engine]);
            let properties = answer["properties"].as_array().unwrap().iter();
            let broken =
                properties.filter(|found| found["verdict"] == "violated").filter_map(|found| found["name"].as_str());
            assert_eq!(answer["verdict"], expected.map_or("holds", |_| "violated"), "{statements}: {answer}");
            assert_eq!(Vec::from_iter(broken), expected.as_slice(), "{statements}: {answer}");
        }
    }
}

#[test]
fn an_undefined_value_passes_where_cmurphi_lets_it() {
    let declarations = "type R: 0..3; W: 0..5; E: enum {A, B}; P: scalarset(2); U: union {P, E};
        var r: R; w: W; e: E; p: P; u: U; b, t: boolean; rs: multiset [1] of R; es: multiset [1] of E;
        function fr(): R; return r; end; function fb(): boolean; return b; end;
        type S: -1..1; var n: S; function fn(): S; return n; end; procedure pn(x: S); end;
        function fe(): E; return e; end; function fp(): P; return p; end;
        procedure pr(x: R); end; procedure pe(x: E); end; procedure pu(x: U); end;
        procedure show(x: R); put x; end; procedure name(x: R); alias y: x do end; end;
        startstate t := true; end;";
    let passing = "w := r|u := e|e := t ? e : e|u := t ? p : p|e := fe()|u := fp()|pr(fr())|pr(t ? r : r)|pe(u)|pu(p)\
        |b := u = A|b := ismember(u, E)|undefine es; multisetadd(e, es)|put r|put fp()|put t ? r : r|switch u end\
        |r := t ? 0 : r";
    let failing = "r := t ? r : r|r := t ? r : 0|b := t ? b : b|u := t ? e : e|r := fr()|b := fb()|u := fe()|pr(w)|pu(e)\
        |b := e = u|b := u != fe()|b := ismember(e, E)|multisetadd(r, rs)|put r + 1|put fe()|show(r)|name(r)\
        |alias y: fe() do end|switch e end|pn(fn())";
    let cases =
        passing.split('|').map(|case| (case, None)).chain(failing.split('|').map(|case| (case, Some("undefined"))));
    assert_faults(declarations, "rule BODY; end;", &Vec::from_iter(cases));
}

#[test]
fn put_evaluates_its_indices() {
    let declarations = "var a: array [0..1] of boolean; i, j: 0..2; startstate i := 2; end;";
    let cases = [
        ("put a[i - 1]", None),
        ("put a[i]", Some("range")),
        ("put a[j]", Some("undefined")),
        ("put 1 / (i - 2)", Some("range")),
    ];
    assert_faults(declarations, "rule BODY; end;", &cases);
}

#[test]
fn an_empty_slot_cannot_be_used() {
    let declarations = "var net: array [0..1] of multiset [2] of boolean; at: 0..1; b: boolean;
        procedure empty(); multisetremovepred(k: net[0], true); end;
        startstate at := 0; b := true; multisetadd(b, net[0]); end;";
    let passing = [
        "b := m[i]; multisetremove(i, m)",
        "multisetremove(i, m); multisetadd(b, m); b := m[i]",
        "multisetremove(i, m); b := b | m[i]",
        "alias e: m[i] do multisetremove(i, m); b := e; end",
        "if b then multisetremove(i, m); return; end; b := m[i]",
    ];
    let failing = [
        "multisetremove(i, m); multisetremove(i, net[0])",
        "multisetremove(i, m); b := m[i]",
        "multisetremove(i, m); m[i] := b",
        "multisetremove(i, m); put m[i]",
        "empty(); b := m[i]",
        "undefine net; b := m[i]",
        "m := net[1]; b := m[i]",
        "for k: 0..1 do multisetremove(i, m); end",
        "b := net[1][i]",
    ];
    let cases = passing.map(|case| (case, None)).into_iter().chain(failing.map(|case| (case, Some("range"))));
    assert_faults(declarations, "alias m: net[0] do choose i: m do rule BODY; end; end; end;", &Vec::from_iter(cases));
    assert_faults(
        declarations,
        "choose i: net[at] do rule BODY; end; end;",
        &[("at := 1; b := net[at][i]", Some("range"))],
    );
    let pair = "alias m: net[0] do choose i: m do choose j: m do rule BODY multisetremove(i, m); multisetremove(j, m) end end end end";
    assert_faults(declarations, pair, &[("i != j ==>", None), ("", Some("range"))]);
}

#[test]
fn a_definition_must_fit_a_constant() {
    let model = format!("const CORES: 2; {START}");
    assert_refused(&explore(&model, &["-D", "CORE=3"]), "the nearest is `CORES`");
    assert_refused(&explore(&model, &["-D", "CORES=true"]), "needs a value of type int");
    assert_refused(&explore(&model, &["-D", "CORES=many"]), "`many` is not an integer");
    assert_refused(&explore(format!("const N: CORES; {START}"), &[]), "-D CORES=VALUE");
}

#[test]
fn unnamed_things_are_called_by_kind_and_position() {
    let rules = "rule \"a\" false ==> assert true \"sure\"; error \"no\"; end; rule assert x = 0; x := 1; end;";
    let answer = explore(format!("{START}{rules} invariant \"first\" true; invariant true;"), &[]);
    let names: Vec<_> = answer["properties"].as_array().unwrap().iter().map(|property| &property["name"]).collect();
    for name in ["sure", "no", "assert_2", "first", "invariant_2"] {
        assert!(names.contains(&&name.into()), "no {name} in {answer}");
    }
    assert_eq!(common::verdict_of(&answer, "assert_2"), "violated");
    assert_eq!(answer["trace"][0]["rule"], "rule_2");
}

#[test]
fn a_derived_constant_follows_the_number_of_processes() {
    let model = "const N: 1; TWICE: 2 * N; type P: scalarset(N); var seen: array [P] of boolean; x: 0..TWICE;
        startstate x := 0; for p: P do seen[p] := false; end; end; rule x < TWICE ==> x := x + 1; end;";
    assert_eq!(explore(model, &["-n", "3", "--por", "off"])["states"], 7);
}

#[test]
fn the_way_a_file_is_saved_does_not_matter() {
    let plain = std::fs::read_to_string(common::repository("tests/models/murphi/statements.m")).unwrap();
    let utf16: Vec<u8> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for variant in [
        plain.replace('\n', "\r\n").into_bytes(),
        plain.replace('\n', "\r").into_bytes(),
        format!("\u{feff}{}", plain.trim_end()).into_bytes(),
        plain.replace(' ', "\t").replace(';', ";;").into_bytes(),
        plain.replace("End", "END").replace("Rule", "rule").into_bytes(),
        [b"-- caf\xe9 \0\n", plain.as_bytes()].concat(),
        utf16,
    ] {
        let answer = explore(variant, &["--por", "off"]);
        assert_eq!((&answer["verdict"], &answer["states"]), (&"holds".into(), &4.into()), "{answer}");
    }
}

#[test]
fn a_long_conjunction_is_not_deep() {
    let answer = explore(format!("{START} invariant {} true", "x = 0 & ".repeat(20_000)), &[]);
    assert_eq!(answer["verdict"], "holds", "{answer}");
}

/// The saved trace counts a multiset's slots with each union in its written order.
#[test]
fn a_trace_replays_whichever_order_its_unions_had() {
    let (scratch, model) = (Scratch::new(), common::repository("tests/models/murphi/union_in_multiset.m"));
    assert_eq!(scratch.json(&["explore", &model, "--deadlock", "off", "--trace", "new.ron"])["verdict"], "violated");
    for trace in ["new.ron", &model.replace("multiset.m", "multiset.trace.ron")] {
        let answer = scratch.json(&["replay", &model, trace]);
        assert_eq!(answer["trace"][1]["changes"]["last"], "Hub", "{answer}");
        assert_eq!(answer["verdict"], "violated");
    }
    let model = common::repository("tests/models/cubicle/order_of_numbered_processes.cub");
    assert_eq!(scratch.json(&["replay", &model, &model.replace(".cub", ".trace.ron")])["verdict"], "violated");
}
