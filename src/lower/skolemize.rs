//! Completes a system: splits each goal into its cases, and names every process that a step needs.

use super::builder::Builder;
use super::classify::PROCESSES;
use super::compact::compact;
use super::execute::{Draft, Slack};
use super::slice::Slice;
use super::witness::name_processes;
use crate::encode::COUNTER_FIELDS;
use crate::model::PropertyId;
use crate::source::{Diagnostic, Span};
use crate::system::{
    Aim, Claim, Goal, Move, Parameter, Segment, Selector, SortId, Step, System, Term, TermId, VariableId,
};
use rustc_hash::FxHashSet;

pub(super) fn skolemize(Slice { draft, kept, properties }: Slice) -> System {
    let Draft { universe, mut build, steps, slack } = draft;
    let pointers = (0..kept.len()).filter(|&at| kept[at]).map(VariableId::new);
    let pointers = build.global_pointers(pointers);
    let mut namer = Skolemizer { build, slack };
    let (mut goals, mut optional, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
    let model = universe.model;
    let is_aim = |&id: &PropertyId| !model[id].is_safety();
    let mut aims: Vec<_> = properties
        .iter()
        .copied()
        .filter(is_aim)
        .map(|id| {
            (
                id,
                Step {
                    name: model[id].name.clone(),
                    origin: id.index(),
                    parameters: Vec::new(),
                    guard: TermId::FALSE,
                    updates: Vec::new(),
                },
            )
        })
        .collect();
    for (goal, span) in steps.goals {
        if let Some((_, aim)) = aims.iter_mut().find(|(id, _)| goal.claim == Claim::Property(*id)) {
            aim.guard = namer.build.or([aim.guard, goal.step.guard]);
            continue;
        }
        let is_optional = !matches!(goal.claim, Claim::Property(_) | Claim::Fragment(_));
        let property = if let Claim::Property(id) = goal.claim { Some(id) } else { None };
        let disjuncts = namer.build.disjuncts(goal.step.guard);
        for guard in disjuncts.into_iter().flat_map(|guard| namer.build.cases(guard)).collect::<Vec<_>>() {
            if is_optional || (guard != TermId::FALSE && seen.insert((guard, property))) {
                let step =
                    namer.complete(Step { guard, ..goal.step.clone() }, (!is_optional).then_some(span), &pointers);
                (if is_optional { &mut optional } else { &mut goals }).push(Goal { claim: goal.claim.clone(), step });
            }
        }
    }
    let mut starts: Vec<_> =
        steps.starts.into_iter().map(|(step, span)| namer.complete(step, Some(span), &[])).collect();
    let (mut rules, mut moves) = (Vec::new(), Vec::new());
    for (step, span) in steps.rules {
        for guard in namer.build.cases(step.guard) {
            rules.push(namer.complete(Step { guard, ..step.clone() }, Some(span), &pointers));
        }
        if !aims.is_empty() && step.guard != TermId::FALSE {
            moves.push(Move { named: namer.complete(step.clone(), None, &[]), exact: step });
        }
    }
    rules.retain(|rule| rule.guard != TermId::FALSE);

    let Skolemizer { build, slack: Slack { mut approximations, .. } } = namer;
    let claims = goals.iter_mut().chain(&mut optional).map(|goal| &mut goal.step);
    let progress =
        moves.iter_mut().flat_map(|rule| [&mut rule.exact, &mut rule.named]).chain(aims.iter_mut().map(|(_, aim)| aim));
    let (terms, variables) = compact(&build, &kept, starts.iter_mut().chain(&mut rules).chain(claims).chain(progress));
    let is_plural = |id: &SortId| {
        let sort = &universe.sorts[id.index()];
        sort.named.is_empty() && !universe.dependence.type_varies(sort.ty) && model[sort.ty].values().count() > 1
    };
    let aim = |(property, step): (PropertyId, Step)| Aim {
        property,
        name: step.name,
        away: step.guard,
        needs_change: model.valid_end.is_none(),
        plural: Vec::from_iter(
            (1..universe.sorts.len())
                .map(SortId::new)
                .filter(|_| property == PropertyId::DEADLOCK && model.valid_end.is_none())
                .filter(is_plural),
        ),
    };
    // An instance may lack a named process, and an encoding has several states for one of the model's.
    let absent = build.variables.iter().filter_map(|variable| match variable.path.0[..] {
        [Segment::Has { position, .. }] => Some(&universe.names[universe.sorts[0].named[position - 1].index()]),
        _ => None,
    });
    let absent: Vec<_> = absent.collect();
    let is_hidden = |segment: &Segment| match segment {
        Segment::Global(name) => {
            model.wordings.iter().any(|own| own.is_auxiliary && own.place.trim_end_matches("[]") == name)
        }
        Segment::Field(name) => COUNTER_FIELDS.contains(&name.as_str()),
        Segment::Element(Selector::Named(name)) | Segment::Contains(Selector::Named(name)) => absent.contains(&name),
        _ => false,
    };
    let is_auxiliary = |id: &VariableId| {
        let path = &variables[id.index()].path;
        path.0.iter().any(is_hidden) || path.wording(&model.wordings).is_some_and(|wording| wording.is_auxiliary)
    };
    let auxiliary = (0..variables.len()).map(VariableId::new).filter(is_auxiliary).collect();
    approximations.dedup();
    System {
        terms,
        variables,
        starts,
        rules,
        goals,
        aims: aims.into_iter().map(aim).collect(),
        moves,
        auxiliary,
        optional,
        properties,
        approximations,
        size_constant: universe.size.map(|(_, constant)| constant),
        atoms: universe.names,
        sorts: universe.sorts,
        process_sort: PROCESSES,
        bounds: build.bounds,
    }
}

impl Builder {
    /// Reads of those of the variables that are state, have no index, and may hold a process.
    pub(super) fn global_pointers(&mut self, variables: impl Iterator<Item = VariableId>) -> Vec<TermId> {
        let is_pointer = |id: &VariableId| {
            let variable = &self.variables[id.index()];
            !variable.is_input && variable.indices.is_empty() && variable.domain.sort == Some(PROCESSES)
        };
        let pointers: Vec<_> = variables.filter(is_pointer).collect();
        pointers.into_iter().map(|pointer| self.read(pointer, &[])).collect()
    }

    /// Formulas whose disjunction is this one.
    pub(super) fn disjuncts(&mut self, formula: TermId) -> Vec<TermId> {
        match &self.terms[formula] {
            Term::Not(inner) if let Term::And(parts) = self.terms[*inner].clone() => {
                parts.iter().map(|&part| self.not(part)).collect()
            }
            Term::Or(parts) => parts.to_vec(),
            _ => vec![formula],
        }
    }
}

struct Skolemizer {
    build: Builder,
    slack: Slack,
}

impl Skolemizer {
    /// Gives a step its further parameters. With its place in the model, notes where some are lacking.
    fn complete(&mut self, mut step: Step, span: Option<Span>, pointers: &[TermId]) -> Step {
        self.name_picks(&mut step);
        if name_processes(&mut self.build, &mut step, pointers) {
            let construct =
                format!("a quantifier or pointer in `{}` that names one more process for each process", step.name);
            self.slack.approximations.extend(span.map(|span| Diagnostic::unsupported(span, construct)));
        }
        step
    }

    fn name_picks(&mut self, step: &mut Step) {
        let mut open: Vec<_> = step.updates.iter().map(|update| update.value).chain([step.guard]).collect();
        while let Some(term) = open.pop() {
            for bound in self.build.terms.free(term).to_vec() {
                if let Some(&(known, span)) = self.slack.picks.get(&bound)
                    && step.parameters.iter().all(|parameter| parameter.bound != bound)
                {
                    let (name, domain) =
                        (format!("pick_{}", step.parameters.len() + 1), self.build.bounds[bound.index()].clone());
                    step.parameters.push(Parameter { name, bound, domain });
                    step.guard = self.build.and([step.guard, known]);
                    let construct = "a loop whose result depends on the order of processes";
                    self.slack.approximations.push(Diagnostic::unsupported(span, construct));
                    open.push(known);
                }
            }
        }
    }
}
