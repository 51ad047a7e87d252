//! What a model does with its variables, parameters and types: the facts that both printers need.

use crate::model::{
    Binder, Domain, Expr, ExprKind, FunctionId, GlobalId, LocalId, Ltl, Model, Prefix, PropertyKind, Stmt, StmtKind,
    TypeKind,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The variable that a place is part of, once aliases are followed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Root {
    Global(GlobalId),
    Local(LocalId),
}

/// Every piece of a model's code, inner ones included.
#[derive(Default)]
pub struct Pieces<'m> {
    pub statements: Vec<&'m Stmt>,
    pub exprs: Vec<&'m Expr>,
    pub binders: Vec<&'m Binder>,
    pub aliases: Vec<(LocalId, &'m Expr)>,
    pub calls: Vec<(FunctionId, &'m [Expr])>,
}

impl<'m> Pieces<'m> {
    pub fn of_block(block: &'m [Stmt]) -> Self {
        let mut pieces = Pieces::default();
        pieces.block(block);
        pieces
    }

    pub fn of_expr(expr: &'m Expr) -> Self {
        let mut pieces = Pieces::default();
        pieces.expr(expr);
        pieces
    }

    fn of_model(model: &'m Model) -> Self {
        let mut pieces = Pieces::default();
        model.constants.iter().for_each(|constant| pieces.expr(&constant.definition));
        model.functions.iter().for_each(|function| pieces.block(&function.body));
        for rule in model.starts.iter().chain(&model.rules) {
            pieces.prefix(&rule.prefix);
            rule.guard.iter().for_each(|guard| pieces.expr(guard));
            pieces.block(&rule.body);
        }
        let mut predicates: Vec<_> = model.assumptions.iter().collect();
        for property in model.properties.iter().chain(&model.hints) {
            match &property.kind {
                PropertyKind::Invariant(predicate)
                | PropertyKind::Cover(Some(predicate))
                | PropertyKind::Liveness(predicate) => predicates.push(predicate),
                PropertyKind::Temporal(prefix, formula) => {
                    pieces.prefix(prefix);
                    pieces.formula(formula);
                }
                _ => {}
            }
        }
        for predicate in predicates {
            pieces.prefix(&predicate.prefix);
            pieces.expr(&predicate.condition);
        }
        model.valid_end.iter().for_each(|end| pieces.expr(end));
        pieces
    }

    fn formula(&mut self, formula: &'m Ltl) {
        match formula {
            Ltl::Atom(atom) => self.expr(atom),
            Ltl::Not(a) | Ltl::Next(a) | Ltl::Always(a) | Ltl::Eventually(a) => self.formula(a),
            Ltl::And(a, b) | Ltl::Or(a, b) | Ltl::Until(a, b) | Ltl::Release(a, b) => {
                self.formula(a);
                self.formula(b);
            }
        }
    }

    fn prefix(&mut self, prefix: &'m [Prefix]) {
        for entry in prefix {
            match entry {
                Prefix::Parameter(binder) => {
                    self.binders.push(binder);
                    binder.domain.operands().into_iter().for_each(|operand| self.expr(operand));
                }
                Prefix::Alias(local, expr) => {
                    self.aliases.push((*local, expr));
                    self.expr(expr);
                }
            }
        }
    }

    fn block(&mut self, block: &'m [Stmt]) {
        for statement in block {
            statement.walk(&mut |statement| {
                self.statements.push(statement);
                match &statement.kind {
                    StmtKind::For(binder, _) => self.binders.push(binder),
                    StmtKind::Alias(local, expr) => self.aliases.push((*local, expr)),
                    StmtKind::Call(function, arguments) => self.calls.push((*function, arguments)),
                    _ => {}
                }
                statement.parts().0.into_iter().for_each(|expr| self.expr(expr));
            });
        }
    }

    fn expr(&mut self, expr: &'m Expr) {
        expr.walk(&mut |expr| {
            self.exprs.push(expr);
            match &expr.kind {
                ExprKind::Quantified(_, binder, _) => self.binders.push(binder),
                ExprKind::Call(function, arguments) => self.calls.push((*function, arguments)),
                _ => {}
            }
        });
    }
}

/// The model with each type that no variable or code uses made into a nameless `bool`, which a
/// printer does not declare.
pub fn without_unused_types(model: &Model) -> Model {
    let (pieces, mut used) = (Pieces::of_model(model), vec![false; model.types.len()]);
    let declared = pieces.statements.iter().filter_map(|statement| match statement.kind {
        StmtKind::Let(local, _) => Some(local),
        _ => None,
    });
    let locals = (declared.chain(pieces.aliases.iter().map(|(local, _)| *local)))
        .chain(pieces.binders.iter().map(|binder| binder.local))
        .chain(model.functions.iter().flat_map(|function| function.parameters.iter().copied()));
    let tested = pieces.exprs.iter().filter_map(|expr| match expr.kind {
        ExprKind::IsMember(_, member) => Some(member),
        _ => None,
    });
    (locals.map(|local| model[local].ty).chain(pieces.exprs.iter().map(|expr| expr.ty)).chain(tested))
        .chain(model.globals.iter().map(|global| global.ty))
        .chain(model.functions.iter().filter_map(|function| function.result).chain(model.process_type))
        .for_each(|ty| used[ty.index()] = true);
    let mut lean = model.clone();
    // A type's parts come before it.
    for (at, ty) in lean.types.iter_mut().enumerate().rev() {
        if !used[at] && at > crate::model::TypeId::INTEGER.index() {
            (ty.name, ty.kind) = (None, TypeKind::Bool);
        }
        let parts = match &ty.kind {
            TypeKind::Union(members) => members.clone(),
            TypeKind::Record(fields) => fields.iter().map(|field| field.ty).collect(),
            TypeKind::Array { index, element } => vec![*index, *element],
            TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. } => vec![*element],
            _ => Vec::new(),
        };
        parts.into_iter().for_each(|part| used[part.index()] = true);
    }
    lean
}

/// What a parameter needs of the printed language. Where neither holds, any way of passing will do.
#[derive(Clone, Copy, Default)]
pub struct Passing {
    /// Some call passes a place, and a copy would behave differently.
    pub reference: bool,
    /// Some call passes a copy, and the place itself would behave differently.
    pub copy: bool,
}

pub struct Usage<'m> {
    model: &'m Model,
    pub pieces: Pieces<'m>,
    aliased: FxHashMap<LocalId, Root>,
    written: FxHashSet<Root>,
    bound: FxHashSet<LocalId>,
    parameters: FxHashSet<LocalId>,
    /// By function: whether it may change the state or an argument.
    impure: Vec<bool>,
    passing: FxHashMap<LocalId, Passing>,
}

