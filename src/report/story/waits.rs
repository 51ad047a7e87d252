//! What each party that cannot move is waiting for, and what keeps the others from a goal.

use super::act::read_by;
use super::failure::deciding;
use super::parts::{Party, elements};
use super::{Scene, step};
use crate::analysis::footprint::{Access, Surveyor};
use crate::model::{Binary, Binder, Cell, Domain, Expr, ExprKind, Firing, Interpreter, Prefix, Rule};
use std::collections::{BTreeMap, BTreeSet};

/// The most reasons for one party, values for one reason, and instances that are tried for one rule.
const MAX_REASONS: usize = 4;
const MAX_VALUES: usize = 4;
const MAX_INSTANCES: usize = 4096;

/// How far a rule is from firing. Only the nearest are shown.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    /// The false conjuncts about the party's own state alone: the rule is for another phase.
    own: usize,
    /// A message that is there says more than one that is not.
    is_idle: bool,
    all: usize,
}

impl Scene<'_> {
    /// The rules that may change one of some places.
    fn writers(&self, places: &BTreeSet<usize>) -> BTreeSet<usize> {
        let writes = |(cell, access): &(usize, Access)| {
            !matches!(access, Access::Read | Access::Test(_))
                && places.iter().any(|&place| self.parts.place(place).cells.contains(cell))
        };
        let footprints = (!places.is_empty()).then(|| Surveyor::new(self.parts.model).rules()).flatten();
        footprints.into_iter().flatten().filter(|it| it.accesses.iter().any(writes)).map(|it| it.rule).collect()
    }

    /// A party that can move waits only for the rules that might change the `wanted` places.
    pub(super) fn waits(&self, state: &[Cell], wanted: &BTreeSet<usize>) -> Vec<(Party, Vec<String>)> {
        let (model, mut interpreter) = (self.parts.model, Interpreter::new(self.parts.model));
        let (mut all, mut moving) = (Vec::new(), BTreeSet::new());
        for (index, rule) in model.rules.iter().enumerate() {
            let mut add = |reason| all.push((index, reason));
            self.empty_channels(index, &mut interpreter, state).into_iter().for_each(&mut add);
            for arguments in interpreter.instances(&rule.prefix, state).into_iter().take(MAX_INSTANCES) {
                let firing = Firing { rule: index, arguments, choices: Vec::new() };
                if interpreter
                    .outcomes(rule, firing.clone(), state, MAX_INSTANCES)
                    .iter()
                    .any(|(_, next)| next.as_deref() != Ok(state))
                {
                    moving.insert(self.roles.performer(&firing));
                } else if model.processes.all.is_empty() {
                    self.blocked_rule(&firing, &mut interpreter, state).into_iter().for_each(&mut add);
                } else {
                    self.blocked_statement(&firing, &mut interpreter, state).into_iter().for_each(&mut add);
                }
            }
        }
        let (mut reasons, helpful) = (BTreeMap::<Party, Vec<_>>::new(), self.writers(wanted));
        for (rule, (party, distance, reason)) in all {
            if !moving.contains(&party) || helpful.contains(&rule) {
                reasons.entry(party).or_default().push((distance, reason));
            }
        }
        reasons.into_iter().map(|(party, reasons)| (party, nearest(reasons))).collect()
    }

    /// A rule that picks from an empty channel has no instance.
    fn empty_channels(
        &self,
        rule: usize,
        interpreter: &mut Interpreter,
        state: &[Cell],
    ) -> Vec<(Party, Distance, String)> {
        let (model, prefix) = (self.parts.model, &self.parts.model.rules[rule].prefix);
        let picks = |entry: &Prefix| matches!(entry, Prefix::Parameter(Binder { domain: Domain::Slots(_), .. }));
        let Some(at) = prefix.iter().position(picks) else { return Vec::new() };
        let instances = interpreter.instances(&prefix[..at], state).into_iter().take(MAX_INSTANCES);
        let empty = instances.filter_map(|arguments| {
            let (address, ty) = interpreter.next_collection(prefix, &arguments, state)?;
            let cells = address..address + model[ty].cells;
            let place = self.parts.places_in(&cells).next()?;
            let party = self.roles.performer(&Firing { rule, arguments, choices: Vec::new() });
            let reason = format!("a message in `{}`", self.parts.place(place).name);
            elements(model, ty, &state[cells]).is_empty().then_some((
                party,
                Distance { own: 0, is_idle: true, all: 1 },
                reason,
            ))
        });
        empty.collect()
    }

    fn blocked_rule(
        &self,
        firing: &Firing,
        interpreter: &mut Interpreter,
        state: &[Cell],
    ) -> Option<(Party, Distance, String)> {
        let (model, party) = (self.parts.model, self.roles.performer(firing));
        let (title, failing) = (step::title(model, firing, state), self.false_conjuncts(firing, interpreter, state));
        let is_idle = step::chosen(model, firing, state).iter().all(Option::is_none);
        let is_own = |places: &BTreeSet<usize>| places.iter().all(|&place| self.roles.owner(place) == Some(party));
        if failing.iter().any(|(_, places)| places.is_empty()) {
            return None;
        }
        let own = failing.iter().filter(|(_, places)| is_idle && is_own(places)).count();
        let reason = match failing.first() {
            Some((conjunct, places)) => {
                format!("`{}`, to fire `{title}`{}", self.source.quote(conjunct.span, 80), self.values(places, state))
            }
            None => format!("another state: `{title}` changes nothing in this one"),
        };
        Some((party, Distance { own, is_idle, all: failing.len() }, reason))
    }

    /// A sequential process waits for one of the statements at its location.
    fn blocked_statement(
        &self,
        firing: &Firing,
        interpreter: &mut Interpreter,
        state: &[Cell],
    ) -> Vec<(Party, Distance, String)> {
        let model = self.parts.model;
        let (Rule { span, .. }, step) = (&model.rules[firing.rule], &model.processes.steps[firing.rule]);
        let statement = self.source.quote(*span, 80);
        let location = |process: usize| &model[model.processes.all[process].location];
        let here = step.moves.iter().enumerate().filter(|(_, moved)| {
            let location = location(moved.process);
            // A process at its closing brace has ended.
            model[location.ty].decode(state[location.offset]) == Some(moved.from)
                && statement.contains(char::is_alphanumeric)
        });
        let reasons = here.map(|(at, moved)| {
            let reason = match &step.rendezvous {
                Some(channel) if at > 0 => format!("a message on `{channel}`"),
                Some(_) => format!("a receiver for `{statement}`, at {}", self.source.brief_place(*span)),
                None => {
                    let places =
                        self.false_conjuncts(firing, interpreter, state).into_iter().flat_map(|(_, places)| places);
                    format!(
                        "`{statement}`, at {}{}",
                        self.source.brief_place(*span),
                        self.values(&places.collect(), state)
                    )
                }
            };
            (moved.process, Distance { own: 0, is_idle: true, all: 1 }, reason)
        });
        reasons.collect()
    }

    /// Each conjunct of the guard that is false, with the places that make it so.
    fn false_conjuncts(
        &self,
        firing: &Firing,
        interpreter: &mut Interpreter,
        state: &[Cell],
    ) -> Vec<(&Expr, BTreeSet<usize>)> {
        let rule = &self.parts.model.rules[firing.rule];
        let mut test =
            |condition| interpreter.recording(|this| this.test(&rule.prefix, &firing.arguments, condition, state));
        let prefix = test(None).1.len();
        let (mut open, mut failing) = (Vec::from_iter(&rule.guard), Vec::new());
        while let Some(conjunct) = open.pop() {
            if let ExprKind::Binary(Binary::And, a, b) = &conjunct.kind {
                open.extend([&**b, &**a]);
            } else if let (Ok(false), events) = test(Some(conjunct)) {
                let moot = deciding(&events[..prefix]).len();
                failing.push((conjunct, read_by(self.parts, deciding(&events).into_iter().skip(moot))));
            }
        }
        failing
    }

    fn values(&self, places: &BTreeSet<usize>, state: &[Cell]) -> String {
        let value = |&place: &usize| format!("{} = {}", self.parts.place(place).name, self.parts.value(place, state));
        let values: Vec<_> = places.iter().take(MAX_VALUES).map(value).collect();
        if values.is_empty() { String::new() } else { format!("; now {}", values.join(", ")) }
    }
}

fn nearest(mut reasons: Vec<(Distance, String)>) -> Vec<String> {
    reasons.sort_by(|a, b| a.0.cmp(&b.0));
    let (least, mut seen) = (reasons[0].0.own, BTreeSet::new());
    let mut reasons: Vec<_> = reasons
        .into_iter()
        .filter(|(distance, reason)| distance.own == least && seen.insert(reason.clone()))
        .map(|(_, reason)| reason)
        .collect();
    if reasons.len() > MAX_REASONS + 1 {
        let more = reasons.drain(MAX_REASONS..).count();
        reasons.push(format!("the guard of one of {more} more rules"));
    }
    reasons
}
