//! What rules and properties read and write: which cells each may use, and how.
//!
//! Every answer errs towards more. Aliases, reference parameters and calls are followed; branches
//! are not told apart.

mod walk;

use crate::model::{Binary, Domain, Expr, ExprKind, FunctionId, GlobalId, Model, Prefix, PropertyId, PropertyKind};
use crate::model::{Rule, TypeKind, Unary, Value, apply_binary};
use std::collections::BTreeSet;
use walk::Place;

/// How many expressions and cells a survey may visit before it gives up.
const MOST_WORK: usize = 1 << 21;
/// A rule with more instances is surveyed once, for all arguments.
const MOST_INSTANCES: usize = 1 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Access {
    Read,
    /// Asks only whether the cell has this value.
    Test(Value),
    /// `from` is the value that the guard demands.
    Write {
        from: Option<Value>,
        to: Option<Value>,
    },
    /// On a queue's length cell: waits for room, and appends at most once.
    Send {
        capacity: u64,
    },
    /// On a queue's length cell: waits for an element, looks only at the first, and may take it.
    Receive,
}

pub struct Footprint {
    pub rule: usize,
    /// `None` stands for all of the rule's instances.
    pub arguments: Option<Vec<Value>>,
    /// The cell and value that it asks for before it looks at anything else.
    pub location: Option<(usize, Value)>,
    pub accesses: Vec<(usize, Access)>,
}

/// The variables that all the instances of a rule use.
#[derive(Default)]
pub struct Variables {
    /// In the order of their first use, so the guard's come first.
    pub read: Vec<GlobalId>,
    pub written: BTreeSet<GlobalId>,
}

pub struct Surveyor<'m> {
    model: &'m Model,
    locals: Vec<Place>,
    accesses: Vec<(usize, Access)>,
    /// The values that the guard demands.
    demanded: Vec<(usize, Value)>,
    location: Option<(usize, Value)>,
    /// The sends and receives that the guard has waited for, and that are still to come.
    awaited: Vec<(usize, Access)>,
    calls: Vec<FunctionId>,
    /// Whether locals keep their known values, which is wrong once one of them is overwritten.
    tracking: bool,
    overwritten: bool,
    work: usize,
}

impl<'m> Surveyor<'m> {
    pub fn new(model: &'m Model) -> Self {
        Surveyor {
            model,
            locals: vec![Place::default(); model.locals.len()],
            accesses: Vec::new(),
            demanded: Vec::new(),
            location: None,
            awaited: Vec::new(),
            calls: Vec::new(),
            tracking: true,
            overwritten: false,
            work: 0,
        }
    }

    /// The footprint of each instance of each rule; `None` if the model is too large or recursive.
    pub fn rules(&mut self) -> Option<Vec<Footprint>> {
        let mut footprints = Vec::new();
        for (index, rule) in self.model.rules.iter().enumerate() {
            let instances = self.instances(rule).map_or(vec![None], |all| all.into_iter().map(Some).collect());
            for arguments in instances {
                let location = self.survey(rule, arguments.as_deref())?;
                let mut accesses = std::mem::take(&mut self.accesses);
                accesses.sort_unstable();
                accesses.dedup();
                footprints.push(Footprint { rule: index, arguments, location, accesses });
            }
        }
        Some(footprints)
    }

    /// For a rule that is too large or recursive to survey, that is all variables.
    pub fn variables(&mut self, rule: &Rule) -> Variables {
        let globals = &self.model.globals;
        self.work = 0;
        if self.survey(rule, None).is_none() {
            let all = (0..globals.len()).map(GlobalId::new);
            return Variables { read: all.clone().collect(), written: all.collect() };
        }
        let (mut variables, mut seen) = (Variables::default(), BTreeSet::new());
        for &(cell, access) in &self.accesses {
            let id = GlobalId::new(globals.partition_point(|global| global.offset <= cell) - 1);
            if !matches!(access, Access::Write { .. }) && seen.insert(id) {
                variables.read.push(id);
            }
            if !matches!(access, Access::Read | Access::Test(_)) {
                variables.written.insert(id);
            }
        }
        variables
    }

