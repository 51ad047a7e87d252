//! The open files. One that another includes is seen as a part of that one.

use super::document::Document;
use crate::source::File;
use lsp_server::Notification;
use serde_json::{Value, json};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Workspace {
    documents: BTreeMap<String, Document>,
    /// The diagnostics that the editor has for each.
    published: BTreeMap<String, Value>,
}

impl Workspace {
    /// The outermost document that reads a file, and the file's position there.
    pub fn view(&self, uri: &str) -> Option<(&Document, u32)> {
        let own = self.documents.get(uri)?;
        let is_outermost = |inner: &Document| self.documents.values().all(|outer| outer.included(inner).is_none());
        let mut readers = self.documents.values().filter_map(|outer| Some((outer, outer.included(own)?)));
        Some(readers.find(|(outer, _)| is_outermost(outer)).unwrap_or((own, 0)))
    }

    fn unsaved(&self) -> Vec<File> {
        self.documents.values().map(|document| document.file().clone()).collect()
    }

    /// Applies an edit. Gives the diagnostics of its file, and then those that it has changed elsewhere.
    pub fn update(&mut self, Notification { method, params }: &Notification) -> Option<Vec<Value>> {
        let about = &params["textDocument"];
        let uri = about["uri"].as_str()?;
        let document = match method.as_str() {
            "textDocument/didOpen" => {
                Some(Document::open(uri, about["languageId"].as_str(), about["text"].as_str()?, self.unsaved()))
            }
            "textDocument/didChange" => {
                let text = params["contentChanges"].as_array()?.last()?["text"].as_str()?;
                Some(self.documents.get(uri)?.edited(text, self.unsaved()))
            }
            "textDocument/didClose" => None,
            _ => return None,
        };
        self.documents.remove(uri);
        self.documents.extend(document.map(|document| (uri.into(), document)));
        let unsaved = self.unsaved();
        for (_, other) in self.documents.iter_mut().filter(|(other, it)| *other != uri && it.has_includes()) {
            *other = other.edited(&other.file().text, unsaved.clone());
        }
        let diagnostics = |uri: &str| self.view(uri).map_or(json!([]), |(document, file)| document.diagnostics(file));
        let mut own = json!({ "uri": uri, "diagnostics": diagnostics(uri) });
        if let Some(version) = about.get("version") {
            own["version"] = version.clone();
        }
        let now = BTreeMap::from_iter(self.documents.keys().map(|uri| (uri.clone(), diagnostics(uri))));
        let changed = now.iter().filter(|&(other, all)| other != uri && self.published.get(other) != Some(all));
        let news =
            [own].into_iter().chain(changed.map(|(uri, all)| json!({ "uri": uri, "diagnostics": all }))).collect();
        self.published = now;
        Some(news)
    }
}
