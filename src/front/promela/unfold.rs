//! Rewrites `for` and `select` as the loops and choices that Spin makes of them.

use super::Result;
use super::program::Resolver;
use super::syntax::{
    Declarator, Does, Expr, Field, Kind, Mode, Name, Path, Query, Range, Receive, Sequence, Simple, Statement, Type,
};
use crate::model::{Binary, TypeKind, Value};
use crate::source::Span;

/// Spin turns a `select` over this many literal values, or fewer, into a single choice.
const MAX_DIRECT_SELECT: Value = 33;

/// An assignment that starts a loop, if there is one, and the rest.
type Parts<'t> = (Option<Simple<'t>>, Does<'t>);

fn simple(statement: Simple, span: Span) -> Statement {
    Does::Simple(statement).at(span)
}

impl<'t> Resolver<'t> {
    /// As in Spin, a loop's labels and its `unless` come after the assignment that starts it.
    pub fn unfold(&mut self, statement: Statement<'t>, mode: Mode) -> Result<(Option<Statement<'t>>, Statement<'t>)> {
        let Statement { labels, kind, span } = statement;
        let (start, kind) = match kind {
            Does::For(range, body) => counting(*range, Binary::LessEqual, body, span)?,
            Does::ForIn(element, collection, body) => self.for_in(element, collection, body, span)?,
            Does::Select { range, is_literal } => select(*range, is_literal, mode, span)?,
            Does::Unless(parts) => {
                let [main, escape] = *parts;
                let (start, mut main) = self.unfold(main, mode)?;
                let labels = std::mem::take(&mut main.labels);
                return Ok((start, Statement { labels, kind: Does::Unless(Box::new([main, escape])), span }));
            }
            other => (None, other),
        };
        Ok((start.map(|start| simple(start, span)), Statement { labels, kind, span }))
    }

    /// `for (i in array)` counts; `for (message in channel)` rotates the channel once.
    fn for_in(&mut self, item: Path<'t>, whole: Path<'t>, mut body: Sequence<'t>, span: Span) -> Result<Parts<'t>> {
        let (mut resolved, low) = (whole.clone(), Expr::number(0, span));
        self.whole(&mut resolved)?;
        let model = &self.program.model;
        if let TypeKind::Array { index, .. } = model[resolved.ty].kind {
            let high = match self.program.size.filter(|size| size.process == index) {
                Some(_) => Expr::binary(Binary::Subtract, Expr::new(Kind::Size, span)?, Expr::number(1, span))?,
                None => Expr::number(Value::from(model[index].count) - 1, span),
            };
            return counting(Range { variable: item, low, high }, Binary::LessEqual, body, span);
        }
        let name = Name { text: "for counter", span };
        self.declare_anew(Type::Short, Declarator::new(name))?;
        let high = Expr::new(Kind::Query(Query::Length, whole.clone()), span)?;
        let send = Simple::Send { channel: whole.clone(), values: vec![item.value()?], sorted: false };
        let receive = Simple::Receive(Receive::new(whole, "?", vec![Field::Store(item)], false));
        body.splice(0..0, [receive, send].map(|part| simple(part, span)));
        counting(Range { variable: Path::new(name, Vec::new()), low, high }, Binary::Less, body, span)
    }
}

fn counting<'t>(range: Range<'t>, test: Binary, body: Sequence<'t>, span: Span) -> Result<Parts<'t>> {
    let Range { variable, low, high } = range;
    let round = vec![
        simple(Simple::Wait(Expr::binary(test, variable.value()?, high)?), span),
        Does::Scope(body).at(span),
        simple(Simple::step(variable.clone(), true)?, span),
    ];
    Ok((
        Some(Simple::Assign(variable, low)),
        Does::Do(vec![round, vec![simple(Simple::Else, span), Does::Break.at(span)]]),
    ))
}

fn select(Range { variable, low, high }: Range, is_literal: bool, mode: Mode, span: Span) -> Result<Parts> {
    if let (true, &Kind::Number(low), &Kind::Number(high)) = (is_literal, &low.kind, &high.kind)
        && (1..=MAX_DIRECT_SELECT).contains(&(high - low + 1))
    {
        let option = |value| vec![simple(Simple::Assign(variable.clone(), Expr::number(value, span)), span)];
        return Ok((None, Does::If((low..=high).map(option).collect())));
    }
    let below = Simple::Wait(Expr::binary(Binary::Less, variable.value()?, high)?);
    let raise = vec![simple(below, span), simple(Simple::step(variable.clone(), true)?, span)];
    let (start, mut options) = (Simple::Assign(variable, low), vec![raise, vec![Does::Break.at(span)]]);
    if is_literal {
        return Ok((None, Does::Scope(vec![simple(start, span), Does::Do(options).at(span)])));
    }
    // Spin puts `break` first, which only a `d_step` can tell.
    options.rotate_left((mode == Mode::Deterministic).into());
    Ok((Some(start), Does::Do(options)))
}
