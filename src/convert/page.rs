//! Indented lines, and expressions that know when they need parentheses.

use crate::model::{Binary, Value};
use crate::source::{Diagnostic, MAX_FILE_BYTES, Span};

/// The width past which a line is broken.
pub const WIDTH: usize = 110;

/// How tightly an expression binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Loosest,
    Implies,
    Or,
    And,
    /// Murphi's `!`.
    Not,
    Comparison,
    Sum,
    Product,
    /// `as` in `.proto`.
    Cast,
    Prefix,
    Atom,
}

#[derive(Clone)]
pub struct Code {
    pub text: String,
    level: Level,
}

impl Code {
    pub fn new(level: Level, text: impl Into<String>) -> Self {
        Code { text: text.into(), level }
    }

    pub fn atom(text: impl Into<String>) -> Self {
        Code::new(Level::Atom, text)
    }

    pub fn number(value: Value) -> Self {
        Code::new(if value < 0 { Level::Prefix } else { Level::Atom }, value.to_string())
    }

    /// The text for a position that needs at least `level`.
    pub fn at(self, level: Level) -> String {
        if self.level < level { format!("({})", self.text) } else { self.text }
    }

    pub fn infix(op: Binary, symbol: &str, a: Code, b: Code) -> Self {
        use Binary::*;
        let (level, left, right) = match op {
            Implies => (Level::Implies, Level::Or, Level::Or),
            Or => (Level::Or, Level::Or, Level::Or),
            And => (Level::And, Level::And, Level::And),
            Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual => (Level::Comparison, Level::Sum, Level::Sum),
            Add | Subtract => (Level::Sum, Level::Sum, Level::Product),
            Multiply | Divide | Remainder => (Level::Product, Level::Product, Level::Prefix),
            BitAnd | BitOr | BitXor | ShiftLeft | ShiftRight => (Level::Loosest, Level::Prefix, Level::Prefix),
        };
        Code::new(level, format!("{} {symbol} {}", a.at(left), b.at(right)))
    }

    pub fn conditional(condition: Code, a: Code, b: Code) -> Self {
        Code::new(Level::Loosest, format!("{} ? {} : {}", condition.at(Level::Or), a.at(Level::Or), b.at(Level::Or)))
    }
}

/// Refuses text that no reader would take, before it grows further.
pub fn check_size(bytes: usize, span: Span) -> Result<(), Diagnostic> {
    if bytes as u64 > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(Diagnostic::error(span, format!("the converted model is over the limit of {limit} MiB")));
    }
    Ok(())
}

/// A string literal of either language.
pub fn quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', "\\\\").replace('"', "\\\"").replace('”', "\\”").replace(char::is_control, " ")
    )
}

#[derive(Default)]
pub struct Page {
    lines: Vec<(usize, String)>,
    depth: usize,
    pub bytes: usize,
}

impl Page {
    pub fn line(&mut self, text: impl Into<String>) {
        self.lines.push((self.depth, text.into()));
        self.bytes += self.lines[self.lines.len() - 1].1.len();
    }

    /// A line after which the next are indented.
    pub fn open(&mut self, text: impl Into<String>) {
        self.line(text);
        self.depth += 1;
    }

    pub fn close(&mut self, text: impl Into<String>) {
        self.depth -= 1;
        self.line(text);
    }

    /// A line between two indented parts, such as `else`.
    pub fn reopen(&mut self, text: impl Into<String>) {
        self.close(text);
        self.depth += 1;
    }

    /// One blank line, unless there is one already.
    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|(_, last)| !last.is_empty()) {
            self.line("");
        }
    }

    /// A heading and its indented entries, if there are any.
    pub fn section(&mut self, heading: &str, entries: Page) {
        if !entries.lines.is_empty() {
            self.open(heading);
            self.append(entries);
            self.depth -= 1;
        }
    }

    pub fn append(&mut self, other: Page) {
        self.bytes += other.bytes;
        self.lines.extend(other.lines.into_iter().map(|(depth, text)| (depth + self.depth, text)));
    }

    pub fn render(&self, indent: &str) -> String {
        let mut text = String::new();
        for (depth, line) in &self.lines {
            let (mut rest, mut depth_now) = (line.as_str(), if line.is_empty() { 0 } else { (*depth).min(20) });
            loop {
                text += &indent.repeat(depth_now);
                let Some(at) = break_point(rest, WIDTH.saturating_sub(depth_now * indent.len())) else { break };
                text += &rest[..at];
                text.push('\n');
                (rest, depth_now) = (&rest[at + 1..], (*depth).min(20) + 2);
            }
            text += rest;
            text.push('\n');
        }
        text
    }
}

/// The space before the connective at which to break a long line: the last of the least nested.
fn break_point(line: &str, width: usize) -> Option<usize> {
    if line.len() <= width || line.starts_with("--") || line.starts_with("//") {
        return None;
    }
    let (mut nesting, mut in_string, mut escaped) = (0, false, false);
    let mut best: Option<(i32, usize)> = None;
    for (at, character) in line.char_indices() {
        match character {
            _ if at > width && best.is_some() => break,
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            '"' => in_string = !in_string,
            _ if in_string => {}
            '(' | '[' => nesting += 1,
            ')' | ']' => nesting -= 1,
            ' ' if at > width / 4
                && [" &", " |", " -> ", " ? "].iter().any(|connective| line[at..].starts_with(connective))
                && best.is_none_or(|(least, _)| nesting <= least) =>
            {
                best = Some((nesting, at));
            }
            _ => {}
        }
    }
    best.map(|(_, at)| at)
}
