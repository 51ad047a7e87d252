//! Talks to `paramcheck lsp` as an editor does.

use crate::common;
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};
use std::io::BufReader;
use std::process::{Child, ChildStdout, Stdio};

struct Editor {
    server: Child,
    replies: BufReader<ChildStdout>,
    uri: String,
    _folder: common::Scratch,
}

impl Editor {
    fn start(file: &str) -> Self {
        let folder = common::Scratch::new();
        let mut server = folder.command(&["lsp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let mut editor =
            Editor { server, replies, uri: format!("file://{}", folder.path(file).display()), _folder: folder };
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
        self.tell("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

fn position(text: &str, offset: usize) -> Value {
    let lines: Vec<_> = text[..offset].split('\n').collect();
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
        "var ready: boolean;\nstartstate ready := false end;\nrule true ==> ready := true end;\n/* 𝄞é */ invariant !ready;",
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
