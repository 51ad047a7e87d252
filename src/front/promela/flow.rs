//! The control-flow graph of a proctype. Each edge is one statement; jumps are followed here.

use super::Result;
use super::program::{Initial, Resolver, declared_twice, unknown};
use super::syntax::{
    Declaration, Declarator, Direction, Does, Expr, Field, Kind, Mode, Name, Path, Query, Receive, Sequence, Simple,
    Statement, Type,
};
use crate::model::{Binary, PropertyId, PropertyKind, TypeKind, Value};
use crate::source::{Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};

/// Spin turns a `select` over this many literal values, or fewer, into a single choice.
const MAX_DIRECT_SELECT: Value = 33;

pub struct Edge<'t> {
    pub statement: Simple<'t>,
    pub mode: Mode,
    pub target: usize,
    /// Whether it passes a jump outside every atomic sequence on the way to its target.
    pub leaves: bool,
    pub assertion: Option<PropertyId>,
    pub span: Span,
}

/// An edge that can be taken from a location.
#[derive(Clone, Copy)]
pub struct Choice {
    pub edge: usize,
    /// It is enabled only if none is of the location's earlier choices, from this position on.
    pub yields_from: Option<usize>,
    /// To take it is an error, since Spin commits to an earlier option of the `d_step`, which blocks.
    pub is_too_late: bool,
}

#[derive(Clone)]
pub struct Location<'t> {
    pub choices: Vec<Choice>,
    /// What is around it; the location before an `atomic` is not within it.
    pub mode: Mode,
    pub labels: Vec<&'t str>,
    /// Whether a process may stay here for ever.
    pub is_end: bool,
    pub span: Span,
}

#[derive(Default)]
pub struct Graph<'t> {
    pub locations: Vec<Location<'t>>,
    pub edges: Vec<Edge<'t>>,
    pub labels: FxHashMap<&'t str, usize>,
    pub entry: usize,
    pub exit: usize,
    /// Whether anything leads to `exit`.
    pub terminates: bool,
}

/// Where a location that is only a jump leads.
#[derive(Clone, Copy)]
enum Jump<'t> {
    To(usize),
    Label(Name<'t>),
}

struct Builder<'r, 't> {
    resolver: &'r mut Resolver<'t>,
    graph: Graph<'t>,
    jumps: FxHashMap<usize, Jump<'t>>,
    /// The jumps that are outside every atomic sequence, or lead through one that is.
    leaving: FxHashSet<usize>,
    claims: Vec<(Direction, Path<'t>)>,
    /// The edges that begin an option and have an `end` label.
    ending: Vec<usize>,
    mode: Mode,
    /// Where `break` leads.
    exit: Option<usize>,
    /// Until the first statement, declarations take effect when the process is created.
    started: bool,
}

pub fn build<'t>(
    resolver: &mut Resolver<'t>,
    body: Sequence<'t>,
    span: Span,
) -> Result<(Graph<'t>, Vec<(Direction, Path<'t>)>)> {
    let (graph, jumps, leaving, claims, ending) = Default::default();
    let mut builder =
        Builder { resolver, graph, jumps, leaving, claims, ending, mode: Mode::Plain, exit: None, started: false };
    let (entry, exit) = (builder.location(span), builder.location(span));
    builder.graph.locations[exit].is_end = true;
    builder.sequence(body, entry, exit, false)?;
    (builder.graph.entry, builder.graph.exit) = (builder.follow(entry)?, exit);
    for edge in 0..builder.graph.edges.len() {
        let next = builder.graph.edges[edge].target;
        builder.graph.edges[edge].target = builder.follow(next)?;
        builder.graph.edges[edge].leaves = builder.leaving.contains(&next);
    }
    builder.graph.terminates =
        builder.graph.entry == exit || builder.graph.edges.iter().any(|edge| edge.target == exit);
    builder.mark_ends();
    Ok((builder.graph, builder.claims))
}

fn statement(kind: Does, span: Span) -> Statement {
    Statement { labels: Vec::new(), kind, span }
}

