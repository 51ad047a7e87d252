//! What changes with the size of a type, and how one type takes the place of another.

use crate::analysis::sizes::{Dependence, size_constant};
use crate::encode::syntax::for_each;
use crate::encode::work::Work;
use crate::encode::{Refusal, Refused};
use crate::model::{Block, Expr, ExprKind, Model, TypeId, TypeKind};
use crate::source::Diagnostic;

/// Refuses a type whose size shows anywhere but in its own values. Of some `peers`, which include
/// it, scalarsets may share a size, and each may size a multiset with room for all its values.
pub fn require_own_size(model: &Model, ty: TypeId, peers: &[TypeId]) -> Result<(), Refused> {
    let name = model.type_name(ty);
    let refuse = |span, construct: String, remedy| {
        Err(vec![Refusal { cause: Diagnostic::unsupported(span, construct), remedy }])
    };
    let Some(size) = size_constant(model, ty) else {
        return refuse(model[ty].span, format!("every size of `{name}`, which no constant sizes"), "size it by one");
    };
    let (dependence, remedy) = (Dependence::new(model, Some(size)), "give the type a constant of its own");
    let is_set = |other: TypeId| match &model[other].kind {
        TypeKind::Multiset { capacity, element } if peers.contains(element) => {
            let room = dependence.line(&capacity.expr).zip(dependence.count(*element));
            size_constant(model, *element) == Some(size) && room.is_some_and(|(room, count)| room.covers(count))
        }
        _ => false,
    };
    for other in (0..model.types.len()).map(TypeId::new).filter(|&other| other != ty) {
        let is_peer = peers.contains(&other) && !model[other].is_numeric();
        if dependence.type_varies(other) && !is_peer && !is_set(other) {
            return refuse(model[other].span, format!("a type that grows with the size of `{name}`"), remedy);
        }
    }
    let mut read = None;
    for constant in &model.constants {
        constant
            .definition
            .walk(&mut |inner| read = read.or(contains(model, inner.ty, &|it| it == ty).then_some(inner.span)));
    }
    if let Some(span) = read {
        return refuse(span, format!("a constant of the type `{name}`"), "use a variable");
    }
    for expr in model.code() {
        expr.walk(&mut |inner| {
            // A list has an element for each value that the type has now.
            let is_list = matches!((&inner.kind, &model[inner.ty].kind), (ExprKind::Compose(_), TypeKind::Array { index, .. })
                if contains(model, *index, &|it| it == ty));
            if is_list || matches!(inner.kind, ExprKind::Constant(_)) && dependence.varies(inner) {
                read.get_or_insert(inner.span);
            }
        });
    }
    read.map_or(Ok(()), |span| refuse(span, format!("the size of `{name}` used as a value"), remedy))
}

/// The types that a type is directly made of.
fn parts(kind: &mut TypeKind) -> Vec<&mut TypeId> {
    match kind {
        TypeKind::Union(members) => members.iter_mut().collect(),
        TypeKind::Record(fields) => fields.iter_mut().map(|field| &mut field.ty).collect(),
        TypeKind::Array { index, element } => vec![index, element],
        TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. } => vec![element],
        _ => Vec::new(),
    }
}

/// Whether a type, or any that it is made of, passes a test.
pub fn contains(model: &Model, ty: TypeId, test: &impl Fn(TypeId) -> bool) -> bool {
    test(ty)
        || match &model[ty].kind {
            TypeKind::Union(members) => members.iter().any(|&member| test(member)),
            TypeKind::Record(fields) => fields.iter().any(|field| contains(model, field.ty, test)),
            TypeKind::Array { index, element } => contains(model, *index, test) || contains(model, *element, test),
            TypeKind::Multiset { element, .. } | TypeKind::Queue { element, .. } => contains(model, *element, test),
            _ => false,
        }
}

/// New types for some scalar types, and for all that are made of them.
pub struct Replacement(Vec<TypeId>);

impl Replacement {
    /// `adjust` may change each new composite or union.
    pub fn new(work: &mut Work, scalars: &[(TypeId, TypeId)], adjust: impl Fn(&mut TypeKind)) -> Self {
        let mut new = Vec::from_iter((0..work.model.types.len()).map(TypeId::new));
        scalars.iter().for_each(|&(old, to)| new[old.index()] = to);
        for at in 0..new.len() {
            let old = work.model.types[at].clone();
            let (mut kind, mut has_changed) = (old.kind.clone(), false);
            for part in parts(&mut kind) {
                has_changed |= std::mem::replace(part, new[part.index()]) != *part;
            }
            if has_changed {
                adjust(&mut kind);
                new[at] = work.add_type(kind, old.span);
                if new[at] != TypeId::BOOL {
                    work.model.types[new[at].index()].name = old.name;
                }
            }
        }
        Replacement(new)
    }

    pub fn of(&self, ty: TypeId) -> TypeId {
        self.0.get(ty.index()).copied().unwrap_or(ty)
    }

    /// Changes every use. The old types keep their ids, and become unused Booleans.
    pub fn apply(&self, model: &mut Model) {
        let mut retype = |expr: &mut Expr| {
            expr.ty = self.of(expr.ty);
            if let ExprKind::IsMember(_, member) = &mut expr.kind {
                *member = self.of(*member);
            }
        };
        model.for_each_code(&mut |expressions, blocks| {
            expressions.into_iter().for_each(|expr| expr.walk_mut(&mut retype));
            for statement in blocks.into_iter().flatten() {
                statement
                    .walk_mut(&mut |inner| inner.parts_mut().0.into_iter().for_each(|it| it.walk_mut(&mut retype)));
            }
        });
        let globals = model.globals.iter_mut().map(|global| &mut global.ty);
        let locals = model.locals.iter_mut().map(|local| &mut local.ty);
        let results = model.functions.iter_mut().flat_map(|function| &mut function.result);
        globals.chain(locals).chain(results).for_each(|ty| *ty = self.of(*ty));
        for (ty, _) in model.types.iter_mut().zip(0..).filter(|(_, at)| self.of(TypeId(*at)) != TypeId(*at)) {
            (ty.name, ty.kind) = (None, TypeKind::Bool);
        }
        model.reordered_unions.clear();
    }
}

/// The statements that `act` gives for each scalar, multiset and queue within a place.
pub fn each_part(work: &mut Work, place: Expr, act: &mut dyn FnMut(&mut Work, Expr) -> Block) -> Block {
    let span = place.span;
    match work.model[place.ty].kind.clone() {
        TypeKind::Record(fields) => {
            let fields: Vec<_> = (0..fields.len()).map(|at| work.field(place.clone(), at)).collect();
            fields.into_iter().flat_map(|field| each_part(work, field, act)).collect()
        }
        TypeKind::Array { index, .. } => {
            let (binder, at) = work.binder("i", index, span);
            let body = each_part(work, work.element(place, at), act);
            if body.is_empty() { body } else { for_each([binder], body, span) }
        }
        _ => act(work, place),
    }
}

/// A name that no variable, constant, function, type or enum value of the model has.
pub fn unused_name(model: &Model, mut name: String) -> String {
    let is_used = |name: &String| {
        let is_value = |kind: &TypeKind| matches!(kind, TypeKind::Enum(values) if values.contains(name));
        model.globals.iter().any(|global| global.name == *name)
            || model.constants.iter().any(|constant| constant.name == *name)
            || model.functions.iter().any(|function| function.name == *name)
            || model.types.iter().any(|ty| ty.name.as_ref() == Some(name) || is_value(&ty.kind))
    };
    while is_used(&name) {
        name.push('_');
    }
    name
}
