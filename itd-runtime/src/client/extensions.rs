//! What the hand-written part of a client crate attaches to a view of the client.

use std::sync::Arc;

use super::Client;
use crate::{BoxFuture, CallOptions, Draft, Error, Reply};

type Call = BoxFuture<'static, Result<Reply, Error>>;

/// Makes calls in place of [`Client::execute`].
#[derive(Clone)]
pub(super) struct Interceptor(pub Arc<dyn Fn(Client, Draft, CallOptions) -> Call + Send + Sync>);

impl Client {
    /// A view of this client that carries `value`, in place of any other of its type.
    #[doc(hidden)]
    #[must_use]
    pub fn with_extension<T: Clone + Send + Sync + 'static>(&self, value: T) -> Self {
        self.view(|identity| {
            identity.extensions.insert(value);
        })
    }

    /// The value of this type that the view carries.
    #[doc(hidden)]
    pub fn extension<T: Send + Sync + 'static>(&self) -> Option<&T> {
        self.identity.extensions.get()
    }

    /// A view of this client with no extension and no interceptor.
    #[doc(hidden)]
    #[must_use]
    pub fn without_extensions(&self) -> Self {
        self.view(|identity| identity.extensions.clear())
    }

    /// A view of this client that hands each call with a whole reply to `intercept`, together with
    /// a plain view through which to make it.
    #[doc(hidden)]
    #[must_use]
    pub fn with_interceptor(
        &self,
        intercept: impl Fn(Self, Draft, CallOptions) -> Call + Send + Sync + 'static,
    ) -> Self {
        self.with_extension(Interceptor(Arc::new(intercept)))
    }
}
