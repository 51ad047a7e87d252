//! Talks to `paramcheck lsp` as an editor does.

use crate::common;
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};
use std::io::BufReader;
use std::process::{Child, ChildStdout, Command, Stdio};

struct Editor {
    server: Child,
    replies: BufReader<ChildStdout>,
    uri: String,
    folder: common::Scratch,
}

impl Editor {
    fn launch(file: &str, flags: &[&str]) -> Self {
        let folder = common::Scratch::new();
        let mut server =
            folder.command(&["lsp"]).args(flags).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        Editor { server, replies, uri: format!("file://{}", folder.path(file).display()), folder }
    }

    fn start(file: &str) -> Self {
        let mut editor = Editor::launch(file, &[]);
        assert_eq!(
            editor.ask("initialize", json!({ "capabilities": {} }))["result"]["capabilities"]["hoverProvider"],
            true
        );
        editor.tell("initialized", json!({}));
        editor
    }

    fn tell(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params)).write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn receive(&mut self) -> Value {
        serde_json::to_value(Message::read(&mut self.replies).unwrap().unwrap()).unwrap()
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        Message::from(Request::new(1.into(), method.into(), params))
            .write(self.server.stdin.as_mut().unwrap())
            .unwrap();
        self.receive()
    }

    fn open(&mut self, text: &str) -> Value {
        self.tell("textDocument/didOpen", json!({ "textDocument": { "uri": self.uri, "version": 1, "text": text } }));
        self.receive()["params"]["diagnostics"].take()
    }

    fn edit(&mut self, text: &str) -> Value {
        let document = json!({ "uri": self.uri, "version": 2 });
        self.tell("textDocument/didChange", json!({ "textDocument": document, "contentChanges": [{ "text": text }] }));
        self.receive()["params"]["diagnostics"].take()
    }

    fn at(&mut self, method: &str, position: Value) -> Value {
        self.ask(method, json!({ "textDocument": { "uri": self.uri }, "position": position }))["result"].take()
    }

    fn quit(mut self) {
        self.ask("shutdown", Value::Null);
        assert_eq!(self.exit(), Some(0));
    }

    fn exit(mut self) -> Option<i32> {
        self.tell("exit", Value::Null);
        self.server.wait().unwrap().code()
    }
}

fn position(text: &str, offset: usize) -> Value {
    let before = text[..offset].replace("\r\n", "\n");
    let lines: Vec<_> = before.split(['\n', '\r']).collect();
    json!({ "line": lines.len() - 1, "character": lines[lines.len() - 1].encode_utf16().count() })
}

/// Each text declares `name` first and uses it last, after characters that take two UTF-16 units.
fn session(file: &str, name: &str, text: &str) {
    let mut editor = Editor::start(file);
    let (declared, used) = (text.find(name).unwrap(), text.rfind(name).unwrap());
    assert_eq!(editor.open(text), json!([]));
    let hover = editor.at("textDocument/hover", position(text, used + 1));
    assert!(
        hover["contents"]["value"]
            .as_str()
            .is_some_and(|shown| shown.contains(name) && (shown.contains("bool") || shown.contains("bit"))),
        "{hover}"
    );
    assert_eq!(hover["range"]["start"], position(text, used));
    let definition = editor.at("textDocument/definition", position(text, used));
    assert_eq!(definition["range"]["start"], position(text, declared));
    assert_eq!(definition["uri"], editor.uri);
    assert_eq!(editor.at("textDocument/hover", json!({ "line": 99, "character": 0 })), Value::Null);

    let slip = format!("{}{name}x{}", &text[..used], &text[used + name.len()..]);
    let diagnostics = editor.edit(&slip);
    assert_eq!(diagnostics[0]["range"]["start"], position(text, used), "{diagnostics}");
    assert_eq!(diagnostics[0]["severity"], 1);
    for (typed, _) in text.char_indices() {
        assert!(editor.edit(&text[..typed]).is_array());
    }
    assert_eq!(editor.edit(text), json!([]));
    editor.quit();
}

#[test]
fn proto() {
    session(
        "a.proto",
        "ready",
        "var ready: bool = false;\r\nrule go { ready = true; }\r\n/* 𝄞é */ invariant ok: !ready;",
    );
}

#[test]
fn murphi() {
    session(
        "a.m",
        "ready",
        "-- Any line end.\rvar ready: boolean;\nstartstate ready := false end;\r\nrule true ==> ready := true end;\r/* 𝄞é */ invariant !ready;",
    );
}

#[test]
fn cubicle() {
    session(
        "a.cub",
        "Ready",
        "var Ready : bool\ninit () { Ready = False }\nunsafe () { Ready = True }\ntransition go () (* 𝄞é *) { Ready := True }",
    );
}

