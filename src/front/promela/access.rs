//! Who may use a channel: the claims of `xr` and `xs`, and the lifetime of a local channel.
//!
//! As in Spin, the mere attempt is an error, even if the statement then blocks.

use super::Result;
use super::action::{Action, at_position};
use super::expression::{all, any, binary, equal, global, literal, not};
use super::process::variable;
use super::program::{MAX_OBJECTS, Program, range};
use super::state::{Lowering, channel_at};
use super::syntax::{self, Direction, Field, Kind, Path, Query, Receive, Selector, Simple};
use crate::model::{Binary, Block, Domain, Expr, ExprKind, GlobalId, StmtKind, TypeId, TypeKind, Value};
use crate::source::{Diagnostic, Span};

const BOTH: &[Direction] = &[Direction::Send, Direction::Receive];

/// One process's `xr` or `xs`. As in Spin, it outlasts the process, and passes to the next with its pid.
#[derive(Clone)]
pub struct Claim {
    pub instance: usize,
    pub direction: Direction,
    /// A literal, or a variable that is set when the process starts.
    pub channel: Expr,
    /// For a process that `run` starts and that can be removed: 0 until it starts, then 1 plus its pid.
    holder: Option<Expr>,
}

/// One mention of a channel in a statement.
#[derive(Clone, Copy)]
struct Use<'e, 't> {
    channel: &'e Path<'t>,
    /// The claims of other processes that it breaks.
    breaks: &'e [Direction],
    /// Whether it does not keep the channel's order, which breaks any `xr`, even the process's own.
    reorders: bool,
}

impl<'e, 't> Use<'e, 't> {
    /// Spin takes `?<>` for `??` in a model that has both.
    fn of(receive: &'e Receive<'t>, program: &Program) -> Self {
        let reorders = receive.random || (receive.keeps && program.receives_at_random);
        Use { channel: &receive.channel, breaks: &[Direction::Receive], reorders }
    }
}

/// Gives the condition under which a use is wrong in some way.
type Test<'f, 'a, 't> = &'f dyn Fn(&mut Lowering<'a, 't>, &Use<'_, 't>) -> Result<Expr>;

impl<'a, 't> Lowering<'a, 't> {
    /// Records the claims of a process. Returns the variables of those that are not known in advance.
    pub fn lay_out_claims(&mut self, instance: usize) -> Result<Vec<GlobalId>> {
        let (program, plan, mut variables) = (self.program, self.plan, Vec::new());
        let (declared, mut holder) = (&program.proctypes[plan.instances[instance].proctype].claims, None);
        if let Some((_, first)) = declared.first().filter(|_| self.pids.contains_key(&instance)) {
            let (name, span) = (format!("{}:claimant", plan.instances[instance].name), first.name.span);
            let ty = range(&mut self.model, None, 0, MAX_OBJECTS as Value, span)?;
            variables.push(self.model.add_global(name, ty, span)?);
            holder = Some(global(&self.model, variables[0], span));
        }
        for (direction, path) in declared {
            let span = path.name.span;
            let channel = match plan.with_scope(program, Some(instance), |scope| scope.path(path)).scalar() {
                Some(value) => Expr::integer(value, span),
                None => {
                    let name = format!("{}:claim#{}", plan.instances[instance].name, variables.len() + 1);
                    let variable = self.model.add_global(name, program.channel, span)?;
                    variables.push(variable);
                    global(&self.model, variable, span)
                }
            };
            self.claims.push(Claim { instance, direction: *direction, channel, holder: holder.clone() });
        }
        Ok(variables)
    }

