//! Makes the use of an empty slot of a multiset break `range`, as it stops CMurphi.
//!
//! A slot is occupied when it is chosen. Its index stays as it is wherever nothing can have emptied
//! the slot since, and the multiset is sure to be the same. Elsewhere it becomes
//! `occupied ? index : -1`, which is out of range for an empty slot.

use super::code::code_of;
use crate::model::{
    Binary, Binder, Domain, Expr, ExprKind, FunctionId, GlobalId, Local, LocalId, Model, Prefix, Quantifier, Stmt,
    StmtKind, TypeId, TypeKind,
};
use rustc_hash::{FxHashMap, FxHashSet};

pub fn check_slots(model: &mut Model) {
    if !model.types.iter().any(|ty| matches!(ty.kind, TypeKind::Multiset { .. })) {
        return;
    }
    let mut checker = Checker {
        tables: Model {
            types: model.types.clone(),
            locals: std::mem::take(&mut model.locals),
            ..Model::new(model.language)
        },
        writes: vec![FxHashSet::default(); model.functions.len()],
        bound: FxHashSet::default(),
        aliases: FxHashMap::default(),
        chosen: Vec::new(),
        doubtful: FxHashSet::default(),
    };
    for (at, function) in model.functions.iter_mut().enumerate() {
        checker.writes[at] = checker.writes_in(&function.body);
        checker.block(&mut function.body);
    }
    for code in code_of(model) {
        checker.chosen.clear();
        for entry in code.prefix {
            match entry {
                Prefix::Parameter(binder) => checker.bind(binder),
                Prefix::Alias(local, place) => checker.alias(*local, place),
            }
        }
        code.condition.into_iter().for_each(|condition| checker.expr(condition));
        checker.block(code.body);
    }
    model.locals = checker.tables.locals;
}

/// A change to a value of some type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Write {
    ty: TypeId,
    /// The state variable that holds the value, where that is known.
    within: Option<GlobalId>,
    /// False for an insertion, which empties no slot.
    may_empty: bool,
}

struct Checker {
    /// The model's types and locals.
    tables: Model,
    /// By function.
    writes: Vec<FxHashSet<Write>>,
    /// The locals that range over a domain, and so never change.
    bound: FxHashSet<LocalId>,
    aliases: FxHashMap<LocalId, Expr>,
    /// The slots in scope, each with its multiset.
    chosen: Vec<(LocalId, Expr)>,
    /// The slots that may be empty by now.
    doubtful: FxHashSet<LocalId>,
}

