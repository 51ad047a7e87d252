//! One pass that writes the abstraction for given relevant data and regions.
//!
//! An expression is either known, which means exact when the choices are right, or unknown because
//! of some dropped parts. A pass may find that it needs more data or other regions; then its
//! abstraction is of no use, and another pass follows.

mod choice;
mod expr;
mod stmt;

use super::aliases::{Aliases, Class, Context};
use super::{Abstraction, Abstractor, Origin, Part, Parts, Relevance, tidy};
use crate::budget::Budget;
use crate::model::{
    Binary, Binder, Block, Domain, Expr, ExprKind, GlobalId, LocalId, Model, Predicate, Prefix, PropertyId,
    PropertyKind, Rule, TypeId, TypeKind,
};
use crate::source::{Diagnostic, Span};
use choice::{Choice, Shared};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// An expression of the abstraction, or the dropped parts that it would read.
type Known = Result<Expr, Parts>;

#[derive(Clone, Default, PartialEq)]
pub struct Regions {
    /// The regions that are kept as sets, with their type and a reference that they stand for.
    sets: BTreeMap<Class, (TypeId, String)>,
    /// The regions that are not followed, and so may hold any value.
    open: BTreeSet<Class>,
}

pub struct Pass {
    pub abstraction: Abstraction,
    pub needed: Option<Parts>,
    pub regions: Regions,
}

struct Translator<'a> {
    model: &'a Model,
    properties: &'a [PropertyId],
    aliases: &'a Aliases,
    /// Once it ends, the rest of the pass is skipped, and its result is of no use.
    budget: &'a Budget,
    relevance: &'a Relevance<'a>,
    out: Model,
    globals: Vec<Option<GlobalId>>,
    sets: BTreeMap<Class, GlobalId>,
    regions: Regions,
    needed: Option<Parts>,
    /// The dropped parts that choices have stood in for, since this was last emptied.
    doubts: Parts,
    context: Context,
    dropped: FxHashMap<LocalId, Parts>,
    /// Locals that are never null, and scalar locals that are no alias.
    solid: FxHashSet<LocalId>,
    plain: FxHashSet<LocalId>,
    /// Whether choices and updates of regions can be put before the code at hand.
    can_choose: bool,
    /// Whether the full model evaluates the expression at hand, if it gets to this statement.
    is_sure: bool,
    /// In a start state, a variable that is never null later may have no value yet.
    is_start: bool,
    quantified: Vec<LocalId>,
    pending: Vec<Choice>,
    shared: Vec<Shared<'a>>,
    /// By function of the full model.
    has_effects: Vec<bool>,
}

pub fn translate(abstractor: &Abstractor, relevance: &Relevance, regions: &Regions) -> Result<Pass, Diagnostic> {
    let model = abstractor.model;
    let mut this = Translator {
        model,
        properties: abstractor.properties,
        aliases: &abstractor.aliases,
        budget: abstractor.budget,
        relevance,
        out: Model::new(model.language),
        globals: Vec::new(),
        sets: BTreeMap::new(),
        regions: regions.clone(),
        needed: None,
        doubts: Parts::new(),
        context: Context::default(),
        dropped: FxHashMap::default(),
        solid: FxHashSet::default(),
        plain: FxHashSet::default(),
        can_choose: false,
        is_sure: true,
        is_start: false,
        quantified: Vec::new(),
        pending: Vec::new(),
        shared: Vec::new(),
        has_effects: tidy::effects(model),
    };
    this.declare()?;
    let (starts, rules) = (this.rules(&model.starts, true), this.rules(&model.rules, false));
    let ((start_origins, starts), (rule_origins, rules)): ((Vec<_>, _), (Vec<_>, _)) = (starts, rules);
    (this.out.starts, this.out.rules) = (starts, rules);
    this.claims();
    let origins = start_origins.iter().chain(&rule_origins);
    this.doubts.extend(origins.flat_map(|origin| origin.guard.iter().chain([&origin.body])).flatten());
    this.open_unread_regions();
    let names = this.sets.iter().map(|(class, &id)| (this.out[id].name.clone(), regions.sets[class].1.clone()));
    let abstraction = Abstraction {
        regions: names.collect(),
        model: Arc::new(this.out),
        doubts: this.doubts,
        starts: start_origins,
        rules: rule_origins,
    };
    this.regions.sets.retain(|class, _| !this.regions.open.contains(class));
    Ok(Pass { abstraction, needed: this.needed, regions: this.regions })
}

