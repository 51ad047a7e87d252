//! What a proof may hide: rules that never fire, premises that never hold, and false hints.
//!
//! A random run shows most rules to be live. For the rest, the clause engine looks for lemmas
//! that exclude the guard, and the checker confirms them before anything is reported.

use super::attempt::{Attempt, Flow, Step};
use crate::budget::Stop;
use crate::check::{self, Proved};
use crate::driver::bugs;
use crate::engine::clauses::{Answer, Search};
use crate::evidence::Lemma;
use crate::model::Model;
use crate::source::Diagnostic;
use crate::system::{Claim, Goal, System};

/// The obligations that each of the user's own lemmas gets once the properties are proved.
const HINT_WORK: u64 = 300;
/// The obligations that each claim gets, even when those before it have used up the stage's.
const LEAST_WORK: u64 = 30;
/// Under `--strict`, a rule is watched for firing in so many of the smallest instances, and states.
const FIRING_SIZES: u64 = 5;
const FIRING_STATES: u64 = 20_000;

#[derive(Default)]
pub struct Audit {
    pub vacuity: Vec<String>,
    pub unsettled: Option<String>,
    /// Some claim is unsettled because the work was used up.
    pub ran_out: bool,
    pub warnings: Vec<Diagnostic>,
    pub coverage: Vec<(String, u64)>,
}

pub fn is_loose(attempt: &Attempt) -> bool {
    attempt.proved.is_some() && !attempt.case.options.strict
}

pub fn is_strict(attempt: &Attempt) -> bool {
    attempt.proved.is_some() && attempt.case.options.strict
}

/// All the claims together get `work` obligations, and a tenth of the proof's.
pub fn briefly(attempt: &mut Attempt, work: u64) -> Step {
    let spent = attempt.proved.as_ref().map_or(0, |(_, search)| search.work());
    run(attempt, work + spent / 10, false)
}

pub fn strictly(attempt: &mut Attempt, work: u64) -> Step {
    run(attempt, work, true)
}

fn run(attempt: &mut Attempt, work: u64, strict: bool) -> Step {
    let Some((proof, mut search)) = attempt.proved.take() else { return Ok(Flow::Next) };
    let warnings = hints(&proof.model, &mut search, HINT_WORK);
    let audit = warnings
        .and_then(|warnings| Ok(Audit { warnings, ..audit(attempt, &proof.proved, &mut search, work, strict)? }));
    attempt.proved = Some((proof, search));
    if let Some(record) = attempt.case.ledger().record.as_mut().filter(|it| it.properties == attempt.subject.properties)
    {
        record.audit = audit.ok();
    }
    Ok(Flow::Next)
}

/// The optional goals of a system, by claim. A rule goes by its `origin`.
fn claims(system: &System, origin: impl Fn(usize) -> usize) -> Vec<(Claim, Vec<&Goal>)> {
    let claim = |goal: &Goal| {
        if let Claim::NeverFires(rule) = goal.claim { Claim::NeverFires(origin(rule)) } else { goal.claim.clone() }
    };
    let groups = system.optional.chunk_by(|a, b| claim(a) == claim(b));
    groups.map(|goals| (claim(&goals[0]), goals.iter().collect())).collect()
}

/// Tries to prove the user's own lemmas, so that the search may use them. Warns of each that fails.
pub fn hints(model: &Model, search: &mut Search, work: u64) -> Result<Vec<Diagnostic>, Stop> {
    let mut warnings = Vec::new();
    for (claim, goals) in claims(search.system(), |rule| rule) {
        let Claim::Hint(at) = claim else { continue };
        let cause = match search.exclude(&goals, work, false)? {
            Answer::Excluded(_) => continue,
            Answer::Reached(..) => "is false or cannot be proved",
            Answer::Open => "is not needed, and was not proved in the little time that it gets",
        };
        let hint = &model.hints[at];
        warnings.push(Diagnostic::warning(hint.span, format!("the lemma `{}` {cause}, so it is ignored", hint.name)));
    }
    Ok(warnings)
}

