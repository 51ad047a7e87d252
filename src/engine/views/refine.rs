//! Finds a few variables whose views suffice, by abstract counterexamples.
//!
//! The search starts with the variables that the goals read. When the views meet a goal, the steps
//! that led there are replayed with every variable, and those that rule them out are kept as well.

use super::encode::Encoder;
use super::layout::Layout;
use super::liveness::{self, Dead};
use super::transition::Transition;
use super::{Found, Options};
use crate::budget::{Budget, Stop};
use crate::engine::bdd::{self, Bdd, BooleanFunction, BooleanFunctionQuant, Renaming};
use crate::engine::oracle::Seen;
use crate::system::{Step, System, VariableId};
use std::collections::BTreeSet;

/// A step of an abstract counterexample, apart from the diagrams that it was found on.
pub struct Link {
    pub rule: usize,
    pub arguments: Vec<Seen>,
    pub shape: super::encode::Shape,
}

/// When a search with all variables pauses to try few. That takes many searches, so it pays only
/// where one is slow.
#[derive(Clone, Copy, Debug)]
pub struct Shortcut {
    /// Once the set of views has more BDD nodes than this.
    pub nodes: usize,
    /// The BDD nodes that may be made before the paused search goes on.
    pub work: u64,
}

impl Shortcut {
    pub(super) fn take(self, system: &System, options: &Options, budget: &Budget) -> Result<Option<Found>, Stop> {
        match search_few(system, &Options { work: Some(self.work), shortcut: None, ..options.clone() }, budget) {
            Err(Stop::Limit(_)) => Ok(None),
            result => result,
        }
    }
}

/// Views of few variables that exclude every goal. `None` when the counterexample does not depend
/// on any other variable, or when over three quarters of them are needed, which saves too little.
/// `options.work` limits all the searches together.
fn search_few(system: &System, options: &Options, budget: &Budget) -> Result<Option<Found>, Stop> {
    let layout = super::lay_out(system, options, false, budget)?;
    let replay = Replay::new(&layout, options.m)?;
    let mut kept = liveness::variables_read(system, system.goals.iter().map(|goal| goal.step.guard));
    let mut work = options.work;
    while 4 * kept.len() <= 3 * system.state_variables().count() {
        let narrow = Options { keep: Some(kept.iter().copied().collect()), work, ..options.clone() };
        let (found, path) = super::run(system, &narrow, super::Mode::Tracing, budget)?;
        if found.hit.is_none() {
            return Ok(Some(found));
        }
        let blamed = replay.blame(&path, &kept)?;
        if blamed.is_empty() {
            return Ok(None);
        }
        kept.extend(blamed);
        work = work.map(|work| work.saturating_sub(found.statistics.work));
    }
    Ok(None)
}

/// Runs counterexamples on views of all the variables, with no lemma about the other processes.
struct Replay<'a> {
    layout: &'a Layout<'a>,
    m: u8,
    initial: Bdd,
    extras: Bdd,
    advancing: Renaming,
}

impl<'a> Replay<'a> {
    fn new(layout: &'a Layout<'a>, m: u8) -> Result<Self, Stop> {
        let (extras, advancing) = (layout.bits_of_processes(|process| process >= m)?, layout.advancing(m)?);
        let mut initial = layout.diagrams.constant(false);
        for start in &layout.system.starts {
            super::encode::each_instance(layout, start, m, usize::MAX, &mut |encoder, arguments, guard| {
                let start = Transition::new(encoder, (0, start), arguments, guard, &Dead::default())?;
                initial = initial.or(&start.without(&extras)?.effect.image(&layout.diagrams.always, &advancing)?)?;
                Ok(())
            })?;
        }
        Ok(Replay { layout, m, initial, extras, advancing })
    }

    fn transition(&self, link: &Link) -> Result<Option<Transition>, Stop> {
        let (rule, mut found) = (&self.layout.system.rules[link.rule], None);
        Encoder::new(self.layout, link.shape.clone()).instances(
            rule,
            self.m,
            link.shape.size(),
            &mut |encoder, arguments, guard| {
                if arguments == link.arguments {
                    found = Some(
                        Transition::new(encoder, (link.rule, rule), arguments, guard, &Dead::default())?
                            .without(&self.extras)?,
                    );
                }
                Ok(())
            },
        )?;
        Ok(found)
    }

    /// Variables that are not kept, and that may rule a counterexample out.
    fn blame(&self, path: &[Link], kept: &BTreeSet<VariableId>) -> Result<BTreeSet<VariableId>, Stop> {
        let system = self.layout.system;
        let read = |rule: &Step| {
            let flows = rule.updates.iter().filter(|update| kept.contains(&update.variable));
            &liveness::variables_read(system, flows.map(|update| update.value).chain([rule.guard])) - kept
        };
        let (mut views, mut taken) = (self.initial.clone(), 0);
        for link in path {
            let Some(transition) = self.transition(link)? else { return Ok(read(&system.rules[link.rule])) };
            let next = transition.effect.image(&views, &self.advancing)?;
            taken += 1;
            if !next.satisfiable() {
                let blocking = self.blocking(views, &transition.effect.relation, kept)?;
                if !blocking.is_empty() {
                    return Ok(blocking);
                }
                break;
            }
            views = next;
        }
        // No guard is to blame on the view itself. So a process outside it took a step that it never
        // could, which only a lemma rules out; or else a kept variable was computed from another.
        let mut suspects: Vec<_> = path[..taken].iter().rev().collect();
        suspects.sort_by_key(|link| link.shape.size() == self.m);
        Ok(suspects.iter().map(|link| read(&system.rules[link.rule])).find(|read| !read.is_empty()).unwrap_or_default())
    }

    /// As few variables as can be, beside those kept, whose values in `views` disable a relation.
    fn blocking(
        &self,
        mut views: Bdd,
        relation: &Bdd,
        kept: &BTreeSet<VariableId>,
    ) -> Result<BTreeSet<VariableId>, Stop> {
        let (layout, mut blocking) = (self.layout, BTreeSet::new());
        let read: BTreeSet<_> = layout.fields_read(relation).into_iter().map(|id| layout[id].place.variable).collect();
        for &variable in read.difference(kept) {
            let places = layout.kept_fields(self.m).filter(|&id| layout[id].place.variable == variable);
            let looser = views.exists(&layout.bits_of_fields(places, self.m)?)?;
            if bdd::meet(&looser, relation)? {
                blocking.insert(variable);
            } else {
                views = looser;
            }
        }
        Ok(blocking)
    }
}
