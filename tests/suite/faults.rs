//! Limits, signals, and outputs that cannot be written.

use crate::common::{Scratch, answer, repository, text, verdict_of};
use paramcheck::testing::Budget;
use std::io::Write;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

/// Far more states than any search finishes, and outside the provable fragment.
const ENDLESS: &str = "
    const N = 12; process P[N];
    var x: [P] 0..50000 = 0;
    rule count(p: P) { x[p] = (x[p] + 1) % 50000; }
    rule mix(p, q: P) { x[p] = (x[p] * 7 + x[q]) % 50000; }
    invariant small: forall p: P | x[p] < 50000;";

fn folder() -> Scratch {
    let folder = Scratch::new();
    std::fs::copy(repository("tests/models/signoff/msi.proto"), folder.path("msi.proto")).unwrap();
    folder.write("endless.proto", ENDLESS);
    folder
}

fn reason(answer: &serde_json::Value) -> &str {
    answer["reason"].as_str().unwrap_or_else(|| panic!("no reason in {answer}"))
}

fn make_pipe(folder: &Scratch, name: &str) {
    assert!(Command::new("mkfifo").arg(folder.path(name)).status().unwrap().success());
}

/// Runs a shell line in which `$0` is the binary.
fn shell(folder: &Scratch, line: &str) -> Output {
    Command::new("sh")
        .args(["-c", line, env!("CARGO_BIN_EXE_paramcheck")])
        .current_dir(folder.path(""))
        .output()
        .unwrap()
}

#[test]
fn a_timeout_ends_every_search() {
    let folder = folder();
    for command in ["prove", "explore", "explore --search dfs"] {
        let arguments: Vec<_> = command.split(' ').chain(["endless.proto", "--timeout", "0.3"]).collect();
        let answer = folder.json(&arguments);
        assert_eq!(answer["verdict"], "unknown", "{command}");
        assert!(answer.to_string().contains("time limit") || command != "explore", "{answer}");
    }
}

#[test]
fn a_timeout_ends_a_job_that_never_looks_at_the_clock() {
    let folder = folder();
    ["stuck.proto", "also_stuck.proto"].iter().for_each(|name| make_pipe(&folder, name));
    let answer = folder.json(&["stuck.proto", "also_stuck.proto", "--timeout", "0.3", "--threads", "2"]);
    assert_eq!(answer["verdict"], "unknown");
    assert!([0, 1].iter().all(|&model| reason(&answer["models"][model]).contains("time limit")), "{answer}");
}

#[test]
fn the_memory_limit_ends_a_search() {
    let answer = folder().json(&["explore", "endless.proto", "--memory", "30", "--symmetry", "off"]);
    assert_eq!(answer["verdict"], "unknown");
    assert!(reason(&answer).contains("memory"), "{answer}");
}

#[test]
fn a_signal_gives_unknown_and_the_verdicts_so_far() {
    for signal in ["INT", "TERM"] {
        let folder = folder();
        make_pipe(&folder, "piped.proto");
        let mut command = folder.command(&["msi.proto", "piped.proto", "--threads", "1", "--json"]);
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // The pipe opens once the first model is done and the second is being read.
        std::fs::File::create(folder.path("piped.proto")).unwrap().write_all(ENDLESS.as_bytes()).unwrap();
        assert!(shell(&folder, &format!("kill -{signal} {}", child.id())).status.success());
        let answer = answer(&child.wait_with_output().unwrap());
        assert_eq!(answer["verdict"], "unknown");
        assert_eq!(answer["models"][0]["verdict"], "proved");
        assert!(answer["models"][1].to_string().contains("signal"), "{answer}");
    }
}

#[test]
fn a_signal_that_was_ignored_stays_ignored() {
    let folder = folder();
    make_pipe(&folder, "piped.proto");
    // Opening the pipe waits until the handlers are in place. Only the timeout ends the search.
    folder.write("run.sh", "exec 3> piped.proto; kill -HUP $1; cat endless.proto >&3");
    let script = "trap '' HUP; \"$0\" explore piped.proto --timeout 2 --json & sh run.sh $!; wait $!";
    let answer = answer(&shell(&folder, script));
    assert!(reason(&answer).contains("time"), "{answer}");
}

