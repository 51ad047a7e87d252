//! A run in the model's own words: who takes each step, which messages it takes and sends, what it
//! changes, and why the run fails. Every kind of report lays out this one story.
//!
//! The steps and values are the interpreter's. Who acts and what counts as a message are inferred
//! (see [`roles`]), and no verdict depends on them.

mod act;
mod channels;
mod failure;
mod message;
mod parts;
mod post;
mod roles;
mod sides;
mod step;
mod waits;

pub use failure::Failure;
pub use message::Message;
pub use parts::Party;
pub use step::{Change, Step, title};

use crate::driver::outcome::Violation;
use crate::driver::simulate::Walk;
use crate::evidence::Ending;
use crate::model::{Cell, Firing, Interpreter, Model, TypeId, Value};
use crate::source::Source;
use act::Act;
use channels::Kind;
use parts::Parts;
use post::Flight;
use roles::Roles;
use std::sync::Arc;

pub struct Story {
    pub model: Arc<Model>,
    pub n: Option<u64>,
    /// The other constants that the search chose.
    pub sizes: Vec<(String, u64)>,
    pub parties: Vec<String>,
    /// The party that owns the shared state.
    pub home: Party,
    home_variable: Option<String>,
    pub places: Vec<Place>,
    /// Its changes are the whole initial state, or nothing when the start state itself faults.
    pub start: Step,
    pub steps: Vec<Step>,
    pub messages: Vec<Message>,
    /// The value of each place in the last state.
    pub end: Vec<String>,
    /// For a lasso, the index of the step where the cycle begins; past the last if the run just stops.
    pub cycle: Option<usize>,
    pub failure: Option<Failure>,
    /// The property that the run shows to hold.
    pub witnessed: Option<String>,
}

/// A scalar, multiset or queue of the state.
pub struct Place {
    pub name: String,
    pub ty: TypeId,
    /// The party that indexes or declares it, and its name without that.
    pub party: Option<Party>,
    pub row: String,
    /// The type and the value of its first index.
    pub object: Option<(TypeId, Value)>,
    /// Whether it is part of a channel.
    pub is_mail: bool,
}

/// What the parts of a story are told from.
struct Scene<'a> {
    source: &'a Source,
    parts: &'a Parts<'a>,
    roles: Roles<'a>,
    acts: &'a [Act],
    /// The initial state, then one for each step that completes.
    states: &'a [Vec<Cell>],
}

impl Story {
    pub fn of_violation(violation: &Violation, source: &Source) -> Self {
        Story::of_trace(violation, Some(violation), source)
    }

    pub fn of_witness(witness: &Violation, source: &Source) -> Self {
        let property = witness.replayed.model()[witness.replayed.trace().property].name.clone();
        Story { witnessed: Some(property), ..Story::of_trace(witness, None, source) }
    }

    pub fn of_walk(walk: &Walk, source: &Source) -> Self {
        Story::new(&walk.model, &walk.start, &walk.steps, &walk.states, None, source)
    }

    fn of_trace(Violation { n, sizes, replayed }: &Violation, violation: Option<&Violation>, source: &Source) -> Self {
        let trace = replayed.trace();
        let cycle = if let Ending::Loop { start } = trace.ending { Some(start) } else { None };
        Story {
            n: *n,
            sizes: sizes.clone(),
            cycle,
            ..Story::new(replayed.model(), &trace.start, &trace.steps, replayed.states(), violation, source)
        }
    }

    fn new(
        model: &Arc<Model>,
        start: &Firing,
        firings: &[Firing],
        states: &[Vec<Cell>],
        violation: Option<&Violation>,
        source: &Source,
    ) -> Self {
        let (parts, mut interpreter) = (&Parts::new(model), Interpreter::new(model));
        let first = states.first().cloned().unwrap_or_else(|| interpreter.blank());
        let rest = act::at_rest(parts, &first);
        let acts =
            firings.iter().zip(states).map(|(firing, state)| Act::new(parts, &mut interpreter, firing, state, &rest));
        let acts: Vec<_> = acts.collect();
        let survey =
            if parts.has_process_type() && !states.is_empty() { act::survey(parts, &first, &rest) } else { Vec::new() };
        let runs: Vec<&[Act]> = survey.iter().chain([&acts]).map(Vec::as_slice).collect();
        let scene = Scene { source, parts, roles: Roles::learn(parts, &runs, &first, &rest), acts: &acts, states };

        let flights = post::follow(parts, &scene.roles.channels, &first, &rest, &acts);
        let mut story = Story {
            model: model.clone(),
            n: None,
            sizes: Vec::new(),
            parties: scene.parties(),
            home: scene.roles.home,
            home_variable: scene.roles.home_variable.clone(),
            places: (0..parts.places.len()).map(|place| scene.place(place)).collect(),
            start: scene.start(start),
            steps: (0..acts.len()).map(|at| scene.step(at)).collect(),
            messages: flights.iter().map(|flight| scene.message(flight)).collect(),
            end: states
                .last()
                .map_or(Vec::new(), |last| (0..parts.places.len()).map(|at| parts.value(at, last)).collect()),
            cycle: None,
            failure: None,
            witnessed: None,
        };
        story.messages.extend(scene.handshakes());
        if states.len() == acts.len() {
            scene.take_chosen(&flights, &mut story.messages);
        }
        story.narrate();
        if let Some(violation) = violation {
            let (failure, needed) = scene.failure(violation, &story.parties);
            story.steps.iter_mut().zip(needed).for_each(|(step, is_needed)| step.is_needed = is_needed);
            story.failure = Some(failure);
        }
        story
    }

