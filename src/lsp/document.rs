//! One open file, and the translation between spans and the protocol's UTF-16 positions.

use super::uri;
use crate::front::{self, Reference};
use crate::model::Language;
use crate::source::{Diagnostic, File, Severity, Source, Span};
use serde_json::{Value, json};

pub struct Document {
    uri: String,
    language: Option<Language>,
    source: Source,
    references: Vec<Reference>,
    diagnostics: Vec<Diagnostic>,
}

impl Document {
    /// The extension picks the language, or else the editor's name for it.
    pub fn open(uri: &str, language_id: Option<&str>, text: &str, unsaved: Vec<File>) -> Self {
        let language = front::language_of(&uri::path(uri)).or(match language_id {
            Some("paramcheck" | "proto") => Some(Language::Proto),
            Some("murphi") => Some(Language::Murphi),
            Some("cubicle") => Some(Language::Cubicle),
            Some("promela") => Some(Language::Promela),
            _ => None,
        });
        Self::read(uri, language, text, unsaved)
    }

    pub fn edited(&self, text: &str, unsaved: Vec<File>) -> Self {
        Self::read(&self.uri, self.language, text, unsaved)
    }

    pub fn file(&self) -> &File {
        self.source.main()
    }

    /// Where another document's file is among those that this one includes.
    pub fn included(&self, other: &Document) -> Option<u32> {
        self.source.find(&other.file().path).filter(|&at| at > 0).map(|at| at as u32)
    }

    /// Whether what it says may depend on other files. One that could not be read is an error.
    pub fn has_includes(&self) -> bool {
        self.source.files.len() > 1 || !self.diagnostics.is_empty()
    }

    fn read(uri: &str, language: Option<Language>, text: &str, unsaved: Vec<File>) -> Self {
        // A space in place of a byte-order mark keeps the columns of the first line.
        let text = text.strip_prefix('\u{feff}').map_or_else(|| text.into(), |rest| format!(" {rest}"));
        let (mut source, mut references) = (Source { unsaved, ..Source::new(uri::path(uri), text) }, Vec::new());
        let diagnostics = match language.map(|language| front::read(&mut source, language, &[], Some(&mut references)))
        {
            Some(Ok(model)) => model.warnings,
            Some(Err(error)) => vec![error],
            None => vec![Diagnostic::general("paramcheck does not know the language of this file")],
        };
        Document { uri: uri.into(), language, source, references, diagnostics }
    }

    /// Those of one file. The document's own file also gets those of the others, at its start.
    pub fn diagnostics(&self, file: u32) -> Value {
        let is_shown = |diagnostic: &&Diagnostic| file == 0 || diagnostic.span.is_some_and(|span| span.file == file);
        let published = self.diagnostics.iter().filter(is_shown).map(|diagnostic| {
            let (span, message) = match diagnostic.span {
                Some(span) if span.file == file => (span, diagnostic.message.clone()),
                _ => (Span::default(), diagnostic.located(&self.source)),
            };
            let severity = if diagnostic.severity == Severity::Error { 1 } else { 2 };
            json!({ "range": self.range(span), "severity": severity, "source": "paramcheck", "message": message })
        });
        published.collect()
    }

    pub fn hover(&self, file: u32, position: &Value) -> Option<Value> {
        let reference = self.reference_at(file, position)?;
        Some(
            json!({ "contents": { "kind": "plaintext", "value": reference.description }, "range": self.range(reference.used) }),
        )
    }

    pub fn definition(&self, file: u32, position: &Value) -> Option<Value> {
        let declared = self.reference_at(file, position)?.declared;
        let uri = match declared.file {
            0 => self.uri.clone(),
            _ => uri::of(&self.source.file(declared).path),
        };
        // A built-in name is declared nowhere.
        (declared != Span::default()).then(|| json!({ "uri": uri, "range": self.range(declared) }))
    }

    /// The shortest name under the cursor, or else the one that ends just before it.
    fn reference_at(&self, file: u32, position: &Value) -> Option<&Reference> {
        let offset =
            self.offset(file, position["line"].as_u64()? as usize, position["character"].as_u64()? as usize)? as u32;
        let touched = self
            .references
            .iter()
            .filter(|found| found.used.file == file && (found.used.start..=found.used.end).contains(&offset));
        touched.min_by_key(|found| (found.used.end == offset, found.used.end - found.used.start))
    }

    fn offset(&self, file: u32, line: usize, column: usize) -> Option<usize> {
        let (file, mut units) = (&self.source.files[file as usize], 0);
        let start = file.line_start(line.checked_add(1)?)?;
        let before = file.text[start..].chars().take_while(|&character| {
            units += character.len_utf16();
            units <= column && !matches!(character, '\n' | '\r')
        });
        Some(start + before.map(char::len_utf8).sum::<usize>())
    }

    fn range(&self, span: Span) -> Value {
        let file = self.source.file(span);
        let position = |offset: u32| {
            let before = &file.text[..file.text.floor_char_boundary(offset as usize)];
            let column = before.rsplit(['\n', '\r']).next().unwrap_or_default().encode_utf16().count();
            json!({ "line": file.position(offset).0 - 1, "character": column })
        };
        json!({ "start": position(span.start), "end": position(span.end) })
    }
}
