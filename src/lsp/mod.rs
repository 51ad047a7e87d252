//! A language server for every language that is read: diagnostics, hover and go-to-definition.
//!
//! It only reads models, and never searches them, so each edit is answered at once.

mod document;
mod uri;

use document::Document;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::error::Error;
use std::time::Duration;

/// How often an idle server looks whether its client is still there.
const CLIENT_POLL: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Uninitialized,
    Running,
    ShutDown,
}

#[derive(Default)]
struct Server {
    phase: Phase,
    documents: HashMap<String, Document>,
    /// The client's process. The server ends when that does.
    client: Option<u32>,
}

/// Serves one client on standard input and output, until it leaves. Returns whether it asked for
/// a shutdown first, which decides the exit code.
pub fn serve(client: Option<u32>) -> Result<bool, Box<dyn Error + Send + Sync>> {
    let (connection, threads) = Connection::stdio();
    let mut server = Server::default();
    server.watch(client);
    loop {
        let answer: Option<Message> = match connection.receiver.recv_timeout(CLIENT_POLL) {
            Ok(Message::Request(request)) => Some(server.respond(request).into()),
            Ok(Message::Notification(notification)) if notification.method == "exit" => break,
            Ok(Message::Notification(notification)) if server.phase == Phase::Running => {
                let published = update(&notification, &mut server.documents);
                published.map(|published| Notification::new("textDocument/publishDiagnostics".into(), published).into())
            }
            Err(cause) if cause.is_disconnected() => break,
            // Standard input is still open, so its thread cannot be joined.
            Err(_) if server.client.is_some_and(|client| !is_alive(client)) => {
                return Ok(server.phase == Phase::ShutDown);
            }
            _ => None,
        };
        if let Some(answer) = answer {
            connection.sender.send(answer)?;
        }
    }
    drop(connection);
    threads.join()?;
    Ok(server.phase == Phase::ShutDown)
}

impl Server {
    /// A client that cannot be seen from the start, as from inside a container, is not watched.
    fn watch(&mut self, client: Option<u32>) {
        self.client = self.client.or(client.filter(|&client| is_alive(client)));
    }

    fn respond(&mut self, Request { id, method, params }: Request) -> Response {
        let refuse =
            |id, code: ErrorCode, cause: &str| Response::new_err(id, code as i32, format!("{method}: {cause}"));
        let document = params["textDocument"]["uri"].as_str().and_then(|uri| self.documents.get(uri));
        match (self.phase, method.as_str()) {
            (Phase::Uninitialized, "initialize") => {
                self.phase = Phase::Running;
                self.watch(params["processId"].as_u64().and_then(|client| client.try_into().ok()));
                // Synchronisation of kind 1: each change brings the whole text.
                let capabilities = json!({ "textDocumentSync": 1, "hoverProvider": true, "definitionProvider": true });
                Response::new_ok(id, json!({ "capabilities": capabilities }))
            }
            (Phase::Uninitialized, _) => refuse(id, ErrorCode::ServerNotInitialized, "the server is not initialized"),
            (Phase::ShutDown, _) => refuse(id, ErrorCode::InvalidRequest, "the server is shut down"),
            (_, "initialize") => refuse(id, ErrorCode::InvalidRequest, "the server is already initialized"),
            (_, "shutdown") => {
                self.phase = Phase::ShutDown;
                Response::new_ok(id, ())
            }
            (_, "textDocument/hover") => {
                Response::new_ok(id, document.and_then(|open| open.hover(&params["position"])))
            }
            (_, "textDocument/definition") => {
                Response::new_ok(id, document.and_then(|open| open.definition(&params["position"])))
            }
            _ => refuse(id, ErrorCode::MethodNotFound, "this is not supported"),
        }
    }
}

#[cfg(unix)]
fn is_alive(process: u32) -> bool {
    let Ok(process @ 1..) = libc::pid_t::try_from(process) else { return false };
    // SAFETY: `kill` takes no pointer, and signal 0 only asks whether the process exists.
    let found = unsafe { libc::kill(process, 0) } == 0;
    found || std::io::Error::last_os_error().raw_os_error() == Some(libc::EPERM)
}

#[cfg(not(unix))]
fn is_alive(_: u32) -> bool {
    true
}

/// Applies an edit, and gives the diagnostics to publish.
fn update(Notification { method, params }: &Notification, documents: &mut HashMap<String, Document>) -> Option<Value> {
    let about = &params["textDocument"];
    let uri = about["uri"].as_str()?;
    let document = match method.as_str() {
        "textDocument/didOpen" => Document::open(uri, about["languageId"].as_str(), about["text"].as_str()?),
        "textDocument/didChange" => {
            let text = params["contentChanges"].as_array()?.last()?["text"].as_str()?;
            documents.get(uri)?.edited(text)
        }
        "textDocument/didClose" => {
            documents.remove(uri);
            return Some(json!({ "uri": uri, "diagnostics": [] }));
        }
        _ => return None,
    };
    let published = json!({ "uri": uri, "version": about["version"], "diagnostics": document.diagnostics() });
    documents.insert(uri.into(), document);
    Some(published)
}