    /// A party's name, and the variable that makes it the home: `Pid_1 (home)`.
    pub fn name(&self, party: Party) -> String {
        let role = self.home_variable.as_ref().filter(|_| party == self.home);
        role.map_or_else(|| self.parties[party].clone(), |role| format!("{} ({role})", self.parties[party]))
    }

    pub fn heading(&self) -> String {
        self.witnessed
            .as_ref()
            .map_or_else(|| format!("Trace: {}", self.title()), |name| format!("Witness: {name} holds"))
    }

    /// Such as `coherent fails with N = 2, after 4 steps`.
    pub fn title(&self) -> String {
        let steps = super::counted(self.steps.len(), "step");
        let Some(failure) = &self.failure else { return format!("a run of {steps}") };
        let sizes = self.n.map(|n| format!("N = {n}")).into_iter();
        let sizes = Vec::from_iter(sizes.chain(self.sizes.iter().map(|(name, size)| format!("{name} = {size}"))));
        let size = if sizes.is_empty() { String::new() } else { format!("with {}, ", sizes.join(" and ")) };
        let length = if self.steps.is_empty() { "in an initial state".into() } else { format!("after {steps}") };
        format!("{} {size}{length}", failure.headline)
    }

    /// Such as `Data from Dir to Cache_1, sent in step 3`, for each message that is under way
    /// after so many steps.
    pub fn in_flight(&self, steps: usize) -> Vec<String> {
        let describe = |message: &Message| {
            let party = |word, party: Option<Party>| party.map(|party| format!(" {word} {}", self.parties[party]));
            let route = [party("from", message.from), party("to", message.to)].map(Option::unwrap_or_default).concat();
            let sent = message.sent.map(|step| format!(", sent in step {}", step + 1)).unwrap_or_default();
            format!("{}{route}{sent}", message.text)
        };
        self.messages
            .iter()
            .filter(|message| message.sent < Some(steps) && message.taken.is_none_or(|step| step >= steps))
            .map(describe)
            .collect()
    }
}

impl Scene<'_> {
    fn parties(&self) -> Vec<String> {
        let mut parties = self.parts.parties.clone();
        match (self.parts.rest(), self.roles.channels.is_empty()) {
            (0, _) => parties[0] = "the system".into(),
            (rest, true) => parties[rest] = "shared state".into(),
            _ => {}
        }
        parties
    }

    fn place(&self, place: usize) -> Place {
        let part = self.parts.place(place);
        let (party, is_mail) = (part.parties.first().copied(), self.roles.is_mail(place));
        Place { name: part.name.clone(), ty: part.ty, party, row: part.row.clone(), object: part.object, is_mail }
    }

    fn message(&self, flight: &Flight) -> Message {
        let channel = &self.roles.channels[flight.channel];
        let part = &self.parts.all[channel.part];
        let name = part.name.split(['.', '[']).rfind(|word| !word.ends_with(']')).unwrap_or_default();
        let mailbox = match channel.kind {
            Kind::Mailbox { tag } => Some((name, self.parts.place(tag).cells.start - part.cells.start)),
            _ => None,
        };
        let (label, text) = message::words(self.parts.model, channel.message, &flight.cells, mailbox);
        let [from, taker] = [flight.sent, flight.taken].map(|step| step.map(|step| self.roles.actor(&self.acts[step])));
        let row = part.parent.filter(|_| matches!(channel.kind, Kind::Slot { .. }));
        Message {
            channel: self.parts.all[row.unwrap_or(channel.part)].name.clone(),
            label,
            text,
            sent: flight.sent,
            from,
            taken: flight.taken,
            to: taker.filter(|_| !flight.is_lost).or_else(|| self.roles.addressee(flight, from)),
            is_lost: flight.is_lost,
            shelved: flight.shelved,
        }
    }

    /// A rendezvous is sent and taken in one step. It is in no state, so it is shown as written.
    fn handshakes(&self) -> impl Iterator<Item = Message> {
        self.acts.iter().enumerate().filter_map(|(at, act)| {
            let step = self.parts.model.processes.steps.get(act.firing.rule)?;
            let statement = self.source.quote(self.parts.model.rules[act.firing.rule].span, 60);
            let text = statement.split_once('!').map_or(&*statement, |(_, values)| values).trim();
            Some(Message {
                channel: step.rendezvous.clone()?,
                label: text.into(),
                text: text.into(),
                sent: Some(at),
                from: Some(step.moves.first()?.process),
                taken: Some(at),
                to: Some(step.moves.last()?.process),
                is_lost: false,
                shelved: None,
            })
        })
    }

    /// A last step that faults may not have got as far as removing the message that it chose.
    fn take_chosen(&self, flights: &[Flight], messages: &mut [Message]) {
        let (Some(act), Some(state)) = (self.acts.last(), self.states.last()) else { return };
        let last = Some(self.acts.len() - 1);
        let is_in =
            |flight: &Flight, address| self.parts.all[self.roles.channels[flight.channel].part].cells.start == address;
        for (address, _, cells) in step::chosen(self.parts.model, &act.firing, state).into_iter().flatten() {
            let like = |flight: &Flight| {
                is_in(flight, address) && flight.cells == cells && (flight.taken.is_none() || flight.taken == last)
            };
            if let Some(at) = flights.iter().position(like) {
                (messages[at].taken, messages[at].to) = (last, Some(self.roles.actor(act)));
            }
        }
    }
}
