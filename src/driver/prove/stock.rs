//! The stage that gives an `unknown` something to work from: the lemmas that are inductive, the
//! smallest counterexample to each open property, and where each of the user's hints stands.

use super::attempt::{Attempt, Flow, Step};
use crate::budget::{Budget, Stop};
use crate::check;
use crate::driver::bugs::{self, Searched};
use crate::driver::instances::Instances;
use crate::driver::outcome::{Begun, Counterexample, Lead, Standing, Violation};
use crate::engine::clauses::{Answer, Break, Search};
use crate::evidence::{Lemma, member_names, show_each};
use crate::model::{Model, Property};
use crate::system::{AtomId, Claim, Goal, System};
use std::sync::Arc;
use std::time::Duration;

/// How long each part gets. This decides no verdict.
const PART_TIME: Duration = Duration::from_secs(1);
/// The obligations that each hint gets, and the sizes and states that are searched for a run that breaks it.
const HINT_WORK: u64 = 20_000;
const HINT_SEARCH: (u64, u64) = (4, 50_000);
/// The most open properties that are shown.
const MOST_LEADS: usize = 5;

pub fn is_due(attempt: &Attempt) -> bool {
    let is_first = attempt.is_about_all() && attempt.case.widening.is_none() && attempt.case.ledger().begun.is_none();
    is_first
        && attempt.proved.is_none()
        && attempt.case.options.most_work.is_none()
        && attempt.subject.is_lowered(attempt.form)
}

pub fn take(attempt: &mut Attempt, _: u64) -> Step {
    let (system, model, spare) = (attempt.system()?, &attempt.subject.model, &attempt.case.spare);
    let part = || spare.child(Some(spare.time_left().map_or(PART_TIME, |left| PART_TIME.min(left / 2))));
    let candidates = [&attempt.known[..], &attempt.latest].concat();
    let mut lemmas = Search::inductive(system, &candidates, &part()).unwrap_or_else(|_| attempt.known.clone());
    let (mut leads, mut open) = (Vec::new(), Vec::new());
    let (proving, refuting) = (part(), part());
    for hint in &attempt.case.question.instances.model.hints {
        // An encoding drops a hint that it cannot say.
        let (name, at) = (hint.name.clone(), model.hints.iter().position(|own| own.name == hint.name));
        let goals: Vec<_> =
            system.optional.iter().filter(|goal| Some(goal.claim.clone()) == at.map(Claim::Hint)).collect();
        if let Some(violation) = run_against(&attempt.case.question.instances, hint, &refuting) {
            leads.push(Lead { name, is_hint: true, standing: Standing::False(violation) });
        } else if !goals.is_empty()
            && let Ok(Some(more)) = proof_of(attempt, system, &goals, &lemmas, &proving)
        {
            lemmas.extend(more);
            leads.push(Lead { name, is_hint: true, standing: Standing::Proved });
        } else {
            open.push((name, true, goals));
        }
    }
    lemmas.sort();
    lemmas.dedup();
    let claims = system.goals.iter().fold(Vec::<&Claim>::new(), |mut claims, goal| {
        claims.extend(Some(&goal.claim).filter(|claim| !claims.contains(claim)));
        claims
    });
    let named = |claim: &Claim| {
        let goals: Vec<_> = system.goals.iter().filter(|goal| goal.claim == *claim).collect();
        let name = match claim {
            Claim::Property(id) => {
                attempt.subject.condition(*id).map_or_else(|| model[*id].name.clone(), |it| it.to_string())
            }
            Claim::Fragment(cause) => cause.message.clone(),
            _ => goals[0].step.name.clone(),
        };
        (name, false, goals)
    };
    open.splice(..0, claims.into_iter().map(named));
    let (budget, goals) = (part(), Vec::from_iter(open.iter().map(|claim| claim.2.clone())));
    let breaks = Search::breaks(system, &lemmas, &goals, &budget).unwrap_or_default();
    let mut breaks = breaks.into_iter().chain(std::iter::repeat_with(|| None));
    let mut properties = Vec::new();
    for (name, is_hint, _) in open {
        let step = breaks.next().flatten();
        let size = step.as_ref().map(|step| (step.processes, step.before.len() + step.after.len()));
        let lead = Lead { name, is_hint, standing: Standing::Open(step.map(|step| worded(model, system, step))) };
        if is_hint { leads.push(lead) } else { properties.extend(size.map(|size| (size, lead))) }
    }
    properties.sort_by_key(|property| property.0);
    let layout = attempt.subject.encoding.as_ref().map(|encoding| encoding.planner.layout.clone());
    let mut ledger = attempt.case.ledger();
    ledger.leads = properties.into_iter().take(MOST_LEADS).map(|property| property.1).chain(leads).collect();
    ledger.begun = Some(Begun { model: model.clone(), system: system.clone(), layout, lemmas });
    let is_exact =
        system.approximations.is_empty() && attempt.subject.encoding.as_ref().is_none_or(|it| it.encoded.is_exact);
    if is_exact && attempt.case.question.instances.least == 1 && attempt.blocked().is_some_and(|blocked| blocked.is_cut)
    {
        ledger.limits.insert(
            0,
            "Universal lemmas are not enough, over however many processes: a proof needs one that says `exists`."
                .into(),
        );
    }
    Ok(Flow::Next)
}

