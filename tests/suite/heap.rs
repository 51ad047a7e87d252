//! Pools without a size. State counts are compared with a search that tries every naming of the objects.

use crate::common::Scratch;
use fastrand::Rng;
use serde_json::Value;
use std::collections::BTreeSet;

const MOST: usize = 3;

fn answer(model: &str, command: &str) -> Value {
    let (scratch, mut words) = (Scratch::new(), Vec::from_iter(command.split(' ')));
    scratch.write("heap.proto", model);
    words.insert(1, "heap.proto");
    scratch.json(&words)
}

/// Two variables, then two fields for each object. A reference is an object's number from 1, or 0.
type Heap = Vec<usize>;

/// A variable, and the fields to follow from it.
#[derive(Clone)]
struct Path(usize, Vec<usize>);

impl Path {
    fn text(&self, fields: usize) -> String {
        self.1[..fields].iter().fold(["x", "y"][self.0].into(), |text, &field| text + [".left", ".right"][field])
    }

    fn guard(&self) -> String {
        (0..self.1.len()).map(|fields| format!(" && {} != null", self.text(fields))).collect()
    }

    fn place(&self, heap: &Heap) -> Option<usize> {
        self.1.iter().try_fold(self.0, |at, field| (heap[at] > 0).then(|| 2 * heap[at] + field))
    }
}

/// The least of all the namings of the reachable objects.
fn canonical(heap: &Heap) -> Heap {
    let mut kept = BTreeSet::from([0]);
    for _ in 0..=MOST {
        kept.extend(Vec::from_iter(kept.iter().flat_map(|&object| [heap[2 * object], heap[2 * object + 1]])));
    }
    let orders = (1..kept.len()).fold(vec![vec![0]], |orders, _| {
        let longer = |order: &Vec<usize>| {
            Vec::from_iter(kept.iter().filter(|it| !order.contains(it)).map(|&next| [&order[..], &[next]].concat()))
        };
        orders.iter().flat_map(longer).collect()
    });
    let renamed = |order: &Vec<usize>| {
        let cells = order.iter().flat_map(|&object| &heap[2 * object..][..2]);
        cells.map(|cell| order.iter().position(|object| object == cell).unwrap()).collect()
    };
    orders.iter().map(renamed).min().unwrap()
}

/// `target = source`, or `target = new Node {left: source}`; no source is null.
struct Rule {
    target: Path,
    source: Option<Path>,
    allocates: bool,
}

impl Rule {
    fn text(&self, number: usize) -> String {
        let whole = |path: &Path| path.text(path.1.len());
        let (mut value, mut guard) = (self.source.as_ref().map_or("null".into(), whole), "true".to_owned());
        if self.allocates {
            (value, guard) = (format!("new Node {{left: {value}}}"), format!("(count n: Node | true) < {MOST}"));
        }
        guard.extend([&self.target].into_iter().chain(&self.source).map(Path::guard));
        format!("rule r{number} when {guard} {{ {} = {value}; }}\n", whole(&self.target))
    }

    fn fire(&self, heap: &Heap) -> Option<Heap> {
        let (mut next, objects) = (heap.clone(), heap.len() / 2 - 1);
        let mut value = self.source.as_ref().map_or(Some(0), |source| Some(heap[source.place(heap)?]))?;
        if self.allocates {
            next.extend([std::mem::replace(&mut value, objects + 1), 0]);
        }
        next[self.target.place(heap)?] = value;
        (!self.allocates || objects < MOST).then(|| canonical(&next))
    }
}

#[test]
fn heaps_that_differ_only_in_names_are_one_state() {
    let mut largest = 0;
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let rules = Vec::from_iter((0..7).map(|at| {
            let has_source = random.u8(..5) > 0;
            let mut path =
                |most| Path(random.usize(..2), (0..random.usize(..=most)).map(|_| random.usize(..2)).collect());
            Rule { target: path(at.min(2)), source: has_source.then(|| path(at.min(1))), allocates: at < 2 }
        }));
        let (mut seen, mut open) = (BTreeSet::new(), vec![vec![0, 0]]);
        while let Some(heap) = open.pop() {
            if seen.insert(heap.clone()) {
                open.extend(rules.iter().filter_map(|rule| rule.fire(&heap)));
            }
        }
        let mut text = "pool Node { left, right: Node }\nvar x, y: Node;\n".to_owned();
        text.extend(rules.iter().enumerate().map(|(at, rule)| rule.text(at)));
        let answer = answer(&text, "explore --deadlock off --por off");
        assert!(answer["verdict"] == "holds" && answer["states"] == seen.len(), "{} in\n{text}{answer}", seen.len());
        largest = largest.max(seen.len());
    }
    assert!(largest > 200, "{largest}");
}

#[test]
fn references_are_followed_through_every_kind_of_variable() {
    let model = "process P[2]; pool Leaf { on: bool } pool Box { leaves: multiset[1] of Leaf }
        var held: [P] Box; var post: channel[1] of record { box: Box };
        fn pack(p: P) { let leaf = new Leaf {on: true}; held[p] = new Box; held[p].leaves.add(leaf); }
        rule make(p: P) when held[p] == null { pack(p); }
        rule send(p: P) when held[p] != null && post.is_empty() { post.push({box: held[p]}); held[p] = null; }
        rule lose when !post.is_empty() { post.pop(); return; }
        invariant whole: forall b: Box | b.leaves.len() == 1 && b.leaves[0].on;
        invariant counted: (count l: Leaf | true) == (count p: P | held[p] != null) + post.len();
        temporal drains: AG(EF(!exists l: Leaf | true));";
    let found = answer(model, "explore --por off");
    assert!(found["verdict"] == "holds" && found["states"] == 6 && found["warnings"].is_null(), "{found}");
}

#[test]
fn a_heap_without_end_is_unknown_at_its_limit() {
    let list = "pool Node { next: Node } var top: Node; rule push { top = new Node {next: top}; }";
    for (command, reason) in [
        ("explore", "the heap of `Node` grows past the limit of 8 objects"),
        ("explore -D HEAP_LIMIT=30", "past the limit of 30 objects"),
        ("explore --property grows", "past the limit of 8 objects"),
        ("prove --property fine", "a proof needs a size for the pool `Node`"),
    ] {
        let found = answer(&format!("{list} invariant fine: true; temporal grows: AG(true);"), command);
        assert!(found["verdict"] == "unknown" && found["reason"].as_str().unwrap().contains(reason), "{found}");
    }
    let short = answer(&format!("{list} invariant short: (count n: Node | true) < 5;"), "prove");
    assert_eq!(short["trace"].as_array().map(Vec::len), Some(5), "{short}");
}

#[test]
fn nothing_can_tell_the_names_or_the_limit() {
    for (text, reason) in [
        ("rule r { free top; }", "its objects go when nothing refers to them"),
        ("rule r { top = any; }", "`any` cannot pick"),
        ("rule r { top = Node(1); }", "have no numbers"),
        ("rule r { clear(top); }", "no first object"),
        ("rule r { top.live = false; }", "there is no field `live`"),
        ("var all: set of Node;", "fill no set"),
        ("enum E { A } var u: union { E, Node };", "member of a union"),
        ("temporal t(n: Node): always(n == top);", "cannot range over a set or a heap"),
    ] {
        let found = answer(&format!("pool Node {{ next: Node }} var top: Node; {text}"), "explore");
        assert!(found["verdict"] == "error" && found["reason"].as_str().unwrap().contains(reason), "{found}");
    }
}
