//! Runs a rule on a state of which only some cells are known, and collects what each path through
//! it does to the channels. Every real firing follows one of the paths, whatever the capacities:
//! nothing is ever known of a channel's length or contents.

mod evaluate;

use super::{Channel, Failure};
use crate::model::{
    Binary, Binder, Domain, Expr, ExprKind, FunctionId, GlobalId, LocalId, MAX_CALL_DEPTH, Model, Prefix, Rule, Stmt,
    StmtKind, TypeId, TypeKind, Value,
};
use crate::source::{Diagnostic, Span};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// The most rounds of a loop that are followed one by one.
const MAX_UNROLLED: Value = 1024;
/// The most statements that one run of one rule may take, over all its paths.
const MAX_WORK: usize = 1 << 18;

/// The cells whose values are known.
pub type Cells = BTreeMap<usize, Value>;

/// One message sent or received. Its kind is the value of its first scalar, where that is known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    pub channel: usize,
    pub kind: Option<Value>,
    pub sent: bool,
}

/// One way through a rule.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path {
    pub cells: Cells,
    pub events: Vec<Event>,
    /// The kinds of oldest messages, as far as conditions have shown them.
    heads: BTreeMap<usize, Value>,
    bindings: Vec<(LocalId, Place)>,
    /// The first address that no local has.
    top: usize,
    returned: Option<Option<Value>>,
    /// The cells that a loop must forget, and that keep a call from being a mere value.
    written: BTreeSet<(usize, usize)>,
}

/// The cells of a value, or if not `exact`, cells among which they are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    start: usize,
    end: usize,
    exact: bool,
}

impl Place {
    const TEMPORARY: Place = Place { start: usize::MAX, end: usize::MAX, exact: false };

    fn part(self, offset: usize, cells: usize) -> Place {
        if self.exact {
            Place { start: self.start + offset, end: self.start + offset + cells, exact: true }
        } else {
            self
        }
    }
}

type Result<T> = std::result::Result<T, Failure>;

fn unsupported(span: Span, what: &str) -> Failure {
    Failure::Unsupported(Diagnostic::unsupported(span, format!("`bounds` cannot follow {what}")))
}

/// Finds the paths through rules.
pub struct Tracer<'m> {
    model: &'m Model,
    channels: &'m [Channel],
    /// The variables whose values are followed.
    tracked: Vec<Range<usize>>,
    /// The channels whose messages are changed in place, so that their kinds mean nothing.
    pub edited: BTreeSet<usize>,
    /// Whether the expression at hand may be skipped.
    optional: bool,
    depth: usize,
    work: usize,
}

impl<'m> Tracer<'m> {
    pub fn new(model: &'m Model, channels: &'m [Channel], tracked: &[GlobalId]) -> Self {
        let tracked =
            tracked.iter().map(|&id| model[id].offset..model[id].offset + model[model[id].ty].cells).collect();
        Tracer { model, channels, tracked, edited: BTreeSet::new(), optional: false, depth: 0, work: 0 }
    }

    pub fn run(&mut self, rule: &Rule, cells: &Cells) -> Result<Vec<Path>> {
        let state = self.model.state_cells();
        let mut paths = vec![Path { cells: cells.clone(), top: state, ..Path::default() }];
        self.work = 0;
        for entry in &rule.prefix {
            paths = self.each(paths, rule.span, |this, mut path| match entry {
                Prefix::Alias(local, expr) => this.alias(&mut path, *local, expr).map(|()| vec![path]),
                Prefix::Parameter(binder) => {
                    let values = this
                        .domain(&mut path, binder)?
                        .map_or(vec![None], |values| values.into_iter().map(Some).collect());
                    Ok(values.into_iter().map(|value| this.with_local(path.clone(), binder.local, value)).collect())
                }
            })?;
        }
        if let Some(guard) = &rule.guard {
            paths = self.each(paths, rule.span, |this, path| Ok(this.split(path, guard)?.0.into_iter().collect()))?;
        }
        let mut paths = self.block(paths, &rule.body)?;
        paths.iter_mut().for_each(|path| path.leave(state, 0));
        Ok(paths)
    }

    /// Continues each path that has not returned.
    fn each(
        &mut self,
        paths: Vec<Path>,
        span: Span,
        mut step: impl FnMut(&mut Self, Path) -> Result<Vec<Path>>,
    ) -> Result<Vec<Path>> {
        let mut next = Vec::new();
        for path in paths {
            self.work += 1;
            if self.work.max(next.len()) > MAX_WORK {
                return Err(unsupported(span, "this many paths through one rule"));
            }
            if path.returned.is_some() { next.push(path) } else { next.extend(step(self, path)?) }
        }
        next.sort();
        next.dedup();
        Ok(next)
    }

