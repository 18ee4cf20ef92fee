//! The one request path: retry, auth, limiter, transport, decode.
//!
//! A [`Draft`] is checked into a [`Plan`], which a [`Job`] carries out in as many exchanges as it
//! takes. Each exchange passes the `gate` to the limiter, builds the `outgoing` request and judges
//! the `incoming` reply.

mod arrival;
mod auth;
mod chain;
mod cost;
mod credentials;
mod detour;
mod download;
mod draft;
mod events;
mod exchange;
mod gate;
mod generated;
mod incoming;
mod job;
mod keys;
mod multipart;
mod options;
mod outgoing;
mod plan;
mod raw;
mod reply;
mod retry;
mod source;
mod split;
mod upload;

pub use self::auth::{Attempt, Authenticator, Signed};
pub use self::chain::Chain;
pub(crate) use self::detour::Link;
pub use self::download::{Download, DownloadRequest};
pub use self::draft::Draft;
pub(crate) use self::draft::{Origin, Payload};
pub use self::events::{Event, Events, Socket};
pub use self::generated::Generated;
pub(crate) use self::generated::Ids;
pub(crate) use self::job::Job;
pub use self::options::CallOptions;
pub(crate) use self::options::{Overrides, parse_header};
pub(crate) use self::plan::Plan;
pub use self::raw::RawRequest;
pub use self::reply::Reply;
pub use self::retry::RetryOptions;
pub(crate) use self::split::Split;
pub use self::upload::{Progress, Upload};
