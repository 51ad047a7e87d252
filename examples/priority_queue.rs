//! Adds a priority queue to `.proto`, and checks a dispatcher that uses one.
//!
//! Run it with `cargo run --release --example priority_queue`.

use paramcheck::{Extension, Protocol};

/// Records with a `priority` field. The greatest leaves first, and equals leave oldest first.
struct PriorityQueue;

impl Extension for PriorityQueue {
    fn name(&self) -> &str {
        "priority_queue"
    }

    fn encoding(&self) -> &str {
        "sequence[CAPACITY] of Element"
    }

    fn operations(&self) -> &str {
        "fn contains(x: Element): bool = exists i in slots(self) | self[i] == x;
         fn is_empty(): bool = len(self) == 0;
         fn first(): Element = self[0];
         fn push(x: Element) { insert(self, x); }
         fn pop() { remove(self, 0); }"
    }

    /// Only the last element can be out of place, so one pass of insertion sort is enough.
    fn canonical_form(&self) -> &str {
        "for i in len(self) - 1..1 by -1 | self[i].priority > self[i - 1].priority {
             let moved = self[i];
             self[i] = self[i - 1];
             self[i - 1] = moved;
         }"
    }
}

/// `QUEUE` stands for the type under test.
const DISPATCHER: &str = "
const N = 3;
process Pid[N];
type Priority = 0..1;
record Job { owner: Pid, priority: Priority }

var jobs: QUEUE[N] of Job;
var waiting: [Pid] Priority;

init {}

rule submit(p: Pid, level: Priority) when waiting[p] == null {
    jobs.push({owner: p, priority: level});
    waiting[p] = level;
}

rule dispatch when !jobs.is_empty() {
    let job = jobs.first();
    assert urgent_first: forall q: Pid | waiting[q] != null -> waiting[q] <= job.priority;
    waiting[job.owner] = null;
    jobs.pop();
}

invariant none_lost: forall p: Pid | waiting[p] != null -> {owner: p, priority: waiting[p]} in jobs;
";

fn check(queue: &str) -> Result<serde_json::Value, String> {
    let model = DISPATCHER.replace("QUEUE", queue);
    Ok(Protocol::read("dispatcher.proto", &model, &[], &[&PriorityQueue])?.explore())
}

fn main() -> Result<(), String> {
    for queue in ["priority_queue", "channel"] {
        println!("with a {queue}, the verdict is {}", check(queue)?["verdict"]);
    }
    Ok(())
}

#[test]
fn urgent_jobs_go_first_only_with_a_priority_queue() {
    let answer = check("priority_queue").unwrap();
    assert_eq!(answer["verdict"], "holds", "{answer}");
    // Up to symmetry, a state is how many jobs of each priority wait: at most three in all.
    assert_eq!(answer["states"], 10, "{answer}");
    let answer = check("channel").unwrap();
    assert_eq!(answer["verdict"], "violated", "{answer}");
    assert_eq!(answer["trace"].as_array().unwrap().len(), 3, "{answer}");
}
