//! The one request path: retry, auth, limiter, transport, decode.

mod attempt;
mod auth;
mod call;
mod draft;
mod events;
mod headers;
mod multipart;
mod options;
mod raw;
mod reply;
mod retry;
mod split;
mod upload;

pub use self::auth::{Attempt, Authenticator, Signed};
pub(crate) use self::call::Call;
pub use self::draft::Draft;
pub use self::events::{Event, Events};
pub use self::options::CallOptions;
pub(crate) use self::options::parse_header;
pub use self::raw::RawRequest;
pub use self::reply::Reply;
pub use self::retry::RetryOptions;
pub(crate) use self::split::Split;
pub use self::upload::{Progress, Upload};