    pub fn claims_of(&self, instance: usize) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(move |claim| claim.instance == instance)
    }

    /// Fixes the channels that the current process claims, as it starts.
    pub fn stake_claims(&mut self, instance: usize, body: &mut Block) -> Result<()> {
        let declared = &self.program.proctypes[self.plan.instances[instance].proctype].claims;
        for (claim, (_, path)) in self.claims_of(instance).cloned().collect::<Vec<_>>().into_iter().zip(declared) {
            if matches!(claim.channel.kind, ExprKind::Global(_)) {
                let (named, ..) = self.channels(path)?;
                body.push(self.assign(claim.channel, named)?);
            }
            if let Some(holder) = claim.holder {
                let number = self.numbered_from_one(instance, holder.span);
                body.push(StmtKind::Assign(holder, number).at(path.name.span));
            }
        }
        Ok(())
    }

    fn numbered_from_one(&self, instance: usize, span: Span) -> Expr {
        binary(Binary::Add, self.pid(instance, span), Expr::integer(1, span))
    }

    /// The variables of a process that go when it is removed.
    pub fn transient(&self, instance: usize) -> Vec<GlobalId> {
        let parts = self.claims_of(instance).flat_map(|claim| claim.holder.iter().chain([&claim.channel]));
        let lasting = Vec::from_iter(parts.filter_map(variable));
        self.model.processes.all[instance].variables.iter().copied().filter(|it| !lasting.contains(it)).collect()
    }

    /// A claim needs a buffered channel that no other process has claimed.
    pub fn check_claims(&mut self, instance: usize, body: &mut Block) {
        for Claim { direction, channel, .. } in self.claims_of(instance).cloned().collect::<Vec<_>>() {
            let (plan, span) = (self.plan, channel.span);
            let rendezvous = (1..).zip(&plan.channels).filter(|(_, channel)| channel.capacity == 0);
            let unfit = [0].into_iter().chain(rendezvous.map(|(value, _)| value));
            let mut wrong: Vec<_> = unfit.map(|value| equal(channel.clone(), Expr::integer(value, span))).collect();
            wrong.push(self.is_claimed(&channel, Some(instance), |claim| claim.direction == direction));
            let right = not(any(wrong, span));
            if literal(&right) != Some(1) {
                body.push(self.require("exclusive_use", right, span));
            }
        }
    }

    /// Whether one of the claims that `counts` picks is now on a channel, other than those that `user` holds.
    fn is_claimed(&mut self, channel: &Expr, user: Option<usize>, counts: impl Fn(&Claim) -> bool) -> Expr {
        let (span, differs) = (channel.span, |(a, b): (Value, Value)| a != b);
        let may_match = |claim: &&Claim| !literal(channel).zip(literal(&claim.channel)).is_some_and(differs);
        let claims = self.claims.iter().filter(|claim| counts(claim) && Some(claim.instance) != user);
        let mut cases = Vec::new();
        for Claim { instance, channel: claimed, holder, .. } in Vec::from_iter(claims.filter(may_match).cloned()) {
            // `timeout` waits for the removal of a terminated process, which frees its pid.
            self.needs_removal |=
                self.running.is_none() && self.program.uses_timeout && self.graph(instance).terminates;
            cases.push(if self.running.is_none() {
                all(vec![equal(channel.clone(), claimed), self.exists(instance, span)], span)
            } else {
                let holder = holder.unwrap_or_else(|| self.numbered_from_one(instance, span));
                let free =
                    user.map(|user| self.numbered_from_one(user, span)).into_iter().chain([Expr::integer(0, span)]);
                let is_held = free.map(|free| binary(Binary::NotEqual, holder.clone(), free));
                all([equal(channel.clone(), claimed)].into_iter().chain(is_held).collect(), span)
            });
        }
        any(cases, span)
    }

    fn breaks_a_claim(&mut self, used: &Use<'_, 't>) -> Result<Expr> {
        let (plan, (named, channels, _)) = (self.plan, self.channels(used.channel)?);
        let is_candidate = |value| channel_at(plan, value).is_some_and(|at| channels.binary_search(&at).is_ok());
        let is_among = |claim: &Claim, directions: &[Direction]| {
            directions.contains(&claim.direction) && literal(&claim.channel).is_none_or(is_candidate)
        };
        let intrudes = self.is_claimed(&named, self.instance, |claim| is_among(claim, used.breaks));
        let reorders = self.is_claimed(&named, None, |claim| used.reorders && is_among(claim, &[Direction::Receive]));
        Ok(any(vec![intrudes, reorders], named.span))
    }

    /// Empties each `chan` that names a channel of a process, as that is removed and its place is freed
    /// for another. No later use can then reach the newer process's channel.
    pub fn disown(&mut self, owner: usize, span: Span) -> Block {
        let (program, plan) = (self.program, self.plan);
        let owned = Vec::from_iter((1..).zip(&plan.channels).filter(|(_, it)| it.owner == Some(owner)).map(|it| it.0));
        let outlives = |user: Option<usize>| user.is_none_or(|user| plan.may_outlive(program, user, owner));
        let variables = self.storage.iter().filter(|&(&(user, id), _)| program.variables[id].rebound && outlives(user));
        let queues = plan.channels.iter().zip(&self.queues).filter(|(channel, _)| outlives(channel.owner));
        let mut holders =
            Vec::from_iter(variables.map(|(_, &kept)| kept).chain(queues.filter_map(|(_, queue)| *queue)));
        holders.sort();
        holders.retain(|_| !owned.is_empty());
        holders.into_iter().flat_map(|holder| self.empty_within(global(&self.model, holder, span), &owned)).collect()
    }

    fn empty_within(&mut self, place: Expr, channels: &[Value]) -> Block {
        let span = place.span;
        let ((binder, at), element) = match self.model[place.ty].kind.clone() {
            _ if place.ty == self.program.channel => {
                let is_gone = channels.iter().map(|&gone| equal(place.clone(), Expr::integer(gone, span))).collect();
                let empty = vec![StmtKind::Assign(place, Expr::integer(0, span)).at(span)];
                return vec![StmtKind::If(vec![(any(is_gone, span), empty)], Vec::new()).at(span)];
            }
            TypeKind::Record(fields) => {
                let part = |(at, ty)| Expr::new(ExprKind::Field(Box::new(place.clone()), at), ty, span);
                let parts = fields.iter().map(|field| field.ty).enumerate().map(part);
                return parts.flat_map(|part| self.empty_within(part, channels)).collect();
            }
            TypeKind::Array { index, element } => (self.binder(index, Domain::Type, span), element),
            TypeKind::Queue { element, .. } => {
                (self.binder(TypeId::INTEGER, Domain::Slots(Box::new(place.clone())), span), element)
            }
            _ => return Vec::new(),
        };
        let each = self.empty_within(at_position(&place, at, element), channels);
        Vec::from_iter((!each.is_empty()).then(|| StmtKind::For(binder, each).at(span)))
    }

    /// A local channel goes with its process.
    fn is_gone(&mut self, used: &Use<'_, 't>) -> Result<Expr> {
        let (plan, span, (named, channels, _)) = (self.plan, used.channel.name.span, self.channels(used.channel)?);
        let mut cases = Vec::new();
        for channel in channels {
            let owner = plan.channels[channel].owner.zip(self.instance);
            if let Some((owner, _)) = owner.filter(|&(owner, user)| plan.may_outlive(self.program, user, owner)) {
                self.needs_removal |= self.running.is_none();
                let names = equal(named.clone(), Expr::integer(channel as Value + 1, span));
                cases.push(all(vec![names, not(self.exists(owner, span))], span));
            }
        }
        Ok(any(cases, span))
    }

    /// Each way in which a use can be wrong, after the property that it breaks.
    fn tests<'f>() -> [(&'static str, Test<'f, 'a, 't>); 2]
    where
        'a: 'f,
    {
        [("exclusive_use", &Self::breaks_a_claim), ("channel_use", &Self::is_gone)]
    }

    /// Asserts that evaluating some operands, and making one more use, is wrong in no way.
    fn check_uses(&mut self, operands: &[&syntax::Expr<'t>], own: Option<Use<'_, 't>>, span: Span) -> Result<Block> {
        let mut body = Vec::new();
        for (property, test) in Self::tests() {
            let right = not(self.in_any(operands, own, test, span)?);
            if literal(&right) != Some(1) {
                body.push(self.require(property, right, span));
            }
        }
        Ok(body)
    }

    /// The checks on an initial value of the current process. No channel is claimed or gone
    /// until the first processes have all started.
    pub fn check_initial(&mut self, value: &syntax::Expr<'t>) -> Result<Block> {
        let is_late = self.instance.is_some_and(|instance| self.plan.instances[instance].pid.is_none());
        if is_late { self.check_uses(&[value], None, value.span) } else { Ok(Vec::new()) }
    }

    /// The checks on a receive that is tried during another process's offer. Only the receive that
    /// takes the offer gets as far as its fields.
    pub fn check_tried(&mut self, instance: usize, receive: &Receive<'t>, takes: bool, span: Span) -> Result<Block> {
        let operands = if takes { receive.operands() } else { receive.channel.indices().collect() };
        let sender = self.instance.replace(instance);
        let checks = self.check_uses(&operands, Some(Use::of(receive, self.program)), span);
        self.instance = sender;
        checks
    }

    /// The actions by which a statement fails, if it may use a channel that it must not.
    pub fn trespasses(&mut self, statement: &Simple<'t>, span: Span) -> Result<Vec<Action>> {
        let mut actions = Vec::new();
        for (property, test) in Self::tests() {
            self.timeout = Some(false);
            let guard = self.in_statement(statement, test, span)?;
            self.timeout = Some(true);
            let is_timed = matches!(statement, Simple::Wait(condition) if condition.has_timeout());
            let on_timeout = is_timed.then(|| self.in_statement(statement, test, span)).transpose()?;
            self.timeout = None;
            if [&guard].into_iter().chain(&on_timeout).any(|guard| literal(guard) != Some(0)) {
                // No state follows, even for `bounds`, which looks past assertions.
                let never = Expr::boolean(false, span);
                let body = vec![self.require(property, never.clone(), span), StmtKind::Assume(never).at(span)];
                actions.push(Action { on_timeout, ..Action::new(guard, body) });
            }
        }
        Ok(actions)
    }

    /// Whether a statement makes a use of a channel that meets a test.
    fn in_statement(&mut self, statement: &Simple<'t>, test: Test<'_, 'a, 't>, span: Span) -> Result<Expr> {
        let own = match statement {
            Simple::Send { channel, sorted, .. } => {
                Some(Use { channel, breaks: &[Direction::Send], reorders: *sorted })
            }
            Simple::Receive(receive) => Some(Use::of(receive, self.program)),
            _ => None,
        };
        self.in_any(&statement.operands(), own, test, span)
    }

    fn in_any(
        &mut self,
        operands: &[&syntax::Expr<'t>],
        own: Option<Use<'_, 't>>,
        test: Test<'_, 'a, 't>,
        span: Span,
    ) -> Result<Expr> {
        let mut cases: Vec<_> = operands.iter().map(|operand| self.in_expr(operand, test)).collect::<Result<_>>()?;
        cases.extend(own.map(|own| test(self, &own)).transpose()?);
        Ok(any(cases, span))
    }

    /// As [`Self::in_statement`]. Only the operands that are evaluated count.
    fn in_expr(&mut self, expr: &syntax::Expr<'t>, test: Test<'_, 'a, 't>) -> Result<Expr> {
        let tests = |channel, breaks| Some(Use { channel, breaks, reorders: false });
        let own = match &expr.kind {
            Kind::Binary(op @ (Binary::And | Binary::Or), pair) => {
                return self.in_branches(&pair[0], &[(*op == Binary::And, &pair[1])], test);
            }
            Kind::Conditional(parts) => {
                return self.in_branches(&parts[0], &[(true, &parts[1]), (false, &parts[2])], test);
            }
            Kind::Query(Query::Empty(false), channel) => tests(channel, &[Direction::Receive]),
            Kind::Query(Query::Full(false), channel) => tests(channel, &[Direction::Send]),
            Kind::Query(_, channel) | Kind::Poll(Receive { channel, .. }) => tests(channel, BOTH),
            _ => None,
        };
        self.in_any(&expr.operands(), own, test, expr.span)
    }

    /// Each branch comes with the value that `first` has when it is evaluated.
    fn in_branches(
        &mut self,
        first: &syntax::Expr<'t>,
        branches: &[(bool, &syntax::Expr<'t>)],
        test: Test<'_, 'a, 't>,
    ) -> Result<Expr> {
        let mut cases = vec![self.in_expr(first, test)?];
        for &(value, branch) in branches {
            let inner = self.in_expr(branch, test)?;
            if literal(&inner) != Some(0) {
                let condition = self.condition(first)?;
                cases.push(all(vec![if value { condition } else { not(condition) }, inner], first.span));
            }
        }
        Ok(any(cases, first.span))
    }

    /// Whether an expression may test one of the channels that `among` picks.
    fn may_test(&mut self, expr: &syntax::Expr<'t>, among: &dyn Fn(usize) -> bool) -> Result<bool> {
        let test = |this: &mut Self, used: &Use<'_, 't>| {
            Ok(Expr::boolean(this.channels(used.channel)?.1.into_iter().any(among), expr.span))
        };
        Ok(literal(&self.in_expr(expr, &test)?) != Some(0))
    }

    /// Spin also evaluates `provided` in the middle of a rendezvous, and holds it to the claims.
    pub fn check_provided(&mut self, clause: &syntax::Expr<'t>) -> Result<()> {
        let plan = self.plan;
        let kind = if self.may_test(clause, &|channel| plan.channels[channel].capacity == 0)? {
            "a rendezvous channel"
        } else if literal(&self.in_expr(clause, &Self::breaks_a_claim)?) != Some(0) {
            "a channel that another process claims"
        } else if literal(&self.in_expr(clause, &Self::is_gone)?) != Some(0) {
            "another process's local channel"
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(clause.span, format!("paramcheck does not read a `provided` clause that tests {kind}")))
    }

    /// Spin receives field by field, so what such a receive does depends on its C compiler, or is
    /// not what it seems.
    pub fn check_receive(&mut self, receive: &Receive<'t>) -> Result<()> {
        let refuse = |span, what| Err(Diagnostic::error(span, format!("paramcheck does not read a receive {what}")));
        let (_, channels, _) = self.channels(&receive.channel)?;
        for operand in receive.fields.iter().flat_map(Field::operands) {
            if self.may_test(operand, &|channel| channels.contains(&channel))? {
                return refuse(operand.span, "whose fields test its own channel");
            }
        }
        for field in receive.fields.iter().rev().skip(1) {
            let Field::Store(stored) = field else { continue };
            let reads = |kind: &Kind<'t>| matches!(kind, Kind::Path(path) if self.may_overlap(path, stored));
            if self.may_overlap(&receive.channel, stored) || receive.channel.indices().any(|at| at.contains(&reads)) {
                return refuse(stored.name.span, "that changes which channel it names before its last field");
            }
        }
        Ok(())
    }

    fn may_overlap(&self, a: &Path<'t>, b: &Path<'t>) -> bool {
        let may_agree = |pair| match pair {
            (&Selector::Field(_, a), &Selector::Field(_, b)) => a == b,
            (Selector::Index(a), Selector::Index(b)) => {
                self.known(|scope| scope.number(a).zip(scope.number(b))).is_none_or(|(a, b)| a == b)
            }
            _ => true,
        };
        a.variable == b.variable && a.selectors.iter().zip(&b.selectors).all(may_agree)
    }
}
