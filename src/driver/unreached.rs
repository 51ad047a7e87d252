//! Branches that never run. A search marks those that it sees, and a proof asserts that the others
//! are never entered.

use super::bugs;
use super::outcome::{Outcome, Proof, Verdict};
use super::prove::{self, Options};
use super::question::Question;
use crate::analysis::branches::{branches, place_of};
use crate::budget::Budget;
use crate::model::{Expr, Model, Predicate, PropertyId, PropertyKind, Stmt, StmtKind};
use crate::source::{Source, Span};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The sizes at which a proof looks for branches that run, each with the rule instances that it tries.
const LOOKS: [(u64, u64); 3] = [(2, 50_000), (3, 200_000), (3, 2_000_000)];
/// The most lemmas of a short proof.
const FEW_LEMMAS: usize = 8;
/// The obligations for a proof that the others do not, and the same under `--strict`.
const WORK: u64 = 15_000;
const STRICT_WORK: u64 = 150_000;

fn each_statement(model: &mut Model, mut visit: impl FnMut(&mut Stmt)) {
    let rules = model.starts.iter_mut().chain(&mut model.rules).map(|rule| &mut rule.body);
    let blocks = rules.chain(model.functions.iter_mut().map(|function| &mut function.body));
    blocks.flatten().for_each(|statement| statement.walk_mut(&mut visit));
}

/// The model with a property of kind `Branch` for each of its branches, which entering the branch covers.
pub fn marked(model: &Arc<Model>) -> Arc<Model> {
    let places = branches(model);
    if places.is_empty() {
        return model.clone();
    }
    let mut model = Model::clone(model);
    let mark = |span: Span| (span, model.add_property(format!("branch {span:?}"), PropertyKind::Branch, span));
    let marks = FxHashMap::from_iter(places.into_iter().map(mark));
    each_statement(&mut model, |statement| {
        let (span, is_choice) = (statement.span, matches!(statement.kind, StmtKind::If(..)));
        for arm in statement.parts_mut().1.into_iter().filter(|_| is_choice) {
            if let Some((&place, &mark)) = place_of(arm, span).and_then(|place| marks.get_key_value(&place)) {
                arm.insert(0, StmtKind::Cover(Expr::boolean(true, place), mark).at(place));
            }
        }
    });
    Arc::new(model)
}

pub fn marks(model: &Model) -> impl Iterator<Item = PropertyId> {
    model.property_ids().filter(|&id| matches!(model[id].kind, PropertyKind::Branch))
}

/// The model in which some marks and covers are claimed never to be reached.
fn denying(marked: &Model, denied: &[PropertyId]) -> Arc<Model> {
    let mut model = marked.clone();
    each_statement(&mut model, |statement| match &statement.kind {
        StmtKind::Cover(condition, id) if denied.contains(id) => {
            statement.kind = StmtKind::Assert(condition.clone().negated(), *id)
        }
        _ => {}
    });
    for id in denied {
        model.properties[id.index()].kind = match &marked[*id].kind {
            PropertyKind::Cover(Some(Predicate { prefix, condition })) => {
                PropertyKind::Invariant(Predicate { prefix: prefix.clone(), condition: condition.clone().negated() })
            }
            _ => PropertyKind::Assertion,
        };
    }
    Arc::new(model)
}

/// Adds to the outcome of a proof the branches and covers that no run reaches, whatever N is.
pub fn add_for_every_n(model: &Arc<Model>, proof: &Proof, options: &Options, budget: &Budget, outcome: &mut Outcome) {
    let marked = marked(model);
    let is_deniable = |&id: &PropertyId| match &marked[id].kind {
        PropertyKind::Cover(Some(predicate)) => predicate.prefix.is_empty(),
        kind => matches!(kind, PropertyKind::Cover(None) | PropertyKind::Branch),
    };
    let mut unseen = Vec::from_iter(marked.property_ids().filter(is_deniable));
    let Some(Ok(Question { instances, .. })) = (!unseen.is_empty()).then(|| Question::new(&marked, options.terms))
    else {
        return;
    };
    let options = options.after(proof, &Source::new("", ""), if options.strict { STRICT_WORK } else { WORK });
    let attempt = |dead: &[PropertyId]| {
        prove::prove(&denying(&marked, dead), &Options { properties: dead.to_vec(), ..options.clone() }, budget)
    };
    let mut is_settled = false;
    for (at, (n, firings)) in LOOKS.into_iter().enumerate() {
        // After a short proof, another costs less than the longer looks.
        let is_cheap = at > 0 && !unseen.is_empty() && proof.proved.lemmas().len() <= FEW_LEMMAS;
        is_settled |= is_cheap && attempt(&unseen).verdict() == Verdict::Proved;
        if let (false, Ok(instance)) = (is_settled || unseen.is_empty(), instances.at(Some(n.max(instances.least)))) {
            let seen = bugs::covered(&instance, &unseen, firings, budget);
            unseen.retain(|id| !seen.contains(id));
        }
    }
    // A failed assertion ends a run, so a proof counts only if it is of all those that the model has.
    let mut dead = unseen.clone();
    while !is_settled && !dead.is_empty() {
        let found = attempt(&dead);
        if found.verdict() == Verdict::Proved {
            break;
        }
        let proved = found.properties.iter().filter(|finding| finding.answer.verdict() == Verdict::Proved);
        let (proved, before) = (Vec::from_iter(proved.map(|finding| &finding.name)), dead.len());
        dead.retain(|&id| proved.contains(&&marked[id].name) && proved.len() < before);
    }
    let is_branch = |id: &PropertyId| matches!(marked[*id].kind, PropertyKind::Branch);
    outcome.unreached.extend(dead.iter().filter(|id| is_branch(id)).map(|&id| marked[id].span));
    let covers = dead.iter().filter(|id| !is_branch(id));
    outcome.notes.extend(covers.map(|&id| format!("No run reaches the cover `{}`.", marked[id].name)));
    let open = unseen.iter().filter(|id| !dead.contains(id)).count();
    outcome.scope.extend((open > 0).then(|| {
        format!("Of the branches and covers, {open} did not run in random runs, and no lemma shows that it never does.")
    }));
}
