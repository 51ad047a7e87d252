//! Exact symmetry reduction: one state for each orbit under the permutations of the scalarsets.
//!
//! Each value of a scalarset gets a signature that no permutation changes, and the values are
//! sorted by it. Among the orders that ties leave open, the one with the least state wins. Values
//! that can be swapped without changing the state are never tried both ways.

use super::layout::{Bits, Layout, Multiset};
use super::store::mix;
use crate::budget::Budget;
use crate::model::{Model, TypeId, TypeKind};
use smallvec::SmallVec;
use std::ops::Range;

/// A value of some symmetric type; those of all the types are numbered together.
type Member = u32;
const NO_MEMBER: Member = Member::MAX;

/// A cell that a permutation may move or change.
struct Mobile {
    bits: Bits,
    cell: u32,
    /// The same for all the cells that this one can move to.
    role: u64,
    /// The members that index it, each with the stride of its array.
    indices: SmallVec<[(Member, u32); 2]>,
    /// The member that each code stands for, as a range of [`Symmetry::codes`].
    codes: Range<u32>,
}

/// A mobile cell that is defined in the state at hand.
#[derive(Clone, Copy)]
struct Active<'a> {
    mobile: &'a Mobile,
    code: u64,
    held: Member,
}

pub struct Symmetry {
    pub types: Vec<TypeId>,
    /// The members of each type.
    members: Vec<Range<usize>>,
    /// A signature for each member that tells only its type.
    blank: Vec<u64>,
    mobile: Vec<Mobile>,
    codes: Vec<Member>,
    /// For each word, the bits that no permutation changes.
    fixed: Vec<u64>,
    /// For each other bit of the state, the mobile cell that it is part of.
    owners: Vec<u32>,
    multisets: Vec<Multiset>,
}

impl Symmetry {
    /// The largest scalarset that is permuted.
    pub const MOST_VALUES: u64 = 1 << 10;

    /// `None` when no permutation changes any state.
    pub fn new(model: &Model, layout: &Layout, types: &[TypeId]) -> Option<Self> {
        if types.is_empty() {
            return None;
        }
        let (mut members, mut blank) = (Vec::new(), Vec::new());
        for &ty in types {
            members.push(blank.len()..blank.len() + model[ty].count as usize);
            blank.resize(blank.len() + model[ty].count as usize, mix(members.len() as u64, 1));
        }
        let (types, fixed) = (types.to_vec(), vec![u64::MAX; layout.state_words]);
        let mut symmetry = Symmetry {
            types,
            members,
            blank,
            mobile: Vec::new(),
            codes: Vec::new(),
            fixed,
            owners: vec![0; layout.state_words * 64],
            multisets: Vec::new(),
        };
        let codes: Vec<_> = (0..model.types.len()).map(|ty| symmetry.add_codes(model, TypeId::new(ty))).collect();
        let mut survey = Survey { model, layout, codes, symmetry, indices: SmallVec::new() };
        for global in &model.globals {
            survey.value(global.ty, global.offset, global.offset);
        }
        let mut symmetry = survey.symmetry;
        let mut changes = vec![false; layout.state_cells];
        for (mobile, at) in symmetry.mobile.iter().zip(0..) {
            let first = (mobile.bits.word * 64 + mobile.bits.shift) as usize;
            symmetry.owners[first..][..mobile.bits.mask.count_ones() as usize].fill(at);
            symmetry.fixed[mobile.bits.word as usize] &= !(mobile.bits.mask << mobile.bits.shift);
            changes[mobile.cell as usize] = true;
        }
        // A multiset that only moves as a whole stays sorted.
        let depth = |cell: u32| {
            let at = symmetry.mobile.binary_search_by_key(&cell, |mobile| mobile.cell).ok()?;
            Some((symmetry.mobile[at].indices.len(), symmetry.mobile[at].codes.is_empty()))
        };
        let reorders = |multiset: &Multiset| {
            multiset.cells().any(|cell| changes[cell as usize] && depth(cell) != depth(multiset.start))
        };
        symmetry.multisets = layout.multisets.iter().copied().filter(reorders).collect();
        (!symmetry.mobile.is_empty()).then_some(symmetry)
    }

