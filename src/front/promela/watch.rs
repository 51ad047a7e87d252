//! The temporal properties: `ltl` blocks, `never` claims, and cycles through `accept` labels or past
//! every `progress` label. Each becomes a formula on a model that is lowered for its [`Observer`].
//!
//! A `never` claim becomes one more process, whose rules have priority over all others. It takes one
//! step before each step of the model, but none within an atomic sequence, and goes on alone once the
//! model has stopped. Where it blocks or ends, so does the run.

use super::Result;
use super::expression::{all, any, global, not};
use super::labels::Marks;
use super::program::Program;
use super::state::{Lowering, Point};
use super::syntax::{self, Kind, Mode, Role, Simple, Temporal};
use crate::model::{Block, Expr, GlobalId, Ltl, Property, PropertyKind, Rule, Step, Stmt, StmtKind, TypeId};
use crate::source::{Diagnostic, Span};

/// The priorities of a claim's rules. Those of the processes are from -1 to 1.
const STOPPED: i8 = -2;
const CLAIM_BLOCKS: i8 = 2;
pub const CLAIM_MOVES: i8 = 3;
const CLAIM_ENDS: i8 = 4;

/// What watches the runs of a lowered model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Observer {
    /// Only the formulas whose presence changes nothing.
    Nobody,
    /// The formulas that need a model of their own, with or without `X`.
    Formulas {
        count_steps: bool,
    },
    /// The claim with this position among the proctypes.
    Never(usize),
    Acceptance,
    Progress,
}

/// The variables that an observer adds to the state.
#[derive(Clone, Copy, Default)]
pub struct Watch {
    /// The claim moves next, as soon as no process is within an atomic sequence.
    turn: Option<GlobalId>,
    /// One of the claim's assertions has failed.
    failed: Option<GlobalId>,
    /// No process can move any more.
    stopped: Option<GlobalId>,
}

impl<'t> Program<'t> {
    pub fn nevers(&self) -> impl Iterator<Item = usize> {
        (0..self.proctypes.len()).filter(|&id| self.proctypes[id].role == Role::Never)
    }

    /// Those that need a model of their own.
    pub fn observers(&self) -> Vec<Observer> {
        let formulas = [false, true].map(|count_steps| Observer::Formulas { count_steps });
        let is_needed = |wanted: &Observer| self.formulas.iter().any(|(_, it)| self.observer_of(it) == *wanted);
        let mut locations = self.proctypes.iter().flat_map(|proctype| &proctype.graph.locations);
        // With a claim, these labels are part of its own property.
        let accepts = self.nevers().next().is_none() && locations.any(|location| location.marks.accept);
        let cycles = accepts.then_some(Observer::Acceptance).into_iter().chain([Observer::Progress]);
        formulas.into_iter().filter(is_needed).chain(self.nevers().map(Observer::Never)).chain(cycles).collect()
    }

    /// Spin makes a claim of a formula, which `_nr_pr` counts. A formula may also see processes being removed.
    fn observer_of(&self, formula: &syntax::Expr<'t>) -> Observer {
        let count_steps = formula.contains(&|kind| matches!(kind, Kind::Temporal(Temporal::Next, _)));
        let sees_more = |kind: &Kind| match kind {
            Kind::Inside(remote, _) => self.proctypes[remote.proctype].graph.terminates,
            Kind::At(remote, _) => remote.pid.is_none() && self.is_run(remote.proctype),
            other => matches!(other, Kind::NoProgress),
        };
        let is_apart = count_steps || self.uses_nr_pr || formula.contains(&sees_more);
        if is_apart { Observer::Formulas { count_steps } } else { Observer::Nobody }
    }

    /// A claim may set variables, but neither communicate nor start a process.
    pub fn check_nevers(&self) -> Result<()> {
        let mut edges = self.nevers().flat_map(|id| &self.proctypes[id].graph.edges);
        let acts = |statement: &Simple| matches!(statement, Simple::Send { .. } | Simple::Receive(_) | Simple::Run(..));
        match edges.find(|edge| acts(&edge.statement)) {
            Some(edge) => Err(Diagnostic::error(edge.span, "a `never` claim cannot send, receive or `run`")),
            None => Ok(()),
        }
    }
}

