//! The `.proto` reader refuses bad input with its place and cause, and serves editors and extensions.

use paramcheck::testing::{self, Language, Source};
use paramcheck::{Extension, Protocol};

const START: &str = "const N = 2; process Pid[N]; enum A { X, Y } enum B { X, Z } record R { a: A }
var p: Pid; var r: R; var s: set of Pid; var b: bool = true; var flags: [Pid] bool;\n";

fn refusal(text: &str, extensions: &[&dyn Extension]) -> String {
    Protocol::read("m", text, &[], extensions).err().unwrap_or_else(|| panic!("accepted: {:.200}", text))
}

#[test]
fn each_mistake_has_its_place_and_cause() {
    // `^` marks the place.
    let cases = [
        ("rule a { b = true ^}", "expected `;`"),
        ("rule a { b = ^; }", "expected an expression"),
        ("^banana", "expected a declaration"),
        ("var ^if: bool;", "expected a name"),
        ("^/* open", "never closed"),
        ("var ^\"open: bool;", "never closed"),
        ("var x^$: bool;", "cannot read `$`"),
        ("const K = ^9999999999999999999999999999999999999999;", "too large"),
        ("const K = ^b;", "must be a constant"),
        ("const ^K;", "-D K=VALUE"),
        ("invariant: ^flag[p];", "the nearest is `flags`"),
        ("invariant: r.^b == X;", "no field `b`"),
        ("var x: ^Pod;", "the nearest is `Pid`"),
        ("var ^b: bool;", "already declared"),
        ("enum C { U, ^U }", "already declared"),
        ("var x: ^3..2;", "no values"),
        ("var x: ^[int] bool;", "over the limit"),
        ("var x: ^channel of A;", "needs a capacity"),
        ("var x: ^set of R;", "in `set`: an array needs a scalar index"),
        ("invariant: ^p < p;", "declare it `ordered`"),
        ("invariant: r.a == ^Z;", "expected a value of type `A`, found one of type `B`"),
        ("invariant: ^p + 1 == 2;", "expected a value of type `int`"),
        ("invariant: ^always(b);", "only in a `temporal` property"),
        ("rule a { let x = ^X; }", "several enums"),
        ("rule a { let x = ^null; }", "type of this value"),
        ("rule a(q: Pid) { ^q = p; }", "cannot be changed"),
        ("rule a { ^N = 3; }", "cannot be changed"),
        ("rule a { r = {a: X, ^a: Y}; }", "given twice"),
        ("rule a { flags = ^{true, false}; }", "may change"),
        ("rule a { s.^ad(p); }", "the nearest is `add`"),
        ("rule a { s.^add(); }", "takes 1 argument, not 0"),
        ("rule a { free ^p; }", "pool"),
        ("rule a { return ^1; }", "only a function"),
        ("fn f(): bool { b = true; return b; } rule a when ^f() {}", "cannot change the state"),
        ("fn f(ref x: bool): bool { x = true; return x; } invariant: f(^b);", "cannot change the state"),
        ("fn f(): bool { choose x: bool; return x; } invariant: ^f();", "free choice"),
        ("rule a(q in s, alias ^f = flags[q]) {}", "cannot follow a binder over a set"),
        ("relevant r.^c;", "no field `c`"),
    ];
    for (case, cause) in cases {
        let found = refusal(&format!("{START}{}", case.replace('^', "")), &[]);
        let place = format!("m:3:{}: ", case.find('^').unwrap() + 1);
        assert!(found.starts_with(&place) && found.contains(cause), "{case}\n{found}");
    }
}

#[test]
fn files_that_are_no_models_are_named_for_what_they_are() {
    assert!(refusal("// nothing\n", &[]).contains("the model is empty"));
    assert!(refusal("var x: bool; rule a { x = true; }", &[]).contains("no initial state"));
    for text in [
        "// Search.\nsyntax = \"proto3\";\nmessage A { int32 a = 1; }",
        "message A {}",
        "import \"a.proto\"; message B {}",
        "package a.b;",
    ] {
        assert!(refusal(text, &[]).contains("Protocol Buffers"), "{text}");
    }
}

