//! Reads a model for every N, where a macro says how many processes of one proctype there are.
//!
//! The macro stays a constant. The proctype is lowered once, for a process whose number is a local;
//! then its variables become arrays, and its rules take that local as a parameter. At each N the
//! result has the runs that the ordinary reading has with `-D N`. What would make it differ is refused.

use super::expression::{all, any, binary, global, not};
use super::lexer::Token;
use super::plan::Plan;
use super::program::{MAX_OBJECTS, Program, Resolver};
use super::state::{Lowering, Point, Setting, Steps};
use super::syntax::{Kind, Role, SIZE, Simple};
use super::watch::Observer;
use super::{Result, inline, lower, parse, preprocess};
use crate::front::Defines;
use crate::model::{Binary, Binder, Block, ConstantId, Domain, Expr, ExprKind, LocalId, Model, Prefix, PropertyId};
use crate::model::{Processes, Quantifier, StmtKind, TypeId, TypeKind, Value};
use crate::source::{Diagnostic, Source, Span};
use rustc_hash::FxHashMap;

/// The most macros that are tried as the number of processes.
const MAX_TRIED: usize = 16;

/// The macro, and the numbers from 0 up to it.
#[derive(Clone, Copy)]
pub struct Size {
    pub constant: ConstantId,
    pub process: TypeId,
    /// The number of the process that moves, or is started.
    pub member: LocalId,
}

impl Size {
    pub fn declare(model: &mut Model, name: &str, value: Value, span: Span) -> Result<Size> {
        let constant = model.add_constant(name.into(), Expr::integer(value, span), span)?;
        let count = Expr::new(ExprKind::Constant(constant), TypeId::INTEGER, span);
        let (low, high) = (Expr::integer(0, span), Expr::binary(Binary::Subtract, count, Expr::integer(1, span)));
        let process =
            model.add_type(None, TypeKind::Range { low: model.bound(low)?, high: model.bound(high)? }, span)?;
        let member = model.add_local(crate::model::Local { name: "number".into(), ty: process, span });
        model.process_type = Some(process);
        Ok(Size { constant, process, member })
    }

    pub fn count(self, span: Span) -> Expr {
        Expr::new(ExprKind::Constant(self.constant), TypeId::INTEGER, span)
    }

    pub fn member(self, span: Span) -> Expr {
        Expr::new(ExprKind::Local(self.member), self.process, span)
    }

    fn binder(self) -> Binder {
        Binder { local: self.member, domain: Domain::Type }
    }
}

/// `None` if no macro seems to be a number of processes.
pub fn read(source: &mut Source, defines: &Defines) -> Option<Result<Model>> {
    let (declared, numbers) = preprocess::with_numbers(source, defines).ok()?;
    let mut refusal = None;
    let is_started = declared.iter().any(|token| token.is("run"));
    let counted = declared.windows(2).position(|pair| pair[0].is("active") && pair[1].is("["));
    for (name, value) in numbers.into_iter().filter(|_| is_started || counted.is_some()).take(MAX_TRIED) {
        let defines = [defines, &[(name.clone(), SIZE.into())]].concat();
        let is_alike = |tokens: &Vec<Token>| {
            let is_same = |(a, b): (&Token, &Token)| a.text == b.text || a.is(SIZE) && b.is(&value.to_string());
            tokens.len() == declared.len() && tokens.iter().zip(&declared).all(is_same)
        };
        let Some(tokens) = preprocess::preprocess(source, &defines).ok().filter(is_alike) else {
            let mut counts = declared.windows(3).filter(|three| three[0].is("active") && three[1].is("["));
            let used = counts.find(|three| source.text(three[2].span) == name);
            let cause = format!("the preprocessor tests or changes `{name}`");
            refusal = refusal.or(used.map(|three| Diagnostic::unsupported(three[2].span, cause)));
            continue;
        };
        let is_active = tokens.windows(3).any(|three| three[0].is("active") && three[2].is(SIZE));
        match (is_active || is_started).then(|| read_with(source, tokens, &name, value)) {
            Some(Ok(Some(model))) => return Some(Ok(model)),
            Some(Err((cause, is_meant))) if is_meant || is_active => refusal = refusal.or(Some(cause)),
            _ => {}
        }
    }
    refusal.map(Err)
}

