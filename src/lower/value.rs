//! Symbolic values of any type, and reading and writing parts of them.

use super::run::Run;
use super::universe::{Lowered, outside};
use crate::model::{Language, TypeId, TypeKind};
use crate::source::Span;
use crate::system::{AtomId, BoundId, Domain, SortId, TermId, Variable};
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

/// Gives the value of a scalar, from its name in pieces, its type's domain and its indices.
pub(super) type Leaf<'a, 'm> = dyn FnMut(&mut Run<'m>, Vec<String>, Domain, &[BoundId]) -> Lowered<TermId> + 'a;

impl<'m> Run<'m> {
    pub fn term_of(&self, value: &Sym, span: Span) -> Lowered<TermId> {
        match value {
            Sym::Scalar(term) => Ok(*term),
            _ => outside(span, "a multiset's slot used as a number"),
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
                if self.universe.sort_of(*element) != Some(SortId::PROCESS) || !holds_all {
                    return outside(span, "a multiset that is not a set of processes with room for them all");
                }
                Ok(Some((*self.universe.domain(*element, span)?).clone()))
            }
            TypeKind::Queue { .. } if dependence.type_varies(ty) => {
                outside(span, "a channel whose capacity grows with N")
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
        name: Vec<String>,
        indices: &[BoundId],
        span: Span,
        leaf: &mut Leaf<'_, 'm>,
    ) -> Lowered<Sym> {
        let model = self.model;
        let extended = |change: &dyn Fn(&str) -> String| {
            let mut name = name.clone();
            name.last_mut().into_iter().for_each(|last| *last = change(last));
            name
        };
        let around = |before: &str, after: &str| {
            let mut name = extended(&|last| format!("{last}{after}"));
            name[0].insert_str(0, before);
            name
        };
        if let Some(domain) = self.process_index(ty, span)? {
            if indices.len() == 2 {
                return outside(span, "an array with more than two process indices");
            }
            let (element, pattern) = match &model[ty].kind {
                TypeKind::Array { element, .. } => (*element, extended(&|last| model.indexed(last, "\0"))),
                _ if model.language == Language::Murphi => {
                    let set = name.join("\0");
                    let pattern = around("(multisetcount(slot_: ", &format!(", {set}[slot_] = \0) > 0)"));
                    (TypeId::BOOL, if indices.is_empty() { pattern } else { around("", ".contains(\0)") })
                }
                _ => (TypeId::BOOL, around("", ".contains(\0)")),
            };
            let (bound, member) = (self.build.new_bound(domain.clone()), self.build.new_member());
            let pieces = pattern.iter().flat_map(|piece| piece.split('\0')).map(String::from).collect();
            let each = self.assemble(element, pieces, &[indices, &[member]].concat(), span, leaf)?;
            let index = self.build.bound(bound);
            let mut each = self.instantiate(&each, member, index);
            for atom in domain.atoms {
                let name =
                    pattern.iter().map(|piece| piece.replace('\0', &self.universe.names[atom.index()])).collect();
                let (own, is_atom) = (self.assemble(element, name, indices, span, leaf)?, self.build.is(index, atom));
                each = self.merge(is_atom, &own, &each);
            }
            return Ok(Sym::Each(bound, Rc::new(each)));
        }
        let mut parts = Vec::new();
        match &model[ty].kind {
            TypeKind::Record(fields) => {
                for field in fields {
                    parts.push(self.assemble(
                        field.ty,
                        around("", &format!(".{}", field.name)),
                        indices,
                        span,
                        leaf,
                    )?);
                }
            }
            TypeKind::Array { index, element } => {
                for value in model[*index].values() {
                    let name = extended(&|last| model.indexed(last, &model.value_name(*index, Some(value))));
                    parts.push(self.assemble(*element, name, indices, span, leaf)?);
                }
            }
            TypeKind::Queue { capacity, .. } if capacity.value >= crate::system::MAX_ATOMS as i128 - 1 => {
                return outside(span, "a channel this long");
            }
            TypeKind::Queue { capacity, element } => {
                let atoms = self.queue_lengths(capacity.value);
                parts.push(Sym::Scalar(leaf(self, around("", ".len()"), Domain { atoms, sort: None }, indices)?));
                for position in 0..capacity.value {
                    parts.push(self.assemble(*element, around("", &format!("[{position}]")), indices, span, leaf)?);
                }
            }
            _ => {
                let domain = (*self.universe.domain(ty, span)?).clone();
                return Ok(Sym::Scalar(leaf(self, name, domain, indices)?));
            }
        }
        Ok(Sym::Parts(Rc::new(parts)))
    }

    /// The scalars of a value in the order of [`Run::assemble`], each with its indices.
    pub fn disassemble(&mut self, value: &Sym, indices: &[BoundId], leaves: &mut Vec<(Vec<BoundId>, TermId)>) {
        match value {
            Sym::Scalar(term) | Sym::Slot(term, _) => leaves.push((indices.to_vec(), *term)),
            Sym::Parts(parts) => parts.iter().for_each(|part| self.disassemble(part, indices, leaves)),
            Sym::Each(bound, each) => {
                let member = self.members[indices.len()];
                let index = self.build.bound(member);
                let of_member = self.instantiate(each, *bound, index);
                self.disassemble(&of_member, &[indices, &[member]].concat(), leaves);
                for atom in self.build.bounds[bound.index()].atoms.clone() {
                    let index = self.build.atom(atom);
                    let own = self.instantiate(each, *bound, index);
                    self.disassemble(&own, indices, leaves);
                }
            }
        }
    }

    /// A free choice that is made anew for each value of the enclosing loops and quantifiers.
    pub fn input(&mut self, domain: &Domain, span: Span) -> Lowered<TermId> {
        if self.open.len() > 2 {
            return outside(span, "a free choice inside more than two loops over processes");
        }
        Ok(self.input_over(domain, &self.open.clone(), &[]))
    }

    fn input_over(&mut self, domain: &Domain, open: &[BoundId], indices: &[TermId]) -> TermId {
        let Some((&bound, rest)) = open.split_first() else {
            let mut name = vec![String::new(); indices.len() + 1];
            name[0] = format!("choice {} ", self.build.variables.len());
            let sorts = indices.iter().map(|_| SortId::PROCESS).collect();
            let variable =
                self.build.new_variable(Variable { name, indices: sorts, domain: domain.clone(), is_input: true });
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

    pub fn instantiate(&mut self, value: &Sym, bound: BoundId, with: TermId) -> Sym {
        match value {
            Sym::Scalar(term) => Sym::Scalar(self.build.substitute(*term, bound, with)),
            Sym::Slot(term, set) => Sym::Slot(self.build.substitute(*term, bound, with), set.clone()),
            Sym::Parts(parts) => {
                Sym::Parts(Rc::new(parts.iter().map(|part| self.instantiate(part, bound, with)).collect()))
            }
            Sym::Each(inner, _) if *inner == bound => value.clone(),
            Sym::Each(inner, each) => Sym::Each(*inner, Rc::new(self.instantiate(each, bound, with))),
        }
    }

    /// The element of a value over processes, written in terms of `bound`.
    pub fn each_as(&mut self, value: &Sym, bound: BoundId) -> Sym {
        match value {
            Sym::Each(own, each) if *own == bound => (**each).clone(),
            _ => {
                let index = self.build.bound(bound);
                self.select(value, &[Access::Process(index)])
            }
        }
    }

    pub fn merge(&mut self, condition: TermId, a: &Sym, b: &Sym) -> Sym {
        match (a, b) {
            _ if condition == TermId::FALSE => b.clone(),
            _ if condition == TermId::TRUE || a == b => a.clone(),
            (Sym::Scalar(a), Sym::Scalar(b)) => Sym::Scalar(self.build.ite(condition, *a, *b)),
            (Sym::Parts(a), Sym::Parts(b)) => {
                Sym::Parts(Rc::new(a.iter().zip(b.iter()).map(|(a, b)| self.merge(condition, a, b)).collect()))
            }
            (_, Sym::Each(bound, b)) => {
                let a = self.each_as(a, *bound);
                Sym::Each(*bound, Rc::new(self.merge(condition, &a, b)))
            }
            _ => unreachable!("values of one type have one shape, and a slot is never assigned"),
        }
    }

    pub fn select(&mut self, value: &Sym, path: &[Access]) -> Sym {
        let Some((access, rest)) = path.split_first() else { return value.clone() };
        match (value, access) {
            (Sym::Parts(parts), Access::Part(at)) => self.select(&parts[*at], rest),
            (Sym::Parts(parts), Access::Pick(index, atoms)) => {
                let parts = &parts[parts.len() - atoms.len()..];
                let mut picked = self.select(&parts[0], rest);
                for (part, &atom) in parts.iter().zip(atoms.iter()).skip(1) {
                    let (is_it, part) = (self.build.is(*index, atom), self.select(part, rest));
                    picked = self.merge(is_it, &part, &picked);
                }
                picked
            }
            (Sym::Each(bound, each), Access::Process(index)) => {
                let part = self.select(each, rest);
                self.instantiate(&part, *bound, *index)
            }
            (Sym::Each(..), Access::Element(element)) => match self.select(value, &[Access::Process(*element)]) {
                Sym::Scalar(held) => {
                    let held = self.build.equal(held, TermId::TRUE);
                    Sym::Scalar(self.build.ite(held, *element, TermId::UNDEFINED))
                }
                _ => unreachable!("a set holds Booleans"),
            },
            _ => unreachable!("a path follows its type"),
        }
    }

    pub fn replace(&mut self, value: &Sym, path: &[Access], new: &Sym) -> Sym {
        let Some((access, rest)) = path.split_first() else { return new.clone() };
        match (value, access) {
            (Sym::Parts(parts), Access::Part(at)) => {
                let mut parts = parts.to_vec();
                parts[*at] = self.replace(&parts[*at], rest, new);
                Sym::Parts(Rc::new(parts))
            }
            (Sym::Parts(parts), Access::Pick(index, atoms)) => {
                let mut parts = parts.to_vec();
                for (part, &atom) in parts.iter_mut().rev().zip(atoms.iter().rev()) {
                    let (is_it, changed) = (self.build.is(*index, atom), self.replace(part, rest, new));
                    *part = self.merge(is_it, &changed, part);
                }
                Sym::Parts(Rc::new(parts))
            }
            (Sym::Each(bound, each), Access::Process(index)) => {
                let (at, changed) = (self.build.bound(*bound), self.replace(each, rest, new));
                let is_it = self.build.equal(at, *index);
                Sym::Each(*bound, Rc::new(self.merge(is_it, &changed, each)))
            }
            _ => unreachable!("a path follows its type"),
        }
    }
}
