//! The stages that prove a model for every size of its addresses, and of its other process types.
//!
//! Each [`Widening`] gives another model, on which the lane of the proof runs again with a ledger of
//! its own. Addresses that cannot be widened keep their size; a process type must be.

use super::attempt::{Attempt, Failure, Flow, Step};
use super::ledger::{Case, Record};
use super::stages::{self, Lane};
use super::{Engine, Options, by_clauses, by_witnesses};
use crate::budget::{Budget, Stop};
use crate::driver::question::Question;
use crate::encode::widen::{FAULTS, has_own_size, is_small};
use crate::evidence::Widening;
use crate::model::{Model, PropertyId, TypeId, TypeKind};
use crate::source::Diagnostic;

/// The work of a stage in the first round over the widenings.
const FIRST_ROUND: u64 = 15_000;
/// The most statements and expressions, with every call expanded, of a model that is widened unasked.
const MOST_NODES: usize = 200_000;
/// The stages that only a round with no limit has.
const LAST_RESORTS: [&str; 10] = [
    "easy properties",
    "smaller arrays",
    "existential lemmas",
    "declared data",
    "unread variables",
    "harder properties",
    "more counts",
    "more witnesses",
    "views",
    "the other properties",
];

/// A widening that has had a turn, with the properties in question and the work that it may not have again.
pub type Tried = (Widening, Vec<PropertyId>, u64);

/// Whether only a widened proof answers the question. One that follows another must be as wide as that.
pub fn is_required(case: &Case) -> bool {
    !case.question.model.other_processes.is_empty() || case.options.most_work.is_some() && saved(case).is_some()
}

fn saved(case: &Case) -> Option<&Widening> {
    case.options.saved.as_ref()?.widening.as_ref()
}

/// The types other than processes that index arrays.
fn addresses(question: &Question) -> Vec<TypeId> {
    let model = &question.model;
    let Some((process, _)) = question.instances.parameter.filter(|_| question.has_networks()) else {
        return Vec::new();
    };
    let is_index =
        |ty: TypeId| model.types.iter().any(|it| matches!(it.kind, TypeKind::Array { index, .. } if index == ty));
    let is_address = |&ty: &TypeId| {
        matches!(model[ty].kind, TypeKind::Scalarset { .. } | TypeKind::Range { .. })
            && model[ty].name.is_some()
            && ty != process
            && !model.other_processes.contains(&ty)
            && is_index(ty)
    };
    (0..model.types.len()).map(TypeId::new).filter(is_address).collect()
}

pub fn may_apply(attempt: &Attempt) -> bool {
    let (case, options) = (attempt.case, &attempt.case.options);
    case.widening.is_none()
        && options.engine() != Engine::Views
        && options.m.is_none()
        && options.most_work.is_none()
        && case.open_progress().is_empty()
        && attempt.proved.is_none()
        && !addresses(&case.question).is_empty()
}

/// Saved lemmas for the declared size get their turn first.
pub fn may_lead(attempt: &Attempt) -> bool {
    may_apply(attempt) && (attempt.case.options.saved.is_none() || saved(attempt.case).is_some())
}

/// One arbitrary address is less work than several, and more than one alone.
pub fn may_help(attempt: &Attempt) -> bool {
    let question = &attempt.case.question;
    (by_clauses::are_open(attempt) || by_witnesses::are_lacking(attempt))
        && may_apply(attempt)
        && addresses(question).iter().any(|&ty| question.model[ty].count > 1)
}

/// Proves the subject for every number of addresses, if that takes no more work than this in any stage.
pub fn search(attempt: &mut Attempt, work: u64) -> Step {
    let (case, subject) = (attempt.case, attempt.subject);
    round(case, &widenings(case), &subject.properties, work, attempt.budget);
    let is_proved = case.ledger().proves(&subject.properties);
    Ok(if is_proved { attempt.again(subject.only(|_| true)) } else { Flow::Next })
}

/// Takes the place of the lane of the proof, where that [`is_required`].
pub fn lane(case: &Case, budget: &Budget) {
    let widenings = widenings(case);
    while budget.check().is_ok() {
        let own = budget.child(None);
        let standing = case.begin_proof(&super::subject::Subject::new(&case.question, case.safety()), &own);
        let Some(properties) = standing.map(|subject| subject.properties) else { return };
        for work in [FIRST_ROUND, u64::MAX] {
            round(case, &widenings, &properties, work.min(case.options.most_work.unwrap_or(work)), &own);
        }
        if own.stopped().is_none() {
            break;
        }
    }
    let mut ledger = case.ledger();
    if ledger.proves(&case.safety()) {
        let cause = "progress is proved for one process type only; the others must keep their size";
        ledger.failure = Some(Failure::Stopped(Stop::Limit(cause.into())));
    }
}

