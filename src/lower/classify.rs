//! Divides the values of a model's types into atoms and the members of sorts.

use super::Data;
use super::obstacle::{Failure, Lowered, Remedy, outside};
use crate::analysis::sizes::{Dependence, Line, constants_of, read_sizes};
use crate::model::{ConstantId, Expr, ExprKind, GlobalId, Model, StmtKind, TypeId, TypeKind, Value};
use crate::source::Span;
use crate::system::{AtomId, Domain, Path, Sort, SortId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// The sort of the process type. Lowering makes it the only one that indexes variables, is quantified
/// over, or is the sort of a parameter; the others are data, which is only copied and compared.
pub(super) const PROCESSES: SortId = SortId(0);
/// The most values of a type that is no sort. Operations on them are done by cases.
pub(super) const MAX_VALUES: usize = 1024;
/// The most processes that literals may name.
const MAX_NAMED: Value = 8;

/// What lowering assumes until the model shows otherwise; it then starts again with less.
#[derive(Clone, Default)]
pub(super) struct Plan {
    /// The first so many processes are named by literals.
    pub named: Value,
    pub ordered: bool,
    /// A process variable that no rule changes. By symmetry its value is one fixed atom.
    pub home: Option<GlobalId>,
    /// Types that keep their declared size, as the code reads it, or does more with their values than
    /// copy and compare them.
    pub fixed: FxHashSet<TypeId>,
    /// The state variables that may be undefined.
    pub nullable: FxHashSet<Path>,
}

impl Plan {
    pub fn boldest(model: &Model, size: Option<(TypeId, ConstantId)>) -> Self {
        let ordered = size.is_some_and(|(ty, _)| matches!(model[ty].kind, TypeKind::Scalarset { ordered: true, .. }));
        let dependence = Dependence::new(model, size.map(|(_, constant)| constant));
        let fixed = read_sizes(model).into_iter().filter(|&ty| !dependence.type_varies(ty)).collect();
        Plan { ordered, home: size.and_then(|(ty, _)| home(model, ty)).filter(|_| !ordered), fixed, ..Plan::default() }
    }
}

/// The first process variable that rules read, and that no rule or function assigns by name.
fn home(model: &Model, process: TypeId) -> Option<GlobalId> {
    // Its atom has no number, so it would differ from every integer that it met.
    if model[process].is_numeric() {
        return None;
    }
    let mut assigned = vec![false; model.globals.len()];
    let bodies = model.rules.iter().map(|rule| &rule.body).chain(model.functions.iter().map(|function| &function.body));
    for statement in bodies.clone().flatten() {
        statement.walk(&mut |inner| {
            if let StmtKind::Assign(place, _) | StmtKind::Choose(place) | StmtKind::Clear(place) = &inner.kind
                && let ExprKind::Global(id) = place.kind
            {
                assigned[id.index()] = true;
            }
        });
    }
    let mut read = vec![false; model.globals.len()];
    let mut note = |expr: &Expr| {
        expr.walk(&mut |inner| {
            if let ExprKind::Global(id) = inner.kind {
                read[id.index()] = true
            }
        })
    };
    model.rules.iter().flat_map(|rule| &rule.guard).for_each(&mut note);
    bodies.flatten().for_each(|statement| statement.walk(&mut |inner| inner.parts().0.into_iter().for_each(&mut note)));
    (0..read.len()).map(GlobalId::new).find(|&id| model[id].ty == process && read[id.index()] && !assigned[id.index()])
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Number(Value),
    Member(TypeId, Value),
    Special(u8),
}

pub(super) struct Universe<'m> {
    pub model: &'m Model,
    pub plan: Plan,
    pub size: Option<(TypeId, ConstantId)>,
    pub dependence: Dependence<'m>,
    pub sorts: Vec<Sort>,
    pub names: Vec<String>,
    keys: Vec<Key>,
    atoms: FxHashMap<Key, AtomId>,
    sort_of: Vec<Option<SortId>>,
    domains: Vec<Option<Rc<Domain>>>,
}

pub(super) fn classify(model: &Model, size: Option<(TypeId, ConstantId)>, data: Data, plan: Plan) -> Universe<'_> {
    let process = size.map_or(TypeId::BOOL, |(ty, _)| ty);
    let name = if size.is_some() { model.type_name(process) } else { "process".into() };
    let mut this = Universe {
        model,
        size,
        dependence: Dependence::new(model, size.map(|(_, constant)| constant)),
        sorts: vec![Sort { name, ty: process, ordered: plan.ordered, named: Vec::new() }],
        plan,
        names: Vec::new(),
        keys: Vec::new(),
        atoms: FxHashMap::default(),
        sort_of: vec![None; model.types.len()],
        domains: vec![None; model.types.len()],
    };
    for (at, value) in [Some(0), Some(1), None].into_iter().enumerate() {
        this.intern(Key::Special(at as u8), || model.value_name(TypeId::BOOL, value));
    }
    this.find_sorts(data);
    this.sorts[0].named = match this.plan.home {
        Some(home) => vec![this.intern(Key::Special(3), || model[home].name.clone())],
        None => (0..this.plan.named).map(|at| this.atom(process, model[process].first + at)).collect(),
    };
    this
}

