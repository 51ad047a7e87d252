//! What a model claims about itself.

use super::{Expr, Model, Prefix, PropertyId, TypeId};
use crate::source::{Diagnostic, Span, nearest};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// A condition on one state, for every value of its parameters.
#[derive(Clone, Debug)]
pub struct Predicate {
    pub prefix: Vec<Prefix>,
    pub condition: Expr,
}

/// Linear temporal logic; or CTL, where each temporal operator is directly under an `Exists`. An atom
/// is a Boolean expression over the state.
#[derive(Clone, Debug)]
pub enum Ltl {
    Atom(Expr),
    Not(Box<Ltl>),
    And(Box<Ltl>, Box<Ltl>),
    Or(Box<Ltl>, Box<Ltl>),
    Next(Box<Ltl>),
    Always(Box<Ltl>),
    Eventually(Box<Ltl>),
    Until(Box<Ltl>, Box<Ltl>),
    Release(Box<Ltl>, Box<Ltl>),
    /// Some run from this state satisfies a `Next`, an `Until` or an `Always`.
    Exists(Box<Ltl>),
}

impl Ltl {
    pub fn operands(&self) -> Vec<&Ltl> {
        match self {
            Ltl::Atom(_) => Vec::new(),
            Ltl::Not(a) | Ltl::Next(a) | Ltl::Always(a) | Ltl::Eventually(a) | Ltl::Exists(a) => vec![a],
            Ltl::And(a, b) | Ltl::Or(a, b) | Ltl::Until(a, b) | Ltl::Release(a, b) => vec![a, b],
        }
    }

    pub fn atoms(&self) -> Vec<&Expr> {
        if let Ltl::Atom(atom) = self { vec![atom] } else { self.operands().into_iter().flat_map(Ltl::atoms).collect() }
    }

    /// Whether it is a formula of CTL.
    pub fn is_branching(&self) -> bool {
        matches!(self, Ltl::Exists(_)) || self.operands().into_iter().any(Ltl::is_branching)
    }

    /// Whether it has a `Next`, without which it cannot count how often a state repeats.
    pub fn counts_steps(&self) -> bool {
        matches!(self, Ltl::Next(_)) || self.operands().into_iter().any(Ltl::counts_steps)
    }
}

#[derive(Clone, Debug)]
pub enum PropertyKind {
    /// Built in: no value or index leaves its range, and no division is by zero.
    Range,
    /// Built in: no undefined value is used.
    Undefined,
    /// Built in: see [`Model::valid_end`].
    Deadlock,
    /// Broken by the `Assert` statements that name it.
    Assertion,
    Invariant(Predicate),
    /// Some reachable state satisfies the predicate; with none, a `Cover` statement marks it.
    Cover(Option<Predicate>),
    /// No claim: a `Cover` statement marks that a branch has run.
    Branch,
    /// From every reachable state, one that satisfies the predicate can be reached.
    Liveness(Predicate),
    /// Every run, or for CTL every initial state, satisfies the formula, for every value of the parameters.
    Temporal(Vec<Prefix>, Ltl),
    /// A temporal property of another model, with its id there. A Promela claim has one, since it
    /// changes the runs that it watches.
    Apart(Arc<Model>, PropertyId),
}

#[derive(Clone, Debug)]
pub struct Property {
    /// Unique within the model.
    pub name: String,
    pub kind: PropertyKind,
    pub span: Span,
}

impl PropertyId {
    pub const RANGE: PropertyId = PropertyId(0);
    pub const UNDEFINED: PropertyId = PropertyId(1);
    pub const DEADLOCK: PropertyId = PropertyId(2);

    pub fn is_built_in(self) -> bool {
        self <= Self::DEADLOCK
    }
}

impl Property {
    /// The name of the property that every Promela model has, whether or not it has `progress` labels.
    pub const NON_PROGRESS: &str = "non_progress";

    pub fn is_temporal(&self) -> bool {
        matches!(self.kind, PropertyKind::Temporal(..) | PropertyKind::Apart(..))
    }

    pub(super) fn built_in() -> Vec<Property> {
        [("range", PropertyKind::Range), ("undefined", PropertyKind::Undefined), ("deadlock", PropertyKind::Deadlock)]
            .map(|(name, kind)| Property { name: name.into(), kind, span: Span::default() })
            .into()
    }

    /// Whether a finite trace without a deadlock breaks it: the kinds that `prove` decides.
    pub fn is_safety(&self) -> bool {
        use PropertyKind::{Assertion, Invariant, Range, Undefined};
        matches!(self.kind, Range | Undefined | Assertion | Invariant(_))
    }
}

impl Model {
    /// Adds a property. Once all are there, [`Model::number_repeated_names`] makes names unique.
    pub fn add_property(&mut self, name: String, kind: PropertyKind, span: Span) -> PropertyId {
        self.properties.push(Property { name, kind, span });
        PropertyId::new(self.properties.len() - 1)
    }

    /// Adds ` #2`, ` #3` and so on to later properties, hints, rules and start states of the same name.
    pub fn number_repeated_names(&mut self) {
        fn number<'a>(names: impl Iterator<Item = &'a mut String>) {
            let mut uses = HashMap::<String, usize>::new();
            for name in names {
                while let Some(count) = uses.get_mut(name) {
                    *count += 1;
                    *name = format!("{name} #{count}");
                }
                uses.insert(name.clone(), 1);
            }
        }
        number(self.properties.iter_mut().map(|property| &mut property.name));
        number(self.hints.iter_mut().map(|hint| &mut hint.name));
        number(self.rules.iter_mut().map(|rule| &mut rule.name));
        number(self.starts.iter_mut().map(|start| &mut start.name));
    }

    /// Adds `_2`, `_3` and so on to types that share a name, as those of two scopes may. The `outermost`
    /// keep their own, which options and saved files use.
    pub fn number_repeated_types(&mut self, outermost: &HashSet<TypeId>) {
        let mut taken: HashSet<_> = self.types.iter().filter_map(|ty| ty.name.clone()).collect();
        let (mut types, mut uses) =
            (Vec::from_iter(self.types.iter_mut().enumerate()), HashMap::<String, usize>::new());
        types.sort_by_key(|(at, _)| !outermost.contains(&TypeId::new(*at)));
        for name in types.into_iter().filter_map(|(_, ty)| ty.name.as_mut()) {
            let count = uses.entry(name.clone()).or_default();
            *count += 1;
            if *count > 1 {
                *name = (*count..)
                    .map(|number| format!("{name}_{number}"))
                    .find(|new| taken.insert(new.clone()))
                    .unwrap_or_default();
            }
        }
    }

    pub fn property_ids(&self) -> impl Iterator<Item = PropertyId> + use<> {
        (0..self.properties.len()).map(PropertyId::new)
    }

    /// The model whose runs a property speaks of, and the property's id there.
    pub fn subject_of(self: &Arc<Self>, id: PropertyId) -> (&Arc<Model>, PropertyId) {
        if let PropertyKind::Apart(model, id) = &self[id].kind { (model, *id) } else { (self, id) }
    }

    pub fn property_named(&self, name: &str) -> Result<PropertyId, Diagnostic> {
        self.property_ids().find(|&id| self[id].name == name).ok_or_else(|| {
            let near = nearest(name, self.properties.iter().map(|property| &*property.name)).unwrap_or_default();
            Diagnostic::general(format!("the model has no property `{name}`; the nearest is `{near}`"))
        })
    }
}
