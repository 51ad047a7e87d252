//! CTL, by labelling each state with the subformulas that hold in it (Clarke, Emerson and Sistla, 1986).
//!
//! A fair run starts from every state, so fairness matters only to `EG`.

use super::Path;
use super::bits::BitSet;
use super::cycles::CycleFinder;
use crate::budget::Stop;
use crate::model::Ltl;
use rustc_hash::FxHashSet;

/// A formula, with its truth in each state.
struct Labelled<'m> {
    formula: &'m Ltl,
    truths: Vec<bool>,
    /// For an `Exists`, those of the operator under it.
    operands: Vec<Labelled<'m>>,
    /// For `EG`, the sets of states where a fair run can stay.
    components: Vec<Vec<u32>>,
}

struct Graph<'f, 'a> {
    finder: &'f mut CycleFinder<'a>,
    /// For each state, the atoms that hold in it.
    atoms: Vec<BitSet>,
    /// The target and then the source of each step, sorted.
    steps: Vec<(u32, u32)>,
    /// How many atoms have been labelled.
    labelled: usize,
}

/// Whether the formula holds in every root, and a path that shows it. `None` when it holds but no
/// path shows that, or when the product has met a fault.
pub fn decide(finder: &mut CycleFinder, formula: &Ltl, roots: &[u32]) -> Result<Option<(bool, Path)>, Stop> {
    let (mut atoms, mut steps) = (Vec::new(), Vec::new());
    while atoms.len() < finder.product.len() {
        let (product, source) = (&mut finder.product, atoms.len() as u32);
        steps.extend(product.edges(source, false)?.iter().map(|edge| (edge.target, source)));
        let Some(truths) = product.truths(&product.cells(source)).filter(|_| product.fault.is_none()) else {
            return Ok(None);
        };
        atoms.push(truths);
    }
    steps.sort_unstable();
    let mut graph = Graph { finder, atoms, steps, labelled: 0 };
    let whole = graph.label(formula)?;
    let failing = roots.iter().find(|&&root| !whole.holds(root));
    let mut path = Path { root: *failing.unwrap_or(&roots[0]), stem: Vec::new(), cycle: None };
    let is_shown = graph.show(&whole, &mut path)?;
    Ok((is_shown || failing.is_some()).then_some((failing.is_none(), path)))
}

impl Labelled<'_> {
    fn holds(&self, state: u32) -> bool {
        self.truths[state as usize]
    }

    fn states(&self) -> Vec<u32> {
        (0..self.truths.len() as u32).filter(|&state| self.holds(state)).collect()
    }
}

impl Graph<'_, '_> {
    fn label<'m>(&mut self, formula: &'m Ltl) -> Result<Labelled<'m>, Stop> {
        let operator = if let Ltl::Exists(path) = formula { &**path } else { formula };
        let operands = operator.operands().into_iter().map(|it| self.label(it)).collect::<Result<Vec<_>, _>>()?;
        let (states, mut components) = (0..self.atoms.len() as u32, Vec::new());
        let truths = match (operator, &operands[..]) {
            (Ltl::Atom(_), _) => {
                self.labelled += 1;
                self.atoms.iter().map(|atoms| atoms.contains(self.labelled - 1)).collect()
            }
            (Ltl::Not(_), [a]) => states.map(|state| !a.holds(state)).collect(),
            (Ltl::And(..), [a, b]) => states.map(|state| a.holds(state) && b.holds(state)).collect(),
            (Ltl::Or(..), [a, b]) => states.map(|state| a.holds(state) || b.holds(state)).collect(),
            (Ltl::Next(_), [a]) => {
                let mut truths = vec![false; states.len()];
                self.steps.iter().for_each(|&(target, source)| truths[source as usize] |= a.holds(target));
                truths
            }
            (Ltl::Until(..), [a, b]) => self.reaching(a, b.states()),
            (Ltl::Always(_), [a]) => {
                components = self.finder.fair_components(&a.states())?;
                self.reaching(a, components.concat())
            }
            _ => unreachable!("the reader writes CTL with EX, EU and EG"),
        };
        self.finder.budget.check().map(|()| Labelled { formula, truths, operands, components })
    }

    /// The states from which a goal can be reached while a formula holds.
    fn reaching(&self, meanwhile: &Labelled, mut goals: Vec<u32>) -> Vec<bool> {
        let mut reaches = vec![false; self.atoms.len()];
        goals.iter().for_each(|&goal| reaches[goal as usize] = true);
        while let Some(target) = goals.pop() {
            let steps = &self.steps[self.steps.partition_point(|step| step.0 < target)..];
            for &(_, source) in steps.iter().take_while(|step| step.0 == target) {
                if meanwhile.holds(source) && !std::mem::replace(&mut reaches[source as usize], true) {
                    goals.push(source);
                }
            }
        }
        reaches
    }

    /// Extends a path to show why a formula has its value at the path's end. False if no path can.
    fn show(&mut self, labelled: &Labelled, path: &mut Path) -> Result<bool, Stop> {
        let (at, operands) = (path.end(), &labelled.operands[..]);
        let Ltl::Exists(operator) = labelled.formula else {
            let is_negation = matches!(labelled.formula, Ltl::Not(_));
            for reason in operands.iter().filter(|it| is_negation || it.holds(at) == labelled.holds(at)) {
                if self.show(reason, path)? {
                    return Ok(true);
                }
            }
            return Ok(false);
        };
        if !labelled.holds(at) {
            return Ok(false);
        }
        let (last, is_allowed) = (&operands[operands.len() - 1], |state| labelled.holds(state));
        match **operator {
            Ltl::Next(_) => path.stem.extend(self.finder.path(&[at], &|state| last.holds(state), &|_| true)?.1),
            Ltl::Until(..) => path.stem.extend(self.finder.path_into(&[at], &is_allowed, &|it| last.holds(it))?.stem),
            _ => {
                let lasting = FxHashSet::from_iter(labelled.components.concat());
                path.stem.extend(self.finder.path_into(&[at], &is_allowed, &|state| lasting.contains(&state))?.stem);
                let entered = labelled.components.iter().filter(|component| component.contains(&path.end()));
                path.cycle = Some(self.finder.cycle(path.end(), &entered.flatten().copied().collect())?);
                return Ok(true);
            }
        }
        self.show(last, path).map(|_| true)
    }
}