#[test]
fn promela() {
    session("a.pml", "ready", "bool ready;\nactive proctype p() { /* 𝄞é */ assert(!ready) }");
}

#[test]
fn an_unknown_request_gets_an_error_and_the_server_goes_on() {
    let mut editor = Editor::start("a.proto");
    assert_eq!(editor.ask("textDocument/rename", json!({}))["error"]["code"], -32601);
    let diagnostics = editor.open("syntax = \"proto3\";\nmessage Ping { int32 id = 1; }\n");
    assert!(diagnostics[0]["message"].as_str().unwrap().contains("Protocol Buffers"), "{diagnostics}");
    editor.quit();
}

#[test]
fn requests_are_served_only_between_initialize_and_shutdown() {
    let mut editor = Editor::launch("a.m", &["--stdio"]);
    assert_eq!(editor.ask("textDocument/hover", json!({}))["error"]["code"], -32002);
    assert!(editor.ask("initialize", json!({}))["result"].is_object());
    assert_eq!(editor.ask("initialize", json!({}))["error"]["code"], -32600);
    assert_eq!(editor.ask("shutdown", Value::Null)["error"], Value::Null);
    editor.tell("textDocument/didClose", json!({ "textDocument": { "uri": editor.uri } }));
    assert_eq!(editor.ask("textDocument/hover", json!({}))["error"]["code"], -32600);
    assert_eq!(editor.exit(), Some(0));
}

#[test]
fn an_exit_without_a_shutdown_has_code_1() {
    assert_eq!(Editor::start("a.m").exit(), Some(1));
    assert_eq!(Editor::launch("a.m", &[]).exit(), Some(1));
}

#[test]
fn the_server_ends_with_its_client() {
    for by_flag in [true, false] {
        let mut client = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let flag = format!("--clientProcessId={}", client.id());
        let mut editor = Editor::launch("a.m", by_flag.then_some(&*flag).as_slice());
        editor.ask("initialize", json!({ "processId": (!by_flag).then(|| client.id()) }));
        // Waiting would close the server's input, which ends it too.
        let _input = editor.server.stdin.take();
        client.wait().unwrap();
        assert_eq!(editor.server.wait().unwrap().code(), Some(1));
    }
}

#[test]
fn an_included_file_is_found_from_any_spelling_of_the_uri() {
    let mut editor = Editor::start("a.pml");
    editor.folder.write("a b/shared.pml", "bool ready;");
    let folder = editor.folder.path("a%20b").display().to_string();
    for start in ["file://", "file:", "file://localhost"] {
        editor.uri = format!("{start}{folder}/a.pml");
        assert_eq!(editor.open("#include \"./shared.pml\"\ninit { ready }"), json!([]));
        let definition = editor.at("textDocument/definition", json!({ "line": 1, "character": 8 }));
        assert_eq!(definition["uri"], format!("file://{folder}/shared.pml"));
    }
    editor.quit();
}

#[test]
fn the_grammar_knows_every_reserved_word() {
    let read = |path| std::fs::read_to_string(common::repository(path)).unwrap();
    let grammar: Value = serde_json::from_str(&read("docs/editors/paramcheck.tmLanguage.json")).unwrap();
    let patterns: String =
        grammar["patterns"].as_array().unwrap().iter().filter_map(|rule| rule["match"].as_str()).collect();
    let manual = read("docs/language.md");
    let reserved = manual.split_once("need quotes to be names:").unwrap().1.split('`').nth(1).unwrap();
    for word in reserved.split_whitespace() {
        assert!(patterns.split(['(', '|', ')']).any(|known| known == word), "the grammar lacks `{word}`");
    }
}

#[test]
fn an_included_file_is_read_as_part_of_its_model() {
    let mut editor = Editor::start("main.proto");
    editor.folder.write("claims.proto", "invariant off: !lamp;");
    assert_eq!(editor.open("var lamp: bool = false;\ninclude \"claims.proto\";"), json!([]));
    let main = std::mem::replace(&mut editor.uri, format!("file://{}", editor.folder.path("claims.proto").display()));
    assert_eq!(editor.open("invariant off: !lamp;"), json!([]));
    assert_eq!(editor.at("textDocument/definition", json!({ "line": 0, "character": 17 }))["uri"], main);

    let own = editor.edit("\ninvariant off: !lump;");
    assert_eq!(own[0]["range"]["start"], json!({ "line": 1, "character": 16 }), "{own}");
    let outer = editor.receive()["params"].take();
    assert_eq!(outer["uri"], main);
    assert!(outer["diagnostics"][0]["message"].as_str().unwrap().contains("claims.proto:2:17"), "{outer}");
    editor.quit();
}
