//! Partial-order reduction on sets of states (ImProviso: Lerda, Sinha and Theobald, 2003).
//!
//! Phase 1 takes only safe transitions, process by process, until none applies. Phase 2 takes every
//! transition, from the states where phase 1 ended. The proviso is implicit: a state that phase 1
//! comes back to may lie on a cycle, so it goes to phase 2 as well, and no rule is put off for ever.

use super::relation::Relation;
use super::{Halt, Reachability};
use crate::budget::Stop;
use crate::engine::bdd::{Bdd, BooleanFunction};
use crate::engine::independence::{Group, Independence, Process};

/// The states of one round, by what is done with them.
struct Round {
    /// All that it has reached.
    visited: Bdd,
    /// Not yet expanded.
    pending: Bdd,
    /// Expanded by the safe transitions of one process.
    partial: Bdd,
    /// Met again after that.
    revisited: Bdd,
}

impl Reachability<'_> {
    /// As [`Reachability::saturate`], but visits only enough states to find every kind of breach.
    pub(super) fn saturate_reduced(&mut self, independence: &Independence) -> Result<bool, Halt> {
        let (mut frontier, never) = (self.reached.clone(), self.relation.cells.diagrams.constant(false));
        while frontier.satisfiable() {
            let mut round = Round {
                visited: frontier.clone(),
                pending: frontier,
                partial: never.clone(),
                revisited: never.clone(),
            };
            let mut idle = 0;
            for process in independence.processes.iter().cycle() {
                while self.take_safe_step(process, independence, &mut round)? {
                    idle = 0;
                }
                idle += 1;
                if idle == independence.processes.len() {
                    break;
                }
            }
            let visited = self.prepare(&round.visited)?;
            if self.judge.inspect(&self.relation, &visited)?.is_some() {
                return Ok(true);
            }
            let ends = round.pending.or(&round.revisited)?.and(&visited)?;
            frontier = self.reached.imp_strict(&self.relation.image(&ends, false)?)?;
            self.reached = self.reached.or(&frontier)?;
        }
        Ok(false)
    }

    /// Expands the pending states in which a process has safe transitions; false if there are none.
    fn take_safe_step(
        &mut self,
        process: &Process,
        independence: &Independence,
        round: &mut Round,
    ) -> Result<bool, Halt> {
        let mut moved = false;
        for group in &process.groups {
            let from = self.relation.where_safe(&round.pending, process, group, independence)?;
            if !from.satisfiable() {
                continue;
            }
            self.relation.prepare_instances(&from, &group.instances)?;
            let cells = &self.relation.cells;
            for set in
                [&mut self.reached, &mut round.visited, &mut round.pending, &mut round.partial, &mut round.revisited]
            {
                *set = cells.widened(set, self.width)?;
            }
            let (from, image) = self.relation.group_image(&cells.widened(&from, self.width)?, group)?;
            let new = self.reached.imp_strict(&image)?;
            round.partial = round.partial.or(&from)?;
            round.revisited = round.revisited.or(&image.and(&round.partial)?)?;
            round.pending = from.imp_strict(&round.pending)?.or(&new)?;
            round.visited = round.visited.or(&new)?;
            (self.reached, self.width) = (self.reached.or(&new)?, cells.width());
            moved |= from.satisfiable();
        }
        Ok(moved)
    }
}

impl Relation<'_> {
    /// The states of a set in which a group is safe, provided that it can fire.
    fn where_safe(
        &self,
        states: &Bdd,
        process: &Process,
        group: &Group,
        independence: &Independence,
    ) -> Result<Bdd, Stop> {
        let mut safe = match process.location.zip(group.at) {
            Some((cell, at)) => states.and(&self.cells.holds(cell, self.cells.stored(cell, at))?)?,
            None => states.clone(),
        };
        if safe.satisfiable() {
            let urgent = independence.urgent.iter().map(|&(cell, at)| (cell, self.cells.stored(cell, at)));
            for (cell, value) in group.unless.iter().copied().chain(urgent) {
                safe = self.cells.holds(cell, value)?.imp_strict(&safe)?;
            }
        }
        Ok(safe)
    }

    /// The states of a set in which a group leads to another state, and their successors under it.
    fn group_image(&self, states: &Bdd, group: &Group) -> Result<(Bdd, Bdd), Stop> {
        let (mut from, mut image) = (self.cells.diagrams.constant(false), self.cells.diagrams.constant(false));
        for (rule, arguments) in &group.instances {
            for instance in self.rules[*rule].instances.iter().filter(|instance| instance.arguments == *arguments) {
                self.cells.diagrams.checkpoint()?;
                let leaving = states.and(&instance.leaves)?;
                if let Some(step) = &instance.step {
                    image = image.or(&step.image(&leaving, &self.cells.advancing)?)?;
                }
                from = from.or(&leaving)?;
            }
        }
        Ok((from, image))
    }
}
