//! Version 1 of a stored record. Every name here is part of the format.
//!
//! A field may be added if it has a default and is left out when it has that value: every release
//! then reads what any other wrote. Times are milliseconds since the Unix epoch. A record is written
//! for every call, so what it has many of is stored as bare numbers.

use serde::{Deserialize, Serialize};

use crate::Priority;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Defines structs whose fields after the `;` are left out when they have their default.
macro_rules! format {
    ($($(#[$doc:meta])* struct $name:ident {
        $($(#[$about:meta])* $field:ident: $type:ty),*;
        $($(#[$note:meta])* $optional:ident: $kind:ty),*
    })*) => {$(
        $(#[$doc])*
        #[derive(Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub(super) struct $name {
            $($(#[$about])* pub $field: $type,)*
            $($(#[$note])* #[serde(skip_serializing_if = "is_default")] pub $optional: $kind,)*
        }
    )*};
}

format! {
    /// A bucket has `pacer`, `witness`, `sides` and `policies`, a ceiling `tally`, and a host `evidence` and `census`.
    struct Record {
        expires: i64;
        pause: Option<Pause>,
        overtakes: Option<u8>,
        pacer: Pacer,
        witness: Option<String>,
        sides: Vec<(Vec<String>, Pacer)>,
        /// The name of each further policy, and the operations that are exempt from it.
        policies: Vec<(String, Vec<String>, Pacer)>,
        /// The call that went first after a long pause, and when.
        scout: Option<(u64, i64)>,
        earmarks: Vec<Earmark>,
        tally: Tally,
        evidence: Vec<Findings>,
        /// For each process: its priority, its units, since when it waits, and for how long at most.
        waitlist: Vec<(u32, Priority, i64, i64, i64)>,
        census: Census
    }
    /// A set of processes is 128 bits, the high half first.
    struct Census { since: i64, current: [u64; 2], previous: [u64; 2]; }
    struct Pause {
        from: i64, length: i64, code: Option<String>;
        /// Absent for a 429.
        status: Option<u16>,
        needs_scout: bool
    }
    struct Earmark { call: u64, priority: Priority, units: i64, until: i64, overtakes: u8; }
    struct Pacer {
        limit: Option<u32>,
        clock: i64,
        flights: Flights,
        ledger: Ledger,
        crowd: Option<Crowd>,
        /// Process, units, and until when.
        backlogs: Vec<(u32, i64, i64)>,
        paused_until: i64,
        slot: Option<i64>,
        silent: bool,
        wary_until: i64,
        trial_at: i64,
        frozen_until: i64;
        window: Option<i64>,
        garbled: bool,
        /// When every token is back, in microseconds, and the units that ever left.
        spacing: (i64, i64),
        lesson: Option<Lesson>,
        level_at: Option<i64>,
        /// The tokens that went missing unforeseen, and when.
        shortfall: (i64, i64),
        found_unspent_at: Option<i64>
    }
    struct Flights {
        /// Ticket, departure, length of the lease, and the ledger's `entered` and `cap` at departure.
        flights: Vec<(Option<u64>, i64, i64, i64, i64)>,
        last_sent: i64;
        /// For each flight: its units, its position in the spacing, and how far it was ahead.
        charges: Vec<(i64, i64, Option<i64>)>
    }
    struct Ledger {
        /// For each batch: the time since the one before, its span, its sure units and the others.
        log: Vec<[i64; 4]>,
        refill: i64,
        opening: Option<Opening>,
        reading: Option<Reading>,
        drip: Option<i64>,
        judged_at: i64,
        cap: i64,
        entered: i64;
        unsettled: i64
    }
    struct Opening { from: i64, to: i64, shown_by: i64; }
    struct Reading {
        sent: i64, received: i64, began: i64, ended: i64, used: i64;
        /// Absent for one unit.
        units: Option<i64>
    }
    struct Crowd { units: i64, span: i64, last_seen: i64; credit: i64, advance: u8 }
    struct Lesson { burst: i64, limit: i64, since: i64, hold: i64, eased: bool, untried: bool; }
    struct Tally {
        flying: Vec<(u64, i64)>, ended: Vec<(i64, u32)>;
        /// For each of `flying`, its requests beyond the first.
        more_requests: Vec<u32>
    }
    struct Findings {
        window: i64,
        possible: Rules,
        likely: Rules,
        as_of: i64,
        deaf_until: i64,
        doubted_start: Option<i64>;
    }
    /// A set of phases is 128 bits, the high half first.
    struct Rules { fixed: bool, aligned: [u64; 2], weighted: [u64; 2], sliding: bool, token: bool; }
}
