//! The client and its builder.

use itd_runtime::{Client, ClientBuilder};

use crate::{API, Call, Error, Operation, Secret};

/// A client of итд.com. Cloning it is cheap, and clones share everything.
#[derive(Debug, Clone)]
pub struct ItdClient {
    pub(crate) core: Client,
}

impl ItdClient {
    /// Starts to configure a client.
    pub fn builder() -> ItdClientBuilder {
        ItdClientBuilder { core: Client::builder(&API) }
    }
}

itd_runtime::client_methods!(ItdClient);

/// The options of an [`ItdClient`]. A wrong one is reported by [`build`](Self::build).
#[derive(Debug, Clone)]
#[must_use]
pub struct ItdClientBuilder {
    core: ClientBuilder,
}

impl ItdClientBuilder {
    /// Signs requests with this token.
    pub fn access_token(self, token: impl Into<Secret>) -> Self {
        Self { core: self.core.credential("access_token", token) }
    }

    /// Builds the client, without any I/O.
    ///
    /// # Errors
    ///
    /// If an option is wrong.
    pub fn build(self) -> Result<ItdClient, Error> {
        Ok(ItdClient { core: self.core.build()? })
    }
}

itd_runtime::builder_methods!(ItdClientBuilder);