fn eventually_always(condition: Expr) -> Ltl {
    Ltl::Eventually(Box::new(Ltl::Always(Box::new(Ltl::Atom(condition)))))
}

impl Lowering<'_, '_> {
    /// Whether `_nr_pr` counts a claim. Spin's verifier has one whenever the model has a `never`.
    pub fn counts_claim(&self) -> bool {
        !matches!(self.setting.observer, Observer::Nobody | Observer::Acceptance) || self.program.nevers().count() > 0
    }

    /// Whether the observer can tell that a process is at a location with these marks.
    pub fn sees(&self, marks: Marks) -> bool {
        let accepts = matches!(self.setting.observer, Observer::Acceptance | Observer::Never(_));
        (marks.accept && accepts) || (marks.progress && self.watch.stopped.is_some())
    }

    pub fn lay_out_watch(&mut self) -> Result<()> {
        let (observer, has_claim) = (self.setting.observer, self.plan.claim.is_some());
        let stops = observer == Observer::Progress || (observer != Observer::Nobody && self.program.asks_for_progress);
        let mut flag = |is_needed: bool, name: &str| {
            is_needed.then(|| self.model.add_global(name.into(), TypeId::BOOL, Span::default())).transpose()
        };
        let (turn, failed) = (flag(has_claim, "claim's turn")?, flag(has_claim, "claim's assertion failed")?);
        self.watch = Watch { turn, failed, stopped: flag(stops, "run has stopped")? };
        Ok(())
    }

    fn flag(&self, flag: Option<GlobalId>, span: Span) -> Expr {
        flag.map_or(Expr::boolean(false, span), |flag| global(&self.model, flag, span))
    }

    fn set(&self, flag: Option<GlobalId>, value: bool, span: Span) -> Option<Stmt> {
        Some(StmtKind::Assign(global(&self.model, flag?, span), Expr::boolean(value, span)).at(span))
    }

    pub fn start_watch(&self) -> Block {
        let Watch { turn, failed, stopped } = self.watch;
        let values = [(turn, true), (failed, false), (stopped, false)];
        values.into_iter().filter_map(|(flag, value)| self.set(flag, value, Span::default())).collect()
    }

    /// Gives the next step to the claim, or to the model.
    pub fn pass_turn(&self, to_claim: bool, span: Span) -> Option<Stmt> {
        self.set(self.watch.turn, to_claim, span)
    }

    /// What `assert` does within a claim.
    pub fn claim_asserts(&self, condition: Expr, span: Span) -> Stmt {
        let fail = Vec::from_iter(self.set(self.watch.failed, true, span));
        StmtKind::If(vec![(not(condition), fail)], Vec::new()).at(span)
    }

    /// Whether some process is within an atomic sequence. All their points must have been met.
    pub fn is_any_holding(&mut self, span: Span) -> Expr {
        let holding = self.processes().map(|id| self.is_among(id, |point| matches!(point, Point::Holding(_)), span));
        any(holding.collect(), span)
    }

    pub fn is_claims_turn(&mut self, span: Span) -> Expr {
        all(vec![self.flag(self.watch.turn, span), not(self.is_any_holding(span))], span)
    }

    /// Whether one of some instances rests at a location whose marks pass a test.
    fn is_marked(&mut self, instances: impl Iterator<Item = usize>, test: fn(Marks) -> bool, span: Span) -> Expr {
        let mut cases = Vec::new();
        for instance in instances {
            let graph = self.graph(instance);
            let counts =
                |&at: &usize| test(graph.locations[at].marks) && graph.locations[at].mode != Mode::Deterministic;
            cases.extend(graph.places().into_iter().filter(counts).map(|at| self.is_at(instance, Point::At(at), span)));
        }
        any(cases, span)
    }

