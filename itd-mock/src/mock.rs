//! The handle through which a test sets a mock up and looks at what it saw.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use itd_runtime::Counting;

use crate::clock::Clock;
use crate::engine::Engine;
use crate::{Error, Fault, Request, lock};

/// A server for the API of a spec. Clones share everything, and every setting may change while
/// requests run.
///
/// `S` is what it knows beyond the spec. [`ItdMock`](crate::ItdMock) knows итд.com. A plain `Mock`
/// takes any non-empty credential and answers each operation with a fixed, valid sample.
///
/// Hand a clone to a client as its [`Transport`](itd_runtime::Transport), or [`serve`](Self::serve)
/// it on loopback. Its time follows tokio's clock; pause that only if no socket is in use.
#[derive(Clone)]
pub struct Mock<S = ()> {
    pub(crate) engine: Arc<Engine>,
    pub(crate) state: S,
}

impl Mock {
    /// A mock of the spec in a YAML file. Fails with everything that is wrong in the spec.
    pub fn from_spec(path: impl AsRef<std::path::Path>) -> Result<Self, itd_codegen::Diagnostics> {
        let blueprint = itd_codegen::Spec::load(path)?.blueprint();
        let engine = Engine::new(blueprint, Clock::start(), Box::new(()));
        Ok(Self { engine: Arc::new(engine), state: () })
    }
}

impl<S> Mock<S> {
    /// The mock's time of day: that of its creation, plus what has passed on tokio's clock.
    pub fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + self.engine.clock.since_epoch()
    }

    /// Replaces the spec's window, and scales those of the buckets and ceilings with it. All
    /// counters start afresh.
    pub fn set_window(&self, window: Duration) {
        lock(&self.engine.limits).set_window(window);
    }

    /// Sets how buckets count, and starts them afresh. Where windows follow the clock, the mock was
    /// created `phase` into one. At first the rule is the spec's, or else [`Counting::Token`].
    pub fn set_counting(&self, counting: Counting, phase: Duration) {
        lock(&self.engine.limits).set_counting(counting, phase);
    }

    /// Changes a bucket's limit. What has been spent still counts. Fails for an unknown bucket.
    pub fn set_limit(&self, bucket: &str, limit: u32) -> Result<(), Error> {
        lock(&self.engine.limits).set_limit(bucket, limit)
    }

    /// Turns the buckets and their headers on or off. At first they are on.
    pub fn enforce_limits(&self, on: bool) {
        lock(&self.engine.limits).buckets_on = on;
    }

    /// Turns the ceilings on or off. At first they are on.
    pub fn enforce_ceilings(&self, on: bool) {
        lock(&self.engine.limits).ceilings_on = on;
    }

    /// Spends up to `units` of a bucket, as another program on the same address would. Of a bucket
    /// that is counted per key, it spends from each counter in use. Fails for an unknown bucket.
    pub fn spend(&self, bucket: &str, units: u32) -> Result<(), Error> {
        lock(&self.engine.limits).spend(bucket, units)
    }

    /// How many requests a bucket or ceiling has refused. Injected refusals do not count.
    pub fn refusals(&self) -> u64 {
        lock(&self.engine.limits).refusals
    }

    /// How many requests for an operation or its aliases have arrived, whatever became of them.
    pub fn calls(&self, operation: &str) -> u64 {
        let route = self.engine.routes.by_id(operation);
        route.map_or(0, |route| lock(&self.engine.log).calls(&route.id))
    }

    /// Copies of the last 10,000 requests that were recorded, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        lock(&self.engine.log).requests()
    }

    /// Turns recording on or off. At first it is on. [`calls`](Self::calls) counts either way.
    pub fn record_requests(&self, on: bool) {
        lock(&self.engine.log).paused = !on;
    }

    /// Adds a fault. A request meets at most one: the earliest added that fits it. Fails for an
    /// unknown operation, or an impossible status or header.
    pub fn inject(&self, fault: Fault) -> Result<(), Error> {
        lock(&self.engine.script).push(fault, &self.engine.routes)
    }

    /// Removes the faults to come. Requests that are already delayed or stalled stay so.
    pub fn clear_faults(&self) {
        std::mem::take(&mut *lock(&self.engine.script));
    }
}

impl<S> fmt::Debug for Mock<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mock").field("api", &self.engine.name).finish_non_exhaustive()
    }
}