/// Lemmas that the checker accepts as a proof of a hint's goals, and of all that the system rests on.
fn proof_of(
    attempt: &Attempt,
    system: &System,
    hint: &[&Goal],
    known: &[Lemma],
    budget: &Budget,
) -> Result<Option<Vec<Lemma>>, Stop> {
    let relied_on = attempt.subject.only(|_| false).claims();
    let is_users = |goal: &&Goal| matches!(goal.claim, Claim::Property(id) if attempt.subject.properties.contains(&id) && !relied_on.contains(&id));
    let goals = hint.iter().copied().chain(system.goals.iter().filter(|goal| !is_users(goal))).cloned().collect();
    let alone = Arc::new(System { goals, ..system.clone() });
    let mut search = Search::new(&alone, attempt.case.options.m, None, budget);
    search.suggest(known)?;
    let Answer::Excluded(lemmas) = search.exclude(&Vec::from_iter(&alone.goals), HINT_WORK, false)? else {
        return Ok(None);
    };
    Ok(check::lemmas(&alone, lemmas.clone(), budget).ok().map(|_| lemmas))
}

fn run_against(instances: &Instances, hint: &Property, budget: &Budget) -> Option<Violation> {
    let mut model = Model::clone(&instances.model);
    let id = model.add_property(hint.name.clone(), hint.kind.clone(), hint.span);
    Instances { model: Arc::new(model), ..instances.clone() }.up_to(HINT_SEARCH.0).find_map(|(n, instance)| {
        let Searched::Broken(traces) = bugs::breadth_first(&instance, &[id], HINT_SEARCH.1, budget) else {
            return None;
        };
        traces.into_iter().find(|replayed| replayed.trace().property == id).map(|replayed| Violation {
            n,
            sizes: Vec::new(),
            replayed,
        })
    })
}

fn worded(
    model: &Model,
    system: &System,
    Break { processes, before, rule, arguments, after }: Break,
) -> Counterexample {
    let names = member_names(model, system, processes);
    let value = |value: Result<AtomId, u8>| {
        value.map_or_else(|at| names[usize::from(at)].clone(), |atom| system.atoms[atom.index()].clone())
    };
    // The other parameters are witnesses and the targets of pointers.
    let own = &model.rules[rule.origin];
    let is_own = |name: &String| own.parameters().any(|binder| model[binder.local].name == *name);
    let members = rule.parameters.iter().map(|parameter| parameter.name.clone()).zip(arguments.into_iter().map(value));
    let values = rule.name.strip_prefix(&own.name).unwrap_or_default().split(' ').filter_map(|it| it.split_once('='));
    let arguments = members.chain(values.map(|(name, value)| (name.into(), value.into())));
    let [before, after] = [before, after].map(|literals| show_each(model, system, &names, &literals));
    Counterexample {
        before,
        rule: own.name.clone(),
        arguments: arguments.filter(|(name, _)| is_own(name)).collect(),
        after,
    }
}
