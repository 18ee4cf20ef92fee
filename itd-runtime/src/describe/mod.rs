//! What a call is to send.
//!
//! The typed layer writes a request's values into a [`Draft`]. With the call's options and the
//! client's [`Settings`], that is checked into a [`Plan`], which all the call's attempts follow.

mod budget;
mod draft;
mod ids;
mod multipart;
mod options;
mod plan;
mod redirect;
mod retry;
mod settings;
mod upload;

pub use self::budget::WaitBudget;
pub use self::draft::Draft;
pub(crate) use self::draft::{DescribedBy, Payload, unwritable};
pub(crate) use self::ids::with_ids;
pub use self::options::CallOptions;
pub(crate) use self::options::{Overrides, parse_header};
pub(crate) use self::plan::{Delivery, Plan};
pub(crate) use self::redirect::{Destination, Link, Trust};
pub use self::retry::{Effect, RetryOptions};
pub(crate) use self::settings::Settings;
pub use self::settings::base_url;
pub use self::upload::{Progress, Upload};