    fn block(&mut self, mut paths: Vec<Path>, block: &[Stmt]) -> Result<Vec<Path>> {
        let Some((top, bound)) =
            paths.iter().find(|path| path.returned.is_none()).map(|path| (path.top, path.bindings.len()))
        else {
            return Ok(paths);
        };
        for statement in block {
            paths = self.each(paths, statement.span, |this, path| this.statement(path, statement))?;
        }
        paths.iter_mut().for_each(|path| path.leave(top, bound));
        Ok(paths)
    }

    fn statement(&mut self, mut path: Path, statement: &Stmt) -> Result<Vec<Path>> {
        let span = statement.span;
        match &statement.kind {
            StmtKind::Let(local, value) => self.copy(&mut path, *local, value)?,
            StmtKind::Alias(local, expr) => self.alias(&mut path, *local, expr)?,
            StmtKind::Assign(target, value) => {
                let (parts, place) = (self.parts(&mut path, value, target.ty)?, self.place(&mut path, target)?);
                // A value out of range ends the run.
                if matches!(parts[..], [(0, known)] if self.model[target.ty].is_numeric() && !self.model[target.ty].values().contains(&known))
                {
                    return Ok(Vec::new());
                }
                self.store(&mut path, place, parts);
                self.overwrite(&mut path, place, target.ty, value)?;
            }
            StmtKind::Clear(target) | StmtKind::Choose(target) => {
                let (place, ty) = (self.place(&mut path, target)?, &self.model[target.ty]);
                let cleared =
                    matches!(statement.kind, StmtKind::Clear(_)) && ty.is_scalar() && target.ty != TypeId::INTEGER;
                self.store(&mut path, place, cleared.then_some((0, ty.first)).into_iter().collect());
                self.overwrite(&mut path, place, target.ty, &Expr::new(ExprKind::Undefined, target.ty, span))?;
            }
            StmtKind::If(branches, otherwise) => {
                let mut paths = Vec::new();
                for (condition, body) in branches {
                    let (taken, skipped) = self.split(path, condition)?;
                    paths.extend(self.block(taken.into_iter().collect(), body)?);
                    let Some(skipped) = skipped else { return Ok(paths) };
                    path = skipped;
                }
                paths.extend(self.block(vec![path], otherwise)?);
                return Ok(paths);
            }
            StmtKind::For(binder, body) => {
                let (top, bound) = (path.top, path.bindings.len());
                let Some(values) = self.domain(&mut path, binder)? else {
                    return self.repeat(path, span, |this, path| {
                        this.block(vec![this.with_local(path, binder.local, None)], body)
                    });
                };
                return values.into_iter().try_fold(vec![path], |paths, value| {
                    self.each(paths, span, |this, path| {
                        let mut paths = this.block(vec![this.with_local(path, binder.local, Some(value))], body)?;
                        paths.iter_mut().for_each(|path| path.leave(top, bound));
                        Ok(paths)
                    })
                });
            }
            StmtKind::While(condition, body) => {
                return self.repeat(path, span, |this, mut path| {
                    this.value(&mut path, condition).and_then(|_| this.block(vec![path], body))
                });
            }
            StmtKind::Block(body) => return self.block(vec![path], body),
            StmtKind::Call(function, arguments) => {
                return Ok(self.call(path, *function, arguments, span)?.into_iter().map(|(path, _)| path).collect());
            }
            StmtKind::Return(None) => path.returned = Some(None),
            StmtKind::Return(Some(value)) => {
                path.returned = Some(self.value(&mut path, value)?.filter(|_| self.is_plain(value.ty)))
            }
            StmtKind::Assume(condition) => return Ok(self.split(path, condition)?.0.into_iter().collect()),
            StmtKind::Assert(condition, _) | StmtKind::Cover(condition, _) => {
                self.value(&mut path, condition).map(|_| ())?
            }
            StmtKind::Insert(collection, message) => {
                let kind = match self.model[collection.ty].kind {
                    TypeKind::Queue { element, .. } => {
                        self.parts(&mut path, message, element)?.first().filter(|part| part.0 == 0).map(|part| part.1)
                    }
                    _ => self.value(&mut path, message).map(|_| None)?,
                };
                return self.transfer(path, collection, |_, channel| Event { channel, kind, sent: true });
            }
            StmtKind::Remove(collection, position) => {
                let oldest = self.value(&mut path, position)? == Some(0);
                return self.transfer(path, collection, |path, channel| Event {
                    channel,
                    kind: path.heads.remove(&channel).filter(|_| oldest),
                    sent: false,
                });
            }
        }
        Ok(vec![path])
    }

