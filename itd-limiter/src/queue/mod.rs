//! Which call is next. The records decide whether it may leave; this is the tokio layer around them.
//!
//! - `bucket`: the calls that wait in one bucket. For each priority it has a `rotation` of accounts,
//!   and each account has its calls in `lanes`.
//! - `gate`: the slots and holds of a bucket or a host.
//! - `scheduler`: the order among a host's buckets, and its slots.
//! - `allowances`: the quota that this process may spend without asking its store.
//! - `driver`: the task that takes rounds from the scheduler to the records and back.
//! - `waiting` and `permit`: what a caller holds while it waits, and once it may send.
//! - `streaks`: how the server has lately answered.

mod allowances;
mod bucket;
mod driver;
mod gate;
mod lanes;
mod permit;
mod rotation;
mod scheduler;
mod streaks;
mod waiting;

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use tokio::time::Instant;

use self::driver::Drivers;
pub(crate) use self::lanes::Ahead;
pub use self::permit::{Permit, Refusal};
pub use self::scheduler::BucketState;
pub(crate) use self::scheduler::Scheduler;
pub(crate) use self::waiting::Waiting;
use crate::admission::Targets;
use crate::event::Listener;
use crate::store::Keeper;
use crate::{Router, lock};

/// What the clones of a limiter, its permits and its task share.
pub(crate) struct Shared {
    pub targets: Targets,
    pub router: Router,
    pub keeper: Keeper,
    pub listener: Listener,
    has_warned_of_header: AtomicBool,
    /// Whoever needs the keeper's lock too takes this one first.
    state: Mutex<State>,
}

struct State {
    scheduler: Scheduler,
    drivers: Drivers,
}

impl Shared {
    pub(crate) fn new(targets: Targets, keeper: Keeper, listener: Listener) -> Self {
        let state = State { scheduler: Scheduler::new(&targets), drivers: Drivers::default() };
        Self {
            router: Router::new(&targets.limits),
            targets,
            keeper,
            listener,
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
