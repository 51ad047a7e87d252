//! Symbolic values of any type, and how they are made.

use super::Executor;
use crate::lower::classify::PROCESSES;
use crate::lower::obstacle::{Failure, Lowered, Remedy, outside};
use crate::model::{TypeId, TypeKind};
use crate::source::Span;
use crate::system::{AtomId, BoundId, Domain, MAX_ATOMS, Path, Segment, Selector, TermId, Variable};
use std::rc::Rc;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Sym {
    Scalar(TermId),
    /// A record's fields, the elements of an array of fixed size, or a queue's length and elements.
    Parts(Rc<Vec<Sym>>),
    /// An array over processes, or a multiset of them as one Boolean each: the element at `bound`.
    Each(BoundId, Rc<Sym>),
    /// The slot of a multiset that holds this process.
    Slot(TermId, Rc<Location>),
    /// A value that an obstacle stands in the way of. Code that uses it is passed over.
    Opaque,
}

impl Sym {
    /// A value with the shape of the part that an access selects.
    pub fn shape_of_part(&self, access: &Access) -> Option<&Sym> {
        match (self, access) {
            (Sym::Parts(parts), Access::Part(at)) => parts.get(*at),
            (Sym::Parts(parts), _) => parts.last(),
            (Sym::Each(_, each), _) => Some(each),
            _ => None,
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Access {
    Part(usize),
    /// An index that is not known to be one value, with the atom that selects each part.
    Pick(TermId, Rc<Vec<AtomId>>),
    Process(TermId),
    /// The process in a multiset's slot.
    Element(TermId),
}

/// Some cells of one variable in the store.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Location {
    pub variable: usize,
    pub path: Vec<Access>,
}

/// Gives the value of a scalar, from its path, its type's domain and its indices.
pub(super) type Leaf<'a, 'm> = dyn FnMut(&mut Executor<'m>, Path, Domain, &[BoundId]) -> Lowered<TermId> + 'a;

impl<'m> Executor<'m> {
    pub fn term_of(&self, value: &Sym, span: Span) -> Lowered<TermId> {
        match value {
            Sym::Scalar(term) => Ok(*term),
            Sym::Opaque => Err(Failure::Outside(Vec::new())),
            _ => outside(span, "a multiset's slot used as a number", Remedy::Slots),
        }
    }

    /// The processes that an array or multiset type is indexed by, if it is.
    pub fn process_index(&mut self, ty: TypeId, span: Span) -> Lowered<Option<Domain>> {
        let (model, dependence) = (self.model, &self.universe.dependence);
        match &model[ty].kind {
            TypeKind::Array { index, .. } if self.universe.sort_of(*index).is_some() => {
                Ok(Some((*self.universe.domain(*index, span)?).clone()))
            }
            TypeKind::Multiset { capacity, element } => {
                let lines = dependence.line(&capacity.expr).zip(self.universe.process_count());
                let holds_all = lines.is_some_and(|(room, all)| {
                    room.slope >= all.slope && room.slope + room.offset >= all.slope + all.offset
                });
                if self.universe.sort_of(*element) != Some(PROCESSES) || !holds_all {
                    return outside(
                        span,
                        "a multiset that is not a set of processes with room for them all",
                        Remedy::Keyed,
                    );
                }
                Ok(Some((*self.universe.domain(*element, span)?).clone()))
            }
            TypeKind::Queue { .. } if dependence.type_varies(ty) => {
                outside(span, "a channel whose capacity grows with N", Remedy::Keyed)
            }
            _ => Ok(None),
        }
    }

    /// The value of `ty` that is undefined, or cleared, in every cell.
    pub fn blank(&mut self, ty: TypeId, cleared: bool, span: Span) -> Lowered<Sym> {
        let model = self.model;
        let index = self.process_index(ty, span)?.map(|domain| self.build.new_bound(domain));
        Ok(match (&model[ty].kind, index) {
            (TypeKind::Array { element, .. }, Some(bound)) => {
                Sym::Each(bound, Rc::new(self.blank(*element, cleared, span)?))
            }
            (_, Some(bound)) => Sym::Each(bound, Rc::new(Sym::Scalar(TermId::FALSE))),
            (TypeKind::Array { index, element }, None) => {
                let count = self.universe.domain(*index, span)?.atoms.len();
                Sym::Parts(Rc::new(vec![self.blank(*element, cleared, span)?; count]))
            }
            (TypeKind::Record(fields), _) => Sym::Parts(Rc::new(
                fields.iter().map(|field| self.blank(field.ty, cleared, span)).collect::<Lowered<_>>()?,
            )),
            (TypeKind::Queue { capacity, element }, _) => {
                let mut parts = vec![self.blank(*element, false, span)?; capacity.value as usize + 1];
                parts[0] = Sym::Scalar(self.number(0));
                Sym::Parts(Rc::new(parts))
            }
            _ if cleared => {
                let first = model.members(ty)[0].0;
                Sym::Scalar(self.literal(first, if ty == TypeId::INTEGER { 0 } else { model[first].first }, span)?)
            }
            _ => Sym::Scalar(TermId::UNDEFINED),
        })
    }

    pub fn queue_lengths(&mut self, capacity: i128) -> Vec<AtomId> {
        (0..=capacity).map(|length| self.universe.atom(TypeId::INTEGER, length)).collect()
    }

    /// Builds a value from its scalars, each given by `leaf` in a fixed order. Each atom that
    /// indexes an array over processes gets scalars of its own, so `leaf` sees only members.
    pub fn assemble(
        &mut self,
        ty: TypeId,
        path: Path,
        indices: &[BoundId],
        span: Span,
        leaf: &mut Leaf<'_, 'm>,
    ) -> Lowered<Sym> {
        let model = self.model;
        if let Some(domain) = self.process_index(ty, span)? {
            let (element, segment): (_, fn(Selector) -> Segment) = match &model[ty].kind {
                TypeKind::Array { element, .. } => (*element, Segment::Element),
                _ => (TypeId::BOOL, Segment::Contains),
            };
            let (bound, member) = (self.build.new_bound(domain.clone()), self.build.new_member(PROCESSES));
            let each = self.assemble(
                element,
                path.then(segment(Selector::Member)),
                &[indices, &[member]].concat(),
                span,
                leaf,
            )?;
            let index = self.build.bound(bound);
            let mut each = self.build.instantiate(&each, member, index);
            for atom in domain.atoms {
                let path = path.then(segment(Selector::Named(self.universe.names[atom.index()].clone())));
                let (own, is_atom) = (self.assemble(element, path, indices, span, leaf)?, self.build.is(index, atom));
                each = self.build.merge(is_atom, &own, &each);
            }
            return Ok(Sym::Each(bound, Rc::new(each)));
        }
        let element = |name: String| Segment::Element(Selector::Named(name));
        let mut values = Vec::new();
        let parts: Vec<(TypeId, Segment)> = match model[ty].kind {
            TypeKind::Record(ref fields) => {
                fields.iter().map(|field| (field.ty, Segment::Field(field.name.clone()))).collect()
            }
            TypeKind::Array { index, element: ty } => {
                model[index].values().map(|value| (ty, element(model.value_name(index, Some(value))))).collect()
            }
            TypeKind::Queue { ref capacity, element: ty } => {
                let lengths = Domain { atoms: self.queue_lengths(capacity.value), sort: None };
                values.push(Sym::Scalar(leaf(self, path.then(Segment::Length), lengths, indices)?));
                (0..capacity.value).map(|position| (ty, element(position.to_string()))).collect()
            }
            _ => {
                let domain = (*self.universe.domain(ty, span)?).clone();
                return Ok(Sym::Scalar(leaf(self, path, domain, indices)?));
            }
        };
        for (ty, segment) in parts {
            values.push(self.assemble(ty, path.then(segment), indices, span, leaf)?);
        }
        Ok(Sym::Parts(Rc::new(values)))
    }

    /// Notes each obstacle in the type of a state variable, which lies within so many arrays over processes.
    pub fn survey(&mut self, ty: TypeId, depth: usize, span: Span) -> Lowered<()> {
        let model = self.model;
        let inspect = |this: &mut Self| {
            let depth = depth + usize::from(this.process_index(ty, span)?.is_some());
            match &model[ty].kind {
                _ if depth > 2 => outside(span, "an array with more than two process indices", Remedy::Flatten),
                TypeKind::Record(fields) => fields.iter().try_for_each(|field| {
                    // Two fields of one variable are told apart by where their types are written.
                    let is_built_in = field.ty <= TypeId::INTEGER;
                    this.survey(field.ty, depth, if is_built_in { span } else { model[field.ty].span })
                }),
                TypeKind::Array { index, element } => {
                    this.survey(*element, depth, span).and_then(|()| this.universe.domain(*index, span)).map(drop)
                }
                TypeKind::Queue { capacity, .. } if capacity.value >= MAX_ATOMS as i128 - 1 => {
                    outside(span, "a channel this long", Remedy::Shrink)
                }
                TypeKind::Queue { element, .. } => this.survey(*element, depth, span),
                TypeKind::Multiset { .. } => Ok(()),
                _ => this.universe.domain(ty, span).map(drop),
            }
        };
        self.tolerating(inspect).map(drop)
    }

    /// A free choice that is made anew for each value of the enclosing loops and quantifiers.
    pub fn input(&mut self, domain: &Domain, span: Span) -> Lowered<TermId> {
        if self.flow.open.len() > 2 {
            return outside(span, "a free choice inside more than two loops over processes", Remedy::Flatten);
        }
        Ok(self.input_over(domain, &self.flow.open.clone(), &[]))
    }

    pub fn input_over(&mut self, domain: &Domain, open: &[BoundId], indices: &[TermId]) -> TermId {
        let Some((&bound, rest)) = open.split_first() else {
            let sorts = indices.iter().map(|_| PROCESSES).collect();
            let variable = self.build.new_variable(Variable::input(sorts, domain.clone()));
            return self.build.read(variable, indices);
        };
        let index = self.build.bound(bound);
        let mut value = self.input_over(domain, rest, &[indices, &[index]].concat());
        for atom in self.build.bounds[bound.index()].atoms.clone() {
            let (own, is_atom) = (self.input_over(domain, rest, indices), self.build.is(index, atom));
            value = self.build.ite(is_atom, own, value);
        }
        value
    }
}
