//! `prove`: a proof for every N, or the smallest bug, or why there is neither.
//!
//! A quick attempt at a proof comes first, as it settles most models. Then the search for bugs
//! runs beside the slower attempts. A proof and a bug exclude each other, so the verdict does not
//! depend on which is faster.

mod attempt;
mod vacuity;

use super::bugs;
use super::outcome::{Finding, Outcome, Verdict, Violation};
use super::recheck::{lack_of_properties, scope, unfinished};
use crate::analysis::sizes::infer_size;
use crate::budget::{Budget, STACK_BYTES, Stop};
use crate::check::Proved;
use crate::evidence::LemmaFile;
use crate::model::{ConstantId, Language, Model, PropertyId};
use crate::source::{Diagnostic, Severity};
use attempt::{Attempt, Attempted, Proof, Unproved};
use std::sync::{Arc, mpsc};
use std::time::Duration;

/// How long `prove` runs when the user sets no limit.
pub(super) const DEFAULT_TIME: Duration = Duration::from_secs(50);
/// With no limit set, how long the other properties get once one is violated or left unknown.
const FOLLOW_UP_TIME: Duration = Duration::from_secs(1);
/// The memory at which the search for bugs gives up when the user sets no limit.
const DEFAULT_SEARCH_MEMORY: usize = 4 << 30;
/// Sizes up to the first are searched for as long as the limits allow; then, briefly, up to the second.
const SIZES: (u64, u64) = (6, 32);
const LARGE_SIZES_TIME: Duration = Duration::from_secs(1);
/// How long the first attempt at a proof may run before the search for bugs starts beside it.
const HEAD_START: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    #[default]
    Auto,
    Views,
    Clauses,
}

#[derive(Default)]
pub struct Options {
    /// With none, all that `prove` can decide.
    pub properties: Vec<PropertyId>,
    pub engine: Engine,
    pub m: Option<u8>,
    pub strict: bool,
    pub saved: Option<LemmaFile>,
    /// Give the strongest set of views in place of readable lemmas.
    pub keep_views: bool,
    pub strengthen_variables: Vec<String>,
    pub strengthen_rules: Vec<String>,
    /// The obligations of the first attempt, in place of the usual number.
    pub first_work: Option<u64>,
}

impl Options {
    /// The engine, where an option that only the view engine has picks that one.
    fn engine(&self) -> Engine {
        let asks_for_views =
            self.keep_views || !self.strengthen_variables.is_empty() || !self.strengthen_rules.is_empty();
        if self.engine == Engine::Auto && asks_for_views { Engine::Views } else { self.engine }
    }
}

/// How some properties fared together.
enum Decision {
    Proved(Box<Proof>),
    /// With why some smaller size was not searched in full, if one was not.
    Violated(Violation, Option<String>),
    Open(Box<Unproved>, bugs::Search),
}

pub fn prove(model: &Arc<Model>, options: &Options, budget: &Budget) -> Outcome {
    judge(model, options, budget).unwrap_or_else(Outcome::from)
}

/// The quick attempt alone. Work limits it, not time, so it ends the same way on every run.
pub(super) fn quick_proof(model: &Model, properties: &[PropertyId], budget: &Budget) -> Option<Proved> {
    Attempt { model, properties, options: &Options::default() }.quick(budget).ok().map(|proof| proof.proved)
}

