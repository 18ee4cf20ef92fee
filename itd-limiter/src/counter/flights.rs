//! Calls that have left, and that the server may or may not have counted yet.

use crate::time::Time;

/// Names a call in flight. Unique across processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ticket(pub u64);

impl Ticket {
    /// 48 random bits: too many to clash among the calls in flight, and short in a stored record.
    pub(crate) fn random() -> Self {
        Self(fastrand::u64(1..1 << 48))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Flight {
    /// Absent once nobody awaits the reply.
    pub ticket: Option<Ticket>,
    pub units: i64,
    pub sent: Time,
    pub lease_end: Time,
    /// The history's `entered` at departure.
    pub entered_before: i64,
    /// The history's `most_used` at departure.
    pub expected: i64,
    /// The spacing's `departed` at departure.
    pub position: i64,
    /// If it left in a burst, the units by which the calls before it were ahead of an even pace.
    pub ahead: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Flights {
    pub flights: Vec<Flight>,
    /// When the latest call left.
    pub last_sent: Time,
}

/// Past this many, abandoned calls are entered in the history at once, to bound the record's size.
const MOST_ABANDONED: usize = 8;

impl Flights {
    pub(crate) fn has(&self, ticket: Ticket) -> bool {
        self.iter().any(|flight| flight.ticket == Some(ticket))
    }

    /// How many of the calls somebody awaits a reply to.
    pub(crate) fn awaited(&self) -> usize {
        self.iter().filter(|flight| flight.ticket.is_some()).count()
    }

    pub(super) fn depart(&mut self, flight: Flight) {
        self.flights.push(flight);
        self.last_sent = flight.sent;
    }

    pub(super) fn take(&mut self, ticket: Ticket) -> Option<Flight> {
        let index = self.flights.iter().position(|flight| flight.ticket == Some(ticket))?;
        Some(self.flights.remove(index))
    }

    /// Adds to the units of a flight. Returns whether there is one with this ticket.
    pub(super) fn resize(&mut self, ticket: Ticket, more: i64) -> bool {
        let Some(flight) = self.flights.iter_mut().find(|it| it.ticket == Some(ticket)) else {
            return false;
        };
        flight.units += more;
        let position = flight.position;
        self.shift_after(position, more);
        true
    }

    /// Makes it as if a flight that was taken had never left.
    pub(super) fn undo(&mut self, undone: &Flight) {
        for later in self.flights.iter_mut().filter(|later| later.position > undone.position) {
            later.ahead = later.ahead.map(|ahead| (ahead - undone.units).max(0));
        }
        self.shift_after(undone.position, -undone.units);
        // A trial or probe that never left is due again.
        if undone.sent == self.last_sent {
            self.last_sent = self.iter().map(|flight| flight.sent).max().unwrap_or(0);
        }
    }

    /// A dropped request can still arrive, even after a later one, so it stays until `arrived_by`.
    pub(super) fn abandon(&mut self, flight: Flight, arrived_by: Time) {
        self.flights.push(Flight { ticket: None, lease_end: arrived_by, ..flight });
    }

    pub(super) fn take_expired(&mut self, now: Time) -> Option<Flight> {
        let are_too_many = self.flights.len() - self.awaited() > MOST_ABANDONED;
        let is_over =
            |flight: &Flight| flight.lease_end <= now || are_too_many && flight.ticket.is_none();
        let index = self.flights.iter().position(is_over)?;
        Some(self.flights.remove(index))
    }

    pub(super) fn rewind(&mut self, step: Time) {
        self.last_sent = (self.last_sent - step).max(0);
        for flight in &mut self.flights {
            flight.sent -= step;
            flight.lease_end -= step;
        }
    }

    pub(super) fn units(&self) -> i64 {
        self.iter().map(|flight| flight.units).sum()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Flight> + Clone {
        self.flights.iter()
    }

    fn shift_after(&mut self, position: i64, units: i64) {
        for later in self.flights.iter_mut().filter(|later| later.position > position) {
            later.position += units;
        }
    }
}
