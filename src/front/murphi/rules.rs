//! Rules, start states and properties, and the rulesets, choices and aliases around them.

use super::{Reader, Result, ast, refuse};
use crate::model::{Binary, Domain, Expr, Predicate, Prefix, PropertyKind, Rule};
use crate::source::Span;

/// The priority that CMurphi gives a rule without one.
const DEFAULT_PRIORITY: i128 = 0;

impl Reader<'_> {
    pub fn items(&mut self, items: &[ast::Item]) -> Result<()> {
        items.iter().try_for_each(|item| self.item(item))
    }

    fn item(&mut self, item: &ast::Item) -> Result<()> {
        let span = item.span;
        match &item.kind {
            ast::ItemKind::Declarations(declarations) => drop(self.declarations(declarations)?),
            ast::ItemKind::Routine(routine) => self.routine(routine)?,
            ast::ItemKind::Rule { priority, name, guard, body } => {
                let written = priority.map_or(Ok(DEFAULT_PRIORITY), |number| self.number(number))?;
                self.priorities.push((written, span));
                let guard = self.pure(|this| guard.as_ref().map(|test| this.condition(test)).transpose())?;
                let rule = Rule { guard, ..self.rule("rule", *name, body, span)? };
                self.model.rules.push(rule);
            }
            ast::ItemKind::Start(name, body) => {
                let start = self.rule("startstate", *name, body, span)?;
                self.model.starts.push(start);
            }
            ast::ItemKind::Claim(ast::ClaimKind::Assert, claim) => {
                self.property("invariant", claim, PropertyKind::Invariant, span)?;
            }
            ast::ItemKind::Claim(ast::ClaimKind::Cover, claim) => {
                self.property("cover", claim, |predicate| PropertyKind::Cover(Some(predicate)), span)?;
            }
            ast::ItemKind::Claim(ast::ClaimKind::Assume, claim) => {
                let assumption = self.predicate(claim)?;
                self.model.assumptions.push(assumption);
                let name = self.title("assume", claim.name);
                self.model.assumed.push(name);
            }
            ast::ItemKind::Liveness(claim) => self.property("liveness", claim, PropertyKind::Liveness, span)?,
            ast::ItemKind::Ruleset(binders, items) => {
                self.under(items, |this| Ok(this.binders(binders)?.into_iter().map(Prefix::Parameter).collect()))?
            }
            ast::ItemKind::Choose(slots, items) => {
                self.under(items, |this| Ok(vec![Prefix::Parameter(this.slots(slots)?)]))?;
            }
            ast::ItemKind::Alias(aliases, items) => self.under(items, |this| {
                Ok(this.aliases(aliases)?.into_iter().map(|(local, expr)| Prefix::Alias(local, expr)).collect())
            })?,
        }
        Ok(())
    }

    /// Reads items with a longer prefix.
    fn under(&mut self, items: &[ast::Item], more: impl FnOnce(&mut Self) -> Result<Vec<Prefix>>) -> Result<()> {
        self.scoped(|this| {
            let (length, more) = (this.prefix.len(), this.pure(more)?);
            this.prefix.extend(more);
            this.items(items)?;
            this.prefix.truncate(length);
            Ok(())
        })
    }

    fn rule(&mut self, kind: &'static str, name: Option<Span>, body: &ast::Body, span: Span) -> Result<Rule> {
        let (name, prefix) = (self.title(kind, name), self.prefix.clone());
        Ok(Rule { name, prefix, guard: None, body: self.body(body)?, priority: 0, span })
    }

    fn predicate(&mut self, claim: &ast::Claim) -> Result<Predicate> {
        let condition = self.pure(|this| this.condition(&claim.condition))?;
        Ok(Predicate { prefix: self.prefix.clone(), condition })
    }

    fn property(
        &mut self,
        word: &'static str,
        claim: &ast::Claim,
        kind: impl FnOnce(Predicate) -> PropertyKind,
        span: Span,
    ) -> Result<()> {
        let (name, predicate) = (self.title(word, claim.name), self.predicate(claim)?);
        self.model.add_property(name, kind(predicate), span);
        Ok(())
    }

    /// In CMurphi the enabled rules with the smallest number fire.
    pub fn rank_priorities(&mut self) -> Result<()> {
        let mut levels: Vec<i128> = self.priorities.iter().map(|&(written, _)| written).collect();
        levels.sort_unstable();
        levels.dedup();
        for (rule, &(written, span)) in self.model.rules.iter_mut().zip(&self.priorities) {
            let Ok(rank) = i8::try_from(levels.len() - levels.partition_point(|&level| level <= written)) else {
                return refuse(span, "the model has more than 128 different priorities");
            };
            rule.priority = rank;
        }
        Ok(())
    }

    /// CMurphi evaluates every guard in every state, so a fault counts even where another rule has
    /// priority. Each such guard gets an invariant that evaluates it and is never false.
    pub fn watch_outranked_guards(&mut self) {
        let top = self.model.rules.iter().map(|rule| rule.priority).max();
        let outranked: Vec<_> = self.model.rules.iter().filter(|rule| Some(rule.priority) < top).cloned().collect();
        for Rule { name, prefix, guard, span, .. } in outranked {
            let is_plain =
                |entry: &Prefix| matches!(entry, Prefix::Parameter(binder) if matches!(binder.domain, Domain::Type));
            if guard.is_some() || !prefix.iter().all(is_plain) {
                let operands = guard.into_iter().chain([Expr::boolean(true, span)]).collect();
                let predicate = Predicate { prefix, condition: Expr::join(Binary::Or, operands, span) };
                self.model.add_property(format!("guard of {name}"), PropertyKind::Invariant(predicate), span);
            }
        }
    }
}