impl Universe<'_> {
    fn find_sorts(&mut self, data: Data) {
        let model = self.model;
        let indices = model.types.iter().filter_map(|ty| match ty.kind {
            TypeKind::Array { index, .. } => Some(model.members(index)),
            _ => None,
        });
        let indices: FxHashSet<TypeId> = indices.flatten().map(|(ty, _)| ty).collect();
        for ty in (0..model.types.len()).map(TypeId::new) {
            let may_be_data = match model[ty].kind {
                TypeKind::Scalarset { ordered, .. } => {
                    !ordered && (data == Data::AnySize || self.dependence.type_varies(ty))
                }
                TypeKind::Range { .. } => {
                    data == Data::AnySize
                        && model[ty].name.is_some()
                        && !self.dependence.type_varies(ty)
                        && !constants_of(model, ty).is_empty()
                }
                _ => false,
            };
            if self.is_process_type(ty) {
                self.sort_of[ty.index()] = Some(PROCESSES);
            } else if may_be_data && !indices.contains(&ty) && !self.plan.fixed.contains(&ty) {
                self.sort_of[ty.index()] = Some(SortId::new(self.sorts.len()));
                self.sorts.push(Sort { name: model.type_name(ty), ty, ordered: false, named: Vec::new() });
            }
        }
    }

    /// The process type itself, or a range with the same bounds at every N.
    fn is_process_type(&self, ty: TypeId) -> bool {
        let Some((process, _)) = self.size else { return false };
        let ranges = self.model[ty].is_numeric() && self.model[process].is_numeric();
        ty == process
            || (ranges
                && self.model[ty].first == self.model[process].first
                && self.dependence.count(ty) == self.process_count())
    }

    pub fn process_count(&self) -> Option<Line> {
        self.dependence.count(self.size?.0)
    }

    fn intern(&mut self, key: Key, name: impl FnOnce() -> String) -> AtomId {
        *self.atoms.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.names.push(name());
            AtomId::new(self.keys.len() - 1)
        })
    }

    pub fn atom(&mut self, ty: TypeId, value: Value) -> AtomId {
        let model = self.model;
        let (ty, value) = model.member_of(ty, value);
        let key = match model[ty].kind {
            TypeKind::Bool => Key::Special(value as u8),
            TypeKind::Integer | TypeKind::Range { .. } => Key::Number(value),
            _ => Key::Member(ty, value),
        };
        self.intern(key, || model.value_name(ty, Some(value)))
    }

    /// What one band of a variable holds while the variable's value is in another band.
    pub fn elsewhere(&mut self) -> AtomId {
        self.intern(Key::Special(4), || "(another value)".into())
    }

    /// An integer's value, or the position of any other atom that has one.
    pub fn number(&self, atom: AtomId) -> Option<Value> {
        match self.keys[atom.index()] {
            Key::Number(value) | Key::Member(_, value) => Some(value),
            Key::Special(value) => (value < 2).then_some(value.into()),
        }
    }

    pub fn sort_of(&self, ty: TypeId) -> Option<SortId> {
        match &self.model[ty].kind {
            TypeKind::Union(members) => members.iter().find_map(|member| self.sort_of[member.index()]),
            _ => self.sort_of[ty.index()],
        }
    }

    pub fn is_numeric(&self, sort: SortId) -> bool {
        self.model[self.sorts[sort.index()].ty].is_numeric()
    }

    /// The defined values of a scalar type.
    pub fn domain(&mut self, ty: TypeId, span: Span) -> Lowered<Rc<Domain>> {
        if let Some(known) = &self.domains[ty.index()] {
            return Ok(known.clone());
        }
        let (model, mut domain) = (self.model, Domain::default());
        for (member, _) in model.members(ty) {
            let name = || model.type_name(member);
            match self.sort_of[member.index()] {
                Some(sort) if domain.sort.is_some() => {
                    return self.give_up(
                        sort.max(domain.sort.unwrap_or(sort)),
                        span,
                        "a union of two sorts",
                        Remedy::OneType,
                    );
                }
                Some(sort) => {
                    domain.sort = Some(sort);
                    domain.atoms.extend(&self.sorts[sort.index()].named);
                }
                None if member == TypeId::INTEGER => return outside(span, "an unbounded integer", Remedy::Wide),
                None if self.dependence.type_varies(member) => {
                    return outside(
                        span,
                        format!("a value of `{}`, which grows with N but is not the process type", name()),
                        Remedy::Count,
                    );
                }
                None if domain.atoms.len() as u64 + model[member].count.min(u64::MAX / 2) > MAX_VALUES as u64 => {
                    return outside(
                        span,
                        format!("a value of `{}`, which has more than {MAX_VALUES} values", name()),
                        Remedy::Wide,
                    );
                }
                None => domain
                    .atoms
                    .extend(model[member].values().map(|value| self.atom(member, value)).collect::<Vec<_>>()),
            }
        }
        Ok(self.domains[ty.index()].insert(Rc::new(domain)).clone())
    }

    pub fn again<T>(&self, change: impl FnOnce(&mut Plan)) -> Lowered<T> {
        let mut plan = self.plan.clone();
        change(&mut plan);
        Err(Failure::Again(Box::new(plan)))
    }

    /// A sort's members are used in a way that tells them apart. Data can keep its size instead.
    pub fn give_up<T>(&self, sort: SortId, span: Span, construct: &str, remedy: Remedy) -> Lowered<T> {
        match sort {
            PROCESSES => outside(span, construct, remedy),
            _ => self.again(|plan| plan.fixed.extend([self.sorts[sort.index()].ty])),
        }
    }

    /// Makes sure that a literal does not stand for one of the anonymous members of a sort.
    pub fn require_named(&self, sort: SortId, value: Value, span: Span) -> Lowered<()> {
        let position = value.saturating_sub(self.model[self.sorts[sort.index()].ty].first);
        if sort != PROCESSES || position >= MAX_NAMED {
            self.give_up(sort, span, &format!("a literal past the first {MAX_NAMED} processes"), Remedy::Symmetric)
        } else if position >= self.plan.named {
            self.again(|plan| (plan.named, plan.home) = (position + 1, None))
        } else {
            Ok(())
        }
    }
}