/// The widenings to try, the most promising first.
fn widenings(case: &Case) -> Vec<Widening> {
    let (question, model) = (&case.question, &*case.question.model);
    let names = |types: &[TypeId]| Vec::from_iter(types.iter().map(|&ty| model.type_name(ty)));
    let required = names(&model.other_processes);
    let is_enough = |widening: &&Widening| required.iter().all(|name| widening.covers(name));
    let mut all = Vec::from_iter(saved(case).filter(is_enough).cloned());
    if case.options.most_work.is_some() && !all.is_empty() {
        return all;
    }
    let projects =
        |name: &String| question.widened(&Widening { projected: vec![name.clone()], ..Widening::default() }).is_ok();
    let named = model.with_named_sizes().ok().filter(|model| is_small(model, MOST_NODES));
    let is_apart = |&ty: &TypeId| named.as_ref().is_some_and(|named| has_own_size(named, ty));
    let optional = Vec::from_iter(
        names(&Vec::from_iter(addresses(question).into_iter().filter(is_apart))).into_iter().filter(projects),
    );
    let (apart, related): (Vec<_>, Vec<_>) = required.iter().cloned().partition(projects);
    let process = names(&Vec::from_iter(question.instances.parameter.map(|(ty, _)| ty)));
    for (projected, others) in
        [([&apart[..], &optional].concat(), related), (optional, required.clone()), (Vec::new(), required)]
    {
        let merged = if others.is_empty() { others } else { [process.clone(), others].concat() };
        let plain = Widening { projected, merged, ..Widening::default() };
        let inhabited = Widening { inhabited: !plain.merged.is_empty(), ..plain.clone() };
        for widening in [plain, inhabited] {
            if widening != Widening::default() && !all.contains(&widening) {
                all.push(widening);
            }
        }
    }
    all
}

/// Gives each widening a turn, until one proves all the properties.
fn round(case: &Case, widenings: &[Widening], properties: &[PropertyId], work: u64, budget: &Budget) {
    for widening in widenings {
        let careful = Widening { copies_undefined: true, ..widening.clone() };
        for widening in [widening, &careful] {
            let has_had_turn = |(own, asked, most): &Tried| own == widening && asked == properties && *most >= work;
            if budget.check().is_err() || case.ledger().proves(properties) {
                return;
            } else if case.ledger().tried.iter().any(has_had_turn) {
                continue;
            }
            let failure = turn(case, widening, properties, work, budget);
            let blocked = if let Some(Failure::Blocked(blocked)) = &failure { Some(blocked) } else { None };
            let is_hopeless = blocked.is_some_and(|it| !it.is_cut) || matches!(failure, Some(Failure::Refused(_)));
            let is_undefined = blocked.is_some_and(|blocked| blocked.property == Some(PropertyId::UNDEFINED));
            let mut ledger = case.ledger();
            let most = if is_hopeless && !is_required(case) { u64::MAX } else { work };
            ledger.tried.push((widening.clone(), properties.to_vec(), most));
            let is_refused = matches!(failure, Some(Failure::Refused(_)));
            if is_required(case) && failure.is_some() && !(is_refused && ledger.failure.is_some()) {
                ledger.failure = failure;
            }
            if !is_undefined || widening.projected.is_empty() {
                ledger.tried.push((careful.clone(), properties.to_vec(), most));
            }
        }
    }
}

/// Runs the lane of the proof on a widened model, and hands in what it proves.
fn turn(case: &Case, widening: &Widening, properties: &[PropertyId], work: u64, budget: &Budget) -> Option<Failure> {
    let question = match case.question.widened(widening) {
        Ok(question) => question,
        Err(obstacles) => return Some(Failure::Refused(obstacles)),
    };
    let model: &Model = &question.model;
    let asked = Vec::from_iter(model.property_ids().filter(|id| properties.contains(id) || FAULTS.contains(id)));
    // An abstraction does not follow calls that see the locals around them.
    let mut skip = [&case.options.skip[..], &["abstraction"]].concat();
    if work != u64::MAX {
        skip.extend(LAST_RESORTS);
    }
    if work <= FIRST_ROUND {
        skip.extend(["more clauses", "guided clauses", "counts", "clauses from hints"]);
    }
    let options = Options { skip, ..case.options.clone() };
    let mut inner = Case::new(question, asked, options, case.scheduler.clone(), case.spare.clone());
    inner.widening = Some((widening.clone(), work));
    let error = stages::run(Lane::Proof, &inner, budget).err();
    let mut found = inner.ledger();
    // A rule that the environment alone may fire is left to the audit of the model as it is.
    let is_unsettled = |record: &Record| record.audit.as_ref().is_none_or(|audit| audit.unsettled.is_some());
    let is_enough = |record: &Record| {
        FAULTS.iter().all(|id| record.properties.contains(id))
            && (is_required(case) || !(case.options.strict && is_unsettled(record)))
    };
    if let Some(mut record) = found.record.take().filter(is_enough) {
        record.properties.retain(|id| properties.contains(id));
        case.ledger().on_saved = std::mem::take(&mut found.on_saved);
        case.record_proof(record);
    }
    // The user's model has an initial state, so no error of the widened one is the user's.
    let limit = |cause: Diagnostic| Failure::Stopped(Stop::Limit(cause.message));
    error.map(limit).or(found.failure.take())
}
