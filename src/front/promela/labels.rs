//! The labels of one proctype, and which of them a `goto` means.
//!
//! Each block, and so each use of an `inline`, may have its own label of some name. Spin gives a name
//! the scope of its first mention, which later mentions in the blocks within share.

use super::Result;
use super::program::{declared_twice, unknown};
use super::syntax::Name;
use crate::source::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};

/// What the labels of a location say about it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Marks {
    /// A process may stay here for ever.
    pub end: bool,
    pub accept: bool,
    pub progress: bool,
}

impl Marks {
    pub fn of(label: &str) -> Self {
        let [end, accept, progress] = ["end", "accept", "progress"].map(|prefix| label.starts_with(prefix));
        Marks { end, accept, progress }
    }

    pub fn add(&mut self, more: Marks) {
        self.end |= more.end;
        self.accept |= more.accept;
        self.progress |= more.progress;
    }

    pub fn any(self) -> bool {
        self != Marks::default()
    }
}

/// A label's name, in a `goto` or before a statement.
#[derive(Clone, Copy)]
pub struct Mention<'t> {
    pub name: Name<'t>,
    block: usize,
    /// The block in which the name was first mentioned.
    scope: usize,
}

/// Blocks are numbered as they open, and the proctype's body is 0.
#[derive(Default)]
pub struct Labels<'t> {
    block: usize,
    /// For each block but the body, the one around it.
    parents: Vec<usize>,
    scopes: FxHashSet<(&'t str, usize)>,
    /// With their locations, in the order in which their statements end.
    defined: FxHashMap<&'t str, Vec<(Mention<'t>, usize)>>,
}

impl<'t> Labels<'t> {
    pub fn open_block(&mut self) {
        self.parents.push(self.block);
        self.block = self.parents.len();
    }

    pub fn close_block(&mut self) {
        self.block = self.parents[self.block - 1];
    }

    /// A block and those around it, innermost first.
    fn around(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(block), |&block| Some(self.parents[block.checked_sub(1)?]))
    }

    pub fn mention(&mut self, name: Name<'t>) -> Mention<'t> {
        let known = self.around(self.block).find(|&block| self.scopes.contains(&(name.text, block)));
        let scope = known.unwrap_or(self.block);
        self.scopes.insert((name.text, scope));
        Mention { name, block: self.block, scope }
    }

    pub fn define(&mut self, label: Mention<'t>, location: usize) -> Result<()> {
        let namesakes = self.defined.entry(label.name.text).or_default();
        if namesakes.iter().any(|(other, _)| other.block == label.block) {
            return Err(declared_twice(label.name));
        }
        namesakes.push((label, location));
        Ok(())
    }

    /// Where a `goto` leads, and a warning if that is not to the nearest label around it.
    pub fn target(&self, goto: Mention<'t>) -> Result<(usize, Option<Diagnostic>)> {
        let namesakes = self.defined.get(goto.name.text);
        let namesakes = namesakes.ok_or_else(|| unknown("label", goto.name, self.defined.keys().copied()))?;
        let is_around = |label: &Mention| self.around(goto.scope).any(|block| block == label.scope);
        let same = namesakes.iter().rfind(|(label, _)| label.scope == goto.scope);
        let found = same.or_else(|| namesakes.iter().find(|(label, _)| is_around(label)));
        let &(_, location) = found.unwrap_or(&namesakes[namesakes.len() - 1]);
        let nearest = self.around(goto.block).find_map(|block| namesakes.iter().find(|(it, _)| it.block == block));
        let cause = format!("as in Spin, this jumps to another block's `{}`, and not the nearest", goto.name.text);
        Ok((location, nearest.filter(|(_, at)| *at != location).map(|_| Diagnostic::warning(goto.name.span, cause))))
    }

    /// The location that a remote reference means by each name.
    pub fn firsts(&self) -> FxHashMap<&'t str, usize> {
        self.defined.iter().map(|(&name, namesakes)| (name, namesakes[0].1)).collect()
    }
}
