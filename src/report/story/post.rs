//! Follows each message from the step that sends it to the step that takes it.

use super::act::{Act, read_by};
use super::channels::{Channel, Kind};
use super::parts::{Parts, elements};
use crate::model::{Cell, Event, TypeKind};
use std::collections::BTreeSet;
use std::ops::Range;

/// Steps are positions in the run, and channels in the list that was given.
pub struct Flight {
    pub channel: usize,
    pub cells: Vec<Cell>,
    /// `None` if the initial state has it.
    pub sent: Option<usize>,
    pub taken: Option<usize>,
    /// Whether the step that took it overwrote it without a look.
    pub is_lost: bool,
    /// The first step that put it aside.
    pub shelved: Option<usize>,
}

struct Post<'a> {
    parts: &'a Parts<'a>,
    channels: &'a [Channel],
    rest: &'a [Cell],
    flights: Vec<Flight>,
    /// The flights in each channel, oldest first.
    inside: Vec<Vec<usize>>,
    step: Option<usize>,
    /// The flights that this step has taken.
    taken: Vec<usize>,
}

pub fn follow(parts: &Parts, channels: &[Channel], start: &[Cell], rest: &[Cell], acts: &[Act]) -> Vec<Flight> {
    let inside = vec![Vec::new(); channels.len()];
    let mut post = Post { parts, channels, rest, flights: Vec::new(), inside, step: None, taken: Vec::new() };
    for (channel, Channel { kind, .. }) in channels.iter().enumerate() {
        match kind {
            Kind::Collection => post.settle_collection(channel, start, false),
            Kind::Mailbox { .. } => post.fill(channel, start, false),
            Kind::Slot { .. } | Kind::Shelf => {}
        }
    }
    for (step, act) in acts.iter().enumerate() {
        (post.step, post.taken) = (Some(step), Vec::new());
        post.act(act);
    }
    post.flights
}

