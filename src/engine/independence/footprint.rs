//! Which cells each rule instance may use, and how. Every answer errs towards more.

use crate::model::{Binary, Binder, Block, Domain, Expr, ExprKind, FunctionId, LocalId, Model, Prefix, PropertyId};
use crate::model::{PropertyKind, Rule, StmtKind, TypeKind, Unary, Value, apply_binary, apply_unary};

/// How many expressions and cells a survey may visit before it gives up.
const MOST_WORK: usize = 1 << 21;
/// A rule with more instances is surveyed once, for all arguments.
const MOST_INSTANCES: usize = 1 << 10;
const MOST_CALLS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Access {
    Read,
    /// Asks only whether the cell has this value.
    Test(Value),
    /// `from` is the value that the guard demands.
    Write {
        from: Option<Value>,
        to: Option<Value>,
    },
    /// On a queue's length cell: waits for room, and appends at most once.
    Send {
        capacity: u64,
    },
    /// On a queue's length cell: waits for an element, looks only at the first, and may take it.
    Receive,
}

pub struct Footprint {
    pub rule: usize,
    /// `None` stands for all of the rule's instances.
    pub arguments: Option<Vec<Value>>,
    /// The cell and value that it asks for before it looks at anything else.
    pub location: Option<(usize, Value)>,
    pub accesses: Vec<(usize, Access)>,
}

/// Some cells of the state: `cells` of them from one of `starts`. With no start, a temporary.
#[derive(Clone, Default)]
struct Place {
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
    fn exact(&self) -> Option<usize> {
        (self.starts.len() == 1 && !self.within).then(|| self.starts[0])
    }
}

pub struct Surveyor<'m> {
    model: &'m Model,
    locals: Vec<Place>,
    accesses: Vec<(usize, Access)>,
    /// The values that the guard demands.
    demanded: Vec<(usize, Value)>,
    location: Option<(usize, Value)>,
    /// The sends and receives that the guard has waited for, and that are still to come.
    awaited: Vec<(usize, Access)>,
    calls: Vec<FunctionId>,
    /// Whether locals keep their known values, which is wrong once one of them is overwritten.
    tracking: bool,
    overwritten: bool,
    work: usize,
}

impl<'m> Surveyor<'m> {
    pub fn new(model: &'m Model) -> Self {
        Surveyor {
            model,
            locals: vec![Place::default(); model.locals.len()],
            accesses: Vec::new(),
            demanded: Vec::new(),
            location: None,
            awaited: Vec::new(),
            calls: Vec::new(),
            tracking: true,
            overwritten: false,
            work: 0,
        }
    }

    pub fn rules(&mut self) -> Option<Vec<Footprint>> {
        let mut footprints = Vec::new();
        for (index, rule) in self.model.rules.iter().enumerate() {
            let instances = self.instances(rule).map_or(vec![None], |all| all.into_iter().map(Some).collect());
            for arguments in instances {
                (self.tracking, self.overwritten) = (true, false);
                let mut location = self.rule(rule, arguments.as_deref())?;
                if self.overwritten {
                    self.tracking = false;
                    location = self.rule(rule, None)?;
                }
                let mut accesses = std::mem::take(&mut self.accesses);
                accesses.sort_unstable();
                accesses.dedup();
                footprints.push(Footprint { rule: index, arguments, location, accesses });
            }
        }
        Some(footprints)
    }