#[test]
fn a_memory_limit_may_have_a_unit() {
    for (size, verdict) in [("2G", "holds"), ("1.5GiB", "holds"), ("2048", "holds"), ("0", "error"), ("2X", "error")] {
        assert_eq!(folder().json(&["explore", "msi.proto", "--memory", size])["verdict"], verdict, "{size}");
    }
    assert!(reason(&folder().json(&["explore", "endless.proto", "--memory", "30720K"])).contains("memory"));
}

#[test]
fn lemmas_do_not_destroy_a_file_of_another_kind() {
    let folder = folder();
    for (notes, kept) in [("first", "notes.txt.bak"), ("second", "notes.txt.bak2")] {
        folder.write("notes.txt", notes);
        let said = text(&folder.run(&["msi.proto", "--lemmas", "notes.txt"]).stderr);
        assert!(said.contains(&format!("notes.txt was not a lemma file; its text is now in {kept}")), "{said}");
        assert_eq!(folder.read(kept), notes);
    }
    assert_eq!(folder.json(&["check", "msi.proto", "notes.txt"])["verdict"], "proved");
    assert_eq!(folder.json(&["msi.proto", "--lemmas", "notes.txt"])["verdict"], "proved");
    assert_eq!((folder.read("notes.txt.bak").as_str(), folder.path("notes.txt.bak3").exists()), ("first", false));
}

/// A limit on file size fails a write part of the way, as a full disk does.
#[test]
fn a_full_disk_keeps_the_earlier_file() {
    let folder = folder();
    folder.write("lemmas/msi.ron", "earlier");
    let answer = answer(&shell(&folder, "trap '' XFSZ; ulimit -f 1; exec \"$0\" msi.proto --json"));
    assert_eq!(answer["verdict"], "error");
    assert!(reason(&answer).contains("cannot write lemmas/msi.ron"), "{answer}");
    assert_eq!(folder.read("lemmas/msi.ron"), "earlier");
    assert_eq!(std::fs::read_dir(folder.path("lemmas")).unwrap().count(), 1);
}

/// Unless it is ignored, the same limit kills the process within the write.
#[test]
fn a_kill_in_mid_write_keeps_the_earlier_file() {
    let folder = folder();
    folder.write("lemmas/msi.ron", "earlier");
    assert_eq!(shell(&folder, "ulimit -c 0; ulimit -f 1; exec \"$0\" msi.proto").status.code(), None);
    assert_eq!(folder.read("lemmas/msi.ron"), "earlier");
}

#[test]
fn an_unwritable_folder_is_an_error_that_hides_no_bug() {
    let folder = folder();
    folder.write("file", "");
    for option in ["--lemmas", "--certificate", "--junit", "--report"] {
        let answer = folder.json(&["msi.proto", option, "file/inside"]);
        assert_eq!(answer["verdict"], "error");
        assert!(reason(&answer).contains("cannot write file/inside"), "{answer}");
        assert_eq!(verdict_of(&answer, "coherent"), "proved");
    }
    let answer = folder.json(&["msi.proto", "-D", "HASTY=true", "--trace", "file/inside"]);
    assert_eq!(answer["verdict"], "violated");
    assert!(answer["warnings"].to_string().contains("cannot write file/inside"));
}

#[test]
fn a_closed_pipe_changes_neither_the_exit_code_nor_the_files() {
    let folder = folder();
    for (hasty, code) in [("HASTY=false", 0), ("HASTY=true", 1)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.command(&["msi.proto", "-D", hasty]);
        assert_eq!(command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().code(), Some(code));
    }
    assert_eq!(folder.json(&["check", "msi.proto", "lemmas/msi.ron"])["verdict"], "proved");
}

#[test]
fn an_answer_that_cannot_be_printed_is_an_error() {
    let output = shell(&folder(), "trap '' XFSZ; ulimit -f 0; exec \"$0\" explore msi.proto --json > answer.json");
    assert_eq!(output.status.code(), Some(2));
    assert!(text(&output.stderr).contains("cannot write to standard output"));
}

