//! Who takes each step, which parts of the state are channels, and whom a message is for.
//!
//! Only Promela says who moves. Elsewhere a step is taken by the party whose [own state](super::sides)
//! it writes. A channel is what one party fills and another empties.

use super::act::Act;
use super::channels::{self, Channel, Kind};
use super::message;
use super::parts::{Family, Parts, Party};
use super::post::{self, Flight};
use super::sides::Sides;
use crate::model::{Cell, Event, Expr, ExprKind, Firing, StmtKind, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

pub struct Roles<'a> {
    parts: &'a Parts<'a>,
    pub home: Party,
    /// The variable that names the home, if one does.
    pub home_variable: Option<String>,
    pub channels: Vec<Channel>,
    /// For each place, whether it is part of a channel.
    mail: Vec<bool>,
    sides: Sides,
    /// Each message that the survey saw taken, and by whom.
    receipts: Vec<(Flight, Party)>,
    /// For each rule that has fired, which of the parties that it names took the step; `None` for the home.
    performers: FxHashMap<usize, Option<usize>>,
}

impl<'a> Roles<'a> {
    /// Each run begins in `start`.
    pub fn learn(parts: &'a Parts<'a>, runs: &[&[Act]], start: &[Cell], rest: &[Cell]) -> Self {
        let acts: Vec<&Act> = runs.iter().copied().flatten().collect();
        let mut channels = channels::candidates(parts, &acts, rest);
        let counters = program_counters(parts, &acts);
        channels.retain(|channel| {
            let is_counter = parts
                .places_in(&parts.all[channel.part].cells)
                .any(|place| counters.contains(&parts.place(place).family));
            channel.is_declared(parts) || (parts.has_process_type() && !is_counter)
        });
        let crossed = Roles::crossed(parts, channels.clone(), runs, start, rest);
        let private = Roles::new(parts, crossed.clone(), &acts, start).sides.private;
        let channels =
            if parts.all.iter().any(|part| part.parties.first() == Some(&0) && private.contains(&part.family)) {
                crossed
            } else {
                // Processes with no state of their own: what looked like their mailboxes is that state.
                channels.retain(|channel| !matches!(channel.kind, Kind::Mailbox { .. }));
                Roles::crossed(parts, channels, runs, start, rest)
            };
        let mut roles = Roles::new(parts, channels::with_shelves(parts, &channels, &acts), &acts, start);
        for run in runs {
            for flight in post::follow(parts, &roles.channels, start, rest, run) {
                let taker = flight.taken.filter(|_| !flight.is_lost).map(|taken| roles.actor(&run[taken]));
                roles.receipts.extend(taker.map(|taker| (flight, taker)));
            }
        }
        for act in acts {
            let actor = roles.actor(act);
            roles.performers.entry(act.firing.rule).or_insert(act.named.iter().position(|&party| party == actor));
        }
        roles
    }

    /// The candidates that are declared channels, or that one party fills and mostly another empties.
    fn crossed(
        parts: &Parts,
        mut channels: Vec<Channel>,
        runs: &[&[Act]],
        start: &[Cell],
        rest: &[Cell],
    ) -> Vec<Channel> {
        let acts: Vec<&Act> = runs.iter().copied().flatten().collect();
        let family = |channel: &Channel| parts.all[channel.part].family;
        // Shared candidates are judged first, as those that fail show which steps are the home's.
        for is_last in [false, true] {
            let roles = Roles::new(parts, channels, &acts, start);
            let mut crossings = FxHashMap::<Family, isize>::default();
            for run in runs {
                for flight in post::follow(parts, &roles.channels, start, rest, run) {
                    if let (Some(sent), Some(taken), false) = (flight.sent, flight.taken, flight.is_lost) {
                        let crosses = roles.actor(&run[sent]) != roles.actor(&run[taken]);
                        *crossings.entry(family(&roles.channels[flight.channel])).or_default() +=
                            if crosses { 2 } else { -1 };
                    }
                }
            }
            channels = roles.channels;
            channels.retain(|channel| {
                let waits = !is_last && !parts.all[channel.part].parties.is_empty();
                waits || channel.is_declared(parts) || crossings.get(&family(channel)).is_some_and(|&score| score > 0)
            });
        }
        channels
    }

    fn new(parts: &'a Parts<'a>, channels: Vec<Channel>, acts: &[&Act], start: &[Cell]) -> Self {
        let mut mail = vec![false; parts.places.len()];
        for channel in &channels {
            mail[parts.places_in(&parts.all[channel.part].cells)].fill(true);
            if let Kind::Slot { cursors } = &channel.kind {
                cursors.iter().for_each(|&place| mail[place] = true);
            }
        }
        let has_declared = channels.iter().any(|channel| channel.is_declared(parts));
        let sides = Sides::new(parts, acts, &mail, start, has_declared);
        let (home, home_variable) = (sides.home, sides.home_variable.clone());
        Roles {
            parts,
            home,
            home_variable,
            channels,
            mail,
            sides,
            receipts: Vec::new(),
            performers: FxHashMap::default(),
        }
    }

    pub fn is_mail(&self, place: usize) -> bool {
        self.mail[place]
    }