fn audit(attempt: &Attempt, proof: &Proved, search: &mut Search, work: u64, strict: bool) -> Result<Audit, Stop> {
    let (model, system, budget) = (&attempt.case.question.model, search.system(), attempt.budget);
    let (origin, encoded) =
        (|rule| attempt.subject.origin(rule), attempt.subject.encoding.as_ref().map(|encoding| &encoding.encoded));
    let mut fired = vec![0; model.rules.len()];
    system.rules.iter().zip(search.fired()).for_each(|(rule, count)| fired[origin(rule.origin)] += count);
    let limit = search.work() + work;
    let (mut lemmas, mut dead, mut unsettled) = (Vec::<Lemma>::new(), Vec::new(), Vec::new());
    let (mut doubtful, mut ran_out, mut claims) = (Vec::new(), false, claims(system, origin));
    if let Some(encoded) = encoded {
        // An encoding leaves out a rule that cannot fire, and may let one fire that cannot in the model.
        let rules = || 0..model.rules.len();
        claims.extend(
            rules().filter(|rule| !encoded.origins.contains(rule)).map(|rule| (Claim::NeverFires(rule), Vec::new())),
        );
        doubtful.extend(rules().filter(|&rule| strict && !encoded.is_exact && fired[rule] > 0));
    }
    if strict && attempt.case.widening.is_some() {
        doubtful = (0..model.rules.len()).filter(|&rule| fired[rule] > 0).collect();
    }
    for (claim, goals) in claims {
        let (name, finding) = match claim {
            Claim::NeverFires(rule) if fired[rule] == 0 => (&model.rules[rule].name, ("Rule", "can never fire")),
            Claim::NeverApplies(id) => (&model[id].name, ("The premise of", "never holds")),
            _ => continue,
        };
        match search.exclude(&goals, limit.saturating_sub(search.work()).max(LEAST_WORK), false) {
            Ok(Answer::Excluded(more)) => {
                lemmas.extend(more);
                dead.push((name, finding, goals));
            }
            Ok(Answer::Reached(..)) => {
                if let (true, Claim::NeverFires(rule)) = (strict, claim) {
                    doubtful.push(rule);
                }
            }
            Ok(Answer::Open) | Err(_) => {
                ran_out = true;
                unsettled.push(format!("`{name}`"));
            }
        }
    }
    // That no lemma excludes a guard does not show that any run reaches it.
    let sizes = if doubtful.is_empty() { 0 } else { FIRING_SIZES };
    for (_, instance) in attempt.case.question.instances.up_to(sizes) {
        if doubtful.is_empty() || budget.check().is_err() {
            break;
        }
        let fired = bugs::firings(&instance, FIRING_STATES, budget);
        doubtful.retain(|&rule| fired[rule] == 0);
    }
    unsettled.extend(doubtful.into_iter().map(|rule| format!("`{}`", model.rules[rule].name)));
    lemmas.retain(|lemma| !proof.lemmas().contains(lemma));
    lemmas.sort();
    lemmas.dedup();
    let stronger = if lemmas.is_empty() {
        Ok(proof.clone())
    } else {
        check::lemmas(proof.system(), [proof.lemmas(), &lemmas].concat(), budget)
    };
    let all: Vec<_> = dead.iter().flat_map(|(_, _, goals)| goals.iter().copied()).collect();
    let confirmed =
        all.is_empty() || stronger.is_ok_and(|stronger| check::excludes(&stronger, &all, budget) == Ok(true));
    // What the clock has cut short is no audit.
    budget.check()?;
    let coverage = model.rules.iter().map(|rule| rule.name.clone()).zip(fired).collect();
    let mut audit = Audit { coverage, ran_out: ran_out || !confirmed, ..Audit::default() };
    for (name, (subject, predicate), _) in dead {
        if confirmed {
            audit.vacuity.push(format!("{subject} `{name}` {predicate}."))
        } else {
            unsettled.push(format!("`{name}`"))
        }
    }
    let more = if strict { "" } else { " (--strict tries harder)" };
    audit.unsettled = (!unsettled.is_empty())
        .then(|| format!("Whether these ever fire or apply was not settled{more}: {}.", unsettled.join(", ")));
    Ok(audit)
}
