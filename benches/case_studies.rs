//! The three case studies: from the text to a checked proof, and the checker alone.

use criterion::{Criterion, criterion_group, criterion_main};
use paramcheck::testing::{Budget, Language, Source, check, prove, read};
use std::path::Path;
use std::sync::Arc;

fn case_studies(criterion: &mut Criterion) {
    for name in ["german", "german2004", "flash"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("protocols/{name}.proto"));
        let (source, budget) = (Source::read(&path).unwrap(), Budget::unlimited());
        let prove = || {
            let model = Arc::new(read(&mut source.clone(), Language::Proto, &[], None).unwrap());
            prove::prove(&model, &prove::Options::default(), &budget).answer.proof().expect("a proof").proved.clone()
        };
        let mut group = criterion.benchmark_group(name);
        group.sample_size(10).bench_function("prove", |bencher| bencher.iter(prove));
        let proof = prove();
        let check = || check::lemmas(proof.system(), proof.lemmas().to_vec(), &budget).unwrap();
        group.bench_function("check", |bencher| bencher.iter(check));
    }
}

criterion_group!(benches, case_studies);
criterion_main!(benches);
