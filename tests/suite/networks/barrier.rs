//! One protocol over every kind of network, with bugs that an encoding could hide.

use super::carrier::Carrier;
use crate::common::Scratch;

/// The home lends a resource to any clients, then calls it in and counts the acknowledgements.
fn model(carrier: Carrier) -> String {
    format!(
        "const N = 2; const ROOM = 3 * N;
        const CROWD = 0; const TWICE = false; const EARLY = false; const CONFIRMED = true;
        process P[N]; enum Home {{ Dir }} type Node = union {{ Home, P }};
        record Message {{ kind: enum {{ Lend, Confirm, Call, Ack }}, to: Node, from: Node }}
        var phase: enum {{ Open, Closing, Closed }} = Open;
        var lent, unconfirmed, holds, leaving: [P] bool = false;
        var acks: 0..N = 0;
        {}
        fn handle(m: Message): bool {{
            if m.kind == Lend {{
                holds[m.to as P] = true;
                if CONFIRMED {{ send({{kind: Confirm, to: Dir, from: m.to}}); }}
            }} else if m.kind == Confirm {{
                unconfirmed[m.from as P] = false;
            }} else if m.kind == Call {{
                if EARLY {{ leaving[m.to as P] = true; }} else {{ holds[m.to as P] = false; }}
                send({{kind: Ack, to: Dir, from: m.to}});
                if TWICE {{ send({{kind: Ack, to: Dir, from: m.to}}); }}
            }} else {{
                acks = acks - 1;
            }}
            return true;
        }}
        {}
        rule lend(p: P) when phase == Open && !lent[p] {{
            lent[p] = true; unconfirmed[p] = CONFIRMED; send({{kind: Lend, to: p, from: Dir}});
        }}
        rule call when phase == Open && forall p: P | !unconfirmed[p] {{
            for p: P | lent[p] {{ send({{kind: Call, to: p, from: Dir}}); lent[p] = false; acks = acks + 1; }}
            if CROWD > 0 && acks >= CROWD {{ acks = acks - 1; }}
            phase = Closing;
        }}
        rule leave(p: P) when leaving[p] {{ holds[p] = false; leaving[p] = false; }}
        rule close when phase == Closing && acks == 0 {{ phase = Closed; }}
        rule open when phase == Closed {{ phase = Open; }}
        invariant returned: phase == Closed -> forall p: P | !holds[p];",
        carrier.declarations(),
        carrier.rules()
    )
}

/// A folder with the model, and the lemmas of its proof under some options.
fn proved(carrier: Carrier, options: &[&str]) -> Scratch {
    let folder = Scratch::new();
    folder.write("barrier.proto", model(carrier));
    let answer = folder.json(&[&["prove", "barrier.proto", "--lemmas", "right.ron"], options].concat());
    assert_eq!(answer["verdict"], "proved", "{carrier:?}: {answer}");
    assert!(folder.read("right.ron").contains("layout: Some"), "{carrier:?}");
    let again = folder.json(&[&["check", "barrier.proto", "right.ron"], options].concat());
    assert_eq!(again["verdict"], "proved", "{carrier:?}: {again}");
    folder
}

#[test]
fn each_bug_is_found_at_its_smallest_size_and_breaks_the_lemmas() {
    for carrier in Carrier::ALL {
        let folder = proved(carrier, &[]);
        let overtaking = (!carrier.is_ordered()).then_some(("CONFIRMED=false", 1));
        for (bug, n) in
            [("CROWD=4", 4), ("CROWD=5", 5), ("TWICE=true", 1), ("EARLY=true", 1)].into_iter().chain(overtaking)
        {
            let options = ["-D", bug, "--property", "returned"];
            let answer = folder.json(&[&["prove", "barrier.proto"][..], &options].concat());
            assert_eq!(answer["verdict"], "violated", "{carrier:?}, {bug}: {answer}");
            // A queue delivers the second acknowledgement before the next loan is confirmed.
            let n = if bug == "TWICE=true" && carrier.is_ordered() { 2 } else { n };
            assert_eq!(answer["n"], n, "{carrier:?}, {bug}");
            let answer = folder.json(&[&["check", "barrier.proto", "right.ron"][..], &options].concat());
            assert_eq!(answer["verdict"], "rejected", "{carrier:?}, {bug}: {answer}");
        }
    }
}

#[test]
fn nothing_overtakes_in_a_queue() {
    for carrier in Carrier::ALL.into_iter().filter(|carrier| carrier.is_ordered()) {
        let folder = proved(carrier, &["-D", "CONFIRMED=false"]);
        folder.write("loose.proto", model(Carrier::LooseChannels));
        let answer = folder.json(&["check", "loose.proto", "right.ron", "-D", "CONFIRMED=false"]);
        assert_eq!(answer["verdict"], "rejected", "{carrier:?}: {answer}");
    }
}

#[test]
fn lemmas_do_not_lift_a_capacity() {
    for carrier in Carrier::ALL {
        let folder = proved(carrier, &["-D", "ROOM=3", "--capacity", "unbounded"]);
        let answer = folder.json(&["check", "barrier.proto", "right.ron", "-D", "ROOM=3"]);
        assert!(answer["verdict"] == "rejected" || answer["verdict"] == "unknown", "{carrier:?}: {answer}");
        assert!(answer["advice"].to_string().contains("--capacity unbounded"), "{carrier:?}: {answer}");
        let answer =
            folder.json(&["prove", "barrier.proto", "--lemmas", "right.ron", "-D", "ROOM=3", "--property", "range"]);
        // The assertion of room fails before the network can overflow.
        assert_eq!(answer["verdict"], if carrier == Carrier::Inboxes { "proved" } else { "violated" }, "{carrier:?}");
    }
}

#[test]
fn lemmas_do_not_grant_processes() {
    let folder = Scratch::new();
    folder.write("pair.proto", model(Carrier::Multisets) + "invariant spare: phase == Closed -> acks + 1 < N;");
    let answer = folder.json(&["prove", "pair.proto", "--min-n", "2", "--lemmas", "two.ron"]);
    assert_eq!(answer["verdict"], "proved", "{answer}");
    assert_eq!(folder.json(&["check", "pair.proto", "two.ron", "--min-n", "2"])["verdict"], "proved");
    let answer = folder.json(&["check", "pair.proto", "two.ron"]);
    assert_eq!(answer["verdict"], "rejected", "{answer}");
    assert!(answer["advice"].to_string().contains("--min-n 2"), "{answer}");
    assert_eq!(folder.json(&["prove", "pair.proto", "--lemmas", "two.ron"])["n"], 1);
}