    /// `np_`, which is false once the run has stopped.
    pub fn makes_no_progress(&mut self, span: Span) -> Expr {
        let progresses = self.is_marked(self.processes(), |marks| marks.progress, span);
        not(any(vec![self.flag(self.watch.stopped, span), progresses], span))
    }

    fn add_idle_rule(&mut self, name: String, guard: Expr, body: Block, priority: i8) -> Result<()> {
        let rule = Rule { name, prefix: Vec::new(), span: guard.span, guard: Some(guard), body, priority };
        self.add_rule(rule, Step { is_implicit: true, ..Step::default() })
    }

    /// Adds the observer's properties, once the processes have their rules.
    pub fn temporal_properties(&mut self) -> Result<()> {
        let (program, observer, span) = (self.program, self.setting.observer, Span::default());
        let Watch { turn, stopped, .. } = self.watch;
        if turn.or(stopped).is_some() {
            let guard = if turn.is_some() { Expr::boolean(true, span) } else { not(self.flag(stopped, span)) };
            let body = [turn, stopped].into_iter().filter_map(|flag| self.set(flag, true, span)).collect();
            self.add_idle_rule("nothing can move".into(), guard, body, STOPPED)?;
        }
        let mut found = Vec::new();
        for (name, formula) in program.formulas.iter().filter(|(_, it)| program.observer_of(it) == observer) {
            found.push((name.clone(), self.formula(formula)?, formula.span));
        }
        let first_with = |test: fn(Marks) -> bool| {
            let mut locations = program.proctypes.iter().flat_map(|proctype| &proctype.graph.locations);
            let first = program.proctypes.first().map_or(span, |proctype| proctype.name.span);
            locations.find(|location| test(location.marks)).map_or(first, |location| location.span)
        };
        match (observer, self.plan.claim) {
            (Observer::Never(id), Some(claim)) => {
                let (name, number) = (program.proctypes[id].name, program.nevers().filter(|&it| it <= id).count());
                let called = if name.text == "never" { format!("never_{number}") } else { name.text.into() };
                found.push((called, self.never(claim, name.span)?, name.span));
            }
            (Observer::Acceptance, _) => {
                let accepts = self.is_marked(self.processes(), |marks| marks.accept, span);
                found.push(("acceptance".into(), eventually_always(not(accepts)), first_with(|marks| marks.accept)));
            }
            (Observer::Progress, _) => {
                let idles = Box::new(eventually_always(self.makes_no_progress(span)));
                found.push((Property::NON_PROGRESS.into(), Ltl::Not(idles), first_with(|marks| marks.progress)));
            }
            _ => {}
        }
        for (name, formula, span) in found {
            self.model.add_property(name, PropertyKind::Temporal(Vec::new(), formula), span);
        }
        Ok(())
    }

    /// The claim never ends, and does not for ever pass `accept` labels, its own or a process's.
    fn never(&mut self, claim: usize, span: Span) -> Result<Ltl> {
        let (graph, name) = (self.graph(claim), &self.plan.instances[claim].name);
        let is_end = |point| matches!(point, Point::At(at) | Point::Holding(at) if graph.locations[at].marks.end);
        let ended = any(vec![self.flag(self.watch.failed, span), self.is_among(claim, is_end, span)], span);
        let (its_turn, halt) = (self.is_claims_turn(span), vec![StmtKind::Assume(Expr::boolean(false, span)).at(span)]);
        self.add_idle_rule(format!("{name} blocks"), its_turn, halt.clone(), CLAIM_BLOCKS)?;
        self.add_idle_rule(format!("{name} ends"), ended.clone(), halt, CLAIM_ENDS)?;
        let accepts = self.is_marked(0..self.plan.instances.len(), |marks| marks.accept, span);
        let has_moved = not(self.flag(self.watch.turn, span));
        let settles = eventually_always(not(all(vec![has_moved, accepts], span)));
        Ok(Ltl::And(Box::new(Ltl::Always(Box::new(Ltl::Atom(not(ended))))), Box::new(settles)))
    }
}
