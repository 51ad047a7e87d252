//! A multiset of scalars that holds none twice becomes an array with a mark for each value.
//!
//! A value that is absent has an undefined mark, so that an undefined set is empty, as before.

use super::pass::{Node, Pass};
use super::place::{Leaf, indices, indices_mut};
use super::syntax::{and, assert, assign, cast, for_each, is_defined, is_undefined, length, literal, one_if};
use super::syntax::{quantified, removal_test, when, wipe, with};
use super::work::Work;
use super::{Capacity, Condition};
use crate::evidence::layout::Layout;
use crate::model::{Binary, Binder, Block, Expr, ExprKind, LocalId, Prefix, PropertyId, Quantifier, Rule, Stmt};
use crate::model::{Meaning, StmtKind, TypeId, TypeKind, Wording};
use rustc_hash::FxHashMap;

const BY_VALUE: &str = "test and remove its elements by value";

pub fn run(work: &mut Work, layout: &Layout, capacity: Capacity) {
    let is_multiset = |ty: TypeId| matches!(work.model[ty].kind, TypeKind::Multiset { .. });
    let listed = Leaf::all(&work.model, &is_multiset).into_iter().map(|leaf| leaf.describe(&work.model));
    let listed = listed.filter(|(name, ..)| layout.networks.iter().any(|network| network.place == *name));
    let listed: Vec<_> = listed.map(|(.., ty)| ty).collect();
    let (mut sets, mark) =
        (FxHashMap::default(), work.add_type(TypeKind::Enum(vec!["present".into()]), Default::default()));
    for ty in (0..work.model.types.len()).map(TypeId::new).filter(|ty| !listed.contains(ty)) {
        if let TypeKind::Multiset { element, .. } = work.model[ty].kind
            && (work.has_processes(element) || work.is_listable(element))
        {
            let index = if work.has_processes(element) { work.process } else { element };
            sets.insert(ty, work.add_type(TypeKind::Array { index, element: mark }, work.model[ty].span));
        }
    }
    if sets.is_empty() {
        return;
    }
    for leaf in Leaf::all(&work.model, &|ty| sets.contains_key(&ty)) {
        let name = leaf.name(&work.model);
        let (set, at) = (Wording::template(&name), leaf.describe(&work.model).1.len());
        let facts = vec![Meaning::new("present", [&format!("{{{at}}} "), &set], "is in ", "is not in ")];
        work.model.wordings.push(Wording { place: format!("{name}[]"), name: set, facts, is_auxiliary: false });
    }
    Sets { work, sets: &sets, mark, capacity, slots: Vec::new() }.run();
    work.retype(sets);
}

/// A variable over the slots of a set, and the element in that slot.
struct Slot {
    local: LocalId,
    set: Expr,
    element: Expr,
    /// A rule chose it, and may remove it.
    is_chosen: bool,
}

struct Sets<'w> {
    work: &'w mut Work,
    /// The array type for each type of set.
    sets: &'w FxHashMap<TypeId, TypeId>,
    mark: TypeId,
    capacity: Capacity,
    slots: Vec<Slot>,
}