impl Post<'_> {
    fn cells(&self, channel: usize) -> Range<usize> {
        self.parts.all[self.channels[channel].part].cells.clone()
    }

    fn channels_in(&self, cells: &Range<usize>) -> Range<usize> {
        let own = |channel: &Channel| &self.parts.all[channel.part].cells;
        let first = self.channels.partition_point(|channel| own(channel).end <= cells.start);
        first..self.channels.partition_point(|channel| own(channel).start < cells.end).max(first)
    }

    /// The array over numbers that a channel is an element of.
    fn row(&self, channel: usize) -> Option<usize> {
        self.parts.all[self.channels[channel].part].parent.filter(|&parent| self.parts.is_row(parent))
    }

    fn is_among(&self, channel: usize, places: &BTreeSet<usize>) -> bool {
        places.range(self.parts.places_in(&self.cells(channel))).next().is_some()
    }

    fn send(&mut self, channel: usize, cells: Vec<Cell>) {
        self.inside[channel].push(self.flights.len());
        self.flights.push(Flight { channel, cells, sent: self.step, taken: None, is_lost: false, shelved: None });
    }

    fn take(&mut self, flight: usize, is_read: bool) {
        (self.flights[flight].taken, self.flights[flight].is_lost) = (self.step, !is_read);
        self.taken.push(flight);
    }

    fn empty(&mut self, channel: usize, is_read: bool) {
        std::mem::take(&mut self.inside[channel]).into_iter().for_each(|flight| self.take(flight, is_read));
    }

    fn act(&mut self, act: &Act) {
        let (first_sent, mut written) = (self.flights.len(), BTreeSet::new());
        let mut statement = 0;
        for (at, event) in act.seen.body.iter().enumerate() {
            match event {
                Event::Statement(_) => statement = at,
                Event::Write(cells) if self.parts.is_bulk(cells) => {
                    let is_single = |channel: &usize| self.channels[*channel].kind != Kind::Collection;
                    written.extend(
                        self.channels_in(cells)
                            .filter(is_single)
                            .filter(|&channel| self.is_among(channel, &act.changed)),
                    );
                }
                Event::Write(cells) => self.write(cells, &act.seen.body[statement..at], act, &mut written),
                Event::Insert { collection, element } => {
                    self.at(*collection, element).into_iter().for_each(|(channel, cells)| self.send(channel, cells));
                }
                Event::Remove { collection, position, element } => {
                    self.at(*collection, element)
                        .into_iter()
                        .for_each(|(channel, cells)| self.remove(channel, *position, &cells));
                }
                _ => {}
            }
        }
        let after = &act.seen.after;
        let touched = act.written.iter().flat_map(|&place| self.channels_in(&self.parts.place(place).cells));
        for channel in touched.collect::<BTreeSet<_>>() {
            let is_read = self.is_among(channel, &act.read);
            let is_same = self.inside[channel]
                .first()
                .is_some_and(|&flight| self.flights[flight].cells == after[self.cells(channel)]);
            match self.channels[channel].kind {
                Kind::Collection => self.settle_collection(channel, after, is_read),
                _ if !written.contains(&channel) => {}
                Kind::Mailbox { tag } if is_same && !act.awaited.contains(&tag) => drop(written.remove(&channel)),
                _ => self.empty(channel, is_read),
            }
        }
        for channel in written {
            let is_popped =
                self.taken.iter().any(|&flight| self.row(self.flights[flight].channel) == self.row(channel));
            self.fill(channel, after, !is_popped);
        }
        self.advance_cursors(act, first_sent);
    }

    /// The collection at an address, and an element in the form that a state has it.
    fn at(&self, address: usize, element: &[Cell]) -> Option<(usize, Vec<Cell>)> {
        let channel = self.channels_in(&(address..address + 1)).next()?;
        (self.channels[channel].kind == Kind::Collection && self.cells(channel).start == address).then(|| {
            let mut cells = element.to_vec();
            self.parts.model.sort_multisets(self.channels[channel].message, &mut cells);
            (channel, cells)
        })
    }

    /// Equal messages in a multiset cannot be told apart, so the oldest goes first.
    fn remove(&mut self, channel: usize, position: usize, cells: &[Cell]) {
        let ty = self.parts.all[self.channels[channel].part].ty;
        let is_queue = matches!(self.parts.model[ty].kind, TypeKind::Queue { .. });
        let is_it =
            |at: &usize| self.inside[channel].get(*at).is_some_and(|&flight| self.flights[flight].cells == cells);
        if let Some(at) = is_queue.then_some(position).into_iter().chain(0..self.inside[channel].len()).find(is_it) {
            let flight = self.inside[channel].remove(at);
            self.take(flight, true);
        }
    }

    /// Accounts for what assignments did to a collection.
    fn settle_collection(&mut self, channel: usize, state: &[Cell], is_read: bool) {
        let mut earlier = std::mem::take(&mut self.inside[channel]);
        let ty = self.parts.all[self.channels[channel].part].ty;
        for cells in elements(self.parts.model, ty, &state[self.cells(channel)]) {
            match earlier.iter().position(|&flight| self.flights[flight].cells == cells) {
                Some(at) => self.inside[channel].push(earlier.remove(at)),
                None => self.send(channel, cells.to_vec()),
            }
        }
        earlier.into_iter().for_each(|flight| self.take(flight, is_read));
    }

    /// A copy from one element of an array to another moves the message. Any other write is left
    /// in `written`, to be judged by its result.
    fn write(&mut self, cells: &Range<usize>, statement: &[Event], act: &Act, written: &mut BTreeSet<usize>) {
        for channel in self.channels_in(cells).filter(|&channel| self.channels[channel].kind != Kind::Collection) {
            let row = self.row(channel);
            let read = read_by(self.parts, statement.iter().filter(|_| row.is_some()));
            let mut sources = read.iter().flat_map(|&place| self.channels_in(&self.parts.place(place).cells));
            match sources.find(|&source| source != channel && self.row(source) == row) {
                // A copy by fields moves it once, with the first field.
                Some(_) if cells.start > self.cells(channel).start => {}
                Some(source) => {
                    self.empty(channel, self.is_among(channel, &act.read));
                    self.inside.swap(channel, source);
                    if written.remove(&source) {
                        written.insert(channel)
                    } else {
                        written.remove(&channel)
                    };
                }
                None => drop(written.insert(channel)),
            }
        }
    }

    /// Takes note of what a channel for one message holds now.
    fn fill(&mut self, channel: usize, state: &[Cell], may_be_blank: bool) {
        let cells = &state[self.cells(channel)];
        match self.channels[channel].kind {
            Kind::Mailbox { tag } => {
                let tag = self.parts.place(tag).cells.start;
                if state[tag] != self.rest[tag] && state[tag] != 0 {
                    self.send(channel, cells.to_vec());
                }
            }
            Kind::Shelf => {
                if let Some(at) = self.taken.iter().position(|&flight| self.flights[flight].cells == cells) {
                    let flight = self.taken.remove(at);
                    self.flights[flight].taken = None;
                    self.flights[flight].shelved = self.flights[flight].shelved.or(self.step);
                    self.inside[channel].push(flight);
                }
            }
            _ if cells.iter().all(|&cell| cell == 0) => {}
            _ if may_be_blank || *cells != self.rest[self.cells(channel)] => self.send(channel, cells.to_vec()),
            _ => {}
        }
    }

    /// An array queue may give up a message by moving a counter alone.
    fn advance_cursors(&mut self, act: &Act, first_sent: usize) {
        let read = act.read.iter().flat_map(|&place| self.channels_in(&self.parts.place(place).cells));
        for channel in read.collect::<BTreeSet<_>>() {
            let mut moved = self.taken.iter().copied().chain(first_sent..self.flights.len());
            if matches!(&self.channels[channel].kind, Kind::Slot { cursors } if !cursors.is_disjoint(&act.changed))
                && !moved.any(|flight| self.row(self.flights[flight].channel) == self.row(channel))
            {
                self.empty(channel, true);
            }
        }
    }
}
