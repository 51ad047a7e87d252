//! Queues and multisets, on all states at once.

use super::machine::{Cases, Machine, Slot};
use crate::budget::Stop;
use crate::engine::bdd::{Bdd, BooleanFunction, Gather};
use crate::model::{Expr, Fault, PropertyId, TypeId, TypeKind, Value};
use crate::source::Span;

pub fn out_of_range(span: Span) -> Fault {
    Fault::broken(PropertyId::RANGE, span, "")
}

impl Machine<'_> {
    fn open_at(&mut self, at: usize) -> Result<Cases<u64>, Stop> {
        self.open(&self.memory[at].clone())
    }

    /// Where the cell at an address holds more than `least`.
    fn exceeds(&mut self, at: usize, least: u64) -> Result<Bdd, Stop> {
        let cases = self.open_at(at)?;
        self.cells.diagrams.any(cases.iter().filter(|case| case.0 > least).map(|case| &case.1))
    }

    /// Each position of a multiset or queue, with the condition under which it is occupied.
    pub fn occupied(&mut self, collection: &Expr) -> Result<Cases<Value>, Stop> {
        let mut positions = Gather::new();
        for (at, condition) in self.locate(collection)? {
            if let TypeKind::Multiset { capacity, element } = &self.model[collection.ty].kind {
                for slot in 0..capacity.value {
                    let presence = at + slot as usize * (self.model[*element].cells + 1);
                    positions.add(slot, self.exceeds(presence, 0)?.and(&condition)?)?;
                }
            } else {
                for position in 0..self.open_at(at)?.last().map_or(0, |longest| longest.0) {
                    positions.add(position.into(), self.exceeds(at, position)?.and(&condition)?)?;
                }
            }
        }
        Ok(positions.finish())
    }

    pub fn length(&mut self, collection: &Expr) -> Result<Cases<Value>, Stop> {
        if let TypeKind::Queue { .. } = self.model[collection.ty].kind {
            let address = self.locate(collection)?;
            let length = self.load(&address, 1)?;
            return Ok(self.open(&length[0])?.into_iter().map(|(length, case)| (length.into(), case)).collect());
        }
        let slots = self.occupied(collection)?;
        slots.iter().try_fold(self.only(0), |count, (_, occupied)| Self::counting(&count, occupied))
    }

    /// A count, plus one where the condition holds.
    pub fn counting(count: &[(Value, Bdd)], condition: &Bdd) -> Result<Cases<Value>, Stop> {
        let mut more = Gather::new();
        for (count, case) in count {
            more.add(count + 1, case.and(condition)?)?;
            more.add(*count, condition.imp_strict(case)?)?;
        }
        Ok(more.finish())
    }

    /// The address of one element of the array, multiset or queue at `address`.
    pub fn element(
        &mut self,
        address: &[(usize, Bdd)],
        container: TypeId,
        position: &[(Value, Bdd)],
        index: &Expr,
    ) -> Result<Cases<usize>, Stop> {
        let (model, mut elements) = (self.model, Gather::new());
        for ((start, is_start), (position, is_position)) in
            address.iter().flat_map(|a| position.iter().map(move |p| (a, p)))
        {
            let here = is_start.and(is_position)?;
            let offset = match &model[container].kind {
                TypeKind::Array { index: ty, element } => model
                    .convert(*position, index.ty, *ty)
                    .map(|position| (position - model[*ty].first) as usize * model[*element].cells),
                TypeKind::Multiset { capacity, element } if (0..capacity.value).contains(position) => {
                    Some(*position as usize * (model[*element].cells + 1) + 1)
                }
                TypeKind::Queue { capacity, element } if (0..capacity.value).contains(position) => {
                    let past_end = self.exceeds(*start, *position as u64)?.imp_strict(&here)?;
                    self.fail(&past_end, out_of_range(index.span))?;
                    Some(1 + *position as usize * model[*element].cells)
                }
                _ => None,
            };
            match offset {
                Some(offset) => elements.add(start + offset, here)?,
                None => self.fail(&here, out_of_range(index.span))?,
            }
        }
        Ok(elements.finish())
    }

    pub fn insert(&mut self, at: usize, ty: TypeId, value: &[Slot], span: Span) -> Result<(), Stop> {
        match &self.model[ty].kind {
            TypeKind::Queue { capacity, .. } => {
                let (mut ends, mut lengths) = (Vec::new(), Vec::new());
                for (length, case) in self.open_at(at)? {
                    if Value::from(length) < capacity.value {
                        ends.push((at + 1 + length as usize * value.len(), case.clone()));
                        lengths.push((length + 1, case));
                    } else {
                        self.fail(&case, out_of_range(span))?;
                    }
                }
                self.store(&ends, value)?;
                self.store(&self.only(at), &[Self::close(lengths)])
            }
            _ => {
                let (mut free, mut full) = (Vec::new(), self.cells.diagrams.constant(true));
                for slot in (at..at + self.model[ty].cells).step_by(value.len() + 1) {
                    let occupied = self.exceeds(slot, 0)?;
                    free.push((slot, occupied.imp_strict(&full)?));
                    full = full.and(&occupied)?;
                }
                self.fail(&full, out_of_range(span))?;
                self.store(&free, &[&[Slot::Fixed(1)], value].concat())
            }
        }
    }

    pub fn remove(&mut self, at: usize, ty: TypeId, position: &[(Value, Bdd)], index: &Expr) -> Result<(), Stop> {
        let (model, elements) = (self.model, self.element(&self.only(at), ty, position, index)?);
        match &model[ty].kind {
            TypeKind::Multiset { element, .. } => {
                let slots: Vec<_> = elements.into_iter().map(|(element, case)| (element - 1, case)).collect();
                self.store(&slots, &vec![Slot::Fixed(0); model[*element].cells + 1])
            }
            TypeKind::Queue { element, .. } => {
                let size = model[*element].cells;
                for (element, case) in elements {
                    let mut rest = self.memory[element + size..at + model[ty].cells].to_vec();
                    rest.resize(rest.len() + size, Slot::Fixed(0));
                    self.store(&[(element, case)], &rest)?;
                }
                let lengths = self.open_at(at)?.into_iter().filter(|case| case.0 > 0);
                self.store(&self.only(at), &[Self::close(lengths.map(|(length, case)| (length - 1, case)).collect())])
            }
            _ => unreachable!("only multisets and queues take removals"),
        }
    }

    /// Where the first slot is less than the second, and where they are equal.
    pub fn compare(&mut self, a: &Slot, b: &Slot) -> Result<(Bdd, Bdd), Stop> {
        let diagrams = &self.cells.diagrams;
        let (mut less, mut equal) = (diagrams.constant(false), diagrams.constant(a == b));
        if a != b {
            let (a, b) = (self.open(a)?, self.open(b)?);
            let (mut smaller, mut rest) = (diagrams.constant(false), a.iter().peekable());
            for (value, in_b) in &b {
                while let Some((_, in_a)) = rest.next_if(|case| case.0 < *value) {
                    smaller = smaller.or(in_a)?;
                }
                less = less.or(&smaller.and(in_b)?)?;
                if let Some((_, in_a)) = rest.peek().filter(|case| case.0 == *value) {
                    equal = equal.or(&in_a.and(in_b)?)?;
                }
            }
        }
        Ok((less, equal))
    }

    /// Puts the slots of every multiset within a value in order, as [`Model::sort_multisets`] does.
    ///
    /// [`Model::sort_multisets`]: crate::model::Model::sort_multisets
    pub fn sort_multisets(&mut self, ty: TypeId, slots: &mut [Slot]) -> Result<(), Stop> {
        let model = self.model;
        match &model[ty].kind {
            TypeKind::Record(fields) => fields
                .iter()
                .try_fold(0, |offset, field| {
                    let end = offset + model[field.ty].cells;
                    self.sort_multisets(field.ty, &mut slots[offset..end]).map(|()| end)
                })
                .map(drop),
            TypeKind::Array { element, .. } | TypeKind::Queue { element, .. } if !model[*element].is_scalar() => {
                let start = usize::from(matches!(model[ty].kind, TypeKind::Queue { .. }));
                slots[start..]
                    .chunks_mut(model[*element].cells.max(1))
                    .try_for_each(|slots| self.sort_multisets(*element, slots))
            }
            TypeKind::Multiset { element, .. } if !is_copied_whole(slots) => {
                let stride = model[*element].cells + 1;
                for entry in slots.chunks_mut(stride) {
                    self.sort_multisets(*element, &mut entry[1..])?;
                    let (present, absent) = self.compare(&Slot::Fixed(0), &entry[0])?;
                    for slot in &mut entry[1..] {
                        *slot = self.select(&[(slot.clone(), &present), (Slot::Fixed(0), &absent)])?;
                    }
                }
                let entries = slots.len() / stride;
                for first in (1..entries).flat_map(|sorted| (0..sorted).rev()) {
                    let (upper, lower) = slots[first * stride..][..2 * stride].split_at_mut(stride);
                    self.put_greater_first(upper, lower)?;
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn put_greater_first(&mut self, upper: &mut [Slot], lower: &mut [Slot]) -> Result<(), Stop> {
        self.cells.diagrams.checkpoint()?;
        let mut swap = self.cells.diagrams.constant(false);
        for (a, b) in upper.iter().zip(&*lower).rev() {
            let (less, equal) = self.compare(a, b)?;
            swap = less.or(&equal.and(&swap)?)?;
        }
        let (stay, swap) = (swap.imp_strict(&self.live)?, swap.and(&self.live)?);
        for (a, b) in upper.iter_mut().zip(lower).filter(|_| swap.satisfiable()) {
            let greater = self.select(&[(a.clone(), &stay), (b.clone(), &swap)])?;
            *b = self.select(&[(b.clone(), &stay), (a.clone(), &swap)])?;
            *a = greater;
        }
        Ok(())
    }
}

/// Whether these are adjacent cells of the present state, in which every multiset is sorted.
fn is_copied_whole(slots: &[Slot]) -> bool {
    let Some(&Slot::Present(first)) = slots.first() else { return slots.is_empty() };
    (first..).zip(slots).all(|(cell, slot)| *slot == Slot::Present(cell))
}
