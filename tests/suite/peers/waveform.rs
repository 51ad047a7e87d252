//! GTKWave reads a `--vcd` file, and writes back the values that the trace has.

use crate::common::{Scratch, text};
use std::collections::{BTreeMap, HashMap};
use std::process::Command;
use vcd::{Command as Item, Parser};

const MODEL: &str = r#"const N = 2; process P[N]; enum Mood { Calm, Cross } record Note { mood: Mood, from: P }
    var mood: [P] Mood = Calm; var level: -2..1 = 0; var seen: bool = false; var notes: channel[2] of Note;
    rule "get $end cross" (p: P) when mood[p] == Calm {
        mood[p] = Cross; level = level - 1; seen = !seen; notes.push({mood: Cross, from: p});
    }
    invariant mild: level > -2;"#;

#[test]
#[ignore = "needs gtkwave"]
fn gtkwave_reads_the_waveform() {
    let folder = Scratch::new();
    folder.write("moods.proto", MODEL);
    let answer = folder.json(&["explore", "moods.proto", "--vcd", "run.vcd"]);
    let run = |program, arguments: &[&str]| {
        let output = Command::new(program).args(arguments).current_dir(folder.path("")).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{}", text(&output.stderr));
        output.stdout
    };
    run("vcd2fst", &["run.vcd", "run.fst"]);
    let (mut scopes, mut names, mut values) = (Vec::new(), HashMap::new(), BTreeMap::<String, Vec<String>>::new());
    for item in Parser::new(&run("fst2vcd", &["run.fst"])[..]) {
        let (code, value) = match item.unwrap() {
            Item::ScopeDef(_, name) => {
                scopes.push(name);
                continue;
            }
            Item::Upscope => {
                scopes.pop();
                continue;
            }
            Item::VarDef(_, _, code, name, _) => {
                names.insert(code, format!("{}.{name}", scopes.join(".")));
                continue;
            }
            Item::ChangeScalar(code, value) => (code, value.to_string()),
            Item::ChangeVector(code, bits) => {
                (code, (u32::from_str_radix(&bits.to_string(), 2).unwrap() as i32).to_string())
            }
            Item::ChangeString(code, value) => (code, value),
            _ => continue,
        };
        values.entry(names[&code].clone()).or_default().push(value);
    }
    assert_eq!(values["model.P_2.mood"], ["Calm", "Cross"]);
    assert_eq!(values["model.level"], ["0", "-1", "-2"]);
    assert_eq!(values["model.seen"], ["0", "1", "0"]);
    assert_eq!(values["model.notes"][2], answer["end"]["notes"].as_str().unwrap().replace(' ', ""));
    assert_eq!(values["trace.fails"].last().unwrap(), "1");
    assert!(values["trace.rule"][1].starts_with("get__end_cross(p=P_"));
}
