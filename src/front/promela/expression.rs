//! Lowers expressions. Promela has only integers, so conditions and numbers convert freely, and
//! what is known in advance is folded away.

use super::Result;
use super::known::{Known, Scope, as_int, constant};
use super::program::MAX_OBJECTS;
use super::state::{Lowering, channel_at};
use super::syntax::{self, Kind, Path, Query, Selector};
use crate::model::{
    Binary, Expr, ExprKind, GlobalId, Model, Stmt, StmtKind, TypeId, TypeKind, Unary, Value, apply_binary,
};
use crate::source::{Diagnostic, Span};

pub fn global(model: &Model, id: GlobalId, span: Span) -> Expr {
    Expr::new(ExprKind::Global(id), model[id].ty, span)
}

pub fn literal(expr: &Expr) -> Option<Value> {
    if let ExprKind::Literal(value) = expr.kind { Some(value) } else { None }
}

/// Drops the operands that cannot matter, but none that is evaluated before the deciding one.
fn join(op: Binary, mut operands: Vec<Expr>, span: Span) -> Expr {
    let neutral = Value::from(op == Binary::And);
    operands.retain(|operand| literal(operand) != Some(neutral));
    if let Some(deciding) = operands.iter().position(|operand| literal(operand).is_some()) {
        let mut can_fail = false;
        operands[..deciding].iter().for_each(|operand| {
            operand.walk(&mut |part| {
                can_fail |= matches!(
                    part.kind,
                    ExprKind::Index(..)
                        | ExprKind::Call(..)
                        | ExprKind::Convert(_)
                        | ExprKind::Binary(Binary::Divide | Binary::Remainder, ..)
                )
            })
        });
        operands.truncate(deciding + 1);
        operands.drain(..if can_fail { 0 } else { deciding });
    }
    Expr::join(op, operands, span)
}

pub fn all(operands: Vec<Expr>, span: Span) -> Expr {
    join(Binary::And, operands, span)
}

pub fn any(operands: Vec<Expr>, span: Span) -> Expr {
    join(Binary::Or, operands, span)
}

pub fn not(condition: Expr) -> Expr {
    match literal(&condition) {
        Some(value) => Expr::boolean(value == 0, condition.span),
        None => condition.negated(),
    }
}

pub fn binary(op: Binary, a: Expr, b: Expr) -> Expr {
    let folded = literal(&a).zip(literal(&b)).and_then(|(x, y)| apply_binary(op, x, y, a.span).ok());
    let expr = Expr::binary(op, a, b);
    match folded {
        Some(value) => Expr { kind: ExprKind::Literal(as_int(value)), ..expr },
        None => expr,
    }
}

pub fn equal(a: Expr, b: Expr) -> Expr {
    binary(Binary::Equal, a, b)
}

pub fn conditional(condition: Expr, a: Expr, b: Expr) -> Expr {
    let (ty, span) = (if a.ty == b.ty { a.ty } else { TypeId::INTEGER }, condition.span);
    match literal(&condition) {
        Some(0) => b,
        Some(_) => a,
        None => Expr::new(ExprKind::Conditional(Box::new(condition), Box::new(a), Box::new(b)), ty, span),
    }
}