/// An error comes with whether the macro is known to be a number of processes.
fn read_with(
    source: &Source,
    tokens: Vec<Token>,
    name: &str,
    value: Value,
) -> std::result::Result<Option<Model>, (Diagnostic, bool)> {
    let unsure = |cause| (cause, false);
    let Some(span) = tokens.iter().find(|token| token.is(SIZE)).map(|token| token.span) else { return Ok(None) };
    let selects = tokens.windows(7).find(|head| head[0].is("select") && (head[4].is(SIZE) || head[6].is(SIZE)));
    if let Some(head) = selects {
        return Err(unsure(Diagnostic::unsupported(head[0].span, "the steps of this `select` depend on its bounds")));
    }
    let tokens = inline::expand(&parse::joined(tokens)).map_err(unsure)?;
    let mut resolver = Resolver::new(&tokens, false).map_err(unsure)?;
    resolver.program.size = Some(Size::declare(&mut resolver.program.model, name, value, span).map_err(unsure)?);
    let mtypes = parse::units(&tokens).and_then(|units| resolver.read(units)).map_err(unsure)?;
    let mut program = resolver.program;
    program.family = program.family.or_else(|| program.started_in_loop());
    if program.family.is_none() {
        return Ok(None);
    }
    let setting =
        Setting { observer: Observer::Nobody, steps: Steps::Fewest, mtypes: mtypes.as_deref(), removes: false };
    let model = program.check_family().and_then(|()| lower(source, &program, super::DEFAULT_INSTANCE_LIMIT, setting));
    model.map(Some).map_err(|cause| (cause, true))
}

impl Program<'_> {
    /// The proctype that a `run` starts in a loop which tests the macro.
    fn started_in_loop(&self) -> Option<usize> {
        self.proctypes.iter().find_map(|parent| {
            let (graph, sources) = (&parent.graph, parent.graph.sources());
            let is_bound = |at: &usize| {
                matches!(&graph.edges[*at].statement, Simple::Wait(test) if test.contains(&|kind| matches!(kind, Kind::Size)))
            };
            let before_bound = graph.reaching(&sources, (0..graph.edges.len()).filter(is_bound), |_| true);
            graph.edges.iter().enumerate().find_map(|(at, edge)| {
                let Simple::Run(run, _) = &edge.statement else { return None };
                (before_bound[edge.target] && graph.reaching(&sources, [at], |_| true)[edge.target]).then_some(run.proctype)
            })
        })
    }

    /// Refuses what lets one process tell the others apart, other than through variables.
    fn check_family(&self) -> Result<()> {
        let Some((id, family)) = self.family.map(|id| (id, &self.proctypes[id])) else { return Ok(()) };
        let runs = |proctype: &super::program::Proctype, only: Option<usize>| {
            let mut edges = proctype.graph.edges.iter();
            edges.any(|edge| matches!(&edge.statement, Simple::Run(run, _) if only.is_none_or(|id| id == run.proctype)))
        };
        let is_trace = |role| matches!(role, Role::Trace | Role::NoTrace);
        let cause = match () {
            () if self.uses_priorities || self.asks_if_enabled || self.last.is_some() => {
                "priorities, `enabled` or `_last`"
            }
            () if self.refers_to_processes => "a remote reference within a process",
            () if self.proctypes.iter().any(|any| !any.claims.is_empty()) => "`xr` or `xs`",
            () if self.proctypes.iter().any(|any| is_trace(any.role)) => "`trace` or `notrace`",
            () if runs(family, None) => "a `run` within the proctype that there are many of",
            () if family.active > 0 && self.proctypes.iter().any(|any| runs(any, Some(id))) => {
                "a proctype that is both active and started by `run`"
            }
            () => return Ok(()),
        };
        Err(Diagnostic::unsupported(family.name.span, format!("the model has {cause}")))
    }
}