    /// What the assumptions and some properties read.
    pub fn observed(&mut self, properties: &[PropertyId]) -> Option<Vec<(usize, Access)>> {
        let model = self.model;
        let mut conditions: Vec<_> = model.assumptions.iter().map(|it| (&it.prefix, &it.condition)).collect();
        for &id in properties {
            match &model[id].kind {
                PropertyKind::Invariant(it) | PropertyKind::Liveness(it) | PropertyKind::Cover(Some(it)) => {
                    conditions.push((&it.prefix, &it.condition))
                }
                PropertyKind::Temporal(prefix, formula) => {
                    conditions.extend(formula.atoms().into_iter().map(|atom| (prefix, atom)))
                }
                _ => {}
            }
        }
        self.tracking = false;
        self.demanded.clear();
        self.awaited.clear();
        for (prefix, condition) in conditions {
            self.prefix(prefix, None)?;
            self.value(condition)?;
        }
        // An urgent rule whose firing is discarded ends a run before the safe steps are taken.
        // Within an atomic sequence some rule always fires.
        let may_preempt = model.processes.all.is_empty() && model.rules.iter().any(|rule| rule.priority > 0);
        if let Some(end) = model.valid_end.as_ref().filter(|_| may_preempt) {
            self.value(end)?;
        }
        Some(std::mem::take(&mut self.accesses))
    }

    /// Every list of arguments, if they are few and the same in every state.
    fn instances(&self, rule: &Rule) -> Option<Vec<Vec<Value>>> {
        let mut lists = vec![Vec::new()];
        for binder in rule.parameters() {
            let ty = &self.model[self.model[binder.local].ty];
            if !matches!(binder.domain, Domain::Type) || ty.count > (MOST_INSTANCES / lists.len().max(1)) as u64 {
                return None;
            }
            lists =
                lists.iter().flat_map(|list| ty.values().map(move |value| [&list[..], &[value]].concat())).collect();
        }
        Some(lists)
    }

    /// Leaves the accesses of one instance, or of all, and gives its location.
    fn survey(&mut self, rule: &Rule, arguments: Option<&[Value]>) -> Option<Option<(usize, Value)>> {
        (self.tracking, self.overwritten) = (true, false);
        let location = self.rule(rule, arguments)?;
        if !self.overwritten {
            return Some(location);
        }
        self.tracking = false;
        self.rule(rule, None)
    }

    fn rule(&mut self, rule: &Rule, arguments: Option<&[Value]>) -> Option<Option<(usize, Value)>> {
        self.location = None;
        self.calls.clear();
        self.accesses.clear();
        self.demanded.clear();
        self.awaited.clear();
        self.prefix(&rule.prefix, arguments)?;
        let may_fire = rule.guard.as_ref().map_or(Some(true), |guard| self.demand(guard, true, rule.priority <= 0))?;
        if self.accesses.iter().any(|(_, access)| matches!(access, Access::Write { .. })) {
            return None;
        }
        if may_fire {
            self.block(&rule.body)?;
        }
        Some(self.location)
    }

    fn prefix(&mut self, prefix: &[Prefix], arguments: Option<&[Value]>) -> Option<()> {
        let mut arguments = arguments.unwrap_or_default().iter().copied();
        for entry in prefix {
            match entry {
                Prefix::Parameter(binder) => self.binder(binder, arguments.next())?,
                Prefix::Alias(local, expr) => self.locals[local.index()] = self.aliased(*local, expr)?,
            }
        }
        Some(())
    }

    /// Surveys a part of a guard that must have the value `wanted`; false if it never has. A rule
    /// that is not `patient` preempts others, so it matters to them when its wait for a queue ends.
    fn demand(&mut self, expr: &Expr, wanted: bool, patient: bool) -> Option<bool> {
        match &expr.kind {
            ExprKind::Unary(Unary::Not, a) => return self.demand(a, !wanted, patient),
            ExprKind::Binary(op @ (Binary::And | Binary::Or), a, b) if wanted == (*op == Binary::And) => {
                return Some(self.demand(a, wanted, patient)? && self.demand(b, wanted, patient)?);
            }
            ExprKind::Binary(op, a, b) if !op.is_arithmetic() => {
                if patient && let Some(wait) = self.wait(*op, a, b, wanted)? {
                    self.accesses.push(wait);
                    self.awaited.push(wait);
                    return Some(true);
                }
                if *op == if wanted { Binary::Equal } else { Binary::NotEqual }
                    && let Some(test) = self.test(a, b)?
                {
                    return Some(self.insist(test));
                }
            }
            _ if expr.is_place() => {
                if let Some(test) = self.test(expr, &Expr::boolean(wanted, expr.span))? {
                    return Some(self.insist(test));
                }
            }
            _ => {}
        }
        Some(self.value(expr)?.is_none_or(|value| (value != 0) == wanted))
    }

