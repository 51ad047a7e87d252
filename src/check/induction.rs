//! The induction check: lemmas that hold initially, that every rule preserves, and that exclude
//! every goal prove the system's properties for every number of processes.

use super::Rejection;
use super::obligation::{MAX_SLOTS, Obligation, Prover, Target};
use crate::budget::{Budget, Stop};
use crate::evidence::{Body, Fact, Lemma, Place, Ranking, Weight};
use crate::lower::{extend, is_kind, with_counts};
use crate::system::{AtomId, Claim, Domain, Goal, SortId, Sorts, Step, System, Term, TermId, Update, VariableId};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Lemmas that are inductive together and exclude every goal of their system.
#[derive(Clone, Debug)]
pub struct Proved {
    system: Arc<System>,
    lemmas: Arc<[Lemma]>,
    rankings: Arc<[Ranking]>,
    extended: Arc<System>,
    extended_lemmas: Arc<[Lemma]>,
}

impl Proved {
    pub fn system(&self) -> &Arc<System> {
        &self.system
    }

    pub fn lemmas(&self) -> &[Lemma] {
        &self.lemmas
    }

    pub fn rankings(&self) -> &[Ranking] {
        &self.rankings
    }

    /// The system with the goals of the existential lemmas and of progress, and with the counts.
    pub fn extended(&self) -> &System {
        &self.extended
    }

    /// The lemmas in the terms of the extended system, of which the universal ones alone are a proof.
    pub fn extended_lemmas(&self) -> &[Lemma] {
        &self.extended_lemmas
    }
}

/// Checks a proof that needs no ranking.
pub fn lemmas(system: &Arc<System>, lemmas: Vec<Lemma>, budget: &Budget) -> Result<Proved, Rejection> {
    proof(system, lemmas, Vec::new(), budget)
}

/// Checks a proof. Of several faults it reports the one in the earliest start state, rule or goal.
pub fn proof(
    system: &Arc<System>,
    lemmas: Vec<Lemma>,
    rankings: Vec<Ranking>,
    budget: &Budget,
) -> Result<Proved, Rejection> {
    for (position, lemma) in lemmas.iter().enumerate() {
        well_formed(system, lemma).map_err(|cause| Rejection::Malformed { lemma: position, cause })?;
    }
    if !rankings.iter().all(|ranking| is_well_formed(system, ranking)) {
        return Err(Rejection::Ending("a ranking does not fit the model".into()));
    }
    let is_universal = system.aims.is_empty() && !lemmas.iter().any(|lemma| matches!(lemma.body, Body::Exists { .. }));
    let extended = if is_universal { system.clone() } else { Arc::new(extend(system, &lemmas, &rankings)) };
    let (extended, extended_lemmas): (_, Arc<[Lemma]>) = match with_counts(&extended, &lemmas) {
        Some((counted, lemmas)) => (Arc::new(counted), lemmas.into()),
        None => (extended, lemmas[..].into()),
    };
    let mut obligations = inductiveness(&extended, &extended_lemmas);
    obligations.extend(exclusion(&extended.goals, extended.starts.len() + extended.rules.len()));
    let prover = Prover { system: &extended, lemmas: &extended_lemmas, tracks_use: false, budget };
    if let Some((number, target)) = prover.discharge(obligations)?.failures.first() {
        return Err(rejection(&extended, *number, target));
    }
    Ok(Proved { system: system.clone(), lemmas: lemmas.into(), rankings: rankings.into(), extended, extended_lemmas })
}

fn is_well_formed(system: &System, ranking: &Ranking) -> bool {
    let is_state =
        |weight: &Weight| system.variables.get(weight.variable.index()).is_some_and(|variable| !variable.is_input);
    ranking.helpful.iter().all(|helpful| helpful.rule < system.moves.len())
        && ranking.levels.iter().flatten().all(is_state)
}

/// Whether the lemmas of a proof exclude all these goals of its system too.
pub fn excludes(proof: &Proved, goals: &[&Goal], budget: &Budget) -> Result<bool, Stop> {
    let prover = Prover { system: &proof.system, lemmas: &proof.lemmas, tracks_use: false, budget };
    Ok(prover.discharge(exclusion(goals.iter().copied(), 0).collect())?.failures.is_empty())
}

/// Whether a lemma holds in every initial state.
fn is_initial(system: &System, lemma: Lemma, budget: &Budget) -> Result<bool, Stop> {
    let lemmas = [lemma];
    let mut obligations = inductiveness(system, &lemmas);
    obligations.retain(|obligation| obligation.is_start);
    Ok(Prover { system, lemmas: &lemmas, tracks_use: false, budget }.discharge(obligations)?.failures.is_empty())
}

