//! The link that a proof trusts: whatever the reference interpreter does, the lowered system does too.

use super::meaning::State;
use super::{Tally, count, protocol, structured};
use paramcheck::testing::system::{Claim, Step};
use paramcheck::testing::{
    Budget, Cell, Data, Fault, Interpreter, Language, Model, PropertyKind, Source, System, TypeId, lower_whole, read,
};

pub fn model(text: &str, language: Language, n: u64) -> Model {
    let mut source = Source::new("generated", text);
    let model = read(&mut source, language, &[("N".into(), n.to_string())], None);
    let mut model = model.unwrap_or_else(|cause| panic!("{}\n{text}", cause.located(&source)));
    let named = model.types.iter().position(|ty| ty.name.as_deref() == Some("P"));
    model.process_type = model.process_type.or(named.map(TypeId::new));
    model
}

/// The seeds of so many cases, unless `PROPTEST_CASES` asks for more.
pub fn seeds(cases: u64) -> std::ops::Range<u64> {
    0..std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap())
}

/// Follows a random run of one instance, and compares every firing on the way. Gives the first mismatch.
fn compare(model: &Model, system: &System, seed: u64, tally: &mut Tally) -> Result<(), String> {
    let (mut interpreter, mut random) = (Interpreter::new(model), fastrand::Rng::with_seed(seed));
    let view = |cells: &[Cell]| State::new(model, system, cells);
    let some = |steps: &[Step], origin, from: &State, to: &State| {
        steps.iter().any(|step| step.origin == origin && from.allows(step, Some(to)))
    };
    let mut next = Vec::new();
    for (firing, cells) in interpreter.initial_states() {
        let Ok(cells) = cells else { continue };
        if !some(&system.starts, firing.rule, &view(&cells), &view(&cells)) {
            return Err(format!("the start {firing:?} is missing"));
        }
        next.push(cells);
    }
    for _ in 0..12 {
        let Some(cells) = random.choice(std::mem::take(&mut next)) else { break };
        let (state, describe) = (view(&cells), |what: String| {
            let places = model
                .places()
                .into_iter()
                .map(|(name, ty, at)| format!("{name} = {}", model.cells_name(ty, &cells[at..][..model[ty].cells])));
            format!("{what} is missing in {}", places.collect::<Vec<_>>().join(", "))
        });
        let is_goal = |is_it: &dyn Fn(&Claim) -> bool| {
            system.goals.iter().any(|goal| is_it(&goal.claim) && state.allows(&goal.step, None))
        };
        if is_goal(&|claim| matches!(claim, Claim::Fragment(_))) {
            break;
        }
        let mut broken = Vec::new();
        for id in model.property_ids() {
            let PropertyKind::Invariant(predicate) = &model[id].kind else { continue };
            match interpreter.holds(predicate, &cells) {
                Ok(false) => broken.push(id),
                Err(Fault::Broken { property, .. }) => broken.push(property),
                _ => {}
            }
        }
        for (firing, result) in interpreter.successors(&cells) {
            match result {
                Ok(after) if some(&system.rules, firing.rule, &state, &view(&after)) => next.push(after),
                Ok(_) => return Err(describe(format!("the step {firing:?}"))),
                Err(Fault::Broken { property, .. }) => broken.push(property),
                Err(fault) => panic!("{fault}"),
            }
        }
        *tally.entry("steps".into()).or_default() += next.len();
        broken.sort();
        broken.dedup();
        for id in broken {
            if !is_goal(&|claim| *claim == Claim::Property(id)) {
                return Err(describe(format!("a goal for `{}`", model[id].name)));
            }
            count(tally, if id.is_built_in() { &model[id].name } else { "claims" });
        }
    }
    Ok(())
}

fn compare_all(language: Language, cases: u64, generate: impl Fn(u64) -> String) -> Tally {
    let mut tally = Tally::new();
    for seed in seeds(cases) {
        let text = generate(seed);
        let declared = model(&text, language, 2);
        let properties: Vec<_> = declared.property_ids().filter(|&id| declared[id].is_safety()).collect();
        let data = if seed % 4 == 0 { Data::Fixed } else { Data::AnySize };
        let Ok(system) = lower_whole(&declared, &properties, data, &Budget::unlimited()) else {
            count(&mut tally, "outside the fragment");
            continue;
        };
        for n in 1..=3 {
            if let Err(mismatch) = compare(&model(&text, language, n), &system, seed, &mut tally) {
                panic!("seed {seed}, N = {n}: {mismatch}\n{text}");
            }
        }
    }
    println!("{tally:#?}");
    tally
}

#[test]
fn each_step_of_a_structured_model_is_a_step_of_its_system() {
    let tally = compare_all(Language::Proto, 30, structured::generate);
    assert!(tally["steps"] > 5_000 && ["range", "undefined", "claims"].iter().all(|kind| tally[*kind] > 10));
}

#[test]
fn each_step_of_a_protocol_is_a_step_of_its_system() {
    let tally = compare_all(Language::Murphi, 100, |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let protocol = protocol::generate(&std::iter::repeat_with(|| random.u8(..)).take(700).collect::<Vec<_>>());
        super::with_invariants(&protocol.text, &protocol.candidates[..3])
    });
    assert!(tally["steps"] > 2_000 && tally["claims"] > 10);
}
