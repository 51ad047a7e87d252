//! What a proof may hide: rules that never fire, premises that never hold, and false hints.
//!
//! A random run shows most rules to be live. For the rest, the clause engine looks for lemmas
//! that exclude the guard, and the checker confirms them before anything is reported.

use crate::budget::{Budget, Stop};
use crate::check::{self, Proved};
use crate::driver::bugs;
use crate::engine::clauses::{Answer, Search};
use crate::evidence::Lemma;
use crate::model::Model;
use crate::source::Diagnostic;
use crate::system::{Claim, Goal, System};

/// The obligations that all such claims get together: this many, and a tenth of the proof's.
const AUDIT_WORK: u64 = 300;
const STRICT_WORK: u64 = 3_000_000;

#[derive(Default)]
pub(super) struct Audit {
    pub vacuity: Vec<String>,
    pub unsettled: Vec<String>,
    pub warnings: Vec<Diagnostic>,
    pub coverage: Vec<(String, u64)>,
}

/// The optional goals of a system, by claim.
fn claims(system: &System) -> Vec<(&Claim, Vec<&Goal>)> {
    let groups = system.optional.chunk_by(|a, b| a.claim == b.claim);
    groups.map(|goals| (&goals[0].claim, goals.iter().collect())).collect()
}

/// Tries to prove the user's own lemmas, so that the search may use them. Warns of each that fails.
pub(super) fn hints<'s>(
    model: &Model,
    system: &'s System,
    search: &mut Search<'s, '_>,
    work: u64,
) -> Result<Vec<Diagnostic>, Stop> {
    let mut warnings = Vec::new();
    for (claim, goals) in claims(system) {
        let Claim::Hint(at) = claim else { continue };
        let cause = match search.exclude(&goals, work, false)? {
            Answer::Excluded(_) => continue,
            Answer::Reached(..) => "is false or cannot be proved",
            Answer::Open => "is not needed, and was not proved in the little time that it gets",
        };
        let hint = &model.hints[*at];
        warnings.push(Diagnostic::warning(hint.span, format!("the lemma `{}` {cause}, so it is ignored", hint.name)));
    }
    Ok(warnings)
}

pub(super) fn audit(model: &Model, proof: &Proved, search: &mut Search, strict: bool, budget: &Budget) -> Audit {
    let system = search.system();
    let mut fired = vec![0; model.rules.len()];
    system.rules.iter().zip(search.fired()).for_each(|(rule, count)| fired[rule.origin] += count);
    let limit = search.work() + if strict { STRICT_WORK } else { AUDIT_WORK + search.work() / 10 };
    let (mut lemmas, mut dead, mut unsettled) = (Vec::<Lemma>::new(), Vec::new(), Vec::new());
    let mut doubtful = Vec::new();
    for (claim, goals) in claims(system) {
        let (name, finding) = match *claim {
            Claim::NeverFires(rule) if fired[rule] == 0 => (&model.rules[rule].name, ("Rule", "can never fire")),
            Claim::NeverApplies(id) => (&model[id].name, ("The premise of", "never holds")),
            _ => continue,
        };
        match search.exclude(&goals, limit.saturating_sub(search.work()).max(AUDIT_WORK / 10), false) {
            Ok(Answer::Excluded(more)) => {
                lemmas.extend(more);
                dead.push((name, finding, goals));
            }
            Ok(Answer::Reached(..)) => {
                if let (true, &Claim::NeverFires(rule)) = (strict, claim) {
                    doubtful.push(rule);
                }
            }
            Ok(Answer::Open) | Err(_) => unsettled.push(format!("`{name}`")),
        }
    }
    // That no lemma excludes a guard does not show that any run reaches it.
    let unseen = bugs::unfired(model, system.size_constant, doubtful, budget);
    unsettled.extend(unseen.into_iter().map(|rule| format!("`{}`", model.rules[rule].name)));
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
    let mut audit =
        Audit { coverage: model.rules.iter().map(|rule| rule.name.clone()).zip(fired).collect(), ..Audit::default() };
    for (name, (subject, predicate), _) in dead {
        if confirmed {
            audit.vacuity.push(format!("{subject} `{name}` {predicate}."))
        } else {
            unsettled.push(format!("`{name}`"))
        }
    }
    if !unsettled.is_empty() {
        let more = if strict { "" } else { " (--strict tries harder)" };
        audit
            .unsettled
            .push(format!("Whether these ever fire or apply was not settled{more}: {}.", unsettled.join(", ")));
    }
    audit
}
