//! Builds the [`Graph`] of a proctype from its statements. Jumps are followed here.

use super::Result;
use super::graph::{Choice, Edge, Escape, Graph, Location};
use super::labels::{Labels, Marks, Mention};
use super::program::{Initial, Resolver};
use super::syntax::{
    Declaration, Direction, Does, Expr, Kind, Mode, Name, Path, Role, Sequence, Simple, Statement, Type,
};
use crate::model::{PropertyId, PropertyKind};
use crate::source::{Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};

/// Where a location that is only a jump leads.
#[derive(Clone, Copy)]
enum Jump<'t> {
    To(usize),
    Label(Mention<'t>),
}

struct Builder<'r, 't> {
    resolver: &'r mut Resolver<'t>,
    role: Role,
    graph: Graph<'t>,
    labels: Labels<'t>,
    jumps: FxHashMap<usize, Jump<'t>>,
    /// The jumps that are outside every atomic sequence, or lead through one that is.
    leaving: FxHashSet<usize>,
    claims: Vec<(Direction, Path<'t>)>,
    escapes: Vec<Escape>,
    /// For each location, the edges that Spin tests before it starts a `d_step` there.
    tests: FxHashMap<usize, Tests>,
    mode: Mode,
    /// Where `break` leads.
    exit: Option<usize>,
    /// The innermost `unless` around the current statement.
    escape: Option<usize>,
    /// Until the first statement, declarations take effect when the process is created.
    started: bool,
}

/// Spin tests only the options that begin with a condition, a send, a receive or `else`.
#[derive(Default)]
struct Tests {
    edges: Vec<usize>,
    /// Whether they are those of an `if`, which Spin finds even at the start of a block.
    of_if: bool,
    /// Whether they are within a block, and so are overlooked if that begins an option.
    are_overlooked: bool,
}

pub fn build<'t>(
    resolver: &mut Resolver<'t>,
    role: Role,
    body: Sequence<'t>,
    span: Span,
) -> Result<(Graph<'t>, Vec<(Direction, Path<'t>)>)> {
    let (graph, labels, jumps, leaving, claims, escapes, tests, exit, escape, started) = Default::default();
    let mode = Mode::Plain;
    let mut builder =
        Builder { resolver, role, graph, labels, jumps, leaving, claims, escapes, tests, mode, exit, escape, started };
    let (entry, exit) = (builder.location(span), builder.location(span));
    builder.graph.locations[exit].marks.end = true;
    builder.sequence(body, entry, exit, false)?;
    (builder.graph.entry, builder.graph.exit) = (builder.follow(entry)?, exit);
    for edge in 0..builder.graph.edges.len() {
        let next = builder.graph.edges[edge].target;
        builder.graph.edges[edge].target = builder.follow(next)?;
        builder.graph.edges[edge].leaves = builder.leaving.contains(&next);
    }
    for escape in 0..builder.escapes.len() {
        builder.escapes[escape].entry = builder.follow(builder.escapes[escape].entry)?;
    }
    let Builder { mut graph, labels, escapes, claims, .. } = builder;
    graph.add_escapes(&escapes);
    graph.labels = labels.firsts();
    graph.terminates = graph.places().contains(&exit);
    Ok((graph, claims))
}

/// Drops each `skip` that follows another, or a `printf`, before the end of an option, as Spin does.
fn prune(option: &mut Sequence) {
    let (mut left, mut is_after_skip) = (option.len(), false);
    option.retain(|Statement { labels, kind, .. }| {
        let is_skip =
            labels.is_empty() && matches!(kind, Does::Simple(Simple::Wait(Expr { kind: Kind::Number(1), .. })));
        let is_print = labels.is_empty() && matches!(kind, Does::Simple(Simple::Print(_)));
        left -= 1;
        !(std::mem::replace(&mut is_after_skip, is_skip || is_print) && is_skip && left > 0)
    });
}