fn judge(model: &Arc<Model>, options: &Options, limits: &Budget) -> Result<Outcome, Diagnostic> {
    let asked = match &options.properties[..] {
        [] => model.property_ids().filter(|&id| model[id].is_safety()).collect(),
        named => named.to_vec(),
    };
    if let Some(property) = asked.iter().map(|&id| &model[id]).find(|property| !property.is_safety()) {
        return Err(Diagnostic::general(format!("`prove` cannot decide `{}`; check it with `explore`", property.name)));
    }
    let size = infer_size(model)?.map(|(_, constant)| constant);
    let by_default = |time| limits.child(limits.time_left().is_none().then_some(time));
    let unknown =
        |id: &PropertyId| Finding { name: model[*id].name.clone(), verdict: Verdict::Unknown, violation: None };
    let mut outcome = Outcome { properties: asked.iter().map(unknown).collect(), ..Outcome::new(Verdict::Proved) };
    let (mut standing, mut budget) = (asked.clone(), by_default(DEFAULT_TIME));
    // A property that fails or stays open is set aside, so that the others get their verdict.
    while !standing.is_empty() {
        let finding = |id: PropertyId| asked.iter().position(|&other| other == id).expect("it was asked for");
        let is_first = standing.len() == asked.len();
        match decide(model, size, &standing, options, &budget)? {
            Decision::Proved(_) if is_first && bugs::lacks_initial_state(model, size, limits) => {
                return Err(attempt::no_initial_state(model));
            }
            Decision::Proved(proof) => {
                standing.iter().for_each(|&id| outcome.properties[finding(id)].verdict = Verdict::Proved);
                describe_proof(model, *proof, &mut outcome);
                break;
            }
            Decision::Violated(violation, gap) => {
                let id = violation.replayed.trace().property;
                outcome
                    .notes
                    .extend(gap.map(|gap| format!("`{}` may fail at a smaller N too: {gap}.", model[id].name)));
                standing.retain(|&other| other != id);
                let finding = &mut outcome.properties[finding(id)];
                (finding.verdict, finding.violation, outcome.verdict) =
                    (Verdict::Violated, Some(violation), Verdict::Violated);
            }
            Decision::Open(unproved, search) => {
                let blocked = unproved.property;
                if outcome.verdict == Verdict::Proved {
                    describe_failure(model, *unproved, search, limits, &mut outcome);
                }
                standing.retain(|&id| blocked.is_some_and(|blocked| blocked != id));
            }
        }
        if is_first {
            budget = by_default(FOLLOW_UP_TIME);
        }
    }
    if outcome.verdict != Verdict::Unknown {
        outcome.reason = None;
    }
    if outcome.verdict != Verdict::Proved {
        // The scope of a proof of some properties lists the others as not checked, but they were.
        outcome.scope.retain(|sentence| !sentence.starts_with("Not checked"));
        outcome.scope.extend(search_scope(model, size, &asked, outcome.verdict));
    }
    outcome.vacuity.extend(lack_of_properties(model));
    if options.strict && outcome.verdict == Verdict::Proved && !outcome.vacuity.is_empty() {
        (outcome.verdict, outcome.reason) = (Verdict::Vacuous, Some(Diagnostic::general(outcome.vacuity.join(" "))));
    }
    Ok(outcome)
}

fn decide(
    model: &Arc<Model>,
    size: Option<ConstantId>,
    properties: &[PropertyId],
    options: &Options,
    budget: &Budget,
) -> Result<Decision, Diagnostic> {
    let attempt = Attempt { model, properties, options };
    let searching = budget.narrowed(None, budget.memory().is_none().then_some(DEFAULT_SEARCH_MEMORY));
    let search = |budget: &Budget| search_for_bugs(model, size, properties, budget);
    let (proof, search) = if model.language == Language::Cubicle && properties.iter().all(|id| id.is_built_in()) {
        // This language has no run-time errors to search for.
        let more = |quick: Box<Unproved>| if quick.is_final { Err(quick) } else { attempt.thorough(quick, budget) };
        (attempt.quick(budget).or_else(more), bugs::Search::default())
    } else if rayon::current_num_threads() == 1 {
        in_turn(&attempt, search, budget, &searching)
    } else {
        side_by_side(&attempt, search, budget, &searching)?
    };
    match (proof, search) {
        (_, bugs::Search { violation: Some(violation), stopped, .. }) => Ok(Decision::Violated(violation, stopped)),
        (Ok(proof), _) => Ok(Decision::Proved(proof)),
        (Err(unproved), _) if unproved.reason.severity == Severity::Error => Err(unproved.reason),
        (_, search)
            if search.searched.is_empty() && search.stopped.is_none() && !search.no_initial_state.is_empty() =>
        {
            Err(attempt::no_initial_state(model))
        }
        (Err(unproved), search) => Ok(Decision::Open(unproved, search)),
    }
}

/// Whether the search for bugs has nothing to add to an attempt at a proof.
fn settles(attempted: &Attempted) -> bool {
    attempted.as_ref().err().is_none_or(|unproved| unproved.reason.severity == Severity::Error)
}

/// On one thread, each stage gets a share of the time that is left.
fn in_turn(
    attempt: &Attempt,
    search: impl Fn(&Budget) -> bugs::Search,
    proving: &Budget,
    searching: &Budget,
) -> (Attempted, bugs::Search) {
    let share = |parts: u32| proving.time_left().map(|left| left / parts);
    let quick = match attempt.quick(&proving.child(share(2))) {
        Err(quick) if quick.reason.severity != Severity::Error => quick,
        settled => return (settled, bugs::Search::default()),
    };
    if quick.is_final {
        return (Err(quick), search(searching));
    }
    let first = search(&searching.child(share(20).filter(|_| quick.ran).or(Some(Duration::ZERO))));
    if first.violation.is_some() {
        return (Err(quick), first);
    }
    let thorough = attempt.thorough(quick, &proving.child(share(2)));
    let search = if settles(&thorough) { first } else { search(searching) };
    (thorough, search)
}

