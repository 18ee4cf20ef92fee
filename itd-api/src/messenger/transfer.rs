//! The requests that move one file, under one set of options.

use std::fmt;

use crate::{CallOptions, Error, Pending};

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

    itd_runtime::call_option_setters!(options);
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