impl Sets<'_> {
    fn is_set(&self, expr: &Expr) -> bool {
        self.sets.contains_key(&expr.ty)
    }

    fn has_set(&self, ty: TypeId) -> bool {
        self.work.has_part(ty, &|part| self.sets.contains_key(&part))
    }

    fn index_type(&self, set: &Expr) -> TypeId {
        let TypeKind::Array { index, .. } = self.work.model[self.sets[&set.ty]].kind else {
            unreachable!("marks are an array")
        };
        index
    }

    fn mark_of(&self, set: &Expr, value: Expr) -> Expr {
        self.work.element(Expr { ty: self.sets[&set.ty], ..set.clone() }, value)
    }

    /// That a value, which may be compared with the elements, is one that has a mark.
    fn can_hold(&self, set: &Expr, value: &Expr) -> Expr {
        if self.index_type(set) == self.work.process && self.work.model[value.ty].is_nullable() {
            self.work.names_process(value.clone())
        } else {
            Expr::boolean(true, value.span)
        }
    }

    /// Rewrites a set, and evaluates it once.
    fn locate(&mut self, set: &Expr, out: &mut Block) -> Expr {
        let mut set = set.clone();
        self.expr(&mut set);
        if !set.is_place() {
            return self.work.bind("set", set, out);
        }
        indices_mut(&mut set).into_iter().for_each(|index| *index = self.work.pin(index.take(), out));
        set
    }

    fn slot(&self, set: &Expr, index: &Expr) -> Option<&Slot> {
        self.slots.iter().find(|slot| Some(slot.local) == index.as_slot() && slot.set.is_same(set))
    }

    /// The one value that a test of an element asks for.
    fn sought(&self, binder: &Binder, test: &Expr) -> Option<Expr> {
        let (set, ExprKind::Binary(Binary::Equal, a, b)) = (binder.slots()?, &test.kind) else { return None };
        let is_element = |expr: &Expr| matches!(&expr.kind, ExprKind::Index(base, slot) if base.is_same(set) && slot.as_slot() == Some(binder.local));
        let is_union_of = |value: &Expr, element: &Expr| {
            value.ty == element.ty
                || self.work.model[value.ty].is_nullable()
                    && self.work.has_processes(value.ty)
                    && self.work.has_processes(element.ty)
        };
        let (element, value) = if is_element(a) { (a, b) } else { (b, a) };
        (is_element(element) && is_union_of(value, element) && !self.work.mentions(value, binder.local))
            .then(|| (**value).clone())
    }

    /// The mark of the value that a test asks for, and the condition under which there is one.
    fn lookup(&mut self, set: &Expr, mut value: Expr, out: &mut Block) -> (Expr, Expr) {
        self.expr(&mut value);
        let value = self.work.bind("value", value, out);
        (self.can_hold(set, &value), self.mark_of(set, value))
    }

    /// A variable over all values, its mark, and the condition that it is present and passes a test.
    fn each(&mut self, binder: &Binder, set: &Expr, mut test: Expr) -> (Binder, Expr, Expr) {
        let (each, element) = self.work.binder("element", self.index_type(set), test.span);
        let written = binder.slots().expect("it runs over a set").clone();
        self.slots.push(Slot { local: binder.local, set: written, element: element.clone(), is_chosen: false });
        self.expr(&mut test);
        self.slots.pop();
        let mark = self.mark_of(set, element);
        (each, mark.clone(), and(is_defined(mark), test))
    }

    fn require_pure(&mut self, test: &Expr) {
        if !self.work.is_pure(test) {
            self.work.refuse(
                test.span,
                "a test of a multiset's elements that has side effects",
                "move them out of the test",
            );
        }
    }

    fn count(&mut self, binder: &Binder, test: Expr) -> Expr {
        self.require_pure(&test);
        let mut out = Vec::new();
        let set = self.locate(binder.slots().expect("it runs over a set"), &mut out);
        let count = if let Some(value) = self.sought(binder, &test) {
            let (has_mark, mark) = self.lookup(&set, value, &mut out);
            one_if(and(has_mark, is_defined(mark)))
        } else {
            let (each, _, counted) = self.each(binder, &set, test);
            quantified(Quantifier::Count, each, counted)
        };
        self.work.after(out, count)
    }

    fn insert(&mut self, set: &Expr, mut value: Expr, out: &mut Block) {
        let place = Leaf::of(set).map(|leaf| leaf.name(&self.work.model)).unwrap_or_default();
        self.expr(&mut value);
        let (value, set) = (self.work.bind("value", value, out), self.locate(set, out));
        let mark = self.mark_of(&set, value.clone());
        let is_new = and(and(is_defined(value.clone()), self.can_hold(&set, &value)), is_undefined(mark.clone()));
        out.push(self.work.require(is_new, Condition::Distinct { place }));
        let TypeKind::Multiset { capacity, .. } = self.work.model[set.ty].kind.clone() else {
            unreachable!("it is a set")
        };
        let index = self.index_type(&set);
        let values = self
            .work
            .dependence()
            .count(index)
            .unwrap_or(crate::analysis::sizes::Line { slope: 0, offset: self.work.model[index].count.into() });
        let has_room = self.work.line(&capacity.expr).is_some_and(|room| room.covers(values));
        let is_lifted = self.capacity.lifts(self.work, set.ty);
        if !has_room && !is_lifted {
            let mut size = length(set);
            self.expr(&mut size);
            out.push(assert(Expr::binary(Binary::Less, size, capacity.expr), PropertyId::RANGE));
        }
        self.work.folded.extend(
            crate::analysis::sizes::constants_of(&self.work.model, index)
                .into_iter()
                .filter(|_| index != self.work.process),
        );
        out.push(assign(mark, literal(self.mark, 0, value.span)));
    }
}