impl Plan {
    /// Whether an active process has the same pid at every N.
    pub fn has_fixed_pid(&self, program: &Program, instance: usize) -> bool {
        self.family(program).is_none_or(|family| instance < family || self.instances[family].pid.is_none())
    }

    /// The instance that stands for all those of its proctype.
    pub fn family(&self, program: &Program) -> Option<usize> {
        program.family.and_then(|proctype| self.instances.iter().position(|instance| instance.proctype == proctype))
    }
}

fn quantified(quantifier: Quantifier, binder: Binder, body: Expr) -> Expr {
    let span = body.span;
    Expr::new(ExprKind::Quantified(quantifier, Box::new(binder), Box::new(body)), TypeId::BOOL, span)
}

impl Lowering<'_, '_> {
    pub fn family(&self) -> Option<(usize, Size)> {
        self.plan.family(self.program).zip(self.program.size)
    }

    /// The pid of an active process whose pid is not the same at every N.
    pub fn varying_pid(&self, instance: usize, span: Span) -> Option<Expr> {
        let (family, size) = self.family().filter(|_| !self.plan.has_fixed_pid(self.program, instance))?;
        let (first, more) =
            if instance == family { (size.member(span), family) } else { (size.count(span), instance - 1) };
        Some(if more == 0 { first } else { binary(Binary::Add, first, Expr::integer(more as Value, span)) })
    }

    /// Code of the family's, once for each of its members. Other code stays as it is.
    pub fn for_members(&self, instance: usize, body: Block, span: Span) -> Block {
        match self.family().filter(|(family, _)| *family == instance) {
            Some((_, size)) => vec![StmtKind::For(size.binder(), body).at(span)],
            None => body,
        }
    }

    pub fn of_members(&self, instance: usize, condition: Expr) -> Expr {
        match self.family().filter(|(family, _)| *family == instance) {
            Some((_, size)) => quantified(Quantifier::Forall, size.binder(), condition),
            None => condition,
        }
    }

    /// Whether a member other than the one that moves is at a point that passes a test.
    fn other_is_among(&mut self, test: impl Fn(Point) -> bool, span: Span) -> Result<(Binder, Expr, Expr)> {
        let (family, size) = self.family().expect("there is a family");
        let (binder, other) = self.binder(size.process, Domain::Type, span);
        let (location, mut condition) = (self.model.processes.all[family].location, self.is_among(family, test, span));
        let element = self.model[location].ty;
        let array = self.model.add_type(None, TypeKind::Array { index: size.process, element }, span)?;
        condition.walk_mut(&mut |part| {
            if matches!(part.kind, ExprKind::Global(_)) {
                part.kind = ExprKind::Index(Box::new(Expr { ty: array, ..part.clone() }), Box::new(other.clone()));
            }
        });
        Ok((binder, other, condition))
    }

    /// Gives birth to the first member that is not started, or else does `otherwise`.
    pub fn start_member(&mut self, birth: Block, mut otherwise: Block, span: Span) -> Result<Block> {
        let (family, size) = self.family().expect("there is a family");
        let is_unstarted = |point| point == Point::Unstarted;
        let (binder, _, is_free) = self.other_is_among(is_unstarted, span)?;
        let has_room = quantified(Quantifier::Exists, binder, is_free);
        let (binder, other, is_free) = self.other_is_among(is_unstarted, span)?;
        let is_in_order = any(vec![binary(Binary::GreaterEqual, other, size.member(span)), not(is_free)], span);
        let is_first =
            [self.is_at(family, Point::Unstarted, span), quantified(Quantifier::Forall, binder, is_in_order)];
        let choice = [
            StmtKind::Let(size.member, Expr::new(ExprKind::Undefined, size.process, span)),
            StmtKind::Choose(size.member(span)),
            StmtKind::Assume(all(is_first.into(), span)),
        ];
        let birth = choice.map(|kind| kind.at(span)).into_iter().chain(birth).collect();
        // A search stops before this, and a proof must show that it is never reached.
        otherwise.push(StmtKind::Assert(Expr::boolean(false, span), PropertyId::RANGE).at(span));
        Ok(vec![StmtKind::If(vec![(has_room, birth)], otherwise).at(span)])
    }