    /// Whether a scalar means the same in every type that it may be converted to.
    fn is_plain(&self, ty: TypeId) -> bool {
        let in_union = self
            .model
            .types
            .iter()
            .any(|other| matches!(&other.kind, TypeKind::Union(members) if members.contains(&ty)));
        !in_union && !matches!(self.model[ty].kind, TypeKind::Union(_))
    }

    /// The channels that share a cell with a place.
    fn overlapping(&self, place: Place) -> Range<usize> {
        let first = self.channels.partition_point(|channel| channel.cells.end <= place.start);
        first..self.channels.partition_point(|channel| channel.cells.start < place.end).max(first)
    }

    /// One path for each channel that an insertion or a removal may be on.
    fn transfer(
        &mut self,
        mut path: Path,
        collection: &Expr,
        event: impl Fn(&mut Path, usize) -> Event,
    ) -> Result<Vec<Path>> {
        let place = self.place(&mut path, collection)?;
        path.written.insert((place.start, place.end));
        let same = |channel: &usize| self.model.same_layout(self.channels[*channel].ty, collection.ty);
        let channels: Vec<_> = self.overlapping(place).filter(same).collect();
        if channels.is_empty() {
            self.edited.extend(self.overlapping(place));
            return Ok(vec![path]);
        }
        let on = |channel| {
            let mut path = path.clone();
            let event = event(&mut path, channel);
            path.events.push(event);
            path
        };
        Ok(channels.into_iter().map(on).collect())
    }

    /// Accounts for an assignment to channels, or within one. Messages that it drops still count.
    fn overwrite(&mut self, path: &mut Path, place: Place, ty: TypeId, value: &Expr) -> Result<()> {
        for channel in self.overlapping(place) {
            path.heads.remove(&channel);
            match &value.kind {
                _ if !holds_channel(self.model, ty) => self.edited.extend([channel]),
                ExprKind::Undefined => {}
                ExprKind::Compose(messages) if matches!(self.model[ty].kind, TypeKind::Queue { .. }) => {
                    path.events.extend(messages.iter().map(|_| Event { channel, kind: None, sent: true }))
                }
                _ => return Err(unsupported(value.span, "a copy of a whole channel")),
            }
        }
        Ok(())
    }

    /// A loop of unknown length: forgets whatever one round may write. What it receives still counts.
    fn repeat(
        &mut self,
        mut path: Path,
        span: Span,
        round: impl FnOnce(&mut Self, Path) -> Result<Vec<Path>>,
    ) -> Result<Vec<Path>> {
        let rounds = round(self, Path { bindings: path.bindings.clone(), top: path.top, ..Path::default() })?;
        if rounds.iter().flat_map(|round| &round.events).any(|event| event.sent) {
            return Err(unsupported(span, "a send within a loop of unknown length"));
        }
        path.heads.clear();
        for &(start, end) in rounds.iter().flat_map(|round| &round.written) {
            self.store(&mut path, Place { start, end, exact: false }, Vec::new());
        }
        let returned =
            rounds.iter().any(|round| round.returned.is_some()).then(|| Path { returned: Some(None), ..path.clone() });
        Ok([path].into_iter().chain(returned).collect())
    }

    fn call(
        &mut self,
        mut path: Path,
        id: FunctionId,
        arguments: &[Expr],
        span: Span,
    ) -> Result<Vec<(Path, Option<Value>)>> {
        let (function, top, bound) = (&self.model[id], path.top, path.bindings.len());
        if self.depth >= MAX_CALL_DEPTH {
            return Err(unsupported(span, "this recursion"));
        }
        let mut parameters = Vec::new();
        for (&parameter, argument) in function.parameters.iter().zip(arguments) {
            self.alias(&mut path, parameter, argument)?;
            parameters.extend(path.bindings.pop());
        }
        path.bindings.extend(parameters);
        let optional = std::mem::take(&mut self.optional);
        self.depth += 1;
        let paths = self.block(vec![path], &function.body)?;
        (self.depth, self.optional) = (self.depth - 1, optional);
        let finish = |mut path: Path| {
            path.leave(top, bound);
            let result = path.returned.take().flatten();
            (path, result)
        };
        Ok(paths.into_iter().map(finish).collect())
    }

    /// The path where a condition holds and the one where it does not, of those that are possible.
    fn split(&mut self, mut path: Path, condition: &Expr) -> Result<(Option<Path>, Option<Path>)> {
        Ok(match self.value(&mut path, condition)? {
            Some(0) => (None, Some(path)),
            known => {
                let skipped = known.is_none().then(|| path.clone());
                if !condition.has_call() {
                    self.learn(&mut path, condition)?;
                }
                (Some(path), skipped)
            }
        })
    }