impl<'t> Builder<'_, 't> {
    fn location(&mut self, span: Span) -> usize {
        let (choices, labels, marks, opens) = Default::default();
        self.graph.locations.push(Location { choices, mode: self.mode, labels, marks, opens, span });
        self.graph.locations.len() - 1
    }

    fn warn(&mut self, warning: Diagnostic) {
        let warnings = &mut self.resolver.program.model.warnings;
        warnings.extend((!warnings.contains(&warning)).then_some(warning));
    }

    /// Whether anything but a `goto` can tell that a process is at a label.
    fn is_seen(&self, label: &Name) -> bool {
        Marks::of(label.text).any() || self.resolver.remote_labels.contains(label.text)
    }

    fn follow(&mut self, start: usize) -> Result<usize> {
        let (mut at, mut passed) = (start, Vec::new());
        while let Some(&jump) = self.jumps.get(&at) {
            if passed.len() > self.jumps.len() {
                // The jumps form a cycle, in which the process idles for ever.
                self.jumps.remove(&at);
                let (span, mode) = (self.graph.locations[at].span, self.graph.locations[at].mode);
                self.edge(Simple::Wait(Expr::number(1, span)), span, at, at)?;
                self.graph.edges.iter_mut().rev().take(1).for_each(|idle| idle.mode = mode);
                passed.retain(|&other| other != at);
                break;
            }
            passed.push(at);
            at = match jump {
                Jump::To(next) => next,
                Jump::Label(goto) => {
                    let (next, warning) = self.labels.target(goto)?;
                    warning.into_iter().for_each(|warning| self.warn(warning));
                    next
                }
            };
        }
        let leaves = |jump: &usize| self.graph.locations[*jump].mode == Mode::Plain || self.leaving.contains(jump);
        let count = passed.iter().rposition(leaves).map_or(0, |last| last + 1);
        self.leaving.extend(passed.iter().take(count).copied());
        self.jumps.extend(passed.into_iter().map(|passed| (passed, Jump::To(at))));
        Ok(at)
    }

    /// `steps` says that `from` must have an edge of its own: it begins an option, or has a label that is seen.
    fn sequence(&mut self, body: Sequence<'t>, mut from: usize, to: usize, mut steps: bool) -> Result<()> {
        for statement in body {
            let (start, main) = self.resolver.unfold(statement, self.mode)?;
            for Statement { labels, kind, span } in start.into_iter().chain([main]) {
                let (here, mentions) = (from, Vec::from_iter(labels.iter().map(|&label| self.labels.mention(label))));
                steps |= labels.iter().any(|label| self.is_seen(label));
                let location = &mut self.graph.locations[here];
                location.span = span;
                location.labels.extend(labels.iter().map(|label| label.text));
                labels.iter().for_each(|label| location.marks.add(Marks::of(label.text)));
                for part in self.declare(kind)? {
                    let next = self.location(span);
                    self.started = true;
                    self.statement(part, span, from, next, std::mem::take(&mut steps))?;
                    from = next;
                }
                mentions.into_iter().try_for_each(|label| self.labels.define(label, here))?;
            }
        }
        self.jump(Jump::To(to), self.graph.locations[from].span, from, steps)
    }

    fn jump(&mut self, jump: Jump<'t>, span: Span, mut from: usize, steps: bool) -> Result<()> {
        if steps {
            let next = self.location(span);
            self.statement(Does::skip(span), span, from, next, true)?;
            self.tests.remove(&std::mem::replace(&mut from, next));
        }
        self.jumps.insert(from, jump);
        Ok(())
    }

    /// Makes a statement's declarations, and returns what is left of it. Among statements, a
    /// declaration is an assignment.
    fn declare(&mut self, kind: Does<'t>) -> Result<Vec<Does<'t>>> {
        let Declaration { visibility, ty, items } = match kind {
            Does::Declare(declaration) => declaration,
            Does::Claim(direction, channels) => {
                for mut channel in channels {
                    self.resolver.channel(&mut channel)?;
                    self.claims.push((direction, channel));
                }
                return Ok(Vec::new());
            }
            other => return Ok(vec![other]),
        };
        let mut assignments = Vec::new();
        for item in items {
            let (name, is_array) = (item.name, item.length.is_some());
            let id = self.resolver.declare(visibility, ty, item)?;
            let initial = &mut self.resolver.program.variables[id].initial;
            let value = match initial {
                _ if !self.started => continue,
                _ if matches!(ty, Type::Named(_)) => {
                    assignments.push(Does::Simple(Simple::Print(Vec::new())));
                    continue;
                }
                Initial::Zero => Expr::number(0, name.span),
                Initial::Value(value) => value.clone(),
                Initial::List(_) | Initial::Channel(..) => continue,
            };
            *initial = Initial::Zero;
            if is_array {
                let cause = "as in Spin, declaring an array among statements sets only its first element";
                self.warn(Diagnostic::warning(name.span, cause));
            }
            assignments.push(Does::Simple(Simple::Assign(Path::new(name, Vec::new()), value)));
        }
        Ok(assignments)
    }

    fn statement(&mut self, kind: Does<'t>, span: Span, from: usize, to: usize, steps: bool) -> Result<()> {
        match kind {
            Does::Simple(statement) => self.edge(statement, span, from, to),
            Does::Goto(label) => {
                let goto = self.labels.mention(label);
                self.jump(Jump::Label(goto), span, from, steps)
            }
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
            Does::Block(mode, body) => self.scoped(|this| this.block(mode, body, from, to, steps)),
            Does::Scope(body) => self.scoped(|this| this.sequence(body, from, to, steps)),
            Does::Unless(parts) => self.unless(*parts, from, to, steps),
            other => self.sequence(vec![other.at(span)], from, to, steps),
        }
    }

    fn scoped(&mut self, build: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.resolver.open_scope();
        self.labels.open_block();
        build(self)?;
        self.labels.close_block();
        self.resolver.close_scope();
        Ok(())
    }

    fn block(&mut self, mode: Mode, body: Sequence<'t>, from: usize, to: usize, steps: bool) -> Result<()> {
        let (outer, is_loop) = (self.mode, matches!(body[0].kind, Does::Do(_)));
        // The way into a block is not the head of a loop that it begins with. Only labels can tell.
        let is_told_apart = self.resolver.every_step
            || !self.graph.locations[from].labels.is_empty()
            || body[0].labels.iter().any(|label| self.is_seen(label));
        self.mode = outer.max(mode);
        self.graph.locations[from].opens = true;
        if outer == Mode::Deterministic || (mode == Mode::Plain && !is_told_apart) {
            self.sequence(body, from, to, steps)?;
            self.tests.entry(from).and_modify(|tests| tests.are_overlooked = !std::mem::take(&mut tests.of_if));
        } else {
            let entry = self.options(vec![body], from, to)?[0];
            let Location { marks, opens, .. } = self.graph.locations[entry];
            match mode {
                Mode::Deterministic if opens => self.add_gate(from, entry)?,
                Mode::Plain | Mode::Atomic if is_loop => self.pass_on_marks(entry),
                _ => self.graph.locations[from].marks.add(marks),
            }
        }
        self.mode = outer;
        Ok(())
    }

    /// Makes a `d_step` that begins with options start when Spin's does.
    fn add_gate(&mut self, from: usize, entry: usize) -> Result<()> {
        let (tested, span) = (self.tests.remove(&entry).unwrap_or_default().edges, self.graph.locations[entry].span);
        let may_block = |edge: usize| match &self.graph.edges[edge].statement {
            Simple::Wait(condition) => !matches!(condition.kind, Kind::Number(1)),
            other => matches!(other, Simple::Send { .. } | Simple::Receive(_)),
        };
        if !tested.iter().all(|&edge| may_block(edge)) {
            return Ok(());
        }
        if tested.is_empty() && self.graph.locations[from].choices.iter().all(|choice| may_block(choice.edge)) {
            // It always starts, even if it then blocks.
            self.edge(Simple::Wait(Expr::number(1, span)), span, from, from)?;
            let last = self.graph.locations[from].choices.iter_mut().rev().take(1);
            last.for_each(|last| (last.yields_from, last.is_too_late) = (Some(0), true));
        } else if !tested.is_empty() {
            let untested = self.graph.locations[from].choices.iter_mut().filter(|it| !tested.contains(&it.edge));
            untested.for_each(|choice| choice.gate = Some(self.graph.gates.len()));
            self.graph.gates.push(tested);
        }
        Ok(())
    }

    fn unless(&mut self, parts: [Statement<'t>; 2], from: usize, to: usize, steps: bool) -> Result<()> {
        let [main, escape] = parts.map(|part| match part.kind {
            Does::Block(Mode::Plain, body) => Statement { kind: Does::Scope(body), ..part },
            _ => part,
        });
        if self.mode == Mode::Deterministic {
            self.warn(Diagnostic::warning(escape.span, "as in Spin, `unless` is ignored within a `d_step`"));
            return self.sequence(vec![main], from, to, steps);
        }
        let (entry, outer) = (self.location(escape.span), self.escape.replace(self.escapes.len()));
        self.escapes.push(Escape { entry, outer });
        self.sequence(vec![main], from, to, steps)?;
        self.escape = outer;
        self.sequence(vec![escape], entry, to, false)
    }

    /// An `if` or a `do`.
    fn branches(&mut self, mut options: Vec<Sequence<'t>>, from: usize, to: usize) -> Result<()> {
        options.iter_mut().filter(|_| self.role == Role::Process).for_each(prune);
        let entries = self.options(options, from, to)?;
        self.graph.locations[from].opens = true;
        if self.mode != Mode::Deterministic {
            entries.into_iter().for_each(|entry| self.pass_on_marks(entry));
            return Ok(());
        }
        // Here order alone decides, so `else` must not yield to the options around the `d_step`.
        for choice in &self.graph.locations[from].choices {
            let edge = &mut self.graph.edges[choice.edge];
            if matches!(edge.statement, Simple::Else) {
                edge.statement = Simple::Wait(Expr::number(1, edge.span));
            }
        }
        let tests = entries.iter().filter_map(|entry| self.tests.remove(entry)).filter(|tests| !tests.are_overlooked);
        let edges = tests.flat_map(|tests| tests.edges).collect();
        self.tests.insert(from, Tests { edges, of_if: from != to, are_overlooked: false });
        Ok(())
    }

    /// No process is at the start of an option, or of a block's body, as it enters that.
    fn pass_on_marks(&mut self, entry: usize) {
        let Location { marks, span, ref choices, .. } = self.graph.locations[entry];
        self.graph.passed_on.extend(choices.iter().filter(|_| marks.any()).map(|choice| (choice.edge, marks)));
        if marks.end {
            let cause = "as in Spin, an `end` label that begins an option or a block marks the place after its \
                first step; to end before that, label the `if`, the `do` or the block";
            self.warn(Diagnostic::warning(span, cause));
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
            choices.extend(self.graph.locations[entry].choices.iter().map(|&choice| {
                let yields_to_all =
                    self.mode == Mode::Deterministic || matches!(self.graph.edges[choice.edge].statement, Simple::Else);
                Choice {
                    yields_from: if yields_to_all { Some(0) } else { choice.yields_from.map(|first| first + offset) },
                    is_too_late: choice.is_too_late || committed,
                    ..choice
                }
            }));
            committed |= commits;
        }
        self.graph.locations[from].choices = choices;
        Ok(entries.into_iter().map(|(_, entry, _)| entry).collect())
    }

    fn edge(&mut self, statement: Simple<'t>, span: Span, from: usize, target: usize) -> Result<()> {
        let (statement, edge) = (self.resolver.statement(statement)?, self.graph.edges.len());
        let last = if let Simple::Run(_, Some(then)) = &statement { then } else { &statement };
        let assertion = (matches!(last, Simple::Assert(_)) && self.role == Role::Process).then(|| {
            let model = &mut self.resolver.program.model;
            let name = format!("assert_{}", model.properties.len() - PropertyId::DEADLOCK.index());
            model.add_property(name, PropertyKind::Assertion, span)
        });
        let is_guard = matches!(statement, Simple::Wait(_) | Simple::Else | Simple::Send { .. } | Simple::Receive(_));
        if is_guard && self.mode == Mode::Deterministic {
            self.tests.insert(from, Tests { edges: vec![edge], ..Tests::default() });
        }
        let location = &mut self.graph.locations[from];
        let may_lead = location.labels.iter().all(|label| is_guard && !self.resolver.remote_labels.contains(label));
        location.choices.push(Choice { edge, ..Choice::default() });
        let (mode, escape, leaves, joined) = (self.mode, self.escape, false, None);
        self.graph.edges.push(Edge { statement, mode, target, leaves, assertion, escape, may_lead, joined, span });
        Ok(())
    }
}
