//! A language server for every language that is read: diagnostics, hover and go-to-definition.
//!
//! It only reads models, and never searches them, so each edit is answered at once.

mod document;

use document::Document;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::error::Error;

/// Serves one client on standard input and output, until it leaves.
pub fn serve() -> Result<(), Box<dyn Error + Send + Sync>> {
    let (connection, threads) = Connection::stdio();
    // Synchronisation of kind 1: each change brings the whole text.
    connection.initialize(json!({ "textDocumentSync": 1, "hoverProvider": true, "definitionProvider": true }))?;
    let mut documents = HashMap::new();
    for message in &connection.receiver {
        match message {
            Message::Request(request) if connection.handle_shutdown(&request)? => break,
            Message::Request(request) => connection.sender.send(respond(request, &documents).into())?,
            Message::Notification(notification) => {
                if let Some(published) = update(&notification, &mut documents) {
                    connection
                        .sender
                        .send(Notification::new("textDocument/publishDiagnostics".into(), published).into())?;
                }
            }
            Message::Response(_) => {}
        }
    }
    drop(connection);
    Ok(threads.join()?)
}

fn respond(Request { id, method, params }: Request, documents: &HashMap<String, Document>) -> Response {
    let document = params["textDocument"]["uri"].as_str().and_then(|uri| documents.get(uri));
    match method.as_str() {
        "textDocument/hover" => Response::new_ok(id, document.and_then(|open| open.hover(&params["position"]))),
        "textDocument/definition" => {
            Response::new_ok(id, document.and_then(|open| open.definition(&params["position"])))
        }
        _ => Response::new_err(id, ErrorCode::MethodNotFound as i32, format!("{method} is not supported")),
    }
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