/// The operands of a chain of `&&`.
pub fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    match &condition.kind {
        ExprKind::Binary(Binary::And, a, b) => [conjuncts(a), conjuncts(b)].concat(),
        _ => vec![condition],
    }
}

fn operands(prefix: &[Prefix]) -> impl Iterator<Item = &Expr> {
    prefix.iter().flat_map(|entry| match entry {
        Prefix::Parameter(binder) => binder.domain.operands(),
        Prefix::Alias(_, expr) => vec![expr],
    })
}

fn conjunction(mut conditions: Vec<Expr>, span: Span) -> Expr {
    conditions.retain(|condition| expr::truth(condition) != Some(true));
    Expr::join(Binary::And, conditions, span)
}

impl<'a> Translator<'a> {
    fn declare(&mut self) -> Result<(), Diagnostic> {
        let (model, relevance, out) = (self.model, self.relevance, &mut self.out);
        (out.constants, out.locals, out.process_type) =
            (model.constants.clone(), model.locals.clone(), model.process_type);
        for (at, ty) in model.types.iter().enumerate().skip(out.types.len()) {
            let mut kind = ty.kind.clone();
            if let TypeKind::Record(fields) = &mut kind {
                let mut parts = (0..).map(|field| relevance.field(TypeId::new(at), field));
                fields.retain(|_| parts.next().is_some_and(|part| relevance.has(part)));
            }
            out.add_type(ty.name.clone(), kind, ty.span)?;
        }
        for (at, global) in model.globals.iter().enumerate() {
            let is_kept = relevance.has(Part::Variable(GlobalId::new(at)));
            self.globals
                .push(is_kept.then(|| out.add_global(global.name.clone(), global.ty, global.span)).transpose()?);
        }
        for (&class, (index, reference)) in &self.regions.sets {
            let mut name = format!("region_{}", reference.replace('.', "_"));
            while model.globals.iter().chain(&out.globals).any(|global| global.name == name) {
                name.push('_');
            }
            let span = model[*index].span;
            let ty = out.add_type(None, TypeKind::Array { index: *index, element: TypeId::BOOL }, span)?;
            self.sets.insert(class, out.add_global(name, ty, span)?);
        }
        Ok(())
    }

    /// Notes that the abstraction cannot do without these parts.
    fn need(&mut self, parts: Parts) {
        self.needed.get_or_insert_default().extend(parts);
    }

    fn needing(&mut self, known: Known, like: &Expr) -> Expr {
        known.unwrap_or_else(|parts| {
            // With nothing to blame, it is a record of which no field is kept.
            let parts = if parts.is_empty() { self.relevance.missing_in(like.ty) } else { parts };
            self.need(parts);
            Expr::new(ExprKind::Undefined, like.ty, like.span)
        })
    }

