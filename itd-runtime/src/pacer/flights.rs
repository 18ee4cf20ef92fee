//! Calls that have left, and that the server may or may not have counted yet.

use serde::{Deserialize, Serialize};

use super::Ticket;
use super::ledger::Ledger;
use super::quota::Time;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub(super) struct Flight {
    /// Absent once nobody awaits the reply.
    ticket: Option<Ticket>,
    pub sent: Time,
    pub lease_end: Time,
    /// The ledger's `entered` at departure.
    pub began: i64,
    /// The ledger's `cap` at departure.
    pub expected: i64,
}

/// The state is written for every call, so it has no field names and no second date.
type Stored = (Option<Ticket>, Time, Time, i64, i64);

impl From<Stored> for Flight {
    fn from((ticket, sent, lease, began, expected): Stored) -> Self {
        Self { ticket, sent, lease_end: sent.saturating_add(lease), began, expected }
    }
}

impl From<Flight> for Stored {
    fn from(Flight { ticket, sent, lease_end, began, expected }: Flight) -> Self {
        (ticket, sent, lease_end - sent, began, expected)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Flights {
    flights: Vec<Flight>,
    /// When the latest call left.
    pub last_sent: Time,
}

/// Past this many, abandoned calls are entered in the ledger at once.
const MOST_ABANDONED: usize = 8;

impl Flights {
    pub(super) fn depart(&mut self, ticket: Ticket, sent: Time, lease_end: Time, ledger: &Ledger) {
        let (began, expected) = (ledger.entered(), ledger.cap());
        self.flights.push(Flight { ticket: Some(ticket), sent, lease_end, began, expected });
        self.last_sent = sent;
    }

    pub(super) fn take(&mut self, ticket: Ticket) -> Option<Flight> {
        let index = self.flights.iter().position(|flight| flight.ticket == Some(ticket))?;
        Some(self.flights.remove(index))
    }

    /// Takes back a departure, and says whether there was one.
    pub(super) fn refund(&mut self, ticket: Ticket) -> bool {
        let Some(flight) = self.take(ticket) else { return false };
        // A trial or probe that never left is due again.
        if flight.sent == self.last_sent {
            self.last_sent = self.iter().map(|flight| flight.sent).max().unwrap_or(0);
        }
        true
    }

    /// A dropped request can still arrive, even after a later one, so it stays until `arrived_by`.
    pub(super) fn abandon(&mut self, ticket: Ticket, arrived_by: Time) {
        if let Some(flight) = self.take(ticket) {
            self.flights.push(Flight { ticket: None, lease_end: arrived_by, ..flight });
        }
    }

    pub(super) fn take_expired(&mut self, now: Time) -> Option<Flight> {
        let crowded = self.flights.len() - self.awaited().count() > MOST_ABANDONED;
        let over = |flight: &Flight| flight.lease_end <= now || crowded && flight.ticket.is_none();
        let index = self.flights.iter().position(over)?;
        Some(self.flights.remove(index))
    }

    pub(super) fn rewind(&mut self, step: Time) {
        self.last_sent = (self.last_sent - step).max(0);
        for flight in &mut self.flights {
            flight.sent -= step;
            flight.lease_end -= step;
        }
    }

    pub(super) fn count(&self) -> i64 {
        self.flights.len() as i64
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Flight> {
        self.flights.iter()
    }

    pub(super) fn awaited(&self) -> impl Iterator<Item = &Flight> {
        self.iter().filter(|flight| flight.ticket.is_some())
    }
}
