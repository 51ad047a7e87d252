//! What a model does with its variables, parameters and types: the facts that both printers need.

use crate::analysis::pieces::Pieces;
use crate::model::{Domain, Expr, ExprKind, FunctionId, GlobalId, LocalId, Model, Stmt, StmtKind, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};

/// The variable that a place is part of, once aliases are followed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Root {
    Global(GlobalId),
    Local(LocalId),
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
        let direct = pieces.statements.iter().filter_map(|statement| statement.target());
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
        self.model.shares_cells(self.model[local].ty, expr)
    }

    pub fn root(&self, place: &Expr) -> Option<Root> {
        match &place.root().kind {
            ExprKind::Global(id) => Some(Root::Global(*id)),
            ExprKind::Local(id) => Some(self.aliased.get(id).copied().unwrap_or(Root::Local(*id))),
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
