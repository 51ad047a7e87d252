//! The ways to write a network, around one handler of messages.

/// The model declares `Node`, `Message` with a field `to`, and `fn handle(m: Message): bool`, which
/// says whether the message could be handled now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carrier {
    Multisets,
    SharedMultiset,
    /// A message that cannot be handled waits in an inbox.
    Inboxes,
    Channels,
    /// Channels from which any position may be taken.
    LooseChannels,
    /// An array, a count and a loop.
    ShiftingQueues,
}

use Carrier::{Channels, Inboxes, LooseChannels, Multisets, SharedMultiset, ShiftingQueues};

impl Carrier {
    pub const ALL: [Carrier; 6] = [Multisets, SharedMultiset, Inboxes, Channels, LooseChannels, ShiftingQueues];

    pub fn is_ordered(self) -> bool {
        matches!(self, Channels | ShiftingQueues)
    }

    /// The variables, and `fn send(m: Message)`.
    pub fn declarations(self) -> String {
        let (variables, send) = match self {
            Multisets => ("var net: [Node] multiset[ROOM] of Message;", "net[m.to].add(m);"),
            SharedMultiset => ("var net: multiset[ROOM] of Message;", "net.add(m);"),
            Inboxes => (
                "var net: [Node] multiset[ROOM] of Message;\nvar inbox: [Node] Message;",
                "assert room: net[m.to].len() < ROOM; net[m.to].add(m);",
            ),
            Channels | LooseChannels => ("var net: [Node] channel[ROOM] of Message;", "net[m.to].push(m);"),
            ShiftingQueues => (
                "var net: [Node] [0..ROOM - 1] Message;\nvar size: [Node] 0..ROOM = 0;",
                "net[m.to][size[m.to]] = m; size[m.to] = size[m.to] + 1;",
            ),
        };
        format!("{variables}\nfn send(m: Message) {{ {send} }}\n")
    }

    pub fn rules(self) -> &'static str {
        match self {
            Multisets | LooseChannels => {
                "rule receive(n: Node, i in slots(net[n])) { if handle(net[n][i]) { net[n].remove_at(i); } }\n"
            }
            SharedMultiset => {
                "rule receive(i in slots(net)) { let m = net[i]; net.remove_at(i); if !handle(m) { send(m); } }\n"
            }
            Inboxes => {
                "rule receive(n: Node, i in slots(net[n])) when inbox[n].kind == null {
                    if !handle(net[n][i]) { inbox[n] = net[n][i]; }
                    net[n].remove_at(i);
                }
                rule retry(n: Node) when inbox[n].kind != null { if handle(inbox[n]) { inbox[n] = null; } }\n"
            }
            Channels => {
                "rule receive(n: Node) when !net[n].is_empty() { if handle(net[n].first()) { net[n].pop(); } }\n"
            }
            ShiftingQueues => {
                "rule receive(n: Node) when size[n] > 0 {
                    if handle(net[n][0]) {
                        for k in 1..size[n] - 1 { net[n][k - 1] = net[n][k]; }
                        size[n] = size[n] - 1;
                        net[n][size[n]] = null;
                    }
                }\n"
            }
        }
    }

    /// How many messages are on their way to a node.
    pub fn length(self, node: &str) -> String {
        match self {
            ShiftingQueues => format!("size[{node}]"),
            SharedMultiset => format!("(count i in slots(net) | net[i].to == {node})"),
            _ => format!("net[{node}].len()"),
        }
    }

    /// Where the messages to a node lie, if a quantifier can run over them.
    pub fn place(self, node: &str) -> Option<String> {
        match self {
            ShiftingQueues => None,
            SharedMultiset => Some("net".into()),
            _ => Some(format!("net[{node}]")),
        }
    }
}