    /// What the assumptions and some properties read.
    pub fn observed(&mut self, properties: &[PropertyId]) -> Option<Vec<(usize, Access)>> {
        let model = self.model;
        let mut conditions: Vec<_> = model.assumptions.iter().map(|it| (&it.prefix, &it.condition)).collect();
        for &id in properties {
            match &model[id].kind {
                PropertyKind::Invariant(it) | PropertyKind::Liveness(it) | PropertyKind::Cover(Some(it)) => {
                    conditions.push((&it.prefix, &it.condition))
                }
                PropertyKind::Temporal(prefix, formula) => {
                    conditions.extend(formula.atoms().into_iter().map(|atom| (prefix, atom)))
                }
                _ => {}
            }
        }
        self.tracking = false;
        self.demanded.clear();
        self.awaited.clear();
        for (prefix, condition) in conditions {
            self.prefix(prefix, None)?;
            self.value(condition)?;
        }
        // An urgent rule whose firing is discarded ends a run before the safe steps are taken.
        // Within an atomic sequence some rule always fires.
        let may_preempt = model.processes.all.is_empty() && model.rules.iter().any(|rule| rule.priority > 0);
        if let Some(end) = model.valid_end.as_ref().filter(|_| may_preempt) {
            self.value(end)?;
        }
        Some(std::mem::take(&mut self.accesses))
    }

    /// Every list of arguments, if they are few and the same in every state.
    fn instances(&self, rule: &Rule) -> Option<Vec<Vec<Value>>> {
        let mut lists = vec![Vec::new()];
        for binder in rule.parameters() {
            let ty = &self.model[self.model[binder.local].ty];
            if !matches!(binder.domain, Domain::Type) || ty.count > (MOST_INSTANCES / lists.len().max(1)) as u64 {
                return None;
            }
            lists =
                lists.iter().flat_map(|list| ty.values().map(move |value| [&list[..], &[value]].concat())).collect();
        }
        Some(lists)
    }

    /// Surveys one instance, and gives its location.
    fn rule(&mut self, rule: &Rule, arguments: Option<&[Value]>) -> Option<Option<(usize, Value)>> {
        self.accesses.clear();
        self.demanded.clear();
        self.awaited.clear();
        self.prefix(&rule.prefix, arguments)?;
        let may_fire = rule.guard.as_ref().map_or(Some(true), |guard| self.demand(guard, true, rule.priority <= 0))?;
        if self.accesses.iter().any(|(_, access)| matches!(access, Access::Write { .. })) {
            return None;
        }
        if may_fire {
            self.block(&rule.body)?;
        }
        Some(self.location.take())
    }

    fn prefix(&mut self, prefix: &[Prefix], arguments: Option<&[Value]>) -> Option<()> {
        let mut arguments = arguments.unwrap_or_default().iter().copied();
        for entry in prefix {
            match entry {
                Prefix::Parameter(binder) => self.binder(binder, arguments.next())?,
                Prefix::Alias(local, expr) => self.locals[local.index()] = self.aliased(*local, expr)?,
            }
        }
        Some(())
    }

    /// Surveys a part of a guard that must have the value `wanted`; false if it never has. A rule
    /// that is not `patient` preempts others, so it matters to them when its wait for a queue ends.
    fn demand(&mut self, expr: &Expr, wanted: bool, patient: bool) -> Option<bool> {
        match &expr.kind {
            ExprKind::Unary(Unary::Not, a) => return self.demand(a, !wanted, patient),
            ExprKind::Binary(op @ (Binary::And | Binary::Or), a, b) if wanted == (*op == Binary::And) => {
                return Some(self.demand(a, wanted, patient)? && self.demand(b, wanted, patient)?);
            }
            ExprKind::Binary(op, a, b) if !op.is_arithmetic() => {
                if patient && let Some(wait) = self.wait(*op, a, b, wanted)? {
                    self.accesses.push(wait);
                    self.awaited.push(wait);
                    return Some(true);
                }
                if *op == if wanted { Binary::Equal } else { Binary::NotEqual }
                    && let Some(test) = self.test(a, b)?
                {
                    return Some(self.insist(test));
                }
            }
            _ if expr.is_place() => {
                if let Some(test) = self.test(expr, &Expr::boolean(wanted, expr.span))? {
                    return Some(self.insist(test));
                }
            }
            _ => {}
        }
        Some(self.value(expr)?.is_none_or(|value| (value != 0) == wanted))
    }

    fn insist(&mut self, test: (usize, Value)) -> bool {
        self.location = self.location.or((self.accesses.len() == 1).then_some(test));
        self.demanded.push(test);
        true
    }

