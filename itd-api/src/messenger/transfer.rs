//! The requests that move one file, under one set of options.

use std::fmt;
use std::time::Duration;

use crate::{CallOptions, Error, Pending, Priority, RetryOptions};

/// A chat's file on its way up or down, which takes several requests. Its options cover them all.
#[must_use = "a transfer does nothing unless awaited"]
pub struct ChatTransfer<T> {
    options: CallOptions,
    start: Box<dyn FnOnce(CallOptions) -> Pending<T> + Send>,
}

impl<T> ChatTransfer<T> {
    pub(super) fn new<F>(start: impl FnOnce(CallOptions) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        Self { options: CallOptions::default(), start: Box::new(|it| Box::pin(start(it))) }
    }

    /// Replaces all the options.
    pub fn options(self, options: CallOptions) -> Self {
        Self { options, ..self }
    }

    /// How long one attempt at a request may take. Time in the queue does not count.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { options: self.options.timeout(timeout), ..self }
    }

    /// How long the requests may wait in all. It fails as soon as they are known to need longer.
    pub fn max_wait(self, max_wait: Duration) -> Self {
        Self { options: self.options.max_wait(max_wait), ..self }
    }

    /// Which of the waiting calls leaves first. The default is the client's.
    pub fn priority(self, priority: Priority) -> Self {
        Self { options: self.options.priority(priority), ..self }
    }

    /// Ordinary retries, for each request.
    pub fn retry(self, retry: RetryOptions) -> Self {
        Self { options: self.options.retry(retry), ..self }
    }

    /// Sets a header of each request to the API's host.
    pub fn header(self, name: &str, value: &str) -> Self {
        Self { options: self.options.header(name, value), ..self }
    }
}

impl<T> IntoFuture for ChatTransfer<T> {
    type Output = Result<T, Error>;
    type IntoFuture = Pending<T>;

    fn into_future(self) -> Pending<T> {
        (self.start)(self.options)
    }
}

impl<T> fmt::Debug for ChatTransfer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChatTransfer").field("options", &self.options).finish_non_exhaustive()
    }
}