impl Checker {
    fn block(&mut self, block: &mut [Stmt]) {
        block.iter_mut().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &mut Stmt) {
        let is_loop = matches!(statement.kind, StmtKind::For(..) | StmtKind::While(..));
        if is_loop && !self.chosen.is_empty() {
            self.apply(self.writes_in(std::slice::from_ref(statement)));
        }
        let (scope, before) = (self.chosen.len(), self.doubtful.clone());
        match &mut statement.kind {
            StmtKind::Alias(local, place) => self.alias(*local, place),
            StmtKind::Assign(place, value) | StmtKind::Insert(place, value) => {
                self.expr(value);
                self.expr(place);
            }
            StmtKind::Remove(multiset, index) => {
                self.expr(multiset);
                self.check(multiset, index);
            }
            StmtKind::If(branches, otherwise) => {
                let mut after = Vec::new();
                for (condition, block) in branches {
                    self.expr(condition);
                    let skipped = self.doubtful.clone();
                    self.block(block);
                    after.extend(std::mem::replace(&mut self.doubtful, skipped));
                }
                self.block(otherwise);
                self.doubtful.extend(after);
            }
            StmtKind::For(binder, body) => {
                self.bind(binder);
                self.block(body);
            }
            _ => {
                let (operands, blocks) = statement.parts_mut();
                operands.into_iter().for_each(|operand| self.expr(operand));
                blocks.into_iter().for_each(|block| self.block(block));
            }
        }
        self.chosen.truncate(scope);
        self.apply(self.own_writes(statement));
        match statement.kind {
            StmtKind::Return(_) => self.doubtful.clear(),
            _ if is_loop => self.doubtful = before,
            _ => {}
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        if let ExprKind::Quantified(_, binder, body) = &mut expr.kind {
            let scope = self.chosen.len();
            self.apply(self.writes_of_calls(body));
            self.bind(binder);
            self.expr(body);
            return self.chosen.truncate(scope);
        }
        expr.operands_mut().into_iter().for_each(|operand| self.expr(operand));
        match &mut expr.kind {
            ExprKind::Call(function, _) => self.apply(self.writes_of(*function).collect::<Vec<_>>()),
            ExprKind::Index(base, index) if matches!(self.tables[base.ty].kind, TypeKind::Multiset { .. }) => {
                self.check(base, index);
            }
            _ => {}
        }
    }

    fn bind(&mut self, binder: &mut Binder) {
        binder.domain.operands_mut().into_iter().for_each(|operand| self.expr(operand));
        self.bound.insert(binder.local);
        if let Domain::Slots(multiset) = &binder.domain {
            self.chosen.push((binder.local, self.resolved(multiset)));
            self.doubtful.remove(&binder.local);
        }
    }

    fn alias(&mut self, local: LocalId, place: &mut Expr) {
        self.expr(place);
        if place.is_place() {
            self.aliases.insert(local, self.resolved(place));
        }
    }

    fn check(&mut self, multiset: &Expr, index: &mut Expr) {
        let (ExprKind::Local(slot), span) = (&index.kind, index.span) else { return };
        let used = self.resolved(multiset);
        if !self.doubtful.contains(slot) && self.chosen.iter().any(|(local, from)| local == slot && same(from, &used)) {
            return;
        }
        let local = self.tables.add_local(Local { name: "occupied".into(), ty: index.ty, span });
        let binder = Box::new(Binder { local, domain: Domain::Slots(Box::new(multiset.clone())) });
        let is_it = Expr::binary(Binary::Equal, Expr::new(ExprKind::Local(local), index.ty, span), index.clone());
        let occupied = Expr::new(ExprKind::Quantified(Quantifier::Exists, binder, Box::new(is_it)), TypeId::BOOL, span);
        let [occupied, slot, outside] = [occupied, index.clone(), Expr::integer(-1, span)].map(Box::new);
        index.kind = ExprKind::Conditional(occupied, slot, outside);
    }

    fn apply(&mut self, writes: impl IntoIterator<Item = Write>) {
        for Write { ty, within, may_empty } in writes {
            for (slot, multiset) in &self.chosen {
                let is_apart = within.zip(self.variable(multiset)).is_some_and(|(a, b)| a != b);
                if !self.is_fixed(multiset) || (may_empty && !is_apart && self.holds(ty, multiset.ty)) {
                    self.doubtful.insert(*slot);
                }
            }
        }
    }

    fn writes_in(&self, block: &[Stmt]) -> FxHashSet<Write> {
        let mut writes = FxHashSet::default();
        for statement in block {
            statement.walk(&mut |inner| {
                writes.extend(self.own_writes(inner));
                writes.extend(inner.parts().0.into_iter().flat_map(|operand| self.writes_of_calls(operand)));
            });
        }
        writes
    }

    /// What a statement writes after its operands are evaluated, the blocks in it aside.
    fn own_writes(&self, statement: &Stmt) -> Vec<Write> {
        let write = |place: &Expr, may_empty| vec![Write { ty: place.ty, within: self.variable(place), may_empty }];
        match &statement.kind {
            StmtKind::Assign(place, _) | StmtKind::Clear(place) | StmtKind::Remove(place, _) => write(place, true),
            StmtKind::Insert(place, _) => write(place, false),
            StmtKind::Call(function, _) => self.writes_of(*function).collect(),
            _ => Vec::new(),
        }
    }

    fn writes_of_calls(&self, expr: &Expr) -> Vec<Write> {
        let mut writes = Vec::new();
        expr.walk(&mut |inner| {
            if let ExprKind::Call(function, _) = inner.kind {
                writes.extend(self.writes_of(function));
            }
        });
        writes
    }

    fn writes_of(&self, function: FunctionId) -> impl Iterator<Item = Write> {
        self.writes[function.index()].iter().copied()
    }

    /// Whether a value of type `outer` is or has a multiset of type `multiset`.
    fn holds(&self, outer: TypeId, multiset: TypeId) -> bool {
        self.tables.same_layout(outer, multiset)
            || match &self.tables[outer].kind {
                TypeKind::Record(fields) => {
                    fields.iter().any(|field| self.tables[field.ty].cells > 0 && self.holds(field.ty, multiset))
                }
                TypeKind::Array { element, .. } | TypeKind::Multiset { element, .. } => self.holds(*element, multiset),
                _ => false,
            }
    }

    fn variable(&self, place: &Expr) -> Option<GlobalId> {
        match &place.kind {
            ExprKind::Global(global) => Some(*global),
            ExprKind::Local(local) => self.variable(self.aliases.get(local)?),
            ExprKind::Field(base, _) | ExprKind::Index(base, _) => self.variable(base),
            _ => None,
        }
    }

    /// Whether a place names the same cells whatever is written.
    fn is_fixed(&self, place: &Expr) -> bool {
        match &place.kind {
            ExprKind::Field(base, _) => self.is_fixed(base),
            ExprKind::Index(base, index) => {
                self.is_fixed(base)
                    && match index.kind {
                        ExprKind::Local(local) => self.bound.contains(&local),
                        _ => matches!(index.kind, ExprKind::Literal(_) | ExprKind::Constant(_)),
                    }
            }
            _ => true,
        }
    }

    /// A place with the alias that it starts from written out, if that is fixed.
    fn resolved(&self, place: &Expr) -> Expr {
        let mut resolved = place.clone();
        let mut root = &mut resolved;
        while matches!(root.kind, ExprKind::Field(..) | ExprKind::Index(..)) {
            root = root.operands_mut().swap_remove(0);
        }
        if let ExprKind::Local(local) = root.kind
            && let Some(named) = self.aliases.get(&local).filter(|named| self.is_fixed(named))
        {
            *root = named.clone();
        }
        resolved
    }
}

/// Whether two expressions are sure to be equal in any one state.
fn same(a: &Expr, b: &Expr) -> bool {
    use ExprKind::{Binary, Constant, Field, Global, Index, Literal, Local};
    let alike = match (&a.kind, &b.kind) {
        (Literal(a), Literal(b)) => a == b,
        (Constant(a), Constant(b)) => a == b,
        (Global(a), Global(b)) => a == b,
        (Local(a), Local(b)) => a == b,
        (Field(_, a), Field(_, b)) => a == b,
        (Binary(a, ..), Binary(b, ..)) => a == b,
        (Index(..), Index(..)) => true,
        _ => false,
    };
    alike && a.ty == b.ty && a.operands().into_iter().zip(b.operands()).all(|(a, b)| same(a, b))
}