    fn without_choices<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let could = std::mem::take(&mut self.can_choose);
        let result = inner(self);
        self.can_choose = could;
        result
    }

    fn exactly(&mut self, expr: &'a Expr) -> Expr {
        let shared = std::mem::take(&mut self.shared);
        let known = self.without_choices(|this| this.value(expr));
        self.shared = shared;
        self.needing(known, expr)
    }

    /// The choices that are pending become parameters, and their conditions go to `guard`.
    fn choose_by_parameters(&mut self, prefix: &mut Vec<Prefix>, guard: &mut Vec<Expr>) {
        for Choice { local, condition } in self.pending.drain(..) {
            prefix.push(Prefix::Parameter(Binder { local, domain: Domain::Type }));
            guard.extend(condition);
        }
    }

    fn prefix(&mut self, entries: &'a [Prefix], guard: &mut Vec<Expr>) -> Vec<Prefix> {
        let mut prefix = Vec::new();
        self.shared.clear();
        for entry in entries {
            for operand in operands(std::slice::from_ref(entry)) {
                if self.has_effects(operand) {
                    drop(self.exactly(operand));
                }
            }
            let entry = match entry {
                Prefix::Parameter(binder) => match self.binder(binder) {
                    Ok(binder) => Some(Prefix::Parameter(binder)),
                    Err(parts) => {
                        self.doubts.extend(&parts);
                        if !self.can_choose {
                            self.need(parts);
                        }
                        None
                    }
                },
                Prefix::Alias(local, expr) => self.bind(*local, expr, None).map(|place| Prefix::Alias(*local, place)),
            };
            self.choose_by_parameters(&mut prefix, guard);
            prefix.extend(entry);
        }
        prefix
    }

    /// Rules that change nothing that is kept are left out.
    fn rules(&mut self, rules: &'a [Rule], are_starts: bool) -> (Vec<Origin>, Vec<Rule>) {
        self.is_start = are_starts;
        let lowest = rules.iter().map(|rule| rule.priority).min();
        let mut translated = (Vec::new(), Vec::new());
        for (at, rule) in rules.iter().enumerate() {
            // A weaker guard would hold back rules of lower priority, and regions start in the body.
            let is_exact = are_starts || Some(rule.priority) > lowest;
            self.can_choose = !is_exact;
            let (mut guard, mut doubts) = (Vec::new(), Vec::new());
            let mut prefix = self.prefix(&rule.prefix, &mut guard);
            let before = std::mem::take(&mut self.doubts);
            for conjunct in rule.guard.iter().flat_map(conjuncts) {
                let is_whole = (is_exact && !are_starts) || rule.guard.iter().any(|guard| self.has_effects(guard));
                let weaker = if is_whole { self.exactly(conjunct) } else { self.bound(conjunct, true, true).expr };
                self.choose_by_parameters(&mut prefix, &mut guard);
                guard.push(weaker);
                doubts.push(std::mem::take(&mut self.doubts));
            }
            self.can_choose = true;
            let mut body: Block = if are_starts { self.empty_regions(rule.span) } else { Vec::new() };
            body.extend(self.block(&rule.body));
            let guard = Some(conjunction(guard, rule.span)).filter(|guard| expr::truth(guard) != Some(true));
            let mut abstracted = Rule { name: rule.name.clone(), prefix, guard, body, ..*rule };
            tidy::rule(&mut abstracted, self.model.locals.len(), &tidy::effects(&self.out));
            let body = &before | &std::mem::take(&mut self.doubts);
            let has_effects = operands(&rule.prefix).chain(&rule.guard).any(|expr| self.has_effects(expr));
            if is_exact || has_effects || !abstracted.body.is_empty() {
                translated.0.push(Origin { rule: at, guard: doubts, body });
                translated.1.push(abstracted);
            }
        }
        translated
    }

    /// A property that is not preserved becomes an assertion that no statement makes, so that ids stay.
    fn claims(&mut self) {
        let model = self.model;
        self.out.properties.clone_from(&model.properties);
        for id in model.property_ids().filter(|id| !id.is_built_in()) {
            self.out.properties[id.index()].kind = match &model[id].kind {
                PropertyKind::Invariant(predicate) if self.properties.contains(&id) => {
                    PropertyKind::Invariant(self.invariant(predicate))
                }
                _ => PropertyKind::Assertion,
            };
        }
        self.can_choose = false;
        for assumption in &model.assumptions {
            let prefix = self.prefix(&assumption.prefix, &mut Vec::new());
            let whole = &assumption.condition;
            let has_effects = operands(&assumption.prefix).chain([whole]).any(|expr| self.has_effects(expr));
            let condition = if has_effects { self.exactly(whole) } else { self.bound(whole, true, true).expr };
            if has_effects || expr::truth(&condition) != Some(true) {
                self.out.assumptions.push(Predicate { prefix, condition });
            }
        }
    }

    /// An invariant has to hold for every choice.
    fn invariant(&mut self, Predicate { prefix, condition }: &'a Predicate) -> Predicate {
        self.can_choose = true;
        let mut premises = Vec::new();
        let mut prefix = self.prefix(prefix, &mut premises);
        let stronger =
            if self.has_effects(condition) { self.exactly(condition) } else { self.bound(condition, false, true).expr };
        self.choose_by_parameters(&mut prefix, &mut premises);
        Predicate { prefix, condition: expr::connect(Binary::Implies, conjunction(premises, condition.span), stronger) }
    }

    fn open_unread_regions(&mut self) {
        let read = tidy::globals_read(&self.out);
        self.regions.open.extend(self.sets.iter().filter(|(_, id)| !read.contains(id)).map(|(class, _)| class));
    }
}
