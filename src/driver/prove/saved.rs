//! The stage that starts from the lemmas of an earlier run.

use super::attempt::{Attempt, Failure, Flow, Step};
use super::by_clauses;
use super::subject::Form;
use crate::check::{self, Rejection};
use crate::driver::scope::needs_any_size;
use crate::evidence::{Body, Lemma, LemmaFile, show};
use crate::system::System;

pub fn apply(attempt: &Attempt) -> bool {
    by_clauses::apply(attempt) && attempt.case.saved().is_some() && attempt.case.options.m.is_none()
}

/// The saved lemmas prove the subject, or else become the first guesses.
pub fn recheck(attempt: &mut Attempt, _: u64) -> Step {
    let Some(saved) = attempt.case.saved() else { return Ok(Flow::Next) };
    attempt.form = fitting_form(attempt, saved)?;
    let (system, budget) = (attempt.system()?, attempt.budget);
    let (mut lemmas, mut numbers, mut notes) = (Vec::new(), Vec::new(), Vec::new());
    for (lemma, number) in saved.resolve(system).into_iter().zip(1..) {
        match lemma {
            Ok(Lemma { body: Body::Views { .. }, .. }) => {}
            Ok(lemma) => (lemmas.push(lemma), numbers.push(number)).0,
            Err(cause) => notes.push(format!("Saved lemma {number} no longer fits the model: {cause}.")),
        }
    }
    let proved = check::lemmas(system, lemmas.clone(), budget);
    if proved.is_ok() {
        notes.push(format!("The {} saved lemmas still prove the model.", lemmas.len()));
    } else if attempt.is_about_all() {
        let (standing, fallen) = check::surviving(system, lemmas.clone(), budget)?;
        let universal = |lemmas: &[Lemma]| lemmas.iter().filter(|lemma| !lemma.is_existential()).count();
        let (standing, all) = (universal(&standing), universal(&lemmas));
        let others =
            if all < lemmas.len() { " Those that say `exists` are not counted, and are kept as guesses." } else { "" };
        notes.push(format!("{standing} of the {all} saved lemmas still hold by themselves.{others}"));
        for rejection in fallen {
            let (at, cause) = match &rejection {
                Rejection::NotPreserved { lemma, rule } => (*lemma, format!("to rule `{rule}`")),
                Rejection::NotInitial { lemma, start } => (*lemma, format!("to start state `{start}`")),
                _ => continue,
            };
            let lemma = show(&attempt.subject.model, system, &lemmas[at]);
            notes.push(format!("Saved lemma {} fell {cause}: {lemma}", numbers[at]));
        }
    }
    if attempt.is_about_all() {
        attempt.case.ledger().on_saved = notes;
    }
    match proved {
        Ok(proved) => attempt.conclude(proved, by_clauses::begin(attempt, system, &lemmas)?, "saved"),
        Err(_) => {
            let begun = attempt.case.options.begun.iter().flat_map(|begun| begun.resolve(system)).flatten();
            let fits = |lemma: &Lemma| check::well_formed(system, lemma).is_ok();
            attempt.suggest(lemmas.into_iter().chain(begun).filter(fits).collect());
            Ok(Flow::Next)
        }
    }
}

/// The form of the system that the lemmas were found in.
fn fitting_form(attempt: &Attempt, saved: &LemmaFile) -> Result<Form, Failure> {
    let (subject, budget) = (attempt.subject, attempt.budget);
    let keeps_size = !saved.any_size_data() && attempt.system()?.sorts.len() > 1 && !needs_any_size(&subject.model);
    let form =
        if keeps_size && subject.system(Form::DECLARED, budget).is_ok() { Form::DECLARED } else { Form::GENERAL };
    let misfits = |system: &System| saved.resolve(system).iter().filter(|lemma| lemma.is_err()).count();
    let count = misfits(subject.system(form, budget)?);
    let is_whole = count > 0 && subject.wider(form, budget).is_some_and(|whole| misfits(whole) < count);
    Ok(Form { is_whole, ..form })
}
