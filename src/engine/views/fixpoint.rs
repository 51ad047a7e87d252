//! The strengthening loop: from false to the least set of views that is inductive.

use super::encode::{self, Encoder};
use super::layout::Layout;
use super::liveness::Dead;
use super::transition::Transition;
use super::{Options, Round};
use crate::budget::{Budget, Stop};
use crate::engine::bdd::{self, Bdd, BooleanFunction, BooleanFunctionQuant, Function, FunctionSubst, Renaming};
use crate::engine::oracle::Seen;
use crate::symmetric::Step;
use rustc_hash::FxHashMap;

/// Goals are tested together while their union has at most this many nodes.
const GOAL_CLUSTER_NODES: usize = 500;

/// Why the views are no proof.
pub enum Halt {
    /// They meet the goal at this position.
    Hit(usize),
    Stopped(Stop),
}

impl<T: Into<Stop>> From<T> for Halt {
    fn from(stop: T) -> Halt {
        Halt::Stopped(stop.into())
    }
}

/// The steps and goals of a system, on views of one size.
struct Level {
    size: u8,
    initial: Bdd,
    rules: Vec<Transition>,
    goals: Vec<Transition>,
    /// Unions of the goals that name no process outside the view.
    bad: Vec<Bdd>,
}

pub struct Search<'a> {
    layout: &'a Layout<'a>,
    options: &'a Options,
    budget: &'a Budget,
    /// Take only the steps of instances that are states of the system. This gives a subset of the
    /// views of every inductive invariant, where the usual steps give a superset of the least.
    closed: bool,
    dead: Dead,
    advancing: Renaming,
    /// The bits that speak of processes outside a view of full size.
    extras: Bdd,
    pub rounds: Vec<Round>,
}

impl<'a> Search<'a> {
    pub fn new(layout: &'a Layout<'a>, options: &'a Options, closed: bool, budget: &'a Budget) -> Result<Self, Stop> {
        let dead = if options.best || options.m == 0 { Dead::default() } else { Dead::find(layout)? };
        let (advancing, extras) =
            (layout.advancing(options.m)?, layout.bits_of_processes(|process| process >= options.m)?);
        Ok(Search { layout, options, budget, closed, dead, advancing, extras, rounds: Vec::new() })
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
            if bdd::meet(&goal.relation, &sets[0])? {
                return Err(Halt::Hit(goal.step));
            }
        }
        for size in (0..self.options.m).rev().filter(|_| !self.closed) {
            let level = self.level(size)?;
            let parts = self.parts(&sets[0], size)?;
            sets.insert(0, self.close(&level, parts.or(&level.initial)?, &level.rules, &mut 0)?);
        }
        Ok(sets)
    }

    fn level(&self, size: u8) -> Result<Level, Stop> {
        let (system, diagrams) = (self.layout.system, &self.layout.diagrams);
        let mut initial = diagrams.constant(false);
        for start in self.transitions(system.starts.iter(), size)? {
            let start = Transition { relation: start.relation.exists(&self.extras)?, ..start };
            initial = initial.or(&start.image(&diagrams.always, &self.advancing)?)?;
        }
        let mut rules = self.transitions(system.rules.iter(), size)?;
        rules.retain(Transition::changes_view);
        let mut goals = self.transitions(system.goals.iter().map(|goal| &goal.step), size)?;
        // A goal that names a process outside the view, but not all inside, is that of another view.
        let names_view = |goal: &Transition| (0..size).all(|process| goal.arguments.contains(&Seen::Process(process)));
        goals.retain(|goal| self.closed || !goal.has_extras() || names_view(goal));
        let mut bad = Vec::<Bdd>::new();
        for goal in goals.iter().filter(|goal| !goal.has_extras()) {
            match bad.last_mut() {
                Some(last) if last.node_count() < GOAL_CLUSTER_NODES => *last = last.or(&goal.relation)?,
                _ => bad.push(goal.relation.clone()),
            }
        }
        Ok(Level { size, initial, rules, goals, bad })
    }

    fn transitions(&self, steps: impl Iterator<Item = &'a Step>, size: u8) -> Result<Vec<Transition>, Stop> {
        let mut transitions = Vec::new();
        for (position, step) in steps.enumerate() {
            let mut add = |encoder: &mut Encoder<'a>, arguments: &[Seen], guard| {
                transitions.push(Transition::new(encoder, (position, step), arguments, guard, &self.dead)?);
                Ok(())
            };
            match (self.closed, size == self.options.m) {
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
        self.strengthen_with(rules.iter(), &lemma, chosen)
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
            let mut joint = transition.relation.clone();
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
                strengthened.push(Transition { relation, ..transition.clone() });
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
    fn close(&self, level: &Level, mut views: Bdd, rules: &[Transition], iterations: &mut u64) -> Result<Bdd, Halt> {
        let mut idle = 0;
        loop {
            self.exclude_goals(level, &views)?;
            if idle == rules.len() {
                return Ok(views);
            }
            *iterations += 1;
            self.budget.progress(|| {
                let (round, nodes) = (self.rounds.len() + 1, views.node_count());
                format!("views of {} processes: round {round}, iteration {iterations}, {nodes} nodes", level.size)
            });
            for rule in rules {
                if idle < rules.len() {
                    self.checkpoint()?;
                    let more = views.or(&rule.image(&views, &self.advancing)?)?;
                    idle = if more == views { idle + 1 } else { 0 };
                    views = more;
                }
            }
        }
    }

    fn exclude_goals(&self, level: &Level, views: &Bdd) -> Result<(), Halt> {
        for bad in &level.bad {
            let met = views.and(bad)?;
            for goal in level.goals.iter().filter(|goal| met.satisfiable() && !goal.has_extras()) {
                if bdd::meet(&met, &goal.relation)? {
                    return Err(Halt::Hit(goal.step));
                }
            }
        }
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
