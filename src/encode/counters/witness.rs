//! Picks the process whose share takes a number that enters a counter. Any choice is sound.

use super::Loop;
use crate::encode::fold::{Bound, Known};
use crate::encode::pass::Node;
use crate::encode::place::{Leaf, indices};
use crate::encode::work::Work;
use crate::evidence::layout;
use crate::model::{Domain, Expr, Rule};

/// A rule in which a number enters a counter, and the names of the witnesses that it could have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    pub rule: String,
    pub witnesses: Vec<String>,
    /// The first is used unless the layout names another.
    pub has_default: bool,
}

/// What is known of the rule that is being rewritten.
#[derive(Default)]
pub struct Witness {
    pub parameters: Bound,
    /// It can be evaluated anywhere in the rule, without a fault.
    chosen: Option<Expr>,
    site: Option<Site>,
    is_used: bool,
}

impl Witness {
    /// The layout's choice, or else the sender of the message, or else a parameter.
    pub fn of(work: &Work, rule: &Rule, layout: &layout::Counters) -> Witness {
        let parameters: Bound = rule
            .parameters()
            .filter(|binder| matches!(binder.domain, Domain::Type))
            .map(|binder| binder.local)
            .collect();
        let mut locals: Vec<_> =
            rule.parameters().map(|binder| binder.local).filter(|local| parameters.contains(local)).collect();
        locals.sort_by_key(|local| !work.senders.contains(local));
        let mut candidates: Vec<_> = locals.into_iter().map(|local| work.local(local, rule.span)).collect();
        let defaults = candidates.iter().filter(|candidate| work.has_processes(candidate.ty)).count();
        work.visit_rule(rule, &mut |node| {
            let is_known = |index| work.known(index, &parameters).is_some_and(|known| known != Known::Undefined);
            if let Node::Expr(place) = node
                && work.has_processes(place.ty)
                && Leaf::of(place).is_some_and(|leaf| leaf.is_global() && leaf.is_plain(&work.model))
                && indices(place).into_iter().all(is_known)
            {
                candidates.push(place.clone());
            }
        });
        candidates.retain(|candidate| work.has_processes(candidate.ty));
        let name = |candidate: &Expr| Leaf::of(candidate).map(|leaf| leaf.name(&work.model)).unwrap_or_default();
        let chosen = match layout.witnesses.get(&rule.name) {
            Some(wanted) if wanted.is_empty() => None,
            wanted => {
                candidates.iter().find(|candidate| Some(&name(candidate)) == wanted).or(candidates[..defaults].first())
            }
        };
        let site = Site {
            rule: rule.name.clone(),
            witnesses: candidates.iter().map(name).collect(),
            has_default: defaults > 0,
        };
        Witness { parameters, chosen: chosen.cloned(), site: Some(site), is_used: false }
    }

    /// Inside a loop over the processes it is the loop's variable.
    pub fn take(&mut self, loops: &[Loop]) -> Option<Expr> {
        self.is_used |= loops.is_empty();
        loops.last().map(|inner| inner.process.clone()).or_else(|| self.chosen.clone())
    }

    pub fn site(self) -> Option<Site> {
        self.site.filter(|_| self.is_used)
    }
}
