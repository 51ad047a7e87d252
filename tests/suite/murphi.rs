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
        ("function f(): boolean; begin x := 1; return true; end; rule f() ==> end", "which a guard must not do"),
        ("function f(var y: 0..3): boolean; y := 1; return true; end; invariant f(x)", "a property must not do"),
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
