//! Reading, writing and merging the parts of symbolic values.

use super::value::{Access, Sym};
use crate::lower::builder::Builder;
use crate::system::{BoundId, TermId};
use std::rc::Rc;

impl Builder {
    /// The scalars of a value in the order of `assemble`, each with its indices.
    pub(super) fn disassemble(&mut self, value: &Sym, indices: &[BoundId], leaves: &mut Vec<(Vec<BoundId>, TermId)>) {
        match value {
            Sym::Scalar(term) | Sym::Slot(term, _) => leaves.push((indices.to_vec(), *term)),
            Sym::Opaque => {}
            Sym::Parts(parts) => parts.iter().for_each(|part| self.disassemble(part, indices, leaves)),
            Sym::Each(bound, each) => {
                let member = self.members[indices.len()];
                let index = self.bound(member);
                let of_member = self.instantiate(each, *bound, index);
                self.disassemble(&of_member, &[indices, &[member]].concat(), leaves);
                for atom in self.bounds[bound.index()].atoms.clone() {
                    let index = self.atom(atom);
                    let own = self.instantiate(each, *bound, index);
                    self.disassemble(&own, indices, leaves);
                }
            }
        }
    }

    pub(super) fn instantiate(&mut self, value: &Sym, bound: BoundId, with: TermId) -> Sym {
        match value {
            Sym::Scalar(term) => Sym::Scalar(self.substitute(*term, bound, with)),
            Sym::Slot(term, set) => Sym::Slot(self.substitute(*term, bound, with), set.clone()),
            Sym::Parts(parts) => {
                Sym::Parts(Rc::new(parts.iter().map(|part| self.instantiate(part, bound, with)).collect()))
            }
            Sym::Opaque => Sym::Opaque,
            Sym::Each(inner, _) if *inner == bound => value.clone(),
            Sym::Each(inner, each) => Sym::Each(*inner, Rc::new(self.instantiate(each, bound, with))),
        }
    }

    /// The element of a value over processes, written in terms of `bound`.
    pub(super) fn each_as(&mut self, value: &Sym, bound: BoundId) -> Sym {
        match value {
            Sym::Each(own, each) if *own == bound => (**each).clone(),
            _ => {
                let index = self.bound(bound);
                self.select(value, &[Access::Process(index)])
            }
        }
    }

    pub(super) fn merge(&mut self, condition: TermId, a: &Sym, b: &Sym) -> Sym {
        match (a, b) {
            _ if condition == TermId::FALSE => b.clone(),
            _ if condition == TermId::TRUE || a == b => a.clone(),
            (Sym::Opaque, _) | (_, Sym::Opaque) => Sym::Opaque,
            (Sym::Scalar(a), Sym::Scalar(b)) => Sym::Scalar(self.ite(condition, *a, *b)),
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

    pub(super) fn select(&mut self, value: &Sym, path: &[Access]) -> Sym {
        let Some((access, rest)) = path.split_first() else { return value.clone() };
        match (value, access) {
            (Sym::Opaque, _) => Sym::Opaque,
            (Sym::Parts(parts), Access::Part(at)) => self.select(&parts[*at], rest),
            (Sym::Parts(parts), Access::Pick(index, atoms)) => {
                let parts = &parts[parts.len() - atoms.len()..];
                let mut picked = self.select(&parts[0], rest);
                for (part, &atom) in parts.iter().zip(atoms.iter()).skip(1) {
                    let (is_it, part) = (self.is(*index, atom), self.select(part, rest));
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
                    let held = self.equal(held, TermId::TRUE);
                    Sym::Scalar(self.ite(held, *element, TermId::UNDEFINED))
                }
                _ => unreachable!("a set holds Booleans"),
            },
            _ => unreachable!("a path follows its type"),
        }
    }

    pub(super) fn replace(&mut self, value: &Sym, path: &[Access], new: &Sym) -> Sym {
        let Some((access, rest)) = path.split_first() else { return new.clone() };
        match (value, access) {
            (Sym::Opaque, _) => Sym::Opaque,
            (Sym::Parts(parts), Access::Part(at)) => {
                let mut parts = parts.to_vec();
                parts[*at] = self.replace(&parts[*at], rest, new);
                Sym::Parts(Rc::new(parts))
            }
            (Sym::Parts(parts), Access::Pick(index, atoms)) => {
                let mut parts = parts.to_vec();
                for (part, &atom) in parts.iter_mut().rev().zip(atoms.iter().rev()) {
                    let (is_it, changed) = (self.is(*index, atom), self.replace(part, rest, new));
                    *part = self.merge(is_it, &changed, part);
                }
                Sym::Parts(Rc::new(parts))
            }
            (Sym::Each(bound, each), Access::Process(index)) => {
                let (at, changed) = (self.bound(*bound), self.replace(each, rest, new));
                let is_it = self.equal(at, *index);
                Sym::Each(*bound, Rc::new(self.merge(is_it, &changed, each)))
            }
            _ => unreachable!("a path follows its type"),
        }
    }
}