impl<'t> Builder<'_, 't> {
    fn location(&mut self, span: Span) -> usize {
        self.graph.locations.push(Location {
            choices: Vec::new(),
            mode: self.mode,
            labels: Vec::new(),
            is_end: false,
            span,
        });
        self.graph.locations.len() - 1
    }

    /// No jump is labelled, so jumps form no cycle.
    fn follow(&mut self, start: usize) -> Result<usize> {
        let (mut at, mut passed) = (start, Vec::new());
        while let Some(&jump) = self.jumps.get(&at) {
            passed.push(at);
            at = match jump {
                Jump::To(next) => next,
                Jump::Label(name) => {
                    let labels = &self.graph.labels;
                    *labels.get(name.text).ok_or_else(|| unknown("label", name, labels.keys().copied()))?
                }
            };
        }
        let leaves = |jump: &usize| self.graph.locations[*jump].mode == Mode::Plain || self.leaving.contains(jump);
        let count = passed.iter().rposition(leaves).map_or(0, |last| last + 1);
        self.leaving.extend(passed.iter().take(count).copied());
        self.jumps.extend(passed.into_iter().map(|passed| (passed, Jump::To(at))));
        Ok(at)
    }

    /// `steps` says that `from` must have an edge of its own: it is labelled, or begins an option.
    fn sequence(&mut self, body: Sequence<'t>, mut from: usize, to: usize, mut steps: bool) -> Result<()> {
        for Statement { labels, kind, span } in body {
            self.graph.locations[from].span = span;
            for label in labels {
                if self.graph.labels.insert(label.text, from).is_some() {
                    return Err(declared_twice(label));
                }
                self.graph.locations[from].labels.push(label.text);
                self.graph.locations[from].is_end |= label.text.starts_with("end");
                if ["accept", "progress"].iter().any(|kind| label.text.starts_with(kind)) {
                    let cause = "`accept` and `progress` labels are not checked; state the property in an `ltl` block";
                    let warnings = &mut self.resolver.program.model.warnings;
                    if warnings.iter().all(|warning| warning.message != cause) {
                        warnings.push(Diagnostic::warning(label.span, cause));
                    }
                }
                steps = true;
            }
            let parts = match kind {
                Does::Declare(declaration) => self.declare(declaration)?,
                Does::Claim(direction, channels) => {
                    for mut channel in channels {
                        self.resolver.channel(&mut channel)?;
                        self.claims.push((direction, channel));
                    }
                    Vec::new()
                }
                other => vec![other],
            };
            for part in parts {
                let next = self.location(span);
                self.started = true;
                self.statement(part, span, from, next, std::mem::take(&mut steps))?;
                from = next;
            }
        }
        self.jump(Jump::To(to), self.graph.locations[from].span, from, steps)
    }

    fn jump(&mut self, jump: Jump<'t>, span: Span, mut from: usize, steps: bool) -> Result<()> {
        if steps {
            let next = self.location(span);
            self.statement(Does::skip(span), span, from, next, true)?;
            from = next;
        }
        self.jumps.insert(from, jump);
        Ok(())
    }

    /// Declares variables, and returns the assignments that stand for a declaration among statements.
    fn declare(&mut self, Declaration { ty, items }: Declaration<'t>) -> Result<Vec<Does<'t>>> {
        let mut assignments = Vec::new();
        for item in items {
            let (name, is_array) = (item.name, item.length.is_some());
            let id = self.resolver.declare(ty, item)?;
            let program = &mut self.resolver.program;
            let initial = &mut program.variables[id].initial;
            let value = match initial {
                _ if !self.started || matches!(ty, Type::Named(_)) => continue,
                Initial::Zero => Expr::number(0, name.span),
                Initial::Value(value) => value.clone(),
                Initial::List(_) | Initial::Channel(..) => continue,
            };
            *initial = Initial::Zero;
            if is_array {
                let cause = "as in Spin, declaring an array among statements sets only its first element";
                program.model.warnings.push(Diagnostic::warning(name.span, cause));
            }
            assignments.push(Does::Simple(Simple::Assign(Path::new(name, Vec::new()), value)));
        }
        Ok(assignments)
    }

    fn statement(&mut self, kind: Does<'t>, span: Span, from: usize, to: usize, steps: bool) -> Result<()> {
        let simple = |simple: Simple<'t>| statement(Does::Simple(simple), span);
        match kind {
            Does::Simple(statement) => self.edge(statement, span, from, to),
            Does::Goto(label) => self.jump(Jump::Label(label), span, from, steps),
            Does::Break => {
                let exit = self.exit.ok_or_else(|| Diagnostic::error(span, "`break` is outside any loop"))?;
                self.jump(Jump::To(exit), span, from, steps)
            }
            Does::If(options) => self.branches(options, from, to),
            Does::Do(options) => {
                let outer = self.exit.replace(to);
                self.branches(options, from, from)?;
                self.exit = outer;
                Ok(())
            }
            Does::Block(mode, body) => {
                let outer = self.mode;
                self.mode = outer.max(mode);
                self.resolver.open_scope();
                // A label before a block does not name a loop that the block begins with.
                if mode == Mode::Plain && self.graph.locations[from].labels.is_empty() {
                    self.sequence(body, from, to, steps)?;
                } else {
                    for entry in self.options(vec![body], from, to)? {
                        self.graph.locations[from].is_end |= self.graph.locations[entry].is_end;
                    }
                }
                self.resolver.close_scope();
                self.mode = outer;
                Ok(())
            }
            Does::For(counter, low, high, mut body) => {
                body.insert(0, simple(Simple::Wait(Expr::binary(Binary::LessEqual, counter.value()?, high)?)));
                body.push(simple(Simple::step(counter.clone(), Binary::Add)?));
                let repeat = Does::Do(vec![body, vec![simple(Simple::Else), statement(Does::Break, span)]]);
                let whole = vec![simple(Simple::Assign(counter, low)), statement(repeat, span)];
                self.statement(Does::Block(Mode::Plain, whole), span, from, to, steps)
            }
            Does::ForIn(element, collection, body) => {
                let whole = self.for_in(element, collection, body, span)?;
                self.statement(whole, span, from, to, steps)
            }
            Does::Select(target, low, high) => match (&low.kind, &high.kind) {
                (&Kind::Number(low), &Kind::Number(high)) if (1..=MAX_DIRECT_SELECT).contains(&(high - low + 1)) => {
                    let option = |value| vec![simple(Simple::Assign(target.clone(), Expr::number(value, span)))];
                    self.branches((low..=high).map(option).collect(), from, to)
                }
                _ => {
                    let below = Simple::Wait(Expr::binary(Binary::Less, target.value()?, high)?);
                    let raise = vec![simple(below), simple(Simple::step(target.clone(), Binary::Add)?)];
                    let repeat = Does::Do(vec![raise, vec![statement(Does::Break, span)]]);
                    self.sequence(vec![simple(Simple::Assign(target, low)), statement(repeat, span)], from, to, steps)
                }
            },
            Does::Declare(_) | Does::Claim(..) => self.sequence(vec![statement(kind, span)], from, to, steps),
        }
    }

    /// `for (i in array)` counts; `for (message in channel)` rotates the channel once.
    fn for_in(
        &mut self,
        element: Path<'t>,
        collection: Path<'t>,
        mut body: Sequence<'t>,
        span: Span,
    ) -> Result<Does<'t>> {
        let (mut resolved, number) = (collection.clone(), |value| Expr::number(value, span));
        self.resolver.whole(&mut resolved)?;
        let program = &self.resolver.program;
        if let TypeKind::Array { index, .. } = program.model[resolved.ty].kind {
            return Ok(Does::For(element, number(0), number(Value::from(program.model[index].count) - 1), body));
        }
        let name = Name { text: "for counter", span };
        let counter = Declarator { name, length: None, bits: None, initial: None };
        let length = Expr::new(Kind::Query(Query::Length, collection.clone()), span)?;
        let send = Simple::Send { channel: collection.clone(), values: vec![element.value()?], sorted: false };
        let receive = Simple::Receive(Receive {
            channel: collection,
            fields: vec![Field::Store(element)],
            random: false,
            keeps: false,
        });
        body.splice(0..0, [receive, send].map(|simple| statement(Does::Simple(simple), span)));
        let parts = [
            Does::Declare(Declaration { ty: Type::Short, items: vec![counter] }),
            Does::For(Path::new(name, Vec::new()), number(1), length, body),
        ];
        Ok(Does::Block(Mode::Plain, parts.map(|part| statement(part, span)).into()))
    }

    /// An `if` or a `do`.
    fn branches(&mut self, options: Vec<Sequence<'t>>, from: usize, to: usize) -> Result<()> {
        let entries = self.options(options, from, to)?;
        if self.mode == Mode::Deterministic {
            // Here order alone decides, so `else` must not yield to the options around the `d_step`.
            for choice in &self.graph.locations[from].choices {
                let edge = &mut self.graph.edges[choice.edge];
                if matches!(edge.statement, Simple::Else) {
                    edge.statement = Simple::Wait(Expr::number(1, edge.span));
                }
            }
            return Ok(());
        }
        for entry in entries.into_iter().map(|entry| &self.graph.locations[entry]).filter(|entry| entry.is_end) {
            let cause = "as in Spin, an `end` label that begins an option marks the place after its statement; \
                to end at the `if` or `do`, label that";
            self.resolver.program.model.warnings.push(Diagnostic::warning(entry.span, cause));
            self.ending.extend(entry.choices.iter().map(|choice| choice.edge));
        }
        Ok(())
    }

    /// Marks where the edges in `ending` lead. A `d_step` counts as one statement.
    fn mark_ends(&mut self) {
        let mut passed = FxHashSet::default();
        while let Some(edge) = self.ending.pop() {
            let target = &mut self.graph.locations[self.graph.edges[edge].target];
            if target.mode != Mode::Deterministic {
                target.is_end = true;
            } else {
                self.ending.extend(target.choices.iter().map(|choice| choice.edge).filter(|&next| passed.insert(next)));
            }
        }
    }

    /// Gives `from` the first edges of every option. Returns the locations where the options begin.
    fn options(&mut self, options: Vec<Sequence<'t>>, from: usize, to: usize) -> Result<Vec<usize>> {
        let mut entries = Vec::new();
        for option in options {
            let (is_else, entry) =
                (matches!(option[0].kind, Does::Simple(Simple::Else)), self.location(option[0].span));
            let commits = self.mode == Mode::Deterministic
                && matches!(option[0].kind, Does::If(_) | Does::Do(_) | Does::Block(..));
            self.sequence(option, entry, to, true)?;
            entries.push((is_else, entry, commits));
        }
        entries.sort();
        let (mut choices, mut committed) = (Vec::new(), false);
        for &(_, entry, commits) in &entries {
            let offset = choices.len();
            choices.extend(self.graph.locations[entry].choices.iter().map(
                |&Choice { edge, yields_from, is_too_late }| {
                    let yields_to_all =
                        self.mode == Mode::Deterministic || matches!(self.graph.edges[edge].statement, Simple::Else);
                    Choice {
                        edge,
                        yields_from: if yields_to_all { Some(0) } else { yields_from.map(|first| first + offset) },
                        is_too_late: is_too_late || committed,
                    }
                },
            ));
            committed |= commits;
        }
        self.graph.locations[from].choices = choices;
        Ok(entries.into_iter().map(|(_, entry, _)| entry).collect())
    }

    fn edge(&mut self, mut statement: Simple<'t>, span: Span, from: usize, target: usize) -> Result<()> {
        let (resolver, mut assertion) = (&mut *self.resolver, None);
        match &mut statement {
            Simple::Else => {}
            Simple::Wait(condition) => resolver.expr(condition)?,
            Simple::Assert(condition) => {
                resolver.expr(condition)?;
                let model = &mut resolver.program.model;
                let name = format!("assert_{}", model.properties.len() - PropertyId::DEADLOCK.index());
                assertion = Some(model.add_property(name, PropertyKind::Assertion, span));
            }
            Simple::Print(values) => values.iter_mut().try_for_each(|value| resolver.expr(value))?,
            Simple::Assign(target, value) => resolver.target(target).and_then(|()| resolver.expr(value))?,
            Simple::Send { channel, values, .. } => {
                resolver.channel(channel)?;
                values.iter_mut().try_for_each(|value| resolver.expr(value))?;
            }
            Simple::Receive(receive) => resolver.receive(receive, true)?,
            Simple::Run(target, run) => {
                resolver.program.counts_processes |= target.is_some();
                target.iter_mut().try_for_each(|target| resolver.target(target))?;
                run.proctype = resolver.proctype_named(run.name)?;
                run.arguments.iter_mut().try_for_each(|value| resolver.expr(value))?;
            }
        }
        self.graph.locations[from].choices.push(Choice {
            edge: self.graph.edges.len(),
            yields_from: None,
            is_too_late: false,
        });
        self.graph.edges.push(Edge { statement, mode: self.mode, target, leaves: false, assertion, span });
        Ok(())
    }
}

