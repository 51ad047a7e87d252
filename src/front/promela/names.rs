//! Resolves the names within statements and expressions.

use super::Result;
use super::program::{Program, Resolver, Symbol, unknown};
use super::syntax::{self, Expr, Field, Inquiry, Kind, Name, Path, Receive, Selector, Simple};
use crate::model::{TypeKind, Value};
use crate::source::Diagnostic;

impl<'t> Resolver<'t> {
    /// A `run` within the statement is taken out, and goes before it.
    pub fn statement(&mut self, mut statement: Simple<'t>) -> Result<Simple<'t>> {
        let run = match &mut statement {
            Simple::Wait(value @ Expr { kind: Kind::Run(_), .. })
            | Simple::Assert(value)
            | Simple::Assign(_, value) => value.take_run(),
            Simple::Print(values) => values.iter_mut().find_map(Expr::take_run),
            _ => None,
        };
        if let Simple::Assign(target, value) = &statement
            && target.is_blank()
        {
            statement = Simple::Print(vec![value.clone()]);
        }
        match &mut statement {
            Simple::Else | Simple::Run(..) => {}
            Simple::Wait(condition) | Simple::Assert(condition) => self.expr(condition)?,
            Simple::Print(values) => values.iter_mut().try_for_each(|value| self.expr(value))?,
            Simple::Assign(target, value) => self.target(target).and_then(|()| self.expr(value))?,
            Simple::Send { channel, values, .. } => {
                self.channel(channel)?;
                values.iter_mut().try_for_each(|value| self.expr(value))?;
            }
            Simple::Receive(receive) => {
                self.program.receives_at_random |= receive.random;
                self.receive(receive, true)?;
            }
            Simple::SetPriority(pid, priority) => self.expr(pid).and_then(|()| self.expr(priority))?,
        }
        let Some(mut run) = run else { return Ok(statement) };
        run.proctype = self.proctype_named(run.name)?;
        run.arguments.iter_mut().try_for_each(|value| self.expr(value))?;
        let then = Some(statement).filter(|statement| !matches!(statement, Simple::Wait(_)));
        self.program.counts_processes |= then.is_some();
        Ok(Simple::Run(run, then.map(Box::new)))
    }

    pub fn expr(&mut self, expr: &mut Expr<'t>) -> Result<()> {
        match &mut expr.kind {
            Kind::Number(_) | Kind::Mtype(_) | Kind::Blank | Kind::Started => {}
            Kind::Size if self.program.size.is_some() => {}
            Kind::Size => return Err(Diagnostic::error(expr.span, "this is not a decimal number below 2^63")),
            Kind::Run(_) => {
                let cause = "a statement may have one `run`: alone, or within an assignment, `assert` or `printf`";
                return Err(Diagnostic::error(expr.span, cause));
            }
            Kind::NoProgress => self.program.asks_for_progress = true,
            Kind::Inquiry(inquiry, pid) => {
                self.program.asks_if_enabled |= matches!(inquiry, Inquiry::Enabled);
                self.expr(pid)?;
            }
            Kind::Path(path) if path.is_blank() => expr.kind = Kind::Blank,
            Kind::Timeout => self.program.uses_timeout = true,
            Kind::Pid => self.program.numbered.extend(self.owner),
            Kind::Running => (self.program.counts_processes, self.program.uses_nr_pr) = (true, true),
            Kind::Path(path) => match self.mtype_value(path)? {
                Some(value) => expr.kind = Kind::Mtype(value),
                None => self.path(path)?,
            },
            Kind::Unary(_, operand) => self.expr(operand)?,
            Kind::Binary(_, pair) => pair.iter_mut().try_for_each(|operand| self.expr(operand))?,
            Kind::Conditional(parts) => parts.iter_mut().try_for_each(|operand| self.expr(operand))?,
            Kind::Temporal(_, parts) => parts.iter_mut().try_for_each(|operand| self.expr(operand))?,
            Kind::Query(_, channel) => self.channel(channel)?,
            Kind::Poll(receive) => self.receive(receive, false)?,
            Kind::At(remote, member) => self.remote(remote, *member)?,
            Kind::Inside(remote, path) => {
                self.remote(remote, path.name)?;
                self.program.joins_nothing = true;
                for selector in &mut path.selectors {
                    if let Selector::Index(index) = selector {
                        self.expr(index)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// The member is looked up later, since its proctype may not have been read yet.
    fn remote(&mut self, remote: &mut syntax::Remote<'t>, member: Name<'t>) -> Result<()> {
        remote.proctype = self.proctype_named(remote.name)?;
        self.program.refers_to_processes |= self.role == Some(syntax::Role::Process);
        self.program.observed.insert((remote.proctype, member.text));
        self.program.numbered.extend(remote.pid.is_some().then_some(remote.proctype));
        remote.pid.iter_mut().try_for_each(|pid| self.expr(pid))
    }

    fn mtype_value(&mut self, path: &Path) -> Result<Option<Value>> {
        match self.scopes.iter().rev().find_map(|scope| scope.get(path.name.text)) {
            Some(&Symbol::Mtype(value, _)) if path.selectors.is_empty() => self.symbol(path.name).map(|_| Some(value)),
            _ => Ok(None),
        }
    }

    /// Resolves a path that may name a whole array.
    pub fn whole(&mut self, path: &mut Path<'t>) -> Result<()> {
        let Symbol::Variable(variable) = self.symbol(path.name)? else {
            return Err(Diagnostic::error(path.name.span, format!("`{}` is not a variable", path.name.text)));
        };
        for selector in &mut path.selectors {
            if let Selector::Index(index) = selector {
                self.expr(index)?;
            }
        }
        self.program.select(variable, path)
    }

    pub fn path(&mut self, path: &mut Path<'t>) -> Result<()> {
        self.whole(path)?;
        self.program.first_element(path);
        Ok(())
    }

    /// Resolves a path that is assigned to.
    pub fn target(&mut self, path: &mut Path<'t>) -> Result<()> {
        self.path(path)?;
        let variable = &mut self.program.variables[path.variable];
        variable.writers.extend(self.owner);
        variable.rebound |= self.program.with_channels.contains(&path.ty);
        Ok(())
    }

    pub fn channel(&mut self, path: &mut Path<'t>) -> Result<()> {
        self.path(path)?;
        if path.ty != self.program.channel {
            return Err(Diagnostic::error(path.name.span, format!("`{}` is not a channel", path.name.text)));
        }
        Ok(())
    }

    pub fn receive(&mut self, receive: &mut Receive<'t>, stores: bool) -> Result<()> {
        self.channel(&mut receive.channel)?;
        for field in &mut receive.fields {
            match field {
                Field::Ignore => {}
                Field::Match(value) => self.expr(value)?,
                Field::Store(path) if path.is_blank() => *field = Field::Ignore,
                Field::Store(path) => match self.mtype_value(path)? {
                    Some(value) => *field = Field::Match(Expr::new(Kind::Mtype(value), path.name.span)?),
                    None if stores => self.target(path)?,
                    None => self.path(path)?,
                },
            }
        }
        Ok(())
    }
}

impl<'t> Program<'t> {
    /// Follows a path's selectors from a variable.
    pub fn select(&self, variable: usize, path: &mut Path<'t>) -> Result<()> {
        (path.variable, path.ty) = (variable, self.variables[variable].ty);
        for selector in std::mem::take(&mut path.selectors) {
            if matches!(selector, Selector::Field(..)) {
                self.first_element(path);
            }
            match (selector, &self.model[path.ty].kind) {
                (index @ Selector::Index(_), TypeKind::Array { element, .. }) => {
                    path.selectors.push(index);
                    path.ty = *element;
                }
                (Selector::Field(name, _), TypeKind::Record(fields)) => {
                    let at = fields.iter().position(|field| field.name == name.text);
                    let at = at.ok_or_else(|| unknown("field", name, fields.iter().map(|field| &*field.name)))?;
                    path.selectors.push(Selector::Field(name, at));
                    path.ty = fields[at].ty;
                }
                (Selector::Index(Expr { kind: Kind::Number(0), .. }), _) => {}
                (Selector::Index(index), _) => {
                    return Err(Diagnostic::error(index.span, "only an array takes an index"));
                }
                (Selector::Field(name, _), _) => return Err(Diagnostic::error(name.span, "only a typedef has fields")),
            }
        }
        Ok(())
    }

    /// An array without an index stands for its first element.
    pub fn first_element(&self, path: &mut Path<'t>) {
        if let TypeKind::Array { element, .. } = self.model[path.ty].kind {
            path.selectors.push(Selector::Index(Expr::number(0, path.name.span)));
            path.ty = element;
        }
    }
}
