//! Verilator compiles what `--sva` writes, and runs it on the states of simulated runs.

use crate::common::{Scratch, repository, text};
use serde_json::Value;
use std::process::Command;

fn run(folder: &Scratch, program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> String {
    let output = Command::new(program).args(arguments.split(' ')).current_dir(folder.path("")).output().unwrap();
    assert!(output.status.success(), "{}{}", text(&output.stdout), text(&output.stderr));
    text(&output.stdout)
}

/// A place of GERMAN with three caches and its value, as an assignment to the ports.
fn assignment(place: &str, value: &str) -> String {
    let (variable, rest) = place.split_once("[Pid_").unwrap_or((place, ""));
    let (index, field) = rest.split_once(']').map_or((String::new(), ""), |(at, field)| (format!("[{at} - 1]"), field));
    let number = match value {
        "null" if variable == "client" => "3".into(),
        "null" => "2".into(),
        "false" | "None" | "I" => "0".into(),
        "true" | "S" | "Shared" | "Invalidate" => "1".into(),
        "E" | "Exclusive" | "GrantShared" => "2".into(),
        "GrantExclusive" => "3".into(),
        _ => format!("{} - 1", value.split_once('_').unwrap().1),
    };
    format!("{variable}{}{index} = {number}; ", field.replace('.', "_"))
}

/// One clock cycle for each state of a run.
fn cycles(answer: &Value) -> String {
    let steps = answer["trace"].as_array().unwrap().iter().map(|step| &step["changes"]);
    let cycles = [&answer["start"]].into_iter().chain(steps).map(|changes| {
        let changes =
            changes.as_object().unwrap().iter().map(|(place, value)| assignment(place, value.as_str().unwrap()));
        format!("{}end\n", changes.collect::<String>())
    });
    cycles.map(|cycle| format!("@: begin {cycle}")).collect()
}

const MAIN: &str = r#"#include "Vrtl.h"
int main(int count, char **words) {
    Verilated::commandArgs(count, words);
    Vrtl rtl;
    for (int edge = 0; !Verilated::gotFinish(); edge++) { rtl.clk = edge % 2; rtl.eval(); }
}"#;

#[test]
#[ignore = "needs verilator"]
fn the_checker_is_quiet_on_german_and_fires_on_its_bug() {
    let (folder, [good, buggy]) =
        (Scratch::new(), ["german", "german_buggy"].map(|name| repository(&format!("protocols/{name}.proto"))));
    let proof = folder.json(&["prove", &good, "--sva", "checker.sv"]);
    let checker = folder.read("checker.sv");
    assert_eq!(checker.matches("assert property").count() as u64, 3 + proof["lemmas"].as_u64().unwrap(), "{checker}");

    let quiet = cycles(&folder.json(&["simulate", &good, "-n", "3", "--steps", "300"]));
    let loud = cycles(&folder.json(&["explore", &buggy, "-n", "3", "--property", "coherence"]));
    let all = format!("{quiet}@: $display(\"the bug\");\n{loud}@: ;\n@: $finish;\n");
    let cases: String = all.split('@').skip(1).zip(0..).map(|(case, cycle)| format!("{cycle}{case}")).collect();
    let ports = checker.lines().filter_map(|line| line.strip_prefix("  input ")).skip(2);
    let signals: String =
        ports.map(|port| format!("{};\n", port.split("//").next().unwrap().trim().trim_end_matches(','))).collect();
    folder.write(
        "rtl.sv",
        format!(
            "module rtl(input logic clk); localparam int N = 3, VALUES = 2; int cycle = 0; logic rst_n = 0;\n{signals}\
             always @(negedge clk) begin case (cycle)\n{cases}default: ; endcase cycle++; rst_n = 1; end endmodule\n\
             bind rtl german_checker #(.N(3)) checks (.*);"
        ),
    );
    folder.write("main.cpp", MAIN);
    run(
        &folder,
        "verilator",
        "--cc --exe --build --assert --top-module rtl -MAKEFLAGS OPT_FAST=-O0 -MAKEFLAGS OPT_GLOBAL=-O0 checker.sv rtl.sv main.cpp",
    );
    let printed = run(&folder, folder.path("obj_dir/Vrtl"), "+verilator+error+limit+1000");
    let (before, after) = printed.split_once("the bug").unwrap();
    assert_eq!(before, "");
    let position =
        |label: &str| after.find(&format!("checks.{label}")).unwrap_or_else(|| panic!("{label} is quiet:\n{after}"));
    assert!(position("lemma_") < position("coherence"), "{after}");
}

#[test]
#[ignore = "needs verilator"]
fn each_kind_of_variable_and_claim_compiles_or_is_listed() {
    let folder = Scratch::new();
    folder.write(
        "odd name.m",
        "const N: 2; LAST: N - 1; type P: scalarset(N); H: enum {Hub}; U: union {H, P}; R: record a: boolean; end;
         var wire: array [P] of -1..1; owner: U; set: multiset [N] of P; mode: enum {input, output}; r, s: R; row: array [1..2] of 0..3;
         function busy(u: U): boolean; begin for p: P do if u = p & wire[p] > 0 then return true; end; end; return false; end;
         startstate clear wire; owner := Hub; clear r; clear s; clear row; end;
         ruleset p: P do rule owner = Hub ==> owner := p; mode := output; end; invariant \"end\nmodule\" wire[p] < 0; end;
         invariant \"idle\" !busy(owner) & (ismember(owner, H) | !isundefined(mode)) & row[2] = 0;
         invariant \"none\" multisetcount(i: set, set[i] = owner) = 0;
         invariant \"same\" r = s;",
    );
    let answer = folder.json(&["odd name.m", "--sva", "odd.sv"]);
    assert!(answer["notes"].to_string().contains("lack range, undefined, deadlock, same;"), "{answer}");
    let odd = folder.read("odd.sv");
    for part in [
        "module odd_name_checker",
        "wire_2",
        "mode_defined",
        "set_valid",
        "end_module: assert",
        "// Not expressed: same: it uses a whole",
    ] {
        assert!(odd.contains(part), "{part} is not in\n{odd}");
    }
    run(&folder, "verilator", "--lint-only --assert -Wno-SYMRSVDWORD -GN=5 odd.sv");
    for protocol in ["flash", "szymanski", "token"] {
        let (model, lemmas) =
            (repository(&format!("protocols/{protocol}.proto")), repository(&format!("lemmas/{protocol}.ron")));
        assert_eq!(folder.json(&["check", &model, &lemmas, "--sva", "other.sv"])["verdict"], "proved");
        assert!(!folder.read("other.sv").contains("Not expressed: lemma"), "{protocol}");
        run(&folder, "verilator", "--lint-only --assert other.sv");
    }
}