#[test]
fn deep_nesting_is_refused_and_long_lists_are_not() {
    let times = |part: &str| part.repeat(5_000);
    let numbered = |part: fn(usize) -> String| (0..5_000).map(part).collect::<String>();
    for deep in [
        format!("invariant: {}b{};", times("("), times(")")),
        format!("invariant: {}b;", times("!")),
        format!("invariant: {}b;", times("b -> ")),
        format!("invariant: {}b;", times("b ? b : ")),
        format!("invariant: {}1 == 1;", times("1 + ")),
        format!("invariant: r{};", times(".a")),
        format!("invariant: forall {}z: bool | b;", numbered(|i| format!("x{i}, "))),
        format!("var x: {}bool;", times("[0..0] ")),
        format!("var x: [{}0..0] bool;", times("0..0, ")),
        format!("type T0 = bool; {}", numbered(|i| format!("record T{} {{ a: T{i} }}", i + 1))),
        format!("rule a {}{}", times("{"), times("}")),
    ] {
        assert!(refusal(&format!("{START}{deep}"), &[]).contains("nests deeper"), "{deep:.60}");
    }
    for long in [format!("invariant: {}b;", times("b && ")), format!("rule a {{ {}{{}} }}", times("if b {} else "))] {
        assert!(Protocol::read("m", &format!("{START}{long}"), &[], &[]).is_ok(), "{long:.60}");
    }
}

#[test]
fn constants_are_overridden_with_values_of_their_type() {
    let read = |name, value| Protocol::read("m", START, &[(name, value)], &[]).err();
    assert_eq!(read("N", "5"), None);
    assert!(read("N", "true").unwrap().contains("-D N: expected a value of type `int`"));
    assert!(read("M", "5").unwrap().contains("the nearest is `N`"));
}

#[test]
fn names_lead_to_their_declarations_even_before_an_error() {
    let text = format!("{START}relevant r.a; invariant: r.a == X && nothing;");
    let (mut source, mut references) = (Source::new("m", &*text), Vec::new());
    assert!(testing::read(&mut source, Language::Proto, &[], Some(&mut references)).is_err());
    let last: Vec<_> =
        references[references.len() - 3..].iter().map(|it| (it.declared.start as usize, &*it.description)).collect();
    let at = |part| text.find(part).unwrap();
    assert_eq!(last, [(at("r: R"), "var r: R"), (at("a: A"), "field a: A"), (at("X, Y"), "X: A")]);
}

/// Two values in no order, with some operations that are wrong.
struct Pair;

impl Extension for Pair {
    fn name(&self) -> &str {
        "pair"
    }

    fn encoding(&self) -> &str {
        "record { low, high: Element }"
    }

    fn operations(&self) -> &str {
        "fn replace_low(x: Element) { self.low = x; }
         fn sum(): int { let total = self.low + self.high; return total; }
         fn spoil(): bool { self.low = 0; return true; }
         fn endless() { self.endless(); }
         fn peek(): bool = b;"
    }

    fn canonical_form(&self) -> &str {
        "if self.low > self.high { self = {low: self.high, high: self.low}; }"
    }
}

#[test]
fn an_extension_keeps_its_canonical_form_and_its_own_names() {
    let model = |rule: &str| format!("var b: bool; var two: pair of 0..2; rule a(x: 0..2) {{ {rule} }}");
    for (rule, cause) in [
        ("two.low = x;", "changed only by its operations"),
        ("alias low = two.low; low = x;", "cannot be changed"),
        ("two = {low: 2, high: 0};", "no way to write"),
        ("b = two.spoil();", "in `pair`: this cannot be changed"),
        ("two.endless();", "deeper than the limit"),
        ("b = two.peek();", "in `pair`: there is no name `b`"),
    ] {
        let found = refusal(&model(rule), &[&Pair]);
        assert!(found.contains(cause), "{rule}\n{found}");
    }
    let text = model("two.replace_low(x); assert two.sum() <= 2 * two.high;");
    let answer = Protocol::read("m", &text, &[], &[&Pair]).unwrap().explore();
    assert_eq!((&answer["verdict"], &answer["states"]), (&"holds".into(), &6.into()), "{answer}");
}
