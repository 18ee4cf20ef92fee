//! A reverse proxy that makes every request wait for the limiter.
//!
//! A *caller* is the program that sends requests to the proxy, and a *host* is a server of the spec.
//! A request passes through the modules in this order:
//!
//! | Module | Job |
//! |---|---|
//! | `server` | Connections, and draining them |
//! | `api` | Which host a request goes to, and what it is charged |
//! | `spool` | Its body, kept so that it can be counted by `items` and sent again |
//! | `relay` | Waiting, sending, and repeating after a refusal |
//! | `upstream` | The connections to the hosts |
//! | `headers` | What changes in the headers, both ways |
//!
//! `problem` has the replies that the proxy makes itself, and `metrics` counts it all.

mod api;
mod headers;
mod items;
mod keys;
mod metrics;
mod problem;
mod relay;
mod server;
mod spool;
mod upstream;

pub(crate) use self::api::{Api, point_hosts};
pub(crate) use self::metrics::Metrics;
pub(crate) use self::relay::{Bounds, Relay};
pub(crate) use self::server::{Server, raise_connection_limit};

/// Its body is bytes, a host's body as it comes, or a stream.
type Reply = hyper::Response<reqwest::Body>;
