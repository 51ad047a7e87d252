//! Holds real answers to docs/schema.json. A field that the schema does not list fails too.

use crate::common::{Scratch, repository};
use serde_json::{Value, json};

/// Validates the keywords that the schema uses.
fn validate(root: &Value, schema: &Value, value: &Value) -> Result<(), String> {
    if let Some(reference) = schema["$ref"].as_str() {
        return validate(root, root.pointer(&reference[1..]).unwrap(), value);
    }
    let typed = match schema["type"].as_str() {
        Some("object") => value.is_object(),
        Some("array") => value.is_array(),
        Some("string") => value.is_string(),
        Some("integer") => value.is_u64(),
        Some("boolean") => value.is_boolean(),
        Some("number") => value.is_number(),
        Some(other) => panic!("the type {other} is not handled"),
        None => {
            let listed = schema["enum"].as_array().is_none_or(|values| values.contains(value));
            let fits = listed && schema.get("const").is_none_or(|only| only == value);
            return if fits { Ok(()) } else { Err(format!("{value} is not allowed")) };
        }
    };
    let mut required = schema["required"].as_array().into_iter().flatten();
    if !typed || required.any(|name| value.get(name.as_str().unwrap()).is_none()) {
        return Err(format!("{value} does not fit {schema}"));
    }
    for (name, field) in value.as_object().into_iter().flatten() {
        let described = schema["properties"].get(name).or(schema.get("additionalProperties"));
        validate(root, described.ok_or(format!("`{name}` is not documented"))?, field)?;
    }
    value.as_array().into_iter().flatten().try_for_each(|item| validate(root, &schema["items"], item))
}

fn schema() -> Value {
    serde_json::from_slice(&std::fs::read(repository("docs/schema.json")).unwrap()).unwrap()
}

pub fn conforms(answer: &Value) {
    let schema = schema();
    assert_eq!(validate(&schema, &schema, answer), Ok(()), "{answer}");
}

#[test]
fn every_verdict_fits_the_schema() {
    let (schema, folder) = (schema(), Scratch::new());
    std::fs::copy(repository("tests/models/signoff/msi.proto"), folder.path("msi.proto")).unwrap();
    folder.write("empty.proto", "const N = 2; process P[N]; var x: [P] bool = false; rule r(p: P) { x[p] = true; }");
    folder.write(
        "two.proto",
        "var x: 0..2 = 0; rule r when x < 2 { x = x + 1; } invariant a: x < 1; invariant b: x < 2;",
    );
    folder.write("lasso.proto", "var x: bool = false; rule flip { x = !x; } temporal t: eventually(always(x));");
    folder.write("ctl.proto", "var x: bool = false; rule flip { x = !x; } temporal t: EX(x);");
    folder.write("idle.proto", "rule idle { if HASTY { exclusive = true; } }");
    folder.write("bad.proto", "var x: bool = ;");
    folder.write("ping.pml", "chan c = [2] of {bit}; active proctype p() { do :: c!1; c?1 od }");
    let commands = [
        ("prove msi.proto --certificate msi.smt2", "proved"),
        ("prove msi.proto --fresh --engine views", "proved"),
        ("prove msi.proto -D HASTY=true --trace trace.ron", "violated"),
        ("replay msi.proto trace.ron -D HASTY=true", "violated"),
        ("check msi.proto lemmas/msi.ron -D HASTY=true", "rejected"),
        ("prove empty.proto --strict", "vacuous"),
        ("prove two.proto", "violated"),
        ("mutate msi.proto --with idle.proto", "proved"),
        ("explore msi.proto", "holds"),
        ("simulate msi.proto", "simulated"),
        ("explore ctl.proto", "holds"),
        ("explore lasso.proto", "violated"),
        ("explore msi.proto --timeout 0 -n 12 --symmetry off", "unknown"),
        ("bounds ping.pml", "bounded"),
        ("prove bad.proto", "error"),
        ("prove --no-such-option", "error"),
        ("prove msi.proto bad.proto", "error"),
    ];
    for (command, verdict) in commands {
        let answer = folder.json(&command.split(' ').collect::<Vec<_>>());
        assert_eq!(answer["verdict"], verdict, "{command}: {answer}");
        assert_eq!(validate(&schema, &schema, &answer), Ok(()), "{command}");
        let needs_reason = ["unknown", "error", "rejected", "vacuous"].contains(&verdict);
        assert!(answer["reason"].is_string() || !needs_reason, "{command}: {answer}");
    }
}

#[test]
fn the_schema_refuses_other_answers() {
    let schema = schema();
    for (field, value) in [("verdict", json!("safe")), ("n", json!("2")), ("trace", json!([{}])), ("extra", json!(1))] {
        let mut answer = json!({ "format": 1, "version": "1", "verdict": "proved" });
        assert_eq!(validate(&schema, &schema, &answer), Ok(()));
        answer[field] = value;
        assert!(validate(&schema, &schema, &answer).is_err(), "{answer}");
    }
}
