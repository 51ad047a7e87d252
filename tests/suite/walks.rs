//! Random runs find the bugs that need more processes than a full search can have.

use paramcheck::testing::{Budget, Language, Source, prove, read};
use std::sync::Arc;

/// The count overflows once 11 caches share the line, and any write starts them again.
const SHARERS: &str = "const N = 2; process Cache[N];
    var shares: [Cache] bool = false;
    var acks: 0..10 = 0;
    rule read(c: Cache) when !shares[c] { shares[c] = true; }
    rule write(c: Cache, word: 0..7) {
        acks = count d: Cache | shares[d];
        for d: Cache { shares[d] = false; }
    }";

fn verdict(skipped: &'static str) -> &'static str {
    let model = read(&mut Source::new("model.proto", SHARERS), Language::Proto, &[], None).unwrap();
    let options = prove::Options { skip: vec!["every size", "long walks", skipped], ..Default::default() };
    prove::prove(&Arc::new(model), &options, &Budget::unlimited()).verdict().name()
}

#[test]
fn lopsided_runs_fill_a_count_that_even_ones_keep_low() {
    assert_eq!(verdict("lopsided walks"), "unknown");
    assert_eq!(verdict("short walks"), "violated");
}