    fn add_codes(&mut self, model: &Model, ty: TypeId) -> Range<u32> {
        let start = self.codes.len();
        for (member, first) in model.members(ty) {
            if let Some(at) = self.types.iter().position(|&symmetric| symmetric == member) {
                self.codes.resize(start + 1 + first as usize, NO_MEMBER);
                self.codes.extend(self.members[at].clone().map(|member| member as Member));
            }
        }
        start as u32..self.codes.len() as u32
    }

    #[inline]
    fn member(&self, codes: &Range<u32>, code: u64) -> Member {
        if code < u64::from(codes.end - codes.start) {
            self.codes[codes.start as usize + code as usize]
        } else {
            NO_MEMBER
        }
    }

    /// Lists the defined mobile cells. In a network that is mostly empty they are few.
    fn gather<'a>(&'a self, state: &[u64], active: &mut Vec<Active<'a>>) {
        active.clear();
        for ((&word, fixed), owners) in state.iter().zip(&self.fixed).zip(self.owners.chunks_exact(64)) {
            let mut rest = word & !fixed;
            while rest != 0 {
                let mobile = &self.mobile[owners[rest.trailing_zeros() as usize] as usize];
                let code = word >> mobile.bits.shift & mobile.bits.mask;
                rest ^= code << mobile.bits.shift;
                active.push(Active { mobile, code, held: self.member(&mobile.codes, code) });
            }
        }
    }

    /// Every other state that the permutations of some of the types give.
    pub fn images(&self, layout: &Layout, types: &[TypeId], state: &[u64]) -> Vec<Vec<u64>> {
        let identity: Vec<_> = (0..self.blank.len() as Member).collect();
        let runs = self.members.iter().zip(&self.types).filter(|(_, ty)| types.contains(ty));
        let (mut names, mut images, mut active) = (identity.clone(), Vec::new(), Vec::new());
        self.gather(state, &mut active);
        while runs.clone().any(|(run, _)| next_arrangement(&mut names[run.clone()], &identity)) {
            let mut image = state.to_vec();
            self.permute(layout, &names, state, &active, &mut image);
            images.extend((image != state).then_some(image));
        }
        images.sort_unstable();
        images.dedup();
        images
    }

    /// Writes the state in which each member is renamed as `names` says.
    fn permute(&self, layout: &Layout, names: &[Member], state: &[u64], active: &[Active], image: &mut [u64]) {
        image.iter_mut().zip(state).zip(&self.fixed).for_each(|((image, word), fixed)| *image = word & fixed);
        for &Active { mobile, mut code, held: member } in active {
            if member != NO_MEMBER {
                code = code + u64::from(names[member as usize]) - u64::from(member);
            }
            let moved = |cell, &(index, stride): &(Member, u32)| {
                u32::wrapping_add(cell, names[index as usize].wrapping_sub(index).wrapping_mul(stride))
            };
            let to = layout.bits[mobile.indices.iter().fold(mobile.cell, moved) as usize];
            image[to.word as usize] |= code << to.shift;
        }
        self.multisets.iter().for_each(|&multiset| layout.sort(multiset, image));
    }

    /// Gives each member a signature from the cells that it indexes or is held in, and from the
    /// `known` signatures of the members that it meets there.
    fn sign(active: &[Active], known: &[u64], signatures: &mut [u64]) {
        signatures.copy_from_slice(known);
        for &Active { mobile, code, held } in active {
            let mut mark = mix(mobile.role, if held == NO_MEMBER { code } else { known[held as usize] });
            if held != NO_MEMBER || mobile.indices.len() > 1 {
                for &(index, _) in &mobile.indices {
                    let repeats = u64::from(index == held) + 2 * u64::from(index == mobile.indices[0].0);
                    mark = mix(mark, known[index as usize].wrapping_add(repeats));
                }
            }
            for &(index, _) in &mobile.indices {
                signatures[index as usize] = signatures[index as usize].wrapping_add(mark);
                mark = mark.rotate_left(17);
            }
            if held != NO_MEMBER {
                signatures[held as usize] = signatures[held as usize].wrapping_add(mark);
            }
        }
    }
}

