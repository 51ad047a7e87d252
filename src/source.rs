//! Model text, positions in it, and diagnostics that point at them.

use std::path::{Path, PathBuf};

/// The largest model file that is read, in bytes.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// A range of bytes in one file of a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// A span in the model's own file.
    pub fn new(start: usize, end: usize) -> Self {
        Span { file: 0, start: start as u32, end: end as u32 }
    }

    /// From the start of `self` to the end of `last`, where both are in one file.
    pub fn to(self, last: Span) -> Span {
        if self.file == last.file { Span { end: last.end.max(self.start), ..self } } else { self }
    }
}

/// One decoded file.
#[derive(Clone, Debug)]
pub struct File {
    pub path: PathBuf,
    pub text: String,
    line_starts: Vec<u32>,
}

impl File {
    pub fn new(path: impl Into<PathBuf>, text: String) -> Self {
        let breaks = text.match_indices(['\n', '\r']).filter(|&(at, _)| !text[at..].starts_with("\r\n"));
        let breaks = breaks.map(|(at, _)| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        File { path: path.into(), text, line_starts }
    }

    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        use std::io::Read;
        let refuse = |cause: String| Diagnostic::general(format!("cannot read {}: {cause}", path.display()));
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|cause| refuse(cause.to_string()))?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(refuse(format!("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20)));
        }
        Ok(File::new(path, encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
    }

    /// The byte offset of a line, counted from 1. A line ends at LF, CRLF or a lone CR.
    pub fn line_start(&self, line: usize) -> Option<usize> {
        self.line_starts.get(line.checked_sub(1)?).map(|&start| start as usize)
    }

    /// Each line without its end.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        let ends = self.line_starts.iter().skip(1).map(|&end| end as usize).chain([self.text.len()]);
        let lines = self.line_starts.iter().zip(ends).map(|(&start, end)| &self.text[start as usize..end]);
        lines.filter(|line| !line.is_empty()).map(|line| line.trim_end_matches(['\n', '\r']))
    }

    /// The line and the column in characters of a byte offset, both counted from 1.
    pub fn position(&self, offset: u32) -> (usize, usize) {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        let start = self.line_starts[line - 1] as usize;
        let before = self.text.get(start..offset as usize).unwrap_or("");
        (line, before.chars().count() + 1)
    }
}

/// The same for any two paths to one file.
pub fn identity(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.into())
}

/// A model's file, then those that are read after it, then those that any of them includes.
#[derive(Clone, Debug)]
pub struct Source {
    pub files: Vec<File>,
    /// How many of the files are not just included.
    pub parts: usize,
    /// An editor's texts, which stand in for included files on the disk.
    pub unsaved: Vec<File>,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        Source { files: vec![File::new(path, text.into())], parts: 1, unsaved: Vec::new() }
    }

    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        Ok(Source { files: vec![File::read(path)?], parts: 1, unsaved: Vec::new() })
    }

    /// Adds declarations that are read after the others. The included files are forgotten.
    pub fn add_part(&mut self, file: File) {
        self.files.truncate(self.parts);
        self.files.push(file);
        self.parts += 1;
    }

    /// The position of a file among `files`.
    pub fn find(&self, path: &Path) -> Option<usize> {
        let wanted = identity(path);
        self.files.iter().position(|file| identity(&file.path) == wanted)
    }

    /// The position of a file, which is read unless it is already here. `span` is what names it.
    pub fn include(&mut self, path: &Path, span: Span) -> Result<usize, Diagnostic> {
        if let Some(known) = self.find(path) {
            return Ok(known);
        }
        self.files.push(match self.unsaved.iter().find(|file| identity(&file.path) == identity(path)) {
            Some(file) => file.clone(),
            None => File::read(path).map_err(|error| Diagnostic::error(span, error.message))?,
        });
        Ok(self.files.len() - 1)
    }

    pub fn main(&self) -> &File {
        &self.files[0]
    }

    pub fn file(&self, span: Span) -> &File {
        &self.files[span.file as usize]
    }

    pub fn text(&self, span: Span) -> &str {
        self.file(span).text.get(span.start as usize..span.end as usize).unwrap_or("")
    }

    /// The text on one line, cut after so many characters.
    pub fn quote(&self, span: Span, most: usize) -> String {
        let text = self.text(span).split_whitespace().collect::<Vec<_>>().join(" ");
        text.char_indices().nth(most).map_or_else(|| text.clone(), |(end, _)| format!("{}…", &text[..end]))
    }

    pub fn line(&self, span: Span) -> usize {
        self.file(span).position(span.start).0
    }

    /// `line 7` in the model's own file, and the whole place in any other.
    pub fn brief_place(&self, span: Span) -> String {
        if span.file == 0 { format!("line {}", self.line(span)) } else { self.place(span) }
    }

    /// `path:line:column`
    pub fn place(&self, span: Span) -> String {
        let file = self.file(span);
        let (line, column) = file.position(span.start);
        format!("{}:{line}:{column}", file.path.display())
    }
}

/// What a diagnostic means for the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// Bad input: the verdict is `error`.
    Error,
    /// Legal input that cannot be decided: the verdict is `unknown`.
    Unsupported,
    Warning,
}

/// A cause, and where in the source it lies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub span: Option<Span>,
}

impl Diagnostic {
    pub fn error(span: Span, message: impl Into<String>) -> Self {
        Diagnostic { severity: Severity::Error, message: message.into(), span: Some(span) }
    }

    /// An error that belongs to no one place in the text.
    pub fn general(message: impl Into<String>) -> Self {
        Diagnostic { severity: Severity::Error, message: message.into(), span: None }
    }

    pub fn unsupported(span: Span, message: impl Into<String>) -> Self {
        Diagnostic { severity: Severity::Unsupported, ..Self::error(span, message) }
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Self {
        Diagnostic { severity: Severity::Warning, ..Self::error(span, message) }
    }

    /// A diagnostic on a text that was read as if it were the model's own file.
    pub fn in_file(self, file: u32) -> Self {
        Diagnostic { span: self.span.map(|span| Span { file, ..span }), ..self }
    }

    /// `path:line:column: cause`
    pub fn located(&self, source: &Source) -> String {
        match self.span {
            Some(span) => format!("{}: {}", source.place(span), self.message),
            None => self.message.clone(),
        }
    }
}

/// The candidate that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    candidates.into_iter().min_by_key(|candidate| strsim::damerau_levenshtein(&name, &candidate.to_lowercase()))
}
