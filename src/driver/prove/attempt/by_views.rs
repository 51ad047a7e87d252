//! The attempt with the view engine, and the readable lemmas that are drawn from its views.

use super::guided::carried_over;
use super::{Attempt, Attempted, HINT_WORK, QUICK_WORK, THOROUGH_WORK, Unproved, open};
use crate::budget::{Budget, Stop};
use crate::check;
use crate::driver::outcome::Round;
use crate::driver::prove::{Engine, vacuity};
use crate::driver::recheck::needs_any_size;
use crate::driver::views;
use crate::engine::clauses::{Answer, Search};
use crate::engine::views::Found;
use crate::lower::Data;
use crate::source::{Diagnostic, Severity, nearest};
use crate::system::System;
use std::sync::Arc;

impl Attempt<'_> {
    fn view_options(&self, system: &System) -> Result<views::Options, Diagnostic> {
        let pick = |kind: &str, asked: &[String], names: Vec<(usize, String)>| {
            let mut picked = Vec::new();
            for name in asked {
                let is_part = |full: &str| {
                    full.strip_prefix(name.as_str())
                        .is_some_and(|rest| rest.is_empty() || (kind == "variable" && rest.starts_with('.')))
                };
                let before = picked.len();
                picked.extend(names.iter().filter(|(_, full)| is_part(full)).map(|(at, _)| *at));
                if picked.len() == before {
                    let near = nearest(name, names.iter().map(|(_, name)| &**name)).unwrap_or_default();
                    return Err(Diagnostic::general(format!(
                        "the proof has no {kind} `{name}`; the nearest is `{near}`"
                    )));
                }
            }
            Ok((!asked.is_empty()).then_some(picked))
        };
        let variables = system.state_variables().map(|id| (id.index(), system[id].path())).collect();
        let rules = self.model.rules.iter().map(|rule| rule.name.clone()).enumerate().collect();
        let variables = pick("variable", &self.options.strengthen_variables, variables)?;
        Ok(views::Options {
            m: self.options.m,
            strengthen_variables: variables
                .map(|picked| picked.into_iter().map(crate::system::VariableId::new).collect()),
            strengthen_rules: pick("rule", &self.options.strengthen_rules, rules)?,
        })
    }

    /// Finds the strongest views, then a few lemmas that prove as much.
    pub(super) fn views(&self, budget: &Budget) -> Attempted {
        let system = self.lower(Data::Fixed, budget)?;
        if system.sorts.len() > 1 {
            return Err(open(format!("views cannot follow `{}`, which grows with N", system.sorts[1].name)));
        }
        // One operation on large diagrams can take minutes, and cannot be interrupted.
        let (shared, options) = (system.clone(), self.view_options(&system)?);
        let searched = budget.detached(move |budget| views::prove(&shared, &options, budget))?;
        let mut found = searched.map_err(|failure| match &failure.last {
            Some(last) if failure.stop.is_none() => {
                let goal = &system.goals[last.hit.expect("a search that fails meets a goal")];
                let mut reason = format!("{}: {}", failure.reason, self.subject(goal));
                if self.whole(&system, Data::Fixed, budget).is_some() {
                    reason += " (variables that nothing reads were left out)";
                }
                let unproved = self.blocked(&system, goal, reason);
                Box::new(Unproved { statistics: last.statistics.figures(), ..*unproved })
            }
            _ => Stop::Limit(failure.reason).into(),
        })?;
        let figures = found.statistics.figures();
        let rounds = found.statistics.rounds.iter().map(|round| Round { size: round.views, work: round.iterations });
        let rounds = rounds.collect();
        let mut proof = self.readable(&system, &mut found, budget)?;
        proof.statistics = [("engine", "views".into())].into_iter().chain(figures).collect();
        proof.rounds = rounds;
        Ok(proof)
    }

    /// A proof in few lemmas of what some views prove. Guessing from samples is far quicker than
    /// asking the views about each guess, so that comes first, unless it has failed already.
    fn readable(&self, system: &Arc<System>, found: &mut Found, budget: &Budget) -> Attempted {
        let any_size = needs_any_size(self.model).then(|| self.lower(Data::AnySize, budget)).transpose()?;
        let guesses_first = self.options.engine() == Engine::Views && !found.is_narrow;
        if guesses_first && (!self.options.keep_views || any_size.is_some()) {
            match self.clauses(any_size.as_ref().unwrap_or(system), &[], QUICK_WORK, budget) {
                Err(unproved) if unproved.reason.severity != Severity::Error => budget.check()?,
                settled => return settled,
            }
        }
        let mut lemmas = None;
        if !self.options.keep_views {
            let goals: Vec<_> = system.goals.iter().collect();
            if let Answer::Excluded(few) =
                Search::new(system, None, Some(found), budget).exclude(&goals, QUICK_WORK, true)?
            {
                lemmas = Some(few);
            }
        }
        if let Some(any_size) = &any_size {
            return self.clauses(
                any_size,
                &carried_over(system, any_size, &lemmas.unwrap_or_default()),
                THOROUGH_WORK,
                budget,
            );
        }
        let note = "No readable lemmas were found among the consequences of the views, so the file holds the views.";
        let notes = (lemmas.is_none() && !self.options.keep_views).then(|| note.into()).into_iter().collect();
        let mut search = self.search(system, budget)?;
        let proved = check::lemmas(system, lemmas.unwrap_or_else(|| found.lemmas()), budget)?;
        search.suggest(proved.lemmas())?;
        let hints = vacuity::hints(self.model, system, &mut search, HINT_WORK)?;
        Ok(self.conclude(proved, search, hints, notes, "views", budget))
    }
}