/// Finds the mobile cells, in order.
struct Survey<'a> {
    model: &'a Model,
    layout: &'a Layout,
    codes: Vec<Range<u32>>,
    symmetry: Symmetry,
    indices: SmallVec<[(Member, u32); 2]>,
}

impl Survey<'_> {
    /// `role` is where the value would be with first members as indices, and in first slots.
    fn value(&mut self, ty: TypeId, cell: usize, role: usize) {
        let model = self.model;
        match &model[ty].kind {
            TypeKind::Record(fields) => {
                let mut offset = 0;
                for field in fields {
                    self.value(field.ty, cell + offset, role + offset);
                    offset += model[field.ty].cells;
                }
            }
            TypeKind::Array { index, element } => {
                let stride = model[*element].cells;
                for at in 0..model[*index].count as usize {
                    let member = self.symmetry.member(&self.codes[index.index()], at as u64 + 1);
                    if member == NO_MEMBER {
                        self.value(*element, cell + at * stride, role + at * stride);
                    } else {
                        let first = at - model.member_of(*index, at as i128).1 as usize;
                        self.indices.push((member, stride as u32));
                        self.value(*element, cell + at * stride, role + first * stride);
                        self.indices.pop();
                    }
                }
            }
            TypeKind::Multiset { capacity, element } => {
                for slot in (0..capacity.value as usize).map(|at| cell + at * (model[*element].cells + 1)) {
                    self.value(TypeId::BOOL, slot, role);
                    self.value(*element, slot + 1, role + 1);
                }
            }
            TypeKind::Queue { capacity, element } => {
                self.value(TypeId::BOOL, cell, role);
                for offset in (0..capacity.value as usize).map(|at| 1 + at * model[*element].cells) {
                    self.value(*element, cell + offset, role + offset);
                }
            }
            _ if self.indices.is_empty() && self.codes[ty.index()].is_empty() => {}
            _ => self.symmetry.mobile.push(Mobile {
                bits: self.layout.bits[cell],
                cell: cell as u32,
                role: mix(role as u64, 2),
                indices: self.indices.clone(),
                codes: self.codes[ty.index()].clone(),
            }),
        }
    }
}

/// One thread's working space.
pub struct Canonicaliser<'a> {
    symmetry: &'a Symmetry,
    layout: &'a Layout,
    budget: &'a Budget,
    active: Vec<Active<'a>>,
    signatures: Vec<u64>,
    known: Vec<u64>,
    /// The members, in the order of their new names.
    order: Vec<Member>,
    /// For each member, the first one that it can be swapped with.
    twins: Vec<Member>,
    /// The runs of `order` that are tied, and not all twins.
    ties: Vec<Range<usize>>,
    names: Vec<Member>,
    image: Vec<u64>,
    least: Vec<u64>,
}

impl<'a> Canonicaliser<'a> {
    pub fn new(symmetry: &'a Symmetry, layout: &'a Layout, budget: &'a Budget) -> Self {
        let (members, state) = (vec![0; symmetry.blank.len()], vec![0; layout.state_words]);
        Canonicaliser {
            symmetry,
            layout,
            budget,
            active: Vec::new(),
            signatures: symmetry.blank.clone(),
            known: symmetry.blank.clone(),
            order: members.clone(),
            twins: members.clone(),
            ties: Vec::new(),
            names: members,
            image: state.clone(),
            least: state,
        }
    }

