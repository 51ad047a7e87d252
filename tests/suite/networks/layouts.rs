//! Layouts that are wrong on purpose, as a lemma file that was edited by hand may hold.

use fastrand::Rng;
use paramcheck::testing::encode::{Column, Inbox, Layout, Order};

const COLUMNS: [&str; 8] = ["#1", "#2", "kind", "to", "from", "bit", "amount", "value"];
const VALUES: [&str; 9] = ["Dir", "Ask", "Give", "Ack", "true", "0", "1", "-7", "P_1"];

fn pick(random: &mut Rng, names: &[&str]) -> String {
    names[random.usize(..names.len())].into()
}

/// Leaves too little room in the counters.
pub fn cramp_counters(layout: &mut Layout, random: &mut Rng) {
    layout.counters.bases = (0, random.i8(0..2));
    layout.counters.shares = (random.i8(-1..1), 1);
}

/// Assumes too much of the networks, in ways that still fit the model.
pub fn cramp_networks(layout: &mut Layout, random: &mut Rng) {
    for network in &mut layout.networks {
        network.order.iter_mut().for_each(|order| order.always = true);
        for class in &mut network.classes {
            class.waits &= random.bool();
            // With no key to tell them apart, the messages of all processes share these slots.
            if network.order.is_empty() && class.column("from") == Column::Key {
                class.columns.insert("from".into(), Column::Process);
                class.copies = random.u8(1..4);
            }
        }
    }
}

/// Makes one change, which may or may not fit the model.
pub fn spoil(layout: &mut Layout, random: &mut Rng) {
    let counters = &mut layout.counters;
    match random.u8(..16) {
        0 => counters.bases = (random.i8(-2..2), random.i8(-1..3)),
        1 => counters.shares = (random.i8(-2..2), random.i8(-1..3)),
        2 => {
            let rule = pick(random, &["ask", "tell", "rest", "receive", "retry"]);
            counters.witnesses.insert(rule, pick(random, &["", "p", "n", "from", "last.from"]));
        }
        3 => {
            let bound = pick(random, &["`range`", "`room`", "the upper end of `Count`", "the lower end of `Count`"]);
            counters.excess.insert(bound, random.u8(..6));
        }
        _ if layout.networks.is_empty() => {}
        choice => {
            let at = random.usize(..layout.networks.len());
            let network = &mut layout.networks[at];
            let mut class = || random.choice(0..network.classes.len());
            let Some((a, b)) = class().zip(class()) else { return };
            let (first, second) = (network.classes[a].name.clone(), network.classes[b].name.clone());
            match choice {
                4 => drop(network.classes.remove(a)),
                5 => network.classes.swap(a, b),
                6 => network.classes[a].copies = random.u8(..6),
                7 => network.classes[a].waits = !network.classes[a].waits,
                8 | 9 => network.order.push(Order { first, second, always: random.bool() }),
                10 => network.order.iter_mut().for_each(|order| order.always = random.bool()),
                11 => {
                    let indices = Vec::from_iter(random.bool().then(|| pick(random, &COLUMNS)));
                    let place = pick(random, &["inbox[]", "last", "net[]"]);
                    network.inbox = random.bool().then_some(Inbox { place, indices });
                }
                _ => {
                    let column = match random.u8(..7) {
                        0 => Column::Is(pick(random, &VALUES)),
                        1 => Column::Undefined,
                        2 => Column::Same(pick(random, &COLUMNS)),
                        3 => Column::Process,
                        4 => Column::Any,
                        _ => Column::Key,
                    };
                    network.classes[a].columns.insert(pick(random, &COLUMNS), column);
                }
            }
        }
    }
}