/// Whether it is certain that no instance has an initial state.
pub fn is_void(system: &System, budget: &Budget) -> Result<bool, Stop> {
    is_initial(system, Lemma::over(system, system.has_member().into(), Body::Never(Vec::new())), budget)
}

/// The largest subset of the lemmas that is inductive, in their order, and why each of the others
/// fell, by its position among those given. It is a start for a search, not a proof.
pub fn surviving(
    system: &Arc<System>,
    lemmas: Vec<Lemma>,
    budget: &Budget,
) -> Result<(Vec<Lemma>, Vec<Rejection>), Stop> {
    let mut fallen = BTreeMap::new();
    for (position, lemma) in lemmas.iter().enumerate() {
        if let Err(cause) = well_formed(system, lemma) {
            fallen.insert(position, Rejection::Malformed { lemma: position, cause });
        }
    }
    loop {
        let positions: Vec<usize> = (0..lemmas.len()).filter(|position| !fallen.contains_key(position)).collect();
        let standing: Vec<Lemma> = positions.iter().map(|&position| lemmas[position].clone()).collect();
        let prover = Prover { system, lemmas: &standing, tracks_use: false, budget };
        for (number, target) in prover.discharge(inductiveness(system, &standing))?.failures {
            if let Target::Lemma(lemma) = target {
                let position = positions[lemma];
                fallen.entry(position).or_insert_with(|| rejection(system, number, &Target::Lemma(position)));
            }
        }
        if fallen.len() + standing.len() == lemmas.len() {
            return Ok((standing, fallen.into_values().collect()));
        }
    }
}

/// For each lemma, the rules whose check uses it, as positions among the model's rules.
pub fn needs(proof: &Proved, budget: &Budget) -> Result<Vec<Vec<usize>>, Stop> {
    let (system, lemmas) = (&*proof.extended, &*proof.extended_lemmas);
    let mut obligations = inductiveness(system, lemmas);
    obligations.retain(|obligation| !obligation.is_start);
    let mut rules = vec![BTreeSet::new(); lemmas.len()];
    for (number, lemma) in (Prover { system, lemmas, tracks_use: true, budget }).discharge(obligations)?.used {
        rules[lemma].insert(system.rules[number - system.starts.len()].origin);
    }
    Ok(rules.into_iter().map(Vec::from_iter).collect())
}

/// Steps are numbered through the start states, the rules and the goals.
fn rejection(system: &System, number: usize, target: &Target) -> Rejection {
    let Some(step) = system.starts.iter().chain(&system.rules).nth(number) else {
        let goal = &system.goals[number - system.starts.len() - system.rules.len()];
        let name = goal.step.name.clone();
        return match goal.claim {
            Claim::Lemma { position, is_start: true } => Rejection::NotInitial { lemma: position, start: name },
            Claim::Lemma { position, .. } => Rejection::NotPreserved { lemma: position, rule: name },
            _ => Rejection::NotExcluded { claim: goal.claim.clone(), goal: name },
        };
    };
    let name = step.name.clone();
    match *target {
        Target::Lemma(lemma) if number < system.starts.len() => Rejection::NotInitial { lemma, start: name },
        Target::Lemma(lemma) => Rejection::NotPreserved { lemma, rule: name },
        Target::Domain(ref place) => {
            Rejection::LeavesDomain { variable: system[place.variable].applied(&["_", "_"]), step: name }
        }
        Target::Enabled => unreachable!("only a goal must not be enabled"),
    }
}

fn exclusion<'s>(goals: impl IntoIterator<Item = &'s Goal>, first: usize) -> impl Iterator<Item = Obligation<'s>> {
    goals.into_iter().zip(first..).map(|(goal, number)| Obligation {
        number,
        step: &goal.step,
        is_start: false,
        bound: Sorts::new(),
        targets: vec![Target::Enabled],
    })
}