/// The search for bugs starts once the quick attempt has failed or has had its head start.
fn side_by_side(
    attempt: &Attempt,
    search: impl Fn(&Budget) -> bugs::Search + Sync,
    budget: &Budget,
    searching: &Budget,
) -> Result<(Attempted, bugs::Search), Diagnostic> {
    let (proving, search) = (&budget.child(None), &search);
    let (start, started) = mpsc::channel();
    std::thread::scope(|scope| {
        let beside = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
            let head_start = budget.time_left().map_or(HEAD_START, |left| HEAD_START.min(left / 4));
            if started.recv_timeout(head_start) == Err(mpsc::RecvTimeoutError::Disconnected) {
                return bugs::Search::default();
            }
            let search = search(searching);
            search.violation.iter().for_each(|_| proving.stop(Stop::Cancelled));
            search
        });
        let beside = beside.map_err(|cause| unfinished(Stop::Limit(format!("cannot start a thread: {cause}"))))?;
        let attempted = match attempt.quick(proving) {
            Err(quick) if !quick.is_final => {
                if quick.ran {
                    let _ = start.send(());
                }
                attempt.thorough(quick, proving)
            }
            attempted => attempted,
        };
        if settles(&attempted) {
            searching.stop(Stop::Cancelled);
        } else {
            let _ = start.send(());
        }
        drop(start);
        Ok((attempted, beside.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))))
    })
}

fn search_for_bugs(
    model: &Arc<Model>,
    size: Option<ConstantId>,
    properties: &[PropertyId],
    budget: &Budget,
) -> bugs::Search {
    let mut search = bugs::search(model, size, properties, 1..=SIZES.0, budget);
    if size.is_some() && search.violation.is_none() && search.stopped.is_none() {
        let more = bugs::search(model, size, properties, SIZES.0 + 1..=SIZES.1, &budget.child(Some(LARGE_SIZES_TIME)));
        search.searched.extend(more.searched);
        search.stopped = more.stopped.filter(|_| more.violation.is_some());
        search.violation = more.violation;
    }
    search
}

fn describe_proof(model: &Model, proof: Proof, outcome: &mut Outcome) {
    outcome.scope = scope(model, proof.proved.system());
    outcome.scope.extend(proof.audit.unsettled);
    outcome.vacuity = proof.audit.vacuity;
    outcome.warnings.extend(proof.audit.warnings);
    outcome.notes.extend(proof.notes);
    (outcome.statistics, outcome.rounds, outcome.coverage) = (proof.statistics, proof.rounds, proof.audit.coverage);
    outcome.proof = Some(proof.proved);
}

fn describe_failure(model: &Model, unproved: Unproved, search: bugs::Search, limits: &Budget, outcome: &mut Outcome) {
    outcome.verdict = Verdict::Unknown;
    outcome.reason =
        Some(limits.check().err().filter(|stop| *stop == Stop::Interrupted).map_or(unproved.reason, unfinished));
    outcome.obstacle = unproved.obstacle;
    outcome.advice = unproved.advice;
    outcome.notes.extend(unproved.notes);
    outcome.statistics = unproved.statistics;
    outcome.searched = search.searched;
    if let Some(stopped) = search.stopped {
        outcome.notes.push(format!("The search for bugs ended early: {stopped}."));
        let default = if limits.time_left().is_none() {
            format!(", which is {} s by default", DEFAULT_TIME.as_secs())
        } else {
            String::new()
        };
        outcome.advice.push(format!("Search for longer with a larger --timeout{default}."));
    }
    if model.language != Language::Cubicle {
        outcome.advice.push("Check one size in full with `paramcheck explore -n N`.".into());
    }
}

/// What a verdict that rests on the search for bugs covers.
fn search_scope(model: &Model, size: Option<ConstantId>, asked: &[PropertyId], verdict: Verdict) -> Vec<String> {
    let mut scope = vec![match (size, verdict) {
        (None, _) => "Only the instance that the model declares was searched.".into(),
        (Some(size), Verdict::Violated) => {
            format!("Sizes were searched from {} = 1 upwards; other types kept their declared size.", model[size].name)
        }
        (Some(size), _) => format!(
            "What is unknown was checked only at the values of {} searched, with other types at their declared size.",
            model[size].name
        ),
    }];
    let unchecked: Vec<_> = model.property_ids().filter(|id| !asked.contains(id)).map(|id| &*model[id].name).collect();
    scope.push(format!("Not checked: {}.", unchecked.join(", ")));
    scope
}