#[test]
fn runs_that_write_one_file_leave_one_of_their_proofs() {
    let folder = folder();
    let start = |property| {
        folder.command(&["msi.proto", "--fresh", "--property", property]).stdout(Stdio::null()).spawn().unwrap()
    };
    let alone = ["coherent", "requests_only"].map(|property| {
        assert!(start(property).wait().unwrap().success());
        folder.read("lemmas/msi.ron")
    });
    for mut run in ["coherent", "requests_only", "coherent", "requests_only"].map(start) {
        while run.try_wait().unwrap().is_none() {
            assert!(alone.contains(&folder.read("lemmas/msi.ron")));
            std::thread::yield_now();
        }
        assert!(run.wait().unwrap().success());
    }
    assert!(alone.contains(&folder.read("lemmas/msi.ron")));
}

#[test]
fn links_pipes_and_permissions_outlive_a_write() {
    let folder = folder();
    folder.write("real.ron", "earlier");
    std::fs::set_permissions(folder.path("real.ron"), PermissionsExt::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink("real.ron", folder.path("link.ron")).unwrap();
    make_pipe(&folder, "pipe");
    let pipe = folder.path("pipe");
    let reader = std::thread::spawn(|| std::fs::read_to_string(pipe).unwrap());
    assert_eq!(folder.json(&["msi.proto", "--lemmas", "link.ron", "--certificate", "pipe"])["verdict"], "proved");
    assert!(folder.path("link.ron").is_symlink() && folder.read("real.ron").contains("coherent"));
    assert_eq!(folder.path("real.ron").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert!(folder.path("pipe").metadata().unwrap().file_type().is_fifo());
    assert!(reader.join().unwrap().contains("(check-sat)"));
}

#[test]
fn an_output_never_replaces_an_input_or_another_output() {
    let folder = folder();
    let model = folder.read("msi.proto");
    assert_eq!(folder.json(&["msi.proto"])["verdict"], "proved");
    let lemmas = folder.read("lemmas/msi.ron");
    for command in [
        "msi.proto --lemmas ./msi.proto",
        "msi.proto --junit out --report out",
        "msi.proto --certificate lemmas/msi.ron",
        "check msi.proto lemmas/msi.ron --certificate lemmas/msi.ron",
    ] {
        assert!(reason(&folder.json(&command.split(' ').collect::<Vec<_>>())).contains("something else"), "{command}");
    }
    assert_eq!((folder.read("msi.proto"), folder.read("lemmas/msi.ron")), (model, lemmas));
}

#[test]
fn oversized_input_is_refused_with_its_limit() {
    let folder = folder();
    let nested = format!("{}true{}", "(".repeat(1_000_000), ")".repeat(1_000_000));
    folder.write("nested.proto", format!("var x: bool = {nested};"));
    folder.write("nested.m", format!("var x: boolean; invariant {nested};"));
    folder.write("wide.proto", "var x: [1..1000000000000] bool;");
    folder.write("wide.m", "var x: array [1..1000000000000] of boolean;");
    std::fs::File::create(folder.path("long.m")).unwrap().set_len(65 << 20).unwrap();
    for (model, limit) in [
        ("nested.proto", "1000"),
        ("nested.m", "1000"),
        ("wide.proto", "4194304"),
        ("wide.m", "4194304"),
        ("long.m", "64 MiB"),
    ] {
        let output = folder.run(&[model, "--json"]);
        assert!(reason(&answer(&output)).contains(limit), "{}", text(&output.stdout));
        assert!(output.status.code() == Some(2) && output.stderr.len() < 1000, "{model}");
    }
}

#[test]
fn a_job_that_never_polls_is_left_behind() {
    let (release, blocked) = std::sync::mpsc::channel();
    let outcome = Budget::new(Some(Duration::ZERO), None, None).detached(move |_| blocked.recv());
    assert_eq!(outcome.unwrap_err().to_string(), "the time limit was reached");
    assert_eq!(release.send(()), Ok(()), "the job is still waiting");
    assert_eq!(Budget::unlimited().detached(|_| 7), Ok(7));
}