impl<'t> Lowering<'_, 't> {
    fn is_enum(&self, ty: TypeId) -> bool {
        matches!(self.model[ty].kind, TypeKind::Enum(_))
    }

    pub fn known<T>(&self, value: impl FnOnce(&Scope) -> T) -> T {
        self.plan.with_scope(self.program, self.instance, value)
    }

    fn scalar(&self, expr: Expr) -> Result<Expr> {
        if self.model[expr.ty].is_scalar() {
            Ok(expr)
        } else {
            Err(Diagnostic::error(expr.span, "a whole typedef has no value here"))
        }
    }

    pub fn as_number(&mut self, expr: Expr) -> Result<Expr> {
        let span = expr.span;
        Ok(match literal(&expr) {
            Some(value) => Expr::integer(value, span),
            None if expr.ty == TypeId::BOOL => conditional(expr, Expr::integer(1, span), Expr::integer(0, span)),
            None => {
                self.needs_numbers |= self.is_enum(expr.ty);
                self.scalar(expr)?
            }
        })
    }

    pub fn number(&mut self, expr: &syntax::Expr<'t>) -> Result<Expr> {
        self.expr(expr).and_then(|expr| self.as_number(expr))
    }

    pub fn condition(&mut self, expr: &syntax::Expr<'t>) -> Result<Expr> {
        let lowered = self.expr(expr)?;
        if lowered.ty == TypeId::BOOL {
            Ok(lowered)
        } else {
            self.compare(Binary::NotEqual, lowered, Expr::integer(0, expr.span))
        }
    }

    /// Two values in one type: both `mtype` where they can be, else both numbers.
    pub fn unify(&mut self, a: Expr, b: Expr) -> Result<(Expr, Expr)> {
        let mtype = self.program.mtype;
        let fits = |expr: &Expr| {
            expr.ty == mtype || literal(expr).is_some_and(|value| self.model[mtype].values().contains(&value))
        };
        if self.is_enum(mtype) && (a.ty == mtype || b.ty == mtype) && fits(&a) && fits(&b) {
            return Ok((Expr { ty: mtype, ..a }, Expr { ty: mtype, ..b }));
        }
        Ok((self.as_number(a)?, self.as_number(b)?))
    }

    pub fn compare(&mut self, op: Binary, a: Expr, b: Expr) -> Result<Expr> {
        self.unify(a, b).map(|(a, b)| binary(op, a, b))
    }

    /// The least and the greatest value that a number can have.
    fn extent(&self, expr: &Expr) -> (Value, Value) {
        let of_type = |ty: TypeId| (self.model[ty].first, self.model[ty].values().end - 1);
        match &expr.kind {
            ExprKind::Literal(value) => (*value, *value),
            ExprKind::Length(_) => (0, crate::model::MAX_CELLS as Value),
            ExprKind::Constant(_) => (1, MAX_OBJECTS as Value),
            _ if self.model.process_type == Some(expr.ty) => (0, MAX_OBJECTS as Value - 1),
            _ if expr.ty != TypeId::INTEGER => of_type(expr.ty),
            ExprKind::Conditional(_, a, b) => {
                let (a, b) = (self.extent(a), self.extent(b));
                (a.0.min(b.0), a.1.max(b.1))
            }
            ExprKind::Binary(op, a, b) => match (op, self.extent(a), self.extent(b)) {
                (Binary::Add, a, b) => (a.0 + b.0, a.1 + b.1),
                (Binary::Subtract, a, b) => (a.0 - b.1, a.1 - b.0),
                (Binary::Multiply, (0.., a), (0.., b)) => (0, a * b),
                (Binary::Divide | Binary::ShiftRight, (0.., a), (0.., _)) => (0, a),
                (Binary::Remainder, (0.., _), (0.., b)) => (0, (b - 1).max(0)),
                (Binary::BitAnd, (0.., a), (0.., b)) => (0, a.min(b)),
                (Binary::BitOr | Binary::BitXor, (0.., a), (0.., b)) => {
                    (0, (1 << (Value::BITS - a.max(b).leading_zeros())) - 1)
                }
                (Binary::Remainder | Binary::BitAnd | Binary::BitOr | Binary::BitXor, ..) => of_type(self.int),
                _ => of_type(TypeId::INTEGER),
            },
            _ => of_type(TypeId::INTEGER),
        }
    }

    /// A number, truncated to a type.
    fn wrap(&self, expr: Expr, ty: TypeId) -> Expr {
        let ((low, high), values, span) = (self.extent(&expr), self.model[ty].values(), expr.span);
        match expr.kind {
            _ if values.contains(&low) && values.contains(&high) => expr,
            ExprKind::Literal(value) => {
                Expr::integer((value - values.start).rem_euclid(values.end - values.start) + values.start, span)
            }
            ExprKind::Unary(Unary::Wrap, inner) if expr.ty == self.int => {
                Expr::new(ExprKind::Unary(Unary::Wrap, inner), ty, span)
            }
            _ => Expr::new(ExprKind::Unary(Unary::Wrap, Box::new(expr)), ty, span),
        }
    }

    /// A value as a variable of type `ty` stores it.
    pub fn coerce(&mut self, value: Expr, ty: TypeId) -> Result<Expr> {
        if value.ty == ty {
            Ok(value)
        } else if !self.model[ty].is_scalar() {
            Err(Diagnostic::error(value.span, format!("expected a value of type `{}`", self.model.type_name(ty))))
        } else if self.is_enum(ty) {
            self.needs_numbers |= !literal(&value).is_some_and(|value| self.model[ty].values().contains(&value));
            Ok(Expr { ty, ..value })
        } else {
            self.as_number(value).map(|number| self.wrap(number, ty))
        }
    }

    pub fn assign(&mut self, place: Expr, value: Expr) -> Result<Stmt> {
        let (span, value) = (place.span, self.coerce(value, place.ty)?);
        Ok(StmtKind::Assign(place, value).at(span))
    }

    pub fn expr(&mut self, expr: &syntax::Expr<'t>) -> Result<Expr> {
        let span = expr.span;
        let refuse = |cause: &str| Diagnostic::error(span, cause);
        let lowered = match &expr.kind {
            Kind::Number(value) => Expr::integer(as_int(*value), span),
            Kind::Size => self.program.size.ok_or_else(|| refuse("this is not a number"))?.count(span),
            Kind::Mtype(value) => Expr::new(ExprKind::Literal(*value), self.program.mtype, span),
            Kind::Path(path) => self.read(path, self.instance)?,
            Kind::Unary(Unary::Not, operand) => not(self.condition(operand)?),
            Kind::Unary(op, operand) => {
                let from = Expr::integer(if *op == Unary::Negate { 0 } else { -1 }, span);
                let difference = binary(Binary::Subtract, from, self.number(operand)?);
                self.wrap(difference, self.int)
            }
            Kind::Binary(op, pair) => self.operation(*op, pair, span)?,
            Kind::Conditional(parts) => {
                let (condition, a, b) = (self.condition(&parts[0])?, self.expr(&parts[1])?, self.expr(&parts[2])?);
                self.unify(a, b).map(|(a, b)| conditional(condition, a, b))?
            }
            Kind::Temporal(..) => return Err(refuse("a temporal formula has no value here")),
            Kind::Timeout => {
                Expr::boolean(self.timeout.ok_or_else(|| refuse("paramcheck does not read `timeout` here"))?, span)
            }
            Kind::Pid => self.pid(self.instance.ok_or_else(|| refuse("`_pid` is used outside a process"))?, span),
            Kind::Running | Kind::Started => {
                let running = self.running.ok_or_else(|| refuse("`_nr_pr` has no value here"))?;
                let more = if matches!(expr.kind, Kind::Started) { -1 } else { self.counts_claim().into() };
                let running = global(&self.model, running, span);
                if more == 0 { running } else { binary(Binary::Add, running, Expr::integer(more, span)) }
            }
            Kind::NoProgress => self.makes_no_progress(span),
            Kind::Inquiry(inquiry, pid) => self.inquire(*inquiry, pid)?,
            Kind::Blank => return Err(refuse("`_` has no value")),
            Kind::Run(_) => unreachable!("each `run` is taken out when it is resolved"),
            Kind::Query(query, channel) => self.on_channel(channel, |this, at| Ok(this.query(*query, at, span)))?,
            Kind::Poll(receive) => self.on_channel(&receive.channel, |this, at| this.poll(receive, at, span))?,
            Kind::At(remote, label) => self.remote_label(remote, *label, span)?,
            Kind::Inside(remote, path) => self.remote_variable(remote, path, span)?,
        };
        Ok(Expr { span, ..lowered })
    }

    fn operation(&mut self, op: Binary, [a, b]: &[syntax::Expr<'t>; 2], span: Span) -> Result<Expr> {
        Ok(match op {
            Binary::And | Binary::Or => join(op, vec![self.condition(a)?, self.condition(b)?], span),
            Binary::Implies => any(vec![not(self.condition(a)?), self.condition(b)?], span),
            Binary::Equal | Binary::NotEqual => {
                let (a, b) = (self.expr(a)?, self.expr(b)?);
                self.compare(op, a, b)?
            }
            Binary::ShiftLeft | Binary::ShiftRight => {
                let result = binary(op, self.number(a)?, self.shift_count(b)?);
                self.wrap(result, self.int)
            }
            Binary::Remainder
                if matches!((&a.kind, &b.kind), (Kind::Pid, Kind::Size))
                    && self.instance == Some(0)
                    && self.family().is_some_and(|(family, _)| family == 0) =>
            {
                self.expr(a)?
            }
            _ => {
                let result = binary(op, self.number(a)?, self.number(b)?);
                if op.is_arithmetic() { self.wrap(result, self.int) } else { result }
            }
        })
    }

    /// C leaves a shift by more than 31 open. Processors use the count's last five bits, but
    /// compilers do otherwise with a constant.
    fn shift_count(&mut self, count: &syntax::Expr<'t>) -> Result<Expr> {
        let (lowered, span) = (self.number(count)?, count.span);
        match self.extent(&lowered) {
            (0.., ..32) => Ok(lowered),
            _ if constant(count).is_ok() => Err(Diagnostic::error(span, "a shift must be by 0 to 31")),
            _ => Ok(binary(Binary::BitAnd, lowered, Expr::integer(31, span))),
        }
    }

    pub fn pid(&self, instance: usize, span: Span) -> Expr {
        match self.pids.get(&instance) {
            Some(&pid) => global(&self.model, pid, span),
            None if let Some(pid) = self.varying_pid(instance, span) => pid,
            None => Expr::integer(self.plan.instances[instance].pid.unwrap_or(0), span),
        }
    }

    /// The value of a path. Its indices are the current process's, and its variable is `owner`'s.
    pub fn read(&mut self, path: &Path<'t>, owner: Option<usize>) -> Result<Expr> {
        let (variable, span) = (&self.program.variables[path.variable], path.name.span);
        let constant = self.plan.constant(self.program, owner, path.variable);
        let value =
            if owner == self.instance { self.known(|scope| scope.path(path)).scalar() } else { constant.scalar() };
        if let Some(value) = value {
            let named = path.ty == self.program.mtype && self.model[path.ty].values().contains(&value);
            return Ok(Expr::new(ExprKind::Literal(value), if named { path.ty } else { TypeId::INTEGER }, span));
        }
        let kept = self.storage.contains_key(&(variable.owner.and(owner), path.variable));
        match (&self.program.model[variable.ty].kind, constant.part(0), path.indices().next()) {
            // An array of channels that never changes: they are numbered one after the other.
            (TypeKind::Array { index, .. }, Known::Scalar(first), Some(at)) if !kept => {
                Ok(binary(Binary::Add, Expr::integer(first, span), self.number(at)?.converted(*index)))
            }
            _ => self.place_of(path, owner),
        }
    }

    pub fn place(&mut self, path: &Path<'t>) -> Result<Expr> {
        self.place_of(path, self.instance)
    }

    fn place_of(&mut self, path: &Path<'t>, owner: Option<usize>) -> Result<Expr> {
        let span = path.name.span;
        let kept = self.storage.get(&(self.program.variables[path.variable].owner.and(owner), path.variable));
        let kept = kept.ok_or_else(|| Diagnostic::error(span, format!("`{}` has no value here", path.name.text)))?;
        let mut place = global(&self.model, *kept, span);
        for selector in &path.selectors {
            place = match (selector, &self.program.model[place.ty].kind) {
                (Selector::Index(index), TypeKind::Array { element, .. }) => {
                    Expr::new(ExprKind::Index(Box::new(place), Box::new(self.number(index)?)), *element, span)
                }
                (Selector::Field(_, at), TypeKind::Record(fields)) => {
                    Expr::new(ExprKind::Field(Box::new(place), *at), fields[*at].ty, span)
                }
                _ => unreachable!("paths are checked when they are resolved"),
            };
        }
        Ok(place)
    }

    /// The value of a `chan`, the channels that it may name, and whether it may name none.
    pub fn channels(&mut self, path: &Path<'t>) -> Result<(Expr, Vec<usize>, bool)> {
        let every = || (0..=self.plan.channels.len() as Value).collect();
        let mut values = self.known(|scope| scope.candidates(path)).unwrap_or_else(every);
        values.sort();
        values.dedup();
        let channels: Vec<_> = values.iter().filter_map(|&value| channel_at(self.plan, value)).collect();
        let may_be_none = channels.len() < values.len();
        Ok((self.read(path, self.instance)?, channels, may_be_none))
    }

    /// A value computed on whichever channel a `chan` names. With none, it is a range error.
    fn on_channel(&mut self, path: &Path<'t>, value: impl Fn(&mut Self, usize) -> Result<Expr>) -> Result<Expr> {
        let (named, channels, _) = self.channels(path)?;
        let span = named.span;
        if let (Some(_), &[only]) = (literal(&named), &channels[..]) {
            return value(self, only);
        }
        let (named, mut result) = (named.converted(self.initialised), Expr::integer(0, span));
        for &channel in channels.iter().rev() {
            let found = value(self, channel).and_then(|found| self.as_number(found))?;
            result = conditional(equal(named.clone(), Expr::integer(channel as Value + 1, span)), found, result);
        }
        Ok(if channels.is_empty() { named } else { result })
    }

    pub fn query(&self, query: Query, channel: usize, span: Span) -> Expr {
        let number = |value| Expr::integer(value, span);
        let length = self.queues[channel].map_or(number(0), |queue| {
            Expr::new(ExprKind::Length(Box::new(global(&self.model, queue, span))), TypeId::INTEGER, span)
        });
        let capacity = number(self.plan.channels[channel].capacity.max(1));
        match query {
            Query::Length => length,
            Query::Empty(empty) => binary(if empty { Binary::Equal } else { Binary::Greater }, length, number(0)),
            Query::Full(full) => binary(if full { Binary::GreaterEqual } else { Binary::Less }, length, capacity),
        }
    }
}