    fn check_plan(&self, family: usize) -> Result<()> {
        let refuse = |span, cause: &str| Err(Diagnostic::unsupported(span, format!("the model has {cause}")));
        let span = self.program.proctypes[self.plan.instances[family].proctype].name.span;
        if let Some(channel) = self.plan.channels.iter().find(|it| it.capacity == 0 || it.owner == Some(family)) {
            refuse(channel.span, "a rendezvous, or a channel for each process")
        } else if self.running.is_some() || self.needs_removal {
            refuse(span, "a way to tell that a process is removed, as `_nr_pr` is, or `_pid` after a `run`")
        } else if self.plan.instances.iter().flat_map(|it| it.starts.values()).any(|starts| starts.may_run_out) {
            refuse(span, "another proctype whose number of processes is not fixed")
        } else {
            Ok(())
        }
    }

    /// Makes the one instance of the family stand for all.
    pub fn multiply(&mut self) -> Result<()> {
        let (Some((family, size)), span) = (self.family(), Span::default()) else {
            let cause = "no process of this proctype is ever started";
            let unused =
                self.program.family.map(|id| Diagnostic::unsupported(self.program.proctypes[id].name.span, cause));
            return unused.map_or(Ok(()), Err);
        };
        self.check_plan(family)?;
        // A process in an atomic sequence always has a rule that fires, so its priority just bars the others.
        let is_holding = |point| matches!(point, Point::Holding(_));
        let others = Vec::from_iter(self.processes().filter(|&id| id != family));
        let mut is_free: Vec<_> = others.iter().map(|&id| not(self.is_among(id, is_holding, span))).collect();
        let (binder, _, holds) = self.other_is_among(is_holding, span)?;
        is_free.extend(holds.operands().first().map(|_| quantified(Quantifier::Forall, binder, not(holds.clone()))));

        let (model, mut arrays) = (&mut self.model, FxHashMap::default());
        let Processes { all: processes, steps, limits } = std::mem::take(&mut model.processes);
        for &id in processes[family].variables.iter().chain([&processes[family].location]) {
            let element = model[id].ty;
            model.globals[id.index()].ty =
                model.add_type(None, TypeKind::Array { index: size.process, element }, span)?;
            arrays.insert(id, (element, global(model, id, span)));
        }
        let mut index = |part: &mut Expr| {
            if let ExprKind::Global(id) = part.kind
                && let Some((_, array)) = arrays.get(&id).filter(|(element, _)| *element == part.ty)
            {
                let array = Expr { span: part.span, ..array.clone() };
                part.kind = ExprKind::Index(Box::new(array), Box::new(size.member(part.span)));
            }
        };
        for (rule, step) in model.rules.iter_mut().zip(steps) {
            if step.moves.iter().any(|moved| moved.process == family) {
                rule.prefix.push(Prefix::Parameter(size.binder()));
            }
            if rule.priority <= 0 {
                rule.guard = Some(all(is_free.iter().cloned().chain(rule.guard.take()).collect(), rule.span));
            }
            rule.priority = rule.priority.min(0);
        }
        for rule in model.starts.iter_mut().chain(&mut model.rules) {
            rule.guard.iter_mut().for_each(|guard| guard.walk_mut(&mut index));
            for statement in &mut rule.body {
                statement.walk_mut(&mut |inner| inner.parts_mut().0.into_iter().for_each(|it| it.walk_mut(&mut index)));
            }
        }
        model.valid_end.iter_mut().for_each(|end| end.walk_mut(&mut index));
        model.types[size.process.index()].name = Some(processes[family].name.trim_end_matches("#1").into());
        (model.processes.limits, model.greatest_size) = (limits, Some((MAX_OBJECTS - others.len()) as u64));
        self.model = self.model.clone().laid_out()?;
        Ok(())
    }
}