impl Pass for Sets<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }

    fn expr(&mut self, expr: &mut Expr) {
        let span = expr.span;
        let new = match &mut expr.kind {
            ExprKind::Length(set) if self.is_set(set) => {
                let (mut binder, _) = self.work.binder("slot", TypeId::INTEGER, span);
                binder.domain = crate::model::Domain::Slots(set.clone());
                self.count(&binder, Expr::boolean(true, span))
            }
            ExprKind::Quantified(quantifier, binder, test) if binder.slots().is_some_and(|set| self.is_set(set)) => {
                match quantifier {
                    Quantifier::Count => self.count(binder, test.take()),
                    Quantifier::Exists => with(self.count(binder, test.take()), Binary::Greater, 0),
                    Quantifier::Forall => with(self.count(binder, test.take().negated()), Binary::Equal, 0),
                }
            }
            ExprKind::Index(set, index) if self.is_set(set) => match self.slot(set, index) {
                Some(Slot { element, is_chosen: false, .. }) => cast(element.clone(), expr.ty),
                Some(Slot { element, .. }) => {
                    let (element, network) =
                        (element.clone(), Leaf::of(set).map(|leaf| leaf.name(&self.work.model)).unwrap_or_default());
                    let check =
                        self.work.require(is_defined(self.mark_of(set, element.clone())), Condition::Taken { network });
                    self.work.after(vec![check], cast(element, expr.ty))
                }
                None => return self.work.refuse(span, "a position that was not chosen from this multiset", BY_VALUE),
            },
            ExprKind::Local(id) if self.slots.iter().any(|slot| slot.local == *id) => {
                return self.work.refuse(span, "a multiset's slot used as a number", BY_VALUE);
            }
            ExprKind::Convert(inner) if self.has_set(inner.ty) != self.has_set(expr.ty) => {
                return self.work.refuse(span, "a copy between a set and a network", "give each its own variables");
            }
            _ => return self.operands(expr),
        };
        *expr = Expr { span, ..new };
    }

    fn statement(&mut self, statement: Stmt, out: &mut Block) {
        let span = statement.span;
        match &statement.kind {
            StmtKind::Clear(place) if self.is_set(place) => self.statement(wipe(place.clone()), out),
            StmtKind::Clear(place) if self.has_set(place.ty) => match self.work.by_parts(&statement) {
                Some(parts) => out.extend(self.block(parts)),
                None => out.push(self.parts(statement)),
            },
            StmtKind::Insert(set, value) if self.is_set(set) => self.insert(set, value.clone(), out),
            StmtKind::Remove(set, index) if self.is_set(set) => {
                let mut element = Expr::new(
                    ExprKind::Index(Box::new(set.clone()), Box::new(index.clone())),
                    self.index_type(set),
                    span,
                );
                self.expr(&mut element);
                out.push(wipe(self.mark_of(set, element)));
            }
            StmtKind::For(binder, body) if binder.slots().is_some_and(|set| self.is_set(set)) => {
                let Some(test) = removal_test(binder, body) else {
                    return self.work.refuse(
                        span,
                        "a loop over the elements of a multiset",
                        "loop over their type, and test each value",
                    );
                };
                self.require_pure(&test);
                let set = self.locate(binder.slots().expect("it runs over a set"), out);
                if let Some(value) = self.sought(binder, &test) {
                    let (has_mark, mark) = self.lookup(&set, value, out);
                    out.push(when(has_mark, vec![wipe(mark)]));
                } else {
                    let (each, mark, is_removed) = self.each(binder, &set, test);
                    out.extend(for_each([each], vec![when(is_removed, vec![wipe(mark)])], span));
                }
                // The order of removal must not matter.
                let own = Leaf::of(&set);
                let is_whole = |part: &Expr| {
                    !self.work.model[part.ty].is_scalar() && own.as_ref().is_some_and(|own| own.overlaps(part))
                };
                let reads_whole = |node| match node {
                    Node::Expr(Expr { kind: ExprKind::Index(set, slot), .. }) if self.is_set(set) => {
                        is_whole(set) && slot.as_slot() != Some(binder.local)
                    }
                    Node::Expr(inner) => !inner.is_place() && inner.operands().into_iter().any(is_whole),
                    Node::Stmt(Stmt { kind: StmtKind::Remove(..), .. }) => false,
                    Node::Stmt(inner) => inner.parts().0.into_iter().any(is_whole),
                };
                if body.iter().any(|inner| self.work.finds(Node::Stmt(inner), reads_whole)) {
                    self.work.refuse(span, "a removal whose test reads other elements", "read them before the removal");
                }
            }
            _ => out.push(self.parts(statement)),
        }
    }

    fn rule(&mut self, rule: &mut Rule) {
        let mut present = Vec::new();
        for at in 0..rule.prefix.len() {
            let Prefix::Parameter(binder) = &rule.prefix[at] else { continue };
            let Some(set) = binder.slots().filter(|set| self.is_set(set)).cloned() else { continue };
            let bound = rule.parameters().map(|binder| binder.local).collect();
            let mut is_refilled = false;
            self.work.visit_rule(rule, &mut |node| {
                is_refilled |= matches!(node, Node::Stmt(inner) if !matches!(inner.kind, StmtKind::Remove(..))
                    && inner.target().is_some_and(|place| Leaf::of(&set).is_some_and(|leaf| leaf.overlaps(place))));
            });
            if is_refilled
                || !set.is_place()
                || indices(&set).iter().any(|index| {
                    self.work.known(index, &bound).is_none_or(|known| known == super::fold::Known::Undefined)
                })
            {
                self.work.refuse(
                    set.span,
                    "a choice from a set that the rule refills, or finds through the state",
                    "make the element a parameter of the rule",
                );
            }
            let name = self.work.model[binder.local].name.clone();
            let (own, element) = self.work.binder(&name, self.index_type(&set), set.span);
            present.push(is_defined(self.mark_of(&set, element.clone())));
            self.slots.push(Slot { local: binder.local, set, element, is_chosen: true });
            rule.prefix[at] = Prefix::Parameter(own);
        }
        self.rule_parts(rule);
        self.slots.clear();
        rule.guard = present.into_iter().chain(rule.guard.take()).reduce(and);
    }
}
