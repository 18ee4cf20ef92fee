//! Which call is next. The records decide whether it may leave; this is the tokio layer around them.
//!
//! - `lanes`: the calls that wait in one bucket.
//! - `scheduler`: the order among a host's buckets, and its slots.
//! - `driver`: the task that takes rounds from the scheduler to the records and back.
//! - `permit`: what a caller holds while it waits, and once it may send.

mod driver;
mod lanes;
mod permit;
mod scheduler;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use tokio::time::Instant;

use self::driver::Drivers;
pub(crate) use self::permit::Waiting;
pub use self::permit::{Permit, Refusal};
pub use self::scheduler::QueueState;
pub(crate) use self::scheduler::Scheduler;
use crate::admission::Targets;
use crate::event::Listener;
use crate::lock;
use crate::store::Keeper;

pub(crate) type WallClock = Arc<dyn Fn() -> SystemTime + Send + Sync>;

/// What the clones of a limiter, its permits and its task share.
pub(crate) struct Shared {
    pub targets: Targets,
    pub keeper: Keeper,
    listener: Listener,
    wall_clock: WallClock,
    has_warned_of_header: AtomicBool,
    /// Whoever needs the keeper's lock too takes this one first.
    state: Mutex<State>,
}

struct State {
    scheduler: Scheduler,
    drivers: Drivers,
}

impl Shared {
    pub(crate) fn new(
        targets: Targets,
        keeper: Keeper,
        listener: Listener,
        wall_clock: WallClock,
    ) -> Self {
        let state = State { scheduler: Scheduler::new(&targets), drivers: Drivers::default() };
        Self {
            targets,
            keeper,
            listener,
            wall_clock,
            has_warned_of_header: false.into(),
            state: Mutex::new(state),
        }
    }

    pub(crate) fn inspect<T>(&self, look: impl FnOnce(&Scheduler) -> T) -> T {
        look(&lock(&self.state).scheduler)
    }

    /// Changes the queues, and wakes the task to see who then may leave.
    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut Scheduler, Instant) -> T) -> T {
        let mut state = lock(&self.state);
        let result = change(&mut state.scheduler, Instant::now());
        state.drivers.wake();
        result
    }
}