impl<'m> Usage<'m> {
    pub fn new(model: &'m Model) -> Self {
        let pieces = Pieces::of_model(model);
        let mut usage = Usage {
            model,
            aliased: FxHashMap::default(),
            written: FxHashSet::default(),
            bound: pieces.binders.iter().map(|binder| binder.local).collect(),
            parameters: model.functions.iter().flat_map(|function| function.parameters.iter().copied()).collect(),
            impure: vec![false; model.functions.len()],
            passing: FxHashMap::default(),
            pieces,
        };
        for (local, expr) in usage.pieces.aliases.clone() {
            if let Some(root) = usage.root(expr).filter(|_| usage.is_reference(local, expr)) {
                usage.aliased.insert(local, root);
            }
        }
        usage.find_writes();
        usage.find_passing();
        usage
    }

    fn find_writes(&mut self) {
        let bodies: Vec<_> = self.model.functions.iter().map(|function| Pieces::of_block(&function.body)).collect();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, body) in bodies.iter().enumerate() {
                let roots = self.writes(body);
                let impure = roots.iter().any(|&root| self.is_shared(root))
                    || body.calls.iter().any(|(callee, _)| self.impure[callee.index()]);
                changed |= impure != std::mem::replace(&mut self.impure[index], impure);
                roots.into_iter().for_each(|root| changed |= self.written.insert(root));
            }
        }
        self.written.extend(self.writes(&self.pieces));
    }

    fn writes(&self, pieces: &Pieces) -> Vec<Root> {
        use StmtKind::{Assign, Choose, Clear, Insert, Remove};
        let direct = pieces.statements.iter().filter_map(|statement| match &statement.kind {
            Assign(place, _) | Clear(place) | Choose(place) | Insert(place, _) | Remove(place, _) => Some(place),
            _ => None,
        });
        let passed = pieces.calls.iter().flat_map(|&(callee, given)| self.model[callee].parameters.iter().zip(given));
        let passed = passed.filter(|&(&local, argument)| self.is_written(local) && self.is_reference(local, argument));
        direct.chain(passed.map(|(_, argument)| argument)).filter_map(|place| self.root(place)).collect()
    }

    fn find_passing(&mut self) {
        let mut passing = FxHashMap::<LocalId, Passing>::default();
        for &(callee, arguments) in &self.pieces.calls {
            for (&local, argument) in self.model[callee].parameters.iter().zip(arguments) {
                let may_change = |place: &Expr| {
                    let varies = |root| self.is_shared(root) || self.written.contains(&root);
                    self.impure[callee.index()] && self.root(place).is_some_and(varies)
                };
                let entry = passing.entry(local).or_default();
                if self.is_reference(local, argument) {
                    entry.reference |= self.is_written(local) || may_change(argument);
                } else {
                    let exposed = matches!(&argument.kind, ExprKind::Convert(place)
                        if (place.ty == argument.ty || !self.model[place.ty].is_scalar()) && may_change(place));
                    entry.copy |= self.is_written(local) || exposed;
                }
            }
        }
        self.passing = passing;
    }

    pub fn passing(&self, parameter: LocalId) -> Passing {
        self.passing.get(&parameter).copied().unwrap_or(Passing { reference: self.is_written(parameter), copy: false })
    }

    /// Whether binding a parameter or alias to an expression shares its cells.
    pub fn is_reference(&self, local: LocalId, expr: &Expr) -> bool {
        expr.is_place() && self.model.same_layout(expr.ty, self.model[local].ty)
    }

    pub fn root(&self, place: &Expr) -> Option<Root> {
        match &place.kind {
            ExprKind::Global(id) => Some(Root::Global(*id)),
            ExprKind::Local(id) => Some(self.aliased.get(id).copied().unwrap_or(Root::Local(*id))),
            ExprKind::Field(base, _) | ExprKind::Index(base, _) => self.root(base),
            _ => None,
        }
    }

    /// Whether a variable may be known by another name too.
    pub fn is_shared(&self, root: Root) -> bool {
        match root {
            Root::Global(_) => true,
            Root::Local(local) => self.parameters.contains(&local),
        }
    }

    pub fn writes_to(&self, local: LocalId, block: &[Stmt]) -> bool {
        self.writes(&Pieces::of_block(block)).contains(&Root::Local(local))
    }

    pub fn is_written(&self, local: LocalId) -> bool {
        self.written.contains(&Root::Local(local))
    }

    /// Whether a place is the variable of a loop, quantifier or ruleset, which is always defined.
    pub fn is_bound(&self, place: &Expr) -> bool {
        matches!(self.root(place), Some(Root::Local(local)) if self.bound.contains(&local))
    }

    pub fn is_impure(&self, function: FunctionId) -> bool {
        self.impure[function.index()]
    }

    pub fn has_effects(&self, expr: &Expr) -> bool {
        Pieces::of_expr(expr).calls.iter().any(|(callee, _)| self.impure[callee.index()])
    }

    /// The functions, each after those that it calls.
    pub fn callees_first(&self) -> Vec<FunctionId> {
        let mut pending: Vec<_> = (0..self.impure.len()).rev().map(|index| (FunctionId::new(index), false)).collect();
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some((function, ready)) = pending.pop() {
            if ready {
                order.push(function);
            } else if seen.insert(function) {
                pending.push((function, true));
                pending.extend(Pieces::of_block(&self.model[function].body).calls.iter().map(|call| (call.0, false)));
            }
        }
        order
    }

    /// By type: whether some value of it can arise. A union's member may be declared and have none.
    pub fn inhabited_types(&self) -> Vec<bool> {
        let (model, pieces) = (self.model, &self.pieces);
        let (mut used, mut enumerated) = (vec![false; model.types.len()], vec![false; model.types.len()]);
        let variables = model.globals.iter().map(|global| global.ty).chain(model.locals.iter().map(|local| local.ty));
        let results = model.functions.iter().filter_map(|function| function.result).chain(model.process_type);
        let tested =
            pieces.exprs.iter().map(|expr| if let ExprKind::IsMember(_, ty) = expr.kind { ty } else { expr.ty });
        variables.chain(results).chain(tested).for_each(|ty| used[ty.index()] = true);
        for binder in pieces.binders.iter().filter(|binder| matches!(binder.domain, Domain::Type)) {
            enumerated[model[binder.local].ty.index()] = true;
        }
        for statement in &pieces.statements {
            if let StmtKind::Clear(place) | StmtKind::Choose(place) = &statement.kind {
                enumerated[place.ty.index()] = true;
            }
        }
        // A type's parts come before it.
        for (at, ty) in model.types.iter().enumerate().rev() {
            let parts = match &ty.kind {
                _ if !used[at] => continue,
                TypeKind::Union(members) if enumerated[at] => members.clone(),
                TypeKind::Record(fields) => fields.iter().map(|field| field.ty).collect(),
                TypeKind::Array { index, element } => {
                    enumerated[index.index()] = true;
                    vec![*index, *element]
                }
                TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. } => vec![*element],
                _ => continue,
            };
            for part in parts {
                used[part.index()] = true;
                enumerated[part.index()] |= enumerated[at];
            }
        }
        used
    }
}
