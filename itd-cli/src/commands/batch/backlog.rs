//! The lines that have been read and have no result yet.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use itd_api::{Operation, RetryClass};

use crate::operation::Start;

/// How far the input is read ahead of the results.
const MAX_LINES: usize = 20_000;
const MAX_BYTES: usize = 16 * 1024 * 1024;

/// How many calls of one operation the client has at a time: enough for it to see a backlog that
/// outlasts a window, and few enough that their results fit in memory if the reader stalls. It is
/// counted for each operation so that one that waits holds up no other.
const MAX_STARTED: usize = 256;

pub(super) struct Call {
    pub ticket: Ticket,
    pub start: Start,
}

/// What a line takes up until it is [finished](Backlog::finish).
#[derive(Clone, Copy)]
pub(super) struct Ticket {
    pub operation: Operation,
    pub size: usize,
}

impl Ticket {
    pub(super) fn writes(&self) -> bool {
        self.operation.endpoint().retry != RetryClass::Safe
    }
}

pub(super) struct Line {
    pub number: u64,
    pub call: Call,
    pub read_at: Duration,
}

#[derive(Default)]
pub(super) struct Backlog {
    lanes: BTreeMap<&'static str, Lane>,
    lines: usize,
    bytes: usize,
}

#[derive(Default)]
struct Lane {
    started: usize,
    held: VecDeque<Line>,
}

impl Backlog {
    pub(super) fn unfinished(&self) -> usize {
        self.lines
    }

    pub(super) fn has_room(&self) -> bool {
        self.lines < MAX_LINES && self.bytes < MAX_BYTES
    }

    pub(super) fn push(&mut self, line: Line) {
        let Ticket { operation, size } = line.call.ticket;
        self.lines += 1;
        self.bytes += size;
        self.lanes.entry(operation.id()).or_default().held.push_back(line);
    }

    /// The earliest line whose operation has room in the client.
    pub(super) fn next_to_start(&mut self) -> Option<Line> {
        let open = self.lanes.values_mut().filter(|lane| lane.started < MAX_STARTED);
        let firsts = open.filter_map(|lane| Some((lane.held.front()?.number, lane)));
        let (_, lane) = firsts.min_by_key(|(number, _)| *number)?;
        lane.started += 1;
        lane.held.pop_front()
    }

    pub(super) fn finish(&mut self, Ticket { operation, size }: Ticket) {
        self.lines -= 1;
        self.bytes -= size;
        self.lanes.entry(operation.id()).and_modify(|lane| lane.started -= 1);
    }

    /// Drops the lines that were not started, and returns their numbers.
    pub(super) fn take_unstarted(&mut self) -> Vec<u64> {
        let mut numbers = Vec::new();
        for line in self.lanes.values_mut().flat_map(|lane| lane.held.drain(..)) {
            self.lines -= 1;
            self.bytes -= line.call.ticket.size;
            numbers.push(line.number);
        }
        numbers
    }
}