    /// Notes the kinds of oldest messages that a true condition gives away.
    fn learn(&mut self, path: &mut Path, condition: &Expr) -> Result<()> {
        match &condition.kind {
            ExprKind::Binary(Binary::And, a, b) => self.learn(path, a).and_then(|()| self.learn(path, b))?,
            ExprKind::Binary(Binary::Equal, a, b) if self.model[a.ty].is_scalar() => {
                for (field, value) in [(a, b), (b, a)] {
                    let mut message = field;
                    while let ExprKind::Field(record, 0) = &message.kind {
                        message = record;
                    }
                    if let ExprKind::Index(queue, position) = &message.kind
                        && matches!(self.model[queue.ty].kind, TypeKind::Queue { .. })
                        && self.value(path, position)? == Some(0)
                        && let Some(kind) = self.value_as(path, value, field.ty)?
                        && let Place { start, exact: true, .. } = self.place(path, queue)?
                        && let Ok(channel) = self.channels.binary_search_by_key(&start, |channel| channel.cells.start)
                    {
                        path.heads.insert(channel, kind);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn domain(&mut self, path: &mut Path, binder: &Binder) -> Result<Option<Vec<Value>>> {
        let values = self.model[self.model[binder.local].ty].values();
        let steps = match &binder.domain {
            Domain::Type => Some(((values.start, values.end - 1), 1)),
            Domain::Steps { from, to, by } => {
                self.value(path, from)?.zip(self.value(path, to)?).zip(self.value(path, by)?)
            }
            Domain::Slots(collection) => self.place(path, collection).map(|_| None)?,
        };
        Ok(steps.and_then(|((from, to), by)| {
            let distance = to.checked_sub(from)?;
            let last = if distance.signum() == -by.signum() { -1 } else { distance.checked_div(by)? };
            (by != 0 && last < MAX_UNROLLED).then(|| (0..=last).map(|step| from + step * by).collect())
        }))
    }

    fn with_local(&self, mut path: Path, local: LocalId, value: Option<Value>) -> Path {
        self.declare(&mut path, local, value.map(|value| (0, value)).into_iter().collect());
        path
    }

    fn declare(&self, path: &mut Path, local: LocalId, parts: Vec<(usize, Value)>) {
        let start = path.top;
        path.top += self.model[self.model[local].ty].cells;
        path.bindings.push((local, Place { start, end: path.top, exact: true }));
        path.cells.extend(parts.into_iter().map(|(offset, value)| (start + offset, value)));
    }

    fn copy(&mut self, path: &mut Path, local: LocalId, value: &Expr) -> Result<()> {
        let parts = self.parts(path, value, self.model[local].ty)?;
        self.declare(path, local, parts);
        Ok(())
    }

    fn alias(&mut self, path: &mut Path, local: LocalId, expr: &Expr) -> Result<()> {
        if !self.model.shares_cells(self.model[local].ty, expr) {
            return self.copy(path, local, expr);
        }
        let place = self.place(path, expr)?;
        path.bindings.push((local, place));
        Ok(())
    }

    fn store(&self, path: &mut Path, place: Place, parts: Vec<(usize, Value)>) {
        path.written.insert((place.start, place.end));
        path.cells.retain(|cell, _| !(place.start..place.end).contains(cell));
        if place.exact
            && (place.start >= self.model.state_cells()
                || self.tracked.iter().any(|cells| cells.contains(&place.start)))
        {
            path.cells.extend(parts.into_iter().map(|(offset, value)| (place.start + offset, value)));
        }
    }
}

impl Path {
    /// Drops the locals from an address on.
    fn leave(&mut self, top: usize, bound: usize) {
        self.cells.split_off(&top);
        self.written.split_off(&(top, 0));
        self.bindings.truncate(bound);
        self.top = top;
    }
}

/// Whether a value has a channel within a message or within a multiset, where it has no fixed place.
pub fn nests_channel(model: &Model, ty: TypeId) -> bool {
    match &model[ty].kind {
        TypeKind::Queue { element, .. } | TypeKind::Multiset { element, .. } => holds_channel(model, *element),
        TypeKind::Record(fields) => fields.iter().any(|field| nests_channel(model, field.ty)),
        TypeKind::Array { element, .. } => nests_channel(model, *element),
        _ => false,
    }
}

pub fn holds_channel(model: &Model, ty: TypeId) -> bool {
    match &model[ty].kind {
        TypeKind::Queue { .. } => true,
        TypeKind::Record(fields) => fields.iter().any(|field| holds_channel(model, field.ty)),
        TypeKind::Array { element, .. } | TypeKind::Multiset { element, .. } => holds_channel(model, *element),
        _ => false,
    }
}
