//! The Murphi reader: CMurphi 5 without reals, with Rumur's extensions.
//!
//! Names are declared before use, so one pass resolves them, checks types and builds the model.
//! Named constants stay symbolic. Where CMurphi and Rumur differ, the meaning is CMurphi's.

mod ast;
mod code;
mod declarations;
mod expressions;
mod lexer;
mod rules;
mod scope;
mod scratch;
mod slots;
mod statements;
mod undefined;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::type_complexity)]
    grammar,
    "/front/murphi/grammar.rs"
);

use super::{Defines, Reference, syntax};
use crate::model::{FunctionId, Language, LocalId, Model, Prefix, TypeId};
use crate::source::{Diagnostic, Source, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use scope::{Scopes, Signature, Writes};
use std::collections::HashSet;

const NO_REALS: &str = "real numbers are not supported";

type Result<T> = std::result::Result<T, Diagnostic>;

pub fn read(source: &Source, defines: &Defines, references: Option<&mut Vec<Reference>>) -> Result<Model> {
    let (texts, mut items) = (source.files.iter().map(|file| &*file.text), Vec::new());
    let names = Vec::from_iter(texts.clone().flat_map(lexer::declared_keywords));
    for (text, file) in texts.zip(0..) {
        let parsed = grammar::ProgramParser::new().parse(file, lexer::tokens(text, &names));
        items.extend(parsed.map_err(|error| syntax::diagnose(error, text).in_file(file))?);
    }
    if items.is_empty() {
        return Err(Diagnostic::error(Span::default(), "the model is empty"));
    }
    let mut reader = Reader {
        source,
        defines,
        references,
        model: Model::new(Language::Murphi),
        scopes: Scopes::default(),
        definable: Vec::new(),
        outermost_types: HashSet::new(),
        type_depths: FxHashMap::default(),
        fields: FxHashMap::default(),
        signatures: Vec::new(),
        function: None,
        writes: Writes::default(),
        has_impure_conditions: false,
        bound: FxHashSet::default(),
        prefix: Vec::new(),
        priorities: Vec::new(),
        counts: FxHashMap::default(),
    };
    reader.items(&items)?;
    syntax::check_defines(defines, reader.definable.iter().copied())?;
    if reader.model.starts.is_empty() {
        return Err(Diagnostic::error(items[items.len() - 1].span, "the model has no start state"));
    }
    if reader.has_impure_conditions {
        scratch::make_conditions_pure(&mut reader.model, &reader.signatures)?;
    }
    slots::check_slots(&mut reader.model);
    reader.rank_priorities()?;
    reader.watch_outranked_guards();
    reader.model.name_scalarset_sizes()?;
    reader.model.number_repeated_types(&reader.outermost_types);
    Ok(reader.model)
}

struct Reader<'s> {
    source: &'s Source,
    defines: &'s Defines,
    references: Option<&'s mut Vec<Reference>>,
    model: Model,
    scopes: Scopes<'s>,
    outermost_types: HashSet<TypeId>,
    /// The names that `-D` can set.
    definable: Vec<&'s str>,
    /// How deeply each composite type nests, through type names too.
    type_depths: FxHashMap<TypeId, usize>,
    /// The position and the declaration of each field of each record.
    fields: FxHashMap<(TypeId, &'s str), (usize, Span)>,
    signatures: Vec<Signature>,
    /// The function or procedure being read.
    function: Option<FunctionId>,
    /// What the function or the condition being read may change.
    writes: Writes,
    /// Whether a guard, a property or a prefix changes the state.
    has_impure_conditions: bool,
    /// The locals that always have a value.
    bound: FxHashSet<LocalId>,
    /// The rulesets, choices and aliases around the item being read.
    prefix: Vec<Prefix>,
    /// Each rule's priority as written.
    priorities: Vec<(i128, Span)>,
    /// How many rules and properties of each kind there are so far.
    counts: FxHashMap<&'static str, usize>,
}

impl<'s> Reader<'s> {
    fn text(&self, span: Span) -> &'s str {
        self.source.text(span)
    }

    /// The name of the next rule or property of a kind: its string, or else its kind and position.
    fn title(&mut self, kind: &'static str, string: Option<Span>) -> String {
        let mut title = String::new();
        let mut characters = string.map_or("", |span| self.text(span)).chars();
        characters.next();
        characters.next_back();
        while let Some(character) = characters.next() {
            match character {
                '\\' if characters.as_str().starts_with(['"', '\\', '”']) => title.extend(characters.next()),
                '\r' => {}
                _ if character.is_control() => title.push(' '),
                _ => title.push(character),
            }
        }
        let count = self.counts.entry(kind).or_default();
        *count += 1;
        if title.trim().is_empty() { format!("{kind}_{count}") } else { title }
    }
}

fn refuse<T>(span: Span, message: impl Into<String>) -> Result<T> {
    Err(Diagnostic::error(span, message))
}
