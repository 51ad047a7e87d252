//! The declarations of all of a model's files, with those of an included file in place of its `include`.

use super::ast::{Item, ItemKind, Origin};
use super::scope::fail;
use super::token::Token;
use super::{Result, parse};
use crate::front::syntax::tokens;
use crate::source::{Diagnostic, Source};

const MAX_DEPTH: usize = 32;

struct Gatherer<'s> {
    source: &'s mut Source,
    /// The files being read, outermost first, and all that have been begun.
    open: Vec<usize>,
    begun: Vec<usize>,
    items: Vec<Item>,
}

pub fn items(source: &mut Source) -> Result<Vec<Item>> {
    let mut gatherer = Gatherer { source, open: Vec::new(), begun: Vec::new(), items: Vec::new() };
    (0..gatherer.source.parts).try_for_each(|part| gatherer.file(part))?;
    Ok(gatherer.items)
}

impl Gatherer<'_> {
    fn file(&mut self, file: usize) -> Result<()> {
        if self.begun.contains(&file) {
            return Ok(());
        }
        self.begun.push(file);
        self.open.push(file);
        let text = &self.source.files[file].text;
        let items = parse::items(text, Origin::File(file as u32));
        for item in items.map_err(|error| explained(error, text).in_file(file as u32))? {
            let ItemKind::Include(name) = &item.kind else {
                self.items.push(item);
                continue;
            };
            let folder = self.source.files[file].path.parent().unwrap_or("".as_ref());
            let included = self.source.include(&folder.join(&name.text), name.span)?;
            if let Some(first) = self.open.iter().position(|&open| open == included) {
                let cycle = self.open[first..].iter().chain([&included]);
                let paths = Vec::from_iter(cycle.map(|&at| self.source.files[at].path.display().to_string()));
                return fail(name.span, format!("the files include each other: {}", paths.join(" -> ")));
            } else if self.open.len() > MAX_DEPTH {
                return fail(name.span, format!("`include` nests deeper than the limit of {MAX_DEPTH}"));
            }
            self.file(included)?;
        }
        self.open.pop();
        Ok(())
    }
}

/// Rewords a syntax error in a Protocol Buffers file, or at an `import` in a model.
fn explained(error: Diagnostic, text: &str) -> Diagnostic {
    let words = tokens(text).map_while(|token| token.ok());
    let words = Vec::from_iter(words.map(|(start, _, end): (usize, Token, usize)| &text[start..end]));
    let mut rest = &words[..];
    while let ["import", _, ";", after @ ..] | ["import", "public" | "weak", _, ";", after @ ..] = rest {
        rest = after;
    }
    let message = match rest {
        ["syntax" | "edition", "=", ..]
        | ["message" | "service", _, "{", ..]
        | ["package" | "option", _, ";" | "." | "=", ..] => {
            "this is a Protocol Buffers file, not a model: paramcheck's .proto is another language"
        }
        _ if error.span.and_then(|span| text.get(span.start as usize..span.end as usize)) == Some("import") => {
            "there is no `import`; to read another file, write `include \"FILE\";`"
        }
        _ => return error,
    };
    Diagnostic { message: message.into(), ..error }
}
