//! The strengthening loop: from false to the least set of views that is inductive.

use super::encode::{self, Encoder};
use super::layout::Layout;
use super::liveness::Dead;
use super::refine::{Link, Shortcut};
use super::transition::Transition;
use super::{Found, Options, Round};
use crate::budget::{Budget, Stop};
use crate::engine::bdd::{self, Bdd, BooleanFunction, BooleanFunctionQuant, Function, FunctionSubst, Renaming, Union};
use crate::engine::oracle::Seen;
use crate::system::Step;
use rustc_hash::FxHashMap;

/// Why a search ends early.
pub enum Halt {
    /// The views meet the goal at this position.
    Hit(usize),
    /// Views of fewer variables are a proof.
    Overtaken(Box<Found>),
    Stopped(Stop),
}

impl<T: Into<Stop>> From<T> for Halt {
    fn from(stop: T) -> Halt {
        Halt::Stopped(stop.into())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Plain,
    /// Also find the steps that lead to the goal that is met.
    Tracing,
    /// Take only the steps of instances that are states of the system. This gives a subset of the
    /// views of every inductive invariant, where the usual steps give a superset of the least.
    Closed,
}

/// The steps and goals of a system, on views of one size.
struct Level {
    size: u8,
    initial: Bdd,
    rules: Vec<Transition>,
    goals: Vec<Transition>,
    /// The goals that name no process outside the view.
    bad: Union,
}

pub struct Search<'a> {
    layout: &'a Layout<'a>,
    options: &'a Options,
    budget: &'a Budget,
    mode: Mode,
    /// Until it has been tried.
    shortcut: Option<Shortcut>,
    dead: Dead,
    advancing: Renaming,
    /// The bits that speak of processes outside a view of full size.
    extras: Bdd,
    pub rounds: Vec<Round>,
    /// When tracing: each step that added views, with the views before it.
    history: Vec<(Bdd, Transition)>,
    pub path: Vec<Link>,
}

impl<'a> Search<'a> {
    pub fn new(layout: &'a Layout<'a>, options: &'a Options, mode: Mode, budget: &'a Budget) -> Result<Self, Stop> {
        let dead = if options.best || options.m == 0 { Dead::default() } else { Dead::find(layout)? };
        let (advancing, extras) =
            (layout.advancing(options.m)?, layout.bits_of_processes(|process| process >= options.m)?);
        Ok(Search {
            layout,
            options,
            budget,
            mode,
            shortcut: options.shortcut,
            dead,
            advancing,
            extras,
            rounds: Vec::new(),
            history: Vec::new(),
            path: Vec::new(),
        })
    }

    /// ψ₀ is false, and ψᵢ₊₁ holds the views that are reachable when steps start only from states
    /// all of whose views are in ψᵢ. The first ψ that gains nothing is inductive.
    fn invariant(&mut self, level: &Level) -> Result<Bdd, Halt> {
        let mut lemma = self.layout.diagrams.constant(false);
        loop {
            let rules = self.strengthen(&level.rules, &lemma)?;
            let views = self.reach(level, lemma.or(&level.initial)?, &rules)?;
            if views == lemma {
                return Ok(lemma);
            }
            lemma = views;
        }
    }

    /// An inductive set of views of each size from 0 to m that excludes every goal.
    ///
    /// An instance with fewer than m processes has no view of size m. So each smaller set holds
    /// the parts of the larger views and its own initial views, and is closed under the steps that
    /// name no process outside it; any other step is one of a larger set.
    pub fn run(&mut self) -> Result<Vec<Bdd>, Halt> {
        let level = self.level(self.options.m)?;
        let mut sets = vec![self.invariant(&level)?];
        for goal in self.strengthen_with(level.goals.iter().filter(|goal| goal.has_extras()), &sets[0], |_| true)? {
            if bdd::meet(&goal.effect.relation, &sets[0])? {
                return Err(Halt::Hit(goal.step));
            }
        }
        let smaller = if self.mode == Mode::Closed { 0 } else { self.options.m };
        for size in (0..smaller).rev() {
            let level = self.level(size)?;
            self.history.clear();
            let parts = self.parts(&sets[0], size)?;
            sets.insert(0, self.close(&level, parts.or(&level.initial)?, &level.rules, &mut 0)?);
        }
        Ok(sets)
    }

