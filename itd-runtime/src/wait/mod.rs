//! A call's place in the limiter's queues.
//!
//! - `charge`: what a request is charged.
//! - `queue`: the wait for each attempt's permit.
//! - `lines`: the order among jobs of several calls, which the limiter does not see whole.

mod charge;
mod lines;
mod queue;

pub(crate) use self::charge::charge;
pub(crate) use self::lines::{Calls, LineName, Lines, Owner, PlaceInLine};
pub(crate) use self::queue::{QueuePlace, Released};