    fn insist(&mut self, test: (usize, Value)) -> bool {
        self.location = self.location.or((self.accesses.len() == 1).then_some(test));
        self.demanded.push(test);
        true
    }

    /// Recognises a comparison that says just that a queue is not empty, or not full.
    fn wait(&mut self, op: Binary, a: &Expr, b: &Expr, wanted: bool) -> Option<Option<(usize, Access)>> {
        let (ExprKind::Length(queue), Ok(bound)) = (&a.kind, self.model.constant_value(b)) else { return Some(None) };
        let TypeKind::Queue { capacity, .. } = &self.model[queue.ty].kind else { return Some(None) };
        let Some(start) = self.place(queue)?.exact() else { return Some(None) };
        self.spend(capacity.value as usize)?;
        let passes = |length: Value| apply_binary(op, length, bound, a.span) == Ok(wanted.into());
        let stops_only_at = |end: Value| (0..=capacity.value).all(|length| passes(length) == (length != end));
        Some(match capacity.value {
            1.. if stops_only_at(0) => Some((start, Access::Receive)),
            full @ 1.. if stops_only_at(full) => Some((start, Access::Send { capacity: full as u64 })),
            _ => None,
        })
    }

    /// Recognises and records the comparison of one cell with a constant.
    fn test(&mut self, a: &Expr, b: &Expr) -> Option<Option<(usize, Value)>> {
        let is_constant = matches!(b.kind, ExprKind::Literal(_) | ExprKind::Constant(_));
        if !is_constant || !a.is_place() || !self.model[a.ty].is_scalar() {
            return Some(None);
        }
        let value = self.value(b)?.and_then(|value| self.model.convert(value, b.ty, a.ty));
        let test = self.place(a)?.exact().zip(value);
        self.accesses.extend(test.map(|(cell, value)| (cell, Access::Test(value))));
        Some(test)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;
    use Access::{Read, Test, Write};

    const START: &str = "var a: array [0..2] of 0..3; x, y: 0..2; startstate clear a; x := 0; y := 0; end;";
    const X: usize = 3;

    fn footprints(rules: &str) -> Vec<Footprint> {
        Surveyor::new(&fixture::murphi(&format!("{START} {rules}"))).rules().unwrap()
    }

    fn written(footprint: &Footprint) -> Vec<usize> {
        footprint.accesses.iter().filter(|(_, access)| matches!(access, Write { .. })).map(|&(cell, _)| cell).collect()
    }

    /// The names of what the last rule reads, and of what it writes.
    fn variables(rules: &str) -> [String; 2] {
        let model = fixture::murphi(&format!("{START} {rules}"));
        let Variables { read, written } = Surveyor::new(&model).variables(model.rules.last().unwrap());
        [read, Vec::from_iter(written)].map(|ids| ids.iter().map(|&id| &*model[id].name).collect())
    }

    #[test]
    fn each_instance_has_its_own_cell_and_location() {
        let all = footprints("ruleset i: 0..2 do rule a[i] = 1 ==> a[i] := 2; end; end;");
        assert_eq!(all.len(), 3);
        assert_eq!(all[2].location, Some((2, 1)));
        assert_eq!(all[2].accesses, [(2, Test(1)), (2, Write { from: Some(1), to: Some(2) })]);
    }

    #[test]
    fn an_unknown_index_stands_for_every_element() {
        let all = footprints("rule a[x] := 1; end;");
        assert_eq!(written(&all[0]), [0, 1, 2]);
        assert!(all[0].accesses.contains(&(X, Read)));
    }

    #[test]
    fn a_local_is_known_until_something_overwrites_it() {
        let rules = |body| {
            let model = fixture::proto(&format!("var a: [0..2] bool = false; rule r {{ let i: 0..2 = 1; {body} }}"));
            written(&Surveyor::new(&model).rules().unwrap()[0])
        };
        assert_eq!(rules("a[i + 1] = true;"), [2]);
        assert_eq!(rules("while !a[0] { a[i] = true; i = 0; }"), [0, 1, 2]);
    }

    #[test]
    fn variables_are_followed_through_aliases_and_calls() {
        let set = "procedure set(var v: 0..2; w: 0..2); begin v := w; end;";
        assert_eq!(variables(&format!("{set} rule y = 0 ==> alias z: x do set(z, a[1]); end; end;")), ["ya", "x"]);
    }

    #[test]
    fn recursion_counts_as_every_use() {
        let down = "procedure down(); begin if x > 0 then x := x - 1; down(); end; end;";
        assert_eq!(variables(&format!("{down} rule down(); end;")), ["axy", "axy"]);
    }
}