/// The encoding assumes that variables stay in their domains, so that is proved with the lemmas.
fn inductiveness<'s>(system: &'s System, lemmas: &[Lemma]) -> Vec<Obligation<'s>> {
    let variables = |lemma: &Lemma| lemma.facts().flat_map(Fact::places).map(|place| place.variable).collect();
    let reads: Vec<BTreeSet<VariableId>> = lemmas.iter().map(variables).collect();
    let mut obligations = Vec::new();
    for (number, step) in system.starts.iter().chain(&system.rules).enumerate() {
        let is_start = number < system.starts.len();
        let mut targets = BTreeMap::<Sorts, Vec<Target>>::new();
        for (position, lemma) in lemmas.iter().enumerate() {
            if is_start || reads[position].iter().any(|&variable| step.update(variable).is_some()) {
                targets.entry(lemma.bound.clone()).or_default().push(Target::Lemma(position));
            }
        }
        for update in step.updates.iter().filter(|update| !plainly_in_domain(system, step, update)) {
            let sorts = &system[update.variable].indices[..];
            // Two indices of one sort may also be the same member.
            let diagonal = matches!(sorts, [a, b] if a == b).then(|| (&sorts[..1], [0, 0][..].into()));
            for (bound, indices) in diagonal.into_iter().chain([(sorts, (0..sorts.len() as u8).collect())]) {
                let place = Place { variable: update.variable, indices };
                targets.entry(bound.into()).or_default().push(Target::Domain(place));
            }
        }
        let obligation = |(bound, targets)| Obligation { number, step, is_start, bound, targets };
        obligations.extend(targets.into_iter().map(obligation));
    }
    obligations
}

/// Whether every branch of the update has a value of the variable's domain, whatever the state.
fn plainly_in_domain(system: &System, step: &Step, update: &Update) -> bool {
    let domain = &system[update.variable].domain;
    let has = |atoms: &[AtomId]| atoms.iter().all(|atom| domain.atoms.contains(atom));
    let includes = |other: &Domain| has(&other.atoms) && (other.sort.is_none() || other.sort == domain.sort);
    let (mut open, mut seen) = (vec![update.value], FxHashSet::<TermId>::default());
    while let Some(term) = open.pop() {
        let fits = match system[term] {
            Term::If(_, then, otherwise) => {
                open.extend([then, otherwise].into_iter().filter(|&branch| seen.insert(branch)));
                true
            }
            Term::Atom(atom) => has(&[atom]),
            Term::Read(variable, _) => includes(&system[variable].domain),
            Term::Bound(bound) if update.indices.contains(&bound) => domain.sort == Some(system.sort_of(bound)),
            Term::Bound(bound) => step.parameters.iter().any(|other| other.bound == bound && includes(&other.domain)),
            _ => has(&[AtomId::FALSE, AtomId::TRUE]),
        };
        if !fits {
            return false;
        }
    }
    true
}

fn demand(holds: bool, cause: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(cause) }
}

/// Whether a fact about members of these sorts fits the system's variables.
fn fits(system: &System, sorts: &[SortId], fact: &Fact) -> Result<(), &'static str> {
    demand(fact.members().all(|member| usize::from(member) < sorts.len()), "it names a process that it does not bind")?;
    let sort = |member: &u8| sorts[usize::from(*member)];
    for place in fact.places() {
        let variable = system.variables.get(place.variable.index()).filter(|variable| !variable.is_input);
        let variable = variable.ok_or("it names something that is no state variable")?;
        demand(variable.indices.len() == place.indices.len(), "a variable has the wrong number of indices")?;
        demand(place.indices.iter().map(sort).eq(variable.indices.iter().copied()), "an index has the wrong sort")?;
    }
    demand(!matches!(fact, Fact::Before(a, b) if sort(a) != sort(b)), "it orders members of two sorts")
}

/// Why a lemma does not fit a system, if it does not.
pub fn well_formed(system: &System, lemma: &Lemma) -> Result<(), &'static str> {
    demand(lemma.arity() <= MAX_SLOTS, "it has too many processes")?;
    demand(lemma.bound.iter().all(|sort| sort.index() < system.sorts.len()), "it binds a sort that the system lacks")?;
    lemma.facts().try_for_each(|fact| fits(system, &lemma.sorts(system), fact))?;
    if let Body::Exists { premise, witnesses, .. } = &lemma.body {
        demand((1..=2).contains(witnesses), "it has neither one witness nor two")?;
        demand(lemma.bound.iter().all(|&sort| sort == system.process_sort), "it has witnesses, and binds data")?;
        premise.iter().try_for_each(|literal| fits(system, &lemma.bound, &literal.fact))?;
    }
    if let Body::Counts { cases, .. } = &lemma.body {
        demand(cases.iter().all(|(count, _)| (1..=2).contains(count)), "it counts to neither one nor two")?;
        demand(
            cases.iter().all(|(_, kind)| is_kind(system, &lemma.bound, kind)),
            "it counts by anything but a few values of one process's variables",
        )?;
    }
    let Body::Views { branches, root } = &lemma.body else { return Ok(()) };
    let ordered = branches.iter().zip(2..).all(|(branch, own)| branch.then < own && branch.otherwise < own);
    demand(ordered && (*root as usize) < branches.len() + 2, "a branch leads to no earlier branch")
}
