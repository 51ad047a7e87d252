//! Follows expressions and statements, and records each access to the state.

use super::{Access, MOST_WORK, Surveyor};
use crate::analysis::fold::fold;
use crate::model::{Binary, Binder, Block, Expr, ExprKind, FunctionId, LocalId, StmtKind, TypeKind, Value};

const MOST_CALLS: usize = 16;

/// Some cells of the state: `cells` of them from one of `starts`. With no start, a temporary.
#[derive(Clone, Default)]
pub struct Place {
    starts: Vec<usize>,
    cells: usize,
    /// The cells are those of a whole queue or multiset, of which some part is meant.
    within: bool,
    /// That part is in the first element of a queue.
    first: bool,
    /// The value of a temporary, if it is known.
    value: Option<Value>,
}

impl Place {
    fn holding(value: Option<Value>) -> Self {
        Place { value, ..Place::default() }
    }

    /// Where it starts, if that is certain.
    pub fn exact(&self) -> Option<usize> {
        (self.starts.len() == 1 && !self.within).then(|| self.starts[0])
    }
}

impl Surveyor<'_> {
    pub(super) fn spend(&mut self, work: usize) -> Option<()> {
        self.work = self.work.saturating_add(work);
        (self.work <= MOST_WORK).then_some(())
    }

    fn record(&mut self, place: &Place, access: Access) -> Option<()> {
        self.spend(place.starts.len() * place.cells)?;
        let cells = place.starts.iter().flat_map(|&start| start..start + place.cells);
        self.accesses.extend(cells.map(|cell| (cell, access)));
        Some(())
    }

    fn read(&mut self, place: &Place) -> Option<()> {
        if place.first && self.awaited.contains(&(place.starts[0], Access::Receive)) {
            return Some(());
        }
        self.record(place, Access::Read)
    }

    fn write(&mut self, place: &Place, to: Option<Value>) -> Option<()> {
        self.overwritten |= place.value.is_some();
        let cell = place.exact().filter(|_| place.cells == 1);
        let from = self.demanded.iter().find(|(demanded, _)| Some(*demanded) == cell).map(|&(_, value)| value);
        self.record(place, Access::Write { from, to: cell.and(to) })
    }

    /// Appends to a collection, or takes from it; `expected` picks the wait that allows for that.
    fn update(&mut self, place: &Place, expected: impl Fn(Access) -> bool) -> Option<()> {
        let before = self.awaited.len();
        self.awaited.retain(|&(queue, access)| Some(queue) != place.exact() || !expected(access));
        if self.awaited.len() < before { Some(()) } else { self.write(place, None) }
    }

    /// The cells that an expression names, which are not yet read.
    pub(super) fn place(&mut self, expr: &Expr) -> Option<Place> {
        self.spend(1)?;
        let (model, cells) = (self.model, self.model[expr.ty].cells);
        let part = |whole: Place, offsets: &[usize]| {
            let starts = whole.starts.iter().flat_map(|start| offsets.iter().map(move |offset| start + offset));
            if whole.within { whole } else { Place { starts: starts.collect(), cells, ..Place::default() } }
        };
        Some(match &expr.kind {
            ExprKind::Global(id) => Place { starts: vec![model[*id].offset], cells, ..Place::default() },
            ExprKind::Local(id) => {
                self.spend(self.locals[id.index()].starts.len())?;
                self.locals[id.index()].clone()
            }
            ExprKind::Field(base, field) => part(self.place(base)?, &[model.field_offset(base.ty, *field)]),
            ExprKind::Index(base, at) => {
                let (whole, value) = (self.place(base)?, self.value(at)?);
                let TypeKind::Array { index, .. } = model[base.ty].kind else {
                    let is_queue = matches!(model[base.ty].kind, TypeKind::Queue { .. });
                    let first = is_queue && whole.exact().is_some() && value == Some(0);
                    let element = Place { within: true, first, ..whole };
                    // Whether there is such an element depends on the length.
                    self.read(&element)?;
                    return Some(element);
                };
                let (values, value) = (model[index].values(), value.and_then(|it| model.convert(it, at.ty, index)));
                let possible = value.filter(|it| values.contains(it)).map_or(values.clone(), |value| value..value + 1);
                self.spend((whole.starts.len() + 1) * (possible.end - possible.start) as usize)?;
                part(whole, &possible.map(|value| (value - values.start) as usize * cells).collect::<Vec<_>>())
            }
            _ => Place::holding(self.value(expr)?),
        })
    }

    /// Reads an expression, and gives its value if that is the same in every state.
    pub(super) fn value(&mut self, expr: &Expr) -> Option<Option<Value>> {
        self.spend(1)?;
        Some(match &expr.kind {
            ExprKind::Global(_) | ExprKind::Local(_) | ExprKind::Field(..) | ExprKind::Index(..) => {
                let place = self.place(expr)?;
                self.read(&place)?;
                place.value
            }
            ExprKind::Binary(Binary::Equal | Binary::NotEqual, a, b) if self.test(a, b)?.is_some() => None,
            ExprKind::Quantified(_, binder, body) => {
                self.binder(binder, None)?;
                self.value(body)?;
                None
            }
            ExprKind::Call(function, arguments) => {
                // A quantifier may call it many times, so it gets nothing from the guard's waits.
                let awaited = std::mem::take(&mut self.awaited);
                self.call(*function, arguments)?;
                self.awaited = awaited;
                None
            }
            _ => {
                let operands = expr.operands().into_iter().map(|operand| self.value(operand));
                let operands = operands.collect::<Option<Vec<_>>>()?;
                fold(self.model, expr, &operands)
            }
        })
    }

    pub(super) fn binder(&mut self, binder: &Binder, value: Option<Value>) -> Option<()> {
        binder.domain.operands().into_iter().try_for_each(|operand| self.value(operand).map(drop))?;
        self.locals[binder.local.index()] = Place::holding(value);
        Some(())
    }

    fn copied(&mut self, local: LocalId, expr: &Expr) -> Option<Place> {
        let value = self.value(expr)?.filter(|_| self.tracking);
        Some(Place::holding(value.and_then(|value| self.model.convert(value, expr.ty, self.model[local].ty))))
    }

    pub(super) fn aliased(&mut self, local: LocalId, expr: &Expr) -> Option<Place> {
        let is_shared = self.model.shares_cells(self.model[local].ty, expr);
        if is_shared { self.place(expr) } else { self.copied(local, expr) }
    }

    fn call(&mut self, id: FunctionId, arguments: &[Expr]) -> Option<()> {
        if self.calls.contains(&id) || self.calls.len() == MOST_CALLS {
            return None;
        }
        let function = &self.model[id];
        let places = function.parameters.iter().zip(arguments).map(|(&local, expr)| self.aliased(local, expr));
        for (place, local) in places.collect::<Option<Vec<_>>>()?.into_iter().zip(&function.parameters) {
            self.locals[local.index()] = place;
        }
        self.calls.push(id);
        self.block(&function.body)?;
        self.calls.pop();
        Some(())
    }

    pub(super) fn block(&mut self, block: &Block) -> Option<()> {
        for statement in block {
            self.spend(1)?;
            match &statement.kind {
                StmtKind::Let(local, expr) => self.locals[local.index()] = self.copied(*local, expr)?,
                StmtKind::Alias(local, expr) => self.locals[local.index()] = self.aliased(*local, expr)?,
                StmtKind::Assign(target, expr) => {
                    let value = self.value(expr)?.and_then(|value| self.model.convert(value, expr.ty, target.ty));
                    let place = self.place(target)?;
                    self.write(&place, value)?;
                }
                StmtKind::Clear(target) | StmtKind::Choose(target) => {
                    let place = self.place(target)?;
                    self.write(&place, None)?;
                }
                StmtKind::Insert(collection, expr) => {
                    self.value(expr)?;
                    let place = self.place(collection)?;
                    self.update(&place, |wait| wait != Access::Receive)?;
                }
                StmtKind::Remove(collection, position) => {
                    let (place, position) = (self.place(collection)?, self.value(position)?);
                    self.update(&place, |wait| wait == Access::Receive && position == Some(0))?;
                }
                StmtKind::For(binder, body) => {
                    self.binder(binder, None)?;
                    self.awaited.clear();
                    self.block(body)?;
                }
                StmtKind::Call(function, arguments) => self.call(*function, arguments)?,
                other => {
                    if matches!(other, StmtKind::While(..)) {
                        self.awaited.clear();
                    }
                    let (exprs, blocks) = statement.parts();
                    exprs.into_iter().try_for_each(|expr| self.value(expr).map(drop))?;
                    blocks.into_iter().try_for_each(|block| self.block(block))?;
                }
            }
        }
        Some(())
    }
}