    pub fn canonicalise(&mut self, state: &mut [u64]) {
        self.symmetry.gather(state, &mut self.active);
        Symmetry::sign(&self.active, &self.symmetry.blank, &mut self.signatures);
        let mut classes = self.rank(state);
        while !self.ties.is_empty() {
            std::mem::swap(&mut self.known, &mut self.signatures);
            Symmetry::sign(&self.active, &self.known, &mut self.signatures);
            if std::mem::replace(&mut classes, self.rank(state)) >= classes {
                break;
            }
        }
        if self.ties.is_empty() && self.order.is_sorted() {
            return;
        }
        self.least.fill(u64::MAX);
        loop {
            self.order.iter().zip(0..).for_each(|(&member, name)| self.names[member as usize] = name);
            self.symmetry.permute(self.layout, &self.names, state, &self.active, &mut self.image);
            if self.image < self.least {
                std::mem::swap(&mut self.image, &mut self.least);
            }
            let advanced = self.ties.iter().any(|tie| next_arrangement(&mut self.order[tie.clone()], &self.twins));
            if !advanced || self.budget.check().is_err() {
                return state.copy_from_slice(&self.least);
            }
        }
    }

    /// Sorts the members by signature, finds the ties, and returns the number of signatures.
    fn rank(&mut self, state: &[u64]) -> usize {
        let Canonicaliser { symmetry, layout, active, signatures, order, twins, ties, names, image, .. } = self;
        order.iter_mut().zip(0..).for_each(|(member, own)| *member = own);
        names.copy_from_slice(order);
        twins.copy_from_slice(order);
        ties.clear();
        let mut classes = 0;
        for members in &symmetry.members {
            let mut start = members.start;
            let order = &mut order[members.clone()];
            order.sort_by_key(|&member| signatures[member as usize]);
            for tie in order.chunk_by_mut(|&a, &b| signatures[a as usize] == signatures[b as usize]) {
                for at in 1..tie.len() {
                    let member = tie[at] as usize;
                    let twin = tie[..at].iter().find(|&&other| {
                        twins[other as usize] == other && {
                            names.swap(member, other as usize);
                            symmetry.permute(layout, names, state, active, image);
                            names.swap(member, other as usize);
                            image == state
                        }
                    });
                    twins[member] = *twin.unwrap_or(&tie[at]);
                }
                if tie.iter().any(|&member| twins[member as usize] != tie[0]) {
                    tie.sort_by_key(|&member| twins[member as usize]);
                    ties.push(start..start + tie.len());
                }
                start += tie.len();
                classes += 1;
            }
        }
        classes
    }
}

/// Steps to the next order that differs by more than twins; after the last, back to the first.
fn next_arrangement(members: &mut [Member], twins: &[Member]) -> bool {
    let key = |member: Member| twins[member as usize];
    let pivot = members.windows(2).rposition(|pair| key(pair[0]) < key(pair[1]));
    if let Some(pivot) = pivot
        && let Some(greater) = members.iter().rposition(|&member| key(member) > key(members[pivot]))
    {
        members.swap(pivot, greater);
    }
    members[pivot.map_or(0, |pivot| pivot + 1)..].reverse();
    pivot.is_some()
}

#[cfg(test)]
mod tests {
    use crate::budget::Budget;
    use crate::engine::explicit::machine::{Machine, Settings};
    use crate::fixture;
    use crate::model::Cell;
    use std::collections::BTreeSet;

    /// How many canonical forms there are, among the states whose `cells` each hold one of `values`.
    fn orbits(element: &str, cells: u32, values: Cell) -> usize {
        let model = fixture::murphi(&format!(
            "type P: scalarset(4); var x: array [P] of {element}; startstate undefine x; end;"
        ));
        let (machine, budget) = (Machine::new(&model, Settings { symmetry: true, lazy: false }), Budget::unlimited());
        let mut runner = machine.runner(&budget);
        let canonical = |number: Cell| {
            let digits: Vec<_> = (0..cells).map(|at| number / values.pow(at) % values + 1).collect();
            let mut state = machine.pack(&digits);
            runner.canonicalise(&mut state);
            state
        };
        (0..values.pow(cells)).map(canonical).collect::<BTreeSet<_>>().len()
    }

    /// Four unlabelled points have 19 mappings to themselves, and 3,044 binary relations.
    #[test]
    fn there_is_one_form_for_each_orbit() {
        assert_eq!(orbits("boolean", 4, 2), 5);
        assert_eq!(orbits("P", 4, 4), 19);
        assert_eq!(orbits("array [P] of boolean", 16, 2), 3044);
    }
}