    fn level(&self, size: u8) -> Result<Level, Stop> {
        let (system, diagrams) = (self.layout.system, &self.layout.diagrams);
        let mut initial = diagrams.constant(false);
        for start in self.transitions(system.starts.iter(), size)? {
            let start = start.without(&self.extras)?;
            initial = initial.or(&start.effect.image(&diagrams.always, &self.advancing)?)?;
        }
        let mut rules = self.transitions(system.rules.iter(), size)?;
        rules.retain(|rule| rule.changes_view() && (!self.uses_symmetry() || rule.is_canonical()));
        let mut goals = self.transitions(system.goals.iter().map(|goal| &goal.step), size)?;
        // A goal that names a process outside the view, but not all inside, is that of another view.
        let names_view = |goal: &Transition| (0..size).all(|process| goal.arguments.contains(&Seen::Process(process)));
        goals.retain(|goal| self.mode == Mode::Closed || !goal.has_extras() || names_view(goal));
        let mut bad = Union::default();
        goals.iter().filter(|goal| !goal.has_extras()).try_for_each(|goal| bad.add(&goal.effect.relation))?;
        Ok(Level { size, initial, rules, goals, bad })
    }

    fn transitions(&self, steps: impl Iterator<Item = &'a Step>, size: u8) -> Result<Vec<Transition>, Stop> {
        let mut transitions = Vec::new();
        for (position, step) in steps.enumerate() {
            let mut add = |encoder: &mut Encoder<'a>, arguments: &[Seen], guard| {
                transitions.push(Transition::new(encoder, (position, step), arguments, guard, &self.dead)?);
                Ok(())
            };
            match (self.mode == Mode::Closed, size == self.options.m) {
                (true, _) => encode::each_closed_instance(self.layout, step, size, &mut add)?,
                (false, true) => encode::each_instance(self.layout, step, size, usize::MAX, &mut add)?,
                (false, false) => encode::each_instance(self.layout, step, size, 0, &mut add)?,
            }
        }
        Ok(transitions)
    }

    /// The rules as relations on the view alone, where the other views of each instance are in `lemma`.
    fn strengthen(&self, rules: &[Transition], lemma: &Bdd) -> Result<Vec<Transition>, Stop> {
        let (layout, m) = (self.layout, self.options.m);
        let chosen = |rule: &Transition| {
            self.options
                .strengthen_rules
                .as_ref()
                .is_none_or(|chosen| chosen.contains(&layout.system.rules[rule.step].origin))
        };
        let mut lemma = lemma.clone();
        if let Some(variables) = &self.options.strengthen_variables {
            let others = layout.kept_fields(m).filter(|&id| !variables.contains(&layout[id].place.variable));
            lemma = lemma.exists(&layout.bits_of_fields(others, m)?)?;
        }
        let rules = self.strengthen_with(rules.iter(), &lemma, chosen)?;
        if self.mode == Mode::Tracing { Ok(rules) } else { merged(rules) }
    }

    /// Whether one instance of a rule stands for all that differ in the names of the view's processes.
    fn uses_symmetry(&self) -> bool {
        self.mode != Mode::Tracing && !self.layout.is_ordered()
    }

    /// Adds every renaming of the processes, by swaps of neighbours as in an insertion sort.
    fn symmetric(&self, mut views: Bdd, size: u8) -> Result<Bdd, Stop> {
        for first in (1..size).flat_map(|sorted| (0..sorted).rev()).filter(|_| self.uses_symmetry()) {
            let mut targets: Vec<_> = (0..size).collect();
            targets.swap(first.into(), usize::from(first) + 1);
            views = views.or(&views.substitute(&*self.layout.moving(&targets)?)?)?;
        }
        Ok(views)
    }

    /// The best post conjoins all the other views before it forgets the extra processes. The cheap
    /// one forgets them for each view in turn, and so never builds a diagram of more than m.
    fn strengthen_with<'t>(
        &self,
        transitions: impl Iterator<Item = &'t Transition>,
        lemma: &Bdd,
        chosen: impl Fn(&Transition) -> bool,
    ) -> Result<Vec<Transition>, Stop> {
        let mut moved = FxHashMap::<Vec<u8>, Bdd>::default();
        let mut strengthened = Vec::new();
        for transition in transitions {
            self.checkpoint()?;
            let mut joint = transition.effect.relation.clone();
            let mut relation = joint.exists(&self.extras)?;
            let mut views = if chosen(transition) { transition.shape.other_views() } else { Vec::new() };
            while let Some(view) = views.pop().filter(|_| relation.satisfiable()) {
                if !moved.contains_key(&view) {
                    moved.insert(view.clone(), lemma.substitute(&*self.layout.moving(&view)?)?);
                }
                if self.options.best && !views.is_empty() {
                    joint = joint.and(&moved[&view])?;
                } else {
                    relation = relation.and(&bdd::and_exists(&joint, &moved[&view], &self.extras)?)?;
                }
            }
            if relation.satisfiable() {
                strengthened.push(transition.with_relation(relation));
            }
        }
        Ok(strengthened)
    }

    /// One round of the outer loop, for the record.
    fn reach(&mut self, level: &Level, views: Bdd, rules: &[Transition]) -> Result<Bdd, Halt> {
        let mut iterations = 0;
        let reached = self.close(level, views, rules, &mut iterations);
        let (views, nodes) = reached.as_ref().map_or((0.0, 0), |views| (self.count(views), views.node_count()));
        self.rounds.push(Round { views, nodes, iterations });
        reached
    }

    /// Closes `views` under the rules, each applied to all that the earlier ones have found.
    fn close(
        &mut self,
        level: &Level,
        mut views: Bdd,
        rules: &[Transition],
        iterations: &mut u64,
    ) -> Result<Bdd, Halt> {
        let mut idle = 0;
        loop {
            self.exclude_goals(level, &views)?;
            if idle == rules.len() {
                return Ok(views);
            }
            if let Some(shortcut) = self.shortcut.take_if(|shortcut| views.node_count() > shortcut.nodes)
                && let Some(found) = shortcut.take(self.layout.system, self.options, self.budget)?
            {
                return Err(Halt::Overtaken(Box::new(found)));
            }
            *iterations += 1;
            self.budget.progress(|| {
                let (round, nodes) = (self.rounds.len() + 1, views.node_count());
                format!("views of {} processes: round {round}, iteration {iterations}, {nodes} nodes", level.size)
            });
            for rule in rules {
                if idle < rules.len() {
                    self.checkpoint()?;
                    let more = views.or(&rule.effect.image(&views, &self.advancing)?)?;
                    idle = if more == views { idle + 1 } else { 0 };
                    if idle == 0 && self.mode == Mode::Tracing {
                        self.history.push((views, rule.clone()));
                    }
                    views = more;
                }
            }
            let more = self.symmetric(views.clone(), level.size)?;
            if more != views {
                (views, idle) = (more, 0);
            }
        }
    }

    fn exclude_goals(&mut self, level: &Level, views: &Bdd) -> Result<(), Halt> {
        if level.bad.meets(views)? {
            for goal in level.goals.iter().filter(|goal| !goal.has_extras()) {
                if bdd::meet(views, &goal.effect.relation)? {
                    self.trace_back(views.and(&goal.effect.relation)?)?;
                    return Err(Halt::Hit(goal.step));
                }
            }
        }
        Ok(())
    }

    /// Finds steps in the history that lead to one of these views.
    fn trace_back(&mut self, mut views: Bdd) -> Result<(), Stop> {
        for (before, step) in self.history.drain(..).rev().filter(|(_, step)| step.shape.view == self.options.m) {
            if !bdd::meet(&views, &before)? {
                views = step.effect.preimage(&self.layout.diagrams, &views)?;
                self.path.push(Link { rule: step.step, arguments: step.arguments, shape: step.shape });
            }
            views = views.and(&before)?;
        }
        self.path.reverse();
        Ok(())
    }

    /// The views of `size` processes that lie within the given views of one process more.
    fn parts(&self, larger: &Bdd, size: u8) -> Result<Bdd, Stop> {
        let mut parts = self.layout.diagrams.constant(false);
        for dropped in if self.layout.is_ordered() { 0 } else { size }..=size {
            let rest = larger.exists(&self.layout.bits_of_processes(|process| process == dropped)?)?;
            let closing_up: Vec<_> = (0..=size).map(|process| process - u8::from(process > dropped)).collect();
            parts = parts.or(&rest.substitute(&*self.layout.moving(&closing_up)?)?)?;
        }
        Ok(parts)
    }

    fn count(&self, views: &Bdd) -> f64 {
        let (layout, m) = (self.layout, self.options.m);
        bdd::count(views, &layout.kept_fields(m).flat_map(|id| layout[id].bits(m)).collect::<Vec<_>>())
    }

    fn checkpoint(&self) -> Result<(), Stop> {
        if self.options.work.is_some_and(|limit| self.layout.diagrams.work() > limit) {
            return Err(Stop::Limit("the views outgrew their share of the work".into()));
        }
        self.layout.diagrams.checkpoint()
    }
}

/// Joins the rules that differ only in their relations, so that one image serves them all.
fn merged(rules: Vec<Transition>) -> Result<Vec<Transition>, Stop> {
    let (mut merged, mut positions) = (Vec::<Transition>::new(), FxHashMap::default());
    for rule in rules {
        let at = *positions.entry((rule.effect.changed.clone(), rule.effect.assigned.clone())).or_insert(merged.len());
        match merged.get_mut(at) {
            Some(Transition { effect, .. }) => {
                effect.relation = effect.relation.or(&rule.effect.relation)?;
                effect.computes |= rule.effect.computes;
            }
            None => merged.push(rule),
        }
    }
    Ok(merged)
}
