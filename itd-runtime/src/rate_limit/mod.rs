//! The [limiter](itd_limiter) in the terms of the tables: `limits` states an API to it, and `charge`
//! a call. The other files hold the public types that name the tables' strings or our [`Error`].

mod charge;
mod event;
mod limits;
mod lines;
mod options;
mod report;
mod store;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use itd_limiter::{Charge, InvalidLimits, Limiter};

pub(crate) use self::charge::Demand;
pub use self::event::{RateLimitEvent, WaitReason};
pub(crate) use self::lines::{Intent, Lines, Place};
pub use self::options::{BucketContext, RateLimitOptions};
pub use self::report::{BucketState, Quota};
pub use self::store::QuotaStore;
#[cfg(feature = "redis")]
pub use self::store::RedisStore;
use crate::table::Api;
use crate::{Client, Error, ErrorKind, Transport};

/// One API's limiter, with the options that the runtime applies around it.
pub(crate) struct ApiLimiter {
    pub core: Limiter,
    pub lines: Lines,
    api: &'static Api,
    options: RateLimitOptions,
    has_warned_of_options: AtomicBool,
}

impl ApiLimiter {
    /// `urls` has one for each of the API's hosts. The transport tells the time of day.
    pub(crate) fn new(
        api: &'static Api,
        urls: &[String],
        options: RateLimitOptions,
        transport: Arc<dyn Transport>,
    ) -> Result<Self, Error> {
        let listener = options.listener.clone();
        let mut builder = Limiter::builder(limits::of(api, urls))
            .options(options.core.clone())
            .clock(move || transport.now())
            .on_event(move |event| match RateLimitEvent::of(api, event) {
                Some(event) => event.announce(api, listener.as_deref()),
                None => event.log(),
            });
        if let Some(store) = &options.store {
            builder = builder.store(store.clone());
        }
        let core = builder.build().map_err(misconfigured)?;
        Ok(Self {
            core,
            lines: Lines::default(),
            api,
            options,
            has_warned_of_options: false.into(),
        })
    }

    /// Warns, once, if a client that joins these queues was given other options than theirs.
    pub(crate) fn warn_if_ignored(&self, options: &RateLimitOptions) {
        if !self.options.is_same(options) && !self.has_warned_of_options.swap(true, Relaxed) {
            tracing::warn!(
                "a client's rate-limit options are ignored, as it shares queues that have their own"
            );
        }
    }

    pub(crate) fn announce(&self, event: &RateLimitEvent) {
        event.announce(self.api, self.options.listener.as_deref());
    }

    pub(crate) fn state(&self) -> Vec<BucketState> {
        self.core.queues().into_iter().map(|queue| BucketState::of(self.api, queue)).collect()
    }

    pub(crate) async fn quota(&self, client: &Client) -> Vec<Quota> {
        let caller = charge::keyed(Charge::default(), client, self.api.buckets, &[], true);
        let quotas = self.core.quota(&caller).await;
        quotas.into_iter().map(|quota| Quota::of(self.api, quota)).collect()
    }

    pub(crate) fn set_limit(&self, bucket: &str, limit: u32) -> Result<(), Error> {
        self.core.set_limit(bucket, limit).map_err(misconfigured)
    }
}

/// The error of a call that gets no permit.
pub(crate) fn turned_away(cause: itd_limiter::Error) -> Error {
    use itd_limiter::Error::{Invalid, TimedOut, TooCostly, WaitTooLong};

    let error = Error::new(ErrorKind::RateLimited, cause.to_string());
    match cause {
        Invalid(cause) => misconfigured(cause),
        TooCostly { .. } => error.with_kind(ErrorKind::InvalidInput),
        TimedOut(waited) => error.with(|error| error.wait = Some(waited)),
        WaitTooLong(wait) => error.with(|error| {
            error.wait = Some(wait.delay);
            if let itd_limiter::WaitReason::Refusal { status, code, .. } = wait.reason {
                (error.status, error.code) = (Some(status), code);
            }
        }),
        _ => error,
    }
}

fn misconfigured(cause: InvalidLimits) -> Error {
    Error::config(cause.to_string())
}
