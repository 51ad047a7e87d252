//! A language server for every language that is read: diagnostics, hover and go-to-definition.
//!
//! It only reads models, and never searches them, so each edit is answered at once.

mod document;
mod uri;
mod workspace;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::json;
use std::error::Error;
use std::time::Duration;
use workspace::Workspace;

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
    workspace: Workspace,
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
        let answers: Vec<Message> = match connection.receiver.recv_timeout(CLIENT_POLL) {
            Ok(Message::Request(request)) => vec![server.respond(request).into()],
            Ok(Message::Notification(notification)) if notification.method == "exit" => break,
            Ok(Message::Notification(notification)) if server.phase == Phase::Running => {
                let published = server.workspace.update(&notification).into_iter().flatten();
                published
                    .map(|published| Notification::new("textDocument/publishDiagnostics".into(), published).into())
                    .collect()
            }
            Err(cause) if cause.is_disconnected() => break,
            // Standard input is still open, so its thread cannot be joined.
            Err(_) if server.client.is_some_and(|client| !is_alive(client)) => {
                return Ok(server.phase == Phase::ShutDown);
            }
            _ => Vec::new(),
        };
        for answer in answers {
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
        let document = params["textDocument"]["uri"].as_str().and_then(|uri| self.workspace.view(uri));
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
                Response::new_ok(id, document.and_then(|(open, file)| open.hover(file, &params["position"])))
            }
            (_, "textDocument/definition") => {
                Response::new_ok(id, document.and_then(|(open, file)| open.definition(file, &params["position"])))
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