/// A graph, backwards.
pub struct Sources {
    /// For each edge, the locations that offer it.
    pub of_edge: Vec<Vec<usize>>,
    /// For each location, the edges that lead to it.
    of_location: Vec<Vec<usize>>,
}

impl Graph<'_> {
    pub fn sources(&self) -> Sources {
        let mut sources = Sources {
            of_edge: vec![Vec::new(); self.edges.len()],
            of_location: vec![Vec::new(); self.locations.len()],
        };
        for (at, location) in self.locations.iter().enumerate() {
            location.choices.iter().for_each(|choice| sources.of_edge[choice.edge].push(at));
        }
        self.edges.iter().enumerate().for_each(|(at, edge)| sources.of_location[edge.target].push(at));
        sources
    }

    /// For each location, whether a path of edges that `pass` leads from it to one of `goals`.
    pub fn reaching(
        &self,
        sources: &Sources,
        goals: impl IntoIterator<Item = usize>,
        pass: impl Fn(usize) -> bool,
    ) -> Vec<bool> {
        let (mut reaches, mut open) = (vec![false; self.locations.len()], Vec::from_iter(goals));
        while let Some(edge) = open.pop() {
            for &location in &sources.of_edge[edge] {
                if !std::mem::replace(&mut reaches[location], true) {
                    open.extend(sources.of_location[location].iter().filter(|&&edge| pass(edge)));
                }
            }
        }
        reaches
    }
}