    /// Recognises a comparison that says just that a queue is not empty, or not full.
    fn wait(&mut self, op: Binary, a: &Expr, b: &Expr, wanted: bool) -> Option<Option<(usize, Access)>> {
        let (ExprKind::Length(queue), Ok(bound)) = (&a.kind, self.model.constant_value(b)) else { return Some(None) };
        let TypeKind::Queue { capacity, .. } = &self.model[queue.ty].kind else { return Some(None) };
        let Some(start) = self.place(queue)?.exact() else { return Some(None) };
        self.spend(capacity.value as usize)?;
        let passes = |length: Value| apply_binary(op, length, bound, a.span) == Ok(wanted.into());
        let stops_only_at = |end: Value| (0..=capacity.value).all(|length| passes(length) == (length != end));
        Some(match capacity.value {
            1.. if stops_only_at(0) => Some((start, Access::Receive)),
            full @ 1.. if stops_only_at(full) => Some((start, Access::Send { capacity: full as u64 })),
            _ => None,
        })
    }

    /// Recognises and records the comparison of one cell with a constant.
    fn test(&mut self, a: &Expr, b: &Expr) -> Option<Option<(usize, Value)>> {
        let is_constant = matches!(b.kind, ExprKind::Literal(_) | ExprKind::Constant(_));
        if !is_constant || !a.is_place() || !self.model[a.ty].is_scalar() {
            return Some(None);
        }
        let value = self.value(b)?.and_then(|value| self.model.convert(value, b.ty, a.ty));
        let test = self.place(a)?.exact().zip(value);
        self.accesses.extend(test.map(|(cell, value)| (cell, Access::Test(value))));
        Some(test)
    }

    fn spend(&mut self, work: usize) -> Option<()> {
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
    fn place(&mut self, expr: &Expr) -> Option<Place> {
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
    fn value(&mut self, expr: &Expr) -> Option<Option<Value>> {
        self.spend(1)?;
        let model = self.model;
        Some(match &expr.kind {
            ExprKind::Literal(value) => Some(*value),
            ExprKind::Constant(id) => Some(model[*id].value),
            ExprKind::Global(_) | ExprKind::Local(_) | ExprKind::Field(..) | ExprKind::Index(..) => {
                let place = self.place(expr)?;
                self.read(&place)?;
                place.value
            }
            ExprKind::Unary(op, a) => self.value(a)?.and_then(|a| apply_unary(*op, a, &model[expr.ty])),
            ExprKind::Convert(a) => self.value(a)?.and_then(|value| model.convert(value, a.ty, expr.ty)),
            ExprKind::Binary(Binary::Equal | Binary::NotEqual, a, b) if self.test(a, b)?.is_some() => None,
            ExprKind::Binary(op, a, b) => {
                let is_comparable = a.ty == b.ty || model[a.ty].is_numeric() && model[b.ty].is_numeric();
                let operands = self.value(a)?.zip(self.value(b)?).filter(|_| is_comparable);
                operands.and_then(|(a, b)| apply_binary(*op, a, b, expr.span).ok())
            }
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
            _ => expr.operands().into_iter().try_for_each(|operand| self.value(operand).map(drop)).map(|()| None)?,
        })
    }

    fn binder(&mut self, binder: &Binder, value: Option<Value>) -> Option<()> {
        binder.domain.operands().into_iter().try_for_each(|operand| self.value(operand).map(drop))?;
        self.locals[binder.local.index()] = Place::holding(value);
        Some(())
    }

    fn copied(&mut self, local: LocalId, expr: &Expr) -> Option<Place> {
        let value = self.value(expr)?.filter(|_| self.tracking);
        Some(Place::holding(value.and_then(|value| self.model.convert(value, expr.ty, self.model[local].ty))))
    }

    fn aliased(&mut self, local: LocalId, expr: &Expr) -> Option<Place> {
        let is_shared = expr.is_place() && self.model.same_layout(expr.ty, self.model[local].ty);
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

    fn block(&mut self, block: &Block) -> Option<()> {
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