    /// The party whose own state a place is.
    pub fn owner(&self, place: usize) -> Option<Party> {
        let part = self.parts.place(place);
        match part.parties.first() {
            _ if self.mail[place] => None,
            Some(&party) if self.channels.is_empty() || !self.sides.central.contains(&part.family) => Some(party),
            _ => self.sides.central.contains(&part.family).then_some(self.home),
        }
    }

    pub fn actor(&self, act: &Act) -> Party {
        let parts = self.parts;
        if !parts.model.processes.all.is_empty() {
            return self.performer(&act.firing);
        }
        let among = |places: &BTreeSet<usize>| {
            let own =
                places.iter().map(|&place| parts.place(place)).filter(|part| self.sides.private.contains(&part.family));
            let owners: Vec<Party> = own.map(|part| part.parties[0]).collect();
            act.named.iter().find(|party| owners.contains(party)).or(owners.first()).copied()
        };
        let named = act.named.first().copied();
        if self.channels.is_empty() {
            return named.or_else(|| among(&act.changed)).unwrap_or(self.home);
        }
        let mut sources = act.seen.body.iter().filter_map(|event| match event {
            Event::Remove { collection, .. } => parts.places_in(&(*collection..collection + 1)).next(),
            _ => None,
        });
        let source = sources.find(|&place| self.mail[place]).map(|place| parts.place(place));
        // A channel for each member of a union, the home among them, is indexed by its receiver.
        let addressed = source.filter(|source| {
            let index = source.parent.map(|parent| &parts.model[parts.all[parent].ty].kind);
            source.parties.len() == 1
                && matches!(index, Some(TypeKind::Array { index, .. }) if matches!(parts.model[*index].kind, TypeKind::Union(_)))
        });
        among(&act.written)
            .or(addressed.map(|source| source.parties[0]))
            .or(self.sides.is_central(parts, act).then_some(self.home))
            .or_else(|| among(&act.tested))
            .or(source.map(|source| source.parties.last().copied().unwrap_or(self.home)))
            .or(named)
            .unwrap_or(self.home)
    }

    /// Who would take a step that has not fired.
    pub fn performer(&self, firing: &Firing) -> Party {
        if let Some(moved) = self.parts.model.processes.steps.get(firing.rule).and_then(|step| step.moves.first()) {
            return moved.process;
        }
        let position = self.performers.get(&firing.rule).copied().unwrap_or(Some(0));
        position.and_then(|at| self.parts.named_by(firing).get(at).copied()).unwrap_or(self.home)
    }

    /// Who would take a message: the field, the index or the home that was right for every like message.
    pub fn addressee(&self, flight: &Flight, sender: Option<Party>) -> Option<Party> {
        let part = |flight: &Flight| &self.parts.all[self.channels[flight.channel].part];
        if !self.parts.model.processes.all.is_empty() {
            return self.only_reader(part(flight).cells.start, sender);
        }
        let kind =
            |flight: &Flight| message::kind(self.parts.model, self.channels[flight.channel].message, &flight.cells);
        let related: Vec<_> =
            self.receipts.iter().filter(|(other, _)| part(other).family == part(flight).family).collect();
        let alike: Vec<_> = related.iter().copied().filter(|(other, _)| kind(other) == kind(flight)).collect();
        let own = self.addresses(flight);
        let learnt = [alike, related].into_iter().filter(|receipts| !receipts.is_empty()).find_map(|receipts| {
            let is_right =
                |at: &usize| receipts.iter().all(|(other, taker)| self.addresses(other)[*at] == Some(*taker));
            (0..own.len()).filter(is_right).find_map(|at| own[at])
        });
        let plain = part(flight).parties.iter().rev().chain([&self.home]).find(|&&party| Some(party) != sender);
        learnt.or(plain.copied())
    }

    fn addresses(&self, flight: &Flight) -> Vec<Option<Party>> {
        let (model, channel) = (self.parts.model, &self.channels[flight.channel]);
        let mut addresses: Vec<_> = self.parts.all[channel.part].parties.iter().copied().map(Some).collect();
        let fields = message::fields(model, channel.message, &flight.cells).into_iter();
        addresses.extend(fields.map(|(_, ty, cells)| self.parts.party_in(ty, *cells.first()?)));
        addresses.push(Some(self.home));
        addresses
    }

    /// The one sequential process, the sender aside, that has a receive from the queue at an address.
    fn only_reader(&self, address: usize, sender: Option<Party>) -> Option<Party> {
        let (model, mut readers) = (self.parts.model, BTreeSet::new());
        for (rule, step) in model.rules.iter().zip(&model.processes.steps) {
            for statement in &rule.body {
                statement.walk(&mut |inner| {
                    if matches!(inner.kind, StmtKind::Remove(Expr { kind: ExprKind::Global(id), .. }, _) if model[id].offset == address) {
                        readers.extend(step.moves.last().map(|moved| moved.process).filter(|&party| Some(party) != sender));
                    }
                });
            }
        }
        readers.first().copied().filter(|_| readers.len() == 1)
    }
}

/// The families that every step of a process tests or writes.
fn program_counters(parts: &Parts, acts: &[&Act]) -> FxHashSet<Family> {
    let families =
        |act: &&Act| act.tested.union(&act.written).map(|&place| parts.place(place).family).collect::<FxHashSet<_>>();
    acts.iter().filter(|act| !act.named.is_empty()).map(families).reduce(|a, b| &a & &b).unwrap_or_default()
}
