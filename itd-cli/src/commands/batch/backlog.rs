//! The lines that have been read and have no result yet.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use itd_api::{Operation, Priority, RetryClass};

use crate::operation::Start;

/// How far the input is read ahead of the results.
const READ_AHEAD: Load = Load { lines: 20_000, bytes: 16 * 1024 * 1024 };
/// Lines of low priority are counted apart and may be more, so that those behind them are reached.
const LOW_READ_AHEAD: Load = Load { lines: 200_000, bytes: 64 * 1024 * 1024 };

/// How many calls of one operation the client has at a time: enough for it to see a backlog that
/// outlasts a window, and few enough that their results fit in memory if the reader stalls. It is
/// counted for each account, operation and priority, so that one that waits holds up no other.
const MAX_STARTED: usize = 256;

/// An account, an operation and a priority.
type LaneKey = (usize, &'static str, Priority);

pub(super) struct Call {
    pub ticket: Ticket,
    pub start: Start,
}

/// What a line takes up until it is [finished](Backlog::finish).
#[derive(Clone, Copy)]
pub(super) struct Ticket {
    pub account: usize,
    pub operation: Operation,
    pub priority: Priority,
    pub size: usize,
}

impl Ticket {
    pub(super) fn writes(&self) -> bool {
        self.operation.endpoint().retry != RetryClass::Safe
    }

    fn lane(&self) -> LaneKey {
        (self.account, self.operation.id(), self.priority)
    }
}

pub(super) struct Line {
    pub number: u64,
    pub call: Call,
    pub read_at: Duration,
}

#[derive(Default)]
pub(super) struct Backlog {
    lanes: BTreeMap<LaneKey, Lane>,
    low: Load,
    other: Load,
}

#[derive(Default)]
struct Load {
    lines: usize,
    bytes: usize,
}

impl Load {
    fn is_below(&self, bound: &Self) -> bool {
        self.lines < bound.lines && self.bytes < bound.bytes
    }
}

#[derive(Default)]
struct Lane {
    started: usize,
    held: VecDeque<Line>,
}

impl Backlog {
    pub(super) fn unfinished(&self) -> usize {
        self.low.lines + self.other.lines
    }

    pub(super) fn has_room(&self) -> bool {
        self.low.is_below(&LOW_READ_AHEAD) && self.other.is_below(&READ_AHEAD)
    }

    pub(super) fn push(&mut self, line: Line) {
        let ticket = line.call.ticket;
        let load = self.load_of(ticket);
        load.lines += 1;
        load.bytes += ticket.size;
        self.lanes.entry(ticket.lane()).or_default().held.push_back(line);
    }

    /// The earliest line whose lane has room in the client.
    pub(super) fn next_to_start(&mut self) -> Option<Line> {
        let open = self.lanes.values_mut().filter(|lane| lane.started < MAX_STARTED);
        let firsts = open.filter_map(|lane| Some((lane.held.front()?.number, lane)));
        let (_, lane) = firsts.min_by_key(|(number, _)| *number)?;
        lane.started += 1;
        lane.held.pop_front()
    }

    pub(super) fn finish(&mut self, ticket: Ticket) {
        self.unload(ticket);
        self.lanes.entry(ticket.lane()).and_modify(|lane| lane.started -= 1);
    }

    /// Drops the lines that were not started, and returns their numbers.
    pub(super) fn take_unstarted(&mut self) -> Vec<u64> {
        let held = self.lanes.values_mut().flat_map(|lane| lane.held.drain(..));
        let held: Vec<_> = held.map(|line| (line.number, line.call.ticket)).collect();
        held.iter().for_each(|&(_, ticket)| self.unload(ticket));
        held.into_iter().map(|(number, _)| number).collect()
    }

    fn unload(&mut self, ticket: Ticket) {
        let load = self.load_of(ticket);
        load.lines -= 1;
        load.bytes -= ticket.size;
    }

    fn load_of(&mut self, ticket: Ticket) -> &mut Load {
        if ticket.priority == Priority::Low { &mut self.low } else { &mut self.other }
    }
}
