//! Temporal formulas on a run that ends in a cycle.

use super::Rejection;
use super::replay::undecided;
use crate::budget::Budget;
use crate::model::{Cell, Interpreter, Ltl, Model, Prefix, Property, PropertyKind, Value};
use crate::source::Diagnostic;

/// Confirms that the states, repeated for ever from `start` on, are a run.
pub fn closes(model: &Model, states: &[Vec<Cell>], start: usize) -> Result<(), Rejection> {
    let (last, refuse) = (states.len() - 1, |cause: &str| Err(Rejection::Ending(cause.into())));
    if start < last && states[start] != states[last] {
        return refuse("the loop does not return to its first state");
    }
    if start >= last && !Interpreter::new(model).successors(&states[last]).is_empty() {
        return refuse("the run does not end in its last state: a rule fires there");
    }
    Ok(())
}

/// Confirms that such a run breaks the property.
pub fn refutes(
    model: &Model,
    property: &Property,
    states: &[Vec<Cell>],
    start: usize,
    budget: &Budget,
) -> Result<Diagnostic, Rejection> {
    let (last, refuse) = (states.len() - 1, |cause: &str| Err(Rejection::Ending(cause.into())));
    let PropertyKind::Temporal(prefix, formula) = &property.kind else {
        return refuse("only a temporal property is broken by a loop");
    };
    let mut interpreter = Interpreter::new(model);
    let (states, start) = if start < last { (&states[..last], start) } else { (states, last) };
    for arguments in interpreter.instances(prefix, &states[0]) {
        let mut run = Lasso { interpreter: &mut interpreter, prefix, arguments, states, start, budget };
        if !run.truths(formula)?[0] {
            return Ok(Diagnostic::error(property.span, format!("this run breaks `{}`", property.name)));
        }
    }
    refuse(&format!("the run satisfies `{}`", property.name))
}

/// The last state is followed by the one at `start`.
struct Lasso<'a, 'm> {
    interpreter: &'a mut Interpreter<'m>,
    prefix: &'a [Prefix],
    arguments: Vec<Value>,
    states: &'a [Vec<Cell>],
    start: usize,
    budget: &'a Budget,
}

impl Lasso<'_, '_> {
    /// Whether the formula holds from each position on.
    fn truths(&mut self, formula: &Ltl) -> Result<Vec<bool>, Rejection> {
        self.budget.check()?;
        let not = |truths: Vec<bool>| truths.into_iter().map(|holds| !holds).collect::<Vec<_>>();
        let (always, start) = (vec![true; self.states.len()], self.start);
        Ok(match formula {
            Ltl::Atom(atom) => {
                let test = |state: &Vec<Cell>| self.interpreter.test(self.prefix, &self.arguments, Some(atom), state);
                self.states.iter().map(test).collect::<Result<_, _>>().map_err(undecided)?
            }
            Ltl::Not(a) => not(self.truths(a)?),
            Ltl::And(a, b) => self.truths(a)?.into_iter().zip(self.truths(b)?).map(|(a, b)| a && b).collect(),
            Ltl::Or(a, b) => self.truths(a)?.into_iter().zip(self.truths(b)?).map(|(a, b)| a || b).collect(),
            Ltl::Next(a) => {
                let truths = self.truths(a)?;
                [&truths[1..], &[truths[start]]].concat()
            }
            Ltl::Exists(_) => unreachable!("one run does not decide a formula of CTL"),
            Ltl::Eventually(a) => until(&always, self.truths(a)?, start),
            Ltl::Always(a) => not(until(&always, not(self.truths(a)?), start)),
            Ltl::Until(a, b) => until(&self.truths(a)?, self.truths(b)?, start),
            Ltl::Release(a, b) => not(until(&not(self.truths(a)?), not(self.truths(b)?), start)),
        })
    }
}

/// The least fixed point. One backward pass settles `start`, and a second all other positions.
fn until(meanwhile: &[bool], mut truths: Vec<bool>, start: usize) -> Vec<bool> {
    for position in (0..truths.len()).rev().cycle().take(2 * truths.len()) {
        let next = *truths.get(position + 1).unwrap_or(&truths[start]);
        truths[position] |= meanwhile[position] && next;
    }
    truths
}
